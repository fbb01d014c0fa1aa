//! The lines of one statement of inline assembly: its labels, its directives and its branches.

use super::cursor::{Cursor, Symbols};
use super::{AsmError, Statement, instruction};
use crate::{Flags, Form, Inst, Target};

/// The most lines that are read, those that `.rept` repeats among them.
const MOST_LINES: usize = 1 << 20;

struct Entry<'a> {
    inst: Inst,
    /// Its size as the text spells it.
    dwords: i32,
    label: Option<&'a str>,
    offset: usize,
}

/// A `.rept` or an `.if` that has not ended.
struct Open {
    /// The line after a `.rept`, and how many more times to go back to it.
    repeat: Option<(usize, i64)>,
    is_active: bool,
    /// No later `.else` applies.
    is_settled: bool,
}

pub struct Block<'a> {
    target: &'a Target,
    entries: Vec<Entry<'a>>,
    /// Each with the index of the entry that it stands before.
    labels: Vec<(&'a str, usize)>,
    /// Those of `.long` that make no whole instruction yet.
    raw: Vec<u8>,
    open: Vec<Open>,
}

impl<'a> Block<'a> {
    /// `text` has no comments.
    pub fn read(target: &'a Target, text: &'a str) -> Result<Self, AsmError> {
        let mut block = Block {
            target,
            entries: Vec::new(),
            labels: Vec::new(),
            raw: Vec::new(),
            open: Vec::new(),
        };
        let start_of = |part: &str| part.as_ptr() as usize - text.as_ptr() as usize;
        let lines: Vec<&str> = text.split('\n').map(str::trim_end).collect();
        let (mut symbols, mut next) = (Symbols::new(), 0);
        for _ in 0..MOST_LINES {
            let Some(&line) = lines.get(next) else {
                let end =
                    |message: &str| Err(AsmError { offset: text.len(), message: message.into() });
                return match (&block.open[..], &block.raw[..]) {
                    ([], []) => Ok(block),
                    ([], _) => end("the words of `.long` are no instruction that egisel knows"),
                    _ => end("a `.rept` or an `.if` has no end"),
                };
            };
            next += 1;
            let cursor = Cursor { rest: line, end: start_of(line) + line.len(), symbols: &symbols };
            let own = |word: &str| &text[start_of(word)..][..word.len()];
            if let Some((name, value)) = block.line(cursor, &mut next, own)? {
                symbols.insert(name, value);
            }
        }
        Err(AsmError {
            offset: 0,
            message: format!("inline assembly is limited to {MOST_LINES} lines"),
        })
    }

    /// Gives the name that the line sets, if it sets one. `own` finds a word in the whole text.
    fn line(
        &mut self,
        mut cursor: Cursor,
        next: &mut usize,
        own: impl Fn(&str) -> &'a str,
    ) -> Result<Option<(&'a str, i64)>, AsmError> {
        let is_active = self.open.iter().all(|open| open.is_active);
        let (start, word) = loop {
            let (start, word) = (cursor, cursor.word());
            if word.is_empty() || cursor.rest.trim_start().starts_with("::") || !cursor.eat(":") {
                break (start, word);
            }
            self.labels.extend(is_active.then(|| (own(word), self.entries.len())));
        };
        let mut set = None;
        match word {
            ".rept" | ".if" | ".elseif" | ".else" | ".endr" | ".endif" => {
                return self.nest(word, cursor, next).map(|()| None);
            }
            _ if !is_active || { start }.at_end() => return Ok(None),
            ".set" | ".equ" => {
                let name = own(cursor.word());
                cursor.expect(",")?;
                set = Some((name, cursor.integer()?));
            }
            _ if cursor.eat("=") => set = Some((own(word), cursor.integer()?)),
            // Where an instruction lies changes nothing that it does.
            ".align" | ".p2align" | ".balign" => return Ok(None),
            ".long" | ".int" | ".4byte" => self.raw_words(&mut cursor)?,
            _ if word.starts_with('.') => {
                return Err(start.error(format!("the directive `{word}` is not supported")));
            }
            _ if !self.raw.is_empty() => {
                return Err(start.error(
                    "the words of `.long` before this are no instruction that egisel knows",
                ));
            }
            _ => {
                let (inst, label) = instruction::read(self.target, start)?;
                let (form, bytes) = inst.form(self.target).expect("it was read as legal");
                let dwords = i32::from(bytes) / 4
                    + i32::from(form == Form::E32 && word.to_ascii_lowercase().ends_with("_e64"));
                self.entries.push(Entry {
                    inst,
                    dwords,
                    label: label.map(own),
                    offset: start.error("").offset,
                });
                return Ok(None);
            }
        }
        if cursor.at_end() { Ok(set) } else { Err(cursor.error("expected the end of the line")) }
    }

