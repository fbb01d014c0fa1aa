//! Floats of every format, held in an `f64` with a bound on how far an allowed result may lie.
//!
//! Rounding is monotonic, so an operation that is monotonic in each operand is bounded by its
//! results at the corners of its operands' intervals.

use egisel_llvm_ir::{Flags, FloatKind, FloatPredicate};
use half::{bf16, f16};
use num_bigint::BigInt;

use crate::cell::{Cell, State};

/// Significand bits, and the exponents of the smallest normal and of infinity.
fn format(kind: FloatKind) -> (i32, i32, i32) {
    match kind {
        FloatKind::F16 => (11, -14, 16),
        FloatKind::BF16 => (8, -126, 128),
        FloatKind::F32 => (24, -126, 128),
        FloatKind::F64 => (53, -1022, 1024),
    }
}

pub fn min_normal(kind: FloatKind) -> f64 {
    libm::scalbn(1.0, format(kind).1)
}

/// The gap between neighbouring floats at `x`.
pub fn ulp(x: f64, kind: FloatKind) -> f64 {
    let (precision, lowest, _) = format(kind);
    let exponent = (x.to_bits() >> 52 & 0x7ff) as i32 - 1023;
    libm::scalbn(1.0, exponent.max(lowest) + 1 - precision)
}

/// Rounds to nearest, ties to even.
pub fn round(x: f64, kind: FloatKind) -> f64 {
    match kind {
        FloatKind::F64 => x,
        FloatKind::F32 => (x as f32).into(),
        _ => {
            let rounded = (x / ulp(x, kind)).round_ties_even() * ulp(x, kind);
            if rounded.abs() >= libm::scalbn(1.0, format(kind).2) {
                x * f64::INFINITY
            } else {
                rounded
            }
        }
    }
}

pub fn decode(bits: u64, kind: FloatKind) -> f64 {
    match kind {
        FloatKind::F16 => f16::from_bits(bits as u16).to_f64(),
        FloatKind::BF16 => bf16::from_bits(bits as u16).to_f64(),
        FloatKind::F32 => f32::from_bits(bits as u32).into(),
        FloatKind::F64 => f64::from_bits(bits),
    }
}

/// The bits of `x`, which the format must hold exactly. Every NaN becomes the same one.
pub fn encode(x: f64, kind: FloatKind) -> u64 {
    let x = if x.is_nan() { f64::NAN.copysign(1.0) } else { x };
    match kind {
        FloatKind::F16 => f16::from_f64(x).to_bits().into(),
        FloatKind::BF16 => bf16::from_f32(x as f32).to_bits().into(),
        FloatKind::F32 => (x as f32).to_bits().into(),
        FloatKind::F64 => x.to_bits(),
    }
}

/// What `a + b` loses to rounding.
pub fn sum_error(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let from_b = sum - a;
    (a - (sum - from_b)) + (b - from_b)
}

/// Whether `product` is `a * b` with nothing lost.
pub fn is_product(a: f64, b: f64, product: f64) -> bool {
    // What a small double loses may itself round to zero, so the exponents are set aside.
    let ((a, a_exponent), (b, b_exponent)) = (libm::frexp(a), libm::frexp(b));
    libm::fma(a, b, -libm::scalbn(product, -a_exponent - b_exponent)) == 0.0
}

/// `a * b + c`, such that [`round`] gives the correctly rounded result.
pub fn fused(a: f64, b: f64, c: f64, kind: FloatKind) -> f64 {
    if kind == FloatKind::F64 {
        return libm::fma(a, b, c);
    }
    // The product is exact. An inexact sum is made odd, so that it never looks like a tie.
    let (sum, lost) = (a * b + c, sum_error(a * b, c));
    match sum.is_finite() && sum.to_bits() & 1 == 0 {
        true if lost > 0.0 => sum.next_up(),
        true if lost < 0.0 => sum.next_down(),
        _ => sum,
    }
}

/// `n`, correctly rounded.
pub fn from_integer(n: &BigInt, kind: FloatKind) -> f64 {
    let kept = if kind == FloatKind::F64 { 64 } else { 53 };
    let dropped = n.bits().saturating_sub(kept);
    let sticky = n.trailing_zeros().is_some_and(|zeros| zeros < dropped);
    let top = (n.magnitude() >> dropped).iter_u64_digits().next().unwrap_or(0) | u64::from(sticky);
    let magnitude = round(libm::scalbn(top as f64, dropped as i32), kind);
    if *n < BigInt::ZERO { -magnitude } else { magnitude }
}

