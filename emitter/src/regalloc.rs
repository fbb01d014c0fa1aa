//! Register allocation: coalesce by value, place the bundles, and spill only if they do not fit.
//!
//! Scalars go before vectors, since their spills take vector registers. A variable has one place
//! for its whole life, so no code is added on an edge, where the exec mask may be wrong for it.

pub mod accumulators;
mod banks;
mod bundle;
mod busy;
pub mod checker;
pub mod constraints;
pub mod nsa;
mod place;
mod ranges;
mod spill;
mod watched;

use std::cell::OnceCell;

use egisel_isa::abi::Calling;
use egisel_isa::{self as isa, Budget, Target};
use egisel_mir::{Kept, Reg, Set};

use crate::convention::{self, Boundary};
use crate::error::Error;
use crate::lir::{Bank, Program, Var};
use bundle::{Bundle, Bundles};
use busy::Busy;
use place::Placement;
pub use ranges::Ranges;
use spill::Victims;

/// A wave beyond so many hides less than is lost by waiting for loads in order to reuse their registers.
const WAVES_WORTH_WAITS: u32 = 8;

/// Where every variable is, and what is left for the emitter's own use.
pub struct Allocation {
    pub ranges: Ranges,
    /// By variable: its first register or slot.
    pub places: Vec<u32>,
    scalars: File,
    vectors: File,
    pub lanes: Lanes,
    /// The slots that hold spilt vectors, and one more to break a cycle of copies.
    pub slots: u32,
    /// The accumulation registers that serve as the first of those.
    pub slot_accumulators: std::ops::Range<u32>,
    /// The VGPRs that must be saved for the caller in every lane.
    pub whole_registers: Set,
    /// The first of two aligned SGPRs that never hold a variable.
    pub spare_pair: u16,
    /// An SGPR that nothing else uses, for the address of the spill area.
    pub spill_base: u16,
    /// The SGPRs that must be saved for the caller.
    pub saved_scalars: Set,
    pub saved_vectors: Set,
}

/// What a function may use.
#[derive(Clone, Copy)]
pub struct Room {
    pub budget: Budget,
    pub accumulators: u32,
    /// Whether those may hold values that need not be there.
    pub lends_accumulators: bool,
    /// Registers are not saved for the sake of more waves than this.
    pub most_waves: u32,
}

/// Where scalars are spilt. The caller's come first, then one that breaks a cycle of copies, and
/// then the variables.
pub struct Lanes {
    /// The VGPRs that hold the first of them.
    pub registers: Vec<u16>,
    pub paged: Option<Paged>,
    pub spare: u32,
}

/// The lanes that have no VGPR. Each word of the frame holds a wave's worth.
#[derive(Clone, Copy)]
pub struct Paged {
    pub words: u32,
    /// The VGPR that they pass through.
    pub window: u16,
    /// The SGPRs that hold `exec` meanwhile.
    pub mask: u16,
}

/// One file of registers.
struct File {
    /// Drawn when first asked for: few functions need a spare register.
    busy: OnceCell<Busy>,
    /// What may be written without being saved.
    volatile: Set,
}

impl Allocation {
    /// The words of the frame that hold spilt vectors.
    pub fn vector_words(&self) -> u32 {
        self.slots.saturating_sub(self.slot_accumulators.len() as u32)
    }

    /// How many words of SGPRs, and of VGPRs, have a place to be spilt to.
    pub fn spills(&self, program: &Program) -> [u32; 2] {
        [Bank::Lane, Bank::Stack].map(|bank| {
            let vars = program.vars.iter().zip(&self.places).filter(|(var, _)| var.bank == bank);
            vars.map(|(var, place)| place + u32::from(var.words)).max().unwrap_or(0)
        })
    }

