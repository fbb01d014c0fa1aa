//! Address spaces, and where things lie in them.

pub const FLAT: u32 = 0;

pub const REGION: u32 = 2;

pub const LOCAL: u32 = 3;

pub const PRIVATE: u32 = 5;

pub const SHARED_APERTURE: u64 = 1 << 48;

pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// Buffer argument `i` is at `(i + 1) << ARGUMENT_SHIFT`.
pub const ARGUMENT_SHIFT: u32 = 36;

pub const KERNARG: u64 = 1 << 47;

pub const DISPATCH_PACKET: u64 = KERNARG + (1 << 36);

pub const FUNCTIONS: u64 = KERNARG + (2 << 36);

pub const VARIABLES: u64 = KERNARG + (3 << 36);

/// The distance kept between objects.
pub const GAP: u64 = 1 << 17;

/// Whether compiled code could have another number for this pointer.
pub fn is_movable(space: u32, address: u64) -> bool {
    match space {
        LOCAL | PRIVATE | REGION => address != 0 && address != u64::from(u32::MAX),
        0 | 1 | 4 => (KERNARG..PRIVATE_APERTURE + (1 << 32)).contains(&address),
        _ => false,
    }
}

/// The first address for an object after one that ends at `end`.
pub fn place_after(end: u64, align: u32) -> u64 {
    (end + GAP).next_multiple_of(u64::from(align).max(256))
}
