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

/// Where an error lies. A place in bitcode is a place in the text that it decodes to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub line: usize,
    pub column: usize,
    /// The function whose definition holds it.
    pub function: Option<String>,
}

impl Place {
    /// The place of each error that has one. They are about `source`.
    pub fn of_each(errors: &[Error], source: &[u8]) -> Vec<Option<Place>> {
        let text = egisel_llvm_ir::to_text(source).ok();
        let place = |error: &Error| {
            let (Error::Input { offset: Some(offset), .. }, Some(text)) = (error, &text) else {
                return None;
            };
            let (line, column) = egisel_llvm_ir::Pos(*offset as u32).line_column(text);
            let rest = text.get(*offset..)?.iter().take_while(|&&byte| byte != b'\n').count();
            let mut lines = text[..offset + rest].rsplit(|&byte| byte == b'\n');
            let header = lines.find(|it| it.starts_with(b"define ") || it.starts_with(b"}"));
            let function = header.and_then(|header| {
                let header = String::from_utf8_lossy(header);
                Some(header.split_once('@')?.1.split_once('(')?.0.trim_matches('"').to_owned())
            });
            Some(Place { line, column, function })
        };
        errors.iter().map(place).collect()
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
