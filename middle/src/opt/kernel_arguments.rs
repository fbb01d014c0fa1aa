//! Gathers a kernel's reads of its arguments at its start, where they merge into a few wide loads,
//! and uses what is known of the group's size. If they are too many to hold, each moves to its users.

use egisel_cfg::Loops;
use egisel_mir::info::{Input, Kernel};
use rustc_hash::FxHashMap;

use crate::analysis::placement::Placement;
use crate::ssa::{BlockId, Function, Op, Pure, Value, mask};

/// Where the dispatch packet has the 16-bit group sizes.
const PACKET_GROUP_SIZE: i64 = 4;

/// The most bytes of arguments that stay in registers from the kernel's start.
const MOST_HELD: u32 = 256;

/// The replacements are left to be applied.
pub fn gather_arguments(graph: &mut Function, kernel: &Kernel) {
    let hidden = |kind| {
        kernel.arguments.iter().find(|it| it.value_kind == kind).map(|it| i64::from(it.offset))
    };
    let in_segment = (hidden("hidden_group_size_x"), hidden("hidden_remainder_x"));
    if let Some(counts) = hidden("hidden_block_count_x").filter(|_| kernel.uniform_group_size) {
        fold_tests_of_last_group(graph, counts);
    }
    let mut gathered = Vec::new();
    for block in graph.block_ids() {
        let mut body = std::mem::take(&mut graph[block].body);
        body.retain(|&mut value| {
            let Some((_, &access)) = graph.access(value).filter(|(_, access)| access.invariant)
            else {
                return true;
            };
            let (base, offset) = graph.base_and_offset(graph[value].args[0]);
            let (sizes, remainders) = match graph[base].op {
                Op::Input(Input::DispatchPointer) => (Some(PACKET_GROUP_SIZE), None),
                Op::Input(Input::KernargPointer)
                    if (0..kernel.kernarg_bytes.into()).contains(&offset) =>
                {
                    in_segment
                }
                _ => return true,
            };
            let axis = |first: Option<i64>| {
                (0..3).find(|&axis| access.bytes == 2 && first == Some(offset - 2 * axis as i64))
            };
            graph.stamp = graph[value].stamp;
            let known = match (axis(sizes), kernel.required_group_size) {
                (Some(axis), Some(size)) => graph.int(32, size[axis].into()),
                // The mask, which the field needs anyway once it shares a load, carries its range.
                (Some(axis), None) => {
                    let load = graph.push_load(access, graph[value].args[0]);
                    gathered.push(load);
                    graph.by(Pure::And, load, mask((graph.last_id[axis] + 1).ilog2() + 1))
                }
                _ if kernel.uniform_group_size && axis(remainders).is_some() => graph.int(32, 0),
                _ => {
                    gathered.push(value);
                    return false;
                }
            };
            graph.replace(value, known);
            false
        });
        graph[block].body = body;
    }
    gathered.iter().for_each(|&load: &Value| graph[load].stamp = 0);
    graph[BlockId::ENTRY].body.insert_many(0, gathered);
}

/// Moves each read to the latest block that is outside every loop and dominates its users.
pub fn sink_arguments(graph: &mut Function, loops: &Loops) {
    let (mut homes, mut bytes) = (FxHashMap::default(), 0);
    for value in graph[BlockId::ENTRY].body.clone() {
        if let Some((_, &access)) = graph.access(value).filter(|(_, access)| access.invariant)
            && let (base, _) = graph.base_and_offset(graph[value].args[0])
            && graph[base].op == Op::Input(Input::KernargPointer)
        {
            homes.insert(value, None);
            bytes += access.bytes;
        }
    }
    if bytes <= MOST_HELD || graph.blocks.len() == 1 {
        return;
    }
    let mut used_in = |value: Value, block: BlockId| {
        if let Some(home) = homes.get_mut(&value) {
            *home = Some(home.map_or(block, |other| loops.dominators.common(other, block)));
        }
    };
    let placement = Placement::new(graph, loops);
    for &user in &placement.order {
        let block = placement.block(user);
        for (index, &arg) in graph[user].args.iter().enumerate() {
            used_in(
                arg,
                if graph[user].op == Op::Phi { graph[block].predecessors[index] } else { block },
            );
        }
    }
    for block in graph.block_ids() {
        graph[block].terminator.values().iter().for_each(|&value| used_in(value, block));
    }
    let mut sunk = vec![Vec::new(); graph.blocks.len()];
    graph[BlockId::ENTRY].body.retain(|value| {
        let home = homes.get(value).copied().flatten().map(|it| loops.hoisted(it, BlockId::ENTRY));
        let home = home.filter(|&home| home != BlockId::ENTRY);
        home.inspect(|home| sunk[home.index()].push(*value)).is_none()
    });
    graph.blocks.iter_mut().zip(sunk).for_each(|(block, loads)| block.body.insert_many(0, loads));
}

/// The device library asks whether a group is among the whole ones, whose counts lie at `counts`.
fn fold_tests_of_last_group(graph: &mut Function, counts: i64) {
    for test in (0..graph.nodes.len() as u32).map(Value) {
        if let Some(id) = graph.operand(test, Pure::ULt)
            && let (Op::Input(Input::WorkGroupId(axis)), count) =
                (graph[id].op, graph[test].args[1])
            && graph.access(count).is_some_and(|(kind, access)| kind.is_load() && access.bytes == 4)
            && let (base, offset) = graph.base_and_offset(graph[count].args[0])
            && graph[base].op == Op::Input(Input::KernargPointer)
            && offset == counts + 4 * i64::from(axis)
        {
            let always = graph.int(1, 1);
            graph.replace(test, always);
        }
    }
    graph.refresh();
}
