//! `egisel fuzz`.

pub mod reach;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use egisel_difftest::fuzz::{Case, Finding, Outcome};
use egisel_gpu::Gpu;
use egisel_isa::Target;
use egisel_llvm_ir::Module;
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::failure::Failure;
use super::flags::CompileFlags;
use super::output;

/// Programs are tested in batches of this many, between which findings are reported in order.
const BATCH: u64 = 64;

/// Compare compiled code with its IR on generated programs, and shrink any that differ
#[derive(clap::Args)]
#[command(after_help = "Example:\n  egisel fuzz --seed 1 --count 1000\n\n\
    Without --mcpu every processor is tried, in each size of wave.\n\
    Some programs are compiled at levels below -O.")]
pub struct FuzzArgs {
    /// The first program's number; the others follow it
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many programs to try
    #[arg(long, value_name = "N", default_value_t = 1000)]
    count: u64,
    /// The folder for the programs that fail, and their launches
    #[arg(short, long, value_name = "FOLDER", default_value = "findings")]
    output: PathBuf,
    /// How many failures of each kind to shrink and write out
    #[arg(long, value_name = "N", default_value_t = 3)]
    keep: u64,
    /// Try these processors instead of all
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', conflicts_with = "mcpu")]
    processors: Vec<String>,
    /// Run on the GPU, through ROCm's runtime
    #[arg(long, conflicts_with = "processors")]
    gpu: bool,
    /// Name the rules and instructions that no program chose
    #[arg(long)]
    unreached: bool,
    /// Only write the programs to the folder, for `egisel health` or another compiler
    #[arg(long)]
    emit: bool,
    #[command(flatten)]
    flags: CompileFlags,
}

/// The options for one program. They depend on its seed alone, so that it can be run again.
fn vary(args: &FuzzArgs, base: &egisel::Options, seed: u64) -> egisel::Options {
    let mixed = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    let processor = args.processors[(mixed >> 8) as usize % args.processors.len()].clone();
    let level = [3, 3, 3, 3, 2, 1, 0, 0][mixed as usize % 8].min(base.level);
    let forced = [0, 0, 0, 0, 1, 2, 3, 4].get((mixed >> 3) as usize % 32).filter(|_| level == 3);
    let strategy = base.strategy.or(forced.copied());
    egisel::Options {
        processor: Some(processor),
        level,
        strategy,
        check_passes: true,
        ..base.clone()
    }
}

fn case(seed: u64, options: &egisel::Options) -> Case {
    let target = options.target(&Module::default(), &mut Vec::new());
    Case::generate(seed, &target.expect("the flags have been checked"), options.rules.set())
}

fn compiler(options: &egisel::Options) -> impl Fn(&Module) -> Result<Vec<u8>, String> + Sync {
    |module| {
        let program = egisel::compile_module(module, options);
        program.and_then(|program| program.code_object()).map_err(|error| error.to_string())
    }
}

pub fn run(mut args: FuzzArgs) -> Result<(), Failure> {
    let gpu = args.flags.gpu(args.gpu)?;
    let base = args.flags.options()?;
    args.processors.extend(base.processor.clone());
    if args.processors.is_empty() {
        let narrow = Target::all().iter().filter(|target| target.wave_size == 32);
        args.processors.extend(Target::all().iter().map(|target| target.name.to_owned()));
        args.processors.extend(narrow.map(|target| format!("{}:wavefrontsize64+", target.name)));
    }
    // Wrong flags are the caller's mistake, and no finding.
    for processor in &args.processors {
        let options = egisel::Options { processor: Some(processor.clone()), ..base.clone() };
        options.target(&Module::default(), &mut Vec::new()).map_err(Failure::usage)?;
    }
    if args.emit {
        let emit = |seed: u64| {
            write(&args, &format!("{seed}.ll"), case(seed, &vary(&args, &base, seed)).source())
        };
        return (0..args.count).map(|i| args.seed.wrapping_add(i)).try_for_each(emit);
    }
    // The compiler's panics come back as findings, and shrinking would print thousands.
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let result = search(&args, &base, gpu);
    std::panic::set_hook(report_panic);
    result
}

