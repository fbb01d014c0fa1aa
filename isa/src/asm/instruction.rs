//! Reads one instruction: its mnemonic, its operands and its modifiers.

use super::cursor::Cursor;
use super::{AsmError, formats};
use crate::constant::FLOATS;
use crate::modifiers::{half_bit, source_bit};
use crate::print::{DIMENSIONS, DPP_ROWS};
use crate::print::{DPP_NAMES, DPP_SHIFTS, OMODS, PARAMETERS, SELECTS, UNUSED, is_written};
use crate::print::{LAST_VARIANTS, SCOPES, hint_name, numbered_selector};
use crate::reg::NAMED;
use crate::target::Generation;
use crate::{Access, Field, Flags, Format, Inst, Kind, Modifiers, Number, Opcode, Operand};
use crate::{OperandDef, Reg, Slot, Target, Wait, export_target_name, op, variant};
use egisel_rule_lang::expr::float;

/// An instruction, and the label that it branches to if it names one.
type Read<'a> = Result<(Inst, Option<&'a str>), AsmError>;

pub fn read<'a>(target: &'a Target, cursor: Cursor<'a>) -> Read<'a> {
    let start = cursor;
    if let Some((x, y)) = cursor.rest.split_once("::") {
        let x = single(target, Cursor { rest: x, end: cursor.end - y.len() - 2, ..cursor }, true)?;
        let y = single(target, Cursor { rest: y, ..cursor }, true)?;
        return Inst::dual(target, &x.0, &y.0)
            .map(|inst| (inst, None))
            .ok_or_else(|| start.error("these two cannot issue together"));
    }
    single(target, cursor, false)
}

/// Tries each opcode that has the mnemonic, and reports the one that got furthest.
fn single<'a>(target: &'a Target, mut cursor: Cursor<'a>, is_half: bool) -> Read<'a> {
    let start = cursor;
    let word = cursor.word().to_ascii_lowercase();
    let word = if is_half { word.replacen("v_dual_", "v_", 1) } else { word };
    let suffix = ["_e64_dpp", "_e32", "_e64", "_sdwa", "_dpp", "_g16"]
        .iter()
        .find_map(|suffix| word.strip_suffix(suffix));
    let mnemonic = match suffix.unwrap_or(&word) {
        "v_accvgpr_read" => "v_accvgpr_read_b32",
        "v_accvgpr_write" => "v_accvgpr_write_b32",
        other => other,
    };
    let mut named: Vec<Opcode> = Opcode::by_mnemonic(target, mnemonic).collect();
    if named.is_empty() && target.has(crate::Feature::Gfx10Insts) {
        named.extend(Opcode::by_older_mnemonic(mnemonic));
    }
    if target.has(crate::Feature::Gfx940Insts) && mnemonic.contains("mfma") {
        let name = product_name(mnemonic);
        let is_same =
            |it: &Opcode| it.def().matrix.is_some() && product_name(it.def().mnemonic) == name;
        named = Opcode::all().filter(is_same).collect();
    }
    let mut worst = start.error(match named.first() {
        Some(_) => format!("{} has no `{word}`", target.name),
        None => format!("unknown instruction `{word}`"),
    });
    for opcode in named.into_iter().filter(|&opcode| target.supports(opcode)) {
        let mut inst = Inst {
            opcode,
            operands: Default::default(),
            modifiers: Modifiers::NONE,
            origin: Default::default(),
        };
        inst.modifiers.set(Field::G16, word.ends_with("_g16").into());
        let error = match (Reader { target, cursor, inst, is_half, label: None }).read() {
            Ok(read) => match read.0.form(target) {
                Ok(_) => return Ok(read),
                Err(why) => AsmError { offset: cursor.end, message: format!("`{word}`: {why}") },
            },
            Err(error) => error,
        };
        if error.offset > worst.offset {
            worst = error;
        }
    }
    Err(if worst.offset == cursor.end { start.error(worst.message) } else { worst })
}

