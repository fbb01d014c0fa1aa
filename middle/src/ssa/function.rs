//! A function: a graph of values, and the blocks that hold its effects.

use std::borrow::Cow;
use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

use egisel_cfg::{BlockId, Loops};
use egisel_isa::Environment;
use egisel_llvm_ir::Pos;
use egisel_mir::info::{Access, AccessId, FunctionInfo, Space};
use egisel_rule_lang::known_bits::{AbstractInterpreter, KnownBits, described_width};
use egisel_rule_lang::{Flags, OpId, RuleId, RuleSet, Trait};
use rustc_hash::FxHashMap;

use super::intern::{Arguments, Shared};
use super::node::{Block, Memory, NONE, NameId, Node, Op, Value, Values, mask};
use super::operators::Operators;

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

pub struct Function {
    pub info: FunctionInfo,
    /// Once placed, constants and `Undef` are in no block and every other node is in one, and
    /// arguments come before their users, but for those of phis.
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    /// As the last pass that canonicalised them left them.
    pub loops: Arc<Loops>,
    pub accesses: Vec<Access>,
    pub names: Vec<String>,
    /// Each rule that has simplified a value, with that value's stamp.
    pub rewrites: Vec<(RuleId, u32)>,
    /// By stamp: the place in the source.
    pub places: Vec<Pos>,
    /// What new nodes are stamped with.
    pub(crate) stamp: u32,
    pub(crate) objects: Vec<Object>,
    /// The largest work-item id on each axis.
    pub(crate) last_id: [u32; 3],
    pub(crate) wave_size: u32,
    /// Whether one instruction can compute a pair of words, which tuples are then made of.
    pub(crate) computes_pairs: bool,
    /// Nodes, and those of their arguments that have to be uniform.
    pub(crate) scalar_arguments: Vec<(Value, Range<usize>)>,
    pub(crate) rules: Arc<RuleSet>,
    pub(super) environment: Environment,
    pub(super) operators: Operators,
    /// The reverse, for the right sides of rules.
    pub(super) operations: FxHashMap<OpId, Op>,
    pub(super) interpreter: AbstractInterpreter,
    pub(super) floating: Shared,
    /// How many more rules may be applied for the node that is being made, if one is.
    pub(super) fuel: Option<u32>,
    pub(super) replacements: Vec<Value>,
    pub(super) any_replaced: bool,
}

impl Index<Value> for Function {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Node {
        &mut self.nodes[value.index()]
    }
}

impl Index<BlockId> for Function {
    type Output = Block;

    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block.index()]
    }
}

impl IndexMut<BlockId> for Function {
    fn index_mut(&mut self, block: BlockId) -> &mut Block {
        &mut self.blocks[block.index()]
    }
}

impl Function {
    /// One with an empty entry block. `pos` is its place in the source.
    pub fn new(
        info: FunctionInfo,
        pos: Pos,
        rules: Arc<RuleSet>,
        environment: Environment,
        expected_nodes: usize,
    ) -> Self {
        Function {
            info,
            nodes: Vec::with_capacity(expected_nodes),
            blocks: vec![Block::default()],
            loops: Arc::new(Loops::new(1, |_| &[])),
            accesses: Vec::new(),
            names: Vec::new(),
            rewrites: Vec::new(),
            places: vec![pos],
            stamp: 0,
            objects: Vec::new(),
            last_id: [u32::MAX; 3],
            wave_size: 64,
            computes_pairs: false,
            scalar_arguments: Vec::new(),
            rules,
            environment,
            operators: Operators::default(),
            operations: FxHashMap::default(),
            interpreter: AbstractInterpreter::default(),
            floating: Shared::with_capacity(expected_nodes),
            fuel: None,
            replacements: Vec::with_capacity(expected_nodes),
            any_replaced: false,
        }
    }

    /// An empty function with the same properties and rules.
    pub fn blank(&self) -> Self {
        let (rules, environment) = (self.rules.clone(), self.environment.clone());
        Function::new(self.info.clone(), self.places[0], rules, environment, 0)
    }

    /// The place in the source that a node comes from.
    pub fn pos(&self, node: &Node) -> Pos {
        self.places[node.stamp as usize]
    }

