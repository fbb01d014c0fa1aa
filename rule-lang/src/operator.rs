//! What a rule file declares of an operator.

use bytemuck::{CheckedBitPattern, NoUninit, Pod, Zeroable};

use crate::table::{Expr, Run};
use crate::{MAX_ARGS, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(u8)]
pub enum Space {
    Flat,
    Global,
    Local,
    Private,
    /// Global memory that nothing writes while the code runs, which the scalar cache may hold.
    Constant,
}

impl Space {
    pub const ALL: [Self; 5] =
        [Self::Flat, Self::Global, Self::Local, Self::Private, Self::Constant];

    pub fn name(self) -> &'static str {
        ["flat", "global", "local", "private", "constant"][self as usize]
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
    pub span: Span,
    pub(crate) traits: u32,
    /// The value of a pure operator, in which input `i` is argument `i`.
    pub meaning: Option<Expr>,
    /// The arguments for which the IR gives a defined result, if not all do.
    pub defined: Option<Expr>,
    pub accesses: &'a [Access],
    /// A value that may be given in place of the meaning's.
    pub other_meaning: Option<Expr>,
    /// How many ulps the IR lets a result be off, with no flag.
    pub tolerance: f32,
    /// An argument that the IR promises to be the same in every lane.
    pub uniform: Option<usize>,
}

impl Operator<'_> {
    #[inline]
    pub fn is(&self, which: Trait) -> bool {
        self.traits >> which as u32 & 1 != 0
    }

    /// Whether its meaning is the only result that it may have, but for a NaN's payload.
    #[inline]
    pub fn is_exact(&self) -> bool {
        !self.is(Trait::Inexact)
            && !self.is(Trait::Approximate)
            && self.tolerance == 0.0
            && self.other_meaning.is_none()
    }

    /// The width that `NAME.N` states: the result's, or a comparison's operands', or a store's data's.
    pub fn main_width(&self) -> u16 {
        match self.bits {
            0 => self.args.last().copied().unwrap_or(0),
            1 => self.args.first().copied().unwrap_or(1),
            bits => bits,
        }
    }
}

/// What an operator's options and the form of its meaning say of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    /// The first two arguments may swap.
    Commutative,
    /// Lanes may get different results from the same arguments.
    PerLane,
    /// Its value is its arguments end to end, and then anything. Only the verifier may use that.
    Joins,
    /// Its value is the mask of the active lanes in which its argument is true.
    Polls,
    /// Its request has a `dimension`: its first argument is an image's address, and its last the control.
    Image,
    /// It keeps its place in the code: it touches memory, other lanes or the state of the wave.
    Effect,
    /// A float result may be either neighbour of the meaning.
    Inexact,
    /// The IR promises no accuracy for it, as under `afn`.
    Approximate,
    /// It never gives a signalling NaN.
    Quiets,
    /// A rule gets this width only by asking for it.
    Explicit,
    /// It is an effect that some pattern holds beneath its root.
    Absorbed,
    /// Some rule has a source modifier do it.
    Modifies,
    /// Some rule selects it with no instruction, as it does a word of a wider value.
    Free,
    /// Its meaning multiplies several pairs of integers. Long as it is, its range is worth working out.
    SumsProducts,
    /// A user's file declares it.
    Users,
    /// A user's file declares it, and nothing can check that the IR means the same by it.
    Declared,
    /// Its author vouches for that.
    Trusted,
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct OperatorRow {
    pub name: Run,
    pub meaning: Expr,
    pub other_meaning: Expr,
    pub defined: Expr,
    pub accesses: Run,
    pub request: Run,
    pub parts: Run,
    /// By kind, runs of `RuleSet::by_root`.
    pub rules: [Run; 3],
    /// The same for the middle end's rules, and for those that read the source's flags.
    pub simplifiers: Run,
    pub flag_readers: Run,
    /// Its file, start and end.
    pub place: [u32; 3],
    pub tolerance: f32,
    /// A bit for each [`Trait`].
    pub traits: u32,
    pub args: [u16; MAX_ARGS],
    pub bits: u16,
    pub arity: u8,
    /// Counted from 1.
    pub uniform: u8,
}

impl OperatorRow {
    pub fn set(&mut self, which: Trait) {
        self.traits |= 1 << which as u32;
    }
}
