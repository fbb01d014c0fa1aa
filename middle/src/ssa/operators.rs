//! Finds the operator of the rule files that a node stands for.

use std::borrow::Cow;

use egisel_mir::info::{Access, AccessId, Space};
use egisel_rule_lang::{OpId, RuleSet};
use rustc_hash::FxHashMap;

use super::node::Op;

/// An operation, its space if it has one, and the widths of its arguments and of its result.
type Signature = (Op, Option<Space>, u64, u16);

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
        let key = match op {
            Op::Memory(kind, id) => {
                (Op::Memory(kind, AccessId(0)), Some(tables.1[id.0 as usize].space), args, bits)
            }
            op => (op, None, args, bits),
        };
        let search = || rules.find_operator(&Self::name(tables, op, bits)?, widths, bits);
        *self.known.entry(key).or_insert_with(search)
    }

    /// What the rule files call an operation, if they can name it.
    pub fn name<'a>(tables: (&'a [String], &[Access]), op: Op, bits: u16) -> Option<Cow<'a, str>> {
        Some(match op {
            Op::Pure(pure) => pure.name().into(),
            Op::Intrinsic(name) | Op::Pinned(name) => tables.0[name.index()].as_str().into(),
            Op::Memory(kind, id) => {
                let void = if bits == 0 && !kind.is_store() { "-void" } else { "" };
                format!("{}-{}{void}", kind.name(), tables.1[id.0 as usize].space.name()).into()
            }
            _ => return None,
        })
    }
}
