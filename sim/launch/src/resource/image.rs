//! Images: their descriptors, and where each texel lies. Texels are stored untiled, with samples
//! changing fastest, then x, y, the slice, and last the level.

use super::Format;
use crate::Generation;
use serde::{Deserialize, Serialize};

/// In the order of the descriptor's types, which start at 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dimension {
    #[serde(rename = "1d")]
    D1,
    #[serde(rename = "2d")]
    D2,
    #[serde(rename = "3d")]
    D3,
    #[serde(rename = "cube")]
    Cube,
    #[serde(rename = "1darray")]
    D1Array,
    #[serde(rename = "2darray")]
    D2Array,
    #[serde(rename = "2dmsaa")]
    D2Msaa,
    #[serde(rename = "2darraymsaa")]
    D2ArrayMsaa,
}

impl Dimension {
    const ALL: [Dimension; 8] = {
        use Dimension::*;
        [D1, D2, D3, Cube, D1Array, D2Array, D2Msaa, D2ArrayMsaa]
    };

    /// The axes along which it is filtered, and so the gradients in each direction.
    pub fn axes(self) -> usize {
        match self {
            Dimension::D1 | Dimension::D1Array => 1,
            Dimension::D3 => 3,
            _ => 2,
        }
    }

    /// Whether a slice or a face follows those axes.
    pub fn is_layered(self) -> bool {
        use Dimension::*;
        matches!(self, Cube | D1Array | D2Array | D2ArrayMsaa)
    }

    pub fn is_multisampled(self) -> bool {
        matches!(self, Dimension::D2Msaa | Dimension::D2ArrayMsaa)
    }
}

/// An image as a launch file describes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImageShape {
    pub dim: Dimension,
    pub format: Format,
    /// One number for each axis, then the count of slices (six for each cube).
    pub size: Vec<u32>,
    /// Mip levels, or samples if it is multisampled.
    #[serde(default = "one")]
    pub levels: u32,
}

fn one() -> u32 {
    1
}

impl ImageShape {
    pub fn image(&self, address: u64) -> Result<Image, String> {
        let (axes, layered) = (self.dim.axes(), self.dim.is_layered());
        if self.size.len() != axes + usize::from(layered)
            || self.size.iter().any(|n| !(1..=8192).contains(n))
        {
            return Err(format!(
                "the image needs {} sizes, each from 1 to 8192",
                axes + usize::from(layered)
            ));
        }
        if !(1..=16).contains(&self.levels)
            || (self.dim.is_multisampled() && !self.levels.is_power_of_two())
        {
            return Err("an image has 1 to 16 levels, or a power of two of samples".into());
        }
        let mut size = [1; 3];
        size[..axes].copy_from_slice(&self.size[..axes]);
        if layered {
            size[2] = self.size[axes];
        }
        let (dim, format) = (self.dim, self.format);
        let (levels, samples) =
            if dim.is_multisampled() { (1, self.levels) } else { (self.levels, 1) };
        Ok(Image { address, dim, format, size, levels, samples, selects: format.natural_selects() })
    }
}

/// An image in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    pub address: u64,
    pub dim: Dimension,
    pub format: Format,
    /// Width, height, and depth or slices.
    pub size: [u32; 3],
    pub levels: u32,
    pub samples: u32,
    pub selects: u32,
}

/// Where a descriptor has the format, the width, the height, the first level and the last: a first bit
/// and a count of bits for each.
fn fields(generation: Generation) -> [(u32, u32); 5] {
    match generation {
        Generation::Gcn => [(52, 10), (64, 14), (78, 14), (108, 4), (112, 4)],
        Generation::Rdna => [(52, 9), (62, 16), (78, 16), (108, 4), (112, 4)],
        Generation::Rdna3 => [(52, 8), (62, 14), (78, 14), (108, 4), (112, 4)],
        Generation::Rdna4 => [(49, 8), (62, 16), (78, 16), (57, 5), (111, 5)],
    }
}

