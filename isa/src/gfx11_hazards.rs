//! The pending hazards of RDNA 3 and RDNA 4, as LLVM's hazard passes have them.

use smallvec::SmallVec;

use crate::pending::{
    MASKS_WRITTEN, PendingHazard, SCALARS_WRITTEN, SOURCES_READ, VCC, VCC_WRITTEN, VECTORS_WRITTEN,
};
use crate::{Feature, Flags, Format, Inst, Modifiers, Operand, Reg, Slot, Target, Unit, op};

/// The SGPRs and `vcc`, of a set of scalar registers.
fn scalars(operands: &[Operand]) -> u128 {
    crate::pending::scalars(operands) & ((1 << Reg::M0.0) - 1)
}

/// LLVM takes a read of a trap temporary for one of `s0`.
fn scalars_read(sources: &[Operand]) -> u128 {
    let read = scalars(sources);
    read | u128::from(read >> Reg::TTMP7.0 != 0)
}

/// How an instruction has lately used some VGPRs.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Use {
    /// It wrote them, and this many transcendental instructions have followed.
    Transcendental(u8),
    /// In a wave of 64 it wrote them, and the scalar unit has, or has not, written `exec` soon after.
    Forwarded {
        changed_exec: bool,
    },
    Product,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct Recent {
    how: Use,
    operand: Operand,
    /// The vector ALU instructions that have followed.
    age: u8,
}

