//! Removes the branches that cost more than they save: short arms become selects, nested tests
//! become one, and blocks with nothing in them are bypassed.

use egisel_cfg::Loops;

use crate::analysis::placement::Placement;
use crate::analysis::size::cost;
use crate::ssa::{BlockId, Function, Pure, Terminator, Value};

/// How much work is done on behalf of lanes that may not want it, in simple instructions.
const DIVERGENT_WORK: u32 = 20;
const UNIFORM_WORK: u32 = 2;
const SECOND_TEST_WORK: u32 = 6;
/// The instructions that go with each arm of a divergent branch.
const MASK_WORK: u32 = 3;

/// Tells whether anything changed. Blocks that are cut off stay until the next simplification.
pub fn remove_branches(graph: &mut Function, loops: &Loops) -> bool {
    if graph.blocks.len() == 1 {
        return false;
    }
    graph.sweep();
    let placement = Placement::new(graph, loops);
    let mut work = vec![0; graph.blocks.len()];
    for &value in placement.order.iter().filter(|&&value| graph.floating_args(value).is_some()) {
        work[placement.block(value).index()] += cost(graph, value);
    }
    let mut pass = IfConverter { graph, loops, placement, work };
    let mut changed = false;
    for block in pass.graph.block_ids().rev() {
        while pass.make_selects(block) || pass.join_tests(block) {
            changed = true;
        }
    }
    for block in pass.graph.block_ids().rev() {
        changed |= pass.bypass(block);
    }
    graph.refresh();
    changed
}

struct IfConverter<'a> {
    graph: &'a mut Function,
    loops: &'a Loops,
    placement: Placement,
    work: Vec<u32>,
}

