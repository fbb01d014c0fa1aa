//! The parts of an instruction that are not operands: offsets, cache bits, SDWA, DPP and the rest.

use crate::named::named_enum;
use crate::{
    Def, Family, Feature, Flags, Format, Kind, Number, Opcode, Property, Slot, Space, Target, Unit,
};
use std::hash::{Hash, Hasher};
use std::ops::RangeInclusive;

/// The part of a register that SDWA reads or writes. The values are the hardware's.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub enum Select {
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
    #[default]
    Dword,
}

impl Select {
    pub const ALL: [Select; 7] = {
        use Select::*;
        [Byte0, Byte1, Byte2, Byte3, Word0, Word1, Dword]
    };

    /// The first bit and the number of bits.
    pub const fn bits(self) -> (u32, u32) {
        match self {
            Select::Dword => (0, 32),
            Select::Word0 => (0, 16),
            Select::Word1 => (16, 16),
            byte => (byte as u32 * 8, 8),
        }
    }
}

/// The `dpp_ctrl` that stands for DPP8, whose selectors are a field of their own.
pub const DPP8: u16 = 0x200;

/// The default is an instruction written with no modifier. In the masks, bit n is for `src`n.
#[derive(Clone, Copy, Eq)]
#[repr(C)]
pub struct Modifiers {
    /// A memory instruction's byte offset. Also holds `simm16`, `blgp`, `dpp8` and a count to wait for.
    pub offset: i32,
    /// Also holds `attr`, `format`, `dim`, `cbsz`, `bitop3` and an export's `target`.
    pub offset0: u8,
    /// Also holds `chan` and `abid`.
    pub offset1: u8,
    /// On an atomic, the opcode says whether it returns a value, and this stays false.
    pub glc: bool,
    pub slc: bool,
    pub clamp: bool,
    /// For packed sources, negates the low half.
    pub neg: u8,
    pub neg_hi: u8,
    pub abs: u8,
    /// Makes an SDWA selection signed.
    pub sext: u8,
    /// 1 doubles the result, 2 quadruples it and 3 halves it.
    pub omod: u8,
    /// Bit 3 is for the result.
    pub op_sel: u8,
    /// `None` is the assembler's default: see [`Modifiers::op_sel_hi_of`].
    pub op_sel_hi: Option<u8>,
    pub dst_sel: Select,
    pub src_sel: [Select; 2],
    /// What SDWA does with the rest of the result: 0 clears, 1 extends the sign, 2 keeps.
    pub dst_unused: u8,
    pub dpp_ctrl: Option<u16>,
    pub row_mask: u8,
    pub bank_mask: u8,
    pub dmask: u8,
    /// Also holds `wait_vm_vsrc`.
    pub scope: u8,
    /// The one-bit fields from [`Field::BoundCtrl`] on. Use `get` and `set`.
    pub switches: u16,
}

