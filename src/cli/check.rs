//! `egisel check`.

use std::path::PathBuf;

use egisel_difftest::check::{self, Status, Verdict};
use egisel_emulator::CodeObject;
use rayon::prelude::*;
use serde_json::json;

use super::failure::{self, Failure};
use super::files::Input;
use super::flags::CompileFlags;
use super::output;

/// Compare compiled kernels with their IR, on launches that are made up
#[derive(clap::Args)]
#[command(after_help = "Example:\n  egisel check kernel.ll --mcpu gfx900")]
pub struct CheckArgs {
    /// LLVM IR, or - for standard input
    input: PathBuf,
    /// Check this code object, from any compiler, instead of compiling
    #[arg(long, value_name = "FILE")]
    object: Option<PathBuf>,
    /// Where to write the launches that differ, for `egisel run` to replay
    #[arg(short, long, value_name = "FILE", default_value = "differences.json")]
    output: PathBuf,
    /// Picks the launches
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Search this many times longer
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    effort: u32,
    /// Launch with this work-group, and look for no other
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = group_size)]
    group: Option<[u32; 3]>,
    /// Launch with this much dynamic LDS
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(..=160 << 10))]
    dynamic_lds: Option<u32>,
    /// Run on the GPU, through ROCm's runtime
    #[arg(long)]
    gpu: bool,
    /// Print the verdicts as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: CompileFlags,
}

fn group_size(text: &str) -> Result<[u32; 3], String> {
    let sizes: Option<Vec<u32>> = text.split(',').map(|size| size.trim().parse().ok()).collect();
    let items = |sizes: &[u32]| sizes.iter().fold(1u32, |items, &size| items.saturating_mul(size));
    let sizes = sizes.filter(|sizes| sizes.len() <= 3 && (1..=1024).contains(&items(sizes)));
    let sizes = sizes.ok_or("expected up to three sizes, whose product is from 1 to 1024")?;
    Ok([0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)))
}

pub fn run(mut args: CheckArgs) -> Result<(), Failure> {
    let gpu = args.flags.gpu(args.gpu)?;
    args.flags.check_outputs([&args.input].into_iter().chain(&args.object), [&args.output])?;
    let input = Input::read(&args.input)?;
    let options = egisel::Options { check_passes: true, ..args.flags.options()? };
    let module = options.read(&input.bytes).map_err(|error| input.failure(error))?;
    let kernels = check::kernels(&module);
    if kernels.is_empty() {
        return Err(Failure::refused(format!("{} defines no kernel", input.name)));
    }
    let code = match &args.object {
        Some(path) => Input::read(path)?,
        None => {
            let program = input.compile(&options)?;
            Input {
                name: input.name.clone(),
                bytes: program.code_object().map_err(|error| input.failure(error))?,
            }
        }
    };
    let object = CodeObject::load(&code.bytes)
        .map_err(|error| Failure::refused(format!("{}: {error}", code.name)))?;
    let options = check::Options {
        seed: args.seed,
        effort: args.effort,
        group: args.group,
        dynamic_lds: args.dynamic_lds,
        gpu,
    };
    let check = |&id| {
        (module.function(id).name.as_str(), check::check_kernel(&module, id, &object, &options))
    };
    let verdicts: Vec<(&str, Verdict)> = kernels.par_iter().map(check).collect();

    if args.json {
        let kernels: Vec<_> =
            verdicts.iter().map(|(name, verdict)| to_json(name, verdict)).collect();
        output::print(format!("{}\n", json!({ "kernels": kernels })))?;
    } else {
        output::print(
            verdicts.iter().map(|(name, verdict)| describe(name, verdict)).collect::<String>(),
        )?;
    }
    let differing = verdicts.into_iter().filter_map(|(_, verdict)| match verdict.status {
        Status::Differ(mismatch) => Some(mismatch.launch),
        _ => None,
    });
    let launches: Vec<_> = differing.collect();
    if launches.is_empty() {
        return Ok(());
    }
    output::write(&args.output, egisel_launch::to_json(&launches))?;
    failure::note(&format!("`egisel run` replays the differences from {}", args.output.display()));
    Err(Failure::Reported)
}

fn status(verdict: &Verdict) -> (&str, Option<&str>) {
    match &verdict.status {
        Status::Agree => ("agree", None),
        Status::Differ(mismatch) => ("differ", Some(&mismatch.reason)),
        Status::Inconclusive(reason) => ("inconclusive", Some(reason)),
    }
}

fn to_json(name: &str, verdict: &Verdict) -> serde_json::Value {
    let ((status, reason), Verdict { launches, discarded, coverage, cycles, .. }) =
        (status(verdict), verdict);
    json!({ "name": name, "status": status, "reason": reason, "launches": launches, "discarded": discarded, "coverage": coverage, "cycles": cycles })
}

fn describe(name: &str, verdict: &Verdict) -> String {
    let ((status, reason), Verdict { launches, discarded, coverage, .. }) =
        (status(verdict), verdict);
    let reason = reason.map_or(String::new(), |reason| format!(": {reason}"));
    let (name, percent) = (name.escape_debug(), (coverage * 100.0).floor());
    format!(
        "{name}: {status}{reason} ({launches} launches, {discarded} discarded, {percent}% of blocks)\n"
    )
}
