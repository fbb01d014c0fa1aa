//! The intrinsics that rearrange the elements of vectors.

use crate::cell::{Cell, Val};

/// Evaluates `llvm.vector.NAME`, whose elements have `size` cells and whose result has `cells`.
/// `None` if the intrinsic is unknown, or an index is out of range.
pub fn rearrange(name: &str, args: &[Val<'_>], size: usize, cells: usize) -> Option<Vec<Cell>> {
    let start = |index: &Val<'_>| (index.bits() as usize).checked_mul(size);
    let ways = || name.chars().next_back()?.to_digit(9).map(|n| n as usize).filter(|&n| n > 1);
    let result: Vec<Cell> = match (name, args) {
        ("reverse", [a]) => a.cells.rchunks(size).flatten().copied().collect(),
        ("extract", [a, at]) => a.cells.get(start(at)?..)?.get(..cells)?.into(),
        ("insert", [a, part, at]) => {
            let mut whole = a.cells.to_vec();
            whole.get_mut(start(at)?..)?.get_mut(..part.cells.len())?.copy_from_slice(part.cells);
            whole
        }
        ("splice.left", [a, b, by]) => {
            [a.cells.get(start(by)?..)?, b.cells.get(..start(by)?)?].concat()
        }
        ("splice.right", [a, b, by]) => {
            let kept = cells.checked_sub(start(by)?)?;
            [a.cells.get(kept..)?, b.cells.get(..kept)?].concat()
        }
        (_, [first, ..]) if name.starts_with("interleave") => {
            let row = |i| args.iter().filter_map(move |arg| arg.cells.chunks(size).nth(i));
            (0..first.cells.len() / size).flat_map(row).flatten().copied().collect()
        }
        (_, [a]) if name.starts_with("deinterleave") => {
            let ways = ways()?;
            let way = |way| a.cells.chunks(size).skip(way).step_by(ways);
            (0..ways).flat_map(way).flatten().copied().collect()
        }
        _ => return None,
    };
    (result.len() == cells).then_some(result)
}
