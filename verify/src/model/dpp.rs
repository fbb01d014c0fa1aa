//! DPP, which gives an instruction another lane's value as its first source.
//!
//! Where the pattern has DPP too, which lane is not modelled. Both sides must move the same value
//! by the same control, and then get the same unknown value, or both none.

use egisel_isa::{Def, Field, Modifiers};
use egisel_rule_lang::expr::{NodeId, Prim};

use super::{Model, Unknown, Wide};

pub(super) const FIELDS: [Field; 4] =
    [Field::DppCtrl, Field::RowMask, Field::BankMask, Field::BoundCtrl];

/// A move of the left side.
#[derive(Clone, Copy)]
pub(super) struct Move {
    source: NodeId,
    control: NodeId,
}

impl Model<'_> {
    /// The value that arrives, and whether this lane's result goes unwritten. `fields` are [`FIELDS`].
    fn arriving(&mut self, fields: [NodeId; 4]) -> (NodeId, NodeId) {
        let [_, rows, banks, bound] = fields.map(|field| self.graph.resize(field, 16));
        let moved = self.unknown(Unknown::Named("moved"), "the other lane's value", 32);
        let is_missing = self.unknown(Unknown::Named("missing"), "there is no such lane", 1);
        let lane = self.lane();
        let lane = self.graph.resize(lane, 16);
        let is_enabled = [(rows, 4), (banks, 2)].map(|(mask, low)| {
            let index = self.graph.extract(lane, low, 2);
            let shifted = self.op(Prim::LShr, [mask, index]);
            self.graph.resize(shifted, 1)
        });
        let is_enabled = self.all(is_enabled);
        let is_unbound = self.graph.op_constant(Prim::Eq, bound, 0);
        let causes = [self.not(is_enabled), self.op(Prim::And, [is_missing, is_unbound])];
        let zero = self.graph.constant(0, 32);
        (self.op(Prim::If, [is_missing, zero, moved]), self.any(causes))
    }

    /// The result of a request for a DPP move, if these are the parts of one.
    pub(super) fn requested_move(&mut self, parts: &[(&str, Wide)], is_left: bool) -> Option<Wide> {
        let part = |name: &str| parts.iter().find(|part| part.0 == name).map(|part| part.1[0]);
        let fields = [0, 1, 2, 3].map(|index| part(FIELDS[index].name()));
        let (source, old, fields) =
            (part("src0")?, part("old")?, [fields[0]?, fields[1]?, fields[2]?, fields[3]?]);
        let asked = Move { source, control: self.graph.resize(fields[0], 64) };
        match (is_left, self.moves.is_empty()) {
            (true, true) => self.moves.push(asked),
            (true, false) => self.refuse("its pattern has more than one DPP move".to_owned()),
            _ => self.require_same_move(asked),
        }
        let (value, is_unwritten) = self.arriving(fields);
        Some(vec![self.op(Prim::If, [is_unwritten, old, value])])
    }

    /// No poison in this lane excuses these checks, since they are about another.
    fn require_same_move(&mut self, made: Move) {
        let Some(&asked) = self.moves.first() else {
            return self.refuse("DPP reads another lane, and the pattern does not".to_owned());
        };
        for (pair, what) in [
            ([asked.source, made.source], "the value that moves"),
            ([asked.control, made.control], "`dpp_ctrl`"),
        ] {
            self.require_same_across_lanes(pair, what);
        }
    }

    pub(super) fn require_same_across_lanes(&mut self, pair: [NodeId; 2], what: &str) {
        let (same, failure) = (self.op(Prim::Eq, pair), format!("the two sides differ in {what}"));
        self.check(same, &failure, None, ["left side", "right side"], pair);
    }

    /// Moves an instruction's first source, if it has a DPP control. Gives whether its result then
    /// goes unwritten, and what it holds in that case if anything says.
    pub(super) fn move_across_lanes(
        &mut self,
        def: &Def,
        sources: &mut [Wide],
        given: &[(Field, NodeId)],
    ) -> Option<(NodeId, Option<Wide>)> {
        let find = |field| given.iter().find(|it| it.0 == field).map(|it| it.1);
        let (control, source) = (find(Field::DppCtrl)?, sources.first_mut()?);
        let fields = FIELDS.map(|field| {
            find(field)
                .unwrap_or_else(|| self.graph.constant(Modifiers::NONE.get(field) as u64, 64))
        });
        if self.width(source) != 32 {
            self.refuse(format!("DPP moves one register, and `{}` reads another size", def.name));
        }
        if self.moves.is_empty() && self.asks_for_shuffle() {
            *source = self.shuffled_by_dpp(source, given);
            return None;
        }
        let made = Move { source: self.slice(source, 0, 32), control };
        self.require_same_move(made);
        let (value, is_unwritten) = self.arriving(fields);
        *source = vec![value];
        let old = def.sources.iter().position(|source| source.name() == "old");
        Some((is_unwritten, old.map(|index| sources[index].clone())))
    }
}
