//! Values. Each is a run of cells: one for every 64 bits, or part of that, of each scalar in it.

use egisel_llvm_ir::{FloatKind, TypeId};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Bits,
    Poison,
    /// A float within `slack` of this one. Even with no slack, a zero's sign and a NaN's sign and
    /// payload are open.
    Near(FloatKind),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    /// One value that the IR allows, zero-extended.
    pub bits: u64,
    /// The bits that could be otherwise. All are set unless the state is [`State::Bits`].
    pub open: u64,
    pub slack: f32,
    pub state: State,
    /// If not 0, the input that this is an unchanged copy of.
    pub origin: u16,
}

impl Cell {
    pub const ZERO: Cell = Cell::exact(0);
    pub const UNDEF: Cell = Cell::ZERO.opened();
    pub const POISON: Cell = Cell::ZERO.poisoned();

    pub const fn exact(bits: u64) -> Cell {
        Cell { bits, open: 0, slack: 0.0, state: State::Bits, origin: 0 }
    }

    /// Any value at all, but not poison.
    pub const fn opened(self) -> Cell {
        Cell { open: u64::MAX, ..Cell::exact(self.bits) }
    }

    pub const fn poisoned(self) -> Cell {
        Cell { state: State::Poison, ..self.opened() }
    }

    pub fn is_exact(self) -> bool {
        self.open == 0
    }

    pub fn is_poison(self) -> bool {
        self.state == State::Poison
    }

    pub fn poison_if(self, condition: bool) -> Cell {
        if condition { self.poisoned() } else { self }
    }

    pub fn open_if(self, condition: bool) -> Cell {
        if condition && !self.is_poison() { self.opened() } else { self }
    }

    /// This result, given that every bit of it depends on every bit of `inputs`.
    pub fn tainted_by<'a>(self, inputs: impl IntoIterator<Item = &'a Cell>) -> Cell {
        inputs
            .into_iter()
            .fold(self, |cell, x| cell.open_if(!x.is_exact()).poison_if(x.is_poison()))
    }
}

/// One work-item's value.
#[derive(Clone, Copy)]
pub struct Val<'a> {
    pub ty: TypeId,
    pub cells: &'a [Cell],
}

impl Val<'_> {
    /// The low 64 bits of a scalar.
    pub fn cell(self) -> Cell {
        self.cells.first().copied().unwrap_or(Cell::ZERO)
    }

    pub fn bits(self) -> u64 {
        self.cell().bits
    }

    /// A scalar as an unsigned number, which stops growing at the largest `u64`.
    pub fn index(self) -> u64 {
        if self.cells.iter().skip(1).any(|cell| cell.bits != 0) { u64::MAX } else { self.bits() }
    }
}

/// The low `bits` set, for 0 to 64 of them.
pub fn low_mask(bits: u32) -> u64 {
    u64::MAX.checked_shr(64 - bits).unwrap_or(0)
}

/// The low `bits` of `value`, 1 to 64 of them, as a signed number.
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

/// The position of each set bit, from the lowest.
pub fn each_lane(mut mask: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}
