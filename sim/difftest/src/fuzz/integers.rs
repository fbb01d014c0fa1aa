//! Integer expressions and conditions. Flags appear only where masks make them true.

use egisel_isa::Feature;
use egisel_llvm_ir::{FloatKind, FloatPredicate, IntPredicate};

use super::generate::Generator;
use super::program::{Expr, F32, I1, I32, I64, Ty, VOID};

fn low_bits(count: u32) -> u128 {
    u128::MAX.checked_shr(128 - count.min(128)).unwrap_or(0)
}

impl Generator {
    pub fn int_constant(&mut self, bits: u32) -> String {
        let power = 1u128 << self.rng.u32(..bits.min(128));
        let value = match self.rng.u8(..10) {
            0 => self.pick(&[0, 1, u128::MAX]),
            1 | 2 => self.rng.i128(-17..66) as u128,
            3 => power,
            4 => power - 1,
            5 => power.wrapping_neg(),
            6 => self.pick(&[
                0xff,
                0xff00,
                0xffff,
                0xff_0000,
                0xff_ffff,
                0xffff_0000,
                0xffff_ffff,
                0xffff_ffff << 32,
            ]),
            7 => self.rng.i128(-40_000..70_000) as u128,
            _ => self.rng.u128(..),
        };
        let spare = 128 - bits.min(128);
        if bits == 1 {
            (value & 1).to_string()
        } else {
            ((value << spare) as i128 >> spare).to_string()
        }
    }

    /// A value with only its low `count` bits set.
    pub fn narrow(&mut self, ty: Ty, count: u32, depth: u32) -> Expr {
        let value = self.expr(ty, depth);
        match count.checked_sub(1) {
            Some(_) if count >= ty.width() => value,
            Some(_) if self.chance(30) => value.with_number("lshr", ty.width() - count),
            _ => value.with_number("and", low_bits(count)),
        }
    }

    /// A value that is the extension of its low `count` bits.
    fn extended(&mut self, ty: Ty, count: u32, signed: bool, depth: u32) -> Expr {
        let (count, spare) = (count.min(ty.width()), ty.width().saturating_sub(count));
        match (self.rng.u8(..3), signed) {
            (0, _) => self
                .expr(Ty::int(count).times(ty.len), depth)
                .cast(if signed { "sext" } else { "zext" }, ty),
            (1, true) => self.expr(ty, depth).with_number("shl", spare).with_number("ashr", spare),
            (_, true) => self.expr(ty, depth).with_number("ashr", spare),
            (_, false) => self.narrow(ty, count, depth),
        }
    }

    fn amount(&mut self, ty: Ty, depth: u32) -> Expr {
        let bits = ty.width();
        match self.rng.u8(..5) {
            0 | 1 => Expr::number(ty, self.rng.u32(..bits)),
            2 => Expr::number(ty, self.pick(&[1, 2, 8, 16, 24, 31, 32, bits - 1]) % bits),
            _ => self.expr(ty, depth).with_number("and", low_bits(bits.ilog2())),
        }
    }

    fn division(&mut self, ty: Ty, depth: u32) -> Expr {
        let op = self.word("udiv urem sdiv srem");
        let (signed, count) = (op.starts_with('s'), self.pick(&[8, 16, 23, 24, 32, 999, 999]));
        let divisor = match self.chance(50) {
            true => self.constant(ty),
            false => self.extended(ty, count, signed, depth),
        };
        // Neither 0 nor -1.
        let template = format!(
            "$a = add #0, $1; $b = icmp ule {ty} $a, $1; select {} $b, #1, #0",
            I1.times(ty.len)
        );
        let safe = match (ty.len, &divisor.kind) {
            (0, super::program::Kind::Text(text))
                if text != "0" && text != "-1" && !text.starts_with('%') =>
            {
                divisor
            }
            _ => Expr::op(ty, template, [divisor, Expr::number(ty, 1)]),
        };
        self.extended(ty, count, signed, depth).with(op, safe)
    }

