//! What the name of a buffer or image intrinsic says.

use crate::Fault;

/// The words of an intrinsic's name.
#[derive(Clone, Copy)]
pub struct Name<'a>(pub &'a str);

impl Name<'_> {
    pub fn has(self, word: &str) -> bool {
        self.0.split('.').any(|part| part == word)
    }

    pub fn unsupported(self) -> Fault {
        Fault::Unsupported(format!("this form of `llvm.amdgcn.{}`", self.0))
    }

    /// How many operands hold the data that is written.
    pub fn data_operands(self) -> usize {
        usize::from(self.has("store") || self.has("atomic")) + usize::from(self.has("cmpswap"))
    }

    /// Whether the level comes from the differences across a quad.
    pub fn needs_quads(self) -> bool {
        let sampled = self.has("sample") || self.has("gather4") || self.has("getlod");
        sampled && !["l", "lz", "d", "cd"].iter().any(|word| self.has(word))
    }
}

pub fn needs_quads(intrinsic: &str) -> bool {
    intrinsic.starts_with("amdgcn.image.") && Name(intrinsic).needs_quads()
}
