//! Integer operations at any width, stated once on mathematical integers.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Neg, Not, Rem, Shl, Shr, Sub};

use egisel_llvm_ir::{CastOp, Flags, IntPredicate};
use num_bigint::BigInt;

use crate::Fault;
use crate::cell::{Cell, Val};

/// An integer that does not overflow in the operations below: `i128` for types of up to 64 bits.
pub trait Number:
    Clone
    + Ord
    + From<u64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Neg<Output = Self>
    + Not<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    fn times(self, other: Self) -> Self;

    /// The low 64 bits of a number that is not negative.
    fn low(&self) -> u64;

    fn bit(&self, index: u32) -> bool {
        (self.clone() >> index).low() & 1 == 1
    }
}

impl Number for i128 {
    /// Only two unsigned numbers can overflow. The low bits stay right, and the rest stay large.
    fn times(self, other: Self) -> Self {
        self.checked_mul(other).unwrap_or(self.wrapping_mul(other) & i128::MAX | 1 << 126)
    }

    fn low(&self) -> u64 {
        *self as u64
    }
}

impl Number for BigInt {
    fn times(self, other: Self) -> Self {
        self * other
    }

    fn low(&self) -> u64 {
        self.iter_u64_digits().next().unwrap_or(0)
    }

    fn bit(&self, index: u32) -> bool {
        BigInt::bit(self, index.into())
    }
}

fn ones<N: Number>(bits: u32) -> N {
    (N::from(1) << bits) - N::from(1)
}

fn signed<N: Number>(value: N, bits: u32) -> N {
    if value.bit(bits - 1) { value - (N::from(1) << bits) } else { value }
}

/// An operand. Its methods give fresh numbers, so that formulas need no clones.
pub struct Int<N> {
    value: N,
    open: N,
    poison: bool,
    bits: u32,
}

impl<N: Number> Int<N> {
    pub fn new(cells: &[Cell], bits: u32) -> Self {
        let join = |part: fn(&Cell) -> u64| match cells {
            [only] => N::from(part(only)),
            _ => cells.iter().rfold(N::from(0), |n, cell| n << 64 | N::from(part(cell))),
        };
        let poison = cells.iter().any(|cell| cell.is_poison());
        Int {
            value: join(|cell| cell.bits),
            open: join(|cell| cell.open) & ones(bits),
            poison,
            bits,
        }
    }

    pub fn u(&self) -> N {
        self.value.clone()
    }

    pub fn s(&self) -> N {
        signed(self.u(), self.bits)
    }

    fn open(&self) -> N {
        self.open.clone()
    }

    fn is_open(&self) -> bool {
        self.open != N::from(0)
    }

    /// The least and greatest that the operand could be.
    fn bounds(&self, as_signed: bool) -> (N, N) {
        let flip = if as_signed { N::from(1) << (self.bits - 1) } else { N::from(0) };
        let biased = self.u() ^ flip.clone();
        ((biased.clone() & !self.open()) - flip.clone(), (biased | self.open()) - flip)
    }
}

/// Appends `value`, wrapped to `bits`.
pub fn push<N: Number>(value: N, open: N, poison: bool, bits: u32, out: &mut Vec<Cell>) {
    let (value, open) = (value & ones(bits), open & ones(bits));
    for at in (0..bits).step_by(64) {
        let (bits, open) = ((value.clone() >> at).low(), (open.clone() >> at).low());
        out.push(Cell { open, ..Cell::exact(bits) }.poison_if(poison));
    }
}

/// One scalar operation: its operands all have `bits` bits, except for constant flags.
#[derive(Clone, Copy)]
pub struct IntegerOperation<'a> {
    /// An instruction's keyword, an atomic operation's, or an intrinsic's name.
    pub name: &'a str,
    pub flags: Flags,
    pub bits: u32,
    pub result_bits: u32,
    pub strict: bool,
}

