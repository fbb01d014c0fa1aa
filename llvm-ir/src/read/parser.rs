//! The reader's state, and its handling of single tokens.

use std::borrow::Cow;

use super::lexer::{self, Kind, NO_NUMBER, Token};
use super::tables::Name;
use super::{MAX_NESTING, tables};
use crate::{Attrs, Error, Module, Notes, Pos, Result};

pub struct Parser<'a> {
    pub source: &'a str,
    /// The next token, not yet consumed.
    pub token: Token,
    depth: u32,
    pub module: Module,
    pub type_state: tables::TypeTables<'a>,
    pub const_state: tables::ConstantTables,
    pub symbols: tables::Symbols<'a>,
    pub groups: tables::Groups,
    pub nodes: tables::Nodes,
    pub body: tables::Body<'a>,
    /// The opening brace of the body that is being read.
    pub open_body: Option<Pos>,
    pub has_byte_types: bool,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a str) -> Self {
        let mark = if source.starts_with('\u{feff}') { 3 } else { 0 };
        let module = Module {
            scopes: vec![String::new()],
            call_attrs: vec![Attrs::default()],
            notes: vec![Notes::default()],
            ..Module::default()
        };
        let mut parser = Parser {
            source,
            token: lexer::token(source.as_bytes(), mark),
            depth: 0,
            module,
            type_state: Default::default(),
            const_state: Default::default(),
            symbols: Default::default(),
            groups: Default::default(),
            nodes: tables::Nodes::new(source.len()),
            body: Default::default(),
            open_body: None,
            has_byte_types: false,
        };
        parser.lay_out_types().expect("the fixed types are small");
        parser
    }

    pub fn pos(&self) -> Pos {
        self.token.pos()
    }

    pub fn peek(&self) -> Token {
        lexer::token(self.source.as_bytes(), self.token.end as usize)
    }

    /// Consumes the next token and returns it.
    #[inline(always)]
    pub fn bump(&mut self) -> Token {
        let Token { kind, start, end, number } = self.token;
        lexer::advance(self.source.as_bytes(), &mut self.token);
        Token { kind, start, end, number }
    }

    /// Runs `read` one level deeper, which keeps the stack bounded.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return self.fail(format!("nesting is deeper than the limit of {MAX_NESTING}"));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Runs `read` on the text at `pos`, and then comes back.
    pub fn visit<T>(&mut self, pos: Pos, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let there = lexer::token(self.source.as_bytes(), pos.0 as usize);
        let here = std::mem::replace(&mut self.token, there);
        let result = self.nested(read);
        self.token = here;
        result
    }

    /// The body in which reading has stopped, or else the word at `pos`.
    pub fn culprit(&mut self, pos: Pos) -> Option<std::ops::Range<usize>> {
        let Some(open) = self.open_body else {
            let token = lexer::token(self.source.as_bytes(), pos.0 as usize);
            return (token.kind == Kind::Word).then_some(token.start as usize..token.end as usize);
        };
        let inside = self.visit(open, Self::skip_brackets).ok()?;
        Some(open.0 as usize..open.0 as usize + inside.len() + 2)
    }

    pub fn text(&self, token: Token) -> &'a str {
        &self.source[token.start as usize..token.end as usize]
    }

    /// The token as a message shows it.
    pub fn quote(&self, token: Token) -> String {
        let shown =
            |c: char| if c.is_control() { c.escape_debug().collect() } else { c.to_string() };
        let text: String = self.text(token).chars().take(60).map(shown).collect();
        if token.kind == Kind::End { "the end of the input".into() } else { format!("`{text}`") }
    }

    /// A name or label without its sigil, colon and quotes.
    pub fn spelling(&self, token: Token) -> Cow<'a, str> {
        let text = self.text(token);
        lexer::unquote(if token.kind == Kind::Label { &text[..text.len() - 1] } else { &text[1..] })
    }

    pub fn name(&self, token: Token) -> Name<'a> {
        match u32::try_from(token.number) {
            Ok(number) => Name::Number(number),
            Err(_) => Name::Text(self.spelling(token)),
        }
    }

    /// The next token if it is a bare word, and otherwise nothing.
    #[inline]
    pub fn word(&self) -> &'a str {
        if self.token.kind == Kind::Word { self.text(self.token) } else { "" }
    }

    #[cold]
    pub fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(Error::new(self.pos(), message))
    }

    #[cold]
    pub fn expected<T>(&self, what: &str) -> Result<T> {
        if self.token.kind == Kind::Invalid && self.text(self.token).ends_with('"') {
            return self.fail("this string is never closed");
        }
        self.fail(format!("expected {what}, found {}", self.quote(self.token)))
    }

    #[inline]
    pub fn at(&self, punct: u8) -> bool {
        self.token.kind == Kind::Punct(punct)
    }

    #[inline]
    pub fn eat(&mut self, punct: u8) -> bool {
        let found = self.at(punct);
        if found {
            self.bump();
        }
        found
    }

    #[inline]
    pub fn need(&mut self, punct: u8) -> Result<()> {
        if self.eat(punct) { Ok(()) } else { self.expected(&format!("`{}`", char::from(punct))) }
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let spelling =
            || self.source.as_bytes().get(self.token.start as usize..self.token.end as usize);
        let found = self.token.kind == Kind::Word && spelling() == Some(word.as_bytes());
        if found {
            self.bump();
        }
        found
    }

    pub fn need_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { self.expected(&format!("`{word}`")) }
    }

    pub fn need_kind(&mut self, kind: Kind, what: &str) -> Result<Token> {
        if self.token.kind == kind { Ok(self.bump()) } else { self.expected(what) }
    }

    /// Consumes a word that `lookup` knows.
    pub fn keyword<T>(&mut self, what: &str, lookup: fn(&str) -> Option<T>) -> Result<T> {
        match lookup(self.word()) {
            Some(found) if self.token.kind == Kind::Word => {
                self.bump();
                Ok(found)
            }
            _ => self.expected(what),
        }
    }

    pub fn unsigned(&mut self) -> Result<u64> {
        let number = match self.token.number {
            _ if self.token.kind != Kind::Integer => None,
            NO_NUMBER => self.text(self.token).parse().ok(),
            number => Some(number),
        };
        let Some(number) = number else { return self.expected("an unsigned 64-bit integer") };
        self.bump();
        Ok(number)
    }

    pub fn string(&mut self) -> Result<String> {
        let token = self.need_kind(Kind::String, "a string")?;
        Ok(lexer::unquote(self.text(token)).into_owned())
    }

    /// The number after `align`.
    pub fn alignment(&mut self) -> Result<u32> {
        let pos = self.pos();
        match self.unsigned()? {
            // The largest that LLVM allows does not fit, and half of it promises no less in use.
            align if align.is_power_of_two() && align <= 1 << 32 => Ok(align.min(1 << 31) as u32),
            _ => Err(Error::new(pos, "an alignment must be a power of two, at most 2^32")),
        }
    }

    /// `addrspace(N)`, if it is next.
    pub fn address_space(&mut self) -> Result<Option<u32>> {
        if !self.eat_word("addrspace") {
            return Ok(None);
        }
        self.need(b'(')?;
        let (pos, layout) = (self.pos(), &self.module.data_layout);
        let named = [layout.alloca_space, layout.global_space, layout.program_space];
        let space = if self.token.kind == Kind::String {
            let name = self.string()?;
            ["A", "G", "P"].iter().position(|&letter| letter == name).map(|i| named[i])
        } else {
            Some(self.unsigned()?).filter(|&space| space < 1 << 24).map(|space| space as u32)
        };
        self.need(b')')?;
        space.map(Some).ok_or_else(|| Error::new(pos, "invalid address space"))
    }

    /// Reads `item`s separated by commas, up to and including `close`.
    pub fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                return self.need(close);
            }
        }
    }

    /// Steps over the opening bracket that is next and all up to its partner. Returns the text
    /// between the two.
    pub fn skip_brackets(&mut self) -> Result<&'a str> {
        if !matches!(self.token.kind, Kind::Punct(b'(' | b'[' | b'{')) {
            return self.expected("an opening bracket");
        }
        let (open, mut depth) = (self.bump(), 1u32);
        loop {
            match self.token.kind {
                Kind::Punct(b'(' | b'[' | b'{') => depth += 1,
                Kind::Punct(b')' | b']' | b'}') => depth -= 1,
                Kind::Meta => self.nodes.mention(self.token),
                Kind::End => return Err(Error::new(open.pos(), "this bracket is never closed")),
                Kind::Invalid => return self.expected("a closing bracket"),
                _ => {}
            }
            let token = self.bump();
            if depth == 0 {
                return Ok(&self.source[open.end as usize..token.start as usize]);
            }
        }
    }
}
