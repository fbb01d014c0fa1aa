//! A test of a few instructions that turns most rules away from a node before any matching.

use bytemuck::{Pod, Zeroable};

use crate::{MAX_ARGS, OpId, RuleId};

const OPERATOR_BITS: u16 = 61;
const CONSTANT: u8 = 61;
const ZERO: u8 = 62;
const ANYTHING: u8 = 63;

impl OpId {
    /// This operator's bit in a summary of the operators that compute a value.
    #[inline]
    pub fn summary_bit(self) -> u64 {
        1 << (self.0 % OPERATOR_BITS)
    }
}

/// What a sieve sees of one operand.
#[derive(Clone, Copy)]
pub struct Glance(u64);

impl Glance {
    pub const ABSENT: Self = Self(1 << ANYTHING);

    /// `operators` is a union of [`OpId::summary_bit`].
    #[inline]
    pub fn new(operators: u64, constant: Option<u64>) -> Self {
        let value = constant.map_or(0, |value| 1 << CONSTANT | u64::from(value == 0) << ZERO);
        Self(operators | value | 1 << ANYTHING)
    }
}

/// A rule, with the bit that each operand of its root must show.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Sieve {
    pub rule: RuleId,
    needs: [u8; MAX_ARGS],
}

impl Sieve {
    pub(crate) fn new(rule: RuleId, args: impl Iterator<Item = Option<Need>>) -> Self {
        let mut needs = [ANYTHING; MAX_ARGS];
        for (bit, need) in needs.iter_mut().zip(args) {
            *bit = match need {
                Some(Need::Operator(op)) => op.summary_bit().trailing_zeros() as u8,
                Some(Need::Zero) => ZERO,
                Some(Need::Constant) => CONSTANT,
                None => ANYTHING,
            };
        }
        Self { rule, needs }
    }

    /// Whether the rule may match operands that look like this.
    #[inline]
    pub fn passes(&self, operands: &[Glance; MAX_ARGS]) -> bool {
        operands.iter().zip(self.needs).all(|(glance, bit)| glance.0 >> (bit & 63) & 1 != 0)
    }
}

/// What a pattern asks of one operand of its root.
pub(crate) enum Need {
    Operator(OpId),
    Zero,
    Constant,
}
