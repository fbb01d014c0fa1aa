//! Which encoding holds an instruction, if any. The same test serves before registers are assigned.

use std::fmt;

use crate::def::variant;
use crate::layout::Form;
use crate::modifiers::is_dpp_control;
use crate::target::Generation;
use crate::{
    Def, Feature, Features, Field, Flags, Format, Kind, Modifiers, Opcode, Property, Slot, Target,
    Unit, layouts, op,
};

/// A source as the legality test sees it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Source {
    Vgpr,
    /// Any scalar register, lane mask or SCC. Equal numbers mean the same register.
    Sgpr(u32),
    /// `m0`, which `v_writelane_b32` may read beside another scalar.
    M0,
    Const(u64),
    /// A literal that a relocation fills in.
    Symbol,
    Off,
}

/// How an instruction can be encoded.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Fit {
    /// The shortest form, given `vcc` wherever that helps.
    pub form: Form,
    pub bytes: u8,
    /// There is no encoding unless every lane mask operand is `vcc`.
    pub needs_vcc: bool,
    /// `form` needs every lane mask operand to be `vcc`.
    pub prefers_vcc: bool,
}

/// Why an instruction has no encoding.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Illegal {
    Unsupported,
    /// The operand is of the wrong kind, size or alignment, or is not the register it is tied to.
    Operand(Slot),
    Modifier(Field),
    ConstantBus,
    Literal,
    /// No one encoding has room for all of these operands and modifiers.
    Combination,
}

impl fmt::Display for Illegal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Illegal::Unsupported => f.write_str("the processor lacks this instruction"),
            Illegal::Operand(slot) => write!(f, "the operand `{}` is not allowed", slot.name()),
            Illegal::Modifier(field) => {
                write!(f, "the modifier `{}` is out of range", field.name())
            }
            Illegal::ConstantBus => f.write_str("it reads too many scalar registers and literals"),
            Illegal::Literal => f.write_str("it has no room for this literal"),
            Illegal::Combination => f.write_str("no encoding takes these operands and modifiers"),
        }
    }
}

impl std::error::Error for Illegal {}

/// Whether, and how, an opcode can be encoded with these sources, one for each of `Def::sources`.
pub fn fit(
    target: &Target,
    opcode: Opcode,
    sources: &[Source],
    modifiers: &Modifiers,
) -> Result<Fit, Illegal> {
    let shape = Encodable::new(target, opcode, sources, modifiers)?;
    let form = shape.form(true)?;
    let without_vcc = shape.form(!opcode.def().operands().any(|o| o.kind == Kind::Mask));
    Ok(Fit {
        form,
        bytes: shape.bytes(form),
        needs_vcc: without_vcc.is_err(),
        prefers_vcc: without_vcc != Ok(form),
    })
}

/// What decides the encoding of an instruction whose sources are each acceptable.
pub(crate) struct Encodable<'a> {
    def: &'static Def,
    format: Format,
    features: Features,
    generation: Generation,
    modifiers: &'a Modifiers,
    literal: bool,
    /// Whether `src0` and `src1` are VGPRs, or absent.
    vector: [bool; 2],
}

