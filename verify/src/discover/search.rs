//! Looks for one or two instructions that agree with an expression on sample inputs.
//!
//! Every instruction is tried on every choice of variables and likely constants, and results that
//! behave alike are kept once. Then every instruction is tried on top of those, 64 at a time and on
//! one sample, so that few pairs get a closer look. The inner of two instructions has no modifier.

use egisel_rule_lang::RuleSet;
use egisel_rule_lang::expr::{Lanes, Machine, evaluate, mask};
use rustc_hash::FxHashSet;

use super::mine::{Expression, Token, has_floats};
use super::repertoire::Instruction;
use crate::generate::Random;

/// The samples on which the search runs, and those that confirm what it finds.
const SAMPLES: usize = 12;
const CONFIRMING_SAMPLES: usize = 1500;
const MAX_CONSTANTS: usize = 12;

/// What an operand is.
#[derive(Clone, Debug)]
pub enum Code {
    Variable(usize),
    /// Part of a variable, which costs nothing: its operator, its first bit and its width.
    Part(usize, &'static str, u8, u8),
    /// A constant of the expression that is not one word, and its width.
    Literal(u64, u16),
    /// A value, and how it follows from a constant of the expression: a formula in `?k`.
    Constant(u64, Option<(usize, &'static str)>),
    Instruction(usize, Vec<Code>),
}

impl Code {
    fn leaf_value(&self, inputs: &[u64; 3]) -> u64 {
        match *self {
            Code::Variable(index) => inputs[index],
            Code::Part(index, _, first, bits) => inputs[index] >> first & mask(bits),
            Code::Literal(value, _) | Code::Constant(value, _) => value,
            Code::Instruction(..) => unreachable!("an instruction is no leaf"),
        }
    }
}

/// An expression in `?k`, and the same in Rust.
pub type Formula<T> = (&'static str, fn(u32) -> T);

/// Constants that an instruction might want, given one of the expression's.
#[rustfmt::skip]
const FORMULAS: [Formula<u32>; 9] = [
    ("?k", |k| k), ("(popcount ?k)", u32::count_ones), ("(ctz ?k)", u32::trailing_zeros),
    ("(not ?k)", |k| !k), ("(neg ?k)", u32::wrapping_neg), ("(- 32 ?k)", |k| 32u32.wrapping_sub(k)),
    ("(shl 1 ?k)", |k| 1u32.checked_shl(k).unwrap_or(0)),
    ("(+ ?k 1)", |k| k.wrapping_add(1)), ("(- ?k 1)", |k| k.wrapping_sub(1)),
];

/// Code, and what it gives on each sample.
struct Term {
    code: Code,
    bits: u8,
    cycles: u32,
    values: [u64; SAMPLES],
}

struct Search<'a> {
    instructions: &'a [Instruction],
    /// Whether the expression computes on floats, without which no float instruction is tried.
    has_floats: bool,
    /// Inputs with the expression's value; the first few are those of [`Term::values`].
    samples: Vec<([u64; 3], u64)>,
    bits: u8,
    /// What the next find must beat.
    budget: u32,
    found: Option<Code>,
    scratch: Vec<u64>,
}

/// The cheapest code found that takes fewer than `budget` cycles, with its cycles.
pub fn search(
    set: &RuleSet,
    expression: &Expression,
    instructions: &[Instruction],
    budget: u32,
    machine: &Machine,
) -> Option<(Code, u32)> {
    let scratch = vec![0; instructions.iter().map(|it| it.nodes.len()).max()?];
    let (samples, bits) = (samples(set, expression, machine)?, expression.bits(set) as u8);
    let has_floats = has_floats(&expression.program(set).nodes);
    let mut search =
        Search { instructions, has_floats, samples, bits, budget, found: None, scratch };
    let leaves = search.leaves(expression);
    let firsts = search.first_instructions(&leaves);
    for index in 0..instructions.len() {
        search.second_instruction(index, &leaves, &firsts);
    }
    Some((search.found?, search.budget))
}

/// Inputs on the expression's edges, with those first that give the most telling values.
fn samples(
    set: &RuleSet,
    expression: &Expression,
    machine: &Machine,
) -> Option<Vec<([u64; 3], u64)>> {
    let (program, constants) = (expression.program(set), expression.constants());
    let (mut random, on_floats) = (Random::new(0), has_floats(&program.nodes));
    let mut samples = Vec::new();
    for index in 0..CONFIRMING_SAMPLES {
        let mut inputs = [0; 3];
        for (place, bits) in expression.variables().into_iter().enumerate().filter(|it| it.1 > 0) {
            inputs[place] = mask(bits)
                & match (random.below(4), constants.get(random.below(3) as usize)) {
                    _ if index < 2 * SAMPLES => random.next(),
                    (0, Some(constant)) => (constant + random.below(3)).wrapping_sub(1),
                    (1, _) if place > 0 => inputs[place - 1],
                    (2, _) if on_floats => random.float(bits),
                    _ => random.integer(bits),
                };
        }
        let value = program.run(&inputs, machine)[0];
        // The bits of a NaN are open, so the proof alone judges those cases.
        if !(on_floats && is_nan(value, expression.bits(set))) {
            samples.push((inputs, value));
        }
    }
    if samples.len() < 2 * SAMPLES {
        return None;
    }
    let mut repeats = rustc_hash::FxHashMap::<u64, usize>::default();
    let rank = |&(_, value): &([u64; 3], u64)| {
        *repeats.entry(value).and_modify(|it| *it += 1).or_default()
    };
    let mut ranked: Vec<_> = samples.iter().map(rank).zip(samples.iter().copied()).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked[..SAMPLES].sort_by_key(|(_, (_, value))| value.count_ones().abs_diff(16));
    (repeats.len() > 1).then(|| ranked.into_iter().map(|(_, sample)| sample).collect())
}

fn is_nan(value: u64, bits: u16) -> bool {
    match bits {
        16 => value & 0x7fff > 0x7c00,
        32 => f32::from_bits(value as u32).is_nan(),
        _ => f64::from_bits(value).is_nan(),
    }
}

/// Every way to fill operands of these widths from `leaves`, with at most `constants` constants.
fn choices<'t>(widths: &[u8], leaves: &'t [Term], constants: usize) -> Vec<Vec<&'t Term>> {
    let is_constant = |term: &&&Term| matches!(term.code, Code::Constant(..) | Code::Literal(..));
    widths.iter().fold(vec![Vec::new()], |starts, &bits| {
        let fitting = || leaves.iter().filter(move |leaf| leaf.bits == bits);
        let longer = starts
            .iter()
            .flat_map(|start| fitting().map(move |leaf| [&start[..], &[leaf]].concat()));
        longer.filter(|choice| choice.iter().filter(is_constant).count() <= constants).collect()
    })
}

impl Search<'_> {
    fn leaves(&self, expression: &Expression) -> Vec<Term> {
        let term = |code: Code, bits| {
            let values = std::array::from_fn(|index| code.leaf_value(&self.samples[index].0));
            Term { code, bits, cycles: 0, values }
        };
        let mut leaves = Vec::new();
        for (index, bits) in expression.variables().into_iter().enumerate().filter(|it| it.1 > 0) {
            let parts: &[_] = match bits {
                64 => &[("trunc.64.32", 0, 32), ("hi", 32, 32)],
                32 => &[("trunc.32.16", 0, 16)],
                _ => &[],
            };
            leaves.push(term(Code::Variable(index), bits));
            leaves.extend(
                parts
                    .iter()
                    .map(|&(name, first, bits)| term(Code::Part(index, name, first, bits), bits)),
            );
        }
        for token in &expression.tokens {
            if let Token::Const(value, bits @ (16 | 64)) = *token {
                leaves.push(term(Code::Literal(value, bits), bits as u8));
            }
        }
        let own = expression.constants();
        let derived = FORMULAS.iter().flat_map(|&(formula, apply)| {
            own.iter()
                .enumerate()
                .map(move |(index, &k)| (u64::from(apply(k as u32)), Some((index, formula))))
        });
        let mut constants: Vec<_> = derived.collect();
        constants.splice(own.len()..own.len(), [0, 1, mask(32)].map(|value| (value, None)));
        let mut seen = FxHashSet::default();
        for (value, origin) in
            constants.into_iter().filter(|(value, _)| seen.insert(*value)).take(MAX_CONSTANTS)
        {
            leaves.push(term(Code::Constant(value, origin), 32));
        }
        leaves
    }

