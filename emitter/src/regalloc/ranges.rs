//! Where each word of each variable is live, and which value it holds there.
//!
//! Step `i` of the program reads at position `2i` and writes at `2i + 1`; a block's exit counts as
//! a step. A copy passes its source's value on, so two words that overlap with one value may share
//! a register. The work for a word is in proportion to the blocks in which it is live. Once a
//! function has had its share of that work, as a nest of a thousand loops would, the remaining
//! words that are live in many blocks are taken to be live everywhere between their ends.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::ops::Range;

use egisel_isa::{Access, Feature, Target, Unit};
use egisel_mir::{Operand, Reg};

use crate::lir::{Bank, Op, Program, Step, Word};

/// The positions `start..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    pub start: u32,
    pub end: u32,
    pub value: u32,
}

/// The value of a word that nothing has defined. It needs no register.
const UNDEFINED: u32 = u32::MAX;

/// How many blocks may be visited in all, and for each read or write.
const FREE_VISITS: usize = 1 << 18;
const VISITS_PER_EVENT: usize = 24;
/// How many a word may still have for each of its reads and writes, once those are spent.
const LATE_VISITS: usize = 4;

#[derive(Default)]
pub struct Ranges {
    /// Where vector loads keep registers only to save waits.
    pub held_runs: Vec<Range<u32>>,
    /// By block, and one more: its first position.
    pub block_starts: Vec<u32>,
    /// The positions at which calls clobber registers.
    pub calls: Vec<u32>,
    /// By variable: the number of its first word.
    first_word: Vec<u32>,
    /// By word, and one more: its first segment.
    first_segment: Vec<u32>,
    segments: Vec<Segment>,
}

#[derive(Clone, Copy)]
enum Action {
    Read,
    /// A write that happens even if nothing reads it.
    Write,
    /// A write by a copy of this value.
    Take(u32),
}

#[derive(Clone, Copy)]
struct Event {
    position: u32,
    block: u32,
    action: Action,
}

impl Ranges {
    /// With `hold_vectors`, vector loads keep their addresses and unread words while that saves waits.
    pub fn new(program: &Program, target: &Target, hold_vectors: bool) -> Ranges {
        let mut first_word = Vec::with_capacity(program.vars.len());
        let mut words = 0;
        for var in &program.vars {
            first_word.push(words);
            words += if var.bank.is_allocated() { u32::from(var.words) } else { 0 };
        }
        let mut scan = Scan {
            program,
            target,
            first_word: &first_word,
            values: (0..words).collect(),
            events: Vec::with_capacity(3 * words as usize),
            block: 0,
            block_starts: Vec::new(),
            calls: Vec::new(),
            replays: target.has(Feature::Xnack),
            hold_vectors,
            held_runs: Vec::new(),
            in_flight: vec![None; program.vars.len()],
            loaded: VecDeque::new(),
        };
        scan.run();
        let Scan { values, events, block_starts, calls, held_runs, .. } = scan;
        let (first_event, events) = grouped(words as usize, &events);
        let mut tracer = Tracer {
            program,
            block_starts: &block_starts,
            marks: vec![Marks::default(); program.blocks.len()],
            edges: [Bank::Scalar, Bank::Vector].map(|bank| Edges::of(program, bank)),
            touched: Vec::new(),
            work: Vec::new(),
            segments: Vec::with_capacity(2 * words as usize),
            visits_left: FREE_VISITS + VISITS_PER_EVENT * events.len(),
            loop_ends: OnceCell::new(),
        };
        let mut first_segment = Vec::with_capacity(words as usize + 1);
        for (var, &first) in
            program.vars.iter().zip(&first_word).filter(|(var, _)| var.bank.is_allocated())
        {
            for word in first as usize..first as usize + usize::from(var.words) {
                first_segment.push(tracer.segments.len() as u32);
                let events = &events[first_event[word] as usize..first_event[word + 1] as usize];
                if values[word] != UNDEFINED && !events.is_empty() {
                    tracer.trace(word as u32 + 1, var.bank, values[word], events);
                }
            }
        }
        first_segment.push(tracer.segments.len() as u32);
        let segments = tracer.segments;
        Ranges { held_runs, block_starts, calls, first_word, first_segment, segments }
    }

    /// Sorted and disjoint. The variable must be in an allocated bank.
    pub fn of(&self, reg: Reg, word: u8) -> &[Segment] {
        let word = self.first_word[reg.0 as usize] as usize + usize::from(word);
        &self.segments[self.first_segment[word] as usize..self.first_segment[word + 1] as usize]
    }

