//! Reads assembly text through the instruction definitions, for inline assembly.
//!
//! It takes what [`Inst::display`] prints, and comments. It has no labels, directives or
//! expressions, and it picks the shortest encoding whatever suffix the mnemonic has.

use crate::constant::FLOATS;
use crate::modifiers::{half_bit, source_bit};
use crate::print::{DIMENSIONS, DPP_ROWS};
use crate::print::{DPP_NAMES, DPP_SHIFTS, OMODS, PARAMETERS, SELECTS, UNUSED, is_written};
use crate::print::{SCOPES, hint_name, numbered_selector};
use crate::reg::NAMED;
use crate::{Access, Field, Flags, Form, Format, Inst, Kind, Modifiers, Number, Opcode, Operand};
use crate::{OperandDef, Reg, Slot, Target, Wait, export_target_name, op, variant};
use egisel_rule_lang::expr::float;
use std::fmt;

/// What is wrong, and at which byte of the text.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct AsmError {
    pub offset: usize,
    pub message: String,
}

impl fmt::Display for AsmError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for AsmError {}

/// Replaces `$N` and `${N}` by the operands, and `$$` by `$`.
pub fn substitute(template: &str, operands: &[Operand]) -> Result<String, AsmError> {
    let mut text = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('$') {
        text.push_str(before);
        let offset = template.len() - after.len() - 1;
        let digits = after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len());
        let (number, next) = match after.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
            Some(braced) => braced,
            None => after.split_at(if after.starts_with('$') { 1 } else { digits }),
        };
        match number.parse().ok().and_then(|index: usize| operands.get(index)) {
            Some(Operand::Const(value)) => text.push_str(&(*value as i64).to_string()),
            Some(operand) => text.push_str(&operand.to_string()),
            None if number == "$" => text.push('$'),
            None => {
                return Err(AsmError { offset, message: format!("`${number}` names no operand") });
            }
        }
        rest = next;
    }
    Ok(text + rest)
}

/// One line of assembly.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Statement {
    pub inst: Inst,
    /// For a branch, the index of the statement that it goes to, which may be one past the last.
    pub target: Option<usize>,
}

/// Reads one instruction a line. Each is legal on `target`.
pub fn parse(target: &Target, text: &str) -> Result<Vec<Inst>, AsmError> {
    lines(text).map(|cursor| statement(target, cursor)).collect()
}

/// Like [`parse`], for text that stands by itself. A branch counts dwords as the text spells the
/// instructions, so it is tied to its target before they change size or have waits put between them.
pub fn parse_block(target: &Target, text: &str) -> Result<Vec<Statement>, AsmError> {
    let insts = parse(target, text)?;
    let mut starts = vec![0];
    for (inst, mut cursor) in insts.iter().zip(lines(text)) {
        let (form, bytes) = inst.form(target).expect("it was read as legal");
        let is_long = form == Form::E32 && cursor.word().to_ascii_lowercase().ends_with("_e64");
        starts.push(starts[starts.len() - 1] + i32::from(bytes) / 4 + i32::from(is_long));
    }
    let resolve = |((inst, cursor), next): ((Inst, Cursor), &i32)| {
        let place = || {
            let outside = "a branch must go to an instruction of its own statement, or to its end";
            starts.binary_search(&(next + inst.modifiers.offset)).map_err(|_| cursor.error(outside))
        };
        Ok(Statement { inst, target: inst.def().has(Flags::BRANCH).then(place).transpose()? })
    };
    insts.into_iter().zip(lines(text)).zip(&starts[1..]).map(resolve).collect()
}

/// The lines that are not blank, less their comments.
fn lines(text: &str) -> impl Iterator<Item = Cursor<'_>> {
    let mut offset = 0;
    text.split('\n').filter_map(move |line| {
        let code =
            line.split(';').next().and_then(|code| code.split("//").next()).unwrap_or_default();
        let mut cursor = Cursor { rest: code.trim_end(), end: offset + code.trim_end().len() };
        offset += line.len() + 1;
        (!cursor.at_end()).then_some(cursor)
    })
}

fn statement(target: &Target, cursor: Cursor) -> Result<Inst, AsmError> {
    let start = cursor;
    if let Some((x, y)) = cursor.rest.split_once("::") {
        let x = single(target, Cursor { rest: x, end: cursor.end - y.len() - 2 }, true)?;
        let y = single(target, Cursor { rest: y, ..cursor }, true)?;
        return Inst::dual(target, &x, &y)
            .ok_or_else(|| start.error("these two cannot issue together"));
    }
    single(target, cursor, false)
}

