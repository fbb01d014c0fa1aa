//! The reader for LLVM's textual IR.
//!
//! One pass of recursive descent builds the module and checks types as it goes. A forward
//! reference to a value is patched at the end of its function, and one to a symbol, an attribute
//! group or a metadata node at the end of the module. Metadata nodes are only stepped over; the
//! few that matter are read afterwards by moving the lexer back to them.

mod attributes;
mod body;
mod call;
mod constants;
mod debug;
mod floats;
mod instruction;
mod intrinsics;
mod items;
mod lexer;
mod nodes;
mod parser;
mod parts;
mod resolve;
mod structure;
mod tables;
mod tbaa;
mod types;
mod typing;
mod upgrade;

use crate::{Error, Module, Pos, Result, Structors};

/// The largest source text, in bytes.
pub const MAX_SOURCE_BYTES: usize = 512 << 20;
/// How deep types and constants may nest.
pub const MAX_NESTING: u32 = 128;
/// The widest integer type.
pub const MAX_INT_BITS: u32 = 16384;
/// The longest vector type.
pub const MAX_VECTOR_LEN: u32 = 4096;
/// The most 32-bit words in one SSA value. Objects in memory may be larger.
pub const MAX_VALUE_WORDS: u64 = 65536;

/// Reads and validates a module.
///
/// ```
/// let module = egisel_llvm_ir::read(b"define i32 @id(i32 %x) { ret i32 %x }")?;
/// assert_eq!(module.functions[0].name, "id");
/// # Ok::<(), egisel_llvm_ir::Error>(())
/// ```
pub fn read(source: &[u8]) -> Result<Module> {
    read_text(as_text(&crate::to_text(within_limit(source)?)?)?).map_err(|(error, _)| error)
}

/// Reads a module as if it lacked each function body, or word, that is not supported. Those are
/// added to `refusals`, and if there are any the module serves only to find more.
pub fn read_around(source: &[u8], refusals: &mut Vec<Error>) -> Result<Module> {
    /// Each costs another reading.
    const MOST_REFUSALS: usize = 32;
    const EMPTY_BODY: &str = "{unreachable}";
    let decoded = crate::to_text(within_limit(source)?)?;
    let mut text = std::borrow::Cow::Borrowed(as_text(&decoded)?);
    loop {
        let (error, culprit) = match read_text(&text) {
            Ok(module) => return Ok(module),
            Err(failure) => failure,
        };
        let is_refusal = error.message.ends_with("not supported");
        let Some(culprit) = culprit.filter(|_| is_refusal && refusals.len() < MOST_REFUSALS) else {
            // What has been left out may be the cause of any other error.
            return Err(if is_refusal { error } else { refusals.pop().unwrap_or(error) });
        };
        let is_type = error.message.starts_with("the type");
        refusals.push(error);
        let filling = match () {
            _ if text[culprit.clone()].starts_with('{') => EMPTY_BODY,
            _ if is_type => "i8",
            _ => "",
        };
        let blank = format!("{filling:0$.0$}", culprit.len());
        text.to_mut().replace_range(culprit, &blank);
    }
}

fn within_limit(source: &[u8]) -> Result<&[u8]> {
    let message = || format!("the input is larger than the limit of {MAX_SOURCE_BYTES} bytes");
    if source.len() > MAX_SOURCE_BYTES { Err(Error::new(Pos(0), message())) } else { Ok(source) }
}

fn as_text(source: &[u8]) -> Result<&str> {
    std::str::from_utf8(source)
        .map_err(|error| Error::new(Pos(error.valid_up_to() as u32), "the input is not UTF-8 text"))
}

/// With the bytes that could be left out to get past the error, if there are such.
type Failure = (Error, Option<std::ops::Range<usize>>);

fn read_whole(text: &str) -> Result<Module, Failure> {
    let mut parser = parser::Parser::new(text);
    if let Err(error) = parser.items() {
        let culprit = parser.culprit(error.pos);
        return Err((error, culprit));
    }
    parser.link().map_err(|error| (error, None))
}

fn read_text(text: &str) -> Result<Module, Failure> {
    let module = parts::read(text, &parts::cuts(text)).map_or_else(|| read_whole(text), Ok)?;
    match Structors::BOTH.map(|list| list.kernel(&module)).concat() {
        kernels if kernels.is_empty() => Ok(module),
        kernels => read_text(&format!("{text}{kernels}")).map_err(|(error, _)| (error, None)),
    }
}
