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
    let has_mask = |operands: &[crate::OperandDef]| operands.iter().any(|it| it.kind == Kind::Mask);
    let def = opcode.def();
    let without_vcc =
        if has_mask(def.results) || has_mask(def.sources) { shape.form(false) } else { Ok(form) };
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
    /// Whether a short encoding can name its 16-bit operands.
    pub names_halves: bool,
}

impl<'a> Encodable<'a> {
    pub(crate) fn new(
        target: &Target,
        opcode: Opcode,
        sources: &[Source],
        modifiers: &'a Modifiers,
    ) -> Result<Encodable<'a>, Illegal> {
        let def = opcode.def();
        // Neither the manuals nor LLVM say where a 16-bit gather would report a failed fetch.
        let reports = || modifiers.is(Field::Tfe) || modifiers.is(Field::Lwe);
        if !target.supports(opcode)
            || def.has(Flags::GATHER) && modifiers.is(Field::D16) && reports()
        {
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
            if source == Source::Vgpr
                && matches!(operand.kind, Kind::Vgpr | Kind::Any)
                && def.format != Format::Exp
            {
                continue;
            }
            let allowed = match source {
                Source::Vgpr => matches!(operand.kind, Kind::Vgpr | Kind::Any),
                Source::Sgpr(_) | Source::M0 => {
                    !matches!(operand.kind, Kind::Vgpr | Kind::Literal) && def.matrix.is_none()
                }
                Source::Const(value) if def.matrix.is_some_and(|it| it.is_rdna()) => {
                    operand.takes(target, value)
                        && (value <= 64
                            || value == u64::from(1f32.to_bits())
                                && def.matrix.is_some_and(|it| it.result == crate::Element::F32))
                }
                Source::Const(value) => operand.takes(target, value),
                Source::Symbol => matches!(operand.kind, Kind::Scalar | Kind::Any | Kind::Literal),
                Source::Off => operand.optional,
            };
            // Only a VGPR's half can be named, where `op_sel` is not written out.
            if modifiers.op_sel != 0
                && source != Source::Vgpr
                && def.format != Format::Vop3p
                && !def.has(Flags::OP_SEL)
                && def.conversion.is_none()
                && operand.is_half
                && crate::modifiers::source_bit(operand.slot)
                    .is_some_and(|bit| modifiers.op_sel >> bit & 1 != 0)
            {
                return Err(Illegal::Operand(operand.slot));
            }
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
            let has_sign = || {
                crate::modifiers::source_bit(operand.slot)
                    .is_some_and(|bit| (modifiers.neg | modifiers.abs) >> bit & 1 != 0)
            };
            if dword.is_some()
                && (operand.number == crate::Number::Mixed
                    || (operand.bits == 64 && has_sign())
                    || (operand.is_half
                        && dword > Some(Some(0xffff))
                        && target.has(Feature::Gfx11Insts)))
            {
                return Err(Illegal::Literal);
            }
            // A literal that is read at two sizes takes the bus twice.
            let is_resized = || {
                def.sources[..i].iter().zip(sources).any(|(other, &read)| {
                    read == source && other.dwords(target) != operand.dwords(target)
                })
            };
            scalars += i64::from(dword.is_some() && literal.is_some() && is_resized());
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
            names_halves: true,
        })
    }

    /// The shortest form, given whether every lane mask operand is `vcc`.
    pub(crate) fn form(&self, vcc: bool) -> Result<Form, Illegal> {
        let (def, m) = (self.def, self.modifiers);
        let form = match self.format {
            Format::Sop1 | Format::Sop2 | Format::Sopc | Format::Sopk => return Ok(Form::Plain),
            Format::Vop3 | Format::Vop3p if m.dpp_ctrl.is_some() => self.long_dpp()?,
            Format::Vop3 | Format::Vop3p | Format::Vop3px => Form::E64,
            Format::Vop1 | Format::Vop2 | Format::Vopc => {
                let is_plain = vcc
                    && self.vector[1]
                    && !m.clamp
                    && m.omod == 0
                    && self.names_halves
                    && (m.op_sel == 0 || def.conversion.is_none())
                    && !(def.swaps_rows() && m.switches != 0);
                if m.dpp_ctrl == Some(crate::DPP8) {
                    let only_selects = Modifiers { op_sel: m.op_sel, ..Modifiers::NONE }
                        .with(Field::Dpp8, m.offset.into());
                    let fits = is_plain
                        && self.vector[0]
                        && *m == only_selects
                        && self.format != Format::Vopc;
                    fits.then_some(Form::Dpp8).ok_or(Illegal::Combination)?
                } else if m.dpp_ctrl.is_some() {
                    if is_plain && self.vector[0] && !m.is_sdwa() {
                        Form::Dpp
                    } else {
                        self.long_dpp()?
                    }
                } else if def.variant & variant::DPP != 0 {
                    return Err(Illegal::Modifier(Field::DppCtrl));
                } else if m.is_sdwa() {
                    let fits = match self.features.has(Feature::SdwaScalar) {
                        true => vcc || def.format == Format::Vopc,
                        false => vcc && self.vector == [true; 2] && m.omod == 0,
                    };
                    fits.then_some(Form::Sdwa).ok_or(Illegal::Combination)?
                } else if is_plain && m.neg | m.abs == 0 {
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
        let has_room =
            form == Form::E64 && def.matrix.is_none() && self.features.has(Feature::Vop3Literal);
        if self.literal && !has_room { Err(Illegal::Literal) } else { Ok(form) }
    }

    fn long_dpp(&self) -> Result<Form, Illegal> {
        let has_form = self.features.has(Feature::Gfx11Insts)
            && self.modifiers.dpp_ctrl != Some(crate::DPP8)
            && !(self.def.has(Flags::DOT) && self.format == Format::Vop2);
        // The processors with scalar floats are those that let the second source be scalar.
        let fits = has_form
            && self.vector[0]
            && (self.vector[1]
                || (self.features.has(Feature::SaluFloat) && self.format != Format::Vop3p));
        fits.then_some(Form::LongDpp).ok_or(Illegal::Combination)
    }

    pub(crate) fn bytes(&self, form: Form) -> u8 {
        4 * (layouts::dwords(self.generation, self.format, form) + u8::from(self.literal))
    }
}

impl crate::OperandDef {
    /// Whether it can be this constant, given room for a literal. RDNA 4's buffer accesses take only
    /// registers as their scalar offset, of which `null` stands for zero.
    pub fn takes(&self, target: &Target, value: u64) -> bool {
        matches!(self.kind, Kind::Scalar | Kind::Any | Kind::Literal)
            && (value == 0 || self.slot != Slot::Soffset || !target.has(Feature::Gfx12Insts))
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
            Field::Offset if def.matrix.is_some() => Field::Blgp,
            Field::Offset if m.dpp_ctrl == Some(crate::DPP8) => Field::Dpp8,
            Field::Offset if def.format == Format::Vinterp => Field::WaitExp,
            Field::Offset if def.format == Format::Ldsdir => Field::WaitVaVdst,
            Field::Scope if def.format == Format::Ldsdir => Field::WaitVmVsrc,
            Field::Offset0 if def.matrix.is_some() => Field::Cbsz,
            Field::Offset1 if def.matrix.is_some() => Field::Abid,
            Field::Offset0 if def.has(Flags::TRUTH_TABLE) => Field::Bitop3,
            Field::Offset0 if def.has(Flags::INTERPOLATES) => Field::Attr,
            Field::Offset1 if def.has(Flags::INTERPOLATES) => Field::Chan,
            Field::Offset0 if def.format == Format::Mtbuf => Field::Format,
            Field::Offset0 if def.format == Format::Exp => Field::Target,
            Field::Offset0 if def.format == Format::Mimg => Field::Dim,
            _ => field,
        };
        let fits = field.range(opcode, target).is_some_and(|range| match field {
            Field::Neg | Field::NegHi | Field::Abs | Field::Sext | Field::OpSel => {
                value & !range.end() == 0
            }
            // That temporal hint is reserved for a load.
            Field::Dlc => {
                !(m.glc && m.slc && target.has(Feature::Gfx12Insts) && !def.only_stores())
            }
            // No assembler can write this hint at the system's scope.
            Field::Scope => {
                range.contains(&value) && !(value == 3 && m.slc && def.variant & variant::RTN != 0)
            }
            Field::DppCtrl => is_dpp_control(target, value as u16),
            Field::Target => match value {
                0..=8 | 12..=15 => true,
                9 | 32..=63 => !target.has(Feature::Gfx11Insts),
                21 | 22 => target.has(Feature::Gfx11Insts),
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
