//! The report as text: the code, with notes under each group of instructions that one rule made.

use super::report::{Choice, Report, Way};
use super::source::brief;

/// The page shows them all.
const ALTERNATIVES: usize = 3;

pub fn render(report: &Report) -> String {
    let mut lines = Vec::new();
    for function in &report.functions {
        lines.push(format!("{} for {}", function.name, report.target));
        let mut last_rows = vec![0; function.choices.len()];
        for (index, row) in function.rows.iter().enumerate() {
            row.choice.inspect(|&choice| last_rows[choice] = index);
        }
        for (index, row) in function.rows.iter().enumerate() {
            lines.push(row.text.clone());
            let Some(choice) = row.choice else { continue };
            if last_rows[choice] == index {
                notes(report, &function.choices[choice], &mut lines);
            } else if function.rows[index + 1].choice != row.choice {
                let way = &function.choices[choice].way;
                lines.push(format!("      part of  {}, which ends below", name(report, way)));
            }
        }
        lines.push(String::new());
    }
    lines.join("\n")
}

fn name<'r>(report: &'r Report, way: &Way) -> &'r str {
    way.rule.map_or("no rule", |rule| &report.rules[&rule].name)
}

fn notes(report: &Report, choice: &Choice, lines: &mut Vec<String>) {
    let mut note = |label: &str, text: String| lines.push(format!("      {label:<8} {text}"));
    let Some(rule) = choice.way.rule.map(|rule| &report.rules[&rule]) else {
        return note("cost", format!("{:.2}", choice.way.cost));
    };
    for &line in &choice.lines {
        note("covers", format!("{line}: {}", brief(&report.lines[line - 1])));
    }
    if !choice.chain.is_empty() {
        let names: Vec<_> = choice.chain.iter().map(|rule| &report.rules[rule].name[..]).collect();
        note("after", names.join(", "));
    }
    note("rule", format!("{} ({}), cost {:.2}", rule.name, rule.place, choice.way.cost));
    for way in choice.alternatives.iter().take(ALTERNATIVES) {
        let Way { code, cost, verdict, .. } = way;
        note("beat", format!("{}: {code}, cost {cost:.2}, {verdict}", name(report, way)));
    }
}