    fn nest(&mut self, word: &str, mut cursor: Cursor, next: &mut usize) -> Result<(), AsmError> {
        let ended = if matches!(word, ".rept" | ".if") { None } else { self.open.pop() };
        let is_reached = self.open.iter().all(|open| open.is_active);
        let arm = |is_active: bool, is_settled: bool| Open {
            repeat: None,
            is_active,
            is_settled: is_settled || is_active,
        };
        let opened = match (word, ended) {
            (".rept", _) => {
                let count = if is_reached { cursor.integer_in(0, i64::MAX)? } else { 0 };
                Open { repeat: Some((*next, count - 1)), ..arm(count > 0, true) }
            }
            (".if", _) => arm(is_reached && cursor.integer()? != 0, !is_reached),
            (".elseif" | ".else", Some(Open { repeat: None, is_settled, .. })) => {
                arm(!is_settled && (word == ".else" || cursor.integer()? != 0), is_settled)
            }
            (".endr", Some(Open { repeat: Some((first, left @ 1..)), .. })) => {
                *next = first;
                Open { repeat: Some((first, left - 1)), ..arm(true, true) }
            }
            (".endr", Some(Open { repeat: Some(_), .. }))
            | (".endif", Some(Open { repeat: None, .. })) => return Ok(()),
            _ => return Err(cursor.error(format!("`{word}` belongs to nothing"))),
        };
        self.open.push(opened);
        Ok(())
    }

    fn raw_words(&mut self, cursor: &mut Cursor) -> Result<(), AsmError> {
        let offset = cursor.error("").offset;
        loop {
            self.raw.extend(
                (cursor.integer_in(i32::MIN.into(), u32::MAX.into())? as u32).to_le_bytes(),
            );
            if let Ok((inst, bytes)) = Inst::decode(self.target, &self.raw)
                && bytes as usize == self.raw.len()
            {
                self.entries.push(Entry { inst, dwords: bytes as i32 / 4, label: None, offset });
                self.raw.clear();
            }
            if !cursor.eat(",") {
                return Ok(());
            }
        }
    }

    pub fn instructions(self) -> Vec<Inst> {
        self.entries.into_iter().map(|entry| entry.inst).collect()
    }

    /// `1f` is the next label `1`, and `1b` the last.
    fn find(&self, name: &str, from: usize) -> Option<usize> {
        let places = |name: &'_ str| {
            self.labels.iter().filter(|it| it.0 == name).map(|it| it.1).collect::<Vec<_>>()
        };
        match name.split_at(name.len() - 1) {
            (number, "f") if number.parse::<u64>().is_ok() => {
                places(number).into_iter().find(|&at| at > from)
            }
            (number, "b") if number.parse::<u64>().is_ok() => {
                places(number).into_iter().rfind(|&at| at <= from)
            }
            _ => <[usize; 1]>::try_from(places(name)).ok().map(|[only]| only),
        }
    }

    pub fn statements(self) -> Result<Vec<Statement>, AsmError> {
        let mut starts = vec![0];
        self.entries.iter().for_each(|entry| starts.push(starts[starts.len() - 1] + entry.dwords));
        let resolve = |(index, &Entry { inst, label, offset, .. }): (usize, &Entry)| {
            let place = || {
                let found = match label {
                    Some(name) => self.find(name, index),
                    None => starts.binary_search(&(starts[index + 1] + inst.modifiers.offset)).ok(),
                };
                let outside =
                    "a branch must go to one instruction of its own statement, or to its end";
                found.ok_or_else(|| AsmError { offset, message: outside.into() })
            };
            Ok(Statement { inst, target: inst.def().has(Flags::BRANCH).then(place).transpose()? })
        };
        self.entries.iter().enumerate().map(resolve).collect()
    }
}
