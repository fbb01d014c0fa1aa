//! Matrix products, for the operators of `rules/matrix.rules`, which also describes their control.

use egisel_llvm_ir::{Inst, MatrixIntrinsic, MatrixOperand, Result};

use super::Translator;
use super::amdgcn::is_tuple;
use crate::ssa::{Pure, Values};

/// Each constant's first bit in the control, and its width.
const CONTROL: [(MatrixOperand, u32, u32); 7] = {
    use MatrixOperand::*;
    [
        (Cbsz, 0, 3),
        (Abid, 3, 4),
        (Blgp, 7, 3),
        (SignedA, 10, 1),
        (SignedB, 11, 1),
        (Clamp, 12, 1),
        (High, 13, 1),
    ]
};

impl Translator<'_, '_> {
    pub fn matrix_product(
        &mut self,
        short: &str,
        call: &MatrixIntrinsic,
        inst: &Inst,
    ) -> Result<Values> {
        use MatrixOperand::*;
        let mut name = format!("amdgcn.{}", short.trim_end_matches(".tied"));
        let operands = self.frame.function.operands(inst);
        if operands.len() != call.operands.len() {
            return self.unknown(&name);
        }
        let given = |role| call.position(role).map(|index| operands[index]);
        let mut control = 0;
        for (operand, first, width) in
            CONTROL.iter().filter_map(|&(role, first, width)| Some((given(role)?, first, width)))
        {
            control |= self.small_immediate(short, operand, width)? << first;
        }
        let mut tuples = Vec::new();
        for operand in [A, B, Addend].into_iter().filter_map(given) {
            tuples.push(self.operand_words(operand)?);
        }
        if given(Addend).map(|addend| self.type_of(addend)) != Some(inst.ty)
            || !tuples.iter().all(|it| is_tuple(it.len()))
        {
            return self.unknown(&name);
        }

        let mut last = None;
        if given(ScaleA).is_some() {
            // The formats go in the name. A factor may be given more words than its format takes.
            for (factor, format) in tuples.iter_mut().zip([control & 7, control >> 7 & 7]) {
                let Some(&(format, words)) = MatrixIntrinsic::FORMATS.get(format as usize) else {
                    return self.unknown(&name);
                };
                factor.truncate(words);
                name = format!("{name}.{format}");
            }
            let mut scales = Values::new();
            for (scale, byte) in [(ScaleA, ByteA), (ScaleB, ByteB)]
                .into_iter()
                .filter_map(|(scale, byte)| given(scale).zip(given(byte)))
            {
                let (word, byte) =
                    (self.operand_words(scale)?[0], self.small_immediate(short, byte, 2)?);
                scales.push(self.graph.by(Pure::LShr, word, 8 * byte));
            }
            // Two scales that are written as 0 ask for no scaling.
            match [ScaleA, ScaleB]
                .map(|scale| given(scale).and_then(|it| self.module.const_int(it)))
            {
                [Some(0), Some(0)] => name = name.replacen(".scale.", ".", 1),
                _ => last = Some(self.two_operands(scales[0], scales[1])),
            }
        } else if let Some(indices) = given(Indices) {
            let (indices, control) = (self.operand_words(indices)?[0], self.graph.int(32, control));
            last = Some(self.two_operands(indices, control));
        } else {
            let is_zero = tuples[2].iter().all(|&word| self.graph.constant(word) == Some(0));
            if is_zero
                && matches!(call.result, "f32" | "i32")
                && self.graph.choose("names-zero-addend", &[])
            {
                name += ".from-zero";
                tuples.pop();
            } else if control != 0 {
                name += ".with";
            }
            last = (tuples.len() == 2 || control != 0).then(|| self.graph.int(32, control));
        }
        let mut args: Values = tuples.iter().map(|words| self.graph.join_words(words)).collect();
        args.extend(last);
        let product = self.pinned(&name, self.module.bits(inst.ty) as u16, &args, false);
        let words = self.all_words(product);
        Ok(self.result_in(words, inst.ty))
    }
}
