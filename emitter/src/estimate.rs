//! How good finished code is, for choosing among several versions of one function.

use std::cmp::Reverse;

use egisel_isa::timing::ISSUE;
use egisel_isa::{Target, op};

use crate::line::{Line, Lines, Tag};
use crate::post::Function;

/// Spilling more words than this is worth compiling a function again to avoid.
const MANY_SCALARS: u32 = 64;

/// The lesser is the better: no scratch memory, then the most waves, then the fewest cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Estimate {
    uses_scratch: bool,
    waves: Reverse<u32>,
    cycles: u64,
}

impl Estimate {
    /// Whether it is the better, and unless that is by needing no scratch memory, no slower either.
    pub fn gives_up_nothing(self, other: Estimate) -> bool {
        self < other && (self.cycles <= other.cycles || self.uses_scratch != other.uses_scratch)
    }
}

impl Function {
    /// Whether it has loops, and spills vectors, or many scalars, though it makes no call.
    pub fn spills_around_loops(&self) -> bool {
        let repeats = |(index, block): (usize, &Lines)| {
            block.iter().filter_map(Line::target).any(|to| to as usize <= index)
        };
        (self.spills[1] > 0 || self.spills[0] > MANY_SCALARS)
            && self.callees.is_empty()
            && self.blocks.iter().enumerate().any(repeats)
    }

    /// The cycles are those of issue, with each loop weighted by its depth.
    pub fn estimate(&self, target: &Target) -> Estimate {
        let mut loop_ends = vec![0; self.blocks.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            let headers = block.iter().filter_map(Line::target).filter(|&to| to as usize <= index);
            headers.for_each(|header| loop_ends[header as usize] = index + 1);
        }
        let (mut open, mut cycles) = (Vec::new(), 0);
        for (index, block) in self.blocks.iter().enumerate() {
            while open.pop_if(|end| *end <= index).is_some() {}
            open.extend(Some(loop_ends[index]).filter(|&end| end > 0));
            let own = block.iter().filter(|line| line.tag != Tag::Padding).map(
                |Line { inst, .. }| match inst.opcode {
                    op::S_NOP => u64::from(ISSUE) * (inst.modifiers.offset as u64 + 1),
                    op::S_DELAY_ALU | op::S_CLAUSE => 0,
                    _ => target.cycles(inst.def()).into(),
                },
            );
            cycles += own.sum::<u64>() * u64::from(egisel_cfg::frequency(open.len() as u32, 2));
        }
        let waves = target.waves_with_vgprs((self.registers.vgprs + self.registers.agprs).max(1));
        Estimate { uses_scratch: self.frame_bytes > 0, waves: Reverse(waves), cycles }
    }
}
