//! Decides a claim about one wide input, such as a float, by halving its range.
//!
//! Within a range most choices are settled and many values are constant, so the formula often folds
//! to false. A short range for which it does not is tried on every value. This knows the
//! transcendental functions, which a solver does not.

use egisel_rule_lang::expr::{Graph, Lanes, Machine, Node, NodeId, Prim, Program, float, mask};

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

/// Whether `program`, which is true only of inputs that break `claim`, can be true.
pub fn decide(claim: &Claim, program: &Program) -> Decision {
    let mut read: Vec<_> = program.nodes.iter().filter(|node| node.prim == Prim::Input).collect();
    read.sort_by_key(|node| node.width);
    let Some(wide) = read.pop() else { return Decision::Undecided };
    let other_bits: u32 = read.iter().map(|node| u32::from(node.width)).sum();
    if other_bits > MAX_OTHER_BITS {
        return Decision::Undecided;
    }
    let place = wide.value as usize;
    let mut open = Vec::new();
    for mut setting in 0..1u64 << other_bits {
        let mut inputs = vec![Range::only(0); claim.inputs.len()];
        for node in &read {
            inputs[node.value as usize] = Range::only(setting & mask(node.width));
            setting >>= node.width;
        }
        let mut pending = vec![(Range::all(wide.width), program.clone())];
        while let Some((range, program)) = pending.pop() {
            inputs[place] = range;
            let folded = fold(&program, &inputs);
            if let [Node { prim: Prim::Const, value: 0, .. }] = folded.nodes[..] {
                continue;
            }
            if range.high - range.low >= SHORT {
                pending.extend(range.halves().map(|half| (half, folded.clone())));
            } else if open.len() < MAX_SHORT_RANGES {
                open.push((inputs.clone(), folded));
            } else {
                return Decision::Undecided;
            }
        }
    }
    let mut lanes = Lanes::default();
    for (ranges, folded) in open {
        let Range { low, high } = ranges[place];
        for first in (low..=high).step_by(64) {
            let cases = first..=high.min(first + 63);
            lanes.evaluate(&folded.nodes, 64, &Machine::default(), |_, out| {
                out.iter_mut().zip(cases.clone()).for_each(|(value, case)| *value = case);
            });
            if let Some((_, case)) =
                lanes.value(folded.outputs[0]).iter().zip(cases).find(|it| *it.0 != 0)
            {
                let mut inputs: Vec<_> = ranges.iter().map(|range| range.low).collect();
                inputs[place] = case;
                return Decision::Broken(inputs);
            }
        }
    }
    Decision::Proved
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
                bound(node, &operands).unwrap_or(Range::all(node.width))
            }
        });
    }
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
        FSqrt | Log2 if a.low > float::sign_bit(from) => Some(Range::only(float::nan(width))),
        FloatToSigned => Some(corners()).filter(|it| it.sizes(width).is_some()),
        FAdd | FSub | FMul | FDiv | Fma | Ldexp | FSqrt | FConvert | FFloor | FCeil | FTrunc
        | FRint => Some(corners()).filter(|&it| is_number(&(it, width))),
        // The library's functions are within an ulp of ones that are monotonic.
        Exp2 | Log2 => {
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
            (ftrunc a) (frint a) (float->signed 32 a) (exp2 a) (log2 a) (sin a) (frexp-mantissa a)";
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
