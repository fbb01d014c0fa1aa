//! A module, and the tables that its functions share.

use crate::ids::GlobalId;
use crate::linkage::{Linkage, Visibility};
use crate::{
    Attrs, Const, ConstId, ConstKind, DataLayout, DebugInfo, FuncId, Function, Inst, Metadata,
    Notes, Pos, ScopeId, TypeId, TypeLayout, Types, Value,
};

#[derive(Clone, Debug)]
pub struct Global {
    pub name: String,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dso_local: bool,
    pub space: u32,
    /// The type of the contents.
    pub ty: TypeId,
    /// `None` for a declaration.
    pub init: Option<ConstId>,
    pub constant: bool,
    pub externally_initialized: bool,
    /// As written, or else the type's.
    pub align: u32,
    pub section: Option<String>,
    /// `!absolute_symbol`, where that gives one address.
    pub address: Option<u64>,
    pub pos: Pos,
}

/// A second name for an address. Uses inside the module already refer to the target.
#[derive(Clone, Debug)]
pub struct Alias {
    pub name: String,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub target: ConstId,
    pub pos: Pos,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlineAsm {
    pub text: String,
    pub constraints: String,
    pub side_effects: bool,
    /// The opening quote of the text.
    pub pos: Pos,
}

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub source_filename: Option<String>,
    pub triple: Option<String>,
    pub data_layout: DataLayout,
    pub types: Types,
    /// One for each type.
    pub(crate) layouts: Vec<TypeLayout>,
    pub consts: Vec<Const>,
    pub globals: Vec<Global>,
    pub aliases: Vec<Alias>,
    /// Definitions and declarations, intrinsics among them.
    pub functions: Vec<Function>,
    pub asms: Vec<InlineAsm>,
    /// Each `module asm` line.
    pub module_asm: Vec<(String, Pos)>,
    /// The name of each synchronisation scope.
    pub scopes: Vec<String>,
    /// The attributes of call sites. Entry 0 is empty.
    pub call_attrs: Vec<Attrs>,
    /// Entry 0 is empty.
    pub(crate) notes: Vec<Notes>,
    /// `!name = !{...}`, each as a [`Metadata::Node`].
    pub named_metadata: Vec<(String, Metadata)>,
    pub debug: DebugInfo,
    pub contraction: crate::Contraction,
}

impl Module {
    pub fn function(&self, id: FuncId) -> &Function {
        &self.functions[id.index()]
    }

    pub fn function_ids(&self) -> impl Iterator<Item = FuncId> + use<> {
        (0..self.functions.len() as u32).map(FuncId)
    }

    /// By its own name, or that of an alias.
    pub fn find_function(&self, name: &str) -> Option<FuncId> {
        let aliased =
            || match self.constant(self.aliases.iter().find(|it| it.name == name)?.target).kind {
                ConstKind::Function(id) => Some(id),
                _ => None,
            };
        self.function_ids().find(|&id| self.function(id).name == name).or_else(aliased)
    }

    pub fn global(&self, id: GlobalId) -> &Global {
        &self.globals[id.index()]
    }

    pub fn constant(&self, id: ConstId) -> &Const {
        &self.consts[id.index()]
    }

    pub fn scope(&self, id: ScopeId) -> &str {
        &self.scopes[id.index()]
    }

    pub fn notes(&self, inst: &Inst) -> &Notes {
        &self.notes[inst.notes.index()]
    }

    pub fn layout(&self, ty: TypeId) -> &TypeLayout {
        &self.layouts[ty.index()]
    }

    /// The width of a scalar or a whole vector; 0 for any other type.
    pub fn bits(&self, ty: TypeId) -> u32 {
        self.data_layout.bits(&self.types, ty)
    }

    pub fn type_of(&self, function: &Function, value: Value) -> TypeId {
        match value {
            Value::Inst(id) => function.inst(id).ty,
            Value::Arg(index) => function.params[index as usize].ty,
            Value::Const(id) => self.constant(id).ty,
        }
    }

    /// The string that a `metadata` operand is.
    pub fn const_text(&self, value: Value) -> Option<&str> {
        let Value::Const(id) = value else { return None };
        match &self.constant(id).kind {
            ConstKind::Metadata(text) => Some(text),
            _ => None,
        }
    }

    /// The value of an integer constant that fits 64 bits, zero-extended. A vector whose elements
    /// are all the same gives that element.
    pub fn const_int(&self, value: Value) -> Option<u64> {
        let Value::Const(id) = value else { return None };
        let constant = self.constant(id);
        self.types.int_bits(constant.ty)?;
        match &constant.kind {
            ConstKind::Int(value) => (*value).try_into().ok(),
            ConstKind::Zero => Some(0),
            ConstKind::Aggregate(items) if items.iter().all(|item| *item == items[0]) => {
                self.const_int(Value::Const(items[0]))
            }
            _ => None,
        }
    }

    /// The elements of a `shufflevector`'s mask; `None` stands for poison.
    pub fn shuffle_mask(&self, mask: Value) -> impl Iterator<Item = Option<u32>> + '_ {
        let Value::Const(id) = mask else { unreachable!("the reader accepts only constant masks") };
        let Const { ty, kind } = self.constant(id);
        (0..self.types.vector_len(*ty).unwrap_or(0) as usize).map(move |i| match kind {
            ConstKind::Zero => Some(0),
            ConstKind::Aggregate(items) => self.const_int(Value::Const(items[i])).map(|n| n as u32),
            _ => None,
        })
    }

    /// The nodes of `!name = !{...}`.
    pub fn named(&self, name: &str) -> &[Metadata] {
        self.named_metadata.iter().find(|(key, _)| key == name).map_or(&[], |(_, n)| n.items())
    }

    /// The value of an entry of `!llvm.module.flags`.
    pub fn flag(&self, name: &str) -> Option<&Metadata> {
        self.named("llvm.module.flags").iter().find_map(|flag| match flag.items() {
            [_, key, value] if key.as_str() == Some(name) => Some(value),
            _ => None,
        })
    }
}
