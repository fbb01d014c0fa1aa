//! The number formats of matrices and of the conversions that feed them.

use crate::named::named_enum;
use crate::{Def, Slot};

named_enum! {
    Element {
        I4 = "i4",
        I8 = "i8",
        I32 = "i32",
        /// With 2 bits of exponent.
        Fp4 = "fp4",
        /// With 2 bits of exponent, and with 3.
        Fp6 = "fp6",
        Bf6 = "bf6",
        /// With 4 bits of exponent, and with 5.
        Fp8 = "fp8",
        Bf8 = "bf8",
        /// One of those five, as a modifier says.
        F8f6f4 = "f8f6f4",
        F16 = "f16",
        Bf16 = "bf16",
        F32 = "f32",
        /// An `f32` of whose fraction only 10 bits count.
        Xf32 = "xf32",
        F64 = "f64",
    }
}

impl Element {
    pub const fn bits(self) -> usize {
        use Element::*;
        match self {
            I4 | Fp4 => 4,
            Fp6 | Bf6 => 6,
            I8 | Fp8 | Bf8 | F8f6f4 => 8,
            F16 | Bf16 => 16,
            I32 | F32 | Xf32 => 32,
            F64 => 64,
        }
    }
}

/// What an instruction converts. Its sources are the values, in one operand or taken from two in
/// turn, then any random bits, and then any scale.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Conversion {
    pub count: usize,
    pub from: Element,
    pub to: Element,
    /// The narrower values stand for themselves times a float's power of two.
    pub is_scaled: bool,
    pub is_stochastic: bool,
}

impl Conversion {
    /// The bits of `op_sel` that choose a part of the source, and a part of the result.
    pub fn selectors(&self) -> (u8, u8) {
        let widens = self.from.bits() < self.to.bits();
        let source = match self.count * self.from.bits() {
            8 if widens => 0b11,
            16 if widens => 0b1,
            _ => 0,
        };
        let result = match self.count * self.to.bits() {
            8 => 0b1100,
            16 => 0b1000,
            _ => 0,
        };
        (source, result)
    }
}

impl Def {
    /// Whether it swaps rows of lanes between two registers.
    pub fn swaps_rows(&self) -> bool {
        self.has(crate::Flags::PERMUTES_LANES)
            && self.results.iter().any(|it| it.slot == Slot::Dst1)
    }
}
