//! Which registers are taken where.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

/// A set of the numbers below [`Set::SIZE`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Set([u128; 2]);

impl Set {
    pub const SIZE: u16 = 256;
    pub const EMPTY: Set = Set([0; 2]);

    pub fn single(member: u16) -> Set {
        let mut set = Set::EMPTY;
        set.0[usize::from(member / 128)] = 1 << (member % 128);
        set
    }

    /// The numbers that leave `phase` when divided by `step`, which is 1, 2 or 4.
    pub fn every(step: u8, phase: u8) -> Set {
        Set([(u128::MAX / ((1 << step) - 1)) << phase; 2])
    }

    pub fn contains(self, member: u16) -> bool {
        member < Set::SIZE && self.0[usize::from(member / 128)] >> (member % 128) & 1 != 0
    }

    pub fn remove(&mut self, member: u16) {
        *self = *self & !Set::single(member);
    }

    pub fn first(self) -> Option<u16> {
        match self.0 {
            [0, 0] => None,
            [0, high] => Some(128 + high.trailing_zeros() as u16),
            [low, _] => Some(low.trailing_zeros() as u16),
        }
    }

    pub fn last(self) -> Option<u16> {
        match self.0 {
            [0, 0] => None,
            [low, 0] => Some(low.ilog2() as u16),
            [_, high] => Some(128 + high.ilog2() as u16),
        }
    }

    pub fn len(self) -> u32 {
        self.0[0].count_ones() + self.0[1].count_ones()
    }

    /// Each member less `distance`.
    pub fn lowered(self, distance: usize) -> Set {
        let [low, high] = self.0;
        match distance {
            0 => self,
            1..128 => Set([low >> distance | high << (128 - distance), high >> distance]),
            _ => Set([high >> (distance - 128), 0]),
        }
    }

    pub fn iter(mut self) -> impl Iterator<Item = u16> {
        std::iter::from_fn(move || self.first().inspect(|&member| self.remove(member)))
    }
}

impl FromIterator<u16> for Set {
    fn from_iter<I: IntoIterator<Item = u16>>(members: I) -> Set {
        members.into_iter().fold(Set::EMPTY, |set, member| set | Set::single(member))
    }
}

impl BitOr for Set {
    type Output = Set;

    fn bitor(self, other: Set) -> Set {
        Set([self.0[0] | other.0[0], self.0[1] | other.0[1]])
    }
}

impl BitOrAssign for Set {
    fn bitor_assign(&mut self, other: Set) {
        *self = *self | other;
    }
}

impl BitAnd for Set {
    type Output = Set;

    fn bitand(self, other: Set) -> Set {
        Set([self.0[0] & other.0[0], self.0[1] & other.0[1]])
    }
}

impl Not for Set {
    type Output = Set;

    fn not(self) -> Set {
        Set([!self.0[0], !self.0[1]])
    }
}

const FAN_OUT_BITS: usize = 2;
const FAN_OUT: usize = 1 << FAN_OUT_BITS;

/// A tree over positions. It gives all the registers that a range meets in logarithmic time.
#[derive(Clone, Default)]
pub struct Busy {
    /// By position: what is taken there and is in no node's `throughout`.
    leaves: Vec<Set>,
    /// From the leaves' parents up.
    levels: Vec<Vec<Interval>>,
}

#[derive(Clone, Copy, Default)]
struct Interval {
    /// Taken over the node's whole range.
    throughout: Set,
    /// Taken somewhere in it, by a range that ends in it or covers it at this level.
    somewhere: Set,
}

impl Busy {
    pub fn new(positions: u32) -> Busy {
        let sizes = std::iter::successors(Some(positions as usize + 1), |&size| {
            (size > 1).then(|| size.div_ceil(FAN_OUT))
        });
        Busy {
            leaves: vec![Set::EMPTY; positions as usize + 1],
            levels: sizes.skip(1).map(|size| vec![Interval::default(); size]).collect(),
        }
    }

