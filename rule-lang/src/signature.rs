//! What the rule compiler needs to know of a machine.

use std::ops::RangeInclusive;

/// The instructions, features and parameters that rules may name.
#[derive(Clone, Debug, Default)]
pub struct InstructionSet {
    pub instructions: Vec<Signature>,
    pub features: Vec<String>,
    pub parameters: Vec<String>,
}

/// How an instruction is written in a rule.
#[derive(Clone, Debug)]
pub struct Signature {
    pub mnemonic: String,
    pub opcode: u16,
    pub operands: Vec<Port>,
    pub results: Vec<Port>,
    pub fields: Vec<Field>,
}

/// An operand or a result.
#[derive(Clone, Debug)]
pub struct Port {
    /// A few words for messages.
    pub name: String,
    pub kind: PortKind,
    /// The width, which is 1 for a lane mask or SCC, and 0 for any number of registers.
    pub bits: u16,
    /// Whether `off` may stand here.
    pub optional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortKind {
    /// A value that may differ by lane.
    Vector,
    /// One value for the wave. At 64 bits it can also hold a lane mask.
    Scalar,
    LaneMask,
    Scc,
    /// A number in the instruction's own bits.
    Immediate,
}

/// A modifier such as `:offset`.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub number: u32,
    /// The widest range that any target allows.
    pub range: RangeInclusive<i64>,
}
