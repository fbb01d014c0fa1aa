//! Strings of bits spread over words: what bit casts, narrow accesses and promoted allocas move.

use smallvec::SmallVec;

use super::{Flags, Function, Op, Pure, Value};
use crate::ssa::mask;

/// The low `width` bits of a 32-bit `word`, found at bit `at` of the string.
#[derive(Clone, Copy)]
struct Piece {
    word: Value,
    at: u32,
    width: u32,
}

#[derive(Default)]
pub struct Bits {
    pieces: SmallVec<[Piece; 8]>,
    len: u32,
}

impl Bits {
    /// Appends the low `width` bits of a value of 1, 16, 32 or 64.
    pub fn push(&mut self, graph: &mut Function, value: Value, width: u32) {
        let word = match graph[value].bits {
            ..32 if graph.is_undef(value) => graph.leaf(Op::Undef, 32),
            ..32 => graph.convert(Pure::ZExt, 32, value),
            _ => graph.low(value),
        };
        self.pieces.push(Piece { word, at: self.len, width: width.min(32) });
        if width > 32 {
            self.pieces.push(Piece {
                word: graph.high(value),
                at: self.len + 32,
                width: width - 32,
            });
        }
        self.len += width;
    }

    pub fn len(&self) -> u32 {
        self.len
    }

    /// Up to 64 bits from bit `start` on, as the low bits of a value of 32 or 64.
    pub fn read(&self, graph: &mut Function, start: u32, width: u32) -> Value {
        if width > 32 {
            let low = self.read(graph, start, 32);
            let high = self.read(graph, start + 32, width - 32);
            return graph.binary(Pure::Pack, low, high);
        }
        let end = start + width;
        let first = self.pieces.partition_point(|piece| piece.at + piece.width <= start);
        // Each run is a word, a shift, a width and a place in the result.
        let mut runs: SmallVec<[(Value, u32, u32, u32); 4]> = SmallVec::new();
        for piece in self.pieces[first..].iter().take_while(|piece| piece.at < end) {
            let from = piece.at.max(start);
            let (width, at) = ((piece.at + piece.width).min(end) - from, from - start);
            let (word, shift) = graph.locate(piece.word, from - piece.at, width);
            match runs.last_mut() {
                _ if graph.is_undef(word) => {}
                Some(run) if run.0 == word && (run.1 + run.2, run.3 + run.2) == (shift, at) => {
                    run.2 += width
                }
                _ => runs.push((word, shift, width, at)),
            }
        }
        let mut result = None;
        for (i, &(word, shift, width, at)) in runs.iter().enumerate() {
            let kept = if i + 1 == runs.len() { 32 - at } else { width };
            let part = if (shift, at, kept) == (0, 0, 32) {
                word
            } else if shift == at {
                graph.by(Pure::And, word, mask(kept) << at)
            } else {
                let mut field =
                    if shift == 0 { word } else { graph.by(Pure::LShr, word, shift.into()) };
                if kept + at < 32 {
                    field = graph.zero_above(field, kept);
                }
                if at == 0 { field } else { graph.by(Pure::Shl, field, at.into()) }
            };
            result = Some(
                result.map_or(part, |low| graph.flagged(Pure::Or, Flags::DISJOINT, low, part)),
            );
        }
        result.unwrap_or_else(|| graph.leaf(Op::Undef, 32))
    }
}

impl Function {
    /// The word that `width` bits of `word` from `shift` on were taken from, and their place there.
    fn locate(&self, mut word: Value, mut shift: u32, width: u32) -> (Value, u32) {
        const DEEPEST: usize = 8;
        for _ in 0..if width == 32 { 0 } else { DEEPEST } {
            let node = &self[word];
            let Op::Pure(op) = node.op else { break };
            let (a, b) = (node.args[0], node.args[node.args.len() - 1]);
            let wanted = mask(width) << shift;
            (word, shift) = match (op, self.constant(b)) {
                (Pure::LShr | Pure::AShr, Some(n)) if n + u64::from(shift + width) <= 32 => {
                    (a, shift + n as u32)
                }
                (Pure::Shl, Some(n)) if n <= shift.into() => (a, shift - n as u32),
                (Pure::And, Some(kept)) if kept & wanted == wanted => (a, shift),
                (Pure::Or, _) if self[b].known.maybe & wanted == 0 => (a, shift),
                (Pure::Or, _) if self[a].known.maybe & wanted == 0 => (b, shift),
                (Pure::ZExt, _) if shift + width <= 16 => match self.operand(a, Pure::Trunc) {
                    Some(whole) => (whole, shift),
                    None => break,
                },
                _ => break,
            };
        }
        (word, shift)
    }

    /// A word whose low `width` bits are those of `word` from `shift` on.
    pub fn field(&mut self, word: Value, shift: u32, width: u32) -> Value {
        match self.locate(word, shift, width) {
            (same, 0) => same,
            (source, shift) => self.by(Pure::LShr, source, shift.into()),
        }
    }
}

impl Function {
    /// The choice that the bits of `index` from `first_bit` on number, by a tree of selects.
    pub fn pick(&mut self, mut choices: Vec<Value>, index: Value, first_bit: u32) -> Value {
        for bit in first_bit.. {
            if choices.len() == 1 {
                break;
            }
            let tested = self.by(Pure::And, index, 1 << bit);
            let clear = self.by(Pure::Eq, tested, 0);
            choices = choices
                .chunks(2)
                .map(|two| self.select(clear, two[0], two[two.len() - 1]))
                .collect();
        }
        choices[0]
    }

    /// An index that must name one of `count` elements, masked so that register indexing can see it does.
    pub fn wrap_index(&mut self, index: Value, count: u32, stride: u32) -> Value {
        match count {
            6..=32 => {
                self.by(Pure::And, index, u64::from((count.next_power_of_two() - 1) * stride))
            }
            _ => index,
        }
    }
}
