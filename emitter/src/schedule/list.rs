//! The list scheduler: moves nodes ahead of a reference order to hide memory latency.
//!
//! Each node has a *deadline*: the latest time at which it can issue without making the reference
//! order wait. Of the nodes that can issue now, the one with the earliest deadline goes next, so
//! loads and their addresses rise by just their latency, and other work fills the stalls.
//!
//! A matrix product goes whenever its unit is free, and other work issues while it runs.
//!
//! What is not yet placed always keeps the reference order, and the pressure at each of its gaps
//! is kept exact. A node may jump ahead only if every gap that it passes stays within the limit,
//! so the schedule never needs more registers than the limit or the reference order does.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use egisel_mir::liveness::{Pressure, SCALAR, VECTOR};

use super::dag::{Dag, NONE, Region};
use super::pressure::PressureTracker;

/// No node jumps further than this many places, which bounds the cost of a jump.
const WINDOW: usize = 512;

/// Among matrix products, a node goes some times its latency ahead of its use. Such a loop streams
/// its operands, which miss the caches, all its waves read LDS at once, and a late operand idles
/// the matrix unit.
fn caution(latency: u32) -> u32 {
    match latency {
        128.. => 4,
        32.. => 8,
        _ => 2,
    }
}

/// A node, by its place in the reference order.
#[derive(Clone, Copy, Default)]
struct Candidate {
    deadline: i64,
    is_product: bool,
    /// When its operands should have arrived.
    earliest: u32,
    unplaced_predecessors: u32,
    /// Heads a list in `Scheduler::successors`.
    first_successor: u32,
    /// The nodes that are set aside until the head reaches this place form a list.
    first_parked: u32,
    next_parked: u32,
}

#[derive(Clone, Copy)]
struct Successor {
    place: u32,
    latency: u32,
    next: u32,
}

pub struct Scheduler<'a> {
    graph: &'a Dag,
    tracker: PressureTracker<'a>,
    limit: Pressure,
    /// The most vector words that have been live so far.
    pub vector_peak: i32,
    /// Cycles since the function's start, if each block ran once and in order.
    pub now: u32,
    /// By node, when its results arrive.
    arrivals: Vec<u32>,
    /// By register, the node that defines it.
    definers: Vec<u32>,
    place_of: Vec<u32>,
    places: Vec<Candidate>,
    successors: Vec<Successor>,
    /// By bank, the pressure before each place.
    gaps: [Vec<i32>; 2],
    /// By word, the last of its reads in the reference order; each names its place and the one before.
    last_read: Vec<u32>,
    reads: Vec<(u32, u32)>,
    ready: BinaryHeap<Reverse<(i64, u32)>>,
    /// The matrix products that are ready, and when their unit takes the next.
    products: BinaryHeap<Reverse<(i64, u32)>>,
    matrix_free: u32,
    waiting: BinaryHeap<Reverse<(u32, u32)>>,
}

impl<'a> Scheduler<'a> {
    pub fn new(graph: &'a Dag, registers: usize, limit: Pressure) -> Self {
        let mut definers = vec![NONE; registers];
        for word in graph.words.iter().filter(|word| word.defined_by != NONE) {
            definers[word.register.0 as usize] = word.defined_by;
        }
        Scheduler {
            graph,
            tracker: PressureTracker::new(graph),
            limit,
            vector_peak: 0,
            now: 0,
            arrivals: vec![0; graph.nodes.len()],
            definers,
            place_of: vec![0; graph.nodes.len()],
            places: Vec::new(),
            successors: Vec::new(),
            gaps: Default::default(),
            last_read: vec![NONE; graph.words.len()],
            reads: Vec::new(),
            ready: BinaryHeap::new(),
            products: BinaryHeap::new(),
            matrix_free: 0,
            waiting: BinaryHeap::new(),
        }
    }

    /// Schedules the next block onto `order`. `live` is the pressure after each node of `reference`.
    pub fn run(
        &mut self,
        region: &Region,
        reference: &[u32],
        live: &[Pressure],
        order: &mut Vec<u32>,
    ) {
        for (bank, gaps) in self.gaps.iter_mut().enumerate() {
            gaps.clear();
            gaps.push(region.entry[bank]);
            gaps.extend(live.iter().map(|live| live[bank]));
        }
        self.prepare(reference);
        let mut head = 0;
        while head < reference.len() {
            let place = self.next();
            let (place, node) = (place as usize, reference[place as usize]);
            if let Some(until) = self.obstacle(node, head, place) {
                self.places[place].next_parked =
                    std::mem::replace(&mut self.places[until].first_parked, place as u32);
                continue;
            }
            self.issue(node, place);
            if place > head {
                self.update_gaps(reference, head, place);
            }
            let gap = if place > head { head } else { head + 1 };
            self.vector_peak = self.vector_peak.max(self.gaps[VECTOR][gap]);
            order.push(node);
            while reference.get(head).is_some_and(|&node| self.tracker.is_placed(node)) {
                head += 1;
                let mut parked = self.places.get(head).map_or(NONE, |place| place.first_parked);
                while parked != NONE {
                    self.make_ready(parked);
                    parked = self.places[parked as usize].next_parked;
                }
            }
        }
    }

    /// Waits until some node can issue, and takes the most urgent.
    fn next(&mut self) -> u32 {
        loop {
            while let Some(&Reverse((time, place))) = self.waiting.peek()
                && time <= self.now
            {
                self.waiting.pop();
                self.make_ready(place);
            }
            let product = (self.matrix_free <= self.now).then(|| self.products.pop()).flatten();
            if let Some(Reverse((_, place))) = product.or_else(|| self.ready.pop()) {
                return place;
            }
            let times = [
                self.waiting.peek().map(|first| first.0.0),
                self.products.peek().map(|_| self.matrix_free),
            ];
            self.now = times.into_iter().flatten().min().expect("the head is ready or waiting");
        }
    }

