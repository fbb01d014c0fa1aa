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

impl Contraction {
    /// As `-ffp-contract` has it.
    pub fn name(self) -> &'static str {
        ["fast", "on", "off"][self as usize]
    }
}

impl std::str::FromStr for Contraction {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = [Self::Fast, Self::On, Self::Off].into_iter().find(|mode| mode.name() == name);
        known.ok_or_else(|| format!("`{name}` is no mode of contraction: give fast, on or off"))
    }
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
