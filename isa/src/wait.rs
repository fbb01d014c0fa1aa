//! The counters of operations in flight, and the instructions that wait for them.

use std::ops::{Index, IndexMut};

use crate::def::{Def, Flags, Format, Opcode, Slot, Unit, op};
use crate::named::named_enum;
use crate::target::{Generation, Target};
use crate::{Inst, Modifiers, Operand};

named_enum! {
    /// Every counter that any generation has.
    Counter {
        Vm = "vmcnt",
        Exp = "expcnt",
        Lgkm = "lgkmcnt",
        Vs = "vscnt",
        /// RDNA 4 counts samples apart from loads, and scalar loads apart from LDS. It calls the
        /// others `loadcnt`, `expcnt`, `dscnt` and `storecnt`.
        Sample = "samplecnt",
        Km = "kmcnt",
    }
}

/// A set of the kinds of operation that complete late.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Events(u16);

impl Events {
    pub const NONE: Events = Events(0);
    /// Vector memory, with a result and without.
    pub const LOAD: Events = Events(1);
    pub const STORE: Events = Events(1 << 1);
    /// The same through a flat address, which may reach LDS.
    pub const FLAT_LOAD: Events = Events(1 << 2);
    pub const FLAT_STORE: Events = Events(1 << 3);
    pub const LDS: Events = Events(1 << 4);
    /// A scalar memory instruction or a message.
    pub const SCALAR: Events = Events(1 << 5);
    pub const EXPORT: Events = Events(1 << 6);
    /// An image instruction with a sampler.
    pub const SAMPLE: Events = Events(1 << 7);
    /// A load of an attribute.
    pub const PARAMETER: Events = Events(1 << 8);
    pub const ALL: Events = Events(u16::MAX);

    pub const fn of(all: &[Events]) -> Events {
        match all {
            [] => Events::NONE,
            [first, rest @ ..] => Events(first.0 | Events::of(rest).0),
        }
    }

    pub const fn meet(self, other: Events) -> bool {
        self.0 & other.0 != 0
    }

    /// What an instruction starts. A flat one that `stays_global` is known not to reach LDS.
    /// A cache operation is left uncounted, which can only make a wait stricter.
    pub fn started_by(def: &Def, stays_global: bool) -> Events {
        match (def.unit(), def.format == Format::Flat && !stays_global, def.only_stores()) {
            (Unit::Vmem, ..) if def.memory.is_none() => Events::NONE,
            (Unit::Vmem, ..)
                if def.format == Format::Mimg && def.source_index(Slot::Sampler).is_some() =>
            {
                Events::SAMPLE
            }
            (Unit::Lds, ..) if def.format == Format::Ldsdir => Events::PARAMETER,
            (Unit::Vmem, false, false) => Events::LOAD,
            (Unit::Vmem, false, true) => Events::STORE,
            (Unit::Vmem, true, false) => Events::FLAT_LOAD,
            (Unit::Vmem, true, true) => Events::FLAT_STORE,
            (Unit::Lds, ..) => Events::LDS,
            (Unit::Smem, ..) => Events::SCALAR,
            (Unit::Export, ..) => Events::EXPORT,
            _ if def.has(Flags::MESSAGE) => Events::SCALAR,
            _ => Events::NONE,
        }
    }
}

/// One counter of one generation.
#[derive(Clone, Copy, Debug)]
pub struct CounterRow {
    pub counter: Counter,
    pub counts: Events,
    /// Those that complete in the order of their issue.
    pub in_order: Events,
    /// Loads also write their registers in that order, so one may overwrite another's result.
    pub writes_in_order: bool,
    /// The pipe whose latency is typical.
    pub unit: Unit,
    /// The instruction that waits for it, and the pieces of its `simm16` that hold the count:
    /// each a first bit and a width, lowest first.
    pub wait: Opcode,
    pieces: &'static [(u32, u32)],
}

