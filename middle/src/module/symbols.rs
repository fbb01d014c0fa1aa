//! Gives a symbol to each function, variable and alias that the object has or refers to.

use egisel_isa::abi::LINKED_LDS_SIZE;
use egisel_llvm_ir::{self as ir, Error, Global, Result, Structors};
use egisel_mir::info::{
    Binding, Data, DataPointer, Space, Symbol, SymbolId, SymbolKind, Visibility,
};

use super::data::Initialiser;
use super::lds::is_lds;
use super::{Lowering, attributes};
use crate::space::{GDS, space_numbered};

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

/// That of a constructor that asks for none.
const USUAL_PRIORITY: u64 = 65535;

impl Lowering<'_> {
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

    pub(super) fn name_functions(&mut self) {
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
                    self.refusals
                        .extend(attributes::check(f, &self.target, &mut self.warnings).err());
                }
                let outcome = self.finish_symbol(symbol, f.section.as_deref(), f.pos);
                self.refusals.extend(outcome.err());
            }
        }
    }

    pub(super) fn name_variables(&mut self) {
        let mut defined = Vec::new();
        for (i, global) in self.module.globals.iter().enumerate() {
            let is_note = matches!(
                &global.name[..],
                "llvm.used" | "llvm.compiler.used" | "llvm.global.annotations"
            ) || Structors::BOTH.iter().any(|list| list.variable == global.name)
                || global.section.as_deref() == Some("llvm.metadata");
            if !self.calls.needed_globals[i] || is_lds(global) || global.space == GDS || is_note {
                continue;
            }
            if let Some(why) = why_refused(global) {
                self.refusals.push(Error::new(global.pos, why));
                continue;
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
            match initialiser.data(global, init) {
                Ok(data) => self.linkage.symbols[symbol.0 as usize].kind = SymbolKind::Data(data),
                Err(error) => self.refusals.push(error),
            }
        }
        for (global, symbol) in self.module.globals.iter().zip(self.global_symbols.clone()) {
            let outcome = symbol
                .map(|symbol| self.finish_symbol(symbol, global.section.as_deref(), global.pos));
            self.refusals.extend(outcome.and_then(Result::err));
        }
        Structors::BOTH.into_iter().for_each(|list| self.list_structors(list));
        for alias in self.module.aliases.iter().filter(|alias| !alias.linkage.is_local()) {
            let outcome = self.name_alias(alias);
            self.refusals.extend(outcome.err());
        }
    }

    /// A constant address as a symbol and a distance from it.
    fn symbol_at(&self, address: ir::ConstId) -> Option<(SymbolId, i64)> {
        let (functions, globals) = (&self.function_symbols, &self.global_symbols);
        let (symbol, offset) =
            Initialiser { module: self.module, functions, globals, stored_bytes: 0 }
                .address(address, 0)?;
        Some((symbol?, offset))
    }

    fn name_alias(&mut self, alias: &ir::Alias) -> Result<()> {
        let is_defined = |&(symbol, _): &(SymbolId, i64)| {
            matches!(
                self.linkage.symbols[symbol.0 as usize].kind,
                SymbolKind::Function | SymbolKind::Data(_)
            )
        };
        let Some((symbol, offset)) = self.symbol_at(alias.target).filter(is_defined) else {
            let message = format!(
                "the alias `{}` must name a function, or a variable in global memory, that the module defines",
                alias.name
            );
            return Err(Error::new(alias.pos, message));
        };
        let id = self.add_symbol(&alias.name, alias.linkage, alias.visibility, false);
        self.linkage.symbols[id.0 as usize].kind = SymbolKind::Alias { symbol, offset };
        self.finish_symbol(id, None, alias.pos)
    }

    /// Puts the functions' addresses in a section for each priority, which a linker sorts by name.
    fn list_structors(&mut self, list: Structors) {
        for run in list.entries(self.module).chunk_by(|a, b| a.0 == b.0) {
            let pointer = |(index, &(_, function)): (u64, &(u64, ir::ConstId))| {
                let (symbol, addend) = self.symbol_at(function)?;
                Some(DataPointer { offset: 8 * index, bytes: 8, symbol, addend })
            };
            let Some(pointers) = (0..).zip(run).map(pointer).collect() else {
                let pos =
                    self.module.globals.iter().find(|it| it.name == list.variable).map(|it| it.pos);
                let message = format!("`{}` must list the addresses of functions", list.variable);
                return self.refusals.push(Error::new(pos.unwrap_or_default(), message));
            };
            let section = match run[0].0 {
                USUAL_PRIORITY.. => format!(".{}_array", list.word),
                priority => format!(".{}_array.{priority}", list.word),
            };
            let id = self.add_symbol(
                &format!("llvm{section}"),
                ir::Linkage::Internal,
                ir::Visibility::Default,
                true,
            );
            let data = Data {
                size: 8 * run.len() as u64,
                align: 8,
                writable: true,
                bytes: vec![0; 8 * run.len()],
                pointers,
            };
            let symbol = &mut self.linkage.symbols[id.0 as usize];
            (symbol.kind, symbol.section) = (SymbolKind::Data(data), Some(section));
        }
    }

    pub(super) fn name_lds(&mut self) -> Result<()> {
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

    pub(super) fn name_patches(&mut self) {
        let names = self.calls.usages.iter().flat_map(|usage| usage.patches.clone());
        let names = names.chain((!self.lds.linked.is_empty()).then(|| LINKED_LDS_SIZE.into()));
        for name in names.collect::<std::collections::BTreeSet<_>>() {
            let symbol =
                self.add_symbol(&name, ir::Linkage::External, ir::Visibility::Default, false);
            self.linkage.symbols[symbol.0 as usize].kind = SymbolKind::Patched;
        }
    }
}

fn why_refused(global: &Global) -> Option<String> {
    if global.linkage == ir::Linkage::Appending {
        Some(format!("`{}` is not supported", global.name))
    } else if !matches!(
        space_numbered(global.space),
        Some(Space::Flat | Space::Global | Space::Constant)
    ) {
        Some(format!("variables in address space {} are not supported", global.space))
    } else {
        global.address.map(|_| "`!absolute_symbol` is supported only in LDS".into())
    }
}
