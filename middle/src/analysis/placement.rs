//! Finds a block for each floating node: the latest that dominates its uses, but outside any loop
//! in which it does not vary.

use egisel_cfg::Loops;

use crate::ssa::{BlockId, Function, Op, Value};

pub struct Placement {
    /// As [`Function::live_nodes`] gives them.
    pub order: Vec<Value>,
    blocks: Vec<BlockId>,
}

impl Placement {
    pub fn new(graph: &Function, loops: &Loops) -> Self {
        let order = graph.live_nodes();
        let mut earliest = vec![BlockId::ENTRY; graph.nodes.len()];
        let mut blocks = vec![BlockId::NONE; graph.nodes.len()];
        let used_in = |blocks: &mut [BlockId], value: Value, block: BlockId| {
            if graph.floating_args(value).is_some() {
                let known = &mut blocks[value.index()];
                *known = if *known == BlockId::NONE {
                    block
                } else {
                    loops.dominators.common(*known, block)
                };
            }
        };
        for id in graph.block_ids() {
            let block = &graph[id];
            for &value in block.phis.iter().chain(&block.body) {
                (earliest[value.index()], blocks[value.index()]) = (id, id);
            }
            for &phi in &block.phis {
                for (&arg, &from) in graph[phi].args.iter().zip(&block.predecessors) {
                    used_in(&mut blocks, arg, from);
                }
            }
            block.terminator.values().iter().for_each(|&value| used_in(&mut blocks, value, id));
        }
        for &value in &order {
            if let Some(args) = graph.floating_args(value) {
                let args = args.iter().map(|arg| earliest[arg.index()]);
                earliest[value.index()] = args.max().unwrap_or(BlockId::ENTRY);
            }
        }
        for &value in order.iter().rev() {
            let (args, block) = match graph.floating_args(value) {
                Some([]) => (&[][..], BlockId::ENTRY),
                Some(args) => (args, blocks[value.index()]),
                None if matches!(graph[value].op, Op::Phi) => continue,
                None => (&graph[value].args[..], blocks[value.index()]),
            };
            let block = loops.hoisted(block, earliest[value.index()]);
            blocks[value.index()] = block;
            args.iter().for_each(|&arg| used_in(&mut blocks, arg, block));
        }
        Placement { order, blocks }
    }

    /// For those who only ask which loop holds a node, where there is no loop. `order` is empty.
    pub fn outside_loops(graph: &Function) -> Self {
        Placement { order: Vec::new(), blocks: vec![BlockId::ENTRY; graph.nodes.len()] }
    }

    pub fn block(&self, value: Value) -> BlockId {
        self.blocks[value.index()]
    }

    /// Records where a node that was made afterwards is.
    pub fn set(&mut self, value: Value, block: BlockId) {
        if self.blocks.len() <= value.index() {
            self.blocks.resize(value.index() + 1, BlockId::NONE);
        }
        self.blocks[value.index()] = block;
    }
}
