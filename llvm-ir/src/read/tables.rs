//! The parser's tables: what it has read so far, and what is still to be resolved.

use std::borrow::Cow;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::lexer::Token;
use crate::{
    Attrs, AttrsId, BlockId, Const, ConstId, FuncId, Function, IntRange, LocationId, NotesId, Pos,
    TypeId, Value,
};

/// What follows a `%` or `@`. `%"1"` and `%1` are different names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(Cow<'a, str>),
}

#[derive(Clone, Default)]
pub struct TypeTables<'a> {
    pub extents: Vec<Extent>,
    /// Each named type's definition and, once that has been read, its id.
    pub named: FxHashMap<Name<'a>, (Pos, Option<TypeId>)>,
    /// Where each `%name = type` is, as far as forward references have had to look.
    pub ahead: FxHashMap<Name<'a>, Pos>,
    pub looked_to: u32,
    /// The pointer types of the low address spaces, which are asked for all the time.
    pub pointers: [Option<TypeId>; 10],
}

#[derive(Default)]
pub struct ConstantTables {
    /// Integers, by far the commonest constants, have a table with a cheaper key.
    pub ints: FxHashMap<(TypeId, u64), ConstId>,
    pub others: FxHashMap<Const, ConstId>,
}

#[derive(Default)]
pub struct Symbols<'a> {
    pub by_name: FxHashMap<Name<'a>, usize>,
    pub list: Vec<Reference>,
    /// The address of each of the module's aliases.
    pub aliases: Vec<ConstId>,
}

#[derive(Default)]
pub struct Groups {
    pub defined: FxHashMap<u32, Attrs>,
    /// One for each function.
    pub of_functions: Vec<Written>,
    pub of_calls: FxHashMap<Written, AttrsId>,
}

/// A node that has not been read: `!7`, or one written in place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    Numbered(u64),
    At(Pos),
}

/// [`Notes`], before their nodes are read.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct WrittenNotes {
    pub fpmath: Option<Node>,
    pub range: Option<Node>,
    pub call_range: Option<IntRange>,
    pub excluded_spaces: Option<Node>,
    pub mmra: Option<Node>,
    pub tbaa: Option<Node>,
    pub looping: Option<Node>,
}

#[derive(Default)]
pub struct Nodes {
    /// Where each numbered node's contents start.
    pub defined: FxHashMap<u64, Pos>,
    /// The first mention of each numbered node.
    pub mentioned: FxHashMap<u64, Pos>,
    pub named: Vec<(String, Node)>,
    pub of_functions: Vec<(FuncId, String, Node)>,
    /// Each variable's `!absolute_symbol`, by the variable's index.
    pub addresses: Vec<(usize, Node)>,
    pub arguments: Vec<(ConstId, Node)>,
    pub notes: FxHashMap<WrittenNotes, NotesId>,
    pub families: Families,
    pub locations: FxHashMap<Node, LocationId>,
    /// How many more bytes of text may be revisited. Shared nodes could otherwise take
    /// exponential time to copy out as trees.
    pub budget: usize,
}

#[derive(Default)]
pub struct Body<'a> {
    pub function: Function,
    /// In rising order. With no gaps, which is usual, an entry's number is its index.
    pub numbered: Vec<(u32, Local)>,
    /// Most uses are of recent names, which this kind of map keeps together.
    pub named: IndexMap<Cow<'a, str>, Local, FxBuildHasher>,
    /// Places in the operand pool that wait for a definition.
    pub forward: Vec<(usize, Token, TypeId)>,
    /// The name behind each entry of the target pool.
    pub targets: Vec<Token>,
    /// The operands of the instruction being read.
    pub typed: Vec<Typed>,
}

#[derive(Default)]
pub struct Families {
    /// Types under different roots may alias, so only those under the first root get a family.
    pub root: Option<Node>,
    pub by_name: FxHashMap<String, u32>,
}

/// What bounds the work of any later pass that walks a type.
#[derive(Clone, Copy)]
pub struct Extent {
    pub depth: u32,
    /// The words of a value of this type, with at least one for each member, however empty.
    pub words: u64,
}

pub struct Reference {
    /// The symbol's address, which gets its kind when the symbol is defined.
    pub address: ConstId,
    pub first: Token,
    pub defined: bool,
}

/// Function attributes as written, before the groups that they name are known.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Written {
    pub groups: Vec<u32>,
    pub inline: Attrs,
}

#[derive(Clone, Copy)]
pub enum Local {
    Value(Value, TypeId),
    Block(BlockId),
}

/// An operand as it was written. A forward reference has no value yet.
#[derive(Clone, Copy)]
pub struct Typed {
    pub ty: TypeId,
    pub pos: Pos,
    pub value: Option<Value>,
}
