//! `egisel explain`: how the code was chosen, or why a rule was not.

mod html;
mod pressure;
mod report;
pub mod source;
mod text;
pub mod why;

use std::path::PathBuf;

use super::explain::report::Report;
use super::explain::source::Source;
use super::failure::Failure;
use super::files::Input;
use super::flags::CompileFlags;
use super::output;

/// Show how the code was chosen, or why a rule was not
#[derive(clap::Args)]
#[command(after_help = "Examples:
  egisel explain kernel.ll --mcpu gfx900
  egisel explain kernel.ll --rules mine.rules --rule my-rule
  egisel explain kernel.ll -o report.html")]
pub struct ExplainArgs {
    /// LLVM IR, as text or bitcode; - is standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Say where this rule fired, and why it did not elsewhere
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    /// Explain only this function
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Where to write; a name that ends in .html gets a page to explore
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    flags: CompileFlags,
}

pub fn run(args: ExplainArgs) -> Result<(), Failure> {
    args.flags.check_outputs([&args.input], [&args.output])?;
    let (input, options) = (Input::read(&args.input)?, args.flags.options()?);
    let mut source = Source::read(&input, &options)?;
    if let Some(name) = &args.function {
        source.restrict_to(name)?;
    }
    let answer = args.rule.as_ref().map(|name| why::answer(&source, name)).transpose()?;
    let is_page = args.output.extension().is_some_and(|it| it == "html" || it == "htm");
    let text = match answer {
        answer if is_page => {
            let program = egisel::compile_module(&source.module, &options);
            let program = program.map_err(|error| input.failure(error))?;
            html::page(&source, &Report::new(&source)?, &program, answer)
        }
        Some(answer) => answer,
        None => text::render(&Report::new(&source)?),
    };
    output::write(&args.output, text)
}
