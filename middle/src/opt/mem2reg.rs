//! Moves allocas whose addresses do not escape into registers.
//!
//! An alloca is cut wherever an access starts or ends, and each cell becomes an SSA variable. In a
//! small alloca, an access with a variable index reads or updates every cell that it may reach.

use std::ops::Range;

use egisel_cfg::Loops;
use egisel_mir::info::Space;
use rustc_hash::FxHashMap;

use crate::legalize::loops::canonicalize_loops;
use crate::ssa::bit_string::Bits;
use crate::ssa::{BlockId, Function, NONE, Op, Pure, Value, Values, signed};

/// The largest alloca that is promoted in spite of variable indices, and the most bytes of them.
const LARGEST_INDEXED: u32 = 128;
const INDEXED_BUDGET: u32 = 256;

/// An address in a frame slot: a constant offset, and perhaps a variable one.
#[derive(Clone, Copy)]
struct Pointer {
    object: u32,
    offset: i64,
    variable: Option<Value>,
}

/// The offsets that an access may have. `index` is the one that it has, less the first.
#[derive(Clone, Copy)]
struct Reach {
    object: u32,
    first: u32,
    stride: u32,
    count: u32,
    index: Value,
    bytes: u32,
}

impl Reach {
    fn offsets(self) -> impl Iterator<Item = u32> {
        (0..self.count).map(move |i| self.first + i * self.stride)
    }
}

#[derive(Clone, Copy)]
struct Cell {
    object: u32,
    start: u32,
    end: u32,
}

impl Cell {
    fn bits(self) -> u16 {
        if self.end - self.start > 4 { 64 } else { 32 }
    }
}

/// How many phi arguments a variable may have for each block that writes it, and how many more a
/// function's variables may have between them. Every variable of a state machine needs one for each
/// state, so past this some stay in memory.
const ARGUMENTS_PER_WRITER: usize = 32;
pub const SPARE_ARGUMENTS: usize = 1 << 12;

/// Tells whether anything was promoted. An alloca with variable indices stays unless `indexed`.
pub fn promote_allocas(graph: &mut Function, budget: &mut usize, indexed: bool) -> bool {
    if graph.objects.iter().all(|object| object.slot.is_none()) {
        return false;
    }
    let is_private =
        |&value: &Value| graph.access(value).is_some_and(|(_, it)| it.space == Space::Private);
    if !graph.blocks.iter().flat_map(|block| &block.body).any(is_private) {
        return false;
    }
    graph.sweep();
    let accesses = promotable_accesses(graph, if indexed { INDEXED_BUDGET } else { 0 });
    if accesses.is_empty() {
        return false;
    }
    let loops = canonicalize_loops(graph);
    let cells = cut_into_cells(&accesses);
    let current = cells.iter().map(|cell| graph.leaf(Op::Undef, cell.bits())).collect();
    let mut promoter = Promoter {
        graph,
        cells,
        accesses: accesses.into_iter().collect(),
        current,
        undo: Vec::new(),
    };
    let phis = promoter.place_phis(&loops, budget);
    promoter.rename(&loops, &phis);
    let is_any = !promoter.accesses.is_empty();
    graph.refresh();
    is_any
}

fn promotable_accesses(graph: &mut Function, indexed_budget: u32) -> Vec<(Value, Reach)> {
    let mut pointers: Vec<Option<Pointer>> = vec![None; graph.nodes.len()];
    let mut stays = vec![false; graph.objects.len()];
    let mut accesses = Vec::new();
    let live = graph.live_nodes();
    for &value in &live {
        let args = graph[value].args.clone();
        let first = args.first().and_then(|arg| pointers[arg.index()]);
        match (graph[value].op, first) {
            (Op::Object(object), _) if args.is_empty() => {
                pointers[value.index()] = Some(Pointer { object, offset: 0, variable: None })
            }
            (Op::Pure(Pure::Add), Some(mut pointer)) => {
                graph.stamp = graph[value].stamp;
                match graph.constant(args[1]) {
                    Some(number) => pointer.offset += signed(number, 32u32),
                    None => {
                        pointer.variable = Some(
                            pointer
                                .variable
                                .map_or(args[1], |sum| graph.binary(Pure::Add, sum, args[1])),
                        )
                    }
                }
                pointers[value.index()] = Some(pointer);
            }
            (Op::Memory(..), Some(pointer)) => match reach(graph, value, pointer) {
                Some(reach) => accesses.push((value, reach)),
                None => stays[pointer.object as usize] = true,
            },
            _ => {}
        }
    }
    let other_uses = live.iter().flat_map(|&value| {
        let is_followed = matches!(graph[value].op, Op::Pure(Pure::Add) | Op::Memory(..));
        &graph[value].args[usize::from(is_followed)..]
    });
    for used in other_uses.chain(graph.blocks.iter().flat_map(|block| block.terminator.values())) {
        pointers[used.index()].inspect(|pointer| stays[pointer.object as usize] = true);
    }
    let size = |object: u32| graph.objects[object as usize].slot.unwrap_or(0);
    let mut indexed: Vec<u32> =
        accesses.iter().filter(|a| a.1.count > 1).map(|a| a.1.object).collect();
    indexed.sort_unstable_by_key(|&object| (size(object), object));
    indexed.dedup();
    let mut spent = 0;
    for object in indexed {
        stays[object as usize] |= spent + size(object) > indexed_budget;
        spent += if stays[object as usize] { 0 } else { size(object) };
    }
    accesses.retain(|access| !stays[access.1.object as usize]);
    accesses
}

