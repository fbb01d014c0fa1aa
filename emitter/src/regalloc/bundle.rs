//! Coalescing. A bundle is a set of variables at fixed distances from each other, placed as one.
//!
//! Copies are tried from the most often run down. Two bundles merge if no word of one is live where
//! the word of the other that it would share a register with holds a different value.

use egisel_mir::{Operand, Reg};
use smallvec::SmallVec;

use super::Pool;
use super::ranges::{Ranges, Segment};
use crate::lir::{Op, Program};

/// Copies between tuples do not make a bundle wider than this: a wide one is hard to place.
const WIDEST: usize = 8;

/// A bundle with more segments than this takes new ones in batches, so as not to move the rest for each.
const MANY_SEGMENTS: u32 = 512;

/// What one register holds, sorted and disjoint.
pub type Track = SmallVec<[Segment; 1]>;

#[derive(Clone, Debug, Default)]
pub struct Bundle {
    /// One for each register. A bundle that has been merged into another has none.
    pub tracks: SmallVec<[Track; 1]>,
    /// Its first register must leave `phase` when divided by `align`.
    pub align: u8,
    pub phase: u8,
    pub place: Option<u16>,
    pub vcc_gain: u32,
    pub shuns_vcc: bool,
    segments: u32,
    /// While bundles are being merged: what has yet to join each track.
    batch: Vec<Track>,
}

impl Bundle {
    fn settle(&mut self) {
        for (track, added) in self.tracks.iter_mut().zip(std::mem::take(&mut self.batch)) {
            absorb(track, &added);
        }
    }

    /// Adds tracks that do not clash, from the register at `first`.
    fn take(&mut self, first: usize, tracks: &[Track]) {
        let is_large = self.segments > MANY_SEGMENTS;
        if is_large {
            self.batch.resize(self.tracks.len(), Track::new());
        }
        let into = if is_large { &mut self.batch[first..] } else { &mut self.tracks[first..] };
        into.iter_mut().zip(tracks).for_each(|(into, track)| absorb(into, track));
        if self.batch.iter().any(|batch| batch.len().pow(2) > self.segments as usize) {
            self.settle();
        }
    }
}

pub struct Bundles {
    /// By variable; those of other banks are empty.
    pub all: Vec<Bundle>,
    /// By variable: a variable nearer the root of its bundle, and how far after that one it lies.
    parents: Vec<(u32, i32)>,
}

/// The wish that word 0 of `to` lie `distance` after word 0 of `from`.
#[derive(Clone, Copy)]
struct Affinity {
    to: Reg,
    from: Reg,
    distance: i32,
    weight: u32,
}

/// The weight of an affinity that an instruction demands.
const TIED: u32 = u32::MAX;

impl Bundles {
    /// Without `eager`, only what must share a register does.
    pub fn coalesce(program: &Program, ranges: &Ranges, pool: &Pool, eager: bool) -> Bundles {
        let all = program.vars.iter().enumerate().map(|(index, var)| {
            if var.bank != pool.bank {
                return Bundle::default();
            }
            let track = |word| match *ranges.of(Reg(index as u32), word) {
                [only] => Track::from_buf([only]),
                ref segments => Track::from_slice(segments),
            };
            let tracks = match var.words {
                1 => SmallVec::from_buf([track(0)]),
                words => SmallVec::from_vec((0..words).map(track).collect()),
            };
            let segments = tracks.iter().map(|track| track.len() as u32).sum();
            Bundle {
                tracks,
                align: pool.alignment(var.words),
                phase: 0,
                place: var.fixed,
                vcc_gain: var.vcc_gain.into(),
                shuns_vcc: var.shuns_vcc,
                segments,
                batch: Vec::new(),
            }
        });
        let parents = (0..program.vars.len() as u32).map(|index| (index, 0)).collect();
        let mut bundles = Bundles { all: all.collect(), parents };
        let mut affinities = affinities(program, pool);
        affinities.retain(|affinity| eager || affinity.weight == TIED);
        affinities.sort_by_key(|affinity| std::cmp::Reverse(affinity.weight));
        affinities.retain(|affinity| {
            let is_fixed =
                program[affinity.to].fixed.is_some() || program[affinity.from].fixed.is_some();
            if !is_fixed {
                bundles.merge(affinity);
            }
            is_fixed
        });
        bundles.all.iter_mut().filter(|bundle| !bundle.batch.is_empty()).for_each(Bundle::settle);
        if !affinities.is_empty() {
            bundles.pin(program, ranges, pool, &affinities);
        }
        bundles
    }

