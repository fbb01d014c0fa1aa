//! Decides a claim about one wide input, such as a float, by halving its range.
//!
//! Within a range most choices are settled and many values are constant, so the formula often folds
//! to false. A short range for which it does not is tried on every value. This knows the
//! transcendental functions, which a solver does not.

use egisel_rule_lang::expr::{Lanes, Machine, Node, Prim, Program};
use rayon::prelude::*;

use crate::bounds::{Range, fold, is_false, settings};
use crate::claim::{Claim, Decision};

/// A range of this many values is not halved again.
const SHORT: u64 = 1 << 12;
const MAX_SHORT_RANGES: usize = 10_000;

/// A program, and the inputs for which it is yet to be shown false. Only the widest is not fixed.
#[derive(Clone)]
struct Case {
    inputs: Vec<Range>,
    program: Program,
}

/// The cases for one range of the widest input. Those that have come to the same program are one.
struct Part {
    place: usize,
    range: Range,
    cases: Vec<Case>,
}

/// Whether `program`, which is true only of inputs that break `claim`, can be true.
pub fn decide(claim: &Claim, program: &Program) -> Decision {
    let Some(whole) = Part::whole(claim, program) else { return Decision::Undecided };
    let (mut open, mut count) = (Vec::new(), 0);
    for part in whole.short_parts() {
        count += part.cases.len();
        if count > MAX_SHORT_RANGES {
            return Decision::Undecided;
        }
        open.push(part);
    }
    let mut lanes = Lanes::default();
    open.iter().find_map(|part| part.search(&mut lanes)).map_or(Decision::Proved, Decision::Broken)
}

/// The same with no limit on the work, for an input of up to 32 bits.
pub fn exhaust(claim: &Claim, program: &Program) -> Decision {
    let whole = Part::whole(claim, program).filter(|it| it.range.high <= u32::MAX.into());
    let Some(whole) = whole else { return Decision::Undecided };
    let parts = rayon::iter::split(whole, |part| match part.is_short() || part.cases.is_empty() {
        true => (part, None),
        false => {
            let [low, high] = part.halves();
            (low, Some(high))
        }
    });
    let search = |part: Part| {
        let mut lanes = Lanes::default();
        part.short_parts().find_map(|part| part.search(&mut lanes))
    };
    parts.find_map_first(search).map_or(Decision::Proved, Decision::Broken)
}

impl Part {
    fn whole(claim: &Claim, program: &Program) -> Option<Self> {
        let mut read: Vec<_> = program.nodes.iter().filter(|it| it.prim == Prim::Input).collect();
        read.sort_by_key(|node| node.width);
        let wide = read.pop()?;
        let case = |inputs| Case { inputs, program: program.clone() };
        let cases = settings(&read, claim.inputs.len())?.into_iter().map(case).collect();
        let range = Range::all(wide.width);
        Some(Self { place: wide.value as usize, range, cases }.narrowed(range))
    }

    fn narrowed(&self, range: Range) -> Self {
        let mut cases: Vec<Case> = Vec::new();
        for case in &self.cases {
            let mut inputs = case.inputs.clone();
            inputs[self.place] = range;
            let program = fold(&case.program, &inputs);
            // Folding leaves no fixed input in a program, unless it gave up for want of room.
            let reads_others = |it: &Node| it.prim == Prim::Input && it.value != self.place as u64;
            let is_known = cases.iter().any(|known| known.program == program)
                && !program.nodes.iter().any(reads_others);
            if !is_false(&program) && !is_known {
                cases.push(Case { inputs, program });
            }
        }
        Self { place: self.place, range, cases }
    }

    fn halves(&self) -> [Self; 2] {
        self.range.halves().map(|half| self.narrowed(half))
    }

    fn is_short(&self) -> bool {
        self.range.high - self.range.low < SHORT
    }

    /// The short ranges that bounds do not settle.
    fn short_parts(self) -> impl Iterator<Item = Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    part if part.cases.is_empty() => {}
                    part if part.is_short() => return Some(part),
                    part => pending.extend(part.halves()),
                }
            }
        })
    }

    /// Tries every value, and gives inputs for which a program is true.
    fn search(&self, lanes: &mut Lanes) -> Option<Vec<u64>> {
        let Range { low, high } = self.range;
        for Case { inputs, program } in &self.cases {
            for first in (low..=high).step_by(64) {
                let values = first..=high.min(first.saturating_add(63));
                lanes.evaluate(&program.nodes, 64, &Machine::default(), |input, out| {
                    let step = u64::from(input == self.place);
                    let start = if input == self.place { first } else { inputs[input].low };
                    out.iter_mut()
                        .zip(0..)
                        .for_each(|(it, lane)| *it = start.wrapping_add(lane * step));
                });
                let mut results = lanes.value(program.outputs[0]).iter().zip(values);
                if let Some((_, value)) = results.find(|it| *it.0 != 0) {
                    let mut inputs: Vec<_> = inputs.iter().map(|range| range.low).collect();
                    inputs[self.place] = value;
                    return Some(inputs);
                }
            }
        }
        None
    }
}
