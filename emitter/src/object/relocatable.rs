//! Writes an image as a relocatable ELF object.

use object::Endianness;
use object::elf::ET_REL;
use object::write::elf::{Rel, SectionIndex, Writer};

use super::image::{Image, Section, SectionId, patch};

pub fn write(image: &Image) -> Vec<u8> {
    let rela = image.explicit_addends;
    let mut sections = image.present();
    // Code comes first, as in an assembler's objects, so that dumps of the two can be compared.
    sections.sort_by_key(|&section| image.section(section).kind != Section::Text);
    let relocated: Vec<(SectionId, String)> = (sections.iter().copied())
        .filter(|&section| !image.section(section).relocations.is_empty())
        .map(|section| {
            (section, [if rela { ".rela" } else { ".rel" }, &image.section(section).name].concat())
        })
        .collect();
    let (listed, locals) = image.listed_symbols();

    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut file);
    writer.reserve_file_header();
    let mut indices = vec![SectionIndex(0); image.sections.len()];
    let mut headers = Vec::new();
    for &section in &sections {
        let contents = image.section(section);
        indices[section.0] = writer.reserve_section_index();
        let name = writer.add_section_name(contents.name.as_bytes());
        let offset = writer.reserve(contents.bytes.len(), contents.align as usize);
        headers.push(image.section_header(section, name, 0, offset));
    }
    let mut tables = Vec::new();
    for (section, name) in &relocated {
        let count = image.section(*section).relocations.len();
        writer.reserve_section_index();
        let name = writer.add_section_name(name.as_bytes());
        tables.push((name, indices[section.0], writer.reserve_relocations(count, rela), count));
    }
    let mut numbers = vec![0; image.symbols.len()];
    let mut entries = Vec::new();
    writer.reserve_null_symbol_index();
    for &index in &listed {
        let symbol = &image.symbols[index];
        let section = symbol.place.map(|(section, _)| indices[section.0]);
        numbers[index] = writer.reserve_symbol_index(section).0;
        let name = writer.add_string(symbol.name.as_bytes());
        entries.push(symbol.entry(
            image,
            name,
            section,
            symbol.place.map_or(0, |(_, offset)| offset),
        ));
    }
    let symbol_table = writer.reserve_symtab_section_index();
    writer.require_strtab();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    writer.write_file_header(&image.file_header(ET_REL)).expect("the file fits in memory");
    for (&section, header) in sections.iter().zip(&headers) {
        let contents = image.section(section);
        writer.pad_until(header.sh_offset as usize);
        if rela {
            writer.write(&contents.bytes);
        } else {
            let mut bytes = contents.bytes.clone();
            contents.relocations.iter().for_each(|r| patch(&mut bytes, r, r.addend as u64));
            writer.write(&bytes);
        }
    }
    for (section, _) in &relocated {
        writer.write_align_relocation();
        for relocation in &image.section(*section).relocations {
            let record = Rel {
                r_offset: relocation.offset,
                r_sym: numbers[relocation.symbol],
                r_type: relocation.kind as u32,
                r_addend: relocation.addend,
            };
            writer.write_relocation(rela, &record);
        }
    }
    writer.write_null_symbol();
    entries.iter().for_each(|entry| writer.write_symbol(entry));
    writer.write_strtab();
    writer.write_shstrtab();
    writer.write_null_section_header();
    headers.iter().for_each(|header| writer.write_section_header(header));
    for (name, section, offset, count) in tables {
        writer.write_relocation_section_header(name, section, symbol_table, offset, count, rela);
    }
    writer.write_symtab_section_header(locals as u32 + 1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    file
}
