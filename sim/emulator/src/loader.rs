//! Loads an ELF code object as the runtime would: one image, relocated, with its kernels' metadata.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use egisel_isa::abi::{LINKED_LDS_SIZE, System};
use egisel_isa::{Feature, Target};
use egisel_launch::Launch;
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian as LE, SectionIndex, elf};
use serde::Deserialize;

use crate::memory::IMAGE_ADDRESS;
use crate::stage::ShaderStage;
use crate::{Fault, LoadError};

/// Each run has a copy of the image, and a small file can ask for any size of zeros.
const MAX_IMAGE_BYTES: u64 = 256 << 20;
const SYSTEMS: [(u8, System); 3] = [(64, System::Hsa), (65, System::Pal), (66, System::Mesa)];
const SHN_AMDGPU_LDS: u16 = 0xff00;
const NT_AMDGPU_METADATA: u32 = 32;

type File<'a> = ElfFile64<'a, LE>;

/// A loaded code object.
#[derive(Clone, Debug)]
pub struct CodeObject {
    file: Arc<[u8]>,
    target: Target,
    /// HSA's objects have kernels and the functions that they call, but no shaders.
    pub(crate) system: Option<System>,
    /// By the shader's name.
    pub(crate) stages: BTreeMap<String, ShaderStage>,
    /// Its first byte lies at `IMAGE_ADDRESS`.
    pub(crate) image: Vec<u8>,
    pub(crate) code: Vec<Range<usize>>,
    pub(crate) writable: Vec<Range<usize>>,
    pub(crate) symbols: Vec<Symbol>,
    pub(crate) kernels: Vec<Kernel>,
    /// The formats that records in the printf buffer refer to.
    pub(crate) printf_formats: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Symbol {
    pub name: String,
    /// In the image.
    pub offset: u64,
    pub size: u64,
    pub is_function: bool,
}

#[derive(Default, Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels", default)]
    kernels: Vec<Kernel>,
    #[serde(rename = "amdhsa.printf", default)]
    printf_formats: Vec<String>,
    #[serde(rename = "amdpal.pipelines", default)]
    pipelines: Vec<Pipeline>,
}

#[derive(Deserialize)]
struct Pipeline {
    #[serde(rename = ".registers", default)]
    registers: BTreeMap<u32, u32>,
    #[serde(rename = ".hardware_stages", default)]
    stages: BTreeMap<String, HardwareStage>,
}

#[derive(Deserialize)]
struct HardwareStage {
    #[serde(rename = ".entry_point_symbol", default)]
    symbol: String,
    #[serde(rename = ".scratch_memory_size", default)]
    scratch: u32,
}

impl Metadata {
    /// The size of the waves, if anything states it. One object has one size.
    fn wave_size(&self) -> Option<u32> {
        /// The registers, and their bits, that ask for 32 lanes.
        const WAVE32: [(u32, u32); 3] = [(0x2e00, 1 << 15), (0xa1b6, 1 << 15), (0xa2d5, 7 << 21)];
        let of_pipeline = |pipeline: &Pipeline| {
            let is_set = |(number, bits): &(u32, u32)| {
                pipeline.registers.get(number).is_some_and(|value| value & bits != 0)
            };
            if WAVE32.iter().any(is_set) { 32 } else { 64 }
        };
        self.kernels
            .iter()
            .find_map(|kernel| kernel.wave_size)
            .or(self.pipelines.first().map(of_pipeline))
    }
}

/// What the metadata says of a kernel.
#[derive(Clone, Debug, Deserialize)]
pub struct Kernel {
    #[serde(rename = ".name")]
    pub name: String,
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".args", default)]
    pub arguments: Vec<Argument>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_bytes: u32,
    #[serde(rename = ".group_segment_fixed_size", default)]
    pub lds_bytes: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_group_size: u32,
    #[serde(rename = ".wavefront_size")]
    wave_size: Option<u32>,
    #[serde(rename = ".kind", default)]
    pub kind: String,
    #[serde(rename = ".reqd_workgroup_size")]
    pub required_group_size: Option<[u32; 3]>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Argument {
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    #[serde(rename = ".value_kind")]
    pub kind: String,
    #[serde(rename = ".pointee_align")]
    pub pointee_align: Option<u32>,
}

