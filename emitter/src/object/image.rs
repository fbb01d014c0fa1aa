//! A module's sections, symbols and relocations, before they are given a file format.

use egisel_mir::info::{Binding, Visibility};
use object::elf;
use object::write::StringId;
use object::write::elf::{FileHeader, SectionHeader, SectionIndex, Sym};

use crate::relocation::Relocation;

/// `st_shndx` of a variable that a linker is to place in LDS.
const SHN_AMDGPU_LDS: u16 = 0xff00;

/// What a section holds. Each kind has a section of its own name, and the IR may name more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Note,
    /// Register values for Mesa, which reads them from the file.
    Configuration,
    Constants,
    Text,
    Data,
    Zeros,
    Disassembly,
    Abbreviations,
    Units,
    Lines,
}

/// An index into [`Image::sections`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SectionId(pub usize);

impl From<Section> for SectionId {
    fn from(kind: Section) -> SectionId {
        SectionId(kind as usize)
    }
}

impl Section {
    /// With their names and segments, in the order of their addresses in a code object.
    const ALL: [(Section, &str, usize); 10] = [
        (Section::Note, ".note", 0),
        (Section::Configuration, ".AMDGPU.config", 0),
        (Section::Constants, ".rodata", 0),
        (Section::Text, ".text", 1),
        (Section::Data, ".data", 2),
        (Section::Zeros, ".bss", 2),
        (Section::Disassembly, ".AMDGPU.disasm", 3),
        (Section::Abbreviations, ".debug_abbrev", 3),
        (Section::Units, ".debug_info", 3),
        (Section::Lines, ".debug_line", 3),
    ];

    /// 0 is read-only, 1 is code, 2 is writable and 3 is debug information, which is not loaded.
    pub fn segment(self) -> usize {
        Section::ALL[self as usize].2
    }

    pub fn is_debug(self) -> bool {
        self.segment() == 3
    }

    pub fn name(self) -> &'static str {
        Section::ALL[self as usize].1
    }
}

#[derive(Clone, Debug)]
pub struct Contents {
    pub kind: Section,
    pub name: String,
    /// Empty in [`Section::Zeros`].
    pub bytes: Vec<u8>,
    pub size: u64,
    pub align: u64,
    pub relocations: Vec<Relocation>,
}

impl Contents {
    fn new(kind: Section, name: &str) -> Contents {
        Contents {
            kind,
            name: name.into(),
            bytes: Vec::new(),
            size: 0,
            align: 0,
            relocations: Vec::new(),
        }
    }

    /// The empty sections that every image has.
    pub fn standard() -> Vec<Contents> {
        Section::ALL.map(|(kind, name, _)| Contents::new(kind, name)).into()
    }
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub binding: Binding,
    pub visibility: Visibility,
    /// `None` where another object defines it, or it is in LDS.
    pub place: Option<(SectionId, u64)>,
    pub size: u64,
    /// The alignment of a variable in LDS.
    pub lds_align: Option<u32>,
}

