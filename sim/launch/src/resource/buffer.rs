//! Buffer descriptors, as each generation lays them out.

use super::Format;
use crate::Generation;

#[derive(Clone, Copy, Debug)]
pub struct BufferDescriptor {
    pub generation: Generation,
    pub bits: u128,
}

/// RDNA's ways to check a range: by the index and the offset, by the index, not at all, and by the offset.
const STRUCTURED: u64 = 0;
const INDEXED: u64 = 1;
const UNCHECKED: u64 = 2;
const RAW: u64 = 3;

impl BufferDescriptor {
    pub fn new(
        generation: Generation,
        address: u64,
        stride: u16,
        records: u32,
        format: Format,
    ) -> BufferDescriptor {
        let last = match generation {
            Generation::Gcn => u64::from(format.number) << 12 | u64::from(format.data) << 15,
            _ => {
                let (level, check) = (
                    u64::from(generation == Generation::Rdna),
                    if stride == 0 { RAW } else { INDEXED },
                );
                u64::from(format.operand(generation)) << 12 | level << 24 | check << 28
            }
        };
        let high = u64::from(records) | (last | u64::from(format.natural_selects())) << 32;
        BufferDescriptor {
            generation,
            bits: u128::from(high) << 64 | u128::from(address | u64::from(stride) << 48),
        }
    }

    pub fn of_words(generation: Generation, words: &[u32]) -> BufferDescriptor {
        BufferDescriptor {
            generation,
            bits: words.iter().rfold(0, |all, &word| all << 32 | u128::from(word)),
        }
    }

    fn field(self, first: u32, count: u32) -> u64 {
        (self.bits >> first) as u64 & ((1 << count) - 1)
    }

    pub fn base(self) -> u64 {
        self.field(0, 48)
    }

    pub fn stride(self) -> u64 {
        let scale = if self.generation == Generation::Rdna4 {
            [1, 4, 8, 32][self.field(114, 2) as usize]
        } else {
            1
        };
        self.field(48, 14) * scale
    }

    /// If the words of several records are interleaved, how many records that is.
    pub fn swizzle(self) -> Option<u64> {
        let enable = if self.generation >= Generation::Rdna3 {
            self.field(62, 2)
        } else {
            self.field(63, 1)
        };
        (enable != 0).then(|| 8 << self.field(117, 2))
    }

    /// Whether each lane's number is added to its index.
    pub fn adds_lane(self) -> bool {
        self.field(119, 1) != 0
    }

    pub fn format(self) -> Option<Format> {
        match self.generation {
            Generation::Gcn => Format::new(self.field(111, 4) as u8, self.field(108, 3) as u8),
            Generation::Rdna => Format::of_operand(self.field(108, 7) as u8, self.generation),
            _ => Format::of_operand(self.field(108, 6) as u8, self.generation),
        }
    }

    pub fn selects(self) -> u32 {
        self.field(96, 12) as u32
    }

    /// How many bytes from this offset on are within range of a scalar load.
    pub fn scalar_room(self, offset: u64) -> u64 {
        (self.field(64, 32) * self.stride().max(1)).saturating_sub(offset)
    }

    /// The same for a vector access.
    pub fn room(self, index: Option<u64>, offset: u64, soffset: u64) -> u64 {
        let records = self.field(64, 32);
        let all_if = |is_in: bool| u64::from(is_in) << 32;
        let has_record = index.unwrap_or(0) < records;
        match self.field(124, 2) {
            _ if self.adds_lane() => all_if(true),
            _ if self.generation == Generation::Gcn => match index {
                Some(_) if self.stride() != 0 => all_if(has_record),
                _ => records.saturating_sub(offset),
            },
            STRUCTURED => all_if(has_record).min(self.stride().saturating_sub(offset)),
            INDEXED => all_if(has_record),
            UNCHECKED => all_if(records != 0),
            _ => records.saturating_sub(offset + soffset),
        }
    }
}
