//! RDNA 1 and 2.

use super::common::*;
use crate::def::Format::*;
use crate::def::Slot::*;
use crate::def::variant;
use crate::layout::Form::*;
use crate::layout::Part::*;
use crate::layout::{Bits, Form, Layout, When, bit, bits, layout};
use crate::modifiers::Field::{self, *};

const NULL: u32 = 125;

/// These hold for later generations too.
pub const ALU: &[Layout] = &[
    layout(Vopc, E64, 2, LONG).when(HAS_LONG_FORM),
    layout(Vop2, E64, 2, LONG).when(HAS_LONG_FORM).ops_from(0x100),
    layout(Vop1, E64, 2, LONG).when(HAS_LONG_FORM).ops_from(0x180),
    layout(Vop3, E64, 2, LONG),
    layout(Vop3p, E64, 2, &[VOP3P, THREE_SOURCES, IS_VOP3P]),
    layout(Vop1, Form::Dpp8, 2, &[VOP1, DPP8]),
    layout(Vop2, Form::Dpp8, 2, &[VOP2, DPP8]),
];

pub const LAYOUTS: &[Layout] = &[
    layout(Smem, Plain, 2, &[SMEM, &[
        bit(14, Modifier(Dlc)),
        bits(31, 26, Fixed(0b11_1101)),
        bits(52, 32, Modifier(Offset)),
        bits(63, 57, Operand(&[Soffset])),
        bits(63, 57, Fixed(NULL)).when(|def, target| def.memory.is_some() && !HAS_SADDR(def, target)),
    ]]),
    layout(Vintrp, Plain, 1, &[VINTRP, &[bits(31, 26, Fixed(0b11_0010))]]),
    layout(Vintrp, E64, 2, &[VINTRP_AS_VOP3, IS_VOP3]).ops_from(0x200),
    layout(Ds, Plain, 2, &[DS, &[
        bit(17, Variant(variant::GDS)),
        bits(25, 18, Op),
    ]]),
    layout(Flat, Plain, 2, &[FLAT, ANY_SEGMENT, &[bits(15, 14, Fixed(0))]]),
    layout(Scratch, Plain, 2, &[FLAT, ANY_SEGMENT, &[bits(15, 14, Fixed(1))]]),
    layout(Global, Plain, 2, &[FLAT, ANY_SEGMENT, &[bits(15, 14, Fixed(2))]]),
    layout(Mubuf, Plain, 2, &[BUFFER, &[
        bit(15, Modifier(Dlc)),
        bit(16, Variant(variant::LDS)),
        bits(25, 18, Op),
        bits(31, 26, Fixed(0b11_1000)),
        bit(54, Modifier(Slc)),
        bit(55, Variant(variant::TFE)),
    ]]),
    layout(Mtbuf, Plain, 2, &[BUFFER, &[
        bit(15, Modifier(Dlc)),
        bits(18, 16, Op),
        bits(25, 19, Modifier(Field::Format)),
        bits(31, 26, Fixed(0b11_1010)),
        bit(53, Op).above_bit(3),
        bit(54, Modifier(Slc)),
        bit(55, Variant(variant::TFE)),
    ]]),
    layout(Mimg, Plain, 2, &[MIMG, &[
        bit(0, Modifier(G16)),
        bits(2, 1, NsaWords),
        bits(5, 3, Modifier(Dim)),
        bit(7, Modifier(Dlc)),
        bit(15, Unknown), // R128
        bit(16, Modifier(Tfe)),
        bit(62, Modifier(A16)),
    ]]),
    layout(Exp, Plain, 2, &[EXP, &[bits(31, 26, Fixed(0b11_1110))]]),
];

const DPP8: &[Bits] = &[
    bits(8, 0, Fixed(233)),
    bits(39, 32, Operand(&[Src0])),
    bits(63, 40, Modifier(Field::Dpp8)),
];

pub const IS_VOP3: &[Bits] = &[bits(31, 26, Fixed(0b11_0101))];
pub const IS_VOP3P: &[Bits] = &[bits(31, 24, Fixed(0b1100_1100))];
const LONG: &[&[Bits]] = &[VOP3, THREE_SOURCES, IS_VOP3];

const HAS_NO_BASE: When =
    |def, target| def.format == Scratch && !HAS_VADDR(def, target) && !HAS_SADDR(def, target);

const ANY_SEGMENT: &[Bits] = &[
    bits(11, 0, Modifier(Offset)),
    bit(12, Modifier(Dlc)),
    bit(13, Variant(variant::LDS)),
    bits(54, 48, Fixed(NULL)).when(|def, target| !HAS_SADDR(def, target) && !HAS_NO_BASE(def, target)),
    bits(54, 48, Fixed(0x7f)).when(HAS_NO_BASE),
];
