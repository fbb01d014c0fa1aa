//! A wave's accesses to memory.

use egisel_llvm_ir::{Access, CallSite, Flags, Op, RmwOp, TypeId};

use crate::address::{
    self, ARGUMENT_SHIFT, FLAT, KERNARG, LOCAL, PRIVATE, PRIVATE_APERTURE, SHARED_APERTURE,
};
use crate::bytes::Byte;
use crate::cell::{Cell, Val, low_mask};
use crate::memory::{self, Object};
use crate::pure::{Pure, convert_pointer};
use crate::race::{Agent, Touch};
use crate::state::Dispatch;
use crate::wave::{Step, Wave};
use crate::{Done, Fault};

/// The most private memory that a work-item may hold, in bytes.
const MAX_STACK_BYTES: u64 = 1 << 20;

pub const GLOBAL: u32 = 1;

/// What an atomic access does, with the positions of its operands.
#[derive(Clone, Copy)]
pub enum Update {
    Apply(RmwOp, usize),
    Exchange { expected: usize, new: usize },
}

/// An address space, and an address in it that is not flat.
pub type Pointer = (u32, u64);

impl<'a> Wave<'a> {
    /// The executing lane's pointer operand.
    pub fn pointer(&self, step: Step<'a>, index: usize, align: u32) -> Result<Pointer, Fault> {
        let address = self.decided(step, index, "an address")?;
        if self.strict && !address.is_multiple_of(align.into()) {
            return Err(Fault::Undefined(format!("an address is not a multiple of {align}")));
        }
        match self.program.module.types.address_space(step.operands()[index].ty).unwrap_or(FLAT) {
            FLAT if address >> 32 == SHARED_APERTURE >> 32 => Ok((LOCAL, address & low_mask(32))),
            FLAT if address >> 32 == PRIVATE_APERTURE >> 32 => {
                Ok((PRIVATE, address & low_mask(32)))
            }
            space @ (2 | 6..=9) => {
                Err(Fault::Unsupported(format!("accesses to address space {space}")))
            }
            space => Ok((space, address)),
        }
    }

    pub fn agent(&self, dispatch: &Dispatch<'_>) -> Option<Agent> {
        let item = dispatch.items_before + self.first_item + self.lane as u32 + 1;
        self.strict.then_some(Agent {
            item,
            epoch: dispatch.epoch,
            group_epoch: dispatch.group_epoch,
        })
    }

