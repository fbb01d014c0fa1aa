//! The operand of `s_waitcnt`, whose fields are wider on some processors than on others.

use crate::Target;

/// How many operations of each kind may stay outstanding.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Wait {
    pub vm: u8,
    pub exp: u8,
    pub lgkm: u8,
}

impl Wait {
    /// Each counter at the largest value that any processor has, which waits for nothing.
    pub const NONE: Wait = Wait { vm: 63, exp: 7, lgkm: 63 };
    pub const ALL: Wait = Wait { vm: 0, exp: 0, lgkm: 0 };

    /// What this target's fields hold when they wait for nothing.
    pub fn limits(target: &Target) -> Wait {
        let [vm, lgkm] = target.most_outstanding;
        Wait { vm, lgkm, ..Wait::NONE }
    }

    pub fn from_simm16(target: &Target, simm16: i32) -> Wait {
        let limits = Wait::limits(target);
        let count = |bits: i32, limit: u8, none: u8| {
            Some(bits as u8 & limit).filter(|&count| count < limit).unwrap_or(none)
        };
        Wait {
            vm: count(simm16 & 15 | (simm16 >> 14) << 4, limits.vm, Wait::NONE.vm),
            exp: count(simm16 >> 4, limits.exp, Wait::NONE.exp),
            lgkm: count(simm16 >> 8, limits.lgkm, Wait::NONE.lgkm),
        }
    }

    pub fn simm16(self, target: &Target) -> i32 {
        let Wait { vm, exp, lgkm } = self.min(Wait::limits(target));
        i32::from(vm & 15) | i32::from(vm >> 4) << 14 | i32::from(exp) << 4 | i32::from(lgkm) << 8
    }

    /// The wait that satisfies both.
    #[must_use]
    pub fn min(self, other: Wait) -> Wait {
        Wait {
            vm: self.vm.min(other.vm),
            exp: self.exp.min(other.exp),
            lgkm: self.lgkm.min(other.lgkm),
        }
    }
}
