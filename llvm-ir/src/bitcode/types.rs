//! The type table. Typed pointers become `ptr`.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::spelling::{Identifier, Quoted};
use super::stream::{Cursor, Record};
use super::{invalid, lookup, unsupported};
use crate::Result;

/// Types are spelled out, and sharing could otherwise make that exponentially long.
const MAX_SPELLING: usize = 1 << 16;

pub type TypeRef = Rc<TypeData>;

pub struct TypeData {
    pub text: String,
    pub shape: TypeKind,
}

pub enum TypeKind {
    Void,
    MetadataTable,
    Int(u32),
    Half,
    BFloat,
    Float,
    Double,
    Pointer(u64),
    Array(TypeRef),
    Vector(TypeRef, u64),
    Struct {
        fields: Vec<TypeRef>,
        packed: bool,
    },
    Function {
        result: TypeRef,
        params: Vec<TypeRef>,
        variadic: bool,
    },
    Token,
    /// One that the text reader knows or refuses by its spelling.
    Other,
}

impl TypeData {
    /// A vector's element, or else the type itself.
    pub fn scalar(&self) -> &TypeData {
        match &self.shape {
            TypeKind::Vector(element, _) => element,
            _ => self,
        }
    }

    pub fn is_float(&self) -> bool {
        matches!(
            self.scalar().shape,
            TypeKind::Half | TypeKind::BFloat | TypeKind::Float | TypeKind::Double
        )
    }

    pub fn member(&self, index: u64) -> Result<&TypeRef> {
        match &self.shape {
            TypeKind::Array(element) | TypeKind::Vector(element, _) => Ok(element),
            TypeKind::Struct { fields, .. } => lookup(fields, index, "field"),
            _ => Err(invalid(&format!("`{}` has no members", self.text))),
        }
    }

    /// `element`, or a vector of it if this is a vector.
    pub fn with_element(&self, element: TypeRef) -> TypeRef {
        match self.shape {
            TypeKind::Vector(_, len) => vector(element, len),
            _ => element,
        }
    }
}

impl std::fmt::Display for TypeData {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

fn new(text: impl Into<String>, shape: TypeKind) -> TypeRef {
    Rc::new(TypeData { text: text.into(), shape })
}

pub fn int(bits: u32) -> TypeRef {
    new(format!("i{bits}"), TypeKind::Int(bits))
}

pub fn pointer(space: u64) -> TypeRef {
    let text = if space == 0 { "ptr".to_owned() } else { format!("ptr addrspace({space})") };
    new(text, TypeKind::Pointer(space))
}

fn vector(element: TypeRef, len: u64) -> TypeRef {
    new(format!("<{len} x {element}>"), TypeKind::Vector(element, len))
}

fn list(types: &[TypeRef]) -> Result<String> {
    if types.iter().map(|ty| ty.text.len()).sum::<usize>() > MAX_SPELLING {
        return Err(unsupported(format!("a type of more than {MAX_SPELLING} characters")));
    }
    Ok(types.iter().map(|ty| ty.text.as_str()).collect::<Vec<_>>().join(", "))
}

pub fn structure(fields: Vec<TypeRef>, packed: bool) -> Result<TypeRef> {
    let (open, close) = if packed { ("<{", "}>") } else { ("{", "}") };
    Ok(new(format!("{open} {} {close}", list(&fields)?), TypeKind::Struct { fields, packed }))
}

#[derive(Default)]
pub struct TypeTable {
    table: Vec<TypeRef>,
    /// How deep each type of the table nests.
    depths: FxHashMap<*const TypeData, u32>,
    /// The name of the next struct.
    name: Vec<u8>,
    unnamed: u32,
    /// `%name = type ...`, a line each.
    pub definitions: String,
}

impl TypeTable {
    pub fn get(&self, index: u64) -> Result<TypeRef> {
        lookup(&self.table, index, "type").cloned()
    }

    pub fn read(&mut self, block: Cursor) -> Result<()> {
        block.records(|record| {
            match record.code {
                1 => {}
                19 => self.name = record.bytes(),
                _ => {
                    let ty = self.entry(record)?;
                    self.check_depth(&ty)?;
                    self.table.push(ty);
                }
            }
            Ok(())
        })
    }

