//! Checks an allocation by running the program on names instead of values.
//!
//! Each place holds the names of the words that it is certain to equal, and a step may read a word
//! only from a place that holds its name. Nothing here trusts the allocator's live ranges.

mod places;

use egisel_mir::{Operand, Reg};

use crate::lir::{Bank, Block, Op, Program, Step, Word};
use places::Places;

/// A word of a variable.
type ValueWord = (u32, u8);

#[derive(Clone, PartialEq, Eq)]
struct Holdings {
    held: Places,
    /// By variable: the words of phis that were last given `undef`, and so may be read from anywhere.
    undefined: Places,
}

impl Holdings {
    fn is_undefined(&self, name: ValueWord) -> bool {
        self.undefined.holds(name.0 as usize, name)
    }
}

/// The name of a word whose value does not matter.
const ANY: ValueWord = (u32::MAX, 0);
/// Accumulation registers are numbered after the others, and slots after those.
const FIRST_ACCUMULATOR: u32 = 256;
const FIRST_SLOT: u32 = 512;

/// Whether the copy at a block and a step writes a word. The emitter drops those that it thinks dead.
pub type IsWritten<'a> = &'a dyn Fn((usize, usize), Reg, u8) -> bool;

/// `places` gives each variable's first register or slot.
pub fn run(program: &Program, places: &[u32], is_written: IsWritten) -> Result<(), String> {
    for (index, (var, &place)) in program.vars.iter().zip(places).enumerate() {
        if var.fixed.is_some_and(|fixed| u32::from(fixed) != place) {
            return Err(format!("%{index} is not in its fixed register"));
        }
    }
    let registers = |bank| {
        let vars = program.vars.iter().zip(places).filter(move |(var, _)| var.bank == bank);
        vars.flat_map(|(var, &place)| place..place + u32::from(var.words))
    };
    let whole: Vec<u32> = registers(Bank::Whole).collect();
    if let Some(shared) = registers(Bank::Vector).find(|register| whole.contains(register)) {
        return Err(format!("v{shared} holds both whole-wave and ordinary values"));
    }
    let mut checker = Checker::new(program, places, is_written);
    let start = checker.state.clone();
    [Bank::Scalar, Bank::Vector, Bank::Whole]
        .into_iter()
        .filter(|&bank| registers(bank).next().is_some() || bank != Bank::Whole)
        .try_for_each(|bank| checker.bank(bank, &start))
}

struct Checker<'a> {
    program: &'a Program,
    places: &'a [u32],
    is_written: IsWritten<'a>,
    /// By variable and word: the word that it is a copy of, or itself.
    names: Vec<Vec<ValueWord>>,
    /// By variable: the first block that defines it.
    homes: Vec<u32>,
    /// Scalars and their slots, or vectors and theirs.
    bank: Bank,
    state: Holdings,
    /// By variable: the block after which nothing asks for its names.
    ends: Vec<u32>,
    /// By block: the names to forget at its end, each with a place that has held it.
    ending: Vec<Vec<(usize, ValueWord)>>,
}

