//! Each generation's encodings, a field a line, to be read beside the manuals' chapter on
//! microcode formats.

#[rustfmt::skip]
mod common;
#[rustfmt::skip]
mod gfx10;
#[rustfmt::skip]
mod gfx11;
#[rustfmt::skip]
mod gfx12;
#[rustfmt::skip]
mod gfx9;

use crate::def::Format;
use crate::layout::{Form, Layout};
use crate::reg::Reg;
use crate::target::{Generation, Target};

const LISTS: usize = 4;

const fn layouts(generation: Generation) -> [&'static [Layout]; LISTS] {
    match generation {
        Generation::Gfx8 | Generation::Gfx9 => [common::LAYOUTS, gfx9::LAYOUTS, &[], &[]],
        Generation::Gfx10 => [common::LAYOUTS, gfx10::ALU, gfx10::LAYOUTS, &[]],
        Generation::Gfx11 => [common::LAYOUTS, gfx10::ALU, gfx11::ALU, gfx11::MEMORY],
        Generation::Gfx12 => [common::LAYOUTS, gfx10::ALU, gfx11::ALU, gfx12::MEMORY],
    }
}

/// The registers whose code depends on the generation. Any other's is its own number.
const fn register_codes(generation: Generation) -> &'static [(Reg, u16)] {
    match generation {
        Generation::Gfx8 | Generation::Gfx9 => &[(Reg::M0, 124)],
        Generation::Gfx10 => &[(Reg::M0, 124), (Reg::NULL, 125)],
        Generation::Gfx11 | Generation::Gfx12 => &[(Reg::M0, 125), (Reg::NULL, 124)],
    }
}

type ByForm = [&'static [Layout]; Form::Dpp as usize + 1];

/// By generation, format and form: the layouts from the first one that has them.
static FIRST: [[ByForm; Format::Exp as usize + 1]; Generation::ALL.len()] = {
    let mut first = [[[&[] as &[Layout]; _]; _]; _];
    let mut list = 0;
    while list < LISTS * Generation::ALL.len() {
        let mut rest = layouts(Generation::ALL[list / LISTS])[list % LISTS];
        while let [layout, later @ ..] = rest {
            let known: &mut &[Layout] =
                &mut first[list / LISTS][layout.format as usize][layout.form as usize];
            if known.is_empty() {
                *known = rest;
            }
            rest = later;
        }
        list += 1;
    }
    first
};

impl Target {
    pub(crate) fn layouts(&self) -> impl Iterator<Item = &'static Layout> + use<> {
        layouts(self.generation).into_iter().flatten()
    }

    /// The layouts of one format and form, in order of preference.
    pub(crate) fn layouts_of(
        &self,
        format: Format,
        form: Form,
    ) -> impl Iterator<Item = &'static Layout> + use<> {
        let from_first = FIRST[self.generation as usize][format as usize][form as usize];
        from_first.iter().filter(move |layout| (layout.format, layout.form) == (format, form))
    }

    /// The opcodes of the samples with gradients, each beside that of its `g16` form if that differs.
    pub(crate) fn narrow_gradient_codes(&self) -> &'static [(u32, u32)] {
        if self.has(crate::Feature::Gfx11Insts) { gfx11::G16_CODES } else { &[] }
    }

    /// The nine bits that name a register as a source. They do not say which file a vector is in.
    pub(crate) fn code_of(&self, reg: Reg) -> u16 {
        let own = if reg.is_vgpr() { Reg::vgpr(reg.index()).0 } else { reg.0 };
        register_codes(self.generation).iter().find(|row| row.0 == reg).map_or(own, |row| row.1)
    }

    pub(crate) fn register_coded(&self, code: u16) -> Reg {
        register_codes(self.generation)
            .iter()
            .find(|row| row.1 == code)
            .map_or(Reg(code), |row| row.0)
    }
}

/// The size of an encoding, with no literal.
#[inline]
pub(crate) fn dwords(generation: Generation, format: Format, form: Form) -> u8 {
    FIRST[generation as usize][format as usize][form as usize][0].dwords
}
