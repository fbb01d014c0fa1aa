//! Finds the ways in which a rule's pattern and guard hold at one node.

use std::hash::BuildHasher;

use egg::{Id, Language};
use egisel_middle::ssa::Value;
use egisel_rule_lang::expr::{self, Prim};
use egisel_rule_lang::known_bits::{AbstractInterpreter, KnownBits};
use egisel_rule_lang::{
    Candidate, Expr, Flags, Kind, MAX_SLOTS, OpId, Operation, Outline, RuleId, RuleSet, Term,
    TermId, Trail, Trait,
};
use rustc_hash::FxBuildHasher;

use crate::egraph::{Class, Classes, Knowledge, Known};
use crate::node::{Node, Op};

/// Matches of one rule at one node past this many are dropped, so large classes cost no more.
const MOST_MATCHES: usize = 3;
/// The most nodes that one search for one rule looks at.
const MOST_STEPS: u32 = 1024;

/// The class that each of a pattern's variables stands for.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Bindings {
    classes: [Id; MAX_SLOTS],
    /// The effect beneath the root that the rule's code does itself.
    pub absorbed: Option<Value>,
}

impl Bindings {
    pub fn get(&self, slot: u8) -> Id {
        self.classes[usize::from(slot)]
    }

    pub fn bind(&mut self, slot: u8, class: Id) {
        self.classes[usize::from(slot)] = class;
    }

