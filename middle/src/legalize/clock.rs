//! The counter of cycles and the steady clock, which each generation reads in its own way.

use egisel_isa::Feature;

use super::Translator;
use crate::ssa::{Pure, Value};

/// The message that RDNA 3 and 4 answer with the time.
const GET_REALTIME: u64 = 131;
/// Operands of `s_getreg_b32`: RDNA 3's 20 bits of cycles, and the halves of RDNA 4's count.
const SHORT_CYCLES: u64 = 19 << 11 | 29;
const CYCLES_LOW: u64 = 31 << 11 | 29;
const CYCLES_HIGH: u64 = 31 << 11 | 30;

impl Translator<'_, '_> {
    pub fn read_state(&mut self, name: &str, bits: u16, operand: Option<u64>) -> Value {
        let operand = operand.map(|number| self.graph.int(32, number));
        let value = self.pinned(name, bits, operand.as_slice(), true);
        self.graph[value].uniform = true;
        value
    }

    pub fn clock(&mut self, is_steady: bool) -> Value {
        let has = |feature| self.lowering.target.has(feature);
        match (has(Feature::Gfx11Insts), has(Feature::Gfx12Insts), is_steady) {
            (false, _, false) => self.read_state("amdgcn.s.memtime", 64, None),
            (false, _, true) => self.read_state("amdgcn.s.memrealtime", 64, None),
            (true, _, true) => self.read_state("amdgcn.s.sendmsg.rtn", 64, Some(GET_REALTIME)),
            (true, false, false) => {
                let cycles = self.read_state("amdgcn.s.getreg", 32, Some(SHORT_CYCLES));
                self.graph.convert(Pure::ZExt, 64, cycles)
            }
            // If the high half moves between its two readings, the low one has just been zero.
            (true, true, false) => {
                let [before, low, high] = [CYCLES_HIGH, CYCLES_LOW, CYCLES_HIGH]
                    .map(|field| self.read_state("amdgcn.s.getreg", 32, Some(field)));
                let (is_same, zero) =
                    (self.graph.binary(Pure::Eq, before, high), self.graph.int(32, 0));
                let low = self.graph.select(is_same, low, zero);
                self.graph.join_words(&[low, high])
            }
        }
    }
}
