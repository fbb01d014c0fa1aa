//! Calls of intrinsics: each becomes an operator of the rules, or is written out in simpler ones.

use egisel_llvm_ir::{self as ir, BinaryOp, CallSite, FloatPredicate, Inst, Result};
use egisel_mir::Special;
use smallvec::{SmallVec, smallvec};

use super::Translator;
use super::float::{DOUBLE, HALF, SINGLE};
use super::value::Scalar;
use crate::intrinsics::Trait;
use crate::ssa::{Flags, Op, Pure, Value, Values};

impl Translator<'_, '_> {
    pub fn pinned(&mut self, name: &str, bits: u16, args: &[Value], has_effect: bool) -> Value {
        let name = self.graph.name(name);
        let value = self.graph.push(Op::Pinned(name), bits, args);
        self.graph[value].kept = has_effect;
        self.append(value)
    }

    /// An operator whose arguments and result are floats of one type.
    pub fn float_call(&mut self, name: &str, ty: Scalar, flags: Flags, args: &[Value]) -> Value {
        match ty.is_bfloat() {
            true => self.bfloat_call(name, ty, flags, args),
            false => self.graph.intrinsic(name, ty.width(), flags, args),
        }
    }

    pub fn intrinsic(&mut self, name: &str, inst: &Inst, site: &CallSite) -> Result<Values> {
        let (operands, flags) = (self.frame.function.operands(inst), self.flags(inst));
        if Trait::Hint.holds_of(name) {
            return self.filled(inst.ty, Op::Const(0));
        }
        if let Some(name) = name.strip_prefix("amdgcn.") {
            return self.amdgcn(name, inst, flags);
        }
        let first = operands.first().map_or(inst.ty, |&operand| self.type_of(operand));
        let ((from, len), to) = (self.lanes(first), self.lanes(inst.ty).0);
        let (bits, signed) = (from.bits, Trait::Signed.holds_of(name));
        let count = operands.len();
        let is_int = self.module.types.int_bits(first).is_some();
        let is_float = from.float.is_some();
        // A call is taken at its word only if its arguments have the types that the name implies.
        let alike =
            |n: usize| n <= count && operands[..n].iter().all(|&x| self.type_of(x) == first);
        let maps = |n: usize| alike(n) && inst.ty == first;
        let (ints, floats) = (|n| is_int && maps(n), |n| is_float && count == n && maps(n));
        let keeps_length = self.lanes(inst.ty).1 == len;
        match name {
            "fshl" | "fshr" if ints(3) => {
                self.map_lanes(len, operands, |t, x| Ok(t.funnel(name, bits, [x[0], x[1], x[2]])))
            }
            "fmuladd" if floats(3) && self.module.contraction == ir::Contraction::Off => self
                .map_lanes(len, operands, |t, x| {
                    let product = t.float_binary(ir::BinaryOp::FMul, from, flags, x[0][0], x[1][0]);
                    Ok(smallvec![t.float_binary(ir::BinaryOp::FAdd, from, flags, product, x[2][0])])
                }),
            "fmuladd" | "fma" if floats(3) => self.map_floats(name, from, len, flags, operands),
            "minnum" | "maxnum" | "minimum" | "maximum" | "minimumnum" | "maximumnum"
            | "copysign"
                if floats(2) =>
            {
                self.map_floats(name, from, len, flags, operands)
            }
            "fabs" | "sqrt" | "floor" | "ceil" | "round" | "canonicalize" | "exp" | "exp2"
            | "exp10" | "log" | "log2" | "log10" | "sin" | "cos"
                if floats(1) =>
            {
                self.map_floats(name, from, len, flags, operands)
            }
            "trunc" if floats(1) => self.map_floats("ftrunc", from, len, flags, operands),
            "rint" | "nearbyint" | "roundeven" if floats(1) => {
                self.map_floats("rint", from, len, flags, operands)
            }
            "smin" | "smax" | "umin" | "umax" if ints(2) => {
                self.map_pairs(name, inst.ty, &operands[..2], |t, x| {
                    Ok(t.extreme(name, bits, x[0], x[1]))
                })
            }
            "abs" if ints(1) => {
                self.map_pairs(name, inst.ty, &operands[..1], |t, x| Ok(t.magnitude(bits, x[0])))
            }
            "ctpop" | "ctlz" | "cttz" if ints(1) => {
                let poison =
                    operands.get(1).and_then(|&flag| self.module.const_int(flag)) == Some(1);
                let flags = if poison { Flags::ZERO_POISON } else { Flags::NONE };
                self.map_lanes(len, operands, |t, x| Ok(t.count_bits(name, bits, flags, x[0])))
            }
            "bswap" | "bitreverse" if ints(1) => {
                self.map_lanes(len, operands, |t, x| Ok(t.reverse(name, bits, x[0])))
            }
            "uadd.sat" | "usub.sat" | "sadd.sat" | "ssub.sat" if ints(2) => {
                self.map_pairs(name, inst.ty, &operands[..2], |t, x| {
                    Ok(t.saturating(name, bits, x[0], x[1]))
                })
            }
            "ushl.sat" | "sshl.sat" if ints(2) => {
                self.map_lanes(len, operands, |t, x| Ok(t.saturating(name, bits, x[0], x[1])))
            }
            "clmul" if ints(2) && bits <= 512 => {
                self.map_lanes(len, operands, |t, x| Ok(t.carryless_product(bits, x[0], x[1])))
            }
            "smul.fix" | "umul.fix" | "sdiv.fix" | "udiv.fix" | "smul.fix.sat" | "umul.fix.sat"
            | "sdiv.fix.sat" | "udiv.fix.sat"
                if ints(2) && count == 3 =>
            {
                let scale = self.module.const_int(operands[2]).filter(|&n| n <= bits.into());
                let Some(scale) = scale else { return self.unknown(name) };
                self.map_lanes(len, operands, |t, x| {
                    Ok(t.fixed_point(name, bits, scale as u32, [x[0], x[1]]))
                })
            }
            "scmp" | "ucmp" if is_int && alike(2) && keeps_length && to.bits > 1 => {
                self.map_lanes(len, operands, |t, x| {
                    Ok(t.three_way(signed, bits, to.bits, x[0], x[1]))
                })
            }
            "sadd.with.overflow" | "uadd.with.overflow" | "ssub.with.overflow"
            | "usub.with.overflow" | "smul.with.overflow" | "umul.with.overflow"
                if is_int && alike(2) =>
            {
                let op = match name {
                    "sadd.with.overflow" | "uadd.with.overflow" => BinaryOp::Add,
                    "ssub.with.overflow" | "usub.with.overflow" => BinaryOp::Sub,
                    _ => BinaryOp::Mul,
                };
                let mut wrapped = Values::new();
                let mut results = self.map_lanes(len, operands, |t, x| {
                    let (result, flag) = t.overflowing(op, signed, bits, x[0], x[1]);
                    wrapped.push(flag);
                    Ok(result)
                })?;
                results.extend(wrapped);
                self.checked(name, inst, results)
            }
            "ldexp" if is_float && maps(1) && count == 2 => {
                let exponent_bits = self.lanes(self.type_of(operands[1])).0.bits;
                self.map_lanes(len, operands, |t, x| {
                    Ok(smallvec![t.scale(from, flags, x[0][0], x[1], exponent_bits)])
                })
            }
            "frexp" if is_float && count == 1 => self.split_float(name, inst, flags),
            "sincos" if is_float && count == 1 => {
                let mut both = self.map_floats("sin", from, len, flags, operands)?;
                both.extend(self.map_floats("cos", from, len, flags, operands)?);
                self.checked(name, inst, both)
            }
            "modf" if is_float && count == 1 => {
                let mut both =
                    self.map_lanes(len, operands, |t, x| Ok(smallvec![t.fraction(from, x[0][0])]))?;
                both.extend(self.map_floats("ftrunc", from, len, flags, operands)?);
                self.checked(name, inst, both)
            }
            "fptrunc.round" if is_float && keeps_length && to.float.is_some() && to.bits < bits => {
                let mode = self.module.const_text(operands[1]).unwrap_or_default();
                self.map_lanes(len, &operands[..1], |t, x| {
                    match t.directed(from, to, mode, x[0][0]) {
                        Some(result) => Ok(smallvec![result]),
                        None => t.refuse(format!("the rounding mode `{mode}` is not supported")),
                    }
                })
            }
            "convert.to.fp16" if is_float && len == 1 => {
                let value = self.parts(operands[0])?[0];
                let half = self.float_resize(from, HALF, flags, value);
                Ok(self.words_of(HALF, &[half]))
            }
            "convert.from.fp16" if to.float.is_some() && keeps_length => {
                let word = self.parts(operands[0])?[0];
                let half = self.narrow_part(word, 16);
                Ok(smallvec![self.float_resize(HALF, to, flags, half)])
            }
            "get.rounding" | "set.rounding" | "get.fpmode" | "get.fpenv" | "set.fpenv" => {
                self.environment(name, inst)
            }
            "experimental.memset.pattern" if count == 4 && inst.ty == ir::TypeId::VOID => {
                self.fill_with_pattern(site, operands)
            }
            // Any check may be made.
            "allow.runtime.check" | "allow.ubsan.check" | "experimental.widenable.condition" => {
                self.filled(inst.ty, Op::Const(1))
            }
            // Null says that the address is not known.
            "returnaddress" | "frameaddress" => self.filled(inst.ty, Op::Const(0)),
            "read_register" | "read_volatile_register" if count == 1 => {
                self.read_register(name, inst)
            }
            "stepvector" if to.bits > 0 => Ok(self.element_numbers(inst)),
            "get.active.lane.mask" if is_int && len == 1 && alike(2) => {
                let (base, end) = (self.parts(operands[0])?, self.parts(operands[1])?);
                let mask = self.elements_below(self.lanes(inst.ty).1, bits, [&base, &end]);
                self.checked(name, inst, mask)
            }
            "is.fpclass" if is_float && count == 2 && keeps_length && to.bits == 1 => self
                .map_lanes(len, operands, |t, x| {
                    let args = [t.as_single(from, x[0][0]), x[1][0]];
                    Ok(smallvec![t.graph.intrinsic(name, 1, Flags::NONE, &args)])
                }),
            "lround" | "llround" | "lrint" | "llrint"
                if is_float && keeps_length && to.bits > 0 =>
            {
                self.map_lanes(len, operands, |t, x| {
                    let whole = t.float_call(
                        if matches!(name, "lround" | "llround") { "round" } else { "rint" },
                        from,
                        flags,
                        x[0],
                    );
                    Ok(t.float_to_int(from, to.bits, true, whole))
                })
            }
            "fptosi.sat" | "fptoui.sat" if is_float && keeps_length && to.bits > 0 => self
                .map_lanes(len, operands, |t, x| {
                    Ok(t.saturate_float(from, to.bits, name == "fptosi.sat", x[0][0]))
                }),
            "pow" if floats(2) && from == HALF => self.map_lanes(len, operands, |t, x| {
                let args = [x[0][0], x[1][0]].map(|x| t.float_resize(from, SINGLE, flags, x));
                let result = t.float_call(name, SINGLE, flags, &args);
                Ok(smallvec![t.float_resize(SINGLE, from, flags, result)])
            }),
            "pow" if floats(2) && bits <= 32 => self.map_floats(name, from, len, flags, operands),
            "powi" if is_float && maps(1) && count == 2 => {
                let power_bits = self.module.bits(self.type_of(operands[1]));
                self.map_lanes(len, operands, |t, x| {
                    let power = t.resize(x[1], power_bits, 32, true)[0];
                    Ok(smallvec![t.integer_power(from, flags, x[0][0], power)])
                })
            }
            "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline"
                if self.is_transfer(name, operands) =>
            {
                self.transfer(name, site, operands)
            }
            "ptrmask"
                if count == 2
                    && maps(1)
                    && self.module.bits(self.type_of(operands[1])) == self.module.bits(first) =>
            {
                self.map_lanes(len, operands, |t, x| Ok(t.apply(BinaryOp::And, bits, x[0], x[1])))
            }
            "expect"
            | "expect.with.probability"
            | "launder.invariant.group"
            | "strip.invariant.group"
            | "ssa.copy"
            | "annotation"
            | "ptr.annotation"
            | "threadlocal.address"
                if maps(1) =>
            {
                self.parts(operands[0])
            }
            "arithmetic.fence" if maps(1) => self.operation(ir::Op::Freeze, first, flags, operands),
            "is.constant" => {
                self.filled(inst.ty, Op::Const(matches!(operands, [ir::Value::Const(_)]).into()))
            }
            "objectsize" if count > 1 && self.module.types.int_bits(inst.ty).is_some() => Ok(self
                .integer(
                    to.bits,
                    if self.module.const_int(operands[1]) == Some(1) { 0 } else { -1 },
                )),
            "trap" | "debugtrap" | "ubsantrap" => {
                match name {
                    "debugtrap" => _ = self.pinned(name, 0, &[], true),
                    _ => self.trap(),
                }
                self.checked(name, inst, Values::new())
            }
            "readcyclecounter" | "readsteadycounter" => {
                let time = self.clock(name == "readsteadycounter");
                self.checked(name, inst, smallvec![time])
            }
            "va_start" if count == 1 && inst.ty == ir::TypeId::VOID => self.start_list(operands),
            "va_copy" if count == 2 && inst.ty == ir::TypeId::VOID => self.start_list(operands),
            "masked.load" | "masked.store" | "masked.gather" | "masked.scatter" => {
                self.masked(name, inst, site)
            }
            "lifetime.start" | "lifetime.end" => {
                self.lifetime(name == "lifetime.start", operands)?;
                self.checked(name, inst, Values::new())
            }
            "stacksave" => {
                let mark = self.save_stack();
                let parts = self.resize(&[mark], 32, to.bits.max(32), false);
                self.checked(name, inst, parts)
            }
            "stackrestore" if count == 1 => {
                let mark = self.operand_words(operands[0])?[0];
                self.special(Special::StackRestore, 0, &[mark], true);
                self.checked(name, inst, Values::new())
            }
            _ => match name.strip_prefix("vector.reduce.") {
                Some(kind) if count > 0 => self.reduce(kind, inst, flags),
                None if name.starts_with("vector.") => self.rearrange(name, inst),
                _ => self.unknown(name),
            },
        }
    }

