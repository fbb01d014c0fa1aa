//! Matrix products, whose operands are spread over every lane of the wave.

use egisel_isa::{Element, Family, Feature, Field, Flags, Inst, Operand, Slot, Target};
use egisel_launch::Number;
use egisel_launch::matrix::{Place, Product, power_of_two};

use crate::wave::Wave;

pub(crate) fn number(target: &Target, element: Element) -> Number {
    Number::named(element.name(), target.has(Feature::OcpFp8))
        .expect("the formats have the same names")
}

fn product(target: &Target, inst: &Inst) -> Product {
    let (matrix, m) = (inst.def().matrix.expect("a product has a shape"), &inst.modifiers);
    let [cbsz, abid, blgp] =
        [Field::Cbsz, Field::Abid, Field::Blgp].map(|field| m.get(field) as usize);
    let is_signed =
        |factor: usize| !inst.def().has(Flags::SIGNS_IN_NEG) || m.neg >> factor & 1 != 0;
    Product {
        generation: crate::generation(target.features),
        lanes: target.wave_size as usize,
        blocks: matrix.blocks,
        side: matrix.side,
        depth: matrix.depth,
        factors: [0, 1]
            .map(|factor| number(target, matrix.factors(m)[factor]).signed_if(is_signed(factor))),
        result: number(target, matrix.result),
        sparse: match matrix.family {
            Family::Smfmac => Some(if cbsz == 0 { abid } else { 0 }),
            Family::Swmmac => Some(m.op_sel.into()),
            _ => None,
        },
        broadcast: if matrix.is_sparse() || matrix.has_formats() {
            [0; 3]
        } else {
            [cbsz, abid, blgp]
        },
        is_high: m.op_sel & 4 != 0,
        saturates: m.clamp,
    }
}

fn value(wave: &Wave, operand: Operand, number: Number, (lane, item): Place) -> f64 {
    number.value(match operand {
        Operand::Const(code) => code,
        _ => number.code_in(item, |word| wave.vector(operand)[word][lane]),
    })
}

pub(crate) fn multiply(target: &Target, wave: &mut Wave, inst: &Inst) {
    let (product, m) = (product(target, inst), &inst.modifiers);
    let [rows, columns] = [(0, Slot::Src0, Slot::Scale0), (1, Slot::Src1, Slot::Scale1)].map(
        |(factor, slot, scale)| {
            let (operand, scale) = (inst.operand(slot), inst.operand(scale));
            let byte = (m.op_sel >> factor & 1) | (m.op_sel_hi_of(inst.def()) >> factor & 1) << 1;
            let places =
                product.lines(factor, |lane| wave.read(inst.operand(Slot::Src2), 0, lane) as u32);
            let element = |(position, place): (usize, Option<Place>)| {
                let scale = match scale {
                    Operand::Off => product.sign(factor),
                    _ => power_of_two(
                        (wave.read(scale, 0, product.scale_lane(position)) >> (8 * byte)) as u8,
                    ),
                };
                place.map_or(0.0, |place| {
                    scale * value(wave, operand, product.factors[factor], place)
                })
            };
            places.into_iter().enumerate().map(element).collect::<Vec<f64>>()
        },
    );
    let addend = inst.operand(if product.sparse.is_some() { Slot::Old } else { Slot::Src2 });
    let mut results: Vec<Vec<u32>> =
        (0..wave.size).map(|lane| wave.words(inst.operands[0], lane)).collect();
    for sum in product.sums() {
        let start = product.sign(2) * value(wave, addend, product.result, sum.place);
        let total = product.total(start, &rows[sum.row..], &columns[sum.column..]);
        product.result.put(sum.place.1, total, &mut results[sum.place.0]);
    }
    results
        .iter()
        .enumerate()
        .for_each(|(lane, words)| wave.set_words(inst.operands[0], lane, words));
}

/// Rearranges what a transposing load has just put in its registers.
pub(crate) fn transpose(target: &Target, wave: &mut Wave, inst: &Inst) {
    use egisel_isa::op;
    let number = number(
        target,
        match inst.opcode {
            op::DS_READ_B64_TR_B4 => Element::Fp4,
            op::DS_READ_B96_TR_B6 => Element::Fp6,
            op::DS_READ_B64_TR_B8 | op::GLOBAL_LOAD_TR_B64 | op::GLOBAL_LOAD_TR_B64_SADDR => {
                Element::I8
            }
            _ => Element::F16,
        },
    );
    let loaded = wave.vector(inst.operands[0]).to_vec();
    let items = 32 * loaded.len() / number.bits();
    for lane in 0..wave.size {
        let mut words = vec![0; loaded.len()];
        for item in 0..items {
            let from = egisel_launch::matrix::transposed(
                crate::generation(target.features),
                number.bits(),
                items,
                (lane, item),
            );
            number.put(item, number.code_in(from.1, |word| loaded[word][from.0]), &mut words);
        }
        wave.set_words(inst.operands[0], lane, &words);
    }
}
