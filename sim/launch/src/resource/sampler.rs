//! Samplers and filtering. The arithmetic is plain `f32`, where hardware uses fixed point; there is
//! no anisotropy, and a cube's faces are clamped at their edges.

use super::{Dimension, Image};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Filter {
    #[default]
    Nearest,
    Linear,
}

/// The values are the descriptor's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wrap {
    Repeat = 0,
    Mirror = 1,
    #[default]
    Clamp = 2,
    Border = 6,
}

/// Bits 0, 1 and 2 pass a reference that is less than, equal to and greater than the texel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Comparison {
    #[default]
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    Always,
}

/// A sampler as a launch file describes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SamplerState {
    pub filter: Filter,
    /// Between levels. With none, only level 0 is read.
    pub mip: Option<Filter>,
    pub wrap: Wrap,
    pub unnormalized: bool,
    pub compare: Comparison,
}

impl SamplerState {
    pub fn descriptor(self) -> [u32; 4] {
        let (wrap, filter) = (self.wrap as u32, self.filter as u32);
        let first = wrap
            | wrap << 3
            | wrap << 6
            | (self.compare as u32) << 12
            | u32::from(self.unnormalized) << 15;
        let mip = self.mip.map_or(0, |mip| mip as u32 + 1);
        // The greatest level lies a bit further up on RDNA 4. This is high enough in both places.
        [first, 0x1fff << 13, filter << 20 | filter << 22 | mip << 26, 0]
    }
}

/// What picks the level of a sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Explicit(f32),
    /// The change of each coordinate across the screen, and then down it.
    Gradients([[f32; 3]; 2]),
}

/// One lane's sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request {
    /// One for each axis, then the slice. A cube's are from 1 to 2, then the face + 8 × the slice.
    pub coordinates: [f32; 3],
    pub level: Level,
    pub bias: f32,
    /// The least level that may be used.
    pub clamp: f32,
    /// Three signed 6-bit texel offsets, a byte apart.
    pub offsets: u32,
    pub compare: Option<f32>,
    /// Gives this channel of the four texels that a linear filter would read.
    pub gather: Option<usize>,
    pub unnormalized: bool,
}

/// A sampler descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler(pub [u32; 4], pub crate::Generation);

fn blend(a: [u32; 4], b: [u32; 4], weight: f32) -> [u32; 4] {
    let mix = |i: usize| f32::from_bits(a[i]) * (1.0 - weight) + f32::from_bits(b[i]) * weight;
    if weight == 0.0 { a } else { [0, 1, 2, 3].map(|i| mix(i).to_bits()) }
}

impl Sampler {
    fn field(self, word: usize, first: usize, count: u32) -> u32 {
        self.0[word] >> first & ((1 << count) - 1)
    }

    fn scale(self, image: &Image, request: &Request, level: u32) -> [f32; 3] {
        let unnormalized = request.unnormalized || self.field(0, 15, 1) != 0;
        image.level_size(level).map(|size| if unnormalized { 1.0 } else { size as f32 })
    }

    /// What `getlod` gives: the level that is read, and the one asked for before any clamp.
    pub fn levels(self, image: &Image, request: &Request) -> [f32; 2] {
        let scale = self.scale(image, request, 0);
        let length = |slope: [f32; 3]| {
            (0..image.dim.axes()).map(|i| (slope[i] * scale[i]).powi(2)).sum::<f32>()
        };
        let own_bias = ((self.field(2, 0, 14) << 18) as i32 >> 18) as f32 / 256.0;
        let wanted = match request.level {
            Level::Explicit(level) => level,
            Level::Gradients([across, down]) => length(across).max(length(down)).log2() / 2.0,
        } + request.bias
            + own_bias;
        let bits = if self.1 == crate::Generation::Rdna4 { 13 } else { 12 };
        let [least, most] = [0, bits].map(|first| self.field(1, first, bits as u32) as f32 / 256.0);
        [wanted.max(least).max(request.clamp).min(most).min((image.levels - 1) as f32), wanted]
    }

    /// `read` fills in the bytes at an address.
    pub fn sample<E>(
        self,
        image: &Image,
        request: &Request,
        read: &mut impl FnMut(u64, &mut [u8]) -> Result<(), E>,
    ) -> Result<[u32; 4], E> {
        let [level, wanted] = self.levels(image, request);
        let blends = !image.format.is_integer();
        let linear = blends && self.field(2, if wanted > 0.0 { 22 } else { 20 }, 1) != 0;
        let mut at =
            |level: f32| Footprint::new(self, image, request, level as u32, linear).filter(read);
        match self.field(2, 26, 2) {
            0 => at(0.0),
            2 if blends && request.gather.is_none() => {
                Ok(blend(at(level.floor())?, at(level.ceil())?, level.fract()))
            }
            _ => at((level + 0.5).floor()),
        }
    }

