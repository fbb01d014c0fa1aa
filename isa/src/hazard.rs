//! Pairs of instructions that the hardware does not keep in order by itself. Any instruction
//! between the two is one wait state, and `s_nop n` is n + 1.

use crate::def::Access;
use crate::{
    Element, Feature, Flags, Format, Inst, Opcode, Operand, Reg, Select, Slot, Target, Unit, op,
};

/// State that an instruction leaves unsettled for a while.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Cause {
    /// A vector instruction writes scalar registers, `vcc` and `exec` among them.
    ValuWritesSgpr,
    WritesVgpr,
    /// A store or an atomic has more than 64 bits of data left to read.
    WideStore,
    /// The same through a descriptor with a register offset, which the manuals exempt.
    WideStoreAtOffset,
    SaluWritesM0,
    /// `s_setreg`. The operand is a constant: the hardware register's number.
    SetReg,
    /// `s_setreg` of the bit of MODE that makes the wave skip vector instructions.
    SetsVskip,
    /// A matrix product writes its result, some passes later.
    MatrixWrites,
    /// A matrix product has yet to read its addend.
    MatrixReads,
}

/// One unsettled operand.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct Open {
    cause: Cause,
    operand: Operand,
    /// The instruction that left it so.
    opcode: Opcode,
    /// A matrix product's passes through its unit.
    passes: u8,
    /// It writes part of a register, by SDWA or `op_sel`.
    partial: bool,
    /// Since then, an instruction has issued that makes the hardware forget to delay a memory
    /// instruction for this one.
    overlooked: bool,
}

/// One row of the table.
#[derive(Debug)]
pub struct Hazard {
    pub cause: Cause,
    /// Whether a processor has it.
    pub applies: Processors,
    pub description: &'static str,
    /// LLVM's code has this one, and is believed to work. So it is avoided, but is no fault.
    pub is_precaution: bool,
    /// The wait states that an instruction needs after this unsettled operand.
    wait_states: WaitStates,
}

fn when(applies: bool, wait_states: u8) -> u8 {
    if applies { wait_states } else { 0 }
}

fn reads(inst: &Inst, operand: Operand) -> bool {
    inst.sources().iter().any(|source| source.overlaps(operand))
}

fn writes(inst: &Inst, operand: Operand) -> bool {
    inst.results().iter().any(|result| result.overlaps(operand))
}

fn is_valu(inst: &Inst) -> bool {
    inst.def().unit() == Unit::Valu
}

fn selects_lane(inst: &Inst) -> bool {
    matches!(inst.opcode, op::V_READLANE_B32 | op::V_WRITELANE_B32)
}

fn hardware_register(inst: &Inst) -> Operand {
    Operand::Const(inst.modifiers.offset as u64 & 63)
}

/// The part of the matrix unit that runs a product.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gemm {
    /// Factors of 8 or 16 bits: the manuals' XDL.
    Narrow,
    Single,
    Double,
}

fn gemm(opcode: Opcode) -> Option<Gemm> {
    Some(match opcode.def().matrix?.factors[0] {
        Element::F64 => Gemm::Double,
        Element::F32 => Gemm::Single,
        _ => Gemm::Narrow,
    })
}

fn passes(target: &Target, inst: &Inst) -> u8 {
    let Some(matrix) = inst.def().matrix else { return 0 };
    let passes = matrix.passes[usize::from(GFX942(target))];
    match matrix.factors(&inst.modifiers).map(Element::bits) {
        [..8, ..8] => passes / 2,
        [64, _] if passes == 8 && target.has(Feature::LateMatrixResults) => 16,
        _ => passes,
    }
}

fn addend(inst: &Inst) -> Operand {
    inst.def().matrix.map_or(Operand::Off, |matrix| inst.operand(matrix.addend()))
}

/// Whether a product can take the last one's result as its addend while that is being made.
fn chains(target: &Target, inst: &Inst, open: &Open) -> bool {
    let (first, second) = (gemm(open.opcode), gemm(inst.opcode));
    let changes_unit = (first == Some(Gemm::Double)) != (second == Some(Gemm::Double))
        || (GFX942(target) && first == Some(Gemm::Narrow) && second == Some(Gemm::Single));
    let is_short = first == Some(Gemm::Double) && open.passes == 4;
    addend(inst) == open.operand
        && passes(target, inst) == open.passes
        && !changes_unit
        && !is_short
}

