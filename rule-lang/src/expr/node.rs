//! The primitive operations, and what each computes.

use bytemuck::{CheckedBitPattern, NoUninit};

use super::float;
use super::width::{mask, sign_extend};

/// A position in a slice of [`Node`]s.
pub type NodeId = u16;

/// What a node computes. Every other form of the language is lowered to these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(u8)]
pub enum Prim {
    /// The node's `value`.
    Const,
    /// The input whose index is `value`.
    Input,
    /// The target feature whose index is `value`.
    Feature,
    /// The target parameter whose index is `value`.
    Target,
    /// Bit `value` of the float mode.
    Mode,
    /// A hint: the compiler knows that input `value` is the same in every lane.
    Uniform,
    /// A hint: the compiler knows that input `value` is a constant.
    Constant,
    /// A hint: input `value` has one use.
    SingleUse,

    Not,
    Popcount,
    Clz,
    Ctz,
    Reverse,
    Zext,
    Sext,
    Trunc,
    FNeg,
    FAbs,
    FSqrt,
    FFloor,
    FCeil,
    FTrunc,
    FRint,
    IsNan,
    Flush,
    FrexpMantissa,
    FrexpExponent,
    FConvert,
    FConvertTowardZero,
    SignedToFloat,
    UnsignedToFloat,
    FloatToSigned,
    FloatToUnsigned,
    Exp2,
    Log2,
    Sin,
    Cos,
    Rsqrt,
    SinTurns,
    CosTurns,

    Add,
    Sub,
    Mul,
    UMulH,
    SMulH,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    /// The amount of a shift has a width of its own.
    Shl,
    LShr,
    AShr,
    Eq,
    ULt,
    SLt,
    UMin,
    UMax,
    SMin,
    SMax,
    FAdd,
    FSub,
    FMul,
    FDiv,
    FEq,
    FLt,
    FLe,
    /// The exponent has 32 bits.
    Ldexp,

    /// A condition, the value if it holds, and the value if not.
    If,
    Fma,
    /// The node's `value` is the power of two, as an `i64`.
    FmaScaled,
}

impl Prim {
    /// How many of a node's `args` are operands.
    pub const fn arity(self) -> usize {
        let code = self as u8;
        (code >= Self::Not as u8) as usize
            + (code >= Self::Add as u8) as usize
            + (code >= Self::If as u8) as usize
    }

    /// Whether the first operand is read as a float.
    pub fn reads_float(self) -> bool {
        use Prim::*;
        let within = |first: Prim, last: Prim| (first as u8..=last as u8).contains(&(self as u8));
        within(FNeg, FConvertTowardZero)
            || within(FloatToSigned, CosTurns)
            || within(FAdd, Ldexp)
            || within(Fma, FmaScaled)
    }

    /// Whether the result is a float that arithmetic made, so that a NaN has no meaningful payload.
    pub fn rounds(self) -> bool {
        use Prim::*;
        let exact = matches!(self, FNeg | FAbs | Flush | IsNan | FEq | FLt | FLe | FrexpExponent);
        self.reads_float() && !exact && !matches!(self, FloatToSigned | FloatToUnsigned)
    }

    /// Whether the result only approximates a function of the reals.
    pub fn is_transcendental(self) -> bool {
        (Self::Exp2 as u8..=Self::CosTurns as u8).contains(&(self as u8))
    }

    pub fn is_commutative(self) -> bool {
        use Prim::*;
        matches!(self, Add | Mul | UMulH | SMulH | And | Or | Xor | Eq | FAdd | FMul | FEq)
            || matches!(self, UMin | UMax | SMin | SMax)
    }
}

/// One operation. In a slice of nodes, operands come before their users.
///
/// The `Debug` form is a constant Rust expression wherever `Node` and `Prim::*` are in scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub struct Node {
    /// For leaves and `FmaScaled`, see [`Prim`]. Otherwise the width of the first operand.
    pub value: u64,
    /// Unused places hold zero.
    pub args: [NodeId; 3],
    pub prim: Prim,
    /// The result's width. Bits above it are always zero.
    pub width: u8,
}

impl Node {
    pub fn operands(&self) -> &[NodeId] {
        &self.args[..self.prim.arity()]
    }

    /// The width of the first operand.
    pub fn operand_width(&self) -> u8 {
        if self.prim == Prim::FmaScaled { self.width } else { self.value as u8 }
    }

    /// The node's result on the given operands. A leaf gives its `value`.
    #[inline]
    pub fn apply(&self, a: u64, b: u64, c: u64) -> u64 {
        // Guards use little else, and these need none of the others' registers or stack.
        macro_rules! dispatch {
            ($($prim:ident)*) => {
                match self.prim {
                    $(Prim::$prim => self.apply_as(Prim::$prim, a, b, c),)*
                    _ => self.apply_any(a, b, c),
                }
            };
        }
        dispatch!(Not Zext Sext Trunc Add Sub Mul And Or Xor Shl LShr AShr Eq ULt SLt If)
    }

