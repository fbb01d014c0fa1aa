//! Operations on the wave as a whole: crossing lanes, exec modes, and what shaders read and export.

use std::ops::Range;

use egisel_isa::abi::Scope;
use egisel_llvm_ir::{self as ir, BinaryOp, FloatPredicate, Inst, IntPredicate, Result};
use egisel_mir::Special;
use egisel_mir::info::{Ordering, Sync};
use smallvec::smallvec;

use super::Translator;
use crate::space::UNORDERED;
use crate::ssa::{Flags, Op, Pure, Terminator, Value, Values};

/// LLVM's number for the first integer predicate.
const FIRST_INT_PREDICATE: u64 = 32;

impl Translator<'_, '_> {
    pub fn special(
        &mut self,
        special: Special,
        bits: u16,
        args: &[Value],
        has_effect: bool,
    ) -> Value {
        let value = self.graph.push(Op::Special(special), bits, args);
        self.graph[value].kept = has_effect;
        self.append(value)
    }

    /// A pinned operator that gives every lane the same result.
    fn broadcast(&mut self, name: &str, bits: u16, args: &[Value]) -> Value {
        let value = self.pinned(name, bits, args, false);
        self.graph[value].uniform = true;
        value
    }

    pub fn first_lane(&mut self, word: Value) -> Value {
        self.broadcast("amdgcn.readfirstlane", 32, &[word])
    }

    fn ballot(&mut self, condition: Value) -> Value {
        self.broadcast("amdgcn.ballot", self.lowering.target.wave_size as u16, &[condition])
    }

    /// Notes that these arguments must be in scalar registers. If one proves divergent, the
    /// function is translated again, with a loop round this instruction.
    pub fn demand_uniform(&mut self, value: Value, args: Range<usize>) {
        self.graph.scalar_arguments.push((value, args));
    }

    /// Runs `body`, which gives `results` words, with uniform values of `words`. Where lanes may
    /// disagree on them, each round of a loop serves those that agree with the first one left.
    pub fn with_uniform(
        &mut self,
        words: &[Value],
        results: usize,
        body: impl FnOnce(&mut Self, &[Value]) -> Values,
    ) -> Values {
        if words.is_empty()
            || !self.source.waterfalls.contains(self.graph.places[self.graph.stamp as usize])
        {
            return body(self, words);
        }
        let undef = self.graph.leaf(Op::Undef, 32);
        self.repeat(&Values::from_elem(undef, results), |t, _| {
            let chosen: Values = words
                .iter()
                .map(
                    |&word| {
                        if t.graph.constant(word).is_some() { word } else { t.first_lane(word) }
                    },
                )
                .collect();
            let mut served = t.graph.int(1, 1);
            for (own, first) in words.chunks(2).zip(chosen.chunks(2)) {
                let (own, first) = (t.graph.join_words(own), t.graph.join_words(first));
                let same = t.graph.binary(Pure::Eq, own, first);
                served = t.graph.binary(Pure::And, served, same);
            }
            let mut given = Values::new();
            t.only_if(served, |t| given = body(t, &chosen));
            let merged = given.iter().map(|&word| t.graph.new_phi(t.block, 32, &[undef, word]));
            (merged.collect(), t.graph.not(served))
        })
    }

    /// The greatest value of a word among the active lanes.
    pub fn wave_maximum(&mut self, word: Value) -> Value {
        if self.graph.constant(word).is_some() {
            return word;
        }
        let everyone = self.graph.int(1, 1);
        let candidates = self.ballot(everyone);
        let mut most = word;
        self.repeat(&[candidates], |t, candidates| {
            let lane = t.lowest_lane(candidates[0]);
            most = t.broadcast("amdgcn.readlane", 32, &[word, lane]);
            let is_larger = t.graph.binary(Pure::ULt, most, word);
            let larger = t.ballot(is_larger);
            (smallvec![larger], t.graph.by(Pure::Ne, larger, 0))
        });
        most
    }

