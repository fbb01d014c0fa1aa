//! Turns each move that names a whole tuple into the instructions that index it.

use egisel_isa::{Def, Inst, Modifiers, Opcode, Operand, Slot, Target, op, variant};

use super::Registers;
use crate::code::Code;
use crate::line::Line;

/// What `s_set_gpr_idx_on` adds the index to.
const FIRST_SOURCE: i32 = 1;
const DESTINATION: i32 = 8;

pub fn expand(code: &mut Code, target: &Target) {
    let is_indexed = |line: &Line| line.inst.def().variant & variant::INDEXED != 0;
    if !code.blocks.iter().flatten().any(is_indexed) {
        return;
    }
    code.named = code.named.union(Registers::of(&code.blocks, target));
    for block in &mut code.blocks {
        for line in std::mem::take(block) {
            match is_indexed(&line) {
                true => block.extend(real(&line.inst).into_iter().map(Line::plain)),
                false => block.push(line),
            }
        }
    }
}

fn real(inst: &Inst) -> Vec<Inst> {
    let first_word = |operand: Operand| operand.reg().map_or(operand, |reg| Operand::Reg(reg, 1));
    let [to, from] = [inst.results()[0], inst.sources()[0]].map(first_word);
    let with = |opcode, sources: &[Operand]| Inst {
        origin: inst.origin,
        ..Inst::new(opcode, &[to], sources, Modifiers::NONE)
    };
    let def: &Def = inst.def();
    if let Some(relative) = Opcode::by_name(def.mnemonic) {
        return vec![with(relative, &[from, Operand::M0])];
    }
    let mode = if def.source_index(Slot::Old).is_some() { DESTINATION } else { FIRST_SOURCE };
    let index = inst.sources()[inst.sources().len() - 1];
    vec![
        Inst::new(op::S_SET_GPR_IDX_ON, &[Operand::M0], &[index], Modifiers::offset(mode)),
        with(op::V_MOV_B32, &[from]),
        Inst::new(op::S_SET_GPR_IDX_OFF, &[], &[], Modifiers::NONE),
    ]
}
