//! Turns the selects that read or update an array in registers into register indexing, where the
//! index is uniform.
//!
//! Until divergence is known, a read is a tree of selects on the index's bits, and an update is a
//! select for each word. Those fold as indices become constant, and serve any index.

use rustc_hash::FxHashMap;

use crate::analysis::placement::Placement;
use crate::ssa::{Flags, Function, Op, Pure, Value};

/// The tuples that can be indexed have up to `1 << MOST_LEVELS` words.
const FEWEST_LEVELS: u32 = 3;
const MOST_LEVELS: u32 = 5;

/// The select that updates one word: where the index has this value, `old` is replaced.
struct Update {
    at: u32,
    select: Value,
    old: Value,
}

/// Tells whether anything changed.
pub fn index_registers(graph: &mut Function) -> bool {
    let candidates = (0..graph.nodes.len() as u32).filter(|&it| is_candidate(graph, Value(it)));
    if candidates.count() < 1 << (FEWEST_LEVELS - 1) {
        return false;
    }
    let placement = Placement::in_order(graph, &graph.loops);
    let (times, mut selects) = (times(graph, &placement), placement.order.clone());
    selects.retain(|&value| is_candidate(graph, value));
    let mut is_taken = vec![false; graph.nodes.len()];
    let mut changed = false;
    let mut updates: FxHashMap<_, Vec<Update>> = FxHashMap::default();
    for &select in selects.iter().rev() {
        if is_taken[select.index()] {
            continue;
        }
        if read(graph, select, &mut is_taken) {
            changed = true;
        } else if let Some((index, at, new, old)) = equality(graph, select) {
            let key = (placement.block(select), times[select.index()], index, new);
            updates.entry(key).or_default().push(Update { at, select, old });
        }
    }
    let mut updates: Vec<_> = updates.into_iter().collect();
    updates.sort_unstable_by_key(|entry| entry.0);
    for ((_, (stamp, _), index, new), words) in updates {
        graph.stamp = stamp;
        changed |= write(graph, index, new, words);
    }
    graph.refresh();
    changed
}

fn is_candidate(graph: &Function, value: Value) -> bool {
    let node = &graph[value];
    node.op == Op::Pure(Pure::Select) && node.bits == 32 && !graph[node.args[0]].divergent
}

/// When each node can run within its block: at a stamp, and after so many candidates. Candidates of
/// one block and time can become one instruction, as all their operands come before all their users.
/// A stamp alone does not tell that, since an update shares selects with any that has the same words.
fn times(graph: &Function, placement: &Placement) -> Vec<(u32, u32)> {
    let mut times = vec![(0, 0); graph.nodes.len()];
    let mut last_effect = vec![(0, 0); graph.blocks.len()];
    for &value in placement.order.iter().filter(|&&value| graph[value].op != Op::Phi) {
        let (node, block) = (&graph[value], placement.block(value));
        if node.op.floats() && node.args.is_empty() {
            continue;
        }
        let near = node.args.iter().filter(|&&arg| placement.block(arg) == block);
        let mut time = near.map(|arg| times[arg.index()]).fold((node.stamp, 0), Ord::max);
        if !node.op.floats() {
            time = time.max(last_effect[block.index()]);
            last_effect[block.index()] = time;
        }
        times[value.index()] = (time.0, time.1 + u32::from(is_candidate(graph, value)));
    }
    times
}

/// A select on whether something equals a constant: both, and what it gives if so and if not.
fn equality(graph: &Function, select: Value) -> Option<(Value, u32, Value, Value)> {
    graph.operand(select, Pure::Select)?;
    let [condition, then, otherwise] = graph[select].args[..] else { return None };
    let (tested, number, arms) = match graph.with_constant(condition, Pure::Eq) {
        Some((tested, number)) => (tested, number, (then, otherwise)),
        None => {
            let (tested, number) = graph.with_constant(condition, Pure::Ne)?;
            (tested, number, (otherwise, then))
        }
    };
    (graph[tested].bits == 32).then_some((tested, number as u32, arms.0, arms.1))
}

