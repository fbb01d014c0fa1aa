//! Chooses the values that live in accumulation registers.
//!
//! On gfx908 the sums of matrix products can be nowhere else. On later processors they go there,
//! with whatever else needs few moves to do so, when the VGPRs are not enough. Whole bundles go,
//! so a sum stays in one place through its loop.

use egisel_isa::{Feature, Target};
use egisel_mir::{Operand, Reg, Slice};

use super::bundle::Bundles;
use super::ranges::Ranges;
use super::spill::{self, Excess};
use crate::lir::{Bank, Mode, Op, Program, Step};

/// How many steps a word that was moved to a VGPR stays there for further reads.
const REUSE_WITHIN: usize = 8;

fn is_product(step: &Step) -> bool {
    step.def().and_then(|def| def.matrix).is_some_and(|matrix| !matrix.is_rdna())
}

pub fn has_products(program: &Program, target: &Target) -> bool {
    target.has(Feature::MaiInsts) && program.steps().any(is_product)
}

/// Whether a step can name an accumulation register as the result or source of this index,
/// counting results first.
fn takes(step: &Step, index: usize, target: &Target) -> bool {
    let described = step.def().and_then(|def| Some((def, def.operands().nth(index)?)));
    step.op == Op::Copy || described.is_some_and(|(def, it)| target.takes_accumulators(def, it))
}

/// By bundle: whether it holds the result of a product.
pub(super) fn sums(program: &Program, bundles: &mut Bundles) -> Vec<bool> {
    let mut chosen = vec![false; bundles.all.len()];
    program
        .steps()
        .filter(|step| is_product(step))
        .for_each(|step| chosen[bundles.find(step.results[0]).0] = true);
    chosen
}

/// By bundle: those to move so that no more than `vgprs` are live, as far as `room` allows.
pub(super) fn cheapest(
    program: &Program,
    ranges: &Ranges,
    bundles: &mut Bundles,
    [vgprs, room]: [u32; 2],
    target: &Target,
) -> Vec<bool> {
    let mut costs: Vec<Option<u64>> = vec![None; bundles.all.len()];
    for block in &program.blocks {
        for step in &block.steps {
            let written = step.results.iter().map(|&reg| program.all_of(reg));
            for (index, operand) in written.chain(step.operands.iter().copied()).enumerate() {
                let Operand::Reg(Slice { reg, words, .. }) = operand else { continue };
                if program[reg].bank == Bank::Vector && !program[reg].unspillable {
                    let moves = if takes(step, index, target) { 0 } else { block.frequency() };
                    *costs[bundles.find(reg).0].get_or_insert(0) +=
                        u64::from(moves) * u64::from(words);
                }
            }
        }
    }
    // Sums go first: they are few and alike, and so pack with no gaps.
    let is_sum = sums(program, bundles);
    let segments = |bundle: usize| bundles.all[bundle].tracks.iter().flatten();
    let density = |bundle: usize, cost: u64| {
        let area: u64 =
            segments(bundle).map(|segment| u64::from(segment.end - segment.start)).sum();
        ((cost + if is_sum[bundle] { 0 } else { 64 }) << 16) / area.max(1)
    };
    let mut order: Vec<(u64, usize)> = costs
        .iter()
        .enumerate()
        .filter_map(|(bundle, cost)| Some((density(bundle, (*cost)?), bundle)))
        .collect();
    order.sort_unstable();

    let pressure = spill::pressure(bundles, ranges);
    let mut over =
        Excess::new(&pressure.iter().map(|live| live - vgprs as i32).collect::<Vec<_>>());
    let mut taken = Excess::new(&vec![-(room as i32); pressure.len()]);
    let mut chosen = vec![false; bundles.all.len()];
    for (_, bundle) in order {
        let is_over =
            |excess: &Excess| segments(bundle).any(|it| excess.greatest(it.start, it.end) > 0);
        let add = |excess: &mut Excess, amount| {
            segments(bundle).for_each(|it| excess.add(it.start, it.end, amount))
        };
        if is_over(&over) {
            add(&mut taken, 1);
            chosen[bundle] = !is_over(&taken);
            add(if chosen[bundle] { &mut over } else { &mut taken }, -1);
        }
    }
    chosen
}

