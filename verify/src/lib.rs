//! Checks rules against the meanings of their operators and instructions.
//!
//! Each instance of a rule becomes, for each kind of target, one claim: a bit-vector program that
//! says whether given inputs break it. Property tests run that program, and proofs hand it to a
//! solver, so the two cannot disagree about what a rule means.

mod arithmetic;
mod bounds;
mod cache;
mod claim;
mod discover;
mod generate;
mod instances;
mod lint;
mod load;
mod model;
mod mutate;
mod property;
mod prove;
mod ranges;
mod relative;
mod report;
mod rounding;
mod smt;
mod solver;
mod split;

use egisel_rule_lang::{Diagnostic, RuleId, RuleSet, Trait};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use crate::cache::Cache;
pub use crate::claim::Assumption;
use crate::claim::{Caveat, Claim};
pub use crate::discover::{Census, Discoverer, Discovery};
pub use crate::load::{Extension, Loaded, RuleErrors, Trust, extend, load};
pub use crate::mutate::{Fate, Mutant, Mutation, mutate};
use crate::property::Outcome;
pub use crate::prove::Prover;
pub use crate::report::{render, render_warning};
pub use crate::solver::{Solver, SolverError};
use claim::Decision;

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    /// The same seed gives the same cases.
    pub seed: u64,
    /// For each instance of a rule, on each kind of target.
    pub cases: u64,
    /// Called as each instance is finished.
    pub progress: &'a (dyn Fn() + Sync),
}

impl Default for Settings<'_> {
    fn default() -> Self {
        Self { seed: 0, cases: 2000, progress: &|| {} }
    }
}

/// What is known of all the instances that share a name.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub name: String,
    pub file: String,
    pub line: u32,
    pub instances: usize,
    /// How many test cases satisfied the guard.
    pub cases: u64,
    pub status: Status,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    /// Right in any context.
    Proved,
    /// Proved, but for this.
    Assumed(Assumption),
    Tested(Unproved),
    Failed(Diagnostic),
}

/// Why a rule that passed its tests has no proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unproved {
    NotAsked,
    NoSolver,
    Undecided,
    Approximate,
    Opaque,
}

impl Status {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Proved => "proved",
            Self::Assumed(_) => "assumed",
            Self::Tested(_) => "tested",
            Self::Failed(_) => "failed",
        }
    }

    /// Why it is neither proved nor refuted.
    pub fn reason(&self) -> Option<&'static str> {
        match self {
            Self::Assumed(assumption) => Some(assumption.reason()),
            Self::Tested(why) => Some(why.reason()),
            Self::Proved | Self::Failed(_) => None,
        }
    }

    /// The status of a rule with both of these instances.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (failed @ Self::Failed(_), _) | (_, failed @ Self::Failed(_)) => failed,
            (Self::Tested(a), Self::Tested(b)) => Self::Tested(a.max(b)),
            (tested @ Self::Tested(_), _) | (_, tested @ Self::Tested(_)) => tested,
            (Self::Assumed(a), Self::Assumed(b)) => Self::Assumed(a.max(b)),
            (Self::Proved, status) | (status, Self::Proved) => status,
        }
    }
}

impl Unproved {
    /// Why the solver's work on a claim gave no proof.
    fn of(claim: &Claim) -> Self {
        match claim.caveat {
            Some(Caveat::Opaque) => Self::Opaque,
            Some(Caveat::Approximate) => Self::Approximate,
            None => Self::Undecided,
        }
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::NotAsked => "no proof was asked for",
            Self::NoSolver => "its proof needs a solver, and none is installed",
            Self::Undecided => "the solver reached no decision",
            Self::Approximate => "the solver could not bound its error",
            Self::Opaque => "its operator has no meaning, so only operands and fields were checked",
        }
    }
}

/// Property-tests `rules`, and gives a verdict for each name in their order.
pub fn test(set: &RuleSet, rules: &[RuleId], settings: &Settings) -> Vec<Verdict> {
    verify(set, rules, settings, None).expect("only a solver can fail")
}

/// Tests `rules`, and with a prover tries to prove those that pass.
pub fn verify(
    set: &RuleSet,
    rules: &[RuleId],
    settings: &Settings,
    prover: Option<&Prover>,
) -> Result<Vec<Verdict>, SolverError> {
    let mut places = FxHashMap::default();
    let mut groups: Vec<Vec<RuleId>> = Vec::new();
    for &id in rules {
        let place = *places.entry(set.rule(id).name).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(id);
    }
    groups.par_iter().with_max_len(1).map(|group| verdict(set, group, settings, prover)).collect()
}

fn verdict(
    set: &RuleSet,
    instances: &[RuleId],
    settings: &Settings,
    prover: Option<&Prover>,
) -> Result<Verdict, SolverError> {
    let rule = set.rule(instances[0]);
    let mut cases = 0;
    let mut status = Status::Proved;
    for &id in instances {
        // One counterexample is enough for a name.
        if !matches!(status, Status::Failed(_)) {
            // Once one width has no proof the name can have none, and the rest would time out too.
            let prover = prover
                .filter(|_| !matches!(status, Status::Tested(why) if why != Unproved::Opaque));
            status = status.and(instance_status(set, id, settings, prover, &mut cases)?);
        }
        (settings.progress)();
    }
    if cases == 0 {
        status = status.and(Status::Failed(report::never_applies(rule.name, rule.span)));
    }
    let (name, file) = (rule.name.to_owned(), rule.file.to_owned());
    Ok(Verdict { name, file, line: rule.line, instances: instances.len(), cases, status })
}

fn instance_status(
    set: &RuleSet,
    id: RuleId,
    settings: &Settings,
    prover: Option<&Prover>,
    cases: &mut u64,
) -> Result<Status, SolverError> {
    let claims = match crate::instances::claims(set, id) {
        Ok(claims) => claims,
        Err(refusal) => return Ok(Status::Failed(refusal)),
    };
    let refuted = |claim: &Claim, inputs| {
        Ok(Status::Failed(report::counterexample(set, id, claim, &property::shrink(claim, inputs))))
    };
    // A built-in operator's own test is in this crate's.
    let commutations = instances::commutations(set, id, |op| set.operator(op).is(Trait::Users));
    for (index, claim) in claims.iter().chain(&commutations).enumerate() {
        match property::test(claim, settings.seed, settings.cases) {
            Outcome::Held(met) => *cases += if index < claims.len() { met } else { 0 },
            Outcome::Broken(inputs) => return refuted(claim, inputs),
        }
    }
    let mut status = Status::Proved;
    for claim in claims.iter().chain(&commutations) {
        let prover =
            prover.filter(|_| !matches!(status, Status::Tested(why) if why != Unproved::Opaque));
        let unproved = match (claim.caveat, prover) {
            (Some(Caveat::Opaque), None) => Unproved::Opaque,
            (_, None) => Unproved::NotAsked,
            (caveat, Some(prover)) => match (prover.decide(claim, settings.seed)?, caveat) {
                (Decision::Broken(inputs), _) => return refuted(claim, inputs),
                (Decision::Proved, None | Some(Caveat::Approximate)) => {
                    status = status.and(claim.assumption.map_or(Status::Proved, Status::Assumed));
                    continue;
                }
                (_, None | Some(Caveat::Approximate)) if !prover.has_solver() => Unproved::NoSolver,
                _ => Unproved::of(claim),
            },
        };
        status = status.and(Status::Tested(unproved));
    }
    Ok(status)
}