    /// The same number for bindings of the same classes to so many variables, in whatever order.
    pub fn fingerprint(&self, slots: u8) -> u64 {
        let bound = self.classes[..slots.into()].iter();
        bound.map(|class| FxBuildHasher.hash_one(class).wrapping_pow(2)).fold(0, u64::wrapping_add)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Match {
    pub rule: RuleId,
    pub bindings: Bindings,
}

/// A node whose rules are being tried. It need not be in the graph yet, and its children are canonical.
pub(crate) struct Root {
    pub node: Node,
    pub class: Class,
    /// Its class, if it has one.
    pub id: Option<Id>,
}

#[derive(Default)]
pub(crate) struct Matcher {
    interpreter: AbstractInterpreter,
}

struct Search<'a, 'g> {
    classes: &'a Classes<'g>,
    rules: &'a RuleSet,
    matcher: &'a mut Matcher,
    root: &'a Root,
    rule: RuleId,
    bindings: Bindings,
    found: &'a mut Vec<Match>,
    first: usize,
    steps: u32,
}

/// Visits the rules of some kinds that may match a node, in their order.
#[inline]
pub(crate) fn sift(
    classes: &Classes,
    node: &Node,
    kinds: &[Kind],
    mut visit: impl FnMut(Candidate),
) {
    let rules = classes.analysis.rules;
    let has_rules = |&op: &_| kinds.iter().any(|&kind| !rules.rules_for(op, kind).is_empty());
    let Some(op) = node.op.declared().filter(has_rules) else { return };
    let commutes = rules.operator(op).is(Trait::Commutative);
    let outline = Outline::new(node.flags, commutes, node.children(), |child| {
        let class = classes.own_data(child);
        (class.operators, class.known.constant())
    });
    for &kind in kinds {
        rules.rules_for(op, kind).find_map(&outline, |candidate| {
            visit(candidate);
            None::<()>
        });
    }
}

impl Matcher {
    /// Appends the matches at `root` of those rules of a kind that `wanted` accepts.
    pub fn search(
        &mut self,
        classes: &Classes,
        root: &Root,
        kind: Kind,
        mut wanted: impl FnMut(RuleId) -> bool,
        found: &mut Vec<Match>,
    ) {
        sift(classes, &root.node, &[kind], |candidate| {
            if wanted(candidate.rule) {
                self.attempt(classes, root, candidate, found);
            }
        });
    }

    /// Appends the matches of one rule.
    pub fn attempt(
        &mut self,
        classes: &Classes,
        root: &Root,
        candidate: Candidate,
        found: &mut Vec<Match>,
    ) {
        let (rules, rule) = (classes.analysis.rules, candidate.rule);
        let (operations, first, bindings) =
            (rules.operations(rule), found.len(), Bindings::default());
        let mut trail = Trail { operands: root.node.operands(), earlier: None };
        let mut search =
            Search { classes, rules, matcher: self, root, rule, bindings, found, first, steps: 0 };
        if candidate.as_it_is {
            search.solve(operations, &trail);
            // Two bare variables in the other order would give the same code, mirrored.
            let is_bare = |&term: &TermId| matches!(rules.term(term), Term::Var(_));
            let are_bare = || {
                rules
                    .operation(rules.rule(rule).pattern)
                    .is_some_and(|(.., args)| args.iter().take(2).all(is_bare))
            };
            if !candidate.mirrored
                || search.found.len() > first && rules.rule(rule).kind == Kind::Select && are_bare()
            {
                return;
            }
        }
        search.steps = 0;
        trail.operands.swap(0, 1);
        search.solve(operations, &trail);
    }

    /// Whether a rule's guard certainly holds. `root` describes the variable that names the root.
    pub fn holds(
        &mut self,
        classes: &Classes,
        rule: RuleId,
        bindings: &Bindings,
        root: &Class,
    ) -> bool {
        let Knowledge { rules, machine, .. } = &classes.analysis;
        let name = rules.operations(rule)[0].name();
        let input = |input: &expr::Node| {
            let slot = input.value as u8;
            let class =
                if name == Some(slot) { root } else { classes.own_data(bindings.get(slot)) };
            let truth = match input.prim {
                Prim::Uniform => !class.divergent,
                Prim::Constant => class.known.constant().is_some(),
                Prim::SingleUse => class.uses <= 1,
                _ => return class.known,
            };
            KnownBits::exactly(truth.into(), 1)
        };
        self.interpreter.holds(rules, &rules.rule(rule), machine, input)
    }
}

/// The value of an expression over a match's constants.
pub(crate) fn compute(classes: &Classes, expression: Expr, bindings: &Bindings) -> u64 {
    let knowledge = &classes.analysis;
    let input = |slot: usize| classes.data(bindings.get(slot as u8)).known.ones;
    expr::value_of(knowledge.rules.nodes(expression), &knowledge.machine, input)
}

impl Search<'_, '_> {
    /// Matches the first operation with the last operands of `trail`, and then the others.
    fn solve(&mut self, operations: &[Operation], trail: &Trail<Id>) {
        let classes = self.classes;
        let constant = |class| classes.own_data(class).known.constant();
        let may_be = |class, op: OpId| classes.own_data(class).operators & op.summary_bit() != 0;
        let Some((first, rest)) = operations.split_first() else { return };
        if first.fits(self.rules, &trail.operands, &mut self.bindings.classes, constant, may_be) {
            match rest.first() {
                Some(next) => self.descend(next.subject(trail), rest, trail),
                None => self.accept(),
            }
        }
    }

    /// Tries each node of a class against the first operation.
    fn descend(&mut self, class: Id, operations: &[Operation], trail: &Trail<Id>) {
        let wanted = &operations[0];
        let (op, flags) = (Op::from(wanted.op), wanted.flags());
        for node in self.classes.e_nodes(class) {
            if node.op == op {
                // A flagged node may be computed loosely, so nothing is equal to it by its meaning.
                let is_loose = !node.flags.is_empty()
                    && (self.is_equal()
                        || wanted.is_named() && !flags.contains(node.flags & Flags::LOOSE));
                if node.flags.contains(flags) && !is_loose {
                    self.enter(node, operations, trail);
                }
            } else if node.op == Op::FLAGGED && !self.is_equal() {
                self.descend(node.children()[0], operations, trail);
            } else if node.op == Op::LEAF
                && let Some(effect) = self.classes.analysis.effects.get(&(node.payload() as u32))
                && effect.node.op == op
            {
                let is_pure = |op| !self.rules.operator(op).is(Trait::Effect);
                let may_absorb = effect.is_optional
                    && self.bindings.absorbed.is_none()
                    && !self.is_equal()
                    && self.root.node.op.declared().is_some_and(is_pure);
                if wanted.is_named() {
                    self.enter(&effect.node, operations, trail);
                } else if may_absorb {
                    self.bindings.absorbed = Some(Value(node.payload() as u32));
                    self.enter(&effect.node, operations, trail);
                    self.bindings.absorbed = None;
                }
            }
        }
    }

    fn is_equal(&self) -> bool {
        self.rules.rule(self.rule).kind == Kind::Equal
    }

    /// Matches a node's operands, in both orders if they commute.
    fn enter(&mut self, node: &Node, operations: &[Operation], earlier: &Trail<Id>) {
        self.steps += 1;
        if self.found.len() - self.first >= MOST_MATCHES || self.steps > MOST_STEPS {
            return;
        }
        let operands = self.classes.canonical(*node).operands();
        let mut trail = Trail { operands, earlier: Some(earlier) };
        self.solve(operations, &trail);
        if operations[0].commutes() && operands[0] != operands[1] {
            trail.operands.swap(0, 1);
            self.solve(operations, &trail);
        }
    }

    fn accept(&mut self) {
        let Search { rule, classes, root, .. } = *self;
        if let (Some(slot), Some(id)) = (self.rules.operations(rule)[0].name(), root.id) {
            self.bindings.bind(slot, id);
        }
        let bindings = &self.bindings;
        if self.found[self.first..].iter().all(|earlier| earlier.bindings != *bindings)
            && (self.rules.rule(rule).guard.is_none()
                || self.matcher.holds(classes, rule, bindings, &root.class))
        {
            self.found.push(Match { rule, bindings: *bindings });
        }
    }
}
