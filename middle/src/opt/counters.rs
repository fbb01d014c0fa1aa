//! Steps each loop's counters last, so that a counter's old and new values can share a register.

use egisel_cfg::Loops;

use crate::analysis::induction::Induction;
use crate::analysis::placement::Placement;
use crate::ssa::{Function, Node, Op, Pure, Terminator, Value};

/// `placement` and `uses` need know only the nodes that the function had before strength reduction.
pub fn step_last(graph: &mut Function, loops: &Loops, placement: &Placement, uses: &[u32]) {
    let uses_of = |value: Value| uses.get(value.index()).copied();
    for header in graph.block_ids().filter(|&block| loops.is_header(block)) {
        let latch = loops.latch(header);
        let Terminator::Branch { condition, .. } = graph[latch].terminator else { continue };
        let Node { op, stamp, args: tested, .. } = graph[condition].clone();
        let last = graph[latch].body.last().map_or(stamp, |&last| graph[last].stamp.max(stamp));
        for phi in graph[header].phis.clone() {
            let Some(Induction { step, next, .. }) = graph.induction(phi) else { continue };
            let is_fixed = |value: Value| {
                uses_of(value) > Some(0) && !loops.holds(header, placement.block(value))
            };
            if !is_fixed(step) {
                continue;
            }
            if uses_of(next) == Some(1 + u32::from(tested.contains(&next))) {
                graph[next].stamp = last;
            }
            // A scalar comparison has to be just before its branch, where the old value is gone.
            if let (Op::Pure(op @ (Pure::Eq | Pure::Ne)), &[a, b]) = (op, &tested[..])
                && let Some(limit) = [(a, b), (b, a)].iter().find(|it| it.0 == phi).map(|it| it.1)
                && is_fixed(limit)
                && !graph[condition].divergent
            {
                graph.stamp = last;
                // These promise nothing, since the last step may wrap.
                let [next, end] = [phi, limit].map(|value| graph.binary(Pure::Add, value, step));
                graph[phi].args[1] = next;
                let test = graph.binary(op, next, end);
                graph[latch].terminator.values_mut()[0] = test;
            }
        }
    }
}