    /// Only the exec mask can be read: any other register is the compiler's.
    fn read_register(&mut self, name: &str, inst: &Inst) -> Result<Values> {
        let register = self.module.const_text(self.frame.function.operands(inst)[0]);
        let (lanes, everyone) = (self.lowering.target.wave_size, self.graph.int(1, 1));
        let mask = self.pinned("amdgcn.ballot", lanes as u16, &[everyone], false);
        self.graph[mask].uniform = true;
        let mask = self.resize(&[mask], lanes, 64, false)[0];
        let value = match register.unwrap_or_default() {
            "exec" => mask,
            "exec_lo" => self.graph.low(mask),
            "exec_hi" => self.graph.high(mask),
            other => {
                return self.refuse(format!("reading the register `{other}` is not supported"));
            }
        };
        self.checked(name, inst, smallvec![value])
    }

    pub fn unknown<T>(&self, name: &str) -> Result<T> {
        self.refuse(format!(
            "the intrinsic `llvm.{name}` is not supported, or not with these types"
        ))
    }

    /// Passes on a result if it has the parts that the call's type asks for.
    pub fn checked(&self, name: &str, inst: &Inst, parts: Values) -> Result<Values> {
        let widths = parts.iter().map(|&part| self.graph[part].bits);
        if widths.eq(self.widths(inst.ty)?) { Ok(parts) } else { self.unknown(name) }
    }

