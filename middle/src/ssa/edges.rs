//! Editing and tidying the control-flow graph.

use smallvec::SmallVec;

use super::{BlockId, Function, NONE, Pure, Terminator, Value, Values};

impl Function {
    /// Ends `from`. The caller gives the targets' phis their new arguments.
    pub fn terminate(&mut self, from: BlockId, end: Terminator) {
        for target in end.successors() {
            self[target].predecessors.push(from);
        }
        self[from].terminator = end;
    }

    /// Makes the edge from `from` to `old` lead to `new`, and touches neither's predecessors.
    pub fn retarget(&mut self, from: BlockId, old: BlockId, new: BlockId) {
        self[from].terminator.for_each_target(|target| {
            if *target == old {
                *target = new;
            }
        });
    }

    pub fn place_among(&self, block: BlockId, predecessor: BlockId) -> usize {
        self[block]
            .predecessors
            .iter()
            .rposition(|&from| from == predecessor)
            .expect("an edge has two ends")
    }

    /// Keeps only the predecessors at the places that `keep` accepts, with their phi arguments.
    pub fn retain_predecessors(
        &mut self,
        block: BlockId,
        keep: impl Fn(&Function, BlockId) -> bool,
    ) {
        if self[block].predecessors.iter().all(|&from| keep(self, from)) {
            return;
        }
        let kept: Vec<bool> =
            self[block].predecessors.iter().map(|&from| keep(self, from)).collect();
        for i in 0..self[block].phis.len() {
            let (phi, mut kept) = (self[block].phis[i], kept.iter());
            self[phi].args.retain(|_| kept.next() == Some(&true));
        }
        let mut kept = kept.iter();
        self[block].predecessors.retain(|_| kept.next() == Some(&true));
    }

    /// Leads the edges into `block` that `chosen` accepts through a new block, its last predecessor.
    pub fn gather_edges(&mut self, block: BlockId, chosen: impl Fn(BlockId) -> bool) -> BlockId {
        let gather = self.new_block();
        let predecessors = self[block].predecessors.clone();
        let places: Vec<usize> =
            (0..predecessors.len()).filter(|&i| chosen(predecessors[i])).collect();
        for &place in &places {
            self.retarget(predecessors[place], block, gather);
            self[gather].predecessors.push(predecessors[place]);
        }
        for phi in self[block].phis.clone() {
            let args: Values = places.iter().map(|&place| self[phi].args[place]).collect();
            self.stamp = self[phi].stamp;
            let mut value = args[0];
            if args.iter().any(|&arg| arg != value) {
                value = self.new_phi(gather, self[phi].bits, &args);
                self[value].divergent = self[phi].divergent;
                self[value].known = self[phi].known;
            }
            self[phi].args.push(value);
        }
        self.terminate(gather, Terminator::Jump(block));
        self.retain_predecessors(block, |_, from| from == gather || !chosen(from));
        gather
    }

    /// The reachable blocks, in reverse postorder, with each branch's first target early.
    pub fn reverse_postorder(&self) -> Vec<BlockId> {
        egisel_cfg::reverse_postorder(self.blocks.len(), |block| {
            self[block].terminator.successors()
        })
    }

    /// Numbers the blocks as `order` lists them, and drops the others.
    pub fn reorder(&mut self, order: &[BlockId]) {
        let mut number = vec![BlockId::NONE; self.blocks.len()];
        for (i, block) in order.iter().enumerate() {
            number[block.index()] = BlockId(i as u32);
        }
        for &block in order {
            self.retain_predecessors(block, |graph, from| {
                number[from.index()] != BlockId::NONE
                    && graph[from].terminator.successors().any(|to| to == block)
            });
        }
        self.blocks = order.iter().map(|&block| std::mem::take(&mut self[block])).collect();
        for block in &mut self.blocks {
            block.predecessors.iter_mut().for_each(|from| *from = number[from.index()]);
            block.terminator.for_each_target(|target| *target = number[target.index()]);
        }
    }