    pub fn is_live(&self, reg: Reg, word: u8, position: u32) -> bool {
        let segments = self.of(reg, word);
        segments
            .get(segments.partition_point(|s| s.end <= position))
            .is_some_and(|s| s.start <= position)
    }

    pub fn positions(&self) -> u32 {
        self.block_starts.last().copied().unwrap_or(0)
    }
}

/// A stable counting sort: each word's events, and where they start.
fn grouped(words: usize, events: &[(u32, Event)]) -> (Vec<u32>, Vec<Event>) {
    let mut first = vec![0u32; words + 2];
    events.iter().for_each(|&(word, _)| first[word as usize + 2] += 1);
    (2..first.len()).for_each(|word| first[word] += first[word - 1]);
    let mut sorted = vec![Event { position: 0, block: 0, action: Action::Read }; events.len()];
    for &(word, event) in events {
        let next = &mut first[word as usize + 1];
        sorted[*next as usize] = event;
        *next += 1;
    }
    (first, sorted)
}

struct Scan<'a> {
    program: &'a Program,
    target: &'a Target,
    first_word: &'a [u32],
    /// By word: the value that it always has, or its own number.
    values: Vec<u32>,
    events: Vec<(u32, Event)>,
    block: u32,
    block_starts: Vec<u32>,
    calls: Vec<u32>,
    /// Loads may be replayed, so a run of them must not overwrite what any of them reads.
    replays: bool,
    hold_vectors: bool,
    held_runs: Vec<Range<u32>>,
    /// By variable: where a load wrote this tuple, until something reads it.
    in_flight: Vec<Option<u32>>,
    /// The tuples that the block has loaded so far.
    loaded: VecDeque<Reg>,
}

impl Scan<'_> {
    fn run(&mut self) {
        let mut position = 0;
        for (index, block) in self.program.blocks.iter().enumerate() {
            self.block = index as u32;
            self.block_starts.push(position);
            let mut run_start = 0;
            for (index, step) in block.steps.iter().enumerate() {
                step.operands.iter().for_each(|&operand| self.read(operand, position));
                match self.held_load(step) {
                    Some(unit)
                        if block.steps.get(index + 1).and_then(|next| self.held_load(next))
                            == Some(unit) => {}
                    Some(unit) => {
                        if index > run_start || unit == Unit::Smem {
                            let run = position - 2 * (index - run_start) as u32..position + 2;
                            self.held_runs.extend((unit == Unit::Vmem).then_some(run));
                            block.steps[run_start..=index]
                                .iter()
                                .for_each(|load| self.hold(load, position + 1));
                        }
                        run_start = index + 1;
                    }
                    None => run_start = index + 1,
                }
                self.write(step, position + 1);
                self.note_load(step, position);
                position += 2;
            }
            block.exit_operands.iter().for_each(|&operand| self.read(operand, position));
            while let Some(reg) = self.loaded.pop_front() {
                self.land(reg, position);
            }
            position += 2;
        }
        self.block_starts.push(position);
    }

    fn note_load(&mut self, step: &Step, position: u32) {
        if let (Op::Machine(opcode), &[reg]) = (step.op, &step.results[..])
            && opcode.def().memory.is_some()
            && self.program[reg].words > 1
            && (self.hold_vectors || self.program[reg].bank == Bank::Scalar)
        {
            self.in_flight[reg.0 as usize] = Some(position);
            self.loaded.push_back(reg);
        }
    }

    /// The unread words of a load keep their registers until it is first waited for: to write one
    /// sooner would take a wait.
    fn land(&mut self, reg: Reg, position: u32) {
        if let Some(loaded) = self.in_flight[reg.0 as usize].take() {
            self.note(reg, 0..self.program[reg].words, position, Action::Read);
            self.held_runs
                .extend(self.program[reg].bank.is_per_lane().then_some(loaded..position + 1));
        }
    }

    fn held_load(&self, step: &Step) -> Option<Unit> {
        let Op::Machine(opcode) = step.op else { return None };
        let def = opcode.def();
        let is_load =
            self.replays && def.memory.is_some_and(|memory| memory.access == Access::Load);
        Some(def.unit()).filter(|&unit| {
            is_load && (unit == Unit::Smem || (unit == Unit::Vmem && self.hold_vectors))
        })
    }

    /// Keeps a step's sources from sharing a register with anything written at `position`.
    fn hold(&mut self, step: &Step, position: u32) {
        let Op::Machine(opcode) = step.op else { return };
        for (index, &operand) in step.operands.iter().enumerate() {
            if opcode.def().sources.get(index).is_none_or(|wanted| wanted.tied.is_none()) {
                self.read(operand, position);
            }
        }
    }

    fn number(&self, reg: Reg, word: u8) -> Option<u32> {
        self.program[reg]
            .bank
            .is_allocated()
            .then(|| self.first_word[reg.0 as usize] + u32::from(word))
    }

    fn note(&mut self, reg: Reg, words: Range<u8>, position: u32, action: Action) {
        if let Some(first) = self.number(reg, 0) {
            let event = Event { position, block: self.block, action };
            words.for_each(|word| self.events.push((first + u32::from(word), event)));
        }
    }

    fn read(&mut self, operand: Operand, position: u32) {
        if let Operand::Reg(slice) = operand {
            self.land(slice.reg, position);
            self.note(slice.reg, slice.first..slice.first + slice.words, position, Action::Read);
        }
    }

    fn write(&mut self, step: &Step, position: u32) {
        let program = self.program;
        match step.op {
            Op::Copy => {
                return program.moves(step).for_each(|(to, from)| self.take(to, from, position));
            }
            Op::Call(_) => self.calls.push(position),
            Op::Assembly { early: true, .. } => {
                let is_tied = |operand: &Operand| matches!(operand, Operand::Reg(slice) if step.results.contains(&slice.reg));
                step.operands
                    .iter()
                    .filter(|operand| !is_tied(operand))
                    .for_each(|&operand| self.read(operand, position));
            }
            Op::Machine(opcode)
                if self.target.clobbers_early(opcode)
                    || opcode.def().reports_failure(&step.modifiers) =>
            {
                self.hold(step, position)
            }
            _ => {}
        }
        step.results
            .iter()
            .for_each(|&reg| self.note(reg, 0..program[reg].words, position, Action::Write));
    }

    fn take(&mut self, (reg, word): (Reg, u8), from: Word, position: u32) {
        let Some(own) = self.number(reg, word) else { return };
        let to = self.program[reg];
        let value = match from {
            Word::Undef => UNDEFINED,
            Word::Of(source, word) => {
                let var = self.program[source];
                let passes = !var.mutable && var.bank.family() == to.bank.family();
                self.number(source, word)
                    .filter(|_| passes)
                    .map_or(own, |source| self.values[source as usize])
            }
            Word::Const(_) => own,
        };
        if !to.mutable {
            self.values[own as usize] = value;
        }
        self.note(reg, word..word + 1, position, Action::Take(value));
    }
}

