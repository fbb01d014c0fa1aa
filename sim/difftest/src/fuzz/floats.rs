//! Float expressions.

use egisel_isa::Feature;
use egisel_llvm_ir::FloatKind;

use super::generate::Generator;
use super::program::{Expr, F32, I1, I32, Scalar, Ty};

fn intrinsic(ty: Ty, name: &str, args: impl Into<Vec<Expr>>) -> Expr {
    Expr::call(ty, &format!("llvm.{name}"), args)
}

/// The literal nearest to `value`.
fn literal(ty: Ty, value: f64) -> String {
    match ty.scalar {
        Scalar::Float(FloatKind::F16) => {
            format!("0xH{:04X}", half::f16::from_f32(value as f32).to_bits())
        }
        Scalar::Float(FloatKind::BF16) => {
            format!("0xR{:04X}", half::bf16::from_f32(value as f32).to_bits())
        }
        Scalar::Float(FloatKind::F32) => format!("0x{:016X}", f64::from(value as f32).to_bits()),
        _ => format!("0x{:016X}", value.to_bits()),
    }
}

fn number(ty: Ty, value: f64) -> Expr {
    Expr::number(ty, literal(ty, value))
}

impl Generator {
    pub fn float_constant(&mut self, ty: Ty) -> String {
        let magnitude = match self.rng.u8(..8) {
            0..4 => self.pick(&[0.0, 0.5, 1.0, 1.0, 2.0, 4.0]),
            4 => self.pick(&[
                f64::INFINITY,
                f64::NAN,
                1e-40,
                6e-8,
                65504.0,
                0.5 / std::f64::consts::PI,
            ]),
            5 => f64::from(self.rng.u8(..)) / 8.0,
            _ => self.rng.f64() * 2f64.powi(self.rng.i32(-8..12)),
        };
        literal(ty, if self.chance(35) { -magnitude } else { magnitude })
    }

    /// Values loaded from memory may be signalling NaNs, for which `minnum` has no one result.
    fn quiet(&mut self, ty: Ty, depth: u32) -> Expr {
        let value = self.expr(ty, depth);
        if self.chance(50) {
            intrinsic(ty, "canonicalize", [value])
        } else {
            value.with("fadd", self.operand(ty, 0))
        }
    }

    /// A finite value from `low` to `high`.
    fn bounded(&mut self, ty: Ty, low: f64, high: f64, depth: u32) -> Expr {
        let above = intrinsic(ty, "maxnum", [self.quiet(ty, depth), number(ty, low)]);
        intrinsic(ty, "minnum", [above, number(ty, high)])
    }

    pub fn float_to_int(&mut self, from: Ty, to: Ty, depth: u32) -> Expr {
        let op = self.word("fptosi fptoui");
        if self.chance(40) || to.width() < 3 {
            return intrinsic(to, &format!("{op}.sat"), [self.expr(from, depth)]);
        }
        let limit = 2f64.powi(to.width().min(if from.width() == 16 { 16 } else { 100 }) as i32 - 2);
        self.bounded(from, if op == "fptosi" { -limit } else { 0.0 }, limit, depth).cast(op, to)
    }

