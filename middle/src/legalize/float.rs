//! Float arithmetic and conversions.

use egisel_llvm_ir::{BinaryOp, FloatKind, FloatPredicate, IntPredicate};

use super::Translator;
use super::value::Scalar;
use crate::ssa::{Flags, Op, Pure, Value, Values};

pub const HALF: Scalar = Scalar { bits: 16, float: Some(FloatKind::F16) };
pub const SINGLE: Scalar = Scalar { bits: 32, float: Some(FloatKind::F32) };
pub const DOUBLE: Scalar = Scalar { bits: 64, float: Some(FloatKind::F64) };

impl Scalar {
    pub fn is_bfloat(self) -> bool {
        self.float == Some(FloatKind::BF16)
    }
}

impl Translator<'_, '_> {
    pub fn float_binary(
        &mut self,
        op: BinaryOp,
        ty: Scalar,
        flags: Flags,
        a: Value,
        b: Value,
    ) -> Value {
        let op = match op {
            BinaryOp::FAdd => Pure::FAdd,
            BinaryOp::FSub => Pure::FSub,
            BinaryOp::FMul => Pure::FMul,
            BinaryOp::FDiv => Pure::FDiv,
            _ => return self.remainder(ty, flags, a, b),
        };
        let [a, b] = [a, b].map(|x| self.native(ty, x));
        let result = self.graph.flagged(op, flags, a, b);
        self.rounded(ty, result)
    }

    /// `frem`, exactly: long division of the significands, several bits an iteration.
    fn remainder(&mut self, ty: Scalar, flags: Flags, a: Value, b: Value) -> Value {
        let (wide, stride) =
            if ty == DOUBLE || self.is_in_double(ty) { (DOUBLE, 40) } else { (SINGLE, 16) };
        let [a, b] = [a, b].map(|x| self.float_resize(ty, wide, Flags::NONE, x));
        let bits = wide.width();
        let call = |t: &mut Self, name: &str, args: &[Value]| {
            t.graph.intrinsic(name, bits, Flags::NONE, args)
        };
        if flags.contains(Flags::AFN) {
            let quotient = self.graph.flagged(Pure::FDiv, flags, a, b);
            let whole = call(self, "ftrunc", &[quotient]);
            let negated = self.negate(wide, Flags::NONE, whole);
            let result = call(self, "fma", &[negated, b, a]);
            return self.float_resize(wide, ty, Flags::NONE, result);
        }
        let [x, y] = [a, b].map(|value| call(self, "fabs", &[value]));
        let [dividend, divisor] = [x, y].map(|value| call(self, "frexp.mant", &[value]));
        let [high, low] =
            [x, y].map(|value| self.graph.intrinsic("frexp.exp", 32, Flags::NONE, &[value]));
        let [zero, one, infinity, nan] =
            [0.0, 1.0, f64::INFINITY, f64::NAN].map(|x| self.float(wide, x));
        let inverse = self.graph.flagged(Pure::FDiv, Flags::ULP1 | Flags::ULP2_5, one, divisor);
        let (places, stride) =
            (self.graph.binary(Pure::Sub, high, low), self.graph.int(32, stride));
        let state = self.repeat(&[dividend, places], |t, state| {
            let step = t.extreme("smin", 32, &state[1..], &[stride])[0];
            let raised = call(t, "ldexp", &[state[0], step]);
            let estimate = t.graph.binary(Pure::FMul, raised, inverse);
            let quotient = call(t, "rint", &[estimate]);
            let negated = t.negate(wide, Flags::NONE, quotient);
            let rest = call(t, "fma", &[negated, divisor, raised]);
            let (is_over, mended) =
                (t.graph.binary(Pure::FOlt, rest, zero), t.graph.binary(Pure::FAdd, rest, divisor));
            let left = t.graph.binary(Pure::Sub, state[1], step);
            (
                smallvec::smallvec![t.graph.select(is_over, mended, rest), left],
                t.graph.by(Pure::Ne, left, 0),
            )
        });
        let size = call(self, "ldexp", &[state[0], low]);
        let (result, is_small) =
            (call(self, "copysign", &[size, a]), self.graph.binary(Pure::FOlt, x, y));
        let result = self.graph.select(is_small, a, result);
        let [is_finite, divides] =
            [(x, infinity), (zero, y)].map(|(p, q)| self.graph.binary(Pure::FOlt, p, q));
        let is_defined = self.graph.binary(Pure::And, is_finite, divides);
        let result = self.graph.select(is_defined, result, nan);
        self.float_resize(wide, ty, Flags::NONE, result)
    }

