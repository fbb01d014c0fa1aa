//! The type table. Typed pointers become `ptr`.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::spelling::{Name, Quoted};
use super::stream::{Cursor, Record};
use super::{invalid, lookup, unsupported};
use crate::Result;

/// Types are spelled out, and sharing could otherwise make that exponentially long.
const MAX_SPELLING: usize = 1 << 16;

pub type Type = Rc<TypeData>;

pub struct TypeData {
    pub text: String,
    pub shape: Shape,
}

pub enum Shape {
    Void,
    Metadata,
    Int(u32),
    Half,
    BFloat,
    Float,
    Double,
    Pointer(u64),
    Array(Type),
    Vector(Type, u64),
    Struct {
        fields: Vec<Type>,
        packed: bool,
    },
    Function {
        result: Type,
        params: Vec<Type>,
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
            Shape::Vector(element, _) => element,
            _ => self,
        }
    }

    pub fn is_float(&self) -> bool {
        matches!(self.scalar().shape, Shape::Half | Shape::BFloat | Shape::Float | Shape::Double)
    }

    pub fn member(&self, index: u64) -> Result<&Type> {
        match &self.shape {
            Shape::Array(element) | Shape::Vector(element, _) => Ok(element),
            Shape::Struct { fields, .. } => lookup(fields, index, "field"),
            _ => Err(invalid(&format!("`{}` has no members", self.text))),
        }
    }

    /// `element`, or a vector of it if this is a vector.
    pub fn with_element(&self, element: Type) -> Type {
        match self.shape {
            Shape::Vector(_, len) => vector(element, len),
            _ => element,
        }
    }
}

impl std::fmt::Display for TypeData {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

fn new(text: impl Into<String>, shape: Shape) -> Type {
    Rc::new(TypeData { text: text.into(), shape })
}

pub fn int(bits: u32) -> Type {
    new(format!("i{bits}"), Shape::Int(bits))
}

pub fn pointer(space: u64) -> Type {
    let text = if space == 0 { "ptr".to_owned() } else { format!("ptr addrspace({space})") };
    new(text, Shape::Pointer(space))
}

fn vector(element: Type, len: u64) -> Type {
    new(format!("<{len} x {element}>"), Shape::Vector(element, len))
}

fn list(types: &[Type]) -> Result<String> {
    if types.iter().map(|ty| ty.text.len()).sum::<usize>() > MAX_SPELLING {
        return Err(unsupported(format!("a type of more than {MAX_SPELLING} characters")));
    }
    Ok(types.iter().map(|ty| ty.text.as_str()).collect::<Vec<_>>().join(", "))
}

pub fn structure(fields: Vec<Type>, packed: bool) -> Result<Type> {
    let (open, close) = if packed { ("<{", "}>") } else { ("{", "}") };
    Ok(new(format!("{open} {} {close}", list(&fields)?), Shape::Struct { fields, packed }))
}

#[derive(Default)]
pub struct Types {
    table: Vec<Type>,
    /// How deep each type of the table nests.
    depths: FxHashMap<*const TypeData, u32>,
    /// The name of the next struct.
    name: Vec<u8>,
    unnamed: u32,
    /// `%name = type ...`, a line each.
    pub definitions: String,
}

impl Types {
    pub fn get(&self, index: u64) -> Result<Type> {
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
    fn check_depth(&mut self, ty: &Type) -> Result<()> {
        let depth = |part: &Type| self.depths.get(&Rc::as_ptr(part)).copied().unwrap_or(0);
        let inner = match &ty.shape {
            Shape::Array(element) | Shape::Vector(element, _) => depth(element),
            Shape::Struct { fields, .. } => fields.iter().map(depth).max().unwrap_or(0),
            Shape::Function { result, params, .. } => {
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

    fn all(&self, indices: &[u64]) -> Result<Vec<Type>> {
        indices.iter().map(|&index| self.get(index)).collect()
    }

    fn define(&mut self, body: &str) -> String {
        let name = std::mem::take(&mut self.name);
        self.unnamed += u32::from(name.is_empty());
        let name = match name.is_empty() {
            true => format!("%{}", self.unnamed - 1),
            false => format!("%{}", Name(&name)),
        };
        put!(self.definitions, "{name} = type {body}\n");
        name
    }

    fn entry(&mut self, mut record: Record) -> Result<Type> {
        Ok(match record.code {
            2 => new("void", Shape::Void),
            3 => new("float", Shape::Float),
            4 => new("double", Shape::Double),
            5 => new("label", Shape::Other),
            6 => new(self.define("opaque"), Shape::Other),
            7 => match record.field()? {
                bits if (1..=crate::MAX_INT_BITS.into()).contains(&bits) => int(bits as u32),
                bits => return Err(unsupported(format!("the type `i{bits}`"))),
            },
            8 => pointer(record.fields.get(1).copied().unwrap_or(0)),
            10 => new("half", Shape::Half),
            11 => {
                let (len, element) = (record.field()?, self.get(record.field()?)?);
                new(format!("[{len} x {element}]"), Shape::Array(element))
            }
            12 => {
                let [len, element] = record.array()?;
                if record.optional().is_some_and(|scalable| scalable != 0) {
                    return Err(unsupported("a scalable vector"));
                }
                vector(self.get(element)?, len)
            }
            13 => new("x86_fp80", Shape::Other),
            14 => new("fp128", Shape::Other),
            15 => new("ppc_fp128", Shape::Other),
            16 => new("metadata", Shape::Metadata),
            18 | 20 => {
                let (packed, fields) = (record.field()? != 0, self.all(record.fields)?);
                let literal = structure(fields.clone(), packed)?;
                if record.code == 18 {
                    return Ok(literal);
                }
                new(self.define(&literal.text), Shape::Struct { fields, packed })
            }
            21 => {
                let (variadic, result) = (record.field()? != 0, self.get(record.field()?)?);
                let params = self.all(record.fields)?;
                let rest = if params.is_empty() { "..." } else { ", ..." };
                let rest = if variadic { rest } else { "" };
                let text = format!("{result} ({}{rest})", list(&params)?);
                new(text, Shape::Function { result, params, variadic })
            }
            22 => new("token", Shape::Token),
            23 => new("bfloat", Shape::BFloat),
            25 => pointer(record.field()?),
            26 => {
                let mut text = format!("target({}", Quoted(&std::mem::take(&mut self.name)));
                let count = record.field()?;
                if count > 0 {
                    put!(text, ", {}", list(&self.all(record.take(count)?)?)?);
                }
                record.fields.iter().for_each(|number| put!(text, ", {number}"));
                new(text + ")", Shape::Other)
            }
            code => return Err(unsupported(format!("type code {code} of the bitcode"))),
        })
    }
}
