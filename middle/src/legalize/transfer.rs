//! `memcpy`, `memmove` and `memset`: in line where they are short, and otherwise as loops.

use egisel_llvm_ir::{self as ir, CallSite, Result};

use smallvec::smallvec;

use super::Translator;
use super::memory::{Place, Route};
use crate::ssa::bit_string::Bits;
use crate::ssa::{Pure, Value, Values};

/// The most bytes that are moved without a loop.
const INLINE_BYTES: u64 = 1024;
/// How many bytes are loaded before they are stored, in line and in a loop.
const BATCH: u32 = 64;
const STRIDE: u64 = 16;

#[derive(Clone, Copy)]
enum Contents {
    Memory(Place),
    /// A byte, four times over.
    Fill(Value),
}

impl Translator<'_, '_> {
    pub fn transfer(
        &mut self,
        name: &str,
        site: &CallSite,
        operands: &[ir::Value],
    ) -> Result<Values> {
        let to = self.transfer_place(site, operands, 0)?;
        let source = if matches!(name, "memset" | "memset.inline") {
            let byte = self.parts(operands[1])?[0];
            let byte = self.graph.zero_above(byte, 8);
            Contents::Fill(self.graph.by(Pure::Mul, byte, 0x0101_0101))
        } else {
            Contents::Memory(self.transfer_place(site, operands, 1)?)
        };
        let (length, bits) =
            (self.parts(operands[2])?, self.module.bits(self.type_of(operands[2])));
        let length = self.resize(&length, bits, if bits > 32 { 64 } else { 32 }, false)[0];
        let overlapping = match source {
            Contents::Memory(from) if name == "memmove" && from.access.may_alias(&to.access) => {
                Some(from)
            }
            _ => None,
        };
        match (self.graph.constant(length), overlapping) {
            (Some(bytes @ ..=INLINE_BYTES), None) => self.move_in_line(to, source, bytes),
            (Some(bytes), Some(_)) if bytes <= 4 * u64::from(BATCH) => {
                self.move_bytes(to, source, bytes as u32)
            }
            (_, None) => self.move_upwards(to, source, length),
            (_, Some(from))
                if [from, to].iter().any(|place| matches!(place.route, Route::Buffer(_))) =>
            {
                return self.refuse("a long `memmove` through a buffer pointer is not supported");
            }
            (_, Some(from)) => {
                let same = from.access.space == to.access.space;
                let [low, high] = [from, to].map(|place| match same {
                    true => place.address,
                    false => self.flatten(place.address, place.access.space),
                });
                let downwards = self.graph.binary(Pure::ULt, low, high);
                let upwards = self.graph.not(downwards);
                self.only_if(upwards, |t| t.move_upwards(to, source, length));
                self.only_if(downwards, |t| t.move_downwards(to, source, length));
            }
        }
        Ok(Values::new())
    }

    /// `memset.pattern`: a pointer, a value of any type, how many to store, and whether it is volatile.
    pub fn fill_with_pattern(&mut self, site: &CallSite, operands: &[ir::Value]) -> Result<Values> {
        let (ty, count_type) = (self.type_of(operands[1]), self.type_of(operands[2]));
        if !matches!(
            (&self.module.types[self.type_of(operands[0])], &self.module.types[count_type]),
            (ir::Type::Ptr(_), ir::Type::Int(_))
        ) {
            return self.unknown("experimental.memset.pattern");
        }
        let (mut place, size) =
            (self.transfer_place(site, operands, 0)?, self.module.layout(ty).size);
        let (pattern, count) = (self.parts(operands[1])?, self.parts(operands[2])?);
        let bits = self.graph[place.address].bits;
        let count = self.resize(&count, self.module.bits(count_type), bits.into(), false)[0];
        place.access.align = place.access.align.min(1 << size.trailing_zeros().min(31));
        let (zero, any, mut outcome) =
            (self.graph.int(bits, 0), self.graph.by(Pure::Ne, count, 0), Ok(()));
        self.only_if(any, |t| {
            t.repeat(&[zero], |t, index| {
                let offset = t.graph.by(Pure::Mul, index[0], size);
                let address = t.graph.binary(Pure::Add, place.address, offset);
                outcome = t.store_value(Place { address, ..place }, ty, &pattern);
                let next = t.graph.by(Pure::Add, index[0], 1);
                (smallvec![next], t.graph.binary(Pure::Ne, next, count))
            });
        });
        outcome.map(|()| Values::new())
    }

    fn transfer_place(
        &mut self,
        site: &CallSite,
        operands: &[ir::Value],
        index: usize,
    ) -> Result<Place> {
        let (ty, parts) = (self.type_of(operands[index]), self.parts(operands[index])?);
        let mut place = self.pointee(ty, &parts, site.arg(index).align.unwrap_or(1))?;
        place.access.volatile =
            operands.get(3).and_then(|&flag| self.module.const_int(flag)) == Some(1);
        place.access.invariant &= index == 1 && !place.access.volatile;
        Ok(place)
    }

