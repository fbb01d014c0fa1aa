//! Reads the `numbering` forms: how the other generations number and name each mnemonic.

use crate::camel;
use crate::expand::{atom, list};
use egisel_rule_lang::sexp::Sexp;
use std::collections::HashMap;

/// One generation.
pub struct Numbering {
    /// The features of the processors that lack whatever is not listed.
    pub drops_rest: Vec<Sexp>,
    /// By mnemonic: the format, the number, and a place among the other names, counted from 1.
    entries: HashMap<String, (String, u32, usize)>,
}

impl Numbering {
    /// Adds the names that this generation gives to `other_names`.
    pub fn read(form: &Sexp, other_names: &mut Vec<String>) -> Numbering {
        let [_, _, drops_rest, formats @ ..] = list(form) else { panic!("incomplete: {form}") };
        let mut entries = HashMap::new();
        for items in formats.iter().map(list) {
            let mut next = 0;
            for item in items[1..].iter().map(atom) {
                if let Ok(number) = item.parse() {
                    next = number;
                    continue;
                }
                let (ours, name) = item.split_once('=').map_or((item, 0), |(ours, theirs)| {
                    other_names.push(theirs.into());
                    (ours, other_names.len())
                });
                entries.insert(ours.into(), (atom(&items[0]).into(), next, name));
                next += 1;
            }
        }
        Numbering { drops_rest: list(drops_rest).to_vec(), entries }
    }

    /// The mnemonic's `Spelling` as Rust, if it is listed.
    pub fn spelling(&self, mnemonic: &str) -> Option<String> {
        self.entries.get(mnemonic).map(|(format, code, name)| spelling(format, *code, *name))
    }
}

pub fn spelling(format: &str, code: u32, name: usize) -> String {
    format!("Spelling {{ format: Format::{}, code: {code}, other_name: {name} }}", camel(format))
}
