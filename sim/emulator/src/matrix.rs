//! Matrix products, whose operands are spread over every lane of the wave.

use egisel_isa::{Inst, Matrix, Operand, Slot};
use egisel_rule_lang::expr::{float, mask, sign_extend};

use crate::wave::{LANES, Wave};

/// The `item`th element of `bits` bits in one lane of an operand.
fn element(wave: &Wave, operand: Operand, bits: usize, (lane, item): (usize, usize)) -> u64 {
    let value = match operand {
        Operand::Const(value) => value,
        _ => wave.read(operand, (item * bits / 32) as u8, lane) >> (item * bits % 32),
    };
    value & mask(bits as u8)
}

/// The lane and the item of a factor's element: `row` counts across A's rows or B's columns. A
/// lane holds a run of one row, and the lanes go through the rows, then the blocks, then the runs.
fn factor_place(shape: Matrix, block: usize, row: usize, k: usize) -> (usize, usize) {
    let run = shape.k * shape.m * shape.blocks / LANES;
    (row + shape.m * (block + shape.blocks * (k / run)), k % run)
}

/// The lane and the item of a result's element. A lane holds short runs of one column.
fn result_place(shape: Matrix, block: usize, row: usize, column: usize) -> (usize, usize) {
    let run = if shape.result_bits == 64 { 1 } else { 4 };
    let blocks_abreast = LANES.div_ceil(shape.m * shape.n / run);
    let runs_abreast = LANES / blocks_abreast / shape.n;
    let rounds = shape.m / (run * runs_abreast);
    let lane =
        column + shape.n * (row / run % runs_abreast + runs_abreast * (block % blocks_abreast));
    (lane, row % run + run * (row / (run * runs_abreast) + rounds * (block / blocks_abreast)))
}

/// Each product is added in turn with one rounding. The hardware's order is not documented.
pub(crate) fn multiply(wave: &mut Wave, inst: &Inst) {
    let shape = *inst.def().matrix.expect("an MFMA has a shape");
    let [a, b, c] = [Slot::Src0, Slot::Src1, Slot::Src2].map(|slot| inst.operand(slot));
    let (bits, width) = (shape.source_bits, shape.result_bits);
    let add = |sum: u64, x: u64, y: u64| {
        let [p, q] = [x, y].map(|factor| match shape.is_bfloat {
            true => float::decode(factor << 16, 32),
            false => float::decode(factor, bits.max(16) as u8),
        });
        match (shape.is_float, width) {
            (true, 64) => p.mul_add(q, f64::from_bits(sum)).to_bits(),
            (true, _) => (p as f32).mul_add(q as f32, f32::from_bits(sum as u32)).to_bits().into(),
            _ => sum.wrapping_add(
                (sign_extend(x, bits as u8) as u64).wrapping_mul(sign_extend(y, bits as u8) as u64),
            ),
        }
    };
    let mut result = wave.vector(inst.operands[0]).to_vec();
    for index in 0..shape.blocks * shape.m * shape.n {
        let (block, row, column) =
            (index / (shape.m * shape.n), index / shape.n % shape.m, index % shape.n);
        let (lane, item) = result_place(shape, block, row, column);
        let factor =
            |operand, row, k| element(wave, operand, bits, factor_place(shape, block, row, k));
        let start = element(wave, c, width, (lane, item));
        let sum =
            (0..shape.k).fold(start, |sum, k| add(sum, factor(a, row, k), factor(b, column, k)));
        for half in 0..width / 32 {
            result[item * width / 32 + half][lane] = (sum >> (32 * half)) as u32;
        }
    }
    wave.vector_mut(inst.operands[0]).copy_from_slice(&result);
}
