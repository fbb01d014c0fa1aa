//! The data layout: sizes, alignments and field offsets.

use std::sync::LazyLock;

use crate::{Type, TypeId, Types};

/// The layout of `amdgcn`, which a module with no `target datalayout` gets.
const AMDGCN: &str = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-\
    p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-\
    v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Pointer {
    space: u32,
    bits: u32,
    align: u64,
    index_bits: u32,
}

/// Where a type's bytes go. An unsized type has size 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypeLayout {
    /// The bytes that a store writes.
    pub store_size: u64,
    /// The distance between array elements.
    pub size: u64,
    pub align: u64,
    pub sized: bool,
    /// The offset of each field of a struct.
    pub offsets: Box<[u64]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    pointers: Vec<Pointer>,
    /// Pairs of a width in bits and an alignment in bytes. Later entries override earlier ones.
    ints: Vec<(u32, u64)>,
    floats: Vec<(u32, u64)>,
    vectors: Vec<(u32, u64)>,
    pub alloca_space: u32,
    pub global_space: u32,
    pub program_space: u32,
}

impl Default for DataLayout {
    fn default() -> Self {
        static PARSED: LazyLock<DataLayout> = LazyLock::new(|| {
            let ints = vec![(1, 1), (8, 1), (16, 2), (32, 4)];
            let (pointers, floats, vectors, alloca_space, global_space, program_space) =
                Default::default();
            let blank = DataLayout {
                pointers,
                ints,
                floats,
                vectors,
                alloca_space,
                global_space,
                program_space,
            };
            blank.with(AMDGCN).expect("the built-in layout is well formed")
        });
        PARSED.clone()
    }
}

impl DataLayout {
    /// Reads a layout string. Whatever it leaves out is as on `amdgcn`.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text == AMDGCN { Ok(Self::default()) } else { Self::default().with(text) }
    }

    fn with(mut self, text: &str) -> Result<Self, String> {
        for part in text.split('-').filter(|part| !part.is_empty()) {
            self.apply(part).ok_or_else(|| format!("unsupported data layout entry `{part}`"))?;
        }
        Ok(self)
    }

    fn apply(&mut self, part: &str) -> Option<()> {
        let (letter, rest) = part.split_at_checked(1)?;
        let field = |i| rest.split(':').nth(i)?.parse::<u32>().ok().filter(|&n| n < 1 << 24);
        let align = |i| field(i).filter(|&n| n >= 8 && n.is_power_of_two()).map(|n| n as u64 / 8);
        match letter {
            "p" => {
                let space = if rest.starts_with(':') { 0 } else { field(0)? };
                let bits = field(1).filter(|bits| bits % 32 == 0 && (32..=256).contains(bits))?;
                let index_bits =
                    Some(field(4).unwrap_or(bits)).filter(|n| (1..=bits).contains(n))?;
                self.pointers.retain(|pointer| pointer.space != space);
                self.pointers.push(Pointer { space, bits, align: align(2)?, index_bits });
            }
            "i" => self.ints.push((field(0)?, align(1)?)),
            "f" => self.floats.push((field(0)?, align(1)?)),
            "v" => self.vectors.push((field(0)?, align(1)?)),
            "A" => self.alloca_space = field(0)?,
            "G" => self.global_space = field(0)?,
            "P" => self.program_space = field(0)?,
            "e" | "m" | "n" | "S" | "a" | "F" => {}
            _ => return None,
        }
        Some(())
    }

    fn pointer(&self, space: u32) -> Pointer {
        let find = |space| self.pointers.iter().find(|pointer| pointer.space == space);
        *find(space).or_else(|| find(0)).expect("address space 0 is always described")
    }

    pub fn pointer_bits(&self, space: u32) -> u32 {
        self.pointer(space).bits
    }

    /// The width in which `getelementptr` computes offsets.
    pub fn index_bits(&self, space: u32) -> u32 {
        self.pointer(space).index_bits
    }

    /// The width of a scalar or a whole vector; 0 for any other type.
    pub fn bits(&self, types: &Types, ty: TypeId) -> u32 {
        match types[ty] {
            Type::Int(bits) => bits,
            Type::Float(kind) => kind.bits(),
            Type::Quad => 128,
            Type::Ptr(space) => self.pointer_bits(space),
            Type::Vector(element, len) => self.bits(types, element).saturating_mul(len),
            _ => 0,
        }
    }

    /// Lays out `ty`, given the layouts of all types before it. `None` if its size overflows.
    pub(crate) fn lay_out(
        &self,
        types: &Types,
        ty: TypeId,
        known: &[TypeLayout],
    ) -> Option<TypeLayout> {
        let bits = self.bits(types, ty);
        let bytes = u64::from(bits.div_ceil(8));
        let listed = |table: &[(u32, u64)]| {
            table.iter().rfind(|entry| entry.0 == bits).map_or(bytes.next_power_of_two(), |e| e.1)
        };
        let mut offsets = Vec::new();
        let (store_size, align, sized) = match &types[ty] {
            Type::Int(_) => {
                let wider = self.ints.iter().rev().filter(|e| e.0 >= bits).min_by_key(|e| e.0);
                (bytes, wider.or_else(|| self.ints.iter().max_by_key(|e| e.0))?.1, true)
            }
            Type::Float(_) | Type::Quad => (bytes, listed(&self.floats), true),
            Type::Vector(..) => (bytes, listed(&self.vectors), true),
            Type::Ptr(space) => (bytes, self.pointer(*space).align, true),
            Type::Array(element, len) => {
                let element = &known[element.index()];
                (element.size.checked_mul(*len)?, element.align, element.sized)
            }
            Type::Struct { fields, packed } => {
                let (mut end, mut align, mut sized) = (0u64, 1, true);
                for field in fields.iter().map(|field| &known[field.index()]) {
                    let field_align = if *packed { 1 } else { field.align };
                    let offset = end.checked_next_multiple_of(field_align)?;
                    offsets.push(offset);
                    end = offset.checked_add(field.size)?;
                    align = align.max(field_align);
                    sized &= field.sized;
                }
                (end.checked_next_multiple_of(align)?, align, sized)
            }
            _ => (0, 1, false),
        };
        let size = store_size.checked_next_multiple_of(align).filter(|&size| size < 1 << 61)?;
        Some(TypeLayout { store_size, size, align, sized, offsets: offsets.into() })
    }
}
