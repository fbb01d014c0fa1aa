//! GFX8 and GFX9, with the bits that CDNA adds.

use super::common::*;
use crate::def::Format::*;
use crate::def::Slot::*;
use crate::def::{Flags, variant};
use crate::feature::Feature;
use crate::layout::Form::*;
use crate::layout::Part::{self, *};
use crate::layout::{Bits, Lacks, Layout, When, bit, bits, layout, moved};
use crate::modifiers::Field::{self, *};

/// Memory instructions may keep their data in AGPRs.
const UNIFIED: When = |_, target| target.has(Feature::Gfx90aInsts);
const SEPARATE: When = |def, target| !UNIFIED(def, target);
const SCOPED: When = |_, target| target.has(Feature::ScopeBits);
/// A bit says whether a scratch access has a vector address.
const SVE: When = |def, target| def.format == Scratch && target.has(Feature::Gfx940Insts);
const DATA_IN_AGPRS: Part = IsAgpr(&[Dst, Data, Data1]);

pub const LAYOUTS: &[Layout] = &[
    layout(Smem, Plain, 2, &[SMEM, IS_SMEM]).when(|def, _| def.memory.is_none()),
    layout(Smem, Plain, 2, &[SMEM, IS_SMEM, &[
        bit(14, Fixed(0)),
        bit(17, Fixed(1)),
        bits(52, 32, Modifier(Offset)),
    ]]).when(|def, target| !HAS_SADDR(def, target)),
    layout(Smem, Plain, 2, &[SMEM, IS_SMEM, &[
        bit(14, Fixed(0)),
        bit(17, Fixed(0)),
        bits(38, 32, Operand(&[Soffset])),
    ]]).when(HAS_SADDR).lacking(Lacks::Offset),
    layout(Smem, Plain, 2, &[SMEM, IS_SMEM, &[
        bit(14, Fixed(1)),
        bit(17, Fixed(1)),
        bits(52, 32, Modifier(Offset)),
        bits(63, 57, Operand(&[Soffset])),
    ]]).when(HAS_SADDR),
    layout(Vopc, E64, 2, LONG).when(HAS_LONG_FORM),
    layout(Vop2, E64, 2, LONG).when(HAS_LONG_FORM).ops_from(0x100),
    layout(Vop1, E64, 2, LONG).when(HAS_LONG_FORM).ops_from(0x140),
    layout(Vop3, E64, 2, LONG),
    layout(Vop3p, E64, 2, &[VOP3P, THREE_SOURCES, IS_VOP3P]).when(|def, _| !def.has(Flags::MATRIX)),
    layout(Vop3p, E64, 2, &[THREE_SOURCES, IS_VOP3P, MFMA]).when(|def, _| def.has(Flags::MATRIX)),
    layout(Vop3px, E64, 4, &[IS_VOP3P, &[
        bits(12, 11, Modifier(OpSel)),
        bits(22, 16, Fixed(44)),
        bits(40, 32, Operand(&[Scale0])),
        bits(49, 41, Operand(&[Scale1])),
        bits(60, 59, Modifier(OpSelHi)),
        bits(78, 75, Fixed(1)),
    ], &moved::<3>(THREE_SOURCES, 64), &moved::<1>(IS_VOP3P, 64), &moved::<9>(MFMA, 64)]),
    layout(Vintrp, Plain, 1, &[VINTRP, &[bits(31, 26, Fixed(0b11_0101))]]),
    layout(Vintrp, E64, 2, &[VINTRP_AS_VOP3, IS_VOP3]).ops_from(0x270),
    layout(Ds, Plain, 2, &[DS, &[
        bit(16, Variant(variant::GDS)),
        bits(24, 17, Op),
        bit(25, DATA_IN_AGPRS).when(UNIFIED),
    ]]),
    layout(Flat, Plain, 2, &[FLAT, ANY_SEGMENT, &[bits(15, 14, Fixed(0))]]),
    layout(Scratch, Plain, 2, &[FLAT, ANY_SEGMENT, NO_SADDR, &[bits(15, 14, Fixed(1))]]),
    layout(Global, Plain, 2, &[FLAT, ANY_SEGMENT, NO_SADDR, &[bits(15, 14, Fixed(2))]]),
    layout(Mubuf, Plain, 2, &[BUFFER, &[
        bit(15, Modifier(Sc1)).when(SCOPED),
        bit(16, Variant(variant::LDS)),
        bit(17, Modifier(Slc)),
        bits(24, 18, Op),
        bits(31, 26, Fixed(0b11_1000)),
        bit(55, Variant(variant::TFE)).when(SEPARATE),
        bit(55, DATA_IN_AGPRS).when(UNIFIED),
    ]]),
    layout(Mtbuf, Plain, 2, &[BUFFER, &[
        bits(18, 15, Op),
        bits(25, 19, Modifier(Field::Format)),
        bits(31, 26, Fixed(0b11_1010)),
        bit(53, Modifier(Sc1)).when(SCOPED),
        bit(54, Modifier(Slc)),
        bit(55, Variant(variant::TFE)).when(SEPARATE),
        bit(55, DATA_IN_AGPRS).when(UNIFIED),
    ]]),
    layout(Mimg, Plain, 2, &[MIMG, &[
        bit(14, Modifier(Da)),
        bit(15, Modifier(A16)),
        bit(16, Modifier(Tfe)).when(SEPARATE),
        bit(16, DATA_IN_AGPRS).when(UNIFIED),
    ]]),
    layout(Exp, Plain, 2, &[EXP, &[bits(31, 26, Fixed(0b11_0001))]]),
];

const SPARSE: When = |def, _| def.matrix.is_some_and(|matrix| matrix.is_sparse());

const MFMA: &[Bits] = &[
    bits(7, 0, Operand(&[Dst])),
    bits(10, 8, Modifier(Cbsz)),
    bits(14, 11, Modifier(Abid)).when(|def, _| def.format == Vop3p),
    bit(15, IsAgpr(&[Dst, Src2])).when(|def, target| UNIFIED(def, target) && !SPARSE(def, target)),
    bit(15, IsAgpr(&[Dst])).when(SPARSE),
    bits(22, 16, Op),
    bit(59, IsAgpr(&[Src0])),
    bit(60, IsAgpr(&[Src1])),
    bits(63, 61, Modifier(Blgp)),
];

const IS_SMEM: &[Bits] = &[bits(31, 26, Fixed(0b11_0000))];
const IS_VOP3: &[Bits] = &[bits(31, 26, Fixed(0b11_0100))];
const IS_VOP3P: &[Bits] = &[bits(31, 23, Fixed(0b1_1010_0111))];
const LONG: &[&[Bits]] = &[VOP3, THREE_SOURCES, IS_VOP3];

const ANY_SEGMENT: &[Bits] = &[
    bits(12, 0, Modifier(Offset)),
    bit(13, Variant(variant::LDS)).when(|def, target| !SVE(def, target)),
    bit(13, Has(Addr)).when(SVE),
    bit(25, Modifier(Sc1)).when(SCOPED),
    bit(55, DATA_IN_AGPRS).when(UNIFIED),
];

const NO_SADDR: &[Bits] = &[bits(54, 48, Fixed(0x7f)).when(|def, target| !HAS_SADDR(def, target))];
