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
    let mut writer = IntegerWriter { nodes: &program.nodes, ..IntegerWriter::default() };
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
struct IntegerWriter<'a> {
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

impl IntegerWriter<'_> {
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
                let name = match node.prim {
                    Not => "not",
                    And => "and",
                    Or => "or",
                    Xor => "xor",
                    _ => "ite",
                };
                let operands: Vec<_> = node.operands().iter().map(|&id| self.truth(id)).collect();
                Some(format!("({name} {})", operands.join(" ")))
            }
            ULt | SLt => {
                let [a, b] = [a, b].map(|id| self.read(id, node.prim == SLt));
                Some(self.less(&a, &b))
            }
            Eq if self.nodes[b as usize].prim == Const
                && matches!(self.nodes[a as usize].prim, Clz | Popcount) =>
            {
                self.has_count(self.nodes[a as usize], self.nodes[b as usize].value)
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

    /// That a number has so many leading zeros, or has one bit set.
    fn has_count(&mut self, counter: Node, count: u64) -> Option<String> {
        let (value, width) = (self.read(counter.args[0], false), u64::from(counter.width));
        if counter.prim == Prim::Clz {
            let above = 1i128 << width.checked_sub(count)?;
            let [low, high] = [above / 2, above].map(|it| self.less(&value, &Number::exactly(it)));
            return Some(format!("(and (not {low}) {high})"));
        }
        let is_power = |bit| self.equal(&value, &Number::exactly(1i128 << bit));
        (count == 1).then(|| format!("(or false {})", (0..width).map(is_power).collect::<String>()))
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use egisel_rule_lang::expr::{Builder, Library, Machine};
    use egisel_rule_lang::sexp;

    use super::super::generate::Random;
    use super::super::solver::{Process, Solver};
    use super::*;

    /// A fact that did not hold of the integers would prove false rules.
    #[test]
    fn the_formula_allows_what_the_evaluator_gives() {
        let text = "(not a) (+ a b) (- a b) (* a b) (* a -3) (umulh a b) (smulh a b) (udiv a b) (sdiv a b)
            (urem a b) (srem a b) (udiv a 7) (sdiv a -7) (udiv a 0) (srem a 0) (shl a 3) (shl a 70)
            (lshr (- a b) 5) (ashr (+ a b) 5) (ashr a 70) (lshr a (- (width a) 1)) (and (* a b) 31) (xor a b)
            (zext 64 (+ a b)) (sext 64 (* a b)) (trunc 1 a) (umin a b) (umax a b) (smin a b) (smax a b)
            (u< (- a b) a) (s< (+ a b) b) (= (* a b) b) (if (trunc 1 a) a b) (xor (u< a b) (s< a b))
            (= (clz a) 0) (= (clz a) 3) (= (clz a) (width a)) (= (popcount a) 1) (= (popcount a) 2)
            (+ (udiv a b) (sdiv a b) (srem a b)) (lshr (udiv a b) 1)";
        let library = Library::default();
        let mut process =
            Process::start(Solver::Z3, Duration::from_secs(600)).expect("apt-get install z3");
        let mut random = Random::new(1);
        for (form, width) in
            sexp::read(text, 0).0.iter().flat_map(|form| [8, 32, 64].map(|it| (form, it)))
        {
            let mut builder = Builder::new(&library);
            let names = ["a", "b"].map(|name| builder.input(name, width));
            let result = builder.compile(form, None);
            let program = builder.finish(&[result]).unwrap();
            for _ in 0..4 {
                let inputs = [0; 2].map(|_| random.integer(width));
                let expected = program.run(&inputs, &Machine::default())[0];
                let graph = &mut builder.graph;
                let mut all = graph.op_constant(Prim::Eq, result, expected);
                for (name, value) in names.into_iter().zip(inputs) {
                    let pin = graph.op_constant(Prim::Eq, name, value);
                    all = graph.op(Prim::And, &[all, pin]);
                }
                let answer = process.ask(&formula(&graph.program(&[all])).unwrap()).unwrap();
                assert_eq!(answer, Some(true), "{form} of {inputs:x?} at {width} bits");
            }
        }
    }
}