    /// A variable's bundle, and its distance from that bundle's first register.
    pub fn find(&mut self, reg: Reg) -> (usize, i32) {
        let (mut at, mut distance) = (reg.0, 0);
        while self.parents[at as usize].0 != at {
            distance += self.parents[at as usize].1;
            at = self.parents[at as usize].0;
        }
        if at != reg.0 {
            self.parents[reg.0 as usize] = (at, distance);
        }
        // A root's own entry says where it lies in its bundle.
        (at as usize, distance + self.parents[at as usize].1)
    }

    fn merge(&mut self, affinity: &Affinity) {
        let ((mut small, to), (mut large, from)) =
            (self.find(affinity.to), self.find(affinity.from));
        // Where the first register of `small` would lie in `large`.
        let mut shift = from + affinity.distance - to;
        if small == large {
            return;
        }
        if self.all[small].segments > self.all[large].segments {
            (small, large, shift) = (large, small, -shift);
        }
        self.all[small].settle();
        let (a, b) = (&self.all[small], &self.all[large]);
        let growth = (-shift).max(0);
        let width = (shift + a.tracks.len() as i32).max(b.tracks.len() as i32) + growth;
        let (own, wanted) = (i32::from(b.phase), i32::from(a.phase) - shift);
        let meets = |(index, track): (usize, &Track)| {
            let Ok(index) = usize::try_from(index as i32 + shift) else { return false };
            b.tracks.get(index).into_iter().chain(b.batch.get(index)).any(|it| clash(track, it))
        };
        if width as usize > WIDEST.max(a.tracks.len()).max(b.tracks.len())
            || (own - wanted) % i32::from(a.align.min(b.align)) != 0
            || a.tracks.iter().enumerate().any(meets)
        {
            return;
        }
        let a = std::mem::take(&mut self.all[small]);
        let b = &mut self.all[large];
        let phase = if a.align > b.align { wanted } else { own };
        b.align = b.align.max(a.align);
        b.phase = (phase - growth).rem_euclid(b.align.into()) as u8;
        if growth > 0 {
            b.settle();
        }
        if width as usize > b.tracks.len() {
            b.tracks.resize_with(width as usize, Track::new);
            b.tracks.rotate_right(growth as usize);
        }
        b.take((shift + growth) as usize, &a.tracks);
        b.segments += a.segments;
        b.vcc_gain += a.vcc_gain;
        b.shuns_vcc |= a.shuns_vcc;
        self.parents[small] = (large as u32, self.parents[small].1 + shift - self.parents[large].1);
        self.parents[large].1 += growth;
    }

    /// Gives bundles the places of the fixed variables that they are copied to or from.
    fn pin(&mut self, program: &Program, ranges: &Ranges, pool: &Pool, affinities: &[Affinity]) {
        let mut held: Vec<Track> = Vec::new();
        for (bundle, first) in self.all.iter().filter_map(|it| Some((it, usize::from(it.place?)))) {
            held.resize_with(held.len().max(first + bundle.tracks.len()), Track::new);
            held[first..]
                .iter_mut()
                .zip(&bundle.tracks)
                .for_each(|(into, track)| into.extend_from_slice(track));
        }
        held.iter_mut().for_each(|track| track.sort_unstable_by_key(|segment| segment.start));
        for affinity in affinities {
            let (free, place) = match (program[affinity.to].fixed, program[affinity.from].fixed) {
                (None, Some(from)) => (affinity.to, i32::from(from) + affinity.distance),
                (Some(to), None) => (affinity.from, i32::from(to) - affinity.distance),
                _ => continue,
            };
            let (root, distance) = self.find(free);
            let bundle = &mut self.all[root];
            let Ok(place) = u16::try_from(place - distance) else { continue };
            held.resize_with(held.len().max(usize::from(place) + bundle.tracks.len()), Track::new);
            let fits = |(place, track): (u16, &Track)| {
                let survives = pool.preserved.contains(place) || !crosses(track, &ranges.calls);
                survives && !clash(track, &held[usize::from(place)])
            };
            if bundle.place.is_none()
                && pool.places_for(bundle).contains(place)
                && (place..).zip(&bundle.tracks).all(fits)
            {
                bundle.place = Some(place);
                bundle
                    .tracks
                    .iter()
                    .zip(&mut held[place.into()..])
                    .for_each(|(track, into)| absorb(into, track));
            }
        }
    }
}

