//! An instruction on physical registers.

use crate::legal::Encodable;
use crate::{Def, Form, Illegal, Kind, Modifiers, Opcode, Operand, OperandDef, Reg, Slot, Source};
use crate::{Feature, File, Target, Unit, op};

/// The most results and sources together that an instruction has.
pub const MAX_OPERANDS: usize = 6;

/// An instruction that is ready to encode.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Inst {
    pub opcode: Opcode,
    /// One for each of `Def::results`, then one for each of `Def::sources`; the rest are `Off`.
    pub operands: [Operand; MAX_OPERANDS],
    pub modifiers: Modifiers,
    pub origin: crate::abi::Origin,
}

impl Inst {
    /// # Panics
    /// If the counts of results and sources are not the opcode's.
    #[inline]
    pub fn new(
        opcode: Opcode,
        results: &[Operand],
        sources: &[Operand],
        modifiers: Modifiers,
    ) -> Inst {
        let def = opcode.def();
        assert!(
            results.len() == def.results.len() && sources.len() == def.sources.len(),
            "{opcode} has {} results and {} sources",
            def.results.len(),
            def.sources.len()
        );
        let mut operands = [Operand::Off; MAX_OPERANDS];
        operands.iter_mut().zip(results).for_each(|(place, &result)| *place = result);
        operands[results.len()..]
            .iter_mut()
            .zip(sources)
            .for_each(|(place, &source)| *place = source);
        Inst { opcode, operands, modifiers, origin: Default::default() }
    }

    /// An instruction with no operands but its `simm16`, such as `s_nop`.
    pub fn immediate(opcode: Opcode, simm16: i32) -> Inst {
        Inst::new(opcode, &[], &[], Modifiers::offset(simm16))
    }

