//! Reads one instruction.

use super::body::Operand;
use super::lexer::Kind;
use super::parser::Parser;
use super::tables::{Typed, WrittenNotes};
use crate::{
    Access, BinaryOp, CastOp, ConstKind, Error, Flags, FloatPredicate, Inst, IntPredicate,
    LocationId, NotesId, Op, Ordering, Pos, Result, RmwOp, ScopeId, Span, Type, TypeId, Value,
};

fn allowed_flags(op: Op) -> Flags {
    use {BinaryOp::*, CastOp::*};
    match op {
        Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(Trunc) => Flags::NUW | Flags::NSW,
        Op::Binary(UDiv | SDiv | LShr | AShr) => Flags::EXACT,
        Op::Binary(Or) => Flags::DISJOINT,
        Op::Binary(binary) if binary.is_float() => Flags::FAST,
        Op::Cast(ZExt) => Flags::NNEG,
        Op::Cast(UiToFp) => Flags::NNEG | Flags::FAST,
        Op::ICmp(_) => Flags::SAMESIGN,
        Op::Gep { .. } => Flags::INBOUNDS | Flags::NUSW | Flags::NUW,
        Op::Cast(FpTrunc | FpExt | SiToFp) | Op::FNeg | Op::FCmp(_) => Flags::FAST,
        Op::Select | Op::Phi(_) | Op::Call(..) => Flags::FAST,
        _ => Flags::NONE,
    }
}

