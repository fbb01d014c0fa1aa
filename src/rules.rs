//! The rules that the middle end and selection run on.

use std::fmt;
use std::sync::{Arc, LazyLock};

use egisel_rule_lang::{Aligned, RuleSet, Source};
use egisel_verify::{Cache, RuleErrors, load};

/// `build.rs` compiles `rules/` to these tables, which are used where they lie.
static TABLES: &Aligned<[u8]> = &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/rules.bin")));

static BUILT_IN: LazyLock<Rules> = LazyLock::new(|| {
    Rules(Arc::new(RuleSet::from_static(&TABLES.0).expect("the build wrote these tables")))
});

/// A compiled set of rules. It is cheap to clone.
#[derive(Clone)]
pub struct Rules(Arc<RuleSet>);

impl Rules {
    pub fn built_in() -> Rules {
        BUILT_IN.clone()
    }

    /// The built-in rules and those of `files`, which may replace or disable them by name.
    /// The new rules are tested first, and the result is kept in the user's cache.
    pub fn with_files(files: Vec<Source>) -> Result<Rules, RuleErrors> {
        if files.is_empty() {
            return Ok(Rules::built_in());
        }
        let set = load(&BUILT_IN.0, &files, Cache::of_user().as_ref())?;
        Ok(Rules(Arc::new(set)))
    }

    /// The tables themselves, for the tools that check and explain rules.
    pub fn set(&self) -> &RuleSet {
        &self.0
    }

    pub(crate) fn shared(&self) -> Arc<RuleSet> {
        self.0.clone()
    }
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rules", self.0.rule_count())
    }
}
