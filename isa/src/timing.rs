//! How long instructions take. These figures steer choices; correctness never rests on them.
//!
//! The cycles that each instruction takes to issue are in `defs/costs.def`. A full-rate one counts
//! as four on every processor, so that a stall weighs the same on all.

use crate::def::{Def, Unit};
use crate::target::{Generation, Target};
use crate::{Feature, Flags, Format, Opcode, op};

/// What a full-rate instruction takes to issue.
pub const ISSUE: u32 = 4;

/// Cycles from the end of an issue until its results can be read.
struct Latencies {
    vector_memory: u32,
    scalar_memory: u32,
    lds: u32,
    vector: u32,
    transcendental: u32,
    /// How long a matrix product keeps its unit, where its passes do not say.
    product: u32,
}

const GCN: Latencies = Latencies {
    vector_memory: 320,
    scalar_memory: 32,
    lds: 32,
    vector: 0,
    transcendental: 0,
    product: 0,
};
const RDNA: Latencies = Latencies { vector: 4, transcendental: 8, ..GCN };
const RDNA3: Latencies = Latencies { product: 32, ..RDNA };
const RDNA4: Latencies = Latencies { product: 16, ..RDNA };

/// How one instruction reads another's result.
#[derive(Clone, Copy, Default)]
pub struct Reading {
    /// The result is in scalar registers.
    pub is_scalar: bool,
    /// A matrix product reads it as its addend.
    pub is_addend: bool,
    pub is_dpp: bool,
}

impl Target {
    fn latencies(&self) -> &'static Latencies {
        match self.generation {
            Generation::Gfx8 | Generation::Gfx9 => &GCN,
            Generation::Gfx10 => &RDNA,
            Generation::Gfx11 => &RDNA3,
            Generation::Gfx12 => &RDNA4,
        }
    }

    /// The cycles that an instruction takes to issue.
    #[inline]
    pub fn cycles(&self, def: &Def) -> u8 {
        let rate = def.rates.iter().find(|rate| self.has(rate.feature) == rate.has);
        rate.map_or(def.cycles, |rate| rate.cycles)
    }

    /// Of a unit that a counter reports on.
    #[inline]
    pub fn latency(&self, unit: Unit) -> u32 {
        match unit {
            Unit::Vmem | Unit::Export => self.latencies().vector_memory,
            Unit::Smem => self.latencies().scalar_memory,
            Unit::Lds => self.latencies().lds,
            _ => 0,
        }
    }

    /// Cycles from the start of a product's issue until the matrix unit takes another; 0 for any
    /// other instruction. Those go on issuing meanwhile.
    #[inline]
    pub fn matrix_cycles(&self, def: &Def) -> u32 {
        match def.matrix {
            None => 0,
            Some(matrix) if matrix.is_rdna() => self.latencies().product,
            Some(matrix) => {
                ISSUE * u32::from(matrix.passes[usize::from(self.has(Feature::Gfx940Insts))])
            }
        }
    }

    /// How long the hardware holds back what reads a vector instruction's result.
    #[inline]
    pub fn interlock(&self, def: &Def) -> u32 {
        match def.unit() {
            _ if def.matrix.is_some() => self.matrix_cycles(def).saturating_sub(ISSUE),
            Unit::Valu if def.has(Flags::TRANSCENDENTAL) => self.latencies().transcendental,
            Unit::Valu => self.latencies().vector,
            _ => 0,
        }
    }

    /// The cycles of other work that should lie between an instruction and one that reads its
    /// result, so that there is no stall and no wait state. The table of hazards has the last word.
    #[inline]
    pub fn distance(&self, from: Opcode, to: Opcode, reading: Reading) -> u32 {
        let (writer, reader) = (from.def(), to.def());
        if writer.unit() != Unit::Valu {
            return self.latency(writer.unit());
        }
        let (is_cdna3, is_vector) = (self.has(Feature::Gfx940Insts), reader.unit() == Unit::Valu);
        let crosses = writer.has(Flags::TRANSCENDENTAL) && is_vector;
        let wait_states = match () {
            // The hazard ends after six, and two instructions may yet become one.
            _ if crosses && self.has(Feature::TransUseHazard) => 10,
            _ if self.has(Feature::NoDataDepHazard) => 0,
            _ if writer.matrix.is_some() && reading.is_addend => 0,
            _ if writer.matrix.is_some() => self.matrix_cycles(writer) / ISSUE + 3,
            _ if reading.is_scalar && reader.unit() == Unit::Vmem => 5,
            _ if reading.is_scalar => match to {
                op::V_DIV_FMAS_F32 | op::V_DIV_FMAS_F64 | op::V_READLANE_B32 => 4,
                _ => 2 * u32::from(is_cdna3 && is_vector),
            },
            _ if writer.has(Flags::DOT) && from != to && self.has(Feature::Gfx90aInsts) => 3,
            _ if reading.is_dpp || reader.matrix.is_some() => 2,
            _ if crosses && !reader.has(Flags::TRANSCENDENTAL) => is_cdna3.into(),
            _ => (is_cdna3 && matches!(to, op::V_READLANE_B32 | op::V_READFIRSTLANE_B32)).into(),
        };
        // LLVM's models let other work issue beside a slow instruction. Where none can, nothing is lost.
        // They take a conversion for a slow one on CDNA too, where it issues at the full rate.
        let converts = self.has(Feature::FullRate64Ops)
            && writer.format == Format::Vop1
            && u32::from(writer.cycles) == 4 * ISSUE;
        let cycles = if converts { writer.cycles } else { self.cycles(writer) };
        let beside = if writer.matrix.is_none() { u32::from(cycles).min(4 * ISSUE) } else { 0 };
        self.interlock(writer).max(ISSUE * wait_states).max(beside.saturating_sub(ISSUE))
    }
}
