//! Integers of more than 64 bits, as 32-bit words.

use egisel_llvm_ir::BinaryOp;

use super::Translator;
use crate::ssa::{Flags, Pure, Value, Values};

impl Translator<'_, '_> {
    /// The words of an integer, with the spare bits of the last one made zeros or signs.
    pub fn clean_words(&mut self, a: &[Value], bits: u32, signed: bool) -> Values {
        self.resize(a, bits, 32 * a.len() as u32, signed)
    }

    pub fn wide_binary(&mut self, op: BinaryOp, bits: u32, a: &[Value], b: &[Value]) -> Values {
        use BinaryOp::*;
        match op {
            Add => self.carry_chain(Pure::Add, a, b).0,
            Sub => self.carry_chain(Pure::Sub, a, b).0,
            Mul => self.wide_product(a, b),
            Shl => self.wide_shift(op, a, b[0]),
            LShr | AShr => {
                let a = self.clean_words(a, bits, op == AShr);
                self.wide_shift(op, &a, b[0])
            }
            UDiv | URem | SDiv | SRem => self
                .divide_by_shift(op, bits, a, b)
                .unwrap_or_else(|| self.wide_division(op, bits, a, b)),
            _ => a.iter().zip(b).flat_map(|(&a, &b)| self.apply(op, 32, &[a], &[b])).collect(),
        }
    }

    /// A sum or a difference, and the carry or borrow out of its last word.
    pub fn carry_chain(&mut self, op: Pure, a: &[Value], b: &[Value]) -> (Values, Value) {
        let graph = &mut self.graph;
        let (mut words, mut carry) = (Values::new(), graph.int(1, 0));
        for (&a, &b) in a.iter().zip(b) {
            let partial = graph.binary(op, a, b);
            let incoming = graph.convert(Pure::ZExt, 32, carry);
            let word = graph.binary(op, partial, incoming);
            carry = graph.intrinsic(
                if op == Pure::Add { "word-carry" } else { "word-borrow" },
                1,
                Flags::NONE,
                &[a, b, carry],
            );
            words.push(word);
        }
        (words, carry)
    }

    /// Long multiplication.
    fn wide_product(&mut self, a: &[Value], b: &[Value]) -> Values {
        let graph = &mut self.graph;
        let zero = graph.int(32, 0);
        let mut words = Values::from_elem(zero, a.len());
        for (i, &x) in a.iter().enumerate() {
            let mut carry = zero;
            for (&y, place) in b.iter().zip(i..a.len()) {
                let terms = [x, y, words[place], carry];
                if place + 1 < a.len() {
                    let sum = graph.intrinsic("product-plus", 64, Flags::NONE, &terms);
                    (words[place], carry) = (graph.low(sum), graph.high(sum));
                } else {
                    let product = graph.binary(Pure::Mul, x, y);
                    words[place] = terms[2..]
                        .iter()
                        .fold(product, |sum, &term| graph.binary(Pure::Add, sum, term));
                }
            }
        }
        words
    }

