//! Opens the whole of LDS to a function, on a target that keeps the limit of its addresses in `m0`.

use egisel_isa::{Inst, Modifiers, Operand, Unit, op};

use crate::line::{Line, Lines, Tag};

fn accesses_lds(line: &Line) -> bool {
    matches!(line.tag, Tag::Access(_)) && line.inst.def().unit() == Unit::Lds
}

fn changes_m0(line: &Line) -> bool {
    line.inst.results().contains(&Operand::M0)
        || matches!(line.tag, Tag::Call(_) | Tag::Assembly(_))
}

/// No other value is in `m0` across an access: each is put there just before its use.
pub fn run(blocks: &mut [Lines]) {
    let all_ones = [Operand::Const(u32::MAX.into())];
    let open = Line::plain(Inst::new(op::S_MOV_B32, &[Operand::M0], &all_ones, Modifiers::NONE));
    let any = |test| blocks.iter().flatten().any(test);
    if !any(accesses_lds as fn(&Line) -> bool) {
        return;
    } else if !any(changes_m0) {
        return blocks[0].insert(0, open);
    }
    for block in blocks {
        let mut is_open = false;
        for line in std::mem::take(block) {
            if accesses_lds(&line) && !std::mem::replace(&mut is_open, true) {
                block.push(open);
            }
            is_open &= !changes_m0(&line);
            block.push(line);
        }
    }
}
