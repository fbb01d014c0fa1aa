//! Lowers register pressure by moving variables to a bank of slots.
//!
//! The bundles that are used least for their length go first, so a phi and its operands move
//! together and need no copies between them. A variable is stored where it is defined and loaded
//! where it is read. Both places have the right exec mask, which an edge might not. Within a block,
//! while there is room, a word is loaded early and stays in its register for later reads. A constant
//! is rematerialised.

use egisel_mir::{Operand, Reg, Slice};
use smallvec::SmallVec;

use super::Pool;
use super::bundle::Bundles;
use super::ranges::Ranges;
use crate::lir::{Bank, Mode, Op, Program, Step, Var};

/// The most steps by which a load from a slot goes before its reader.
const LEAD: usize = 64;

/// How many of a bank's registers are live at each position.
pub fn pressure(bundles: &Bundles, ranges: &Ranges) -> Vec<i32> {
    let mut live = vec![0; ranges.positions() as usize + 1];
    bundles.all.iter().flat_map(|bundle| bundle.tracks.iter().flatten()).for_each(|segment| {
        live[segment.start as usize] += 1;
        live[segment.end as usize] -= 1;
    });
    (1..live.len()).for_each(|position| live[position] += live[position - 1]);
    live
}

/// By how much each position is over its limit, with additions and maxima over ranges.
pub struct Excess {
    /// A binary tree whose leaves start at half its length. A node holds the greatest value below
    /// it, less its parent's; the root holds the greatest of all.
    tree: Vec<i32>,
}

impl Excess {
    pub fn new(values: &[i32]) -> Excess {
        let leaves = (values.len() + 2).next_power_of_two();
        let mut excess = Excess { tree: vec![i32::MIN / 4; 2 * leaves] };
        excess.tree[leaves + 1..][..values.len()].copy_from_slice(values);
        (1..leaves).rev().for_each(|node| {
            excess.tree[node] = 0;
            excess.lift(node);
        });
        excess
    }

    fn lift(&mut self, node: usize) {
        let greatest = self.tree[2 * node].max(self.tree[2 * node + 1]);
        self.tree[2 * node] -= greatest;
        self.tree[2 * node + 1] -= greatest;
        self.tree[node] += greatest;
    }

    /// The leaves on either side of a range.
    fn borders(&self, start: u32, end: u32) -> (usize, usize) {
        (self.tree.len() / 2 + start as usize, self.tree.len() / 2 + end as usize + 1)
    }

    pub fn add(&mut self, start: u32, end: u32, amount: i32) {
        let (mut left, mut right) = self.borders(start, end);
        while left > 1 {
            if left / 2 != right / 2 {
                self.tree[left ^ 1] += if left % 2 == 0 { amount } else { 0 };
                self.tree[right ^ 1] += if right % 2 == 1 { amount } else { 0 };
            }
            (left, right) = (left / 2, right / 2);
            self.lift(left);
            self.lift(right);
        }
    }

    pub fn greatest(&self, start: u32, end: u32) -> i32 {
        let (mut left, mut right) = self.borders(start, end);
        let (mut on_left, mut on_right) = (i32::MIN / 2, i32::MIN / 2);
        while left > 1 {
            if left / 2 != right / 2 {
                on_left = if left % 2 == 0 { on_left.max(self.tree[left ^ 1]) } else { on_left };
                on_right =
                    if right % 2 == 1 { on_right.max(self.tree[right ^ 1]) } else { on_right };
            }
            (left, right) = (left / 2, right / 2);
            (on_left, on_right) = (on_left + self.tree[left], on_right + self.tree[right]);
        }
        on_left.max(on_right)
    }
}

/// What may be spilt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Victims {
    Any,
    /// Only constants, and only if that is enough.
    Constants,
}

/// The variables to spill, and the room that is left without them.
pub struct SpillChoice {
    bank: Bank,
    spilt: Vec<bool>,
    constants: Vec<Option<u64>>,
    excess: Excess,
}

