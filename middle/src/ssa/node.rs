//! Nodes, their operators, and blocks.

use egisel_cfg::{BlockId, index_type};
use egisel_mir::Special;
use egisel_mir::info::{AccessId, Input, Space, SymbolId, Sync};
use egisel_rule_lang::known_bits::KnownBits;
use egisel_rule_lang::{Flags, OpId};
use smallvec::SmallVec;

/// Private addresses are below this.
pub const PRIVATE_LIMIT: u64 = 1 << 17;

index_type!(
    /// An index into a function's nodes.
    Value
);
index_type!(
    /// An index into a function's names.
    NameId
);

pub const NONE: Value = Value(u32::MAX);

pub type Values = SmallVec<[Value; 4]>;

pub fn mask(bits: impl Into<u32>) -> u64 {
    u64::MAX.checked_shr(64 - bits.into().min(64)).unwrap_or(0)
}

pub fn signed(value: u64, bits: impl Into<u32>) -> i64 {
    egisel_rule_lang::expr::sign_extend(value, bits.into() as u8)
}

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    /// What the rule files declare for a pure operation at these widths, if they do.
    pub operator: Option<OpId>,
    /// The result's width, or 0 where there is none.
    pub bits: u16,
    pub flags: Flags,
    /// Whether active lanes may hold different values.
    pub divergent: bool,
    /// A phi or a pinned node that stays even where it looks needless.
    pub kept: bool,
    /// A pinned node that gives all lanes one result, whatever its arguments.
    pub uniform: bool,
    /// On RDNA 4, the scope of a pinned access. No rule sees it, as none sees an atomic's.
    pub scope: u8,
    /// Counts the source's instructions, so gives both order and place.
    pub stamp: u32,
    /// It never rests on a poison flag, since nodes are shared.
    pub known: KnownBits,
    pub args: Values,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub predecessors: SmallVec<[BlockId; 2]>,
    pub phis: Values,
    /// In order. Selection moves pure nodes as it likes, and keeps the order of the rest.
    pub body: Values,
    pub terminator: Terminator,
    /// For the loop that it heads.
    pub unroll: Unroll,
}

/// When a loop is unrolled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unroll {
    /// Wholly or not at all: whoever made the loop may have weighed a part already.
    #[default]
    IfShort,
    /// It had to be rotated, so no optimiser has seen it.
    IfWorthwhile,
    /// The rest come from its metadata.
    Never,
    Fully,
    By(u32),
}

#[derive(Clone, Debug, Default)]
pub enum Terminator {
    Jump(BlockId),
    Branch {
        condition: Value,
        then: BlockId,
        otherwise: BlockId,
    },
    /// 32-bit words.
    Return(Vec<Value>),
    #[default]
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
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
    Call(egisel_mir::Call),
    /// One 32-bit word of what its argument, a call, returned. These directly follow the call.
    CallResult(u32),
    /// Keeps its place. Inline assembly gives its results as a call does, but of any width.
    Special(Special),
    /// A call that is yet to be inlined, with results of any width. From here on, no operator
    /// reaches selection.
    Inline,
    /// The address of one of the function's objects: its argument, or a frame slot yet to be placed.
    Object(u32),
    /// Its argument, turned from a pointer to an integer or back, so of unknown origin.
    Opaque,
    /// A flat pointer to where its argument, a pointer into this space, points.
    Flatten(Space),
    /// The reverse of `Flatten`.
    Unflatten(Space),
    /// Whether its argument, a flat pointer that is not null, points into private memory.
    IsPrivate,
    Lifetime(Lifetime),
}

/// A point at which a frame slot, one of the function's objects, comes to life or dies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lifetime {
    Start(u32),
    /// Its start if it has no other: the `alloca` of an inlined function.
    Birth(u32),
    End(u32),
    /// The start of some slot that could not be traced.
    Unknown,
}

impl Op {
    #[inline]
    pub fn floats(self) -> bool {
        use Op::*;
        !matches!(
            self,
            Phi | Pinned(_)
                | Memory(..)
                | Fence(_)
                | Call(_)
                | Inline
                | CallResult(_)
                | Special(_)
                | Lifetime(_)
        )
    }
}

