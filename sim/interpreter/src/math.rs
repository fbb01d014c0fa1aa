//! The float operations, and the error that the IR allows each of them.

use egisel_llvm_ir::{Flags, FloatKind};

use crate::cell::{Cell, Val, sign_extend};
use crate::float::{self, Real, either, fused, min_normal, monotonic, round, ulp};

/// One scalar operation whose result and float operands have the format `kind`.
#[derive(Clone, Copy)]
pub struct FloatOperation<'a> {
    /// An instruction's keyword, an atomic operation's, or an intrinsic's name.
    pub name: &'a str,
    pub kind: FloatKind,
    pub flags: Flags,
    /// `!fpmath`, or 0.
    pub ulps: f64,
    /// Whether subnormals may be flushed.
    pub flush: bool,
}

/// Like IEEE's `minimumNumber`, this drops a NaN and puts -0 below +0.
fn min(a: f64, b: f64) -> f64 {
    if a.is_nan() || !b.is_nan() && b.total_cmp(&a).is_lt() { b } else { a }
}

fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

/// Whether sums of a few such numbers are exact in any order.
fn is_simple(x: Real, kind: FloatKind) -> bool {
    let limit = if kind.bits() == 16 { 4.0 } else { 1024.0 };
    x.slack == 0.0 && x.value.abs() <= limit && (x.value * limit / 4.0).fract() == 0.0
}

