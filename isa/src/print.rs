//! An instruction as assembly text that `llvm-mc` turns into the bytes of [`Inst::encode`].

use crate::constant::FLOATS;
use crate::def::variant;
use crate::modifiers::{half_bit, source_bit};
use crate::{Access, Feature, Wait, op};
use crate::{Field, Flags, Form, Format, Inst, Kind, Number, Operand, OperandDef, Slot, Target};
use std::fmt::{self, Display, Formatter};

pub(crate) const SELECTS: [&str; 7] =
    ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"];
pub(crate) const UNUSED: [&str; 3] = ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"];
pub(crate) const OMODS: [&str; 4] = ["", "mul:2", "mul:4", "div:2"];
pub(crate) const PARAMETERS: [&str; 3] = ["p10", "p20", "p0"];
/// DPP controls that take a count of 1 to 15, with the control for a count of 0.
pub(crate) const DPP_SHIFTS: [(&str, u16); 3] =
    [("row_shl", 0x100), ("row_shr", 0x110), ("row_ror", 0x120)];
/// Those that take 0 to 15. gfx90a has its own name for the first.
pub(crate) const DPP_ROWS: [(&str, u16); 3] =
    [("row_newbcast", 0x150), ("row_share", 0x150), ("row_xmask", 0x160)];
pub(crate) const DIMENSIONS: [&str; 8] =
    ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];
pub(crate) const LAST_VARIANTS: [(&str, u16); 3] =
    [("lds", variant::LDS), ("gds", variant::GDS), ("tfe", variant::TFE)];
pub(crate) const SCOPES: [&str; 4] = ["SCOPE_CU", "SCOPE_SE", "SCOPE_DEV", "SCOPE_SYS"];

/// The name of one of RDNA 4's temporal hints, on an access of some kind and scope.
pub(crate) fn hint_name(access: Access, scope: u8, hint: usize) -> String {
    let (kind, last_use, last) = match access {
        Access::Atomic => {
            return format!("TH_ATOMIC_{}", ["RT", "RETURN", "NT", "NT_RETURN"][hint & 3]);
        }
        Access::Load => ("LOAD", "LU", "RESERVED"),
        Access::Store => ("STORE", "WB", "NT_WB"),
    };
    let third = if scope == 3 { "BYPASS" } else { last_use };
    format!("TH_{kind}_{}", ["RT", "NT", "HT", third, "NT_RT", "RT_NT", "NT_HT", last][hint])
}

/// Where assembly writes `op_sel` as one number: its name, and the `op_sel` for each number.
pub(crate) fn numbered_selector(
    def: &crate::Def,
    target: &Target,
) -> Option<(&'static str, [u8; 4])> {
    match (def.matrix, def.conversion.map(|it| it.selectors())) {
        (Some(matrix), _) if matrix.is_sparse() => Some(("index_key", [0, 1, 2, 3])),
        (_, Some((3, _))) if target.has(Feature::Gfx12Insts) => Some(("byte_sel", [0, 2, 1, 3])),
        (_, Some((_, 12))) if target.has(Feature::Gfx12Insts) => Some(("byte_sel", [0, 4, 8, 12])),
        _ => None,
    }
}

pub(crate) const DPP_NAMES: [(&str, u16); 8] = [
    ("wave_shl:1", 0x130),
    ("wave_rol:1", 0x134),
    ("wave_shr:1", 0x138),
    ("wave_ror:1", 0x13c),
    ("row_mirror", 0x140),
    ("row_half_mirror", 0x141),
    ("row_bcast:15", 0x142),
    ("row_bcast:31", 0x143),
];

/// The name of an export's target: `mrt0`, `pos1`, `param7`.
pub fn export_target_name(target: u8) -> String {
    match target {
        0..8 => format!("mrt{target}"),
        8 => "mrtz".into(),
        9 => "null".into(),
        12..=16 => format!("pos{}", target - 12),
        20 => "prim".into(),
        21 | 22 => format!("dual_src_blend{}", target - 21),
        32.. => format!("param{}", target - 32),
        _ => format!("invalid_target_{target}"),
    }
}

/// See [`Inst::display`].
pub struct Listing<'a> {
    inst: &'a Inst,
    target: &'a Target,
    symbol: Option<&'a dyn Display>,
}

impl Inst {
    pub fn display<'a>(&'a self, target: &'a Target) -> Listing<'a> {
        Listing { inst: self, target, symbol: None }
    }
}

