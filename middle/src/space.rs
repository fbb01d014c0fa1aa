//! LLVM's address spaces, and what the hardware allows in each.

use egisel_isa::abi::Scope;
use egisel_isa::{self as isa, Target};
use egisel_mir::info::{Ordering, Space, Sync};

/// The class of everything that nothing keeps apart: plain pointer arguments, and variables that
/// they may point to.
pub const SHARED_CLASS: u32 = 0;

pub const UNORDERED: Sync =
    Sync { ordering: Ordering::NotAtomic, scope: Scope::SingleThread, one_space: false };

/// By number: the name in kernel metadata, and where a pointer points.
const SPACES: [(Option<&str>, Option<Space>); 7] = [
    (Some("generic"), Some(Space::Flat)),
    (Some("global"), Some(Space::Global)),
    (Some("region"), None),
    (Some("local"), Some(Space::Local)),
    (Some("constant"), Some(Space::Constant)),
    (Some("private"), Some(Space::Private)),
    (None, Some(Space::Constant)),
];

/// The address spaces that are not reached by plain pointers: GDS, and buffers by an offset, and by
/// an index too.
pub const GDS: u32 = 2;
pub const BUFFER: u32 = 7;
pub const INDEXED_BUFFER: u32 = 9;

/// As in LLVM, a number that the target does not know stands for global memory.
pub fn space_numbered(number: u32) -> Option<Space> {
    if number > INDEXED_BUFFER { Some(Space::Global) } else { SPACES.get(number as usize)?.1 }
}

pub fn space_name(number: u32) -> Option<&'static str> {
    SPACES.get(number as usize)?.0
}

pub fn is_segment(space: Space) -> bool {
    matches!(space, Space::Local | Space::Private)
}

/// Whether one vector instruction can access `bytes` at this alignment.
pub fn allows_access(target: &Target, space: Space, bytes: u32, align: u32) -> bool {
    let space = match space {
        Space::Flat => isa::Space::Flat,
        Space::Global => isa::Space::Global,
        Space::Constant => isa::Space::Constant,
        Space::Local => isa::Space::Lds,
        Space::Private => isa::Space::Scratch,
    };
    target.least_alignment(space, bytes).is_some_and(|least| align >= least)
}
