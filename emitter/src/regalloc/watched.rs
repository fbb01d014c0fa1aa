//! What RDNA 4 asks of scalar registers. Once the vector ALU has read from a pair, each later write
//! to that pair must be waited for. So what it reads is kept apart from what it does not.

use egisel_isa::Unit;
use egisel_mir::{Operand, Set};

use super::bundle::Bundles;
use crate::lir::{Bank, Op, Program};

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    /// The vector ALU reads it.
    pub is_watched: bool,
    /// An ALU writes it, and not a load.
    is_computed: bool,
}

/// By bundle.
pub fn traffic(program: &Program, bundles: &mut Bundles) -> Vec<Traffic> {
    let mut all = vec![Traffic::default(); bundles.all.len()];
    for step in program.blocks.iter().flat_map(|block| &block.steps) {
        let unit = match step.op {
            Op::Machine(opcode) => opcode.def().unit(),
            _ if step.results.iter().any(|&it| program[it].bank == Bank::Vector) => Unit::Valu,
            _ => Unit::Salu,
        };
        for operand in step.operands.iter().filter(|_| unit == Unit::Valu) {
            if let Operand::Reg(slice) = operand {
                all[bundles.find(slice.reg).0].is_watched |=
                    program[slice.reg].bank == Bank::Scalar;
            }
        }
        for &result in step.results.iter().filter(|_| unit != Unit::Smem) {
            all[bundles.find(result).0].is_computed = true;
        }
    }
    all
}

/// The pairs that have been given to what the vector ALU reads.
pub struct Watched {
    pub pairs: Set,
    /// It takes a pair that is not watched yet only below this, to leave room for the others.
    pub below: u16,
}

impl Watched {
    pub fn add(&mut self, place: u16, words: usize) {
        self.pairs |= (place & !1..(place + words as u16).next_multiple_of(2)).collect();
    }

    pub fn choose(&mut self, traffic: Traffic, words: usize, free: Set) -> Option<u16> {
        let clear = (0..words).fold(free, |free, word| free & !self.pairs.lowered(word));
        let best = match traffic {
            Traffic { is_watched: false, .. } => clear.first(),
            Traffic { is_computed: true, .. } => clear.first().filter(|&place| place < self.below),
            _ => None,
        };
        let place = best.or(free.first())?;
        if traffic.is_watched {
            self.add(place, words);
        }
        Some(place)
    }
}