    fn prepare(&mut self, reference: &[u32]) {
        let graph = self.graph;
        self.places.clear();
        self.successors.clear();
        self.reads.clear();
        let mut time = 0;
        for (place, &node) in reference.iter().enumerate() {
            self.place_of[node as usize] = place as u32;
            let mut earliest = 0;
            for &word in graph.reads(node) {
                self.reads.push((place as u32, self.last_read[word as usize]));
                self.last_read[word as usize] = self.reads.len() as u32 - 1;
                let definer = self.definers[graph.words[word as usize].register.0 as usize];
                earliest = earliest.max(self.arrivals.get(definer as usize).copied().unwrap_or(0));
            }
            for edge in graph.edges(node) {
                let from = &mut self.places[self.place_of[edge.from as usize] as usize];
                let next =
                    std::mem::replace(&mut from.first_successor, self.successors.len() as u32);
                self.successors.push(Successor {
                    place: place as u32,
                    latency: edge.latency,
                    next,
                });
            }
            let unplaced_predecessors = graph.edges(node).len() as u32;
            self.places.push(Candidate {
                deadline: time,
                is_product: graph.nodes[node as usize].matrix_cycles > 0,
                earliest,
                unplaced_predecessors,
                first_successor: NONE,
                first_parked: NONE,
                next_parked: NONE,
            });
            if unplaced_predecessors == 0 {
                self.waiting.push(Reverse((earliest, place as u32)));
            }
            let own = &graph.nodes[node as usize];
            time += i64::from(own.cycles.max(own.matrix_cycles));
        }
        let multiplies = self.places.iter().any(|it| it.is_product);
        let ahead = |latency: u32| if multiplies { caution(latency) * latency } else { latency };
        for (place, &index) in reference.iter().enumerate().rev() {
            let node = &graph.nodes[index as usize];
            let needed = if node.escapes {
                time - i64::from(ahead(node.latency) + node.cycles)
            } else {
                time
            };
            let deadline = self.places[place].deadline.min(needed);
            self.places[place].deadline = deadline;
            for edge in graph.edges(index) {
                let lead = ahead(edge.latency) + graph.nodes[edge.from as usize].cycles;
                let from = &mut self.places[self.place_of[edge.from as usize] as usize];
                from.deadline = from.deadline.min(deadline - i64::from(lead));
            }
        }
    }

    fn make_ready(&mut self, place: u32) {
        let Candidate { deadline, is_product, .. } = self.places[place as usize];
        if is_product { &mut self.products } else { &mut self.ready }
            .push(Reverse((deadline, place)));
    }

    /// If `node` cannot jump from `place` to `head` now, the place that the head must reach first.
    fn obstacle(&self, node: u32, head: usize, place: usize) -> Option<usize> {
        if place == head {
            return None;
        }
        if place - head > WINDOW {
            return Some(place - WINDOW);
        }
        let growth = self.tracker.growth(node);
        let last_full = |bank: usize| {
            let most = self.limit[bank] - growth[bank];
            self.gaps[bank][head..=place].iter().rposition(|&live| live > most)
        };
        let full = [VECTOR, SCALAR]
            .into_iter()
            .filter(|&bank| growth[bank] > 0)
            .filter_map(last_full)
            .max();
        full.map(|gap| place.min(head + gap + 1))
    }

    fn issue(&mut self, index: u32, place: usize) {
        let node = &self.graph.nodes[index as usize];
        self.tracker.place(index);
        self.matrix_free = self.matrix_free.max(self.now + node.matrix_cycles);
        self.now += node.cycles;
        self.arrivals[index as usize] = self.now + node.latency;
        let mut link = self.places[place].first_successor;
        while let Some(&Successor { place, latency, next }) = self.successors.get(link as usize) {
            let successor = &mut self.places[place as usize];
            successor.earliest = successor.earliest.max(self.now + latency);
            successor.unplaced_predecessors -= 1;
            match successor.unplaced_predecessors {
                0 if successor.earliest <= self.now => self.make_ready(place),
                0 => self.waiting.push(Reverse((successor.earliest, place))),
                _ => {}
            }
            link = next;
        }
    }

    /// The node at `place` has jumped to `head`: its results live longer, and some operands less long.
    fn update_gaps(&mut self, reference: &[u32], head: usize, place: usize) {
        let node = reference[place];
        for (gaps, defined) in self.gaps.iter_mut().zip(self.graph.nodes[node as usize].defined) {
            if defined > 0 {
                gaps[head..=place].iter_mut().for_each(|live| *live += defined);
            }
        }
        for &index in self.graph.reads(node) {
            let (word, last) =
                (&self.graph.words[index as usize], &mut self.last_read[index as usize]);
            if word.live_out || self.reads[*last as usize].0 as usize != place {
                continue;
            }
            let mut dies = head;
            while let Some(&(reader, before)) = self.reads.get(*last as usize) {
                if (reader as usize) < head {
                    break;
                }
                if !self.tracker.is_placed(reference[reader as usize]) {
                    dies = reader as usize + 1;
                    break;
                }
                *last = before;
            }
            self.gaps[usize::from(word.bank)][dies..=place].iter_mut().for_each(|live| *live -= 1);
        }
    }
}
