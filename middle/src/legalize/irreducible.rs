//! Gives each cycle that has several entries a single one, which then branches to the right block.
//!
//! Every old entry could be reached from outside the cycle, so no block loses a dominator and only
//! the entries' phis need care.

use rustc_hash::FxHashMap;

use crate::ssa::{BlockId, Function, Op, Pure, Terminator, Value, Values};

pub fn make_reducible(graph: &mut Function) {
    let mut regions = vec![(0..graph.blocks.len() as u32).collect::<Vec<_>>()];
    let mut search = CycleSearch::default();
    while let Some(region) = regions.pop() {
        let successors = |block| graph[BlockId(block)].terminator.successors().map(|next| next.0);
        let predecessors = |block| graph[BlockId(block)].predecessors.iter().map(|from| from.0);
        for mut cycle in search.run(graph.blocks.len(), &region, successors, predecessors) {
            let is_entry = |&block: &BlockId| {
                graph[block].predecessors.iter().any(|from| !search.are_together(from.0, block.0))
            };
            let entries: Vec<BlockId> =
                cycle.iter().map(|&block| BlockId(block)).filter(is_entry).collect();
            match entries[..] {
                [header] => cycle.retain(|&block| block != header.0),
                _ => dispatch(graph, &entries, |from, to| {
                    Some(if search.are_together(from.0, to.0) {
                        Route::Inside
                    } else {
                        Route::Outside
                    })
                }),
            }
            regions.push(cycle);
        }
    }
}

/// Finds cycles in parts of a graph of numbered blocks.
#[derive(Default)]
pub struct CycleSearch {
    /// Which region a block was last seen in, and which cycle; the numbers never repeat.
    marks: Vec<u32>,
    last_mark: u32,
}

impl CycleSearch {
    /// Whether a block is in the cycle that `member` was last found in.
    pub fn are_together(&self, block: u32, member: u32) -> bool {
        self.marks.get(block as usize) == Some(&self.marks[member as usize])
    }

    /// The strongly connected components of `region` that have more than one block.
    pub fn run<S: Iterator<Item = u32>, P: Iterator<Item = u32>>(
        &mut self,
        blocks: usize,
        region: &[u32],
        successors: impl Fn(u32) -> S,
        predecessors: impl Fn(u32) -> P,
    ) -> Vec<Vec<u32>> {
        self.marks.resize(blocks, 0);
        let (inside, visited) = (self.last_mark + 1, self.last_mark + 2);
        self.last_mark += 2;
        region.iter().for_each(|&block| self.marks[block as usize] = inside);
        let mut postorder = Vec::with_capacity(region.len());
        let mut stack: Vec<_> = region.iter().map(|&block| (block, false)).collect();
        while let Some((block, finished)) = stack.pop() {
            if finished {
                postorder.push(block);
            } else if self.marks[block as usize] == inside {
                self.marks[block as usize] = visited;
                stack.push((block, true));
                stack.extend(successors(block).map(|next| (next, false)));
            }
        }
        let mut found = Vec::new();
        for &root in postorder.iter().rev() {
            self.last_mark += 1;
            let (mut component, mut work) = (Vec::new(), vec![root]);
            while let Some(block) = work.pop() {
                if self.marks[block as usize] == visited {
                    self.marks[block as usize] = self.last_mark;
                    component.push(block);
                    work.extend(predecessors(block));
                }
            }
            if component.len() > 1 {
                found.push(component);
            }
        }
        found
    }
}

/// Edges to one entry that meet before they go on. Those from outside the cycle and from inside it
/// stay apart, or their meeting would be a new entry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    Outside,
    Inside,
    /// From inside, and from this block alone.
    From(BlockId),
}

/// Sends edges to `entries` by way of one new block. An edge with no route stays as it is.
pub fn dispatch(
    graph: &mut Function,
    entries: &[BlockId],
    route: impl Fn(BlockId, BlockId) -> Option<Route>,
) {
    // A switch on a known value drops edges, so an entry of the source may have none to route.
    let is_routed =
        |&to: &BlockId| graph[to].predecessors.iter().any(|&from| route(from, to).is_some());
    let entries: &[BlockId] = &entries.iter().copied().filter(is_routed).collect::<Vec<_>>();
    if entries.is_empty() {
        return;
    }
    let header = graph.new_block();
    // For each edge to the header: its entry's number, and what that entry's phis take.
    let mut edges: Vec<(u64, Values)> = Vec::new();
    for (number, &entry) in (0..).zip(entries) {
        let mut routes: Vec<Route> =
            graph[entry].predecessors.iter().filter_map(|&from| route(from, entry)).collect();
        routes.sort_unstable();
        routes.dedup();
        for chosen in routes {
            let gather = graph.gather_edges(entry, |from| route(from, entry) == Some(chosen));
            let last = |&phi: &Value| graph[phi].args[graph[phi].args.len() - 1];
            edges.push((number, graph[entry].phis.iter().map(last).collect()));
            graph.retain_predecessors(entry, |_, from| from != gather);
            graph.terminate(gather, Terminator::Jump(header));
        }
    }
    let numbers: Values = edges.iter().map(|edge| graph.int(32, edge.0)).collect();
    let choice = graph.new_phi(header, 32, &numbers);
    // Only one entry is on its way at a time, so their phis share the header's, by width and rank.
    let mut shared: FxHashMap<(u16, usize), Value> = FxHashMap::default();
    let mut first_edge = 0;
    for (own, &entry) in edges.chunk_by(|a, b| a.0 == b.0).zip(entries) {
        let mut ranks: FxHashMap<u16, usize> = FxHashMap::default();
        for (place, phi) in graph[entry].phis.clone().into_iter().enumerate() {
            let bits = graph[phi].bits;
            let rank = *ranks.entry(bits).and_modify(|rank| *rank += 1).or_default();
            let carrier = *shared.entry((bits, rank)).or_insert_with(|| {
                let undef = graph.leaf(Op::Undef, bits);
                graph.new_phi(header, bits, &Values::from_elem(undef, edges.len()))
            });
            (first_edge..).zip(own).for_each(|(at, edge)| graph[carrier].args[at] = edge.1[place]);
            graph[phi].args.push(carrier);
        }
        first_edge += own.len();
    }
    search(graph, header, choice, entries, 0);
}

/// Ends `block` with a tree of tests that leads to the entry whose number, from `first`, is `choice`.
fn search(graph: &mut Function, block: BlockId, choice: Value, entries: &[BlockId], first: u64) {
    let (below, above) = entries.split_at(entries.len() / 2);
    if below.is_empty() {
        return graph.terminate(block, Terminator::Jump(entries[0]));
    }
    let middle = first + below.len() as u64;
    let [then, otherwise] = [(below, first), (above, middle)].map(|(part, first)| match *part {
        [entry] => entry,
        _ => {
            let test = graph.new_block();
            search(graph, test, choice, part, first);
            test
        }
    });
    let condition = graph.by(Pure::ULt, choice, middle);
    graph.terminate(block, Terminator::Branch { condition, then, otherwise });
}
