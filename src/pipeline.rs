//! The compiler's passes, in order.

use std::time::{Duration, Instant};

use egisel_emitter::{Context, Function};
use egisel_llvm_ir::{FuncId, Module};
use egisel_middle::Lowering;
use egisel_mir::text::Dump;
use rayon::prelude::*;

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

pub fn compile_module(
    module: &Module,
    options: &Options,
    mut times: Times,
) -> Result<Program, Error> {
    let mut warnings = Vec::new();
    let platform = options.platform(module)?;
    let target = options.target(module, &mut warnings)?;
    let lowering = times.measure(Stage::Lower, || options.lowering(module, &target))?;
    warnings.extend_from_slice(lowering.warnings());
    let mut linkage = std::borrow::Cow::Borrowed(lowering.linkage());
    match options.code_object_version {
        Some(version @ (5 | 6)) => linkage.to_mut().code_object_version = version,
        Some(other) => {
            return Err(Error::Options(format!("code object version {other} is not 5 or 6")));
        }
        None => {}
    }
    if target.has(egisel_isa::Feature::Generic) && linkage.code_object_version < 6 {
        return Err(Error::Options(format!("{} needs code object version 6", target.name)));
    }
    let context = Context { target: &target, platform: &platform, linkage: &linkage };

    let compile = |&id: &FuncId| {
        let mut times = Times::default();
        (compile_function(module, id, &lowering, &context, options, &mut times), times)
    };
    let sizes = || lowering.functions().iter().map(|&id| module.function(id).insts.len());
    let is_small = sizes().sum::<usize>() - sizes().max().unwrap_or(0) < PARALLEL_FROM;
    let results: Vec<_> = if is_small || options.observer.is_some() {
        lowering.functions().iter().map(compile).collect()
    } else {
        lowering.functions().par_iter().map(compile).collect()
    };
    let mut functions = Vec::with_capacity(results.len());
    for (function, own) in results {
        times.0.iter_mut().zip(own.0).for_each(|(total, time)| *total += time);
        functions.push(function?);
    }
    let compiled =
        egisel_emitter::Module::new(&context, functions).map_err(|(index, message)| {
            egisel_llvm_ir::Error::new(module.function(lowering.functions()[index]).pos, message)
        })?;
    warnings.extend(compiled.warnings());
    Ok(Program { module: compiled, warnings, times })
}

fn compile_function(
    module: &Module,
    id: FuncId,
    lowering: &Lowering,
    context: &Context,
    options: &Options,
    times: &mut Times,
) -> Result<Function, Error> {
    let (source, target) = (module.function(id), context.target);
    let name = &source.name;
    let listener = |pass: &str, text: &dyn Fn() -> String| {
        options.observer.iter().for_each(|observer| observer(pass, name, text))
    };
    let dump = Dump(options.observer.is_some().then_some(&listener));
    let emitter_error = |error| Error::from_emitter(error, name, source.pos.0 as usize);

    let ssa = times.measure(Stage::Lower, || lowering.lower(id, dump))?;
    dump.after("lower", || ssa.to_string());
    if options.check_passes {
        let complain = |why| Error::Internal(format!("in `{name}`: ill-formed SSA form: {why}"));
        ssa.validate().map_err(complain)?;
    }

    let selection = egisel_egraph_isel::Options { level: options.level };
    let select = || egisel_egraph_isel::select(&ssa, options.rules.set(), target, &selection);
    let mut mir = times.measure(Stage::Select, select)?;
    drop(ssa);
    dump.after("select", || mir.text());

    let schedule = || (options.level > 0).then(|| egisel_emitter::schedule(&mut mir, target))?;
    let retreat = times.measure(Stage::Schedule, schedule).filter(|_| options.level > 1);
    dump.after("schedule", || mir.text());

    let allocate = |mir| egisel_emitter::allocate(mir, target, options.check_passes, dump);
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
