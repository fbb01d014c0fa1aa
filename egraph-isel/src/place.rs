//! Gives each chosen value a block: the latest that dominates its uses, but outside any loop that
//! does not change it.

use egisel_cfg::Loops;
use egisel_middle::ssa::{BlockId, Function};

use crate::cost;
use crate::cover::{Bank, Cover, Origin, Piece, Slot};
use crate::demand::Demand;
use crate::egraph::Position;
use crate::extract::Extraction;
use crate::import::Skeleton;

/// A block that would compute more values than this, only because some of the paths from it share
/// them, leaves each to the paths that use it. The arms of a large switch are the usual case.
const MOST_SPECULATED: u32 = 24;
/// The longest chain of such values.
const DEEPEST_REMAKE: u8 = 3;
/// Where registers are short, a value is computed on every trip if it costs no more than this.
const DEAREST_REPEATED: f32 = 4.0 * cost::MOVE;
const FEW_READERS: u32 = 4;

/// A value that is computed once, with its block and the position at which the source computed it
/// there. One that the source computed elsewhere comes last, so it is emitted when first read.
pub(crate) type Placed = (BlockId, Position, Slot);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Making {
    Once,
    /// Rematerialised in each block that reads it, not held across the function: a constant, or a copy
    /// of a scalar. SCC is rematerialised for each instruction.
    EachBlock,
    /// Rematerialised wherever no earlier one dominates.
    EachPath,
}

pub(crate) struct Placement {
    /// In order of block and position.
    pub placed: Vec<Placed>,
    /// By slot.
    pub making: Vec<Making>,
    spares_registers: bool,
}

/// What is known of a slot's readers.
#[derive(Clone, Copy)]
struct Readers {
    /// The latest block that dominates them all.
    block: BlockId,
    /// Whether one is in that very block.
    within: bool,
    /// Whether one is outside that block's loop.
    escapes: bool,
    /// The longest chain of readers that are made on each path.
    remakes: u8,
}

pub(crate) fn place(
    function: &Function,
    skeleton: &Skeleton,
    cover: &Cover,
    demands: &[Demand],
    extraction: &Extraction,
    spares_registers: bool,
) -> Placement {
    let making = vec![Making::Once; cover.items.len() * 2];
    let mut placement = Placement { placed: Vec::new(), making, spares_registers };
    let mut crowded = vec![false; function.blocks.len()];
    let speculated = placement.walk(function, skeleton, cover, demands, extraction, &crowded);
    crowded.iter_mut().zip(speculated).for_each(|(crowded, n)| *crowded = n > MOST_SPECULATED);
    if crowded.contains(&true) {
        placement.walk(function, skeleton, cover, demands, extraction, &crowded);
    }
    placement.placed.reverse();
    placement.placed.sort_by_key(|&(block, position, _)| (block, position));
    placement
}

fn read(loops: &Loops, known: &mut Option<Readers>, new: Readers) {
    *known = Some(known.map_or(new, |old| {
        let block = loops.dominators.common(old.block, new.block);
        let within = [old, new].iter().any(|readers| readers.within && readers.block == block);
        let leaves =
            |it: Readers| loops.loop_of(block).is_some_and(|header| !loops.holds(header, it.block));
        let escapes = [old, new].into_iter().any(|readers| readers.escapes || leaves(readers));
        Readers { block, within, escapes, remakes: old.remakes.max(new.remakes) }
    }));
}

impl Placement {
    /// Places users before what they read. Gives, by block, how many values it speculates.
    fn walk(
        &mut self,
        function: &Function,
        skeleton: &Skeleton,
        cover: &Cover,
        demands: &[Demand],
        extraction: &Extraction,
        crowded: &[bool],
    ) -> Vec<u32> {
        let loops = &*function.loops;
        let at = |block| Readers { block, within: true, escapes: false, remakes: 0 };
        let origin = |slot| cover.tiles[extraction.choice(slot) as usize].origin;
        let mut speculated = vec![0; function.blocks.len()];
        let mut readers: Vec<Option<Readers>> = vec![None; self.making.len()];
        for (demand, &slot) in demands.iter().zip(&extraction.roots) {
            if !demand.is_idle(cover) {
                read(loops, &mut readers[slot.index()], at(demand.block));
            }
        }
        self.placed.clear();
        for &index in cover.order.iter().rev() {
            let item = &cover.items[index as usize];
            let anchor = skeleton.blocks[item.anchor as usize];
            let mut slots = [Bank::Lanes, Bank::Wave].map(|bank| Slot::new(index, bank));
            if extraction.is_needed(slots[1]) && origin(slots[1]) == Origin::Copy {
                slots.reverse();
            }
            for slot in slots {
                let Some(own) = readers[slot.index()] else { continue };
                let tile = extraction.choice(slot);
                // One that many read holds no more registers outside the loop than within it. One
                // that is read after the loop must serve the lanes that were not in its last trip.
                let stays = self.spares_registers
                    && !own.escapes
                    && extraction.readers(slot) <= FEW_READERS
                    && cover.tiles[tile as usize].cost <= DEAREST_REPEATED;
                // What is rematerialised always leaves the loops that it can.
                let hoisted = loops.hoisted(own.block, anchor);
                let block = if stays { own.block } else { hoisted };
                let is_copy = origin(slot) == Origin::Copy;
                let is_cheap = origin(slot) == Origin::Constant
                    || is_copy && slot.bank() == Bank::Lanes && item.bits != 1
                    || matches!(cover.code(tile), [Piece::Undef { .. }]);
                let speculative = !own.within
                    && hoisted == own.block
                    && cover.tiles[tile as usize].cost < 2.0 * cost::MOVE;
                let (making, operands) = if item.leaf.is_some() && !is_copy {
                    (Making::Once, at(anchor))
                } else if let Some((_, position)) = cover.detour(tile).absorbed {
                    let block = skeleton.blocks[position as usize];
                    self.placed.push((block, position, slot));
                    (Making::Once, at(block))
                } else if cover.is_scc(slot) {
                    (Making::EachBlock, own)
                } else if is_cheap {
                    (Making::EachBlock, at(hoisted))
                } else if speculative && crowded[block.index()] && own.remakes < DEEPEST_REMAKE {
                    (Making::EachPath, Readers { remakes: own.remakes + 1, ..own })
                } else {
                    speculated[block.index()] += u32::from(speculative);
                    let here = skeleton.blocks[item.born as usize] == block && !is_copy;
                    let position = if here { item.born.max(item.anchor) } else { Position::MAX };
                    self.placed.push((block, position, slot));
                    (Making::Once, at(block))
                };
                self.making[slot.index()] = making;
                cover
                    .leaves(tile)
                    .for_each(|leaf| read(loops, &mut readers[leaf.index()], operands));
            }
        }
        speculated
    }
}
