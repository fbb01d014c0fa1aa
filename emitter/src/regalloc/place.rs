//! Gives each bundle the lowest registers that are free wherever it is live.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use egisel_isa::Reg;
use egisel_mir::Set;

use super::Pool;
use super::banks::Partners;
use super::bundle::{Bundle, Bundles};
use super::busy::Busy;
use super::ranges::Ranges;
use super::watched::{Traffic, Watched};

/// Where the bundles of one bank went.
#[derive(Default)]
pub struct Placement {
    /// By bundle.
    pub places: Vec<u32>,
    /// One more than the highest place in use, `vcc` aside.
    pub count: u32,
}

/// What decides when a bundle is placed.
#[derive(Clone, Copy)]
struct Footprint {
    bundle: u32,
    width: u32,
    start: u32,
    end: u32,
    area: u32,
    /// Its place in the order that was last asked for.
    rank: u64,
}

type Order = fn(&Footprint) -> (Reverse<u32>, u32);

/// Orders to try. No one is best: tuples want to go first, and single words pack without waste in
/// the order of their definitions.
const ORDERS: [Order; 4] = [
    |shape| (Reverse(shape.width), shape.start),
    |shape| (Reverse(shape.area), shape.start),
    |shape| (Reverse(0), shape.start),
    |shape| (Reverse(shape.end), 0),
];

/// No processor gives out fewer registers at a time.
const GRANULE: u32 = 4;
/// Large functions try another order only if that may raise their occupancy.
const FEW_BUNDLES: usize = 400;
/// How often the bundles that cost a wave are moved to the front, and the most that are so treated.
const PROMOTIONS: usize = 3;
const MANY_BUNDLES: usize = 20_000;

fn shapes(bundles: &Bundles) -> Vec<Footprint> {
    let free =
        bundles.all.iter().enumerate().filter(|(_, b)| !b.tracks.is_empty() && b.place.is_none());
    let shapes = free.map(|(index, bundle)| {
        let mut shape = Footprint {
            bundle: index as u32,
            width: bundle.tracks.len() as u32,
            start: u32::MAX,
            end: 0,
            area: 0,
            rank: 0,
        };
        bundle.tracks.iter().flatten().for_each(|segment| {
            (shape.start, shape.end) = (shape.start.min(segment.start), shape.end.max(segment.end));
            shape.area += segment.end - segment.start;
        });
        shape
    });
    shapes.collect()
}

fn sort(shapes: &mut [Footprint], order: Order) {
    for shape in shapes.iter_mut() {
        let (Reverse(first), second) = order(shape);
        shape.rank = u64::from(!first) << 32 | u64::from(second);
    }
    shapes.sort_unstable_by_key(|shape| u128::from(shape.rank) << 32 | u128::from(shape.bundle));
}

fn fit(busy: &Busy, bundle: &Bundle, places: Set) -> Option<u16> {
    free_places(busy, bundle, places).first()
}

fn free_places(busy: &Busy, bundle: &Bundle, mut places: Set) -> Set {
    for (offset, track) in bundle.tracks.iter().enumerate() {
        let taken = track
            .iter()
            .fold(Set::EMPTY, |taken, segment| taken | busy.taken(segment.start, segment.end));
        places = places & !taken.lowered(offset);
    }
    places
}

fn occupy(busy: &mut Busy, bundle: &Bundle, place: u16) {
    for (place, track) in (place..).zip(&bundle.tracks) {
        track.iter().for_each(|segment| busy.take(segment.start, segment.end, Set::single(place)));
    }
}

