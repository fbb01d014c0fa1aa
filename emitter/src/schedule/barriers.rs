//! What `llvm.amdgcn.sched.barrier` and `llvm.amdgcn.sched.group.barrier` ask of an order.

use egisel_isa::{Access, Flags, Unit};
use egisel_mir::{Block, Instruction, Op, Special};

use super::dag::{Dag, Region};

/// The bits of those intrinsics' masks.
const ALU: u16 = 1;
const VALU: u16 = 2;
const SALU: u16 = 4;
const MATRIX: u16 = 8;
/// Each of these two is followed by a bit for its reads, and one for its writes.
const VMEM: u16 = 0x10;
const LDS: u16 = 0x80;
const TRANSCENDENTAL: u16 = 0x400;

/// The bits of a mask that name an instruction.
pub fn kinds(instruction: &Instruction) -> u16 {
    let Op::Machine(opcode) = instruction.op else { return ALU | VALU | SALU };
    let def = opcode.def();
    let is_store = def.memory.is_some_and(|memory| memory.access == Access::Store);
    let memory = |all: u16| all | all << if is_store { 2 } else { 1 };
    match def.unit() {
        _ if def.matrix.is_some() => ALU | MATRIX,
        Unit::Valu if def.has(Flags::TRANSCENDENTAL) => ALU | TRANSCENDENTAL,
        Unit::Valu => ALU | VALU,
        Unit::Vmem => memory(VMEM),
        Unit::Lds => memory(LDS),
        _ => ALU | SALU,
    }
}

/// The barriers so far in a block.
#[derive(Default)]
pub struct Barriers {
    /// The latest barriers, oldest first, each with what may pass it.
    recent: Vec<(u32, u16)>,
    /// The nodes that no barrier follows yet.
    free: Vec<(u32, u16)>,
}

impl Barriers {
    /// Records a node of some kinds, or a barrier, and names each earlier node that it must follow.
    pub fn add(
        &mut self,
        node: u32,
        kinds: u16,
        passing: Option<u16>,
        mut follow: impl FnMut(u32),
    ) {
        /// Nothing is moved past more than this many.
        const MOST_PASSED: usize = 16;
        let Some(passing) = passing else {
            let holds = |&(age, barrier): &(usize, &(u32, u16))| {
                barrier.1 & kinds == 0 || age == MOST_PASSED
            };
            self.recent
                .iter()
                .rev()
                .enumerate()
                .find(holds)
                .inspect(|(_, barrier)| follow(barrier.0));
            return self.free.push((node, kinds));
        };
        self.recent.last().inspect(|barrier| follow(barrier.0));
        let oldest =
            self.recent.len().checked_sub(MOST_PASSED).map_or(0, |index| self.recent[index].0);
        self.free
            .extract_if(.., |it| it.1 & passing == 0 || it.0 < oldest)
            .for_each(|it| follow(it.0));
        self.recent.push((node, passing));
    }
}

/// Rearranges an order so that the members of a block's groups come in the groups' sequence, as
/// far as their operands allow.
pub fn follow_groups(graph: &Dag, region: &Region, block: &Block, order: &mut [u32]) {
    let first =
        |node: u32| &block.instructions[graph.nodes[node as usize].instructions.start as usize];
    let mut groups: Vec<(u16, u32, u16, u16)> = (region.nodes.clone())
        .filter_map(|node| match first(node).op {
            Op::Special(Special::Group { kinds, size, pipeline }) => {
                Some((pipeline, node, kinds, size))
            }
            _ => None,
        })
        .collect();
    if groups.is_empty() {
        return;
    }
    groups.sort_unstable();
    let place = |node: u32| (node - region.nodes.start) as usize;
    let (mut is_member, mut members) = (vec![false; order.len()], Vec::new());
    for (_, barrier, wanted, size) in groups {
        let suits = |&&node: &&u32| {
            node < barrier
                && matches!(first(node).op, Op::Machine(_))
                && kinds(first(node)) & wanted != 0
                && !std::mem::replace(&mut is_member[place(node)], true)
        };
        members.extend(order.iter().filter(suits).take(size.into()));
    }
    let (mut is_placed, old) = (vec![false; order.len()], order.to_vec());
    let mut free = order.iter_mut();
    let (mut members, mut stack) = (members.into_iter(), Vec::new());
    for node in old {
        // Each member gives its turn to the next in the sequence.
        stack.push(if is_member[place(node)] { members.next().unwrap_or(node) } else { node });
        while let Some(&node) = stack.last() {
            let waiting = stack.len();
            if !is_placed[place(node)] {
                stack.extend(
                    graph
                        .edges(node)
                        .iter()
                        .rev()
                        .map(|edge| edge.from)
                        .filter(|&from| !is_placed[place(from)]),
                );
            }
            if stack.len() == waiting {
                stack.pop();
                if !std::mem::replace(&mut is_placed[place(node)], true) {
                    *free.next().expect("each node is placed once") = node;
                }
            }
        }
    }
}
