//! Matches a rule's pattern against a function's own nodes.

use egisel_rule_lang::{Flags, Kind, MAX_ARGS, MAX_SLOTS, Operation, RuleId, RuleSet, Trail};

use super::function::Function;
use super::node::{NONE, Op, Pure, Value};

/// By slot: what each variable stands for, or [`NONE`] for one that names the root.
pub type Bindings = [Value; MAX_SLOTS];

/// The most times that one search exchanges commutative operands.
const MOST_EXCHANGES: u32 = 256;

struct Search<'a, Accept> {
    function: &'a Function,
    rules: &'a RuleSet,
    rule: RuleId,
    bindings: Bindings,
    exchanges: u32,
    accept: Accept,
}

impl Function {
    /// The first way that `accept` takes in which a rule's pattern fits a node. The node has the
    /// operator at the pattern's root, and need not exist yet.
    pub fn find_match(
        &self,
        rules: &RuleSet,
        rule: RuleId,
        flags: Flags,
        args: &[Value],
        accept: impl FnMut(&Bindings) -> bool,
    ) -> Option<Bindings> {
        let (operations, bindings) = (rules.operations(rule), [NONE; MAX_SLOTS]);
        let mut search = Search { function: self, rules, rule, bindings, exchanges: 0, accept };
        let fits = flags.contains(operations[0].flags()) && search.enter(operations, args, None);
        fits.then_some(search.bindings)
    }
}

impl<Accept: FnMut(&Bindings) -> bool> Search<'_, Accept> {
    /// Matches the first operation with a node's arguments, in both orders if they commute.
    fn enter(
        &mut self,
        operations: &[Operation],
        args: &[Value],
        earlier: Option<&Trail<Value>>,
    ) -> bool {
        let operands: [Value; MAX_ARGS] =
            std::array::from_fn(|index| args.get(index).copied().unwrap_or(NONE));
        let mut trail = Trail { operands, earlier };
        if self.solve(operations, &trail) {
            return true;
        }
        if !operations[0].commutes()
            || operands[0] == operands[1]
            || self.exchanges == MOST_EXCHANGES
        {
            return false;
        }
        self.exchanges += 1;
        trail.operands.swap(0, 1);
        self.solve(operations, &trail)
    }

    fn solve(&mut self, operations: &[Operation], trail: &Trail<Value>) -> bool {
        let function = self.function;
        let constant = |value| function.constant(value);
        let is = |value: Value, op| function[value].operator == Some(op);
        if !operations[0].fits(self.rules, &trail.operands, &mut self.bindings, constant, is) {
            return false;
        }
        let Some(next) = operations.get(1) else { return (self.accept)(&self.bindings) };
        let node = &function[next.subject(trail)];
        // Fast-math flags let a node be computed loosely, and then its meaning is not its value.
        let is_exact = Flags::POISON.contains(node.flags)
            || matches!(node.op, Op::Pure(Pure::FNeg | Pure::Select));
        node.flags.contains(next.flags())
            && (is_exact || self.rules.rule(self.rule).kind != Kind::Equal)
            && (!next.is_named() || next.flags().contains(node.flags & Flags::LOOSE))
            && self.enter(&operations[1..], &node.args, Some(trail))
    }
}
