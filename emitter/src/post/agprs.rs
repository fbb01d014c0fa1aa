//! Moves MFMAs into AGPRs, on a target where their sums can be nowhere else.
//!
//! Each VGPR is paired with the AGPR of its own number, which costs no occupancy. Within a block,
//! a sum goes back to its VGPRs only when something other than an MFMA reads it.

use egisel_isa::{Feature, Flags, Inst, Modifiers, Opcode, Operand, Reg, Slot, Target, op};

use crate::line::{Line, Lines, Tag};
use crate::lir::{Op, Program, Step};
use crate::regalloc::Set;

fn has_separate_file(target: &Target) -> bool {
    target.has(Feature::MaiInsts) && !target.has(Feature::UnifiedVectorFile)
}

/// Whether this pass will take a program's AGPRs.
pub fn takes_agprs(program: &Program, target: &Target) -> bool {
    let multiplies =
        |step: &Step| matches!(step.op, Op::Machine(opcode) if opcode.def().has(Flags::MATRIX));
    has_separate_file(target)
        && program.blocks.iter().flat_map(|block| &block.steps).any(multiplies)
}

fn vgprs(operands: &[Operand]) -> Set {
    let registers = operands.iter().flat_map(|operand| operand.span()).map(|reg| Reg(reg as u16));
    registers.filter(|reg| reg.is_vgpr()).map(Reg::index).collect()
}

fn moves(opcode: Opcode, indices: Set) -> impl Iterator<Item = Line> {
    indices.iter().map(move |index| {
        let (vgpr, agpr) = (Operand::vgpr(index, 1), Operand::Reg(Reg::agpr(index), 1));
        let (to, from) = if opcode == op::V_ACCVGPR_READ_B32 { (vgpr, agpr) } else { (agpr, vgpr) };
        Line::plain(Inst::new(opcode, &[to], &[from], Modifiers::NONE))
    })
}

fn is_mfma(line: &Line) -> bool {
    let is_ours = |inst: &Inst| inst.operands[0].reg().is_some_and(|reg| !reg.is_agpr());
    line.ordinary().is_some_and(|inst| inst.def().has(Flags::MATRIX) && is_ours(inst))
}

pub fn run(blocks: &mut [Lines], target: &Target) {
    for block in
        blocks.iter_mut().filter(|block| has_separate_file(target) && block.iter().any(is_mfma))
    {
        // The VGPRs whose values are in their AGPRs instead.
        let mut away = Set::EMPTY;
        for mut line in std::mem::take(block) {
            let wanted = match line.ordinary() {
                Some(inst) if is_mfma(&line) => vgprs(&inst.sources()[..2]),
                Some(inst) if inst.changes_exec() || inst.def().has(Flags::ENDS_BLOCK) => away,
                Some(inst) => vgprs(&inst.operands),
                None if matches!(line.tag, Tag::Fence(_) | Tag::Address(_)) => Set::EMPTY,
                None => away,
            };
            block.extend(moves(op::V_ACCVGPR_READ_B32, away & wanted));
            away = away & !wanted;
            if let (true, sum @ Operand::Reg(reg, words)) =
                (is_mfma(&line), line.inst.operand(Slot::Dst))
            {
                block.extend(moves(op::V_ACCVGPR_WRITE_B32, vgprs(&[sum]) & !away));
                away |= vgprs(&[sum]);
                let agprs = Operand::Reg(Reg::agpr(reg.index()), words);
                (line.inst.operands[0], line.inst.operands[3]) = (agprs, agprs);
            }
            block.push(line);
        }
        block.extend(moves(op::V_ACCVGPR_READ_B32, away));
    }
}