impl Parser<'_> {
    #[inline]
    pub fn flags(&mut self, op: Op) -> Result<Flags> {
        let mut flags = Flags::NONE;
        while self.token.kind == Kind::Word {
            let flag = match self.word() {
                "nuw" => Flags::NUW,
                "nsw" => Flags::NSW,
                "exact" => Flags::EXACT,
                "disjoint" => Flags::DISJOINT,
                "nneg" => Flags::NNEG,
                "samesign" => Flags::SAMESIGN,
                "inbounds" => Flags::INBOUNDS | Flags::NUSW,
                "nusw" => Flags::NUSW,
                "nnan" => Flags::NNAN,
                "ninf" => Flags::NINF,
                "nsz" => Flags::NSZ,
                "arcp" => Flags::ARCP,
                "contract" => Flags::CONTRACT,
                "afn" => Flags::AFN,
                "reassoc" => Flags::REASSOC,
                "fast" => Flags::FAST,
                _ => break,
            };
            if !allowed_flags(op).contains(flag) {
                return self.fail(format!("this operation cannot be `{}`", self.word()));
            }
            flags |= flag;
            self.bump();
        }
        Ok(flags)
    }

    /// Reads the predicate, if `op` is a comparison.
    #[inline]
    pub fn predicate(&mut self, op: &mut Op) -> Result<()> {
        match op {
            Op::ICmp(slot) => *slot = self.keyword("a predicate", IntPredicate::from_keyword)?,
            Op::FCmp(slot) => *slot = self.keyword("a predicate", FloatPredicate::from_keyword)?,
            _ => {}
        }
        Ok(())
    }

    /// Consumes a comma, unless it is the one that starts the metadata.
    fn eat_operand_comma(&mut self) -> bool {
        if !self.at(b',') {
            return false;
        }
        let comma = self.bump();
        if self.token.kind == Kind::Meta {
            self.token = comma;
            return false;
        }
        true
    }

    #[inline]
    pub fn instruction(&mut self, pos: Pos) -> Result<Inst> {
        let start = self.body.function.operand_pool.len() as u32;
        let mut inst = Inst {
            op: Op::Unreachable,
            ty: TypeId::VOID,
            flags: Flags::NONE,
            operands: Span { start, end: start },
            notes: NotesId(0),
            location: LocationId::NONE,
            pos,
        };
        self.body.typed.clear();
        let (keyword, word) = (self.token, self.word());
        self.bump();
        let mut range = None;
        match word {
            "call" | "tail" | "musttail" | "notail" => range = self.call(word, &mut inst)?,
            "load" | "store" => self.load_or_store(word == "load", &mut inst)?,
            "br" => inst.op = self.branch()?,
            "phi" => self.phi(&mut inst)?,
            "getelementptr" => self.pure(Op::Gep { source: TypeId::VOID }, &mut inst)?,
            "icmp" => self.pure(Op::ICmp(IntPredicate::Eq), &mut inst)?,
            "fcmp" => self.pure(Op::FCmp(FloatPredicate::False), &mut inst)?,
            "select" => self.pure(Op::Select, &mut inst)?,
            "extractelement" => self.pure(Op::ExtractElement, &mut inst)?,
            "insertelement" => self.pure(Op::InsertElement, &mut inst)?,
            "shufflevector" => self.pure(Op::ShuffleVector, &mut inst)?,
            "extractvalue" => self.pure(Op::ExtractValue, &mut inst)?,
            "insertvalue" => self.pure(Op::InsertValue, &mut inst)?,
            "fneg" => self.pure(Op::FNeg, &mut inst)?,
            "freeze" => self.pure(Op::Freeze, &mut inst)?,
            "switch" => inst.op = self.switch()?,
            "ret" => inst.op = self.ret()?,
            "unreachable" => {}
            "alloca" => self.alloca(&mut inst)?,
            "atomicrmw" => self.atomic_rmw(&mut inst)?,
            "cmpxchg" => self.compare_exchange(&mut inst)?,
            "fence" => {
                let scope = self.scope()?;
                let ordering = self.ordering(&[Ordering::Unordered, Ordering::Monotonic])?;
                inst.op = Op::Fence(ordering, scope);
            }
            "va_arg" => {
                self.pointer_operand()?;
                self.need(b',')?;
                (inst.op, inst.ty) = (Op::VaArg, self.value_type()?);
            }
            "invoke" | "callbr" | "indirectbr" | "resume" | "landingpad" | "catchswitch"
            | "catchpad" | "cleanuppad" | "catchret" | "cleanupret" => {
                return Err(Error::new(keyword.pos(), format!("`{word}` is not supported")));
            }
            _ => {
                let cast = || CastOp::from_keyword(word).map(Op::Cast);
                let Some(op) = BinaryOp::from_keyword(word).map(Op::Binary).or_else(cast) else {
                    self.token = keyword;
                    return self.expected("an instruction");
                };
                self.pure(op, &mut inst)?;
            }
        }
        inst.operands.end = self.body.function.operand_pool.len() as u32;
        if range.is_some() || self.at(b',') {
            self.attachments(&mut inst, WrittenNotes { call_range: range, ..Default::default() })?;
        }
        Ok(inst)
    }

    fn pure(&mut self, mut op: Op, inst: &mut Inst) -> Result<()> {
        inst.flags = self.flags(op)?;
        self.predicate(&mut op)?;
        if let Op::Gep { source } = &mut op {
            *source = self.sized_type()?;
            self.need(b',')?;
        }
        let first = self.typed_operand()?;
        let mut target = TypeId::VOID;
        match op {
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) => {
                self.need(b',')?;
                self.operand(first.ty)?;
            }
            Op::Cast(_) => {
                self.need_word("to")?;
                target = self.value_type()?;
                if op == Op::Cast(CastOp::Bitcast) && self.has_byte_types {
                    op = Op::Cast(self.cast_of_bytes(first.ty, target));
                }
            }
            _ => {
                while self.eat_operand_comma() {
                    match (op, self.body.typed.len()) {
                        (Op::ExtractValue, _) | (Op::InsertValue, 2..) => self.member_index()?,
                        _ => drop(self.typed_operand()?),
                    }
                }
            }
        }
        let typed = std::mem::take(&mut self.body.typed);
        (inst.op, inst.ty) = (op, self.result_type(op, &typed, target, inst.pos)?);
        self.body.typed = typed;
        Ok(())
    }

    /// Bytes are read as integers, but a `bitcast` may take them to a pointer and back.
    fn cast_of_bytes(&self, from: TypeId, to: TypeId) -> CastOp {
        let types = &self.module.types;
        match (&types[types.scalar(from)], &types[types.scalar(to)]) {
            _ if self.module.bits(from) != self.module.bits(to) => CastOp::Bitcast,
            (Type::Int(_), Type::Ptr(_)) => CastOp::IntToPtr,
            (Type::Ptr(_), Type::Int(_)) => CastOp::PtrToInt,
            _ => CastOp::Bitcast,
        }
    }

    fn member_index(&mut self) -> Result<()> {
        let (pos, index) = (self.pos(), self.unsigned()?);
        let value = self.push_i32(index.min(u32::MAX.into()));
        self.body.typed.push(Typed { ty: TypeId::I32, pos, value });
        Ok(())
    }

    fn push_i32(&mut self, value: u64) -> Option<Value> {
        let id = self.int_constant(TypeId::I32, value);
        self.push_operand(Operand::Known(Value::Const(id)))
    }

    fn phi(&mut self, inst: &mut Inst) -> Result<()> {
        inst.flags = self.flags(Op::Phi(Span::default()))?;
        let ty = self.value_type()?;
        let blocks = self.targets(|p| {
            let mut more = p.at(b'[');
            while more {
                p.need(b'[')?;
                p.operand(ty)?;
                p.need(b',')?;
                p.block_name()?;
                p.need(b']')?;
                more = p.eat_operand_comma();
            }
            Ok(())
        })?;
        (inst.op, inst.ty) = (Op::Phi(blocks), ty);
        Ok(())
    }

    fn branch(&mut self) -> Result<Op> {
        if self.at_label_type() {
            return self.targets(Self::label).map(Op::Br);
        }
        let condition = self.typed_operand()?;
        self.check_same(condition.ty, TypeId::I1, condition.pos)?;
        let target = |p: &mut Self| p.need(b',').and_then(|()| p.label());
        self.targets(|p| target(p).and_then(|()| target(p))).map(Op::CondBr)
    }

    fn switch(&mut self) -> Result<Op> {
        let value = self.typed_operand()?;
        self.require(matches!(self.module.types[value.ty], Type::Int(_)), value, "an integer")?;
        self.need(b',')?;
        let mut cases = Vec::new();
        let targets = self.targets(|p| {
            p.label()?;
            p.need(b'[')?;
            while !p.eat(b']') {
                let case = p.typed_operand()?;
                p.check_same(case.ty, value.ty, case.pos)?;
                let number = |id| {
                    matches!(p.module.constant(id).kind, ConstKind::Int(_) | ConstKind::WideInt(_))
                };
                match case.value {
                    Some(Value::Const(id)) if number(id) => cases.push((id, case.pos)),
                    _ => return Err(Error::new(case.pos, "a case must be an integer constant")),
                }
                p.need(b',')?;
                p.label()?;
            }
            Ok(())
        })?;
        cases.sort_unstable();
        match cases.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => Err(Error::new(pair[1].1, "this case is listed twice")),
            None => Ok(Op::Switch(targets)),
        }
    }

    fn ret(&mut self) -> Result<Op> {
        let (pos, ty) = (self.pos(), self.any_type()?);
        self.check_same(ty, self.body.function.result, pos)?;
        if ty != TypeId::VOID {
            self.operand(ty)?;
        }
        Ok(Op::Ret)
    }

    fn alloca(&mut self, inst: &mut Inst) -> Result<()> {
        if let word @ ("inalloca" | "swifterror") = self.word() {
            return self.fail(format!("`{word}` is not supported"));
        }
        let allocated = self.sized_type()?;
        let (mut align, mut space) = (self.module.layout(allocated).align as u32, 0);
        while self.eat_operand_comma() {
            if self.eat_word("align") {
                align = self.alignment()?;
            } else if let Some(written) = self.address_space()? {
                space = written;
            } else if self.body.typed.is_empty() {
                let count = self.typed_operand()?;
                let ok = matches!(self.module.types[count.ty], Type::Int(_));
                self.require(ok, count, "an integer count")?;
            } else {
                return self.expected("`align` or `addrspace`");
            }
        }
        if self.body.typed.is_empty() {
            self.push_i32(1);
        }
        (inst.op, inst.ty) = (Op::Alloca { allocated, align }, self.pointer_type(space)?);
        Ok(())
    }

    fn pointer_operand(&mut self) -> Result<()> {
        let pointer = self.typed_operand()?;
        self.require(matches!(self.module.types[pointer.ty], Type::Ptr(_)), pointer, "a pointer")
    }

    fn flag_word(&mut self, word: &str, flag: Flags, inst: &mut Inst) {
        if self.eat_word(word) {
            inst.flags |= flag;
        }
    }

    fn scope(&mut self) -> Result<ScopeId> {
        if !self.eat_word("syncscope") {
            return Ok(ScopeId::SYSTEM);
        }
        self.need(b'(')?;
        let name = self.string()?;
        let Some(scope) = self.scope_named(name) else {
            return self.fail("too many synchronisation scopes");
        };
        self.need(b')').map(|()| scope)
    }

    pub fn scope_named(&mut self, name: String) -> Option<ScopeId> {
        let scopes = &mut self.module.scopes;
        let index = scopes.iter().position(|known| *known == name).unwrap_or(scopes.len());
        if index == scopes.len() {
            scopes.push(name);
        }
        u8::try_from(index).ok().map(|index| ScopeId(index.into()))
    }

    fn ordering(&mut self, forbidden: &[Ordering]) -> Result<Ordering> {
        if forbidden.iter().any(|ordering| ordering.keyword() == self.word()) {
            return self.fail(format!("this operation cannot be `{}`", self.word()));
        }
        self.keyword("an ordering", Ordering::from_keyword)
    }

    /// The scope and ordering of an atomic access to a `ty`, which by default is aligned to its size.
    fn atomic(&mut self, ty: TypeId, pos: Pos, forbidden: &[Ordering]) -> Result<Access> {
        let bits = self.module.bits(ty);
        if bits < 8 || !bits.is_power_of_two() {
            return Err(Error::new(
                pos,
                format!("{} cannot be accessed atomically", self.show(ty)),
            ));
        }
        let scope = self.scope()?;
        Ok(Access { align: bits / 8, ordering: self.ordering(forbidden)?, scope })
    }

    fn aligned(&mut self, mut access: Access) -> Result<Access> {
        if self.eat_operand_comma() {
            self.need_word("align")?;
            access.align = self.alignment()?;
        }
        Ok(access)
    }

    fn load_or_store(&mut self, is_load: bool, inst: &mut Inst) -> Result<()> {
        let atomic = self.eat_word("atomic");
        self.flag_word("volatile", Flags::VOLATILE, inst);
        let (pos, ty) = (self.pos(), self.sized_type()?);
        self.check_value_type(ty, pos)?;
        if !is_load {
            self.operand(ty)?;
        }
        self.need(b',')?;
        self.pointer_operand()?;
        let access = if atomic {
            let wrong_way = if is_load { Ordering::Release } else { Ordering::Acquire };
            self.atomic(ty, pos, &[wrong_way, Ordering::AcqRel])?
        } else {
            let align = self.module.layout(ty).align as u32;
            Access { align, ordering: Ordering::NotAtomic, scope: ScopeId::SYSTEM }
        };
        let access = self.aligned(access)?;
        (inst.op, inst.ty) =
            if is_load { (Op::Load(access), ty) } else { (Op::Store(access), TypeId::VOID) };
        Ok(())
    }

    fn atomic_rmw(&mut self, inst: &mut Inst) -> Result<()> {
        self.flag_word("volatile", Flags::VOLATILE, inst);
        if self.word() == "elementwise" {
            return self.fail("`elementwise` atomics are not supported");
        }
        let op = self.keyword("an atomic operation", RmwOp::from_keyword)?;
        self.pointer_operand()?;
        self.need(b',')?;
        let value = self.typed_operand()?;
        let types = &self.module.types;
        match op {
            RmwOp::Xchg => self.require(types.vector_len(value.ty).is_none(), value, "a scalar")?,
            _ if op.is_float() => {
                self.require(types.float_kind(value.ty).is_some(), value, "a float")?
            }
            _ => self.require(matches!(types[value.ty], Type::Int(_)), value, "an integer")?,
        }
        let access = self.atomic(value.ty, value.pos, &[Ordering::Unordered])?;
        (inst.op, inst.ty) = (Op::AtomicRmw(op, self.aligned(access)?), value.ty);
        Ok(())
    }

    fn compare_exchange(&mut self, inst: &mut Inst) -> Result<()> {
        self.flag_word("weak", Flags::WEAK, inst);
        self.flag_word("volatile", Flags::VOLATILE, inst);
        self.pointer_operand()?;
        self.need(b',')?;
        let expected = self.typed_operand()?;
        let ok = matches!(self.module.types[expected.ty], Type::Int(_) | Type::Ptr(_));
        self.require(ok, expected, "an integer or a pointer")?;
        self.need(b',')?;
        let new = self.typed_operand()?;
        self.check_same(new.ty, expected.ty, new.pos)?;
        let access = self.atomic(new.ty, new.pos, &[Ordering::Unordered])?;
        let failure = self.ordering(&[Ordering::Unordered, Ordering::Release, Ordering::AcqRel])?;
        inst.op = Op::CmpXchg(failure, self.aligned(access)?);
        inst.ty =
            self.intern(Type::Struct { fields: [new.ty, TypeId::I1].into(), packed: false })?;
        Ok(())
    }
}
