//! A function on physical registers: what allocation makes, before waits, hazards and layout.

use std::fmt::Write;

use egisel_isa::asm::Statement;
use egisel_isa::{Budget, Feature, Inst, Opcode, Operand, Reg, Target};
use egisel_mir::info::{Access, AccessId, FunctionInfo, Input, SymbolId, Sync};

/// An allocated function, with its prologue and epilogue.
#[derive(Clone, Debug)]
pub struct Code {
    pub info: FunctionInfo,
    /// In layout order. Control runs off the end of one block into the next; a block may be empty.
    pub blocks: Vec<Block>,
    pub accesses: Vec<Access>,
    /// What [`Item::Assembly`] numbers.
    pub assembly: Vec<Vec<Statement>>,
    /// How many words of SGPRs, and of VGPRs, have a place to be spilt to.
    pub spills: [u32; 2],
    /// Bytes a lane of the function's own stack frame, which its callees' frames follow.
    pub frame_bytes: u32,
    /// It allocates more stack as it runs.
    pub grows_stack: bool,
    /// The function takes at least these registers, though no instruction may mention the last:
    /// inline assembly can clobber one, and an input can go unread.
    pub named: Budget,
    /// The first of two aligned SGPRs that hold nothing between blocks.
    pub spare_pair: Reg,
    /// What the hardware must set up. It is empty for a callable function.
    pub entry: Entry,
}

impl Code {
    /// The blocks as text, for a dump.
    pub fn listing(&self, target: &Target) -> String {
        let mut text = String::new();
        for (index, block) in self.blocks.iter().enumerate() {
            let _ = writeln!(text, "b{index}:");
            for item in &block.items {
                let _ = match item {
                    Item::Inst(inst, _) | Item::Call(inst, _) => {
                        writeln!(text, "  {}", inst.display(target))
                    }
                    Item::Fence(sync) => {
                        writeln!(text, "  fence {:?} {:?}", sync.ordering, sync.scope)
                    }
                    Item::Assembly(index) => self.assembly[*index as usize]
                        .iter()
                        .try_for_each(|line| writeln!(text, "  {}", line.inst.display(target))),
                    Item::Branch { opcode, target } => writeln!(text, "  {opcode} b{target}"),
                    Item::SymbolAddress { pair, symbol } => {
                        writeln!(text, "  address {}, @{}", Operand::Reg(*pair, 2), symbol.0)
                    }
                };
            }
        }
        text
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Branches come last: at most a conditional one, then an unconditional one.
    pub items: Vec<Item>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    /// Spill code has no access. A callable function ends in `s_setpc_b64`, a shader with
    /// results in nothing, and any other function in `s_endpgm`.
    Inst(Inst, Option<AccessId>),
    Fence(Sync),
    /// `s_branch` or an `s_cbranch_*`, to an index into [`Code::blocks`].
    Branch {
        opcode: Opcode,
        target: u32,
    },
    /// Puts the symbol's address in an SGPR pair, and clobbers SCC.
    SymbolAddress {
        pair: Reg,
        symbol: SymbolId,
    },
    /// An `s_swappc_b64`, and its callee where that is known.
    Call(Inst, Option<SymbolId>),
    /// A statement of inline assembly, which no pass looks into.
    Assembly(u32),
}

/// The registers that the hardware fills before a wave starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub scratch_descriptor: bool,
    pub dispatch_pointer: bool,
    pub queue_pointer: bool,
    pub kernarg_pointer: bool,
    pub dispatch_id: bool,
    pub scratch: bool,
    /// The prologue sets `flat_scratch` from the flat scratch init and the scratch wave offset,
    /// so the descriptor enables both.
    pub scratch_base: bool,
    pub group_ids: [bool; 3],
    /// The highest axis whose work-item id is filled in.
    pub last_item_axis: u8,
    pub pixel_inputs: crate::stage::PixelInputs,
}

impl Entry {
    /// The sizes of the initial SGPRs, in their order; 0 for one that is not enabled.
    fn sizes(&self) -> [u16; 10] {
        let [x, y, z] = self.group_ids;
        [
            (self.scratch_descriptor, 4),
            (self.dispatch_pointer, 2),
            (self.queue_pointer, 2),
            (self.kernarg_pointer, 2),
            (self.dispatch_id, 2),
            (self.scratch_base, 2),
            (x, 1),
            (y, 1),
            (z, 1),
            (self.scratch_base, 1),
        ]
        .map(|(enabled, size)| if enabled { size } else { 0 })
    }

    fn first_sgpr(&self, field: usize) -> u16 {
        self.sizes()[..field].iter().sum()
    }

    pub fn user_sgprs(&self) -> u16 {
        self.first_sgpr(6)
    }

    /// User and system SGPRs together.
    pub fn sgprs(&self) -> u16 {
        self.first_sgpr(10)
    }

    pub(crate) fn flat_scratch_init(&self) -> u16 {
        self.first_sgpr(5)
    }

    pub(crate) fn wave_offset(&self) -> u16 {
        self.first_sgpr(9)
    }

    pub(crate) fn enable_scratch(&mut self, target: &Target) {
        self.scratch = true;
        self.scratch_base = !target.has(Feature::ArchitectedFlatScratch);
        self.scratch_descriptor |= !target.has(Feature::ScratchInsts);
    }

    pub(crate) fn enable(&mut self, input: Input) {
        match input {
            Input::DispatchPointer => self.dispatch_pointer = true,
            Input::QueuePointer => self.queue_pointer = true,
            Input::KernargPointer => self.kernarg_pointer = true,
            Input::DispatchId => self.dispatch_id = true,
            Input::WorkGroupId(axis) => self.group_ids[usize::from(axis)] = true,
            Input::WorkItemId(axis) => self.last_item_axis = self.last_item_axis.max(axis),
            _ => {}
        }
    }

    /// The number within its file of the register in which an enabled input arrives.
    pub(crate) fn register(&self, input: Input) -> Option<u16> {
        Some(match input {
            Input::DispatchPointer => self.first_sgpr(1),
            Input::QueuePointer => self.first_sgpr(2),
            Input::KernargPointer => self.first_sgpr(3),
            Input::DispatchId => self.first_sgpr(4),
            Input::WorkGroupId(axis) => self.first_sgpr(6 + usize::from(axis)),
            Input::WorkItemId(axis) => axis.into(),
            _ => return None,
        })
    }
}
