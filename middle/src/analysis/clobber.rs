//! Finds the global loads of a kernel that nothing before them can have written to, which the
//! scalar cache may serve, and those that nothing at all writes to.

use egisel_cfg::Loops;
use egisel_isa::abi::Scope;
use egisel_mir::Special;
use egisel_mir::info::{Convention, Ordering, Space, Sync};

use crate::intrinsics::Trait;
use crate::ssa::{BlockId, Function, Op, Value};

/// A set of classes, each standing for all that are the same modulo 64.
type Classes = u64;

fn classes(class: Option<u32>) -> Classes {
    class.map_or(Classes::MAX, |class| 1 << (class % 64))
}

/// What may be seen to change in global memory when this node runs.
fn changes(graph: &Function, value: Value) -> Classes {
    let acquires = |sync: Sync, least: Scope| {
        sync.scope >= least
            && !matches!(
                sync.ordering,
                Ordering::NotAtomic | Ordering::Monotonic | Ordering::Release
            )
    };
    let everything_if = |condition| if condition { Classes::MAX } else { 0 };
    match graph[value].op {
        Op::Call(_) | Op::Special(Special::Assembly(_)) => Classes::MAX,
        // Within the group, a fence shows only what the kernel's own stores wrote: see `published`.
        Op::Fence(sync) => everything_if(acquires(sync, Scope::Agent)),
        Op::Pinned(name) => {
            let name = &graph.names[name.0 as usize];
            everything_if(
                graph[value].kept && !Trait::Barrier.holds_of(name) && !Trait::Trap.holds_of(name),
            )
        }
        _ => match graph.access(value) {
            Some((_, access)) if acquires(access.sync, Scope::Wavefront) => Classes::MAX,
            Some((kind, access))
                if !kind.is_load() && matches!(access.space, Space::Global | Space::Flat) =>
            {
                classes(access.object)
            }
            _ => 0,
        },
    }
}

/// Whether work-items on different paths can order their accesses by way of this node.
fn synchronises(graph: &Function, value: Value) -> bool {
    match graph[value].op {
        Op::Fence(sync) => sync.ordering != Ordering::Monotonic,
        Op::Pinned(name) => Trait::Barrier.holds_of(&graph.names[name.index()]),
        _ => false,
    }
}

/// What any path may change before a barrier or a fence, for another path to see after its own.
fn published(graph: &Function) -> Classes {
    let has_one = |block: BlockId| graph[block].body.iter().any(|&v| synchronises(graph, v));
    let mut leads_to_one = vec![false; graph.blocks.len()];
    let mut work: Vec<BlockId> = graph.block_ids().filter(|&block| has_one(block)).collect();
    while let Some(block) = work.pop() {
        let is_new = |from: &&BlockId| !std::mem::replace(&mut leads_to_one[from.index()], true);
        work.extend(graph[block].predecessors.iter().filter(is_new));
    }
    let leads_to_one = &leads_to_one;
    let before_last = |block: BlockId| {
        let is_late = move |&&v: &&Value| !leads_to_one[block.index()] && !synchronises(graph, v);
        graph[block].body.iter().rev().skip_while(is_late)
    };
    graph.block_ids().flat_map(before_last).fold(0, |all, &value| all | changes(graph, value))
}

pub fn mark_unclobbered(graph: &mut Function, loops: &Loops) {
    graph.sweep();
    if !matches!(graph.info.convention, Convention::Kernel(_)) {
        return;
    }
    let own: Vec<Classes> = graph
        .blocks
        .iter()
        .map(|block| block.body.iter().fold(0, |all, &value| all | changes(graph, value)))
        .collect();
    let anywhere = own.iter().fold(0, |all, own| all | own);
    // With atomics, a store needs no fence after it to be seen.
    let signals = graph
        .blocks
        .iter()
        .flat_map(|block| &block.body)
        .any(|&v| graph.access(v).is_some_and(|a| a.1.is_atomic()));
    let seen = if signals { anywhere } else { published(graph) };
    let mut in_loop = vec![0; own.len()];
    for block in graph.block_ids().rev() {
        let parent =
            if loops.is_header(block) { loops.loop_of(loops.preheader(block)) } else { None };
        loops.loop_of(block).inspect(|header| in_loop[header.index()] |= own[block.index()]);
        parent.inspect(|parent| in_loop[parent.index()] |= in_loop[block.index()]);
    }
    let mut after = vec![0; own.len()];
    for block in graph.block_ids() {
        let mut changed = graph[block]
            .predecessors
            .iter()
            .fold(in_loop[block.index()], |all, from| all | after[from.index()]);
        for i in 0..graph[block].body.len() {
            let value = graph[block].body[i];
            changed |= changes(graph, value);
            if synchronises(graph, value) {
                changed |= seen;
            }
            if graph
                .access(value)
                .is_some_and(|(kind, a)| kind.is_load() && a.is_plain() && a.space == Space::Global)
            {
                let access = graph.access_mut(value);
                access.unclobbered |= changed & classes(access.object) == 0;
                access.invariant |= anywhere & classes(access.object) == 0;
            }
        }
        after[block.index()] = changed;
    }
}
