//! `bfloat`, which is held as an integer and computed in a wider format.
//!
//! That format is `float` if the two treat denormals alike. But `bfloat` follows the mode of `half`
//! and `double`, so where `float` has its own, it is computed in `double`.

use egisel_isa::abi::Denormals;
use egisel_llvm_ir::{BinaryOp, FloatPredicate};

use super::Translator;
use super::float::{DOUBLE, SINGLE};
use super::value::Scalar;
use crate::ssa::{Flags, Pure, Value, Values};

const EXACT: Flags = Flags::NONE;
const SIGN: u64 = 0x8000;
const LEAST_NORMAL: f64 = f32::MIN_POSITIVE as f64;

impl Translator<'_, '_> {
    pub fn is_in_double(&self, ty: Scalar) -> bool {
        let mode = self.graph.info.float_mode;
        ty.is_bfloat() && (mode.f32 != mode.f16_f64 || mode.f32 == Denormals::Dynamic)
    }

    /// A `bfloat` as the `float` of the same value. Any other number stays as it is.
    pub fn as_single(&mut self, ty: Scalar, a: Value) -> Value {
        if ty.is_bfloat() { self.graph.intrinsic("fpext-bfloat", 32, EXACT, &[a]) } else { a }
    }

    /// The value in a format that the hardware computes in.
    pub fn native(&mut self, ty: Scalar, a: Value) -> Value {
        let single = self.as_single(ty, a);
        if self.is_in_double(ty) {
            self.graph.intrinsic("bfloat-to-double", 64, EXACT, &[single])
        } else {
            single
        }
    }

    /// The reverse of [`Translator::native`]: rounds to nearest even, and keeps a NaN one.
    pub fn rounded(&mut self, ty: Scalar, a: Value) -> Value {
        if !ty.is_bfloat() {
            return a;
        } else if self.graph[a].bits == 64 {
            return self.rounded_double(ty, a);
        }
        self.graph.intrinsic("fptrunc-bfloat", 32, EXACT, &[a])
    }

    fn rounded_double(&mut self, ty: Scalar, a: Value) -> Value {
        let single = self.round_to_odd(a);
        let normal = self.rounded(ty, single);
        if !self.is_in_double(ty) {
            return normal;
        }
        // A denormal's bits count multiples of the least one.
        let (is_tiny, size) = (self.is_tiny(a), self.float_call("fabs", DOUBLE, EXACT, &[a]));
        let multiples = self.scaled(size, 126 + 7);
        let multiples = self.float_call("rint", DOUBLE, EXACT, &[multiples]);
        let graph = &mut self.graph;
        let (count, high) = (graph.intrinsic("fptoui.sat", 32, EXACT, &[multiples]), graph.high(a));
        let sign = graph.by(Pure::LShr, high, 16);
        let sign = graph.by(Pure::And, sign, SIGN);
        let denormal = graph.binary(Pure::Or, count, sign);
        graph.select(is_tiny, denormal, normal)
    }

    /// Whether a `double` is too small to be a normal `float`.
    fn is_tiny(&mut self, a: Value) -> Value {
        let (size, least) =
            (self.float_call("fabs", DOUBLE, EXACT, &[a]), self.float(DOUBLE, LEAST_NORMAL));
        self.graph.binary(Pure::FOlt, size, least)
    }

    fn scaled(&mut self, a: Value, exponent: i32) -> Value {
        let factor = self.float(DOUBLE, 2f64.powi(exponent));
        self.graph.binary(Pure::FMul, a, factor)
    }

    /// A `double` as a `float` whose last bit is set if any was lost, so that it can round again.
    fn round_to_odd(&mut self, a: Value) -> Value {
        let graph = &mut self.graph;
        let near = graph.convert(Pure::FPTrunc, 32, a);
        let back = graph.convert(Pure::FPExt, 64, near);
        let [size, near_size] = [a, back].map(|x| graph.intrinsic("fabs", 64, Flags::NONE, &[x]));
        let grew = graph.binary(Pure::FOlt, size, near_size);
        let inexact = graph.binary(Pure::FOne, size, near_size);
        let [grew, inexact] = [grew, inexact].map(|x| graph.convert(Pure::ZExt, 32, x));
        let cut = graph.binary(Pure::Sub, near, grew);
        graph.binary(Pure::Or, cut, inexact)
    }

