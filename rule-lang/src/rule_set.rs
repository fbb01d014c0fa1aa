//! Compiled rules: flat tables that load from bytes with no parsing.

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::{CheckedBitPattern, NoUninit, Pod, Zeroable};

use crate::expr::Node;
use crate::ids::{MAX_ARGS, OpId, RuleId, TermId};
use crate::{Flags, Sieve, Source, Span};

/// A run of items in one of the tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Run {
    pub start: u32,
    pub length: u32,
}

impl Run {
    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }

    /// Appends `items` to `table`, and says where they went.
    pub fn append<T: Clone>(table: &mut Cow<'static, [T]>, items: &[T]) -> Self {
        let start = table.len() as u32;
        table.to_mut().extend_from_slice(items);
        Self { start, length: items.len() as u32 }
    }
}

/// A compiled expression; see [`RuleSet::nodes`]. Equal expressions have equal handles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Expr(pub(crate) Run);

impl Expr {
    /// The tables hold an absent expression as an empty one.
    #[inline]
    fn present(self) -> Option<Self> {
        (self.0.length != 0).then_some(self)
    }
}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(u8)]
pub enum Space {
    Flat,
    Global,
    Local,
    Private,
}

impl Space {
    pub const ALL: [Self; 4] = [Self::Flat, Self::Global, Self::Local, Self::Private];

    pub fn name(self) -> &'static str {
        ["flat", "global", "local", "private"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(u8)]
pub enum AccessKind {
    Load,
    /// A load that sign-extends to the width of the result.
    SignedLoad,
    Store,
    /// Replaces the bytes, and gives the old ones.
    Atomic,
}

/// What an operator does to memory. The inputs of its expressions are the operator's arguments.
#[derive(Clone, Copy, Debug, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct Access {
    pub address: Expr,
    /// What a store or atomic writes; empty for a load. Input [`MAX_ARGS`] is the old value.
    /// A store of more than 8 bytes has a lone input here, and writes all of that argument.
    pub data: Expr,
    pub bytes: u16,
    pub kind: AccessKind,
    pub space: Space,
}

/// One named value of a [`Request`].
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct PartRow {
    pub name: Run,
    pub value: Expr,
}

/// What an operator asks of a unit whose work the language cannot state, such as the texture unit.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    /// The mnemonic that names the work, or several with " or " between.
    pub operation: &'a str,
    /// The inputs are the operator's arguments. A lone input stands for all of its argument.
    pub parts: Vec<(&'a str, Expr)>,
}

impl Request<'_> {
    pub(crate) const OR: &'static str = " or ";

    /// Processors may differ in what they call the work.
    pub fn mnemonics(&self) -> impl Iterator<Item = &str> {
        self.operation.split(Self::OR)
    }
}

/// An IR operator at one set of widths.
#[derive(Clone, Copy, Debug)]
pub struct Operator<'a> {
    pub name: &'a str,
    pub args: &'a [u16],
    /// The result's width, or 0 if it has none.
    pub bits: u16,
    /// Whether the first two arguments may swap.
    pub commutative: bool,
    /// Whether lanes may get different results from the same arguments.
    pub per_lane: bool,
    /// The value of a pure operator, in which input `i` is argument `i`.
    pub meaning: Option<Expr>,
    /// The arguments for which the IR gives a defined result, if not all do.
    pub defined: Option<Expr>,
    pub accesses: &'a [Access],
    /// Whether the value is the arguments end to end, which only the verifier may use.
    pub joins: bool,
    /// Whether the value is the mask of the active lanes in which the argument is true.
    pub polls: bool,
    /// Whether a float result may be either neighbour of the meaning.
    pub inexact: bool,
    /// An argument that the IR promises to be the same in every lane.
    pub uniform: Option<usize>,
}

