//! Runs the waves of one work-group, checking each instruction before it takes effect.

use std::ops::Range;

use egisel_isa::{
    Feature, Flags, Format, Inst, Operand, PendingHazards, Reg, Setting, Target, Unit, Wait, op,
};
use egisel_launch::Launch;

use crate::alu::Evaluator;
use crate::code::{Code, Compiled};
use crate::memory::{IMAGE_ADDRESS, Memory};
use crate::runtime::Runtime;
use crate::wave::{State, Wave, lanes};
use crate::{CodeObject, Error, Fault, Place, control, cross_lane};

/// Instructions that a wave runs before the next has a turn, so that one may spin on another.
const TURN: u32 = 4096;
/// What a taken branch costs in the cycle model, beyond its issue.
const BRANCH_CYCLES: u64 = 16;

pub(crate) struct Machine<'a> {
    object: &'a CodeObject,
    pub target: &'a Target,
    pub launch: &'a Launch,
    pub memory: Memory,
    pub evaluator: Evaluator,
    pub runtime: Runtime,
    /// LDS writes that were outstanding at the last barrier, with the wave that made each.
    pub unsettled_lds: Vec<(usize, Range<u32>)>,
    pub instructions: u64,
    pub cycles: u64,
    step_limit: u64,
}

impl<'a> Machine<'a> {
    pub fn new(object: &'a CodeObject, launch: &'a Launch, step_limit: u64) -> Machine<'a> {
        let mut memory = Memory::default();
        memory.allocate(IMAGE_ADDRESS, object.image.clone(), Some(object.writable.clone()));
        let (evaluator, unsettled_lds) = (Evaluator::new(launch.inexact), Vec::new());
        Machine {
            object,
            target: object.target(),
            launch,
            memory,
            evaluator,
            runtime: Runtime::default(),
            unsettled_lds,
            instructions: 0,
            cycles: 0,
            step_limit,
        }
    }

    pub fn run_group(
        &mut self,
        code: &mut Code,
        waves: &mut [Wave],
        group: [u32; 3],
    ) -> Result<(), Error> {
        self.unsettled_lds.clear();
        while waves.iter().any(|wave| wave.state != State::Ended) {
            if waves.iter().all(|wave| wave.state != State::Running) {
                self.release_barrier(waves);
            }
            for wave in waves.iter_mut() {
                self.memory.own_scratch = wave.scratch.clone();
                for _ in 0..TURN {
                    if wave.state != State::Running {
                        break;
                    }
                    let pc = wave.pc;
                    self.step(code, wave)
                        .map_err(|fault| self.locate_fault(fault, code, wave, pc, group))?;
                }
            }
        }
        self.cycles += waves.iter().map(|wave| wave.counters.clock).sum::<u64>();
        Ok(())
    }

    /// A wave that has ended no longer counts towards a barrier.
    fn release_barrier(&mut self, waves: &mut [Wave]) {
        self.memory.caches.release_barrier();
        let waiting = |wave: &&mut Wave| wave.state == State::AtBarrier;
        let latest =
            waves.iter_mut().filter(waiting).map(|wave| wave.counters.clock).max().unwrap_or(0);
        self.unsettled_lds.clear();
        for wave in waves.iter_mut().filter(waiting) {
            (wave.state, wave.counters.clock) = (State::Running, latest);
            let complete = wave.counters.lds_progress().1;
            wave.lds_writes.retain(|write| write.0 > complete);
            let filled = wave.counters.fill_progress().1;
            wave.lds_fills.retain(|fill| fill.0 > filled);
            self.unsettled_lds.extend(
                wave.lds_writes
                    .iter()
                    .chain(&wave.lds_fills)
                    .map(|write| (wave.index, write.1.clone())),
            );
        }
    }

    fn step(&mut self, code: &mut Code, wave: &mut Wave) -> Result<(), Fault> {
        if self.instructions == self.step_limit {
            return Err(Fault::StepLimit(self.step_limit));
        }
        self.instructions += 1;
        let decoded = code.fetch(wave.pc, wave.mode)?;
        let adjusted = control::indexed(wave, &decoded.inst)
            .or_else(|| wave.with_full_address(self.target, &decoded.inst));
        let inst = adjusted.as_ref().unwrap_or(&decoded.inst);
        if inst.def().format == Format::Vinterp {
            wave.counters.wait(self.target, Wait::of(self.target, inst));
        }
        self.check(wave, inst)?;
        wave.pc += u64::from(decoded.size);
        let next = wave.pc;
        wave.counters.clock = wave.counters.pipes.issue(self.target, inst, wave.counters.clock);
        self.memory.caches.issue(self.target, wave.index, inst);
        match (inst.halves(), &decoded.compiled) {
            (Some([x, y]), [Some(first), Some(second)]) => {
                // Both read their sources before either writes.
                let before = wave.vector(x.operands[0])[0];
                self.evaluator.vector(wave, &x, first, [0; 3]);
                let after = std::mem::replace(&mut wave.vector_mut(x.operands[0])[0], before);
                self.evaluator.vector(wave, &y, second, [0; 3]);
                wave.vector_mut(x.operands[0])[0] = after;
            }
            (_, [compiled, _]) => self.execute(wave, inst, compiled.as_deref())?,
        }
        wave.counters.issue(self.target, inst, wave.reached_lds);
        if wave.pc != next {
            wave.counters.clock += BRANCH_CYCLES;
        }
        if wave.end == Some(wave.pc) && wave.state != State::Ended {
            // What follows a shader that returns may read any register at once.
            wave.counters.check_all_landed(self.target)?;
            wave.state = State::Ended;
        }
        Ok(())
    }

    /// Everything that the hardware would let pass, and then get wrong.
    fn check(&self, wave: &mut Wave, inst: &Inst) -> Result<(), Fault> {
        self.check_register_counts(wave, inst)?;
        wave.counters.check(self.target, inst)?;
        check_stale(wave, inst)?;
        if [Feature::Gfx101Hazards, Feature::StaleVcczBug, Feature::Gfx11Insts]
            .iter()
            .any(|&it| self.target.has(it))
        {
            if let Some(hazard) =
                wave.pending.check(self.target, inst).filter(|hazard| hazard.is_certain)
            {
                return Err(Fault::Unresolved(hazard.description));
            }
            wave.pending.advance(self.target, inst);
            // Compilers do not follow these hazards into another function.
            if matches!(inst.opcode, op::S_SETPC_B64 | op::S_SWAPPC_B64) {
                wave.pending = PendingHazards::default();
            }
        }
        if inst.def().has(Flags::REPEATS_SOURCE)
            && let [first, others @ ..] = inst.sources()
            && inst.sources().iter().all(|source| source.reg().is_some())
            && !others.contains(first)
        {
            return Err(Fault::Undefined("the first source is neither of the others"));
        }
        if self.target.has(Feature::Offset3fBug)
            && inst.def().has(Flags::BRANCH)
            && inst.modifiers.offset == 0x3f
        {
            return Err(Fault::Unresolved("a branch over 63 dwords goes astray"));
        }
        if let Some(next) =
            inst.also_needs(self.target).filter(|next| next.0 >= Reg::vgpr(wave.vgprs as u16).0)
        {
            return Err(Fault::RegisterCount { register: next, allowed: wave.vgprs });
        }
        if let Some((hazard, missing)) =
            wave.hazards.check(self.target, inst).filter(|found| !found.0.is_precaution)
        {
            return Err(Fault::Hazard { description: hazard.description, missing });
        }
        wave.hazards.advance(self.target, inst);
        let replays = self.target.xnack == Setting::On;
        if replays && wave.clause.advance(self.target, inst) { Err(Fault::Replay) } else { Ok(()) }
    }

    fn check_register_counts(&self, wave: &mut Wave, inst: &Inst) -> Result<(), Fault> {
        for operand in inst.operands {
            let Operand::Reg(reg, dwords) = operand.highest() else { continue };
            let end = u32::from(reg.index()) + u32::from(dwords);
            let allowed = if reg.is_agpr() { wave.agprs } else { wave.vgprs };
            if reg.is_vgpr() && end > allowed {
                return Err(Fault::RegisterCount {
                    register: reg.plus(u16::from(dwords) - 1),
                    allowed,
                });
            } else if u32::from(reg.0) < self.target.addressable_sgprs {
                wave.sgprs_used = wave.sgprs_used.max(end);
            } else if reg <= Reg::VCC_HI {
                wave.extra_sgprs =
                    wave.extra_sgprs.max(self.target.extra_sgprs(true, reg < Reg::VCC));
            }
        }
        let allowed = wave.sgpr_allowance - wave.extra_sgprs;
        match wave.sgprs_used > allowed {
            true => Err(Fault::RegisterCount {
                register: Reg::sgpr(wave.sgprs_used as u16 - 1),
                allowed,
            }),
            false => Ok(()),
        }
    }

    fn execute(
        &mut self,
        wave: &mut Wave,
        inst: &Inst,
        compiled: Option<&Compiled>,
    ) -> Result<(), Fault> {
        let def = inst.def();
        match (def.unit(), compiled, def.memory) {
            _ if def.has(Flags::OPAQUE) => {
                return Err(Fault::Unsupported("this instruction is not modelled".into()));
            }
            (Unit::Lds, ..)
                if def.format == Format::Ds && def.source_index(egisel_isa::Slot::M0).is_some() =>
            {
                return Err(Fault::Unsupported(
                    "GDS, its barriers and the counters in LDS are not modelled".into(),
                ));
            }
            (Unit::Smem, Some(compiled), Some(memory)) => {
                self.scalar_load(wave, inst, compiled, memory)?
            }
            (_, Some(compiled), Some(memory)) => {
                self.vector_access(wave, inst, compiled, memory)?
            }
            (Unit::Valu | Unit::Lds, Some(compiled), _) => {
                let parameters = self.attribute(inst)?;
                self.evaluator.vector(wave, inst, compiled, parameters);
            }
            (_, Some(compiled), _) => self.evaluator.scalar(wave, inst, compiled),
            _ if def.format == Format::Mimg => self.image(wave, inst)?,
            _ if def.has(Flags::MATRIX) => crate::matrix::multiply(self.target, wave, inst),
            _ if def.conversion.is_some() => crate::convert::convert(self.target, wave, inst),
            _ if def.has(Flags::PERMUTES_LANES) => cross_lane::permute_rows(wave, inst),
            (Unit::Valu, ..) if def.has(Flags::CROSS_LANE) => cross_lane::read_lane(wave, inst),
            (Unit::Lds, ..) => cross_lane::permute(self.target, wave, inst),
            // A wave sleeps while it waits for the host.
            _ if inst.opcode == op::S_SLEEP => self.runtime.serve(&mut self.memory)?,
            (Unit::Export, ..) => self.export(wave, inst),
            _ => control::run(self.target, wave, inst)?,
        }
        Ok(())
    }

    fn locate_fault(
        &self,
        fault: Fault,
        code: &mut Code,
        wave: &Wave,
        pc: u64,
        group: [u32; 3],
    ) -> Error {
        let offset = pc.wrapping_sub(IMAGE_ADDRESS);
        let functions = self.object.symbols.iter().filter(|s| s.is_function && s.offset <= offset);
        let (symbol, start) =
            functions.max_by_key(|s| s.offset).map_or(("", 0), |s| (&s.name, s.offset));
        let place = Place {
            symbol: symbol.into(),
            offset: offset - start,
            instruction: code
                .fetch(pc, wave.mode)
                .ok()
                .map(|decoded| decoded.inst.display(self.target).to_string()),
            group,
            wave: wave.index,
            lane: wave.lane.or(lanes(wave.exec()).next()).unwrap_or(0),
        };
        Error { fault, place: Some(Box::new(place)) }
    }
}

fn check_stale(wave: &mut Wave, inst: &Inst) -> Result<(), Fault> {
    if wave.stale == 0 {
        return Ok(());
    }
    let scalars = |operands: &[Operand]| -> u128 {
        operands
            .iter()
            .flat_map(|operand| operand.registers())
            .filter(|&r| r < 128)
            .fold(0, |set, r| set | 1 << r)
    };
    let read = scalars(inst.sources()) & wave.stale;
    wave.stale &= !scalars(inst.results());
    if read == 0 {
        Ok(())
    } else {
        Err(Fault::StaleScalar { register: Reg(read.trailing_zeros() as u16) })
    }
}
