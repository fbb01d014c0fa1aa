//! Moves matrix products into the accumulation registers, on a target that has them nowhere else.
//!
//! Each VGPR has the accumulation register of its own number as a twin, which costs no occupancy.
//! Within a block, a sum goes back to its VGPRs only when something other than a product reads it.

use egisel_isa::{Feature, Flags, Inst, Modifiers, Opcode, Operand, Reg, Slot, Target, op};

use crate::code::{Block, Item};
use crate::lir::{Op, Program, Step};
use crate::regalloc::Set;

/// Whether a program needs this pass.
pub fn takes_twins(program: &Program, target: &Target) -> bool {
    let multiplies =
        |step: &Step| matches!(step.op, Op::Machine(opcode) if opcode.def().has(Flags::MATRIX));
    target.has(Feature::MaiInsts)
        && !target.has(Feature::UnifiedVectorFile)
        && program.blocks.iter().flat_map(|block| &block.steps).any(multiplies)
}

fn vgprs(operands: &[Operand]) -> Set {
    let registers = operands.iter().flat_map(|operand| operand.span()).map(|reg| Reg(reg as u16));
    registers.filter(|reg| reg.is_vgpr()).map(Reg::index).collect()
}

fn moves(opcode: Opcode, indices: Set) -> impl Iterator<Item = Item> {
    indices.iter().map(move |index| {
        let (vgpr, twin) = (Operand::vgpr(index, 1), Operand::Reg(Reg::agpr(index), 1));
        let (to, from) = if opcode == op::V_ACCVGPR_READ_B32 { (vgpr, twin) } else { (twin, vgpr) };
        Item::Inst(Inst::new(opcode, &[to], &[from], Modifiers::NONE), None)
    })
}

fn is_product(item: &Item) -> bool {
    let is_ours = |inst: &Inst| inst.operands[0].reg().is_some_and(|reg| !reg.is_agpr());
    matches!(item, Item::Inst(inst, _) if inst.def().has(Flags::MATRIX) && is_ours(inst))
}

pub fn run(blocks: &mut [Block]) {
    for block in blocks.iter_mut().filter(|block| block.items.iter().any(is_product)) {
        // The VGPRs whose values are in their twins instead.
        let mut away = Set::EMPTY;
        for mut item in std::mem::take(&mut block.items) {
            let wanted = match &item {
                Item::Inst(inst, _) if is_product(&item) => vgprs(&inst.sources()[..2]),
                Item::Inst(inst, _) => {
                    let changes_lanes = inst.changes_exec() || inst.def().has(Flags::ENDS_BLOCK);
                    if changes_lanes { away } else { vgprs(&inst.operands) }
                }
                Item::Fence(_) | Item::SymbolAddress { .. } => Set::EMPTY,
                Item::Branch { .. } | Item::Call(..) | Item::Assembly(_) => away,
            };
            block.items.extend(moves(op::V_ACCVGPR_READ_B32, away & wanted));
            away = away & !wanted;
            if let (true, Item::Inst(inst, _)) = (is_product(&item), &mut item) {
                let sum = inst.operand(Slot::Dst);
                block.items.extend(moves(op::V_ACCVGPR_WRITE_B32, vgprs(&[sum]) & !away));
                away |= vgprs(&[sum]);
                if let Operand::Reg(reg, words) = sum {
                    let twins = Operand::Reg(Reg::agpr(reg.index()), words);
                    (inst.operands[0], inst.operands[3]) = (twins, twins);
                }
            }
            block.items.push(item);
        }
        block.items.extend(moves(op::V_ACCVGPR_READ_B32, away));
    }
}
