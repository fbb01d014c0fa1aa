//! A function while it is being lowered.
//!
//! Only phis and effects belong to blocks. Pure nodes float: each exists once, is folded as it is
//! made, and gets a block at the very end. A pass asks for replacements with [`Graph::replace`] and
//! applies them all with [`Graph::refresh`], which folds again whatever they touch.

use std::ops::{Index, IndexMut};

use egisel_mir::Special;
use egisel_mir::info::{AccessId, Input, Ordering, Space, SymbolId, Sync};
use smallvec::SmallVec;

use super::intern::{Arguments, Shared};
use super::{BlockId, Flags, Memory, NameId, Pure, Terminator, Value};
use crate::analysis::known_bits::{Facts, mask};

/// The operators of [`super::Op`], and markers that say where pointers come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(u64),
    Undef,
    Input(Input),
    Symbol(SymbolId),
    Phi,
    Freeze,
    Tuple,
    Slice(u8),
    Pure(Pure),
    Intrinsic(NameId),
    Pinned(NameId),
    Memory(Memory, AccessId),
    Fence(Sync),
    Call(Option<SymbolId>),
    CallResult(u32),
    Special(Special),
    /// The address of one of [`Graph::objects`]: its argument, or a frame slot yet to be placed.
    Object(u32),
    /// Its argument, turned from a pointer to an integer or back, so of unknown origin.
    Opaque,
    /// A flat pointer to where its argument, a pointer into this space, points.
    Flatten(Space),
    /// The reverse of `Flatten`.
    Unflatten(Space),
    /// Whether its argument, a flat pointer that is not null, points into private memory.
    IsPrivate,
    Lifetime(Lifetime),
}

/// A point at which a frame slot, one of [`Graph::objects`], comes to life or dies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lifetime {
    Start(u32),
    /// Its start if it has no other: the `alloca` of an inlined function.
    Birth(u32),
    End(u32),
    /// The start of some slot that could not be traced.
    Unknown,
}

impl Op {
    pub fn floats(self) -> bool {
        use Op::*;
        !matches!(
            self,
            Phi | Pinned(_)
                | Memory(..)
                | Fence(_)
                | Call(_)
                | CallResult(_)
                | Special(_)
                | Lifetime(_)
        )
    }
}

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub bits: u16,
    pub flags: Flags,
    pub divergent: bool,
    /// A phi or a pinned node that stays even where it looks needless.
    pub kept: bool,
    /// A pinned node that gives all lanes one result, whatever its arguments.
    pub uniform: bool,
    /// Counts the source instructions as they are translated, so gives both order and place.
    pub stamp: u32,
    pub facts: Facts,
    pub args: Values,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub predecessors: SmallVec<[BlockId; 2]>,
    pub phis: Values,
    pub body: Values,
    pub end: Terminator,
}

impl Default for Block {
    fn default() -> Self {
        let end = Terminator::Unreachable;
        Block { predecessors: SmallVec::new(), phis: Values::new(), body: Values::new(), end }
    }
}

/// Something that pointers point into.
#[derive(Clone, Copy, Debug)]
pub struct Object {
    pub space: Space,
    /// Objects of different classes do not overlap.
    pub class: u32,
    /// Nothing writes it while the function runs.
    pub constant: bool,
    pub align: u32,
    /// The size of an alloca.
    pub slot: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub space: Space,
    pub sync: Sync,
    pub volatile: bool,
    pub nontemporal: bool,
    pub invariant: bool,
    /// Nothing that may run before this load writes what it reads.
    pub unclobbered: bool,
    pub class: Option<u32>,
    /// The type in the source, where that rules out overlap with other types, or else 0.
    pub kind: u32,
    pub bytes: u32,
    pub align: u32,
    /// How many bytes of the source's access lie before and after this part of it.
    pub before: u32,
    pub after: u32,
}

impl Access {
    pub fn is_atomic(&self) -> bool {
        self.sync.ordering != Ordering::NotAtomic
    }

    /// Whether the access may be moved, joined to others or removed.
    pub fn is_plain(&self) -> bool {
        !self.volatile && !self.is_atomic()
    }