    /// Moves whole words by a select for each higher bit of the amount, and then the bits.
    fn wide_shift(&mut self, op: BinaryOp, a: &[Value], amount: Value) -> Values {
        let graph = &mut self.graph;
        let fill = match op {
            BinaryOp::AShr => graph.by(Pure::AShr, a[a.len() - 1], 31),
            _ => graph.int(32, 0),
        };
        let neighbour = |words: &[Value], i: usize, distance: usize| {
            let place = if op == BinaryOp::Shl { i.wrapping_sub(distance) } else { i + distance };
            words.get(place).copied().unwrap_or(fill)
        };
        let mut words = Values::from_slice(a);
        for distance in (0..).map(|level| 1 << level).take_while(|&distance| distance < a.len()) {
            let tested = graph.by(Pure::And, amount, 32 * distance as u64);
            let moves = graph.by(Pure::Ne, tested, 0);
            words = (0..a.len())
                .map(|i| graph.select(moves, neighbour(&words, i, distance), words[i]))
                .collect();
        }
        let amount = graph.zero_above(amount, 5);
        let funnel = |i: usize| {
            let (word, next) = (words[i], neighbour(&words, i, 1));
            match op {
                _ if graph.constant(amount) == Some(0) => word,
                BinaryOp::Shl if graph.constant(next) == Some(0) => {
                    graph.binary(Pure::Shl, word, amount)
                }
                BinaryOp::Shl => graph.intrinsic("fshl", 32, Flags::NONE, &[word, next, amount]),
                BinaryOp::AShr if i + 1 == a.len() => graph.binary(Pure::AShr, word, amount),
                _ if graph.constant(next) == Some(0) => graph.binary(Pure::LShr, word, amount),
                _ => graph.intrinsic("fshr", 32, Flags::NONE, &[next, word, amount]),
            }
        };
        (0..a.len()).map(funnel).collect()
    }

    /// If the divisor is a positive power of two. A negative dividend is first raised by one less.
    fn divide_by_shift(
        &mut self,
        op: BinaryOp,
        bits: u32,
        a: &[Value],
        b: &[Value],
    ) -> Option<Values> {
        let (signed, width) = (matches!(op, BinaryOp::SDiv | BinaryOp::SRem), 32 * a.len() as u32);
        let b = self.clean_words(b, bits, false);
        let digits: Vec<u64> =
            b.iter().map(|&word| self.graph.constant(word)).collect::<Option<_>>()?;
        let place = digits.iter().position(|&digit| digit != 0)?;
        let amount = 32 * place as u32 + digits[place].trailing_zeros();
        if digits.iter().map(|digit| digit.count_ones()).sum::<u32>() > 1
            || signed && amount == bits - 1
        {
            return None;
        }
        let (a, amount) = (self.clean_words(a, bits, signed), self.graph.int(32, amount.into()));
        let sign = if signed {
            self.graph.by(Pure::AShr, a[a.len() - 1], 31)
        } else {
            self.graph.int(32, 0)
        };
        let less = self.apply_constant(BinaryOp::Add, width, &b, -1);
        let bias: Values =
            less.iter().map(|&word| self.graph.binary(Pure::And, sign, word)).collect();
        let raised = self.carry_chain(Pure::Add, &a, &bias).0;
        if matches!(op, BinaryOp::UDiv | BinaryOp::SDiv) {
            return Some(self.wide_shift(
                if signed { BinaryOp::AShr } else { BinaryOp::LShr },
                &raised,
                amount,
            ));
        }
        let rest = self.apply(BinaryOp::And, width, &raised, &less);
        Some(self.carry_chain(Pure::Sub, &rest, &bias).0)
    }

    /// Long division by a constant of one word: the quotient, and then the remainder.
    fn divide_by_word(&mut self, a: &[Value], divisor: u64) -> Values {
        let zero = self.graph.int(32, 0);
        let (mut words, mut rest) = (Values::from_elem(zero, 2 * a.len()), zero);
        for (index, &word) in a.iter().enumerate().rev() {
            let both = self.graph.binary(Pure::Pack, word, rest);
            let digit = self.graph.by(Pure::UDiv, both, divisor);
            words[index] = self.graph.low(digit);
            let taken = self.graph.by(Pure::Mul, words[index], divisor);
            rest = self.graph.binary(Pure::Sub, word, taken);
        }
        words[a.len()] = rest;
        words
    }

