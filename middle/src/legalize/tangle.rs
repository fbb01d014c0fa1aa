//! Flattens the cycles that have many irreducible edges.
//!
//! Giving such a cycle one entry uncovers another within it, and so on to a depth that grows with
//! its size. Here all its irreducible edges go by way of one block, which makes one loop of it. Its
//! blocks then lose their dominators, so the values that leave one go through the frame.
//!
//! Each edge that passes over an entry needs a mask of the lanes that wait on it. So where nothing
//! can tell which lanes run together, those edges go by way of the one block too.

use egisel_llvm_ir::dominance::{Dominance, Predecessors};
use egisel_llvm_ir::{self as ir, InstId, Result};
use egisel_mir::info::Space;
use rustc_hash::FxHashMap;

use super::Translator;
use super::irreducible::{CycleSearch, Route, dispatch};
use super::memory::Place;
use crate::ssa::{BlockId, Values};

/// A cycle with irreducible edges to no more blocks than this is left as it is.
const MOST_TARGETS: usize = 8;
/// More edges to an entry than this are worth one mask between them.
const MOST_LONE_EDGES: usize = 16;

#[derive(Default)]
pub struct Tangles {
    /// By source block: its place in reverse postorder, and the tangle that it is in.
    ranks: Vec<u32>,
    owners: Vec<Option<usize>>,
    /// By tangle: the blocks that lose their edges from outside, and their retreating ones.
    entries: Vec<Vec<ir::BlockId>>,
    /// By tangle: whether its entries lose their other edges too.
    routes_all: Vec<bool>,
    /// The values that go through the frame: each one's block and, once it has one, its slot.
    demoted: FxHashMap<InstId, (ir::BlockId, Option<Place>)>,
}

impl Tangles {
    pub fn find(function: &ir::Function, order: &[ir::BlockId]) -> Tangles {
        if order.len() <= MOST_TARGETS {
            return Tangles::default();
        }
        let mut ranks = vec![u32::MAX; function.blocks.len()];
        (0..).zip(order).for_each(|(rank, block)| ranks[block.index()] = rank);
        let edges = order
            .iter()
            .flat_map(|&from| function.successors(from).iter().map(move |&to| (from, to)));
        let retreating: Vec<_> =
            edges.filter(|(from, to)| ranks[to.index()] <= ranks[from.index()]).collect();
        if retreating.len() <= MOST_TARGETS {
            return Tangles::default();
        }
        let predecessors = Predecessors::new(function);
        let dominance = Dominance::new(function, &predecessors);
        let (mut is_header, mut is_target) = (vec![false; ranks.len()], vec![false; ranks.len()]);
        for (from, to) in retreating {
            let kind = if dominance.dominates(to, from) { &mut is_header } else { &mut is_target };
            kind[to.index()] = true;
        }
        let mut tangles = Tangles { owners: vec![None; ranks.len()], ranks, ..Tangles::default() };
        let is_tangled = |region: &Vec<u32>| {
            region.iter().filter(|&&b| is_target[b as usize]).count() > MOST_TARGETS
        };
        let sources = |block| {
            let all = predecessors.of(ir::BlockId(block)).iter();
            all.filter(|&&from| dominance.is_reachable(from)).map(|from| from.0)
        };
        let successors = |block| function.successors(ir::BlockId(block)).iter().map(|next| next.0);
        let (mut regions, mut search) =
            (vec![order.iter().map(|block| block.0).collect()], CycleSearch::default());
        while let Some(region) = regions.pop() {
            if !is_tangled(&region) {
                continue;
            }
            for mut cycle in search.run(is_target.len(), &region, successors, sources) {
                let is_entry =
                    |block: u32| sources(block).any(|from| !search.are_together(from, block));
                if cycle.iter().filter(|&&block| is_entry(block)).count() == 1 {
                    cycle.retain(|&block| !is_entry(block));
                    regions.push(cycle);
                } else if is_tangled(&cycle) {
                    let blocks = cycle.iter().map(|&block| ir::BlockId(block));
                    let targets =
                        dominance.among(blocks.clone().filter(|block| is_target[block.index()]));
                    // A natural loop stays whole unless a target may be in it.
                    let is_routed = |block: &ir::BlockId| {
                        is_entry(block.0)
                            || is_target[block.index()]
                            || (is_header[block.index()]
                                && dominance.dominates_any(*block, &targets))
                    };
                    blocks.clone().for_each(|block| {
                        tangles.owners[block.index()] = Some(tangles.entries.len())
                    });
                    let is_call = |id| matches!(function.inst(id).op, ir::Op::Call(..));
                    let routes_all =
                        !blocks.clone().any(|block| function.block(block).inst_ids().any(is_call));
                    let mut blocks: Vec<_> = blocks.collect();
                    blocks.sort_unstable_by_key(|block| tangles.ranks[block.index()]);
                    // The one entry from which each block is reached.
                    let mut heads: FxHashMap<u32, u32> = FxHashMap::default();
                    blocks.retain(|block| {
                        let mut earlier =
                            sources(block.0).filter_map(|from| heads.get(&from).copied());
                        let head = earlier
                            .next()
                            .filter(|&first| !routes_all || earlier.all(|head| head == first));
                        let head = head.filter(|_| !is_routed(block)).unwrap_or(block.0);
                        heads.insert(block.0, head);
                        head == block.0
                    });
                    tangles.entries.push(blocks);
                    tangles.routes_all.push(routes_all);
                }
            }
        }
        tangles.choose_demoted(function, order);
        tangles
    }

