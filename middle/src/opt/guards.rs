//! Gathers the code that consecutive branches guard by one condition under the first of them, as
//! the loads of a padded tensor come.

use crate::ssa::{BlockId, Function, Terminator, Value};

/// The most nodes that are looked at to learn what one value rests on.
const BUDGET: u32 = 64;

/// A branch round one block.
#[derive(Clone, Copy)]
struct Guard {
    /// The condition, and whether the arm runs if it holds.
    test: (Value, bool),
    arm: BlockId,
    join: BlockId,
}

fn guard_at(graph: &Function, head: BlockId) -> Option<Guard> {
    let Terminator::Branch { condition, then, otherwise } = graph[head].terminator else {
        return None;
    };
    [(then, otherwise, true), (otherwise, then, false)].into_iter().find_map(
        |(arm, join, holds)| {
            let is_guard = matches!(graph[arm].terminator, Terminator::Jump(to) if to == join)
                && graph[arm].predecessors.len() == 1
                && graph[arm].phis.is_empty()
                && graph[join].predecessors.len() == 2
                && join > arm;
            is_guard.then_some(Guard { test: (condition, holds), arm, join })
        },
    )
}

/// Tells whether anything changed. The blocks are left to be simplified.
pub fn merge_guards(graph: &mut Function) -> bool {
    let (mut homes, mut changed) = (Vec::new(), false);
    for head in graph.block_ids() {
        let Some(first) = guard_at(graph, head) else { continue };
        let (mut tail, mut passes_loads) = (first.join, false);
        while let Some(next) = guard_at(graph, tail).filter(|next| next.test == first.test) {
            if homes.is_empty() {
                homes = blocks_of_nodes(graph);
            }
            passes_loads |= !graph[tail].body.is_empty();
            let may_pass =
                !passes_loads || [tail, next.arm].iter().all(|&it| only_loads(graph, it));
            let read = graph[next.arm].body.iter().chain(&graph[next.join].phis);
            let is_ready = read.flat_map(|&value| &graph[value].args).all(|&arg| {
                let is_late = |home: BlockId| home >= first.join && home != next.arm;
                !rests_on(graph, &homes, arg, &is_late, &mut { BUDGET })
            });
            if !may_pass || !is_ready {
                break;
            }
            absorb(graph, first, next);
            graph[tail].terminator = Terminator::Jump(next.join);
            (tail, changed) = (next.join, true);
        }
    }
    changed
}

fn blocks_of_nodes(graph: &Function) -> Vec<BlockId> {
    let mut homes = vec![BlockId::ENTRY; graph.nodes.len()];
    for block in graph.block_ids() {
        let held = graph[block].phis.iter().chain(&graph[block].body);
        held.for_each(|value| homes[value.index()] = block);
    }
    homes
}

fn only_loads(graph: &Function, block: BlockId) -> bool {
    let is_load = |&value: &Value| {
        graph.access(value).is_some_and(|(kind, it)| kind.is_load() && it.is_plain())
    };
    graph[block].body.iter().all(is_load)
}

/// Whether a value may come from a block that is `late`.
fn rests_on(
    graph: &Function,
    homes: &[BlockId],
    value: Value,
    late: &impl Fn(BlockId) -> bool,
    budget: &mut u32,
) -> bool {
    let Some(left) = budget.checked_sub(1) else { return true };
    *budget = left;
    match graph.floating_args(value) {
        Some(args) => args.iter().any(|&arg| rests_on(graph, homes, arg, late, budget)),
        None => late(homes[value.index()]),
    }
}

fn absorb(graph: &mut Function, first: Guard, next: Guard) {
    let body = std::mem::take(&mut graph[next.arm].body);
    graph[first.arm].body.extend(body);
    let [from, to] = [next, first].map(|guard| graph[guard.join].predecessors[0] == guard.arm);
    for phi in std::mem::take(&mut graph[next.join].phis) {
        if from != to {
            graph[phi].args.swap(0, 1);
        }
        graph[first.join].phis.push(phi);
    }
}
