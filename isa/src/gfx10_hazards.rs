//! The pending hazards of the processors before RDNA 3. Nearly all are of gfx1010 and its siblings.

use crate::{
    Counter, Events, Feature, Flags, Inst, Kind, Modifiers, Operand, Reg, Target, Unit, Wait, op,
};

use crate::pending::{PendingHazard, SCALARS_WRITTEN, SOURCES_READ, VCC, scalars};

const LDS: u8 = 1;
const VECTOR_MEMORY: u8 = 2;
const EXEC: u128 = 3 << Reg::EXEC.0;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) struct Gfx10Hazards {
    /// The scalar registers that vector memory and LDS instructions, and scalar loads, may yet read.
    vector_reads: u128,
    scalar_reads: u128,
    /// Something other than the vector ALU has read `exec`.
    exec_read: bool,
    /// The vector ALU's last instruction was a `v_cmpx`.
    after_cmpx: bool,
    /// Which of `LDS` and `VECTOR_MEMORY` ran last, and the same where a branch has followed.
    accessed: u8,
    branched: u8,
    /// No vector ALU instruction or wait has followed an atomic.
    after_atomic: bool,
    /// The last write to `vcc` was of half of it.
    stale_vccz: bool,
}

fn reads(inst: &Inst) -> u128 {
    scalars(inst.sources()) | if inst.def().reads_exec() { EXEC } else { 0 }
}

fn writes(inst: &Inst) -> u128 {
    scalars(inst.results()) | if inst.def().writes_exec() { EXEC } else { 0 }
}

fn memory_kind(inst: &Inst) -> u8 {
    match inst.def().unit() {
        Unit::Lds => LDS,
        Unit::Vmem => VECTOR_MEMORY,
        _ => 0,
    }
}

/// `None` if it writes neither half.
fn writes_half_of_vcc(inst: &Inst) -> Option<bool> {
    let written = scalars(inst.results()) & VCC;
    (written != 0).then_some(written != VCC)
}

fn reads_vccz(inst: &Inst) -> bool {
    matches!(inst.opcode, op::S_CBRANCH_VCCZ | op::S_CBRANCH_VCCNZ)
        || inst.sources().iter().any(|source| source.reg() == Some(Reg::VCCZ))
}

impl Gfx10Hazards {
    /// What unseen code may have left going on.
    pub const UNKNOWN: Gfx10Hazards = Gfx10Hazards {
        vector_reads: u128::MAX,
        scalar_reads: 0,
        exec_read: true,
        after_cmpx: false,
        accessed: LDS | VECTOR_MEMORY,
        branched: 0,
        after_atomic: false,
        stale_vccz: false,
    };

    /// Whether code with this instruction in it can have any of these hazards.
    pub fn may_start(target: &Target, inst: &Inst) -> bool {
        target.has(Feature::Gfx101Hazards)
            || inst.opcode == op::S_DENORM_MODE
            || (target.has(Feature::StaleVcczBug) && writes_half_of_vcc(inst) == Some(true))
    }

    /// The hazard that `inst` would meet here.
    pub fn check(&self, target: &Target, inst: &Inst) -> Option<PendingHazard> {
        let plain = |opcode, to, from| Inst::new(opcode, &[to], &[from], Modifiers::NONE);
        if self.stale_vccz && reads_vccz(inst) {
            let vcc = Operand::Reg(Reg::VCC, 2);
            let description = "`vccz` is read after a write to half of `vcc`";
            return Some(PendingHazard {
                description,
                remedy: plain(op::S_MOV_B64, vcc, vcc),
                is_certain: true,
            });
        } else if self.after_atomic && inst.opcode == op::S_DENORM_MODE {
            let remedy = Wait::NONE.as_inst(target, op::S_WAITCNT);
            let description = "the denormal mode changes under an atomic";
            return Some(PendingHazard { description, remedy, is_certain: false });
        } else if !target.has(Feature::Gfx101Hazards) {
            return None;
        }
        let (unit, written, kind) = (inst.def().unit(), writes(inst), memory_kind(inst));
        let depend = |operand| Inst::immediate(op::S_WAITCNT_DEPCTR, operand);
        let (description, remedy) = match unit {
            Unit::Salu | Unit::Smem if written & self.vector_reads != 0 => (
                "a scalar instruction overwrites what a vector memory instruction has yet to read",
                depend(SOURCES_READ),
            ),
            Unit::Valu if written & self.scalar_reads != 0 => (
                "a vector instruction overwrites what a scalar load has yet to read",
                plain(op::S_MOV_B32, Operand::NULL, Operand::Const(0)),
            ),
            Unit::Valu if written & EXEC != 0 && self.exec_read => (
                "a vector instruction overwrites `exec` before another unit has read it",
                depend(SCALARS_WRITTEN),
            ),
            Unit::Valu
                if self.after_cmpx
                    && matches!(inst.opcode, op::V_PERMLANE16_B32 | op::V_PERMLANEX16_B32) =>
            {
                let source = inst.sources()[0];
                ("`v_permlane` follows `v_cmpx`", plain(op::V_MOV_B32, source, source))
            }
            _ if kind != 0 && self.branched & !kind != 0 => (
                "only a branch lies between an LDS and a vector memory instruction",
                Wait::for_all(target, Events::STORE).as_inst(target, op::S_WAITCNT_VSCNT),
            ),
            _ => return None,
        };
        let is_certain = unit != Unit::Salu || scalars(inst.results()) & self.vector_reads != 0;
        Some(PendingHazard { description, remedy, is_certain })
    }

