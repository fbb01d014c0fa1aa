//! Carries conditions between blocks as words, in a function that merges very many.
//!
//! A merged lane mask cannot be spilt to memory, so only some thousands fit a wave. A word can.

use crate::ssa::{Function, Op, Pure, Values};

const MOST_MERGED_MASKS: usize = 800;

pub fn widen_phis(graph: &mut Function) {
    let phis = graph.block_ids().flat_map(|id| graph[id].phis.iter().map(move |&phi| (id, phi)));
    let masks: Vec<_> = phis.filter(|&(_, phi)| graph[phi].bits == 1).collect();
    if masks.len() <= MOST_MERGED_MASKS {
        return;
    }
    for (block, phi) in masks {
        graph.stamp = graph[phi].stamp;
        let args = graph[phi].args.clone();
        let widen = |&arg| match graph.is_undef(arg) {
            true => graph.leaf(Op::Undef, 32),
            false => graph.convert(Pure::ZExt, 32, arg),
        };
        let words: Values = args.iter().map(widen).collect();
        let word = graph.new_phi(block, 32, &words);
        let condition = graph.by(Pure::Ne, word, 0);
        graph.replace(phi, condition);
    }
    graph.refresh();
}