impl<'a> Listing<'a> {
    /// Prints `symbol` in place of the branch distance, or of an [`Operand::Literal`].
    #[must_use]
    pub fn with_symbol(self, symbol: &'a dyn Display) -> Listing<'a> {
        Listing { symbol: Some(symbol), ..self }
    }
}

/// Whether an operand is written in assembly text.
pub(crate) fn is_written(operand: &OperandDef) -> bool {
    let returns_in_place = operand.slot == Slot::Data && operand.tied.is_some();
    !matches!(operand.slot, Slot::Old | Slot::Scc | Slot::M0 | Slot::Vcc | Slot::Dst1)
        && !returns_in_place
}

/// Whether its result has a last word, for `lwe` alone, that assembly text leaves out.
pub(crate) fn has_unwritten_word(inst: &Inst) -> bool {
    inst.modifiers.is(Field::Lwe)
        && !inst.modifiers.is(Field::Tfe)
        && inst.def().reports_failure(&inst.modifiers)
}

fn stores_from_lds(def: &crate::Def) -> bool {
    def.variant & variant::LDS != 0 && def.only_stores()
}

/// The position among the operands at which `off` stands for a vector address that is absent.
pub(crate) fn absent_address(def: &crate::Def) -> Option<usize> {
    let place = match def.format {
        Format::Scratch => Some(0),
        _ if stores_from_lds(def) => None,
        Format::Mubuf | Format::Mtbuf => def.source_index(Slot::Rsrc),
        _ => None,
    };
    Some(def.results.len() + place?).filter(|_| def.source_index(Slot::Addr).is_none())
}

/// The operand after which an interpolation names its attribute.
pub(crate) fn before_attribute(opcode: crate::Opcode) -> Slot {
    match opcode.def().format {
        Format::Vop3 => Slot::Src1,
        _ if opcode.def().source_index(Slot::Src0).is_none() => Slot::Dst,
        _ => Slot::Src0,
    }
}

/// Writes a space before the first item and commas between the rest.
struct List<'a, 'b> {
    f: &'a mut Formatter<'b>,
    started: bool,
}

impl<'b> List<'_, 'b> {
    fn next(&mut self) -> Result<&mut Formatter<'b>, fmt::Error> {
        self.f.write_str(if std::mem::replace(&mut self.started, true) { ", " } else { " " })?;
        Ok(self.f)
    }

    fn item(&mut self, item: impl Display) -> fmt::Result {
        write!(self.next()?, "{item}")
    }
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (def, m) = (self.inst.def(), &self.inst.modifiers);
        if let Some(halves) = self.inst.halves() {
            for (half, start) in halves.iter().zip(["", " :: "]) {
                write!(f, "{start}v_dual{}", &half.def().mnemonic_on(self.target)[1..])?;
                let mut list = List { f, started: false };
                for (wanted, operand) in
                    half.described().filter(|it| is_written(it.0) && it.0.kind != Kind::Mask)
                {
                    half.display(self.target).operand(list.next()?, wanted, operand)?;
                }
            }
            return Ok(());
        }
        // An illegal instruction is still printed, for the message that reports it.
        let form = self.inst.form(self.target).map(|(form, _)| form).unwrap_or(match m.dpp_ctrl {
            Some(_) => Form::Dpp,
            None if m.is_sdwa() => Form::Sdwa,
            None => Form::Plain,
        });
        f.write_str(def.mnemonic_on(self.target))?;
        f.write_str(if m.is(Field::G16) { "_g16" } else { "" })?;
        let has_forms =
            matches!(def.format_on(self.target), Format::Vop1 | Format::Vop2 | Format::Vopc);
        f.write_str(match form {
            Form::LongDpp => "_e64_dpp",
            _ if !has_forms || def.has(Flags::SHORT_ONLY) => "",
            Form::Plain => "",
            Form::E32 => "_e32",
            Form::E64 => "_e64",
            Form::Sdwa => "_sdwa",
            Form::Dpp | Form::Dpp8 => "_dpp",
        })?;
        self.operands(f)?;
        match def.unit() {
            crate::Unit::Valu => self.vector_modifiers(f, form),
            crate::Unit::Salu | crate::Unit::Control => Ok(()),
            _ if def.has(Flags::PREFETCHES) => Ok(()),
            _ if def.format != Format::Ldsdir => self.memory_modifiers(f),
            _ if self.target.has(Feature::Gfx12Insts) => {
                write!(f, " wait_va_vdst:{} wait_vm_vsrc:{}", m.offset, m.scope)
            }
            _ => write!(f, " wait_vdst:{}", m.offset),
        }
    }
}

