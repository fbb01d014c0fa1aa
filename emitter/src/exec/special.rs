//! Expands the operations that concern exec modes, the stack pointer and inline assembly.

use egisel_isa::abi::STACK_ALIGN;
use egisel_isa::{self as isa, Field, Modifiers, Opcode, is_inline_constant, op};
use egisel_mir::info::Convention;
use egisel_mir::{Assembly, Class, Constraint, Instruction, Operand, Reg, Slice, Special};

use super::Lineariser;
use crate::convention::STACK_POINTER;
use crate::lir::{Bank, Exit, Mode, Op, Step, Test};

/// Export targets: the first colour, the depth, and before RDNA 3 the one that takes nothing.
const COLOUR_EXPORT: i64 = 0;
const DEPTH_EXPORT: i64 = 8;
const NULL_EXPORT: i64 = 9;

fn word(bits: u32) -> Operand {
    Operand::Const { bits: bits.into(), words: 1 }
}

impl Lineariser<'_> {
    pub(super) fn special(&mut self, index: usize, special: Special, instruction: &Instruction) {
        let results: Vec<Reg> =
            instruction.results.iter().copied().filter(|&reg| !self.program.is_scc(reg)).collect();
        match (special, &results[..], &instruction.operands[..]) {
            (Special::WholeWave, &[result], &[value]) => {
                self.program.modes.whole_roots.push(value);
                self.steps.push(Step::copy(result, value));
            }
            (Special::WholeQuad, &[result], &[value]) => self.steps.push(Step::copy(result, value)),
            (Special::SetInactive, &[result], &[active, inactive]) => {
                self.set_inactive(result, active, inactive)
            }
            (Special::Demote, _, &[kept]) => self.demote(index, kept),
            (Special::LiveMask, &[result], _) => {
                let live =
                    self.program.modes.live.map_or(Operand::Exec, |live| self.program.all_of(live));
                self.steps.push(Step::copy(result, live));
            }
            (Special::StackAllocate { align }, &[result], &[bytes]) => {
                self.grow_stack(result, bytes, align)
            }
            (Special::StackTop, &[result], _) => {
                let pointer = self.program.fixed(Bank::Special, 1, STACK_POINTER);
                let lanes = word(self.target.stack_scale().ilog2());
                let top = self.arithmetic(op::S_LSHR_B32, self.program.all_of(pointer), lanes);
                self.steps.push(Step::copy(result, top));
            }
            (Special::StackSave, &[result], _) => {
                let pointer = self.stack_pointer();
                self.steps.push(Step::copy(result, self.program.all_of(pointer)));
            }
            (Special::StackRestore, _, &[saved]) => {
                let pointer = self.stack_pointer();
                self.steps.push(Step::copy(pointer, saved));
            }
            (Special::Assembly(statement), results, operands) => {
                self.assembly(
                    statement,
                    &self.info.assembly[statement as usize],
                    results,
                    operands,
                );
            }
            // Only the result was wanted, and there is none.
            _ => {}
        }
    }

    fn set_inactive(&mut self, result: Reg, active: Operand, inactive: Operand) {
        let words = self.program[result].words;
        let own = self.program.var(Bank::Vector, words);
        self.program[own].by_lane = true;
        self.steps.push(Step::copy(own, active));
        let others = match inactive {
            Operand::Const { bits, .. } if words == 1 && is_inline_constant(bits, 32, false) => {
                None
            }
            _ => Some(self.program.var(Bank::Vector, words)),
        };
        self.steps.extend(others.map(|others| Step::copy(others, inactive)));
        let saved = self.program.all_of(self.program.modes.saved.expect("declared for any mode"));
        let mut join = Step::new(Op::Copy, &[result], &[]);
        for first in 0..words {
            let part = |reg| Operand::Reg(Slice { reg, first, words: 1 });
            let chosen = self.program.var(Bank::Vector, 1);
            self.steps.push(Step::machine(
                op::V_CNDMASK_B32,
                &[chosen],
                &[others.map_or(inactive, part), part(own), saved],
            ));
            join.operands.push(self.program.all_of(chosen));
        }
        self.steps.push(join);
        self.program.modes.whole_roots.push(self.program.all_of(result));
    }

    fn demote(&mut self, index: usize, kept: Operand) {
        let live = self.program.modes.live.expect("declared for any demotion");
        let (mask, demoted) = (self.program.mask(), self.program.mask());
        self.steps.push(Step::copy(mask, kept));
        self.bitwise(self.ops.and_not, demoted, Operand::Exec, self.program.all_of(mask));
        self.bitwise(
            self.ops.and_not,
            live,
            self.program.all_of(live),
            self.program.all_of(demoted),
        );
        let end = self.program.blocks.len() as u32 + 1;
        self.finish_block(
            index,
            Exit::Branch { test: Test::Scc, taken: end + 1, otherwise: end },
            Vec::new(),
        );
        // The hardware waits for a pixel wave's last export. RDNA can be told that there is none.
        let exports =
            !matches!(self.info.convention, Convention::Shader(shader) if !shader.exports);
        if self.is_pixel_shader()
            && self.target.supports(op::EXP)
            && (exports || !self.target.has(isa::Feature::Gfx10Insts))
        {
            let has_null = !self.target.has(isa::Feature::Gfx11Insts);
            let target = match self.info.convention {
                _ if has_null => NULL_EXPORT,
                Convention::Shader(shader) if shader.exports_only_depth => DEPTH_EXPORT,
                _ => COLOUR_EXPORT,
            };
            let modifiers = Modifiers::NONE
                .with(Field::Target, target)
                .with(Field::Done, 1)
                .with(Field::Vm, has_null.into());
            self.steps.push(Step::copy(self.program.exec, self.no_lanes()));
            self.steps.push(Step { modifiers, ..Step::machine(op::EXP, &[], &[Operand::Off; 4]) });
        }
        self.finish_block(index, Exit::Halt, Vec::new());
    }

    fn stack_pointer(&mut self) -> Reg {
        self.program.grows_stack = true;
        self.program.fixed(Bank::Special, 1, STACK_POINTER)
    }

    fn arithmetic(&mut self, opcode: Opcode, a: Operand, b: Operand) -> Operand {
        let result = self.program.var(Bank::Scalar, 1);
        self.bitwise(opcode, result, a, b);
        self.program.all_of(result)
    }

    fn rounded_up(&mut self, value: Operand, align: u32) -> Operand {
        let past = self.arithmetic(op::S_ADD_I32, value, word(align - 1));
        self.arithmetic(op::S_AND_B32, past, word(align.wrapping_neg()))
    }

    fn grow_stack(&mut self, result: Reg, bytes: Operand, align: u32) {
        let (pointer, size) = (self.stack_pointer(), self.program.var(Bank::Scalar, 1));
        let lanes = word(self.target.stack_scale().ilog2());
        self.steps.push(Step::copy(size, bytes));
        let mut start = self.arithmetic(op::S_LSHR_B32, self.program.all_of(pointer), lanes);
        if align > STACK_ALIGN {
            start = self.rounded_up(start, align);
        }
        let end = self.arithmetic(op::S_ADD_I32, start, self.program.all_of(size));
        let end = self.rounded_up(end, STACK_ALIGN);
        self.bitwise(op::S_LSHL_B32, pointer, end, lanes);
        self.steps.push(Step::copy(result, start));
    }

    /// A variable that meets a constraint on a register.
    fn meeting(&mut self, constraint: Constraint) -> Option<Reg> {
        Some(match constraint {
            Constraint::Register { class: Class::Vector(words), .. } => {
                self.program.temporary(Bank::Vector, words)
            }
            Constraint::Register { class: Class::Scalar(words), .. } => {
                self.program.temporary(Bank::Scalar, words)
            }
            Constraint::Accumulators { words, .. } => {
                self.program.temporary(Bank::Accumulator, words)
            }
            Constraint::Fixed(reg, words) if reg.is_agpr() => {
                self.program.fixed(Bank::Accumulator, words, reg.index())
            }
            Constraint::Fixed(reg, words) if reg.is_vgpr() => {
                self.program.fixed(Bank::Vector, words, reg.index())
            }
            Constraint::Fixed(reg, words) if reg < isa::Reg::EXEC => {
                self.program.fixed(Bank::Scalar, words, reg.0)
            }
            Constraint::Fixed(reg, words) => self.program.fixed(Bank::Special, words, reg.0),
            _ => return None,
        })
    }

    fn assembly(
        &mut self,
        statement: u32,
        assembly: &Assembly,
        results: &[Reg],
        operands: &[Operand],
    ) {
        let is_early = |result: &Constraint| {
            matches!(
                result,
                Constraint::Register { early: true, .. }
                    | Constraint::Accumulators { early: true, .. }
            )
        };
        let early = !assembly.clobbers.is_empty() || assembly.results.iter().any(is_early);
        let mut step = Step::new(Op::Assembly { statement, early }, &[], &[]);
        step.mode = if self.program.modes.live.is_some() && results.is_empty() {
            Mode::Live
        } else {
            Mode::Normal
        };
        let is_result = |reg: isa::Reg| {
            assembly.results.iter().any(|result| matches!(*result, Constraint::Fixed(first, words) if (first..first.plus(words.into())).contains(&reg)))
        };
        let clobbers = assembly.clobbers.iter().filter(|&&reg| !is_result(reg));
        let clobbers = clobbers.map(|&reg| Constraint::Fixed(reg, 1));
        step.results = assembly
            .results
            .iter()
            .copied()
            .chain(clobbers)
            .filter_map(|result| self.meeting(result))
            .collect();
        for (&constraint, &operand) in assembly.operands.iter().zip(operands) {
            let holder = match constraint {
                Constraint::Tied(result) => step
                    .results
                    .get(usize::from(result))
                    .copied()
                    .inspect(|&reg| self.program[reg].mutable = true),
                _ => self.meeting(constraint),
            };
            self.steps.extend(holder.map(|holder| Step::copy(holder, operand)));
            step.operands.push(holder.map_or(operand, |holder| self.program.all_of(holder)));
        }
        let copies: Vec<Step> = results
            .iter()
            .zip(&step.results)
            .map(|(&to, &from)| Step::copy(to, self.program.all_of(from)))
            .collect();
        self.steps.push(step);
        self.steps.extend(copies);
    }
}
