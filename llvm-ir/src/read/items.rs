//! Reads the top level of a module: the target, variables, aliases and function headers.

use super::intrinsics;
use super::lexer::{Kind, NO_NUMBER, Token};
use super::parser::Parser;
use super::tables::Written;
use crate::{
    Alias, CallingConv, ConstKind, DataLayout, Error, FuncId, Function, Global, GlobalId, Linkage,
    Param, Result, Type, TypeId, Visibility,
};

/// The words that may open any symbol's definition.
#[derive(Default)]
struct Prefix {
    linkage: Option<Linkage>,
    visibility: Visibility,
    dso_local: bool,
}

impl Parser<'_> {
    pub fn items(&mut self) -> Result<()> {
        self.items_before(u32::MAX)
    }

    /// Reads those that start before an offset.
    pub fn items_before(&mut self, end: u32) -> Result<()> {
        while self.token.start < end {
            match (self.token.kind, self.word()) {
                (Kind::End, _) => return Ok(()),
                (Kind::Local, _) => drop(self.type_definition()?),
                (Kind::Global, _) => self.variable_or_alias()?,
                (Kind::Meta, _) => self.metadata_definition()?,
                (Kind::Comdat, _) => {
                    self.bump();
                    self.need(b'=')?;
                    self.need_word("comdat")?;
                    self.need_kind(Kind::Word, "a kind of comdat")?;
                }
                (Kind::Summary, _) => {
                    self.bump();
                    self.need(b'=')?;
                    self.need_kind(Kind::Label, "a kind of summary")?;
                    if self.at(b'(') {
                        self.skip_brackets().map(drop)
                    } else {
                        self.unsigned().map(drop)
                    }?;
                }
                (_, "define" | "declare") => self.function()?,
                (_, "attributes") => {
                    self.bump();
                    self.attribute_group()?;
                }
                (_, "target") => self.target()?,
                (_, "source_filename") => {
                    self.bump();
                    self.need(b'=')?;
                    self.module.source_filename = Some(self.string()?);
                }
                (_, "module") => {
                    self.bump();
                    self.need_word("asm")?;
                    let (pos, text) = (self.pos(), self.string()?);
                    self.module.module_asm.push((text, pos));
                }
                (_, "uselistorder" | "uselistorder_bb") => self.use_list_order()?,
                _ => return self.expected("a definition or declaration"),
            }
        }
        Ok(())
    }

    /// Steps over a directive that only matters to LLVM's own memory.
    pub fn use_list_order(&mut self) -> Result<()> {
        while !(self.at(b',') && self.peek().kind == Kind::Punct(b'{')) {
            if self.bump().kind == Kind::End {
                return self.expected("a list of indices");
            }
        }
        self.bump();
        self.skip_brackets().map(drop)
    }

    fn target(&mut self) -> Result<()> {
        self.bump();
        let is_triple = self.eat_word("triple");
        if !is_triple && !self.eat_word("datalayout") {
            return self.expected("`triple` or `datalayout`");
        }
        self.need(b'=')?;
        let (token, text) = (self.token, self.string()?);
        if !is_triple {
            let layout = DataLayout::parse(&text).map_err(|why| Error::new(token.pos(), why))?;
            if layout != self.module.data_layout && !self.module.consts.is_empty() {
                return Err(Error::new(
                    token.pos(),
                    "the data layout must come before any definition",
                ));
            }
            self.module.data_layout = layout;
            self.module.layouts.clear();
            return self.lay_out_types();
        }
        if !text.is_empty() && crate::parse_triple(&text).is_none() {
            let message = format!("the target {} is not `amdgcn`", self.quote(token));
            return Err(Error::new(token.pos(), message));
        }
        self.module.triple = Some(text).filter(|text| !text.is_empty());
        Ok(())
    }

    fn prefix(&mut self) -> Result<Prefix> {
        let mut prefix = Prefix::default();
        loop {
            match self.word() {
                "external" => prefix.linkage = Some(Linkage::External),
                "private" => prefix.linkage = Some(Linkage::Private),
                "internal" => prefix.linkage = Some(Linkage::Internal),
                "available_externally" => prefix.linkage = Some(Linkage::AvailableExternally),
                "linkonce" | "weak" => prefix.linkage = Some(Linkage::Weak),
                "linkonce_odr" | "weak_odr" => prefix.linkage = Some(Linkage::WeakOdr),
                "common" => prefix.linkage = Some(Linkage::Common),
                "appending" => prefix.linkage = Some(Linkage::Appending),
                "extern_weak" => prefix.linkage = Some(Linkage::ExternWeak),
                "hidden" => prefix.visibility = Visibility::Hidden,
                "protected" => prefix.visibility = Visibility::Protected,
                "dso_local" => prefix.dso_local = true,
                "default" | "dso_preemptable" | "dllimport" | "dllexport" | "unnamed_addr"
                | "local_unnamed_addr" => {}
                "thread_local" => return self.fail("`thread_local` is not supported"),
                _ => return Ok(prefix),
            }
            self.bump();
        }
    }

    /// The name that a symbol has in a code object.
    pub fn symbol_name(&self, token: Token) -> String {
        match token.number {
            NO_NUMBER => self.spelling(token).trim_start_matches('\u{1}').to_owned(),
            number => format!("__unnamed_{}", number + 1),
        }
    }

    fn variable_or_alias(&mut self) -> Result<()> {
        let token = self.bump();
        self.need(b'=')?;
        let prefix = self.prefix()?;
        if self.eat_word("alias") {
            return self.alias(token, prefix);
        }
        let space = self.address_space()?.unwrap_or(0);
        let externally_initialized = self.eat_word("externally_initialized");
        let constant = match self.word() {
            "global" => false,
            "constant" => true,
            "ifunc" => return self.fail("`ifunc` is not supported"),
            _ => return self.expected("`global` or `constant`"),
        };
        self.bump();
        let declared = matches!(prefix.linkage, Some(Linkage::External | Linkage::ExternWeak));
        let ty = if declared { self.any_type() } else { self.sized_type() }?;
        let (id, pointer) = (GlobalId(self.module.globals.len() as u32), self.pointer_type(space)?);
        self.define_symbol(token, pointer, ConstKind::Global(id))?;
        let mut global = Global {
            name: self.symbol_name(token),
            linkage: prefix.linkage.unwrap_or_default(),
            visibility: prefix.visibility,
            dso_local: prefix.dso_local,
            space,
            ty,
            init: if declared { None } else { Some(self.constant(ty)?) },
            constant,
            externally_initialized,
            align: self.module.layout(ty).align as u32,
            section: None,
            address: None,
            pos: token.pos(),
        };
        while self.eat(b',') {
            if self.token.kind == Kind::Meta {
                let is_address = self.text(self.token) == "!absolute_symbol";
                self.bump();
                let (id, node) = (self.module.globals.len(), self.node()?);
                self.nodes.addresses.extend(is_address.then_some((id, node)));
            } else if !self.placement(&mut global.align, &mut global.section)? {
                return self.expected("a property of the variable");
            }
        }
        self.function_attrs(&mut Written::default(), false)?;
        self.module.globals.push(global);
        Ok(())
    }

    /// One of the properties that variables and functions share, if one is next.
    fn placement(&mut self, align: &mut u32, section: &mut Option<String>) -> Result<bool> {
        let (before, word) = (self.token, self.word());
        self.bump();
        match word {
            "align" => *align = self.alignment()?,
            "section" => *section = Some(self.string()?),
            "partition" | "code_model" | "gc" => drop(self.string()?),
            "comdat" if self.at(b'(') => drop(self.skip_brackets()?),
            "comdat"
            | "no_sanitize_address"
            | "no_sanitize_hwaddress"
            | "sanitize_memtag"
            | "sanitize_address_dyninit" => {}
            "personality" => drop(self.typed_constant()?),
            "prefix" | "prologue" => {
                return Err(Error::new(before.pos(), format!("`{word}` data is not supported")));
            }
            _ => {
                self.token = before;
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn alias(&mut self, token: Token, prefix: Prefix) -> Result<()> {
        self.any_type()?;
        self.need(b',')?;
        let pos = self.pos();
        let target = match self.word() {
            "getelementptr" | "bitcast" | "addrspacecast" | "inttoptr" => {
                self.untyped_expression()?
            }
            _ => self.typed_constant()?,
        };
        let ty = self.module.constant(target).ty;
        if !matches!(self.module.types[ty], Type::Ptr(_)) {
            return Err(Error::new(pos, "an alias must name a pointer"));
        }
        while self.eat(b',') {
            self.need_word("partition")?;
            self.string()?;
        }
        let id = self.define_symbol(token, ty, ConstKind::Poison)?;
        self.symbols.aliases.push(id);
        self.module.aliases.push(Alias {
            name: self.symbol_name(token),
            linkage: prefix.linkage.unwrap_or_default(),
            visibility: prefix.visibility,
            target,
            pos: token.pos(),
        });
        Ok(())
    }

    /// The type of an argument or parameter, which unlike a value's may be `metadata`.
    pub fn param_type(&mut self) -> Result<TypeId> {
        let (pos, ty) = (self.pos(), self.any_type()?);
        if ty != TypeId::METADATA {
            self.check_value_type(ty, pos)?;
        }
        Ok(ty)
    }

    pub fn function(&mut self) -> Result<()> {
        let defined = self.word() == "define";
        self.bump();
        let id = FuncId(self.module.functions.len() as u32);
        let mut function = Function::default();
        self.function_attachments(id, &mut function)?;
        let prefix = self.prefix()?;
        function.linkage = prefix.linkage.unwrap_or_default();
        (function.visibility, function.dso_local) = (prefix.visibility, prefix.dso_local);
        function.conv = self.calling_convention()?;
        function.result_attrs = self.param_attrs()?.unwrap_or_default();
        let result_pos = self.pos();
        function.result = self.any_type()?;
        if function.result != TypeId::VOID {
            self.check_value_type(function.result, result_pos)?;
        }
        let token = self.need_kind(Kind::Global, "the function's name")?;
        (function.name, function.pos) = (self.symbol_name(token), token.pos());
        function.intrinsic = intrinsics::base_name(&function.name);
        self.body.reset();
        self.parameters(&mut function)?;
        let space = self.function_properties(&mut function)?;
        let pointer = self.pointer_type(space)?;
        self.define_symbol(token, pointer, ConstKind::Function(id))?;
        check_header(&function, defined).map_err(|why| Error::new(token.pos(), why))?;
        if defined {
            self.function_attachments(id, &mut function)?;
            self.open_body = Some(self.pos());
            function = self.function_body(function)?;
            self.open_body = None;
        }
        self.module.functions.push(function);
        Ok(())
    }

    fn parameters(&mut self, function: &mut Function) -> Result<()> {
        self.need(b'(')?;
        self.list(b')', |p| {
            function.variadic = p.eat_ellipsis()?;
            if function.variadic {
                return Ok(());
            }
            let (pos, ty) = (p.pos(), p.param_type()?);
            let attrs = p.param_attrs()?.unwrap_or_default();
            let pointee = attrs.byval.or(attrs.byref).or(attrs.sret);
            if pointee.is_some() && !matches!(p.module.types[ty], Type::Ptr(_)) {
                return Err(Error::new(pos, "`byval`, `byref` and `sret` need a pointer"));
            }
            let token = (p.token.kind == Kind::Local).then(|| p.bump());
            p.define_value(token, crate::Value::Arg(function.params.len() as u32), ty)?;
            let name = token.filter(|token| token.number == NO_NUMBER).map(|t| p.spelling(t));
            function.params.push(Param { ty, name: name.unwrap_or_default().into(), attrs });
            Ok(())
        })
    }

    /// All that follows the parameters. Returns the function's address space.
    fn function_properties(&mut self, function: &mut Function) -> Result<u32> {
        let _ = self.eat_word("unnamed_addr") || self.eat_word("local_unnamed_addr");
        let space = self.address_space()?.unwrap_or(self.module.data_layout.program_space);
        let (mut written, mut align) = (Written::default(), 0);
        loop {
            self.function_attrs(&mut written, false)?;
            if !self.placement(&mut align, &mut function.section)? {
                break;
            }
        }
        function.align = Some(align).filter(|&align| align != 0);
        self.groups.of_functions.push(written);
        Ok(space)
    }
}

fn check_header(function: &Function, defined: bool) -> Result<(), &'static str> {
    let mut types = function.params.iter().map(|param| param.ty).chain([function.result]);
    if function.intrinsic.is_some() {
        return if defined { Err("an intrinsic cannot be defined") } else { Ok(()) };
    }
    if types.any(|ty| ty == TypeId::METADATA || ty == TypeId::TOKEN) {
        return Err("only an intrinsic can take or return `metadata` or `token`");
    }
    if function.is_kernel() && function.result != TypeId::VOID {
        return Err("a kernel must return `void`");
    }
    if function.is_kernel() && function.params.iter().any(|param| param.attrs.byval.is_some()) {
        return Err("a kernel's parameter cannot be `byval`; use `byref`");
    }
    if function.variadic && !matches!(function.conv, CallingConv::C | CallingConv::Gfx) {
        return Err("a kernel or shader cannot be variadic");
    }
    Ok(())
}