/// The wait states before `inst` may use a matrix product's result: one for each of its passes
/// through the unit, and more.
fn after_matrix(target: &Target, inst: &Inst, open: &Open) -> u8 {
    let summed = inst.def().matrix.map(|matrix| matrix.addend());
    let mut sources = inst.def().sources.iter().zip(inst.sources());
    let is_factor =
        sources.any(|(def, source)| Some(def.slot) != summed && source.overlaps(open.operand));
    let (first, second) = (gemm(open.opcode), gemm(inst.opcode));
    let (more_as_addend, more) = match first {
        Some(Gemm::Double) if open.passes == 4 => (0, 2),
        Some(Gemm::Single) if GFX942(target) => (0, 2),
        Some(Gemm::Narrow) if target.has(Feature::LateMatrixResults) => {
            (2, 3 + u8::from(open.passes > 2))
        }
        _ if GFX942(target) => (1, 3),
        _ => (u8::from([first, second].contains(&Some(Gemm::Double))), 3),
    };
    match inst.def().unit() {
        _ if second.is_some() && !is_factor => when(
            addend(inst).overlaps(open.operand) && !chains(target, inst, open),
            open.passes + more_as_addend,
        ),
        Unit::Vmem | Unit::Lds if first == Some(Gemm::Double) && reads(inst, open.operand) => {
            if open.passes == 4 {
                9
            } else {
                18
            }
        }
        _ => when(reads(inst, open.operand) || writes(inst, open.operand), open.passes + more),
    }
}

/// On gfx908, which reaches accumulation registers only by products and by two moves.
fn after_separate_matrix(target: &Target, inst: &Inst, open: &Open) -> u8 {
    let reads = |slot| inst.operand(slot).overlaps(open.operand);
    match inst.opcode {
        op::V_ACCVGPR_READ_B32 => when(reads(Slot::Src0), open.passes + 2),
        op::V_ACCVGPR_WRITE_B32 => when(writes(inst, open.operand), open.passes - 1),
        _ if reads(Slot::Src0) || reads(Slot::Src1) => 4,
        _ => when(reads(Slot::Src2) && !chains(target, inst, open), 2),
    }
}

/// See [`Open::overlooked`].
fn hides_writes(target: &Target, inst: &Inst) -> bool {
    match inst.opcode {
        op::V_ACCVGPR_READ_B32 | op::V_ACCVGPR_WRITE_B32 => GFX908(target),
        opcode => ONLY_GFX90A(target) && gemm(opcode) == Some(Gemm::Double),
    }
}

fn is_memory(inst: &Inst) -> bool {
    matches!(inst.def().unit(), Unit::Vmem | Unit::Lds)
}

fn feeds_matrix_unit(inst: &Inst) -> bool {
    inst.def().has(Flags::MATRIX) || inst.opcode == op::V_ACCVGPR_WRITE_B32
}

const EXEC: Operand = Operand::Reg(Reg::EXEC, 2);
const VCC: Operand = Operand::Reg(Reg::VCC, 2);
const MODE: Operand = Operand::Const(1);
const VSKIP_BIT: i32 = 28;

const fn row(
    cause: Cause,
    applies: Processors,
    description: &'static str,
    wait_states: WaitStates,
) -> Hazard {
    Hazard { cause, applies, description, is_precaution: false, wait_states }
}

const fn precaution(hazard: Hazard) -> Hazard {
    Hazard { is_precaution: true, ..hazard }
}

type WaitStates = fn(&Target, &Inst, &Open) -> u8;
type Processors = fn(&Target) -> bool;
const ALL: Processors = |target| !target.has(Feature::NoDataDepHazard);
const GFX908: Processors = |target| target.has(Feature::MaiInsts) && !FROM_GFX90A(target);
const FROM_GFX90A: Processors = |target| target.has(Feature::Gfx90aInsts);
const GFX942: Processors = |target| target.has(Feature::Gfx940Insts);
const ONLY_GFX90A: Processors = |target| FROM_GFX90A(target) && !GFX942(target);

