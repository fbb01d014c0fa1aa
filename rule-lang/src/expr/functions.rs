//! The language's built-in functions, by name.

use super::Prim;

/// How a built-in function takes its operands.
#[derive(Clone, Copy)]
pub enum Arguments {
    /// As many operands as the primitive has, all as wide as the result.
    Plain(Prim),
    /// Folds one or more operands from the left.
    Chain(Prim),
    /// The second operand has a width of its own.
    Shift(Prim),
    Compare {
        prim: Prim,
        swap: bool,
        negate: bool,
    },
    /// The result's width, then one operand.
    Convert(Prim),
    /// A question about one float, or a change to its bits.
    Class,
    /// A question about what the compiler knows of an input.
    Hint(Prim),
    /// Has its own code, and this many operands.
    Special(usize),
    /// Has its own code, and at least this many operands.
    Variadic(usize),
}

pub const fn compare(prim: Prim, swap: bool, negate: bool) -> Arguments {
    Arguments::Compare { prim, swap, negate }
}

#[rustfmt::skip]
pub const FUNCTIONS: &[(&str, Arguments)] = {
    use {Prim::*, Arguments::*};
    &[
        ("+", Chain(Add)), ("-", Chain(Sub)), ("*", Chain(Mul)), ("neg", Special(1)),
        ("and", Chain(And)), ("or", Chain(Or)), ("xor", Chain(Xor)), ("not", Plain(Not)),
        ("umin", Chain(UMin)), ("umax", Chain(UMax)), ("smin", Chain(SMin)), ("smax", Chain(SMax)),
        ("umulh", Plain(UMulH)), ("smulh", Plain(SMulH)),
        ("udiv", Plain(UDiv)), ("sdiv", Plain(SDiv)), ("urem", Plain(URem)), ("srem", Plain(SRem)),
        ("shl", Shift(Shl)), ("lshr", Shift(LShr)), ("ashr", Shift(AShr)),
        ("=", compare(Eq, false, false)), ("!=", compare(Eq, false, true)),
        ("u<", compare(ULt, false, false)), ("u>=", compare(ULt, false, true)),
        ("u>", compare(ULt, true, false)), ("u<=", compare(ULt, true, true)),
        ("s<", compare(SLt, false, false)), ("s>=", compare(SLt, false, true)),
        ("s>", compare(SLt, true, false)), ("s<=", compare(SLt, true, true)),
        ("popcount", Plain(Popcount)), ("clz", Plain(Clz)), ("ctz", Plain(Ctz)),
        ("reverse", Plain(Reverse)),
        ("zext", Convert(Zext)), ("sext", Convert(Sext)), ("trunc", Convert(Trunc)),
        ("resize", Special(2)), ("as", Special(2)), ("width", Special(1)),
        ("bits", Special(3)), ("bit", Special(2)), ("concat", Variadic(1)),
        ("low-bits", Special(2)), ("sext-bits", Special(2)),
        ("f+", Plain(FAdd)), ("f-", Plain(FSub)), ("f*", Plain(FMul)), ("f/", Plain(FDiv)),
        ("fma", Plain(Fma)), ("fma-scaled", Special(4)), ("fsqrt", Plain(FSqrt)),
        ("fneg", Plain(FNeg)), ("fabs", Plain(FAbs)), ("flush", Plain(Flush)),
        ("ffloor", Plain(FFloor)), ("fceil", Plain(FCeil)),
        ("ftrunc", Plain(FTrunc)), ("frint", Plain(FRint)),
        ("f=", compare(FEq, false, false)),
        ("f<", compare(FLt, false, false)), ("f>", compare(FLt, true, false)),
        ("f<=", compare(FLe, false, false)), ("f>=", compare(FLe, true, false)),
        ("nan?", Class), ("snan?", Class), ("inf?", Class), ("zero?", Class),
        ("denormal?", Class), ("negative?", Special(1)), ("quiet", Class),
        ("ldexp", Shift(Ldexp)), ("frexp-mantissa", Plain(FrexpMantissa)), ("frexp-exponent", Class),
        ("fconvert", Convert(FConvert)), ("fconvert-toward-zero", Convert(FConvertTowardZero)),
        ("signed->float", Convert(SignedToFloat)), ("unsigned->float", Convert(UnsignedToFloat)),
        ("float->signed", Convert(FloatToSigned)), ("float->unsigned", Convert(FloatToUnsigned)),
        ("exp2", Plain(Exp2)), ("log2", Plain(Log2)), ("sin", Plain(Sin)), ("cos", Plain(Cos)),
        ("rsqrt", Plain(Rsqrt)), ("sin-turns", Plain(SinTurns)), ("cos-turns", Plain(CosTurns)),
        ("if", Variadic(3)), ("nth", Variadic(2)), ("let", Special(2)),
        ("feature", Special(1)), ("target", Special(1)), ("mode", Special(1)),
        ("uniform", Hint(Uniform)), ("constant", Hint(Constant)), ("single-use", Hint(SingleUse)),
    ]
};

pub(super) fn names<'a>() -> impl Iterator<Item = &'a str> {
    FUNCTIONS.iter().map(|&(name, _)| name)
}
