//! Turns the control flow of lanes into that of a wave, for any reducible graph, with no
//! structuriser.
//!
//! The blocks run in one order. A uniform branch stays a branch. After a divergent one the wave
//! runs the earlier side while the other side's lanes wait. Most blocks need no record of their
//! waiting lanes: a join has the mask of its dominator, and an `else` has its branch's mask less
//! the condition. Only the rest collect a mask, edge by edge.

mod edges;
mod graph;
mod masks;
pub mod modes;
mod route;
mod special;

use egisel_isa::{Flags, Target};
use egisel_mir::info::{Convention, FunctionInfo, Input, Stage};
use egisel_mir::{self as mir, Operand, Reg, Special, Terminator};
use smallvec::{SmallVec, smallvec};

use crate::lir::{Bank, Block, Exit, MaskOps, Program, Step, Test};
use edges::Merge;
use graph::{NONE, Node, Role};
use route::{Arrival, Route};

/// Marks a branch target as a node whose first block is not known yet.
const NODE: u32 = 1 << 31;

/// Takes the function's code. The inputs that it reads are returned, for the prologue to define.
pub fn linearise(function: &mut mir::Function, target: &Target) -> (Program, Vec<(Input, Reg)>) {
    let nodes = graph::build(function);
    let routes = route::plan(function, &nodes);
    let program = Program::new(&function.classes, target);
    let mut lineariser = Lineariser {
        target,
        ops: MaskOps::of(program.mask_words),
        exact_for: vec![NONE; program.vars.len()],
        program,
        blocks: &mut function.blocks,
        info: &function.info,
        trusts_masks: true,
        nodes: &nodes,
        routes: &routes,
        states: vec![State::default(); nodes.len()],
        steps: Vec::new(),
        inputs: Vec::new(),
        results: Vec::new(),
    };
    lineariser.declare_modes();
    lineariser.declare_merges();
    lineariser.number_edges();
    (0..nodes.len()).for_each(|node| lineariser.node(node));
    lineariser.link();
    (lineariser.program, lineariser.inputs)
}

struct Lineariser<'a> {
    target: &'a Target,
    program: Program,
    ops: MaskOps,
    blocks: &'a mut [mir::Block],
    info: &'a FunctionInfo,
    /// No comparison will be moved to whole-wave mode, where it sets inactive lanes' bits.
    trusts_masks: bool,
    nodes: &'a [Node],
    routes: &'a [Route],
    states: Vec<State>,
    /// By register: the [`Route::lanes`] outside which a mask is known to be zero.
    exact_for: Vec<usize>,
    /// The steps of the block being made.
    steps: Vec<Step>,
    inputs: Vec<(Input, Reg)>,
    results: Vec<Operand>,
}

#[derive(Clone, Default)]
struct State {
    first_block: u32,
    /// By successor: the block from which lanes go there.
    last_blocks: [u32; 2],
    /// By successor: which of its predecessors this node is, to its phis.
    edges: [usize; 2],
    /// The node's mask, where it is kept.
    saved: Option<Reg>,
    /// Its branch's condition.
    condition: Option<Operand>,
    /// What its edges write for its phis; a latch has its header's.
    phis: Vec<Merge>,
    /// The lanes that wait for it.
    collected: Option<Merge>,
    /// What it must clear for the nodes that it anchors.
    clears: Vec<(Reg, Operand)>,
}

