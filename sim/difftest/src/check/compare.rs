//! Runs one launch in the emulator, or on a GPU, and holds the result against the interpreter's.

use egisel_emulator::{CodeObject, buffer_address};
use egisel_gpu::Gpu;
use egisel_interpreter::{Difference, Run};
use egisel_launch::{Arg, Buffer, Element, Expect, Launch};
use egisel_llvm_ir::FloatKind;

/// A launch on which compiled code does what the IR does not allow.
#[derive(Clone, Debug, PartialEq)]
pub struct Mismatch {
    /// With the IR's results as its `expect` values, so that `egisel run` replays the failure.
    pub launch: Launch,
    pub reason: String,
    /// Whether the emulator stopped, and so has no result.
    pub stopped: bool,
}

pub enum Comparison {
    /// The code took this many cycles, by the emulator's model.
    Same(u64),
    Differs(Box<Mismatch>),
}

/// `run` is a strict run of `launch`. An error says why the code cannot be judged. The emulator goes
/// first even with a `gpu`, since a stray access or an endless loop there may need a reset.
pub fn compare(
    launch: &Launch,
    run: &Run,
    object: &CodeObject,
    gpu: Option<&Gpu>,
) -> Result<Comparison, String> {
    let differs = |launch, reason, stopped| {
        Ok(Comparison::Differs(Mismatch { launch, reason, stopped }.into()))
    };
    // One IR instruction can become a few hundred, as a 64-bit division does.
    let step_limit = 1_000_000 + 500 * run.steps;
    let emulated = match egisel_emulator::run(object, launch, step_limit) {
        Ok(emulated) => emulated,
        Err(error) if error.fault.is_inconclusive() => return Err(error.to_string()),
        Err(error) => return differs(expecting(launch, run, None), error.to_string(), true),
    };
    let buffers = match gpu.map_or(Ok(emulated.buffers), |gpu| gpu.run(object, launch)) {
        Ok(buffers) => buffers,
        Err(egisel_gpu::Error::Refused(why)) => return Err(why),
        Err(egisel_gpu::Error::Failed(why)) => {
            return differs(expecting(launch, run, None), why, true);
        }
    };
    let Some(difference) = run.first_difference(&buffers) else {
        return Ok(Comparison::Same(emulated.cycles));
    };
    let launch = expecting(launch, run, Some(difference));
    let Difference { argument, offset, .. } = difference;
    let reason = launch
        .check(&buffers)
        .err()
        .unwrap_or_else(|| format!("byte {offset} of argument {argument} is wrong"));
    differs(launch, reason, false)
}

/// The emulator's addresses would lead nowhere on a GPU.
pub fn may_hold_pointers(launch: &Launch) -> bool {
    let points = |word: u64| {
        launch.args.iter().enumerate().any(|(index, arg)| match arg {
            Arg::Buffer(to) => word.wrapping_sub(buffer_address(index)) < to.bytes.len() as u64,
            _ => false,
        })
    };
    launch.args.iter().any(|arg| match arg {
        Arg::Buffer(Buffer { bytes, .. }) | Arg::Value { bytes, .. } => {
            bytes.as_chunks().0.iter().any(|&word| points(u64::from_le_bytes(word)))
        }
        Arg::Local(_) => false,
    })
}

/// `launch`, expecting every element that the IR fixes. The buffer that holds `difference` takes
/// an element type in which that shows.
fn expecting(launch: &Launch, run: &Run, difference: Option<Difference>) -> Launch {
    let mut launch = launch.clone();
    for (index, (arg, bytes)) in launch.args.iter_mut().zip(run.buffers()).enumerate() {
        let (Arg::Buffer(buffer), Some(bytes)) = (arg, bytes) else { continue };
        let exact =
            |start: usize, size: usize| (start..start + size).all(|at| run.is_exact(index, at));
        let (mut only, mut abs) = (None, 0.0);
        match difference.filter(|difference| difference.argument == index) {
            Some(Difference { offset, tolerance: Some((kind, slack)), .. }) => {
                buffer.element = match kind {
                    FloatKind::F64 => Element::F64,
                    FloatKind::F32 => Element::F32,
                    FloatKind::F16 => Element::F16,
                    FloatKind::BF16 => Element::Bf16,
                };
                (only, abs) = (Some(offset), slack.max(f64::MIN_POSITIVE));
            }
            Some(Difference { offset, .. })
                if !exact(offset - offset % buffer.element.bytes(), buffer.element.bytes()) =>
            {
                buffer.element = Element::U8;
            }
            _ => {}
        }
        let size = buffer.element.bytes();
        let checked = |at: usize| only.map_or_else(|| exact(at, size), |only| at == only);
        let elements = buffer
            .element
            .split(&bytes)
            .enumerate()
            .map(|(i, bits)| checked(i * size).then_some(bits));
        let changed = bytes != buffer.bytes || difference.is_some_and(|d| d.argument == index);
        buffer.expect = changed.then(|| Expect { elements: elements.collect(), ulp: 0.0, abs });
    }
    launch
}
