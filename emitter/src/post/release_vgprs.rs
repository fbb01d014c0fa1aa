//! Frees a wave's VGPRs before it ends, so that another can start while its stores complete.

use egisel_isa::{Access, Feature, Inst, Modifiers, Operand, Target, Unit, Wait, op};

use super::Registers;
use crate::code::Code;
use crate::line::{Line, Tag};

const RELEASE_MESSAGE: i32 = 3;

/// It pays only where VGPRs limit the waves. Scratch memory goes with them, so none may be in use.
pub fn insert(code: &mut Code, target: &Target) {
    if !target.has(Feature::Gfx11Insts) || code.is_called() || code.entry.scratch {
        return;
    }
    let stores = |line: &Line| {
        let def = line.inst.def();
        def.unit() == Unit::Vmem
            && def.memory.is_some_and(|memory| memory.access != Access::Load)
            && def.results.is_empty()
    };
    let waves = target.waves_with_vgprs(Registers::of(&code.blocks, target).vgprs);
    if waves >= target.waves_with_groups(code.info.lds_bytes, code.info.group_size.1)
        || !code.blocks.iter().flatten().any(stores)
    {
        return;
    }
    let release = Inst::new(op::S_SENDMSG, &[], &[Operand::M0], Modifiers::offset(RELEASE_MESSAGE));
    for block in &mut code.blocks {
        if let Some(end) = block.pop_if(|line| line.inst.opcode == op::S_ENDPGM) {
            block.extend(Line::waits(target, Wait::for_registers(target), Tag::Optional));
            // The message needs one wait state before it.
            block.extend([Line::nop(1), Line::plain(release), end]);
        }
    }
}
