//! Which parts an image instruction's address has.

use crate::{Def, Flags, Slot};

/// The bits of [`Def::address_shape`].
pub const OFFSETS: u8 = 0;
pub const BIAS: u8 = 1;
pub const COMPARE: u8 = 2;
pub const GRADIENTS: u8 = 3;
/// A level or a clamp follows the coordinates.
pub const LEVEL: u8 = 4;
/// The components are floats.
pub const SAMPLED: u8 = 5;
/// There is a level and nothing else.
pub const LEVEL_ONLY: u8 = 6;

impl Def {
    /// The third argument of the operator `image-address`.
    pub fn address_shape(&self) -> u32 {
        let parts = [
            (OFFSETS, self.has(Flags::TEXEL_OFFSETS)),
            (BIAS, self.has(Flags::BIAS)),
            (COMPARE, self.has(Flags::DEPTH_COMPARE)),
            (GRADIENTS, self.has(Flags::GRADIENTS)),
            (LEVEL, self.has(Flags::LEVEL.with(Flags::LEVEL_CLAMP))),
            (SAMPLED, self.source_index(Slot::Sampler).is_some()),
            (LEVEL_ONLY, self.mnemonic == "image_get_resinfo"),
        ];
        parts.into_iter().map(|(bit, is_set)| u32::from(is_set) << bit).sum()
    }
}