    pub fn negate(&mut self, ty: Scalar, flags: Flags, a: Value) -> Value {
        match ty.is_bfloat() {
            true => self.graph.by(Pure::Xor, a, 0x8000),
            false => self.graph.make(Op::Pure(Pure::FNeg), ty.width(), flags, &[a]),
        }
    }

    pub fn float_compare(
        &mut self,
        predicate: FloatPredicate,
        ty: Scalar,
        flags: Flags,
        a: Value,
        b: Value,
    ) -> Value {
        use FloatPredicate::*;
        let [a, b] = [a, b].map(|x| self.native(ty, x));
        let (op, a, b) = match predicate {
            False | True => return self.graph.int(1, (predicate == True).into()),
            Oeq => (Pure::FOeq, a, b),
            One => (Pure::FOne, a, b),
            Olt => (Pure::FOlt, a, b),
            Ole => (Pure::FOle, a, b),
            Ogt => (Pure::FOlt, b, a),
            Oge => (Pure::FOle, b, a),
            Ord => (Pure::FOrd, a, b),
            Uno => (Pure::FUno, a, b),
            Ueq => (Pure::FUeq, a, b),
            Une => (Pure::FUne, a, b),
            Ult => (Pure::FUlt, a, b),
            Ule => (Pure::FUle, a, b),
            Ugt => (Pure::FUlt, b, a),
            Uge => (Pure::FUle, b, a),
        };
        self.graph.flagged(op, flags, a, b)
    }

    pub fn float_resize(&mut self, from: Scalar, to: Scalar, flags: Flags, a: Value) -> Value {
        let a = if to == DOUBLE { self.native(from, a) } else { self.as_single(from, a) };
        let (have, want) = (self.graph[a].bits, to.width());
        let result = match have.cmp(&want) {
            std::cmp::Ordering::Equal => a,
            std::cmp::Ordering::Less => self.graph.make(Op::Pure(Pure::FPExt), want, flags, &[a]),
            _ if to.is_bfloat() => a,
            _ => self.graph.make(Op::Pure(Pure::FPTrunc), want, flags, &[a]),
        };
        self.rounded(to, result)
    }

    /// `fptrunc.round`: the nearest number, or its neighbour if that lies on the wrong side.
    pub fn directed(&mut self, from: Scalar, to: Scalar, mode: &str, a: Value) -> Option<Value> {
        let near = self.float_resize(from, to, Flags::NONE, a);
        let back = self.float_resize(to, from, Flags::NONE, near);
        let [size, near_size] = [a, back].map(|x| self.float_call("fabs", from, Flags::NONE, &[x]));
        let mut less = |a, b| self.float_compare(FloatPredicate::Olt, from, Flags::NONE, a, b);
        let grew = less(size, near_size);
        let is_wrong = match mode {
            "round.tonearest" => return Some(near),
            "round.towardzero" => grew,
            "round.upward" => less(back, a),
            "round.downward" => less(a, back),
            _ => return None,
        };
        let [down, up] = [u64::MAX, 1].map(|step| self.graph.int(32, step));
        let (word, step) = (self.words_of(to, &[near])[0], self.graph.select(grew, down, up));
        let next = self.graph.binary(Pure::Add, word, step);
        let word = self.graph.select(is_wrong, next, word);
        Some(self.scalars_in(&[word], to, 1)[0])
    }

    /// What `modf` leaves of a number: its sign is the number's, and an infinity leaves zero.
    pub fn fraction(&mut self, ty: Scalar, a: Value) -> Value {
        let whole = self.float_call("ftrunc", ty, Flags::NONE, &[a]);
        let rest = self.float_binary(BinaryOp::FSub, ty, Flags::NONE, a, whole);
        let is_whole = self.float_compare(FloatPredicate::Oeq, ty, Flags::NONE, a, whole);
        let zero = self.float(ty, 0.0);
        let size = self.graph.select(is_whole, zero, rest);
        self.float_call("copysign", ty, Flags::NONE, &[size, a])
    }

