//! Turns allocated code into real instructions: the memory model's cache bits, waits and cache
//! operations, the addresses of symbols, and each instruction's shortest spelling.

use egisel_isa::abi::Scope;
use egisel_isa::asm::Statement;
use egisel_isa::{
    Events, Feature, Format, Inst, Modifiers, Opcode, Operand, Reg, ScopeRules, Unit, Wait, op,
};
use egisel_mir::info::{Access, Binding, Ordering, Space, SymbolId, SymbolKind, Sync, Visibility};

use crate::code::Code;
use crate::line::{Line, Lines, Tag, falls_through};
use crate::platform::Context;
use crate::relocation::RelocationKind;

pub fn expand(code: &mut Code, context: &Context) {
    let is_called = code.is_called();
    let mut blocks = Vec::with_capacity(code.blocks.len() + 1);
    // A caller leaves its arguments in flight.
    blocks.push(if is_called {
        // Another compiler's code may also be tracing rays, which RDNA 4 counts apart.
        let rays = context.target.supports(op::S_WAIT_BVHCNT);
        Line::waits(context.target, Wait::for_registers(context.target), Tag::Plain)
            .chain(rays.then(|| Line::plain(Inst::immediate(op::S_WAIT_BVHCNT, 0))))
            .collect()
    } else {
        Vec::new()
    });
    for block in std::mem::take(&mut code.blocks) {
        let mut out = Expansion { context, lines: Vec::with_capacity(block.len() * 9 / 8) };
        for line in &block {
            let (inst, tag) = (line.inst, line.tag);
            match tag {
                Tag::Plain => out.selected(inst),
                Tag::Access(id) => out.access(inst, &code.accesses[id.0 as usize]),
                Tag::Fence(sync) => out.fence(sync),
                Tag::Address(symbol) => out.address(inst.operands[0], symbol),
                Tag::Assembly(index) => out.assembly(&code.assembly[index as usize]),
                Tag::Branch(block) => out.lines.push(Line { inst, tag: Tag::Branch(block + 1) }),
                _ => out.lines.push(*line),
            }
        }
        blocks.push(out.lines);
    }
    // A shader that returns values runs on into code that the driver appends.
    if let Some(last) = blocks.last_mut().filter(|last| falls_through(last)) {
        last.extend(Line::waits(
            context.target,
            Wait::for_registers(context.target),
            Tag::Optional,
        ));
    }
    code.blocks = blocks;
}

/// The message after which the next stage reads what a geometry shader has stored.
const GEOMETRY_DONE: i32 = 3;

/// The trap that ends a program, and the number of the barrier that a whole work-group shares.
const ABORT_TRAP: i32 = 2;
const GROUP_BARRIER: i32 = -1;

/// Messages: one that asks for the queue's doorbell, and an interrupt. With the doorbell's ten bits
/// and the next one in `m0`, the interrupt tells the driver that a wave has aborted.
const GET_DOORBELL: i32 = 128;
const INTERRUPT: i32 = 1;
const WAVE_ABORTED: u64 = 1 << 10;
/// The operand of `s_sethalt` that halts for good.
const FATAL_HALT: i32 = 5;

const SYSTEM_SCOPE: u8 = 3;

fn acquires(ordering: Ordering) -> bool {
    matches!(
        ordering,
        Ordering::Acquire | Ordering::AcquireRelease | Ordering::SequentiallyConsistent
    )
}

fn releases(ordering: Ordering) -> bool {
    matches!(
        ordering,
        Ordering::Release | Ordering::AcquireRelease | Ordering::SequentiallyConsistent
    )
}

/// The accesses through the vector caches, and those to LDS and the scalar cache.
fn accesses(cached: bool, local: bool) -> Events {
    let when = |wanted, events| if wanted { events } else { Events::NONE };
    Events::of(&[
        when(cached, Events::LOAD),
        when(cached, Events::SAMPLE),
        when(cached, Events::STORE),
        when(local, Events::LDS),
        when(local, Events::SCALAR),
    ])
}

struct Expansion<'a> {
    context: &'a Context<'a>,
    lines: Lines,
}

