//! Instructions that move values between lanes.

use egisel_isa::{DPP8, Feature, Field, Inst, Modifiers, Slot, Target, op};

use crate::wave::{LANES, Wave, lanes};

/// The lane that `lane` reads under a DPP control, if there is one and it is active.
pub(crate) fn dpp_source(modifiers: &Modifiers, lane: usize, exec: u64) -> Option<usize> {
    let control = modifiers.dpp_ctrl?;
    let (row, place, count) = (lane & !15, lane & 15, usize::from(control & 15));
    let source = match control {
        0..=0xff => Some(lane & !3 | usize::from(control) >> (2 * (lane & 3)) & 3),
        0x100..0x110 => (place + count < 16).then_some(lane + count),
        0x110..0x120 => (place >= count).then(|| lane - count),
        0x120..0x130 => Some(row | (place + 16 - count) & 15),
        0x130 => (lane + 1 < LANES).then_some(lane + 1),
        0x134 => Some((lane + 1) % LANES),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + LANES - 1) % LANES),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..0x160 => Some(row + count),
        0x160..0x170 => Some(lane ^ count),
        DPP8 => Some(lane & !7 | modifiers.offset as usize >> (3 * (lane & 7)) & 7),
        _ => None,
    };
    source.filter(|source| exec >> source & 1 != 0)
}

/// The lane that `lane` reads under a `ds_swizzle_b32` pattern. Patterns stay within 32 lanes.
fn swizzle_source(pattern: usize, lane: usize) -> usize {
    let field = |shift: usize| pattern >> shift & 31;
    let within = match pattern {
        0xe000.. => {
            usize::from((lane as u8).reverse_bits() >> 3) >> field(0).count_ones() | lane & field(0)
        }
        0xc000.. => {
            let turned = if pattern & 0x400 != 0 { lane + 32 - field(5) } else { lane + field(5) };
            lane & field(0) | turned & !field(0)
        }
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & field(0) | field(5)) ^ field(10),
    };
    lane & 32 | within & 31
}

/// Exchanges rows of 16 lanes between two registers.
fn swap_rows(wave: &mut Wave, inst: &Inst) {
    let (distance, exec) =
        (if inst.opcode == op::V_PERMLANE16_SWAP_B32 { 16 } else { 32 }, wave.exec());
    let before = [0, 1].map(|index| wave.vector(inst.operands[index])[0]);
    for lane in lanes(exec) {
        let (index, from) = (usize::from(lane & distance == 0), lane ^ distance);
        let result = &mut wave.vector_mut(inst.operands[index])[0][lane];
        if exec >> from & 1 != 0 || inst.modifiers.is(Field::Fi) {
            *result = before[1 - index][from];
        } else if inst.modifiers.is(Field::BoundCtrl) {
            *result = 0;
        }
    }
}

/// Exchanges two halves of registers within each lane.
pub(crate) fn swap_halves(wave: &mut Wave, inst: &Inst) {
    let shifts = [3, 0].map(|bit| 16 * (inst.modifiers.op_sel >> bit & 1));
    for lane in lanes(wave.exec()) {
        let halves = [0, 1]
            .map(|index| wave.vector(inst.operands[index])[0][lane] >> shifts[index] & 0xffff);
        for index in 0..2 {
            let word = &mut wave.vector_mut(inst.operands[index])[0][lane];
            *word = *word & !(0xffff << shifts[index]) | halves[1 - index] << shifts[index];
        }
    }
}

/// The `v_permlane` instructions.
pub(crate) fn permute_rows(wave: &mut Wave, inst: &Inst) {
    if inst.def().swaps_rows() {
        return swap_rows(wave, inst);
    } else if inst.opcode == op::V_PERMLANE64_B32 && wave.size == 32 {
        return;
    }
    let [low, high] = [Slot::Src1, Slot::Src2].map(|slot| wave.scalar(inst.operand(slot)));
    let (selectors, exec) = (high << 32 | low & 0xffff_ffff, wave.exec());
    let own_selectors = wave.vector(inst.operand(Slot::Src1)).first().copied();
    let other_row = if matches!(inst.opcode, op::V_PERMLANEX16_B32 | op::V_PERMLANEX16_VAR_B32) {
        16
    } else {
        0
    };
    let swaps_halves = inst.opcode == op::V_PERMLANE64_B32;
    let [reads_inactive, gives_zero] =
        [1, 2].map(|bit| swaps_halves || inst.modifiers.op_sel & bit != 0);
    let data = wave.vector(inst.operand(Slot::Src0))[0];
    let result = &mut wave.vector_mut(inst.operands[0])[0];
    for lane in lanes(exec) {
        let selector = own_selectors.map_or(selectors >> (4 * (lane & 15)), |own| own[lane].into());
        let from = if swaps_halves {
            lane ^ 32
        } else {
            (lane & !15 ^ other_row) | selector as usize & 15
        };
        if reads_inactive || exec >> from & 1 != 0 {
            result[lane] = data[from];
        } else if gives_zero {
            result[lane] = 0;
        }
    }
}

pub(crate) fn read_lane(wave: &mut Wave, inst: &Inst) {
    let lane = match inst.opcode {
        op::V_READLANE_B32 => wave.scalar(inst.operand(Slot::Src1)) as usize % wave.size,
        _ => lanes(wave.exec()).next().unwrap_or(0),
    };
    wave.set_scalar(inst.operands[0], wave.read(inst.operand(Slot::Src0), 0, lane));
}

/// The LDS crossbar. An inactive lane sends nothing, which reads as zero.
pub(crate) fn permute(target: &Target, wave: &mut Wave, inst: &Inst) {
    let width = if target.has(Feature::NarrowPermute) { 32 } else { wave.size };
    let (exec, offset) = (wave.exec(), inst.modifiers.offset as usize);
    let addresses = wave.vector(inst.operand(Slot::Addr))[0];
    let data = wave.vector(inst.operand(Slot::Data)).first().copied().unwrap_or(addresses);
    let mut moved = [0; LANES];
    for lane in lanes(exec) {
        let named = lane / width * width + (addresses[lane] as usize + offset) / 4 % width;
        let (from, to) = match inst.opcode {
            op::DS_PERMUTE_B32 => (lane, named),
            op::DS_BPERMUTE_B32 => (named, lane),
            _ => (swizzle_source(offset, lane), lane),
        };
        if exec >> from & 1 != 0 {
            moved[to] = data[from];
        }
    }
    let result = &mut wave.vector_mut(inst.operands[0])[0];
    lanes(exec).for_each(|lane| result[lane] = moved[lane]);
}
