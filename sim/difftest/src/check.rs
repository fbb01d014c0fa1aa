//! Compares compiled kernels with their IR, on launches that are made up here.
//!
//! A search looks for launches that the IR defines and that reach new blocks. Each is a
//! [`Recipe`]: a grid, and a way to make up the values that each load and argument gets. The
//! interpreter runs first and asks for inputs as it needs them; the emulator then gets the same.

mod compare;
mod inputs;
mod recipe;
mod shapes;

use egisel_emulator::CodeObject;
use egisel_gpu::Gpu;
use egisel_interpreter::{self as interpreter, Fault, Interpreter};
use egisel_llvm_ir::{BlockId, Callee, CastOp, FuncId, Function, Inst, Module, Op};
use fastrand::Rng;
use rustc_hash::FxHashSet;

pub use compare::{Comparison, Mismatch, compare};
use inputs::Inputs;
use recipe::{Recipe, Trace};
use shapes::Shapes;

/// The share of its blocks that a kernel must execute before it is said to agree.
pub const ENOUGH_COVERAGE: f64 = 0.3;

/// What one unit of effort buys: launches tried, and instructions interpreted.
const ATTEMPTS: u64 = 1500;
const STEPS: u64 = 4_000_000;
/// How many times as many instructions whole work-groups may take, until they are conclusive.
const FULL_GROUP_EFFORT: u64 = 15;
/// With every block reached, this many launches end the search.
const LAUNCHES: u64 = 40;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub seed: u64,
    /// Multiplies the length of the search.
    pub effort: u32,
    /// The work-group's size and its dynamic LDS in bytes, where they are not to be searched for.
    pub group: Option<[u32; 3]>,
    pub dynamic_lds: Option<u32>,
    /// Where to run the code, after the emulator.
    pub gpu: Option<&'static Gpu>,
}

impl Default for Options {
    fn default() -> Self {
        Options { seed: 0, effort: 1, group: None, dynamic_lds: None, gpu: None }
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
    /// IR, the options and the processor alone, so two compilers' figures can be compared.
    pub cycles: u64,
}

/// The kernels that `module` defines.
pub fn kernels(module: &Module) -> Vec<FuncId> {
    let is_kernel =
        |&id: &FuncId| module.function(id).is_kernel() && !module.function(id).is_declaration();
    module.function_ids().filter(is_kernel).collect()
}

/// `kernel` and the functions that it calls by name, intrinsics among them.
fn reachable(module: &Module, kernel: FuncId) -> Vec<&Function> {
    let (mut seen, mut found, mut next) =
        (FxHashSet::from_iter([kernel]), vec![module.function(kernel)], 0);
    while let Some(&function) = found.get(next) {
        for inst in &function.insts {
            if let Op::Call(Callee::Function(callee), _) = inst.op
                && seen.insert(callee)
            {
                found.push(module.function(callee));
            }
        }
        next += 1;
    }
    found
}

/// Checks one kernel of `module` against its code in `object`.
pub fn check_kernel(
    module: &Module,
    kernel: FuncId,
    object: &CodeObject,
    options: &Options,
) -> Verdict {
    let functions = reachable(module, kernel);
    let ends = functions
        .iter()
        .flat_map(|function| &function.insts)
        .filter(|inst| inst.op.is_terminator());
    let reads_pointer = |inst: &Inst| match inst.op {
        Op::Load { .. } | Op::ExtractValue | Op::Cast(CastOp::IntToPtr) => {
            module.types.address_space(module.types.scalar(inst.ty)).is_some()
        }
        _ => false,
    };
    let mut search = Search {
        module,
        kernel: module.function(kernel),
        interpreter: Interpreter::new(module),
        object,
        gpu: options.gpu,
        reads_pointers: functions.iter().flat_map(|function| &function.insts).any(reads_pointer),
        effort: options.effort.into(),
        rng: Rng::with_seed(options.seed),
        blocks: ends.filter(|inst| inst.op != Op::Unreachable).count().max(1),
        reached: FxHashSet::default(),
        stored: false,
        last_fault: None,
        verdict: Verdict {
            status: Status::Agree,
            launches: 0,
            discarded: 0,
            coverage: 0.0,
            cycles: 0,
        },
    };
    for shapes in Shapes::to_try(module, &functions, object.target(), options) {
        if (!shapes.is_last_resort || search.doubt().is_some())
            && let Err(status) = search.run(&shapes)
        {
            return Verdict { status, ..search.verdict };
        }
    }
    Verdict { status: search.doubt().map_or(Status::Agree, Status::Inconclusive), ..search.verdict }
}

struct Search<'a> {
    module: &'a Module,
    kernel: &'a Function,
    interpreter: Interpreter<'a>,
    object: &'a CodeObject,
    gpu: Option<&'a Gpu>,
    reads_pointers: bool,
    effort: u64,
    rng: Rng,
    /// How many blocks there are to reach, other than those that end in `unreachable`.
    blocks: usize,
    reached: FxHashSet<(FuncId, BlockId)>,
    /// Whether a launch has stored a value that the IR fixes.
    stored: bool,
    last_fault: Option<Fault>,
    verdict: Verdict,
}

