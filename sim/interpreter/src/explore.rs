//! Running a kernel on inputs that are made up as it asks for them.

use egisel_llvm_ir::{Type, TypeId};

use crate::Fault;
use crate::access::Pointer;
use crate::address::{ARGUMENT_SHIFT, LOCAL, PRIVATE};
use crate::bytes::Byte;
use crate::cell::Cell;
use crate::state::{Dispatch, Input};

/// Buffers grow in steps of this many bytes, since compiled code may widen a load.
const GROWTH: u64 = 64;
/// The largest buffer that is made up.
const MAX_BUFFER_BYTES: u64 = 1 << 22;

impl Dispatch<'_> {
    /// Grows the buffer that `pointer` is in, and lets the explorer fill it.
    pub fn supply(&mut self, (space, address): Pointer, len: u64, ty: TypeId) -> Result<(), Fault> {
        let Some(explorer) = self.explorer.as_mut().filter(|_| space != LOCAL && space != PRIVATE)
        else {
            return Ok(());
        };
        let base = address >> ARGUMENT_SHIFT << ARGUMENT_SHIFT;
        let Ok(index) = self.global.binary_search_by_key(&base, |object| object.base) else {
            return Ok(());
        };
        let (object, end) = (&mut self.global[index], (address - base).saturating_add(len));
        let Some(argument) = object.argument.filter(|_| end <= MAX_BUFFER_BYTES) else {
            return Ok(());
        };
        let size = (end.next_multiple_of(GROWTH) as usize).max(object.bytes.len());
        let grown = size - object.bytes.len();
        object.bytes.resize(size, 0);
        let types = &self.program.module.types;
        let scalar = match types[types.scalar(ty)] {
            Type::Int(8 | 16 | 64) | Type::Float(_) => types.scalar(ty),
            _ => TypeId::I32,
        };
        let mut fill = |at, value| object.initialise(at, &[Byte::exact(value)], true);
        explorer.supply(
            argument,
            (address - base) as usize..end as usize,
            scalar,
            self.pos,
            &mut fill,
        );
        self.spend(grown as u64 / 256)
    }

    /// Notes that `cells`, of the integer type `ty`, are a copy of an input.
    pub fn mark(&mut self, cells: &mut [Cell], ty: TypeId, argument: usize, offset: usize) {
        let bits = self.program.module.types.int_bits(ty);
        let Some(bits @ (8 | 16 | 32 | 64)) = bits.filter(|_| self.explorer.is_some()) else {
            return;
        };
        let bytes = bits as usize / 8;
        for (index, cell) in cells.iter_mut().enumerate() {
            let Ok(origin) = u16::try_from(self.origins.len() + 1) else { return };
            self.origins.push(Input { argument, offset: offset + index * bytes, bytes });
            cell.origin = origin;
        }
    }

    pub fn compared(&mut self, a: Cell, b: Cell) {
        let Some(explorer) = &mut self.explorer else { return };
        for (one, other) in [(a, b), (b, a)] {
            if let Some(index) = one.origin.checked_sub(1) {
                explorer.compared(self.origins[usize::from(index)], other.bits);
            }
        }
    }
}
