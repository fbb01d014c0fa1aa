//! The promises and permissions that an IR operation may carry.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign};

/// A set of poison flags and fast-math permissions.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Flags(pub u16);

impl Flags {
    pub const NONE: Self = Self(0);
    pub const NSW: Self = Self(1);
    pub const NUW: Self = Self(1 << 1);
    pub const EXACT: Self = Self(1 << 2);
    pub const DISJOINT: Self = Self(1 << 3);
    pub const NNEG: Self = Self(1 << 4);
    pub const INBOUNDS: Self = Self(1 << 5);
    /// Counting the zeros of zero gives poison.
    pub const ZERO_POISON: Self = Self(1 << 6);
    pub const NNAN: Self = Self(1 << 7);
    pub const NINF: Self = Self(1 << 8);
    pub const NSZ: Self = Self(1 << 9);
    pub const ARCP: Self = Self(1 << 10);
    pub const CONTRACT: Self = Self(1 << 11);
    pub const AFN: Self = Self(1 << 12);
    pub const REASSOC: Self = Self(1 << 13);
    /// `!fpmath` allows at least 1 ulp.
    pub const ULP1: Self = Self(1 << 14);
    /// `!fpmath` allows at least 2.5 ulp. Whoever sets this sets `ULP1` too.
    pub const ULP2_5: Self = Self(1 << 15);

    /// The flags that only make a result poison, and never change one.
    pub const POISON: Self = Self((Self::ZERO_POISON.0 << 1) - 1);

    /// The promises that selection's graph drops, so that a value has one class however the source
    /// wrote it.
    pub const SPENT: Self = Self((Self::NNEG.0 << 1) - 1);
    /// The flags that let a result be other than its operator's meaning.
    pub const LOOSE: Self = Self(!(Self::NSZ.0 - 1));

    /// Each flag's spelling in rules, by bit.
    #[rustfmt::skip]
    pub const NAMES: [&str; 16] = [
        "nsw", "nuw", "exact", "disjoint", "nneg", "inbounds", "zero-poison", "nnan", "ninf", "nsz",
        "arcp", "contract", "afn", "reassoc", "ulp1", "ulp2.5",
    ];

    pub fn from_name(name: &str) -> Option<Self> {
        Self::NAMES.iter().position(|&known| known == name).map(|bit| Self(1 << bit))
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        (0..16).filter(move |bit| self.0 >> bit & 1 != 0).map(|bit| Self::NAMES[bit])
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.union(other)
    }
}

impl BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Flags {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// The names, with spaces between.
impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.names().collect::<Vec<_>>().join(" "))
    }
}

impl fmt::Debug for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Flags({self})")
    }
}
