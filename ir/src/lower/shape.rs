//! Gives the control-flow graph the shape that the flat form promises, and describes it.

use super::cfg::{ENTRY, NO_BLOCK};
use super::graph::Graph;
use super::irreducible::make_reducible;
use crate::flat::BlockId;
use smallvec::SmallVec;

/// A tree of blocks, rooted at the entry, in which each comes after its parent.
pub struct Tree {
    parent: Vec<BlockId>,
    /// A farther ancestor, chosen so that any is reached in logarithmically many steps.
    leap: Vec<BlockId>,
    level: Vec<u32>,
}

impl Tree {
    fn root() -> Self {
        Tree { parent: vec![ENTRY], leap: vec![ENTRY], level: vec![0] }
    }

    /// Adds the next block.
    fn push(&mut self, parent: BlockId) {
        let once = self.leap[parent.index()];
        let twice = self.leap[once.index()];
        let [p, q, r] = [parent, once, twice].map(|block| self.level[block.index()]);
        self.parent.push(parent);
        self.leap.push(if p - q == q - r { twice } else { parent });
        self.level.push(p + 1);
    }

    /// The dominators of a graph whose blocks are in topological order, but for back edges.
    fn of_dominators(graph: &Graph) -> Self {
        let mut tree = Tree::root();
        for block in graph.block_ids().skip(1) {
            let earlier = graph[block].predecessors.iter().copied().filter(|&from| from < block);
            tree.push(earlier.reduce(|a, b| tree.common(a, b)).expect("blocks are reachable"));
        }
        tree
    }

    pub fn parent(&self, block: BlockId) -> BlockId {
        self.parent[block.index()]
    }

    /// The highest of `block` and its ancestors that comes after `bound`, as `block` must.
    pub fn highest_after(&self, mut block: BlockId, bound: BlockId) -> BlockId {
        while self.parent(block) > bound {
            let leap = self.leap[block.index()];
            block = if leap > bound { leap } else { self.parent(block) };
        }
        block
    }

    pub fn common(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let (early, late) = (a.min(b), a.max(b));
            (a, b) = (early, self.parent(self.highest_after(late, early)));
        }
        a
    }

    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        a == b || (a < b && self.parent(self.highest_after(b, a)) == a)
    }
}

/// Dominators and loops. A loop is named by its header, whose predecessors are the preheader and
/// then the latch. It holds the blocks from the header to the latch.
pub struct Shape {
    pub dominators: Tree,
    /// Each block under the header of the innermost loop that it is in, and does not head.
    nesting: Tree,
    header: Vec<BlockId>,
    depth: Vec<u32>,
    latch: Vec<BlockId>,
}

impl Shape {
    /// Expects the blocks in reverse postorder, as [`Graph::simplify`] leaves them.
    pub fn impose(graph: &mut Graph) -> Shape {
        let mut dominators = Tree::of_dominators(graph);
        let back_edges = |graph: &Graph| -> Vec<(BlockId, BlockId)> {
            let edges =
                graph.block_ids().flat_map(|b| graph[b].end.successors().map(move |to| (b, to)));
            edges.filter(|(from, to)| to <= from).collect()
        };
        let mut edges = back_edges(graph);
        if !edges.iter().all(|&(from, to)| dominators.dominates(to, from)) {
            make_reducible(graph);
            graph.reorder(&graph.reverse_postorder());
            edges = back_edges(graph);
        }
        if !edges.is_empty() {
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
            dominators = Tree::of_dominators(graph);
        }
        let count = graph.blocks.len();
        let mut shape = Shape {
            dominators,
            nesting: Tree::root(),
            header: vec![NO_BLOCK; count],
            depth: vec![0; count],
            latch: vec![NO_BLOCK; count],
        };
        let mut open: Vec<BlockId> = Vec::new();
        for block in graph.block_ids() {
            while open.pop_if(|header| shape.latch[header.index()] < block).is_some() {}
            if block != ENTRY {
                shape.nesting.push(open.last().copied().unwrap_or(ENTRY));
            }
            if let Some(latch) = latch_of(graph, block) {
                shape.latch[block.index()] = latch;
                open.push(block);
            }
            shape.header[block.index()] = open.last().copied().unwrap_or(NO_BLOCK);
            shape.depth[block.index()] = open.len() as u32;
        }
        shape
    }

    /// The innermost loop that holds `block`.
    pub fn loop_of(&self, block: BlockId) -> Option<BlockId> {
        Some(self.header[block.index()]).filter(|&header| header != NO_BLOCK)
    }

    pub fn is_header(&self, block: BlockId) -> bool {
        self.header[block.index()] == block
    }

    pub fn has_loops(&self) -> bool {
        self.depth.iter().any(|&depth| depth > 0)
    }

    pub fn depth(&self, block: BlockId) -> u32 {
        self.depth[block.index()]
    }

    pub fn preheader(&self, header: BlockId) -> BlockId {
        self.dominators.parent(header)
    }

    pub fn latch(&self, header: BlockId) -> BlockId {
        self.latch[header.index()]
    }

    pub fn holds(&self, header: BlockId, block: BlockId) -> bool {
        (header..=self.latch(header)).contains(&block)
    }

    /// `block`, or the preheader of the outermost loop round it that starts after `earliest`.
    pub fn hoisted(&self, block: BlockId, earliest: BlockId) -> BlockId {
        match self.loop_of(block).filter(|&header| header > earliest) {
            Some(header) => self.preheader(self.nesting.highest_after(header, earliest)),
            None => block,
        }
    }

    /// The loops that hold `block`, innermost first.
    pub fn loops_around(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(self.loop_of(block), |&header| self.loop_of(self.preheader(header)))
    }

    /// Each block's dominance frontier. Back edges count only if asked for.
    pub fn frontiers(&self, graph: &Graph, back_edges: bool) -> Vec<SmallVec<[BlockId; 2]>> {
        let mut frontiers = vec![SmallVec::new(); graph.blocks.len()];
        for join in graph.block_ids() {
            for &from in graph[join].predecessors.iter().filter(|&&from| back_edges || from < join)
            {
                let mut block = from;
                while block != self.dominators.parent(join)
                    && frontiers[block.index()].last() != Some(&join)
                {
                    frontiers[block.index()].push(join);
                    block = self.dominators.parent(block);
                }
            }
        }
        frontiers
    }
}

fn latch_of(graph: &Graph, block: BlockId) -> Option<BlockId> {
    graph[block].predecessors.get(1).copied().filter(|&latch| latch >= block)
}

fn give_preheader_and_latch(graph: &mut Graph, header: BlockId, latches: &[BlockId]) {
    let enters = |from: BlockId| latches.binary_search(&from).is_err();
    let entries: Vec<BlockId> =
        graph[header].predecessors.iter().copied().filter(|&b| enters(b)).collect();
    let preheader = match entries[..] {
        [only] if graph[only].end.successors().count() == 1 => only,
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
fn give_own_latches(graph: &mut Graph, owners: &[BlockId]) -> bool {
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
fn owners(graph: &Graph) -> Vec<BlockId> {
    // Inner loops come first, and each is then skipped by way of its outermost known header.
    let mut owner = vec![NO_BLOCK; graph.blocks.len()];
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
fn loops_together(graph: &Graph, owner: &[BlockId]) -> Vec<BlockId> {
    let mut work = Vec::new();
    let mut members = vec![Vec::new(); graph.blocks.len()];
    for block in graph.block_ids().rev() {
        match owner[block.index()] {
            NO_BLOCK => work.push(block),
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
