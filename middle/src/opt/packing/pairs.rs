//! Finds values that belong side by side.
//!
//! Pairs start where values are joined and where they come as two parts of one, and spread to like
//! operands and like users. They spread through any operation, though few can be packed.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use crate::analysis::placement::Placement;
use crate::ssa::{Function, Node, Op, Pure, Value, Values};

/// How many users of a value are tried as mates.
const MOST_USERS: usize = 32;
const UNPAIRED: u32 = u32::MAX;

/// A node as one half of a packed operation, or of a phi.
#[derive(Clone)]
pub struct Lane {
    pub operator: Option<&'static str>,
    args: Values,
    /// A bit for each argument.
    pub negated: u8,
}

impl Lane {
    pub fn operands([low, high]: &[Lane; 2]) -> impl Iterator<Item = [Value; 2]> {
        low.args.iter().zip(&high.args).map(|(&x, &y)| [x, y])
    }

    fn commuted(&self) -> Lane {
        let mut other = self.clone();
        other.args.swap(0, 1);
        if !self.operator.is_some_and(multiplies) {
            other.negated = self.negated >> 1 | (self.negated & 1) << 1;
        }
        other
    }
}

const SUM: &str = "fadd-pair";
const PRODUCT: &str = "fmul-pair";
const FUSED: &str = "fma-pair";
const LEAST: &str = "minnum-pair";
const GREATEST: &str = "maxnum-pair";

fn multiplies(operator: &str) -> bool {
    operator == PRODUCT || operator == FUSED
}

pub struct Pair {
    pub values: [Value; 2],
    /// If they could be one node.
    pub lanes: Option<[Lane; 2]>,
    /// Something needs them as one value.
    pub is_joined: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Home {
    /// Of a wider value, from this word on.
    Part(Value, u8),
    Pair(usize),
}

pub struct Pairs {
    pub all: Vec<Pair>,
    /// By node.
    pair_of: Vec<u32>,
}

pub fn is_arithmetic(graph: &Function, value: Value) -> bool {
    let node = &graph[value];
    node.divergent
        && matches!(node.bits, 16 | 32)
        && match node.op {
            Op::Pure(op) => matches!(op, Pure::FAdd | Pure::FSub | Pure::FMul),
            Op::Intrinsic(name) => match graph.names[name.index()].as_str() {
                "fma" | "fmuladd" => true,
                "minnum" | "maxnum" => node.bits == 16,
                _ => false,
            },
            _ => false,
        }
}

/// A word without the mask that keeps its lower half.
fn unmasked(graph: &Function, word: Value) -> Value {
    graph.with_constant(word, Pure::And).filter(|it| it.1 == 0xffff).map_or(word, |it| it.0)
}

fn part_of(graph: &Function, value: Value) -> Option<(Home, u8)> {
    let (node, &whole) = (&graph[value], graph[value].args.first()?);
    Some(match (node.op, node.bits) {
        (Op::Slice(word), 32) if u16::from(word | 1) < graph[whole].bits / 32 => {
            (Home::Part(whole, word & !1), word & 1)
        }
        (Op::Pure(half @ (Pure::Trunc | Pure::Hi)), 32) => {
            (Home::Part(whole, 0), (half == Pure::Hi).into())
        }
        (Op::Pure(Pure::Trunc), 16) => {
            match graph.with_constant(unmasked(graph, whole), Pure::LShr) {
                Some((word, 16)) => (Home::Part(word, 0), 1),
                _ => (Home::Part(unmasked(graph, whole), 0), 0),
            }
        }
        _ => return None,
    })
}

/// The two values that a node puts side by side.
fn joined_by(graph: &Function, value: Value) -> Option<[Value; 2]> {
    let &[low, high] = &graph[value].args[..] else { return None };
    let half = |word: Value| graph.operand(word, Pure::ZExt).unwrap_or(unmasked(graph, word));
    let raised = |word: Value| {
        graph.with_constant(word, Pure::Shl).filter(|it| it.1 == 16).map(|it| half(it.0))
    };
    match (graph[value].op, graph[value].bits) {
        (Op::Pure(Pure::Pack), _) => Some([low, high]),
        (Op::Pure(Pure::Or), 32) => {
            raised(high).map(|high| [half(low), high]).or_else(|| Some([half(high), raised(low)?]))
        }
        (Op::Intrinsic(name), 32) if graph.names[name.index()] == "pack-halves" => {
            Some([low, high])
        }
        _ => None,
    }
}

impl Pairs {
    /// `packs` says whether halves can be packed, and whether floats can.
    pub fn find(
        graph: &mut Function,
        placement: &Placement,
        uses: &[u32],
        packs: [bool; 2],
    ) -> Pairs {
        let mut lanes = FxHashMap::default();
        for &value in placement.order.iter().rev() {
            if is_arithmetic(graph, value)
                && packs[usize::from(graph[value].bits / 32)]
                && !lanes.contains_key(&value)
            {
                let (lane, absorbed) = lane(graph, value, uses);
                lanes.insert(value, Some(lane));
                lanes.extend(absorbed.map(|product| (product, None)));
            }
        }
        let pairs = Pairs { all: Vec::new(), pair_of: vec![UNPAIRED; graph.nodes.len()] };
        let mut search = Search {
            graph,
            placement,
            lanes,
            pairs,
            users: FxHashMap::default(),
            spread: 0,
            sources: VecDeque::new(),
        };
        search.run();
        search.pairs
    }