impl IntegerOperation<'_> {
    /// Appends the result. False if the operation is unknown.
    pub fn apply(self, args: &[Val<'_>], out: &mut Vec<Cell>) -> Result<bool, Fault> {
        match self.bits.max(self.result_bits) {
            ..=64 if !self.name.contains(".fix") => self.apply_as::<i128>(args, out),
            _ => self.apply_as::<BigInt>(args, out),
        }
    }

    fn apply_as<N: Number>(self, args: &[Val<'_>], out: &mut Vec<Cell>) -> Result<bool, Fault> {
        let IntegerOperation { name, flags, bits, .. } = self;
        let operand =
            |i: usize| Int::<N>::new(args.get(i).map_or(&[Cell::ZERO], |arg| arg.cells), bits);
        let (a, b, c) = (operand(0), operand(1), operand(2));
        let (zero, one, all) = (|| N::from(0), || N::from(1), || ones::<N>(bits));
        let (least, most) = (|| -(one() << (bits - 1)), || ones::<N>(bits - 1));
        let fits_u = |n: &N| (zero()..=all()).contains(n);
        let fits_s = |n: &N| (least()..=most()).contains(n);
        let unsure = a.is_open() || b.is_open() || c.is_open();
        let mut poison = a.poison || b.poison || c.poison;
        // Unless an operation knows better, one open bit opens the whole result.
        let mut open = if unsure { !zero() } else { zero() };
        let mut promise = |flag: Flags, kept: &dyn Fn() -> bool| {
            poison |= flags.contains(flag) && (unsure || !kept());
        };
        let too_far = b.bounds(false).1 >= N::from(bits.into());
        let shift = if too_far { 0 } else { b.u().low() as u32 };
        let count = |n: usize| N::from(n as u64);

        let value = match name {
            "add" | "sub" | "mul" => {
                let op = match name {
                    "add" => N::add,
                    "sub" => N::sub,
                    _ => N::times,
                };
                promise(Flags::NUW, &|| fits_u(&op(a.u(), b.u())));
                promise(Flags::NSW, &|| fits_s(&op(a.s(), b.s())));
                let inputs = a.open() | b.open();
                open = inputs.clone() | -inputs;
                op(a.u(), b.u())
            }
            "and" | "nand" => {
                open = (a.open() | b.open()) & (a.u() | a.open()) & (b.u() | b.open());
                if name == "and" { a.u() & b.u() } else { !(a.u() & b.u()) }
            }
            "or" => {
                poison |= flags.contains(Flags::DISJOINT)
                    && a.bounds(false).1 & b.bounds(false).1 != zero();
                open = (a.open() | b.open()) & !a.bounds(false).0 & !b.bounds(false).0;
                a.u() | b.u()
            }
            "xor" => {
                open = a.open() | b.open();
                a.u() ^ b.u()
            }
            "shl" | "lshr" | "ashr" => {
                let op = |n: N| match name {
                    "shl" => n << shift,
                    "lshr" => n >> shift,
                    _ => signed(n, bits) >> shift,
                };
                promise(Flags::NUW, &|| fits_u(&(a.u() << shift)));
                promise(Flags::NSW, &|| fits_s(&(a.s() << shift)));
                promise(Flags::EXACT, &|| a.u() & ones(shift) == zero());
                poison |= too_far;
                if !b.is_open() {
                    open = op(a.open());
                }
                // A plain run takes an amount that is too large as the hardware does.
                match (too_far, (b.u() % N::from(bits.into())).low() as u32, name) {
                    (false, ..) => op(a.u()),
                    (_, wrapped, "shl") => a.u() << wrapped,
                    (_, wrapped, "lshr") => a.u() >> wrapped,
                    (_, wrapped, _) => a.s() >> wrapped,
                }
            }
            "udiv" | "urem" | "sdiv" | "srem" => {
                let (x, y) = if name.starts_with('s') { (a.s(), b.s()) } else { (a.u(), b.u()) };
                let overflows = y == -one() && (x == least() || a.is_open());
                if self.strict && (b.bounds(false).0 == zero() || overflows) {
                    return Err(Fault::Undefined(
                        "a division by zero, or one that overflows".into(),
                    ));
                }
                let y = if y == zero() { one() } else { y };
                promise(Flags::EXACT, &|| x.clone() % y.clone() == zero());
                if name.ends_with("div") { x / y } else { x % y }
            }
            "fshl" | "fshr" => {
                let amount = (c.u() % N::from(bits.into())).low() as u32;
                let left = if name == "fshl" { amount } else { bits - amount };
                let op =
                    |high: N, low: N| (high & ones(bits - left)) << left | low >> (bits - left);
                if !c.is_open() {
                    open = op(a.open(), b.open());
                }
                op(a.u(), b.u())
            }
            "xchg" => {
                (open, poison) = (b.open(), b.poison);
                b.u()
            }
            "smax" | "max" => a.s().max(b.s()),
            "smin" | "min" => a.s().min(b.s()),
            "umax" => a.u().max(b.u()),
            "umin" => a.u().min(b.u()),
            "abs" => {
                poison |= b.u() == one() && (unsure || a.s() == least());
                a.s().max(-a.s())
            }
            "ctpop" => count((0..bits).filter(|&i| a.value.bit(i)).count()),
            "ctlz" | "cttz" => {
                poison |= b.u() == one() && a.bounds(false).0 == zero();
                let place = |i| if name == "ctlz" { bits - 1 - i } else { i };
                count((0..bits).take_while(|&i| !a.value.bit(place(i))).count())
            }
            "bswap" | "bitreverse" => {
                let step = if name == "bswap" { 8 } else { 1 };
                let op = |n: N| {
                    (0..bits / step)
                        .fold(zero(), |r, i| r << step | n.clone() >> (i * step) & ones(step))
                };
                open = op(a.open());
                op(a.u())
            }
            "uadd.sat" => (a.u() + b.u()).min(all()),
            "usub.sat" | "usub_sat" => (a.u() - b.u()).max(zero()),
            "sadd.sat" => (a.s() + b.s()).clamp(least(), most()),
            "ssub.sat" => (a.s() - b.s()).clamp(least(), most()),
            "ushl.sat" | "sshl.sat" => {
                poison |= too_far;
                if name == "ushl.sat" {
                    (a.u() << shift).min(all())
                } else {
                    (a.s() << shift).clamp(least(), most())
                }
            }
            "scmp" => count((a.s() > b.s()).into()) - count((a.s() < b.s()).into()),
            "ucmp" => count((a.u() > b.u()).into()) - count((a.u() < b.u()).into()),
            "uinc_wrap" => {
                if a.u() >= b.u() {
                    zero()
                } else {
                    a.u() + one()
                }
            }
            "udec_wrap" => {
                if a.u() == zero() || a.u() > b.u() {
                    b.u()
                } else {
                    a.u() - one()
                }
            }
            "usub_cond" => {
                if a.u() >= b.u() {
                    a.u() - b.u()
                } else {
                    a.u()
                }
            }
            "uadd.with.overflow" => count((!fits_u(&(a.u() + b.u()))).into()),
            "usub.with.overflow" => count((a.u() < b.u()).into()),
            "umul.with.overflow" => count((!fits_u(&a.u().times(b.u()))).into()),
            "sadd.with.overflow" => count((!fits_s(&(a.s() + b.s()))).into()),
            "ssub.with.overflow" => count((!fits_s(&(a.s() - b.s()))).into()),
            "smul.with.overflow" => count((!fits_s(&a.s().times(b.s()))).into()),
            "smul.fix" | "umul.fix" | "smul.fix.sat" | "umul.fix.sat" => {
                let scale = args[2].bits().min(bits.into()) as u32;
                let (product, low, high) = match name.starts_with('s') {
                    true => (a.s().times(b.s()), least(), most()),
                    false => (a.u().times(b.u()), zero(), all()),
                };
                // The direction of rounding is the target's to choose.
                if product.clone() & ones(scale) != zero() {
                    open = all();
                }
                let value = product >> scale;
                let clamped = value.clone().clamp(low, high);
                poison |= !name.ends_with("sat") && clamped != value;
                if name.ends_with("sat") { clamped } else { value }
            }
            "sdiv.fix" | "udiv.fix" | "sdiv.fix.sat" | "udiv.fix.sat" => {
                let scale = args[2].bits().min(bits.into()) as u32;
                let (x, y, low, high) = match name.starts_with('s') {
                    true => (a.s() << scale, b.s(), least(), most()),
                    false => (a.u() << scale, b.u(), zero(), all()),
                };
                let divisor = if y == zero() { one() } else { y.clone() };
                let (value, rest) = (x.clone() / divisor.clone(), x % divisor);
                if rest != zero() {
                    open = all();
                }
                let value = value - count((rest.times(y) < zero()).into());
                let clamped = value.clone().clamp(low, high);
                let overflows = !name.ends_with("sat") && clamped != value;
                if self.strict && (b.bounds(false).0 == zero() || overflows) {
                    return Err(Fault::Undefined(
                        "a division by zero, or one that overflows".into(),
                    ));
                }
                clamped
            }
            "clmul" => {
                (0..bits).filter(|&i| b.value.bit(i)).fold(zero(), |sum, i| sum ^ a.u() << i)
            }
            _ => return Ok(false),
        };
        push(value, open, poison, self.result_bits, out);
        Ok(true)
    }
}

pub fn compare<N: Number>(predicate: IntPredicate, flags: Flags, a: Int<N>, b: Int<N>) -> Cell {
    use IntPredicate::*;
    let is_signed = matches!(predicate, Sgt | Sge | Slt | Sle);
    let test = |x: N, y: N| match predicate {
        Eq => x == y,
        Ne => x != y,
        Ugt | Sgt => x > y,
        Uge | Sge => x >= y,
        Ult | Slt => x < y,
        Ule | Sle => x <= y,
    };
    let result = if is_signed { test(a.s(), b.s()) } else { test(a.u(), b.u()) };
    let open = (a.is_open() || b.is_open())
        && match (predicate, a.bounds(is_signed), b.bounds(is_signed)) {
            (Eq | Ne, ..) => (a.u() ^ b.u()) & !a.open() & !b.open() == N::from(0),
            (_, (a_low, a_high), (b_low, b_high)) => test(a_low, b_high) != test(a_high, b_low),
        };
    let signs_differ = || (a.u() ^ b.u() | a.open() | b.open()).bit(a.bits - 1);
    let broken = flags.contains(Flags::SAMESIGN) && signs_differ();
    Cell::exact(result.into()).open_if(open).poison_if(a.poison || b.poison || broken)
}

/// Truncates or extends; only `sext` extends the sign.
pub fn resize<N: Number>(cast: CastOp, flags: Flags, a: Int<N>, bits: u32, out: &mut Vec<Cell>) {
    let ((low, high), half) = (a.bounds(true), N::from(1) << (bits - 1));
    let poison = a.poison
        || flags.contains(Flags::NNEG) && low < N::from(0)
        || flags.contains(Flags::NUW) && a.bounds(false).1 > ones(bits)
        || flags.contains(Flags::NSW) && (low < -half.clone() || high >= half);
    match cast {
        CastOp::SExt => push(a.s(), signed(a.open(), a.bits), poison, bits, out),
        _ => push(a.u(), a.open(), poison, bits, out),
    }
}