named_enum! {
    /// A modifier by name. Values are the hardware's.
    Field {
        /// A memory access's offset, in bytes.
        Offset = "offset",
        /// A scalar or program-control instruction's 16-bit immediate.
        Simm16 = "simm16",
        /// The first offset of a pair of LDS accesses, in elements.
        Offset0 = "offset0",
        /// The second offset of a pair of LDS accesses, in elements.
        Offset1 = "offset1",
        /// The attribute to interpolate.
        Attr = "attr",
        /// That attribute's channel, 0 to 3.
        Chan = "chan",
        /// The data format in bits 3:0 and the number format in bits 6:4.
        Format = "format",
        /// Where an export goes.
        Target = "target",
        /// An image's dimension, from gfx1010 on.
        Dim = "dim",
        /// An MFMA: log2 of how many blocks of the first factor are one. For `f8f6f4`, that factor's format.
        Cbsz = "cbsz",
        /// An MFMA: which block that is. For a sparse one, which set of indices.
        Abid = "abid",
        /// An MFMA: how the second factor's lanes are rearranged. For `f8f6f4`, that factor's format.
        Blgp = "blgp",
        /// The truth table of `v_bitop3`. The first source is the highest bit of an index.
        Bitop3 = "bitop3",
        /// DPP8: for each of eight lanes, three bits that say which one it reads.
        Dpp8 = "dpp8",
        /// An interpolation first waits until `expcnt` is no more than this.
        WaitExp = "wait_exp",
        /// A load of an attribute first waits until no more vector instructions than this are running.
        WaitVaVdst = "wait_va_vdst",
        /// With 0, on RDNA 4, it also waits until every memory instruction has read its VGPRs.
        WaitVmVsrc = "wait_vm_vsrc",
        /// On RDNA 4, how far an access is coherent: the compute unit, shader engine, device or system.
        Scope = "scope",
        /// Globally coherent: the access passes the nearest cache.
        Glc = "glc",
        /// System-level coherent: the data is not kept in L2.
        Slc = "slc",
        /// A float result is held to [0, 1], and an integer one saturates.
        Clamp = "clamp",
        /// A bit for each float source, to negate it. Of a packed source, the low half.
        Neg = "neg",
        /// A bit for each packed source, to negate its high half.
        NegHi = "neg_hi",
        /// A bit for each float source, to take its absolute value before any `neg`.
        Abs = "abs",
        /// A bit for each SDWA source, to extend the sign of the part that it reads.
        Sext = "sext",
        /// Bit 0 of `neg`.
        Neg0 = "neg0",
        /// Bit 1 of `neg`.
        Neg1 = "neg1",
        /// Bit 2 of `neg`.
        Neg2 = "neg2",
        /// Bit 0 of `abs`.
        Abs0 = "abs0",
        /// Bit 1 of `abs`.
        Abs1 = "abs1",
        /// Bit 2 of `abs`.
        Abs2 = "abs2",
        /// Bit 0 of `sext`.
        Sext0 = "sext0",
        /// Bit 1 of `sext`.
        Sext1 = "sext1",
        /// 1 doubles a float result, 2 quadruples it and 3 halves it.
        Omod = "omod",
        /// A bit for each 16-bit source, to read the high half. Bit 3 writes the result there.
        OpSel = "op_sel",
        /// A bit for each packed source: the half that the high result reads.
        OpSelHi = "op_sel_hi",
        /// SDWA: where the result goes. 0 to 3 are bytes, 4 and 5 halves, and 6 the word.
        DstSel = "dst_sel",
        /// SDWA: the part of the first source to read, numbered as for `dst_sel`.
        Src0Sel = "src0_sel",
        /// SDWA: the part of the second source to read, numbered as for `dst_sel`.
        Src1Sel = "src1_sel",
        /// SDWA: the rest of the result is cleared (0), sign-extended (1) or kept (2).
        DstUnused = "dst_unused",
        /// DPP: the pattern that says from which lane the first source comes.
        DppCtrl = "dpp_ctrl",
        /// DPP: a bit for each row of 16 lanes that is written.
        RowMask = "row_mask",
        /// DPP: a bit for each bank of 4 lanes, within a row, that is written.
        BankMask = "bank_mask",
        /// A bit for each channel of an image that is accessed.
        Dmask = "dmask",
        /// DPP: a lane that has no source reads zero, and does not go unwritten.
        BoundCtrl = "bound_ctrl",
        /// An image's coordinates count texels.
        Unorm = "unorm",
        /// The image is an array or a cube.
        Da = "da",
        /// An image's address has 16-bit components.
        A16 = "a16",
        /// An image's data has 16-bit channels.
        D16 = "d16",
        /// A further result says whether the texel was resident.
        Tfe = "tfe",
        /// A further result warns of a level below the least resident one.
        Lwe = "lwe",
        /// This is the last export of its kind.
        Done = "done",
        /// An export's sources each hold two halves.
        Compr = "compr",
        /// `exec` is the mask of the valid pixels.
        Vm = "vm",
        /// The attribute's high half is interpolated.
        High = "high",
        /// On gfx942, where `glc` is written `sc0` and `slc` is written `nt`.
        Sc1 = "sc1",
        /// From gfx1010 on: a load misses the cache that a shader array shares.
        Dlc = "dlc",
        /// A sample's gradients have 16 bits. It is written as the end of the mnemonic.
        G16 = "g16",
        /// A swap of rows reads lanes that are off too.
        Fi = "fi",
    }
}

