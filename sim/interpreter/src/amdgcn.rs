//! The `llvm.amdgcn` intrinsics that are plain functions of one work-item's bits.

use egisel_llvm_ir::FloatKind::{F16, F32};

use crate::cell::{Cell, Val, low_mask, sign_extend};
use crate::float::{self, decode, encode, fused, round, ulp};

/// Field `index` of those with `width` bits.
fn field(word: u64, width: u32, index: u32) -> u64 {
    word >> (width * index) & low_mask(width)
}

/// The sum of absolute differences between the fields of two words.
fn sad(a: u64, b: u64, width: u32, skip_zeros: bool) -> u64 {
    let counted = (0..32 / width).filter(|&i| !skip_zeros || field(b, width, i) != 0);
    counted.map(|i| field(a, width, i).abs_diff(field(b, width, i))).sum()
}

/// `args` are the two factors, the addend, and whether to saturate.
fn dot(args: &[u64], width: u32, signed: [bool; 3]) -> u64 {
    let widen = |index: usize, n, bits| if signed[index] { sign_extend(n, bits) } else { n as i64 };
    let term =
        |i| widen(0, field(args[0], width, i), width) * widen(1, field(args[1], width, i), width);
    let sum = (0..32 / width).map(term).sum::<i64>() + widen(2, args[2], 32);
    match (args[3], signed[2]) {
        (0, _) => sum as u64,
        (_, true) => sum.clamp(i32::MIN.into(), i32::MAX.into()) as u64,
        (_, false) => sum.min(u32::MAX.into()) as u64,
    }
}

fn permute(high: u64, low: u64, selectors: u64) -> u64 {
    let both = high << 32 | low;
    let pick = |selector: u32| match selector {
        0..8 => field(both, 8, selector),
        8..12 => (both >> (16 * (selector - 8) + 15) & 1) * 0xff,
        12 => 0,
        _ => 0xff,
    };
    (0..4).map(|i| pick(field(selectors, 8, i) as u32) << (8 * i)).sum()
}

/// Rounds toward zero to a half.
fn truncate_to_half(x: f64) -> u64 {
    let step = ulp(x, F16);
    encode(
        if x.is_finite() { ((x / step).trunc() * step).clamp(-65504.0, 65504.0) } else { x },
        F16,
    )
}

/// The face that a direction points at, twice its major axis, and its two coordinates there.
fn cube(x: f64, y: f64, z: f64) -> [f64; 4] {
    let flip = |axis: f64, value: f64| if axis < 0.0 { -value } else { value };
    let face = |first: f64, axis: f64| first + f64::from(u8::from(axis < 0.0));
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        [face(4.0, z), 2.0 * z, flip(z, x), -y]
    } else if y.abs() >= x.abs() {
        [face(2.0, y), 2.0 * y, x, flip(y, z)]
    } else {
        [face(0.0, x), 2.0 * x, flip(x, -z), -y]
    }
}

