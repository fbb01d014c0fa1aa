//! Where each argument of a function goes, as llc decides it. Caller and callee both ask here.

use egisel_isa::Target;
use egisel_isa::abi::{Calling, STACK_ALIGN};
use egisel_llvm_ir::{ParamAttrs, Result, TypeId};
use egisel_mir::Special;
use egisel_mir::info::{Input, Space};

use super::Translator;
use crate::ssa::{Object, Op, PRIVATE_LIMIT, Value};

/// Where one word goes: the number of a register among those for arguments, or a place in bytes
/// from the stack pointer.
#[derive(Clone, Copy)]
pub enum Passed {
    Scalar(u32),
    Vector(u32),
    Stack(u64),
}

/// What the arguments so far have taken.
pub struct Passing {
    pub scalars: u32,
    vectors: u32,
    pub stack_bytes: u64,
    most_scalars: u32,
    most_vectors: u32,
}

impl Passing {
    pub fn of_call(calling: Calling, target: &Target) -> Passing {
        let most_scalars = calling.argument_sgprs(target).count() as u32;
        Passing {
            scalars: 0,
            vectors: 0,
            stack_bytes: 0,
            most_scalars,
            most_vectors: calling.vector_arguments(),
        }
    }

    /// A shader's arguments are all in registers, the scalar ones from `first_sgpr` on.
    pub fn of_shader(first_sgpr: u32) -> Passing {
        let (most_scalars, most_vectors) = (u32::MAX, u32::MAX);
        Passing { scalars: first_sgpr, vectors: 0, stack_bytes: 0, most_scalars, most_vectors }
    }

    pub fn word(&mut self, inreg: bool) -> Passed {
        if inreg && self.scalars < self.most_scalars {
            self.scalars += 1;
            Passed::Scalar(self.scalars - 1)
        } else if self.vectors < self.most_vectors {
            self.vectors += 1;
            Passed::Vector(self.vectors - 1)
        } else {
            Passed::Stack(self.bytes(4, 4))
        }
    }

    /// The place of a `byval` argument, which is on the stack even if registers are free.
    pub fn bytes(&mut self, size: u64, align: u32) -> u64 {
        let start = self.stack_bytes.next_multiple_of(align.max(4).into());
        self.stack_bytes = start + size.clamp(4, PRIVATE_LIMIT).next_multiple_of(4);
        start
    }

    /// One more than the last number that [`Passing::input`] may give an [`Input::Parameter`].
    pub fn parameters(&self) -> u32 {
        if self.stack_bytes == 0 {
            self.vectors
        } else {
            self.most_vectors + (self.stack_bytes / 4) as u32
        }
    }

    /// The next word, as the callee receives it.
    pub fn input(&mut self, inreg: bool) -> Input {
        match self.word(inreg) {
            Passed::Scalar(number) => Input::ScalarParameter(number),
            Passed::Vector(number) => Input::Parameter(number),
            Passed::Stack(offset) => Input::Parameter(self.most_vectors + (offset / 4) as u32),
        }
    }
}

impl Translator<'_, '_> {
    /// The size and the alignment of what a `byval` argument points to.
    pub fn by_value(&self, attrs: ParamAttrs) -> Option<(u64, u32)> {
        let layout = self.module.layout(attrs.byval?);
        Some((layout.size, attrs.align.unwrap_or(layout.align as u32)))
    }

    pub fn check_stack_arguments(&self, passing: &Passing) -> Result<()> {
        match passing.stack_bytes < PRIVATE_LIMIT {
            true => Ok(()),
            false => self
                .refuse(format!("private memory is limited to {PRIVATE_LIMIT} bytes a work-item")),
        }
    }

    /// The pointer, of type `ty`, that a `byval` parameter at this place is.
    pub fn received_copy(
        &mut self,
        ty: TypeId,
        offset: u64,
        (size, align): (u64, u32),
    ) -> Result<Value> {
        let base = self.graph.leaf(Op::Input(Input::ArgumentBase), 32);
        let area = self.plain_place(base, Space::Private, STACK_ALIGN);
        let given = self.advanced(area, offset);
        // The stack is aligned no further than this, whatever the parameter asks.
        if align > STACK_ALIGN {
            let own = self.frame_slot(size, align)?;
            let place = self.plain_place(own, Space::Private, align);
            self.copy(place, given, size);
            return self.private_pointer(own, ty);
        }
        let class = self.fresh_class();
        let object = Object { space: Space::Private, class, constant: false, align, slot: None };
        let address = self.object(object, Some(given.address));
        self.private_pointer(address, ty)
    }

    /// Where the next call finds its arguments on the stack. `top` remembers the address.
    pub fn outgoing(&mut self, top: &mut Option<Value>, offset: u64) -> super::memory::Place {
        let top = *top.get_or_insert_with(|| {
            let top = self.special(Special::StackTop, 32, &[], false);
            self.graph[top].uniform = true;
            self.graph.bound(top, STACK_ALIGN, PRIVATE_LIMIT);
            top
        });
        let area = self.plain_place(top, Space::Private, STACK_ALIGN);
        self.advanced(area, offset)
    }
}
