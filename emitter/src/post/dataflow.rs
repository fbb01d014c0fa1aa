//! Forward dataflow for the passes that insert instructions.

use crate::line::{Line, Lines, insert_lines};

/// A pass that walks a block from a state, and decides what must be inserted on the way.
pub trait Inserter {
    /// What is known on an edge. The default is that nothing is in flight.
    type State: Default;

    /// Makes `state` cover `other` too, and says whether that changed it.
    fn merge(state: &mut Self::State, other: &Self::State) -> bool;

    fn walk(
        &mut self,
        index: usize,
        block: &Lines,
        entry: &Self::State,
        out: &mut Walk<Self::State>,
    );
}

/// What a walk over one block found.
pub struct Walk<S> {
    /// Each line goes before the block's line of that index.
    pub insertions: Vec<(u32, Line)>,
    /// The state on each edge that leaves the block. One with nothing in flight may be left out.
    pub exits: Vec<(usize, S)>,
}

/// Walks blocks until their entry states stop growing, then applies each block's last insertions.
/// Entry states only grow, so this ends even where more in flight leads to stricter insertions.
pub fn run<I: Inserter>(inserter: &mut I, blocks: &mut [Lines]) {
    let mut entries: Vec<I::State> = blocks.iter().map(|_| I::State::default()).collect();
    let mut insertions = vec![Vec::new(); blocks.len()];
    let mut stale = vec![true; blocks.len()];
    let mut walk = Walk { insertions: Vec::new(), exits: Vec::new() };
    // Whole sweeps: going back at each latch would walk a nest of loops once for every level.
    while let Some(first) = stale.iter().position(|&is_stale| is_stale) {
        for index in first..blocks.len() {
            if !std::mem::take(&mut stale[index]) {
                continue;
            }
            inserter.walk(index, &blocks[index], &entries[index], &mut walk);
            insertions[index].clear();
            insertions[index].append(&mut walk.insertions);
            for (target, state) in walk.exits.drain(..) {
                if target < blocks.len() && I::merge(&mut entries[target], &state) {
                    stale[target] = true;
                }
            }
        }
    }
    for (block, insertions) in blocks.iter_mut().zip(&insertions) {
        insert_lines(block, insertions);
    }
}