/// A select on one bit: the word, the bit's number, and what it gives where that is clear and set.
fn bit_test(graph: &Function, select: Value) -> Option<(Value, u32, [Value; 2])> {
    let (tested, 0, clear, set) = equality(graph, select)? else { return None };
    let (word, bit) = graph.with_constant(tested, Pure::And)?;
    bit.is_power_of_two().then(|| (word, bit.trailing_zeros(), [clear, set]))
}

fn pays(graph: &mut Function, words: &[Value], selects: usize, is_uniform: bool) -> bool {
    let facts = [(32, words.len() as u64), (32, selects as u64), (1, is_uniform.into())];
    graph.choose("indexes-registers", &facts)
}

fn read(graph: &mut Function, root: Value, is_taken: &mut [bool]) -> bool {
    let Some((index, top, _)) = bit_test(graph, root) else { return false };
    let (mut words, mut selects, mut levels) = (vec![root], Vec::new(), 0);
    while let Some(bit) = top.checked_sub(levels).filter(|_| levels < MOST_LEVELS) {
        let arms = |word| bit_test(graph, word).filter(|it| (it.0, it.1) == (index, bit));
        let before = selects.len();
        selects.extend(words.iter().filter(|&&word| arms(word).is_some()));
        if selects.len() == before {
            break;
        }
        words = words.iter().flat_map(|&word| arms(word).map_or([word; 2], |it| it.2)).collect();
        levels += 1;
    }
    selects.sort_unstable();
    selects.dedup();
    let is_uniform = !graph[root].divergent;
    if levels < FEWEST_LEVELS || !pays(graph, &words, selects.len(), is_uniform) {
        return false;
    }
    selects.iter().for_each(|select: &Value| is_taken[select.index()] = true);
    graph.stamp = graph[root].stamp;
    let index = graph.by(Pure::LShr, index, (top + 1 - levels).into());
    let (undef, reached) = (graph.leaf(Op::Undef, 32), graph[index].known.most() as usize + 1);
    words.iter_mut().skip(reached).for_each(|word| *word = undef);
    let (name, tuple) = (format!("element.x{}", words.len()), graph.join_words(&words));
    let element = graph.intrinsic(&name, 32, Flags::NONE, &[tuple, index]);
    graph.replace(root, element);
    true
}

fn write(graph: &mut Function, index: Value, new: Value, mut updates: Vec<Update>) -> bool {
    updates.sort_unstable_by_key(|update| update.at as i32);
    let first = updates[0].at;
    let distances = || updates.iter().map(|update| update.at.wrapping_sub(first));
    let shift = distances().fold(0, |all, distance| all | distance).trailing_zeros();
    let Some(last) = distances().max().and_then(|most| most.checked_shr(shift)) else {
        return false;
    };
    if last >> MOST_LEVELS != 0 || updates.windows(2).any(|pair| pair[0].at == pair[1].at) {
        return false;
    }
    let count = (last + 1).next_power_of_two().max(1 << FEWEST_LEVELS);
    let mut words = vec![graph.leaf(Op::Undef, 32); count as usize];
    let place = |update: &Update| update.at.wrapping_sub(first) >> shift;
    updates.iter().for_each(|update| words[place(update) as usize] = update.old);
    let is_uniform = updates.iter().all(|update| !graph[update.select].divergent);
    if !pays(graph, &words, updates.len(), is_uniform) {
        return false;
    }
    // An index that names no word gives the first its own value.
    let distance = graph.by(Pure::Add, index, first.wrapping_neg().into());
    let stray = graph.by(Pure::And, distance, (!((count - 1) << shift)).into());
    let (is_inside, zero) = (graph.by(Pure::Eq, stray, 0), graph.int(32, 0));
    let number = graph.by(Pure::LShr, distance, shift.into());
    let (index, new) =
        (graph.select(is_inside, number, zero), graph.select(is_inside, new, words[0]));
    let (name, tuple) = (format!("with-element.x{count}"), graph.join_words(&words));
    let tuple = graph.intrinsic(&name, 32 * count as u16, Flags::NONE, &[tuple, index, new]);
    for update in &updates {
        let word = graph.word(tuple, place(update));
        graph.replace(update.select, word);
    }
    true
}
