//! Dual issue: two vector instructions, X and Y, in one VOPD encoding.
//!
//! The pair is one `v_dual`. Its operands are both results, then X's two sources and Y's. `offset0`
//! and `offset1` hold the two opcodes' numbers, and `offset` the constant of a `v_fmaak_f32` or
//! `v_fmamk_f32`.

use crate::{
    Feature, Form, Illegal, Inst, Kind, Modifiers, Opcode, Operand, Reg, Slot, Target, op,
};

/// The opcodes that can be paired, with their numbers. X can be only those below 16.
const CODES: [(Opcode, u8); 16] = [
    (op::V_FMAC_F32, 0),
    (op::V_FMAAK_F32, 1),
    (op::V_FMAMK_F32, 2),
    (op::V_MUL_F32, 3),
    (op::V_ADD_F32, 4),
    (op::V_SUB_F32, 5),
    (op::V_SUBREV_F32, 6),
    (op::V_MUL_LEGACY_F32, 7),
    (op::V_MOV_B32, 8),
    (op::V_CNDMASK_B32, 9),
    (op::V_MAX_F32, 10),
    (op::V_MIN_F32, 11),
    (op::V_DOT2C_F32_F16, 12),
    (op::V_ADD_U32, 16),
    (op::V_LSHLREV_B32, 17),
    (op::V_AND_B32, 18),
];

impl Target {
    pub fn has_dual_issue(&self) -> bool {
        self.has(Feature::Vopd) && self.wave_size == 32
    }
}

impl Opcode {
    fn dual_code(self) -> Option<u8> {
        CODES.iter().find(|row| row.0 == self).map(|row| row.1)
    }

    /// Whether it can be half of a pair.
    pub fn pairs(self) -> bool {
        self.dual_code().is_some()
    }
}

/// The VGPR that an instruction reads through each of a bank's three ports.
fn ports(inst: &Inst) -> [Option<u16>; 3] {
    let vgpr = |slot| inst.operand(slot).reg().filter(|reg| reg.is_vgpr()).map(Reg::index);
    match inst.opcode {
        op::V_FMAMK_F32 => [vgpr(Slot::Src0), None, vgpr(Slot::Src1)],
        _ => [Slot::Src0, Slot::Src1, Slot::Old].map(vgpr),
    }
}

fn literal(inst: &Inst) -> Option<u32> {
    inst.described().find_map(|(def, operand)| match operand {
        Operand::Const(value) if def.kind == Kind::Literal || !def.is_inline(value) => {
            def.literal_for(value)
        }
        _ => None,
    })
}

/// The pair's size in bytes, if the two can share an encoding and the ports of the register file.
fn size(target: &Target, x: &Inst, y: &Inst) -> Result<u8, Illegal> {
    if !target.has_dual_issue() {
        return Err(Illegal::Unsupported);
    }
    // From RDNA 4 on, the second of two moves reads through another port.
    let both_move = target.has(Feature::Gfx12Insts) && [x.opcode, y.opcode] == [op::V_MOV_B32; 2];
    let collide = (ports(x).into_iter().zip(ports(y)).zip([4, 4, 2]))
        .any(|((a, b), banks)| a.zip(b).is_some_and(|(a, b)| a % banks == b % banks));
    let parity = |half: &Inst| half.operands[0].span().start % 2;
    let is_short = |half: &Inst| {
        half.modifiers == Modifiers::NONE
            && match half.operand(Slot::Src0) {
                Operand::Literal(_) => false,
                Operand::Const(value) => {
                    half.def().sources[0].is_inline(value)
                        == crate::is_inline_constant(value, 32, true)
                }
                _ => true,
            }
            && matches!(half.form(target), Ok((Form::E32, _)))
    };
    if (collide && !both_move) || parity(x) == parity(y) || !is_short(x) || !is_short(y) {
        return Err(Illegal::Combination);
    }
    let literals = [x, y].map(literal);
    if let [Some(a), Some(b)] = literals
        && a != b
    {
        return Err(Illegal::Literal);
    }
    let has_literal = literals != [None; 2];
    let scalars = x
        .sources()
        .iter()
        .chain(y.sources())
        .filter_map(|it| it.reg().filter(|reg| !reg.is_vgpr()));
    let scalars = scalars.fold(0u128, |set, reg| set | 1 << (reg.0 % 128));
    match scalars.count_ones() + u32::from(has_literal) {
        ..=2 => Ok(8 + 4 * u8::from(has_literal)),
        _ => Err(Illegal::ConstantBus),
    }
}

impl Inst {
    /// The two as one instruction, if they can be. Both read before either writes.
    pub fn dual(target: &Target, x: &Inst, y: &Inst) -> Option<Inst> {
        let (offset0, offset1) =
            (x.opcode.dual_code().filter(|&code| code < 16)?, y.opcode.dual_code()?);
        size(target, x, y).ok()?;
        let has_constant = [x, y].iter().any(|half| half.def().source_index(Slot::K).is_some());
        let offset = literal(x).or(literal(y)).filter(|_| has_constant).unwrap_or(0) as i32;
        let sources = [x, y].map(|half| [Slot::Src0, Slot::Src1].map(|slot| half.operand(slot)));
        let modifiers = Modifiers { offset, offset0, offset1, ..Modifiers::NONE };
        let pair = Inst::new(
            op::V_DUAL,
            &[x.operands[0], y.operands[0]],
            sources.as_flattened(),
            modifiers,
        );
        Some(Inst { origin: x.origin, ..pair })
    }

    /// X and Y, if it is a pair.
    #[inline]
    pub fn halves(&self) -> Option<[Inst; 2]> {
        if self.opcode == op::V_DUAL { Some([self.half(0)?, self.half(1)?]) } else { None }
    }

    fn half(&self, index: usize) -> Option<Inst> {
        let code = [self.modifiers.offset0, self.modifiers.offset1][index];
        let opcode = CODES.iter().find(|row| row.1 == code)?.0;
        let mut half =
            Inst { opcode, operands: Default::default(), modifiers: Modifiers::NONE, ..*self };
        for (operand, wanted) in half.operands.iter_mut().zip(opcode.def().operands()) {
            *operand = match wanted.slot {
                Slot::Src0 => self.operands[2 + 2 * index],
                Slot::Src1 => self.operands[3 + 2 * index],
                Slot::K => Operand::Const((self.modifiers.offset as u32).into()),
                Slot::Mask => Operand::Reg(Reg::VCC, 1),
                _ => self.operands[index],
            };
        }
        Some(half)
    }

    pub(crate) fn dual_form(&self, target: &Target) -> Result<(Form, u8), Illegal> {
        let [x, y] = self.halves().ok_or(Illegal::Combination)?;
        Ok((Form::E64, size(target, &x, &y)?))
    }

    /// Completes a pair that has just been read from its fields, and says whether it has a constant.
    pub(crate) fn complete_dual(&mut self, constant: u32) -> bool {
        let [x, y] = [0, 1].map(|index| self.operands[index].span().start as u16);
        self.operands[1] = Operand::Reg(Reg(y | !x & 1), 1);
        let Some(halves) = self.halves() else { return false };
        for (half, second) in halves.iter().zip([3, 5]) {
            self.operands[second] = half.operand(Slot::Src1);
        }
        let has_constant = halves.iter().any(|half| half.def().source_index(Slot::K).is_some());
        self.modifiers.offset = if has_constant { constant as i32 } else { 0 };
        has_constant
    }
}
