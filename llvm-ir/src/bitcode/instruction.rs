//! Writes one instruction, and works out the type of its result.

use super::attributes::RESULT;
use super::module::Decoder;
use super::records::Names;
use super::spelling::{self, Align, Convention, FAST_MATH, FlagWords, GEP_FLAGS, Quoted};
use super::stream::{Record, signed};
use super::types::{self, TypeKind, TypeRef, TypeTable};
use super::{invalid, lookup, unsupported};
use crate::Result;

const BINARY: u64 = 2;
const CAST: u64 = 3;
const EXTRACT_ELEMENT: u64 = 6;
const INSERT_ELEMENT: u64 = 7;
const SHUFFLE: u64 = 8;
const RETURN: u64 = 10;
const BRANCH: u64 = 11;
const SWITCH: u64 = 12;
const UNREACHABLE: u64 = 15;
const PHI: u64 = 16;
const ALLOCA: u64 = 19;
const LOAD: u64 = 20;
const VA_ARG: u64 = 23;
const EXTRACT_VALUE: u64 = 26;
const INSERT_VALUE: u64 = 27;
const COMPARE: u64 = 28;
const SELECT: u64 = 29;
const CALL: u64 = 34;
const FENCE: u64 = 36;
const ATOMIC_LOAD: u64 = 41;
const GEP: u64 = 43;
const STORE: u64 = 44;
const ATOMIC_STORE: u64 = 45;
const COMPARE_EXCHANGE: u64 = 46;
const NEGATE: u64 = 56;
const FREEZE: u64 = 58;
const ATOMIC_RMW: u64 = 59;

pub fn is_terminator(code: u64) -> bool {
    matches!(code, RETURN | BRANCH | SWITCH | UNREACHABLE)
}

pub fn has_result(mut record: Record, types: &TypeTable) -> Result<bool> {
    match record.code {
        CALL => match &CallHead::read(&mut record, types)?.ty.shape {
            TypeKind::Function { result, .. } => Ok(!matches!(result.shape, TypeKind::Void)),
            _ => Err(invalid("a call has no function type")),
        },
        13 => Err(unsupported("`invoke`")),
        31 => Err(unsupported("`indirectbr`")),
        39 | 47..=52 => Err(unsupported("exception handling")),
        57 => Err(unsupported("`callbr`")),
        code => Ok(!is_terminator(code) && !matches!(code, STORE | ATOMIC_STORE | FENCE)),
    }
}

/// The fields of a call that come before its callee.
struct CallHead {
    attributes: u64,
    /// The calling convention, among bits that say how the call is a tail call.
    kind: u64,
    fast_math: u64,
    ty: TypeRef,
}

impl CallHead {
    fn read(record: &mut Record, types: &TypeTable) -> Result<Self> {
        let [attributes, kind] = record.array()?;
        let fast_math = if kind >> 17 & 1 == 1 { record.field()? } else { 0 };
        Ok(CallHead { attributes, kind, fast_math, ty: types.get(record.field()?)? })
    }
}

struct TypedValue {
    id: u64,
    ty: TypeRef,
}

pub struct Writer<'w, 'a> {
    pub decoder: &'w mut Decoder<'a>,
    pub names: &'w Names,
    pub record: Record<'w, 'a>,
}

impl Writer<'_, '_> {
    /// A value, counted back from this instruction's.
    fn relative(&self, distance: u64) -> u64 {
        (self.decoder.values.len() as u32).wrapping_sub(distance as u32).into()
    }

    fn operand_of(&mut self, ty: &TypeRef) -> Result<TypedValue> {
        let distance = self.record.field()?;
        Ok(TypedValue { id: self.relative(distance), ty: ty.clone() })
    }

    /// One that is defined later has its type in the next field.
    fn operand(&mut self) -> Result<TypedValue> {
        let distance = self.record.field()?;
        let id = self.relative(distance);
        let is_known = id < self.decoder.values.len() as u64;
        Ok(TypedValue { id, ty: if is_known { self.decoder.type_of(id)? } else { self.ty()? } })
    }

    fn ty(&mut self) -> Result<TypeRef> {
        self.decoder.types.get(self.record.field()?)
    }

