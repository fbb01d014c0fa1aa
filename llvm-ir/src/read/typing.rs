//! The type rules of the pure operators, for instructions and constant expressions alike.

use super::parser::Parser;
use super::tables::Typed;
use crate::{CastOp, ConstKind, Error, Op, Pos, Result, Type, TypeId, Value};

impl Parser<'_> {
    /// Refuses `operand` unless `ok`.
    #[inline]
    pub fn require(&self, ok: bool, operand: Typed, wanted: &str) -> Result<()> {
        if ok {
            return Ok(());
        }
        Err(Error::new(operand.pos, format!("expected {wanted}, found {}", self.show(operand.ty))))
    }

    /// `scalar`, or a vector of `len` of them.
    fn shaped(&mut self, scalar: TypeId, len: Option<u32>) -> Result<TypeId> {
        len.map_or(Ok(scalar), |len| self.intern(Type::Vector(scalar, len)))
    }

    fn constant_index(&self, operand: Typed) -> Option<u64> {
        operand.value.and_then(|value| self.module.const_int(value))
    }

    /// The type of `op`'s result. `target` is the type that a cast names.
    pub fn result_type(
        &mut self,
        op: Op,
        operands: &[Typed],
        target: TypeId,
        pos: Pos,
    ) -> Result<TypeId> {
        let types = &self.module.types;
        let int = |operand: Typed| types.int_bits(operand.ty).is_some();
        let float = |operand: Typed| types.float_kind(operand.ty).is_some();
        let is_quad = |ty: TypeId| types[types.scalar(ty)] == Type::Quad;
        let len = |operand: Typed| types.vector_len(operand.ty);
        let element = |vector: Typed, index: Typed| {
            self.require(len(vector).is_some(), vector, "a vector")?;
            self.require(int(index) && len(index).is_none(), index, "an integer index")?;
            Ok(types.scalar(vector.ty))
        };
        match (op, operands) {
            (Op::FNeg, &[a]) if is_quad(a.ty) => Ok(a.ty),
            (Op::Binary(_) | Op::FCmp(_) | Op::Cast(_), &[a, ..])
                if op != Op::Cast(CastOp::Bitcast)
                    && (is_quad(a.ty) || matches!(op, Op::Cast(_)) && is_quad(target)) =>
            {
                Err(Error::new(pos, "arithmetic on `fp128` is not supported"))
            }
            (Op::Binary(binary), &[a, b]) => {
                match binary.is_float() {
                    true => self.require(float(a), a, "a float type")?,
                    false => self.require(int(a), a, "an integer type")?,
                }
                self.check_same(b.ty, a.ty, b.pos).map(|()| a.ty)
            }
            (Op::FNeg, &[a]) => self.require(float(a), a, "a float type").map(|()| a.ty),
            (Op::Freeze, &[a]) => Ok(a.ty),
            (Op::Cast(cast), &[a]) if self.can_cast(cast, a.ty, target) => Ok(target),
            (Op::Cast(cast), &[a]) => {
                let (from, to) = (self.show(a.ty), self.show(target));
                Err(Error::new(pos, format!("`{}` cannot turn {from} into {to}", cast.keyword())))
            }
            (Op::ICmp(_), &[a, b]) => {
                let comparable = int(a) || types.address_space(a.ty).is_some();
                self.require(comparable, a, "an integer or pointer type")?;
                self.check_same(b.ty, a.ty, b.pos)?;
                self.shaped(TypeId::I1, len(a))
            }
            (Op::FCmp(_), &[a, b]) => {
                self.require(float(a), a, "a float type")?;
                self.check_same(b.ty, a.ty, b.pos)?;
                self.shaped(TypeId::I1, len(a))
            }
            (Op::Select, &[condition, a, b]) => {
                let fits = len(condition).is_none() || len(condition) == len(a);
                let ok = fits && types.scalar(condition.ty) == TypeId::I1;
                self.require(ok, condition, "`i1`, or one for each element")?;
                self.check_same(b.ty, a.ty, b.pos).map(|()| a.ty)
            }
            (Op::ExtractElement, &[vector, index]) => element(vector, index),
            (Op::InsertElement, &[vector, item, index]) => {
                self.check_same(item.ty, element(vector, index)?, item.pos).map(|()| vector.ty)
            }
            (Op::ShuffleVector, &[a, b, mask]) => {
                self.require(len(a).is_some(), a, "a vector")?;
                self.check_same(b.ty, a.ty, b.pos)?;
                self.check_mask(mask, 2 * u64::from(len(a).unwrap_or(0)))?;
                self.shaped(types.scalar(a.ty), len(mask))
            }
            (Op::ExtractValue, &[aggregate, ref path @ ..]) if !path.is_empty() => {
                self.follow(aggregate.ty, path)
            }
            (Op::InsertValue, &[aggregate, item, ref path @ ..]) if !path.is_empty() => {
                let wanted = self.follow(aggregate.ty, path)?;
                self.check_same(item.ty, wanted, item.pos).map(|()| aggregate.ty)
            }
            (Op::Gep { source }, &[base, ref indices @ ..]) => self.gep_type(source, base, indices),
            _ => Err(Error::new(pos, "wrong number of operands")),
        }
    }

    fn can_cast(&self, cast: CastOp, from: TypeId, to: TypeId) -> bool {
        use CastOp::*;
        use Type::{Float, Int, Ptr, Quad};
        let (module, types) = (&self.module, &self.module.types);
        let lens = (types.vector_len(from), types.vector_len(to));
        match (cast, &types[types.scalar(from)], &types[types.scalar(to)]) {
            (Bitcast, Int(_) | Float(_) | Quad, Int(_) | Float(_) | Quad) => {
                module.bits(from) == module.bits(to)
            }
            (Bitcast, Ptr(a), Ptr(b)) => a == b && lens.0.unwrap_or(1) == lens.1.unwrap_or(1),
            _ if lens.0 != lens.1 => false,
            (Trunc, Int(a), Int(b)) => a > b,
            (ZExt | SExt, Int(a), Int(b)) => a < b,
            (FpTrunc, Float(a), Float(b)) => a.bits() > b.bits(),
            (FpExt, Float(a), Float(b)) => a.bits() < b.bits(),
            (FpToUi | FpToSi, Float(_), Int(_)) | (UiToFp | SiToFp, Int(_), Float(_)) => true,
            (PtrToInt, Ptr(_), Int(_)) | (IntToPtr, Int(_), Ptr(_)) => true,
            (PtrToAddr, Ptr(space), Int(bits)) => module.data_layout.index_bits(*space) == *bits,
            (AddrSpaceCast, Ptr(a), Ptr(b)) => a != b,
            _ => false,
        }
    }

    fn check_mask(&self, mask: Typed, limit: u64) -> Result<()> {
        let module = &self.module;
        let in_range = |id| match module.constant(id).kind {
            ConstKind::Int(index) => index < limit.into(),
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => true,
            _ => false,
        };
        let ok = match (&module.types[mask.ty], mask.value) {
            (Type::Vector(TypeId::I32, _), Some(Value::Const(id))) => {
                match &module.constant(id).kind {
                    ConstKind::Aggregate(items) => items.iter().all(|&item| in_range(item)),
                    _ => in_range(id),
                }
            }
            _ => false,
        };
        let message = || format!("the mask must be a constant vector of `i32` below {limit}");
        if ok { Ok(()) } else { Err(Error::new(mask.pos, message())) }
    }

    /// The member of an aggregate that `path` leads to.
    fn follow(&self, mut ty: TypeId, path: &[Typed]) -> Result<TypeId> {
        let types = &self.module.types;
        for &index in path {
            let member = self.constant_index(index).and_then(|i| types.member(ty, i));
            ty = member.filter(|_| types.vector_len(ty).is_none()).ok_or_else(|| {
                Error::new(
                    index.pos,
                    format!("this is not an index of a member of {}", self.show(ty)),
                )
            })?;
        }
        Ok(ty)
    }

    fn gep_type(&mut self, source: TypeId, base: Typed, indices: &[Typed]) -> Result<TypeId> {
        let types = &self.module.types;
        self.require(types.address_space(base.ty).is_some(), base, "a pointer")?;
        let (mut len, mut ty) = (types.vector_len(base.ty), source);
        for (position, &index) in indices.iter().enumerate() {
            self.require(types.int_bits(index.ty).is_some(), index, "an integer index")?;
            if let Some(own) = types.vector_len(index.ty) {
                self.require(*len.get_or_insert(own) == own, index, "vectors of one length")?;
            }
            ty = match types[ty] {
                _ if position == 0 => ty,
                Type::Array(element, _) | Type::Vector(element, _) => element,
                _ => {
                    self.require(types.scalar(index.ty) == TypeId::I32, index, "`i32`")?;
                    self.follow(ty, &[index])?
                }
            };
        }
        self.shaped(types.scalar(base.ty), len)
    }
}
