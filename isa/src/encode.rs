//! From an instruction to its bytes.

use crate::constant::LITERAL_CODE;
use crate::def::variant;
use crate::{Encoding, Target};
use crate::{Field, Flags, Form, Format, Illegal, Inst, Kind, Number, Operand, Reg, Slot};

/// The `src0` codes that announce an SDWA or a DPP dword.
pub(crate) const SDWA_CODE: u32 = 249;
pub(crate) const DPP_CODE: u32 = 250;
/// The `saddr` of a global or scratch access that has none.
pub(crate) const NO_SADDR: u32 = 0x7f;

/// Where the opcodes of a short format start among those of VOP3.
pub(crate) fn vop3_base(target: &Target, format: Format) -> u32 {
    match format {
        Format::Vop1 if target.encoding == Encoding::Gfx10 => 0x180,
        Format::Vop2 => 0x100,
        Format::Vop1 => 0x140,
        _ => 0,
    }
}

/// The bit that puts a memory instruction's data in accumulation registers, and its `sc1` bit.
pub(crate) const fn compute_bit_positions(format: Format) -> Option<(u32, u32)> {
    match format {
        Format::Ds => Some((25, 0)),
        Format::Flat | Format::Global | Format::Scratch => Some((55, 25)),
        Format::Mubuf => Some((55, 15)),
        Format::Mtbuf => Some((55, 53)),
        Format::Mimg => Some((16, 0)),
        _ => None,
    }
}

impl Inst {
    /// Appends its shortest encoding. A literal is always the last four bytes.
    pub fn encode(&self, target: &Target, out: &mut Vec<u8>) -> Result<(), Illegal> {
        let (form, bytes) = self.form(target)?;
        if self.def().variant & variant::PSEUDO != 0 {
            return Err(Illegal::Combination);
        }
        let fields = Fields::new(self, target);
        let (low, high) = match form {
            Form::Plain if target.encoding == Encoding::Gfx10 => fields.plain_gfx10(),
            Form::Plain => {
                let ((low, high), more) = (fields.plain(), fields.compute_bits(target));
                (low | more as u32, high | (more >> 32) as u32)
            }
            Form::E32 => (fields.e32(fields.code(Slot::Src0)), fields.literal),
            Form::E64 => fields.e64(target),
            Form::Sdwa => (fields.e32(SDWA_CODE), fields.sdwa()),
            Form::Dpp => (fields.e32(DPP_CODE), fields.dpp()),
        };
        let (end, further) = (out.len() + usize::from(bytes), self.further_address());
        let low = low | (further.len().div_ceil(4) as u32) << 1;
        [low, high].iter().for_each(|word| out.extend_from_slice(&word.to_le_bytes()));
        match further {
            [] => out.extend_from_slice(&fields.literal.to_le_bytes()),
            _ => out.extend_from_slice(further),
        }
        out.resize(end, 0);
        Ok(())
    }
}

/// An instruction's operands as the numbers that its fields hold.
struct Fields<'a> {
    target: &'a Target,
    inst: &'a Inst,
    codes: [Option<u16>; Slot::ALL.len()],
    literal: u32,
}

