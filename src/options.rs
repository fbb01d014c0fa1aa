//! What the caller may choose, and how that and the module decide the target.

use std::sync::Arc;

use egisel_emitter::Platform;
use egisel_isa::abi::System;
use egisel_isa::{Feature, Target};
use egisel_llvm_ir::{Contraction, Module};
use egisel_middle::Lowering;

use crate::error::contain_panics;
use crate::{Error, Library, Rules};

/// Is told of each function after each of [`passes`](crate::passes): the pass's name, the
/// function's, and what makes the function's text.
pub type Observer = Arc<dyn Fn(&str, &str, &dyn Fn() -> String) + Send + Sync>;

#[derive(Clone)]
pub struct Options {
    /// A processor such as `gfx900`, or a target id such as `gfx906:xnack-`. Without one, the
    /// functions' `"target-cpu"` decides.
    pub processor: Option<String>,
    /// A list such as `+xnack,-trap-handler`.
    pub features: String,
    /// Without one, the module's triple decides, and failing that it is `amdgcn-amd-amdhsa`.
    pub triple: Option<String>,
    /// From 0, the fastest to compile, to 3.
    pub level: u8,
    /// Whether to compile each function in several ways, and keep the best.
    pub search: bool,
    pub contraction: Contraction,
    /// From 4 to 6. Without one, the module's flag decides.
    pub code_object_version: Option<u32>,
    pub rules: Rules,
    /// Where to find what the module only declares. The first that defines a name wins.
    pub libraries: Vec<Library>,
    /// With an observer, functions compile one after another.
    pub observer: Option<Observer>,
    /// Whether to check each pass's result, and each register allocation symbolically.
    pub check_passes: bool,
    /// For tests: one of the ways that are otherwise kept only where they win. 0 spares registers,
    /// and 1 to 4 are a search's.
    #[doc(hidden)]
    pub strategy: Option<u8>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            processor: None,
            features: String::new(),
            triple: None,
            level: 3,
            search: false,
            contraction: Contraction::On,
            code_object_version: None,
            rules: Rules::built_in(),
            libraries: Vec::new(),
            observer: None,
            check_passes: cfg!(debug_assertions),
            strategy: None,
        }
    }
}

/// A step of the compiler, in the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Read,
    Lower,
    Select,
    Schedule,
    Allocate,
    /// Waits, hazards, branches and encoding.
    Finish,
}

impl Stage {
    pub const ALL: [Stage; 6] =
        [Stage::Read, Stage::Lower, Stage::Select, Stage::Schedule, Stage::Allocate, Stage::Finish];

    pub fn name(self) -> &'static str {
        ["read", "lower", "select", "schedule", "allocate", "finish"][self as usize]
    }
}

impl Options {
    /// The defaults, for a processor.
    pub fn new(processor: &str) -> Options {
        Options { processor: Some(processor.to_owned()), ..Options::default() }
    }

    /// Reads a module, and links it with [`Options::libraries`].
    pub fn read(&self, source: &[u8]) -> Result<Module, Error> {
        contain_panics(|| self.prepare(egisel_llvm_ir::read(source)?))
    }

    pub(crate) fn prepare(&self, mut module: Module) -> Result<Module, Error> {
        if !self.libraries.is_empty() {
            module.link_libraries(&self.libraries.iter().map(|it| &*it.0).collect::<Vec<_>>())?;
        }
        module.contract(self.contraction);
        Ok(module)
    }