    pub fn float(&mut self, ty: Ty, depth: u32) -> Expr {
        match self.rng.u8(..24) {
            0 | 1 => Expr::op(ty, "fneg #0", [self.expr(ty, depth + 1)]),
            2 | 3 => intrinsic(ty, "fabs", [self.expr(ty, depth + 1)]),
            4 | 5 => intrinsic(
                ty,
                self.word("floor ceil trunc rint round roundeven sqrt"),
                [self.expr(ty, depth)],
            ),
            6 | 7 => {
                let name =
                    self.word("minnum maxnum minnum maxnum minimum maximum minimumnum maximumnum");
                intrinsic(
                    ty,
                    name,
                    [
                        self.quiet(ty, depth),
                        if self.chance(40) { self.constant(ty) } else { self.quiet(ty, depth) },
                    ],
                )
            }
            8 => {
                let (low, high) = self.pick(&[(0.0, 1.0), (-2.0, 4.0)]);
                self.bounded(ty, low, high, depth)
            }
            9 | 10 => intrinsic(
                ty,
                "fma",
                [self.expr(ty, depth), self.operand(ty, depth), self.operand(ty, depth)],
            ),
            11 => intrinsic(ty, "copysign", [self.operand(ty, depth), self.input_load(ty, depth)]),
            12 => {
                let exponent = self
                    .expr(I32.times(ty.len), depth)
                    .with_number("ashr", self.pick(&[0, 23, 27]));
                intrinsic(ty, "ldexp", [self.expr(ty, depth), exponent])
            }
            13 | 14 => {
                let from = self
                    .palette_type(|other| other.is_int() && other.len == ty.len, I32.times(ty.len));
                let count = self.pick(&[8, 999, 999]);
                self.narrow(from, count, depth).cast(self.word("sitofp uitofp"), ty)
            }
            15 | 16 => match self
                .palette_type(|other| other.is_float() && other.width() != ty.width(), F32)
                .times(ty.len)
            {
                from if from.bytes() > 64 => self.expr(ty, depth),
                from if from.width() > ty.width() && self.chance(25) => {
                    let mode = self.word("upward downward towardzero tonearest");
                    let call =
                        format!("call {ty} @llvm.fptrunc.round(#0, metadata !\"round.{mode}\")");
                    Expr::op(ty, call, [self.expr(from, depth)])
                }
                from => self
                    .expr(from, depth)
                    .cast(if from.width() < ty.width() { "fpext" } else { "fptrunc" }, ty),
            },
            17 if self.chance(50) => self.operand(ty, depth).with("fdiv", self.operand(ty, depth)),
            17 if self.chance(20) => self.expr(ty, depth).with("frem", self.operand(ty, depth)),
            17 => {
                let (name, second) = self.pick(&[("frexp", I32.times(ty.len)), ("modf", ty)]);
                let pair = format!("{{ {ty}, {second} }}");
                Expr::op(
                    ty,
                    format!("$a = call {pair} @llvm.{name}(#0); extractvalue {pair} $a, 0"),
                    [self.expr(ty, depth)],
                )
            }
            18 if ty == F32 && self.features.target_intrinsics => match self
                .word("fmed3 fract frexp.mant fmul.legacy cvt.off.f32.i4 frexp.exp class")
            {
                "cvt.off.f32.i4" => intrinsic(ty, "amdgcn.cvt.off.f32.i4", [self.expr(I32, depth)]),
                "frexp.exp" => {
                    intrinsic(I32, "amdgcn.frexp.exp", [self.expr(ty, depth)]).cast("sitofp", ty)
                }
                "class" => {
                    let classes = self.operand(I32, depth).with_number("and", 0x3fc);
                    intrinsic(I1, "amdgcn.class", [self.expr(ty, depth), classes])
                        .cast("uitofp", ty)
                }
                "fmed3" => intrinsic(ty, "amdgcn.fmed3", [(); 3].map(|()| self.quiet(ty, depth))),
                "fmul.legacy" => {
                    intrinsic(ty, "amdgcn.fmul.legacy", [(); 2].map(|()| self.expr(ty, depth)))
                }
                name => intrinsic(ty, &format!("amdgcn.{name}"), [self.expr(ty, depth)]),
            },
            19 => {
                let template = format!(
                    "$a = fcmp {} #0, $1; select {} $a, #0, #1",
                    self.word("olt ogt ult uge"),
                    I1.times(ty.len)
                );
                Expr::op(ty, template, [self.expr(ty, depth), self.operand(ty, depth)])
            }
            _ => self.expr(ty, depth).with(self.word("fadd fsub fmul"), self.operand(ty, depth)),
        }
    }

    /// An expression with more than one allowed result, which is only good for storing.
    pub fn approximate(&mut self, ty: Ty) -> Expr {
        let (a, b) = (self.expr(ty, 1), self.operand(ty, 1));
        let is_double = ty.width() == 64;
        match self.rng.u8(..10) {
            8 if ty == F32 => match self.word("fdiv.fast fmad.ftz cubeid cubesc cubetc cubema") {
                "fdiv.fast" => intrinsic(ty, "amdgcn.fdiv.fast", [a, b]),
                "fmad.ftz" if !self.target.has(Feature::MadMacF32Insts) => a,
                name => intrinsic(ty, &format!("amdgcn.{name}"), [a, b, self.expr(ty, 1)]),
            },
            8 if ty.len == 0 => {
                let pair = format!("{{ {ty}, i32 }}");
                let template =
                    format!("$a = call {pair} @llvm.frexp(#0); extractvalue {pair} $a, 1");
                Expr::op(I32, template, [self.bounded(ty, -1000.0, 1000.0, 1)])
            }
            9 if ty.element() == F32 => {
                let one = number(ty, self.pick(&[1.0, -1.0]));
                let forms = [
                    "fdiv #1, $0, !fpmath !0",
                    "fdiv afn #1, $0",
                    "call T @llvm.sqrt(#0), !fpmath !0",
                ];
                Expr::op(ty, self.pick(&forms).replace('T', &ty.to_string()), [a, one])
            }
            0 | 1 => intrinsic(ty, "fmuladd", [a, b, self.operand(ty, 1)]),
            2 => a
                .with("fmul contract", b)
                .with(self.pick(&["fadd contract", "fsub contract"]), self.expr(ty, 1)),
            3 if ty.element() == F32 => Expr::op(
                ty,
                self.pick(&["fdiv #1, $0, !fpmath !0", "fdiv arcp #0, $1, !fpmath !0"]),
                [a, b],
            ),
            4 if ty == F32 => intrinsic(
                ty,
                &format!("amdgcn.{}", self.word("rcp rsq rsq.clamp sqrt log exp2 sin cos")),
                [a],
            ),
            5 | 6 if !is_double => {
                let (name, flags) = (
                    self.word("exp exp2 exp10 log log2 log10 sin cos sqrt"),
                    self.pick(&["", "afn "]),
                );
                Expr::op(
                    ty,
                    format!("call {flags}{ty} @llvm.{name}(#0)"),
                    [self.bounded(ty, -4.0, 4.0, 1)],
                )
            }
            _ => a.with(
                self.pick(&["fadd nsz", "fmul nnan ninf nsz", "fsub nnan nsz", "fdiv afn"]),
                b,
            ),
        }
    }
}
