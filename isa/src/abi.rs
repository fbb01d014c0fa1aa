//! What the hardware and the runtimes fix about how code is entered and run.

use serde::{Deserialize, Serialize};

/// The system that loads the code, which the target triple names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum System {
    /// ROCm and other HSA runtimes.
    #[default]
    Hsa,
    Pal,
    Mesa,
}

/// The symbol that Mesa's linker gives the size of LDS, once it has placed its variables there.
pub const LINKED_LDS_SIZE: &str = "llvm.amdgcn.groupstaticsize";

/// The stack pointer's alignment, in bytes a lane.
pub const STACK_ALIGN: u32 = 16;

/// One of llc's two conventions for functions that are called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Calling {
    #[default]
    Usual,
    /// `amdgpu_gfx`, which passes none of a kernel's inputs.
    Gfx,
}

impl Calling {
    /// How many words of the arguments go in VGPRs. The rest go on the stack.
    pub fn vector_arguments(self) -> u32 {
        if self == Calling::Gfx { 32 } else { 31 }
    }

    /// The SGPRs that hold `inreg` words. The usual convention has the first four free for that only
    /// where there is no scratch descriptor.
    pub fn argument_sgprs(self, target: &crate::Target) -> impl Iterator<Item = u16> + use<> {
        let first = if target.has(crate::Feature::ArchitectedFlatScratch) { 4 } else { 0 };
        if self == Calling::Gfx { (0..0).chain(4..30) } else { (0..first).chain(16..30) }
    }

    /// The most words of a result in VGPRs. A larger one is returned through a pointer.
    pub fn result_words(self) -> usize {
        if self == Calling::Gfx { 136 } else { 32 }
    }

    /// Whether a callee leaves this SGPR as it was.
    pub fn preserves_sgpr(self, index: u16) -> bool {
        match self {
            Calling::Usual => {
                matches!(index, 32..40 | 96..102) || ((48..96).contains(&index) && index & 8 == 0)
            }
            Calling::Gfx => matches!(index, 4..30 | 32..34 | 64..102),
        }
    }
}

/// Whether a callee leaves this VGPR as it was, under either convention.
pub fn preserves_vgpr(index: u16) -> bool {
    index >= 40 && index & 8 != 0
}

/// The IR instruction that some code comes from, as its offset in the input, or 0 for none.
/// Instructions are the same wherever they come from, so all origins compare equal.
#[derive(Clone, Copy, Debug, Default, Eq)]
pub struct Origin(pub u32);

impl PartialEq for Origin {
    fn eq(&self, _: &Origin) -> bool {
        true
    }
}

impl std::hash::Hash for Origin {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

pub const PIXEL_INPUTS: usize = 16;
/// The VGPRs that the hardware fills for each: barycentrics, then the position and the rest.
pub const PIXEL_INPUT_WORDS: [u8; PIXEL_INPUTS] = [2, 2, 2, 3, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FloatMode {
    pub f32: Denormals,
    pub f16_f64: Denormals,
    pub ieee: bool,
    pub dx10_clamp: bool,
}

/// What float instructions do with denormals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Denormals {
    Flushed = 0,
    /// Results are flushed.
    ReadOnly = 1,
    /// Sources are read as zero.
    WrittenOnly = 2,
    Kept = 3,
    /// Any of those, as the caller has it.
    Dynamic,
}

impl Denormals {
    /// Its two bits of the MODE register.
    pub fn field(self) -> u32 {
        (self as u32).min(Denormals::Kept as u32)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, Default,
)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    SingleThread,
    Wavefront,
    Workgroup,
    Agent,
    System,
}
