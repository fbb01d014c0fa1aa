//! Pointers into buffers, whose accesses become those of `rules/buffers.rules`.
//!
//! As an integer, such a pointer is its descriptor above a 32-bit offset. One of address space 9 has
//! an index below those.

use egisel_llvm_ir::{Result, TypeId};
use egisel_mir::info::{Ordering, Space, Sync};
use smallvec::smallvec;

use super::Translator;
use super::memory::{Place, Route};
use crate::space::{BUFFER, GDS, INDEXED_BUFFER};
use crate::ssa::{Atomic, Flags, Memory, Op, Value, Values};

/// The address space of a descriptor by itself.
const DESCRIPTOR: u32 = 8;

#[derive(Clone, Copy)]
pub struct Buffer {
    descriptor: [Value; 4],
    index: Option<Value>,
}

impl Translator<'_, '_> {
    /// Which part of a pointer is its 32-bit offset, if it is no plain pointer.
    pub fn offset_part(&self, pointer: TypeId) -> Option<usize> {
        match (self.module.types.address_space(pointer)?, self.lanes(pointer).0.bits) {
            (GDS, 32) | (BUFFER, 160) => Some(0),
            (INDEXED_BUFFER, 192) => Some(1),
            _ => None,
        }
    }

    /// Where a pointer of any kind points.
    pub fn pointee(&mut self, pointer: TypeId, parts: &[Value], align: u32) -> Result<Place> {
        let Some(at) = self.offset_part(pointer) else {
            return Ok(self.plain_place(parts[0], self.space_of(pointer)?, align));
        };
        let mut place = self.plain_place(parts[at], Space::Local, align);
        place.route = match parts[at + 1..].try_into() {
            Ok(descriptor) => {
                place.access.space = Space::Global;
                Route::Buffer(Buffer { descriptor, index: parts[..at].first().copied() })
            }
            Err(_) => Route::Gds(self.gds_size()?),
        };
        Ok(place)
    }

    /// A descriptor as a pointer to the start of its buffer.
    pub fn cast_to_buffer(
        &mut self,
        pointer: &[Value],
        from: TypeId,
        to: TypeId,
    ) -> Option<Values> {
        let at = self.offset_part(to).filter(|_| self.lanes(to).0.bits > 128)?;
        let is_descriptor =
            self.module.types.address_space(from) == Some(DESCRIPTOR) && pointer.len() == 4;
        is_descriptor.then(|| self.start_of_buffer(pointer, at))
    }

    pub fn start_of_buffer(&mut self, descriptor: &[Value], offset_part: usize) -> Values {
        let mut parts: Values = smallvec![self.graph.int(32, 0); offset_part + 1];
        parts.extend_from_slice(descriptor);
        parts
    }

    /// One load, store or atomic, with the fences that its ordering asks for.
    pub fn access_buffer(
        &mut self,
        kind: Memory,
        place: Place,
        buffer: Buffer,
        data: &[Value],
    ) -> Option<Value> {
        use Ordering::*;
        let (access, bits) = (place.access, 8 * place.access.bytes);
        let name = match kind {
            Memory::CompareSwap => "atomic.cmpswap".into(),
            Memory::Atomic(Atomic::FAddHalves) => "atomic.fadd.halves".into(),
            Memory::Atomic(Atomic::FAddBfloats) => "atomic.fadd.bfloats".into(),
            Memory::Atomic(_) => kind.name().replace('-', "."),
            _ => format!("{}.b{bits}", if kind.is_load() { "load" } else { "store" }),
        };
        // A buffer takes the new value before the expected one.
        let words: Values = data.iter().rev().flat_map(|&value| self.all_words(value)).collect();
        let given = if kind.is_store() { 0 } else { words.len().max(bits.div_ceil(32) as usize) };
        let target = &self.lowering.target;
        let rules = target.scope_rules(access.sync.scope);
        let cache_bits = match kind {
            Memory::Atomic(_) | Memory::CompareSwap => rules.update,
            _ if access.volatile => target.volatile_bits(kind.is_store()),
            _ if access.nontemporal && !access.is_atomic() => {
                target.nontemporal_bits(kind.is_store())
            }
            _ if kind.is_load() => rules.load,
            _ => rules.store,
        };
        let policy = super::resource::policy_of(cache_bits);
        let fence = |t: &mut Self, ordering| {
            let fence = t.graph.push(Op::Fence(Sync { ordering, ..access.sync }), 0, &[]);
            t.append(fence);
        };
        if matches!(access.sync.ordering, Release | AcquireRelease | SequentiallyConsistent) {
            fence(self, Release);
        }
        let offset = self.graph.intrinsic("buffer-offset", 32, Flags::NONE, &[place.address]);
        let address = buffer.index.map_or(offset, |index| self.two_operands(index, offset));
        let (zero, control) = (self.graph.int(32, 0), self.buffer_control(policy, 0));
        let results = self.with_uniform(&buffer.descriptor, given, |t, descriptor| {
            let mut args: Values =
                smallvec![t.graph.join_words(descriptor), t.two_operands(zero, control), address];
            args.extend((!words.is_empty()).then(|| t.graph.join_words(&words)));
            let has_effect = !kind.is_load() || !access.is_plain();
            let value = t.pinned_access(
                &format!("buffer.{name}"),
                32 * given as u16,
                &args,
                has_effect,
                policy,
            );
            t.demand_uniform(value, 0..1);
            t.all_words(value)
        });
        if access.volatile || (kind.is_load() && access.is_atomic()) {
            self.complete_volatile(super::resource::VOLATILE);
        }
        if !kind.is_store()
            && matches!(access.sync.ordering, Acquire | AcquireRelease | SequentiallyConsistent)
        {
            fence(self, Acquire);
        }
        (given > 0).then(|| self.graph.join_words(&results[..bits.div_ceil(32) as usize]))
    }
}