/// gfx942 renamed the matrix products, and takes both names. This is what they have in common.
fn product_name(mnemonic: &str) -> String {
    mnemonic.split('_').filter(|part| !["2b", "4b", "16b", "1k"].contains(part)).collect()
}

/// Reads the operands and modifiers of one opcode.
struct Reader<'a> {
    target: &'a Target,
    cursor: Cursor<'a>,
    inst: Inst,
    /// It is half of a dual instruction, which does not write its `vcc`.
    is_half: bool,
    label: Option<&'a str>,
}

impl<'a> Reader<'a> {
    fn read(mut self) -> Read<'a> {
        let (opcode, def) = (self.inst.opcode, self.inst.def());
        let immediate_first = matches!(opcode, op::S_SETREG_B32 | op::S_SETREG_IMM32_B32)
            || def.format == Format::Exp;
        if immediate_first {
            self.immediate()?;
        }
        if def.has(Flags::PROBES) {
            self.field(Field::Offset0, None)?;
        }
        if def.format == Format::Mtbuf {
            self.field(Field::Format, Some(formats::DEFAULT))?;
        }
        for (i, wanted) in def.operands().enumerate() {
            self.absent_address(i)?;
            if wanted.slot == Slot::Soffset {
                self.before_scalar_offset()?;
            }
            self.inst.operands[i] = match (wanted.kind, wanted.tied) {
                (Kind::Mask, _) if self.inst.writes_only_exec(self.target) => {
                    Operand::Reg(Reg::EXEC, self.target.mask_dwords())
                }
                (Kind::Mask, _) if self.is_half => Operand::Reg(Reg::VCC, 1),
                _ if is_written(wanted) => self.operand(wanted)?,
                (_, Some(result)) => self.inst.operands[usize::from(result)],
                (Kind::Fixed(Reg::VCC), _) => Operand::Reg(Reg::VCC, self.target.mask_dwords()),
                (Kind::Fixed(reg), _) => Operand::Reg(reg, 1),
                _ => Operand::SCC,
            };
            if def.has(Flags::INTERPOLATES) && wanted.slot == crate::print::before_attribute(opcode)
            {
                self.attribute()?;
            }
        }
        self.absent_address(def.operands().count())?;
        if def.results.get(1).is_some_and(|second| second.slot == Slot::Dst1) {
            self.inst.operands[1] = self.inst.operand(Slot::Src0);
        }
        let scalar_part = def.variant & variant::SADDR != 0;
        self.cursor.eat(",");
        match def.format {
            Format::Global | Format::Scratch if !scalar_part && def.memory.is_some() => {
                self.cursor.expect("off")?
            }
            Format::Smem if !scalar_part && def.memory.is_some() && !self.cursor.at_end() => {
                self.field(Field::Offset, None)?
            }
            _ if def.has(Flags::PREFETCHES) => self.field(Field::Offset0, None)?,
            Format::Vintrp => {}
            _ if def.has(Flags::SIMM16.with(Flags::BRANCH)) && !immediate_first => {
                self.immediate()?
            }
            _ => {}
        }
        let spelled =
            if def.format == Format::Scratch { 0 } else { variant::OFFEN | variant::IDXEN };
        let mut shape =
            def.variant & !(spelled | variant::RTN | variant::LDS | variant::GDS | variant::TFE);
        while !self.cursor.at_end() {
            self.cursor.eat(",");
            shape |= self.modifier()?;
        }
        if self.inst.modifiers.is(Field::Compr) {
            let [low, _, high, ..] = self.inst.operands;
            self.inst.operands[..4].copy_from_slice(&[low, high, Operand::Off, Operand::Off]);
        }
        if shape != def.variant {
            return Err(self.cursor.error("these operands and modifiers do not go together"));
        }
        if let (true, Operand::Reg(_, dwords)) =
            (crate::print::has_unwritten_word(&self.inst), &mut self.inst.operands[0])
        {
            *dwords += 1;
        }
        Ok((self.inst, self.label))
    }

    fn absent_address(&mut self, position: usize) -> Result<(), AsmError> {
        if crate::print::absent_address(self.inst.def()) != Some(position) {
            return Ok(());
        }
        self.cursor.eat(",");
        self.cursor.expect("off")
    }

    /// A prefetch's offset comes here, and a typed access's format may.
    fn before_scalar_offset(&mut self) -> Result<(), AsmError> {
        self.cursor.eat(",");
        if self.inst.def().has(Flags::PREFETCHES) {
            return self.field(Field::Offset, None);
        }
        while ["dfmt:", "nfmt:"].iter().any(|name| { self.cursor }.eat(name)) {
            self.modifier()?;
            self.cursor.eat(",");
        }
        Ok(())
    }

    /// Sets a field to `value`, or to the number that comes next.
    fn field(&mut self, field: Field, value: Option<i64>) -> Result<(), AsmError> {
        let name = field.name();
        let range = field.range(self.inst.opcode, self.target);
        let range = range
            .ok_or_else(|| self.cursor.error(format!("this instruction takes no `{name}`")))?;
        let value =
            value.map_or_else(|| self.cursor.integer_in(*range.start(), *range.end()), Ok)?;
        self.inst.modifiers.set(field, value);
        Ok(())
    }

    fn attribute(&mut self) -> Result<(), AsmError> {
        self.cursor.eat(",");
        if self.inst.opcode == op::V_INTERP_MOV_F32 {
            self.inst.modifiers.offset = self.cursor.one_of(&PARAMETERS)? as i32;
            self.cursor.eat(",");
        }
        let (start, word) = (self.cursor, self.cursor.word());
        let parts = word.strip_prefix("attr").and_then(|rest| rest.split_once('.'));
        let parts = parts.and_then(|(n, c)| {
            Some((n.parse().ok()?, ["x", "y", "z", "w"].iter().position(|x| *x == c)?))
        });
        let (attribute, channel) =
            parts.ok_or_else(|| start.error("expected an attribute such as `attr0.x`"))?;
        (self.inst.modifiers.offset0, self.inst.modifiers.offset1) = (attribute, channel as u8);
        Ok(())
    }

    fn immediate(&mut self) -> Result<(), AsmError> {
        let (def, cursor) = (self.inst.def(), &mut self.cursor);
        let start = *cursor;
        if def.format == Format::Exp {
            let word = cursor.word();
            let target = (0..64).find(|&target| export_target_name(target) == word);
            self.inst.modifiers.offset0 =
                target.ok_or_else(|| start.error("expected a target such as `mrt0`"))?;
            return Ok(());
        }
        let word = { *cursor }.word();
        let is_numbered_label =
            word.strip_suffix(['f', 'b']).is_some_and(|it| it.parse::<u64>().is_ok());
        let value = if def.has(Flags::BRANCH)
            && !word.is_empty()
            && (is_numbered_label || !cursor.at_integer())
        {
            self.label = Some(cursor.word());
            0
        } else if let Some(value) = cursor.symbolic(self.target, self.inst.opcode)? {
            value
        } else if self.inst.opcode == op::S_WAITCNT && !cursor.at_integer() {
            // RDNA 4 has no counter for it, and llvm-mc writes its operand as for RDNA 3.
            let older = Target::all().iter().find(|it| it.generation == Generation::Gfx11);
            let target = older
                .filter(|_| self.target.has(crate::Feature::Gfx12Insts))
                .unwrap_or(self.target);
            let rows = target.counters().iter().filter(|row| row.wait == op::S_WAITCNT);
            let (names, mut wait): (Vec<_>, _) =
                (rows.map(|row| row.counter.name()).collect(), Wait::NONE);
            while !cursor.at_end() {
                let row = target.counters()[cursor.one_of(&names)? as usize];
                cursor.expect("(")?;
                wait[row.counter] = cursor.integer_in(0, row.limit().into())? as u8;
                cursor.expect(")")?;
                let _ = cursor.eat("&") || cursor.eat(",");
            }
            wait.as_inst(target, op::S_WAITCNT).modifiers.offset.into()
        } else {
            cursor.integer_in(-0x8000, 0xffff)?
        };
        let signed = def.has(Flags::SIGNED.with(Flags::BRANCH));
        self.inst.modifiers.offset =
            if signed { (value as i16).into() } else { (value as u16).into() };
        Ok(())
    }

    fn operand(&mut self, wanted: &OperandDef) -> Result<Operand, AsmError> {
        let cursor = &mut self.cursor;
        cursor.eat(",");
        let start = *cursor;
        let minus = !cursor.at_integer() && cursor.eat("-");
        let (sext, neg, abs, bars) =
            (cursor.eat("sext("), cursor.eat("neg("), cursor.eat("abs("), cursor.eat("|"));
        let (operand, is_high) = match cursor.eat("[") {
            true => (scattered(self.target, cursor, wanted)?, false),
            false => {
                let named = *cursor;
                (value(self.target, cursor, wanted, bars)?, { named }.word().ends_with(".h"))
            }
        };
        self.inst.modifiers.op_sel |=
            half_bit(wanted.slot).map_or(0, |bit| u8::from(is_high) << bit);
        for (opened, close) in [(bars, "|"), (abs, ")"), (neg, ")"), (sext, ")")] {
            if opened {
                cursor.expect(close)?;
            }
        }
        let m = &mut self.inst.modifiers;
        for (_, mask) in
            [(minus || neg, &mut m.neg), (abs || bars, &mut m.abs), (sext, &mut m.sext)]
                .into_iter()
                .filter(|pair| pair.0)
        {
            *mask |= 1
                << source_bit(wanted.slot)
                    .ok_or_else(|| start.error("this operand takes no modifier"))?;
        }
        Ok(operand)
    }

    /// RDNA 4's temporal hint, of which an atomic's first bit is its variant's.
    fn hint(&mut self) -> Result<u16, AsmError> {
        let (start, word) = (self.cursor, self.cursor.word());
        let access = self.inst.def().memory.map_or(Access::Load, |memory| memory.access);
        let is_named =
            |&hint: &usize| [0, 3].iter().any(|&scope| hint_name(access, scope, hint) == word);
        let hint = (0..8)
            .find(is_named)
            .ok_or_else(|| start.error("expected a hint such as `TH_LOAD_NT`"))?;
        let bits = (0..)
            .zip([Field::Glc, Field::Slc, Field::Dlc])
            .skip(usize::from(access == Access::Atomic));
        bits.for_each(|(bit, field)| self.inst.modifiers.set(field, (hint >> bit & 1) as i64));
        Ok(if access == Access::Atomic && hint & 1 != 0 { variant::RTN } else { 0 })
    }

    /// Reads one modifier, and gives the variant bit that it stands for, if any.
    fn modifier(&mut self) -> Result<u16, AsmError> {
        let (def, cursor) = (self.inst.def(), &mut self.cursor);
        let start = *cursor;
        let ends = |after: &Cursor| !after.rest.starts_with(|c: char| c.is_ascii_alphanumeric());
        let mut phrase = |text: &str| {
            *cursor = start;
            cursor.eat(text) && ends(cursor)
        };
        if let Some(&(_, control)) = DPP_NAMES.iter().find(|named| phrase(named.0)) {
            return self.field(Field::DppCtrl, Some(control.into())).map(|()| 0);
        }
        if let Some(omod) = (1..4).find(|&omod| phrase(OMODS[omod])) {
            return self.field(Field::Omod, Some(omod as i64)).map(|()| 0);
        }
        *cursor = start;
        let (word, has_value) = (cursor.word(), cursor.eat(":"));
        let word = match word {
            "neg_lo" => "neg",
            "sc0" => "glc",
            "nt" => "slc",
            "wait_vdst" => "wait_va_vdst",
            other => other,
        };
        let field = Field::by_name(word);
        let (field, value) = match (word, field) {
            ("offen", _) => return Ok(variant::OFFEN),
            ("idxen", _) => return Ok(variant::IDXEN),
            ("offset", _) if cursor.eat("swizzle(") => (Field::Offset, Some(cursor.swizzle()?)),
            _ if let Some(row) =
                LAST_VARIANTS.iter().find(|row| row.0 == word && def.format != Format::Mimg) =>
            {
                return Ok(row.1);
            }
            ("format", _) if cursor.eat("[") => (Field::Format, Some(cursor.format(self.target)?)),
            ("dfmt" | "nfmt", _) => {
                let before = self.inst.modifiers.get(Field::Format);
                (Field::Format, Some(cursor.half_of_format(self.target, before, word == "nfmt")?))
            }
            ("th", _) => return self.hint(),
            (_, Some(field @ Field::Scope)) => (field, Some(cursor.one_of(&SCOPES)?)),
            (_, Some(field @ Field::Dpp8)) => (field, Some(cursor.list(3)?.0)),
            ("neg", _) if def.matrix.is_some_and(|matrix| !matrix.is_rdna()) => {
                (Field::Blgp, Some(cursor.list(1)?.0))
            }
            _ if let Some((_, values)) =
                numbered_selector(def, self.target).filter(|it| it.0 == word) =>
            {
                (Field::OpSel, Some(values[cursor.integer_in(0, 3)? as usize].into()))
            }
            ("glc", _) if def.memory.is_some_and(|memory| memory.access == Access::Atomic) => {
                return Ok(variant::RTN);
            }
            ("quad_perm", _) => (Field::DppCtrl, Some(cursor.list(2)?.0)),
            (_, Some(field @ (Field::OpSel | Field::OpSelHi | Field::Neg | Field::NegHi))) => {
                // The result's bit is written last, and lies at bit 3 however many sources there are.
                let (mask, sources) =
                    (cursor.list(1)?.0, (def.listed_selectors() & 7).count_ones());
                (field, Some(mask & ((1 << sources) - 1) | (mask >> sources) << 3))
            }
            (_, Some(field @ (Field::DstSel | Field::Src0Sel | Field::Src1Sel))) => {
                (field, Some(cursor.one_of(&SELECTS)?))
            }
            (_, Some(field @ Field::DstUnused)) => (field, Some(cursor.one_of(&UNUSED)?)),
            (_, Some(field @ Field::Dim)) => {
                cursor.eat("SQ_RSRC_IMG_");
                (field, Some(cursor.one_of(&DIMENSIONS)?))
            }
            // Both spellings set the bit.
            (_, Some(field @ Field::BoundCtrl)) => (field, Some(cursor.integer_in(0, 1)? | 1)),
            (_, Some(field)) => (field, (!has_value).then_some(1)),
            _ => match DPP_SHIFTS.iter().chain(&DPP_ROWS).find(|shift| shift.0 == word) {
                Some(&(_, base)) => {
                    let least = i64::from(base < DPP_ROWS[0].1);
                    (Field::DppCtrl, Some(i64::from(base) + cursor.integer_in(least, 15)?))
                }
                None => return Err(start.error("expected a modifier, or the end of the line")),
            },
        };
        self.field(field, value).map(|()| 0)
    }
}

