//! Finds a block for each floating node: the latest that dominates its uses, but outside any loop
//! in which it does not vary.

use egisel_cfg::Loops;

use crate::ssa::{BlockId, Function, Value};

pub struct Placement {
    /// The live nodes, each floating one after its arguments.
    pub order: Vec<Value>,
    blocks: Vec<BlockId>,
}

impl Placement {
    pub fn new(graph: &Function, loops: &Loops) -> Self {
        let blocks = find_blocks(graph, loops);
        let live = (0..).zip(&blocks).filter(|(_, block)| **block != BlockId::NONE);
        let mut order = Vec::with_capacity(blocks.len());
        live.for_each(|(index, _)| order.push(Value(index)));
        Placement { order, blocks }
    }

    /// The same, in the order of [`Function::live_nodes`].
    pub fn in_order(graph: &Function, loops: &Loops) -> Self {
        Placement { order: graph.live_nodes(), blocks: find_blocks(graph, loops) }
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

/// By node. A dead one has none.
fn find_blocks(graph: &Function, loops: &Loops) -> Vec<BlockId> {
    let mut earliest = vec![BlockId::ENTRY; graph.nodes.len()];
    let mut blocks = vec![BlockId::NONE; graph.nodes.len()];
    let used_in = |blocks: &mut [BlockId], value: Value, block: BlockId| {
        let known = &mut blocks[value.index()];
        if *known != block {
            *known = if *known == BlockId::NONE {
                block
            } else {
                loops.dominators.common(*known, block)
            };
        }
    };
    for (id, block) in graph.block_ids().zip(&graph.blocks) {
        for &phi in &block.phis {
            earliest[phi.index()] = id;
            for (&arg, &from) in graph[phi].args.iter().zip(&block.predecessors) {
                used_in(&mut blocks, arg, from);
            }
        }
        for &value in &block.body {
            earliest[value.index()] = id;
            graph[value].args.iter().for_each(|&arg| used_in(&mut blocks, arg, id));
        }
        block.terminator.values().iter().for_each(|&value| used_in(&mut blocks, value, id));
    }
    let has_loops = loops.has_loops();
    for (index, args) in graph.all_floating_args().filter(|_| has_loops) {
        if let Some(args) = args {
            earliest[index] =
                args.iter().fold(BlockId::ENTRY, |most, arg| most.max(earliest[arg.index()]));
        }
    }
    for (index, args) in graph.all_floating_args().rev() {
        let (Some(args), false) = (args, blocks[index] == BlockId::NONE) else { continue };
        let block = if args.is_empty() {
            BlockId::ENTRY
        } else {
            loops.hoisted(blocks[index], earliest[index])
        };
        blocks[index] = block;
        args.iter().for_each(|&arg| used_in(&mut blocks, arg, block));
    }
    for (id, block) in graph.block_ids().zip(&graph.blocks) {
        block.phis.iter().chain(&block.body).for_each(|value| blocks[value.index()] = id);
    }
    blocks
}
