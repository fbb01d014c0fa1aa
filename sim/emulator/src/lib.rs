//! A strict emulator for GCN code objects.
//!
//! It evaluates the meanings in the instruction definitions, 64 lanes at a time, and stops at
//! anything that hardware would let pass and then get wrong: a missing wait, a missing wait state,
//! a stale cache, a register past the descriptor's count, an access outside every buffer.

mod access;
mod address;
mod alu;
mod caches;
mod code;
mod control;
mod convert;
mod counters;
mod cross_lane;
mod dispatch;
mod error;
mod image;
mod inexact;
mod kernarg;
mod loader;
mod machine;
mod matrix;
mod memory;
mod pipes;
mod runtime;
mod shader;
mod stage;
mod wave;

pub use address::buffer_address;
pub use error::{Error, Fault, LoadError, Place, Region};
pub use kernarg::{Host, Kernarg};
pub use loader::{CodeObject, Kernel};
pub use memory::{PRIVATE_APERTURE, SHARED_APERTURE};
pub use runtime::Printed;

use egisel_isa::{Feature, Features};
use egisel_launch::{Arg, Buffers, Generation, Launch};

use machine::Machine;

/// Instructions, summed over its waves, after which a launch is taken to have hung.
pub const DEFAULT_STEP_LIMIT: u64 = 100_000_000;

/// A launch that ran to its end.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Run {
    pub buffers: Buffers,
    /// Summed over the waves, as `cycles` is.
    pub instructions: u64,
    /// By a simple model of issue costs and latencies. This is no GPU's timing.
    pub cycles: u64,
}

/// Runs one launch. Its groups run one after another, and the waves of a group take turns.
pub fn run(object: &CodeObject, launch: &Launch, step_limit: u64) -> Result<Run, Error> {
    run_printing(object, launch, step_limit, &mut Printed::default())
}

/// As [`run`], with what the kernel printed, even if it then failed.
pub fn run_printing(
    object: &CodeObject,
    launch: &Launch,
    step_limit: u64,
    printed: &mut Printed,
) -> Result<Run, Error> {
    let resized = launch.shader.wave_size.map(|lanes| object.with_wave_size(lanes)).transpose()?;
    let object = resized.as_ref().unwrap_or(object);
    let mut machine = Machine::new(object, launch, step_limit);
    let run = run_on(&mut machine, object, launch);
    let drained = machine.runtime.drain(&mut machine.memory, &object.printf_formats);
    *printed = machine.runtime.printed;
    run.and_then(|run| Ok(drained.map(|()| run)?))
}

fn run_on(machine: &mut Machine, object: &CodeObject, launch: &Launch) -> Result<Run, Error> {
    for constructor in object.constructors(launch) {
        dispatch::run_kernel(machine, object, object.kernel(&constructor.kernel)?, &constructor)?;
        machine.memory.caches = Default::default();
        (machine.instructions, machine.cycles) = (0, 0);
    }
    let function = object.symbol(&launch.kernel).filter(|symbol| symbol.is_function);
    match (object.kernel(&launch.kernel), function) {
        (Err(_), Some(function)) if object.system != Some(egisel_isa::abi::System::Hsa) => {
            shader::run_shader(machine, object, function)?
        }
        (kernel, _) => dispatch::run_kernel(machine, object, kernel?, launch)?,
    }
    let contents = |(index, argument): (usize, &Arg)| {
        matches!(argument, Arg::Buffer(_))
            .then(|| std::mem::take(machine.memory.allocation(buffer_address(index))))
    };
    let buffers = launch.args.iter().enumerate().map(contents).collect();
    Ok(Run { buffers, instructions: machine.instructions, cycles: machine.cycles })
}

/// The layouts of descriptors and matrices that a processor has.
pub fn generation(features: Features) -> Generation {
    let later = [
        (Feature::Gfx12Insts, Generation::Rdna4),
        (Feature::Gfx11Insts, Generation::Rdna3),
        (Feature::Gfx10Insts, Generation::Rdna),
    ];
    later.into_iter().find(|row| features.has(row.0)).map_or(Generation::Gcn, |row| row.1)
}
