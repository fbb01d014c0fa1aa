//! A shader's first instructions: its exec mask, and its scratch memory, which the driver describes.

use egisel_isa::abi::System;
use egisel_isa::{Feature, Inst, Modifiers, Operand, Reg, op};
use egisel_mir::info::{InitialExec, Shader, Stage};

use super::Writer;
use super::frame::constant;
use crate::line::Line;
use crate::lir::MaskOps;
use crate::stage;

/// The fields of a scratch descriptor's last word: each lane adds its id, and 32 or 64 lie together.
const ADD_LANE: u32 = 1 << 23;
const LANES_SHIFT: u32 = 21;
/// On gfx803, that a lane's words lie apart. On RDNA, a format, a level and no check of range.
const GFX8_ELEMENTS: u32 = 1 << 19;
const RDNA_FIELDS: u32 = 0x3101_6000;

/// `vcc` holds nothing yet.
const SPARE: [Operand; 2] = [Operand::Reg(Reg::VCC, 1), Operand::Reg(Reg::VCC_HI, 1)];

impl Writer<'_> {
    pub(super) fn start_shader(&mut self, shader: &Shader) {
        if let Some(initial) = shader.initial_exec {
            self.initialise_exec(initial);
        }
        if !self.boundary.entry.scratch_base {
            return;
        }
        let first = self.boundary.descriptor;
        match shader.system {
            System::Mesa => self.mesa_descriptor(shader),
            _ => self.pal_descriptor(shader),
        }
        self.add_offset(Reg::sgpr(first), first, stage::wave_offset(shader, self.target));
        // The base has 48 bits, and flags follow it.
        let (low, high) =
            (Operand::sgpr(first, 1), [Operand::sgpr(first + 1, 1), constant(0xffff)]);
        if self.target.has(Feature::FlatScratchHwreg) {
            self.scalar(op::S_AND_B32, SPARE[0], &high);
            self.set_scratch_registers([low, SPARE[0]]);
        } else if self.target.has(Feature::FlatScratchIsPointer) {
            self.scalar(op::S_MOV_B32, Operand::Reg(Reg::FLAT_SCRATCH, 1), &[low]);
            self.scalar(op::S_AND_B32, Operand::Reg(Reg::FLAT_SCRATCH.plus(1), 1), &high);
        }
    }

    fn initialise_exec(&mut self, initial: InitialExec) {
        let (ops, exec) = (MaskOps::of(self.program.mask_words), self.exec());
        let everyone = Operand::Const(u64::MAX >> (64 - self.target.wave_size));
        match initial {
            InitialExec::Mask(u64::MAX) => self.scalar(ops.mov, exec, &[everyone]),
            InitialExec::Mask(mask) => (0..self.program.mask_words.into()).for_each(|word| {
                let half = Operand::Reg(Reg::EXEC.plus(word), 1);
                self.scalar(op::S_MOV_B32, half, &[constant((mask >> (32 * word)) as u32)]);
            }),
            // A run of lanes cannot be as long as the wave.
            InitialExec::Count { sgpr, shift } => {
                let field = constant(7 << 16 | u32::from(shift));
                self.scalar(op::S_BFE_U32, SPARE[0], &[Operand::sgpr(sgpr, 1), field]);
                self.scalar(ops.field, exec, &[SPARE[0], constant(0)]);
                self.emit(
                    op::S_CMP_GE_U32,
                    &[Operand::SCC],
                    &[SPARE[0], constant(self.target.wave_size)],
                );
                self.scalar(ops.select, exec, &[everyone, exec, Operand::SCC]);
            }
        }
    }

    /// A compute shader's implicit buffer is its scratch memory. Any other's starts with the address.
    fn mesa_descriptor(&mut self, shader: &Shader) {
        let first = self.boundary.descriptor;
        let opcode =
            if shader.stage == Stage::Compute { op::S_MOV_B64 } else { op::S_LOAD_DWORDX2 };
        self.scalar(opcode, Operand::sgpr(first, 2), &[Operand::sgpr(0, 2)]);
        let own = match self.target {
            target if target.has(Feature::UnifiedFormats) => RDNA_FIELDS,
            target if target.has(Feature::Gfx9Insts) => 0,
            _ => GFX8_ELEMENTS,
        };
        let last = own | ADD_LANE | (self.target.wave_size.ilog2() - 3) << LANES_SHIFT;
        for (index, word) in (first + 2..).zip([u32::MAX, last]) {
            self.scalar(op::S_MOV_B32, Operand::sgpr(index, 1), &[constant(word)]);
        }
    }

    /// PAL's table starts with a descriptor for graphics, then one for compute, both for 64 lanes.
    fn pal_descriptor(&mut self, shader: &Shader) {
        let table = Operand::Reg(Reg::VCC, 2);
        match shader.table_high {
            Some(high) => self.scalar(op::S_MOV_B32, SPARE[1], &[constant(high)]),
            None => Line::program_counter(self.target, Reg::VCC).for_each(|line| self.push(line)),
        }
        self.scalar(
            op::S_MOV_B32,
            SPARE[0],
            &[Operand::sgpr(stage::table_low(shader, self.target), 1)],
        );
        let offset = Modifiers::offset(if shader.stage == Stage::Compute { 16 } else { 0 });
        self.push(Line::plain(Inst::new(
            op::S_LOAD_DWORDX4,
            &[self.descriptor()],
            &[table],
            offset,
        )));
        if self.target.wave_size == 32 {
            let last = Operand::sgpr(self.boundary.descriptor + 3, 1);
            self.scalar(op::S_ANDN2_B32, last, &[last, constant(1 << LANES_SHIFT)]);
        }
    }
}
