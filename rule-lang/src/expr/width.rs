//! Numbers of a width.

/// The low `width` bits set, for a width of 1 to 64.
#[inline(always)]
pub const fn mask(width: u8) -> u64 {
    u64::MAX >> (64u32.wrapping_sub(width as u32) & 63)
}

/// The low `width` bits of `value`, read as a signed number.
#[inline(always)]
pub const fn sign_extend(value: u64, width: u8) -> i64 {
    let unused = 64u32.wrapping_sub(width as u32) & 63;
    (value << unused) as i64 >> unused
}
