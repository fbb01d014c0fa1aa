//! How an encoding's layout is written down. The encoder and the decoder read the same tables.

use crate::def::{Def, Format, Slot};
use crate::modifiers::Field;
use crate::target::Target;

/// The encodings of a vector instruction. All other instructions are `Plain`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Form {
    Plain,
    E32,
    E64,
    Sdwa,
    /// E64 with the DPP dword after it.
    LongDpp,
    Dpp8,
    Dpp,
}

/// Which instructions, on which processors, a layout or a field is for.
pub(crate) type When = fn(&Def, &Target) -> bool;

/// What a field holds.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    /// Bits that tell this layout, or this shape of an instruction, from others.
    Fixed(u32),
    /// A control that egisel does not know. An instruction that sets it is not decoded.
    Unknown,
    Op,
    /// Whether the opcode has this bit of [`Def::variant`].
    Variant(u16),
    /// Whether the opcode has this source.
    Has(Slot),
    /// The first of these operands that there is. Nine bits name any source; fewer name a VGPR
    /// where the operand may be one, and otherwise a scalar.
    Operand(&'static [Slot]),
    /// Whether a short operand is a scalar after all.
    IsScalar(Slot),
    /// Whether these operands are AGPRs.
    IsAgpr(&'static [Slot]),
    Modifier(Field),
    /// `glc`, which on an atomic says that it returns the old value.
    GlcOrReturn,
    /// The channels that an export has sources for.
    Channels,
    /// How many further dwords name the registers of an NSA address.
    NsaWords,
    /// The register that holds this word of an image's address.
    AddressWord(usize),
}

/// One field, numbered as in the manuals: bit 32 is the first of the second dword.
#[derive(Clone, Copy)]
pub(crate) struct Bits {
    pub high: u32,
    pub low: u32,
    pub part: Part,
    /// It holds the part's bits from this one up.
    pub shift: u32,
    pub when: Option<When>,
}

pub(crate) const fn bits(high: u32, low: u32, part: Part) -> Bits {
    Bits { high, low, part, shift: 0, when: None }
}

pub(crate) const fn bit(at: u32, part: Part) -> Bits {
    bits(at, at, part)
}

/// The same fields, further on in the instruction.
pub(crate) const fn moved<const N: usize>(fields: &[Bits], distance: u32) -> [Bits; N] {
    assert!(fields.len() == N);
    let (mut moved, mut index) = ([fields[0]; N], 0);
    while index < N {
        let field = fields[index];
        moved[index] = Bits { high: field.high + distance, low: field.low + distance, ..field };
        index += 1;
    }
    moved
}

impl Bits {
    pub const fn above_bit(self, shift: u32) -> Bits {
        Bits { shift, ..self }
    }

    pub const fn when(self, when: When) -> Bits {
        Bits { when: Some(when), ..self }
    }

    pub const fn width(&self) -> u32 {
        self.high - self.low + 1
    }

    pub const fn pack(&self, value: u32) -> u128 {
        (((value >> self.shift) as u64 & ((1 << self.width()) - 1)) as u128) << self.low
    }

    pub const fn unpack(&self, words: u128) -> u32 {
        ((words >> self.low & ((1 << self.width()) - 1)) as u32) << self.shift
    }
}

/// What a layout has no field for, so that an instruction with it takes a later layout.
#[derive(Clone, Copy)]
pub(crate) enum Lacks {
    Nothing,
    Offset,
    /// A comparison's result anywhere but in its usual register.
    NamedMask,
}

/// One way to lay out the instructions of a format. A literal or an NSA address follows its dwords.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub format: Format,
    pub form: Form,
    pub dwords: u8,
    /// In groups, which layouts share.
    pub groups: &'static [&'static [Bits]],
    /// What is added to the format's own opcode numbers.
    pub first_op: u32,
    pub when: Option<When>,
    pub lacks: Lacks,
}

pub(crate) const fn layout(
    format: Format,
    form: Form,
    dwords: u8,
    groups: &'static [&'static [Bits]],
) -> Layout {
    Layout { format, form, dwords, groups, first_op: 0, when: None, lacks: Lacks::Nothing }
}

impl Layout {
    pub const fn ops_from(self, first_op: u32) -> Layout {
        Layout { first_op, ..self }
    }

    pub const fn when(self, when: When) -> Layout {
        Layout { when: Some(when), ..self }
    }

    pub const fn lacking(self, lacks: Lacks) -> Layout {
        Layout { lacks, ..self }
    }

    pub fn suits(&self, def: &Def, target: &Target) -> bool {
        self.when.is_none_or(|when| when(def, target))
    }

    pub fn fields(&self) -> impl Iterator<Item = &'static Bits> + use<> {
        self.groups.iter().copied().flatten()
    }

    pub fn fields_of<'a>(
        &self,
        def: &'a Def,
        target: &'a Target,
    ) -> impl Iterator<Item = &'static Bits> + use<'a> {
        self.fields().filter(|field| field.when.is_none_or(|when| when(def, target)))
    }
}

impl Form {
    /// Whether it has the fields of VOP3.
    pub fn is_long(self) -> bool {
        matches!(self, Form::E64 | Form::LongDpp)
    }
}

impl Part {
    /// Its value, if the opcode alone decides that.
    pub fn of_shape(self, def: &Def) -> Option<u32> {
        match self {
            Part::Fixed(value) => Some(value),
            Part::Variant(bit) => Some((def.variant & bit != 0).into()),
            Part::Has(slot) => Some(def.source_index(slot).is_some().into()),
            Part::GlcOrReturn if def.is_atomic() => {
                Part::Variant(crate::def::variant::RTN).of_shape(def)
            }
            _ => None,
        }
    }
}
