//! The last pass: puts each floating node in a block, and numbers the live nodes in order.

use egisel_mir::info::{Access, AccessId, Convention, Input};
use rustc_hash::FxHashMap;

use crate::analysis::placement::Placement;
use crate::ssa::{Function, NONE, Node, Op, Value};

impl Function {
    pub fn place(&mut self) {
        let placement = Placement::in_order(self, &self.loops);
        let order = source_order(self, &placement);
        self.keep_live_accesses(&order);
        let mut numbers = vec![NONE; self.nodes.len()];
        order.iter().zip(0..).for_each(|(value, number)| numbers[value.index()] = Value(number));
        let renumber = |value: &mut Value| *value = numbers[value.index()];
        for block in &mut self.blocks {
            block.phis.clear();
            block.body.clear();
            block.terminator.values_mut().iter_mut().for_each(renumber);
        }
        let mut nodes = Vec::with_capacity(order.len());
        for value in order {
            let (number, block) = (numbers[value.index()], placement.block(value));
            let mut args = std::mem::take(&mut self[value].args);
            args.iter_mut().for_each(renumber);
            let node = Node { args, ..self[value] };
            match node.op {
                Op::Const(_) | Op::Undef => {}
                Op::Phi => self[block].phis.push(number),
                _ => self[block].body.push(number),
            }
            nodes.push(node);
        }
        self.seal(nodes);
        self.list_inputs();
    }

    /// Drops the other accesses, and gives these their bases and offsets.
    fn keep_live_accesses(&mut self, live: &[Value]) {
        let (mut accesses, mut bases) = (Vec::new(), FxHashMap::default());
        for &value in live {
            let Op::Memory(kind, id) = self[value].op else { continue };
            let (base, offset) = self.base_and_offset(self[value].args[0]);
            let next = bases.len() as u32;
            let base = *bases.entry(base).or_insert(next);
            self[value].op = Op::Memory(kind, AccessId(accesses.len() as u32));
            accesses.push(Access { base, offset, ..self.accesses[id.0 as usize] });
        }
        self.accesses = accesses;
    }

    /// Adds the inputs that the function reads, and that are not the convention's own, to its list.
    fn list_inputs(&mut self) {
        use Input::*;
        let info = &mut self.info;
        info.inputs.extend(self.nodes.iter().filter_map(|node| match node.op {
            Op::Input(Parameter(_) | ScalarParameter(_) | FrameBase | ArgumentBase) => None,
            Op::Input(input) => Some(input),
            _ => None,
        }));
        if matches!(info.convention, Convention::Kernel(_))
            && info.inputs.contains(&HiddenArgumentPointer)
        {
            info.inputs.push(KernargPointer);
        }
        info.inputs.sort_unstable();
        info.inputs.dedup();
    }
}

/// The live nodes by block, and within one as near to the source's order as their arguments allow.
fn source_order(graph: &Function, placement: &Placement) -> Vec<Value> {
    let mut times = vec![0; graph.nodes.len()];
    let mut last_effect = vec![0; graph.blocks.len()];
    for &value in placement.order.iter().filter(|&&value| !matches!(graph[value].op, Op::Phi)) {
        let (node, block) = (&graph[value], placement.block(value));
        let near = node.args.iter().filter(|&&arg| placement.block(arg) == block);
        let mut time = near.map(|arg| times[arg.index()]).fold(node.stamp, u32::max);
        if !node.op.floats() {
            time = time.max(last_effect[block.index()]);
            last_effect[block.index()] = time;
        }
        times[value.index()] = match node.op {
            Op::CallResult(_) => times[node.args[0].index()],
            _ if node.op.floats() && node.args.is_empty() => 0,
            _ => time,
        };
    }
    let rank = |&value: &Value| {
        let time = if matches!(graph[value].op, Op::Phi) {
            0
        } else {
            u64::from(times[value.index()]) + 1
        };
        (u64::from(placement.block(value).0) << 33 | time, value)
    };
    let mut ranked: Vec<_> = placement.order.iter().map(rank).collect();
    ranked.sort_by_key(|it| it.0);
    ranked.into_iter().map(|it| it.1).collect()
}
