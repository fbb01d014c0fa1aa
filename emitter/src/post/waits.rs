//! Inserts `s_waitcnt` so that no register is touched while a memory operation still owns it.
//!
//! Each counter numbers its operations as they issue. While they complete in order, waiting for
//! operation n means letting `issued - n` stay outstanding; otherwise only zero says anything. On
//! an edge the numbers become ages, and where edges meet the younger age wins.
//!
//! A wait is an instruction too, so two things make them fewer. A wait also covers the later loads
//! that should have arrived by the time it ends, and what a loop needs of the loads before it is
//! waited for once, outside.

use egisel_isa::{
    Access, Feature, Flags, Format, Inst, Operand, Reg, Space, Target, Unit, Wait, op,
};

use super::dataflow::{self, Inserter, Walk};
use super::line::{Block, Line, RegisterSet, Tag, falls_through};
use crate::latency;

const VM: usize = 0;
const LGKM: usize = 1;
const EXP: usize = 2;
const COUNTERS: usize = 3;

/// By counter, how many operations may stay outstanding.
type Counts = [u8; COUNTERS];

/// Stands for global memory while a [`Tag::ReadsWritable`] load owns it. No register has this number.
const WRITABLE_MEMORY: Operand = Operand::Reg(Reg(255), 1);

const NO_WAIT: Counts = counts(Wait::NONE);

const fn counts(wait: Wait) -> Counts {
    [wait.vm, wait.lgkm, wait.exp]
}

pub fn insert(blocks: &mut [Block], target: &Target) {
    let mut pass = Waits {
        target,
        limits: counts(Wait::limits(target)),
        counters: Default::default(),
        now: 0,
        loop_uses: loop_uses(blocks),
    };
    dataflow::run(&mut pass, blocks);
    for block in blocks {
        block.retain(|line| line.tag != Tag::Optional);
    }
}

/// By block, the registers that are touched in a loop which starts there.
fn loop_uses(blocks: &[Block]) -> Vec<Option<Box<RegisterSet>>> {
    let mut ends = vec![None; blocks.len()];
    for (index, block) in blocks.iter().enumerate() {
        for target in block.iter().filter_map(Line::target).filter(|&t| t as usize <= index) {
            ends[target as usize] = Some(index);
        }
    }
    let mut uses: Vec<Option<Box<RegisterSet>>> = vec![None; blocks.len()];
    for (header, &end) in ends.iter().enumerate().rev() {
        let Some(end) = end else { continue };
        let mut touched = RegisterSet::default();
        let mut index = header;
        while index <= end {
            if let (Some(inner), Some(inner_end)) = (&uses[index], ends[index]) {
                touched.add_all(inner);
                index = inner_end;
            } else {
                blocks[index].iter().for_each(|line| touched.add(&line.inst.operands));
            }
            index += 1;
        }
        uses[header] = Some(Box::new(touched));
    }
    uses
}

/// One counter on an edge. An age is the number of later operations.
#[derive(Clone, Default, PartialEq)]
struct InFlight {
    operations: u8,
    /// The age of the youngest operation that may complete out of order.
    unordered: Option<u8>,
    /// Sorted by register.
    owners: Vec<(u16, u8)>,
}

impl InFlight {
    fn merge(&mut self, other: &InFlight) -> bool {
        if other.operations == 0 || self == other {
            return false;
        }
        let mut owners = [&self.owners[..], &other.owners].concat();
        owners.sort();
        owners.dedup_by_key(|&mut (register, _)| register);
        let merged = InFlight {
            operations: self.operations.max(other.operations),
            unordered: self.unordered.into_iter().chain(other.unordered).min(),
            owners,
        };
        std::mem::replace(self, merged) != *self
    }
}

/// One counter within a block. Operations are numbered from 1.
struct Counter {
    /// By operation, when it should arrive; `None` for one that owns no register.
    arrivals: Vec<Option<u32>>,
    completed: u32,
    last_unordered: u32,
    /// By register, the last operation to own it.
    owner: Box<[u32; Reg::COUNT]>,
    owned: Vec<u16>,
}

impl Default for Counter {
    fn default() -> Self {
        let owner = Box::new([0; Reg::COUNT]);
        Counter { arrivals: Vec::new(), completed: 0, last_unordered: 0, owner, owned: Vec::new() }
    }
}

impl Counter {
    fn issued(&self) -> u32 {
        self.arrivals.len() as u32
    }

    fn is_busy(&self) -> bool {
        self.issued() > self.completed
    }

    fn is_ordered(&self) -> bool {
        self.last_unordered <= self.completed
    }

    fn own(&mut self, register: usize, operation: u32) {
        if std::mem::replace(&mut self.owner[register], operation) == 0 {
            self.owned.push(register as u16);
        }
    }

