//! Loads a user's rules beside the built-in ones.

use std::path::Path;
use std::{env, fs, io};

use egisel_rule_lang::{Diagnostic, RuleId, RuleSet, Source, sexp};

use super::cache::{self, Cache};
use super::{Settings, Status};

/// What is wrong with some rule files.
#[derive(Clone, Debug)]
pub struct RuleErrors {
    /// The files that the diagnostics' spans index.
    pub sources: Vec<Source>,
    pub diagnostics: Vec<Diagnostic>,
}

impl RuleErrors {
    /// Every error with its excerpt.
    pub fn render(&self, colour: bool) -> String {
        let each = self.diagnostics.iter().map(|error| super::render(error, &self.sources, colour));
        each.collect::<Vec<_>>().join("\n\n")
    }
}

impl std::fmt::Display for RuleErrors {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for RuleErrors {}

/// Reads files, and the `.rules` files within folders in the order of their names.
/// A file that is reached twice is read once.
pub fn read_sources(paths: &[impl AsRef<Path>]) -> io::Result<Vec<Source>> {
    let (mut sources, mut seen) = (Vec::new(), Vec::new());
    for path in paths.iter().map(AsRef::as_ref) {
        let failed = |path: &Path, error: &dyn std::fmt::Display| {
            io::Error::other(format!("cannot read {}: {error}", path.display()))
        };
        let mut found = false;
        for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|error| match error.io_error() {
                Some(cause) => failed(error.path().unwrap_or(path), cause),
                None => failed(path, &error),
            })?;
            let file = entry.path();
            let named_so = file.extension().is_some_and(|it| it == "rules");
            if entry.file_type().is_dir() || (entry.depth() > 0 && !named_so) {
                continue;
            }
            found = true;
            let identity = fs::canonicalize(file).unwrap_or_else(|_| file.to_owned());
            if !seen.contains(&identity) {
                seen.push(identity);
                let text = read_text(file).map_err(|error| failed(file, &error))?;
                sources.push(Source::new(file.display().to_string(), text));
            }
        }
        if !found {
            return Err(failed(path, &"the folder has no .rules file"));
        }
    }
    Ok(sources)
}

/// Stops just past the size limit, which the reader then reports.
fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    let limit = sexp::MAX_FILE_BYTES as u64 + 1;
    io::Read::read_to_end(&mut io::Read::take(fs::File::open(path)?, limit), &mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Compiles `files` with the sources of `built_in`. Gives the set, and the rules that they add.
pub fn extend(built_in: &RuleSet, files: &[Source]) -> Result<(RuleSet, Vec<RuleId>), RuleErrors> {
    let mut sources = built_in.sources();
    let first_user = sources.len();
    sources.extend_from_slice(files);
    match egisel_rule_lang::compile(&sources, first_user, &egisel_gcn::instruction_set()) {
        Ok(set) => {
            let added = set.rules().filter(|&id| set.rule(id).span.file as usize >= first_user).collect();
            Ok((set, added))
        }
        Err(diagnostics) => Err(RuleErrors { sources, diagnostics }),
    }
}

/// The built-in rules with those of `files`, which must pass their property tests.
/// The finished tables are cached, so files that passed before load with no further work.
pub fn load(built_in: &RuleSet, files: &[Source], cache: Option<&Cache>) -> Result<RuleSet, RuleErrors> {
    // The instructions and the verifier are part of the program, so its file stands for them.
    let program = env::current_exe().and_then(fs::metadata).ok();
    let program = program.and_then(|file| Some((file.len(), file.modified().ok()?)));
    let cache = cache.filter(|_| program.is_some());
    let key = cache::key(&(program, built_in.sources(), files));
    if let Some(set) = cache.and_then(|cache| RuleSet::from_bytes(&cache.get(&key)?)) {
        return Ok(set);
    }
    let (set, added) = extend(built_in, files)?;
    let failures = super::test(&set, &added, &Settings::default()).into_iter();
    let diagnostics: Vec<_> = failures
        .filter_map(|verdict| if let Status::Failed(error) = verdict.status { Some(error) } else { None })
        .collect();
    if !diagnostics.is_empty() {
        return Err(RuleErrors { sources: set.sources(), diagnostics });
    }
    if let Some(cache) = cache {
        cache.put(&key, &set.to_bytes());
    }
    Ok(set)
}