/// Each field holds the stamp of the last word for which it was true.
#[derive(Clone, Copy, Default)]
struct Marks {
    touched: u32,
    written: u32,
    live_in: u32,
    live_out: u32,
}

/// Each block's predecessors, end to end.
struct Edges {
    first: Vec<u32>,
    sources: Vec<u32>,
}

impl Edges {
    fn of(program: &Program, bank: Bank) -> Edges {
        let mut edges = Edges { first: vec![0], sources: Vec::new() };
        for block in &program.blocks {
            edges.sources.extend(block.predecessors(bank));
            edges.first.push(edges.sources.len() as u32);
        }
        edges
    }

    fn to(&self, block: u32) -> &[u32] {
        &self.sources[self.first[block as usize] as usize..self.first[block as usize + 1] as usize]
    }
}

struct Tracer<'a> {
    program: &'a Program,
    block_starts: &'a [u32],
    marks: Vec<Marks>,
    /// The wave's, and then a lane's.
    edges: [Edges; 2],
    touched: Vec<u32>,
    work: Vec<u32>,
    segments: Vec<Segment>,
    visits_left: usize,
    /// Row `k` holds, by block, the last block of any loop whose header is among the next `2^k`.
    loop_ends: OnceCell<Vec<Vec<u32>>>,
}

