//! Keeps in a register a location that a loop updates and nothing else in it can touch: it is
//! loaded before the loop and stored after.
//!
//! The loop's accesses move to a new alloca, for `mem2reg` to take from there.

use egisel_cfg::Loops;
use egisel_mir::info::Space;

use crate::analysis::effects::{Effect, Location, effect};
use crate::analysis::placement::Placement;
use crate::ssa::{Access, BlockId, Function, Object, Op, Value};

/// A loop with more accesses is left alone, and no more locations than this get registers.
const MOST_ACCESSES: usize = 128;
const MOST_PROMOTED: usize = 32;

struct Touch {
    node: Value,
    block: BlockId,
    location: Location,
    is_store: bool,
}

/// Handles innermost loops that only their latch leaves. Tells whether anything changed.
pub fn promote_stores(graph: &mut Function, loops: &Loops) -> bool {
    let (mut placement, mut changed) = (None, false);
    for header in graph.block_ids().filter(|&block| loops.is_header(block)) {
        let Some(touches) = touches(graph, loops, header) else { continue };
        let (latch, mut exit) = (loops.latch(header), None);
        let Some(after) = graph[latch].terminator.successors().find(|&to| to != header) else {
            continue;
        };
        let mut promoted: Vec<Location> = Vec::new();
        // A store that runs on every turn shows that the location may be read and written.
        for store in
            touches.iter().filter(|it| it.is_store && loops.dominators.dominates(it.block, latch))
        {
            let own = || touches.iter().filter(|it| it.location.is_same(&store.location));
            let mut others = touches.iter().filter(|it| !it.location.is_same(&store.location));
            if own().all(|it| it.is_store)
                || promoted.len() == MOST_PROMOTED
                || promoted.iter().any(|it| it.is_same(&store.location))
                || others.any(|it| it.location.may_overlap(&store.location))
            {
                continue;
            }
            // Later loops may have been given new nodes, but no address that is asked for here.
            let placement = placement.get_or_insert_with(|| Placement::new(graph, loops));
            let address = graph[store.node].args[0];
            if graph.constant(address).is_none() && loops.holds(header, placement.block(address)) {
                continue;
            }
            let exit = *exit.get_or_insert_with(|| graph.gather_edges(after, |from| from == latch));
            promote(graph, store, own(), [loops.preheader(header), exit]);
            promoted.push(store.location);
            changed = true;
        }
    }
    changed
}

/// A loop's accesses, if it is of the right shape and does nothing else to memory.
fn touches(graph: &mut Function, loops: &Loops, header: BlockId) -> Option<Vec<Touch>> {
    let (latch, mut touches) = (loops.latch(header), Vec::new());
    for block in (header.0..=latch.0).map(BlockId) {
        let leaves = graph[block].terminator.successors().any(|to| !loops.holds(header, to));
        if loops.loop_of(block) != Some(header) || leaves && block != latch {
            return None;
        }
        for node in graph[block].body.clone() {
            let (location, is_store) = match effect(graph, node) {
                Effect::None => continue,
                Effect::Load(location) => (location, false),
                Effect::Store(location) => (location, true),
                Effect::Reads | Effect::Unknown => return None,
            };
            touches.push(Touch { node, block, location, is_store });
        }
    }
    (touches.len() <= MOST_ACCESSES).then_some(touches)
}

fn promote<'a>(
    graph: &mut Function,
    store: &Touch,
    own: impl Iterator<Item = &'a Touch>,
    [before, after]: [BlockId; 2],
) {
    let (access, address) = (store.location.access, graph[store.node].args[0]);
    let id = graph.objects.len() as u32;
    let class = graph.objects.iter().map(|object| object.class + 1).max().unwrap_or(0);
    graph.objects.push(Object {
        space: Space::Private,
        class,
        constant: false,
        align: 8,
        slot: Some(access.bytes),
    });
    graph.stamp = graph[store.node].stamp;
    let slot = graph.leaf(Op::Object(id), 32);
    let private = Access {
        space: Space::Private,
        object: Some(class),
        bytes: access.bytes,
        align: 8,
        ..Access::default()
    };
    for (block, from, to) in
        [(before, (access, address), (private, slot)), (after, (private, slot), (access, address))]
    {
        let load = graph.push_load(from.0, from.1);
        let store = graph.push_store(to.0, to.1, load);
        graph[block].body.extend([load, store]);
    }
    for touch in own {
        *graph.access_mut(touch.node) = private;
        graph[touch.node].args[0] = slot;
    }
}
