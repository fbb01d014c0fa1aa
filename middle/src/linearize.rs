//! Writes a finished [`Graph`] out in the flat form.

use egisel_llvm_ir::Pos;
use egisel_mir::info;
use egisel_mir::info::{AccessId, Convention, FunctionInfo, Input};

use crate::analysis::known_bits::mask;
use crate::analysis::placement::Placement;
use crate::ssa::graph::{Graph, NONE, Node, Op};
use crate::ssa::{self, Memory, NameId, Pure, Value};
use egisel_cfg::Loops;

/// Gives loads and atomics the form that their users want: sign-extending, or with no result.
pub fn fit_results(graph: &mut Graph) {
    let uses = graph.sweep();
    let mut changed = false;
    for value in (0..uses.len() as u32).map(Value) {
        if uses[value.index()] == 0 && matches!(graph[value].op, Op::Memory(Memory::Atomic(_), _)) {
            graph[value].bits = 0;
        }
        if let Some((raised, amount)) = graph.with_constant(value, Pure::AShr)
            && let Some((load, _)) =
                graph.with_constant(raised, Pure::Shl).filter(|shift| shift.1 == amount)
            && let Op::Memory(kind, id) = graph[load].op
            && matches!((kind, amount), (Memory::LoadU8, 24) | (Memory::LoadU16, 16))
            && uses[value.index()] > 0
            && (uses[raised.index()], uses[load.index()]) == (1, 1)
        {
            // It is a new node, as the graph still knows facts of dead readers of the old one.
            let op = Op::Memory(if amount == 24 { Memory::LoadI8 } else { Memory::LoadI16 }, id);
            let extending = graph.push(op, 32, &[]);
            graph[extending] = Node { op, facts: graph[value].facts, ..graph[load].clone() };
            graph.replace(load, extending);
            graph.replace(value, extending);
            changed = true;
        }
    }
    if changed {
        for block in graph.block_ids() {
            for index in 0..graph[block].body.len() {
                graph[block].body[index] = graph.current(graph[block].body[index]);
            }
        }
        graph.refresh();
        graph.sweep();
    }
}

pub fn finish(
    mut graph: Graph,
    loops: &Loops,
    places: &[Pos],
    info: FunctionInfo,
) -> ssa::Function {
    let placement = Placement::new(&graph, loops);
    let order = source_order(&graph, &placement);
    let mut numbers = vec![NONE; graph.nodes.len()];
    order.iter().zip(0..).for_each(|(value, number)| numbers[value.index()] = Value(number));
    let blocks = graph.block_ids().map(|id| {
        let mut terminator = graph[id].end.clone();
        terminator.values_mut().iter_mut().for_each(|value| *value = numbers[value.index()]);
        ssa::Block {
            predecessors: graph[id].predecessors.clone(),
            phis: Vec::new(),
            body: Vec::new(),
            terminator,
        }
    });
    let (blocks, nodes) = (blocks.collect(), Vec::with_capacity(order.len()));
    let mut function = ssa::Function {
        info,
        blocks,
        loops: loops.clone(),
        nodes,
        accesses: Vec::new(),
        names: Vec::new(),
    };
    let mut names = vec![None; graph.names.len()];
    for value in order {
        let op = flat_op(&mut graph, value, &mut function, &mut names);
        let (node, block) = (&graph[value], &mut function.blocks[placement.block(value).index()]);
        match op {
            ssa::Op::Const(_) | ssa::Op::Undef => {}
            ssa::Op::Phi => block.phis.push(numbers[value.index()]),
            _ => block.body.push(numbers[value.index()]),
        }
        let is_leaf = !matches!(op, ssa::Op::Pure(_) | ssa::Op::Intrinsic(_)) && node.bits <= 64;
        function.nodes.push(ssa::Node {
            op,
            bits: node.bits,
            flags: node.flags,
            divergent: node.divergent,
            args: node.args.iter().map(|arg| numbers[arg.index()]).collect(),
            range: (0, if is_leaf { node.facts.max & mask(node.bits) } else { mask(node.bits) }),
            trailing_zeros: if is_leaf && node.bits > 0 {
                node.facts.trailing_zeros().min(u32::from(node.bits) - 1) as u8
            } else {
                0
            },
            pos: places[node.stamp as usize],
        });
    }
    let info = &mut function.info;
    if matches!(info.convention, Convention::Kernel(_))
        && info.inputs.contains(&Input::HiddenArgumentPointer)
    {
        info.inputs.push(Input::KernargPointer);
    }
    info.inputs.sort_unstable();
    info.inputs.dedup();
    function
}

/// The live nodes by block, and within one as near to the source's order as their arguments allow.
fn source_order(graph: &Graph, placement: &Placement) -> Vec<Value> {
    let mut times = vec![0; graph.nodes.len()];
    let mut last_effect = vec![0; graph.blocks.len()];
    for &value in placement.order.iter().filter(|&&value| graph[value].op != Op::Phi) {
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
    let mut order = placement.order.clone();
    order.sort_by_cached_key(|&value| {
        (placement.block(value), graph[value].op != Op::Phi, times[value.index()])
    });
    order
}

/// The operator, with what it refers to copied into `function`.
fn flat_op(
    graph: &mut Graph,
    value: Value,
    function: &mut ssa::Function,
    names: &mut [Option<NameId>],
) -> ssa::Op {
    let mut name = |id: NameId| {
        *names[id.0 as usize].get_or_insert_with(|| {
            function.names.push(graph.names[id.0 as usize].clone());
            NameId(function.names.len() as u32 - 1)
        })
    };
    match graph[value].op {
        Op::Const(number) => ssa::Op::Const(number),
        Op::Undef => ssa::Op::Undef,
        Op::Input(input) => {
            if !matches!(
                input,
                Input::Parameter(_)
                    | Input::ScalarParameter(_)
                    | Input::FrameBase
                    | Input::ArgumentBase
            ) {
                function.info.inputs.push(input);
            }
            ssa::Op::Input(input)
        }
        Op::Symbol(symbol) => ssa::Op::Symbol(symbol),
        Op::Phi => ssa::Op::Phi,
        Op::Freeze => ssa::Op::Freeze,
        Op::Tuple => ssa::Op::Tuple,
        Op::Slice(word) => ssa::Op::Slice(word),
        Op::Pure(op) => ssa::Op::Pure(op),
        Op::Intrinsic(id) => ssa::Op::Intrinsic(name(id)),
        Op::Pinned(id) => ssa::Op::Pinned(name(id)),
        Op::Special(special) => ssa::Op::Special(special),
        Op::Fence(sync) => ssa::Op::Fence(sync),
        Op::Call(symbol) => ssa::Op::Call(symbol),
        Op::CallResult(word) => ssa::Op::CallResult(word),
        Op::Memory(kind, id) => {
            let (access, (base, offset)) =
                (graph.accesses[id.0 as usize], graph.base_and_offset(graph[value].args[0]));
            function.accesses.push(info::Access {
                space: access.space,
                sync: access.sync,
                volatile: access.volatile,
                nontemporal: access.nontemporal,
                invariant: access.invariant,
                object: access.class,
                kind: access.kind,
                base: base.0,
                offset,
                bytes: access.bytes,
            });
            ssa::Op::Memory(kind, AccessId(function.accesses.len() as u32 - 1))
        }
        Op::Object(_)
        | Op::Opaque
        | Op::Flatten(_)
        | Op::Unflatten(_)
        | Op::IsPrivate
        | Op::Lifetime(_) => {
            unreachable!("markers are removed first")
        }
    }
}
