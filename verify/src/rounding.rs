//! Proves claims about one or two floats by counting roundings.
//!
//! While values stay normal, a chain of products, quotients and roots is an exact expression times
//! an error of at most one part in 2^precision for each rounding. Two chains with one expression thus
//! end a known number of floats apart. With that fact a solver needs no float arithmetic. The inputs'
//! ranges are halved, down to single exponents, until bounds show which values stay normal.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range as Span;

use egisel_rule_lang::expr::{Graph, Node, NodeId, Prim, Program, float, mask};
use rustc_hash::FxHashMap;

use crate::bounds::{self, Range, fold, is_false};
use crate::claim::Claim;

const MAX_BOXES: u32 = 4_000_000;
const MAX_QUESTIONS: usize = 2000;
/// How many choices between operands are taken both ways, within one box.
const MAX_CHOICES: u32 = 3;
/// Up to this many errors, their products come to less than one more, even in halves.
const MAX_ROUNDINGS: u32 = 16;

/// Whether `program`, which is true only of inputs that break `claim`, is shown never to be.
/// `can_be_true` asks a solver about a program, and gives `None` for a time-out.
pub fn proves(
    claim: &Claim,
    program: &Program,
    can_be_true: impl FnMut(&Program) -> io::Result<Option<bool>>,
) -> io::Result<bool> {
    let read = program.nodes.iter().filter(|node| node.prim == Prim::Input);
    let (floats, others): (Vec<&Node>, Vec<&Node>) =
        read.partition(|node| float::is_float_width(node.width));
    let (1..=2, Some(settings)) = (floats.len(), bounds::settings(&others, claim.inputs.len()))
    else {
        return Ok(false);
    };
    let axes: Vec<_> = floats.iter().map(|node| (node.value as usize, cells(node.width))).collect();
    let mut search = Refiner { can_be_true, answers: FxHashMap::default(), boxes: 0 };
    for mut inputs in settings {
        let whole: Vec<Span<usize>> = axes.iter().map(|axis| 0..axis.1.len()).collect();
        let mut pending = vec![(whole, program.clone())];
        while let Some((spans, program)) = pending.pop() {
            for ((place, cells), span) in axes.iter().zip(&spans) {
                inputs[*place] =
                    Range { low: cells[span.start].low, high: cells[span.end - 1].high };
            }
            let program = fold(&program, &inputs);
            if search.refutes(&program, &inputs, MAX_CHOICES)? {
                continue;
            }
            let longest = (0..spans.len()).max_by_key(|&axis| spans[axis].len()).unwrap_or(0);
            let Span { start, end } = spans[longest];
            if end - start == 1 || search.boxes > MAX_BOXES || search.answers.len() > MAX_QUESTIONS
            {
                return Ok(false);
            }
            for half in [start..start.midpoint(end), start.midpoint(end)..end] {
                let mut spans = spans.clone();
                spans[longest] = half;
                pending.push((spans, program.clone()));
            }
        }
    }
    Ok(true)
}

/// All floats, with zero, infinity and each power of two apart from the stretches between them.
fn cells(width: u8) -> Vec<Range> {
    let fraction = float::fraction_bits(width);
    let denormal = (0..fraction).map(|bit| 1 << bit);
    let normal = (1..=float::infinity(width) >> fraction).map(|exponent| exponent << fraction);
    let sizes: Vec<u64> = [0].into_iter().chain(denormal).chain(normal).collect();
    let points = [0, float::sign_bit(width)]
        .into_iter()
        .flat_map(|sign| sizes.iter().map(move |it| sign | it));
    let mut starts: Vec<u64> = points.flat_map(|point| [point, point + 1]).collect();
    starts.dedup();
    let ends = starts[1..].iter().map(|next| next - 1).chain([mask(width)]);
    starts.iter().zip(ends).map(|(&low, high)| Range { low, high }).collect()
}

struct Refiner<F> {
    can_be_true: F,
    /// Whether each question that has been asked was refuted. Most boxes ask one of a few.
    answers: FxHashMap<Program, bool>,
    boxes: u32,
}

impl<F: FnMut(&Program) -> io::Result<Option<bool>>> Refiner<F> {
    fn refutes(&mut self, program: &Program, inputs: &[Range], choices: u32) -> io::Result<bool> {
        self.boxes += 1;
        if is_false(program) {
            return Ok(true);
        }
        if let Some(condition) = open_choice(&program.nodes) {
            for value in [0, 1] {
                if choices == 0 {
                    return Ok(false);
                }
                let case = fold(&assuming(program, condition, value), inputs);
                if !self.refutes(&case, inputs, choices - 1)? {
                    return Ok(false);
                }
            }
            return Ok(true);
        }
        let Some(question) = with_distances(program, inputs) else { return Ok(false) };
        if let Some(&known) = self.answers.get(&question) {
            return Ok(known);
        }
        let is_refuted = (self.can_be_true)(&question)? == Some(false);
        self.answers.insert(question, is_refuted);
        Ok(is_refuted)
    }
}

