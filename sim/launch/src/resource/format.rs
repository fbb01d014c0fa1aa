//! Texel formats: between bytes in memory and the four dwords that a shader sees.

use half::f16;
use serde::{Deserialize, Serialize};

use crate::Generation;

/// A data format and a number format, numbered as descriptors number them. In a launch file it is
/// written as in `rgba8_unorm`, `r32_float` or `rg16_sint`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Format {
    pub data: u8,
    pub number: u8,
}

/// Each data format's number, name, channels, and bytes in a channel.
const LAYOUTS: [(u8, &str, usize, usize); 10] = [
    (1, "r8", 1, 1),
    (2, "r16", 1, 2),
    (3, "rg8", 2, 1),
    (4, "r32", 1, 4),
    (5, "rg16", 2, 2),
    (10, "rgba8", 4, 1),
    (11, "rg32", 2, 4),
    (12, "rgba16", 4, 2),
    (13, "rgb32", 3, 4),
    (14, "rgba32", 4, 4),
];

const UNORM: u8 = 0;
const SNORM: u8 = 1;
const USCALED: u8 = 2;
const SSCALED: u8 = 3;
const UINT: u8 = 4;
const SINT: u8 = 5;
const FLOAT: u8 = 7;
const NUMBERS: [(u8, &str); 7] = [
    (UNORM, "unorm"),
    (SNORM, "snorm"),
    (USCALED, "uscaled"),
    (SSCALED, "sscaled"),
    (UINT, "uint"),
    (SINT, "sint"),
    (FLOAT, "float"),
];

impl TryFrom<String> for Format {
    type Error = String;

    fn try_from(name: String) -> Result<Format, String> {
        let all = LAYOUTS.iter().flat_map(|l| NUMBERS.iter().filter_map(|n| Format::new(l.0, n.0)));
        let mut named = all.filter(|&format| String::from(format) == name);
        named
            .next()
            .ok_or_else(|| format!("unknown format {name:?}; write one such as \"rgba8_unorm\""))
    }
}

impl From<Format> for String {
    fn from(format: Format) -> String {
        let number = NUMBERS.iter().find(|number| number.0 == format.number).map_or("", |n| n.1);
        format!("{}_{number}", format.layout().1)
    }
}

impl Format {
    pub const R32_UINT: Format = Format { data: 4, number: UINT };

    /// The format with these fields, if it is one that is modelled.
    pub fn new(data: u8, number: u8) -> Option<Format> {
        let size = LAYOUTS.iter().find(|layout| layout.0 == data)?.3;
        let exists = match number {
            UNORM | SNORM | USCALED | SSCALED => size < 4,
            UINT | SINT => true,
            FLOAT => size > 1,
            _ => false,
        };
        exists.then_some(Format { data, number })
    }

    /// The format that a typed buffer access names. The operand holds both fields or, on RDNA, counts
    /// from 1 through the pairs that exist.
    pub fn of_operand(operand: u8, generation: Generation) -> Option<Format> {
        if generation == Generation::Gcn {
            return Format::new(operand & 15, operand >> 4);
        }
        let numbers = |data| match data {
            6 | 7 if generation >= Generation::Rdna3 => &[FLOAT][..],
            8 if generation >= Generation::Rdna3 => &[UNORM, SNORM, UINT, SINT],
            4 | 11 | 13 | 14 => &[UINT, SINT, FLOAT],
            1 | 3 | 8..=10 => &[UNORM, SNORM, USCALED, SSCALED, UINT, SINT],
            _ => &[UNORM, SNORM, USCALED, SSCALED, UINT, SINT, FLOAT],
        };
        let mut all =
            (1..=14).flat_map(|data| numbers(data).iter().map(move |&number| (data, number)));
        let (data, number) = all.nth(usize::from(operand).checked_sub(1)?)?;
        Format::new(data, number)
    }

