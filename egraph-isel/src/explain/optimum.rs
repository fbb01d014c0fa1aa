//! Extraction as an integer linear program, so that a solver can say how far it is from the optimum.

use std::fmt::Write;

use crate::Selection;
use crate::cover::{Bank, Origin, Slot};

/// The choice among a function's tiles, with the banks of its phis and effects as extraction settled them.
pub struct Problem {
    /// In CPLEX's LP format. Variable `tN` says whether tile N is chosen.
    pub program: String,
    pub tiles: usize,
    /// The objective at extraction's own choice.
    pub extracted: f64,
}

pub(super) fn problem(selection: &Selection) -> Problem {
    let Selection { cover, demands, extraction, .. } = selection;
    let is_copy = |tile: u32| cover.tiles[tile as usize].origin == Origin::Copy;
    let tiles_of = |slot: Slot| {
        let item = cover.item(slot);
        let is_made_here = move || {
            cover
                .tiles
                .get(extraction.choice(slot) as usize)
                .is_some_and(|it| it.origin != Origin::Copy)
        };
        item.tiles.clone().filter(move |&tile| {
            cover.tiles[tile as usize].slot == slot
                && (item.leaf.is_none() || is_copy(tile) || is_made_here())
        })
    };
    let sum = |slot: Slot| tiles_of(slot).map(|tile| format!("\n + t{tile}")).collect::<String>();
    let (mut objective, mut constraints, mut names) = (String::new(), String::new(), String::new());
    let (mut extracted, mut tiles) = (0.0, 0);
    for &item in &cover.order {
        let slots = [Bank::Lanes, Bank::Wave].map(|bank| Slot::new(item, bank));
        for tile in slots.into_iter().flat_map(tiles_of) {
            let (slot, cost) =
                (cover.tiles[tile as usize].slot, f64::from(cover.tiles[tile as usize].weighted));
            let _ = writeln!(objective, " + {cost} t{tile}");
            let _ = writeln!(names, " t{tile}");
            for leaf in cover.leaves(tile) {
                let _ = writeln!(constraints, "{} - t{tile} >= 0", sum(leaf));
            }
            tiles += 1;
            if extraction.is_needed(slot) && extraction.choice(slot) == tile {
                extracted += cost;
            }
        }
        // Two copies of each other are the only cycle that tiles can make.
        if let [Some(there), Some(back)] =
            slots.map(|slot| tiles_of(slot).find(|&tile| is_copy(tile)))
        {
            let _ = writeln!(constraints, " t{there} + t{back} <= 1");
        }
    }
    for (_, &slot) in demands.iter().zip(&extraction.roots).filter(|it| !it.0.is_idle(cover)) {
        let _ = writeln!(constraints, "{} >= 1", sum(slot));
    }
    let program = format!("Minimize\n{objective}Subject To\n{constraints}Binary\n{names}End\n");
    Problem { program, tiles, extracted }
}