/// Every hazard that wait states end.
pub static HAZARDS: &[Hazard] = &[
    row(
        Cause::ValuWritesSgpr,
        GFX908,
        "the matrix unit is used after a vector instruction wrote `exec`",
        |_, inst, open| when(open.operand.overlaps(EXEC) && feeds_matrix_unit(inst), 4),
    ),
    row(
        Cause::WritesVgpr,
        GFX908,
        "a register goes to or from the matrix unit just after it was written",
        |_, inst, open| match open.opcode {
            _ if !reads(inst, open.operand) => 0,
            op::V_ACCVGPR_WRITE_B32 if inst.operand(Slot::Src2).overlaps(open.operand) => 1,
            op::V_ACCVGPR_WRITE_B32 => 3,
            op::V_ACCVGPR_READ_B32 if is_memory(inst) => 2,
            _ => when(feeds_matrix_unit(inst), 2),
        },
    ),
    row(
        Cause::MatrixWrites,
        GFX908,
        "a matrix product's result is used before it is complete",
        after_separate_matrix,
    ),
    row(
        Cause::MatrixReads,
        GFX908,
        "a matrix product's addend is overwritten before it is read",
        |_, inst, open| {
            when(
                inst.opcode == op::V_ACCVGPR_WRITE_B32 && writes(inst, open.operand),
                open.passes.saturating_sub(3),
            )
        },
    ),
    row(
        Cause::MatrixWrites,
        GFX942,
        "a matrix product of two passes gives the next one its addend",
        |_, inst, open| {
            when(
                open.passes == 2
                    && inst.def().has(Flags::MATRIX)
                    && inst.operand(Slot::Src2) == open.operand,
                2,
            )
        },
    ),
    row(
        Cause::ValuWritesSgpr,
        ALL,
        "a vector memory instruction reads an SGPR that a vector instruction wrote",
        |_, inst, open| when(inst.def().unit() == Unit::Vmem && reads(inst, open.operand), 5),
    ),
    // LLVM waits after `v_cmpx` too, which AMD's own kernels do not.
    row(
        Cause::ValuWritesSgpr,
        ALL,
        "a vector memory instruction follows a vector instruction that names `exec` as its result",
        |_, inst, open| {
            let is_named = open.operand.overlaps(EXEC) && !open.opcode.def().writes_exec();
            when(is_named && inst.def().unit() == Unit::Vmem, 5)
        },
    ),
    row(
        Cause::ValuWritesSgpr,
        ALL,
        "DPP, `execz` or `vccz` follows a vector instruction's write to the mask",
        |_, inst, open| {
            let flag = |reg| is_valu(inst) && reads(inst, Operand::Reg(reg, 1));
            let exec = open.operand.overlaps(EXEC)
                && (inst.modifiers.dpp_ctrl.is_some() || flag(Reg::EXECZ));
            when(exec || (open.operand.overlaps(VCC) && flag(Reg::VCCZ)), 5)
        },
    ),
    row(
        Cause::ValuWritesSgpr,
        ALL,
        "a lane is selected by an SGPR that a vector instruction wrote",
        |_, inst, open| when(selects_lane(inst) && inst.sources()[1].overlaps(open.operand), 4),
    ),
    row(
        Cause::ValuWritesSgpr,
        ALL,
        "`v_div_fmas` reads `vcc` that a vector instruction wrote",
        |_, inst, open| {
            when(
                matches!(inst.opcode, op::V_DIV_FMAS_F32 | op::V_DIV_FMAS_F64)
                    && open.operand.overlaps(VCC),
                4,
            )
        },
    ),
    row(
        Cause::ValuWritesSgpr,
        GFX942,
        "a vector instruction reads an SGPR that another wrote",
        |_, inst, open| when(is_valu(inst) && reads(inst, open.operand), 2),
    ),
    row(
        Cause::ValuWritesSgpr,
        GFX942,
        "a single lane is used after a vector instruction wrote `exec`",
        |_, inst, open| {
            when(
                open.operand.overlaps(EXEC)
                    && (selects_lane(inst) || inst.opcode == op::V_READFIRSTLANE_B32),
                4,
            )
        },
    ),
    row(
        Cause::ValuWritesSgpr,
        FROM_GFX90A,
        "a matrix product follows a vector instruction's write to `exec`",
        |_, inst, open| when(open.operand.overlaps(EXEC) && inst.def().has(Flags::MATRIX), 4),
    ),
    row(Cause::WritesVgpr, ALL, "DPP reads a VGPR that was just written", |_, inst, open| {
        when(
            inst.modifiers.dpp_ctrl.is_some()
                && inst.operands.iter().any(|o| o.overlaps(open.operand)),
            2,
        )
    }),
    row(
        Cause::WritesVgpr,
        FROM_GFX90A,
        "a matrix product reads a register that was just written",
        |_, inst, open| when(inst.def().has(Flags::MATRIX) && reads(inst, open.operand), 2),
    ),
    row(
        Cause::WritesVgpr,
        FROM_GFX90A,
        "a dot product's result is used by anything but the next one's sum",
        |_, inst, open| {
            let used = match inst.opcode == open.opcode {
                true => inst.sources().iter().take(2).any(|source| source.overlaps(open.operand)),
                false => reads(inst, open.operand) || writes(inst, open.operand),
            };
            when(open.opcode.def().has(Flags::DOT) && used, 3)
        },
    ),
    row(
        Cause::WritesVgpr,
        GFX942,
        "a lane is read from a VGPR that was just written",
        |_, inst, open| {
            when(
                matches!(inst.opcode, op::V_READLANE_B32 | op::V_READFIRSTLANE_B32)
                    && reads(inst, open.operand),
                1,
            )
        },
    ),
    row(
        Cause::WritesVgpr,
        GFX942,
        "a transcendental result, or part of a register, is read at once",
        |_, inst, open| {
            let crosses = open.opcode.def().has(Flags::TRANSCENDENTAL)
                && !inst.def().has(Flags::TRANSCENDENTAL);
            let is_read = reads(inst, open.operand);
            let is_used = is_read || writes(inst, open.operand);
            when(is_valu(inst) && ((crosses && is_read) || (open.partial && is_used)), 1)
        },
    ),
    row(
        Cause::WideStore,
        ALL,
        "a vector instruction overwrites the data of a store of more than 64 bits",
        |_, inst, open| when(is_valu(inst) && writes(inst, open.operand), 1),
    ),
    row(
        Cause::WideStore,
        GFX942,
        "a vector instruction overwrites the data of a store of more than 64 bits",
        |_, inst, open| when(is_valu(inst) && writes(inst, open.operand), 2),
    ),
    row(
        Cause::WideStoreAtOffset,
        GFX942,
        "a vector instruction overwrites the data of a store of more than 64 bits",
        |_, inst, open| when(is_valu(inst) && writes(inst, open.operand), 1),
    ),
    precaution(row(
        Cause::WideStore,
        ALL,
        "a load overwrites the data of a store of more than 64 bits",
        |_, inst, open| when(is_memory(inst) && writes(inst, open.operand), 1),
    )),
    row(Cause::SaluWritesM0, ALL, "a message reads `m0` that was just written", |_, inst, _| {
        when(inst.def().has(Flags::MESSAGE), 1)
    }),
    row(
        Cause::SaluWritesM0,
        |target| target.has(Feature::ReadM0Hazard),
        "an interpolation or `s_movrel` reads `m0` that was just written",
        |_, inst, _| {
            let relative = matches!(
                inst.opcode,
                op::S_MOVRELS_B32 | op::S_MOVRELS_B64 | op::S_MOVRELD_B32 | op::S_MOVRELD_B64
            );
            let is_indexed = inst.def().variant & crate::variant::INDEXED != 0 && !is_valu(inst);
            when(relative || is_indexed || inst.def().has(Flags::INTERPOLATES), 1)
        },
    ),
    row(
        Cause::SaluWritesM0,
        ALL,
        "a load to LDS, or an access to GDS, reads `m0` that was just written",
        |_, inst, _| {
            let def = inst.def();
            when(
                def.has(Flags::FILLS_LDS)
                    || def.format == crate::Format::Ds
                        && def.source_index(crate::Slot::M0).is_some(),
                1,
            )
        },
    ),
    row(
        Cause::WritesVgpr,
        GFX942,
        "rows of lanes are swapped in a VGPR that was just written",
        |_, inst, open| when(inst.def().swaps_rows() && reads(inst, open.operand), 2),
    ),
    row(
        Cause::ValuWritesSgpr,
        GFX942,
        "rows of lanes are swapped after a vector instruction wrote `exec`",
        |_, inst, open| when(inst.def().swaps_rows() && open.operand.overlaps(EXEC), 4),
    ),
    row(
        Cause::SetReg,
        ALL,
        "a hardware register is used just after `s_setreg` wrote it",
        |_, inst, open| {
            let uses =
                matches!(inst.opcode, op::S_GETREG_B32 | op::S_SETREG_B32 | op::S_SETREG_IMM32_B32);
            when(uses && hardware_register(inst) == open.operand, 2)
        },
    ),
    row(
        Cause::SetsVskip,
        ALL,
        "a vector instruction follows `s_setreg` of the bit that skips them",
        |_, inst, _| when(!matches!(inst.def().unit(), Unit::Salu | Unit::Smem | Unit::Control), 2),
    ),
    row(
        Cause::MatrixWrites,
        FROM_GFX90A,
        "a matrix product's result is used before it is complete",
        after_matrix,
    ),
    row(
        Cause::MatrixWrites,
        FROM_GFX90A,
        "a fused multiply-add of `double`s follows a matrix product of them",
        |_, inst, open| {
            let fuses = matches!(inst.opcode, op::V_FMA_F64 | op::V_FMAC_F64);
            when(fuses && gemm(open.opcode) == Some(Gemm::Double), 2)
        },
    ),
    row(
        Cause::WritesVgpr,
        |target| target.has(Feature::MaiInsts),
        "only the matrix unit's instruction lies between a result and the access that reads it",
        |_, inst, open| when(open.overlooked && is_memory(inst) && reads(inst, open.operand), 2),
    ),
    row(
        Cause::MatrixReads,
        FROM_GFX90A,
        "a matrix product's addend is overwritten before it is read",
        |_, inst, open| {
            when(!inst.def().has(Flags::MATRIX) && writes(inst, open.operand), open.passes - 1)
        },
    ),
];

