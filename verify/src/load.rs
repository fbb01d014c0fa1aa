//! Loads a user's rules beside the built-in ones.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::{env, fs};

use egisel_rule_lang::{
    Compiler, Declarations, Diagnostic, Omissions, RuleId, RuleSet, Source, Trait,
};

use crate::cache::{self, Cache};
use crate::{Assumption, Prover, Settings, Status, Unproved, Verdict};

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

/// A user's files, compiled with the built-in ones and not yet verified.
pub struct Extension {
    pub set: RuleSet,
    /// The rules that the files add, and the built-in ones that their helpers change.
    pub rules: Vec<RuleId>,
    pub declarations: Declarations,
    /// What is allowed, but can hardly be meant.
    pub warnings: Vec<Diagnostic>,
}

/// Compiles `files` with the sources of `built_in`.
pub fn extend(built_in: &RuleSet, files: &[Source]) -> Result<Extension, RuleErrors> {
    extend_without(built_in, files, &Omissions::default())
}

fn extend_without(
    built_in: &RuleSet,
    files: &[Source],
    omitted: &Omissions,
) -> Result<Extension, RuleErrors> {
    let mut sources = built_in.sources();
    let (first_user, isa) = (sources.len(), egisel_isa::instruction_set());
    sources.extend_from_slice(files);
    let compiler = Compiler::new(&sources, first_user, &isa, omitted);
    let (compiled, declarations) = (compiler.compile(compiler.rule_forms()), compiler.declarations);
    let set =
        compiled.map_err(|diagnostics| RuleErrors { sources: sources.clone(), diagnostics })?;
    let changed: BTreeSet<_> =
        declarations.overrides.iter().flat_map(|it| declarations.rules_using(it)).collect();
    let is_new = |&id: &RuleId| {
        declarations.is_users(set.rule(id).span) || changed.contains(set.rule(id).name)
    };
    let rules: Vec<_> = set.rules().filter(is_new).collect();
    let mut warnings =
        [declarations.warnings.clone(), crate::lint::warnings(built_in, &set)].concat();
    // A template repeats itself, and one report of each kind is enough.
    warnings.sort_by_key(|warning| warning.span);
    warnings.dedup_by(|a, b| {
        a.span == b.span && a.message.rsplit('`').next() == b.message.rsplit('`').next()
    });
    Ok(Extension { set, rules, declarations, warnings })
}

/// What becomes of a user's rule that is neither proved nor refuted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Trust {
    /// It is left out, unless its file marks it `:trusted`.
    #[default]
    Marked,
    /// It applies.
    All,
}

/// The rules that may apply, and a warning with its excerpt for each that does not.
pub struct Loaded {
    pub set: RuleSet,
    pub warnings: Vec<String>,
}

/// The built-in rules with those of `files` that are proved or trusted. A false one is an error.
/// The finished tables are cached, so files that were seen before load with no further work.
pub fn load(
    built_in: &RuleSet,
    files: &[Source],
    trust: Trust,
    cache: Option<&Cache>,
) -> Result<Loaded, RuleErrors> {
    // The instructions and the verifier are part of the program, so its file stands for them.
    let program = env::current_exe().and_then(fs::metadata).ok();
    let program = program.and_then(|file| Some((file.len(), file.modified().ok()?)));
    let tables = cache.filter(|_| program.is_some());
    let key = cache::key(&(program, built_in.sources(), files, trust));
    // Rules that were left out for want of a solver may be proved once there is one.
    let wanting = cache::key(&(&key, "no solver"));
    let cached = |key| tables.and_then(|cache| cached_tables(cache, key));
    if let Some(loaded) = cached(&key) {
        return Ok(loaded);
    }
    let prover = Prover::at_hand(cache.cloned());
    if let Some(loaded) = cached(&wanting).filter(|_| !prover.has_solver()) {
        return Ok(loaded);
    }
    let extension = extend(built_in, files)?;
    let (mut warnings, sources) = (extension.warnings.clone(), extension.set.sources());
    let omitted = omissions(&extension, trust, &prover, &mut warnings)?;
    let is_whole = omitted.rules.is_empty() && omitted.declarations.is_empty();
    let set = if is_whole { extension.set } else { extend_without(built_in, files, &omitted)?.set };
    let warnings: Vec<_> =
        warnings.iter().map(|it| crate::render_warning(it, &sources, false)).collect();
    if let Some(cache) = tables {
        let text = warnings.join("\0");
        let contents =
            [&set.to_bytes()[..], text.as_bytes(), &(text.len() as u64).to_le_bytes()].concat();
        cache.put(if prover.has_solver() { &key } else { &wanting }, &contents);
    }
    Ok(Loaded { set, warnings })
}

impl Extension {
    /// The errors and the warnings that loading these files would give.
    pub fn review(&self, prover: &Prover) -> [Vec<Diagnostic>; 2] {
        let mut warnings = self.warnings.clone();
        let errors = omissions(self, Trust::Marked, prover, &mut warnings).err();
        [errors.map_or(Vec::new(), |errors| errors.diagnostics), warnings]
    }
}

