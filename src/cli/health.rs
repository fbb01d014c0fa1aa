//! `egisel health`: what each rule does over a body of IR.

use std::collections::BTreeMap;
use std::path::PathBuf;

use egisel_egraph_isel::explain::Usage;
use egisel_rule_lang::RuleSet;
use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::Serialize;

use super::explain::source::{Source, printable};
use super::failure::{self, Failure};
use super::files::{self, Input};
use super::flags::CompileFlags;
use super::output;

/// A rule blows the graph up if it adds this share of a function's own size,
const BLOW_UP: f64 = 0.5;
/// which is taken to be at least this many nodes, so that tiny functions raise no alarm.
const LEAST_SIZE: usize = 100;

/// Count how often each rule matches and is chosen over a body of IR
#[derive(clap::Args)]
#[command(after_help = "Example:\n  egisel health kernels/ --mcpu gfx900 --rules mine.rules")]
pub struct HealthArgs {
    /// IR files, or folders to search for .ll and .bc files
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: CompileFlags,
}

/// One rule, at all of its widths.
#[derive(Default, Serialize)]
struct Health<'a> {
    name: &'a str,
    file: &'a str,
    line: u32,
    kind: &'a str,
    matched: usize,
    chosen: usize,
    nodes: usize,
    beaten_by: BTreeMap<&'a str, usize>,
    /// The most nodes that it added to one function, as a share of that function's size.
    growth: f64,
    growth_in: String,
}

/// A function's name and size, and what the rules did there.
type Sample = (String, usize, Vec<Usage>);

pub fn run(args: HealthArgs) -> Result<(), Failure> {
    let (options, paths) = (args.flags.options()?, files::ir_files(&args.paths)?);
    let sample = |path: &PathBuf| {
        let input = Input::read(path)?;
        Source::read(&input, &options)?.ask(|function, subject| {
            let name = format!("{} in {}", function.name, input.name);
            Ok((name, subject.function.nodes.len(), subject.usage()?))
        })
    };
    let progress = ProgressBar::new(paths.len() as u64);
    let results: Vec<Result<_, Failure>> =
        paths.par_iter().map(sample).inspect(|_| progress.inc(1)).collect();
    progress.finish_and_clear();

    let (samples, failures) = failure::sort_out(results)?;
    let (rules, read) = (tally(options.rules.set(), &samples), paths.len() - failures);
    output::print(if args.json {
        let all = serde_json::json!({ "files": read, "functions": samples.len(), "rules": rules });
        format!("{all:#}\n")
    } else {
        format!(
            "{} rules over {} functions in {read} files\n{}",
            rules.len(),
            samples.len(),
            render(&rules)
        )
    })?;
    if failures == 0 { Ok(()) } else { Err(Failure::Reported) }
}

/// The most chosen first.
fn tally<'a>(set: &'a RuleSet, samples: &[Sample]) -> Vec<Health<'a>> {
    let mut rules = BTreeMap::new();
    for rule in set.rules().map(|id| set.rule(id)) {
        let (name, file, line, kind) = (rule.name, rule.file, rule.line, rule.kind.name());
        rules.entry(name).or_insert(Health { name, file, line, kind, ..Health::default() });
    }
    for (function, size, usages) in samples {
        let mut added = BTreeMap::new();
        for usage in usages {
            let name = set.rule(usage.rule).name;
            let health = rules.get_mut(name).expect("every rule has an entry");
            health.matched += usage.matched;
            health.chosen += usage.chosen;
            health.nodes += usage.nodes;
            for winner in usage.beaten_by.iter().map(|&id| set.rule(id).name) {
                *health.beaten_by.entry(winner).or_default() += 1;
            }
            let nodes: &mut usize = added.entry(name).or_default();
            *nodes += usage.nodes;
            let growth = *nodes as f64 / *size.max(&LEAST_SIZE) as f64;
            if growth > health.growth {
                (health.growth, health.growth_in) = (growth, function.clone());
            }
        }
    }
    let mut rules: Vec<_> = rules.into_values().collect();
    rules.sort_by_key(|rule| std::cmp::Reverse((rule.chosen, rule.matched)));
    rules
}

fn render(rules: &[Health]) -> String {
    let mut lines = vec![format!("\n{:>9} {:>9} {:>9}  rule", "matched", "chosen", "nodes")];
    for Health { name, file, line, matched, chosen, nodes, .. } in
        rules.iter().filter(|it| it.matched > 0)
    {
        lines.push(format!("{matched:>9} {chosen:>9} {nodes:>9}  {name} ({file}:{line})"));
    }
    let mut section = |title: &str, entry: &dyn Fn(&Health) -> Option<String>| {
        let entries: Vec<_> = rules
            .iter()
            .filter_map(|rule| Some(format!("  {}{}", rule.name, entry(rule)?)))
            .collect();
        lines.push(format!("\n{title}: {}", entries.len()));
        lines.extend(entries.iter().map(|entry| printable(entry)));
    };
    section("Shadowed by a cheaper rule", &|rule| {
        let (winner, times) = rule.beaten_by.iter().max_by_key(|(_, times)| **times)?;
        let losses: usize = rule.beaten_by.values().sum();
        (rule.chosen == 0).then(|| format!(": lost to {winner} in {times} of {losses} contests"))
    });
    section("Blow the graph up", &|rule| {
        let percent = rule.growth * 100.0;
        (rule.growth >= BLOW_UP).then(|| format!(": adds {percent:.0}% to {}", rule.growth_in))
    });
    section("Otherwise matched and never chosen", &|rule| {
        (rule.matched > 0 && rule.chosen == 0 && rule.beaten_by.is_empty()).then(String::new)
    });
    section("Never matched", &|rule| (rule.matched == 0).then(String::new));
    lines.join("\n") + "\n"
}
