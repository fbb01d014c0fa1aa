//! How many registers are live at each line of the machine IR's text.
//!
//! This follows one lane's path. Exec masks, and scalars that outlive the other side of a
//! divergent branch, come on top.

use std::collections::BTreeSet;

use egisel_mir::liveness::{SCALAR, VECTOR, bank_and_size, live_out};
use egisel_mir::{Function, Operand, Reg};

/// One word of a register.
type Word = (Reg, u8);

fn words(operand: &Operand) -> impl Iterator<Item = Word> + use<> {
    let slice = if let Operand::Reg(slice) = *operand { Some(slice) } else { None };
    slice.into_iter().flat_map(|s| (s.first..s.first + s.words).map(move |word| (s.reg, word)))
}

/// The scalar and the vector count.
pub fn by_line(code: &Function) -> Vec<[u32; 2]> {
    let mut lines = Vec::new();
    for (block, out) in code.blocks.iter().zip(live_out(code)) {
        let count = |live: &BTreeSet<Word>| {
            let mut total = out.passing;
            for word in live {
                let (bank, size) = bank_and_size(code.classes[word.0.0 as usize]);
                total[bank] += i32::from(size > 0);
            }
            [total[SCALAR] as u32, total[VECTOR] as u32]
        };
        let set_in = |&(reg, mask): &(Reg, u32)| {
            (0..32).filter(move |word| mask >> word & 1 != 0).map(move |word| (reg, word))
        };
        let mut live: BTreeSet<Word> = out.named.iter().flat_map(set_in).collect();
        let start = lines.len();
        lines.push(count(&live));
        for instruction in block.instructions.iter().rev() {
            lines.push(count(&live));
            live.retain(|word| !instruction.results.contains(&word.0));
            live.extend(instruction.operands.iter().flat_map(words));
        }
        lines.extend(std::iter::repeat_n(count(&live), block.phis.len() + 1));
        lines[start..].reverse();
    }
    lines
}