/// Verifies what a user's files add, and says what of it must be left out.
fn omissions(
    extension: &Extension,
    trust: Trust,
    prover: &Prover,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Omissions, RuleErrors> {
    let Extension { set, declarations, .. } = extension;
    let users_of: Vec<_> =
        declarations.overrides.iter().map(|it| (it, declarations.rules_using(it))).collect();
    let helpers_of = |name: String| {
        users_of.iter().filter(move |it| it.1.contains(name.as_str())).map(|it| it.0)
    };
    let is_unchanged = |id: RuleId| {
        !set.rule(id).is_users && helpers_of(set.rule(id).name.to_owned()).next().is_none()
    };
    let rules: Vec<_> = extension.rules.iter().copied().filter(|&id| !is_unchanged(id)).collect();
    let refuse = |diagnostics| RuleErrors { sources: set.sources(), diagnostics };
    let verdicts = crate::verify(set, &rules, &Settings::default(), Some(prover));
    let verdicts = verdicts.map_err(|error| {
        refuse(vec![Diagnostic::new(set.rule(rules[0]).span, error.to_string())])
    })?;
    let (mut omitted, mut errors, mut relied_on) =
        (Omissions::default(), Vec::new(), BTreeSet::new());
    for Verdict { name, status, .. } in verdicts {
        let instances: Vec<_> =
            rules.iter().copied().filter(|&id| set.rule(id).name == name).collect();
        let rule = set.rule(instances[0]);
        let operators =
            instances.iter().flat_map(|&id| set.operators_in(id)).map(|op| set.operator(op));
        let declared: Vec<_> = operators.filter(|it| it.is(Trait::Declared)).collect();
        let is_safe = match status {
            Status::Failed(error) => {
                errors.push(
                    helpers_of(name)
                        .fold(error, |error, it| error.with_label(it.span, "with this helper")),
                );
                continue;
            }
            Status::Proved | Status::Assumed(Assumption::Request) => true,
            Status::Assumed(Assumption::Declared) => {
                rule.domain.is_none() && declared.iter().all(|it| it.is(Trait::Trusted))
            }
            _ => false,
        };
        if is_safe || trust == Trust::All || instances.iter().all(|&id| set.rule(id).trusted) {
            relied_on.extend(declared.iter().map(|it| it.span));
            continue;
        }
        let reason = status.reason().unwrap_or_default();
        let install = if status == Status::Tested(Unproved::NoSolver) {
            "install z3 or cvc5, or "
        } else {
            ""
        };
        if rule.is_users {
            let warning =
                Diagnostic::new(rule.span, format!("the rule `{name}` is left out: {reason}"));
            warnings.push(warning.with_help(format!(
                "{install}vouch for it: write `:trusted` after its pattern, or pass `--trust-rules`"
            )));
            omitted.rules.insert(name);
            continue;
        }
        for helper in helpers_of(name.clone()).filter(|it| omitted.declarations.insert(it.span)) {
            let warning = Diagnostic::new(
                helper.span,
                format!("the helper `{}` is left out: with it, `{name}` has no proof", helper.name),
            );
            warnings.push(
                warning
                    .with_note(reason)
                    .with_note(
                        "so are your other replacements for helpers, and your rules that use them",
                    )
                    .with_help(format!("{install}vouch for it with `--trust-rules`")),
            );
        }
    }
    if !errors.is_empty() {
        return Err(refuse(errors));
    }
    // What was proved with a helper that is now left out has no proof without it.
    for (helper, users) in if omitted.declarations.is_empty() { &[] } else { &users_of[..] } {
        omitted.declarations.insert(helper.span);
        omitted.rules.extend(users.iter().map(|name| name.to_string()));
    }
    // Constants would fold by a declared meaning, even with no rule for it.
    let operators = set.operators().map(|op| set.operator(op));
    let doubted = operators
        .filter(|it| it.is(Trait::Declared) && !it.is(Trait::Trusted) && trust == Trust::Marked);
    omitted.declarations.extend(doubted.map(|it| it.span).filter(|span| !relied_on.contains(span)));
    Ok(omitted)
}

/// Copying the tables would cost twice as much as reading them, so they are used where they were
/// read. Each distinct set is read once, and stays for the life of the process.
fn cached_tables(cache: &Cache, key: &str) -> Option<Loaded> {
    static READ: Mutex<BTreeMap<String, &[u8]>> = Mutex::new(BTreeMap::new());
    let mut read = READ.lock().ok()?;
    if !read.contains_key(key) {
        read.insert(key.to_owned(), cache.get(key)?.leak());
    }
    let (rest, length) = read[key].split_last_chunk()?;
    let (tables, text) =
        rest.split_at_checked(rest.len().checked_sub(u64::from_le_bytes(*length) as usize)?)?;
    let warnings = str::from_utf8(text).ok()?.split_terminator('\0').map(str::to_owned).collect();
    Some(Loaded { set: RuleSet::from_static(tables)?, warnings })
}
