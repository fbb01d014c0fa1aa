//! Unrolls closed loops: lays copies of a loop's blocks end to end.

use std::ops::Range;

use egisel_cfg::Loops;
use rustc_hash::FxHashMap;

use crate::analysis::placement::Placement;
use crate::ssa::{
    Block, BlockId, Function, Node, Op, Substitution, Terminator, Unroll, Value, Values,
};

#[derive(Clone, Copy)]
pub enum Copies {
    /// One for each turn, and no loop is left.
    Whole(u32),
    /// This many within the loop. Only the last can end it, unless `tests_each`.
    Part { copies: u32, tests_each: bool },
}

impl Copies {
    pub fn count(self) -> u32 {
        match self {
            Copies::Whole(copies) | Copies::Part { copies, .. } => copies,
        }
    }
}

/// `plans` are by header, for loops that do not hold one another.
pub fn unroll(
    graph: &mut Function,
    loops: &Loops,
    placement: &Placement,
    plans: &[(BlockId, Copies)],
) {
    let mut owners = vec![usize::MAX; graph.blocks.len()];
    for (index, &(header, _)) in plans.iter().enumerate() {
        owners[header.index()..=loops.latch(header).index()].fill(index);
    }
    let mut stamps = vec![Vec::new(); plans.len()];
    for &value in &placement.order {
        if let Some(own) = stamps.get_mut(owners[placement.block(value).index()]) {
            own.push(graph[value].stamp);
        }
    }
    let demands = graph.scalar_arguments.iter().cloned().collect();
    let (first, mut runs) = (graph.places.len() as u32, Vec::new());
    for (&(header, copies), mut stamps) in plans.iter().zip(stamps) {
        stamps.sort_unstable();
        stamps.dedup();
        let (start, last) = (graph.places.len() as u32, stamps.last().copied().unwrap_or(0));
        let latch = loops.latch(header);
        Copier { graph, header, latch, stamps, demands: &demands }.unroll(copies);
        runs.push((last, start..graph.places.len() as u32));
    }
    graph.restamp(first, runs);
}

struct Copier<'a> {
    graph: &'a mut Function,
    header: BlockId,
    latch: BlockId,
    /// Those of the loop's nodes, sorted. Each copy has a run of as many.
    stamps: Vec<u32>,
    demands: &'a FxHashMap<Value, Range<usize>>,
}

impl Copier<'_> {
    fn unroll(mut self, copies: Copies) {
        let (header, phis) = (self.header, self.graph[self.header].phis.clone());
        // A whole loop's copies follow its preheader, and a part's its own latch.
        let (side, count, tests_each) = match copies {
            Copies::Whole(count) => (0, count, false),
            Copies::Part { copies, tests_each } => (1, copies - 1, tests_each),
        };
        let mut last = self.graph[header].predecessors[side];
        let mut values: Values = phis.iter().map(|&phi| self.graph[phi].args[side]).collect();
        let mut links = Vec::new();
        for _ in 0..count {
            let first = BlockId(self.graph.blocks.len() as u32);
            values = self.copy(&values);
            links.push((last, first));
            last = BlockId(self.graph.blocks.len() as u32 - 1);
        }
        let graph = self.graph;
        for (from, to) in links {
            graph[to].predecessors.push(from);
            match tests_each {
                true => graph.retarget(from, header, to),
                false => graph[from].terminator = Terminator::Jump(to),
            }
        }
        if side == 0 {
            let exit = graph[last].terminator.successors().find(|&to| to != header);
            graph[last].terminator =
                Terminator::Jump(exit.expect("a counted loop's latch leaves it"));
            return;
        }
        (graph[header].predecessors[1], graph[header].unroll) = (last, Unroll::Never);
        phis.iter().zip(values).for_each(|(&phi, value)| graph[phi].args[1] = value);
    }

    /// Adds one turn, whose latch goes to the original header. Takes the values of that header's
    /// phis, and gives their next ones.
    fn copy(&mut self, values: &[Value]) -> Values {
        let Copier { header, latch, .. } = *self;
        let (graph, stamps) = (&mut *self.graph, &self.stamps);
        let first_stamp = graph.places.len() as u32;
        stamps.iter().for_each(|&stamp| graph.places.push(graph.places[stamp as usize]));
        let stamp = |old: u32| stamps.binary_search(&old).map_or(old, |at| first_stamp + at as u32);
        let phis = graph[header].phis.clone();
        let mut copied =
            Substitution::stamping(phis.iter().copied().zip(values.iter().copied()), &stamp);

        let distance = graph.blocks.len() as u32 - header.0;
        let moved = |block: BlockId| BlockId(block.0 + distance);
        let blocks = || (header.0..=latch.0).map(BlockId);
        let is_inner = |block: BlockId| header < block && block <= latch;
        for block in blocks() {
            let mut copy = graph[block].clone();
            if block == header {
                copy = Block { body: copy.body, terminator: copy.terminator, ..Block::default() };
            }
            copy.predecessors.iter_mut().for_each(|from| *from = moved(*from));
            for value in copy.phis.iter_mut().chain(&mut copy.body) {
                let Node { op, bits, .. } = graph[*value];
                let mut args =
                    if op == Op::Phi { Values::new() } else { graph[*value].args.clone() };
                args.iter_mut().for_each(|arg| *arg = copied.apply(graph, *arg));
                graph.stamp = stamp(graph[*value].stamp);
                let new = match graph.access(*value) {
                    Some((kind, &access)) => graph.push_access(kind, access, bits, &args),
                    None => graph.push(op, bits, &args),
                };
                graph[new] = Node { op: graph[new].op, stamp: graph.stamp, args, ..graph[*value] };
                graph
                    .scalar_arguments
                    .extend(self.demands.get(value).map(|args| (new, args.clone())));
                copied.insert(std::mem::replace(value, new), new);
            }
            copy.terminator.values_mut().iter_mut().for_each(|it| *it = copied.apply(graph, *it));
            copy.terminator
                .for_each_target(|to| *to = if is_inner(*to) { moved(*to) } else { *to });
            graph.blocks.push(copy);
        }
        for block in blocks() {
            for (phi, new) in
                graph[block].phis.clone().into_iter().zip(graph[moved(block)].phis.clone())
            {
                let args = graph[phi].args.clone();
                graph[new].args = args.into_iter().map(|arg| copied.apply(graph, arg)).collect();
            }
            for exit in
                graph[block].terminator.successors().filter(|&to| to != header && !is_inner(to))
            {
                let place = graph.place_among(exit, block);
                for phi in graph[exit].phis.clone() {
                    let value = copied.apply(graph, graph[phi].args[place]);
                    graph[phi].args.push(value);
                }
                graph[exit].predecessors.push(moved(block));
            }
        }
        phis.iter().map(|&phi| copied.apply(graph, graph[phi].args[1])).collect()
    }
}
