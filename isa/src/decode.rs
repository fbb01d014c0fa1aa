//! From bytes to an instruction.

use std::fmt;

use crate::constant::LITERAL_CODE;
use crate::layout::{Bits, Layout, Part};
use crate::modifiers::{half_bit, source_bit};
use crate::{
    Def, Feature, Field, File, Form, Illegal, Inst, Kind, MAX_OPERANDS, Modifiers, NsaAddress,
};
use crate::{Opcode, Operand, OperandDef, Reg, Slot, Target};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DecodeError {
    /// The bytes end within the instruction.
    Truncated,
    /// No instruction that is defined for the target starts with this dword.
    Unknown(u32),
    Illegal(Opcode, Illegal),
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            DecodeError::Truncated => f.write_str("the code ends within an instruction"),
            DecodeError::Unknown(word) => write!(f, "{word:#010x} is not a known instruction"),
            DecodeError::Illegal(opcode, why) => write!(f, "an illegal `{opcode}`: {why}"),
        }
    }
}

impl std::error::Error for DecodeError {}

impl Inst {
    /// Reads one instruction, and gives its size in bytes. An encoding does not hold the length of
    /// an image's address, which comes back as one register, or as an NSA address of which the last
    /// few registers may be unused.
    pub fn decode(target: &Target, bytes: &[u8]) -> Result<(Inst, u32), DecodeError> {
        let mut window = [0; 16];
        window.iter_mut().zip(bytes).for_each(|(known, byte)| *known = *byte);
        let words = u128::from_le_bytes(window);
        let unknown = if bytes.len() < 4 {
            DecodeError::Truncated
        } else {
            DecodeError::Unknown(words as u32)
        };
        let (layout, opcode) = identify(target, words).ok_or(unknown)?;
        let def = opcode.def();
        let fields = Fields::read(target, layout, opcode, words).ok_or(unknown)?;
        let end = 4 * usize::from(layout.dwords);
        // Where an encoding has no room for a literal, the literal's code is an illegal register.
        let has_room =
            layout.dwords == 1 || (layout.form == Form::E64 && target.has(Feature::Vop3Literal));
        let is_literal = |wanted: &OperandDef| {
            has_room && (wanted.kind == Kind::Literal || fields.code(wanted) == Some(LITERAL_CODE))
        };
        let mut size = end + 4 * (usize::from(def.operands().any(is_literal)) + fields.nsa_words);
        let further = bytes.get(end..size).ok_or(DecodeError::Truncated)?;

        let mut operands = [Operand::Off; MAX_OPERANDS];
        for (i, wanted) in def.operands().enumerate() {
            operands[i] = match (wanted.tied, fields.code(wanted)) {
                (Some(result), _) => operands[usize::from(result)],
                _ if is_literal(wanted) => {
                    Operand::Const(wanted.literal_value((words >> (8 * end)) as u32))
                }
                (_, Some(first)) if wanted.slot == Slot::Addr && fields.nsa_words > 0 => {
                    scattered(target, &[&[first as u8], further].concat())
                }
                _ if wanted.slot == Slot::Addr && !fields.address.is_empty() => {
                    scattered(target, &fields.address)
                }
                _ => fields.operand(target, def, wanted),
            };
        }
        let mut inst =
            Inst { opcode, operands, modifiers: fields.modifiers, origin: Default::default() };
        if opcode == crate::op::V_DUAL {
            if inst.complete_dual((words >> 64) as u32) {
                size = 12;
            }
            let legal = inst.form(target).map_err(|why| DecodeError::Illegal(opcode, why));
            return legal
                .and(bytes.get(..size).ok_or(DecodeError::Truncated))
                .map(|_| (inst, size as u32));
        }
        // The hardware reads some constants that the encoder would never choose: any will do here.
        let plain =
            |operand| if let Operand::Const(_) = operand { Operand::Const(0) } else { operand };
        let form = Inst { operands: operands.map(plain), ..inst }.form(target);
        form.map(|_| (inst, size as u32)).map_err(|why| DecodeError::Illegal(opcode, why))
    }
}

