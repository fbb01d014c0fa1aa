//! Jump threading: an edge that settles the branch of the block that it enters goes straight to
//! that branch's target. clang leaves every scope through such a block, and so ends every `&&`.
//!
//! The edges get a copy of the block, and each later use of its phis is then given the phi of
//! whichever copy comes before it, or a new one where copies meet.

use egisel_cfg::{Loops, Tree};
use rustc_hash::FxHashMap;

use crate::analysis::placement::Placement;
use crate::analysis::size::cost;
use crate::analysis::trip_count::is_closed;
use crate::ssa::{
    Block, BlockId, Function, NONE, Node, Op, Substitution, Terminator, Value, Values,
};

/// The most work that is copied.
const LARGEST_BLOCK: u32 = 8;
/// How many of the tests that follow a block, as a switch's do, an edge is taken through.
const MOST_TESTS: usize = 8;

/// Whether a block only merges values and tests one that some edge makes constant.
pub fn is_threadable(graph: &Function, block: BlockId) -> bool {
    let Block { phis, body, predecessors, terminator, .. } = &graph[block];
    let Terminator::Branch { condition, .. } = *terminator else { return false };
    if phis.is_empty() || !only_marks(graph, body) || predecessors.iter().any(|&from| from >= block)
    {
        return false;
    }
    let has_constant =
        |&phi: &Value| graph[phi].args.iter().any(|&arg| graph.constant(arg).is_some());
    let settled: Values = phis.iter().copied().filter(has_constant).collect();
    is_closed(graph, condition, &settled, 0)
}

fn only_marks(graph: &Function, body: &[Value]) -> bool {
    body.iter().all(|&value| matches!(graph[value].op, Op::Lifetime(_)))
}

/// Tells whether anything changed, and then leaves the blocks to be simplified.
pub fn thread_jumps(graph: &mut Function, loops: &Loops) -> bool {
    let (placement, mut work) = (Placement::in_order(graph, loops), vec![0; graph.blocks.len()]);
    for &value in &placement.order {
        work[placement.block(value).index()] += cost(graph, value);
    }
    // Each phi of a threaded block, with those of its copies.
    let mut families: Vec<Vec<Values>> = Vec::new();
    // The copies of a block go next to it, so whatever dominates one of them comes before them all.
    let mut order = Vec::with_capacity(graph.blocks.len());
    for block in graph.block_ids().rev() {
        let first_copy = graph.blocks.len();
        if work[block.index()] <= LARGEST_BLOCK && is_threadable(graph, block) {
            families.extend(Some(thread(graph, block)).filter(|family| family.len() > 1));
        }
        order.extend((first_copy as u32..graph.blocks.len() as u32).map(BlockId).chain([block]));
    }
    if families.is_empty() {
        return false;
    }
    let mut is_reached = vec![false; graph.blocks.len()];
    graph.reverse_postorder().iter().for_each(|block| is_reached[block.index()] = true);
    order.retain(|block| is_reached[block.index()]);
    order.reverse();
    graph.reorder(&order);
    Repair::new(graph, &families).run();
    true
}

/// The last block whose test an edge settles, and where that leads.
fn destination(graph: &mut Function, block: BlockId, place: usize) -> Option<(BlockId, BlockId)> {
    let phis = graph[block].phis.iter().map(|&phi| (phi, graph[phi].args[place]));
    let constants: Vec<_> = phis.filter(|pair| graph.constant(pair.1).is_some()).collect();
    let settled: Values = constants.iter().map(|pair| pair.0).collect();
    let (mut entering, mut at, mut found) = (Substitution::new(constants), block, None);
    for _ in 0..MOST_TESTS {
        let Terminator::Branch { condition, then, otherwise } = graph[at].terminator else { break };
        let test =
            is_closed(graph, condition, &settled, 0).then(|| entering.apply(graph, condition));
        let Some(holds) = test.and_then(|test| graph.constant(test)) else { break };
        let next = if holds == 1 { then } else { otherwise };
        (found, at) = (Some((at, next)), next);
        if graph[at].predecessors.len() > 1
            || !graph[at].phis.is_empty()
            || !graph[at].body.is_empty()
        {
            break;
        }
    }
    found
}

/// Gives the phis of `block`, then those of each copy.
fn thread(graph: &mut Function, block: BlockId) -> Vec<Values> {
    let (phis, predecessors) = (graph[block].phis.clone(), graph[block].predecessors.clone());
    let (mut family, mut copies) = (vec![phis.clone()], FxHashMap::default());
    for (place, &from) in predecessors.iter().enumerate() {
        let Some((last, target)) = destination(graph, block, place) else { continue };
        let copy = *copies.entry((last, target)).or_insert_with(|| {
            let copy = copy_block(graph, block, last, target);
            family.push(graph[copy].phis.clone());
            copy
        });
        graph.retarget(from, block, copy);
        graph[copy].predecessors.push(from);
        for (&phi, own) in phis.iter().zip(graph[copy].phis.clone()) {
            let arg = graph[phi].args[place];
            graph[own].args.push(arg);
        }
    }
    graph.retain_predecessors(block, |graph, from| {
        graph[from].terminator.successors().any(|to| to == block)
    });
    family
}

/// A copy with no predecessors yet, which enters `target` as `last` does.
fn copy_block(graph: &mut Function, block: BlockId, last: BlockId, target: BlockId) -> BlockId {
    let copy = graph.new_block();
    for value in graph[block].phis.clone().into_iter().chain(graph[block].body.clone()) {
        let Node { op, bits, stamp, .. } = graph[value];
        graph.stamp = stamp;
        let new = graph.push(op, bits, &[]);
        if op == Op::Phi { &mut graph[copy].phis } else { &mut graph[copy].body }.push(new);
    }
    let place = graph.place_among(target, last);
    for phi in graph[target].phis.clone() {
        let arg = graph[phi].args[place];
        graph[phi].args.push(arg);
    }
    graph.terminate(copy, Terminator::Jump(target));
    copy
}

