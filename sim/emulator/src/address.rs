//! Where buffers lie in the address space.

/// Allocations lie this many address bits apart.
pub const SLOT_BITS: u32 = 36;

/// Where the buffer of the argument with this index starts.
pub const fn buffer_address(argument: usize) -> u64 {
    (argument as u64 + 1) << SLOT_BITS
}
