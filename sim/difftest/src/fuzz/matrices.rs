//! Matrix products, and the conversions and moves that feed them. They need every lane of a wave.

use egisel_isa::Feature::{self, *};
use egisel_llvm_ir::FloatKind::{BF16, F16, F64};
use egisel_llvm_ir::MatrixIntrinsic;
use egisel_llvm_ir::MatrixOperand::*;

use super::effects::amdgcn;
use super::generate::{Generator, Use};
use super::program::{Expr, F32, I1, I32, I64, Ty};

/// CDNA's products: what a processor needs for each, its name, and its blocks.
const CDNA: [(Feature, &str, u32); 22] = [
    (MaiInsts, "mfma.f32.4x4x1f32", 16),
    (MaiInsts, "mfma.f32.16x16x4f32", 1),
    (MaiInsts, "mfma.f32.32x32x1f32", 2),
    (MaiInsts, "mfma.f32.16x16x4f16", 4),
    (MaiInsts, "mfma.f32.32x32x8f16", 1),
    (MaiInsts, "mfma.f32.16x16x16f16", 1),
    (MaiInsts, "mfma.i32.4x4x4i8", 16),
    (MaiInsts, "mfma.i32.16x16x4i8", 4),
    (Gfx90aInsts, "mfma.f32.16x16x16bf16.1k", 1),
    (Gfx90aInsts, "mfma.f64.16x16x4f64", 1),
    (Gfx90aInsts, "mfma.f64.4x4x4f64", 4),
    (Gfx940Insts, "mfma.i32.32x32x16.i8", 1),
    (Gfx940Insts, "smfmac.f32.16x16x32.f16", 1),
    (Gfx940Insts, "smfmac.i32.32x32x32.i8", 1),
    (Fp8Insts, "mfma.f32.16x16x32.fp8.bf8", 1),
    (Fp8Insts, "smfmac.f32.16x16x64.bf8.fp8", 1),
    (Xf32Insts, "mfma.f32.16x16x8.xf32", 1),
    (Gfx950Insts, "mfma.f32.32x32x16.bf16", 1),
    (Gfx950Insts, "mfma.i32.16x16x64.i8", 1),
    (Gfx950Insts, "smfmac.f32.16x16x64.f16", 1),
    (Gfx950Insts, "mfma.scale.f32.16x16x128.f8f6f4", 1),
    (Gfx950Insts, "mfma.scale.f32.32x32x64.f8f6f4", 1),
];
const RDNA: [(Feature, &str, u32); 13] = [
    (Gfx11Insts, "wmma.f32.16x16x16.f16", 1),
    (Gfx11Insts, "wmma.f32.16x16x16.bf16", 1),
    (Gfx11Insts, "wmma.f16.16x16x16.f16", 1),
    (Gfx11Insts, "wmma.bf16.16x16x16.bf16", 1),
    (Gfx11Insts, "wmma.i32.16x16x16.iu8", 1),
    (Gfx11Insts, "wmma.i32.16x16x16.iu4", 1),
    (Gfx12Insts, "wmma.f32.16x16x16.fp8.bf8", 1),
    (Gfx12Insts, "wmma.i32.16x16x32.iu4", 1),
    (Gfx12Insts, "swmmac.f32.16x16x32.f16", 1),
    (Gfx12Insts, "swmmac.bf16.16x16x32.bf16", 1),
    (Gfx12Insts, "swmmac.i32.16x16x32.iu8", 1),
    (Gfx12Insts, "swmmac.i32.16x16x64.iu4", 1),
    (Gfx12Insts, "swmmac.f32.16x16x32.bf8.bf8", 1),
];

/// A format's bits, and its type where the IR has one.
fn format(name: &str) -> (u32, Option<Ty>) {
    match name {
        "f16" => (16, Some(Ty::float(F16))),
        "bf16" => (16, Some(Ty::float(BF16))),
        "f32" | "xf32" => (32, Some(F32)),
        "f64" => (64, Some(Ty::float(F64))),
        "i32" => (32, None),
        "iu4" => (4, None),
        _ => (8, None),
    }
}

