//! The hazards that time does not end: only certain instructions do.

use crate::gfx10_hazards::Gfx10Hazards;
use crate::gfx11_hazards::Gfx11Hazards;
use crate::{Feature, Inst, Operand, Reg, Target};

/// The operands of `s_waitcnt_depctr` that each wait for one thing. Their `&` waits for several.
pub(crate) const SCALARS_WRITTEN: i32 = 0xfffe;
pub(crate) const VCC_WRITTEN: i32 = 0xfffd;
pub(crate) const SOURCES_READ: i32 = 0xffe3;
pub(crate) const MASKS_WRITTEN: i32 = 0xf1ff;
pub(crate) const VECTORS_WRITTEN: i32 = 0x0fff;

pub(crate) const VCC: u128 = 3 << Reg::VCC.0;

pub(crate) fn scalars(operands: &[Operand]) -> u128 {
    operands.iter().fold(0, |set, operand| match *operand {
        Operand::Reg(Reg::NULL, _) => set,
        Operand::Reg(Reg(first @ ..128), words) => set | ((1 << words) - 1) << first,
        _ => set,
    })
}

/// One hazard that an instruction meets.
#[derive(Clone, Copy, Debug)]
pub struct PendingHazard {
    pub description: &'static str,
    /// An instruction that ends it.
    pub remedy: Inst,
    /// No manual lists most of these hazards. Where llc's code may meet one as it is stated here,
    /// it is avoided but is no fault.
    pub is_certain: bool,
}

/// What is still going on at one point of a program. Feed it each instruction in turn.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct PendingHazards {
    earlier: Gfx10Hazards,
    later: Gfx11Hazards,
}

impl PendingHazards {
    /// What unseen code may have left going on.
    pub fn unknown() -> PendingHazards {
        PendingHazards { earlier: Gfx10Hazards::UNKNOWN, later: Gfx11Hazards::unknown() }
    }

    /// Whether code with this instruction in it can have any of these hazards.
    pub fn may_start(target: &Target, inst: &Inst) -> bool {
        target.has(Feature::Gfx11Insts) || Gfx10Hazards::may_start(target, inst)
    }

    /// The hazard that `inst` would meet here.
    pub fn check(&self, target: &Target, inst: &Inst) -> Option<PendingHazard> {
        match target.has(Feature::Gfx11Insts) {
            true => self.later.check(target, inst),
            false => self.earlier.check(target, inst),
        }
    }

    /// Moves past `inst`, and gives any instruction that must come straight after it.
    pub fn advance(&mut self, target: &Target, inst: &Inst) -> Option<Inst> {
        if target.has(Feature::Gfx11Insts) {
            return self.later.advance(target, inst);
        }
        self.earlier.advance(target, inst);
        None
    }

    /// Adds what is going on along another path to this point, and says whether that was news.
    pub fn join(&mut self, other: &PendingHazards) -> bool {
        self.earlier.join(&other.earlier) | self.later.join(&other.later)
    }
}
