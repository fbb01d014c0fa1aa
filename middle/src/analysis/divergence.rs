//! Finds the values that may differ between active lanes.
//!
//! Divergence spreads from its sources along data edges, from a divergent branch to the phis where
//! disjoint paths from it meet, and from a loop that lanes leave at different times to the phis
//! that close it. To find the meetings, each edge of the branch gets a label, and labels move in
//! block order from each block to its dominance frontier until only one is under way. Once a
//! function has had its share of that work, every block that a label would reach counts as a meeting.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use egisel_cfg::Loops;
use egisel_llvm_ir::Pos;
use egisel_mir::Special;
use egisel_mir::info::Space;
use smallvec::SmallVec;

use super::placement::Placement;
use super::users::{User, Users};
use crate::legalize::lcssa::close_loops;
use crate::ssa::{BlockId, Function, Op, Value};

/// How many moves labels may make in all, and for each block.
const FREE_MOVES: usize = 1 << 12;
const MOVES_PER_BLOCK: usize = 32;

/// Closes the loops that lanes may leave at different times, and sets every node's `divergent`.
pub fn analyse(graph: &mut Function, loops: &Loops) {
    let placement = close_loops(graph, loops);
    let users = Users::new(graph, &placement.order);
    let mut analysis = Analysis::new(graph, loops, &placement);
    for &value in &placement.order {
        if is_source(analysis.graph, value) {
            analysis.mark(value);
        }
    }
    loop {
        if let Some(value) = analysis.values.pop() {
            for &user in users.of(value) {
                match user {
                    User::Node(node) if !analysis.graph[node].uniform => analysis.mark(node),
                    User::Node(_) => {}
                    User::Branch(block) => analysis.branch(block),
                }
            }
        } else if let Some(header) = analysis.headers.pop() {
            analysis.leave(header);
        } else {
            break;
        }
    }
    // Nodes that are dead now may be found again by later passes.
    for value in (0..graph.nodes.len() as u32).map(Value) {
        let node = &graph[value];
        if node.op.floats() && !node.divergent {
            graph[value].divergent =
                is_source(graph, value) || node.args.iter().any(|&arg| graph[arg].divergent);
        }
    }
    if graph.replace_needless_phis() {
        graph.refresh();
    }
}

/// The sorted places of the instructions that have a divergent operand where they need a scalar.
pub fn unmet_demands(graph: &Function) -> Vec<Pos> {
    let demands = graph.scalar_arguments.iter().map(|(value, args)| (&graph[*value], args.clone()));
    let unmet = demands
        .filter(|(node, args)| node.args[args.clone()].iter().any(|&arg| graph[arg].divergent));
    let mut found: Vec<Pos> = unmet.map(|(node, _)| graph.pos(node)).collect();
    found.sort_unstable();
    found
}

fn is_source(graph: &Function, value: Value) -> bool {
    match graph[value].op {
        op if op.floats() => graph.tells_lanes_apart(&graph[value]),
        Op::Special(Special::WholeWave | Special::WholeQuad) => false,
        Op::Pinned(_) | Op::Special(_) | Op::CallResult(_) => {
            graph[value].bits > 0 && !graph[value].uniform
        }
        _ => graph.access(value).is_some_and(|(kind, access)| {
            graph[value].bits > 0
                && (!kind.is_load() || matches!(access.space, Space::Private | Space::Flat))
        }),
    }
}

struct Analysis<'a> {
    graph: &'a mut Function,
    loops: &'a Loops,
    placement: &'a Placement,
    frontiers: Vec<SmallVec<[BlockId; 2]>>,
    /// The least number of loops that a loop exit stays in, among the blocks that each dominates.
    escape: Vec<u32>,
    /// The edges that leave each loop.
    exits: Vec<Vec<(BlockId, BlockId)>>,
    is_join: Vec<bool>,
    is_divergent_loop: Vec<bool>,
    values: Vec<Value>,
    headers: Vec<BlockId>,
    /// For blocks in the queue: the label that has reached them.
    labels: Vec<Option<u32>>,
    next_label: u32,
    queue: BinaryHeap<Reverse<BlockId>>,
    moves_left: usize,
    is_flooded: Vec<bool>,
}

