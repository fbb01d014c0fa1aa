//! The stack frame, and the code that enters and leaves it.
//!
//! A callable function's frame holds its stack arguments, its spills, the registers that it saves,
//! and then its allocas. An entry point's has its allocas first. A callee's arguments follow the frame.

use egisel_isa::abi::STACK_ALIGN;
use egisel_isa::{Feature, Inst, Modifiers, Operand, Property, Reg, Slot, op};
use egisel_mir::info::{Convention, FunctionInfo};

use super::Writer;
use super::moves::{Place, Source};
use crate::convention::{Boundary, FRAME_POINTER, RETURN_ADDRESS, STACK_POINTER};
use crate::line::Line;
use crate::lir::{Bank, MaskOps, Mode};
use crate::regalloc::Allocation;

/// Offsets in words count from the spill base.
pub struct Frame {
    pub first_spill: u32,
    /// The first word of paged scalars.
    pub first_page: u32,
    first_save: u32,
    /// The spill base's distance from the start of the frame.
    base: u32,
    allocas: u32,
    alloca_align: u32,
    bytes: u32,
    pub reported_bytes: u32,
    /// Whether the body reads the spill base.
    is_addressed: bool,
}

impl Frame {
    pub fn new(allocation: &Allocation, boundary: &Boundary, info: &FunctionInfo) -> Frame {
        let first_spill = boundary.incoming_words;
        let first_page = first_spill + allocation.vector_words();
        let first_save = first_spill + allocation.spill_words();
        let lanes = if boundary.is_callable { allocation.whole_registers.count() } else { 0 };
        let own = 4 * (first_save + allocation.saved_vectors.count() + lanes);
        let alloca_align = info.frame_align.max(1);
        let (base, allocas, end) = if boundary.is_callable {
            let allocas = own.next_multiple_of(alloca_align.min(STACK_ALIGN));
            (0, allocas, allocas + alloca_align.saturating_sub(STACK_ALIGN) + info.frame_bytes)
        } else {
            let base = info.frame_bytes.next_multiple_of(4);
            (base, 0, base + own)
        };
        let bytes = end.next_multiple_of(if boundary.makes_calls || boundary.grows_stack {
            STACK_ALIGN
        } else {
            4
        });
        Frame {
            first_spill,
            first_page,
            first_save,
            base,
            allocas,
            alloca_align,
            bytes,
            reported_bytes: bytes + info.outgoing_bytes,
            is_addressed: first_save > 0,
        }
    }
}

pub fn constant(value: u32) -> Operand {
    Operand::Const(value.into())
}

/// The operand of `s_setreg_b32` for all of the low half of RDNA's scratch base. The high half is next.
const SCRATCH_REGISTER: i32 = 31 << 11 | 20;
const FRAME: Operand = Operand::sgpr(FRAME_POINTER, 1);
const STACK: Operand = Operand::sgpr(STACK_POINTER, 1);

