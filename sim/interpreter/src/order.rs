//! The order in which a wave visits blocks, which decides where its lanes meet again.
//!
//! Blocks are ranked topologically, with each loop's blocks together. The wave always runs the
//! waiting lanes of the lowest rank. Lanes that go round a loop wait at a rank just past its last
//! block, so an iteration ends for all lanes before the next starts, and the loop before its exits.

use egisel_llvm_ir::{BlockId, Function};

#[derive(Default)]
pub struct Order {
    rank: Vec<u32>,
    /// For the first block of a loop, the rank just past the loop.
    again: Vec<u32>,
}

enum Task {
    /// Rank a strongly connected set of blocks, whose last is its first in depth-first order.
    Component(Vec<BlockId>),
    Close(BlockId),
}

/// Tarjan's algorithm, on the blocks whose `number` is 0.
struct Search<'a> {
    function: &'a Function,
    /// 0 before a block is reached, and `DONE` once it is in a component.
    number: Vec<u32>,
    low: Vec<u32>,
}

const DONE: u32 = u32::MAX;

impl Search<'_> {
    /// Adds the components reachable from `root`, each after those that it leads to.
    fn components(&mut self, root: BlockId, tasks: &mut Vec<Task>) {
        let (mut path, mut open, mut count) = (vec![(root, 0)], Vec::new(), 0);
        while let Some((block, edge)) = path.pop() {
            let at = block.index();
            if edge == 0 {
                count += 1;
                (self.number[at], self.low[at]) = (count, count);
                open.push(block);
            }
            if let Some(&next) = self.function.successors(block).get(edge) {
                path.push((block, edge + 1));
                match self.number[next.index()] {
                    0 => path.push((next, 0)),
                    number => self.low[at] = self.low[at].min(number),
                }
                continue;
            }
            if let Some(&(parent, _)) = path.last() {
                self.low[parent.index()] = self.low[parent.index()].min(self.low[at]);
            }
            if self.low[at] == self.number[at] {
                let start = open.iter().rposition(|&member| member == block).unwrap_or(0);
                let members: Vec<BlockId> = open.drain(start..).rev().collect();
                members.iter().for_each(|member| self.number[member.index()] = DONE);
                tasks.push(Task::Component(members));
            }
        }
    }
}

impl Order {
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let mut order = Order { rank: vec![0; count], again: vec![0; count] };
        let mut search = Search { function, number: vec![0; count], low: vec![0; count] };
        let (mut tasks, mut rank) = (Vec::new(), 0);
        search.components(BlockId::ENTRY, &mut tasks);
        while let Some(task) = tasks.pop() {
            rank += 1;
            match task {
                Task::Close(header) => order.again[header.index()] = rank,
                Task::Component(mut members) => {
                    let Some(header) = members.pop() else { continue };
                    order.rank[header.index()] = rank;
                    tasks.push(Task::Close(header));
                    members.iter().for_each(|member| search.number[member.index()] = 0);
                    for &next in function.successors(header) {
                        if search.number[next.index()] == 0 {
                            search.components(next, &mut tasks);
                        }
                    }
                }
            }
        }
        order
    }

    /// The rank at which lanes that take this edge wait.
    pub fn of_edge(&self, from: BlockId, to: BlockId) -> u32 {
        let forward = self.rank[to.index()] > self.rank[from.index()];
        if forward { self.rank[to.index()] } else { self.again[to.index()] }
    }
}