/// A finite `x`, rounded toward zero.
pub fn to_integer(x: f64) -> BigInt {
    let shift = (libm::frexp(x).1 - 63).max(0);
    BigInt::from(libm::scalbn(x, -shift) as i64) << shift
}

#[derive(Clone, Copy, Debug)]
pub struct Real {
    pub value: f64,
    /// Infinite if the value could be anything, NaN included.
    pub slack: f64,
    /// Whether the sign of a zero is open.
    pub loose: bool,
    pub poison: bool,
}

impl Real {
    pub fn exact(value: f64) -> Real {
        Real { value, slack: 0.0, loose: false, poison: false }
    }

    pub fn of(cell: Cell, kind: FloatKind) -> Real {
        let slack = match cell.state {
            State::Near(held) if held == kind => cell.slack.into(),
            _ if cell.is_exact() => 0.0,
            _ => f64::INFINITY,
        };
        Real {
            value: decode(cell.bits, kind),
            slack,
            loose: !cell.is_exact(),
            poison: cell.is_poison(),
        }
    }

    pub fn cell(self, kind: FloatKind) -> Cell {
        let cell = Cell::exact(encode(self.value, kind));
        let slack = match self.slack as f32 {
            slack if f64::from(slack) < self.slack => slack.next_up(),
            slack => slack,
        };
        let overflows = self.slack > 0.0 && !round(self.value.abs() + self.slack, kind).is_finite();
        if self.poison || !slack.is_finite() || overflows {
            return cell.opened().poison_if(self.poison);
        }
        let near = slack > 0.0 || self.value.is_nan() || self.loose && self.value == 0.0;
        if near { Cell { state: State::Near(kind), slack, ..cell.opened() } } else { cell }
    }

    pub fn is_unknown(self) -> bool {
        self.slack == f64::INFINITY
    }

    pub fn unknown_if(self, condition: bool) -> Real {
        if condition { Real { slack: f64::INFINITY, ..self } } else { self }
    }

    /// Allows `error` more, unless the value is infinite or NaN.
    pub fn widen(self, error: f64) -> Real {
        if self.value.is_finite() { Real { slack: self.slack + error, ..self } } else { self }
    }

    /// The ends of the interval.
    pub fn ends(self) -> [f64; 2] {
        match self.slack {
            0.0 if self.loose && self.value == 0.0 => [-0.0, 0.0],
            0.0 => [self.value; 2],
            slack => [(self.value - slack).next_down(), (self.value + slack).next_up()],
        }
    }

    /// Whether the sign bit could be either.
    pub fn sign_is_open(self) -> bool {
        self.loose && (self.value.is_nan() || self.value.abs() <= self.slack)
    }

    pub fn allows(self, other: f64) -> bool {
        let [low, high] = self.ends();
        self.is_unknown() || (low..=high).contains(&other) || self.value.is_nan() && other.is_nan()
    }

    /// Flushes a subnormal to zero, which is allowed but not required.
    pub fn flushed(self, kind: FloatKind) -> Real {
        if self.value == 0.0 || self.value.is_nan() || self.value.abs() >= min_normal(kind) {
            return self;
        }
        Real { value: 0f64.copysign(self.value), loose: true, ..self.widen(self.value.abs()) }
    }

    /// Applies `nnan`, `ninf` and `nsz`.
    pub fn assuming(mut self, flags: Flags) -> Real {
        self.poison |= flags.contains(Flags::NNAN) && (self.value.is_nan() || self.is_unknown())
            || flags.contains(Flags::NINF) && (self.value.is_infinite() || self.is_unknown());
        self.loose |= flags.contains(Flags::NSZ) && self.value == 0.0;
        self
    }
}

