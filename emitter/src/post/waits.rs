//! Inserts `s_waitcnt` so that no register is touched while a memory operation still owns it.
//!
//! Each counter numbers its operations as they issue. While they complete in order, waiting for
//! operation n means letting `issued - n` stay outstanding; otherwise only zero says anything. On
//! an edge the numbers become ages, and where edges meet the younger age wins.
//!
//! A wait is an instruction too, so two things make them fewer. A wait also covers the later loads
//! that should have arrived by the time it ends, and what a loop needs of the loads before it is
//! waited for once, outside.

use egisel_isa::timing::ISSUE;
use egisel_isa::{
    Access, Counter, CounterRow, Events, Flags, Format, Inst, Operand, Reg, Space, Target, Unit,
    Wait, op,
};

use super::dataflow::{self, Inserter, Walk};
use crate::code::Code;
use crate::line::{Line, Lines, RegisterSet, Tag, falls_through};

/// A processor's counters take the first places of these tables, in the order of their rows.
const COUNTERS: usize = Counter::ALL.len();

/// Stands for global memory while a [`Tag::ReadsWritable`] load owns it. No register has this number.
const WRITABLE_MEMORY: Operand = Operand::Reg(Reg(255), 1);

/// The same for LDS, while a load that fills it is in flight.
const FILLED_LDS: Operand = Operand::Reg(Reg(254), 1);

/// The same for the last load to LDS before each of the latest `llvm.amdgcn.asyncmark`s, youngest
/// first. A wait for an older mark waits for the oldest of these.
const MARKS: std::ops::Range<usize> = 128..144;

pub fn insert(code: &mut Code, target: &Target) {
    let awaits_fills = code.info.fills_async != Some(true) || !code.assembly.is_empty();
    let (is_called, blocks) = (code.is_called(), &mut code.blocks);
    let queues = target.counters().iter().map(Queue::new).collect();
    let mut attributes = RegisterSet::default();
    let loads = blocks.iter().flatten().filter(|line| line.inst.def().format == Format::Ldsdir);
    loads.for_each(|line| attributes.add(line.inst.results()));
    dataflow::run(
        &mut Waits {
            target,
            is_called,
            awaits_fills,
            queues,
            now: 0,
            loop_uses: loop_uses(blocks),
            attributes,
        },
        blocks,
    );
    for block in blocks {
        block.retain(|line| {
            line.tag != Tag::Optional
                && !matches!(line.inst.opcode, op::S_NOP_ASYNC | op::S_WAITCNT_ASYNC)
        });
    }
}

/// By block, the registers that are touched in a loop which starts there.
fn loop_uses(blocks: &[Lines]) -> Vec<Option<Box<RegisterSet>>> {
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
                blocks[index].iter().for_each(|line| touched.add(line.inst.named()));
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
struct Queue {
    row: &'static CounterRow,
    /// One more than the most that a wait can leave in flight.
    limit: u8,
    /// By operation, when it should arrive; `None` for one that owns no register.
    arrivals: Vec<Option<u32>>,
    completed: u32,
    last_unordered: u32,
    /// By register, the last operation to own it.
    owner: Box<[u32; Reg::COUNT]>,
    owned: Vec<u16>,
}

impl Queue {
    fn new(row: &'static CounterRow) -> Queue {
        // Where nothing is in order or owns a register, it matters only whether anything is in flight.
        let is_counted = row.counts.meet(Events::of(&[row.in_order, Events::EXPORT]));
        let (limit, owner) = (if is_counted { row.limit() } else { 1 }, Box::new([0; Reg::COUNT]));
        Queue {
            row,
            limit,
            arrivals: Vec::new(),
            completed: 0,
            last_unordered: 0,
            owner,
            owned: Vec::new(),
        }
    }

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
    fn save(&self) -> InFlight {
        let limit = self.limit;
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

    fn mark(&mut self) {
        for mark in MARKS.rev() {
            let from = if mark == MARKS.start { FILLED_LDS.span().start } else { mark - 1 };
            match self.owner[from] {
                0 if self.owner[mark] == 0 => {}
                0 => {
                    self.owner[mark] = 0;
                    self.owned.retain(|&register| usize::from(register) != mark);
                }
                operation => self.own(mark, operation),
            }
        }
    }

    #[inline]
    fn last_owner(&self, operands: &[Operand]) -> u32 {
        let mut last = 0;
        for &operand in operands {
            match operand {
                Operand::Nsa(_) => {
                    operand.registers().for_each(|it| last = last.max(self.owner[it]))
                }
                _ => operand.span().for_each(|it| last = last.max(self.owner[it])),
            }
        }
        last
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
            now += ISSUE;
            if arrival > now + ISSUE {
                break;
            }
            widest = later + 1;
        }
        if self.is_ordered() || widest == self.issued() { widest } else { operation }
    }
}

struct Waits<'a> {
    target: &'a Target,
    is_called: bool,
    /// Whether accesses to LDS wait for the loads that fill it.
    awaits_fills: bool,
    queues: Vec<Queue>,
    /// Cycles since the start of the block, as far as they can be foreseen.
    now: u32,
    loop_uses: Vec<Option<Box<RegisterSet>>>,
    /// The registers that attributes are loaded into. Those loads share a counter with exports.
    attributes: RegisterSet,
}

