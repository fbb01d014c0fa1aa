//! The module-level step: symbols, data, LDS, the call graph and each function's properties.

pub mod attributes;
pub mod call_graph;
pub mod data;
mod inlining;
pub mod kernel;
pub mod lds;
pub mod usage;

use std::sync::Arc;

use egisel_isa::abi::{LINKED_LDS_SIZE, Origin, System};
use egisel_isa::{Environment, Target};
use egisel_llvm_ir::{self as ir, Error, FuncId, GlobalId, Metadata, Module, Result};
use egisel_mir::info::{
    Binding, Convention, Data, FunctionInfo, Input, Linkage, Location, Sources, Space, Symbol,
    SymbolId, SymbolKind, Visibility,
};
use egisel_rule_lang::RuleSet;

use crate::space::space_numbered;
use crate::ssa::Function;
use call_graph::CallGraph;
use data::Initialiser;
use lds::{LdsLayout, is_lds};

/// Metadata in which PAL's front end describes a pipeline, for the back end to add to.
const PAL_METADATA: [&str; 2] = ["amdgpu.pal.metadata.msgpack", "amdgpu.pal.metadata"];
/// The sections that the compiler or a linker fills, and the starts of their names.
const RESERVED_SECTIONS: [&str; 12] = [
    ".note",
    ".AMDGPU.",
    ".debug_",
    ".rel",
    ".dyn",
    ".symtab",
    ".strtab",
    ".shstrtab",
    ".hash",
    ".gnu.hash",
    ".got",
    ".group",
];

