//! Numbers as they are written, before they have a width.

use super::{float, mask};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    Integer(i128),
    Float(f64),
}

impl Literal {
    pub fn parse(text: &str) -> Option<Self> {
        let (negative, body) = text.strip_prefix('-').map_or((false, text), |body| (true, body));
        if !body.starts_with(|c: char| c.is_ascii_digit()) && text != "nan" && body != "inf" {
            return None;
        }
        let body = body.replace('_', "");
        let (radix, digits) = match body.split_at_checked(2) {
            Some(("0x", digits)) => (16, digits),
            Some(("0b", digits)) => (2, digits),
            _ => (10, body.as_str()),
        };
        if digits.chars().all(|c| c.is_digit(radix)) {
            let value = i128::from_str_radix(digits, radix).ok()?;
            return Some(Self::Integer(if negative { -value } else { value }));
        }
        let value: f64 = body.parse().ok()?;
        Some(Self::Float(if negative { -value } else { value }))
    }

    /// The number's bits at a width, or why it has none.
    pub fn bits(self, width: u8) -> Result<u64, String> {
        match self {
            Self::Integer(value) if (-1 << (width - 1)..1 << width).contains(&value) => {
                Ok(value as u64 & mask(width))
            }
            Self::Integer(value) => Err(format!("{value} does not fit in {width} bits")),
            Self::Float(value) if float::is_float_width(width) => Ok(float::encode(value, width)),
            Self::Float(_) => Err(format!("a float has 16, 32 or 64 bits, but {width} are wanted")),
        }
    }
}
