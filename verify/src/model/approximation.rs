//! Errors: those that instructions and operators may have, and those that the IR allows.

use egisel_rule_lang::expr::{Node, NodeId, Prim, float};
use egisel_rule_lang::{Flags, Operator, Term, TermId, Trait};

use super::{Model, Question, Reading};

/// The manuals give this many ulps for the reciprocal and the roots of a double.
const DOUBLE_ERROR: f32 = (1 << 29) as f32;

/// Whether the hardware only approximates it.
pub(super) fn is_function(prim: Prim) -> bool {
    prim.is_transcendental() || matches!(prim, Prim::FDiv | Prim::FSqrt)
}

/// What counts as an approximation, where the IR states no bound. For a float it is the 8,192 ulps
/// that OpenCL allows its least accurate functions.
fn rough(width: u16) -> f32 {
    (1u64 << (u32::from(float::fraction_bits(width as u8)) * 4 / 7)) as f32
}

impl Model<'_> {
    /// How many ulps the IR lets an operation be off.
    fn tolerance(&self, operator: &Operator, flags: Flags) -> f32 {
        if !float::is_float_width(operator.bits.min(128) as u8) || self.is_packed(operator) {
            return 0.0;
        }
        let computes = self.computes_float(operator);
        match () {
            _ if self.is_rough(operator, flags) => rough(operator.bits),
            _ if computes && flags.contains(Flags::ULP2_5) => operator.tolerance.max(2.5),
            _ if computes && flags.contains(Flags::ULP1) => operator.tolerance.max(1.0),
            _ => operator.tolerance,
        }
    }

    fn is_rough(&self, operator: &Operator, flags: Flags) -> bool {
        operator.is(Trait::Approximate)
            || flags.contains(Flags::AFN)
                && self.computes_float(operator)
                && self.meaning_has(operator, is_function)
    }

    /// The operation whose error a term has: its own, or that beneath a change of sign.
    fn error_source(&self, term: TermId) -> Option<(Operator<'_>, Flags)> {
        let (op, flags, args) = self.set.operation(term)?;
        let operator = self.set.operator(op);
        match operator.meaning.map(|meaning| self.set.nodes(meaning)) {
            Some([_, Node { prim: Prim::FNeg | Prim::FAbs, .. }]) => self.error_source(args[0]),
            _ => Some((operator, flags)),
        }
    }

    fn tolerance_at(&self, term: TermId) -> f32 {
        self.error_source(term).map_or(0.0, |(operator, flags)| self.tolerance(&operator, flags))
    }

    /// Whether the IR promises no accuracy for the left side.
    pub(super) fn is_approximate(&self) -> bool {
        self.error_source(self.rule.pattern)
            .is_some_and(|(operator, flags)| self.is_rough(&operator, flags))
    }

    /// Whether the right side is an operation with the left's own tolerance, which is then left to it.
    fn passes_tolerance_on(&self) -> bool {
        let own = self.tolerance_at(self.rule.pattern);
        own > 0.0
            && !self.is_approximate()
            && matches!(self.set.term(self.rule.result), Term::Op { op, flags, .. } if self.tolerance(&self.set.operator(op), flags) == own)
    }

    /// The flags of an operation on the right side that can do harm. An approximation may be built
    /// from approximations, as long as it does not magnify a small error in them past its own bound.
    pub(super) fn flags_in_force(&self, flags: Flags) -> Flags {
        match self.is_approximate() && flags.contains(Flags::AFN) {
            true => flags.without(Flags::AFN) | Flags::ULP2_5,
            false => flags,
        }
    }

    /// How far the operation at `term` may stray.
    pub(super) fn tolerance_of(&self, term: TermId, operator: &Operator, flags: Flags) -> f32 {
        let is_root = [self.rule.pattern, self.rule.result].contains(&term);
        let is_rough_too =
            !self.is_left(term) && self.is_approximate() && operator.is(Trait::Approximate);
        match () {
            _ if is_root && self.passes_tolerance_on() => 0.0,
            _ if is_rough_too => 2.5,
            _ => self.tolerance(operator, flags),
        }
    }

    /// Adds a node of an approximate instruction's meaning.
    pub(super) fn approximated(&mut self, node: Node) -> NodeId {
        let exact = self.graph.add(node);
        // In halves the root is rounded correctly.
        let is_exact = !is_function(node.prim) || node.prim == Prim::FSqrt && node.width == 16;
        if is_exact || self.reading == Reading::Ideal || self.question == Question::Stated {
            return exact;
        }
        let (ulps, bits) = match node.prim {
            _ if node.width == 64 => (DOUBLE_ERROR, 31),
            Prim::SinTurns | Prim::CosTurns => {
                let ulps = rough(node.width.into()) / 2.0;
                (ulps, (ulps as u32).ilog2() as u8 + 2)
            }
            _ => (1.0, 1),
        };
        let mut argument = node.args[node.prim.arity() - 1];
        if node.prim == Prim::FDiv {
            argument = self.op(Prim::FAbs, [argument]);
        }
        // The unit is a function, so equal arguments have equal errors.
        let width = self.graph.width(argument);
        let is_alike = |&(prim, other, _): &(Prim, NodeId, NodeId)| {
            prim == node.prim && self.graph.width(other) == width
        };
        let earlier: Vec<_> = self.errors.iter().copied().filter(is_alike).collect();
        let own = match earlier.iter().find(|it| it.1 == argument) {
            Some(same) => same.2,
            None => {
                let mut own = self
                    .choice(exact, "error of the instruction", bits)
                    .unwrap_or(self.graph.constant(0, bits));
                for &(_, other, its) in &earlier {
                    let is_same = self.op(Prim::Eq, [argument, other]);
                    own = self.op(Prim::If, [is_same, its, own]);
                }
                self.errors.extend(
                    (self.reading == Reading::Actual).then_some((node.prim, argument, own)),
                );
                own
            }
        };
        let is_open = [self.is_finite(exact), self.may_stray(exact)];
        let mut is_open = self.all(is_open);
        if node.prim == Prim::FDiv {
            // Newton's method cannot mend a reciprocal of all ones, and exact division rests on it.
            let ones = 2 * float::quiet_bit(width) - 1;
            let fraction = self.graph.op_constant(Prim::And, argument, ones);
            let is_full = self.graph.op_constant(Prim::Eq, fraction, ones);
            let is_usual = self.not(is_full);
            is_open = self.op(Prim::And, [is_open, is_usual]);
        }
        if ulps > 1.0 {
            let (size, zero) = (self.op(Prim::FAbs, [exact]), self.graph.constant(0, node.width));
            let is_some = self.differs(size, zero);
            is_open = self.op(Prim::And, [is_open, is_some]);
        }
        let moved = self.stepped(exact, own, ulps);
        self.op(Prim::If, [is_open, moved, exact])
    }

    fn is_finite(&mut self, value: NodeId) -> NodeId {
        let size = self.op(Prim::FAbs, [value]);
        self.graph.op_constant(Prim::ULt, size, float::infinity(self.graph.width(value)))
    }

    /// A result of an operator that may be `ulps` off.
    pub(super) fn off_by(&mut self, value: NodeId, ulps: f32) -> NodeId {
        if ulps == 0.0 || self.question == Question::Stated {
            return value;
        }
        let bits = if ulps == 1.0 { 1 } else { (ulps as u64).ilog2() as u8 + 2 };
        let Some(steps) = self.choice(value, "error of the operation", bits) else { return value };
        let (unflushed, keeps) = self.unflushed(value);
        let mut moved = self.stepped(unflushed, steps, ulps);
        if let Some(keeps) = keeps {
            let flushed = self.op(Prim::Flush, [moved]);
            moved = self.op(Prim::If, [keeps, moved, flushed]);
        }
        let may_stray = self.may_stray(unflushed);
        self.op(Prim::If, [may_stray, moved, value])
    }

    /// A NaN has no neighbours, and nor has a zero that is exact or an infinity that is no near thing.
    fn may_stray(&mut self, rounded: NodeId) -> NodeId {
        let (width, is_finite) = (self.graph.width(rounded), self.is_finite(rounded));
        let Some(truth) = self.truth(rounded) else { return is_finite };
        let beyond = float::decode(float::infinity(width) - 1, width) * 1.001;
        let [zero, beyond] = [0.0, beyond].map(|it| self.graph.constant(float::encode(it, 64), 64));
        let is_within = [self.op(Prim::FLt, [zero, truth]), self.op(Prim::FLt, [truth, beyond])];
        let size = self.op(Prim::FAbs, [rounded]);
        let is_number = self.graph.op_constant(Prim::ULt, size, float::infinity(width) + 1);
        let (is_within, inner) = (
            self.all([is_within[0], is_within[1], is_number]),
            self.graph.op_constant(Prim::Sub, size, 1),
        );
        let is_ordinary = self.graph.op_constant(Prim::ULt, inner, float::infinity(width) - 1);
        self.op(Prim::Or, [is_ordinary, is_within])
    }

    /// `value`, some floats away. Within one ulp, that can only be toward the true result.
    fn stepped(&mut self, value: NodeId, choice: NodeId, ulps: f32) -> NodeId {
        let width = self.graph.width(value);
        let [zero, up, down] = [0, 1, u64::MAX].map(|it| self.graph.constant(it, width));
        if ulps == 1.0 {
            let Some([is_above, is_below]) = self.true_side(value) else { return value };
            let size = self.op(Prim::FAbs, [value]);
            let is_some = self.differs(size, zero);
            let is_below = self.op(Prim::And, [is_below, is_some]);
            let step = self.op(Prim::If, [is_below, down, zero]);
            let step = self.op(Prim::If, [is_above, up, step]);
            let moved = self.op(Prim::Add, [value, step]);
            return self.op(Prim::If, [choice, moved, value]);
        }
        let steps = self.graph.convert(Prim::Sext, width, &[choice]);
        let steps = self.graph.op_constant(Prim::SMin, steps, ulps as u64);
        let steps = self.graph.op_constant(Prim::SMax, steps, (ulps as u64).wrapping_neg());
        let size = self.op(Prim::FAbs, [value]);
        let size = self.op(Prim::Add, [size, steps]);
        let size = self.op(Prim::SMax, [size, zero]);
        let size = self.graph.op_constant(Prim::SMin, size, float::infinity(width));
        let sign = self.graph.op_constant(Prim::And, value, float::sign_bit(width));
        self.op(Prim::Or, [sign, size])
    }

    /// A value before the mode flushes it, and whether the mode keeps it.
    fn unflushed(&mut self, value: NodeId) -> (NodeId, Option<NodeId>) {
        let node = self.graph.nodes()[value as usize];
        match node {
            Node { prim: Prim::If, args: [keeps, kept, flushed], .. }
                if flushed == self.op(Prim::Flush, [kept]) =>
            {
                (kept, Some(keeps))
            }
            Node { prim: prim @ (Prim::FNeg | Prim::FAbs), args: [inner, ..], .. } => {
                let (inner, keeps) = self.unflushed(inner);
                (self.op(prim, [inner]), keeps)
            }
            _ => (value, None),
        }
    }

    /// The size of the true result, as far as double precision tells.
    fn truth(&mut self, mut value: NodeId) -> Option<NodeId> {
        while let Node { prim: Prim::FNeg | Prim::FAbs, args: [inner, ..], .. } =
            self.graph.nodes()[value as usize]
        {
            value = inner;
        }
        let node = self.graph.nodes()[value as usize];
        let truth = match node.prim {
            _ if node.width == 64 => return None,
            Prim::FConvert if node.operand_width() == 64 => node.args[0],
            prim if is_function(prim)
                || matches!(prim, Prim::FAdd | Prim::FSub | Prim::FMul | Prim::Fma) =>
            {
                let args: Vec<_> = node
                    .operands()
                    .iter()
                    .map(|&it| self.graph.convert(Prim::FConvert, 64, &[it]))
                    .collect();
                self.graph.op(prim, &args)
            }
            _ => return None,
        };
        Some(self.op(Prim::FAbs, [truth]))
    }

    /// Whether the true result is larger than its rounding, and whether smaller.
    fn true_side(&mut self, rounded: NodeId) -> Option<[NodeId; 2]> {
        let (truth, near) =
            (self.truth(rounded)?, self.graph.convert(Prim::FConvert, 64, &[rounded]));
        let near = self.op(Prim::FAbs, [near]);
        Some([self.op(Prim::FLt, [near, truth]), self.op(Prim::FLt, [truth, near])])
    }

    /// What to say if the sides differ.
    pub(super) fn difference(&self) -> &'static str {
        match (self.question, self.rule.within) {
            (Question::Stated, _) => "the two sides differ by more than `:within` says",
            _ if self.tolerance_at(self.rule.pattern) > 0.0 => {
                "the two sides differ by more than the IR allows"
            }
            (_, Some(_)) => {
                "the two sides differ, and nothing at the root of the pattern allows an error"
            }
            _ => "the two sides differ",
        }
    }

    /// Whether `value` may stand for the term `root`, and `value` as it was compared.
    pub(super) fn acceptable(&mut self, root: TermId, value: NodeId) -> (NodeId, NodeId) {
        let ideals = self
            .as_replaced(|model| model.read_as(Reading::Ideal, |model| model.rearrangements(root)));
        let shared = self
            .as_replaced(|model| model.read_as(Reading::Shared, |model| model.narrow_value(root)));
        let value = self.as_compared(ideals[0], value);
        // Settling may have made choices that the left side can share.
        self.terms.retain(|key, _| key.1 != Reading::Shared);
        let with_payloads = self
            .as_replaced(|model| model.read_as(Reading::Shared, |model| model.narrow_value(root)));
        let mut exact = [&ideals[..], &[shared, with_payloads]].concat();
        exact.sort_unstable();
        exact.dedup();
        let mut ways: Vec<_> =
            exact.into_iter().map(|it| self.same_but_for_open_bits(it, value)).collect();
        let ulps = match self.question {
            Question::Stated => self.rule.within.unwrap_or(0.0),
            _ if self.passes_tolerance_on() => 0.0,
            _ => self.tolerance_at(root),
        };
        if ulps > 0.0 && self.is_float_width(value) {
            ways.extend(
                ideals
                    .into_iter()
                    .map(|ideal| self.is_near(ideal, value, ulps))
                    .collect::<Vec<_>>(),
            );
        }
        (self.any(ways), value)
    }

    /// The distance is from the result before the mode flushes it, so it may cross that border.
    fn is_near(&mut self, exact: NodeId, value: NodeId, ulps: f32) -> NodeId {
        let width = self.graph.width(exact);
        let (unflushed, keeps) = self.unflushed(exact);
        let most = (ulps as u64).min(float::infinity(width));
        let sizes = [unflushed, value].map(|it| self.op(Prim::FAbs, [it]));
        let (larger, smaller) = (self.op(Prim::UMax, sizes), self.op(Prim::UMin, sizes));
        let distance = self.op(Prim::Sub, [larger, smaller]);
        // The rounded result is itself up to half an ulp off. A stated bound counts from it.
        let near = if self.question == Question::Stated {
            self.graph.op_constant(
                Prim::ULt,
                distance,
                ((ulps + 0.5) as u64).min(float::infinity(width)) + 1,
            )
        } else if ulps.fract() >= 0.5 || ulps > 16.0 {
            self.graph.op_constant(Prim::ULt, distance, most + 1)
        } else {
            let mut limit = self.graph.constant(most, width);
            if let Some([is_above, is_below]) = self.true_side(unflushed) {
                let went_up = self.op(Prim::ULt, sizes);
                let is_toward = self.op(Prim::If, [went_up, is_above, is_below]);
                let further = self.graph.constant(most + 1, width);
                limit = self.op(Prim::If, [is_toward, further, limit]);
            }
            self.op(Prim::ULt, [distance, limit])
        };
        let signs = self.op(Prim::Xor, [unflushed, value]);
        let same_sign = self.graph.op_constant(Prim::ULt, signs, float::sign_bit(width));
        let are_numbers = self.graph.op_constant(Prim::ULt, larger, float::infinity(width) + 1);
        let mut ways = vec![near];
        if let Some(keeps) = keeps {
            let is_tiny =
                self.graph.op_constant(Prim::ULt, sizes[0], 2 * float::quiet_bit(width) + most);
            let was_flushed =
                [self.not(keeps), is_tiny, self.graph.op_constant(Prim::Eq, sizes[1], 0)];
            ways.push(self.all(was_flushed));
        }
        let is_near = self.any(ways);
        // An approximation may overflow early, and without the true result nothing says how early.
        let is_rough = ulps > 16.0 && self.truth(unflushed).is_none();
        let may_stray =
            (self.question != Question::Stated && !is_rough).then(|| self.may_stray(unflushed));
        self.all([is_near, same_sign, are_numbers].into_iter().chain(may_stray))
    }
}
