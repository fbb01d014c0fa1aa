//! Lays out each kernel's LDS.
//!
//! A variable that a called function uses has one address in all kernels, so those come first.
//! Variables of no size are the dynamic LDS, and all start where the static part ends.

use super::calls::CallGraph;
use super::space::space_numbered;
use crate::{ConstKind, Error, FuncId, Global, GlobalId, Module, Result};
use egisel_gcn::abi::Space;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

#[derive(Default)]
pub struct LdsLayout {
    common: FxHashMap<GlobalId, u32>,
    own: FxHashMap<(FuncId, GlobalId), u32>,
    sizes: FxHashMap<FuncId, u32>,
}

pub fn is_lds(global: &Global) -> bool {
    space_numbered(global.space) == Some(Space::Local)
}

impl LdsLayout {
    pub fn new(module: &Module, calls: &CallGraph, limit: u32) -> Result<Self> {
        let mut layout = LdsLayout::default();
        if !module.globals.iter().any(is_lds) {
            return Ok(layout);
        }
        let mut users = vec![Vec::new(); module.globals.len()];
        let mut is_common = vec![false; module.globals.len()];
        for kernel in module.function_ids().filter(|&id| module.function(id).is_kernel()) {
            calls.walk(kernel, |function, is_called| {
                for &id in &calls.usages[function.index()].globals {
                    is_common[id.index()] |= is_called;
                    if users[id.index()].last() != Some(&kernel) {
                        users[id.index()].push(kernel);
                    }
                }
            });
        }
        let size = |id: GlobalId| module.layout(module.global(id).ty).size;
        // Extra alignment lets wide accesses be used.
        let align =
            |id| u64::from(module.global(id).align).max(size(id).next_power_of_two().clamp(4, 16));
        let mut order: Vec<GlobalId> = (0..module.globals.len() as u32).map(GlobalId).collect();
        order.retain(|&id| is_lds(module.global(id)) && !users[id.index()].is_empty());
        order.sort_by_key(|&id| {
            (size(id) == 0, !is_common[id.index()], Reverse(align(id)), size(id))
        });
        let dynamic = order.iter().copied().filter(|&id| size(id) == 0);
        let dynamic_align = dynamic.clone().map(align).max().unwrap_or(1);
        // Every name for the dynamic LDS must agree, so if one is common then all are.
        let dynamic_is_common = dynamic.clone().any(|id| is_common[id.index()]);
        let dynamic_users: Vec<FuncId> = dynamic.flat_map(|id| users[id.index()].clone()).collect();
        for id in order {
            let global = module.global(id);
            let is_blank =
                |init| matches!(module.constant(init).kind, ConstKind::Undef | ConstKind::Poison);
            if !global.init.is_none_or(is_blank) {
                return Err(Error::new(
                    global.pos,
                    format!("the LDS variable `{}` cannot have an initialiser", global.name),
                ));
            }
            let (kernels, align, is_common) = match size(id) {
                0 if dynamic_is_common => (&dynamic_users, dynamic_align, true),
                0 => (&users[id.index()], dynamic_align, false),
                _ => (&users[id.index()], align(id), is_common[id.index()]),
            };
            let highest = kernels.iter().map(|&kernel| layout.size(kernel)).max().unwrap_or(0);
            for &kernel in kernels {
                let address = u64::from(if is_common { highest } else { layout.size(kernel) })
                    .next_multiple_of(align);
                if address + size(id) > limit.into() {
                    let message = format!(
                        "`{}` needs more than the {limit} bytes of LDS that there are",
                        module.function(kernel).name
                    );
                    return Err(Error::new(global.pos, message));
                }
                layout.sizes.insert(kernel, (address + size(id)) as u32);
                match is_common {
                    true => layout.common.insert(id, address as u32),
                    false => layout.own.insert((kernel, id), address as u32),
                };
            }
        }
        Ok(layout)
    }

    pub fn size(&self, kernel: FuncId) -> u32 {
        self.sizes.get(&kernel).copied().unwrap_or(0)
    }

    /// `None` in a function that no kernel of the module calls.
    pub fn address(&self, function: FuncId, id: GlobalId) -> Option<u32> {
        self.common.get(&id).or_else(|| self.own.get(&(function, id))).copied()
    }
}