/// Moves the chosen bundles' variables, and adds a copy wherever a step cannot name one there.
pub(super) fn apply(
    program: &mut Program,
    bundles: &mut Bundles,
    chosen: &[bool],
    target: &Target,
) {
    let is_moved = |(index, var): (u32, &crate::lir::Var)| {
        var.bank == Bank::Vector && !var.unspillable && chosen[bundles.find(Reg(index)).0]
    };
    let moved: Vec<bool> = (0..).zip(&program.vars).map(is_moved).collect();
    program
        .vars
        .iter_mut()
        .zip(&moved)
        .filter(|pair| *pair.1)
        .for_each(|(var, _)| var.bank = Bank::Accumulator);
    for index in 0..program.blocks.len() {
        let old = std::mem::take(&mut program.blocks[index].steps);
        let mut mover = Mover {
            program,
            target,
            moved: &moved,
            steps: Vec::with_capacity(old.len()),
            read: Vec::new(),
        };
        old.into_iter().for_each(|step| mover.step(step));
        program.blocks[index].steps = mover.steps;
    }
}

struct Mover<'a> {
    program: &'a mut Program,
    target: &'a Target,
    /// By variable. Those that are made here lie past its end.
    moved: &'a [bool],
    steps: Vec<Step>,
    /// What has lately been read into VGPRs: the words, their holder, and the step that did so.
    read: Vec<(Slice, Reg, usize)>,
}

impl Mover<'_> {
    fn is_moved(&self, reg: Reg) -> bool {
        self.moved.get(reg.0 as usize) == Some(&true)
    }

    fn step(&mut self, mut step: Step) {
        let count = step.results.len();
        let needs_accumulators = is_product(&step) && !self.target.has(Feature::UnifiedVectorFile);
        let mut stores = Vec::new();
        for index in 0..count {
            let result = step.results[index];
            self.read.retain(|read| read.0.reg != result);
            let bank = match self.is_moved(result) {
                true if !takes(&step, index, self.target) => Bank::Vector,
                false if needs_accumulators && self.program[result].bank != Bank::Accumulator => {
                    Bank::Accumulator
                }
                _ => continue,
            };
            step.results[index] = self.program.temporary(bank, self.program[result].words);
            let mode =
                if self.program[result].bank == Bank::Whole { Mode::Whole } else { Mode::Normal };
            stores.push(Step {
                mode,
                ..Step::copy(result, self.program.all_of(step.results[index]))
            });
        }
        let addend = step.def().and_then(|def| def.source_index(def.matrix?.addend()));
        for index in 0..step.operands.len() {
            let Operand::Reg(slice) = step.operands[index] else { continue };
            if addend == Some(index) {
                self.join_result(&mut step, index, slice);
            } else if self.is_moved(slice.reg) && !takes(&step, count + index, self.target) {
                let holder = self.in_vgprs(slice);
                step.operands[index] = self.program.all_of(holder);
            }
        }
        self.steps.push(step);
        self.steps.extend(stores);
    }

    /// Puts a product's addend in the file that has its result.
    fn join_result(&mut self, step: &mut Step, index: usize, addend: Slice) {
        let bank = self.program[step.results[0]].bank;
        let is_tied = step.def().is_some_and(|def| def.sources[index].tied.is_some());
        if is_tied {
            // It has a variable of its own already.
            self.program[addend.reg].bank = bank;
        } else if (self.program[addend.reg].bank == Bank::Accumulator)
            != (bank == Bank::Accumulator)
        {
            let holder = self.program.temporary(bank, addend.words);
            self.steps.push(Step { mode: step.mode, ..Step::copy(holder, Operand::Reg(addend)) });
            step.operands[index] = self.program.all_of(holder);
        }
    }

    fn in_vgprs(&mut self, slice: Slice) -> Reg {
        let now = self.steps.len();
        self.read.retain(|read| now - read.2 <= REUSE_WITHIN);
        if let Some(&(_, holder, _)) = self.read.iter().find(|read| read.0 == slice) {
            self.program[holder].unspillable = false;
            return holder;
        }
        let holder = self.program.temporary(Bank::Vector, slice.words);
        self.steps.push(Step::copy(holder, Operand::Reg(slice)));
        self.read.push((slice, holder, now));
        holder
    }
}