/// A launch that was tried, and why it was discarded if it was.
type Attempt = (Recipe, Trace, Option<Fault>);

impl Search<'_> {
    /// Why the launches so far are not enough.
    fn doubt(&self) -> Option<String> {
        Some(match &self.last_fault {
            Some(fault) if self.verdict.launches == 0 => {
                format!("every launch was discarded; in the last, {fault}")
            }
            _ if !self.stored => "no launch stored a value that the IR fixes".to_owned(),
            _ if self.verdict.coverage < ENOUGH_COVERAGE => {
                "too few blocks were executed".to_owned()
            }
            _ => return None,
        })
    }

    fn next_recipe(
        &mut self,
        shapes: &Shapes,
        last: Option<Attempt>,
        kept: &[(Recipe, Trace)],
        attempt: u64,
    ) -> Recipe {
        let rng = &mut self.rng;
        let first_attempts = if shapes.are_full { 4 } else { 16 };
        match last {
            Some((recipe, trace, Some(fault))) if rng.u8(..4) > u8::from(shapes.are_full) => {
                recipe.repaired(&trace, &fault, shapes, rng)
            }
            Some((recipe, trace, None)) if trace.has_keys(&recipe) && rng.u8(..8) > 0 => {
                recipe.with_keys(&trace)
            }
            _ if kept.is_empty() || attempt < first_attempts || rng.u8(..4) == 0 => {
                Recipe::new(shapes, rng)
            }
            _ => {
                // The later a recipe was kept, the further it got.
                let (recipe, trace) = &kept[rng.usize(..kept.len()).max(rng.usize(..kept.len()))];
                recipe.clone().mutated(trace, shapes, rng)
            }
        }
    }

    /// Searches among launches of some shapes. An error is a verdict that no more launches can change.
    fn run(&mut self, shapes: &Shapes) -> Result<(), Status> {
        let (effort, waves) = (self.effort, crate::interpreting_for(self.object.target()));
        let (mut kept, mut last) = (Vec::new(), None);
        let (mut steps, mut large_steps, earlier_launches) = (0, 0, self.verdict.launches);
        for attempt in 0..ATTEMPTS * effort {
            let launches = self.verdict.launches - earlier_launches;
            let done =
                self.reached.len() >= self.blocks && self.stored && launches >= LAUNCHES * effort;
            // Once there is enough to go on, the rest of the search is cut short.
            let ample = self.verdict.coverage >= 2.0 * ENOUGH_COVERAGE
                && self.stored
                && attempt >= ATTEMPTS * effort / 4;
            let is_wanting = shapes.are_full && (launches == 0 || self.doubt().is_some());
            if done
                || ample
                || steps > STEPS * effort * if is_wanting { FULL_GROUP_EFFORT } else { 1 }
            {
                break;
            }
            let mut recipe = self.next_recipe(shapes, last.take(), &kept, attempt);
            // Small launches explore most cheaply, so large ones get no more than a third of the time.
            if !shapes.are_full && recipe.shape >= shapes.small && 3 * large_steps > steps {
                recipe.shape = self.rng.usize(..shapes.small) / 2;
            }
            let mut inputs = Inputs::new(self.module, self.kernel, shapes, &recipe);
            let start = inputs.launch.clone();
            let items: u64 = start.grid.iter().map(|&size| u64::from(size)).product();
            let step_limit =
                (STEPS / 25 + if shapes.are_full { 60_000 } else { 4000 } * items) * effort.isqrt();
            let limits = interpreter::Options { step_limit, strict: true, ..waves };
            let outcome = self.interpreter.explore(&start, &limits, &mut inputs);
            let (mut launch, trace) = inputs.finish();
            let spent = outcome.as_ref().map_or_else(|error| error.steps, |run| run.steps);
            steps += spent;
            large_steps += if recipe.shape >= shapes.small { spent } else { 0 };
            let run = match outcome {
                Ok(run) => run,
                Err(error) => {
                    self.verdict.discarded += 1;
                    self.last_fault = Some(error.fault.clone());
                    last = Some((recipe, trace, Some(error.fault)));
                    continue;
                }
            };
            inputs::pad(&mut launch, &run);
            if self.gpu.is_some() && self.reads_pointers && compare::may_hold_pointers(&launch) {
                self.verdict.discarded += 1;
                continue;
            }
            match compare(&launch, &run, self.object, self.gpu).map_err(Status::Inconclusive)? {
                Comparison::Same(cycles) => self.verdict.cycles += cycles,
                Comparison::Differs(mismatch) => return Err(Status::Differ(mismatch)),
            }
            self.verdict.launches += 1;
            let before = (self.reached.len(), self.stored);
            self.reached.extend(run.visited());
            self.stored |= run.checkable_bytes() > 0;
            self.verdict.coverage = (self.reached.len() as f64 / self.blocks as f64).min(1.0);
            if before != (self.reached.len(), self.stored) {
                kept.push((recipe.clone(), trace.clone()));
            }
            last = Some((recipe, trace, None));
        }
        Ok(())
    }
}
