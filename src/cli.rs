//! The command line: one file a command, and what they share.

mod cc;
mod check;
mod compile;
mod completions;
mod diff;
mod discover;
mod doc;
mod examples;
mod explain;
mod failure;
mod files;
mod flags;
mod forms;
mod fuzz;
mod health;
mod llc;
mod lsp;
mod output;
mod pass;
mod reference;
mod run;
mod selftest;
mod targets;
mod verify;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand};

/// A compiler back end for AMD GCN GPUs.
#[derive(Parser)]
#[command(name = "egisel", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Compile(compile::CompileArgs),
    Cc(cc::CcArgs),
    Run(run::RunArgs),
    Verify(verify::VerifyArgs),
    Check(check::CheckArgs),
    Fuzz(fuzz::FuzzArgs),
    Selftest(selftest::SelftestArgs),
    Discover(discover::DiscoverArgs),
    Explain(explain::ExplainArgs),
    Diff(diff::DiffArgs),
    Doc(doc::DocArgs),
    Lsp(lsp::LspArgs),
    Pass(pass::PassArgs),
    Health(health::HealthArgs),
    Targets(targets::TargetsArgs),
    Completions(completions::CompletionsArgs),
}

/// Where the command lives: in a program of its own, or in the Python package.
pub struct Installation {
    /// The words that start it.
    pub command: Vec<OsString>,
    /// The file that holds its code.
    pub binary: PathBuf,
}

/// Runs the command, and gives its exit status.
pub fn main(installation: &Installation, mut arguments: Vec<OsString>) -> u8 {
    // A compiler's arguments stay as they are.
    if arguments.first().is_none_or(|first| first != "cc") {
        arguments = llc::respell(arguments.into_iter()).collect();
    }
    let cli = Cli::parse_from(["egisel".into()].into_iter().chain(arguments));
    failure::exit_status(|| match cli.command {
        Command::Cc(args) => cc::run(args, installation),
        Command::Selftest(args) => selftest::run(args),
        Command::Compile(args) => compile::run(args),
        Command::Run(args) => run::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Check(args) => check::run(args),
        Command::Fuzz(args) => fuzz::run(args),
        Command::Discover(args) => discover::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Doc(args) => doc::run(args),
        Command::Lsp(args) => lsp::run(args),
        Command::Pass(args) => pass::run(args),
        Command::Health(args) => health::run(args),
        Command::Targets(args) => targets::run(args),
        Command::Completions(args) => completions::run(args),
    })
}