/// The rest of a list of VGPRs, such as `[v4, v[0:1]]`.
fn scattered(
    target: &Target,
    cursor: &mut Cursor,
    wanted: &OperandDef,
) -> Result<Operand, AsmError> {
    let mut numbers = Vec::new();
    while numbers.is_empty() || cursor.eat(",") {
        let (start, item) = (*cursor, value(target, cursor, wanted, false)?);
        if !item.reg().is_some_and(Reg::is_vgpr) {
            return Err(start.error("expected a VGPR"));
        }
        numbers.extend(item.registers().map(|number| number as u8));
    }
    cursor.expect("]")?;
    Ok(match numbers[..] {
        [only] => Operand::vgpr(only.into(), 1),
        _ => Operand::Nsa(crate::NsaAddress::new(&numbers)),
    })
}

/// A register, a number or `off`. Between bars, a number has no operators.
fn value(
    target: &Target,
    cursor: &mut Cursor,
    wanted: &OperandDef,
    is_in_bars: bool,
) -> Result<Operand, AsmError> {
    let start = *cursor;
    if cursor.eat("lit(") {
        let dword = cursor.integer_in(i32::MIN.into(), u32::MAX.into())? as u32;
        return cursor.expect(")").map(|()| Operand::Literal(dword));
    }
    let (negative, word) = (cursor.eat("-"), cursor.word());
    if start.at_integer() || word.starts_with('.') {
        let mut text = word.to_owned();
        if text.ends_with(['e', 'E'])
            && let Some(sign) = ["+", "-"].into_iter().find(|sign| cursor.eat(sign))
        {
            text = text + sign + cursor.word();
        }
        let is_float = word.starts_with(|c: char| c.is_ascii_digit() || c == '.')
            && word.contains(['.', 'e', 'E']);
        let Some(number) = text.parse::<f64>().ok().filter(|_| is_float) else {
            *cursor = start;
            let value = if is_in_bars { cursor.term() } else { cursor.integer() }?;
            return integer_constant(value, wanted)
                .ok_or_else(|| start.error("this number is too large for the operand"));
        };
        let half = matches!(wanted.number, Number::PackedFloat | Number::Mixed)
            || (wanted.number, wanted.bits) == (Number::PackedInt, 64);
        let width = if half { wanted.bits / 2 } else { wanted.constant_bits().max(16) } as u8;
        // The usual spelling of 1/(2 pi) has too few digits to round to it in 64 bits.
        let bits = if word == FLOATS[8].0 && width == 64 {
            FLOATS[8].3
        } else {
            float::encode(number, width)
        };
        return Ok(Operand::Const(bits | u64::from(negative) << (width - 1)));
    }
    let is_special = |reg: Reg| u32::from(reg.0) >= target.addressable_sgprs;
    if let Some(&(reg, dwords, _)) =
        NAMED.iter().find(|named| named.2 == word && is_special(named.0))
    {
        return Ok(Operand::Reg(reg, if dwords == 0 { wanted.dwords(target) } else { dwords }));
    }
    let word = word.strip_suffix(".l").or(word.strip_suffix(".h")).unwrap_or(word);
    let (file, digits) =
        word.split_at(word.find(|c: char| c.is_ascii_digit()).unwrap_or(word.len()));
    let (base, count) = match file {
        "off" if digits.is_empty() => return Ok(Operand::Off),
        "v" => (256, 256),
        "a" | "acc" => (512, 256),
        "s" => (0, target.addressable_sgprs.into()),
        "ttmp" => (108, 16),
        _ => return Err(start.error("expected a register or a number")),
    };
    let (first, last) = if digits.is_empty() {
        cursor.expect("[")?;
        let first = cursor.integer_in(0, count - 1)?;
        let last = if cursor.eat(":") {
            cursor.integer_in(first, (first + 31).min(count - 1))?
        } else {
            first
        };
        cursor.expect("]").map(|()| (first, last))?
    } else {
        let index = digits.parse().ok().filter(|index| *index < count);
        index.map(|index| (index, index)).ok_or_else(|| start.error("there is no such register"))?
    };
    Ok(Operand::Reg(Reg((base + first) as u16), (last - first + 1) as u8))
}

/// An integer that is not inline is a literal dword, which a 64-bit operand then extends its own way.
fn integer_constant(value: i64, wanted: &OperandDef) -> Option<Operand> {
    if wanted.bits < 64 {
        let bits = wanted.bits.max(16);
        return (-(1 << (bits - 1))..1 << bits)
            .contains(&value)
            .then_some(Operand::Const(value as u64));
    }
    let is_dword = (i64::from(i32::MIN)..=i64::from(u32::MAX)).contains(&value);
    Some(
        if is_dword
            && !wanted.is_inline(value as u64)
            && wanted.literal_for(value as u64) != Some(value as u32)
        {
            Operand::Literal(value as u32)
        } else {
            Operand::Const(value as u64)
        },
    )
}
