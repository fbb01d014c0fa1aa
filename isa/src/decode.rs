//! From bytes to an instruction.

use crate::constant::LITERAL_CODE;
use crate::def::variant;
use crate::encode::{DPP_CODE, NO_SADDR, SDWA_CODE, compute_bit_positions, vop3_base};
use crate::modifiers::source_bit;
use crate::{Access, Field, Flags, Format, Illegal, Inst, Kind, MAX_OPERANDS, Modifiers, Number};
use crate::{Encoding, Feature, File, Opcode, Operand, Reg, Slot, Target, op};
use std::fmt;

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
    /// an image's address, which comes back as one register, or as scattered ones of which the last
    /// few may be unused.
    pub fn decode(target: &Target, bytes: &[u8]) -> Result<(Inst, u32), DecodeError> {
        let word = |i: usize| {
            bytes.get(4 * i..4 * i + 4).map(|b| u32::from_le_bytes([b[0], b[1], b[2], b[3]]))
        };
        let low = word(0).ok_or(DecodeError::Truncated)?;
        let mut reader = Reader {
            target,
            bits: u64::from(low) | u64::from(word(1).unwrap_or(0)) << 32,
            long: false,
            literal: None,
            address_words: 0,
            third: word(2).unwrap_or(0),
            codes: [None; Slot::ALL.len()],
            modifiers: Modifiers::NONE,
        };
        let opcode = reader.read().ok_or(DecodeError::Unknown(low))?;
        reader.compute_bits(opcode);
        let mut inst = reader.inst(opcode);
        let more = u32::from(reader.long) + u32::from(reader.literal.is_some());
        let size = 4 * (1 + more + reader.address_words);
        if bytes.len() < size as usize {
            return Err(DecodeError::Truncated);
        }
        if reader.address_words > 0 {
            inst.scatter_address(&bytes[8..size as usize]);
        }
        // The hardware reads some constants that the encoder would never choose: any will do here.
        let mut plain = inst;
        for operand in
            plain.operands.iter_mut().filter(|operand| matches!(operand, Operand::Const(_)))
        {
            *operand = Operand::Const(0);
        }
        plain.form(target).map_err(|why| DecodeError::Illegal(opcode, why))?;
        Ok((inst, size))
    }

    fn scatter_address(&mut self, further: &[u8]) {
        let is_address = |(wanted, _): &(&crate::OperandDef, _)| wanted.slot == Slot::Addr;
        for (_, operand) in self.def().operands().zip(&mut self.operands).filter(is_address) {
            let first = operand.reg().map_or(0, |reg| reg.index() as u8);
            *operand = Operand::Scattered(crate::Scatter::new(&[&[first], further].concat()));
        }
    }
}

struct Reader<'a> {
    target: &'a Target,
    bits: u64,
    third: u32,
    /// Whether the second dword is part of the instruction, and the literal that follows it.
    long: bool,
    literal: Option<u32>,
    /// The further dwords that name an image's address registers.
    address_words: u32,
    /// The 9-bit source code in each field.
    codes: [Option<u16>; Slot::ALL.len()],
    modifiers: Modifiers,
}

const VGPRS: u32 = 256;

