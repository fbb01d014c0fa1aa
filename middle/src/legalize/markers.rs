//! Turns the markers of pointers' origins into plain arithmetic.

use egisel_mir::info::Space;

use super::frame;
use crate::module::usage::aperture;
use crate::ssa::{Function, Op, Pure, Value};

/// Fails with the frame's size if that is too large.
pub fn remove_markers(graph: &mut Function) -> Result<(), u64> {
    let uses = graph.sweep();
    let mut slots = Vec::new();
    for value in (0..uses.len() as u32).map(Value).filter(|value| uses[value.index()] > 0) {
        graph.stamp = graph[value].stamp;
        let plain = match (graph[value].op, graph[value].args.first().copied()) {
            (Op::Object(id), None) => {
                slots.push((id, value));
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
            (Op::IsPrivate, Some(pointer)) => {
                let private = graph.leaf(Op::Input(aperture(Space::Private)), 32);
                let high = graph.high(pointer);
                graph.binary(Pure::Eq, high, private)
            }
            _ => continue,
        };
        graph.replace(value, plain);
    }
    frame::lay_out(graph, &slots)?;
    graph.refresh();
    Ok(())
}
