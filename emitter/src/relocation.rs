//! The places in code and data that a linker or a loader fills in.

/// Each is the `R_AMDGPU_` relocation of the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    AbsoluteLow = 1,
    AbsoluteHigh = 2,
    Absolute64 = 3,
    Relative64 = 5,
    Absolute32 = 6,
    SlotLow = 8,
    SlotHigh = 9,
    RelativeLow = 10,
    RelativeHigh = 11,
    /// The load address plus the addend. Only the loader sees this one.
    Rebase64 = 13,
}

impl RelocationKind {
    /// Whether it is half of a distance from the code.
    pub fn is_relative(self) -> bool {
        use RelocationKind::*;
        matches!(self, SlotLow | SlotHigh | RelativeLow | RelativeHigh)
    }

    pub fn bytes(self) -> usize {
        use RelocationKind::*;
        if matches!(self, Absolute64 | Relative64 | Rebase64) { 8 } else { 4 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub kind: RelocationKind,
    /// An index into the module's symbols.
    pub symbol: usize,
    pub addend: i64,
}
