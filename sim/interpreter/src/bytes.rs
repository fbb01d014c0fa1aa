//! Values as bytes: the form in which they are stored and bit-cast.

use egisel_llvm_ir::{FloatKind, Type, TypeId};

use crate::address;
use crate::cell::{Cell, State, Val, low_mask};
use crate::program::Program;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tag {
    Bits,
    Poison,
    /// This byte of an approximate float.
    Near(FloatKind, u8),
    /// Part of a pointer to something that compiled code may keep elsewhere. It is exact when read
    /// back as a pointer, and open as a number.
    Address,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Byte {
    pub value: u8,
    pub open: u8,
    pub tag: Tag,
    pub slack: f32,
}

impl Byte {
    pub const UNDEF: Byte = Byte { open: 0xff, ..Byte::exact(0) };

    pub const fn exact(value: u8) -> Byte {
        Byte { value, open: 0, tag: Tag::Bits, slack: 0.0 }
    }

    pub fn is_exact(self) -> bool {
        self.open == 0 && self.tag == Tag::Bits
    }
}

/// Puts the low `width` bits of `cell` at bit `start`.
pub fn scatter(cell: Cell, bytes: &mut [Byte], start: usize, width: u32, address: bool) {
    if start.is_multiple_of(8) && width.is_multiple_of(8) {
        for (index, byte) in bytes[start / 8..][..width as usize / 8].iter_mut().enumerate() {
            let tag = match cell.state {
                State::Poison => Tag::Poison,
                State::Near(kind) => Tag::Near(kind, index as u8),
                State::Bits if address => Tag::Address,
                State::Bits => Tag::Bits,
            };
            let (value, open) =
                ((cell.bits >> (8 * index)) as u8, (cell.open >> (8 * index)) as u8);
            *byte = Byte { value, open, tag, slack: cell.slack };
        }
        return;
    }
    for bit in 0..width as usize {
        let (byte, place) = (&mut bytes[(start + bit) / 8], (start + bit) % 8);
        let put = |old: u8, from: u64| old & !(1 << place) | ((from >> bit & 1) as u8) << place;
        (byte.value, byte.open) = (put(byte.value, cell.bits), put(byte.open, cell.open));
        if cell.is_poison() {
            byte.tag = Tag::Poison;
        }
    }
}

/// The `width` bits, at most 64, from bit `start`.
pub fn gather(bytes: &[Byte], start: usize, width: u32, pointer: bool) -> Cell {
    let bytes = &bytes[start / 8..(start + width as usize).div_ceil(8)];
    let (mut value, mut open, mut poison) = (0u128, 0u128, false);
    for byte in bytes.iter().rev() {
        let hidden = byte.tag == Tag::Address && !pointer;
        value = value << 8 | u128::from(byte.value);
        open = open << 8 | u128::from(if hidden { 0xff } else { byte.open });
        poison |= byte.tag == Tag::Poison;
    }
    let field = |all: u128| (all >> (start % 8)) as u64 & low_mask(width);
    let cell = Cell { open: field(open), ..Cell::exact(field(value)) };
    match bytes[0] {
        Byte { tag: Tag::Near(kind, 0), slack, .. }
            if (kind.bits(), start % 8) == (width, 0)
                && bytes
                    .iter()
                    .zip(0..)
                    .all(|(b, i)| b.tag == Tag::Near(kind, i) && b.slack == slack) =>
        {
            Cell { state: State::Near(kind), slack, ..cell.opened() }
        }
        _ => cell.poison_if(poison),
    }
}

impl Program<'_> {
    /// Calls `visit` with the scalar type, first bit and width of each cell of a `ty`.
    fn walk(&self, ty: TypeId, start: usize, visit: &mut impl FnMut(TypeId, usize, u32)) {
        let module = self.module;
        match &module.types[ty] {
            &Type::Vector(element, len) => {
                let stride = module.bits(element) as usize;
                (0..len as usize).for_each(|i| self.walk(element, start + i * stride, visit));
            }
            &Type::Array(element, len) if self.cells(element) > 0 => {
                let stride = module.layout(element).size as usize * 8;
                (0..len as usize).for_each(|i| self.walk(element, start + i * stride, visit));
            }
            Type::Struct { fields, .. } => {
                for (&field, &offset) in fields.iter().zip(&module.layout(ty).offsets) {
                    self.walk(field, start + offset as usize * 8, visit);
                }
            }
            _ => {
                let bits = module.bits(ty);
                (0..bits)
                    .step_by(64)
                    .for_each(|at| visit(ty, start + at as usize, (bits - at).min(64)));
            }
        }
    }

    /// Replaces `bytes` by those that a store of `value` writes. Padding is undefined.
    pub fn encode(&self, value: Val<'_>, bytes: &mut Vec<Byte>) {
        bytes.clear();
        bytes.resize(self.module.layout(value.ty).store_size as usize, Byte::UNDEF);
        let mut cells = value.cells.iter();
        self.walk(value.ty, 0, &mut |ty, start, width| {
            let cell = cells.next().copied().unwrap_or(Cell::POISON);
            let space = self.module.types.address_space(ty);
            let movable = space.is_some_and(|space| address::is_movable(space, cell.bits));
            scatter(cell, bytes, start, width, movable);
        });
    }

    pub fn decode(&self, ty: TypeId, bytes: &[Byte], out: &mut Vec<Cell>) {
        self.walk(ty, 0, &mut |ty, start, width| {
            out.push(gather(bytes, start, width, matches!(self.module.types[ty], Type::Ptr(_))));
        });
    }
}
