//! Puts a function's pure values into the e-graph. The rest stay in the function, which is the
//! skeleton, and their results are leaves.
//!
//! Integer operators in the graph carry no flags, so that each value has one class however the
//! source wrote it. The `refine` rules that need those flags therefore run here, on the function's nodes:
//! a match gives the value's uses another class, and joins nothing. Fast-math flags, `inbounds` and
//! `zero-poison` stay on their nodes, which no `equal` rule then sees.

use egg::Id;
use egisel_llvm_ir::Error;
use egisel_middle::ssa::{self, BlockId, Function, IF_PROVED, Operators, Pure, Value};
use egisel_rule_lang::{Flags, Kind, MAX_SLOTS, OpId};
use smallvec::SmallVec;

use crate::egraph::{self, Known, Position};
use crate::matcher::Bindings;
use crate::node::{MAX_ARITY, Node, Op};
use crate::saturate::Graph;

/// The flags that do not enter the graph.
const SPENT: Flags =
    Flags::NSW.union(Flags::NUW).union(Flags::EXACT).union(Flags::DISJOINT).union(Flags::NNEG);

/// How the function and the graph correspond.
pub(crate) struct Skeleton {
    /// By value: its class, once imported.
    classes: Vec<Option<Id>>,
    /// By value: the operator of a memory access or pinned operation.
    operators: Vec<Option<OpId>>,
    /// By block: the position of its phis. Its body follows, one position a value.
    pub starts: Vec<Position>,
    /// By position.
    pub blocks: Vec<BlockId>,
}

impl Skeleton {
    pub fn class(&self, value: Value) -> Id {
        self.classes[value.index()].expect("every used value is imported")
    }

    /// The value of the body at a position.
    pub fn value_at(&self, function: &Function, position: Position) -> Option<Value> {
        let block = self.blocks[position as usize].0 as usize;
        let index = (position - self.starts[block]).checked_sub(1)?;
        Some(function.blocks[block].body[index as usize])
    }

    /// What a memory access or pinned operation does, as a node for rules to match.
    pub fn effect(&self, graph: &Graph, function: &Function, value: Value) -> Option<Node> {
        let node = &function.nodes[value.index()];
        let op = self.operators[value.index()]?;
        let children: SmallVec<[Id; MAX_ARITY]> =
            node.args.iter().map(|&a| self.class(a)).collect();
        Some(egraph::operation(&graph.classes, op, Flags::NONE, &children))
    }
}

struct Importer<'a, 'g> {
    function: &'a Function,
    graph: &'a mut Graph<'g>,
    skeleton: Skeleton,
    operators: Operators,
    /// By value.
    uses: Vec<u32>,
    /// The first leaf of each input.
    inputs: Vec<(egisel_mir::info::Input, Id)>,
}

/// Every use of a value: by a phi, the body or a terminator.
fn all_uses(function: &Function) -> impl Iterator<Item = Value> {
    function.blocks.iter().flat_map(|block| {
        let nodes = block.phis.iter().chain(&block.body);
        let args = nodes.flat_map(|value| &function.nodes[value.index()].args);
        args.chain(block.terminator.values()).copied()
    })
}

pub(crate) fn import(function: &Function, graph: &mut Graph) -> Result<Skeleton, Error> {
    let count = function.nodes.len();
    let mut uses = vec![0; count];
    all_uses(function).for_each(|value| uses[value.index()] += 1);
    let skeleton = Skeleton {
        classes: vec![None; count],
        operators: vec![None; count],
        starts: Vec::with_capacity(function.blocks.len()),
        blocks: Vec::with_capacity(count),
    };
    let operators = Operators::default();
    let mut importer = Importer { function, graph, skeleton, operators, uses, inputs: Vec::new() };
    for (index, block) in function.blocks.iter().enumerate() {
        let id = BlockId(index as u32);
        importer.advance(id);
        importer.skeleton.starts.push(importer.graph.classes.analysis.now);
        for &phi in &block.phis {
            importer.define(phi)?;
        }
        for &value in &block.body {
            importer.advance(id);
            importer.define(value)?;
        }
    }
    for value in all_uses(function) {
        importer.class(value)?;
    }
    Ok(importer.skeleton)
}

