//! LLVM's address spaces, and what the hardware allows in each.

use egisel_isa::abi::Scope;
use egisel_isa::{Feature, Target};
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

pub fn space_numbered(number: u32) -> Option<Space> {
    SPACES.get(number as usize)?.1
}

pub fn space_name(number: u32) -> Option<&'static str> {
    SPACES.get(number as usize)?.0
}

pub fn is_segment(space: Space) -> bool {
    matches!(space, Space::Local | Space::Private)
}

pub fn allows_misalignment(target: &Target, space: Space) -> bool {
    space == Space::Global && target.has(Feature::UnalignedAccess)
}

/// Whether one vector instruction can access `bytes` at this alignment.
pub fn allows_access(target: &Target, space: Space, bytes: u32, align: u32) -> bool {
    match space {
        Space::Local => align >= bytes.next_power_of_two(),
        Space::Flat if bytes > 4 && !target.has(Feature::MultiDwordFlatScratch) => false,
        Space::Flat if target.has(Feature::LdsMisalignedBug) => align >= bytes.next_power_of_two(),
        // Buffer instructions see each lane's words lie apart in scratch memory.
        Space::Private if bytes > 4 && !target.has(Feature::ScratchInsts) => false,
        _ => align >= bytes.min(4) || allows_misalignment(target, space),
    }
}
