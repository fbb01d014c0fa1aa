//! Equality saturation, scheduled for speed.
//!
//! The `equal` rules run on each node as it is added, and on the nodes that they add in turn.
//! Nodes arrive operands first, so nearly every union joins a class that has no parents yet, and
//! nothing above it needs another look. The few unions of older classes are followed up in rounds,
//! which rebuild the graph and revisit only those classes' parents.

use egg::Id;
use egisel_rule_lang::expr::Machine;
use egisel_rule_lang::known_bits::KnownBits;
use egisel_rule_lang::{Kind, RuleId, RuleSet, Term, TermId};
use smallvec::SmallVec;

use crate::egraph::{self, Class, Classes, Known};
use crate::matcher::{Bindings, Match, Matcher, Root, compute};
use crate::node::{MAX_ARITY, Node};

/// The longest chain of users' `refine` and `select` rules that competes with other code.
const MOST_GENERATIONS: u8 = 3;

/// How far saturation goes. Everything counts nodes or steps, so results never depend on time.
#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// How long a chain of rules may be, each rewriting what the one before made.
    pub depth: u32,
    /// Rounds that follow up the unions of older classes.
    pub rounds: u32,
    /// The size of graph past which rules only simplify.
    pub nodes: usize,
    /// A class with this many nodes takes no more, since each is matched against every `select` rule.
    /// The second figure is for a class that a rule has made, which is seldom chosen.
    pub class: [usize; 2],
}

pub(crate) struct Graph<'a> {
    pub classes: Classes<'a>,
    pub rules: &'a RuleSet,
    pub matcher: Matcher,
    budget: Budget,
    /// A stack: each `add` in progress owns the matches above those of its caller.
    matches: Vec<Match>,
    /// Classes that gained e-nodes after their parents were matched.
    changed: Vec<Id>,
    /// When set, each rule application: the class, and the nodes that it added.
    pub history: Option<Vec<(RuleId, Id, std::ops::Range<usize>)>>,
    /// While there is a history: why a match at a class gave no tile.
    pub refusals: Vec<(RuleId, Id, String)>,
    /// While there is a history: the effects that were tiled in place of a class's own.
    pub stand_ins: Vec<(Id, Node)>,
}

impl<'a> Graph<'a> {
    pub fn new(rules: &'a RuleSet, machine: Machine<'a>, budget: Budget) -> Self {
        Self {
            classes: egraph::new_classes(rules, machine, budget.nodes / 4),
            rules,
            matcher: Matcher::default(),
            budget,
            matches: Vec::new(),
            changed: Vec::new(),
            history: None,
            refusals: Vec::new(),
            stand_ins: Vec::new(),
        }
    }

    pub fn constant(&mut self, value: u64, bits: u16) -> Id {
        egraph::constant(&mut self.classes, value, bits)
    }

    /// The class of a node, with every equal e-node that the budget allows. `known` is what its
    /// operator says of it, if that has been worked out.
    pub fn add(&mut self, node: Node, known: Option<KnownBits>) -> Id {
        self.add_at(node, known, 0)
    }

    /// The class of a right side's term that has no instruction in it.
    pub fn build(&mut self, term: TermId, bindings: &Bindings) -> Id {
        self.build_at(term, bindings, 0, &mut SmallVec::new())
    }

    /// Whether the graph shows each of a rule's `:given` conditions to be true.
    pub fn shows_given(&mut self, found: &Match, class: Id) -> bool {
        let unmet = self.rules.rule(found.rule).given.iter().position(|&condition| {
            let class = self.build(condition, &found.bindings);
            self.classes.data(class).known.constant() != Some(1)
        });
        if let Some(index) = unmet {
            self.refuse(found.rule, class, || {
                format!("no rule shows that its `:given` number {} is true", index + 1)
            });
        }
        unmet.is_none()
    }

    /// Whether a user's rule may go on from a class that others have made. Rules that undo each other
    /// would never end. A class that has no code yet is allowed more.
    pub fn affords(&self, generation: u8, has_code: bool) -> bool {
        let (generations, times) =
            if has_code { (MOST_GENERATIONS, 1) } else { (4 * MOST_GENERATIONS, 16) };
        generation == 0
            || generation < generations && self.classes.nodes().len() < times * self.budget.nodes
    }

    /// Follows up unions of older classes, until there are none or the rounds run out.
    pub fn settle(&mut self) {
        for _ in 0..self.budget.rounds {
            if self.changed.is_empty() {
                return;
            }
            self.classes.rebuild();
            let changed = std::mem::take(&mut self.changed);
            let mut parents: Vec<Id> =
                changed.iter().flat_map(|&class| self.classes[class].parents()).collect();
            parents.sort_unstable();
            parents.dedup();
            for parent in parents {
                let node = self.classes.canonical(*self.classes.id_to_node(parent));
                let id = self.classes.find(parent);
                let root = Root { node, class: *self.classes.data(id), id: Some(id) };
                self.classes.analysis.now = root.class.born;
                let first = self.search(&root);
                self.apply(first, id, 0);
            }
        }
    }

