//! RDNA 3, and the groups of fields that RDNA 4 keeps.

use super::common::*;
use super::gfx10::{IS_VOP3, IS_VOP3P};
use crate::def::Format::*;
use crate::def::Slot::*;
use crate::def::variant;
use crate::layout::Form::*;
use crate::layout::Part::*;
use crate::layout::{Bits, Layout, bit, bits, layout};
use crate::modifiers::Field::{self, *};

pub const NULL: u32 = 124;

pub const G16_CODES: &[(u32, u32)] = &[(28, 57), (33, 58), (38, 59), (43, 60), (65, 95), (68, 84), (71, 85), (74, 86)];

pub const ALU: &[Layout] = &[
    layout(Vopc, LongDpp, 3, LONG_DPP).when(HAS_LONG_FORM),
    layout(Vop2, LongDpp, 3, LONG_DPP).when(HAS_LONG_FORM).ops_from(0x100),
    layout(Vop1, LongDpp, 3, LONG_DPP).when(HAS_LONG_FORM).ops_from(0x180),
    layout(Vop3, LongDpp, 3, LONG_DPP),
    layout(Vop3p, LongDpp, 3, &[VOP3P, IS_VOP3P, DPP_SOURCES]),
    layout(Vopd, E64, 2, &[&[
        bits(8, 0, Operand(&[Src0])),
        bits(16, 9, Operand(&[Src1])),
        bits(21, 17, Modifier(Offset1)), // OPY
        bits(25, 22, Modifier(Offset0)), // OPX
        bits(31, 26, Fixed(0b11_0010)),
        bits(40, 32, Operand(&[Src2])),
        bits(48, 41, Operand(&[Src3])),
        bits(55, 49, Operand(&[Dst1])).above_bit(1),
        bits(63, 56, Operand(&[Dst])),
    ]]),
    layout(Vinterp, Plain, 2, &[THREE_SOURCES, &[
        bits(7, 0, Operand(&[Dst])),
        bits(10, 8, Modifier(WaitExp)),
        bits(14, 11, Modifier(OpSel)),
        bit(15, Modifier(Clamp)),
        bits(22, 16, Op),
        bits(31, 24, Fixed(0b1100_1101)),
        bits(63, 61, Modifier(Neg)),
    ]]),
    layout(Ldsdir, Plain, 1, &[&[
        bits(7, 0, Operand(&[Dst])),
        bits(9, 8, Modifier(Chan)),
        bits(15, 10, Modifier(Attr)),
        bits(19, 16, Modifier(WaitVaVdst)),
        bits(21, 20, Op),
        bit(23, Modifier(WaitVmVsrc)),
        bits(31, 24, Fixed(0b1100_1110)),
    ]]),
    layout(Ds, Plain, 2, &[DS, &[
        bit(17, Variant(variant::GDS)),
        bits(25, 18, Op),
    ]]),
    layout(Exp, Plain, 2, &[EXP, &[bits(31, 26, Fixed(0b11_1110))]]),
];

pub const MEMORY: &[Layout] = &[
    layout(Smem, Plain, 2, &[SCALAR_OPERANDS, &[
        bit(13, Modifier(Dlc)),
        bit(14, Modifier(Glc)),
        bits(25, 18, Op),
        bits(52, 32, Modifier(Offset)),
    ]]),
    layout(Flat, Plain, 2, &[ANY_SEGMENT, &[bits(17, 16, Fixed(0))]]),
    layout(Scratch, Plain, 2, &[ANY_SEGMENT, &[bits(17, 16, Fixed(1)), bit(55, Has(Addr))]]),
    layout(Global, Plain, 2, &[ANY_SEGMENT, &[bits(17, 16, Fixed(2))]]),
    layout(Mubuf, Plain, 2, &[ANY_BUFFER, &[
        bits(25, 18, Op),
        bits(31, 26, Fixed(0b11_1000)),
    ]]),
    layout(Mtbuf, Plain, 2, &[ANY_BUFFER, &[
        bits(18, 15, Op),
        bits(25, 19, Modifier(Field::Format)),
        bits(31, 26, Fixed(0b11_1010)),
    ]]),
    layout(Mimg, Plain, 2, &[&[
        bit(0, NsaWords),
        bits(4, 2, Modifier(Dim)),
        bit(7, Modifier(Unorm)),
        bits(11, 8, Modifier(Dmask)),
        bit(12, Modifier(Slc)),
        bit(13, Modifier(Dlc)),
        bit(14, GlcOrReturn),
        bit(15, Unknown), // R128
        bit(16, Modifier(A16)),
        bit(17, Modifier(D16)),
        bits(25, 18, Op),
        bits(31, 26, Fixed(0b11_1100)),
        bits(39, 32, Operand(&[Addr])),
        bits(47, 40, Operand(&[Dst, Data])),
        bits(52, 48, Operand(&[Rsrc])).above_bit(2),
        bit(53, Modifier(Tfe)),
        bit(54, Modifier(Lwe)),
        bits(62, 58, Operand(&[Sampler])).above_bit(2),
    ]]),
];

const LONG_DPP: &[&[Bits]] = &[VOP3, IS_VOP3, DPP_SOURCES];

const DPP_SOURCES: &[Bits] = &[
    bits(40, 32, Fixed(250)),
    bits(49, 41, Operand(&[Src1])),
    bits(58, 50, Operand(&[Src2, Mask])),
    bits(71, 64, Operand(&[Src0])),
    bits(80, 72, Modifier(DppCtrl)),
    bit(82, Unknown), // FI
    bit(83, Modifier(BoundCtrl)),
    bits(91, 88, Modifier(BankMask)),
    bits(95, 92, Modifier(RowMask)),
];

pub const SCALAR_OPERANDS: &[Bits] = &[
    bits(5, 0, Operand(&[Saddr, Rsrc])).above_bit(1),
    bits(12, 6, Operand(&[Dst, Data])),
    bits(12, 6, Modifier(Offset0)).when(NUMBERED),
    bits(31, 26, Fixed(0b11_1101)),
    bits(63, 57, Operand(&[Soffset])),
    bits(63, 57, Fixed(NULL)).when(|def, target| def.memory.is_some() && !HAS_SADDR(def, target)),
];

const ANY_SEGMENT: &[Bits] = &[
    bits(12, 0, Modifier(Offset)),
    bit(13, Modifier(Dlc)),
    bit(14, GlcOrReturn),
    bit(15, Modifier(Slc)),
    bits(24, 18, Op),
    bits(31, 26, Fixed(0b11_0111)),
    bits(39, 32, Operand(&[Addr])),
    bits(47, 40, Operand(&[Data])),
    bits(54, 48, Operand(&[Saddr])),
    bits(54, 48, Fixed(NULL)).when(|def, target| !HAS_SADDR(def, target)),
    bits(63, 56, Operand(&[Dst])),
];

const ANY_BUFFER: &[Bits] = &[
    bits(11, 0, Modifier(Offset)),
    bit(12, Modifier(Slc)),
    bit(13, Modifier(Dlc)),
    bit(14, GlcOrReturn),
    bits(39, 32, Operand(&[Addr])),
    bits(47, 40, Operand(&[Dst, Data])),
    bits(52, 48, Operand(&[Rsrc])).above_bit(2),
    bit(53, Variant(variant::TFE)),
    bit(54, Variant(variant::OFFEN)),
    bit(55, Variant(variant::IDXEN)),
    bits(63, 56, Operand(&[Soffset])),
];
