//! The e-graph's nodes: small, `Copy`, and with a number for an operator.

use std::hash::{Hash, Hasher};

use egg::{Id, Language};
use egisel_rule_lang::{Flags, OpId};

/// The most children that a node has.
pub(crate) const MAX_ARITY: usize = 4;

/// An operator from the rule files, or one of the structural ones below, which no rule can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Op(pub u16);

impl Op {
    /// The payload is the value.
    pub const CONST: Self = Self(u16::MAX);
    /// A value that the skeleton makes. The payload is its number in the SSA form.
    pub const LEAF: Self = Self(u16::MAX - 1);
    pub const UNDEF: Self = Self(u16::MAX - 2);
    /// The payload is the symbol.
    pub const SYMBOL: Self = Self(u16::MAX - 3);
    pub const FREEZE: Self = Self(u16::MAX - 4);
    pub const TUPLE: Self = Self(u16::MAX - 5);
    /// The payload is the first word.
    pub const SLICE: Self = Self(u16::MAX - 6);
    /// Its child, where the source made promises that some rule needs. The payload is the value.
    pub const FLAGGED: Self = Self(u16::MAX - 7);

    pub fn declared(self) -> Option<OpId> {
        (self.0 < Self::FLAGGED.0).then_some(OpId(self.0))
    }

    /// This operator's bit in a class's summary of the operators that it holds.
    pub fn summary_bit(self) -> u64 {
        OpId(self.0).summary_bit()
    }
}

impl From<OpId> for Op {
    fn from(op: OpId) -> Self {
        Self(op.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Node {
    pub op: Op,
    pub bits: u16,
    /// Only the flags that stay in the graph: see `import`.
    pub flags: Flags,
    arity: u8,
    /// The children. A node with a payload has at most two, and keeps it in the last two places.
    places: [Id; MAX_ARITY],
}

impl Node {
    pub fn new(op: Op, bits: u16, flags: Flags, children: &[Id]) -> Self {
        assert!(children.len() <= MAX_ARITY);
        let places = std::array::from_fn(|index| children.get(index).copied().unwrap_or_default());
        Self { op, bits, flags, arity: children.len() as u8, places }
    }

    pub fn with_payload(op: Op, bits: u16, payload: u64, children: &[Id]) -> Self {
        let mut node = Self::new(op, bits, Flags::default(), children);
        node.places[2] = Id::from(payload as u32 as usize);
        node.places[3] = Id::from((payload >> 32) as usize);
        node
    }

    /// Its children, and then anything.
    pub fn operands(&self) -> [Id; MAX_ARITY] {
        self.places
    }

    pub fn payload(&self) -> u64 {
        self.pair(2)
    }

    fn pair(&self, first: usize) -> u64 {
        usize::from(self.places[first]) as u64 | (usize::from(self.places[first + 1]) as u64) << 32
    }
}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(u32::from(self.op.0) | u32::from(self.bits) << 16);
        state.write_u64(self.pair(0));
        state.write_u64(self.pair(2));
    }
}

impl Language for Node {
    type Discriminant = Op;

    fn discriminant(&self) -> Op {
        self.op
    }

    fn matches(&self, other: &Self) -> bool {
        let arity = usize::from(self.arity);
        (self.op, self.bits, self.flags, self.arity)
            == (other.op, other.bits, other.flags, other.arity)
            && self.places[arity..] == other.places[arity..]
    }

    fn children(&self) -> &[Id] {
        &self.places[..usize::from(self.arity)]
    }

    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.places[..usize::from(self.arity)]
    }
}
