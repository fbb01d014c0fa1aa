//! The `llvm.amdgcn.mfma` intrinsics: products of small matrices that are spread over 64 lanes.

use crate::cell::{Cell, sign_extend};
use crate::wave::{Step, Wave};
use crate::{Done, Fault};

const LANES: usize = 64;

/// What a name such as `f32.32x32x8bf16.1k` says.
struct MfmaName<'a> {
    /// The result is square, and each of its elements is a sum of `depth` products.
    side: usize,
    depth: usize,
    factor: &'a str,
}

impl<'a> MfmaName<'a> {
    fn read(name: &'a str) -> Option<MfmaName<'a>> {
        let mut sizes = name.split_once('.')?.1.splitn(3, 'x');
        let (side, last) = (sizes.next()?.parse().ok()?, sizes.nth(1)?);
        let (depth, factor) = last.split_at(last.find(|c: char| !c.is_ascii_digit())?);
        let factor = factor.trim_start_matches('.').trim_end_matches(".1k");
        let is_known =
            matches!(side, 4 | 16 | 32) && ["i8", "f16", "bf16", "f32", "f64"].contains(&factor);
        is_known.then_some(MfmaName { side, depth: depth.parse().ok()?, factor })
    }

    /// The block and the row of the `item`th result that a lane holds. Its column is the lane's
    /// number, modulo the side.
    fn row(&self, lane: usize, item: usize) -> (usize, usize) {
        let group = lane / self.side;
        match self.side {
            _ if self.factor == "f64" => (0, 4 * item + group),
            4 => (group, item),
            16 => (item / 4, 4 * group + item % 4),
            _ => (item / 16, 8 * (item % 16 / 4) + 4 * group + item % 4),
        }
    }

    fn multiply_add(&self, a: u64, b: u64, sum: u64) -> u64 {
        let single = |bits: u64| match self.factor {
            "f16" => half::f16::from_bits(bits as u16).to_f32(),
            "bf16" => f32::from_bits((bits as u32) << 16),
            _ => f32::from_bits(bits as u32),
        };
        match self.factor {
            "i8" => {
                (sum as u32).wrapping_add((sign_extend(a, 8) * sign_extend(b, 8)) as u32).into()
            }
            "f64" => f64::from_bits(a).mul_add(f64::from_bits(b), f64::from_bits(sum)).to_bits(),
            _ => single(a).mul_add(single(b), f32::from_bits(sum as u32)).to_bits().into(),
        }
    }
}

impl<'a> Wave<'a> {
    /// Each product is added in turn with one rounding. `name` is what follows `mfma.`.
    pub fn matrix_product(&mut self, step: Step<'a>, name: &str) -> Done {
        let unsupported = || Fault::Unsupported(format!("this form of `llvm.amdgcn.mfma.{name}`"));
        let shape =
            MfmaName::read(name).filter(|_| step.operands().len() == 6).ok_or_else(unsupported)?;
        if step.lanes != u64::MAX {
            return Err(Fault::Undefined("a matrix product needs all 64 lanes".into()));
        }
        let elements = |index: usize, lane: usize| -> Vec<Cell> {
            let value = self.operand(step, index, lane);
            if shape.factor != "i8" {
                return value.cells.to_vec();
            }
            let bytes = 0..self.program.module.bits(value.ty).min(64) / 8;
            bytes
                .map(|byte| Cell { bits: value.bits() >> (8 * byte) & 0xff, ..value.cell() })
                .collect()
        };
        let [a, b] =
            [0, 1].map(|index| (0..LANES).map(|lane| elements(index, lane)).collect::<Vec<_>>());
        let (run, blocks) = (a[0].len(), step.result().len * LANES / (shape.side * shape.side));
        let is_plain = (3..6).all(|index| self.operand(step, index, 0).bits() == 0);
        if !is_plain || b[0].len() != run || run * LANES != shape.side * shape.depth * blocks {
            return Err(unsupported());
        }
        self.each(step, |wave, out| {
            for (item, &start) in wave.operand(step, 2, wave.lane).cells.iter().enumerate() {
                let ((block, row), column) = (shape.row(wave.lane, item), wave.lane % shape.side);
                out.push((0..shape.depth).fold(start, |sum, k| {
                    let first = shape.side * (block + blocks * (k / run));
                    let (x, y) = (a[first + row][k % run], b[first + column][k % run]);
                    Cell::exact(shape.multiply_add(x.bits, y.bits, sum.bits))
                        .tainted_by([&x, &y, &sum])
                }));
            }
            Ok(())
        })
    }
}