    /// What the rule files call a node's operation, if they can name it.
    pub fn operator_name(&self, node: &Node) -> Option<Cow<'_, str>> {
        Operators::name((&self.names, &self.accesses), node.op, node.bits)
    }

    /// Takes a renumbered copy of the live nodes, after which no node can be made.
    pub(crate) fn seal(&mut self, nodes: Vec<Node>) {
        (self.nodes, self.floating, self.replacements) = (nodes, Shared::default(), Vec::new());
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

    /// Whether a floating node gives lanes different values for the same arguments.
    pub(crate) fn tells_lanes_apart(&self, node: &Node) -> bool {
        match node.op {
            Op::Input(input) => input.is_per_lane(),
            Op::Intrinsic(_) => {
                node.operator.is_some_and(|op| self.rules.operator(op).is(Trait::PerLane))
            }
            _ => false,
        }
    }

    /// Adds a node that is in no block yet, and is neither simplified nor shared.
    pub fn push(&mut self, op: Op, bits: u16, args: &[Value]) -> Value {
        let floating = op.floats().then(|| Arguments::new(args));
        self.nodes.push(Node {
            op,
            operator: None,
            bits,
            flags: Flags::NONE,
            divergent: args.iter().any(|&arg| self[arg].divergent),
            kept: false,
            uniform: false,
            scope: 0,
            stamp: self.stamp,
            known: KnownBits::unknown(described_width(bits)),
            args: floating.map_or_else(|| Values::from_slice(args), Arguments::into_values),
        });
        self.floating.push(floating);
        self.replacements.push(NONE);
        Value(self.nodes.len() as u32 - 1)
    }

    /// Says that a value is a multiple of `align`, and at most `most`.
    pub(crate) fn bound(&mut self, value: Value, align: u32, most: u64) {
        self[value].known = KnownBits::aligned(align, most, described_width(self[value].bits));
    }

    pub fn new_phi(&mut self, block: BlockId, bits: u16, args: &[Value]) -> Value {
        let phi = self.push(Op::Phi, bits, args);
        self[block].phis.push(phi);
        phi
    }

    /// Like [`Function::push`], for a memory operation.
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
        self.bound(value, 1, mask(8 * access.bytes));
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

    /// The arguments of a floating node, or `None` for any other. It does not read the node.
    #[inline]
    pub fn floating_args(&self, value: Value) -> Option<&[Value]> {
        let args = self.floating.arguments(value);
        debug_assert_eq!(args, self[value].op.floats().then_some(&self[value].args[..]));
        args
    }

    /// Each node's index from the oldest on, with [`Function::floating_args`].
    #[inline]
    pub fn all_floating_args(&self) -> impl DoubleEndedIterator<Item = (usize, Option<&[Value]>)> {
        self.floating.all()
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
            block.terminator.values().iter().for_each(|value| uses[value.index()] += 1);
        }
        // Nearly all arguments are older than their users, so one pass from the newest node down
        // reads memory in order. It turns aside only for a node that it has passed as dead.
        let mut work = Vec::new();
        for (reached, args) in self.all_floating_args().rev() {
            if uses[reached] == 0 {
                continue;
            }
            if let Some(args) = args {
                args.iter().for_each(|arg| uses[arg.index()] += 1);
                continue;
            }
            work.extend((!is_root[reached]).then_some(Value(reached as u32)));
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
        let mut unseen: Vec<bool> =
            self.all_floating_args().map(|(_, args)| args.is_some()).collect();
        let mut stack = Vec::new();
        let mut visit = |root: Value, order: &mut Vec<Value>| {
            if unseen[root.index()] {
                self.visit(root, &mut unseen, &mut stack, order);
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
            block.terminator.values().iter().for_each(|&value| visit(value, &mut order));
        }
        for &phi in self.blocks.iter().flat_map(|block| &block.phis) {
            self[phi].args.iter().for_each(|&arg| visit(arg, &mut order));
        }
        order
    }

    /// Lists a floating node after the unseen ones that it reaches.
    fn visit<'a>(
        &'a self,
        root: Value,
        unseen: &mut [bool],
        stack: &mut Vec<(Value, &'a [Value])>,
        order: &mut Vec<Value>,
    ) {
        unseen[root.index()] = false;
        let (mut value, mut args) = (root, self.floating_args(root).unwrap_or_default());
        loop {
            while let [arg, rest @ ..] = args {
                args = rest;
                if std::mem::take(&mut unseen[arg.index()]) {
                    stack.push((value, rest));
                    (value, args) = (*arg, self.floating_args(*arg).unwrap_or_default());
                }
            }
            order.push(value);
            let Some(outer) = stack.pop() else { return };
            (value, args) = outer;
        }
    }
}
