//! The layouts and the groups of fields that the generations share.

use crate::def::Format::*;
use crate::def::Slot::*;
use crate::def::{Flags, Number, variant};
use crate::layout::Form::*;
use crate::layout::Part::*;
use crate::layout::{Bits, Lacks, Layout, When, bit, bits, layout};
use crate::modifiers::Field::{self, *};

const IMMEDIATE: When = |def, _| def.has(Flags::SIMM16.with(Flags::BRANCH));
pub const HAS_LONG_FORM: When = |def, _| !def.has(Flags::SHORT_ONLY);
pub const HAS_SADDR: When = |def, _| def.variant & variant::SADDR != 0;
pub const HAS_VADDR: When = |def, _| def.source_index(Addr).is_some();
pub const SAMPLES: When = |def, _| def.source_index(Sampler).is_some();
pub const NUMBERED: When = |def, _| def.has(Flags::PROBES.with(Flags::PREFETCHES));
const CARRIES: When = |def, _| def.results.get(1).is_some_and(|second| second.slot == Sdst);
const TABULATES: When = |def, _| def.has(Flags::TRUTH_TABLE);
const MIXED: When = |def, _| def.sources[0].number == Number::Mixed;

pub const LAYOUTS: &[Layout] = &[
    layout(Sop2, Plain, 1, &[&[
        bits(7, 0, Operand(&[Src0])),
        bits(15, 8, Operand(&[Src1])),
        bits(22, 16, Operand(&[Dst])),
        bits(29, 23, Op),
        bits(31, 30, Fixed(0b10)),
    ]]),
    layout(Sopk, Plain, 1, &[&[
        bits(15, 0, Modifier(Simm16)).when(IMMEDIATE),
        bits(22, 16, Operand(&[Dst, Src0])),
        bits(27, 23, Op),
        bits(31, 28, Fixed(0b1011)),
    ]]),
    layout(Sop1, Plain, 1, &[&[
        bits(7, 0, Operand(&[Src0])),
        bits(7, 0, Modifier(Simm16)).when(IMMEDIATE),
        bits(15, 8, Op),
        bits(22, 16, Operand(&[Dst])),
        bits(31, 23, Fixed(0b1_0111_1101)),
    ]]),
    layout(Sopc, Plain, 1, &[&[
        bits(7, 0, Operand(&[Src0])),
        bits(15, 8, Operand(&[Src1])),
        bits(15, 8, Modifier(Simm16)).when(IMMEDIATE),
        bits(22, 16, Op),
        bits(31, 23, Fixed(0b1_0111_1110)),
    ]]),
    layout(Sopp, Plain, 1, &[&[
        bits(15, 0, Modifier(Simm16)).when(IMMEDIATE),
        bits(22, 16, Op),
        bits(31, 23, Fixed(0b1_0111_1111)),
    ]]),
    layout(Vop1, E32, 1, &[VOP1, &[bits(8, 0, Operand(&[Src0, Dst1]))]]),
    layout(Vop2, E32, 1, &[VOP2, &[bits(8, 0, Operand(&[Src0]))]]),
    layout(Vopc, E32, 1, &[VOPC, &[bits(8, 0, Operand(&[Src0]))]]),
    layout(Vop1, Sdwa, 2, &[VOP1, SDWA, SDWA_RESULT]),
    layout(Vop2, Sdwa, 2, &[VOP2, SDWA, SDWA_RESULT, SDWA_SECOND]),
    layout(Vopc, Sdwa, 2, &[VOPC, SDWA, SDWA_SECOND, &[bit(47, Fixed(0))]]).lacking(Lacks::NamedMask),
    layout(Vopc, Sdwa, 2, &[VOPC, SDWA, SDWA_SECOND, &[bits(46, 40, Operand(&[Sdst])), bit(47, Fixed(1))]]),
    layout(Vop1, Dpp, 2, &[VOP1, IS_DPP, DPP]),
    layout(Vop2, Dpp, 2, &[VOP2, IS_DPP, DPP]),
    layout(Vopc, Dpp, 2, &[VOPC, IS_DPP, DPP]),
];

pub const VOP1: &[Bits] = &[
    bits(16, 9, Op),
    bits(24, 17, Operand(&[Dst])),
    bits(31, 25, Fixed(0b011_1111)),
];