    #[inline]
    pub fn def(&self) -> &'static Def {
        self.opcode.def()
    }

    #[inline]
    pub fn results(&self) -> &[Operand] {
        &self.operands[..self.def().results.len()]
    }

    #[inline]
    pub fn sources(&self) -> &[Operand] {
        let def = self.def();
        &self.operands[def.results.len()..][..def.sources.len()]
    }

    /// The results, and then the sources.
    #[inline]
    pub fn named(&self) -> &[Operand] {
        &self.operands[..self.def().results.len() + self.def().sources.len()]
    }

    /// Each result and source beside its definition.
    pub fn described(&self) -> impl Iterator<Item = (&'static OperandDef, Operand)> + use<> {
        self.def().operands().zip(self.operands)
    }

    /// The first operand with this role, or `Off`.
    pub fn operand(&self, slot: Slot) -> Operand {
        self.described().find(|(def, _)| def.slot == slot).map_or(Operand::Off, |(_, found)| found)
    }

    /// The shortest encoding and its size in bytes.
    pub fn form(&self, target: &Target) -> Result<(Form, u8), Illegal> {
        let def = self.def();
        if def.format == crate::Format::Vopd {
            return self.dual_form(target);
        }
        let mut vcc = true;
        for (wanted, &operand) in def.results.iter().zip(&self.operands) {
            vcc &= self.is_plain(target, wanted, operand)
                || self.check(target, wanted, operand, true)?;
        }
        for (wanted, &operand) in def.sources.iter().zip(self.sources()) {
            vcc &= self.is_plain(target, wanted, operand)
                || self.check(target, wanted, operand, false)?;
        }
        let mut sources = [Source::Off; MAX_OPERANDS];
        let has_constant = |dword: u32| {
            def.sources.iter().zip(self.sources()).any(|(slot, operand)| {
                matches!(*operand, Operand::Const(x) if !slot.is_inline(x) && slot.literal_for(x) == Some(dword))
            })
        };
        for (i, (source, operand)) in sources.iter_mut().zip(self.sources()).enumerate() {
            *source = match *operand {
                Operand::Reg(Reg::M0, _) => Source::M0,
                Operand::Reg(reg, _) if reg.is_vgpr() => Source::Vgpr,
                Operand::Nsa(_) => Source::Vgpr,
                Operand::Reg(reg, _) => Source::Sgpr(reg.0.into()),
                Operand::Const(value) => Source::Const(value),
                // Reading the literal again is as free as an inline constant.
                Operand::Literal(dword)
                    if self.sources()[..i].contains(operand) || has_constant(dword) =>
                {
                    Source::Const(0)
                }
                Operand::Literal(_) => Source::Symbol,
                Operand::Off => Source::Off,
            };
        }
        let mut shape =
            Encodable::new(target, self.opcode, &sources[..def.sources.len()], &self.modifiers)?;
        // The top bit of a short encoding's VGPR chooses the half.
        let is_far = |(wanted, operand): (&OperandDef, Operand)| {
            wanted.is_half && operand.reg().is_some_and(|reg| reg >= Reg::vgpr(128))
        };
        shape.names_halves = !target.has(Feature::Gfx11Insts) || !self.described().any(is_far);
        let form = shape.form(vcc)?;
        Ok((form, shape.bytes(form) + self.further_address(target).len().next_multiple_of(4) as u8))
    }

    /// The commonest operand: one VGPR, where any will do.
    #[inline]
    fn is_plain(&self, target: &Target, wanted: &OperandDef, operand: Operand) -> bool {
        matches!(operand, Operand::Reg(Reg(number @ 256..512), 1) if u32::from(number - 256) < target.addressable_vgprs)
            && matches!(
                *wanted,
                OperandDef {
                    kind: Kind::Vgpr | Kind::Any,
                    bits: 1..=32,
                    file: File::Vgpr,
                    tied: None,
                    early_clobber: false,
                    ..
                }
            )
            && self.def().unit() == Unit::Valu
    }

    /// Whether an operand, if it is allowed at all, is one that a short encoding can imply.
    fn check(
        &self,
        target: &Target,
        wanted: &OperandDef,
        operand: Operand,
        written: bool,
    ) -> Result<bool, Illegal> {
        let tied = wanted.tied.is_none_or(|result| self.operands[usize::from(result)] == operand);
        let meets =
            |(def, source): (&OperandDef, &Operand)| def.tied.is_none() && source.overlaps(operand);
        let clobbers =
            wanted.early_clobber && self.def().sources.iter().zip(self.sources()).any(meets);
        let must_be_exec = wanted.kind == Kind::Mask && self.writes_only_exec(target);
        if !self.admits(target, wanted, operand, written)
            || !tied
            || clobbers
            || must_be_exec && operand.reg() != Some(Reg::EXEC)
        {
            return Err(Illegal::Operand(wanted.slot));
        }
        Ok(wanted.kind != Kind::Mask || must_be_exec || operand.reg() == Some(Reg::VCC))
    }

    /// The registers of an NSA address after the first, which follow the instruction.
    pub(crate) fn further_address(&self, target: &Target) -> &[u8] {
        if self.def().format != crate::Format::Mimg || target.has(Feature::Gfx12Insts) {
            return &[];
        }
        let further = self.operands.iter().find_map(|operand| match operand {
            Operand::Nsa(nsa) => {
                nsa.numbers().get(1..nsa.numbers().len().min(target.nsa_registers))
            }
            _ => None,
        });
        further.unwrap_or_default()
    }

    /// Whether it is a `v_cmpx` whose result is `exec` itself, which its text does not mention.
    pub(crate) fn writes_only_exec(&self, target: &Target) -> bool {
        self.def().implied_mask(target) == Reg::EXEC
    }

    /// Whether a register is of the right file, length and alignment. Constants are tested later.
    fn admits(
        &self,
        target: &Target,
        wanted: &OperandDef,
        operand: Operand,
        written: bool,
    ) -> bool {
        if let Operand::Nsa(nsa) = operand {
            let is_address = wanted.slot == Slot::Addr && self.def().format == crate::Format::Mimg;
            let rest = nsa
                .numbers()
                .get(target.address_fields(self.def()).saturating_sub(1)..)
                .unwrap_or_default();
            let runs_on = target.has(Feature::Gfx11Insts)
                && rest.windows(2).all(|pair| pair[0].wrapping_add(1) == pair[1]);
            return is_address
                && target.nsa_registers > 0
                && nsa.numbers().len() > 1
                && (rest.len() < 2 || runs_on);
        }
        let Operand::Reg(reg, dwords) = operand else {
            return !written && (wanted.file != File::Either || target.has(Feature::Gfx90aInsts));
        };
        if !self.admits_file(target, wanted, reg) {
            return false;
        }
        let length = match (wanted.kind, wanted.dwords(target), wanted.slot) {
            (Kind::Fixed(Reg::VCC), ..) => target.mask_dwords(),
            (_, 0, Slot::Addr) => dwords.clamp(1, 16),
            (_, 0, slot) => self.modifiers.dwords_of(self.def(), slot, target),
            (_, fixed, _) => fixed,
        };
        let (first, count) = (u32::from(reg.index()), u32::from(dwords));
        let placed = match reg.0 {
            256.. => {
                first + count <= target.addressable_vgprs
                    && (count == 1
                        || first % target.vgpr_tuple_alignment == 0
                        || self.opcode == op::DS_READ_B96_TR_B6)
            }
            235..=238 => !written && count <= 2 && target.has(Feature::ApertureRegs),
            251..=253 => !written && count <= 2,
            125 => target.has(Feature::Gfx10Insts) && count <= 2,
            128.. => false,
            _ if first < target.addressable_sgprs => {
                first % count.next_power_of_two().min(4) == 0
                    && first + count <= target.addressable_sgprs
            }
            _ => count == 1 || (count == 2 && first % 2 == 0 && reg != Reg::M0),
        };
        dwords == length
            && match wanted.kind {
                Kind::Scc => reg == Reg::SCC,
                Kind::Fixed(fixed) => reg == fixed,
                Kind::Vgpr => placed && reg.is_vgpr(),
                Kind::Any => placed,
                Kind::Literal => false,
                Kind::Sgpr | Kind::Mask => placed && reg.0 < 128,
                Kind::Scalar => placed && !reg.is_vgpr(),
            }
    }

    fn admits_file(&self, target: &Target, wanted: &OperandDef, reg: Reg) -> bool {
        let unified = target.has(Feature::Gfx90aInsts);
        let with_first = |slots: &[Slot]| {
            let first = self.described().find(|(def, _)| slots.contains(&def.slot));
            first
                .and_then(|(_, operand)| operand.reg())
                .is_some_and(|first| first.is_agpr() == reg.is_agpr())
        };
        match (wanted.file, wanted.slot) {
            (File::Agpr, _) => reg.is_agpr(),
            (File::Either, Slot::Dst | Slot::Src2) => {
                reg.is_vgpr() && (unified || reg.is_agpr()) && with_first(&[Slot::Dst])
            }
            (File::Either, _) => true,
            (_, Slot::Dst | Slot::Data | Slot::Data1 | Slot::Old)
                if unified && matches!(self.def().unit(), Unit::Vmem | Unit::Lds) =>
            {
                with_first(&[Slot::Dst, Slot::Data])
            }
            _ if self.opcode == op::V_ACCVGPR_WRITE_B32 && !unified => {
                reg.is_vgpr() && !reg.is_agpr()
            }
            _ => !reg.is_agpr(),
        }
    }

    /// A [private](crate::variant::PRIVATE) access as the buffer instruction that it stands for.
    pub fn through_descriptor(&self, descriptor: Operand, soffset: Operand) -> Inst {
        let opcode =
            self.opcode.related(crate::Relation::Encoded).expect("each private access has one");
        let mut whole = Inst { opcode, ..*self };
        whole.operands[self.def().operands().count()..][..2]
            .copy_from_slice(&[descriptor, soffset]);
        whole
    }

    /// A [high](crate::variant::HIGH) result as the instruction that writes that half.
    pub fn into_high_half(self) -> Inst {
        let opcode = self.opcode.related(crate::Relation::Encoded).expect("each has a plain shape");
        let modifiers = Modifiers { op_sel: self.modifiers.op_sel | 8, ..self.modifiers };
        let sources = &self.sources()[..opcode.def().sources.len()];
        Inst { origin: self.origin, ..Inst::new(opcode, self.results(), sources, modifiers) }
    }

    /// Its size in bytes.
    pub fn size(&self, target: &Target) -> Result<u32, Illegal> {
        self.form(target).map(|(_, bytes)| bytes.into())
    }

    /// A VGPR that the wave must have, though no operand names it: the fourth of a 16-bit gather's
    /// result, or the one after the amount of a 64-bit shift. There is none after `v255`, which so
    /// cannot be an amount.
    pub fn also_needs(&self, target: &Target) -> Option<Reg> {
        if is_narrow_gather(target, self.opcode, &self.modifiers) {
            return self.operands[0].reg().map(|first| first.plus(3));
        }
        let shifts =
            matches!(self.opcode, op::V_LSHLREV_B64 | op::V_LSHRREV_B64 | op::V_ASHRREV_I64);
        let amount =
            self.operands[1].reg().filter(|_| shifts && target.has(Feature::Shift64HighRegBug))?;
        (amount.is_vgpr() && amount.index() % 8 == 7).then(|| amount.plus(1))
    }

    /// Whether it gives `exec` a value, by name or not.
    pub fn changes_exec(&self) -> bool {
        let exec = Operand::Reg(Reg::EXEC, 2);
        self.def().writes_exec() || self.results().iter().any(|result| result.overlaps(exec))
    }

    /// The same instruction with its first two sources exchanged.
    pub fn commuted(&self) -> Option<Inst> {
        let opcode = self.def().commuted.filter(|_| self.modifiers.dpp_ctrl.is_none())?;
        let mut other = Inst { opcode, modifiers: self.modifiers.commuted(), ..*self };
        let first = self.def().results.len();
        other.operands.swap(first, first + 1);
        Some(other)
    }

    /// The shortest spelling of this instruction: commuted into e32, with its constant in `simm16`,
    /// or accumulating in place. It reads and writes the same registers.
    #[must_use]
    pub fn shortened(&self, target: &Target) -> Inst {
        // The short forms take a VGPR second, or a constant.
        let may_commute = self.def().commuted.is_some()
            && match self.sources() {
                [Operand::Const(_), _] if self.def().unit() == Unit::Salu => true,
                [first, second, ..] => {
                    first.reg().is_some_and(Reg::is_vgpr) && !second.reg().is_some_and(Reg::is_vgpr)
                }
                _ => false,
            };
        let in_place = self.in_place();
        if !may_commute && in_place.is_none() {
            return *self;
        }
        let size = |inst: &Inst| inst.size(target).unwrap_or(u32::MAX);
        let own = size(self);
        if own == 4 {
            return *self;
        }
        let commuted = self.commuted();
        let spellings = [commuted, in_place, commuted.as_ref().and_then(Inst::in_place)];
        let literals = [Some(*self), commuted].into_iter().filter(|_| own > 8);
        spellings
            .into_iter()
            .chain(literals.map(|inst| inst?.with_literal()))
            .flatten()
            .filter(|inst| size(inst) < own)
            .min_by_key(size)
            .unwrap_or(*self)
    }

    /// A fused multiply-add with one literal, in the form that has a place for it.
    fn with_literal(&self) -> Option<Inst> {
        let (op::V_FMA_F32, &[a, b, c]) = (self.opcode, self.sources()) else { return None };
        let (opcode, sources) = match (a, b) {
            _ if matches!(c, Operand::Const(_)) => (op::V_FMAAK_F32, [a, b, c]),
            (_, Operand::Const(_)) => (op::V_FMAMK_F32, [a, b, c]),
            _ => return None,
        };
        Some(Inst::new(opcode, self.results(), &sources, self.modifiers))
    }

    /// The two-address or SOPK instruction that does the same, if the operands allow one.
    fn in_place(&self) -> Option<Inst> {
        let short = SHORT_SPELLINGS.iter().find(|pair| pair.0 == self.opcode)?.1;
        if short.def().format != crate::Format::Sopk {
            return Some(Inst { opcode: short, ..*self });
        }
        let (&Operand::Const(value), rest) = self.sources().split_last()? else { return None };
        Some(Inst::new(short, self.results(), rest, Modifiers::offset(value as i32)))
    }
}

