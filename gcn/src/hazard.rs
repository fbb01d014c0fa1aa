//! Pairs of instructions that the hardware does not keep in order by itself. Any instruction
//! between the two is one wait state, and `s_nop n` is n + 1.

use crate::def::Access;
use crate::{Feature, Flags, Format, Inst, Operand, Reg, Slot, Target, Unit, op};

/// No hazard needs more wait states than this.
pub const MAX_WAIT_STATES: u8 = 5;

/// State that an instruction leaves unsettled for a while.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Cause {
    /// A vector instruction writes scalar registers, `vcc` and `exec` among them.
    ValuWritesSgpr,
    WritesVgpr,
    /// A store or an atomic has more than 64 bits of data left to read.
    WideStore,
    SaluWritesM0,
    /// `s_setreg`. The operand is a constant: the hardware register's number.
    SetReg,
}

/// One row of the table.
#[derive(Debug)]
pub struct Hazard {
    pub cause: Cause,
    pub wait_states: u8,
    pub description: &'static str,
    /// Whether an instruction is hurt by this unsettled operand.
    hurts: fn(&Inst, Operand) -> bool,
}

fn reads(inst: &Inst, operand: Operand) -> bool {
    inst.sources().iter().any(|source| source.overlaps(operand))
}

fn hardware_register(inst: &Inst) -> Operand {
    Operand::Const(inst.modifiers.offset as u64 & 63)
}

const EXEC: Operand = Operand::Reg(Reg::EXEC, 2);
const VCC: Operand = Operand::Reg(Reg::VCC, 2);

static GFX9: [Hazard; 9] = [
    Hazard {
        cause: Cause::ValuWritesSgpr,
        wait_states: 5,
        description: "a vector memory instruction reads an SGPR that a vector instruction wrote",
        hurts: |inst, written| inst.def().unit() == Unit::Vmem && reads(inst, written),
    },
    Hazard {
        cause: Cause::ValuWritesSgpr,
        wait_states: 5,
        description: "DPP, `execz` or `vccz` follows a vector instruction's write to the mask",
        hurts: |inst, written| {
            let flag = |reg| inst.def().unit() == Unit::Valu && reads(inst, Operand::Reg(reg, 1));
            (written.overlaps(EXEC) && (inst.modifiers.dpp_ctrl.is_some() || flag(Reg::EXECZ)))
                || (written.overlaps(VCC) && flag(Reg::VCCZ))
        },
    },
    Hazard {
        cause: Cause::ValuWritesSgpr,
        wait_states: 4,
        description: "a lane is selected by an SGPR that a vector instruction wrote",
        hurts: |inst, written| {
            matches!(inst.opcode, op::V_READLANE_B32 | op::V_WRITELANE_B32)
                && inst.sources()[1].overlaps(written)
        },
    },
    Hazard {
        cause: Cause::ValuWritesSgpr,
        wait_states: 4,
        description: "`v_div_fmas` reads `vcc` that a vector instruction wrote",
        hurts: |inst, written| {
            matches!(inst.opcode, op::V_DIV_FMAS_F32 | op::V_DIV_FMAS_F64) && written.overlaps(VCC)
        },
    },
    Hazard {
        cause: Cause::WritesVgpr,
        wait_states: 2,
        description: "DPP reads a VGPR that was just written",
        hurts: |inst, written| {
            inst.modifiers.dpp_ctrl.is_some() && inst.operands.iter().any(|o| o.overlaps(written))
        },
    },
    Hazard {
        cause: Cause::WideStore,
        wait_states: 1,
        description: "a vector instruction overwrites the data of a store of more than 64 bits",
        hurts: |inst, data| {
            inst.def().unit() == Unit::Valu && inst.results().iter().any(|r| r.overlaps(data))
        },
    },
    Hazard {
        cause: Cause::SaluWritesM0,
        wait_states: 1,
        description: "a message or an interpolation reads `m0` that was just written",
        hurts: |inst, _| inst.def().has(Flags::MESSAGE.with(Flags::INTERPOLATES)),
    },
    Hazard {
        cause: Cause::SaluWritesM0,
        wait_states: 1,
        description: "`s_movrel` reads `m0` that was just written",
        hurts: |inst, _| {
            matches!(
                inst.opcode,
                op::S_MOVRELS_B32 | op::S_MOVRELS_B64 | op::S_MOVRELD_B32 | op::S_MOVRELD_B64
            )
        },
    },
    Hazard {
        cause: Cause::SetReg,
        wait_states: 2,
        description: "a hardware register is used just after `s_setreg` wrote it",
        hurts: |inst, register| {
            matches!(inst.opcode, op::S_GETREG_B32 | op::S_SETREG_B32 | op::S_SETREG_IMM32_B32)
                && hardware_register(inst) == register
        },
    },
];

impl Target {
    pub fn hazards(&self) -> &'static [Hazard] {
        &GFX9
    }
}

/// Reports what an instruction leaves unsettled.
pub fn causes(inst: &Inst, mut report: impl FnMut(Cause, Operand)) {
    let def = inst.def();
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
        // Images, and buffers with a register offset, have read their data by the time they issue.
        let exempt = def.format == Format::Mimg || inst.operand(Slot::Soffset).reg().is_some();
        if data.span().len() > 2 && !exempt {
            report(Cause::WideStore, data);
        }
    }
    if matches!(inst.opcode, op::S_SETREG_B32 | op::S_SETREG_IMM32_B32) {
        report(Cause::SetReg, hardware_register(inst));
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
    open: smallvec::SmallVec<[(Cause, Operand, u8); 6]>,
}

impl Tracker {
    /// The worst hazard that `inst` would meet here, and how many wait states it still needs.
    pub fn check(&self, target: &Target, inst: &Inst) -> Option<(&'static Hazard, u8)> {
        let mut worst: Option<(&Hazard, u8)> = None;
        for &(cause, operand, age) in &self.open {
            for hazard in target.hazards().iter().filter(|hazard| hazard.cause == cause) {
                let missing = hazard.wait_states.saturating_sub(age);
                if missing > worst.map_or(0, |worst| worst.1) && (hazard.hurts)(inst, operand) {
                    worst = Some((hazard, missing));
                }
            }
        }
        worst
    }

    /// Moves past `inst`.
    pub fn advance(&mut self, inst: &Inst) {
        let passed = wait_states_of(inst);
        self.open.retain(|(cause, _, age)| {
            *age += passed;
            *age < if *cause == Cause::ValuWritesSgpr { MAX_WAIT_STATES } else { 2 }
        });
        causes(inst, |cause, operand| self.open.push((cause, operand, 0)));
    }

    /// Adds what is unsettled on another path to this point, and says whether that was news.
    pub fn join(&mut self, other: &Tracker) -> bool {
        let mut changed = false;
        for &(cause, operand, age) in &other.open {
            if !self.open.iter().any(|own| (own.0, own.1) == (cause, operand) && own.2 <= age) {
                self.open.push((cause, operand, age));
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
        let member = matches!(unit, Unit::Smem | Unit::Vmem) && target.has(Feature::Xnack);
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
            operands.iter().flat_map(|o| o.span()).for_each(|reg| set[reg / 64] |= 1 << (reg % 64));
        }
    }
}
