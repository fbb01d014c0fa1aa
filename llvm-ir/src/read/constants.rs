//! Reads constants and constant expressions.

use super::floats::{float, quad};
use super::lexer::{self, Kind, NO_NUMBER};
use super::parser::Parser;
use super::tables::Typed;
use crate::{
    BinaryOp, CastOp, Const, ConstId, ConstKind, Error, FloatPredicate, IntPredicate, Op, Pos,
    Result, Type, TypeId, Value,
};

impl Parser<'_> {
    /// Adds a constant that is shared with no other, so that it can be filled in later.
    pub fn reserve_constant(&mut self, ty: TypeId) -> ConstId {
        self.module.consts.push(Const { ty, kind: ConstKind::Poison });
        ConstId(self.module.consts.len() as u32 - 1)
    }

    pub fn int_constant(&mut self, ty: TypeId, value: u64) -> ConstId {
        let consts = &mut self.module.consts;
        *self.const_state.ints.entry((ty, value)).or_insert_with(|| {
            consts.push(Const { ty, kind: ConstKind::Int(value.into()) });
            ConstId(consts.len() as u32 - 1)
        })
    }

    pub fn add_constant(&mut self, ty: TypeId, kind: ConstKind) -> ConstId {
        if let ConstKind::Int(value) = kind
            && let Ok(value) = u64::try_from(value)
        {
            return self.int_constant(ty, value);
        }
        let consts = &mut self.module.consts;
        *self.const_state.others.entry(Const { ty, kind }).or_insert_with_key(|constant| {
            consts.push(constant.clone());
            ConstId(consts.len() as u32 - 1)
        })
    }

    pub fn typed_constant(&mut self) -> Result<ConstId> {
        let ty = self.sized_type()?;
        self.constant(ty)
    }

    pub fn constant(&mut self, ty: TypeId) -> Result<ConstId> {
        match (self.token.kind, &self.module.types[ty]) {
            (Kind::Integer, &Type::Int(bits @ ..=64)) if self.token.number != NO_NUMBER => {
                let value = self.bump().number & u64::MAX >> (64 - bits);
                Ok(self.int_constant(ty, value))
            }
            (Kind::Global, Type::Ptr(_)) => {
                let token = self.bump();
                self.use_symbol(token, ty)
            }
            _ => {
                let kind = self.nested(|p| p.constant_kind(ty))?;
                Ok(self.add_constant(ty, kind))
            }
        }
    }

    fn constant_kind(&mut self, ty: TypeId) -> Result<ConstKind> {
        let (token, text) = (self.token, self.text(self.token));
        let kind = match (token.kind, &self.module.types[ty], self.word()) {
            (Kind::Integer, &Type::Int(bits), _) => {
                integer(text.trim_start_matches(['-', '+']), 10, text.starts_with('-'), bits)
            }
            (Kind::Float, &Type::Float(kind), _) => match float(text, kind) {
                Some(bits) => ConstKind::Float(bits),
                None => {
                    let (text, ty) = (self.quote(token), self.show(ty));
                    return self.fail(format!("{text} is not a value of type {ty}"));
                }
            },
            (Kind::Float, Type::Quad, _) => match quad(text) {
                Some(bits) => ConstKind::Int(bits),
                None => {
                    return self
                        .fail("an `fp128` that is not written as its bits is not supported");
                }
            },
            (_, Type::Int(1), "true") => ConstKind::Int(1),
            (_, Type::Int(1), "false") => ConstKind::Int(0),
            (_, _, "undef") => ConstKind::Undef,
            (_, _, "poison") => ConstKind::Poison,
            (_, &Type::Int(bits), "zeroinitializer") => integer("", 10, false, bits),
            (_, Type::Float(_), "zeroinitializer") => ConstKind::Float(0),
            (_, _, "zeroinitializer") | (_, Type::Ptr(_), "null") | (_, Type::Token, "none") => {
                ConstKind::Zero
            }
            (_, &Type::Int(bits), word) if is_hex_integer(word) => hex_integer(word, bits),
            (_, &Type::Array(TypeId::I8, len), "c") => return self.byte_string(len),
            (_, &Type::Vector(element, len), "splat") => {
                self.bump();
                self.need(b'(')?;
                let item = self.member_constant(Some(element))?;
                self.need(b')')?;
                return Ok(ConstKind::Aggregate(vec![item; len as usize].into()));
            }
            (Kind::Punct(b'['), &Type::Array(_, len), _) => return self.members(ty, len, b']'),
            (Kind::Punct(b'<'), &Type::Vector(_, len), _) => {
                return self.members(ty, len.into(), b'>');
            }
            (Kind::Punct(b'{'), Type::Struct { fields, packed: false }, _) => {
                return self.members(ty, fields.len() as u64, b'}');
            }
            (Kind::Punct(b'<'), Type::Struct { fields, packed: true }, _) => {
                let len = fields.len() as u64;
                self.bump();
                let kind =
                    if self.at(b'{') { self.members(ty, len, b'}') } else { self.expected("`{`") }?;
                return self.need(b'>').map(|()| kind);
            }
            (_, Type::Ptr(_), "dso_local_equivalent" | "no_cfi") => {
                self.bump();
                let operands = [self.constant(ty)?].into();
                let op = Op::Cast(CastOp::Bitcast);
                return Ok(ConstKind::Expr { op, flags: Default::default(), operands });
            }
            (_, _, word @ ("blockaddress" | "ptrauth")) => {
                return self.fail(format!("`{word}` is not supported"));
            }
            _ => {
                let (result, kind) = self.expression(ty)?;
                return self.check_same(result, ty, token.pos()).map(|()| kind);
            }
        };
        self.bump();
        Ok(kind)
    }

    fn byte_string(&mut self, len: u64) -> Result<ConstKind> {
        self.bump();
        let token = self.need_kind(Kind::String, "a string")?;
        let text = self.text(token);
        let bytes = lexer::unescape(&text[1..text.len() - 1]);
        if bytes.len() as u64 != len {
            let message = format!("this string has {} bytes, and its type {len}", bytes.len());
            return Err(Error::new(token.pos(), message));
        }
        Ok(ConstKind::Bytes(bytes.into()))
    }

    fn member_constant(&mut self, wanted: Option<TypeId>) -> Result<ConstId> {
        let Some(wanted) = wanted else { return self.fail("more members than the type has") };
        let pos = self.pos();
        let ty = self.any_type()?;
        self.check_same(ty, wanted, pos)?;
        self.constant(ty)
    }

    fn members(&mut self, ty: TypeId, len: u64, close: u8) -> Result<ConstKind> {
        let (open, mut items) = (self.bump(), Vec::new());
        self.list(close, |p| {
            let wanted = p.module.types.member(ty, items.len() as u64);
            p.member_constant(wanted).map(|item| items.push(item))
        })?;
        if items.len() as u64 != len {
            let message = format!("{} has {len} members, not {}", self.show(ty), items.len());
            return Err(Error::new(open.pos(), message));
        }
        Ok(ConstKind::Aggregate(items.into()))
    }

    /// An expression with no type before it, as the target of an alias is written.
    pub fn untyped_expression(&mut self) -> Result<ConstId> {
        let (ty, kind) = self.expression(TypeId::VOID)?;
        Ok(self.add_constant(ty, kind))
    }

    /// Also takes the operators that older versions of LLVM allowed in constants.
    fn expression(&mut self, ty: TypeId) -> Result<(TypeId, ConstKind)> {
        let (pos, word) = (self.pos(), self.word());
        let mut op = match word {
            "getelementptr" => Op::Gep { source: ty },
            "extractelement" => Op::ExtractElement,
            "insertelement" => Op::InsertElement,
            "shufflevector" => Op::ShuffleVector,
            "select" => Op::Select,
            "icmp" => Op::ICmp(IntPredicate::Eq),
            "fcmp" => Op::FCmp(FloatPredicate::False),
            _ => match (CastOp::from_keyword(word), BinaryOp::from_keyword(word)) {
                (Some(cast), _) => Op::Cast(cast),
                (_, Some(binary)) => Op::Binary(binary),
                _ => return self.expected(&format!("a value of type {}", self.show(ty))),
            },
        };
        self.bump();
        let flags = self.flags(op)?;
        self.predicate(&mut op)?;
        if self.eat_word("inrange") {
            self.skip_brackets()?;
        }
        self.need(b'(')?;
        if let Op::Gep { source } = &mut op {
            *source = self.sized_type()?;
            self.need(b',')?;
        }
        let (mut operands, mut typed, mut target) = (Vec::new(), Vec::new(), ty);
        self.list(b')', |p| {
            let (pos, ty) = (p.pos(), p.value_type()?);
            let id = p.constant(ty)?;
            operands.push(id);
            typed.push(Typed { ty, pos, value: Some(Value::Const(id)) });
            if let Op::Cast(_) = op {
                p.need_word("to")?;
                target = p.value_type()?;
            }
            Ok(())
        })?;
        let result = self.result_type(op, &typed, target, pos)?;
        Ok((result, ConstKind::Expr { op, flags, operands: operands.into() }))
    }

    #[inline]
    pub fn check_same(&self, found: TypeId, wanted: TypeId, pos: Pos) -> Result<()> {
        if found == wanted {
            return Ok(());
        }
        let (wanted, found) = (self.show(wanted), self.show(found));
        Err(Error::new(pos, format!("expected type {wanted}, found {found}")))
    }
}