impl Target {
    /// How many registers of an image's address an instruction can name. From RDNA 3 on, any further
    /// words follow the last of them.
    pub fn address_fields(&self, def: &Def) -> usize {
        let has_fewer = self.has(Feature::Gfx12Insts) && def.source_index(Slot::Sampler).is_some();
        self.nsa_registers - usize::from(has_fewer)
    }

    /// Whether an operand may lie in accumulation registers whatever the others do, but for a
    /// product's addend, which lies with its result.
    pub fn takes_accumulators(&self, def: &Def, operand: &OperandDef) -> bool {
        let is_data =
            |it: &OperandDef| matches!(it.slot, Slot::Dst | Slot::Data | Slot::Data1 | Slot::Old);
        let moves_data = matches!(def.unit(), Unit::Vmem | Unit::Lds)
            && def.format != crate::Format::Mimg
            && def.memory.is_some();
        operand.file == File::Either
            || (self.has(Feature::Gfx90aInsts)
                && moves_data
                && is_data(operand)
                && def.operands().filter(|it| is_data(it)).count() == 1)
    }

    /// Whether an instruction's results are best given registers that none of its sources has.
    pub fn clobbers_early(&self, opcode: Opcode) -> bool {
        let def = opcode.def();
        // A wave of 64 runs in two passes, and the first must not overwrite a scalar that both read.
        let has_mask =
            |operands: &[OperandDef]| operands.iter().any(|operand| operand.kind == Kind::Mask);
        def.results.iter().any(|result| result.early_clobber)
            || def.has(crate::Flags::MATRIX)
            || (self.has(Feature::MadIntraFwdBug)
                && matches!(opcode, op::V_MAD_U64_U32 | op::V_MAD_I64_I32))
            || (self.has(Feature::Gfx11Insts)
                && self.has(Feature::Wave64)
                && has_mask(def.results)
                && !has_mask(def.sources))
    }
}

