//! Reads types. Pointers in the old `T*` form become opaque pointers.

use super::lexer::{self, Kind, Token};
use super::parser::Parser;
use super::tables::{Extent, Name};
use super::{MAX_INT_BITS, MAX_NESTING, MAX_VALUE_WORDS, MAX_VECTOR_LEN};
use crate::{Error, Pos, Result, Type, TypeId};

impl<'a> Parser<'a> {
    /// Gives a layout to each type that has none yet.
    pub fn lay_out_types(&mut self) -> Result<()> {
        for id in (self.module.layouts.len()..self.module.types.count()).map(|i| TypeId(i as u32)) {
            let (module, extents) = (&self.module, &self.type_state.extents);
            let Some(layout) = module.data_layout.lay_out(&module.types, id, &module.layouts)
            else {
                return self.fail("this type is too large for any address space");
            };
            let (parts, count) = match &module.types[id] {
                Type::Vector(element, len) => (std::slice::from_ref(element), u64::from(*len)),
                Type::Array(element, len) => (std::slice::from_ref(element), *len),
                Type::Struct { fields, .. } => (&fields[..], 1),
                _ => (&[][..], 0),
            };
            let parts = parts.iter().map(|part| extents[part.index()]);
            let depth = parts.clone().map(|part| part.depth + 1).max().unwrap_or(0);
            let words = parts.fold(0u64, |sum, part| sum.saturating_add(part.words));
            let words = words.saturating_mul(count).max(layout.store_size.div_ceil(4)).max(1);
            if depth > MAX_NESTING {
                return self.fail(format!("types nest deeper than the limit of {MAX_NESTING}"));
            }
            self.module.layouts.push(layout);
            self.type_state.extents.truncate(id.index());
            self.type_state.extents.push(Extent { depth, words });
        }
        Ok(())
    }

    pub fn intern(&mut self, ty: Type) -> Result<TypeId> {
        let id = self.module.types.intern(ty);
        self.lay_out_types()?;
        Ok(id)
    }

    pub fn pointer_type(&mut self, space: u32) -> Result<TypeId> {
        if let Some(&Some(known)) = self.type_state.pointers.get(space as usize) {
            return Ok(known);
        }
        let id = self.intern(Type::Ptr(space))?;
        if let Some(slot) = self.type_state.pointers.get_mut(space as usize) {
            *slot = Some(id);
        }
        Ok(id)
    }

    pub fn show(&self, ty: TypeId) -> String {
        format!("`{}`", self.module.types.show(ty))
    }

    /// Refuses a type that an SSA value cannot have.
    #[inline]
    pub fn check_value_type(&self, ty: TypeId, pos: Pos) -> Result<()> {
        if !self.module.layout(ty).sized && ty != TypeId::TOKEN {
            return Err(Error::new(pos, format!("a value cannot have type {}", self.show(ty))));
        }
        if self.type_state.extents[ty.index()].words > MAX_VALUE_WORDS {
            let ty = self.show(ty);
            let message =
                format!("a value of type {ty} is over the limit of {MAX_VALUE_WORDS} words");
            return Err(Error::new(pos, message));
        }
        Ok(())
    }

    #[inline]
    pub fn value_type(&mut self) -> Result<TypeId> {
        let pos = self.pos();
        let ty = self.any_type()?;
        self.check_value_type(ty, pos)?;
        Ok(ty)
    }

    pub fn sized_type(&mut self) -> Result<TypeId> {
        let pos = self.pos();
        let ty = self.any_type()?;
        if !self.module.layout(ty).sized {
            return Err(Error::new(pos, format!("the type {} has no size", self.show(ty))));
        }
        Ok(ty)
    }

    #[inline]
    pub fn any_type(&mut self) -> Result<TypeId> {
        let ty = self.base_type()?;
        match self.token.kind {
            Kind::Punct(b'(' | b'*') | Kind::Word => self.type_suffixes(ty),
            _ => Ok(ty),
        }
    }

    fn type_suffixes(&mut self, mut ty: TypeId) -> Result<TypeId> {
        loop {
            ty = match self.token.kind {
                Kind::Punct(b'(') => self.nested(|p| p.function_type(ty))?,
                _ if self.at_pointer_suffix() => {
                    let space = self.address_space()?.unwrap_or(0);
                    self.need(b'*')?;
                    self.pointer_type(space)?
                }
                _ => return Ok(ty),
            };
        }
    }

