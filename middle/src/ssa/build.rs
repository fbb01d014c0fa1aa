//! Shorthands for making and reading nodes.

use egisel_rule_lang::Flags;
use egisel_rule_lang::known_bits::{KnownBits, described_width};

use super::function::Function;
use super::node::{Op, Pure, Value, mask};

impl Function {
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(number) => Some(number),
            _ => None,
        }
    }

    pub fn is_undef(&self, value: Value) -> bool {
        matches!(self[value].op, Op::Undef)
    }

    /// The first argument of `value`, if it is this operation.
    pub fn operand(&self, value: Value, op: Pure) -> Option<Value> {
        matches!(self[value].op, Op::Pure(own) if own == op).then(|| self[value].args[0])
    }

    /// The arguments of `value`, if it is this operation on something and a constant.
    pub fn with_constant(&self, value: Value, op: Pure) -> Option<(Value, u64)> {
        Some((self.operand(value, op)?, self.constant(self[value].args[1])?))
    }

    pub fn int(&mut self, bits: u16, number: u64) -> Value {
        let (number, next) = (number & mask(bits), Value(self.nodes.len() as u32));
        let value = *self.floating.constants.entry((bits, number)).or_insert(next);
        if value == next {
            self.push(Op::Const(number), bits, &[]);
            self[value].known = KnownBits::exactly(number, described_width(bits));
        }
        value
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
        if width >= self[a].bits.into() { a } else { self.by(Pure::And, a, mask(width)) }
    }

    /// Copies bit `width - 1` to all above it.
    pub fn sign_above(&mut self, a: Value, width: u32) -> Value {
        let spare = u64::from(self[a].bits) - u64::from(width);
        if self[a].known.signed_bits() <= width {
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
}
