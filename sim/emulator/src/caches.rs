//! What the caches let one wave see of another's stores to global memory.
//!
//! Memory itself always has the latest value, and this remembers who stored it and when. A store
//! reaches a wave behind another cache once the writer has waited for it and then signalled, and
//! the reader has had a signal and then invalidated its caches. A signal is a barrier, a store to
//! LDS, or a store that is read past the caches. A reader that has had a later signal but lacks
//! one of the other steps is at fault. One that has had none is in a race, and gets the old value.

use egisel_isa::{Access, Counter, Feature, Field, Flags, Inst, Target, Unit, Wait, op};
use rustc_hash::FxHashMap;

use crate::Fault;

const PAGE_WORDS: usize = 64;
/// A launch that writes more than 64 MiB is not followed further.
const MOST_PAGES: usize = 1 << 18;

/// Counted in instructions that touch memory or order it, from 1.
type Time = u32;

/// The last store to one word.
#[derive(Clone, Copy, Default)]
struct Stamp {
    time: Time,
    wave: u32,
    old: [u8; 4],
    /// The bytes that `wave` stored, and those that any store of the launch has changed.
    stored: u8,
    changed: u8,
    /// It was made, or has been seen, past the caches.
    has_landed: bool,
    is_atomic: bool,
}

/// The latest signals that had come when a cache was last invalidated.
#[derive(Clone, Copy, Default)]
struct Acquired {
    from_anywhere: Time,
    from_group: Time,
}

#[derive(Clone, Copy, Default)]
struct WaveView {
    /// Its stores up to here are complete, and up to here they were so when it last signalled.
    settled: Time,
    published: Time,
    /// The latest barrier that it passed, or store to LDS that it may have read.
    met: Time,
    first_cache: Acquired,
}

#[derive(Default)]
struct GroupView {
    first_wave: usize,
    /// Its waves may run on two compute units, each with a first cache.
    is_split: bool,
    /// The latest store that one of its waves has read past the caches.
    signalled: Time,
    lds_stored: Time,
    second_cache: Time,
    scalar_cache: Time,
}

/// How far an access goes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    #[default]
    Scalar,
    Cached,
    Group,
    Agent,
    Atomic,
}

#[derive(Default)]
pub(crate) struct Caches {
    pages: FxHashMap<u64, Box<[Stamp; PAGE_WORDS]>>,
    is_full: bool,
    now: Time,
    /// Every wave that has started.
    waves: Vec<WaveView>,
    group: GroupView,
    /// The wave, and the kind of access, that is running.
    wave: usize,
    reach: Reach,
}

/// The page of a byte, its word there, and its bit in that word's masks.
fn split(address: u64) -> (u64, usize, u8) {
    (address / (4 * PAGE_WORDS as u64), address as usize / 4 % PAGE_WORDS, 1 << (address % 4))
}

/// The runs of an access's bytes that lie in one word each, with their addresses and masks.
fn words(address: u64, bytes: usize) -> impl Iterator<Item = (u64, std::ops::Range<usize>, u8)> {
    let lead = address as usize % 4;
    (0..(lead + bytes).div_ceil(4)).map(move |word| {
        let run = (4 * word).saturating_sub(lead)..(4 * word + 4 - lead).min(bytes);
        let at = address + run.start as u64;
        (at, run.clone(), split(at).2 * ((1 << run.len()) - 1))
    })
}

impl Caches {
    pub fn start_group(&mut self, waves: usize, is_split: bool) {
        self.group = GroupView { first_wave: self.waves.len(), is_split, ..GroupView::default() };
        self.waves.resize(self.waves.len() + waves, WaveView::default());
    }

    pub fn release_barrier(&mut self) {
        self.waves[self.group.first_wave..].iter_mut().for_each(|wave| wave.met = self.now);
    }

    /// Notes an instruction, of the group's wave `index`, that is about to run.
    pub fn issue(&mut self, target: &Target, index: usize, inst: &Inst) {
        let (def, modifiers) = (inst.def(), &inst.modifiers);
        if def.unit() == Unit::Valu {
            return;
        }
        self.wave = self.group.first_wave + index;
        self.now = self.now.saturating_add(1);
        self.is_full |= self.now == Time::MAX;
        let (counts_stores, layered) =
            (target.has(Feature::Vscnt), target.has(Feature::WorkgroupProcessors));
        let (past_unit, past_all) = match () {
            _ if target.has(Feature::Gfx12Insts) => (modifiers.scope > 0, modifiers.scope > 1),
            _ if target.has(Feature::ScopeBits) => (modifiers.glc, modifiers.is(Field::Sc1)),
            _ => (
                modifiers.glc,
                modifiers.glc
                    && (!layered || target.has(Feature::Gfx11Insts) || modifiers.is(Field::Dlc)),
            ),
        };
        self.reach = match def.memory.map(|memory| memory.access) {
            _ if def.unit() == Unit::Smem => Reach::Scalar,
            Some(Access::Atomic) => Reach::Atomic,
            _ if past_all => Reach::Agent,
            _ if past_unit => Reach::Group,
            _ => Reach::Cached,
        };
        let wave = &mut self.waves[self.wave];
        match inst.opcode {
            _ if def.has(Flags::EFFECT)
                && Wait::of(target, inst)
                    [if counts_stores { Counter::Vs } else { Counter::Vm }]
                    == 0 =>
            {
                wave.settled = self.now
            }
            op::S_BARRIER | op::S_BARRIER_SIGNAL => self.signal_group(),
            op::GLOBAL_INV if !past_unit => {}
            op::GLOBAL_INV if !past_all => self.invalidate_first(),
            op::S_DCACHE_INV | op::S_DCACHE_INV_VOL => self.group.scalar_cache = self.now,
            op::BUFFER_GL1_INV => self.group.second_cache = self.group.signalled,
            op::BUFFER_GL0_INV => self.invalidate_first(),
            _ if def.has(Flags::INVALIDATES) && (past_all || !target.has(Feature::ScopeBits)) => {
                self.group.second_cache = self.group.signalled;
                self.invalidate_first();
            }
            _ => {}
        }
    }

