//! The float environment: constrained operations, and the intrinsics that read and set the mode.

use egisel_llvm_ir::{self as ir, BinaryOp, Callee, CastOp, Inst, Result};
use smallvec::smallvec;

use super::Translator;
use super::float::{DOUBLE, HALF, SINGLE};
use crate::ssa::{Flags, Pure, Value, Values};

/// Operands of `s_getreg_b32`: how many bits, less one, of which register.
const ROUNDING: u64 = 3 << 11 | 1;
const MODE: u64 = 23 << 11 | 1;
const ENVIRONMENT: [u64; 2] = [22 << 11 | 1, 4 << 11 | 3];
/// The bits of the mode that concern floats.
const FLOAT_MODES: u64 = 0x87_f3ff;

const SETTERS: [&str; 2] = ["set.rounding", "set.fpenv"];

/// The number that `llvm.get.rounding` gives for the four bits of the mode: C's where `float` and the
/// other types round alike, and otherwise the target's own, from 8 on.
fn rounding_number(bits: u64) -> u64 {
    let (single, others) = (bits & 3, bits >> 2);
    if single == others {
        (single + 1) % 4
    } else {
        8 + 3 * single + others - u64::from(others > single)
    }
}

/// That number without the gap from 4 to 7, so that it fits four bits.
fn packed(number: u64) -> u64 {
    if number < 4 { number } else { number - 4 }
}

impl Translator<'_, '_> {
    /// An operation that rounds by the mode, as one instruction that keeps its place. `None` where it
    /// takes more, and may round to nearest because the module leaves the mode alone.
    pub fn constrained(&mut self, inst: &Inst) -> Result<Option<Values>> {
        let operands = self.frame.function.operands(inst);
        let Some(&first) = operands.first() else { return Ok(None) };
        let (from, (to, len)) = (self.lanes(self.type_of(first)).0, self.lanes(inst.ty));
        let called = match inst.op {
            ir::Op::Call(Callee::Function(id), _) => self.module.function(id).intrinsic.as_deref(),
            _ => None,
        };
        let are_alike =
            |count: usize| operands[..count].iter().all(|&it| self.type_of(it) == inst.ty);
        let name = match (inst.op, called, operands) {
            _ if ![HALF, SINGLE, DOUBLE].contains(&to) => None,
            (ir::Op::Binary(BinaryOp::FAdd | BinaryOp::FSub), ..) => Some("fadd"),
            (ir::Op::Binary(BinaryOp::FMul), ..) => Some("fmul"),
            (ir::Op::Binary(BinaryOp::FRem), ..) => return Ok(None),
            (ir::Op::Cast(CastOp::FpTrunc), ..) if from.bits == 2 * to.bits => Some("fptrunc"),
            (ir::Op::Cast(CastOp::SiToFp), ..) if from.bits <= 32 && to != HALF => Some("sitofp"),
            (ir::Op::Cast(CastOp::UiToFp), ..) if from.bits <= 32 && to != HALF => Some("uitofp"),
            (_, Some("fma" | "fmuladd"), [_, _, _]) if are_alike(3) => Some("fma"),
            (_, Some("ldexp"), &[_, n])
                if are_alike(1)
                    && to != HALF
                    && self.lanes(self.type_of(n)) == (super::value::Scalar::int(32), len) =>
            {
                Some("ldexp")
            }
            _ => None,
        };
        let Some(name) = name else {
            let mut called = self.module.functions.iter().filter_map(|it| it.intrinsic.as_deref());
            return match called.find(|name| SETTERS.contains(name)) {
                Some(setter) => self.refuse(format!("this constrained operation is not supported beside `llvm.{setter}`: it rounds only to nearest")),
                None => Ok(None),
            };
        };
        let result = self.map_lanes(len, operands, |t, x| {
            let mut args: Values = x.iter().map(|parts| parts[0]).collect();
            match inst.op {
                ir::Op::Binary(BinaryOp::FSub) => args[1] = t.negate(to, Flags::NONE, args[1]),
                ir::Op::Cast(op @ (CastOp::SiToFp | CastOp::UiToFp)) => {
                    args = t.resize(x[0], from.bits, 32, op == CastOp::SiToFp)
                }
                _ => {}
            }
            Ok(smallvec![t.pinned(&format!("strict.{name}"), to.width(), &args, false)])
        });
        result.map(Some)
    }

    fn get_state(&mut self, field: u64) -> Value {
        self.read_state("amdgcn.s.getreg", 32, Some(field))
    }

    /// The IR promises that the value is uniform, though the compiler may not see it.
    pub fn set_state(&mut self, field: Value, value: Value) {
        let value =
            if self.graph.constant(value).is_some() { value } else { self.first_lane(value) };
        self.pinned("amdgcn.s.setreg", 0, &[field, value], true);
    }

    /// Entry `index` of sixteen, each of four bits.
    fn look_up_nibble(&mut self, entries: impl Iterator<Item = (u64, u64)>, index: Value) -> Value {
        let table = self.graph.int(64, entries.map(|(at, value)| value << (4 * at)).sum());
        let index = self.graph.zero_above(index, 4);
        let shift = self.graph.by(Pure::Shl, index, 2);
        let shifted = self.graph.binary(Pure::LShr, table, shift);
        let low = self.graph.low(shifted);
        self.graph.zero_above(low, 4)
    }

    /// Adds `step` to a number of 4 or more.
    fn past_gap(&mut self, number: Value, step: i64) -> Value {
        let (is_standard, moved) =
            (self.graph.by(Pure::ULt, number, 4), self.graph.by(Pure::Add, number, step as u64));
        self.graph.select(is_standard, number, moved)
    }

    pub fn environment(&mut self, name: &str, inst: &Inst) -> Result<Values> {
        let mut words = Values::new();
        for &operand in self.frame.function.operands(inst) {
            words.extend(self.operand_words(operand)?);
        }
        let modes = (0..16).map(|bits| (bits, packed(rounding_number(bits))));
        let result = match (name, &words[..]) {
            ("get.rounding", []) => {
                let bits = self.get_state(ROUNDING);
                let number = self.look_up_nibble(modes, bits);
                smallvec![self.past_gap(number, 4)]
            }
            ("set.rounding", &[number]) => {
                let (index, field) = (self.past_gap(number, -4), self.graph.int(32, ROUNDING));
                let bits = self.look_up_nibble(modes.map(|(bits, number)| (number, bits)), index);
                self.set_state(field, bits);
                Values::new()
            }
            ("get.fpmode", []) => {
                let mode = self.get_state(MODE);
                smallvec![self.graph.by(Pure::And, mode, FLOAT_MODES)]
            }
            ("get.fpenv", []) => {
                let words = ENVIRONMENT.map(|field| self.get_state(field));
                smallvec![self.graph.join_words(&words)]
            }
            ("set.fpenv", [_, _]) => {
                for (field, word) in ENVIRONMENT.into_iter().zip(words) {
                    let field = self.graph.int(32, field);
                    self.set_state(field, word);
                }
                Values::new()
            }
            _ => return self.unknown(name),
        };
        self.checked(name, inst, result)
    }
}