impl Recent {
    fn has_passed(&self) -> bool {
        match self.how {
            Use::Transcendental(later) => self.age > 5 || later > 1,
            Use::Forwarded { changed_exec } => self.age > if changed_exec { 8 } else { 4 },
            Use::Product => self.age > 0,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(crate) struct Gfx11Hazards {
    recent: SmallVec<[Recent; 4]>,
    /// The vector ALU's last instruction was a `v_cmpx`.
    after_cmpx: bool,
    /// A memory instruction may have yet to read its VGPRs.
    after_memory: bool,
    /// The scalar registers that the vector ALU may hold a copy of. On RDNA 3 those are what a wave of
    /// 64 has read as a lane mask. On RDNA 4 they are each pair that it has ever read from.
    watched: u128,
    /// Those of them that the scalar unit, and the vector ALU, may not have finished writing.
    scalar_writes: u128,
    vector_writes: u128,
}

fn depend(operand: i32) -> Inst {
    Inst::immediate(op::S_WAITCNT_DEPCTR, operand)
}

/// What to wait for after the vector ALU has written these scalar registers.
fn after_vector_write(written: u128) -> i32 {
    let when = |set: u128, operand| if written & set != 0 { operand } else { 0xffff };
    when(VCC, VCC_WRITTEN) & when(!VCC, MASKS_WRITTEN)
}

/// Each source, with those that a pair of instructions leaves unsaid.
fn sources(inst: &Inst) -> SmallVec<[Operand; 8]> {
    match inst.halves() {
        Some([x, y]) => x.sources().iter().chain(y.sources()).copied().collect(),
        None => inst.sources().into(),
    }
}

impl Gfx11Hazards {
    pub fn unknown() -> Gfx11Hazards {
        Gfx11Hazards { watched: u128::MAX, after_memory: true, ..Gfx11Hazards::default() }
    }

    pub fn check(&self, target: &Target, inst: &Inst) -> Option<PendingHazard> {
        let hazard = |description, remedy, is_certain| {
            Some(PendingHazard { description, remedy, is_certain })
        };
        let (def, sources) = (inst.def(), sources(inst));
        let is_valu = def.unit() == Unit::Valu;
        let is_read =
            |recent: &Recent| is_valu && sources.iter().any(|it| it.overlaps(recent.operand));
        if self.after_cmpx && def.has(Flags::PERMUTES_LANES) {
            let remedy = Inst::new(op::V_MOV_B32, &sources[..1], &sources[..1], Modifiers::NONE);
            return hazard("`v_permlane` follows `v_cmpx`", remedy, true);
        }
        if self.after_memory && def.format == Format::Ldsdir {
            return hazard(
                "an attribute's load may overtake a memory instruction",
                depend(SOURCES_READ),
                false,
            );
        }
        for recent in &self.recent {
            match recent.how {
                Use::Transcendental(_) if is_read(recent) => {
                    return hazard(
                        "a transcendental result is read too soon",
                        depend(VECTORS_WRITTEN),
                        true,
                    );
                }
                Use::Forwarded { changed_exec: true } if is_read(recent) => {
                    let is_later = |other: &Recent| {
                        other.age < recent.age.min(5) && other.operand != recent.operand
                    };
                    if self.recent.iter().any(|other| is_later(other) && is_read(other)) {
                        return hazard(
                            "results from before and after a change of `exec` meet",
                            depend(VECTORS_WRITTEN),
                            false,
                        );
                    }
                }
                Use::Product if let Some(matrix) = def.matrix => {
                    let factors = &sources[..2 + usize::from(matrix.is_sparse())];
                    if factors.iter().any(|factor| factor.overlaps(recent.operand)) {
                        let remedy = Inst::new(op::V_NOP, &[], &[], Modifiers::NONE);
                        return hazard(
                            "a matrix product's result is a factor of the next instruction",
                            remedy,
                            true,
                        );
                    }
                }
                _ => {}
            }
        }
        if !target.has(Feature::Gfx12Insts)
            || !matches!(def.unit(), Unit::Valu | Unit::Salu | Unit::Control)
        {
            return None;
        }
        // Code that cannot be seen may read anything.
        let leaves = matches!(inst.opcode, op::S_SETPC_B64 | op::S_SWAPPC_B64 | op::S_CALL_B64);
        let read = if leaves { u128::MAX } else { scalars_read(&sources) };
        // The halves of `vcc` count as one.
        let read = if read & VCC != 0 { read | VCC } else { read };
        let from_scalar = if read & self.scalar_writes != 0 { SCALARS_WRITTEN } else { 0xffff };
        let from_vector =
            after_vector_write(if is_valu || leaves { read & self.vector_writes } else { 0 });
        let operand = from_scalar & from_vector;
        let description =
            "an SGPR that the vector ALU has read is read again just after it was written";
        hazard(description, depend(operand), false).filter(|_| operand != 0xffff)
    }

    pub fn advance(&mut self, target: &Target, inst: &Inst) -> Option<Inst> {
        self.advance_vectors(target, inst);
        if target.has(Feature::Gfx12Insts) {
            self.advance_scalars(inst);
            return None;
        }
        if target.has(Feature::Wave32) {
            return None;
        }
        let mut written = scalars(inst.results());
        let overwritten = self.watched & written;
        if inst.def().unit() == Unit::Valu {
            let masks = scalars(&[inst.operand(Slot::Mask), inst.operand(Slot::Vcc)]);
            self.watched |= masks;
            written &= !masks;
        }
        self.watched &= !written;
        match inst.def().unit() {
            _ if overwritten == 0 => None,
            Unit::Salu => Some(depend(SCALARS_WRITTEN)),
            Unit::Valu => Some(depend(after_vector_write(overwritten))),
            _ => None,
        }
    }

    fn advance_vectors(&mut self, target: &Target, inst: &Inst) {
        let def = inst.def();
        let waits_for = |operand: i32| {
            inst.opcode == op::S_WAITCNT_DEPCTR && inst.modifiers.offset & !operand == 0
        };
        let is_valu = def.unit() == Unit::Valu;
        let is_memory =
            matches!(def.unit(), Unit::Vmem | Unit::Lds) && def.format != Format::Ldsdir;
        let is_written = is_memory || def.unit() == Unit::Export || waits_for(VECTORS_WRITTEN);
        let is_read = def.unit() == Unit::Export
            || waits_for(SOURCES_READ)
            || (inst.opcode == op::S_WAITCNT && inst.modifiers.offset == 0);
        self.recent.retain(|recent| {
            recent.age += u8::from(is_valu);
            match &mut recent.how {
                Use::Transcendental(_) | Use::Forwarded { .. } if is_written => return false,
                Use::Transcendental(later) => *later += u8::from(def.has(Flags::TRANSCENDENTAL)),
                Use::Forwarded { changed_exec } => {
                    *changed_exec |= !is_valu && recent.age <= 2 && inst.changes_exec()
                }
                _ => {}
            }
            !recent.has_passed()
        });
        let is_rdna3 = !target.has(Feature::Gfx12Insts);
        let mut add = |applies: bool, how, operands: &[Operand]| {
            let vectors = operands.iter().filter(|operand| applies && operand.span().end > 256);
            self.recent.extend(vectors.map(|&operand| Recent { how, operand, age: 0 }));
        };
        add(
            def.has(Flags::TRANSCENDENTAL) && target.has(Feature::TransUseHazard),
            Use::Transcendental(0),
            inst.results(),
        );
        add(
            is_valu && is_rdna3 && target.has(Feature::Wave64),
            Use::Forwarded { changed_exec: false },
            inst.results(),
        );
        add(def.has(Flags::MATRIX), Use::Product, inst.results());
        self.after_memory = (is_memory && is_rdna3) || (self.after_memory && !is_valu && !is_read);
        if is_valu {
            self.after_cmpx = def.writes_exec() || (self.after_cmpx && inst.opcode == op::V_NOP);
        }
    }

    fn advance_scalars(&mut self, inst: &Inst) {
        let def = inst.def();
        let (read, written) = (scalars_read(&sources(inst)), scalars(inst.results()));
        let written = if written & VCC != 0 { written | VCC } else { written };
        match def.format {
            Format::Smem | Format::Mubuf | Format::Mtbuf | Format::Mimg => {
                (self.scalar_writes, self.vector_writes) = (0, 0)
            }
            _ if inst.opcode == op::S_WAITCNT_DEPCTR => {
                let kept = |operand: i32, set: u128| {
                    if inst.modifiers.offset & !operand == 0 { !set } else { u128::MAX }
                };
                self.scalar_writes &= kept(SCALARS_WRITTEN, u128::MAX);
                self.vector_writes &= kept(VCC_WRITTEN, VCC) & kept(MASKS_WRITTEN, !VCC);
            }
            _ if def.unit() == Unit::Valu => {
                const EVEN: u128 = u128::MAX / 3;
                self.watched |= 3 * ((read | read >> 1) & EVEN);
                self.scalar_writes &= !(written & self.watched & VCC);
                self.vector_writes |= written & self.watched;
            }
            _ if matches!(def.unit(), Unit::Salu | Unit::Control) => {
                // The scalar unit waits for the vector ALU by itself.
                for set in [VCC, !VCC]
                    .into_iter()
                    .filter(|set| scalars(&sources(inst)) & self.watched & set != 0)
                {
                    self.vector_writes &= !set;
                }
                self.vector_writes &= !(written & self.watched & VCC);
                self.scalar_writes |= written & self.watched;
            }
            _ => {}
        }
    }

    pub fn join(&mut self, other: &Gfx11Hazards) -> bool {
        let summary = |it: &Gfx11Hazards| {
            (
                it.recent.len(),
                it.after_cmpx,
                it.after_memory,
                it.watched,
                it.scalar_writes,
                it.vector_writes,
            )
        };
        let before = summary(self);
        for recent in &other.recent {
            if !self.recent.contains(recent) {
                self.recent.push(*recent);
            }
        }
        self.after_cmpx |= other.after_cmpx;
        self.after_memory |= other.after_memory;
        self.watched |= other.watched;
        self.scalar_writes |= other.scalar_writes;
        self.vector_writes |= other.vector_writes;
        summary(self) != before
    }
}