    /// Folds branches, drops what cannot be reached, removes needless phis and joins straight runs
    /// of blocks. The blocks end up in reverse postorder.
    pub fn simplify(&mut self) {
        const ROUNDS: usize = 8;
        self.fold_branches();
        for round in 1..=ROUNDS {
            self.reorder(&self.reverse_postorder());
            if !self.replace_needless_phis() {
                break;
            }
            self.refresh();
            if round < ROUNDS {
                self.fold_branches();
            }
        }
        self.join_runs();
    }

    /// Leaves stale predecessors, which [`Function::reorder`] drops.
    fn fold_branches(&mut self) {
        for block in self.block_ids().rev() {
            let Terminator::Branch { condition, then, otherwise } = self[block].terminator else {
                continue;
            };
            let undefined = |to: BlockId| {
                matches!(self[to].terminator, Terminator::Unreachable) && self[to].body.is_empty()
            };
            self[block].terminator = match self.constant(condition) {
                Some(number) => Terminator::Jump(if number == 1 { then } else { otherwise }),
                None if undefined(then) || self.is_undef(condition) => Terminator::Jump(otherwise),
                None if undefined(otherwise) => Terminator::Jump(then),
                None => match self.with_constant(condition, Pure::Xor) {
                    Some((condition, 1)) => {
                        Terminator::Branch { condition, then: otherwise, otherwise: then }
                    }
                    _ => continue,
                },
            };
        }
    }

    /// The one value that a phi can have, if there is one.
    fn only_value(&mut self, phi: Value) -> Option<Value> {
        let (mut only, mut undef) = (NONE, NONE);
        for i in 0..self[phi].args.len() {
            match self.current(self[phi].args[i]) {
                arg if arg == phi || arg == only => {}
                arg if self.is_undef(arg) => undef = arg,
                arg if only == NONE => only = arg,
                _ => return None,
            }
        }
        match (only, undef) {
            (NONE, NONE) => None,
            (NONE, value) | (value, NONE) => Some(value),
            // Only a constant is sure to be available on the undefined paths too.
            _ => self.constant(only).map(|_| only),
        }
    }

    pub fn replace_needless_phis(&mut self) -> bool {
        const ROUNDS: usize = 16;
        let mut phis: Vec<Value> =
            self.blocks.iter().flat_map(|block| &block.phis).copied().collect();
        let count = phis.len();
        for _ in 0..ROUNDS {
            let before = phis.len();
            phis.retain(|&phi| {
                let only = if self[phi].kept { None } else { self.only_value(phi) };
                only.inspect(|&value| self.replace(phi, value)).is_none()
            });
            if phis.len() == before {
                break;
            }
            // Information flows both ways round nested loops.
            phis.reverse();
        }
        phis.len() < count
    }

    fn join_runs(&mut self) {
        let mut joined = vec![BlockId::NONE; self.blocks.len()];
        let mut order = Vec::with_capacity(self.blocks.len());
        for block in self.block_ids() {
            if joined[block.index()] != BlockId::NONE {
                continue;
            }
            order.push(block);
            while let Terminator::Jump(next) = self[block].terminator
                && self[next].predecessors.len() == 1
                && self[next].phis.is_empty()
            {
                let absorbed = std::mem::take(&mut self[next]);
                self[block].body.extend(absorbed.body);
                self[block].terminator = absorbed.terminator;
                joined[next.index()] = block;
            }
        }
        if order.len() < self.blocks.len() {
            let rename = |from: &BlockId| {
                Some(joined[from.index()]).filter(|&to| to != BlockId::NONE).unwrap_or(*from)
            };
            for block in &mut self.blocks {
                block.predecessors = block.predecessors.iter().map(rename).collect::<SmallVec<_>>();
            }
            self.reorder(&order);
        }
    }
}
