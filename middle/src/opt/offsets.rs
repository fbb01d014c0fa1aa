//! Brings the constant part of each address outermost, so that nearby accesses share a base.

use egisel_mir::info::Space;
use rustc_hash::FxHashMap;

use crate::ssa::{Flags, Function, Op, Pure, Value, signed};

impl Function {
    /// An address as a base and the constant that is added to it last.
    pub fn base_and_offset(&mut self, address: Value) -> (Value, i64) {
        let bits = self[address].bits;
        match (self.constant(address), self.with_constant(address, Pure::Add)) {
            (Some(number), _) => (self.int(bits, 0), signed(number, bits)),
            (_, Some((base, number))) => (base, signed(number, bits)),
            _ => (address, 0),
        }
    }
}

pub fn expose_offsets(graph: &mut Function) {
    let uses = graph.sweep();
    let mut accesses: Vec<Value> =
        graph.blocks.iter().flat_map(|block| &block.body).copied().collect();
    // The hardware picks a flat access's aperture from its base, which must stay as it is.
    accesses.retain(|&value| {
        graph.access(value).is_some_and(|(_, access)| access.space != Space::Flat)
    });
    let mut splits: FxHashMap<Value, (Value, u64, bool)> = FxHashMap::default();
    let mut sharers: FxHashMap<Value, u32> = FxHashMap::default();
    for &value in &accesses {
        let base = graph.base_and_offset(graph[value].args[0]).0;
        splits.entry(base).or_insert_with(|| {
            let mut splitter = Splitter { graph, uses: &uses, root: base, keeps_work: false };
            let (rest, constant) = splitter.split(base, Exact::Wrapping, 0);
            *sharers.entry(rest).or_default() += 1;
            (rest, constant, splitter.keeps_work)
        });
    }
    for value in accesses {
        let (base, offset) = graph.base_and_offset(graph[value].args[0]);
        let (rest, constant, keeps_work) = splits[&base];
        if rest != base && (sharers[&rest] > 1 || (constant != 0 && !keeps_work)) {
            graph.stamp = graph[value].stamp;
            graph[value].args[0] = graph.by(Pure::Add, rest, constant.wrapping_add(offset as u64));
        }
    }
}

/// The sense in which a value must equal the sum of its two parts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exact {
    Wrapping,
    Signed,
    Unsigned,
}

struct Splitter<'a> {
    graph: &'a mut Function,
    uses: &'a [u32],
    root: Value,
    /// Something else needs a value that the split goes round, so splitting adds work.
    keeps_work: bool,
}

impl Splitter<'_> {
    /// The rest is rebuilt with no needless flags, so that equal bases are one node.
    fn split(&mut self, value: Value, exact: Exact, depth: u32) -> (Value, u64) {
        const DEEPEST: u32 = 8;
        let found = if depth < DEEPEST { self.split_node(value, exact, depth + 1) } else { None };
        let (rest, constant) = found.unwrap_or((value, 0));
        let is_shared = self.uses.get(value.index()).is_some_and(|&uses| uses > 1);
        let is_free = self.graph[value].args.contains(&rest);
        self.keeps_work |= constant != 0 && is_shared && value != self.root && !is_free;
        (rest, constant)
    }

    fn split_node(&mut self, value: Value, exact: Exact, depth: u32) -> Option<(Value, u64)> {
        let node = &self.graph[value];
        let Op::Pure(op) = node.op else { return None };
        let (a, b, bits) = (node.args[0], node.args[node.args.len() - 1], node.bits);
        if !matches!(op, Pure::Add | Pure::Sub | Pure::Mul | Pure::Shl | Pure::Or) {
            let is_extension =
                matches!(op, Pure::ZExt | Pure::SExt) && bits == 64 && exact == Exact::Wrapping;
            return is_extension.then(|| self.split_extension(value, op, a, depth));
        }
        let (constant, is_disjoint) = (self.graph.constant(b), self.graph.is_disjoint_or(value));
        let holds = is_disjoint
            || exact == Exact::Wrapping
            || self.graph.never_wraps(value, exact == Exact::Signed);
        let new_flags = if exact == Exact::Unsigned { Flags::NUW } else { Flags::NONE };
        let is_sum = holds && (op == Pure::Add || is_disjoint);
        let stamp = node.stamp;
        let (rest, constant) = match (op, constant) {
            (_, Some(number)) if is_sum => {
                let (rest, inner) = self.split(a, exact, depth);
                let number =
                    if exact == Exact::Unsigned { number } else { signed(number, bits) as u64 };
                return Some((rest, inner.wrapping_add(number)));
            }
            (_, None) if is_sum && exact != Exact::Signed => {
                let ((x, first), (y, second)) =
                    (self.split(a, exact, depth), self.split(b, exact, depth));
                if op == Pure::Or && (first, second) == (0, 0) {
                    return None;
                }
                ((Pure::Add, x, y), first.wrapping_add(second))
            }
            (Pure::Sub, None) if exact == Exact::Wrapping => {
                let ((x, first), (y, second)) =
                    (self.split(a, exact, depth), self.split(b, exact, depth));
                ((op, x, y), first.wrapping_sub(second))
            }
            (Pure::Shl | Pure::Mul, Some(number)) if holds && exact != Exact::Signed => {
                let factor =
                    if op == Pure::Shl { 1u64.checked_shl(number as u32)? } else { number };
                let (x, inner) = self.split(a, exact, depth);
                ((op, x, b), inner.wrapping_mul(factor))
            }
            _ => return None,
        };
        self.graph.stamp = stamp;
        Some((self.graph.flagged(rest.0, new_flags, rest.1, rest.2), constant))
    }

    fn split_extension(
        &mut self,
        value: Value,
        op: Pure,
        narrow: Value,
        depth: u32,
    ) -> (Value, u64) {
        let is_either = self.graph[value].flags.contains(Flags::NNEG)
            || self.graph[narrow].known.is_non_negative();
        let mut found = (Pure::ZExt, (narrow, 0));
        if op == Pure::ZExt || is_either {
            found.1 = self.split(narrow, Exact::Unsigned, depth);
        }
        if found.1.1 == 0 && (op == Pure::SExt || is_either) {
            let split = self.split(narrow, Exact::Signed, depth);
            if split.1 != 0 || !is_either {
                let is_positive = self.graph[split.0].known.is_non_negative();
                found = (if is_positive { Pure::ZExt } else { Pure::SExt }, split);
            }
        }
        self.graph.stamp = self.graph[value].stamp;
        (self.graph.convert(found.0, 64, found.1.0), found.1.1)
    }
}
