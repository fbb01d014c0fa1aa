//! Handles into the tables of a rule set.

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

/// A run of items in one of the tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Run {
    pub start: u32,
    pub length: u32,
}

impl Run {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }

    /// Appends `items` to `table`, and says where they went.
    pub fn append<T: Clone>(table: &mut Cow<'static, [T]>, items: &[T]) -> Self {
        let start = table.len() as u32;
        table.to_mut().extend_from_slice(items);
        Self { start, length: items.len() as u32 }
    }
}

/// A compiled expression; see [`RuleSet::nodes`](crate::RuleSet::nodes). Equal expressions have equal handles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Expr(pub(crate) Run);

impl Expr {
    /// The tables hold an absent expression as an empty one.
    #[inline]
    pub(crate) fn present(self) -> Option<Self> {
        (self.0.length != 0).then_some(self)
    }
}
