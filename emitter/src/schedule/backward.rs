//! An order of low register pressure, built from the block's end.
//!
//! Each step puts first the node that adds least to what is live. So a value is computed just
//! before its first use, and the users of one value come together, wherever the source has them.

use std::collections::BinaryHeap;

use egisel_mir::liveness::{SCALAR, VECTOR};

use super::dag::{Dag, NONE, Region};

/// What a word of each bank weighs. A wave has about a quarter as many VGPRs to lose as SGPRs.
const WEIGHTS: [(usize, i32); 2] = [(VECTOR, 4), (SCALAR, 1)];

pub fn order(graph: &Dag, region: &Region) -> Vec<u32> {
    let (first, count) = (region.nodes.start, region.nodes.len());
    let place = |node: u32| (node - first) as usize;
    let weight = |word: u32| WEIGHTS[usize::from(graph.words[word as usize].bank)].1;
    let first_word = region.words.start;
    let mut is_live: Vec<bool> =
        region.words.clone().map(|word| graph.words[word as usize].live_out).collect();

    // By node: how many successors are still to be placed, and what placing it would free.
    let (mut waiting, mut gains) = (vec![0u32; count], vec![0i32; count]);
    // By word, the last of its reads; each names its node and the read before it.
    let (mut last_read, mut reads) = (vec![NONE; is_live.len()], Vec::new());
    for node in region.nodes.clone() {
        graph.edges(node).iter().for_each(|edge| waiting[place(edge.from)] += 1);
        let defined = graph.nodes[node as usize].defined;
        gains[place(node)] = WEIGHTS.iter().map(|&(bank, weight)| weight * defined[bank]).sum();
        for &word in
            graph.reads(node).iter().filter(|&&word| !is_live[(word - first_word) as usize])
        {
            gains[place(node)] -= weight(word);
            reads.push((
                node,
                std::mem::replace(&mut last_read[(word - first_word) as usize], reads.len() as u32),
            ));
        }
    }

    let ready = region.nodes.clone().filter(|&node| waiting[place(node)] == 0);
    let mut ready: BinaryHeap<(i32, u32)> = ready.map(|node| (gains[place(node)], node)).collect();
    let mut order = Vec::with_capacity(count);
    while let Some((_, node)) = ready.pop() {
        // Gains only grow, so a node's first entry to come out is its latest.
        if std::mem::replace(&mut waiting[place(node)], NONE) == NONE {
            continue;
        }
        order.push(node);
        for &word in graph.reads(node) {
            if std::mem::replace(&mut is_live[(word - first_word) as usize], true) {
                continue;
            }
            let mut link = last_read[(word - first_word) as usize];
            while let Some(&(reader, before)) = reads.get(link as usize) {
                gains[place(reader)] += weight(word);
                ready.extend(
                    (waiting[place(reader)] == 0).then_some((gains[place(reader)], reader)),
                );
                link = before;
            }
        }
        for edge in graph.edges(node) {
            waiting[place(edge.from)] -= 1;
            ready.extend(
                (waiting[place(edge.from)] == 0).then_some((gains[place(edge.from)], edge.from)),
            );
        }
    }
    order.reverse();
    order
}
