//! Orders each block's instructions, before registers are assigned.
//!
//! Occupancy comes first: each block gets a reference order of low register pressure, and the worst
//! block decides how many waves the function can have. Then every register that this many waves
//! leave free is spent on hiding memory latency.

mod graph;
mod list;
mod memory;
mod pressure;

use egisel_gcn::Target;
use egisel_gcn::abi::FunctionInfo;
use egisel_gcn::mir::{Function, Instruction, Op};

use graph::{Graph, Pressure, Region, SCALAR, VECTOR, indices};
use list::Scheduler;
use pressure::{Tracker, highest};

/// Registers that allocation needs beyond the live values: for aligned tuples, and for exec masks.
const HEADROOM: Pressure = [1, 10];

pub fn schedule(function: &mut Function, target: &Target) {
    let graph = Graph::new(function);
    let mut tracker = Tracker::new(&graph);
    let comfortable = limit(&function.info, target, [0; 2]);
    let mut peak = [0; 2];
    let mut references = Vec::with_capacity(graph.regions.len());
    for region in &graph.regions {
        let (order, pressure) = reference_order(&mut tracker, region, comfortable);
        peak = highest(peak, pressure);
        references.push(order);
    }
    let limit = limit(&function.info, target, peak);
    let mut scheduler = Scheduler::new(&graph, tracker, function.classes.len(), limit);
    for ((block, region), reference) in
        function.blocks.iter_mut().zip(&graph.regions).zip(references)
    {
        let order = scheduler.run(region, &reference);
        if !order.is_sorted() {
            reorder(&mut block.instructions, &graph, &order);
        }
    }
}

/// The source order, unless that takes more than `comfortable` and another order takes less.
fn reference_order(
    tracker: &mut Tracker,
    region: &Region,
    comfortable: Pressure,
) -> (Vec<u32>, Pressure) {
    let source: Vec<u32> = region.nodes.clone().collect();
    let pressure = tracker.peak(region, &source);
    let excess = |p: Pressure| {
        4 * (p[VECTOR] - comfortable[VECTOR]).max(0) + (p[SCALAR] - comfortable[SCALAR]).max(0)
    };
    if excess(pressure) > 0 {
        let lazy = tracker.lazy_order(region);
        let lazy_pressure = tracker.peak(region, &lazy);
        if excess(lazy_pressure) < excess(pressure) {
            return (lazy, lazy_pressure);
        }
    }
    (source, pressure)
}

/// The most live words that cost no more waves than `needed` does.
fn limit(info: &FunctionInfo, target: &Target, needed: Pressure) -> Pressure {
    let extra = target.extra_sgprs(true, info.frame_bytes > 0);
    let most = target.waves_with_groups(info.lds_bytes, info.group_size.1);
    let most = info.waves.map_or(most, |(_, wanted)| most.min(wanted));
    let allowed = crate::budget(info, target);
    let with_headroom = |bank: usize| (needed[bank] + HEADROOM[bank]) as u32;
    let vgprs =
        target.budget(target.waves_with_vgprs(needed[VECTOR] as u32).min(most), extra).vgprs;
    let sgprs = target
        .budget(target.waves_with_sgprs(with_headroom(SCALAR) + extra).min(most), extra)
        .sgprs;
    [
        vgprs.min(allowed.vgprs) as i32 - HEADROOM[VECTOR],
        sgprs.min(allowed.sgprs) as i32 - HEADROOM[SCALAR],
    ]
}

fn reorder(instructions: &mut Vec<Instruction>, graph: &Graph, order: &[u32]) {
    let mut old = std::mem::replace(instructions, Vec::with_capacity(instructions.len()));
    let moved_out = || Instruction {
        op: Op::Copy,
        results: Default::default(),
        operands: Default::default(),
        modifiers: Default::default(),
        access: None,
    };
    for &node in order {
        let run = &mut old[indices(&graph.nodes[node as usize].instructions)];
        instructions
            .extend(run.iter_mut().map(|instruction| std::mem::replace(instruction, moved_out())));
    }
}
