//! What the nodes of a block's body, and whole loops, may do to memory.

use egisel_cfg::Loops;

use crate::ssa::{Access, Function, Op, Value};

/// A plain access.
#[derive(Clone, Copy)]
pub struct Location {
    pub base: Value,
    pub offset: i64,
    pub access: Access,
}

impl Location {
    /// Whether they are the same bytes, under the same promises of what else can touch them.
    pub fn is_same(&self, other: &Location) -> bool {
        let key = |&Location { base, offset, access }: &Location| {
            (base, offset, access.bytes, access.space, access.object, access.kind)
        };
        key(self) == key(other)
    }

    /// Both bases must have been computed in the same turn of any loop that they vary in.
    pub fn may_overlap(&self, other: &Location) -> bool {
        if self.base != other.base || self.access.space != other.access.space {
            return self.access.may_alias(&other.access);
        }
        // The distance is taken round the smallest address space.
        let distance = other.offset.wrapping_sub(self.offset) as u32;
        distance < self.access.bytes || distance.wrapping_neg() < other.access.bytes
    }
}

pub enum Effect {
    None,
    Load(Location),
    Store(Location),
    /// It may read anything, and writes nothing.
    Reads,
    /// It may read and write anything, show what others wrote, or never finish.
    Unknown,
}

pub fn effect(graph: &mut Function, value: Value) -> Effect {
    match (graph[value].op, graph.access(value)) {
        (Op::CallResult(_) | Op::Lifetime(_), _) => Effect::None,
        (Op::Pinned(_) | Op::Special(_), _) if !graph[value].kept => Effect::Reads,
        (_, Some((kind, &access))) if access.is_plain() => {
            let (base, offset) = graph.base_and_offset(graph[value].args[0]);
            let location = Location { base, offset, access };
            if kind.is_load() { Effect::Load(location) } else { Effect::Store(location) }
        }
        _ => Effect::Unknown,
    }
}

/// What a loop, with those in it, may write.
#[derive(Clone, Default)]
pub struct Writes {
    stores: Vec<Location>,
    pub is_unknown: bool,
}

impl Writes {
    /// Past this many, stores are not told apart.
    const MOST: usize = 32;

    /// By header.
    pub fn of_loops(graph: &mut Function, loops: &Loops) -> Vec<Writes> {
        let mut all = vec![Writes::default(); graph.blocks.len()];
        for block in graph.block_ids().rev() {
            let Some(header) = loops.loop_of(block) else { continue };
            for i in 0..graph[block].body.len() {
                match effect(graph, graph[block].body[i]) {
                    Effect::Store(location) => all[header.index()].add(location),
                    Effect::Unknown => all[header.index()].is_unknown = true,
                    _ => {}
                }
            }
            if let Some(outer) = loops.loop_of(loops.preheader(header)).filter(|_| block == header)
            {
                let inner = all[header.index()].clone();
                inner.stores.into_iter().for_each(|store| all[outer.index()].add(store));
                all[outer.index()].is_unknown |= inner.is_unknown;
            }
        }
        all
    }

    fn add(&mut self, store: Location) {
        self.is_unknown |= self.stores.len() == Self::MOST;
        if !self.is_unknown {
            self.stores.push(store);
        }
    }

    /// `location` has an address that does not vary in the loop.
    pub fn may_change(&self, location: &Location) -> bool {
        !location.access.invariant
            && (self.is_unknown || self.stores.iter().any(|store| store.may_overlap(location)))
    }
}
