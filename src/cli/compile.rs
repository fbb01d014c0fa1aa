//! `egisel compile`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ValueEnum;
use clap::builder::PossibleValuesParser;
use egisel::{Figures, Options, Program, Stage};
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::failure::{Failure, note};
use super::files::Input;
use super::flags::CompileFlags;
use super::llc::LlcFlags;
use super::output;

const EXAMPLES: &str = "Examples:
  egisel compile kernel.ll --mcpu gfx900 -o kernel.hsaco
  egisel compile -mcpu=gfx900 -filetype=obj kernel.ll -o kernel.o
  egisel compile *.ll --filetype hsaco --out-dir build";

/// Compile LLVM IR to a listing, an object or a linked code object
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct CompileArgs {
    /// LLVM IR, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Where to write; .s, .o or .hsaco picks the form [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The folder for each input's output, which is named after it [default: beside the input]
    #[arg(long, value_name = "FOLDER", conflicts_with = "output")]
    out_dir: Option<PathBuf>,
    /// The form of the output, whatever its name [default: asm]
    #[arg(long, value_name = "FORM")]
    filetype: Option<Form>,
    #[command(flatten)]
    flags: CompileFlags,
    /// The code object version [default: the module's, else 6]
    #[arg(long, value_name = "4|5|6", alias = "amdhsa-code-object-version")]
    code_object_version: Option<u32>,
    /// Write each function's size, registers and occupancy as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// Print how long each stage took
    #[arg(long)]
    time_passes: bool,
    /// Print each function after these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(egisel::passes().chain(["all"])))]
    dump: Vec<String>,
    /// Check the SSA form, the machine IR and the register allocation as they are made
    #[arg(long, alias = "verify-machineinstrs")]
    check_passes: bool,
    #[command(flatten)]
    llc: LlcFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Form {
    Asm,
    Obj,
    Hsaco,
    Null,
}

impl Form {
    const EXTENSIONS: [(&str, Form); 4] =
        [("s", Form::Asm), ("o", Form::Obj), ("hsaco", Form::Hsaco), ("co", Form::Hsaco)];

    fn of(path: &Path) -> Result<Form, Failure> {
        let Some(extension) = path.extension() else { return Ok(Form::Asm) };
        let known =
            Form::EXTENSIONS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known));
        known.map(|&(_, form)| form).ok_or_else(|| {
            let name = path.display();
            Failure::usage(format!(
                "cannot tell what {name} is to hold: end it in .s, .o or .hsaco, or give --filetype"
            ))
        })
    }

    fn extension(self) -> &'static str {
        Form::EXTENSIONS
            .iter()
            .find(|(_, form)| *form == self)
            .map_or("", |(extension, _)| extension)
    }
}

pub fn run(args: CompileArgs) -> Result<(), Failure> {
    let form = match (args.filetype, &args.output) {
        (Some(form), _) => form,
        (None, Some(path)) => Form::of(path)?,
        (None, None) => Form::Asm,
    };
    let outputs = args.outputs(form)?;
    let options = args.options()?;
    let compile =
        |(input, output): (&PathBuf, &PathBuf)| args.compile(input, output, form, &options);
    let figures = match (&args.inputs[..], &outputs[..]) {
        ([input], [output]) => compile((input, output))?,
        _ => {
            let progress = ProgressBar::new(outputs.len() as u64);
            let jobs = args.inputs.par_iter().zip(&outputs);
            let results: Vec<_> = jobs.map(compile).inspect(|_| progress.inc(1)).collect();
            progress.finish_and_clear();
            gather(results)?
        }
    };
    let Some(path) = &args.stats else { return Ok(()) };
    output::write(path, format!("{:#}\n", serde_json::json!({ "functions": figures })))
}

/// Reports every failure in the inputs' order, and leaves the last to set the exit status.
fn gather(results: Vec<Result<Vec<Figures>, Failure>>) -> Result<Vec<Figures>, Failure> {
    let (mut figures, mut failures) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(more) => figures.extend(more),
            Err(failure) => failures.push(failure),
        }
    }
    failures.sort_by_key(Failure::status);
    let Some(gravest) = failures.pop() else { return Ok(figures) };
    failures.iter().for_each(Failure::report);
    Err(gravest)
}

impl CompileArgs {
    fn options(&self) -> Result<Options, Failure> {
        let mut options = self.flags.options()?;
        options.code_object_version = self.code_object_version;
        options.check_passes |= self.check_passes;
        if !self.dump.is_empty() {
            let wanted = self.dump.clone();
            options.observer = Some(Arc::new(move |pass, name, text| {
                if wanted.iter().any(|wanted| wanted == pass || wanted == "all") {
                    note(&format!("; {name:?} after {pass}\n{}", text()));
                }
            }));
        }
        Ok(options)
    }

    /// Where each input's output goes.
    fn outputs(&self, form: Form) -> Result<Vec<PathBuf>, Failure> {
        let outputs = match (&self.inputs[..], &self.output, &self.out_dir) {
            ([_], output, None) => vec![output.clone().unwrap_or_else(|| "-".into())],
            (_, Some(_), _) => {
                return Err(Failure::usage("-o names one file: for many inputs, give --out-dir"));
            }
            (inputs, None, folder) => {
                let named = |input: &PathBuf| {
                    let name = input.file_name().filter(|_| input != "-");
                    let name = name.ok_or_else(|| {
                        Failure::usage(format!("no output can be named after {}", input.display()))
                    })?;
                    let path =
                        folder.as_ref().map_or_else(|| input.clone(), |folder| folder.join(name));
                    Ok(path.with_extension(form.extension()))
                };
                inputs.iter().map(named).collect::<Result<_, Failure>>()?
            }
        };
        let written = outputs.iter().filter(|_| form != Form::Null);
        self.flags.check_outputs(&self.inputs, written.chain(&self.stats))?;
        Ok(outputs)
    }

    fn compile(
        &self,
        input: &Path,
        output: &Path,
        form: Form,
        options: &Options,
    ) -> Result<Vec<Figures>, Failure> {
        let input = Input::read(input)?;
        let program = input.compile(options)?;
        match form {
            Form::Asm => output::write(output, program.listing())?,
            Form::Obj => output::write(output, program.object())?,
            Form::Hsaco => {
                output::write(output, program.code_object().map_err(|error| input.failure(error))?)?
            }
            Form::Null => {}
        }
        if self.time_passes {
            note(&time_table(&input.name, &program));
        }
        let figures = program.statistics();
        self.llc.remark(&input.name, &figures);
        if self.inputs.len() == 1 {
            // The process is about to end, and would only spend time on freeing this.
            std::mem::forget(program);
        }
        Ok(figures)
    }
}

fn time_table(name: &str, program: &Program) -> String {
    let rows = Stage::ALL.map(|stage| (stage.name(), program.time(stage).as_secs_f64() * 1e3));
    let total: f64 = rows.iter().map(|(_, time)| time).sum();
    let row = |(stage, time): (&str, f64)| {
        format!("\n  {stage:<9}{time:10.3} ms {:5.1}%", 100.0 * time / total)
    };
    rows.into_iter()
        .chain([("total", total)])
        .map(row)
        .fold(name.to_owned(), |table, row| table + &row)
}