impl Symbol {
    /// The symbol table entry, where `section` holds the symbol at `value`.
    pub fn entry(
        &self,
        image: &Image,
        name: StringId,
        section: Option<SectionIndex>,
        value: u64,
    ) -> Sym {
        let binding = match self.binding {
            Binding::Local => elf::STB_LOCAL,
            Binding::Global => elf::STB_GLOBAL,
            Binding::Weak => elf::STB_WEAK,
        };
        let kind = match self.place {
            None if self.lds_align.is_none() => elf::STT_NOTYPE,
            Some((id, _)) if image.section(id).kind == Section::Text => elf::STT_FUNC,
            _ => elf::STT_OBJECT,
        };
        let st_other = match self.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Hidden => elf::STV_HIDDEN,
            Visibility::Protected => elf::STV_PROTECTED,
        };
        Sym {
            name: Some(name),
            section,
            st_info: binding << 4 | kind,
            st_other,
            st_shndx: if self.lds_align.is_some() { SHN_AMDGPU_LDS } else { elf::SHN_UNDEF },
            st_value: self.lds_align.map_or(value, u64::from),
            st_size: self.size,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Image {
    pub os_abi: u8,
    pub abi_version: u8,
    pub flags: u32,
    /// Whether an object's relocation records hold their addends. If not, the patched fields do.
    pub explicit_addends: bool,
    pub sections: Vec<Contents>,
    pub symbols: Vec<Symbol>,
}

impl Image {
    pub fn section(&self, id: impl Into<SectionId>) -> &Contents {
        &self.sections[id.into().0]
    }

    pub fn section_mut(&mut self, id: impl Into<SectionId>) -> &mut Contents {
        &mut self.sections[id.into().0]
    }

    /// The section of this name, which is made if need be.
    pub fn named(&mut self, kind: Section, name: &str) -> SectionId {
        SectionId(self.sections.iter().position(|section| section.name == name).unwrap_or_else(
            || {
                self.sections.push(Contents::new(kind, name));
                self.sections.len() - 1
            },
        ))
    }

    /// Every section, in the order of their addresses in a code object.
    pub fn ordered(&self) -> Vec<SectionId> {
        let mut ids: Vec<SectionId> = (0..self.sections.len()).map(SectionId).collect();
        ids.sort_by_key(|&id| self.section(id).kind);
        ids
    }

    /// The sections that go in the file: those that hold a byte or a symbol.
    pub fn present(&self) -> Vec<SectionId> {
        self.ordered().into_iter().filter(|&id| self.section(id).align != 0).collect()
    }

    /// Adds `size` bytes that start with `bytes` and go on with zeros, and returns their offset.
    pub fn append(&mut self, id: impl Into<SectionId>, align: u64, bytes: &[u8], size: u64) -> u64 {
        let contents = self.section_mut(id);
        contents.align = contents.align.max(align);
        let offset = contents.size.next_multiple_of(align);
        contents.size = offset + size;
        if contents.kind != Section::Zeros {
            contents.bytes.resize(offset as usize, 0);
            contents.bytes.extend_from_slice(bytes);
            contents.bytes.resize(contents.size as usize, 0);
        }
        offset
    }

    pub fn define(&mut self, symbol: usize, section: SectionId, offset: u64, size: u64) {
        self.symbols[symbol].place = Some((section, offset));
        self.symbols[symbol].size = size;
    }

    /// The symbols that the file lists, the local ones first, and the count of those. An undefined
    /// symbol that nothing refers to is left out.
    pub fn listed_symbols(&self) -> (Vec<usize>, usize) {
        let mut listed: Vec<bool> =
            self.symbols.iter().map(|s| s.place.is_some() || s.lds_align.is_some()).collect();
        for relocation in self.sections.iter().flat_map(|contents| &contents.relocations) {
            listed[relocation.symbol] = true;
        }
        let (mut order, global): (Vec<_>, Vec<_>) = (0..listed.len())
            .filter(|&index| listed[index])
            .partition(|&index| self.symbols[index].binding == Binding::Local);
        let locals = order.len();
        order.extend(global);
        (order, locals)
    }

    pub fn file_header(&self, e_type: u16) -> FileHeader {
        FileHeader {
            os_abi: self.os_abi,
            abi_version: self.abi_version,
            e_type,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: self.flags,
        }
    }

    pub fn section_header(
        &self,
        section: SectionId,
        name: StringId,
        address: u64,
        offset: usize,
    ) -> SectionHeader {
        let (sh_type, flags) = match self.section(section).kind {
            Section::Note => (elf::SHT_NOTE, elf::SHF_ALLOC),
            Section::Constants => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
            Section::Text => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            Section::Data => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            Section::Zeros => (elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            _ => (elf::SHT_PROGBITS, 0),
        };
        SectionHeader {
            name: Some(name),
            sh_type,
            sh_flags: flags.into(),
            sh_addr: address,
            sh_offset: offset as u64,
            sh_size: self.section(section).size,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: self.section(section).align,
            sh_entsize: 0,
        }
    }
}

/// Stores the low bytes of `value` in the field that `relocation` names.
pub fn patch(bytes: &mut [u8], relocation: &Relocation, value: u64) {
    let size = relocation.kind.bytes();
    bytes[relocation.offset as usize..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
}
