//! The metadata that outlives reading: small trees, and source locations.

use crate::ids::LocationId;
use crate::{FuncId, TypeId};

/// A place in the program that the IR was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugLocation {
    /// An index into [`DebugInfo::files`].
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

impl LocationId {
    pub const NONE: LocationId = LocationId(0);
}

/// A metadata node, copied out as a tree.
#[derive(Clone, Debug, PartialEq)]
pub enum Metadata {
    String(String),
    /// A string that is not text.
    Bytes(Vec<u8>),
    /// An integer constant, zero-extended.
    Int(u64),
    Float(f64),
    Function(FuncId),
    /// Any other constant, of which only the type is kept (`!vec_type_hint` needs no more).
    Typed(TypeId),
    Node(Vec<Metadata>),
    /// `null`, a debug information node, or the point at which a cycle was cut.
    Other,
}

impl Metadata {
    /// The members of a node; nothing for a leaf.
    pub fn items(&self) -> &[Metadata] {
        match self {
            Metadata::Node(items) => items,
            _ => &[],
        }
    }

    pub fn as_int(&self) -> Option<u64> {
        match self {
            Metadata::Int(value) => Some(*value),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Metadata::String(text) => Some(text),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceFile {
    pub directory: String,
    pub name: String,
}

/// What line tables need of the debug information.
#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    pub files: Vec<SourceFile>,
    pub(crate) locations: Vec<Option<DebugLocation>>,
}

impl DebugInfo {
    pub fn location(&self, id: LocationId) -> Option<DebugLocation> {
        self.locations.get(id.index()).copied().flatten()
    }
}
