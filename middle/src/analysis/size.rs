//! Guesses at how many simple instructions code becomes.

use crate::intrinsics::Trait;
use crate::ssa::{Function, Op, Pure, Value};

/// Of a floating node.
pub fn cost(graph: &Function, value: Value) -> u32 {
    use Pure::*;
    let node = &graph[value];
    let each = match node.op {
        Op::Pure(Trunc | Hi | Pack | FNeg) => 0,
        Op::Pure(UDiv | SDiv | URem | SRem | FRem) => 24,
        Op::Pure(FDiv) => 12,
        Op::Pure(Mul | UMulHi | SMulHi | FPExt | FPTrunc | SIToFP | UIToFP | FPToSI | FPToUI) => 3,
        Op::Pure(FAdd | FSub | FMul) if node.bits == 64 => 4,
        Op::Pure(_) => 1,
        Op::Intrinsic(name) if Trait::Slow.holds_of(&graph.names[name.index()]) => 8,
        Op::Intrinsic(_) => 1,
        _ => 0,
    };
    each * if node.bits == 64 { 2 } else { 1 }
}
