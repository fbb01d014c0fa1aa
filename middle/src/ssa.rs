//! The flat form: what lowering makes of a function, and what selection reads.
//!
//! It has no types, only widths. A value is 1 bit (a condition), 16 (a half), 32 or 64 bits, or a
//! tuple of 96, 128, 256 or 512 that only memory operations, [`Op::Tuple`] and [`Op::Slice`] touch.
//! Vectors and aggregates are taken apart, narrower integers are computed in 32 bits, wider ones in
//! pieces, and pointers are integers.
//!
//! The control-flow graph is reducible, every block is reachable, and at most one returns. A block
//! comes after its predecessors, but for back edges; the blocks of a loop are consecutive. Each
//! loop's header has two predecessors: first a preheader, which has no other successor, and then
//! the loop's last block. No branch has one block as both its
//! targets. Where lanes may leave a loop at different times, a value that is defined in it reaches
//! uses outside only through a divergent phi in an exit block.

pub mod bit_string;
mod build;
mod display;
pub mod edges;
pub mod graph;
mod intern;
mod validate;

pub use egisel_cfg::BlockId;
use egisel_cfg::{Loops, index_type};
use egisel_llvm_ir::Pos;
use egisel_mir::Special;
use egisel_mir::info::{Access, AccessId, FunctionInfo, Input, SymbolId, Sync};
pub use egisel_rule_lang::Flags;
use smallvec::SmallVec;

/// The one [`Op::Intrinsic`] that no rule file declares. It is its second argument if the rules
/// show that its first is always true, and else its third. The two may differ in width.
pub const IF_PROVED: &str = "if-proved";

index_type!(
    /// An index into [`Function::nodes`].
    Value
);
index_type!(
    /// An index into [`Function::names`].
    NameId
);

#[derive(Clone, Debug)]
pub struct Function {
    pub info: FunctionInfo,
    pub blocks: Vec<Block>,
    pub loops: Loops,
    /// Constants and `Undef` are in no block, and every other node is in one. Arguments come before
    /// their users, but for those of phis.
    pub nodes: Vec<Node>,
    pub accesses: Vec<Access>,
    pub names: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub predecessors: SmallVec<[BlockId; 2]>,
    pub phis: Vec<Value>,
    /// In order. Selection moves pure nodes as it likes, and keeps the order of the rest.
    pub body: Vec<Value>,
    pub terminator: Terminator,
}

#[derive(Clone, Debug)]
pub enum Terminator {
    Jump(BlockId),
    Branch {
        condition: Value,
        then: BlockId,
        otherwise: BlockId,
    },
    /// 32-bit words.
    Return(Vec<Value>),
    Unreachable,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    /// The result's width, or 0 where there is none.
    pub bits: u16,
    pub flags: Flags,
    /// Whether active lanes may hold different values.
    pub divergent: bool,
    pub args: SmallVec<[Value; 4]>,
    /// The least and the greatest value as an unsigned number, for a node that is not pure
    /// (an input, a load, a phi): from `!range`, group sizes, alignment of frames, loop bounds.
    pub range: (u64, u64),
    /// How many low bits of such a node are known to be zero.
    pub trailing_zeros: u8,
    /// The place in the source that it comes from.
    pub pos: Pos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(u64),
    /// Undef or poison. `freeze` of one is a constant.
    Undef,
    Input(Input),
    /// A symbol's 64-bit address.
    Symbol(SymbolId),
    /// One argument for each predecessor.
    Phi,
    /// Its argument, as a value that rules cannot see into.
    Freeze,
    /// Two to four values of 32 bits or more, end to end, making more than 64 bits.
    Tuple,
    /// 32 or more bits of a tuple, from this word on.
    Slice(u8),
    Pure(Pure),
    /// A pure operator that the rule files declare, by name, with at most four arguments. An LLVM
    /// intrinsic has its own name with no `llvm.` and no type suffix, and its own arguments less
    /// those that only make results poison: `fshl`, `ctlz`, `fmuladd`, `amdgcn.rcp`.
    Intrinsic(NameId),
    /// The same, but it keeps its place: it is convergent, or has an effect.
    Pinned(NameId),
    /// Addresses are 64 bits, or 32 in local and private memory.
    Memory(Memory, AccessId),
    Fence(Sync),
    /// Arguments are 32-bit words, after the callee's uniform address where it has no symbol.
    Call(Option<SymbolId>),
    /// One 32-bit word of what its argument, a call, returned. These directly follow the call.
    CallResult(u32),
    /// Keeps its place. Inline assembly gives its results as a call does, but of any width.
    Special(Special),
}

