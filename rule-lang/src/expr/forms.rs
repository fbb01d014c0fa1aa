//! The built-in functions, lowered to primitives.

use super::builder::Open;
use super::functions::{Arguments, FUNCTIONS};
use super::{Builder, Literal, MODE_BITS, Node, NodeId, Prim, Value, float};
use crate::sexp::Sexp;
use crate::{Diagnostic, Span};

/// An operand, and where it was written.
type Operand = (Value, Span);

impl Builder<'_> {
    /// Compiles a use of a built-in function, if `name` is one.
    pub(super) fn built_in(&mut self, name: &str, operands: &[Sexp], span: Span) -> Option<Value> {
        let &(_, shape) = FUNCTIONS.iter().find(|(known, _)| *known == name)?;
        let (least, exact) = match shape {
            Arguments::Plain(prim) => (prim.arity(), true),
            Arguments::Chain(prim) => (1 + usize::from(prim == Prim::Sub), false),
            Arguments::Shift(_) | Arguments::Compare { .. } | Arguments::Convert(_) => (2, true),
            Arguments::Class | Arguments::Hint(_) => (1, true),
            Arguments::Special(count) => (count, true),
            Arguments::Variadic(least) => (least, false),
        };
        if operands.len() < least || (exact && operands.len() > least) {
            let wanted = format!("{}{least}", if exact { "" } else { "at least " });
            return Some(self.wrong_count(name, &wanted, operands.len(), span));
        }
        let value = match name {
            "if" => self.choice(operands, span),
            "feature" | "target" | "mode" => self.machine_leaf(name, &operands[0]),
            _ => self.function(name, shape, operands, span),
        };
        Some(value.unwrap_or(Value::Invalid))
    }

    fn function(
        &mut self,
        name: &str,
        shape: Arguments,
        written: &[Sexp],
        span: Span,
    ) -> Option<Value> {
        let operands: Vec<Operand> = written.iter().map(|it| (self.value(it), it.span)).collect();
        if let Arguments::Plain(prim) | Arguments::Compare { prim, .. } = shape
            && prim.reads_float()
        {
            written.iter().for_each(|operand| self.refuse_integer_as_float(operand));
        }
        match shape {
            Arguments::Plain(prim) => self.uniform(prim, &operands, span),
            Arguments::Chain(prim) => {
                let width = operands.iter().find_map(|&(value, _)| self.width_of(value));
                let mut total = operands[0];
                if let Some(width) = width {
                    total.0 = Value::Node(self.at_width(total.0, width, total.1)?);
                }
                for &operand in &operands[1..] {
                    total.0 = self.uniform(prim, &[total, operand], span)?;
                }
                Some(total.0)
            }
            Arguments::Shift(prim) => self.shift(prim, operands[0], operands[1], span),
            Arguments::Compare { prim, swap, negate } => {
                let mut ids = self.same_width(&operands, prim.reads_float())?;
                if swap {
                    ids.reverse();
                }
                let holds = self.graph.op(prim, &ids);
                Some(Value::Node(if negate { self.graph.op(Prim::Not, &[holds]) } else { holds }))
            }
            Arguments::Convert(prim) => self.conversion(name, prim, operands[0], operands[1]),
            Arguments::Hint(prim) => {
                let id = self.settle(operands[0].0, span)?;
                Some(match self.graph.nodes()[id as usize] {
                    Node { prim: Prim::Input, value, .. } => {
                        Value::Node(self.graph.leaf(prim, value, 1))
                    }
                    _ => {
                        self.fail(operands[0].1, format!("`{name}` asks about a pattern variable"))
                    }
                })
            }
            Arguments::Class => self.class(name, operands[0]).map(Value::Node),
            Arguments::Special(_) | Arguments::Variadic(_) => self.special(name, &operands, span),
        }
    }

    /// `(f+ x 1)` would add the smallest denormal, which nobody means.
    fn refuse_integer_as_float(&mut self, operand: &Sexp) {
        if let Some(text) = operand.atom()
            && let Some(Literal::Integer(value)) = Literal::parse(text)
            && value != 0
            && !text.starts_with("0x")
        {
            let error = Diagnostic::new(operand.span, "expected a float, found an integer");
            self.report(error.with_help(format!("write `{value}.0`, or the bits in hexadecimal")));
        }
    }

    /// Brings operands to the width of the first that has one.
    fn same_width(&mut self, operands: &[Operand], float: bool) -> Option<Vec<NodeId>> {
        if operands.iter().any(|&(value, _)| value == Value::Invalid) {
            return None;
        }
        let sized = operands.iter().find(|&&(value, _)| self.width_of(value).is_some());
        let &(leader, span) = sized.unwrap_or(&operands[0]);
        let leader = self.settle(leader, span)?;
        let width = self.graph.width(leader);
        if float && !float::is_float_width(width) {
            self.fail(span, format!("a float has 16, 32 or 64 bits, not {width}"));
            return None;
        }
        operands.iter().map(|&(value, span)| self.at_width(value, width, span)).collect()
    }

    /// An operation as wide as its operands, which stays open if they all are.
    fn uniform(&mut self, prim: Prim, operands: &[Operand], span: Span) -> Option<Value> {
        if operands.iter().all(|(value, _)| matches!(value, Value::Open(_))) {
            let values = operands.iter().map(|&(value, _)| value).collect();
            return Some(self.open(Open::Operation(prim, values), span));
        }
        let ids = self.same_width(operands, prim.reads_float())?;
        Some(Value::Node(self.graph.op(prim, &ids)))
    }

    fn shift(&mut self, prim: Prim, value: Operand, amount: Operand, span: Span) -> Option<Value> {
        let mut amount = self.settle(amount.0, amount.1)?;
        if prim == Prim::Ldexp {
            if self.graph.width(amount) > 32 {
                amount = self.graph.op_constant(Prim::SMin, amount, i32::MAX as u64);
                amount = self.graph.op_constant(Prim::SMax, amount, i32::MIN as u64);
                amount = self.graph.resize(amount, 32);
            }
            amount = self.graph.convert(Prim::Sext, 32, &[amount]);
        }
        if let Value::Open(_) = value.0 {
            return Some(
                self.open(Open::Operation(prim, vec![value.0, Value::Node(amount)]), span),
            );
        }
        let value = self.same_width(&[value], prim.reads_float())?[0];
        Some(Value::Node(self.graph.op(prim, &[value, amount])))
    }

    fn select(&mut self, test: NodeId, yes: Operand, no: Operand, span: Span) -> Option<Value> {
        if let (Value::Open(_), Value::Open(_)) = (yes.0, no.0) {
            let operands = vec![Value::Node(test), yes.0, no.0];
            return Some(self.open(Open::Operation(Prim::If, operands), span));
        }
        let ids = self.same_width(&[yes, no], false)?;
        Some(Value::Node(self.graph.op(Prim::If, &[test, ids[0], ids[1]])))
    }

    fn choice(&mut self, operands: &[Sexp], span: Span) -> Option<Value> {
        if operands.len().is_multiple_of(2) {
            return Some(self.fail(span, "this `if` lacks a value for when no condition holds"));
        }
        let mut otherwise = operands.last()?;
        let mut arms = Vec::new();
        for arm in operands.chunks_exact(2) {
            let test = self.value(&arm[0]);
            let test = self.at_width(test, 1, arm[0].span);
            match test.and_then(|test| self.graph.as_constant(test)) {
                Some(0) => {}
                Some(_) => {
                    otherwise = &arm[1];
                    break;
                }
                None => arms.push((test, (self.value(&arm[1]), arm[1].span))),
            }
        }
        let mut result = (self.value(otherwise), otherwise.span);
        for (test, value) in arms.into_iter().rev() {
            result.0 = self.select(test?, value, result, span)?;
        }
        Some(result.0)
    }

    fn machine_leaf(&mut self, kind: &str, operand: &Sexp) -> Option<Value> {
        let known: Vec<&str> = match kind {
            "feature" => self.library.features.iter().map(String::as_str).collect(),
            "target" => self.library.parameters.iter().map(String::as_str).collect(),
            _ => MODE_BITS.iter().map(|&(name, _)| name).collect(),
        };
        let name = operand.to_string();
        let Some(index) = known.iter().position(|&known| known == name) else {
            let error = Diagnostic::new(operand.span, format!("unknown {kind} name `{name}`"));
            let error = error.with_help(format!("the names are: {}", known.join(", ")));
            return Some(self.report(error.suggesting(&name, known)));
        };
        Some(match kind {
            "feature" => Value::Node(self.graph.leaf(Prim::Feature, index as u64, 1)),
            "target" => self.open(Open::Target(index as u64), operand.span),
            _ => Value::Node(self.graph.leaf(Prim::Mode, MODE_BITS[index].1.into(), 1)),
        })
    }

    /// An operand that must be a constant from `least` to `most`.
    fn static_number(&mut self, (value, span): Operand, least: i64, most: i64) -> Option<i64> {
        let id = self.settle(value, span)?;
        match self.graph.as_constant(id).map(|number| number as i64) {
            Some(number) if (least..=most).contains(&number) => return Some(number),
            Some(number) => self.fail(span, format!("expected {least} to {most}, found {number}")),
            None => self.fail(span, "this must be a number that no input or target changes"),
        };
        None
    }

    fn conversion(&mut self, name: &str, prim: Prim, to: Operand, of: Operand) -> Option<Value> {
        use Prim::*;
        let width = self.static_number(to, 1, 64)? as u8;
        if matches!((prim, of.0), (Zext | Sext, Value::Open(_))) {
            return self.at_width(of.0, width, of.1).map(Value::Node);
        }
        let id = self.same_width(&[of], prim.reads_float())?[0];
        let from = self.graph.width(id);
        let possible = match prim {
            Zext | Sext => width >= from,
            Trunc => width <= from,
            FloatToSigned | FloatToUnsigned => true,
            _ => float::is_float_width(width),
        };
        if !possible {
            return Some(self.fail(to.1, format!("`{name}` cannot make {width} bits from {from}")));
        }
        Some(Value::Node(self.graph.convert(prim, width, &[id])))
    }

    fn class(&mut self, name: &str, operand: Operand) -> Option<NodeId> {
        let id = self.same_width(&[operand], true)?[0];
        let graph = &mut self.graph;
        let width = graph.width(id);
        let magnitude = graph.op(Prim::FAbs, &[id]);
        Some(match name {
            "nan?" => graph.op(Prim::IsNan, &[id]),
            "inf?" => graph.op_constant(Prim::Eq, magnitude, float::infinity(width)),
            "zero?" => graph.op_constant(Prim::Eq, magnitude, 0),
            "quiet" => graph.op_constant(Prim::Or, id, float::quiet_bit(width)),
            "frexp-exponent" => graph.op(Prim::FrexpExponent, &[id]),
            "snan?" => {
                let payload = graph.op_constant(Prim::Sub, magnitude, float::infinity(width) + 1);
                graph.op_constant(Prim::ULt, payload, float::quiet_bit(width) - 1)
            }
            _ => {
                let below = graph.op_constant(Prim::Sub, magnitude, 1);
                graph.op_constant(Prim::ULt, below, 2 * float::quiet_bit(width) - 1)
            }
        })
    }

    fn special(&mut self, name: &str, operands: &[Operand], span: Span) -> Option<Value> {
        let (first, last) = (operands[0], *operands.last()?);
        let id = match name {
            "neg" => {
                let zero = self.open(Open::Literal(Literal::Integer(0)), span);
                return self.uniform(Prim::Sub, &[(zero, span), first], span);
            }
            "width" => {
                let id = self.settle(first.0, first.1)?;
                let width = Literal::Integer(self.graph.width(id).into());
                return Some(self.open(Open::Literal(width), span));
            }
            "low-bits" => {
                let ones = self.open(Open::Literal(Literal::Integer(-1)), span);
                let high = self.shift(Prim::Shl, (ones, span), first, span)?;
                let low = self.uniform(Prim::Not, &[(high, span)], span)?;
                return self.uniform(Prim::And, &[last, (low, span)], span);
            }
            "nth" => {
                let index = self.settle(first.0, first.1)?;
                let mut result = last;
                for (place, &value) in operands[1..operands.len() - 1].iter().enumerate().rev() {
                    if place as u64 <= super::mask(self.graph.width(index)) {
                        let test = self.graph.op_constant(Prim::Eq, index, place as u64);
                        result.0 = self.select(test, value, result, span)?;
                    }
                }
                return Some(result.0);
            }
            "as" => {
                let width = self.static_number(first, 1, 64)? as u8;
                self.at_width(last.0, width, last.1)?
            }
            "fma-scaled" => {
                let value = self.static_number(first, -4096, 4096)? as u64;
                let args = self.same_width(&operands[1..], true)?.try_into().ok()?;
                let [first, ..]: [NodeId; 3] = args;
                let width = self.graph.width(first);
                self.graph.add(Node { value, args, prim: Prim::FmaScaled, width })
            }
            "concat" => self.concat(operands, span)?,
            _ => self.bit_field(name, operands)?,
        };
        Some(Value::Node(id))
    }

    fn concat(&mut self, operands: &[Operand], span: Span) -> Option<NodeId> {
        let mut joined = None;
        for &(value, place) in operands {
            if let Value::Open(_) = value {
                let error = Diagnostic::new(place, "nothing here gives this part a width");
                self.report(error.with_help("state one, as in `(as 16 0)`"));
                return None;
            }
            let part = self.settle(value, place)?;
            if joined.map_or(0, |high| self.graph.width(high)) + self.graph.width(part) > 64 {
                self.fail(span, "the parts add up to more than 64 bits");
                return None;
            }
            joined = Some(joined.map_or(part, |high| self.graph.concat(high, part)));
        }
        joined
    }

    /// The forms that take some of the bits of their last operand.
    fn bit_field(&mut self, name: &str, operands: &[Operand]) -> Option<NodeId> {
        let (first, &(value, span)) = (operands[0], operands.last()?);
        let id = self.settle(value, span)?;
        let width = self.graph.width(id);
        Some(match name {
            "negative?" => self.graph.op_constant(Prim::SLt, id, 0),
            "resize" => {
                let width = self.static_number(first, 1, 64)? as u8;
                self.graph.resize(id, width)
            }
            "sext-bits" => {
                let count = self.settle(first.0, first.1)?;
                let count = self.graph.resize(count, self.graph.width(count).max(8));
                let count = self.graph.op_constant(Prim::UMin, count, width.into());
                let whole = self.graph.constant(width.into(), self.graph.width(count));
                let unused = self.graph.op(Prim::Sub, &[whole, count]);
                let raised = self.graph.op(Prim::Shl, &[id, unused]);
                self.graph.op(Prim::AShr, &[raised, unused])
            }
            _ => {
                let high = self.static_number(first, 0, i64::from(width) - 1)?;
                let low = self.static_number(operands[operands.len() - 2], 0, high)?;
                self.graph.extract(id, low as u8, (high - low + 1) as u8)
            }
        })
    }
}