    /// Starts a block. What is in flight is taken to have just been issued, to arrive at `arrival`.
    fn restore(&mut self, state: &InFlight, arrival: u32) {
        self.owned.drain(..).for_each(|register| self.owner[usize::from(register)] = 0);
        self.arrivals.clear();
        self.arrivals.resize(state.operations.into(), None);
        let number = |age: u8| u32::from(state.operations - age);
        self.completed = 0;
        self.last_unordered = state.unordered.map_or(0, number);
        for &(register, age) in &state.owners {
            self.own(register.into(), number(age));
            self.arrivals[number(age) as usize - 1] = Some(arrival);
        }
    }

    /// Ages stop at `limit - 1`, the most that a wait can leave outstanding.
    fn save(&self, limit: u8) -> InFlight {
        let age = |operation: u32| {
            let age = (self.issued() - operation).min(u32::from(limit) - 1);
            (operation > self.completed).then_some(age as u8)
        };
        let owner = |&register: &u16| Some((register, age(self.owner[usize::from(register)])?));
        let mut owners: Vec<_> = self.owned.iter().filter_map(owner).collect();
        owners.sort_unstable();
        let operations = (self.issued() - self.completed).min(limit.into()) as u8;
        InFlight { operations, unordered: age(self.last_unordered), owners }
    }

    fn issue(&mut self, owned: &[Operand], arrival: u32, ordered: bool) {
        self.arrivals.push((!owned.is_empty()).then_some(arrival));
        let operation = self.issued();
        owned.iter().flat_map(|operand| operand.registers()).for_each(|r| self.own(r, operation));
        if !ordered {
            self.last_unordered = operation;
        }
    }

    fn last_owner(&self, operands: &[Operand]) -> u32 {
        operands
            .iter()
            .flat_map(|operand| operand.registers())
            .map(|r| self.owner[r])
            .max()
            .unwrap_or(0)
    }

    /// When every load up to `operation` should have arrived.
    fn arrival(&self, operation: u32) -> u32 {
        let pending = self.arrivals.get(self.completed as usize..operation as usize);
        pending.into_iter().flatten().flatten().copied().max().unwrap_or(0)
    }

    /// The last load from `operation` on that arrives no later than the waits that it saves.
    fn widen(&self, operation: u32, mut now: u32) -> u32 {
        let mut widest = operation;
        for later in operation.max(self.completed)..self.issued() {
            let Some(arrival) = self.arrivals[later as usize] else { continue };
            now += latency::ISSUE;
            if arrival > now + latency::ISSUE {
                break;
            }
            widest = later + 1;
        }
        if self.is_ordered() || widest == self.issued() { widest } else { operation }
    }
}

struct Waits<'a> {
    target: &'a Target,
    /// By counter, one more than the most that a wait can leave outstanding.
    limits: Counts,
    counters: [Counter; COUNTERS],
    /// Cycles since the start of the block, as far as they can be foreseen.
    now: u32,
    loop_uses: Vec<Option<Box<RegisterSet>>>,
}

/// By counter, the last operation that must have completed.
type Needs = [u32; COUNTERS];

