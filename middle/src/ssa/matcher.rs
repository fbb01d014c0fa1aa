//! Matches a rule's pattern against a function's own nodes.

use egisel_rule_lang::{Flags, Kind, MAX_SLOTS, OpId, Rule, RuleSet, Term, TermId, Trait};

use super::function::Function;
use super::node::{NONE, Op, Pure, Value};

/// By slot: what each variable stands for, or [`NONE`] for one that names the root.
pub type Bindings = [Value; MAX_SLOTS];

/// The most orders of commutative operands that one search tries.
const MOST_ORDERS: usize = 256;

/// One attempt, with each commutative operator's operands in a given order.
struct Attempt<'a> {
    function: &'a Function,
    rules: &'a RuleSet,
    kind: Kind,
    bindings: Bindings,
    /// A bit for each commutative operator, from the highest down: whether its operands swap.
    swaps: u64,
    /// The bit of the last one that has been reached, or 0.
    reached: u64,
    /// How many names the term in hand lies beneath.
    names: u32,
}

impl Function {
    /// The first way that `accept` takes in which a rule's pattern fits a node. The node has the
    /// operator at the pattern's root, and need not exist yet.
    pub fn find_match(
        &self,
        rules: &RuleSet,
        rule: &Rule,
        flags: Flags,
        args: &[Value],
        mut accept: impl FnMut(&Bindings) -> bool,
    ) -> Option<Bindings> {
        let mut root = rules.term(rule.pattern);
        while let Term::As(_, inner) = root {
            root = rules.term(inner);
        }
        let Term::Op { op, flags: wanted, args: terms } = root else { return None };
        let mut swaps = 0;
        for _ in 0..if flags.contains(wanted) { MOST_ORDERS } else { 0 } {
            let (kind, bindings) = (rule.kind, [NONE; MAX_SLOTS]);
            let mut attempt =
                Attempt { function: self, rules, kind, bindings, swaps, reached: 0, names: 0 };
            if attempt.all(op, terms, args) && accept(&attempt.bindings) {
                return Some(attempt.bindings);
            }
            // The last operator that has not swapped yet does, and those after it start again.
            swaps = swaps.checked_add(attempt.reached).filter(|_| attempt.reached != 0)?;
        }
        None
    }
}

impl Attempt<'_> {
    fn all(&mut self, op: OpId, terms: &[TermId], args: &[Value]) -> bool {
        let mut swap = 0;
        if self.rules.operator(op).is(Trait::Commutative) && args[0] != args[1] {
            self.reached = if self.reached == 0 { 1 << 63 } else { (self.reached >> 1).max(1) };
            swap = usize::from(self.swaps & self.reached != 0);
        }
        let arg = |index: usize| args[if index < 2 { index ^ swap } else { index }];
        terms.iter().enumerate().all(|(index, &term)| self.one(term, arg(index)))
    }

    fn one(&mut self, term: TermId, value: Value) -> bool {
        let node = &self.function[value];
        let mut bind = |slot: u8| {
            let before = std::mem::replace(&mut self.bindings[usize::from(slot)], value);
            before == NONE || before == value
        };
        match self.rules.term(term) {
            Term::Var(slot) => bind(slot),
            Term::Const(slot) => matches!(node.op, Op::Const(_)) && bind(slot),
            Term::Literal(literal) => matches!(node.op, Op::Const(number) if number == literal),
            Term::As(slot, inner) if bind(slot) => {
                self.names += 1;
                let fits = self.one(inner, value);
                self.names -= 1;
                fits
            }
            Term::Op { op, flags, args } if node.operator == Some(op) => {
                // Fast-math flags let a node be computed loosely, and then its meaning is not its value.
                let is_exact = Flags::POISON.contains(node.flags)
                    || matches!(node.op, Op::Pure(Pure::FNeg | Pure::Select));
                node.flags.contains(flags)
                    && (is_exact || self.kind != Kind::Equal)
                    && (self.names == 0 || flags.contains(node.flags & Flags::LOOSE))
                    && self.all(op, args, &node.args)
            }
            _ => false,
        }
    }
}
