//! Trees of blocks, such as that of dominators.

use crate::BlockId;

/// A tree of blocks, rooted at the entry, in which each comes after its parent.
#[derive(Clone, Debug)]
pub struct Tree {
    parent: Vec<BlockId>,
    /// A farther ancestor, chosen so that any is reached in logarithmically many steps.
    leap: Vec<BlockId>,
    level: Vec<u32>,
}

impl Tree {
    /// The root alone, with room for `count` blocks.
    pub(crate) fn root(count: usize) -> Self {
        let (mut parent, mut leap, mut level) =
            (Vec::with_capacity(count), Vec::with_capacity(count), Vec::with_capacity(count));
        parent.push(BlockId::ENTRY);
        leap.push(BlockId::ENTRY);
        level.push(0);
        Tree { parent, leap, level }
    }

    /// Adds the next block.
    pub(crate) fn push(&mut self, parent: BlockId) {
        let once = self.leap[parent.index()];
        let twice = self.leap[once.index()];
        let [p, q, r] = [parent, once, twice].map(|block| self.level[block.index()]);
        self.parent.push(parent);
        self.leap.push(if p - q == q - r { twice } else { parent });
        self.level.push(p + 1);
    }

    /// The dominator tree of `count` blocks. Back edges among the predecessors are ignored, which
    /// is right if the graph is reducible. A block with no earlier predecessor hangs from the entry.
    pub fn of_dominators<I: IntoIterator<Item = BlockId>>(
        count: usize,
        predecessors: impl Fn(BlockId) -> I,
    ) -> Self {
        let mut tree = Tree::root(count);
        for block in BlockId::all(count).skip(1) {
            let earlier = predecessors(block).into_iter().filter(|&from| from < block);
            tree.push(earlier.reduce(|a, b| tree.common(a, b)).unwrap_or(BlockId::ENTRY));
        }
        tree
    }

    #[inline]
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
