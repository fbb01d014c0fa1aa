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

use graph::{Graph, Pressure, SCALAR, VECTOR, indices};
use list::Scheduler;
use pressure::{Laziness, Tracker, highest};

/// Registers that allocation needs beyond the live values: for aligned tuples, and for exec masks.
const HEADROOM: Pressure = [1, 10];

pub fn schedule(function: &mut Function, target: &Target) {
    let graph = Graph::new(function);
    let mut tracker = Tracker::new(&graph);
    let (references, limit) =
        reference_orders(&graph, &mut tracker, |needed| limit(&function.info, target, needed));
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

/// An order for each block, and the limit that the worst of them sets. A block keeps its source
/// order unless that would raise the limit and another order does better.
fn reference_orders(
    graph: &Graph,
    tracker: &mut Tracker,
    limit_for: impl Fn(Pressure) -> Pressure,
) -> (Vec<Vec<u32>>, Pressure) {
    let mut orders: Vec<Vec<u32>> =
        graph.regions.iter().map(|region| region.nodes.clone().collect()).collect();
    let peak =
        |(block, (region, order)): (usize, (_, &Vec<u32>))| (tracker.peak(region, order), block);
    let mut peaks: Vec<(Pressure, usize)> =
        graph.regions.iter().zip(&orders).enumerate().map(peak).collect();
    let mut needed = [0; 2];
    let mut limit = limit_for(needed);
    peaks.retain(|&(pressure, _)| excess(pressure, limit) > 0);
    peaks.sort_unstable();
    for &(mut pressure, block) in peaks.iter().rev() {
        let region = &graph.regions[block];
        for laziness in [Laziness::Growth, Laziness::Everything] {
            if excess(pressure, limit) > 0 {
                let order = tracker.lazy_order(region, laziness);
                let lower = tracker.peak(region, &order);
                if excess(lower, limit) < excess(pressure, limit) {
                    (orders[block], pressure) = (order, lower);
                }
            }
        }
        needed = highest(needed, pressure);
        limit = limit_for(needed);
    }
    (orders, limit)
}

/// How far a pressure is over a limit. A wave has about a quarter as many VGPRs to lose as SGPRs.
fn excess(pressure: Pressure, limit: Pressure) -> i32 {
    4 * (pressure[VECTOR] - limit[VECTOR]).max(0) + (pressure[SCALAR] - limit[SCALAR]).max(0)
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
