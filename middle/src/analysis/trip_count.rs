//! How many times a loop's body runs, where its latch's test rests on constants.

use egisel_cfg::Loops;

use super::induction::{Induction, repeats_while};
use crate::ssa::{BlockId, Function, Pure, Substitution, Terminator, Value};

/// A loop whose counter does not simply ascend is followed for this many turns.
const MOST_FOLLOWED: u32 = 64;

/// Another exit may end the loop sooner.
pub fn trip_count(graph: &mut Function, loops: &Loops, header: BlockId) -> Option<u32> {
    let latch = loops.latch(header);
    ascending(graph, header, latch).or_else(|| followed(graph, header, latch))
}

fn ascending(graph: &Function, header: BlockId, latch: BlockId) -> Option<u32> {
    let (test, tested, limit) = repeats_while(graph, latch, header)?;
    let counts = |&phi: &Value| {
        Some((phi, graph.induction(phi).filter(|it| it.next == tested || phi == tested)?))
    };
    let (phi, Induction { start, step, .. }) = graph[header].phis.iter().find_map(counts)?;
    // Numbers this small neither wrap nor look negative.
    let small = |value| graph.constant(value).filter(|&number| number < 1 << 29);
    let (step, limit) = (small(step).filter(|&step| step > 0)?, small(limit)?);
    let first = small(start)? + if phi == tested { 0 } else { step };
    let repeats = match test {
        Pure::ULt | Pure::SLt => limit.saturating_sub(first).div_ceil(step),
        Pure::ULe | Pure::SLe => (limit + 1).saturating_sub(first).div_ceil(step),
        _ => limit.checked_sub(first).filter(|distance| distance % step == 0)? / step,
    };
    Some(repeats as u32 + 1)
}

fn followed(graph: &mut Function, header: BlockId, latch: BlockId) -> Option<u32> {
    let Terminator::Branch { condition, then, .. } = graph[latch].terminator else { return None };
    let starts = graph[header].phis.iter().map(|&phi| (phi, graph[phi].args[0]));
    let mut state: Vec<_> = starts.filter(|entry| graph.constant(entry.1).is_some()).collect();
    state.retain(|&(phi, _)| is_closed(graph, graph[phi].args[1], &[phi], 0));
    let counters: Vec<_> = state.iter().map(|entry| entry.0).collect();
    if !is_closed(graph, condition, &counters, 0) {
        return None;
    }
    for count in 1..=MOST_FOLLOWED {
        let mut turn = Substitution::new(state.iter().copied());
        let test = turn.apply(graph, condition);
        if (graph.constant(test)? == 1) != (then == header) {
            return Some(count);
        }
        for (phi, value) in &mut state {
            *value = turn.apply(graph, graph[*phi].args[1]);
        }
    }
    None
}

/// Whether a value is a few steps from constants and `counters` alone.
pub fn is_closed(graph: &Function, value: Value, counters: &[Value], depth: u32) -> bool {
    const DEEPEST: u32 = 6;
    match graph.floating_args(value) {
        None => counters.contains(&value),
        Some([]) => graph.constant(value).is_some(),
        Some(args) => {
            depth < DEEPEST && args.iter().all(|&arg| is_closed(graph, arg, counters, depth + 1))
        }
    }
}
