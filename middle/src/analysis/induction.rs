//! Finds the variables that step through loops, bounds them and all other phis, and narrows the
//! 64-bit phis that fit 32 bits.

use egisel_cfg::Loops;

use crate::ssa::{BlockId, Flags, Function, KnownBits, Op, Pure, Terminator, Value, Values, mask};

/// A phi of a loop's header that has `step` added to it each time round.
#[derive(Clone, Copy)]
pub struct Induction {
    pub start: Value,
    pub step: Value,
    pub next: Value,
}

impl Function {
    /// `phi` must belong to a loop's header. Whether the step varies is for the caller to ask.
    pub fn induction(&self, phi: Value) -> Option<Induction> {
        let [start, next] = self[phi].args[..] else { return None };
        self.operand(next, Pure::Add)?;
        let place = self[next].args.iter().position(|&arg| arg == phi)?;
        Some(Induction { start, step: self[next].args[1 - place], next })
    }
}

pub fn bound_phis(graph: &mut Function, loops: &Loops) {
    if graph.blocks.len() == 1 {
        return;
    }
    let mut headers = vec![None; graph.nodes.len()];
    for block in graph.block_ids().filter(|&block| loops.is_header(block)) {
        graph[block].phis.iter().for_each(|phi| headers[phi.index()] = Some(block));
    }
    let mut is_better = vec![false; graph.nodes.len()];
    for value in graph.live_nodes() {
        let before = graph[value].known;
        let known = match (graph[value].op, headers[value.index()]) {
            (_, Some(header)) => known_in_loop(graph, loops.latch(header), header, value),
            (Op::Phi, _) => any_argument(graph, value),
            (Op::Pure(_) | Op::Intrinsic(_), _)
                if graph[value].args.iter().any(|arg| is_better[arg.index()]) =>
            {
                graph.describe_again(value);
                None
            }
            _ => continue,
        };
        graph[value].known = known.unwrap_or(graph[value].known);
        is_better[value.index()] = graph[value].known != before;
    }
    narrow_phis(graph, loops);
}

fn any_argument(graph: &Function, phi: Value) -> Option<KnownBits> {
    graph[phi].args.iter().map(|&arg| graph[arg].known).reduce(|a, b| a.either(&b))
}

/// The comparison that holds when a loop goes round again, and its operands.
pub fn repeats_while(
    graph: &Function,
    latch: BlockId,
    header: BlockId,
) -> Option<(Pure, Value, Value)> {
    let Terminator::Branch { condition, then, .. } = graph[latch].terminator else { return None };
    let (Op::Pure(op), &[a, b]) = (graph[condition].op, &graph[condition].args[..]) else {
        return None;
    };
    Some(match (op, then == header) {
        (Pure::Ne, true) | (Pure::Eq, false) => (Pure::Ne, a, b),
        (Pure::ULt | Pure::ULe | Pure::SLt | Pure::SLe, true) => (op, a, b),
        (Pure::ULt, false) => (Pure::ULe, b, a),
        (Pure::ULe, false) => (Pure::ULt, b, a),
        (Pure::SLt, false) => (Pure::SLe, b, a),
        (Pure::SLe, false) => (Pure::SLt, b, a),
        _ => return None,
    })
}

fn known_in_loop(
    graph: &Function,
    latch: BlockId,
    header: BlockId,
    phi: Value,
) -> Option<KnownBits> {
    let Some(Induction { start, step, next }) = graph.induction(phi) else {
        return any_argument(graph, phi);
    };
    let (bits, [first, stride]) = (graph[phi].bits, [start, step].map(|value| graph[value].known));
    let ascends = first.is_non_negative() && stride.is_non_negative();
    let stays_positive = ascends && graph[next].flags.contains(Flags::NSW);
    let mut most = mask(bits - u16::from(stays_positive));
    if let Some((op, tested, limit)) = repeats_while(graph, latch, header) {
        let ceiling = graph[limit].known.most();
        let greatest_tested = match op {
            Pure::ULt => Some(ceiling.saturating_sub(1)),
            Pure::ULe => Some(ceiling),
            Pure::SLt | Pure::SLe => {
                let greatest = ceiling.min(mask(bits - 1)).saturating_sub((op == Pure::SLt).into());
                let never_wraps = ascends
                    && greatest.max(first.most()).saturating_add(2 * stride.most())
                        <= mask(bits - 1);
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
            Some(greatest) if tested == phi => greatest.checked_add(stride.most()),
            greatest => greatest.filter(|_| tested == next),
        };
        most = most.min(greatest_next.unwrap_or(most).max(first.most()));
    }
    Some(KnownBits::within(
        !mask(first.trailing_zeros().min(stride.trailing_zeros())),
        most,
        bits as u8,
    ))
}

fn narrow_phis(graph: &mut Function, loops: &Loops) {
    let fits = |graph: &Function, value: Value| {
        graph[value].bits == 64 && graph[value].known.most() <= mask(32u32)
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
            graph[narrow].known =
                KnownBits::within(graph[phi].known.maybe, graph[phi].known.most(), 32);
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
