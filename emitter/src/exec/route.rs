//! Decides where the wave goes from each node, and how each node gets its lanes.
//!
//! The wave always goes to the earliest node at which lanes may be waiting. The nodes that may have
//! waiting lanes when a node starts form a sorted chain, of which each node stores only the first.

use egisel_isa::{Flags, Unit};
use egisel_mir::{self as mir, Op};

use super::graph::{NONE, Node, Role};

/// A region is skipped when it has no lanes if running it would cost this many instructions.
const WORTH_SKIPPING: u32 = 16;
/// What a memory instruction counts for in that.
const MEMORY_COST: u32 = 6;

/// How a node's exec mask is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// Lanes never wait for it: `exec` is already right.
    Direct,
    /// It has its anchor's lanes.
    Rejoin,
    /// It has the lanes of its anchor that the anchor's branch sent to it.
    Side,
    /// Edges add their lanes to a mask. With `carried`, those that lead straight here leave their
    /// lanes in `exec` instead.
    Collect { carried: bool },
}

#[derive(Clone, Debug)]
pub struct Route {
    pub arrival: Arrival,
    /// The earliest other node at which lanes may be waiting when this one starts.
    pub waiting: usize,
    /// Where the wave goes for each successor; both are the same after a divergent branch.
    pub next: [usize; 2],
    /// It starts by going to `waiting` if it has no lanes.
    pub guarded: bool,
    /// Its body may run with no lanes.
    pub may_be_empty: bool,
    /// Nodes with one number run with the same lanes.
    pub lanes: usize,
    /// A later node's arrival needs its mask.
    pub mask_is_needed: bool,
}

pub fn plan(function: &mir::Function, nodes: &[Node]) -> Vec<Route> {
    let mut chains = Chains {
        after: vec![NONE; nodes.len()],
        holds: vec![NONE; nodes.len()],
        waited_for: vec![false; nodes.len()],
    };
    // Whether the wave may arrive with lanes that are bound elsewhere.
    let mut passed_through = vec![false; nodes.len()];
    // For the exit of a divergent loop, the last node whose chain is sure to hold it.
    let mut chained_until = vec![0; nodes.len()];
    let mut routes = Vec::with_capacity(nodes.len());
    for (index, node) in nodes.iter().enumerate() {
        let mut waiting = chains.after[index];
        for heads in node.heads.iter().filter(|heads| heads.divergent) {
            for &exit in heads.exits.iter().rev() {
                chains.waited_for[exit] = true;
                if index > chained_until[exit] {
                    (waiting, chained_until[exit]) = (chains.merge(waiting, exit), heads.latch);
                }
            }
        }
        let mut next = [NONE; 2];
        for (next, &successor) in next.iter_mut().zip(&node.successors) {
            let is_chained = index > 0 && index <= chained_until[successor];
            *next = if is_chained { waiting } else { chains.merge(waiting, successor) };
        }
        if node.divergent {
            next = [chains.merge(next[0], next[1]); 2];
        }
        for &next in next.iter().filter(|&&next| next != NONE) {
            passed_through[next] |= !node.successors.contains(&next);
        }
        if !node.divergent && node.successors.len() == 2 && next[0] == next[1] {
            passed_through[next[0]] = true;
        }
        let arrival = match node.predecessors[..] {
            _ if !chains.waited_for[index] => Arrival::Direct,
            _ if node.rejoins => Arrival::Rejoin,
            [only] if only == node.anchor && nodes[only].divergent => Arrival::Side,
            _ => Arrival::Collect { carried: !passed_through[index] },
        };
        routes.push(Route {
            arrival,
            waiting,
            next,
            guarded: false,
            may_be_empty: false,
            lanes: index,
            mask_is_needed: false,
        });
        if matches!(arrival, Arrival::Rejoin | Arrival::Side) {
            routes[node.anchor].mask_is_needed = true;
        }
    }
    place_guards(function, nodes, &mut routes);
    routes
}

struct Chains {
    after: Vec<usize>,
    /// By node: the chain that was last merged into its own.
    holds: Vec<usize>,
    waited_for: Vec<bool>,
}

impl Chains {
    /// Merges the chains that start at two nodes, and returns the start of the result.
    fn merge(&mut self, a: usize, b: usize) -> usize {
        let (mut at, mut other) = (a.min(b), a.max(b));
        while other != NONE && other != at && std::mem::replace(&mut self.holds[at], other) != other
        {
            self.waited_for[other] = true;
            let next = self.after[at];
            self.after[at] = next.min(other);
            (at, other) = (next.min(other), next.max(other));
        }
        a.min(b)
    }
}

fn place_guards(function: &mir::Function, nodes: &[Node], routes: &mut [Route]) {
    let may_lose_lanes = |node: &Node, route: &Route| {
        !node.rejoins
            && (route.arrival != Arrival::Direct
                || node.predecessors.iter().any(|&p| nodes[p].divergent))
    };
    // What it costs to run each node and all that it dominates with no lanes.
    let mut cost = vec![0u32; nodes.len()];
    for (index, node) in nodes.iter().enumerate().skip(1).rev() {
        let enters_loop = node.successors.iter().any(|&successor| nodes[successor].heads.is_some());
        cost[index] += match node.role {
            Role::Block(_) if enters_loop => WORTH_SKIPPING,
            Role::Block(block) => idle_cost(&function.blocks[block]),
            Role::Latch(_) => WORTH_SKIPPING,
            Role::End => 0,
        };
        let guards_itself = cost[index] >= WORTH_SKIPPING && may_lose_lanes(node, &routes[index]);
        cost[node.anchor] += if guards_itself { 2 } else { cost[index].min(WORTH_SKIPPING) };
    }
    for (index, node) in nodes.iter().enumerate().skip(1) {
        let from = || node.predecessors.iter().map(|&predecessor| &routes[predecessor]);
        let (empty, lanes) = match &node.heads {
            Some(heads) => (false, if heads.divergent { index } else { routes[node.anchor].lanes }),
            None if node.rejoins => (routes[node.anchor].may_be_empty, routes[node.anchor].lanes),
            None if may_lose_lanes(node, &routes[index]) => (true, index),
            None => {
                let lanes = routes[node.anchor].lanes;
                (
                    from().any(|p| p.may_be_empty),
                    if from().all(|p| p.lanes == lanes) { lanes } else { index },
                )
            }
        };
        let route = &mut routes[index];
        let empty = empty && route.waiting != NONE;
        route.lanes = lanes;
        route.guarded = empty && cost[index] >= WORTH_SKIPPING;
        route.may_be_empty = empty && !route.guarded;
    }
}

/// What a block costs with no lanes. One that must not run so costs enough to be skipped.
fn idle_cost(block: &mir::Block) -> u32 {
    let costs = block.instructions.iter().map(|instruction| match instruction.op {
        Op::Machine(opcode) => match opcode.def().unit() {
            Unit::Smem | Unit::Control | Unit::Export => WORTH_SKIPPING,
            _ if opcode.def().has(Flags::EFFECT.with(Flags::IGNORES_EXEC)) => WORTH_SKIPPING,
            // An empty load is still waited for, behind every access before it.
            Unit::Vmem if !instruction.results.is_empty() => WORTH_SKIPPING,
            Unit::Lds | Unit::Vmem => MEMORY_COST,
            Unit::Salu | Unit::Valu => u32::from(opcode.def().cycles / 4),
        },
        Op::Input(_) | Op::Copy | Op::Join => 1,
        _ => WORTH_SKIPPING,
    });
    costs.fold(1, |sum, cost| WORTH_SKIPPING.min(sum + cost))
}