impl Lineariser<'_> {
    fn is_pixel_shader(&self) -> bool {
        matches!(&self.info.convention, Convention::Shader(shader) if shader.stage == Stage::Pixel)
    }

    /// A pixel shader that takes derivatives anywhere runs on whole quads throughout.
    fn declare_modes(&mut self) {
        let (mut whole, mut quads, mut demotes) = (false, false, false);
        for instruction in self.blocks.iter().flat_map(|block| &block.instructions) {
            match instruction.op {
                mir::Op::Special(Special::WholeWave | Special::SetInactive) => whole = true,
                mir::Op::Special(Special::WholeQuad) => quads = true,
                mir::Op::Special(Special::Demote) => demotes = true,
                mir::Op::Machine(opcode) => quads |= opcode.def().has(Flags::NEEDS_QUADS),
                _ => {}
            }
        }
        quads |= matches!(self.info.convention, Convention::Shader(shader) if shader.returns_whole_quads);
        quads &= self.is_pixel_shader();
        self.trusts_masks = !whole;
        let words = self.program.mask_words;
        if quads || demotes {
            let live = self.program.temporary(Bank::Special, words);
            self.program.modes.live = Some(live);
            self.steps.push(Step::copy(live, Operand::Exec));
        }
        if quads {
            self.steps.push(Step::machine(
                self.ops.whole_quads,
                &[self.program.exec, self.program.scc],
                &[Operand::Exec],
            ));
        }
        self.program.modes.saved =
            (whole || quads || demotes).then(|| self.program.temporary(Bank::Special, words));
    }

    fn node(&mut self, index: usize) {
        let (node, route) = (&self.nodes[index], &self.routes[index]);
        self.states[index].first_block = self.program.blocks.len() as u32;
        if index > 0 && self.routes[node.anchor].lanes == route.lanes {
            self.states[index].saved = self.states[node.anchor].saved;
        }
        self.arrive(index);
        if route.guarded {
            let (taken, otherwise) =
                (NODE | route.waiting as u32, self.program.blocks.len() as u32 + 1);
            self.finish_block(
                index,
                Exit::Branch { test: Test::NoLanes, taken, otherwise },
                Vec::new(),
            );
        }
        match node.role {
            Role::Block(block) => {
                self.read_phis(index, block);
                let mut rest = std::mem::take(&mut self.blocks[block].instructions).into_iter();
                self.steps.reserve(rest.len() + 4);
                while let Some(mut instruction) = rest.next() {
                    self.drop_idle_masking(index, block, &mut instruction, rest.as_slice());
                    self.instruction(index, instruction);
                }
                self.leave(index, block);
            }
            Role::Latch(header) => {
                self.finish_block(index, Exit::Jump(NODE | header as u32), Vec::new())
            }
            Role::End => {
                let results = std::mem::take(&mut self.results);
                self.finish_block(index, Exit::Return, results);
            }
        }
        if self.states[index].condition.is_none() || node.divergent {
            self.states[index].last_blocks = [self.program.blocks.len() as u32 - 1; 2];
        }
    }

    /// Sets `exec` for a node that lanes wait for.
    fn arrive(&mut self, index: usize) {
        let anchor = self.nodes[index].anchor;
        let exec = self.program.exec;
        match self.routes[index].arrival {
            Arrival::Direct => {}
            Arrival::Rejoin => self.steps.push(Step::copy(exec, self.mask_of(anchor))),
            Arrival::Side => self.narrow(
                exec,
                self.mask_of(anchor),
                anchor,
                self.nodes[anchor].successors[0] == index,
            ),
            Arrival::Collect { carried } => {
                let collected =
                    self.states[index].collected.expect("declared with the node's arrival");
                let collected = self.program.all_of(collected.var);
                if carried {
                    self.bitwise(self.ops.or, exec, Operand::Exec, collected);
                } else {
                    self.steps.push(Step::copy(exec, collected));
                }
            }
        }
    }

    /// A node's mask: its saved copy, or `exec` while the node itself runs.
    fn mask_of(&self, index: usize) -> Operand {
        self.states[index].saved.map_or(Operand::Exec, |saved| self.program.all_of(saved))
    }

    /// Gives `result` the lanes of `mask` that take one side of a node's branch.
    fn narrow(&mut self, result: Reg, mask: Operand, index: usize, then: bool) {
        let condition = self.states[index].condition.expect("the node ends in a branch");
        if then && self.is_exact(condition, index) {
            self.steps.push(Step::copy(result, condition));
        } else {
            self.bitwise(
                if then { self.ops.and } else { self.ops.and_not },
                result,
                mask,
                condition,
            );
        }
    }

    fn leave(&mut self, index: usize, block: usize) {
        let (node, route) = (&self.nodes[index], &self.routes[index]);
        let sides = (0..node.successors.len()).filter(|&side| !self.has_own_block(index, side));
        self.write_direct_phis(index, &sides.collect::<SmallVec<[usize; 2]>>());
        let mut clear = Step::parallel();
        self.states[index].clears.iter().for_each(|&(var, value)| clear.add(var, value));
        clear.append_to(&mut self.steps);
        match &mut self.blocks[block].terminator {
            Terminator::Branch { condition, .. } => self.states[index].condition = Some(*condition),
            Terminator::Return(results) => self.results = std::mem::take(results),
            Terminator::Jump(_) | Terminator::Unreachable => {}
        }
        if node.divergent {
            return self.split(index);
        }
        if let Some(saved) = self.new_save(index) {
            self.steps.push(Step::copy(saved, Operand::Exec));
        }
        if let Some(condition) = self.states[index].condition {
            return self.branch(index, condition);
        }
        self.cross_edge(index, 0);
        self.finish_block(index, Exit::Jump(NODE | route.next[0] as u32), Vec::new());
    }

    /// A variable for the node's mask, if one is needed and none holds it yet.
    fn new_save(&mut self, index: usize) -> Option<Reg> {
        if !self.routes[index].mask_is_needed || self.states[index].saved.is_some() {
            return None;
        }
        self.states[index].saved = Some(self.program.mask());
        self.states[index].saved
    }

    fn split(&mut self, index: usize) {
        let next = self.routes[index].next[0];
        self.cross_edge(index, 0);
        self.cross_edge(index, 1);
        let sets_own_mask = !matches!(
            self.routes[next].arrival,
            Arrival::Direct | Arrival::Collect { carried: true }
        );
        let side = self.nodes[index]
            .successors
            .iter()
            .position(|&successor| successor == next && !sets_own_mask);
        let condition = self.states[index].condition.expect("the node ends in a branch");
        match (self.new_save(index), side) {
            (Some(saved), Some(1)) if !self.target.supports(self.ops.save_and_not) => {
                self.steps.push(Step::copy(saved, Operand::Exec));
                self.narrow(self.program.exec, Operand::Exec, index, false);
            }
            (Some(saved), Some(side)) => {
                let opcode = [self.ops.save_and, self.ops.save_and_not][side];
                self.steps.push(Step::machine(opcode, &[saved, self.program.scc], &[condition]));
            }
            (Some(saved), None) => self.steps.push(Step::copy(saved, Operand::Exec)),
            (None, Some(side)) => {
                // Reading the saved mask may leave the last write of `exec` dead.
                let mask = if self.is_exact(condition, index) {
                    Operand::Exec
                } else {
                    self.mask_of(index)
                };
                self.narrow(self.program.exec, mask, index, side == 0);
            }
            (None, None) => {}
        }
        self.finish_block(index, Exit::Jump(NODE | next as u32), Vec::new());
    }

    /// A uniform branch. An edge that has work to do gets a block.
    fn branch(&mut self, index: usize, condition: Operand) {
        let (test, operands) = match condition {
            Operand::Reg(slice) if self.program.is_scc(slice.reg) => (Test::Scc, Vec::new()),
            Operand::Reg(slice) if self.is_exact(condition, index) => {
                self.program[slice.reg].vcc_gain += 4;
                (Test::AnySet, vec![condition])
            }
            _ => {
                self.test_mask(index, condition);
                (Test::Scc, Vec::new())
            }
        };
        let from = self.program.blocks.len();
        self.finish_block(index, Exit::Return, operands);
        let next = self.routes[index].next;
        let mut targets = next.map(|next| NODE | next as u32);
        // The edge that can fall through goes last.
        for side in if next[0] < next[1] { [1, 0] } else { [0, 1] } {
            if self.has_own_block(index, side) {
                self.write_direct_phis(index, &[side]);
            }
            self.cross_edge(index, side);
            self.states[index].last_blocks[side] = from as u32;
            if !self.steps.is_empty() {
                let onward =
                    std::mem::replace(&mut targets[side], self.program.blocks.len() as u32);
                self.finish_block(index, Exit::Jump(onward), Vec::new());
                self.program.blocks[targets[side] as usize].lane_predecessors =
                    smallvec![from as u32];
                self.states[index].last_blocks[side] = targets[side];
            }
        }
        self.program.blocks[from].exit =
            Exit::Branch { test, taken: targets[0], otherwise: targets[1] };
    }

    /// To a lane, the block follows the last one of the same node.
    fn finish_block(&mut self, index: usize, exit: Exit, exit_operands: Vec<Operand>) {
        let own = self.program.blocks.len() as u32;
        self.program.blocks.push(Block {
            lane_predecessors: if own == self.states[index].first_block {
                smallvec![]
            } else {
                smallvec![own - 1]
            },
            wave_predecessors: smallvec![],
            loop_depth: self.nodes[index].loop_depth,
            steps: std::mem::take(&mut self.steps),
            exit,
            exit_operands,
        });
    }

    fn link(&mut self) {
        let resolve = |target: &mut u32| {
            if *target & NODE != 0 {
                *target = self.states[(*target & !NODE) as usize].first_block;
            }
        };
        for block in &mut self.program.blocks {
            match &mut block.exit {
                Exit::Jump(target) => resolve(target),
                Exit::Branch { taken, otherwise, .. } => {
                    [taken, otherwise].into_iter().for_each(resolve)
                }
                Exit::Return | Exit::Halt => {}
            }
        }
        for (index, (node, state)) in self.nodes.iter().zip(&self.states).enumerate() {
            let goes_on = |from: &&usize| !matches!(self.nodes[**from].role, Role::Block(block) if matches!(self.blocks[block].terminator, Terminator::Unreachable));
            let from =
                node.predecessors.iter().chain(node.heads.iter().map(|l| &l.latch)).filter(goes_on);
            let from = from.map(|&from| {
                let side = usize::from(self.nodes[from].successors.get(1) == Some(&index));
                self.states[from].last_blocks[side]
            });
            self.program.blocks[state.first_block as usize].lane_predecessors = from.collect();
        }
        self.program.link();
    }
}