/// Chooses what to spill so that `slack` registers are free everywhere, or as near that as it can.
pub fn plan(
    program: &Program,
    ranges: &Ranges,
    bundles: &mut Bundles,
    pool: &Pool,
    slack: u32,
    victims: Victims,
) -> Option<SpillChoice> {
    let mut over = pressure(bundles, ranges);
    let (limit, across_calls) =
        (pool.capacity() as i32, (pool.allowed & pool.preserved).count() as i32);
    over.iter_mut().for_each(|live| *live -= limit - slack as i32);
    for &call in &ranges.calls {
        over[call as usize] += limit - across_calls;
    }
    for segment in
        bundles.all.iter().filter(|b| b.place.is_some()).flat_map(|b| b.tracks.iter().flatten())
    {
        // A call's results are written after it has clobbered their registers.
        over[segment.start as usize] -=
            i32::from(ranges.calls.binary_search(&segment.start).is_ok());
    }
    let mut excess = Excess::new(&over);
    let constants = constants(program);
    let mut is_chosen = vec![false; bundles.all.len()];
    let mut is_barred = vec![false; bundles.all.len()];
    if victims == Victims::Constants {
        let others = (0..)
            .zip(&program.vars)
            .zip(&constants)
            .filter(|((_, var), constant)| var.bank == pool.bank && constant.is_none());
        others.for_each(|((index, _), _)| is_barred[bundles.find(Reg(index)).0] = true);
    }
    let mut chosen = candidates(program, bundles, pool.bank, &constants);
    let segments = |bundle: usize| bundles.all[bundle].tracks.iter().flatten();
    let mut settle = |bundle: usize, keeps: &dyn Fn(&Excess) -> bool, change: i32| {
        let changes = !keeps(&excess);
        if changes {
            segments(bundle).for_each(|segment| excess.add(segment.start, segment.end, change));
        }
        changes
    };
    let most = |excess: &Excess, bundle: usize| {
        segments(bundle)
            .map(|segment| excess.greatest(segment.start, segment.end))
            .max()
            .unwrap_or(0)
    };
    chosen.retain(|&bundle| !is_barred[bundle] && settle(bundle, &|it| most(it, bundle) <= 0, -1));
    // A bundle that was chosen for one point may since have been made needless by others.
    for bundle in chosen.into_iter().rev() {
        let width = bundles.all[bundle].tracks.len() as i32;
        is_chosen[bundle] = !settle(bundle, &|it| most(it, bundle) + width > 0, 1);
    }

    if victims == Victims::Constants && excess.greatest(0, ranges.positions()) > 0 {
        return None;
    }
    let is_spilt = |(index, var): (usize, &Var)| {
        var.bank == pool.bank && !var.unspillable && is_chosen[bundles.find(Reg(index as u32)).0]
    };
    let spilt: Vec<bool> = program.vars.iter().enumerate().map(is_spilt).collect();
    spilt.contains(&true).then_some(SpillChoice { bank: pool.bank, spilt, constants, excess })
}

impl SpillChoice {
    pub fn apply(self, program: &mut Program, ranges: &Ranges) {
        let SpillChoice { bank, spilt, constants, excess } = self;
        let slots = if bank == Bank::Scalar { Bank::Lane } else { Bank::Stack };
        program
            .vars
            .iter_mut()
            .zip(&spilt)
            .filter(|(_, spilt)| **spilt)
            .for_each(|(var, _)| var.bank = slots);
        let cached = vec![SmallVec::new(); spilt.len()];
        let mut rewriter = Rewriter {
            program,
            bank,
            spilt: &spilt,
            constants,
            excess,
            cached,
            block_start: 0,
            positions: Vec::new(),
        };
        for (index, &start) in
            ranges.block_starts[..ranges.block_starts.len() - 1].iter().enumerate()
        {
            rewriter.block(index, start);
        }
        drop_unread_stores(program, &spilt);
    }
}

/// Every read of a spilt variable may have found it still in a register.
fn drop_unread_stores(program: &mut Program, spilt: &[bool]) {
    let mut is_unread = spilt.to_vec();
    for operand in program.steps().flat_map(|step| &step.operands) {
        if let Operand::Reg(slice) = operand
            && let Some(entry) = is_unread.get_mut(slice.reg.0 as usize)
        {
            *entry = false;
        }
    }
    let is_dead = |result: &Reg| is_unread.get(result.0 as usize) == Some(&true);
    for block in &mut program.blocks {
        block.steps.retain(|step| {
            step.op != Op::Copy || step.results.is_empty() || !step.results.iter().all(is_dead)
        });
    }
}

