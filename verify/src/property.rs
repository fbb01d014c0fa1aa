//! Tests a claim with quickcheck, and shrinks what breaks it.

use std::cell::RefCell;
use std::rc::Rc;

use egisel_rule_lang::expr::{Lanes, Machine, Prim, mask};
use quickcheck::{Arbitrary, Gen, QuickCheck, TestResult, Testable};

use crate::claim::Claim;
use crate::generate::{Generator, Random};

/// The cases in one of quickcheck's tests.
const BATCH: u64 = 32;
/// A premise that this many batches never meet is taken to be unsatisfiable.
const PATIENCE: u64 = 40;

pub enum Outcome {
    /// The number of cases that met the premise.
    Held(u64),
    Broken(Vec<u64>),
}

struct Run {
    generator: Generator,
    tried: u64,
    met: u64,
}

struct Property(Rc<RefCell<Run>>);

impl Testable for Property {
    fn result(&self, source: &mut Gen) -> TestResult {
        let run = &mut *self.0.borrow_mut();
        run.generator.random = Random::new(run.generator.random.next() ^ u64::arbitrary(source));
        let met_before = run.met;
        if run.met == 0 && run.tried >= PATIENCE * BATCH {
            return TestResult::discard();
        }
        for _ in 0..BATCH {
            run.tried += 1;
            match run.generator.next_case() {
                Some(true) => return TestResult::failed(),
                Some(false) => run.met += 1,
                None => {}
            }
        }
        if run.met > met_before { TestResult::passed() } else { TestResult::discard() }
    }
}

pub fn test(claim: &Claim, seed: u64, cases: u64) -> Outcome {
    // A claim that holds by its very form needs only a witness that its premise can be met.
    let is_trivial = claim.program.nodes[claim.broken() as usize].prim == Prim::Const;
    let batches = if is_trivial { 1 } else { cases.div_ceil(BATCH) };
    let run = Rc::new(RefCell::new(Run { generator: Generator::new(claim), tried: 0, met: 0 }));
    let result = QuickCheck::new()
        .rng(Gen::from_size_and_seed(64, seed))
        .tests(batches)
        .max_tests(batches.saturating_mul(2).saturating_add(PATIENCE))
        .quicktest(Property(run.clone()));
    let run = run.borrow();
    match result {
        Ok(_) => Outcome::Held(run.met),
        Err(_) => Outcome::Broken(run.generator.inputs.clone()),
    }
}

/// Tries every input, if the claim reads at most `most_bits`. Gives one that breaks it, if any does.
pub fn enumerate(claim: &Claim, most_bits: u32) -> Option<Option<Vec<u64>>> {
    let program = claim.program.only(&[claim.broken()]);
    let mut shifts = vec![0; claim.inputs.len()];
    let mut bits = 0;
    for node in program.nodes.iter().filter(|node| node.prim == Prim::Input) {
        shifts[node.value as usize] = bits;
        bits += u32::from(node.width);
    }
    if bits > most_bits {
        return None;
    }
    let mut lanes = Lanes::default();
    let breaking = (0..1u64 << bits).step_by(64).find_map(|first| {
        lanes.evaluate(&program.nodes, 64, &Machine::default(), |input, out| {
            out.iter_mut().zip(first..).for_each(|(value, case)| *value = case >> shifts[input]);
        });
        lanes
            .value(program.outputs[0])
            .iter()
            .zip(first..)
            .find(|(broken, _)| **broken != 0)
            .map(|(_, case)| case)
    });
    let inputs = |case: u64| {
        claim.inputs.iter().zip(&shifts).map(|(it, shift)| case >> shift & mask(it.width)).collect()
    };
    Some(breaking.map(inputs))
}

/// Simplifies inputs that break a claim, for as long as they still do.
pub fn shrink(claim: &Claim, mut inputs: Vec<u64>) -> Vec<u64> {
    const PASSES: usize = 8;
    for _ in 0..PASSES {
        let before = inputs.clone();
        // Mode bits and other surroundings come last among the inputs, and are best lost first.
        for index in (0..inputs.len()).rev() {
            let width = claim.inputs[index].width;
            for _ in 0..2 * width {
                let value = inputs[index];
                let smaller = simpler_than(value, width).find(|&candidate| {
                    inputs[index] = candidate;
                    claim.is_broken_by(&inputs)
                });
                inputs[index] = smaller.unwrap_or(value);
                if smaller.is_none() {
                    break;
                }
            }
        }
        if inputs == before {
            break;
        }
    }
    inputs
}

/// Values that read more easily: those with few bits set, or few clear, and then the smaller.
fn simpler_than(value: u64, width: u8) -> impl Iterator<Item = u64> {
    let weight = move |it: u64| (it.count_ones().min(u32::from(width) - it.count_ones() + 1), it);
    let powers = (0..width).map(|bit| 1 << bit);
    let flips = powers.clone().map(move |bit| value ^ bit);
    let candidates = [0, mask(width)].into_iter().chain(powers).chain(value.shrink()).chain(flips);
    candidates.filter(move |&candidate| weight(candidate) < weight(value))
}
