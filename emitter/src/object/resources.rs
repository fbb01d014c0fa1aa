//! What a function needs of the hardware, with everything that it calls.

use egisel_isa::abi::System;
use egisel_isa::{Feature, Target, Usage};
use egisel_mir::info::Convention;

use crate::platform::Context;
use crate::post::{Function, Registers};

/// The stack that is set aside for what has no bound. The runtime may add to it.
const UNKNOWN_STACK_BYTES: u32 = 16384;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    pub registers: Registers,
    /// Bytes a lane.
    pub scratch: u32,
    /// Recursion, an unknown callee or an alloca of unknown size may need more than `scratch`.
    pub dynamic_stack: bool,
}

impl Resources {
    /// With the special registers that the wave is charged for.
    pub fn sgprs(&self, target: &Target) -> u32 {
        self.registers.sgprs + target.extra_sgprs(self.registers.vcc, self.registers.flat_scratch)
    }

    /// Where the accumulation registers start, if they share a file with the VGPRs.
    pub fn first_agpr(&self) -> u32 {
        self.registers.vgprs.max(1).next_multiple_of(4)
    }

    /// The vector registers of both kinds that the wave is charged for.
    pub fn vgprs(&self, target: &Target) -> u32 {
        match self.registers.agprs {
            agprs @ 1.. if target.has(Feature::UnifiedVectorFile) => self.first_agpr() + agprs,
            agprs => agprs.max(self.registers.vgprs),
        }
    }

    /// Waves per SIMD, and what allows no more.
    pub fn waves(&self, function: &Function, target: &Target) -> (u32, &'static str) {
        let info = &function.info;
        let (sgprs, vgprs) = (self.sgprs(target), self.vgprs(target));
        let usage = Usage { sgprs, vgprs, lds: info.lds_bytes, group_size: info.group_size.1 };
        let waves = target.occupancy(usage).min(info.waves.map_or(u32::MAX, |(_, most)| most));
        let limit = target.limits(usage).into_iter().find(|limit| limit.0 == waves);
        limit.unwrap_or((waves, "amdgpu-waves-per-eu"))
    }
}

/// One for each function. Fails with a function's index and its need, if that is too much stack.
pub fn total(functions: &[Function], context: &Context) -> Result<Vec<Resources>, (usize, u32)> {
    let mut defined_by = vec![None; context.linkage.symbols.len()];
    for (index, function) in functions.iter().enumerate() {
        defined_by[function.info.symbol.0 as usize] = Some(index);
    }
    let callees = |index: usize| {
        functions[index]
            .callees
            .iter()
            .map(|callee| callee.and_then(|id| defined_by[id.0 as usize]))
    };
    let mut callers = vec![Vec::new(); functions.len()];
    let mut unsettled = vec![0; functions.len()];
    for (caller, count) in unsettled.iter_mut().enumerate() {
        for callee in callees(caller).flatten() {
            callers[callee].push(caller);
            *count += 1;
        }
    }

    // Callees come first. Whatever is left over can reach a cycle.
    let mut order: Vec<usize> =
        (0..functions.len()).filter(|&index| unsettled[index] == 0).collect();
    let mut next = 0;
    while let Some(&callee) = order.get(next) {
        for &caller in &callers[callee] {
            unsettled[caller] -= 1;
            order.extend((unsettled[caller] == 0).then_some(caller));
        }
        next += 1;
    }
    order.extend((0..functions.len()).filter(|&index| unsettled[index] > 0));

    let callable =
        functions.iter().filter(|f| matches!(f.info.convention, Convention::Callable { .. }));
    let largest_frame = callable.clone().map(|f| f.frame_bytes).max().unwrap_or(0);
    // From code object version 5 on, the runtime gives a dynamic stack its room. A call through a
    // pointer then needs only what the module's own functions take, if none of them recurs.
    let is_unbounded =
        |(function, &unsettled): (&Function, &i32)| function.grows_stack || unsettled > 0;
    let has_runtime =
        context.platform.system == System::Hsa && context.linkage.code_object_version >= 5;
    let unknown_stack = if has_runtime && !functions.iter().zip(&unsettled).any(is_unbounded) {
        let (leaves, others): (Vec<_>, Vec<_>) =
            callable.clone().partition(|f| f.callees.is_empty());
        let deepest = leaves.iter().map(|f| f.frame_bytes).max().unwrap_or(0);
        others.iter().fold(deepest, |sum, f| sum.saturating_add(f.frame_bytes))
    } else {
        UNKNOWN_STACK_BYTES.max(largest_frame)
    };
    let any_callable = callable.fold(Registers::default(), |all, f| all.union(f.registers));
    let calls_unknown = (0..functions.len()).any(|index| callees(index).any(|c| c.is_none()));
    let mut totals = vec![Resources::default(); functions.len()];
    // The stack that is certain, with no allowance for what cannot be seen.
    let mut certain = vec![0u32; functions.len()];
    let most = context.target.most_scratch_bytes();
    for index in order {
        let function = &functions[index];
        let deepest = callees(index).flatten().map(|callee| certain[callee]).max().unwrap_or(0);
        certain[index] = deepest + function.frame_bytes;
        if certain[index] > most {
            return Err((index, certain[index]));
        }
        let scratch = if function.grows_stack { UNKNOWN_STACK_BYTES } else { 0 };
        let mut total = Resources {
            registers: function.registers,
            scratch,
            dynamic_stack: function.grows_stack,
        };
        for callee in callees(index) {
            let callee = match callee {
                Some(callee) if unsettled[callee] == 0 => totals[callee],
                _ => {
                    let foreign = if calls_unknown {
                        allowed(function, context.target)
                    } else {
                        Registers::default()
                    };
                    let registers = any_callable.union(foreign);
                    // A function in a cycle runs at least once, however large its frame.
                    let once =
                        |callee: usize| UNKNOWN_STACK_BYTES.max(functions[callee].frame_bytes);
                    Resources {
                        registers,
                        scratch: callee.map_or(unknown_stack, once),
                        dynamic_stack: true,
                    }
                }
            };
            total.registers = total.registers.union(callee.registers);
            total.scratch = total.scratch.max(callee.scratch);
            total.dynamic_stack |= callee.dynamic_stack;
        }
        // Version 4 has no way to say so.
        total.dynamic_stack &= context.linkage.code_object_version >= 5;
        total.scratch = total.scratch.saturating_add(function.frame_bytes).min(most);
        totals[index] = total;
    }
    Ok(totals)
}

/// Code in another object may use every register that the largest work-group leaves to a wave.
fn allowed(caller: &Function, target: &Target) -> Registers {
    let waves = target.least_waves(caller.info.group_size.1.max(target.max_group_size));
    let budget = target.budget(waves, target.extra_sgprs(true, true));
    // In one file, llc's callable functions take half for each kind of register.
    let vgprs = budget.vgprs;
    let agprs = if target.has(Feature::MaiInsts) { vgprs } else { 0 };
    let share = if target.has(Feature::UnifiedVectorFile) { vgprs / 2 } else { 0 };
    Registers {
        sgprs: budget.sgprs,
        vgprs: vgprs - share,
        agprs: agprs - share,
        vcc: true,
        flat_scratch: true,
    }
}
