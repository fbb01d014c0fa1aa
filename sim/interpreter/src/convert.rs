//! The `llvm.amdgcn.cvt` intrinsics that convert to and from the number formats of matrices.

use egisel_launch::{Conversion, Number};

use crate::bytes::{Byte, gather, scatter};
use crate::cell::Cell;
use crate::wave::{Step, Wave};
use crate::{Done, Fault, Options};

/// What a name such as `scalef32.sr.pk.fp4.f16` says.
pub struct ConversionName {
    from: Number,
    to: Number,
    count: usize,
    is_scaled: bool,
    is_stochastic: bool,
}

impl ConversionName {
    /// `None` for the other conversions.
    pub fn read(name: &str, options: &Options) -> Option<ConversionName> {
        let says = |word| name.split('.').any(|part| part == word);
        let mut formats = name.rsplit('.').map(|format| Number::named(format, options.ocp_fp8));
        let (from, to) = (formats.next()??, formats.next()??);
        let count = if says("pk32") || says("2xpk16") { 32 } else { 1 + usize::from(says("pk")) };
        let is_float = |number| !matches!(number, Number::Integer { .. });
        let is_ours =
            is_float(from) && is_float(to) && (says("sr") || from.bits().min(to.bits()) <= 8);
        is_ours.then_some(ConversionName {
            from,
            to,
            count,
            is_scaled: says("scalef32"),
            is_stochastic: says("sr"),
        })
    }
}

impl<'a> Wave<'a> {
    /// The operands are the values, any random bits, any scale, and then which parts of words are
    /// read and written. A word that the result goes into is first or, for gfx942's, after the bits.
    pub fn convert(&mut self, step: Step<'a>, name: &ConversionName) -> Done {
        let ConversionName { from, to, count, is_scaled, is_stochastic } = *name;
        let (picks, inserts) =
            (from.bits() < to.bits() && count * from.bits() < 32, count * to.bits() < 32);
        let others =
            [picks, inserts, inserts, is_scaled, is_stochastic].into_iter().map(usize::from).sum();
        let values = step.operands().len().saturating_sub(others);
        let result_bits = self.program.module.bits(step.inst.ty) as usize;
        let first = usize::from(inserts && (is_scaled || to.bits() == 16));
        let holds = |index: usize| {
            self.program.module.bits(step.operands()[index].ty) as usize
                >= count / values * from.bits()
        };
        if !matches!(values, 1 | 2)
            || !(first..first + values).all(holds)
            || result_bits != (count * to.bits()).max(32)
        {
            return Err(Fault::Unsupported("this form of a conversion".into()));
        }
        let (random, last) = (first + values, step.operands().len() - 1);
        let scale = random + usize::from(is_stochastic);
        let mut bytes = [Vec::new(), Vec::new()];
        self.each(step, |wave, out| {
            let operand = |index: usize| wave.operand(step, index, wave.lane);
            let part = |is_there: bool, index: usize, bits: usize| {
                if is_there { operand(index).bits() as usize % (32 / (count * bits)) } else { 0 }
            };
            let (source_part, result_part) = (
                part(picks, last - usize::from(inserts), from.bits()),
                part(inserts, last, to.bits()),
            );
            let controls = [(is_scaled, scale), (is_stochastic, random)]
                .map(|(is_there, index)| is_there.then(|| operand(index).cell()));
            let [scale, random] = controls.map(|cell| cell.map(|cell| cell.bits as u32));
            let mut conversion = Conversion { from, to, scale, random, saturates: wave.saturates };
            let mut result = vec![Byte::exact(0); result_bits / 8];
            if inserts {
                wave.program.encode(operand(if first == 1 { 0 } else { last - 1 }), &mut result);
                result.resize(4, Byte::UNDEF);
            }
            (0..values)
                .for_each(|index| wave.program.encode(operand(first + index), &mut bytes[index]));
            for index in 0..count {
                let source = &mut bytes[index % values];
                source.resize(source.len().max(4), Byte::UNDEF);
                let cell = gather(
                    source,
                    (source_part * count + index / values) * from.bits(),
                    from.bits() as u32,
                    false,
                );
                let code = conversion.apply(cell.bits);
                let converted = Cell::exact(code)
                    .open_if(to.value(code).is_nan())
                    .tainted_by(controls.iter().flatten().chain([&cell]));
                scatter(
                    converted,
                    &mut result,
                    (result_part * count + index) * to.bits(),
                    to.bits() as u32,
                    false,
                );
            }
            wave.program.decode(step.inst.ty, &result, out);
            Ok(())
        })
    }
}