/// By cause, a bit for each of its rows.
static ROWS: [u64; Cause::MatrixReads as usize + 1] = {
    let (mut rows, mut index) = ([0; _], 0);
    while index < HAZARDS.len() {
        rows[HAZARDS[index].cause as usize] |= 1 << index;
        index += 1;
    }
    rows
};

impl Open {
    /// A quick way past the commonest case. A written VGPR matters only to what names it.
    fn may_matter(&self, target: &Target, inst: &Inst) -> bool {
        self.cause != Cause::WritesVgpr
            || (inst.modifiers.dpp_ctrl.is_some() || target.has(Feature::MaiInsts))
                && inst.named().iter().any(|operand| operand.overlaps(self.operand))
    }

    /// The most wait states that any hazard needs after this.
    fn lifetime(&self) -> u8 {
        match self.cause {
            Cause::MatrixWrites | Cause::MatrixReads => (self.passes + 4).max(19),
            Cause::ValuWritesSgpr => 5,
            Cause::WritesVgpr
                if self.opcode.def().has(Flags::DOT) || self.opcode == op::V_ACCVGPR_WRITE_B32 =>
            {
                3
            }
            _ => 2,
        }
    }
}

/// Reports what an instruction leaves unsettled.
fn causes(inst: &Inst, mut report: impl FnMut(Cause, Operand)) {
    let def = inst.def();
    if def.has(Flags::MATRIX) {
        report(Cause::MatrixWrites, inst.operands[0]);
        return report(Cause::MatrixReads, addend(inst));
    }
    for &result in inst.results() {
        match (def.unit(), result.reg()) {
            (Unit::Valu, Some(reg)) if !reg.is_vgpr() => report(Cause::ValuWritesSgpr, result),
            (Unit::Valu, _) => report(Cause::WritesVgpr, result),
            (Unit::Salu, Some(Reg::M0)) => report(Cause::SaluWritesM0, result),
            _ => {}
        }
    }
    if def.unit() == Unit::Valu && def.writes_exec() {
        report(Cause::ValuWritesSgpr, EXEC);
    }
    if def.unit() == Unit::Vmem && def.memory.is_some_and(|memory| memory.access != Access::Load) {
        let data = inst.operand(Slot::Data);
        // An image store with a descriptor of 256 bits has read its data by the time it issues.
        if data.span().len() > 2 && def.format != Format::Mimg {
            let at_offset = inst.operand(Slot::Soffset).reg().is_some();
            report(if at_offset { Cause::WideStoreAtOffset } else { Cause::WideStore }, data);
        }
    }
    if matches!(inst.opcode, op::S_SETREG_B32 | op::S_SETREG_IMM32_B32) {
        report(Cause::SetReg, hardware_register(inst));
        let (first, more) = (inst.modifiers.offset >> 6 & 31, inst.modifiers.offset >> 11 & 31);
        if hardware_register(inst) == MODE && (first..=first + more).contains(&VSKIP_BIT) {
            report(Cause::SetsVskip, MODE);
        }
    }
}

