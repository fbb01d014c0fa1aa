//! The flags of every command that compiles.

use std::ffi::OsString;
use std::path::PathBuf;

use super::failure::Failure;
use super::files::Input;

#[derive(clap::Args)]
pub struct CompileFlags {
    /// The processor, such as gfx900 [default: the functions' "target-cpu"]
    #[arg(long, value_name = "CPU")]
    pub mcpu: Option<String>,
    /// Features to turn on and off, such as +xnack,-trap-handler
    #[arg(long, value_name = "+A,-B", allow_hyphen_values = true)]
    pub mattr: Vec<String>,
    /// The target triple [default: the module's, else amdgcn-amd-amdhsa]
    #[arg(long, value_name = "TRIPLE")]
    pub mtriple: Option<String>,
    /// The optimisation level
    #[arg(short = 'O', value_name = "0..3", default_value_t = 3, overrides_with = "level")]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=3))]
    pub level: u8,
    /// A rule file, or a folder of them, to add to the built-in rules
    #[arg(long, value_name = "PATH")]
    pub rules: Vec<PathBuf>,
}

impl CompileFlags {
    pub fn options(&self) -> Result<egisel::Options, Failure> {
        Ok(egisel::Options {
            processor: self.mcpu.clone(),
            features: self.mattr.join(","),
            triple: self.mtriple.clone(),
            level: self.level,
        })
    }

    /// Compiles `input`, and prints the warnings.
    pub fn compile(&self, input: &Input) -> Result<egisel::Program, Failure> {
        let program = egisel::compile(&input.bytes, &self.options()?);
        let program = program.map_err(|error| input.failure(error))?;
        program.warnings().iter().for_each(|warning| input.warn(warning));
        Ok(program)
    }
}

/// llc's long flags, which it writes with one dash.
const LLC_FLAGS: &[&str] = &["mcpu", "mattr", "mtriple"];

/// Gives llc's flags their second dash.
pub fn respell(arguments: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    arguments.map(|argument| {
        let flag = argument.to_str().and_then(|text| text.strip_prefix('-'));
        match flag {
            Some(flag) if flag.split('=').next().is_some_and(|name| LLC_FLAGS.contains(&name)) => {
                format!("--{flag}").into()
            }
            _ => argument,
        }
    })
}