impl PartialEq for Modifiers {
    #[inline]
    fn eq(&self, other: &Modifiers) -> bool {
        self.words() == other.words()
    }
}

impl Hash for Modifiers {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.words().hash(state);
    }
}

impl Default for Modifiers {
    fn default() -> Modifiers {
        Modifiers::NONE
    }
}

impl Modifiers {
    pub const NONE: Modifiers = Modifiers {
        offset: 0,
        offset0: 0,
        offset1: 0,
        glc: false,
        slc: false,
        clamp: false,
        neg: 0,
        neg_hi: 0,
        abs: 0,
        sext: 0,
        omod: 0,
        op_sel: 0,
        op_sel_hi: None,
        dst_sel: Select::Dword,
        src_sel: [Select::Dword; 2],
        dst_unused: 0,
        dpp_ctrl: None,
        row_mask: 15,
        bank_mask: 15,
        dmask: 0,
        scope: 0,
        switches: 0,
    };

    /// Every field, grouped as they lie in memory so that a few loads compare them all.
    #[inline]
    fn words(&self) -> impl Eq + Hash + use<> {
        #[rustfmt::skip]
        let Modifiers {
            offset, offset0, offset1, glc, slc, clamp, neg, neg_hi, abs, sext, omod, op_sel, op_sel_hi, dst_sel,
            src_sel, dst_unused, dpp_ctrl, row_mask, bank_mask, dmask, scope, switches,
        } = *self;
        let word = u32::from_le_bytes;
        (
            offset,
            word([offset0, offset1, glc.into(), slc.into()]),
            word([clamp.into(), neg, neg_hi, abs]),
            word([sext, omod, op_sel, 0]),
            word([dst_sel as u8, src_sel[0] as u8, src_sel[1] as u8, dst_unused]),
            word([row_mask, bank_mask, dmask, scope]),
            (switches, op_sel_hi, dpp_ctrl),
        )
    }

    /// Only an offset or a `simm16`.
    pub const fn offset(offset: i32) -> Modifiers {
        Modifiers { offset, ..Modifiers::NONE }
    }

    /// A field's value; -1 for an `op_sel_hi` or a `dpp_ctrl` that is not set.
    #[inline(always)]
    pub fn get(&self, field: Field) -> i64 {
        use Field::*;
        let bit = |mask: u8, first: Field| i64::from(mask >> (field as u8 - first as u8) & 1);
        match field {
            Scope | WaitVmVsrc => self.scope.into(),
            Offset | Simm16 | Blgp | Dpp8 | WaitExp | WaitVaVdst => self.offset.into(),
            Offset0 | Attr | Format | Target | Dim | Cbsz | Bitop3 => self.offset0.into(),
            Offset1 | Chan | Abid => self.offset1.into(),
            Glc => self.glc.into(),
            Slc => self.slc.into(),
            Clamp => self.clamp.into(),
            Neg => self.neg.into(),
            NegHi => self.neg_hi.into(),
            Abs => self.abs.into(),
            Sext => self.sext.into(),
            Neg0 | Neg1 | Neg2 => bit(self.neg, Neg0),
            Abs0 | Abs1 | Abs2 => bit(self.abs, Abs0),
            Sext0 | Sext1 => bit(self.sext, Sext0),
            Omod => self.omod.into(),
            OpSel => self.op_sel.into(),
            OpSelHi => self.op_sel_hi.map_or(-1, i64::from),
            DstSel => self.dst_sel as i64,
            Src0Sel => self.src_sel[0] as i64,
            Src1Sel => self.src_sel[1] as i64,
            DstUnused => self.dst_unused.into(),
            DppCtrl => self.dpp_ctrl.map_or(-1, i64::from),
            RowMask => self.row_mask.into(),
            BankMask => self.bank_mask.into(),
            Dmask => self.dmask.into(),
            _ => i64::from(self.switches >> (field as u8 - BoundCtrl as u8) & 1),
        }
    }

