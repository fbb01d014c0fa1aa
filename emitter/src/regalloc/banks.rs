//! What dual issue asks of registers: two instructions can pair only if one result is even and the
//! other odd, and if the sources that use one port lie in different banks.

use egisel_isa::op;
use egisel_mir::{Operand, Reg};
use smallvec::SmallVec;

use super::bundle::Bundles;
use crate::lir::{Bank, Op, Program, Step};

/// How many steps apart two instructions may be, and still be expected to pair.
const REACH: usize = 4;

/// The wish that a word of one bundle and a word of another differ, modulo `banks`.
#[derive(Clone, Copy)]
pub struct Partner {
    pub own_word: u32,
    pub bundle: u32,
    pub word: u32,
    pub banks: u32,
    pub weight: u32,
}

pub type Partners = SmallVec<[Partner; 2]>;

/// A fused multiply-add pairs once its result has its addend's register.
fn may_pair(step: &Step) -> bool {
    let is_move = |operands: &[Operand]| matches!(operands, [Operand::Const { words: 1, .. }]);
    match step.op {
        Op::Machine(opcode) => {
            (opcode.pairs() || opcode == op::V_FMA_F32) && step.modifiers == Default::default()
        }
        op => op == Op::Copy && is_move(&step.operands),
    }
}

fn reads(step: &Step, results: &[Reg]) -> bool {
    step.operands
        .iter()
        .any(|operand| matches!(operand, Operand::Reg(slice) if results.contains(&slice.reg)))
}

/// By bundle.
pub fn partners(program: &Program, bundles: &mut Bundles) -> Vec<Partners> {
    let mut partners = vec![Partners::new(); bundles.all.len()];
    let mut wish = |pair: [Option<&Operand>; 2], banks: u32, weight: u32| {
        let [Some(a), Some(b)] = pair.map(|operand| match operand {
            Some(Operand::Reg(slice)) if program[slice.reg].bank == Bank::Vector => {
                let (bundle, distance) = bundles.find(slice.reg);
                Some((bundle as u32, distance as u32 + u32::from(slice.first)))
            }
            _ => None,
        }) else {
            return;
        };
        for ((own, own_word), (bundle, word)) in [(a, b), (b, a)] {
            partners[own as usize].push(Partner { own_word, bundle, word, banks, weight });
        }
    };
    for block in &program.blocks {
        let mut waiting: SmallVec<[(usize, &Step); REACH]> = SmallVec::new();
        for (index, step) in block.steps.iter().enumerate() {
            waiting.retain(|(at, first)| index - *at <= REACH && !reads(step, &first.results));
            if !may_pair(step) || program[step.results[0]].bank != Bank::Vector {
                continue;
            }
            let Some((_, first)) = waiting.pop() else {
                waiting.push((index, step));
                continue;
            };
            let results = [first, step].map(|it| program.all_of(it.results[0]));
            wish([results.first(), results.last()], 2, block.frequency());
            // One register cannot serve one port twice, so the second instruction is then commuted.
            let is_crossed = first.operands.iter().zip(&step.operands).take(2).any(|(a, b)| a == b);
            for port in 0..2 {
                wish(
                    [first.operands.get(port), step.operands.get(port ^ usize::from(is_crossed))],
                    4,
                    block.frequency(),
                );
            }
        }
    }
    partners
}
