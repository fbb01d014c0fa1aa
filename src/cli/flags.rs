//! The flags of every command that compiles.

use std::path::PathBuf;

use egisel_gpu::Gpu;

use super::failure::Failure;
use super::files::{self, Input};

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
    /// Compile each function in several ways, and keep the best
    #[arg(long)]
    pub search: bool,
    #[arg(long, hide = true, value_parser = clap::value_parser!(u8).range(0..=4))]
    pub strategy: Option<u8>,
    /// Fuse products and sums wherever possible, where the IR allows, or only where it says `contract`
    #[arg(long, value_name = "MODE", value_parser = ["fast", "on", "off"], default_value = "on")]
    pub fp_contract: String,
    /// A rule file, or a folder of them, to add to the built-in rules
    #[arg(long, value_name = "PATH")]
    pub rules: Vec<PathBuf>,
    /// Apply those rules even where they have no proof
    #[arg(long)]
    pub trust_rules: bool,
    /// A device library, from which to take what the input only declares
    #[arg(long, value_name = "FILE")]
    pub link: Vec<PathBuf>,
}

impl CompileFlags {
    pub fn options(&self) -> Result<egisel::Options, Failure> {
        let rules = files::load_rules(&self.rules, self.trust_rules)?;
        let library = |path: &PathBuf| {
            let input = Input::read(path)?;
            egisel::Library::read(&input.bytes).map_err(|error| input.failure(error))
        };
        Ok(egisel::Options {
            libraries: self.link.iter().map(library).collect::<Result<_, _>>()?,
            processor: self.mcpu.clone(),
            features: self.mattr.join(","),
            triple: self.mtriple.clone(),
            level: self.level,
            search: self.search,
            strategy: self.strategy,
            contraction: self.fp_contract.parse().map_err(Failure::usage)?,
            rules,
            ..egisel::Options::default()
        })
    }

    /// Opens the GPU if it is `wanted`, and makes it the processor unless these flags name one.
    pub fn gpu(&mut self, wanted: bool) -> Result<Option<&'static Gpu>, Failure> {
        let gpu = wanted.then(Gpu::open).transpose().map_err(Failure::refused)?;
        self.mcpu = self.mcpu.take().or(gpu.map(|gpu| gpu.processor().to_owned()));
        Ok(gpu)
    }

    /// Refuses outputs that would destroy one of `inputs`, a file that these flags name, or each other.
    pub fn check_outputs<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
        outputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<(), Failure> {
        let mut read = files::rule_files(&self.rules)?;
        read.extend(inputs.into_iter().cloned().chain(self.link.iter().cloned()));
        super::output::check(&read, &outputs.into_iter().cloned().collect::<Vec<_>>())
    }

    /// Compiles `input`, and prints the warnings.
    pub fn compile(&self, input: &Input) -> Result<egisel::Program, Failure> {
        input.compile(&self.options()?)
    }
}
