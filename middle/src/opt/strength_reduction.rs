//! Strength reduction of global addresses. One that costs an extension, a scaling and a sum becomes
//! an earlier address plus a uniform stride, or a pointer that steps through its loop. Where its
//! index may wrap, only the index can step.

use egisel_cfg::Loops;
use egisel_mir::info::Space;
use rustc_hash::FxHashMap;

use super::counters;
use crate::analysis::placement::Placement;
use crate::analysis::polynomial::{Factor, Polynomial, Product};
use crate::ssa::{BlockId, Function, Op, Pure, Value};

/// Costs are in simple instructions. A step is an add and an add with carry.
const STEP_COST: u32 = 2;
/// Extending, scaling and moving a stride.
const STRIDE_COST: u32 = 3;
/// How many earlier addresses are tried as a starting point.
const NEIGHBOURS: usize = 6;
/// Each takes two registers for the whole of its loop.
const MOST_POINTERS: usize = 6;
/// The most terms of a pointer's first value, where it has to be computed term by term.
const MOST_START_TERMS: usize = 5;

/// The accesses of one block that share a base.
struct Address {
    base: Value,
    block: BlockId,
    accesses: Vec<Value>,
    /// The base, less `constant`.
    terms: Polynomial,
    constant: u64,
    cost: u32,
    /// The earlier addresses that are a uniform distance away, and that distance.
    neighbours: Vec<(usize, Stride)>,
}

/// A distance with its sign taken out, so that steps forwards and backwards share it.
#[derive(Clone)]
struct Stride {
    size: Polynomial,
    backwards: bool,
}

pub fn reduce_strength(graph: &mut Function, loops: &Loops) {
    let uses = graph.sweep();
    let placement = if loops.has_loops() {
        Placement::new(graph, loops)
    } else {
        Placement::outside_loops(graph)
    };
    let mut pass = Reducer {
        graph,
        loops,
        placement,
        uses,
        addresses: Vec::new(),
        pointers: FxHashMap::default(),
        indices: FxHashMap::default(),
    };
    pass.collect();
    let mut popularity: FxHashMap<Polynomial, u32> = FxHashMap::default();
    for (_, stride) in pass.addresses.iter().flat_map(|address| &address.neighbours) {
        *popularity.entry(stride.size.clone()).or_default() += 1;
    }
    // What each address's terms have become.
    let mut values: Vec<Value> = Vec::new();
    for address in std::mem::take(&mut pass.addresses) {
        pass.graph.stamp = pass.graph[address.accesses[0]].stamp;
        let cheaper = pass
            .step_from_neighbour(&address, &values, &popularity)
            .or_else(|| pass.step_through_loop(&address))
            .or_else(|| pass.step_index(&address));
        for &access in address.accesses.iter().filter(|_| cheaper.is_some()) {
            let offset = pass.graph.base_and_offset(pass.graph[access].args[0]).1;
            pass.graph[access].args[0] =
                pass.graph.by(Pure::Add, cheaper.unwrap_or(address.base), offset as u64);
        }
        values.push(pass.graph.by(
            Pure::Add,
            cheaper.unwrap_or(address.base),
            address.constant.wrapping_neg(),
        ));
    }
    counters::step_last(pass.graph, loops, &pass.placement, &pass.uses);
}

struct Reducer<'a> {
    graph: &'a mut Function,
    loops: &'a Loops,
    placement: Placement,
    uses: Vec<u32>,
    addresses: Vec<Address>,
    /// The pointers that step through each loop, and the terms that each stands for.
    pointers: FxHashMap<BlockId, Vec<(Polynomial, Value)>>,
    /// By block and divergent terms: the last index that may wrap, and what it has become.
    indices: FxHashMap<(BlockId, Polynomial), (Polynomial, Value)>,
}

