//! Answers "why did my rule not fire?".

use egg::Id;
use egisel_isa::{Opcode, Unit};
use egisel_llvm_ir::Pos;
use egisel_rule_lang::{Kind, OpId, RuleId, Term, TermId};

use super::choices::{Alternative, Way};
use super::pattern::{Found, Miss};
use super::trace::Trace;
use crate::cover::Origin;
use crate::node::Op;

/// What became of a rule at one value.
pub struct Verdict {
    pub pos: Option<Pos>,
    /// The value, as an expression.
    pub value: String,
    pub outcome: Outcome,
}

/// From the best for the rule to the worst.
pub enum Outcome {
    /// The code uses it.
    Chosen,
    /// Its code was one of the choices, and another was taken.
    Lost { own: Alternative, winner: Way },
    /// The pattern and guard hold, and this says why the code has none of it.
    Unused(String),
    /// The pattern matches, and these conditions of the guard do not hold.
    Refused { conditions: Vec<String>, variables: Vec<String> },
    /// The more `progress`, the nearer the miss.
    Missed { progress: usize, reason: String },
}

impl Outcome {
    /// Sorts the most telling outcome first.
    pub fn rank(&self) -> (u8, usize) {
        match self {
            Outcome::Chosen => (0, 0),
            Outcome::Lost { .. } => (1, 0),
            Outcome::Unused(_) => (2, 0),
            Outcome::Refused { conditions, .. } => (3, conditions.len()),
            Outcome::Missed { progress, .. } => (4, !progress),
        }
    }
}

impl Trace<'_, '_> {
    pub fn verdicts(&self, rules: &[RuleId]) -> Vec<Verdict> {
        let (effective, references) = (self.effective(), self.references());
        // By class, for each of the rules that was applied to it: whether that had an effect.
        let mut applied = rustc_hash::FxHashMap::default();
        for ((rule, class, _), effective) in self.history.iter().zip(effective) {
            if rules.contains(rule) {
                *applied.entry((*rule, self.find(*class))).or_insert(false) |= effective;
            }
        }
        let verdict = |class: Id| {
            let outcomes = rules.iter().filter_map(|&rule| {
                let (root, applied) = (self.root(rule), applied.get(&(rule, class)).copied());
                let node = self.members(class).nodes.iter().find(|(_, n)| n.op.declared() == root);
                let outcome = || self.outcome(rule, class, applied, &references);
                (node.is_some() || applied.is_some()).then(outcome)?.map(|it| (node, it))
            });
            let (node, outcome) = outcomes.min_by_key(|(_, outcome)| outcome.rank())?;
            let value = node.map_or_else(|| self.value(class, 2), |(_, node)| self.node(node, 2));
            Some(Verdict { pos: self.source_of(class).map(|it| self.pos(it)), value, outcome })
        };
        // What the middle end has simplified is no longer there to be shown.
        let function = self.subject.function;
        let simplified = function.rewrites.iter().filter(|rewrite| rules.contains(&rewrite.0));
        let simplified = simplified.map(|&(rule, stamp)| Verdict {
            pos: Some(function.places[stamp as usize]),
            value: self.pattern(rule, self.subject.rules.rule(rule).pattern),
            outcome: Outcome::Chosen,
        });
        simplified.chain(self.classes().filter_map(verdict)).collect()
    }

    fn root(&self, rule: RuleId) -> Option<OpId> {
        let rules = self.subject.rules;
        rules.operation(rules.rule(rule).pattern).map(|root| root.0)
    }

    fn outcome(
        &self,
        rule: RuleId,
        class: Id,
        applied: Option<bool>,
        references: &[i32],
    ) -> Option<Outcome> {
        if applied == Some(true) || self.chosen(class).any(|tile| self.rule_of(tile) == Some(rule))
        {
            return Some(Outcome::Chosen);
        }
        if let Some(lost) = self.contest(rule, class, references) {
            return Some(lost);
        }
        let mut refusals = self.graph.refusals.iter();
        if let Some((.., why)) = refusals.find(|it| it.0 == rule && self.find(it.1) == class) {
            return Some(Outcome::Unused(why.clone()));
        }
        if applied.is_none() {
            let search = self.search(rule, class);
            let unmet = search.matches.iter().map(|found| (self.unmet(rule, found, class), found));
            match unmet.min_by_key(|(conditions, _)| conditions.len()) {
                None => return search.miss.map(|miss| self.missed(rule, miss)),
                Some((conditions, found)) if !conditions.is_empty() => {
                    let variables = self.variables(rule, found);
                    return Some(Outcome::Refused { conditions, variables });
                }
                Some(_) => {}
            }
        }
        Some(Outcome::Unused(self.obstacle(rule, class, applied.is_some())))
    }