    fn is_transfer(&self, name: &str, operands: &[ir::Value]) -> bool {
        let is = |i: usize, pointer: bool| match self.module.types[self.type_of(operands[i])] {
            ir::Type::Ptr(_) => pointer,
            ir::Type::Int(bits) => !pointer && bits > 1,
            _ => false,
        };
        operands.len() >= 3
            && is(0, true)
            && is(1, !matches!(name, "memset" | "memset.inline"))
            && is(2, false)
    }

    fn map_floats(
        &mut self,
        name: &str,
        ty: Scalar,
        len: usize,
        flags: Flags,
        operands: &[ir::Value],
    ) -> Result<Values> {
        self.map_lanes(len, operands, |t, x| {
            let args: SmallVec<[Value; 3]> = x.iter().map(|parts| parts[0]).collect();
            Ok(smallvec![t.float_call(name, ty, flags, &args)])
        })
    }

    fn scale(
        &mut self,
        ty: Scalar,
        flags: Flags,
        a: Value,
        exponent: &[Value],
        bits: u32,
    ) -> Value {
        let mut exponent = Values::from_slice(exponent);
        if bits > 32 {
            for (name, bound) in [("smin", i32::MAX), ("smax", i32::MIN)] {
                let bound = self.integer(bits, bound.into());
                exponent = self.extreme(name, bits, &exponent, &bound);
            }
        }
        let args = [self.native(ty, a), self.resize(&exponent, bits, 32, true)[0]];
        let result = self.graph.intrinsic("ldexp", self.graph[args[0]].bits, flags, &args);
        self.rounded(ty, result)
    }

