//! A function's block. Names and attachments follow the instructions, so it takes two passes.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::instruction::{self, Writer};
use super::invalid;
use super::module::{Decoder, GlobalRecord};
use super::records::{Form, Names, ValueRecord};
use super::spelling::Identifier;
use super::stream::{Entry, Record, StreamBlock};
use crate::Result;

struct Instruction {
    code: u64,
    fields: Range<usize>,
    has_result: bool,
    /// Line, column and scope.
    location: Option<[u64; 3]>,
    attachments: Vec<u64>,
}

#[derive(Default)]
struct BodyRecords {
    instructions: Vec<Instruction>,
    fields: Vec<u64>,
    value_names: FxHashMap<u64, Rc<str>>,
    block_names: FxHashMap<u64, Rc<str>>,
    attachments: Vec<u64>,
}

impl BodyRecords {
    /// Gives the next number to whatever has no name.
    fn names(&mut self, params: Range<u64>, first_result: u64) -> Names {
        let mut numbers = 0u32..;
        let mut name = |given: Option<Rc<str>>| {
            given.unwrap_or_else(|| format!("%{}", numbers.next().unwrap_or(0)).into())
        };
        let mut names = Names { first_result, ..Names::default() };
        names.params.extend(params.map(|id| name(self.value_names.remove(&id))));
        let mut starts_block = true;
        for instruction in &self.instructions {
            if starts_block {
                names.blocks.push(name(self.block_names.remove(&(names.blocks.len() as u64))));
            }
            if instruction.has_result {
                let id = first_result + names.results.len() as u64;
                names.results.push(name(self.value_names.remove(&id)));
            }
            starts_block = instruction::is_terminator(instruction.code);
        }
        names
    }

    fn name(&mut self, mut record: Record) -> Result<()> {
        let names = if record.code == 2 { &mut self.block_names } else { &mut self.value_names };
        names.insert(record.field()?, format!("%{}", Identifier(&record.bytes())).into());
        Ok(())
    }

    /// An odd number of fields starts with an instruction's index.
    fn attach(&mut self, mut record: Record) -> Result<()> {
        if record.fields.len().is_multiple_of(2) {
            self.attachments = record.fields.into();
            return Ok(());
        }
        let instruction = self.instructions.get_mut(record.field()? as usize);
        instruction.ok_or_else(|| invalid("metadata is attached to nothing"))?.attachments =
            record.fields.into();
        Ok(())
    }
}

impl<'a> Decoder<'a> {
    pub fn definition(&mut self, symbol: &GlobalRecord, block: StreamBlock<'a>) -> Result<()> {
        let (module_values, module_nodes) = (self.values.len(), self.metadata.len());
        let blank: Rc<str> = "".into();
        for ty in self.parameter_types(symbol)? {
            self.values.push(ValueRecord { ty, form: Form::Identifier(blank.clone()) });
        }
        let params = module_values as u64..self.values.len() as u64;
        let mut body = self.body(block)?;
        let names = body.names(params, self.values.len() as u64);
        for (value, name) in self.values[module_values..].iter_mut().zip(&names.params) {
            value.form = Form::Identifier(name.clone());
        }
        self.out.push_str("\ndefine");
        self.header(symbol, &names.params)?;
        self.attachments("", &body.attachments)?;
        self.out.push_str(" {");
        self.blocks(&body, &names)?;
        self.out.push_str("}\n");
        self.flush_metadata()?;
        self.values.truncate(module_values);
        self.metadata.truncate(module_nodes);
        Ok(())
    }

    fn body(&mut self, block: StreamBlock<'a>) -> Result<BodyRecords> {
        let (mut cursor, mut body, mut location) =
            (self.stream.enter(block), BodyRecords::default(), None);
        while let Some(entry) = cursor.next()? {
            let mut record = match entry {
                Entry::Record(record) => record,
                Entry::StreamBlock(block) => {
                    let inner = self.stream.enter(block);
                    match block.id {
                        StreamBlock::CONSTANTS => self.constants(block)?,
                        StreamBlock::METADATA => self.metadata_block(block)?,
                        StreamBlock::VALUE_NAMES => inner.records(|record| body.name(record))?,
                        StreamBlock::ATTACHMENTS => inner.records(|record| body.attach(record))?,
                        _ => {}
                    }
                    continue;
                }
            };
            match record.code {
                // The count of blocks, operand bundles, users of block addresses, debug records.
                1 | 55 | 60..=66 => {}
                // The last instruction's location: the same as before, or a new one.
                33 | 35 => {
                    if record.code == 35 {
                        location = Some(record.array()?);
                    }
                    if let Some(last) = body.instructions.last_mut() {
                        last.location = location;
                    }
                }
                code => {
                    let start = body.fields.len();
                    body.fields.extend(record.fields);
                    body.instructions.push(Instruction {
                        code,
                        fields: start..body.fields.len(),
                        has_result: instruction::has_result(record, &self.types)?,
                        location: None,
                        attachments: Vec::new(),
                    });
                }
            }
        }
        Ok(body)
    }

    fn blocks(&mut self, body: &BodyRecords, names: &Names) -> Result<()> {
        let (mut blocks, mut results) = (names.blocks.iter(), names.results.iter());
        let mut starts_block = true;
        for instruction in &body.instructions {
            if let Some(label) = starts_block.then(|| blocks.next()).flatten() {
                put!(self.out, "\n{}:\n", &label[1..]);
            }
            starts_block = instruction::is_terminator(instruction.code);
            self.out.push_str("  ");
            let name = instruction.has_result.then(|| results.next()).flatten();
            if let Some(name) = name {
                self.out.extend([name, " = "]);
            }
            let fields = &body.fields[instruction.fields.clone()];
            let record = Record { code: instruction.code, fields, blob: &[] };
            let ty = Writer { decoder: self, names, record }.instruction()?;
            if let Some((name, ty)) = name.zip(ty) {
                self.values.push(ValueRecord { ty, form: Form::Identifier(name.clone()) });
            }
            if let Some(location) = instruction.location {
                put!(self.out, ", !dbg !{}", self.metadata.location(location));
            }
            self.attachments(",", &instruction.attachments)?;
            self.out.push('\n');
            self.check_size()?;
        }
        Ok(())
    }
}