    /// An operation with a flag that holds.
    fn promised(&mut self, ty: Ty, depth: u32) -> Expr {
        let (bits, split) = (ty.width(), self.rng.u32(1..ty.width()));
        match self.rng.u8(..7) {
            0 => self.narrow(ty, bits - 1, depth).with("add nuw", self.narrow(ty, bits - 1, depth)),
            1 => {
                let op = self.pick(&["add nsw", "sub nsw"]);
                self.extended(ty, bits - 1, true, depth)
                    .with(op, self.extended(ty, bits - 1, true, depth))
            }
            2 => {
                self.narrow(ty, split, depth).with("mul nuw", self.narrow(ty, bits - split, depth))
            }
            3 => self.extended(ty, split, true, depth).with_number("shl nsw", bits - split),
            4 => self
                .expr(ty, depth)
                .with_number("shl", split)
                .with("or disjoint", self.narrow(ty, split, depth)),
            5 => {
                let op = self.pick(&["lshr exact", "ashr exact"]);
                self.expr(ty, depth)
                    .with_number("shl", split)
                    .with_number(op, self.rng.u32(..=split))
            }
            _ => self
                .narrow(ty, bits - 2, depth)
                .with_number("add nuw nsw", low_bits(bits - 2) & self.rng.u128(..5000)),
        }
    }

    /// The shapes that a selector is likely to have one instruction for.
    fn idiom(&mut self, ty: Ty, depth: u32) -> Expr {
        let (bits, a, b) = (ty.width(), self.expr(ty, depth), self.expr(ty, depth));
        let shaped = |template: &str| {
            template.replace('T', &ty.to_string()).replace('B', &I1.times(ty.len).to_string())
        };
        let (ones, one) = (Expr::number(ty, -1), Expr::number(ty, 1));
        match self.rng.u8(..12) {
            0 => Expr::op(
                ty,
                shaped("$a = and #0, $1; $b = xor #0, $3; $c = and T $b, $2; or T $a, $c"),
                [a, b, self.expr(ty, depth), ones],
            ),
            1 => Expr::op(
                ty,
                shaped("$a = xor #1, $2; $b = and T $a, $0; xor T $b, $2"),
                [a, b, self.expr(ty, depth)],
            ),
            2 => {
                let count = self.rng.u32(1..bits);
                Expr::op(
                    ty,
                    shaped("$a = shl #0, $1; $b = lshr #0, $2; or T $a, $b"),
                    [a, Expr::number(ty, count), Expr::number(ty, bits - count)],
                )
            }
            3 => Expr::op(
                ty,
                shaped(
                    "$a = add #0, $1; $b = icmp ult T $a, $0; $c = zext B $b to T; add T $c, $2",
                ),
                [a, b, self.expr(ty, depth)],
            ),
            4 => {
                let (sign, order) = (
                    self.word("s u"),
                    self.pick(&[["min", "max"], ["max", "min"], ["min", "min"], ["max", "max"]]),
                );
                let inner =
                    Expr::call(ty, &format!("llvm.{sign}{}", order[0]), [a, self.operand(ty, 0)]);
                Expr::call(ty, &format!("llvm.{sign}{}", order[1]), [inner, self.operand(ty, 0)])
            }
            5 => a
                .with("lshr", self.amount(ty, depth))
                .with_number("and", low_bits(self.rng.u32(1..bits))),
            6 => a.with("and", one.with("shl", self.amount(ty, depth)).with("add", ones)),
            7 if bits <= 64 => {
                let (wide, extension) = (Ty::int(2 * bits).times(ty.len), self.word("zext sext"));
                a.cast(extension, wide)
                    .with("mul", b.cast(extension, wide))
                    .with_number("lshr", bits)
                    .cast("trunc", ty)
            }
            8 => a.with(self.word("and or xor"), b.with("xor", ones)),
            9 => {
                let predicate = self.pick(IntPredicate::ALL).keyword();
                Expr::op(
                    ty,
                    shaped(&format!("$a = icmp {predicate} #0, $1; select B $a, #0, #1")),
                    [a, b],
                )
            }
            10 => a.with(
                self.word("add sub"),
                self.expr(I1.times(ty.len), depth + 1).cast(self.word("zext sext"), ty),
            ),
            _ => {
                let (count, signed) = (self.pick(&[8, 16, 24, 25, 32]), self.chance(50));
                let product = self
                    .extended(ty, count, signed, depth)
                    .with("mul", self.extended(ty, count, signed, depth));
                if self.chance(50) { product.with("add", a) } else { product }
            }
        }
    }

