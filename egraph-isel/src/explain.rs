//! Says how selection came to its result.
//!
//! Selection itself keeps only a list of the rules that it applied, and only when asked. All else
//! is worked out afterwards from the finished graph and cover.

mod choices;
mod guard;
mod optimum;
mod pattern;
mod show;
mod trace;
mod usage;
mod verdict;

use egisel_isa::{Environment, Target};
use egisel_llvm_ir::{Error, Pos};
use egisel_middle::ssa;
use egisel_mir as mir;
use egisel_rule_lang::{RuleId, RuleSet};

use crate::{Options, build_mir, choose};
pub use choices::{Alternative, Choice, Explanation, Form, ShownClass, Way};
pub use optimum::Problem;
use trace::Trace;
pub use usage::Usage;
pub use verdict::{Outcome, Verdict};

/// A function, with all that [`select`](crate::select) would be given for it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub function: &'a ssa::Function,
    pub rules: &'a RuleSet,
    pub target: &'a Target,
    pub options: &'a Options,
    /// What the source calls the value that it defines at a place.
    pub name_at: &'a dyn Fn(Pos) -> Option<String>,
}

impl Subject<'_> {
    /// The selected instructions, and the choice behind each.
    pub fn explain(&self) -> Result<(mir::Function, Explanation), Error> {
        self.traced(|trace| {
            let mut sources = Vec::new();
            let code =
                build_mir::emit(self.function, self.target, trace.selection, Some(&mut sources));
            (code, trace.explanation(&sources))
        })
    }

    /// What became of some rules at each value whose operator is that of their pattern.
    pub fn verdicts(&self, rules: &[RuleId]) -> Result<Vec<Verdict>, Error> {
        self.traced(|trace| trace.verdicts(rules))
    }

    /// What each rule that matched did, in the order of the rules.
    pub fn usage(&self) -> Result<Vec<Usage>, Error> {
        self.traced(|trace| trace.usage())
    }

    pub fn problem(&self) -> Result<Problem, Error> {
        self.traced(|trace| optimum::problem(trace.selection))
    }

    fn traced<T>(&self, read: impl FnOnce(&Trace) -> T) -> Result<T, Error> {
        let environment = Environment::new(self.target, self.function.info.float_mode);
        let (selection, graph) =
            choose(self.function, self.rules, self.target, &environment, self.options, true)
                .map_err(|mut errors| errors.swap_remove(0))?;
        Ok(read(&Trace::new(*self, &graph, &selection)))
    }
}
