//! When stack memory is alive: the `lifetime` intrinsics, and the end of an inlined function.

use egisel_llvm_ir::{self as ir, Result};
use egisel_mir::Special;

use super::Translator;
use crate::ssa::{Lifetime, Op, Value};

impl Translator<'_, '_> {
    fn mark_life(&mut self, marker: Lifetime) {
        let node = self.graph.push(Op::Lifetime(marker), 0, &[]);
        self.append(node);
    }

    /// `llvm.lifetime.start` or `end`. Older forms have a size before the pointer.
    pub fn lifetime(&mut self, starts: bool, operands: &[ir::Value]) -> Result<()> {
        let Some(&operand) = operands.last() else { return Ok(()) };
        let Some(&(mut pointer)) = self.parts(operand)?.first() else { return Ok(()) };
        while let Op::Flatten(_) | Op::Unflatten(_) = self.graph[pointer].op {
            pointer = self.graph[pointer].args[0];
        }
        match self.graph[pointer].op {
            Op::Object(object) if starts => self.mark_life(Lifetime::Start(object)),
            Op::Object(object) => self.mark_life(Lifetime::End(object)),
            Op::Special(_) | Op::Undef => {}
            _ if starts => self.mark_life(Lifetime::Unknown),
            _ => {}
        }
        Ok(())
    }

    /// Notes that the newest object is an alloca of the body that is being translated.
    pub(super) fn own_slot(&mut self) {
        if self.is_inlining {
            let object = self.graph.objects.len() as u32 - 1;
            self.frame.slots.push(object);
            self.mark_life(Lifetime::Birth(object));
        }
    }

    /// Saves the stack pointer, if an inlined body is starting that may move it.
    pub(super) fn mark_stack(&mut self) -> Option<Value> {
        let function = self.frame.function;
        let in_entry = function.block(ir::BlockId::ENTRY).insts.end as usize;
        let is_dynamic = |(index, inst): (usize, &ir::Inst)| {
            matches!(inst.op, ir::Op::Alloca { .. })
                && (index >= in_entry
                    || self.module.const_int(function.operands(inst)[0]).is_none())
        };
        (self.is_inlining && function.insts.iter().enumerate().any(is_dynamic))
            .then(|| self.save_stack())
    }

    pub fn save_stack(&mut self) -> Value {
        let mark = self.special(Special::StackSave, 32, &[], false);
        self.graph[mark].uniform = true;
        mark
    }

    /// Frees what an inlined body has allocated.
    pub(super) fn release_stack(&mut self, mark: Option<Value>, slots: &[u32]) {
        let allocates =
            |node: &crate::ssa::Node| matches!(node.op, Op::Special(Special::StackAllocate { .. }));
        if let Some(mark) =
            mark.filter(|mark| self.graph.nodes[mark.index()..].iter().any(allocates))
        {
            self.special(Special::StackRestore, 0, &[mark], true);
        }
        slots.iter().for_each(|&object| self.mark_life(Lifetime::End(object)));
    }
}
