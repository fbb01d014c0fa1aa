//! The form that the last passes work on: real instructions only, in the order of the file.

use egisel_isa::{Flags, Inst, Operand, Reg, Target, Wait, op};
use egisel_mir::info::SymbolId;

use crate::object::RelocationKind;

/// What an instruction's own fields cannot say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    Plain,
    /// A branch to the start of this block.
    Branch(u32),
    /// A branch within inline assembly, to the line that is this far from it.
    Skip(i32),
    /// A computed jump to the start of this block.
    Jump(u32),
    /// The literal is the distance from this instruction to the start of this block.
    Distance(u32),
    /// The literal is filled in by the linker.
    Relocated {
        symbol: SymbolId,
        kind: RelocationKind,
        addend: i32,
    },
    /// An `s_waitcnt` that may leave out each counter that is known to be that low already.
    Optional,
    /// An `s_waitcnt_vscnt`, which is left out if no store can be in flight.
    AfterStores,
    /// A flat access that is known to reach global memory, and so completes in order.
    Global,
    /// A scalar load of memory that a later store may change, and so must not overtake.
    ReadsWritable,
    Call,
    Return,
}

#[derive(Clone, Copy, Debug)]
pub struct Line {
    pub inst: Inst,
    pub tag: Tag,
}

impl Line {
    pub fn plain(inst: Inst) -> Line {
        Line { inst, tag: Tag::Plain }
    }

    pub fn wait(target: &Target, wait: Wait, tag: Tag) -> Line {
        Line { inst: Inst::immediate(op::S_WAITCNT, wait.simm16(target)), tag }
    }

    pub fn nop(states: u8) -> Line {
        Line::plain(Inst::immediate(op::S_NOP, i32::from(states) - 1))
    }

    pub fn target(&self) -> Option<u32> {
        if let Tag::Branch(block) | Tag::Jump(block) = self.tag { Some(block) } else { None }
    }

    /// Whether control never passes to the next instruction.
    pub fn ends_block(&self) -> bool {
        self.inst.def().has(Flags::ENDS_BLOCK) && !matches!(self.tag, Tag::Skip(_))
    }
}

/// Control enters only at the top. It leaves by a branch anywhere, or falls into the next block.
pub type Block = Vec<Line>;

pub fn falls_through(block: &Block) -> bool {
    !block.last().is_some_and(Line::ends_block)
}

/// Puts each line before the one at its index, or at the end. The indices ascend.
pub fn insert_lines(block: &mut Block, insertions: &[(u32, Line)]) {
    let mut rest = block.len();
    block.extend(insertions.iter().map(|&(_, line)| line));
    for (before, &(index, line)) in insertions.iter().enumerate().rev() {
        let index = index as usize;
        block.copy_within(index..rest, index + before + 1);
        block[index + before] = line;
        rest = index;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterSet([u64; Reg::COUNT / 64]);

impl RegisterSet {
    pub fn add(&mut self, operands: &[Operand]) {
        for register in operands.iter().flat_map(|operand| operand.registers()) {
            self.0[register / 64] |= 1 << (register % 64);
        }
    }

    pub fn add_all(&mut self, other: &RegisterSet) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }

    pub fn contains(&self, register: usize) -> bool {
        self.0[register / 64] >> (register % 64) & 1 != 0
    }
}
