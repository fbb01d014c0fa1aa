//! The loops of a graph in canonical form, and how often their blocks run.

use smallvec::SmallVec;

use crate::{BlockId, Tree};

/// How often a block runs, at a guess: eight times for each loop round it, up to `deepest` of them.
pub const fn frequency(loop_depth: u32, deepest: u32) -> u32 {
    1 << (3 * if loop_depth < deepest { loop_depth } else { deepest })
}

/// Dominators and loops. A loop is named by its header, whose predecessors are the preheader and
/// then the latch. It holds the blocks from the header to the latch.
#[derive(Clone, Debug)]
pub struct Loops {
    pub dominators: Tree,
    /// Each block under the header of the innermost loop that it is in, and does not head.
    nesting: Tree,
    header: Vec<BlockId>,
    depth: Vec<u32>,
    latch: Vec<BlockId>,
}

impl Loops {
    pub fn new<'a>(count: usize, predecessors: impl Fn(BlockId) -> &'a [BlockId]) -> Loops {
        let mut loops = Loops {
            dominators: Tree::of_dominators(count, |block| predecessors(block).iter().copied()),
            nesting: Tree::root(count),
            header: vec![BlockId::NONE; count],
            depth: vec![0; count],
            latch: vec![BlockId::NONE; count],
        };
        let mut open: Vec<BlockId> = Vec::new();
        for block in BlockId::all(count) {
            while open.pop_if(|header| loops.latch[header.index()] < block).is_some() {}
            if block != BlockId::ENTRY {
                loops.nesting.push(open.last().copied().unwrap_or(BlockId::ENTRY));
            }
            if let Some(&latch) = predecessors(block).get(1).filter(|&&latch| latch >= block) {
                loops.latch[block.index()] = latch;
                open.push(block);
            }
            loops.header[block.index()] = open.last().copied().unwrap_or(BlockId::NONE);
            loops.depth[block.index()] = open.len() as u32;
        }
        loops
    }

    /// The innermost loop that holds `block`.
    #[inline]
    pub fn loop_of(&self, block: BlockId) -> Option<BlockId> {
        Some(self.header[block.index()]).filter(|&header| header != BlockId::NONE)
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
    #[inline]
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
    pub fn frontiers<'a>(
        &self,
        predecessors: impl Fn(BlockId) -> &'a [BlockId],
        back_edges: bool,
    ) -> Vec<SmallVec<[BlockId; 2]>> {
        let mut frontiers = vec![SmallVec::new(); self.header.len()];
        for join in BlockId::all(self.header.len()) {
            for &from in predecessors(join).iter().filter(|&&from| back_edges || from < join) {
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
