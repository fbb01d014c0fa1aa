//! The rules that selection runs on.

use std::fmt;
use std::sync::{Arc, LazyLock};

use egisel_rule_lang::{Aligned, Diagnostic, RuleSet, Source};

/// `build.rs` compiles `rules/` to these tables, which are used where they lie.
static TABLES: &Aligned<[u8]> = &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/rules.bin")));

static BUILT_IN: LazyLock<Rules> = LazyLock::new(|| {
    Rules(Arc::new(RuleSet::from_static(&TABLES.0).expect("the build wrote these tables")))
});

/// A compiled set of rules. It is cheap to clone.
#[derive(Clone)]
pub struct Rules(Arc<RuleSet>);

/// What is wrong with some rule files.
#[derive(Clone, Debug)]
pub struct RuleErrors {
    /// The files that the diagnostics' spans index.
    pub sources: Vec<Source>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Rules {
    pub fn built_in() -> Rules {
        BUILT_IN.clone()
    }

    /// The built-in rules and those of `files`, which may replace or disable them by name.
    pub fn with_files(files: Vec<Source>) -> Result<Rules, RuleErrors> {
        if files.is_empty() {
            return Ok(Rules::built_in());
        }
        let mut sources = BUILT_IN.0.sources();
        let first_user = sources.len();
        sources.extend(files);
        match egisel_rule_lang::compile(&sources, first_user, &egisel_gcn::instruction_set()) {
            Ok(set) => Ok(Rules(Arc::new(set))),
            Err(diagnostics) => Err(RuleErrors { sources, diagnostics }),
        }
    }

    /// The tables themselves, for the tools that check and explain rules.
    pub fn set(&self) -> &RuleSet {
        &self.0
    }
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rules", self.0.rule_count())
    }
}

impl fmt::Display for RuleErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostics
            .iter()
            .try_for_each(|error| writeln!(f, "{}", error.describe(&self.sources)))
    }
}

impl std::error::Error for RuleErrors {}