fn search(
    args: &FuzzArgs,
    base: &egisel::Options,
    gpu: Option<&'static Gpu>,
) -> Result<(), Failure> {
    let progress = ProgressBar::new(args.count);
    let (mut kinds, mut discarded) = (BTreeMap::<String, Vec<u64>>::new(), 0);
    let mut chosen = BTreeSet::new();
    for start in (0..args.count).step_by(BATCH as usize) {
        let seeds =
            (start..args.count.min(start.saturating_add(BATCH))).map(|i| args.seed.wrapping_add(i));
        let test = |seed| {
            let (options, rules) = (vary(args, base, seed), std::sync::OnceLock::new());
            let outcome = case(seed, &options).on(gpu).test(&|module| {
                let object = compiler(&options)(module)?;
                rules.get_or_init(|| reach::chosen_rules(module, &options));
                Ok(object)
            });
            (seed, outcome, rules.into_inner().flatten())
        };
        for (seed, outcome, rules) in
            seeds.collect::<Vec<_>>().into_par_iter().map(test).collect::<Vec<_>>()
        {
            progress.inc(1);
            match outcome {
                Outcome::Agree => chosen.extend(rules.into_iter().flatten()),
                Outcome::Discarded(_) => discarded += 1,
                Outcome::Failed(finding) => {
                    let seen = kinds.entry(finding.kind()).or_default();
                    seen.push(seed);
                    if seen.len() as u64 <= args.keep {
                        let options = vary(args, base, seed);
                        let finding =
                            case(seed, &options).on(gpu).shrink(*finding, &compiler(&options));
                        progress.suspend(|| save(args, seed, &options, &finding))?;
                    }
                }
            }
        }
    }
    progress.finish_and_clear();
    let failed: u64 = kinds.values().map(|seeds| seeds.len() as u64).sum();
    let line = |(kind, seeds): (&String, &Vec<u64>)| {
        format!("{:6} {kind} (first seeds {:?})\n", seeds.len(), &seeds[..seeds.len().min(8)])
    };
    let mut summary: String = kinds.iter().map(line).collect();
    let agreed = args.count - failed - discarded;
    let why = if gpu.is_some() { "undefined or as needing the emulator" } else { "undefined" };
    summary +=
        &format!("{agreed} programs agree, {failed} fail, {discarded} were discarded as {why}\n");
    output::print(summary + &reach::report(base.rules.set(), &chosen, args.unreached))?;
    if failed == 0 { Ok(()) } else { Err(Failure::Reported) }
}

fn write(args: &FuzzArgs, name: &str, text: String) -> Result<(), Failure> {
    std::fs::create_dir_all(&args.output).map_err(|error| {
        Failure::refused(format!("cannot make {}: {error}", args.output.display()))
    })?;
    let path = args.output.join(name);
    args.flags.check_outputs([], [&path])?;
    output::write(&path, text)
}

fn save(
    args: &FuzzArgs,
    seed: u64,
    options: &egisel::Options,
    finding: &Finding,
) -> Result<(), Failure> {
    let path = args.output.join(format!("{seed}.ll"));
    let mut flags =
        format!("--mcpu {} -O{}", options.processor.as_deref().unwrap_or_default(), options.level);
    if let Some(strategy) = options.strategy {
        flags += &format!(" --strategy {strategy}");
    }
    if args.gpu {
        flags += " --gpu";
    }
    if !options.features.is_empty() {
        flags += &format!(" --mattr {}", options.features);
    }
    let reason = finding.reason.lines().next().unwrap_or_default();
    let header =
        format!("; egisel run {seed}.ll {seed}.json {flags}\n; {}\n", reason.replace('\r', " "));
    write(args, &format!("{seed}.ll"), header + &finding.source)?;
    write(
        args,
        &format!("{seed}.json"),
        egisel_launch::to_json(std::slice::from_ref(&finding.launch)),
    )?;
    output::print(format!("{} ({flags}): {reason}\n", path.display()))
}
