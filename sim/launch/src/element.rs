//! Element types, and their exact notation in JSON.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
    Bf16,
    /// 8-bit floats with 4 and with 5 bits of exponent, as the Open Compute Project has them.
    Fp8,
    Bf8,
    /// gfx942's, with one zero, one NaN and no infinity.
    Fp8Fnuz,
    Bf8Fnuz,
}

impl Element {
    pub fn bytes(self) -> usize {
        use Element::*;
        match self {
            I8 | U8 | Fp8 | Bf8 | Fp8Fnuz | Bf8Fnuz => 1,
            I16 | U16 | F16 | Bf16 => 2,
            I32 | U32 | F32 => 4,
            I64 | U64 | F64 => 8,
        }
    }

    pub fn is_float(self) -> bool {
        self.format().is_some()
    }

    fn format(self) -> Option<Number> {
        let name = match self {
            Element::Fp8 | Element::Fp8Fnuz => "fp8",
            Element::Bf8 | Element::Bf8Fnuz => "bf8",
            Element::Bf16 => "bf16",
            Element::F16 => "f16",
            Element::F32 => "f32",
            Element::F64 => "f64",
            _ => return None,
        };
        Number::named(name, !matches!(self, Element::Fp8Fnuz | Element::Bf8Fnuz))
    }

    fn bits(self) -> u32 {
        self.bytes() as u32 * 8
    }

    fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The bits of each element in little-endian `bytes`.
    pub fn split(self, bytes: &[u8]) -> impl Iterator<Item = u64> + '_ {
        bytes.chunks_exact(self.bytes()).map(|c| c.iter().rfold(0, |n, &b| n << 8 | u64::from(b)))
    }

    fn to_float(self, bits: u64) -> f64 {
        self.format().map_or(f64::NAN, |format| format.value(bits))
    }

    /// The gap between neighbouring values of this float type near `value`.
    fn spacing(self, value: f64) -> f64 {
        let (precision, smallest) = match self {
            Element::Fp8 => (4, -9),
            Element::Fp8Fnuz => (4, -10),
            Element::Bf8 => (3, -16),
            Element::Bf8Fnuz => (3, -17),
            Element::Bf16 => (8, -133),
            Element::F16 => (11, -24),
            Element::F32 => (24, -149),
            _ => (53, -1074),
        };
        let exponent = (value.to_bits() >> 52 & 0x7ff) as i32 - 1022;
        scale(1.0, (exponent - precision).max(smallest))
    }

    fn float_bits(self, value: f64) -> u64 {
        self.format().map_or(0, |format| format.nearest(value))
    }

    /// The bits that `value` stands for. An integer may be written signed or unsigned.
    pub(crate) fn decode(self, value: &Value) -> Option<u64> {
        if !self.is_float() {
            let number: i128 = match value {
                Value::String(text) => text.parse().ok()?,
                _ => value.as_number()?.as_i128().or_else(|| whole(value.as_f64()?))?,
            };
            let fits = (-(1 << (self.bits() - 1))..1 << self.bits()).contains(&number);
            return fits.then_some(number as u64 & self.mask());
        }
        let Value::String(text) = value else { return Some(self.float_bits(value.as_f64()?)) };
        let (sign, magnitude) = match text.strip_prefix('-') {
            Some(rest) => (1 << (self.bits() - 1), rest),
            None => (0, text.as_str()),
        };
        if self.bytes() == 1 {
            let size =
                magnitude.strip_prefix("0x").map_or_else(|| magnitude.parse().ok(), hex_float)?;
            return Some(self.float_bits(if sign == 0 { size } else { -size }));
        }
        let infinity = self.float_bits(f64::INFINITY);
        let fraction = (infinity & infinity.wrapping_neg()) - 1;
        let bits = if magnitude == "nan" {
            infinity | (fraction ^ fraction >> 1)
        } else if let Some(payload) = magnitude.strip_prefix("nan:0x") {
            infinity
                | u64::from_str_radix(payload, 16).ok().filter(|n| (1..=fraction).contains(n))?
        } else if let Some(digits) = magnitude.strip_prefix("0x") {
            self.float_bits(hex_float(digits)?)
        } else {
            self.float_bits(magnitude.parse().ok()?)
        };
        Some(sign | bits)
    }

    /// The notation for `bits`. A NaN's payload is left out.
    pub fn encode(self, bits: u64) -> Value {
        let unused = 64 - self.bits();
        let signed = (bits << unused) as i64 >> unused;
        match self {
            Element::U8 | Element::U16 | Element::U32 | Element::U64 => bits.into(),
            Element::I8 | Element::I16 | Element::I32 | Element::I64 => signed.into(),
            _ => match self.to_float(bits) {
                value if value.is_finite() => value.into(),
                value => {
                    let name = if value.is_nan() { "nan" } else { "inf" };
                    format!("{}{name}", if signed < 0 { "-" } else { "" }).into()
                }
            },
        }
    }

    /// As [`Element::encode`], but a NaN keeps its payload, so that an input replays exactly.
    pub(crate) fn encode_exactly(self, bits: u64) -> Value {
        let short = self.encode(bits);
        match &short {
            Value::String(nan) if self.bytes() > 1 && self.decode(&short) != Some(bits) => {
                let payload = bits & self.mask() >> 1 & !self.float_bits(f64::INFINITY);
                format!("{nan}:{payload:#x}").into()
            }
            _ => short,
        }
    }

    /// Whether `got` is `want`, to within `abs` if that is not 0, and otherwise within `ulp`.
    pub fn agrees(self, got: u64, want: u64, ulp: f64, abs: f64) -> bool {
        if !self.is_float() {
            let gap = |a: u64, b: u64| a.wrapping_sub(b) & self.mask();
            return gap(got, want).min(gap(want, got)) <= abs as u64;
        }
        let (got_value, want_value) = (self.to_float(got), self.to_float(want));
        if want_value.is_nan() {
            return got_value.is_nan();
        }
        let slack = if abs != 0.0 { abs } else { ulp * self.spacing(want_value) };
        if slack != 0.0 && want_value.is_finite() {
            return (got_value - want_value).abs() <= slack;
        }
        got == want
    }
}

/// `-0` and `1e3` are integers, although JSON readers take them for floats.
fn whole(value: f64) -> Option<i128> {
    (value.fract() == 0.0 && value.abs() < scale(1.0, 53)).then_some(value as i128)
}

/// `value` times two to the `exponent`, in steps that do not overflow on their own.
fn scale(value: f64, exponent: i32) -> f64 {
    let power = |n: i32| f64::from_bits(((n + 1023) as u64) << 52);
    let exponent = exponent.clamp(-2000, 2000);
    value * power(exponent / 2) * power(exponent - exponent / 2)
}

/// Reads `1.8p3`, the part of a C hexadecimal float after `0x`.
fn hex_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let significand = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let shift = i32::try_from(fraction.len()).ok()?.checked_mul(4)?;
    Some(scale(significand as f64, exponent.parse::<i32>().ok()?.saturating_sub(shift)))
}
