//! Lets private accesses use their offset field, which needs a base that is not negative.
//!
//! An address that is accessed lies in the frame. So does a base that reaches it without wrapping,
//! and otherwise the lowest of a block's addresses can be the base of the others.

use egisel_mir::info::Space;
use rustc_hash::FxHashMap;

use crate::ssa::{Flags, Function, Pure, Value};

pub fn bound_bases(graph: &mut Function) {
    for block in graph.block_ids() {
        let mut accesses: Vec<(Value, Value, i64)> = Vec::new();
        // For each base: the least offset at which it is known to be an address, and the greatest used.
        let mut spans: FxHashMap<Value, (i64, i64)> = FxHashMap::default();
        for i in 0..graph[block].body.len() {
            let value = graph[block].body[i];
            if graph.access(value).is_none_or(|(_, access)| access.space != Space::Private) {
                continue;
            }
            let address = graph[value].args[0];
            let (base, offset) = graph.base_and_offset(address);
            if !graph[base].known.is_non_negative() {
                let least = if offset > 0 && graph[address].flags.contains(Flags::NUW) {
                    0
                } else {
                    offset
                };
                let span = spans.entry(base).or_insert((least, offset));
                *span = (span.0.min(least), span.1.max(offset));
                accesses.push((value, base, offset));
            }
        }
        for (value, base, offset) in accesses {
            let (least, greatest) = spans[&base];
            if least < greatest {
                graph.stamp = graph[value].stamp;
                let lowest = graph.by(Pure::Add, base, least as u64);
                let bounded = graph.intrinsic("private-address", 32, Flags::NONE, &[lowest]);
                graph[value].args[0] = graph.by(Pure::Add, bounded, (offset - least) as u64);
            }
        }
    }
}