const VM: CounterRow = CounterRow {
    counter: Counter::Vm,
    counts: Events::of(&[
        Events::LOAD,
        Events::SAMPLE,
        Events::STORE,
        Events::FLAT_LOAD,
        Events::FLAT_STORE,
    ]),
    in_order: Events::of(&[Events::LOAD, Events::SAMPLE, Events::STORE]),
    writes_in_order: true,
    unit: Unit::Vmem,
    wait: op::S_WAITCNT,
    pieces: &[(0, 4), (14, 2)],
};
const EXP: CounterRow = CounterRow {
    counter: Counter::Exp,
    counts: Events::of(&[Events::EXPORT, Events::PARAMETER]),
    in_order: Events::PARAMETER,
    writes_in_order: false,
    unit: Unit::Export,
    wait: op::S_WAITCNT,
    pieces: &[(4, 3)],
};
const LGKM: CounterRow = CounterRow {
    counter: Counter::Lgkm,
    counts: Events::of(&[Events::LDS, Events::SCALAR, Events::FLAT_LOAD, Events::FLAT_STORE]),
    in_order: Events::LDS,
    writes_in_order: false,
    unit: Unit::Smem,
    wait: op::S_WAITCNT,
    pieces: &[(8, 4)],
};
const VS: CounterRow = CounterRow {
    counter: Counter::Vs,
    counts: Events::of(&[Events::STORE, Events::FLAT_STORE]),
    in_order: Events::NONE,
    writes_in_order: false,
    unit: Unit::Vmem,
    wait: op::S_WAITCNT_VSCNT,
    pieces: &[(0, 6)],
};

/// RDNA 4's instructions that wait for LDS and for one more counter.
const WITH_LDS: [(Counter, Opcode); 2] =
    [(Counter::Vm, op::S_WAIT_LOADCNT_DSCNT), (Counter::Vs, op::S_WAIT_STORECNT_DSCNT)];

impl Target {
    pub const fn counters(&self) -> &'static [CounterRow] {
        const PLAIN_LOADS: Events = Events::of(&[Events::LOAD, Events::FLAT_LOAD]);
        const LOADS: Events = Events::of(&[PLAIN_LOADS, Events::SAMPLE]);
        const LOCAL: Events = Events::of(&[Events::LDS, Events::FLAT_LOAD, Events::FLAT_STORE]);
        const ALONE: CounterRow = CounterRow { writes_in_order: false, pieces: &[(0, 6)], ..VM };
        match self.generation {
            Generation::Gfx8 => &[CounterRow { pieces: &[(0, 4)], ..VM }, EXP, LGKM],
            Generation::Gfx9 => &[VM, EXP, LGKM],
            Generation::Gfx10 => &[
                CounterRow { counts: LOADS, writes_in_order: false, ..VM },
                EXP,
                CounterRow { pieces: &[(8, 6)], ..LGKM },
                VS,
            ],
            Generation::Gfx11 => &[
                CounterRow { counts: LOADS, pieces: &[(10, 6)], ..ALONE },
                CounterRow { pieces: &[(0, 3)], ..EXP },
                CounterRow { pieces: &[(4, 6)], ..LGKM },
                VS,
            ],
            Generation::Gfx12 => &[
                CounterRow { counts: PLAIN_LOADS, wait: op::S_WAIT_LOADCNT, ..ALONE },
                CounterRow { wait: op::S_WAIT_EXPCNT, pieces: &[(0, 3)], ..EXP },
                CounterRow { counts: LOCAL, wait: op::S_WAIT_DSCNT, pieces: &[(0, 6)], ..LGKM },
                CounterRow { wait: op::S_WAIT_STORECNT, ..VS },
                CounterRow {
                    counter: Counter::Sample,
                    counts: Events::SAMPLE,
                    wait: op::S_WAIT_SAMPLECNT,
                    ..ALONE
                },
                CounterRow {
                    counter: Counter::Km,
                    counts: Events::SCALAR,
                    wait: op::S_WAIT_KMCNT,
                    pieces: &[(0, 5)],
                    ..LGKM
                },
            ],
        }
    }
}

impl CounterRow {
    /// The count that waits for nothing.
    pub fn limit(&self) -> u8 {
        (1 << self.pieces.iter().map(|piece| piece.1).sum::<u32>()) - 1
    }
}

/// By counter, how many operations may stay in flight.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Wait([u8; Counter::ALL.len()]);

impl Index<Counter> for Wait {
    type Output = u8;

    fn index(&self, counter: Counter) -> &u8 {
        &self.0[counter as usize]
    }
}