    /// Moves past `inst`.
    pub fn advance(&mut self, target: &Target, inst: &Inst) {
        let (def, operand) = (inst.def(), inst.modifiers.offset);
        if target.has(Feature::StaleVcczBug) {
            self.stale_vccz = writes_half_of_vcc(inst).unwrap_or(self.stale_vccz);
            return;
        }
        self.after_atomic &= def.unit() != Unit::Valu && inst.opcode != op::S_WAITCNT;
        self.after_atomic |= def.unit() == Unit::Vmem && def.is_atomic();
        if !target.has(Feature::Gfx101Hazards) {
            return;
        }
        match (inst.opcode, def.unit()) {
            (op::S_WAITCNT, _) => {
                let wait = Wait::of(target, inst);
                self.scalar_reads = if wait[Counter::Lgkm] == 0 { 0 } else { self.scalar_reads };
                self.vector_reads =
                    if wait == Wait::for_registers(target) { 0 } else { self.vector_reads };
            }
            (op::S_WAITCNT_DEPCTR, _) => {
                self.vector_reads =
                    if operand & !SOURCES_READ == 0 { 0 } else { self.vector_reads };
                self.exec_read &= operand & !SCALARS_WRITTEN != 0;
            }
            (op::S_WAITCNT_VSCNT, _) if operand == 0 => (self.accessed, self.branched) = (0, 0),
            (op::S_WAITCNT_VSCNT, _) => {}
            (_, Unit::Valu) => {
                self.vector_reads = 0;
                // Reading a lane into an SGPR takes another path, and ends nothing.
                self.exec_read &= def.results.iter().all(|result| result.kind != Kind::Mask);
                self.after_cmpx =
                    def.writes_exec() || (self.after_cmpx && inst.opcode == op::V_NOP);
            }
            (_, Unit::Salu) => self.scalar_reads = 0,
            (_, Unit::Smem) => self.scalar_reads |= reads(inst),
            (_, Unit::Vmem | Unit::Lds) => self.vector_reads |= reads(inst),
            _ => {}
        }
        self.exec_read |= def.unit() != Unit::Valu && reads(inst) & EXEC != 0;
        match memory_kind(inst) {
            0 if def.has(Flags::BRANCH) => self.branched = self.accessed,
            0 => {}
            kind => (self.accessed, self.branched) = (kind, 0),
        }
    }

    /// Adds what is going on along another path to this point, and says whether that was news.
    pub fn join(&mut self, other: &Gfx10Hazards) -> bool {
        let joined = Gfx10Hazards {
            vector_reads: self.vector_reads | other.vector_reads,
            scalar_reads: self.scalar_reads | other.scalar_reads,
            exec_read: self.exec_read | other.exec_read,
            after_cmpx: self.after_cmpx | other.after_cmpx,
            accessed: self.accessed | other.accessed,
            branched: self.branched | other.branched,
            after_atomic: self.after_atomic | other.after_atomic,
            stale_vccz: self.stale_vccz | other.stale_vccz,
        };
        std::mem::replace(self, joined) != joined
    }
}