/// Forgetting a name too soon could only make a sound allocation fail.
fn ends(program: &Program, names: &[Vec<ValueWord>], homes: &[u32]) -> Vec<u32> {
    let mut ends = vec![0; names.len()];
    // Each loop's header, last block and outer loop, and each block's innermost loop.
    let mut loops: Vec<(u32, u32, Option<usize>)> = Vec::new();
    let mut innermost: Vec<Option<usize>> = Vec::new();
    for (index, block) in (0..).zip(&program.blocks) {
        let open = std::iter::successors(innermost.last().copied().flatten(), |&at| loops[at].2);
        let mut inside = open.into_iter().find(|&at| loops[at].1 >= index);
        let latch = block.lane_predecessors.iter().chain(&block.wave_predecessors).max();
        if let Some(&latch) = latch.filter(|&&latch| latch >= index) {
            loops.push((index, latch, inside));
            inside = Some(loops.len() - 1);
        }
        innermost.push(inside);
        let operands =
            block.steps.iter().flat_map(|step| &step.operands[..]).chain(&block.exit_operands);
        let read = operands.filter_map(|operand| {
            if let Operand::Reg(slice) = operand { Some(slice.reg) } else { None }
        });
        for reg in read.chain(block.steps.iter().flat_map(|step| step.results.iter().copied())) {
            let named = names[reg.0 as usize].iter().filter(|&&name| name != ANY);
            named.for_each(|name| ends[name.0 as usize] = index);
        }
    }
    for (end, &home) in ends.iter_mut().zip(homes) {
        // A loop that starts after the definition may come round to the last use again.
        let latch = |block: u32| {
            let around = std::iter::successors(innermost[block as usize], |&at| loops[at].2);
            around.take_while(|&at| loops[at].0 > home).map(|at| loops[at].1).max()
        };
        let latches =
            std::iter::successors(latch(*end), |&last| latch(last).filter(|&next| next > last));
        *end = latches.last().map_or(*end, |last| last + 1);
    }
    ends
}

impl<'a> Checker<'a> {
    fn new(program: &'a Program, places: &'a [u32], is_written: IsWritten<'a>) -> Self {
        let own = |(index, var): (u32, &crate::lir::Var)| {
            (0..var.words).map(|word| (index, word)).collect()
        };
        let mut names: Vec<Vec<ValueWord>> = (0..).zip(&program.vars).map(own).collect();
        let mut homes = vec![u32::MAX; program.vars.len()];
        for (index, step) in (0..)
            .zip(&program.blocks)
            .flat_map(|(i, block)| block.steps.iter().map(move |step| (i, step)))
        {
            step.results
                .iter()
                .for_each(|reg| homes[reg.0 as usize] = homes[reg.0 as usize].min(index));
            let moves = (step.op == Op::Copy).then(|| program.moves(step)).into_iter().flatten();
            for ((to, word), from) in moves.filter(|((to, _), _)| !program[*to].mutable) {
                let is_alike = |var: crate::lir::Var| {
                    var.bank.is_allocated() && var.bank.family() == program[to].bank.family()
                };
                names[to.0 as usize][usize::from(word)] = match from {
                    Word::Undef => ANY,
                    Word::Of(from, word) if !program[from].mutable && is_alike(program[from]) => {
                        names[from.0 as usize][usize::from(word)]
                    }
                    _ => continue,
                };
            }
        }
        let vars = program.vars.iter().zip(places);
        let count = vars.map(|(var, place)| FIRST_SLOT + place + u32::from(var.words)).max();
        let held = Places::new(count.unwrap_or(FIRST_SLOT) as usize);
        let state = Holdings { held, undefined: Places::new(names.len()) };
        let (ends, ending) = (ends(program, &names, &homes), Vec::new());
        Checker {
            program,
            places,
            is_written,
            names,
            homes,
            bank: Bank::Scalar,
            state,
            ends,
            ending,
        }
    }

