//! Lays out each entry point's LDS.
//!
//! An entry point gets room for the variables that it may use, and no others. A variable that a
//! called function uses comes first, so that it has one address under all of them. Where that would
//! leave a hole in one, the function looks the address up in a table with a row for each.
//! Variables of no size are the dynamic LDS, and all start where the static part ends.

use std::cmp::Reverse;

use egisel_isa::abi::System;
use egisel_llvm_ir::{ConstKind, Error, FuncId, Global, GlobalId, Linkage, Module, Result};
use egisel_mir::info::Space;
use rustc_hash::FxHashMap;

use super::attributes::{self, is_entry};
use super::call_graph::CallGraph;
use crate::space::space_numbered;

#[derive(Default)]
pub struct LdsLayout {
    common: FxHashMap<GlobalId, u32>,
    own: FxHashMap<(FuncId, GlobalId), u32>,
    sizes: FxHashMap<FuncId, u32>,
    /// The table's variables, and each entry point's place among its rows.
    columns: Vec<GlobalId>,
    rows: FxHashMap<FuncId, u32>,
    /// The variables that Mesa's linker places.
    pub linked: Vec<GlobalId>,
}

pub fn is_lds(global: &Global) -> bool {
    space_numbered(global.space) == Some(Space::Local)
}

/// The entry points that may use a variable, and whether any does so in a called function.
#[derive(Clone, Default)]
struct Reachers {
    entries: Vec<FuncId>,
    is_called: bool,
}

fn find_users(module: &Module, calls: &CallGraph, entries: &[FuncId]) -> Vec<Reachers> {
    let mut users = vec![Reachers::default(); module.globals.len()];
    for &entry in entries {
        calls.walk(entry, |function, is_called| {
            for &id in &calls.usages[function.index()].globals {
                let users = &mut users[id.index()];
                users.is_called |= is_called;
                if users.entries.last() != Some(&entry) {
                    users.entries.push(entry);
                }
            }
        });
    }
    users
}

impl LdsLayout {
    pub fn new(module: &Module, calls: &CallGraph, system: System, limit: u32) -> Result<Self> {
        let mut layout = LdsLayout::default();
        let is_defined_entry =
            |&id: &FuncId| is_entry(module.function(id)) && calls.needed[id.index()];
        let entries: Vec<FuncId> = module.function_ids().filter(is_defined_entry).collect();
        let mut limits = FxHashMap::default();
        for &entry in &entries {
            let stated = attributes::range(module.function(entry), "amdgpu-lds-size", limit)?;
            let (least, most) = stated.unwrap_or((0, limit));
            layout.sizes.insert(entry, least);
            limits.insert(entry, most.min(limit));
        }
        if module.globals.iter().any(is_lds) {
            layout.place_all(module, &find_users(module, calls, &entries), system)?;
        }
        match entries.iter().find(|entry| layout.size(**entry) > limits[entry]) {
            None => Ok(layout),
            Some(entry) => {
                let (function, limit) = (module.function(*entry), limits[entry]);
                let message = format!(
                    "`{}` needs more than the {limit} bytes of LDS that there are",
                    function.name
                );
                Err(Error::new(function.pos, message))
            }
        }
    }

