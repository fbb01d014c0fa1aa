//! Opens the whole of LDS to a function, on a target that keeps the limit of its addresses in `m0`.

use egisel_isa::{Inst, Modifiers, Operand, Unit, op};

use crate::code::{Block, Item};

fn accesses_lds(item: &Item) -> bool {
    matches!(item, Item::Inst(inst, Some(_)) if inst.def().unit() == Unit::Lds)
}

fn changes_m0(item: &Item) -> bool {
    match item {
        Item::Inst(inst, _) => inst.results().contains(&Operand::M0),
        _ => matches!(item, Item::Call(..) | Item::Assembly(_)),
    }
}

/// No other value is in `m0` across an access: each is put there just before its use.
pub fn run(blocks: &mut [Block]) {
    let all_ones = [Operand::Const(u32::MAX.into())];
    let open =
        Item::Inst(Inst::new(op::S_MOV_B32, &[Operand::M0], &all_ones, Modifiers::NONE), None);
    let any = |test| blocks.iter().flat_map(|block| &block.items).any(test);
    if !any(accesses_lds as fn(&Item) -> bool) {
        return;
    } else if !any(changes_m0) {
        return blocks[0].items.insert(0, open);
    }
    for block in blocks {
        let mut is_open = false;
        for item in std::mem::take(&mut block.items) {
            if accesses_lds(&item) && !std::mem::replace(&mut is_open, true) {
                block.items.push(open);
            }
            is_open &= !changes_m0(&item);
            block.items.push(item);
        }
    }
}
