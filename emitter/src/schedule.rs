//! Orders each block's instructions, before registers are assigned.
//!
//! Occupancy comes first: each block gets a reference order of low register pressure, and the worst
//! block decides how many waves the function can have. Then every register that this many waves
//! leave free is spent on hiding memory latency.

mod backward;
mod barriers;
mod dag;
mod list;
mod memory;
mod pressure;

use egisel_isa::{Reg, Target};
use egisel_mir::info::FunctionInfo;
use egisel_mir::liveness::{Pressure, SCALAR, VECTOR};
use egisel_mir::{Function, Instruction, Op};

use crate::code::Code;
use crate::line::Line;
use dag::{Dag, Region, indices};
use list::Scheduler;
use pressure::{PressureTracker, highest};

/// Registers that allocation needs beyond the live values: for aligned tuples, and for exec masks.
const HEADROOM: Pressure = [1, 10];

/// A schedule that comes this near to the limit may not survive allocation, which cannot fill
/// every gap between tuples.
const RISKY_WITHIN: i32 = 12;

/// The scheduler gives up no wave of this many.
const FEWEST_TRADED_TO: u32 = 4;

/// Schedules a function. If early loads took it near its limit, the result is a way back.
pub fn schedule(function: &mut Function, target: &Target) -> Option<Retreat> {
    let reference = Reference::new(function, target);
    let mut plan = Schedule::new(function, &reference, target, i32::MAX, 0);
    // Waves hide latency, and so do loads in flight. Waves go only for more than their share of time.
    let waves = plan.waves(target);
    if plan.peak + 4 > plan.limit && waves > FEWEST_TRADED_TO {
        let fewer = (waves * 3 / 4).max(FEWEST_TRADED_TO);
        let roomy = Schedule::new(
            function,
            &reference,
            target,
            i32::MAX,
            target.budget(fewer, 0).vgprs as i32,
        );
        // Waves share one matrix unit, and meet at barriers, so more of them hide little.
        // Those that sample share one texture unit, and its small cache.
        let pays = match () {
            _ if multiplies(function) => roomy.time * 25 < plan.time * 24,
            _ if samples(function) => roomy.time * 10 < plan.time * 9,
            _ => roomy.time * u64::from(waves) < plan.time * u64::from(roomy.waves(target)),
        };
        if pays {
            plan = roomy;
        }
    }
    let is_risky = plan.peak > plan.needed && plan.peak + RISKY_WITHIN > plan.limit;
    let goal = (plan.limit + HEADROOM[VECTOR]) as u32;
    let before = is_risky.then(|| function.clone());
    plan.apply(function, &reference.graph);
    before.map(|function| Retreat { function, reference, goal, peak: plan.peak, time: plan.time })
}

/// A function as it was before scheduling.
pub struct Retreat {
    function: Function,
    reference: Reference,
    /// The VGPRs that the schedule meant to stay within, and the most words that it had live.
    goal: u32,
    peak: i32,
    time: u64,
}

impl Retreat {
    /// If `code` missed the occupancy that its schedule aimed at, tries a more frugal schedule, and
    /// returns that if it gains more in waves than it loses in time.
    pub fn improve<E>(
        mut self,
        code: Code,
        target: &Target,
        allocate: impl FnOnce(Function) -> Result<Code, E>,
    ) -> Result<Code, E> {
        let waves = |vgprs| target.waves_with_vgprs(vgprs);
        let used = vgprs(&code);
        if used <= self.goal || waves(used) == waves(self.goal) {
            return Ok(code);
        }
        let ceiling = self.peak - (used - self.goal) as i32 - target.vgpr_granule as i32 / 2;
        let plan = Schedule::new(&self.function, &self.reference, target, ceiling, 0);
        if plan.time * u64::from(waves(used)) >= self.time * u64::from(waves(self.goal)) {
            return Ok(code);
        }
        plan.apply(&mut self.function, &self.reference.graph);
        let frugal = allocate(self.function)?;
        Ok(if waves(vgprs(&frugal)) > waves(used) { frugal } else { code })
    }
}

