//! Chooses one tile for each item and bank, so that the whole costs little.
//!
//! A first choice comes from area flow, which divides the cost of a shared value among its users.
//! It is then refined against exact reference counts: a change is kept if what it adds costs less
//! than what it frees. Single changes miss a value that pays only when all its users take it up,
//! or all give it up, so those are tried in groups.

use crate::cost;
use crate::cover::{Bank, Cover, Origin, Slot, Tile};
use crate::demand::{Demand, Need};

const NONE: u32 = u32::MAX;
/// A trial that changes more reference counts than this, for each slot that it moves, is abandoned.
const TRIAL_STEPS: usize = 48;
/// The most users that a group move takes together.
const GROUP: usize = 64;
/// A tile that reads a value twice counts its flow twice, so a chain of them would overflow.
const MOST_FLOW: f64 = 1e9;
/// Savings below this are rounding.
const WORTHWHILE: f32 = 0.01;

pub(crate) struct Extraction {
    slots: Vec<Chosen>,
    /// By demand: the slot that meets it.
    pub roots: Vec<Slot>,
}

/// A slot's tile, with all that a trial needs of it.
#[derive(Clone, Copy)]
struct Chosen {
    tile: u32,
    /// How many tiles and demands read the slot.
    references: u32,
    cost: f32,
    reads: [u32; 2],
    /// SCC holds one value at a time, so each user computes it afresh.
    is_scc: bool,
}

impl Extraction {
    pub fn choice(&self, slot: Slot) -> u32 {
        self.slots[slot.index()].tile
    }

    pub fn readers(&self, slot: Slot) -> u32 {
        self.slots[slot.index()].references
    }

    pub fn is_needed(&self, slot: Slot) -> bool {
        self.readers(slot) > 0
    }

    fn choose(&mut self, cover: &Cover, tile: u32) {
        let Tile { slot, weighted, ref reads, .. } = cover.tiles[tile as usize];
        let chosen = &mut self.slots[slot.index()];
        (chosen.tile, chosen.cost, chosen.reads) = (tile, weighted, [reads.start, reads.end]);
    }
}

struct Extractor<'a> {
    cover: &'a Cover,
    chosen: Extraction,
    /// By item: the one bank in which the skeleton's own node may be made.
    homes: Vec<Option<Bank>>,
    /// The reference counts that the trial in progress has changed, as they were.
    journal: Vec<(Slot, u32)>,
    /// How many trials have been kept.
    changes: u32,
}

/// `passes` is the number of refinements.
pub(crate) fn extract(cover: &Cover, demands: &[Demand], passes: u32) -> Extraction {
    let unchosen = |is_scc| Chosen { tile: NONE, references: 0, cost: 0.0, reads: [0; 2], is_scc };
    let slots = cover.items.iter().flat_map(|item| [unchosen(false), unchosen(item.bits == 1)]);
    let chosen = Extraction { slots: slots.collect(), roots: Vec::with_capacity(demands.len()) };
    let homes = vec![None; cover.items.len()];
    let mut extractor = Extractor { cover, chosen, homes, journal: Vec::new(), changes: 0 };
    extractor.first_choice(demands);
    extractor.meet(demands);
    for pass in 0..passes {
        let before = extractor.changes;
        extractor.refine_singly(pass % 2 == 0);
        if pass + 1 < passes {
            extractor.refine_groups();
        }
        if extractor.changes == before {
            break;
        }
    }
    extractor.chosen
}

