//! The reader for LLVM bitcode.
//!
//! Bitcode is decoded to text in memory, which the text reader then takes. That leaves one place
//! where IR is validated, and gives errors and reports lines to point at. Values and blocks get
//! the names and numbers that `llvm-dis` would give them. What cannot change the compiled code,
//! such as comdats and most debug information, is left out.

/// Appends formatted text to a `String`.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        use std::fmt::Write;
        let _ = write!($out, $($format)*);
    }};
}

mod attributes;
mod constants;
mod excerpt;
mod function;
mod instruction;
mod metadata;
mod module;
mod records;
mod spelling;
mod stream;
mod types;

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::{Error, Pos, Result};
use stream::{Entry, Stream, StreamBlock};

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";

/// `source` as textual IR: bitcode is decoded, and anything else is returned as it is.
/// Every [`Pos`] that comes of reading `source` is an offset into this text.
pub fn to_text(source: &[u8]) -> Result<Cow<'_, [u8]>> {
    if !is_bitcode(source) {
        return Ok(source.into());
    }
    let (decoder, block) = open(source)?;
    Ok(decoder.module(block)?.into_bytes().into())
}

pub(crate) fn is_bitcode(source: &[u8]) -> bool {
    source.starts_with(MAGIC) || source.starts_with(WRAPPER_MAGIC)
}

/// The names that bitcode defines for other modules.
pub(crate) fn exports(source: &[u8]) -> Result<Vec<String>> {
    let (decoder, block) = open(source)?;
    decoder.exports(block)
}

/// As text: some symbols of bitcode, and all that they mention.
pub(crate) fn excerpt(source: &[u8], names: &BTreeSet<String>) -> Result<String> {
    let (decoder, block) = open(source)?;
    decoder.excerpt(block, names)
}

#[cold]
fn invalid(what: &str) -> Error {
    Error::new(Pos(0), format!("invalid bitcode: {what}"))
}

#[cold]
fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::new(Pos(0), format!("{what} is not supported"))
}

/// The entry of `table` that a record names.
fn lookup<'a, T>(table: &'a [T], index: u64, what: &str) -> Result<&'a T> {
    let entry = usize::try_from(index).ok().and_then(|index| table.get(index));
    entry.ok_or_else(|| invalid(&format!("there is no {what} number {index}")))
}

/// What follows the magic number, inside the wrapper if there is one.
fn unwrap(source: &[u8]) -> Result<&[u8]> {
    let word = |at: usize| Some(u32::from_le_bytes(*source.get(at..)?.first_chunk()?) as usize);
    let inner = || source.get(word(8)?..)?.get(..word(12)?)?.strip_prefix(MAGIC);
    source.strip_prefix(MAGIC).or_else(inner).ok_or_else(|| invalid("the wrapper is damaged"))
}

fn open(source: &[u8]) -> Result<(module::Decoder<'_>, StreamBlock<'_>)> {
    let mut stream = Stream::new(unwrap(source)?);
    let (mut module, mut names) = (None, None);
    // The names of the symbols come after the module, which is therefore read second.
    while let Some(block) = stream.top_level_block()? {
        match block.id {
            StreamBlock::MODULE if module.is_some() => {
                return Err(unsupported("a bitcode file with several modules"));
            }
            StreamBlock::MODULE => module = Some(block),
            StreamBlock::STRING_TABLE => {
                let mut table = stream.enter(block);
                while let Some(entry) = table.next()? {
                    if let Entry::Record(record) = entry {
                        names = Some(record.blob);
                    }
                }
            }
            _ => {}
        }
    }
    let module = module.ok_or_else(|| invalid("there is no module"))?;
    let names = names.ok_or_else(|| invalid("there is no string table"))?;
    Ok((module::Decoder::new(stream, names), module))
}