    /// Whether the two may touch one byte, whatever their addresses.
    pub fn may_alias(&self, other: &Access) -> bool {
        let memory = |space| if space == Space::Constant { Space::Global } else { space };
        let (a, b) = (memory(self.space), memory(other.space));
        let apart = matches!((self.class, other.class), (Some(a), Some(b)) if a != b);
        (a == b || a == Space::Flat || b == Space::Flat)
            && (self.kind == other.kind || self.kind == 0 || other.kind == 0)
            && !(apart || self.invariant || other.invariant)
    }
}

/// The intrinsics that lowering itself reasons about. [`Graph::names`] starts with them.
pub mod known {
    use super::NameId;

    pub const NAMES: [&str; 7] = ["umin", "umax", "smin", "smax", "ctpop", "ctlz", "cttz"];
    pub const UMIN: NameId = NameId(0);
    pub const UMAX: NameId = NameId(1);
    pub const SMIN: NameId = NameId(2);
    pub const SMAX: NameId = NameId(3);
    pub const CTPOP: NameId = NameId(4);
    pub const CTLZ: NameId = NameId(5);
    pub const CTTZ: NameId = NameId(6);
}

pub const NONE: Value = Value(u32::MAX);

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    pub accesses: Vec<Access>,
    pub objects: Vec<Object>,
    pub names: Vec<String>,
    /// What new nodes are stamped with.
    pub stamp: u32,
    /// The largest work-item id on each axis.
    pub last_id: [u32; 3],
    /// Whether one instruction can compute a pair of words, which tuples are then made of.
    pub computes_pairs: bool,
    /// Nodes, and those of their arguments that have to be uniform.
    pub scalar_arguments: Vec<(Value, std::ops::Range<usize>)>,
    floating: Shared,
    replacements: Vec<Value>,
    any_replaced: bool,
}

impl Index<Value> for Graph {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }
}

impl IndexMut<Value> for Graph {
    fn index_mut(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value.index()]
    }
}

impl Index<BlockId> for Graph {
    type Output = Block;

    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block.index()]
    }
}

impl IndexMut<BlockId> for Graph {
    fn index_mut(&mut self, block: BlockId) -> &mut Block {
        &mut self.blocks[block.index()]
    }
}

