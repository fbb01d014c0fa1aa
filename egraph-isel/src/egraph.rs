//! The e-graph of one function's pure values, and what is known of each class.

use egg::{Analysis, DidMerge, EGraph, Id, Language};
use egisel_rule_lang::expr::Machine;
use egisel_rule_lang::known_bits::{AbstractInterpreter, KnownBits, described_width};
use egisel_rule_lang::{Flags, OpId, RuleSet, Trait};
use rustc_hash::FxHashMap;

use crate::node::{Node, Op};

/// A point in the skeleton: blocks in their order, and within each its phis and then its body.
/// Of two points where a class's leaves are defined, the lesser dominates the greater.
pub(crate) type Position = u32;

/// What holds of every node in a class.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Class {
    /// Meaningless for a tuple.
    pub known: KnownBits,
    /// The summary bits of the operators in the class, so that most patterns fail at a glance.
    pub operators: u64,
    /// The earliest point at which some form of the value can be computed.
    pub anchor: Position,
    /// Where the source first computed it.
    pub born: Position,
    /// How often the source uses it; 0 for a value that only rules made.
    pub uses: u32,
    /// Its place in the cover, once tiling has asked for it.
    pub item: Option<u32>,
    pub bits: u16,
    pub divergent: bool,
    /// Whether it has been joined with another, and so may have more nodes or another id.
    pub joined: bool,
    /// How many users' rules have each rewritten what the one before made, to make it.
    pub generation: u8,
}

/// An effect that patterns can see beneath their root.
#[derive(Clone, Copy)]
pub(crate) struct Effect {
    pub node: Node,
    /// Whether it may happen twice or not at all, so that a user's tile can do it.
    pub is_optional: bool,
}

pub(crate) struct Knowledge<'a> {
    pub rules: &'a RuleSet,
    pub machine: Machine<'a>,
    /// The point that the importer has reached.
    pub now: Position,
    /// That of the classes that are being made.
    pub generation: u8,
    /// By the payload of their leaves.
    pub effects: FxHashMap<u32, Effect>,
    /// By id. egg would find a class's data through a hash table, which is most of the cost of a match.
    table: Vec<Class>,
    /// The data for the node that is being added or looked at again, which has no place in `table`.
    prepared: Option<Class>,
    interpreter: AbstractInterpreter,
}

impl Analysis<Node> for Knowledge<'_> {
    /// The place in the table, or `None` for what is prepared.
    type Data = Option<Id>;

    fn make(egraph: &mut EGraph<Node, Self>, node: &Node, id: Id) -> Option<Id> {
        let class = egraph.analysis.prepared.take().unwrap_or_else(|| describe(egraph, node));
        egraph.analysis.table.push(class);
        Some(id)
    }

    fn remake(egraph: &mut EGraph<Node, Self>, node: &Node, _: Id) -> Option<Id> {
        egraph.analysis.prepared = Some(describe(egraph, node));
        None
    }

    fn merge(&mut self, into: &mut Option<Id>, from: Option<Id>) -> DidMerge {
        let is_union = from.is_some();
        if let Some(id) = from {
            self.table[usize::from(id)].joined = true;
        }
        let from = from.map(|id| self.table[usize::from(id)]).or_else(|| self.prepared.take());
        let (Some(into), Some(mut from)) = (*into, from) else {
            unreachable!("a class has a place, and what is merged into it has been made")
        };
        let into = &mut self.table[usize::from(into)];
        let width = described_width(into.bits);
        let before = into.known;
        let changed = DidMerge(
            into.known.learn(&from.known, width)
                | (from.anchor < into.anchor)
                | (into.divergent && !from.divergent),
            from.known.learn(&before, width)
                | (into.anchor < from.anchor)
                | (from.divergent && !into.divergent),
        );
        into.operators |= from.operators;
        into.anchor = into.anchor.min(from.anchor);
        into.born = into.born.min(from.born);
        into.uses += from.uses;
        into.item = into.item.or(from.item);
        into.divergent &= from.divergent;
        into.joined |= is_union;
        into.generation = into.generation.min(from.generation);
        changed
    }
}

pub(crate) type Classes<'a> = EGraph<Node, Knowledge<'a>>;

