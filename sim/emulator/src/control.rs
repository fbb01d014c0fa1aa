//! Instructions that act on the state of the wave, and so have no meaning as an expression.

use egisel_isa::{Feature, Inst, Operand, Reg, Slot, Target, Wait, op};

use crate::Fault;
use crate::wave::{State, Wave};

const MODE_REGISTER: i32 = 1;
/// The low half of the base of flat scratch, on RDNA. The high half follows.
const SCRATCH_REGISTER: i32 = 20;
/// The halves of the count of cycles, from gfx1030 on.
const CYCLE_REGISTERS: [i32; 2] = [29, 30];
const FREE_VGPRS: i32 = 3;
const ROUNDING_BITS: u32 = 15;
/// `s_trap 3` stops in a debugger, and carries on if there is none.
const DEBUG_TRAP: i32 = 3;

pub(crate) fn check_mode(mode: u32) -> Result<u32, Fault> {
    match mode & ROUNDING_BITS {
        0 => Ok(mode),
        _ => Err(Fault::Unsupported("only rounding to nearest is modelled".into())),
    }
}

pub(crate) fn run(target: &Target, wave: &mut Wave, inst: &Inst) -> Result<(), Fault> {
    let simm16 = inst.modifiers.offset;
    let m0 = wave.scalar(Operand::M0);
    let source = inst.sources().first().map_or(0, |&source| wave.scalar(source));
    match inst.opcode {
        op::S_BARRIER_SIGNAL | op::S_BARRIER_WAIT if source as i32 | simm16 != -1 => {
            return Err(Fault::Unsupported("only the work-group's barrier is modelled".into()));
        }
        op::S_BARRIER_SIGNAL => wave.has_signalled = true,
        op::S_BARRIER_WAIT if std::mem::take(&mut wave.has_signalled) => {
            wave.state = State::AtBarrier
        }
        op::S_BARRIER_WAIT => {
            return Err(Fault::Undefined("a wave waits for a barrier that it has not signalled"));
        }
        op::S_SENDMSG if simm16 == FREE_VGPRS && target.has(Feature::Gfx11Insts) => wave.vgprs = 0,
        op::V_SWAP_B16 => crate::cross_lane::swap_halves(wave, inst),
        op::S_GETREG_B32
            if CYCLE_REGISTERS.contains(&(simm16 & 63)) && target.has(Feature::Gfx1030Insts) =>
        {
            let word = wave.counters.clock >> (32 * ((simm16 & 63) - CYCLE_REGISTERS[0]));
            wave.set_scalar(
                inst.operands[0],
                word >> (simm16 >> 6 & 31) & ((2 << (simm16 >> 11)) - 1),
            );
        }
        op::S_ROUND_MODE => wave.mode = check_mode(wave.mode & !15 | simm16 as u32 & 15)?,
        op::S_DENORM_MODE => wave.mode = wave.mode & !0xf0 | (simm16 as u32 & 15) << 4,
        op::S_SETREG_B32
            if target.has(Feature::FlatScratchHwreg)
                && simm16 & !1 == 31 << 11 | SCRATCH_REGISTER =>
        {
            wave.scratch_base[simm16 as usize & 1] = source as u32
        }
        op::S_ENDPGM => wave.state = State::Ended,
        op::S_BARRIER => wave.state = State::AtBarrier,
        op::S_TRAP if simm16 == DEBUG_TRAP => {}
        op::S_SETHALT if simm16 & 1 == 0 => {}
        op::S_TRAP | op::S_SETHALT | op::S_SENDMSGHALT | op::S_CODE_END => return Err(Fault::Trap),
        op::S_MEMTIME | op::S_MEMREALTIME | op::S_SENDMSG_RTN_B32 | op::S_SENDMSG_RTN_B64 => {
            wave.set_scalar(inst.operands[0], wave.counters.clock)
        }
        op::S_GETREG_B32 | op::S_SETREG_B32 | op::S_SETREG_IMM32_B32 => {
            let (first, count) = (simm16 >> 6 & 31, (simm16 >> 11) + 1);
            let field = (((1u64 << count) - 1) << first) as u32;
            if simm16 & 63 != MODE_REGISTER {
                return Err(Fault::Unsupported(format!(
                    "hardware register {} is not modelled",
                    simm16 & 63
                )));
            } else if inst.opcode == op::S_GETREG_B32 {
                wave.set_scalar(inst.operands[0], ((wave.mode & field) >> first).into());
            } else {
                wave.mode = check_mode(wave.mode & !field | (source as u32) << first & field)?;
            }
        }
        op::S_SET_GPR_IDX_ON => {
            wave.indexing = true;
            wave.set_scalar(Operand::M0, m0 & !0xf0ff | source & 0xff | (simm16 as u64 & 15) << 12);
        }
        op::S_SET_GPR_IDX_IDX => wave.set_scalar(Operand::M0, m0 & !0xff | source & 0xff),
        op::S_SET_GPR_IDX_OFF => wave.indexing = false,
        op::S_MOVRELS_B32 | op::S_MOVRELS_B64 | op::S_MOVRELD_B32 | op::S_MOVRELD_B64 => {
            wave.set_scalar(inst.operands[0], source);
        }
        // Delays, priorities, messages and cache controls change nothing that a kernel can see.
        _ => wave.counters.wait(target, Wait::of(target, inst)),
    }
    Ok(())
}

/// The instruction with `m0` added to the registers that it indexes, if it indexes any.
pub(crate) fn indexed(wave: &Wave, inst: &Inst) -> Option<Inst> {
    let m0 = wave.scalar(Operand::M0);
    let (slots, distance, limit) = match inst.opcode {
        op::S_MOVRELS_B32 | op::S_MOVRELS_B64 => (1, m0, u64::from(Reg::FLAT_SCRATCH.0)),
        op::S_MOVRELD_B32 | op::S_MOVRELD_B64 => (8, m0, u64::from(Reg::FLAT_SCRATCH.0)),
        op::V_MOVRELS_B32 => (1, m0, wave.vgprs.into()),
        op::V_MOVRELD_B32 => (8, m0, wave.vgprs.into()),
        op::V_MOVRELSD_B32 => (9, m0, wave.vgprs.into()),
        _ if wave.indexing && inst.def().unit() == egisel_isa::Unit::Valu => {
            (m0 >> 12 & 15, m0 & 0xff, wave.vgprs.into())
        }
        _ => return None,
    };
    let mut moved = *inst;
    let vector = inst.def().unit() == egisel_isa::Unit::Valu;
    for (wanted, operand) in inst.def().operands().zip(&mut moved.operands) {
        let bit = [Slot::Src0, Slot::Src1, Slot::Src2, Slot::Dst]
            .iter()
            .position(|&slot| slot == wanted.slot);
        if let (Some(bit), Operand::Reg(reg, dwords)) = (bit, operand)
            && slots >> bit & 1 != 0
            && reg.is_vgpr() == vector
        {
            // Out of range, the hardware uses the file's first register.
            let index = Some(u64::from(reg.index()) + distance)
                .filter(|index| index + u64::from(*dwords) <= limit);
            *reg = Reg(reg.0 - reg.index() + index.unwrap_or(0) as u16);
        }
    }
    Some(moved)
}
