//! Which registers are taken where.

use std::ops::Range;

use super::Set;

const CHUNK: usize = 8;

/// By position, and by chunk of positions. A range takes time in proportion to its length, but no
/// position is in more ranges than there are registers.
#[derive(Clone, Default)]
pub struct Busy {
    /// By position: what is taken there, and not throughout its chunk.
    positions: Vec<Set>,
    chunks: Vec<Chunk>,
}

#[derive(Clone, Copy, Default)]
struct Chunk {
    throughout: Set,
    somewhere: Set,
}

/// The positions before a range's whole chunks, those chunks, and the positions after them.
fn parts(start: u32, end: u32) -> [Range<usize>; 3] {
    let (start, end) = (start as usize, end as usize);
    let (first, last) = (start.div_ceil(CHUNK), end / CHUNK);
    if first < last {
        [start..first * CHUNK, first..last, last * CHUNK..end]
    } else {
        [start..end, 0..0, 0..0]
    }
}

impl Busy {
    pub fn new(positions: u32) -> Busy {
        let size = positions as usize + 1;
        Busy {
            positions: vec![Set::EMPTY; size],
            chunks: vec![Chunk::default(); size.div_ceil(CHUNK)],
        }
    }

    pub fn take(&mut self, start: u32, end: u32, set: Set) {
        let [before, whole, after] = parts(start, end);
        self.positions[before].iter_mut().for_each(|taken| *taken |= set);
        self.positions[after].iter_mut().for_each(|taken| *taken |= set);
        for chunk in &mut self.chunks[whole] {
            *chunk = Chunk { throughout: chunk.throughout | set, somewhere: chunk.somewhere | set };
        }
        self.chunks[start as usize / CHUNK].somewhere |= set;
        self.chunks[(end as usize - 1) / CHUNK].somewhere |= set;
    }

    pub fn taken(&self, start: u32, end: u32) -> Set {
        let [before, whole, after] = parts(start, end);
        let mut set = self.chunks[start as usize / CHUNK].throughout
            | self.chunks[(end as usize - 1) / CHUNK].throughout;
        self.positions[before].iter().for_each(|&taken| set |= taken);
        self.positions[after].iter().for_each(|&taken| set |= taken);
        // Spill slots have no limit, and most of many are asked for where none is free.
        for stretch in self.chunks[whole].chunks(64) {
            if set == !Set::EMPTY {
                break;
            }
            stretch.iter().for_each(|chunk| set |= chunk.somewhere);
        }
        set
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
}
