//! Operations that only the emitter can expand, because they concern the exec mask, the stack
//! pointer or particular registers.

use serde::{Deserialize, Serialize};

use crate::Class;

/// Each keeps its place among the other effects, and may clobber SCC. An operand may be of either
/// bank or constant; the emitter copies it to where it is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Special {
    /// Its operand, which is computed with every lane on, as is all that it is computed from.
    WholeWave,
    /// A vector of the first operand in the active lanes, and the second in the others.
    SetInactive,
    /// Its operand. A pixel shader that has this runs on whole quads.
    WholeQuad,
    /// Turns the active lanes that are clear in a lane mask into helpers, which write no memory
    /// and export nothing. The wave ends when it has only helpers.
    Demote,
    /// A lane mask of the lanes that are not helpers.
    LiveMask,
    /// The scalar address of a uniform number of new stack bytes a lane.
    StackAllocate {
        align: u32,
    },
    /// The scalar address past the stack's end, where a callee finds its arguments.
    StackTop,
    /// A scalar word that `StackRestore` takes, to free what was allocated between the two.
    StackSave,
    StackRestore,
    /// `llvm.amdgcn.sched.barrier`: only these kinds of instruction may be moved past it.
    Barrier {
        passing: u16,
    },
    /// `llvm.amdgcn.sched.group.barrier`: so many earlier instructions of these kinds come next in
    /// the pipeline that has this number.
    Group {
        kinds: u16,
        size: u16,
        pipeline: u16,
    },
    /// An index into the function's inline assembly, whose operands and results it takes in order.
    Assembly(u32),
}

/// One statement of inline assembly.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Assembly {
    /// `$0` is the first result, and the operands are numbered after the results.
    pub template: String,
    pub results: Vec<Constraint>,
    pub operands: Vec<Constraint>,
    /// Registers that it overwrites, one word each.
    pub clobbers: Vec<egisel_isa::Reg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Constraint {
    /// Any register of this class. A result that is `early` overlaps no operand.
    Register { class: Class, early: bool },
    /// The same, of accumulation registers.
    Accumulators { words: u8, early: bool },
    /// This many words, from this register on.
    Fixed(egisel_isa::Reg, u8),
    /// An operand in the register of this result.
    Tied(u8),
    /// An operand that is a constant.
    Immediate,
}
