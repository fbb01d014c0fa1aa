//! What lowering learns about a module and the emitter needs: symbols, entry conventions and the
//! properties of memory accesses. Selection passes all of it through.

use egisel_isa::abi::{Calling, Denormals, FloatMode, Origin, PIXEL_INPUTS, Scope, System};
use serde::{Deserialize, Serialize};

/// An index into [`Linkage::symbols`].
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, Default,
)]
pub struct SymbolId(pub u32);

/// Everything in a module but its code.
#[derive(Clone, Debug, Default)]
pub struct Linkage {
    pub symbols: Vec<Symbol>,
    /// From 4 to 6.
    pub code_object_version: u32,
    /// The metadata's `amdhsa.printf`.
    pub printf_formats: Vec<String>,
    /// What PAL's front end has said of the pipeline, as MessagePack, if it has.
    pub pal_metadata: Option<Vec<u8>>,
    pub sources: Sources,
}

/// A place in the program that the IR was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// An index into [`Sources::files`].
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// What line tables are made from. It is empty where the IR has no debug information.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// Directories and names.
    pub files: Vec<(String, String)>,
    /// In the order of their origins.
    pub locations: Vec<(Origin, Location)>,
}

impl Sources {
    pub fn locate(&self, origin: Origin) -> Option<Location> {
        let index = self.locations.binary_search_by_key(&origin.0, |entry| entry.0.0).ok()?;
        Some(self.locations[index].1)
    }
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub binding: Binding,
    pub visibility: Visibility,
    /// The section that the IR asks for, in place of the usual one.
    pub section: Option<String>,
    pub kind: SymbolKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Local,
    Global,
    Weak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Default,
    Hidden,
    Protected,
}

#[derive(Clone, Debug)]
pub enum SymbolKind {
    /// Defined by the function whose [`FunctionInfo::symbol`] this is.
    Function,
    Data(Data),
    /// Another name for a place in a function or a variable of this module.
    Alias {
        symbol: SymbolId,
        offset: i64,
    },
    /// Defined in another object.
    External,
    /// A number that the loader patches in: `llvm.amdgcn.reloc.constant`. Only its low word is read.
    Patched,
    /// A variable in LDS that Mesa's linker places. Only its low word is read.
    Lds {
        size: u32,
        align: u32,
    },
}

/// A variable in global or constant memory.
#[derive(Clone, Debug)]
pub struct Data {
    pub size: u64,
    pub align: u32,
    pub writable: bool,
    /// The initial contents; what lies between their end and `size` is zero.
    pub bytes: Vec<u8>,
    pub pointers: Vec<DataPointer>,
}

/// An address stored in a variable.
#[derive(Clone, Copy, Debug)]
pub struct DataPointer {
    pub offset: u64,
    /// 8, or 4 for the low half.
    pub bytes: u8,
    pub symbol: SymbolId,
    pub addend: i64,
}

/// A function's properties, apart from its code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FunctionInfo {
    pub symbol: SymbolId,
    pub convention: Convention,
    pub float_mode: FloatMode,
    /// The alignment of its code, if the IR asks for one.
    pub align: Option<u32>,
    /// Bytes a lane of static allocas. They start at address 0 in a kernel, and at
    /// [`Input::FrameBase`] in any other function.
    pub frame_bytes: u32,
    pub frame_align: u32,
    /// The most bytes a lane that a call's arguments take past the stack pointer.
    pub outgoing_bytes: u32,
    /// What an entry point passes on as [`Input::LdsRow`].
    pub lds_row: u32,
    /// Static LDS, with that of every callee.
    pub lds_bytes: u32,
    /// The least and the most work-items in a group.
    pub group_size: (u32, u32),
    /// `amdgpu-waves-per-eu`: the least and the most waves a SIMD.
    pub waves: Option<(u32, u32)>,
    pub register_limits: RegisterLimits,
    /// The hardware inputs that this function or anything that it calls may read.
    pub inputs: Vec<Input>,
    /// The statements that [`Special::Assembly`](crate::Special::Assembly) numbers.
    pub assembly: Vec<crate::Assembly>,
    /// The convention by which it is called, if it is.
    pub calling: Calling,
    /// Nothing runs after it returns, so it need preserve no register.
    pub ends_wave: bool,
    /// What its callers need kept.
    pub kept: crate::Kept,
    /// If it has loads to LDS: whether all are asynchronous, so that only their marks wait for them.
    pub fills_async: Option<bool>,
}

