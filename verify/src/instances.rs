//! The claims that a rule makes: one for each setting of the features that it reads.

use egisel_isa::{Feature, Features, Property, Target};
use egisel_rule_lang::{Diagnostic, RuleId, RuleSet};

use crate::claim::Claim;
use crate::model;

/// One claim for each kind of target on which the rule can fire.
///
/// Modelling notes the features that it reads. A target that agrees with an earlier one on those
/// is skipped, and each of them is also tried the other way, as `--mattr` could set it.
pub fn claims(set: &RuleSet, rule: RuleId) -> Result<Vec<Claim>, Diagnostic> {
    let parameters =
        |target: &Target| Property::ALL.iter().map(|&it| target.property(it)).collect();
    let mut seen: Vec<(Target, Features, Vec<i64>)> = Vec::new();
    let mut queue = Target::all().to_vec();
    queue.extend(Target::all().iter().filter_map(|target| toggled(target, Feature::Wave32)));
    let mut claims: Vec<Claim> = Vec::new();
    let mut next = 0;
    while let Some(target) = queue.get(next).cloned() {
        next += 1;
        let numbers = parameters(&target);
        let alike = |(other, read, its_numbers): &(Target, Features, Vec<i64>)| {
            *its_numbers == numbers && read.iter().all(|it| other.has(it) == target.has(it))
        };
        if seen.iter().any(alike) {
            continue;
        }
        let (claim, read) = model::claim(set, rule, &target);
        queue.extend(read.iter().filter_map(|feature| toggled(&target, feature)));
        seen.push((target, read, numbers));
        claims.extend(claim?.filter(|new| claims.iter().all(|old| old.program != new.program)));
    }
    Ok(claims)
}

pub fn toggled(target: &Target, feature: Feature) -> Option<Target> {
    let mut other = target.clone();
    other.set_feature(feature, !target.has(feature)).ok().map(|()| other)
}