impl Waits<'_> {
    fn needs(&self, line: &Line) -> Needs {
        let inst = &line.inst;
        let explicit = match line.tag {
            Tag::Return => counts(Wait::ALL),
            Tag::Optional => counts(Wait::from_simm16(self.target, inst.modifiers.offset)),
            _ => NO_WAIT,
        };
        std::array::from_fn(|index| {
            let counter = &self.counters[index];
            if !counter.is_busy() {
                return 0;
            }
            // An export reads `exec` as late as it reads its sources.
            if explicit[index] == 0
                || (index == EXP && inst.changes_exec())
                || (index == VM && inst.def().has(Flags::INVALIDATES))
            {
                return counter.issued();
            }
            let overtakes = index == LGKM && writes_global_memory(inst);
            let memory = if overtakes { counter.last_owner(&[WRITABLE_MEMORY]) } else { 0 };
            memory.max(counter.last_owner(match index {
                // An export only reads its registers.
                EXP => inst.results(),
                // Loads return in order, so one may overwrite the result of another.
                VM if returns_in_order(line)
                    && !self.target.has(Feature::Vscnt)
                    && counter.is_ordered() =>
                {
                    inst.sources()
                }
                _ => &inst.operands,
            }))
        })
    }

    /// The wait that meets `needs`, if any is still unmet.
    fn wait_for(&mut self, mut needs: Needs) -> Option<Line> {
        if self.counters.iter().zip(needs).all(|(counter, need)| need <= counter.completed) {
            return None;
        }
        for (counter, need) in self.counters.iter().zip(&mut needs) {
            if *need > counter.completed && !counter.is_ordered() {
                *need = counter.issued();
            }
            self.now = self.now.max(counter.arrival(*need));
        }
        let mut allowed = NO_WAIT;
        for (index, counter) in self.counters.iter().enumerate() {
            let need = counter.widen(needs[index], self.now);
            if need > counter.completed {
                allowed[index] =
                    (counter.issued() - need).min(u32::from(self.limits[index]) - 1) as u8;
            }
        }
        self.apply(allowed);
        self.now += latency::ISSUE;
        Some(Line::wait(
            self.target,
            Wait { vm: allowed[VM], lgkm: allowed[LGKM], exp: allowed[EXP] },
            Tag::Plain,
        ))
    }

    fn apply(&mut self, allowed: Counts) {
        for (index, counter) in self.counters.iter_mut().enumerate() {
            if allowed[index] == 0 || (allowed[index] != NO_WAIT[index] && counter.is_ordered()) {
                let completed = counter.issued().saturating_sub(allowed[index].into());
                self.now = self.now.max(counter.arrival(completed));
                counter.completed = counter.completed.max(completed);
            }
        }
    }

    fn issue(&mut self, line: &Line) {
        let (inst, def) = (&line.inst, line.inst.def());
        match line.tag {
            Tag::Optional | Tag::AfterStores => return,
            // A callee starts and ends by waiting for everything.
            Tag::Call => self.apply(counts(Wait::ALL)),
            _ if inst.opcode == op::S_WAITCNT => {
                self.apply(counts(Wait::from_simm16(self.target, inst.modifiers.offset)));
            }
            _ => {}
        }
        self.now += u32::from(def.cycles);
        let (raised, arrival) = (def.counters(), self.now + latency::of_result(def));
        // Leaving a cache operation uncounted can only make a wait stricter.
        let is_global = line.tag == Tag::Global;
        if raised.vm
            && def.memory.is_some()
            && !(def.only_stores() && self.target.has(Feature::Vscnt))
        {
            self.counters[VM].issue(
                inst.results(),
                arrival,
                is_global || def.format != Format::Flat,
            );
        }
        if raised.lgkm && !is_global {
            self.counters[LGKM].issue(inst.results(), arrival, def.unit() == Unit::Lds);
        }
        if line.tag == Tag::ReadsWritable {
            let counter = &mut self.counters[LGKM];
            counter.own(WRITABLE_MEMORY.span().start, counter.issued());
        }
        if raised.exp {
            self.counters[EXP].issue(inst.sources(), arrival, false);
        }
    }

    /// What a loop that starts at `header` needs of the operations now in flight.
    fn loop_needs(&self, header: usize) -> Needs {
        let Some(Some(uses)) = self.loop_uses.get(header) else { return [0; COUNTERS] };
        self.counters.each_ref().map(|counter| {
            let used = counter.owned.iter().map(|&r| usize::from(r)).filter(|&r| uses.contains(r));
            used.map(|register| counter.owner[register]).max().unwrap_or(0)
        })
    }

    fn leave(&self, target: usize, out: &mut Walk<[InFlight; COUNTERS]>) {
        if self.counters.iter().any(Counter::is_busy) {
            out.exits
                .push((target, std::array::from_fn(|i| self.counters[i].save(self.limits[i]))));
        }
    }
}

fn writes_global_memory(inst: &Inst) -> bool {
    let shared = |space| !matches!(space, Space::Lds | Space::Scratch);
    inst.def().memory.is_some_and(|memory| memory.access != Access::Load && shared(memory.space))
}

fn returns_in_order(line: &Line) -> bool {
    line.tag == Tag::Global
        || matches!(
            line.inst.def().format,
            Format::Global | Format::Scratch | Format::Mubuf | Format::Mtbuf
        )
}

impl Inserter for Waits<'_> {
    type State = [InFlight; COUNTERS];

    fn merge(state: &mut Self::State, other: &Self::State) -> bool {
        state
            .iter_mut()
            .zip(other)
            .fold(false, |changed, (state, other)| state.merge(other) | changed)
    }

    fn walk(
        &mut self,
        index: usize,
        block: &Block,
        entry: &Self::State,
        out: &mut Walk<Self::State>,
    ) {
        self.now = 0;
        let arrivals = [latency::VECTOR_MEMORY, latency::SCALAR_MEMORY, latency::VECTOR_MEMORY];
        for ((counter, state), arrival) in self.counters.iter_mut().zip(entry).zip(arrivals) {
            counter.restore(state, arrival);
        }
        // One wait serves a run of optional ones and the instruction after them.
        let mut deferred = [0; COUNTERS];
        for (position, line) in block.iter().enumerate() {
            if self.counters.iter().any(Counter::is_busy) {
                let needs = self.needs(line);
                deferred = std::array::from_fn(|counter| needs[counter].max(deferred[counter]));
                if line.tag != Tag::Optional {
                    let wait = self.wait_for(std::mem::take(&mut deferred));
                    out.insertions.extend(wait.map(|wait| (position as u32, wait)));
                }
            }
            self.issue(line);
            if let Some(target) = line.target() {
                self.leave(target as usize, out);
            }
        }
        if falls_through(block) {
            let needs = self.loop_needs(index + 1);
            let wait = self.wait_for(std::array::from_fn(|i| needs[i].max(deferred[i])));
            out.insertions.extend(wait.map(|wait| (block.len() as u32, wait)));
            self.leave(index + 1, out);
        }
    }
}
