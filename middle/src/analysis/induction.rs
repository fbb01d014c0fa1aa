//! Finds the variables that step through loops, bounds them and all other phis, and narrows the
//! 64-bit phis that fit 32 bits.

use super::known_bits::{Facts, mask};
use crate::ssa::graph::{Graph, Op, Values};
use crate::ssa::{BlockId, Flags, Pure, Terminator, Value};
use egisel_cfg::Loops;

/// A phi of a loop's header that has `step` added to it each time round.
#[derive(Clone, Copy)]
pub struct Induction {
    pub start: Value,
    pub step: Value,
    pub next: Value,
}

impl Graph {
    /// `phi` must belong to a loop's header. Whether the step varies is for the caller to ask.
    pub fn induction(&self, phi: Value) -> Option<Induction> {
        let [start, next] = self[phi].args[..] else { return None };
        self.operand(next, Pure::Add)?;
        let place = self[next].args.iter().position(|&arg| arg == phi)?;
        Some(Induction { start, step: self[next].args[1 - place], next })
    }
}

pub fn bound_phis(graph: &mut Graph, loops: &Loops) {
    if graph.blocks.len() == 1 {
        return;
    }
    let mut headers = vec![None; graph.nodes.len()];
    for block in graph.block_ids().filter(|&block| loops.is_header(block)) {
        graph[block].phis.iter().for_each(|phi| headers[phi.index()] = Some(block));
    }
    for value in graph.live_nodes() {
        let node = &graph[value];
        let facts = match (node.op, headers[value.index()]) {
            (_, Some(header)) => loop_facts(graph, loops.latch(header), header, value),
            (Op::Phi, _) => node.args.iter().map(|&arg| graph[arg].facts).reduce(Facts::either),
            (Op::Pure(_) | Op::Intrinsic(_), _) => {
                Some(graph.facts_of(node.op, node.bits, &node.args))
            }
            _ => None,
        };
        graph[value].facts = facts.unwrap_or(node.facts);
    }
    narrow_phis(graph, loops);
}

fn loop_facts(graph: &Graph, latch: BlockId, header: BlockId, phi: Value) -> Option<Facts> {
    let Some(Induction { start, step, next }) = graph.induction(phi) else {
        return graph[phi].args.iter().map(|&arg| graph[arg].facts).reduce(Facts::either);
    };
    let (bits, [first, stride]) = (graph[phi].bits, [start, step].map(|value| graph[value].facts));
    let ascends = first.is_non_negative(bits) && stride.is_non_negative(bits);
    let stays_positive = ascends && graph[next].flags.contains(Flags::NSW);
    let mut most = mask(bits - u16::from(stays_positive));
    if let Terminator::Branch { condition, then, .. } = graph[latch].end
        && let (Op::Pure(op), &[a, b]) = (graph[condition].op, &graph[condition].args[..])
    {
        // What holds when the loop goes round again.
        let (op, tested, limit) = match (op, then == header) {
            (Pure::Ne, true) | (Pure::Eq, false) => (Pure::Ne, a, b),
            (Pure::ULt | Pure::ULe | Pure::SLt | Pure::SLe, true) => (op, a, b),
            (Pure::ULt, false) => (Pure::ULe, b, a),
            (Pure::ULe, false) => (Pure::ULt, b, a),
            (Pure::SLt, false) => (Pure::SLe, b, a),
            (Pure::SLe, false) => (Pure::SLt, b, a),
            _ => (Pure::Eq, a, b),
        };
        let ceiling = graph[limit].facts.max;
        let greatest_tested = match op {
            Pure::ULt => Some(ceiling.saturating_sub(1)),
            Pure::ULe => Some(ceiling),
            Pure::SLt | Pure::SLe => {
                let greatest = ceiling.min(mask(bits - 1)).saturating_sub((op == Pure::SLt).into());
                let never_wraps = ascends
                    && greatest.max(first.max).saturating_add(2 * stride.max) <= mask(bits - 1);
                (stays_positive || never_wraps).then_some(greatest)
            }
            Pure::Ne => match [start, step, limit].map(|value| graph.constant(value)) {
                [Some(from), Some(by @ 1..), Some(to)] if from < to && (to - from) % by == 0 => {
                    Some(to - by)
                }
                _ => None,
            },
            _ => None,
        };
        let greatest_next = match greatest_tested {
            Some(greatest) if tested == phi => greatest.checked_add(stride.max),
            greatest => greatest.filter(|_| tested == next),
        };
        most = most.min(greatest_next.unwrap_or(most).max(first.max));
    }
    Some(Facts::new(bits, !mask(first.trailing_zeros().min(stride.trailing_zeros())), most, 1))
}

fn narrow_phis(graph: &mut Graph, loops: &Loops) {
    let fits = |graph: &Graph, value: Value| {
        graph[value].bits == 64 && graph[value].facts.max <= mask(32u32)
    };
    let mut changed = false;
    for block in graph.block_ids() {
        for phi in graph[block].phis.clone() {
            let induction = graph.induction(phi).filter(|_| loops.is_header(block));
            if !fits(graph, phi) || induction.is_some_and(|induction| !fits(graph, induction.next))
            {
                continue;
            }
            graph.stamp = graph[phi].stamp;
            let args: Values =
                graph[phi].args.clone().into_iter().map(|arg| graph.low(arg)).collect();
            let narrow = graph.new_phi(block, 32, &args);
            graph[narrow].facts = Facts::new(32, graph[phi].facts.ones, graph[phi].facts.max, 1);
            let wide = graph.convert(Pure::ZExt, 64, narrow);
            graph.replace(phi, wide);
            if let Some(Induction { step, next, .. }) = induction {
                graph.stamp = graph[next].stamp;
                let step = graph.low(step);
                let sum = graph.flagged(Pure::Add, Flags::NUW, narrow, step);
                let wide = graph.convert(Pure::ZExt, 64, sum);
                graph.replace(next, wide);
            }
            changed = true;
        }
    }
    if changed {
        graph.refresh();
    }
}