    /// The target that `module` is compiled for. Overriding the module's own adds to `warnings`.
    pub fn target(&self, module: &Module, warnings: &mut Vec<String>) -> Result<Target, Error> {
        let defined = || module.functions.iter().filter(|function| !function.is_declaration());
        let named = defined()
            .filter_map(|function| Some((function.attrs.get("target-cpu")?, function.pos)))
            .filter(|(name, _)| !name.is_empty());
        let refuse = |error: egisel_isa::TargetError| Error::Options(error.to_string());
        let triple = self.triple.as_ref().or(module.triple.as_ref());
        let of_triple = triple.and_then(|triple| egisel_llvm_ir::parse_triple(triple)?.1);
        // A triple that names a family gives way to a function that names one of it.
        let of_triple = of_triple.as_deref().filter(|_| named.clone().next().is_none());
        let mut named = named.chain(of_triple.map(|name| (name, egisel_llvm_ir::Pos(0))));
        let mut target = if let Some(processor) = &self.processor {
            let target = Target::by_name(processor).map_err(refuse)?;
            if let Some((other, _)) = named.find(|(name, _)| {
                *name != target.name && !(of_triple.is_some() && name.ends_with("generic"))
            }) {
                warnings
                    .push(format!("compiling for {}, though the IR names {other}", target.name));
            }
            target
        } else {
            let unnamed = "the IR names no processor: give one, as in `--mcpu gfx900`";
            let (name, pos) = named.next().ok_or_else(|| Error::Options(unnamed.into()))?;
            if let Some((other, pos)) = named.find(|(other, _)| *other != name) {
                let message =
                    format!("the functions name both {name} and {other}: choose with `--mcpu`");
                return Err(egisel_llvm_ir::Error::new(pos, message).into());
            }
            Target::by_name(name)
                .map_err(|error| egisel_llvm_ir::Error::new(pos, error.to_string()))?
        };

        // These two are part of the target id, so the IR's choice holds unless the caller made one.
        let stated = || {
            defined()
                .filter_map(|f| f.attrs.get("target-features"))
                .flat_map(|list| list.split(','))
        };
        for (feature, setting) in
            [(Feature::Xnack, target.xnack), (Feature::SramEcc, target.sramecc)]
        {
            let choice = stated().find(|item| item.get(1..) == Some(feature.name()));
            if let (Some(choice), egisel_isa::Setting::Any) = (choice, setting) {
                target.apply_attributes(choice).map_err(refuse)?;
            }
        }
        // The IR may have been optimised for one size of wave, and for one compute unit.
        if target.has(Feature::WorkgroupProcessors) {
            let asks = |mode: Feature| stated().any(|it| it.strip_prefix('+') == Some(mode.name()));
            let id = self.processor.as_deref().unwrap_or_default();
            let chose = |word| id.contains(word) || self.features.contains(word);
            if !chose("wavefrontsize") && asks(Feature::Wave64) {
                if asks(Feature::Wave32) {
                    let message = "the functions ask for both sizes of wave: choose with `--mattr`";
                    return Err(Error::Options(message.into()));
                }
                target.set_feature(Feature::Wave64, true).map_err(refuse)?;
            }
            if !chose("cumode") && asks(Feature::CuMode) {
                target.set_feature(Feature::CuMode, true).map_err(refuse)?;
            }
        }
        // Only HSA runtimes are known to set these up. The IR may say otherwise either way.
        let is_hsa = self.platform(module)?.system == System::Hsa;
        for (feature, usual) in [
            (Feature::TrapHandler, is_hsa),
            (Feature::UnalignedAccess, is_hsa),
            (Feature::DumpCode, false),
        ] {
            let says = |sign| stated().any(|item| item.strip_prefix(sign) == Some(feature.name()));
            target.set_feature(feature, (usual || says('+')) && !says('-')).map_err(refuse)?;
        }
        target.apply_attributes(&self.features).map_err(refuse)?;
        Ok(target)
    }

    /// The first step of lowering `module`.
    #[doc(hidden)]
    pub fn lowering<'a>(&self, module: &'a Module, target: &Target) -> Result<Lowering<'a>, Error> {
        let lowering = self.lowering_despite_refusals(module, target)?;
        lowering.refusals().first().cloned().map_or(Ok(lowering), |error| Err(error.into()))
    }

    pub(crate) fn lowering_despite_refusals<'a>(
        &self,
        module: &'a Module,
        target: &Target,
    ) -> Result<Lowering<'a>, Error> {
        let version = self.code_object_version;
        if let Some(other) = version.filter(|version| !(4..=6).contains(version)) {
            return Err(Error::Options(format!("code object version {other} is not 4, 5 or 6")));
        }
        Ok(Lowering::new(
            module,
            target,
            self.platform(module)?.system,
            self.rules.shared(),
            self.level > 0,
            version,
        )?)
    }

    pub(crate) fn platform(&self, module: &Module) -> Result<Platform, Error> {
        let Some(triple) =
            self.triple.as_ref().or(module.triple.as_ref()).filter(|t| !t.is_empty())
        else {
            return Ok(Platform::default());
        };
        egisel_llvm_ir::parse_triple(triple)
            .and_then(|(triple, _)| Platform::from_triple(&triple))
            .ok_or_else(|| {
                let message = format!(
                    "cannot compile for `{triple}`; the known triples are amdgcn-amd-amdhsa, \
                 amdgcn-amd-amdpal and amdgcn-mesa-mesa3d"
                );
                if self.triple.is_some() {
                    Error::Options(message)
                } else {
                    Error::Input { offset: None, message }
                }
            })
    }
}
