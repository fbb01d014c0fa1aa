//! When a term is poison or undefined.

use egisel_rule_lang::expr::{NodeId, Prim, float};
use egisel_rule_lang::{Flags, Operator, Term, TermId};

use super::{Model, Reading};

impl Model<'_> {
    pub(super) fn poison(&mut self, term: TermId) -> NodeId {
        let mut known = Vec::new();
        if self.is_left(term) {
            return self.as_replaced(|model| {
                model.read_as(Reading::Ideal, |model| model.poison_from(term, &mut known))
            });
        }
        // An instruction may read any operator's value, whether or not its result needs it.
        let mut roots = vec![term];
        for user in self.set.subterms(term) {
            match self.set.term(user) {
                Term::Inst { operands, .. } | Term::Join(operands) => roots.extend(operands),
                Term::Word(_, whole) => roots.push(whole),
                _ => {}
            }
        }
        let poisons: Vec<_> =
            roots.into_iter().map(|root| self.poison_from(root, &mut known)).collect();
        self.any(poisons)
    }

    fn poison_from(&mut self, term: TermId, known: &mut Vec<(TermId, NodeId)>) -> NodeId {
        if let Some(&(_, poison)) = known.iter().find(|(it, _)| *it == term) {
            return poison;
        }
        let (op, flags, args) = match self.set.term(term) {
            Term::As(_, inner) => return self.poison_from(inner, known),
            Term::Op { op, flags, args } => (op, flags, args),
            _ => return self.graph.constant(0, 1),
        };
        let operator = self.set.operator(op);
        let mut causes: Vec<_> = args.iter().map(|&arg| self.poison_from(arg, known)).collect();
        let values: Vec<_> = args.iter().map(|&arg| self.narrow_value(arg)).collect();
        match (operator.name, &causes[..]) {
            ("select", &[condition, yes, no]) => {
                causes = vec![condition, self.op(Prim::If, [values[0], yes, no])]
            }
            // Rules turn a `select` into these, and an arm that was not taken must stay harmless.
            (name @ ("and" | "or" | "mul"), &[first, second]) => {
                let absorbing = if name == "or" { u64::MAX } else { 0 };
                let both = self.op(Prim::And, [first, second]);
                let alone = [(first, values[1]), (second, values[0])].map(|(poison, other)| {
                    let absorbs = self.graph.op_constant(Prim::Eq, other, absorbing);
                    let passes = self.not(absorbs);
                    self.op(Prim::And, [passes, poison])
                });
                causes = vec![both, alone[0], alone[1]];
            }
            // Its value may come from another lane.
            _ if self.is_effect(term)
                && self.set.operation(self.rule.pattern).is_some_and(|root| root.2 != args)
                && self.is_left(term) =>
            {
                causes.clear()
            }
            _ => {}
        }
        if let Some(defined) = operator.defined {
            let defined = self.splice(defined, &values);
            causes.push(self.not(defined));
        }
        if operator.meaning.is_some() && !values.is_empty() {
            let result = self.narrow_value(term);
            for flag in (0..16).map(|bit| Flags(1 << bit)).filter(|&flag| flags.contains(flag)) {
                causes.extend(self.broken_promise(&operator, flag, &values, result));
            }
        }
        let poison = self.any(causes);
        known.push((term, poison));
        poison
    }

    /// When one flag makes an operation poison. A flag that means nothing here promises nothing.
    fn broken_promise(
        &mut self,
        operator: &Operator,
        flag: Flags,
        args: &[NodeId],
        result: NodeId,
    ) -> Option<NodeId> {
        use Prim::*;
        let (a, b) = (args[0], args[args.len() - 1]);
        let width = self.graph.width(a);
        Some(match (operator.name, flag) {
            ("add", Flags::NUW) => self.op(ULt, [result, a]),
            ("sub", Flags::NUW) => self.op(ULt, [a, b]),
            ("add" | "sub", Flags::NSW) => {
                let moved = self.op(SLt, [result, a]);
                let zero = self.graph.constant(0, width);
                let should =
                    self.op(SLt, if operator.name == "add" { [b, zero] } else { [zero, b] });
                self.op(Xor, [moved, should])
            }
            ("mul", Flags::NUW) => {
                let (high, zero) = (self.op(UMulH, [a, b]), self.graph.constant(0, width));
                self.differs(high, zero)
            }
            ("mul", Flags::NSW) => {
                let (high, sign) = (
                    self.op(SMulH, [a, b]),
                    self.graph.op_constant(AShr, result, u64::from(width) - 1),
                );
                self.differs(high, sign)
            }
            ("shl", Flags::NUW | Flags::NSW) | ("lshr" | "ashr", Flags::EXACT) => {
                let back = match flag {
                    Flags::NUW => LShr,
                    Flags::NSW => AShr,
                    _ => Shl,
                };
                let restored = self.op(back, [result, b]);
                self.differs(restored, a)
            }
            ("trunc", Flags::NUW | Flags::NSW) => {
                let restored = self.graph.convert(
                    if flag == Flags::NUW { Zext } else { Sext },
                    width,
                    &[result],
                );
                self.differs(restored, a)
            }
            ("udiv" | "sdiv" | "or", Flags::EXACT | Flags::DISJOINT) => {
                let prim = match operator.name {
                    "udiv" => URem,
                    "sdiv" => SRem,
                    _ => And,
                };
                let (rest, zero) = (self.op(prim, [a, b]), self.graph.constant(0, width));
                self.differs(rest, zero)
            }
            ("add", Flags::INBOUNDS) => self.leaves_object(a, b, result),
            (_, Flags::NNEG) => self.graph.op_constant(SLt, a, 0),
            (_, Flags::ZERO_POISON) => self.graph.op_constant(Eq, a, 0),
            (_, Flags::NNAN | Flags::NINF) => {
                let floats = self.floats_of(operator, args, Some(result));
                let is_excluded = |value| match flag {
                    Flags::NNAN => self.op(IsNan, [value]),
                    _ => {
                        let size = self.op(FAbs, [value]);
                        self.graph.op_constant(Eq, size, float::infinity(self.graph.width(size)))
                    }
                };
                let excluded: Vec<_> = floats.into_iter().map(is_excluded).collect();
                self.any(excluded)
            }
            _ => return None,
        })
    }

    /// An `inbounds` sum adds a signed distance without wrapping, and stays in its aperture.
    fn leaves_object(&mut self, base: NodeId, distance: NodeId, sum: NodeId) -> NodeId {
        let (fell, should) =
            (self.op(Prim::ULt, [sum, base]), self.graph.op_constant(Prim::SLt, distance, 0));
        let wraps = self.op(Prim::Xor, [fell, should]);
        if self.graph.width(base) < 64 {
            return wraps;
        }
        let together = self.in_one_region([base, sum]);
        let crosses = self.not(together);
        self.op(Prim::Or, [wraps, crosses])
    }
}
