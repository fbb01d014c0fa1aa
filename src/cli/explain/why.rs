//! `--rule`: where a rule fired, and why it did not elsewhere.

use egisel_egraph_isel::explain::{Outcome, Verdict};
use egisel_rule_lang::{RuleId, RuleSet};

use super::report::{Rule, comparison};
use super::source::{Source, printable, unknown};
use crate::cli::failure::Failure;
use crate::cli::forms::Forms;

/// How many places are shown for each kind of outcome.
const SHOWN: usize = 5;

fn instances(source: &Source, name: &str) -> Result<Vec<RuleId>, Failure> {
    let set = source.rules();
    let ids: Vec<RuleId> = set.rules().filter(|&id| set.rule(id).name == name).collect();
    let is_left_out = source
        .options
        .rules
        .warnings()
        .iter()
        .any(|it| it.contains(&format!("`{name}` is left out")));
    let is_written = || {
        Forms::new(set.sources())
            .declarations()
            .any(|it| it.1 == name && !matches!(it.0, "define" | "operator"))
    };
    match ids.is_empty() {
        _ if is_left_out => {
            Err(Failure::refused(format!("`{name}` cannot fire: it has no proof, and is left out")))
        }
        true if is_written() => {
            Err(Failure::refused(format!("`{name}` cannot fire: it is disabled or left out")))
        }
        true => Err(unknown("rule", name, set.rules().map(|id| set.rule(id).name))),
        false => Ok(ids),
    }
}

/// The rule's text, and what became of it.
pub fn answer(source: &Source, name: &str) -> Result<String, Failure> {
    let set = source.rules();
    let rule = Rule::new(set, &Forms::new(set.sources()), instances(source, name)?[0]);
    let text: String = rule.text.lines().map(|line| format!("  {line}\n")).collect();
    Ok(format!("{} ({})\n{text}{}", rule.name, rule.place, outcomes(source, name)?))
}

pub fn outcomes(source: &Source, name: &str) -> Result<String, Failure> {
    let (set, ids, mut lines) = (source.rules(), instances(source, name)?, Vec::new());
    let verdicts = source.ask(|_, subject| subject.verdicts(&ids))?;
    let mut verdicts: Vec<Verdict> = verdicts.into_iter().flatten().collect();
    verdicts.sort_by_key(|verdict| (verdict.outcome.rank(), verdict.pos));
    if verdicts.is_empty() {
        lines.push(format!(
            "\nNo match: no {} is left once the middle end has simplified the input.",
            roots(set, &ids)
        ));
    }
    let groups = verdicts.chunk_by(|a, b| a.outcome.rank().0 == b.outcome.rank().0);
    for (index, group) in groups.enumerate() {
        let values = format!("{} value{}", group.len(), if group.len() == 1 { "" } else { "s" });
        lines.push(match group[0].outcome {
            Outcome::Chosen => format!("\nFired at {values}."),
            Outcome::Lost { .. } => format!("\nMatched at {values}, where another choice won."),
            Outcome::Unused(_) => format!("\nMatched at {values}, but gave no code."),
            Outcome::Refused { .. } => format!("\nMatched at {values}, but the guard failed."),
            Outcome::Missed { .. } if index == 0 => "\nNo match. The nearest misses:".to_owned(),
            Outcome::Missed { .. } => format!("\nNo match at {values} with the same operator."),
        });
        for verdict in group.iter().take(SHOWN) {
            lines.push(match verdict.pos.map(|pos| source.line_of(pos)) {
                Some(line) => {
                    format!("  {}:{line}: {}", printable(&source.input.name), source.line(line))
                }
                None => "  at a block's entry".to_owned(),
            });
            let notes =
                [("value", verdict.value.clone())].into_iter().chain(notes(set, &verdict.outcome));
            lines.extend(
                notes.map(|(label, text)| format!("      {label:<6} {}", printable(&text))),
            );
        }
        lines.extend((group.len() > SHOWN).then(|| format!("  and {} more", group.len() - SHOWN)));
    }
    Ok(lines.join("\n") + "\n")
}

fn notes(set: &RuleSet, outcome: &Outcome) -> Vec<(&'static str, String)> {
    match outcome {
        Outcome::Chosen => Vec::new(),
        Outcome::Lost { own, winner } => {
            let name = winner.rule.map_or("no rule", |rule| set.rule(rule).name);
            let (code, cost) = (&own.way.code, own.way.cost);
            vec![
                ("winner", format!("{name}: {}, cost {:.2}", winner.code, winner.cost)),
                ("this", format!("{code}, cost {cost:.2}, {}", comparison(own))),
            ]
        }
        Outcome::Refused { conditions, variables } => {
            let conditions = conditions.iter().map(|text| ("guard", text.clone()));
            conditions.chain(variables.iter().map(|text| ("where", text.clone()))).collect()
        }
        Outcome::Unused(reason) | Outcome::Missed { reason, .. } => vec![("why", reason.clone())],
    }
}

/// The operators at the top of the rule's pattern, at each of its widths.
fn roots(set: &RuleSet, ids: &[RuleId]) -> String {
    let roots = ids.iter().filter_map(|&id| set.operation(set.rule(id).pattern));
    let mut names: Vec<_> = roots.map(|root| format!("`{}`", set.spelling(root.0))).collect();
    names.dedup();
    names.join(" or ")
}