fn reach(graph: &mut Function, value: Value, pointer: Pointer) -> Option<Reach> {
    let (_, &access) = graph.access(value).filter(|(_, access)| access.is_plain())?;
    let (object, bytes) = (pointer.object, access.bytes);
    let size = graph.objects[object as usize].slot?;
    let last = size.checked_sub(bytes)?;
    let Some(variable) = pointer.variable else {
        let first = u32::try_from(pointer.offset).ok().filter(|&first| first <= last)?;
        return Some(Reach { object, first, stride: 1, count: 1, index: NONE, bytes });
    };
    let step = 1 << graph[variable].known.trailing_zeros().min(16);
    let stride = step.max(access.align.min(graph.objects[object as usize].align));
    let first = if stride == step { pointer.offset.rem_euclid(stride.into()) as u32 } else { 0 };
    if size > LARGEST_INDEXED || first > last {
        return None;
    }
    graph.stamp = graph[value].stamp;
    let index = graph.by(Pure::Add, variable, (pointer.offset - i64::from(first)) as u64);
    let farthest = graph[index].known.most().min((last - first).into()) as u32;
    Some(Reach { object, first, stride, count: farthest / stride + 1, index, bytes })
}

/// Sorted cells of up to 4 bytes, or of 8 where every access to them takes just those.
fn cut_into_cells(accesses: &[(Value, Reach)]) -> Vec<Cell> {
    let mut edges: Vec<(u32, u32, i32)> = Vec::new();
    for (_, reach) in accesses {
        edges.extend(
            reach
                .offsets()
                .flat_map(|at| [(reach.object, at, 1), (reach.object, at + reach.bytes, -1)]),
        );
    }
    edges.sort_unstable();
    let (mut cells, mut covering) = (Vec::new(), 0);
    for pair in edges.windows(2) {
        let ((object, start, change), end) = (pair[0], pair[1].1);
        covering += change;
        match end.wrapping_sub(start) {
            _ if covering <= 0 || start == end => {}
            5..8 => cells.extend([
                Cell { object, start, end: start + 4 },
                Cell { object, start: start + 4, end },
            ]),
            _ => cells.push(Cell { object, start, end }),
        }
    }
    cells
}

struct Promoter<'a> {
    graph: &'a mut Function,
    cells: Vec<Cell>,
    accesses: FxHashMap<Value, Reach>,
    /// What each cell holds at this point of the walk, and how to get back to earlier points.
    current: Vec<Value>,
    undo: Vec<(usize, Value)>,
}