/// A condition that picks an operand of a product, a quotient or a scaling, if there is one.
fn open_choice(nodes: &[Node]) -> Option<NodeId> {
    let products =
        nodes.iter().filter(|it| matches!(it.prim, Prim::FMul | Prim::FDiv | Prim::Ldexp));
    let mut operands = products.flat_map(Node::operands).map(|&id| nodes[id as usize]);
    operands.find(|node| node.prim == Prim::If).map(|node| node.args[0])
}

/// A program that is true wherever this one is and `condition` has the value.
fn assuming(program: &Program, condition: NodeId, value: u64) -> Program {
    let mut assumed = program.clone();
    assumed.nodes[condition as usize] = Node { value, args: [0; 3], prim: Prim::Const, width: 1 };
    assumed
}

/// A magnitude: a power of two times powers of some nodes' magnitudes, but for some roundings.
#[derive(Clone, Default, PartialEq)]
struct Product {
    exponent: f64,
    powers: BTreeMap<usize, f64>,
    roundings: u32,
}

impl Product {
    fn times(mut self, other: &Product, power: f64) -> Product {
        self.exponent += other.exponent * power;
        for (&node, own) in &other.powers {
            *self.powers.entry(node).or_default() += own * power;
        }
        self.powers.retain(|_, power| *power != 0.0);
        Product { roundings: self.roundings + other.roundings, ..self }
    }
}

/// What is known of a float's magnitude.
#[derive(Clone, Default)]
struct Known {
    /// What it is, if it is finite and not zero.
    value: Option<Product>,
    /// What it is the rounding of, however small or large that is.
    unrounded: Option<Product>,
}

fn analyse(nodes: &[Node], ranges: &[Range]) -> Vec<Known> {
    let mut known: Vec<Known> = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        if !float::is_float_width(node.width) {
            known.push(Known::default());
            continue;
        }
        let is_from = |id: usize, least: u64| {
            let sizes = ranges[id].sizes(node.width);
            sizes.is_some_and(|it| it.low >= least && it.high < float::infinity(node.width))
        };
        // The least normal number may have been rounded up from a denormal one.
        let is_normal = |id: usize| is_from(id, 2 * float::quiet_bit(node.width) + 1);
        let [a, b, _] = node.args.map(usize::from);
        let value = |id: usize| known[id].value.clone();
        let power_of_two =
            |exponent: i32| Product { exponent: exponent.into(), ..Product::default() };
        let scaled = |product: Option<Product>| {
            Some(product?.times(&power_of_two(nodes[b].value as i32), 1.0))
        };
        let scales = node.prim == Prim::Ldexp && nodes[b].prim == Prim::Const;
        let unrounded = match node.prim {
            Prim::FMul => value(a).zip(value(b)).map(|(a, b)| a.times(&b, 1.0)),
            Prim::FDiv => value(a).zip(value(b)).map(|(a, b)| a.times(&b, -1.0)),
            Prim::FSqrt if ranges[a].high < float::sign_bit(node.width) => {
                value(a).map(|a| Product::default().times(&a, 0.5))
            }
            // Among normal numbers, rounding and scaling may be done in either order.
            _ if scales && is_normal(a) && is_normal(index) => {
                scaled(known[a].unrounded.clone().or_else(|| value(a)))
            }
            _ if scales => scaled(value(a)),
            _ => None,
        };
        let size = float::decode(node.value, node.width).abs();
        let value = match &unrounded {
            _ if !is_from(index, 1) => None,
            _ if node.prim == Prim::Const && size == size.log2().round().exp2() => {
                Some(power_of_two(size.log2().round() as i32))
            }
            _ if scales && (is_normal(index) || nodes[b].value as i32 >= 0) => scaled(value(a)),
            Some(product) if is_normal(index) => {
                Some(Product { roundings: product.roundings + 1, ..product.clone() })
            }
            _ => Some(Product { powers: [(index, 1.0)].into(), ..Product::default() }),
        };
        known.push(Known { value, unrounded });
    }
    known
}

/// The pairs of nodes that round one product, each with how many floats apart they may be.
fn distances(nodes: &[Node], ranges: &[Range]) -> Vec<([usize; 2], u32)> {
    let known = analyse(nodes, ranges);
    let rounded: Vec<_> = known
        .iter()
        .enumerate()
        .filter_map(|(id, it)| Some((id, it.unrounded.as_ref()?)))
        .collect();
    let pairs = rounded.iter().flat_map(|a| rounded.iter().map(move |b| (a, b)));
    let distance = |(&(first, a), &(second, b)): (&(usize, &Product), &(usize, &Product))| {
        let errors = a.roundings + b.roundings;
        let is_same = (a.exponent, &a.powers) == (b.exponent, &b.powers);
        // Each error is at most the space between floats, and the last roundings add one.
        (first < second && is_same && errors <= MAX_ROUNDINGS)
            .then_some(([first, second], errors + u32::from(errors > 0)))
    };
    pairs.filter_map(distance).collect()
}

