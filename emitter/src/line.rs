//! Instructions on physical registers: the one form from allocation to encoding.

use egisel_isa::{
    Feature, Flags, Inst, Kind, Modifiers, Opcode, Operand, OperandDef, Reg, Target, Wait, op,
};
use egisel_mir::info::{AccessId, SymbolId, Sync};

use crate::relocation::RelocationKind;

/// What an instruction's own fields cannot say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    Plain,
    /// An access of the source program, which spill code is not. Expansion removes this tag and
    /// the next three, and turns their lines into real instructions.
    Access(AccessId),
    Fence(Sync),
    /// An `s_getpc_b64` that stands for putting a symbol's address in its result, which clobbers SCC.
    Address(SymbolId),
    /// One of the function's statements of inline assembly, which no pass looks into.
    Assembly(u32),
    /// A branch to the start of this block.
    Branch(u32),
    /// A branch within inline assembly, to the line that is this far from it.
    Skip(i32),
    /// A computed jump to the start of this block.
    Jump(u32),
    /// The literal is the distance to the start of this block from the end of the last
    /// `s_getpc_b64`, which encoding finds to be `gap` bytes before this instruction.
    Distance {
        block: u32,
        gap: u8,
    },
    /// An `s_nop` that only fills the header of a kernel with preloaded arguments.
    Padding,
    /// The literal is filled in by the linker.
    Relocated {
        symbol: SymbolId,
        kind: RelocationKind,
        addend: i32,
    },
    /// A wait that may leave out each counter that is known to be that low already.
    Optional,
    /// A flat access that is known to reach global memory, and so completes in order.
    Global,
    /// A scalar load of memory that a later store may change, and so must not overtake.
    ReadsWritable,
    /// An `s_swappc_b64`, and its callee where that is known.
    Call(Option<SymbolId>),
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

    pub fn waits(target: &Target, wait: Wait, tag: Tag) -> impl Iterator<Item = Line> {
        wait.insts(target).map(move |inst| Line { inst, tag })
    }

    /// A line whose tag says all.
    pub fn pseudo(tag: Tag) -> Line {
        Line { tag, ..Line::nop(1) }
    }

    /// `s_branch` or an `s_cbranch_*`.
    pub fn branch(target: &Target, opcode: Opcode, block: u32) -> Line {
        let condition = |source: &OperandDef| match source.kind {
            Kind::Fixed(register) => Operand::Reg(register, target.mask_dwords()),
            _ => Operand::SCC,
        };
        let source = opcode.def().sources.first().map(condition);
        Line {
            inst: Inst::new(opcode, &[], source.as_slice(), Modifiers::NONE),
            tag: Tag::Branch(block),
        }
    }

    /// The instruction, if that is all that the line does.
    pub fn ordinary(&self) -> Option<&Inst> {
        matches!(self.tag, Tag::Plain | Tag::Access(_)).then_some(&self.inst)
    }

    /// `s_getpc_b64`, and on RDNA 4 the extension of the address's sign that it leaves out.
    pub fn program_counter(target: &Target, pair: Reg) -> impl Iterator<Item = Line> {
        let high = [Operand::Reg(pair.plus(1), 1)];
        let extend = target
            .has(Feature::Gfx12Insts)
            .then(|| Inst::new(op::S_SEXT_I32_I16, &high, &high, Modifiers::NONE));
        let read = Inst::new(op::S_GETPC_B64, &[Operand::Reg(pair, 2)], &[], Modifiers::NONE);
        [read].into_iter().chain(extend).map(Line::plain)
    }

    pub fn is_call(&self) -> bool {
        matches!(self.tag, Tag::Call(_))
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
pub type Lines = Vec<Line>;

pub fn falls_through(block: &Lines) -> bool {
    !block.last().is_some_and(Line::ends_block)
}

/// Puts each line before the one at its index, or at the end. The indices ascend.
pub fn insert_lines(block: &mut Lines, insertions: &[(u32, Line)]) {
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