    pub fn record(&mut self, rule: RuleId, class: Id, nodes_before: usize) {
        if let Some(history) = &mut self.history {
            history.push((rule, class, nodes_before..self.classes.nodes().len()));
        }
    }

    pub fn refuse(&mut self, rule: RuleId, class: Id, why: impl FnOnce() -> String) {
        if self.history.is_some() {
            self.refusals.push((rule, class, why()));
        }
    }

    fn add_at(&mut self, node: Node, known: Option<KnownBits>, depth: u32) -> Id {
        if let Some(known) = self.classes.lookup(node) {
            return known;
        }
        let class = match known {
            Some(known) => Class { known, ..egraph::outline(&self.classes, &node) },
            None => egraph::describe(&mut self.classes, &node),
        };
        if let Some(value) = class.known.constant() {
            return self.constant(value, node.bits);
        }
        let first = self.search(&Root { node, class, id: None });
        // A node that equals one of its own parts, or a constant, would only put a cycle in the graph.
        let simplest = self.matches[first..].iter().copied().find(|found| {
            !matches!(self.rules.term(self.rules.rule(found.rule).result), Term::Op { .. })
        });
        if let Some(Match { rule, bindings }) = simplest {
            self.matches.truncate(first);
            let id = self.build(self.rules.rule(rule).result, &bindings);
            self.record(rule, id, self.classes.nodes().len());
            return id;
        }
        let id = egraph::insert(&mut self.classes, node, class);
        self.apply(first, id, depth);
        self.classes.find(id)
    }

    /// Pushes the `equal` rules' matches, and says where they start.
    fn search(&mut self, root: &Root) -> usize {
        let first = self.matches.len();
        if self.budget.depth > 0 && root.node.flags.is_empty() {
            self.matcher.search(&self.classes, root, Kind::Equal, |_| true, &mut self.matches);
        }
        first
    }

    /// Pops the matches from `first` on, and joins each one's right side to `id`.
    fn apply(&mut self, first: usize, id: Id, depth: u32) {
        for index in first..self.matches.len() {
            let before = self.classes.nodes().len();
            let is_full =
                self.classes.e_nodes(id).len() >= self.budget.class[usize::from(depth > 0)];
            if is_full || depth >= self.budget.depth || before >= self.budget.nodes {
                break;
            }
            let Match { rule, mut bindings } = self.matches[index];
            let definition = self.rules.rule(rule);
            if let Term::As(slot, _) = self.rules.term(definition.pattern) {
                bindings.bind(slot, id);
            }
            let other =
                self.build_at(definition.result, &bindings, depth + 1, &mut SmallVec::new());
            self.union(id, other);
            self.record(rule, id, before);
        }
        self.matches.truncate(first);
    }

    fn union(&mut self, a: Id, b: Id) {
        // Tiles already rely on what was known of two such classes apart.
        let tiled = [a, b].iter().all(|&id| self.classes.data(id).item.is_some());
        let both_used = [b, a].iter().all(|&id| self.classes[id].parents().len() > 0);
        if !tiled && self.classes.union(a, b) && both_used {
            self.changed.push(a);
        }
    }

    /// `built` holds the operators made so far, since `let` shares terms.
    fn build_at(
        &mut self,
        term: TermId,
        bindings: &Bindings,
        depth: u32,
        built: &mut SmallVec<[(TermId, Id); 8]>,
    ) -> Id {
        match self.rules.term(term) {
            Term::Var(slot) => self.classes.find(bindings.get(slot)),
            Term::Literal(value) => self.constant(value, self.rules.bits(term)),
            Term::Computed(expression) => {
                let value = compute(&self.classes, expression, bindings);
                self.constant(value, self.rules.bits(term))
            }
            Term::Op { op, flags, args } => {
                if let Some(&(_, id)) = built.iter().find(|(known, _)| *known == term) {
                    return id;
                }
                let mut children = [Id::default(); MAX_ARITY];
                for (child, &arg) in children.iter_mut().zip(args) {
                    *child = match self.rules.variable(arg) {
                        Some(slot) => bindings.get(slot),
                        None => self.build_at(arg, bindings, depth, built),
                    };
                }
                let id = self.add_at(
                    egraph::operation(&self.classes, op, flags, &children[..args.len()]),
                    None,
                    depth,
                );
                built.push((term, id));
                id
            }
            other => unreachable!("the rule checker admits no {other:?} beneath an operator"),
        }
    }
}
