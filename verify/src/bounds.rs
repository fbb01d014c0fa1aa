//! Bounds on each node of a program whose inputs lie in ranges, and what they let it fold to.

use egisel_rule_lang::expr::{Graph, Node, NodeId, Prim, Program, float, mask};

const MAX_SETTING_BITS: u32 = 6;

/// The bit patterns from `low` to `high`, as unsigned numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: u64,
    pub high: u64,
}

/// Each setting of some narrow inputs, such as the float mode, among `count` inputs that are otherwise
/// zero. `None` if there are too many to take in turn.
pub fn settings(narrow: &[&Node], count: usize) -> Option<Vec<Vec<Range>>> {
    let bits: u32 = narrow.iter().map(|node| u32::from(node.width)).sum();
    let inputs = |mut setting: u64| {
        let mut inputs = vec![Range::only(0); count];
        for node in narrow {
            inputs[node.value as usize] = Range::only(setting & mask(node.width));
            setting >>= node.width;
        }
        inputs
    };
    (bits <= MAX_SETTING_BITS).then(|| (0..1 << bits).map(inputs).collect())
}

/// A program that gives the same result for inputs within their ranges.
pub fn fold(program: &Program, inputs: &[Range]) -> Program {
    let mut graph = Graph::default();
    let mut ranges: Vec<Range> = Vec::new();
    let mut placed: Vec<NodeId> = Vec::with_capacity(program.nodes.len());
    for &(mut node) in &program.nodes {
        node.args[..node.prim.arity()].iter_mut().for_each(|arg| *arg = placed[*arg as usize]);
        let id = shortcut(&mut graph, &node, &ranges).unwrap_or_else(|| graph.add(node));
        bound_new_nodes(graph.nodes(), inputs, &mut ranges);
        let only = ranges[id as usize].value();
        placed.push(only.map_or(id, |value| graph.constant(value, node.width)));
        bound_new_nodes(graph.nodes(), inputs, &mut ranges);
    }
    if graph.overflowed() {
        program.clone()
    } else {
        graph.program(&[placed[program.outputs[0] as usize]])
    }
}

/// A range for each node.
pub fn of_nodes(nodes: &[Node], inputs: &[Range]) -> Vec<Range> {
    let mut ranges = Vec::with_capacity(nodes.len());
    bound_new_nodes(nodes, inputs, &mut ranges);
    ranges
}

pub fn is_false(program: &Program) -> bool {
    matches!(program.nodes[..], [Node { prim: Prim::Const, value: 0, .. }])
}

fn bound_new_nodes(nodes: &[Node], inputs: &[Range], ranges: &mut Vec<Range>) {
    for node in &nodes[ranges.len()..] {
        ranges.push(match node.prim {
            Prim::Const => Range::only(node.value),
            Prim::Input => inputs[node.value as usize],
            _ => {
                let operands: Vec<_> = node
                    .operands()
                    .iter()
                    .map(|&id| (ranges[id as usize], nodes[id as usize].width))
                    .collect();
                let range = distance(nodes, node, ranges).or_else(|| bound(node, &operands));
                range.unwrap_or(Range::all(node.width))
            }
        });
    }
}

/// A range for the greater of two numbers less the lesser, as in a rule with a tolerance.
fn distance(nodes: &[Node], node: &Node, ranges: &[Range]) -> Option<Range> {
    let [most, least] = [0, 1].map(|at| nodes[node.args[at] as usize]);
    let prims = [node.prim, most.prim, least.prim];
    let both = ranges[node.args[0] as usize].with(ranges[node.args[1] as usize]);
    let applies = prims == [Prim::Sub, Prim::SMax, Prim::SMin] && most.args == least.args;
    (applies && both.sizes(node.width).is_some())
        .then_some(Range { low: 0, high: both.high - both.low })
}

/// A simpler node with the same value, given the ranges of the operands.
fn shortcut(graph: &mut Graph, node: &Node, ranges: &[Range]) -> Option<NodeId> {
    use Prim::*;
    let [a, b, c] = node.args;
    let width = node.width;
    let sizes = |id: NodeId| ranges[id as usize].sizes(width);
    let is_from =
        |least| sizes(a).is_some_and(|it| it.low >= least && it.high <= float::infinity(width));
    let negates = |x: NodeId, y| {
        graph.nodes()[x as usize].prim == Not && graph.nodes()[x as usize].args[0] == y
    };
    let is_number =
        |from| ranges[a as usize].sizes(from).is_some_and(|it| it.high <= float::infinity(from));
    match node.prim {
        And if negates(a, b) || negates(b, a) => Some(graph.constant(0, width)),
        FEq if a == b && is_number(node.operand_width()) => Some(graph.constant(1, 1)),
        Xor if a == b => Some(graph.constant(0, width)),
        Ldexp if is_from(0) && ranges[b as usize] == Range::only(0) => Some(a),
        // Zero times zero adds nothing, but it makes a negative zero positive.
        Fma | FmaScaled if [a, b].iter().all(|&it| ranges[it as usize] == Range::only(0)) => {
            let power = if node.prim == Fma { 0 } else { node.value };
            let (power, zero) = (graph.constant(power, 32), graph.constant(0, width));
            let scaled = graph.op(Ldexp, &[c, power]);
            let is_zero = graph.op_constant(Eq, c, float::sign_bit(width));
            Some(graph.op(If, &[is_zero, zero, scaled]))
        }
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
        Not | Zext | LShr | ULt | UMin | UMax => Some(corners()),
        Trunc if a.low ^ a.high <= mask(width) => Some(corners()),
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
    pub fn only(value: u64) -> Self {
        Self { low: value, high: value }
    }

    pub fn all(width: u8) -> Self {
        Self { low: 0, high: mask(width) }
    }

    fn value(self) -> Option<u64> {
        (self.low == self.high).then_some(self.low)
    }

    fn with(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    pub fn halves(self) -> [Self; 2] {
        let middle = self.low.midpoint(self.high);
        [Self { high: middle, ..self }, Self { low: middle + 1, ..self }]
    }

    /// The bits that are always set, and those that may be.
    fn bitwise(self) -> Self {
        let open = u64::MAX.checked_shr((self.low ^ self.high).leading_zeros()).unwrap_or(0);
        Self { low: self.low & !open, high: self.low | open }
    }

    /// The range without its top bit, if that is the same throughout.
    pub fn sizes(self, width: u8) -> Option<Self> {
        let rest = mask(width) >> 1;
        (self.low ^ self.high <= rest)
            .then_some(Self { low: self.low & rest, high: self.high & rest })
    }
}

#[cfg(test)]
mod tests {
    use egisel_rule_lang::expr::{Builder, Library, Machine};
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
            (fma (xor a a) (xor a a) b) (fma-scaled -64 (xor a a) (xor a a) b)
            (lshr a b) (lshr a 7) (trunc 9 a) (f= a a) (rsqrt a) (xor a a) (ldexp a (as 32 0)) (- a b) (- (smax a b) (smin a b)) (frexp-mantissa a)";
        let library = Library::default();
        let mut random = Random::new(1);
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
                let bound = of_nodes(&program.nodes, &ranges)[program.outputs[0] as usize];
                assert_eq!(
                    bound.with(Range::only(expected[0])),
                    bound,
                    "{form} of {inputs:x?} in {ranges:x?}"
                );
            }
        }
    }
}
