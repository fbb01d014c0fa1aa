//! Removes the branches that the order of the blocks makes needless.

use egisel_isa::{Flags, Opcode, op};

use crate::line::{Line, Lines, Tag, falls_through};

const OPPOSITES: [[Opcode; 2]; 3] = [
    [op::S_CBRANCH_SCC0, op::S_CBRANCH_SCC1],
    [op::S_CBRANCH_VCCZ, op::S_CBRANCH_VCCNZ],
    [op::S_CBRANCH_EXECZ, op::S_CBRANCH_EXECNZ],
];

/// The branch that is taken when a conditional one is not.
pub fn opposite(branch: Opcode) -> Option<Opcode> {
    let pair = OPPOSITES.iter().find(|pair| pair.contains(&branch))?;
    Some(pair[usize::from(pair[0] == branch)])
}

pub fn simplify(blocks: &mut Vec<Lines>) {
    thread(blocks);
    drop_unreachable(blocks);
    join(blocks);
    fall_through(blocks);
    join(blocks);
    if blocks.iter().flatten().any(|line| matches!(line.tag, Tag::Skip(_))) {
        split_at_skips(blocks);
    }
}

/// Starts a block wherever inline assembly branches to, and after each of its jumps.
fn split_at_skips(blocks: &mut Vec<Lines>) {
    let destination = |(at, line): (usize, &Line)| match line.tag {
        Tag::Skip(distance) => at.checked_add_signed(distance as isize),
        _ => None,
    };
    let cuts_of = |block: &Lines| {
        let jumps = (1..).zip(block).filter(|(_, line)| line.inst.def().has(Flags::ENDS_BLOCK));
        let after = jumps.map(|(next, _)| next).filter(|&next| next < block.len());
        let mut cuts: Vec<usize> = block.iter().enumerate().filter_map(destination).collect();
        cuts.extend(after.chain([0]));
        cuts.sort_unstable();
        cuts.dedup();
        cuts
    };
    let cuts: Vec<Vec<usize>> = blocks.iter().map(cuts_of).collect();
    let advance =
        |next: &mut u32, own: &Vec<usize>| Some(std::mem::replace(next, *next + own.len() as u32));
    let firsts: Vec<u32> = cuts.iter().scan(0, advance).collect();
    for ((mut block, cuts), first) in std::mem::take(blocks).into_iter().zip(cuts).zip(&firsts) {
        retarget(&mut block, &firsts);
        for (at, line) in block.iter_mut().enumerate() {
            if let Some(to) = destination((at, line)) {
                line.tag = Tag::Branch(first + cuts.partition_point(|&cut| cut < to) as u32);
            }
        }
        let ends = cuts[1..].iter().copied().chain([block.len()]);
        blocks.extend(cuts.iter().zip(ends).map(|(&start, end)| block[start..end].to_vec()));
    }
}

/// Points each branch past the blocks that only jump. A jump to the end of the program ends it.
fn thread(blocks: &mut [Lines]) {
    let mut destination: Vec<u32> = (0..blocks.len() as u32).collect();
    for (index, block) in blocks.iter().enumerate().rev() {
        let next = match block[..] {
            [] if index + 1 < blocks.len() => index + 1,
            [line] if line.ends_block() => line.target().map_or(index, |target| target as usize),
            _ => index,
        };
        destination[index] = destination[next];
    }
    let ends: Vec<Option<Line>> = (blocks.iter())
        .map(|block| block.first().copied().filter(|line| line.inst.opcode == op::S_ENDPGM))
        .collect();
    for (index, block) in blocks.iter_mut().enumerate() {
        retarget(block, &destination);
        if let Some(last) = block.last_mut().filter(|line| line.ends_block())
            && let Some(target) = last.target().filter(|&t| Some(&t) != destination.get(index + 1))
        {
            *last = ends[target as usize].unwrap_or(*last);
        }
    }
}

pub fn retarget(block: &mut Lines, new_index: &[u32]) {
    for line in block {
        if let Tag::Branch(target) | Tag::Jump(target) | Tag::Distance { block: target, .. } =
            &mut line.tag
        {
            *target = new_index[*target as usize];
        }
    }
}

fn drop_unreachable(blocks: &mut [Lines]) {
    let mut reached = vec![false; blocks.len()];
    let mut work = vec![0];
    while let Some(index) = work.pop() {
        if index < blocks.len() && !std::mem::replace(&mut reached[index], true) {
            work.extend(blocks[index].iter().filter_map(Line::target).map(|t| t as usize));
            work.extend(falls_through(&blocks[index]).then_some(index + 1));
        }
    }
    blocks
        .iter_mut()
        .zip(reached)
        .filter(|(_, reached)| !reached)
        .for_each(|(block, _)| block.clear());
}

/// Drops branches to the next instruction, and turns a branch over a jump into the opposite branch.
fn fall_through(blocks: &mut [Lines]) {
    // The last block that starts where the one after `index` does.
    let mut last_alias = blocks.len();
    for (index, block) in blocks.iter_mut().enumerate().rev() {
        let is_next = |line: &Line| {
            line.target()
                .is_some_and(|target| (index + 1..=last_alias).contains(&(target as usize)))
        };
        while block.last().is_some_and(is_next) {
            block.pop();
        }
        if let [.., branch, jump] = &mut block[..]
            && is_next(branch)
            && jump.inst.opcode == op::S_BRANCH
            && let Some(opcode) = opposite(branch.inst.opcode)
        {
            branch.inst.opcode = opcode;
            branch.tag = jump.tag;
            block.pop();
        }
        if !block.is_empty() {
            last_alias = index;
        }
    }
}

/// Joins each block that no branch names to the one before it, and an empty one to the one after.
fn join(blocks: &mut Vec<Lines>) {
    let mut named = vec![false; blocks.len()];
    blocks
        .iter()
        .flatten()
        .filter_map(Line::target)
        .for_each(|target| named[target as usize] = true);
    let mut joined: Vec<Lines> = Vec::with_capacity(blocks.len());
    let mut new_index = Vec::with_capacity(blocks.len());
    for (mut block, named) in blocks.drain(..).zip(named) {
        match joined.last_mut() {
            Some(last) if last.is_empty() => *last = block,
            Some(last) if !named && (block.is_empty() || falls_through(last)) => {
                last.append(&mut block)
            }
            _ => joined.push(block),
        }
        new_index.push(joined.len() as u32 - 1);
    }
    joined.iter_mut().for_each(|block| retarget(block, &new_index));
    *blocks = joined;
}
