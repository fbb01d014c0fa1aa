//! Loads a user's rules beside the built-in ones.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::{env, fs};

use egisel_rule_lang::{Diagnostic, RuleId, RuleSet, Source};

use crate::cache::{self, Cache};
use crate::{Settings, Status};

/// What is wrong with some rule files.
#[derive(Clone, Debug)]
pub struct RuleErrors {
    /// The files that the diagnostics' spans index.
    pub sources: Vec<Source>,
    pub diagnostics: Vec<Diagnostic>,
}

impl RuleErrors {
    /// The first errors with their excerpts, and how many more there are.
    pub fn render(&self, colour: bool) -> String {
        const MOST: usize = 50;
        let each = self.diagnostics.iter().map(|error| crate::render(error, &self.sources, colour));
        let hidden = self.diagnostics.len().saturating_sub(MOST);
        let rest = (hidden > 0).then(|| format!("and at least {hidden} more errors"));
        each.take(MOST).chain(rest).collect::<Vec<_>>().join("\n\n")
    }
}

impl std::fmt::Display for RuleErrors {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for RuleErrors {}

/// Compiles `files` with the sources of `built_in`. Gives the set, and the rules that they add.
pub fn extend(built_in: &RuleSet, files: &[Source]) -> Result<(RuleSet, Vec<RuleId>), RuleErrors> {
    let mut sources = built_in.sources();
    let first_user = sources.len();
    sources.extend_from_slice(files);
    match egisel_rule_lang::compile(&sources, first_user, &egisel_isa::instruction_set()) {
        Ok(set) => {
            let added =
                set.rules().filter(|&id| set.rule(id).span.file as usize >= first_user).collect();
            Ok((set, added))
        }
        Err(diagnostics) => Err(RuleErrors { sources, diagnostics }),
    }
}

/// The built-in rules with those of `files`, which must pass their property tests.
/// The finished tables are cached, so files that passed before load with no further work.
pub fn load(
    built_in: &RuleSet,
    files: &[Source],
    cache: Option<&Cache>,
) -> Result<RuleSet, RuleErrors> {
    // The instructions and the verifier are part of the program, so its file stands for them.
    let program = env::current_exe().and_then(fs::metadata).ok();
    let program = program.and_then(|file| Some((file.len(), file.modified().ok()?)));
    let cache = cache.filter(|_| program.is_some());
    let key = cache::key(&(program, built_in.sources(), files));
    if let Some(set) = cache.and_then(|cache| cached_tables(cache, &key)) {
        return Ok(set);
    }
    let (set, added) = extend(built_in, files)?;
    let failures = crate::test(&set, &added, &Settings::default()).into_iter();
    let diagnostics: Vec<_> = failures
        .filter_map(
            |verdict| if let Status::Failed(error) = verdict.status { Some(error) } else { None },
        )
        .collect();
    if !diagnostics.is_empty() {
        return Err(RuleErrors { sources: set.sources(), diagnostics });
    }
    if let Some(cache) = cache {
        cache.put(&key, &set.to_bytes());
    }
    Ok(set)
}

/// Copying the tables would cost twice as much as reading them, so they are used where they were
/// read. Each distinct set is read once, and stays for the life of the process.
fn cached_tables(cache: &Cache, key: &str) -> Option<RuleSet> {
    static READ: Mutex<BTreeMap<String, &[u8]>> = Mutex::new(BTreeMap::new());
    let mut read = READ.lock().ok()?;
    if !read.contains_key(key) {
        read.insert(key.to_owned(), cache.get(key)?.leak());
    }
    RuleSet::from_static(read[key])
}