/// An address in these VGPRs. From RDNA 3 on, it may run on from the last.
fn scattered(target: &Target, named: &[u8]) -> Operand {
    let last = named[named.len() - 1];
    let more = if target.has(Feature::Gfx11Insts) { NsaAddress::MOST as u8 } else { 0 };
    let numbers: Vec<u8> =
        named.iter().copied().chain((1..more).map(|step| last.wrapping_add(step))).collect();
    Operand::Nsa(NsaAddress::new(&numbers))
}

/// The value of a layout's opcode field, and whether it is that of a `g16` form.
fn opcode_field(target: &Target, layout: &Layout, words: u128) -> (u32, bool) {
    let pieces = layout.fields().filter(|field| matches!(field.part, Part::Op));
    let code = pieces.fold(0, |code, field| code | field.unpack(words));
    let narrow = target
        .narrow_gradient_codes()
        .iter()
        .find(|row| row.1 == code && layout.format == crate::Format::Mimg);
    narrow.map_or((code, false), |row| (row.0, true))
}

/// The layout and the opcode that agree with the most fixed bits, and disagree with none.
fn identify(target: &Target, words: u128) -> Option<(&'static Layout, Opcode)> {
    let is_possible = |layout: &&Layout| {
        let differs =
            |field: &Bits| matches!(field.part, Part::Fixed(value) if field.unpack(words) != value);
        !layout.fields().any(|field| field.when.is_none() && differs(field))
    };
    let candidates = target.layouts().filter(is_possible).flat_map(|layout| {
        let code = opcode_field(target, layout, words).0.checked_sub(layout.first_op);
        let shapes =
            code.into_iter().flat_map(|code| Opcode::numbered(target, layout.format, code as u16));
        shapes
            .filter(|opcode| layout.suits(opcode.def(), target))
            .map(move |opcode| (layout, opcode))
    });
    let agreement = |(layout, opcode): (&'static Layout, Opcode)| {
        let count = |sum, field: &Bits| match field.part.of_shape(opcode.def()) {
            Some(value) => (field.unpack(words) == value).then_some(sum + field.width()),
            None => Some(sum),
        };
        Some((layout.fields_of(opcode.def(), target).try_fold(0, count)?, layout, opcode))
    };
    let best = candidates.filter_map(agreement).max_by_key(|candidate| candidate.0);
    best.map(|(_, layout, opcode)| (layout, opcode))
}

/// What the fields say of one operand.
#[derive(Clone, Copy, Default)]
struct Named {
    code: Option<u16>,
    /// The code is not a VGPR's number, whatever the operand may be.
    is_source_code: bool,
    is_agpr: Option<bool>,
}

/// What an instruction's fields hold.
struct Fields {
    operands: [Named; Slot::ALL.len()],
    modifiers: Modifiers,
    nsa_words: usize,
    /// The registers of an image's address, where each has a field.
    address: Vec<u8>,
}

