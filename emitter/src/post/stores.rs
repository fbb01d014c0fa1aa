//! Drops the waits for stores that nothing needs, on a target that counts stores apart.

use egisel_isa::op;

use super::dataflow::{self, Inserter, Walk};
use super::line::{Block, Line, Tag, falls_through};

/// A function that `is_called` starts with its caller's stores in flight.
pub fn settle(blocks: &mut [Block], is_called: bool) {
    dataflow::run(&mut Stores { is_called }, blocks);
    blocks.iter_mut().for_each(|block| block.retain(|line| line.tag != Tag::AfterStores));
}

struct Stores {
    is_called: bool,
}

impl Inserter for Stores {
    /// Whether a store may be in flight.
    type State = bool;

    fn merge(state: &mut bool, other: &bool) -> bool {
        *other && !std::mem::replace(state, true)
    }

    fn walk(&mut self, index: usize, block: &Block, entry: &bool, out: &mut Walk<bool>) {
        let mut in_flight = *entry || (index == 0 && self.is_called);
        for (position, line) in (0..).zip(block) {
            if line.tag == Tag::AfterStores && in_flight {
                out.insertions.push((position, Line::plain(line.inst)));
            }
            in_flight &= line.inst.opcode != op::S_WAITCNT_VSCNT || line.inst.modifiers.offset != 0;
            in_flight |= line.tag == Tag::Call || line.inst.def().only_stores();
            out.exits.extend(line.target().map(|target| (target as usize, in_flight)));
        }
        out.exits.extend(falls_through(block).then_some((index + 1, in_flight)));
    }
}
