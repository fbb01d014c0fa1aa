//! The module's block: its target, variables, aliases and function headers.

use std::rc::Rc;

use super::attributes::{Attributes, RESULT};
use super::records::{Form, MetadataTable, ValueRecord};
use super::spelling::{Align, Convention, Identifier, Quoted};
use super::stream::{Entry, Record, Stream, StreamBlock};
use super::types::{self, TypeKind, TypeRef, TypeTable};
use super::{invalid, lookup, unsupported};
use crate::{DataLayout, Error, MAX_SOURCE_BYTES, Pos, Result};

const VARIABLE: u64 = 7;
const FUNCTION: u64 = 8;
const ALIAS: u64 = 14;

/// A variable, function or alias.
pub struct GlobalRecord<'a> {
    pub name: &'a [u8],
    code: u64,
    /// Its place in the table of values.
    pub id: u64,
    /// Those after the name. Any that an older writer leaves out are 0.
    fields: [u64; 17],
}

impl GlobalRecord<'_> {
    pub fn has_body(&self) -> bool {
        self.code == FUNCTION && self.fields[2] == 0
    }

    /// Whether it is a definition that is neither internal nor private.
    pub fn is_exported(&self) -> bool {
        let is_defined =
            self.has_body() || self.code == ALIAS || self.code == VARIABLE && self.fields[2] != 0;
        is_defined && !matches!(self.fields[3], 3 | 9)
    }
}

pub struct Decoder<'a> {
    pub stream: Stream<'a>,
    names: &'a [u8],
    pub out: String,
    /// How deep the constant being written is.
    pub depth: u32,
    pub types: TypeTable,
    pub attributes: Attributes,
    pub metadata: MetadataTable<'a>,
    /// The module's, and then those of the function being written.
    pub values: Vec<ValueRecord>,
    pub scopes: Vec<Vec<u8>>,
    pub layout: DataLayout,
    sections: Vec<Vec<u8>>,
    pub symbols: Vec<GlobalRecord<'a>>,
    unnamed: u32,
}

impl<'a> Decoder<'a> {
    pub fn new(stream: Stream<'a>, names: &'a [u8]) -> Self {
        Decoder {
            out: String::with_capacity(stream.len() * 4),
            stream,
            names,
            depth: 0,
            types: TypeTable::default(),
            attributes: Attributes::default(),
            metadata: MetadataTable::default(),
            values: Vec::new(),
            scopes: Vec::new(),
            layout: DataLayout::default(),
            sections: Vec::new(),
            symbols: Vec::new(),
            unnamed: 0,
        }
    }

    /// Bitcode shares constants and names that text repeats, so a small file could otherwise
    /// ask for any amount of it.
    pub fn check_size(&self) -> Result<()> {
        let limit = self.stream.len().saturating_mul(1024).min(MAX_SOURCE_BYTES);
        if self.out.len() > limit {
            return Err(unsupported(format!("bitcode that stands for over {limit} bytes of text")));
        }
        Ok(())
    }

    pub fn module(mut self, block: StreamBlock<'a>) -> Result<String> {
        let mut bodies = self.tables(block)?.into_iter();
        put!(self.out, "\n{}\n", self.types.definitions);
        let symbols = std::mem::take(&mut self.symbols);
        for code in [VARIABLE, ALIAS, FUNCTION] {
            for symbol in symbols.iter().filter(|symbol| symbol.code == code) {
                self.write(symbol, symbol.has_body().then(|| bodies.next()).flatten())?;
            }
        }
        put!(self.out, "\n{}\n", self.attributes.definitions);
        self.named_metadata()?;
        self.flush_metadata()?;
        Ok(self.out + &self.metadata.definitions)
    }

    pub fn write(&mut self, symbol: &GlobalRecord, body: Option<StreamBlock<'a>>) -> Result<()> {
        match symbol.code {
            VARIABLE => self.variable(symbol),
            ALIAS => self.alias(symbol),
            _ if symbol.has_body() => {
                let body = body.ok_or_else(|| invalid("a function's body is missing"))?;
                self.definition(symbol, body).map_err(|error| self.in_function(symbol, error))
            }
            _ => {
                self.out.push_str("\ndeclare");
                let attachments = self.metadata.of_declarations.remove(&symbol.id);
                self.attachments("", &attachments.unwrap_or_default())?;
                self.header(symbol, &[])?;
                self.out.push('\n');
                Ok(())
            }
        }
    }

