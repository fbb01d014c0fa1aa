//! On RDNA 3.5, a graphics shader runs at a raised priority, and drops it after each run of exports.

use egisel_isa::{Feature, Inst, Modifiers, Operand, Target, Unit, op};
use egisel_mir::info::{Convention, Stage};

use crate::code::Code;
use crate::line::Line;

const USUAL: i32 = 2;
const HIGHEST: i32 = 3;

fn priority(level: i32) -> Line {
    Line::plain(Inst::immediate(op::S_SETPRIO, level))
}

fn exports(line: &Line) -> bool {
    line.inst.def().unit() == Unit::Export
}

pub fn insert(code: &mut Code, target: &Target) {
    let is_compute = match code.info.convention {
        Convention::Shader(shader) => shader.stage == Stage::Compute,
        Convention::Kernel(_) => true,
        Convention::Callable { .. } => false,
    };
    let may_export = |line: &Line| exports(line) || (line.is_call() && !code.is_called());
    if !target.has(Feature::RequiredExportPriority)
        || is_compute
        || !code.blocks.iter().flatten().any(may_export)
    {
        return;
    }
    for block in &mut code.blocks {
        let mut lines = std::mem::take(block).into_iter().peekable();
        while let Some(line) = lines.next() {
            let level = line.inst.modifiers.offset;
            let is_low = line.inst.opcode == op::S_SETPRIO && level < USUAL;
            block.push(if is_low { priority((level + USUAL).min(HIGHEST)) } else { line });
            if exports(&line) && !lines.peek().is_some_and(exports) {
                let goes_on = lines.peek().is_none_or(|next| next.inst.opcode != op::S_ENDPGM);
                let wait = Inst::new(op::S_WAITCNT_EXPCNT, &[], &[Operand::NULL], Modifiers::NONE);
                block.push(priority(0));
                block.extend(goes_on.then_some(Line::plain(wait)));
                block.extend([Line::nop(1); 2]);
                block.extend(goes_on.then_some(priority(USUAL)));
            }
        }
    }
    if !code.is_called() {
        code.blocks[0].insert(0, priority(USUAL));
    }
}