    pub fn pair_of(&self, value: Value) -> Option<usize> {
        self.pair_of
            .get(value.index())
            .filter(|&&index| index != UNPAIRED)
            .map(|&index| index as usize)
    }

    /// What a value is one of two parts of, and which.
    pub fn home(&self, graph: &Function, value: Value) -> Option<(Home, u8)> {
        let paired = self
            .pair_of(value)
            .map(|index| (Home::Pair(index), (self.all[index].values[1] == value).into()));
        paired.or_else(|| part_of(graph, value))
    }
}

/// With the product that it takes in, if any.
fn lane(graph: &mut Function, value: Value, uses: &[u32]) -> (Lane, Option<Value>) {
    let is_own = |arg: &Value| graph[*arg].op == Op::Pure(Pure::FMul) && uses[arg.index()] == 1;
    let Node { op, flags, stamp, ref args, .. } = graph[value];
    let is_sum = matches!(op, Op::Pure(Pure::FAdd | Pure::FSub));
    let product = args.iter().copied().find(is_own).filter(|_| is_sum);
    // Of two products, the rules take in the first.
    let is_second =
        product.is_some_and(|it| it != args[0]) && graph[args[0]].op == Op::Pure(Pure::FMul);
    let first = args[0];
    graph.stamp = stamp;
    let sum = match product {
        Some(product) if is_second => {
            (op == Op::Pure(Pure::FAdd)).then(|| graph.flagged(Pure::FAdd, flags, product, first))
        }
        Some(_) => Some(value),
        None => matches!(op, Op::Intrinsic(_)).then_some(value),
    };
    let fused = sum.and_then(|sum| graph.ask("fused", &[sum]));
    let node = &graph[fused.unwrap_or(value)];
    let (operator, negated) = match node.op {
        Op::Pure(Pure::FAdd) => (SUM, 0),
        Op::Pure(Pure::FSub) => (SUM, 2),
        Op::Pure(Pure::FMul) => (PRODUCT, 0),
        Op::Intrinsic(name) if graph.names[name.index()] == "minnum" => (LEAST, 0),
        Op::Intrinsic(name) if graph.names[name.index()] == "maxnum" => (GREATEST, 0),
        _ => (FUSED, 0),
    };
    let mut lane = Lane { operator: Some(operator), args: node.args.clone(), negated };
    for (index, arg) in lane.args.iter_mut().enumerate() {
        if let Some(plain) = graph.operand(*arg, Pure::FNeg) {
            // A product has one sign, whichever factor bears it.
            (*arg, lane.negated) = (
                plain,
                lane.negated ^ 1 << if index == 1 && multiplies(operator) { 0 } else { index },
            );
        }
    }
    let absorbed = product.filter(|product| fused.is_some() && !lane.args.contains(product));
    (lane, absorbed)
}

struct Search<'a> {
    graph: &'a Function,
    placement: &'a Placement,
    /// The nodes that could be packed, and with `None` the products that those take in.
    lanes: FxHashMap<Value, Option<Lane>>,
    pairs: Pairs,
    users: FxHashMap<Value, Values>,
    /// How many pairs have spread to their operands.
    spread: usize,
    /// What has yet to spread to its users.
    sources: VecDeque<[Value; 2]>,
}

