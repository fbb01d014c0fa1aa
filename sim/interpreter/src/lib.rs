//! The reference interpreter. It shares no semantics with the instruction definitions, so that
//! agreement between it and the emulator means something.
//!
//! Work-items run in waves, in step, so that cross-lane operations have their meaning. Beside each
//! value it tracks how much of that value the IR really fixes (see [`cell`]). A plain run ignores
//! that and gives one allowed result. A strict run stops at undefined behaviour and data races,
//! and can tell whether someone else's result is allowed too.

mod access;
mod address;
mod amdgcn;
mod bytes;
mod call;
mod cell;
mod convert;
mod dispatch;
mod explore;
mod float;
mod integer;
mod lanes;
mod math;
mod matrix;
mod memory;
mod order;
mod program;
mod pure;
mod race;
mod resource;
mod resource_name;
mod shader;
mod state;
mod vector;
mod wave;

use std::fmt;

use egisel_launch::{Buffers, Launch};
use egisel_llvm_ir::{BlockId, FloatKind, FuncId, Module, Pos};

use bytes::Tag;
pub use state::{Explorer, Input};

/// How many instructions a launch may execute by default, summed over its work-items.
pub const DEFAULT_STEP_LIMIT: u64 = 1 << 30;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// 32 or 64.
    pub wave_size: u32,
    /// `ds.permute` and `ds.bpermute` stay within each 32 lanes.
    pub narrow_permute: bool,
    /// Whose descriptors and matrices these are.
    pub generation: egisel_launch::Generation,
    /// 8-bit floats are the Open Compute Project's.
    pub ocp_fp8: bool,
    pub step_limit: u64,
    /// Stop at undefined behaviour and data races, and keep track of what is left open.
    pub strict: bool,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            wave_size: 64,
            narrow_permute: false,
            generation: Default::default(),
            ocp_fp8: false,
            step_limit: DEFAULT_STEP_LIMIT,
            strict: false,
        }
    }
}

/// Why a launch stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The launch does not fit the kernel.
    Launch(String),
    Unsupported(String),
    StepLimit(u64),
    /// An access past the end of a buffer or `local` argument, which would need this many bytes.
    PastArgument {
        argument: usize,
        needed: u64,
    },
    Undefined(String),
    /// The result depends on the order in which work-items run. Only a strict run reports it.
    Race,
    /// A branch or an address depends on a value that the IR leaves open. Only in a strict run.
    Open(&'static str),
    Trap,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fault::Launch(why) | Fault::Undefined(why) => f.write_str(why),
            Fault::Unsupported(what) => write!(f, "the interpreter does not support {what}"),
            Fault::StepLimit(limit) => write!(f, "the launch did not end within {limit} steps"),
            Fault::PastArgument { argument, needed } => {
                write!(f, "an access is outside argument {argument}, and ends at byte {needed}")
            }
            Fault::Race => f.write_str("the result depends on the order of the work-items"),
            Fault::Open(what) => write!(f, "{what} is undefined or only approximate"),
            Fault::Trap => f.write_str("the kernel trapped"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub fault: Fault,
    /// The instruction that met the fault.
    pub pos: Option<Pos>,
    /// The position in the grid of the work-item that met it.
    pub item: Option<[u32; 3]>,
    /// Instructions executed up to there.
    pub steps: u64,
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Error { fault, pos: None, item: None, steps: 0 }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fault.fmt(f)?;
        self.item.map_or(Ok(()), |[x, y, z]| write!(f, " (work-item {x}, {y}, {z})"))
    }
}

impl std::error::Error for Error {}

/// A module made ready to run.
///
/// ```
/// use egisel_interpreter::{Interpreter, Options};
///
/// let module = egisel_llvm_ir::read(
///     b"define amdgpu_kernel void @k(ptr addrspace(1) %out) {
///         store i8 7, ptr addrspace(1) %out
///         ret void
///     }",
/// )?;
/// let file = br#"[{"kernel": "k", "grid": [1], "workgroup": [1],
///                  "args": [{"buffer": "u8", "len": 1}]}]"#;
/// let launch = &egisel_launch::parse(file)?[0];
/// let run = Interpreter::new(&module).run(launch, &Options::default())?;
/// assert_eq!(run.buffers(), [Some(vec![7])]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Interpreter<'m> {
    program: program::Program<'m>,
}

