//! A wave's outstanding memory operations, and the clock of the cycle model.
//!
//! Accesses take effect as they issue. What is tracked here is only what the program may *assume*
//! to be complete: an operation stays outstanding until an `s_waitcnt` proves otherwise.

use std::collections::VecDeque;

use egisel_isa::{Counter, Feature, Flags, Format, Inst, Reg, Slot, Target, Unit, Wait};

use crate::Fault;
use crate::pipes::Pipes;

/// Cycles from issue to completion in the cycle model.
const VECTOR_MEMORY_LATENCY: u64 = 320;
const SCALAR_MEMORY_LATENCY: u64 = 30;
const LDS_LATENCY: u64 = 20;
const EXPORT_LATENCY: u64 = 20;

/// A stream of operations that a counter reports on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stream {
    Vector,
    Lds,
    Export,
    Scalar,
    FlatVector,
    FlatLds,
    Sample,
    Parameter,
}

const STREAMS: [Stream; 8] = [
    Stream::Vector,
    Stream::Lds,
    Stream::Export,
    Stream::Scalar,
    Stream::FlatVector,
    Stream::FlatLds,
    Stream::Sample,
    Stream::Parameter,
];

impl Stream {
    fn of(target: &Target, inst: &Inst, reached_lds: bool) -> &'static [Stream] {
        let def = inst.def();
        let is_flat = def.format == Format::Flat;
        match def.unit() {
            Unit::Vmem
                if target.has(Feature::Gfx12Insts) && def.source_index(Slot::Sampler).is_some() =>
            {
                &[Stream::Sample]
            }
            Unit::Lds if def.format == Format::Ldsdir => &[Stream::Parameter],
            // Where stores are counted apart, flat accesses complete in order.
            Unit::Vmem if target.has(Feature::Vscnt) => {
                match (is_flat, def.results.is_empty() && !def.has(Flags::FILLS_LDS)) {
                    (true, true) => &[Stream::Lds],
                    (true, false) => &[Stream::Vector, Stream::Lds],
                    (false, true) => &[],
                    (false, false) => &[Stream::Vector],
                }
            }
            // With no global instructions, a flat one that stays out of LDS stands in for them.
            Unit::Vmem if !reached_lds && !target.has(Feature::GlobalInsts) => &[Stream::Vector],
            Unit::Vmem if is_flat => &[Stream::FlatVector, Stream::FlatLds],
            Unit::Vmem => &[Stream::Vector],
            Unit::Lds => &[Stream::Lds],
            Unit::Export => &[Stream::Export],
            unit if unit == Unit::Smem || def.has(Flags::MESSAGE) => &[Stream::Scalar],
            _ => &[],
        }
    }

    /// Whether its operations complete in order, so that a count above zero says something.
    fn is_ordered(self) -> bool {
        !matches!(self, Stream::Scalar | Stream::FlatVector | Stream::FlatLds)
    }

    /// Its counter and its latency.
    fn counter(self, target: &Target) -> (Counter, u64) {
        match self {
            Stream::Vector | Stream::FlatVector => (Counter::Vm, VECTOR_MEMORY_LATENCY),
            Stream::Lds | Stream::FlatLds => (Counter::Lgkm, LDS_LATENCY),
            Stream::Sample => (Counter::Sample, VECTOR_MEMORY_LATENCY),
            Stream::Parameter => (Counter::Exp, LDS_LATENCY),
            Stream::Scalar if target.has(Feature::Gfx12Insts) => {
                (Counter::Km, SCALAR_MEMORY_LATENCY)
            }
            Stream::Scalar => (Counter::Lgkm, SCALAR_MEMORY_LATENCY),
            Stream::Export => (Counter::Exp, EXPORT_LATENCY),
        }
    }
}

#[derive(Clone, Default)]
struct Queue {
    issued: u64,
    complete: u64,
    /// When each of the latest outstanding operations completes.
    times: VecDeque<u64>,
}

#[derive(Clone)]
pub(crate) struct Counters {
    queues: [Queue; STREAMS.len()],
    /// For each register and stream, the number of the last operation that uses it late.
    last_use: Vec<[u64; STREAMS.len()]>,
    /// When the last store that is counted apart completes.
    stored: u64,
    pub clock: u64,
    pub pipes: Pipes,
}