impl IndexMut<Counter> for Wait {
    fn index_mut(&mut self, counter: Counter) -> &mut u8 {
        &mut self.0[counter as usize]
    }
}

impl Wait {
    /// The count of a counter that is not waited for.
    pub const ANY: u8 = u8::MAX;
    pub const NONE: Wait = Wait([Wait::ANY; _]);

    /// Until every operation of these kinds is complete.
    pub fn for_all(target: &Target, events: Events) -> Wait {
        let mut wait = Wait::NONE;
        target
            .counters()
            .iter()
            .filter(|row| row.counts.meet(events))
            .for_each(|row| wait[row.counter] = 0);
        wait
    }

    /// Until no register is in use: all but the stores that have a counter to themselves.
    pub fn for_registers(target: &Target) -> Wait {
        Wait::for_all(
            target,
            Events::of(&[
                Events::LOAD,
                Events::SAMPLE,
                Events::LDS,
                Events::SCALAR,
                Events::EXPORT,
            ]),
        )
    }

    /// What an instruction waits for.
    pub fn of(target: &Target, inst: &Inst) -> Wait {
        let (mut wait, operand) = (Wait::NONE, inst.modifiers.offset);
        let mut set = |counter, count: i32, limit| {
            if count & limit < limit {
                wait[counter] = (count & limit) as u8
            }
        };
        match inst.opcode {
            op::S_WAIT_IDLE => return Wait::for_all(target, Events::ALL),
            // A register adds to the count.
            _ if inst.def().format == Format::Sopk && inst.sources() != [Operand::NULL] => {
                return wait;
            }
            op::S_WAITCNT_VMCNT => set(Counter::Vm, operand, 63),
            op::S_WAITCNT_LGKMCNT => set(Counter::Lgkm, operand, 63),
            op::S_WAITCNT_EXPCNT => set(Counter::Exp, operand, 7),
            opcode if opcode.def().format == Format::Vinterp => set(Counter::Exp, operand, 7),
            opcode if let Some(&(counter, _)) = WITH_LDS.iter().find(|row| row.1 == opcode) => {
                set(counter, operand >> 8, 63);
                set(Counter::Lgkm, operand, 63);
            }
            _ => {}
        }
        for row in target.counters().iter().filter(|row| row.wait == inst.opcode) {
            let append = |count: i32, &(first, width): &(u32, u32)| {
                count << width | inst.modifiers.offset >> first & ((1 << width) - 1)
            };
            let count = row.pieces.iter().rev().fold(0, append) as u8;
            wait[row.counter] = if count < row.limit() { count } else { Wait::ANY };
        }
        wait
    }

    /// The instruction with this opcode that waits for as much of this as it can.
    pub fn as_inst(self, target: &Target, opcode: Opcode) -> Inst {
        let mut simm16 = 0;
        for row in target.counters().iter().filter(|row| row.wait == opcode) {
            let mut count = i32::from(self[row.counter].min(row.limit()));
            for &(first, width) in row.pieces {
                simm16 |= (count & ((1 << width) - 1)) << first;
                count >>= width;
            }
        }
        let unused = &[Operand::NULL][..opcode.def().sources.len()];
        Inst::new(opcode, &[], unused, Modifiers::offset(simm16))
    }

    /// The instructions that wait for all of this.
    pub fn insts(mut self, target: &Target) -> impl Iterator<Item = Inst> {
        let pairs = |row: &&(Counter, Opcode)| {
            self[row.0].max(self[Counter::Lgkm]) < 63 && target.supports(row.1)
        };
        let pair = WITH_LDS.iter().find(pairs).map(|&(counter, opcode)| {
            let [first, local] =
                [counter, Counter::Lgkm].map(|it| std::mem::replace(&mut self[it], Wait::ANY));
            Inst::immediate(opcode, i32::from(first) << 8 | i32::from(local))
        });
        let together = target.counters().chunk_by(|a, b| a.wait == b.wait);
        let needed =
            together.filter(move |rows| rows.iter().any(|row| self[row.counter] != Wait::ANY));
        pair.into_iter().chain(needed.map(move |rows| self.as_inst(target, rows[0].wait)))
    }
}