    fn flags(&mut self, words: &'static [&'static str]) -> FlagWords {
        FlagWords(self.record.optional().unwrap_or(0), words)
    }

    fn word(&mut self, text: &str) {
        self.decoder.out.push_str(text);
    }

    fn value(&mut self, id: u64) -> Result<()> {
        if id < self.decoder.values.len() as u64 {
            return self.decoder.value(id);
        }
        let names = self.names;
        self.word(lookup(&names.results, id - names.first_result, "value")?);
        Ok(())
    }

    /// Writes a space, and the operands with their types.
    fn typed(&mut self, operands: &[&TypedValue]) -> Result<()> {
        for (index, operand) in operands.iter().enumerate() {
            self.decoder.out.extend([if index == 0 { " " } else { ", " }, &operand.ty.text, " "]);
            self.value(operand.id)?;
        }
        Ok(())
    }

    fn pair(&mut self, left: &TypedValue, right: &TypedValue) -> Result<()> {
        self.typed(&[left])?;
        self.word(", ");
        self.value(right.id)
    }

    fn block(&mut self, before: &str, index: u64) -> Result<()> {
        self.decoder.out.extend([before, lookup(&self.names.blocks, index, "block")?]);
        Ok(())
    }

    /// Returns the result's type, if there is a result.
    pub fn instruction(mut self) -> Result<Option<TypeRef>> {
        match self.record.code {
            RETURN | BRANCH | SWITCH | UNREACHABLE => self.terminator().map(|()| None),
            CALL => self.call().map(Some),
            PHI => self.phi().map(Some),
            ALLOCA => self.alloca().map(Some),
            LOAD | ATOMIC_LOAD | STORE | ATOMIC_STORE => self.load_or_store().map(Some),
            COMPARE_EXCHANGE => self.compare_exchange().map(Some),
            ATOMIC_RMW => self.atomic_rmw().map(Some),
            FENCE => {
                let [ordering, scope] = self.record.array()?;
                self.word("fence");
                self.atomic(scope, &[ordering]).map(|()| None)
            }
            GEP => self.gep().map(Some),
            VA_ARG => {
                let list = self.ty()?;
                let (list, ty) = (self.operand_of(&list)?, self.ty()?);
                self.word("va_arg");
                self.typed(&[&list])?;
                put!(self.decoder.out, ", {ty}");
                Ok(Some(ty))
            }
            EXTRACT_ELEMENT | INSERT_ELEMENT | SHUFFLE | EXTRACT_VALUE | INSERT_VALUE => {
                self.member_access().map(Some)
            }
            BINARY | CAST | COMPARE | SELECT | NEGATE | FREEZE => self.arithmetic().map(Some),
            code => Err(unsupported(format!("instruction code {code} of the bitcode"))),
        }
    }

    fn arithmetic(&mut self) -> Result<TypeRef> {
        let first = self.operand()?;
        match self.record.code {
            BINARY => {
                let second = self.operand_of(&first.ty)?;
                let (keyword, words) = spelling::binary(self.record.field()?, first.ty.is_float())?;
                let flags = self.flags(words);
                put!(self.decoder.out, "{keyword}{flags}");
                self.pair(&first, &second)?;
            }
            CAST => {
                let (ty, (keyword, words)) = (self.ty()?, spelling::cast(self.record.field()?)?);
                let flags = self.flags(words);
                put!(self.decoder.out, "{keyword}{flags}");
                self.typed(&[&first])?;
                put!(self.decoder.out, " to {ty}");
                return Ok(ty);
            }
            COMPARE => {
                let second = self.operand_of(&first.ty)?;
                let ((keyword, words), predicate) = spelling::comparison(self.record.field()?)?;
                let flags = self.flags(words);
                put!(self.decoder.out, "{keyword}{flags} {predicate}");
                self.pair(&first, &second)?;
                return Ok(first.ty.with_element(types::int(1)));
            }
            SELECT => {
                let (second, condition) = (self.operand_of(&first.ty)?, self.operand()?);
                let flags = self.flags(FAST_MATH);
                put!(self.decoder.out, "select{flags}");
                self.typed(&[&condition, &first, &second])?;
            }
            NEGATE => {
                self.record.field()?;
                let flags = self.flags(FAST_MATH);
                put!(self.decoder.out, "fneg{flags}");
                self.typed(&[&first])?;
            }
            _ => {
                self.word("freeze");
                self.typed(&[&first])?;
            }
        }
        Ok(first.ty)
    }

    fn member_access(&mut self) -> Result<TypeRef> {
        let whole = self.operand()?;
        let mut ty = whole.ty.clone();
        match self.record.code {
            EXTRACT_ELEMENT => {
                let index = self.operand()?;
                self.word("extractelement");
                self.typed(&[&whole, &index])?;
                ty = ty.member(0)?.clone();
            }
            INSERT_ELEMENT => {
                let (element, index) = (self.operand_of(ty.member(0)?)?, self.operand()?);
                self.word("insertelement");
                self.typed(&[&whole, &element, &index])?;
            }
            SHUFFLE => {
                let (other, mask) = (self.operand_of(&ty)?, self.operand()?);
                self.word("shufflevector");
                self.typed(&[&whole, &other, &mask])?;
                ty = mask.ty.with_element(ty.member(0)?.clone());
            }
            EXTRACT_VALUE => {
                self.word("extractvalue");
                self.typed(&[&whole])?;
                for &index in self.record.fields {
                    put!(self.decoder.out, ", {index}");
                    ty = ty.member(index)?.clone();
                }
            }
            _ => {
                let member = self.operand()?;
                self.word("insertvalue");
                self.typed(&[&whole, &member])?;
                self.record.fields.iter().for_each(|index| put!(self.decoder.out, ", {index}"));
            }
        }
        Ok(ty)
    }

    fn gep(&mut self) -> Result<TypeRef> {
        let (flags, source, base) = (self.flags(GEP_FLAGS), self.ty()?, self.operand()?);
        put!(self.decoder.out, "getelementptr{flags} {source},");
        self.typed(&[&base])?;
        let mut ty = base.ty;
        while !self.record.fields.is_empty() {
            let index = self.operand()?;
            self.word(",");
            self.typed(&[&index])?;
            if let TypeKind::Pointer(_) = ty.shape {
                ty = index.ty.with_element(ty);
            }
        }
        Ok(ty)
    }

    fn phi(&mut self) -> Result<TypeRef> {
        let ty = self.ty()?;
        let pairs = self.record.take(self.record.fields.len() as u64 & !1)?;
        let flags = self.flags(FAST_MATH);
        put!(self.decoder.out, "phi{flags} {ty}");
        for (index, pair) in pairs.chunks(2).enumerate() {
            self.word(if index == 0 { " [ " } else { ", [ " });
            self.value(self.relative(signed(pair[0]) as u64))?;
            self.block(", ", pair[1])?;
            self.word(" ]");
        }
        Ok(ty)
    }

    fn terminator(&mut self) -> Result<()> {
        match (self.record.code, self.record.fields) {
            (RETURN, []) => self.word("ret void"),
            (RETURN, _) => {
                let result = self.operand()?;
                self.word("ret");
                self.typed(&[&result])?;
            }
            (BRANCH, &[target]) => self.block("br label ", target)?,
            (BRANCH, &[then, otherwise, condition]) => {
                self.word("br i1 ");
                self.value(self.relative(condition))?;
                self.block(", label ", then)?;
                self.block(", label ", otherwise)?;
            }
            (SWITCH, &[ty, value, default, ref cases @ ..]) if cases.len() % 2 == 0 => {
                self.word("switch");
                self.typed(&[&TypedValue {
                    id: self.relative(value),
                    ty: self.decoder.types.get(ty)?,
                }])?;
                self.block(", label ", default)?;
                self.word(" [");
                for case in cases.chunks(2) {
                    self.word("\n    ");
                    self.decoder.typed_value(case[0])?;
                    self.block(", label ", case[1])?;
                }
                self.word("\n  ]");
            }
            (UNREACHABLE, _) => self.word("unreachable"),
            _ => return Err(invalid("a branch is damaged")),
        }
        Ok(())
    }

    fn call(&mut self) -> Result<TypeRef> {
        let head = CallHead::read(&mut self.record, &self.decoder.types)?;
        let TypeKind::Function { result, params, variadic } = &head.ty.shape else {
            return Err(invalid("a call has no function type"));
        };
        let (callee, list) = (self.operand()?, self.decoder.attributes.list(head.attributes)?);
        self.word(match head.kind {
            kind if kind >> 14 & 1 == 1 => "musttail call",
            kind if kind & 1 == 1 => "tail call",
            _ => "call",
        });
        let (flags, convention) = (FlagWords(head.fast_math, FAST_MATH), head.kind >> 1 & 0x3ff);
        put!(self.decoder.out, "{flags}{}{}", Convention(convention), list.at(RESULT));
        if let TypeKind::Pointer(space) = callee.ty.shape
            && space != u64::from(self.decoder.layout.program_space)
        {
            put!(self.decoder.out, " addrspace({space})");
        }
        put!(self.decoder.out, " {} ", if *variadic { &head.ty } else { result });
        self.value(callee.id)?;
        self.word("(");
        let mut count = 0;
        while count < params.len() || *variadic && !self.record.fields.is_empty() {
            let argument = match params.get(count) {
                Some(ty) => self.operand_of(ty)?,
                None => self.operand()?,
            };
            let separator = if count == 0 { "" } else { ", " };
            count += 1;
            self.decoder.out.extend([separator, &argument.ty.text, list.at(count as u64), " "]);
            match argument.ty.shape {
                TypeKind::MetadataTable if self.decoder.metadata.is_value(argument.id) => {
                    self.word("!{}")
                }
                TypeKind::MetadataTable => self.decoder.mention(argument.id)?,
                _ => self.value(argument.id)?,
            }
        }
        self.decoder.out.extend([")", list.of_function()]);
        Ok(result.clone())
    }

    fn alloca(&mut self) -> Result<TypeRef> {
        let (ty, count_type, [count, packed]) = (self.ty()?, self.ty()?, self.record.array()?);
        let space = self.record.optional().unwrap_or(self.decoder.layout.alloca_space.into());
        let flags = FlagWords(packed >> 5 & 0b101, &["inalloca", "", "swifterror"]);
        put!(self.decoder.out, "alloca{flags} {ty},");
        self.typed(&[&TypedValue { id: count, ty: count_type }])?;
        let align = Align(",", packed & 0x1f | (packed >> 8 & 7) << 5);
        put!(self.decoder.out, "{align}, addrspace({space})");
        Ok(types::pointer(space))
    }

    fn atomic(&mut self, scope: u64, orderings: &[u64]) -> Result<()> {
        let name = lookup(&self.decoder.scopes, scope, "synchronisation scope")?;
        if !name.is_empty() {
            put!(self.decoder.out, " syncscope({})", Quoted(name));
        }
        for &ordering in orderings {
            put!(self.decoder.out, " {}", spelling::ordering(ordering)?);
        }
        Ok(())
    }

    fn load_or_store(&mut self) -> Result<TypeRef> {
        let is_atomic = matches!(self.record.code, ATOMIC_LOAD | ATOMIC_STORE);
        let pointer = self.operand()?;
        let is_store = matches!(self.record.code, STORE | ATOMIC_STORE);
        let stored = is_store.then(|| self.operand()).transpose()?;
        let ty = match &stored {
            Some(value) => value.ty.clone(),
            None => self.ty()?,
        };
        let [align, volatile] = self.record.array()?;
        let flags = FlagWords(u64::from(is_atomic) | (volatile & 1) << 1, &["atomic", "volatile"]);
        if let Some(value) = &stored {
            put!(self.decoder.out, "store{flags}");
            self.typed(&[value, &pointer])?;
        } else {
            put!(self.decoder.out, "load{flags} {ty},");
            self.typed(&[&pointer])?;
        }
        if is_atomic {
            let [ordering, scope] = self.record.array()?;
            self.atomic(scope, &[ordering])?;
        }
        put!(self.decoder.out, "{}", Align(",", align));
        Ok(ty)
    }

    fn compare_exchange(&mut self) -> Result<TypeRef> {
        let (pointer, expected) = (self.operand()?, self.operand()?);
        let new = self.operand_of(&expected.ty)?;
        let [volatile, success, scope, failure, weak, align] = self.record.array()?;
        let flags = FlagWords(weak & 1 | (volatile & 1) << 1, &["weak", "volatile"]);
        put!(self.decoder.out, "cmpxchg{flags}");
        self.typed(&[&pointer, &expected, &new])?;
        self.atomic(scope, &[success, failure])?;
        put!(self.decoder.out, "{}", Align(",", align));
        types::structure(vec![new.ty, types::int(1)], false)
    }

    fn atomic_rmw(&mut self) -> Result<TypeRef> {
        let (pointer, value) = (self.operand()?, self.operand()?);
        let [operation, volatile, ordering, scope, align] = self.record.array()?;
        let flags = FlagWords(volatile & 1 | operation >> 5 << 1, &["volatile", "elementwise"]);
        let operation = spelling::atomic_operation(operation & 31)?;
        put!(self.decoder.out, "atomicrmw{flags} {operation}");
        self.typed(&[&pointer, &value])?;
        self.atomic(scope, &[ordering])?;
        put!(self.decoder.out, "{}", Align(",", align));
        Ok(value.ty)
    }
}
