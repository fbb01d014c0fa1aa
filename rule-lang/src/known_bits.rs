//! Known bits, with signed and unsigned ranges: the one abstract domain of the compiler.
//!
//! Operators and guards are both written in the expression language, so one abstract interpreter
//! over its primitives describes every value and decides every guard, in the middle end as in
//! selection.

use crate::expr::{Machine, Node, Prim, mask, sign_extend};
use crate::{OpId, Rule, RuleSet, Trait};

/// A meaning with more nodes than this, such as a float operator's, tells little of a result unless
/// every operand is a constant.
const SIMPLE_MEANING: usize = 8;

/// The width at which a value is described. Nothing is known of a tuple.
pub fn described_width(bits: u16) -> u8 {
    bits.clamp(1, 64) as u8
}

/// A set of values of one width, which the holder knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KnownBits {
    /// Bits that may be set.
    pub maybe: u64,
    /// Bits that are set.
    pub ones: u64,
    pub unsigned: (u64, u64),
    pub signed: (i64, i64),
}

impl KnownBits {
    #[inline]
    pub fn unknown(width: u8) -> Self {
        let all = mask(width);
        let most = (all >> 1) as i64;
        Self { maybe: all, ones: 0, unsigned: (0, all), signed: (!most, most) }
    }

    #[inline]
    pub fn exactly(value: u64, width: u8) -> Self {
        let signed = sign_extend(value, width);
        Self { maybe: value, ones: value, unsigned: (value, value), signed: (signed, signed) }
    }

    /// A value of at most `most`, with no bit set outside `maybe`.
    pub fn within(maybe: u64, most: u64, width: u8) -> Self {
        let mut known = Self::unknown(width);
        known.maybe &= maybe;
        known.unsigned.1 = most.min(known.maybe);
        known.tightened(width)
    }

    /// A multiple of `align`, which is a power of two, of at most `most`.
    pub fn aligned(align: u32, most: u64, width: u8) -> Self {
        Self::within(!(u64::from(align.max(1)) - 1), most, width)
    }

    /// A value that has been sign-extended from `from` bits.
    pub fn sign_extended(from: u8, width: u8) -> Self {
        Self { signed: Self::unknown(from).signed, ..Self::unknown(width) }
    }

    /// The greatest unsigned value.
    #[inline]
    pub fn most(&self) -> u64 {
        self.unsigned.1
    }

    #[inline]
    pub fn is_non_negative(&self) -> bool {
        self.signed.0 >= 0
    }

    #[inline]
    pub fn trailing_zeros(&self) -> u32 {
        self.maybe.trailing_zeros().min(63)
    }

    /// How many bits hold the value as a signed number.
    #[inline]
    pub fn signed_bits(&self) -> u32 {
        let (low, high) = self.signed;
        65 - ((low ^ low >> 63) | (high ^ high >> 63)).leading_zeros()
    }

    #[inline]
    pub fn constant(&self) -> Option<u64> {
        (self.maybe == self.ones).then_some(self.ones)
    }

    /// Adds what `other` says of the same value. Reports only new bits, of which there are finitely
    /// many: ranges could narrow step by step round a cycle of classes.
    pub fn learn(&mut self, other: &Self, width: u8) -> bool {
        if self == other {
            return false;
        }
        let before = (self.maybe, self.ones);
        let both = Self {
            maybe: self.maybe & other.maybe,
            ones: self.ones | other.ones,
            unsigned: (
                self.unsigned.0.max(other.unsigned.0),
                self.unsigned.1.min(other.unsigned.1),
            ),
            signed: (self.signed.0.max(other.signed.0), self.signed.1.min(other.signed.1)),
        };
        *self = both.tightened(width);
        before != (self.maybe, self.ones)
    }

