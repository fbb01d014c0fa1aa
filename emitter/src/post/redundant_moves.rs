//! Drops a move of a constant into a register that already holds it, and of an SGPR into `m0`.
//!
//! Phis make many: each edge of a chain of branches writes the same zeros to the same registers.
//! What a VGPR holds is followed along a lane's edges, and what an SGPR holds along the wave's.

use egisel_isa::{Operand, Reg, op};

use crate::line::{Line, Lines, Tag};
use crate::lir::{Bank, Program};

#[derive(Clone, Copy, PartialEq)]
enum Held {
    Const(u32),
    SameAs(usize),
}

/// Registers beside what they hold.
type Known = Vec<(usize, Held)>;

/// The blocks must be those of the program.
pub fn run(blocks: &mut [Lines], program: &Program) {
    let banks = [(Bank::Scalar, 0..usize::from(Reg::EXEC.0)), (Bank::Vector, 256..Reg::COUNT)];
    // A move under one mask says nothing of the lanes of another.
    let banks = &banks[..if program.modes.saved.is_some() { 1 } else { 2 }];
    let mut exits: [Vec<Known>; 2] = [(); 2].map(|()| Vec::with_capacity(blocks.len()));
    for (block, source) in blocks.iter_mut().zip(&program.blocks) {
        for ((bank, tracked), exits) in banks.iter().zip(&mut exits) {
            // A back edge has no entry yet, so a loop starts knowing nothing.
            let mut entries =
                source.predecessors(*bank).iter().map(|&from| exits.get(from as usize));
            let mut known = entries.next().flatten().cloned().unwrap_or_default();
            entries.for_each(|other| {
                known.retain(|fact| other.is_some_and(|other| other.contains(fact)))
            });
            block.retain(|line| is_needed(line, &mut known, tracked));
            exits.push(known);
        }
    }
}

fn is_needed(line: &Line, known: &mut Known, tracked: &std::ops::Range<usize>) -> bool {
    let Some(inst) = line.ordinary() else {
        if !matches!(line.tag, Tag::Fence(_) | Tag::Branch(_)) {
            known.clear();
        }
        return true;
    };
    let is_move = matches!(inst.opcode, op::V_MOV_B32 | op::S_MOV_B32 | op::S_MOV_B64)
        && !inst.modifiers.is_sdwa();
    if !is_move && known.is_empty() {
        return true;
    }
    let written = match inst.operands {
        [to, ..] if !is_move || !tracked.contains(&to.span().start) => None,
        [to, Operand::Const(bits), ..] => {
            Some(to.span().zip([bits as u32, (bits >> 32) as u32].map(Held::Const)))
        }
        [Operand::M0, from @ Operand::Reg(reg, _), ..] if reg.is_sgpr() => {
            Some(Operand::M0.span().zip([Held::SameAs(from.span().start); 2]))
        }
        _ => None,
    };
    if written.clone().is_some_and(|mut facts| facts.all(|fact| known.contains(&fact))) {
        return false;
    }
    if !known.is_empty() {
        for changed in inst.results().iter().map(|result| result.span()) {
            known.retain(|(register, contents)| {
                !changed.contains(register)
                    && !matches!(contents, Held::SameAs(other) if changed.contains(other))
            });
        }
    }
    if let Some(facts) = written {
        known.extend(facts);
    }
    true
}
