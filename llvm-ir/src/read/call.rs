//! Reads a call. Its callee stays a pointer operand until the module is linked.

use super::body::Operand;
use super::lexer::Kind;
use super::parser::Parser;
use super::tables::Written;
use crate::{
    AsmId, CallId, CallSite, Callee, CallingConv, Error, Flags, InlineAsm, Inst, IntRange, Op,
    ParamAttrs, Result, Type, TypeId, Value,
};

impl Parser<'_> {
    /// Reads what follows `first`, the call's first word. Returns the result's `range`.
    pub fn call(&mut self, first: &str, inst: &mut Inst) -> Result<Option<IntRange>> {
        if first != "call" {
            self.need_word("call")?;
        }
        inst.flags = self.flags(Op::Call(Callee::Indirect, CallId(0)))?;
        match first {
            "tail" => inst.flags |= Flags::TAIL,
            "musttail" => inst.flags |= Flags::TAIL | Flags::MUST_TAIL,
            _ => {}
        }
        let conv = self.calling_convention()?;
        if conv == CallingConv::Kernel || conv.is_shader() {
            return Err(Error::new(inst.pos, "a kernel or shader cannot be called"));
        }
        let result = self.param_attrs()?;
        let space = self.address_space()?.unwrap_or(self.module.data_layout.program_space);
        let (pos, written_type) = (self.pos(), self.any_type()?);
        inst.ty = match self.module.types[written_type] {
            Type::Function { result, .. } => result,
            _ => written_type,
        };
        if inst.ty != TypeId::VOID {
            self.check_value_type(inst.ty, pos)?;
        }

        let name = if self.token.kind == Kind::Global { self.text(self.token) } else { "" };
        let blank = name.starts_with("@llvm.")
            && !name.starts_with("@llvm.mem")
            && !name.starts_with("@llvm.experimental.mem");
        let (callee, pointer) = if self.eat_word("asm") {
            (Callee::Asm(self.inline_asm()?), None)
        } else {
            let ty = self.pointer_type(space)?;
            (Callee::Indirect, Some(self.read_operand(ty)?))
        };
        let args = self.arguments(!blank)?;
        let fixed_args = self.check_arguments(written_type, inst)?;
        if let Some(pointer) = pointer {
            self.push_operand(pointer);
        }
        let mut written = Written::default();
        self.function_attrs(&mut written, false)?;
        self.operand_bundles()?;

        let mut id = CallId(0);
        if !blank {
            let (attrs, result) = (self.call_attrs(written), result.unwrap_or_default());
            let sites = &mut self.body.function.call_sites;
            id = CallId(sites.len() as u32);
            sites.push(CallSite { conv, attrs, result, args, fixed_args });
        }
        inst.op = Op::Call(callee, id);
        Ok(result.and_then(|attrs| attrs.range))
    }

    fn inline_asm(&mut self) -> Result<AsmId> {
        let side_effects = self.eat_word("sideeffect");
        for word in ["alignstack", "inteldialect", "unwind"] {
            self.eat_word(word);
        }
        let (pos, text) = (self.pos(), self.string()?);
        self.need(b',')?;
        let constraints = self.string()?;
        self.module.asms.push(InlineAsm { text, constraints, side_effects, pos });
        Ok(AsmId(self.module.asms.len() as u32 - 1))
    }

    fn arguments(&mut self, keep_attrs: bool) -> Result<Vec<ParamAttrs>> {
        let mut all = Vec::new();
        self.need(b'(')?;
        self.list(b')', |p| {
            if p.eat_ellipsis()? {
                return Ok(());
            }
            let ty = p.param_type()?;
            if ty == TypeId::METADATA {
                let (pos, id) = (p.pos(), p.metadata_argument()?);
                let value = p.push_operand(Operand::Known(Value::Const(id)));
                p.body.typed.push(super::tables::Typed { ty, pos, value });
                return Ok(());
            }
            if let Some(attrs) = p.param_attrs()?.filter(|_| keep_attrs) {
                all.resize(p.body.typed.len(), ParamAttrs::default());
                all.push(attrs);
            }
            p.operand(ty).map(drop)
        })?;
        Ok(all)
    }

    /// Compares the arguments with a function type, if one was written. Returns how many are
    /// fixed, if it is variadic.
    fn check_arguments(&self, written: TypeId, inst: &Inst) -> Result<Option<u32>> {
        let Type::Function { params, variadic, .. } = &self.module.types[written] else {
            return Ok(None);
        };
        let args = &self.body.typed;
        if args.len() < params.len() || args.len() > params.len() && !variadic {
            let message = format!("expected {} arguments, found {}", params.len(), args.len());
            return Err(Error::new(inst.pos, message));
        }
        for (arg, &param) in args.iter().zip(params) {
            self.check_same(arg.ty, param, arg.pos)?;
        }
        Ok(variadic.then_some(params.len() as u32))
    }

    /// Bundles carry assumptions and convergence tokens, and neither changes the code.
    fn operand_bundles(&mut self) -> Result<()> {
        if !self.eat(b'[') {
            return Ok(());
        }
        self.list(b']', |p| {
            p.string()?;
            p.skip_brackets().map(drop)
        })
    }
}
