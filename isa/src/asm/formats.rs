//! The names of the formats that typed buffer accesses take.

use super::AsmError;
use super::cursor::Cursor;
use crate::{Feature, Target};

/// One byte, read as a fraction: what an access has if it names no format.
pub const DEFAULT: i64 = 1;

#[rustfmt::skip]
const LAYOUTS: [&str; 16] = [
    "INVALID", "8", "16", "8_8", "32", "16_16", "10_11_11", "11_11_10", "10_10_10_2", "2_10_10_10", "8_8_8_8",
    "32_32", "16_16_16_16", "32_32_32", "32_32_32_32", "RESERVED_15",
];
const NUMBERS: [&str; 8] =
    ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT"];

/// RDNA numbers from 1 on the pairs of a layout and a kind of number that it has.
fn unified(target: &Target) -> impl Iterator<Item = (usize, usize)> {
    let has_fewer = target.has(Feature::Gfx11Insts);
    (1..15).flat_map(move |layout| {
        let numbers: &[usize] = match LAYOUTS[layout] {
            "10_11_11" | "11_11_10" if has_fewer => &[7],
            "10_10_10_2" if has_fewer => &[0, 1, 4, 5],
            name if name.starts_with("32") => &[4, 5, 7],
            name if name.starts_with("16") || name.contains("11") => &[0, 1, 2, 3, 4, 5, 7],
            _ => &[0, 1, 2, 3, 4, 5],
        };
        numbers.iter().map(move |&number| (layout, number))
    })
}

impl Cursor<'_> {
    /// From after `format:[`: one name of RDNA's, or a layout and a kind of number in either order.
    pub fn format(&mut self, target: &Target) -> Result<i64, AsmError> {
        let (start, is_unified) = (*self, target.has(Feature::UnifiedFormats));
        let lacks = || start.error(format!("{} has no such format", target.name));
        let find = |names: &[&str], name| names.iter().position(|&it| it == name).ok_or_else(lacks);
        let mut pair = (DEFAULT as usize, 0);
        loop {
            if self.eat("BUF_DATA_FORMAT_") {
                pair.0 = find(&LAYOUTS, self.word())?;
            } else if self.eat("BUF_NUM_FORMAT_") {
                pair.1 = find(&NUMBERS, self.word())?;
            } else if is_unified && self.eat("BUF_FMT_") {
                let name = self.word();
                let (layout, number) = name.rsplit_once('_').unwrap_or((name, NUMBERS[0]));
                pair = (find(&LAYOUTS, layout)?, find(&NUMBERS, number)?);
            } else {
                return Err(lacks());
            }
            if !self.eat(",") {
                break;
            }
        }
        self.expect("]")?;
        match pair {
            _ if !is_unified => Ok((pair.0 | pair.1 << 4) as i64),
            (0, 0) => Ok(0),
            _ => {
                (1..).zip(unified(target)).find(|it| it.1 == pair).map(|it| it.0).ok_or_else(lacks)
            }
        }
    }

    /// A format with the layout or the kind of number that comes next, from after `dfmt:` or `nfmt:`.
    pub fn half_of_format(
        &mut self,
        target: &Target,
        format: i64,
        is_number: bool,
    ) -> Result<i64, AsmError> {
        if target.has(Feature::UnifiedFormats) {
            return Err(self.error(format!("{} takes one `format`", target.name)));
        }
        Ok(match is_number {
            true => format & 15 | self.integer_in(0, 7)? << 4,
            false => format & !15 | self.integer_in(0, 15)?,
        })
    }
}
