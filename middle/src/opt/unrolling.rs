//! Chooses which loops to unroll, and how far.
//!
//! A loop with a short constant count goes altogether, and more readily if that makes its indices
//! into an alloca or LDS constant. Another is unrolled by a divisor of its count, so that the loads
//! of several turns merge and overlap, as far as their results fit in registers.

use egisel_cfg::Loops;
use egisel_mir::Special;
use egisel_mir::info::Space;

use super::loop_copies::{Copies, unroll};
use crate::analysis::placement::Placement;
use crate::analysis::size::cost;
use crate::analysis::trip_count::trip_count;
use crate::legalize::lcssa::close_loops;
use crate::ssa::{BlockId, Function, Op, Unroll};

/// The most simple instructions that a loop may become: as a rule, if it indexes LDS, if it indexes
/// an alloca, if it stays a loop, and if its metadata asks.
const WHOLE: u32 = 320;
const WHOLE_FOR_LDS: u32 = 1000;
const WHOLE_FOR_ALLOCA: u32 = 3000;
const PART: u32 = 320;
const ASKED: u32 = 16 << 10;

/// The most words that the copies within a loop may load.
const LOADED_WORDS: u32 = 64;
const MOST_COPIES: u32 = 16;

/// A function may grow by this many nodes, and by as many again as it had.
const SPARE_NODES: usize = 1 << 16;

/// What one turn of a loop holds, those within it included.
#[derive(Clone, Copy, Default)]
struct Body {
    nodes: u32,
    size: u32,
    /// The share of that which folds once the counters are constants.
    folding: u32,
    loaded_words: u32,
    indexes_alloca: bool,
    indexes_lds: bool,
    /// It has a call or inline assembly, whose size is not known.
    is_opaque: bool,
    has_loop: bool,
}

pub struct Unroller {
    nodes_left: usize,
}

impl Unroller {
    pub fn new(graph: &Function) -> Self {
        Unroller { nodes_left: SPARE_NODES + graph.nodes.len() }
    }

    /// Unrolls loops that do not hold one another. If any, the blocks are left to be simplified.
    pub fn unroll_loops(&mut self, graph: &mut Function, loops: &Loops) -> bool {
        let mut candidates = Vec::new();
        for header in graph.block_ids().rev().filter(|&block| loops.is_header(block)) {
            let wish = graph[header].unroll;
            let count = (wish != Unroll::Never).then(|| trip_count(graph, loops, header)).flatten();
            if count.is_some() || matches!(wish, Unroll::By(_)) {
                candidates.push((header, count));
            }
        }
        if candidates.is_empty() {
            return false;
        }
        let (mut plans, mut first_planned) = (Vec::new(), BlockId::NONE);
        let bodies = measure(graph, loops);
        for (header, count) in candidates {
            let body = &bodies[header.index()];
            if !loops.holds(header, first_planned)
                && let Some(copies) = choose(graph[header].unroll, count, body)
                && let Some(left) =
                    self.nodes_left.checked_sub(body.nodes as usize * copies.count() as usize)
            {
                (self.nodes_left, first_planned) = (left, header);
                plans.push((header, copies));
            }
        }
        if plans.is_empty() {
            return false;
        }
        let placement = close_loops(graph, loops);
        unroll(graph, loops, &placement, &plans);
        true
    }
}

fn choose(wish: Unroll, count: Option<u32>, body: &Body) -> Option<Copies> {
    let fits = |copies: u32, size: u32, limit: u32| copies.saturating_mul(size.max(1)) <= limit;
    let limit = match wish {
        Unroll::By(copies) if count.is_none_or(|count| copies < count) => {
            let tests_each = count.is_none_or(|count| count % copies != 0);
            return fits(copies, body.size, ASKED).then_some(Copies::Part { copies, tests_each });
        }
        Unroll::By(_) | Unroll::Fully => ASKED,
        _ if count == Some(1) => u32::MAX,
        _ if body.is_opaque => return None,
        _ if body.indexes_alloca => WHOLE_FOR_ALLOCA,
        _ if body.has_loop => return None,
        _ if body.indexes_lds => WHOLE_FOR_LDS,
        _ => WHOLE,
    };
    let count = count?;
    if fits(count, body.size - body.folding, limit) {
        return Some(Copies::Whole(count));
    }
    let suits = |&copies: &u32| {
        count % copies == 0
            && fits(copies, body.size - body.folding, PART)
            && copies * body.loaded_words <= LOADED_WORDS
    };
    let copies =
        (2..=MOST_COPIES).rfind(suits).filter(|_| wish != Unroll::IfShort && !body.has_loop)?;
    Some(Copies::Part { copies, tests_each: false })
}

/// By header.
fn measure(graph: &Function, loops: &Loops) -> Vec<Body> {
    let placement = Placement::in_order(graph, loops);
    let mut bodies = vec![Body::default(); graph.blocks.len()];
    // By node: whether it comes from counters and constants alone, and the innermost loop whose
    // counter it rests on.
    let mut folds = vec![false; graph.nodes.len()];
    let mut counted_by = vec![None; graph.nodes.len()];
    for &value in &placement.order {
        let (node, block) = (&graph[value], placement.block(value));
        if let Some(args) = graph.floating_args(value) {
            folds[value.index()] = match args {
                [] => graph.constant(value).is_some(),
                _ => args.iter().all(|arg| folds[arg.index()]),
            };
            counted_by[value.index()] =
                args.iter().map(|arg| counted_by[arg.index()]).max().flatten();
        } else if node.op == Op::Phi && loops.is_header(block) {
            let is_constant = |value| graph.constant(value).is_some();
            let counts = graph
                .induction(value)
                .is_some_and(|it| is_constant(it.start) && is_constant(it.step));
            (folds[value.index()], counted_by[value.index()]) = (counts, counts.then_some(block));
        }
        let Some(header) = loops.loop_of(block) else { continue };
        let body = &mut bodies[header.index()];
        let size = cost(graph, value) + u32::from(!node.op.floats() && node.op != Op::Phi);
        body.nodes += 1;
        body.size += size;
        body.folding += if folds[value.index()] { size } else { 0 };
        body.is_opaque |= matches!(node.op, Op::Call(_) | Op::Special(Special::Assembly(_)));
        if let Some((kind, access)) = graph.access(value) {
            body.loaded_words += if kind.is_load() { access.bytes.div_ceil(4) } else { 0 };
            if let Some(counter) = counted_by[node.args[0].index()] {
                bodies[counter.index()].indexes_alloca |= access.space == Space::Private;
                bodies[counter.index()].indexes_lds |=
                    access.space == Space::Local && counter == header;
            }
        }
    }
    for block in graph.block_ids().rev() {
        let Some(header) = loops.loop_of(block) else { continue };
        let own = &mut bodies[header.index()];
        own.nodes += 1;
        own.size += if block == header { 0 } else { 2 };
        let own = *own;
        if let Some(outer) = loops.loop_of(loops.preheader(header)).filter(|_| block == header) {
            let outer = &mut bodies[outer.index()];
            (outer.nodes, outer.size) = (outer.nodes + own.nodes, outer.size + own.size);
            (outer.is_opaque, outer.has_loop) = (outer.is_opaque || own.is_opaque, true);
        }
    }
    bodies
}
