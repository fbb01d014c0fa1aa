//! Links an image into a code object: a shared ELF file that ROCm's loader takes.
//!
//! The file has three segments, as `ld.lld -shared` makes: read-only (the dynamic tables, the note
//! and the constants), code, and writable. Each starts a page further into memory than into the
//! file, so the file needs no padding. Every reference within the module is resolved here; the
//! loader is left with the addresses that are stored in data and the symbols of other objects.

use egisel_isa::abi::LINKED_LDS_SIZE;
use egisel_mir::info::{Binding, Visibility};
use object::write::elf::{ProgramHeader, Rel, SectionHeader, SectionIndex, Writer};
use object::{Endianness, elf};

use super::image::{Contents, Image, Section, SectionId, Symbol, patch};
use crate::relocation::{Relocation, RelocationKind};

const PAGE: u64 = 4096;

/// A symbol that must be in the same code object, and that the module does not define.
#[derive(Debug)]
pub struct Undefined(pub String);

/// `lds_bytes` is where the LDS that is already laid out ends.
pub fn link(mut image: Image, lds_bytes: u32) -> Result<Vec<u8>, Undefined> {
    place_lds(&mut image, lds_bytes);
    bound_arrays(&mut image);
    add_address_slots(&mut image);
    for relocation in image.sections.iter().flat_map(|contents| &contents.relocations) {
        let symbol = &image.symbols[relocation.symbol];
        let imported = is_exported(symbol) && is_for_loader(relocation);
        if symbol.place.is_none() && !imported {
            return Err(Undefined(symbol.name.clone()));
        }
    }
    Ok(write(&image))
}

/// Does what Mesa's linker does with variables in LDS: those of no size go last.
fn place_lds(image: &mut Image, lds_bytes: u32) {
    let mut variables: Vec<_> = image
        .symbols
        .iter()
        .enumerate()
        .filter_map(|(i, s)| Some((s.size, s.lds_align?, i)))
        .collect();
    if variables.is_empty() {
        return;
    }
    variables.sort_by_key(|&(size, ..)| size == 0);
    let (mut values, mut end) = (vec![None; image.symbols.len()], u64::from(lds_bytes));
    for (size, align, index) in variables {
        let address = end.next_multiple_of(align.into());
        (values[index], end) = (Some(address), if size == 0 { end } else { address + size });
    }
    let is_size = |symbol: &Symbol| symbol.name == LINKED_LDS_SIZE;
    image.symbols.iter().position(is_size).inspect(|&index| values[index] = Some(end));
    for Contents { bytes, relocations, .. } in &mut image.sections {
        relocations.retain(|relocation| {
            let value =
                values[relocation.symbol].map(|value| value.wrapping_add_signed(relocation.addend));
            value.inspect(|&value| patch(bytes, relocation, value)).is_none()
        });
    }
}

/// Defines the ends of the lists of constructors and destructors, whose sections are in order.
fn bound_arrays(image: &mut Image) {
    for list in ["init_array", "fini_array"] {
        let is_part = |id: &SectionId| {
            image.section(*id).name.strip_prefix('.').is_some_and(|it| it.starts_with(list))
        };
        let parts: Vec<_> = image.present().into_iter().filter(is_part).collect();
        let (Some(&first), Some(&last)) = (parts.first(), parts.last()) else { continue };
        for (bound, place) in [("start", (first, 0)), ("end", (last, image.section(last).size))] {
            let name = format!("__{list}_{bound}");
            for symbol in image.symbols.iter_mut().filter(|it| it.name == name) {
                symbol.place.get_or_insert(place);
            }
        }
    }
}

fn is_exported(symbol: &Symbol) -> bool {
    symbol.binding != Binding::Local && symbol.visibility != Visibility::Hidden
}

fn is_for_loader(relocation: &Relocation) -> bool {
    use RelocationKind::*;
    matches!(relocation.kind, AbsoluteLow | AbsoluteHigh | Absolute32 | Absolute64)
}

/// Gives each symbol that code reaches through the global offset table a slot among the data, and
/// points that code at the slot.
fn add_address_slots(image: &mut Image) {
    let mut slots = vec![None; image.symbols.len()];
    for section in image.ordered() {
        point_at_slots(image, section, &mut slots);
    }
}

