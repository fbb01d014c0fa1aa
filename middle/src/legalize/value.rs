//! The parts of each type and of each constant, and their bits.

use egisel_llvm_ir::{self as ir, ConstId, ConstKind, FloatKind, Result, Type, TypeId};
use smallvec::{SmallVec, smallvec};

use super::Translator;
use crate::ssa::bit_string::Bits;
use crate::ssa::{Flags, Op, Pure, Value, Values};

/// The most parts that one value may have.
const MOST_PARTS: u64 = 1 << 16;
/// The widest integer; multiplication takes the square of its words.
const WIDEST: u32 = 1 << 13;
const DEEPEST_CONSTANT: usize = 256;

/// An integer, a float or a pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Scalar {
    pub bits: u32,
    pub float: Option<FloatKind>,
}

impl Scalar {
    pub fn int(bits: u32) -> Scalar {
        Scalar { bits, float: None }
    }

    pub fn parts(self) -> usize {
        if self.bits <= 64 { 1 } else { self.bits.div_ceil(32) as usize }
    }

    /// The width of each part.
    pub fn width(self) -> u16 {
        match self.bits {
            1 => 1,
            16 if self.float == Some(FloatKind::F16) => 16,
            33..=64 => 64,
            _ => 32,
        }
    }

    /// How many bits of each part count.
    fn used(self) -> impl Iterator<Item = u32> {
        let each = if self.bits <= 64 { 64 } else { 32 };
        (0..self.parts() as u32).map(move |i| (self.bits - i * each).min(each))
    }
}

/// A scalar or a vector in a larger value, and its offset in bytes.
pub type Leaf = (TypeId, u64);

impl Translator<'_, '_> {
    /// The element of a scalar or vector type, and how many there are.
    pub fn lanes(&self, ty: TypeId) -> (Scalar, usize) {
        let types = &self.module.types;
        let scalar =
            Scalar { bits: self.module.bits(types.scalar(ty)), float: types.float_kind(ty) };
        (scalar, types.vector_len(ty).unwrap_or(1) as usize)
    }

    /// The scalars and vectors that make up a type, in order.
    pub fn members(&self, ty: TypeId) -> Result<SmallVec<[Leaf; 1]>> {
        if let Type::Int(..=64) | Type::Float(_) | Type::Ptr(_) = self.module.types[ty] {
            return Ok(SmallVec::from_buf([(ty, 0)]));
        }
        let mut members = SmallVec::new();
        let mut stack: SmallVec<[Leaf; 4]> = smallvec![(ty, 0)];
        let mut budget = 4 * MOST_PARTS;
        let mut spend = |amount: u64| match budget.checked_sub(amount) {
            Some(rest) => {
                budget = rest;
                Ok(())
            }
            None => self
                .refuse(format!("a value of type `{}` is too large", self.module.types.show(ty))),
        };
        while let Some((ty, offset)) = stack.pop() {
            match &self.module.types[ty] {
                &Type::Array(element, len) => {
                    spend(len)?;
                    let size = self.module.layout(element).size;
                    stack.extend((0..len).rev().map(|i| (element, offset + i * size)));
                }
                Type::Struct { fields, .. } => {
                    spend(fields.len() as u64)?;
                    let fields = fields.iter().zip(&self.module.layout(ty).offsets);
                    stack.extend(fields.rev().map(|(&field, at)| (field, offset + at)));
                }
                Type::Int(_) | Type::Float(_) | Type::Quad | Type::Ptr(_) | Type::Vector(..) => {
                    let (scalar, len) = self.lanes(ty);
                    if scalar.bits > WIDEST {
                        return self.refuse(format!(
                            "integers of more than {WIDEST} bits are not supported"
                        ));
                    }
                    spend(3 * scalar.parts() as u64 * len as u64)?;
                    members.push((ty, offset));
                }
                Type::Opaque(name) => {
                    return self.refuse(format!("values of type `{name}` are not supported"));
                }
                _ => {}
            }
        }
        Ok(members)
    }

    /// The width of each part of a type.
    pub fn widths(&self, ty: TypeId) -> Result<SmallVec<[u16; 8]>> {
        let mut widths = SmallVec::new();
        for (member, _) in self.members(ty)? {
            let (scalar, len) = self.lanes(member);
            widths.extend(std::iter::repeat_n(scalar.width(), scalar.parts() * len));
        }
        Ok(widths)
    }

    /// The same leaf for each part of a type.
    pub fn filled(&mut self, ty: TypeId, op: Op) -> Result<Values> {
        Ok(self.widths(ty)?.iter().map(|&bits| self.graph.leaf(op, bits)).collect())
    }

    /// The bits of some scalars, end to end.
    pub fn bits_of(&mut self, scalar: Scalar, parts: &[Value]) -> Bits {
        let mut bits = Bits::default();
        for element in parts.chunks(scalar.parts()) {
            for (&part, used) in element.iter().zip(scalar.used()) {
                bits.push(self.graph, part, used);
            }
        }
        bits
    }

    /// The reverse of [`Translator::bits_of`].
    pub fn read_scalars(&mut self, bits: &Bits, scalar: Scalar, len: usize) -> Values {
        let (mut parts, mut at) = (Values::new(), 0);
        for used in (0..len).flat_map(|_| scalar.used()) {
            let word = bits.read(self.graph, at, used);
            parts.push(self.narrow_part(word, scalar.width()));
            at += used;
        }
        parts
    }

