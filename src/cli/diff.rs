//! `egisel diff`: what some rules change in the code for a body of IR.

use std::collections::BTreeMap;
use std::path::PathBuf;

use egisel::{Figures, Options, Program, Rules};
use egisel_difftest::check::{self, Status};
use egisel_emulator::CodeObject;
use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::Serialize;

use super::explain::source::printable;
use super::failure::Failure;
use super::files::{self, Input};
use super::flags::CompileFlags;
use super::output;

/// Show what rule files change: instructions, cycles and registers by function
#[derive(clap::Args)]
#[command(after_help = "Example:\n  egisel diff kernels/ --mcpu gfx900 --rules mine.rules")]
#[command(mut_arg("rules", |arg| arg.required(true)))]
pub struct DiffArgs {
    /// IR files, or folders to search for .ll and .bc files
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Also run each changed kernel in the emulator, to count its cycles and check its results
    #[arg(long)]
    run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: CompileFlags,
}

/// One function, with the built-in rules alone and then with the user's.
#[derive(Serialize)]
struct Change {
    file: String,
    name: String,
    is_changed: bool,
    before: Figures,
    after: Figures,
    /// The emulator's cycles, where both agree with the IR.
    executed: Option<[u64; 2]>,
}

type Figure = fn(&Figures) -> u32;

const COLUMNS: [(&str, Figure); 6] = [
    ("instructions", |it| it.instructions),
    ("cycles", |it| it.cycles),
    ("VGPRs", |it| it.vgprs + it.agprs),
    ("SGPRs", |it| it.sgprs),
    ("scratch", |it| it.scratch),
    ("waves", |it| it.waves),
];

pub fn run(args: DiffArgs) -> Result<(), Failure> {
    let (after, paths) = (args.flags.options()?, files::ir_files(&args.paths)?);
    let options = [Options { rules: Rules::built_in(), ..after.clone() }, after];
    let progress = ProgressBar::new(paths.len() as u64);
    let compare = |path: &PathBuf| compare(&Input::read(path)?, &options, args.run);
    let results: Vec<_> = paths.par_iter().map(compare).inspect(|_| progress.inc(1)).collect();
    progress.finish_and_clear();
    let (changes, failures) = super::failure::sort_out(results)?;
    output::print(match args.json {
        true => format!("{:#}\n", serde_json::json!({"functions": changes})),
        false => table(&changes, args.run),
    })?;
    if failures == 0 { Ok(()) } else { Err(Failure::Reported) }
}

fn compare(input: &Input, options: &[Options; 2], runs: bool) -> Result<Vec<Change>, Failure> {
    let module = options[0].read(&input.bytes).map_err(|error| input.failure(error))?;
    let compile =
        |options| egisel::compile_module(&module, options).map_err(|error| input.failure(error));
    let programs = [compile(&options[0])?, compile(&options[1])?];
    let [before, after] =
        programs.each_ref().map(|it| it.statistics().into_iter().zip(it.listed_lines()));
    let kernels: BTreeMap<_, _> = check::kernels(&module)
        .into_iter()
        .map(|id| (module.function(id).name.as_str(), id))
        .collect();
    let mut changes = Vec::new();
    for ((before, old), (after, new)) in before.zip(after) {
        let is_changed = old.iter().map(|line| &line.text).ne(new.iter().map(|line| &line.text));
        let mut executed = None;
        if let Some(&id) = kernels.get(before.name.as_str()).filter(|_| runs && is_changed) {
            let run = |program: &Program| {
                let bytes = program.code_object().map_err(|error| input.failure(error))?;
                let object = CodeObject::load(&bytes).map_err(Failure::internal)?;
                let verdict = check::check_kernel(&module, id, &object, &check::Options::default());
                match verdict.status {
                    Status::Differ(it) => Err(Failure::refused(format!(
                        "{}: `{}` is wrong: {}",
                        input.name, before.name, it.reason
                    ))),
                    status => Ok(matches!(status, Status::Agree).then_some(verdict.cycles)),
                }
            };
            executed = run(&programs[0])?.zip(run(&programs[1])?).map(Into::into);
        }
        changes.push(Change {
            file: input.name.clone(),
            name: before.name.clone(),
            is_changed,
            before,
            after,
            executed,
        });
    }
    Ok(changes)
}

/// The changed functions, from the greatest gain in cycles to the greatest loss, and then the sums.
fn table(changes: &[Change], runs: bool) -> String {
    let mut changed: Vec<_> = changes.iter().filter(|it| it.is_changed).collect();
    let count = format!("{} of {} functions changed\n", changed.len(), changes.len());
    if changed.is_empty() {
        return count;
    }
    changed.sort_by_key(|it| i64::from(it.after.cycles) - i64::from(it.before.cycles));
    let cell = |[before, after]: [u64; 2]| {
        if before == after { before.to_string() } else { format!("{before} -> {after}") }
    };
    let row = |group: &[&Change], name: String| {
        let sums = |figure: Figure| {
            let add = |[before, after]: [u64; 2], it: &&Change| {
                [before + u64::from(figure(&it.before)), after + u64::from(figure(&it.after))]
            };
            cell(group.iter().fold([0; 2], add))
        };
        let executed =
            group.iter().filter_map(|it| it.executed).reduce(|a, b| [a[0] + b[0], a[1] + b[1]]);
        let executed = runs.then(|| executed.map_or("-".to_owned(), cell));
        COLUMNS
            .iter()
            .map(|column| sums(column.1))
            .chain(executed)
            .chain([printable(&name)])
            .collect::<Vec<_>>()
    };
    let titles =
        COLUMNS.iter().map(|column| column.0).chain(runs.then_some("executed")).chain(["function"]);
    let mut rows = vec![titles.map(str::to_owned).collect::<Vec<_>>()];
    rows.extend(changed.iter().map(|&it| row(&[it], format!("{} in {}", it.name, it.file))));
    rows.extend((changed.len() > 1).then(|| row(&changed, "all that changed".to_owned())));
    let widths: Vec<_> = (0..rows[0].len() - 1)
        .map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0))
        .collect();
    let line = |row: &Vec<String>| {
        let cells: String =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}  ")).collect();
        format!("{cells}{}\n", row[widths.len()])
    };
    rows.iter().map(line).chain([count]).collect()
}