impl Expansion<'_> {
    /// An instruction that selection chose, and that may stand for several.
    fn selected(&mut self, inst: Inst) {
        let target = self.context.target;
        if inst.opcode == op::S_BARRIER_SPLIT {
            let signal = Inst::new(
                op::S_BARRIER_SIGNAL,
                &[],
                &[Operand::Const((GROUP_BARRIER as u32).into())],
                Modifiers::NONE,
            );
            return self.lines.extend(
                [signal, Inst::immediate(op::S_BARRIER_WAIT, GROUP_BARRIER)].map(Line::plain),
            );
        }
        self.plain(inst);
        if inst.opcode == op::S_TRAP
            && inst.modifiers.offset == ABORT_TRAP
            && target.has(Feature::TrapMayPassBug)
        {
            self.abort();
        }
    }

    /// Does what the trap handler would have done. The wave does not go on, so `s0` is free.
    fn abort(&mut self) {
        let (doorbell, none) = (Operand::sgpr(0, 1), Modifiers::NONE);
        let steps = [
            Inst::new(op::S_SENDMSG_RTN_B32, &[doorbell], &[], Modifiers::offset(GET_DOORBELL)),
            Inst::new(
                op::S_AND_B32,
                &[doorbell, Operand::SCC],
                &[doorbell, Operand::Const(WAVE_ABORTED - 1)],
                none,
            ),
            Inst::new(
                op::S_OR_B32,
                &[Operand::M0, Operand::SCC],
                &[doorbell, Operand::Const(WAVE_ABORTED)],
                none,
            ),
            Inst::new(op::S_SENDMSG, &[], &[Operand::M0], Modifiers::offset(INTERRUPT)),
            Inst::immediate(op::S_SETHALT, FATAL_HALT),
        ];
        self.lines.extend(steps.map(Line::plain));
        self.lines.push(Line { inst: Inst::immediate(op::S_BRANCH, 0), tag: Tag::Skip(-1) });
    }

    fn plain(&mut self, inst: Inst) {
        let target = self.context.target;
        if inst.opcode == op::S_BARRIER && !target.has(Feature::BackOffBarrier) {
            self.wait(Events::ALL, Tag::Optional);
        }
        if inst.opcode == op::S_SENDMSG
            && inst.modifiers.offset & 15 == GEOMETRY_DONE
            && !target.has(Feature::Gfx11Insts)
        {
            self.wait(accesses(true, false), Tag::Optional);
        }
        if inst.opcode == op::S_TRAP_QUEUE {
            // The wave does not go on, so what these registers held is not missed.
            let queue =
                Inst::new(op::S_MOV_B64, &[Operand::sgpr(0, 2)], inst.sources(), Modifiers::NONE);
            let trap = Inst::immediate(op::S_TRAP, inst.modifiers.offset);
            return self.lines.extend([queue, trap].map(Line::plain));
        }
        self.order_system_store(&inst);
        let tag = if inst.opcode == op::S_SETPC_B64 { Tag::Return } else { Tag::Plain };
        self.lines.push(Line { inst: inst.shortened(target), tag });
        // GDS reads its registers late, and answers out of order. A group's barrier needs this wait.
        if inst.def().variant & egisel_isa::variant::GDS != 0 {
            self.lines.extend(Line::waits(target, Wait::for_registers(target), Tag::Plain));
        }
    }

    /// On RDNA 4 a plain store at the system's scope must follow every access before it.
    fn order_system_store(&mut self, inst: &Inst) {
        let stores =
            inst.def().memory.is_some_and(|memory| memory.access == egisel_isa::Access::Store);
        if stores && inst.modifiers.scope == SYSTEM_SCOPE {
            self.wait(Events::of(&[accesses(true, false), Events::SCALAR]), Tag::Optional);
        }
    }

    fn assembly(&mut self, statements: &[Statement]) {
        let mut starts = Vec::with_capacity(statements.len() + 1);
        for statement in statements {
            starts.push(self.lines.len());
            self.plain(statement.inst);
        }
        starts.push(self.lines.len());
        for (statement, &at) in statements.iter().zip(&starts) {
            if let Some(target) = statement.target {
                self.lines[at].tag = Tag::Skip(starts[target] as i32 - at as i32);
            }
        }
    }

    fn wait(&mut self, events: Events, tag: Tag) {
        let target = self.context.target;
        self.lines.extend(Line::waits(target, Wait::for_all(target, events), tag));
    }

    fn cache_operations(&mut self, operations: &[(Opcode, Modifiers)]) {
        let line = |&(opcode, modifiers)| Line::plain(Inst::new(opcode, &[], &[], modifiers));
        self.lines.extend(operations.iter().map(line));
    }

    /// Completes earlier accesses, having first written them back if `publish` is set.
    fn complete_earlier(&mut self, rules: &ScopeRules, sync: Sync, publish: bool) {
        let write_back = if publish { rules.write_back } else { &[] };
        self.cache_operations(write_back);
        // No counter follows a write-back, so the wait after one always stays.
        let tag = if write_back.is_empty() { Tag::Optional } else { Tag::Plain };
        self.wait(accesses(rules.waits_vm, rules.waits_lgkm && !sync.one_space), tag);
    }

    fn fence(&mut self, sync: Sync) {
        let rules = self.context.target.scope_rules(sync.scope);
        self.complete_earlier(rules, sync, releases(sync.ordering));
        if acquires(sync.ordering) {
            self.cache_operations(rules.invalidate);
        }
    }

    fn access(&mut self, mut inst: Inst, access: &Access) {
        let def = inst.def();
        let kind = def.memory.map_or(egisel_isa::Access::Atomic, |memory| memory.access);
        let sync = access.sync;
        if def.unit() == Unit::Smem {
            let tag = if access.invariant { Tag::Plain } else { Tag::ReadsWritable };
            return self.lines.push(Line { inst, tag });
        }
        // Only the work-group sees LDS, where accesses are in order, and only the lane sees scratch.
        let scope = match access.space {
            _ if sync.ordering == Ordering::NotAtomic => Scope::SingleThread,
            Space::Private => Scope::SingleThread,
            Space::Local if sync.one_space => Scope::SingleThread,
            Space::Local => sync.scope.min(Scope::Workgroup),
            Space::Flat | Space::Global | Space::Constant => sync.scope,
        };
        let rules = self.context.target.scope_rules(scope);
        let cached = def.unit() == Unit::Vmem;
        let is_plain =
            cached && kind != egisel_isa::Access::Atomic && sync.ordering == Ordering::NotAtomic;
        if cached {
            let bits = match kind {
                egisel_isa::Access::Load => &rules.load,
                egisel_isa::Access::Store => &rules.store,
                egisel_isa::Access::Atomic => &rules.update,
            };
            let stores = kind == egisel_isa::Access::Store;
            let bits = match is_plain {
                true if access.volatile => self.context.target.volatile_bits(stores),
                true if access.nontemporal => self.context.target.nontemporal_bits(stores),
                _ => *bits,
            };
            inst.modifiers.glc |= bits.glc;
            inst.modifiers.slc |= bits.slc;
            inst.modifiers.switches |= bits.switches;
            inst.modifiers.scope = inst.modifiers.scope.max(bits.scope);
        }
        if releases(sync.ordering) {
            self.complete_earlier(rules, sync, kind != egisel_isa::Access::Load);
        }
        if is_plain {
            self.order_system_store(&inst);
        }
        let is_global = def.format == Format::Flat && access.space != Space::Flat;
        self.lines.push(Line { inst, tag: if is_global { Tag::Global } else { Tag::Plain } });
        let own = Events::of(&[
            Events::LOAD,
            if def.only_stores() { Events::STORE } else { Events::NONE },
        ]);
        if is_plain && access.volatile {
            self.wait(own, Tag::Optional);
        }
        if acquires(sync.ordering) && kind != egisel_isa::Access::Store {
            let may_be_local = !cached || def.format == Format::Flat;
            let through_caches = if cached && rules.waits_vm { own } else { Events::NONE };
            let events =
                Events::of(&[through_caches, accesses(false, may_be_local && rules.waits_lgkm)]);
            self.wait(events, Tag::Optional);
            self.cache_operations(rules.invalidate);
        }
    }

    fn address(&mut self, whole: Operand, symbol: SymbolId) {
        use RelocationKind::*;
        let pair = Reg(whole.span().start as u16);
        let [low, high] = [0, 1].map(|word| Operand::Reg(pair.plus(word), 1));
        let literal = Operand::Literal(0);
        let lines = &mut self.lines;
        let relocated = |opcode, results: &[Operand], sources: &[Operand], kind: Option<_>| {
            let tag = kind.map_or(Tag::Plain, |kind| Tag::Relocated { symbol, kind, addend: 0 });
            Line { inst: Inst::new(opcode, results, sources, Modifiers::NONE), tag }
        };
        let described = &self.context.linkage.symbols[symbol.0 as usize];
        if matches!(described.kind, SymbolKind::Patched | SymbolKind::Lds { .. }) {
            return lines.push(relocated(op::S_MOV_B32, &[low], &[literal], Some(AbsoluteLow)));
        }
        if self.context.platform.has_absolute_addresses() {
            let halves = [(low, AbsoluteLow), (high, AbsoluteHigh)];
            return lines
                .extend(halves.map(|(half, kind)| {
                    relocated(op::S_MOV_B32, &[half], &[literal], Some(kind))
                }));
        }
        // Another code object may define or replace such a symbol, so its address is in a table.
        let may_be_absent =
            described.binding == Binding::Weak && matches!(described.kind, SymbolKind::External);
        let by_slot = may_be_absent
            || (described.binding != Binding::Local && described.visibility == Visibility::Default);
        let kinds = if by_slot { [SlotLow, SlotHigh] } else { [RelativeLow, RelativeHigh] };
        lines.extend(Line::program_counter(self.context.target, pair));
        lines.push(relocated(op::S_ADD_U32, &[low, Operand::SCC], &[low, literal], Some(kinds[0])));
        lines.push(relocated(
            op::S_ADDC_U32,
            &[high, Operand::SCC],
            &[high, literal, Operand::SCC],
            Some(kinds[1]),
        ));
        lines.extend(by_slot.then(|| relocated(op::S_LOAD_DWORDX2, &[whole], &[whole], None)));
    }
}
