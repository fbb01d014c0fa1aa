//! What is known of a value's bits. Poison flags are never used, since nodes are shared.

use egisel_mir::info::Input;

use crate::ssa::graph::{Graph, Op, known};
use crate::ssa::{Pure, Value};

/// Private addresses are below this.
pub const PRIVATE_LIMIT: u64 = 1 << 17;

pub fn mask(bits: impl Into<u32>) -> u64 {
    u64::MAX.checked_shr(64 - bits.into().min(64)).unwrap_or(0)
}

pub fn signed(value: u64, bits: impl Into<u32>) -> i64 {
    let spare = 64 - bits.into();
    (value << spare) as i64 >> spare
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    /// The bits that may be one.
    pub ones: u64,
    /// The greatest unsigned value.
    pub max: u64,
    /// How many of the highest bits are all the same.
    pub signs: u8,
}

impl Facts {
    pub fn unknown(bits: u16) -> Self {
        Facts { ones: mask(bits), max: mask(bits), signs: 1 }
    }

    pub fn new(bits: u16, ones: u64, max: u64, signs: u32) -> Self {
        let max = max.min(ones & mask(bits));
        let width = 64 - max.leading_zeros();
        let signs = signs.max(u32::from(bits.min(64)) - width).clamp(1, bits.min(64).into());
        Facts { ones: ones & mask(width), max, signs: signs as u8 }
    }

    pub fn at_most(bits: u16, max: u64) -> Self {
        Facts::new(bits, u64::MAX, max, 1)
    }

    pub fn aligned(bits: u16, align: u32, max: u64) -> Self {
        Facts::new(bits, !(u64::from(align.max(1)) - 1), max, 1)
    }

    pub fn trailing_zeros(self) -> u32 {
        self.ones.trailing_zeros().min(63)
    }

    /// What holds of a value that is one or the other.
    pub fn either(self, other: Facts) -> Facts {
        let signs = self.signs.min(other.signs);
        Facts { ones: self.ones | other.ones, max: self.max.max(other.max), signs }
    }

    pub fn is_non_negative(self, bits: u16) -> bool {
        self.max <= mask(bits - 1)
    }
}

impl Graph {
    pub fn facts_of(&self, op: Op, bits: u16, args: &[Value]) -> Facts {
        let arg = |i: usize| self[args[i]].facts;
        let non_negative = |i| arg(i).is_non_negative(bits);
        match op {
            Op::Const(value) => {
                let wide = signed(value, bits);
                let signs = wide.leading_ones().saturating_sub(64 - u32::from(bits));
                Facts::new(bits, value, value, signs)
            }
            Op::Input(Input::WorkItemId(axis)) => {
                Facts::at_most(32, self.last_id[axis as usize].into())
            }
            Op::Input(Input::KernargPointer) => Facts::aligned(64, 16, u64::MAX),
            Op::Input(Input::HiddenArgumentPointer) => Facts::aligned(64, 8, u64::MAX),
            Op::Input(Input::DispatchPointer | Input::QueuePointer) => {
                Facts::aligned(64, 4, u64::MAX)
            }
            Op::Input(Input::ArgumentBase) => {
                Facts::aligned(32, egisel_isa::abi::STACK_ALIGN, PRIVATE_LIMIT)
            }
            Op::Input(Input::LdsRow) => Facts::aligned(32, 4, 1 << 30),
            Op::Input(Input::FrameBase) => Facts::aligned(32, 4, PRIVATE_LIMIT),
            Op::Object(id) if args.is_empty() => {
                Facts::aligned(32, self.objects[id as usize].align, PRIVATE_LIMIT)
            }
            Op::Object(_) | Op::Opaque => arg(0),
            Op::Pure(pure) if bits > 1 => self.pure_facts(pure, bits, args),
            Op::Intrinsic(known::CTPOP | known::CTLZ | known::CTTZ) => {
                Facts::at_most(bits, bits.into())
            }
            Op::Intrinsic(known::UMIN) => Facts::at_most(bits, arg(0).max.min(arg(1).max)),
            Op::Intrinsic(known::SMAX) if non_negative(0) != non_negative(1) => {
                Facts::at_most(bits, mask(bits - 1))
            }
            Op::Intrinsic(known::SMIN) if non_negative(0) && non_negative(1) => {
                Facts::at_most(bits, arg(0).max.min(arg(1).max))
            }
            Op::Intrinsic(known::UMAX | known::SMIN | known::SMAX) => arg(0).either(arg(1)),
            _ => Facts::unknown(bits),
        }
    }

