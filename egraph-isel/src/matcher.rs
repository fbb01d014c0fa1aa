//! Finds the ways in which a rule's pattern and guard hold at one node.

use std::hash::BuildHasher;

use egg::{Id, Language};
use egisel_middle::ssa::Value;
use egisel_rule_lang::expr::{self, Prim};
use egisel_rule_lang::known_bits::{AbstractInterpreter, KnownBits};
use egisel_rule_lang::{
    Candidate, Expr, Flags, Kind, MAX_SLOTS, Outline, RuleId, RuleSet, Term, TermId, Trait,
};
use rustc_hash::FxBuildHasher;

use crate::egraph::{Class, Classes, Known};
use crate::node::{Node, Op};

/// Matches of one rule at one node past this many are dropped, so large classes cost no more.
const MOST_MATCHES: usize = 3;
/// The most nodes that one search for one rule looks at.
const MOST_STEPS: u32 = 1024;

/// The class that each of a pattern's variables stands for.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Bindings {
    classes: [Id; MAX_SLOTS],
    bound: u16,
    /// The effect beneath the root that the rule's code does itself.
    pub absorbed: Option<Value>,
}

impl Bindings {
    pub fn get(&self, slot: u8) -> Id {
        self.classes[usize::from(slot)]
    }

    pub fn is_bound(&self, slot: u8) -> bool {
        self.bound >> slot & 1 != 0
    }

    /// The same number for bindings of the same classes, in whatever order.
    pub fn fingerprint(&self) -> u64 {
        let bound =
            (0..(u16::BITS - self.bound.leading_zeros()) as u8).filter(|&slot| self.is_bound(slot));
        let mixed = bound.map(|slot| FxBuildHasher.hash_one(self.get(slot)).wrapping_pow(2));
        mixed.fold(0, u64::wrapping_add)
    }

