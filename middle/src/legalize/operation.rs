//! The operations that constant expressions share with instructions: all that are pure.

use egisel_llvm_ir::{self as ir, BinaryOp, CastOp, Result, Type, TypeId};
use egisel_mir::info::Space;
use smallvec::{SmallVec, smallvec};

use super::Translator;
use super::value::Scalar;
use crate::space::space_numbered;
use crate::ssa::{Flags, Op, Pure, Value, Values, signed};

impl Translator<'_, '_> {
    /// Applies `each` to the operands' first elements, then their second, and so on. An operand
    /// that is no vector is given whole each time.
    pub fn map_lanes(
        &mut self,
        len: usize,
        operands: &[ir::Value],
        mut each: impl FnMut(&mut Self, &[&[Value]]) -> Result<Values>,
    ) -> Result<Values> {
        let mut all: SmallVec<[(Values, usize); 3]> = SmallVec::new();
        for &operand in operands {
            all.push((self.parts(operand)?, self.lanes(self.type_of(operand)).1));
        }
        if len == 1
            && let Some(results) = match &all[..] {
                [(a, 1)] => Some(each(self, &[a])),
                [(a, 1), (b, 1)] => Some(each(self, &[a, b])),
                _ => None,
            }
        {
            return results;
        }
        let mut result = Values::new();
        for i in 0..len {
            let lane = all.iter().map(|(parts, count)| {
                let size = parts.len() / count;
                &parts[i % count * size..][..size]
            });
            result.extend(each(self, &lane.collect::<SmallVec<[_; 3]>>())?);
        }
        Ok(result)
    }

    /// Like [`Self::map_lanes`], but `i16` goes two to a word through the operator `NAME-pair`, if
    /// the rules pack it.
    pub fn map_pairs(
        &mut self,
        name: &str,
        ty: TypeId,
        operands: &[ir::Value],
        each: impl FnMut(&mut Self, &[&[Value]]) -> Result<Values>,
    ) -> Result<Values> {
        let (element, len) = self.lanes(ty);
        if element.bits != 16 || len % 2 != 0 || !self.graph.choose("packs", &[(32, 16)]) {
            return self.map_lanes(len, operands, each);
        }
        let all: Result<Vec<Values>> = operands.iter().map(|&it| self.operand_words(it)).collect();
        let (name, all) = (format!("{name}-pair"), all?);
        let pair = |index: usize| {
            let args: Values = all.iter().map(|words| words[index]).collect();
            self.graph.intrinsic(&name, 32, Flags::NONE, &args)
        };
        let words = (0..len / 2).map(pair).collect();
        Ok(self.result_in(words, ty))
    }

