//! Drops a read of the first lane where all lanes are known to agree.

use crate::ssa::{Function, Op, Value};

pub fn drop_broadcasts(graph: &mut Function) {
    let is_idle = |&value: &Value| {
        matches!(graph[value].op, Op::Pinned(name) if graph.names[name.index()] == "amdgcn.readfirstlane")
            && !graph[graph[value].args[0]].divergent
    };
    let idle: Vec<Value> =
        graph.blocks.iter().flat_map(|block| &block.body).copied().filter(is_idle).collect();
    for &value in &idle {
        graph.replace(value, graph[value].args[0]);
    }
    if !idle.is_empty() {
        graph.refresh();
    }
}