    /// Tries each single instruction, and gives those that a second could still build on.
    fn first_instructions(&mut self, leaves: &[Term]) -> Vec<Term> {
        let mut seen: FxHashSet<_> = leaves.iter().map(|leaf| (leaf.bits, leaf.values)).collect();
        let mut terms = Vec::new();
        let mut lanes = Lanes::default();
        for (index, instruction) in self.instructions.iter().enumerate() {
            let cycles = instruction.cycles;
            let can_help = instruction.modifier.is_none() || instruction.bits == self.bits;
            if cycles >= self.budget || !can_help || instruction.is_float && !self.has_floats {
                continue;
            }
            for operands in choices(&instruction.sources, leaves, instruction.sources.len() - 1) {
                if cycles >= self.budget {
                    break;
                }
                lanes.evaluate(&instruction.nodes, SAMPLES, &Machine::default(), |source, out| {
                    out.copy_from_slice(&operands[source].values);
                });
                let result = lanes.value(instruction.nodes.len() as u16 - 1);
                let values: [u64; SAMPLES] = std::array::from_fn(|lane| result[lane]);
                let code = || {
                    Code::Instruction(
                        index,
                        operands.iter().map(|term| term.code.clone()).collect(),
                    )
                };
                if instruction.bits == self.bits
                    && values.iter().zip(&self.samples).all(|(value, it)| *value == it.1)
                {
                    self.consider(code(), cycles);
                }
                if instruction.modifier.is_none() && seen.insert((instruction.bits, values)) {
                    terms.push(Term { code: code(), bits: instruction.bits, cycles, values });
                }
            }
        }
        terms
    }

