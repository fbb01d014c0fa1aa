//! What happens on an edge: phis take their operands, and lanes are added to a waiting mask.
//!
//! Each phi has a variable that its edges write and its block reads. A vector one is written at
//! the end of the predecessor, under that block's mask. So is a scalar one whose block runs next.
//! Where other blocks may run between, a lane mask is built up edge by edge, and a uniform value
//! is written only by the edge that has the lanes.

use egisel_mir::{BlockId, Operand, Reg, Slice};

use super::Lineariser;
use super::graph::Role;
use super::route::Arrival;
use crate::lir::{Bank, MaskOps, Step};

const MANY_PHIS: usize = 4;

#[derive(Clone, Copy)]
pub struct Merge {
    pub var: Reg,
    kind: Kind,
    /// An edge that comes earlier in the layout writes it.
    written: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Vector,
    Uniform,
    LaneMask,
}

/// An edge that is being crossed.
struct Edge {
    from: usize,
    /// Which side of a divergent branch it is.
    side: Option<bool>,
    /// It may be crossed several times before its target runs.
    repeats: bool,
    lanes: Option<Operand>,
}

impl Lineariser<'_> {
    pub(super) fn declare_merges(&mut self) {
        for (index, node) in self.nodes.iter().enumerate() {
            let phis = match node.role {
                Role::Block(block) => self.blocks[block]
                    .phis
                    .iter()
                    .map(|phi| {
                        let result = self.program[phi.result];
                        let kind = match result.bank {
                            Bank::Scalar if phi.lane_mask => Kind::LaneMask,
                            Bank::Scalar => Kind::Uniform,
                            _ => Kind::Vector,
                        };
                        Merge {
                            var: self.program.mutable(result.bank, result.words),
                            kind,
                            written: false,
                        }
                    })
                    .collect(),
                Role::Latch(header) => self.states[header].phis.clone(),
                Role::End => Vec::new(),
            };
            let collected =
                matches!(self.routes[index].arrival, Arrival::Collect { .. }).then(|| {
                    let var = self.program.mutable(Bank::Scalar, self.program.mask_words);
                    Merge { var, kind: Kind::LaneMask, written: false }
                });
            if self.routes[index].arrival != Arrival::Direct {
                for merge in phis.iter().chain(&collected) {
                    self.program[merge.var].by_lane = true;
                    let value = match merge.kind {
                        Kind::Vector => continue,
                        Kind::Uniform => Operand::Undef { words: self.program[merge.var].words },
                        Kind::LaneMask => self.no_lanes(),
                    };
                    self.states[node.anchor].clears.push((merge.var, value));
                }
            }
            (self.states[index].phis, self.states[index].collected) = (phis, collected);
        }
    }

    pub(super) fn read_phis(&mut self, index: usize, block: usize) {
        let mut copies = [Step::parallel(), Step::parallel()];
        for (phi, merge) in self.blocks[block].phis.iter().zip(&self.states[index].phis) {
            copies[usize::from(merge.kind == Kind::Vector)]
                .add(phi.result, self.program.all_of(merge.var));
            if merge.kind == Kind::LaneMask && self.routes[index].arrival != Arrival::Direct {
                self.exact_for[phi.result.0 as usize] = self.routes[index].lanes;
            }
        }
        copies.into_iter().for_each(|copy| copy.append_to(&mut self.steps));
    }

    /// Notes which predecessor each node is to its successors.
    pub(super) fn number_edges(&mut self) {
        let mut node_of = vec![0; self.blocks.len()];
        for (index, node) in self.nodes.iter().enumerate() {
            if let Role::Block(block) = node.role {
                node_of[block] = index;
            }
        }
        for (index, block) in self.blocks.iter().enumerate() {
            for (edge, from) in block.predecessors.iter().enumerate() {
                let second = self.blocks[from.0 as usize].terminator.successors().get(1).copied();
                self.states[node_of[from.0 as usize]].edges
                    [usize::from(second == Some(BlockId(index as u32)))] = edge;
            }
        }
    }

    /// What the phis of one of a node's successors take from it.
    fn phi_operands(&self, index: usize, side: usize) -> Vec<Operand> {
        let mut to = &self.nodes[self.nodes[index].successors[side]];
        if let Role::Latch(header) = to.role {
            to = &self.nodes[header];
        }
        let Role::Block(block) = to.role else { return Vec::new() };
        self.blocks[block]
            .phis
            .iter()
            .map(|phi| phi.operands[self.states[index].edges[side]])
            .collect()
    }

    /// Whether one side of a uniform branch writes its phis after the branch. That may cost a jump,
    /// which pays for many copies, or for taking any out of a loop.
    pub(super) fn has_own_block(&self, index: usize, side: usize) -> bool {
        let node = &self.nodes[index];
        let to = node.successors[side];
        let pays = match self.nodes[to].role {
            Role::Block(_) => {
                self.nodes[to].scope != node.scope || self.states[to].phis.len() >= MANY_PHIS
            }
            Role::Latch(_) | Role::End => false,
        };
        node.successors.len() == 2 && !node.divergent && pays
    }

    /// Writes the phis that need not know which lanes take an edge, for some sides of a node.
    pub(super) fn write_direct_phis(&mut self, index: usize, sides: &[usize]) {
        let (mut vectors, mut scalars) = (Step::parallel(), Step::parallel());
        for &side in sides {
            let to = self.nodes[index].successors[side];
            for (merge, operand) in self.states[to].phis.iter().zip(self.phi_operands(index, side))
            {
                let operand = resized(operand, self.program[merge.var].words);
                if merge.kind == Kind::Vector {
                    vectors.add(merge.var, operand);
                } else if self.routes[to].arrival == Arrival::Direct {
                    scalars.add(merge.var, operand);
                }
            }
        }
        // The scalars that vector phis take then need not outlive the scalar phis' copies.
        vectors.append_to(&mut self.steps);
        scalars.append_to(&mut self.steps);
    }

    /// Does what must be done only for the lanes that take one edge.
    pub(super) fn cross_edge(&mut self, index: usize, side: usize) {
        let node = &self.nodes[index];
        let to = node.successors[side];
        let arrival = self.routes[to].arrival;
        if arrival == Arrival::Direct {
            return;
        }
        let repeats = node.scope != self.nodes[to].scope;
        let mut edge =
            Edge { from: index, side: node.divergent.then_some(side == 0), repeats, lanes: None };
        let is_carried =
            arrival == Arrival::Collect { carried: true } && self.routes[index].next[side] == to;
        if let Some(mut collected) = self.states[to].collected.filter(|_| !is_carried) {
            self.add_lanes(&mut collected, &mut edge, None);
            self.states[to].collected = Some(collected);
        }
        for (phi, operand) in self.phi_operands(index, side).into_iter().enumerate() {
            let mut merge = self.states[to].phis[phi];
            let is_condition = edge.side.is_some() && Some(operand) == self.states[index].condition;
            match (merge.kind, operand) {
                (Kind::Vector, _) | (_, Operand::Undef { .. }) => {}
                (Kind::Uniform, _) => self.write_uniform(&mut merge, &mut edge, operand),
                (Kind::LaneMask, Operand::Const { bits: 0, .. }) => {}
                (Kind::LaneMask, _) if is_condition && side == 1 => {}
                (Kind::LaneMask, _) if is_condition => self.add_lanes(&mut merge, &mut edge, None),
                (Kind::LaneMask, Operand::Const { .. }) => {
                    self.add_lanes(&mut merge, &mut edge, None)
                }
                (Kind::LaneMask, _) => self.add_lanes(&mut merge, &mut edge, Some(operand)),
            }
            self.states[to].phis[phi] = merge;
        }
    }

    fn lanes_on(&mut self, edge: &mut Edge) -> Operand {
        let Some(then) = edge.side else { return Operand::Exec };
        *edge.lanes.get_or_insert_with(|| {
            let lanes = self.program.mask();
            self.narrow(lanes, Operand::Exec, edge.from, then);
            self.program.all_of(lanes)
        })
    }

    /// Sets the bits of the edge's lanes, or of those among them that are set in `only`.
    fn add_lanes(&mut self, merge: &mut Merge, edge: &mut Edge, only: Option<Operand>) {
        let lanes = match only {
            None => self.lanes_on(edge),
            Some(mask) if edge.side.is_none() && self.is_exact(mask, edge.from) => mask,
            Some(mask) => {
                let both = self.program.mask();
                match (edge.side, self.states[edge.from].condition) {
                    (Some(then), Some(condition)) if self.is_exact(mask, edge.from) => {
                        self.bitwise(
                            if then { self.ops.and } else { self.ops.and_not },
                            both,
                            mask,
                            condition,
                        );
                    }
                    _ => {
                        let lanes = self.lanes_on(edge);
                        self.bitwise(self.ops.and, both, mask, lanes);
                    }
                }
                self.program.all_of(both)
            }
        };
        if merge.written || edge.repeats {
            self.bitwise(self.ops.or, merge.var, self.program.all_of(merge.var), lanes);
        } else {
            self.steps.push(Step::copy(merge.var, lanes));
        }
        merge.written = true;
    }

    fn write_uniform(&mut self, merge: &mut Merge, edge: &mut Edge, value: Operand) {
        let words = self.program[merge.var].words;
        let value = resized(value, words);
        let has_lanes = edge.side.is_none() && !self.routes[edge.from].may_be_empty;
        let is_first = !std::mem::replace(&mut merge.written, true) && !edge.repeats;
        if has_lanes || is_first {
            return self.steps.push(Step::copy(merge.var, value));
        }
        let (new, scc) = (self.program.var(Bank::Scalar, words), self.program.scc);
        self.steps.push(Step::copy(new, value));
        let lanes = self.lanes_on(edge);
        self.steps.push(Step::machine(self.ops.not_equal, &[scc], &[lanes, self.no_lanes()]));
        let mut whole = Step::parallel();
        whole.results.push(merge.var);
        for first in (0..words).step_by(2) {
            let words = (words - first).min(2);
            let part = |reg| Operand::Reg(Slice { reg, first, words });
            let chosen = self.program.var(Bank::Scalar, words);
            let operands = [part(new), part(merge.var), self.program.all_of(scc)];
            self.steps.push(Step::machine(MaskOps::of(words).select, &[chosen], &operands));
            whole.operands.push(self.program.all_of(chosen));
        }
        self.steps.push(whole);
    }
}

/// A constant or an undefined value at the size of the phi that takes it.
fn resized(operand: Operand, words: u8) -> Operand {
    match operand {
        Operand::Const { bits, .. } => Operand::Const { bits, words },
        Operand::Undef { .. } => Operand::Undef { words },
        _ => operand,
    }
}
