//! Moves loads out of the loops in which they give one value. Pure nodes need no such pass, since
//! they float.

use egisel_cfg::Loops;
use egisel_mir::info::Input::{DispatchPointer, HiddenArgumentPointer, KernargPointer};

use crate::analysis::effects::{Effect, Writes, effect};
use crate::ssa::{BlockId, Function, Op, Value};

pub fn hoist_loads(graph: &mut Function, loops: &Loops) {
    if !loops.has_loops() {
        return;
    }
    let writes = Writes::of_loops(graph, loops);
    // By header: what dominates this block runs before the loop is left, or goes round.
    let mut surely_run = vec![BlockId::NONE; graph.blocks.len()];
    let mut homes = vec![BlockId::ENTRY; graph.nodes.len()];
    for block in graph.block_ids() {
        let own = &graph[block];
        own.phis.iter().chain(&own.body).for_each(|value| homes[value.index()] = block);
        let ends_turn = |&header: &BlockId| {
            loops.latch(header) == block
                || own.terminator.successors().any(|to| !loops.holds(header, to))
        };
        for header in loops.loops_around(block).take_while(ends_turn) {
            let known = &mut surely_run[header.index()];
            *known = if *known == BlockId::NONE {
                block
            } else {
                loops.dominators.common(*known, block)
            };
        }
    }
    let mut left = Vec::new();
    for value in graph.live_nodes() {
        let earliest = |homes: &[BlockId], args: &[Value]| {
            let homes = args.iter().map(|arg| homes[arg.index()]);
            homes.max().unwrap_or(BlockId::ENTRY)
        };
        if let Some(args) = graph.floating_args(value) {
            homes[value.index()] = earliest(&homes, args);
            continue;
        }
        let (from, is_access) = (homes[value.index()], matches!(graph[value].op, Op::Memory(..)));
        if !is_access || loops.loop_of(from).is_none() {
            continue;
        }
        let Effect::Load(location) = effect(graph, value) else { continue };
        let (ready, mut to) = (earliest(&homes, &graph[value].args), from);
        // The kernel's own arguments and its packet can be read whether or not they are needed.
        let is_safe = location.access.invariant
            && matches!(
                graph[location.base].op,
                Op::Input(KernargPointer | HiddenArgumentPointer | DispatchPointer)
            );
        while let Some(header) = loops.loop_of(to).filter(|&header| header > ready) {
            let writes = &writes[header.index()];
            let is_sure =
                !writes.is_unknown && loops.dominators.dominates(to, surely_run[header.index()]);
            if writes.may_change(&location) || !(is_safe || is_sure) {
                break;
            }
            to = loops.preheader(header);
        }
        if to != from {
            homes[value.index()] = to;
            graph[to].body.push(value);
            left.push(from);
        }
    }
    left.dedup();
    for block in left {
        graph[block].body.retain(|value| homes[value.index()] == block);
    }
}