    /// Lets each of the three descriptions inform the others.
    fn tightened(mut self, width: u8) -> Self {
        let all = mask(width);
        let sign = all ^ (all >> 1);
        let (mut low, mut high) = (self.unsigned.0.max(self.ones), self.unsigned.1.min(self.maybe));
        if (self.signed.0 < 0) == (self.signed.1 < 0) {
            low = low.max(self.signed.0 as u64 & all);
            high = high.min(self.signed.1 as u64 & all);
        }
        let differing = u64::MAX.checked_shr((low ^ high).leading_zeros()).unwrap_or(0);
        self.maybe &= high | differing;
        self.ones |= low & !differing;
        high = high.min(self.maybe);
        self.unsigned = (low, high);
        let (least, most) = if (low ^ high) & sign == 0 {
            (low, high)
        } else {
            (self.ones | sign, self.maybe & !sign)
        };
        self.signed.0 = self.signed.0.max(sign_extend(least, width));
        self.signed.1 = self.signed.1.min(sign_extend(most, width));
        if low > high || self.signed.0 > self.signed.1 || self.ones & !self.maybe != 0 {
            // Only a contradictory annotation in the input describes no value at all.
            return Self::unknown(width);
        }
        self
    }

    /// What holds of a value that is one or the other.
    pub fn either(&self, other: &Self) -> Self {
        Self {
            maybe: self.maybe | other.maybe,
            ones: self.ones & other.ones,
            unsigned: (
                self.unsigned.0.min(other.unsigned.0),
                self.unsigned.1.max(other.unsigned.1),
            ),
            signed: (self.signed.0.min(other.signed.0), self.signed.1.max(other.signed.1)),
        }
    }

    /// Takes a range of exact results, as long as wrapping keeps it in one piece.
    fn bound(&mut self, low: i128, high: i128, width: u8) {
        let all = mask(width);
        if high.checked_sub(low).is_none_or(|span| span > i128::from(all)) {
            return;
        }
        let (low, high) = (low as u64 & all, high as u64 & all);
        if low <= high {
            self.unsigned = (self.unsigned.0.max(low), self.unsigned.1.min(high));
        }
        let (low, high) = (sign_extend(low, width), sign_extend(high, width));
        if low <= high {
            self.signed = (self.signed.0.max(low), self.signed.1.min(high));
        }
    }

    fn wide_unsigned(&self) -> (i128, i128) {
        (self.unsigned.0.into(), self.unsigned.1.into())
    }

    fn wide_signed(&self) -> (i128, i128) {
        (self.signed.0.into(), self.signed.1.into())
    }

    /// The bits of `a + b + carry`, each operand given as the bits that are and that may be set.
    fn add_bits(&mut self, a: (u64, u64), b: (u64, u64), carry: u64) {
        let least = a.0.wrapping_add(b.0).wrapping_add(carry);
        let most = a.1.wrapping_add(b.1).wrapping_add(carry);
        let unsure = (least ^ most) | (a.0 ^ a.1) | (b.0 ^ b.1);
        self.ones = least & !unsure & self.maybe;
        self.maybe &= least | unsure;
    }
}

fn truth(holds: bool, fails: bool) -> KnownBits {
    if holds || fails { KnownBits::exactly(holds.into(), 1) } else { KnownBits::unknown(1) }
}

