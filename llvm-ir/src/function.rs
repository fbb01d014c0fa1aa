//! Functions, their parameters and their attributes.

use crate::ids::{AttrsId, BlockId};
use crate::{
    Block, CallId, Inst, InstId, IntRange, Linkage, LocationId, Metadata, Op, Pos, TypeId, Value,
    Visibility,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CallingConv {
    /// `ccc`, `fastcc` and `coldcc`, which are one convention on this target.
    #[default]
    C,
    /// `amdgpu_kernel` and `spir_kernel`.
    Kernel,
    Gfx,
    GfxWholeWave,
    Vs,
    Gs,
    Ps,
    Cs,
    Hs,
    Es,
    Ls,
    CsChain,
    CsChainPreserve,
}

impl CallingConv {
    /// Whether hardware starts such a function as a graphics or compute shader.
    pub fn is_shader(self) -> bool {
        use CallingConv::*;
        matches!(self, Vs | Gs | Ps | Cs | Hs | Es | Ls)
    }
}

/// Function attributes by name: `nounwind` has an empty value, `memory(read)` has `read`, and
/// `"a"="b"` has `b`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attrs(pub Vec<(String, String)>);

impl Attrs {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }
}

/// The attributes of a parameter, an argument or a result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ParamAttrs {
    pub zeroext: bool,
    pub signext: bool,
    pub inreg: bool,
    pub noalias: bool,
    pub nonnull: bool,
    pub noundef: bool,
    /// `readonly` or `readnone`.
    pub readonly: bool,
    /// `writeonly` or `readnone`.
    pub writeonly: bool,
    pub align: Option<u32>,
    pub dereferenceable: u64,
    pub byval: Option<TypeId>,
    pub byref: Option<TypeId>,
    pub sret: Option<TypeId>,
    pub elementtype: Option<TypeId>,
    pub range: Option<IntRange>,
    /// The classes that the value is never in, as in the mask of `llvm.is.fpclass`.
    pub nofpclass: u16,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub ty: TypeId,
    /// Empty if the parameter is only numbered.
    pub name: String,
    pub attrs: ParamAttrs,
}

/// What a call says beyond its callee and arguments. Calls of intrinsics all share a blank one,
/// except for the memory intrinsics, whose arguments carry alignments.
#[derive(Clone, Debug, Default)]
pub struct CallSite {
    pub conv: CallingConv,
    /// An index into [`Module::call_attrs`](crate::Module::call_attrs).
    pub attrs: AttrsId,
    pub result: ParamAttrs,
    /// May be shorter than the arguments: see [`CallSite::arg`].
    pub args: Vec<ParamAttrs>,
    /// For a variadic callee, how many arguments are fixed.
    pub fixed_args: Option<u32>,
}

impl ParamAttrs {
    pub(crate) fn types_mut(&mut self) -> impl Iterator<Item = &mut TypeId> {
        [&mut self.byval, &mut self.byref, &mut self.sret, &mut self.elementtype]
            .into_iter()
            .flatten()
    }
}

impl CallSite {
    pub fn arg(&self, index: usize) -> ParamAttrs {
        self.args.get(index).copied().unwrap_or_default()
    }
}

/// A definition or a declaration. In a definition that the reader returns, every operand has the
/// right type, and in reachable blocks every definition dominates its uses.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: String,
    /// For an intrinsic, the name without `llvm.` and type suffixes: `amdgcn.workitem.id.x`, `fshl`.
    pub intrinsic: Option<String>,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub dso_local: bool,
    pub conv: CallingConv,
    pub result: TypeId,
    pub result_attrs: ParamAttrs,
    pub params: Vec<Param>,
    pub variadic: bool,
    pub attrs: Attrs,
    pub align: Option<u32>,
    pub section: Option<String>,
    /// Attachments other than `!dbg`, such as `kernel_arg_type` and `reqd_work_group_size`.
    pub metadata: Vec<(String, Metadata)>,
    /// Where `!dbg` says that the function starts.
    pub location: LocationId,
    pub pos: Pos,
    /// In the order of the text, and empty for a declaration. Some may be unreachable.
    pub blocks: Vec<Block>,
    /// Block by block.
    pub insts: Vec<Inst>,
    pub operand_pool: Vec<Value>,
    pub target_pool: Vec<BlockId>,
    pub call_sites: Vec<CallSite>,
}

impl Function {
    pub fn is_declaration(&self) -> bool {
        self.blocks.is_empty()
    }

    pub fn is_kernel(&self) -> bool {
        self.conv == CallingConv::Kernel
    }

    pub fn inst(&self, id: InstId) -> &Inst {
        &self.insts[id.index()]
    }

    pub fn block(&self, id: BlockId) -> Block {
        self.blocks[id.index()]
    }

    pub fn operands(&self, inst: &Inst) -> &[Value] {
        &self.operand_pool[inst.operands.range()]
    }

    /// A terminator's successors, or the blocks that a phi's operands come from.
    pub fn targets(&self, inst: &Inst) -> &[BlockId] {
        match inst.op {
            Op::Phi(span) | Op::Br(span) | Op::CondBr(span) | Op::Switch(span) => {
                &self.target_pool[span.range()]
            }
            _ => &[],
        }
    }

    /// One entry for each edge, so a block may be listed twice.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.targets(self.inst(self.block(block).terminator()))
    }

    pub fn call_site(&self, id: CallId) -> &CallSite {
        &self.call_sites[id.index()]
    }

    pub fn attachment(&self, name: &str) -> Option<&Metadata> {
        self.metadata.iter().find(|(key, _)| key == name).map(|(_, node)| node)
    }

    /// `!reqd_work_group_size`.
    pub fn required_workgroup_size(&self) -> Option<[u32; 3]> {
        let items = self.attachment("reqd_work_group_size")?.items();
        let axis = |i: usize| items.get(i)?.as_int()?.try_into().ok();
        Some([axis(0)?, axis(1)?, axis(2)?])
    }
}