fn vector(element: Ty, count: u32) -> Ty {
    element.times(if count > 1 { count } else { 0 })
}

impl Generator {
    pub fn multiply(&mut self) {
        match self.rng.u8(..8) {
            0 | 1 if self.target.has(Fp8ConversionInsts) => self.convert_narrow_floats(),
            2 if self.target.has(Gfx950Insts)
                || (self.target.has(Gfx11Insts) && self.target.has(Wave64)) =>
            {
                self.swap_rows()
            }
            _ => self.chain_of_products(),
        }
    }

    /// An operand of `bits` bits. Its floats are small whole numbers, so that sums stay finite.
    fn matrix(&mut self, name: &str, bits: u32) -> Expr {
        let (width, float) = format(name);
        let words = vector(I32, bits.div_ceil(32));
        let Some(float) = float else {
            let value = self.expr(words, 1);
            let is_float = name.contains('f');
            return if is_float { value.with_number("and", 0xb7b7_b7b7u32 as i32) } else { value };
        };
        let small = self.expr(vector(Ty::int(8), bits / width), 1).with_number("ashr", 5);
        small.cast("sitofp", vector(float, bits / width))
    }

    /// Products that pass one sum along, with other statements between them.
    fn chain_of_products(&mut self) {
        let known: Vec<_> = CDNA.iter().chain(&RDNA).filter(|row| self.target.has(row.0)).collect();
        let &(_, name, blocks) = self.pick(&known);
        let call = MatrixIntrinsic::read(name).expect("a known name");
        let lanes = if self.target.has(Wave32) { 32 } else { 64 };
        // On RDNA 3 each 16 lanes hold the whole of both factors, and a result has a word to itself.
        let repeats = self.target.has(Gfx11Insts) && !self.target.has(Gfx12Insts);
        let (side, depth) = (call.side as u32, call.depth as u32);
        let result_bits =
            blocks * side * side * if repeats { 32 } else { format(call.result).0 } / lanes;
        let first = self.matrix(call.result, result_bits);
        let first = if self.chance(30) { Expr::zero(first.ty) } else { first };
        let mut sum = self.declare(first, Use::Fixed);
        let is_high = repeats && self.chance(50);
        for _ in 0..self.rng.u8(1..4) {
            let formats = [(); 2].map(|()| self.rng.usize(..MatrixIntrinsic::FORMATS.len()));
            let is_scaled = call.position(ScaleA).is_some();
            let broadcast = self.rng.u32(..=blocks.ilog2());
            let mut args = Vec::new();
            for &operand in call.operands {
                args.push(match operand {
                    A | B if is_scaled => self.matrix("f8f6f4", 256),
                    A | B => {
                        let factor = call.factors[usize::from(operand == B)];
                        let row = (depth * format(factor).0)
                            >> u32::from(operand == A && call.position(Indices).is_some());
                        let value = self.matrix(
                            factor,
                            if repeats { row } else { blocks * side * row / lanes },
                        );
                        if repeats { self.same_in_each_row(value) } else { value }
                    }
                    Addend => sum.clone(),
                    Indices => {
                        Expr::number(I32, self.pick(&[0x4444_4444, 0x4e9c_8d4e, -0x1111_1112]))
                    }
                    ScaleA | ScaleB if self.chance(30) => Expr::zero(I32),
                    ScaleA | ScaleB => self
                        .expr(I32, 1)
                        .with_number("and", 0x0303_0303)
                        .with_number("or", 0x7c7c_7c7c),
                    ByteA | ByteB => Expr::number(I32, self.rng.u8(..4)),
                    Cbsz | Blgp if is_scaled => {
                        Expr::number(I32, formats[usize::from(operand == Blgp)])
                    }
                    Cbsz if call.result != "f64" => Expr::number(I32, broadcast),
                    Abid if call.result != "f64" => {
                        Expr::number(I32, self.rng.u32(..1 << broadcast))
                    }
                    Blgp if blocks > 1 && call.result != "f64" => {
                        Expr::number(I32, self.rng.u8(..8))
                    }
                    Cbsz | Abid | Blgp => Expr::zero(I32),
                    High => Expr::text(I1, is_high),
                    SignedA | SignedB | Clamp => Expr::text(I1, self.chance(50)),
                });
            }
            let tied = if repeats && call.position(High).is_some() { ".tied" } else { "" };
            sum = self.declare(amdgcn(sum.ty, &format!("{name}{tied}"), args), Use::Fixed);
            if self.chance(30) {
                self.statement(false);
            }
        }
        self.output(sum);
    }

