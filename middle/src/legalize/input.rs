//! What a function gets from outside: kernel arguments, and the intrinsics that read its inputs.

use egisel_llvm_ir::{Result, Type};
use egisel_mir::info::{Input, Kernel, Space};
use smallvec::smallvec;

use super::Translator;
use crate::module::usage::trap_reads_queue;
use crate::space::SHARED_CLASS;
use crate::ssa::{Object, Op, Pure, Value, Values};

impl Translator<'_, '_> {
    fn kernarg_address(&mut self, offset: u32) -> Value {
        let segment = self.graph.leaf(Op::Input(Input::KernargPointer), 64);
        self.graph.by(Pure::Add, segment, offset.into())
    }

    pub fn kernel_arguments(&mut self, kernel: &Kernel) -> Result<Vec<Values>> {
        let params = &self.module.function(self.root).params;
        self.source.hidden_offset = kernel.hidden_offset;
        let mut arguments = Vec::new();
        for (param, argument) in params.iter().zip(&kernel.arguments) {
            let address = self.kernarg_address(argument.offset);
            if param.attrs.byref.is_some() {
                arguments.push(self.resize(&[address], 64, self.module.bits(param.ty), false));
                continue;
            }
            let place = self.plain_place(
                address,
                Space::Constant,
                1 << (argument.offset | 16).trailing_zeros(),
            );
            let mut parts = self.load_value(place, param.ty)?;
            if let Type::Ptr(_) = self.module.types[param.ty]
                && let Ok(space) = self.space_of(param.ty)
            {
                let attrs = param.attrs;
                let object = Object {
                    // The host can only pass a flat pointer to global memory.
                    space: if matches!(space, Space::Flat | Space::Constant) {
                        Space::Global
                    } else {
                        space
                    },
                    class: if attrs.noalias { self.fresh_class() } else { SHARED_CLASS },
                    constant: space == Space::Constant || (attrs.noalias && attrs.readonly),
                    align: attrs.align.unwrap_or(1),
                    slot: None,
                };
                parts = smallvec![self.object(object, Some(parts[0]))];
            }
            arguments.push(parts);
        }
        Ok(arguments)
    }

    pub fn trap(&mut self) {
        if trap_reads_queue(&self.lowering.target) && !self.is_shader() {
            let queue = self.input(Input::QueuePointer);
            self.pinned("trap.with-queue", 0, &[queue], true);
        } else {
            self.pinned("trap", 0, &[], true);
        }
    }

    pub fn input(&mut self, input: Input) -> Value {
        let is_kernel = self.module.function(self.root).is_kernel();
        match input {
            Input::HiddenArgumentPointer if is_kernel => {
                self.kernarg_address(self.source.hidden_offset)
            }
            // Only a kernel has arguments of this kind.
            Input::KernargPointer if !is_kernel => self.graph.int(64, 0),
            Input::WorkItemId(_) | Input::WorkGroupId(_) => self.graph.leaf(Op::Input(input), 32),
            _ => self.graph.leaf(Op::Input(input), 64),
        }
    }
}