fn point_at_slots(image: &mut Image, section: SectionId, slots: &mut [Option<usize>]) {
    if image.section(section).kind != Section::Text {
        return;
    }
    let mut relocations = std::mem::take(&mut image.section_mut(section).relocations);
    for relocation in &mut relocations {
        relocation.kind = match relocation.kind {
            RelocationKind::SlotLow => RelocationKind::RelativeLow,
            RelocationKind::SlotHigh => RelocationKind::RelativeHigh,
            _ => continue,
        };
        let symbol = relocation.symbol;
        relocation.symbol = *slots[symbol].get_or_insert_with(|| {
            let offset = image.append(Section::Data, 8, &[], 8);
            let address =
                Relocation { offset, kind: RelocationKind::Absolute64, symbol, addend: 0 };
            image.section_mut(Section::Data).relocations.push(address);
            image.symbols.push(Symbol {
                name: format!("{}$got", image.symbols[symbol].name),
                binding: Binding::Local,
                visibility: Visibility::Default,
                place: Some((Section::Data.into(), offset)),
                size: 8,
                lds_align: None,
            });
            image.symbols.len() - 1
        });
    }
    image.section_mut(section).relocations = relocations;
}

/// Where everything lies in the file, and so in memory.
#[derive(Default)]
struct Layout {
    /// How much further into memory than into the file each segment is than the one before.
    step: u64,
    symbols: usize,
    gnu_hash: usize,
    hash: usize,
    strings: usize,
    relocations: usize,
    dynamic: usize,
    /// By section: its place in the file, and its segment.
    sections: Vec<(usize, usize)>,
    /// The end in the file of each segment.
    ends: [usize; 4],
}

impl Layout {
    fn address(&self, section: SectionId) -> u64 {
        match self.sections[section.0] {
            (_, 3) => 0,
            (offset, segment) => offset as u64 + segment as u64 * self.step,
        }
    }

    fn dynamic_address(&self) -> u64 {
        self.dynamic as u64 + 2 * self.step
    }

    fn value(&self, symbol: &Symbol) -> u64 {
        symbol.place.map_or(0, |(section, offset)| self.address(section) + offset)
    }

    fn program_headers(&self, image: &Image, dynamic_size: usize) -> Vec<ProgramHeader> {
        let header = |p_type, p_flags, start: usize, end: usize, segment: u64, p_align| {
            let (p_offset, size) = (start as u64, (end - start) as u64);
            let p_vaddr = p_offset + segment * self.step;
            let (p_paddr, p_filesz, p_memsz) = (p_vaddr, size, size);
            ProgramHeader {
                p_type,
                p_flags,
                p_offset,
                p_vaddr,
                p_paddr,
                p_filesz,
                p_memsz,
                p_align,
            }
        };
        let (read, run, change) = (elf::PF_R, elf::PF_R | elf::PF_X, elf::PF_R | elf::PF_W);
        let start = |section: Section| self.sections[section as usize].0;
        let mut writable = header(elf::PT_LOAD, change, self.dynamic, self.ends[2], 2, self.step);
        writable.p_memsz += image.section(Section::Zeros).size;
        let note = start(Section::Note);
        vec![
            header(elf::PT_LOAD, read, 0, self.ends[0], 0, self.step),
            header(elf::PT_LOAD, run, start(Section::Text), self.ends[1], 1, self.step),
            writable,
            header(elf::PT_DYNAMIC, change, self.dynamic, self.dynamic + dynamic_size, 2, 8),
            header(elf::PT_NOTE, read, note, note + image.section(Section::Note).bytes.len(), 0, 4),
        ]
    }

    fn dynamic_entries(&self, strings: usize, relocations: usize) -> Vec<(u32, usize)> {
        let mut entries = vec![
            (elf::DT_SYMTAB, self.symbols),
            (elf::DT_SYMENT, size_of::<elf::Sym64<Endianness>>()),
            (elf::DT_STRTAB, self.strings),
            (elf::DT_STRSZ, strings),
            (elf::DT_GNU_HASH, self.gnu_hash),
            (elf::DT_HASH, self.hash),
        ];
        if relocations > 0 {
            entries.push((elf::DT_RELA, self.relocations));
            entries.push((elf::DT_RELASZ, relocations * RELA_SIZE));
            entries.push((elf::DT_RELAENT, RELA_SIZE));
        }
        entries.push((elf::DT_NULL, 0));
        entries
    }
}

const RELA_SIZE: usize = size_of::<elf::Rela64<Endianness>>();

/// The dynamic symbols in the order that the GNU hash table needs: the undefined ones, then the
/// rest by bucket.
struct Exports {
    symbols: Vec<usize>,
    undefined: u32,
    buckets: u32,
}

