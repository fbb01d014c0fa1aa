//! Conversions to and from the number formats of matrices.

use egisel_isa::{Feature, Inst, Operand, Select, Target};
use egisel_launch::Conversion;

use crate::matrix::number;
use crate::wave::{Wave, lanes};

/// The bit of the mode that makes a conversion saturate.
const FP16_OVFL: u32 = 1 << 23;

pub(crate) fn convert(target: &Target, wave: &mut Wave, inst: &Inst) {
    let (what, m) =
        (inst.def().conversion.expect("a conversion says what it converts"), &inst.modifiers);
    let (from, to) = (number(target, what.from), number(target, what.to));
    let sources = inst.def().sources.iter().filter(|source| source.tied.is_none()).count();
    let values = sources - usize::from(what.is_scaled) - usize::from(what.is_stochastic);
    let (of_source, of_result) = what.selectors();
    let source_part = usize::from(match m.op_sel & of_source {
        _ if m.src_sel[0] != Select::Dword => {
            (m.src_sel[0].bits().0 as usize / (what.count * from.bits())) as u8
        }
        // RDNA 4 has the two bits in the other order.
        part if of_source == 3 && target.has(Feature::Gfx12Insts) => part >> 1 | (part & 1) << 1,
        part => part,
    });
    let result_part = usize::from((m.op_sel & of_result) >> of_result.trailing_zeros().min(7));
    for lane in lanes(wave.exec()) {
        let word = |source: usize, word: usize| {
            let operand: Operand = inst.sources()[source];
            let bits = wave.read(operand, word as u8, lane) as u32;
            let sign = |mask: u8| u32::from(mask >> source & 1) << 31;
            bits & !sign(m.abs) ^ sign(m.neg)
        };
        let mut conversion = Conversion {
            from,
            to,
            scale: what.is_scaled.then(|| word(sources - 1, 0)),
            random: what.is_stochastic.then(|| word(values, 0)),
            saturates: wave.mode & FP16_OVFL != 0,
        };
        let mut result = wave.words(inst.operands[0], lane);
        for index in 0..what.count {
            let code = from
                .code_in(source_part * what.count + index / values, |at| word(index % values, at));
            to.put(result_part * what.count + index, conversion.apply(code), &mut result);
        }
        wave.set_words(inst.operands[0], lane, &result);
    }
}
