//! From machine IR to physical registers.

use egisel_isa::abi::Calling;
use egisel_isa::{Budget, Feature, Target};
use egisel_mir as mir;
use egisel_mir::info::FunctionInfo;
use egisel_mir::text::Dump;

use crate::code::Code;
use crate::error::Error;
use crate::exec::{self, modes};
use crate::lir::{Bank, Program};
use crate::post::{lds_limit, redundant_moves};
use crate::regalloc::{self, Room, checker, constraints, nsa};
use crate::{convention, rewrite};

/// The passes that [`allocate`] runs, in order. All but the last three give the linear form.
pub const ALLOCATION_PASSES: [&str; 7] =
    ["exec", "convention", "modes", "constraints", "regalloc", "lds-limit", "redundant-moves"];

/// The fewest registers in which the calling convention can work.
const CONVENTION_NEEDS: Budget = Budget { sgprs: 40, vgprs: 48 };

const GFX_SGPRS: u32 = 72;
/// The fewest that an attribute can leave to the allocator, which keeps some back for itself.
const FEWEST: Budget = Budget { sgprs: 8, vgprs: 4 };

/// The waves that hold a function's largest group, and no fewer than it asks for.
pub fn least_waves(info: &FunctionInfo, target: &Target) -> u32 {
    target.least_waves(info.group_size.1).max(info.waves.map_or(1, |(least, _)| least))
}

/// The registers that a function may have.
pub fn budget(info: &FunctionInfo, target: &Target) -> Budget {
    let extra = target.extra_sgprs(true, true);
    let (budget, limits) = (target.budget(least_waves(info, target), extra), info.register_limits);
    let within = |count: u32, limit: Option<u32>, least: u32| {
        limit.map_or(count, |most| count.min(most.max(least)))
    };
    Budget {
        sgprs: within(
            budget.sgprs,
            limits.sgprs.map(|most| most.saturating_sub(extra)),
            FEWEST.sgprs,
        ),
        vgprs: within(budget.vgprs, limits.vgprs, FEWEST.vgprs),
    }
}

/// Shares out the vector registers of a wave, one of `waves`, between the two files.
fn room(
    program: &Program,
    boundary: &convention::Boundary,
    info: &FunctionInfo,
    target: &Target,
    (mut budget, waves, most_waves): (Budget, u32, u32),
) -> Room {
    let is_unified = target.has(Feature::UnifiedVectorFile);
    let mut accumulators = target.spare_accumulators(waves);
    if !program.uses(Bank::Accumulator)
        && (is_unified || !regalloc::accumulators::has_products(program, target))
    {
        accumulators = accumulators.min(info.register_limits.agprs.unwrap_or(u32::MAX));
    } else if accumulators == 0 {
        accumulators = budget.vgprs / 8 * 4;
        budget.vgprs -= accumulators;
    }
    if is_unified && boundary.saves_registers {
        accumulators = accumulators.min(convention::VOLATILE_ACCUMULATORS.into());
    }
    // A callee or inline assembly may want them for itself.
    let is_alone = !boundary.has_stack_pointer()
        && info.assembly.iter().all(|it| it.template.trim().is_empty());
    Room { budget, accumulators, lends_accumulators: is_alone && accumulators > 0, most_waves }
}

/// Gives a function exec masks, registers and a frame. With `check`, it validates the machine IR
/// and checks the allocation, as debug builds always do.
pub fn allocate(
    mut function: mir::Function,
    target: &Target,
    level: u8,
    check: bool,
    dump: Dump,
) -> Result<Code, Error> {
    let checking = check || cfg!(debug_assertions);
    if checking {
        function
            .validate(target)
            .map_err(|problem| Error::Internal(format!("ill-formed machine IR: {problem}")))?;
    }
    let (mut program, inputs) = exec::linearise(&mut function, target);
    dump.after("exec", || program.to_string());
    let mir::Function { info, accesses, .. } = function;
    let mut boundary = convention::apply(&mut program, &info, &inputs, target)?;
    dump.after("convention", || program.to_string());
    modes::run(&mut program);
    dump.after("modes", || program.to_string());
    constraints::run(&mut program, target);
    if target.nsa_registers > 0 {
        nsa::run(&mut program, target);
    }
    dump.after("constraints", || program.to_string());
    let mut budget = budget(&info, target);
    if boundary.has_stack_pointer() {
        let uses_gfx = info.calling == Calling::Gfx || program.calls[Calling::Gfx as usize];
        budget.sgprs = budget.sgprs.max(if uses_gfx { GFX_SGPRS } else { CONVENTION_NEEDS.sgprs });
        budget.vgprs = budget.vgprs.max(CONVENTION_NEEDS.vgprs);
    }
    if !boundary.is_callable && (boundary.has_stack_pointer() || info.frame_bytes > 0) {
        boundary.entry.enable_scratch(target);
    }
    boundary.place_inputs(&mut program);
    let by_groups = target.waves_with_groups(info.lds_bytes, info.group_size.1);
    let most_waves = info.waves.map_or(by_groups, |(_, most)| most.min(by_groups));
    // The low levels take the first placement that fits, whatever its occupancy.
    let most_waves = if level > 1 { most_waves } else { 1 };
    let mut assign = |budget, waves| {
        let room = room(&program, &boundary, &info, target, (budget, waves, most_waves));
        regalloc::run(&mut program, &mut boundary, room, target)
    };
    // What cannot be spilt may cost the waves or the counts that were asked for, though never a
    // work-group's.
    let fewest = target.least_waves(info.group_size.1);
    let most = target.budget(fewest, target.extra_sgprs(true, true));
    let allocation = match assign(budget, least_waves(&info, target)) {
        Err(_) if most.vgprs > budget.vgprs || most.sgprs > budget.sgprs => assign(most, fewest),
        result => result,
    }?;
    if checking {
        checker::run(&program, &allocation.places, &|step, reg, word| {
            allocation.is_written(step, reg, word)
        })
        .map_err(|problem| Error::Internal(format!("wrong register allocation: {problem}")))?;
    }
    let rewrite::Written { blocks, assembly, frame_bytes } =
        rewrite::run(&program, &allocation, &boundary, &info, target)?;
    let mut code = Code {
        info,
        blocks,
        accesses,
        assembly,
        spills: allocation.spills(&program),
        frame_bytes,
        entry: boundary.entry,
        grows_stack: boundary.grows_stack,
        spare_pair: egisel_isa::Reg::sgpr(allocation.spare_pair),
        named: boundary.named(&program),
        kept: allocation.kept(&program, &boundary),
    };
    dump.after("regalloc", || code.listing(target));
    if target.has(Feature::LdsNeedsM0) {
        lds_limit::run(&mut code.blocks);
    }
    dump.after("lds-limit", || code.listing(target));
    redundant_moves::run(&mut code.blocks, &program);
    dump.after("redundant-moves", || code.listing(target));
    Ok(code)
}
