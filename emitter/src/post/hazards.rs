//! Inserts `s_nop` wherever the target's table of hazards asks for wait states.

use egisel_isa::hazard::{Clause, Tracker};
use egisel_isa::{Feature, Target};

use super::dataflow::{self, Inserter, Walk};
use crate::line::{Line, Lines, Tag, falls_through, insert_lines};

pub fn insert(blocks: &mut [Lines], target: &Target) {
    if target.has(Feature::NoDataDepHazard) {
        return break_clauses(blocks, target);
    }
    pad_calls(blocks);
    break_clauses(blocks, target);
    dataflow::run(&mut Hazards { target }, blocks);
}

/// A callee may write a VGPR just before it returns, which is too late for DPP or a matrix product.
fn pad_calls(blocks: &mut [Lines]) {
    let is_quick = |line: &Line| {
        line.inst.modifiers.dpp_ctrl.is_some()
            || line.inst.def().has(egisel_isa::Flags::MATRIX)
            || line.inst.opcode == egisel_isa::op::V_ACCVGPR_WRITE_B32
    };
    if blocks.iter().flatten().any(is_quick) {
        for block in blocks {
            let calls = (1..).zip(&*block).filter(|(_, line)| line.is_call());
            let pads: Vec<_> = calls.map(|(after, _)| (after, Line::nop(1))).collect();
            insert_lines(block, &pads);
        }
    }
}

/// A taken branch ends a clause, so only the order in the file matters here.
fn break_clauses(blocks: &mut [Lines], target: &Target) {
    let mut clause = Clause::default();
    let mut breaks = Vec::new();
    for block in blocks {
        let conflicts = (0..).zip(&*block).filter(|(_, line)| clause.advance(target, &line.inst));
        breaks.clear();
        breaks.extend(conflicts.map(|(position, _)| (position, Line::nop(1))));
        insert_lines(block, &breaks);
    }
}

/// A transfer to another function is one wait state. A second is the wait that a callee starts
/// with or, after a return, the one that [`pad_calls`] adds.
const STATES_OF_A_TRANSFER: u8 = 2;

/// The wait states after which code that cannot be seen may safely follow.
fn states_before_transfer(target: &Target, tracker: &Tracker) -> u8 {
    let settles = |&states: &u8| {
        let mut later = tracker.clone();
        nops(states + STATES_OF_A_TRANSFER).for_each(|nop| later.advance(target, &nop.inst));
        later == Tracker::default()
    };
    (0..).find(settles).expect("every hazard passes")
}

fn nops(states: u8) -> impl Iterator<Item = Line> {
    const LONGEST: u8 = 16;
    (0..states).step_by(LONGEST.into()).map(move |done| Line::nop((states - done).min(LONGEST)))
}

struct Hazards<'a> {
    target: &'a Target,
}

impl Inserter for Hazards<'_> {
    type State = Tracker;

    fn merge(tracker: &mut Tracker, other: &Tracker) -> bool {
        tracker.join(other)
    }

    fn walk(&mut self, index: usize, block: &Lines, entry: &Tracker, out: &mut Walk<Tracker>) {
        let mut tracker = entry.clone();
        for (position, line) in (0..).zip(block) {
            let mut missing =
                tracker.check(self.target, &line.inst).map_or(0, |(_, states)| states);
            if matches!(line.tag, Tag::Call(_) | Tag::Return) {
                missing = missing.max(states_before_transfer(self.target, &tracker));
            }
            for nop in nops(missing) {
                out.insertions.push((position, nop));
                tracker.advance(self.target, &nop.inst);
            }
            tracker.advance(self.target, &line.inst);
            if let Some(target) = line.target() {
                out.exits.push((target as usize, tracker.clone()));
            }
        }
        if falls_through(block) {
            out.exits.push((index + 1, tracker));
        }
    }
}
