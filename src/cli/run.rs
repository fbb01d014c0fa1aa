//! `egisel run`.

use std::fmt::Write;
use std::path::PathBuf;

use egisel_emulator::{CodeObject, Printed};
use egisel_interpreter::{self as interpreter, Interpreter};
use egisel_launch::{Launch, Outcome};

use super::failure::{self, Failure};
use super::files::Input;
use super::flags::CompileFlags;
use super::output;

/// How many elements of a buffer are shown without `--json`.
const SHOWN: usize = 16;

/// Run a code object or LLVM IR, in the emulator or on a GPU
#[derive(clap::Args)]
#[command(after_help = "Example:\n  egisel run kernel.ll launches.json --mcpu gfx900")]
pub struct RunArgs {
    /// A code object from any compiler, or LLVM IR
    program: PathBuf,
    /// A JSON file of launches
    launches: PathBuf,
    /// Execute the IR itself instead of compiling it
    #[arg(long)]
    interpret: bool,
    /// Run on the GPU, through ROCm's runtime
    #[arg(long, conflicts_with_all = ["interpret", "step_limit"])]
    gpu: bool,
    /// Print every buffer's final elements as JSON
    #[arg(long)]
    json: bool,
    /// Stop a launch after this many instructions
    #[arg(long, value_name = "N")]
    step_limit: Option<u64>,
    #[command(flatten)]
    flags: CompileFlags,
}

/// What the emulator tells of a launch, beside its buffers.
#[derive(Clone, Default)]
struct Trace {
    printed: Printed,
    cycles: Option<u64>,
}

pub fn run(mut args: RunArgs) -> Result<(), Failure> {
    let (program, file) = (Input::read(&args.program)?, Input::read(&args.launches)?);
    let launches = egisel_launch::parse(&file.bytes)
        .map_err(|error| Failure::refused(format!("{}: {error}", file.name)))?;
    let mut traces = vec![Trace::default(); launches.len()];
    let outcomes = match args.flags.gpu(args.gpu)? {
        Some(gpu) => {
            let object = load(&args, &program)?;
            let run = |launch| gpu.run(&object, launch).map_err(|error| error.to_string());
            launches.iter().map(run).collect()
        }
        None if args.interpret => interpret(&args, &program, &launches)?,
        None => emulate(&args, &load(&args, &program)?, &launches, &mut traces),
    };

    let results = || launches.iter().zip(&outcomes);
    if args.json {
        let report =
            |((launch, outcome), Trace { printed, cycles }): ((&Launch, &Outcome), Trace)| {
                let mut report = launch.report(outcome);
                if let Some(cycles) = cycles {
                    report["cycles"] = cycles.into();
                }
                for (key, text) in [("stdout", printed.stdout), ("stderr", printed.stderr)] {
                    if !text.is_empty() {
                        report[key] = text.into();
                    }
                }
                report
            };
        let reports: serde_json::Value = results().zip(traces).map(report).collect();
        output::print(format!("{reports}\n"))?;
    } else {
        for ((launch, outcome), Trace { printed, .. }) in results().zip(traces) {
            output::print(
                printed.stdout.lines().flat_map(|line| [line, "\n"]).collect::<String>(),
            )?;
            printed.stderr.lines().for_each(failure::note);
            output::print(describe(launch, outcome))?;
        }
    }
    let passed = |(launch, outcome): (&Launch, &Outcome)| {
        outcome.as_ref().is_ok_and(|buffers| launch.check(buffers).is_ok())
    };
    match results().filter(|&result| !passed(result)).count() {
        0 => Ok(()),
        failed => {
            failure::note(&format!("{failed} of {} launches failed", launches.len()));
            Err(Failure::Reported)
        }
    }
}

fn is_code_object(input: &Input) -> bool {
    input.bytes.starts_with(b"\x7fELF")
}

fn interpret(args: &RunArgs, input: &Input, launches: &[Launch]) -> Result<Vec<Outcome>, Failure> {
    if is_code_object(input) {
        return Err(Failure::usage(format!(
            "--interpret needs LLVM IR, and {} is a code object",
            input.name
        )));
    }
    let choices = args.flags.options()?;
    let module = choices.read(&input.bytes).map_err(|error| input.failure(error))?;
    // Little depends on the processor, so the IR need not name one that is supported.
    let waves = match choices.target(&module, &mut Vec::new()) {
        Ok(target) => egisel_difftest::interpreting_for(&target),
        Err(error) if choices.processor.is_some() => return Err(input.failure(error)),
        Err(_) => interpreter::Options::default(),
    };
    let interpreter = Interpreter::new(&module);
    let step_limit = args.step_limit.unwrap_or(interpreter::DEFAULT_STEP_LIMIT);
    let options = interpreter::Options { step_limit, ..waves };
    let explain = |error: interpreter::Error| match error.pos {
        Some(pos) => format!("{}:{}: {error}", input.name, pos.line_column(&input.bytes).0),
        None => error.to_string(),
    };
    Ok(launches
        .iter()
        .map(|launch| Ok(interpreter.run(launch, &options).map_err(explain)?.buffers()))
        .collect())
}

fn load(args: &RunArgs, input: &Input) -> Result<CodeObject, Failure> {
    let object = if is_code_object(input) {
        CodeObject::load(&input.bytes)
    } else {
        let program = args.flags.compile(input)?;
        CodeObject::load(&program.code_object().map_err(|error| input.failure(error))?)
    };
    object.map_err(|error| Failure::refused(format!("{}: {error}", input.name)))
}

fn emulate(
    args: &RunArgs,
    object: &CodeObject,
    launches: &[Launch],
    traces: &mut [Trace],
) -> Vec<Outcome> {
    let step_limit = args.step_limit.unwrap_or(egisel_emulator::DEFAULT_STEP_LIMIT);
    let run = |(launch, trace): (_, &mut Trace)| {
        let run = egisel_emulator::run_printing(object, launch, step_limit, &mut trace.printed);
        let run = run.map_err(|error| error.to_string())?;
        trace.cycles = Some(run.cycles);
        Ok(run.buffers)
    };
    launches.iter().zip(traces).map(run).collect()
}

/// A launch's verdict, or the start of its buffers if it expects nothing.
fn describe(launch: &Launch, outcome: &Outcome) -> String {
    let name = launch.name.escape_debug();
    let checked = outcome.as_ref().map_err(String::clone).and_then(|b| launch.check(b).map(|()| b));
    let buffers = match checked {
        Err(why) => return format!("{name}: FAILED: {why}\n"),
        Ok(_) if launch.has_expectations() => return format!("{name}: ok\n"),
        Ok(buffers) => buffers,
    };
    let mut text = format!("{name}: done\n");
    for (index, buffer, bytes) in launch.results(buffers) {
        let element = buffer.element;
        let shown: Vec<_> =
            element.split(bytes).take(SHOWN).map(|bits| element.encode(bits).to_string()).collect();
        let len = bytes.len() / element.bytes();
        let rest = if len > SHOWN { format!(", and {} more", len - SHOWN) } else { String::new() };
        let _ = writeln!(text, "  argument {index}: {}{rest}", shown.join(", "));
    }
    text
}
