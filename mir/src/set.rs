//! Sets of the registers of one file.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not, Range};

use serde::{Deserialize, Serialize};

/// A set of the numbers below [`Set::SIZE`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<u8>", into = "Vec<u8>")]
#[repr(align(16))]
pub struct Set([u64; 4]);

impl Set {
    pub const SIZE: u16 = 256;
    pub const EMPTY: Set = Set([0; 4]);

    pub fn single(member: u16) -> Set {
        let (word, bit) = (usize::from(member / 64), 1 << (member % 64));
        assert!(member < Set::SIZE);
        Set(std::array::from_fn(|index| if index == word { bit } else { 0 }))
    }

    /// The numbers that leave `phase` when divided by `step`, which is 1, 2 or 4.
    pub fn every(step: u8, phase: u8) -> Set {
        let pattern = match step {
            1 => u64::MAX,
            2 => u64::MAX / 3,
            _ => u64::MAX / 15,
        };
        Set([pattern << phase; 4])
    }

    pub fn range(members: Range<u16>) -> Set {
        let below = |end: u16| (!Set::EMPTY).lowered((Set::SIZE - end).into());
        below(members.end) & !below(members.start)
    }

    pub fn contains(self, member: u16) -> bool {
        self.0.get(usize::from(member / 64)).is_some_and(|word| word >> (member % 64) & 1 != 0)
    }

    pub fn remove(&mut self, member: u16) {
        self.0[usize::from(member / 64)] &= !(1 << (member % 64));
    }

    pub fn first(self) -> Option<u16> {
        let index = self.0.iter().position(|&word| word != 0)?;
        Some(64 * index as u16 + self.0[index].trailing_zeros() as u16)
    }

    pub fn last(self) -> Option<u16> {
        let index = self.0.iter().rposition(|&word| word != 0)?;
        Some(64 * index as u16 + self.0[index].ilog2() as u16)
    }

    pub fn count(self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// Each member less `distance`.
    #[inline]
    pub fn lowered(self, distance: usize) -> Set {
        if distance == 0 {
            return self;
        }
        let word =
            |index: usize| u128::from(self.0.get(index + distance / 64).copied().unwrap_or(0));
        Set(std::array::from_fn(|index| {
            ((word(index + 1) << 64 | word(index)) >> (distance % 64)) as u64
        }))
    }

    pub fn iter(mut self) -> impl Iterator<Item = u16> {
        std::iter::from_fn(move || self.first().inspect(|&member| self.remove(member)))
    }
}

impl FromIterator<u16> for Set {
    fn from_iter<I: IntoIterator<Item = u16>>(members: I) -> Set {
        let mut set = Set::EMPTY;
        members
            .into_iter()
            .for_each(|member| set.0[usize::from(member / 64)] |= 1 << (member % 64));
        set
    }
}

impl From<Vec<u8>> for Set {
    fn from(members: Vec<u8>) -> Set {
        members.into_iter().map(u16::from).collect()
    }
}

impl From<Set> for Vec<u8> {
    fn from(set: Set) -> Vec<u8> {
        set.iter().map(|member| member as u8).collect()
    }
}

impl BitOr for Set {
    type Output = Set;

    fn bitor(self, other: Set) -> Set {
        Set(std::array::from_fn(|index| self.0[index] | other.0[index]))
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
        Set(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

impl Not for Set {
    type Output = Set;

    fn not(self) -> Set {
        Set(self.0.map(|word| !word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lowering_a_set_carries_members_across_its_words() {
        let set: Set = [0, 5, 128, 130, 255].into_iter().collect();
        assert_eq!(set.lowered(3).iter().collect::<Vec<_>>(), [2, 125, 127, 252]);
        assert_eq!(set.lowered(129).iter().collect::<Vec<_>>(), [1, 126]);
    }

    #[test]
    fn a_range_holds_its_start_and_not_its_end() {
        for range in [0..0, 0..256, 3..64, 63..130, 256..256] {
            assert_eq!(Set::range(range.clone()), range.collect());
        }
    }
}
