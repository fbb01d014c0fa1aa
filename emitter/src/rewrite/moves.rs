//! Turns a parallel copy into moves, between any places. None of them changes SCC.

use egisel_isa::{Feature, Operand, Reg, is_inline_constant, op};
use egisel_mir as mir;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Writer;
use crate::lir::{Bank, Step, Word};

/// Where one word is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Scalar(u16),
    Vector(u16),
    Lane(u32),
    Accumulator(u16),
    /// A word of the frame, from the spill base.
    Memory(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    At(Place),
    Const(u32),
}

type Move = (Place, Source);

impl Place {
    fn plus(self, words: u16) -> Place {
        match self {
            Place::Scalar(index) => Place::Scalar(index + words),
            Place::Vector(index) => Place::Vector(index + words),
            Place::Lane(index) => Place::Lane(index + u32::from(words)),
            Place::Accumulator(index) => Place::Accumulator(index + words),
            Place::Memory(index) => Place::Memory(index + u32::from(words)),
        }
    }
}

fn accumulator(index: u16) -> Operand {
    Operand::Reg(Reg::agpr(index), 1)
}

impl Writer<'_> {
    fn place(&self, reg: mir::Reg, word: u8) -> Place {
        let index = self.allocation.places[reg.0 as usize] + u32::from(word);
        match self.program[reg].bank {
            Bank::Scalar | Bank::Special => Place::Scalar(index as u16),
            Bank::Vector | Bank::Whole => Place::Vector(index as u16),
            Bank::Accumulator => Place::Accumulator(index as u16),
            Bank::Lane => Place::Lane(self.allocation.lanes.spare + 1 + index),
            Bank::Incoming => Place::Memory(index),
            Bank::Stack => self.slot(index),
        }
    }

    fn slot(&self, index: u32) -> Place {
        let accumulators = &self.allocation.slot_accumulators;
        match index.checked_sub(accumulators.len() as u32) {
            Some(word) => Place::Memory(self.frame.first_spill + word),
            None => Place::Accumulator((accumulators.start + index) as u16),
        }
    }

    pub(super) fn copy(&mut self, step: &Step, position: u32) {
        let is_live = |reg, word, position| {
            !self.program[reg].bank.is_allocated()
                || self.allocation.ranges.is_live(reg, word, position)
        };
        let needed = self.program.moves(step).filter_map(|((reg, word), from)| {
            let to = self.place(reg, word);
            let source = match from {
                Word::Of(reg, word)
                    if self.place(reg, word) != to && is_live(reg, word, position) =>
                {
                    Source::At(self.place(reg, word))
                }
                Word::Const(value) => Source::Const(value),
                _ => return None,
            };
            is_live(reg, word, position + 1).then_some((to, source))
        });
        let mut moves: SmallVec<[Move; 8]> = needed.collect();
        // Two results share a place only if they take one value.
        moves.sort_by_key(|&(to, _)| to);
        moves.dedup_by_key(|&mut (to, _)| to);
        let is_written = |place| moves.binary_search_by_key(&place, |&(to, _)| to).is_ok();
        if moves.iter().any(|&(_, from)| matches!(from, Source::At(place) if is_written(place))) {
            self.untangle(&moves);
        } else {
            self.in_sequence(&moves);
        }
    }

    /// Writes each place once nothing more is to be read from it. What remains then is cycles.
    fn untangle(&mut self, moves: &[Move]) {
        let mut readers: FxHashMap<Place, u32> = FxHashMap::default();
        let mut pending: FxHashMap<Place, Source> = moves.iter().copied().collect();
        for &(_, from) in moves {
            if let Source::At(place) = from {
                *readers.entry(place).or_default() += 1;
            }
        }
        let mut ordered = Vec::with_capacity(moves.len());
        let mut ready: std::collections::VecDeque<Place> =
            moves.iter().map(|m| m.0).filter(|to| !readers.contains_key(to)).collect();
        while let Some(to) = ready.pop_front() {
            let Some(from) = pending.remove(&to) else { continue };
            ordered.push((to, from));
            if let Source::At(place) = from
                && let Some(count) = readers.get_mut(&place)
            {
                *count -= 1;
                ready.extend((*count == 0).then_some(place));
            }
        }
        self.in_sequence(&ordered);
        for &(first, _) in moves {
            let mut cycle = vec![first];
            while let Some(Source::At(from)) = cycle.last().and_then(|to| pending.remove(to)) {
                cycle.push(from);
            }
            cycle.pop();
            self.rotate(&cycle);
        }
    }

    /// Each place takes the word of the next, and the last that of the first.
    fn rotate(&mut self, cycle: &[Place]) {
        let vectors: Vec<Operand> =
            cycle
                .iter()
                .map_while(|place| {
                    if let Place::Vector(v) = place { Some(Operand::vgpr(*v, 1)) } else { None }
                })
                .collect();
        if vectors.len() == cycle.len() {
            return vectors.windows(2).for_each(|pair| self.swap(pair[0], pair[1]));
        }
        let spare = match cycle.iter().max() {
            Some(Place::Memory(_) | Place::Accumulator(_)) if self.allocation.slots > 0 => {
                self.slot(self.allocation.slots - 1)
            }
            Some(Place::Accumulator(_)) => {
                Place::Vector(self.spare(Bank::Vector, usize::from(!self.has_one_file())))
            }
            Some(Place::Lane(_)) => Place::Lane(self.allocation.lanes.spare),
            _ => Place::Scalar(self.spare(Bank::Scalar, 0)),
        };
        let mut to = spare;
        for &from in cycle.iter().chain([&spare]) {
            self.move_word(std::mem::replace(&mut to, from), Source::At(from));
        }
    }

    fn has_one_file(&self) -> bool {
        self.target.has(Feature::UnifiedVectorFile)
    }

    fn swap(&mut self, a: Operand, b: Operand) {
        if self.target.supports(op::V_SWAP_B32) {
            return self.emit(op::V_SWAP_B32, &[a, b], &[b, a]);
        }
        [a, b, a].into_iter().for_each(|to| self.emit(op::V_XOR_B32, &[to], &[a, b]));
    }

    /// Does moves one after another, several words at a time where neighbours allow.
    pub(super) fn in_sequence(&mut self, mut moves: &[Move]) {
        while let Some(&(to, from)) = moves.first() {
            let run = match from {
                Source::At(from) => (0..4)
                    .zip(moves)
                    .take_while(|&(i, &next)| next == (to.plus(i), Source::At(from.plus(i))))
                    .count(),
                Source::Const(_) => 1,
            };
            let in_tuple = |register: u16| {
                let is_aligned = u32::from(register) % self.target.vgpr_tuple_alignment == 0;
                if is_aligned && self.target.has(Feature::ScratchInsts) { run } else { 1 }
            };
            let done = match (to, from, self.as_pair(moves, run)) {
                (Place::Scalar(to), _, Some(pair)) => {
                    self.scalar(op::S_MOV_B64, Operand::Reg(Reg(to), 2), &[pair]);
                    2
                }
                (Place::Vector(to), _, Some(pair)) => {
                    self.move_vector_pair(Operand::vgpr(to, 2), pair);
                    2
                }
                (Place::Vector(register), Source::At(Place::Memory(word)), _)
                | (Place::Memory(word), Source::At(Place::Vector(register)), _) => {
                    let words = in_tuple(register);
                    self.access_frame(word, register, words as u8, matches!(to, Place::Memory(_)));
                    words
                }
                _ => {
                    self.move_word(to, from);
                    1
                }
            };
            moves = &moves[done..];
        }
    }

    fn move_vector_pair(&mut self, to: Operand, from: Operand) {
        if self.target.supports(op::V_MOV_B64) {
            return self.emit(op::V_MOV_B64, &[to], &[from]);
        }
        // The high word is the second source's high half. The only constant is zero.
        let modifiers = egisel_isa::Modifiers {
            op_sel: if from.reg().is_some() { 2 } else { 0 },
            ..Default::default()
        };
        let inst = egisel_isa::Inst::new(op::V_PK_MOV_B32, &[to], &[from, from], modifiers);
        self.push(crate::line::Line::plain(inst));
    }

    /// The source of one 64-bit move that does the first two.
    fn as_pair(&self, moves: &[Move], run: usize) -> Option<Operand> {
        if let [(Place::Vector(to), low), (next, high), ..] = *moves
            && self.target.has(Feature::PackedFp32Ops)
        {
            return match (low, high) {
                _ if to % 2 == 1 || next != Place::Vector(to + 1) => None,
                (Source::Const(0), Source::Const(0)) => Some(Operand::Const(0)),
                (Source::At(Place::Vector(from)), _) if run >= 2 && from % 2 == 0 => {
                    Some(Operand::vgpr(from, 2))
                }
                (Source::At(Place::Scalar(from)), _) if run >= 2 && from % 2 == 0 => {
                    Some(Operand::Reg(Reg(from), 2))
                }
                _ => None,
            };
        }
        let [(Place::Scalar(to), low), (next, high), ..] = *moves else { return None };
        match (low, high) {
            _ if to % 2 == 1 || next != Place::Scalar(to + 1) => None,
            (Source::At(Place::Scalar(from)), _) => {
                (run >= 2 && from % 2 == 0).then_some(Operand::Reg(Reg(from), 2))
            }
            (Source::Const(low), Source::Const(high)) => {
                let value = u64::from(high) << 32 | u64::from(low);
                (value < 1 << 31 || is_inline_constant(value, 64, false))
                    .then_some(Operand::Const(value))
            }
            _ => None,
        }
    }

    fn move_word(&mut self, to: Place, from: Source) {
        let direct = match from {
            Source::At(Place::Scalar(index)) => Some(Operand::Reg(Reg(index), 1)),
            Source::At(Place::Vector(index)) => Some(Operand::vgpr(index, 1)),
            Source::Const(value) => Some(Operand::Const(value.into())),
            Source::At(Place::Lane(_) | Place::Accumulator(_) | Place::Memory(_)) => None,
        };
        let is_scalar = match from {
            Source::At(place) => matches!(place, Place::Scalar(_)),
            Source::Const(value) => {
                matches!(to, Place::Scalar(_)) || is_inline_constant(value.into(), 32, false)
            }
        };
        match (to, from, direct) {
            (Place::Vector(to), _, Some(source)) => {
                self.emit(op::V_MOV_B32, &[Operand::vgpr(to, 1)], &[source])
            }
            (Place::Vector(to), Source::At(Place::Memory(word)), _) => {
                self.access_frame(word, to, 1, false)
            }
            (Place::Memory(word), Source::At(Place::Vector(from)), _) => {
                self.access_frame(word, from, 1, true)
            }
            (Place::Vector(to), Source::At(Place::Accumulator(from)), _) => {
                self.emit(op::V_ACCVGPR_READ_B32, &[Operand::vgpr(to, 1)], &[accumulator(from)])
            }
            (Place::Accumulator(to), Source::At(Place::Vector(_)), Some(source)) => {
                self.emit(op::V_ACCVGPR_WRITE_B32, &[accumulator(to)], &[source])
            }
            (Place::Accumulator(to), Source::At(Place::Accumulator(from)), _)
                if self.has_one_file() =>
            {
                self.emit(op::V_ACCVGPR_MOV_B32, &[accumulator(to)], &[accumulator(from)])
            }
            (Place::Accumulator(to), _, Some(source))
                if is_scalar && (self.has_one_file() || source.reg().is_none()) =>
            {
                self.emit(op::V_ACCVGPR_WRITE_B32, &[accumulator(to)], &[source])
            }
            (Place::Scalar(to), Source::At(Place::Lane(lane)), _) => {
                self.read_lane(Operand::Reg(Reg(to), 1), lane)
            }
            (Place::Scalar(to), _, Some(source)) => {
                let opcode = if is_scalar { op::S_MOV_B32 } else { op::V_READFIRSTLANE_B32 };
                self.emit(opcode, &[Operand::Reg(Reg(to), 1)], &[source]);
            }
            (Place::Lane(lane), _, Some(source)) if is_scalar => self.write_lane(lane, source),
            _ => {
                let through = match (to, from) {
                    (_, Source::At(Place::Lane(_))) => Place::Scalar(self.spare(Bank::Scalar, 0)),
                    (Place::Accumulator(_) | Place::Memory(_), _)
                    | (_, Source::At(Place::Accumulator(_) | Place::Memory(_))) => {
                        Place::Vector(self.spare(Bank::Vector, 0))
                    }
                    _ => Place::Scalar(self.spare(Bank::Scalar, 0)),
                };
                self.move_word(through, from);
                self.move_word(to, Source::At(through));
            }
        }
    }
}
