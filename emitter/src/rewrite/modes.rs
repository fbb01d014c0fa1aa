//! Switches `exec` between a block's own mask and the other modes, as late and as seldom as it can.

use egisel_isa::{Flags, Operand, Reg, op};
use egisel_mir as mir;

use super::Writer;
use crate::line::{Line, Tag};
use crate::lir::{Bank, Block, Exit, MaskOps, Mode, Test};

#[derive(Default)]
pub struct Switch {
    current: Mode,
    /// The mode of the step being written, and whether SCC is live before it.
    pub wanted: Mode,
    pub keeps_scc: bool,
}

impl Writer<'_> {
    /// By step: whether SCC holds something before it. Empty if the function has only one mode.
    pub(super) fn scc_liveness(&self, block: &Block) -> Vec<bool> {
        if self.program.modes.saved.is_none() {
            return Vec::new();
        }
        let mut live = matches!(block.exit, Exit::Branch { test: Test::Scc, .. });
        let before = block.steps.iter().rev().map(|step| {
            let is_read = step
                .operands
                .iter()
                .any(|o| matches!(o, mir::Operand::Reg(slice) if self.program.is_scc(slice.reg)));
            live = is_read || (live && !step.results.iter().any(|&reg| self.program.is_scc(reg)));
            live
        });
        let mut liveness: Vec<bool> = before.collect();
        liveness.reverse();
        liveness
    }

    /// Appends a line, after a switch of mode if it can tell the difference.
    pub(super) fn push(&mut self, line: Line) {
        if self.switch.current != self.switch.wanted {
            let is_exec = |operand: &Operand| operand.overlaps(Operand::Reg(Reg::EXEC, 2));
            let cares = match line.ordinary() {
                Some(inst) => {
                    inst.def().has(Flags::ENDS_BLOCK)
                        || inst.def().reads_exec()
                        || inst.def().writes_exec()
                        || inst.operands.iter().any(is_exec)
                }
                None => !matches!(line.tag, Tag::Address(_) | Tag::Fence(_)),
            };
            if cares {
                self.enter(self.switch.wanted);
            }
        }
        self.lines.push(line);
    }

    pub(super) fn enter(&mut self, mode: Mode) {
        let from = std::mem::replace(&mut self.switch.current, mode);
        if from == mode {
            return;
        }
        let MaskOps { mov, save_and, save_or, .. } = MaskOps::of(self.program.mask_words);
        let exec = self.exec();
        let saved = self.whole_register(self.program.modes.saved.expect("declared for any mode"));
        if from != Mode::Normal {
            self.scalar(mov, exec, &[saved]);
        }
        match (mode, self.program.modes.live) {
            (Mode::Whole, _) if self.switch.keeps_scc => {
                self.scalar(mov, saved, &[exec]);
                self.scalar(mov, exec, &[Operand::Const(u64::MAX)]);
            }
            (Mode::Whole, _) => self.scalar(save_or, saved, &[Operand::Const(u64::MAX)]),
            (Mode::Live, Some(live)) => {
                let live = self.whole_register(live);
                let narrow = |writer: &mut Self| writer.scalar(save_and, saved, &[live]);
                if self.switch.keeps_scc { self.keeping_scc(0, narrow) } else { narrow(self) }
            }
            _ => {}
        }
    }

    /// Runs code that clobbers SCC, with SCC parked in the spare SGPR after the first `skip`.
    pub(super) fn keeping_scc(&mut self, skip: usize, code: impl FnOnce(&mut Self)) {
        let parked = Operand::sgpr(self.spare(Bank::Scalar, skip), 1);
        self.scalar(
            op::S_CSELECT_B32,
            parked,
            &[Operand::Const(1), Operand::Const(0), Operand::SCC],
        );
        code(self);
        self.emit(op::S_CMP_LG_U32, &[Operand::SCC], &[parked, Operand::Const(0)]);
    }
}
