//! Measures the register pressure of an order, and looks for an order with less.

use std::cmp::Reverse;

use egisel_mir::liveness::{Pressure, SCALAR, VECTOR};

use super::dag::{Dag, NONE, Region};

/// Follows the live words as nodes are placed one after another.
pub struct PressureTracker<'a> {
    graph: &'a Dag,
    /// By word, the readers that are not placed yet.
    unread: Vec<u32>,
    placed: Vec<bool>,
}

impl<'a> PressureTracker<'a> {
    pub fn new(graph: &'a Dag) -> Self {
        let unread = graph.words.iter().map(|word| word.readers).collect();
        PressureTracker { graph, unread, placed: vec![false; graph.nodes.len()] }
    }

    pub fn is_placed(&self, node: u32) -> bool {
        self.placed[node as usize]
    }

    /// How the pressure would change if `node` came next. A word that is not yet defined is not
    /// live, so reading it frees nothing.
    pub fn growth(&self, node: u32) -> Pressure {
        let mut growth = self.graph.nodes[node as usize].defined;
        for &index in self.graph.reads(node) {
            let word = &self.graph.words[index as usize];
            let is_live = word.defined_by == NONE || self.is_placed(word.defined_by);
            growth[usize::from(word.bank)] -=
                i32::from(is_live && !word.live_out && self.unread[index as usize] == 1);
        }
        growth
    }

    pub fn place(&mut self, node: u32) {
        self.placed[node as usize] = true;
        self.graph.reads(node).iter().for_each(|&word| self.unread[word as usize] -= 1);
    }

    fn take_back(&mut self, order: &[u32]) {
        for &node in order {
            self.placed[node as usize] = false;
            self.graph.reads(node).iter().for_each(|&word| self.unread[word as usize] += 1);
        }
    }

    /// Fills `live` with the pressure after each node of `order`, and gives the highest.
    pub fn profile(&mut self, region: &Region, order: &[u32], live: &mut [Pressure]) -> Pressure {
        let (mut now, mut peak) = (region.entry, highest([0; 2], region.entry));
        for (&node, after) in order.iter().zip(live) {
            let defined = self.graph.nodes[node as usize].defined;
            now = [now[VECTOR] + defined[VECTOR], now[SCALAR] + defined[SCALAR]];
            for &index in self.graph.reads(node) {
                let (word, unread) =
                    (&self.graph.words[index as usize], &mut self.unread[index as usize]);
                *unread -= 1;
                if *unread == 0 {
                    *unread = word.readers;
                    now[usize::from(word.bank)] -= i32::from(!word.live_out);
                }
            }
            (*after, peak) = (now, highest(peak, now));
        }
        peak
    }

    /// The source order, but with each node that adds to the pressure put off until it is needed.
    pub fn lazy_order(&mut self, region: &Region) -> Vec<u32> {
        let mut order = Vec::with_capacity(region.nodes.len());
        let mut stack = Vec::new();
        for node in region.nodes.clone() {
            let growth = self.growth(node);
            let grows = growth > [0; 2];
            if !grows || !self.graph.nodes[node as usize].deferrable {
                self.demand(node, &mut order, &mut stack);
            }
        }
        region.nodes.clone().for_each(|node| self.demand(node, &mut order, &mut stack));
        self.take_back(&order);
        order
    }

    /// Places `node`, after whatever it depends on. The longest chain goes first, so that the
    /// results of the shorter ones need not wait in registers while it runs.
    fn demand(&mut self, node: u32, order: &mut Vec<u32>, stack: &mut Vec<(u32, bool)>) {
        stack.push((node, false));
        while let Some((node, is_ready)) = stack.pop() {
            if is_ready {
                self.place(node);
                order.push(node);
            } else if !self.is_placed(node) {
                stack.push((node, true));
                let first = stack.len();
                let needed =
                    self.graph.edges(node).iter().filter(|edge| !self.is_placed(edge.from));
                stack.extend(needed.map(|edge| (edge.from, false)));
                stack[first..].sort_unstable_by_key(|&(node, _)| {
                    (self.graph.nodes[node as usize].depth, Reverse(node))
                });
            }
        }
    }
}

pub fn highest(a: Pressure, b: Pressure) -> Pressure {
    [a[VECTOR].max(b[VECTOR]), a[SCALAR].max(b[SCALAR])]
}