    /// What the function has in registers across its calls, and what it leaves in them for its caller.
    pub fn kept(&self, program: &Program, boundary: &Boundary) -> Kept {
        let calls = &self.ranges.calls;
        if calls.is_empty() {
            return Kept::default();
        }
        let Kept { mut scalars, mut vectors, mut occupied } = boundary.owed;
        scalars = scalars & !self.saved_scalars
            | (boundary.descriptor..boundary.descriptor + 4).collect();
        let window = self.lanes.paged.map(|paged| paged.window);
        vectors = vectors & !self.saved_vectors
            | self.lanes.registers.iter().copied().chain(window).collect();
        for (index, var) in program.vars.iter().enumerate() {
            let file = match var.bank {
                Bank::Scalar => &mut scalars,
                Bank::Vector | Bank::Whole => &mut vectors,
                _ => continue,
            };
            if var.bank != Bank::Scalar {
                let first = self.places[index] as u16;
                occupied |= Set::range(first..first + u16::from(var.words));
            }
            for word in 0..var.words {
                let holds_call = |segment: &ranges::Segment| {
                    calls
                        .get(calls.partition_point(|&call| call < segment.start))
                        .is_some_and(|&call| call < segment.end)
                };
                if self.ranges.of(Reg(index as u32), word).iter().any(holds_call) {
                    *file |= Set::single(self.places[index] as u16 + u16::from(word));
                }
            }
        }
        Kept { scalars, vectors, occupied: occupied | vectors }
    }

    /// The words of the frame that hold spills of either kind.
    pub fn spill_words(&self) -> u32 {
        self.vector_words() + self.lanes.paged.map_or(0, |paged| paged.words)
    }

    /// Whether the copy at a block and a step must write a word of an allocated variable.
    pub fn is_written(&self, (block, step): (usize, usize), reg: Reg, word: u8) -> bool {
        self.ranges.is_live(reg, word, self.ranges.block_starts[block] + 2 * step as u32 + 1)
    }

    /// The registers of a bank that hold nothing while the step at `position` runs.
    pub fn spare_at(&self, program: &Program, bank: Bank, position: u32) -> Set {
        let file = if bank == Bank::Scalar { &self.scalars } else { &self.vectors };
        let busy = file.busy.get_or_init(|| {
            let mut busy = Busy::new(self.ranges.positions());
            for (index, var) in program.vars.iter().enumerate().filter(|(_, var)| var.bank == bank)
            {
                for word in 0..var.words {
                    let register = Set::single(self.places[index] as u16 + u16::from(word));
                    self.ranges
                        .of(Reg(index as u32), word)
                        .iter()
                        .for_each(|s| busy.take(s.start, s.end, register));
                }
            }
            busy
        });
        file.volatile & !busy.taken(position, position + 2)
    }
}

/// The places that a bank has to give.
#[derive(Clone, Debug)]
struct Pool {
    bank: Bank,
    allowed: Set,
    /// What survives a call.
    preserved: Set,
    /// The width of `vcc`, in the bank that has it.
    vcc: Option<usize>,
    widest_alignment: u8,
    /// Whether instructions on these registers can issue in pairs.
    has_dual_issue: bool,
    /// Whether a sum should keep one register, which leaves fewer gaps where they are scarce.
    is_scarce: bool,
    /// Whether those that the vector ALU reads are best kept apart.
    is_watched: bool,
}

impl Pool {
    fn new(bank: Bank, size: u32, program: &Program, target: &Target) -> Pool {
        let widest_alignment = match bank {
            Bank::Scalar => 4,
            Bank::Vector | Bank::Whole | Bank::Accumulator => target.vgpr_tuple_alignment as u8,
            _ => 1,
        };
        let allowed = Set::range(0..size as u16);
        let preserved = allowed & survivors(program, bank);
        let vcc = (bank == Bank::Scalar).then_some(target.mask_dwords().into());
        let has_dual_issue = bank == Bank::Vector && target.has_dual_issue();
        Pool {
            bank,
            allowed,
            preserved,
            vcc,
            widest_alignment,
            has_dual_issue,
            is_scarce: false,
            is_watched: false,
        }
    }

    fn alignment(&self, words: u8) -> u8 {
        words.next_power_of_two().min(self.widest_alignment)
    }

    fn capacity(&self) -> u32 {
        self.allowed.count()
    }

