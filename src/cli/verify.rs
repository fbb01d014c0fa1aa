//! `egisel verify`: tests and proves rules, and measures how well it does so.

use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use egisel_rule_lang::{RuleId, RuleSet, closest};
use egisel_verify::{
    Assumption, Cache, Extension, Fate, Mutant, Mutation, Prover, Settings, Solver, Status,
    Unproved, Verdict,
};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::failure::{self, Failure};
use super::{examples, files, output};

/// Check rule files against the instructions' meanings
#[derive(clap::Args)]
#[command(after_help = "Example:\n  egisel verify mine.rules --prove")]
pub struct VerifyArgs {
    /// Rule files, or folders of them [default: the built-in rules]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Prove the rules with an SMT solver, as well as testing them
    #[arg(long)]
    prove: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Check only the rule with this name
    #[arg(long, value_name = "NAME")]
    rule: Vec<String>,
    /// Picks the test cases; the same seed replays a failure
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Test cases for each rule, at each width
    #[arg(long, value_name = "N", default_value_t = Settings::default().cases)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    cases: u64,
    /// Where no proof is found, try every value of a rule's one 32-bit variable; minutes for each
    #[arg(long, requires = "prove")]
    exhaustive: bool,
    /// Break the rules on purpose, and report how many of the breaks are caught
    #[arg(long)]
    mutate: bool,
    #[command(flatten)]
    solver: SolverFlags,
}

#[derive(clap::Args)]
pub struct SolverFlags {
    /// The solver [default: the first of these on PATH]
    #[arg(long, value_parser = Solver::ALL.map(Solver::name))]
    solver: Option<String>,
    /// How long the solver may spend on one question
    #[arg(long, value_name = "SECONDS", default_value_t = Prover::TIMEOUT.as_secs())]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// Prove everything afresh, and remember nothing
    #[arg(long)]
    no_cache: bool,
}

pub fn run(args: VerifyArgs) -> Result<(), Failure> {
    let extension =
        egisel_verify::extend(egisel::Rules::built_in().set(), &files::read_rules(&args.paths)?);
    let Extension { set, rules, declarations, warnings } =
        &extension.map_err(|errors| Failure::Refused(errors.render(failure::has_colour())))?;
    for warning in warnings {
        failure::note(
            &(egisel_verify::render_warning(warning, &set.sources(), failure::has_colour()) + "\n"),
        );
    }
    let ids = named(
        set,
        if args.paths.is_empty() { set.rules().collect() } else { rules.clone() },
        &args.rule,
    )?;
    let prover = (args.prove || args.mutate).then(|| args.solver.prover()).transpose()?;
    let prover = prover.map(|prover| prover.exhaustive(args.exhaustive));

    let bar = progress_bar(ids.len(), "rules")?;
    let settings = Settings { seed: args.seed, cases: args.cases, progress: &|| bar.inc(1) };
    if let (true, Some(prover)) = (args.mutate, &prover) {
        let names: std::collections::BTreeSet<_> =
            ids.iter().map(|&id| set.rule(id).name).collect();
        bar.set_length(names.len() as u64);
        let mutants = egisel_verify::mutate(set, &ids, &settings, prover);
        bar.finish_and_clear();
        return print_mutants(&mutants.map_err(Failure::refused)?, args.json);
    }
    let verdicts = egisel_verify::verify(set, &ids, &settings, prover.as_ref());
    bar.finish_and_clear();
    let mut verdicts = verdicts.map_err(Failure::refused)?;
    for (name, error) in examples::missed(set, declarations, &ids) {
        let is_sound =
            |it: &&mut Verdict| it.name == name && !matches!(it.status, Status::Failed(_));
        verdicts
            .iter_mut()
            .filter(is_sound)
            .for_each(|verdict| verdict.status = Status::Failed(error.clone()));
    }
    print_verdicts(set, &verdicts, &args)
}

impl SolverFlags {
    pub fn prover(&self) -> Result<Prover, Failure> {
        let mut solvers = Solver::ALL.to_vec();
        solvers.retain(|solver| self.solver.as_ref().is_none_or(|name| name == solver.name()));
        let cache = Cache::of_user().filter(|_| !self.no_cache);
        Prover::new(&solvers, Duration::from_secs(self.timeout), cache).map_err(Failure::refused)
    }
}

/// A bar on standard error, which shows only on a terminal.
pub fn progress_bar(length: usize, things: &str) -> Result<ProgressBar, Failure> {
    let style = ProgressStyle::with_template(&format!(
        "{{wide_bar}} {{pos}}/{{len}} {things}, {{elapsed}}"
    ));
    Ok(ProgressBar::new(length as u64).with_style(style.map_err(Failure::internal)?))
}

/// Those of `ids` that have one of `names`, or all of them if there are no names.
fn named(set: &RuleSet, mut ids: Vec<RuleId>, names: &[String]) -> Result<Vec<RuleId>, Failure> {
    let known = || ids.iter().map(|&id| set.rule(id).name);
    if let Some(name) = names.iter().find(|&name| known().all(|it| it != name)) {
        let hint = closest(name, known()).map(|near| format!("; did you mean `{near}`?"));
        return Err(Failure::usage(format!(
            "there is no rule `{name}`{}",
            hint.unwrap_or_default()
        )));
    }
    ids.retain(|&id| names.is_empty() || names.iter().any(|name| name == set.rule(id).name));
    Ok(ids)
}

