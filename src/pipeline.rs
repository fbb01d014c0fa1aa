//! The compiler's passes, in order.

use std::time::{Duration, Instant};

use egisel_egraph_isel::Options as Selection;
use egisel_emitter::{Context, Function};
use egisel_llvm_ir::{FuncId, Module};
use egisel_middle::Lowering;
use egisel_mir::Kept;
use egisel_mir::text::Dump;
use rayon::prelude::*;

use crate::error::contain_panics;
use crate::{Error, Options, Program, Stage};

/// With fewer IR instructions than this outside its largest function, a module is done before
/// threads would have paid for their start.
const PARALLEL_FROM: usize = 500;

/// The time that each stage has taken, summed over threads.
#[derive(Clone, Debug, Default)]
pub struct Times(pub [Duration; Stage::ALL.len()]);

impl Times {
    pub fn measure<T>(&mut self, stage: Stage, pass: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = pass();
        self.0[stage as usize] += start.elapsed();
        result
    }
}

/// The name of each pass, in order. The name of a [`Stage`] stands for its last step.
pub fn passes() -> impl Iterator<Item = &'static str> {
    let post = egisel_emitter::POST_PASSES.map(|(name, _)| name);
    (egisel_middle::PASSES.iter().map(|pass| pass.name))
        .chain(["lower", "select", "schedule"])
        .chain(egisel_emitter::ALLOCATION_PASSES)
        .chain(["allocate"])
        .chain(post)
        .chain(["finish"])
}

/// Each refusal that it can go on past is added to `errors`, and one that it cannot is returned.
pub fn compile_module(
    module: &Module,
    options: &Options,
    mut times: Times,
    errors: &mut Vec<Error>,
) -> Result<Program, Error> {
    let mut warnings = Vec::new();
    let platform = options.platform(module)?;
    let target = options.target(module, &mut warnings)?;
    let lowering =
        times.measure(Stage::Lower, || options.lowering_despite_refusals(module, &target))?;
    warnings.extend_from_slice(lowering.warnings());
    errors.extend(lowering.refusals().iter().cloned().map(Error::from));
    let linkage = lowering.linkage();
    if target.has(egisel_isa::Feature::Generic) && linkage.code_object_version < 6 {
        return Err(Error::Options(format!("{} needs code object version 6", target.name)));
    }
    let context = Context { target: &target, platform: &platform, linkage };
    let functions = compile_functions(module, &lowering, &context, options, &mut times, errors);
    if let Some(last) = errors.pop() {
        return Err(last);
    }
    let compiled =
        egisel_emitter::Module::new(&context, functions).map_err(|(index, message)| {
            let offset =
                index.map(|index| module.function(lowering.functions()[index]).pos.0 as usize);
            Error::Input { offset, message }
        })?;
    warnings.extend(compiled.warnings());
    Ok(Program { module: compiled, warnings, times })
}

/// Callers go before the functions that only they call, which then know what to preserve.
fn compile_functions(
    module: &Module,
    lowering: &Lowering,
    context: &Context,
    options: &Options,
    times: &mut Times,
    errors: &mut Vec<Error>,
) -> Vec<Function> {
    let ids = lowering.functions();
    let mut functions: Vec<Option<Function>> = vec![None; ids.len()];
    let mut kept = vec![Kept::default(); context.linkage.symbols.len()];
    for (depth, round) in lowering.callers_first().iter().enumerate() {
        let compile = |&place: &usize| {
            let (mut times, mut refusals) = (Times::default(), Vec::new());
            let symbol = lowering.function_symbol(ids[place]).filter(|_| depth > 0);
            let wanted = symbol.map_or(Kept::all(), |symbol| kept[symbol.0 as usize]);
            let job = Job { module, id: ids[place], lowering, context, options, wanted };
            let result = contain_panics(|| job.best(&mut times, &mut refusals));
            (result, refusals, times)
        };
        let sizes = || round.iter().map(|&place| module.function(ids[place]).insts.len());
        let is_small = sizes().sum::<usize>() - sizes().max().unwrap_or(0) < PARALLEL_FROM;
        let results: Vec<_> = if is_small || options.observer.is_some() {
            round.iter().map(compile).collect()
        } else {
            round.par_iter().map(compile).collect()
        };
        for (&place, (result, refusals, own)) in round.iter().zip(results) {
            times.0.iter_mut().zip(own.0).for_each(|(total, time)| *total += time);
            errors.extend(refusals.into_iter().map(Error::from));
            match result {
                Ok(function) => {
                    for callee in function.callees.iter().flatten() {
                        kept[callee.0 as usize] = kept[callee.0 as usize].union(function.kept);
                    }
                    functions[place] = Some(function);
                }
                Err(error) => errors.push(error),
            }
        }
    }
    functions.into_iter().flatten().collect()
}

/// One function to compile.
struct Job<'a> {
    module: &'a Module,
    id: FuncId,
    lowering: &'a Lowering<'a>,
    context: &'a Context<'a>,
    options: &'a Options,
    /// The registers that its callers need kept.
    wanted: Kept,
}