/// Places a bank of registers, if it fits. No placement can use fewer than `least`, and `worth`
/// says what a count is worth in waves.
pub fn registers(
    bundles: &Bundles,
    ranges: &Ranges,
    pool: &Pool,
    least: u32,
    worth: impl Fn(u32) -> u32,
) -> Option<Placement> {
    let mut shapes = shapes(bundles);
    let mut best: Option<Placement> = None;
    let mut best_order = ORDERS[0];
    for order in ORDERS {
        sort(&mut shapes, order);
        let limit = best.as_ref().map_or(u32::MAX, |best| best.count - 1);
        if let Some(better) = in_order(bundles, ranges, pool, &shapes, limit, lowest) {
            (best, best_order) = (Some(better), order);
        }
        let is_enough = |count| {
            count <= least.next_multiple_of(GRANULE) && worth(count) == worth(least)
                || ((shapes.len() > FEW_BUNDLES || pool.vcc.is_some() || worth(1) == 1)
                    && worth(count) == worth(least))
        };
        if best.as_ref().is_some_and(|best| is_enough(best.count)) {
            break;
        }
    }
    let mut best = best?;
    let Some(goal) = (least..best.count).rev().find(|&count| worth(count) > worth(best.count))
    else {
        return Some(best);
    };
    if shapes.len() > MANY_BUNDLES || !ranges.calls.is_empty() {
        return Some(best);
    }
    // What ends up highest was placed too late.
    sort(&mut shapes, best_order);
    let mut places = best.places.clone();
    for _ in 0..PROMOTIONS {
        shapes.sort_by_key(|shape| places[shape.bundle as usize] + shape.width <= goal);
        let Some(other) = in_order(bundles, ranges, pool, &shapes, u32::MAX, lowest) else { break };
        places.clone_from(&other.places);
        best = if other.count < best.count { other } else { best };
        if best.count <= goal {
            break;
        }
    }
    Some(best)
}

/// Places the bundles again within `limit` registers, each in the bank that its partners leave.
pub fn for_banks(
    bundles: &Bundles,
    ranges: &Ranges,
    pool: &Pool,
    partners: &[Partners],
    limit: u32,
) -> Option<Placement> {
    if partners.iter().all(|own| own.is_empty()) {
        return None;
    }
    let mut shapes = shapes(bundles);
    sort(&mut shapes, ORDERS[0]);
    in_order(bundles, ranges, pool, &shapes, limit, |shape, free, places| {
        match &partners[shape.bundle as usize] {
            own if own.is_empty() => free.first(),
            own => least_conflict(free, own, places, limit.saturating_sub(shape.width)),
        }
    })
}

/// Places the scalars again, with those that the vector ALU reads apart. They fit `count` registers.
pub fn apart(
    bundles: &Bundles,
    ranges: &Ranges,
    pool: &Pool,
    traffic: &[Traffic],
    count: u32,
) -> Option<Placement> {
    let mut watched =
        Watched { pairs: Set::EMPTY, below: pool.capacity().saturating_sub(count) as u16 };
    for (bundle, _) in bundles.all.iter().zip(traffic).filter(|it| it.1.is_watched) {
        bundle.place.inspect(|&place| watched.add(place, bundle.tracks.len()));
    }
    let mut shapes = shapes(bundles);
    sort(&mut shapes, ORDERS[0]);
    shapes.sort_by_key(|shape| !traffic[shape.bundle as usize].is_watched);
    in_order(bundles, ranges, pool, &shapes, u32::MAX, |shape, free, _| {
        watched.choose(traffic[shape.bundle as usize], shape.width as usize, free & pool.allowed)
    })
}

fn lowest(_: &Footprint, free: Set, _: &[u32]) -> Option<u16> {
    free.first()
}

const UNPLACED: u32 = u32::MAX;

/// Of the lowest free place in each bank, the one that keeps the fewest pairs apart.
fn least_conflict(free: Set, partners: &Partners, places: &[u32], highest: u32) -> Option<u16> {
    let conflicts = |place: u16| -> u64 {
        let placed = partners.iter().filter(|it| places[it.bundle as usize] != UNPLACED);
        let clashing = placed.filter(|it| {
            (u32::from(place) + it.own_word) % it.banks
                == (places[it.bundle as usize] + it.word) % it.banks
        });
        clashing.map(|it| u64::from(it.weight)).sum()
    };
    let lowest = (0..4).filter_map(|bank| (free & Set::every(4, bank)).first());
    lowest
        .filter(|&place| u32::from(place) <= highest)
        .min_by_key(|&place| (conflicts(place), place))
}