impl Exports {
    fn new(image: &Image, listed: &[usize]) -> Self {
        let mut symbols = listed.to_vec();
        symbols.retain(|&index| {
            is_exported(&image.symbols[index]) && image.symbols[index].lds_align.is_none()
        });
        let buckets = symbols.len() as u32 / 4 + 1;
        symbols.sort_by_key(|&index| {
            let symbol = &image.symbols[index];
            symbol.place.map(|_| elf::gnu_hash(symbol.name.as_bytes()) % buckets)
        });
        let undefined = symbols.partition_point(|&i| image.symbols[i].place.is_none()) as u32;
        Exports { symbols, undefined, buckets }
    }
}

/// A section's bytes, with every reference that does not depend on the load address filled in.
fn resolve(image: &Image, layout: &Layout, section: SectionId) -> Vec<u8> {
    let contents = image.section(section);
    let is_debug = contents.kind.is_debug();
    let mut bytes = contents.bytes.clone();
    for relocation in contents.relocations.iter().filter(|r| is_debug || !is_for_loader(r)) {
        let target = layout.value(&image.symbols[relocation.symbol]);
        // Debug information holds plain addresses, as they are before loading.
        let place = if is_debug { 0 } else { layout.address(section) + relocation.offset };
        let distance = target.wrapping_add_signed(relocation.addend).wrapping_sub(place);
        let high = relocation.kind == RelocationKind::RelativeHigh;
        patch(&mut bytes, relocation, if high { distance >> 32 } else { distance });
    }
    bytes
}

/// The relocations that are left to the loader, each with its section.
fn for_loader(image: &Image) -> impl Iterator<Item = (SectionId, &Relocation)> {
    let of = move |section: SectionId| {
        image.section(section).relocations.iter().map(move |r| (section, r))
    };
    (image.ordered().into_iter())
        .filter(|&section| !image.section(section).kind.is_debug())
        .flat_map(of)
        .filter(|(_, relocation)| is_for_loader(relocation))
}