/// Each is an operator of the rule files.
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
    /// These two give 32 bits.
    LoadU8,
    LoadU16,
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
pub enum Atomic { Swap, Add, Sub, And, Or, Xor, SMin, SMax, UMin, UMax, Inc, Dec, FAdd, FAddHalves, FAddBfloats, FMin, FMax }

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
    #[rustfmt::skip]
    pub const ALL: [Pure; 49] = {
        use Pure::*;
        [
            Add, Sub, Mul, UMulHi, SMulHi, UDiv, SDiv, URem, SRem, And, Or, Xor,
            Shl, LShr, AShr, Eq, Ne, ULt, ULe, SLt, SLe, Select, ZExt, SExt,
            Trunc, Hi, Pack, FAdd, FSub, FMul, FDiv, FRem, FNeg, FOeq, FOne, FOlt,
            FOle, FOrd, FUno, FUeq, FUne, FUlt, FUle, FPExt, FPTrunc, SIToFP, UIToFP, FPToSI,
            FPToUI,
        ]
    };

    #[rustfmt::skip]
    pub fn name(self) -> &'static str {
        use Pure::*;
        match self {
            Add => "add", Sub => "sub", Mul => "mul", UMulHi => "umulhi",
            SMulHi => "smulhi", UDiv => "udiv", SDiv => "sdiv", URem => "urem",
            SRem => "srem", And => "and", Or => "or", Xor => "xor",
            Shl => "shl", LShr => "lshr", AShr => "ashr", Eq => "eq",
            Ne => "ne", ULt => "ult", ULe => "ule", SLt => "slt",
            SLe => "sle", Select => "select", ZExt => "zext", SExt => "sext",
            Trunc => "trunc", Hi => "hi", Pack => "pack", FAdd => "fadd",
            FSub => "fsub", FMul => "fmul", FDiv => "fdiv", FRem => "frem",
            FNeg => "fneg", FOeq => "foeq", FOne => "fone", FOlt => "folt",
            FOle => "fole", FOrd => "ford", FUno => "funo", FUeq => "fueq",
            FUne => "fune", FUlt => "fult", FUle => "fule", FPExt => "fpext",
            FPTrunc => "fptrunc", SIToFP => "sitofp", UIToFP => "uitofp", FPToSI => "fptosi",
            FPToUI => "fptoui",
        }
    }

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
    /// How its operator's name starts.
    pub fn name(self) -> &'static str {
        match self {
            Memory::Load => "load",
            Memory::LoadU8 => "load-u8",
            Memory::LoadU16 => "load-u16",
            Memory::LoadPair => "load-pair",
            Memory::Store => "store",
            Memory::Store8 => "store-8",
            Memory::Store16 => "store-16",
            Memory::StorePair => "store-pair",
            Memory::CompareSwap => "compare-swap",
            Memory::Atomic(Atomic::Swap) => "atomic-swap",
            Memory::Atomic(Atomic::Add) => "atomic-add",
            Memory::Atomic(Atomic::Sub) => "atomic-sub",
            Memory::Atomic(Atomic::And) => "atomic-and",
            Memory::Atomic(Atomic::Or) => "atomic-or",
            Memory::Atomic(Atomic::Xor) => "atomic-xor",
            Memory::Atomic(Atomic::SMin) => "atomic-smin",
            Memory::Atomic(Atomic::SMax) => "atomic-smax",
            Memory::Atomic(Atomic::UMin) => "atomic-umin",
            Memory::Atomic(Atomic::UMax) => "atomic-umax",
            Memory::Atomic(Atomic::Inc) => "atomic-inc",
            Memory::Atomic(Atomic::Dec) => "atomic-dec",
            Memory::Atomic(Atomic::FAdd) => "atomic-fadd",
            Memory::Atomic(Atomic::FAddHalves) => "atomic-fadd-halves",
            Memory::Atomic(Atomic::FAddBfloats) => "atomic-fadd-bfloats",
            Memory::Atomic(Atomic::FMin) => "atomic-fmin",
            Memory::Atomic(Atomic::FMax) => "atomic-fmax",
        }
    }

    /// A different one for each.
    pub(super) fn number(self) -> u32 {
        use Memory::*;
        match self {
            Atomic(atomic) => 16 + atomic as u32,
            _ => [Load, LoadU8, LoadU16, LoadPair, Store, Store8, Store16, StorePair]
                .iter()
                .take_while(|&&it| it != self)
                .count() as u32,
        }
    }

    pub fn is_load(self) -> bool {
        use Memory::*;
        matches!(self, Load | LoadU8 | LoadU16 | LoadPair)
    }

    pub fn is_store(self) -> bool {
        matches!(self, Memory::Store | Memory::Store8 | Memory::Store16 | Memory::StorePair)
    }
}
