//! Gives loads and atomics the form that their users want: sign-extending, or with no result.

use crate::ssa::{Function, Memory, Node, Op, Pure, Value};

pub fn fit_results(graph: &mut Function) {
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
            // It is a new node, as the graph still knows the bits of dead readers of the old one.
            let op = Op::Memory(if amount == 24 { Memory::LoadI8 } else { Memory::LoadI16 }, id);
            let extending = graph.push(op, 32, &[]);
            graph[extending] = Node { op, known: graph[value].known, ..graph[load].clone() };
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