    #[inline(never)]
    fn apply_any(&self, a: u64, b: u64, c: u64) -> u64 {
        self.apply_as(self.prim, a, b, c)
    }

    /// Takes `prim` apart from the node so that a loop over lanes can fix it at compile time.
    #[inline(always)]
    pub(super) fn apply_as(&self, prim: Prim, a: u64, b: u64, c: u64) -> u64 {
        use Prim::*;
        let (width, from) = (self.width, self.value as u8);
        let signed = |value| sign_extend(value, from);
        let real = |value| float::decode(value, from);
        let round = |value| float::encode(value, width);
        let result = match prim {
            Const | Input | Feature | Target | Mode | Uniform | Constant | SingleUse => self.value,
            Not => !a,
            Popcount => a.count_ones().into(),
            Clz => u64::from(a.leading_zeros()) + u64::from(width) - 64,
            Ctz => a.trailing_zeros().min(width.into()).into(),
            Reverse => a.reverse_bits() >> (64 - width),
            Zext | Trunc => a,
            Sext => signed(a) as u64,
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            UMulH => ((u128::from(a) * u128::from(b)) >> width) as u64,
            SMulH => (i128::from(signed(a)).wrapping_mul(signed(b).into()) >> width) as u64,
            UDiv => a.checked_div(b).unwrap_or(u64::MAX),
            URem => a.checked_rem(b).unwrap_or(a),
            SDiv if b == 0 && signed(a) < 0 => 1,
            SDiv if b == 0 => u64::MAX,
            SDiv => signed(a).wrapping_div(signed(b)) as u64,
            SRem if b == 0 => a,
            SRem => signed(a).wrapping_rem(signed(b)) as u64,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl | LShr if b >= 64 => 0,
            Shl => a << b,
            LShr => a >> b,
            AShr => (signed(a) >> b.min(63)) as u64,
            Eq => (a == b).into(),
            ULt => (a < b).into(),
            SLt => (signed(a) < signed(b)).into(),
            UMin => a.min(b),
            UMax => a.max(b),
            SMin => signed(a).min(signed(b)) as u64,
            SMax => signed(a).max(signed(b)) as u64,
            If if a != 0 => b,
            If => c,
            FNeg => a ^ float::sign_bit(width),
            FAbs => a & !float::sign_bit(width),
            IsNan => float::is_nan(a, from).into(),
            Flush if a & float::infinity(width) == 0 => a & float::sign_bit(width),
            Flush => a,
            // Double precision has enough spare bits that rounding these twice is harmless.
            FAdd => round(real(a) + real(b)),
            FSub => round(real(a) - real(b)),
            FMul => round(real(a) * real(b)),
            FDiv => round(real(a) / real(b)),
            FSqrt => round(real(a).sqrt()),
            FFloor => round(real(a).floor()),
            FCeil => round(real(a).ceil()),
            FTrunc => round(real(a).trunc()),
            FRint => round(real(a).round_ties_even()),
            FEq => (real(a) == real(b)).into(),
            FLt => (real(a) < real(b)).into(),
            FLe => (real(a) <= real(b)).into(),
            Fma => float::fma(a, b, c, width),
            FmaScaled => float::fma_scaled(a, b, c, self.value as i32, width),
            Ldexp => round(libm::scalbn(real(a), b as i32)),
            FrexpMantissa => round(libm::frexp(real(a)).0),
            FrexpExponent if !real(a).is_finite() => 0,
            FrexpExponent => libm::frexp(real(a)).1 as u64,
            FConvert => round(real(a)),
            FConvertTowardZero => float::encode_toward_zero(real(a), width),
            SignedToFloat if width == 32 => (signed(a) as f32).to_bits().into(),
            SignedToFloat => round(signed(a) as f64),
            UnsignedToFloat if width == 32 => (a as f32).to_bits().into(),
            UnsignedToFloat => round(a as f64),
            FloatToSigned => {
                let most = (mask(width) >> 1) as i64;
                (real(a) as i64).clamp(!most, most) as u64
            }
            FloatToUnsigned => (real(a) as u64).min(mask(width)),
            Exp2 => round(libm::exp2(real(a))),
            Log2 => round(libm::log2(real(a))),
            Sin => round(libm::sin(real(a))),
            Cos => round(libm::cos(real(a))),
            Rsqrt => round(1.0 / real(a).sqrt()),
            SinTurns => round(float::sin_turns(real(a))),
            CosTurns => round(float::cos_turns(real(a))),
        };
        result & mask(width)
    }
}
