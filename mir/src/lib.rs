//! The machine IR that selection hands to the emitter: GCN instructions over virtual registers,
//! in SSA form, on the control-flow graph that each lane follows.
//!
//! Selection guarantees, beyond SSA:
//!
//! - The blocks are those of the SSA form, in its order and with its shape.
//! - Each instruction has an encoding: operands are of the kinds that its definition lists, and
//!   within the constant bus and literal limits. Where the only encoding that fits names `vcc` (a
//!   compare with a literal), or an operand is a fixed register, the allocator arranges that.
//! - An [`Class::Scc`] register is used only in the block that defines it, and nothing between its
//!   definition and its last use writes SCC. Every write of SCC is among an instruction's results.
//! - A lane mask is a scalar register whose bits mean something only for the lanes that were
//!   active at its definition; the other bits are arbitrary.

pub mod info;
mod kept;
pub mod liveness;
mod parse;
mod set;
mod special;
pub mod text;
mod validate;

use egisel_isa::abi::{Calling, Origin};
use egisel_isa::{Modifiers, Opcode};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use info::{Access, AccessId, FunctionInfo, Input, SymbolId, Sync};
pub use kept::Kept;
pub use set::Set;
pub use special::{Assembly, Constraint, Special};

pub use egisel_cfg::BlockId;

egisel_cfg::index_type!(
/// A virtual register.
Reg);

/// A register's bank, and its size in 32-bit words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Vector(u8),
    Scalar(u8),
    Scc,
}

impl Class {
    pub fn words(self) -> u8 {
        match self {
            Class::Vector(words) | Class::Scalar(words) => words,
            Class::Scc => 1,
        }
    }
}

/// Consecutive words of a register. Each word is live until its own last use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slice {
    pub reg: Reg,
    pub first: u8,
    pub words: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// A scalar slice of two or more words starts at an even word, and of four or more at a
    /// multiple of four, except in `Copy` and `Join`.
    Reg(Slice),
    /// The value that the instruction is to see, zero-extended from the operand's size.
    Const { bits: u64, words: u8 },
    /// Any value will do.
    Undef { words: u8 },
    /// The exec mask, as a source.
    Exec,
    /// An optional operand that is left out.
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Results and operands are in the order of the definition.
    Machine(Opcode),
    /// Defines one register. Inputs come first in the entry block, each at most once, and only
    /// those that the function itself reads.
    Input(Input),
    /// One operand to one result, between any classes. Vector to scalar reads the first active
    /// lane of a uniform value; SCC to scalar makes a lane mask of all or no lanes; a lane mask to
    /// SCC says whether any active lane is set. Only a copy to SCC writes SCC. A copy of a constant
    /// can be repeated instead of spilt.
    Copy,
    /// The operands, end to end. Those of a vector result may be scalar.
    Join,
    /// Defines a scalar pair and SCC.
    SymbolAddress(SymbolId),
    /// Operands are the argument words that go in registers (of either bank, or constants), after the scalar address of the
    /// callee where it has no symbol. Results are vector words. It clobbers SCC.
    Call(Call),
    Fence(Sync),
    Special(Special),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Call {
    /// `None` for a call through a pointer.
    pub callee: Option<SymbolId>,
    /// How many of the argument words, from the first, go in SGPRs.
    pub scalars: u8,
    pub calling: Calling,
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub op: Op,
    pub results: SmallVec<[Reg; 2]>,
    pub operands: SmallVec<[Operand; 3]>,
    pub modifiers: Modifiers,
    pub access: Option<AccessId>,
    pub origin: Origin,
}

/// A phi's class says how it merges: lane by lane for a vector, as one value for a scalar, and bit
/// by bit for a scalar with `lane_mask` set. A scalar phi without it is uniform: all the lanes that
/// reach the block together come by one edge, though the emitter may lay the edges out otherwise.
#[derive(Clone, Debug)]
pub struct Phi {
    pub result: Reg,
    pub lane_mask: bool,
    /// One for each predecessor. Any may be constant, and those of a vector phi may be scalar.
    pub operands: SmallVec<[Operand; 2]>,
}

#[derive(Clone, Debug, Default)]
pub enum Terminator {
    Jump(BlockId),
    /// `condition` is a lane mask or, only where it is `uniform`, SCC.
    Branch {
        condition: Operand,
        uniform: bool,
        then: BlockId,
        otherwise: BlockId,
    },
    /// The result words, of either bank or constant.
    Return(Vec<Operand>),
    #[default]
    Unreachable,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub predecessors: SmallVec<[BlockId; 2]>,
    /// The header of the innermost loop that holds the block, which may be the block itself.
    pub loop_header: Option<BlockId>,
    pub loop_depth: u32,
    pub phis: Vec<Phi>,
    pub instructions: Vec<Instruction>,
    pub terminator: Terminator,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub info: FunctionInfo,
    pub blocks: Vec<Block>,
    /// By register.
    pub classes: Vec<Class>,
    pub accesses: Vec<Access>,
}
