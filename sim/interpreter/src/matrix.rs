//! Products of small matrices that are spread over the lanes, and the loads that transpose them.

use egisel_launch::matrix::{Place, Product, power_of_two, transposed};
use egisel_launch::{Generation, Number};
use egisel_llvm_ir::MatrixOperand::{self, *};
use egisel_llvm_ir::{FloatKind, MatrixIntrinsic, Value};

use crate::bytes::{Byte, gather, scatter};
use crate::cell::{Cell, low_mask};
use crate::float::{Real, ulp};
use crate::state::Dispatch;
use crate::wave::{Step, Wave};
use crate::{Done, Fault, Options};

fn float_kind(name: &str) -> Option<FloatKind> {
    match name {
        "f16" => Some(FloatKind::F16),
        "bf16" => Some(FloatKind::BF16),
        "f32" => Some(FloatKind::F32),
        "f64" => Some(FloatKind::F64),
        _ => None,
    }
}

/// One operand, in every lane.
struct Matrix {
    lanes: Vec<Vec<Byte>>,
    number: Number,
    /// Only these formats can be approximate.
    kind: Option<FloatKind>,
}

impl Matrix {
    fn get(&self, (lane, item): Place) -> Option<Real> {
        let (bytes, bits) = (self.lanes.get(lane)?, self.number.bits());
        let cell = ((item + 1) * bits <= 8 * bytes.len())
            .then(|| gather(bytes, item * bits, bits as u32, false))?;
        let plain = Real { poison: cell.is_poison(), ..Real::exact(self.number.value(cell.bits)) };
        Some(self.kind.map_or(plain.unknown_if(!cell.is_exact()), |kind| Real::of(cell, kind)))
    }
}

/// How far a sum of products may lie from that of the nominal values, before any rounding; and the
/// most that its terms add up to.
fn error_bound(start: Real, row: &[Real], column: &[Real]) -> (f64, f64) {
    row.iter().zip(column).fold((start.slack, start.value.abs()), |(error, size), (a, b)| {
        let (x, y) = (a.value.abs(), b.value.abs());
        (error + x * b.slack + a.slack * (y + b.slack), size + x * y)
    })
}

impl<'a> Wave<'a> {
    fn needs_all_lanes(&self, step: Step<'a>, options: &Options, what: &str) -> Done {
        match step.lanes == low_mask(options.wave_size) {
            true => Ok(()),
            false => Err(Fault::Undefined(format!("{what} needs all {} lanes", options.wave_size))),
        }
    }

    fn lane_bytes(&self, step: Step<'a>, index: usize) -> Vec<Vec<Byte>> {
        let encoded = |lane| {
            let mut bytes = Vec::new();
            self.program.encode(self.operand(step, index, lane), &mut bytes);
            bytes
        };
        (0..self.width).map(encoded).collect()
    }

    fn set_bytes(&mut self, step: Step<'a>, lanes: &[Vec<Byte>]) -> Done {
        self.each(step, |wave, out| {
            wave.program.decode(step.inst.ty, &lanes[wave.lane], out);
            Ok(())
        })
    }

