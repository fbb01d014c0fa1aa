//! Which memory operations and side effects must stay in order.

use std::sync::LazyLock;

use egisel_isa::{Flags, op};
use egisel_mir::info::{Access, Ordering, Space};
use egisel_mir::{Instruction, Op, Special};

/// What an intrinsic's access may touch: any of global memory, or any of LDS.
static ANYWHERE: LazyLock<[Access; 2]> = LazyLock::new(|| {
    [Space::Global, Space::Local].map(|space| Access {
        space,
        base: u32::MAX,
        bytes: u32::MAX,
        ..Access::default()
    })
});

/// How an instruction is ordered beyond its operands.
pub enum MemoryEffect<'a> {
    None,
    Read(&'a Access),
    Write(&'a Access),
    /// It keeps its place among all accesses and other effects.
    Fence,
    /// Nothing at all moves past it.
    Wall,
}

impl<'a> MemoryEffect<'a> {
    pub fn of(instruction: &Instruction, accesses: &'a [Access]) -> Self {
        let def = match instruction.op {
            Op::Machine(opcode) => opcode.def(),
            Op::Copy | Op::Join | Op::SymbolAddress(_) => return MemoryEffect::None,
            Op::Special(Special::Group { .. } | Special::Barrier { passing: 1.. }) => {
                return MemoryEffect::None;
            }
            Op::Fence(_) => return MemoryEffect::Fence,
            _ => return MemoryEffect::Wall,
        };
        match instruction.access.map(|id| &accesses[id.0 as usize]) {
            _ if def.writes_exec() => MemoryEffect::Wall,
            // These change how floats are rounded, and how urgently the wave issues.
            _ if matches!(
                instruction.op,
                Op::Machine(op::S_SETREG_B32 | op::S_SETREG_IMM32_B32 | op::S_SETPRIO)
            ) =>
            {
                MemoryEffect::Wall
            }
            None if def.has(Flags::EFFECT) => MemoryEffect::Fence,
            None if let Some(memory) = def.memory => {
                let access = &ANYWHERE[usize::from(memory.space == egisel_isa::Space::Lds)];
                if def.has_side_effects() {
                    MemoryEffect::Write(access)
                } else {
                    MemoryEffect::Read(access)
                }
            }
            None if def.has_side_effects() => MemoryEffect::Fence,
            None => MemoryEffect::None,
            Some(access) => match access.sync.ordering {
                _ if access.volatile => MemoryEffect::Fence,
                Ordering::NotAtomic if def.has_side_effects() => MemoryEffect::Write(access),
                Ordering::NotAtomic if access.invariant => MemoryEffect::None,
                Ordering::NotAtomic => MemoryEffect::Read(access),
                Ordering::Monotonic => MemoryEffect::Write(access),
                _ => MemoryEffect::Fence,
            },
        }
    }
}

fn may_overlap(a: &Access, b: &Access) -> bool {
    let end = |access: &Access| access.offset.saturating_add(access.bytes.into());
    let apart = a.base == b.base && (end(a) <= b.offset || end(b) <= a.offset);
    !apart && a.may_alias(b)
}

/// A write that finds this many accesses to compare itself with stands for them all from then on,
/// which keeps the graph linear in size.
const MOST_COMPARED: usize = 96;

/// The accesses to one kind of memory since the last node that all later ones follow.
#[derive(Default)]
struct History<'a> {
    floor: Option<u32>,
    reads: Vec<(u32, &'a Access)>,
    writes: Vec<(u32, &'a Access)>,
}

impl<'a> History<'a> {
    fn fence(&mut self, node: u32, follow: &mut impl FnMut(u32)) {
        let earlier = self.reads.drain(..).chain(self.writes.drain(..)).map(|(node, _)| node);
        earlier.chain(self.floor.replace(node)).for_each(follow);
    }

    fn access(
        &mut self,
        node: u32,
        access: &'a Access,
        writes: bool,
        follow: &mut impl FnMut(u32),
    ) {
        if writes && self.reads.len() + self.writes.len() >= MOST_COMPARED {
            return self.fence(node, follow);
        }
        let reads = if writes { &self.reads[..] } else { &[] };
        let conflicts =
            reads.iter().chain(&self.writes).filter(|(_, other)| may_overlap(access, other));
        conflicts.map(|&(node, _)| node).chain(self.floor).for_each(follow);
        if writes { &mut self.writes } else { &mut self.reads }.push((node, access));
    }
}

/// The accesses so far in a block: global, then LDS, then private.
#[derive(Default)]
pub struct MemoryOrder<'a>([History<'a>; 3]);

impl<'a> MemoryOrder<'a> {
    /// Records an effect of `node`, and names each earlier node that it must follow.
    pub fn add(&mut self, node: u32, effect: &MemoryEffect<'a>, mut follow: impl FnMut(u32)) {
        let (access, writes) = match *effect {
            MemoryEffect::None => return,
            MemoryEffect::Fence | MemoryEffect::Wall => {
                return self.0.iter_mut().for_each(|history| history.fence(node, &mut follow));
            }
            MemoryEffect::Read(access) => (access, false),
            MemoryEffect::Write(access) => (access, true),
        };
        let kinds = match access.space {
            Space::Global | Space::Constant => 0..1,
            Space::Local => 1..2,
            Space::Private => 2..3,
            Space::Flat => 0..3,
        };
        self.0[kinds]
            .iter_mut()
            .for_each(|history| history.access(node, access, writes, &mut follow));
    }
}
