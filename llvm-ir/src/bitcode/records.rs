//! What is kept of values, metadata and names until they are written out.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::types::TypeRef;

pub struct ValueRecord {
    pub ty: TypeRef,
    pub form: Form,
}

#[derive(Clone)]
pub enum Form {
    /// A name, with its sigil.
    Identifier(Rc<str>),
    /// A constant's record. It may name later constants, so it is decoded where it is used.
    Constant(u64, Rc<[u64]>),
}

/// References inside a node are one more than an index, and 0 for none.
#[derive(Clone)]
pub enum NodeRecord<'a> {
    String(&'a [u8]),
    ValueRecord(u64),
    Tuple(Rc<[u64]>),
    File {
        name: u64,
        directory: u64,
    },
    /// Debug information that says where something is.
    Place {
        kind: &'static str,
        scope: u64,
        file: u64,
        line: u64,
        column: u64,
    },
    /// Any other debug information.
    Other,
}

#[derive(Default)]
pub struct MetadataTable<'a> {
    /// Each node, and its number in the text once it has one.
    pub nodes: Vec<(NodeRecord<'a>, Option<u32>)>,
    pub numbers: u32,
    /// The nodes that have been mentioned and not yet written.
    pub pending: Vec<(u32, NodeRecord<'a>)>,
    /// The function's locations, by line, column and scope.
    pub locations: FxHashMap<[u64; 3], u32>,
    pub kinds: FxHashMap<u64, String>,
    pub named: Vec<(String, Vec<u64>)>,
    /// The attachments of variables and of declared functions, by value.
    pub of_declarations: FxHashMap<u64, Vec<u64>>,
    /// Every node that has been written.
    pub definitions: String,
}

/// The name of everything that a function defines, with its `%`.
#[derive(Default)]
pub struct Names {
    pub params: Vec<Rc<str>>,
    /// The number of the first instruction's value.
    pub first_result: u64,
    pub results: Vec<Rc<str>>,
    pub blocks: Vec<Rc<str>>,
}