fn write(image: &Image) -> Vec<u8> {
    let sections = image.present();
    let (listed, locals) = image.listed_symbols();
    let mut exports = Exports::new(image, &listed);
    // The loader can rebase only a whole address. For half of one it needs the symbol.
    let mut halved: Vec<usize> = for_loader(image)
        .filter(|(_, r)| r.kind.bytes() == 4 && !is_exported(&image.symbols[r.symbol]))
        .map(|(_, r)| r.symbol)
        .collect();
    halved.sort_unstable();
    halved.dedup();
    let hidden = halved.len() as u32;
    exports.symbols.splice(0..0, halved);
    let dynamic_count = exports.symbols.len() as u32 + 1;
    let first_hashed = 1 + hidden + exports.undefined;
    let relocation_count = for_loader(image).count();
    let name = |number: u32| image.symbols[exports.symbols[number as usize - 1]].name.as_bytes();

    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut file);
    let dynamic_table = writer.reserve_dynsym_section_index();
    writer.reserve_gnu_hash_section_index();
    writer.reserve_hash_section_index();
    writer.require_dynstr();
    writer.reserve_dynstr_section_index();
    let relocation_name = (relocation_count > 0).then(|| {
        writer.reserve_section_index();
        writer.add_section_name(b".rela.dyn")
    });
    let mut indices = vec![SectionIndex(0); image.sections.len()];
    let mut names = vec![None; image.sections.len()];
    for section in image.ordered() {
        if section == Section::Data.into() {
            writer.reserve_dynamic_section_index();
        }
        if sections.contains(&section) {
            indices[section.0] = writer.reserve_section_index();
            names[section.0] =
                Some(writer.add_section_name(image.section(section).name.as_bytes()));
        }
    }
    writer.reserve_symtab_section_index();
    writer.require_strtab();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();
    let index_of = |symbol: &Symbol| symbol.place.map(|(section, _)| indices[section.0]);
    let mut numbers = vec![0; image.symbols.len()];
    let mut dynamic_names = Vec::new();
    writer.reserve_null_dynamic_symbol_index();
    for &index in &exports.symbols {
        numbers[index] = writer.reserve_dynamic_symbol_index().0;
        dynamic_names.push(writer.add_dynamic_string(image.symbols[index].name.as_bytes()));
    }
    let mut static_names = Vec::new();
    writer.reserve_null_symbol_index();
    for &index in &listed {
        writer.reserve_symbol_index(index_of(&image.symbols[index]));
        static_names.push(writer.add_string(image.symbols[index].name.as_bytes()));
    }

    let step = image.sections.iter().map(|contents| contents.align).fold(PAGE, u64::max);
    let mut layout =
        Layout { step, sections: vec![(0, 0); image.sections.len()], ..Layout::default() };
    writer.reserve_file_header();
    writer.reserve_program_headers(layout.program_headers(image, 0).len() as u32);
    layout.symbols = writer.reserve_dynsym();
    layout.gnu_hash = writer.reserve_gnu_hash(1, exports.buckets, dynamic_count - first_hashed);
    layout.hash = writer.reserve_hash(dynamic_count, dynamic_count);
    layout.strings = writer.reserve_dynstr();
    layout.relocations = writer.reserve_relocations(relocation_count, true);
    let dynamic = layout.dynamic_entries(writer.dynstr_len(), relocation_count);
    for section in image.ordered() {
        let contents = image.section(section);
        if section == Section::Data.into() {
            layout.dynamic = writer.reserve_dynamic(dynamic.len());
        }
        let offset = writer.reserve(contents.bytes.len(), contents.align.max(1) as usize);
        layout.sections[section.0] = (offset, contents.kind.segment());
        layout.ends[contents.kind.segment()] = writer.reserved_len();
    }
    writer.reserve_symtab();
    writer.reserve_strtab();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    writer.write_file_header(&image.file_header(elf::ET_DYN)).expect("the file fits in memory");
    writer.write_align_program_headers();
    for header in layout.program_headers(image, dynamic.len() * size_of::<elf::Dyn64<Endianness>>())
    {
        writer.write_program_header(&header);
    }
    let entry = |index: usize, name| {
        let symbol = &image.symbols[index];
        symbol.entry(image, name, index_of(symbol), layout.value(symbol))
    };
    writer.write_null_dynamic_symbol();
    for (&index, &name) in exports.symbols.iter().zip(&dynamic_names) {
        let mut entry = entry(index, name);
        if !is_exported(&image.symbols[index]) {
            entry.st_info = elf::STB_LOCAL << 4 | entry.st_info & 0xf;
        }
        writer.write_dynamic_symbol(&entry);
    }
    let hashed = dynamic_count - first_hashed;
    writer.write_gnu_hash(first_hashed, 26, 1, exports.buckets, hashed, |index| {
        elf::gnu_hash(name(first_hashed + index))
    });
    writer.write_hash(dynamic_count, dynamic_count, |n| (n > 0).then(|| elf::hash(name(n))));
    writer.write_dynstr();
    writer.write_align_relocation();
    for (section, relocation) in for_loader(image) {
        let symbol = &image.symbols[relocation.symbol];
        let rebased = symbol.place.is_some() && relocation.kind == RelocationKind::Absolute64;
        let (r_sym, kind, base) = match rebased {
            true => (0, RelocationKind::Rebase64, layout.value(symbol) as i64),
            false => (numbers[relocation.symbol], relocation.kind, 0),
        };
        let r_offset = layout.address(section) + relocation.offset;
        let r_addend = base.wrapping_add(relocation.addend);
        writer.write_relocation(true, &Rel { r_offset, r_sym, r_type: kind as u32, r_addend });
    }
    for section in image.ordered() {
        if section == Section::Data.into() {
            writer.write_align_dynamic();
            dynamic.iter().for_each(|&(tag, value)| writer.write_dynamic(tag, value as u64));
        }
        writer.pad_until(layout.sections[section.0].0);
        writer.write(&resolve(image, &layout, section));
    }
    writer.write_null_symbol();
    for (&index, &name) in listed.iter().zip(&static_names) {
        writer.write_symbol(&entry(index, name));
    }
    writer.write_strtab();
    writer.write_shstrtab();

    writer.write_null_section_header();
    writer.write_dynsym_section_header(layout.symbols as u64, 1 + hidden);
    writer.write_gnu_hash_section_header(layout.gnu_hash as u64);
    writer.write_hash_section_header(layout.hash as u64);
    writer.write_dynstr_section_header(layout.strings as u64);
    if relocation_name.is_some() {
        writer.write_section_header(&SectionHeader {
            name: relocation_name,
            sh_type: elf::SHT_RELA,
            sh_flags: elf::SHF_ALLOC.into(),
            sh_addr: layout.relocations as u64,
            sh_offset: layout.relocations as u64,
            sh_size: (relocation_count * RELA_SIZE) as u64,
            sh_link: dynamic_table.0,
            sh_info: 0,
            sh_addralign: 8,
            sh_entsize: RELA_SIZE as u64,
        });
    }
    for section in image.ordered() {
        if section == Section::Data.into() {
            writer.write_dynamic_section_header(layout.dynamic_address());
        }
        if let Some(name) = names[section.0] {
            let (address, offset) = (layout.address(section), layout.sections[section.0].0);
            writer.write_section_header(&image.section_header(section, name, address, offset));
        }
    }
    writer.write_symtab_section_header(locals as u32 + 1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    file
}
