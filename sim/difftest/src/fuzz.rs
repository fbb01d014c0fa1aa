//! Differential fuzzing: generates programs, compiles them, and compares them with their IR.
//!
//! Programs are built to be well defined, and the strict interpreter confirms that each is. It
//! also vets every step of shrinking, so a shrunk program is as trustworthy as its original.

mod control;
mod effects;
mod floats;
mod generate;
mod integers;
mod matrices;
mod patterns;
mod print;
mod program;
mod resources;
mod shrink;

use egisel_emulator::CodeObject;
use egisel_gpu::Gpu;
use egisel_interpreter::{self as interpreter, Interpreter};
use egisel_isa::Target;
use egisel_launch::Launch;
use egisel_llvm_ir::Module;
use egisel_rule_lang::RuleSet;

use crate::check::{Comparison, compare};
use program::Program;

/// Generated programs end well within this.
const STEP_LIMIT: u64 = 3_000_000;

/// The compiler under test: a linked code object, or its complaint.
pub type Compiler<'a> = &'a (dyn Fn(&Module) -> Result<Vec<u8>, String> + Sync);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    /// The compiler refused the program, or failed one of its own checks.
    NotCompiled,
    /// The emulator or the GPU stopped.
    Faulted,
    WrongResult,
}

/// A program that shows a fault in the compiler.
#[derive(Clone, Debug)]
pub struct Finding {
    pub symptom: Symptom,
    pub reason: String,
    pub source: String,
    /// With `expect` values, once the program has run.
    pub launch: Launch,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Agree,
    /// The IR does not define the program's result.
    Discarded(String),
    Failed(Box<Finding>),
}

/// One generated program and its launch.
#[derive(Clone)]
pub struct Case(Program, Option<&'static Gpu>);

impl Case {
    /// The same arguments always give the same case. It uses only what the target has, and some of
    /// its expressions take their shape from the rules' patterns.
    pub fn generate(seed: u64, target: &Target, rules: &RuleSet) -> Case {
        Case(generate::program(seed, target.features, rules, false), None)
    }

    /// A case of tangled control flow under register pressure.
    pub fn tangled(seed: u64, target: &Target, rules: &RuleSet) -> Case {
        Case(generate::program(seed, target.features, rules, true), None)
    }

    /// The same case, to be run on this GPU if there is one.
    pub fn on(self, gpu: Option<&'static Gpu>) -> Case {
        Case(self.0, gpu)
    }

    pub fn source(&self) -> String {
        print::module(&self.0)
    }

    /// # Panics
    /// If the generator has made ill-formed IR.
    pub fn test(&self, compile: Compiler<'_>) -> Outcome {
        let (source, launch) = (self.source(), self.0.launch());
        let module = egisel_llvm_ir::read(source.as_bytes()).unwrap_or_else(|error| {
            let line = error.pos.line_column(source.as_bytes()).0;
            panic!("generated IR is ill-formed: {error}: {:?}", source.lines().nth(line - 1))
        });
        let interpreter = Interpreter::new(&module);
        let object =
            compile(&module).and_then(|bytes| CodeObject::load(&bytes).map_err(|e| e.to_string()));
        let failed = |symptom, reason, launch| {
            Outcome::Failed(Box::new(Finding { symptom, reason, source: source.clone(), launch }))
        };
        let object = match object {
            Ok(object) => object,
            Err(reason) => return failed(Symptom::NotCompiled, reason, launch),
        };
        let waves = crate::interpreting_for(object.target());
        let options = interpreter::Options { step_limit: STEP_LIMIT, strict: true, ..waves };
        let run = match interpreter.run(&launch, &options) {
            Ok(run) => run,
            Err(error) => return Outcome::Discarded(error.fault.to_string()),
        };
        match compare(&launch, &run, &object, self.1) {
            Ok(Comparison::Same(_)) => Outcome::Agree,
            Ok(Comparison::Differs(found)) if found.stopped => {
                failed(Symptom::Faulted, found.reason, found.launch)
            }
            Ok(Comparison::Differs(found)) => {
                failed(Symptom::WrongResult, found.reason, found.launch)
            }
            Err(reason) if self.1.is_some() => Outcome::Discarded(reason),
            Err(reason) => failed(Symptom::Faulted, reason, launch),
        }
    }

    /// The smallest program found that still fails as `finding` did.
    pub fn shrink(self, mut finding: Finding, compile: Compiler<'_>) -> Finding {
        let kind = finding.kind();
        shrink::shrink(
            self.0,
            &mut |candidate| match Case(candidate.clone(), self.1).test(compile) {
                Outcome::Failed(smaller) if smaller.kind() == kind => {
                    finding = *smaller;
                    true
                }
                _ => false,
            },
        );
        finding
    }
}

impl Finding {
    /// The same for findings that probably have one cause: the start of the reason, less its numbers.
    pub fn kind(&self) -> String {
        let words =
            self.reason.split_whitespace().take_while(|_| self.symptom != Symptom::WrongResult);
        let plain = words.filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
        format!("{:?} {}", self.symptom, plain.take(8).collect::<Vec<_>>().join(" "))
    }
}