fn shift(node: &Node, a: &KnownBits, amount: &KnownBits, out: &mut KnownBits) {
    let width = node.width;
    let all = mask(width);
    let last = u64::from(width) - 1;
    let (least, most) = amount.unsigned;
    let exact = least == most;
    let (near, far) = (least.min(last), most.min(last));
    match node.prim {
        Prim::Shl if least > last => out.maybe = 0,
        Prim::Shl if exact => {
            (out.maybe, out.ones) = (a.maybe << near & all, a.ones << near & all);
            out.bound(a.wide_signed().0 << near, a.wide_signed().1 << near, width);
            out.bound(a.wide_unsigned().0 << near, a.wide_unsigned().1 << near, width);
        }
        Prim::Shl => {
            out.maybe &= all << (u64::from(a.maybe.trailing_zeros()) + near).min(last);
            out.bound(0, a.wide_unsigned().1 << far, width);
        }
        Prim::LShr => {
            let low = if most > last { 0 } else { a.unsigned.0 >> far };
            out.unsigned = (low, a.unsigned.1 >> near);
            if exact && least <= last {
                (out.maybe, out.ones) = (a.maybe >> near, a.ones >> near);
            }
        }
        _ => {
            let (low, high) = a.signed;
            out.signed = ((low >> near).min(low >> far), (high >> near).max(high >> far));
            if exact {
                let shifted = |bits| (sign_extend(bits, width) >> near) as u64 & all;
                (out.maybe, out.ones) = (shifted(a.maybe), shifted(a.ones));
            }
        }
    }
}

fn product(a: (i128, i128), b: (i128, i128)) -> Option<(i128, i128)> {
    let corners = [a.0.checked_mul(b.0)?, a.0.checked_mul(b.1)?, a.1.checked_mul(b.0)?];
    let last = a.1.checked_mul(b.1)?;
    Some(corners.iter().fold((last, last), |(low, high), &x| (low.min(x), high.max(x))))
}

