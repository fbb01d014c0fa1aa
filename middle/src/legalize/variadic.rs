//! Variable arguments, as llc passes them: in a private buffer, each at a multiple of four bytes,
//! behind a flat pointer that follows the fixed arguments. A `va_list` is such a pointer.

use egisel_llvm_ir::{self as ir, CallSite, Result, TypeId};
use egisel_mir::info::Space;

use super::Translator;
use super::memory::Place;
use crate::ssa::{Pure, Value, Values};

const SLOT: u64 = 4;

impl Translator<'_, '_> {
    /// Stores the operands from `first` on, and gives the flat pointer to them.
    pub fn variable_arguments(
        &mut self,
        site: &CallSite,
        operands: &[ir::Value],
        first: usize,
    ) -> Result<Value> {
        let size = |t: &Self, i: usize| {
            t.module
                .layout(site.arg(i).byval.unwrap_or(t.type_of(operands[i])))
                .size
                .next_multiple_of(SLOT)
        };
        let total = (first..operands.len()).fold(0u64, |sum, i| sum.saturating_add(size(self, i)));
        let buffer = self.frame_slot(total, SLOT as u32)?;
        let mut place = self.plain_place(buffer, Space::Private, SLOT as u32);
        for (i, &operand) in operands.iter().enumerate().skip(first) {
            match site.arg(i).byval {
                Some(ty) => {
                    let from = self.place_at(operand, site.arg(i).align.unwrap_or(1))?;
                    self.copy(place, from, self.module.layout(ty).size);
                }
                None => {
                    let parts = self.parts(operand)?;
                    self.store_value(place, self.type_of(operand), &parts)?;
                }
            }
            place = self.advanced(place, size(self, i));
        }
        Ok(self.flatten(buffer, Space::Private))
    }

    pub fn place_at(&mut self, pointer: ir::Value, align: u32) -> Result<Place> {
        if !matches!(self.module.types[self.type_of(pointer)], ir::Type::Ptr(_)) {
            return self.refuse("this operand must be a pointer");
        }
        let (space, address) = (self.space_of(self.type_of(pointer))?, self.parts(pointer)?[0]);
        Ok(self.plain_place(address, space, align))
    }

    /// `va_start` with one operand, and `va_copy` with two.
    pub fn start_list(&mut self, operands: &[ir::Value]) -> Result<Values> {
        let next = match (operands.get(1), self.variable_arguments) {
            (Some(&source), _) => {
                let source = self.place_at(source, SLOT as u32)?;
                self.load_value(source, TypeId::I64)?[0]
            }
            (None, Some(pointer)) if self.frame.function.variadic => pointer,
            _ => return self.refuse("`va_start` in a function that has no variable arguments"),
        };
        let list = self.place_at(operands[0], SLOT as u32)?;
        self.store_value(list, TypeId::I64, &[next]).map(|()| Values::new())
    }

    pub fn next_argument(&mut self, list: ir::Value, ty: TypeId) -> Result<Values> {
        let list = self.place_at(list, SLOT as u32)?;
        let pointer = self.load_value(list, TypeId::I64)?[0];
        let next =
            self.graph.by(Pure::Add, pointer, self.module.layout(ty).size.next_multiple_of(SLOT));
        self.store_value(list, TypeId::I64, &[next])?;
        let place = self.plain_place(pointer, Space::Flat, SLOT as u32);
        self.load_value(place, ty)
    }
}
