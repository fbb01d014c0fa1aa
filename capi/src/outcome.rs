//! What crosses the border: results, errors and panics, all as one struct.

use std::borrow::Cow;
use std::ffi::{c_char, c_int};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use egisel::Error;

#[derive(Default)]
pub(crate) struct Reply {
    pub status: c_int,
    pub message: String,
    pub place: (usize, usize),
    pub data: Vec<u8>,
    pub statistics: String,
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Input { .. } => 1,
            Error::Options(_) => 2,
            Error::Internal(_) => 70,
        };
        Reply { status, message: error.to_string(), ..Reply::default() }
    }
}

impl Reply {
    /// An error, with its place if `ir` is text. Bitcode has no lines that the caller could find.
    pub fn refusing(ir: &[u8], error: Error) -> Reply {
        let place = match (&error, egisel_llvm_ir::to_text(ir)) {
            (&Error::Input { offset: Some(offset), .. }, Ok(Cow::Borrowed(text))) => {
                egisel_llvm_ir::Pos(offset as u32).line_column(text)
            }
            _ => (0, 0),
        };
        Reply { place, ..error.into() }
    }
}

/// `egisel_result`, followed by what its pointers lead to.
#[repr(C)]
pub struct Outcome {
    status: c_int,
    message: *const c_char,
    line: usize,
    column: usize,
    data: *const u8,
    size: usize,
    statistics: *const c_char,
    buffers: [Vec<u8>; 3],
}

impl Outcome {
    pub(crate) fn of(work: impl FnOnce() -> Result<Reply, Reply>) -> Box<Outcome> {
        let (Ok(reply) | Err(reply)) = panic::catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| Err(Error::Internal("the call stopped early".into()).into()));
        let Reply { status, message, place: (line, column), data, statistics } = reply;
        let size = data.len();
        let mut buffers =
            [message.replace('\0', "\\00").into_bytes(), data, statistics.into_bytes()];
        buffers.iter_mut().for_each(|buffer| buffer.push(0));
        let [message, data, statistics] = buffers.each_ref().map(|buffer| buffer.as_ptr());
        let (message, statistics) = (message.cast(), statistics.cast());
        Box::new(Outcome { status, message, line, column, data, size, statistics, buffers })
    }
}

/// A panic's text comes back in a result, and is not to be printed too. The hook belongs to this
/// library's own copy of Rust's runtime.
pub(crate) fn silence_panics() {
    static SILENCED: Once = Once::new();
    SILENCED.call_once(|| panic::set_hook(Box::new(|_| {})));
}
