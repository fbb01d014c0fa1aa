//! Gives an atomic update whose old value nothing reads the form that has no result.

use crate::ssa::{Function, Memory, Op, Value};

pub fn drop_unused_results(graph: &mut Function) {
    let uses = graph.sweep();
    for value in (0..uses.len() as u32).map(Value) {
        if uses[value.index()] == 0 && matches!(graph[value].op, Op::Memory(Memory::Atomic(_), _)) {
            graph[value].bits = 0;
        }
    }
}
