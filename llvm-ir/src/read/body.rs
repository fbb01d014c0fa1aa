//! Reads a function's body, and resolves the names of its values and blocks.

use indexmap::IndexMap;

use super::lexer::{Kind, Token};
use super::parser::Parser;
use super::structure;
use super::tables::{Body, Local, Name, Typed};
use crate::{Block, BlockId, CallSite, Error, Function, InstId, Result, Span, TypeId, Value};

/// An operand that has been read and not yet added to the function.
#[derive(Clone, Copy)]
pub enum Operand {
    Known(Value),
    Forward(Token, TypeId),
}

impl Body<'_> {
    pub fn reset(&mut self) {
        self.numbered.clear();
        // Clearing a map costs its capacity, which one large function would make every other pay.
        self.named = IndexMap::default();
        self.forward.clear();
        self.targets.clear();
    }
}

impl Parser<'_> {
    #[inline]
    fn find_local(&self, token: Token) -> Option<Local> {
        let Ok(number) = u32::try_from(token.number) else {
            return self.body.named.get(&self.spelling(token)).copied();
        };
        let numbered = &self.body.numbered;
        match numbered.get(number as usize) {
            Some(&(found, local)) if found == number => Some(local),
            _ if numbered.last()?.0 < number => None,
            _ => numbered.binary_search_by_key(&number, |e| e.0).ok().map(|i| numbered[i].1),
        }
    }

    fn define_local(&mut self, token: Option<Token>, local: Local) -> Result<()> {
        let next = self.body.numbered.last().map_or(0, |last| last.0.saturating_add(1));
        let Some(token) = token else {
            self.body.numbered.push((next, local));
            return Ok(());
        };
        let problem = match self.name(token) {
            Name::Number(number) if number >= next => {
                self.body.numbered.push((number, local));
                return Ok(());
            }
            Name::Number(_) => format!("is out of order: the next free number is {next}"),
            Name::Text(text) => match self.body.named.insert(text, local) {
                None => return Ok(()),
                Some(_) => "is defined twice".to_owned(),
            },
        };
        Err(Error::new(token.pos(), format!("{} {problem}", self.quote(token))))
    }

    pub fn define_value(&mut self, token: Option<Token>, value: Value, ty: TypeId) -> Result<()> {
        self.define_local(token, Local::Value(value, ty))
    }

    #[inline]
    fn as_value(&self, token: Token, local: Option<Local>, wanted: TypeId) -> Result<Value> {
        let problem = match local {
            Some(Local::Value(value, ty)) if ty == wanted => return Ok(value),
            Some(Local::Value(_, ty)) => {
                format!("has type {}, not {}", self.show(ty), self.show(wanted))
            }
            Some(Local::Block(_)) => "is a block, not a value".to_owned(),
            None => "is not defined".to_owned(),
        };
        Err(Error::new(token.pos(), format!("{} {problem}", self.quote(token))))
    }

    #[inline]
    pub fn read_operand(&mut self, ty: TypeId) -> Result<Operand> {
        if self.token.kind != Kind::Local {
            return Ok(Operand::Known(Value::Const(self.constant(ty)?)));
        }
        let token = self.bump();
        match self.find_local(token) {
            None => Ok(Operand::Forward(token, ty)),
            local => self.as_value(token, local, ty).map(Operand::Known),
        }
    }

    /// Adds an operand to the instruction being read. Returns its value if that is known.
    #[inline]
    pub fn push_operand(&mut self, operand: Operand) -> Option<Value> {
        let pool = &mut self.body.function.operand_pool;
        match operand {
            Operand::Known(value) => {
                pool.push(value);
                Some(value)
            }
            Operand::Forward(token, ty) => {
                self.body.forward.push((pool.len(), token, ty));
                pool.push(Value::Arg(u32::MAX));
                None
            }
        }
    }

    /// Reads and adds an operand whose type is known.
    pub fn operand(&mut self, ty: TypeId) -> Result<Typed> {
        let (pos, operand) = (self.pos(), self.read_operand(ty)?);
        let typed = Typed { ty, pos, value: self.push_operand(operand) };
        self.body.typed.push(typed);
        Ok(typed)
    }

    pub fn typed_operand(&mut self) -> Result<Typed> {
        let ty = self.value_type()?;
        self.operand(ty)
    }

    /// Reads a block's name into the target pool.
    pub fn block_name(&mut self) -> Result<()> {
        let token = self.need_kind(Kind::Local, "a block's name")?;
        self.body.targets.push(token);
        Ok(())
    }

    /// `label %name`
    pub fn label(&mut self) -> Result<()> {
        if !self.at_label_type() {
            return self.expected("`label`");
        }
        self.bump();
        self.block_name()
    }

    pub fn at_label_type(&self) -> bool {
        self.token.kind == Kind::FixedType && self.token.number == u64::from(TypeId::LABEL.0)
    }

    /// The targets that `read` adds.
    pub fn targets(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<Span> {
        let start = self.body.targets.len() as u32;
        read(self)?;
        Ok(Span { start, end: self.body.targets.len() as u32 })
    }

    pub fn function_body(&mut self, function: Function) -> Result<Function> {
        self.body.function = function;
        self.body.function.call_sites.push(CallSite::default());
        self.need(b'{')?;
        loop {
            self.block()?;
            while matches!(self.word(), "uselistorder" | "uselistorder_bb") {
                self.use_list_order()?;
            }
            if self.eat(b'}') {
                break;
            }
        }
        let mut function = std::mem::take(&mut self.body.function);
        for &(place, token, ty) in &self.body.forward {
            function.operand_pool[place] = self.as_value(token, self.find_local(token), ty)?;
        }
        function.target_pool.reserve_exact(self.body.targets.len());
        for &token in &self.body.targets {
            let Some(Local::Block(block)) = self.find_local(token) else {
                return Err(Error::new(
                    token.pos(),
                    format!("there is no block {}", self.quote(token)),
                ));
            };
            function.target_pool.push(block);
        }
        structure::check(&function)?;
        Ok(function)
    }

    fn block(&mut self) -> Result<()> {
        let label = (self.token.kind == Kind::Label).then(|| self.bump());
        self.define_local(label, Local::Block(BlockId(self.body.function.blocks.len() as u32)))?;
        let start = self.body.function.insts.len() as u32;
        loop {
            let name = match self.token.kind {
                Kind::Local => {
                    let name = self.bump();
                    self.need(b'=')?;
                    Some(name)
                }
                Kind::Hash if self.text(self.token).starts_with("#dbg_") => {
                    self.bump();
                    self.skip_brackets()?;
                    continue;
                }
                Kind::Label | Kind::Punct(b'}') => {
                    return self.fail("the block before this does not end with a terminator");
                }
                _ => None,
            };
            let inst = self.instruction(name.map_or(self.pos(), Token::pos))?;
            let id = InstId(self.body.function.insts.len() as u32);
            if inst.ty != TypeId::VOID {
                self.define_value(name, Value::Inst(id), inst.ty)?;
            } else if name.is_some() {
                return Err(Error::new(inst.pos, "an instruction with no result cannot be named"));
            }
            self.body.function.insts.push(inst);
            if inst.op.is_terminator() {
                self.body.function.blocks.push(Block { insts: Span { start, end: id.0 + 1 } });
                return Ok(());
            }
        }
    }
}
