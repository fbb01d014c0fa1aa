//! Global memory, LDS and scratch. Every allocation lies far from the others, so that a stray
//! address belongs to none.

use std::ops::Range;

use crate::address::{SLOT_BITS, buffer_address};
use crate::caches::Caches;
use crate::{Fault, Region};

const SLOTS: usize = MAX_ARGUMENTS + 11;
/// The slots from here on hold what is not an argument.
pub(crate) const MAX_ARGUMENTS: usize = 2040;
pub(crate) const IMAGE_ADDRESS: u64 = buffer_address(MAX_ARGUMENTS);
pub(crate) const KERNARG_ADDRESS: u64 = buffer_address(MAX_ARGUMENTS + 1);
pub(crate) const PACKET_ADDRESS: u64 = buffer_address(MAX_ARGUMENTS + 2);
pub(crate) const QUEUE_ADDRESS: u64 = buffer_address(MAX_ARGUMENTS + 3);
pub(crate) const SCRATCH_ADDRESS: u64 = buffer_address(MAX_ARGUMENTS + 4);
pub(crate) const DESCRIPTORS_ADDRESS: u64 = buffer_address(MAX_ARGUMENTS + 5);
/// Where a driver describes a shader's scratch memory.
pub(crate) const TABLE_ADDRESS: u64 = buffer_address(MAX_ARGUMENTS + 6);
pub(crate) const PRINTF_ADDRESS: u64 = buffer_address(MAX_ARGUMENTS + 7);
pub(crate) const HOSTCALL_ADDRESS: u64 = buffer_address(MAX_ARGUMENTS + 8);
/// The device library's own records of its heap.
pub(crate) const HEAP_STATE_ADDRESS: u64 = buffer_address(MAX_ARGUMENTS + 9);
/// The blocks that the host has given to `malloc`.
pub(crate) const HEAP_ADDRESS: u64 = buffer_address(MAX_ARGUMENTS + 10);

/// The high half of a flat address in LDS.
pub const SHARED_APERTURE: u32 = 0x1_0000;
/// The high half of a flat address in private memory.
pub const PRIVATE_APERTURE: u32 = 0x2_0000;

/// What a register or a byte holds when nothing has given it a value.
pub(crate) const JUNK: u32 = 0xbadc_0de5;

/// Memory that nothing has written.
pub(crate) fn junk(bytes: usize) -> Vec<u8> {
    let mut junk = JUNK.to_le_bytes().repeat(bytes.div_ceil(4));
    junk.truncate(bytes);
    junk
}

#[derive(Clone, Default)]
struct Allocation {
    bytes: Vec<u8>,
    /// `None` if all of it may be written.
    writable: Option<Vec<Range<usize>>>,
}

/// Where one lane's access goes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Location {
    Global(u64),
    Lds(u32),
    /// Successive dwords of `offset` lie `step` bytes apart from `base` on.
    Swizzled {
        base: u64,
        offset: u64,
        step: u64,
    },
    /// In a buffer, of which only `valid` bytes from here are within range.
    Clipped {
        address: u64,
        valid: u64,
    },
}

#[derive(Default)]
pub(crate) struct Memory {
    allocations: Vec<Allocation>,
    pub lds: Vec<u8>,
    /// The addresses of the running wave's scratch memory.
    pub own_scratch: Range<u64>,
    pub caches: Caches,
    /// The low half of the address of PAL's global information table, whose high half the code chooses.
    pub table_low: Option<u32>,
}

impl Location {
    /// The address and the length of as much of an access as goes to memory that waves share.
    fn shared(self, bytes: usize) -> Option<(u64, usize)> {
        let (address, bytes) = match self {
            Location::Global(address) => (address, bytes),
            Location::Clipped { address, valid } => (address, within(bytes, valid)),
            Location::Lds(_) | Location::Swizzled { .. } => return None,
        };
        // AMD's `malloc` counts on a new slab being in no cache, which the model cannot tell.
        let is_heap = slot_of(address).0 == slot_of(HEAP_ADDRESS).0;
        (bytes > 0 && !is_heap).then_some((address, bytes))
    }
}

/// A buffer's range is tested a dword at a time, by that dword's first byte.
fn within(bytes: usize, valid: u64) -> usize {
    (bytes as u64).min(valid.next_multiple_of(4)) as usize
}

/// The nearest slot, and the distance from its start.
fn slot_of(address: u64) -> (usize, usize) {
    let slot = ((address.wrapping_add(1 << (SLOT_BITS - 1)) >> SLOT_BITS) as usize).wrapping_sub(1);
    (slot, address.wrapping_sub((slot.wrapping_add(1) as u64) << SLOT_BITS) as usize)
}

impl Memory {
    pub fn allocate(&mut self, address: u64, bytes: Vec<u8>, writable: Option<Vec<Range<usize>>>) {
        self.allocations.resize(SLOTS, Allocation::default());
        self.allocations[slot_of(address).0] = Allocation { bytes, writable };
    }

    /// The whole allocation that starts at `address`.
    pub fn allocation(&mut self, address: u64) -> &mut Vec<u8> {
        &mut self.allocations[slot_of(address).0].bytes
    }

