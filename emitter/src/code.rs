//! A function on physical registers: what allocation makes, and the last passes finish.

mod text;

use egisel_isa::asm::Statement;
use egisel_isa::{Feature, Reg, Target};
use egisel_mir::info::{Access, FunctionInfo, Input};

use crate::line::Lines;

/// An allocated function, with its prologue and epilogue.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub info: FunctionInfo,
    /// In layout order. Control runs off the end of one block into the next; a block may be empty.
    /// Until they are expanded, a block's branches come last: at most a conditional one, and then
    /// an unconditional one.
    pub blocks: Vec<Lines>,
    pub accesses: Vec<Access>,
    /// What [`Tag::Assembly`](crate::line::Tag::Assembly) numbers.
    pub assembly: Vec<Vec<Statement>>,
    /// How many words of SGPRs, and of VGPRs, have a place to be spilt to.
    pub spills: [u32; 2],
    /// Bytes a lane of the function's own stack frame, which its callees' frames follow.
    pub frame_bytes: u32,
    /// It allocates more stack as it runs.
    pub grows_stack: bool,
    /// The function takes at least these registers, though no instruction may mention the last:
    /// inline assembly can clobber one, and an input can go unread.
    pub(crate) named: crate::post::Registers,
    /// What it needs its callees to keep.
    pub kept: egisel_mir::Kept,
    /// The first of two aligned SGPRs that hold nothing between blocks.
    pub spare_pair: Reg,
    /// What the hardware must set up. It is empty for a callable function.
    pub entry: Entry,
}

impl Code {
    pub(crate) fn is_called(&self) -> bool {
        matches!(self.info.convention, egisel_mir::info::Convention::Callable { .. })
    }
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
    /// Those ids arrive in trap registers, and take no SGPRs.
    pub has_architected_ids: bool,
    /// How many words of the arguments follow the other user SGPRs.
    pub preloaded: u16,
    /// Unused user SGPRs make the count of initial ones up to 16.
    pub is_padded: bool,
    /// The highest axis whose work-item id is filled in.
    pub last_item_axis: u8,
    pub pixel_inputs: crate::stage::PixelInputs,
}

impl Entry {
    /// The sizes of the initial SGPRs, in their order; 0 for one that is not enabled.
    fn sizes(&self) -> [u16; 11] {
        let [x, y, z] = self.group_ids.map(|is_enabled| is_enabled && !self.has_architected_ids);
        let mut sizes = [
            (self.scratch_descriptor, 4),
            (self.dispatch_pointer, 2),
            (self.queue_pointer, 2),
            (self.kernarg_pointer, 2),
            (self.dispatch_id, 2),
            (self.scratch_base, 2),
            (true, self.preloaded),
            (x, 1),
            (y, 1),
            (z, 1),
            (self.scratch_base, 1),
        ]
        .map(|(enabled, size)| if enabled { size } else { 0 });
        if self.is_padded {
            sizes[6] += 16u16.saturating_sub(sizes.iter().sum());
        }
        sizes
    }

    fn first_sgpr(&self, field: usize) -> u16 {
        self.sizes()[..field].iter().sum()
    }

    pub fn user_sgprs(&self) -> u16 {
        self.first_sgpr(7)
    }

    /// User and system SGPRs together.
    pub fn sgprs(&self) -> u16 {
        self.first_sgpr(11)
    }

    pub(crate) fn flat_scratch_init(&self) -> u16 {
        self.first_sgpr(5)
    }

    pub(crate) fn wave_offset(&self) -> u16 {
        self.first_sgpr(10)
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
            Input::ScalarParameter(word) => self.first_sgpr(6) + word as u16,
            Input::WorkGroupId(axis) => self.first_sgpr(7 + usize::from(axis)),
            Input::WorkItemId(axis) => axis.into(),
            _ => return None,
        })
    }
}
