//! Reads the `numbering` forms: how each generation numbers and names each mnemonic.

use crate::expand::{atom, list};
use crate::{camel, captures};
use egisel_rule_lang::sexp::Sexp;
use std::collections::HashMap;

/// One generation.
#[derive(Clone, Default)]
pub struct Numbering {
    name: String,
    /// It lacks whatever is not listed, unless that needs this feature.
    own_feature: Option<String>,
    /// By mnemonic: the format and the number.
    entries: HashMap<String, (String, u32)>,
    /// Patterns of the mnemonics that have their entries' own numbers, and of those that no longer do.
    kept: Vec<String>,
    dropped: Vec<String>,
    /// Patterns of our names beside its own. The first that fits counts.
    names: Vec<(String, String)>,
}

impl Numbering {
    pub fn read(form: &Sexp, earlier: &[Numbering]) -> Numbering {
        let [_, name, feature, lists @ ..] = list(form) else { panic!("incomplete: {form}") };
        let mut numbering = Numbering::default();
        for items in lists.iter().map(list) {
            let (head, items) = (atom(&items[0]), items[1..].iter().map(atom));
            match head {
                "like" => {
                    let other = earlier.iter().find(|it| items.clone().eq([it.name.as_str()]));
                    numbering = other.expect("an earlier generation").clone();
                }
                "names" => {
                    let pairs = items.map(|item| item.split_once('=').expect("OURS=THEIRS"));
                    numbering.names.splice(0..0, pairs.map(|(a, b)| (a.into(), b.into())));
                }
                "keeps" => numbering.kept.extend(items.map(String::from)),
                "drops" => {
                    numbering.dropped.extend(items.map(String::from));
                    numbering.entries.retain(|mnemonic, _| !fits(&numbering.dropped, mnemonic));
                }
                format => numbering.number(format, items),
            }
        }
        let own_feature = list(feature).first().map(|feature| atom(feature).into());
        Numbering { name: atom(name).into(), own_feature, ..numbering }
    }

    fn number<'a>(&mut self, format: &str, items: impl Iterator<Item = &'a str>) {
        let mut next = 0;
        for item in items {
            if let Ok(number) = item.parse() {
                next = number;
            } else {
                self.entries.insert(item.into(), (format.into(), next));
                next += 1;
            }
        }
    }

    /// The `Spelling` of an entry, as Rust. `own` is the entry's format, and its number if it has one.
    pub fn spelling(
        &self,
        mnemonic: &str,
        own: (&str, Option<u32>),
        needs: &[&str],
        other_names: &mut Vec<String>,
    ) -> String {
        let keeps_own = self.own_feature.as_deref().is_none_or(|it| needs.contains(&it))
            || fits(&self.kept, mnemonic) && !fits(&self.dropped, mnemonic);
        let (format, code) = match self.entries.get(mnemonic) {
            Some((format, code)) => (format.as_str(), Some(*code)),
            None => (own.0, own.1.filter(|_| keeps_own)),
        };
        let renamed = self.names.iter().find_map(|(ours, theirs)| {
            let parts = captures(ours, mnemonic)?;
            Some(parts.iter().fold(theirs.clone(), |name, part| name.replacen('*', part, 1)))
        });
        let other_name =
            renamed.filter(|name| name != mnemonic && code.is_some()).map_or(0, |name| {
                1 + other_names.iter().position(|known| *known == name).unwrap_or_else(|| {
                    other_names.push(name);
                    other_names.len() - 1
                })
            });
        format!(
            "Spelling {{ format: Format::{}, code: {code:?}, other_name: {other_name} }}",
            camel(format)
        )
    }
}

fn fits(patterns: &[String], mnemonic: &str) -> bool {
    patterns.iter().any(|pattern| captures(pattern, mnemonic).is_some())
}
