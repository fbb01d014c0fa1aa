//! The command line: one file a command, and what they share.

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
mod targets;
mod verify;

use std::process::ExitCode;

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
    Run(run::RunArgs),
    Verify(verify::VerifyArgs),
    Check(check::CheckArgs),
    Fuzz(fuzz::FuzzArgs),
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

pub fn main() -> ExitCode {
    let cli = Cli::parse_from(llc::respell(std::env::args_os()));
    failure::exit_status(|| match cli.command {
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
