//! Orders of blocks.

use crate::BlockId;

/// The reachable ones of `count` blocks, with each branch's first target early.
pub fn reverse_postorder<I: IntoIterator<Item = BlockId>>(
    count: usize,
    successors: impl Fn(BlockId) -> I,
) -> Vec<BlockId> {
    let mut order = Vec::with_capacity(count);
    let mut seen = vec![false; count];
    let mut stack = vec![(BlockId::ENTRY, false)];
    while let Some((block, finished)) = stack.pop() {
        if finished {
            order.push(block);
        } else if !std::mem::replace(&mut seen[block.index()], true) {
            stack.push((block, true));
            stack.extend(successors(block).into_iter().map(|next| (next, false)));
        }
    }
    order.reverse();
    order
}