impl Graph {
    pub fn new(expected_nodes: usize) -> Self {
        Graph {
            nodes: Vec::with_capacity(expected_nodes),
            blocks: vec![Block::default()],
            names: known::NAMES.map(String::from).into(),
            floating: Shared::with_capacity(expected_nodes),
            ..Graph::default()
        }
    }

    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    pub fn new_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }

    pub fn name(&mut self, name: &str) -> NameId {
        let index = self.names.iter().position(|known| known == name).unwrap_or_else(|| {
            self.names.push(name.into());
            self.names.len() - 1
        });
        NameId(index as u32)
    }

    /// Whether a floating operator gives lanes different values for the same arguments.
    pub fn tells_lanes_apart(&self, op: Op) -> bool {
        match op {
            Op::Input(input) => matches!(input, Input::WorkItemId(_) | Input::Parameter(_)),
            Op::Intrinsic(name) => self.names[name.0 as usize].starts_with("amdgcn.mbcnt"),
            _ => false,
        }
    }

    /// Adds a node that is in no block yet, and is neither folded nor shared.
    pub fn push(&mut self, op: Op, bits: u16, args: &[Value]) -> Value {
        self.nodes.push(Node {
            op,
            bits,
            flags: Flags::NONE,
            divergent: self.tells_lanes_apart(op) || args.iter().any(|&arg| self[arg].divergent),
            kept: false,
            uniform: false,
            stamp: self.stamp,
            facts: Facts::unknown(bits),
            args: Values::from_slice(args),
        });
        self.floating.push(op.floats().then(|| Arguments::new(args)));
        self.replacements.push(NONE);
        Value(self.nodes.len() as u32 - 1)
    }

    pub fn new_phi(&mut self, block: BlockId, bits: u16, args: &[Value]) -> Value {
        let phi = self.push(Op::Phi, bits, args);
        self[block].phis.push(phi);
        phi
    }

    /// Like [`Graph::push`], for a memory operation.
    pub fn push_access(
        &mut self,
        kind: Memory,
        access: Access,
        bits: u16,
        args: &[Value],
    ) -> Value {
        self.accesses.push(access);
        self.push(Op::Memory(kind, AccessId(self.accesses.len() as u32 - 1)), bits, args)
    }

    pub fn push_load(&mut self, access: Access, address: Value) -> Value {
        let (kind, bits) = match access.bytes {
            1 => (Memory::LoadU8, 32),
            2 => (Memory::LoadU16, 32),
            bytes => (Memory::Load, 8 * bytes as u16),
        };
        let value = self.push_access(kind, access, bits, &[address]);
        self[value].facts = Facts::at_most(bits, mask(8 * access.bytes));
        value
    }

    pub fn push_store(&mut self, access: Access, address: Value, data: Value) -> Value {
        let kind = match access.bytes {
            1 => Memory::Store8,
            2 => Memory::Store16,
            _ => Memory::Store,
        };
        self.push_access(kind, access, 0, &[address, data])
    }

    pub fn access(&self, value: Value) -> Option<(Memory, &Access)> {
        let Op::Memory(kind, id) = self[value].op else { return None };
        Some((kind, &self.accesses[id.0 as usize]))
    }

    pub fn access_mut(&mut self, value: Value) -> &mut Access {
        let Op::Memory(_, id) = self[value].op else { unreachable!("not a memory operation") };
        &mut self.accesses[id.0 as usize]
    }

    /// The one floating node that computes this.
    pub fn make(&mut self, op: Op, bits: u16, flags: Flags, args: &[Value]) -> Value {
        let mut key = Arguments::new(args);
        if matches!(op, Op::Pure(pure) if pure.commutes()) && self.constant(key[0]).is_some() {
            key.swap();
        }
        let args = &key[..];
        if let Some(simpler) = self.fold(op, bits, flags, args) {
            return simpler;
        }
        if let Some(value) = self.floating.get(&(op, bits, flags, key), &self.nodes) {
            return value;
        }
        let facts = self.facts_of(op, bits, args);
        if facts.max == 0 && matches!(op, Op::Pure(_) | Op::Input(_)) {
            return self.int(bits, 0);
        }
        let value = self.push(op, bits, args);
        (self[value].flags, self[value].facts) = (flags, facts);
        self.floating.insert((op, bits, flags, key), value);
        value
    }

    /// The arguments of a floating node, or `None` for any other. It does not read the node.
    pub fn floating_args(&self, value: Value) -> Option<&[Value]> {
        let args = self.floating.arguments(value);
        debug_assert_eq!(args, self[value].op.floats().then_some(&self[value].args[..]));
        args
    }

    /// Asks for every use of `old` to become one of `new`, and for `old` to leave its block.
    pub fn replace(&mut self, old: Value, new: Value) {
        if old != new {
            self.replacements[old.index()] = new;
            self.any_replaced = true;
        }
    }

    pub fn is_replaced(&self, value: Value) -> bool {
        self.replacements[value.index()] != NONE
    }

    /// Follows the replacements of `value` itself, but not those of its arguments.
    pub fn current(&mut self, value: Value) -> Value {
        let mut last = value;
        while self.is_replaced(last) {
            last = self.replacements[last.index()];
        }
        let mut step = value;
        while step != last {
            step = std::mem::replace(&mut self.replacements[step.index()], last);
        }
        last
    }

    /// Applies the replacements.
    pub fn refresh(&mut self) {
        if !std::mem::take(&mut self.any_replaced) {
            return;
        }
        let mut rebuild = Rebuild { done: vec![NONE; self.nodes.len()], stack: Vec::new() };
        for id in self.block_ids() {
            let mut block = std::mem::take(&mut self[id]);
            block.phis.retain(|&mut phi| !self.is_replaced(phi));
            block.body.retain(|&mut value| !self.is_replaced(value));
            for &value in block.phis.iter().chain(&block.body) {
                for i in 0..self[value].args.len() {
                    self[value].args[i] = rebuild.value(self, self[value].args[i]);
                }
            }
            for value in block.end.values_mut() {
                *value = rebuild.value(self, *value);
            }
            self[id] = block;
        }
        self.replacements.fill(NONE);
    }

    /// Whether a node of a block's body matters even if its result is unused.
    fn has_effect(&self, value: Value) -> bool {
        match self[value].op {
            Op::Pinned(_) | Op::Special(_) => self[value].kept,
            Op::CallResult(_) => false,
            _ => !self
                .access(value)
                .is_some_and(|(kind, access)| kind.is_load() && access.is_plain()),
        }
    }

    /// Removes dead phis and loads, and returns how many uses each node has.
    pub fn sweep(&mut self) -> Vec<u32> {
        let mut uses = vec![0u32; self.nodes.len()];
        let mut is_root = vec![false; self.nodes.len()];
        for block in &self.blocks {
            for &value in block.body.iter().filter(|&&value| self.has_effect(value)) {
                is_root[value.index()] = true;
                self[value].args.iter().for_each(|arg| uses[arg.index()] += 1);
            }
            block.end.values().iter().for_each(|value| uses[value.index()] += 1);
        }
        // Nearly all arguments are older than their users, so one pass from the newest node down
        // reads memory in order. It turns aside only for a node that it has passed as dead.
        let mut work = Vec::new();
        for reached in (0..self.nodes.len()).rev() {
            if uses[reached] > 0 && !is_root[reached] {
                work.push(Value(reached as u32));
            }
            while let Some(value) = work.pop() {
                for &arg in self.floating_args(value).unwrap_or_else(|| &self[value].args) {
                    uses[arg.index()] += 1;
                    if arg.index() > reached && uses[arg.index()] == 1 && !is_root[arg.index()] {
                        work.push(arg);
                    }
                }
            }
        }
        for block in &mut self.blocks {
            block.phis.retain(|phi| uses[phi.index()] > 0);
            block.body.retain(|value| uses[value.index()] > 0 || is_root[value.index()]);
        }
        uses
    }

    /// Every node that the blocks hold or reach. Arguments come before their users, but for those
    /// that come by back edges, provided that the blocks are in reverse postorder or the like.
    pub fn live_nodes(&self) -> Vec<Value> {
        let mut order = Vec::with_capacity(self.nodes.len());
        let mut seen = vec![false; self.nodes.len()];
        let mut stack = Vec::new();
        let mut visit = |root: Value, order: &mut Vec<Value>| {
            stack.push((root, false));
            while let Some((value, finished)) = stack.pop() {
                if finished {
                    order.push(value);
                } else if !std::mem::replace(&mut seen[value.index()], true)
                    && let Some(args) = self.floating_args(value)
                {
                    stack.push((value, true));
                    stack.extend(args.iter().rev().map(|&arg| (arg, false)));
                }
            }
        };
        for (block, id) in self.blocks.iter().zip(self.block_ids()) {
            for &phi in &block.phis {
                let forward =
                    self[phi].args.iter().zip(&block.predecessors).filter(|edge| *edge.1 < id);
                forward.for_each(|(&arg, _)| visit(arg, &mut order));
            }
            order.extend_from_slice(&block.phis);
            for &value in &block.body {
                self[value].args.iter().for_each(|&arg| visit(arg, &mut order));
                order.push(value);
            }
            block.end.values().iter().for_each(|&value| visit(value, &mut order));
        }
        for &phi in self.blocks.iter().flat_map(|block| &block.phis) {
            self[phi].args.iter().for_each(|&arg| visit(arg, &mut order));
        }
        order
    }
}