fn affinities(program: &Program, pool: &Pool) -> Vec<Affinity> {
    let (mut found, bank) = (Vec::new(), pool.bank);
    let mut add = |to: Reg, at: i32, operand, weight| {
        if let Operand::Reg(slice) = operand
            && program[to].bank == bank
            && program[slice.reg].bank == bank
        {
            found.push(Affinity {
                to,
                from: slice.reg,
                distance: i32::from(slice.first) - at,
                weight,
            });
        }
    };
    for block in &program.blocks {
        for step in &block.steps {
            match step.op {
                Op::Copy => {
                    let (mut results, mut at) = (&step.results[..], 0);
                    for &operand in &step.operands {
                        let words = program.words_in(operand);
                        let Some(&to) = results.first() else { break };
                        // A phi's variable saves a move on every edge by sharing with its result.
                        let is_phi =
                            matches!(operand, Operand::Reg(slice) if program[slice.reg].mutable);
                        add(
                            to,
                            at.into(),
                            operand,
                            block.frequency() * (2 * u32::from(words) + u32::from(is_phi)),
                        );
                        at += words;
                        if at >= program[to].words {
                            (results, at) = (&results[1..], 0);
                        }
                    }
                }
                // Only the form that accumulates in place can be half of a pair.
                Op::Machine(egisel_isa::op::V_FMA_F32)
                    if pool.has_dual_issue && step.modifiers == Default::default() =>
                {
                    add(step.results[0], 0, step.operands[2], block.frequency());
                }
                Op::Machine(opcode) => {
                    if let (true, &[sum], &[_, _, addend]) =
                        (pool.is_scarce, &step.results[..], &step.operands[..])
                        && opcode.def().unit() == egisel_isa::Unit::Valu
                        && program.words_in(addend) == program[sum].words
                    {
                        add(sum, 0, addend, block.frequency());
                    }
                    for (source, &operand) in opcode.def().sources.iter().zip(&step.operands) {
                        if let Some(result) = source.tied {
                            add(step.results[usize::from(result)], 0, operand, TIED);
                        }
                    }
                }
                _ => {}
            }
        }
    }
    found
}

/// Whether the track is live at any of these sorted positions.
pub fn crosses(track: &[Segment], positions: &[u32]) -> bool {
    let first_from = |start| positions.get(positions.partition_point(|&position| position < start));
    !positions.is_empty()
        && track.iter().any(|s| first_from(s.start).is_some_and(|&position| position < s.end))
}

fn clash(few: &[Segment], mut many: &[Segment]) -> bool {
    few.iter().any(|segment| {
        many = &many[many.partition_point(|other| other.end <= segment.start)..];
        many.iter()
            .take_while(|other| other.start < segment.end)
            .any(|other| other.value != segment.value)
    })
}

/// Adds segments that do not clash. Only the stretch of `into` that they span is rebuilt.
fn absorb(into: &mut Track, added: &[Segment]) {
    let (Some(first), Some(last)) = (added.first(), added.last()) else { return };
    if let ([only], [held]) = (added, &mut into[..])
        && held.value == only.value
        && held.start <= only.end
        && only.start <= held.end
    {
        (held.start, held.end) = (held.start.min(only.start), held.end.max(only.end));
        return;
    }
    if into.last().is_none_or(|held| held.end < first.start) && added.len() == 1 {
        return into.push(*first);
    }
    let from = into.partition_point(|segment| segment.end < first.start);
    let to = into.partition_point(|segment| segment.start <= last.end);
    let mut merged: SmallVec<[Segment; 8]> = SmallVec::with_capacity(to - from + added.len());
    let (mut old, mut new) = (into[from..to].iter().peekable(), added.iter().peekable());
    while let Some(&next) =
        old.next_if(|a| new.peek().is_none_or(|b| a.start <= b.start)).or_else(|| new.next())
    {
        match merged.last_mut() {
            Some(last) if last.end >= next.start && last.value == next.value => {
                last.end = last.end.max(next.end)
            }
            _ => merged.push(next),
        }
    }
    let kept = merged.len().min(to - from);
    into[from..from + kept].copy_from_slice(&merged[..kept]);
    if merged.len() > kept {
        into.insert_from_slice(to, &merged[kept..]);
    } else if from + kept < to {
        into.drain(from + kept..to);
    }
}