/// The program, and that the nodes which round one product are near, or `None` if there are none.
/// Those nodes become inputs, as does all that is not built on them, so that many boxes ask alike.
fn with_distances(program: &Program, inputs: &[Range]) -> Option<Program> {
    let ranges = bounds::of_nodes(&program.nodes, inputs);
    let distances = distances(&program.nodes, &ranges);
    let mut graph = Graph::default();
    let (mut placed, mut is_built): (Vec<NodeId>, Vec<bool>) = Default::default();
    for (index, &(mut node)) in program.nodes.iter().enumerate() {
        let is_paired = distances.iter().any(|it| it.0.contains(&index));
        let reads_pair = node.operands().iter().any(|&id| is_built[id as usize]);
        node.args[..node.prim.arity()].iter_mut().for_each(|arg| *arg = placed[*arg as usize]);
        placed.push(match node.prim == Prim::Const || (reads_pair && !is_paired) {
            true => graph.add(node),
            false => graph.leaf(Prim::Input, index as u64, node.width),
        });
        is_built.push(is_paired || reads_pair);
    }
    let mut all = placed[program.outputs[0] as usize];
    // Folding has used the signs, so the solver needs them too.
    for id in distances.iter().flat_map(|it| it.0) {
        let width = program.nodes[id].width;
        if ranges[id].sizes(width).is_some() {
            let sign = graph.op_constant(Prim::And, placed[id], float::sign_bit(width));
            let is_kept =
                graph.op_constant(Prim::Eq, sign, ranges[id].low & float::sign_bit(width));
            all = graph.op(Prim::And, &[all, is_kept]);
        }
    }
    for &(pair, distance) in &distances {
        let sizes = pair.map(|id| graph.op(Prim::FAbs, &[placed[id]]));
        let [most, least] = [Prim::UMax, Prim::UMin].map(|prim| graph.op(prim, &sizes));
        let apart = graph.op(Prim::Sub, &[most, least]);
        let is_near = graph.op_constant(Prim::ULt, apart, u64::from(distance) + 1);
        let is_number = graph.op_constant(Prim::ULt, most, float::infinity(graph.width(most)) + 1);
        all = [is_near, is_number].into_iter().fold(all, |all, it| graph.op(Prim::And, &[all, it]));
    }
    let mut question = graph.program(&[all]);
    let unknowns = question.nodes.iter_mut().filter(|node| node.prim == Prim::Input);
    unknowns.zip(0..).for_each(|(node, number)| node.value = number);
    (!distances.is_empty() && !graph.overflowed()).then_some(question)
}

#[cfg(test)]
mod tests {
    use egisel_rule_lang::expr::{Builder, Library, Machine, evaluate};
    use egisel_rule_lang::sexp;

    use super::super::generate::Random;
    use super::*;

    /// A distance that was too small would prove false rules.
    #[test]
    fn nodes_are_no_further_apart_than_is_claimed() {
        let text = "(xor (f/ a b) (f* a (f/ 1.0 b)) (f/ 1.0 (f/ b a)) (f* (f* a 0.25) (f/ 4.0 b))
            (ldexp (f/ (ldexp a (as 32 4)) b) (as 32 -4)) (f/ (f* a a) (f* a b))
            (f/ (ldexp a (as 32 3)) (ldexp b (as 32 3)))
            (fsqrt a) (ldexp (fsqrt (ldexp a (as 32 4))) (as 32 -2)) (f/ a (fsqrt a)))";
        let (library, mut random) = (Library::default(), Random::new(1));
        for width in [16, 32, 64] {
            let mut builder = Builder::new(&library);
            ["a", "b"].into_iter().for_each(|name| _ = builder.input(name, width));
            let result = builder.compile(&sexp::read(text, 0).0[0], None);
            let nodes = builder.finish(&[result]).unwrap().nodes;
            let (cells, mut values, mut checked) = (cells(width), vec![0; nodes.len()], 0);
            for _ in 0..30_000 {
                let inputs = [0; 2].map(|_| random.float(width));
                let ranges = inputs.map(|it| cells[cells.partition_point(|cell| cell.high < it)]);
                evaluate(&nodes, &inputs, &Machine::default(), &mut values);
                for (pair, distance) in distances(&nodes, &bounds::of_nodes(&nodes, &ranges)) {
                    let [a, b] = pair.map(|id| values[id] & !float::sign_bit(width));
                    let holds =
                        a.abs_diff(b) <= distance.into() && a.max(b) <= float::infinity(width);
                    assert!(holds, "nodes {pair:?} of {inputs:x?}");
                    checked += 1;
                }
            }
            assert!(checked > 100_000);
        }
    }
}
