//! The words and numbers of one line.

use std::collections::HashMap;

use super::AsmError;

/// The values that names have been set to.
pub type Symbols<'a> = HashMap<&'a str, i64>;

/// What is left of a line.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub rest: &'a str,
    /// The offset of the line's end in the whole text.
    pub end: usize,
    pub symbols: &'a Symbols<'a>,
}

impl<'a> Cursor<'a> {
    pub fn error(&self, message: impl Into<String>) -> AsmError {
        AsmError { offset: self.end - self.rest.trim_start().len(), message: message.into() }
    }

    pub fn at_end(&mut self) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.is_empty()
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.rest.trim_start().strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Result<(), AsmError> {
        self.eat(text).then_some(()).ok_or_else(|| self.error(format!("expected `{text}`")))
    }

    pub fn word(&mut self) -> &'a str {
        let rest = self.rest.trim_start();
        let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_.$".contains(c));
        let word;
        (word, self.rest) = rest.split_at(length.unwrap_or(rest.len()));
        word
    }

    /// The position among `names` of the next word.
    pub fn one_of(&mut self, names: &[&str]) -> Result<i64, AsmError> {
        let (start, word) = (*self, self.word());
        let position = names.iter().position(|name| *name == word);
        position
            .map(|i| i as i64)
            .ok_or_else(|| start.error(format!("expected one of {}", names.join(", "))))
    }

    pub fn integer_in(&mut self, least: i64, most: i64) -> Result<i64, AsmError> {
        let (start, value) = (*self, self.integer()?);
        (least..=most)
            .contains(&value)
            .then_some(value)
            .ok_or_else(|| start.error(format!("expected {least} to {most}")))
    }

    /// `[a,b,...]` as a mask with `bits` bits for each item.
    pub fn list(&mut self, bits: usize) -> Result<(i64, usize), AsmError> {
        self.expect("[")?;
        let (mut mask, mut count) = (0, 0);
        while count == 0 || (count < 8 && self.eat(",")) {
            mask |= self.integer_in(0, (1 << bits) - 1)? << (bits * count);
            count += 1;
        }
        self.expect("]").map(|()| (mask, count))
    }
}
