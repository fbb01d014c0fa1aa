//! The SSA form: what legalisation makes of a function, the passes work on, and selection reads.
//!
//! It has no types, only widths. A value is 1 bit (a condition), 16 (a half), 32 or 64 bits, or a
//! tuple of 96, 128, 256 or 512 that only memory operations, [`Op::Tuple`] and [`Op::Slice`] touch.
//! Vectors and aggregates are taken apart, narrower integers are computed in 32 bits, wider ones in
//! pieces, and pointers are integers.
//!
//! Only phis and effects belong to blocks. Pure nodes float: each exists once, is simplified as it
//! is made, and gets a block in the last pass, [`Function::place`].
//!
//! By then the control-flow graph is reducible, every block is reachable, and at most one returns.
//! A block comes after its predecessors, but for back edges; the blocks of a loop are consecutive.
//! Each loop's header has two predecessors: first a preheader, which has no other successor, and
//! then the loop's last block. No branch has one block as both its targets. Where lanes may leave a
//! loop at different times, its values reach uses outside only through divergent phis (LCSSA).

pub(crate) mod bit_string;
mod build;
mod display;
mod edges;
mod function;
mod intern;
mod matcher;
mod node;
mod operators;
mod replace;
mod simplify;
mod stamps;
mod substitution;
mod validate;

pub use egisel_cfg::BlockId;
pub use egisel_mir::info::Access;
pub use egisel_rule_lang::Flags;
pub use egisel_rule_lang::known_bits::KnownBits;
pub use function::{Function, Object};
pub use node::{
    Atomic, Block, Lifetime, Memory, NONE, NameId, Node, Op, PRIVATE_LIMIT, Pure, Terminator,
    Unroll, Value, Values,
};
pub(crate) use node::{mask, signed};
pub use operators::Operators;
pub(crate) use substitution::Substitution;
