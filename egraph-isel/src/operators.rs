//! Finds the operator of the rule files that a flat node stands for.

use egisel_llvm_ir::Error;
use egisel_middle::ssa::{Function, Memory, Node, Op};
use egisel_mir::info::{AccessId, Space};
use egisel_rule_lang::{OpId, RuleSet};
use rustc_hash::FxHashMap;

use crate::node::MAX_ARITY;

/// What decides a node's operator.
type Key = (Op, Option<Space>, [u16; MAX_ARITY], u16);

#[derive(Default)]
pub(crate) struct Operators {
    known: FxHashMap<Key, OpId>,
}

impl Operators {
    pub fn find(
        &mut self,
        rules: &RuleSet,
        function: &Function,
        node: &Node,
        widths: &[u16],
    ) -> Result<OpId, Error> {
        let mut args = [0; MAX_ARITY];
        args.iter_mut().zip(widths).for_each(|(bits, width)| *bits = *width);
        let key = match node.op {
            Op::Memory(kind, access) => {
                let space = function.accesses[access.0 as usize].space;
                (Op::Memory(kind, AccessId(0)), Some(space), args, node.bits)
            }
            op => (op, None, args, node.bits),
        };
        if let Some(&op) = self.known.get(&key) {
            return Ok(op);
        }
        let name = name(function, node);
        let op = rules.find_operator(&name, widths, node.bits).ok_or_else(|| {
            let message = match (rules.operators_named(&name).next(), node.op) {
                (Some(_), _) => format!("`{name}` is not supported on operands of {widths:?} bits"),
                (_, Op::Intrinsic(_) | Op::Pinned(_)) => {
                    format!("the intrinsic `llvm.{name}` is not supported")
                }
                _ => format!("`{name}` is not supported"),
            };
            Error::new(node.pos, message)
        })?;
        self.known.insert(key, op);
        Ok(op)
    }
}

pub(crate) fn name(function: &Function, node: &Node) -> String {
    match node.op {
        Op::Intrinsic(name) | Op::Pinned(name) => function.names[name.0 as usize].clone(),
        Op::Pure(pure) => format!("{pure:?}").to_lowercase(),
        Op::Memory(kind, access) => {
            let void = if node.bits == 0 && !kind.is_store() { "-void" } else { "" };
            let kind = match kind {
                Memory::Load => "load",
                Memory::LoadU8 => "load-u8",
                Memory::LoadI8 => "load-i8",
                Memory::LoadU16 => "load-u16",
                Memory::LoadI16 => "load-i16",
                Memory::LoadPair => "load-pair",
                Memory::Store => "store",
                Memory::Store8 => "store-8",
                Memory::Store16 => "store-16",
                Memory::StorePair => "store-pair",
                Memory::CompareSwap => "compare-swap",
                Memory::Atomic(update) => &format!("atomic-{update:?}"),
            };
            format!("{kind}-{:?}{void}", function.accesses[access.0 as usize].space).to_lowercase()
        }
        other => format!("{other:?}").to_lowercase(),
    }
}