/// Restores SSA form.
struct Repair<'a> {
    graph: &'a mut Function,
    dominators: Tree,
    /// By node: of the threaded blocks that it is computed from, the latest, as the block before
    /// the first of its copies.
    bounds: Vec<Option<BlockId>>,
    /// What stands for a value in a block and in those that it dominates.
    versions: FxHashMap<(Value, BlockId), Value>,
    /// New phis with no arguments yet, each with its block and the phi that it stands for.
    open: Vec<(Value, BlockId, Value)>,
}

impl<'a> Repair<'a> {
    fn new(graph: &'a mut Function, families: &[Vec<Values>]) -> Self {
        let mut homes = vec![BlockId::NONE; graph.nodes.len()];
        for block in graph.block_ids() {
            graph[block].phis.iter().for_each(|phi| homes[phi.index()] = block);
        }
        let (mut bounds, mut versions) = (vec![None; graph.nodes.len()], FxHashMap::default());
        for family in families {
            let first = family.iter().map(|phis| homes[phis[0].index()]).min();
            for (index, &phi) in family[0].iter().enumerate() {
                bounds[phi.index()] = first.map(|first| BlockId(first.0 - 1));
                versions
                    .extend(family.iter().map(|phis| ((phi, homes[phis[0].index()]), phis[index])));
            }
        }
        for value in (0..graph.nodes.len() as u32).map(Value) {
            if let Some(args) = graph.floating_args(value) {
                bounds[value.index()] = args.iter().filter_map(|arg| bounds[arg.index()]).max();
            }
        }
        let dominators = Tree::of_dominators(graph.blocks.len(), |block| {
            graph[block].predecessors.iter().copied()
        });
        Repair { graph, dominators, bounds, versions, open: Vec::new() }
    }

    fn run(mut self) {
        let users: Vec<Values> = self
            .graph
            .blocks
            .iter()
            .map(|it| it.phis.iter().chain(&it.body).copied().collect())
            .collect();
        for (block, users) in self.graph.block_ids().zip(users) {
            for user in users {
                for i in 0..self.graph[user].args.len() {
                    let from = if self.graph[user].op == Op::Phi {
                        self.graph[block].predecessors[i]
                    } else {
                        block
                    };
                    self.graph[user].args[i] = self.seen_from(self.graph[user].args[i], from);
                }
            }
            for i in 0..self.graph[block].terminator.values().len() {
                let value = self.seen_from(self.graph[block].terminator.values()[i], block);
                self.graph[block].terminator.values_mut()[i] = value;
            }
        }
        while let Some((phi, block, original)) = self.open.pop() {
            let predecessors = self.graph[block].predecessors.clone();
            self.graph[phi].args =
                predecessors.iter().map(|&from| self.seen_from(original, from)).collect();
        }
    }

    /// The first block from which on `user` sees one version of a value, if it has several.
    fn key(&self, value: Value, user: BlockId) -> Option<(Value, BlockId)> {
        Some((value, self.dominators.highest_after(user, self.bounds[value.index()]?)))
    }

    fn known(&self, value: Value, user: BlockId) -> Value {
        self.key(value, user).map_or(value, |key| self.versions.get(&key).copied().unwrap_or(NONE))
    }

    fn seen_from(&mut self, root: Value, user: BlockId) -> Value {
        let mut stack: Vec<_> = self.key(root, user).into_iter().collect();
        while let Some(&(value, block)) = stack.last() {
            if self.versions.contains_key(&(value, block)) {
                stack.pop();
                continue;
            }
            let Node { op, bits, flags, stamp, .. } = self.graph[value];
            self.graph.stamp = stamp;
            if op == Op::Phi {
                let phi = self.graph.new_phi(block, bits, &[]);
                self.open.push((phi, block, value));
                self.versions.insert((value, block), phi);
                continue;
            }
            let (old, waiting) = (self.graph[value].args.clone(), stack.len());
            let args: Values = old.iter().map(|&arg| self.known(arg, block)).collect();
            let missing = old.iter().zip(&args).filter(|pair| *pair.1 == NONE);
            stack.extend(missing.filter_map(|(&arg, _)| self.key(arg, block)));
            if stack.len() == waiting {
                let new = if args == old { value } else { self.graph.make(op, bits, flags, &args) };
                self.versions.insert((value, block), new);
            }
        }
        self.known(root, user)
    }
}

/// Folds each branch whose test an earlier branch has made, and tells whether there were any.
pub fn fold_repeated_tests(graph: &mut Function, dominators: &Tree) -> bool {
    let (mut arms, mut changed) = (FxHashMap::default(), false);
    for block in graph.block_ids() {
        let Terminator::Branch { condition, then, otherwise } = graph[block].terminator else {
            continue;
        };
        let earlier: &[Option<BlockId>] = arms.get(&condition).map_or(&[], |arms: &[_; 2]| arms);
        match earlier.iter().position(|arm| arm.is_some_and(|arm| dominators.dominates(arm, block)))
        {
            Some(arm) => {
                (graph[block].terminator, changed) =
                    (Terminator::Jump([then, otherwise][arm]), true)
            }
            None => {
                _ = arms.insert(
                    condition,
                    [then, otherwise]
                        .map(|arm| Some(arm).filter(|_| graph[arm].predecessors.len() == 1)),
                )
            }
        }
    }
    changed
}
