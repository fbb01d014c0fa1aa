//! A compiler back end for AMD GCN GPUs: LLVM IR in, a listing or a code object out.
//!
//! ```
//! let ir = r#"
//!     define amdgpu_kernel void @answer(ptr addrspace(1) %out) {
//!       store i32 42, ptr addrspace(1) %out
//!       ret void
//!     }"#;
//! let program = egisel::compile(ir.as_bytes(), &egisel::Options::new("gfx900"))?;
//! assert!(program.listing().contains("global_store_dword"));
//! assert!(program.code_object()?.starts_with(b"\x7fELF"));
//! assert_eq!(program.statistics()[0].scratch, 0);
//! # Ok::<(), egisel::Error>(())
//! ```
//!
//! Any number of threads may compile at once. The library neither prints nor exits, and a panic
//! within it comes back as [`Error::Internal`].

#[cfg(feature = "cli")]
extern crate self as egisel;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod error;
mod library;
mod options;
mod pipeline;
mod rules;

use std::time::Duration;

pub use egisel_emitter::{Figures, ListedLine};
pub use egisel_llvm_ir::Contraction;
pub use egisel_rule_lang::Source;
pub use egisel_verify::RuleErrors;
pub use error::{Error, Place};
pub use library::Library;
pub use options::{Observer, Options, Stage};
pub use pipeline::passes;
pub use rules::Rules;

use error::{contain_panics, gather_errors};
use pipeline::Times;

/// Compiles LLVM IR. The same source and options always give the same bytes.
pub fn compile(source: &[u8], options: &Options) -> Result<Program, Error> {
    compile_with_all_errors(source, options).map_err(|mut errors| errors.swap_remove(0))
}

/// As [`compile`], but fails with everything that is not supported, in the order of the source.
pub fn compile_with_all_errors(source: &[u8], options: &Options) -> Result<Program, Vec<Error>> {
    gather_errors(|errors| {
        let (mut times, mut refusals) = (Times::default(), Vec::new());
        let module = times.measure(Stage::Read, || {
            options.prepare(egisel_llvm_ir::read_around(source, &mut refusals)?)
        });
        errors.extend(refusals.into_iter().map(Error::from));
        pipeline::compile_module(&module?, options, times, errors)
    })
}

/// Compiles IR that has already been read.
pub fn compile_module(
    module: &egisel_llvm_ir::Module,
    options: &Options,
) -> Result<Program, Error> {
    gather_errors(|errors| pipeline::compile_module(module, options, Times::default(), errors))
        .map_err(|mut errors| errors.swap_remove(0))
}

/// A compiled module.
#[derive(Clone, Debug)]
pub struct Program {
    module: egisel_emitter::Module,
    warnings: Vec<String>,
    times: Times,
}

impl Program {
    /// Assembly text, which `llvm-mc` turns into the same code as [`Program::object`].
    pub fn listing(&self) -> String {
        self.module.listing()
    }

    /// A relocatable ELF object.
    pub fn object(&self) -> Vec<u8> {
        self.module.object()
    }

    /// A linked code object, as a runtime loads it. This fails if the code needs a hidden symbol
    /// that the module does not define.
    pub fn code_object(&self) -> Result<Vec<u8>, Error> {
        contain_panics(|| {
            let linked = self.module.code_object();
            linked.map_err(|error| Error::Input { offset: None, message: error.to_string() })
        })
    }

    /// Each function's size, registers and occupancy.
    pub fn statistics(&self) -> Vec<Figures> {
        self.module.statistics()
    }

    /// Each function's code, with the place in the input that each instruction comes from.
    pub fn listed_lines(&self) -> Vec<Vec<ListedLine>> {
        self.module.listed_lines()
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// How long a stage took, summed over the functions.
    pub fn time(&self, stage: Stage) -> Duration {
        self.times.0[stage as usize]
    }
}
