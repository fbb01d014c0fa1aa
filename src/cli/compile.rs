//! `egisel compile`.

use std::path::{Path, PathBuf};

use super::failure::Failure;
use super::files::{self, Input};
use super::flags::CompileFlags;

/// Compile LLVM IR to a listing, an object or a linked code object
#[derive(clap::Args)]
#[command(after_help = "Example:\n  egisel compile kernel.ll --mcpu gfx900 -o kernel.hsaco")]
pub struct Args {
    /// LLVM IR, or - for standard input
    input: PathBuf,
    /// Where to write; the extension (.s, .o or .hsaco) picks the form [default: a listing on
    /// standard output]
    #[arg(short, long)]
    output: Option<PathBuf>,
    #[command(flatten)]
    flags: CompileFlags,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let input = Input::read(&args.input)?;
    let program = args.flags.compile(&input)?;
    let bytes = program.code_object().map_err(|error| input.failure(error))?;
    files::write(args.output.as_deref().unwrap_or(Path::new("-")), bytes)
}