impl Fields {
    /// `None` if a control that is not known is set.
    fn read(target: &Target, layout: &Layout, opcode: Opcode, words: u128) -> Option<Fields> {
        let def = opcode.def();
        let mut fields = Fields {
            operands: Default::default(),
            modifiers: Modifiers::NONE,
            nsa_words: 0,
            address: Vec::new(),
        };
        let Fields { operands, modifiers, nsa_words, address } = &mut fields;
        modifiers.set(Field::G16, opcode_field(target, layout, words).1.into());
        operands[Slot::Mask as usize].code = Some(target.code_of(Reg::VCC));
        operands[Slot::Sdst as usize].code = Some(target.code_of(def.implied_mask(target)));
        let (mut channels, mut op_sel_hi) = (None, None);
        for field in layout.fields_of(def, target) {
            let value = field.unpack(words);
            match field.part {
                Part::Unknown if value != 0 => return None,
                Part::Operand(slots) => slots.iter().for_each(|&slot| {
                    let named = &mut operands[slot as usize];
                    named.code = Some(value as u16);
                    named.is_source_code |= field.width() > 8;
                }),
                Part::IsScalar(slot) => operands[slot as usize].is_source_code |= value != 0,
                Part::IsAgpr(slots) => slots
                    .iter()
                    .for_each(|&slot| operands[slot as usize].is_agpr = Some(value != 0)),
                Part::Modifier(Field::OpSelHi) => {
                    *op_sel_hi.get_or_insert(def.absent_sources()) |= value as u8
                }
                Part::Modifier(name @ Field::Bitop3) => {
                    modifiers.set(name, modifiers.get(name) | i64::from(value))
                }
                Part::AddressWord(_) => address.push(value as u8),
                Part::Modifier(name) => {
                    let is_signed = value >> (field.width() - 1) != 0
                        && name.range(opcode, target).is_some_and(|range| *range.start() < 0);
                    modifiers.set(name, i64::from(value) - (i64::from(is_signed) << field.width()));
                }
                Part::GlcOrReturn => modifiers.glc = value != 0 && !def.is_atomic(),
                Part::Channels => channels = Some(value),
                Part::NsaWords => *nsa_words = value as usize,
                _ => {}
            }
        }
        modifiers.op_sel_hi = op_sel_hi.filter(|&high| high != Modifiers::NONE.op_sel_hi_of(def));
        if target.has(Feature::Gfx11Insts) && !layout.form.is_long() && layout.form != Form::Plain {
            for wanted in def.operands().filter(|wanted| wanted.is_half && wanted.tied.is_none()) {
                let named = &mut operands[wanted.slot as usize];
                if let (Some(code), Some(bit)) = (&mut named.code, half_bit(wanted.slot))
                    && (*code >= 256 || !named.is_source_code)
                {
                    modifiers.op_sel |= (*code as u8 >> 7) << bit;
                    *code &= !128;
                }
            }
        }
        let each = 1 + modifiers.get(Field::Compr) as u32;
        for (source, slot) in (0..).zip(Slot::SOURCES) {
            if channels.is_some_and(|channels| channels >> (source * each) & ((1 << each) - 1) == 0)
            {
                operands[slot as usize].code = None;
            }
        }
        Some(fields)
    }

    /// An operand's nine bits.
    fn code(&self, wanted: &OperandDef) -> Option<u16> {
        let named = self.operands[wanted.slot as usize];
        let is_vgpr = !named.is_source_code && matches!(wanted.kind, Kind::Vgpr | Kind::Any);
        Some(named.code? + 256 * u16::from(is_vgpr))
    }

    fn operand(&self, target: &Target, def: &Def, wanted: &OperandDef) -> Operand {
        let dwords = match wanted.dwords(target) {
            0 if wanted.slot == Slot::Addr => 1,
            0 => self.modifiers.dwords_of(def, wanted.slot, target),
            _ if wanted.kind == Kind::Fixed(Reg::VCC) => target.mask_dwords(),
            dwords => dwords,
        };
        let half = source_bit(wanted.slot)
            .is_some_and(|bit| self.modifiers.op_sel_hi_of(def) >> bit & 1 != 0);
        // An operand that may be in either file is an AGPR where no bit says which.
        let is_agpr =
            self.operands[wanted.slot as usize].is_agpr.unwrap_or(wanted.file != File::Vgpr);
        match (wanted.kind, self.code(wanted)) {
            (Kind::Scc, _) => Operand::SCC,
            (Kind::Fixed(reg), _) => Operand::Reg(reg, dwords),
            (_, Some(code @ 256..)) if is_agpr => Operand::Reg(Reg::agpr(code - 256), dwords),
            (_, Some(code)) => wanted
                .inline_value(code, half)
                .map_or(Operand::Reg(target.register_coded(code), dwords), Operand::Const),
            (_, None) => Operand::Off,
        }
    }
}
