//! Brings the constant part of each address outermost, so that nearby accesses share a base.
//!
//! This walks the addresses and weighs the result. Each step is a rule of `rules/offsets.rules`.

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
            let exposed = splitter.expose(base, Flags::NONE, 0);
            let keeps_work = splitter.keeps_work;
            let (rest, constant) = graph.base_and_offset(exposed);
            *sharers.entry(rest).or_default() += 1;
            (rest, constant as u64, keeps_work)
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

struct Splitter<'a> {
    graph: &'a mut Function,
    uses: &'a [u32],
    root: Value,
    /// Something else needs a value that the split goes round, so splitting adds work.
    keeps_work: bool,
}

impl Splitter<'_> {
    /// The same value with its constant outermost, as far as its steps keep `promise`: `nuw`, `nsw`
    /// or none. They are rebuilt with no other flag, so that equal bases are one node.
    fn expose(&mut self, value: Value, promise: Flags, depth: u32) -> Value {
        const DEEPEST: u32 = 8;
        let Some(exposed) =
            (depth < DEEPEST).then(|| self.expose_node(value, promise, depth + 1)).flatten()
        else {
            return value;
        };
        if let Some((rest, _)) = self.graph.with_constant(exposed, Pure::Add) {
            let is_shared = self.uses.get(value.index()).is_some_and(|&uses| uses > 1);
            self.keeps_work |=
                is_shared && value != self.root && !self.graph[value].args.contains(&rest);
        }
        exposed
    }

    fn expose_node(&mut self, value: Value, promise: Flags, depth: u32) -> Option<Value> {
        let node = &self.graph[value];
        let Op::Pure(op) = node.op else { return None };
        let (a, b, stamp) = (node.args[0], node.args[node.args.len() - 1], node.stamp);
        if !matches!(op, Pure::Add | Pure::Sub | Pure::Mul | Pure::Shl | Pure::Or) {
            let is_extension =
                matches!(op, Pure::ZExt | Pure::SExt) && node.bits == 64 && promise.is_empty();
            return is_extension.then(|| self.expose_extension(value, op, a, depth));
        }
        let (is_constant, is_disjoint) =
            (self.graph.constant(b).is_some(), self.graph.is_disjoint_or(value));
        let holds = is_disjoint
            || promise.is_empty()
            || self.graph.never_wraps(value, promise == Flags::NSW);
        let has_rule = match op {
            Pure::Add | Pure::Or => {
                (op == Pure::Add || is_disjoint) && (is_constant || promise != Flags::NSW)
            }
            Pure::Sub => !is_constant && promise.is_empty(),
            _ => is_constant && promise != Flags::NSW,
        };
        if !holds || !has_rule {
            return None;
        }
        let [x, y] = [a, b].map(|operand| self.expose(operand, promise, depth));
        let has_offset =
            [x, y].iter().any(|&operand| self.graph.with_constant(operand, Pure::Add).is_some());
        if op == Pure::Or && !is_constant && !has_offset {
            return None;
        }
        self.graph.stamp = stamp;
        let node = self.graph.flagged(if op == Pure::Or { Pure::Add } else { op }, promise, x, y);
        Some(has_offset.then(|| self.graph.ask("exposed", &[node])).flatten().unwrap_or(node))
    }

    fn expose_extension(&mut self, value: Value, op: Pure, narrow: Value, depth: u32) -> Value {
        let is_either = self.graph[value].flags.contains(Flags::NNEG)
            || self.graph[narrow].known.is_non_negative();
        let mut plain = None;
        for (extension, promise) in [(Pure::ZExt, Flags::NUW), (Pure::SExt, Flags::NSW)] {
            if extension == op || is_either {
                let inner = self.expose(narrow, promise, depth);
                self.graph.stamp = self.graph[value].stamp;
                let node = self.graph.convert(extension, 64, inner);
                match self.graph.ask("exposed", &[node]) {
                    Some(exposed) => return exposed,
                    None => _ = plain.get_or_insert(node),
                }
            }
        }
        plain.unwrap_or(value)
    }
}