fn multiplies(function: &Function) -> bool {
    let is_product =
        |it: &Instruction| matches!(it.op, Op::Machine(opcode) if opcode.def().matrix.is_some());
    function.blocks.iter().flat_map(|block| &block.instructions).any(is_product)
}

fn samples(function: &Function) -> bool {
    let is_sample = |it: &Instruction| matches!(it.op, Op::Machine(opcode) if opcode.def().source_index(egisel_isa::Slot::Sampler).is_some());
    function.blocks.iter().flat_map(|block| &block.instructions).any(is_sample)
}

fn vgprs(code: &Code) -> u32 {
    let results =
        code.blocks.iter().flatten().filter_map(Line::ordinary).flat_map(|inst| inst.results());
    let is_vgpr = |result: &&egisel_isa::Operand| result.reg().is_none_or(|reg| !reg.is_agpr());
    let highest = results.filter(is_vgpr).map(|result| result.span().end).max();
    highest.unwrap_or(0).saturating_sub(Reg::vgpr(0).0.into()) as u32
}

/// The dependences, and an order of low pressure that every schedule starts from.
struct Reference {
    graph: Dag,
    /// Each block's nodes lie where they do in the graph.
    order: Vec<u32>,
    /// By place in that order: the live words after its node.
    live: Vec<Pressure>,
    needed: Pressure,
}

impl Reference {
    fn new(function: &Function, target: &Target) -> Reference {
        let graph = Dag::new(function, target);
        let mut tracker = PressureTracker::new(&graph);
        let comfortable = limit(&function.info, target, [0; 2]);
        let mut order: Vec<u32> = (0..graph.nodes.len() as u32).collect();
        let (mut live, mut needed) = (vec![[0; 2]; order.len()], [0; 2]);
        for region in &graph.regions {
            let own = (&mut order[indices(&region.nodes)], &mut live[indices(&region.nodes)]);
            needed =
                highest(needed, lower_pressure(&graph, &mut tracker, region, own, comfortable));
        }
        Reference { graph, order, live, needed }
    }
}

/// An order for each block. The figures are live vector words.
struct Schedule {
    /// Each block's nodes lie where they do in the graph.
    order: Vec<u32>,
    /// The most in the reference orders, the most allowed, and the most in `order`.
    needed: i32,
    limit: i32,
    peak: i32,
    /// One wave's cycles, with loops weighted by their depth.
    time: u64,
}

impl Schedule {
    /// It stays under `ceiling`, and may take `granted` VGPRs even if that costs waves.
    fn new(
        function: &Function,
        reference: &Reference,
        target: &Target,
        ceiling: i32,
        granted: i32,
    ) -> Schedule {
        let Reference { graph, needed, .. } = reference;
        let needed = *needed;
        let mut limit = limit(&function.info, target, highest(needed, [granted, 0]));
        // Past the VGPRs, a matrix kernel's sums go to the accumulation registers, which makes room.
        if needed[VECTOR] > limit[VECTOR] && multiplies(function) {
            let spare = target
                .spare_accumulators(crate::allocate::least_waves(&function.info, target))
                as i32;
            limit[VECTOR] = (limit[VECTOR] + spare - 2 * RISKY_WITHIN)
                .min(needed[VECTOR] + 2 * RISKY_WITHIN)
                .max(limit[VECTOR]);
        }
        limit[VECTOR] = limit[VECTOR].min(ceiling);
        let mut scheduler = Scheduler::new(graph, function.classes.len(), limit);
        let (mut order, mut time) = (Vec::with_capacity(graph.nodes.len()), 0);
        for (region, block) in graph.regions.iter().zip(&function.blocks) {
            let (start, own) = (scheduler.now, indices(&region.nodes));
            scheduler.run(
                region,
                &reference.order[own.clone()],
                &reference.live[own.clone()],
                &mut order,
            );
            barriers::follow_groups(graph, region, block, &mut order[own]);
            time += u64::from(scheduler.now - start)
                * u64::from(egisel_cfg::frequency(block.loop_depth, 2));
        }
        let peak = scheduler.vector_peak;
        Schedule { order, needed: needed[VECTOR], limit: limit[VECTOR], peak, time }
    }