    /// `fma` of `bfloat`s. In `double` the product is exact. So is the
    /// sum, once a term that is too small to matter but for its sign has been made larger.
    fn narrow_fma(&mut self, ty: Scalar, args: &[Value]) -> Value {
        let [a, b, c] = [0, 1, 2].map(|i| self.float_resize(ty, DOUBLE, EXACT, args[i]));
        let product = self.float_binary(BinaryOp::FMul, DOUBLE, EXACT, a, b);
        let [zero, share, finite] = [0.0, 2f64.powi(-30), 1e100].map(|x| self.float(DOUBLE, x));
        let [first, second] = [(product, c), (c, product)].map(|(term, other)| {
            let [size, other] = [term, other].map(|x| self.float_call("fabs", DOUBLE, EXACT, &[x]));
            let least = self.float_binary(BinaryOp::FMul, DOUBLE, EXACT, other, share);
            let least = self.float_call("minnum", DOUBLE, EXACT, &[least, finite]);
            let [is_some, is_small] = [(zero, size), (size, least)]
                .map(|(x, y)| self.float_compare(FloatPredicate::Olt, DOUBLE, EXACT, x, y));
            let raised = self.float_call("copysign", DOUBLE, EXACT, &[least, term]);
            let is_raised = self.graph.binary(Pure::And, is_some, is_small);
            self.graph.select(is_raised, raised, term)
        });
        let sum = self.float_binary(BinaryOp::FAdd, DOUBLE, EXACT, first, second);
        self.float_resize(DOUBLE, ty, EXACT, sum)
    }

    /// An operator whose arguments and result are `bfloat`s.
    pub fn bfloat_call(&mut self, name: &str, ty: Scalar, flags: Flags, args: &[Value]) -> Value {
        if name == "fma" {
            return self.narrow_fma(ty, args);
        } else if matches!(name, "fabs" | "copysign") {
            let args: Values = args.iter().map(|&arg| self.as_single(ty, arg)).collect();
            let result = self.graph.intrinsic(name, 32, flags, &args);
            return self.graph.by(Pure::LShr, result, 16);
        }
        let args: Values = args.iter().map(|&arg| self.native(ty, arg)).collect();
        let result = (self
            .is_in_double(ty)
            .then(|| self.transcendental(name, flags, &args))
            .flatten())
        .unwrap_or_else(|| self.graph.intrinsic(name, self.graph[args[0]].bits, flags, &args));
        self.rounded(ty, result)
    }

    /// A function that only `float` has, of `double`s, with no denormal `float` on the way.
    fn transcendental(&mut self, name: &str, flags: Flags, args: &[Value]) -> Option<Value> {
        let in_single = |t: &mut Self, args: &[Value]| {
            let args: Values =
                args.iter().map(|&arg| t.float_resize(DOUBLE, SINGLE, EXACT, arg)).collect();
            let result = t.float_call(name, SINGLE, flags, &args);
            t.float_resize(SINGLE, DOUBLE, EXACT, result)
        };
        let square = |t: &mut Self, root| t.graph.binary(Pure::FMul, root, root);
        let x = args[0];
        let is_tiny = self.is_tiny(x);
        Some(match name {
            "cos" => in_single(self, args),
            "sin" => {
                // A small angle is its own sine, long before it is denormal.
                let (sine, large) = (in_single(self, args), self.scaled(x, -100));
                let is_small = self.is_tiny(large);
                self.graph.select(is_small, x, sine)
            }
            "exp" | "exp2" | "exp10" => {
                let half = self.scaled(x, -1);
                let root = in_single(self, &[half]);
                square(self, root)
            }
            "log" | "log2" | "log10" => {
                let [raised, factor] = [x, self.float(DOUBLE, 1.0)].map(|a| self.scaled(a, 32));
                let [direct, high, excess] = [x, raised, factor].map(|a| in_single(self, &[a]));
                let lowered = self.graph.binary(Pure::FSub, high, excess);
                self.graph.select(is_tiny, lowered, direct)
            }
            // The sign, and whether there is a result, are the same for any tiny operands.
            "pow" => {
                let [base, power] = [x, args[1]].map(|a| {
                    let (is_tiny, raised) = (self.is_tiny(a), self.scaled(a, 8));
                    self.graph.select(is_tiny, raised, a)
                });
                let direct = in_single(self, &[base, power]);
                let size = self.float_call("fabs", DOUBLE, EXACT, &[x]);
                let root = self.float_call("sqrt", DOUBLE, EXACT, &[size]);
                let root = in_single(self, &[root, power]);
                let size = square(self, root);
                let mended = self.float_call("copysign", DOUBLE, EXACT, &[size, direct]);
                let (underflows, is_number) =
                    (self.is_tiny(direct), self.graph.binary(Pure::FOrd, direct, direct));
                let is_off = self.graph.binary(Pure::Or, is_tiny, underflows);
                let is_off = self.graph.binary(Pure::And, is_off, is_number);
                self.graph.select(is_off, mended, direct)
            }
            _ => return None,
        })
    }
}
