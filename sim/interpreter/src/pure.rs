//! Operations that need nothing but one work-item's operands.

use egisel_llvm_ir::{Callee, CastOp, Flags, FloatKind, Op, Type, TypeId};
use num_bigint::BigInt;
use smallvec::SmallVec;

use crate::address::{
    self, ARGUMENT_SHIFT, LOCAL, PRIVATE, PRIVATE_APERTURE, REGION, SHARED_APERTURE,
};
use crate::cell::{Cell, Val, low_mask, sign_extend};
use crate::float::{self, Real};
use crate::integer::{self, Int};
use crate::program::Program;
use crate::{Done, Fault, amdgcn, math, vector};

/// An operation with all that is known of it before it runs.
#[derive(Clone, Copy)]
pub struct Pure<'a> {
    pub program: &'a Program<'a>,
    pub op: Op,
    pub ty: TypeId,
    pub flags: Flags,
    /// `!fpmath`, or 0.
    pub ulps: f32,
    /// Whether subnormals may be flushed: those of `float`, and those of the other formats.
    pub flush: [bool; 2],
    pub strict: bool,
    pub lane: usize,
}

impl Program<'_> {
    pub fn pure(&self, op: Op, ty: TypeId, flags: Flags) -> Pure<'_> {
        Pure { program: self, op, ty, flags, ulps: 0.0, flush: [false; 2], strict: false, lane: 0 }
    }
}