/// Remakes floating nodes whose arguments have been replaced.
struct Rebuild {
    done: Vec<Value>,
    stack: Vec<Value>,
}

impl Rebuild {
    fn value(&mut self, graph: &mut Graph, root: Value) -> Value {
        self.stack.push(root);
        while let Some(&value) = self.stack.last() {
            let waiting = self.stack.len();
            if self.done[value.index()] == NONE {
                let replacement = graph.replacements[value.index()];
                let needs = match replacement {
                    NONE => graph.floating_args(value).unwrap_or_default(),
                    _ => std::slice::from_ref(&replacement),
                };
                self.stack.extend(needs.iter().filter(|need| self.done[need.index()] == NONE));
                if self.stack.len() > waiting {
                    continue;
                }
                self.done[value.index()] = match replacement {
                    NONE => self.remake(graph, value),
                    _ => self.done[replacement.index()],
                };
            }
            self.stack.pop();
        }
        self.done[root.index()]
    }

    fn remake(&self, graph: &mut Graph, value: Value) -> Value {
        let args = graph.floating_args(value).unwrap_or_default();
        if args.iter().all(|&arg| self.done[arg.index()] == arg) {
            return value;
        }
        let args: Values = args.iter().map(|arg| self.done[arg.index()]).collect();
        let Node { op, bits, flags, stamp, .. } = graph[value];
        graph.stamp = stamp;
        graph.make(op, bits, flags, &args)
    }
}
