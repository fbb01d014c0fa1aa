//! The initial contents of variables.

use egisel_llvm_ir::{
    BinaryOp, CastOp, ConstId, ConstKind, Error, Global, Module, Op, Result, Type, TypeId, Value,
};
use egisel_mir::info::{Data, DataPointer, Space, SymbolId};

use crate::space::{is_segment, space_numbered};

/// What a module's variables may take in an object, which is made in memory.
const MOST_STORED_BYTES: u64 = 128 << 20;
const DEEPEST_EXPRESSION: u32 = 64;

pub struct Initialiser<'a> {
    pub module: &'a Module,
    pub functions: &'a [Option<SymbolId>],
    pub globals: &'a [Option<SymbolId>],
    /// What the variables so far take in the object, with their padding.
    pub stored_bytes: u64,
}

fn is_blank(kind: &ConstKind) -> bool {
    matches!(kind, ConstKind::Zero | ConstKind::Undef | ConstKind::Poison)
}

impl Initialiser<'_> {
    pub fn data(&mut self, global: &Global, init: ConstId) -> Result<Data> {
        let module = self.module;
        let size = module.layout(global.ty).size;
        let writable = !global.constant || global.externally_initialized;
        let mut data = Data {
            size,
            align: global.align.max(1),
            writable,
            bytes: Vec::new(),
            pointers: Vec::new(),
        };
        let refuse = |why: &str| {
            Error::new(global.pos, format!("the initialiser of `{}` {why}", global.name))
        };
        let stored = if writable && is_blank(&module.constant(init).kind) { 0 } else { size };
        self.stored_bytes = stored.saturating_add(self.stored_bytes + u64::from(data.align));
        if self.stored_bytes > MOST_STORED_BYTES {
            let limit = MOST_STORED_BYTES >> 20;
            return Err(refuse(&format!("takes the module's data past the limit of {limit} MiB")));
        }
        let mut work = vec![(init, 0u64)];
        while let Some((id, at)) = work.pop() {
            let (ty, kind) = (module.constant(id).ty, &module.constant(id).kind);
            if is_blank(kind) {
                continue;
            }
            let bits = u64::from(module.bits(ty));
            match kind {
                ConstKind::Int(value) => write(&mut data.bytes, at, bits, &value.to_le_bytes()),
                ConstKind::Float(value) => write(&mut data.bytes, at, bits, &value.to_le_bytes()),
                ConstKind::Bytes(bytes) => {
                    write(&mut data.bytes, at, 8 * bytes.len() as u64, bytes)
                }
                ConstKind::WideInt(digits) => {
                    let bytes: Vec<u8> =
                        digits.iter().flat_map(|digit| digit.to_le_bytes()).collect();
                    write(&mut data.bytes, at, bits, &bytes);
                }
                ConstKind::Aggregate(items) => {
                    let placed = items
                        .iter()
                        .enumerate()
                        .map(|(i, &item)| (item, at.saturating_add(self.member_bit(ty, i))));
                    work.extend(placed.rev());
                }
                _ => match self.address(id, 0).filter(|_| bits <= 64) {
                    Some((None, number)) => write(&mut data.bytes, at, bits, &number.to_le_bytes()),
                    Some((Some(symbol), addend)) if matches!(bits, 32 | 64) && at % 8 == 0 => {
                        write(&mut data.bytes, at, bits, &[0; 8]);
                        data.pointers.push(DataPointer {
                            offset: at / 8,
                            bytes: bits as u8 / 8,
                            symbol,
                            addend,
                        });
                    }
                    _ => return Err(refuse("holds an expression that no relocation can compute")),
                },
            }
        }
        Ok(data)
    }

    fn member_bit(&self, ty: TypeId, index: usize) -> u64 {
        match self.module.types[ty] {
            Type::Vector(element, _) => index as u64 * u64::from(self.module.bits(element)),
            Type::Array(element, _) => {
                (index as u64 * self.module.layout(element).size).saturating_mul(8)
            }
            _ => self.module.layout(ty).offsets[index].saturating_mul(8),
        }
    }

    /// A scalar constant as a symbol and an addend, or as a number.
    pub fn address(&self, id: ConstId, depth: u32) -> Option<(Option<SymbolId>, i64)> {
        let module = self.module;
        let (ty, kind) = (module.constant(id).ty, &module.constant(id).kind);
        if depth > DEEPEST_EXPRESSION || module.types.vector_len(ty).is_some() {
            return None;
        }
        let (op, operands) = match kind {
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => return Some((None, 0)),
            ConstKind::Int(value) => return Some((None, *value as i64)),
            ConstKind::Global(global) => return Some((Some(self.globals[global.index()]?), 0)),
            ConstKind::Function(function) => {
                return Some((Some(self.functions[function.index()]?), 0));
            }
            ConstKind::Expr { op, operands, .. } => (*op, operands),
            _ => return None,
        };
        let (symbol, first) = self.address(operands[0], depth + 1)?;
        let from = module.constant(operands[0]).ty;
        let in_segment =
            |ty| module.types.address_space(ty).and_then(space_numbered).is_some_and(is_segment);
        let number = match op {
            Op::Cast(CastOp::AddrSpaceCast) if in_segment(from) || in_segment(ty) => {
                let is_flat = |ty| {
                    module.types.address_space(ty).and_then(space_numbered) == Some(Space::Flat)
                };
                return match (symbol, first as i32) {
                    (None, 0) if is_flat(from) && first == 0 => Some((None, -1)),
                    (None, -1) if is_flat(ty) => Some((None, 0)),
                    _ => None,
                };
            }
            Op::Cast(_) if symbol.is_none() => first & crate::ssa::mask(module.bits(from)) as i64,
            Op::Cast(_) => (module.bits(ty) <= module.bits(from)).then_some(first)?,
            Op::Gep { source } => first.wrapping_add(self.offset(source, &operands[1..])?),
            Op::Binary(op) => match (op, self.address(operands[1], depth + 1)?) {
                (BinaryOp::Add, (other, second)) if symbol.and(other).is_none() => {
                    return Some((symbol.or(other), first.wrapping_add(second)));
                }
                (BinaryOp::Sub, (other, second)) if other.is_none() || other == symbol => {
                    return Some((symbol.xor(other), first.wrapping_sub(second)));
                }
                (BinaryOp::Xor, (None, second)) if symbol.is_none() => first ^ second,
                _ => return None,
            },
            _ => return None,
        };
        Some((symbol, number))
    }

    fn offset(&self, mut ty: TypeId, indices: &[ConstId]) -> Option<i64> {
        let mut offset = 0i64;
        for (i, &id) in indices.iter().enumerate() {
            let bits = self.module.bits(self.module.constant(id).ty).min(64);
            let index = crate::ssa::signed(self.module.const_int(Value::Const(id))?, bits);
            let step = match &self.module.types[ty] {
                Type::Struct { fields, .. } if i > 0 => {
                    let at = self.module.layout(ty).offsets[index as usize];
                    ty = fields[index as usize];
                    at as i64
                }
                &(Type::Array(element, _) | Type::Vector(element, _)) if i > 0 => {
                    ty = element;
                    index.wrapping_mul(self.module.layout(ty).size as i64)
                }
                _ => index.wrapping_mul(self.module.layout(ty).size as i64),
            };
            offset = offset.wrapping_add(step);
        }
        Some(offset)
    }
}

/// Puts `bits` bits of `value` at bit `at`, where all are still zero.
fn write(bytes: &mut Vec<u8>, at: u64, bits: u64, value: &[u8]) {
    bytes.resize(bytes.len().max((at + bits).div_ceil(8) as usize), 0);
    if at.is_multiple_of(8) && bits.is_multiple_of(8) {
        return bytes[at as usize / 8..][..bits as usize / 8]
            .copy_from_slice(&value[..bits as usize / 8]);
    }
    for bit in 0..bits {
        bytes[(at + bit) as usize / 8] |=
            (value[bit as usize / 8] >> (bit % 8) & 1) << ((at + bit) % 8);
    }
}