/// One way to compile a function: the optional passes that it leaves out, and how it selects.
type Strategy = (&'static [&'static str], Selection);

/// What `-O1` leaves out.
const NOT_WORTH_THEIR_TIME: &[&str] = &["induction", "reduce-strength", "pack"];

/// What is tried where the usual way spills around a loop.
const SPARING: Strategy = (&[], Selection { spares_registers: true, ..Selection::at(3) });

/// What a search tries besides the usual. A narrower choice of tiles often leads extraction to a
/// better one, and a pass that nearly always pays sometimes does not.
const SEARCHED: [Strategy; 4] = [
    (&[], Selection::at(Selection::EXHAUSTIVE)),
    (&["pack"], Selection::at(2)),
    (&["reduce-strength"], Selection::at(Selection::EXHAUSTIVE)),
    (&["expose-offsets", "reduce-strength"], Selection::at(2)),
];

impl Job<'_> {
    fn best(
        &self,
        times: &mut Times,
        refusals: &mut Vec<egisel_llvm_ir::Error>,
    ) -> Result<Function, Error> {
        let left_out = if self.options.level == 1 { NOT_WORTH_THEIR_TIME } else { &[] };
        let usual: Strategy = (left_out, Selection::at(self.options.level.min(3)));
        if let Some(number) = self.options.strategy {
            let strategy = *SEARCHED.get(usize::from(number).wrapping_sub(1)).unwrap_or(&SPARING);
            return self.run(strategy, true, times, refusals);
        }
        if self.options.observer.is_none() {
            return self.choose(usual, times, refusals).map(|(function, _)| function);
        }
        // An observer sees only the way that wins.
        let chosen = contain_panics(|| self.choose(usual, &mut Times::default(), &mut Vec::new()));
        self.run(chosen.map_or(usual, |(_, strategy)| strategy), true, times, refusals)
    }

    fn choose(
        &self,
        usual: Strategy,
        times: &mut Times,
        refusals: &mut Vec<egisel_llvm_ir::Error>,
    ) -> Result<(Function, Strategy), Error> {
        let (mut best, target) =
            ((self.run(usual, false, times, refusals)?, usual), self.context.target);
        let sparing: Option<Strategy> = (self.options.level > 1 && best.0.spills_around_loops())
            .then_some((SPARING.0, Selection { level: usual.1.level, ..SPARING.1 }));
        for strategy in
            sparing.into_iter().chain(SEARCHED.into_iter().filter(|_| self.options.search))
        {
            let wins = |other: &Function| match [other, &best.0].map(|it| it.estimate(target)) {
                [other, best] if strategy.1.spares_registers => other < best,
                [other, best] => other.gives_up_nothing(best),
            };
            match self.run(strategy, false, times, &mut Vec::new()) {
                Ok(other) if wins(&other) => best = (other, strategy),
                Err(fault @ Error::Internal(_)) => return Err(fault),
                _ => {}
            }
        }
        Ok(best)
    }

    fn run(
        &self,
        (left_out, selection): Strategy,
        is_observed: bool,
        times: &mut Times,
        refusals: &mut Vec<egisel_llvm_ir::Error>,
    ) -> Result<Function, Error> {
        let Job { module, id, lowering, context, options, wanted } = *self;
        let (source, target) = (module.function(id), context.target);
        let name = &source.name;
        let listener = |pass: &str, text: &dyn Fn() -> String| {
            options.observer.iter().for_each(|observer| observer(pass, name, text))
        };
        let dump = Dump(is_observed.then_some(&listener));
        let emitter_error = |error| Error::from_emitter(error, name, source.pos.0 as usize);

        let ssa =
            times.measure(Stage::Lower, || lowering.lower_around(id, left_out, dump, refusals))?;
        dump.after("lower", || ssa.to_string());
        if options.check_passes {
            let complain =
                |why| Error::Internal(format!("in `{name}`: ill-formed SSA form: {why}"));
            ssa.validate().map_err(complain)?;
        }

        let select = || egisel_egraph_isel::select(&ssa, options.rules.set(), target, &selection);
        let mut mir = times.measure(Stage::Select, select).unwrap_or_else(|more| {
            refusals.extend(more);
            Default::default()
        });
        if let Some(last) = refusals.pop() {
            return Err(last.into());
        }
        drop(ssa);
        dump.after("select", || mir.text());
        mir.info.kept = wanted;

        let schedule =
            || (options.level > 0).then(|| egisel_emitter::schedule(&mut mir, target))?;
        let retreat = times.measure(Stage::Schedule, schedule).filter(|_| options.level > 1);
        dump.after("schedule", || mir.text());

        let allocate =
            |mir| egisel_emitter::allocate(mir, target, options.level, options.check_passes, dump);
        let code = times.measure(Stage::Allocate, || match retreat {
            Some(retreat) => retreat.improve(allocate(mir)?, target, allocate),
            None => allocate(mir),
        });
        let code = code.map_err(emitter_error)?;
        dump.after("allocate", || code.listing(target));

        times
            .measure(Stage::Finish, || egisel_emitter::finish(code, context, dump))
            .map_err(emitter_error)
    }
}