impl Extractor<'_> {
    fn is_copy(&self, tile: u32) -> bool {
        self.cover.tiles[tile as usize].origin == Origin::Copy
    }

    /// A uniform phi is scalar unless that would mean reading its operands back from lanes.
    fn first_choice(&mut self, demands: &[Demand]) {
        let sharers = self.sharers();
        for _ in 0..4 {
            let from_lanes = self.area_flow(&sharers);
            let mut settled = true;
            for demand in demands {
                let Need::Phi { item, repeats } = demand.need else { continue };
                let (phi, operand) = (&self.cover.items[item as usize], demand.item);
                let source = &self.cover.items[operand as usize];
                let as_often = repeats || source.weight >= phi.weight;
                let vector = source.divergent || as_often && from_lanes[operand as usize];
                if vector && self.homes[item as usize] == Some(Bank::Wave) {
                    self.homes[item as usize] = Some(Bank::Lanes);
                    settled = false;
                }
            }
            if settled {
                return;
            }
        }
        self.area_flow(&sharers);
    }

    /// By item: among how many users its cost is divided.
    fn sharers(&self) -> Vec<f32> {
        let cover = self.cover;
        let mut readers = vec![(0u32, NONE); cover.items.len()];
        for &item in &cover.order {
            for tile in cover.items[item as usize].tiles.clone() {
                for leaf in cover.leaves(tile).filter(|leaf| leaf.item() != item) {
                    let (count, last) = &mut readers[leaf.item() as usize];
                    *count += u32::from(std::mem::replace(last, item) != item);
                }
            }
        }
        let sharers = cover.items.iter().zip(readers).map(|(item, (readers, _))| {
            (if item.uses > 0 && item.constant.is_none() { item.uses } else { readers.max(1) })
                as f32
        });
        sharers.collect()
    }

    /// Chooses bottom up. Returns, by item, whether its scalar form is read back from lanes.
    fn area_flow(&mut self, sharers: &[f32]) -> Vec<bool> {
        let cover = self.cover;
        let mut flows = vec![0f64; cover.items.len() * 2];
        let mut from_lanes = vec![false; cover.items.len()];
        for &index in &cover.order {
            let item = &cover.items[index as usize];
            let own = |tile: u32| f64::from(cover.tiles[tile as usize].weighted);
            let mut best = [(f64::INFINITY, NONE); 2];
            let mut copies = [NONE; 2];
            for tile in item.tiles.clone() {
                let bank = cover.tiles[tile as usize].slot.bank() as usize;
                if self.is_copy(tile) {
                    copies[bank] = tile;
                    continue;
                }
                let flow =
                    own(tile) + cover.leaves(tile).map(|leaf| flows[leaf.index()]).sum::<f64>();
                if flow < best[bank].0 {
                    best[bank] = (flow, tile);
                }
            }
            if item.leaf.is_some() {
                let cheaper = if best[1].0 <= best[0].0 { Bank::Wave } else { Bank::Lanes };
                let home = *self.homes[index as usize].get_or_insert(cheaper);
                if !item.is_optional {
                    best[home as usize].0 = 0.0;
                }
                best[1 - home as usize] = (f64::INFINITY, NONE);
            }
            let dearer = usize::from(best[1].0 > best[0].0);
            let (least, cheapest) = best[1 - dearer];
            if copies[dearer] != NONE && least + own(copies[dearer]) < best[dearer].0 {
                best[dearer] = (least + own(copies[dearer]), copies[dearer]);
            }
            // What lies beneath a value that the source shares is paid for whatever one user does.
            let paid =
                if item.uses > 1 && item.leaf.is_none() { least - own(cheapest) } else { 0.0 };
            let paid = paid.max(least - MOST_FLOW);
            for bank in [Bank::Lanes, Bank::Wave] {
                let (slot, (flow, tile)) = (Slot::new(index, bank), best[bank as usize]);
                let shares = if cover.is_scc(slot) { 1.0 } else { sharers[index as usize] };
                flows[slot.index()] = (flow - paid) / f64::from(shares);
                match tile {
                    NONE => self.chosen.slots[slot.index()].tile = NONE,
                    _ => self.chosen.choose(cover, tile),
                }
            }
            let tile = best[Bank::Wave as usize].1;
            let inherits = |leaf: Slot| {
                from_lanes[leaf.item() as usize] && cover.item(leaf).weight >= item.weight
            };
            from_lanes[index as usize] =
                tile == NONE || self.is_copy(tile) || cover.leaves(tile).any(inherits);
        }
        from_lanes
    }

    /// Picks the slot for each demand, and counts the references of the first choice.
    fn meet(&mut self, demands: &[Demand]) {
        for demand in demands {
            let home = |item: u32| self.homes[item as usize].unwrap_or(Bank::Lanes);
            let bank = match demand.need {
                Need::Effect => home(demand.item),
                Need::Phi { item, .. } => home(item),
                Need::Word | Need::Condition { divergent: true } => Bank::Lanes,
                Need::Scalar => Bank::Wave,
                Need::Condition { divergent: false } => {
                    let tile = self.chosen.choice(Slot::new(demand.item, Bank::Wave));
                    if tile == NONE || self.is_copy(tile) { Bank::Lanes } else { Bank::Wave }
                }
            };
            let slot = Slot::new(demand.item, bank);
            self.chosen.roots.push(slot);
            self.chosen.slots[slot.index()].references += u32::from(!demand.is_idle(self.cover));
        }
        for &item in self.cover.order.iter().rev() {
            let mut slots = [Bank::Lanes, Bank::Wave].map(|bank| Slot::new(item, bank));
            if self.chosen.is_needed(slots[1]) && self.is_copy(self.chosen.choice(slots[1])) {
                slots.reverse();
            }
            for slot in slots {
                if self.chosen.is_needed(slot) {
                    let leaves = self.cover.leaves(self.chosen.choice(slot));
                    leaves.for_each(|leaf| self.chosen.slots[leaf.index()].references += 1);
                }
            }
        }
    }

    fn tile_cost(&self, tile: u32) -> f32 {
        self.cover.tiles[tile as usize].weighted
    }

    /// Raises or lowers the counts of some reads, and of what they start or stop reading. Gives the cost
    /// of the tiles that came or went, or infinity if the journal passes `limit`.
    fn count<const RAISE: bool>(&mut self, [start, end]: [u32; 2], limit: usize) -> f32 {
        let mut cost = 0.0;
        for &slot in &self.cover.reads[start as usize..end as usize] {
            if self.journal.len() >= limit {
                return f32::INFINITY;
            }
            let chosen = &mut self.chosen.slots[slot.index()];
            self.journal.push((slot, chosen.references));
            chosen.references = if RAISE { chosen.references + 1 } else { chosen.references - 1 };
            if chosen.references == u32::from(RAISE) {
                let Chosen { cost: own, reads, .. } = *chosen;
                cost += own + self.count::<RAISE>(reads, limit);
            } else if chosen.is_scc {
                cost += chosen.cost;
            }
        }
        cost
    }

    fn is_allowed(&self, tile: u32) -> bool {
        let slot = self.cover.tiles[tile as usize].slot;
        if self.is_copy(tile) {
            let source = self.chosen.choice(slot.twin());
            return source != NONE && !self.is_copy(source);
        }
        self.homes[slot.item() as usize].is_none_or(|home| home == slot.bank())
    }

    /// Gives these tiles to their slots if that lowers the total, and says whether it did.
    fn attempt(&mut self, tiles: &[u32]) -> bool {
        let mut replaced: smallvec::SmallVec<[u32; 4]> = smallvec::SmallVec::new();
        let limit = TRIAL_STEPS * tiles.len();
        let mut change = 0.0;
        for &tile in tiles {
            let slot = self.cover.tiles[tile as usize].slot;
            if !self.chosen.is_needed(slot) || !self.is_allowed(tile) {
                continue;
            }
            let old = self.chosen.slots[slot.index()];
            replaced.push(old.tile);
            self.chosen.choose(self.cover, tile);
            let new = self.chosen.slots[slot.index()];
            // New before old, so that what both read is never released.
            let added = self.count::<true>(new.reads, limit);
            let freed = self.count::<false>(old.reads, limit);
            let runs = if old.is_scc { self.chosen.readers(slot) } else { 1 };
            change += (new.cost - old.cost) * runs as f32 + added - freed;
            if !change.is_finite() {
                break;
            }
        }
        let better = change.is_finite() && change < -WORTHWHILE;
        if !better {
            self.undo();
            replaced.iter().rev().for_each(|&old| self.chosen.choose(self.cover, old));
        }
        self.journal.clear();
        self.changes += u32::from(better);
        better
    }

    /// The tiles that a needed slot of this item could change to.
    fn alternatives(&self, item: u32) -> impl Iterator<Item = u32> {
        self.cover.items[item as usize].tiles.clone().filter(|&tile| self.is_alternative(tile))
    }

    fn is_alternative(&self, tile: u32) -> bool {
        let slot = self.cover.tiles[tile as usize].slot;
        self.chosen.is_needed(slot) && self.chosen.choice(slot) != tile && self.is_allowed(tile)
    }

    fn refine_singly(&mut self, users_first: bool) {
        let order = &self.cover.order;
        for step in 0..order.len() {
            let item = order[if users_first { order.len() - 1 - step } else { step }];
            if !self.chosen.is_needed(Slot::new(item, Bank::Lanes))
                && !self.chosen.is_needed(Slot::new(item, Bank::Wave))
            {
                continue;
            }
            // By bank: the most that giving up the present tile could save.
            let mut savings = [None; 2];
            for tile in self.cover.items[item as usize].tiles.clone() {
                if !self.is_alternative(tile) {
                    continue;
                }
                let slot = self.cover.tiles[tile as usize].slot;
                let most =
                    *savings[slot.bank() as usize].get_or_insert_with(|| self.own_cost(slot));
                if self.least_cost(tile) < most - WORTHWHILE && self.attempt(&[tile]) {
                    savings = [None; 2];
                }
            }
        }
    }

    /// The cost of a slot's tile and of all that only it reads, or infinity if that is hard to say.
    fn own_cost(&mut self, slot: Slot) -> f32 {
        let Chosen { cost, reads, is_scc, .. } = self.chosen.slots[slot.index()];
        if is_scc {
            return f32::INFINITY;
        }
        let beneath = self.count::<false>(reads, TRIAL_STEPS);
        self.undo();
        cost + beneath
    }

    /// What it takes to compute a slot that is not needed yet, if its operands are there.
    fn further_cost(&self, slot: Slot) -> f32 {
        let chosen = &self.chosen.slots[slot.index()];
        if chosen.references == 0 { chosen.cost } else { 0.0 }
    }

    /// No less than this is added by a tile.
    fn least_cost(&self, tile: u32) -> f32 {
        let costs = self.cover.leaves(tile).map(|leaf| self.further_cost(leaf));
        self.tile_cost(tile) + costs.fold(0.0, |most, cost| if cost > most { cost } else { most })
    }

    /// Takes back the counts that the journal holds.
    fn undo(&mut self) {
        for &(slot, references) in self.journal.iter().rev() {
            self.chosen.slots[slot.index()].references = references;
        }
        self.journal.clear();
    }

    /// What a tile would add, if its operands that are not yet computed needed nothing more.
    fn first_cost(&self, tile: u32, free: Slot) -> f32 {
        let others = self.cover.leaves(tile).filter(|&leaf| leaf != free);
        self.tile_cost(tile) + others.map(|leaf| self.further_cost(leaf)).sum::<f32>()
    }

    fn refine_groups(&mut self) {
        let cover = self.cover;
        // Each entry is a value to take up or give up, a user, and the user's tile if it does.
        let mut moves: Vec<(Slot, Slot, u32)> = Vec::with_capacity(cover.items.len());
        let mut counts = vec![0u32; self.chosen.slots.len()];
        for &item in &cover.order {
            for tile in self.alternatives(item) {
                let user = cover.tiles[tile as usize].slot;
                let taken = cover.leaves(tile).filter(|&leaf| !self.chosen.is_needed(leaf));
                let given = cover.leaves(self.chosen.choice(user)).filter(|&leaf| {
                    let chosen = &self.chosen.slots[leaf.index()];
                    (2..=GROUP as u32).contains(&chosen.references)
                        && chosen.cost >= cost::MOVE
                        && (cover.item(leaf).leaf.is_none() || self.is_copy(chosen.tile))
                        && cover.leaves(tile).all(|other| other != leaf)
                });
                taken.chain(given).for_each(|value| {
                    moves.push((value, user, tile));
                    counts[value.index()] += 1;
                });
            }
        }
        moves.retain(|&(value, ..)| counts[value.index()] > 1);
        moves.sort_unstable_by_key(|&(value, user, tile)| {
            (value.index() as u128) << 64 | (user.index() as u128) << 32 | u128::from(tile)
        });
        let mut tiles = Vec::new();
        for group in moves.chunk_by(|a, b| a.0 == b.0) {
            let value = group[0].0;
            tiles.clear();
            for options in group.chunk_by(|a, b| a.1 == b.1).take(GROUP) {
                let costs = options.iter().map(|&(.., tile)| (self.first_cost(tile, value), tile));
                tiles.extend(costs.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, tile)| tile));
            }
            let all_leave = tiles.len() >= self.chosen.readers(value) as usize;
            if tiles.len() > 1 && all_leave {
                self.attempt(&tiles);
            }
        }
    }
}