pub(crate) fn new_classes<'a>(
    rules: &'a RuleSet,
    machine: Machine<'a>,
    room: usize,
) -> Classes<'a> {
    let (table, (interpreter, effects)) = (Vec::with_capacity(room), Default::default());
    EGraph::new(Knowledge {
        rules,
        machine,
        now: 0,
        generation: 0,
        effects,
        table,
        prepared: None,
        interpreter,
    })
}

/// What is known of the class that an id belongs to.
pub(crate) trait Known {
    fn data(&self, id: Id) -> &Class;
    /// The same, for a canonical id.
    fn own_data(&self, id: Id) -> &Class;
    fn data_mut(&mut self, id: Id) -> &mut Class;
    /// A node with canonical children.
    fn canonical(&self, node: Node) -> Node;
    /// Its nodes, whose children need not be canonical.
    fn e_nodes(&self, id: Id) -> &[Node];
}

impl Known for Classes<'_> {
    #[inline]
    fn data(&self, id: Id) -> &Class {
        let own = self.own_data(id);
        if own.joined { self.own_data(self.find(id)) } else { own }
    }

    #[inline]
    fn own_data(&self, id: Id) -> &Class {
        &self.analysis.table[usize::from(id)]
    }

    #[inline]
    fn canonical(&self, node: Node) -> Node {
        node.map_children(|child| self.find(child))
    }

    fn data_mut(&mut self, id: Id) -> &mut Class {
        let id = self.find(id);
        &mut self.analysis.table[usize::from(id)]
    }

    fn e_nodes(&self, id: Id) -> &[Node] {
        // Most classes keep their one node, which is found without egg's hash table.
        if self.own_data(id).joined {
            &self[id].nodes
        } else {
            std::slice::from_ref(self.id_to_node(id))
        }
    }
}

/// What a node's operator and children say of it.
pub(crate) fn describe(classes: &mut Classes, node: &Node) -> Class {
    let mut class = outline(classes, node);
    if node.op == Op::CONST {
        class.known = KnownBits::exactly(node.payload(), described_width(node.bits));
    } else if let Some(op) = node.op.declared() {
        let mut ids = [0; crate::node::MAX_ARITY];
        ids.iter_mut().zip(node.children()).for_each(|(id, &it)| *id = classes.find(it).into());
        let Knowledge { rules, machine, interpreter, table, .. } = &mut classes.analysis;
        class.known = interpreter.result(rules, op, machine, |index| table[ids[index]].known);
    }
    class
}

/// The same, but for the known bits.
pub(crate) fn outline(classes: &Classes, node: &Node) -> Class {
    let mut class = Class {
        known: KnownBits::unknown(described_width(node.bits)),
        operators: node.op.summary_bit(),
        anchor: 0,
        born: classes.analysis.now,
        uses: 0,
        item: None,
        bits: node.bits,
        divergent: node
            .op
            .declared()
            .is_some_and(|op| classes.analysis.rules.operator(op).is(Trait::PerLane)),
        joined: false,
        generation: classes.analysis.generation,
    };
    for &child in node.children() {
        let child = classes.data(child);
        class.anchor = class.anchor.max(child.anchor);
        class.divergent |= child.divergent;
    }
    class
}

/// Adds a node that is not in the graph, with data that the caller has made.
pub(crate) fn insert(classes: &mut Classes, node: Node, class: Class) -> Id {
    classes.analysis.prepared = Some(class);
    let id = classes.add(node);
    classes.analysis.prepared = None;
    id
}

pub(crate) fn constant(classes: &mut Classes, value: u64, bits: u16) -> Id {
    classes.add(Node::with_payload(Op::CONST, bits, value, &[]))
}

/// A declared operator over `children`, which a commutative one takes in one fixed order.
pub(crate) fn operation(classes: &Classes, op: OpId, flags: Flags, children: &[Id]) -> Node {
    let operator = classes.analysis.rules.operator(op);
    let mut node = Node::new(op.into(), operator.bits, flags, children);
    node.update_children(|child| classes.find(child));
    if operator.is(Trait::Commutative) && node.children()[0] < node.children()[1] {
        node.children_mut().swap(0, 1);
    }
    node
}
