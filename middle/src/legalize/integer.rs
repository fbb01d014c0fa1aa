//! Integer arithmetic at any width. Past 64 bits it goes on in [`super::wide`].

use egisel_llvm_ir::{BinaryOp, IntPredicate};
use smallvec::smallvec;

use super::Translator;
use super::value::Scalar;
use crate::ssa::{Flags, Pure, Value, Values, mask, signed};

impl Translator<'_, '_> {
    /// An integer of up to 64 bits in 32 or 64, with its spare bits zeros or copies of its sign.
    pub fn extended(&mut self, a: Value, bits: u32, signed: bool) -> Value {
        match (self.graph[a].bits, signed) {
            (1, _) => self.graph.convert(if signed { Pure::SExt } else { Pure::ZExt }, 32, a),
            (_, true) => self.graph.sign_above(a, bits),
            (_, false) => self.graph.zero_above(a, bits),
        }
    }

    /// Truncates or extends an integer.
    pub fn resize(&mut self, a: &[Value], from: u32, to: u32, signed: bool) -> Values {
        let target = Scalar::int(to);
        if from == to {
            return Values::from_slice(a);
        }
        if from <= 64 && to <= 64 {
            let value = if from < to { self.extended(a[0], from, signed) } else { a[0] };
            return smallvec![match (self.graph[value].bits, target.width()) {
                (32, 64) =>
                    self.graph.convert(if signed { Pure::SExt } else { Pure::ZExt }, 64, value),
                (64, 64) => value,
                (_, width) => {
                    let low = self.graph.low(value);
                    self.narrow_part(low, width)
                }
            }];
        }
        let mut words = Values::from_slice(a);
        if from < to {
            let last = a.len() - 1;
            words[last] = self.extended(a[last], from - 32 * last as u32, signed);
            if self.graph[words[0]].bits == 64 {
                words = smallvec![self.graph.low(words[0]), self.graph.high(words[0])];
            }
            let fill = match signed {
                true => self.graph.by(Pure::AShr, words[words.len() - 1], 31),
                false => self.graph.int(32, 0),
            };
            words.resize(target.parts(), fill);
        }
        match target.width() {
            64 => smallvec![self.graph.join_words(&words[..2])],
            1 => smallvec![self.narrow_part(words[0], 1)],
            _ => Values::from_slice(&words[..target.parts()]),
        }
    }

    pub fn integer(&mut self, bits: u32, value: i64) -> Values {
        let mut digits = vec![(value >> 63) as u64; bits.div_ceil(64) as usize];
        digits[0] = value as u64 & mask(bits);
        self.number(Scalar::int(bits), &digits)
    }

    /// A binary operation with no flags.
    pub fn apply(&mut self, op: BinaryOp, bits: u32, a: &[Value], b: &[Value]) -> Values {
        self.int_binary(op, bits, Flags::NONE, a, b)
    }

    pub fn apply_constant(&mut self, op: BinaryOp, bits: u32, a: &[Value], b: i64) -> Values {
        let b = self.integer(bits, b);
        self.apply(op, bits, a, &b)
    }

    pub fn choose(&mut self, condition: Value, a: &[Value], b: &[Value]) -> Values {
        a.iter().zip(b).map(|(&a, &b)| self.graph.select(condition, a, b)).collect()
    }

