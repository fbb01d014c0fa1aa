//! How long instructions take. These figures steer choices; correctness never rests on them.
//!
//! The cycles that each instruction takes to issue are in `defs/costs.def`.

use crate::def::{Def, Unit};
use crate::target::{Generation, Target};

/// What a full-rate instruction takes to issue.
pub const ISSUE: u32 = 4;

/// Each pipe that answers late, and the cycles from the end of an issue to its results.
const fn latencies(generation: Generation) -> &'static [(Unit, u32)] {
    match generation {
        Generation::Gfx8
        | Generation::Gfx9
        | Generation::Gfx10
        | Generation::Gfx11
        | Generation::Gfx12 => {
            &[(Unit::Vmem, 320), (Unit::Smem, 32), (Unit::Lds, 32), (Unit::Export, 320)]
        }
    }
}

impl Target {
    /// The cycles that an instruction takes to issue.
    #[inline]
    pub fn cycles(&self, def: &Def) -> u8 {
        let rate = def.rates.iter().find(|rate| self.has(rate.feature) == rate.has);
        rate.map_or(def.cycles, |rate| rate.cycles)
    }

    #[inline]
    pub fn latency(&self, unit: Unit) -> u32 {
        latencies(self.generation).iter().find(|row| row.0 == unit).map_or(0, |row| row.1)
    }
}
