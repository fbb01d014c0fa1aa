//! Constants and constant expressions, shared by the whole module.

use crate::ids::ConstId;
use crate::{Flags, FuncId, GlobalId, Op, TypeId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Const {
    pub ty: TypeId,
    pub kind: ConstKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstKind {
    /// An integer of up to 128 bits, zero-extended, or the bits of an `fp128`.
    Int(u128),
    /// An integer of more than 128 bits: every word, least significant first, zero-extended.
    WideInt(Box<[u64]>),
    /// The bits of a float, in the format of its own type.
    Float(u64),
    /// All bits zero: `null`, the token `none`, or `zeroinitializer` of a vector or aggregate.
    Zero,
    Undef,
    Poison,
    /// Every member of a vector, array or struct. `splat` is spelled out.
    Aggregate(Box<[ConstId]>),
    /// `c"..."`, an array of `i8`.
    Bytes(Box<[u8]>),
    /// The address of a variable. References to an alias are replaced by what it names.
    Global(GlobalId),
    Function(FuncId),
    /// A cast, `getelementptr`, binary or vector operation, with operands as the instruction's.
    Expr {
        op: Op,
        flags: Flags,
        operands: Box<[ConstId]>,
    },
    /// A `metadata` argument of an intrinsic: its string (`!"a"` or `!{!"a"}`), or else empty.
    Metadata(Box<str>),
}