    /// Whether a one-bit field is set.
    #[inline]
    pub fn is(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// Sets a field to a value that lies in its [range](Field::range).
    pub fn set(&mut self, field: Field, value: i64) {
        use Field::*;
        let byte = value as u8;
        let put = |mask: &mut u8, first: Field| {
            let bit = field as u8 - first as u8;
            *mask = *mask & !(1 << bit) | (byte & 1) << bit;
        };
        let select = Select::ALL[usize::from(byte).min(6)];
        match field {
            Scope | WaitVmVsrc => self.scope = byte,
            Dpp8 => (self.dpp_ctrl, self.offset) = (Some(DPP8), value as i32),
            Offset | Simm16 | Blgp | WaitExp | WaitVaVdst => self.offset = value as i32,
            Offset0 | Attr | Format | Target | Dim | Cbsz | Bitop3 => self.offset0 = byte,
            Offset1 | Chan | Abid => self.offset1 = byte,
            Glc => self.glc = value != 0,
            Slc => self.slc = value != 0,
            Clamp => self.clamp = value != 0,
            Neg => self.neg = byte,
            NegHi => self.neg_hi = byte,
            Abs => self.abs = byte,
            Sext => self.sext = byte,
            Neg0 | Neg1 | Neg2 => put(&mut self.neg, Neg0),
            Abs0 | Abs1 | Abs2 => put(&mut self.abs, Abs0),
            Sext0 | Sext1 => put(&mut self.sext, Sext0),
            Omod => self.omod = byte,
            OpSel => self.op_sel = byte,
            OpSelHi => self.op_sel_hi = (value >= 0).then_some(byte),
            DstSel => self.dst_sel = select,
            Src0Sel => self.src_sel[0] = select,
            Src1Sel => self.src_sel[1] = select,
            DstUnused => self.dst_unused = byte,
            DppCtrl => self.dpp_ctrl = (value >= 0).then_some(value as u16),
            RowMask => self.row_mask = byte,
            BankMask => self.bank_mask = byte,
            Dmask => self.dmask = byte,
            _ => {
                let bit = field as u8 - BoundCtrl as u8;
                self.switches = self.switches & !(1 << bit) | u16::from(value != 0) << bit;
            }
        }
    }

    #[must_use]
    pub fn with(mut self, field: Field, value: i64) -> Modifiers {
        self.set(field, value);
        self
    }

    /// The fields that differ from the default, each bit under one name only.
    pub fn changed(&self) -> impl Iterator<Item = (Field, i64)> + use<> {
        use Field::*;
        #[rustfmt::skip]
        const OWN_PLACE: [Field; 22] = [
            Offset, Offset0, Offset1, Scope, Glc, Slc, Clamp, Neg, NegHi, Abs, Sext, Omod, OpSel, OpSelHi, DstSel,
            Src0Sel, Src1Sel, DstUnused, DppCtrl, RowMask, BankMask, Dmask,
        ];
        const { assert!(Field::ALL.len() <= 64) };
        let this = *self;
        let bit = |field: Field| u64::from(this.get(field) != Self::NONE.get(field)) << field as u8;
        let mut fields = OWN_PLACE.into_iter().fold(0, |all, field| all | bit(field));
        fields |= u64::from(this.switches) << BoundCtrl as u8;
        std::iter::from_fn(move || {
            let field = *Field::ALL.get(fields.trailing_zeros() as usize)?;
            fields &= fields - 1;
            Some((field, this.get(field)))
        })
    }

    pub fn is_sdwa(&self) -> bool {
        self.dst_sel != Select::Dword || self.src_sel != [Select::Dword; 2] || self.sext != 0
    }

    /// `op_sel_hi` with its default filled in: high halves for packed sources, f32 for mixed ones.
    pub fn op_sel_hi_of(&self, def: &Def) -> u8 {
        let mixed = def.sources.first().is_some_and(|source| source.number == Number::Mixed);
        self.op_sel_hi.unwrap_or(if mixed || def.format == Format::Vop3px { 0 } else { 7 })
    }

    /// The modifiers to go with [`Def::commuted`].
    #[must_use]
    pub fn commuted(mut self) -> Modifiers {
        let swap = |mask: u8| mask & !3 | (mask & 1) << 1 | mask >> 1 & 1;
        for mask in
            [&mut self.neg, &mut self.neg_hi, &mut self.abs, &mut self.sext, &mut self.op_sel]
        {
            *mask = swap(*mask);
        }
        self.op_sel_hi = self.op_sel_hi.map(swap);
        self.src_sel.swap(0, 1);
        self
    }

    /// The registers of an operand whose length varies, other than an image's address.
    pub fn dwords_of(&self, def: &Def, slot: Slot, target: &Target) -> u8 {
        def.matrix
            .map_or_else(|| self.image_data_dwords(def), |matrix| matrix.dwords(slot, target, self))
    }

    /// The dwords of data that an image instruction moves.
    pub fn image_data_dwords(&self, def: &Def) -> u8 {
        let channels =
            if def.has(Flags::GATHER) { 4 } else { self.dmask.count_ones().max(1) as u8 };
        let dwords = if self.is(Field::D16) { channels.div_ceil(2) } else { channels };
        dwords + u8::from(self.is(Field::Tfe) || def.reports_failure(self))
    }
}

impl std::fmt::Debug for Modifiers {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_map().entries(self.changed().map(|(field, value)| (field.name(), value))).finish()
    }
}

