//! Errors, and the places in the source text that they point at.

use std::fmt;

/// A byte offset into the source text. Lines are counted only when an error is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pos(pub u32);

impl Pos {
    /// The line and the column (in characters) in `source`, both counted from 1.
    pub fn line_column(self, source: &[u8]) -> (usize, usize) {
        let before = &source[..source.len().min(self.0 as usize)];
        let start = before.iter().rposition(|&b| b == b'\n').map_or(0, |i| i + 1);
        let line = before.iter().filter(|&&b| b == b'\n').count() + 1;
        let text = String::from_utf8_lossy(&before[start..]);
        (line, text.trim_start_matches('\u{feff}').chars().count() + 1)
    }
}

/// Input that is ill-formed or unsupported.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub pos: Pos,
    pub message: String,
}

impl Error {
    pub fn new(pos: Pos, message: impl Into<String>) -> Self {
        Error { pos, message: message.into() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

pub type Result<T, E = Error> = std::result::Result<T, E>;
