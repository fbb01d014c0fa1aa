//! Interned types. Two types are the same exactly when their ids are equal.

use rustc_hash::FxHashMap;

index_type!(TypeId);

impl TypeId {
    pub const VOID: TypeId = TypeId(0);
    pub const I1: TypeId = TypeId(1);
    pub const I8: TypeId = TypeId(2);
    pub const I16: TypeId = TypeId(3);
    pub const I32: TypeId = TypeId(4);
    pub const I64: TypeId = TypeId(5);
    pub const F16: TypeId = TypeId(6);
    pub const BF16: TypeId = TypeId(7);
    pub const F32: TypeId = TypeId(8);
    pub const F64: TypeId = TypeId(9);
    pub const LABEL: TypeId = TypeId(10);
    pub const METADATA: TypeId = TypeId(11);
    pub const TOKEN: TypeId = TypeId(12);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatKind {
    F16,
    BF16,
    F32,
    F64,
}

impl FloatKind {
    pub fn bits(self) -> u32 {
        match self {
            FloatKind::F16 | FloatKind::BF16 => 16,
            FloatKind::F32 => 32,
            FloatKind::F64 => 64,
        }
    }
}

/// Named structs are interned by their fields: the name has no meaning to a back end.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Int(u32),
    Float(FloatKind),
    /// `fp128`, which can be moved and negated, and has no arithmetic.
    Quad,
    /// A pointer into the given address space.
    Ptr(u32),
    /// Element (an integer, float or pointer) and length (at least 1).
    Vector(TypeId, u32),
    Array(TypeId, u64),
    Struct {
        fields: Box<[TypeId]>,
        packed: bool,
    },
    Function {
        result: TypeId,
        params: Box<[TypeId]>,
        variadic: bool,
    },
    /// A struct with no body, or a target extension type. It has no size.
    Opaque(Box<str>),
    Label,
    Metadata,
    Token,
}

#[derive(Clone, Debug)]
pub struct Types {
    list: Vec<Type>,
    ids: FxHashMap<Type, TypeId>,
}

impl Default for Types {
    fn default() -> Self {
        use FloatKind::*;
        let mut types = Types { list: Vec::new(), ids: FxHashMap::default() };
        let fixed = [Type::Void]
            .into_iter()
            .chain([1, 8, 16, 32, 64].map(Type::Int))
            .chain([F16, BF16, F32, F64].map(Type::Float))
            .chain([Type::Label, Type::Metadata, Type::Token]);
        for ty in fixed {
            types.intern(ty);
        }
        types
    }
}

impl Type {
    /// The types that it is made of.
    pub(crate) fn parts_mut(&mut self) -> impl Iterator<Item = &mut TypeId> {
        let (some, last): (&mut [TypeId], _) = match self {
            Type::Vector(element, _) | Type::Array(element, _) => (&mut [], Some(element)),
            Type::Struct { fields, .. } => (fields, None),
            Type::Function { result, params, .. } => (params, Some(result)),
            _ => (&mut [], None),
        };
        some.iter_mut().chain(last)
    }
}

impl std::ops::Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.list[id.index()]
    }
}

impl Types {
    /// A type's parts always have smaller ids than the type itself.
    pub fn intern(&mut self, ty: Type) -> TypeId {
        if let Some(&id) = self.ids.get(&ty) {
            return id;
        }
        let id = TypeId(self.list.len() as u32);
        self.list.push(ty.clone());
        self.ids.insert(ty, id);
        id
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    /// The element type of a vector; any other type is its own scalar.
    pub fn scalar(&self, ty: TypeId) -> TypeId {
        match self[ty] {
            Type::Vector(element, _) => element,
            _ => ty,
        }
    }

    /// The length of a vector type.
    pub fn vector_len(&self, ty: TypeId) -> Option<u32> {
        match self[ty] {
            Type::Vector(_, len) => Some(len),
            _ => None,
        }
    }

    /// The width of an integer type, or of a vector's integer elements.
    pub fn int_bits(&self, ty: TypeId) -> Option<u32> {
        match self[self.scalar(ty)] {
            Type::Int(bits) => Some(bits),
            _ => None,
        }
    }

    /// The format of a float type, or of a vector's float elements.
    pub fn float_kind(&self, ty: TypeId) -> Option<FloatKind> {
        match self[self.scalar(ty)] {
            Type::Float(kind) => Some(kind),
            _ => None,
        }
    }

    /// The address space of a pointer type, or of a vector's pointer elements.
    pub fn address_space(&self, ty: TypeId) -> Option<u32> {
        match self[self.scalar(ty)] {
            Type::Ptr(space) => Some(space),
            _ => None,
        }
    }

    /// The type of a struct's, array's or vector's member, if `index` is in range.
    pub fn member(&self, ty: TypeId, index: u64) -> Option<TypeId> {
        match &self[ty] {
            Type::Vector(element, len) => (index < u64::from(*len)).then_some(*element),
            Type::Array(element, len) => (index < *len).then_some(*element),
            Type::Struct { fields, .. } => fields.get(index as usize).copied(),
            _ => None,
        }
    }

    /// The type as LLVM spells it, cut short if it is very long.
    pub fn show(&self, ty: TypeId) -> String {
        let mut text = String::new();
        self.write(ty, &mut text);
        text
    }

    fn write(&self, ty: TypeId, text: &mut String) {
        const LONGEST: usize = 200;
        if text.len() > LONGEST {
            return text.push('…');
        }
        let list = |items: &[TypeId], text: &mut String| {
            for (i, &item) in items.iter().enumerate() {
                text.push_str(if i == 0 { "" } else { ", " });
                self.write(item, text);
                if text.len() > LONGEST {
                    break;
                }
            }
        };
        match &self[ty] {
            Type::Void => text.push_str("void"),
            Type::Int(bits) => text.push_str(&format!("i{bits}")),
            Type::Float(FloatKind::F16) => text.push_str("half"),
            Type::Float(FloatKind::BF16) => text.push_str("bfloat"),
            Type::Float(FloatKind::F32) => text.push_str("float"),
            Type::Float(FloatKind::F64) => text.push_str("double"),
            Type::Quad => text.push_str("fp128"),
            Type::Ptr(0) => text.push_str("ptr"),
            Type::Ptr(space) => text.push_str(&format!("ptr addrspace({space})")),
            Type::Vector(element, len) => {
                text.push_str(&format!("<{len} x "));
                self.write(*element, text);
                text.push('>');
            }
            Type::Array(element, len) => {
                text.push_str(&format!("[{len} x "));
                self.write(*element, text);
                text.push(']');
            }
            Type::Struct { fields, packed } => {
                text.push_str(if *packed { "<{ " } else { "{ " });
                list(fields, text);
                text.push_str(if *packed { " }>" } else { " }" });
            }
            Type::Function { result, params, variadic } => {
                self.write(*result, text);
                text.push_str(" (");
                list(params, text);
                text.push_str(if *variadic { ", ...)" } else { ")" });
            }
            Type::Opaque(name) => text.push_str(name),
            Type::Label => text.push_str("label"),
            Type::Metadata => text.push_str("metadata"),
            Type::Token => text.push_str("token"),
        }
    }
}
