//! The counters of operations in flight, and the instructions that wait for them.

use std::ops::{Index, IndexMut};

use crate::def::{Def, Flags, Format, Opcode, Unit, op};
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
    }
}

/// A set of the kinds of operation that complete late.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Events(u8);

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
    pub const ALL: Events = Events(u8::MAX);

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
    counts: Events::of(&[Events::LOAD, Events::STORE, Events::FLAT_LOAD, Events::FLAT_STORE]),
    in_order: Events::of(&[Events::LOAD, Events::STORE]),
    writes_in_order: true,
    unit: Unit::Vmem,
    wait: op::S_WAITCNT,
    pieces: &[(0, 4), (14, 2)],
};
const EXP: CounterRow = CounterRow {
    counter: Counter::Exp,
    counts: Events::EXPORT,
    in_order: Events::NONE,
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

impl Target {
    pub const fn counters(&self) -> &'static [CounterRow] {
        const LOADS: Events = Events::of(&[Events::LOAD, Events::FLAT_LOAD]);
        match self.generation {
            Generation::Gfx8 => &[CounterRow { pieces: &[(0, 4)], ..VM }, EXP, LGKM],
            Generation::Gfx9 => &[VM, EXP, LGKM],
            Generation::Gfx10 => &[
                CounterRow { counts: LOADS, writes_in_order: false, ..VM },
                EXP,
                CounterRow { pieces: &[(8, 6)], ..LGKM },
                VS,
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
            Events::of(&[Events::LOAD, Events::LDS, Events::SCALAR, Events::EXPORT]),
        )
    }

    /// What an instruction waits for.
    pub fn of(target: &Target, inst: &Inst) -> Wait {
        let mut wait = Wait::NONE;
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
    pub fn insts(self, target: &Target) -> impl Iterator<Item = Inst> {
        let together = target.counters().chunk_by(|a, b| a.wait == b.wait);
        let needed =
            together.filter(move |rows| rows.iter().any(|row| self[row.counter] != Wait::ANY));
        needed.map(move |rows| self.as_inst(target, rows[0].wait))
    }
}
