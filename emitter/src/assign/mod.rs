//! Register allocation: coalesce by value, place the bundles, and spill only if they do not fit.
//!
//! Scalars go first, since their spills take vector registers. A variable has one place for its
//! whole life, so no code is added on an edge, where the exec mask may be wrong for it.

mod bundle;
mod busy;
mod place;
mod ranges;
mod spill;

use std::cell::OnceCell;

use egisel_gcn::{self as gcn, Budget, Target, mir::Reg};

use crate::Error;
use crate::convention::{self, Boundary};
use crate::lir::{Bank, Program, Var};
use bundle::{Bundle, Bundles};
use busy::Busy;
pub use busy::Set;
use place::Placement;
pub use ranges::Ranges;
use spill::Victims;

/// Where every variable is, and what is left for the emitter's own use.
pub struct Allocation {
    pub ranges: Ranges,
    /// By variable: its first register or slot.
    pub places: Vec<u32>,
    scalars: File,
    vectors: File,
    /// Lanes and stack words that hold variables.
    pub lanes: u32,
    pub stack_words: u32,
    /// The VGPRs whose lanes hold scalars.
    pub lane_registers: Vec<u16>,
    /// The VGPRs that must be saved for the caller in every lane.
    pub whole_registers: Set,
    /// Two SGPRs that never hold a variable.
    pub spare_scalars: [u16; 2],
    /// An SGPR that nothing else uses, for the address of the spill area.
    pub spill_base: u16,
    /// The SGPRs that must be saved for the caller.
    pub saved_scalars: Set,
    pub saved_vectors: Set,
}

/// One file of registers.
struct File {
    /// Drawn when first asked for: few functions need a spare register.
    busy: OnceCell<Busy>,
    /// What may be written without being saved.
    volatile: Set,
}

impl Allocation {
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
}

impl Pool {
    fn new(bank: Bank, size: u32, target: &Target) -> Pool {
        let widest_alignment = match bank {
            Bank::Scalar => 4,
            Bank::Vector | Bank::Whole => target.vgpr_tuple_alignment as u8,
            _ => 1,
        };
        let allowed = (0..size as u16).collect();
        let preserved =
            (0..size as u16).filter(|&index| convention::is_preserved(bank, index)).collect();
        let vcc = (bank == Bank::Scalar).then_some(target.mask_dwords().into());
        Pool { bank, allowed, preserved, vcc, widest_alignment }
    }

    fn alignment(&self, words: u8) -> u8 {
        words.next_power_of_two().min(self.widest_alignment)
    }

    fn capacity(&self) -> u32 {
        self.allowed.len()
    }