/// Everything about a module that lowering its functions, one apart from another, needs.
pub struct Lowering<'a> {
    pub(super) module: &'a Module,
    pub(super) target: Target,
    pub(super) system: System,
    pub(super) optimize: bool,
    rules: Arc<RuleSet>,
    warnings: Vec<String>,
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
    /// Without `optimize`, lowering leaves out the passes that only improve the code.
    pub fn new(
        module: &'a Module,
        target: &Target,
        system: System,
        rules: Arc<RuleSet>,
        optimize: bool,
    ) -> Result<Self> {
        if let Some((_, pos)) = module.module_asm.iter().find(|line| !line.0.trim().is_empty()) {
            return Err(Error::new(*pos, "`module asm` is not supported"));
        }
        if let Some(alias) = module.aliases.iter().find(|alias| !alias.linkage.is_local()) {
            return Err(Error::new(
                alias.pos,
                format!("exporting the alias `{}` is not supported", alias.name),
            ));
        }
        if let Some(name) = PAL_METADATA.iter().find(|name| !module.named(name).is_empty()) {
            return Err(Error::new(ir::Pos(0), format!("`!{name}` is not supported")));
        }
        let calls = CallGraph::new(module, target, optimize);
        let version =
            module.flag("amdhsa_code_object_version").and_then(Metadata::as_int).unwrap_or(600);
        if !matches!(version, 500 | 600) {
            let message =
                format!("code object version {} is not supported; 5 and 6 are", version / 100);
            return Err(Error::new(ir::Pos(0), message));
        }
        let formats = module.named("llvm.printf.fmts").iter();
        let mut lowering = Lowering {
            module,
            target: target.clone(),
            system,
            optimize,
            rules,
            warnings: Vec::new(),
            lds_table: None,
            holds_code: Default::default(),
            linkage: Linkage {
                symbols: Vec::new(),
                sources: sources(module),
                code_object_version: version as u32 / 100,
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
        lowering.name_functions()?;
        lowering.name_variables()?;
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

    /// The functions to compile, in the module's order.
    pub fn functions(&self) -> &[FuncId] {
        &self.functions
    }

    fn add_symbol(
        &mut self,
        name: &str,
        linkage: ir::Linkage,
        visibility: ir::Visibility,
        is_near: bool,
    ) -> SymbolId {
        let binding = match linkage {
            ir::Linkage::Private | ir::Linkage::Internal => Binding::Local,
            ir::Linkage::External | ir::Linkage::AvailableExternally | ir::Linkage::Appending => {
                Binding::Global
            }
            _ => Binding::Weak,
        };
        let visibility = match visibility {
            ir::Visibility::Default if is_near && binding == Binding::Global => {
                Visibility::Protected
            }
            ir::Visibility::Default => Visibility::Default,
            ir::Visibility::Hidden => Visibility::Hidden,
            ir::Visibility::Protected => Visibility::Protected,
        };
        self.linkage.symbols.push(Symbol {
            // This mark tells LLVM to leave a name as it is, and is no part of it.
            name: name.strip_prefix('\u{1}').unwrap_or(name).into(),
            binding,
            visibility,
            section: None,
            kind: SymbolKind::External,
        });
        SymbolId(self.linkage.symbols.len() as u32 - 1)
    }

    /// Checks that a listing can hold a symbol's name, and puts the symbol in its section.
    fn finish_symbol(&mut self, id: SymbolId, section: Option<&str>, pos: ir::Pos) -> Result<()> {
        let symbol = &mut self.linkage.symbols[id.0 as usize];
        if symbol.name.contains(['\0', '\n', '\r']) {
            let message = format!("the name {:?} has a line break or a null in it", symbol.name);
            return Err(Error::new(pos, message));
        }
        let (is_code, is_writable) = match &symbol.kind {
            SymbolKind::Function => (true, false),
            SymbolKind::Data(data) => (false, data.writable || !data.pointers.is_empty()),
            _ => return Ok(()),
        };
        let Some(name) = section.filter(|name| !name.is_empty()) else { return Ok(()) };
        let is_zero = matches!(&symbol.kind, SymbolKind::Data(data) if data.pointers.is_empty() && data.bytes.iter().all(|&byte| byte == 0));
        let is_in = |family: &str| {
            name.strip_prefix(family).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let is_unfit = (is_in(".text") && !is_code)
            || (is_in(".rodata") && (is_code || is_writable))
            || (is_in(".data") && is_code)
            || (is_in(".bss") && !is_zero)
            || RESERVED_SECTIONS.iter().any(|start| name.starts_with(start))
            || name.contains(|c: char| c.is_control() || matches!(c, '"' | '\\'))
            || *self.holds_code.entry(name.into()).or_insert(is_code) != is_code;
        if is_unfit {
            let message = format!("`{}` cannot be in the section {name:?}", symbol.name);
            return Err(Error::new(pos, message));
        }
        symbol.section = Some(name.into());
        Ok(())
    }

    fn name_functions(&mut self) -> Result<()> {
        for id in self.module.function_ids() {
            let f = self.module.function(id);
            if self.calls.needed[id.index()] && f.intrinsic.is_none() {
                let is_defined =
                    !f.is_declaration() && f.linkage != ir::Linkage::AvailableExternally;
                let symbol =
                    self.add_symbol(&f.name, f.linkage, f.visibility, is_defined && f.dso_local);
                self.function_symbols[id.index()] = Some(symbol);
                if is_defined {
                    self.linkage.symbols[symbol.0 as usize].kind = SymbolKind::Function;
                    self.functions.push(id);
                    attributes::check(f, &self.target, &mut self.warnings)?;
                }
                self.finish_symbol(symbol, f.section.as_deref(), f.pos)?;
            }
        }
        Ok(())
    }

    fn name_variables(&mut self) -> Result<()> {
        let mut defined = Vec::new();
        for (i, global) in self.module.globals.iter().enumerate() {
            let is_note = matches!(
                &global.name[..],
                "llvm.used" | "llvm.compiler.used" | "llvm.global.annotations"
            ) || global.section.as_deref() == Some("llvm.metadata");
            if !self.calls.needed_globals[i] || is_lds(global) || is_note {
                continue;
            }
            if global.linkage == ir::Linkage::Appending {
                return Err(Error::new(global.pos, format!("`{}` is not supported", global.name)));
            }
            if !matches!(
                space_numbered(global.space),
                Some(Space::Flat | Space::Global | Space::Constant)
            ) {
                let message =
                    format!("variables in address space {} are not supported", global.space);
                return Err(Error::new(global.pos, message));
            }
            if global.address.is_some() {
                let message = "`!absolute_symbol` is supported only in LDS";
                return Err(Error::new(global.pos, message));
            }
            let init = global.init.filter(|_| global.linkage != ir::Linkage::AvailableExternally);
            let symbol = self.add_symbol(
                &global.name,
                global.linkage,
                global.visibility,
                init.is_some() && global.dso_local,
            );
            self.global_symbols[i] = Some(symbol);
            defined.extend(init.map(|init| (symbol, global, init)));
        }
        let mut initialiser = Initialiser {
            module: self.module,
            functions: &self.function_symbols,
            globals: &self.global_symbols,
            stored_bytes: 0,
        };
        for (symbol, global, init) in defined {
            self.linkage.symbols[symbol.0 as usize].kind =
                SymbolKind::Data(initialiser.data(global, init)?);
        }
        for (global, symbol) in self.module.globals.iter().zip(self.global_symbols.clone()) {
            if let Some(symbol) = symbol {
                self.finish_symbol(symbol, global.section.as_deref(), global.pos)?;
            }
        }
        Ok(())
    }

    fn name_lds(&mut self) -> Result<()> {
        for id in self.lds.linked.clone() {
            let global = self.module.global(id);
            let size = self.module.layout(global.ty).size;
            if size > self.target.lds_bytes.into() {
                let message = format!("`{}` is larger than all of LDS", global.name);
                return Err(Error::new(global.pos, message));
            }
            let symbol = self.add_symbol(&global.name, global.linkage, global.visibility, false);
            let kind = SymbolKind::Lds { size: size as u32, align: global.align.max(1) };
            self.linkage.symbols[symbol.0 as usize].kind = kind;
            self.global_symbols[id.index()] = Some(symbol);
            self.finish_symbol(symbol, None, global.pos)?;
        }
        let bytes = self.lds.table();
        if !bytes.is_empty() {
            let (name, size) = ("llvm.amdgcn.lds.offset.table", bytes.len() as u64);
            let symbol =
                self.add_symbol(name, ir::Linkage::Internal, ir::Visibility::Default, true);
            let table = Data { size, align: 4, writable: false, bytes, pointers: Vec::new() };
            self.linkage.symbols[symbol.0 as usize].kind = SymbolKind::Data(table);
            self.lds_table = Some(symbol);
        }
        Ok(())
    }

    fn name_patches(&mut self) {
        let names = self.calls.usages.iter().flat_map(|usage| usage.patches.clone());
        let names = names.chain((!self.lds.linked.is_empty()).then(|| LINKED_LDS_SIZE.into()));
        for name in names.collect::<std::collections::BTreeSet<_>>() {
            let symbol =
                self.add_symbol(&name, ir::Linkage::External, ir::Visibility::Default, false);
            self.linkage.symbols[symbol.0 as usize].kind = SymbolKind::Patched;
        }
    }

    pub(super) fn patch_symbol(&self, name: &str) -> Option<SymbolId> {
        let is_it =
            |symbol: &Symbol| matches!(symbol.kind, SymbolKind::Patched) && symbol.name == name;
        self.linkage.symbols.iter().rposition(is_it).map(|place| SymbolId(place as u32))
    }

    pub(super) fn function_symbol(&self, id: FuncId) -> Option<SymbolId> {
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
        let nodes = 2 * source.insts.len() + 32;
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