impl<'m> Interpreter<'m> {
    pub fn new(module: &'m Module) -> Self {
        Interpreter { program: program::Program::new(module) }
    }

    pub fn run(&self, launch: &Launch, options: &Options) -> Result<Run, Error> {
        dispatch::run(&self.program, launch, options, None)
    }

    /// As [`Interpreter::run`], but buffers grow to fit the accesses, and `explorer` fills them.
    pub fn explore(
        &self,
        launch: &Launch,
        options: &Options,
        explorer: &mut dyn Explorer,
    ) -> Result<Run, Error> {
        dispatch::run(&self.program, launch, options, Some(&mut *explorer))
    }
}

/// A launch that ran to its end.
pub struct Run {
    /// The memory behind each buffer argument.
    arguments: Vec<Option<memory::Object>>,
    /// For each function that ran, whether each block did.
    visited: Vec<Vec<bool>>,
    /// Instructions executed, summed over the work-items.
    pub steps: u64,
}

/// A place where a buffer holds something that the IR does not allow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Difference {
    pub argument: usize,
    /// In bytes.
    pub offset: usize,
    /// If an approximate float starts there: its format, and how far off it may be.
    pub tolerance: Option<(FloatKind, f64)>,
}

impl Run {
    pub fn buffers(&self) -> Buffers {
        self.arguments.iter().map(|object| Some(object.as_ref()?.bytes.clone())).collect()
    }

    /// The final bytes of a buffer argument; nothing for another kind.
    pub fn buffer(&self, argument: usize) -> &[u8] {
        self.arguments[argument].as_ref().map_or(&[], |object| &object.bytes)
    }

    /// Every block that some work-item entered.
    pub fn visited(&self) -> impl Iterator<Item = (FuncId, BlockId)> + '_ {
        self.visited.iter().zip(0..).flat_map(|(blocks, function)| {
            let entered = blocks.iter().zip(0..).filter(|(entered, _)| **entered);
            entered.map(move |(_, block)| (FuncId(function), BlockId(block)))
        })
    }

    /// After a strict run: whether the IR fixes every bit of this byte of a buffer.
    pub fn is_exact(&self, argument: usize, offset: usize) -> bool {
        self.arguments[argument].as_ref().is_some_and(|object| object.byte(offset).is_exact())
    }

    /// After a strict run: how many bytes of the buffers were stored to with something checkable.
    pub fn checkable_bytes(&self) -> usize {
        self.arguments.iter().flatten().map(memory::Object::checkable_bytes).sum()
    }

    /// After a strict run: the first place where `other` is not a result that the IR allows.
    pub fn first_difference(&self, other: &Buffers) -> Option<Difference> {
        self.arguments.iter().zip(other).enumerate().find_map(|(argument, pair)| {
            let (object, other) = (pair.0.as_ref()?, pair.1.as_ref()?);
            let differing = (0..other.len()).filter(|&at| object.bytes[at] != other[at]);
            differing.into_iter().find_map(|at| {
                let byte = object.byte(at);
                let Tag::Near(kind, index) = byte.tag else {
                    let wrong = byte.tag == Tag::Bits && (byte.value ^ other[at]) & !byte.open != 0;
                    return wrong.then_some(Difference { argument, offset: at, tolerance: None });
                };
                let offset = at.checked_sub(index.into())?;
                let range = offset..offset + kind.bits() as usize / 8;
                let got = other.get(range.clone())?.iter().rfold(0, |n, &b| n << 8 | u64::from(b));
                let ours: Vec<_> = range.map(|at| object.byte(at)).collect();
                let want = float::Real::of(bytes::gather(&ours, 0, kind.bits(), false), kind);
                let tolerance = Some((kind, want.slack));
                (!want.allows(float::decode(got, kind))).then_some(Difference {
                    argument,
                    offset,
                    tolerance,
                })
            })
        })
    }
}

type Done = Result<(), Fault>;
