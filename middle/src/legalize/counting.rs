//! The integer intrinsics, at any width. The rules have most of them at 32 and 64 bits.

use egisel_llvm_ir::{BinaryOp, IntPredicate};
use smallvec::smallvec;

use super::Translator;
use crate::intrinsics::Trait;
use crate::ssa::{Flags, Pure, Value, Values, mask};

impl Translator<'_, '_> {
    fn direct(&mut self, name: &str, args: &[Value]) -> Values {
        smallvec![self.graph.intrinsic(name, self.graph[args[0]].bits, Flags::NONE, args)]
    }

    /// `smin`, `smax`, `umin` or `umax`.
    pub fn extreme(&mut self, name: &str, bits: u32, a: &[Value], b: &[Value]) -> Values {
        let signed = Trait::Signed.holds_of(name);
        if matches!(bits, 2..=64) {
            let args = [a[0], b[0]].map(|x| self.extended(x, bits, signed));
            return self.direct(name, &args);
        }
        let less =
            self.compare(if signed { IntPredicate::Slt } else { IntPredicate::Ult }, bits, a, b);
        if matches!(name, "smin" | "umin") {
            self.choose(less, a, b)
        } else {
            self.choose(less, b, a)
        }
    }

    pub fn magnitude(&mut self, bits: u32, a: &[Value]) -> Values {
        if matches!(bits, 2..=64) {
            let a = self.extended(a[0], bits, true);
            return self.direct("abs", &[a]);
        }
        let negative = self.is_negative(a, bits);
        self.negate_if(negative, a, bits)
    }

    /// `ctpop`, `ctlz` or `cttz`.
    pub fn count_bits(&mut self, name: &str, bits: u32, flags: Flags, a: &[Value]) -> Values {
        let width = bits.next_multiple_of(32);
        let mut words = self.resize(a, bits, width, false);
        if name == "cttz" && bits < width {
            let last = words.len() - 1;
            words[last] = self.graph.by(Pure::Or, words[last], 1 << (bits - 32 * last as u32));
        }
        let graph = &mut self.graph;
        let mut count = match words[..] {
            [only] => graph.intrinsic(name, width as u16, flags, &[only]),
            _ => {
                if name == "cttz" {
                    words.reverse();
                }
                // A word that is not zero ends the run that the words before it here would extend.
                words.iter().fold(graph.int(32, 0), |so_far, &word| {
                    let own = graph.intrinsic(name, 32, Flags::NONE, &[word]);
                    let sum = graph.binary(Pure::Add, so_far, own);
                    let adds =
                        if name == "ctpop" { graph.int(1, 1) } else { graph.by(Pure::Eq, word, 0) };
                    graph.select(adds, sum, own)
                })
            }
        };
        if name == "ctlz" {
            count = graph.by(Pure::Add, count, u64::from(width - bits).wrapping_neg());
        }
        self.resize(&[count], self.graph[count].bits.into(), bits, false)
    }

    /// `bswap` or `bitreverse`.
    pub fn reverse(&mut self, name: &str, bits: u32, a: &[Value]) -> Values {
        let width = bits.next_multiple_of(32);
        let words = if bits == 1 { return Values::from_slice(a) } else { a.iter().rev() };
        let reversed: Values = words.flat_map(|&word| self.direct(name, &[word])).collect();
        self.apply_constant(BinaryOp::LShr, width, &reversed, (width - bits).into())
    }

    /// `fshl` or `fshr`.
    pub fn funnel(&mut self, name: &str, bits: u32, [high, low, amount]: [&[Value]; 3]) -> Values {
        if matches!(bits, 32 | 64) {
            return self.direct(name, &[high[0], low[0], amount[0]]);
        }
        if bits == 1 {
            return Values::from_slice(if name == "fshl" { high } else { low });
        }
        let amount = match bits.is_power_of_two() {
            true => self.apply_constant(BinaryOp::And, bits, amount, (bits - 1).into()),
            false => self.apply_constant(BinaryOp::URem, bits, amount, bits.into()),
        };
        let last = self.integer(bits, (bits - 1).into());
        let rest = self.apply(BinaryOp::Sub, bits, &last, &amount);
        let (near, far, towards, away) = match name {
            "fshl" => (high, low, BinaryOp::Shl, BinaryOp::LShr),
            _ => (low, high, BinaryOp::LShr, BinaryOp::Shl),
        };
        // Two steps, since one by the whole width would be poison.
        let (near, far) =
            (self.apply(towards, bits, near, &amount), self.apply_constant(away, bits, far, 1));
        let far = self.apply(away, bits, &far, &rest);
        self.apply(BinaryOp::Or, bits, &near, &far)
    }