impl<'a> Fields<'a> {
    fn new(inst: &'a Inst, target: &'a Target) -> Fields<'a> {
        let mut fields = Fields { target, inst, codes: [None; Slot::ALL.len()], literal: 0 };
        for (def, operand) in inst.described() {
            let mut literal = |dword| {
                fields.literal = dword;
                LITERAL_CODE
            };
            let code = match operand {
                Operand::Reg(reg, _) => reg.0,
                Operand::Scattered(scatter) => Reg::vgpr(scatter.numbers()[0].into()).0,
                Operand::Const(value) => match def.inline_code(value) {
                    Some(code) if def.kind != Kind::Literal => code,
                    _ => literal(def.literal_for(value).expect("the legality test passed it")),
                },
                Operand::Literal(dword) => literal(dword),
                Operand::Off => continue,
            };
            fields.codes[def.slot as usize] = Some(code);
        }
        fields
    }

    fn has(&self, slot: Slot) -> bool {
        self.codes[slot as usize].is_some()
    }

    /// The 9-bit source code, or 0 for an absent operand.
    fn code(&self, slot: Slot) -> u32 {
        self.codes[slot as usize]
            .map_or(0, |code| if code >= 512 { code - 256 } else { code })
            .into()
    }

    fn is_agpr(&self, slot: Slot) -> u32 {
        self.codes[slot as usize].is_some_and(|code| Reg(code).is_agpr()).into()
    }

    /// The bits that gfx90a and gfx942 add to a memory instruction.
    fn compute_bits(&self, target: &Target) -> u64 {
        let Some((agpr, sc1)) = compute_bit_positions(self.inst.def().format) else { return 0 };
        let scratch =
            self.inst.def().format == Format::Scratch && target.has(crate::Feature::Gfx940Insts);
        u64::from(self.is_agpr(Slot::Dst) | self.is_agpr(Slot::Data)) << agpr
            | u64::from(self.field(Field::Sc1)) << sc1
            | u64::from(scratch && self.has(Slot::Addr)) << 13
    }

    /// The register's number within its file.
    fn index(&self, slot: Slot) -> u32 {
        self.code(slot) & 255
    }

    fn field(&self, field: Field) -> u32 {
        self.inst.modifiers.get(field) as u32
    }

    fn plain(&self) -> (u32, u32) {
        use {Field::*, Slot::*};
        let (def, m) = (self.inst.def(), &self.inst.modifiers);
        let (op, offset) = (def.code_on(self.target), m.offset as u32);
        let (r, f) = (|slot| self.index(slot), |field| self.field(field));
        let is = |bit: u8| u32::from(def.variant & bit != 0);
        let (glc, slc) = (f(Glc) | is(variant::RTN), f(Slc));
        // Buffer and image instructions have one field for what they store and what they return.
        let data = r(Dst) | r(Data);
        let buffer = offset | is(variant::OFFEN) << 12 | is(variant::IDXEN) << 13 | glc << 14;
        let resource = r(Addr) | data << 8 | (r(Rsrc) / 4) << 16;
        match def.format {
            crate::Format::Sop1 => (0xbe80_0000 | r(Dst) << 16 | op << 8 | r(Src0), self.literal),
            crate::Format::Sop2 => {
                (1 << 31 | op << 23 | r(Dst) << 16 | r(Src1) << 8 | r(Src0), self.literal)
            }
            crate::Format::Sopc => {
                (0xbf00_0000 | op << 16 | (r(Src1) | offset) << 8 | r(Src0), self.literal)
            }
            crate::Format::Sopk => {
                (0xb000_0000 | op << 23 | (r(Dst) | r(Src0)) << 16 | offset & 0xffff, self.literal)
            }
            crate::Format::Sopp => (0xbf80_0000 | op << 16 | offset & 0xffff, 0),
            crate::Format::Smem => {
                let low =
                    0xc000_0000 | op << 18 | glc << 16 | r(Dst) << 6 | ((r(Saddr) | r(Rsrc)) / 2);
                match (self.has(Soffset), offset & 0x1f_ffff) {
                    _ if def.memory.is_none() => (low, 0),
                    (false, offset) => (low | 1 << 17, offset),
                    (true, 0) => (low, r(Soffset)),
                    (true, offset) => (low | 1 << 17 | 1 << 14, offset | r(Soffset) << 25),
                }
            }
            crate::Format::Vintrp => {
                let source = r(Src0) | offset;
                (0xd400_0000 | r(Dst) << 18 | op << 16 | f(Attr) << 10 | f(Chan) << 8 | source, 0)
            }
            crate::Format::Ds => (
                0xd800_0000 | op << 17 | offset | f(Offset0) | f(Offset1) << 8,
                r(Addr) | r(Data) << 8 | r(Data1) << 16 | r(Dst) << 24,
            ),
            crate::Format::Flat | crate::Format::Global | crate::Format::Scratch => {
                let segment = match def.format {
                    crate::Format::Flat => 0,
                    crate::Format::Scratch => 1,
                    _ => 2,
                };
                let saddr = if segment == 0 || self.has(Saddr) { r(Saddr) } else { NO_SADDR };
                (
                    0xdc00_0000
                        | op << 18
                        | slc << 17
                        | glc << 16
                        | segment << 14
                        | offset & 0x1fff,
                    r(Addr) | r(Data) << 8 | saddr << 16 | r(Dst) << 24,
                )
            }
            crate::Format::Mubuf => {
                (0xe000_0000 | op << 18 | slc << 17 | buffer, resource | r(Soffset) << 24)
            }
            crate::Format::Mtbuf => (
                0xe800_0000 | f(Format) << 19 | op << 15 | buffer,
                resource | slc << 22 | r(Soffset) << 24,
            ),
            crate::Format::Mimg => {
                let switches =
                    f(Unorm) | glc << 1 | f(Da) << 2 | f(A16) << 3 | f(Tfe) << 4 | f(Lwe) << 5;
                (
                    0xf000_0000 | slc << 25 | op << 18 | switches << 12 | f(Dmask) << 8,
                    resource | (r(Sampler) / 4) << 21 | f(D16) << 31,
                )
            }
            crate::Format::Exp => {
                let slots = [Src0, Src1, Src2, Src3];
                // A compressed export has two sources, each of which fills two channels.
                let enabled = |i: usize| u32::from(self.has(slots[i >> f(Compr)])) << i;
                let switches = f(Compr) | f(Done) << 1 | f(Vm) << 2;
                let used = 4 >> f(Compr);
                (
                    0xc400_0000
                        | switches << 10
                        | f(Target) << 4
                        | (0..4).map(enabled).sum::<u32>(),
                    (0..used).map(|i| r(slots[i]) << (8 * i)).sum(),
                )
            }
            _ => unreachable!("a vector instruction has a form of its own"),
        }
    }

    /// RDNA keeps the scalar ALU's layouts and most second dwords, and moves the rest about.
    fn plain_gfx10(&self) -> (u32, u32) {
        use {Field::*, Slot::*};
        let (def, (low, high)) = (self.inst.def(), self.plain());
        let (op, offset) = (def.code_on(self.target), self.inst.modifiers.offset as u32);
        let (f, null) = (|field| self.field(field), u32::from(Reg::NULL.0));
        match def.format {
            crate::Format::Smem => {
                let soffset = match def.memory {
                    Some(_) if !self.has(Soffset) => null,
                    _ => self.index(Soffset),
                };
                (0xf400_0000 | low & 0x03fd_1fff | f(Dlc) << 14, offset & 0x1f_ffff | soffset << 25)
            }
            crate::Format::Vintrp => (0xc800_0000 | low & 0x03ff_ffff, 0),
            crate::Format::Exp => (0xf800_0000 | low & 0x03ff_ffff, high),
            crate::Format::Ds => (0xd800_0000 | op << 18 | low & 0xffff, high),
            crate::Format::Flat | crate::Format::Global | crate::Format::Scratch => {
                let is_off = self.has(Addr) && !self.has(Saddr);
                let high = if is_off { high & !(NO_SADDR << 16) | null << 16 } else { high };
                (low & !(1 << 12) | f(Dlc) << 12, high)
            }
            crate::Format::Mubuf => (low & !(1 << 17) | f(Dlc) << 15, high | f(Slc) << 22),
            crate::Format::Mtbuf => {
                (low & !(15 << 15) | (op & 7) << 16 | f(Dlc) << 15, high | (op >> 3) << 21)
            }
            crate::Format::Mimg => {
                (low & !(1 << 15) | f(G16) | f(Dim) << 3 | f(Dlc) << 7, high | f(A16) << 30)
            }
            _ => (low, high),
        }
    }

    fn e32(&self, src0: u32) -> u32 {
        let def = self.inst.def();
        let (op, dst, src1) =
            (def.code_on(self.target), self.index(Slot::Dst), self.index(Slot::Src1));
        match def.format_on(self.target) {
            Format::Vop1 => 0x7e00_0000 | dst << 17 | op << 9 | src0,
            Format::Vopc => 0x7c00_0000 | op << 17 | src1 << 9 | src0,
            _ => op << 25 | dst << 17 | src1 << 9 | src0,
        }
    }

    fn e64(&self, target: &Target) -> (u32, u32) {
        use {Field::*, Slot::*};
        let (def, m) = (self.inst.def(), &self.inst.modifiers);
        let f = |field| self.field(field);
        let op = def.code_on(target) + vop3_base(target, def.format_on(target));
        let (vop3, vop3p) = match target.encoding {
            Encoding::Gfx10 => (0xd400_0000, 0xcc00_0000),
            _ => (0xd000_0000, 0xd380_0000),
        };
        let src0 = match def.has(Flags::INTERPOLATES) {
            true => f(Attr) | f(Chan) << 6 | f(High) << 8,
            false => self.code(Src0),
        };
        let sources =
            src0 | self.code(Src1) << 9 | (self.code(Src2) | self.code(Mask)) << 18 | f(Neg) << 29;
        let dst = self.index(if self.has(Dst) { Dst } else { Sdst }) | f(Clamp) << 15;
        if def.has(Flags::MATRIX) {
            let files = self.is_agpr(Src0) | self.is_agpr(Src1) << 1;
            let in_agprs = self.is_agpr(Dst) & u32::from(target.has(crate::Feature::Gfx90aInsts));
            return (vop3p | op << 16 | in_agprs << 15 | dst, sources | files << 27);
        }
        if def.format == crate::Format::Vop3p {
            let mixed = def.sources[0].number == Number::Mixed;
            // The bit of a source that does not exist is set.
            let high = u32::from(m.op_sel_hi_of(def) | (7 & !def.source_mask(|_| true)));
            let neg_hi = if mixed { f(Abs) } else { f(NegHi) };
            let low = vop3p | op << 16 | (high >> 2) << 14 | f(OpSel) << 11 | neg_hi << 8 | dst;
            return (low, sources | (high & 3) << 27);
        }
        let middle = if def.results.len() == 2 { self.code(Sdst) } else { f(Abs) | f(OpSel) << 3 };
        (vop3 | op << 16 | middle << 8 | dst, sources | f(Omod) << 27)
    }

    fn sdwa(&self) -> u32 {
        use Field::*;
        let f = |field| self.field(field);
        let source = |slot: Slot, i: u32, select: Field| {
            let bit = |mask: Field| f(mask) >> i & 1;
            let scalar = u32::from(self.code(slot) < 256);
            let fields = f(select) | bit(Sext) << 3 | bit(Neg) << 4 | bit(Abs) << 5 | scalar << 7;
            if self.has(slot) { fields } else { 0 }
        };
        let result = match self.code(Slot::Sdst) {
            _ if self.has(Slot::Dst) => {
                f(DstSel) | f(DstUnused) << 3 | f(Clamp) << 5 | f(Omod) << 6
            }
            sdst if sdst == u32::from(Reg::VCC.0) || self.inst.writes_only_exec(self.target) => 0,
            sdst => sdst | 1 << 7,
        };
        let sources = source(Slot::Src0, 0, Src0Sel) | source(Slot::Src1, 1, Src1Sel) << 8;
        self.index(Slot::Src0) | result << 8 | sources << 16
    }

    fn dpp(&self) -> u32 {
        use Field::*;
        let f = |field| self.field(field);
        let signs = f(Neg0) | f(Abs0) << 1 | f(Neg1) << 2 | f(Abs1) << 3;
        let masks = f(BankMask) | f(RowMask) << 4;
        self.index(Slot::Src0) | f(DppCtrl) << 8 | f(BoundCtrl) << 19 | signs << 20 | masks << 24
    }
}