    fn in_function(&self, symbol: &GlobalRecord, error: Error) -> Error {
        match &self.values[symbol.id as usize].form {
            Form::Identifier(name) => Error::new(Pos(0), format!("in `{name}`: {error}")),
            Form::Constant(..) => error,
        }
    }

    /// Reads everything but the functions' bodies, which it returns.
    pub fn tables(&mut self, block: StreamBlock<'a>) -> Result<Vec<StreamBlock<'a>>> {
        let (mut cursor, mut blocks) = (self.stream.enter(block), Vec::new());
        while let Some(entry) = cursor.next()? {
            match entry {
                Entry::Record(record) => self.module_record(record)?,
                Entry::StreamBlock(block) => match block.id {
                    StreamBlock::INFO => self.stream.learn(block)?,
                    StreamBlock::TYPES => self.types.read(self.stream.enter(block))?,
                    StreamBlock::CONSTANTS => self.constants(block)?,
                    StreamBlock::METADATA | StreamBlock::METADATA_KINDS => {
                        self.metadata_block(block)?
                    }
                    StreamBlock::SYNC_SCOPES => {
                        let names = self.stream.enter(block);
                        names.records(|name| {
                            self.scopes.push(name.bytes());
                            Ok(())
                        })?;
                    }
                    _ => blocks.push(block),
                },
            }
        }
        let of_kind = |id| blocks.iter().copied().filter(move |block| block.id == id);
        for block in of_kind(StreamBlock::ATTRIBUTE_GROUPS) {
            self.attributes.read_groups(self.stream.enter(block), &self.types)?;
        }
        for block in of_kind(StreamBlock::ATTRIBUTE_LISTS) {
            self.attributes.read_lists(self.stream.enter(block))?;
        }
        Ok(of_kind(StreamBlock::FUNCTION).collect())
    }

    fn module_record(&mut self, record: Record) -> Result<()> {
        let bytes = record.bytes();
        match record.code {
            1 if record.fields != [2] => return Err(unsupported("this version of bitcode")),
            2 => put!(self.out, "target triple = {}\n", Quoted(&bytes)),
            3 => {
                // The text reader reports one that is wrong.
                self.layout =
                    DataLayout::parse(&String::from_utf8_lossy(&bytes)).unwrap_or_default();
                put!(self.out, "target datalayout = {}\n", Quoted(&bytes));
            }
            4 => {
                for line in bytes.strip_suffix(b"\n").unwrap_or(&bytes).split(|&b| b == b'\n') {
                    put!(self.out, "module asm {}\n", Quoted(line));
                }
            }
            5 => self.sections.push(bytes),
            VARIABLE | FUNCTION | ALIAS => self.symbol(record)?,
            15 => return Err(unsupported("`ifunc`")),
            16 => put!(self.out, "source_filename = {}\n", Quoted(&bytes)),
            _ => {}
        }
        Ok(())
    }

    fn symbol(&mut self, mut record: Record) -> Result<()> {
        let [start, len] = record.array()?.map(|field| field as usize);
        let name = self.names.get(start..).and_then(|rest| rest.get(..len));
        let name = name.ok_or_else(|| invalid("a name lies outside the string table"))?;
        let spelling = match name {
            [] => {
                self.unnamed += 1;
                format!("@{}", self.unnamed - 1)
            }
            name => format!("@{}", Identifier(name)),
        };
        let fields = std::array::from_fn(|_| record.optional().unwrap_or(0));
        let space = match record.code {
            VARIABLE => fields[1] >> 2,
            FUNCTION => fields[16],
            _ => fields[1],
        };
        self.symbols.push(GlobalRecord {
            name,
            code: record.code,
            id: self.values.len() as u64,
            fields,
        });
        self.values.push(ValueRecord {
            ty: types::pointer(space),
            form: Form::Identifier(spelling.into()),
        });
        Ok(())
    }

    fn prefix(&mut self, linkage: u64, visibility: u64, dso_local: u64) -> Result<()> {
        let linkage = match linkage {
            0 => "",
            2 => " appending",
            3 => " internal",
            7 => " extern_weak",
            8 => " common",
            9 => " private",
            12 => " available_externally",
            16 => " weak",
            17 => " weak_odr",
            18 => " linkonce",
            19 => " linkonce_odr",
            _ => return Err(invalid("a symbol has an unknown linkage")),
        };
        let visibility = lookup(&["", " hidden", " protected"], visibility, "visibility")?;
        let is_implied = matches!(linkage, " internal" | " private")
            || !visibility.is_empty() && linkage != " extern_weak";
        let dso_local = if dso_local != 0 && !is_implied { " dso_local" } else { "" };
        put!(self.out, "{linkage}{dso_local}{visibility}");
        Ok(())
    }

    fn placement(&mut self, separator: &'static str, section: u64, align: u64) -> Result<()> {
        if let Some(index) = section.checked_sub(1) {
            let name = Quoted(lookup(&self.sections, index, "section")?);
            put!(self.out, "{separator} section {name}");
        }
        put!(self.out, "{}", Align(separator, align));
        Ok(())
    }

    fn variable(&mut self, symbol: &GlobalRecord) -> Result<()> {
        let [ty, flags, init, linkage, align, section, visibility, thread_local, _, external, ..] =
            symbol.fields;
        self.value(symbol.id)?;
        self.out.push_str(if init == 0 && linkage == 0 { " = external" } else { " =" });
        self.prefix(linkage, visibility, symbol.fields[13])?;
        let thread_local = if thread_local != 0 { " thread_local" } else { "" };
        let external = if external != 0 { " externally_initialized" } else { "" };
        let kind = if flags & 1 == 1 { "constant" } else { "global" };
        let (space, ty) = (flags >> 2, self.types.get(ty)?);
        put!(self.out, "{thread_local} addrspace({space}){external} {kind} {ty}");
        if let Some(init) = init.checked_sub(1) {
            self.out.push(' ');
            self.value(init)?;
        }
        self.placement(",", section, align)?;
        let attachments = self.metadata.of_declarations.remove(&symbol.id);
        self.attachments(",", &attachments.unwrap_or_default())?;
        self.out.push('\n');
        Ok(())
    }

    fn alias(&mut self, symbol: &GlobalRecord) -> Result<()> {
        let [ty, _, target, linkage, visibility, ..] = symbol.fields;
        self.value(symbol.id)?;
        self.out.push_str(" =");
        self.prefix(linkage, visibility, 0)?;
        put!(self.out, " alias {}, ", self.types.get(ty)?);
        self.typed_value(target)?;
        self.out.push('\n');
        Ok(())
    }

    pub fn parameter_types(&self, function: &GlobalRecord) -> Result<Vec<TypeRef>> {
        match &self.types.get(function.fields[0])?.shape {
            TypeKind::Function { params, .. } => Ok(params.clone()),
            _ => Err(invalid("a function has another kind of type")),
        }
    }

    /// Writes what follows `define` or `declare`. A declaration has no `names` of parameters.
    pub fn header(&mut self, symbol: &GlobalRecord, names: &[Rc<str>]) -> Result<()> {
        let [ty, convention, _, linkage, list, align, section, visibility, ..] = symbol.fields;
        let [.., prologue, _, _, prefix, _, dso_local, space] = symbol.fields;
        if prologue != 0 || prefix != 0 {
            return Err(unsupported("`prefix` or `prologue` data"));
        }
        let (ty, list) = (self.types.get(ty)?, self.attributes.list(list)?);
        let TypeKind::Function { result, params, variadic } = &ty.shape else {
            return Err(invalid("a function has another kind of type"));
        };
        self.prefix(linkage, visibility, dso_local)?;
        put!(self.out, "{}{} {result} ", Convention(convention), list.at(RESULT));
        self.value(symbol.id)?;
        self.out.push('(');
        self.list(params.iter().zip(1..), |this, (ty, place)| {
            put!(this.out, "{ty}{}", list.at(place));
            if let Some(name) = names.get(place as usize - 1) {
                put!(this.out, " {name}");
            }
            Ok(())
        })?;
        if *variadic {
            self.out.push_str(if params.is_empty() { "..." } else { ", ..." });
        }
        self.out.push(')');
        if space != u64::from(self.layout.program_space) {
            put!(self.out, " addrspace({space})");
        }
        self.out.push_str(list.of_function());
        self.placement("", section, align)
    }
}