/// By queue, the last operation that must have completed.
type Needs = [u32; COUNTERS];

impl Waits<'_> {
    fn each_queue<T: Default>(&self, find: impl Fn(&Queue) -> T) -> [T; COUNTERS] {
        std::array::from_fn(|index| {
            self.queues.get(index).filter(|queue| queue.is_busy()).map(&find).unwrap_or_default()
        })
    }

    fn needs(&self, line: &Line) -> Needs {
        let inst = &line.inst;
        let explicit = match line.tag {
            Tag::Return => Wait::for_registers(self.target),
            Tag::Optional => Wait::of(self.target, inst),
            _ => Wait::NONE,
        };
        self.each_queue(|queue| {
            let counts = |events| queue.row.counts.meet(events);
            // An export reads `exec` as late as it reads its sources.
            if explicit[queue.row.counter] == 0
                || (counts(Events::EXPORT) && inst.changes_exec())
                || (counts(Events::LOAD) && inst.def().has(Flags::INVALIDATES))
            {
                return queue.issued();
            }
            let overtakes = counts(Events::SCALAR) && writes_global_memory(inst);
            let needs_lds = self.awaits_fills
                && counts(Events::LOAD)
                && (explicit[Counter::Lgkm] == 0 || may_access_lds(line));
            let memory = match () {
                _ if inst.opcode == op::S_WAITCNT_ASYNC => {
                    let left = usize::from(inst.modifiers.offset as u16).min(MARKS.len() - 1);
                    // After a join, an older mark's entry may be all that one path has left.
                    queue.owner[MARKS][left..].iter().copied().max().unwrap_or(0)
                }
                _ if overtakes => queue.last_owner(&[WRITABLE_MEMORY]),
                _ if needs_lds => queue.last_owner(&[FILLED_LDS]),
                _ if counts(Events::PARAMETER) => {
                    let read = inst.sources().iter().flat_map(|source| source.registers());
                    read.filter(|&it| self.attributes.contains(it))
                        .map(|it| queue.owner[it])
                        .max()
                        .unwrap_or(0)
                }
                _ => 0,
            };
            memory.max(queue.last_owner(match () {
                // An export only reads its registers.
                _ if counts(Events::EXPORT) => inst.results(),
                _ if queue.row.writes_in_order && returns_in_order(line) && queue.is_ordered() => {
                    inst.sources()
                }
                _ => inst.named(),
            }))
        })
    }

    /// A quick way past the commonest line: arithmetic on registers that nothing in flight owns.
    fn is_free(&self, line: &Line) -> bool {
        let (def, named) = (line.inst.def(), line.inst.named());
        line.tag == Tag::Plain
            && matches!(def.unit(), Unit::Valu | Unit::Salu)
            && def.format != Format::Vinterp
            && self.queues.iter().filter(|queue| queue.is_busy()).all(|queue| {
                !queue.row.counts.meet(Events::EXPORT) && queue.last_owner(named) <= queue.completed
            })
    }

    /// Inserts the waits that meet `needs`, if any is still unmet.
    fn wait_for(
        &mut self,
        mut needs: Needs,
        position: usize,
        out: &mut Walk<[InFlight; COUNTERS]>,
    ) {
        if self.queues.iter().zip(needs).all(|(queue, need)| need <= queue.completed) {
            return;
        }
        for (queue, need) in self.queues.iter().zip(&mut needs) {
            if *need > queue.completed && !queue.is_ordered() {
                *need = queue.issued();
            }
            self.now = self.now.max(queue.arrival(*need));
        }
        let mut allowed = Wait::NONE;
        for (queue, need) in self.queues.iter().zip(needs) {
            let need = queue.widen(need, self.now);
            if need > queue.completed {
                allowed[queue.row.counter] =
                    (queue.issued() - need).min(u32::from(queue.limit) - 1) as u8;
            }
        }
        self.apply(allowed);
        for line in Line::waits(self.target, allowed, Tag::Plain) {
            self.now += ISSUE;
            out.insertions.push((position as u32, line));
        }
    }

    fn apply(&mut self, wait: Wait) {
        for queue in &mut self.queues {
            let allowed = wait[queue.row.counter];
            if allowed == 0 || (allowed != Wait::ANY && queue.is_ordered()) {
                let completed = queue.issued().saturating_sub(allowed.into());
                self.now = self.now.max(queue.arrival(completed));
                queue.completed = queue.completed.max(completed);
            }
        }
    }

    /// Another function waits for every register before it hands over, but may leave stores in flight.
    fn take_over(&mut self) {
        let settled = Wait::for_registers(self.target);
        self.apply(settled);
        let unsettled = self.queues.iter_mut().filter(|queue| settled[queue.row.counter] != 0);
        unsettled.for_each(|queue| queue.issue(&[], 0, false));
    }

    fn issue(&mut self, line: &Line) {
        let (inst, def) = (&line.inst, line.inst.def());
        match line.tag {
            Tag::Optional => return,
            _ if inst.opcode == op::S_WAITCNT_ASYNC => return,
            _ if inst.opcode == op::S_NOP_ASYNC => {
                return self.queues.iter_mut().for_each(Queue::mark);
            }
            Tag::Call(_) => self.take_over(),
            _ if def.has(Flags::SIMM16) || inst.opcode == egisel_isa::op::S_WAIT_IDLE => {
                self.apply(Wait::of(self.target, inst))
            }
            _ => {}
        }
        self.now += u32::from(self.target.cycles(def)).max(self.target.matrix_cycles(def));
        let events = Events::started_by(def, line.tag == Tag::Global);
        if events == Events::NONE {
            return;
        }
        for queue in self.queues.iter_mut().filter(|queue| queue.row.counts.meet(events)) {
            let late = if events == Events::EXPORT { inst.sources() } else { inst.results() };
            queue.issue(
                late,
                self.now + self.target.latency(def.unit()),
                queue.row.in_order.meet(events),
            );
            if line.tag == Tag::ReadsWritable {
                queue.own(WRITABLE_MEMORY.span().start, queue.issued());
            } else if def.has(Flags::FILLS_LDS) {
                queue.own(FILLED_LDS.span().start, queue.issued());
            }
        }
    }

    /// What a loop that starts at `header` needs of the operations now in flight.
    fn loop_needs(&self, header: usize) -> Needs {
        let Some(Some(uses)) = self.loop_uses.get(header) else { return [0; COUNTERS] };
        self.each_queue(|queue| {
            let used = queue.owned.iter().map(|&r| usize::from(r)).filter(|&r| uses.contains(r));
            used.map(|register| queue.owner[register]).max().unwrap_or(0)
        })
    }

    fn leave(&self, target: usize, out: &mut Walk<[InFlight; COUNTERS]>) {
        if self.queues.iter().any(Queue::is_busy) {
            out.exits.push((target, self.each_queue(Queue::save)));
        }
    }
}