    pub fn float_to_int(&mut self, from: Scalar, bits: u32, signed: bool, a: Value) -> Values {
        if bits <= 64 {
            let (a, width) = (self.as_single(from, a), bits.next_multiple_of(32));
            let whole = self.graph.convert(
                if signed { Pure::FPToSI } else { Pure::FPToUI },
                width as u16,
                a,
            );
            return self.resize(&[whole], width, bits, signed);
        }
        // The significand, shifted by the exponent.
        let a = self.float_resize(from, DOUBLE, Flags::NONE, a);
        let graph = &mut self.graph;
        let (high, fraction) = (graph.high(a), graph.zero_above(a, 52));
        let (significand, exponent) =
            (graph.by(Pure::Or, fraction, 1 << 52), graph.field(high, 20, 11));
        let (exponent, unit) = (graph.zero_above(exponent, 11), graph.int(32, 1023 + 52));
        let (up, down) =
            (graph.binary(Pure::Sub, exponent, unit), graph.binary(Pure::Sub, unit, exponent));
        let (is_large, most) = (graph.binary(Pure::ULe, unit, exponent), graph.int(32, 63));
        let down = graph.intrinsic("umin", 32, Flags::NONE, &[down, most]);
        let small = graph.binary(Pure::LShr, significand, down);
        let negative = graph.by(Pure::SLt, high, 0);
        let [small, significand] = [small, significand].map(|x| self.resize(&[x], 64, bits, false));
        let up = self.resize(&[up], 32, bits, false);
        let large = self.apply(BinaryOp::Shl, bits, &significand, &up);
        let size = self.choose(is_large, &large, &small);
        self.negate_if(negative, &size, bits)
    }

    pub fn int_to_float(&mut self, bits: u32, to: Scalar, signed: bool, a: &[Value]) -> Value {
        let op = if signed { Pure::SIToFP } else { Pure::UIToFP };
        if bits <= 64 && !to.is_bfloat() {
            let a = self.extended(a[0], bits, signed);
            return self.graph.convert(op, to.width(), a);
        }
        if bits <= 32 {
            let through = if bits <= 24 { SINGLE } else { DOUBLE };
            let exact = self.int_to_float(bits, through, signed, a);
            return self.float_resize(through, to, Flags::NONE, exact);
        }
        // The leading digits of the magnitude, with the last one set if any later one is.
        let digits = if to == DOUBLE { 64 } else { 32 };
        let negative = if signed { self.is_negative(a, bits) } else { self.graph.int(1, 0) };
        let size = self.negate_if(negative, a, bits);
        let zeros = self.count_bits("ctlz", bits, Flags::NONE, &size);
        let raised = self.apply(BinaryOp::Shl, bits, &size, &zeros);
        let leading = self.apply_constant(BinaryOp::LShr, bits, &raised, (bits - digits).into());
        let rest = self.apply_constant(BinaryOp::Shl, bits, &raised, digits.into());
        let zero = self.integer(bits, 0);
        let lost = self.compare(IntPredicate::Ne, bits, &rest, &zero);
        let is_zero = self.compare(IntPredicate::Eq, bits, a, &zero);
        let (lost, leading) =
            (self.resize(&[lost], 1, digits, false), self.resize(&leading, bits, digits, false));
        let (leading, zeros) = (
            self.graph.binary(Pure::Or, leading[0], lost[0]),
            self.resize(&zeros, bits, 32, false),
        );
        let graph = &mut self.graph;
        let (scaled, most) =
            (graph.convert(Pure::UIToFP, 64, leading), graph.int(32, (bits - digits).into()));
        let exponent = graph.binary(Pure::Sub, most, zeros[0]);
        let size = graph.intrinsic("ldexp", 64, Flags::NONE, &[scaled, exponent]);
        let (negated, zero) = (graph.convert(Pure::FNeg, 64, size), graph.int(64, 0));
        let value = graph.select(negative, negated, size);
        let value = graph.select(is_zero, zero, value);
        self.float_resize(DOUBLE, to, Flags::NONE, value)
    }
}
