//! The `egisel` command.

mod heap;

use std::env;
use std::process::ExitCode;

use egisel::cli::{self, Installation};

fn main() -> ExitCode {
    heap::avoid_page_faults();
    let binary = env::current_exe().unwrap_or_else(|_| "egisel".into());
    let installation = Installation { command: vec![binary.clone().into()], binary };
    cli::main(&installation, env::args_os().skip(1).collect()).into()
}