impl Search<'_> {
    fn lane(&self, value: Value) -> Option<&Lane> {
        self.lanes.get(&value)?.as_ref()
    }

    fn run(&mut self) {
        let (graph, order) = (self.graph, &self.placement.order);
        let mut lower_parts = FxHashMap::default();
        for &value in order.iter().filter(|&&it| graph[it].divergent) {
            if let Some(index) = joined_by(graph, value).and_then(|both| self.pair(both)) {
                self.pairs.all[index].is_joined = true;
            }
            if let Some((home, place)) = part_of(graph, value) {
                let other = lower_parts.get(&(home, 1 - place)).copied();
                self.sources.extend(
                    other.map(|other| if place == 0 { [value, other] } else { [other, value] }),
                );
                lower_parts.insert((home, place), value);
            }
            let is_conversion = graph[value].op == Op::Pure(Pure::FPExt)
                || graph[value].op == Op::Pure(Pure::FPTrunc);
            let args = self
                .lane(value)
                .map(|lane| lane.args.clone())
                .or_else(|| is_conversion.then(|| graph[value].args.clone()));
            args.into_iter()
                .flatten()
                .for_each(|arg| self.users.entry(arg).or_default().push(value));
        }
        self.spread();
        // What is left goes with the last operation like it.
        let mut alone = FxHashMap::default();
        for &value in order {
            let Some(lane) = self.lane(value).filter(|_| self.is_free(value)) else { continue };
            let kind =
                (lane.operator, lane.negated, graph[value].bits, self.placement.block(value));
            if let Some(earlier) = alone
                .insert(kind, value)
                .filter(|&it| self.fit([it, value]).is_some_and(|fit| fit > 0))
            {
                self.pair([earlier, value]);
                self.spread();
            }
        }
    }

    fn is_free(&self, value: Value) -> bool {
        let node = &self.graph[value];
        node.divergent
            && matches!(node.bits, 16 | 32)
            && self.pairs.home(self.graph, value).is_none()
    }

    fn can_pair(&self, [a, b]: [Value; 2]) -> bool {
        a != b
            && self.is_free(a)
            && self.is_free(b)
            && self.graph[a].bits == self.graph[b].bits
            && self.placement.block(a) == self.placement.block(b)
    }

    /// How well two values go together as one operand.
    fn affinity(&self, [x, y]: [Value; 2]) -> i32 {
        let home = |value| self.pairs.home(self.graph, value).map(|home| home.0);
        match () {
            _ if x == y || home(x).is_some() && home(x) == home(y) => 3,
            _ if self.can_pair([x, y]) => 1 + i32::from(self.graph[x].op == self.graph[y].op),
            _ if self.graph.constant(x).and(self.graph.constant(y)).is_some() => 1,
            _ => -8,
        }
    }

    /// Two nodes as the halves of one, with their operands in the order that suits best.
    fn lanes(&self, [a, b]: [Value; 2]) -> Option<(i32, [Lane; 2])> {
        let (low, high) = (self.lane(a)?, self.lane(b)?);
        let ways = [high.commuted(), high.clone()]
            .into_iter()
            .filter(|it| (it.operator, it.negated) == (low.operator, low.negated));
        let rated = ways
            .map(|high| [low.clone(), high])
            .map(|lanes| (Lane::operands(&lanes).map(|both| self.affinity(both)).sum(), lanes));
        rated.max_by_key(|way| way.0)
    }

    fn fit(&self, [a, b]: [Value; 2]) -> Option<i32> {
        let [x, y] = [a, b].map(|it| &self.graph[it]);
        match self.lane(a) {
            _ if !self.can_pair([a, b]) => None,
            Some(low) if low.args.contains(&b) || y.args.contains(&a) => None,
            Some(_) => self.lanes([a, b]).map(|way| way.0),
            None => (x.op == y.op).then_some(1),
        }
    }

    fn pair(&mut self, values: [Value; 2]) -> Option<usize> {
        let (graph, index) = (self.graph, self.pairs.all.len());
        self.can_pair(values).then_some(())?;
        let are_half_phis =
            values.iter().all(|&it| graph[it].op == Op::Phi && graph[it].bits == 16);
        let as_phis =
            || values.map(|phi| Lane { operator: None, args: graph[phi].args.clone(), negated: 0 });
        let lanes = self.lanes(values).map(|way| way.1).or_else(|| are_half_phis.then(as_phis));
        values.iter().for_each(|value| self.pairs.pair_of[value.index()] = index as u32);
        self.pairs.all.push(Pair { values, lanes, is_joined: false });
        self.sources.push_back(values);
        Some(index)
    }

    /// Operands come first, since what users need of a pair is settled and what it needs is not.
    fn spread(&mut self) {
        loop {
            while let Some(Pair { values, lanes, .. }) = self.pairs.all.get(self.spread) {
                let [a, b] = values.map(|it| &self.graph[it]);
                let operands: Vec<[Value; 2]> = match lanes {
                    Some(lanes) => Lane::operands(lanes).collect(),
                    None if a.op == b.op => {
                        a.args.iter().zip(&b.args).map(|(&x, &y)| [x, y]).collect()
                    }
                    None => Vec::new(),
                };
                self.spread += 1;
                operands.into_iter().for_each(|both| _ = self.pair(both));
            }
            let Some(both) = self.sources.pop_front() else { return };
            let [lower, upper] = both.map(|it| {
                let users = self.users.get(&it).into_iter().flatten().copied();
                users.filter(|&it| self.is_free(it)).take(MOST_USERS).collect::<Values>()
            });
            for a in lower {
                let mates = upper
                    .iter()
                    .rev()
                    .filter_map(|&b| Some((self.fit([a, b]).filter(|&fit| fit > 0)?, b)));
                if let Some((_, b)) = mates.max_by_key(|mate| mate.0) {
                    self.pair([a, b]);
                }
            }
        }
    }
}