fn invalid(why: impl Into<String>) -> LoadError {
    LoadError(why.into())
}

impl CodeObject {
    /// Loads a linked code object, or a relocatable one that defines every symbol it uses.
    pub fn load(bytes: &[u8]) -> Result<CodeObject, LoadError> {
        // The ELF reader needs its tables aligned in memory.
        let mut words = vec![0u64; bytes.len().div_ceil(8)];
        let aligned = &mut object::pod::bytes_of_slice_mut(&mut words)[..bytes.len()];
        aligned.copy_from_slice(bytes);
        let file = File::parse(aligned)?;
        let header = file.elf_header();
        if header.e_machine(LE) != elf::EM_AMDGPU {
            return Err(invalid("not a code object for an AMD GPU"));
        }
        let flags = header.e_flags(LE);
        let mut target = Target::from_elf_flags(flags).ok_or_else(|| {
            invalid(format!("its processor (ELF flags {flags:#x}) is not supported"))
        })?;
        let metadata = metadata(&file)?;
        if let Some(lanes) = metadata.wave_size() {
            target
                .set_feature(Feature::Wave64, lanes == 64)
                .map_err(|why| invalid(why.to_string()))?;
        }
        let (image, code, writable, symbols) = Default::default();
        let mut object = CodeObject {
            file: bytes.into(),
            target,
            system: SYSTEMS.iter().find(|row| row.0 == header.e_ident.os_abi).map(|row| row.1),
            stages: BTreeMap::new(),
            image,
            code,
            writable,
            symbols,
            kernels: metadata.kernels,
            printf_formats: metadata.printf_formats,
        };
        let bases = match header.e_type(LE) {
            elf::ET_DYN => object.map_segments(&file)?,
            elf::ET_REL => object.map_sections(&file)?,
            _ => return Err(invalid("neither a shared nor a relocatable object")),
        };
        object.read_symbols(&file, &bases)?;
        object.relocate(&file, &bases)?;
        object.read_stages(&file, &metadata.pipelines)?;
        Ok(object)
    }

    fn read_stages(&mut self, file: &File, pipelines: &[Pipeline]) -> Result<(), LoadError> {
        for Pipeline { registers, stages } in pipelines {
            let described = |(name, stage): (&String, &HardwareStage)| {
                Some((stage.symbol.clone(), ShaderStage::of_pal(name, stage.scratch, registers)?))
            };
            self.stages.extend(stages.iter().filter_map(described));
        }
        if let Some((_, section)) = file.elf_section_table().section_by_name(LE, b".AMDGPU.config")
        {
            let functions = self.symbols.iter().filter(|symbol| symbol.is_function);
            let in_order: BTreeMap<_, _> =
                functions.map(|symbol| (symbol.offset, symbol.name.clone())).collect();
            self.stages.extend(in_order.into_values().zip(ShaderStage::of_mesa(
                section.data(LE, file.data())?,
                self.target.scratch_granule(),
            )));
        }
        Ok(())
    }

    pub(crate) fn with_wave_size(&self, lanes: u32) -> Result<CodeObject, Fault> {
        let mut object = self.clone();
        object
            .target
            .set_feature(Feature::Wave64, lanes == 64)
            .map_err(|why| Fault::Launch(why.to_string()))?;
        Ok(object)
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        self.kernels.iter().map(|kernel| kernel.name.as_str())
    }

    /// The bytes that it was loaded from.
    pub fn file(&self) -> &Arc<[u8]> {
        &self.file
    }

    pub fn kernel(&self, name: &str) -> Result<&Kernel, Fault> {
        self.kernels.iter().find(|kernel| kernel.name == name).ok_or_else(|| {
            let known = self.kernels().collect::<Vec<_>>().join(", ");
            Fault::Launch(format!("there is no kernel `{name}`; the kernels are: {known}"))
        })
    }

    /// What a runtime runs before `launch`: the constructors of the device's variables.
    pub fn constructors(&self, launch: &Launch) -> Vec<Launch> {
        let wanted = self.kernels.iter().filter(|it| it.kind == "init" && it.name != launch.kernel);
        wanted.map(|kernel| Launch::new(&kernel.name, [1; 3], [1; 3], Vec::new())).collect()
    }

