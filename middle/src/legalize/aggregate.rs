//! Reads and replaces members of aggregates and vectors, at a cost that does not grow with the whole.

use std::ops::Range;

use egisel_llvm_ir::{self as ir, InstId, Result, Type, TypeId};

use super::Translator;
use crate::ssa::Values;

/// A value of up to this many parts is simply copied.
const SMALL: usize = 32;

impl Translator<'_, '_> {
    /// The parts that some indices name.
    pub fn member_range(&mut self, mut ty: TypeId, indices: &[ir::Value]) -> Result<Range<usize>> {
        let mut start = 0;
        for &index in indices {
            let index = self.module.const_int(index).expect("member indices are constants");
            let member = self.module.types.member(ty, index).expect("the index is in range");
            start += match self.module.types[ty] {
                Type::Struct { .. } => self.field_start(ty, index as usize)?,
                _ => index as usize * self.widths(member)?.len(),
            };
            ty = member;
        }
        Ok(start..start + self.widths(ty)?.len())
    }

    fn field_start(&mut self, ty: TypeId, index: usize) -> Result<usize> {
        if !self.field_starts.contains_key(&ty)
            && let Type::Struct { fields, .. } = &self.module.types[ty]
        {
            let mut starts = vec![0];
            for &field in fields {
                starts.push(starts[starts.len() - 1] + self.widths(field)?.len());
            }
            self.field_starts.insert(ty, starts);
        }
        Ok(self.field_starts[&ty][index])
    }

    /// The parts of a vector's element, if the index is a constant within it.
    pub fn element_range(&self, vector: TypeId, index: ir::Value) -> Option<Range<usize>> {
        let ((scalar, len), index) = (self.lanes(vector), self.module.const_int(index)?);
        (index < len as u64)
            .then(|| index as usize * scalar.parts()..(index as usize + 1) * scalar.parts())
    }

    pub fn some_parts(&mut self, value: ir::Value, range: Range<usize>) -> Result<Values> {
        Ok(Values::from_slice(match value {
            ir::Value::Inst(id) if self.frame.tangles.is_empty() => {
                &self.pool[self.frame.results[id.index()].range()][range]
            }
            ir::Value::Arg(index) => &self.frame.arguments[index as usize][range],
            _ => return Ok(Values::from_slice(&self.parts(value)?[range])),
        }))
    }

    /// Does an insertion into a large value that nothing reads again, and says whether it did.
    pub(super) fn insert_in_place(&mut self, id: InstId) -> Result<bool> {
        let (function, inst) = (self.frame.function, self.frame.function.inst(id));
        let (
            ir::Op::InsertValue | ir::Op::InsertElement,
            &[ir::Value::Inst(whole), member, ref indices @ ..],
        ) = (inst.op, function.operands(inst))
        else {
            return Ok(false);
        };
        let span = self.frame.results[whole.index()];
        if span.range().len() <= SMALL
            || !self.frame.tangles.is_empty()
            || self.last_user(whole) != Some(id)
        {
            return Ok(false);
        }
        let range = match inst.op {
            ir::Op::InsertValue => Some(self.member_range(inst.ty, indices)?),
            _ => self.element_range(inst.ty, indices[0]),
        };
        let Some(range) = range else { return Ok(false) };
        let parts = self.parts(member)?;
        self.pool[span.range()][range].copy_from_slice(&parts);
        self.frame.results[id.index()] = span;
        Ok(true)
    }

    /// `None` if a phi reads it, since phis are filled last.
    fn last_user(&mut self, id: InstId) -> Option<InstId> {
        let (function, frame) = (self.frame.function, &mut self.frame);
        if frame.last_users.is_empty() {
            frame.last_users = vec![None; function.insts.len()];
            for of_phis in [false, true] {
                for user in frame.order.iter().flat_map(|&block| function.block(block).inst_ids()) {
                    let inst = function.inst(user);
                    let operands = function.operands(inst).iter();
                    for operand in operands.filter(|_| matches!(inst.op, ir::Op::Phi(_)) == of_phis)
                    {
                        if let ir::Value::Inst(used) = operand {
                            frame.last_users[used.index()] = (!of_phis).then_some(user);
                        }
                    }
                }
            }
        }
        frame.last_users[id.index()]
    }

    /// A bit for each of the first eight elements of this instruction's result that may be read.
    pub fn elements_read(&mut self) -> u8 {
        let (function, module, read) =
            (self.frame.function, self.module, &mut self.frame.elements_read);
        if read.is_empty() {
            *read = vec![0; function.insts.len()];
            let bit = |index: u64| 1u8.checked_shl(index.min(8) as u32).unwrap_or(0);
            let length = |ty| module.types.vector_len(ty);
            // Casts that keep each element of a call's result in its place.
            let mut casts = Vec::new();
            for (index, inst) in function.insts.iter().enumerate() {
                let operands = function.operands(inst);
                for (place, operand) in operands.iter().enumerate() {
                    let ir::Value::Inst(id) = operand else { continue };
                    let source = &function.insts[id.index()];
                    if inst.op == ir::Op::Cast(ir::CastOp::Bitcast)
                        && matches!(source.op, ir::Op::Call(..))
                        && length(inst.ty) == length(source.ty)
                    {
                        casts.push((index, id.index()));
                        continue;
                    }
                    read[id.index()] |= match (inst.op, place) {
                        (ir::Op::ExtractElement, 0) => {
                            module.const_int(operands[1]).map_or(u8::MAX, bit)
                        }
                        (ir::Op::ShuffleVector, 0) => module
                            .shuffle_mask(operands[2])
                            .flatten()
                            .fold(0, |all, i| all | bit(i.into())),
                        _ => u8::MAX,
                    };
                }
            }
            casts.into_iter().for_each(|(cast, call)| read[call] |= read[cast]);
        }
        read[self.frame.current.index()]
    }
}