    fn choose_demoted(&mut self, function: &ir::Function, order: &[ir::BlockId]) {
        let tangled = order.iter().filter(|block| self.owners[block.index()].is_some());
        let homes: FxHashMap<InstId, ir::BlockId> = tangled
            .flat_map(|&block| function.block(block).inst_ids().map(move |id| (id, block)))
            .collect();
        for &block in order.iter().filter(|_| !homes.is_empty()) {
            for inst in function.block(block).inst_ids().map(|id| function.inst(id)) {
                for (index, operand) in function.operands(inst).iter().enumerate() {
                    let is_phi = matches!(inst.op, ir::Op::Phi(_));
                    let user = if is_phi { function.targets(inst)[index] } else { block };
                    if let ir::Value::Inst(id) = *operand
                        && let Some(&home) = homes.get(&id).filter(|&&home| home != user)
                    {
                        self.demoted.insert(id, (home, None));
                    }
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

impl Translator<'_, '_> {
    /// Stores an instruction's result if it goes through the frame.
    pub(super) fn demote(&mut self, id: InstId, parts: &[crate::ssa::Value]) -> Result<()> {
        let Some(&(home, _)) = self.frame.tangles.demoted.get(&id) else { return Ok(()) };
        let ty = self.frame.function.inst(id).ty;
        let slot = self.frame_slot(self.module.layout(ty).size, 4)?;
        let place = self.plain_place(slot, Space::Private, 4);
        self.frame.tangles.demoted.insert(id, (home, Some(place)));
        self.store_value(place, ty, parts)
    }

    /// Loads such a result, unless this is its own block.
    pub(super) fn reload(&mut self, id: InstId) -> Result<Option<Values>> {
        match self.frame.tangles.demoted.get(&id) {
            Some(&(home, Some(place))) if home != self.frame.source => {
                self.load_value(place, self.frame.function.inst(id).ty).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Reroutes the edges, once the body's phis are filled.
    pub(super) fn flatten_tangles(&mut self) {
        let Tangles { ranks, owners, entries, routes_all, .. } = &self.frame.tangles;
        for (index, own) in entries.iter().enumerate() {
            let blocks: Vec<BlockId> =
                own.iter().map(|entry| self.frame.blocks[entry.index()]).collect();
            let source_of: FxHashMap<_, _> = blocks.iter().zip(own).collect();
            let edges: FxHashMap<_, _> =
                blocks.iter().map(|&to| (to, self.graph[to].predecessors.len())).collect();
            dispatch(self.graph, &blocks, |from, to| {
                let source = self.sources.get(from.index())?.index();
                match (owners[source] == Some(index), routes_all[index]) {
                    (false, _) => Some(Route::Outside),
                    (true, true) if edges[&to] <= MOST_LONE_EDGES => Some(Route::From(from)),
                    (true, all) => (all || ranks[source_of[&to].index()] <= ranks[source])
                        .then_some(Route::Inside),
                }
            });
        }
    }
}
