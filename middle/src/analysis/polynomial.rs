//! 64-bit addresses as polynomials, multiplied out through the extensions of indices that do not
//! wrap. One equals its address wherever that is not poison, so wherever it is accessed.

use smallvec::{SmallVec, smallvec};

use crate::ssa::{Flags, Function, Op, Pure, Value, mask, signed};

const MOST_TERMS: usize = 16;
const MOST_FACTORS: usize = 3;
const DEEPEST: u32 = 10;
/// How many nodes one expansion may look into.
const BUDGET: u32 = 48;

/// A value, widened to 64 bits if it has 32.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Factor {
    pub value: Value,
    pub signed: bool,
}

pub type Product = SmallVec<[Factor; MOST_FACTORS]>;

/// Sorted products with their coefficients, none of them zero.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Polynomial(pub Vec<(Product, u64)>);

impl Polynomial {
    pub fn of(graph: &Function, address: Value) -> Polynomial {
        Expander { graph, budget: BUDGET, wraps: false }.expand(address, false, 0)
    }

    /// One that equals a word modulo 2³², whether or not its steps wrap.
    pub fn wrapping(graph: &Function, word: Value) -> Polynomial {
        Expander { graph, budget: BUDGET, wraps: true }.expand(word, false, 0).in_a_word()
    }

    pub fn in_a_word(self) -> Polynomial {
        Polynomial::new(self.0.into_iter().map(|(product, k)| (product, k & mask(32u32))).collect())
    }

    pub fn factor(graph: &Function, value: Value, is_signed: bool) -> Polynomial {
        let node = &graph[value];
        Polynomial::new(vec![match graph.constant(value) {
            Some(number) => {
                (Product::new(), if is_signed { signed(number, node.bits) as u64 } else { number })
            }
            None => {
                let signed = is_signed && node.bits == 32 && !node.known.is_non_negative();
                (smallvec![Factor { value, signed }], 1)
            }
        }])
    }

    pub fn new(mut terms: Vec<(Product, u64)>) -> Polynomial {
        terms.iter_mut().for_each(|term| term.0.sort_unstable());
        terms.sort_unstable();
        terms.dedup_by(|next, kept| {
            kept.1 = if next.0 == kept.0 { kept.1.wrapping_add(next.1) } else { kept.1 };
            next.0 == kept.0
        });
        terms.retain(|term| term.1 != 0);
        Polynomial(terms)
    }

    pub fn plus(&self, other: &Polynomial, times: i64) -> Polynomial {
        let scaled =
            other.0.iter().map(|(product, k)| (product.clone(), k.wrapping_mul(times as u64)));
        Polynomial::new(self.0.iter().cloned().chain(scaled).collect())
    }

    pub fn times(&self, other: &Polynomial) -> Polynomial {
        let pairs = self.0.iter().flat_map(|a| other.0.iter().map(move |b| (a, b)));
        Polynomial::new(
            pairs
                .map(|(a, b)| (a.0.iter().chain(&b.0).copied().collect(), a.1.wrapping_mul(b.1)))
                .collect(),
        )
    }

    /// Removes the constant term, and returns it.
    pub fn take_constant(&mut self) -> u64 {
        if self.0.first().is_some_and(|term| term.0.is_empty()) { self.0.remove(0).1 } else { 0 }
    }

