//! The state of one wavefront.

use std::ops::Range;

use egisel_isa::hazard::{Clause, Tracker};
use egisel_isa::{Operand, PendingHazards, Reg, Target};

use crate::counters::Counters;
use crate::memory::{JUNK, PRIVATE_APERTURE, SHARED_APERTURE};

/// The most that a wave has.
pub(crate) const LANES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Running,
    AtBarrier,
    Ended,
}

#[derive(Clone)]
pub(crate) struct Wave {
    /// The wave's place in its group.
    pub index: usize,
    /// How many lanes it has.
    pub size: usize,
    pub state: State,
    pub pc: u64,
    /// Where a shader returns by running off the end of its code.
    pub end: Option<u64>,
    /// Indexed by register number, so `vcc`, `m0` and `exec` are here too.
    pub scalars: [u32; 128],
    pub scc: bool,
    /// The VGPRs, and from index 256 on any accumulation registers.
    pub vectors: Vec<[u32; LANES]>,
    pub vgprs: u32,
    pub agprs: u32,
    /// The MODE register.
    pub mode: u32,
    /// Whether `s_set_gpr_idx_on` is in force.
    pub indexing: bool,
    pub scratch: Range<u64>,
    /// The base of flat scratch, where that is a hardware register.
    pub scratch_base: [u32; 2],
    /// The SGPRs that the descriptor asks for.
    pub sgpr_allowance: u32,
    /// The numbered SGPRs used so far, and the special ones that must fit after them.
    pub sgprs_used: u32,
    pub extra_sgprs: u32,
    pub counters: Counters,
    pub hazards: Tracker,
    pub clause: Clause,
    pub pending: PendingHazards,
    /// The scalar registers whose values the scalar cache may have got wrong.
    pub stale: u128,
    /// Whether the flat access that is running has reached LDS.
    pub reached_lds: bool,
    /// LDS writes that may be outstanding: the instruction's number and the bytes.
    pub lds_writes: Vec<(u64, Range<u32>)>,
    /// The same for loads to LDS, numbered among the vector memory instructions.
    pub lds_fills: Vec<(u64, Range<u32>)>,
    /// It has signalled a barrier, and has yet to wait for it.
    pub has_signalled: bool,
    /// The lane that is being worked on, for the message if it faults.
    pub lane: Option<usize>,
}

/// The indices of a mask's set bits.
pub(crate) fn lanes(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl Wave {
    pub fn new(
        target: &Target,
        pc: u64,
        sgprs: u32,
        (vgprs, agprs): (u32, u32),
        mode: u32,
    ) -> Wave {
        Wave {
            index: 0,
            size: target.wave_size as usize,
            state: State::Running,
            scratch_base: [JUNK; 2],
            pending: PendingHazards::default(),
            stale: 0,
            reached_lds: false,
            pc,
            end: None,
            scalars: [JUNK; 128],
            scc: true,
            vectors: vec![[JUNK; LANES]; if agprs > 0 { 256 + agprs } else { vgprs } as usize],
            vgprs,
            agprs,
            mode,
            indexing: false,
            scratch: 0..0,
            sgpr_allowance: sgprs,
            sgprs_used: 0,
            extra_sgprs: 0,
            counters: Counters::new(),
            hazards: Tracker::default(),
            clause: Clause::default(),
            lds_writes: Vec::new(),
            lds_fills: Vec::new(),
            has_signalled: false,
            lane: None,
        }
    }

    /// A register that holds one bit for each of this wave's lanes.
    fn mask(&self, register: Reg) -> Operand {
        Operand::Reg(register, (self.size / 32) as u8)
    }

    pub fn exec(&self) -> u64 {
        self.scalar(self.mask(Reg::EXEC))
    }

    pub fn set_exec(&mut self, mask: u64) {
        self.set_scalar(self.mask(Reg::EXEC), mask);
    }

    /// A constant, or the first 64 bits of scalar registers.
    pub fn scalar(&self, operand: Operand) -> u64 {
        let aperture = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        match operand {
            Operand::Const(value) => value,
            Operand::Literal(value) => value.into(),
            Operand::Reg(Reg::NULL, _) => 0,
            Operand::Reg(Reg(first @ 0..128), dwords) => {
                let at = |i: u16| u64::from(self.scalars[usize::from(first + i)]);
                if dwords > 1 { at(0) | at(1) << 32 } else { at(0) }
            }
            Operand::Reg(Reg::SCC, _) => self.scc.into(),
            Operand::Reg(Reg::VCCZ, _) => (self.scalar(self.mask(Reg::VCC)) == 0).into(),
            Operand::Reg(Reg::EXECZ, _) => (self.exec() == 0).into(),
            Operand::Reg(Reg::SHARED_BASE, _) => aperture(SHARED_APERTURE, 0),
            Operand::Reg(Reg::SHARED_LIMIT, _) => aperture(SHARED_APERTURE, u32::MAX),
            Operand::Reg(Reg::PRIVATE_BASE, _) => aperture(PRIVATE_APERTURE, 0),
            Operand::Reg(Reg::PRIVATE_LIMIT, _) => aperture(PRIVATE_APERTURE, u32::MAX),
            Operand::Reg(..) | Operand::Nsa(_) | Operand::Off => 0,
        }
    }

    pub fn set_scalar(&mut self, operand: Operand, value: u64) {
        if operand == Operand::SCC {
            self.scc = value != 0;
            return;
        }
        for (register, part) in operand.span().zip([value as u32, (value >> 32) as u32]) {
            self.scalars[register] = part;
        }
    }

    /// The registers of a scalar tuple.
    pub fn scalar_words(&self, operand: Operand) -> &[u32] {
        &self.scalars[operand.span()]
    }

    /// The registers of a vector tuple; none for any other operand.
    pub fn vector(&self, operand: Operand) -> &[[u32; LANES]] {
        &self.vectors[vector_span(operand)]
    }

    pub fn vector_mut(&mut self, operand: Operand) -> &mut [[u32; LANES]] {
        &mut self.vectors[vector_span(operand)]
    }

    /// One lane's part of a vector tuple.
    pub fn words(&self, operand: Operand, lane: usize) -> Vec<u32> {
        self.vector(operand).iter().map(|register| register[lane]).collect()
    }

    pub fn set_words(&mut self, operand: Operand, lane: usize, words: &[u32]) {
        self.vector_mut(operand)
            .iter_mut()
            .zip(words)
            .for_each(|(register, &word)| register[lane] = word);
    }

    /// Up to 64 bits of any operand in one lane, from its `dword`th register on.
    pub fn read(&self, operand: Operand, dword: u8, lane: usize) -> u64 {
        match &self.vector(operand)[dword.into()..] {
            [] => self.scalar(operand),
            [only] => only[lane].into(),
            [low, high, ..] => u64::from(low[lane]) | u64::from(high[lane]) << 32,
        }
    }
}

fn vector_span(operand: Operand) -> Range<usize> {
    let span = operand.span();
    if span.start >= 256 { span.start - 256..span.end - 256 } else { 0..0 }
}