    /// The model's form of a call, and the names of its factors' formats.
    fn product<'n>(
        &self,
        options: &Options,
        step: Step<'a>,
        call: &MatrixIntrinsic<'n>,
    ) -> Option<(Product, [&'n str; 2])> {
        let constant = |operand| {
            call.position(operand).map(|index| self.operand(step, index, 0).bits() as usize)
        };
        let [cbsz, abid, blgp] = [Cbsz, Abid, Blgp].map(|operand| constant(operand).unwrap_or(0));
        let has_formats = call.position(ScaleA).is_some();
        let format = |code: usize| Some(MatrixIntrinsic::FORMATS.get(code)?.0);
        let names = if has_formats { [format(cbsz)?, format(blgp)?] } else { call.factors };
        let number = |name, signed| {
            Some(Number::named(name, options.ocp_fp8)?.signed_if(constant(signed) != Some(0)))
        };
        let (result, is_sparse) =
            (Number::named(call.result, true)?, call.position(Indices).is_some());
        let (lanes, side, depth) = (options.wave_size as usize, call.side, call.depth);
        let is_cdna = matches!(call.family, "mfma" | "smfmac");
        let elements = self.program.module.bits(step.inst.ty) as usize * lanes / result.bits();
        let blocks = if is_cdna { elements / (side * side).clamp(1, 1024) } else { 1 };
        let is_known = matches!(side, 4 | 16 | 32)
            && depth.is_power_of_two()
            && depth <= 128
            && blocks.is_power_of_two();
        let fits = match is_cdna {
            true => {
                options.generation == Generation::Gcn
                    && blocks * side <= 64
                    && blocks * side * depth >= 64 << usize::from(is_sparse)
            }
            false => options.generation >= Generation::Rdna3 && side == 16 && depth >= 16,
        };
        let product = Product {
            generation: options.generation,
            lanes,
            blocks,
            side,
            depth,
            factors: [number(names[0], SignedA)?, number(names[1], SignedB)?],
            result,
            sparse: is_sparse.then_some(if cbsz == 0 { abid & 3 } else { 0 }),
            broadcast: if is_sparse || has_formats {
                [0; 3]
            } else {
                [cbsz & 7, abid & 15, blgp & 7]
            },
            is_high: constant(High) == Some(1),
            saturates: constant(Clamp) == Some(1),
        };
        (is_known && fits).then_some((product, names))
    }

    pub fn matrix_product(
        &mut self,
        dispatch: &mut Dispatch<'a>,
        step: Step<'a>,
        call: &MatrixIntrinsic,
    ) -> Done {
        let unsupported =
            || Fault::Unsupported(format!("this form of `llvm.amdgcn.{}`", call.family));
        let is_whole = step.operands().len() == call.operands.len();
        let (product, names) = is_whole
            .then(|| self.product(dispatch.options, step, call))
            .flatten()
            .ok_or_else(unsupported)?;
        self.needs_all_lanes(step, dispatch.options, "a matrix product")?;
        let word = |operand, lane| {
            call.position(operand)
                .map_or(Cell::ZERO, |index| self.operand(step, index, lane).cell())
        };
        let matrix = |operand: MatrixOperand, number, name| {
            Some(Matrix {
                lanes: self.lane_bytes(step, call.position(operand)?),
                number,
                kind: float_kind(name),
            })
        };
        // Two constant zeros ask for no scaling.
        let operands = step.scope.function.operands(step.inst);
        let is_zero = |value: Value| self.program.module.const_int(value) == Some(0);
        let is_scaled = [ScaleA, ScaleB]
            .iter()
            .filter_map(|&it| call.position(it))
            .any(|index| !is_zero(operands[index]));
        let lines = |factor: usize, [operand, scale, byte]: [MatrixOperand; 3]| {
            let matrix = matrix(operand, product.factors[factor], names[factor])?;
            let element = |(position, place): (usize, Option<Place>)| {
                let Some(place) = place else { return Some(Real::exact(0.0)) };
                let scale = if is_scaled {
                    word(scale, product.scale_lane(position))
                } else {
                    Cell::exact(0x7f7f_7f7f)
                };
                let shift = 8 * (word(byte, 0).bits & 3);
                let is_open = (scale.open >> shift) as u8 != 0
                    || (factor == 0 && !word(Indices, place.0).is_exact());
                let real = matrix.get(place)?.unknown_if(is_open);
                Some(Real {
                    value: real.value
                        * product.sign(factor)
                        * power_of_two((scale.bits >> shift) as u8),
                    ..real
                })
            };
            let places = product.lines(factor, |lane| word(Indices, lane).bits as u32);
            places.into_iter().enumerate().map(element).collect::<Option<Vec<Real>>>()
        };
        let both = lines(0, [A, ScaleA, ByteA]).zip(lines(1, [B, ScaleB, ByteB]));
        let ((rows, columns), addend) =
            both.zip(matrix(Addend, product.result, call.result)).ok_or_else(unsupported)?;
        let values = [&rows, &columns]
            .map(|lines| lines.iter().map(|real| real.value).collect::<Vec<f64>>());
        let is_plain = |real: &Real| real.slack == 0.0 && !real.poison;
        let are_plain = rows.iter().chain(&columns).all(is_plain);
        let (mut results, bits) = (addend.lanes.clone(), product.result.bits());
        for sum in product.sums() {
            let start = addend.get(sum.place).ok_or_else(unsupported)?;
            let code = product.total(
                product.sign(2) * start.value,
                &values[0][sum.row..],
                &values[1][sum.column..],
            );
            let mut total = Real { loose: start.loose, ..Real::exact(product.result.value(code)) };
            if !are_plain || !is_plain(&start) {
                let (row, column) =
                    (&rows[sum.row..][..product.depth], &columns[sum.column..][..product.depth]);
                let (error, size) = error_bound(start, row, column);
                let rounding =
                    addend.kind.map_or(0.0, |kind| product.depth as f64 * ulp(size + error, kind));
                let is_bounded = error.is_finite() && total.value.is_finite();
                total.slack = if row.iter().chain(column).chain([&start]).all(is_plain) {
                    0.0
                } else if is_bounded {
                    error + rounding
                } else {
                    f64::INFINITY
                };
                total.poison = row.iter().chain(column).chain([&start]).any(|real| real.poison);
            }
            let whole = Cell::exact(code).open_if(total.slack != 0.0).poison_if(total.poison);
            let cell = addend.kind.map_or(whole, |kind| total.cell(kind));
            scatter(cell, &mut results[sum.place.0], sum.place.1 * bits, bits as u32, false);
        }
        self.set_bytes(step, &results)
    }

    /// A load whose elements of `bits` bits go to other lanes.
    pub fn transposing_load(
        &mut self,
        dispatch: &mut Dispatch<'a>,
        step: Step<'a>,
        bits: usize,
    ) -> Done {
        self.needs_all_lanes(step, dispatch.options, "a transposing load")?;
        let (mut loaded, ty) = (Vec::new(), step.inst.ty);
        let items = self.program.module.bits(ty) as usize / bits;
        if !matches!(items, 4 | 8 | 16)
            || (dispatch.options.generation != Generation::Gcn && items != 8)
        {
            return Err(Fault::Unsupported("this form of a transposing load".into()));
        }
        self.each(step, |wave, out| {
            wave.load_from(dispatch, wave.pointer(step, 0, 1)?, ty, out)?;
            loaded.push(Vec::new());
            wave.program.encode(crate::cell::Val { ty, cells: out }, &mut loaded[wave.lane]);
            Ok(())
        })?;
        let mut results = loaded.clone();
        for (lane, item) in
            (0..loaded.len()).flat_map(|lane| (0..items).map(move |item| (lane, item)))
        {
            let from = transposed(dispatch.options.generation, bits, items, (lane, item));
            let cell = gather(&loaded[from.0], from.1 * bits, bits as u32, false);
            scatter(cell, &mut results[lane], item * bits, bits as u32, false);
        }
        self.set_bytes(step, &results)
    }
}
