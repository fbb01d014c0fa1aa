//! Makes the instructions that approximate err as far as the manuals let them: by up to an ulp in
//! `f32`, and by up to 2^29 ulps in `f64`. As on hardware, one source always gives one result.

use egisel_isa::{Opcode, op};

const F64_ULPS: u64 = 1 << 29;

/// A number that looks random.
fn scramble(bits: u64) -> u64 {
    bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32
}

fn function(opcode: Opcode) -> Option<fn(f64) -> f64> {
    Some(match opcode {
        op::V_RCP_F32 | op::V_S_RCP_F32 | op::V_RCP_IFLAG_F32 | op::V_RCP_F64 => f64::recip,
        op::V_RSQ_F32 | op::V_S_RSQ_F32 | op::V_RSQ_F64 => |x| x.sqrt().recip(),
        op::V_SQRT_F32 | op::V_S_SQRT_F32 | op::V_SQRT_F64 => f64::sqrt,
        op::V_EXP_F32 | op::V_S_EXP_F32 => f64::exp2,
        op::V_LOG_F32 | op::V_S_LOG_F32 => f64::log2,
        _ => return None,
    })
}

pub(crate) fn approximates(opcode: Opcode) -> bool {
    function(opcode).is_some()
}

/// What may be given in place of the correctly rounded `result`. A result that is not normal, or
/// that a modifier has changed, stays.
pub(crate) fn perturb(opcode: Opcode, source: u64, result: u64) -> u64 {
    let Some(function) = function(opcode) else { return result };
    if matches!(opcode, op::V_RCP_F64 | op::V_RSQ_F64 | op::V_SQRT_F64) {
        let (source, rounded) = (f64::from_bits(source), f64::from_bits(result));
        let moved = result.wrapping_add(scramble(result) % (2 * F64_ULPS)).wrapping_sub(F64_ULPS);
        let is_plain = (function(source.abs()) / rounded.abs() - 1.0).abs() < 1e-15;
        return if is_plain && rounded.is_normal() && f64::from_bits(moved).is_normal() {
            moved
        } else {
            result
        };
    }
    let (source, rounded) =
        (f64::from(f32::from_bits(source as u32)), f32::from_bits(result as u32));
    let other =
        match [source, -source].map(function).into_iter().find(|&exact| exact as f32 == rounded) {
            Some(exact) if exact > rounded.into() => rounded.next_up(),
            Some(exact) if exact < rounded.into() => rounded.next_down(),
            _ => rounded,
        };
    // The manuals promise that one Newton-Raphson step rounds a reciprocal correctly. That rules
    // out the far neighbour where the source's significand is all ones.
    let (size, estimate) = (source.abs() as f32, other.abs());
    let converges = !matches!(opcode, op::V_RCP_F32 | op::V_S_RCP_F32)
        || (-size).mul_add(estimate, 1.0).mul_add(estimate, estimate) == rounded.abs();
    let errs = scramble(result) & 3 != 0 && converges && rounded.is_normal() && other.is_normal();
    if errs { other.to_bits().into() } else { result }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reciprocal_that_would_not_converge_is_exact() {
        for exponent in 2..252 {
            let source = f32::from_bits(exponent << 23 | 0x7f_ffff);
            let result = u64::from(source.recip().to_bits());
            assert_eq!(perturb(op::V_RCP_F32, source.to_bits().into(), result), result);
        }
    }
}