/// Applies `f`, which is monotonic in each operand, and rounds the result to `kind`.
pub fn monotonic<const N: usize>(
    args: [Real; N],
    kind: FloatKind,
    f: impl Fn([f64; N]) -> f64,
) -> Real {
    let mut result = Real::exact(round(f(args.map(|arg| arg.value)), kind));
    result.poison = args.iter().any(|arg| arg.poison);
    if args.iter().any(|arg| arg.is_unknown()) {
        return result.unknown_if(true);
    }
    if args.iter().any(|arg| arg.loose || arg.slack > 0.0) {
        for corner in 0..1 << N {
            let other = round(f(std::array::from_fn(|i| args[i].ends()[corner >> i & 1])), kind);
            if other.to_bits() != result.value.to_bits()
                && !(other.is_nan() && result.value.is_nan())
            {
                let gap = (other - result.value).abs();
                result.slack = result.slack.max(if gap.is_nan() { f64::INFINITY } else { gap });
                result.loose = true;
            }
        }
    }
    result
}

/// A value that covers both `chosen` and `other`.
pub fn either(chosen: Real, other: Real) -> Real {
    let same = chosen.value == other.value || chosen.value.is_nan() && other.value.is_nan();
    let gap = if same { 0.0 } else { (chosen.value - other.value).abs() };
    let slack = if gap.is_nan() { f64::INFINITY } else { chosen.slack.max(gap + other.slack) };
    let loose = chosen.loose || other.loose || chosen.value.to_bits() != other.value.to_bits();
    Real { value: chosen.value, slack, loose, poison: chosen.poison || other.poison }
}

pub fn compare(predicate: FloatPredicate, a: Real, b: Real) -> Cell {
    let outcome = |x: f64, y: f64| match x.partial_cmp(&y) {
        Some(std::cmp::Ordering::Equal) => 1,
        Some(std::cmp::Ordering::Greater) => 2,
        Some(std::cmp::Ordering::Less) => 4,
        None => 8,
    };
    let ([a_low, a_high], [b_low, b_high]) = (a.ends(), b.ends());
    let possible = match outcome(a_low, b_high) | outcome(a_high, b_low) {
        _ if a.is_unknown() || b.is_unknown() => 15,
        6 => 7,
        outcomes => outcomes,
    };
    let accepted = predicate as u8;
    let open = possible & accepted != 0 && possible & !accepted != 0;
    let result = accepted & outcome(a.value, b.value) != 0;
    Cell::exact(result.into()).open_if(open).poison_if(a.poison || b.poison)
}

/// The bit of `llvm.is.fpclass`'s mask that a float belongs to.
pub fn class(bits: u64, kind: FloatKind) -> u64 {
    let x = decode(bits, kind);
    if x.is_nan() {
        return 1 << (bits >> (format(kind).0 - 2) & 1);
    }
    let size =
        u32::from(x != 0.0) + u32::from(x.abs() >= min_normal(kind)) + u32::from(x.is_infinite());
    if x.is_sign_negative() { 1 << (5 - size) } else { 1 << (6 + size) }
}

/// The classes that `cell` could be in.
pub fn possible_classes(cell: Cell, kind: FloatKind) -> u64 {
    let x = Real::of(cell, kind);
    if cell.is_exact() {
        return class(cell.bits, kind);
    }
    if x.is_unknown() || x.value.is_nan() {
        return if x.is_unknown() { 0x3ff } else { 3 };
    }
    let [low, high] = x.ends().map(|end| class(encode(round(end, kind), kind), kind));
    high * 2 - low
}

/// `x` as a number of the format, where `round` takes a count of last places to a whole one.
pub fn directed(x: f64, kind: FloatKind, round: fn(f64) -> f64) -> f64 {
    let largest = decode(encode(f64::INFINITY, kind) - 1, kind);
    let step = ulp(x.abs().min(largest), kind);
    match x.abs() {
        size if !size.is_finite() => x,
        // Only a mode that takes three quarters away from zero can overflow.
        size if size > largest && round(0.75f64.copysign(x)) == 0.0 => largest.copysign(x),
        _ => round(x / step) * step,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A product wrongly taken for exact would make a fused result look like a difference.
    #[test]
    fn a_rounded_product_is_told_from_an_exact_one_at_every_size() {
        for exponent in -1022..1023 {
            let a = libm::scalbn(1.0 + 4.0 * f64::EPSILON, exponent);
            assert!(is_product(a, 1.25, a * 1.25), "{a:e}");
            for b in [1.125, 1.0 + f64::EPSILON] {
                assert!(!is_product(a, b, a * b), "{a:e} times {b}");
            }
        }
    }
}
