//! A module's sections, symbols and relocations, before they are given a file format.

use egisel_gcn::abi::{Binding, Visibility};
use object::elf;
use object::write::StringId;
use object::write::elf::{FileHeader, SectionHeader, SectionIndex, Sym};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Note,
    /// Register values for Mesa, which reads them from the file.
    Configuration,
    Constants,
    Text,
    Data,
    Zeros,
    Abbreviations,
    Units,
    Lines,
}

impl Section {
    /// In the order of their addresses in a code object.
    pub const ALL: [Section; 9] = [
        Section::Note,
        Section::Configuration,
        Section::Constants,
        Section::Text,
        Section::Data,
        Section::Zeros,
        Section::Abbreviations,
        Section::Units,
        Section::Lines,
    ];

    /// 0 is read-only, 1 is code, 2 is writable and 3 is debug information, which is not loaded.
    pub fn segment(self) -> usize {
        [0, 0, 0, 1, 2, 2, 3, 3, 3][self as usize]
    }

    pub fn is_debug(self) -> bool {
        self.segment() == 3
    }

    pub fn name(self) -> &'static str {
        [
            ".note",
            ".AMDGPU.config",
            ".rodata",
            ".text",
            ".data",
            ".bss",
            ".debug_abbrev",
            ".debug_info",
            ".debug_line",
        ][self as usize]
    }
}

/// Each is the `R_AMDGPU_` relocation of the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    AbsoluteLow = 1,
    AbsoluteHigh = 2,
    Absolute64 = 3,
    Relative64 = 5,
    Absolute32 = 6,
    SlotLow = 8,
    SlotHigh = 9,
    RelativeLow = 10,
    RelativeHigh = 11,
    /// The load address plus the addend. Only the loader sees this one.
    Rebase64 = 13,
}

impl RelocationKind {
    pub fn bytes(self) -> usize {
        use RelocationKind::*;
        if matches!(self, Absolute64 | Relative64 | Rebase64) { 8 } else { 4 }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub kind: RelocationKind,
    /// An index into [`Image::symbols`].
    pub symbol: usize,
    pub addend: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// Empty in [`Section::Zeros`].
    pub bytes: Vec<u8>,
    pub size: u64,
    pub align: u64,
    pub relocations: Vec<Relocation>,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub binding: Binding,
    pub visibility: Visibility,
    /// `None` where another object defines it.
    pub place: Option<(Section, u64)>,
    pub size: u64,
}

impl Symbol {
    /// The symbol table entry, where `section` holds the symbol at `value`.
    pub fn entry(&self, name: StringId, section: Option<SectionIndex>, value: u64) -> Sym {
        let binding = match self.binding {
            Binding::Local => elf::STB_LOCAL,
            Binding::Global => elf::STB_GLOBAL,
            Binding::Weak => elf::STB_WEAK,
        };
        let kind = match self.place {
            None => elf::STT_NOTYPE,
            Some((Section::Text, _)) => elf::STT_FUNC,
            Some(_) => elf::STT_OBJECT,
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
            st_shndx: elf::SHN_UNDEF,
            st_value: value,
            st_size: self.size,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Image {
    pub os_abi: u8,
    pub abi_version: u8,
    pub flags: u32,
    /// Whether an object's relocation records hold their addends. If not, the patched fields do.
    pub explicit_addends: bool,
    pub sections: [Contents; Section::ALL.len()],
    pub symbols: Vec<Symbol>,
}

impl Image {
    pub fn section(&self, section: Section) -> &Contents {
        &self.sections[section as usize]
    }

    pub fn section_mut(&mut self, section: Section) -> &mut Contents {
        &mut self.sections[section as usize]
    }

    /// The sections that go in the file: those that hold a byte or a symbol.
    pub fn present(&self) -> Vec<Section> {
        Section::ALL.into_iter().filter(|&section| self.section(section).align != 0).collect()
    }

    /// Adds `size` bytes that start with `bytes` and go on with zeros, and returns their offset.
    pub fn append(&mut self, section: Section, align: u64, bytes: &[u8], size: u64) -> u64 {
        let contents = self.section_mut(section);
        contents.align = contents.align.max(align);
        let offset = contents.size.next_multiple_of(align);
        contents.size = offset + size;
        if section != Section::Zeros {
            contents.bytes.resize(offset as usize, 0);
            contents.bytes.extend_from_slice(bytes);
            contents.bytes.resize(contents.size as usize, 0);
        }
        offset
    }

    pub fn define(&mut self, symbol: usize, section: Section, offset: u64, size: u64) {
        self.symbols[symbol].place = Some((section, offset));
        self.symbols[symbol].size = size;
    }

    /// The symbols that the file lists, the local ones first, and the count of those. An undefined
    /// symbol that nothing refers to is left out.
    pub fn listed_symbols(&self) -> (Vec<usize>, usize) {
        let mut listed: Vec<bool> = self.symbols.iter().map(|s| s.place.is_some()).collect();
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
        section: Section,
        name: StringId,
        address: u64,
        offset: usize,
    ) -> SectionHeader {
        let (sh_type, flags) = match section {
            Section::Note => (elf::SHT_NOTE, elf::SHF_ALLOC),
            Section::Configuration | Section::Abbreviations | Section::Units | Section::Lines => {
                (elf::SHT_PROGBITS, 0)
            }
            Section::Constants => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
            Section::Text => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            Section::Data => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            Section::Zeros => (elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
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
