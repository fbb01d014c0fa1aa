//! The intrinsics that rearrange or number the elements of vectors.

use egisel_llvm_ir::{BinaryOp, Inst, IntPredicate, Result};

use super::Translator;
use crate::ssa::{Value, Values};

impl Translator<'_, '_> {
    /// `llvm.vector.*`, but for the reductions.
    pub fn rearrange(&mut self, name: &str, inst: &Inst) -> Result<Values> {
        let operands = self.frame.function.operands(inst);
        let is_vector = |&&x: &&_| self.module.types.vector_len(self.type_of(x)).is_some();
        let (vectors, rest) = operands.split_at(operands.iter().take_while(is_vector).count());
        let Some(&first) = vectors.first() else { return self.unknown(name) };
        let ((scalar, len), wanted) = (self.lanes(self.type_of(first)), self.lanes(inst.ty).1);
        let mut all = Vec::new();
        for &vector in vectors {
            all.extend(self.parts(vector)?);
        }
        // The operands' elements, end to end.
        let elements: Vec<&[Value]> = all.chunks(scalar.parts()).collect();
        let count = elements.len();
        let at = rest.first().and_then(|&index| self.module.const_int(index));
        let at = at.filter(|&at| at <= len as u64).map(|at| at as usize);
        let ways = |stem| name.strip_prefix(stem)?.parse().ok().filter(|n| (2..=8).contains(n));
        let picks: Vec<usize> = match (name, at) {
            ("vector.reverse", _) => (0..len).rev().collect(),
            ("vector.extract" | "vector.splice.left", Some(at)) => (at..at + wanted).collect(),
            ("vector.splice.right", Some(at)) => (len - at..2 * len - at).collect(),
            ("vector.insert", Some(at)) => {
                (0..at).chain(len..count).chain(at + count - len..len).collect()
            }
            _ => match (ways("vector.interleave"), ways("vector.deinterleave")) {
                (Some(ways), _) => (0..count).map(|i| i % ways * len + i / ways).collect(),
                (_, Some(ways)) => (0..ways).flat_map(|way| (way..len).step_by(ways)).collect(),
                _ => return self.unknown(name),
            },
        };
        if picks.iter().any(|&pick| pick >= count) {
            return self.unknown(name);
        }
        self.checked(name, inst, picks.iter().flat_map(|&pick| elements[pick]).copied().collect())
    }

    /// `stepvector`
    pub fn element_numbers(&mut self, inst: &Inst) -> Values {
        let (scalar, len) = self.lanes(inst.ty);
        (0..len as i64).flat_map(|number| self.integer(scalar.bits, number)).collect()
    }

    /// `get.active.lane.mask`: whether `base` and each element's number add up to less than `end`.
    pub fn elements_below(&mut self, len: usize, bits: u32, [base, end]: [&[Value]; 2]) -> Values {
        let wide = bits.max(16) + 1;
        let [base, end] = [base, end].map(|x| self.resize(x, bits, wide, false));
        let is_below = |number| {
            let index = self.apply_constant(BinaryOp::Add, wide, &base, number);
            self.compare(IntPredicate::Ult, wide, &index, &end)
        };
        (0..len as i64).map(is_below).collect()
    }
}