fn in_order(
    bundles: &Bundles,
    ranges: &Ranges,
    pool: &Pool,
    shapes: &[Footprint],
    limit: u32,
    mut choose: impl FnMut(&Footprint, Set, &[u32]) -> Option<u16>,
) -> Option<Placement> {
    let mut busy = Busy::new(ranges.positions());
    let mut places = vec![UNPLACED; bundles.all.len()];
    let end_of = |bundle: &Bundle, place: u16| {
        let is_special = pool.vcc.is_some() && !Reg(place).is_sgpr();
        if is_special { 0 } else { u32::from(place) + bundle.tracks.len() as u32 }
    };
    let mut count = 0;
    ranges.calls.iter().for_each(|&call| busy.take(call, call + 1, !pool.preserved));
    for (bundle, slot) in bundles.all.iter().zip(&mut places) {
        if let Some(place) = bundle.place {
            occupy(&mut busy, bundle, place);
            (*slot, count) = (place.into(), count.max(end_of(bundle, place)));
        }
    }
    let gain = |shape: &Footprint| bundles.all[shape.bundle as usize].vcc_gain;
    let mut masks: Vec<&Footprint> = shapes.iter().filter(|shape| gain(shape) > 0).collect();
    masks.sort_by_key(|shape| shape.area / gain(shape));
    for shape in masks {
        let bundle = &bundles.all[shape.bundle as usize];
        if let Some(place) = fit(&busy, bundle, pool.places_for(bundle) & Set::single(Reg::VCC.0)) {
            occupy(&mut busy, bundle, place);
            places[shape.bundle as usize] = place.into();
        }
    }
    for shape in shapes {
        let (index, bundle) = (shape.bundle as usize, &bundles.all[shape.bundle as usize]);
        if places[index] == UNPLACED {
            let free = free_places(&busy, bundle, pool.places_for(bundle));
            let place = choose(shape, free, &places)?;
            occupy(&mut busy, bundle, place);
            (places[index], count) = (place.into(), count.max(end_of(bundle, place)));
        }
        if count > limit {
            return None;
        }
    }
    Some(Placement { places, count })
}

/// Places a bank of spill slots, of which there are as many as it takes.
pub fn slots(bundles: &Bundles, ranges: &Ranges, pool: &Pool) -> Placement {
    let mut placement = Placement { places: vec![0; bundles.all.len()], ..Placement::default() };
    let mut shapes = shapes(bundles);
    shapes.retain(|shape| shape.area > 0);
    shapes.sort_unstable_by_key(|shape| (shape.start, shape.bundle));
    let mut busy = Busy::new(ranges.positions());
    // Past the slots that a set can name, a bundle has its own from its start to its end. These
    // are heaps of those ends and slots, by width.
    let mut overflow: Vec<BinaryHeap<Reverse<(u32, u32)>>> =
        vec![BinaryHeap::new(); usize::from(u8::MAX) + 1];
    for shape in shapes {
        let bundle = &bundles.all[shape.bundle as usize];
        let place = if let Some(place) = fit(&busy, bundle, pool.places_for(bundle)) {
            occupy(&mut busy, bundle, place);
            place.into()
        } else {
            let taken = &mut overflow[shape.width as usize];
            let has_ended = taken.peek().is_some_and(|&Reverse((end, _))| end <= shape.start);
            let reused = if has_ended { taken.pop() } else { None };
            let place =
                reused.map_or(placement.count.max(Set::SIZE.into()), |Reverse((_, place))| place);
            taken.push(Reverse((shape.end, place)));
            place
        };
        placement.places[shape.bundle as usize] = place;
        placement.count = placement.count.max(place + shape.width);
    }
    placement
}
