//! Compiling, with the interpreter's lock released.

use std::sync::OnceLock;

use egisel::{Error, Options, Source};
use pyo3::import_exception;
use pyo3::prelude::*;

import_exception!(egisel.errors, InputError);
import_exception!(egisel.errors, InternalError);
import_exception!(egisel.errors, OptionsError);
import_exception!(egisel.errors, RuleError);

/// `errors` are about `source`, and are all of one kind.
fn exception(errors: &[Error], source: &[u8]) -> PyErr {
    match &errors[0] {
        Error::Options(message) => OptionsError::new_err(message.clone()),
        Error::Internal(message) => InternalError::new_err(message.clone()),
        Error::Input { .. } => {
            let refusal = |(error, place): (&Error, Option<egisel::Place>)| match place {
                Some(it) => (error.to_string(), Some(it.line), Some(it.column), it.function),
                None => (error.to_string(), None, None, None),
            };
            let places = egisel::Place::of_each(errors, source);
            InputError::new_err((errors.iter().zip(places).map(refusal).collect::<Vec<_>>(),))
        }
    }
}

/// A process that was forked has its parent's pool of threads, but none of the threads.
fn with_live_threads<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static FIRST: OnceLock<u32> = OnceLock::new();
    if *FIRST.get_or_init(std::process::id) == std::process::id() {
        return work();
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    pool.expect("a thread can be started").install(work)
}

#[pyclass(frozen, module = "egisel")]
pub struct Rules(egisel::Rules);

#[pymethods]
impl Rules {
    /// `files` are names and texts.
    #[new]
    fn new(py: Python, files: Vec<(String, String)>, trust: bool) -> PyResult<Rules> {
        let load = if trust { egisel::Rules::trusting_files } else { egisel::Rules::with_files };
        let files = files.iter().map(|(name, text)| Source::new(name, text)).collect();
        let rules = py.detach(|| with_live_threads(|| load(files)));
        rules.map(Rules).map_err(|errors| RuleError::new_err(errors.render(false)))
    }

    fn warnings(&self) -> &[String] {
        self.0.warnings()
    }
}

#[pyclass(frozen, module = "egisel")]
pub struct Library(egisel::Library);

#[pymethods]
impl Library {
    #[new]
    fn new(py: Python, source: &[u8]) -> PyResult<Library> {
        let library = py.detach(|| egisel::Library::read(source));
        library.map(Library).map_err(|error| exception(&[error], source))
    }
}

#[pyclass(frozen, module = "egisel")]
pub struct Program(egisel::Program);

#[pymethods]
impl Program {
    /// A linked code object, as a runtime loads it.
    fn code_object(&self, py: Python) -> PyResult<Vec<u8>> {
        py.detach(|| self.0.code_object()).map_err(|error| exception(&[error], b""))
    }

    /// A relocatable ELF object.
    fn object(&self, py: Python) -> Vec<u8> {
        py.detach(|| self.0.object())
    }

    /// Assembly text.
    fn listing(&self, py: Python) -> String {
        py.detach(|| self.0.listing())
    }

    /// Each function's size, registers and occupancy.
    fn statistics<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let text = serde_json::json!(self.0.statistics()).to_string();
        py.import("json")?.call_method1("loads", (text,))
    }

    fn warnings(&self) -> &[String] {
        self.0.warnings()
    }
}

/// The arguments of `egisel.compile`, by name.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Choices {
    processor: Option<String>,
    features: String,
    triple: Option<String>,
    level: i64,
    search: bool,
    fp_contract: String,
    code_object_version: Option<u32>,
    rules: Option<Py<Rules>>,
    libraries: Vec<Py<Library>>,
}

#[pyfunction]
pub fn compile(py: Python, source: &[u8], choices: Choices) -> PyResult<Program> {
    let level = u8::try_from(choices.level).ok().filter(|&level| level <= 3);
    let options = Options {
        processor: choices.processor,
        features: choices.features,
        triple: choices.triple,
        search: choices.search,
        level: level.ok_or_else(|| OptionsError::new_err("the level must be from 0 to 3"))?,
        contraction: choices.fp_contract.parse().map_err(OptionsError::new_err)?,
        code_object_version: choices.code_object_version,
        rules: choices.rules.map_or_else(egisel::Rules::built_in, |rules| rules.get().0.clone()),
        libraries: choices.libraries.iter().map(|library| library.get().0.clone()).collect(),
        ..Options::default()
    };
    let program =
        py.detach(|| with_live_threads(|| egisel::compile_with_all_errors(source, &options)));
    program.map(Program).map_err(|errors| exception(&errors, source))
}
