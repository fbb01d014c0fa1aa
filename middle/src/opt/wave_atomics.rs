//! Has one lane make an atomic update for its whole wave, where all would make the same one.
//! Memory would otherwise serve the lanes one after another.

use egisel_mir::info::{Convention, Space};

use crate::ssa::{Atomic, BlockId, Flags, Function, Memory, Op, Pure, Terminator, Value};

/// Tells whether anything changed, and then leaves the blocks to be simplified.
pub fn combine_atomics(graph: &mut Function, wave_size: u16) -> bool {
    // A shader's helper lanes are active, and must not count.
    if !matches!(graph.info.convention, Convention::Kernel(_)) {
        return false;
    }
    let count = graph.blocks.len();
    for block in graph.block_ids() {
        for position in (0..graph[block].body.len()).rev() {
            let value = graph[block].body[position];
            if let Some(update) =
                shared_update(graph, value).filter(|_| !is_for_one_lane(graph, block))
            {
                combine(graph, block, position, update, wave_size);
            }
        }
    }
    graph.refresh();
    graph.blocks.len() > count
}

fn shared_update(graph: &Function, value: Value) -> Option<Atomic> {
    use Atomic::*;
    let (Memory::Atomic(update), access) = graph.access(value)? else { return None };
    let is_shared = graph[value].args.iter().all(|&arg| !graph[arg].divergent);
    let combines = matches!(update, Add | Sub | And | Or | SMin | SMax | UMin | UMax);
    (is_shared
        && combines
        && !access.volatile
        && matches!(access.space, Space::Global | Space::Local))
    .then_some(update)
}

/// Whether a block looks as if the source has chosen one lane already.
fn is_for_one_lane(graph: &Function, mut block: BlockId) -> bool {
    const NEAREST: usize = 4;
    for _ in 0..NEAREST {
        let [from] = graph[block].predecessors[..] else { break };
        if let Terminator::Branch { condition, then, .. } = graph[from].terminator
            && graph[condition].divergent
            && graph[condition].op == Op::Pure(if then == block { Pure::Eq } else { Pure::Ne })
            && graph[condition]
                .args
                .iter()
                .any(|&arg| graph[arg].known.most() < 1024 && graph[arg].divergent)
        {
            return true;
        }
        block = from;
    }
    false
}

fn broadcast(graph: &mut Function, block: BlockId, name: &str, bits: u16, arg: Value) -> Value {
    let name = graph.name(name);
    let value = graph.push(Op::Pinned(name), bits, &[arg]);
    graph[value].uniform = true;
    graph[block].body.push(value);
    value
}

fn combine(graph: &mut Function, block: BlockId, position: usize, update: Atomic, wave_size: u16) {
    let (lone, after) = (graph.new_block(), graph.new_block());
    let rest: Vec<Value> = graph[block].body.drain(position..).collect();
    let (atomic, bits) = (rest[0], graph[rest[0]].bits);
    graph[after].terminator = std::mem::take(&mut graph[block].terminator);
    for next in graph[after].terminator.successors() {
        let place = graph.place_among(next, block);
        graph[next].predecessors[place] = after;
    }
    graph.stamp = graph[atomic].stamp;
    let everyone = graph.int(1, 1);
    let active = broadcast(graph, block, "amdgcn.ballot", wave_size, everyone);
    let mut rank = graph.int(32, 0);
    for (index, name) in (0..u32::from(wave_size) / 32).zip(["amdgcn.mbcnt.lo", "amdgcn.mbcnt.hi"])
    {
        let word = graph.word(active, index);
        rank = graph.intrinsic(name, 32, Flags::NONE, &[word, rank]);
    }
    let is_first = graph.by(Pure::Eq, rank, 0);
    graph
        .terminate(block, Terminator::Branch { condition: is_first, then: lone, otherwise: after });
    graph.terminate(lone, Terminator::Jump(after));

    let (address, amount) = (graph[atomic].args[0], graph[atomic].args[1]);
    let times = |graph: &mut Function, count: Value| {
        let count = if bits == 64 { graph.convert(Pure::ZExt, 64, count) } else { count };
        graph.binary(Pure::Mul, count, amount)
    };
    let lanes = graph.intrinsic("ctpop", wave_size, Flags::NONE, &[active]);
    let lanes = graph.low(lanes);
    let total =
        if matches!(update, Atomic::Add | Atomic::Sub) { times(graph, lanes) } else { amount };
    let once = graph.push(graph[atomic].op, bits, &[address, total]);
    graph[lone].body.push(once);

    // Each lane sees what it would have, had the lanes before it gone first.
    let undefined = graph.leaf(Op::Undef, bits);
    let found = graph.new_phi(after, bits, &[undefined, once]);
    let words: Vec<Value> =
        (0..u32::from(bits) / 32).map(|index| graph.word(found, index)).collect();
    let words: Vec<Value> = words
        .into_iter()
        .map(|word| broadcast(graph, after, "amdgcn.readfirstlane", 32, word))
        .collect();
    let old = graph.join_words(&words);
    let extreme =
        |graph: &mut Function, name| graph.intrinsic(name, bits, Flags::NONE, &[old, amount]);
    let later = match update {
        Atomic::Add | Atomic::Sub => {
            let before = times(graph, rank);
            graph.binary(if update == Atomic::Add { Pure::Add } else { Pure::Sub }, old, before)
        }
        Atomic::And => graph.binary(Pure::And, old, amount),
        Atomic::Or => graph.binary(Pure::Or, old, amount),
        Atomic::SMin => extreme(graph, "smin"),
        Atomic::SMax => extreme(graph, "smax"),
        Atomic::UMin => extreme(graph, "umin"),
        _ => extreme(graph, "umax"),
    };
    let own = if matches!(update, Atomic::Add | Atomic::Sub) {
        later
    } else {
        graph.select(is_first, old, later)
    };
    graph[after].body.extend_from_slice(&rest[1..]);
    graph.replace(atomic, own);
}
