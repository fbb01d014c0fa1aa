//! Reads assembly text through the instruction definitions, for inline assembly.
//!
//! It picks the shortest encoding, whatever suffix a mnemonic has.

mod block;
mod cursor;
mod expression;
mod formats;
mod instruction;
mod symbolic;

use std::fmt;

use crate::{Inst, Operand, Target};

/// What is wrong, and at which byte of the text.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct AsmError {
    pub offset: usize,
    pub message: String,
}

impl fmt::Display for AsmError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for AsmError {}

/// One line of assembly.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Statement {
    pub inst: Inst,
    /// For a branch, the index of the statement that it goes to, which may be one past the last.
    pub target: Option<usize>,
}

/// Reads one instruction a line. Each is legal on `target`, and a branch keeps its distance.
pub fn parse(target: &Target, text: &str) -> Result<Vec<Inst>, AsmError> {
    Ok(block::Block::read(target, &without_comments(text))?.instructions())
}

/// Like [`parse`], for text that stands by itself. Each branch is tied to its target, so that the
/// instructions may change size or have waits put between them.
pub fn parse_block(target: &Target, text: &str) -> Result<Vec<Statement>, AsmError> {
    block::Block::read(target, &without_comments(text))?.statements()
}

/// The same text, with a space for each byte of a comment but its line breaks.
fn without_comments(text: &str) -> String {
    let (mut code, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(start) = rest.find([';', '/', '#']) {
        code.push_str(&rest[..start]);
        rest = &rest[start..];
        let starts_line = || code.rsplit('\n').next().is_none_or(|line| line.trim().is_empty());
        let length = match rest.as_bytes() {
            [b'/', b'*', ..] => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            [b';', ..] | [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
            [b'#', ..] if starts_line() => rest.find('\n').unwrap_or(rest.len()),
            _ => {
                code.push_str(&rest[..1]);
                rest = &rest[1..];
                continue;
            }
        };
        code.extend(rest[..length].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        rest = &rest[length..];
    }
    code + rest
}

/// Replaces `$N`, `${N}`, `${N:c}` and `${N:n}` by the operands, and `$$` by `$`. Labels belong to
/// their own statement, so one number serves for every `${:uid}`.
pub fn substitute(template: &str, operands: &[Operand]) -> Result<String, AsmError> {
    let (template, mut text) = (without_comments(template), String::new());
    let mut rest = &template[..];
    while let Some((before, after)) = rest.split_once('$') {
        text.push_str(before);
        let offset = template.len() - after.len() - 1;
        let digits = after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len());
        let (whole, next) = match after.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
            Some(braced) => braced,
            None => after.split_at(if after.starts_with('$') { 1 } else { digits }),
        };
        let (number, how) = whole.split_once(':').unwrap_or((whole, ""));
        let operand = number.parse().ok().and_then(|index: usize| operands.get(index));
        text += &match (operand, number, how) {
            (Some(&Operand::Const(value)), _, "" | "c" | "r") => (value as i64).to_string(),
            (Some(&Operand::Const(value)), _, "n") => (value as i64).wrapping_neg().to_string(),
            (Some(operand), _, "" | "r") => operand.to_string(),
            (None, "$", "") => "$".into(),
            (None, "", "uid") => "0".into(),
            (None, "", "comment") => ";".into(),
            (None, "", "private") => ".L".into(),
            _ => return Err(AsmError { offset, message: format!("`${whole}` names no operand") }),
        };
        rest = next;
    }
    Ok(text + rest)
}
