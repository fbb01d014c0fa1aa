//! Control-flow graphs, for every form that a function takes after it has been read.
//!
//! Each of those keeps its blocks in an order in which a block comes after its predecessors, but
//! for back edges. That makes dominators a single pass, and a loop a range of blocks.

mod loops;
mod order;
mod tree;

pub use loops::{Loops, frequency};
pub use order::reverse_postorder;
pub use tree::Tree;

/// Declares a dense index into a table.
#[macro_export]
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

index_type!(BlockId);

impl BlockId {
    pub const ENTRY: BlockId = BlockId(0);
    /// No block. It compares after every real one.
    pub const NONE: BlockId = BlockId(u32::MAX);

    /// The first `count` blocks.
    pub fn all(count: usize) -> impl DoubleEndedIterator<Item = BlockId> + Clone + use<> {
        (0..count as u32).map(BlockId)
    }
}
