//! The claims that a rule makes: one for each setting of the features that it reads.

use egisel_isa::{Feature, Target};
use egisel_rule_lang::expr::{Node, Prim};
use egisel_rule_lang::{Diagnostic, OpId, RuleId, RuleSet, Trait};

use crate::claim::Claim;
use crate::model::{self, Consulted, Question};

/// One claim for each kind of target on which the rule can fire.
///
/// Modelling notes what it asks about the target. One that gives an earlier one's answers is
/// skipped, and each feature that was read is also tried the other way, as `--mattr`
/// could set it.
pub fn claims(set: &RuleSet, rule: RuleId) -> Result<Vec<Claim>, Diagnostic> {
    let mut seen: Vec<(Target, Consulted)> = Vec::new();
    let mut queue = Target::all().to_vec();
    queue.extend(Target::all().iter().filter_map(|target| toggled(target, Feature::Wave32)));
    let mut claims: Vec<Claim> = Vec::new();
    let (questions, mut next) = (questions(set, rule), 0);
    while let Some(target) = queue.get(next).cloned() {
        next += 1;
        if seen.iter().any(|(other, consulted)| consulted.is_alike(other, &target)) {
            continue;
        }
        let mut consulted = Consulted::default();
        for &question in &questions {
            let claim = model::claim(set, rule, &target, question, &mut consulted)?;
            claims.extend(claim.filter(|new| claims.iter().all(|old| old.program != new.program)));
        }
        queue.extend(consulted.features.iter().filter_map(|feature| toggled(&target, feature)));
        seen.push((target, consulted));
    }
    Ok(claims)
}

fn questions(set: &RuleSet, rule: RuleId) -> Vec<Question> {
    let stated = set.rule(rule).within.map(|_| Question::Stated);
    [Question::Promised].into_iter().chain(stated).collect()
}

/// The claims that the operators which a rule names commute where they say so.
pub fn commutations(set: &RuleSet, rule: RuleId, is_asked: impl Fn(OpId) -> bool) -> Vec<Claim> {
    let says_so = |&op: &OpId| set.operator(op).is(Trait::Commutative) && is_asked(op);
    let operators = set.operators_in(rule).into_iter().filter(says_so);
    let on_each = |op| {
        let mut targets = Target::all().to_vec();
        let reads = |node: &Node| node.prim == Prim::Feature;
        for node in
            set.operator(op).meaning.iter().flat_map(|&it| set.nodes(it)).filter(|it| reads(it))
        {
            let others = Target::all().iter();
            targets.extend(others.filter_map(|it| toggled(it, Feature::ALL[node.value as usize])));
        }
        let claim = move |target| {
            model::claim(set, rule, &target, Question::Commutes(op), &mut Consulted::default())
                .ok()?
        };
        targets.into_iter().filter_map(claim)
    };
    let mut claims: Vec<Claim> = operators.flat_map(on_each).collect();
    claims.dedup_by(|a, b| a.program == b.program);
    claims
}

pub fn toggled(target: &Target, feature: Feature) -> Option<Target> {
    let mut other = target.clone();
    other.set_feature(feature, !target.has(feature)).ok().map(|()| other)
}
