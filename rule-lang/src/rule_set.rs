//! Compiled rules: flat tables that load from bytes with no parsing.

use std::borrow::Cow;

use bytemuck::{CheckedBitPattern, Pod, Zeroable};

use crate::expr::Node;
use crate::ids::{OpId, RuleId, TermId};
use crate::operator::{OperatorRow, PartRow};
use crate::pattern::{OperandTest, Operation};
use crate::sieve::{Column, Table};
use crate::table::{Expr, Run};
use crate::{Access, Flags, Operator, Request, Sieve, Source, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// Both sides are always the same value.
    Equal,
    /// The right side may stand for the left.
    Refine,
    /// Machine code computes the left side.
    Select,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Equal, Self::Refine, Self::Select];

    pub fn name(self) -> &'static str {
        ["equal", "refine", "select"][self as usize]
    }
}

/// A rule at one set of widths.
#[derive(Clone, Copy, Debug)]
pub struct Rule<'a> {
    pub name: &'a str,
    pub file: &'a str,
    pub line: u32,
    /// The rule's text among [`RuleSet::sources`].
    pub span: Span,
    /// Which it is of the forms of its name that a template makes of that text.
    pub copy: u32,
    pub kind: Kind,
    /// Whether the right side is always the better form, which the middle end puts in its place.
    pub canonical: bool,
    /// Whether its author vouches for it, so that it applies with no proof.
    pub trusted: bool,
    /// Whether it is a user's own, and no copy of a built-in one.
    pub is_users: bool,
    /// The root of the left side, whose terms end here and have their children first.
    pub pattern: TermId,
    /// Input `i` is slot `i`.
    pub guard: Option<Expr>,
    /// A bit for each of the guard's first nodes that must be true for it to be.
    pub(crate) conjuncts: u32,
    /// The right side's terms run from here to `result`, children first.
    pub first_result_term: TermId,
    pub result: TermId,
    /// Conditions that the e-graph must show to be true. Their terms follow the right side's.
    pub given: &'a [TermId],
    pub slots: u8,
    /// Every flag that the pattern asks for.
    pub flags: Flags,
    /// How many ulps a float result may be off, if the rule is not exact.
    pub within: Option<f32>,
    /// The inputs on which that bound is claimed, if not all. The compiler does not read it.
    pub domain: Option<Expr>,
}

/// A value for one of an instruction's fields.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Modifier {
    pub field: u32,
    /// Always 64 bits wide: sign-extended if the field is signed, else zero-extended.
    pub value: Expr,
    /// Where the value starts and ends in its rule's file.
    pub place: [u32; 2],
}