impl Importer<'_, '_> {
    fn advance(&mut self, block: BlockId) {
        self.graph.classes.analysis.now = self.skeleton.blocks.len() as Position;
        self.skeleton.blocks.push(block);
    }

    /// Constants and inputs need be in no block, and are imported at their first use.
    fn class(&mut self, value: Value) -> Result<Id, Error> {
        self.skeleton.classes[value.index()].map_or_else(|| self.define(value), Ok)
    }

    /// Rules may read an operand twice, so an undefined one must first become some one value.
    fn defined_class(&mut self, value: Value) -> Result<Id, Error> {
        let node = &self.function.nodes[value.index()];
        match node.op {
            ssa::Op::Undef if node.bits <= 64 => Ok(self.graph.constant(0, node.bits)),
            _ => self.class(value),
        }
    }

    fn define(&mut self, value: Value) -> Result<Id, Error> {
        let node = &self.function.nodes[value.index()];
        let bits = node.bits;
        let id = match node.op {
            ssa::Op::Const(constant) => self.graph.constant(constant, bits),
            ssa::Op::Undef => self.structural(Op::UNDEF, node, 0)?,
            ssa::Op::Symbol(symbol) => self.structural(Op::SYMBOL, node, symbol.0.into())?,
            ssa::Op::Freeze => self.structural(Op::FREEZE, node, 0)?,
            ssa::Op::Tuple => self.structural(Op::TUPLE, node, 0)?,
            ssa::Op::Slice(word) => self.structural(Op::SLICE, node, word.into())?,
            ssa::Op::Intrinsic(name) if self.function.names[name.0 as usize] == IF_PROVED => {
                let condition = self.class(node.args[0])?;
                let is_proved = self.graph.classes.data(condition).known.constant() == Some(1);
                self.class(node.args[if is_proved { 1 } else { 2 }])?
            }
            ssa::Op::Pure(_) | ssa::Op::Intrinsic(_) => self.pure(value)?,
            ssa::Op::Input(input) => match self.inputs.iter().find(|known| known.0 == input) {
                Some(&(_, id)) => id,
                None => {
                    let id = self.leaf(value, 0);
                    self.inputs.push((input, id));
                    id
                }
            },
            ssa::Op::Memory(..) | ssa::Op::Pinned(_) => {
                let op = self.operator(node)?;
                self.skeleton.operators[value.index()] = Some(op);
                self.leaf(value, self.graph.classes.analysis.now)
            }
            ssa::Op::Phi
            | ssa::Op::Fence(_)
            | ssa::Op::Call(_)
            | ssa::Op::CallResult(_)
            | ssa::Op::Special(_) => self.leaf(value, self.graph.classes.analysis.now),
            marker => unreachable!("the middle end has removed each {marker:?}"),
        };
        let class = self.graph.classes.data_mut(id);
        class.uses += self.uses[value.index()];
        class.divergent &= node.divergent;
        self.skeleton.classes[value.index()] = Some(id);
        Ok(id)
    }

    fn operator(&mut self, node: &ssa::Node) -> Result<OpId, Error> {
        let mut widths: SmallVec<[u16; MAX_ARITY]> = SmallVec::new();
        for &arg in &node.args {
            let class = self.class(arg)?;
            widths.push(self.graph.classes.data(class).bits);
        }
        let (rules, function) = (self.graph.rules, self.function);
        let tables = (&function.names[..], &function.accesses[..]);
        self.operators.find(rules, tables, node.op, &widths, node.bits).ok_or_else(|| {
            let name = function.operator_name(node).unwrap_or_default();
            let message = match (rules.operators_named(&name).next(), node.op) {
                (Some(_), _) => format!("`{name}` is not supported on operands of {widths:?} bits"),
                (_, ssa::Op::Intrinsic(_) | ssa::Op::Pinned(_)) => {
                    format!("the intrinsic `llvm.{name}` is not supported")
                }
                _ => format!("`{name}` is not supported"),
            };
            Error::new(function.pos(node), message)
        })
    }

