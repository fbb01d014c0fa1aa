//! Takes the definitions that a module lacks from libraries, as a linker takes them from archives.
//!
//! What is copied becomes internal, so it can be inlined and dropped. Its position is that of the
//! module's own declaration that asked for it, since a position names no file.

use std::borrow::Borrow;

use rustc_hash::FxHashMap;

use crate::{
    AsmId, AttrsId, Callee, Const, ConstId, ConstKind, Error, FuncId, Function, Global, GlobalId,
    InlineAsm, Linkage, LocationId, Module, NotesId, Op, ParamAttrs, Pos, Result, ScopeId, TypeId,
    Value, Visibility,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Function(FuncId),
    Global(GlobalId),
}

/// A library's symbol, type or constant, after the library's index.
type Theirs<T> = (usize, T);

struct Importer<'a> {
    module: &'a mut Module,
    libraries: &'a [&'a Module],
    /// The first definition of each name.
    exports: FxHashMap<&'a str, Theirs<Symbol>>,
    /// The module's symbols that other modules can name.
    names: FxHashMap<String, Symbol>,
    symbols: FxHashMap<Theirs<Symbol>, Symbol>,
    types: FxHashMap<Theirs<TypeId>, TypeId>,
    constants: FxHashMap<Theirs<ConstId>, ConstId>,
    interned: FxHashMap<Const, ConstId>,
    /// Declarations, with the definitions that they are to get.
    work: Vec<(Symbol, Theirs<Symbol>)>,
    /// The library being copied from, and the declaration on whose behalf.
    from: usize,
    pos: Pos,
}

impl Module {
    /// Defines what the module only declares, from the first of `libraries` that has it, along
    /// with all that such a definition needs. A name that none has stays a declaration.
    pub fn link(&mut self, libraries: &[impl Borrow<Module>]) -> Result<()> {
        if libraries.is_empty() {
            return Ok(());
        }
        let libraries: Vec<&Module> = libraries.iter().map(Borrow::borrow).collect();
        let mut importer = Importer::new(self, &libraries);
        for symbol in importer.module.symbols().collect::<Vec<_>>() {
            let Header { name, is_defined, pos, .. } = importer.module.header(symbol);
            let definition = importer.exports.get(name).filter(|_| !is_defined);
            importer.work.extend(definition.map(|&definition| (symbol, definition)));
            importer.pos = pos;
            while let Some((ours, (from, theirs))) = importer.work.pop() {
                importer.from = from;
                importer.define(ours, theirs)?;
            }
        }
        Ok(())
    }

    /// What it defines for other modules.
    pub(crate) fn exports(&self) -> impl Iterator<Item = (&str, Symbol)> {
        let defined = self.symbols().map(|symbol| (self.header(symbol), symbol));
        let defined = defined.filter(|(it, _)| it.is_defined && !it.is_local);
        let aliases = self.aliases.iter().filter(|alias| !alias.linkage.is_local());
        defined.map(|(header, symbol)| (header.name, symbol)).chain(aliases.filter_map(|alias| {
            match self.constant(alias.target).kind {
                ConstKind::Function(id) => Some((&alias.name[..], Symbol::Function(id))),
                ConstKind::Global(id) => Some((&alias.name[..], Symbol::Global(id))),
                _ => None,
            }
        }))
    }

    /// What it only declares, and where.
    pub(crate) fn imports(&self) -> impl Iterator<Item = (&str, Pos)> {
        let headers = self.symbols().map(|symbol| self.header(symbol));
        headers.filter(|it| !it.is_defined).map(|it| (it.name, it.pos))
    }

    fn symbols(&self) -> impl Iterator<Item = Symbol> + use<> {
        let globals = (0..self.globals.len() as u32).map(|index| Symbol::Global(GlobalId(index)));
        self.function_ids().map(Symbol::Function).chain(globals)
    }

    fn header(&self, symbol: Symbol) -> Header<'_> {
        let (name, linkage, is_defined, pos) = match symbol {
            Symbol::Function(id) => {
                let it = self.function(id);
                (&it.name, it.linkage, !it.is_declaration(), it.pos)
            }
            Symbol::Global(id) => {
                let it = self.global(id);
                (&it.name, it.linkage, it.init.is_some(), it.pos)
            }
        };
        Header { name, is_local: linkage.is_local(), is_defined, pos }
    }
}

struct Header<'a> {
    name: &'a str,
    is_local: bool,
    is_defined: bool,
    pos: Pos,
}

impl<'a> Importer<'a> {
    fn new(module: &'a mut Module, libraries: &'a [&'a Module]) -> Self {
        let mut exports = FxHashMap::default();
        for (index, library) in libraries.iter().enumerate() {
            for (name, symbol) in library.exports() {
                exports.entry(name).or_insert((index, symbol));
            }
        }
        let visible = module.symbols().filter(|&symbol| !module.header(symbol).is_local);
        Importer {
            names: visible.map(|symbol| (module.header(symbol).name.to_owned(), symbol)).collect(),
            interned: module.consts.iter().cloned().zip((0..).map(ConstId)).collect(),
            module,
            libraries,
            exports,
            symbols: FxHashMap::default(),
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
            work: Vec::new(),
            from: 0,
            pos: Pos(0),
        }
    }

    fn library(&self) -> &'a Module {
        self.libraries[self.from]
    }

