//! Inserts the instructions that end the hazards of [`Races`].

use egisel_isa::{Race, Races, Target};

use super::dataflow::{self, Inserter, Walk};
use crate::code::Code;
use crate::line::{Line, Lines, falls_through};

pub fn insert(code: &mut Code, target: &Target) {
    let (is_called, blocks) = (code.is_called(), &mut code.blocks);
    if blocks.iter().flatten().any(|line| Races::may_start(target, &line.inst)) {
        dataflow::run(&mut Remedies { target, is_called }, blocks);
    }
}

struct Remedies<'a> {
    target: &'a Target,
    is_called: bool,
}

impl Inserter for Remedies<'_> {
    type State = Races;

    fn merge(races: &mut Races, other: &Races) -> bool {
        races.join(other)
    }

    fn walk(&mut self, index: usize, block: &Lines, entry: &Races, out: &mut Walk<Races>) {
        let mut races = *entry;
        if index == 0 && self.is_called {
            races.join(&Races::UNKNOWN);
        }
        for (position, line) in (0..).zip(block) {
            // A relocated literal counts on its distance from the `s_getpc_b64` before it, which
            // has written the same registers and so has had their remedy.
            while let Some(Race { remedy, .. }) = races.check(self.target, &line.inst) {
                out.insertions.push((position, Line::plain(remedy)));
                races.advance(self.target, &remedy);
            }
            races.advance(self.target, &line.inst);
            if line.is_call() {
                races = Races::UNKNOWN;
            }
            out.exits.extend(line.target().map(|target| (target as usize, races)));
        }
        out.exits.extend(falls_through(block).then_some((index + 1, races)));
    }
}
