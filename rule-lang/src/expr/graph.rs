//! An arena of nodes that shares equal ones and folds constants.

use rustc_hash::FxHashMap;

use super::{Machine, Node, NodeId, Prim, evaluate, mask};

/// How many operations one expression may expand to.
pub const MAX_NODES: usize = 20_000;

/// A compiled expression with any number of results.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Program {
    pub nodes: Vec<Node>,
    pub outputs: Vec<NodeId>,
}

impl Program {
    /// The part of the program that computes some of its nodes.
    pub fn only(&self, outputs: &[NodeId]) -> Program {
        prune(&self.nodes, outputs)
    }

    /// The outputs for one set of inputs. Inner loops call [`evaluate`], which does not allocate.
    pub fn run(&self, inputs: &[u64], machine: &Machine) -> Vec<u64> {
        let mut values = vec![0; self.nodes.len()];
        evaluate(&self.nodes, inputs, machine, &mut values);
        self.outputs.iter().map(|&id| values[id as usize]).collect()
    }
}

/// Builds nodes. It trusts its caller on widths; [`Builder`](super::Builder) checks them.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    ids: FxHashMap<Node, NodeId>,
    overflowed: bool,
}

impl Graph {
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn width(&self, id: NodeId) -> u8 {
        self.nodes[id as usize].width
    }

    /// Whether more than [`MAX_NODES`] were asked for, which makes the graph meaningless.
    pub fn overflowed(&self) -> bool {
        self.overflowed
    }

    pub fn as_constant(&self, id: NodeId) -> Option<u64> {
        let node = &self.nodes[id as usize];
        (node.prim == Prim::Const).then_some(node.value)
    }

    pub fn leaf(&mut self, prim: Prim, value: u64, width: u8) -> NodeId {
        self.intern(Node { value, args: [0; 3], prim, width })
    }

    pub fn constant(&mut self, value: u64, width: u8) -> NodeId {
        self.leaf(Prim::Const, value & mask(width), width)
    }

    /// An operation whose result width is given, such as a conversion.
    pub fn convert(&mut self, prim: Prim, width: u8, operands: &[NodeId]) -> NodeId {
        let mut args = [0; 3];
        args[..operands.len()].copy_from_slice(operands);
        self.add(Node { value: self.width(args[0]).into(), args, prim, width })
    }

    /// An operation whose result width follows from its operands.
    pub fn op(&mut self, prim: Prim, operands: &[NodeId]) -> NodeId {
        use Prim::*;
        let width = match prim {
            Eq | ULt | SLt | FEq | FLt | FLe | IsNan => 1,
            FrexpExponent => 32,
            If => self.width(operands[1]),
            _ => self.width(operands[0]),
        };
        self.convert(prim, width, operands)
    }

    /// A binary operation whose second operand is a constant as wide as the first.
    pub fn op_constant(&mut self, prim: Prim, operand: NodeId, value: u64) -> NodeId {
        let constant = self.constant(value, self.width(operand));
        self.op(prim, &[operand, constant])
    }

    /// Zero-extends or truncates.
    pub fn resize(&mut self, id: NodeId, width: u8) -> NodeId {
        self.convert(if width < self.width(id) { Prim::Trunc } else { Prim::Zext }, width, &[id])
    }

    /// The `width` bits from bit `low` up.
    pub fn extract(&mut self, id: NodeId, low: u8, width: u8) -> NodeId {
        let shifted = self.op_constant(Prim::LShr, id, low.into());
        self.resize(shifted, width)
    }

    pub fn concat(&mut self, high: NodeId, low: NodeId) -> NodeId {
        let (low_width, width) = (self.width(low), self.width(high) + self.width(low));
        let (high, low) = (self.resize(high, width), self.resize(low, width));
        let high = self.op_constant(Prim::Shl, high, low_width.into());
        self.op(Prim::Or, &[high, low])
    }

