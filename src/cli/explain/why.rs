//! `--rule`: where a rule fired, and why it did not elsewhere.

use egisel_egraph_isel::explain::{Outcome, Verdict};
use egisel_rule_lang::{RuleId, RuleSet, Term};

use super::report::{Rule, comparison};
use super::source::{Source, printable, unknown};
use crate::cli::failure::Failure;

/// How many places are shown for each kind of outcome.
const SHOWN: usize = 5;

pub fn answer(source: &Source, name: &str) -> Result<String, Failure> {
    let set = source.rules();
    let ids: Vec<RuleId> = set.rules().filter(|&id| set.rule(id).name == name).collect();
    let Some(&first) = ids.first() else {
        return Err(unknown("rule", name, set.rules().map(|id| set.rule(id).name)));
    };
    let Rule { name, place, text } = Rule::new(set, &set.sources(), first);
    let mut lines = vec![format!("{name} ({place})")];
    lines.extend(text.lines().map(|line| format!("  {line}")));

    let verdicts = source.ask(|_, subject| subject.verdicts(&ids))?;
    let mut verdicts: Vec<Verdict> = verdicts.into_iter().flatten().collect();
    verdicts.sort_by_key(|verdict| (verdict.outcome.rank(), verdict.pos));
    if verdicts.is_empty() {
        lines.push(format!("\nNo match: there is no {} in the input.", roots(set, &ids)));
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
    let mut names = Vec::new();
    for &id in ids {
        let mut term = set.term(set.rule(id).pattern);
        while let Term::As(_, inner) = term {
            term = set.term(inner);
        }
        if let Term::Op { op, .. } = term {
            names.push(format!("`{}`", set.spelling(op)));
        }
    }
    names.dedup();
    names.join(" or ")
}