    fn pure_facts(&self, op: Pure, bits: u16, args: &[Value]) -> Facts {
        let (a, b) = (self[args[0]].facts, self[args[args.len() - 1]].facts);
        let (width, from) = (u32::from(bits), self[args[0]].bits);
        let constant = self.constant(args[args.len() - 1]);
        let shift = constant.filter(|&amount| amount < bits.into()).map(|amount| amount as u32);
        let fitting = |max: Option<u64>| max.filter(|&max| max <= mask(bits)).unwrap_or(u64::MAX);
        let above = |zeros: u32| !mask(zeros);
        let (a_signs, b_signs) = (u32::from(a.signs), u32::from(b.signs));
        let (zeros, signs) = ((a.ones | b.ones).trailing_zeros(), a_signs.min(b_signs));
        let (ones, max, signs) = match (op, shift) {
            (Pure::Add, _) if a.ones & b.ones == 0 => (a.ones | b.ones, a.max + b.max, signs - 1),
            (Pure::Add, _) => (above(zeros), fitting(a.max.checked_add(b.max)), signs - 1),
            (Pure::Sub, _) => match self.constant(args[0]) {
                Some(first) if first >= b.max => (above(zeros), first, 1),
                _ => (above(zeros), u64::MAX, signs - 1),
            },
            (Pure::Mul, _) => (
                above(a.trailing_zeros() + b.trailing_zeros()),
                fitting(a.max.checked_mul(b.max)),
                (a_signs + b_signs).saturating_sub(width + 1),
            ),
            (Pure::UDiv, _) => (u64::MAX, a.max / constant.unwrap_or(1).max(1), 1),
            (Pure::URem, _) => (u64::MAX, a.max.min(b.max.wrapping_sub(1)), 1),
            (Pure::SDiv | Pure::SRem, _) if a.either(b).is_non_negative(bits) => {
                (u64::MAX, a.max, 1)
            }
            (Pure::And, _) => (a.ones & b.ones, a.max.min(b.max), signs),
            (Pure::Or | Pure::Xor, _) => (a.ones | b.ones, a.max.saturating_add(b.max), signs),
            (Pure::Shl, Some(n)) => {
                (a.ones << n, fitting(a.max.checked_mul(1 << n)), a_signs.saturating_sub(n))
            }
            (Pure::Shl, None) => (above(a.trailing_zeros()), u64::MAX, 1),
            (Pure::LShr, Some(n)) => (a.ones >> n, a.max >> n, 1),
            (Pure::LShr, None) => (u64::MAX, a.max, 1),
            (Pure::AShr, Some(n)) => ((signed(a.ones, bits) >> n) as u64, u64::MAX, a_signs + n),
            (Pure::AShr, None) => (u64::MAX, u64::MAX, a_signs),
            (Pure::Select, _) => return self[args[1]].facts.either(b),
            (Pure::ZExt, _) => (a.ones, a.max, 1),
            (Pure::SExt, _) => {
                (signed(a.ones, from) as u64, u64::MAX, a_signs + width - u32::from(from))
            }
            (Pure::Trunc, _) => (a.ones, a.max, a_signs.saturating_sub(u32::from(from) - width)),
            (Pure::Hi, _) => (a.ones >> 32, a.max >> 32, a_signs),
            (Pure::Pack, _) => (a.ones | b.ones << 32, a.max | b.max << 32, b_signs),
            _ => return Facts::unknown(bits),
        };
        Facts::new(bits, ones, max, signs)
    }
}