/// Whether this is a gather that [`Feature::ImageGather4D16Bug`] affects.
pub fn is_narrow_gather(target: &Target, opcode: Opcode, modifiers: &Modifiers) -> bool {
    opcode.def().has(crate::Flags::GATHER)
        && modifiers.is(crate::Field::D16)
        && target.has(Feature::ImageGather4D16Bug)
}

/// Instructions beside a shorter one with the same operands, less a last constant for SOPK.
const SHORT_SPELLINGS: &[(Opcode, Opcode)] = &[
    (op::V_MAD_F32, op::V_MAC_F32),
    (op::V_FMA_F32, op::V_FMAC_F32),
    (op::V_FMA_F64, op::V_FMAC_F64),
    (op::V_FMA_F16, op::V_FMAC_F16),
    (op::S_MOV_B32, op::S_MOVK_I32),
    (op::S_ADD_I32, op::S_ADDK_I32),
    (op::S_MUL_I32, op::S_MULK_I32),
    (op::S_CMP_EQ_I32, op::S_CMPK_EQ_I32),
    (op::S_CMP_LG_I32, op::S_CMPK_LG_I32),
    (op::S_CMP_GT_I32, op::S_CMPK_GT_I32),
    (op::S_CMP_GE_I32, op::S_CMPK_GE_I32),
    (op::S_CMP_LT_I32, op::S_CMPK_LT_I32),
    (op::S_CMP_LE_I32, op::S_CMPK_LE_I32),
    (op::S_CMP_EQ_U32, op::S_CMPK_EQ_U32),
    (op::S_CMP_LG_U32, op::S_CMPK_LG_U32),
    (op::S_CMP_GT_U32, op::S_CMPK_GT_U32),
    (op::S_CMP_GE_U32, op::S_CMPK_GE_U32),
    (op::S_CMP_LT_U32, op::S_CMPK_LT_U32),
    (op::S_CMP_LE_U32, op::S_CMPK_LE_U32),
];