    fn target_integer(&mut self, depth: u32) -> Expr {
        if self.chance(35) {
            return self.packing(depth);
        }
        if self.target.has(Feature::DotInsts) && self.chance(20) {
            let name = format!("llvm.amdgcn.{}", self.word("sdot4 udot4 sdot8 udot8"));
            let [a, b, sum] = [(); 3].map(|()| self.operand(I32, depth));
            return Expr::call(I32, &name, [a, b, sum, Expr::text(I1, self.chance(50))]);
        }
        let choices = [
            ("ubfe", 3),
            ("sbfe", 3),
            ("perm", 3),
            ("alignbyte", 3),
            ("lerp", 3),
            ("sad.u8", 3),
            ("sad.hi.u8", 3),
            ("sad.u16", 3),
            ("msad.u8", 3),
            ("mul.u24", 2),
            ("mul.i24", 2),
            ("mulhi.u24", 2),
            ("mulhi.i24", 2),
            ("sffbh", 1),
            ("mbcnt.lo", 2),
            ("mbcnt.hi", 2),
        ];
        let (name, count) = self.pick(&choices);
        let args: Vec<Expr> = (0..count).map(|_| self.operand(I32, depth)).collect();
        Expr::call(I32, &format!("llvm.amdgcn.{name}"), args)
    }

    /// An intrinsic whose operands or result are not all `i32`.
    fn packing(&mut self, depth: u32) -> Expr {
        let pair = Ty::int(16).times(2);
        let (ty, names, params): (_, _, &[Ty]) = match self.rng.u8(..6) {
            0 => (pair, "cvt.pk.i16 cvt.pk.u16", &[I32, I32]),
            1 => (pair, "cvt.pknorm.i16 cvt.pknorm.u16", &[F32, F32]),
            2 => (Ty::float(FloatKind::F16).times(2), "cvt.pkrtz", &[F32, F32]),
            3 => (I32, "cvt.pk.u8.f32", &[F32, I32, I32]),
            4 => (I64, "qsad.pk.u16.u8 mqsad.pk.u16.u8", &[I64, I32, I64]),
            _ => (I64, "mul.u24 mul.i24", &[I32, I32]),
        };
        let name = self.word(names);
        let mut operand = |ty| match ty {
            F32 => {
                let step = Expr::text(F32, if name.contains("norm") { "0.0078125" } else { "1.0" });
                self.extended(I32, 10, true, depth).cast("sitofp", F32).with("fmul", step)
            }
            _ => self.operand(ty, depth),
        };
        let args: Vec<Expr> = params.iter().map(|&ty| operand(ty)).collect();
        let value = Expr::call(ty, &format!("llvm.amdgcn.{name}"), args);
        match ty {
            I64 => value.with_number("lshr", self.pick(&[0, 16, 32])).cast("trunc", I32),
            _ => value.cast("bitcast", I32),
        }
    }

    /// Fixed-point arithmetic that has nothing to round.
    fn fixed_point(&mut self, ty: Ty, depth: u32) -> Expr {
        let scale = self.rng.u32(..ty.width());
        let args = [
            self.expr(ty, depth).with_number("shl", scale),
            self.operand(ty, depth),
            Expr::number(I32, scale),
        ];
        Expr::call(ty, self.word("llvm.smul.fix.sat llvm.umul.fix.sat"), args)
    }

    fn overflow(&mut self, ty: Ty, depth: u32) -> (String, [Expr; 2]) {
        let (name, pair) = (
            self.word("uadd uadd usub sadd ssub umul smul"),
            format!("{{ {ty}, {} }}", I1.times(ty.len)),
        );
        let call = format!(
            "$a = call {pair} @llvm.{name}.with.overflow(#0, #1); $b = extractvalue {pair} $a, 0; $c = extractvalue {pair} $a, 1"
        );
        (call, [self.expr(ty, depth), self.operand(ty, depth)])
    }

