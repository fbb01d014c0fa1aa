//! Making floating nodes. The folds here undo the scaffolding that legalisation puts up (masks,
//! extensions, words packed and unpacked) and evaluate constants. Algebra is for the rules.

use super::graph::{Graph, Op};
use super::{Flags, Pure, Value};
use crate::analysis::known_bits::{mask, signed};

impl Graph {
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(number) => Some(number),
            _ => None,
        }
    }

    pub fn is_undef(&self, value: Value) -> bool {
        self[value].op == Op::Undef
    }

    /// The first argument of `value`, if it is this operation.
    pub fn operand(&self, value: Value, op: Pure) -> Option<Value> {
        (self[value].op == Op::Pure(op)).then(|| self[value].args[0])
    }

    /// The arguments of `value`, if it is this operation on something and a constant.
    pub fn with_constant(&self, value: Value, op: Pure) -> Option<(Value, u64)> {
        Some((self.operand(value, op)?, self.constant(self[value].args[1])?))
    }

    pub fn int(&mut self, bits: u16, number: u64) -> Value {
        self.leaf(Op::Const(number & mask(bits)), bits)
    }

    pub fn leaf(&mut self, op: Op, bits: u16) -> Value {
        self.make(op, bits, Flags::NONE, &[])
    }

    /// An operation whose result may have another width than its argument.
    pub fn convert(&mut self, op: Pure, bits: u16, a: Value) -> Value {
        self.make(Op::Pure(op), bits, Flags::NONE, &[a])
    }

    pub fn binary(&mut self, op: Pure, a: Value, b: Value) -> Value {
        self.flagged(op, Flags::NONE, a, b)
    }

    pub fn flagged(&mut self, op: Pure, flags: Flags, a: Value, b: Value) -> Value {
        let bits = match op {
            Pure::Pack => 64,
            _ if op.compares() => 1,
            _ => self[a].bits,
        };
        self.make(Op::Pure(op), bits, flags, &[a, b])
    }

    /// A binary operation whose second argument is a constant.
    pub fn by(&mut self, op: Pure, a: Value, number: u64) -> Value {
        let b = self.int(if op.shifts() { 32 } else { self[a].bits }, number);
        self.binary(op, a, b)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.by(Pure::Xor, a, u64::MAX)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.make(Op::Pure(Pure::Select), self[a].bits, Flags::NONE, &[condition, a, b])
    }

    pub fn intrinsic(&mut self, name: &str, bits: u16, flags: Flags, args: &[Value]) -> Value {
        let name = self.name(name);
        self.make(Op::Intrinsic(name), bits, flags, args)
    }

    pub fn low(&mut self, a: Value) -> Value {
        if self[a].bits == 64 { self.convert(Pure::Trunc, 32, a) } else { a }
    }

    pub fn high(&mut self, a: Value) -> Value {
        self.convert(Pure::Hi, 32, a)
    }

    /// Clears all but the low `width` bits.
    pub fn zero_above(&mut self, a: Value, width: u32) -> Value {
        self.by(Pure::And, a, mask(width))
    }

    /// Copies bit `width - 1` to all above it.
    pub fn sign_above(&mut self, a: Value, width: u32) -> Value {
        let spare = u64::from(self[a].bits) - u64::from(width);
        if u64::from(self[a].facts.signs) > spare {
            return a;
        }
        let raised = self.by(Pure::Shl, a, spare);
        self.by(Pure::AShr, raised, spare)
    }

    /// One value from up to 16 words.
    pub fn join_words(&mut self, words: &[Value]) -> Value {
        match *words {
            [word] => word,
            [low, high] => self.binary(Pure::Pack, low, high),
            _ => {
                let parts =
                    words.chunks(words.len().div_ceil(4).max(1 + usize::from(self.computes_pairs)));
                let parts: Vec<_> = parts.map(|part| self.join_words(part)).collect();
                self.make(Op::Tuple, 32 * words.len() as u16, Flags::NONE, &parts)
            }
        }
    }

    /// One 32-bit word of a value of any whole number of them.
    pub fn word(&mut self, a: Value, index: u32) -> Value {
        match (self[a].bits, index) {
            (..=64, 0) => self.low(a),
            (64, _) => self.high(a),
            _ => self.make(Op::Slice(index as u8), 32, Flags::NONE, &[a]),
        }
    }

    pub(super) fn fold(
        &mut self,
        op: Op,
        bits: u16,
        flags: Flags,
        args: &[Value],
    ) -> Option<Value> {
        let &a = args.first()?;
        match (op, self[a].op) {
            (Op::Freeze, Op::Undef) => Some(self.int(bits, 0)),
            (Op::Freeze | Op::Opaque, Op::Const(_)) | (Op::Opaque, Op::Undef) => Some(a),
            (Op::Freeze, Op::Freeze | Op::Input(_)) | (Op::Opaque, Op::Opaque) => Some(a),
            (Op::Unflatten(to), Op::Flatten(from)) if to == from => Some(self[a].args[0]),
            (Op::Pure(Pure::Select), _) => self.fold_select(bits, a, args[1], args[2]),
            (Op::Pure(op), _) if args.len() == 1 => self.fold_unary(op, bits, a),
            (Op::Pure(Pure::Pack), _) => self.fold_pack(a, args[1]),
            (Op::Pure(op), _) => match self.constant(args[1]) {
                Some(number) => self.fold_constant(op, bits, flags, a, number),
                None if a == args[1] && matches!(op, Pure::And | Pure::Or) => Some(a),
                None => None,
            },
            _ => None,
        }
    }

    fn fold_select(&mut self, bits: u16, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(number) = self.constant(condition) {
            return Some(if number == 1 { a } else { b });
        }
        if a == b || self.is_undef(b) {
            return Some(a);
        }
        if self.is_undef(a) {
            return Some(b);
        }
        if let Some((inverse, 1)) = self.with_constant(condition, Pure::Xor) {
            return Some(self.select(inverse, b, a));
        }
        match (bits, self.constant(a), self.constant(b)) {
            (1, Some(1), Some(0)) => Some(condition),
            (1, Some(0), Some(1)) => Some(self.not(condition)),
            _ => None,
        }
    }

    fn fold_unary(&mut self, op: Pure, bits: u16, a: Value) -> Option<Value> {
        use Pure::*;
        let from = self[a].bits;
        let inner = self[a].args.first().copied();
        match (op, self[a].op) {
            (ZExt | Trunc, Op::Const(number)) => Some(self.int(bits, number)),
            (SExt, Op::Const(number)) => Some(self.int(bits, signed(number, from) as u64)),
            (Hi, Op::Const(number)) => Some(self.int(bits, number >> 32)),
            (FNeg, Op::Const(number)) => Some(self.int(bits, number ^ 1 << (bits - 1))),
            (Trunc | Hi | FNeg, Op::Undef) => Some(self.leaf(Op::Undef, bits)),
            (Trunc, Op::Pure(ZExt | SExt | Pack)) if self[inner?].bits == bits => inner,
            (Hi, Op::Pure(Pack)) => Some(self[a].args[1]),
            (Hi, Op::Pure(SExt)) => Some(self.by(AShr, inner?, 31)),
            (Trunc, Op::Slice(at)) if from == 64 => Some(self.word(inner?, at.into())),
            (Hi, Op::Slice(at)) => Some(self.word(inner?, u32::from(at) + 1)),
            (Trunc, Op::Pure(LShr | AShr))
                if from == 64 && self.constant(self[a].args[1])? == 32 =>
            {
                Some(self.high(inner?))
            }
            (Trunc, _) if bits == 16 => {
                let field = self.field(a, 0, 16);
                (field != a).then(|| self.convert(Trunc, 16, field))
            }
            _ => None,
        }
    }

    fn fold_pack(&mut self, low: Value, high: Value) -> Option<Value> {
        let source = self[low].args.first().copied();
        let shared = source.filter(|_| source == self[high].args.first().copied());
        match (self[low].op, self[high].op) {
            (Op::Const(low), Op::Const(high)) => Some(self.int(64, low | high << 32)),
            (Op::Undef, Op::Undef) => Some(self.leaf(Op::Undef, 64)),
            (_, Op::Const(0)) => Some(self.convert(Pure::ZExt, 64, low)),
            (Op::Pure(Pure::Trunc), Op::Pure(Pure::Hi)) => shared,
            (Op::Slice(at), Op::Slice(next)) if at + 1 == next => {
                Some(self.make(Op::Slice(at), 64, Flags::NONE, &[shared?]))
            }
            _ => None,
        }
    }

    fn fold_constant(
        &mut self,
        op: Pure,
        bits: u16,
        flags: Flags,
        a: Value,
        k: u64,
    ) -> Option<Value> {
        use Pure::*;
        let width = self[a].bits;
        if let Some(number) = self.constant(a) {
            return evaluate(op, width, number, k).map(|result| self.int(bits, result));
        }
        let facts = self[a].facts;
        match (op, k) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr, 0) | (Mul | UDiv, 1) => Some(a),
            (Or, _) if k == mask(bits) => Some(self.int(bits, k)),
            (And, 0) | (ULt, 0) => Some(self.int(bits, 0)),
            (And, _) if facts.ones & !k == 0 => Some(a),
            (And, _) if bits == 32 && (k + 1).is_power_of_two() => {
                let field = self.field(a, 0, k.count_ones());
                (field != a).then(|| self.by(And, field, k))
            }
            (Xor, _) => self.with_constant(a, Xor).map(|(x, inner)| self.by(Xor, x, inner ^ k)),
            (Add, _) => {
                let (x, inner) = self.with_constant(a, Add)?;
                let (mut flags, sum) = (flags & self[a].flags, inner.wrapping_add(k));
                if signed(inner, bits).checked_add(signed(k, bits)) != Some(signed(sum, bits)) {
                    flags = flags.without(Flags::NSW);
                }
                let sum = self.int(bits, sum);
                Some(self.flagged(Add, flags, x, sum))
            }
            (AShr, _) if facts.is_non_negative(bits) => Some(self.by(LShr, a, k)),
            (AShr, _) => {
                let (x, amount) = self.with_constant(a, Shl)?;
                (amount == k && u64::from(self[x].facts.signs) > k).then_some(x)
            }
            (Eq | Ne, _) if k & !facts.ones != 0 || k > facts.max => {
                Some(self.int(1, (op == Ne).into()))
            }
            (Eq | Ne, 0 | 1) => {
                let bit = self.operand(a, ZExt).filter(|&bit| self[bit].bits == 1)?;
                Some(if (op == Eq) == (k == 1) { bit } else { self.not(bit) })
            }
            (ULt, _) if facts.max < k => Some(self.int(1, 1)),
            (ULe, _) if facts.max <= k => Some(self.int(1, 1)),
            _ => None,
        }
    }
}

/// The result of an integer operation, where it is defined.
fn evaluate(op: Pure, bits: u16, a: u64, b: u64) -> Option<u64> {
    let (x, y) = (signed(a, bits), signed(b, bits));
    Some(match op {
        _ if op.shifts() && b >= bits.into() => return None,
        Pure::Add => a.wrapping_add(b),
        Pure::Sub => a.wrapping_sub(b),
        Pure::Mul => a.wrapping_mul(b),
        Pure::UDiv => a.checked_div(b)?,
        Pure::URem => a.checked_rem(b)?,
        Pure::SDiv => x.checked_div(y)? as u64,
        Pure::SRem => x.checked_rem(y)? as u64,
        Pure::And => a & b,
        Pure::Or => a | b,
        Pure::Xor => a ^ b,
        Pure::Shl => a << b,
        Pure::LShr => a >> b,
        Pure::AShr => (x >> b) as u64,
        Pure::Eq => (a == b).into(),
        Pure::Ne => (a != b).into(),
        Pure::ULt => (a < b).into(),
        Pure::ULe => (a <= b).into(),
        Pure::SLt => (x < y).into(),
        Pure::SLe => (x <= y).into(),
        _ => return None,
    })
}
