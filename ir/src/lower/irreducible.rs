//! Gives each cycle that has several entries a single one, which then branches to the right block.
//!
//! Every old entry could be reached from outside the cycle, so no block loses a dominator and only
//! the entries' phis have to move.

use super::cfg::NO_BLOCK;
use super::graph::{Graph, Op, Values};
use crate::flat::{BlockId, Pure, Terminator};

pub fn make_reducible(graph: &mut Graph) {
    let mut regions = vec![graph.block_ids().collect::<Vec<_>>()];
    // Which region a block was last seen in, and which cycle; the numbers never repeat.
    let (mut mark, mut marks) = (Vec::new(), 0u32);
    while let Some(region) = regions.pop() {
        for mut cycle in cycles(graph, &region, &mut mark, &mut marks) {
            mark.resize(graph.blocks.len(), 0);
            let is_entry = |&block: &BlockId| {
                graph[block]
                    .predecessors
                    .iter()
                    .any(|from| mark[from.index()] != mark[block.index()])
            };
            let entries: Vec<BlockId> = cycle.iter().copied().filter(is_entry).collect();
            match entries[..] {
                [header] => cycle.retain(|&block| block != header),
                _ => dispatch(graph, &entries, &mark),
            }
            regions.push(cycle);
        }
    }
}

/// The strongly connected components of `region` with more than one block, each marked apart.
fn cycles(
    graph: &Graph,
    region: &[BlockId],
    mark: &mut Vec<u32>,
    marks: &mut u32,
) -> Vec<Vec<BlockId>> {
    mark.resize(graph.blocks.len(), 0);
    let (inside, visited) = (*marks + 1, *marks + 2);
    *marks += 2;
    region.iter().for_each(|block| mark[block.index()] = inside);
    let mut postorder = Vec::with_capacity(region.len());
    let mut stack: Vec<_> = region.iter().map(|&block| (block, false)).collect();
    while let Some((block, finished)) = stack.pop() {
        if finished {
            postorder.push(block);
        } else if mark[block.index()] == inside {
            mark[block.index()] = visited;
            stack.push((block, true));
            stack.extend(graph[block].end.successors().map(|next| (next, false)));
        }
    }
    let mut found = Vec::new();
    for &root in postorder.iter().rev() {
        *marks += 1;
        let (mut component, mut work) = (Vec::new(), vec![root]);
        while let Some(block) = work.pop() {
            if mark[block.index()] == visited {
                mark[block.index()] = *marks;
                component.push(block);
                work.extend_from_slice(&graph[block].predecessors);
            }
        }
        if component.len() > 1 {
            found.push(component);
        }
    }
    found
}

fn dispatch(graph: &mut Graph, entries: &[BlockId], mark: &[u32]) {
    let header = graph.new_block();
    // Edges from outside and from inside stay apart, or their meeting would be a new entry.
    for &entry in entries {
        let outside =
            graph.gather_edges(entry, |from| mark.get(from.index()) != Some(&mark[entry.index()]));
        let inside = graph.gather_edges(entry, |from| from != outside);
        [outside, inside]
            .into_iter()
            .for_each(|from| graph.terminate(from, Terminator::Jump(header)));
        graph[entry].predecessors.clear();
    }
    let edges = 0..2 * entries.len();
    let numbers: Values = edges.clone().map(|edge| graph.int(32, edge as u64 / 2)).collect();
    let choice = graph.new_phi(header, 32, &numbers);
    let mut test = header;
    for (i, &entry) in entries.iter().enumerate() {
        for phi in std::mem::take(&mut graph[entry].phis) {
            let undef = graph.leaf(Op::Undef, graph[phi].bits);
            let arg = |edge: usize| if edge / 2 == i { graph[phi].args[edge % 2] } else { undef };
            graph[phi].args = edges.clone().map(arg).collect();
            graph[header].phis.push(phi);
        }
        let next = if i + 1 < entries.len() { graph.new_block() } else { NO_BLOCK };
        let end = match next {
            NO_BLOCK => Terminator::Jump(entry),
            _ => {
                let condition = graph.by(Pure::Eq, choice, i as u64);
                Terminator::Branch { condition, then: entry, otherwise: next }
            }
        };
        graph.terminate(test, end);
        test = next;
    }
}