    pub(crate) fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.iter().find(|symbol| symbol.name == name)
    }

    fn map(
        &mut self,
        start: u64,
        size: u64,
        data: &[u8],
        code: bool,
        writable: bool,
    ) -> Result<(), LoadError> {
        let end = start.saturating_add(size.max(data.len() as u64));
        if end > MAX_IMAGE_BYTES {
            let limit = MAX_IMAGE_BYTES >> 20;
            return Err(invalid(format!("it takes more than the limit of {limit} MiB")));
        }
        let range = start as usize..end as usize;
        self.image.resize(self.image.len().max(range.end), 0);
        self.image[range.start..][..data.len()].copy_from_slice(data);
        self.code.extend(code.then(|| range.clone()));
        self.writable.extend(writable.then_some(range));
        Ok(())
    }

    /// Both ways of mapping give, for each section, what to add to an address in it.
    fn map_segments(&mut self, file: &File) -> Result<Vec<u64>, LoadError> {
        for segment in file.elf_program_headers().iter().filter(|s| s.p_type(LE) == elf::PT_LOAD) {
            let data = segment
                .data(LE, file.data())
                .map_err(|()| invalid("a segment lies outside the file"))?;
            let has = |flag| segment.p_flags(LE) & flag != 0;
            self.map(
                segment.p_vaddr(LE),
                segment.p_memsz(LE),
                data,
                has(elf::PF_X),
                has(elf::PF_W),
            )?;
        }
        Ok(vec![0; file.elf_section_table().len()])
    }

    fn map_sections(&mut self, file: &File) -> Result<Vec<u64>, LoadError> {
        let mut bases = Vec::new();
        for section in file.elf_section_table().iter() {
            let has = |flag: u32| section.sh_flags(LE) & u64::from(flag) != 0;
            let start = (self.image.len() as u64)
                .next_multiple_of(section.sh_addralign(LE).clamp(256, MAX_IMAGE_BYTES));
            if has(elf::SHF_ALLOC) {
                let data = section.data(LE, file.data())?;
                self.map(
                    start,
                    section.sh_size(LE),
                    data,
                    has(elf::SHF_EXECINSTR),
                    has(elf::SHF_WRITE),
                )?;
            }
            bases.push(start);
        }
        Ok(bases)
    }

    fn read_symbols(&mut self, file: &File, bases: &[u64]) -> Result<(), LoadError> {
        for table in [file.elf_dynamic_symbol_table(), file.elf_symbol_table()] {
            for symbol in table.iter().filter(|symbol| !symbol.is_undefined(LE)) {
                let base = bases.get(usize::from(symbol.st_shndx(LE))).copied().unwrap_or(0);
                self.symbols.push(Symbol {
                    name: String::from_utf8_lossy(table.symbol_name(LE, symbol)?).into(),
                    offset: base.wrapping_add(symbol.st_value(LE)),
                    size: symbol.st_size(LE),
                    is_function: symbol.st_type() == elf::STT_FUNC,
                });
            }
        }
        Ok(())
    }

    fn relocate(&mut self, file: &File, bases: &[u64]) -> Result<(), LoadError> {
        let sections = file.elf_section_table();
        for section in sections.iter() {
            let explicit = section.rela(LE, file.data())?.map(|(list, link)| (list.to_vec(), link));
            let implicit = section
                .rel(LE, file.data())?
                .map(|(list, link)| (list.iter().map(|&r| r.into()).collect(), link));
            let has_addends = explicit.is_some();
            let Some((relocations, link)) = explicit.or(implicit) else { continue };
            let patched = section.sh_info(LE) as usize;
            if patched != 0
                && sections.section(SectionIndex(patched))?.sh_flags(LE) & u64::from(elf::SHF_ALLOC)
                    == 0
            {
                continue;
            }
            let symbols = sections.symbol_table_by_index(LE, file.data(), link)?;
            // Variables in LDS are placed as Mesa's linker does: in turn, each with its alignment.
            let (mut in_lds, mut lds_size) = (BTreeMap::new(), 0u64);
            for (index, symbol) in
                (0..).zip(symbols.iter()).filter(|(_, s)| s.st_shndx(LE) == SHN_AMDGPU_LDS)
            {
                let start =
                    lds_size.checked_next_multiple_of(symbol.st_value(LE)).unwrap_or(lds_size);
                in_lds.insert(index, start);
                lds_size = start.saturating_add(symbol.st_size(LE));
            }
            for relocation in relocations {
                let symbol = symbols.symbols().get(relocation.r_sym(LE, false) as usize);
                let symbol = symbol.ok_or_else(|| invalid("a relocation names no symbol"))?;
                let address = match symbol.is_undefined(LE) && relocation.r_sym(LE, false) != 0 {
                    false if symbol.st_shndx(LE) == SHN_AMDGPU_LDS => {
                        in_lds[&relocation.r_sym(LE, false)]
                    }
                    true if symbols.symbol_name(LE, symbol)? == LINKED_LDS_SIZE.as_bytes() => {
                        lds_size
                    }
                    false => {
                        let base = bases.get(usize::from(symbol.st_shndx(LE)));
                        base.map_or(0, |base| IMAGE_ADDRESS + base)
                            .wrapping_add(symbol.st_value(LE))
                    }
                    true if symbol.is_weak() => 0,
                    true => {
                        let name = String::from_utf8_lossy(symbols.symbol_name(LE, symbol)?);
                        return Err(invalid(format!("the symbol `{name}` is not defined")));
                    }
                };
                let offset = bases[patched].saturating_add(relocation.r_offset.get(LE));
                let addend = has_addends.then(|| relocation.r_addend.get(LE));
                self.patch(relocation.r_type(LE, false), offset, address, addend)?;
            }
        }
        Ok(())
    }

    /// Applies one `R_AMDGPU_*` relocation. With no `addend`, the place holds it.
    fn patch(
        &mut self,
        kind: u32,
        offset: u64,
        symbol: u64,
        addend: Option<i64>,
    ) -> Result<(), LoadError> {
        let (shift, bytes) = match kind {
            0 => return Ok(()),
            1 | 4 | 6 | 7 | 8 | 10 => (0, 4),
            2 | 9 | 11 => (32, 4),
            3 | 5 | 13 => (0, 8),
            _ => return Err(invalid(format!("relocation type {kind} is not supported"))),
        };
        if offset.saturating_add(bytes) > self.image.len() as u64 {
            return Err(invalid("a relocation lies outside the image"));
        }
        let place = offset as usize..(offset + bytes) as usize;
        let held = self.image[place.clone()]
            .iter()
            .rev()
            .fold(0u64, |sum, &byte| sum << 8 | u64::from(byte));
        let addend =
            addend.unwrap_or(if bytes == 4 { i64::from(held as i32) } else { held as i64 });
        let target = match kind {
            7..=9 => {
                self.image.resize(self.image.len().next_multiple_of(8), 0);
                self.image.extend(symbol.to_le_bytes());
                IMAGE_ADDRESS + self.image.len() as u64 - 8
            }
            13 => IMAGE_ADDRESS,
            _ => symbol,
        };
        let origin = if matches!(kind, 4 | 5 | 7..=11) { IMAGE_ADDRESS + offset } else { 0 };
        let value = target.wrapping_add_signed(addend).wrapping_sub(origin) >> shift;
        self.image[place].copy_from_slice(&value.to_le_bytes()[..bytes as usize]);
        Ok(())
    }
}

/// Every metadata note together: a linker keeps one note for each object that it joins.
fn metadata(file: &File) -> Result<Metadata, LoadError> {
    let mut all = Metadata::default();
    for section in file.elf_section_table().iter() {
        let Some(mut notes) = section.notes(LE, file.data())? else { continue };
        while let Some(note) = notes.next()? {
            if note.name() == b"AMDGPU" && note.n_type(LE) == NT_AMDGPU_METADATA {
                let metadata: Metadata = rmp_serde::from_slice(note.desc())
                    .map_err(|error| invalid(format!("its metadata is malformed: {error}")))?;
                all.kernels.extend(metadata.kernels);
                all.printf_formats.extend(metadata.printf_formats);
                all.pipelines.extend(metadata.pipelines);
            }
        }
    }
    Ok(all)
}