/// Tries each opcode that has the mnemonic, and reports the one that got furthest.
fn single(target: &Target, mut cursor: Cursor, is_half: bool) -> Result<Inst, AsmError> {
    let start = cursor;
    let word = cursor.word().to_ascii_lowercase();
    let word = if is_half { word.replacen("v_dual_", "v_", 1) } else { word };
    let suffix = ["_e64_dpp", "_e32", "_e64", "_sdwa", "_dpp", "_g16"]
        .iter()
        .find_map(|suffix| word.strip_suffix(suffix));
    let named = || Opcode::by_mnemonic(target, suffix.unwrap_or(&word));
    let mut worst = start.error(match named().next() {
        Some(_) => format!("{} has no `{word}`", target.name),
        None => format!("unknown instruction `{word}`"),
    });
    for opcode in named().filter(|&opcode| target.supports(opcode)) {
        let mut inst = Inst {
            opcode,
            operands: Default::default(),
            modifiers: Modifiers::NONE,
            origin: Default::default(),
        };
        inst.modifiers.set(Field::G16, word.ends_with("_g16").into());
        let error = match (Reader { target, cursor, inst, is_half }).read() {
            Ok(inst) => match inst.form(target) {
                Ok(_) => return Ok(inst),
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

/// What is left of a line.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    rest: &'a str,
    /// The offset of the line's end in the whole text.
    end: usize,
}

impl<'a> Cursor<'a> {
    fn error(&self, message: impl Into<String>) -> AsmError {
        AsmError { offset: self.end - self.rest.trim_start().len(), message: message.into() }
    }

    fn at_end(&mut self) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.is_empty()
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.trim_start().strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, text: &str) -> Result<(), AsmError> {
        self.eat(text).then_some(()).ok_or_else(|| self.error(format!("expected `{text}`")))
    }

    fn word(&mut self) -> &'a str {
        let rest = self.rest.trim_start();
        let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.');
        let word;
        (word, self.rest) = rest.split_at(length.unwrap_or(rest.len()));
        word
    }

    /// The position among `names` of the next word.
    fn one_of(&mut self, names: &[&str]) -> Result<i64, AsmError> {
        let (start, word) = (*self, self.word());
        let position = names.iter().position(|name| *name == word);
        position
            .map(|i| i as i64)
            .ok_or_else(|| start.error(format!("expected one of {}", names.join(", "))))
    }

    fn integer(&mut self) -> Result<i64, AsmError> {
        let (start, negative, word) = (*self, self.eat("-"), self.word());
        let magnitude =
            match (word.strip_prefix("0x"), word.strip_prefix("0b"), word.strip_prefix('0')) {
                (Some(digits), ..) => u64::from_str_radix(digits, 16),
                (_, Some(digits), _) => u64::from_str_radix(digits, 2),
                (.., Some(_)) => u64::from_str_radix(word, 8),
                _ => word.parse(),
            };
        let value = magnitude.map_err(|_| start.error("expected a number"))? as i64;
        Ok(if negative { value.wrapping_neg() } else { value })
    }

    fn integer_in(&mut self, least: i64, most: i64) -> Result<i64, AsmError> {
        let (start, value) = (*self, self.integer()?);
        (least..=most)
            .contains(&value)
            .then_some(value)
            .ok_or_else(|| start.error(format!("expected {least} to {most}")))
    }

    /// `[a,b,...]` as a mask with `bits` bits for each item.
    fn list(&mut self, bits: usize) -> Result<(i64, usize), AsmError> {
        self.expect("[")?;
        let (mut mask, mut count) = (0, 0);
        while count == 0 || (count < 8 && self.eat(",")) {
            mask |= self.integer_in(0, (1 << bits) - 1)? << (bits * count);
            count += 1;
        }
        self.expect("]").map(|()| (mask, count))
    }
}

/// Reads the operands and modifiers of one opcode.
struct Reader<'a> {
    target: &'a Target,
    cursor: Cursor<'a>,
    inst: Inst,
    /// It is half of a dual instruction, which does not write its `vcc`.
    is_half: bool,
}