impl<'a> Analysis<'a> {
    fn new(graph: &'a mut Function, loops: &'a Loops, placement: &'a Placement) -> Self {
        for node in &mut graph.nodes {
            node.divergent = false;
            node.kept &= !matches!(node.op, Op::Phi);
        }
        let count = graph.blocks.len();
        let (mut escape, mut exits) = (vec![u32::MAX; count], vec![Vec::new(); count]);
        for from in graph.block_ids().rev() {
            for to in graph[from].terminator.successors() {
                for header in
                    loops.loops_around(from).take_while(|&header| !loops.holds(header, to))
                {
                    exits[header.index()].push((from, to));
                    escape[from.index()] = escape[from.index()].min(loops.depth(header) - 1);
                }
            }
            let parent = loops.dominators.parent(from).index();
            escape[parent] = escape[parent].min(escape[from.index()]);
        }
        Analysis {
            frontiers: loops.frontiers(|block| &graph[block].predecessors, false),
            graph,
            loops,
            placement,
            escape,
            exits,
            is_join: vec![false; count],
            is_divergent_loop: vec![false; count],
            values: Vec::new(),
            headers: Vec::new(),
            labels: vec![None; count],
            next_label: 0,
            queue: BinaryHeap::new(),
            moves_left: FREE_MOVES + MOVES_PER_BLOCK * count,
            is_flooded: vec![false; count],
        }
    }

    fn mark(&mut self, value: Value) {
        if !std::mem::replace(&mut self.graph[value].divergent, true) {
            self.values.push(value);
        }
    }

    fn mark_loop(&mut self, header: BlockId) {
        if !std::mem::replace(&mut self.is_divergent_loop[header.index()], true) {
            self.headers.push(header);
        }
    }

    fn branch(&mut self, block: BlockId) {
        let targets: SmallVec<[BlockId; 2]> = self.graph[block].terminator.successors().collect();
        self.part_ways(self.loops.loop_of(block), &targets);
    }

    /// Lanes leave this loop at different times, and perhaps by different edges.
    fn leave(&mut self, header: BlockId) {
        let exits = std::mem::take(&mut self.exits[header.index()]);
        let mut targets: Vec<BlockId> = exits.iter().map(|edge| edge.1).collect();
        self.part_ways(self.loops.loop_of(self.loops.preheader(header)), &targets);
        targets.sort_unstable();
        targets.dedup();
        for phi in targets.iter().flat_map(|&to| self.graph[to].phis.clone()).collect::<Vec<_>>() {
            let inside = |&arg: &Value| self.loops.holds(header, self.placement.block(arg));
            if self.graph[phi].args.iter().any(inside) {
                self.graph[phi].kept = true;
                self.mark(phi);
            }
        }
    }

    /// Lanes that were together in the loop `within` go to each of `targets`.
    fn part_ways(&mut self, within: Option<BlockId>, targets: &[BlockId]) {
        let floods = self.moves_left == 0;
        for &target in targets {
            self.next_label += 1;
            self.reach(within, target, self.next_label);
        }
        while let Some(Reverse(block)) = self.queue.pop() {
            let label = self.labels[block.index()].take().expect("queued blocks have labels");
            if !floods && self.queue.is_empty() {
                break;
            } else if floods && std::mem::replace(&mut self.is_flooded[block.index()], true) {
                continue;
            } else if floods {
                self.join(block);
            }
            self.moves_left = self.moves_left.saturating_sub(self.frontiers[block.index()].len());
            if let Some(header) =
                within.filter(|&h| self.escape[block.index()] < self.loops.depth(h))
            {
                self.mark_loop(header);
            }
            for i in 0..self.frontiers[block.index()].len() {
                self.reach(within, self.frontiers[block.index()][i], label);
            }
        }
    }

    fn reach(&mut self, within: Option<BlockId>, block: BlockId, label: u32) {
        match (within, self.labels[block.index()]) {
            (Some(header), _) if block == header => {}
            (Some(header), _) if !self.loops.holds(header, block) => self.mark_loop(header),
            (_, None) => {
                self.labels[block.index()] = Some(label);
                self.queue.push(Reverse(block));
            }
            (_, Some(other)) if other != label => {
                self.next_label += 1;
                self.labels[block.index()] = Some(self.next_label);
                self.join(block);
            }
            _ => {}
        }
    }

    fn join(&mut self, block: BlockId) {
        if !std::mem::replace(&mut self.is_join[block.index()], true) {
            for phi in self.graph[block].phis.clone() {
                let args = &self.graph[phi].args;
                if args.iter().any(|&arg| arg != args[0]) {
                    self.mark(phi);
                }
            }
        }
    }
}
