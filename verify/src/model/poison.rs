//! When a term is poison or undefined.

use egisel_rule_lang::expr::{NodeId, Prim, float};
use egisel_rule_lang::{Flags, Operator, Term, TermId};

use super::Model;

impl Model<'_> {
    pub(super) fn poison(&mut self, term: TermId) -> NodeId {
        if term <= self.rule.pattern {
            return self.poison_from(term, &mut Vec::new());
        }
        // An instruction may read any operator's value, whether or not its result needs it.
        let mut known = Vec::new();
        let is_code = !matches!(self.set.term(term), Term::Op { .. });
        let roots: Vec<_> = self
            .right_terms()
            .filter(|&it| it == term || (is_code && self.feeds_code(it)))
            .collect();
        let poisons: Vec<_> =
            roots.into_iter().map(|root| self.poison_from(root, &mut known)).collect();
        self.any(poisons)
    }

    fn feeds_code(&self, term: TermId) -> bool {
        self.right_terms().any(|user| match self.set.term(user) {
            Term::Inst { operands, .. } | Term::Join(operands) => operands.contains(&term),
            Term::Word(_, whole) => whole == term,
            _ => false,
        })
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
        if let ("select", &[condition, yes, no]) = (operator.name, &causes[..]) {
            causes = vec![condition, self.op(Prim::If, [values[0], yes, no])];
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

    pub(super) fn narrow_value(&mut self, term: TermId) -> NodeId {
        let value = self.value(term);
        self.low_part(&value)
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
                let floats = self.floats_of(operator, args, result);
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
