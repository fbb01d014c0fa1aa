//! The bits of a float that the IR leaves open: a NaN's sign and payload, and under `nsz` a zero's sign.
//!
//! Arithmetic that gives a NaN may give any quiet one, and a signalling one only if it was given one.
//! For the side that is replaced, masks say which bits are open. For the side that replaces it, a
//! payload becomes an input of the claim, but only where something looks at its bits.

use egisel_rule_lang::expr::{Node, NodeId, Prim, float};
use egisel_rule_lang::{Flags, Operator, Trait};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Model, Reading, Unknown};
use crate::claim::Assumption;

#[derive(Default)]
pub(super) struct Nans {
    /// The side that is replaced.
    allowed: Side,
    /// The side that replaces it.
    given: Side,
    /// Whether the terms that are being read belong to that side.
    reads_replacement: bool,
    /// By node of the side that is replaced: the mask of its open bits.
    masks: FxHashMap<NodeId, NodeId>,
    settled: FxHashMap<(NodeId, Reading), NodeId>,
}

/// For each float that an operator computes, whether it may be a signalling NaN.
type Side = FxHashMap<NodeId, NodeId>;

fn moves_float(prim: Prim) -> bool {
    matches!(prim, Prim::FNeg | Prim::FAbs | Prim::Flush)
}

/// Whether an expression does more with an input than move it or read it as a float.
fn looks_at_bits(nodes: &[Node], input: usize) -> bool {
    let mut carries: Vec<bool> = Vec::new();
    for node in nodes {
        let reads = |index: usize| index < node.prim.arity() && carries[node.args[index] as usize];
        carries.push(match node.prim {
            Prim::Input => node.value == input as u64,
            Prim::If => reads(1) || reads(2),
            prim if moves_float(prim) => reads(0),
            Prim::Ldexp if reads(1) => return true,
            prim if !prim.reads_float() && (0..3).any(reads) => return true,
            _ => false,
        });
    }
    false
}

