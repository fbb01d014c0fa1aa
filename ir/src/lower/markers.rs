//! Lays out the frame, and turns the markers of pointers' origins into plain arithmetic.

use super::facts::PRIVATE_LIMIT;
use super::graph::{Graph, Op};
use super::usage::aperture;
use crate::flat::{Flags, Pure, Value};
use egisel_gcn::abi::{Convention, FunctionInfo, Input, Space};

/// Fails with the frame's size if that is too large.
pub fn remove_markers(graph: &mut Graph, info: &mut FunctionInfo) -> Result<(), u64> {
    let uses = graph.sweep();
    let mut slots = Vec::new();
    for value in (0..uses.len() as u32).map(Value).filter(|value| uses[value.index()] > 0) {
        graph.stamp = graph[value].stamp;
        let plain = match (graph[value].op, graph[value].args.first().copied()) {
            (Op::Object(id), None) => {
                slots.push((graph.objects[id as usize], value));
                continue;
            }
            (Op::Object(_) | Op::Opaque | Op::Flatten(Space::Global), Some(pointer)) => pointer,
            (Op::Flatten(space), Some(pointer)) => {
                let (is_null, zero) = (graph.by(Pure::Eq, pointer, u64::MAX), graph.int(32, 0));
                let aperture = graph.leaf(Op::Input(aperture(space)), 32);
                let words = [pointer, aperture].map(|word| graph.select(is_null, zero, word));
                graph.join_words(&words)
            }
            (Op::Unflatten(_), Some(pointer)) => {
                let (is_null, null, low) =
                    (graph.by(Pure::Eq, pointer, 0), graph.int(32, u64::MAX), graph.low(pointer));
                graph.select(is_null, null, low)
            }
            _ => continue,
        };
        graph.replace(value, plain);
    }
    let base = match info.convention {
        Convention::Callable { .. } => graph.leaf(Op::Input(Input::FrameBase), 32),
        _ => graph.int(32, 0),
    };
    // Small slots come first, where offset fields reach them.
    slots.sort_by_key(|(object, _)| object.slot);
    let mut end = 0u64;
    for (object, value) in slots {
        let start = end.next_multiple_of(object.align.into());
        end = start + u64::from(object.slot.unwrap_or(0).max(1));
        info.frame_align = info.frame_align.max(object.align);
        let offset = graph.int(32, start);
        let address = graph.flagged(Pure::Add, Flags::NUW, base, offset);
        graph.replace(value, address);
    }
    if end > PRIVATE_LIMIT {
        return Err(end);
    }
    info.frame_bytes = (end as u32).next_multiple_of(4);
    graph.refresh();
    Ok(())
}