    #[inline]
    fn at_pointer_suffix(&self) -> bool {
        // In `call void addrspace(1) @f` and the like, no star follows.
        self.at(b'*')
            || self.word() == "addrspace" && {
                let next = |token: Token| lexer::token(self.source.as_bytes(), token.end as usize);
                next(next(next(self.peek()))).kind == Kind::Punct(b'*')
            }
    }

    #[inline]
    fn base_type(&mut self) -> Result<TypeId> {
        let ty = match (self.token.kind, self.token.number) {
            (Kind::IntType, 32) => TypeId::I32,
            (Kind::IntType, 64) => TypeId::I64,
            (Kind::IntType, 1) => TypeId::I1,
            (Kind::IntType, 8) => TypeId::I8,
            (Kind::FixedType, id) => TypeId(id as u32),
            (Kind::IntType, 16) => TypeId::I16,
            (Kind::Word, _) if let Some(known) = self.known_pointer() => known,
            _ => return self.nested(Self::compound_type),
        };
        self.bump();
        Ok(ty)
    }

    /// A quick way through `ptr addrspace(1)` as LLVM prints it, up to its last token.
    #[inline]
    fn known_pointer(&mut self) -> Option<TypeId> {
        const START: &[u8] = b"ptr addrspace(";
        let rest = self.source.as_bytes()[self.token.start as usize..].strip_prefix(START)?;
        let &[digit @ b'0'..=b'9', b')', ..] = rest else { return None };
        let known = self.type_state.pointers[usize::from(digit - b'0')]?;
        self.token.end = self.token.start + START.len() as u32 + 2;
        Some(known)
    }

    fn compound_type(&mut self) -> Result<TypeId> {
        match (self.token.kind, self.word()) {
            (Kind::Word, "ptr") => {
                self.bump();
                let space = self.address_space()?.unwrap_or(0);
                self.pointer_type(space)
            }
            (Kind::Word, word)
                if let Some(Ok(bits @ 1..=MAX_INT_BITS)) =
                    word.strip_prefix('b').map(str::parse) =>
            {
                self.bump();
                self.has_byte_types = true;
                self.intern(Type::Int(bits))
            }
            (Kind::IntType, _) => {
                if !(1..=MAX_INT_BITS.into()).contains(&self.token.number) {
                    return self
                        .fail(format!("an integer type must have 1 to {MAX_INT_BITS} bits"));
                }
                let bits = self.bump().number as u32;
                self.intern(Type::Int(bits))
            }
            (Kind::Punct(b'['), _) => {
                self.bump();
                let len = self.unsigned()?;
                self.need_word("x")?;
                let element = self.member_type()?;
                let ty = self.intern(Type::Array(element, len))?;
                self.need(b']').map(|()| ty)
            }
            (Kind::Punct(b'{'), _) => self.struct_type(false),
            (Kind::Punct(b'<'), _) => {
                self.bump();
                let ty = if self.at(b'{') { self.struct_type(true) } else { self.vector_type() }?;
                self.need(b'>').map(|()| ty)
            }
            (Kind::Local, _) => self.named_type(),
            (Kind::Word, "target") => {
                self.bump();
                let name = format!("target({})", self.skip_brackets()?);
                self.intern(Type::Opaque(name.into()))
            }
            (Kind::Word, "fp128") => {
                self.bump();
                self.intern(Type::Quad)
            }
            (Kind::Word, name @ ("x86_fp80" | "ppc_fp128" | "x86_amx" | "x86_mmx")) => {
                self.fail(format!("the type `{name}` is not supported"))
            }
            _ => self.expected("a type"),
        }
    }

    fn member_type(&mut self) -> Result<TypeId> {
        let pos = self.pos();
        let ty = self.any_type()?;
        match self.module.types[ty] {
            Type::Void | Type::Label | Type::Metadata | Type::Token | Type::Function { .. } => {
                Err(Error::new(pos, format!("an aggregate cannot hold {}", self.show(ty))))
            }
            _ => Ok(ty),
        }
    }