    /// The heap's bytes, and the blocks of it that are in use, in order.
    pub fn heap(&mut self) -> (&mut Vec<u8>, &mut Vec<Range<usize>>) {
        let heap = &mut self.allocations[slot_of(HEAP_ADDRESS).0];
        (&mut heap.bytes, heap.writable.get_or_insert_default())
    }

    fn missed(address: u64, bytes: usize) -> Fault {
        let slot = slot_of(address).0;
        let region =
            if slot == slot_of(SCRATCH_ADDRESS).0 { Region::Scratch } else { Region::Global };
        Fault::OutOfBounds {
            region,
            address,
            bytes: bytes as u32,
            argument: (slot < MAX_ARGUMENTS).then_some(slot),
        }
    }

    fn global(&mut self, address: u64, bytes: usize, write: bool) -> Result<&mut [u8], Fault> {
        let (slot, start) = slot_of(address);
        let foreign = slot == slot_of(SCRATCH_ADDRESS).0 && !self.own_scratch.contains(&address);
        let allocation = self.allocations.get_mut(slot).filter(|_| !foreign);
        let allocation = allocation.ok_or_else(|| Memory::missed(address, bytes))?;
        let place = allocation.bytes.get_mut(start..start.saturating_add(bytes));
        let place = place.ok_or_else(|| Memory::missed(address, bytes))?;
        let covers = |range: &Range<usize>| range.start <= start && start + bytes <= range.end;
        match &allocation.writable {
            Some(ranges) if slot == slot_of(HEAP_ADDRESS).0 && !ranges.iter().any(covers) => {
                Err(Memory::missed(address, bytes))
            }
            Some(ranges) if write && !ranges.iter().any(covers) => Err(Fault::ReadOnly { address }),
            _ => Ok(place),
        }
    }

    /// A scalar load. Compilers widen these, so one that starts in an allocation may run on to the
    /// next multiple of its own size, and reads junk there.
    pub fn read_scalar(&mut self, address: u64, out: &mut [u8]) -> Result<(), Fault> {
        let (slot, start) = slot_of(address);
        let size = self.allocations.get(slot).map_or(0, |allocation| allocation.bytes.len());
        if start >= size || start + out.len() > size.next_multiple_of(out.len().next_power_of_two())
        {
            return match self.table_low.map(|low| (address as u32).wrapping_sub(low)) {
                Some(offset @ (0 | 16)) => {
                    self.read(Location::Global(TABLE_ADDRESS + u64::from(offset)), out)
                }
                _ => Err(Memory::missed(address, out.len())),
            };
        }
        let (inside, beyond) = out.split_at_mut(out.len().min(size - start));
        beyond.fill(JUNK as u8);
        self.read(Location::Global(address), inside)
    }

    pub fn read(&mut self, location: Location, out: &mut [u8]) -> Result<(), Fault> {
        out.fill(0);
        self.pieces(location, out.len(), false, |at, piece| {
            out[at..][..piece.len()].copy_from_slice(piece)
        })?;
        if let Location::Lds(_) = location {
            self.caches.load_lds();
        }
        location
            .shared(out.len())
            .map_or(Ok(()), |(address, bytes)| self.caches.load(address, &mut out[..bytes]))
    }

    /// No store is longer than 16 bytes.
    pub fn write(&mut self, location: Location, data: &[u8]) -> Result<(), Fault> {
        let mut old = [0; 16];
        self.pieces(location, data.len(), true, |at, piece| {
            old[at..][..piece.len()].copy_from_slice(piece);
            piece.copy_from_slice(&data[at..][..piece.len()])
        })?;
        if let Location::Lds(_) = location {
            self.caches.store_lds();
        } else if let Some((address, bytes)) = location.shared(data.len()) {
            self.caches.store(address, &old, &data[..bytes]);
        }
        Ok(())
    }

    /// Visits each contiguous piece of an access, with its position in the access.
    fn pieces(
        &mut self,
        location: Location,
        bytes: usize,
        write: bool,
        mut visit: impl FnMut(usize, &mut [u8]),
    ) -> Result<(), Fault> {
        match location {
            Location::Global(address) => visit(0, self.global(address, bytes, write)?),
            Location::Lds(address) => {
                let missed = Fault::OutOfBounds {
                    region: Region::Lds,
                    address: address.into(),
                    bytes: bytes as u32,
                    argument: None,
                };
                visit(
                    0,
                    self.lds.get_mut(address as usize..address as usize + bytes).ok_or(missed)?,
                );
            }
            Location::Swizzled { base, offset, step } => {
                let mut done = 0;
                while done < bytes {
                    let at = offset.wrapping_add(done as u64);
                    let count = (4 - at as usize % 4).min(bytes - done);
                    let address =
                        base.wrapping_add((at / 4).wrapping_mul(step)).wrapping_add(at % 4);
                    let missed = |_| Fault::OutOfBounds {
                        region: Region::Scratch,
                        address: offset,
                        bytes: bytes as u32,
                        argument: None,
                    };
                    visit(done, self.global(address, count, write).map_err(missed)?);
                    done += count;
                }
            }
            Location::Clipped { address, valid } => {
                let count = within(bytes, valid);
                if count > 0 {
                    visit(0, self.global(address, count, write)?);
                }
            }
        }
        Ok(())
    }
}
