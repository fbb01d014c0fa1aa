//! Writes a claim about integers as inequalities between polynomials over the reals.
//!
//! A solver that works on bits cannot decide a wide product or quotient. Why such a rule is right
//! seldom turns on more than bounds, and a solver can decide those. Every fact written here holds of
//! the true integer values, so if no reals satisfy the formula then no input breaks the claim. Reals
//! that do satisfy it mean nothing.
//!
//! A node's number is only congruent to its value, so sums and products need no wrapping. It is
//! reduced where something compares, divides or extends it.

use std::fmt::Write;

use egisel_rule_lang::expr::{Node, NodeId, Prim, Program, sign_extend};
use rustc_hash::FxHashMap;

/// A quotient with no more values than this is written as a choice among them.
const FEW: u128 = 4;

/// The formula for a program whose last node is true for a counterexample, unless it has floats.
pub fn formula(program: &Program) -> Option<String> {
    use Prim::*;
    let is_float =
        |prim: Prim| prim.reads_float() || matches!(prim, SignedToFloat | UnsignedToFloat);
    if program.nodes.iter().any(|node| is_float(node.prim)) {
        return None;
    }
    let mut writer = Writer { nodes: &program.nodes, ..Writer::default() };
    for node in &program.nodes {
        let truth = writer.condition(node).map(|truth| writer.name("Bool", truth));
        let number = match &truth {
            Some(truth) => choose(truth, &Number::exactly(1), &Number::exactly(0)),
            None => writer.number(node),
        };
        let term = writer.name("Real", number.term);
        writer.numbers.push(Number { term, ..number });
        writer.truths.push(truth);
    }
    let broken = writer.truth(program.nodes.len() as NodeId - 1);
    writer.assert(&broken);
    Some(writer.text)
}

/// A term whose true value is an integer.
#[derive(Clone)]
struct Number {
    term: String,
    /// The least and the most that it can be, if those are small enough to hold.
    bounds: Option<[i128; 2]>,
}

fn numeral(value: i128) -> String {
    if value < 0 { format!("(- {})", value.unsigned_abs()) } else { value.to_string() }
}

impl Number {
    fn exactly(value: i128) -> Self {
        Self { term: numeral(value), bounds: Some([value; 2]) }
    }

    fn value(&self) -> Option<i128> {
        self.bounds.and_then(|[low, high]| (low == high).then_some(low))
    }

    fn is_within(&self, least: i128, most: i128) -> bool {
        self.bounds.is_some_and(|[low, high]| least <= low && high <= most)
    }

    /// An operation whose extremes are at those of its operands.
    fn combine(&self, sign: char, other: &Self, apply: fn(i128, i128) -> Option<i128>) -> Self {
        let bounds = self.bounds.zip(other.bounds).and_then(|([a, b], [c, d])| {
            let corners = [apply(a, c)?, apply(a, d)?, apply(b, c)?, apply(b, d)?];
            Some([*corners.iter().min()?, *corners.iter().max()?])
        });
        let result = Self { term: format!("({sign} {} {})", self.term, other.term), bounds };
        result.value().map_or(result, Self::exactly)
    }

    fn plus(&self, other: &Self) -> Self {
        self.combine('+', other, i128::checked_add)
    }

    fn minus(&self, other: &Self) -> Self {
        self.combine('-', other, i128::checked_sub)
    }

    fn times(&self, other: &Self) -> Self {
        self.combine('*', other, i128::checked_mul)
    }

    fn negated_if(&self, condition: &str) -> Self {
        choose(condition, &Self::exactly(0).minus(self), self)
    }
}

fn choose(condition: &str, yes: &Number, no: &Number) -> Number {
    let bounds = yes.bounds.zip(no.bounds).map(|([a, b], [c, d])| [a.min(c), b.max(d)]);
    Number { term: format!("(ite {condition} {} {})", yes.term, no.term), bounds }
}

#[derive(Default)]
struct Writer<'a> {
    nodes: &'a [Node],
    text: String,
    numbers: Vec<Number>,
    truths: Vec<Option<String>>,
    names: FxHashMap<String, String>,
    /// By dividend and divisor.
    floors: FxHashMap<[String; 2], Number>,
    /// The floors whose divisors vary.
    quotients: Vec<Number>,
}