/// One node of either side of a rule.
#[derive(Clone, Copy, Debug)]
pub enum Term<'a> {
    Var(u8),
    /// In a pattern, any constant, bound to the slot. The right side reads it as a `Var`.
    Const(u8),
    Literal(u64),
    /// A constant computed from the slots that `Const` binds.
    Computed(Expr),
    As(u8, TermId),
    Op {
        op: OpId,
        flags: Flags,
        args: &'a [TermId],
    },
    /// An instruction, and as a value its first result.
    Inst {
        opcode: u16,
        operands: &'a [TermId],
        modifiers: &'a [Modifier],
    },
    /// One of the results of an `Inst`.
    Result(u8, TermId),
    Join(&'a [TermId]),
    Word(u8, TermId),
    Modified {
        slot: u8,
        neg: bool,
        abs: bool,
    },
    Off,
    Exec,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct TermRow {
    /// Children, an expression or a literal's two halves.
    payload: Run,
    modifiers: Run,
    tag: u8,
    index: u8,
    bits: u16,
    code: u16,
    flags: u16,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct RuleRow {
    pub name: Run,
    /// The names of the slots, with spaces between.
    pub variables: Run,
    pub guard: Expr,
    pub domain: Expr,
    /// A run of `RuleSet::children`.
    pub given: Run,
    pub operations: Run,
    pub conjuncts: u32,
    pub file: u32,
    pub line: u32,
    pub place: [u32; 2],
    pub copy: u32,
    pub pattern: TermId,
    pub result: TermId,
    /// Negative for an exact rule.
    pub within: f32,
    pub flags: u16,
    /// A [`Kind`], with the marks below.
    pub kind: u8,
    pub slots: u8,
}

impl RuleRow {
    pub const CANONICAL: u8 = 0x80;
    pub const TRUSTED: u8 = 0x40;
    pub const USERS: u8 = 0x20;
}

/// Operators and rules, each instantiated at all of its widths.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    pub(crate) nodes: Cow<'static, [Node]>,
    terms: Cow<'static, [TermRow]>,
    pub(crate) children: Cow<'static, [TermId]>,
    modifiers: Cow<'static, [Modifier]>,
    pub(crate) accesses: Cow<'static, [Access]>,
    pub(crate) parts: Cow<'static, [PartRow]>,
    pub(crate) operators: Cow<'static, [OperatorRow]>,
    pub(crate) rules: Cow<'static, [RuleRow]>,
    pub(crate) by_root: Cow<'static, [RuleId]>,
    pub(crate) tables: Cow<'static, [Table]>,
    pub(crate) columns: Cow<'static, [Column]>,
    /// Sets of a table's rules.
    pub(crate) rule_sets: Cow<'static, [u64]>,
    pub(crate) operations: Cow<'static, [Operation]>,
    pub(crate) operand_tests: Cow<'static, [OperandTest]>,
    /// Opcodes, each with the cycles that a `cost` form gives it.
    pub(crate) costs: Cow<'static, [[u16; 2]]>,
    /// For each source, its name in `names` and its text in `texts`.
    pub(crate) files: Cow<'static, [[Run; 2]]>,
    pub(crate) names: Cow<'static, str>,
    /// Bytes, so that loading need not look at them.
    pub(crate) texts: Cow<'static, [u8]>,
}

/// Gives `include_bytes!` the alignment that [`RuleSet::from_static`] needs.
#[repr(C, align(8))]
pub struct Aligned<Bytes: ?Sized>(pub Bytes);

/// Reads the tables in the order of [`RuleSet::to_bytes`]; `$keep` borrows or copies each.
macro_rules! read_tables {
    ($bytes:ident, $keep:path) => {
        Some(RuleSet {
            nodes: $keep(take_table(&mut $bytes)?),
            terms: $keep(take_table(&mut $bytes)?),
            children: $keep(take_table(&mut $bytes)?),
            modifiers: $keep(take_table(&mut $bytes)?),
            accesses: $keep(take_table(&mut $bytes)?),
            parts: $keep(take_table(&mut $bytes)?),
            operators: $keep(take_table(&mut $bytes)?),
            rules: $keep(take_table(&mut $bytes)?),
            by_root: $keep(take_table(&mut $bytes)?),
            tables: $keep(take_table(&mut $bytes)?),
            columns: $keep(take_table(&mut $bytes)?),
            rule_sets: $keep(take_table(&mut $bytes)?),
            operations: $keep(take_table(&mut $bytes)?),
            operand_tests: $keep(take_table(&mut $bytes)?),
            costs: $keep(take_table(&mut $bytes)?),
            files: $keep(take_table(&mut $bytes)?),
            names: $keep(str::from_utf8(take_table(&mut $bytes)?).ok()?),
            texts: $keep(take_table(&mut $bytes)?),
        })
    };
}

impl RuleSet {
    /// Every operator. Those with one name are neighbours, and names are in sorted order.
    pub fn operators(&self) -> impl ExactSizeIterator<Item = OpId> + use<> {
        (0..self.operators.len() as u16).map(OpId)
    }

    #[inline(always)]
    pub fn operator(&self, op: OpId) -> Operator<'_> {
        let row = &self.operators[op.0 as usize];
        Operator {
            name: self.names.get(row.name.range()).unwrap_or_default(),
            args: row.args.get(..row.arity as usize).unwrap_or_default(),
            bits: row.bits,
            span: Span { file: row.place[0], start: row.place[1], end: row.place[2] },
            traits: row.traits,
            uniform: usize::from(row.uniform).checked_sub(1),
            other_meaning: row.other_meaning.present(),
            tolerance: row.tolerance,
            meaning: row.meaning.present(),
            defined: row.defined.present(),
            accesses: self.accesses.get(row.accesses.range()).unwrap_or_default(),
        }
    }

    /// An operator with no meaning, no accesses and no request is opaque.
    pub fn request(&self, op: OpId) -> Option<Request<'_>> {
        let row = &self.operators[op.0 as usize];
        let parts = self.parts[row.parts.range()].iter();
        (row.request.length != 0).then(|| Request {
            operation: &self.names[row.request.range()],
            parts: parts.map(|part| (&self.names[part.name.range()], part.value)).collect(),
        })
    }

    /// The instances of the operator with a name.
    pub fn operators_named(&self, name: &str) -> impl Iterator<Item = OpId> + use<> {
        let (name_of, name) =
            (|row: &OperatorRow| &self.names.as_bytes()[row.name.range()], name.as_bytes());
        let start = self.operators.partition_point(|row| name_of(row) < name);
        let count = self.operators[start..].iter().take_while(|row| name_of(row) == name).count();
        (start as u16..(start + count) as u16).map(OpId)
    }

    /// The operator's name with as many widths as tell it from its other instances.
    pub fn spelling(&self, op: OpId) -> String {
        let operator = self.operator(op);
        let (name, width) = (operator.name, operator.main_width());
        let alike =
            self.operators_named(name).filter(|&it| self.operator(it).main_width() == width);
        match (alike.count(), operator.args.first()) {
            (2.., Some(first)) => format!("{name}.{first}.{}", operator.bits),
            _ if width == 0 => name.to_owned(),
            _ => format!("{name}.{width}"),
        }
    }

    pub fn find_operator(&self, name: &str, args: &[u16], bits: u16) -> Option<OpId> {
        self.operators_named(name).find(|&op| {
            let operator = self.operator(op);
            operator.bits == bits && operator.args == args
        })
    }

    /// The rules that the middle end applies to `op`, in file order: the canonical ones, and each
    /// `equal` rule that leaves only a variable or a constant.
    #[inline]
    pub fn simplifiers_for(&self, op: OpId) -> Sieve<'_> {
        Sieve { set: self, tables: self.operators[op.0 as usize].simplifiers }
    }

    /// Selection's rules of a kind whose pattern has `op` at its root, in file order.
    #[inline]
    pub fn rules_for(&self, op: OpId, kind: Kind) -> Sieve<'_> {
        Sieve { set: self, tables: self.operators[op.0 as usize].rules[kind as usize] }
    }

    /// The rules for `op` that need flags which only the source's own operations carry.
    #[inline]
    pub fn flag_readers_for(&self, op: OpId) -> Sieve<'_> {
        Sieve { set: self, tables: self.operators[op.0 as usize].flag_readers }
    }

    /// The cycles that the files give an instruction, in place of the processor's.
    #[inline]
    pub fn cost(&self, opcode: u16) -> Option<u16> {
        self.costs.iter().rfind(|entry| entry[0] == opcode).map(|entry| entry[1])
    }

    /// The operation that a term is, beneath any names.
    #[inline]
    pub fn operation(&self, mut term: TermId) -> Option<(OpId, Flags, &[TermId])> {
        loop {
            match self.term(term) {
                Term::As(_, inner) => term = inner,
                Term::Op { op, flags, args } => return Some((op, flags, args)),
                _ => return None,
            }
        }
    }

    /// A term and all that it reads, each once, and each after its children.
    pub fn subterms(&self, term: TermId) -> Vec<TermId> {
        let (mut found, mut work) = (std::collections::BTreeSet::new(), vec![term]);
        while let Some(term) = work.pop() {
            if found.insert(term) {
                match self.term(term) {
                    Term::As(_, it) | Term::Result(_, it) | Term::Word(_, it) => work.push(it),
                    Term::Op { args: all, .. }
                    | Term::Inst { operands: all, .. }
                    | Term::Join(all) => work.extend(all),
                    _ => {}
                }
            }
        }
        found.into_iter().collect()
    }

    /// Every operator that a rule names.
    pub fn operators_in(&self, rule: RuleId) -> Vec<OpId> {
        let rule = self.rule(rule);
        let roots = [rule.pattern, rule.result].into_iter().chain(rule.given.iter().copied());
        let terms = roots.flat_map(|root| self.subterms(root));
        let mut all: Vec<_> = terms.filter_map(|term| Some(self.operation(term)?.0)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    pub fn rule_count(&self) -> usize {
        self.rules.len()
    }

    /// Every rule, in file order.
    pub fn rules(&self) -> impl ExactSizeIterator<Item = RuleId> + use<> {
        (0..self.rules.len() as u32).map(RuleId)
    }

    #[inline(always)]
    pub fn rule(&self, rule: RuleId) -> Rule<'_> {
        let row = &self.rules[rule.0 as usize];
        // Checked look-ups cannot panic, so a caller that ignores the names pays nothing for them.
        let text = |run: Run| self.names.get(run.range()).unwrap_or_default();
        Rule {
            name: text(row.name),
            file: self.files.get(row.file as usize).map_or("", |file| text(file[0])),
            line: row.line,
            copy: row.copy,
            span: Span { file: row.file, start: row.place[0], end: row.place[1] },
            kind: Kind::ALL[usize::from(row.kind & 3).min(2)],
            canonical: row.kind & RuleRow::CANONICAL != 0,
            trusted: row.kind & RuleRow::TRUSTED != 0,
            is_users: row.kind & RuleRow::USERS != 0,
            given: self.children.get(row.given.range()).unwrap_or_default(),
            pattern: row.pattern,
            guard: row.guard.present(),
            conjuncts: row.conjuncts,
            first_result_term: TermId(row.pattern.0 + 1),
            result: row.result,
            slots: row.slots,
            flags: Flags(row.flags),
            within: (row.within >= 0.0).then_some(row.within),
            domain: row.domain.present(),
        }
    }

    /// The names of a rule's variables, by slot.
    pub fn variables(&self, rule: RuleId) -> impl Iterator<Item = &str> {
        self.names[self.rules[rule.0 as usize].variables.range()].split_whitespace()
    }

    #[inline(always)]
    pub fn term(&self, term: TermId) -> Term<'_> {
        let &TermRow { payload, modifiers, tag, index, code, flags, .. } =
            &self.terms[term.0 as usize];
        let children = || &self.children[payload.range()];
        let child = TermId(payload.start);
        match tag {
            0 => Term::Var(index),
            1 => Term::Const(index),
            2 => Term::Literal(u64::from(payload.length) << 32 | u64::from(payload.start)),
            3 => Term::Computed(Expr(payload)),
            4 => Term::As(index, child),
            5 => Term::Op { op: OpId(code), flags: Flags(flags), args: children() },
            6 => {
                let modifiers = &self.modifiers[modifiers.range()];
                Term::Inst { opcode: code, operands: children(), modifiers }
            }
            7 => Term::Result(index, child),
            8 => Term::Join(children()),
            9 => Term::Word(index, child),
            10 => Term::Modified { slot: index, neg: flags & 1 != 0, abs: flags & 2 != 0 },
            11 => Term::Off,
            _ => Term::Exec,
        }
    }

    /// The slot of a term that is a [`Term::Var`].
    #[inline]
    pub fn variable(&self, term: TermId) -> Option<u8> {
        let row = &self.terms[term.0 as usize];
        (row.tag == 0).then_some(row.index)
    }

    /// The inverse of [`RuleSet::term`].
    pub(crate) fn push_term(&mut self, term: Term, bits: u16) -> TermId {
        let mut children = |items| Run::append(&mut self.children, items);
        let child = |id: TermId| Run { start: id.0, length: 0 };
        let none = Run::default();
        let mut modifier_run = none;
        let (tag, index, payload, code, flags) = match term {
            Term::Var(slot) => (0, slot, none, 0, 0),
            Term::Const(slot) => (1, slot, none, 0, 0),
            Term::Literal(k) => (2, 0, Run { start: k as u32, length: (k >> 32) as u32 }, 0, 0),
            Term::Computed(expr) => (3, 0, expr.0, 0, 0),
            Term::As(slot, inner) => (4, slot, child(inner), 0, 0),
            Term::Op { op, flags, args } => (5, 0, children(args), op.0, flags.0),
            Term::Inst { opcode, operands, modifiers } => {
                modifier_run = Run::append(&mut self.modifiers, modifiers);
                (6, 0, children(operands), opcode, 0)
            }
            Term::Result(index, inner) => (7, index, child(inner), 0, 0),
            Term::Join(parts) => (8, 0, children(parts), 0, 0),
            Term::Word(index, inner) => (9, index, child(inner), 0, 0),
            Term::Modified { slot, neg, abs } => {
                (10, slot, none, 0, neg as u16 | (abs as u16) << 1)
            }
            Term::Off => (11, 0, none, 0, 0),
            Term::Exec => (12, 0, none, 0, 0),
        };
        let row = TermRow { payload, modifiers: modifier_run, tag, index, bits, code, flags };
        TermId(Run::append(&mut self.terms, &[row]).start)
    }

    /// A state to which [`RuleSet::rewind`] can take the terms back.
    pub(crate) fn mark(&self) -> [usize; 3] {
        [self.terms.len(), self.children.len(), self.modifiers.len()]
    }

    pub(crate) fn rewind(&mut self, [terms, children, modifiers]: [usize; 3]) {
        self.terms.to_mut().truncate(terms);
        self.children.to_mut().truncate(children);
        self.modifiers.to_mut().truncate(modifiers);
    }

    /// A term's width. A result that is a lane mask or SCC counts as 1 bit, and no result as 0.
    #[inline]
    pub fn bits(&self, term: TermId) -> u16 {
        self.terms[term.0 as usize].bits
    }

    /// An expression's nodes: children first, the root last.
    #[inline]
    pub fn nodes(&self, expr: Expr) -> &[Node] {
        &self.nodes[expr.0.range()]
    }

    /// The files that the set was compiled from.
    pub fn sources(&self) -> Vec<Source> {
        let source = |[name, text]: &[Run; 2]| {
            Source::new(
                &self.names[name.range()],
                String::from_utf8_lossy(&self.texts[text.range()]),
            )
        };
        self.files.iter().map(source).collect()
    }

    /// The tables in this machine's byte order, each after its length and padded to 8 bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        use bytemuck::cast_slice;
        let tables: [&[u8]; 18] = [
            cast_slice(&self.nodes),
            cast_slice(&self.terms),
            cast_slice(&self.children),
            cast_slice(&self.modifiers),
            cast_slice(&self.accesses),
            cast_slice(&self.parts),
            cast_slice(&self.operators),
            cast_slice(&self.rules),
            cast_slice(&self.by_root),
            cast_slice(&self.tables),
            cast_slice(&self.columns),
            cast_slice(&self.rule_sets),
            cast_slice(&self.operations),
            cast_slice(&self.operand_tests),
            cast_slice(&self.costs),
            cast_slice(&self.files),
            self.names.as_bytes(),
            &self.texts,
        ];
        let mut bytes = Vec::new();
        for table in tables {
            bytes.extend((table.len() as u64).to_ne_bytes());
            bytes.extend(table);
            bytes.resize(bytes.len().next_multiple_of(8), 0);
        }
        bytes
    }

    /// Borrows what [`RuleSet::to_bytes`] wrote. The bytes must be aligned to 8; see [`Aligned`].
    pub fn from_static(mut bytes: &'static [u8]) -> Option<Self> {
        read_tables!(bytes, Cow::Borrowed)
    }

    /// Copies what [`RuleSet::to_bytes`] wrote, at any alignment.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut words = vec![0u64; bytes.len().div_ceil(8)];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        let mut bytes: &[u8] = bytemuck::cast_slice(&words);
        read_tables!(bytes, owned)
    }
}

fn owned<T: ToOwned + ?Sized>(table: &T) -> Cow<'static, T> {
    Cow::Owned(table.to_owned())
}

fn take_table<'a, T: CheckedBitPattern>(bytes: &mut &'a [u8]) -> Option<&'a [T]> {
    let (length, rest) = bytes.split_first_chunk()?;
    let length = usize::try_from(u64::from_ne_bytes(*length)).ok()?;
    *bytes = rest.get(length.checked_next_multiple_of(8)?..)?;
    bytemuck::checked::try_cast_slice(&rest[..length]).ok()
}