    /// The module's symbol for one of the library's, declared if it is new.
    fn symbol(&mut self, theirs: Symbol) -> Result<Symbol> {
        if let Some(&ours) = self.symbols.get(&(self.from, theirs)) {
            return Ok(ours);
        }
        let Header { name, is_local, .. } = self.library().header(theirs);
        let ours = match self.names.get(name).filter(|_| !is_local) {
            Some(&ours) => self.check_agreement(ours, theirs).map(|()| ours)?,
            None => {
                let own = is_local.then_some((self.from, theirs));
                let definition = own.or(self.exports.get(name).copied());
                // What is copied in takes a name that nothing in the module has.
                let count = self.module.functions.len() + self.module.globals.len();
                let unique = definition.map(|_| format!("{name}.linked.{count}"));
                let ours = self.declare(theirs, unique.unwrap_or_else(|| name.to_owned()))?;
                self.names.extend((!is_local).then(|| (name.to_owned(), ours)));
                self.work.extend(definition.map(|definition| (ours, definition)));
                ours
            }
        };
        self.symbols.insert((self.from, theirs), ours);
        Ok(ours)
    }

    fn declare(&mut self, theirs: Symbol, name: String) -> Result<Symbol> {
        Ok(match theirs {
            Symbol::Function(id) => {
                let declaration = self.declaration(self.library().function(id), name)?;
                self.module.functions.push(declaration);
                Symbol::Function(FuncId(self.module.functions.len() as u32 - 1))
            }
            Symbol::Global(id) => {
                let global = self.library().global(id);
                let (ty, pos) = (self.ty(global.ty)?, self.pos);
                self.module.globals.push(Global { name, ty, init: None, pos, ..global.clone() });
                Symbol::Global(GlobalId(self.module.globals.len() as u32 - 1))
            }
        })
    }

    fn check_agreement(&mut self, ours: Symbol, theirs: Symbol) -> Result<()> {
        let agrees = match (ours, theirs) {
            (Symbol::Function(ours), Symbol::Function(theirs)) => {
                let theirs = self.declaration(self.library().function(theirs), String::new())?;
                let signature = |it: &Function| {
                    let params: Vec<_> = it.params.iter().map(|param| param.ty).collect();
                    (it.result, params, it.variadic, it.conv)
                };
                signature(self.module.function(ours)) == signature(&theirs)
            }
            (Symbol::Global(ours), Symbol::Global(theirs)) => {
                self.module.global(ours).space == self.library().global(theirs).space
            }
            _ => false,
        };
        let name = self.library().header(theirs).name;
        let error = || Error::new(self.pos, format!("`@{name}` has another type in a library"));
        if agrees { Ok(()) } else { Err(error()) }
    }

    fn define(&mut self, ours: Symbol, theirs: Symbol) -> Result<()> {
        self.check_agreement(ours, theirs)?;
        self.symbols.insert((self.from, theirs), ours);
        let name = self.module.header(ours).name.to_owned();
        let (linkage, visibility) = (Linkage::Internal, Visibility::Default);
        match (ours, theirs) {
            (Symbol::Function(ours), Symbol::Function(theirs)) => {
                let function = self.definition(self.library().function(theirs), name)?;
                self.module.functions[ours.index()] = Function { linkage, visibility, ..function };
            }
            (Symbol::Global(ours), Symbol::Global(theirs)) => {
                let global = self.library().global(theirs).clone();
                let init = global.init.map(|init| self.constant(init)).transpose()?;
                let (ty, pos) = (self.ty(global.ty)?, self.pos);
                self.module.globals[ours.index()] =
                    Global { name, linkage, visibility, ty, init, pos, ..global };
            }
            _ => unreachable!("they agree"),
        }
        Ok(())
    }

    fn declaration(&mut self, function: &Function, name: String) -> Result<Function> {
        let (mut params, mut attrs) = (function.params.clone(), function.attrs.clone());
        for param in &mut params {
            (param.ty, param.attrs) = (self.ty(param.ty)?, self.param_attrs(param.attrs)?);
        }
        // A library is compiled for the module's target.
        attrs.0.retain(|(key, _)| key != "target-cpu" && key != "target-features");
        Ok(Function {
            name,
            intrinsic: function.intrinsic.clone(),
            linkage: function.linkage,
            visibility: function.visibility,
            conv: function.conv,
            result: self.ty(function.result)?,
            result_attrs: self.param_attrs(function.result_attrs)?,
            params,
            variadic: function.variadic,
            attrs,
            pos: self.pos,
            ..Function::default()
        })
    }