/// The low `bits` of a number, as LLVM too takes them.
fn integer(digits: &str, radix: u32, negative: bool, bits: u32) -> ConstKind {
    let mut words = smallvec::SmallVec::<[u64; 2]>::from_elem(0, bits.div_ceil(64).max(2) as usize);
    // Both radixes are even, so digits before the last `bits` cannot reach the low `bits`.
    for digit in digits[digits.len().saturating_sub(bits as usize)..].chars() {
        let mut carry = u128::from(digit.to_digit(radix).unwrap_or(0));
        for word in &mut words {
            carry += u128::from(*word) * u128::from(radix);
            (*word, carry) = (carry as u64, carry >> 64);
        }
    }
    let mut carry = negative;
    for (index, word) in words.iter_mut().enumerate() {
        if negative {
            (*word, carry) = (!*word).overflowing_add(carry.into());
        }
        let unused = (index as u32 * 64 + 64).saturating_sub(bits);
        *word &= u64::MAX.checked_shr(unused).unwrap_or(0);
    }
    match words[..] {
        [low, high] => ConstKind::Int(u128::from(high) << 64 | u128::from(low)),
        _ => ConstKind::WideInt(words[..].into()),
    }
}

fn is_hex_integer(word: &str) -> bool {
    let digits = word.strip_prefix("u0x").or_else(|| word.strip_prefix("s0x"));
    digits.is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|b| b.is_ascii_hexdigit()))
}

/// `u0x...`, or `s0x...`, whose highest set bit is its sign.
fn hex_integer(word: &str, bits: u32) -> ConstKind {
    let digits = word[3..].trim_start_matches('0');
    match digits.chars().next().and_then(|first| first.to_digit(16)) {
        Some(first) if word.starts_with('s') => {
            let extended = (first | 0xf << first.ilog2()) & 0xf;
            let ones = "f".repeat(bits as usize / 4);
            integer(&format!("{ones}{extended:x}{}", &digits[1..]), 16, false, bits)
        }
        _ => integer(digits, 16, false, bits),
    }
}