/// By variable: the constant that it is a copy of.
fn constants(program: &Program) -> Vec<Option<u64>> {
    let mut constants = vec![None; program.vars.len()];
    for step in program.steps() {
        let is_move = matches!(
            step.op,
            Op::Copy | Op::Machine(egisel_isa::op::S_MOV_B32 | egisel_isa::op::S_MOV_B64)
        );
        if let (true, &[result], &[Operand::Const { bits, .. }]) =
            (is_move, &step.results[..], &step.operands[..])
        {
            constants[result.0 as usize] =
                Some(bits).filter(|_| !program[result].mutable && program[result].words <= 2);
        }
    }
    constants
}

/// The bundles that can be spilt, cheapest for their length first.
fn candidates(
    program: &Program,
    bundles: &mut Bundles,
    bank: Bank,
    constants: &[Option<u64>],
) -> Vec<usize> {
    let mut costs: Vec<Option<f32>> = vec![None; bundles.all.len()];
    for block in &program.blocks {
        let steps = block
            .steps
            .iter()
            .map(|step| (&step.results[..], &step.operands[..], step.op == Op::Copy));
        for (results, operands, is_copy) in
            steps.chain([(&[][..], &block.exit_operands[..], false)])
        {
            let read = operands.iter().filter_map(|operand| match operand {
                Operand::Reg(slice) => Some((slice.reg, slice.words)),
                _ => None,
            });
            for (reg, words) in results.iter().map(|&reg| (reg, program[reg].words)).chain(read) {
                if program[reg].bank == bank && !program[reg].unspillable {
                    let share =
                        if is_copy || constants[reg.0 as usize].is_some() { 0.25 } else { 1.0 };
                    *costs[bundles.find(reg).0].get_or_insert(0.0) +=
                        block.frequency() as f32 * f32::from(words) * share;
                }
            }
        }
    }
    let area = |bundle: usize| {
        bundles.all[bundle].tracks.iter().flatten().map(|s| s.end - s.start).sum::<u32>()
    };
    let densities = costs
        .iter()
        .enumerate()
        .filter_map(|(bundle, cost)| Some(((*cost)? / area(bundle).max(1) as f32, bundle)));
    let mut sorted: Vec<(f32, usize)> = densities.collect();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    sorted.into_iter().map(|(_, bundle)| bundle).collect()
}

/// Words of a spilt variable that a register holds up to a position.
#[derive(Clone, Copy)]
struct Cached {
    holder: Reg,
    first: u8,
    until: u32,
}

struct Rewriter<'a> {
    program: &'a mut Program,
    bank: Bank,
    spilt: &'a [bool],
    constants: Vec<Option<u64>>,
    excess: Excess,
    cached: Vec<SmallVec<[Cached; 1]>>,
    block_start: u32,
    /// For each step of the block so far, the position of the old step that it came with.
    positions: Vec<u32>,
}

