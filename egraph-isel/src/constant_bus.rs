//! Decides which operands of an instruction are scalar registers or literals, of which an encoding
//! has room for only so many. A function asks the same few questions thousands of times, so the
//! answers are kept.

use egisel_isa::{Fit, Flags, Kind, Modifiers, Opcode, Source, Target, fit};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// An operand, before its bank is settled.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Given {
    Off,
    Exec,
    /// A result of an earlier step of the tile.
    Result {
        step: u16,
        index: u8,
        vector: bool,
    },
    /// As a register would hold it, and the width of the value.
    Const {
        value: u64,
        bits: u16,
    },
    Item {
        item: u32,
        uniform: bool,
        condition: bool,
    },
}

impl Given {
    pub fn is_condition(self) -> bool {
        matches!(self, Given::Const { bits: 1, .. } | Given::Item { condition: true, .. })
    }
}

/// Which operands go on the scalar bus first.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Variant {
    /// Those that may, starting from this one of them.
    From(usize),
    /// Only constants: the uniform values may be in vector registers already.
    Constants,
}

/// An encoding, and whether it needs the first two operands exchanged.
type Encoding = (Fit, bool);

#[derive(Clone, Copy, Default)]
pub(crate) struct OperandBanks {
    pub encoding: Option<Encoding>,
    /// A bit for each operand that is in a vector register, and for each that is in the encoding.
    vectors: u32,
    constants: u32,
    /// How many operands could be scalar, and whether any of them is a variable.
    pub choices: u8,
    pub variable: bool,
}

impl OperandBanks {
    pub fn source(&self, index: usize, operand: Given) -> Source {
        match operand {
            Given::Const { value, .. } if self.constants >> index & 1 != 0 => Source::Const(value),
            _ if self.vectors >> index & 1 != 0 => Source::Vgpr,
            _ => scalar(index, operand),
        }
    }
}

fn scalar(index: usize, operand: Given) -> Source {
    match operand {
        Given::Item { item, .. } => Source::Sgpr(item),
        _ => Source::Sgpr(u32::MAX - index as u32),
    }
}

pub(crate) struct ConstantBus<'a> {
    target: &'a Target,
    known: FxHashMap<u64, OperandBanks>,
    modified: FxHashMap<(u64, Modifiers), OperandBanks>,
}

impl<'a> ConstantBus<'a> {
    pub fn new(target: &'a Target) -> Self {
        let known = FxHashMap::with_capacity_and_hasher(256, Default::default());
        Self { target, known, modified: FxHashMap::default() }
    }

    #[inline]
    pub fn assign(
        &mut self,
        opcode: Opcode,
        operands: &[Given],
        modifiers: Option<&Modifiers>,
        variant: Variant,
    ) -> OperandBanks {
        let work_out = || {
            assign(self.target, opcode, operands, modifiers.unwrap_or(&Modifiers::NONE), variant)
        };
        if operands.len() > 4 || opcode.def().matrix.is_some() {
            return work_out();
        }
        let key = question(opcode, operands, variant) << 16 | opcode.index() as u64;
        // A rule's offsets have been held against their ranges, and any others would do as well.
        let Some(&(mut modifiers)) = modifiers else {
            return *self.known.entry(key).or_insert_with(work_out);
        };
        if opcode.def().memory.is_some() {
            modifiers.offset = 0;
            if opcode.def().has(Flags::PAIR) {
                (modifiers.offset0, modifiers.offset1) = (0, 0);
            }
        }
        *self.modified.entry((key, modifiers)).or_insert_with(work_out)
    }
}

/// All that an encoding can tell of some operands: their kinds, and which are the same.
fn question(opcode: Opcode, operands: &[Given], variant: Variant) -> u64 {
    const NO_IDENTITY: u64 = u64::MAX;
    let mut question = if let Variant::From(first) = variant { first as u64 + 1 } else { 0 };
    let mut identities = [NO_IDENTITY; 4];
    for (index, (&operand, slot)) in operands.iter().zip(opcode.def().sources).enumerate() {
        let (kind, identity) = match operand {
            Given::Off => (0, NO_IDENTITY),
            Given::Result { vector: true, .. } => (1, NO_IDENTITY),
            Given::Result { .. } | Given::Exec => (2, NO_IDENTITY),
            Given::Item { uniform: false, condition: false, .. }
                if matches!(slot.kind, Kind::Any | Kind::Vgpr) =>
            {
                (3, NO_IDENTITY)
            }
            Given::Item { item, uniform, condition } => {
                (4 | u64::from(uniform) << 1 | u64::from(condition), item.into())
            }
            Given::Const { value, bits } => {
                // Some operands take no inline constant but zero, and some only a 16-bit literal.
                let class = match value {
                    0 => 3,
                    _ if slot.is_inline(value) => 2,
                    _ => u64::from(slot.is_half && value > 0xffff),
                };
                let literal =
                    slot.literal_for(value).map_or(NO_IDENTITY, |dword| 1 << 32 | u64::from(dword));
                (8 | class << 1 | u64::from(bits == 1), literal)
            }
        };
        identities[index % 4] = identity;
        let first = match identity {
            NO_IDENTITY => 0,
            _ => identities.iter().take_while(|&&other| other != identity).count() as u64 + 1,
        };
        question = question << 8 | kind << 4 | first;
    }
    question
}