impl<'a> Pure<'a> {
    /// Appends the result's cells to `out`.
    pub fn evaluate(self, args: &[Val<'_>], out: &mut Vec<Cell>) -> Done {
        let (program, module) = (self.program, self.program.module);
        match (self.op, args) {
            (Op::Freeze, [a]) => {
                out.extend(a.cells.iter().map(|&c| if c.is_poison() { c.opened() } else { c }))
            }
            (Op::Cast(CastOp::Bitcast), &[a]) => {
                let mut bytes = Vec::new();
                program.encode(a, &mut bytes);
                program.decode(self.ty, &bytes, out);
            }
            (Op::ExtractElement, &[vector, index]) => {
                let len = module.types.vector_len(vector.ty).unwrap_or(1);
                let inside = index.index() < len.into() && index.cell().is_exact();
                let element = program.element(vector, (index.index() % u64::from(len)) as usize);
                out.extend(element.cells.iter().map(|cell| cell.poison_if(!inside)));
            }
            (Op::InsertElement, &[vector, item, index]) => {
                let len = module.types.vector_len(vector.ty).unwrap_or(1);
                let inside = index.index() < len.into() && index.cell().is_exact();
                for i in 0..len as usize {
                    let element =
                        if i as u64 == index.index() { item } else { program.element(vector, i) };
                    out.extend(element.cells.iter().map(|cell| cell.poison_if(!inside)));
                }
            }
            (Op::ShuffleVector, &[a, b, mask]) => {
                let len = module.types.vector_len(a.ty).unwrap_or(1) as usize;
                for pick in mask.cells {
                    let from = if (pick.bits as usize) < len { a } else { b };
                    let element = program.element(from, pick.bits as usize % len);
                    out.extend(element.cells.iter().map(|cell| cell.poison_if(!pick.is_exact())));
                }
            }
            (Op::ExtractValue, [aggregate, path @ ..]) => {
                out.extend(
                    &aggregate.cells[self.member_start(aggregate.ty, path)..]
                        [..program.cells(self.ty)],
                );
            }
            (Op::InsertValue, [aggregate, item, path @ ..]) => {
                let start = out.len() + self.member_start(aggregate.ty, path);
                out.extend(aggregate.cells);
                out[start..][..item.cells.len()].copy_from_slice(item.cells);
            }
            (Op::Call(Callee::Function(id), _), _) => {
                self.intrinsic(
                    module.function(id).intrinsic.as_deref().unwrap_or_default(),
                    args,
                    out,
                )?;
            }
            _ => self.map(self.ty, args, out, |one, args, out| one.scalar(args, out))?,
        }
        Ok(())
    }

    /// Runs `scalar` once for each element of a result of type `ty`.
    fn map(
        self,
        ty: TypeId,
        args: &[Val<'_>],
        out: &mut Vec<Cell>,
        scalar: impl Fn(Self, &[Val<'_>], &mut Vec<Cell>) -> Done,
    ) -> Done {
        let Type::Vector(element, len) = self.program.module.types[ty] else {
            return scalar(Pure { ty, ..self }, args, out);
        };
        (0..len as usize).try_for_each(|i| {
            let args: SmallVec<[_; 4]> =
                args.iter().map(|&arg| self.program.element(arg, i)).collect();
            scalar(Pure { ty: element, ..self }, &args, out)
        })
    }

    fn member_start(self, mut ty: TypeId, path: &[Val<'_>]) -> usize {
        let (program, mut start) = (self.program, 0);
        for index in path.iter().map(|index| index.bits() as usize) {
            let member = program.module.types.member(ty, index as u64).unwrap_or(ty);
            start += match &program.module.types[ty] {
                Type::Struct { fields, .. } => {
                    fields[..index].iter().map(|&f| program.cells(f)).sum()
                }
                _ => index * program.cells(member),
            };
            ty = member;
        }
        start
    }

    fn math(self, name: &str, kind: FloatKind) -> math::FloatOperation<'_> {
        let flush = self.flush[usize::from(kind != FloatKind::F32)];
        math::FloatOperation { name, kind, flags: self.flags, ulps: self.ulps.into(), flush }
    }

    fn scalar(self, args: &[Val<'_>], out: &mut Vec<Cell>) -> Done {
        let module = self.program.module;
        match (self.op, args) {
            (Op::Binary(op), _) => self.arithmetic(op.keyword(), args, out)?,
            (Op::AtomicRmw(op, _), _) => self.arithmetic(op.keyword(), args, out)?,
            (Op::FNeg, [a]) if module.types.float_kind(a.ty).is_none() => {
                let flipped = |(index, cell): (usize, &Cell)| Cell {
                    bits: cell.bits ^ (index as u64 & 1) << 63,
                    ..*cell
                };
                out.extend(a.cells.iter().enumerate().map(flipped))
            }
            (Op::FNeg, _) => self.arithmetic("fneg", args, out)?,
            (Op::Cast(cast), &[a]) => self.cast(cast, a, out),
            (Op::ICmp(predicate), [a, b]) => out.push(match module.bits(a.ty) {
                bits @ ..=64 => integer::compare::<i128>(
                    predicate,
                    self.flags,
                    Int::new(a.cells, bits),
                    Int::new(b.cells, bits),
                ),
                bits => integer::compare::<BigInt>(
                    predicate,
                    self.flags,
                    Int::new(a.cells, bits),
                    Int::new(b.cells, bits),
                ),
            }),
            (Op::FCmp(predicate), [a, b]) => {
                let math = self.math("", module.types.float_kind(a.ty).unwrap_or(FloatKind::F64));
                out.push(float::compare(predicate, math.input(a.cell()), math.input(b.cell())));
            }
            (Op::Select, &[condition, a, b]) => self.select(condition.cell(), a, b, out),
            (Op::Gep { source }, [base, indices @ ..]) => self.gep(source, *base, indices, out),
            _ => return Err(Fault::Unsupported("this operation".into())),
        }
        Ok(())
    }

    /// The operation `name` on each element.
    pub fn named(self, name: &str, args: &[Val<'_>], out: &mut Vec<Cell>) -> Done {
        self.map(self.ty, args, out, |one, args, out| one.arithmetic(name, args, out))
    }

    /// An operation on scalars, by name.
    fn arithmetic(self, name: &str, args: &[Val<'_>], out: &mut Vec<Cell>) -> Done {
        let module = self.program.module;
        let known = match (args.first().map(|arg| &module.types[arg.ty]), &module.types[self.ty]) {
            (Some(&Type::Int(bits)), &Type::Int(result_bits)) => integer::IntegerOperation {
                name,
                flags: self.flags,
                bits,
                result_bits,
                strict: self.strict,
            }
            .apply(args, out)?,
            (Some(Type::Float(_)), &Type::Float(kind)) => {
                let int_bits = args.get(1).map_or(0, |arg| module.bits(arg.ty));
                self.math(name, kind).apply(args, int_bits).map(|cell| out.push(cell)).is_some()
            }
            _ => false,
        };
        if known { Ok(()) } else { Err(Fault::Unsupported(format!("`llvm.{name}`"))) }
    }

    fn select(self, condition: Cell, a: Val<'_>, b: Val<'_>, out: &mut Vec<Cell>) {
        let (chosen, other) = if condition.bits == 1 { (a, b) } else { (b, a) };
        let kind = self.program.module.types.float_kind(self.ty);
        out.extend(chosen.cells.iter().zip(other.cells).map(|(&x, &y)| {
            let cell = match kind {
                _ if condition.is_exact() || x == y => x,
                Some(kind) if !float::decode(x.bits, kind).is_nan() => {
                    float::either(Real::of(x, kind), Real::of(y, kind)).cell(kind)
                }
                _ => Cell { open: x.open | y.open | x.bits ^ y.bits, ..Cell::exact(x.bits) }
                    .poison_if(x.is_poison() || y.is_poison()),
            };
            let cell = kind.map_or(cell, |kind| match Real::of(cell, kind).assuming(self.flags) {
                x if x.loose && cell.is_exact() => x.cell(kind),
                x => cell.poison_if(x.poison),
            });
            cell.poison_if(condition.is_poison())
        }));
    }

    fn resize(self, cast: CastOp, a: Val<'_>, out: &mut Vec<Cell>) {
        let (from, to) = (self.program.module.bits(a.ty), self.program.module.bits(self.ty));
        match from.max(to) {
            ..=64 => integer::resize::<i128>(cast, self.flags, Int::new(a.cells, from), to, out),
            _ => integer::resize::<BigInt>(cast, self.flags, Int::new(a.cells, from), to, out),
        }
    }

    fn cast(self, cast: CastOp, a: Val<'_>, out: &mut Vec<Cell>) {
        let types = &self.program.module.types;
        match (&types[a.ty], &types[self.ty]) {
            (&Type::Float(from), &Type::Float(to)) => {
                let x = self.math("", from).input(a.cell());
                out.push(self.math("", to).output(float::monotonic([x], to, |[x]| x)));
            }
            (&Type::Float(kind), _) => {
                self.float_to_int(Real::of(a.cell(), kind), cast == CastOp::FpToSi, false, out);
            }
            (&Type::Int(bits), &Type::Float(kind)) => {
                let n = Int::<BigInt>::new(a.cells, bits);
                let broken = self.flags.contains(Flags::NNEG) && n.s() < BigInt::ZERO;
                let x =
                    float::from_integer(&if cast == CastOp::SiToFp { n.s() } else { n.u() }, kind);
                out.push(Real::exact(x).cell(kind).tainted_by(a.cells).poison_if(broken));
            }
            (&Type::Ptr(from), &Type::Ptr(to))
                if self.program.cells(self.ty) + a.cells.len() == 2 =>
            {
                let bits = convert_pointer(a.bits(), from, to)
                    & low_mask(self.program.module.bits(self.ty));
                out.push(Cell::exact(bits).tainted_by(a.cells));
            }
            (&Type::Ptr(space), Type::Int(_)) if address::is_movable(space, a.bits()) => {
                self.resize(cast, Val { cells: &[a.cell().open_if(true)], ..a }, out);
            }
            _ => self.resize(cast, a, out),
        }
    }

    fn float_to_int(self, x: Real, signed: bool, saturate: bool, out: &mut Vec<Cell>) {
        let bits = self.program.module.bits(self.ty);
        let limit = BigInt::from(1) << (bits - u32::from(signed));
        let (least, most) = (if signed { -&limit } else { BigInt::ZERO }, limit - 1u8);
        let convert = |x: f64| {
            let whole =
                float::to_integer(if x.is_nan() { 0.0 } else { x.clamp(f64::MIN, f64::MAX) });
            let inside = x.is_finite() && (&least..=&most).contains(&&whole);
            let extreme = if x > 0.0 { most.clone() } else { least.clone() };
            (if inside || x.is_nan() { whole } else { extreme }, inside)
        };
        let [low, high] = x.ends().map(convert);
        let poison = x.poison || !saturate && (x.is_unknown() || !low.1 || !high.1);
        let open = BigInt::from(if low.0 != high.0 || x.is_unknown() { -1 } else { 0 });
        integer::push(convert(x.value).0, open, poison, bits, out);
    }

    fn gep(self, source: TypeId, base: Val<'_>, indices: &[Val<'_>], out: &mut Vec<Cell>) {
        let module = self.program.module;
        let space = module.types.address_space(base.ty).unwrap_or(0);
        let width = module.data_layout.index_bits(space).min(64);
        let fits = |n: i128| n == sign_extend(n as u64, width).into();
        let (mut ty, mut address) = (source, i128::from(base.bits() & low_mask(width)));
        let (mut wraps, mut negative, mut leaves) = (false, false, false);
        for (position, index) in indices.iter().enumerate() {
            let n = sign_extend(index.bits(), module.bits(index.ty).min(64));
            let offset = match &module.types[ty] {
                Type::Struct { fields, .. } if position > 0 => {
                    let offset = module.layout(ty).offsets[n as usize];
                    ty = fields[n as usize];
                    offset.into()
                }
                other => {
                    if let (Type::Array(element, _) | Type::Vector(element, _), 1..) =
                        (other, position)
                    {
                        ty = *element;
                    }
                    i128::from(n) * i128::from(module.layout(ty).size)
                }
            };
            let next = address + offset;
            wraps |= !fits(offset) || !(0..=low_mask(width).into()).contains(&next);
            negative |= offset < 0;
            // Argument buffers are far apart, so leaving one at its start is plain to see.
            leaves |= width == 64
                && address < crate::address::KERNARG.into()
                && (next ^ address) >> ARGUMENT_SHIFT != 0;
            address = next & i128::from(low_mask(width));
        }
        let broken = self.flags.contains(Flags::NUSW) && wraps
            || self.flags.contains(Flags::NUW) && (wraps || negative)
            || self.flags.contains(Flags::INBOUNDS) && leaves;
        let cell = Cell::exact(base.bits() & !low_mask(width) | address as u64);
        let inputs = indices.iter().flat_map(|index| index.cells).chain(base.cells.first());
        out.push(cell.tainted_by(inputs).poison_if(broken));
        out.extend(&base.cells[1..]);
    }

    fn reduce(self, name: &str, args: &[Val<'_>], out: &mut Vec<Cell>) -> Done {
        let Some(&vector) = args.last() else { return self.arithmetic(name, args, out) };
        let len = self.program.module.types.vector_len(vector.ty).unwrap_or(1) as usize;
        let mut total = self.program.element(args[0], 0).cells.to_vec();
        for i in usize::from(args.len() == 1)..len {
            let (so_far, element) = (std::mem::take(&mut total), self.program.element(vector, i));
            self.arithmetic(name, &[Val { cells: &so_far, ..element }, element], &mut total)?;
        }
        out.extend(total);
        Ok(())
    }

    fn intrinsic(self, name: &str, args: &[Val<'_>], out: &mut Vec<Cell>) -> Done {
        let module = self.program.module;
        let kind = args.first().and_then(|arg| module.types.float_kind(arg.ty));
        let named = |name: &str, ty, out: &mut _| Pure { ty, ..self }.named(name, args, out);
        let exponent = |ty, kind, out: &mut _| {
            self.map(ty, args, out, |one, args, out| {
                let x = one.math("", kind).input(args[0].cell());
                let of = |x: f64| if x.is_finite() { libm::frexp(x).1 } else { 0 };
                let open = x.is_unknown()
                    || x.slack > 0.0 && (x.sign_is_open() || of(x.ends()[0]) != of(x.ends()[1]));
                let open = open || name == "frexp" && !x.value.is_finite();
                integer::push(
                    BigInt::from(of(x.value)),
                    BigInt::from(-i8::from(open)),
                    x.poison,
                    module.bits(one.ty),
                    out,
                );
                Ok(())
            })
        };
        let pair = module.types.member(self.ty, 0).zip(module.types.member(self.ty, 1));
        match (name, args, kind, pair) {
            (
                "expect"
                | "expect.with.probability"
                | "ssa.copy"
                | "arithmetic.fence"
                | "annotation"
                | "ptr.annotation"
                | "launder.invariant.group"
                | "strip.invariant.group",
                [a, ..],
                ..,
            ) if a.ty == self.ty => out.extend(a.cells),
            ("is.constant", ..) => out.push(Cell::UNDEF),
            ("objectsize", [_, least, ..], ..) => {
                let unknown = BigInt::from(least.bits()) - 1;
                integer::push(unknown, BigInt::from(-1), false, module.bits(self.ty), out);
            }
            ("ptrmask", ..) => self.map(self.ty, args, out, |_, args, out| {
                let kept = args[1].bits() | !low_mask(module.bits(args[1].ty).min(64));
                out.push(
                    Cell::exact(args[0].bits() & kept)
                        .tainted_by([&args[0].cell(), &args[1].cell()]),
                );
                out.extend(args[0].cells.iter().skip(1));
                Ok(())
            })?,
            ("amdgcn.is.shared" | "amdgcn.is.private", [a], ..) => {
                let aperture =
                    if name.ends_with("shared") { SHARED_APERTURE } else { PRIVATE_APERTURE };
                out.push(
                    Cell::exact((a.bits() >> 32 == aperture >> 32).into()).tainted_by(a.cells),
                );
            }
            ("amdgcn.addrspacecast.nonnull", &[a], ..) => self.cast(CastOp::AddrSpaceCast, a, out),
            ("amdgcn.dead", ..) => out.extend(vec![Cell::POISON; self.program.cells(self.ty)]),
            ("stepvector", ..) => {
                let bits = module.bits(module.types.scalar(self.ty));
                for number in 0..module.types.vector_len(self.ty).unwrap_or(1) {
                    integer::push(BigInt::from(number), BigInt::ZERO, false, bits, out);
                }
            }
            ("get.active.lane.mask", [base, end], ..) => {
                let [from, to] =
                    [base, end].map(|x| Int::<BigInt>::new(x.cells, module.bits(x.ty)).u());
                out.extend((0..self.program.cells(self.ty)).map(|number| {
                    Cell::exact((&from + number < to).into())
                        .tainted_by(base.cells.iter().chain(end.cells))
                }));
            }
            ("is.fpclass" | "amdgcn.class", _, Some(kind), _) => {
                self.map(self.ty, args, out, |_, args, out| {
                    let (x, mask) = (args[0].cell(), args[1].bits());
                    let possible = float::possible_classes(x, kind);
                    let cell = Cell::exact((float::class(x.bits, kind) & mask != 0).into());
                    let cell = cell.open_if(possible & mask != 0 && possible & !mask != 0);
                    out.push(cell.poison_if(x.is_poison()).tainted_by(args[1].cells));
                    Ok(())
                })?
            }
            (
                "fptosi.sat" | "fptoui.sat" | "lround" | "llround" | "lrint" | "llrint",
                _,
                Some(kind),
                _,
            ) => {
                self.map(self.ty, args, out, |one, args, out| {
                    let whole = |[x]: [f64; 1]| match name {
                        "lround" | "llround" => x.round(),
                        "lrint" | "llrint" => x.round_ties_even(),
                        _ => x,
                    };
                    let x = float::monotonic([Real::of(args[0].cell(), kind)], kind, whole);
                    one.float_to_int(x, name != "fptoui.sat", name.ends_with("sat"), out);
                    Ok(())
                })?;
            }
            ("convert.to.fp16", &[a], ..) => {
                Pure { ty: TypeId::F16, ..self }.cast(CastOp::FpTrunc, a, out)
            }
            ("convert.from.fp16", &[a], ..) => {
                self.cast(CastOp::FpExt, Val { ty: TypeId::F16, ..a }, out)
            }
            ("amdgcn.frexp.exp", _, Some(kind), _) => exponent(self.ty, kind, out)?,
            ("frexp", _, Some(kind), Some((fraction, power))) => {
                named(name, fraction, out).and_then(|()| exponent(power, kind, out))?;
            }
            ("modf", _, _, Some((ty, _))) => {
                named(name, ty, out).and_then(|()| named("trunc", ty, out))?
            }
            ("sincos", _, _, Some((ty, _))) => {
                named("sin", ty, out).and_then(|()| named("cos", ty, out))?
            }
            (_, _, _, Some((value, flag))) if name.ends_with(".with.overflow") => {
                named(name.get(1..4).unwrap_or(name), value, out)
                    .and_then(|()| named(name, flag, out))?;
            }
            _ if name.starts_with("vector.reduce.") => {
                self.reduce(&name["vector.reduce.".len()..], args, out)?
            }
            (_, [first, ..], ..) if name.starts_with("vector.") => {
                let [size, cells] =
                    [module.types.scalar(first.ty), self.ty].map(|ty| self.program.cells(ty));
                let result = vector::rearrange(&name["vector.".len()..], args, size.max(1), cells);
                out.extend(result.ok_or_else(|| Fault::Unsupported(format!("`llvm.{name}`")))?);
            }
            _ => {
                let bits = module.bits(self.ty);
                let own = name.strip_prefix("amdgcn.").filter(|_| (1..=64).contains(&bits));
                let Some(cell) = own.and_then(|name| amdgcn::apply(name, args, bits, self.lane))
                else {
                    return named(name, self.ty, out);
                };
                let word = Val { ty: TypeId::I64, cells: &[cell] };
                let mut bytes = Vec::new();
                self.program.encode(word, &mut bytes);
                self.program.decode(self.ty, &bytes, out);
            }
        }
        Ok(())
    }
}

/// `addrspacecast`, which keeps null. In the 32-bit spaces null is all ones.
pub fn convert_pointer(address: u64, from: u32, to: u32) -> u64 {
    let narrow_null = u64::from(u32::MAX);
    match (from, to) {
        _ if from == to => address,
        (LOCAL | PRIVATE | REGION, _) if address == narrow_null => 0,
        (LOCAL, _) => SHARED_APERTURE | address,
        (PRIVATE, _) => PRIVATE_APERTURE | address,
        (_, LOCAL | PRIVATE | REGION) if address == 0 => narrow_null,
        _ => address,
    }
}