    fn bank(&mut self, bank: Bank, start: &Holdings) -> Result<(), String> {
        self.bank = bank;
        let blocks = &self.program.blocks;
        self.ending = vec![Vec::new(); blocks.len() + 1];
        let mut entries: Vec<Option<Holdings>> = vec![None; blocks.len()];
        let mut exits = entries.clone();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, block) in blocks.iter().enumerate() {
                let entry = if index == 0 {
                    Some(start.clone())
                } else {
                    self.meet(index as u32, block, &exits)
                };
                if let Some(state) = entry.as_ref().filter(|_| entry != entries[index]) {
                    exits[index] = Some(
                        self.block(index, state)
                            .map_err(|problem| format!("block {index}: {problem}"))?,
                    );
                    (entries[index], changed) = (entry, true);
                }
            }
        }
        Ok(())
    }

    fn meet(&self, index: u32, block: &Block, exits: &[Option<Holdings>]) -> Option<Holdings> {
        let known = || {
            block
                .predecessors(self.bank)
                .iter()
                .filter_map(|&from| Some((from, exits[from as usize].as_ref()?)))
        };
        let (_, latest) =
            known().filter(|&(from, _)| from < index).max_by_key(|&(from, _)| from)?;
        // A wave that skipped a scalar's definition has no lanes that will read it.
        let is_moot = |from: u32, name: ValueWord| {
            !self.bank.is_per_lane() && from < self.homes[name.0 as usize]
        };
        Some(known().fold(latest.clone(), |state, (from, other)| {
            let both = |ours: &[ValueWord], theirs: &[ValueWord]| {
                let stays = |name: &&ValueWord| {
                    theirs.contains(name) || other.is_undefined(**name) || is_moot(from, **name)
                };
                let joins = |name: &&ValueWord| state.is_undefined(**name);
                ours.iter().filter(stays).chain(theirs.iter().filter(joins)).copied().collect()
            };
            Holdings {
                held: state.held.merge(&other.held, both),
                undefined: state.undefined.merge(&other.undefined, both),
            }
        }))
    }

    fn block(&mut self, at: usize, entry: &Holdings) -> Result<Holdings, String> {
        let block = &self.program.blocks[at];
        self.state = entry.clone();
        for (index, step) in block.steps.iter().enumerate() {
            self.step(step, (at, index))
                .map_err(|problem| format!("step {index}, {:?}: {problem}", step.op))?;
        }
        block.exit_operands.iter().try_for_each(|&operand| self.read(operand))?;
        for &(place, name) in &self.ending[at] {
            self.state.held.remove(place, name);
            self.state.undefined.remove(name.0 as usize, name);
        }
        Ok(self.state.clone())
    }

    fn put(&mut self, place: usize, name: ValueWord) {
        self.state.held.add(place, name);
        self.ending[self.ends[name.0 as usize] as usize].push((place, name));
    }

    /// Where a word of this bank is, and its name.
    fn locate(&self, reg: Reg, word: u8) -> Option<(usize, ValueWord)> {
        let bank = self.program[reg].bank;
        let first = match bank {
            _ if bank == self.bank => 0,
            Bank::Accumulator => FIRST_ACCUMULATOR,
            _ => FIRST_SLOT,
        };
        let place = first + self.places[reg.0 as usize] + u32::from(word);
        let is_checked = bank.is_allocated() && bank.family() == self.bank;
        is_checked.then(|| (place as usize, self.names[reg.0 as usize][usize::from(word)]))
    }

    fn read(&self, operand: Operand) -> Result<(), String> {
        let Operand::Reg(slice) = operand else { return Ok(()) };
        for word in slice.first..slice.first + slice.words {
            if let Some((place, name)) = self.locate(slice.reg, word)
                && name != ANY
                && !self.state.held.holds(place, name)
                && !self.state.is_undefined(name)
            {
                let (reg, held) = (slice.reg.0, self.state.held.get(place));
                return Err(format!(
                    "word {word} of %{reg} is not in {:?} place {place}, which holds {held:?}",
                    self.bank
                ));
            }
        }
        Ok(())
    }

    fn step(&mut self, step: &Step, index: (usize, usize)) -> Result<(), String> {
        step.operands.iter().try_for_each(|&operand| self.read(operand))?;
        match step.op {
            Op::Copy => {
                self.copy(step, index);
                return Ok(());
            }
            Op::Call(_) => {
                let clobbered = (0..FIRST_SLOT as u16).filter(|&index| {
                    index >= FIRST_ACCUMULATOR as u16
                        || !self.program.survives_calls(self.bank, index)
                });
                clobbered.for_each(|index| self.state.held.clear(index.into()));
            }
            _ => {}
        }
        for (reg, word) in step
            .results
            .iter()
            .flat_map(|&reg| (0..self.program[reg].words).map(move |word| (reg, word)))
        {
            if let Some((place, name)) = self.locate(reg, word) {
                self.state.undefined.remove(name.0 as usize, name);
                self.state.held.clear(place);
                self.put(place, name);
            }
        }
        Ok(())
    }

    /// A word that the emitter leaves unwritten keeps what its place held, and gains no name
    /// unless any value will do.
    fn copy(&mut self, step: &Step, index: (usize, usize)) {
        let (mut overwritten, mut named) = (Vec::new(), Vec::new());
        for ((reg, word), from) in self.program.moves(step) {
            let Some((place, name)) = self.locate(reg, word) else { continue };
            let source = if let Word::Of(reg, word) = from { self.locate(reg, word) } else { None };
            match (self.program[reg].mutable, from) {
                (true, Word::Undef) => self.state.undefined.add(name.0 as usize, name),
                (true, _) => self.state.undefined.remove(name.0 as usize, name),
                (false, _) => {}
            }
            let is_free = from == Word::Undef
                || source.is_some_and(|(from, name)| from == place || name == ANY);
            if is_free || (self.is_written)(index, reg, word) {
                let is_unchanged =
                    is_free || source.is_some_and(|(_, name)| self.state.held.holds(place, name));
                overwritten.extend((!is_unchanged).then_some(place));
                named.push((place, name));
                named.extend(
                    source
                        .filter(|(_, name)| *name != ANY && !self.program[Reg(name.0)].mutable)
                        .map(|s| (place, s.1)),
                );
            } else if self.program[reg].mutable {
                self.state.held.remove(place, name);
            }
        }
        overwritten.into_iter().for_each(|place| self.state.held.clear(place));
        named
            .into_iter()
            .filter(|fact| fact.1 != ANY)
            .for_each(|(place, name)| self.put(place, name));
    }
}