    fn leaf(&mut self, value: Value, anchor: Position) -> Id {
        let source = &self.function.nodes[value.index()];
        let node = Node::with_payload(Op::LEAF, source.bits, value.0.into(), &[]);
        let mut class = egraph::describe(&mut self.graph.classes, &node);
        (class.anchor, class.divergent) = (anchor, source.divergent);
        let effect = !matches!(source.op, ssa::Op::Input(_));
        // The skeleton's node is still emitted, and needs a class of its own for that.
        if !(effect && source.known.constant().is_some()) {
            class.known = source.known;
        }
        egraph::insert(&mut self.graph.classes, node, class)
    }

    fn structural(&mut self, op: Op, source: &ssa::Node, payload: u64) -> Result<Id, Error> {
        let mut children: SmallVec<[Id; MAX_ARITY]> = SmallVec::new();
        for &arg in &source.args {
            children.push(if op == Op::FREEZE {
                self.defined_class(arg)
            } else {
                self.class(arg)
            }?);
        }
        let node = match op {
            Op::TUPLE => Node::new(op, source.bits, Flags::NONE, &children),
            _ => Node::with_payload(op, source.bits, payload, &children),
        };
        let mut class = egraph::describe(&mut self.graph.classes, &node);
        if op == Op::SLICE && source.bits <= 64 {
            class.known = source.known;
        }
        Ok(egraph::insert(&mut self.graph.classes, node, class))
    }

    fn pure(&mut self, value: Value) -> Result<Id, Error> {
        let source = &self.function.nodes[value.index()];
        let op = source.operator.map_or_else(|| self.operator(source), Ok)?;
        let mut children: SmallVec<[Id; MAX_ARITY]> = SmallVec::new();
        for &arg in &source.args {
            children.push(self.defined_class(arg)?);
        }
        let flagged = |value: &Value| self.function.nodes[value.index()].flags.intersects(SPENT);
        if (flagged(&value) || source.args.iter().any(flagged))
            && let Some(id) = self.refine(value, op, &children)
        {
            return Ok(id);
        }
        // These compute exactly, whatever the flags allow, and are worth seeing through.
        let exact = matches!(source.op, ssa::Op::Pure(Pure::FNeg | Pure::Select));
        let flags = if exact { Flags::NONE } else { source.flags.without(SPENT) };
        let mut args = source.args.iter().zip(&children);
        let is_same = |(&arg, &id): (&Value, &Id)| {
            self.function[arg].known == self.graph.classes.data(id).known
        };
        let known = args.all(is_same).then_some(source.known);
        Ok(self.graph.add(egraph::operation(&self.graph.classes, op, flags, &children), known))
    }

    /// The class that the first matching flag-reading rule offers for a value.
    fn refine(&mut self, value: Value, op: OpId, children: &[Id]) -> Option<Id> {
        let (rules, function, node) = (self.graph.rules, self.function, &self.function[value]);
        for id in rules.rules_for(op, Kind::Refine).iter().map(|sieve| sieve.rule) {
            let rule = rules.rule(id);
            if !rule.flags.intersects(SPENT) {
                continue;
            }
            let mut bindings = Bindings::default();
            let holds = |values: &[Value; MAX_SLOTS]| {
                bindings = Bindings::default();
                for (slot, &value) in (0..rule.slots).zip(values) {
                    // The root has no class yet, so a rule that names it cannot be used here.
                    let class = self.skeleton.classes.get(value.index()).copied().flatten();
                    match class.filter(|_| !function.is_undef(value)) {
                        Some(class) => bindings.bind(slot, self.graph.classes.find(class)),
                        None => return false,
                    };
                }
                rule.guard.is_none_or(|guard| {
                    let node = egraph::operation(&self.graph.classes, op, Flags::NONE, children);
                    let root = egraph::describe(&mut self.graph.classes, &node);
                    self.graph.matcher.holds(&self.graph.classes, guard, &bindings, &root)
                })
            };
            if function.find_match(rules, &rule, node.flags, &node.args, holds).is_none() {
                continue;
            }
            let before = self.graph.classes.nodes().len();
            let class = self.graph.build(rule.result, &bindings);
            self.graph.record(id, class, before);
            return Some(class);
        }
        None
    }
}