pub const VOP2: &[Bits] = &[
    bits(16, 9, Operand(&[Src1])),
    bits(24, 17, Operand(&[Dst])),
    bits(30, 25, Op),
    bit(31, Fixed(0)),
];

pub const VOPC: &[Bits] = &[
    bits(16, 9, Operand(&[Src1])),
    bits(24, 17, Op),
    bits(31, 25, Fixed(0b011_1110)),
];

const SDWA: &[Bits] = &[
    bits(8, 0, Fixed(249)),
    bits(39, 32, Operand(&[Src0])),
    bits(50, 48, Modifier(Src0Sel)),
    bit(51, Modifier(Sext0)),
    bit(52, Modifier(Neg0)),
    bit(53, Modifier(Abs0)),
    bit(55, IsScalar(Src0)),
];

const SDWA_RESULT: &[Bits] = &[
    bits(42, 40, Modifier(DstSel)),
    bits(44, 43, Modifier(DstUnused)),
    bit(45, Modifier(Clamp)),
    bits(47, 46, Modifier(Omod)),
];

const SDWA_SECOND: &[Bits] = &[
    bits(58, 56, Modifier(Src1Sel)),
    bit(59, Modifier(Sext1)),
    bit(60, Modifier(Neg1)),
    bit(61, Modifier(Abs1)),
    bit(63, IsScalar(Src1)),
];

const IS_DPP: &[Bits] = &[bits(8, 0, Fixed(250))];

const DPP: &[Bits] = &[
    bits(39, 32, Operand(&[Src0])),
    bits(48, 40, Modifier(DppCtrl)),
    bit(50, Unknown), // FI
    bit(51, Modifier(BoundCtrl)),
    bit(52, Modifier(Neg0)),
    bit(53, Modifier(Abs0)),
    bit(54, Modifier(Neg1)),
    bit(55, Modifier(Abs1)),
    bits(59, 56, Modifier(BankMask)),
    bits(63, 60, Modifier(RowMask)),
];

/// VOP3A and VOP3B.
pub const VOP3: &[Bits] = &[
    bits(7, 0, Operand(&[Dst, Sdst])),
    bits(10, 8, Modifier(Abs)).when(|def, target| !CARRIES(def, target) && !TABULATES(def, target)),
    bits(10, 8, Modifier(Bitop3)).above_bit(3).when(TABULATES),
    bits(14, 11, Modifier(OpSel)).when(|def, _| def.results.len() < 2),
    bit(11, Modifier(Fi)).when(|def, _| def.swaps_rows()),
    bit(12, Modifier(BoundCtrl)).when(|def, _| def.swaps_rows()),
    bits(14, 8, Operand(&[Sdst])).when(CARRIES),
    bit(15, Modifier(Clamp)),
    bits(25, 16, Op),
    bits(37, 32, Modifier(Attr)).when(|def, _| def.has(Flags::INTERPOLATES)),
    bits(39, 38, Modifier(Chan)).when(|def, _| def.has(Flags::INTERPOLATES)),
    bit(40, Modifier(High)).when(|def, _| def.has(Flags::INTERPOLATES)),
    bits(60, 59, Modifier(Omod)).when(|def, target| !TABULATES(def, target)),
    bits(60, 59, Modifier(Bitop3)).above_bit(6).when(TABULATES),
    bits(63, 61, Modifier(Neg)).when(|def, target| !TABULATES(def, target)),
    bits(63, 61, Modifier(Bitop3)).when(TABULATES),
];

pub const THREE_SOURCES: &[Bits] = &[
    bits(40, 32, Operand(&[Src0, Dst1])),
    bits(49, 41, Operand(&[Src1])),
    bits(58, 50, Operand(&[Src2, Mask])),
];

pub const VOP3P: &[Bits] = &[
    bits(7, 0, Operand(&[Dst])),
    bits(10, 8, Modifier(NegHi)).when(|def, target| !MIXED(def, target)),
    bits(10, 8, Modifier(Abs)).when(MIXED),
    bits(13, 11, Modifier(OpSel)),
    bit(14, Modifier(OpSelHi)).above_bit(2),
    bit(15, Modifier(Clamp)),
    bits(22, 16, Op),
    bits(60, 59, Modifier(OpSelHi)),
    bits(63, 61, Modifier(Neg)),
];