    fn struct_type(&mut self, packed: bool) -> Result<TypeId> {
        let mut fields = Vec::new();
        self.need(b'{')?;
        self.list(b'}', |p| p.member_type().map(|field| fields.push(field)))?;
        self.intern(Type::Struct { fields: fields.into(), packed })
    }

    fn vector_type(&mut self) -> Result<TypeId> {
        if self.word() == "vscale" {
            return self.fail("scalable vectors are not supported");
        }
        let pos = self.pos();
        let len = self.unsigned()?;
        if !(1..=MAX_VECTOR_LEN.into()).contains(&len) {
            return Err(Error::new(
                pos,
                format!("a vector must have 1 to {MAX_VECTOR_LEN} elements"),
            ));
        }
        self.need_word("x")?;
        let pos = self.pos();
        let element = self.any_type()?;
        if !matches!(
            self.module.types[element],
            Type::Int(_) | Type::Float(_) | Type::Quad | Type::Ptr(_)
        ) {
            return Err(Error::new(pos, format!("a vector cannot hold {}", self.show(element))));
        }
        self.intern(Type::Vector(element, len as u32))
    }

    fn function_type(&mut self, result: TypeId) -> Result<TypeId> {
        let (mut params, mut variadic) = (Vec::new(), false);
        self.need(b'(')?;
        self.list(b')', |p| {
            variadic = p.eat_ellipsis()?;
            if !variadic {
                params.push(p.any_type()?);
            }
            Ok(())
        })?;
        if let Type::Function { .. } = self.module.types[result] {
            return self.fail("a function cannot return a function");
        }
        self.intern(Type::Function { result, params: params.into(), variadic })
    }

    /// The `...` that may end a list of parameters.
    pub fn eat_ellipsis(&mut self) -> Result<bool> {
        let found = self.eat_word("...");
        if found && !self.at(b')') { self.expected("`)`") } else { Ok(found) }
    }

    fn named_type(&mut self) -> Result<TypeId> {
        let token = self.bump();
        if self.at_pointer_suffix() {
            // What a pointer points at is dropped, so it need not be known. That allows cycles.
            return Ok(TypeId::I8);
        }
        let name = self.name(token);
        let problem = match self.type_state.named.get(&name) {
            Some(&(_, Some(ty))) => return Ok(ty),
            Some(_) => "contains itself",
            None => match self.definition_ahead(&name) {
                Some(pos) => return self.visit(pos, Self::type_definition),
                None => "is not defined",
            },
        };
        Err(Error::new(token.pos(), format!("the type {} {problem}", self.quote(token))))
    }

    fn definition_ahead(&mut self, name: &Name<'a>) -> Option<Pos> {
        let text = self.source.as_bytes();
        let next = |end: u32| lexer::token(text, end as usize);
        let mut window = [next(self.token.start.max(self.type_state.looked_to)); 3];
        while !self.type_state.ahead.contains_key(name) && window[2].kind != Kind::End {
            window = [window[1], window[2], next(window[2].end)];
            if (window[0].kind, window[1].kind) == (Kind::Local, Kind::Punct(b'='))
                && self.text(window[2]) == "type"
            {
                let defined = self.name(window[0]);
                self.type_state.ahead.entry(defined).or_insert(window[0].pos());
            }
            self.type_state.looked_to = window[2].start;
        }
        self.type_state.ahead.get(name).copied()
    }

    /// `%name = type ...`. It is read twice if it was used before its place.
    pub fn type_definition(&mut self) -> Result<TypeId> {
        let token = self.bump();
        let name = self.name(token);
        let earlier = self.type_state.named.insert(name.clone(), (token.pos(), None));
        if earlier.is_some_and(|(pos, _)| pos != token.pos()) {
            let message = format!("the type {} is defined twice", self.quote(token));
            return Err(Error::new(token.pos(), message));
        }
        self.need(b'=')?;
        self.need_word("type")?;
        let ty = match self.eat_word("opaque") {
            true => self.intern(Type::Opaque(self.text(token).into()))?,
            false => self.any_type()?,
        };
        self.type_state.named.insert(name, (token.pos(), Some(ty)));
        Ok(ty)
    }
}
