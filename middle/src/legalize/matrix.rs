//! The `llvm.amdgcn.mfma` intrinsics, for the operators of `rules/matrix.rules`.

use egisel_llvm_ir::{Inst, Result};

use super::Translator;
use crate::ssa::Values;

impl Translator<'_, '_> {
    /// `None` for a call with the wrong types.
    pub fn matrix_product(&mut self, name: &str, inst: &Inst) -> Result<Option<Values>> {
        let &[a, b, sum, ref controls @ ..] = self.frame.function.operands(inst) else {
            return Ok(None);
        };
        let bits = self.module.bits(inst.ty);
        let is_factor = |factor| matches!(self.module.bits(self.type_of(factor)), 32 | 64);
        if controls.len() != 3
            || self.type_of(sum) != inst.ty
            || !matches!(bits, 128 | 256 | 512 | 1024)
            || !is_factor(a)
            || !is_factor(b)
        {
            return Ok(None);
        }
        for (&control, field) in controls.iter().zip(["cbsz", "abid", "blgp"]) {
            if self.immediate(name, control)? != 0 {
                return self.refuse(format!(
                    "`llvm.amdgcn.{name}` is supported only with a `{field}` of 0"
                ));
            }
        }
        let mut args = Values::new();
        for operand in [a, b, sum] {
            let words = self.operand_words(operand)?;
            args.push(self.graph.join_words(&words));
        }
        let product = self.pinned(&format!("amdgcn.{name}"), bits as u16, &args, false);
        let words = self.all_words(product);
        Ok(Some(self.result_in(words, inst.ty)))
    }
}
