//! The rules that the middle end and selection run on.

use std::fmt;
use std::sync::{Arc, LazyLock};

use egisel_rule_lang::{Aligned, RuleSet, Source};
use egisel_verify::{Cache, Loaded, RuleErrors, Trust, load};

/// `build.rs` compiles `rules/` to these tables, which are used where they lie.
static TABLES: &Aligned<[u8]> = &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/rules.bin")));

static BUILT_IN: LazyLock<Rules> = LazyLock::new(|| {
    Rules::unverified(RuleSet::from_static(&TABLES.0).expect("the build wrote these tables"))
});

/// A compiled set of rules. It is cheap to clone.
#[derive(Clone)]
pub struct Rules {
    set: Arc<RuleSet>,
    warnings: Arc<[String]>,
}

impl Rules {
    pub fn built_in() -> Rules {
        BUILT_IN.clone()
    }

    /// The built-in rules and those of `files`, which may replace or disable them by name.
    ///
    /// Each new rule is verified first, and the result is kept in the user's cache. A false one is an
    /// error. One with no proof is left out with a [warning](Rules::warnings), unless it is `:trusted`.
    pub fn with_files(files: Vec<Source>) -> Result<Rules, RuleErrors> {
        Rules::load(&files, Trust::Marked)
    }

    /// The same, but a rule that is neither proved nor refuted applies.
    pub fn trusting_files(files: Vec<Source>) -> Result<Rules, RuleErrors> {
        Rules::load(&files, Trust::All)
    }

    fn load(files: &[Source], trust: Trust) -> Result<Rules, RuleErrors> {
        if files.is_empty() {
            return Ok(Rules::built_in());
        }
        let Loaded { set, warnings } =
            load(&BUILT_IN.set, files, trust, Cache::of_user().as_ref())?;
        Ok(Rules { set: Arc::new(set), warnings: warnings.into() })
    }

    /// Tables that nothing has verified, for the tools that do so.
    #[doc(hidden)]
    pub fn unverified(set: RuleSet) -> Rules {
        Rules { set: Arc::new(set), warnings: Arc::default() }
    }

    /// One for each rule that was left out or cannot fire, with its place in its file.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The tables themselves, for the tools that check and explain rules.
    pub fn set(&self) -> &RuleSet {
        &self.set
    }

    pub(crate) fn shared(&self) -> Arc<RuleSet> {
        self.set.clone()
    }
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rules", self.set.rule_count())
    }
}