/// Starts with each operand where it can always be, then moves to scalar registers or literals
/// those that the encoding has room for.
fn assign(
    target: &Target,
    opcode: Opcode,
    operands: &[Given],
    modifiers: &Modifiers,
    variant: Variant,
) -> OperandBanks {
    let mut banks = OperandBanks::default();
    let mut sources: SmallVec<[Source; 4]> = SmallVec::new();
    let mut movable: SmallVec<[usize; 4]> = SmallVec::new();
    for (index, (&operand, slot)) in operands.iter().zip(opcode.def().sources).enumerate() {
        let plain = |condition: bool| match slot.kind {
            Kind::Any | Kind::Vgpr if !condition => Source::Vgpr,
            _ => scalar(index, operand),
        };
        sources.push(match operand {
            Given::Off => Source::Off,
            Given::Result { vector: true, .. } => Source::Vgpr,
            Given::Result { .. } | Given::Exec => scalar(index, operand),
            // DPP moves only a register's value.
            Given::Const { .. } if index == 0 && modifiers.dpp_ctrl.is_some() => Source::Vgpr,
            Given::Const { value, .. }
                if slot.kind == Kind::Literal
                    || slot.takes(target, value) && slot.is_inline(value) =>
            {
                Source::Const(value)
            }
            Given::Const { bits, value } => {
                if slot.takes(target, value) {
                    movable.push(index);
                }
                plain(bits == 1)
            }
            Given::Item { uniform, condition, .. } => {
                if uniform && slot.kind == Kind::Any && !condition {
                    banks.variable = true;
                    if variant != Variant::Constants {
                        movable.push(index);
                    }
                }
                plain(condition)
            }
        });
    }
    banks.encoding = best_fit(target, opcode, &sources, modifiers);
    if banks.encoding.is_none() {
        return banks;
    }
    banks.choices = movable.len() as u8;
    if let Variant::From(first) = variant
        && first < movable.len()
    {
        movable.rotate_left(first);
    }
    for index in movable {
        let literal = match operands[index] {
            Given::Const { value, .. } => Some(Source::Const(value)),
            _ => None,
        };
        for attempt in literal.into_iter().chain([scalar(index, operands[index])]) {
            let before = SmallVec::from_slice(&sources);
            sources[index] = attempt;
            if opcode.def().has(Flags::REPEATS_SOURCE) {
                let repeats = |&other: &usize| operands[other] == operands[index];
                (0..operands.len()).filter(repeats).for_each(|other| sources[other] = attempt);
            }
            if let Some(better) = best_fit(target, opcode, &sources, modifiers) {
                banks.encoding = Some(better);
                break;
            }
            sources = before;
        }
    }
    for (index, source) in sources.iter().enumerate() {
        banks.vectors |= u32::from(*source == Source::Vgpr) << index;
        banks.constants |= u32::from(matches!(source, Source::Const(_))) << index;
    }
    banks
}

fn best_fit(
    target: &Target,
    opcode: Opcode,
    sources: &[Source],
    fields: &Modifiers,
) -> Option<Encoding> {
    let plain = fit(target, opcode, sources, fields).ok();
    let commuted = opcode.def().commuted.filter(|_| {
        sources[0] == Source::Vgpr
            && sources[1] != Source::Vgpr
            && plain.is_none_or(|f| f.bytes > 4)
    });
    let swapped = commuted.and_then(|commuted| {
        let mut sources: SmallVec<[Source; 4]> = SmallVec::from_slice(sources);
        sources.swap(0, 1);
        fit(target, commuted, &sources, &fields.commuted()).ok()
    });
    swapped.map(|fit| (fit, true)).or(plain.map(|fit| (fit, false)))
}