    /// Divides the magnitudes.
    fn wide_division(&mut self, op: BinaryOp, bits: u32, a: &[Value], b: &[Value]) -> Values {
        let signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
        let (count, width) = (a.len(), 32 * a.len() as u32);
        let zero = self.integer(width, 0);
        let [(a, a_negative), (b, b_negative)] = [a, b].map(|x| {
            let x = self.clean_words(x, bits, signed);
            let negative = if signed { self.is_negative(&x, width) } else { self.graph.int(1, 0) };
            (self.negate_if(negative, &x, width), negative)
        });
        let is_word = b[1..].iter().all(|&word| self.graph.constant(word) == Some(0));
        let state = match self.graph.constant(b[0]).filter(|&divisor| is_word && divisor != 0) {
            Some(divisor) => self.divide_by_word(&a, divisor),
            None => self.divide_by_bits(a, &b, &zero),
        };
        if matches!(op, BinaryOp::UDiv | BinaryOp::SDiv) {
            let negative = self.graph.binary(Pure::Xor, a_negative, b_negative);
            self.negate_if(negative, &state[..count], width)
        } else {
            self.negate_if(a_negative, &state[count..2 * count], width)
        }
    }

    /// One bit an iteration. The state is the dividend, which turns into the quotient, the remainder and a count.
    fn divide_by_bits(&mut self, a: Values, b: &[Value], zero: &[Value]) -> Values {
        let (count, width) = (a.len(), 32 * a.len() as u32);
        let mut state = a;
        state.extend_from_slice(zero);
        state.push(self.graph.int(32, width.into()));
        self.repeat(&state, |t, state| {
            let (mut next, overflow) =
                t.carry_chain(Pure::Add, &state[..2 * count], &state[..2 * count]);
            let (less, borrow) = t.carry_chain(Pure::Sub, &next[count..], b);
            let enough = t.graph.not(borrow);
            let fits = t.graph.binary(Pure::Or, enough, overflow);
            let remainder = t.choose(fits, &less, &next[count..]);
            next[count..].copy_from_slice(&remainder);
            let digit = t.graph.convert(Pure::ZExt, 32, fits);
            next[0] = t.graph.binary(Pure::Or, next[0], digit);
            let left = t.graph.by(Pure::Add, state[2 * count], u64::MAX);
            next.push(left);
            (next, t.graph.by(Pure::Ne, left, 0))
        })
    }

    pub fn is_negative(&mut self, a: &[Value], bits: u32) -> Value {
        let last = a.len() - 1;
        let top = self.extended(a[last], bits - 32 * last as u32, true);
        self.graph.by(Pure::SLt, top, 0)
    }

    pub fn negate_if(&mut self, condition: Value, a: &[Value], bits: u32) -> Values {
        let zero = self.integer(bits, 0);
        let negated = self.apply(BinaryOp::Sub, bits, &zero, a);
        self.choose(condition, &negated, a)
    }

    pub fn wide_compare(&mut self, op: Pure, bits: u32, a: &[Value], b: &[Value]) -> Value {
        let signed = matches!(op, Pure::SLt | Pure::SLe);
        let [a, b] = [a, b].map(|x| self.clean_words(x, bits, signed));
        let graph = &mut self.graph;
        let mut result = None;
        for (i, (a_pair, b_pair)) in a.chunks(2).zip(b.chunks(2)).enumerate() {
            let (x, y) = (graph.join_words(a_pair), graph.join_words(b_pair));
            let strict = if signed && 2 * i + 2 >= a.len() { "slt-or-tied" } else { "ult-or-tied" };
            result = Some(match (op, result) {
                (Pure::SLt, None) => graph.binary(Pure::ULt, x, y),
                (Pure::SLe, None) => graph.binary(Pure::ULe, x, y),
                (_, None) => graph.binary(op, x, y),
                (Pure::Eq | Pure::Ne, Some(lower)) => {
                    let here = graph.binary(op, x, y);
                    graph.binary(if op == Pure::Eq { Pure::And } else { Pure::Or }, lower, here)
                }
                (_, Some(lower)) => graph.intrinsic(strict, 1, Flags::NONE, &[x, y, lower]),
            });
        }
        result.expect("a wide integer has words")
    }
}