impl IfConverter<'_> {
    /// Whether a block has one predecessor, and nothing that must stay in it.
    fn is_bare(&self, block: BlockId) -> bool {
        let block = &self.graph[block];
        block.predecessors.len() == 1 && block.phis.is_empty() && block.body.is_empty()
    }

    /// Where an edge leads past a bare block, and the block by which it arrives there.
    fn follow(&self, from: BlockId, to: BlockId) -> (BlockId, BlockId) {
        match self.graph[to].terminator {
            Terminator::Jump(next) if self.is_bare(to) && !self.loops.is_header(next) => (next, to),
            _ => (to, from),
        }
    }

    /// The selects that merging two edges into `join` would add, beyond the copies that it saves.
    fn added_selects(&mut self, head: BlockId, join: BlockId, places: [usize; 2]) -> u32 {
        let mut added = 0;
        for i in 0..self.graph[join].phis.len() {
            let phi = self.graph[join].phis[i];
            let [a, b] = places.map(|place| self.graph.current(self.graph[phi].args[place]));
            let is_made_below = |x: Value| self.placement.block(x) > head;
            let is_free = a == b || self.graph.is_undef(a) || self.graph.is_undef(b);
            if !is_free && (is_made_below(a) || is_made_below(b)) {
                added += u32::from(self.graph[phi].bits).div_ceil(32)
                    * u32::from(self.graph[phi].bits > 1);
            }
        }
        added
    }

    /// Makes two edges into `join` one edge from `head`.
    fn merge_edges(&mut self, head: BlockId, join: BlockId, condition: Value, places: [usize; 2]) {
        for i in 0..self.graph[join].phis.len() {
            let phi = self.graph[join].phis[i];
            let [a, b] = places.map(|place| self.graph.current(self.graph[phi].args[place]));
            self.graph.stamp = self.graph[phi].stamp;
            let chosen = self.graph.select(condition, a, b);
            if chosen != a && chosen != b {
                self.placement.set(chosen, head);
                self.work[head.index()] += 1;
            }
            self.graph[phi].args[places[0]] = chosen;
            self.graph[phi].args.swap_remove(places[1]);
        }
        self.graph[join].predecessors[places[0]] = head;
        self.graph[join].predecessors.swap_remove(places[1]);
    }

    fn make_selects(&mut self, head: BlockId) -> bool {
        let Terminator::Branch { condition, then, otherwise } = self.graph[head].terminator else {
            return false;
        };
        let ((join, first), (other, second)) =
            (self.follow(head, then), self.follow(head, otherwise));
        if join != other {
            return false;
        }
        let arms = [first, second].into_iter().filter(|&arm| arm != head);
        let work: u32 = arms.clone().map(|arm| self.work[arm.index()]).sum();
        let busy_arms = arms.clone().filter(|arm| self.work[arm.index()] > 0).count().max(1) as u32;
        let (most_work, most_selects) = match self.graph[condition].divergent {
            true => (DIVERGENT_WORK, 1 + MASK_WORK * busy_arms),
            false => (UNIFORM_WORK, busy_arms),
        };
        if work > most_work {
            return false;
        }
        let places = [first, second].map(|from| self.graph.place_among(join, from));
        if self.added_selects(head, join, places) > most_selects {
            return false;
        }
        self.merge_edges(head, join, condition, places);
        arms.for_each(|arm| self.graph[arm] = Default::default());
        self.work[head.index()] += work;
        self.graph[head].terminator = Terminator::Jump(join);
        if self.graph[join].predecessors.len() == 1
            && !self.graph[join].phis.iter().any(|&phi| self.graph[phi].kept)
        {
            self.absorb(head, join);
        }
        true
    }

    /// Moves a block's contents to the end of its only predecessor.
    fn absorb(&mut self, head: BlockId, block: BlockId) {
        let absorbed = std::mem::take(&mut self.graph[block]);
        for phi in absorbed.phis {
            self.graph.replace(phi, self.graph[phi].args[0]);
        }
        for next in absorbed.terminator.successors() {
            let place = self.graph.place_among(next, block);
            self.graph[next].predecessors[place] = head;
        }
        self.graph[head].body.extend(absorbed.body);
        self.graph[head].terminator = absorbed.terminator;
        self.work[head.index()] += self.work[block.index()];
    }

    /// Two divergent tests in a row that share a target become one.
    fn join_tests(&mut self, head: BlockId) -> bool {
        let Terminator::Branch { condition, then, otherwise } = self.graph[head].terminator else {
            return false;
        };
        for (inner, shared) in [(then, otherwise), (otherwise, then)] {
            let Terminator::Branch { condition: second, then: x, otherwise: y } =
                self.graph[inner].terminator
            else {
                continue;
            };
            let onward = if x == shared { y } else { x };
            if (x != shared && y != shared)
                || !self.is_bare(inner)
                || self.work[inner.index()] > SECOND_TEST_WORK
                || self.loops.loop_of(inner) != self.loops.loop_of(head)
                || !(self.graph[condition].divergent && self.graph[second].divergent)
            {
                continue;
            }
            let mut places = [head, inner].map(|from| self.graph.place_among(shared, from));
            if self.added_selects(head, shared, places) > 1 {
                continue;
            }
            if inner == then {
                places.reverse();
            }
            self.merge_edges(head, shared, condition, places);
            let first = self.graph.by(Pure::Xor, condition, (inner != then).into());
            let second = self.graph.by(Pure::Xor, second, (onward != x).into());
            let both = self.graph.binary(Pure::And, first, second);
            let place = self.graph.place_among(onward, inner);
            self.graph[onward].predecessors[place] = head;
            self.graph[head].terminator =
                Terminator::Branch { condition: both, then: onward, otherwise: shared };
            self.graph[inner] = Default::default();
            self.work[head.index()] += self.work[inner.index()] + 1;
            return true;
        }
        false
    }

    fn bypass(&mut self, block: BlockId) -> bool {
        let [from] = self.graph[block].predecessors[..] else { return false };
        let (next, by) = self.follow(from, block);
        if by != block
            || self.work[block.index()] > 0
            || self.graph[from].terminator.successors().any(|to| to == next)
        {
            return false;
        }
        let place = self.graph.place_among(next, block);
        self.graph[next].predecessors[place] = from;
        self.graph.retarget(from, block, next);
        self.graph[block] = Default::default();
        true
    }
}
