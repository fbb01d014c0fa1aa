//! Inline constants and literals: which values an operand can hold, and how.

use crate::{Number, OperandDef};

/// The source code that says "a literal dword follows".
pub(crate) const LITERAL_CODE: u16 = 255;

/// The float inline constants from source code 240 on, as text, f16, f32 and f64.
pub(crate) const FLOATS: [(&str, u16, u32, u64); 9] = [
    ("0.5", 0x3800, 0x3f00_0000, 0x3fe0 << 48),
    ("-0.5", 0xb800, 0xbf00_0000, 0xbfe0 << 48),
    ("1.0", 0x3c00, 0x3f80_0000, 0x3ff0 << 48),
    ("-1.0", 0xbc00, 0xbf80_0000, 0xbff0 << 48),
    ("2.0", 0x4000, 0x4000_0000, 0x4000 << 48),
    ("-2.0", 0xc000, 0xc000_0000, 0xc000 << 48),
    ("4.0", 0x4400, 0x4080_0000, 0x4010 << 48),
    ("-4.0", 0xc400, 0xc080_0000, 0xc010 << 48),
    ("0.15915494", 0x3118, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882),
];

/// Whether `value` is free as a source of `bits` bits. 32- and 64-bit sources take the float
/// constants whatever their type, so `float` matters only at 16 bits.
pub fn is_inline_constant(value: u64, bits: u16, float: bool) -> bool {
    inline_code(value, bits, if float { Number::Float } else { Number::Unsigned }).is_some()
}

fn inline_code(value: u64, bits: u16, number: Number) -> Option<u16> {
    let signed = match bits {
        16 => i64::from(value as i16),
        32 => i64::from(value as i32),
        _ => value as i64,
    };
    match signed {
        0..=64 => return Some(128 + signed as u16),
        -16..0 => return Some((192 - signed) as u16),
        _ => {}
    }
    let mut floats = FLOATS.iter();
    let position = match (bits, number) {
        (16, Number::Float) => floats.position(|it| value as u16 == it.1),
        (32, Number::PackedFloat) => floats.position(|it| value as u32 == u32::from(it.1)),
        (32, Number::Unsigned | Number::Signed | Number::Float) => {
            floats.position(|it| value as u32 == it.2)
        }
        (64, Number::PackedFloat | Number::PackedInt) => {
            floats.position(|it| value == u64::from(it.2))
        }
        (64, _) => floats.position(|it| value == it.3),
        _ => None,
    };
    position.map(|i| 240 + i as u16)
}

impl OperandDef {
    /// Whether `value` is free as this source. A packed source sees an inline constant as 32 bits,
    /// so a constant in both halves needs its `op_sel_hi` bit cleared.
    pub fn is_inline(&self, value: u64) -> bool {
        self.inline_code(value).is_some()
    }

    pub(crate) fn inline_code(&self, value: u64) -> Option<u16> {
        // Generations differ on whether such an operand is a word or a half.
        let is_clear = |code: &u16| *code < 240 || !self.is_half || self.bits == 16;
        inline_code(value, self.constant_bits(), self.number).filter(is_clear)
    }

    /// The size of a constant here. One that stands for a whole matrix is a single element.
    pub(crate) fn constant_bits(&self) -> u16 {
        match (self.bits, self.number) {
            (1..=64, _) => self.bits,
            (_, Number::Float) => 64,
            _ => 32,
        }
    }

    /// The literal dword that this source reads as `value`, if there is one.
    pub fn literal_for(&self, value: u64) -> Option<u32> {
        match (self.bits, self.number) {
            (16, _) => Some(u32::from(value as u16)),
            (32, _) => Some(value as u32),
            (64, Number::Float) => (value as u32 == 0).then_some((value >> 32) as u32),
            // Sources differ on whether a signed operand extends a literal's sign: avoid asking.
            (64, Number::Signed) => (value < 1 << 31).then_some(value as u32),
            (64, _) => u32::try_from(value).ok(),
            _ => None,
        }
    }

    /// What this source reads from a literal dword.
    pub fn literal_value(&self, literal: u32) -> u64 {
        match (self.bits, self.number) {
            (64, Number::Float) => u64::from(literal) << 32,
            (64, Number::Signed) => i64::from(literal as i32) as u64,
            _ => u64::from(literal),
        }
    }

    /// What this source reads from an inline constant's code. `half` says how a mixed one is read.
    pub(crate) fn inline_value(&self, code: u16, half: bool) -> Option<u64> {
        let integer =
            |n: i64| if self.constant_bits() <= 32 { u64::from(n as u32) } else { n as u64 };
        match code {
            128..=192 => Some(integer(i64::from(code) - 128)),
            193..=208 => Some(integer(192 - i64::from(code))),
            240..=248 => {
                let (_, f16, f32, f64) = FLOATS[usize::from(code - 240)];
                Some(match (self.constant_bits(), self.number) {
                    (16, Number::Float) | (32, Number::PackedFloat) => u64::from(f16),
                    (32, Number::Mixed) if half => u64::from(f16),
                    (64, Number::PackedFloat | Number::PackedInt) => u64::from(f32),
                    (64, _) => f64,
                    _ => u64::from(f32),
                })
            }
            _ => None,
        }
    }
}
