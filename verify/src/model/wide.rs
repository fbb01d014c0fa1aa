//! Values of any width, and the registers that hold them.

use egisel_rule_lang::TermId;
use egisel_rule_lang::expr::NodeId;

use super::{Model, Unknown, Wide};

impl Model<'_> {
    pub(super) fn width(&self, value: &Wide) -> u16 {
        value.iter().map(|&part| u16::from(self.graph.width(part))).sum()
    }

    /// `width` bits from bit `low` up. Those past the end are zero.
    pub(super) fn slice(&mut self, value: &Wide, low: u16, width: u8) -> NodeId {
        let (mut start, end) = (0, low + u16::from(width));
        let mut joined = None;
        for &part in value {
            let part_end = start + u16::from(self.graph.width(part));
            let (from, to) = (low.max(start), end.min(part_end));
            if from < to {
                let piece = self.graph.extract(part, (from - start) as u8, (to - from) as u8);
                joined = Some(joined.map_or(piece, |below| self.graph.concat(piece, below)));
            }
            start = part_end;
        }
        let joined = joined.unwrap_or_else(|| self.graph.constant(0, width));
        self.graph.resize(joined, width)
    }

    /// As much of a value as an expression can see.
    pub(super) fn low_part(&mut self, value: &Wide) -> NodeId {
        self.slice(value, 0, self.width(value).clamp(1, 64) as u8)
    }

    /// A term's value in whole registers.
    pub(super) fn registers(&mut self, term: TermId) -> Wide {
        let value = self.value(term);
        self.widened(&value, self.width(&value).next_multiple_of(32))
    }

    /// Fills a value out to `bits` with whatever its register may hold.
    pub(super) fn widened(&mut self, value: &Wide, bits: u16) -> Wide {
        let mut value = value.clone();
        while self.width(&value) < bits {
            let (have, top) = (self.width(&value), value.last().copied().unwrap_or(0));
            let name = format!("register above {}", self.name_of(top));
            value.push(self.unknown(Unknown::Beside(top, have), &name, (32 - have % 32) as u8));
        }
        value
    }

    pub(super) fn narrow_value(&mut self, term: TermId) -> NodeId {
        let value = self.value(term);
        self.low_part(&value)
    }
}