    /// The texel that an index stands for along one axis, or `None` for the border.
    fn wrap(self, axis: usize, index: i64, size: u32) -> Option<u32> {
        let size = i64::from(size);
        let mode = self.field(0, 3 * axis, 3);
        // The odd modes from 3 on mirror once, about zero.
        let index = if mode >= 3 && mode % 2 == 1 && index < 0 { -1 - index } else { index };
        let wrapped = match mode {
            0 => index.rem_euclid(size),
            1 => index.rem_euclid(2 * size).min(2 * size - 1 - index.rem_euclid(2 * size)),
            2 | 3 => index.clamp(0, size - 1),
            _ => index,
        };
        (0..size).contains(&wrapped).then_some(wrapped as u32)
    }
}

/// The texels round one position in one level.
struct Footprint<'a> {
    sampler: Sampler,
    image: &'a Image,
    request: &'a Request,
    level: u32,
    first: [i64; 3],
    /// The share of the next texel along each axis.
    weights: [f32; 3],
}

impl<'a> Footprint<'a> {
    fn new(
        sampler: Sampler,
        image: &'a Image,
        request: &'a Request,
        level: u32,
        linear: bool,
    ) -> Self {
        let mut footprint =
            Footprint { sampler, image, request, level, first: [0; 3], weights: [0.0; 3] };
        let scale = sampler.scale(image, request, level);
        let origin = if image.dim == Dimension::Cube { 1.0 } else { 0.0 };
        let between = linear || request.gather.is_some();
        for (axis, scale) in scale.into_iter().enumerate().take(image.dim.axes()) {
            let position =
                (request.coordinates[axis] - origin) * scale - if between { 0.5 } else { 0.0 };
            let offset = (request.offsets >> (8 * axis) << 26) as i32 >> 26;
            footprint.first[axis] = i64::from(position.floor() as i32) + i64::from(offset);
            if between && position.is_finite() {
                footprint.weights[axis] = position - position.floor();
            }
        }
        footprint
    }

    fn texel<E>(
        &self,
        step: [i64; 3],
        read: &mut impl FnMut(u64, &mut [u8]) -> Result<(), E>,
    ) -> Result<[u32; 4], E> {
        let (image, axes) = (self.image, self.image.dim.axes());
        let size = image.level_size(self.level);
        let along = |axis: usize| match image.dim {
            _ if axis == 2 && image.dim.is_layered() => {
                let layer = self.request.coordinates[axes].round_ties_even() as u32;
                let layer =
                    if image.dim == Dimension::Cube { layer / 8 * 6 + layer % 8 } else { layer };
                Some(layer.min(size[2] - 1))
            }
            _ if axis >= axes => Some(0),
            Dimension::Cube => {
                Some((self.first[axis] + step[axis]).clamp(0, i64::from(size[axis]) - 1) as u32)
            }
            _ => self.sampler.wrap(axis, self.first[axis] + step[axis], size[axis]),
        };
        let one = image.format.one();
        let texel = match (along(0), along(1), along(2)) {
            (Some(x), Some(y), Some(z)) => {
                image.load(image.texel_address([x, y, z], 0, self.level), read)?
            }
            _ => [[0; 4], [0, 0, 0, one], [one; 4], [0; 4]][self.sampler.field(3, 30, 2) as usize],
        };
        let Some(reference) = self.request.compare else { return Ok(texel) };
        let order = reference.partial_cmp(&f32::from_bits(texel[0]));
        let passes =
            order.is_some_and(|order| self.sampler.field(0, 12, 3) >> (order as i32 + 1) & 1 != 0);
        Ok([f32::from(u8::from(passes)).to_bits(); 4])
    }

    fn filter<E>(
        &self,
        read: &mut impl FnMut(u64, &mut [u8]) -> Result<(), E>,
    ) -> Result<[u32; 4], E> {
        let Some(channel) = self.request.gather else { return self.blended(3, [0; 3], read) };
        let mut gathered = [0; 4];
        for (value, step) in gathered.iter_mut().zip([[0, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 0]]) {
            *value = self.texel(step, read)?[channel];
        }
        Ok(gathered)
    }

    /// The blend along the first `axes` axes.
    fn blended<E>(
        &self,
        axes: usize,
        mut step: [i64; 3],
        read: &mut impl FnMut(u64, &mut [u8]) -> Result<(), E>,
    ) -> Result<[u32; 4], E> {
        let Some(axis) = axes.checked_sub(1) else { return self.texel(step, read) };
        let near = self.blended(axis, step, read)?;
        if self.weights[axis] == 0.0 {
            return Ok(near);
        }
        step[axis] = 1;
        Ok(blend(near, self.blended(axis, step, read)?, self.weights[axis]))
    }
}
