//! llc's `-fp-contract`, as a change to the module.

use crate::{BinaryOp, Flags, Module, Op};

/// Which products and sums may be fused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Contraction {
    /// All of them.
    Fast,
    /// Those marked `contract`, and `llvm.fmuladd`.
    #[default]
    On,
    /// Only those marked `contract`.
    Off,
}

impl Module {
    pub fn contract(&mut self, contraction: Contraction) {
        self.contraction = contraction;
        if contraction == Contraction::Fast {
            for inst in self.functions.iter_mut().flat_map(|function| &mut function.insts) {
                if let Op::Binary(BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul) = inst.op {
                    inst.flags |= Flags::CONTRACT;
                }
            }
        }
    }
}
