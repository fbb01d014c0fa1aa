//! `egisel doc`: what a name in a rule file stands for.

use std::path::PathBuf;

use super::explain::source::{printable, unknown};
use super::failure::Failure;
use super::reference::{Entry, Reference};
use super::{files, output};

/// Describe an operator, instruction, modifier, helper or rule
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  egisel doc fshr\n  egisel doc v_lerp_u8\n  egisel doc :op_sel"
)]
pub struct DocArgs {
    /// The name, as a rule would have it
    #[arg(allow_hyphen_values = true)]
    name: String,
    /// A rule file, or a folder of them, whose names count too
    #[arg(long, value_name = "PATH")]
    rules: Vec<PathBuf>,
}

pub fn text(name: &str, entries: &[Entry]) -> String {
    let entry = |Entry { kind, code, prose, .. }: &Entry| {
        let code = code.lines().map(|line| format!("  {line}"));
        let lines = [format!("{name} ({kind})")]
            .into_iter()
            .chain(code)
            .chain(prose.trim().lines().map(str::to_owned));
        lines.map(|line| printable(&line) + "\n").collect::<String>()
    };
    entries.iter().map(entry).collect::<Vec<_>>().join("\n")
}

pub fn run(args: DocArgs) -> Result<(), Failure> {
    let sources =
        [egisel::Rules::built_in().set().sources(), files::read_rules(&args.rules)?].concat();
    let isa = egisel_isa::instruction_set();
    let reference = Reference::new(sources, &isa);
    match reference.entries(&args.name).as_slice() {
        [] => Err(unknown("name", &args.name, reference.names().keys().map(String::as_str))),
        entries => output::print(text(&args.name, entries)),
    }
}
