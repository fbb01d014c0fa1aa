//! Lets an image instruction read the words of its address where they are, on a target that can.
//!
//! The address stays a tuple that nothing reads, so coalescing still makes its words neighbours
//! wherever that is free, and the instruction then takes its shorter form.

use egisel_isa::{Feature, Format, Slot, Target};
use egisel_mir::{Operand, Reg, Slice};
use rustc_hash::FxHashMap;

use crate::lir::{Bank, Op, Program, Step, Var, Word};

/// The source that is an image's address.
pub fn address_of(step: &Step) -> Option<usize> {
    let Op::Machine(opcode) = step.op else { return None };
    opcode.def().source_index(Slot::Addr).filter(|_| opcode.def().format == Format::Mimg)
}

/// The address's first word stays in its place, and the others follow the step's sources.
pub fn run(program: &mut Program, target: &Target) {
    for index in 0..program.blocks.len() {
        if !program.blocks[index].steps.iter().any(|step| address_of(step).is_some()) {
            continue;
        }
        let mut steps = std::mem::take(&mut program.blocks[index].steps);
        let is_plain = |reg: Reg| {
            matches!(
                program[reg],
                Var { bank: Bank::Vector, mutable: false, unspillable: false, .. }
            )
        };
        let mut origins: FxHashMap<(Reg, u8), (Reg, u8)> = FxHashMap::default();
        for step in &mut steps {
            if step.op == Op::Copy {
                origins.extend(program.moves(step).filter_map(|(to, from)| match from {
                    Word::Of(reg, word) if is_plain(to.0) && is_plain(reg) => {
                        Some((to, (reg, word)))
                    }
                    _ => None,
                }));
            } else if let Some(source) = address_of(step)
                && let Operand::Reg(address) = step.operands[source]
                && let Some(fields) = step.def().map(|def| target.address_fields(def) as u8)
                && address.words >= 2
                && (address.words <= fields || target.has(Feature::Gfx11Insts))
            {
                // From RDNA 3 on, the last field stands for all the words that are left.
                let apart = if address.words <= fields { address.words } else { fields - 1 };
                let rest =
                    Slice { first: address.first + apart, words: address.words - apart, ..address };
                let words = (address.first..rest.first).map(|word| {
                    let own = (address.reg, word);
                    let (reg, first) = origins.get(&own).copied().unwrap_or(own);
                    Slice { reg, first, words: 1 }
                });
                let mut words = words.chain((rest.words > 0).then_some(rest)).map(Operand::Reg);
                step.operands[source] = words.next().expect("it has two words at least");
                step.operands.extend(words);
            }
        }
        program.blocks[index].steps = steps;
    }
}
