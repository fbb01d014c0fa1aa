//! What is known of a value without running the program: bits, and signed and unsigned ranges.
//!
//! Operators and guards are both written in the expression language, so one abstract interpreter
//! over its primitives gives the facts of every class and decides every guard.

use egisel_rule_lang::expr::{Machine, Node, Prim, mask, sign_extend};

/// A set of values of one width, which the holder knows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Facts {
    /// Bits that may be set.
    pub maybe: u64,
    /// Bits that are set.
    pub ones: u64,
    pub unsigned: (u64, u64),
    pub signed: (i64, i64),
}

impl Facts {
    pub fn unknown(width: u8) -> Self {
        let all = mask(width);
        let most = (all >> 1) as i64;
        Self { maybe: all, ones: 0, unsigned: (0, all), signed: (!most, most) }
    }

    pub fn exactly(value: u64, width: u8) -> Self {
        let signed = sign_extend(value, width);
        Self { maybe: value, ones: value, unsigned: (value, value), signed: (signed, signed) }
    }

    /// A value in an unsigned range, with some low bits clear.
    pub fn within(range: (u64, u64), trailing_zeros: u8, width: u8) -> Self {
        let mut facts = Self::unknown(width);
        facts.unsigned = (range.0, range.1.min(facts.maybe));
        facts.maybe &= u64::MAX.checked_shl(trailing_zeros.into()).unwrap_or(0);
        facts.tightened(width)
    }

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

    fn either(&self, other: &Self) -> Self {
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

fn truth(holds: bool, fails: bool) -> Facts {
    if holds || fails { Facts::exactly(holds.into(), 1) } else { Facts::unknown(1) }
}

fn shift(node: &Node, a: &Facts, amount: &Facts, out: &mut Facts) {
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

/// The facts of an operation's result, where not every operand is a constant.
fn transfer(node: &Node, a: &Facts, b: &Facts, c: &Facts) -> Facts {
    use Prim::*;
    let (width, from) = (node.width, node.operand_width());
    let all = mask(width);
    let mut out = Facts::unknown(width);
    match node.prim {
        Not => {
            let (unsigned, signed) = (a.unsigned, a.signed);
            (out.maybe, out.ones) = (!a.ones & all, !a.maybe & all);
            (out.unsigned, out.signed) =
                ((all - unsigned.1, all - unsigned.0), (!signed.1, !signed.0));
            return out;
        }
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
    out.tightened(width)
}

/// The facts of an expression's last node. `values` is scratch space.
pub(crate) fn evaluate(
    nodes: &[Node],
    machine: &Machine,
    values: &mut Vec<Facts>,
    input: impl Fn(&Node) -> Facts,
) -> Facts {
    values.clear();
    for node in nodes {
        let facts = match node.prim {
            Prim::Input | Prim::Uniform | Prim::Constant | Prim::SingleUse => input(node),
            Prim::Mode if machine.leaves_open(node) => Facts::unknown(node.width),
            _ if node.prim.arity() == 0 => Facts::exactly(machine.leaf(node), node.width),
            _ => {
                let [a, b, c] = node.args.map(|arg| &values[usize::from(arg)]);
                let known = |facts: &Facts| facts.maybe == facts.ones;
                if [a, b, c][..node.prim.arity()].iter().all(|facts| known(facts)) {
                    Facts::exactly(node.apply(a.ones, b.ones, c.ones), node.width)
                } else {
                    transfer(node, a, b, c)
                }
            }
        };
        values.push(facts);
    }
    values[values.len() - 1]
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Facts {
        fn admits(&self, value: u64, width: u8) -> bool {
            value & !self.maybe == 0
                && value & self.ones == self.ones
                && (self.unsigned.0..=self.unsigned.1).contains(&value)
                && (self.signed.0..=self.signed.1).contains(&sign_extend(value, width))
        }
    }

    struct Random(u64);

    impl Random {
        fn next(&mut self) -> u64 {
            self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            self.0 ^ self.0 >> 29
        }

        /// A few values that lie close together, and the facts that cover them.
        fn set(&mut self, width: u8) -> ([u64; 3], Facts) {
            let centres = [0, mask(width) >> 1, self.next(), self.next() >> (self.next() % 64)];
            let centre = centres[self.next() as usize % 4];
            let (spread, step) = (self.next() % 64, self.next() % 3);
            let values = [(); 3].map(|()| {
                let offset = self.next() as i64 >> spread >> 1 << step;
                centre.wrapping_add(offset as u64) & mask(width)
            });
            let facts = values.map(|value| Facts::exactly(value, width));
            (values, facts[0].either(&facts[1]).either(&facts[2]))
        }
    }

    #[test]
    fn facts_admit_every_result() {
        use Prim::*;
        let prims = [
            Not, And, Or, Xor, Add, Sub, Mul, UMulH, SMulH, UDiv, URem, SDiv, SRem, Shl, LShr,
            AShr, Zext, Sext, Trunc, Popcount, Clz, Ctz, UMin, UMax, SMin, SMax, Eq, ULt, SLt,
            FAbs,
        ];
        let mut random = Random(1);
        for round in 0..300_000 {
            let prim = prims[round % prims.len()];
            let from = [1, 4, 16, 32, 64][random.next() as usize % 5];
            let width = match prim {
                Zext | Sext => 64,
                Trunc => from.min(16),
                Eq | ULt | SLt => 1,
                FAbs if from < 16 => continue,
                _ => from,
            };
            let node = Node { value: from.into(), args: [0; 3], prim, width };
            let second = if matches!(prim, Shl | LShr | AShr) { 7 } else { from };
            let ((xs, a), (ys, b)) = (random.set(from), random.set(second));
            let out = transfer(&node, &a, &b, &b);
            for (x, y) in xs.into_iter().flat_map(|x| ys.map(|y| (x, y))) {
                let result = node.apply(x, y, 0);
                assert!(out.admits(result, width), "{node:?} of {x:#x}, {y:#x}: {out:x?}");
            }
        }
    }

    #[test]
    fn a_range_gives_its_leading_bits() {
        let facts = Facts::within((0, 255), 2, 32);
        assert_eq!((facts.maybe, facts.signed), (0xfc, (0, 0xfc)));
    }
}
