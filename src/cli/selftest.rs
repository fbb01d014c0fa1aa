//! `egisel selftest`: holds a GPU against what the compiler and the emulator both believe.

mod beliefs;
mod instructions;
mod probe;
mod values;

use std::path::PathBuf;

use egisel::Options;
use egisel_difftest::fuzz::{Case, Outcome};
use egisel_gpu::Gpu;
use egisel_isa::Target;
use egisel_llvm_ir::Module;
use indicatif::ProgressBar;

use super::failure::Failure;
use super::output;
use probe::Probe;

/// How many of the fuzzer's programs are run.
const PROGRAMS: u64 = 60;

/// Run small built-in kernels on the GPU, and report where it differs from the emulator
#[derive(clap::Args)]
#[command(after_help = "Example:\n  egisel selftest > report.txt")]
pub struct SelftestArgs {
    /// Run only the kernels whose names hold this text
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    only: String,
    /// Leave out the kernels with these names
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    skip: Vec<String>,
    /// Name each kernel before it runs, to find one that stops the runtime
    #[arg(long)]
    verbose: bool,
    /// A folder for the kernels that fail, and their launches
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
}

enum Test {
    Probe(Probe),
    Program(u64),
}

/// Why a kernel failed, its IR, and its launch.
type Finding = (String, String, Option<egisel_launch::Launch>);

impl Test {
    fn name(&self) -> String {
        match self {
            Test::Probe(probe) => probe.name.clone(),
            Test::Program(seed) => format!("program-{seed}"),
        }
    }

    /// Says whether it ran.
    fn run(
        &self,
        gpu: &'static Gpu,
        target: &Target,
        options: &Options,
    ) -> Result<bool, Box<Finding>> {
        let seed = match self {
            Test::Probe(probe) => return probe.run(gpu, options).map(|()| true),
            Test::Program(seed) => *seed,
        };
        let compile = |module: &Module| {
            let program = egisel::compile_module(module, options);
            program.and_then(|it| it.code_object()).map_err(|error| error.to_string())
        };
        match Case::generate(seed, target, options.rules.set()).on(Some(gpu)).test(&compile) {
            Outcome::Agree => Ok(true),
            Outcome::Discarded(_) => Ok(false),
            Outcome::Failed(it) => Err(Box::new((it.reason, it.source, Some(it.launch)))),
        }
    }
}

pub fn run(args: SelftestArgs) -> Result<(), Failure> {
    let gpu = Gpu::open().map_err(Failure::refused)?;
    let options = Options::new(gpu.processor());
    let target = options.target(&Module::default(), &mut Vec::new()).map_err(Failure::refused)?;
    let probes = instructions::probes(&target, options.rules.set()).chain(beliefs::probes(&target));
    let mut tests: Vec<_> =
        probes.map(Test::Probe).chain((0..PROGRAMS).map(Test::Program)).collect();
    tests.retain(|test| test.name().contains(&args.only) && !args.skip.contains(&test.name()));
    if tests.is_empty() {
        return Err(Failure::usage(format!("no kernel's name holds `{}`", args.only)));
    }
    let (version, count) = (env!("CARGO_PKG_VERSION"), tests.len());
    output::print(format!("egisel {version} selftest: {count} kernels on {}\n", gpu.processor()))?;

    let progress = ProgressBar::new(count as u64);
    let (mut agreed, mut failed) = (0, 0);
    for test in progress.wrap_iter(tests.iter()) {
        let name = test.name();
        if args.verbose {
            progress.suspend(|| output::print(format!("running {name}\n")))?;
        }
        match test.run(gpu, &target, &options) {
            Ok(ran) => agreed += usize::from(ran),
            Err(finding) => {
                failed += 1;
                progress.suspend(|| output::print(format!("FAILED {name}: {}\n", finding.0)))?;
                args.save(&name, *finding)?;
            }
        }
    }
    progress.finish_and_clear();
    let left = count - agreed - failed;
    output::print(format!("{agreed} agree, {failed} fail, {left} could not be run\n"))?;
    if failed == 0 { Ok(()) } else { Err(Failure::Reported) }
}

impl SelftestArgs {
    fn save(&self, name: &str, (_, source, launch): Finding) -> Result<(), Failure> {
        let Some(folder) = &self.output else { return Ok(()) };
        std::fs::create_dir_all(folder).map_err(|error| {
            Failure::refused(format!("cannot make {}: {error}", folder.display()))
        })?;
        output::write(&folder.join(format!("{name}.ll")), source)?;
        output::write(
            &folder.join(format!("{name}.json")),
            egisel_launch::to_json(launch.as_slice()),
        )
    }
}
