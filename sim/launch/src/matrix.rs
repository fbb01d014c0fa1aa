//! A model of the matrix units: where each element lies among the lanes, and how products are summed.

use crate::{Generation, Number};

/// A lane, and which of the elements that lie end to end in its registers.
pub type Place = (usize, usize);

/// `blocks` products of a `side` by `depth` matrix, A, and a `depth` by `side` one, B.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    pub generation: Generation,
    pub lanes: usize,
    pub blocks: usize,
    pub side: usize,
    pub depth: usize,
    pub factors: [Number; 2],
    pub result: Number,
    /// Two of each four elements of A are left out. This picks the set of indices that says which.
    pub sparse: Option<usize>,
    /// CDNA's `cbsz`, `abid` and `blgp`, where they move lanes or, for `f64`, negate operands.
    pub broadcast: [usize; 3],
    /// On RDNA 3 a 16-bit result has a word to itself, and is in its high half if this is set.
    pub is_high: bool,
    /// An integer sum is held within 32 bits.
    pub saturates: bool,
}

/// One element of the result: the sum of the addend, and of the products of a row and a column.
#[derive(Clone, Copy, Debug)]
pub struct Sum {
    pub place: Place,
    /// Positions in what [`Product::lines`] gives for A, and for B.
    pub row: usize,
    pub column: usize,
}

/// What an exponent with a bias of 127 stands for.
pub fn power_of_two(exponent: u8) -> f64 {
    if exponent == u8::MAX { f64::NAN } else { 2f64.powi(i32::from(exponent) - 127) }
}

impl Product {
    /// On RDNA 3 each 16 lanes hold both factors whole, as if they had a block of their own.
    fn copies(&self) -> usize {
        if self.generation == Generation::Rdna3 { self.lanes / self.side } else { self.blocks }
    }

    /// RDNA 4's waves of 64 have the second half of what 32 lanes would hold in the other 32.
    fn spread(&self, (lane, item): Place, items: usize, bits: usize) -> Place {
        let is_halved =
            self.generation == Generation::Rdna4 && self.lanes == 64 && items * bits > 32;
        if is_halved {
            (lane + 32 * (item / (items / 2)), item % (items / 2))
        } else {
            (lane, item)
        }
    }

    /// A lane holds runs of one line. The lanes go through the lines, the blocks, and then the runs.
    fn stored_place(&self, factor: usize, line: usize, k: usize) -> Place {
        let (bits, lines) = (self.factors[factor].bits(), self.copies() * self.side);
        let is_dense_partner = self.sparse.is_some() && factor == 1;
        let (lanes, longest) = match self.generation {
            Generation::Rdna4 => (32, if is_dense_partner { 128 } else { 64 }),
            Generation::Gcn if bits >= 8 => (64, 128),
            _ => (self.lanes, usize::MAX),
        };
        let groups = lanes / lines;
        let items = (self.depth >> u32::from(self.sparse.is_some() && factor == 0)) / groups;
        let run = items.min(longest / bits);
        self.spread(
            (line + lines * (k / run % groups), k % run + run * (k / run / groups)),
            items,
            bits,
        )
    }

    /// The lane whose values stand in for this lane's.
    fn broadcast(&self, factor: usize, lane: usize) -> usize {
        let [cbsz, abid, blgp] = self.broadcast;
        let (together, block) = (1 << cbsz, lane / self.side % self.blocks);
        match (factor, blgp) {
            _ if self.result == Number::F64 => lane,
            (0, _) => {
                lane - self.side * block
                    + self.side * ((block - block % together + abid % together) % self.blocks)
            }
            (_, 0) => lane,
            (_, 1 | 2) => lane % 32 + 32 * (blgp - 1),
            (_, 3) => (lane + 16) % 64,
            _ => lane % 16 + 16 * (blgp - 4),
        }
    }

