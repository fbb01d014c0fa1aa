//! Decision tables, which find the rules that may match a node without looking at any pattern.
//!
//! A table has a column for each operand that any of its rules asks something of. That holds the set
//! of the rules which ask each thing, so an operand costs one look-up however many rules there are.

use bytemuck::{Pod, Zeroable};

use crate::table::Run;
use crate::{Flags, MAX_ARGS, OpId, RuleId, RuleSet};

const OPERATOR_BITS: u16 = 61;
const CONSTANT: u32 = 61;
const ZERO: u32 = 62;
/// The word of an outline that describes the root: its flags, and then this bit.
const ROOT: usize = MAX_ARGS;
const REPEATS: u32 = 16;

impl OpId {
    /// This operator's bit in a summary of the operators that compute a value.
    #[inline]
    pub fn summary_bit(self) -> u64 {
        1 << (self.0 % OPERATOR_BITS)
    }
}

/// What a sieve sees of a node.
pub struct Outline {
    words: [u64; MAX_ARGS + 1],
    /// Whether its first two operands differ, and could change places.
    commutes: bool,
}

impl Outline {
    /// `describe` gives an operand's union of [`OpId::summary_bit`], and its value if it is constant.
    #[inline]
    pub fn new<T: Copy + PartialEq>(
        flags: Flags,
        commutes: bool,
        operands: &[T],
        describe: impl Fn(T) -> (u64, Option<u64>),
    ) -> Self {
        let mut words = [0; MAX_ARGS + 1];
        words[ROOT] = flags.0.into();
        for (index, &operand) in operands.iter().enumerate() {
            let (operators, constant) = describe(operand);
            let value = constant.map_or(0, |value| 1 << CONSTANT | u64::from(value == 0) << ZERO);
            words[index] = operators | value;
            words[ROOT] |= u64::from(operands[..index].contains(&operand)) << REPEATS;
        }
        Outline { words, commutes: commutes && operands[0] != operands[1] }
    }
}

/// What a pattern asks of its root, or of the operand at an index.
#[derive(Clone, Copy)]
pub(crate) enum Need {
    /// By its bit.
    Flag(u32),
    /// Two operands are the same.
    Repeats,
    Operator(usize, OpId),
    Zero(usize),
    Constant(usize),
}

/// What the rules of a table ask of one word of an outline.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Column {
    /// The bits that some rule asks for. The sets of those rules start at `sets`, in this order.
    asked: u64,
    /// The rules that ask for none.
    indifferent: u64,
    sets: u32,
    word: u32,
}

impl Column {
    /// The rules that ask for any of `bits`.
    #[inline]
    fn askers(&self, set: &RuleSet, bits: u64) -> u64 {
        let (mut left, mut rules) = (bits & self.asked, 0);
        while left != 0 {
            let place = (self.asked & (left - 1) & !left).count_ones();
            rules |= set.rule_sets[(self.sets + place) as usize];
            left &= left - 1;
        }
        rules
    }
}

/// A decision table for up to 64 rules.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Table {
    rules: Run,
    columns: Run,
}

/// Some rules with one operator at their root, in file order.
#[derive(Clone, Copy)]
pub struct Sieve<'a> {
    pub(crate) set: &'a RuleSet,
    pub(crate) tables: Run,
}

/// A rule that a node has passed the tests of, with its first two operands in either order.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub rule: RuleId,
    pub as_it_is: bool,
    pub mirrored: bool,
}

impl<'a> Sieve<'a> {
    #[inline]
    pub fn is_empty(self) -> bool {
        self.tables.length == 0
    }

    pub fn rules(self) -> impl Iterator<Item = RuleId> + use<'a> {
        let tables = self.set.tables[self.tables.range()].iter();
        tables.flat_map(|table| &self.set.by_root[table.rules.range()]).copied()
    }

    /// Visits the rules that may match a node, until one gives a result.
    #[inline]
    pub fn find_map<T>(
        self,
        node: &Outline,
        mut visit: impl FnMut(Candidate) -> Option<T>,
    ) -> Option<T> {
        for table in &self.set.tables[self.tables.range()] {
            let all = u64::MAX >> (u64::BITS - table.rules.length);
            let mut passing = [all, if node.commutes { all } else { 0 }];
            for column in &self.set.columns[table.columns.range()] {
                let word = column.word as usize;
                // A rule asks at most one thing of an operand, and any number of the root.
                let of_operand = |word| column.indifferent | column.askers(self.set, word);
                let own = match word {
                    ROOT => !column.askers(self.set, !node.words[ROOT]),
                    _ => of_operand(node.words[word]),
                };
                passing[0] &= own;
                passing[1] &=
                    if word < 2 && node.commutes { of_operand(node.words[1 - word]) } else { own };
            }
            let mut left = passing[0] | passing[1];
            while left != 0 {
                let index = left.trailing_zeros();
                left &= left - 1;
                let rule = self.set.by_root[(table.rules.start + index) as usize];
                let [as_it_is, mirrored] = passing.map(|rules| rules >> index & 1 != 0);
                if let Some(result) = visit(Candidate { rule, as_it_is, mirrored }) {
                    return Some(result);
                }
            }
        }
        None
    }
}

impl RuleSet {
    /// Adds the tables of a sieve for these rules.
    pub(crate) fn push_sieve(&mut self, rules: &[RuleId]) -> Run {
        let tables: Vec<_> = rules.chunks(64).map(|rules| self.push_table(rules)).collect();
        Run::append(&mut self.tables, &tables)
    }

    fn push_table(&mut self, rules: &[RuleId]) -> Table {
        let mut makers = std::collections::BTreeMap::<(usize, u32), u64>::new();
        for (index, &rule) in rules.iter().enumerate() {
            for need in self.needs(rule) {
                let place = match need {
                    Need::Flag(bit) => (ROOT, bit),
                    Need::Repeats => (ROOT, REPEATS),
                    Need::Operator(operand, op) => (operand, op.summary_bit().trailing_zeros()),
                    Need::Zero(operand) => (operand, ZERO),
                    Need::Constant(operand) => (operand, CONSTANT),
                };
                *makers.entry(place).or_default() |= 1 << index;
            }
        }
        let makers: Vec<_> = makers.into_iter().collect();
        let column = |group: &[((usize, u32), u64)]| {
            let sets: Vec<u64> = group.iter().map(|maker| maker.1).collect();
            Column {
                asked: group.iter().map(|maker| 1 << maker.0.1).sum(),
                indifferent: !sets.iter().fold(0, |all, set| all | set),
                sets: Run::append(&mut self.rule_sets, &sets).start,
                word: group[0].0.0 as u32,
            }
        };
        let columns: Vec<_> = makers.chunk_by(|a, b| a.0.0 == b.0.0).map(column).collect();
        Table {
            rules: Run::append(&mut self.by_root, rules),
            columns: Run::append(&mut self.columns, &columns),
        }
    }
}
