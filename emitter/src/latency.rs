//! How long results take to arrive, in cycles. These steer choices; correctness never rests on them.

use egisel_isa::{Def, Unit};

/// What a full-rate instruction takes to issue.
pub const ISSUE: u32 = 4;
pub const VECTOR_MEMORY: u32 = 320;
pub const SCALAR_MEMORY: u32 = 32;
pub const LDS: u32 = 32;

/// The time from the end of an instruction's issue until its results can be read.
pub fn of_result(def: &Def) -> u32 {
    match def.unit() {
        Unit::Vmem | Unit::Export => VECTOR_MEMORY,
        Unit::Smem => SCALAR_MEMORY,
        Unit::Lds => LDS,
        Unit::Salu | Unit::Valu | Unit::Control => 0,
    }
}
