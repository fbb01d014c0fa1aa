//! The metadata's tree of values, which an object holds as MessagePack and a listing as YAML.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Write;

use serde::{Deserialize, Serialize};

/// Keys are sorted, as the assembler sorts them, so that both routes give the same note.
pub type Map = BTreeMap<Value, Value>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Bool(bool),
    Number(u64),
    Text(Cow<'static, str>),
    List(Vec<Value>),
    Map(Map),
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Value::Bool(value)
    }
}

impl From<u32> for Value {
    fn from(value: u32) -> Self {
        Value::Number(value.into())
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Value::Text(value.to_owned().into())
    }
}

impl<const N: usize> From<[u32; N]> for Value {
    fn from(values: [u32; N]) -> Self {
        Value::List(values.map(Value::from).into())
    }
}

impl Value {
    /// A map of the entries that have a value.
    pub fn map(entries: impl IntoIterator<Item = (&'static str, Option<Value>)>) -> Self {
        Value::Map(
            entries
                .into_iter()
                .filter_map(|(key, value)| Some((Value::Text(key.into()), value?)))
                .collect(),
        )
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        if let Value::Map(entries) = self { entries.get(&key.into()) } else { None }
    }

    /// Lays another document over this one. Its numbers replace these, but those of registers, which
    /// have numbers for keys, are joined bit by bit.
    pub fn merge(&mut self, other: Value) {
        match (self, other) {
            (Value::Map(own), Value::Map(others)) => {
                for (key, value) in others {
                    match (own.get_mut(&key), &key, value) {
                        (Some(Value::Number(bits)), Value::Number(_), Value::Number(more)) => {
                            *bits |= more
                        }
                        (Some(known), _, value) => known.merge(value),
                        (None, _, value) => _ = own.insert(key, value),
                    }
                }
            }
            (Value::List(own), Value::List(others)) if own.len() >= others.len() => {
                own.iter_mut().zip(others).for_each(|(own, other)| own.merge(other))
            }
            (own, other) => *own = other,
        }
    }

    pub fn to_message_pack(&self) -> Vec<u8> {
        rmp_serde::to_vec(self).expect("every value has a MessagePack form")
    }

    /// Appends a map as a YAML document.
    pub fn write_yaml(&self, out: &mut String) {
        out.push_str("---");
        self.write_nested(out, 0, false);
        out.push_str("\n...\n");
    }

    /// Writes what follows a key's colon or, where `listed`, a list's dash.
    fn write_nested(&self, out: &mut String, indent: usize, listed: bool) {
        let new_line = |out: &mut String| write!(out, "\n{:indent$}", "").unwrap();
        match self {
            Value::Map(entries) if !entries.is_empty() => {
                for (index, (key, value)) in entries.iter().enumerate() {
                    if listed && index == 0 {
                        out.push(' ')
                    } else {
                        new_line(out)
                    }
                    key.write_inline(out);
                    out.push(':');
                    value.write_nested(out, indent + 2, false);
                }
            }
            Value::List(items) if items.iter().any(|item| matches!(item, Value::Map(_))) => {
                for item in items {
                    new_line(out);
                    out.push('-');
                    item.write_nested(out, indent + 2, true);
                }
            }
            _ => {
                out.push(' ');
                self.write_inline(out);
            }
        }
    }

    fn write_inline(&self, out: &mut String) {
        match self {
            Value::Bool(value) => write!(out, "{value}").unwrap(),
            Value::Number(value) => write!(out, "{value}").unwrap(),
            Value::Text(text) => write_text(out, text),
            Value::Map(_) => out.push_str("{}"),
            Value::List(items) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    out.push_str(if index == 0 { "" } else { ", " });
                    item.write_inline(out);
                }
                out.push(']');
            }
        }
    }
}

/// Writes text so that neither the assembler nor YAML takes it for anything else. The assembler
/// guesses a value's type even inside quotes, so doubtful text is tagged.
fn write_text(out: &mut String, text: &str) {
    const KEYWORDS: [&str; 12] =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity"];
    let word = text.strip_prefix('.').unwrap_or(text);
    let is_plain = word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "_.-* ".contains(c))
        && !word.ends_with(' ')
        && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(word));
    if is_plain {
        return out.push_str(text);
    }
    out.push_str("!str \"");
    for c in text.chars() {
        if c == ' ' || c.is_ascii_graphic() && !"\"\\;".contains(c) {
            out.push(c);
        } else {
            write!(out, "\\U{:08x}", u32::from(c)).unwrap();
        }
    }
    out.push('"');
}
