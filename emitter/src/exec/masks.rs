//! Carries a block's instructions over, and tracks which lane masks are zero in inactive lanes.

use egisel_isa::{Kind, Opcode, Unit, op};
use egisel_mir::info::Convention;
use egisel_mir::{self as mir, Instruction, Operand, Reg, Terminator};

use super::Lineariser;
use crate::lir::{Bank, MaskOps, Mode, Op, Step};

impl Lineariser<'_> {
    pub(super) fn instruction(&mut self, index: usize, instruction: Instruction) {
        if let mir::Op::Special(special) = instruction.op {
            return self.special(index, special, &instruction);
        }
        let Instruction { op, results, operands, modifiers, access, origin } = instruction;
        let op = match op {
            mir::Op::Input(input) => return self.inputs.push((input, results[0])),
            mir::Op::Copy if self.program.is_scc(results[0]) => {
                return self.test_mask(index, operands[0]);
            }
            mir::Op::Copy if self.reads_scc(operands[0]) => return self.spread_scc(results[0]),
            mir::Op::Copy | mir::Op::Join => Op::Copy,
            mir::Op::Machine(opcode) => Op::Machine(opcode),
            mir::Op::SymbolAddress(symbol) => Op::SymbolAddress(symbol),
            mir::Op::Call(symbol) => Op::Call(symbol),
            mir::Op::Fence(sync) => Op::Fence(sync),
            mir::Op::Special(_) => return,
        };
        let step = Step { op, results, operands, modifiers, access, origin, mode: Mode::Normal };
        let has_every_lane =
            self.routes[index].lanes == 0 && matches!(self.info.convention, Convention::Kernel(_));
        if op == Op::Machine(op::V_WRITELANE_B32) && !has_every_lane {
            return self.write_any_lane(step);
        }
        if let Some(exact) = self.exact_result(index, &step) {
            self.exact_for[exact.0 as usize] = self.routes[index].lanes;
        }
        self.steps.push(step);
    }

    /// A ballot of a mask that is zero in the inactive lanes is that mask, unless something of the
    /// `rest` of the block reads its SCC.
    pub(super) fn drop_idle_masking(
        &self,
        index: usize,
        block: usize,
        ballot: &mut Instruction,
        rest: &[Instruction],
    ) {
        if ballot.op != mir::Op::Machine(self.ops.and) || self.program.modes.live.is_some() {
            return;
        }
        let ([mask, Operand::Exec] | [Operand::Exec, mask]) = ballot.operands[..] else { return };
        let is_its_scc = |operand: &Operand| matches!(operand, Operand::Reg(slice) if slice.reg == ballot.results[1]);
        let mut until_overwritten =
            rest.split_inclusive(|next| next.results.iter().any(|&reg| self.program.is_scc(reg)));
        let readers = until_overwritten.next().unwrap_or_default();
        let is_read = readers.iter().any(|next| next.operands.iter().any(is_its_scc))
            || matches!(&self.blocks[block].terminator, Terminator::Branch { condition, .. } if is_its_scc(condition));
        if !is_read && self.is_exact(mask, index) {
            (ballot.op, ballot.operands) = (mir::Op::Copy, [mask].into_iter().collect());
            ballot.results.truncate(1);
        }
    }

    /// The lane that is written may be waiting elsewhere, with a value of its own in every ordinary
    /// register.
    fn write_any_lane(&mut self, mut step: Step) {
        if self.program.modes.saved.is_none() {
            self.program.modes.saved =
                Some(self.program.temporary(Bank::Special, self.program.mask_words));
        }
        let whole = self.program.temporary(Bank::Whole, 1);
        let result = std::mem::replace(&mut step.results[0], whole);
        self.steps.extend([step, Step::copy(result, self.program.all_of(whole))]);
    }

    /// The result of a step that is zero in the lanes that are inactive in this node.
    fn exact_result(&self, index: usize, step: &Step) -> Option<Reg> {
        let exact = |operand: usize| self.is_exact(step.operands[operand], index);
        let ops = &self.ops;
        let is_exact = match step.op {
            Op::Machine(opcode) if opcode.def().unit() == Unit::Valu => {
                let mask =
                    opcode.def().results.iter().position(|result| result.kind == Kind::Mask)?;
                return Some(step.results[mask]).filter(|_| self.trusts_masks);
            }
            Op::Machine(opcode) if opcode == ops.and => exact(0) || exact(1),
            Op::Machine(opcode) if opcode == ops.and_not => exact(0),
            Op::Machine(opcode) if [ops.or, ops.xor, ops.select].contains(&opcode) => {
                exact(0) && exact(1)
            }
            Op::Copy => step.operands.len() == 1 && exact(0),
            _ => false,
        };
        is_exact.then(|| step.results[0])
    }

    pub(super) fn is_exact(&self, mask: Operand, index: usize) -> bool {
        match mask {
            Operand::Reg(slice) => {
                self.exact_for.get(slice.reg.0 as usize) == Some(&self.routes[index].lanes)
            }
            Operand::Exec | Operand::Const { bits: 0, .. } => true,
            _ => false,
        }
    }

    fn reads_scc(&self, operand: Operand) -> bool {
        matches!(operand, Operand::Reg(slice) if self.program.is_scc(slice.reg))
    }

    /// Sets SCC to whether the mask holds an active lane.
    pub(super) fn test_mask(&mut self, index: usize, mask: Operand) {
        let scc = self.program.scc;
        let word = |bits| Operand::Const { bits, words: 1 };
        match mask {
            _ if self.reads_scc(mask) => {}
            Operand::Const { bits, .. } => {
                self.steps.push(Step::machine(
                    op::S_CMP_LG_U32,
                    &[scc],
                    &[word((bits != 0).into()), word(0)],
                ));
            }
            Operand::Undef { .. } => self.test_mask(index, word(0)),
            _ if self.is_exact(mask, index) => {
                self.steps.push(Step::machine(
                    self.ops.not_equal,
                    &[scc],
                    &[mask, self.no_lanes()],
                ));
            }
            _ => {
                let unused = self.program.mask();
                self.bitwise(self.ops.and, unused, mask, Operand::Exec);
            }
        }
    }

    /// Makes all ones or zero from SCC.
    fn spread_scc(&mut self, result: Reg) {
        let var = self.program[result];
        if var.bank != Bank::Scalar {
            let scalar = self.program.var(Bank::Scalar, var.words);
            self.spread_scc(scalar);
            return self.steps.push(Step::copy(result, self.program.all_of(scalar)));
        }
        let constant = |bits| Operand::Const { bits, words: var.words };
        let ones = constant(u64::MAX >> (64 - 32 * u32::from(var.words)));
        let operands = [ones, constant(0), self.program.all_of(self.program.scc)];
        self.steps.push(Step::machine(MaskOps::of(var.words).select, &[result], &operands));
    }

    pub(super) fn no_lanes(&self) -> Operand {
        Operand::Const { bits: 0, words: self.program.mask_words }
    }

    pub(super) fn bitwise(&mut self, opcode: Opcode, result: Reg, a: Operand, b: Operand) {
        self.steps.push(Step::machine(opcode, &[result, self.program.scc], &[a, b]));
    }
}
