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
mod resolve;
mod structure;
mod tables;
mod tbaa;
mod types;
mod typing;

use crate::{Error, Module, Pos, Result};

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
    if source.len() > MAX_SOURCE_BYTES {
        let message = format!("the input is larger than the limit of {MAX_SOURCE_BYTES} bytes");
        return Err(Error::new(Pos(0), message));
    }
    let source = &*crate::to_text(source)?;
    let text = std::str::from_utf8(source).map_err(|error| {
        Error::new(Pos(error.valid_up_to() as u32), "the input is not UTF-8 text")
    })?;
    let mut parser = parser::Parser::new(text);
    parser.items()?;
    parser.link()
}
