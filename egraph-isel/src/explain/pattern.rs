//! Matches a pattern against the finished graph. Unlike the matcher that selection uses, this one
//! says which nodes it went through, and how far it got when it fails.

use egg::{Id, Language};
use egisel_rule_lang::{Flags, MAX_SLOTS, RuleId, Term, TermId, Trait};

use super::trace::Trace;
use crate::node::Node;

/// A search gives up after this many steps, so that large classes cost no more.
const STEPS: usize = 4096;

#[derive(Clone, Default)]
pub(super) struct Found {
    pub classes: [Option<Id>; MAX_SLOTS],
    /// The number of the node at each of the pattern's operators.
    pub nodes: Vec<usize>,
}

impl Found {
    pub fn newest(&self) -> usize {
        self.nodes.iter().copied().max().unwrap_or(0)
    }

    pub fn binds(&self, class: Id) -> bool {
        self.classes.contains(&Some(class))
    }
}

/// The part of a pattern at which the best attempt stopped.
#[derive(Clone, Copy)]
pub(super) struct Miss {
    /// Grows with the number of operators and constants that had matched.
    pub progress: usize,
    pub term: TermId,
    pub class: Id,
    /// For a variable, the other class that it already stood for.
    pub bound: Option<Id>,
}

pub(super) struct NearMiss<'t, 'g> {
    trace: &'t Trace<'t, 'g>,
    steps: usize,
    pub matches: Vec<Found>,
    pub miss: Option<Miss>,
}

impl<'g> Trace<'_, 'g> {
    pub fn search(&self, rule: RuleId, class: Id) -> NearMiss<'_, 'g> {
        let mut search = NearMiss { trace: self, steps: 0, matches: Vec::new(), miss: None };
        search.solve(&[(self.subject.rules.rule(rule).pattern, class)], &Found::default(), 0);
        search
    }

    /// A node's flags, with those that the source gave its value and the graph does not keep.
    pub fn flags(&self, class: Id, node: &Node) -> Flags {
        let values = self.members(class).values.iter();
        values.fold(node.flags, |flags, &value| flags.union(self.source(value).flags))
    }
}

impl NearMiss<'_, '_> {
    /// `goals` are met from the last to the first.
    fn solve(&mut self, goals: &[(TermId, Id)], found: &Found, progress: usize) {
        let Some((&(term, class), rest)) = goals.split_last() else {
            return self.matches.push(found.clone());
        };
        self.steps += 1;
        let (trace, class) = (self.trace, self.trace.find(class));
        let (rules, constant) = (trace.subject.rules, trace.data(class).known.constant());
        let (mut found, mut goals, mut bound) = (found.clone(), rest.to_vec(), None);
        let mut bind = |slot: u8| {
            let earlier = *found.classes[usize::from(slot)].get_or_insert(class);
            bound = Some(earlier).filter(|&earlier| earlier != class);
            bound.is_none()
        };
        let (fits, gain) = match rules.term(term) {
            _ if self.steps > STEPS => return,
            Term::Var(slot) => (bind(slot), 0),
            Term::Const(slot) => (constant.is_some() && bind(slot), 1),
            Term::Literal(value) => (constant == Some(value), 1),
            Term::As(slot, inner) => {
                goals.push((inner, class));
                (bind(slot), 0)
            }
            Term::Op { op, flags, args } => {
                let nodes = trace.members(class).nodes.iter().filter(|(_, node)| {
                    node.op == op.into() && trace.flags(class, node).contains(flags)
                });
                for &(number, mut node) in nodes.clone() {
                    found.nodes.push(number);
                    for _ in 0..=u8::from(rules.operator(op).is(Trait::Commutative)) {
                        goals.truncate(rest.len());
                        goals.extend(
                            args.iter().copied().zip(node.children().iter().copied()).rev(),
                        );
                        self.solve(&goals, &found, progress + 1);
                        if node.len() >= 2 {
                            node.children_mut().swap(0, 1);
                        }
                    }
                    found.nodes.pop();
                }
                if nodes.count() > 0 {
                    return;
                }
                (false, 0)
            }
            _ => (false, 0),
        };
        if fits {
            return self.solve(&goals, &found, progress + gain);
        }
        // An operator where one is wanted, or a constant where one is, is the nearer miss.
        let wants_constant = matches!(rules.term(term), Term::Const(_) | Term::Literal(_));
        let progress = 2 * progress + usize::from(wants_constant == constant.is_some());
        if self.miss.is_none_or(|miss| miss.progress < progress) {
            self.miss = Some(Miss { progress, term, class, bound });
        }
    }
}
