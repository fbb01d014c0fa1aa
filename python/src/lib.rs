//! The module `egisel._native`. The package's own face is in `python/egisel`.

mod compile;
mod run;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

/// Runs the `egisel` command. `command` would start it again, and `binary` holds its code.
#[pyfunction]
fn main(py: Python, command: Vec<OsString>, binary: PathBuf, arguments: Vec<OsString>) -> u8 {
    py.detach(|| egisel::cli::main(&egisel::cli::Installation { command, binary }, arguments))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<compile::Library>()?;
    module.add_class::<compile::Program>()?;
    module.add_class::<compile::Rules>()?;
    module.add_function(wrap_pyfunction!(compile::compile, module)?)?;
    module.add_function(wrap_pyfunction!(run::run, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
