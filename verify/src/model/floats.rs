//! The freedom that float results have: NaN payloads, fast-math flags and tolerances.

use egisel_rule_lang::expr::{Node, NodeId, Prim, float, mask};
use egisel_rule_lang::{Flags, OpId, Operator, Term, TermId};

use super::{Model, Unknown};

/// The flags that give up exactness without stating a bound.
const LOOSE: Flags = Flags::AFN.union(Flags::ARCP).union(Flags::CONTRACT).union(Flags::REASSOC);

impl Model<'_> {
    fn meaning_has(&self, operator: &Operator, test: impl Fn(Prim) -> bool) -> bool {
        operator
            .meaning
            .is_some_and(|meaning| self.set.nodes(meaning).iter().any(|node| test(node.prim)))
    }

    /// Whether the operator computes a float, as opposed to moving its bits or measuring it.
    fn computes_float(&self, operator: &Operator) -> bool {
        use Prim::*;
        let on_value = |prim: Prim| prim.reads_float() && !matches!(prim, FNeg | FAbs);
        let measures = |prim| matches!(prim, FloatToSigned | FloatToUnsigned | FrexpExponent);
        self.meaning_has(operator, on_value) && !self.meaning_has(operator, measures)
    }

    /// Those of an operation's arguments and result that are floats.
    pub(super) fn floats_of(
        &mut self,
        operator: &Operator,
        args: &[NodeId],
        result: NodeId,
    ) -> Vec<NodeId> {
        use Prim::*;
        let mut floats = match operator.name {
            "select" => Vec::new(),
            _ if self.meaning_has(operator, |it| matches!(it, SignedToFloat | UnsignedToFloat)) => {
                Vec::new()
            }
            _ if self.meaning_has(operator, |it| it == Ldexp) => args[..1].to_vec(),
            _ => args.to_vec(),
        };
        if !self.meaning_has(operator, |it| {
            matches!(it, FloatToSigned | FloatToUnsigned | FrexpExponent)
        }) {
            floats.push(result);
        }
        floats.retain(|&value| self.is_float_width(value));
        if self.is_packed(operator) {
            let halves = floats.into_iter().flat_map(|pair| [(pair, 0), (pair, 16)]);
            return halves.map(|(pair, low)| self.graph.extract(pair, low, 16)).collect();
        }
        floats
    }

    /// Whether a 32-bit operator works on pairs of halves.
    fn is_packed(&self, operator: &Operator) -> bool {
        let nodes = operator.meaning.map_or(&[][..], |meaning| self.set.nodes(meaning));
        let mut widths =
            nodes.iter().filter(|node| node.prim.reads_float()).map(Node::operand_width).peekable();
        operator.bits == 32
            && operator.args.iter().all(|&bits| bits == 32)
            && widths.peek().is_some()
            && widths.all(|it| it == 16)
    }

    /// Records the bits of a left-side operation's result that the IR leaves open.
    pub(super) fn note_freedom(&mut self, op: OpId, flags: Flags, result: NodeId) {
        let operator = self.set.operator(op);
        if !self.is_float_width(result) || self.graph.nodes()[result as usize].prim.arity() == 0 {
            return;
        }
        let lanes = if self.is_packed(&operator) { 2 } else { 1 };
        let width = self.graph.width(result) / lanes;
        let mut free = self.free(result);
        for low in (0..lanes).map(|lane| lane * width) {
            let value = self.graph.extract(result, low, width);
            let mut open = self.graph.constant(0, width);
            if self.computes_float(&operator) {
                open = self.payload_if_nan(value);
            }
            if flags.contains(Flags::NSZ) {
                let size = self.op(Prim::FAbs, [value]);
                let is_zero = self.graph.op_constant(Prim::Eq, size, 0);
                let sign = self.graph.constant(float::sign_bit(width), width);
                open = self.op(Prim::If, [is_zero, sign, open]);
            }
            let open = self.graph.resize(open, width * lanes);
            let open = self.graph.op_constant(Prim::Shl, open, low.into());
            free = self.op(Prim::Or, [free, open]);
        }
        self.free_bits.insert(result, free);
    }

    /// The result of an inexact operator. A rule that makes an exact result from it must correct
    /// its error, so there a normal result may be either neighbour of `value`.
    pub(super) fn with_error(&mut self, value: NodeId) -> NodeId {
        if self.rule.within.is_some() || self.inexact_left {
            return value;
        }
        let width = self.graph.width(value);
        let steps = self.unknown(Unknown::Error(value), "error in ulps", 2);
        let steps = self.graph.convert(Prim::Sext, width, &[steps]);
        let steps = self.graph.op_constant(Prim::SMax, steps, u64::MAX);
        let (size, least) = (self.op(Prim::FAbs, [value]), 2 * float::quiet_bit(width));
        let place = self.graph.op_constant(Prim::Sub, size, least);
        let is_normal = self.graph.op_constant(Prim::ULt, place, float::infinity(width) - least);
        let moved = self.op(Prim::Add, [value, steps]);
        self.op(Prim::If, [is_normal, moved, value])
    }

    fn payload_if_nan(&mut self, value: NodeId) -> NodeId {
        let width = self.graph.width(value);
        let is_nan = self.op(Prim::IsNan, [value]);
        let (payload, none) =
            (self.graph.constant(!float::nan(width), width), self.graph.constant(0, width));
        self.op(Prim::If, [is_nan, payload, none])
    }

    /// The mask of a node's open bits, followed through the operations that only move bits.
    fn free(&mut self, id: NodeId) -> NodeId {
        use Prim::*;
        if let Some(&free) = self.free_bits.get(&id) {
            return free;
        }
        let node = self.graph.nodes()[id as usize];
        let [a, b, c] = node.args;
        let free = match node.prim {
            prim if prim.rounds() => self.payload_if_nan(id),
            FNeg | Flush => self.free(a),
            FAbs | Zext | Trunc => {
                let free = self.free(a);
                self.graph.add(Node { args: [free, 0, 0], ..node })
            }
            Shl | LShr => {
                let free = self.free(a);
                if self.graph.as_constant(free) == Some(0) {
                    free
                } else {
                    self.op(node.prim, [free, b])
                }
            }
            And if self.graph.as_constant(b).is_some() => {
                let free = self.free(a);
                self.op(And, [free, b])
            }
            Or | Xor if node.width > 1 => {
                let both = [self.free(a), self.free(b)];
                self.op(Or, both)
            }
            If => {
                let (yes, no) = (self.free(b), self.free(c));
                self.op(If, [a, yes, no])
            }
            _ => self.graph.constant(0, node.width),
        };
        self.free_bits.insert(id, free);
        free
    }

    /// Whether `right` is one of the results that the left side allows.
    pub(super) fn acceptable(&mut self, left: NodeId, right: NodeId) -> NodeId {
        let mut allowed = vec![left];
        if self.rule.flags.intersects(LOOSE) {
            allowed.extend([false, true].map(|second| self.rearranged(self.rule.pattern, second)));
            allowed.dedup();
        }
        let root_freedom = self.free(left);
        let mut matches: Vec<_> = Vec::new();
        for &value in &allowed {
            let free = if value == left { root_freedom } else { self.free(value) };
            matches.push(self.same_but_for(value, right, free));
            matches.extend(self.rule.within.and_then(|ulps| self.is_near(value, right, ulps)));
        }
        self.any(matches)
    }

    fn same_but_for(&mut self, left: NodeId, right: NodeId, free: NodeId) -> NodeId {
        if self.graph.as_constant(free) == Some(0) || left == right {
            return self.op(Prim::Eq, [left, right]);
        }
        let (difference, fixed) = (self.op(Prim::Xor, [left, right]), self.not(free));
        let difference = self.op(Prim::And, [difference, fixed]);
        let same = self.graph.op_constant(Prim::Eq, difference, 0);
        if !self.is_float_width(left) {
            return same;
        }
        // A signalling NaN may pass through arithmetic unchanged, so any NaN will do for an open one.
        let payload = float::quiet_bit(self.graph.width(left)) - 1;
        let open = self.graph.op_constant(Prim::And, free, payload);
        let open = self.graph.op_constant(Prim::Eq, open, payload);
        let nans = [open, self.op(Prim::IsNan, [left]), self.op(Prim::IsNan, [right])];
        let nans = self.all(nans);
        self.op(Prim::Or, [same, nans])
    }

    /// `exact` is itself rounded, which may add half an ulp to the distance.
    fn is_near(&mut self, exact: NodeId, value: NodeId, ulps: f32) -> Option<NodeId> {
        let flags = self.rule.flags;
        let granted = match () {
            _ if flags.intersects(LOOSE) => f32::INFINITY,
            _ if self
                .graph
                .program(&[exact])
                .nodes
                .iter()
                .any(|node| node.prim.is_transcendental()) =>
            {
                f32::INFINITY
            }
            _ if flags.contains(Flags::ULP2_5) => 2.5,
            _ if flags.contains(Flags::ULP1) => 1.0,
            _ => 0.0,
        };
        if ulps > granted || !self.is_float_width(exact) {
            self.refuse(format!("nothing in its pattern allows an error of {ulps} ulps"));
            return None;
        }
        let width = self.graph.width(exact);
        let limit = ((ulps + 0.5) as u64).min(mask(width) >> 2);
        // The error comes before the mode flushes a result, and may carry it over the border.
        let Node { prim, args: [keeps, unflushed, flushed], .. } =
            self.graph.nodes()[exact as usize];
        if prim != Prim::If || flushed != self.op(Prim::Flush, [unflushed]) {
            return Some(self.is_within(exact, value, limit));
        }
        let size = self.op(Prim::FAbs, [unflushed]);
        let is_tiny = self.graph.op_constant(Prim::ULt, size, 2 * float::quiet_bit(width) + limit);
        let zero = self.graph.op_constant(Prim::And, unflushed, float::sign_bit(width));
        let was_flushed = [self.not(keeps), is_tiny, self.op(Prim::Eq, [value, zero])];
        let ways = [self.all(was_flushed), self.is_within(unflushed, value, limit)];
        Some(self.any(ways))
    }

    fn is_within(&mut self, exact: NodeId, value: NodeId, limit: u64) -> NodeId {
        let width = self.graph.width(exact);
        let [a, b] = [exact, value].map(|float| {
            let (size, negative) =
                (self.op(Prim::FAbs, [float]), self.graph.op_constant(Prim::SLt, float, 0));
            let zero = self.graph.constant(0, width);
            let negated = self.op(Prim::Sub, [zero, size]);
            self.op(Prim::If, [negative, negated, size])
        });
        let (most, least) = (self.op(Prim::SMax, [a, b]), self.op(Prim::SMin, [a, b]));
        let distance = self.op(Prim::Sub, [most, least]);
        let near = self.graph.op_constant(Prim::ULt, distance, limit + 1);
        let nans = [self.op(Prim::IsNan, [exact]), self.op(Prim::IsNan, [value])];
        let nan = self.any(nans);
        let number = self.not(nan);
        self.op(Prim::And, [near, number])
    }

    /// The operator named like `op`, but for one word, applied to `args`.
    fn sibling(&mut self, op: OpId, word: &str, other: &str, args: &[NodeId]) -> Option<NodeId> {
        let operator = self.set.operator(op);
        let widths = vec![operator.bits; args.len()];
        let sibling =
            self.set.find_operator(&operator.name.replace(word, other), &widths, operator.bits)?;
        Some(self.splice(self.set.operator(sibling).meaning?, args))
    }

    /// The left side with products fused and divisions made reciprocals wherever flags allow.
    /// Of a sum of two products, `second` picks the one to fuse.
    fn rearranged(&mut self, term: TermId, second: bool) -> NodeId {
        let (op, flags, args) = match self.set.term(term) {
            Term::As(_, inner) => return self.rearranged(inner, second),
            Term::Op { op, flags, args } => (op, flags, args),
            _ => return self.narrow_value(term),
        };
        let operator = self.set.operator(op);
        let Some(meaning) = operator.meaning else { return self.narrow_value(term) };
        let values: Vec<_> = args.iter().map(|&arg| self.rearranged(arg, second)).collect();
        let plain = self.splice(meaning, &values);
        let word = ["fadd", "fsub", "fdiv"].into_iter().find(|word| operator.name.contains(word));
        let changed = match word.filter(|_| args.len() == 2 && self.is_float_width(plain)) {
            Some("fdiv") if flags.intersects(Flags::ARCP | Flags::AFN) => {
                let width = operator.bits as u8;
                let one = self.graph.constant(float::encode(1.0, width), width);
                let reciprocal = self.splice(meaning, &[one, values[1]]);
                self.sibling(op, "fdiv", "fmul", &[values[0], reciprocal])
            }
            Some(word @ ("fadd" | "fsub")) if flags.contains(Flags::CONTRACT) => {
                let sides = [usize::from(second), usize::from(!second)];
                sides
                    .into_iter()
                    .find_map(|side| self.fused(op, word, args[side], values[1 - side], side))
            }
            _ => None,
        };
        let result = changed.unwrap_or(plain);
        self.note_freedom(op, flags, result);
        result
    }

    fn fused(
        &mut self,
        op: OpId,
        word: &str,
        product: TermId,
        addend: NodeId,
        side: usize,
    ) -> Option<NodeId> {
        let [a, b] = self.factors(product)?;
        let mut operands = [a, b, addend];
        if word == "fsub" {
            let negated = &mut operands[if side == 0 { 2 } else { 0 }];
            *negated = self.sibling(op, word, "fneg", &[*negated])?;
        }
        self.sibling(op, word, "fma", &operands)
    }

    /// The factors of a product that may be contracted, seen through negations and extensions.
    fn factors(&mut self, term: TermId) -> Option<[NodeId; 2]> {
        match self.set.term(term) {
            Term::As(_, inner) => self.factors(inner),
            Term::Op { op, flags, args: &[a, b] } => {
                let is_product =
                    self.set.operator(op).name == "fmul" && flags.contains(Flags::CONTRACT);
                is_product.then(|| [self.narrow_value(a), self.narrow_value(b)])
            }
            Term::Op { op, args: &[inner], .. } => {
                let operator = self.set.operator(op);
                let (meaning, [a, b]) = (operator.meaning?, self.factors(inner)?);
                match operator.name {
                    "fneg" => Some([self.splice(meaning, &[a]), b]),
                    "fpext" => Some([self.splice(meaning, &[a]), self.splice(meaning, &[b])]),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
