//! Loads whose data goes straight to LDS, for the operators of `rules/transfers.rules`.

use egisel_llvm_ir::{self as ir, Inst, Result};
use smallvec::smallvec;

use super::Translator;
use crate::ssa::{Value, Values};

impl Translator<'_, '_> {
    /// The operator, and its argument that has the place in LDS and the offset of both addresses.
    fn lds_destination(
        &mut self,
        name: &str,
        family: &str,
        [to, size, offset]: [ir::Value; 3],
    ) -> Result<(String, Value)> {
        let size = self.immediate(name, size)?;
        if !matches!(size, 1 | 2 | 4 | 12 | 16) {
            return self.refuse(format!("`llvm.amdgcn.{name}` cannot move {size} bytes a lane"));
        }
        let is_async = name.split('.').any(|word| word == "async");
        *self.graph.info.fills_async.get_or_insert(true) &= is_async;
        // The IR promises that the place is uniform, though the compiler may not see it.
        let (to, offset) =
            (self.sized_operand(name, to, 1)?[0], self.sized_operand(name, offset, 1)?[0]);
        let to = if self.graph.constant(to).is_some() { to } else { self.first_lane(to) };
        Ok((format!("{family}.load.lds.b{}", 8 * size), self.two_operands(to, offset)))
    }

    pub fn global_load_to_lds(&mut self, name: &str, inst: &Inst) -> Result<Values> {
        let operands = self.frame.function.operands(inst);
        let &[from, to, size, offset, _] = operands else {
            return self.unknown(&format!("amdgcn.{name}"));
        };
        let (operator, to) = self.lds_destination(name, "global", [to, size, offset])?;
        let (from, policy) =
            (self.sized_operand(name, from, 2)?, self.policy(name, operands, false)?);
        let args = [self.graph.join_words(&from), to, self.buffer_control(policy, 0)];
        self.pinned(&operator, 0, &args, true);
        self.complete_volatile(policy);
        Ok(Values::new())
    }

    pub fn buffer_load_to_lds(&mut self, name: &str, inst: &Inst) -> Result<Values> {
        let operands = self.frame.function.operands(inst);
        let &[buffer, to, size, ref address @ .., scalar_offset, offset, _] = operands else {
            return self.unknown(&format!("amdgcn.{name}"));
        };
        let (operator, to) = self.lds_destination(name, "buffer", [to, size, offset])?;
        let words = address.iter().map(|&word| Ok(self.sized_operand(name, word, 1)?[0]));
        let address = match words.collect::<Result<Values>>()?[..] {
            [offset] => offset,
            [index, offset] => self.two_operands(index, offset),
            _ => return self.unknown(&format!("amdgcn.{name}")),
        };
        let policy = self.policy(name, operands, false)?;
        let control = self.buffer_control(policy, 0);
        let mut scalars = self.sized_operand(name, buffer, 4)?;
        scalars.extend(self.sized_operand(name, scalar_offset, 1)?);
        self.with_uniform(&scalars, 0, |t, scalars| {
            let args = [
                t.graph.join_words(&scalars[..4]),
                t.two_operands(scalars[4], control),
                address,
                to,
            ];
            let value = t.pinned(&operator, 0, &args, true);
            t.demand_uniform(value, 0..2);
            smallvec![]
        });
        self.complete_volatile(policy);
        Ok(Values::new())
    }
}
