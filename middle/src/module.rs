//! The module-level step: symbols, data, LDS, the call graph and each function's properties.

pub mod attributes;
pub mod call_graph;
pub mod data;
mod inlining;
pub mod kernel;
pub mod lds;
mod symbols;
pub mod usage;

use std::sync::Arc;

use egisel_isa::abi::{Origin, System};
use egisel_isa::{Environment, Target};
use egisel_llvm_ir::{self as ir, Error, FuncId, GlobalId, Metadata, Module, Result};
use egisel_mir::info::{
    Convention, FunctionInfo, Input, Linkage, Location, Sources, Symbol, SymbolId, SymbolKind,
};
use egisel_rule_lang::RuleSet;

use crate::ssa::Function;
use call_graph::CallGraph;

use lds::{LdsLayout, is_lds};

/// Metadata in which PAL's front end describes a pipeline, for the back end to add to.
const PAL_METADATA: &str = "amdgpu.pal.metadata.msgpack";
const OLDER_PAL_METADATA: &str = "amdgpu.pal.metadata";

/// Everything about a module that lowering its functions, one apart from another, needs.
pub struct Lowering<'a> {
    pub(super) module: &'a Module,
    pub(super) target: Target,
    pub(super) system: System,
    pub(super) optimize: bool,
    rules: Arc<RuleSet>,
    warnings: Vec<String>,
    refusals: Vec<Error>,
    linkage: Linkage,
    functions: Vec<FuncId>,
    calls: CallGraph,
    lds: LdsLayout,
    lds_table: Option<SymbolId>,
    function_symbols: Vec<Option<SymbolId>>,
    global_symbols: Vec<Option<SymbolId>>,
    group_sizes: Vec<(u32, u32)>,
    /// For each section that the IR names, whether it holds functions and not variables.
    holds_code: rustc_hash::FxHashMap<String, bool>,
}

/// Where a variable is.
pub(super) enum Home {
    Symbol(SymbolId),
    Lds(u32),
    /// LDS that Mesa's linker places.
    LinkedLds(SymbolId),
    /// LDS whose address is this far into [`Input::LdsRow`] of a table.
    InTable(SymbolId, u32),
    /// LDS that no entry point of the module allocates for this function.
    Nowhere,
}

impl<'a> Lowering<'a> {
    /// Without `optimize`, lowering leaves out the passes that only improve the code. Without a code
    /// object `version`, the module's flag decides. What it can go on past is in [`Lowering::refusals`].
    pub fn new(
        module: &'a Module,
        target: &Target,
        system: System,
        rules: Arc<RuleSet>,
        optimize: bool,
        version: Option<u32>,
    ) -> Result<Self> {
        let mut refusals = Vec::new();
        if let Some((_, pos)) = module.module_asm.iter().find(|line| !line.0.trim().is_empty()) {
            refusals.push(Error::new(*pos, "`module asm` is not supported"));
        }
        let pal_metadata = module.named(PAL_METADATA).iter().find_map(|node| match node.items() {
            [Metadata::Bytes(bytes), ..] => Some(bytes.clone()),
            [Metadata::String(text), ..] => Some(text.clone().into_bytes()),
            _ => None,
        });
        if pal_metadata.is_none() && !module.named(OLDER_PAL_METADATA).is_empty() {
            refusals
                .push(Error::new(ir::Pos(0), format!("`!{OLDER_PAL_METADATA}` is not supported")));
        }
        let calls = CallGraph::new(module, target, optimize);
        let stated = module.flag("amdhsa_code_object_version").and_then(Metadata::as_int);
        let version = version.map_or(stated.map_or(6, |it| it / 100), u64::from);
        if !(4..=6).contains(&version) {
            let message = format!("code object version {version} is not supported; 4, 5 and 6 are");
            refusals.push(Error::new(ir::Pos(0), message));
        }
        let formats = module.named("llvm.printf.fmts").iter();
        let mut lowering = Lowering {
            module,
            target: target.clone(),
            system,
            optimize,
            rules,
            warnings: Vec::new(),
            refusals,
            lds_table: None,
            holds_code: Default::default(),
            linkage: Linkage {
                symbols: Vec::new(),
                sources: sources(module),
                code_object_version: version as u32,
                pal_metadata,
                printf_formats: formats
                    .filter_map(|node| node.items().first()?.as_str())
                    .map(String::from)
                    .collect(),
            },
            functions: Vec::new(),
            lds: LdsLayout::new(module, &calls, system, target.lds_bytes)?,
            function_symbols: vec![None; module.functions.len()],
            global_symbols: vec![None; module.globals.len()],
            group_sizes: group_sizes(module, &calls, target)?,
            calls,
        };
        lowering.name_functions();
        lowering.name_variables();
        lowering.name_lds()?;
        lowering.name_patches();
        Ok(lowering)
    }