    /// The rows of A, for `factor` 0, or the columns of B: `depth` places each, with none where a
    /// sparse matrix has a zero. `indices` gives a lane's register of indices.
    pub fn lines(&self, factor: usize, indices: impl Fn(usize) -> u32) -> Vec<Option<Place>> {
        let mut places = vec![None; self.copies() * self.side * self.depth];
        for (line, places) in places.chunks_mut(self.depth).enumerate() {
            let Some(set) = self.sparse.filter(|_| factor == 0) else {
                for (k, place) in places.iter_mut().enumerate() {
                    let (lane, item) = self.stored_place(factor, line, k);
                    *place = Some((self.broadcast(factor, lane), item));
                }
                continue;
            };
            let items = self.stored_place(0, line, self.depth / 2 - 1).1 + 1;
            for k in 0..self.depth / 2 {
                let (lane, item) = self.stored_place(0, line, k);
                let index = indices(lane) >> (2 * (set * items + item) % 32) & 3;
                places[k / 2 * 4 + index as usize] = Some((lane, item));
            }
        }
        places
    }

    /// The lane that holds the scale of what is at this position in [`Product::lines`].
    pub fn scale_lane(&self, position: usize) -> usize {
        position / self.depth + self.side * (position % self.depth / 32)
    }

    /// 1 or -1, for A, for B, and for the addend.
    pub fn sign(&self, operand: usize) -> f64 {
        if self.result == Number::F64 && self.broadcast[2] >> operand & 1 != 0 { -1.0 } else { 1.0 }
    }

    /// A lane holds short runs of one column.
    fn result_place(&self, block: usize, row: usize, column: usize) -> Place {
        let (side, bits) = (self.side, self.result.bits());
        match self.generation {
            Generation::Rdna3 => {
                let item = row / self.copies();
                (
                    column + side * (row % self.copies()),
                    item * 32 / bits + usize::from(self.is_high && bits == 16),
                )
            }
            Generation::Rdna4 => self.spread((column + side * (row / 8), row % 8), 8, bits),
            _ if bits == 64 => (column + side * (block + self.blocks * (row % 4)), row / 4),
            _ => {
                let blocks_abreast = 64usize.div_ceil(side * side / 4);
                let runs_abreast = 64 / blocks_abreast / side;
                let rounds = side / (4 * runs_abreast);
                let lane = column
                    + side * (row / 4 % runs_abreast + runs_abreast * (block % blocks_abreast));
                (lane, row % 4 + 4 * (row / (4 * runs_abreast) + rounds * (block / blocks_abreast)))
            }
        }
    }

    pub fn sums(&self) -> impl Iterator<Item = Sum> {
        let side = self.side;
        (0..self.blocks * side * side).map(move |index| {
            let (block, row, column) = (index / (side * side), index / side % side, index % side);
            let place = self.result_place(block, row, column);
            let copy = if self.generation == Generation::Rdna3 { place.0 / side } else { block };
            let [row, column] = [row, column].map(|line| (copy * side + line) * self.depth);
            Sum { place, row, column }
        })
    }

    /// The code of one sum. Products of wide floats are added in turn, with a rounding each, and
    /// others all at once. The hardware's order is not documented.
    pub fn total(&self, addend: f64, row: &[f64], column: &[f64]) -> u64 {
        let terms = row[..self.depth].iter().zip(column);
        self.result.nearest(match self.factors[0] {
            Number::F64 => terms.fold(addend, |sum, (a, b)| a.mul_add(*b, sum)),
            Number::F32 => {
                terms.fold(addend as f32, |sum, (&a, &b)| (a as f32).mul_add(b as f32, sum)).into()
            }
            _ => match terms.fold(addend, |sum, (a, b)| sum + a * b) {
                sum if self.saturates => sum.clamp(i32::MIN.into(), i32::MAX.into()),
                sum => sum,
            },
        })
    }
}

/// After a transposing load of `items` elements a lane, each of `bits` bits: the place among those
/// loaded that an element comes from.
pub fn transposed(generation: Generation, bits: usize, items: usize, (lane, item): Place) -> Place {
    match (generation, bits) {
        // What 16 lanes load is a matrix of 16 columns.
        (Generation::Gcn, _) => ((lane & !15) + (16 * item + lane % 16) / items, lane % items),
        (_, 16) => ((lane & !7) + item, lane % 8),
        _ => ((lane & !15) + 8 * (item / 4) + 4 * (lane / 8 % 2) + item % 4, lane % 8),
    }
}
