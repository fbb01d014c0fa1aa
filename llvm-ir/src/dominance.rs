//! Dominators by Lengauer and Tarjan's algorithm, with no recursion.

use crate::{BlockId, Function};

/// Every edge into each block.
pub struct Predecessors {
    starts: Vec<u32>,
    blocks: Vec<BlockId>,
}

impl Predecessors {
    /// Each block's predecessors come out in rising order.
    pub fn new(function: &Function) -> Self {
        let ids = (0..function.blocks.len() as u32).map(BlockId);
        let mut starts = vec![0u32; function.blocks.len() + 1];
        for next in ids.clone().flat_map(|block| function.successors(block)) {
            starts[next.index()] += 1;
        }
        for i in 1..starts.len() {
            starts[i] += starts[i - 1];
        }
        let mut blocks = vec![BlockId::ENTRY; starts[function.blocks.len()] as usize];
        for block in ids.rev() {
            for next in function.successors(block) {
                starts[next.index()] -= 1;
                blocks[starts[next.index()] as usize] = block;
            }
        }
        Predecessors { starts, blocks }
    }

    pub fn of(&self, block: BlockId) -> &[BlockId] {
        &self.blocks[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

/// The interval that each block's subtree takes in a preorder of the dominator tree.
pub struct Dominance {
    intervals: Vec<Option<(u32, u32)>>,
}

/// The forest of the vertices handled so far. All indices are depth-first numbers.
struct Forest {
    ancestor: Vec<usize>,
    best: Vec<usize>,
    semi: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The vertex with the least semidominator on the way up from `vertex`, among those from
    /// `linked` on.
    fn least(&mut self, vertex: usize, linked: usize) -> usize {
        let mut top = vertex;
        while top >= linked && self.ancestor[top] >= linked {
            self.path.push(top);
            top = self.ancestor[top];
        }
        while let Some(below) = self.path.pop() {
            let above = self.ancestor[below];
            if self.semi[self.best[above]] < self.semi[self.best[below]] {
                self.best[below] = self.best[above];
            }
            self.ancestor[below] = self.ancestor[above];
        }
        self.best[vertex]
    }
}

impl Dominance {
    pub fn new(function: &Function, predecessors: &Predecessors) -> Self {
        let mut number = vec![None; function.blocks.len()];
        let (mut order, mut parent) = (Vec::new(), Vec::new());
        let mut stack = vec![(BlockId::ENTRY, 0)];
        while let Some((block, from)) = stack.pop() {
            if number[block.index()].is_none() {
                number[block.index()] = Some(order.len());
                stack.extend(function.successors(block).iter().map(|&next| (next, order.len())));
                order.push(block);
                parent.push(from);
            }
        }

        let count = order.len();
        let own: Vec<usize> = (0..count).collect();
        let mut forest =
            Forest { ancestor: parent.clone(), best: own.clone(), semi: own, path: Vec::new() };
        let mut idom = vec![0; count];
        // The vertices that have each semidominator, as linked lists that end with the root.
        let (mut first, mut next) = (vec![0; count], vec![0; count]);
        for vertex in (1..count).rev() {
            for from in predecessors.of(order[vertex]).iter().filter_map(|b| number[b.index()]) {
                let least = forest.least(from, vertex + 1);
                forest.semi[vertex] = forest.semi[vertex].min(forest.semi[least]);
            }
            next[vertex] = std::mem::replace(&mut first[forest.semi[vertex]], vertex);
            let mut waiting = std::mem::take(&mut first[parent[vertex]]);
            while waiting != 0 {
                let least = forest.least(waiting, vertex);
                let lower = forest.semi[least] < forest.semi[waiting];
                idom[waiting] = if lower { least } else { parent[vertex] };
                waiting = next[waiting];
            }
        }
        for vertex in 1..count {
            if idom[vertex] != forest.semi[vertex] {
                idom[vertex] = idom[idom[vertex]];
            }
        }

        let mut size = vec![1; count];
        for vertex in (1..count).rev() {
            size[idom[vertex]] += size[vertex];
        }
        let mut intervals = vec![None; function.blocks.len()];
        let mut free = vec![0; count];
        for vertex in 0..count {
            let start = free[idom[vertex]];
            free[idom[vertex]] += size[vertex];
            free[vertex] = start + 1;
            intervals[order[vertex].index()] = Some((start, start + size[vertex]));
        }
        Dominance { intervals }
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.intervals[block.index()].is_some()
    }

    /// Some reachable blocks, in the form that [`Dominance::dominates_any`] takes.
    pub fn among(&self, blocks: impl Iterator<Item = BlockId>) -> Vec<u32> {
        let mut places: Vec<u32> =
            blocks.filter_map(|b| Some(self.intervals[b.index()]?.0)).collect();
        places.sort_unstable();
        places
    }

    pub fn dominates_any(&self, above: BlockId, among: &[u32]) -> bool {
        self.intervals[above.index()].is_some_and(|(start, end)| {
            among.get(among.partition_point(|&at| at < start)).is_some_and(|&at| at < end)
        })
    }

    /// Whether every path to `below` goes through `above`; true if there is no such path.
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        match (self.intervals[above.index()], self.intervals[below.index()]) {
            (_, None) => true,
            (None, _) => false,
            (Some((start, end)), Some((at, _))) => (start..end).contains(&at),
        }
    }
}