    pub fn linkage(&self) -> &Linkage {
        &self.linkage
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// What the module has, outside its functions' bodies, that is not supported.
    pub fn refusals(&self) -> &[Error] {
        &self.refusals
    }

    /// Whether only the direct calls of this module reach a function.
    pub fn has_known_callers(&self, id: FuncId) -> bool {
        let function = self.module.function(id);
        function.linkage.is_local()
            && !attributes::is_entry(function)
            && self.calls.address_taken.binary_search(&id).is_err()
    }

    /// The places among [`Lowering::functions`], in rounds, each of whose callers are in earlier
    /// ones. The first has those whose callers are unknown, or may be in a cycle.
    pub fn callers_first(&self) -> Vec<Vec<usize>> {
        let depths = self.calls.depths(|id| self.has_known_callers(id));
        let mut rounds = vec![Vec::new()];
        for (place, id) in self.functions.iter().enumerate() {
            rounds.resize(rounds.len().max(depths[id.index()] + 1), Vec::new());
            rounds[depths[id.index()]].push(place);
        }
        rounds
    }

    /// The functions to compile, in the module's order.
    pub fn functions(&self) -> &[FuncId] {
        &self.functions
    }

    pub(super) fn patch_symbol(&self, name: &str) -> Option<SymbolId> {
        let is_it =
            |symbol: &Symbol| matches!(symbol.kind, SymbolKind::Patched) && symbol.name == name;
        self.linkage.symbols.iter().rposition(is_it).map(|place| SymbolId(place as u32))
    }

    pub fn function_symbol(&self, id: FuncId) -> Option<SymbolId> {
        self.function_symbols[id.index()]
    }

    pub(super) fn is_inlined(&self, id: FuncId) -> bool {
        self.calls.inlined[id.index()]
    }

    pub(super) fn home(&self, function: FuncId, id: GlobalId) -> Home {
        match (self.global_symbols[id.index()], self.lds.address(function, id)) {
            (Some(symbol), _) if is_lds(self.module.global(id)) => Home::LinkedLds(symbol),
            (Some(symbol), _) => Home::Symbol(symbol),
            (_, Some(address)) => Home::Lds(address),
            _ => (self.lds_table.zip(self.lds.column(id)))
                .map_or(Home::Nowhere, |(table, column)| Home::InTable(table, column)),
        }
    }

    pub(super) fn lds_bytes(&self, id: FuncId) -> u32 {
        self.lds.size(id)
    }

    /// The largest work-item id on each axis.
    pub(super) fn last_ids(&self, id: FuncId) -> [u32; 3] {
        let any = [self.group_sizes[id.index()].1; 3];
        self.module
            .function(id)
            .required_workgroup_size()
            .unwrap_or(any)
            .map(|size| size.max(1) - 1)
    }

    /// A function with no code yet.
    pub(super) fn blank(&self, id: FuncId) -> Result<Function> {
        let (source, info) = (self.module.function(id), self.info(id)?);
        let environment = Environment::new(&self.target, info.float_mode);
        let nodes = 4 * source.insts.len() + 64;
        Ok(Function::new(info, source.pos, self.rules.clone(), environment, nodes))
    }

    /// A function's properties as far as its signature and its callees decide them.
    fn info(&self, id: FuncId) -> Result<FunctionInfo> {
        let (module, function) = (self.module, self.module.function(id));
        let reads_hidden = |id: FuncId| {
            self.calls.inputs[id.index()].iter().any(|i| i == Input::HiddenArgumentPointer)
        };
        let convention = if function.is_kernel() {
            let mut is_dynamic = module
                .globals
                .iter()
                .zip(0..)
                .filter(|(g, _)| is_lds(g) && module.layout(g.ty).size == 0);
            let dynamic_lds = is_dynamic.any(|(_, i)| self.lds.is_used(id, GlobalId(i)));
            Convention::Kernel(kernel::describe(
                &self.target,
                module,
                function,
                reads_hidden(id),
                dynamic_lds,
                self.linkage.code_object_version,
            )?)
        } else {
            Convention::Callable { parameters: 0, results: 0 }
        };
        let waves = attributes::waves(function, self.target.max_waves)?;
        Ok(FunctionInfo {
            symbol: self.function_symbols[id.index()].expect("the function is one to compile"),
            convention,
            float_mode: attributes::float_mode(function, &self.target)?,
            align: function.align,
            lds_row: self.lds.row(id),
            register_limits: attributes::register_limits(function, &self.target)?,
            lds_bytes: self.lds.size(id),
            group_size: self.group_sizes[id.index()],
            waves,
            inputs: self.callee_inputs(id),
            ends_wave: self.calls.ends_wave[id.index()],
            ..FunctionInfo::default()
        })
    }

    /// What the calls that stay calls may read.
    fn callee_inputs(&self, id: FuncId) -> Vec<Input> {
        let (mut inputs, mut work) = (usage::Inputs::default(), vec![id]);
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(caller) = work.pop() {
            let usage = &self.calls.usages[caller.index()];
            if usage.calls_indirectly {
                inputs = usage::Inputs::ALL;
            }
            for &callee in usage.calls.iter().filter(|&&callee| seen.insert(callee)) {
                match self.is_inlined(callee) {
                    true => work.push(callee),
                    false => inputs.0 |= self.calls.inputs[callee.index()].0,
                }
            }
        }
        inputs.iter().chain(self.lds_table.map(|_| Input::LdsRow)).collect()
    }
}

/// A function that only this module can call runs in the groups of the kernels that reach it.
fn group_sizes(module: &Module, calls: &CallGraph, target: &Target) -> Result<Vec<(u32, u32)>> {
    let limit = target.max_group_size;
    let mut sizes = Vec::with_capacity(module.functions.len());
    for (function, id) in module.functions.iter().zip(module.function_ids()) {
        let required = function
            .required_workgroup_size()
            .map(|size| size.iter().fold(1u32, |a, &b| a.saturating_mul(b)));
        let is_private = function.linkage.is_local()
            && !attributes::is_entry(function)
            && calls.address_taken.binary_search(&id).is_err();
        let size =
            match (required, attributes::range(function, "amdgpu-flat-work-group-size", limit)?) {
                (Some(size), _) if function.is_kernel() => (size, size),
                _ if is_private || (calls.inlined[id.index()] && !calls.needed[id.index()]) => {
                    (1, 1)
                }
                (_, Some(stated)) => stated,
                // These stages have no work-groups.
                _ if matches!(function.conv, ir::CallingConv::Ps | ir::CallingConv::Vs) => {
                    (1, target.wave_size)
                }
                _ => (1, limit),
            };
        if size.1 > limit || size.1 == 0 {
            return Err(Error::new(
                function.pos,
                format!("a work-group has from 1 to {limit} work-items"),
            ));
        }
        sizes.push(size);
    }
    let mut work: Vec<FuncId> = module.function_ids().collect();
    while let Some(caller) = work.pop() {
        let usage = &calls.usages[caller.index()];
        let unknown = if usage.calls_indirectly { &calls.address_taken[..] } else { &[] };
        for &callee in usage.calls.iter().chain(unknown) {
            if sizes[callee.index()].1 < sizes[caller.index()].1 {
                sizes[callee.index()].1 = sizes[caller.index()].1;
                work.push(callee);
            }
        }
    }
    Ok(sizes)
}

fn sources(module: &Module) -> Sources {
    if module.debug.files.is_empty() {
        return Sources::default();
    }
    let locate = |inst: &ir::Inst| {
        let ir::DebugLocation { file, line, column } = module.debug.location(inst.location)?;
        Some((Origin(inst.pos.0), Location { file, line, column }))
    };
    let instructions = module.functions.iter().flat_map(|function| &function.insts);
    let mut locations: Vec<_> = instructions.filter_map(locate).collect();
    locations.sort_by_key(|entry| entry.0.0);
    let files = module.debug.files.iter().map(|file| (file.directory.clone(), file.name.clone()));
    Sources { files: files.collect(), locations }
}
