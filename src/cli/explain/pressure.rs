//! How many registers are live at each line of the machine IR's text.
//!
//! This follows one lane's path. Exec masks, and scalars that outlive the other side of a
//! divergent branch, come on top.

use std::collections::BTreeSet;

use egisel_mir::{Class, Function, Operand, Reg, Terminator};

/// One word of a register.
type Word = (Reg, u8);

fn words(operand: &Operand) -> impl Iterator<Item = Word> + use<> {
    let slice = if let Operand::Reg(slice) = *operand { Some(slice) } else { None };
    slice.into_iter().flat_map(|s| (s.first..s.first + s.words).map(move |word| (s.reg, word)))
}

fn read_by(terminator: &Terminator) -> &[Operand] {
    match terminator {
        Terminator::Branch { condition, .. } => std::slice::from_ref(condition),
        Terminator::Return(results) => results,
        Terminator::Jump(_) | Terminator::Unreachable => &[],
    }
}

/// By block. Each use makes its word live back to the block that defines it.
fn live_out(code: &Function) -> Vec<BTreeSet<Word>> {
    let mut homes = vec![0; code.classes.len()];
    for (index, block) in code.blocks.iter().enumerate() {
        let results = block.instructions.iter().flat_map(|it| &it.results);
        let phis = block.phis.iter().map(|phi| &phi.result);
        results.chain(phis).for_each(|reg| homes[reg.0 as usize] = index);
    }
    let before = |block: usize, word: Word| {
        let from = code.blocks[block].predecessors.iter().map(move |it| (it.0 as usize, word));
        from.take(if homes[word.0.0 as usize] == block { 0 } else { usize::MAX })
    };
    let (mut live, mut work) = (vec![BTreeSet::new(); code.blocks.len()], Vec::new());
    for (index, block) in code.blocks.iter().enumerate() {
        let read = block.instructions.iter().flat_map(|it| &it.operands);
        work.extend(
            read.chain(read_by(&block.terminator)).flat_map(words).flat_map(|w| before(index, w)),
        );
        for (operand, from) in
            block.phis.iter().flat_map(|phi| phi.operands.iter().zip(&block.predecessors))
        {
            work.extend(words(operand).map(|word| (from.0 as usize, word)));
        }
        while let Some((block, word)) = work.pop() {
            if live[block].insert(word) {
                work.extend(before(block, word));
            }
        }
    }
    live
}

/// The scalar and the vector count.
pub fn by_line(code: &Function) -> Vec<[u32; 2]> {
    let mut lines = Vec::new();
    for (block, mut live) in code.blocks.iter().zip(live_out(code)) {
        let count = |live: &BTreeSet<Word>| {
            live.iter().fold([0, 0], |[scalar, vector], word| {
                match code.classes[word.0.0 as usize] {
                    Class::Scalar(_) => [scalar + 1, vector],
                    Class::Vector(_) => [scalar, vector + 1],
                    Class::Scc => [scalar, vector],
                }
            })
        };
        let start = lines.len();
        lines.push(count(&live));
        live.extend(read_by(&block.terminator).iter().flat_map(words));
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