impl Operator<'_> {
    /// The width that `NAME.N` states: the result's, or a comparison's operands', or a store's data's.
    pub fn main_width(&self) -> u16 {
        match self.bits {
            0 => self.args.last().copied().unwrap_or(0),
            1 => self.args.first().copied().unwrap_or(1),
            bits => bits,
        }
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
    pub kind: Kind,
    /// Whether the right side is always the better form, which the middle end puts in its place.
    pub canonical: bool,
    /// The root of the left side, whose terms end here and have their children first.
    pub pattern: TermId,
    /// Input `i` is slot `i`.
    pub guard: Option<Expr>,
    /// The right side's terms run from here to `result`, children first.
    pub first_result_term: TermId,
    pub result: TermId,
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
pub(crate) struct OperatorRow {
    pub name: Run,
    pub meaning: Expr,
    pub defined: Expr,
    pub accesses: Run,
    pub request: Run,
    pub parts: Run,
    /// By kind, runs of `RuleSet::by_root`.
    pub rules: [Run; 3],
    /// The same for the middle end's rules.
    pub simplifiers: Run,
    pub args: [u16; MAX_ARGS],
    pub bits: u16,
    pub arity: u8,
    pub traits: u8,
}

impl OperatorRow {
    pub const COMMUTES: u8 = 1;
    pub const JOINS: u8 = 2;
    pub const PER_LANE: u8 = 4;
    pub const POLLS: u8 = 8;
    pub const INEXACT: u8 = 16;
    /// The bits from here up count the uniform argument from 1.
    pub const UNIFORM_SHIFT: u8 = 5;
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct RuleRow {
    pub name: Run,
    /// The names of the slots, with spaces between.
    pub variables: Run,
    pub guard: Expr,
    pub domain: Expr,
    pub file: u32,
    pub line: u32,
    pub place: [u32; 2],
    pub pattern: TermId,
    pub result: TermId,
    /// Negative for an exact rule.
    pub within: f32,
    pub flags: u16,
    /// A [`Kind`], with [`RuleRow::CANONICAL`].
    pub kind: u8,
    pub slots: u8,
}

impl RuleRow {
    pub const CANONICAL: u8 = 0x80;
}

/// Operators and rules, each instantiated at all of its widths.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    pub(crate) nodes: Cow<'static, [Node]>,
    terms: Cow<'static, [TermRow]>,
    children: Cow<'static, [TermId]>,
    modifiers: Cow<'static, [Modifier]>,
    pub(crate) accesses: Cow<'static, [Access]>,
    pub(crate) parts: Cow<'static, [PartRow]>,
    pub(crate) operators: Cow<'static, [OperatorRow]>,
    pub(crate) rules: Cow<'static, [RuleRow]>,
    pub(crate) by_root: Cow<'static, [Sieve]>,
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
            name: &self.names[row.name.range()],
            args: &row.args[..row.arity as usize],
            bits: row.bits,
            commutative: row.traits & OperatorRow::COMMUTES != 0,
            per_lane: row.traits & OperatorRow::PER_LANE != 0,
            joins: row.traits & OperatorRow::JOINS != 0,
            polls: row.traits & OperatorRow::POLLS != 0,
            inexact: row.traits & OperatorRow::INEXACT != 0,
            uniform: usize::from(row.traits >> OperatorRow::UNIFORM_SHIFT).checked_sub(1),
            meaning: row.meaning.present(),
            defined: row.defined.present(),
            accesses: &self.accesses[row.accesses.range()],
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
        let name_of = |row: &OperatorRow| &self.names[row.name.range()];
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
    pub fn simplifiers_for(&self, op: OpId) -> &[Sieve] {
        &self.by_root[self.operators[op.0 as usize].simplifiers.range()]
    }

    /// Selection's rules of a kind whose pattern has `op` at its root, in file order.
    #[inline]
    pub fn rules_for(&self, op: OpId, kind: Kind) -> &[Sieve] {
        &self.by_root[self.operators[op.0 as usize].rules[kind as usize].range()]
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
            span: Span { file: row.file, start: row.place[0], end: row.place[1] },
            kind: Kind::ALL[usize::from(row.kind & !RuleRow::CANONICAL).min(2)],
            canonical: row.kind & RuleRow::CANONICAL != 0,
            pattern: row.pattern,
            guard: row.guard.present(),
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
        let tables: [&[u8]; 12] = [
            cast_slice(&self.nodes),
            cast_slice(&self.terms),
            cast_slice(&self.children),
            cast_slice(&self.modifiers),
            cast_slice(&self.accesses),
            cast_slice(&self.parts),
            cast_slice(&self.operators),
            cast_slice(&self.rules),
            cast_slice(&self.by_root),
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
