//! The registers in which the hardware and the driver start each stage's shaders.

use egisel_isa::abi::{PIXEL_INPUT_WORDS, PIXEL_INPUTS, System};
use egisel_isa::{Feature, Target};
use egisel_mir::info::{Input, Shader, Stage};

/// Sets of a pixel shader's inputs: the barycentrics of either kind, and the position's `w`.
const PERSPECTIVE: u32 = 0xf;
const BARYCENTRIC: u32 = 0x7f;
const POSITION_W: u32 = 1 << 11;

/// Such a stage starts with eight SGPRs of the hardware's own.
fn is_merged(shader: &Shader, target: &Target) -> bool {
    target.has(Feature::MergedShaders) && matches!(shader.stage, Stage::Hull | Stage::Geometry)
}

/// The SGPR that says where in scratch memory the wave's part is.
pub fn wave_offset(shader: &Shader, target: &Target) -> u16 {
    if is_merged(shader, target) { 5 } else { shader.scalar_parameters as u16 }
}

/// The SGPR that holds the low half of the address of PAL's global information table.
pub fn table_low(shader: &Shader, target: &Target) -> u16 {
    if is_merged(shader, target) { 8 } else { 0 }
}

/// How many SGPRs, from `s0`, may hold something when a shader with scratch memory starts.
pub fn initial_sgprs(shader: &Shader, target: &Target) -> u16 {
    let last = wave_offset(shader, target).max(table_low(shader, target));
    (last + 1).max(shader.scalar_parameters as u16)
}

/// A pixel shader's inputs, one bit each. Those that it does not read take no VGPRs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PixelInputs {
    /// `SPI_PS_INPUT_ENA`: the hardware computes them.
    pub enabled: u32,
    /// `SPI_PS_INPUT_ADDR`: they have VGPRs.
    pub placed: u32,
    /// By input, how many VGPRs it takes.
    words: [u8; PIXEL_INPUTS],
}

/// Which input a word of the parameters is part of, and which word of it. The words past the last
/// input, as all of any other stage's are, count as one more.
fn locate(shader: &Shader, mut word: u32) -> (usize, u32) {
    let mut input = 0;
    while let Some(&size) = shader.pixel_input_words.get(input).filter(|&&size| word >= size.into())
    {
        (input, word) = (input + 1, word - u32::from(size));
    }
    (input, word)
}

impl PixelInputs {
    pub fn new(shader: &Shader, read: impl Iterator<Item = Input>) -> PixelInputs {
        if shader.stage != Stage::Pixel {
            return PixelInputs::default();
        }
        let bit = |input| {
            if let Input::Parameter(word) = input { 1 << locate(shader, word).0 } else { 0 }
        };
        let mut enabled = read.map(bit).fold(0, |all, bit| all | bit) & ((1 << PIXEL_INPUTS) - 1);
        let (mut placed, mut words) =
            (enabled | shader.reserved_pixel_inputs, shader.pixel_input_words);
        // The hardware hangs with no barycentrics, or with `w` and none in perspective.
        let hangs =
            |set: u32| set & BARYCENTRIC == 0 || (set & PERSPECTIVE == 0 && set & POSITION_W != 0);
        if hangs(placed) {
            (enabled, placed, words[0]) = (enabled | 1, placed | 1, PIXEL_INPUT_WORDS[0]);
        }
        // Mesa may enable more of the placed ones itself. PAL takes these as they are.
        if shader.system == System::Pal && hangs(enabled) {
            enabled |= 1 << placed.trailing_zeros();
        }
        (0..PIXEL_INPUTS)
            .filter(|input| placed >> input & 1 == 0)
            .for_each(|input| words[input] = 0);
        PixelInputs { enabled, placed, words }
    }

    /// The VGPR of a word of the parameters.
    pub fn vgpr(&self, shader: &Shader, word: u32) -> u32 {
        let (input, word) = locate(shader, word);
        self.words[..input].iter().map(|&size| u32::from(size)).sum::<u32>() + word
    }

    /// How many VGPRs the hardware may fill.
    pub fn vgprs(&self, shader: &Shader) -> u32 {
        let placed = (0..PIXEL_INPUTS).filter(|input| self.placed >> input & 1 != 0);
        let filled = placed.map(|input| u32::from(PIXEL_INPUT_WORDS[input])).sum();
        self.vgpr(shader, shader.parameters).max(filled)
    }
}
