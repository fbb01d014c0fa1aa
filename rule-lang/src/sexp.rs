//! S-expressions with positions.
//!
//! `symbolic_expressions` builds the trees. It knows nothing of comments, tabs or positions and
//! reads a single form, so a token pass splits the file into balanced forms, hands each over in
//! a plain spelling, and pairs the tree that comes back with the tokens' spans.

use std::fmt;

use crate::{Diagnostic, Span};

/// The largest file that [`read`] accepts, in bytes.
pub const MAX_FILE_BYTES: usize = 4 << 20;
/// How deep lists may nest.
pub const MAX_DEPTH: usize = 64;

/// Opens and closes a text of several lines.
const BLOCK: &str = "\"\"\"";

#[derive(Clone, Debug, PartialEq)]
pub struct Sexp {
    pub span: Span,
    pub kind: SexpKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SexpKind {
    Atom(String),
    /// What stood between double quotes on one line, or between triple ones. There are no escapes.
    Text(String),
    List(Vec<Sexp>),
}

impl Sexp {
    pub fn atom(&self) -> Option<&str> {
        match &self.kind {
            SexpKind::Atom(atom) => Some(atom),
            _ => None,
        }
    }

    pub fn list(&self) -> Option<&[Sexp]> {
        match &self.kind {
            SexpKind::List(items) => Some(items),
            _ => None,
        }
    }

    /// The head and the rest of a list that starts with an atom.
    pub fn form(&self) -> Option<(&str, &[Sexp])> {
        let (head, rest) = self.list()?.split_first()?;
        Some((head.atom()?, rest))
    }

    /// Every atom within it.
    pub fn atoms(&self) -> Vec<&str> {
        match self.list() {
            Some(items) => items.iter().flat_map(Sexp::atoms).collect(),
            None => self.atom().into_iter().collect(),
        }
    }

    /// The span of a list's first item, or else of the whole.
    pub fn head_span(&self) -> Span {
        self.list().and_then(<[Sexp]>::first).map_or(self.span, |head| head.span)
    }
}

impl fmt::Display for Sexp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            SexpKind::Atom(atom) => f.write_str(atom),
            SexpKind::Text(text) if text.contains(['"', '\n']) => write!(f, "{BLOCK}{text}{BLOCK}"),
            SexpKind::Text(text) => write!(f, "\"{text}\""),
            SexpKind::List(items) => {
                f.write_str("(")?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", if index == 0 { "" } else { " " })?;
                }
                f.write_str(")")
            }
        }
    }
}

/// Reads every well-formed top-level form of a file, and reports the others.
pub fn read(text: &str, file: u32) -> (Vec<Sexp>, Vec<Diagnostic>) {
    let mut errors = Vec::new();
    if text.len() > MAX_FILE_BYTES {
        let message = format!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return (Vec::new(), vec![Diagnostic::new(Span { file, start: 0, end: 0 }, message)]);
    }
    let tokens = tokenize(text, file, &mut errors);
    let balanced = tokens.iter().map(Token::nesting).sum::<isize>() <= 0;
    let mut forms = Vec::new();
    let mut rest = tokens.as_slice();
    while !rest.is_empty() {
        let (length, error) = measure_form(rest, balanced);
        match error.map_or_else(|| build(text, &rest[..length]), Err) {
            Ok(form) => forms.push(form),
            Err(error) => errors.push(error),
        }
        rest = &rest[length..];
    }
    (forms, errors)
}

#[derive(Clone, Copy, PartialEq)]
enum TokenKind {
    Open,
    Close,
    Atom,
    Text,
}

struct Token {
    kind: TokenKind,
    span: Span,
    starts_line: bool,
}

impl Token {
    fn nesting(&self) -> isize {
        isize::from(self.kind == TokenKind::Open) - isize::from(self.kind == TokenKind::Close)
    }
}

