//! Looks for one or two instructions that agree with an expression on sample inputs.
//!
//! Every instruction is tried on every choice of variables and likely constants, and results that
//! behave alike are kept once. Then every instruction is tried on top of those, 64 at a time and on
//! one sample, so that few pairs get a closer look.

use egisel_isa::meaning::{Input, Output, meaning};
use egisel_isa::{Flags, Kind, Modifiers, Opcode, Target, Unit};
use egisel_rule_lang::RuleSet;
use egisel_rule_lang::expr::{Graph, Lanes, Machine, Node, Prim, evaluate, mask};
use rustc_hash::FxHashSet;

use super::mine::{Expression, Token};
use crate::generate::Random;

/// The samples on which the search runs, and those that confirm what it finds.
const SAMPLES: usize = 12;
const CONFIRMING_SAMPLES: usize = 1500;
const MAX_CONSTANTS: usize = 12;

/// An instruction that is a plain function of integers.
pub struct Instruction {
    pub opcode: Opcode,
    /// Input `i` is source `i`, and the last node is the first result.
    nodes: Vec<Node>,
    sources: Vec<u8>,
    bits: u8,
}

/// What an operand is.
#[derive(Clone, Debug)]
pub enum Code {
    Variable(usize),
    /// A value, and how it follows from a constant of the expression: a formula in `?k`.
    Constant(u64, Option<(usize, &'static str)>),
    Instruction(usize, Vec<Code>),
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

/// Every such instruction of a unit, the cheapest first.
pub fn instructions(target: &Target, unit: Unit) -> Vec<Instruction> {
    let usable =
        Opcode::all().filter(|&opcode| opcode.def().unit() == unit && target.supports(opcode));
    let mut all: Vec<_> = usable.filter_map(|opcode| instruction(opcode, target)).collect();
    all.sort_by_key(|it| (it.opcode.def().cycles, it.sources.len(), it.opcode.def().results.len()));
    let mut seen = FxHashSet::default();
    all.retain(|it| seen.insert(it.nodes.clone()));
    all
}

fn instruction(opcode: Opcode, target: &Target) -> Option<Instruction> {
    let def = opcode.def();
    let is_plain = def.operands().all(|it| {
        (1..=32).contains(&it.bits)
            && it.tied.is_none()
            && !it.is_float()
            && !matches!(it.kind, Kind::Literal | Kind::Fixed(_))
    });
    if !is_plain
        || def.has_side_effects()
        || def.has(Flags::CROSS_LANE)
        || !(1..=3).contains(&def.sources.len())
    {
        return None;
    }
    let meaning = meaning(opcode, &Modifiers::NONE)?;
    let program = meaning.specialised(&[Output::Result(0)], target, 0);
    let mut reads_only_sources = true;
    let mut graph = Graph::default();
    let placed = graph.splice(&program.nodes, |graph, leaf| {
        let input = (leaf.prim == Prim::Input).then(|| meaning.inputs[leaf.value as usize].0)?;
        let Input::Source { index, .. } = input else {
            reads_only_sources = false;
            return None;
        };
        Some(graph.leaf(Prim::Input, index.into(), leaf.width))
    });
    let result = placed[*program.outputs.first()? as usize];
    let sources = def.sources.iter().map(|source| if source.bits == 1 { 1 } else { 32 }).collect();
    let (nodes, bits) = (graph.program(&[result]).nodes, graph.width(result));
    reads_only_sources.then_some(Instruction { opcode, nodes, sources, bits })
}

/// Code, and what it gives on each sample.
struct Term {
    code: Code,
    bits: u8,
    cycles: u32,
    values: [u64; SAMPLES],
}

struct Search<'a> {
    instructions: &'a [Instruction],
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
) -> Option<(Code, u32)> {
    let scratch = vec![0; instructions.iter().map(|it| it.nodes.len()).max()?];
    let (samples, bits) = (samples(set, expression)?, expression.bits(set) as u8);
    let mut search = Search { instructions, samples, bits, budget, found: None, scratch };
    let leaves = search.leaves(expression);
    let firsts = search.first_instructions(&leaves);
    for index in 0..instructions.len() {
        search.second_instruction(index, &leaves, &firsts);
    }
    Some((search.found?, search.budget))
}

/// Inputs on the expression's edges, with those first that give the most telling values.
fn samples(set: &RuleSet, expression: &Expression) -> Option<Vec<([u64; 3], u64)>> {
    let (program, constants) = (expression.program(set), expression.constants());
    let mut random = Random::new(0);
    let mut samples = Vec::new();
    for index in 0..CONFIRMING_SAMPLES {
        let mut inputs = [0; 3];
        for place in 0..3 {
            inputs[place] = mask(32)
                & match (random.below(4), constants.get(random.below(3) as usize)) {
                    _ if index < 2 * SAMPLES => random.next(),
                    (0, Some(constant)) => (constant + random.below(3)).wrapping_sub(1),
                    (1, _) if place > 0 => inputs[place - 1],
                    _ => random.integer(32),
                };
        }
        samples.push((inputs, program.run(&inputs, &Machine::default())[0]));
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

/// Every way to fill operands of these widths from `leaves`, with at most `constants` constants.
fn choices<'t>(widths: &[u8], leaves: &'t [Term], constants: usize) -> Vec<Vec<&'t Term>> {
    let is_constant = |term: &&&Term| matches!(term.code, Code::Constant(..));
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
        let term = |code, value: &dyn Fn(&[u64; 3]) -> u64| Term {
            code,
            bits: 32,
            cycles: 0,
            values: std::array::from_fn(|index| value(&self.samples[index].0)),
        };
        let variables =
            (0..3).filter(|&index| expression.tokens.contains(&Token::Variable(index as u32)));
        let mut leaves: Vec<_> =
            variables.map(|index| term(Code::Variable(index), &|inputs| inputs[index])).collect();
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
            leaves.push(term(Code::Constant(value, origin), &|_| value));
        }
        leaves
    }

    /// Tries each single instruction, and gives those that a second could still build on.
    fn first_instructions(&mut self, leaves: &[Term]) -> Vec<Term> {
        let mut seen: FxHashSet<_> = leaves.iter().map(|leaf| (leaf.bits, leaf.values)).collect();
        let mut terms = Vec::new();
        let mut lanes = Lanes::default();
        for (index, instruction) in self.instructions.iter().enumerate() {
            let cycles = u32::from(instruction.opcode.def().cycles);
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
                if seen.insert((instruction.bits, values)) {
                    terms.push(Term { code: code(), bits: instruction.bits, cycles, values });
                }
            }
        }
        terms
    }

    fn second_instruction(&mut self, index: usize, leaves: &[Term], firsts: &[Term]) {
        let instruction = &self.instructions[index];
        let cycles = u32::from(instruction.opcode.def().cycles);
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
            Code::Variable(index) => inputs[*index],
            Code::Constant(value, _) => *value,
            Code::Instruction(index, operands) => {
                let sources: [u64; 3] =
                    std::array::from_fn(|at| operands.get(at).map_or(0, |it| self.run(it, inputs)));
                self.apply(&self.instructions[*index], &sources)
            }
        }
    }

    fn consider(&mut self, code: Code, cycles: u32) {
        let confirms = |index: usize| {
            let (inputs, wanted) = self.samples[index];
            self.run(&code, &inputs) == wanted
        };
        if (SAMPLES..CONFIRMING_SAMPLES).all(confirms) {
            (self.found, self.budget) = (Some(code), cycles);
        }
    }
}