    fn split_float(&mut self, name: &str, inst: &Inst, flags: Flags) -> Result<Values> {
        let operand = self.frame.function.operands(inst)[0];
        let Some(exponent) = self.module.types.member(inst.ty, 1) else {
            return self.unknown(name);
        };
        let (ty, exponent_bits) =
            (self.lanes(self.type_of(operand)).0, self.lanes(exponent).0.bits.max(1));
        let (mut fractions, mut exponents) = (Values::new(), Values::new());
        for part in self.parts(operand)? {
            fractions.push(self.float_call("frexp.mant", ty, flags, &[part]));
            let part = self.native(ty, part);
            let exponent = self.graph.intrinsic("frexp.exp", 32, Flags::NONE, &[part]);
            exponents.extend(self.resize(&[exponent], 32, exponent_bits, true));
        }
        fractions.extend(exponents);
        self.checked(name, inst, fractions)
    }

    /// A float as the nearest integer towards zero that fits, or zero for a NaN.
    fn saturate_float(&mut self, from: Scalar, bits: u32, signed: bool, a: Value) -> Values {
        let ty = if from == DOUBLE { DOUBLE } else { SINGLE };
        let a = self.float_resize(from, ty, Flags::NONE, a);
        if bits == 32 {
            let name = if signed { "fptosi.sat" } else { "fptoui.sat" };
            return smallvec![self.graph.intrinsic(name, 32, Flags::NONE, &[a])];
        }
        let top = 2f64.powi((bits - u32::from(signed)) as i32);
        let [top, bottom] = [top, if signed { -top } else { 0.0 }].map(|x| self.float(ty, x));
        let mut result = self.float_to_int(ty, bits, signed, a);
        let cases = [
            (FloatPredicate::Oge, top, self.limit(bits, signed, false)),
            (FloatPredicate::Ole, bottom, self.limit(bits, signed, true)),
            (FloatPredicate::Uno, a, self.integer(bits, 0)),
        ];
        for (predicate, bound, outcome) in cases {
            let applies = self.float_compare(predicate, ty, Flags::NONE, a, bound);
            result = self.choose(applies, &outcome, &result);
        }
        result
    }