    /// Combines the active lanes' values, one lane an iteration.
    fn reduce_lanes(
        &mut self,
        kind: &str,
        bits: u32,
        operand: ir::Value,
    ) -> Result<Option<Values>> {
        let (op, extreme, start) = match kind {
            "add" | "sub" | "or" | "xor" => {
                (BinaryOp::from_keyword(kind), "", self.integer(bits, 0))
            }
            "and" => (Some(BinaryOp::And), "", self.integer(bits, -1)),
            "umin" | "umax" => (None, kind, self.limit(bits, false, kind == "umax")),
            "min" => (None, "smin", self.limit(bits, true, false)),
            "max" => (None, "smax", self.limit(bits, true, true)),
            _ => return Ok(None),
        };
        let (words, everyone) = (self.operand_words(operand)?, self.graph.int(1, 1));
        let active = self.ballot(everyone);
        let state = self.repeat(&[start[0], active], |t, state| {
            let lane = t.lowest_lane(state[1]);
            let own: Values = words
                .iter()
                .map(|&word| t.broadcast("amdgcn.readlane", 32, &[word, lane]))
                .collect();
            let own = [t.graph.join_words(&own)];
            let total = match op {
                Some(op) => t.apply(op, bits, &state[..1], &own),
                None => t.extreme(extreme, bits, &state[..1], &own),
            };
            let below = t.graph.by(Pure::Add, state[1], u64::MAX);
            let left = t.graph.binary(Pure::And, state[1], below);
            (smallvec![total[0], left], t.graph.by(Pure::Ne, left, 0))
        });
        Ok(Some(smallvec![state[0]]))
    }

    fn lane_number(&mut self) -> Value {
        let (all, zero) = (self.graph.int(32, u64::MAX), self.graph.int(32, 0));
        let low = self.graph.intrinsic("amdgcn.mbcnt.lo", 32, Flags::NONE, &[all, zero]);
        self.graph.intrinsic("amdgcn.mbcnt.hi", 32, Flags::NONE, &[all, low])
    }

    fn lowest_lane(&mut self, lanes: Value) -> Value {
        let lane =
            self.graph.intrinsic("cttz", self.graph[lanes].bits, Flags::ZERO_POISON, &[lanes]);
        self.graph.low(lane)
    }

    /// Applies an operation to each word of some operands of the call's own type.
    fn each_word(
        &mut self,
        inst: &Inst,
        operands: &[ir::Value],
        mut each: impl FnMut(&mut Self, &[Value]) -> Value,
    ) -> Result<Values> {
        let all: Vec<Values> =
            operands.iter().map(|&operand| self.operand_words(operand)).collect::<Result<_>>()?;
        let words = (0..all[0].len())
            .map(|i| each(self, &all.iter().map(|words| words[i]).collect::<Values>()));
        let words = words.collect();
        Ok(self.result_in(words, inst.ty))
    }

    /// A constant operand of at most so many bits.
    pub fn small_immediate(&self, name: &str, operand: ir::Value, bits: u32) -> Result<u64> {
        match self.immediate(name, operand)? {
            number if number >> bits == 0 => Ok(number),
            number => self
                .refuse(format!("{number} is out of range as an operand of `llvm.amdgcn.{name}`")),
        }
    }

    /// Constant operands, packed at these bit positions, which ascend.
    fn control(&mut self, name: &str, fields: &[(ir::Value, u32)]) -> Result<Value> {
        let mut control = 0;
        for (i, &(operand, shift)) in fields.iter().enumerate() {
            let end = fields.get(i + 1).map_or(32, |next| next.1);
            control |= self.small_immediate(name, operand, end - shift)? << shift;
        }
        Ok(self.graph.int(32, control))
    }

    fn word_of(&mut self, operand: ir::Value) -> Result<Value> {
        Ok(self.operand_words(operand)?[0])
    }