    /// Where a bundle could start if nothing else were there.
    fn places_for(&self, bundle: &Bundle) -> Set {
        let width = bundle.tracks.len();
        let vcc = if self.vcc == Some(width) { Set::single(gcn::Reg::VCC.0) } else { Set::EMPTY };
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

/// The first register of each aligned pair in a set.
fn pairs(set: Set) -> Set {
    set & set.lowered(1) & Set::every(2, 0)
}

fn too_few(bank: Bank) -> Error {
    let file = if bank == Bank::Scalar { "scalar" } else { "vector" };
    Error::Unsupported(format!(
        "a function that needs more {file} registers at once than its occupancy allows"
    ))
}

/// Registers are not saved for the sake of more than `most_waves` waves.
pub fn run(
    program: &mut Program,
    boundary: &mut Boundary,
    budget: Budget,
    most_waves: u32,
    target: &Target,
) -> Result<Allocation, Error> {
    let mut allocator = Allocator {
        ranges: Ranges::new(program, target, true),
        program,
        target,
        places: Vec::new(),
        hold: true,
        most_waves,
    };
    loop {
        let allocation = allocator.all_banks(boundary, budget)?;
        if boundary.is_callable || boundary.entry.scratch || allocation.stack_words == 0 {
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
    most_waves: u32,
}

/// What is settled once the scalars are placed.
struct Scalars {
    volatile: Set,
    spill_base: u16,
    spare: [u16; 2],
    saved: Set,
    lanes: u32,
}

impl Allocator<'_> {
    fn all_banks(&mut self, boundary: &Boundary, budget: Budget) -> Result<Allocation, Error> {
        let scalars = self.scalars(boundary, budget)?;
        let mut pool = Pool::new(Bank::Vector, budget.vgprs, self.target);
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
        // One more lane breaks a cycle of copies.
        let lanes = scalars.lanes + u32::from(scalars.lanes > 0) + scalars.saved.len();
        let lane_count = lanes.div_ceil(self.target.wave_size) as usize;
        (0..lane_count).try_for_each(|_| pool.reserve(for_lanes).map(drop))?;
        let in_memory =
            |var: &Var| matches!(var.bank, Bank::Stack | Bank::Incoming | Bank::Outgoing);
        if self.program.vars.iter().any(in_memory) || !self.vectors_fit(&pool) {
            // A copy from memory to memory goes through a register.
            for_lanes.remove(pool.reserve(volatile & !named)?);
            self.spill_to_fit(&pool)?;
        }
        let used = self.used(Bank::Vector);
        let lane_registers: Vec<u16> = (for_lanes & !used).iter().take(lane_count).collect();
        lane_registers.iter().for_each(|&register| volatile.remove(register));
        let stack_words = self.slots(Bank::Stack);
        for (place, var) in self.places.iter_mut().zip(&self.program.vars) {
            *place = var.fixed.map_or(*place, u32::from);
        }
        Ok(Allocation {
            ranges: std::mem::take(&mut self.ranges),
            places: std::mem::take(&mut self.places),
            scalars: File { busy: OnceCell::new(), volatile: scalars.volatile },
            vectors: File { busy: OnceCell::new(), volatile },
            lanes: scalars.lanes,
            stack_words,
            whole_registers: if boundary.saves_registers {
                whole | lane_registers.iter().copied().collect()
            } else {
                Set::EMPTY
            },
            spare_scalars: scalars.spare,
            lane_registers,
            spill_base: scalars.spill_base,
            saved_scalars: scalars.saved,
            saved_vectors: if boundary.saves_registers {
                used & pool.preserved
            } else {
                Set::EMPTY
            },
        })
    }

    /// The emitter's own registers are kept back from the top, then chosen from the bottom.
    fn scalars(&mut self, boundary: &Boundary, budget: Budget) -> Result<Scalars, Error> {
        use convention::*;
        let mut pool = Pool::new(Bank::Scalar, budget.sgprs, self.target);
        let mut volatile = pool.allowed;
        if boundary.has_stack_pointer() {
            SCRATCH_DESCRIPTOR
                .chain([STACK_POINTER, FRAME_POINTER])
                .for_each(|index| pool.allowed.remove(index));
            volatile = (SCRATCH_DESCRIPTOR.end..RETURN_ADDRESS).collect();
        }
        if boundary.entry.scratch_descriptor {
            for index in SCRATCH_DESCRIPTOR {
                pool.allowed.remove(index);
                volatile.remove(index);
            }
        }
        let unnamed = volatile & !self.named(Bank::Scalar);
        let masks = [self.program.modes.saved, self.program.modes.live];
        masks.iter().flatten().try_for_each(|_| pool.reserve_pair(unnamed).map(drop))?;
        (0..3).try_for_each(|_| pool.reserve(unnamed).map(drop))?;
        let lanes = loop {
            self.spill_to_fit(&pool)?;
            let lanes = self.slots(Bank::Lane);
            if !self.overflow_lanes(lanes, budget) {
                break lanes;
            }
        };
        let used = self.used(Bank::Scalar);
        let mut free = volatile & !used;
        for mask in masks.into_iter().flatten() {
            let low = pairs(free).first().ok_or_else(|| too_few(Bank::Scalar))?;
            let pair: Set = [low, low + 1].into_iter().collect();
            (self.program[mask].fixed, free, volatile) =
                (Some(low), free & !pair, volatile & !pair);
        }
        let &[spill_base, first, second] = &free.iter().take(3).collect::<Vec<_>>()[..] else {
            return Err(too_few(Bank::Scalar));
        };
        volatile.remove(spill_base);
        let mut saved = if boundary.saves_registers { used & pool.preserved } else { Set::EMPTY };
        if boundary.saves_registers && boundary.grows_stack {
            saved |= Set::single(FRAME_POINTER);
        }
        Ok(Scalars { volatile, spill_base, spare: [first, second], saved, lanes })
    }

    /// If spilt scalars take over a quarter of the VGPRs, moves to the stack those that some active
    /// lane is sure to have stored. Returns whether it moved any.
    fn overflow_lanes(&mut self, lanes: u32, budget: Budget) -> bool {
        let is_movable = |var: &Var| var.bank == Bank::Lane && !var.outlasts_lanes;
        let is_crowded = lanes > budget.vgprs / 4 * self.target.wave_size;
        if !is_crowded
            || self.program.modes.saved.is_some()
            || !self.program.vars.iter().any(is_movable)
        {
            return false;
        }
        self.program
            .vars
            .iter_mut()
            .filter(|var| is_movable(var))
            .for_each(|var| var.bank = Bank::Stack);
        self.ranges = Ranges::new(self.program, self.target, self.hold);
        true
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
        self.most_waves.min(match bank {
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
    /// their addresses, and constants are made again where they are read.
    fn vectors_fit(&mut self, pool: &Pool) -> bool {
        let (mut bundles, mut placement) = self.attempt(pool, true);
        if let Some(goal) =
            self.next_goal(pool, &placement).filter(|_| !self.ranges.held_runs.is_empty())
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
        placement.map(|placement| self.record(pool.bank, bundles, &placement)).is_some()
    }

    /// The count of vectors that would be better than this placement, if any would.
    fn next_goal(&self, pool: &Pool, placement: &Option<Placement>) -> Option<u32> {
        let Some(placement) = placement else { return Some(pool.capacity()) };
        let waves = self.waves(pool.bank, placement.count);
        (waves < self.most_waves).then(|| self.target.budget(waves + 1, 0).vgprs)
    }

    fn spill_to_fit(&mut self, pool: &Pool) -> Result<(), Error> {
        let (mut slack, mut eager) = (0, true);
        loop {
            let (mut bundles, placement) = self.attempt(pool, eager);
            if let Some(placement) = placement {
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
        if self.program.vars.iter().all(|var| var.bank != bank) {
            return 0;
        }
        let pool = Pool::new(bank, Set::SIZE.into(), self.target);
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