#[cfg(test)]
mod tests {
    use egisel_isa::{Target, op};
    use egisel_mir::Class;

    use super::*;
    use crate::lir::Exit;

    /// `%0` is made before a loop that reads it, copies it to `%1`, and then does `last` to make `%2`.
    fn check(last: Op, places: [u32; 3], copies_are_written: bool) -> Result<(), String> {
        let mut program = Program::new(&[Class::Vector(1); 3], &Target::by_name("gfx900").unwrap());
        let block = |from: &[u32], steps| Block {
            lane_predecessors: from.into(),
            wave_predecessors: from.into(),
            loop_depth: 0,
            steps,
            exit: Exit::Jump(1),
            exit_operands: Vec::new(),
        };
        let body = vec![
            Step::copy(Reg(1), program.all_of(Reg(0))),
            Step::new(last, &[Reg(2)], &[program.all_of(Reg(1))]),
        ];
        program.blocks =
            vec![block(&[], vec![Step::new(Op::Start, &[Reg(0)], &[])]), block(&[0, 1], body)];
        let places: Vec<u32> = places
            .into_iter()
            .chain(program.vars.iter().filter_map(|var| var.fixed.map(u32::from)))
            .collect();
        run(&program, &places, &|_, _, _| copies_are_written)
    }

    const NOT: Op = Op::Machine(op::V_NOT_B32);

    #[test]
    fn a_copy_may_share_its_sources_register() {
        assert_eq!(check(NOT, [0, 0, 1], true), Ok(()));
        assert_eq!(check(NOT, [0, 1, 1], true), Ok(()));
    }

    #[test]
    fn a_value_lost_before_the_next_iteration_is_found() {
        assert!(check(NOT, [0, 1, 0], true).unwrap_err().contains("%0 is not in Vector place 0"));
    }

    #[test]
    fn a_dropped_copy_that_was_needed_is_found() {
        assert!(check(NOT, [0, 1, 2], false).unwrap_err().contains("%1 is not in"));
    }

    #[test]
    fn only_a_preserved_register_survives_a_call() {
        assert_eq!(check(Op::Call(Default::default()), [40, 0, 0], true), Ok(()));
        assert!(check(Op::Call(Default::default()), [39, 0, 0], true).is_err());
    }
}