    /// Dropping a type recurses into its parts, so their nesting needs a bound.
    fn check_depth(&mut self, ty: &TypeRef) -> Result<()> {
        let depth = |part: &TypeRef| self.depths.get(&Rc::as_ptr(part)).copied().unwrap_or(0);
        let inner = match &ty.shape {
            TypeKind::Array(element) | TypeKind::Vector(element, _) => depth(element),
            TypeKind::Struct { fields, .. } => fields.iter().map(depth).max().unwrap_or(0),
            TypeKind::Function { result, params, .. } => {
                params.iter().map(depth).fold(depth(result), u32::max)
            }
            _ => return Ok(()),
        };
        if inner >= crate::MAX_NESTING {
            return Err(unsupported(format!("nesting deeper than {}", crate::MAX_NESTING)));
        }
        self.depths.insert(Rc::as_ptr(ty), inner + 1);
        Ok(())
    }

    fn all(&self, indices: &[u64]) -> Result<Vec<TypeRef>> {
        indices.iter().map(|&index| self.get(index)).collect()
    }

    fn define(&mut self, body: &str) -> String {
        let name = std::mem::take(&mut self.name);
        self.unnamed += u32::from(name.is_empty());
        let name = match name.is_empty() {
            true => format!("%{}", self.unnamed - 1),
            false => format!("%{}", Identifier(&name)),
        };
        put!(self.definitions, "{name} = type {body}\n");
        name
    }

    fn entry(&mut self, mut record: Record) -> Result<TypeRef> {
        Ok(match record.code {
            2 => new("void", TypeKind::Void),
            3 => new("float", TypeKind::Float),
            4 => new("double", TypeKind::Double),
            5 => new("label", TypeKind::Other),
            6 => new(self.define("opaque"), TypeKind::Other),
            7 => match record.field()? {
                bits if (1..=crate::MAX_INT_BITS.into()).contains(&bits) => int(bits as u32),
                bits => return Err(unsupported(format!("the type `i{bits}`"))),
            },
            27 => match record.field()? {
                bits if (1..=crate::MAX_INT_BITS.into()).contains(&bits) => {
                    new(format!("b{bits}"), TypeKind::Int(bits as u32))
                }
                bits => return Err(unsupported(format!("the type `b{bits}`"))),
            },
            8 => pointer(record.fields.get(1).copied().unwrap_or(0)),
            10 => new("half", TypeKind::Half),
            11 => {
                let (len, element) = (record.field()?, self.get(record.field()?)?);
                new(format!("[{len} x {element}]"), TypeKind::Array(element))
            }
            12 => {
                let [len, element] = record.array()?;
                if record.optional().is_some_and(|scalable| scalable != 0) {
                    return Err(unsupported("a scalable vector"));
                }
                vector(self.get(element)?, len)
            }
            13 => new("x86_fp80", TypeKind::Other),
            14 => new("fp128", TypeKind::Other),
            15 => new("ppc_fp128", TypeKind::Other),
            16 => new("metadata", TypeKind::MetadataTable),
            18 | 20 => {
                let (packed, fields) = (record.field()? != 0, self.all(record.fields)?);
                let literal = structure(fields.clone(), packed)?;
                if record.code == 18 {
                    return Ok(literal);
                }
                new(self.define(&literal.text), TypeKind::Struct { fields, packed })
            }
            21 => {
                let (variadic, result) = (record.field()? != 0, self.get(record.field()?)?);
                let params = self.all(record.fields)?;
                let rest = if params.is_empty() { "..." } else { ", ..." };
                let rest = if variadic { rest } else { "" };
                let text = format!("{result} ({}{rest})", list(&params)?);
                new(text, TypeKind::Function { result, params, variadic })
            }
            22 => new("token", TypeKind::Token),
            23 => new("bfloat", TypeKind::BFloat),
            25 => pointer(record.field()?),
            26 => {
                let mut text = format!("target({}", Quoted(&std::mem::take(&mut self.name)));
                let count = record.field()?;
                if count > 0 {
                    put!(text, ", {}", list(&self.all(record.take(count)?)?)?);
                }
                record.fields.iter().for_each(|number| put!(text, ", {number}"));
                new(text + ")", TypeKind::Other)
            }
            code => return Err(unsupported(format!("type code {code} of the bitcode"))),
        })
    }
}