    /// The wrapped result of an addition, a subtraction or a multiplication, and whether it wrapped.
    pub fn overflowing(
        &mut self,
        op: BinaryOp,
        signed: bool,
        bits: u32,
        a: &[Value],
        b: &[Value],
    ) -> (Values, Value) {
        let result = self.apply(op, bits, a, b);
        let wrapped = match (op, signed) {
            (BinaryOp::Add, false) => self.compare(IntPredicate::Ult, bits, &result, a),
            (BinaryOp::Sub, false) => self.compare(IntPredicate::Ult, bits, a, b),
            (BinaryOp::Add | BinaryOp::Sub, true) if bits > 1 => {
                let order = if op == BinaryOp::Add { IntPredicate::Slt } else { IntPredicate::Sgt };
                let (moved, should) =
                    (self.compare(order, bits, &result, a), self.is_negative(b, bits));
                self.graph.binary(Pure::Xor, moved, should)
            }
            _ if matches!(bits, 32 | 64) => {
                let high =
                    self.graph.binary(if signed { Pure::SMulHi } else { Pure::UMulHi }, a[0], b[0]);
                let expected = match signed {
                    true => self.graph.by(Pure::AShr, result[0], (bits - 1).into()),
                    false => self.graph.int(bits as u16, 0),
                };
                self.graph.binary(Pure::Ne, high, expected)
            }
            _ => {
                let width = (2 * bits).next_multiple_of(32);
                let [a, b, kept] = [a, b, &result].map(|x| self.resize(x, bits, width, signed));
                let exact = self.apply(op, width, &a, &b);
                self.compare(IntPredicate::Ne, width, &exact, &kept)
            }
        };
        (result, wrapped)
    }

    /// The greatest integer of this width, or its inverse, which is the least.
    pub fn limit(&mut self, bits: u32, signed: bool, least: bool) -> Values {
        let ones = bits - u32::from(signed);
        let digit = |i: u32| {
            mask(ones.saturating_sub(64 * i)) ^ if least { mask(bits - 64 * i) } else { 0 }
        };
        let digits: Vec<u64> = (0..bits.div_ceil(64)).map(digit).collect();
        self.number(super::value::Scalar::int(bits), &digits)
    }

    /// `uadd.sat`, `usub.sat`, `sadd.sat`, `ssub.sat`, `ushl.sat` or `sshl.sat`.
    pub fn saturating(&mut self, name: &str, bits: u32, a: &[Value], b: &[Value]) -> Values {
        let signed = Trait::Signed.holds_of(name);
        let op = match name {
            "sadd.sat" | "uadd.sat" => BinaryOp::Add,
            "ssub.sat" | "usub.sat" => BinaryOp::Sub,
            _ => BinaryOp::Shl,
        };
        if op != BinaryOp::Shl && matches!(bits, 32 | 64) {
            return self.direct(name, &[a[0], b[0]]);
        }
        let [greatest, least] = [false, true].map(|least| self.limit(bits, signed, least));
        if op != BinaryOp::Shl && matches!(bits, 2..31) {
            let [a, b, greatest, least] =
                [a, b, &greatest, &least].map(|x| self.extended(x[0], bits, signed));
            let mut exact = self.apply(op, 32, &[a], &[b]);
            if signed || op == BinaryOp::Add {
                exact = self.direct("smin", &[exact[0], greatest]);
            }
            if signed || op == BinaryOp::Sub {
                exact = self.direct("smax", &[exact[0], least]);
            }
            return exact;
        }
        let (result, wrapped) = if op == BinaryOp::Shl {
            let result = self.apply(op, bits, a, b);
            let back =
                self.apply(if signed { BinaryOp::AShr } else { BinaryOp::LShr }, bits, &result, b);
            (result, self.compare(IntPredicate::Ne, bits, &back, a))
        } else {
            self.overflowing(op, signed, bits, a, b)
        };
        let too_low = if signed {
            self.is_negative(a, bits)
        } else {
            self.graph.int(1, (op == BinaryOp::Sub).into())
        };
        let bound = self.choose(too_low, &least, &greatest);
        self.choose(wrapped, &bound, &result)
    }

    /// `scmp` or `ucmp`: -1, 0 or 1.
    pub fn three_way(
        &mut self,
        signed: bool,
        from: u32,
        to: u32,
        a: &[Value],
        b: &[Value],
    ) -> Values {
        let order = if signed { IntPredicate::Slt } else { IntPredicate::Ult };
        let (less, greater) = (self.compare(order, from, a, b), self.compare(order, from, b, a));
        let (below, otherwise) = (self.integer(to, -1), self.resize(&[greater], 1, to, false));
        self.choose(less, &below, &otherwise)
    }
}