    /// Computes it with nothing that can wrap early, uniform terms first and the constant last.
    pub fn build(&self, graph: &mut Function) -> Value {
        let mut terms: Vec<_> = self.0.iter().collect();
        terms.sort_by_key(|term| {
            (term.0.is_empty(), term.0.iter().any(|factor| graph[factor.value].divergent))
        });
        let mut sum = graph.int(64, 0);
        for (factors, coefficient) in terms {
            let mut product = graph.int(64, 1);
            for &Factor { value, signed } in factors {
                let widen = if signed { Pure::SExt } else { Pure::ZExt };
                let wide =
                    if graph[value].bits == 64 { value } else { graph.convert(widen, 64, value) };
                product = graph.binary(Pure::Mul, product, wide);
            }
            let is_negative = coefficient.wrapping_neg().is_power_of_two() && !factors.is_empty();
            let size = if is_negative { coefficient.wrapping_neg() } else { *coefficient };
            let term = match size.is_power_of_two() {
                true => graph.by(Pure::Shl, product, size.trailing_zeros().into()),
                false => graph.by(Pure::Mul, product, size),
            };
            sum = graph.binary(if is_negative { Pure::Sub } else { Pure::Add }, sum, term);
        }
        sum
    }
}

impl Function {
    /// Whether a sum, a difference, a product or a shift has its exact value, read as signed or not.
    pub fn never_wraps(&self, value: Value, is_signed: bool) -> bool {
        let node = &self[value];
        let most = [0, 1].map(|i| u128::from(self[node.args[i]].known.most()));
        let greatest = match node.op {
            Op::Pure(Pure::Shl) => most[0] << most[1].min(63),
            Op::Pure(Pure::Mul) => most[0] * most[1],
            Op::Pure(Pure::Sub) if !is_signed => u128::MAX,
            _ => most[0] + most[1],
        };
        node.flags.contains(if is_signed { Flags::NSW } else { Flags::NUW })
            || greatest <= mask(node.bits - u16::from(is_signed)).into()
    }

    pub fn is_disjoint_or(&self, value: Value) -> bool {
        let node = &self[value];
        node.op == Op::Pure(Pure::Or)
            && (node.flags.contains(Flags::DISJOINT)
                || self[node.args[0]].known.maybe & self[node.args[1]].known.maybe == 0)
    }
}

struct Expander<'a> {
    graph: &'a Function,
    budget: u32,
    wraps: bool,
}

impl Expander<'_> {
    fn expand(&mut self, value: Value, is_signed: bool, depth: u32) -> Polynomial {
        let is_small = |p: &Polynomial| {
            p.0.len() <= MOST_TERMS && p.0.iter().all(|term| term.0.len() <= MOST_FACTORS)
        };
        let opened = if depth < DEEPEST && self.budget > 0 {
            self.open(value, is_signed, depth + 1)
        } else {
            None
        };
        opened.filter(is_small).unwrap_or_else(|| Polynomial::factor(self.graph, value, is_signed))
    }

    fn open(&mut self, value: Value, is_signed: bool, depth: u32) -> Option<Polynomial> {
        let (graph, node) = (self.graph, &self.graph[value]);
        let Op::Pure(op) = node.op else { return None };
        self.budget -= 1;
        if let (Pure::ZExt | Pure::SExt, 64) = (op, node.bits) {
            return Some(self.expand(
                node.args[0],
                op == Pure::SExt || node.flags.contains(Flags::NNEG),
                depth,
            ));
        }
        let is_sum = graph.is_disjoint_or(value);
        if !is_sum && !matches!(op, Pure::Add | Pure::Sub | Pure::Mul | Pure::Shl) {
            return None;
        }
        // A value that is not negative may be read either way.
        let readings = [is_signed, is_signed ^ (node.bits == 32 && node.known.is_non_negative())];
        let is_signed = readings.into_iter().find(|&signed| {
            is_sum || self.wraps || node.bits == 64 || graph.never_wraps(value, signed)
        })?;
        let b = match op {
            Pure::Shl => {
                let amount =
                    graph.constant(node.args[1]).filter(|&amount| amount < node.bits.into())?;
                Polynomial(vec![(Product::new(), 1 << amount)])
            }
            _ => self.expand(node.args[1], is_signed, depth),
        };
        let a = self.expand(node.args[0], is_signed, depth);
        Some(match op {
            Pure::Mul | Pure::Shl => a.times(&b),
            _ => a.plus(&b, if op == Pure::Sub { -1 } else { 1 }),
        })
    }
}