    pub fn float(&mut self, ty: Scalar, value: f64) -> Value {
        let bits = match ty.bits {
            64 => value.to_bits(),
            32 => (value as f32).to_bits().into(),
            _ if ty.is_bfloat() => half::bf16::from_f64(value).to_bits().into(),
            _ => half::f16::from_f64(value).to_bits().into(),
        };
        self.graph.int(ty.width(), bits)
    }

    /// Square and multiply: written out for a constant power, and otherwise a loop.
    fn integer_power(&mut self, ty: Scalar, flags: Flags, base: Value, power: Value) -> Value {
        let one = self.float(ty, 1.0);
        let step = |t: &mut Self, state: &[Value]| {
            let (odd, left) = (t.narrow_part(state[2], 1), t.graph.by(Pure::LShr, state[2], 1));
            let more = if state[0] == one {
                state[1]
            } else {
                t.float_binary(BinaryOp::FMul, ty, flags, state[0], state[1])
            };
            let square = t.float_binary(BinaryOp::FMul, ty, flags, state[1], state[1]);
            let next: Values = smallvec![t.graph.select(odd, more, state[0]), square, left];
            (next, t.graph.by(Pure::Ne, left, 0))
        };
        let negative = self.is_negative(&[power], 32);
        let mut state: Values = smallvec![one, base, self.negate_if(negative, &[power], 32)[0]];
        while self.graph.constant(state[2]) != Some(0) {
            if self.graph.constant(power).is_none() {
                state = self.repeat(&state, step);
                break;
            }
            state = step(self, &state).0;
        }
        let inverse = self.float_binary(BinaryOp::FDiv, ty, flags, one, state[0]);
        self.graph.select(negative, inverse, state[0])
    }

    fn reduce(&mut self, kind: &str, inst: &Inst, flags: Flags) -> Result<Values> {
        let (mut parts, ty) = (Values::new(), self.lanes(inst.ty).0);
        for &operand in self.frame.function.operands(inst) {
            if self.module.types.scalar(self.type_of(operand)) != inst.ty || ty.bits == 0 {
                return self.unknown(&format!("vector.reduce.{kind}"));
            }
            parts.extend(self.parts(operand)?);
        }
        let mut result = Values::from_slice(&parts[..ty.parts()]);
        for next in parts.chunks(ty.parts()).skip(1) {
            let pair = [result[0], next[0]];
            result = match (kind, BinaryOp::from_keyword(kind), ty.float.is_some()) {
                ("fadd" | "fmul", Some(op), true) => {
                    smallvec![self.float_binary(op, ty, flags, pair[0], pair[1])]
                }
                ("add" | "mul" | "and" | "or" | "xor", Some(op), false) => {
                    self.apply(op, ty.bits, &result, next)
                }
                ("smin" | "smax" | "umin" | "umax", _, false) => {
                    self.extreme(kind, ty.bits, &result, next)
                }
                ("fmin", _, true) => smallvec![self.float_call("minnum", ty, flags, &pair)],
                ("fmax", _, true) => smallvec![self.float_call("maxnum", ty, flags, &pair)],
                ("fminimum" | "fmaximum", _, true) => {
                    smallvec![self.float_call(&kind[1..], ty, flags, &pair)]
                }
                _ => return self.unknown(&format!("vector.reduce.{kind}")),
            };
        }
        Ok(result)
    }
}