    /// Each lane takes the value of the lane in its place among the first 16 of its 32.
    fn same_in_each_row(&mut self, value: Expr) -> Expr {
        let (ty, words) = (value.ty, I32.times(value.ty.bits() / 32));
        let value = self.declare(value.cast("bitcast", words), Use::Fixed);
        let place = self.local_id.clone().with_number("and", 15).with_number("shl", 2);
        let moved = (0..words.len).fold(Expr::zero(words), |all, index| {
            let word = Expr::op(I32, format!("extractelement #0, i32 {index}"), [value.clone()]);
            Expr::op(
                words,
                format!("insertelement #0, #1, i32 {index}"),
                [all, amdgcn(I32, "ds.bpermute", [place.clone(), word])],
            )
        });
        moved.cast("bitcast", ty)
    }

    fn convert_narrow_floats(&mut self) {
        let (format, high) = (self.word("fp8 bf8"), Expr::text(I1, self.chance(50)));
        let [a, b] = [(); 2].map(|()| {
            self.expr(Ty::int(8), 1).cast("sitofp", F32).with("fmul", Expr::text(F32, "0.375"))
        });
        let (old, byte) = (self.expr(I32, 1), Expr::number(I32, self.rng.u8(..4)));
        let scale = Expr::text(F32, self.word("0.25 1.0 8.0"));
        let value = match self.rng.u8(..if self.target.has(Gfx950Insts) { 7 } else { 4 }) {
            0 => amdgcn(I32, &format!("cvt.pk.{format}.f32"), [a, b, old, high]),
            1 => amdgcn(I32, &format!("cvt.sr.{format}.f32"), [a, self.expr(I32, 1), old, byte]),
            2 => amdgcn(F32, &format!("cvt.f32.{format}"), [old, byte]),
            3 => amdgcn(F32.times(2), &format!("cvt.pk.f32.{format}"), [old, high]),
            4 => amdgcn(I32, "cvt.scalef32.pk.fp4.f32", [old, a, b, scale, byte]),
            5 => amdgcn(
                Ty::float(F16).times(2),
                &format!("cvt.scalef32.pk.f16.{format}"),
                [old, scale, high],
            ),
            _ => amdgcn(
                F32.times(32),
                "cvt.scalef32.pk32.f32.fp6",
                [self.expr(I32.times(6), 0), scale],
            ),
        };
        self.output(value);
    }

    fn swap_rows(&mut self) {
        let value = match self.target.has(Gfx950Insts) {
            true => {
                let name = self.word("permlane16 permlane32");
                let template = format!(
                    "$a = call {{ i32, i32 }} @llvm.amdgcn.{name}.swap(#0, #1, i1 false, i1 false); \
                     $b = extractvalue {{ i32, i32 }} $a, 0; $c = extractvalue {{ i32, i32 }} $a, 1; sub i32 $b, $c"
                );
                Expr::op(I32, template, [self.expr(I32, 1), self.expr(I32, 1)])
            }
            false => amdgcn(I64, "permlane64", [self.expr(I64, 1)]),
        };
        self.keep(value);
    }
}