impl Promoter<'_> {
    fn cells_at(&self, reach: Reach, at: u32) -> Range<usize> {
        let find = |offset| {
            self.cells.partition_point(|cell| (cell.object, cell.start) < (reach.object, offset))
        };
        find(at)..find(at + reach.bytes)
    }

    /// Each block's new phis, with their cells. Only a cell that some block may read before it
    /// writes it gets any. An alloca whose phis the budget does not cover loses its accesses.
    fn place_phis(&mut self, loops: &Loops, budget: &mut usize) -> Vec<Vec<(usize, Value)>> {
        let mut writers: Vec<Vec<BlockId>> = vec![Vec::new(); self.cells.len()];
        let mut crosses_blocks = vec![false; self.cells.len()];
        for block in self.graph.block_ids() {
            for value in &self.graph[block].body {
                let Some(&reach) = self.accesses.get(value) else { continue };
                let is_store = self.graph[*value].bits == 0;
                for cell in reach.offsets().flat_map(|at| self.cells_at(reach, at)) {
                    if writers[cell].last() != Some(&block) {
                        crosses_blocks[cell] |= !is_store || reach.count > 1;
                        writers[cell].extend(is_store.then_some(block));
                    }
                }
            }
        }
        let frontiers = loops.frontiers(|block| &self.graph[block].predecessors, true);
        let mut joins: Vec<(usize, BlockId)> = Vec::new();
        let mut last_cell = vec![usize::MAX; self.graph.blocks.len()];
        let mut stays = vec![false; self.graph.objects.len()];
        for (cell, mut work) in
            writers.into_iter().enumerate().filter(|entry| crosses_blocks[entry.0])
        {
            let mut left = *budget + ARGUMENTS_PER_WRITER * work.len() + 1;
            while let Some(block) = work.pop().filter(|_| left > 0) {
                for &join in &frontiers[block.index()] {
                    if std::mem::replace(&mut last_cell[join.index()], cell) != cell {
                        left = left.saturating_sub(self.graph[join].predecessors.len());
                        joins.push((cell, join));
                        work.push(join);
                    }
                }
            }
            *budget = left.min(*budget);
            stays[self.cells[cell].object as usize] |= left == 0;
        }
        self.accesses.retain(|_, reach| !stays[reach.object as usize]);
        let mut phis: Vec<Vec<(usize, Value)>> = vec![Vec::new(); self.graph.blocks.len()];
        for (cell, join) in joins {
            if !stays[self.cells[cell].object as usize] {
                let args =
                    Values::from_elem(self.current[cell], self.graph[join].predecessors.len());
                let phi = self.graph.new_phi(join, self.cells[cell].bits(), &args);
                phis[join.index()].push((cell, phi));
            }
        }
        phis
    }

    fn set(&mut self, cell: usize, value: Value) {
        self.undo.push((cell, std::mem::replace(&mut self.current[cell], value)));
    }

    /// Walks the dominator tree.
    fn rename(&mut self, loops: &Loops, phis: &[Vec<(usize, Value)>]) {
        let mut children = vec![Vec::new(); self.graph.blocks.len()];
        let mut edges = vec![Vec::new(); self.graph.blocks.len()];
        for block in self.graph.block_ids().skip(1) {
            children[loops.dominators.parent(block).index()].push(block);
            for (place, from) in self.graph[block].predecessors.iter().enumerate() {
                edges[from.index()].push((block, place));
            }
        }
        let mut stack = vec![(BlockId::ENTRY, 0)];
        while let Some((block, depth)) = stack.pop() {
            for (cell, value) in self.undo.drain(depth..).rev() {
                self.current[cell] = value;
            }
            phis[block.index()].iter().for_each(|&(cell, phi)| self.set(cell, phi));
            let mut body = std::mem::take(&mut self.graph[block].body);
            body.retain(|&mut value| {
                self.accesses
                    .get(&value)
                    .copied()
                    .inspect(|&reach| self.access(value, reach))
                    .is_none()
            });
            self.graph[block].body = body;
            for &(next, place) in &edges[block.index()] {
                phis[next.index()]
                    .iter()
                    .for_each(|&(cell, phi)| self.graph[phi].args[place] = self.current[cell]);
            }
            stack.extend(children[block.index()].iter().map(|&child| (child, self.undo.len())));
        }
    }

    fn access(&mut self, value: Value, reach: Reach) {
        self.graph.stamp = self.graph[value].stamp;
        let Some(&data) = self.graph[value].args.get(1) else {
            let choices = reach.offsets().map(|at| self.read(reach, at)).collect();
            let mut loaded = self.graph.pick(choices, reach.index, reach.stride.trailing_zeros());
            if reach.bytes < 4 {
                loaded = self.graph.zero_above(loaded, 8 * reach.bytes);
            }
            return self.graph.replace(value, loaded);
        };
        let (mut bits, data) = (Bits::default(), self.graph.current(data));
        bits.push(self.graph, data, 8 * reach.bytes);
        let index = self.graph.wrap_index(reach.index, reach.count, reach.stride);
        for at in reach.offsets() {
            let is_here = match reach.count {
                1 => self.graph.int(1, 1),
                _ => self.graph.by(Pure::Eq, index, (at - reach.first).into()),
            };
            for cell in self.cells_at(reach, at) {
                let Cell { start, end, .. } = self.cells[cell];
                let part = if end - start == reach.bytes {
                    data
                } else {
                    bits.read(self.graph, 8 * (start - at), 8 * (end - start))
                };
                let contents = self.graph.select(is_here, part, self.current[cell]);
                self.set(cell, contents);
            }
        }
    }

    fn read(&mut self, reach: Reach, at: u32) -> Value {
        let (cells, mut bits) = (self.cells_at(reach, at), Bits::default());
        if cells.len() == 1 {
            return self.current[cells.start];
        }
        for cell in cells {
            bits.push(
                self.graph,
                self.current[cell],
                8 * (self.cells[cell].end - self.cells[cell].start),
            );
        }
        bits.read(self.graph, 0, 8 * reach.bytes)
    }
}