    fn invalidate_first(&mut self) {
        let (from_anywhere, met) = (self.group.signalled, self.waves[self.wave].met);
        let owner = self.first_cache_owner();
        self.waves[owner].first_cache =
            Acquired { from_anywhere, from_group: from_anywhere.max(met) };
    }

    fn first_cache_owner(&self) -> usize {
        if self.group.is_split { self.wave } else { self.group.first_wave }
    }

    /// One cache keeps a group's accesses in order, so whichever wave waits next waits for them all.
    fn signal_group(&mut self) {
        let wave = &mut self.waves[self.wave];
        wave.published = if self.group.is_split { wave.settled } else { self.now };
    }

    pub fn load_lds(&mut self) {
        let wave = &mut self.waves[self.wave];
        wave.met = wave.met.max(self.group.lds_stored);
    }

    pub fn store_lds(&mut self) {
        self.group.lds_stored = self.now;
        self.signal_group();
    }

    pub fn store(&mut self, address: u64, old: &[u8], new: &[u8]) {
        let wave = &mut self.waves[self.wave];
        wave.published = wave.published.max(wave.settled);
        self.is_full |= self.pages.len() > MOST_PAGES;
        if self.is_full {
            return self.pages.clear();
        }
        for (address, run, mask) in words(address, new.len()) {
            let (page, word, _) = split(address);
            let stamp = &mut self
                .pages
                .entry(page)
                .or_insert_with(|| [Stamp::default(); PAGE_WORDS].into())[word];
            let (wave, is_atomic) = (self.wave as u32, self.reach == Reach::Atomic);
            let stored = if stamp.time == self.now { stamp.stored } else { 0 };
            for (at, byte) in (address..).zip(run) {
                if stored & split(at).2 == 0 {
                    stamp.old[at as usize % 4] = old[byte];
                }
                stamp.changed |= if old[byte] == new[byte] { 0 } else { split(at).2 };
            }
            *stamp = Stamp {
                time: self.now,
                wave,
                stored: stored | mask,
                has_landed: is_atomic,
                is_atomic,
                ..*stamp
            };
        }
    }

    /// `bytes` holds the latest value, and is left with what the running wave sees.
    pub fn load(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        if self.reach == Reach::Scalar {
            return Ok(());
        }
        let acquired = self.waves[self.first_cache_owner()].first_cache;
        for (address, run, mask) in words(address, bytes.len()) {
            let (page, word, _) = split(address);
            let Some(stamp) = self.pages.get_mut(&page).map(|page| &mut page[word]) else {
                continue;
            };
            let (writer, group) = (stamp.wave as usize, &mut self.group);
            let is_near = writer >= group.first_wave;
            if self.reach >= if is_near { Reach::Group } else { Reach::Agent } {
                group.signalled = group.signalled.max(stamp.time);
                stamp.has_landed = true;
                continue;
            } else if stamp.stored & mask == 0
                || writer == self.wave
                || (is_near && !group.is_split)
            {
                continue;
            }
            let (signalled, invalidated) = match is_near {
                true => (group.signalled.max(self.waves[self.wave].met), acquired.from_group),
                false if self.reach == Reach::Group => (group.signalled, group.second_cache),
                false => (group.signalled, group.second_cache.min(acquired.from_anywhere)),
            };
            let has_landed = stamp.has_landed || stamp.time <= self.waves[writer].published;
            let held = |(at, _): &(u64, usize)| stamp.stored & split(*at).2 != 0;
            let differs = |(at, byte): (u64, usize)| bytes[byte] != stamp.old[at as usize % 4];
            if (has_landed && stamp.time <= invalidated)
                || !(address..).zip(run.clone()).filter(held).any(differs)
            {
                continue;
            } else if stamp.time <= signalled && !stamp.is_atomic {
                return Err(if has_landed {
                    Fault::StaleCache { address }
                } else {
                    Fault::UnsettledStore { address }
                });
            }
            (address..)
                .zip(run)
                .filter(held)
                .for_each(|(at, byte)| bytes[byte] = stamp.old[at as usize % 4]);
        }
        Ok(())
    }

    /// Whether the scalar cache, which no vector store updates, may hold an old value of this word.
    pub fn is_stale_as_scalar(&self, address: u64) -> bool {
        let (page, word, _) = split(address);
        self.pages.get(&page).is_some_and(|page| {
            page[word].changed != 0 && page[word].time > self.group.scalar_cache
        })
    }
}