    /// Where a bundle could start if nothing else were there.
    fn places_for(&self, bundle: &Bundle) -> Set {
        let width = bundle.tracks.len();
        let vcc = if self.vcc == Some(width) && !bundle.shuns_vcc {
            Set::single(isa::Reg::VCC.0)
        } else {
            Set::EMPTY
        };
        let fitting =
            (1..width).fold(self.allowed, |places, word| places & self.allowed.lowered(word));
        (fitting | vcc) & Set::every(bundle.align, bundle.phase)
    }

    /// Keeps the highest aligned pair of `among` from being given out.
    fn reserve_pair(&mut self, among: Set) -> Result<u16, Error> {
        let low = self.reserve(pairs(among & self.allowed))?;
        self.allowed.remove(low + 1);
        Ok(low)
    }

    /// Keeps the highest of `among` from being given out.
    fn reserve(&mut self, among: Set) -> Result<u16, Error> {
        let reserved = (self.allowed & among).last().ok_or_else(|| too_few(self.bank))?;
        self.allowed.remove(reserved);
        Ok(reserved)
    }
}

/// The registers that every call leaves as they were.
fn survivors(program: &Program, bank: Bank) -> Set {
    match bank {
        Bank::Scalar if program.calls == [false; 2] => !Set::EMPTY,
        _ => (0..Set::SIZE).filter(|&index| program.survives_calls(bank, index)).collect(),
    }
}

/// The first register of each aligned pair in a set.
fn pairs(set: Set) -> Set {
    set & set.lowered(1) & Set::every(2, 0)
}

fn too_few(bank: Bank) -> Error {
    let file = match bank {
        Bank::Scalar => "scalar",
        Bank::Accumulator => "accumulation",
        _ => "vector",
    };
    Error::Unsupported(format!(
        "a function that needs more {file} registers at once than its occupancy allows"
    ))
}

pub fn run(
    program: &mut Program,
    boundary: &mut Boundary,
    room: Room,
    target: &Target,
) -> Result<Allocation, Error> {
    let mut allocator = Allocator {
        ranges: Ranges::new(program, target, true),
        program,
        target,
        places: Vec::new(),
        hold: true,
        room,
    };
    loop {
        let allocation = allocator.all_banks(boundary)?;
        if boundary.is_callable || boundary.entry.scratch || allocation.spill_words() == 0 {
            return Ok(allocation);
        }
        // Enabling scratch memory moves the group ids.
        boundary.entry.enable_scratch(target);
        boundary.place_inputs(allocator.program);
        allocator.ranges = allocation.ranges;
    }
}

struct Allocator<'a> {
    program: &'a mut Program,
    target: &'a Target,
    ranges: Ranges,
    places: Vec<u32>,
    /// Whether runs of vector loads keep their addresses, which saves a wait state between them.
    hold: bool,
    room: Room,
}

/// What is settled once the scalars are placed.
struct Scalars {
    volatile: Set,
    spill_base: u16,
    spare_pair: u16,
    saved: Set,
    /// The VGPRs that it would take to hold every spilt scalar.
    lane_words: u32,
    /// Where `exec` is kept while a lane is paged, if there are too many lanes for the VGPRs.
    paging_mask: Option<u16>,
}

