//! Decides a claim about one wide input, such as a float, by halving its range.
//!
//! Within a range most choices are settled and many values are constant, so the formula often folds
//! to false. A short range for which it does not is tried on every value. This knows the
//! transcendental functions, which a solver does not.

use egisel_rule_lang::expr::{Graph, Lanes, Machine, Node, NodeId, Prim, Program, float, mask};

use rayon::prelude::*;

use super::claim::Claim;
use super::prove::Decision;

/// Each setting of the other inputs, such as the float mode, is taken in turn.
const MAX_OTHER_BITS: u32 = 6;
/// A range of this many values is not halved again.
const SHORT: u64 = 1 << 12;
const MAX_SHORT_RANGES: usize = 10_000;

/// The bit patterns from `low` to `high`, as unsigned numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Range {
    low: u64,
    high: u64,
}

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
        let other_bits: u32 = read.iter().map(|node| u32::from(node.width)).sum();
        let case = |mut setting: u64| {
            let mut inputs = vec![Range::only(0); claim.inputs.len()];
            for node in &read {
                inputs[node.value as usize] = Range::only(setting & mask(node.width));
                setting >>= node.width;
            }
            Case { inputs, program: program.clone() }
        };
        (other_bits <= MAX_OTHER_BITS).then(|| {
            let cases = (0..1u64 << other_bits).map(case).collect();
            let range = Range::all(wide.width);
            Self { place: wide.value as usize, range, cases }.narrowed(range)
        })
    }

    fn narrowed(&self, range: Range) -> Self {
        let mut cases: Vec<Case> = Vec::new();
        for case in &self.cases {
            let mut inputs = case.inputs.clone();
            inputs[self.place] = range;
            let program = fold(&case.program, &inputs);
            let is_false = matches!(program.nodes[..], [Node { prim: Prim::Const, value: 0, .. }]);
            // Folding leaves no fixed input in a program, unless it gave up for want of room.
            let reads_others = |it: &Node| it.prim == Prim::Input && it.value != self.place as u64;
            let is_known = cases.iter().any(|known| known.program == program)
                && !program.nodes.iter().any(reads_others);
            if !is_false && !is_known {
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

/// A program that gives the same result for inputs within their ranges.
fn fold(program: &Program, inputs: &[Range]) -> Program {
    let mut graph = Graph::default();
    let mut ranges: Vec<Range> = Vec::new();
    let mut placed: Vec<NodeId> = Vec::with_capacity(program.nodes.len());
    for &(mut node) in &program.nodes {
        node.args[..node.prim.arity()].iter_mut().for_each(|arg| *arg = placed[*arg as usize]);
        let id = shortcut(&mut graph, &node, &ranges).unwrap_or_else(|| graph.add(node));
        bound_new_nodes(&graph, inputs, &mut ranges);
        let only = ranges[id as usize].value();
        placed.push(only.map_or(id, |value| graph.constant(value, node.width)));
        bound_new_nodes(&graph, inputs, &mut ranges);
    }
    if graph.overflowed() {
        program.clone()
    } else {
        graph.program(&[placed[program.outputs[0] as usize]])
    }
}

fn bound_new_nodes(graph: &Graph, inputs: &[Range], ranges: &mut Vec<Range>) {
    for node in &graph.nodes()[ranges.len()..] {
        ranges.push(match node.prim {
            Prim::Const => Range::only(node.value),
            Prim::Input => inputs[node.value as usize],
            _ => {
                let operands: Vec<_> = node
                    .operands()
                    .iter()
                    .map(|&id| (ranges[id as usize], graph.width(id)))
                    .collect();
                let range = distance(graph, node, ranges).or_else(|| bound(node, &operands));
                range.unwrap_or(Range::all(node.width))
            }
        });
    }
}

/// A range for the greater of two numbers less the lesser, as in a rule with a tolerance.
fn distance(graph: &Graph, node: &Node, ranges: &[Range]) -> Option<Range> {
    let [most, least] = [0, 1].map(|at| graph.nodes()[node.args[at] as usize]);
    let prims = [node.prim, most.prim, least.prim];
    let both = ranges[node.args[0] as usize].with(ranges[node.args[1] as usize]);
    let applies = prims == [Prim::Sub, Prim::SMax, Prim::SMin] && most.args == least.args;
    (applies && both.sizes(node.width).is_some())
        .then_some(Range { low: 0, high: both.high - both.low })
}

/// A simpler node with the same value, given the ranges of the operands.
fn shortcut(graph: &mut Graph, node: &Node, ranges: &[Range]) -> Option<NodeId> {
    use Prim::*;
    let [a, b, _] = node.args;
    let width = node.width;
    let sizes = |id: NodeId| ranges[id as usize].sizes(width);
    let is_from =
        |least| sizes(a).is_some_and(|it| it.low >= least && it.high <= float::infinity(width));
    let negates = |x: NodeId, y| {
        graph.nodes()[x as usize].prim == Not && graph.nodes()[x as usize].args[0] == y
    };
    match node.prim {
        And if negates(a, b) || negates(b, a) => Some(graph.constant(0, width)),
        Xor if a == b => Some(graph.constant(0, width)),
        Ldexp if is_from(0) && ranges[b as usize] == Range::only(0) => Some(a),
        Flush if is_from(2 * float::quiet_bit(width)) => Some(a),
        FAdd | FSub if is_from(1) && sizes(b) == Some(Range::only(0)) => Some(a),
        _ => None,
    }
}

/// A range that holds every result of an operation. Each operand comes with its width.
fn bound(node: &Node, operands: &[(Range, u8)]) -> Option<Range> {
    use Prim::*;
    let (a, from) = operands[0];
    let (b, _) = operands[operands.len() - 1];
    let width = node.width;
    let floats = if node.prim == Ldexp { &operands[..1] } else { operands };
    let is_nan = |&(it, width): &(Range, u8)| {
        it.sizes(width).is_some_and(|it| it.low > float::infinity(width))
    };
    let is_number = |&(it, width): &(Range, u8)| {
        it.sizes(width).is_some_and(|it| it.high <= float::infinity(width))
    };
    let keep_signs = operands.iter().all(|(it, width)| it.sizes(*width).is_some());
    // Where an operation is monotonic in each operand, its extremes are at the corners.
    let corners = || {
        let corner = |choice: usize| {
            let end = |at: usize| {
                operands.get(at).map_or(0, |(it, _)| [it.low, it.high][choice >> at & 1])
            };
            Range::only(node.apply(end(0), end(1), end(2)))
        };
        (1..1 << operands.len()).map(corner).fold(corner(0), Range::with)
    };
    match node.prim {
        If => Some(operands[1].0.with(b)),
        Not | Zext | ULt | UMin | UMax => Some(corners()),
        SLt | SMin | SMax | Sext | FNeg | FAbs | IsNan | Flush if keep_signs => Some(corners()),
        // Either every difference wraps, or none does.
        Sub if a.low >= b.high || a.high < b.low => Some(corners()),
        Eq if a.high < b.low || b.high < a.low => Some(Range::only(0)),
        And | Or | Xor => {
            let [a, b] = [a, b].map(Range::bitwise);
            let open = (a.low ^ a.high) | (b.low ^ b.high);
            let [low, high] = [(a.low, b.low), (a.high, b.high)].map(|(a, b)| node.apply(a, b, 0));
            Some(if node.prim == Xor {
                Range { low: low & !open, high: low | open }
            } else {
                Range { low, high }
            })
        }
        prim if prim.rounds() && floats.iter().any(is_nan) => Some(Range::only(float::nan(width))),
        FEq | FLt | FLe if floats.iter().any(is_nan) => Some(Range::only(0)),
        _ if !node.prim.reads_float() || !keep_signs || !floats.iter().all(is_number) => None,
        FLt | FLe => Some(corners()),
        FEq if a.sizes(from)?.high < b.sizes(from)?.low
            || b.sizes(from)?.high < a.sizes(from)?.low =>
        {
            Some(Range::only(0))
        }
        FSqrt | Rsqrt | Log2 if a.low > float::sign_bit(from) => {
            Some(Range::only(float::nan(width)))
        }
        FloatToSigned => Some(corners()).filter(|it| it.sizes(width).is_some()),
        FAdd | FSub | FMul | FDiv | Fma | Ldexp | FSqrt | Rsqrt | FConvert | FFloor | FCeil
        | FTrunc | FRint => Some(corners()).filter(|&it| is_number(&(it, width))),
        // The library's functions are within an ulp of ones that are monotonic.
        Cos | CosTurns if a.sizes(from)?.high > float::encode(0.125, from) => None,
        Exp2 | Log2 | Cos | CosTurns => {
            let range = Some(corners()).filter(|&it| is_number(&(it, width)))?;
            let sizes = range.sizes(width)?;
            let room = float::infinity(width) - sizes.high;
            Some(Range { low: range.low - sizes.low.min(2), high: range.high + room.min(2) })
        }
        _ => None,
    }
}

impl Range {
    fn only(value: u64) -> Self {
        Self { low: value, high: value }
    }

    fn all(width: u8) -> Self {
        Self { low: 0, high: mask(width) }
    }

    fn value(self) -> Option<u64> {
        (self.low == self.high).then_some(self.low)
    }

    fn with(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    fn halves(self) -> [Self; 2] {
        let middle = self.low.midpoint(self.high);
        [Self { high: middle, ..self }, Self { low: middle + 1, ..self }]
    }

    /// The bits that are always set, and those that may be.
    fn bitwise(self) -> Self {
        let open = u64::MAX.checked_shr((self.low ^ self.high).leading_zeros()).unwrap_or(0);
        Self { low: self.low & !open, high: self.low | open }
    }

    /// The range without its top bit, if that is the same throughout.
    fn sizes(self, width: u8) -> Option<Self> {
        let rest = mask(width) >> 1;
        (self.low ^ self.high <= rest)
            .then_some(Self { low: self.low & rest, high: self.high & rest })
    }
}

#[cfg(test)]
mod tests {
    use egisel_rule_lang::expr::{Builder, Library};
    use egisel_rule_lang::sexp;

    use super::super::generate::Random;
    use super::*;

    /// A range that left out a result would prove false rules.
    #[test]
    fn ranges_hold_every_result_and_folding_keeps_it() {
        let text = "(not a) (zext 64 a) (sext 64 a) (u< a b) (s< a b) (umin a b) (umax a b) (smin a b)
            (smax a b) (= a b) (and a b) (or a b) (xor a b) (and a (not a)) (if (u< a b) b c) (fneg a)
            (fabs a) (nan? a) (flush a) (f= a b) (f< a b) (f<= a b) (f+ a b) (f- a b) (f* a b) (f/ a b)
            (fma a b c) (ldexp a (trunc 9 b)) (ldexp a b) (fsqrt a) (fconvert 16 a) (ffloor a) (fceil a)
            (ftrunc a) (frint a) (float->signed 32 a) (exp2 a) (log2 a) (sin a) (cos a) (cos-turns a)
            (rsqrt a) (xor a a) (ldexp a (as 32 0)) (- a b) (- (smax a b) (smin a b)) (frexp-mantissa a)";
        let library = Library::default();
        let mut random = Random(1);
        for (form, width) in
            sexp::read(text, 0).0.iter().flat_map(|form| [16, 32, 64].map(|it| (form, it)))
        {
            let mut builder = Builder::new(&library);
            ["a", "b", "c"].into_iter().for_each(|name| _ = builder.input(name, width));
            let result = builder.compile(form, None);
            let program = builder.finish(&[result]).unwrap();
            for _ in 0..4000 {
                let inputs = [0; 3].map(|_| match random.below(4) {
                    0 => random.integer(width),
                    _ => random.float(width),
                });
                let ranges = inputs.map(|value| {
                    let ends = [random.float(width), value ^ random.integer(width), value];
                    let mut end = || Range::only(ends[random.below(3) as usize]);
                    Range::only(value).with(end()).with(end())
                });
                let expected = program.run(&inputs, &Machine::default());
                let folded = fold(&program, &ranges).run(&inputs, &Machine::default());
                assert_eq!(folded, expected, "{form} of {inputs:x?} in {ranges:x?}");
                let (mut graph, mut bounds) = (Graph::default(), Vec::new());
                let placed = graph.splice(&program.nodes, |_, _| None);
                bound_new_nodes(&graph, &ranges, &mut bounds);
                let bound = bounds[placed[program.outputs[0] as usize] as usize];
                assert_eq!(
                    bound.with(Range::only(expected[0])),
                    bound,
                    "{form} of {inputs:x?} in {ranges:x?}"
                );
            }
        }
    }
}
