//! Instructions.

use crate::ids::{CallId, InstId, NotesId, ScopeId};
use crate::{AsmId, BlockId, ConstId, FuncId, LocationId, Pos, TypeId};

impl ScopeId {
    /// The scope of an atomic with no `syncscope`; its name is empty.
    pub const SYSTEM: ScopeId = ScopeId(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Inst(InstId),
    Arg(u32),
    Const(ConstId),
}

/// A run of entries in one of a function's pools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    /// The result's type; `void` if there is none.
    pub ty: TypeId,
    pub flags: Flags,
    /// See [`Function::operands`](crate::Function::operands).
    pub operands: Span,
    /// See [`Module::notes`](crate::Module::notes).
    pub notes: NotesId,
    /// `!dbg`: see [`DebugInfo::location`](crate::DebugInfo::location).
    pub location: LocationId,
    pub pos: Pos,
}

/// What an instruction does. Each comment lists the operands. Alignments are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `a, b`
    Binary(BinaryOp),
    /// `a`
    FNeg,
    /// `a`
    Cast(CastOp),
    /// `a, b`: integers or pointers, or vectors of them.
    ICmp(IntPredicate),
    /// `a, b`
    FCmp(FloatPredicate),
    /// `condition, if true, if false`. The condition may be scalar when the others are vectors.
    Select,
    /// `a`
    Freeze,
    /// One value for each of the blocks in [`Function::targets`](crate::Function::targets).
    /// A predecessor with several edges here is listed once for each, with the same value.
    Phi(Span),
    /// `base, indices...`, any of which may be a vector. Indices into structs are constants.
    Gep {
        source: TypeId,
    },
    /// `vector, index`
    ExtractElement,
    /// `vector, element, index`
    InsertElement,
    /// `a, b, mask`: see [`Module::shuffle_mask`](crate::Module::shuffle_mask).
    ShuffleVector,
    /// `aggregate, indices...`; the indices are `i32` constants.
    ExtractValue,
    /// `aggregate, member, indices...`; the indices are `i32` constants.
    InsertValue,
    /// `count`, which is `i32 1` where the text has none.
    Alloca {
        allocated: TypeId,
        align: u32,
    },
    /// `pointer`
    Load(Access),
    /// `value, pointer`
    Store(Access),
    /// `pointer, value`
    AtomicRmw(RmwOp, Access),
    /// `pointer, expected, new`; the ordering is the one on failure. The result is `{ T, i1 }`.
    CmpXchg(Ordering, Access),
    Fence(Ordering, ScopeId),
    /// The arguments, and after them the pointer if the callee is [`Callee::Indirect`].
    /// See [`Function::call_site`](crate::Function::call_site).
    Call(Callee, CallId),
    /// `list`
    VaArg,
    /// `value`, or nothing.
    Ret,
    /// One target.
    Br(Span),
    /// `condition`. Targets: if true, if false.
    CondBr(Span),
    /// `value, cases...` (distinct constants). Targets: the default, then one for each case.
    Switch(Span),
    Unreachable,
}

impl Op {
    pub(crate) fn scope_mut(&mut self) -> Option<&mut ScopeId> {
        match self {
            Op::Load(access)
            | Op::Store(access)
            | Op::AtomicRmw(_, access)
            | Op::CmpXchg(_, access) => Some(&mut access.scope),
            Op::Fence(_, scope) => Some(scope),
            _ => None,
        }
    }

    pub fn is_terminator(self) -> bool {
        matches!(self, Op::Ret | Op::Br(_) | Op::CondBr(_) | Op::Switch(_) | Op::Unreachable)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// A function or intrinsic whose type is the call's.
    Function(FuncId),
    Indirect,
    Asm(AsmId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub align: u32,
    pub ordering: Ordering,
    pub scope: ScopeId,
}

/// Declares an enum whose variants are keywords of the text.
macro_rules! keywords {
    ($name:ident { $($variant:ident = $word:literal),* $(,)? }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($variant),* }

        impl $name {
            pub const ALL: &'static [$name] = &[$($name::$variant),*];

            pub fn from_keyword(word: &str) -> Option<Self> {
                match word { $($word => Some($name::$variant),)* _ => None }
            }

            pub fn keyword(self) -> &'static str {
                match self { $($name::$variant => $word),* }
            }
        }
    };
}

keywords!(BinaryOp {
    Add = "add", Sub = "sub", Mul = "mul", UDiv = "udiv", SDiv = "sdiv", URem = "urem",
    SRem = "srem", Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and", Or = "or", Xor = "xor",
    FAdd = "fadd", FSub = "fsub", FMul = "fmul", FDiv = "fdiv", FRem = "frem",
});

impl BinaryOp {
    pub fn is_float(self) -> bool {
        self >= BinaryOp::FAdd
    }
}

keywords!(CastOp {
    Trunc = "trunc", ZExt = "zext", SExt = "sext", FpTrunc = "fptrunc", FpExt = "fpext",
    FpToUi = "fptoui", FpToSi = "fptosi", UiToFp = "uitofp", SiToFp = "sitofp",
    PtrToInt = "ptrtoint", PtrToAddr = "ptrtoaddr", IntToPtr = "inttoptr", Bitcast = "bitcast",
    AddrSpaceCast = "addrspacecast",
});

