//! Finds the operator of the rule files that a node stands for.

use std::borrow::Cow;

use egisel_mir::info::Access;
use egisel_rule_lang::{OpId, RuleSet};
use rustc_hash::FxHashMap;

use super::node::Op;

/// An operation with its result's width, and the widths of its arguments.
type Signature = (u64, u64);

/// Remembers the answers for one function.
#[derive(Default)]
pub struct Operators {
    known: FxHashMap<Signature, Option<OpId>>,
}

impl Operators {
    /// `tables` are the function's names and accesses.
    pub fn find(
        &mut self,
        rules: &RuleSet,
        tables: (&[String], &[Access]),
        op: Op,
        widths: &[u16],
        bits: u16,
    ) -> Option<OpId> {
        let args = widths.iter().fold(0, |all, &width| all << u16::BITS | u64::from(width));
        let (kind, which): (u8, u32) = match op {
            Op::Pure(pure) => (0, pure as u32),
            Op::Intrinsic(name) | Op::Pinned(name) => (1, name.0),
            Op::Memory(kind, id) => (2 + tables.1[id.0 as usize].space as u8, kind.number()),
            _ => return None,
        };
        let key = (u64::from(which) << 32 | u64::from(bits) << 8 | u64::from(kind), args);
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let found = rules.find_operator(&Self::name(tables, op, bits)?, widths, bits);
        *self.known.entry(key).or_insert(found)
    }

    /// What the rule files call an operation, if they can name it.
    pub fn name<'a>(tables: (&'a [String], &[Access]), op: Op, bits: u16) -> Option<Cow<'a, str>> {
        Some(match op {
            Op::Pure(pure) => pure.name().into(),
            Op::Intrinsic(name) | Op::Pinned(name) => tables.0[name.index()].as_str().into(),
            Op::Memory(kind, id) => {
                let void = if bits == 0 && !kind.is_store() { "-void" } else { "" };
                [kind.name(), "-", tables.1[id.0 as usize].space.name(), void].concat().into()
            }
            _ => return None,
        })
    }
}
