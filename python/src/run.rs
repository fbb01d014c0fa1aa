//! Launching a kernel in the emulator.

use egisel_emulator::{CodeObject, DEFAULT_STEP_LIMIT, Printed};
use egisel_launch::{Arg, Buffer, Buffers};
use pyo3::import_exception;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

import_exception!(egisel.errors, LaunchError);

/// `launch` is a launch file of one launch, and `contents` the bytes of each of its arguments.
/// Gives the buffers, the instructions, the cycles, and what was printed to each stream.
#[pyfunction]
pub fn run(
    py: Python,
    object: &[u8],
    launch: &str,
    contents: Vec<PyBackedBytes>,
    step_limit: Option<u64>,
) -> PyResult<(Buffers, u64, u64, String, String)> {
    let mut printed = Printed::default();
    let run = py.detach(|| {
        let object = CodeObject::load(object).map_err(|error| error.to_string())?;
        let mut launches = egisel_launch::parse(launch.as_bytes()).map_err(|error| error.0)?;
        let mut launch = launches.pop().ok_or("there is no launch")?;
        for (argument, given) in launch.args.iter_mut().zip(&contents) {
            if let Arg::Buffer(Buffer { bytes, .. }) | Arg::Value { bytes, .. } = argument {
                *bytes = given.to_vec();
            }
        }
        let limit = step_limit.unwrap_or(DEFAULT_STEP_LIMIT);
        egisel_emulator::run_printing(&object, &launch, limit, &mut printed)
            .map_err(|error| error.to_string())
    });
    match run {
        Ok(run) => Ok((run.buffers, run.instructions, run.cycles, printed.stdout, printed.stderr)),
        Err(why) => Err(LaunchError::new_err(format!("{}{why}", printed.stderr))),
    }
}