    pub fn take(&mut self, start: u32, end: u32, set: Set) {
        let mut span = Climb::new(start, end);
        span.climb().for_each(|index| self.leaves[index] |= set);
        for level in &mut self.levels {
            // What a node has, its ancestors have.
            if span.is_within_one() && level[span.first].somewhere & set == set {
                return;
            }
            level[span.first].somewhere |= set;
            level[span.last].somewhere |= set;
            for index in span.climb() {
                level[index].throughout |= set;
                level[index].somewhere |= set;
            }
        }
    }

    pub fn taken(&self, start: u32, end: u32) -> Set {
        let mut span = Climb::new(start, end);
        let mut set = span.climb().fold(Set::EMPTY, |set, index| set | self.leaves[index]);
        for level in &self.levels {
            set |= level[span.first].throughout;
            if span.is_within_one() {
                span.skip();
            } else {
                set |= level[span.last].throughout;
                span.climb().for_each(|index| set |= level[index].somewhere);
            }
        }
        set
    }
}

/// A range on its way up the tree.
struct Climb {
    /// The nodes that hold its ends.
    first: usize,
    last: usize,
    /// The whole nodes that lower levels have left.
    start: usize,
    end: usize,
}

impl Climb {
    fn new(start: u32, end: u32) -> Climb {
        Climb {
            first: start as usize,
            last: end as usize - 1,
            start: start as usize,
            end: end as usize,
        }
    }

    /// Whether all that is left is part of one node.
    fn is_within_one(&self) -> bool {
        self.first == self.last && self.start == self.end
    }

    /// Moves up a level from within one node.
    fn skip(&mut self) {
        self.first >>= FAN_OUT_BITS;
        self.last = self.first;
    }

    /// Moves up a level, and gives the nodes of this one that no parent covers.
    fn climb(&mut self) -> impl Iterator<Item = usize> + use<> {
        let left = self.start..self.start.next_multiple_of(FAN_OUT).min(self.end);
        let right = (self.end / FAN_OUT * FAN_OUT).max(left.end)..self.end;
        let end = self.end >> FAN_OUT_BITS;
        (self.start, self.end) = (self.start.div_ceil(FAN_OUT).min(end), end);
        (self.first, self.last) = (self.first >> FAN_OUT_BITS, self.last >> FAN_OUT_BITS);
        left.chain(right)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_meets_exactly_the_registers_taken_in_ranges_that_overlap_it() {
        let ranges = || (0..21).flat_map(|start| (start + 1..=21).map(move |end| (start, end)));
        let mut busy = Busy::new(21);
        (0..)
            .zip(ranges())
            .for_each(|(register, (start, end))| busy.take(start, end, Set::single(register)));
        for (start, end) in ranges() {
            let overlapping =
                (0..).zip(ranges()).filter(|(_, other)| other.0 < end && start < other.1);
            assert_eq!(
                busy.taken(start, end),
                overlapping.map(|(register, _)| register).collect(),
                "{start}..{end}"
            );
        }
    }

    #[test]
    fn registers_taken_many_times_are_met_wherever_they_are_taken() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut busy, mut plain) = (Busy::new(1000), [Set::EMPTY; 1000]);
        for _ in 0..2000 {
            let length = 1 + (random.u32(0..999) >> random.u32(0..16));
            let start = random.u32(0..=1000 - length);
            let positions = &mut plain[start as usize..(start + length) as usize];
            let expected = positions.iter().fold(Set::EMPTY, |all, &set| all | set);
            assert_eq!(busy.taken(start, start + length), expected);
            let set = Set::single(random.u16(0..Set::SIZE));
            busy.take(start, start + length, set);
            positions.iter_mut().for_each(|taken| *taken |= set);
        }
    }

    #[test]
    fn lowering_a_set_carries_members_across_its_halves() {
        let set: Set = [0, 5, 128, 130, 255].into_iter().collect();
        assert_eq!(set.lowered(3).iter().collect::<Vec<_>>(), [2, 125, 127, 252]);
    }
}
