//! Brings far branches within reach.
//!
//! A branch reaches 128 KiB. A farther one hops by *islands*: jumps that are placed between blocks
//! on the way, and that other code steps over. Unlike a computed jump, a hop needs no register and
//! leaves SCC alone, so this can run after allocation with nothing set aside for it.

use std::collections::BTreeMap;

use egisel_gcn::Target;

use super::jumps::retarget;
use super::line::{Block, Line, Tag, falls_through};

const REACH: i64 = 4 << 15;
/// Islands lie about this far apart, so that branches share them.
const SPACING: i64 = REACH / 4;
/// No instruction is longer than 12 bytes, so a block of this many is shorter than half `SPACING`.
const LONGEST_BLOCK: usize = SPACING as usize / 24;

/// Gives each far branch its hops. They take room too, so the caller repeats this until all are
/// within reach.
pub fn add_hops(blocks: &mut Vec<Block>, target: &Target) {
    split_long_blocks(blocks);
    let size = |line: &Line| i64::from(line.inst.size(target).unwrap_or(8));
    let mut starts = vec![0];
    for block in blocks.iter() {
        starts.push(starts[starts.len() - 1] + block.iter().map(size).sum::<i64>());
    }
    // From the block that an island precedes and a destination, to the hop's provisional index and
    // to where it jumps.
    let mut hops = BTreeMap::new();
    let count = blocks.len();
    for (block, mut address) in blocks.iter_mut().zip(starts.iter().copied()) {
        for line in block {
            address += size(line);
            let Tag::Branch(destination) = &mut line.tag else { continue };
            let (end, mut from, mut route) = (*destination, address, Vec::new());
            while !(-REACH..REACH).contains(&(starts[end as usize] - from)) {
                let place = (from / SPACING + 2 * (starts[end as usize] - from).signum()) * SPACING;
                let island = starts.partition_point(|&start| start < place);
                if let Some(&(known, _)) = hops.get(&(island, end)) {
                    *destination = known;
                    break;
                }
                route.push(island);
                from = starts[island];
            }
            for &island in route.iter().rev() {
                let fresh = (count + hops.len()) as u32;
                hops.insert((island, end), (fresh, std::mem::replace(destination, fresh)));
            }
        }
    }
    let mut new_index = vec![0; count + hops.len()];
    let mut hops = hops.into_iter().peekable();
    let mut laid_out: Vec<Block> = Vec::new();
    for (index, block) in blocks.drain(..).enumerate() {
        while let Some((_, (hop, destination))) = hops.next_if(|((island, _), _)| *island == index)
        {
            if let Some(before) = laid_out.last_mut().filter(|before| falls_through(before)) {
                before.push(Line::jump(index as u32));
            }
            new_index[hop as usize] = laid_out.len() as u32;
            laid_out.push(vec![Line::jump(destination)]);
        }
        new_index[index] = laid_out.len() as u32;
        laid_out.push(block);
    }
    laid_out.iter_mut().for_each(|block| retarget(block, &new_index));
    *blocks = laid_out;
}

fn split_long_blocks(blocks: &mut Vec<Block>) {
    let mut new_index = Vec::new();
    let mut pieces: Vec<Block> = Vec::new();
    for block in blocks.drain(..) {
        new_index.push(pieces.len() as u32);
        let mut piece = Vec::new();
        for line in block {
            // A relocated literal counts on its distance from the `s_getpc_b64` before it.
            if piece.len() >= LONGEST_BLOCK && !matches!(line.tag, Tag::Relocated { .. }) {
                pieces.push(std::mem::take(&mut piece));
            }
            piece.push(line);
        }
        pieces.push(piece);
    }
    pieces.iter_mut().for_each(|block| retarget(block, &new_index));
    *blocks = pieces;
}