impl Default for FunctionInfo {
    /// A kernel with no attributes.
    fn default() -> Self {
        FunctionInfo {
            symbol: SymbolId(0),
            convention: Convention::Kernel(Kernel::default()),
            float_mode: FloatMode {
                f32: Denormals::Kept,
                f16_f64: Denormals::Kept,
                ieee: true,
                dx10_clamp: true,
            },
            align: None,
            frame_bytes: 0,
            frame_align: 4,
            outgoing_bytes: 0,
            lds_row: 0,
            lds_bytes: 0,
            group_size: (1, 1024),
            waves: None,
            register_limits: RegisterLimits::default(),
            inputs: Vec::new(),
            assembly: Vec::new(),
            calling: Calling::Usual,
            ends_wave: false,
            kept: crate::Kept::all(),
            fills_async: None,
        }
    }
}

/// The most registers of each kind that a function's attributes allow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegisterLimits {
    /// With `vcc` and the other special ones.
    pub sgprs: Option<u32>,
    pub vgprs: Option<u32>,
    pub agprs: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Convention {
    Kernel(Kernel),
    /// Takes and returns this many 32-bit words: see [`Input::Parameter`].
    Callable {
        parameters: u32,
        results: u32,
    },
    Shader(Shader),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Shader {
    pub stage: Stage,
    pub system: System,
    /// How many words arrive from `s0` on, Mesa's implicit buffer pointer among them, and how many
    /// in VGPRs if a pixel shader has all its inputs.
    pub scalar_parameters: u32,
    pub parameters: u32,
    /// The first this many returned words go from `s0` on, and the rest from `v0` on.
    pub scalar_results: u32,
    /// The words of each of a pixel shader's first parameters, which it gets only if it reads them.
    pub pixel_input_words: [u8; PIXEL_INPUTS],
    /// `InitialPSInputAddr`: the inputs that have their VGPRs whether they are read or not.
    pub reserved_pixel_inputs: u32,
    pub initial_exec: Option<InitialExec>,
    /// The high half of the address of PAL's global information table, if it is not the code's.
    pub table_high: Option<u32>,
    /// It exports a colour or a depth, so a wave that ends early must still export.
    pub exports: bool,
    /// That export is of a depth, since it has no colour.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exports_only_depth: bool,
    /// Its results are wanted in helper pixels too.
    pub returns_whole_quads: bool,
}

/// The lanes that a shader turns on before it does anything else.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InitialExec {
    Mask(u64),
    /// The first so many, as seven bits of a scalar parameter say.
    Count {
        sgpr: u16,
        shift: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Pixel,
    Compute,
    Vertex,
    Geometry,
    Hull,
    Export,
    Local,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Kernel {
    /// Where the hidden arguments start.
    pub hidden_offset: u32,
    pub kernarg_bytes: u32,
    /// How many words from the first hold `inreg` arguments, which may arrive in SGPRs.
    #[serde(skip_serializing_if = "is_zero")]
    pub preloaded_words: u32,
    /// The rest is for the metadata alone, and so is not in the machine IR's text.
    #[serde(skip)]
    pub kernarg_align: u32,
    /// The explicit arguments, then the hidden ones that the code may read.
    #[serde(skip)]
    pub arguments: Vec<KernelArgument>,
    #[serde(skip)]
    pub required_group_size: Option<[u32; 3]>,
    #[serde(skip)]
    pub uniform_group_size: bool,
    /// By axis, the most work-groups that a launch has.
    #[serde(skip)]
    pub most_groups: [Option<u32>; 3],
    /// `init` or `fini`, for a kernel that the runtime launches as it loads or unloads the code.
    #[serde(skip)]
    pub kind: Option<&'static str>,
    /// The source language and its version.
    #[serde(skip)]
    pub language: Option<(String, [u32; 2])>,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// One entry of the metadata's `.args`; each field is the key of the same name.
#[derive(Clone, Debug, Default)]
pub struct KernelArgument {
    pub name: Option<String>,
    pub type_name: Option<String>,
    pub offset: u32,
    pub size: u32,
    pub value_kind: &'static str,
    pub address_space: Option<&'static str>,
    pub access: Option<&'static str>,
    pub actual_access: Option<&'static str>,
    pub pointee_align: Option<u32>,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
    pub is_pipe: bool,
}

/// A value that is in a register, or that the prologue makes, when a function starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    /// 32 bits in a vector register, by axis.
    WorkItemId(u8),
    /// 32 bits, scalar, by axis.
    WorkGroupId(u8),
    /// 32 bits, scalar: the wave's place in its group. Only RDNA 4 has it.
    WaveId,
    /// 64 bits, scalar, as are the next four. Kernels only.
    KernargPointer,
    /// Callable functions only: a kernel finds its hidden arguments from `KernargPointer`.
    HiddenArgumentPointer,
    DispatchPointer,
    QueuePointer,
    DispatchId,
    /// 32 bits, scalar: the high half of a flat pointer into LDS.
    SharedAperture,
    /// 32 bits, scalar: the high half of a flat pointer into private memory.
    PrivateAperture,
    /// 32 bits, scalar: the private address of a callable function's allocas.
    FrameBase,
    /// 32 bits, scalar: the private address of a callable function's arguments on the stack.
    ArgumentBase,
    /// 32 bits, scalar: where the running entry point's row starts in the table of LDS addresses.
    LdsRow,
    /// One 32-bit word of the parameters, in a vector register. A callable function's are on the
    /// stack from [`Calling::vector_arguments`] on.
    Parameter(u32),
    /// One word of the `inreg` parameters, which are numbered apart, in a scalar register.
    ScalarParameter(u32),
}

impl Input {
    /// Whether it arrives in a vector register.
    pub fn is_per_lane(self) -> bool {
        matches!(self, Input::WorkItemId(_) | Input::Parameter(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Default)]
#[serde(rename_all = "snake_case")]
pub enum Space {
    #[default]
    Flat,
    Global,
    /// Global memory that nothing writes while the access can see it, read in aligned whole
    /// words: what the scalar cache may serve.
    Constant,
    Local,
    Private,
}

impl Space {
    /// As the rule files' memory operators spell it.
    pub fn name(self) -> &'static str {
        ["flat", "global", "constant", "local", "private"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Default)]
#[serde(rename_all = "snake_case")]
pub enum Ordering {
    #[default]
    NotAtomic,
    Monotonic,
    Acquire,
    Release,
    AcquireRelease,
    SequentiallyConsistent,
}

/// How an atomic access or a fence orders memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Default)]
pub struct Sync {
    pub ordering: Ordering,
    pub scope: Scope,
    /// A `-one-as` scope: only the accessed address space is ordered.
    pub one_space: bool,
}

/// An index into a function's table of [`Access`]es.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AccessId(pub u32);

/// What is known of one load, store or atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Default)]
pub struct Access {
    pub space: Space,
    #[serde(flatten)]
    pub sync: Sync,
    pub volatile: bool,
    pub nontemporal: bool,
    /// Nothing in the function writes what this reads.
    pub invariant: bool,
    /// Accesses that name different objects do not overlap.
    pub object: Option<u32>,
    /// Nor do those whose kinds differ, and are not 0: they are of unrelated types in the source.
    pub kind: u32,
    /// The bytes touched are `offset..offset + bytes` from the address that `base` names, so
    /// accesses in one block with one `base` and disjoint ranges do not overlap in any one lane.
    pub base: u32,
    pub offset: i64,
    pub bytes: u32,
    /// The rest serves only the middle end.
    #[serde(skip)]
    pub align: u32,
    /// Nothing that may run before this load writes what it reads.
    #[serde(skip)]
    pub unclobbered: bool,
    /// How many bytes of the source's access lie before and after this part of it.
    #[serde(skip)]
    pub before: u32,
    #[serde(skip)]
    pub after: u32,
}

impl Access {
    pub fn is_atomic(&self) -> bool {
        self.sync.ordering != Ordering::NotAtomic
    }

    /// Whether the access may be moved, joined to others or removed.
    pub fn is_plain(&self) -> bool {
        !self.volatile && !self.is_atomic()
    }

    /// Whether the two may touch one byte, whatever their addresses.
    #[inline]
    pub fn may_alias(&self, other: &Access) -> bool {
        let memory = |space| if space == Space::Constant { Space::Global } else { space };
        let (a, b) = (memory(self.space), memory(other.space));
        let apart = matches!((self.object, other.object), (Some(a), Some(b)) if a != b);
        (a == b || a == Space::Flat || b == Space::Flat)
            && (self.kind == other.kind || self.kind == 0 || other.kind == 0)
            && !(apart || self.invariant || other.invariant)
    }
}