    pub fn integer(&mut self, ty: Ty, depth: u32) -> Expr {
        let bits = ty.width();
        let intrinsic = |name: &str, args: Vec<Expr>| Expr::call(ty, &format!("llvm.{name}"), args);
        match self.rng.u8(..32) {
            0..4 => self.expr(ty, depth).with(self.word("shl lshr ashr"), self.amount(ty, depth)),
            4 if bits > 2 && (bits <= 64 || self.chance(20)) => self.division(ty, depth),
            5 | 6 if bits > 2 => self.promised(ty, depth),
            7..11 if bits > 2 => self.idiom(ty, depth),
            11 | 12 => {
                let name = self.word("smin smax umin umax uadd.sat usub.sat sadd.sat ssub.sat");
                intrinsic(name, vec![self.expr(ty, depth), self.operand(ty, depth)])
            }
            13 => match self.word("abs ctlz cttz ctpop bitreverse bswap") {
                name @ ("abs" | "ctlz" | "cttz") => {
                    intrinsic(name, vec![self.expr(ty, depth), Expr::text(I1, false)])
                }
                "bswap" if !bits.is_multiple_of(16) => self.expr(ty, depth),
                name => intrinsic(name, vec![self.expr(ty, depth)]),
            },
            14 => intrinsic(
                self.word("fshl fshr"),
                vec![self.expr(ty, depth), self.expr(ty, depth), self.operand(ty, depth)],
            ),
            15..19 => {
                let usual = Ty::int(self.pick(&[1, 8, 16, 32, 64]));
                let from = if self.chance(50) { self.palette_type(Ty::is_int, I32) } else { usual }
                    .times(ty.len);
                let from = if from.bytes() > 64 { ty } else { from };
                self.expr(from, depth).resize(self.word("zext sext"), ty)
            }
            19 | 20 => {
                match self.palette_type(|other| other.is_float() && other.len == ty.len, VOID) {
                    VOID => self.expr(ty, depth),
                    from => self.float_to_int(from, ty, depth),
                }
            }
            21 if bits > 1 => {
                let (call, args) = self.overflow(ty, depth);
                Expr::op(
                    ty,
                    format!("{call}; $d = zext {} $c to {ty}; add {ty} $b, $d", I1.times(ty.len)),
                    args,
                )
            }
            22 if bits > 1 && self.chance(40) => intrinsic(
                self.word("scmp ucmp"),
                vec![self.expr(ty, depth), self.operand(ty, depth)],
            ),
            22 if self.chance(20) => intrinsic(
                self.word("ushl.sat sshl.sat"),
                vec![self.expr(ty, depth), self.amount(ty, depth)],
            ),
            25 if bits > 1 && self.chance(15) => self.fixed_point(ty, depth),
            23 | 24 if ty == I32 && self.features.target_intrinsics => self.target_integer(depth),
            _ => self
                .expr(ty, depth)
                .with(self.word("add add sub mul and or xor"), self.operand(ty, depth)),
        }
    }

    /// An expression of `i1`, or of a vector of them.
    pub fn condition(&mut self, ty: Ty, depth: u32) -> Expr {
        let of = self.palette_type(
            |other| other.len == ty.len && other.width() > 1,
            Ty::int(32).times(ty.len),
        );
        match self.rng.u8(..12) {
            0 | 1 => self.expr(ty, depth + 1).with(self.word("and or xor"), self.expr(ty, depth)),
            2 => self.expr(ty, depth).with_number("xor", 1),
            3 if of.is_float() => Expr::call(
                ty,
                "llvm.is.fpclass",
                [
                    self.expr(of, depth),
                    Expr::number(I32, self.rng.u32(..256) << 2 | self.pick(&[0, 3])),
                ],
            ),
            _ if of.is_float() => {
                let predicate = self.pick(FloatPredicate::ALL).keyword();
                self.expr(of, depth).compare(&format!("fcmp {predicate}"), self.operand(of, depth))
            }
            3 => {
                let (call, args) = self.overflow(of, depth);
                Expr::op(ty, format!("{call}; freeze {ty} $c"), args)
            }
            4 => self.expr(of, depth).cast("trunc", ty),
            5 | 6 => {
                let bit = 1u128 << self.rng.u32(..of.width().min(8));
                self.expr(of, depth)
                    .with_number("and", bit)
                    .compare(self.pick(&["icmp eq", "icmp ne"]), Expr::zero(of))
            }
            _ => {
                let predicate = self.pick(IntPredicate::ALL).keyword();
                self.expr(of, depth).compare(&format!("icmp {predicate}"), self.operand(of, depth))
            }
        }
    }
}