    fn place_all(&mut self, module: &Module, users: &[Reachers], system: System) -> Result<()> {
        let size = |id: GlobalId| module.layout(module.global(id).ty).size.min(1 << 24) as u32;
        // Extra alignment lets wide accesses be used.
        let align = |id| module.global(id).align.max(size(id).next_power_of_two().clamp(4, 16));
        let (mut fixed, mut dynamic) = (Vec::new(), Vec::new());
        for (global, id) in module.globals.iter().zip((0..).map(GlobalId)).filter(|g| is_lds(g.0)) {
            let entries = &users[id.index()].entries;
            let is_blank =
                |init| matches!(module.constant(init).kind, ConstKind::Undef | ConstKind::Poison);
            if !entries.is_empty() && !global.init.is_none_or(is_blank) {
                let message =
                    format!("the LDS variable `{}` cannot have an initialiser", global.name);
                return Err(Error::new(global.pos, message));
            }
            let is_for_shaders = !entries.iter().any(|&entry| module.function(entry).is_kernel());
            if let Some(address) = global.address {
                let address = address.min(1 << 24) as u32;
                entries.iter().for_each(|&entry| self.take(entry, id, address, size(id)));
                self.common.insert(id, address);
            } else if system == System::Mesa
                && global.linkage == Linkage::External
                && is_for_shaders
            {
                self.linked
                    .extend((!entries.is_empty() || users[id.index()].is_called).then_some(id));
            } else if !entries.is_empty() {
                let kind = if size(id) == 0 { &mut dynamic } else { &mut fixed };
                kind.push(id);
            }
        }
        let sharers = |id: GlobalId| {
            let users = &users[id.index()];
            if users.is_called { users.entries.len() } else { 0 }
        };
        fixed.sort_by_key(|&id| (Reverse(sharers(id)), Reverse(align(id)), size(id)));
        fixed.retain(|&id| {
            let Reachers { entries, is_called } = &users[id.index()];
            let is_placed = *is_called && self.agree(entries, align(id));
            if is_placed {
                self.place(id, &users[id.index()], align(id), size(id));
            }
            !is_placed
        });
        fixed.sort_by_key(|&id| (Reverse(align(id)), size(id)));
        fixed.iter().for_each(|&id| self.place(id, &users[id.index()], align(id), size(id)));
        let dynamic_align = dynamic.iter().map(|&id| align(id)).max().unwrap_or(1);
        dynamic.iter().for_each(|&id| self.place(id, &users[id.index()], dynamic_align, 0));
        Ok(())
    }

    fn next_address(&self, entry: FuncId, align: u32) -> u32 {
        self.size(entry).checked_next_multiple_of(align).unwrap_or(u32::MAX)
    }

    /// Whether a variable placed now would have one address under all these entry points.
    fn agree(&self, entries: &[FuncId], align: u32) -> bool {
        let first = self.next_address(entries[0], align);
        entries.iter().all(|&entry| self.next_address(entry, align) == first)
    }

    fn place(&mut self, id: GlobalId, users: &Reachers, align: u32, size: u32) {
        if users.is_called && self.agree(&users.entries, align) {
            self.common.insert(id, self.next_address(users.entries[0], align));
        } else if users.is_called {
            self.columns.push(id);
            for &entry in &users.entries {
                let next = self.rows.len() as u32;
                self.rows.entry(entry).or_insert(next);
            }
        }
        for &entry in &users.entries {
            self.take(entry, id, self.next_address(entry, align), size);
        }
    }

    fn take(&mut self, entry: FuncId, id: GlobalId, address: u32, size: u32) {
        self.own.insert((entry, id), address);
        self.sizes.insert(entry, self.size(entry).max(address.saturating_add(size)));
    }

    /// The static part, which only an entry point has.
    pub fn size(&self, entry: FuncId) -> u32 {
        self.sizes.get(&entry).copied().unwrap_or(0)
    }

    /// A variable's address, where that is a constant in this function.
    pub fn address(&self, function: FuncId, id: GlobalId) -> Option<u32> {
        self.common.get(&id).or_else(|| self.own.get(&(function, id))).copied()
    }

    /// Whether an entry point may use a variable.
    pub fn is_used(&self, entry: FuncId, id: GlobalId) -> bool {
        self.own.contains_key(&(entry, id))
    }

    /// Where in a row of the table a variable's address is.
    pub fn column(&self, id: GlobalId) -> Option<u32> {
        self.columns.iter().position(|&column| column == id).map(|place| 4 * place as u32)
    }

    /// Where in the table an entry point's row is.
    pub fn row(&self, entry: FuncId) -> u32 {
        self.rows.get(&entry).map_or(0, |row| 4 * row * self.columns.len() as u32)
    }

    /// The table's bytes. There are none if no function needs it.
    pub fn table(&self) -> Vec<u8> {
        let mut bytes = vec![0; 4 * self.rows.len() * self.columns.len()];
        for &entry in self.rows.keys() {
            let row = bytes[self.row(entry) as usize..].chunks_mut(4);
            for (word, &id) in row.zip(&self.columns) {
                word.copy_from_slice(&self.address(entry, id).unwrap_or(0).to_le_bytes());
            }
        }
        bytes
    }
}
