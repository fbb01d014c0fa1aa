//! The indices of a rule set, and its limits.

use bytemuck::{Pod, Zeroable};

/// The most variables that a pattern may bind.
pub const MAX_SLOTS: usize = 16;

/// The most arguments that an operator may have.
pub const MAX_ARGS: usize = 4;

/// An operator at one set of widths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct OpId(pub u16);

/// A rule at one set of widths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct RuleId(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct TermId(pub u32);