    /// Copies an object of known size.
    pub fn copy(&mut self, to: Place, from: Place, bytes: u64) {
        if bytes > INLINE_BYTES {
            let length = self.graph.int(32, bytes);
            return self.move_upwards(to, Contents::Memory(from), length);
        }
        self.move_in_line(to, Contents::Memory(from), bytes);
    }

    fn move_in_line(&mut self, to: Place, source: Contents, bytes: u64) {
        for at in (0..bytes).step_by(BATCH as usize) {
            self.move_at_constant(to, source, at, BATCH.min((bytes - at) as u32));
        }
    }

    /// Loads everything, then stores it.
    fn move_bytes(&mut self, to: Place, source: Contents, bytes: u32) {
        let bits = match source {
            Contents::Memory(from) => self.load_bits(from, bytes, 4),
            Contents::Fill(word) => {
                let mut bits = Bits::default();
                for at in (0..bytes).step_by(4) {
                    bits.push(self.graph, word, 8 * (bytes - at).min(4));
                }
                bits
            }
        };
        self.store_bits(to, &bits, 4);
    }

    fn move_at_constant(&mut self, to: Place, source: Contents, at: u64, bytes: u32) {
        let source = match source {
            Contents::Memory(from) => Contents::Memory(self.advanced(from, at)),
            fill => fill,
        };
        let to = self.advanced(to, at);
        self.move_bytes(to, source, bytes);
    }

    /// Moves `bytes` at `index`, which is a multiple of them.
    fn move_at(&mut self, to: Place, source: Contents, index: Value, bytes: u32) {
        let mut indexed = |mut place: Place| {
            let bits = self.graph[place.address].bits.into();
            let index = self.resize(&[index], self.graph[index].bits.into(), bits, false)[0];
            place.address = self.graph.binary(Pure::Add, place.address, index);
            place.access.align = place.access.align.min(bytes);
            place
        };
        let source = match source {
            Contents::Memory(from) => Contents::Memory(indexed(from)),
            fill => fill,
        };
        let to = indexed(to);
        self.move_bytes(to, source, bytes);
    }

    fn move_upwards(&mut self, to: Place, source: Contents, mut length: Value) {
        if self.graph[length].known.most() < 1 << 31 {
            length = self.graph.low(length);
        }
        let (zero, stride) = (self.graph.int(self.graph[length].bits, 0), self.stride(length));
        let bulk = self.graph.by(Pure::And, length, !(stride - 1));
        self.move_range(to, source, (zero, bulk), stride);
        match self.graph.constant(length) {
            Some(bytes) => {
                self.move_at_constant(to, source, bytes - bytes % stride, (bytes % stride) as u32)
            }
            None if bulk == length => {}
            None => self.move_range(to, source, (bulk, length), 1),
        }
    }

    fn move_range(&mut self, to: Place, source: Contents, (start, end): (Value, Value), step: u64) {
        let any = self.graph.binary(Pure::Ne, start, end);
        self.only_if(any, |t| {
            t.repeat(&[start], |t, index| {
                t.move_at(to, source, index[0], step as u32);
                let next = t.graph.by(Pure::Add, index[0], step);
                (smallvec![next], t.graph.binary(Pure::Ne, next, end))
            });
        });
    }

    /// A known length leaves no remainder for a loop of single bytes, so its steps may be long.
    fn stride(&self, length: Value) -> u64 {
        if self.graph[length].known.trailing_zeros() >= BATCH.ilog2()
            || self.graph.constant(length).is_some()
        {
            BATCH.into()
        } else {
            STRIDE
        }
    }

    fn move_downwards(&mut self, to: Place, source: Contents, mut length: Value) {
        if self.graph[length].known.most() < 1 << 31 {
            length = self.graph.low(length);
        }
        let (zero, stride) = (self.graph.int(self.graph[length].bits, 0), self.stride(length));
        let bulk = self.graph.by(Pure::And, length, !(stride - 1));
        match self.graph.constant(length) {
            Some(bytes) => {
                self.move_at_constant(to, source, bytes - bytes % stride, (bytes % stride) as u32)
            }
            None if bulk == length => {}
            None => self.move_range_down(to, source, (bulk, length), 1),
        }
        self.move_range_down(to, source, (zero, bulk), stride);
    }

    fn move_range_down(
        &mut self,
        to: Place,
        source: Contents,
        (start, end): (Value, Value),
        step: u64,
    ) {
        let any = self.graph.binary(Pure::Ne, start, end);
        self.only_if(any, |t| {
            t.repeat(&[end], |t, left| {
                let index = t.graph.by(Pure::Add, left[0], step.wrapping_neg());
                t.move_at(to, source, index, step as u32);
                (smallvec![index], t.graph.binary(Pure::Ne, index, start))
            });
        });
    }
}
