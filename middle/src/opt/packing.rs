//! Joins like operations on two halves, or two floats, into packed ones: superword-level parallelism.
//!
//! [`pairs`] finds values that belong side by side. A pair of operations is packed if that saves
//! more than it takes to bring its operands together, and if neither must come before the other.

mod pairs;

use rustc_hash::FxHashMap;

use crate::analysis::placement::Placement;
use crate::analysis::users::{User, Users};
use crate::ssa::{Flags, Function, NONE, Op, Pure, Value, Values};
use pairs::{Home, Lane, Pairs};

pub fn pack(graph: &mut Function) {
    let mut has_work = [false; 2];
    for value in
        (0..graph.nodes.len() as u32).map(Value).filter(|&it| pairs::is_arithmetic(graph, it))
    {
        has_work[usize::from(graph[value].bits == 32)] = true;
    }
    let packs =
        [16, 32].map(|bits| has_work[bits as usize / 32] && graph.choose("packs", &[(32, bits)]));
    if packs == [false; 2] {
        return;
    }
    let uses = graph.sweep();
    let placement = Placement::in_order(graph, &graph.loops);
    let pairs = Pairs::find(graph, &placement, &uses, packs);
    let mixes = graph.choose("mixes", &[]);
    let mut packer = Packer {
        graph,
        mixes,
        is_packed: pairs.all.iter().map(|it| it.lanes.is_some()).collect(),
        pairs,
    };
    packer.drop_unprofitable();
    if packer.packed().next().is_none() {
        return;
    }
    packer.drop_dependent(&placement, &Users::new(packer.graph, &placement.order));
    packer.drop_unprofitable();
    packer.rewrite(&placement);
}

struct Packer<'a> {
    graph: &'a mut Function,
    pairs: Pairs,
    /// By pair.
    is_packed: Vec<bool>,
    mixes: bool,
}

