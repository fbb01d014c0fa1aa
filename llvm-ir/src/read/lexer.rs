//! Tokens. The lexer never fails: what it cannot read becomes a token that no rule accepts.

use std::borrow::Cow;

use crate::{Pos, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    End,
    Invalid,
    /// One of `= , ( ) [ ] { } < > * | : !`.
    Punct(u8),
    Word,
    /// `i32`; the number is the width.
    IntType,
    /// A type that is one word; the number is its id.
    FixedType,
    /// `name:`, `"name":` or `7:`.
    Label,
    /// `%name`
    Local,
    /// `@name`
    Global,
    /// `$name`
    Comdat,
    /// `^7`
    Summary,
    /// `!name` or `!7`
    Meta,
    /// `#7` or `#dbg_value`
    Hash,
    String,
    Integer,
    /// A decimal or hexadecimal float.
    Float,
}

/// The `number` of a token that has none, or whose digits do not fit.
pub const NO_NUMBER: u64 = u64::MAX;

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub start: u32,
    pub end: u32,
    /// The value of an unsigned integer, or of a name made of digits.
    pub number: u64,
}

impl Token {
    pub fn pos(self) -> Pos {
        Pos(self.start)
    }
}

static IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut i = 0;
    while i < 256 {
        let byte = i as u8;
        table[i] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
        i += 1;
    }
    table
};

#[inline]
fn skip_while(text: &[u8], mut at: usize, test: impl Fn(u8) -> bool) -> usize {
    while at < text.len() && test(text[at]) {
        at += 1;
    }
    at
}

#[inline]
fn name_end(text: &[u8], at: usize) -> usize {
    skip_while(text, at, |byte| IN_NAME[byte as usize])
}

#[inline]
fn digits(text: &[u8], start: usize) -> (usize, u64) {
    let (mut at, mut value) = (start, 0u64);
    while at < text.len() && text[at].is_ascii_digit() {
        value = value.wrapping_mul(10).wrapping_add(u64::from(text[at] - b'0'));
        at += 1;
    }
    (at, if (1..=19).contains(&(at - start)) { value } else { NO_NUMBER })
}

/// The end of the string whose opening quote is at `at`.
fn string_end(text: &[u8], at: usize) -> Option<usize> {
    memchr::memchr(b'"', &text[at + 1..]).map(|length| at + length + 2)
}

/// The first token at or after `at`.
pub fn token(text: &[u8], at: usize) -> Token {
    let mut token = Token { kind: Kind::End, start: 0, end: at as u32, number: 0 };
    advance(text, &mut token);
    token
}

/// Replaces a token by the next. To copy one that has just been written would stall the processor.
pub fn advance(text: &[u8], token: &mut Token) {
    let mut at = token.end as usize;
    at += usize::from(text.get(at) == Some(&b' '));
    let first = loop {
        match text.get(at) {
            Some(b' ' | b'\n' | b'\t' | b'\r') => at += 1,
            Some(b';') => at = skip_while(text, at, |byte| byte != b'\n' && byte != b'\r'),
            Some(b'/') if text.get(at + 1) == Some(&b'*') => {
                match text[at + 2..].windows(2).position(|pair| pair == b"*/") {
                    Some(length) => at += length + 4,
                    None => break b'/',
                }
            }
            Some(&byte) => break byte,
            None => {
                return *token =
                    Token { kind: Kind::End, start: at as u32, end: at as u32, number: 0 };
            }
        }
    };
    let (kind, end, number) = match first {
        b'=' | b',' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'<' | b'>' | b'*' | b'|'
        | b':' => (Kind::Punct(first), at + 1, NO_NUMBER),
        b'%' => sigil(text, at, Kind::Local),
        b'@' => sigil(text, at, Kind::Global),
        b'#' => sigil(text, at, Kind::Hash),
        b'^' => sigil(text, at, Kind::Summary),
        b'$' if text.get(name_end(text, at)) != Some(&b':') => sigil(text, at, Kind::Comdat),
        b'!' => match digits(text, at + 1) {
            (end, number) if end > at + 1 => (Kind::Meta, end, number),
            _ => match skip_while(text, at + 1, |byte| IN_NAME[byte as usize] || byte == b'\\') {
                end if end > at + 1 => (Kind::Meta, end, NO_NUMBER),
                end => (Kind::Punct(b'!'), end, NO_NUMBER),
            },
        },
        b'"' => match string_end(text, at) {
            Some(end) if text.get(end) == Some(&b':') => (Kind::Label, end + 1, NO_NUMBER),
            Some(end) => (Kind::String, end, NO_NUMBER),
            None => (Kind::Invalid, at + 1, NO_NUMBER),
        },
        b'0'..=b'9' | b'-' | b'+' => numeral(text, at),
        _ if IN_NAME[first as usize] => word(text, at),
        _ => (Kind::Invalid, skip_while(text, at + 1, |byte| byte & 0xc0 == 0x80), NO_NUMBER),
    };
    *token = Token { kind, start: at as u32, end: end as u32, number };
}