impl Allocator<'_> {
    fn all_banks(&mut self, boundary: &Boundary) -> Result<Allocation, Error> {
        let mut pool = Pool::new(Bank::Vector, self.room.budget.vgprs, self.program, self.target);
        let mut volatile = if boundary.has_stack_pointer() {
            pool.allowed & !pool.preserved
        } else {
            pool.allowed
        };
        let named = self.named(Bank::Vector);
        let mut for_lanes =
            !named & if boundary.makes_calls { pool.preserved } else { pool.allowed };
        let whole = self.whole_wave(&Pool { bank: Bank::Whole, allowed: for_lanes, ..pool })?;
        (pool.allowed, volatile, for_lanes) =
            (pool.allowed & !whole, volatile & !whole, for_lanes & !whole);
        // Spilt scalars may take a quarter of the VGPRs, if so many are left. Paging needs one.
        let most_lane_registers = (self.room.budget.vgprs / 4).min(for_lanes.count()).max(1);
        let scalars = self.scalars(boundary, most_lane_registers)?;
        let lane_count = match scalars.paging_mask {
            Some(_) => most_lane_registers,
            None => scalars.lane_words,
        } as usize;
        (0..lane_count).try_for_each(|_| pool.reserve(for_lanes).map(drop))?;
        let has_products = accumulators::has_products(self.program, self.target);
        let is_unified = self.target.has(isa::Feature::UnifiedVectorFile);
        if has_products && !is_unified {
            self.move_to_accumulators(&pool, |program, _, bundles| {
                accumulators::sums(program, bundles)
            });
        }
        let is_elsewhere =
            |var: &Var| matches!(var.bank, Bank::Stack | Bank::Incoming | Bank::Accumulator);
        let fits = !self.program.vars.iter().any(is_elsewhere) && self.vectors_fit(&pool);
        if fits {
            self.avoid(&pool, boundary.owed.vectors);
        } else {
            // A copy from memory to memory goes through a register. So does one between gfx908's
            // accumulation registers, where a second register breaks a cycle.
            for _ in 0..1 + u8::from(!is_unified && self.program.uses(Bank::Accumulator)) {
                for_lanes.remove(pool.reserve(volatile & !named)?);
            }
            if has_products
                && is_unified
                && self.room.lends_accumulators
                && !self.program.uses(Bank::Accumulator)
            {
                self.relieve(&pool);
            }
            self.both_files(&Pool { is_scarce: true, ..pool })?;
        }
        let first_slot = self.used(Bank::Accumulator).last().map_or(0, |last| u32::from(last) + 1);
        let slot_accumulators =
            first_slot..if self.room.lends_accumulators { self.room.accumulators } else { 0 };
        let used = self.used(Bank::Vector);
        let mut lane_registers: Vec<u16> = (for_lanes & !used).iter().take(lane_count).collect();
        lane_registers.iter().for_each(|&register| volatile.remove(register));
        let whole = whole | lane_registers.iter().copied().collect();
        let paged = scalars.paging_mask.and_then(|mask| {
            let window = lane_registers.pop()?;
            Some(Paged { words: scalars.lane_words - lane_registers.len() as u32, window, mask })
        });
        let slots = self.slots(Bank::Stack);
        for (place, var) in self.places.iter_mut().zip(&self.program.vars) {
            *place = var.fixed.map_or(*place, u32::from);
        }
        Ok(Allocation {
            ranges: std::mem::take(&mut self.ranges),
            places: std::mem::take(&mut self.places),
            scalars: File { busy: OnceCell::new(), volatile: scalars.volatile },
            vectors: File { busy: OnceCell::new(), volatile },
            lanes: Lanes { registers: lane_registers, paged, spare: scalars.saved.count() },
            slots: slots + u32::from(slots > 0),
            slot_accumulators,
            whole_registers: whole & boundary.owed.occupied,
            spare_pair: scalars.spare_pair,
            spill_base: scalars.spill_base,
            saved_scalars: scalars.saved,
            saved_vectors: used & boundary.owed.vectors,
        })
    }

    fn accumulator_pool(&self) -> Pool {
        Pool::new(Bank::Accumulator, self.room.accumulators, self.program, self.target)
    }

    fn move_to_accumulators(
        &mut self,
        vectors: &Pool,
        choose: impl FnOnce(&Program, &Ranges, &mut Bundles) -> Vec<bool>,
    ) {
        let mut bundles = Bundles::coalesce(self.program, &self.ranges, vectors, true);
        let chosen = choose(self.program, &self.ranges, &mut bundles);
        accumulators::apply(self.program, &mut bundles, &chosen, self.target);
        self.ranges = Ranges::new(self.program, self.target, self.hold);
    }

    /// Moves to the accumulation registers what the VGPRs have no room for. Tuples leave gaps in
    /// both files, so neither is planned to be full.
    fn relieve(&mut self, vectors: &Pool) {
        const GAPS: u32 = 16;
        let (before, target) = (self.program.clone(), self.target);
        for room in (1..=self.room.accumulators).rev().step_by(GAPS as usize).take(4) {
            let limits = [vectors.capacity().saturating_sub(GAPS), room];
            self.move_to_accumulators(vectors, |program, ranges, bundles| {
                accumulators::cheapest(program, ranges, bundles, limits, target)
            });
            if self.attempt(&self.accumulator_pool(), true).1.is_some() {
                return;
            }
            self.program.clone_from(&before);
            self.ranges = Ranges::new(self.program, target, self.hold);
        }
    }

    /// Places the vectors and the accumulators. A spill from either file may change what the
    /// other's copies read.
    fn both_files(&mut self, vectors: &Pool) -> Result<(), Error> {
        loop {
            self.spill_to_fit(vectors)?;
            let spilt = |program: &Program| {
                program.vars.iter().filter(|var| var.bank == Bank::Stack).count()
            };
            let before = spilt(self.program);
            if self.program.uses(Bank::Accumulator) {
                self.spill_to_fit(&self.accumulator_pool())?;
            }
            if spilt(self.program) == before {
                return Ok(());
            }
        }
    }

    /// The emitter's own registers are kept back from the top, then chosen from the bottom.
    fn scalars(&mut self, boundary: &Boundary, most_lane_registers: u32) -> Result<Scalars, Error> {
        use convention::*;
        let mut pool = Pool::new(Bank::Scalar, self.room.budget.sgprs, self.program, self.target);
        pool.is_watched = self.target.has(isa::Feature::Gfx12Insts)
            && !boundary.has_stack_pointer()
            && self.room.most_waves > 1;
        let mut volatile = pool.allowed;
        if boundary.has_stack_pointer() {
            volatile = match boundary.calling {
                Calling::Usual => (0..RETURN_ADDRESS).collect(),
                Calling::Gfx => {
                    pool.allowed
                        & !Kept::by(Calling::Gfx).scalars
                        & (FRAME_POINTER + 1..Set::SIZE).collect()
                }
            };
            [STACK_POINTER, FRAME_POINTER].into_iter().for_each(|index| pool.allowed.remove(index));
        }
        let is_passed =
            boundary.has_stack_pointer() && !self.target.has(isa::Feature::ArchitectedFlatScratch);
        let own = boundary.descriptor..boundary.descriptor + 4;
        for index in (SCRATCH_DESCRIPTOR.filter(|_| is_passed))
            .chain(own.filter(|_| boundary.entry.scratch_descriptor))
        {
            pool.allowed.remove(index);
            volatile.remove(index);
        }
        let unnamed = volatile & !self.named(Bank::Scalar);
        let masks = [self.program.modes.saved, self.program.modes.live];
        masks.iter().flatten().try_for_each(|_| pool.reserve_pair(unnamed).map(drop))?;
        pool.reserve_pair(unnamed)?;
        pool.reserve(unnamed)?;
        let overwritten = !survivors(self.program, Bank::Scalar);
        let mut pages = false;
        let (used, saved, lane_words) = loop {
            self.spill_to_fit(&pool)?;
            self.avoid(&pool, boundary.owed.scalars);
            let (used, lanes) = (self.used(Bank::Scalar), self.slots(Bank::Lane));
            // A callee of the other convention overwrites some that this one's preserves.
            let mut saved = (used | overwritten) & boundary.owed.scalars;
            if boundary.saves_registers && boundary.grows_stack {
                saved |= Set::single(FRAME_POINTER);
            }
            let words =
                (saved.count() + u32::from(lanes > 0) + lanes).div_ceil(self.target.wave_size);
            let is_crowded = words > most_lane_registers;
            if !is_crowded || std::mem::replace(&mut pages, true) {
                pages = is_crowded;
                break (used, saved, words);
            }
            pool.reserve_pair(unnamed)?;
        };
        let mut free = volatile & !used;
        let mut take_pair = || {
            let low = pairs(free).first().ok_or_else(|| too_few(Bank::Scalar))?;
            let pair: Set = [low, low + 1].into_iter().collect();
            (free, volatile) = (free & !pair, volatile & !pair);
            Ok::<u16, Error>(low)
        };
        for mask in masks.into_iter().flatten() {
            self.program[mask].fixed = Some(take_pair()?);
        }
        let paging_mask = pages.then(take_pair).transpose()?;
        // The spill base is more often used, so it goes lowest if that leaves a pair.
        let with_pair = |base| Some((base, pairs(free & !Set::single(base)).first()?));
        let (spill_base, spare_pair) =
            free.iter().find_map(with_pair).ok_or_else(|| too_few(Bank::Scalar))?;
        volatile.remove(spill_base);
        Ok(Scalars { volatile, spill_base, spare_pair, saved, lane_words, paging_mask })
    }

    /// Places the whole-wave values, which are never spilt, and gives their registers.
    fn whole_wave(&mut self, pool: &Pool) -> Result<Set, Error> {
        if self.program.modes.saved.is_none() {
            return Ok(Set::EMPTY);
        }
        let (bundles, placement) = self.attempt(pool, true);
        self.record(pool.bank, bundles, &placement.ok_or_else(|| too_few(pool.bank))?);
        Ok(self.used(pool.bank))
    }

    /// The registers that some variable is fixed to.
    fn named(&self, bank: Bank) -> Set {
        let vars = self.program.vars.iter().filter(|var| var.bank == bank);
        vars.flat_map(|var| var.fixed.map_or(0..0, |place| place..place + u16::from(var.words)))
            .collect()
    }

    fn waves(&self, bank: Bank, count: u32) -> u32 {
        self.room.most_waves.min(match bank {
            Bank::Scalar => {
                self.target.waves_with_sgprs(count + self.target.extra_sgprs(true, true))
            }
            _ => self.target.waves_with_vgprs(count),
        })
    }

    fn attempt(&self, pool: &Pool, eager: bool) -> (Bundles, Option<Placement>) {
        let bundles = Bundles::coalesce(self.program, &self.ranges, pool, eager);
        let least = spill::pressure(&bundles, &self.ranges).into_iter().max().unwrap_or(0) as u32;
        let may_fit = least <= pool.capacity() + pool.vcc.map_or(0, |words| words as u32 + 1);
        let place = || {
            place::registers(&bundles, &self.ranges, pool, least, |count| {
                self.waves(pool.bank, count)
            })
        };
        let placement = may_fit.then(place).flatten();
        (bundles, placement)
    }

    /// Places the vectors if that takes no memory. Where it gains a wave, runs of loads give up
    /// their addresses, and constants are rematerialised where they are read.
    fn vectors_fit(&mut self, pool: &Pool) -> bool {
        let (mut bundles, mut placement) = self.attempt(pool, true);
        if let Some(goal) = self.next_goal(pool, &placement)
            && !self.ranges.held_runs.is_empty()
            && (placement.is_none() || self.waves(pool.bank, goal) <= WAVES_WORTH_WAITS)
        {
            let mut pressure = spill::pressure(&bundles, &self.ranges);
            self.ranges
                .held_runs
                .iter()
                .for_each(|run| pressure[run.start as usize..run.end as usize].fill(0));
            if pressure.into_iter().all(|live| live as u32 <= goal) {
                let held = std::mem::replace(
                    &mut self.ranges,
                    Ranges::new(self.program, self.target, false),
                );
                match self.attempt(pool, true) {
                    (other, Some(fit)) if fit.count <= goal => {
                        (bundles, placement, self.hold) = (other, Some(fit), false)
                    }
                    _ => self.ranges = held,
                }
            }
        }
        if let Some(goal) = self
            .next_goal(pool, &placement)
            .filter(|_| placement.is_some() && self.ranges.calls.is_empty())
        {
            let slack = pool.capacity().saturating_sub(goal) + 1;
            if let Some(plan) = spill::plan(
                self.program,
                &self.ranges,
                &mut bundles,
                pool,
                slack,
                Victims::Constants,
            ) {
                let before = self.program.clone();
                plan.apply(self.program, &self.ranges);
                let ranges = std::mem::replace(
                    &mut self.ranges,
                    Ranges::new(self.program, self.target, self.hold),
                );
                match self.attempt(pool, true) {
                    (other, Some(fit)) if fit.count <= goal => {
                        (bundles, placement) = (other, Some(fit))
                    }
                    _ => (*self.program, self.ranges) = (before, ranges),
                }
            }
        }
        let Some(mut placement) = placement else { return false };
        if pool.has_dual_issue {
            let ceiling = self.target.budget(self.waves(pool.bank, placement.count), 0).vgprs;
            let partners = banks::partners(self.program, &mut bundles);
            let ceiling = ceiling.min(placement.count + placement.count / 8 + 4);
            placement = place::for_banks(&bundles, &self.ranges, pool, &partners, ceiling)
                .unwrap_or(placement);
        }
        self.record(pool.bank, bundles, &placement);
        true
    }

    /// Places a bank again without the registers that would have to be saved, if that costs no wave.
    fn avoid(&mut self, pool: &Pool, owed: Set) {
        if owed == Set::EMPTY {
            return;
        }
        let used = self.used(pool.bank) & pool.allowed;
        let Some(last) = used.last().filter(|_| used & owed != Set::EMPTY) else { return };
        let (bundles, placement) =
            self.attempt(&Pool { allowed: pool.allowed & !owed, ..*pool }, true);
        let waves = |count| self.waves(pool.bank, count);
        if let Some(placement) =
            placement.filter(|it| waves(it.count) >= waves(u32::from(last) + 1))
        {
            self.record(pool.bank, bundles, &placement);
        }
    }

    /// The count of vectors that would be better than this placement, if any would.
    fn next_goal(&self, pool: &Pool, placement: &Option<Placement>) -> Option<u32> {
        let Some(placement) = placement else { return Some(pool.capacity()) };
        let waves = self.waves(pool.bank, placement.count);
        (waves < self.room.most_waves).then(|| self.target.budget(waves + 1, 0).vgprs)
    }

    fn spill_to_fit(&mut self, pool: &Pool) -> Result<(), Error> {
        let (mut slack, mut eager) = (0, true);
        loop {
            let (mut bundles, placement) = self.attempt(pool, eager);
            if let Some(mut placement) = placement {
                if pool.is_watched {
                    let traffic = watched::traffic(self.program, &mut bundles);
                    placement =
                        place::apart(&bundles, &self.ranges, pool, &traffic, placement.count)
                            .unwrap_or(placement);
                }
                self.record(pool.bank, bundles, &placement);
                return Ok(());
            }
            // Tuples leave gaps, so each round asks for more room than the last.
            loop {
                let exhausted = slack > 2 * pool.capacity();
                slack += 1 + slack / 2;
                if let Some(plan) =
                    spill::plan(self.program, &self.ranges, &mut bundles, pool, slack, Victims::Any)
                {
                    plan.apply(self.program, &self.ranges);
                    self.hold &= pool.bank == Bank::Scalar;
                    self.ranges = Ranges::new(self.program, self.target, self.hold);
                    break;
                } else if exhausted && !std::mem::take(&mut eager) {
                    return Err(too_few(pool.bank));
                } else if exhausted {
                    break;
                }
            }
        }
    }

    /// Places a bank of slots, and gives their number.
    fn slots(&mut self, bank: Bank) -> u32 {
        if !self.program.uses(bank) {
            return 0;
        }
        let pool = Pool::new(bank, Set::SIZE.into(), self.program, self.target);
        let bundles = Bundles::coalesce(self.program, &self.ranges, &pool, true);
        let placement = place::slots(&bundles, &self.ranges, &pool);
        self.record(bank, bundles, &placement);
        placement.count
    }

    fn record(&mut self, bank: Bank, mut bundles: Bundles, placement: &Placement) {
        self.places.resize(self.program.vars.len(), 0);
        for (index, _) in self.program.vars.iter().enumerate().filter(|(_, var)| var.bank == bank) {
            let (bundle, distance) = bundles.find(Reg(index as u32));
            self.places[index] = placement.places[bundle] + distance as u32;
        }
    }

    fn used(&self, bank: Bank) -> Set {
        let vars = self.program.vars.iter().zip(&self.places).filter(|(var, _)| var.bank == bank);
        vars.flat_map(|(var, &place)| place as u16..place as u16 + u16::from(var.words)).collect()
    }
}
