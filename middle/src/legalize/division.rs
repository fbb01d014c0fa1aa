//! A 64-bit division that takes a short way where both operands turn out to fit a word.

use egisel_llvm_ir::BinaryOp;

use super::Translator;
use crate::ssa::{BlockId, Pure, Terminator, Value, mask};

/// The last such division: where its result became known, its operator and operands, and the quotient.
pub type Quotient = (BlockId, (Pure, Value, Value), Value);

impl Translator<'_, '_> {
    /// The result, if the operation is a division or a remainder for which a test may pay.
    pub fn divide_with_bypass(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let divide = match op {
            BinaryOp::UDiv | BinaryOp::URem => Pure::UDiv,
            BinaryOp::SDiv | BinaryOp::SRem => Pure::SDiv,
            _ => return None,
        };
        let (x, y) = (self.graph[a].known, self.graph[b].known);
        // An unsigned word is divided in 32 bits whatever its divisor.
        let wide = if divide == Pure::UDiv { x.maybe } else { x.maybe | y.maybe };
        // So are two signed ones.
        let is_word = |(least, most)| least >= i64::from(i32::MIN) && most <= i64::from(i32::MAX);
        let is_open = wide > mask(32u32)
            && (x.ones | y.ones) <= mask(32u32)
            && !(divide == Pure::SDiv && is_word(x.signed) && is_word(y.signed));
        let may_branch = self.lowering.optimize && self.source.may_optimise();
        if !may_branch
            || !is_open
            || y.constant().is_some()
            || !self.graph.choose("bypasses-division", &[])
        {
            return None;
        }
        let quotient = match self.quotient {
            Some((block, known, quotient)) if (block, known) == (self.block, (divide, a, b)) => {
                quotient
            }
            _ => self.quotient_either_way(divide, a, b),
        };
        self.quotient = Some((self.block, (divide, a, b), quotient));
        if matches!(op, BinaryOp::UDiv | BinaryOp::SDiv) {
            return Some(quotient);
        }
        let product = self.graph.binary(Pure::Mul, quotient, b);
        Some(self.graph.binary(Pure::Sub, a, product))
    }

    fn quotient_either_way(&mut self, divide: Pure, a: Value, b: Value) -> Value {
        let [short, long, after] = [(); 3].map(|()| self.graph.new_block());
        let [x, y] = [a, b].map(|operand| self.graph.high(operand));
        let either = self.graph.binary(Pure::Or, x, y);
        let condition = self.graph.by(Pure::Eq, either, 0);
        self.end_block(Terminator::Branch { condition, then: short, otherwise: long });
        for arm in [short, long] {
            self.block = arm;
            self.end_block(Terminator::Jump(after));
        }
        self.block = after;
        let [x, y] = [a, b].map(|operand| self.graph.low(operand));
        let narrow = self.graph.binary(Pure::UDiv, x, y);
        let ways = [self.graph.convert(Pure::ZExt, 64, narrow), self.graph.binary(divide, a, b)];
        self.graph.new_phi(after, 64, &ways)
    }
}