    fn definition(&mut self, theirs: &Function, name: String) -> Result<Function> {
        let mut function = Function {
            blocks: theirs.blocks.clone(),
            insts: theirs.insts.clone(),
            operand_pool: theirs.operand_pool.clone(),
            target_pool: theirs.target_pool.clone(),
            call_sites: theirs.call_sites.clone(),
            ..self.declaration(theirs, name)?
        };
        for inst in &mut function.insts {
            (inst.op, inst.ty) = (self.op(inst.op)?, self.ty(inst.ty)?);
            (inst.pos, inst.location) = (self.pos, LocationId::NONE);
            if inst.notes != NotesId(0) {
                self.module.notes.push(self.library().notes(inst).clone());
                inst.notes = NotesId(self.module.notes.len() as u32 - 1);
            }
        }
        for operand in &mut function.operand_pool {
            if let Value::Const(id) = operand {
                *id = self.constant(*id)?;
            }
        }
        for site in &mut function.call_sites {
            if site.attrs != AttrsId(0) {
                self.module.call_attrs.push(self.library().call_attrs[site.attrs.index()].clone());
                site.attrs = AttrsId(self.module.call_attrs.len() as u32 - 1);
            }
            for attrs in site.args.iter_mut().chain([&mut site.result]) {
                *attrs = self.param_attrs(*attrs)?;
            }
        }
        Ok(function)
    }

    fn op(&mut self, mut op: Op) -> Result<Op> {
        match &mut op {
            Op::Gep { source: ty } | Op::Alloca { allocated: ty, .. } => *ty = self.ty(*ty)?,
            Op::Call(Callee::Function(id), _) => {
                if let Symbol::Function(ours) = self.symbol(Symbol::Function(*id))? {
                    *id = ours;
                }
            }
            Op::Call(Callee::Asm(id), _) => {
                let asm = self.library().asms[id.index()].clone();
                self.module.asms.push(InlineAsm { pos: self.pos, ..asm });
                *id = AsmId(self.module.asms.len() as u32 - 1);
            }
            op => op.scope_mut().into_iter().for_each(|scope| *scope = self.scope(*scope)),
        }
        Ok(op)
    }

    fn scope(&mut self, theirs: ScopeId) -> ScopeId {
        let (name, scopes) = (self.library().scope(theirs), &mut self.module.scopes);
        let index = scopes.iter().position(|known| known == name).unwrap_or(scopes.len());
        scopes.extend((index == scopes.len()).then(|| name.to_owned()));
        ScopeId(index as u32)
    }

    fn param_attrs(&mut self, mut attrs: ParamAttrs) -> Result<ParamAttrs> {
        for ty in attrs.types_mut() {
            *ty = self.ty(*ty)?;
        }
        Ok(attrs)
    }

    fn ty(&mut self, theirs: TypeId) -> Result<TypeId> {
        if let Some(&ours) = self.types.get(&(self.from, theirs)) {
            return Ok(ours);
        }
        let mut ty = self.library().types[theirs].clone();
        for part in ty.parts_mut() {
            *part = self.ty(*part)?;
        }
        let ours = self.module.types.intern(ty);
        let Module { data_layout, types, layouts, .. } = &mut *self.module;
        if ours.index() == layouts.len() {
            layouts.extend(data_layout.lay_out(types, ours, layouts));
        }
        if self.module.layouts.get(ours.index()).map(|it| it.size)
            != Some(self.library().layout(theirs).size)
        {
            return Err(Error::new(self.pos, "the library for this has another data layout"));
        }
        self.types.insert((self.from, theirs), ours);
        Ok(ours)
    }

    fn constant(&mut self, theirs: ConstId) -> Result<ConstId> {
        if let Some(&ours) = self.constants.get(&(self.from, theirs)) {
            return Ok(ours);
        }
        let Const { ty, mut kind } = self.library().constant(theirs).clone();
        if let ConstKind::Expr { op, .. } = &mut kind {
            *op = self.op(*op)?;
        }
        let address = |symbol| match symbol {
            Symbol::Function(id) => ConstKind::Function(id),
            Symbol::Global(id) => ConstKind::Global(id),
        };
        match &mut kind {
            ConstKind::Aggregate(parts) | ConstKind::Expr { operands: parts, .. } => {
                for part in parts {
                    *part = self.constant(*part)?;
                }
            }
            &mut ConstKind::Function(id) => kind = address(self.symbol(Symbol::Function(id))?),
            &mut ConstKind::Global(id) => kind = address(self.symbol(Symbol::Global(id))?),
            _ => {}
        }
        let (constant, consts) = (Const { ty: self.ty(ty)?, kind }, &mut self.module.consts);
        let ours = *self.interned.entry(constant).or_insert_with_key(|constant| {
            consts.push(constant.clone());
            ConstId(consts.len() as u32 - 1)
        });
        self.constants.insert((self.from, theirs), ours);
        Ok(ours)
    }
}