    pub fn int_binary(
        &mut self,
        op: BinaryOp,
        bits: u32,
        flags: Flags,
        a: &[Value],
        b: &[Value],
    ) -> Values {
        use BinaryOp::*;
        if bits > 64 {
            return self.wide_binary(op, bits, a, b);
        }
        let (mut a, mut b) = (a[0], b[0]);
        let pure = match op {
            Add | Sub if bits == 1 => Pure::Xor,
            Mul if bits == 1 => Pure::And,
            URem | SRem if bits == 1 => return self.integer(1, 0),
            UDiv | SDiv | Shl | LShr | AShr if bits == 1 => return smallvec![a],
            Add => Pure::Add,
            Sub => Pure::Sub,
            Mul => Pure::Mul,
            UDiv => Pure::UDiv,
            SDiv => Pure::SDiv,
            URem => Pure::URem,
            SRem => Pure::SRem,
            Shl => Pure::Shl,
            LShr => Pure::LShr,
            AShr => Pure::AShr,
            And => Pure::And,
            Or => Pure::Or,
            Xor => Pure::Xor,
            FAdd | FSub | FMul | FDiv | FRem => unreachable!("not an integer operation"),
        };
        let is_narrow = !matches!(bits, 1 | 32 | 64);
        match op {
            _ if !is_narrow => {}
            UDiv | URem | SDiv | SRem => {
                [a, b] = [a, b].map(|x| self.extended(x, bits, matches!(op, SDiv | SRem)));
            }
            LShr | AShr => a = self.extended(a, bits, op == AShr),
            // Small negative constants are the cheap ones.
            Add | Mul => {
                if let Some(number) = self.graph.constant(b) {
                    b = self.graph.int(self.graph[b].bits, signed(number, bits) as u64);
                }
                // A product of clean factors can use the 24-bit multiplier.
                if op == Mul && bits <= 24 && self.graph.constant(b).is_none() {
                    [a, b] = [a, b].map(|x| self.short_factor(x, bits));
                }
            }
            _ => {}
        }
        if pure.shifts() {
            let low = self.graph.low(b);
            b = self.graph.zero_above(low, bits.min(32));
        }
        let flags = if is_narrow || bits == 1 { flags & Flags::EXACT } else { flags };
        smallvec![self.graph.flagged(pure, flags, a, b)]
    }

    fn short_factor(&mut self, a: Value, bits: u32) -> Value {
        if self.graph[a].known.most() <= mask(bits) { a } else { self.graph.zero_above(a, 24) }
    }

    pub fn compare(
        &mut self,
        predicate: IntPredicate,
        bits: u32,
        a: &[Value],
        b: &[Value],
    ) -> Value {
        use IntPredicate::*;
        let (op, a, b) = match predicate {
            Eq => (Pure::Eq, a, b),
            Ne => (Pure::Ne, a, b),
            Ult => (Pure::ULt, a, b),
            Ule => (Pure::ULe, a, b),
            Ugt => (Pure::ULt, b, a),
            Uge => (Pure::ULe, b, a),
            Slt => (Pure::SLt, a, b),
            Sle => (Pure::SLe, a, b),
            Sgt => (Pure::SLt, b, a),
            Sge => (Pure::SLe, b, a),
        };
        if bits > 64 {
            return self.wide_compare(op, bits, a, b);
        }
        let (a, b) = (a[0], b[0]);
        if matches!(op, Pure::Eq | Pure::Ne) {
            let differ = match self.graph.constant(b) {
                _ if bits == 1 => Some(self.graph.binary(Pure::Xor, a, b)),
                Some(number) if bits < 32 => self.differs_as_flags(a, bits, number),
                _ => None,
            };
            if let Some(differ) = differ {
                return if op == Pure::Ne { differ } else { self.graph.not(differ) };
            }
        }
        // Copies of the sign keep the unsigned order too.
        let has_signs = |x: Value| {
            let node = &self.graph[x];
            node.known.signed_bits() <= bits || self.graph.constant(x).is_some()
        };
        let is_clean = |x: Value| self.graph[x].known.most() <= mask(bits);
        let signed = matches!(op, Pure::SLt | Pure::SLe)
            || (has_signs(a) && has_signs(b) && !(is_clean(a) && is_clean(b)));
        let [a, b] = [a, b].map(|x| self.extended(x, bits, signed));
        self.graph.binary(op, a, b)
    }

    /// `a != number`, where `a` is a bit cast of a vector of conditions.
    fn differs_as_flags(&mut self, a: Value, bits: u32, number: u64) -> Option<Value> {
        self.graph.operand(a, Pure::Or)?;
        let flag = |i| {
            let field = self.graph.field(a, i, 1);
            self.graph.operand(field, Pure::ZExt).filter(|&flag| self.graph[flag].bits == 1)
        };

        let flags: Vec<Value> = (0..bits).map(flag).collect::<Option<_>>()?;
        // With `number` all ones this is the inverse of a conjunction, and with zero a disjunction.
        let (op, wanted) = if number == 0 { (Pure::Or, 0) } else { (Pure::And, !number) };
        let mut result = self.graph.int(1, (op == Pure::And).into());
        for (i, &flag) in flags.iter().enumerate() {
            let term = self.graph.by(Pure::Xor, flag, wanted >> i);
            result = self.graph.binary(op, result, term);
        }
        Some(if number == 0 { result } else { self.graph.not(result) })
    }
}