    /// Fails if the variable already stands for another class.
    pub fn bind(&mut self, slot: u8, class: Id) -> bool {
        if self.is_bound(slot) {
            return self.get(slot) == class;
        }
        self.bound |= 1 << slot;
        self.classes[usize::from(slot)] = class;
        true
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Match {
    pub rule: RuleId,
    pub bindings: Bindings,
}

/// A node whose rules are being tried. It need not be in the graph yet.
pub(crate) struct Root {
    pub node: Node,
    pub class: Class,
    /// Its class, if it has one.
    pub id: Option<Id>,
}

/// A part of a pattern and the class that it must match, with the parts that come after it.
struct Goal<'a> {
    terms: &'a [TermId],
    classes: &'a [Id],
    /// Whether it lies beneath a name, through which the rule reads the value as it is computed.
    is_named: bool,
    rest: Option<&'a Goal<'a>>,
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
    /// The variable that names the root, if one does.
    root_slot: Option<u8>,
    found: &'a mut Vec<Match>,
    first: usize,
    steps: u32,
}

/// Visits the rules of a kind that may match a node, in their order.
#[inline]
pub(crate) fn sift(classes: &Classes, node: &Node, kind: Kind, mut visit: impl FnMut(Candidate)) {
    let rules = classes.analysis.rules;
    let Some(op) = node.op.declared().filter(|&op| !rules.rules_for(op, kind).is_empty()) else {
        return;
    };
    let operands = node.map_children(|child| classes.find(child));
    let commutes = rules.operator(op).is(Trait::Commutative);
    let outline = Outline::new(node.flags, commutes, operands.children(), |child| {
        let class = classes.data(child);
        (class.operators, class.known.constant())
    });
    rules.rules_for(op, kind).find_map(&outline, |candidate| {
        visit(candidate);
        None::<()>
    });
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
        sift(classes, &root.node, kind, |candidate| {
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
        let (root_slot, top) = match rules.term(rules.rule(rule).pattern) {
            Term::As(slot, inner) => (Some(slot), rules.term(inner)),
            top => (None, top),
        };
        let Term::Op { args, .. } = top else { return };
        let (first, mut node) = (found.len(), root.node);
        let mut search =
            Search { classes, rules, matcher: self, root, rule, root_slot, found, first, steps: 0 };
        if candidate.as_it_is {
            search.start(args, &node);
            // Two bare variables in the other order would give the same code, mirrored.
            let bare = |&term| matches!(rules.term(term), Term::Var(_));
            if !candidate.mirrored
                || search.found.len() > first
                    && args.iter().take(2).all(bare)
                    && rules.rule(rule).kind == Kind::Select
            {
                return;
            }
        }
        node.children_mut().swap(0, 1);
        search.start(args, &node);
    }

    /// Whether a guard certainly holds. `root` describes a variable that has no class yet.
    pub fn holds(
        &mut self,
        classes: &Classes,
        guard: Expr,
        bindings: &Bindings,
        root: &Class,
    ) -> bool {
        let input = |input: &expr::Node| {
            let slot = input.value as u8;
            let class =
                if bindings.is_bound(slot) { classes.data(bindings.get(slot)) } else { root };
            let truth = match input.prim {
                Prim::Uniform => !class.divergent,
                Prim::Constant => class.known.constant().is_some(),
                Prim::SingleUse => class.uses <= 1,
                _ => return class.known,
            };
            KnownBits::exactly(truth.into(), 1)
        };
        let knowledge = &classes.analysis;
        let nodes = knowledge.rules.nodes(guard);
        self.interpreter.evaluate(nodes, &knowledge.machine, input).constant() == Some(1)
    }
}

/// The value of an expression over a match's constants.
pub(crate) fn compute(classes: &Classes, expression: Expr, bindings: &Bindings) -> u64 {
    let knowledge = &classes.analysis;
    let input = |slot: usize| classes.data(bindings.get(slot as u8)).known.ones;
    expr::value_of(knowledge.rules.nodes(expression), &knowledge.machine, input)
}

impl Search<'_, '_> {
    fn start(&mut self, terms: &[TermId], node: &Node) {
        self.steps = 0;
        let goal = Goal { terms, classes: node.children(), is_named: false, rest: None };
        self.solve(&goal, Bindings::default());
    }

    fn solve(&mut self, goal: &Goal, mut bindings: Bindings) {
        for (index, (&term, &class)) in goal.terms.iter().zip(goal.classes).enumerate() {
            let class = self.classes.find(class);
            let constant = || self.classes.data(class).known.constant();
            let (mut term, mut is_named) = (self.rules.term(term), goal.is_named);
            while let Term::As(slot, inner) = term {
                is_named = true;
                if !bindings.bind(slot, class) {
                    return;
                }
                term = self.rules.term(inner);
            }
            let fits = match term {
                Term::Var(slot) => bindings.bind(slot, class),
                Term::Const(slot) => constant().is_some() && bindings.bind(slot, class),
                Term::Literal(value) => constant() == Some(value),
                Term::Op { op, flags, args } => {
                    let (terms, classes) = (&goal.terms[index + 1..], &goal.classes[index + 1..]);
                    let rest = Goal { terms, classes, ..*goal };
                    let inner = Goal { terms: args, classes: &[], is_named, rest: Some(&rest) };
                    return self.descend(class, op.into(), flags, &inner, bindings);
                }
                _ => false,
            };
            if !fits {
                return;
            }
        }
        match goal.rest {
            Some(rest) => self.solve(rest, bindings),
            None => self.accept(bindings),
        }
    }

    /// Tries each node of a class against an operator in the pattern, whose operands are `goal`.
    fn descend(&mut self, class: Id, op: Op, flags: Flags, goal: &Goal, bindings: Bindings) {
        if self.classes.data(class).operators & op.summary_bit() == 0 {
            return;
        }
        for node in self.classes.e_nodes(class) {
            if node.op == op {
                // A flagged node may be computed loosely, so nothing is equal to it by its meaning.
                let is_loose = !node.flags.is_empty()
                    && (self.is_equal()
                        || goal.is_named && !flags.contains(node.flags & Flags::LOOSE));
                if node.flags.contains(flags) && !is_loose {
                    self.enter(*node, goal, bindings);
                }
            } else if node.op == Op::FLAGGED && !self.is_equal() {
                self.descend(self.classes.find(node.children()[0]), op, flags, goal, bindings);
            } else if node.op == Op::LEAF
                && let Some(effect) = self.classes.analysis.effects.get(&(node.payload() as u32))
                && effect.node.op == op
            {
                let is_pure = |op| !self.rules.operator(op).is(Trait::Effect);
                let may_absorb = effect.is_optional
                    && bindings.absorbed.is_none()
                    && !self.is_equal()
                    && self.root.node.op.declared().is_some_and(is_pure);
                if goal.is_named {
                    self.enter(effect.node, goal, bindings);
                } else if may_absorb {
                    self.enter(
                        effect.node,
                        goal,
                        Bindings { absorbed: Some(Value(node.payload() as u32)), ..bindings },
                    );
                }
            }
        }
    }

    fn is_equal(&self) -> bool {
        self.rules.rule(self.rule).kind == Kind::Equal
    }

    /// Matches a node's operands, in both orders if they commute.
    fn enter(&mut self, mut node: Node, goal: &Goal, bindings: Bindings) {
        self.steps += 1;
        if self.found.len() - self.first >= MOST_MATCHES || self.steps > MOST_STEPS {
            return;
        }
        self.solve(&Goal { classes: node.children(), ..*goal }, bindings);
        let commutes =
            node.op.declared().is_some_and(|op| self.rules.operator(op).is(Trait::Commutative));
        if commutes && node.children()[0] != node.children()[1] {
            node.children_mut().swap(0, 1);
            self.solve(&Goal { classes: node.children(), ..*goal }, bindings);
        }
    }

    fn accept(&mut self, mut bindings: Bindings) {
        if let (Some(slot), Some(id)) = (self.root_slot, self.root.id) {
            bindings.bind(slot, id);
        }
        let found = Match { rule: self.rule, bindings };
        let guard = self.rules.rule(self.rule).guard;
        let is_new = self.found[self.first..].iter().all(|earlier| earlier.bindings != bindings);
        let holds = |guard| self.matcher.holds(self.classes, guard, &bindings, &self.root.class);
        if is_new && guard.is_none_or(holds) {
            self.found.push(found);
        }
    }
}