impl Tracer<'_> {
    fn trace(&mut self, stamp: u32, bank: Bank, value: u32, mut events: &[Event]) {
        let (home, last) = (events[0], events[events.len() - 1]);
        if home.block == last.block && !matches!(home.action, Action::Read) {
            if events[1..].iter().all(|event| matches!(event.action, Action::Read))
                && events.len() > 1
            {
                let value = if let Action::Take(taken) = home.action { taken } else { value };
                return self.push(
                    self.segments.len(),
                    Segment { start: home.position, end: last.position + 1, value },
                );
            }
            let (first, open) = (self.segments.len(), Segment { start: 0, end: 0, value });
            let open = self.follow(first, open, value, &mut events);
            return self.push(first, open);
        }
        let kind = usize::from(bank.is_per_lane());
        let most = self.visits_left + LATE_VISITS * events.len();
        let is_traced = self.find_blocks(stamp, kind, events, most);
        self.visits_left = self.visits_left.saturating_sub(self.touched.len());
        if !is_traced {
            let end = self.block_starts[self.loop_end(home.block + 1, last.block) as usize + 1];
            return self.segments.push(Segment { start: home.position, end, value });
        }
        let first = self.segments.len();
        let mut value_at_end = value;
        for index in 0..self.touched.len() {
            let block = self.touched[index];
            let marks = self.marks[block as usize];
            let start = self.block_starts[block as usize];
            let follows =
                marks.live_in == stamp && self.edges[kind].to(block) == [block.wrapping_sub(1)];
            let mut open =
                Segment { start, end: start, value: if follows { value_at_end } else { value } };
            if events.first().is_some_and(|event| event.block == block) {
                open = self.follow(first, open, value, &mut events);
            }
            if marks.live_out == stamp {
                open.end = self.block_starts[block as usize + 1];
            }
            value_at_end = open.value;
            self.push(first, open);
        }
    }

    /// Takes the events of the next block that has any, and gives the segment that they leave open.
    #[inline]
    fn follow(
        &mut self,
        first: usize,
        mut open: Segment,
        value: u32,
        events: &mut &[Event],
    ) -> Segment {
        let block = events[0].block;
        while let [event, rest @ ..] = *events
            && event.block == block
        {
            *events = rest;
            let (start, end) = (event.position, event.position + 1);
            let next = match event.action {
                Action::Read => {
                    open.end = end;
                    continue;
                }
                Action::Write => Segment { start, end, value },
                Action::Take(value) => Segment { start, end: start, value },
            };
            self.push(first, std::mem::replace(&mut open, next));
        }
        open
    }

    /// The last block of any loop whose header is in `first..=last`, or else `last`.
    fn loop_end(&self, first: u32, last: u32) -> u32 {
        let rows = self.loop_ends.get_or_init(|| {
            let latches = self
                .program
                .blocks
                .iter()
                .map(|block| block.wave_predecessors.iter().copied().max().unwrap_or(0));
            let mut rows: Vec<Vec<u32>> = vec![latches.collect()];
            for k in 0..self.program.blocks.len().ilog2() as usize {
                rows.push(rows[k].iter().zip(&rows[k][1 << k..]).map(|(a, b)| *a.max(b)).collect());
            }
            rows
        });
        let k = (last + 1 - first).ilog2() as usize;
        last.max(rows[k][first as usize]).max(rows[k][last as usize + 1 - (1 << k)])
    }

    /// Lists in order the blocks in which the word occurs or is live, unless they are over `most`.
    fn find_blocks(&mut self, stamp: u32, kind: usize, events: &[Event], most: usize) -> bool {
        self.touched.clear();
        let home = events[0].block;
        let work = &mut self.work;
        work.clear();
        for event in events {
            let marks = &mut self.marks[event.block as usize];
            if marks.touched != stamp {
                marks.touched = stamp;
                self.touched.push(event.block);
                if matches!(event.action, Action::Read) {
                    marks.live_in = stamp;
                    work.push(event.block);
                }
            }
            if !matches!(event.action, Action::Read) {
                marks.written = stamp;
            }
        }
        let in_order = self.touched.len();
        while let Some(block) = work.pop() {
            // A wave that gets here round the first definition has no lane that wants the value.
            for &before in self.edges[kind].to(block).iter().filter(|&&before| before >= home) {
                let marks = &mut self.marks[before as usize];
                marks.live_out = stamp;
                if std::mem::replace(&mut marks.touched, stamp) != stamp {
                    self.touched.push(before);
                }
                if marks.written != stamp && std::mem::replace(&mut marks.live_in, stamp) != stamp {
                    work.push(before);
                }
            }
            if self.touched.len() > most && events[events.len() - 1].block > home {
                return false;
            }
        }
        if self.touched.len() > in_order {
            self.sort_touched(stamp, home);
        }
        true
    }

    fn sort_touched(&mut self, stamp: u32, first: u32) {
        let last = self.touched.iter().copied().max().unwrap_or(first);
        if (last - first) as usize > 4 * self.touched.len() {
            return self.touched.sort_unstable();
        }
        self.touched.clear();
        let is_touched = |&block: &u32| self.marks[block as usize].touched == stamp;
        self.touched.extend((first..=last).filter(is_touched));
    }

    fn push(&mut self, first: usize, segment: Segment) {
        match self.segments[first..].last_mut() {
            _ if segment.start == segment.end || segment.value == UNDEFINED => {}
            Some(last) if last.end == segment.start && last.value == segment.value => {
                last.end = segment.end
            }
            _ => self.segments.push(segment),
        }
    }
}