impl Model<'_> {
    /// From here on, terms are those that replace the left side.
    pub(super) fn start_right_side(&mut self) {
        self.nans.reads_replacement = true;
        self.nans.settled.clear();
        self.reading = Reading::Actual;
    }

    /// From here on, the left side replaces the right.
    pub(super) fn turn_round(&mut self) {
        self.nans = Nans { reads_replacement: true, ..Nans::default() };
        self.terms.clear();
    }

    /// Reads terms of the side that is replaced.
    pub(super) fn as_replaced<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.nans.reads_replacement, false);
        let result = read(self);
        self.nans.reads_replacement = outer;
        result
    }

    pub(super) fn has_open_results(&self) -> bool {
        let is_choice = |key: &Unknown| matches!(key, Unknown::Choice(..));
        !self.nans.allowed.is_empty()
            || !self.nans.given.is_empty()
            || self.unknowns.keys().any(is_choice)
    }

    /// The floats in a result, each with its first bit.
    fn lanes_of(&mut self, operator: &Operator, result: NodeId) -> Vec<(NodeId, u8)> {
        match self.is_packed(operator) {
            true => [0, 16].map(|low| (self.graph.extract(result, low, 16), low)).to_vec(),
            false => vec![(result, 0)],
        }
    }

    /// Records what is open in an operator's result.
    pub(super) fn note_result(
        &mut self,
        operator: &Operator,
        flags: Flags,
        args: &[NodeId],
        result: NodeId,
    ) {
        if !self.is_float_width(result) || self.graph.nodes()[result as usize].prim == Prim::Input {
            return;
        }
        let computes = self.computes_float(operator);
        if computes && !self.is_packed(operator) {
            let floats = if operator.is(Trait::Quiets) {
                Vec::new()
            } else {
                self.floats_of(operator, args, None)
            };
            let is_given = self.nans.reads_replacement || self.reading == Reading::Actual;
            let mut signals = |is_given: bool| {
                let mut causes: Vec<_> =
                    floats.iter().map(|&it| self.may_signal(it, is_given)).collect();
                causes.push(self.bits_signal(result));
                self.any(causes)
            };
            let [allowed, given] = [signals(false), signals(true)];
            if is_given {
                let earlier = self.nans.given.get(&result).copied();
                let either = self.any(earlier.into_iter().chain([given]));
                self.nans.given.insert(result, either);
            }
            if !self.nans.reads_replacement {
                self.nans.allowed.insert(result, allowed);
            }
        }
        if self.nans.reads_replacement {
            return;
        }
        let (mut open, whole) = (self.open_bits(result), self.graph.width(result));
        for (value, low) in self.lanes_of(operator, result) {
            let width = self.graph.width(value);
            let mut own =
                if computes { self.payload_if_nan(value) } else { self.graph.constant(0, width) };
            if flags.contains(Flags::NSZ) {
                let (is_zero, sign) =
                    (self.is_zero(value), self.graph.constant(float::sign_bit(width), width));
                own = self.op(Prim::If, [is_zero, sign, own]);
            }
            let own = self.graph.resize(own, whole);
            let own = self.graph.op_constant(Prim::Shl, own, low.into());
            open = self.op(Prim::Or, [open, own]);
        }
        self.nans.masks.insert(result, open);
    }

    /// Any bits will do for this part of the side that is replaced.
    pub(super) fn leave_open(&mut self, part: NodeId) {
        if !self.nans.reads_replacement {
            let all = self.graph.constant(u64::MAX, self.graph.width(part));
            self.nans.masks.insert(part, all);
        }
    }

    pub(super) fn assume_quiet(&mut self, value: NodeId) {
        let never = self.graph.constant(0, 1);
        if self
            .nans
            .given
            .get_mut(&value)
            .is_some_and(|signals| std::mem::replace(signals, never) != never)
        {
            self.rest_on(Assumption::Quiet);
        }
    }

    fn is_zero(&mut self, value: NodeId) -> NodeId {
        let size = self.op(Prim::FAbs, [value]);
        self.graph.op_constant(Prim::Eq, size, 0)
    }

    /// A result under `nsz`.
    pub(super) fn with_either_zero(&mut self, operator: &Operator, mut result: NodeId) -> NodeId {
        for (value, low) in
            if self.is_float_width(result) { self.lanes_of(operator, result) } else { Vec::new() }
        {
            let Some(flips) = self.choice(value, "a zero changes its sign", 1) else { continue };
            let is_zero = self.is_zero(value);
            let changes = self.op(Prim::And, [flips, is_zero]);
            let other = match self.is_packed(operator) {
                true => self.graph.op_constant(Prim::Xor, result, 0x8000 << low),
                false => self.op(Prim::FNeg, [result]),
            };
            result = self.op(Prim::If, [changes, other, result]);
        }
        result
    }

    fn payload_if_nan(&mut self, value: NodeId) -> NodeId {
        let width = self.graph.width(value);
        let is_nan = self.op(Prim::IsNan, [value]);
        let (payload, none) =
            (self.graph.constant(!float::nan(width), width), self.graph.constant(0, width));
        self.op(Prim::If, [is_nan, payload, none])
    }

    /// Whether the meaning's own bits are those of a signalling NaN.
    fn bits_signal(&mut self, id: NodeId) -> NodeId {
        self.signals_in(id, &mut Side::default())
    }

    fn may_signal(&mut self, id: NodeId, is_given: bool) -> NodeId {
        let mut side = if is_given { self.nans.given.clone() } else { self.nans.allowed.clone() };
        self.signals_in(id, &mut side)
    }

    fn signals_in(&mut self, id: NodeId, side: &mut Side) -> NodeId {
        let Node { prim, args: [a, b, c], width, .. } = self.graph.nodes()[id as usize];
        match prim {
            _ if side.contains_key(&id) => side[&id],
            _ if prim.rounds() => self.graph.constant(0, 1),
            _ if moves_float(prim) => self.signals_in(a, side),
            Prim::If => {
                let [yes, no] = [b, c].map(|arm| self.signals_in(arm, side));
                let either = self.op(Prim::If, [a, yes, no]);
                *side.entry(id).or_insert(either)
            }
            _ => {
                let quiet = self.graph.op_constant(Prim::And, id, float::quiet_bit(width));
                let both = [self.op(Prim::IsNan, [id]), self.graph.op_constant(Prim::Eq, quiet, 0)];
                self.all(both)
            }
        }
    }

    fn is_computed(&self, id: NodeId) -> bool {
        self.nans.given.contains_key(&id) || self.graph.nodes()[id as usize].prim.rounds()
    }

    /// Whether any NaN with open bits in a value is the whole of it.
    fn is_whole(&self, id: NodeId) -> bool {
        // Each entry is a node, and whether it has come up by whole moves alone.
        let (mut work, mut seen) = (vec![(id, true)], FxHashSet::default());
        while let Some((id, is_moved)) = work.pop() {
            let node = self.graph.nodes()[id as usize];
            if !seen.insert((id, is_moved))
                || self.nans.settled.get(&(id, self.reading)) == Some(&id)
            {
                continue;
            }
            match node.prim {
                _ if self.is_computed(id) && !is_moved => return false,
                _ if self.is_computed(id) => {}
                Prim::If => work.extend([(node.args[1], is_moved), (node.args[2], is_moved)]),
                prim if moves_float(prim) => work.push((node.args[0], is_moved)),
                prim if prim.reads_float() => {}
                _ => work.extend(node.operands().iter().map(|&operand| (operand, false))),
            }
        }
        true
    }

    /// `value` as input `index` of an expression.
    pub(super) fn operand(&mut self, value: NodeId, nodes: &[Node], index: usize) -> NodeId {
        if !looks_at_bits(nodes, index) && self.is_whole(value) {
            value
        } else {
            self.settled(value)
        }
    }

    /// A value in which each NaN that arithmetic made has some payload that it may have.
    pub(super) fn settled(&mut self, id: NodeId) -> NodeId {
        if self.reading == Reading::Ideal {
            return id;
        }
        if let Some(&known) = self.nans.settled.get(&(id, self.reading)) {
            return known;
        }
        let mut node = self.graph.nodes()[id as usize];
        let settled = if self.is_computed(id) {
            self.with_any_payload(id)
        } else if node.prim.reads_float() && !moves_float(node.prim) {
            id
        } else {
            for index in 0..node.prim.arity() {
                node.args[index] = self.settled(node.args[index]);
            }
            self.graph.add(node)
        };
        self.nans
            .settled
            .extend([((id, self.reading), settled), ((settled, self.reading), settled)]);
        settled
    }

    fn with_any_payload(&mut self, value: NodeId) -> NodeId {
        let width = self.graph.width(value);
        let Some(bits) = self.choice(value, "bits of a NaN", width) else { return value };
        let any = self.graph.op_constant(Prim::Or, bits, float::infinity(width));
        let quiet = self.graph.op_constant(Prim::Or, bits, float::nan(width));
        let allowed = [
            self.may_signal(value, self.nans.reads_replacement || self.reading == Reading::Actual),
            self.op(Prim::IsNan, [any]),
        ];
        let allowed = self.all(allowed);
        let (nan, is_nan) =
            (self.op(Prim::If, [allowed, any, quiet]), self.op(Prim::IsNan, [value]));
        self.op(Prim::If, [is_nan, nan, value])
    }

    /// The mask of a node's open bits, followed through the operations that only move bits.
    fn open_bits(&mut self, id: NodeId) -> NodeId {
        use Prim::*;
        if let Some(&open) = self.nans.masks.get(&id) {
            return open;
        }
        let node = self.graph.nodes()[id as usize];
        let [a, b, c] = node.args;
        let none = self.graph.constant(0, node.width);
        let open = match node.prim {
            prim if prim.rounds() => self.payload_if_nan(id),
            FNeg | Flush => self.open_bits(a),
            FAbs | Zext | Trunc => {
                let open = self.open_bits(a);
                self.graph.add(Node { args: [open, 0, 0], ..node })
            }
            Shl | LShr => {
                let open = self.open_bits(a);
                if self.graph.as_constant(open) == Some(0) {
                    none
                } else {
                    self.op(node.prim, [open, b])
                }
            }
            // A bit stays open only where the other operand is fixed and lets it through.
            And | Or | Xor if node.width > 1 => {
                let masks = [self.open_bits(a), self.open_bits(b)];
                let mut open = none;
                for (own, other, its_mask) in [(masks[0], b, masks[1]), (masks[1], a, masks[0])] {
                    let blocks = match node.prim {
                        And => self.not(other),
                        Or => other,
                        _ => none,
                    };
                    let blocks = self.op(Or, [blocks, its_mask]);
                    let passes = self.not(blocks);
                    let own = self.op(And, [passes, own]);
                    open = self.op(Or, [open, own]);
                }
                open
            }
            If => {
                let (yes, no) = (self.open_bits(b), self.open_bits(c));
                self.op(If, [a, yes, no])
            }
            _ => none,
        };
        self.nans.masks.insert(id, open);
        open
    }

    /// `right` with what the left side's `left` must see of its payload.
    pub(super) fn as_compared(&mut self, left: NodeId, right: NodeId) -> NodeId {
        // Any NaN will do for one that arithmetic made, so there only its quietness counts.
        if self.nans.allowed.contains_key(&left) && self.is_whole(right) {
            right
        } else {
            self.settled(right)
        }
    }

    /// Whether `right` is `left`, but for the bits that are open in that.
    pub(super) fn same_but_for_open_bits(&mut self, left: NodeId, right: NodeId) -> NodeId {
        let open = self.open_bits(left);
        if self.graph.as_constant(open) == Some(0) {
            return self.op(Prim::Eq, [left, right]);
        }
        let mut same = self.graph.constant(1, 1);
        if left != right {
            let (difference, fixed) = (self.op(Prim::Xor, [left, right]), self.not(open));
            let difference = self.op(Prim::And, [difference, fixed]);
            same = self.graph.op_constant(Prim::Eq, difference, 0);
        }
        if !self.is_float_width(left) {
            return same;
        }
        let [allowed, given] = [self.may_signal(left, false), self.may_signal(right, true)];
        if left == right && (allowed == given || self.graph.as_constant(given) == Some(0)) {
            return same;
        }
        let payload = float::quiet_bit(self.graph.width(left)) - 1;
        let open = self.graph.op_constant(Prim::And, open, payload);
        let is_open =
            [self.graph.op_constant(Prim::Eq, open, payload), self.op(Prim::IsNan, [left])];
        let (is_open, is_quiet) = (self.all(is_open), self.not(given));
        let is_right_kind = [self.op(Prim::Or, [allowed, is_quiet]), self.op(Prim::IsNan, [right])];
        let mut fits = self.all(is_right_kind);
        if !self.nans.allowed.contains_key(&left) {
            // Beneath `fabs` or `copysign`, the sign is fixed.
            let (open, difference) = (self.open_bits(left), self.op(Prim::Xor, [left, right]));
            let fixed = self.not(open);
            let wrong = self.op(Prim::And, [difference, fixed]);
            let is_wrong = self.graph.op_constant(Prim::SLt, wrong, 0);
            let is_right = self.not(is_wrong);
            fits = self.op(Prim::And, [fits, is_right]);
        }
        self.op(Prim::If, [is_open, fits, same])
    }
}