    fn waves(&self, target: &Target) -> u32 {
        target.waves_with_vgprs(
            (self.peak.max(self.needed) + HEADROOM[VECTOR])
                .min(self.limit + HEADROOM[VECTOR])
                .max(1) as u32,
        )
    }

    fn apply(&self, function: &mut Function, graph: &Dag) {
        for (block, region) in function.blocks.iter_mut().zip(&graph.regions) {
            let order = &self.order[indices(&region.nodes)];
            if !order.is_sorted() {
                reorder(&mut block.instructions, graph, order);
            }
        }
    }
}

/// Keeps the source order, unless that takes more than `comfortable` and another takes less. Even
/// where another block sets the limit, less pressure leaves more room for early loads.
fn lower_pressure(
    graph: &Dag,
    tracker: &mut PressureTracker,
    region: &Region,
    (order, live): (&mut [u32], &mut [Pressure]),
    comfortable: Pressure,
) -> Pressure {
    let mut least = tracker.profile(region, order, live);
    for is_backward in [false, true] {
        if excess(least, comfortable) > excess(region.entry, comfortable) {
            let other = if is_backward {
                backward::order(graph, region)
            } else {
                tracker.lazy_order(region)
            };
            let mut other_live = live.to_vec();
            let lower = tracker.profile(region, &other, &mut other_live);
            if excess(lower, comfortable) < excess(least, comfortable) {
                order.copy_from_slice(&other);
                live.copy_from_slice(&other_live);
                least = lower;
            }
        }
    }
    least
}

/// How far a pressure is over a limit. A wave has about a quarter as many VGPRs to lose as SGPRs.
fn excess(pressure: Pressure, limit: Pressure) -> i32 {
    4 * (pressure[VECTOR] - limit[VECTOR]).max(0) + (pressure[SCALAR] - limit[SCALAR]).max(0)
}

/// The most live words that cost no more waves than `needed` does.
fn limit(info: &FunctionInfo, target: &Target, needed: Pressure) -> Pressure {
    let extra = target.extra_sgprs(true, info.frame_bytes > 0);
    let most = target.waves_with_groups(info.lds_bytes, info.group_size.1);
    let most = info.waves.map_or(most, |(_, wanted)| most.min(wanted));
    let allowed = crate::budget(info, target);
    let with_headroom = |bank: usize| (needed[bank] + HEADROOM[bank]) as u32;
    let vgprs =
        target.budget(target.waves_with_vgprs(needed[VECTOR] as u32).min(most), extra).vgprs;
    let sgprs = target
        .budget(target.waves_with_sgprs(with_headroom(SCALAR) + extra).min(most), extra)
        .sgprs;
    [
        vgprs.min(allowed.vgprs) as i32 - HEADROOM[VECTOR],
        sgprs.min(allowed.sgprs) as i32 - HEADROOM[SCALAR],
    ]
}

fn reorder(instructions: &mut Vec<Instruction>, graph: &Dag, order: &[u32]) {
    let mut old = std::mem::replace(instructions, Vec::with_capacity(instructions.len()));
    let moved_out = || Instruction {
        op: Op::Copy,
        results: Default::default(),
        operands: Default::default(),
        modifiers: Default::default(),
        access: None,
        origin: Default::default(),
    };
    for &node in order {
        let run = &mut old[indices(&graph.nodes[node as usize].instructions)];
        run.iter_mut().for_each(|it| instructions.push(std::mem::replace(it, moved_out())));
    }
}