pub const VINTRP: &[Bits] = &[
    bits(7, 0, Operand(&[Src0])),
    bits(7, 0, Modifier(Simm16)).when(IMMEDIATE),
    bits(9, 8, Modifier(Chan)),
    bits(15, 10, Modifier(Attr)),
    bits(17, 16, Op),
    bits(25, 18, Operand(&[Dst])),
];

/// llc may write this; egisel never does.
pub const VINTRP_AS_VOP3: &[Bits] = &[
    bits(7, 0, Operand(&[Dst])),
    bits(15, 8, Unknown),
    bits(25, 16, Op),
    bits(37, 32, Modifier(Attr)),
    bits(39, 38, Modifier(Chan)),
    bits(49, 41, Operand(&[Src0])),
    bits(48, 41, Modifier(Simm16)).when(IMMEDIATE),
    bits(63, 59, Unknown),
];

pub const SMEM: &[Bits] = &[
    bits(5, 0, Operand(&[Saddr, Rsrc])).above_bit(1),
    bits(12, 6, Operand(&[Dst, Data])),
    bits(12, 6, Modifier(Offset0)).when(NUMBERED),
    bit(16, GlcOrReturn),
    bits(25, 18, Op),
];

pub const DS: &[Bits] = &[
    bits(15, 0, Modifier(Offset)).when(|def, _| !def.has(Flags::PAIR)),
    bits(7, 0, Modifier(Offset0)).when(|def, _| def.has(Flags::PAIR)),
    bits(15, 8, Modifier(Offset1)).when(|def, _| def.has(Flags::PAIR)),
    bits(31, 26, Fixed(0b11_0110)),
    bits(39, 32, Operand(&[Addr])),
    bits(47, 40, Operand(&[Data])),
    bits(55, 48, Operand(&[Data1])),
    bits(63, 56, Operand(&[Dst])),
];

/// Flat, scratch and global accesses, but for the segment.
pub const FLAT: &[Bits] = &[
    bit(16, GlcOrReturn),
    bit(17, Modifier(Slc)),
    bits(24, 18, Op),
    bits(31, 26, Fixed(0b11_0111)),
    bits(39, 32, Operand(&[Addr])),
    bits(47, 40, Operand(&[Data])),
    bits(54, 48, Operand(&[Saddr])),
    bits(63, 56, Operand(&[Dst])),
];

/// MUBUF and MTBUF.
pub const BUFFER: &[Bits] = &[
    bits(11, 0, Modifier(Offset)),
    bit(12, Variant(variant::OFFEN)),
    bit(13, Variant(variant::IDXEN)),
    // llc sets gfx942's scope bits on gfx90a too, where they mean nothing.
    bit(14, GlcOrReturn).when(|def, target| !def.has(Flags::SCOPED) || target.has(crate::Feature::ScopeBits)),
    bits(39, 32, Operand(&[Addr])),
    bits(47, 40, Operand(&[Dst, Data])),
    bits(52, 48, Operand(&[Rsrc])).above_bit(2),
    bits(63, 56, Operand(&[Soffset])),
];

pub const MIMG: &[Bits] = &[
    bits(11, 8, Modifier(Dmask)),
    bit(12, Modifier(Unorm)),
    bit(13, GlcOrReturn),
    bit(17, Modifier(Lwe)),
    bits(24, 18, Op),
    bit(25, Modifier(Slc)),
    bits(31, 26, Fixed(0b11_1100)),
    bits(39, 32, Operand(&[Addr])),
    bits(47, 40, Operand(&[Dst, Data])),
    bits(52, 48, Operand(&[Rsrc])).above_bit(2),
    bits(57, 53, Operand(&[Sampler])).above_bit(2),
    bit(63, Modifier(D16)),
];

pub const EXP: &[Bits] = &[
    bits(3, 0, Channels),
    bits(9, 4, Modifier(Field::Target)),
    bit(10, Modifier(Compr)),
    bit(11, Modifier(Done)),
    bit(12, Modifier(Vm)),
    bit(13, Unknown), // ROW
    bits(39, 32, Operand(&[Src0])),
    bits(47, 40, Operand(&[Src1])),
    bits(55, 48, Operand(&[Src2])),
    bits(63, 56, Operand(&[Src3])),
];
