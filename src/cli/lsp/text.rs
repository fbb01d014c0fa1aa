//! Places in the text of an open file, which may be half written. The protocol counts UTF-16 units.

use std::ops::Range;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use serde_json::{Value, json};

pub fn uri(path: &Path) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    format!("file://{}", percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED))
}

pub fn file_name(uri: &str) -> String {
    percent_decode_str(uri.rsplit('/').next().unwrap_or(uri)).decode_utf8_lossy().into_owned()
}

pub fn offset(text: &str, position: &Value) -> Option<usize> {
    let (line, column) =
        (position["line"].as_u64()? as usize, position["character"].as_u64()? as usize);
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    let (line, mut units) = (text[start..].lines().next().unwrap_or(""), 0);
    let is_reached = |c: char| {
        units += c.len_utf16();
        units > column
    };
    Some(start + line.find(is_reached).unwrap_or(line.len()))
}

pub fn range(text: &str, range: Range<usize>) -> Value {
    let [start, end] = [range.start, range.end].map(|offset| {
        let before = text.get(..offset).unwrap_or(text);
        let column = before.rsplit('\n').next().unwrap_or("").encode_utf16().count();
        json!({"line": before.matches('\n').count(), "character": column})
    });
    json!({"start": start, "end": end})
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || "();\"".contains(c)
}

pub fn word_at(text: &str, offset: usize) -> Range<usize> {
    let start = text[..offset].trim_end_matches(|c| !ends_word(c)).len();
    start..text[offset..].find(ends_word).map_or(text.len(), |length| offset + length)
}

/// Where each list starts that is still open at an offset, outermost first.
fn open_lists(text: &str, offset: usize) -> Vec<usize> {
    let (mut open, mut start) = (Vec::new(), 0);
    for line in text[..offset].split_inclusive('\n') {
        for (at, c) in line.char_indices().take_while(|&(_, c)| c != ';') {
            match c {
                '(' => open.push(start + at),
                ')' => _ = open.pop(),
                _ => {}
            }
        }
        start += line.len();
    }
    open
}

/// The first word of the list in which a word starts at `offset`, unless that word is it.
pub fn enclosing_head(text: &str, offset: usize) -> Option<&str> {
    let start = open_lists(text, offset).pop()? + 1;
    (start < offset).then(|| &text[word_at(text, start)])
}

/// The variables of the rule or declaration around an offset, as far as that, with their places.
pub fn variables(text: &str, offset: usize) -> impl Iterator<Item = (usize, &str)> {
    let is_template = |&start: &usize| &text[word_at(text, start + 1)] == "for";
    let start =
        open_lists(text, offset).into_iter().find(|start| !is_template(start)).unwrap_or(offset);
    let marks = text[start..word_at(text, offset).end]
        .match_indices('?')
        .map(move |(at, _)| word_at(text, start + at));
    marks.map(|word| (word.start, &text[word])).filter(|word| word.1.starts_with('?'))
}