    /// The rule's best tile against the one that was chosen, if the value has both.
    fn contest(&self, rule: RuleId, class: Id, references: &[i32]) -> Option<Outcome> {
        let tiles = &self.selection.cover.tiles;
        let own = self.item(class)?.tiles.clone().filter(|&tile| self.rule_of(tile) == Some(rule));
        let winner =
            self.chosen(class).find(|&tile| tiles[tile as usize].origin != Origin::Copy)?;
        let key = |it: &Alternative| it.extra.unwrap_or(f32::MAX);
        let own = own.map(|tile| self.alternative(winner, tile, references));
        let own = own.min_by(|a, b| key(a).total_cmp(&key(b)))?;
        Some(Outcome::Lost { own, winner: self.way(winner) })
    }

    /// Why a rule whose pattern and guard hold gave no code.
    fn obstacle(&self, rule: RuleId, class: Id, was_applied: bool) -> String {
        let (rules, target) = (self.subject.rules, self.subject.target);
        let found = self.search(rule, class).matches;
        let is_fixed = |&number: &usize| {
            let node = self.graph.classes.nodes()[number];
            let effect = self.graph.classes.analysis.effects.get(&(node.payload() as u32));
            node.op == Op::LEAF
                && self.find(number.into()) != class
                && !effect.is_some_and(|it| it.is_optional)
        };
        let holds_fixed = !found.is_empty() && found.iter().all(|it| it.nodes.iter().any(is_fixed));
        let rule = rules.rule(rule);
        let opcodes = (rule.first_result_term.0..=rule.result.0).filter_map(|term| {
            let Term::Inst { opcode, .. } = rules.term(TermId(term)) else { return None };
            Some(Opcode::from_index(opcode.into()))
        });
        if let Some(opcode) = opcodes.clone().find(|&opcode| !target.supports(opcode)) {
            return format!("{} has no `{opcode}`", target.name);
        }
        let is_scalar =
            |opcode: Opcode| matches!(opcode.def().unit(), Unit::Salu | Unit::Smem | Unit::Control);
        let has_flags = self.members(class).nodes.iter().all(|(_, node)| !node.flags.is_empty());
        let reason = match rule.kind {
            _ if holds_fixed && !was_applied => {
                "the effect beneath its root is volatile or atomic, or writes, so no rule may take its place"
            }
            Kind::Refine if rule.canonical => {
                "it runs only in the middle end, where the value did not have this form, or its guard was not known"
            }
            _ if rules.reads_source_flags(&rule) && !was_applied => {
                "it reads flags, so it matches only the forms that the source has, and this one is a rule's"
            }
            Kind::Equal if was_applied => {
                "it added its right side, and the cheapest code reads another form"
            }
            Kind::Equal if has_flags => {
                "the value has flags, which only `refine` and `select` rules match"
            }
            Kind::Equal => "saturation stopped first, at the limits of this optimisation level",
            _ if self.chosen(class).next().is_none() => {
                "the code never computes this value alone: its users do without it"
            }
            Kind::Refine if was_applied => "the cheapest code does not read its right side",
            _ if self.data(class).divergent && opcodes.clone().any(is_scalar) => {
                "the value differs between lanes, and the rule's code is scalar"
            }
            _ if was_applied => {
                "an operand of its code has no code of its own, or needs this very value"
            }
            _ => "the form that it matches appeared only after the value's tiles were collected",
        };
        reason.to_owned()
    }

    fn variables(&self, rule: RuleId, found: &Found) -> Vec<String> {
        let bound =
            found.classes.iter().enumerate().filter_map(|(slot, class)| Some((slot, (*class)?)));
        let describe = |(slot, class)| {
            let (name, value) = (self.variable(rule, slot), self.value(class, 2));
            format!("{name} = {value} ({})", self.knowledge(class))
        };
        bound.map(describe).collect()
    }

    fn missed(&self, rule: RuleId, Miss { progress, term, class, bound }: Miss) -> Outcome {
        let wanted = self.pattern(rule, term);
        let reason = if let Some(other) = bound {
            format!("{wanted} would be both {} and {}", self.value(other, 2), self.value(class, 2))
        } else {
            let form = self.node(&self.members(class).nodes[0].1, 1);
            let name = self.name(class).filter(|name| *name != form);
            let name = name.map_or(String::new(), |name| format!("{name} = "));
            format!("the pattern wants {wanted} where there is {name}{form}")
        };
        Outcome::Missed { progress, reason }
    }
}
