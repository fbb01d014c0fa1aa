//! Puts a function's pure values into the e-graph. The rest stay in the function, which is the
//! skeleton, and their results are leaves.
//!
//! Integer operators in the graph carry no flags, so that each value has one class however the
//! source wrote it. The rules that need those flags therefore match here, on the function's nodes.
//! A match gives the value's uses another class, and joins nothing: that of a `refine` rule's right
//! side, or one that has a `select` rule's tile beside the plain class's. Fast-math flags, `inbounds`
//! and `zero-poison` stay on their nodes, which no `equal` rule then sees.

use egg::Id;
use egisel_llvm_ir::Error;
use egisel_middle::ssa::{self, BlockId, Function, Operators, Pure, Value};
use egisel_rule_lang::{Flags, Kind, MAX_SLOTS, OpId, Trait};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::egraph::{self, Effect, Known, Position};
use crate::matcher::{Bindings, Match};
use crate::node::{MAX_ARITY, Node, Op};
use crate::saturate::Graph;

/// How the function and the graph correspond.
pub(crate) struct Skeleton {
    /// By value: its class, once imported.
    classes: Vec<Option<Id>>,
    /// By value: the operator of a memory access or pinned operation.
    operators: Vec<Option<OpId>>,
    /// The matches of rules that read flags, for each value that has some.
    flagged: FxHashMap<Value, Vec<Match>>,
    /// By block: the position of its phis. Its body follows, one position a value.
    pub starts: Vec<Position>,
    /// By position.
    pub blocks: Vec<BlockId>,
}

impl Skeleton {
    pub fn class(&self, value: Value) -> Id {
        self.classes[value.index()].expect("every used value is imported")
    }

    pub fn flagged_matches(&self, value: Value) -> &[Match] {
        self.flagged.get(&value).map_or(&[], Vec::as_slice)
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
    errors: Vec<Error>,
}

/// Every use of a value: by a phi, the body or a terminator.
fn all_uses(function: &Function) -> impl Iterator<Item = Value> {
    function.blocks.iter().flat_map(|block| {
        let nodes = block.phis.iter().chain(&block.body);
        let args = nodes.flat_map(|value| &function.nodes[value.index()].args);
        args.chain(block.terminator.values()).copied()
    })
}

/// An operation that no operator stands for is listed, and left as a leaf.
pub(crate) fn import(function: &Function, graph: &mut Graph) -> (Skeleton, Vec<Error>) {
    let count = function.nodes.len();
    let mut uses = vec![0; count];
    all_uses(function).for_each(|value| uses[value.index()] += 1);
    let skeleton = Skeleton {
        classes: vec![None; count],
        operators: vec![None; count],
        flagged: FxHashMap::default(),
        starts: Vec::with_capacity(function.blocks.len()),
        blocks: Vec::with_capacity(count),
    };
    let operators = Operators::default();
    let mut importer = Importer {
        function,
        graph,
        skeleton,
        operators,
        uses,
        inputs: Vec::new(),
        errors: Vec::new(),
    };
    for (index, block) in function.blocks.iter().enumerate() {
        let id = BlockId(index as u32);
        importer.advance(id);
        importer.skeleton.starts.push(importer.graph.classes.analysis.now);
        for &phi in &block.phis {
            importer.define(phi);
        }
        for &value in &block.body {
            importer.advance(id);
            importer.define(value);
        }
    }
    for value in all_uses(function) {
        importer.class(value);
    }
    (importer.skeleton, importer.errors)
}

impl Importer<'_, '_> {
    fn advance(&mut self, block: BlockId) {
        self.graph.classes.analysis.now = self.skeleton.blocks.len() as Position;
        self.skeleton.blocks.push(block);
    }

    /// Constants and inputs need be in no block, and are imported at their first use.
    fn class(&mut self, value: Value) -> Id {
        self.skeleton.classes[value.index()].unwrap_or_else(|| self.define(value))
    }

    /// Rules may read an operand twice, so an undefined one must first become some one value.
    fn defined_class(&mut self, value: Value) -> Id {
        let node = &self.function.nodes[value.index()];
        match node.op {
            ssa::Op::Undef if node.bits <= 64 => self.graph.constant(0, node.bits),
            _ => self.class(value),
        }
    }

