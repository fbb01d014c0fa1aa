//! Gives a load the value that an earlier load or store of its address had, and drops the stores
//! that change nothing or are overwritten unread.

use egisel_cfg::Loops;

use crate::analysis::effects::{Effect, Location, Writes, effect};
use crate::ssa::{BlockId, Function, NONE, Value};

/// How many locations are remembered, which keeps the pass linear.
const MOST_KNOWN: usize = 48;

/// A forwarded pointer makes the addresses that come from it equal, so a further round finds more.
const ROUNDS: usize = 3;

#[derive(Clone, Copy)]
struct Known {
    location: Location,
    value: Value,
    /// The store of this block that wrote it, if nothing can have read it since.
    unread: Value,
}

pub fn forward_memory(graph: &mut Function, loops: &Loops) {
    for _ in 0..ROUNDS {
        if !forward_once(graph, loops) {
            break;
        }
        graph.refresh();
    }
}

fn forward_once(graph: &mut Function, loops: &Loops) -> bool {
    let writes = Writes::of_loops(graph, loops);
    let mut after: Vec<Vec<Known>> = Vec::with_capacity(graph.blocks.len());
    let mut changed = false;
    for block in graph.block_ids() {
        let mut before = graph[block].predecessors.iter().filter(|&&from| from < block);
        let mut known = before.next().map_or(Vec::new(), |from| after[from.index()].clone());
        for from in before {
            let agrees =
                |a: &Known, b: &Known| a.value == b.value && a.location.is_same(&b.location);
            known.retain(|own| after[from.index()].iter().any(|other| agrees(own, other)));
        }
        known.retain_mut(|it| {
            it.unread = NONE;
            !loops.is_header(block) || !writes[block.index()].may_change(&it.location)
        });
        changed |= walk(graph, block, &mut known);
        after.push(known);
    }
    changed
}

fn walk(graph: &mut Function, block: BlockId, known: &mut Vec<Known>) -> bool {
    let (mut changed, mut dead) = (false, Vec::new());
    for i in 0..graph[block].body.len() {
        let node = graph[block].body[i];
        match effect(graph, node) {
            Effect::None => {}
            Effect::Reads => known.iter_mut().for_each(|it| it.unread = NONE),
            Effect::Unknown => known.retain(|it| it.location.access.invariant),
            Effect::Load(location) => {
                if let Some(found) = known.iter().rfind(|it| it.location.is_same(&location)) {
                    graph.stamp = graph[node].stamp;
                    let value = graph.zero_above(found.value, 8 * location.access.bytes);
                    graph.replace(node, value);
                    changed = true;
                    continue;
                }
                for other in known.iter_mut().filter(|it| it.unread != NONE) {
                    if other.location.may_overlap(&location) {
                        other.unread = NONE;
                    }
                }
                known.push(Known { location, value: node, unread: NONE });
            }
            Effect::Store(location) => {
                let data = graph.current(graph[node].args[1]);
                if known.iter().any(|it| it.value == data && it.location.is_same(&location)) {
                    dead.push(node);
                    continue;
                }
                known.retain(|it| {
                    let is_dead = it.unread != NONE && it.location.is_same(&location);
                    dead.extend(is_dead.then_some(it.unread));
                    !it.location.may_overlap(&location)
                });
                known.push(Known { location, value: graph[node].args[1], unread: node });
            }
        }
        if known.len() > MOST_KNOWN {
            known.drain(..MOST_KNOWN / 4);
        }
    }
    dead.sort_unstable();
    graph[block].body.retain(|node| dead.binary_search(node).is_err());
    changed
}
