//! Traces addresses to the objects that they point into. That tells which accesses cannot overlap,
//! and turns flat accesses into those of one space.

use egisel_mir::info::Space;

use super::users::{User, Users};
use crate::space::is_segment;
use crate::ssa::{BlockId, Flags, Function, NONE, Op, Pure, Value};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Origin {
    space: Option<Space>,
    class: Option<u32>,
    constant: bool,
}

impl Origin {
    fn either(self, other: Origin) -> Origin {
        Origin {
            space: self.space.filter(|_| self.space == other.space),
            class: self.class.filter(|_| self.class == other.class),
            constant: self.constant && other.constant,
        }
    }
}

pub fn trace_addresses(graph: &mut Function) {
    let live = graph.live_nodes();
    let origins = find_origins(graph, &live);
    let mut to_narrow = Vec::new();
    let mut answers = Vec::new();
    for &value in &live {
        if matches!(graph[value].op, Op::IsPrivate) {
            let space = origins[graph[value].args[0].index()].and_then(|origin| origin.space);
            answers.extend(space.map(|space| (value, space == Space::Private)));
        }
        let Some((_, access)) = graph.access(value) else { continue };
        let origin = origins[graph[value].args[0].index()].unwrap_or_default();
        // Private memory has no atomic instructions.
        let space = origin.space.filter(|&space| {
            access.space == Space::Flat && !(space == Space::Private && access.is_atomic())
        });
        let reads_only =
            graph.access(value).is_some_and(|(kind, access)| kind.is_load() && access.is_plain());
        let access = graph.access_mut(value);
        access.object = origin.class;
        access.invariant |= origin.constant && reads_only;
        access.space = space.unwrap_or(access.space);
        if space.is_some_and(is_segment) {
            to_narrow.push(value);
        }
    }
    if !to_narrow.is_empty() {
        let narrow = segment_addresses(graph, &live, &origins);
        for value in to_narrow {
            graph[value].args[0] = narrow[graph[value].args[0].index()];
        }
    }
    if !answers.is_empty() {
        for (test, is_private) in answers {
            let answer = graph.int(1, is_private.into());
            graph.replace(test, answer);
        }
        graph.refresh();
        graph.simplify();
    }
}

/// `None` is for a value that may be taken to point anywhere that suits: undef, or a cycle of it.
fn find_origins(graph: &Function, live: &[Value]) -> Vec<Option<Origin>> {
    let mut origins: Vec<Option<Origin>> = vec![None; graph.nodes.len()];
    live.iter().for_each(|&value| _ = update(graph, &mut origins, value));
    // Only a loop's phi comes before its arguments, and few change at a second look.
    let goes_back = |&id: &BlockId| graph[id].predecessors.iter().any(|&from| from >= id);
    let phis = graph.block_ids().filter(goes_back).flat_map(|id| &graph[id].phis);
    // In turn, so that a phi of many arguments is not looked at again for each.
    let mut work: std::collections::VecDeque<Value> = phis.copied().collect();
    let (mut queued, mut users) = (vec![false; graph.nodes.len()], None);
    work.iter().for_each(|phi| queued[phi.index()] = true);
    while let Some(value) = work.pop_front() {
        queued[value.index()] = false;
        if update(graph, &mut origins, value) {
            for &user in users.get_or_insert_with(|| Users::new(graph, live)).of(value) {
                if let User::Node(user) = user
                    && !std::mem::replace(&mut queued[user.index()], true)
                {
                    work.push_back(user);
                }
            }
        }
    }
    origins
}

/// Says whether a value's origin has changed.
#[inline]
fn update(graph: &Function, origins: &mut [Option<Origin>], value: Value) -> bool {
    let (node, of) = (&graph[value], |arg: &Value| origins[arg.index()]);
    let origin = match node.op {
        Op::Undef => None,
        Op::Object(id) => {
            let object = graph.objects[id as usize];
            Some(Origin {
                space: Some(object.space),
                class: Some(object.class),
                constant: object.constant,
            })
        }
        Op::Flatten(space) => {
            Some(Origin { space: Some(space), ..of(&node.args[0]).unwrap_or_default() })
        }
        Op::Pure(Pure::Add) | Op::Unflatten(_) => of(&node.args[0]),
        Op::Pure(Pure::Select) => node.args[1..].iter().filter_map(of).reduce(Origin::either),
        Op::Phi => node.args.iter().filter_map(of).reduce(Origin::either),
        _ => Some(Origin::default()),
    };
    let origin = origin.map(|new| origins[value.index()].map_or(new, |old| old.either(new)));
    std::mem::replace(&mut origins[value.index()], origin) != origin
}

/// A 32-bit twin for each flat pointer that is known to point into LDS or private memory.
fn segment_addresses(
    graph: &mut Function,
    live: &[Value],
    origins: &[Option<Origin>],
) -> Vec<Value> {
    let is_wanted = |graph: &Function, value: Value| {
        graph[value].bits == 64
            && origins[value.index()].is_some_and(|o| o.space.is_some_and(is_segment))
    };
    let mut narrow = vec![graph.leaf(Op::Undef, 32); origins.len()];
    let mut phis = Vec::new();
    for block in graph.block_ids() {
        for phi in graph[block]
            .phis
            .clone()
            .into_iter()
            .filter(|&phi| is_wanted(graph, phi))
            .collect::<Vec<_>>()
        {
            graph.stamp = graph[phi].stamp;
            narrow[phi.index()] = graph.new_phi(block, 32, &[]);
            phis.push(phi);
        }
    }
    for &value in live {
        if is_wanted(graph, value) && graph[value].op != Op::Phi {
            graph.stamp = graph[value].stamp;
            let arg = |i: usize| graph[value].args.get(i).copied().unwrap_or(NONE);
            let [a, b, c] = [0, 1, 2].map(arg);
            narrow[value.index()] = match graph[value].op {
                Op::Flatten(_) => a,
                Op::Pure(Pure::Select) => graph.select(a, narrow[b.index()], narrow[c.index()]),
                Op::Pure(Pure::Add) => {
                    let offset = low_word(graph, b);
                    let is_inside = graph[value].flags.contains(Flags::INBOUNDS)
                        && graph[offset].known.is_non_negative();
                    let flags = if is_inside { Flags::NUW } else { Flags::NONE };
                    graph.flagged(Pure::Add, flags, narrow[a.index()], offset)
                }
                _ => graph.low(value),
            };
        }
    }
    for phi in phis {
        graph[narrow[phi.index()]].args =
            graph[phi].args.iter().map(|arg| narrow[arg.index()]).collect();
    }
    narrow
}

/// The low word of a scaled index, computed in 32 bits.
fn low_word(graph: &mut Function, offset: Value) -> Value {
    for op in [Pure::Shl, Pure::Mul] {
        if let Some((index, scale)) =
            graph.with_constant(offset, op).filter(|found| op == Pure::Mul || found.1 < 32)
        {
            let index = graph.low(index);
            return graph.by(op, index, scale);
        }
    }
    graph.low(offset)
}