impl FloatOperation<'_> {
    pub fn input(self, cell: Cell) -> Real {
        let x = Real::of(cell, self.kind).assuming(self.flags);
        if self.flush { x.flushed(self.kind) } else { x }
    }

    pub fn output(self, x: Real) -> Cell {
        let x = if self.flush { x.flushed(self.kind) } else { x };
        x.assuming(self.flags).cell(self.kind)
    }

    /// Allows `ulps` of error. Hardware that approximates may also flush subnormals.
    fn within(self, x: Real, ulps: f64, args: &[Real], flushes: bool) -> Real {
        let tiny = |x: &Real| x.value != 0.0 && x.value.abs() - x.slack < min_normal(self.kind);
        let floor = if flushes && tiny(&x) { min_normal(self.kind) } else { 0.0 };
        // Zeros that come from zeros and infinities are exact. One that underflowed is not.
        let special = args.iter().any(|x| x.value == 0.0 || x.value.is_infinite());
        let overflowed = x.value.is_infinite() && !special;
        let error = match x.value == 0.0 && x.slack == 0.0 && special {
            true => 0.0,
            false => (ulps + 0.5) * ulp(x.value.abs() + x.slack, self.kind) + floor,
        };
        x.widen(error).unknown_if(overflowed || flushes && args.iter().any(tiny))
    }

    fn sum(self, a: Real, b: Real) -> Real {
        let sum = monotonic([a, b], self.kind, |[a, b]| a + b);
        if !self.flags.contains(Flags::REASSOC)
            || is_simple(a, self.kind) && is_simple(b, self.kind)
        {
            return sum;
        }
        let overflowed = sum.value.is_infinite() && a.value.is_finite() && b.value.is_finite();
        sum.widen(2.0 * ulp(a.value.abs() + b.value.abs(), self.kind)).unknown_if(overflowed)
    }

    /// A product that may be fused into a later sum keeps the bits that rounding would drop.
    fn product(self, a: Real, b: Real, fusible: bool) -> Real {
        let product = monotonic([a, b], self.kind, |[a, b]| a * b);
        let finite = a.value.is_finite() && b.value.is_finite();
        let underflowed =
            product.value.abs() < min_normal(self.kind) && a.value != 0.0 && b.value != 0.0;
        let exact = float::is_product(a.value, b.value, product.value) && !underflowed;
        let zero = [a, b].iter().any(|x| x.value == 0.0 && x.slack == 0.0);
        if !fusible || !finite || zero || exact && a.slack == 0.0 && b.slack == 0.0 {
            return product;
        }
        let ulps = if self.flags.contains(Flags::REASSOC) { 2.0 } else { 1.0 };
        let error = ulps * ulp(product.value.abs() + product.slack, self.kind);
        product.widen(error).unknown_if(product.value.is_infinite())
    }

    fn quotient(self, a: Real, b: Real, ulps: f64, rough: bool) -> Real {
        let result = monotonic([a, b], self.kind, |[a, b]| a / b);
        let result = result.unknown_if(b.slack > 0.0 && b.value.abs() <= b.slack);
        if !rough {
            return if ulps > 0.0 { self.within(result, ulps, &[a, b], false) } else { result };
        }
        // By way of a reciprocal, which can leave the range on its own.
        self.within(result, ulps.max(3.0), &[a, b, Real::exact(1.0 / b.value)], true)
    }

    fn extreme(self, cells: [Cell; 2], pick: fn(f64, f64) -> f64) -> Real {
        let [a, b] = cells.map(|cell| self.input(cell));
        let keeps_nan = self.name.ends_with("imum");
        let f = |[a, b]: [f64; 2]| {
            if keeps_nan && (a.is_nan() || b.is_nan()) { f64::NAN } else { pick(a, b) }
        };
        let mut result = monotonic([a, b], self.kind, f);
        if keeps_nan || self.name.ends_with("imumnum") {
            return result;
        }
        // `minnum` may give either zero, and either operand or a NaN for a signalling NaN.
        result.loose |= a.value == b.value && a.value.to_bits() != b.value.to_bits();
        result
            .unknown_if(cells.iter().any(|&c| c.is_exact() && float::class(c.bits, self.kind) == 1))
    }

    /// A function with no exact implementation. It is off by `ulps`, and by `absolute` more.
    fn approximate(self, x: Real, f: fn(f64) -> f64, ulps: f64, absolute: f64) -> Real {
        let flushes = self.name.starts_with("amdgcn.") || self.flags.contains(Flags::AFN);
        let result = monotonic([x], self.kind, |[x]| f(x));
        let ulps = if self.kind == FloatKind::F64 && flushes { (1u64 << 30) as f64 } else { ulps };
        self.within(result, ulps.max(self.ulps), &[x], flushes).widen(absolute)
    }

    /// A sine or cosine whose slope is at most `slope`. Its error grows with the angle.
    fn periodic(self, x: Real, f: fn(f64) -> f64, slope: f64) -> Real {
        let angle = x.value.abs() * slope;
        let error = slope * x.slack + 8.0 * ulp(1.0 + angle, self.kind);
        let result = Real { poison: x.poison, ..Real::exact(round(f(x.value), self.kind)) };
        result.widen(error).unknown_if(x.is_unknown() || angle > 1600.0)
    }

    /// Operations that only touch the sign bit, even of a NaN.
    fn sign(self, cell: Cell, source: Option<Cell>) -> Cell {
        let bit = 1 << (self.kind.bits() - 1);
        let (bits, unsure) = match (self.name, source) {
            ("fneg", _) => (cell.bits ^ bit, false),
            (_, None) => (cell.bits & !bit, false),
            (_, Some(from)) => {
                (cell.bits & !bit | from.bits & bit, Real::of(from, self.kind).sign_is_open())
            }
        };
        let operands = [Some(cell), source].into_iter().flatten();
        let poison =
            operands.map(|c| Real::of(c, self.kind).assuming(self.flags)).any(|x| x.poison);
        let result = Cell { bits, ..cell };
        let x = Real::of(result, self.kind).assuming(self.flags);
        let zero_source =
            source.is_some_and(|c| Real::of(c, self.kind).assuming(self.flags).sign_is_open());
        let result = if x.loose && result.is_exact() { x.cell(self.kind) } else { result };
        result.open_if(unsure || zero_source).poison_if(poison)
    }

    /// `None` if the operation is unknown. `int_bits` is the width of an integer second operand.
    pub fn apply(self, args: &[Val<'_>], int_bits: u32) -> Option<Cell> {
        use std::f64::consts::TAU;
        let FloatOperation { name, kind, flags, .. } = self;
        let cell = |i: usize| args.get(i).map_or(Cell::ZERO, |arg| arg.cell());
        let real = |i| self.input(cell(i));
        let a = real(0);
        let exactly = |f: fn(f64) -> f64| monotonic([a], kind, |[x]| f(x));
        let rough = flags.contains(Flags::AFN);
        let unit = ulp(1.0, kind);
        let result = match name {
            "fneg" | "fabs" => return Some(self.sign(cell(0), None)),
            "copysign" => return Some(self.sign(cell(0), Some(cell(1)))),
            "fadd" => self.sum(a, real(1)),
            "fsub" => self.sum(a, Real { value: -real(1).value, ..real(1) }),
            "fmul" => self.product(a, real(1), flags.intersects(Flags::CONTRACT | Flags::REASSOC)),
            "fdiv" => self.quotient(a, real(1), self.ulps, rough || flags.contains(Flags::ARCP)),
            "amdgcn.fdiv.fast" => self.quotient(a, real(1), 2.5, true),
            "frem" => {
                let b = real(1);
                let result = monotonic([a, b], kind, |[a, b]| libm::fmod(a, b));
                result.unknown_if(a.slack > 0.0 || b.slack > 0.0 || rough)
            }
            "fma" | "fmuladd" | "amdgcn.fmad.ftz" => {
                let (b, c) = (real(1), real(2));
                let together = monotonic([a, b, c], kind, |[a, b, c]| fused(a, b, c, kind));
                let flush = |x: Real| {
                    if self.flush || name == "amdgcn.fmad.ftz" { x.flushed(kind) } else { x }
                };
                let apart =
                    || flush(self.sum(flush(self.product(flush(a), flush(b), false)), flush(c)));
                match name {
                    "fma" if !flags.contains(Flags::REASSOC) => together,
                    "amdgcn.fmad.ftz" => apart(),
                    _ => either(together, apart()),
                }
            }
            "amdgcn.fmul.legacy" | "amdgcn.fma.legacy" => {
                let result = monotonic([a, real(1), real(2)], kind, |[a, b, c]| {
                    match (a == 0.0 || b == 0.0, args.len()) {
                        (true, _) => 0.0 + c,
                        (_, 2) => a * b,
                        _ => fused(a, b, c, kind),
                    }
                });
                // LLVM adds zero to an addend of minus zero, and the manuals pass it on.
                Real { loose: result.loose || args.len() == 3 && result.value == 0.0, ..result }
            }
            "sqrt" if rough || self.ulps > 0.0 => {
                self.within(exactly(f64::sqrt), self.ulps.max(2.0), &[a], rough)
            }
            "sqrt" => exactly(f64::sqrt),
            "floor" => exactly(f64::floor),
            "ceil" => exactly(f64::ceil),
            "trunc" => exactly(f64::trunc),
            "round" => exactly(f64::round),
            "rint" | "nearbyint" | "roundeven" => exactly(f64::round_ties_even),
            "canonicalize" => a,
            "minnum" | "minimum" | "minimumnum" | "fmin" | "fminimum" | "fminimumnum" => {
                self.extreme([cell(0), cell(1)], min)
            }
            "maxnum" | "maximum" | "maximumnum" | "fmax" | "fmaximum" | "fmaximumnum" => {
                self.extreme([cell(0), cell(1)], max)
            }
            "amdgcn.fmed3" => {
                let all = [a, real(1), real(2)];
                let result =
                    monotonic(all, kind, |[a, b, c]| match [a, b, c].iter().any(|x| x.is_nan()) {
                        true => min(min(a, b), c),
                        false => max(min(a, b), min(max(a, b), c)),
                    });
                let signalling =
                    (0..3).any(|i| cell(i).is_exact() && float::class(cell(i).bits, kind) == 1);
                Real { loose: true, ..result }.unknown_if(signalling)
            }
            "ldexp" | "amdgcn.ldexp" | "powi" => {
                let n = sign_extend(cell(1).bits, int_bits.clamp(1, 64)).clamp(-9999, 9999) as i32;
                let result = match name {
                    "powi" => {
                        let power = monotonic([a], kind, |[x]| libm::pow(x, n.into()));
                        self.within(power, 2.0 + f64::from(n.abs()), &[a], true)
                            .unknown_if(a.sign_is_open())
                    }
                    _ => monotonic([a], kind, |[x]| libm::scalbn(x, n)),
                };
                return Some(self.output(result).tainted_by([&cell(1)]));
            }
            "frexp" | "amdgcn.frexp.mant" => {
                let [low, high] = a.ends().map(|x| libm::frexp(x).1);
                exactly(|x| libm::frexp(x).0)
                    .unknown_if(low != high || a.slack > 0.0 && a.sign_is_open())
            }
            "modf" | "amdgcn.fract" => {
                let below_one = 1.0 - ulp(0.5, kind);
                let part = |[x]: [f64; 1]| match name {
                    "modf" => libm::modf(x).0,
                    _ if x.is_finite() => (x - x.floor()).min(below_one),
                    _ => f64::NAN,
                };
                monotonic([a], kind, part).unknown_if(exactly(f64::floor).slack > 0.0)
            }
            "amdgcn.rcp" => self.approximate(a, f64::recip, 1.0, 0.0).unknown_if(a.sign_is_open()),
            "amdgcn.rsq" => self.approximate(a, |x| x.sqrt().recip(), 1.0, 0.0),
            "amdgcn.rsq.clamp" => {
                let largest = float::decode(float::encode(f64::INFINITY, kind) - 1, kind);
                let root = self.approximate(a, |x| x.sqrt().recip(), 1.0, 0.0);
                monotonic([root], kind, |[x]| x.clamp(-largest, largest))
                    .unknown_if(root.value.is_nan())
            }
            "amdgcn.sqrt" => self.approximate(a, f64::sqrt, 1.0, 0.0),
            "exp2" | "amdgcn.exp2" => self.approximate(a, libm::exp2, 2.0, 0.0),
            "exp" => self.approximate(
                a,
                libm::exp,
                3.0 + if rough { 2.0 * a.value.abs() } else { 0.0 },
                0.0,
            ),
            "exp10" => self.approximate(
                a,
                libm::exp10,
                3.0 + if rough { 5.0 * a.value.abs() } else { 0.0 },
                0.0,
            ),
            "log2" | "amdgcn.log" => self.approximate(a, libm::log2, 3.0, unit),
            "log" => self.approximate(a, libm::log, 3.0, unit),
            "log10" => self.approximate(a, libm::log10, 3.0, unit),
            "sin" => self.periodic(a, libm::sin, 1.0),
            "cos" => self.periodic(a, libm::cos, 1.0),
            "amdgcn.sin" => self.periodic(a, |x| libm::sin(x.fract() * TAU), TAU),
            "amdgcn.cos" => self.periodic(a, |x| libm::cos(x.fract() * TAU), TAU),
            "pow" => {
                let b = real(1);
                let result = monotonic([a, b], kind, |[a, b]| libm::pow(a, b));
                // As a power of two of a logarithm. A negative base needs its power exactly.
                let ulps = 4.0 + 4.0 * (b.value.abs() + libm::log2(result.value.abs()).abs());
                let has_sign = a.value > a.slack || (a.value < -a.slack && b.slack == 0.0);
                let ordinary = has_sign && ulps.is_finite();
                self.within(result, ulps, &[a, b], true).unknown_if(!ordinary)
            }
            _ => return None,
        };
        Some(self.output(result))
    }
}
