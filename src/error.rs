//! Why a compilation stopped.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The IR is ill-formed or unsupported. `offset` counts bytes from the start of the source.
    Input { offset: Option<usize>, message: String },
    /// The [`Options`](crate::Options) name no processor, or something that does not exist.
    Options(String),
    /// A fault in egisel itself.
    Internal(String),
}

impl From<egisel_llvm_ir::Error> for Error {
    fn from(error: egisel_llvm_ir::Error) -> Self {
        Error::Input { offset: Some(error.pos.0 as usize), message: error.message }
    }
}

impl Error {
    /// For a function with this name, at this offset.
    #[doc(hidden)]
    pub fn from_emitter(error: egisel_emitter::Error, name: &str, offset: usize) -> Error {
        match error {
            egisel_emitter::Error::Unsupported(message) => {
                Error::Input { offset: Some(offset), message }
            }
            egisel_emitter::Error::Internal(message) => {
                Error::Internal(format!("in `{name}`: {message}"))
            }
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Input { message, .. } | Error::Options(message) => f.write_str(message),
            Error::Internal(message) => write!(f, "internal error: {message}"),
        }
    }
}

impl std::error::Error for Error {}

/// Fails with the errors that `work` lists and the one that it ends with, sorted by place. Going on
/// past a refusal may cause other kinds of error, so those count only where there is no refusal.
pub(crate) fn gather_errors<T>(
    work: impl FnOnce(&mut Vec<Error>) -> Result<T, Error>,
) -> Result<T, Vec<Error>> {
    let mut errors = Vec::new();
    contain_panics(|| work(&mut errors)).map_err(|last| {
        errors.push(last);
        let place = |error: &Error| match error {
            Error::Input { offset, .. } => Some(*offset),
            _ => None,
        };
        if errors.iter().any(|error| place(error).is_some()) {
            errors.retain(|error| place(error).is_some());
        }
        errors.sort_by_key(place);
        errors.dedup_by(|a, b| {
            a == b || place(a).flatten().is_some_and(|at| at > 0 && place(b) == Some(Some(at)))
        });
        errors
    })
}

pub(crate) fn contain_panics<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
        Err(Error::Internal(text.unwrap_or("a pass stopped early").to_owned()))
    })
}