    /// Copies `nodes` in, and returns where each went. `leaf` may replace any leaf.
    pub fn splice(
        &mut self,
        nodes: &[Node],
        mut leaf: impl FnMut(&mut Self, &Node) -> Option<NodeId>,
    ) -> Vec<NodeId> {
        let mut placed: Vec<NodeId> = Vec::with_capacity(nodes.len());
        for &(mut node) in nodes {
            let arity = node.prim.arity();
            node.args[..arity].iter_mut().for_each(|arg| *arg = placed[*arg as usize]);
            let replaced = if arity == 0 { leaf(self, &node) } else { None };
            placed.push(replaced.unwrap_or_else(|| self.add(node)));
        }
        placed
    }

    /// The nodes that `outputs` need, renumbered.
    pub fn program(&self, outputs: &[NodeId]) -> Program {
        prune(&self.nodes, outputs)
    }

    /// Adds a node whose operands are already here.
    pub fn add(&mut self, mut node: Node) -> NodeId {
        if node.prim.arity() == 0 {
            return self.intern(node);
        }
        if node.operands().iter().all(|&id| self.as_constant(id).is_some()) {
            let [a, b, c] = node.args.map(|id| self.nodes[id as usize].value);
            return self.constant(node.apply(a, b, c), node.width);
        }
        // One order for commutative operands, with a constant last, lets more nodes be shared.
        let rank = |id: NodeId| (self.as_constant(id).is_some(), id);
        let swaps = node.prim.is_commutative() || node.prim == Prim::Fma;
        if swaps && rank(node.args[0]) > rank(node.args[1]) {
            node.args.swap(0, 1);
        }
        self.simplify(&node).unwrap_or_else(|| self.intern(node))
    }

    /// An existing node that equals `node` by a plain identity.
    fn simplify(&mut self, node: &Node) -> Option<NodeId> {
        use Prim::*;
        let [a, b, c] = node.args;
        let first = self.nodes[a as usize];
        let second = if node.prim.arity() > 1 { self.as_constant(b) } else { None };
        let ones = Some(mask(node.width));
        match node.prim {
            Zext | Sext | Trunc if first.width == node.width => Some(a),
            Trunc if matches!(first.prim, Zext | Sext) && first.value == node.width.into() => {
                Some(first.args[0])
            }
            Not | FNeg if first.prim == node.prim => Some(first.args[0]),
            Flush if first.prim == Flush => Some(a),
            Add | Sub | Or | Xor | Shl | LShr | AShr if second == Some(0) => Some(a),
            And | Mul if second == Some(0) => Some(b),
            And if second == ones || a == b => Some(a),
            Or if second == ones || a == b => Some(b),
            Eq if a == b => Some(self.constant(1, 1)),
            If if b == c => Some(b),
            If => self.as_constant(a).map(|holds| if holds != 0 { b } else { c }),
            _ => None,
        }
    }

    fn intern(&mut self, node: Node) -> NodeId {
        if self.nodes.len() >= MAX_NODES {
            self.overflowed = true;
            return 0;
        }
        *self.ids.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            (self.nodes.len() - 1) as NodeId
        })
    }
}

fn prune(all: &[Node], outputs: &[NodeId]) -> Program {
    let mut live = vec![false; all.len()];
    outputs.iter().for_each(|&id| live[id as usize] = true);
    for (index, node) in all.iter().enumerate().rev() {
        if live[index] {
            node.operands().iter().for_each(|&id| live[id as usize] = true);
        }
    }
    let mut placed = vec![0; all.len()];
    let mut nodes = Vec::new();
    for (index, &(mut node)) in all.iter().enumerate().filter(|(at, _)| live[*at]) {
        node.args[..node.prim.arity()].iter_mut().for_each(|arg| *arg = placed[*arg as usize]);
        placed[index] = nodes.len() as NodeId;
        nodes.push(node);
    }
    Program { nodes, outputs: outputs.iter().map(|&id| placed[id as usize]).collect() }
}