    /// `None` for an intrinsic that is not one of these, or has the wrong types.
    pub fn wave_intrinsic(&mut self, name: &str, inst: &Inst) -> Result<Option<Values>> {
        let operands = self.frame.function.operands(inst);
        let own = |t: &Self, operand: ir::Value| t.type_of(operand) == inst.ty;
        let is_condition = |t: &Self, operand| t.type_of(operand) == ir::TypeId::I1;
        let result_bits =
            self.module.types.int_bits(inst.ty).filter(|_| self.lanes(inst.ty).1 == 1);
        let mask = |t: &mut Self, condition: Value, bits: u32| {
            let mask = t.ballot(condition);
            t.resize(&[mask], t.lowering.target.wave_size, bits, false)
        };
        Ok(Some(match (name, operands, result_bits) {
            ("readfirstlane", &[x], _) if own(self, x) => {
                self.each_word(inst, operands, |t, x| t.first_lane(x[0]))?
            }
            ("readlane", &[x, lane], _) if own(self, x) => {
                let lane = self.word_of(lane)?;
                self.each_word(inst, &[x], |t, x| {
                    t.broadcast("amdgcn.readlane", 32, &[x[0], lane])
                })?
            }
            ("writelane", &[x, lane, old], _) if own(self, x) && own(self, old) => {
                let lane = self.word_of(lane)?;
                self.each_word(inst, &[x, old], |t, x| {
                    t.pinned("amdgcn.writelane", 32, &[x[0], lane, x[1]], false)
                })?
            }
            ("update.dpp" | "mov.dpp", [data @ .., pattern, rows, banks, bounded], _)
                if matches!(data.len(), 1 | 2) && data.iter().all(|&x| own(self, x)) =>
            {
                let control = self
                    .control(name, &[(*pattern, 0), (*rows, 12), (*banks, 16), (*bounded, 20)])?;
                self.each_word(inst, data, |t, x| {
                    t.pinned("dpp", 32, &[x[0], x[x.len() - 1], control], false)
                })?
            }
            ("permlane16" | "permlanex16", &[old, x, low, high, inactive, bounded], _)
                if own(self, old) && own(self, x) =>
            {
                let control = self.control(name, &[(inactive, 0), (bounded, 1)])?;
                let [low, high] = [self.word_of(low)?, self.word_of(high)?].map(|word| {
                    if self.graph.constant(word).is_some() { word } else { self.first_lane(word) }
                });
                let lanes = self.two_operands(low, high);
                self.each_word(inst, &[old, x], |t, x| {
                    t.pinned(&format!("amdgcn.{name}"), 32, &[x[0], x[1], lanes, control], false)
                })?
            }
            ("permlane16.var" | "permlanex16.var", &[old, x, lanes, inactive, bounded], _) => {
                let control = self.control(name, &[(inactive, 0), (bounded, 1)])?;
                let args = [self.word_of(old)?, self.word_of(x)?, self.word_of(lanes)?, control];
                smallvec![self.pinned(&format!("amdgcn.{name}"), 32, &args, false)]
            }
            ("permlane16.swap" | "permlane32.swap", &[old, x, inactive, bounded], _) => {
                let args = [
                    self.word_of(old)?,
                    self.word_of(x)?,
                    self.control(name, &[(inactive, 0), (bounded, 1)])?,
                ];
                let both = self.pinned(&format!("amdgcn.{name}"), 64, &args, false);
                self.all_words(both)
            }
            ("permlane64", &[x], _) if own(self, x) => {
                self.each_word(inst, operands, |t, x| t.pinned("amdgcn.permlane64", 32, x, false))?
            }
            ("mov.dpp8", &[x, lanes], _) if own(self, x) => {
                let lanes = self.small_immediate(name, lanes, 24)?;
                let lanes = self.graph.int(32, lanes);
                self.each_word(inst, &[x], |t, x| {
                    t.pinned("amdgcn.mov.dpp8", 32, &[x[0], lanes], false)
                })?
            }
            ("sudot4" | "sudot8", &[a_is_signed, a, b_is_signed, b, sum, clamp], _) => {
                let control =
                    self.control(name, &[(a_is_signed, 0), (b_is_signed, 1), (clamp, 2)])?;
                let args = [self.word_of(a)?, self.word_of(b)?, self.word_of(sum)?, control];
                smallvec![self.graph.intrinsic(&format!("amdgcn.{name}"), 32, Flags::NONE, &args)]
            }
            ("wwm" | "strict.wwm", &[x], _) if own(self, x) => {
                self.each_word(inst, operands, |t, x| t.special(Special::WholeWave, 32, x, false))?
            }
            ("wqm" | "strict.wqm", &[x], _) if own(self, x) => {
                self.each_word(inst, operands, |t, x| t.special(Special::WholeQuad, 32, x, false))?
            }
            ("softwqm", &[x], _) if own(self, x) => self.parts(x)?,
            ("set.inactive", &[x, other], _) if own(self, x) && own(self, other) => self
                .each_word(inst, operands, |t, x| t.special(Special::SetInactive, 32, x, false))?,
            ("ballot", &[condition], Some(bits)) if is_condition(self, condition) => {
                let condition = self.parts(condition)?[0];
                mask(self, condition, bits)
            }
            ("icmp" | "fcmp", &[a, b, predicate], Some(bits))
                if self.type_of(a) == self.type_of(b) =>
            {
                let (number, (scalar, len)) =
                    (self.immediate(name, predicate)?, self.lanes(self.type_of(a)));
                let (a, b) = (self.parts(a)?, self.parts(b)?);
                let as_int =
                    IntPredicate::ALL.get(number.wrapping_sub(FIRST_INT_PREDICATE) as usize);
                let condition =
                    match (scalar.float, as_int, FloatPredicate::ALL.get(number as usize)) {
                        _ if len != 1 || scalar.bits == 0 => return Ok(None),
                        (None, Some(&predicate), _) => self.compare(predicate, scalar.bits, &a, &b),
                        (Some(_), _, Some(&predicate)) => {
                            self.float_compare(predicate, scalar, Flags::NONE, a[0], b[0])
                        }
                        _ => return self.filled(inst.ty, Op::Undef).map(Some),
                    };
                mask(self, condition, bits)
            }
            ("inverse.ballot", &[lanes], Some(1))
                if matches!(self.module.bits(self.type_of(lanes)), 32 | 64) =>
            {
                let (words, lane) = (self.operand_words(lanes)?, self.lane_number());
                let lanes = self.graph.join_words(&words);
                let shifted = self.graph.binary(Pure::LShr, lanes, lane);
                self.resize(&[shifted], self.graph[lanes].bits.into(), 1, false)
            }
            (_, &[x, _], Some(bits @ (32 | 64)))
                if name.starts_with("wave.reduce.") && own(self, x) =>
            {
                return self.reduce_lanes(&name["wave.reduce.".len()..], bits, x);
            }
            ("wqm.vote", &[condition], Some(1)) if is_condition(self, condition) => {
                let (condition, lane) = (self.parts(condition)?[0], self.lane_number());
                let (lanes, first) = (self.ballot(condition), self.graph.by(Pure::And, lane, !3));
                let shifted = self.graph.binary(Pure::LShr, lanes, first);
                let low = self.graph.low(shifted);
                let quad = self.graph.zero_above(low, 4);
                smallvec![self.graph.by(Pure::Ne, quad, 0)]
            }
            (
                "interp.p1.f16" | "interp.p2.f16",
                &[ref values @ .., channel, attribute, high, primitive],
                _,
            ) => {
                let mut args: Values =
                    values.iter().map(|&value| self.word_of(value)).collect::<Result<_>>()?;
                args.extend([
                    self.word_of(primitive)?,
                    self.control(name, &[(channel, 0), (attribute, 2), (high, 8)])?,
                ]);
                smallvec![self.pinned(name, self.lanes(inst.ty).0.width(), &args, false)]
            }
            ("ps.live" | "live.mask", [], Some(1)) => {
                smallvec![self.special(Special::LiveMask, 1, &[], false)]
            }
            _ if inst.ty == ir::TypeId::VOID => return self.wave_effect(name, operands),
            _ if inst.ty == ir::TypeId::F32 => return self.interpolate(name, operands),
            _ => return Ok(None),
        }))
    }