impl Reducer<'_> {
    fn collect(&mut self) {
        let mut families: FxHashMap<Polynomial, Vec<usize>> = FxHashMap::default();
        let mut latest: FxHashMap<Value, usize> = FxHashMap::default();
        for block in self.graph.block_ids() {
            for access in self.graph[block].body.clone() {
                if self.graph.access(access).is_none_or(|(_, access)| access.space != Space::Global)
                {
                    continue;
                }
                let base = self.graph.base_and_offset(self.graph[access].args[0]).0;
                match latest.get(&base) {
                    _ if !matches!(self.graph[base].op, Op::Pure(Pure::Add)) => {}
                    Some(&i) if self.reaches(self.addresses[i].block, block) => {
                        self.addresses[i].accesses.push(access)
                    }
                    _ => {
                        latest.insert(base, self.addresses.len());
                        self.add_address(base, block, access, &mut families);
                    }
                }
            }
        }
    }

    /// Whether a value that is computed in `from` can be used in `to`, with no phi between.
    fn reaches(&self, from: BlockId, to: BlockId) -> bool {
        self.loops.dominators.dominates(from, to)
            && self.loops.loop_of(from).is_none_or(|header| self.loops.holds(header, to))
    }

    fn add_address(
        &mut self,
        base: Value,
        block: BlockId,
        access: Value,
        families: &mut FxHashMap<Polynomial, Vec<usize>>,
    ) {
        let mut terms = Polynomial::of(self.graph, base);
        let constant = terms.take_constant();
        // A family shares the pointer and whatever differs between lanes.
        let is_shared = |(factors, coefficient): &&(Product, u64)| {
            matches!(&factors[..], [only] if self.graph[only.value].bits == 64 && *coefficient == 1)
                || factors.iter().any(|factor| self.graph[factor.value].divergent)
        };
        let family = families
            .entry(Polynomial(terms.0.iter().filter(is_shared).cloned().collect()))
            .or_default();
        let mut neighbours = Vec::new();
        for &i in family
            .iter()
            .rev()
            .take(NEIGHBOURS)
            .filter(|&&i| self.reaches(self.addresses[i].block, block))
        {
            let distance = terms.plus(&self.addresses[i].terms, -1);
            let backwards = distance.0.first().is_some_and(|term| (term.1 as i64) < 0);
            let size = if backwards { Polynomial::default().plus(&distance, -1) } else { distance };
            if size.0.len() <= 2 {
                neighbours.push((i, Stride { size, backwards }));
            }
        }
        family.push(self.addresses.len());
        let cost = if self.has_short_offset(base) { 0 } else { self.cost(base, block, 0) };
        self.addresses.push(Address {
            base,
            block,
            accesses: vec![access],
            terms,
            constant,
            cost,
            neighbours,
        });
    }

    /// Whether the hardware can add the base up by itself, from a scalar and an unsigned word.
    fn has_short_offset(&self, base: Value) -> bool {
        let [pointer, offset] = [0, 1].map(|i| &self.graph[self.graph[base].args[i]]);
        !pointer.divergent
            && offset.known.most() < 1 << 32
            && (offset.divergent || !self.graph[base].divergent)
    }

    /// The work in the loop of `block` that only this value needs.
    fn cost(&self, value: Value, block: BlockId, depth: u32) -> u32 {
        let node = &self.graph[value];
        let is_here =
            |t: &Self| t.loops.loop_of(t.placement.block(value)) == t.loops.loop_of(block);
        if depth > 8
            || !matches!(node.op, Op::Pure(_))
            || (depth > 0 && self.uses[value.index()] > 1)
            || !is_here(self)
        {
            return 0;
        }
        let own = match (node.op, node.bits, node.divergent) {
            (Op::Pure(Pure::Mul), _, true) => 3,
            (Op::Pure(Pure::Add | Pure::Sub | Pure::Mul), 64, _) => 2,
            _ => 1,
        };
        own + node.args.iter().map(|&arg| self.cost(arg, block, depth + 1)).sum::<u32>()
    }

    fn varies_in(&self, header: BlockId, factor: &Factor) -> bool {
        self.loops.holds(header, self.placement.block(factor.value))
    }

    fn step_from_neighbour(
        &mut self,
        address: &Address,
        values: &[Value],
        popularity: &FxHashMap<Polynomial, u32>,
    ) -> Option<Value> {
        const SHARES: u32 = 8;
        let price = |stride: &Stride| {
            let factors = stride.size.0.iter().flat_map(|term| &term.0);
            let is_hoisted = self
                .loops
                .loop_of(address.block)
                .is_some_and(|h| !factors.clone().any(|f| self.varies_in(h, f)));
            let shares = if is_hoisted { SHARES / 2 } else { 1 } * popularity[&stride.size];
            let step = if stride.size.0.is_empty() { 0 } else { STEP_COST };
            SHARES * step + SHARES * STRIDE_COST * factors.count() as u32 / shares.min(SHARES)
        };
        let (neighbour, stride) =
            address.neighbours.iter().min_by_key(|(_, stride)| price(stride))?;
        if !stride.size.0.is_empty() && price(stride) + SHARES / 2 >= SHARES * address.cost {
            return None;
        }
        let (start, offset) = self.graph.base_and_offset(values[*neighbour]);
        let size = stride.size.build(self.graph);
        let moved =
            self.graph.binary(if stride.backwards { Pure::Sub } else { Pure::Add }, start, size);
        Some(self.graph.by(Pure::Add, moved, address.constant.wrapping_add(offset as u64)))
    }

    fn step_index(&mut self, address: &Address) -> Option<Value> {
        let graph = &mut *self.graph;
        let may_wrap = |factor: &Factor| {
            let node = &graph[factor.value];
            node.divergent && node.bits == 32 && node.op == Op::Pure(Pure::Add)
        };
        let place = address
            .terms
            .0
            .iter()
            .position(|term| matches!(&term.0[..], [only] if may_wrap(only)))?;
        let index = address.terms.0[place].0[0].value;
        let terms = Polynomial::wrapping(graph, index);
        let varies = |term: &&(Product, u64)| term.0.iter().any(|it| graph[it.value].divergent);
        let family = (address.block, Polynomial(terms.0.iter().filter(varies).cloned().collect()));
        let (last, stepped) = self.indices.entry(family).or_insert((terms.clone(), index));
        let distance = terms.plus(last, -1).in_a_word();
        let start = std::mem::replace(stepped, index);
        *last = terms;
        let [(factors, coefficient)] = &distance.0[..] else { return None };
        let [stride] = factors[..] else { return None };
        let stride = graph.by(Pure::Mul, stride.value, *coefficient);
        *stepped = graph.binary(Pure::Add, start, stride);
        let mut terms = address.terms.clone();
        terms.0[place].0[0].value = *stepped;
        let base = terms.build(graph);
        Some(graph.by(Pure::Add, base, address.constant))
    }

    /// What a factor that varies in a loop starts as and grows by, if it does so exactly.
    fn progress(&self, header: BlockId, factor: Factor) -> Option<(Polynomial, Polynomial)> {
        let (graph, phi) = (&*self.graph, factor.value);
        let induction = graph
            .induction(phi)
            .filter(|_| graph[phi].op == Op::Phi && self.placement.block(phi) == header)?;
        let readings = [factor.signed, factor.signed || graph[phi].known.is_non_negative()];
        let signed = readings
            .into_iter()
            .find(|&signed| graph[phi].bits == 64 || graph.never_wraps(induction.next, signed))?;
        let [start, step] =
            [induction.start, induction.step].map(|value| Polynomial::factor(graph, value, signed));
        (!self.loops.holds(header, self.placement.block(induction.step))).then_some((start, step))
    }

    fn step_through_loop(&mut self, address: &Address) -> Option<Value> {
        let header = self.loops.loop_of(address.block)?;
        let known = self.pointers.get(&header).map_or(&[][..], |pointers| pointers);
        if let Some(&(_, pointer)) = known.iter().find(|pointer| pointer.0 == address.terms) {
            return Some(self.graph.by(Pure::Add, pointer, address.constant));
        }
        if address.cost < 2 * STEP_COST || known.len() >= MOST_POINTERS {
            return None;
        }
        let (mut start, mut step) = (Polynomial::default(), Polynomial::default());
        for (factors, coefficient) in &address.terms.0 {
            let fixed = factors.iter().filter(|factor| !self.varies_in(header, factor));
            let fixed = Polynomial(vec![(fixed.copied().collect(), *coefficient)]);
            match factors.iter().filter(|factor| self.varies_in(header, factor)).collect::<Vec<_>>()
                [..]
            {
                [] => start = start.plus(&fixed, 1),
                [&factor] => {
                    let (first, growth) = self.progress(header, factor)?;
                    (start, step) =
                        (start.plus(&fixed.times(&first), 1), step.plus(&fixed.times(&growth), 1));
                }
                _ => return None,
            }
        }
        // The first iteration's own arithmetic is the cheaper, but only right if it is ever used.
        let always_runs = self.loops.dominators.dominates(address.block, self.loops.latch(header));
        let first =
            match always_runs.then(|| self.at_first(address.base, header, &mut 32)).flatten() {
                _ if step.0.is_empty() || step.0.len() > 2 => return None,
                Some(first) => self.graph.by(Pure::Add, first, address.constant.wrapping_neg()),
                None if start.0.len() <= MOST_START_TERMS => start.build(self.graph),
                None => return None,
            };
        let (first, offset) = self.graph.base_and_offset(first);
        let (phi, step) = (self.graph.new_phi(header, 64, &[first]), step.build(self.graph));
        self.graph[phi].divergent |= self.graph[address.base].divergent;
        let next = self.graph.binary(Pure::Add, phi, step);
        // The step comes after the accesses, so that the old pointer and the new can share registers.
        let last_effect = self.graph[self.loops.latch(header)].body.last();
        self.graph[next].stamp =
            last_effect.map_or(self.graph.stamp, |&last| self.graph[last].stamp);
        self.graph[phi].args.push(next);
        let pointer = self.graph.by(Pure::Add, phi, offset as u64);
        self.pointers.entry(header).or_default().push((address.terms.clone(), pointer));
        Some(self.graph.by(Pure::Add, pointer, address.constant))
    }

    /// A value as it is in the first iteration.
    fn at_first(&mut self, value: Value, header: BlockId, budget: &mut u32) -> Option<Value> {
        let (node, block) = (self.graph[value].clone(), self.placement.block(value));
        match node.op {
            _ if !self.loops.holds(header, block) => Some(value),
            Op::Phi if block == header => Some(node.args[0]),
            Op::Pure(_) => {
                *budget = budget.checked_sub(1)?;
                let args = node.args.iter().map(|&arg| self.at_first(arg, header, budget));
                let args: Vec<Value> = args.collect::<Option<_>>()?;
                Some(self.graph.make(node.op, node.bits, node.flags, &args))
            }
            _ => None,
        }
    }
}