/// Evaluates `llvm.amdgcn.NAME` on operands of at most 64 bits, with short vectors packed into
/// one word. The result has `bits` bits. `None` if the intrinsic is unknown.
pub fn apply(name: &str, args: &[Val<'_>], bits: u32, lane: usize) -> Option<Cell> {
    let pack = |arg: &Val<'_>| arg.cells.iter().rfold(0, |word, cell| word << 16 | cell.bits);
    let words: smallvec::SmallVec<[u64; 4]> = args.iter().map(pack).collect();
    let float = |word: u64| decode(word, F32);
    let (mut approximate, below) = (false, low_mask(lane as u32));
    let result = match (name, &words[..]) {
        ("mbcnt.lo", &[mask, base]) => u64::from((mask & below).count_ones()) + base,
        ("mbcnt.hi", &[mask, base]) => u64::from((mask & below >> 32).count_ones()) + base,
        ("mul.u24", &[a, b]) => field(a, 24, 0) * field(b, 24, 0),
        ("mul.i24", &[a, b]) => (sign_extend(a, 24) * sign_extend(b, 24)) as u64,
        ("mulhi.u24", &[a, b]) => (field(a, 24, 0) * field(b, 24, 0)) >> 32,
        ("mulhi.i24", &[a, b]) => ((sign_extend(a, 24) * sign_extend(b, 24)) >> 32) as u64,
        ("ubfe" | "sbfe", &[x, offset, width]) => {
            let (offset, width) = (offset as u32 % bits, width as u32 % bits);
            match (width.min(bits - offset), name) {
                (0, _) => 0,
                (width, "ubfe") => x >> offset & low_mask(width),
                (width, _) => sign_extend(x >> offset, width) as u64,
            }
        }
        ("sffbh", &[x]) => match sign_extend(x, bits) {
            0 | -1 => u64::MAX,
            n => u64::from((n ^ n >> 63).leading_zeros() - (64 - bits)),
        },
        ("perm", &[high, low, selectors]) => permute(high, low, selectors),
        ("alignbyte", &[high, low, count]) => (high << 32 | low) >> (8 * (count & 3)),
        ("lerp", &[a, b, c]) => {
            let mean = |i| (field(a, 8, i) + field(b, 8, i) + (field(c, 8, i) & 1)) / 2;
            (0..4).map(|i| mean(i) << (8 * i)).sum()
        }
        ("sad.u8", &[a, b, c]) => sad(a, b, 8, false) + c,
        ("sad.hi.u8", &[a, b, c]) => (sad(a, b, 8, false) << 16) + c,
        ("sad.u16", &[a, b, c]) => sad(a, b, 16, false) + c,
        ("msad.u8", &[a, b, c]) => sad(a, b, 8, true) + c,
        ("qsad.pk.u16.u8" | "mqsad.pk.u16.u8", &[window, b, sums]) => {
            let sum = |i| sad(window >> (8 * i), b, 8, name.starts_with('m')) + field(sums, 16, i);
            (0..4).map(|i| (sum(i) & 0xffff) << (16 * i)).sum()
        }
        ("s.quadmask", &[x]) => (0..16).map(|i| u64::from(field(x, 4, i) != 0) << i).sum(),
        ("s.wqm", &[x]) => (0..16).filter(|&i| field(x, 4, i) != 0).map(|i| 15 << (4 * i)).sum(),
        ("s.bitreplicate", &[x]) => (0..32).map(|i| (3 * field(x, 1, i)) << (2 * i)).sum(),
        ("sdot2" | "udot2", [_, _, _, _]) => dot(&words, 16, [name == "sdot2"; 3]),
        ("sdot4" | "udot4", [_, _, _, _]) => dot(&words, 8, [name == "sdot4"; 3]),
        ("sdot8" | "udot8", [_, _, _, _]) => dot(&words, 4, [name == "sdot8"; 3]),
        ("fdot2", &[a, b, c, clamp]) => {
            let term = |i, sum| {
                fused(decode(field(a, 16, i), F16), decode(field(b, 16, i), F16), sum, F32)
            };
            let sum = round(term(0, term(1, float(c))), F32);
            approximate = true;
            encode(if clamp == 1 { sum.clamp(0.0, 1.0) } else { sum }, F32)
        }
        ("sudot4" | "sudot8", &[first, a, second, b, sum, clamp]) => dot(
            &[a, b, sum, clamp],
            if name == "sudot4" { 8 } else { 4 },
            [first == 1, second == 1, true],
        ),
        // The order of their sums is not documented.
        (_, [_, _, _, ..]) if name.starts_with("fdot2") || name.starts_with("dot4.f32.") => {
            return Some(Cell::UNDEF);
        }
        ("bitop3", &[a, b, c, table]) => {
            let row = |i: u32| (a >> i & 1) << 2 | (b >> i & 1) << 1 | c >> i & 1;
            (0..32).map(|i| (table >> row(i) & 1) << i).sum()
        }
        ("prng.b32", &[x]) => x << 1 ^ if x >> 31 == 1 { 197 } else { 0 },
        ("ashr.pk.i8.i32" | "ashr.pk.u8.i32", &[a, b, shift]) => {
            let least = if name == "ashr.pk.i8.i32" { -128 } else { 0 };
            let byte =
                |x| (sign_extend(x, 32) >> (shift & 31)).clamp(least, least + 255) as u64 & 0xff;
            byte(a) | byte(b) << 8
        }
        ("cvt.pkrtz", &[a, b]) => {
            approximate = float(a).is_nan() || float(b).is_nan();
            truncate_to_half(float(a)) | truncate_to_half(float(b)) << 16
        }
        ("cvt.pknorm.i16" | "cvt.pknorm.u16", &[a, b]) => {
            let (low, scale) = if name.ends_with("i16") { (-1.0, 32767.0) } else { (0.0, 65535.0) };
            let half =
                |x| (float(x).clamp(low, 1.0) * scale).round_ties_even() as i64 as u64 & 0xffff;
            half(a) | half(b) << 16
        }
        ("cvt.pk.u16", &[a, b]) => a.min(0xffff) | b.min(0xffff) << 16,
        ("cvt.pk.i16", &[a, b]) => {
            let half = |x| sign_extend(x, 32).clamp(-0x8000, 0x7fff) as u64 & 0xffff;
            half(a) | half(b) << 16
        }
        ("cvt.pk.u8.f32", &[x, index, old]) => {
            approximate = float(x).fract() != 0.0;
            let at = 8 * (index & 3);
            old & !(0xff << at) | u64::from(float(x) as u8) << at
        }
        ("cvt.off.f32.i4", &[x]) => encode(sign_extend(x, 4) as f64 / 16.0, F32),
        ("cubeid" | "cubema" | "cubesc" | "cubetc", &[x, y, z]) => {
            let which = ["cubeid", "cubema", "cubesc", "cubetc"].iter().position(|&n| n == name)?;
            approximate = words.iter().any(|&word| float::class(word, F32) & 0x93 != 0);
            encode(round(cube(float(x), float(y), float(z))[which], F32), F32)
        }
        _ => return None,
    };
    let cell = Cell::exact(result & low_mask(bits)).open_if(approximate);
    Some(cell.tainted_by(args.iter().flat_map(|arg| arg.cells)))
}
