//! Differential testing: compiled code in the emulator against its IR in the interpreter.

pub mod check;
pub mod fuzz;

use egisel_interpreter::Options;
use egisel_isa::{Feature, Target};

/// The interpreter's defaults, with what a few intrinsics mean on a processor.
pub fn interpreting_for(target: &Target) -> Options {
    Options {
        wave_size: target.wave_size,
        narrow_permute: target.has(Feature::NarrowPermute),
        generation: egisel_emulator::generation(target.features),
        ocp_fp8: target.has(Feature::OcpFp8),
        ..Options::default()
    }
}
