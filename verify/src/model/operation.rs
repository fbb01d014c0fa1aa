//! Operators, on either side of a rule.

use egisel_rule_lang::expr::{NodeId, Prim};
use egisel_rule_lang::{Flags, Kind, OpId, Operator, TermId, Trait};

use super::{Model, Reading, Unknown, Wide};
use crate::claim::{Assumption, Claim, Role};

impl Model<'_> {
    pub(super) fn operation(
        &mut self,
        term: TermId,
        op: OpId,
        flags: Flags,
        terms: &[TermId],
    ) -> Wide {
        let operator = self.set.operator(op);
        if operator.is(Trait::Declared) {
            self.rest_on(Assumption::Declared);
        }
        if operator.is(Trait::Effect) && !self.named.contains(&term) {
            if !self.results.contains_key(&term) {
                let value = self.read_as(Reading::Actual, |model| model.effect(term, op, terms));
                self.results.insert(term, vec![value]);
            }
            return self.results[&term][0].clone();
        }
        let args = self.arguments(term, &operator, terms);
        if operator.meaning.is_some() {
            let args: Vec<_> = args.iter().map(|arg| self.low_part(arg)).collect();
            let flags = if self.is_left(term) { flags } else { self.flags_in_force(flags) };
            let value =
                self.apply(&operator, flags, &args, self.tolerance_of(term, &operator, flags));
            let quiets = |root: (OpId, _, _)| self.set.operator(root.0).is(Trait::Quiets);
            if self.named.contains(&term)
                && self.set.operation(self.rule.pattern).is_some_and(quiets)
            {
                self.assume_quiet(value);
            }
            return vec![value];
        }
        if operator.is(Trait::Joins) {
            let (given, joined) = (args.concat(), self.widened(&args.concat(), operator.bits));
            joined[given.len()..].iter().for_each(|&padding| self.leave_open(padding));
            return joined;
        }
        if operator.is(Trait::Effect) {
            // It happens whatever the rule does, and its value is all that the rule can know of it.
            if !self.results.contains_key(&term) {
                let value = self.fresh(operator.name, operator.bits, Role::Surroundings);
                self.results.insert(term, vec![value]);
            }
            return self.results[&term][0].clone();
        }
        if let Some(request) = self.set.request(op) {
            return self.pure_request(term, op, request, &args);
        }
        self.opaque |=
            self.rule.kind == Kind::Select && self.is_left(term) && !self.named.contains(&term);
        self.unknown_function(op, &args)
    }

    /// A result of which nothing is known, but that the same arguments give it again.
    pub(super) fn unknown_function(&mut self, op: OpId, args: &[Wide]) -> Wide {
        let operator = self.set.operator(op);
        let part = |low: u16| {
            let width = (operator.bits - low).min(64) as u8;
            self.unknown(Unknown::Opaque(op, args.to_vec(), low), operator.name, width)
        };
        (0..operator.bits).step_by(64).map(part).collect()
    }

    fn arguments(&mut self, term: TermId, operator: &Operator, terms: &[TermId]) -> Vec<Wide> {
        let args: Vec<_> = terms.iter().map(|&arg| self.value(arg)).collect();
        match operator.uniform {
            Some(index) if self.is_left(term) => self.uniform.push(args[index].clone()),
            Some(index) => {
                let holds = self.is_uniform(&args[index]);
                let failure = format!(
                    "`{}` takes a uniform argument, and nothing says that this is one",
                    operator.name
                );
                self.require(holds, &failure);
            }
            None => {}
        }
        args
    }

    /// Whether the left side promises a value to be uniform, or the guard all that it is made from.
    pub(super) fn is_uniform(&mut self, value: &Wide) -> NodeId {
        if self.uniform.contains(value) {
            return self.graph.constant(1, 1);
        }
        let mut conditions = Vec::new();
        for node in self.graph.program(value).nodes.iter().filter(|node| node.prim == Prim::Input) {
            let id = self.graph.leaf(Prim::Input, node.value, node.width);
            let holds_it = |slot: &Option<Wide>| slot.as_ref().is_some_and(|it| it.contains(&id));
            let slot = self
                .slots
                .iter()
                .position(holds_it)
                .filter(|_| self.inputs[node.value as usize].role == Role::Variable);
            let hint = |prim| self.unknowns.get(&Unknown::Leaf(prim, slot? as u64)).copied();
            let hints: Vec<_> =
                [Prim::Uniform, Prim::Constant].into_iter().filter_map(hint).collect();
            let is_constant = slot.is_some_and(|slot| self.is_constant_slot(slot));
            let is_promised = self.uniform.iter().any(|it| it.contains(&id));
            if !is_constant
                && !is_promised
                && self.inputs[node.value as usize].role != Role::ModeOff
            {
                conditions.push(self.any(hints));
            }
        }
        self.all(conditions)
    }

    fn is_constant_slot(&self, slot: usize) -> bool {
        let binds = |term| matches!(self.set.term(term), egisel_rule_lang::Term::Const(it) if usize::from(it) == slot);
        self.set.subterms(self.rule.pattern).into_iter().any(binds)
    }

    fn effect(&mut self, term: TermId, op: OpId, terms: &[TermId]) -> Wide {
        let operator = self.set.operator(op);
        let args = self.arguments(term, &operator, terms);
        let poisons: Vec<_> = terms.iter().map(|&arg| self.poison(arg)).collect();
        if operator.is(Trait::Polls) {
            if !self.is_left(term) && !self.is_effect(self.rule.pattern) {
                self.refuse(format!(
                    "`{}` reads other lanes, and the pattern does not",
                    operator.name
                ));
            }
            let condition = self.truth_value(&args[0]);
            return vec![self.ballot(condition, operator.bits as u8)];
        }
        if !operator.accesses.is_empty() {
            return self.operator_accesses(&operator, self.is_left(term), &args, &poisons);
        }
        match self.set.request(op) {
            Some(request) if self.is_left(term) => {
                self.ask(request, &args, &poisons, operator.bits)
            }
            Some(request) => self.ask_again(request, &args, operator.bits),
            None => {
                self.opaque = true;
                self.unknown_function(op, &args)
            }
        }
    }

    /// A result that an operator with a meaning may give, as far as the reading lets it stray.
    pub(super) fn apply(
        &mut self,
        operator: &Operator,
        flags: Flags,
        args: &[NodeId],
        ulps: f32,
    ) -> NodeId {
        let compute = |model: &mut Self, meaning, approximates| {
            let nodes = model.set.nodes(meaning);
            let placed = model.splice_nodes(nodes, approximates, |model, index| {
                model.operand(args[index], nodes, index)
            });
            placed[placed.len() - 1]
        };
        let meaning = operator.meaning.expect("the caller has looked");
        let is_inexact = operator.is(Trait::Inexact);
        let mut value = compute(self, meaning, is_inexact);
        if is_inexact
            && !self
                .set
                .nodes(meaning)
                .iter()
                .any(|node| super::approximation::is_function(node.prim))
        {
            value = self.off_by(value, 1.5);
        }
        if let Some(other) = operator.other_meaning
            && let Some(is_other) = self.choice(value, "takes its other meaning", 1)
        {
            let other = compute(self, other, is_inexact);
            value = self.op(Prim::If, [is_other, other, value]);
        }
        value = self.off_by(value, ulps);
        if flags.contains(Flags::NSZ) {
            value = self.with_either_zero(operator, value);
        }
        self.note_result(operator, flags, args, value);
        value
    }

    pub(super) fn commutation(&mut self, op: OpId) -> Option<Claim> {
        let operator = self.set.operator(op);
        let names = ["first argument", "second argument", "third argument", "fourth argument"];
        let arg = |(name, &bits): (&str, &u16)| {
            self.input(name.to_owned(), bits.min(64) as u8, Role::Variable)
        };
        let args: Vec<_> = names.into_iter().zip(operator.args).map(arg).collect();
        let mut swapped = args.clone();
        swapped.swap(0, 1);
        let failure = format!("`{}` is declared `:commutative`, and is not", operator.name);
        let meanings = [operator.meaning, operator.other_meaning, operator.defined];
        if operator.meaning.is_none() && !operator.is(Trait::Declared) {
            let never = self.graph.constant(0, 1);
            self.require(never, &failure);
        }
        for meaning in meanings.into_iter().flatten() {
            let pair = [&args, &swapped].map(|args| self.splice(meaning, args));
            let mut holds = self.op(Prim::Eq, pair);
            if self.computes_float(&operator) && self.is_float_width(pair[0]) {
                let nans = pair.map(|it| self.op(Prim::IsNan, [it]));
                let both = self.all(nans);
                holds = self.op(Prim::Or, [holds, both]);
            }
            self.check(holds, &failure, None, ["in this order", "in the other"], pair);
        }
        (!self.checks.is_empty()).then(|| self.finish())
    }
}
