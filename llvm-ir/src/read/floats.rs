//! The values of float literals.

use std::cmp::Ordering;

use crate::FloatKind;

fn fraction_bits(kind: FloatKind) -> u32 {
    match kind {
        FloatKind::F64 => 52,
        FloatKind::F32 => 23,
        FloatKind::F16 => 10,
        FloatKind::BF16 => 7,
    }
}

fn hex(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

/// The bits of a literal. A number is rounded to the nearest value, unless that is zero or infinite.
/// A `double`'s bits stand for a narrower value only if they are exactly that.
pub fn float(text: &str, kind: FloatKind) -> Option<u64> {
    let (width, fraction) = (kind.bits(), fraction_bits(kind));
    let sign = u64::from(text.starts_with('-')) << (width - 1);
    let infinity = (u64::MAX >> (65 - width)) >> fraction << fraction;
    let quiet = 1 << (fraction - 1);
    let magnitude = text.trim_start_matches(['+', '-']);
    let payload =
        |name| hex(magnitude.strip_prefix(name)?.strip_suffix(')')?).filter(|&it| it < quiet);
    let own_bits = |prefix| hex(text.strip_prefix(prefix)?).filter(|bits| bits >> (width - 1) <= 1);
    let number = match (magnitude, kind) {
        ("inf", _) => return Some(sign | infinity),
        ("qnan", _) => return Some(sign | infinity | quiet),
        _ if magnitude.starts_with("nan") => {
            return Some(sign | infinity | quiet | payload("nan(0x")?);
        }
        _ if magnitude.starts_with("snan") => {
            return Some(sign | infinity | payload("snan(0x").filter(|&it| it != 0)?);
        }
        _ if text.starts_with("f0x") => return own_bits("f0x"),
        (_, FloatKind::F16) if text.starts_with("0xH") => return own_bits("0xH"),
        (_, FloatKind::BF16) if text.starts_with("0xR") => return own_bits("0xR"),
        _ if text.starts_with("0x") && !text.contains('.') => {
            return exactly(hex(&text[2..])?, kind);
        }
        _ if magnitude.starts_with("0x") => hexadecimal(&magnitude[2..], kind)?,
        (_, FloatKind::F64) => return text.parse().ok().map(f64::to_bits),
        (_, FloatKind::F32) => magnitude.parse::<f32>().ok()?.to_bits().into(),
        _ => decimal(magnitude, kind)?,
    };
    let digits = magnitude.trim_start_matches("0x");
    let digits = digits
        .split(if digits.len() < magnitude.len() { ['p', 'P'] } else { ['e', 'E'] })
        .next()?;
    let is_zero = digits.bytes().all(|digit| matches!(digit, b'0' | b'.'));
    (number < infinity && (number > 0 || is_zero)).then_some(sign | number)
}

/// The bits of an `fp128`. After `0xL` the low half comes first.
pub fn quad(text: &str) -> Option<u128> {
    let bits = |prefix| {
        u128::from_str_radix(text.strip_prefix(prefix).filter(|it| it.len() == 32)?, 16).ok()
    };
    bits("f0x").or(bits("0xL").map(|bits| bits.rotate_left(64)))
}

/// The bits of the value nearest `significand` times 2 to the `exponent`. `rest` says how the true
/// number compares with that, which breaks a tie.
fn nearest(significand: u128, exponent: i64, rest: Ordering, kind: FloatKind) -> u64 {
    let Some(top) = significand.checked_ilog2() else { return 0 };
    let fraction = i64::from(fraction_bits(kind));
    let bias = (1 << (i64::from(kind.bits()) - fraction - 2)) - 1;
    let leading = (exponent + i64::from(top)).clamp(1 - bias, bias + 1);
    let kept = match leading - fraction - exponent {
        _ if leading > bias => 1 << fraction,
        dropped @ ..=0 => significand << -dropped,
        128.. => 0,
        dropped => {
            let (kept, lost) = (significand >> dropped, significand & ((1 << dropped) - 1));
            let past_half = lost.cmp(&(1 << (dropped - 1))).then(rest).then((kept & 1).cmp(&0));
            kept + u128::from(past_half == Ordering::Greater)
        }
    };
    (((leading + bias - 1) as u64) << fraction) + kept as u64
}

/// `1.8p3`
fn hexadecimal(text: &str, kind: FloatKind) -> Option<u64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.')?;
    let significand = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    Some(nearest(significand, exponent, Ordering::Equal, kind))
}

/// For the 16-bit formats, by way of a `double`, whose own rounding may make a false tie.
fn decimal(text: &str, kind: FloatKind) -> Option<u64> {
    let double: f64 = text.parse().ok()?;
    let digits = |text: &str| {
        let digits = text.split(['e', 'E']).next().unwrap_or_default().replace('.', "");
        digits.trim_matches('0').to_owned()
    };
    let rest = digits(text).cmp(&digits(&format!("{double:.200e}")));
    let (bits, normal) = (double.to_bits(), u64::from(double.is_normal() || double.is_infinite()));
    let significand = bits & ((1 << 52) - 1) | normal << 52;
    Some(nearest(significand.into(), (bits >> 52) as i64 - 1075, rest, kind))
}

fn exactly(double: u64, kind: FloatKind) -> Option<u64> {
    if kind == FloatKind::F64 {
        return Some(double);
    }
    let fraction_bits = fraction_bits(kind);
    let top = (1i64 << (kind.bits() - 1 - fraction_bits)) - 1;
    let (exponent, fraction) = ((double >> 52 & 0x7ff) as i64, double & ((1 << 52) - 1));
    let (exponent, significand, extra) = match exponent - 1023 + top / 2 {
        _ if exponent == 0x7ff => (top, fraction, 0),
        _ if double << 1 == 0 => (0, 0, 0),
        biased if biased >= top => return None,
        biased if biased > 0 => (biased, fraction, 0),
        biased => (0, fraction | 1 << 52, (1 - biased) as u32),
    };
    let dropped = 52 - fraction_bits + extra;
    let sign = double >> 63 << (kind.bits() - 1);
    (significand.trailing_zeros() >= dropped)
        .then(|| sign | (exponent as u64) << fraction_bits | significand >> dropped)
}