impl Writer<'_> {
    pub(super) fn prologue(&mut self) {
        if !self.boundary.is_callable {
            return self.start_wave();
        }
        if self.frame.is_addressed || self.saves_registers() {
            self.set_spill_base(0, false);
        }
        self.transfer_saved(true);
        if self.boundary.grows_stack {
            self.scalar(op::S_MOV_B32, FRAME, &[STACK]);
        }
        self.move_stack_pointer(op::S_ADD_I32);
    }

    pub(super) fn descriptor(&self) -> Operand {
        Operand::sgpr(self.boundary.descriptor, 4)
    }

    /// `to` takes the address in the pair `from`, plus the SGPR `offset`.
    pub(super) fn add_offset(&mut self, to: Reg, from: u16, offset: u16) {
        let [low, high, offset] = [from, from + 1, offset].map(|index| Operand::sgpr(index, 1));
        self.scalar(op::S_ADD_U32, Operand::Reg(to, 1), &[low, offset]);
        self.scalar(
            op::S_ADDC_U32,
            Operand::Reg(to.plus(1), 1),
            &[high, constant(0), Operand::SCC],
        );
    }

    fn add_wave_offset(&mut self, to: Reg, from: u16) {
        self.add_offset(to, from, self.boundary.entry.wave_offset());
    }

    pub(super) fn set_scratch_registers(&mut self, halves: [Operand; 2]) {
        for (register, half) in (SCRATCH_REGISTER..).zip(halves) {
            let set = Inst::new(op::S_SETREG_B32, &[], &[half], Modifiers::offset(register));
            self.push(Line::plain(set));
        }
    }

    fn set_flat_scratch(&mut self) {
        let init = self.boundary.entry.flat_scratch_init();
        let halves = [init, init + 1].map(|index| Operand::sgpr(index, 1));
        if self.target.has(Feature::FlatScratchHwreg) {
            self.add_wave_offset(Reg::sgpr(init), init);
            self.set_scratch_registers(halves);
        } else if self.target.has(Feature::FlatScratchIsPointer) {
            self.add_wave_offset(Reg::FLAT_SCRATCH, init);
        } else {
            // The low register holds a lane's size, and the high one the wave's place in units of 256.
            let [size, place] = [0, 1].map(|word| Operand::Reg(Reg::FLAT_SCRATCH.plus(word), 1));
            let offset = Operand::sgpr(self.boundary.entry.wave_offset(), 1);
            self.scalar(op::S_MOV_B32, size, &[halves[1]]);
            self.scalar(op::S_ADD_I32, halves[0], &[halves[0], offset]);
            self.scalar(op::S_LSHR_B32, place, &[halves[0], constant(8)]);
        }
    }

    fn start_wave(&mut self) {
        if let Convention::Shader(shader) = &self.info.convention {
            self.start_shader(shader);
        } else {
            if self.boundary.entry.scratch_base {
                self.set_flat_scratch();
            }
            if self.boundary.entry.scratch_descriptor {
                self.add_wave_offset(Reg::sgpr(0), 0);
            }
        }
        if self.boundary.has_stack_pointer() {
            self.scalar(
                op::S_MOV_B32,
                STACK,
                &[constant(self.frame.bytes * self.target.stack_scale())],
            );
        }
        self.after_call();
    }

    pub(super) fn epilogue(&mut self) {
        if self.boundary.falls_through {
            return self.enter(Mode::Normal);
        } else if !self.boundary.is_callable {
            return self.emit(op::S_ENDPGM, &[], &[]);
        } else if self.boundary.grows_stack {
            self.scalar(op::S_MOV_B32, STACK, &[FRAME]);
        } else {
            self.move_stack_pointer(op::S_SUB_I32);
        }
        if self.boundary.makes_calls && self.saves_registers() {
            self.set_spill_base(0, false);
        }
        self.transfer_saved(false);
        self.emit(op::S_SETPC_B64, &[], &[Operand::sgpr(RETURN_ADDRESS, 2)]);
    }

    /// Sets the spill base, which a callee need not preserve.
    pub(super) fn after_call(&mut self) {
        if self.frame.is_addressed {
            self.set_spill_base(self.frame.base, true);
        }
    }

    pub(super) fn alloca_address(&mut self, result: Operand) {
        let align = self.frame.alloca_align;
        self.frame_address(result, self.frame.allocas + align.saturating_sub(STACK_ALIGN), true);
        if align > STACK_ALIGN {
            self.scalar(op::S_AND_B32, result, &[result, constant(align.wrapping_neg())]);
        }
    }

    /// What the spill base counts for each byte of a lane: a buffer's scalar offset is the wave's.
    fn spill_scale(&self) -> u32 {
        if self.target.has(Feature::ScratchInsts) { 1 } else { self.target.wave_size }
    }

    fn set_spill_base(&mut self, offset: u32, in_body: bool) {
        let (base, scale) = (self.spill_base(), self.spill_scale());
        self.frame_address(base, offset, in_body);
        if scale > 1 {
            self.scalar(op::S_LSHL_B32, base, &[base, constant(scale.ilog2())]);
        }
    }

    /// The private address of a byte of the frame. `in_body`, a caller's stack pointer is past it.
    pub(super) fn frame_address(&mut self, result: Operand, offset: u32, in_body: bool) {
        if !self.boundary.is_callable {
            return self.scalar(op::S_MOV_B32, result, &[constant(offset)]);
        }
        let is_framed = in_body && self.boundary.grows_stack;
        self.scalar(
            op::S_LSHR_B32,
            result,
            &[if is_framed { FRAME } else { STACK }, constant(self.target.stack_scale().ilog2())],
        );
        let offset = offset.wrapping_sub(if in_body && !is_framed && self.boundary.makes_calls {
            self.frame.bytes
        } else {
            0
        });
        if offset != 0 {
            self.scalar(op::S_ADD_I32, result, &[result, constant(offset)]);
        }
    }

    fn move_stack_pointer(&mut self, opcode: egisel_isa::Opcode) {
        if (self.boundary.makes_calls || self.boundary.grows_stack) && self.frame.bytes > 0 {
            self.scalar(
                opcode,
                STACK,
                &[STACK, constant(self.frame.bytes * self.target.stack_scale())],
            );
        }
    }

    fn spill_base(&self) -> Operand {
        Operand::sgpr(self.allocation.spill_base, 1)
    }

    fn saves_registers(&self) -> bool {
        self.allocation.saved_vectors.count() > 0 || self.allocation.whole_registers.count() > 0
    }

    /// Saves, or restores, what belongs to the caller.
    fn transfer_saved(&mut self, saving: bool) {
        let allocation = self.allocation;
        let moves = |registers: &mut dyn Iterator<Item = (Place, Place)>| -> Vec<(Place, Source)> {
            registers
                .map(|(register, home)| {
                    if saving { (home, Source::At(register)) } else { (register, Source::At(home)) }
                })
                .collect()
        };
        let scalars = moves(
            &mut allocation.saved_scalars.iter().map(Place::Scalar).zip((0..).map(Place::Lane)),
        );
        let mut homes = (self.frame.first_save..).map(Place::Memory);
        let whole =
            moves(&mut allocation.whole_registers.iter().map(Place::Vector).zip(&mut homes));
        let vectors =
            moves(&mut allocation.saved_vectors.iter().map(Place::Vector).zip(&mut homes));
        if !saving {
            self.in_sequence(&scalars);
        }
        if !whole.is_empty() {
            let saved = Operand::Reg(Reg::VCC, self.program.mask_words);
            self.scalar(
                MaskOps::of(self.program.mask_words).save_or,
                saved,
                &[Operand::Const(u64::MAX)],
            );
            self.in_sequence(&whole);
            self.scalar(MaskOps::of(self.program.mask_words).mov, self.exec(), &[saved]);
        }
        self.in_sequence(&vectors);
        if saving {
            self.in_sequence(&scalars);
        }
    }

    /// Loads or stores up to four words of the frame, and leaves SCC as it was.
    pub(super) fn access_frame(&mut self, word: u32, register: u16, words: u8, store: bool) {
        use op::*;
        let opcodes = match store {
            true => [
                SCRATCH_STORE_DWORD_SADDR,
                SCRATCH_STORE_DWORDX2_SADDR,
                SCRATCH_STORE_DWORDX3_SADDR,
                SCRATCH_STORE_DWORDX4_SADDR,
            ],
            false => [
                SCRATCH_LOAD_DWORD_SADDR,
                SCRATCH_LOAD_DWORDX2_SADDR,
                SCRATCH_LOAD_DWORDX3_SADDR,
                SCRATCH_LOAD_DWORDX4_SADDR,
            ],
        };
        let (opcode, data) = (opcodes[usize::from(words) - 1], Operand::vgpr(register, words));
        let (mut base, mut offset) = (self.spill_base(), 4 * word);
        if offset >= 1 << (self.target.property(Property::ScratchOffsetBits) - 1) {
            let far = Operand::sgpr(self.spare(Bank::Scalar, 0), 1);
            if self.boundary.is_callable {
                self.keeping_scc(1, |writer| {
                    writer.scalar(S_ADD_I32, far, &[base, constant(offset * writer.spill_scale())])
                });
            } else {
                self.scalar(
                    S_MOV_B32,
                    far,
                    &[constant((self.frame.base + offset) * self.spill_scale())],
                );
            }
            (base, offset) = (far, 0);
        }
        let opcode = match store {
            _ if self.target.has(Feature::ScratchInsts) => opcode,
            true => BUFFER_STORE_DWORD,
            false => BUFFER_LOAD_DWORD,
        };
        let source = |def: &egisel_isa::OperandDef| match def.slot {
            Slot::Saddr | Slot::Soffset => base,
            Slot::Rsrc => self.descriptor(),
            _ => data,
        };
        let sources: Vec<Operand> = opcode.def().sources.iter().map(source).collect();
        let results = &[data][..opcode.def().results.len()];
        self.push(Line::plain(Inst::new(
            opcode,
            results,
            &sources,
            Modifiers::offset(offset as i32),
        )));
    }
}