/// The wait states that an instruction itself provides.
pub fn wait_states_of(inst: &Inst) -> u8 {
    if inst.opcode == op::S_NOP { (inst.modifiers.offset & 15) as u8 + 1 } else { 1 }
}

/// What is unsettled at one point of a program. Feed it each instruction in turn.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Tracker {
    /// Each with the wait states that have passed since.
    open: smallvec::SmallVec<[(Open, u8); 6]>,
}

impl Tracker {
    /// The worst hazard that `inst` would meet here, and how many wait states it still needs.
    pub fn check(&self, target: &Target, inst: &Inst) -> Option<(&'static Hazard, u8)> {
        let mut worst: Option<(&Hazard, u8)> = None;
        for (open, age) in self.open.iter().filter(|(open, _)| open.may_matter(target, inst)) {
            let mut left = ROWS[open.cause as usize];
            let rows = std::iter::from_fn(|| {
                HAZARDS.get(left.trailing_zeros() as usize).inspect(|_| left &= left - 1)
            });
            for hazard in rows.filter(|hazard| (hazard.applies)(target)) {
                let missing = (hazard.wait_states)(target, inst, open).saturating_sub(*age);
                let rank = |(hazard, missing): (&Hazard, u8)| (missing, !hazard.is_precaution);
                if missing > 0 && Some(rank((hazard, missing))) > worst.map(rank) {
                    worst = Some((hazard, missing));
                }
            }
        }
        worst
    }