/// The position of a source's bit in the modifier masks.
pub(crate) fn source_bit(slot: Slot) -> Option<usize> {
    [Slot::Src0, Slot::Src1, Slot::Src2].iter().position(|&source| source == slot)
}

/// The position of an operand's bit in `op_sel`.
pub(crate) fn half_bit(slot: Slot) -> Option<usize> {
    match slot {
        Slot::Dst | Slot::Old => Some(3),
        Slot::Dst1 => Some(0),
        _ => source_bit(slot),
    }
}

impl Def {
    /// The mask, as in `op_sel`, of the operands that an encoding of RDNA 3 names as halves.
    pub(crate) fn halves(&self) -> u8 {
        let is_named = matches!(
            self.format,
            Format::Vop1 | Format::Vop2 | Format::Vopc | Format::Vop3 | Format::Vinterp
        );
        let halves = self
            .operands()
            .filter(|it| it.is_half && is_named && matches!(it.kind, Kind::Vgpr | Kind::Any));
        halves.filter_map(|it| half_bit(it.slot)).fold(0, |mask, bit| mask | 1 << bit)
    }

    /// The bits of `op_sel` that may be set.
    pub(crate) fn selectors(&self, target: &Target) -> u8 {
        let sources = self.source_mask(|_| true);
        match (self.matrix, self.conversion) {
            (Some(_), _) if self.format == Format::Vop3px => 3,
            (Some(matrix), _) if matrix.family == Family::Swmmac => {
                matrix.index_sets(target) as u8 - 1
            }
            (Some(matrix), _) if matrix.result.bits() == 16 && !target.has(Feature::Gfx12Insts) => {
                4
            }
            (Some(_), _) => 0,
            (_, Some(_)) if self.has_sdwa(target) => 0,
            (_, Some(conversion)) => conversion.selectors().0 | conversion.selectors().1,
            _ if self.has(Flags::OP_SEL) && self.has(Flags::PERMUTES_LANES) => 3,
            _ if self.format == Format::Vop3p => {
                let is_whole = self.sources[0].number == Number::Unsigned
                    || (self.has(Flags::DOT) && target.has(Feature::Gfx940Insts));
                if is_whole { 0 } else { sources }
            }
            _ if target.has(Feature::True16) || self.format == Format::Vinterp => self.halves(),
            _ if self.has(Flags::OP_SEL) => sources | 8,
            _ => 0,
        }
    }

    /// The bits of `op_sel` that assembly lists.
    pub(crate) fn listed_selectors(&self) -> u8 {
        let sources = self.source_mask(|_| true);
        match self.format {
            Format::Vop3p | Format::Vop3px => sources,
            _ if self.has(Flags::PERMUTES_LANES) => 3,
            _ => sources | 8 | self.conversion.map_or(0, |it| it.selectors().1),
        }
    }