impl Listing<'_> {
    fn operands(&self, f: &mut Formatter) -> fmt::Result {
        let (inst, def, m) = (self.inst, self.inst.def(), &self.inst.modifiers);
        if def.format == Format::Exp {
            write!(f, " {}", export_target_name(m.offset0))?;
            let mut list = List { f, started: false };
            let shift = u8::from(m.is(Field::Compr));
            return (0..4).try_for_each(|i| list.item(inst.sources()[i >> shift]));
        }
        let mut list = List { f, started: false };
        let immediate_first = matches!(inst.opcode, op::S_SETREG_B32 | op::S_SETREG_IMM32_B32);
        if immediate_first || inst.opcode == op::V_INTERP_MOV_F32 {
            if !immediate_first {
                list.item(inst.operands[0])?;
            }
            self.immediate(&mut list)?;
        }
        if def.has(Flags::PROBES) {
            list.item(m.offset0)?;
        }
        let absent = absent_address(def);
        for (position, (wanted, operand)) in inst.described().enumerate() {
            if absent == Some(position) {
                list.item("off")?;
            }
            if !is_written(wanted) || (position == 0 && inst.writes_only_exec(self.target)) {
                continue;
            }
            if def.has(Flags::PREFETCHES) && wanted.slot == Slot::Soffset {
                list.item(Hex(m.offset))?;
            }
            if inst.opcode != op::V_INTERP_MOV_F32 {
                self.operand(list.next()?, wanted, operand)?;
            }

            if def.has(Flags::INTERPOLATES) && wanted.slot == before_attribute(inst.opcode) {
                let channel = ['x', 'y', 'z', 'w'][usize::from(m.offset1 & 3)];
                list.item(format_args!("attr{}.{channel}", m.offset0))?;
            }
        }
        if absent == Some(def.operands().count()) {
            list.item("off")?;
        }
        let scalar_part = def.variant & variant::SADDR != 0;
        match def.format {
            Format::Global | Format::Scratch if !scalar_part && def.memory.is_some() => {
                list.item("off")
            }
            Format::Smem if !scalar_part && def.memory.is_some() => list.item(Hex(m.offset)),
            _ if def.has(Flags::PREFETCHES) => list.item(m.offset0),
            Format::Vintrp => Ok(()),
            _ if def.has(Flags::SIMM16.with(Flags::BRANCH)) && !immediate_first => {
                self.immediate(&mut list)
            }
            _ => Ok(()),
        }
    }

    fn immediate(&self, list: &mut List) -> fmt::Result {
        let (def, value) = (self.inst.def(), self.inst.modifiers.offset);
        let wait = Wait::of(self.target, self.inst);
        match (self.symbol, self.inst.opcode) {
            (Some(symbol), _) if def.has(Flags::BRANCH) => list.item(symbol),
            (_, op::S_WAITCNT)
                if wait != Wait::NONE && wait.as_inst(self.target, op::S_WAITCNT) == *self.inst =>
            {
                let mut waited =
                    crate::Counter::ALL.iter().filter(|&&counter| wait[counter] != Wait::ANY);
                waited.try_for_each(|&counter| {
                    write!(list.f, " {}({})", counter.name(), wait[counter])
                })
            }
            (_, op::S_GETREG_B32 | op::S_SETREG_B32 | op::S_SETREG_IMM32_B32) => list.item(
                format_args!("hwreg({}, {}, {})", value & 63, value >> 6 & 31, (value >> 11) + 1),
            ),
            (_, op::V_INTERP_MOV_F32) => list.item(PARAMETERS[value.clamp(0, 2) as usize]),
            (_, op::S_WAITCNT_DEPCTR) => list.item(Hex(value)),
            _ if def.format == Format::Sopk && !def.has(Flags::BRANCH) => {
                list.item(Hex(value & 0xffff))
            }
            _ => list.item(value),
        }
    }

    fn operand(&self, f: &mut Formatter, wanted: &OperandDef, operand: Operand) -> fmt::Result {
        let (def, m) = (self.inst.def(), &self.inst.modifiers);
        let inline_signs =
            !matches!(def.format, Format::Vop3p | Format::Vop3px) || wanted.number == Number::Mixed;
        let bit = source_bit(wanted.slot).filter(|_| inline_signs);
        let has = |mask: u8| bit.is_some_and(|bit| mask >> bit & 1 != 0);
        // A minus before a constant would be read as part of it.
        let (open, close) = match (has(m.neg), has(m.abs)) {
            _ if has(m.sext) => ("sext(", ")"),
            (true, true) => ("-|", "|"),
            (false, true) => ("|", "|"),
            (true, false) if operand.reg().is_none() => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, false) => ("", ""),
        };
        f.write_str(open)?;
        match (operand, self.symbol) {
            (Operand::Const(_), _)
                if wanted.slot == Slot::Soffset && self.target.has(Feature::Gfx12Insts) =>
            {
                f.write_str("null")?
            }
            _ if def.format == Format::Mimg && wanted.slot == Slot::Addr => {
                self.address(f, operand)?
            }
            (Operand::Reg(reg, _), _)
                if reg.is_vgpr()
                    && self.target.has(Feature::True16)
                    && let Some(bit) =
                        half_bit(wanted.slot).filter(|bit| def.halves() >> bit & 1 != 0) =>
            {
                write!(f, "{operand}.{}", if m.op_sel >> bit & 1 != 0 { 'h' } else { 'l' })?
            }
            (Operand::Reg(reg, dwords), _)
                if wanted.slot == Slot::Dst && has_unwritten_word(self.inst) =>
            {
                Operand::Reg(reg, dwords - 1).fmt(f)?
            }
            (Operand::Literal(_), Some(symbol)) => symbol.fmt(f)?,
            (Operand::Literal(dword), None) => literal(f, wanted, dword)?,
            (Operand::Const(value), _) => constant(f, wanted, value)?,
            // These numbers are special registers on the processors that have fewer SGPRs.
            (Operand::Reg(reg, dwords), _)
                if !reg.is_sgpr() && u32::from(reg.0) < self.target.addressable_sgprs =>
            {
                match dwords {
                    1 => write!(f, "s{}", reg.0)?,
                    _ => write!(f, "s[{}:{}]", reg.0, reg.0 + u16::from(dwords) - 1)?,
                }
            }
            _ => operand.fmt(f)?,
        }
        f.write_str(close)
    }

    /// An image's address, with an item for each field that names a register.
    fn address(&self, f: &mut Formatter, address: Operand) -> fmt::Result {
        let (count, fields) =
            (address.registers().count(), self.target.address_fields(self.inst.def()));
        if count == 1 || (address.reg().is_some() && !self.target.has(Feature::Gfx12Insts)) {
            return address.fmt(f);
        }
        let item = |(index, reg): (usize, usize)| {
            let words = if index + 1 == fields { count - index } else { 1 };
            Operand::Reg(crate::Reg(reg as u16), words as u8).to_string()
        };
        write!(
            f,
            "[{}]",
            address.registers().take(fields).enumerate().map(item).collect::<Vec<_>>().join(", ")
        )
    }

    fn vector_modifiers(&self, f: &mut Formatter, form: Form) -> fmt::Result {
        let (def, m) = (self.inst.def(), &self.inst.modifiers);
        let sources = def.source_mask(|_| true);
        let bits = |f: &mut Formatter, name: &str, mask: u8, present: u8| {
            let values: Vec<_> =
                (0..4).filter(|i| present >> i & 1 != 0).map(|i| mask >> i & 1).collect();
            write!(f, " {name}:{}", format!("{values:?}").replace(' ', ""))
        };
        if def.has(Flags::TRUTH_TABLE) {
            write!(f, " bitop3:{:#x}", m.offset0)?;
        }
        // A VGPR's half is part of its name.
        let is_unnamed = |(wanted, operand): (&OperandDef, Operand)| {
            half_bit(wanted.slot).is_some_and(|bit| m.op_sel >> bit & 1 != 0)
                && !operand.reg().is_some_and(crate::Reg::is_vgpr)
        };
        let is_named = self.target.has(Feature::True16)
            && def.halves() != 0
            && !self.inst.described().any(is_unnamed);
        let clamps_first = def.format == Format::Vinterp;
        if clamps_first {
            self.switches(f, &[Field::Clamp])?;
        }
        match numbered_selector(def, self.target) {
            _ if m.op_sel == 0 || is_named => {}
            Some((name, values)) => {
                write!(f, " {name}:{}", values.iter().position(|&it| it == m.op_sel).unwrap_or(0))?
            }
            None => bits(f, "op_sel", m.op_sel, def.listed_selectors())?,
        }
        if def.format == Format::Vop3px {
            bits(f, "op_sel_hi", m.op_sel_hi_of(def), sources)?;
        }
        if def.format == Format::Vop3p {
            if (m.op_sel_hi_of(def) ^ crate::Modifiers::NONE.op_sel_hi_of(def)) & sources != 0 {
                bits(f, "op_sel_hi", m.op_sel_hi_of(def), sources)?;
            }
            for (name, mask) in [("neg_lo", m.neg), ("neg_hi", m.neg_hi)] {
                if mask != 0 && def.sources[0].number != Number::Mixed {
                    bits(f, name, mask, sources)?;
                }
            }
        }
        if def.matrix.is_some() {
            for field in
                [Field::Cbsz, Field::Abid, Field::Blgp].into_iter().filter(|&field| m.is(field))
            {
                let is_double =
                    def.matrix.is_some_and(|matrix| matrix.result == crate::Element::F64);
                match field {
                    Field::Blgp if is_double && self.target.has(Feature::Gfx940Insts) => {
                        bits(f, "neg", m.offset as u8, 7)?
                    }
                    _ => write!(f, " {}:{}", field.name(), m.get(field))?,
                }
            }
        } else if def.swaps_rows() {
            [Field::BoundCtrl, Field::Fi]
                .iter()
                .filter(|&&it| m.is(it))
                .try_for_each(|it| write!(f, " {}:1", it.name()))?;
        }
        if clamps_first {
            write!(f, " wait_exp:{}", m.offset)?;
        } else {
            self.switches(f, &[Field::High, Field::Clamp])?;
        }
        if m.omod != 0 {
            write!(f, " {}", OMODS[usize::from(m.omod & 3)])?;
        }
        if form == Form::Sdwa {
            if def.format != Format::Vopc && def.conversion.is_none() {
                let unused = UNUSED[usize::from(m.dst_unused.min(2))];
                write!(f, " dst_sel:{} dst_unused:{unused}", SELECTS[m.dst_sel as usize])?;
            }
            for i in (0..2).filter(|i| sources >> i & 1 != 0) {
                write!(f, " src{i}_sel:{}", SELECTS[m.src_sel[i] as usize])?;
            }
        }
        if m.dpp_ctrl == Some(crate::DPP8) {
            let lanes: Vec<String> =
                (0..8).map(|lane| (m.offset >> (3 * lane) & 7).to_string()).collect();
            write!(f, " dpp8:[{}]", lanes.join(","))?;
        } else if let Some(control) = m.dpp_ctrl {
            let lane = |i: u16| control >> (2 * i) & 3;
            let rows = &DPP_ROWS[usize::from(self.target.has(Feature::Gfx10Insts))..];
            if let Some((name, _)) = DPP_NAMES.iter().find(|named| named.1 == control) {
                write!(f, " {name}")?;
            } else if let Some((name, _)) =
                DPP_SHIFTS.iter().chain(rows).find(|shift| shift.1 == control & !15)
            {
                write!(f, " {name}:{}", control & 15)?;
            } else {
                write!(f, " quad_perm:[{},{},{},{}]", lane(0), lane(1), lane(2), lane(3))?;
            }
            write!(f, " row_mask:{:#x} bank_mask:{:#x}", m.row_mask, m.bank_mask)?;
            if m.is(Field::BoundCtrl) {
                f.write_str(" bound_ctrl:1")?;
            }
        }
        Ok(())
    }

    fn memory_modifiers(&self, f: &mut Formatter) -> fmt::Result {
        let (def, m) = (self.inst.def(), &self.inst.modifiers);
        if def.format == Format::Mtbuf {
            write!(f, " format:{}", m.offset0)?;
        }
        for (bit, name) in [(variant::IDXEN, " idxen"), (variant::OFFEN, " offen")] {
            if def.variant & bit != 0 && def.format != Format::Scratch {
                f.write_str(name)?;
            }
        }
        if m.offset != 0 && (def.format != Format::Smem || def.variant & variant::SADDR != 0) {
            write!(f, " offset:{}", m.offset)?;
        }
        for (name, value) in [("offset0", m.offset0), ("offset1", m.offset1)] {
            if value != 0 && def.has(Flags::PAIR) {
                write!(f, " {name}:{value}")?;
            }
        }
        if m.dmask != 0 {
            write!(f, " dmask:{:#x}", m.dmask)?;
        }
        if def.format == Format::Mimg && self.target.has(Feature::Gfx10Insts) {
            write!(f, " dim:SQ_RSRC_IMG_{}", DIMENSIONS[usize::from(m.offset0 & 7)])?;
        }
        let gfx12 = self.target.has(Feature::Gfx12Insts);
        if !gfx12 || def.source_index(Slot::Sampler).is_some() {
            self.switches(f, &[Field::Unorm])?;
        }
        let first = m.glc || def.variant & variant::RTN != 0;
        if gfx12 {
            let hint =
                usize::from(first) | usize::from(m.slc) << 1 | usize::from(m.is(Field::Dlc)) << 2;
            if let (Some(memory), 1..) = (def.memory, hint) {
                write!(f, " th:{}", hint_name(memory.access, m.scope, hint))?;
            }
            if m.scope != 0 {
                write!(f, " scope:{}", SCOPES[usize::from(m.scope & 3)])?;
            }
            self.switches(f, &[Field::A16, Field::Tfe, Field::Lwe, Field::D16, Field::Done])?;
            return self.last_variants(f);
        }
        let scoped = self.target.has(crate::Feature::Gfx940Insts) && def.format != Format::Smem;
        if stores_from_lds(def) {
            self.last_variants(f)?;
            return self.switches(f, &[Field::Glc, Field::Slc]);
        }
        let [glc, slc] = if scoped { [" sc0", " nt"] } else { [" glc", " slc"] };
        f.write_str(if first { glc } else { "" })?;
        f.write_str(if m.slc { slc } else { "" })?;
        use Field::{A16, Compr, D16, Da, Dlc, Done, Lwe, Sc1, Tfe, Vm};
        self.switches(f, &[Dlc, Sc1, A16, Tfe, Lwe, Da, D16, Done, Compr, Vm])?;
        self.last_variants(f)
    }

    fn last_variants(&self, f: &mut Formatter) -> fmt::Result {
        let mut had = LAST_VARIANTS.iter().filter(|row| self.inst.def().variant & row.1 != 0);
        had.try_for_each(|row| write!(f, " {}", row.0))
    }

    fn switches(&self, f: &mut Formatter, fields: &[Field]) -> fmt::Result {
        let mut set = fields.iter().filter(|&&field| self.inst.modifiers.is(field));
        set.try_for_each(|field| write!(f, " {}", field.name()))
    }
}

