//! The shapes of matrix products.

use crate::{Element, Feature, Field, Modifiers, Slot, Target};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Family {
    /// CDNA's.
    Mfma,
    /// The same, with two of each four elements of the first factor left out. `src2` says which
    /// are there, and the result replaces the addend.
    Smfmac,
    /// RDNA's two.
    Wmma,
    Swmmac,
}

/// `blocks` products of a `side` by `depth` and a `depth` by `side` matrix.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Matrix {
    pub family: Family,
    pub blocks: usize,
    pub side: usize,
    pub depth: usize,
    pub(crate) factors: [Element; 2],
    pub result: Element,
    /// Its passes through the matrix unit, which hazards count in: before gfx942, and from then on.
    pub(crate) passes: [u8; 2],
}

impl Matrix {
    pub fn is_sparse(&self) -> bool {
        matches!(self.family, Family::Smfmac | Family::Swmmac)
    }

    pub fn is_rdna(&self) -> bool {
        matches!(self.family, Family::Wmma | Family::Swmmac)
    }

    /// Whether `cbsz` and `blgp` name the factors' formats.
    pub fn has_formats(&self) -> bool {
        self.factors[0] == Element::F8f6f4
    }

    pub fn factors(&self, modifiers: &Modifiers) -> [Element; 2] {
        use Element::*;
        let format = |field| [Fp8, Bf8, Fp6, Bf6, Fp4][modifiers.get(field).clamp(0, 4) as usize];
        if self.has_formats() { [Field::Cbsz, Field::Blgp].map(format) } else { self.factors }
    }

    pub fn addend(&self) -> Slot {
        if self.is_sparse() { Slot::Old } else { Slot::Src2 }
    }

    /// The registers that a factor, or else the addend or the result, takes.
    pub fn dwords(&self, slot: Slot, target: &Target, modifiers: &Modifiers) -> u8 {
        let [a, b] = self.factors(modifiers).map(Element::bits);
        // On RDNA 3 each 16 lanes hold the whole of both factors, and a result has a word to itself.
        let repeats = self.is_rdna() && !target.has(Feature::Gfx12Insts);
        let (row_bits, repeats) = match slot {
            Slot::Src0 => ((self.depth * a) >> u32::from(self.is_sparse()), repeats),
            Slot::Src1 => (self.depth * b, repeats),
            _ => (self.side * if repeats { 32 } else { self.result.bits() }, false),
        };
        let lanes = if repeats { 16 } else { target.wave_size as usize };
        (self.blocks * self.side * row_bits).div_ceil(32 * lanes) as u8
    }

    /// How many sets of a sparse product's indices one register has room for.
    pub fn index_sets(&self, target: &Target) -> usize {
        let elements = self.side * self.depth;
        // Lanes that hold nothing of the first factor hold no indices.
        let lanes = (elements / 2 * self.factors[0].bits() / 32).min(target.wave_size as usize);
        (32 * lanes / elements).max(1)
    }
}
