//! The symbol table, and the work that has to wait for the end of the module.

use rustc_hash::FxHashMap;

use super::lexer::Token;
use super::parser::Parser;
use super::tables::Reference;
use super::{MAX_NESTING, intrinsics};
use crate::{
    Callee, ConstId, ConstKind, Error, FuncId, Function, Inst, Module, Op, Param, Result, TypeId,
    Value,
};

/// Intrinsics that are called with no declaration: each name, and the functions made for it.
type Undeclared = FxHashMap<ConstId, (String, Vec<FuncId>)>;

impl Parser<'_> {
    fn symbol(&mut self, token: Token, ty: TypeId) -> Result<&mut Reference> {
        let (name, next) = (self.name(token), self.symbols.list.len());
        let index = *self.symbols.by_name.entry(name).or_insert(next);
        if index == next {
            let address = self.reserve_constant(ty);
            self.symbols.list.push(Reference { address, first: token, defined: false });
        }
        let known = self.module.constant(self.symbols.list[index].address).ty;
        if known != ty {
            let (name, here, before) = (self.quote(token), self.show(ty), self.show(known));
            let message = format!("{name} has type {here} here, and {before} earlier");
            return Err(Error::new(token.pos(), message));
        }
        Ok(&mut self.symbols.list[index])
    }

    pub fn use_symbol(&mut self, token: Token, ty: TypeId) -> Result<ConstId> {
        Ok(self.symbol(token, ty)?.address)
    }

    pub fn define_symbol(&mut self, token: Token, ty: TypeId, kind: ConstKind) -> Result<ConstId> {
        let symbol = self.symbol(token, ty)?;
        let address = symbol.address;
        if std::mem::replace(&mut symbol.defined, true) {
            return Err(Error::new(token.pos(), format!("{} is defined twice", self.quote(token))));
        }
        self.module.consts[address.index()].kind = kind;
        Ok(address)
    }

    pub fn link(mut self) -> Result<Module> {
        self.resolve_groups();
        self.resolve_aliases()?;
        self.resolve_metadata()?;
        let mut names = self.symbols.list.iter().map(|symbol| symbol.first);
        if let Some(name) = names.find(|&name| self.spelling(name).contains('\0')) {
            return Err(Error::new(name.pos(), "a name cannot hold a null byte"));
        }
        let mut undeclared = Undeclared::default();
        for symbol in self.symbols.list.iter().filter(|symbol| !symbol.defined) {
            let name = self.symbol_name(symbol.first);
            if !name.starts_with("llvm.") {
                let message = format!("{} is not defined", self.quote(symbol.first));
                return Err(Error::new(symbol.first.pos(), message));
            }
            undeclared.insert(symbol.address, (name, Vec::new()));
        }
        let mut signatures = intrinsics::Signatures::default();
        for caller in self.module.function_ids() {
            for index in 0..self.module.function(caller).insts.len() {
                let inst = &self.module.function(caller).insts[index];
                let Op::Call(Callee::Indirect, site) = inst.op else { continue };
                let mut inst = *inst;
                if let Some(callee) =
                    direct_callee(&mut self.module, &mut undeclared, caller, &inst)?
                {
                    inst.op = Op::Call(Callee::Function(callee), site);
                    inst.operands.end -= 1;
                    signatures.check_call(&self.module, caller, callee, &inst)?;
                    self.module.functions[caller.index()].insts[index] = inst;
                }
            }
        }
        super::upgrade::run(&mut self.module);
        Ok(self.module)
    }

    /// Makes each alias's address a copy of its target.
    fn resolve_aliases(&mut self) -> Result<()> {
        let aliases = self.symbols.aliases.iter().copied().zip(&self.module.aliases);
        let targets: FxHashMap<_, _> =
            aliases.clone().map(|(id, alias)| (id, alias.target)).collect();
        let mut resolved = Vec::new();
        for (address, alias) in aliases {
            let mut budget = MAX_NESTING;
            if !is_shallow(&self.module, &targets, address, &mut budget) {
                return Err(Error::new(
                    alias.pos,
                    "this alias leads to itself, or through too many others",
                ));
            }
            let chain = std::iter::successors(Some(address), |id| targets.get(id).copied());
            resolved.push((address, chain.last().unwrap_or(address)));
        }
        for (address, target) in resolved {
            self.module.consts[address.index()].kind = self.module.constant(target).kind.clone();
        }
        Ok(())
    }
}

/// Whether `id`, with aliases expanded, has no more than `budget` parts.
fn is_shallow(
    module: &Module,
    targets: &FxHashMap<ConstId, ConstId>,
    id: ConstId,
    budget: &mut u32,
) -> bool {
    let parts = match (targets.get(&id), &module.constant(id).kind) {
        (Some(target), _) => std::slice::from_ref(target),
        (_, ConstKind::Expr { operands: parts, .. } | ConstKind::Aggregate(parts)) => parts,
        _ => &[],
    };
    *budget = budget.saturating_sub(1);
    *budget > 0 && parts.iter().all(|&part| is_shallow(module, targets, part, budget))
}

/// The function that `call` names, if its type is the call's. Otherwise the call stays indirect.
fn direct_callee(
    module: &mut Module,
    undeclared: &mut Undeclared,
    caller: FuncId,
    call: &Inst,
) -> Result<Option<FuncId>> {
    let function = module.function(caller);
    let [args @ .., Value::Const(pointer)] = function.operands(call) else { return Ok(None) };
    let arg_types = args.iter().map(|&arg| module.type_of(function, arg));
    let fits = |id: FuncId| {
        let callee = module.function(id);
        let fixed = if callee.variadic { callee.params.len() } else { args.len() };
        callee.result == call.ty
            && arg_types.clone().take(fixed).eq(callee.params.iter().map(|p| p.ty))
    };
    if let ConstKind::Function(id) = module.constant(*pointer).kind {
        let callee = module.function(id);
        let problem = match fits(id) {
            _ if callee.is_kernel() || callee.conv.is_shader() => {
                "is an entry point, and cannot be called"
            }
            false if callee.intrinsic.is_some() => "is declared with another type",
            fits => return Ok(fits.then_some(id)),
        };
        return Err(Error::new(call.pos, format!("`@{}` {problem}", callee.name)));
    }
    let Some((name, made)) = undeclared.get_mut(pointer) else { return Ok(None) };
    if let Some(&id) = made.iter().find(|&&id| fits(id)) {
        return Ok(Some(id));
    }
    let param = |ty| Param { ty, name: String::new(), attrs: Default::default() };
    let declaration = Function {
        name: name.clone(),
        intrinsic: intrinsics::base_name(name),
        result: call.ty,
        params: arg_types.map(param).collect(),
        pos: call.pos,
        ..Function::default()
    };
    made.push(FuncId(module.functions.len() as u32));
    module.functions.push(declaration);
    Ok(made.last().copied())
}