    /// The mask of the sources that take `neg`.
    pub fn float_sources(&self) -> u8 {
        self.source_mask(|source| source.is_float())
    }

    /// The bits of `op_sel_hi` that have no source, which an encoding has set.
    pub(crate) fn absent_sources(&self) -> u8 {
        7 & !self.source_mask(|_| true)
    }

    pub(crate) fn source_mask(&self, test: impl Fn(&crate::OperandDef) -> bool) -> u8 {
        let bits = self.sources.iter().filter(|source| test(source));
        bits.filter_map(|source| source_bit(source.slot)).fold(0, |mask, bit| mask | 1 << bit)
    }

    /// Whether it is a VOP1, VOP2 or VOPC instruction on single registers.
    fn is_extensible(&self, target: &Target) -> bool {
        matches!(self.format_on(target), Format::Vop1 | Format::Vop2 | Format::Vopc)
            && !self.has(Flags::SHORT_ONLY)
            && !self.has(Flags::PERMUTES_LANES)
            && (self.conversion.is_some() || self.operands().all(|operand| operand.bits <= 32))
    }

    pub fn has_sdwa(&self, target: &Target) -> bool {
        // Only the first version of SDWA can accumulate in place.
        let is_untied = || self.sources.iter().all(|source| source.tied.is_none());
        let accumulates = !target.has(Feature::SdwaScalar) && self.has(Flags::SDWA_IN_PLACE);
        target.has(Feature::Sdwa) && self.is_extensible(target) && (accumulates || is_untied())
    }

    pub fn has_dpp(&self, target: &Target) -> bool {
        let is_long = matches!(self.format_on(target), Format::Vopc | Format::Vop3 | Format::Vop3p);
        let has_form = match is_long {
            true => {
                target.has(Feature::Gfx11Insts)
                    && self.operands().all(|operand| operand.bits <= 32)
                    && !self.has(Flags::CROSS_LANE)
                    && (self.format != Format::Vop3p || self.sources[0].number == Number::Mixed)
            }
            false => self.is_extensible(target),
        };
        target.has(Feature::Dpp)
            && has_form
            && self.conversion.is_none()
            && !self.has(Flags::NO_DPP)
    }
}