/// What is known of an operation's result, where not every operand is a constant.
fn transfer(node: &Node, a: &KnownBits, b: &KnownBits, c: &KnownBits) -> KnownBits {
    use Prim::*;
    let (width, from) = (node.width, node.operand_width());
    let all = mask(width);
    let mut out = KnownBits::unknown(width);
    match node.prim {
        Not => {
            let (unsigned, signed) = (a.unsigned, a.signed);
            (out.maybe, out.ones) = (!a.ones & all, !a.maybe & all);
            (out.unsigned, out.signed) =
                ((all - unsigned.1, all - unsigned.0), (!signed.1, !signed.0));
            return out;
        }
        And if width == 1 => return truth(false, a.maybe & b.maybe == 0),
        Or if width == 1 => return truth(a.ones | b.ones != 0, false),
        And if a.maybe & !b.ones == 0 => return *a,
        And if b.maybe & !a.ones == 0 => return *b,
        And => {
            (out.maybe, out.ones) = (a.maybe & b.maybe, a.ones & b.ones);
            out.unsigned.1 = a.unsigned.1.min(b.unsigned.1);
        }
        Or => (out.maybe, out.ones) = (a.maybe | b.maybe, a.ones | b.ones),
        Xor => {
            let unsure = (a.maybe ^ a.ones) | (b.maybe ^ b.ones);
            (out.maybe, out.ones) = (a.ones ^ b.ones | unsure, (a.ones ^ b.ones) & !unsure);
        }
        Add => {
            out.add_bits((a.ones, a.maybe), (b.ones, b.maybe), 0);
            for (a, b) in
                [(a.wide_unsigned(), b.wide_unsigned()), (a.wide_signed(), b.wide_signed())]
            {
                out.bound(a.0 + b.0, a.1 + b.1, width);
            }
        }
        Sub => {
            out.add_bits((a.ones, a.maybe), (!b.maybe, !b.ones), 1);
            for (a, b) in
                [(a.wide_unsigned(), b.wide_unsigned()), (a.wide_signed(), b.wide_signed())]
            {
                out.bound(a.0 - b.1, a.1 - b.0, width);
            }
        }
        Mul => {
            let zeros = a.maybe.trailing_zeros() + b.maybe.trailing_zeros();
            out.maybe &= all.checked_shl(zeros).unwrap_or(0);
            for (a, b) in
                [(a.wide_unsigned(), b.wide_unsigned()), (a.wide_signed(), b.wide_signed())]
            {
                if let Some((low, high)) = product(a, b) {
                    out.bound(low, high, width);
                }
            }
        }
        UMulH => out.unsigned.1 = node.apply(a.unsigned.1, b.unsigned.1, 0),
        SMulH => {
            if let Some((low, high)) = product(a.wide_signed(), b.wide_signed()) {
                out.bound(low >> width, high >> width, width);
            }
        }
        UDiv if b.unsigned.0 > 0 => {
            out.unsigned = (a.unsigned.0 / b.unsigned.1, a.unsigned.1 / b.unsigned.0);
        }
        URem if b.unsigned.0 > 0 => out.unsigned.1 = a.unsigned.1.min(b.unsigned.1 - 1),
        URem => out.unsigned.1 = a.unsigned.1,
        SDiv if b.signed.0 > 0 => {
            out.signed = (a.signed.0.min(0) / b.signed.0, a.signed.1.max(0) / b.signed.0);
        }
        SRem => {
            let most = if b.signed.0 > 0 { b.signed.1 - 1 } else { i64::MAX };
            let least = if b.signed.0 > 0 { -most } else { i64::MIN };
            out.signed = (a.signed.0.clamp(least, 0), a.signed.1.clamp(0, most));
        }
        Shl | LShr | AShr => shift(node, a, b, &mut out),
        Zext => (out.maybe, out.ones, out.unsigned) = (a.maybe, a.ones, a.unsigned),
        Sext => {
            let widen = |bits| sign_extend(bits, from) as u64 & all;
            (out.maybe, out.ones, out.signed) = (widen(a.maybe), widen(a.ones), a.signed);
        }
        Trunc => {
            (out.maybe, out.ones) = (a.maybe & all, a.ones & all);
            for (low, high) in [a.wide_unsigned(), a.wide_signed()] {
                out.bound(low, high, width);
            }
        }
        Popcount => out.unsigned = (a.ones.count_ones().into(), a.maybe.count_ones().into()),
        Clz => out.unsigned = (node.apply(a.unsigned.1, 0, 0), node.apply(a.unsigned.0, 0, 0)),
        Ctz => out.unsigned = (node.apply(a.maybe, 0, 0), node.apply(a.ones, 0, 0)),
        UMin | UMax | SMin | SMax => {
            out = a.either(b);
            let pick = |a, b| node.apply(a, b, 0);
            if matches!(node.prim, UMin | UMax) {
                out.unsigned = (pick(a.unsigned.0, b.unsigned.0), pick(a.unsigned.1, b.unsigned.1));
            } else {
                let pick = |a, b| sign_extend(pick(a as u64 & all, b as u64 & all), width);
                out.signed = (pick(a.signed.0, b.signed.0), pick(a.signed.1, b.signed.1));
            }
        }
        Eq => {
            let apart = a.ones & !b.maybe | b.ones & !a.maybe != 0
                || a.unsigned.1 < b.unsigned.0
                || b.unsigned.1 < a.unsigned.0
                || a.signed.1 < b.signed.0
                || b.signed.1 < a.signed.0;
            return truth(false, apart);
        }
        ULt => return truth(a.unsigned.1 < b.unsigned.0, a.unsigned.0 >= b.unsigned.1),
        SLt => return truth(a.signed.1 < b.signed.0, a.signed.0 >= b.signed.1),
        If => {
            return match a.constant() {
                Some(0) => *c,
                Some(_) => *b,
                None => b.either(c),
            };
        }
        FAbs => (out.maybe, out.ones) = (a.maybe & all >> 1, a.ones & all >> 1),
        _ => return out,
    }
    if matches!(node.prim, And | Or | Xor) {
        let most = (mask(a.signed_bits().max(b.signed_bits()) as u8) >> 1) as i64;
        out.signed = (!most, most);
    }
    if matches!(node.prim, Or | Xor) {
        out.unsigned.1 = a.unsigned.1.saturating_add(b.unsigned.1).min(all);
    }
    out.tightened(width)
}

