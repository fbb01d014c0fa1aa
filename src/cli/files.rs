//! Reading inputs, and saying what is wrong with them.

use std::fmt::Display;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use annotate_snippets::Level;

use super::failure::{self, Failure};

/// A file that has been read, under the name that diagnostics give it.
pub struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Input {
    /// Reads a file, or standard input for `-`.
    pub fn read(path: &Path) -> Result<Input, Failure> {
        let (name, bytes) = if path == "-" {
            let mut bytes = Vec::new();
            ("<stdin>".to_owned(), io::stdin().read_to_end(&mut bytes).map(|_| bytes))
        } else {
            (path.display().to_string(), fs::read(path))
        };
        match bytes {
            Ok(bytes) => Ok(Input { name, bytes }),
            Err(error) => Err(Failure::refused(format!("cannot read {name}: {error}"))),
        }
    }

    pub fn text(&self) -> Result<&str, Failure> {
        str::from_utf8(&self.bytes)
            .map_err(|error| self.error_at(error.valid_up_to(), "this is not UTF-8 text"))
    }

    /// Compiles the input, and prints the warnings.
    pub fn compile(&self, options: &egisel::Options) -> Result<egisel::Program, Failure> {
        let program = egisel::compile_with_all_errors(&self.bytes, options)
            .map_err(|errors| self.failures(errors))?;
        program.warnings().iter().for_each(|warning| self.warn(warning));
        Ok(program)
    }

    /// Refuses the input for what is at a byte offset.
    pub fn error_at(&self, offset: usize, message: impl Display) -> Failure {
        Failure::Refused(self.render(Level::ERROR, Some(offset), &message.to_string()))
    }

    /// Turns the library's refusal of this input into the command's.
    pub fn failure(&self, error: egisel::Error) -> Failure {
        match error {
            egisel::Error::Input { offset: Some(offset), message } => {
                self.error_at(offset, message)
            }
            egisel::Error::Input { offset: None, message } => {
                Failure::refused(format!("{}: {message}", self.name))
            }
            egisel::Error::Options(message) => Failure::usage(message),
            egisel::Error::Internal(message) => {
                Failure::internal(format!("{}: {message}", self.name))
            }
        }
    }

    /// One failure that tells of several errors. A message that is repeated is shown at its first place.
    fn failures(&self, errors: Vec<egisel::Error>) -> Failure {
        let mut seen = std::collections::HashSet::new();
        let distinct = errors.into_iter().filter(|error| seen.insert(error.to_string()));
        let all =
            distinct.map(|error| self.failure(error)).reduce(|first, next| match (first, next) {
                (Failure::Refused(first), Failure::Refused(next)) => {
                    Failure::Refused(format!("{first}\n{next}"))
                }
                (first, _) => first,
            });
        all.unwrap_or(Failure::Reported)
    }

    /// Prints a warning about this input.
    pub fn warn(&self, message: &str) {
        failure::note(&self.render(Level::WARNING, None, message));
    }

    fn render(&self, level: Level<'_>, offset: Option<usize>, message: &str) -> String {
        // A place in bitcode is a place in the text that it decodes to.
        match offset.and_then(|at| Some((at, egisel_llvm_ir::to_text(&self.bytes).ok()?))) {
            Some((at, text)) => failure::located(level, &self.name, &text, at..at, message),
            None => failure::plain(level, &format!("{}: {message}", self.name)),
        }
    }
}

/// The rule files that `paths` name. A folder stands for its own, in the order of their names.
pub fn rule_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let mut all = Vec::new();
    for path in paths {
        let unreadable =
            |error| Failure::refused(format!("cannot read {}: {error}", path.display()));
        let mut files = vec![path.clone()];
        if path.is_dir() {
            let entries = fs::read_dir(path).map_err(unreadable)?.map(|entry| Ok(entry?.path()));
            files = entries.collect::<io::Result<_>>().map_err(unreadable)?;
            files.retain(|file| file.extension().is_some_and(|extension| extension == "rules"));
            files.sort();
        }
        if files.is_empty() {
            return Err(Failure::refused(format!("{} holds no .rules file", path.display())));
        }
        all.extend(files);
    }
    Ok(all)
}

pub fn read_rules(paths: &[PathBuf]) -> Result<Vec<egisel::Source>, Failure> {
    let read = |file: &PathBuf| {
        let input = Input::read(file)?;
        Ok(egisel::Source::new(&input.name, input.text()?))
    };
    rule_files(paths)?.iter().map(read).collect()
}

/// The built-in rules and those of `paths`, verified. It prints the warnings.
pub fn load_rules(paths: &[PathBuf], trust: bool) -> Result<egisel::Rules, Failure> {
    let load = if trust { egisel::Rules::trusting_files } else { egisel::Rules::with_files };
    let rules = load(read_rules(paths)?)
        .map_err(|errors| Failure::Refused(errors.render(failure::has_colour())))?;
    rules.warnings().iter().for_each(|warning| failure::note(&format!("{warning}\n")));
    Ok(rules)
}

/// The IR files that `paths` name or hold.
pub fn ir_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let mut found = Vec::new();
    paths.iter().try_for_each(|path| find_inputs(path, &mut found))?;
    if found.is_empty() { Err(Failure::refused("found no .ll or .bc file")) } else { Ok(found) }
}

/// Hidden entries and links to folders are passed over.
fn find_inputs(path: &Path, found: &mut Vec<PathBuf>) -> Result<(), Failure> {
    if !path.is_dir() {
        found.push(path.to_owned());
        return Ok(());
    }
    let entries = fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut entries = entries
        .map_err(|error| Failure::refused(format!("cannot read {}: {error}", path.display())))?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(|entry| entry.file_name());
    for entry in entries {
        let is_ir = entry.path().extension().is_some_and(|it| it == "ll" || it == "bc");
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) || is_ir && entry.path().is_file() {
            find_inputs(&entry.path(), found)?;
        }
    }
    Ok(())
}
