//! The alignment that each address space asks of an access.

use crate::{Feature, Space, Target};

impl Target {
    /// The least alignment at which one instruction can load or store `bytes`, if at any.
    /// An atomic update needs its own size.
    pub fn least_alignment(&self, space: Space, bytes: u32) -> Option<u32> {
        match space {
            Space::Lds => Some(bytes.next_power_of_two()),
            Space::Flat if bytes > 4 && !self.has(Feature::MultiDwordFlatScratch) => None,
            Space::Flat if self.has(Feature::LdsMisalignedBug) => Some(bytes.next_power_of_two()),
            // Buffer instructions see each lane's words lie apart in scratch memory.
            Space::Scratch if bytes > 4 && !self.has(Feature::ScratchInsts) => None,
            Space::Global if self.has(Feature::UnalignedAccess) => Some(1),
            // As in LLVM 22. It allows this in LDS too, but does not rate that as fast.
            Space::Flat | Space::Scratch
                if self.has(Feature::UnalignedAccess) && self.has(Feature::Gfx9Insts) =>
            {
                Some(1)
            }
            _ => Some(bytes.min(4)),
        }
    }
}