impl Packer<'_> {
    fn packed(&self) -> impl Iterator<Item = (usize, &[Lane; 2])> {
        let all = self.pairs.all.iter().enumerate().filter(|it| self.is_packed[it.0]);
        all.filter_map(|(index, pair)| Some((index, pair.lanes.as_ref()?)))
    }

    /// The registers that hold both operands as they are, and where each is in them.
    fn shared_home(&self, [x, y]: [Value; 2]) -> Option<(Home, [u8; 2])> {
        let ((home, low), (other, high)) =
            (self.pairs.home(self.graph, x)?, self.pairs.home(self.graph, y)?);
        let is_together = match home {
            Home::Part(..) => true,
            // Two floats can be made in neighbouring registers, but one must not wait for the other.
            Home::Pair(index) => {
                self.is_packed[index]
                    || self.graph[x].bits == 32 && (x != y || self.graph[x].op == Op::Phi)
            }
        };
        (home == other && is_together).then_some((home, [low, high]))
    }

    /// The instructions that it takes to bring two operands together.
    fn moves(&self, [x, y]: [Value; 2]) -> f32 {
        let is_half = self.graph[x].bits == 16;
        match [x, y].map(|it| self.graph.constant(it)) {
            [Some(a), Some(b)] if a == b && (is_half || a << 41 == 0) => 0.25,
            [Some(_), Some(_)] if is_half => 0.5,
            _ if self.shared_home([x, y]).is_some() || is_half && x == y => 0.0,
            _ if is_half || x == y => 1.0,
            _ => 2.0,
        }
    }

    /// A pair of halves that stays apart must be joined for its users, so those are judged together.
    fn drop_unprofitable(&mut self) {
        let mut sharers: FxHashMap<[Value; 2], f32> = FxHashMap::default();
        self.packed()
            .flat_map(|it| Lane::operands(it.1))
            .for_each(|both| *sharers.entry(both).or_default() += 1.0);
        let mut leaders: Vec<usize> = (0..self.is_packed.len()).collect();
        let leader = |leaders: &mut [usize], mut index: usize| {
            while leaders[index] != index {
                (leaders[index], index) = (leaders[leaders[index]], leaders[index]);
            }
            index
        };
        let mut gains = vec![0.0; leaders.len()];
        for (index, lanes) in self.packed() {
            let pair = &self.pairs.all[index];
            let is_half = self.graph[pair.values[0]].bits == 16;
            let mut gain = f32::from(
                u8::from(lanes[0].operator.is_some()) + u8::from(is_half && pair.is_joined),
            );
            for both in Lane::operands(lanes) {
                // An operation on one float can widen a half for nothing.
                let widens =
                    self.mixes && both.iter().all(|&it| self.graph[it].op == Op::Pure(Pure::FPExt));
                gain -= (self.moves(both) + if widens { 2.0 } else { 0.0 }) / sharers[&both];
                if let Some((Home::Pair(source), _)) = self.shared_home(both).filter(|_| is_half) {
                    let [own, other] = [index, source].map(|it| leader(&mut leaders, it));
                    leaders[own] = other;
                }
            }
            gains[index] = gain;
        }
        let mut totals = vec![0.0; leaders.len()];
        (0..gains.len()).for_each(|index| totals[leader(&mut leaders, index)] += gains[index]);
        (0..gains.len())
            .for_each(|index| self.is_packed[index] &= totals[leader(&mut leaders, index)] > 0.2);
    }

    /// Walks each block as if the pairs were one node, and splits one wherever the walk sticks.
    fn drop_dependent(&mut self, placement: &Placement, users: &Users) {
        let graph = &*self.graph;
        let is_near = |a: Value, b: Value| {
            placement.block(a) == placement.block(b)
                && graph[a].op != Op::Phi
                && graph[b].op != Op::Phi
        };
        let (mut missing, mut next_effect) =
            (vec![0; graph.nodes.len()], vec![NONE; graph.nodes.len()]);
        for both in graph.blocks.iter().flat_map(|block| block.body.windows(2)) {
            (next_effect[both[0].index()], missing[both[1].index()]) = (both[1], 1);
        }
        for &value in &placement.order {
            missing[value.index()] +=
                graph[value].args.iter().filter(|&&arg| is_near(arg, value)).count();
        }
        let mut ready: Vec<Value> =
            placement.order.iter().copied().filter(|it| missing[it.index()] == 0).collect();
        let (mut is_held, mut unfinished) =
            (vec![false; graph.nodes.len()], placement.order.iter());
        loop {
            while let Some(value) = ready.pop() {
                let pair = self
                    .pairs
                    .pair_of(value)
                    .filter(|&it| self.is_packed[it] && graph[value].op != Op::Phi);
                let both = pair.map_or([value, NONE], |index| self.pairs.all[index].values);
                if pair.is_some() && !both.iter().any(|it| is_held[it.index()]) {
                    is_held[value.index()] = true;
                    continue;
                }
                for done in both.into_iter().filter(|&it| it != NONE) {
                    is_held[done.index()] = false;
                    let readers = users.of(done).iter().filter_map(|&user| match user {
                        User::Node(node) => is_near(done, node).then_some(node),
                        User::Branch(_) => None,
                    });
                    for next in readers.chain([next_effect[done.index()]]).filter(|&it| it != NONE)
                    {
                        missing[next.index()] -= 1;
                        ready.extend((missing[next.index()] == 0).then_some(next));
                    }
                }
            }
            // All that comes before the first node to be held is done, and stays so.
            let Some(&held) = unfinished.find(|it| is_held[it.index()]) else { return };
            self.pairs.pair_of(held).inspect(|&index| self.is_packed[index] = false);
            ready.push(held);
        }
    }

    fn join(&mut self, [x, y]: [Value; 2]) -> Value {
        match self.graph[x].bits {
            16 => self.graph.intrinsic("pack-halves", 32, Flags::NONE, &[x, y]),
            _ => self.graph.binary(Pure::Pack, x, y),
        }
    }

    /// One value that has both operands, and where each is in it.
    fn operand(&mut self, [x, y]: [Value; 2]) -> (Value, [u8; 2]) {
        let bits = self.graph[x].bits;
        match (self.shared_home([x, y]), self.graph.constant(x)) {
            (_, Some(number)) if x == y => (self.graph.int(2 * bits, number), [0, 0]),
            (Some((Home::Pair(index), places)), _) => {
                (self.join(self.pairs.all[index].values), places)
            }
            (Some((Home::Part(whole, _), places)), _) if self.graph[whole].bits == 2 * bits => {
                (whole, places)
            }
            (Some((Home::Part(whole, first), places)), _) => {
                (self.graph.make(Op::Slice(first), 64, Flags::NONE, &[whole]), places)
            }
            (None, _) if x == y && bits == 16 => {
                (self.graph.intrinsic("padded", 32, Flags::NONE, &[x]), [0, 0])
            }
            (None, _) => (self.join([x, y]), [0, 1]),
        }
    }

    fn rewrite(&mut self, placement: &Placement) {
        let packed: Vec<_> = self
            .packed()
            .map(|(index, lanes)| (self.pairs.all[index].values, lanes.clone()))
            .collect();
        for ([a, b], lanes) in packed {
            self.graph.stamp = self.graph[a].stamp.min(self.graph[b].stamp);
            let bits = 2 * self.graph[a].bits;
            let whole = if let Some(operator) = lanes[0].operator {
                let (mut args, mut control) = (Values::new(), u64::from(lanes[0].negated) << 6);
                for (index, both) in Lane::operands(&lanes).enumerate() {
                    let (whole, [low, high]) = self.operand(both);
                    control |= u64::from(low | high << 3) << index;
                    args.push(whole);
                }
                args.push(self.graph.int(32, control));
                self.graph.intrinsic(operator, bits, Flags::NONE, &args)
            } else {
                let args: Values = Lane::operands(&lanes).map(|both| self.join(both)).collect();
                let phi = self.graph.new_phi(placement.block(a), bits, &args);
                (self.graph[phi].divergent, self.graph[phi].kept) =
                    (true, self.graph[a].kept || self.graph[b].kept);
                phi
            };
            let low = self.graph.convert(Pure::Trunc, bits / 2, whole);
            let high = match bits {
                64 => self.graph.high(whole),
                _ => {
                    let shifted = self.graph.by(Pure::LShr, whole, 16);
                    self.graph.convert(Pure::Trunc, 16, shifted)
                }
            };
            self.graph.replace(a, low);
            self.graph.replace(b, high);
        }
        self.graph.refresh();
    }
}
