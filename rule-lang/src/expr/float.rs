//! IEEE floats of 16, 32 and 64 bits, held as bit vectors.

use half::f16;
use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use super::mask;

pub const fn is_float_width(width: u8) -> bool {
    matches!(width, 16 | 32 | 64)
}

/// How many bits of the significand are stored.
#[inline(always)]
pub const fn fraction_bits(width: u8) -> u8 {
    match width {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

#[inline(always)]
pub const fn sign_bit(width: u8) -> u64 {
    mask(width) ^ (mask(width) >> 1)
}

/// Positive infinity, which is also the mask of the exponent field.
#[inline(always)]
pub const fn infinity(width: u8) -> u64 {
    (mask(width) >> 1) & !mask(fraction_bits(width))
}

pub const fn quiet_bit(width: u8) -> u64 {
    1 << (fraction_bits(width) - 1)
}

/// The NaN that arithmetic gives.
pub const fn nan(width: u8) -> u64 {
    infinity(width) | quiet_bit(width)
}

#[inline(always)]
pub const fn is_nan(bits: u64, width: u8) -> bool {
    bits & !sign_bit(width) > infinity(width)
}

/// The exact value of `bits`.
#[inline(always)]
pub fn decode(bits: u64, width: u8) -> f64 {
    match width {
        32 => f32::from_bits(bits as u32).into(),
        64 => f64::from_bits(bits),
        _ => decode_half(bits as u16),
    }
}

fn decode_half(bits: u16) -> f64 {
    f16::from_bits(bits).to_f64_const()
}

/// Rounds `value` to nearest, ties to even.
#[inline(always)]
pub fn encode(value: f64, width: u8) -> u64 {
    match width {
        _ if value.is_nan() => nan(width),
        32 => (value as f32).to_bits().into(),
        64 => value.to_bits(),
        _ => encode_half(value),
    }
}

/// Goes through single precision rounded to odd, which leaves the second rounding exact.
fn encode_half(value: f64) -> u64 {
    let truncated = encode_toward_zero(value, 32);
    let odd = truncated | u64::from(decode(truncated, 32) != value);
    f16::from_f32_const(f32::from_bits(odd as u32)).to_bits().into()
}

pub(super) fn encode_toward_zero(value: f64, width: u8) -> u64 {
    let nearest = encode(value, width);
    nearest - u64::from(decode(nearest, width).abs() > value.abs())
}

#[inline]
pub(super) fn fma(a: u64, b: u64, c: u64, width: u8) -> u64 {
    if width == 32 {
        let [a, b, c] = [a, b, c].map(|bits| f32::from_bits(bits as u32));
        return encode(a.mul_add(b, c).into(), 32);
    }
    encode(decode(a, width).mul_add(decode(b, width), decode(c, width)), width)
}

pub(super) fn fma_scaled(a: u64, b: u64, c: u64, scale: i32, width: u8) -> u64 {
    // Scaling is exact while the value stays clear of both ends of the range.
    let is_ordinary = |bits: u64| {
        let exponent = bits & infinity(width);
        exponent >> fraction_bits(width) > 1 && exponent != infinity(width)
    };
    let unscaled = fma(a, b, c, width);
    let scaled = encode(libm::scalbn(decode(unscaled, width), scale), width);
    if is_ordinary(unscaled) && is_ordinary(scaled) {
        return scaled;
    }
    let [a, b, c] = [a, b, c].map(|bits| -> Quad {
        Double::from_bits(decode(bits, width).to_bits().into()).convert(&mut false).value
    });
    let sum = a.mul_add_r(b, c, Round::TowardZero);
    let sticky = u128::from(sum.status.contains(Status::INEXACT));
    let odd = Quad::from_bits(sum.value.to_bits() | sticky).scalbn(scale);
    let rounding = if width == 64 { Round::NearestTiesToEven } else { Round::TowardZero };
    let mut inexact = false;
    let double: Double = odd.convert_r(rounding, &mut inexact).value;
    encode(f64::from_bits(double.to_bits() as u64 | u64::from(inexact && width < 64)), width)
}

/// Reduces the angle exactly, so that whole quarters of a turn give exact results.
pub(super) fn sin_turns(turns: f64) -> f64 {
    if turns == 0.0 {
        return turns;
    }
    let angle = turns - turns.round_ties_even();
    let folded = if angle.abs() > 0.25 { 0.5f64.copysign(angle) - angle } else { angle };
    libm::sin(folded * std::f64::consts::TAU)
}

pub(super) fn cos_turns(turns: f64) -> f64 {
    sin_turns(0.25 - (turns - turns.round_ties_even()).abs())
}