fn print_verdicts(set: &RuleSet, verdicts: &[Verdict], args: &VerifyArgs) -> Result<(), Failure> {
    let sources = set.sources();
    for verdict in verdicts {
        if let Status::Failed(error) = &verdict.status {
            failure::note(&(egisel_verify::render(error, &sources, failure::has_colour()) + "\n"));
        }
    }
    let count = |name| verdicts.iter().filter(|verdict| verdict.status.name() == name).count();
    let [proved, assumed, tested, failed] = ["proved", "assumed", "tested", "failed"].map(count);
    let mut text = String::new();
    if args.json {
        let rules: Vec<_> = verdicts.iter().map(verdict_json).collect();
        text = json!({"seed": args.seed, "rules": rules}).to_string() + "\n";
    } else {
        // Of the hundreds of built-in rules, only the exceptions are news.
        let lists_all = !args.paths.is_empty() || !args.rule.is_empty();
        for Verdict { name, status, .. } in verdicts {
            let reason = status.reason().filter(|_| *status != Status::Tested(Unproved::NotAsked));
            let reason = reason.map_or(String::new(), |reason| format!(": {reason}"));
            let is_usual = matches!(status, Status::Proved | Status::Assumed(Assumption::Request));
            if lists_all || status.name() == "failed" || (args.prove && !is_usual) {
                let _ = writeln!(text, "{} {name}{reason}", status.name());
            }
        }
        let plural = if verdicts.len() == 1 { "" } else { "s" };
        let replay = if failed > 0 { format!(" (--seed {})", args.seed) } else { String::new() };
        let _ = writeln!(
            text,
            "{} rule{plural}: {proved} proved, {assumed} assumed, {tested} tested, {failed} failed{replay}",
            verdicts.len()
        );
    }
    output::print(text)?;
    if failed > 0 { Err(Failure::Reported) } else { Ok(()) }
}

fn verdict_json(verdict: &Verdict) -> serde_json::Value {
    let Verdict { name, file, line, instances, cases, status } = verdict;
    let reason = match status {
        Status::Failed(error) => {
            Some([std::slice::from_ref(&error.message), &error.notes[..]].concat().join("\n"))
        }
        _ => status.reason().map(str::to_owned),
    };
    json!({"name": name, "file": file, "line": line, "status": status.name(), "reason": reason,
           "instances": instances, "cases": cases})
}

/// Each column of the table of mutants, with its key in JSON.
const COLUMNS: [(&str, &str); 5] = [
    ("by tests", "caught_by_tests"),
    ("by proof", "caught_by_proof"),
    ("missed", "missed"),
    ("still right", "still_right"),
    ("as original", "as_right_as_original"),
];

fn tally<'a>(mutants: impl Iterator<Item = &'a Mutant>) -> [usize; COLUMNS.len()] {
    let mut counts = [0; COLUMNS.len()];
    for mutant in mutants {
        counts[match mutant.fate {
            Fate::CaughtByTests => 0,
            Fate::CaughtByProof => 1,
            Fate::Missed(_) => 2,
            Fate::StillRight => 3,
            Fate::AsRightAsOriginal => 4,
        }] += 1;
    }
    counts
}

fn print_mutants(mutants: &[Mutant], as_json: bool) -> Result<(), Failure> {
    let escaped = mutants.iter().filter_map(|mutant| match mutant.fate {
        Fate::CaughtByProof => Some((mutant, "only --prove caught it")),
        Fate::Missed(why) => Some((mutant, why.reason())),
        Fate::AsRightAsOriginal => Some((mutant, "it is as right as its unproved original")),
        _ => None,
    });
    if as_json {
        let escaped =
            escaped.map(|(it, why)| json!({"rule": it.rule, "text": it.text, "reason": why}));
        let mut report = json!({"escaped": escaped.collect::<Vec<_>>()});
        for ((_, key), count) in COLUMNS.iter().zip(tally(mutants.iter())) {
            report[key] = count.into();
        }
        return output::print(report.to_string() + "\n");
    }
    let mut text = String::new();
    for (mutant, why) in escaped {
        let _ = writeln!(text, "{}\n  ; {why}", mutant.text);
    }
    let _ =
        writeln!(text, "mutation  {}", COLUMNS.map(|(title, _)| format!("{title:>13}")).concat());
    for mutation in Mutation::ALL {
        let counts = tally(mutants.iter().filter(|it| it.mutation == mutation));
        let _ = writeln!(
            text,
            "{:10}{}",
            mutation.name(),
            counts.map(|it| format!("{it:13}")).concat()
        );
    }
    let [tests, proof, missed, _, as_original] = tally(mutants.iter());
    for (which, left) in [
        ("not proved right", missed + as_original),
        ("not proved as right as the original", missed),
    ] {
        let wrong = tests + proof + left;
        let [alone, together] =
            [tests, tests + proof].map(|it| 100.0 * it as f64 / wrong.max(1) as f64);
        let _ = writeln!(
            text,
            "of {wrong} {which}, tests caught {alone:.2}%, and with proof {together:.2}%"
        );
    }
    output::print(text)
}
