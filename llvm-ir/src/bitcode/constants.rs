//! The table of values, and the text of constants.

use super::attributes::range;
use super::module::Decoder;
use super::records::{Form, ValueRecord};
use super::spelling::{self, FlagWords, GEP_FLAGS, Quoted};
use super::stream::{Record, StreamBlock, signed};
use super::types::{self, TypeData, TypeKind, TypeRef};
use super::{invalid, lookup, unsupported};
use crate::{MAX_NESTING, Result};

impl<'a> Decoder<'a> {
    pub fn constants(&mut self, block: StreamBlock<'a>) -> Result<()> {
        let mut ty = types::int(32);
        self.stream.enter(block).records(|mut record| {
            if record.code == 1 {
                ty = self.types.get(record.field()?)?;
            } else {
                let form = Form::Constant(record.code, record.fields.into());
                self.values.push(ValueRecord { ty: ty.clone(), form });
            }
            Ok(())
        })
    }

    pub fn type_of(&self, id: u64) -> Result<TypeRef> {
        Ok(lookup(&self.values, id, "value")?.ty.clone())
    }

    /// Writes a value's type, and then the value.
    pub fn typed_value(&mut self, id: u64) -> Result<()> {
        self.out.push_str(&lookup(&self.values, id, "value")?.ty.text);
        self.out.push(' ');
        self.value(id)
    }

    pub fn value(&mut self, id: u64) -> Result<()> {
        self.check_size()?;
        let ValueRecord { ty, form } = lookup(&self.values, id, "value")?;
        match form {
            Form::Identifier(name) => self.out.push_str(name),
            Form::Constant(..) if self.depth == MAX_NESTING => {
                return Err(unsupported(format!("nesting deeper than {MAX_NESTING}")));
            }
            &Form::Constant(code, ref fields) => {
                let (ty, fields) = (ty.clone(), fields.clone());
                self.depth += 1;
                self.constant(&ty, Record { code, fields: &fields, blob: &[] })?;
                self.depth -= 1;
            }
        }
        Ok(())
    }

