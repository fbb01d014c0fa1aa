//! The cost model. A unit is one cycle of issue time; the small terms only break ties.

use egisel_isa::{Def, Unit};

/// A move of one register.
pub(crate) const MOVE: f32 = 4.0 + INSTRUCTION;
/// What any instruction costs beyond its issue time: fetch, and room in the instruction cache.
const INSTRUCTION: f32 = 1.0;
/// Vector work takes vector registers, which limit occupancy, and the busier unit.
pub(crate) const VECTOR: f32 = 0.25;
/// For each four bytes past the first four.
const LONG_ENCODING: f32 = 0.0625;
/// Vector memory answers hundreds of cycles later than the scalar cache, and is hidden only in part.
const VECTOR_MEMORY: f32 = 40.0;
/// Reading a lane back into a scalar register stalls what uses it.
pub(crate) const READ_LANE: f32 = MOVE + 4.0;
/// A register that has to be next to another is sometimes moved there.
pub(crate) const JOIN_PART: f32 = 0.125;
/// The share of its code that a carry is charged: the sum is nearly always wanted too, and pays.
pub(crate) const SECOND_RESULT: f32 = 0.45;
/// Fetching the program counter and adding to it.
pub(crate) const SYMBOL: f32 = 3.0 * MOVE;

pub(crate) fn instruction(def: &Def, cycles: u16, bytes: u8) -> f32 {
    let unit = match def.unit() {
        Unit::Valu => VECTOR,
        Unit::Vmem => VECTOR_MEMORY,
        _ => 0.0,
    };
    f32::from(cycles) + INSTRUCTION + unit + LONG_ENCODING * f32::from(bytes / 4 - 1)
}

/// How often code runs, at a guess, from the depth of its loop.
pub(crate) fn weight(loop_depth: u32) -> f32 {
    egisel_cfg::frequency(loop_depth, 2) as f32
}