    pub fn operation(
        &mut self,
        op: ir::Op,
        ty: TypeId,
        flags: Flags,
        operands: &[ir::Value],
    ) -> Result<Values> {
        let first = self.type_of(operands[0]);
        let ((to, len), from) = (self.lanes(ty), self.lanes(first).0);
        if let Some(result) = self.on_packed_words(op, ty, operands)? {
            return Ok(result);
        }
        match op {
            ir::Op::Binary(op) if op.is_float() => self.map_lanes(len, operands, |t, x| {
                Ok(smallvec![t.float_binary(op, to, flags, x[0][0], x[1][0])])
            }),
            ir::Op::Binary(op) if to.bits == 64 => self.map_lanes(len, operands, |t, x| {
                let bypassed = t.divide_with_bypass(op, x[0][0], x[1][0]);
                Ok(bypassed
                    .map_or_else(|| t.int_binary(op, 64, flags, x[0], x[1]), |it| smallvec![it]))
            }),
            ir::Op::Binary(op @ (BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr))
                if !matches!(operands[1], ir::Value::Const(_)) =>
            {
                self.map_pairs(op.keyword(), ty, operands, |t, x| {
                    Ok(t.int_binary(op, to.bits, flags, x[0], x[1]))
                })
            }
            ir::Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)) => {
                self.map_pairs(op.keyword(), ty, operands, |t, x| {
                    Ok(t.int_binary(op, to.bits, flags, x[0], x[1]))
                })
            }
            ir::Op::Binary(op) => self
                .map_lanes(len, operands, |t, x| Ok(t.int_binary(op, to.bits, flags, x[0], x[1]))),
            ir::Op::FNeg if to.float.is_none() => self.map_lanes(len, operands, |t, x| {
                Ok(smallvec![x[0][0], x[0][1], x[0][2], t.graph.by(Pure::Xor, x[0][3], 1 << 31)])
            }),
            ir::Op::FNeg => {
                self.map_lanes(len, operands, |t, x| Ok(smallvec![t.negate(to, flags, x[0][0])]))
            }
            ir::Op::ICmp(predicate) => self.map_lanes(len, operands, |t, x| {
                Ok(smallvec![t.compare(predicate, from.bits, x[0], x[1])])
            }),
            ir::Op::FCmp(predicate) => self.map_lanes(len, operands, |t, x| {
                Ok(smallvec![t.float_compare(predicate, from, flags, x[0][0], x[1][0])])
            }),
            ir::Op::Select => {
                let len = self.lanes(first).1;
                let (conditions, a, b) =
                    (self.parts(operands[0])?, self.parts(operands[1])?, self.parts(operands[2])?);
                let select = |i: usize| {
                    let args = [conditions[i / (a.len() / len)], a[i], b[i]];
                    self.graph.make(Op::Pure(Pure::Select), self.graph[a[i]].bits, flags, &args)
                };
                Ok((0..a.len()).map(select).collect())
            }
            ir::Op::Freeze => {
                let parts = self.parts(operands[0])?;
                Ok(parts.iter().map(|&part| self.mark(Op::Freeze, part)).collect())
            }
            ir::Op::Cast(CastOp::Bitcast) => {
                self.members(ty)?;
                let parts = self.parts(operands[0])?;
                if from.bits == to.bits && from.width() == to.width() {
                    return Ok(parts);
                }
                let bits = self.bits_of(from, &parts);
                Ok(self.read_scalars(&bits, to, len))
            }
            ir::Op::Cast(CastOp::AddrSpaceCast) => {
                self.map_lanes(len, operands, |t, x| t.cast_pointer(x[0], first, ty))
            }
            ir::Op::Cast(op) => {
                self.members(ty)?;
                self.map_lanes(len, operands, |t, x| Ok(t.cast(op, from, to, flags, x[0])))
            }
            ir::Op::Gep { source } => self
                .map_lanes(len, operands, |t, x| t.element_pointer(source, ty, flags, operands, x)),
            ir::Op::ExtractElement if let Some(range) = self.element_range(first, operands[1]) => {
                self.some_parts(operands[0], range)
            }
            ir::Op::ExtractElement => {
                let (vector, index) = (self.parts(operands[0])?, self.element_index(operands[1])?);
                Ok(self.extract(&vector, to.parts(), index))
            }
            ir::Op::InsertElement => {
                let (mut vector, element) = (self.parts(operands[0])?, self.parts(operands[1])?);
                let index = self.element_index(operands[2])?;
                match self.graph.constant(index) {
                    Some(i) if i >= len as u64 => {}
                    Some(i) => vector[i as usize * element.len()..][..element.len()]
                        .copy_from_slice(&element),
                    None => {
                        let index = self.graph.wrap_index(index, len as u32, 1);
                        for (i, part) in vector.iter_mut().enumerate() {
                            let here = self.graph.by(Pure::Eq, index, (i / element.len()) as u64);
                            *part = self.graph.select(here, element[i % element.len()], *part);
                        }
                    }
                }
                Ok(vector)
            }
            ir::Op::ShuffleVector => {
                let (mut both, mut result) = (self.parts(operands[0])?, Values::new());
                both.extend(self.parts(operands[1])?);
                let undef = self.graph.leaf(Op::Undef, to.width());
                for index in self.module.shuffle_mask(operands[2]) {
                    let part =
                        |i| index.and_then(|index| both.get(index as usize * to.parts() + i));
                    result.extend((0..to.parts()).map(|i| part(i).copied().unwrap_or(undef)));
                }
                Ok(result)
            }
            ir::Op::ExtractValue => {
                let range = self.member_range(first, &operands[1..])?;
                self.some_parts(operands[0], range)
            }
            ir::Op::InsertValue => {
                let (mut whole, range) =
                    (self.parts(operands[0])?, self.member_range(first, &operands[2..])?);
                whole[range].copy_from_slice(&self.parts(operands[1])?);
                Ok(whole)
            }
            _ => self.refuse("this operation is not supported in a constant"),
        }
    }

    /// Selects and bitwise operations on vectors of narrow elements that are still packed in words.
    fn on_packed_words(
        &mut self,
        op: ir::Op,
        ty: TypeId,
        operands: &[ir::Value],
    ) -> Result<Option<Values>> {
        let (scalar, len) = self.lanes(ty);
        let condition = match op {
            _ if len == 1 || !matches!(scalar.bits, 2 | 4 | 8 | 16) => return Ok(None),
            ir::Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) => None,
            ir::Op::Select if self.type_of(operands[0]) == TypeId::I1 => {
                Some(self.parts(operands[0])?[0])
            }
            _ => return Ok(None),
        };
        let data = &operands[operands.len() - 2..];
        let [a, b] = [self.operand_words(data[0])?, self.operand_words(data[1])?];
        let is_assembled = |&word: &Value| self.graph[word].flags.contains(Flags::DISJOINT);
        if a.iter().chain(&b).any(is_assembled) {
            return Ok(None);
        }
        let words = match (op, condition) {
            (ir::Op::Binary(op), _) => {
                a.iter().zip(&b).flat_map(|(&a, &b)| self.apply(op, 32, &[a], &[b])).collect()
            }
            (_, Some(condition)) => self.choose(condition, &a, &b),
            _ => return Ok(None),
        };
        Ok(Some(self.result_in(words, ty)))
    }

    /// An operator that gives its one argument back in some guise.
    pub fn mark(&mut self, op: Op, value: Value) -> Value {
        self.graph.make(op, self.graph[value].bits, Flags::NONE, &[value])
    }

    fn cast(&mut self, op: CastOp, from: Scalar, to: Scalar, flags: Flags, a: &[Value]) -> Values {
        match op {
            CastOp::ZExt if (from.bits, to.bits) == (32, 64) => {
                smallvec![self.graph.make(Op::Pure(Pure::ZExt), 64, flags & Flags::NNEG, a)]
            }
            CastOp::FpTrunc | CastOp::FpExt => smallvec![self.float_resize(from, to, flags, a[0])],
            CastOp::FpToUi | CastOp::FpToSi => {
                self.float_to_int(from, to.bits, op == CastOp::FpToSi, a[0])
            }
            CastOp::UiToFp | CastOp::SiToFp => {
                smallvec![self.int_to_float(from.bits, to, op == CastOp::SiToFp, a)]
            }
            CastOp::PtrToInt | CastOp::PtrToAddr => {
                let parts: Values = a.iter().map(|&part| self.mark(Op::Opaque, part)).collect();
                self.resize(&parts, from.bits, to.bits, false)
            }
            CastOp::IntToPtr => {
                let parts = self.resize(a, from.bits, to.bits, false);
                parts.iter().map(|&part| self.mark(Op::Opaque, part)).collect()
            }
            _ => self.resize(a, from.bits, to.bits, op == CastOp::SExt),
        }
    }

    /// The space that a pointer type points into.
    pub fn space_of(&self, pointer: TypeId) -> Result<Space> {
        let number = self.module.types.address_space(pointer).expect("the operand is a pointer");
        let bits = self.module.data_layout.pointer_bits(number);
        match space_numbered(number) {
            Some(Space::Local | Space::Private) if bits != 32 => {
                self.refuse(format!("pointers into address space {number} must have 32 bits"))
            }
            Some(space) if bits <= 64 => Ok(space),
            _ => self.refuse(format!("address space {number} is not supported")),
        }
    }

    fn cast_pointer(&mut self, pointer: &[Value], from: TypeId, to: TypeId) -> Result<Values> {
        let (from_bits, to_bits) = (self.lanes(from).0.bits, self.lanes(to).0.bits);
        if let Some(parts) = self.cast_to_buffer(pointer, from, to) {
            return Ok(parts);
        }
        let is_segment = |space| matches!(space, Space::Local | Space::Private);
        Ok(match (self.space_of(from)?, self.space_of(to)?) {
            (Space::Constant, Space::Constant | Space::Global) if from_bits < to_bits => {
                smallvec![self.wide_address(pointer[0])]
            }
            (from, to) if from == to => self.resize(pointer, from_bits, to_bits, false),
            (Space::Flat, to) if is_segment(to) => {
                let wide = self.resize(pointer, from_bits, 64, false);
                smallvec![self.graph.make(Op::Unflatten(to), 32, Flags::NONE, &wide)]
            }
            (from, Space::Flat) => {
                let flat = self.flatten(pointer[0], from);
                self.resize(&[flat], 64, to_bits, false)
            }
            // No address is in two spaces that do not overlap, so the result is poison.
            (from, to) if is_segment(from) || is_segment(to) => {
                smallvec![self.graph.leaf(Op::Undef, to_bits as u16)]
            }
            _ => self.resize(pointer, from_bits, to_bits, false),
        })
    }

    /// A 64-bit flat pointer to where `pointer` points.
    pub fn flatten(&mut self, pointer: Value, space: Space) -> Value {
        match space {
            Space::Local | Space::Private => {
                self.graph.make(Op::Flatten(space), 64, Flags::NONE, &[pointer])
            }
            _ => {
                let wide = self.wide_address(pointer);
                if space == Space::Flat {
                    wide
                } else {
                    self.mark(Op::Flatten(Space::Global), wide)
                }
            }
        }
    }

    /// The pointer comes first in each sum, where [`crate::analysis::provenance`] looks for it.
    fn element_pointer(
        &mut self,
        source: TypeId,
        pointer: TypeId,
        flags: Flags,
        operands: &[ir::Value],
        lane: &[&[Value]],
    ) -> Result<Values> {
        let (space, at) = match self.offset_part(pointer) {
            Some(at) => (Space::Local, at),
            None => (self.space_of(pointer)?, 0),
        };
        let (mut address, bits) = (lane[0][at], self.graph[lane[0][at]].bits.into());
        let (mut ty, mut offset) = (source, 0i64);
        // The flags speak of partial sums, so hold only while those keep their order and value.
        let mut flags = match space {
            Space::Flat => flags & Flags::INBOUNDS,
            _ if bits == 32 => flags & (Flags::NUW | Flags::INBOUNDS),
            _ => Flags::NONE,
        };
        for (i, &index) in operands.iter().enumerate().skip(1) {
            match &self.module.types[ty] {
                Type::Struct { fields, .. } if i > 1 => {
                    let field = self.module.const_int(index).expect("struct indices are constants")
                        as usize;
                    offset = offset.wrapping_add(self.module.layout(ty).offsets[field] as i64);
                    ty = fields[field];
                    continue;
                }
                &(Type::Array(element, _) | Type::Vector(element, _)) if i > 1 => ty = element,
                _ => {}
            }
            let (size, index_bits) =
                (self.module.layout(ty).size, self.lanes(self.type_of(index)).0.bits);
            let index = self.resize(lane[i], index_bits, bits, true)[0];
            if let Some(number) = self.graph.constant(index) {
                offset = offset.wrapping_add(signed(number, bits).wrapping_mul(size as i64));
                continue;
            }
            if offset != 0 {
                flags = flags & Flags::NUW;
            }
            let scaled = match size.is_power_of_two() {
                true => self.graph.by(Pure::Shl, index, size.trailing_zeros().into()),
                false => self.graph.by(Pure::Mul, index, size),
            };
            let own = if space == Space::Flat { flags } else { Flags::NONE };
            address = self.graph.flagged(Pure::Add, own, address, scaled);
        }
        if space != Space::Flat && flags.contains(Flags::INBOUNDS) {
            flags = if offset >= 0 { Flags::NUW } else { Flags::NONE };
        }
        let offset = self.graph.int(bits as u16, offset as u64);
        let mut parts = Values::from_slice(lane[0]);
        parts[at] = self.graph.flagged(Pure::Add, flags, address, offset);
        Ok(parts)
    }

    fn element_index(&mut self, index: ir::Value) -> Result<Value> {
        let parts = self.parts(index)?;
        Ok(self.resize(&parts, self.module.bits(self.type_of(index)), 32, false)[0])
    }

    /// Picks an element by a tree of selects on the bits of its index.
    fn extract(&mut self, vector: &[Value], size: usize, index: Value) -> Values {
        let len = vector.len() / size;
        if let Some(i) = self.graph.constant(index) {
            return Values::from_slice(&vector[i as usize % len * size..][..size]);
        }
        let pick = |part: usize| {
            let choices: Vec<Value> = vector.iter().skip(part).step_by(size).copied().collect();
            self.graph.pick(choices, index, 0)
        };
        (0..size).map(pick).collect()
    }
}
