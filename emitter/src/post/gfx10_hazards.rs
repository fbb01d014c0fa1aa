//! Inserts the instructions that end the hazards of [`PendingHazards`].

use egisel_isa::{PendingHazard, PendingHazards, Target};

use super::dataflow::{self, Inserter, Walk};
use crate::code::Code;
use crate::line::{Line, Lines, falls_through};

pub fn insert(code: &mut Code, target: &Target) {
    let (is_called, blocks) = (code.is_called(), &mut code.blocks);
    if blocks.iter().flatten().any(|line| PendingHazards::may_start(target, &line.inst)) {
        dataflow::run(&mut Remedies { target, is_called }, blocks);
    }
}

struct Remedies<'a> {
    target: &'a Target,
    is_called: bool,
}

impl Inserter for Remedies<'_> {
    type State = PendingHazards;

    fn merge(pending: &mut PendingHazards, other: &PendingHazards) -> bool {
        pending.join(other)
    }

    fn walk(
        &mut self,
        index: usize,
        block: &Lines,
        entry: &PendingHazards,
        out: &mut Walk<PendingHazards>,
    ) {
        let mut pending = entry.clone();
        if index == 0 && self.is_called {
            pending.join(&PendingHazards::unknown());
        }
        for (position, line) in (0..).zip(block) {
            while let Some(PendingHazard { remedy, .. }) = pending.check(self.target, &line.inst) {
                out.insertions.push((position, Line::plain(remedy)));
                pending.advance(self.target, &remedy);
            }
            if let Some(follower) = pending.advance(self.target, &line.inst)
                && block.get(position as usize + 1).is_none_or(|next| next.inst != follower)
            {
                out.insertions.push((position + 1, Line::plain(follower)));
                pending.advance(self.target, &follower);
            }
            if line.is_call() {
                pending = PendingHazards::unknown();
            }
            out.exits.extend(line.target().map(|target| (target as usize, pending.clone())));
        }
        out.exits.extend(falls_through(block).then_some((index + 1, pending)));
    }
}