#[inline]
fn sigil(text: &[u8], at: usize, kind: Kind) -> (Kind, usize, u64) {
    match text.get(at + 1) {
        Some(b'0'..=b'9') => {
            let (end, number) = digits(text, at + 1);
            (if number < u32::MAX.into() { kind } else { Kind::Invalid }, end, number)
        }
        Some(b'"') => match string_end(text, at + 1) {
            Some(end) => (kind, end, NO_NUMBER),
            None => (Kind::Invalid, at + 2, NO_NUMBER),
        },
        Some(&byte) if IN_NAME[byte as usize] => (kind, name_end(text, at + 1), NO_NUMBER),
        _ => (Kind::Invalid, at + 1, NO_NUMBER),
    }
}

#[inline]
fn numeral(text: &[u8], at: usize) -> (Kind, usize, u64) {
    match digits(text, at) {
        (end, number) if end > at && matches!(text.get(end), Some(b',' | b')' | b' ' | b'\n')) => {
            (Kind::Integer, end, number)
        }
        _ => any_numeral(text, at),
    }
}

#[inline(never)]
fn any_numeral(text: &[u8], at: usize) -> (Kind, usize, u64) {
    let signed = !text[at].is_ascii_digit();
    let (end, magnitude) = digits(text, at + usize::from(signed));
    let number = if signed { NO_NUMBER } else { magnitude };
    let name = name_end(text, end);
    if text.get(name) == Some(&b':') {
        return (Kind::Label, name + 1, if name == end { number } else { NO_NUMBER });
    }
    match text.get(end) {
        _ if signed && end == at + 1 => match (&text[end..name], text.get(name)) {
            (b"inf" | b"qnan", _) => (Kind::Float, name, NO_NUMBER),
            (b"nan" | b"snan", Some(b'(')) if text.get(name_end(text, name + 1)) == Some(&b')') => {
                (Kind::Float, name_end(text, name + 1) + 1, NO_NUMBER)
            }
            _ => (Kind::Invalid, name, NO_NUMBER),
        },
        Some(b'x') if matches!(text.get(name - 1..=name), Some(b"p+" | b"P+")) => {
            (Kind::Float, digits(text, name + 1).0, NO_NUMBER)
        }
        Some(b'x') => (Kind::Float, name, NO_NUMBER),
        Some(b'.') => {
            let mut end = digits(text, end + 1).0;
            if let Some(b'e' | b'E') = text.get(end) {
                let sign = matches!(text.get(end + 1), Some(b'+' | b'-'));
                end = digits(text, end + 1 + usize::from(sign)).0;
            }
            (Kind::Float, end, NO_NUMBER)
        }
        _ => (Kind::Integer, end, number),
    }
}

#[inline]
fn word(text: &[u8], at: usize) -> (Kind, usize, u64) {
    let end = name_end(text, at);
    if text.get(end) == Some(&b':') {
        return (Kind::Label, end + 1, NO_NUMBER);
    }
    let fixed = |ty: TypeId| (Kind::FixedType, end, ty.0.into());
    match &text[at..end] {
        [b'i', b'0'..=b'9', ..] => match digits(text, at + 1) {
            (last, bits) if last == end => (Kind::IntType, end, bits),
            _ => (Kind::Word, end, NO_NUMBER),
        },
        [b'f', b'0', b'x', ..] => (Kind::Float, end, NO_NUMBER),
        b"float" => fixed(TypeId::F32),
        b"double" => fixed(TypeId::F64),
        b"half" => fixed(TypeId::F16),
        b"bfloat" => fixed(TypeId::BF16),
        b"void" => fixed(TypeId::VOID),
        b"label" => fixed(TypeId::LABEL),
        b"metadata" => fixed(TypeId::METADATA),
        b"token" => fixed(TypeId::TOKEN),
        _ => (Kind::Word, end, NO_NUMBER),
    }
}

/// Replaces `\\` and `\41`. Any other backslash stands for itself.
pub fn unescape(text: &str) -> Vec<u8> {
    let (text, mut at) = (text.as_bytes(), 0);
    let hex = |at: usize| char::from(*text.get(at)?).to_digit(16);
    let mut bytes = Vec::with_capacity(text.len());
    while let Some(&byte) = text.get(at) {
        let (byte, length) = match (byte, hex(at + 1), hex(at + 2)) {
            (b'\\', Some(high), Some(low)) => ((high << 4 | low) as u8, 3),
            (b'\\', ..) if text.get(at + 1) == Some(&b'\\') => (byte, 2),
            // A string that spans lines means the same whichever way the file ends them.
            (b'\r', ..) if text.get(at + 1) == Some(&b'\n') => (b'\n', 2),
            _ => (byte, 1),
        };
        bytes.push(byte);
        at += length;
    }
    bytes
}

/// The text of a name or string, without its quotes and escapes.
pub fn unquote(text: &str) -> Cow<'_, str> {
    match text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if memchr::memchr2(b'\\', b'\r', inner.as_bytes()).is_some() => {
            String::from_utf8_lossy(&unescape(inner)).into_owned().into()
        }
        Some(inner) => inner.into(),
        None => text.into(),
    }
}