/// What is known of an operation on some of the `earlier` nodes.
#[inline]
fn describe(node: &Node, earlier: &[KnownBits], out: &mut KnownBits) {
    let arg = |index: usize| &earlier[usize::from(node.args[index])];
    let (a, code) = (arg(0), node.prim as u8);
    let b = if code >= Prim::Add as u8 { arg(1) } else { a };
    let c = if code >= Prim::If as u8 { arg(2) } else { a };
    if a.maybe == a.ones && b.maybe == b.ones && c.maybe == c.ones {
        *out = KnownBits::exactly(node.apply(a.ones, b.ones, c.ones), node.width);
    } else {
        *out = transfer(node, a, b, c);
    }
}

/// Runs expressions on what is known of their inputs, and keeps its memory between runs.
#[derive(Default)]
pub struct AbstractInterpreter {
    values: Vec<KnownBits>,
}

impl AbstractInterpreter {
    /// What is known of an expression's last node. `input` also answers `uniform`, `constant` and
    /// `single-use`.
    #[inline]
    pub fn evaluate(
        &mut self,
        nodes: &[Node],
        machine: &Machine,
        input: impl Fn(&Node) -> KnownBits,
    ) -> KnownBits {
        self.run(nodes, machine, 0, input);
        self.values[nodes.len() - 1]
    }

    /// Whether a rule's guard certainly holds. `input` is as for [`AbstractInterpreter::evaluate`].
    #[inline]
    pub fn holds(
        &mut self,
        rules: &RuleSet,
        rule: &Rule,
        machine: &Machine,
        input: impl Fn(&Node) -> KnownBits,
    ) -> bool {
        rule.guard.map(|guard| rules.nodes(guard)).is_none_or(|nodes| {
            self.run(nodes, machine, rule.conjuncts, input)
                && self.values[nodes.len() - 1].ones == 1
        })
    }

    /// Stops, and fails, at the first node among the bits of `conjuncts` that may be false.
    #[inline]
    fn run(
        &mut self,
        nodes: &[Node],
        machine: &Machine,
        mut conjuncts: u32,
        input: impl Fn(&Node) -> KnownBits,
    ) -> bool {
        if self.values.len() < nodes.len() {
            self.values.resize(nodes.len(), KnownBits::default());
        }
        let values = &mut self.values[..nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            let (earlier, rest) = values.split_at_mut(index);
            let out = &mut rest[0];
            match node.prim {
                Prim::Const => *out = KnownBits::exactly(node.value, node.width),
                Prim::Input | Prim::Uniform | Prim::Constant | Prim::SingleUse => {
                    *out = input(node)
                }
                Prim::Mode if machine.leaves_open(node) => *out = KnownBits::unknown(node.width),
                Prim::Feature | Prim::Target | Prim::Mode => {
                    *out = KnownBits::exactly(machine.leaf(node), node.width)
                }
                _ => describe(node, earlier, out),
            }
            if conjuncts & 1 != 0 && out.ones != 1 {
                return false;
            }
            conjuncts >>= 1;
        }
        true
    }

    /// What is known of each node of the last expression, and then leftovers.
    pub fn values(&self) -> &[KnownBits] {
        &self.values
    }

    /// What an operator's meaning says of its result. This is also how constants fold.
    #[inline]
    pub fn result(
        &mut self,
        rules: &RuleSet,
        op: OpId,
        machine: &Machine,
        arg: impl Fn(usize) -> KnownBits,
    ) -> KnownBits {
        let operator = rules.operator(op);
        let are_constant = || (0..operator.args.len()).all(|i| arg(i).constant().is_some());
        match operator.meaning.map(|meaning| rules.nodes(meaning)) {
            Some(nodes)
                if (nodes.len() <= SIMPLE_MEANING || operator.is(Trait::SumsProducts))
                    && operator.is_exact()
                    || are_constant() =>
            {
                self.evaluate(nodes, machine, |input| arg(input.value as usize))
            }
            _ => KnownBits::unknown(described_width(operator.bits)),
        }
    }
}
