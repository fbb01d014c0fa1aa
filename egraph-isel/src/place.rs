//! Gives each chosen value a block: the latest that dominates its uses, but outside any loop that
//! does not change it.

use egisel_ir::flat::{BlockId, Function};

use crate::cover::{Bank, Cover, Origin, Slot};
use crate::demand::Demand;
use crate::extract::{Extraction, is_immediate};
use crate::graph::Position;
use crate::import::Skeleton;

/// The dominator tree, with a far ancestor for each block so that a walk up it takes
/// logarithmic time.
struct Dominators {
    /// By block: its parent, its far ancestor and its depth.
    links: Vec<(BlockId, BlockId, u32)>,
}

impl Dominators {
    fn new(function: &Function) -> Self {
        let mut links = vec![(BlockId(0), BlockId(0), 0)];
        for block in &function.blocks[1..] {
            let parent = block.dominator;
            let (_, far, depth) = links[parent.index()];
            let (_, farther, far_depth) = links[far.index()];
            let even = depth - far_depth == far_depth - links[farther.index()].2;
            links.push((parent, if even { farther } else { parent }, depth + 1));
        }
        Self { links }
    }

    /// A block comes after its dominators, so the later of two is never the answer.
    fn common(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            if a < b {
                std::mem::swap(&mut a, &mut b);
            }
            let ((parent, far, depth), other) = (self.links[a.index()], self.links[b.index()]);
            if depth == other.2 && far != other.1 {
                (a, b) = (far, other.1);
            } else {
                a = if far >= b { far } else { parent };
            }
        }
        a
    }
}

/// `block`, or the preheader of the outermost loop round it that does not hold `anchor`.
pub(crate) fn hoist(function: &Function, mut block: BlockId, anchor: BlockId) -> BlockId {
    while let Some(header) = function.blocks[block.index()].loop_header
        && anchor < header
    {
        block = function.blocks[header.index()].dominator;
    }
    block
}

/// A value that is cheap to make again is made near each use, not held across the function.
pub(crate) fn is_remade(cover: &Cover, extraction: &Extraction, slot: Slot) -> bool {
    let tile = extraction.choice(slot);
    cover.is_scc(slot)
        || match cover.tiles[tile as usize].origin {
            Origin::Constant => true,
            Origin::Copy => slot.bank() == Bank::Lanes && cover.item(slot).bits != 1,
            _ => matches!(cover.code(tile), [crate::cover::Piece::Undef { .. }]),
        }
}

/// A value that is computed once, with its block and the position at which the source computed it
/// there. One that the source computed elsewhere comes last, so it is emitted when first read.
pub(crate) type Placed = (BlockId, Position, Slot);

/// Places every such value, in order of block and position.
pub(crate) fn place(
    function: &Function,
    skeleton: &Skeleton,
    cover: &Cover,
    demands: &[Demand],
    extraction: &Extraction,
) -> Vec<Placed> {
    let dominators = Dominators::new(function);
    let mut latest: Vec<Option<BlockId>> = vec![None; cover.items.len() * 2];
    let read = |latest: &mut [Option<BlockId>], slot: Slot, block: BlockId| {
        let known = &mut latest[slot.index()];
        *known = Some(known.map_or(block, |other| dominators.common(other, block)));
    };
    for (demand, &slot) in demands.iter().zip(&extraction.roots) {
        if !is_immediate(cover, demand) {
            read(&mut latest, slot, demand.block);
        }
    }
    let mut placed = Vec::new();
    for &index in cover.order.iter().rev() {
        let item = &cover.items[index as usize];
        let mut slots = [Bank::Lanes, Bank::Wave].map(|bank| Slot::new(index, bank));
        let origin = |slot| cover.tiles[extraction.choice(slot) as usize].origin;
        if extraction.is_needed(slots[1]) && origin(slots[1]) == Origin::Copy {
            slots.reverse();
        }
        for slot in slots {
            let Some(last) = latest[slot.index()] else { continue };
            let anchor = skeleton.blocks[item.anchor as usize];
            let pinned = item.leaf.is_some() && origin(slot) != Origin::Copy;
            let block = if pinned { anchor } else { hoist(function, last, anchor) };
            if !pinned && !is_remade(cover, extraction, slot) {
                let here =
                    skeleton.blocks[item.born as usize] == block && origin(slot) != Origin::Copy;
                placed.push((
                    block,
                    if here { item.born.max(item.anchor) } else { Position::MAX },
                    slot,
                ));
            }
            let block = if cover.is_scc(slot) { last } else { block };
            cover.leaves(extraction.choice(slot)).for_each(|leaf| read(&mut latest, leaf, block));
        }
    }
    placed.reverse();
    placed.sort_by_key(|&(block, position, _)| (block, position));
    placed
}