    /// Writes `items` with commas between them.
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.out.push_str(", ");
            }
            write(self, item)?;
            self.check_size()?;
        }
        Ok(())
    }

    fn constant(&mut self, ty: &TypeData, mut record: Record) -> Result<()> {
        match record.code {
            2 => self.out.push_str(match ty.shape {
                TypeKind::Int(1) => "false",
                TypeKind::Int(_) => "0",
                TypeKind::Half | TypeKind::BFloat | TypeKind::Float | TypeKind::Double => "0.0",
                TypeKind::Pointer(_) => "null",
                TypeKind::Token => "none",
                _ => "zeroinitializer",
            }),
            3 => self.out.push_str("undef"),
            26 => self.out.push_str("poison"),
            4..=6 | 35 | 36 if matches!(ty.shape, TypeKind::Vector(..)) => {
                put!(self.out, "splat ({} ", ty.scalar());
                self.constant(ty.scalar(), record)?;
                self.out.push(')');
            }
            4 | 35 => self.number(ty, signed(record.field()?) as u64)?,
            5 | 36 => {
                self.out.push_str("u0x0");
                record.fields.iter().rev().for_each(|&w| put!(self.out, "{:016X}", signed(w)));
            }
            6 if ty.text == "fp128" => {
                let [low, high] = record.array()?;
                put!(self.out, "0xL{low:016X}{high:016X}");
            }
            6 => self.number(ty, record.field()?)?,
            7 | 22 => self.aggregate(ty, record)?,
            8 | 9 => {
                let mut bytes = record.bytes();
                bytes.extend((record.code == 9).then_some(0));
                put!(self.out, "c{}", Quoted(&bytes));
            }
            21 => return Err(unsupported("`blockaddress`")),
            27 | 29 => {
                self.out.push_str(if record.code == 27 {
                    "dso_local_equivalent "
                } else {
                    "no_cfi "
                });
                self.value(record.array::<2>()?[1])?;
            }
            28 | 30 => self.inline_asm(record)?,
            _ => self.expression(ty, record)?,
        }
        Ok(())
    }

    fn number(&mut self, ty: &TypeData, bits: u64) -> Result<()> {
        match ty.shape {
            TypeKind::Int(1) => self.out.push_str(["false", "true"][bits as usize & 1]),
            TypeKind::Int(width) => {
                let unused = 64u32.saturating_sub(width);
                put!(self.out, "{}", (bits << unused) as i64 >> unused);
            }
            TypeKind::Half => put!(self.out, "0xH{bits:04X}"),
            TypeKind::BFloat => put!(self.out, "0xR{bits:04X}"),
            // Converting a NaN as a number could change its payload.
            TypeKind::Float if f32::from_bits(bits as u32).is_nan() => self
                .float(f64::from_bits((bits >> 31) << 63 | 0x7ff << 52 | (bits & 0x7f_ffff) << 29)),
            TypeKind::Float => self.float(f32::from_bits(bits as u32).into()),
            TypeKind::Double => self.float(f64::from_bits(bits)),
            _ => return Err(unsupported(format!("a constant of type `{ty}`"))),
        }
        Ok(())
    }

    /// In decimal where that is short and exact.
    fn float(&mut self, value: f64) {
        if (1e-3..1e9).contains(&value.abs()) && (value * 1024.0).fract() == 0.0 {
            put!(self.out, "{value:?}");
        } else {
            put!(self.out, "0x{:016X}", value.to_bits());
        }
    }

    fn aggregate(&mut self, ty: &TypeData, record: Record) -> Result<()> {
        let (open, close) = match ty.shape {
            TypeKind::Array(_) => ("[", "]"),
            TypeKind::Vector(..) => ("<", ">"),
            TypeKind::Struct { packed: true, .. } => ("<{ ", " }>"),
            _ => ("{ ", " }"),
        };
        self.out.push_str(open);
        self.list(record.fields, |this, &field| {
            if record.code == 7 {
                return this.typed_value(field);
            }
            let element = ty.member(0)?;
            put!(this.out, "{element} ");
            this.number(element, field)
        })?;
        self.out.push_str(close);
        Ok(())
    }

    fn inline_asm(&mut self, mut record: Record) -> Result<()> {
        if record.code == 30 {
            record.field()?;
        }
        put!(self.out, "asm{}", FlagWords(record.field()?, &["sideeffect"]));
        for separator in ["", ","] {
            let len = record.field()?;
            let string = Record { fields: record.take(len)?, ..record };
            put!(self.out, "{separator} {}", Quoted(&string.bytes()));
        }
        Ok(())
    }

    fn expression(&mut self, ty: &TypeData, mut record: Record) -> Result<()> {
        let (keyword, operands) = match (record.code, record.fields) {
            (10, &[code, left, right, ref flags @ ..]) => {
                let (keyword, words) = spelling::binary(code, ty.is_float())?;
                let flags = FlagWords(flags.first().copied().unwrap_or(0), words);
                (format!("{keyword}{flags}"), vec![left, right])
            }
            (11, &[code, _, operand]) => {
                put!(self.out, "{} (", spelling::cast(code)?.0);
                self.typed_value(operand)?;
                put!(self.out, " to {ty})");
                return Ok(());
            }
            (13, &[a, b, c]) => ("select".into(), vec![a, b, c]),
            (14, &[_, a, _, b]) => ("extractelement".into(), vec![a, b]),
            (15, &[a, b, _, c]) => ("insertelement".into(), vec![a, b, c]),
            (16, &[a, b, c]) | (19, &[_, a, b, c]) => ("shufflevector".into(), vec![a, b, c]),
            (17, &[_, left, right, code]) => {
                let ((keyword, _), predicate) = spelling::comparison(code)?;
                (format!("{keyword} {predicate}"), vec![left, right])
            }
            (12 | 20 | 24 | 31 | 32, _) => {
                let source = self.types.get(record.field()?)?;
                let flags = match record.code {
                    12 => 0,
                    20 => 1,
                    24 => record.field()? & 1,
                    _ => record.field()?,
                };
                if record.code == 31 {
                    let bits = record.field()?;
                    range(&mut record, bits)?;
                }
                put!(self.out, "getelementptr{} ({source}, ", FlagWords(flags, GEP_FLAGS));
                return self.operands(record.fields.iter().skip(1).step_by(2).copied());
            }
            (10..=19, _) => return Err(invalid("a constant expression is damaged")),
            (code, _) => return Err(unsupported(format!("constant code {code} of the bitcode"))),
        };
        put!(self.out, "{keyword} (");
        self.operands(operands)
    }

    /// Writes the operands of an expression, and its closing bracket.
    fn operands(&mut self, ids: impl IntoIterator<Item = u64>) -> Result<()> {
        self.list(ids, Self::typed_value)?;
        self.out.push(')');
        Ok(())
    }
}
