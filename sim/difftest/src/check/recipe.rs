//! How a launch is made up, and how one such way leads to the next.

use std::collections::BTreeMap;

use egisel_interpreter::{Fault, Input};
use egisel_llvm_ir::Pos;
use fastrand::Rng;

use super::shapes::Shapes;

/// What inputs are made up for: an argument's own bytes, or what an instruction is first to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Site {
    Argument(usize),
    Access(Pos),
}

/// The values that a site gets, unless it has been singled out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mood {
    /// Counts and indices that most kernels can live with.
    Tame,
    /// Tame arguments, and buffers of any bits.
    Noisy,
    Wild,
    /// Tame, with this size for every integer argument, as the sides and strides of tiles have.
    Tiled(u64),
}

#[derive(Clone, Debug)]
pub struct Recipe {
    pub seed: u64,
    pub shape: usize,
    pub mood: Mood,
    /// The sites that have a seed of their own.
    pub reseeded: BTreeMap<Site, (u64, Mood)>,
    /// Inputs with a chosen value.
    pub pinned: BTreeMap<Input, u64>,
}

/// What a run made of its recipe.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// In the order of their first use.
    pub sites: Vec<Site>,
    /// Inputs, and other values that they were compared with.
    pub comparisons: Vec<(Input, u64)>,
}

impl Trace {
    /// Comparisons with a value that chance would never hit, such as a hash.
    fn keys(&self) -> impl Iterator<Item = (Input, u64)> + '_ {
        let is_key = |&(input, value): &(Input, u64)| {
            input.bytes >= 4
                && (value as i32).unsigned_abs() > 1 << 16
                && (value as u32).trailing_zeros() < 12
        };
        self.comparisons.iter().copied().filter(is_key)
    }

    pub fn has_keys(&self, recipe: &Recipe) -> bool {
        self.keys().any(|(input, _)| !recipe.pinned.contains_key(&input))
    }
}

fn any_mood(shapes: &Shapes, rng: &mut Rng) -> Mood {
    if shapes.are_full && rng.u8(..4) > 0 {
        return Mood::Tiled([1, 32, 64, 64, 128, 128, 256, 256][rng.usize(..8)]);
    }
    [Mood::Tame, Mood::Tame, Mood::Tame, Mood::Noisy, Mood::Wild][rng.usize(..5)]
}

impl Recipe {
    pub fn new(shapes: &Shapes, rng: &mut Rng) -> Recipe {
        let (seed, shape, mood) = (rng.u64(..), shapes.any(rng), any_mood(shapes, rng));
        Recipe { seed, shape, mood, reseeded: BTreeMap::new(), pinned: BTreeMap::new() }
    }

    fn reseed(&mut self, sites: &[Site], mood: Mood, rng: &mut Rng) {
        if let Some(&site) = rng.choice(sites) {
            self.reseeded.insert(site, (rng.u64(..), mood));
            self.pinned.retain(|input, _| Site::Argument(input.argument) != site);
        }
    }

    /// Makes inputs equal to the keys that they were compared with.
    pub fn with_keys(mut self, trace: &Trace) -> Recipe {
        for (input, value) in trace.keys() {
            self.pinned.entry(input).or_insert(value);
        }
        self
    }

    /// A neighbour that may reach further.
    pub fn mutated(mut self, trace: &Trace, shapes: &Shapes, rng: &mut Rng) -> Recipe {
        if rng.u8(..4) == 0 {
            self.shape = shapes.any(rng);
        }
        // With many sites, one change at a time seldom touches one that matters.
        let most = if rng.bool() { 2 } else { 2 + trace.sites.len() / 4 };
        for _ in 0..rng.usize(1..=most) {
            match (rng.u8(..10), rng.choice(&trace.comparisons)) {
                (0..3, Some(&(input, value))) => {
                    let step = [0, 0, 1, 1, -1, 5, 70][rng.usize(..7)];
                    self.pinned.insert(input, value.wrapping_add_signed(step));
                }
                _ => self.reseed(&trace.sites, any_mood(shapes, rng), rng),
            }
        }
        self
    }

    /// A neighbour that may avoid `fault`.
    pub fn repaired(
        mut self,
        trace: &Trace,
        fault: &Fault,
        shapes: &Shapes,
        rng: &mut Rng,
    ) -> Recipe {
        if matches!(fault, Fault::Race | Fault::StepLimit(_))
            && !shapes.are_full
            && self.shape > 0
            && rng.bool()
        {
            self.shape = rng.usize(..self.shape) / 2;
            return self;
        }
        let mood = |rng: &mut Rng| if shapes.are_full { any_mood(shapes, rng) } else { Mood::Tame };
        let recent = trace.sites.len().saturating_sub(4);
        self.reseed(&trace.sites[recent..], mood(rng), rng);
        for _ in 0..rng.u8(1..4) {
            self.reseed(&trace.sites, mood(rng), rng);
        }
        self
    }
}