impl Writer<'_> {
    fn assert(&mut self, fact: &str) {
        writeln!(self.text, "(assert {fact})").expect("a string takes any text");
    }

    fn name(&mut self, sort: &str, term: String) -> String {
        if !term.contains(' ') {
            return term;
        }
        let name = format!("t{}", self.names.len());
        let define = |term: &String| {
            writeln!(self.text, "(define-fun {name} () {sort} {term})")
                .expect("a string takes any text");
            name
        };
        self.names.entry(term).or_insert_with_key(define).clone()
    }

    fn unknown(&mut self, bounds: Option<[i128; 2]>) -> Number {
        let term = format!("u{}", self.text.len());
        writeln!(self.text, "(declare-const {term} Real)").expect("a string takes any text");
        if let Some([low, high]) = bounds.map(|it| it.map(numeral)) {
            self.assert(&format!("(and (<= {low} {term}) (<= {term} {high}))"));
        }
        Number { term, bounds }
    }

    /// Integers that differ are at least 1 apart, which is nearly all that the solver is told of them.
    fn less(&mut self, a: &Number, b: &Number) -> String {
        let less = format!("(<= (+ {} 1) {})", a.term, b.term);
        self.assert(&format!("(or {less} (>= {} {}))", a.term, b.term));
        less
    }

    fn equal(&mut self, a: &Number, b: &Number) -> String {
        format!("(not (or {} {}))", self.less(a, b), self.less(b, a))
    }

    /// The quotient, rounded down. A divisor that varies needs operands that are not negative, and
    /// where it is 0 the result is -1.
    fn floor(&mut self, a: &Number, b: &Number) -> Number {
        let key = [a, b].map(|it| self.name("Real", it.term.clone()));
        if let Some(known) = self.floors.get(&key) {
            return known.clone();
        }
        let constant = b.value().filter(|&divisor| divisor > 0);
        let bounds = a.bounds.map(|[low, high]| match constant {
            Some(divisor) => [low, high].map(|it| it.div_euclid(divisor)),
            None => [-1, high],
        });
        // The solver's time grows steeply with the number of unknowns.
        if let (Some(divisor), Some([low, high])) = (constant, bounds)
            && high.abs_diff(low) < FEW
        {
            return (low..high).rev().fold(Number::exactly(high), |more, floor| {
                let is_below = self.less(a, &Number::exactly((floor + 1) * divisor));
                choose(&is_below, &Number::exactly(floor), &more)
            });
        }
        let floor = self.unknown(bounds);
        let ([a, b], q) = (&key, &floor.term);
        let fact = format!("(<= (* {q} {b}) {a}) (<= (+ {a} 1) (* (+ {q} 1) {b}))");
        if constant.is_some() {
            self.assert(&format!("(and {fact})"));
        } else {
            self.assert(&format!(
                "(or (and (= {b} 0) (= {q} (- 1))) (and (>= {b} 1) (>= {q} 0) {fact}))"
            ));
            for other in self.quotients.clone() {
                self.equal(&floor, &other);
            }
            self.quotients.push(floor.clone());
        }
        self.floors.insert(key, floor.clone());
        floor
    }

    /// The number congruent to `a` among the `2^width` from `least` up.
    fn reduce(&mut self, a: &Number, width: u8, least: i128) -> Number {
        let most = least + (1 << width) - 1;
        if a.is_within(least, most) {
            return a.clone();
        }
        let period = Number::exactly(1 << width);
        let raised = if least == 0 { a.clone() } else { a.minus(&Number::exactly(least)) };
        let turns = self.floor(&raised, &period);
        // A value that wraps at all mostly wraps once.
        let is_open = turns.bounds.is_none_or(|[low, high]| high.abs_diff(low) >= FEW);
        for border in (-1..=2).filter(|_| is_open) {
            self.less(&turns, &Number::exactly(border));
        }
        let reduced = a.minus(&turns.times(&period));
        let bounds = reduced.bounds.map_or([least, most], |[a, b]| [a.max(least), b.min(most)]);
        Number { term: reduced.term, bounds: Some(bounds) }
    }

    fn read(&mut self, id: NodeId, signed: bool) -> Number {
        let (number, width) = (self.numbers[id as usize].clone(), self.nodes[id as usize].width);
        self.reduce(&number, width, if signed { -(1 << (width - 1)) } else { 0 })
    }

    fn truth(&mut self, id: NodeId) -> String {
        self.truths[id as usize].clone().unwrap_or_else(|| {
            let bit = self.read(id, false);
            self.less(&Number::exactly(0), &bit)
        })
    }

    /// What holds where a node of one bit is 1.
    fn condition(&mut self, node: &Node) -> Option<String> {
        use Prim::*;
        let [a, b, _] = node.args;
        match node.prim {
            Not | And | Or | Xor | If if node.width == 1 => {
                let name = if node.prim == If { "ite".into() } else { format!("{:?}", node.prim) };
                let operands: Vec<_> = node.operands().iter().map(|&id| self.truth(id)).collect();
                Some(format!("({} {})", name.to_lowercase(), operands.join(" ")))
            }
            ULt | SLt => {
                let [a, b] = [a, b].map(|id| self.read(id, node.prim == SLt));
                Some(self.less(&a, &b))
            }
            Eq => {
                let width = node.operand_width();
                let mut difference = self.numbers[a as usize].minus(&self.numbers[b as usize]);
                if !difference.is_within(1 - (1 << width), (1 << width) - 1) {
                    difference = self.reduce(&difference, width, 0);
                }
                Some(self.equal(&difference, &Number::exactly(0)))
            }
            _ => None,
        }
    }

    fn number(&mut self, node: &Node) -> Number {
        use Prim::*;
        let ([a, b, c], width) = (node.args, node.width);
        let signed = matches!(node.prim, Sext | AShr | SMulH | SMin | SMax | SDiv | SRem);
        let second = self.nodes[b as usize];
        let constant = (node.prim.arity() == 2 && second.prim == Const).then_some(second.value);
        let any = |id: NodeId| &self.numbers[id as usize];
        let power = |exponent: u64| Number::exactly(1 << exponent.min(width.into()));
        match (node.prim, constant) {
            (Const, _) if node.value.is_power_of_two() => Number::exactly(node.value.into()),
            (Const, _) => Number::exactly(sign_extend(node.value, width).into()),
            (Not, _) => Number::exactly(-1).minus(any(a)),
            (Trunc, _) => any(a).clone(),
            (Add, _) => any(a).plus(any(b)),
            (Sub, _) => any(a).minus(any(b)),
            (Mul, _) => any(a).times(any(b)),
            (Shl, Some(amount)) => any(a).times(&power(amount)),
            (Zext | Sext, _) => self.read(a, signed),
            (LShr | AShr, Some(amount)) => {
                let value = self.read(a, signed);
                self.floor(&value, &power(amount))
            }
            (And, Some(mask)) if mask & mask.wrapping_add(1) == 0 => {
                self.reduce(&any(a).clone(), mask.count_ones() as u8, 0)
            }
            (UMulH | SMulH, _) => {
                let product = self.read(a, signed).times(&self.read(b, signed));
                self.floor(&product, &power(width.into()))
            }
            (UMin | UMax | SMin | SMax, _) => {
                let [a, b] = [a, b].map(|id| self.read(id, signed));
                let (yes, no) = if matches!(node.prim, UMin | SMin) { (&a, &b) } else { (&b, &a) };
                choose(&self.less(&a, &b), yes, no)
            }
            (UDiv | SDiv | URem | SRem, _) => self.divide(node, signed),
            (If, _) => choose(&self.truth(a), &self.numbers[b as usize], &self.numbers[c as usize]),
            (Clz | Popcount, _) => self.count(node),
            _ => self.unknown(Some([0, (1 << width) - 1])),
        }
    }

    /// A number's sign and its magnitude.
    fn split_sign(&mut self, number: &Number) -> (String, Number) {
        if number.is_within(0, i128::MAX) {
            return ("false".into(), number.clone());
        }
        let is_negative = self.less(number, &Number::exactly(0));
        let size = number.negated_if(&is_negative);
        (is_negative, Number { bounds: size.bounds.map(|[_, high]| [0, high]), ..size })
    }

    fn divide(&mut self, node: &Node, signed: bool) -> Number {
        let [a, b] = [0, 1].map(|at| self.read(node.args[at], signed));
        let [(sign_a, size_a), (sign_b, size_b)] = [&a, &b].map(|it| self.split_sign(it));
        let mut quotient = self.floor(&size_a, &size_b);
        if signed {
            quotient = quotient.negated_if(&format!("(xor {sign_a} {sign_b})"));
        }
        match node.prim {
            Prim::URem | Prim::SRem => a.minus(&quotient.times(&b)),
            _ => quotient,
        }
    }

    /// Leading zeros are exact. Of the number of ones, the solver knows only whether it is 1.
    fn count(&mut self, node: &Node) -> Number {
        let (value, width) = (self.read(node.args[0], false), i128::from(node.width));
        let count = self.unknown(Some([0, width]));
        let mut cases = Vec::new();
        if node.prim == Prim::Clz {
            for bits in 0..=width {
                let (least, most) = ((1i128 << bits) / 2, (1i128 << bits) - 1);
                let (count, value, zeros) = (&count.term, &value.term, width - bits);
                cases.push(format!("(and (= {count} {zeros}) (<= {least} {value} {most}))"));
            }
            self.assert(&format!("(or {})", cases.join(" ")));
        } else {
            cases.extend((0..width).map(|bit| self.equal(&value, &Number::exactly(1 << bit))));
            let is_one = self.equal(&count, &Number::exactly(1));
            self.assert(&format!("(= {is_one} (or false {}))", cases.join(" ")));
        }
        count
    }
}
