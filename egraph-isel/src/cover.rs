//! Every way of computing every value that the function may need: what extraction chooses among.

use std::ops::Range;

use egg::Id;
use egisel_isa::{Modifiers, Opcode};
use egisel_middle::ssa::Value;
use egisel_mir::info::SymbolId;
use egisel_rule_lang::RuleId;
use smallvec::SmallVec;

use crate::egraph::Position;

/// Where a value is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bank {
    /// One for each lane: vector registers, or a lane mask for a condition.
    Lanes,
    /// One for the wave: scalar registers, or SCC for a condition.
    Wave,
}

/// An item in a bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Slot(u32);

impl Slot {
    pub fn new(item: u32, bank: Bank) -> Self {
        Self(item * 2 + bank as u32)
    }

    pub fn item(self) -> u32 {
        self.0 / 2
    }

    pub fn bank(self) -> Bank {
        if self.0 & 1 == 0 { Bank::Lanes } else { Bank::Wave }
    }

    /// The same item in the other bank.
    pub fn twin(self) -> Self {
        Self(self.0 ^ 1)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A class that some tile or the skeleton reads.
pub(crate) struct Item {
    pub class: Id,
    pub constant: Option<u64>,
    /// The skeleton's node, if this is its result.
    pub leaf: Option<Value>,
    pub anchor: Position,
    pub born: Position,
    /// How often the source uses it.
    pub uses: u32,
    pub tiles: Range<u32>,
    /// How often its code runs, beside code in no loop.
    pub weight: f32,
    pub bits: u16,
    pub divergent: bool,
    /// An effect that happens only if some tile reads its value.
    pub is_optional: bool,
}

/// How a tile's rule came to apply, where that was not directly.
#[derive(Clone, Default)]
pub(crate) struct Detour {
    /// The effect beneath the value that the tile does itself, and so does in that one's place.
    pub absorbed: Option<(Value, Position)>,
    /// The rules that first made one effect of another.
    pub rules: SmallVec<[RuleId; 3]>,
}

/// One step of a tile's code, which is in postfix order: operands, then what consumes them. The
/// operand that is left at the end is the tile's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Piece {
    Slot(Slot),
    /// An index into [`Cover::constants`].
    Const {
        index: u32,
        words: u8,
    },
    Undef {
        words: u8,
    },
    /// A result of an earlier step; instructions, joins, words and copies each count as one step.
    Result {
        step: u16,
        index: u8,
    },
    Off,
    Exec,
    /// `modifiers` is an index into [`Cover::modifiers`].
    Instruction {
        opcode: Opcode,
        modifiers: u32,
    },
    Join {
        parts: u8,
        bank: Bank,
    },
    /// Part of its operand, at no cost.
    Words {
        first: u8,
        words: u8,
    },
    /// Its operand, in the tile's bank.
    Copy,
    Symbol(SymbolId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    Rule(RuleId),
    /// From the other bank.
    Copy,
    Constant,
    /// An input, phi or call result, which is there without any code.
    Given,
    /// A tuple, a slice or a symbol's address, where there is nothing to choose.
    Structure,
}

/// One way to put an item in a bank.
#[derive(Clone)]
pub(crate) struct Tile {
    pub slot: Slot,
    pub origin: Origin,
    /// Of one run of its own code.
    pub cost: f32,
    /// The same, for as often as it runs.
    pub weighted: f32,
    pub pieces: Range<u32>,
    /// In [`Cover::reads`].
    pub reads: Range<u32>,
    /// An index into [`Cover::detours`].
    pub detour: u32,
}

pub(crate) struct Cover {
    pub items: Vec<Item>,
    pub tiles: Vec<Tile>,
    pub pieces: Vec<Piece>,
    /// The slots among the pieces, which are all that extraction looks at.
    pub reads: Vec<Slot>,
    pub constants: Vec<u64>,
    pub modifiers: Vec<Modifiers>,
    /// The first is none.
    pub detours: Vec<Detour>,
    /// Items, each after all that its tiles read.
    pub order: Vec<u32>,
    pub mask_words: u8,
}

impl Cover {
    /// The first entry of [`Cover::modifiers`] sets nothing. The tables have room for a graph of
    /// `nodes`, since room that is never touched costs nothing and growing copies them.
    pub fn new(mask_words: u8, nodes: usize) -> Self {
        Self {
            items: Vec::with_capacity(2 * nodes),
            tiles: Vec::with_capacity(8 * nodes),
            pieces: Vec::with_capacity(32 * nodes),
            reads: Vec::with_capacity(16 * nodes),
            constants: Vec::with_capacity(4 * nodes),
            modifiers: vec![Modifiers::NONE],
            detours: vec![Detour::default()],
            order: Vec::with_capacity(2 * nodes),
            mask_words,
        }
    }

    pub fn item(&self, slot: Slot) -> &Item {
        &self.items[slot.item() as usize]
    }

    pub fn detour(&self, tile: u32) -> &Detour {
        &self.detours[self.tiles[tile as usize].detour as usize]
    }

    pub fn code(&self, tile: u32) -> &[Piece] {
        let pieces = &self.tiles[tile as usize].pieces;
        &self.pieces[pieces.start as usize..pieces.end as usize]
    }

    /// The slots that a tile reads, once for each time.
    pub fn leaves(&self, tile: u32) -> impl DoubleEndedIterator<Item = Slot> {
        let reads = &self.tiles[tile as usize].reads;
        self.reads[reads.start as usize..reads.end as usize].iter().copied()
    }

    pub fn is_scc(&self, slot: Slot) -> bool {
        slot.bank() == Bank::Wave && self.item(slot).bits == 1
    }

    /// The registers that a value takes, a condition being a lane mask.
    pub fn words(&self, bits: u16) -> u8 {
        if bits == 1 { self.mask_words } else { bits.div_ceil(32) as u8 }
    }

    /// A constant as an operand of `words` registers.
    pub fn constant(&mut self, value: u64, words: u8) -> Piece {
        self.constants.push(value);
        Piece::Const { index: self.constants.len() as u32 - 1, words }
    }

    /// What a register holds for a constant: all lanes or none for a condition.
    pub fn register_value(&self, value: u64, bits: u16) -> u64 {
        if bits == 1 { value.wrapping_neg() >> (64 - 32 * self.mask_words) } else { value }
    }
}