impl Rewriter<'_> {
    fn block(&mut self, index: usize, start: u32) {
        self.block_start = start;
        self.positions.clear();
        let old = std::mem::take(&mut self.program.blocks[index].steps);
        let mut steps = Vec::with_capacity(old.len());
        let mut position = start;
        for mut step in old {
            let is_copy = step.op == Op::Copy;
            step.operands
                .iter_mut()
                .for_each(|operand| self.read(operand, position, is_copy, &mut steps));
            let mut stores = Step::parallel();
            for result in step.results.iter_mut().filter(|result| self.spilt[result.0 as usize]) {
                self.cached[result.0 as usize].clear();
                if !is_copy {
                    let slot = std::mem::replace(
                        result,
                        self.hold(*result, 0, self.program[*result].words, position + 1),
                    );
                    stores.add(slot, self.program.all_of(*result));
                }
            }
            steps.push(step);
            stores.append_to(&mut steps);
            self.positions.resize(steps.len(), position);
            position += 2;
        }
        let mut operands = std::mem::take(&mut self.program.blocks[index].exit_operands);
        operands.iter_mut().for_each(|operand| self.read(operand, position, false, &mut steps));
        let block = &mut self.program.blocks[index];
        (block.steps, block.exit_operands) = (steps, operands);
    }

    /// A new register for some words of a spilt variable.
    fn hold(&mut self, reg: Reg, first: u8, words: u8, position: u32) -> Reg {
        let holder = self.program.temporary(self.bank, words);
        let Var { vcc_gain, shuns_vcc, .. } = self.program[reg];
        self.program[holder] = Var { vcc_gain, shuns_vcc, ..self.program[holder] };
        self.excess.add(position, position + 1, words.into());
        let cached = &mut self.cached[reg.0 as usize];
        cached.retain(|cached| cached.first != first && cached.until > self.block_start);
        cached.push(Cached { holder, first, until: position + 1 });
        holder
    }

    fn read(&mut self, operand: &mut Operand, position: u32, is_copy: bool, steps: &mut Vec<Step>) {
        let Operand::Reg(slice) = *operand else { return };
        if !self.spilt[slice.reg.0 as usize] {
            return;
        }
        let constant = self.constants[slice.reg.0 as usize].map(|bits| {
            let bits = (bits >> (32 * slice.first)) & (u64::MAX >> (64 - 32 * slice.words));
            Operand::Const { bits, words: slice.words }
        });
        if is_copy {
            // A copy can read the slot, and may then vanish.
            *operand = constant.unwrap_or(*operand);
        } else if let Some(held) = self.reuse(slice, position) {
            *operand = Operand::Reg(held);
        } else {
            let holder = self.hold(slice.reg, slice.first, slice.words, position);
            let is_slow = constant.is_none() && self.bank != Bank::Scalar;
            let place = if is_slow {
                self.early_place(slice, holder, position, steps)
            } else {
                steps.len()
            };
            steps.insert(place, Step::copy(holder, constant.unwrap_or(*operand)));
            self.positions.resize(steps.len() - 1, position);
            self.positions.insert(place, self.positions.get(place).copied().unwrap_or(position));
            *operand = self.program.all_of(holder);
        }
    }

    /// Where among the steps a load goes, so that it has time to arrive. It needs room all the way.
    fn early_place(&mut self, slot: Slice, holder: Reg, position: u32, steps: &[Step]) -> usize {
        let words = i32::from(slot.words);
        let may_pass = |&index: &usize| {
            let step = &steps[index];
            let keeps_lanes = match step.op {
                Op::Machine(opcode) => !opcode.def().writes_exec(),
                op => matches!(op, Op::Copy | Op::Fence(_)),
            };
            keeps_lanes
                && step.mode == Mode::Normal
                && !step.results.iter().any(|&it| it == slot.reg || it == self.program.exec)
                && self.excess.greatest(self.positions[index], position + 1) + words <= 0
        };
        let Some(place) = (0..self.positions.len()).rev().take(LEAD).take_while(may_pass).last()
        else {
            return steps.len();
        };
        self.excess.add(self.positions[place], position, words);
        self.program[holder].unspillable = false;
        place
    }

    fn reuse(&mut self, slice: Slice, position: u32) -> Option<Slice> {
        let covers = |cached: &&mut Cached| {
            let words = self.program[cached.holder].words;
            let is_aligned =
                |offset: u8| offset.is_multiple_of(slice.words.next_power_of_two().min(4));
            cached.until > self.block_start
                && slice
                    .first
                    .checked_sub(cached.first)
                    .is_some_and(|o| o + slice.words <= words && is_aligned(o))
        };
        let cached = self.cached[slice.reg.0 as usize].iter_mut().rev().find(covers)?;
        if cached.until <= position {
            if self.excess.greatest(cached.until, position + 1) + i32::from(slice.words) > 0 {
                return None;
            }
            self.excess.add(cached.until, position + 1, slice.words.into());
            cached.until = position + 1;
            self.program[cached.holder].unspillable = false;
        }
        Some(Slice { reg: cached.holder, first: slice.first - cached.first, words: slice.words })
    }
}

#[cfg(test)]
mod tests {
    use super::Excess;

    #[test]
    fn the_greatest_excess_follows_additions_to_ranges() {
        let mut plain: Vec<i32> = (0..14).map(|position| position * 7 % 11 - 5).collect();
        let mut excess = Excess::new(&plain);
        let ranges = || (0..14).flat_map(|start| (start + 1..=14).map(move |end| (start, end)));
        for (amount, (start, end)) in [3, -2, -4, 1, 2].into_iter().cycle().zip(ranges()) {
            excess.add(start as u32, end as u32, amount);
            plain[start..end].iter_mut().for_each(|value| *value += amount);
            for (start, end) in ranges() {
                assert_eq!(
                    Some(&excess.greatest(start as u32, end as u32)),
                    plain[start..end].iter().max()
                );
            }
        }
    }
}
