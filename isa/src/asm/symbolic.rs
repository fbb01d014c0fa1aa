//! The operands that are written as names: hardware registers, messages, swizzles and the like.

use super::AsmError;
use super::cursor::Cursor;
use crate::{Feature, Opcode, Target, op};

/// Names with their numbers, and the first and the last generation that has each.
type Names = [(&'static str, i64, u8, u8)];

#[rustfmt::skip]
const REGISTERS: &Names = &[
    ("MODE", 1, 8, 12), ("STATUS", 2, 8, 12), ("TRAPSTS", 3, 8, 11), ("HW_ID", 4, 8, 9), ("GPR_ALLOC", 5, 8, 12),
    ("LDS_ALLOC", 6, 8, 12), ("IB_STS", 7, 8, 12), ("SH_MEM_BASES", 15, 9, 11), ("TBA_LO", 16, 9, 10),
    ("TBA_HI", 17, 9, 10), ("TMA_LO", 18, 9, 10), ("TMA_HI", 19, 9, 10), ("XCC_ID", 20, 9, 9),
    ("FLAT_SCR_LO", 20, 10, 11), ("FLAT_SCR_HI", 21, 10, 11), ("XNACK_MASK", 22, 10, 10), ("HW_ID", 23, 10, 10),
    ("HW_ID1", 23, 10, 12), ("HW_ID2", 24, 10, 12), ("POPS_PACKER", 25, 10, 10), ("IB_STS2", 28, 11, 11),
    ("SHADER_CYCLES", 29, 10, 11), ("STATE_PRIV", 4, 12, 12), ("EXCP_FLAG_PRIV", 17, 12, 12),
    ("EXCP_FLAG_USER", 18, 12, 12), ("TRAP_CTRL", 19, 12, 12), ("SCRATCH_BASE_LO", 20, 12, 12),
    ("SCRATCH_BASE_HI", 21, 12, 12), ("SHADER_CYCLES_LO", 29, 12, 12), ("SHADER_CYCLES_HI", 30, 12, 12),
];

#[rustfmt::skip]
const MESSAGES: &Names = &[
    ("INTERRUPT", 1, 8, 12), ("GS", 2, 8, 10), ("GS_DONE", 3, 8, 10), ("SAVEWAVE", 4, 8, 10),
    ("HS_TESSFACTOR", 2, 11, 12), ("DEALLOC_VGPRS", 3, 11, 12), ("STALL_WAVE_GEN", 5, 9, 11), ("HALT_WAVES", 6, 9, 11),
    ("ORDERED_PS_DONE", 7, 9, 10), ("EARLY_PRIM_DEALLOC", 8, 9, 9), ("GS_ALLOC_REQ", 9, 9, 12),
    ("GET_DOORBELL", 10, 9, 10), ("GET_DDID", 11, 10, 10), ("SYSMSG", 15, 8, 10), ("RTN_GET_DOORBELL", 128, 11, 12),
    ("RTN_GET_DDID", 129, 11, 12), ("RTN_GET_TMA", 130, 11, 12), ("RTN_GET_REALTIME", 131, 11, 12),
    ("RTN_SAVE_WAVE", 132, 11, 12), ("RTN_GET_TBA", 133, 11, 12), ("RTN_GET_TBA_TO_PC", 134, 11, 12),
    ("RTN_GET_SE_AID_ID", 135, 12, 12),
];

#[rustfmt::skip]
const OPERATIONS: &Names = &[
    ("GS_OP_NOP", 0, 8, 10), ("GS_OP_CUT", 1, 8, 10), ("GS_OP_EMIT", 2, 8, 10), ("GS_OP_EMIT_CUT", 3, 8, 10),
    ("SYSMSG_OP_ECC_ERR_INTERRUPT", 1, 8, 10), ("SYSMSG_OP_REG_RD", 2, 8, 10), ("SYSMSG_OP_HOST_TRAP_ACK", 3, 8, 8),
    ("SYSMSG_OP_TTRACE_PC", 4, 8, 10),
];

/// The counters of `s_waitcnt_depctr`, each with its first bit and its greatest value.
#[rustfmt::skip]
const DEPENDENCIES: [(&str, u32, i64); 7] = [
    ("depctr_sa_sdst", 0, 1), ("depctr_va_vcc", 1, 1), ("depctr_vm_vsrc", 2, 7), ("depctr_hold_cnt", 7, 1),
    ("depctr_va_ssrc", 8, 1), ("depctr_va_sdst", 9, 7), ("depctr_va_vdst", 12, 15),
];

#[rustfmt::skip]
const DELAYS: [&str; 12] = [
    "NO_DEP", "VALU_DEP_1", "VALU_DEP_2", "VALU_DEP_3", "VALU_DEP_4", "TRANS32_DEP_1", "TRANS32_DEP_2",
    "TRANS32_DEP_3", "FMA_ACCUM_CYCLE_1", "SALU_CYCLE_1", "SALU_CYCLE_2", "SALU_CYCLE_3",
];
const SKIPS: [&str; 6] = ["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];

impl Cursor<'_> {
    /// The number that a name after `prefix` has, or a plain one up to `most`.
    fn named(
        &mut self,
        target: &Target,
        prefix: &str,
        names: &Names,
        most: i64,
    ) -> Result<i64, AsmError> {
        if self.at_integer() {
            return self.integer_in(0, most);
        }
        let later =
            [Feature::Gfx9Insts, Feature::Gfx10Insts, Feature::Gfx11Insts, Feature::Gfx12Insts];
        let generation = 8 + later.into_iter().filter(|&it| target.has(it)).count() as u8;
        let (start, word) = (*self, self.word());
        let name = word.strip_prefix(prefix).map(|name| name.trim_start_matches("WAVE_"));
        let row =
            names.iter().find(|row| Some(row.0) == name && (row.2..=row.3).contains(&generation));
        row.map(|row| row.1).ok_or_else(|| start.error(format!("{} has no `{word}`", target.name)))
    }

    fn next_in(&mut self, least: i64, most: i64) -> Result<i64, AsmError> {
        self.expect(",")?;
        self.integer_in(least, most)
    }

    /// An instruction's `simm16`, if it is written by name.
    pub fn symbolic(&mut self, target: &Target, opcode: Opcode) -> Result<Option<i64>, AsmError> {
        let value = if self.eat("hwreg(") {
            let register = self.named(target, "HW_REG_", REGISTERS, 63)?;
            let (first, count) = if self.eat(",") {
                (self.integer_in(0, 31)?, self.next_in(1, 32)?)
            } else {
                (0, 32)
            };
            register | first << 6 | (count - 1) << 11
        } else if self.eat("sendmsg(") {
            let message = self.named(target, "MSG_", MESSAGES, 255)?;
            let operation = if self.eat(",") { self.named(target, "", OPERATIONS, 7)? } else { 0 };
            message | operation << 4 | if self.eat(",") { self.integer_in(0, 3)? << 8 } else { 0 }
        } else if self.eat("gpr_idx(") {
            let mut modes = 0;
            while !{ *self }.eat(")") {
                modes |= 1 << self.one_of(&["SRC0", "SRC1", "SRC2", "DST"])?;
                self.eat(",");
            }
            modes
        } else if self.at_integer() {
            return Ok(None);
        } else {
            return match opcode {
                op::S_WAITCNT_DEPCTR => self.dependencies(target).map(Some),
                op::S_DELAY_ALU => self.delays().map(Some),
                _ => Ok(None),
            };
        };
        self.expect(")").map(|()| Some(value))
    }

    fn dependencies(&mut self, target: &Target) -> Result<i64, AsmError> {
        let mut value = if target.has(Feature::Gfx1030Insts) { 0xff9f } else { 0xff1f };
        while !self.at_end() {
            let (_, first, most) =
                DEPENDENCIES[self.one_of(&DEPENDENCIES.map(|row| row.0))? as usize];
            self.expect("(")?;
            value = value & !(most << first) | self.integer_in(0, most)? << first;
            self.expect(")")?;
            let _ = self.eat("&") || self.eat(",");
        }
        Ok(value)
    }

    fn delays(&mut self) -> Result<i64, AsmError> {
        let mut value = 0;
        while !self.at_end() {
            let (first, names): (_, &[_]) = [(0, &DELAYS[..]), (4, &SKIPS), (7, &DELAYS)]
                [self.one_of(&["instid0", "instskip", "instid1"])? as usize];
            self.expect("(")?;
            value |= self.one_of(names)? << first;
            self.expect(")")?;
            self.eat("|");
        }
        Ok(value)
    }

    /// The offset of `ds_swizzle_b32`, from after `swizzle(`. Most modes are masks that keep, set and
    /// flip the five bits of a lane's number.
    pub fn swizzle(&mut self) -> Result<i64, AsmError> {
        let masks = |kept: i64, set: i64, flipped: i64| kept | set << 5 | flipped << 10;
        let group = |cursor: &mut Self, least, most| {
            let (start, size) = (*cursor, cursor.next_in(least, most)?);
            (size.count_ones() == 1)
                .then_some(size)
                .ok_or_else(|| start.error("expected a power of two"))
        };
        let value = match self.one_of(&[
            "QUAD_PERM",
            "BROADCAST",
            "SWAP",
            "REVERSE",
            "FFT",
            "ROTATE",
            "BITMASK_PERM",
        ])? {
            0 => {
                (0..4).try_fold(0x8000, |all, lane| Ok(all | self.next_in(0, 3)? << (2 * lane)))?
            }
            1 => {
                let size = group(self, 2, 32)?;
                masks(32 - size, self.next_in(0, size - 1)?, 0)
            }
            2 => masks(31, 0, group(self, 1, 16)?),
            3 => masks(31, 0, group(self, 2, 32)? - 1),
            4 => 0xe000 | self.next_in(0, 31)?,
            5 => 0xc000 | self.next_in(0, 1)? << 10 | self.next_in(0, 31)? << 5,
            _ => {
                self.expect(",")?;
                self.expect("\"")?;
                let (start, letters) = (*self, self.word());
                if letters.len() != 5 || !letters.chars().all(|letter| "01pi".contains(letter)) {
                    return Err(start.error("expected five of `0`, `1`, `p` and `i`"));
                }
                self.expect("\"")?;
                let mask = |of: &str| {
                    letters
                        .chars()
                        .fold(0, |mask, letter| mask << 1 | i64::from(of.contains(letter)))
                };
                masks(mask("pi"), mask("1"), mask("i"))
            }
        };
        self.expect(")").map(|()| value)
    }
}
