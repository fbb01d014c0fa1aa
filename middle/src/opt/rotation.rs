//! Moves a loop's test from its start to its end, and puts a copy of it before the loop. That saves
//! a branch each time round, and shows that the body runs.

use egisel_cfg::Loops;

use crate::analysis::placement::Placement;
use crate::analysis::size::cost;
use crate::legalize::lcssa::close_loops;
use crate::ssa::{BlockId, Function, Substitution, Terminator, Unroll};

/// The most work that is copied.
const LARGEST_TEST: u32 = 16;

/// Tells whether anything changed, and then leaves the blocks to be simplified.
pub fn rotate_loops(graph: &mut Function, loops: &Loops) -> bool {
    let tests_first = |&header: &BlockId| {
        loops.is_header(header)
            && graph[header].body.is_empty()
            && graph[header].terminator.successors().any(|to| !loops.holds(header, to))
            && matches!(graph[loops.latch(header)].terminator, Terminator::Jump(_))
    };
    let mut headers: Vec<BlockId> = graph.block_ids().filter(tests_first).collect();
    if headers.is_empty() {
        return false;
    }
    let (placement, mut work) = (Placement::in_order(graph, loops), vec![0; graph.blocks.len()]);
    for &value in &placement.order {
        work[placement.block(value).index()] += cost(graph, value);
    }
    headers.retain(|header| work[header.index()] <= LARGEST_TEST);
    if !headers.is_empty() {
        close_loops(graph, loops);
    }
    headers.iter().for_each(|&header| rotate(graph, loops, header));
    !headers.is_empty()
}

fn rotate(graph: &mut Function, loops: &Loops, header: BlockId) {
    let Terminator::Branch { condition, then, otherwise } = graph[header].terminator else {
        unreachable!("a block that leaves its loop has a branch")
    };
    let (inside, exit) =
        if loops.holds(header, then) { (then, otherwise) } else { (otherwise, then) };
    let place = graph.place_among(exit, header);
    for side in 0..2 {
        let phis = graph[header].phis.iter();
        let mut entering = Substitution::new(phis.map(|&phi| (phi, graph[phi].args[side])));
        for phi in graph[exit].phis.clone() {
            let value = entering.apply(graph, graph[phi].args[place]);
            graph[phi].args.push(value);
        }
        let (from, condition) =
            (graph[header].predecessors[side], entering.apply(graph, condition));
        graph[exit].predecessors.push(from);
        graph[from].terminator = Terminator::Branch { condition, then, otherwise };
        graph.retarget(from, inside, header);
    }
    graph[header].terminator = Terminator::Jump(inside);
    if graph[header].unroll == Unroll::IfShort {
        graph[header].unroll = Unroll::IfWorthwhile;
    }
}