impl Counters {
    pub fn new() -> Counters {
        Counters {
            queues: Default::default(),
            last_use: vec![[0; STREAMS.len()]; Reg::COUNT],
            stored: 0,
            clock: 0,
            pipes: Pipes::default(),
        }
    }

    /// Fails if `inst` touches a register that an outstanding operation has yet to finish with.
    pub fn check(&self, target: &Target, inst: &Inst) -> Result<(), Fault> {
        if inst.def().has(Flags::INVALIDATES)
            && self.check_landed(target, &[Stream::Vector, Stream::FlatVector]).is_err()
        {
            return Err(Fault::Undefined("a cache is invalidated while a load may still fill it"));
        }
        let exports = &self.queues[Stream::Export as usize];
        if exports.complete != exports.issued && inst.changes_exec() {
            return Err(Fault::MissingWait { register: Reg::EXEC, counter: "expcnt" });
        }
        for stream in STREAMS {
            let queue = &self.queues[stream as usize];
            if queue.complete == queue.issued {
                continue;
            }
            // A later load of an ordered stream lands later, so it may reuse an earlier one's register.
            let follows = stream.is_ordered() && Stream::of(target, inst, false).contains(&stream);
            for (i, (wanted, operand)) in inst.described().enumerate() {
                let written = i < inst.def().results.len() || wanted.slot == Slot::Old;
                if if stream == Stream::Export { !written } else { written && follows } {
                    continue;
                }
                if let Some(register) = operand
                    .registers()
                    .find(|&r| self.last_use[r][stream as usize] > queue.complete)
                {
                    return Err(Fault::MissingWait {
                        register: Reg(register as u16),
                        counter: stream.counter(target).0.name(),
                    });
                }
            }
        }
        Ok(())
    }

    /// Fails if any register still awaits a load.
    pub fn check_all_landed(&self, target: &Target) -> Result<(), Fault> {
        let loads = STREAMS.into_iter().filter(|&stream| stream != Stream::Export);
        self.check_landed(target, &loads.collect::<Vec<_>>())
    }

    fn check_landed(&self, target: &Target, streams: &[Stream]) -> Result<(), Fault> {
        for &stream in streams {
            let complete = self.queues[stream as usize].complete;
            if let Some(register) =
                self.last_use.iter().position(|uses| uses[stream as usize] > complete)
            {
                return Err(Fault::MissingWait {
                    register: Reg(register as u16),
                    counter: stream.counter(target).0.name(),
                });
            }
        }
        Ok(())
    }

    pub fn issue(&mut self, target: &Target, inst: &Inst, reached_lds: bool) {
        if inst.def().only_stores() {
            self.stored = self.clock + VECTOR_MEMORY_LATENCY;
        }
        for &stream in Stream::of(target, inst, reached_lds) {
            let queue = &mut self.queues[stream as usize];
            queue.issued += 1;
            if queue.times.len() > usize::from(Wait::ANY) {
                queue.times.pop_front();
            }
            queue.times.push_back(self.clock + stream.counter(target).1);
            let late = if stream == Stream::Export { inst.sources() } else { inst.results() };
            for register in late.iter().flat_map(|operand| operand.span()) {
                self.last_use[register][stream as usize] = queue.issued;
            }
        }
    }

    pub fn wait(&mut self, target: &Target, wait: Wait) {
        if wait[Counter::Vs] == 0 {
            self.clock = self.clock.max(self.stored);
        }
        for stream in STREAMS {
            let count = wait[stream.counter(target).0];
            if count == Wait::ANY || (count > 0 && !stream.is_ordered()) {
                continue;
            }
            let queue = &mut self.queues[stream as usize];
            queue.complete = queue.complete.max(queue.issued.saturating_sub(count.into()));
            let done = queue.times.len().saturating_sub(count.into());
            self.clock = queue.times.drain(..done).fold(self.clock, u64::max);
        }
    }

    /// As [`Counters::lds_progress`], for the loads that can fill LDS.
    pub fn fill_progress(&self) -> (u64, u64) {
        let queue = &self.queues[Stream::Vector as usize];
        (queue.issued + 1, queue.complete)
    }

    /// The number that the next LDS instruction will have, and that of the last one to complete.
    pub fn lds_progress(&self) -> (u64, u64) {
        let queue = &self.queues[Stream::Lds as usize];
        (queue.issued + 1, queue.complete)
    }
}
