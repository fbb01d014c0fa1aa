//! Gives each loop a preheader, one latch and consecutive blocks, as LLVM's loop-simplify does.

use egisel_cfg::{Loops, Tree};

use super::irreducible::make_reducible;
use crate::ssa::{BlockId, Function};

/// Expects the blocks in reverse postorder, as [`Function::simplify`] leaves them.
pub fn canonicalize_loops(graph: &mut Function) -> Loops {
    let describe =
        |graph: &Function| Loops::new(graph.blocks.len(), |block| &graph[block].predecessors);
    let back_edges = |graph: &Function| -> Vec<(BlockId, BlockId)> {
        let edges =
            graph.block_ids().flat_map(|b| graph[b].terminator.successors().map(move |to| (b, to)));
        edges.filter(|(from, to)| to <= from).collect()
    };
    let mut edges = back_edges(graph);
    if edges.is_empty() {
        return describe(graph);
    }
    let dominators =
        Tree::of_dominators(graph.blocks.len(), |block| graph[block].predecessors.iter().copied());
    if !edges.iter().all(|&(from, to)| dominators.dominates(to, from)) {
        make_reducible(graph);
        graph.reorder(&graph.reverse_postorder());
        edges = back_edges(graph);
    }
    let mut headers: Vec<BlockId> = edges.iter().map(|edge| edge.1).collect();
    headers.sort_unstable();
    headers.dedup();
    let count = graph.blocks.len();
    let latches: Vec<Vec<BlockId>> = headers
        .iter()
        .map(|&header| {
            let mut latches = graph[header].predecessors.to_vec();
            latches.retain(|&from| from >= header);
            latches.sort_unstable();
            latches
        })
        .collect();
    for (&header, latches) in headers.iter().zip(&latches) {
        give_preheader_and_latch(graph, header, latches);
    }
    if graph.blocks.len() > count {
        graph.reorder(&graph.reverse_postorder());
    }
    let mut owners = owners(graph);
    if give_own_latches(graph, &owners) {
        graph.reorder(&graph.reverse_postorder());
        owners = self::owners(graph);
    }
    graph.reorder(&loops_together(graph, &owners));
    describe(graph)
}

fn latch_of(graph: &Function, block: BlockId) -> Option<BlockId> {
    graph[block].predecessors.get(1).copied().filter(|&latch| latch >= block)
}

fn give_preheader_and_latch(graph: &mut Function, header: BlockId, latches: &[BlockId]) {
    let enters = |from: BlockId| latches.binary_search(&from).is_err();
    let entries: Vec<BlockId> =
        graph[header].predecessors.iter().copied().filter(|&b| enters(b)).collect();
    let preheader = match entries[..] {
        [only] if graph[only].terminator.successors().count() == 1 => only,
        _ => graph.gather_edges(header, enters),
    };
    if latches.len() > 1 {
        graph.gather_edges(header, |from| from != preheader);
    }
    if graph[header].predecessors[0] != preheader {
        graph[header].predecessors.swap(0, 1);
        for phi in graph[header].phis.clone() {
            graph[phi].args.swap(0, 1);
        }
    }
}

/// Splits the back edges that start in an inner loop, and tells whether there were any.
fn give_own_latches(graph: &mut Function, owners: &[BlockId]) -> bool {
    let is_borrowed = |&(header, latch): &(BlockId, BlockId)| {
        latch != header && (owners[latch.index()] != header || latch_of(graph, latch).is_some())
    };
    let loops = graph.block_ids().filter_map(|header| Some((header, latch_of(graph, header)?)));
    let borrowed: Vec<_> = loops.filter(is_borrowed).collect();
    for &(header, latch) in &borrowed {
        graph.gather_edges(header, |from| from == latch);
    }
    !borrowed.is_empty()
}

/// The innermost loop that holds each block, other than one that the block heads.
fn owners(graph: &Function) -> Vec<BlockId> {
    // Inner loops come first, and each is then skipped by way of its outermost known header.
    let mut owner = vec![BlockId::NONE; graph.blocks.len()];
    let mut outermost: Vec<BlockId> = graph.block_ids().collect();
    let mut work = Vec::new();
    for header in graph.block_ids().rev() {
        work.extend(latch_of(graph, header));
        while let Some(mut block) = work.pop() {
            while outermost[block.index()] != block {
                block = std::mem::replace(&mut outermost[block.index()], header);
            }
            if block != header {
                (owner[block.index()], outermost[block.index()]) = (header, header);
                work.extend(graph[block].predecessors.iter().filter(|&&from| from < block));
            }
        }
    }
    owner
}

/// Reverse postorder, but with each loop's blocks drawn up to its header.
fn loops_together(graph: &Function, owner: &[BlockId]) -> Vec<BlockId> {
    let mut work = Vec::new();
    let mut members = vec![Vec::new(); graph.blocks.len()];
    for block in graph.block_ids().rev() {
        match owner[block.index()] {
            BlockId::NONE => work.push(block),
            header => members[header.index()].push(block),
        }
    }
    let mut order = Vec::with_capacity(graph.blocks.len());
    while let Some(block) = work.pop() {
        order.push(block);
        work.append(&mut members[block.index()]);
    }
    order
}