fn constant(f: &mut Formatter, wanted: &OperandDef, value: u64) -> fmt::Result {
    match wanted.inline_code(value).filter(|_| wanted.kind != Kind::Literal) {
        Some(code @ 128..=192) => write!(f, "{}", code - 128),
        Some(code @ 193..=208) => write!(f, "-{}", code - 192),
        Some(248)
            if wanted.constant_bits() == 64
                && !matches!(wanted.number, Number::PackedInt | Number::PackedFloat) =>
        {
            f.write_str("0.15915494309189532")
        }
        Some(code) => f.write_str(FLOATS[usize::from(code - 240)].0),
        None => match wanted.literal_for(value) {
            Some(dword) => literal(f, wanted, dword),
            None => write!(f, "{value:#x}"),
        },
    }
}

/// The assembler would make some dwords inline unless told otherwise.
fn literal(f: &mut Formatter, wanted: &OperandDef, dword: u32) -> fmt::Result {
    // We never use a float constant as a 16-bit integer, but the assembler may.
    let is_float = |&(_, half, single, _): &(_, u16, u32, _)| match (wanted.bits, wanted.number) {
        (16, _) => dword == half.into(),
        (32, _) if wanted.is_half => dword == single || dword == half.into() || dword >> 4 == 0xfff,
        (32, Number::PackedInt) => dword == single || dword == half.into(),
        _ => false,
    };
    let ambiguous = wanted.is_inline(dword.into())
        || wanted.is_inline(wanted.literal_value(dword))
        || FLOATS.iter().any(is_float);
    match ambiguous && wanted.kind != Kind::Literal {
        true => write!(f, "lit({dword:#x})"),
        false => write!(f, "{dword:#x}"),
    }
}

/// Hexadecimal with a sign.
struct Hex(i32);

impl Display for Hex {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}{:#x}", if self.0 < 0 { "-" } else { "" }, self.0.unsigned_abs())
    }
}
