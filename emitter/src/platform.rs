//! The target triple, and what follows from the system that it names.

use egisel_isa::Target;
use egisel_isa::abi::System;
use egisel_mir::info::Linkage;

/// A target triple.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Platform {
    pub system: System,
    /// All four parts, the last of which may be empty.
    triple: String,
}

impl Default for Platform {
    fn default() -> Self {
        Platform { system: System::Hsa, triple: "amdgcn-amd-amdhsa-".into() }
    }
}

impl Platform {
    /// `None` for another architecture or an unknown system. A bare `amdgcn` means HSA.
    pub fn from_triple(triple: &str) -> Option<Platform> {
        let is_word = |part: &str| part.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let mut parts: Vec<&str> = triple.split('-').collect();
        if parts.len() > 4 || parts[0] != "amdgcn" || !parts.iter().copied().all(is_word) {
            return None;
        }
        parts.resize(4, "");
        let system = match parts[2] {
            "" | "unknown" => return Some(Platform::default()),
            "amdhsa" => System::Hsa,
            "amdpal" => System::Pal,
            "mesa3d" => System::Mesa,
            _ => return None,
        };
        Some(Platform { system, triple: parts.join("-") })
    }

    pub fn triple(&self) -> &str {
        &self.triple
    }

    pub(crate) fn os_abi(&self) -> u8 {
        match self.system {
            System::Hsa => 64,
            System::Pal => 65,
            System::Mesa => 66,
        }
    }

    /// Whether the loader patches addresses into the code. An HSA loader leaves code as it is.
    pub(crate) fn has_absolute_addresses(&self) -> bool {
        self.system != System::Hsa
    }
}

/// What the functions of one module share.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub target: &'a Target,
    pub platform: &'a Platform,
    pub linkage: &'a Linkage,
}