    /// Moves past `inst`.
    pub fn advance(&mut self, target: &Target, inst: &Inst) {
        if target.has(Feature::NoDataDepHazard) {
            return;
        }
        let (passes, passed) = (passes(target, inst), wait_states_of(inst));
        let hides = hides_writes(target, inst);
        let (all, mut kept) = (&mut self.open[..], 0);
        for index in 0..all.len() {
            let (open, age) = all[index];
            if age + passed < open.lifetime() {
                all[kept] = (Open { overlooked: open.overlooked | hides, ..open }, age + passed);
                kept += 1;
            }
        }
        self.open.truncate(kept);
        let m = &inst.modifiers;
        let partial = m.dst_sel != Select::Dword
            || (m.op_sel & 8 != 0 && inst.def().format == Format::Vop3)
            || inst.def().conversion.is_some_and(|it| m.op_sel & 4 != 0 || it.to == Element::Fp4)
            || inst.opcode == op::V_FMA_MIXHI_F16
            // LLVM keeps a first source's being a half in the bit that otherwise selects the result's.
            || (m.op_sel_hi.is_some_and(|widens| widens & 1 != 0) && inst.def().sources[0].number == crate::Number::Mixed);
        causes(inst, |cause, operand| {
            let (opcode, overlooked) = (inst.opcode, false);
            self.open.push((Open { cause, operand, opcode, passes, partial, overlooked }, 0))
        });
    }

    /// Adds what is unsettled on another path to this point, and says whether that was news.
    pub fn join(&mut self, other: &Tracker) -> bool {
        let mut changed = false;
        for &(open, age) in &other.open {
            if !self.open.iter().any(|own| own.0 == open && own.1 <= age) {
                self.open.push((open, age));
                changed = true;
            }
        }
        changed
    }
}

/// A run of scalar, or of vector, memory instructions. With XNACK the hardware may replay the whole
/// run, so none of its loads may overwrite what any of its members reads.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Clause {
    unit: Option<Unit>,
    read: [u64; Reg::COUNT / 64],
    written: [u64; Reg::COUNT / 64],
}

impl Clause {
    /// Moves past `inst`. If it may not join the run, returns true, and goes on as if an `s_nop`
    /// had been put before it.
    pub fn advance(&mut self, target: &Target, inst: &Inst) -> bool {
        let unit = inst.def().unit();
        let replays =
            unit == Unit::Smem || (unit == Unit::Vmem && !target.has(Feature::NoDataDepHazard));
        let member = replays && target.has(Feature::Xnack);
        if self.unit.is_some_and(|own| own != unit) {
            *self = Clause::default();
        }
        if !member {
            return false;
        }
        let had_results = self.written.iter().any(|&word| word != 0);
        self.add(inst);
        let stores = inst.def().memory.is_some_and(|memory| memory.access != Access::Load);
        let conflict = stores || self.read.iter().zip(&self.written).any(|(a, b)| a & b != 0);
        if had_results && conflict {
            *self = Clause::default();
            self.add(inst);
        }
        had_results && conflict
    }

    fn add(&mut self, inst: &Inst) {
        self.unit = Some(inst.def().unit());
        for (set, operands) in
            [(&mut self.read, inst.sources()), (&mut self.written, inst.results())]
        {
            operands
                .iter()
                .flat_map(|o| o.registers())
                .for_each(|reg| set[reg / 64] |= 1 << (reg % 64));
        }
    }
}