impl Field {
    /// The values that this field takes on an opcode, or `None` if the opcode has no such field.
    /// Within a mask's range, only the bits of suitable sources may be set.
    pub fn range(self, opcode: Opcode, target: &Target) -> Option<RangeInclusive<i64>> {
        use crate::Format as F;
        use Field::*;
        let def = opcode.def();
        let up_to = |present: bool, most: i64| (present && most > 0).then_some(0..=most);
        let signed = |bits: i64| Some(-(1 << (bits - 1))..=(1 << (bits - 1)) - 1);
        let unsigned = |bits: i64| Some(0..=(1 << bits) - 1);
        let valu = || {
            def.unit() == Unit::Valu
                && def.format != F::Vintrp
                && !def.has(Flags::SHORT_ONLY.with(Flags::MATRIX))
        };
        let packed = def.format == F::Vop3p;
        let mixed = || def.sources.first().is_some_and(|source| source.number == Number::Mixed);
        let result = || def.results.first().filter(|result| result.kind == Kind::Vgpr);
        let converts = def.conversion.is_some();
        let float_result =
            || valu() && !converts && result().is_some_and(|result| result.is_float());
        let floats =
            || if valu() && def.format != F::Vopd { i64::from(def.float_sources()) } else { 0 };
        let all = || i64::from(def.source_mask(|_| true));
        let integers =
            || if converts || (floats() != 0 && float_result()) { 0 } else { all() & !floats() };
        // The carry-out of the long encoding lies where `abs` would.
        let takes_abs =
            || def.results.len() < 2 && (!packed || mixed()) && def.format != F::Vinterp;
        let bit = |mask: i64, first: Field| up_to(mask >> (self as u8 - first as u8) & 1 != 0, 1);
        let (sdwa, dpp) = (|| def.has_sdwa(target), || def.has_dpp(target));
        let has_dim = target.has(Feature::ImageDim);
        let cached = || {
            def.memory.is_some()
                && def.unit() != Unit::Lds
                && (def.format != F::Smem || def.memory.is_some_and(|it| it.bytes > 0))
        };
        let scoped = target.has(Feature::ScopeBits) && def.unit() == Unit::Vmem;
        let image = def.format == F::Mimg;
        let (gfx11, gfx12) = (target.has(Feature::Gfx11Insts), target.has(Feature::Gfx12Insts));
        let mfma = || def.matrix.filter(|matrix| !matrix.is_rdna());
        match self {
            Offset => match def.format {
                _ if def.memory.is_none() && def.format != F::Ds || opcode == crate::op::DS_NOP => {
                    None
                }
                F::Flat if gfx12 => signed(target.property(Property::GlobalOffsetBits)),
                F::Flat => unsigned(target.property(Property::FlatOffsetBits)),
                F::Global => signed(target.property(Property::GlobalOffsetBits)),
                F::Scratch => signed(target.property(Property::ScratchOffsetBits)),
                F::Mubuf | F::Mtbuf => unsigned(target.property(Property::BufferOffsetBits)),
                F::Smem
                    if !target.has(Feature::SmemOffsetAndSoffset)
                        && def.variant & crate::variant::SADDR != 0 =>
                {
                    Some(0..=0)
                }
                F::Smem
                    if def.memory?.space == Space::Buffer || !target.has(Feature::Gfx9Insts) =>
                {
                    unsigned(target.property(Property::SmemBufferOffsetBits))
                }
                F::Smem => signed(target.property(Property::SmemOffsetBits)),
                F::Ds if !def.has(Flags::PAIR) => unsigned(target.property(Property::DsOffsetBits)),
                _ => None,
            },
            Simm16 if def.has(Flags::SIGNED.with(Flags::BRANCH)) => signed(16),
            Simm16 => {
                up_to(def.has(Flags::SIMM16), if def.format == F::Sop1 { 0xff } else { 0xffff })
            }
            Cbsz | Blgp if mfma()?.has_formats() => Some(0..=4),
            Cbsz if mfma()?.is_sparse() => Some(0..=3),
            Cbsz => Some(0..=4),
            Abid => up_to(!mfma()?.has_formats(), if mfma()?.is_sparse() { 3 } else { 15 }),
            Blgp => up_to(!mfma()?.is_sparse(), 7),
            Bitop3 => up_to(def.has(Flags::TRUTH_TABLE), 255),
            Dpp8 => up_to(
                dpp()
                    && target.has(Feature::Gfx10Insts)
                    && matches!(def.format_on(target), F::Vop1 | F::Vop2),
                0xff_ffff,
            ),
            WaitExp => up_to(def.format == F::Vinterp, 7),
            WaitVaVdst => up_to(def.format == F::Ldsdir, 15),
            WaitVmVsrc => up_to(def.format == F::Ldsdir && gfx12, 1),
            Scope => up_to(gfx12 && (cached() || def.has(Flags::SCOPED)), 3),
            Fi => up_to(def.swaps_rows(), 1),
            Offset0 if def.has(Flags::PROBES) => Some(0..=if gfx12 { 7 } else { 127 }),
            Offset0 if def.has(Flags::PREFETCHES) => Some(0..=31),
            Offset0 | Offset1 => up_to(def.has(Flags::PAIR), 255),
            Attr => up_to(def.has(Flags::INTERPOLATES), 32),
            Chan => up_to(def.has(Flags::INTERPOLATES), 3),
            High => up_to(def.has(Flags::INTERPOLATES) && def.format == F::Vop3, 1),
            Format => up_to(def.format == F::Mtbuf, 127),
            Target => up_to(def.format == F::Exp, 63),
            Done => up_to(def.format == F::Exp, 1),
            Compr | Vm => up_to(def.format == F::Exp && !gfx11, 1),
            Glc if def.has(Flags::SCOPED) => up_to(scoped, 1),
            Sc1 => up_to(scoped, 1),
            Dlc => up_to(
                cached()
                    && target.has(Feature::Dlc)
                    && !(gfx12 && def.format == F::Smem)
                    && def.memory?.access != crate::Access::Atomic,
                1,
            ),
            Dim => up_to(image && has_dim, 7),
            Da => up_to(image && !has_dim, 1),
            Glc => up_to(cached() && def.memory?.access != crate::Access::Atomic, 1),
            Slc => up_to(cached() && (gfx12 || def.format != F::Smem), 1),
            Clamp
                if float_result()
                    && def.has(Flags::DOT)
                    && def.sources[0].number == Number::Unsigned =>
            {
                None
            }
            Clamp => up_to(float_result() || def.has(Flags::SATURATES), 1),
            Omod => up_to(
                float_result()
                    && !packed
                    && def.format != F::Vinterp
                    && !def.has(Flags::OP_SEL.with(Flags::INTERPOLATES)),
                3,
            ),
            Neg if def.has(Flags::SIGNS_IN_NEG) => Some(0..=3),
            Neg => up_to(true, floats()),
            NegHi => up_to(packed && !mixed(), floats()),
            Abs => up_to(takes_abs(), floats()),
            Sext => up_to(sdwa(), integers()),
            Neg0 | Neg1 | Neg2 => bit(floats(), Neg0),
            Abs0 | Abs1 | Abs2 => bit(floats(), Abs0).filter(|_| takes_abs()),
            Sext0 | Sext1 => bit(integers(), Sext0).filter(|_| sdwa()),
            OpSel => up_to(true, def.selectors(target).into()),
            OpSelHi if def.format == F::Vop3px => Some(0..=3),
            OpSelHi => up_to(packed && def.matrix.is_none() && def.selectors(target) != 0, 7),
            DstSel | DstUnused if converts => None,
            // What accumulates in place writes the whole register.
            DstSel if def.source_index(Slot::Old).is_some() => sdwa().then_some(6..=6),
            DstSel => up_to(sdwa() && result().is_some(), 6),
            DstUnused => up_to(sdwa() && result().is_some(), 2),
            Src0Sel => up_to(sdwa(), 6),
            Src1Sel => up_to(sdwa() && all() & 2 != 0, 6),
            DppCtrl => {
                up_to(dpp(), if target.has(Feature::Gfx10Insts) { DPP8.into() } else { 0x16f })
            }
            RowMask | BankMask => up_to(dpp(), 15),
            BoundCtrl => up_to(dpp() || def.swaps_rows(), 1),
            Dmask => up_to(image, 15),
            A16 => up_to(image && (target.has(Feature::R128A16) || target.has(Feature::A16)), 1),
            G16 => up_to(image && target.has(Feature::G16) && def.has(Flags::GRADIENTS), 1),
            D16 => {
                let query =
                    matches!(opcode, crate::op::IMAGE_GET_LOD | crate::op::IMAGE_GET_RESINFO);
                let is_packed = target.has(Feature::PackedD16);
                up_to(
                    image
                        && is_packed
                        && !query
                        && !def.mnemonic.contains("_pck")
                        && def.memory?.access != crate::Access::Atomic,
                    1,
                )
            }
            Tfe => up_to(image && !target.has(Feature::Gfx90aInsts), 1),
            // RDNA 4 has no such bit where there is no sampler, and acts as if it were set.
            Unorm => up_to(image, 1),
            Lwe => up_to(image && (!gfx12 || def.source_index(Slot::Sampler).is_some()), 1),
        }
    }
}

/// Whether the hardware defines this DPP control.
pub fn is_dpp_control(target: &Target, control: u16) -> bool {
    match control {
        0..=0xff | 0x140 | 0x141 => true,
        0x101..=0x12f => control & 15 != 0,
        0x130 | 0x134 | 0x138 | 0x13c | 0x142 | 0x143 => target.has(Feature::DppWaveShifts),
        0x150..=0x15f if target.has(Feature::Gfx90aInsts) => true,
        0x150..=0x16f | DPP8 => target.has(Feature::Gfx10Insts),
        _ => false,
    }
}
