//! Closes loops: a value that is defined in one reaches uses outside it only through phis.

use egisel_cfg::Loops;
use egisel_rule_lang::Trait;
use rustc_hash::FxHashMap;

use crate::analysis::placement::Placement;
use crate::ssa::{BlockId, Function, Op, Value, Values};

pub fn close_loops(graph: &mut Function, loops: &Loops) -> Placement {
    let placement = Placement::new(graph, loops);
    if !loops.has_loops() {
        return placement;
    }
    let (exits, words) = Default::default();
    let mut closer = Closer { graph, loops, placement, exits, words, open: Vec::new() };
    let count = closer.graph.nodes.len();
    for index in 0..closer.placement.order.len() {
        closer.close_arguments(closer.placement.order[index]);
    }
    for block in closer.graph.block_ids() {
        for i in 0..closer.graph[block].terminator.values().len() {
            let value = closer.seen_from(closer.graph[block].terminator.values()[i], block);
            closer.graph[block].terminator.values_mut()[i] = value;
        }
    }
    while let Some(phi) = closer.open.pop() {
        closer.close_arguments(phi);
    }
    if closer.graph.nodes.len() == count {
        return closer.placement;
    }
    graph.refresh();
    Placement::new(graph, loops)
}

struct Closer<'a> {
    graph: &'a mut Function,
    loops: &'a Loops,
    placement: Placement,
    exits: FxHashMap<(Value, BlockId), Value>,
    /// The words of values that are too wide for a phi, taken where those are defined.
    words: FxHashMap<(Value, u8), Value>,
    /// New phis, whose own arguments are yet to be closed.
    open: Vec<Value>,
}

impl Closer<'_> {
    fn close_arguments(&mut self, value: Value) {
        let (block, op) = (self.placement.block(value), self.graph[value].op);
        let stays = |&arg: &Value| self.loop_left(arg, block).is_none();
        if op != Op::Phi && self.graph[value].args.iter().all(stays) {
            return;
        }
        let mut args = self.graph[value].args.clone();
        if let Op::Slice(first) = op
            && self.loop_left(args[0], block).is_some()
        {
            let closed = self.words_seen_from(args[0], first, self.graph[value].bits, block);
            return self.graph.replace(value, closed);
        }
        for (i, arg) in args.iter_mut().enumerate() {
            let user = if op == Op::Phi { self.graph[block].predecessors[i] } else { block };
            *arg = self.seen_from(*arg, user);
        }
        if !op.floats() {
            self.graph[value].args = args;
        } else if args != self.graph[value].args {
            // A copy that is not shared: refreshing gives it its own arguments' replacements.
            self.graph.stamp = self.graph[value].stamp;
            let closed = self.graph.push(op, self.graph[value].bits, &args);
            self.graph[closed].flags = self.graph[value].flags;
            self.graph[closed].known = self.graph[value].known;
            self.graph.replace(value, closed);
        }
    }

    /// The header of the innermost loop around `value`, unless the block `user` is in it too.
    fn loop_left(&self, value: Value, user: BlockId) -> Option<BlockId> {
        let home = self.loops.loop_of(self.placement.block(value));
        home.filter(|&header| !self.loops.holds(header, user))
    }

    /// What stands for `value` in the block `user`.
    fn seen_from(&mut self, mut value: Value, user: BlockId) -> Value {
        loop {
            let Some(header) = self.loop_left(value, user) else { return value };
            if self.is_for_rules(value) || self.graph[value].op == Op::Tuple {
                let args = self.graph[value].args.clone();
                let args: Values = args.iter().map(|&arg| self.seen_from(arg, user)).collect();
                self.graph.stamp = self.graph[value].stamp;
                return self.graph.push(self.graph[value].op, self.graph[value].bits, &args);
            }
            if self.graph[value].bits > 64 {
                return self.words_seen_from(value, 0, self.graph[value].bits, user);
            }
            // The first block after the loop that dominates the use: an exit, or a join of exits.
            let exit = self.loops.dominators.highest_after(user, self.loops.latch(header));
            value = match self.exits.get(&(value, exit)) {
                Some(&phi) => phi,
                None => self.new_phi(value, exit),
            };
        }
    }

    /// What stands in the block `user` for `bits` of a wide value, from its word `first` on.
    fn words_seen_from(&mut self, whole: Value, first: u8, bits: u16, user: BlockId) -> Value {
        let mut words = Values::new();
        for index in first..first + (bits / 32) as u8 {
            self.graph.stamp = self.graph[whole].stamp;
            // Not shared, since the slice that is may be the very use that is being replaced.
            let slice = || self.graph.push(Op::Slice(index), 32, &[whole]);
            let word = *self.words.entry((whole, index)).or_insert_with(slice);
            self.placement.set(word, self.placement.block(whole));
            words.push(self.seen_from(word, user));
        }
        self.graph.join_words(&words)
    }

    /// Whether a value is a bundle of operands, which means something only where rules can see its
    /// parts. They leave a loop in its place.
    fn is_for_rules(&self, value: Value) -> bool {
        self.graph[value].operator.is_some_and(|op| self.graph.rules.operator(op).is(Trait::Joins))
    }

    fn new_phi(&mut self, value: Value, exit: BlockId) -> Value {
        let args = Values::from_elem(value, self.graph[exit].predecessors.len());
        self.graph.stamp = self.graph[value].stamp;
        let phi = self.graph.new_phi(exit, self.graph[value].bits, &args);
        self.graph[phi].known = self.graph[value].known;
        self.placement.set(phi, exit);
        self.exits.insert((value, exit), phi);
        self.open.push(phi);
        phi
    }
}