fn writes_global_memory(inst: &Inst) -> bool {
    let shared = |space| !matches!(space, Space::Lds | Space::Scratch);
    inst.def().memory.is_some_and(|memory| memory.access != Access::Load && shared(memory.space))
}

fn may_access_lds(line: &Line) -> bool {
    let space = line.inst.def().memory.map(|memory| memory.space);
    line.is_call()
        || space == Some(Space::Lds)
        || (space == Some(Space::Flat) && line.tag != Tag::Global)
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
        block: &Lines,
        entry: &Self::State,
        out: &mut Walk<Self::State>,
    ) {
        self.now = 0;
        for (queue, state) in self.queues.iter_mut().zip(entry) {
            queue.restore(state, self.target.latency(queue.row.unit));
        }
        if index == 0 && self.is_called {
            self.take_over();
        }
        // One wait serves a run of optional ones and the instruction after them.
        let (mut deferred, mut is_deferring) = ([0; COUNTERS], false);
        for (position, line) in block.iter().enumerate() {
            if (is_deferring || !self.is_free(line)) && self.queues.iter().any(Queue::is_busy) {
                is_deferring = line.tag == Tag::Optional;
                if line.inst.def().format == Format::Vinterp {
                    self.apply(Wait::of(self.target, &line.inst));
                }
                let needs = self.needs(line);
                deferred = std::array::from_fn(|counter| needs[counter].max(deferred[counter]));
                if line.tag != Tag::Optional {
                    self.wait_for(std::mem::take(&mut deferred), position, out);
                }
            }
            self.issue(line);
            if let Some(target) = line.target() {
                self.leave(target as usize, out);
            }
        }
        if falls_through(block) {
            let needs = self.loop_needs(index + 1);
            self.wait_for(std::array::from_fn(|i| needs[i].max(deferred[i])), block.len(), out);
            self.leave(index + 1, out);
        }
    }
}
