//! Line tables, with as much other DWARF as a debugger needs to find them.

use egisel_mir::info::{Binding, Location, Sources, Visibility};
use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, RelocateWriter,
    RelocationTarget, Sections,
};
use gimli::{LittleEndian, SectionId};

use super::Module;
use super::image::{Image, Section, Symbol};
use crate::post::Function;
use crate::relocation::{Relocation, RelocationKind};

const SECTIONS: [(SectionId, Section); 3] = [
    (SectionId::DebugAbbrev, Section::Abbreviations),
    (SectionId::DebugInfo, Section::Units),
    (SectionId::DebugLine, Section::Lines),
];
const ENCODING: gimli::Encoding =
    gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 4 };

#[derive(Clone)]
struct Output(EndianVec<LittleEndian>, Vec<gimli::write::Relocation>);

impl RelocateWriter for Output {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.0
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.0
    }

    fn relocate(&mut self, relocation: gimli::write::Relocation) {
        self.1.push(relocation);
    }
}

/// A name as DWARF can hold it: not empty, and with no zero byte.
fn text(name: &str) -> Vec<u8> {
    if name.is_empty() { b".".to_vec() } else { name.replace('\0', "?").into_bytes() }
}

fn start(function: &Function) -> Address {
    Address::Symbol { symbol: function.info.symbol.0 as usize, addend: 0 }
}

/// Each offset in a function at which the place in the source changes. The prologue counts as
/// the first place.
fn rows(function: &Function, module: &Module) -> Vec<(u64, Location)> {
    let (mut rows, mut bytes) = (Vec::<(u64, Location)>::new(), Vec::new());
    for line in function.blocks.iter().flatten() {
        if let Some(location) = module.linkage.sources.locate(line.inst.origin)
            && rows.last().is_none_or(|last| last.1 != location)
        {
            rows.push((if rows.is_empty() { 0 } else { bytes.len() as u64 }, location));
        }
        line.inst.encode(&module.target, &mut bytes).expect("it has been encoded before");
    }
    rows
}

fn line_program(module: &Module, sources: &Sources) -> LineProgram {
    let string = |name: &str| LineString::String(text(name));
    let (directory, name) = &sources.files[0];
    let mut program =
        LineProgram::new(ENCODING, Default::default(), string(directory), None, string(name), None);
    let mut add_file = |(directory, name): &(String, String)| {
        let directory = program.add_directory(string(directory));
        program.add_file(string(name), directory, None)
    };
    let files: Vec<_> = sources.files.iter().map(&mut add_file).collect();
    for function in &module.functions {
        program.begin_sequence(Some(start(function)));
        for (offset, Location { file, line, column }) in rows(function, module) {
            let row = program.row();
            (row.address_offset, row.file) = (offset, files[file as usize]);
            (row.line, row.column) = (line.into(), column.into());
            program.generate_row();
        }
        program.end_sequence(function.bytes.len() as u64);
    }
    program
}

/// Adds the sections to an image that holds the code, if the IR had debug information.
pub fn add(module: &Module, image: &mut Image) {
    let sources = &module.linkage.sources;
    let (Some((directory, name)), Some(first)) = (sources.files.first(), module.functions.first())
    else {
        return;
    };
    let mut dwarf = DwarfUnit::new(ENCODING);
    dwarf.unit.line_program = line_program(module, sources);
    let root = dwarf.unit.root();
    let mut entries = vec![(root, name.as_str(), start(first), image.section(Section::Text).size)];
    for function in &module.functions {
        let entry = dwarf.unit.add(root, gimli::DW_TAG_subprogram);
        let name = module.name(function.info.symbol);
        entries.push((entry, name, start(function), function.bytes.len() as u64));
    }
    for (entry, name, start, size) in entries {
        let entry = dwarf.unit.get_mut(entry);
        entry.set(gimli::DW_AT_name, AttributeValue::String(text(name)));
        entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(start));
        entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(size));
    }
    dwarf.unit.get_mut(root).set(gimli::DW_AT_comp_dir, AttributeValue::String(text(directory)));

    let mut outputs = Sections::new(Output(EndianVec::new(LittleEndian), Vec::new()));
    dwarf.write(&mut outputs).expect("every value fits its form");
    let first_symbol = image.symbols.len();
    for (id, section) in SECTIONS {
        let Output(bytes, relocations) = outputs.get(id).expect("gimli writes this section");
        image.append(section, 1, bytes.slice(), bytes.slice().len() as u64);
        image.symbols.push(Symbol {
            name: label(section),
            binding: Binding::Local,
            visibility: Visibility::Default,
            place: Some((section.into(), 0)),
            size: 0,
            lds_align: None,
        });
        let convert = |relocation: &gimli::write::Relocation| {
            let (kind, symbol) = match relocation.target {
                RelocationTarget::Symbol(symbol) => (RelocationKind::Absolute64, symbol),
                RelocationTarget::Section(id) => {
                    let index = SECTIONS.iter().position(|known| known.0 == id);
                    (RelocationKind::Absolute32, first_symbol + index.expect("one of the three"))
                }
            };
            Relocation { offset: relocation.offset as u64, kind, symbol, addend: relocation.addend }
        };
        image.section_mut(section).relocations.extend(relocations.iter().map(convert));
    }
}

/// The symbol at the start of a debug section.
pub fn label(section: Section) -> String {
    format!(".L{}", section.name())
}