impl Reader<'_> {
    fn read(mut self) -> Result<Inst, AsmError> {
        let (opcode, def) = (self.inst.opcode, self.inst.def());
        let immediate_first = matches!(opcode, op::S_SETREG_B32 | op::S_SETREG_IMM32_B32)
            || def.format == Format::Exp;
        if immediate_first {
            self.immediate()?;
        }
        for (i, wanted) in def.operands().enumerate() {
            self.absent_address(i)?;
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
            Format::Vintrp => {}
            _ if def.has(Flags::SIMM16.with(Flags::BRANCH)) && !immediate_first => {
                self.immediate()?
            }
            _ => {}
        }
        let spelled =
            if def.format == Format::Scratch { 0 } else { variant::OFFEN | variant::IDXEN };
        let mut shape = def.variant & !(spelled | variant::RTN | variant::LDS);
        while !self.cursor.at_end() {
            shape |= self.modifier()?;
        }
        if self.inst.modifiers.is(Field::Compr) {
            let [low, _, high, ..] = self.inst.operands;
            self.inst.operands[..4].copy_from_slice(&[low, high, Operand::Off, Operand::Off]);
        }
        if shape != def.variant {
            return Err(self.cursor.error("these operands and modifiers do not go together"));
        }
        Ok(self.inst)
    }

    fn absent_address(&mut self, position: usize) -> Result<(), AsmError> {
        if crate::print::absent_address(self.inst.def()) != Some(position) {
            return Ok(());
        }
        self.cursor.eat(",");
        self.cursor.expect("off")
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
        let named = cursor.rest.trim_start().starts_with(char::is_alphabetic);
        let value = if self.inst.opcode == op::S_WAITCNT && named {
            let rows = self.target.counters().iter().filter(|row| row.wait == op::S_WAITCNT);
            let (names, mut wait): (Vec<_>, _) =
                (rows.map(|row| row.counter.name()).collect(), Wait::NONE);
            while !cursor.at_end() {
                let row = self.target.counters()[cursor.one_of(&names)? as usize];
                cursor.expect("(")?;
                wait[row.counter] = cursor.integer_in(0, row.limit().into())? as u8;
                cursor.expect(")")?;
                let _ = cursor.eat("&") || cursor.eat(",");
            }
            wait.as_inst(self.target, op::S_WAITCNT).modifiers.offset.into()
        } else if cursor.eat("hwreg(") {
            let register = if cursor.eat("HW_REG_") {
                1 + cursor.one_of(&[
                    "MODE",
                    "STATUS",
                    "TRAPSTS",
                    "HW_ID",
                    "GPR_ALLOC",
                    "LDS_ALLOC",
                    "IB_STS",
                ])?
            } else {
                cursor.integer_in(0, 63)?
            };
            let (mut first, mut count) = (0, 32);
            if cursor.eat(",") {
                first = cursor.integer_in(0, 31)?;
                cursor.expect(",")?;
                count = cursor.integer_in(1, 32)?;
            }
            cursor.expect(")")?;
            register | first << 6 | (count - 1) << 11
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
        let signs_a_number = cursor
            .rest
            .trim_start()
            .strip_prefix('-')
            .is_some_and(|r| r.starts_with(|c: char| c.is_ascii_digit()));
        let minus = !signs_a_number && cursor.eat("-");
        let (sext, neg, abs, bars) =
            (cursor.eat("sext("), cursor.eat("neg("), cursor.eat("abs("), cursor.eat("|"));
        let (operand, is_high) = match cursor.eat("[") {
            true => (scattered(self.target, cursor, wanted)?, false),
            false => {
                let named = *cursor;
                (value(self.target, cursor, wanted)?, { named }.word().ends_with(".h"))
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
            ("lds", _) => return Ok(variant::LDS),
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
        let (start, item) = (*cursor, value(target, cursor, wanted)?);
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

/// A register, a number or `off`.
fn value(target: &Target, cursor: &mut Cursor, wanted: &OperandDef) -> Result<Operand, AsmError> {
    let start = *cursor;
    if cursor.eat("lit(") {
        let dword = cursor.integer_in(i32::MIN.into(), u32::MAX.into())? as u32;
        return cursor.expect(")").map(|()| Operand::Literal(dword));
    }
    let (negative, word) = (cursor.eat("-"), cursor.word());
    if word.starts_with(|c: char| c.is_ascii_digit()) {
        let Some(number) = word.parse::<f64>().ok().filter(|_| word.contains('.')) else {
            *cursor = start;
            return integer_constant(cursor, wanted);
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
        "a" => (512, 256),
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
fn integer_constant(cursor: &mut Cursor, wanted: &OperandDef) -> Result<Operand, AsmError> {
    if wanted.bits < 64 {
        let bits = wanted.bits.max(16);
        return Ok(Operand::Const(cursor.integer_in(-(1 << (bits - 1)), (1 << bits) - 1)? as u64));
    }
    let value = cursor.integer()?;
    let is_dword = (i64::from(i32::MIN)..=i64::from(u32::MAX)).contains(&value);
    Ok(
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
