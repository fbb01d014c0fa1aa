//! The registers that must come through a call as they were.
//!
//! A function that only its own module calls is compiled after its callers, and saves just the
//! registers that they have something in.

use egisel_isa::abi::{Calling, preserves_vgpr};
use serde::{Deserialize, Serialize};

use crate::Set;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kept {
    pub scalars: Set,
    pub vectors: Set,
    /// The VGPRs in which the lanes that do not make the call may have something.
    pub occupied: Set,
}

impl Kept {
    /// What an unknown caller may need.
    pub fn all() -> Kept {
        Kept { scalars: !Set::EMPTY, vectors: !Set::EMPTY, occupied: !Set::EMPTY }
    }

    /// What a convention preserves.
    pub fn by(calling: Calling) -> Kept {
        Kept {
            scalars: (0..Set::SIZE).filter(|&index| calling.preserves_sgpr(index)).collect(),
            vectors: (0..Set::SIZE).filter(|&index| preserves_vgpr(index)).collect(),
            occupied: !Set::EMPTY,
        }
    }

    #[must_use]
    pub fn within(self, other: Kept) -> Kept {
        Kept {
            scalars: self.scalars & other.scalars,
            vectors: self.vectors & other.vectors,
            occupied: self.occupied & other.occupied,
        }
    }

    #[must_use]
    pub fn union(self, other: Kept) -> Kept {
        Kept {
            scalars: self.scalars | other.scalars,
            vectors: self.vectors | other.vectors,
            occupied: self.occupied | other.occupied,
        }
    }
}
