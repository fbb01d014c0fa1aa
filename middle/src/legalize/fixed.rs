//! Fixed-point and carry-less arithmetic, written out in wider or simpler integers.

use egisel_llvm_ir::{BinaryOp, IntPredicate};

use super::Translator;
use crate::intrinsics::Trait;
use crate::ssa::{Value, Values};

impl Translator<'_, '_> {
    /// `smul.fix`, `udiv.fix.sat` and their kin. They round down, as llc's do.
    pub fn fixed_point(&mut self, name: &str, bits: u32, scale: u32, x: [&[Value]; 2]) -> Values {
        let (signed, divides) = (
            Trait::Signed.holds_of(name),
            matches!(name, "sdiv.fix" | "udiv.fix" | "sdiv.fix.sat" | "udiv.fix.sat"),
        );
        let wide = if divides { bits + scale + u32::from(signed) } else { 2 * bits };
        let [a, b] = x.map(|x| self.resize(x, bits, wide, signed));
        let mut result = if divides {
            let a = self.apply_constant(BinaryOp::Shl, wide, &a, scale.into());
            match signed {
                true => self.floored_quotient(wide, &a, &b),
                false => self.apply(BinaryOp::UDiv, wide, &a, &b),
            }
        } else {
            let product = self.apply(BinaryOp::Mul, wide, &a, &b);
            let shift = if signed { BinaryOp::AShr } else { BinaryOp::LShr };
            self.apply_constant(shift, wide, &product, scale.into())
        };
        let bounds: &[_] = match (
            matches!(name, "smul.fix.sat" | "umul.fix.sat" | "sdiv.fix.sat" | "udiv.fix.sat"),
            signed,
        ) {
            (false, _) => &[],
            (true, false) => &[("umin", false)],
            (true, true) => &[("smin", false), ("smax", true)],
        };
        for &(extreme, least) in bounds {
            let bound = self.limit(bits, signed, least);
            let bound = self.resize(&bound, bits, wide, signed);
            result = self.extreme(extreme, wide, &result, &bound);
        }
        self.resize(&result, wide, bits, false)
    }

    fn floored_quotient(&mut self, bits: u32, a: &[Value], b: &[Value]) -> Values {
        let quotient = self.apply(BinaryOp::SDiv, bits, a, b);
        let product = self.apply(BinaryOp::Mul, bits, &quotient, b);
        let is_exact = self.compare(IntPredicate::Eq, bits, &product, a);
        let signs = self.apply(BinaryOp::Xor, bits, a, b);
        let step = self.apply_constant(BinaryOp::AShr, bits, &signs, (bits - 1).into());
        let lowered = self.apply(BinaryOp::Add, bits, &quotient, &step);
        self.choose(is_exact, &quotient, &lowered)
    }

    /// `clmul`, a bit of `b` at a time.
    pub fn carryless_product(&mut self, bits: u32, a: &[Value], b: &[Value]) -> Values {
        let zero = self.integer(bits, 0);
        (0..i64::from(bits)).fold(zero.clone(), |sum, place| {
            let digit = self.apply_constant(BinaryOp::LShr, bits, b, place);
            let is_set = self.resize(&digit, bits, 1, false)[0];
            let shifted = self.apply_constant(BinaryOp::Shl, bits, a, place);
            let term = self.choose(is_set, &shifted, &zero);
            self.apply(BinaryOp::Xor, bits, &sum, &term)
        })
    }
}