fn tokenize(text: &str, file: u32, errors: &mut Vec<Diagnostic>) -> Vec<Token> {
    let is_blank = |c: char| c.is_whitespace() || c == '\u{feff}';
    let mut tokens = Vec::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let span = |length: usize| Span { file, start: start as u32, end: (start + length) as u32 };
        let (kind, length) = match first {
            '(' => (Some(TokenKind::Open), 1),
            ')' => (Some(TokenKind::Close), 1),
            ';' => (None, rest.find(['\n', '\r']).unwrap_or(rest.len())),
            '"' if let Some(end) = rest.strip_prefix(BLOCK).and_then(|text| text.find(BLOCK)) => {
                (Some(TokenKind::Text), end + 2 * BLOCK.len())
            }
            '"' => match rest[1..].find(['"', '\n']).map(|end| end + 1) {
                Some(end) if rest[end..].starts_with('"') => (Some(TokenKind::Text), end + 1),
                _ => {
                    errors.push(Diagnostic::new(span(1), "this `\"` is not closed on its line"));
                    (None, 1)
                }
            },
            _ if is_blank(first) => (None, first.len_utf8()),
            _ => {
                let end = rest.find(|c| is_blank(c) || matches!(c, '(' | ')' | ';' | '"'));
                (Some(TokenKind::Atom), end.unwrap_or(rest.len()))
            }
        };
        if let Some(kind) = kind {
            let starts_line = text[..start].ends_with('\n');
            tokens.push(Token { kind, span: span(length), starts_line });
        }
        start += length;
    }
    tokens
}

/// How many tokens the first form takes, and what is wrong with it.
///
/// In a file that lacks closing brackets, a `(` in the first column is taken to start the next
/// form, so that the error lands on the form at fault and the rest of the file is still read.
fn measure_form(tokens: &[Token], balanced: bool) -> (usize, Option<Diagnostic>) {
    let unclosed = |last: &Token| {
        let error = Diagnostic::new(tokens[0].span, "this `(` is never closed");
        Some(error.with_label(last.span, "the form seems to end here"))
    };
    let mut depth = 0;
    let mut too_deep = None;
    for (index, token) in tokens.iter().enumerate() {
        if !balanced && depth > 0 && token.kind == TokenKind::Open && token.starts_line {
            return (index, unclosed(&tokens[index - 1]));
        }
        depth += token.nesting();
        if depth > MAX_DEPTH as isize && too_deep.is_none() {
            let message = format!("lists nest deeper than the limit of {MAX_DEPTH}");
            too_deep = Some(Diagnostic::new(token.span, message));
        }
        match depth {
            ..0 => return (1, Some(Diagnostic::new(token.span, "this `)` closes nothing"))),
            0 => return (index + 1, too_deep),
            _ => {}
        }
    }
    (tokens.len(), unclosed(&tokens[tokens.len() - 1]))
}

fn build(text: &str, tokens: &[Token]) -> Result<Sexp, Diagnostic> {
    let mut plain = String::new();
    for token in tokens {
        plain += if token.kind == TokenKind::Text { "_" } else { &text[token.span.range()] };
        plain.push(' ');
    }
    let tree = symbolic_expressions::parser::parse_str(&plain)
        .map_err(|error| Diagnostic::new(tokens[0].span, error.to_string()))?;
    Ok(attach_spans(tree, text, tokens, &mut 0))
}

fn attach_spans(
    tree: symbolic_expressions::Sexp,
    text: &str,
    tokens: &[Token],
    next: &mut usize,
) -> Sexp {
    let Token { kind, mut span, .. } = tokens[*next];
    *next += 1;
    let kind = match tree {
        symbolic_expressions::Sexp::List(items) => {
            let items = items.into_iter().map(|item| attach_spans(item, text, tokens, next));
            let items = items.collect();
            span.end = tokens[*next].span.end;
            *next += 1;
            SexpKind::List(items)
        }
        symbolic_expressions::Sexp::String(atom) if kind == TokenKind::Atom => SexpKind::Atom(atom),
        _ => SexpKind::Text(text[span.range()].trim_matches('"').to_owned()),
    };
    Sexp { span, kind }
}
