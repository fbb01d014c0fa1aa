//! Gives each alloca that stays in memory its place in the frame. Those that are never alive
//! together share one.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::ops::RangeInclusive;

use egisel_mir::info::{Convention, Input, Space};
use rustc_hash::FxHashMap;

use crate::ssa::{BlockId, Flags, Function, Lifetime, Op, PRIVATE_LIMIT, Pure, Value};

/// For each block, how many visits the search for lifetimes may make. Slots that it does not reach
/// are taken to be always alive.
const VISITS: usize = 256;

/// A place among all the blocks' bodies, end to end.
type Point = (BlockId, usize);
const ALWAYS: RangeInclusive<Point> = (BlockId(0), 0)..=(BlockId(u32::MAX), 0);

/// The room that some slots take in turn.
struct SharedSlot {
    size: u32,
    align: u32,
    /// Each slot's object and address.
    slots: Vec<(u32, Value)>,
}

/// Asks for each slot's address to be replaced. Fails with the frame's size if that is too large.
pub fn lay_out(graph: &mut Function, slots: &[(u32, Value)]) -> Result<(), u64> {
    let lives = lifetimes(graph, slots);
    let mut places = share(graph, slots, lives);
    confuse_sharers(graph, &places);
    let base = match graph.info.convention {
        Convention::Callable { .. } => graph.leaf(Op::Input(Input::FrameBase), 32),
        _ => graph.int(32, 0),
    };
    // Small places come first, where offset fields reach them.
    places.sort_by_key(|place| (place.size, place.slots[0].1));
    let mut end = 0u64;
    for place in places {
        let start = end.next_multiple_of(place.align.into());
        end = start + u64::from(place.size.max(1));
        graph.info.frame_align = graph.info.frame_align.max(place.align);
        let offset = graph.int(32, start);
        let address = graph.flagged(Pure::Add, Flags::NUW, base, offset);
        place.slots.iter().for_each(|&(_, value)| graph.replace(value, address));
    }
    if end > PRIVATE_LIMIT {
        return Err(end);
    }
    graph.info.frame_bytes = (end as u32).next_multiple_of(4);
    Ok(())
}

/// The points of one slot's markers, each list in order.
#[derive(Default)]
struct Markers {
    starts: Vec<Point>,
    births: Vec<Point>,
    ends: Vec<Point>,
}

/// Takes the markers out, and gives for each slot a range that covers all of its life.
fn lifetimes(graph: &mut Function, slots: &[(u32, Value)]) -> Vec<RangeInclusive<Point>> {
    let mut markers: FxHashMap<u32, Markers> =
        slots.iter().map(|&(object, _)| (object, Markers::default())).collect();
    let mut are_traced = true;
    for id in graph.block_ids() {
        let (mut body, mut place) = (std::mem::take(&mut graph[id].body), 0);
        body.retain(|&mut value| {
            place += 1;
            let Op::Lifetime(marker) = graph[value].op else { return true };
            let list = match marker {
                Lifetime::Start(object) => markers.get_mut(&object).map(|own| &mut own.starts),
                Lifetime::Birth(object) => markers.get_mut(&object).map(|own| &mut own.births),
                Lifetime::End(object) => markers.get_mut(&object).map(|own| &mut own.ends),
                Lifetime::Unknown => {
                    are_traced = false;
                    None
                }
            };
            list.into_iter().for_each(|list| list.push((id, place)));
            false
        });
        graph[id].body = body;
    }
    let mut visits = if are_traced { VISITS * graph.blocks.len() + slots.len() } else { 0 };
    let mut seen = vec![u32::MAX; if slots.is_empty() { 0 } else { graph.blocks.len() }];
    let life = |&(object, _): &(u32, Value)| {
        let Markers { starts, births, ends } = &markers[&object];
        let mut work = if starts.is_empty() { births.clone() } else { starts.clone() };
        let (mut first, mut last) = (*work.first()?, *work.first()?);
        while let Some(start @ (block, _)) = work.pop() {
            visits = visits.checked_sub(1)?;
            let end =
                ends.get(ends.partition_point(|&end| end < start)).filter(|end| end.0 == block);
            (first, last) = (first.min(start), last.max(*end.unwrap_or(&(block, usize::MAX))));
            for next in graph[block].terminator.successors().filter(|_| end.is_none()) {
                if std::mem::replace(&mut seen[next.index()], object) != object {
                    work.push((next, 0));
                }
            }
        }
        Some(first..=last)
    };
    slots.iter().map(life).map(|life| life.unwrap_or(ALWAYS)).collect()
}

/// Goes through the slots as they come to life. Each takes the free place that fits it best.
fn share(
    graph: &Function,
    slots: &[(u32, Value)],
    lives: Vec<RangeInclusive<Point>>,
) -> Vec<SharedSlot> {
    let mut order: Vec<_> = lives.into_iter().zip(slots).collect();
    order.sort_by_key(|(life, _)| *life.start());
    let mut places: Vec<SharedSlot> = Vec::new();
    let (mut taken, mut free) = (BinaryHeap::new(), BTreeSet::new());
    for (life, &slot) in order {
        while let Some(&Reverse((end, index))) = taken.peek()
            && end < *life.start()
        {
            taken.pop();
            let place: &SharedSlot = &places[index];
            free.insert((place.size, index));
        }
        let object = graph.objects[slot.0 as usize];
        let size = object.slot.unwrap_or(0);
        let best = free.range((size, 0)..).next().or(free.last()).copied();
        best.inspect(|best| _ = free.remove(best));
        let index = best.map_or(places.len(), |(_, index)| index);
        if index == places.len() {
            places.push(SharedSlot { size, align: object.align, slots: Vec::new() });
        }
        let place = &mut places[index];
        (place.size, place.align) = (place.size.max(size), place.align.max(object.align));
        place.slots.push(slot);
        taken.push(Reverse((*life.end(), index)));
    }
    places
}

/// Slots that share a place overlap, whatever their types, so their accesses must stay in order.
fn confuse_sharers(graph: &mut Function, places: &[SharedSlot]) {
    let class = |slot: &(u32, Value)| graph.objects[slot.0 as usize].class;
    let shared = places.iter().filter(|place| place.slots.len() > 1);
    let classes: FxHashMap<u32, u32> = shared
        .flat_map(|place| place.slots.iter().map(|slot| (class(slot), class(&place.slots[0]))))
        .collect();
    if classes.is_empty() {
        return;
    }
    for access in
        graph.accesses.iter_mut().filter(|a| matches!(a.space, Space::Private | Space::Flat))
    {
        if access.object.is_none_or(|class| classes.contains_key(&class)) {
            (access.object, access.kind) = (access.object.map(|class| classes[&class]), 0);
            access.invariant &= access.object.is_none() && access.space == Space::Flat;
        }
    }
}
