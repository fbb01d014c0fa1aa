//! Moves that may stand for `ds_bpermute_b32`, where its address is a fixed function of the lane.
//!
//! All of them give zero for a lane that is off. So one is right if it reads the same value from
//! the same lane.

use egisel_isa::{Field, Modifiers, op};
use egisel_rule_lang::expr::{NodeId, Prim};

use super::instruction::Issued;
use super::{Model, Wide};

const PERMUTATION: &str = "ds_bpermute_b32";

impl Model<'_> {
    pub(super) fn asks_for_shuffle(&self) -> bool {
        self.asks_for(PERMUTATION)
    }

    /// The result of an instruction that only moves a value between lanes, if this is one.
    pub(super) fn shuffle_instruction(&mut self, issued: &Issued) -> Option<Wide> {
        let lane = match issued.opcode {
            op::DS_SWIZZLE_B32 => self.swizzled_lane(&issued.fields),
            op::V_PERMLANEX16_B32 => self.lane_of_other_row(issued),
            _ => return None,
        };
        Some(self.shuffled(&issued.sources[0], lane))
    }

    /// What DPP with these fields makes of a value.
    pub(super) fn shuffled_by_dpp(&mut self, value: &Wide, fields: &[(Field, NodeId)]) -> Wide {
        let [control, rows, banks, bound] = super::dpp::FIELDS.map(|it| self.setting(fields, it));
        let fills = [(rows, 15), (banks, 15), (bound, 1)]
            .map(|(field, wanted)| self.graph.op_constant(Prim::Eq, field, wanted));
        let fills = self.all(fills);
        self.require(fills, "a shuffle writes every lane, and this DPP may not");

        let (own, count) = (self.own_lane(), self.graph.op_constant(Prim::And, control, 15));
        let back = self.op(Prim::Sub, [own, count]);
        let mut lane = self.graph.constant(u32::MAX.into(), 32);
        for (controls, source) in [
            (0..0x100, self.chosen_within(own, 4, control)),
            (0x121..0x130, self.placed_within(own, 16, back)),
            (0x140..0x141, self.graph.op_constant(Prim::Xor, own, 15)),
            (0x141..0x142, self.graph.op_constant(Prim::Xor, own, 7)),
            (0x160..0x170, self.op(Prim::Xor, [own, count])),
        ] {
            let place = self.graph.op_constant(Prim::Sub, control, controls.start);
            let applies = self.graph.op_constant(Prim::ULt, place, controls.end - controls.start);
            lane = self.op(Prim::If, [applies, source, lane]);
        }
        let is_modelled = self.graph.op_constant(Prim::ULt, lane, 64);
        self.require(is_modelled, "this DPP control is not known to read a lane of its row");
        self.shuffled(value, lane)
    }

    /// The pattern has masks to and, or and xor the lane with, unless its top bit is set.
    fn swizzled_lane(&mut self, fields: &[(Field, NodeId)]) -> NodeId {
        let (pattern, own) = (self.setting(fields, Field::Offset), self.own_lane());
        let has_masks = self.graph.op_constant(Prim::ULt, pattern, 0x8000);
        self.require(has_masks, "only a swizzle by masks may stand for a shuffle");
        let mut lane = own;
        for (prim, low) in [(Prim::And, 0), (Prim::Or, 5), (Prim::Xor, 10)] {
            let mask = self.graph.op_constant(Prim::LShr, pattern, low);
            lane = self.op(prim, [lane, mask]);
        }
        self.placed_within(own, 32, lane)
    }

    fn lane_of_other_row(&mut self, issued: &Issued) -> NodeId {
        let [low, high, old] = [1, 2, 3].map(|index| self.slice(&issued.sources[index], 0, 32));
        let control = self.setting(&issued.fields, Field::OpSel);
        let fetches_inactive = self.graph.op_constant(Prim::And, control, 1);
        let others = self.op(Prim::Or, [old, fetches_inactive]);
        let gives_zero = self.graph.op_constant(Prim::Eq, others, 0);
        self.require(gives_zero, "a shuffle gives zero for a lane that is off, and this may not");
        let own = self.own_lane();
        let is_upper = self.graph.extract(own, 3, 1);
        let choices = self.op(Prim::If, [is_upper, high, low]);
        let (place, row) = (self.choice_of(own, 8, 4, choices), 16);
        let lane = self.placed_within(own, row, place);
        self.graph.op_constant(Prim::Xor, lane, row)
    }

    /// The lane of its group of `size` that a table gives for `own`.
    fn chosen_within(&mut self, own: NodeId, size: u64, table: NodeId) -> NodeId {
        let place = self.choice_of(own, size, size.ilog2().into(), table);
        self.placed_within(own, size, place)
    }

    /// A table of `entries`, each of `bits`, moved down to the entry for `own`.
    fn choice_of(&mut self, own: NodeId, entries: u64, bits: u64, table: NodeId) -> NodeId {
        let index = self.graph.op_constant(Prim::And, own, entries - 1);
        let distance = self.graph.op_constant(Prim::Mul, index, bits);
        self.op(Prim::LShr, [table, distance])
    }

    /// The lane at `place` in the group of `size` that `own` is in.
    fn placed_within(&mut self, own: NodeId, size: u64, place: NodeId) -> NodeId {
        let group = self.graph.op_constant(Prim::And, own, 64 - size);
        let place = self.graph.op_constant(Prim::And, place, size - 1);
        self.op(Prim::Or, [group, place])
    }

    fn own_lane(&mut self) -> NodeId {
        let lane = self.lane();
        self.graph.resize(lane, 32)
    }

    fn setting(&mut self, fields: &[(Field, NodeId)], wanted: Field) -> NodeId {
        match fields.iter().find(|field| field.0 == wanted) {
            Some(&(_, value)) => self.graph.resize(value, 32),
            None => self.graph.constant(Modifiers::NONE.get(wanted) as u64, 32),
        }
    }

    /// No poison in this lane excuses a difference in the value, which another reads.
    fn shuffled(&mut self, value: &Wide, lane: NodeId) -> Wide {
        let (parts, answer) = self.take_request(PERMUTATION, ["data", "addr"]);
        let [data, address] = parts.map(|part| self.slice(&part, 0, 32));
        for (pair, what) in [
            ([data, self.slice(value, 0, 32)], "the value that moves"),
            ([self.graph.op_constant(Prim::LShr, address, 2), lane], "the lane that they read"),
        ] {
            self.require_same_across_lanes(pair, what);
        }
        answer
    }
}