impl<'a> Encodable<'a> {
    pub(crate) fn new(
        target: &Target,
        opcode: Opcode,
        sources: &[Source],
        modifiers: &'a Modifiers,
    ) -> Result<Encodable<'a>, Illegal> {
        let def = opcode.def();
        if !target.supports(opcode) {
            return Err(Illegal::Unsupported);
        }
        if sources.len() != def.sources.len() {
            return Err(Illegal::Combination);
        }
        check_modifiers(target, opcode, modifiers)?;
        let mut literal: Option<Option<u32>> = None;
        let mut vector = [true; 2];
        let mut scalars = 0;
        for (i, (operand, &source)) in def.sources.iter().zip(sources).enumerate() {
            let allowed = match source {
                Source::Vgpr => matches!(operand.kind, Kind::Vgpr | Kind::Any),
                Source::Sgpr(_) | Source::M0 => !matches!(operand.kind, Kind::Vgpr | Kind::Literal),
                Source::Const(_) | Source::Symbol => {
                    matches!(operand.kind, Kind::Scalar | Kind::Any | Kind::Literal)
                }
                Source::Off => operand.optional,
            };
            // A compressed export has room for two sources.
            let is_extra = matches!(operand.slot, Slot::Src2 | Slot::Src3) && source != Source::Off;
            if !allowed || (def.format == Format::Exp && is_extra && modifiers.is(Field::Compr)) {
                return Err(Illegal::Operand(operand.slot));
            }
            let dword = match source {
                Source::Const(value)
                    if operand.kind == Kind::Literal || !operand.is_inline(value) =>
                {
                    Some(Some(operand.literal_for(value).ok_or(Illegal::Literal)?))
                }
                Source::Symbol => Some(None),
                _ => None,
            };
            // What the high word of a pair reads from an inline constant is not documented.
            if (operand.bits, operand.number) == (64, crate::Number::PackedFloat)
                && matches!(source, Source::Const(1..))
                && crate::modifiers::source_bit(operand.slot).is_some_and(|bit| {
                    (modifiers.op_sel | modifiers.op_sel_hi_of(def)) >> bit & 1 != 0
                })
            {
                return Err(Illegal::Operand(operand.slot));
            }
            // No assembler can write these.
            let has_sign = crate::modifiers::source_bit(operand.slot)
                .is_some_and(|bit| (modifiers.neg | modifiers.abs) >> bit & 1 != 0);
            if dword.is_some()
                && (operand.number == crate::Number::Mixed || (operand.bits == 64 && has_sign))
            {
                return Err(Illegal::Literal);
            }
            if let Some(dword) = dword
                && literal.replace(dword).is_some_and(|other| other != dword || dword.is_none())
            {
                return Err(Illegal::Literal);
            }
            let lane_select =
                source == Source::M0 && operand.slot == Slot::Src1 && def.has(Flags::CROSS_LANE);
            if matches!(source, Source::Sgpr(_) | Source::M0) && !lane_select {
                let same = |j: usize| {
                    sources[j] == source && def.sources[j].dwords(target) == operand.dwords(target)
                };
                scalars += i64::from(!(0..i).any(same));
            }
            match operand.slot {
                Slot::Src0 => vector[0] = source == Source::Vgpr,
                Slot::Src1 => vector[1] = source == Source::Vgpr,
                _ => {}
            }
        }
        let on_bus = scalars + i64::from(literal.is_some());
        let is_wide_shift =
            || matches!(opcode, op::V_LSHLREV_B64 | op::V_LSHRREV_B64 | op::V_ASHRREV_I64);
        if def.unit() == Unit::Valu
            && on_bus > 1
            && (on_bus > target.property(Property::ConstantBusLimit) || is_wide_shift())
        {
            return Err(Illegal::ConstantBus);
        }
        // The lane that an instruction reads or writes is never a literal.
        if literal.is_some() && matches!(opcode, op::V_READLANE_B32 | op::V_WRITELANE_B32) {
            return Err(Illegal::Literal);
        }
        let (format, features) = (def.format_on(target), target.features);
        Ok(Encodable {
            def,
            format,
            features,
            generation: target.generation,
            modifiers,
            literal: literal.is_some(),
            vector,
        })
    }

    /// The shortest form, given whether every lane mask operand is `vcc`.
    pub(crate) fn form(&self, vcc: bool) -> Result<Form, Illegal> {
        let (def, m) = (self.def, self.modifiers);
        let form = match self.format {
            Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk => return Ok(Form::Plain),
            Format::Vop3 | Format::Vop3p => Form::E64,
            Format::Vop1 | Format::Vop2 | Format::Vopc => {
                if m.dpp_ctrl.is_some() {
                    let fits =
                        vcc && self.vector == [true; 2] && !m.is_sdwa() && !m.clamp && m.omod == 0;
                    fits.then_some(Form::Dpp).ok_or(Illegal::Combination)?
                } else if def.variant & variant::DPP != 0 {
                    return Err(Illegal::Modifier(Field::DppCtrl));
                } else if m.is_sdwa() {
                    let fits = match self.features.has(Feature::SdwaScalar) {
                        true => vcc || def.format == Format::Vopc,
                        false => vcc && self.vector == [true; 2] && m.omod == 0,
                    };
                    fits.then_some(Form::Sdwa).ok_or(Illegal::Combination)?
                } else if vcc && self.vector[1] && m.neg | m.abs | m.omod == 0 && !m.clamp {
                    return Ok(Form::E32);
                } else if def.has(Flags::SHORT_ONLY)
                    || (def.has(Flags::DOT) && self.features.has(Feature::Gfx10Insts))
                {
                    return Err(Illegal::Combination);
                } else {
                    Form::E64
                }
            }
            _ => Form::Plain,
        };
        let has_room = form == Form::E64 && self.features.has(Feature::Vop3Literal);
        if self.literal && !has_room { Err(Illegal::Literal) } else { Ok(form) }
    }

    pub(crate) fn bytes(&self, form: Form) -> u8 {
        4 * (layouts::dwords(self.generation, self.format, form) + u8::from(self.literal))
    }
}

fn check_modifiers(target: &Target, opcode: Opcode, m: &Modifiers) -> Result<(), Illegal> {
    if *m == Modifiers::NONE {
        return Ok(());
    }
    let def = opcode.def();
    let check = |field: Field, value: i64| {
        let field = match field {
            Field::Offset if def.has(Flags::SIMM16.with(Flags::BRANCH)) => Field::Simm16,
            Field::Offset0 if def.has(Flags::INTERPOLATES) => Field::Attr,
            Field::Offset1 if def.has(Flags::INTERPOLATES) => Field::Chan,
            Field::Offset0 if def.format == Format::Mtbuf => Field::Format,
            Field::Offset0 if def.format == Format::Exp => Field::Target,
            Field::Offset0 if def.format == Format::Mimg => Field::Dim,
            _ => field,
        };
        let fits = field.range(opcode, target).is_some_and(|range| match field {
            Field::Neg | Field::NegHi | Field::Abs | Field::Sext => value & !range.end() == 0,
            Field::OpSel => {
                value & !i64::from(def.source_mask(|_| true) | 8) == 0 && value <= *range.end()
            }
            Field::DppCtrl => is_dpp_control(target, value as u16),
            Field::Target => match value {
                0..=9 | 12..=15 | 32..=63 => true,
                16 | 20 => target.has(Feature::Gfx10Insts),
                _ => false,
            },
            _ => range.contains(&value),
        });
        fits.then_some(()).ok_or(Illegal::Modifier(field))
    };
    // A lone offset is by far the commonest case.
    if *m == Modifiers::offset(m.offset) {
        return check(Field::Offset, m.offset.into());
    }
    m.changed().try_for_each(|(field, value)| check(field, value))
}
