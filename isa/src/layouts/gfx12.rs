//! RDNA 4's memory instructions. `glc`, `slc` and `dlc` are the three bits of its temporal hint.

use super::common::{HAS_SADDR, SAMPLES};
use super::gfx11::{NULL, SCALAR_OPERANDS};
use crate::def::Format::*;
use crate::def::Slot::*;
use crate::def::variant;
use crate::layout::Form::*;
use crate::layout::Part::*;
use crate::layout::{Bits, Layout, bit, bits, layout};
use crate::modifiers::Field::{self, *};

pub const MEMORY: &[Layout] = &[
    layout(Smem, Plain, 2, &[SCALAR_OPERANDS, &[
        bits(18, 13, Op),
        bits(22, 21, Modifier(Scope)),
        bit(23, Modifier(Glc)),
        bit(24, Modifier(Slc)),
        bits(55, 32, Modifier(Offset)),
    ]]),
    layout(Flat, Plain, 3, &[ANY_SEGMENT, POLICY, &[bits(31, 24, Fixed(0b1110_1100))]]),
    layout(Scratch, Plain, 3, &[ANY_SEGMENT, POLICY, &[bits(31, 24, Fixed(0b1110_1101)), bit(49, Has(Addr))]]),
    layout(Global, Plain, 3, &[ANY_SEGMENT, POLICY, &[bits(31, 24, Fixed(0b1110_1110))]]),
    layout(Mubuf, Plain, 3, &[ANY_BUFFER, POLICY, &[bit(21, Fixed(0)), bits(61, 55, Fixed(1))]]),
    layout(Mtbuf, Plain, 3, &[ANY_BUFFER, POLICY, &[bit(21, Fixed(1)), bits(61, 55, Modifier(Field::Format))]]),
    layout(Mimg, Plain, 3, &[ANY_IMAGE, POLICY, &[
        bits(31, 26, Fixed(0b11_0100)),
        bit(55, Modifier(Tfe)),
        bits(63, 56, AddressWord(4)),
    ]]).when(|def, target| !SAMPLES(def, target)),
    layout(Mimg, Plain, 3, &[ANY_IMAGE, POLICY, &[
        bit(3, Modifier(Tfe)),
        bit(13, Modifier(Unorm)),
        bits(31, 26, Fixed(0b11_1001)),
        bit(40, Modifier(Lwe)),
        bits(63, 55, Operand(&[Sampler])),
    ]]).when(SAMPLES),
];

const POLICY: &[Bits] = &[
    bits(51, 50, Modifier(Scope)),
    bit(52, GlcOrReturn),
    bit(53, Modifier(Slc)),
    bit(54, Modifier(Dlc)),
];

const ANY_SEGMENT: &[Bits] = &[
    bits(6, 0, Operand(&[Saddr])),
    bits(6, 0, Fixed(NULL)).when(|def, target| !HAS_SADDR(def, target)),
    bits(21, 14, Op),
    bits(39, 32, Operand(&[Dst])),
    bits(62, 55, Operand(&[Data])),
    bits(71, 64, Operand(&[Addr])),
    bits(95, 72, Modifier(Offset)),
];

const ANY_BUFFER: &[Bits] = &[
    bits(6, 0, Operand(&[Soffset])),
    bits(20, 14, Op),
    bit(22, Variant(variant::TFE)),
    bits(31, 26, Fixed(0b11_0001)),
    bits(39, 32, Operand(&[Dst, Data])),
    bits(49, 41, Operand(&[Rsrc])),
    bit(62, Variant(variant::OFFEN)),
    bit(63, Variant(variant::IDXEN)),
    bits(71, 64, Operand(&[Addr])),
    bits(95, 72, Modifier(Offset)),
];

const ANY_IMAGE: &[Bits] = &[
    bits(2, 0, Modifier(Dim)),
    bit(4, Unknown), // R128
    bit(5, Modifier(D16)),
    bit(6, Modifier(A16)),
    bits(21, 14, Op),
    bits(25, 22, Modifier(Dmask)),
    bits(39, 32, Operand(&[Dst, Data])),
    bits(49, 41, Operand(&[Rsrc])),
    bits(71, 64, AddressWord(0)),
    bits(79, 72, AddressWord(1)),
    bits(87, 80, AddressWord(2)),
    bits(95, 88, AddressWord(3)),
];