/// Each is the operator of `rules/operators.rules` whose name is the variant's in lower case.
///
/// Arithmetic is on 32 or 64 bits, and `And`, `Or`, `Xor` and `Select` also on 1; `Select` also on
/// 16. A shift's amount is 32 bits. Conversions: `ZExt` and `SExt` 1 to 32 and 32 to 64; `ZExt`
/// 16 to 32; `Trunc` 64 to 32 and 32 to 16; between floats and integers of 32 or 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Pure {
    Add, Sub, Mul, UMulHi, SMulHi, UDiv, SDiv, URem, SRem,
    And, Or, Xor, Shl, LShr, AShr,
    Eq, Ne, ULt, ULe, SLt, SLe, Select,
    ZExt, SExt, Trunc,
    /// The high word of 64 bits.
    Hi,
    /// 64 bits from a low and a high word.
    Pack,
    FAdd, FSub, FMul, FDiv, FRem, FNeg,
    FOeq, FOne, FOlt, FOle, FOrd, FUno, FUeq, FUne, FUlt, FUle,
    FPExt, FPTrunc, SIToFP, UIToFP, FPToSI, FPToUI,
}

/// Arguments are the address, then any data. Each is the operator named after it and the space,
/// such as `load-global`, `load-u8-local` or `atomic-umax-flat`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// 32 to 128 bits; from constant memory at a uniform address also 256 or 512, but not 96.
    /// Local accesses of 64 bits are aligned to 8 bytes, and wider ones to 16.
    Load,
    /// These four give 32 bits.
    LoadU8,
    LoadI8,
    LoadU16,
    LoadI16,
    /// Two local addresses that differ by a small constant; gives both 32- or 64-bit values.
    LoadPair,
    Store,
    /// These two take 32 bits.
    Store8,
    Store16,
    /// Two such addresses, then two values.
    StorePair,
    /// Gives the old value, or has no result where that is unused.
    Atomic(Atomic),
    /// Address, expected value, new value. Gives the old value.
    CompareSwap,
}

/// The updates that the hardware has. Lowering turns the others into loops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Atomic { Swap, Add, Sub, And, Or, Xor, SMin, SMax, UMin, UMax, Inc, Dec, FAdd }

impl Terminator {
    pub fn successors(&self) -> impl Iterator<Item = BlockId> + use<> {
        let targets = match *self {
            Terminator::Jump(target) => [Some(target), None],
            Terminator::Branch { then, otherwise, .. } => [Some(then), Some(otherwise)],
            Terminator::Return(_) | Terminator::Unreachable => [None, None],
        };
        targets.into_iter().flatten()
    }

    /// The condition, or the results.
    pub fn values(&self) -> &[Value] {
        match self {
            Terminator::Branch { condition, .. } => std::slice::from_ref(condition),
            Terminator::Return(words) => words,
            Terminator::Jump(_) | Terminator::Unreachable => &[],
        }
    }

    pub(crate) fn values_mut(&mut self) -> &mut [Value] {
        match self {
            Terminator::Branch { condition, .. } => std::slice::from_mut(condition),
            Terminator::Return(words) => words,
            Terminator::Jump(_) | Terminator::Unreachable => &mut [],
        }
    }

    pub(crate) fn for_each_target(&mut self, mut visit: impl FnMut(&mut BlockId)) {
        match self {
            Terminator::Jump(target) => visit(target),
            Terminator::Branch { then, otherwise, .. } => {
                [then, otherwise].into_iter().for_each(visit)
            }
            Terminator::Return(_) | Terminator::Unreachable => {}
        }
    }
}

impl Pure {
    pub(crate) fn commutes(self) -> bool {
        use Pure::*;
        matches!(self, Add | Mul | UMulHi | SMulHi | And | Or | Xor | Eq | Ne)
    }

    pub(crate) fn shifts(self) -> bool {
        matches!(self, Pure::Shl | Pure::LShr | Pure::AShr)
    }

    pub(crate) fn compares(self) -> bool {
        use Pure::*;
        matches!(self, Eq | Ne | ULt | ULe | SLt | SLe)
            || matches!(self, FOeq | FOne | FOlt | FOle | FOrd | FUno | FUeq | FUne | FUlt | FUle)
    }
}

impl Memory {
    pub fn is_load(self) -> bool {
        use Memory::*;
        matches!(self, Load | LoadU8 | LoadI8 | LoadU16 | LoadI16 | LoadPair)
    }

    pub fn is_store(self) -> bool {
        matches!(self, Memory::Store | Memory::Store8 | Memory::Store16 | Memory::StorePair)
    }
}