    fn define(&mut self, value: Value) -> Id {
        let node = &self.function.nodes[value.index()];
        let bits = node.bits;
        let id = match node.op {
            ssa::Op::Const(constant) => self.graph.constant(constant, bits),
            ssa::Op::Undef => self.structural(Op::UNDEF, node, 0),
            ssa::Op::Symbol(symbol) => self.structural(Op::SYMBOL, node, symbol.0.into()),
            ssa::Op::Freeze => self.structural(Op::FREEZE, node, 0),
            ssa::Op::Tuple => self.structural(Op::TUPLE, node, 0),
            ssa::Op::Slice(word) => self.structural(Op::SLICE, node, word.into()),
            ssa::Op::Pure(_) | ssa::Op::Intrinsic(_) => {
                self.pure(value).unwrap_or_else(|error| self.refuse(value, error))
            }
            ssa::Op::Input(input) => match self.inputs.iter().find(|known| known.0 == input) {
                Some(&(_, id)) => id,
                None => {
                    let id = self.leaf(value, 0);
                    self.inputs.push((input, id));
                    id
                }
            },
            ssa::Op::Memory(..) | ssa::Op::Pinned(_) => {
                self.effect(value).unwrap_or_else(|error| self.refuse(value, error))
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
        id
    }

    fn refuse(&mut self, value: Value, error: Error) -> Id {
        self.errors.push(error);
        self.leaf(value, self.graph.classes.analysis.now)
    }

    fn operator(&mut self, node: &ssa::Node) -> Result<OpId, Error> {
        let mut widths: SmallVec<[u16; MAX_ARITY]> = SmallVec::new();
        for &arg in &node.args {
            let class = self.class(arg);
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

    fn effect(&mut self, value: Value) -> Result<Id, Error> {
        let (function, source) = (self.function, &self.function[value]);
        let op = self.operator(source)?;
        self.skeleton.operators[value.index()] = Some(op);
        let id = self.leaf(value, self.graph.classes.analysis.now);
        let node = |this: &Self| {
            this.skeleton.effect(this.graph, function, value).expect("it has an operator")
        };
        if self.graph.rules.operator(op).is(Trait::Absorbed) {
            let is_optional = match source.op {
                ssa::Op::Memory(kind, access) => {
                    kind.is_load() && function.accesses[access.0 as usize].is_plain()
                }
                _ => !source.kept,
            };
            let effect = Effect { node: node(self), is_optional };
            self.graph.classes.analysis.effects.insert(value.0, effect);
            self.graph.classes.data_mut(id).operators |= op.summary_bit();
        }
        if !self.graph.rules.flag_readers_for(op).is_empty() {
            let matches = self.match_flags(value, node(self));
            self.skeleton.flagged.insert(value, matches);
        }
        Ok(id)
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

    fn structural(&mut self, op: Op, source: &ssa::Node, payload: u64) -> Id {
        let mut children: SmallVec<[Id; MAX_ARITY]> = SmallVec::new();
        for &arg in &source.args {
            children.push(if op == Op::FREEZE { self.defined_class(arg) } else { self.class(arg) });
        }
        let node = match op {
            Op::TUPLE => Node::new(op, source.bits, Flags::NONE, &children),
            _ => Node::with_payload(op, source.bits, payload, &children),
        };
        let mut class = egraph::describe(&mut self.graph.classes, &node);
        if op == Op::SLICE && source.bits <= 64 {
            class.known = source.known;
        }
        egraph::insert(&mut self.graph.classes, node, class)
    }

    fn pure(&mut self, value: Value) -> Result<Id, Error> {
        let source = &self.function.nodes[value.index()];
        let op = source.operator.map_or_else(|| self.operator(source), Ok)?;
        let mut children: SmallVec<[Id; MAX_ARITY]> = SmallVec::new();
        for &arg in &source.args {
            children.push(self.defined_class(arg));
        }
        let mut matches = Vec::new();
        if !self.graph.rules.flag_readers_for(op).is_empty() {
            matches = self.match_flags(
                value,
                egraph::operation(&self.graph.classes, op, Flags::NONE, &children),
            );
            let rules = self.graph.rules;
            let replaces = |found: &&Match| {
                let rule = rules.rule(found.rule);
                rule.kind == Kind::Refine
                    && rule.flags.intersects(Flags::SPENT)
                    && rule.given.is_empty()
            };
            if let Some(found) = matches.iter().find(replaces) {
                let before = self.graph.classes.nodes().len();
                let class = self.graph.build(rules.rule(found.rule).result, &found.bindings);
                self.graph.record(found.rule, class, before);
                return Ok(class);
            }
        }
        // These compute exactly, whatever the flags allow, and are worth seeing through.
        let exact = matches!(source.op, ssa::Op::Pure(Pure::FNeg | Pure::Select));
        let flags = if exact { Flags::NONE } else { source.flags.without(Flags::SPENT) };
        let mut args = source.args.iter().zip(&children);
        let is_same = |(&arg, &id): (&Value, &Id)| {
            self.function[arg].known == self.graph.classes.data(id).known
        };
        let known = args.all(is_same).then_some(source.known);
        let plain =
            self.graph.add(egraph::operation(&self.graph.classes, op, flags, &children), known);
        let data = *self.graph.classes.data(plain);
        if matches.is_empty() || data.known.constant().is_some() {
            return Ok(plain);
        }
        self.skeleton.flagged.insert(value, matches);
        let node = Node::with_payload(Op::FLAGGED, source.bits, value.0.into(), &[plain]);
        let class = egraph::outline(&self.graph.classes, &node);
        let operators = class.operators | data.operators;
        Ok(egraph::insert(
            &mut self.graph.classes,
            node,
            egraph::Class { known: data.known, operators, ..class },
        ))
    }

    /// The matches at a value of the rules that read flags. `node` is what the value is without them.
    fn match_flags(&mut self, value: Value, node: Node) -> Vec<Match> {
        let (rules, function, source) = (self.graph.rules, self.function, &self.function[value]);
        let has_flags = |value: &Value| !function[*value].flags.is_empty();
        let is_flagged = has_flags(&value) || source.args.iter().any(has_flags);
        let mut matches = Vec::new();
        for id in node.op.declared().iter().flat_map(|&op| rules.flag_readers_for(op).rules()) {
            let rule = rules.rule(id);
            // The built-in rules look no deeper for their flags.
            if !is_flagged && !rule.is_users {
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
                rule.guard.is_none() || {
                    let root = egraph::describe(&mut self.graph.classes, &node);
                    self.graph.matcher.holds(&self.graph.classes, id, &bindings, &root)
                }
            };
            if function.find_match(rules, id, source.flags, &source.args, holds).is_some() {
                matches.push(Match { rule: id, bindings });
            }
        }
        matches
    }
}