    fn locate<'o>(
        &'o mut self,
        dispatch: &'o mut Dispatch<'_>,
        (space, address): Pointer,
        len: u64,
    ) -> Result<(&'o mut Object, usize), Fault> {
        let objects = match space {
            LOCAL => &mut dispatch.lds,
            PRIVATE => &mut self.stacks[self.lane],
            _ => &mut dispatch.global,
        };
        memory::find(objects, address, len)
    }

    /// Runs `use_bytes` on the `len` bytes at `pointer`.
    pub fn read<T>(
        &mut self,
        dispatch: &mut Dispatch<'_>,
        (pointer, len): (Pointer, u64),
        agent: Option<Agent>,
        use_bytes: impl FnOnce(&mut Self, &mut Dispatch<'_>, &[Byte]) -> T,
    ) -> Result<T, Fault> {
        let mut bytes = std::mem::take(&mut self.bytes);
        bytes.clear();
        if len > 0 {
            let (object, at) = self.locate(dispatch, pointer, len)?;
            object.read(at, len as usize, agent, &mut bytes)?;
        }
        let result = use_bytes(self, dispatch, &bytes);
        self.bytes = bytes;
        Ok(result)
    }

    pub fn write(
        &mut self,
        dispatch: &mut Dispatch<'_>,
        pointer: Pointer,
        bytes: &[Byte],
        touch: Touch,
    ) -> Done {
        // A helper lane keeps its own stack, and changes nothing else.
        if bytes.is_empty() || self.live >> self.lane & 1 == 0 && pointer.0 != PRIVATE {
            return Ok(());
        }
        dispatch.supply(pointer, bytes.len() as u64, TypeId::I32)?;
        let agent = self.agent(dispatch);
        let (object, at) = self.locate(dispatch, pointer, bytes.len() as u64)?;
        object.write(at, bytes, touch, agent)
    }

    pub fn load_from(
        &mut self,
        dispatch: &mut Dispatch<'_>,
        pointer: Pointer,
        ty: TypeId,
        out: &mut Vec<Cell>,
    ) -> Done {
        let (len, agent) = (self.program.module.layout(ty).store_size, self.agent(dispatch));
        dispatch.supply(pointer, len, ty)?;
        self.read(dispatch, (pointer, len), agent, |wave, _, bytes| {
            wave.program.decode(ty, bytes, out)
        })
    }

    pub fn load(&mut self, dispatch: &mut Dispatch<'_>, step: Step<'a>, access: Access) -> Done {
        self.each(step, |wave, out| {
            let pointer @ (_, address) = wave.pointer(step, 0, access.align)?;
            wave.load_from(dispatch, pointer, step.inst.ty, out)?;
            if (1 << ARGUMENT_SHIFT..KERNARG).contains(&address) {
                let (argument, offset) =
                    ((address >> ARGUMENT_SHIFT) - 1, address & low_mask(ARGUMENT_SHIFT));
                dispatch.mark(out, step.inst.ty, argument as usize, offset as usize);
            }
            Ok(())
        })
    }

    pub fn store(&mut self, dispatch: &mut Dispatch<'_>, step: Step<'a>, access: Access) -> Done {
        let mut bytes = std::mem::take(&mut self.bytes);
        self.each(step, |wave, _| {
            wave.program.encode(wave.operand(step, 0, wave.lane), &mut bytes);
            dispatch.spend(bytes.len() as u64 / 64)?;
            wave.write(dispatch, wave.pointer(step, 1, access.align)?, &bytes, Touch::Write)
        })?;
        self.bytes = bytes;
        Ok(())
    }

    pub fn atomic(&mut self, dispatch: &mut Dispatch<'_>, step: Step<'a>, access: Access) -> Done {
        let update = match step.inst.op {
            Op::AtomicRmw(op, _) => Update::Apply(op, 1),
            _ => Update::Exchange { expected: 1, new: 2 },
        };
        self.each(self.live_part(step), |wave, out| {
            wave.update(dispatch, step, wave.pointer(step, 0, access.align)?, update, out)
        })
    }

    /// The executing lane's atomic access. Appends the old value, and whether an exchange happened.
    pub fn update(
        &mut self,
        dispatch: &mut Dispatch<'_>,
        step: Step<'a>,
        pointer: Pointer,
        update: Update,
        out: &mut Vec<Cell>,
    ) -> Done {
        use RmwOp::*;
        let (Update::Apply(_, index) | Update::Exchange { expected: index, .. }) = update;
        let (program, ty) = (self.program, step.operands()[index].ty);
        let touch = match update {
            _ if step.scope.plan.used[step.id.index()] => Touch::Write,
            Update::Apply(Add | Sub, _) => Touch::Combine(Add),
            Update::Apply(FAdd | FSub, _) => Touch::Combine(FAdd),
            Update::Apply(
                op @ (And | Or | Xor | Max | Min | UMax | UMin | FMax | FMin | USubSat),
                _,
            ) => Touch::Combine(op),
            _ => Touch::Write,
        };
        let (agent, len) = (
            self.agent(dispatch).filter(|_| touch == Touch::Write),
            program.module.layout(ty).store_size,
        );
        dispatch.supply(pointer, len, ty)?;
        self.read(dispatch, (pointer, len), agent, |_, _, bytes| program.decode(ty, bytes, out))?;
        let (operand, mut cells, mut bytes) =
            (self.operand(step, index, self.lane), Vec::new(), Vec::new());
        match update {
            Update::Apply(Xchg, _) => cells.extend(operand.cells),
            Update::Apply(op, _) => {
                let flags =
                    if touch == Touch::Combine(FAdd) { Flags::REASSOC } else { Flags::NONE };
                Pure { ty, flags, ..self.pure(step) }.named(
                    op.keyword(),
                    &[Val { ty, cells: out }, operand],
                    &mut cells,
                )?;
            }
            Update::Exchange { new, .. } => {
                if self.strict && !out.iter().chain(operand.cells).all(|cell| cell.is_exact()) {
                    return Err(Fault::Open("a value that an atomic compares"));
                }
                let equal = out.iter().zip(operand.cells).all(|(a, b)| a.bits == b.bits);
                out.push(Cell::exact(equal.into()));
                if !equal {
                    return Ok(());
                }
                cells.extend(self.operand(step, new, self.lane).cells);
            }
        }
        program.encode(Val { ty, cells: &cells }, &mut bytes);
        self.write(dispatch, pointer, &bytes, touch)
    }

    /// Adds an object to the executing lane's stack. Returns its address in `space`.
    pub fn allocate(&mut self, size: u64, align: u32, space: u32) -> Result<u64, Fault> {
        let stack = &mut self.stacks[self.lane];
        let base = address::place_after(stack.last().map_or(0, Object::end), align);
        let held = base.saturating_sub((stack.len() as u64 + 1) * (crate::address::GAP + 256));
        if held.saturating_add(size) > MAX_STACK_BYTES || base >= 1 << 31 {
            return Err(Fault::Unsupported(format!(
                "a stack of more than {MAX_STACK_BYTES} bytes"
            )));
        }
        stack.push(Object::uninitialised(base, size));
        Ok(convert_pointer(base, PRIVATE, space))
    }

    pub fn alloca(&mut self, step: Step<'a>, allocated: TypeId, align: u32) -> Done {
        let module = self.program.module;
        let space = module.types.address_space(step.inst.ty).unwrap_or(PRIVATE);
        self.each(step, |wave, out| {
            let size =
                module.layout(allocated).size.saturating_mul(wave.decided(step, 0, "a size")?);
            wave.allocate(size, align, space).map(|address| out.push(Cell::exact(address)))
        })
    }

    pub fn copy(
        &mut self,
        dispatch: &mut Dispatch<'_>,
        to: Pointer,
        from: Pointer,
        len: u64,
    ) -> Done {
        dispatch.supply(from, len, TypeId::I32)?;
        let agent = self.agent(dispatch);
        self.read(dispatch, (from, len), agent, |wave, dispatch, bytes| {
            dispatch.spend(len / 16)?;
            wave.write(dispatch, to, bytes, Touch::Write)
        })?
    }

    /// `memcpy`, `memmove` and `memset`.
    pub fn transfer(
        &mut self,
        dispatch: &mut Dispatch<'_>,
        step: Step<'a>,
        name: &str,
        site: &CallSite,
    ) -> Done {
        self.each(step, |wave, _| {
            let len = wave.decided(step, 2, "a length")?;
            if len == 0 {
                return Ok(());
            }
            let pointer = |wave: &Self, i| wave.pointer(step, i, site.arg(i).align.unwrap_or(1));
            let to = pointer(wave, 0)?;
            if name.starts_with("memset") {
                dispatch.supply(to, len, TypeId::I32)?;
                wave.locate(dispatch, to, len)?;
                dispatch.spend(len / 16)?;
                let mut byte = Vec::new();
                wave.program.encode(wave.operand(step, 1, wave.lane), &mut byte);
                return wave.write(dispatch, to, &byte.repeat(len as usize), Touch::Write);
            }
            let from = pointer(wave, 1)?;
            let overlap = from.0 == to.0 && (1..len).contains(&from.1.abs_diff(to.1));
            if wave.strict && overlap && name != "memmove" {
                return Err(Fault::Undefined("`memcpy` between overlapping ranges".into()));
            }
            wave.copy(dispatch, to, from, len)
        })
    }

    /// `memset.pattern`
    pub fn fill_with_pattern(&mut self, dispatch: &mut Dispatch<'_>, step: Step<'a>) -> Done {
        let mut bytes = Vec::new();
        self.each(step, |wave, _| {
            let ((space, start), size) =
                (wave.pointer(step, 0, 1)?, wave.program.module.layout(step.operands()[1].ty).size);
            wave.program.encode(wave.operand(step, 1, wave.lane), &mut bytes);
            (0..wave.decided(step, 2, "a length")?).try_for_each(|index| {
                dispatch.spend(1)?;
                wave.write(
                    dispatch,
                    (space, start.wrapping_add(index.wrapping_mul(size))),
                    &bytes,
                    Touch::Write,
                )
            })
        })
    }

    /// The start or end of a stack object's lifetime.
    pub fn forget(&mut self, dispatch: &mut Dispatch<'_>, step: Step<'a>) -> Done {
        self.each(step, |wave, _| {
            if let Ok(pointer @ (PRIVATE, _)) = wave.pointer(step, step.operands().len() - 1, 1)
                && let Ok((object, 0)) = wave.locate(dispatch, pointer, 0)
            {
                object.forget();
            }
            Ok(())
        })
    }
}