keywords!(IntPredicate {
    Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
    Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
});

// As a number, a predicate is the set of outcomes that satisfy it:
// 1 equal, 2 greater, 4 less, 8 unordered.
keywords!(FloatPredicate {
    False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one",
    Ord = "ord", Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
    Une = "une", True = "true",
});

keywords!(RmwOp {
    Xchg = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor",
    Max = "max", Min = "min", UMax = "umax", UMin = "umin", UIncWrap = "uinc_wrap",
    UDecWrap = "udec_wrap", USubCond = "usub_cond", USubSat = "usub_sat", FAdd = "fadd",
    FSub = "fsub", FMax = "fmax", FMin = "fmin", FMaximum = "fmaximum", FMinimum = "fminimum",
    FMaximumNum = "fmaximumnum", FMinimumNum = "fminimumnum",
});

impl RmwOp {
    pub fn is_float(self) -> bool {
        self >= RmwOp::FAdd
    }
}

keywords!(Ordering {
    NotAtomic = "", Unordered = "unordered", Monotonic = "monotonic", Acquire = "acquire",
    Release = "release", AcqRel = "acq_rel", SeqCst = "seq_cst",
});

/// An instruction's flags, and its metadata that is only present or absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(pub u32);

impl Flags {
    pub const NONE: Flags = Flags(0);
    pub const NUW: Flags = Flags(1);
    pub const NSW: Flags = Flags(1 << 1);
    pub const EXACT: Flags = Flags(1 << 2);
    pub const DISJOINT: Flags = Flags(1 << 3);
    pub const NNEG: Flags = Flags(1 << 4);
    pub const SAMESIGN: Flags = Flags(1 << 5);
    /// Always set together with `NUSW`, which it implies.
    pub const INBOUNDS: Flags = Flags(1 << 6);
    pub const NUSW: Flags = Flags(1 << 7);
    pub const NNAN: Flags = Flags(1 << 8);
    pub const NINF: Flags = Flags(1 << 9);
    pub const NSZ: Flags = Flags(1 << 10);
    pub const ARCP: Flags = Flags(1 << 11);
    pub const CONTRACT: Flags = Flags(1 << 12);
    pub const AFN: Flags = Flags(1 << 13);
    pub const REASSOC: Flags = Flags(1 << 14);
    /// All seven fast-math flags.
    pub const FAST: Flags = Flags(0x7f << 8);
    pub const VOLATILE: Flags = Flags(1 << 15);
    pub const WEAK: Flags = Flags(1 << 16);
    pub const TAIL: Flags = Flags(1 << 17);
    pub const MUST_TAIL: Flags = Flags(1 << 18);
    /// `!invariant.load`
    pub const INVARIANT: Flags = Flags(1 << 19);
    /// `!nontemporal`
    pub const NONTEMPORAL: Flags = Flags(1 << 20);
    /// `!amdgpu.noclobber`
    pub const NO_CLOBBER: Flags = Flags(1 << 21);
    /// `!amdgpu.no.fine.grained.memory`
    pub const NO_FINE_GRAINED: Flags = Flags(1 << 22);
    /// `!amdgpu.no.remote.memory`
    pub const NO_REMOTE: Flags = Flags(1 << 23);
    /// `!amdgpu.ignore.denormal.mode`
    pub const IGNORE_DENORMAL_MODE: Flags = Flags(1 << 24);
    /// `!nonnull`
    pub const NONNULL: Flags = Flags(1 << 25);

    /// A constrained operation that rounds as the mode says at that point.
    pub const STRICT: Flags = Flags(1 << 26);

    /// Whether all of `other` are set.
    pub fn contains(self, other: Flags) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether any of `other` is set.
    pub fn intersects(self, other: Flags) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

impl std::ops::BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Flags) {
        self.0 |= other.0;
    }
}

/// The unsigned integers from `low` up to but not including `high`, wrapping if `high <= low`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntRange {
    pub low: u64,
    pub high: u64,
}

/// The metadata of an instruction that carries a value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Notes {
    /// `!fpmath`: the error allowed, in units in the last place.
    pub fpmath: Option<f32>,
    /// One range that covers `!range` or a call's `range(...)`. Absent past 64 bits.
    pub range: Option<IntRange>,
    /// `!noalias.addrspace`: bit N is set if the pointer is not into address space N.
    pub excluded_spaces: u32,
    /// The family of types that `!tbaa` says is accessed, or 0 for any. Accesses of two different
    /// families never overlap.
    pub tbaa: u32,
    /// `!mmra`: pairs of prefix and suffix, such as `amdgpu-synchronize-as` and `local`.
    pub mmra: Vec<(String, String)>,
    /// `!llvm.loop`: how many copies of the body to make, where 0 is one for each turn.
    pub unroll: Option<u32>,
}

/// A basic block: phis first, and one terminator last. Block 0 is the entry.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub insts: Span,
}

impl Block {
    pub fn inst_ids(self) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator {
        (self.insts.start..self.insts.end).map(InstId)
    }

    pub fn terminator(self) -> InstId {
        InstId(self.insts.end - 1)
    }
}

impl BlockId {
    pub const ENTRY: BlockId = BlockId(0);
}