    fn interpolate(&mut self, name: &str, operands: &[ir::Value]) -> Result<Option<Values>> {
        let (
            "interp.p1" | "interp.p2" | "interp.mov" | "lds.param.load",
            [values @ .., channel, attribute, primitive],
        ) = (name, operands)
        else {
            return Ok(None);
        };
        if name == "lds.param.load" && self.module.function(self.root).conv != ir::CallingConv::Ps {
            return self.refuse("only a pixel shader has `llvm.amdgcn.lds.param.load`");
        }
        let mut args: Values =
            values.iter().map(|&value| self.word_of(value)).collect::<Result<_>>()?;
        args.extend([
            self.word_of(*primitive)?,
            self.control(name, &[(*channel, 0), (*attribute, 2)])?,
        ]);
        Ok(Some(smallvec![self.pinned(name, 32, &args, false)]))
    }

    fn wave_effect(&mut self, name: &str, operands: &[ir::Value]) -> Result<Option<Values>> {
        match (name, operands) {
            ("kill" | "wqm.demote", &[lives]) if self.type_of(lives) == ir::TypeId::I1 => {
                let lives = self.parts(lives)?[0];
                self.special(Special::Demote, 0, &[lives], true);
                if name == "kill" {
                    let (then, otherwise) = (self.graph.new_block(), self.graph.new_block());
                    self.end_block(Terminator::Branch { condition: lives, then, otherwise });
                    self.killed.push(otherwise);
                    self.block = then;
                }
            }
            ("wave.barrier" | "s.barrier", []) if name == "wave.barrier" || self.is_one_wave => {
                let sync = Sync {
                    ordering: Ordering::AcquireRelease,
                    scope: Scope::Wavefront,
                    ..UNORDERED
                };
                let fence = self.graph.push(Op::Fence(sync), 0, &[]);
                self.append(fence);
            }
            ("s.setreg", &[field, value]) => {
                let (field, value) = (self.word_of(field)?, self.word_of(value)?);
                self.set_state(field, value);
            }
            ("exp" | "exp.compr", [target, enabled, data @ .., done, valid])
                if data.len() == if name == "exp" { 4 } else { 2 } =>
            {
                let words: Values =
                    data.iter().map(|&value| self.word_of(value)).collect::<Result<_>>()?;
                let mut args: Values =
                    words.chunks(2).map(|pair| self.two_operands(pair[0], pair[1])).collect();
                args.push(
                    self.control(name, &[(*target, 0), (*enabled, 8), (*done, 12), (*valid, 13)])?,
                );
                self.pinned(if name == "exp" { "export" } else { "export.halves" }, 0, &args, true);
            }
            _ => return Ok(None),
        }
        Ok(Some(Values::new()))
    }
}
