//! Sorts a block's loads and stores into groups that share a base and can be brought together:
//! loads at the first of them, and stores at the last.

use egisel_mir::info::Space;

use crate::ssa::{Access, BlockId, Function, Op, Value};

/// Limits that keep the search linear.
const MOST_OPEN: usize = 32;
const MOST_CHECKED: usize = 64;

#[derive(Clone, Copy)]
pub struct Member {
    pub value: Value,
    /// Its place in the block's body.
    pub position: usize,
    pub access: Access,
    pub base: Value,
    pub offset: i64,
}

impl Member {
    pub fn end(&self) -> i64 {
        self.offset + i64::from(self.access.bytes)
    }

    fn may_overlap(&self, other: &Member) -> bool {
        let apart = self.end() <= other.offset || other.end() <= self.offset;
        // What the addresses show counts for more than what the source's types promise.
        if self.base == other.base && self.access.space == other.access.space {
            return !apart && !self.access.invariant && !other.access.invariant;
        }
        self.access.may_alias(&other.access)
    }
}

/// What the members of a group have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kind {
    pub is_load: bool,
    pub base: Value,
    pub space: Space,
    /// The address is uniform, and the memory has not changed.
    pub is_scalar: bool,
    invariant: bool,
    nontemporal: bool,
    /// The parts of a volatile access join each other and nothing else.
    volatile: Option<u32>,
}

pub struct Group {
    pub kind: Kind,
    pub members: Vec<Member>,
    /// The stores that a load would have to pass to join.
    passed: Vec<Member>,
}

pub fn find_groups(graph: &mut Function, block: BlockId) -> Vec<Group> {
    let (mut open, mut closed): (Vec<Group>, Vec<Group>) = (Vec::new(), Vec::new());
    for position in 0..graph[block].body.len() {
        let value = graph[block].body[position];
        let Some((kind, member)) = member(graph, value, position) else {
            // A pinned node with no effect may still read memory.
            let is_inert = matches!(graph[value].op, Op::Pinned(_)) && !graph[value].kept;
            // Loads stay below a call, or their results would have to survive it.
            let is_call = matches!(graph[value].op, Op::Call(_));
            closed.extend(open.extract_if(.., |group| {
                is_call || !((is_inert && group.kind.is_load) || group.kind.invariant)
            }));
            continue;
        };
        closed.extend(open.extract_if(.., |group| {
            let is_own = group.kind == kind;
            if !is_own && (kind.volatile.is_some() || group.kind.volatile.is_some()) {
                return !group.kind.invariant;
            }
            if !group.kind.is_load {
                return group.members.len() >= MOST_CHECKED
                    || group.members.iter().any(|other| other.may_overlap(&member));
            }
            let (a, b) = (group.kind.space, kind.space);
            if !kind.is_load
                && !group.kind.invariant
                && (a == b || a == Space::Flat || b == Space::Flat)
            {
                group.passed.push(member);
            }
            group.passed.len() > MOST_CHECKED
                || (is_own && group.passed.iter().any(|store| store.may_overlap(&member)))
        }));
        match open.iter().position(|group| group.kind == kind) {
            Some(own) => {
                if !kind.is_load {
                    sink(&mut open, own);
                }
                open[own].members.push(member);
            }
            None => open.push(Group { kind, members: vec![member], passed: Vec::new() }),
        }
        if open.len() > MOST_OPEN {
            closed.push(open.remove(0));
        }
    }
    closed.append(&mut open);
    closed
}

/// A group of stores grows, so its members move down, past the start of any group of loads that was
/// opened since it last grew. Loads that join such a group later would have to pass them all.
fn sink(open: &mut [Group], stores: usize) {
    let members = std::mem::take(&mut open[stores].members);
    let last = members[members.len() - 1].position;
    for group in open.iter_mut().filter(|group| group.kind.is_load && !group.kind.invariant) {
        if group.members[0].position > last {
            group.passed.extend_from_slice(&members);
        }
    }
    open[stores].members = members;
}

fn member(graph: &mut Function, value: Value, position: usize) -> Option<(Kind, Member)> {
    let (memory, &access) = graph.access(value).filter(|(_, access)| !access.is_atomic())?;
    let (mut base, mut offset) = graph.base_and_offset(graph[value].args[0]);
    // Offsets this far apart never merge, and might wrap round to overlap.
    if offset.unsigned_abs() >= 1 << 30 {
        (base, offset) = (graph[value].args[0], 0);
    }
    let is_unchanged =
        memory.is_load() && !access.volatile && (access.invariant || access.unclobbered);
    // A load stays divergent when its address folds to a uniform one after the analysis.
    let is_uniform = !graph[value].divergent && !graph[base].divergent;
    let kind = Kind {
        is_load: memory.is_load(),
        base,
        space: access.space,
        is_scalar: is_unchanged && access.space == Space::Global && is_uniform,
        invariant: access.invariant,
        nontemporal: access.nontemporal,
        volatile: access.volatile.then_some(graph[value].stamp),
    };
    Some((kind, Member { value, position, access, base, offset }))
}