    /// A part of this width from the low bits of a word.
    pub fn narrow_part(&mut self, word: Value, width: u16) -> Value {
        match width {
            1 => {
                let bit = self.graph.zero_above(word, 1);
                self.graph.by(Pure::Ne, bit, 0)
            }
            16 => self.graph.convert(Pure::Trunc, 16, word),
            _ => word,
        }
    }

    /// The bits of some scalars as 32-bit words.
    pub fn words_of(&mut self, scalar: Scalar, parts: &[Value]) -> Values {
        let bits = self.bits_of(scalar, parts);
        let starts = (0..bits.len()).step_by(32);
        starts.map(|at| bits.read(self.graph, at, (bits.len() - at).min(32))).collect()
    }

    pub fn scalars_in(&mut self, words: &[Value], scalar: Scalar, len: usize) -> Values {
        let bits = self.bits_of(Scalar::int(32), words);
        self.read_scalars(&bits, scalar, len)
    }

    /// The parts of an integer, from its 64-bit digits.
    pub fn number(&mut self, scalar: Scalar, digits: &[u64]) -> Values {
        let digit = |i: usize| digits.get(i).copied().unwrap_or(0);
        match scalar.parts() {
            1 => smallvec![self.graph.int(scalar.width(), digit(0))],
            count => (0..count).map(|i| self.graph.int(32, digit(i / 2) >> (i % 2 * 32))).collect(),
        }
    }

    pub fn constant(&mut self, id: ConstId) -> Result<Values> {
        if let Some(parts) = self.constants.get(&id) {
            return Ok(Values::from_slice(parts));
        }
        // Operands are made first, so that the cache keeps this from recursing.
        let mut stack: SmallVec<[(ConstId, usize); 4]> = smallvec![(id, 0)];
        while let Some((next, done)) = stack.pop() {
            let operands = match &self.module.constant(next).kind {
                ConstKind::Aggregate(items) | ConstKind::Expr { operands: items, .. } => &items[..],
                _ => &[],
            };
            match (done..operands.len()).find(|&i| !self.constants.contains_key(&operands[i])) {
                _ if stack.len() > DEEPEST_CONSTANT => {
                    return self.refuse("a constant is nested too deeply");
                }
                Some(i) => stack.extend([(next, i + 1), (operands[i], 0)]),
                None => {
                    let parts = self.make_constant(next)?;
                    self.constants.insert(next, parts);
                }
            }
        }
        Ok(self.constants[&id].clone())
    }

    fn make_constant(&mut self, id: ConstId) -> Result<Values> {
        let ir::Const { ty, kind } = self.module.constant(id);
        self.members(*ty)?;
        let scalar = self.lanes(*ty).0;
        Ok(match kind {
            &ConstKind::Int(value) => self.number(scalar, &[value as u64, (value >> 64) as u64]),
            ConstKind::WideInt(digits) => self.number(scalar, digits),
            &ConstKind::Float(bits) => self.number(scalar, &[bits]),
            ConstKind::Zero => self.filled(*ty, Op::Const(0))?,
            ConstKind::Undef | ConstKind::Poison => self.filled(*ty, Op::Undef)?,
            ConstKind::Aggregate(items) => {
                items.iter().flat_map(|item| &self.constants[item]).copied().collect()
            }
            ConstKind::Bytes(bytes) => {
                bytes.iter().map(|&byte| self.graph.int(32, byte.into())).collect()
            }
            &ConstKind::Global(global) => smallvec![self.global_address(global)?],
            &ConstKind::Function(function) => {
                let address = self.graph.leaf(Op::Symbol(self.function_symbol(function)?), 64);
                self.resize(&[address], 64, scalar.bits, false)
            }
            ConstKind::Expr { op, flags, operands } => {
                let operands: Vec<_> = operands.iter().map(|&id| ir::Value::Const(id)).collect();
                self.operation(*op, *ty, convert_flags(*flags), &operands)?
            }
            ConstKind::Metadata(_) => Values::new(),
        })
    }

    pub fn flags(&self, inst: &ir::Inst) -> Flags {
        let accuracy = match self.module.notes(inst).fpmath {
            Some(2.5..) => Flags::ULP1 | Flags::ULP2_5,
            Some(1.0..) => Flags::ULP1,
            _ => Flags::NONE,
        };
        convert_flags(inst.flags) | accuracy
    }
}

fn convert_flags(flags: ir::Flags) -> Flags {
    const PAIRS: [(ir::Flags, Flags); 13] = [
        (ir::Flags::NUW, Flags::NUW),
        (ir::Flags::NSW, Flags::NSW),
        (ir::Flags::EXACT, Flags::EXACT),
        (ir::Flags::DISJOINT, Flags::DISJOINT),
        (ir::Flags::NNEG, Flags::NNEG),
        (ir::Flags::INBOUNDS, Flags::INBOUNDS),
        (ir::Flags::NNAN, Flags::NNAN),
        (ir::Flags::NINF, Flags::NINF),
        (ir::Flags::NSZ, Flags::NSZ),
        (ir::Flags::ARCP, Flags::ARCP),
        (ir::Flags::CONTRACT, Flags::CONTRACT),
        (ir::Flags::AFN, Flags::AFN),
        (ir::Flags::REASSOC, Flags::REASSOC),
    ];
    let present = PAIRS.iter().filter(|pair| flags.contains(pair.0));
    present.fold(Flags::NONE, |all, pair| all | pair.1)
}