    fn second_instruction(&mut self, index: usize, leaves: &[Term], firsts: &[Term]) {
        let instruction = &self.instructions[index];
        let cycles = instruction.cycles;
        if instruction.is_float && !self.has_floats {
            return;
        }
        let mut lanes = Lanes::default();
        for place in (0..instruction.sources.len())
            .filter(|_| instruction.bits == self.bits)
            .collect::<Vec<_>>()
        {
            let mut widths = instruction.sources.clone();
            let bits = widths.remove(place);
            let inner: Vec<_> = firsts
                .iter()
                .filter(|it| it.bits == bits && it.cycles + cycles < self.budget)
                .collect();
            let first_values: Vec<_> = inner.iter().map(|term| term.values[0]).collect();
            for mut operands in choices(&widths, leaves, if bits == 1 { 2 } else { 1 }) {
                operands.insert(place, &leaves[0]);
                for (terms, values) in inner.chunks(64).zip(first_values.chunks(64)) {
                    lanes.evaluate(
                        &instruction.nodes,
                        terms.len(),
                        &Machine::default(),
                        |source, out| {
                            if source == place {
                                out.copy_from_slice(values)
                            } else {
                                out.fill(operands[source].values[0])
                            }
                        },
                    );
                    let (results, wanted) =
                        (lanes.value(instruction.nodes.len() as u16 - 1), self.samples[0].1);
                    for (&term, _) in
                        terms.iter().zip(results).filter(|(_, result)| **result == wanted)
                    {
                        operands[place] = term;
                        if term.cycles + cycles < self.budget && self.agrees(instruction, &operands)
                        {
                            let code = Code::Instruction(
                                index,
                                operands.iter().map(|it| it.code.clone()).collect(),
                            );
                            self.consider(code, term.cycles + cycles);
                        }
                    }
                }
            }
        }
    }

    fn apply(&mut self, instruction: &Instruction, sources: &[u64]) -> u64 {
        evaluate(&instruction.nodes, sources, &Machine::default(), &mut self.scratch);
        self.scratch[instruction.nodes.len() - 1]
    }

    fn agrees(&mut self, instruction: &Instruction, operands: &[&Term]) -> bool {
        (1..SAMPLES).all(|sample| {
            let sources: [u64; 3] =
                std::array::from_fn(|at| operands.get(at).map_or(0, |it| it.values[sample]));
            self.apply(instruction, &sources) == self.samples[sample].1
        })
    }

    fn run(&mut self, code: &Code, inputs: &[u64; 3]) -> u64 {
        match code {
            Code::Instruction(index, operands) => {
                let sources: [u64; 3] =
                    std::array::from_fn(|at| operands.get(at).map_or(0, |it| self.run(it, inputs)));
                self.apply(&self.instructions[*index], &sources)
            }
            leaf => leaf.leaf_value(inputs),
        }
    }

    fn consider(&mut self, code: Code, cycles: u32) {
        let count = self.samples.len();
        let confirms = |index: usize| {
            let (inputs, wanted) = self.samples[index];
            self.run(&code, &inputs) == wanted
        };
        if (SAMPLES..count).all(confirms) {
            (self.found, self.budget) = (Some(code), cycles);
        }
    }
}