impl Reader<'_> {
    fn get(&self, first: u32, count: u32) -> u32 {
        (self.bits >> first & ((1 << count) - 1)) as u32
    }

    fn signed(&self, first: u32, count: u32) -> i32 {
        (self.get(first, count) << (32 - count)) as i32 >> (32 - count)
    }

    fn put(&mut self, slot: Slot, code: u32) {
        self.codes[slot as usize] = Some(code as u16);
    }

    /// Reads operands: each a slot, its first bit, its width and what to add.
    fn operands(&mut self, places: &[(Slot, u32, u32, u32)]) {
        places
            .iter()
            .for_each(|&(slot, first, count, base)| self.put(slot, self.get(first, count) + base));
    }

    fn fields(&mut self, places: &[(Field, u32, u32)]) {
        for &(field, first, count) in places {
            self.modifiers.set(field, self.get(first, count).into());
        }
    }

    fn find(&self, format: Format, code: u32, variant: u8) -> Option<Opcode> {
        Opcode::find(self.target, format, code as u16, variant)
    }

    /// Finds a memory instruction. On an atomic, the `glc` bit is part of the opcode.
    fn find_memory(&mut self, format: Format, code: u32, shape: u8, glc: u32) -> Option<Opcode> {
        let opcode = self.find(format, code, shape)?;
        let atomic = opcode.def().memory.is_some_and(|memory| memory.access == Access::Atomic);
        let glc = self.get(glc, 1) != 0;
        self.modifiers.glc = glc && !atomic;
        if glc && atomic { self.find(format, code, shape | variant::RTN) } else { Some(opcode) }
    }

    /// Moves a vector register to the accumulation file.
    fn accumulate(&mut self, slot: Slot) {
        if let Some(code @ 256..512) = &mut self.codes[slot as usize] {
            *code += 256;
        }
    }

    /// Reads the bits that gfx908, gfx90a and gfx942 add.
    fn compute_bits(&mut self, opcode: Opcode) {
        let (def, unified) = (opcode.def(), self.target.has(Feature::Gfx90aInsts));
        for operand in def.operands() {
            let bit = match operand.slot {
                Slot::Src0 => 59,
                Slot::Src1 => 60,
                _ => 15,
            };
            if operand.file == File::Agpr
                || (operand.file == File::Either
                    && (self.get(bit, 1) != 0 || (bit == 15 && !unified)))
            {
                self.accumulate(operand.slot);
            }
        }
        if let Some((agpr, sc1)) = compute_bit_positions(def.format).filter(|_| unified) {
            self.modifiers.set(Field::Tfe, 0);
            if self.get(agpr, 1) != 0 {
                [Slot::Dst, Slot::Data, Slot::Data1]
                    .into_iter()
                    .for_each(|slot| self.accumulate(slot));
            }
            if Field::Sc1.range(opcode, self.target).is_some() {
                self.fields(&[(Field::Sc1, sc1, 1)]);
            }
        }
    }

    fn is_gfx10(&self) -> bool {
        self.target.encoding == Encoding::Gfx10
    }

    /// Reads `dlc`, where there is one.
    fn dlc(&mut self, bit: u32) {
        if self.is_gfx10() {
            self.fields(&[(Field::Dlc, bit, 1)]);
        }
    }

    fn read(&mut self) -> Option<Opcode> {
        match (self.get(26, 6), self.is_gfx10()) {
            (0..0x20, _) => self.short_vector(),
            (0x20..0x30, _) => self.scalar(),
            (0x35, false) | (0x32, true) => self.interpolation(),
            family => {
                self.long = true;
                match family {
                    (0x30, false) | (0x3d, true) => self.scalar_memory(),
                    (0x31, false) | (0x3e, true) => self.export(),
                    (0x34, false) | (0x33 | 0x35, true) => self.long_vector(),
                    (0x36, _) => self.lds(),
                    (0x37, _) => self.flat(),
                    (0x38 | 0x3a, _) => self.buffer(family.0 == 0x3a),
                    (0x3c, _) => self.image(),
                    _ => None,
                }
            }
        }
    }

    fn scalar(&mut self) -> Option<Opcode> {
        self.operands(&[(Slot::Dst, 16, 7, 0), (Slot::Src0, 0, 8, 0), (Slot::Src1, 8, 8, 0)]);
        let opcode = match self.get(23, 7) {
            0x7f => self.find(Format::Sopp, self.get(16, 7), 0),
            0x7e => self.find(Format::Sopc, self.get(16, 7), 0),
            0x7d => self.find(Format::Sop1, self.get(8, 8), 0),
            code @ 0x60.. => {
                self.operands(&[(Slot::Src0, 16, 7, 0)]);
                self.find(Format::Sopk, code - 0x60, 0)
            }
            code => self.find(Format::Sop2, code, 0),
        }?;
        self.modifiers.offset = match opcode.def() {
            def if def.has(Flags::SIGNED.with(Flags::BRANCH)) => self.signed(0, 16),
            def if !def.has(Flags::SIMM16) => 0,
            def if def.format == Format::Sopc => self.get(8, 8) as i32,
            _ => self.get(0, 16) as i32,
        };
        Some(opcode)
    }

    fn scalar_memory(&mut self) -> Option<Opcode> {
        let (immediate, second) = match self.is_gfx10() {
            true => (true, self.get(57, 7) != u32::from(Reg::NULL.0)),
            false => (self.get(17, 1) != 0, self.get(14, 1) != 0),
        };
        self.dlc(14);
        self.operands(&[(Slot::Dst, 6, 7, 0), (Slot::Soffset, if second { 57 } else { 32 }, 7, 0)]);
        self.put(Slot::Saddr, 2 * self.get(0, 6));
        self.put(Slot::Rsrc, 2 * self.get(0, 6));
        let plain = self.find_memory(Format::Smem, self.get(18, 8), 0, 16)?;
        if immediate {
            self.modifiers.offset = self.signed(32, 21);
        }
        match plain.def().memory.is_some() && (second || !immediate) {
            true => self.find(Format::Smem, self.get(18, 8), variant::SADDR),
            false => Some(plain),
        }
    }

    fn short_vector(&mut self) -> Option<Opcode> {
        use Field::*;
        let (format, code) = match self.get(25, 6) {
            0x3f => (crate::Format::Vop1, self.get(9, 8)),
            0x3e => (crate::Format::Vopc, self.get(17, 8)),
            code => (crate::Format::Vop2, code),
        };
        let opcode = self.find(format, code, 0)?;
        let scalar_result = opcode.def().results.first().is_some_and(|r| r.kind == Kind::Sgpr);
        let file = if scalar_result { 0 } else { VGPRS };
        self.operands(&[
            (Slot::Dst, 17, 8, file),
            (Slot::Src0, 0, 9, 0),
            (Slot::Src1, 9, 8, VGPRS),
        ]);
        self.operands(&[(Slot::Dst1, 0, 9, 0)]);
        let only_exec = opcode.def().writes_exec() && self.target.has(Feature::NoSdstCmpx);
        self.put(Slot::Sdst, if only_exec { Reg::EXEC } else { Reg::VCC }.0.into());
        self.put(Slot::Mask, Reg::VCC.0.into());
        match self.get(0, 9) {
            SDWA_CODE => {
                self.long = true;
                self.operands(&[(Slot::Src0, 32, 8, VGPRS * (1 - self.get(55, 1)))]);
                self.fields(&[(Src0Sel, 48, 3), (Sext0, 51, 1), (Neg0, 52, 1), (Abs0, 53, 1)]);
                if format != crate::Format::Vop1 {
                    self.operands(&[(Slot::Src1, 9, 8, VGPRS * (1 - self.get(63, 1)))]);
                    self.fields(&[(Src1Sel, 56, 3), (Sext1, 59, 1), (Neg1, 60, 1), (Abs1, 61, 1)]);
                }
                if format != crate::Format::Vopc {
                    self.fields(&[
                        (DstSel, 40, 3),
                        (DstUnused, 43, 2),
                        (Clamp, 45, 1),
                        (Omod, 46, 2),
                    ]);
                } else if self.get(47, 1) != 0 {
                    self.operands(&[(Slot::Sdst, 40, 7, 0)]);
                }
            }
            // Reading inactive lanes is not known.
            DPP_CODE if self.get(50, 1) != 0 => return None,
            DPP_CODE => {
                self.long = true;
                self.operands(&[(Slot::Src0, 32, 8, VGPRS)]);
                self.fields(&[
                    (DppCtrl, 40, 9),
                    (BoundCtrl, 51, 1),
                    (BankMask, 56, 4),
                    (RowMask, 60, 4),
                ]);
                self.fields(&[(Neg0, 52, 1), (Abs0, 53, 1), (Neg1, 54, 1), (Abs1, 55, 1)]);
            }
            _ => {}
        }
        Some(opcode)
    }

    fn long_vector(&mut self) -> Option<Opcode> {
        use Field::{Abs, Attr, Chan, Clamp, High, Neg, NegHi, Omod, OpSel};
        let code = self.get(16, 10);
        let (vop1, vop2) =
            (vop3_base(self.target, Format::Vop1), vop3_base(self.target, Format::Vop2));
        let interpolations = if self.is_gfx10() { 0x200 } else { 0x270 };
        let opcode = match code {
            _ if self.get(26, 6) == 0x33 => self.find(Format::Vop3p, code & 127, 0),
            0..0x100 => self.find(Format::Vopc, code, 0),
            0x100..0x140 => self.find(Format::Vop2, code - vop2, 0),
            _ if (vop1..vop1 + 0x80).contains(&code) => self.find(Format::Vop1, code - vop1, 0),
            _ if (interpolations..interpolations + 3).contains(&code) => {
                return self.long_interpolation(code - interpolations);
            }
            0x380.. if !self.is_gfx10() => self.find(Format::Vop3p, code - 0x380, 0),
            _ => self.find(Format::Vop3, code, 0),
        }
        .filter(|opcode| !opcode.def().has(Flags::SHORT_ONLY))?;
        let def = opcode.def();
        let file = if def.results[0].kind == Kind::Vgpr { VGPRS } else { 0 };
        self.operands(&[(Slot::Dst, 0, 8, file), (Slot::Sdst, 0, 8, 0), (Slot::Mask, 50, 9, 0)]);
        self.operands(&[(Slot::Src0, 32, 9, 0), (Slot::Src1, 41, 9, 0), (Slot::Src2, 50, 9, 0)]);
        if def.has(Flags::MATRIX) {
            // The controls that broadcast or permute a factor are not known.
            return (self.get(8, 7) | self.get(61, 3) == 0).then_some(opcode);
        }
        self.fields(&[(Clamp, 15, 1), (Neg, 61, 3)]);
        if def.format == Format::Vop3p {
            let mixed = def.sources[0].number == Number::Mixed;
            self.fields(&[(OpSel, 11, 3), (if mixed { Abs } else { NegHi }, 8, 3)]);
            let high =
                (self.get(59, 2) | self.get(14, 1) << 2) as u8 | (7 & !def.source_mask(|_| true));
            self.modifiers.op_sel_hi =
                Some(high).filter(|&high| high != Modifiers::NONE.op_sel_hi_of(def));
        } else if def.results.len() == 2 {
            self.operands(&[(Slot::Sdst, 8, 7, 0)]);
            self.fields(&[(Omod, 59, 2)]);
        } else {
            self.fields(&[(Abs, 8, 3), (OpSel, 11, 4), (Omod, 59, 2)]);
        }
        if def.has(Flags::INTERPOLATES) {
            self.fields(&[(Attr, 32, 6), (Chan, 38, 2), (High, 40, 1)]);
        }
        Some(opcode)
    }

    fn interpolation(&mut self) -> Option<Opcode> {
        let opcode = self.find(Format::Vintrp, self.get(16, 2), 0)?;
        self.operands(&[(Slot::Dst, 18, 8, VGPRS), (Slot::Src0, 0, 8, VGPRS)]);
        self.fields(&[(Field::Attr, 10, 6), (Field::Chan, 8, 2)]);
        if opcode == op::V_INTERP_MOV_F32 {
            self.fields(&[(Field::Simm16, 0, 8)]);
        }
        Some(opcode)
    }

    /// The VOP3 spelling, which is known only without modifiers.
    fn long_interpolation(&mut self, code: u32) -> Option<Opcode> {
        let opcode = self.find(Format::Vintrp, code, 0)?;
        self.operands(&[(Slot::Dst, 0, 8, VGPRS), (Slot::Src0, 41, 9, 0)]);
        self.fields(&[(Field::Attr, 32, 6), (Field::Chan, 38, 2)]);
        if opcode == op::V_INTERP_MOV_F32 {
            self.fields(&[(Field::Simm16, 41, 8)]);
        }
        (self.get(8, 8) | self.get(59, 5) == 0).then_some(opcode)
    }

    fn lds(&mut self) -> Option<Opcode> {
        let first = 16 + u32::from(self.is_gfx10());
        let gds = self.get(first, 1) != 0;
        let opcode = self.find(Format::Ds, self.get(first + 1, 8), 0).filter(|_| !gds)?;
        self.operands(&[(Slot::Addr, 32, 8, VGPRS), (Slot::Data, 40, 8, VGPRS)]);
        self.operands(&[(Slot::Data1, 48, 8, VGPRS), (Slot::Dst, 56, 8, VGPRS)]);
        match opcode.def().has(Flags::PAIR) {
            true => self.fields(&[(Field::Offset0, 0, 8), (Field::Offset1, 8, 8)]),
            false => self.fields(&[(Field::Offset, 0, 16)]),
        }
        Some(opcode)
    }

    fn flat(&mut self) -> Option<Opcode> {
        let format =
            *[Format::Flat, Format::Scratch, Format::Global].get(self.get(14, 2) as usize)?;
        self.operands(&[(Slot::Addr, 32, 8, VGPRS), (Slot::Data, 40, 8, VGPRS)]);
        self.operands(&[(Slot::Saddr, 48, 7, 0), (Slot::Dst, 56, 8, VGPRS)]);
        self.fields(&[(Field::Slc, 17, 1)]);
        self.modifiers.offset = self.signed(0, if self.is_gfx10() { 12 } else { 13 });
        self.dlc(12);
        let off = if self.is_gfx10() { Reg::NULL.0.into() } else { NO_SADDR };
        let has_base = format != Format::Flat && self.get(48, 7) != off;
        // Bit 13 sends a load to LDS, but in gfx942's scratch instructions it enables the address.
        let enables = format == Format::Scratch && self.target.has(Feature::Gfx940Insts);
        let shape = match (has_base, self.get(13, 1) != 0) {
            (true, true) if enables => variant::SADDR | variant::OFFEN,
            (false, true) if enables => 0,
            (_, true) => return None,
            (true, false) if self.get(48, 7) == NO_SADDR => variant::IDXEN,
            (true, false) => variant::SADDR,
            (false, false) if enables => variant::IDXEN,
            (false, false) => 0,
        };
        self.find_memory(format, self.get(18, 7), shape, 16)
    }

    /// The fields that buffer and image instructions share.
    fn resource(&mut self) {
        self.operands(&[
            (Slot::Addr, 32, 8, VGPRS),
            (Slot::Data, 40, 8, VGPRS),
            (Slot::Dst, 40, 8, VGPRS),
        ]);
        self.put(Slot::Rsrc, 4 * self.get(48, 5));
    }

    fn buffer(&mut self, typed: bool) -> Option<Opcode> {
        self.resource();
        self.operands(&[(Slot::Soffset, 56, 8, 0)]);
        self.fields(&[
            (Field::Offset, 0, 12),
            (Field::Slc, if typed || self.is_gfx10() { 54 } else { 17 }, 1),
            (Field::Tfe, 55, 1),
        ]);
        self.dlc(15);
        let shape = self.get(12, 1) as u8 * variant::OFFEN + self.get(13, 1) as u8 * variant::IDXEN;
        if typed {
            self.fields(&[(Field::Format, 19, 7)]);
            let code = if self.is_gfx10() {
                self.get(53, 1) << 3 | self.get(16, 3)
            } else {
                self.get(15, 4)
            };
            return self.find_memory(Format::Mtbuf, code, shape, 14);
        }
        let to_lds = self.get(16, 1) != 0;
        let code = self.get(18, 7 + u32::from(self.is_gfx10()));
        let opcode = self.find_memory(Format::Mubuf, code, shape, 14).filter(|_| !to_lds)?;
        // llc sets gfx942's scope bits on gfx90a too, where they mean nothing.
        if opcode.def().has(Flags::SCOPED) && !self.target.has(Feature::ScopeBits) {
            self.modifiers = Modifiers::NONE;
        }
        Some(opcode)
    }

    fn image(&mut self) -> Option<Opcode> {
        use Field::{A16, D16, Da, Dmask, Lwe, Slc, Tfe, Unorm};
        self.resource();
        self.put(Slot::Sampler, 4 * self.get(53, 5));
        self.fields(&[(Dmask, 8, 4), (Unorm, 12, 1), (Da, 14, 1), (A16, 15, 1), (Tfe, 16, 1)]);
        self.fields(&[(Lwe, 17, 1), (Slc, 25, 1), (D16, 63, 1)]);
        if self.is_gfx10() {
            self.fields(&[(Field::Dim, 3, 3), (Field::Dlc, 7, 1), (A16, 62, 1)]);
            self.fields(&[(Field::G16, 0, 1)]);
            self.address_words = self.get(1, 2);
            // Short descriptors are not known.
            if self.get(15, 1) != 0 {
                return None;
            }
        }
        self.find_memory(Format::Mimg, self.get(18, 7), 0, 13)
    }

    fn export(&mut self) -> Option<Opcode> {
        self.fields(&[
            (Field::Target, 4, 6),
            (Field::Compr, 10, 1),
            (Field::Done, 11, 1),
            (Field::Vm, 12, 1),
        ]);
        let compressed = self.get(10, 1);
        for (i, slot) in (0..4 >> compressed).zip([Slot::Src0, Slot::Src1, Slot::Src2, Slot::Src3])
        {
            if self.get(i << compressed, 1 + compressed) != 0 {
                self.operands(&[(slot, 32 + 8 * i, 8, VGPRS)]);
            }
        }
        self.find(Format::Exp, 0, 0)
    }

    fn inst(&mut self, opcode: Opcode) -> Inst {
        let def = opcode.def();
        let mut operands = [Operand::Off; MAX_OPERANDS];
        for (i, wanted) in def.operands().enumerate() {
            let dwords = match wanted.dwords(self.target) {
                0 if wanted.slot == Slot::Addr => 1,
                0 => self.modifiers.image_data_dwords(def),
                _ if wanted.kind == Kind::Fixed(Reg::VCC) => self.target.mask_dwords(),
                dwords => dwords,
            };
            let half = source_bit(wanted.slot)
                .is_some_and(|bit| self.modifiers.op_sel_hi_of(def) >> bit & 1 != 0);
            let literal = Operand::Const(wanted.literal_value(self.get(32, 32)));
            operands[i] = match (wanted.kind, wanted.tied, self.codes[wanted.slot as usize]) {
                (_, Some(result), _) => operands[usize::from(result)],
                (Kind::Scc, ..) => Operand::SCC,
                (Kind::Fixed(reg), ..) => Operand::Reg(reg, dwords),
                // Only a short encoding has room for a literal; in a long one the code is no register.
                (Kind::Literal, ..) | (.., Some(LITERAL_CODE)) if !self.is_long_format(opcode) => {
                    self.long = true;
                    literal
                }
                (.., Some(LITERAL_CODE))
                    if self.target.has(Feature::Vop3Literal)
                        && matches!(self.get(26, 6), 0x33 | 0x35) =>
                {
                    self.literal = Some(self.third);
                    Operand::Const(wanted.literal_value(self.third))
                }
                (.., Some(code)) => wanted
                    .inline_value(code, half)
                    .map_or(Operand::Reg(Reg(code), dwords), Operand::Const),
                (.., None) => Operand::Off,
            };
        }
        Inst { opcode, operands, modifiers: self.modifiers, origin: Default::default() }
    }

    fn is_long_format(&self, opcode: Opcode) -> bool {
        let extended = opcode.def().unit() == crate::Unit::Valu
            && matches!(self.get(0, 9), SDWA_CODE | DPP_CODE);
        self.get(30, 2) == 3 || extended
    }
}