impl Image {
    /// Reads a descriptor; `None` if it is not of an image, or not of a kind that is modelled.
    pub fn from_descriptor(generation: Generation, words: [u32; 8]) -> Option<Image> {
        let bits = words[..4].iter().rfold(0, |all, &word| all << 32 | u128::from(word));
        let field = |(first, count): (u32, u32)| (bits >> first) as u32 & ((1 << count) - 1);
        let [format, width, height, first, last] = fields(generation).map(field);
        let dim = Dimension::ALL[field((124, 4)).checked_sub(8)? as usize];
        let (levels, samples) = if dim.is_multisampled() { (1, 1 << last) } else { (last + 1, 1) };
        let image = Image {
            address: (bits as u64 & ((1 << 40) - 1)) << 8,
            dim,
            format: match generation {
                Generation::Gcn => Format::new(format as u8 & 63, (format >> 6) as u8)?,
                _ => Format::of_operand(format.try_into().ok()?, generation)?,
            },
            size: [width + 1, height + 1, (words[4] & 0x1fff) + 1],
            levels,
            samples,
            selects: field((96, 12)),
        };
        (first == 0 && field((116, 5)) == 0).then_some(image)
    }

    pub fn descriptor(&self, generation: Generation) -> [u32; 8] {
        let [width, height, depth] = self.size.map(|size| size - 1);
        let last = if self.dim.is_multisampled() { self.samples.ilog2() } else { self.levels - 1 };
        let format = match generation {
            Generation::Gcn => u32::from(self.format.data) | u32::from(self.format.number) << 6,
            _ => self.format.operand(generation).into(),
        };
        let own = fields(generation)
            .into_iter()
            .map(|field| field.0)
            .zip([format, width, height, 0, last]);
        let others = [
            (95, (generation == Generation::Rdna).into()),
            (96, self.selects),
            (124, self.dim as u32 + 8),
        ];
        let bits = own.chain(others).fold(u128::from(self.address >> 8), |all, (first, value)| {
            all | u128::from(value) << first
        });
        let [a, b, c, d] = [0, 32, 64, 96].map(|first| (bits >> first) as u32);
        [a, b, c, d, depth, 0, 0, 0]
    }

    pub fn level_size(&self, level: u32) -> [u32; 3] {
        let halved = |axis: usize| self.size[axis].checked_shr(level).unwrap_or(0).max(1);
        [halved(0), halved(1), if self.dim == Dimension::D3 { halved(2) } else { self.size[2] }]
    }

    fn bytes_before(&self, level: u32) -> u64 {
        let texels = |level| self.level_size(level).into_iter().map(u64::from).product::<u64>();
        (0..level).map(texels).sum::<u64>() * u64::from(self.samples) * self.format.bytes() as u64
    }

    pub fn bytes(&self) -> u64 {
        self.bytes_before(self.levels)
    }

    /// Where a texel lies, if the image has it. `place` is x, y, and z or the slice.
    pub fn texel_address(&self, place: [u32; 3], sample: u32, level: u32) -> Option<u64> {
        let size = self.level_size(level);
        if level >= self.levels
            || sample >= self.samples
            || (0..3).any(|axis| place[axis] >= size[axis])
        {
            return None;
        }
        let texel =
            (0..3).rev().fold(0, |sum, axis| sum * u64::from(size[axis]) + u64::from(place[axis]));
        let element = texel * u64::from(self.samples) + u64::from(sample);
        Some(self.address + self.bytes_before(level) + element * self.format.bytes() as u64)
    }

    /// What a load gives: zeros where there is no texel. `read` fills in the bytes at an address.
    pub fn load<E>(
        &self,
        address: Option<u64>,
        read: &mut impl FnMut(u64, &mut [u8]) -> Result<(), E>,
    ) -> Result<[u32; 4], E> {
        let Some(address) = address else { return Ok(self.format.select(self.selects, [0; 4])) };
        let bytes = &mut [0; 16][..self.format.bytes()];
        read(address, bytes)?;
        Ok(self.format.select(self.selects, self.format.decode(bytes)))
    }

    /// What `getresinfo` gives: three sizes and the count of levels.
    pub fn info(&self, level: u32) -> [u32; 4] {
        let [width, height, depth] = self.level_size(level);
        match self.dim {
            _ if level >= self.levels => [0, 0, 0, self.levels],
            Dimension::Cube => [width, height, depth / 6, self.levels],
            _ => [width, height, depth, self.levels],
        }
    }
}