    /// The inverse of [`Format::of_operand`].
    pub fn operand(self, generation: Generation) -> u8 {
        (0..128).find(|&operand| Format::of_operand(operand, generation) == Some(self)).unwrap_or(0)
    }

    fn layout(self) -> (u8, &'static str, usize, usize) {
        LAYOUTS.into_iter().find(|layout| layout.0 == self.data).unwrap_or(LAYOUTS[0])
    }

    pub fn bytes(self) -> usize {
        self.layout().2 * self.layout().3
    }

    pub fn is_integer(self) -> bool {
        matches!(self.number, UINT | SINT)
    }

    /// The four 3-bit selects that give each channel itself, and 0, 0, 0, 1 for missing ones.
    pub(super) fn natural_selects(self) -> u32 {
        let select =
            |i: u32| if (i as usize) < self.layout().2 { 4 + i } else { u32::from(i == 3) };
        (0..4).map(|i| select(i) << (3 * i)).sum()
    }

    pub(super) fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    /// Applies a descriptor's four 3-bit selects: 0 and 1 are those constants, 4 to 7 a channel.
    pub fn select(self, selects: u32, texel: [u32; 4]) -> [u32; 4] {
        [0, 1, 2, 3].map(|i| match selects >> (3 * i) & 7 {
            1 => self.one(),
            channel @ 4.. => texel[channel as usize - 4],
            _ => 0,
        })
    }

    pub fn decode(self, bytes: &[u8]) -> [u32; 4] {
        let size = self.layout().3;
        let spare = 32 - 8 * size as u32;
        let mut texel = [0, 0, 0, self.one()];
        for (channel, bytes) in texel.iter_mut().zip(bytes.chunks_exact(size)) {
            let unsigned = bytes.iter().rev().fold(0u32, |sum, &byte| sum << 8 | u32::from(byte));
            let signed = (unsigned << spare) as i32 >> spare;
            *channel = match self.number {
                UNORM => (unsigned as f32 / (u32::MAX >> spare) as f32).to_bits(),
                SNORM => (signed as f32 / (i32::MAX >> spare) as f32).max(-1.0).to_bits(),
                USCALED => (unsigned as f32).to_bits(),
                SSCALED => (signed as f32).to_bits(),
                SINT => signed as u32,
                FLOAT if size == 2 => f16::from_bits(unsigned as u16).to_f32().to_bits(),
                _ => unsigned,
            };
        }
        texel
    }

    /// Values that do not fit are held at the nearest that does.
    pub fn encode(self, texel: [u32; 4], bytes: &mut [u8]) {
        let size = self.layout().3;
        let spare = 32 - 8 * size as u32;
        let (most, most_signed) = (u32::MAX >> spare, i32::MAX >> spare);
        for (bits, bytes) in texel.into_iter().zip(bytes.chunks_exact_mut(size)) {
            let value = f32::from_bits(bits);
            let stored = match self.number {
                UNORM => (value.clamp(0.0, 1.0) * most as f32).round_ties_even() as u32,
                SNORM => {
                    (value.clamp(-1.0, 1.0) * most_signed as f32).round_ties_even() as i32 as u32
                }
                USCALED => (value as u32).min(most),
                SSCALED => (value as i32).clamp(!most_signed, most_signed) as u32,
                UINT => bits.min(most),
                SINT => (bits as i32).clamp(!most_signed, most_signed) as u32,
                _ if size == 2 => f16::from_f32(value).to_bits().into(),
                _ => bits,
            };
            bytes.copy_from_slice(&stored.to_le_bytes()[..size]);
        }
    }
}

/// A channel as d16 data.
pub fn texel_to_half(format: Format, bits: u32) -> u16 {
    if format.is_integer() { bits as u16 } else { f16::from_f32(f32::from_bits(bits)).to_bits() }
}

/// d16 data as a channel.
pub fn half_to_texel(format: Format, half: u16) -> u32 {
    match format.number {
        UINT => half.into(),
        SINT => half as i16 as u32,
        _ => f16::from_bits(half).to_f32().to_bits(),
    }
}
