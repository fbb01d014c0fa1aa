//! From machine IR to physical registers.

use std::fmt;

use egisel_gcn::abi::{Convention, FunctionInfo};
use egisel_gcn::{Budget, Feature, Target, mir};

use crate::code::Code;
use crate::{
    accumulate, assign, check, constrain, convention, exec, lds_limit, lower, modes, repeats, tidy,
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Validates the machine IR and checks the allocation, as debug builds always do.
    pub check: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The input asks for something that cannot be done.
    Unsupported(String),
    /// A fault in the compiler.
    Internal(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (Error::Unsupported(message) | Error::Internal(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for Error {}

/// The fewest registers in which the calling convention can work.
const CONVENTION_NEEDS: Budget = Budget { sgprs: 40, vgprs: 48 };

/// The registers that a function may have: those with which its largest group, and the least
/// number of waves that it asks for, still fit.
pub fn budget(info: &FunctionInfo, target: &Target) -> Budget {
    let waves = target.least_waves(info.group_size.1).max(info.waves.map_or(1, |(least, _)| least));
    target.budget(waves, target.extra_sgprs(true, true))
}

/// Gives a function exec masks, registers and a frame.
pub fn allocate(
    mut function: mir::Function,
    target: &Target,
    options: &Options,
) -> Result<Code, Error> {
    let checking = options.check || cfg!(debug_assertions);
    if checking {
        function
            .validate(target)
            .map_err(|problem| Error::Internal(format!("ill-formed machine IR: {problem}")))?;
    }
    let (mut program, inputs) = exec::linearise(&mut function, target);
    let mir::Function { info, accesses, .. } = function;
    let mut boundary = convention::apply(&mut program, &info, &inputs, target)?;
    modes::run(&mut program);
    constrain::run(&mut program, target);
    let mut budget = budget(&info, target);
    if boundary.has_stack_pointer() {
        budget.sgprs = budget.sgprs.max(CONVENTION_NEEDS.sgprs);
        budget.vgprs = budget.vgprs.max(CONVENTION_NEEDS.vgprs);
    }
    let is_kernel = matches!(info.convention, Convention::Kernel(_));
    if is_kernel && (boundary.has_stack_pointer() || info.frame_bytes > 0) {
        boundary.entry.enable_scratch(target);
    }
    boundary.place_inputs(&mut program);
    let by_groups = target.waves_with_groups(info.lds_bytes, info.group_size.1);
    let most_waves = info.waves.map_or(by_groups, |(_, most)| most.min(by_groups));
    let mut assign = |budget| assign::run(&mut program, &mut boundary, budget, most_waves, target);
    // What cannot be spilt may cost the waves that were asked for, though never a work-group's.
    let most = target.budget(target.least_waves(info.group_size.1), target.extra_sgprs(true, true));
    let allocation = match assign(budget) {
        Err(_) if most.vgprs > budget.vgprs => assign(most),
        result => result,
    }?;
    if checking {
        check::run(&program, &allocation.places, &|step, reg, word| {
            allocation.is_written(step, reg, word)
        })
        .map_err(|problem| Error::Internal(format!("wrong register allocation: {problem}")))?;
    }
    let (mut blocks, frame_bytes) = lower::run(&program, &allocation, &boundary, &info, target)?;
    if matches!(info.convention, Convention::Shader(_))
        && (frame_bytes > 0 || boundary.has_stack_pointer())
    {
        return Err(Error::Unsupported(
            "a shader that needs a stack, for allocas, calls or spills".into(),
        ));
    }
    if target.has(Feature::LdsNeedsM0) {
        lds_limit::run(&mut blocks);
    }
    if program.modes.saved.is_none() && info.assembly.is_empty() {
        repeats::run(&mut blocks, &program);
    }
    tidy::run(&mut blocks, target);
    if target.has(Feature::MaiInsts) && !target.has(Feature::UnifiedVectorFile) {
        accumulate::run(&mut blocks);
    }
    Ok(Code {
        info,
        blocks,
        accesses,
        frame_bytes,
        entry: boundary.entry,
        grows_stack: boundary.grows_stack,
        named: boundary.named(&program),
    })
}
