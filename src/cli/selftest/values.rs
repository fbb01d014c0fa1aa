//! The inputs of probes: each pair of edge cases, and then random values.

use fastrand::Rng;

#[rustfmt::skip]
const INTEGERS: [u64; 16] = [
    0, 1, 2, 7, 31, 32, 63, 0xff, 0x7fff, 0x8000, 0xff_ffff, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 1 << 63, u64::MAX,
];
// The zeros, 1, -1.5, the least and the greatest denormal and normal, the infinities, a NaN, a
// significand of all ones, a large and a small power of two, 0.1, and a tie.
#[rustfmt::skip]
const HALVES: [u64; 16] = [
    0, 0x8000, 0x3c00, 0xbe00, 1, 0x83ff, 0x0400, 0x7bff, 0x7c00, 0xfc00, 0x7e00, 0x3fff, 0x7000, 0x0800, 0x2e66, 0x4100,
];
#[rustfmt::skip]
const FLOATS: [u64; 16] = [
    0, 0x8000_0000, 0x3f80_0000, 0xbfc0_0000, 1, 0x807f_ffff, 0x0080_0000, 0x7f7f_ffff,
    0x7f80_0000, 0xff80_0000, 0x7fc0_0000, 0x3fff_ffff, 0x7180_0000, 0x0d80_0000, 0x3dcc_cccd, 0x4020_0000,
];
#[rustfmt::skip]
const DOUBLES: [u64; 16] = [
    0, 1 << 63, 0x3ff << 52, 0xbff8 << 48, 1, 0x800f_ffff_ffff_ffff, 1 << 52, 0x7fef_ffff_ffff_ffff,
    0x7ff << 52, 0xfff << 52, 0x7ff8 << 48, (1 << 62) - 1, 0x7a0 << 52, 0x050 << 52, 0x3fb9_9999_9999_999a, 0x4004 << 48,
];

/// What each element of an input is, with its size in bytes.
#[derive(Clone, Copy)]
pub enum Values {
    Integers(usize),
    Floats(usize),
    /// One of a few, such as the small numbers whose sums are exact in any order.
    Among(usize, &'static [u64]),
}

impl Values {
    /// `count` values of `bytes` each, for the input at this place among a probe's.
    pub fn cases(self, place: usize, bytes: usize, count: usize) -> Vec<u8> {
        let mut rng = Rng::with_seed(place as u64);
        let (Values::Integers(size) | Values::Floats(size) | Values::Among(size, _)) = self;
        let edges = match self {
            Values::Integers(_) => &INTEGERS[..],
            Values::Floats(2) => &HALVES,
            Values::Floats(4) => &FLOATS,
            Values::Floats(_) => &DOUBLES,
            Values::Among(_, few) => few,
        };
        let mut element = |index: usize| {
            let (case, is_first) = (index * size / bytes, (index * size).is_multiple_of(bytes));
            match self {
                Values::Among(..) => edges[rng.usize(..edges.len())],
                _ if case >= count / 2 => self.random(&mut rng),
                _ if is_first && place < 2 && count >= 512 => edges[case >> (4 * place) & 15],
                _ => edges[rng.usize(..16)],
            }
        };
        (0..bytes * count / size)
            .flat_map(|at| element(at).to_le_bytes().into_iter().take(size))
            .collect()
    }

    /// A float is within a few powers of two of 1, so that sums cancel and round.
    fn random(self, rng: &mut Rng) -> u64 {
        let (fraction, bias) = match self {
            Values::Floats(2) => (10, 15),
            Values::Floats(4) => (23, 127),
            Values::Floats(_) => (52, 1023),
            _ => return rng.u64(..),
        };
        (rng.u64(0..2) * 2 * (bias + 1) + rng.u64(bias - 5..bias + 6)) << fraction
            | rng.u64(..1 << fraction)
    }
}
