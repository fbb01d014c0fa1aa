//! Masked loads, stores, gathers and scatters, as a branch round each element's access.

use egisel_llvm_ir::{CallSite, Inst, Result, TypeId};

use super::Translator;
use crate::ssa::Values;

impl Translator<'_, '_> {
    pub fn masked(&mut self, name: &str, inst: &Inst, site: &CallSite) -> Result<Values> {
        let mut operands = self.frame.function.operands(inst).to_vec();
        let is_load = matches!(name, "masked.load" | "masked.gather");
        let at_pointer = usize::from(!is_load);
        // Before LLVM 22 the alignment was an operand.
        let align = match operands.len() {
            4 => self
                .module
                .const_int(operands.remove(at_pointer + 1))
                .and_then(|align| u32::try_from(align).ok()),
            3 => site.arg(at_pointer).align,
            _ => return self.unknown(name),
        };
        let (pointer, mask, data) =
            (operands[at_pointer], operands[at_pointer + 1], operands[if is_load { 2 } else { 0 }]);
        let (ty, pointer_type) = (self.type_of(data), self.type_of(pointer));
        let ((scalar, len), pointers) = (self.lanes(ty), self.lanes(pointer_type).1);
        let is_mask = self.module.types.scalar(self.type_of(mask)) == TypeId::I1
            && self.lanes(self.type_of(mask)).1 == len;
        let is_addressable = scalar.bits > 0
            && scalar.bits % 8 == 0
            && self.module.types.address_space(pointer_type).is_some();
        if !is_mask
            || !is_addressable
            || (pointers != 1 && pointers != len)
            || inst.ty != if is_load { ty } else { TypeId::VOID }
        {
            return self.unknown(name);
        }
        let (size, element) = (self.lanes(pointer_type).0.parts(), self.module.types.scalar(ty));
        let [addresses, mask, data]: [Values; 3] =
            [self.parts(pointer)?, self.parts(mask)?, self.parts(data)?];
        let mut result = Values::new();
        // Elements that lie together under one condition are one access.
        let is_whole = pointers == 1 && mask.iter().all(|&bit| bit == mask[0]);
        let (element, parts) = if is_whole { (ty, data.len()) } else { (element, scalar.parts()) };
        for (i, own) in data.chunks(parts).enumerate() {
            let place = self.pointee(
                pointer_type,
                &addresses[i % pointers * size..][..size],
                align.filter(|a| a.is_power_of_two()).unwrap_or(1),
            )?;
            let place = self.advanced(
                place,
                if pointers == 1 { i as u64 * u64::from(scalar.bits / 8) } else { 0 },
            );
            let mut loaded = Ok(Values::new());
            self.only_if(mask[i], |t| {
                loaded = match is_load {
                    true => t.load_value(place, element),
                    false => t.store_value(place, element, own).map(|()| Values::new()),
                }
            });
            for (&part, &otherwise) in loaded?.iter().zip(own) {
                result.push(self.graph.new_phi(
                    self.block,
                    self.graph[part].bits,
                    &[otherwise, part],
                ));
            }
        }
        Ok(result)
    }
}
