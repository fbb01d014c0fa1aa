//! A kernel's first arguments, which the hardware puts in SGPRs: the loads of those become copies.

use egisel_isa::{Modifiers, Opcode, op};
use egisel_mir::info::{Convention, Input};
use egisel_mir::{Operand, Reg, Slice};
use rustc_hash::FxHashMap;

use super::Prologue;
use crate::lir::{Bank, Op, Step};

const USER_SGPRS: u16 = 16;

/// The scalar loads of 1, 2, 4, 8 and 16 words.
pub(crate) const LOADS: [Opcode; 5] = [
    op::S_LOAD_DWORD,
    op::S_LOAD_DWORDX2,
    op::S_LOAD_DWORDX4,
    op::S_LOAD_DWORDX8,
    op::S_LOAD_DWORDX16,
];

impl Prologue<'_> {
    /// Every other input must have been asked for.
    pub(super) fn preload(&mut self, inputs: &[(Input, Reg)]) {
        let pointer = inputs.iter().find(|input| input.0 == Input::KernargPointer);
        let (Convention::Kernel(kernel), Some(&(_, pointer))) = (&self.info.convention, pointer)
        else {
            return;
        };
        if kernel.preloaded_words == 0 {
            return;
        }
        // Allocation may yet find that the kernel needs scratch memory.
        let mut with_scratch = self.boundary.entry;
        with_scratch.enable_scratch(self.target);
        let count =
            kernel.preloaded_words.min(USER_SGPRS.saturating_sub(with_scratch.user_sgprs()).into());
        self.boundary.entry.preloaded = count as u16;

        // A variable for each pair, which can then stay where it arrives.
        let mut words = Vec::new();
        for first in (0..count).step_by(2) {
            let (fixed, value) = self.receive(Bank::Scalar, (count - first).min(2) as u8, 0);
            self.boundary.hardware.push((Input::ScalarParameter(first), fixed));
            words.extend((0..self.program[fixed].words).map(|word| super::part(value, word)));
        }
        let pointer = self.program.all_of(pointer);
        let mut loaded: FxHashMap<Reg, usize> = FxHashMap::default();
        for index in 0..self.program.blocks.len() {
            let mut steps = Vec::with_capacity(self.program.blocks[index].steps.len() + 4);
            for mut step in std::mem::take(&mut self.program.blocks[index].steps) {
                step.operands
                    .iter_mut()
                    .for_each(|operand| read_in_place(operand, &loaded, &words));
                let is_load = matches!(step.op, Op::Machine(opcode) if LOADS.contains(&opcode))
                    && step.operands[0] == pointer;
                match usize::try_from(step.modifiers.offset / 4) {
                    Ok(first) if is_load && first < words.len() => {
                        loaded.insert(step.results[0], first);
                        self.replace_load(step, &words[first..], &mut steps);
                    }
                    _ => steps.push(step),
                }
            }
            self.program.blocks[index].steps = steps;
        }
    }

    /// Joins the words that have arrived to loads of any others.
    fn replace_load(&mut self, load: Step, arrived: &[Operand], steps: &mut Vec<Step>) {
        let size = usize::from(self.program[load.results[0]].words);
        let mut join = Step::new(Op::Copy, &load.results, &arrived[..arrived.len().min(size)]);
        let mut done = join.operands.len();
        while done < size {
            let order = (size - done).trailing_zeros() as usize;
            let part = self.program.var(Bank::Scalar, 1 << order);
            let modifiers = Modifiers::offset(load.modifiers.offset + 4 * done as i32);
            steps.push(Step {
                op: Op::Machine(LOADS[order]),
                results: [part][..].into(),
                modifiers,
                ..load.clone()
            });
            join.operands.push(self.program.all_of(part));
            done += 1 << order;
        }
        steps.push(join);
    }
}

/// Points an operand that lies within one preloaded pair at that pair.
fn read_in_place(operand: &mut Operand, loaded: &FxHashMap<Reg, usize>, words: &[Operand]) {
    if let Operand::Reg(slice) = *operand
        && let Some(first) = loaded.get(&slice.reg).map(|first| first + usize::from(slice.first))
        && first % 2 + usize::from(slice.words) <= 2
        && let Some(&[Operand::Reg(word), ..]) = words.get(first..first + usize::from(slice.words))
    {
        *operand = Operand::Reg(Slice { words: slice.words, ..word });
    }
}
