//! Compares compiled kernels with their IR, on launches that are made up here.
//!
//! A search looks for launches that the IR defines and that reach new blocks. Each is a
//! [`Recipe`]: a grid, and a way to make up the values that each load and argument gets. The
//! interpreter runs first and asks for inputs as it needs them; the emulator then gets the same.

mod compare;
mod inputs;
mod recipe;

use egisel_emulator::CodeObject;
use egisel_interpreter::{self as interpreter, Fault, Interpreter};
use egisel_llvm_ir::{Callee, FuncId, Module, Op};
use fastrand::Rng;
use rustc_hash::FxHashSet;

pub use compare::{Comparison, Mismatch, compare};
use inputs::Inputs;
use recipe::{Recipe, SMALL_SHAPES, Trace};

/// The share of its blocks that a kernel must execute before it is said to agree.
pub const ENOUGH_COVERAGE: f64 = 0.3;

/// What one unit of effort buys: launches tried, and instructions interpreted.
const ATTEMPTS: u64 = 1500;
const STEPS: u64 = 4_000_000;
/// With every block reached, this many launches end the search.
const LAUNCHES: u64 = 40;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub seed: u64,
    /// Multiplies the length of the search.
    pub effort: u32,
}

impl Default for Options {
    fn default() -> Self {
        Options { seed: 0, effort: 1 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    Agree,
    Differ(Box<Mismatch>),
    Inconclusive(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub status: Status,
    /// The launches that were compared.
    pub launches: u64,
    /// The launches that the IR does not define, or that took too long.
    pub discarded: u64,
    /// The share of the blocks of the kernel and its callees that the compared launches executed.
    pub coverage: f64,
    /// What the compared launches took in all, by the emulator's model. The launches depend on the
    /// IR, the options and the wave size alone, so two compilers' figures can be compared.
    pub cycles: u64,
}

/// The kernels that `module` defines.
pub fn kernels(module: &Module) -> Vec<FuncId> {
    let is_kernel =
        |&id: &FuncId| module.function(id).is_kernel() && !module.function(id).is_declaration();
    module.function_ids().filter(is_kernel).collect()
}

/// How many blocks `kernel` and the functions that it calls by name have, other than those that
/// end in `unreachable`.
fn count_blocks(module: &Module, kernel: FuncId) -> usize {
    let (mut seen, mut stack, mut count) = (FxHashSet::from_iter([kernel]), vec![kernel], 0);
    while let Some(id) = stack.pop() {
        for inst in &module.function(id).insts {
            match inst.op {
                Op::Call(Callee::Function(callee), _) if seen.insert(callee) => stack.push(callee),
                op => count += usize::from(op.is_terminator() && op != Op::Unreachable),
            }
        }
    }
    count.max(1)
}

/// Checks one kernel of `module` against its code in `object`.
pub fn check_kernel(
    module: &Module,
    kernel: FuncId,
    object: &CodeObject,
    options: &Options,
) -> Verdict {
    let (interpreter, blocks) = (Interpreter::new(module), count_blocks(module, kernel));
    let (effort, mut rng) = (u64::from(options.effort), Rng::with_seed(options.seed));
    let waves = crate::interpreting_for(object.target());
    let mut verdict =
        Verdict { status: Status::Agree, launches: 0, discarded: 0, coverage: 0.0, cycles: 0 };
    let (mut reached, mut stored, mut steps) = (FxHashSet::default(), false, 0);
    let mut kept: Vec<(Recipe, Trace)> = Vec::new();
    let mut last: Option<(Recipe, Trace, Option<Fault>)> = None;
    let (mut last_fault, mut large_steps) = (None, 0);

    for attempt in 0..ATTEMPTS * effort {
        let done = reached.len() >= blocks && stored && verdict.launches >= LAUNCHES * effort;
        // Once there is enough to go on, the rest of the search is cut short.
        let ample =
            verdict.coverage >= 2.0 * ENOUGH_COVERAGE && stored && attempt >= ATTEMPTS * effort / 4;
        if done || ample || steps > STEPS * effort {
            break;
        }
        let mut recipe = match last.take() {
            Some((recipe, trace, Some(fault))) if rng.u8(..4) > 0 => {
                recipe.repaired(&trace, &fault, &mut rng)
            }
            Some((recipe, trace, None)) if trace.has_keys(&recipe) && rng.u8(..8) > 0 => {
                recipe.with_keys(&trace)
            }
            _ if kept.is_empty() || attempt < 16 || rng.u8(..4) == 0 => Recipe::new(&mut rng),
            _ => {
                // The later a recipe was kept, the further it got.
                let (recipe, trace) = &kept[rng.usize(..kept.len()).max(rng.usize(..kept.len()))];
                recipe.clone().mutated(trace, &mut rng)
            }
        };
        // Small launches explore most cheaply, so large ones get no more than a third of the time.
        if recipe.shape >= SMALL_SHAPES && 3 * large_steps > steps {
            recipe.shape = rng.usize(..SMALL_SHAPES) / 2;
        }
        let mut inputs = Inputs::new(module, module.function(kernel), &recipe);
        let start = inputs.launch.clone();
        let items: u64 = start.grid.iter().map(|&size| u64::from(size)).product();
        let step_limit = (STEPS / 25 + 4000 * items) * effort.isqrt();
        let limits = interpreter::Options { step_limit, strict: true, ..waves };
        let outcome = interpreter.explore(&start, &limits, &mut inputs);
        let (mut launch, trace) = inputs.finish();
        let spent = outcome.as_ref().map_or_else(|error| error.steps, |run| run.steps);
        steps += spent;
        large_steps += if recipe.shape >= SMALL_SHAPES { spent } else { 0 };
        let run = match outcome {
            Ok(run) => run,
            Err(error) => {
                verdict.discarded += 1;
                last_fault = Some(error.fault.clone());
                last = Some((recipe, trace, Some(error.fault)));
                continue;
            }
        };

        inputs::pad(&mut launch, &run);
        match compare(&launch, &run, object) {
            Ok(Comparison::Same(cycles)) => {
                verdict.launches += 1;
                verdict.cycles += cycles;
            }
            Ok(Comparison::Differs(mismatch)) => {
                return Verdict { status: Status::Differ(mismatch), ..verdict };
            }
            Err(why) => return Verdict { status: Status::Inconclusive(why), ..verdict },
        }
        let before = (reached.len(), stored);
        reached.extend(run.visited());
        stored |= run.checkable_bytes() > 0;
        verdict.coverage = (reached.len() as f64 / blocks as f64).min(1.0);
        if before != (reached.len(), stored) {
            kept.push((recipe.clone(), trace.clone()));
        }
        last = Some((recipe, trace, None));
    }

    let doubt = match last_fault {
        Some(fault) if verdict.launches == 0 => {
            format!("every launch was discarded; in the last, {fault}")
        }
        _ if !stored => "no launch stored a value that the IR fixes".to_owned(),
        _ if verdict.coverage < ENOUGH_COVERAGE => "too few blocks were executed".to_owned(),
        _ => return verdict,
    };
    Verdict { status: Status::Inconclusive(doubt), ..verdict }
}
