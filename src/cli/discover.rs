//! `egisel discover`: proposes proved rules for the expressions that some IR computes most.

use std::fmt::Write;
use std::path::PathBuf;

use egisel_verify::{Census, Discoverer};

use super::failure::{self, Failure};
use super::files::Input;
use super::flags::CompileFlags;
use super::output;
use super::verify::{SolverFlags, progress_bar};

/// Search for rules that would make code cheaper, and print the proved ones
#[derive(clap::Args)]
#[command(after_help = "Example:\n  egisel discover kernels/ --mcpu gfx900 > found.rules")]
pub struct DiscoverArgs {
    /// LLVM IR files, or folders of them
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// How many expressions to search
    #[arg(long, value_name = "N", default_value_t = 300)]
    limit: usize,
    #[command(flatten)]
    solver: SolverFlags,
    #[command(flatten)]
    flags: CompileFlags,
}

pub fn run(args: DiscoverArgs) -> Result<(), Failure> {
    let (options, prover) = (args.flags.options()?, args.solver.prover()?);
    let set = options.rules.set();
    let mut census = Census::default();
    let mut first_target = None;
    for path in ir_files(&args.paths)? {
        let input = Input::read(&path)?;
        let mut count = || -> Result<(), egisel::Error> {
            let module = egisel_llvm_ir::read(&input.bytes)?;
            let target = first_target.get_or_insert(options.target(&module, &mut Vec::new())?);
            let lowering = options.lowering(&module, target)?;
            for &id in lowering.functions() {
                census.add(set, &lowering.lower(id, Default::default())?);
            }
            Ok(())
        };
        count().map_err(|error| input.failure(error))?;
    }
    let target = first_target.ok_or_else(|| Failure::refused("there is no .ll file to read"))?;

    let selection = egisel_egraph_isel::Options::at(options.level);
    let bar = progress_bar(args.limit, "expressions")?;
    let discoverer = Discoverer {
        set,
        built_in_files: egisel::Rules::built_in().set().sources().len(),
        target: &target,
        census: &census,
        prover: &prover,
        select: &|function, set| {
            egisel_egraph_isel::select(function, set, &target, &selection).ok()
        },
        progress: &|| bar.inc(1),
    };
    let discoveries = discoverer.run(args.limit);
    bar.finish_and_clear();
    let discoveries = discoveries.map_err(Failure::refused)?;
    let mut text = String::new();
    for found in &discoveries {
        let ([before, after], functions) = (found.cycles, found.functions);
        let plural = if functions == 1 { "" } else { "s" };
        let _ = writeln!(
            text,
            ";; {before} cycles become {after}, in {functions} function{plural}.\n{}\n",
            found.text
        );
    }
    failure::note(&format!("rules found: {}", discoveries.len()));
    output::print(text)
}

fn ir_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries =
            std::fs::read_dir(path).and_then(|entries| entries.map(|it| Ok(it?.path())).collect());
        let mut entries: Vec<PathBuf> = entries.map_err(|error| {
            Failure::refused(format!("cannot read {}: {error}", path.display()))
        })?;
        entries.retain(|file| file.extension().is_some_and(|extension| extension == "ll"));
        entries.sort();
        files.extend(entries);
    }
    Ok(files)
}
