//! Reads and writes spilt scalars, whatever the exec mask is.

use egisel_isa::{Operand, op};

use super::Writer;
use crate::lir::MaskOps;

impl Writer<'_> {
    pub(super) fn read_lane(&mut self, to: Operand, index: u32) {
        self.page(index, false);
        self.emit(op::V_READLANE_B32, &[to], &self.lane(index));
    }

    pub(super) fn write_lane(&mut self, index: u32, from: Operand) {
        let [register, lane] = self.lane(index);
        self.emit(op::V_WRITELANE_B32, &[register], &[from, lane, register]);
        self.page(index, true);
    }

    /// The register that holds a lane, or that it passes through, and its place there.
    fn lane(&self, index: u32) -> [Operand; 2] {
        let (lanes, size) = (&self.allocation.lanes, self.target.wave_size);
        let own = lanes.registers.get((index / size) as usize).copied();
        let register = own.or(lanes.paged.map(|paged| paged.window)).expect("every lane has room");
        [Operand::vgpr(register, 1), Operand::Const((index % size).into())]
    }

    /// Loads or stores a lane that has no register, with only that lane on. SCC is kept.
    fn page(&mut self, index: u32, store: bool) {
        let (lanes, size) = (&self.allocation.lanes, self.target.wave_size);
        let word = (index / size).checked_sub(lanes.registers.len() as u32);
        let (Some(word), Some(paged)) = (word, lanes.paged) else { return };
        let MaskOps { mov, field, .. } = MaskOps::of(self.program.mask_words);
        let (exec, saved) = (self.exec(), Operand::sgpr(paged.mask, self.program.mask_words));
        self.scalar(mov, saved, &[exec]);
        self.scalar(field, exec, &[Operand::Const(1), Operand::Const((index % size).into())]);
        self.access_frame(self.frame.first_page + word, paged.window, 1, store);
        self.scalar(mov, exec, &[saved]);
    }
}
