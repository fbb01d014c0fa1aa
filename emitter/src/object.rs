//! Puts compiled functions and data together as a listing, an object or a code object.

mod debug;
mod descriptor;
mod document;
mod graphics;
mod image;
mod link;
mod listing;
mod metadata;
mod relocatable;
mod resources;

use egisel_isa::abi::System;
use egisel_isa::{Feature, Inst, Target, op};
use egisel_mir::info::{Convention, Data, Kernel, Linkage, SymbolId, SymbolKind, Visibility};
use serde::Serialize;

use crate::error::Error;
use crate::platform::{Context, Platform};
use crate::post::Function;
use crate::relocation::{Relocation, RelocationKind};
use descriptor::Descriptor;
use image::{Contents, Image, Section, SectionId, Symbol};
use resources::Resources;

/// One function's figures. Registers and scratch include those of its callees.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Figures {
    pub name: String,
    pub instructions: u32,
    pub bytes: u32,
    /// With the special registers that the wave is charged for.
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    /// Bytes a lane.
    pub scratch: u32,
    /// Bytes a work-group.
    pub lds: u32,
    /// Waves per SIMD.
    pub waves: u32,
    /// The cycles that it takes to issue each instruction once.
    pub cycles: u32,
    /// What allows no more waves than that.
    pub limited_by: &'static str,
}

/// One line of a function's listing.
#[derive(Clone, Debug)]
pub struct ListedLine {
    pub text: String,
    /// The offset in the input of the IR instruction that it comes from.
    pub origin: Option<u32>,
    /// The file and line that the debug information gives for that.
    pub source: Option<(String, u32)>,
}

/// A compiled module.
#[derive(Clone, Debug)]
pub struct Module {
    target: Target,
    platform: Platform,
    linkage: Linkage,
    functions: Vec<Function>,
    resources: Vec<Resources>,
    /// What PAL's front end has said.
    pipeline: Option<document::Value>,
}

impl Module {
    /// Fails with the reason, and the index of the function that cannot run if one is to blame.
    pub fn new(
        context: &Context,
        functions: Vec<Function>,
    ) -> Result<Module, (Option<usize>, String)> {
        let pipeline = graphics::given_pipeline(context.linkage).map_err(|why| (None, why))?;
        let resources = resources::total(&functions, context).map_err(|(index, bytes)| {
let name = &context.linkage.symbols[functions[index].info.symbol.0 as usize].name;
            let most = context.target.most_scratch_bytes();
            let why = format!(
                "`{name}` and what it calls take {bytes} bytes of private memory, and a work-item has {most}"
            );
            (Some(index), why) })?;
        Ok(Module {
            target: context.target.clone(),
            platform: context.platform.clone(),
            linkage: context.linkage.clone(),
            pipeline,
            resources,
            functions,
        })
    }

    /// Says where a function has more registers than an attribute allows.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.functions.iter().zip(&self.resources).flat_map(|(function, resources)| {
            let (name, limits) = (self.name(function.info.symbol), function.info.register_limits);
            let counts = [("s", resources.sgprs(&self.target), limits.sgprs), ("v", resources.registers.vgprs, limits.vgprs)];
            counts.into_iter().filter_map(move |(bank, count, limit)| {
                let limit = limit.filter(|&limit| count > limit)?;
                Some(format!(
                    "`{name}` cannot keep to \"amdgpu-num-{bank}gpr\"=\"{limit}\": with its inputs and its calls it needs {count}"
                ))
            })
        })
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn statistics(&self) -> Vec<Figures> {
        self.functions
            .iter()
            .zip(&self.resources)
            .map(|(f, totals)| self.figures(f, totals))
            .collect()
    }

    /// Assembly text.
    pub fn listing(&self) -> String {
        let mut text = String::new();
        listing::write(self, &mut text).expect("a string takes any text");
        text
    }

    /// Each function's code as the listing has it, in the order of [`Module::statistics`].
    pub fn listed_lines(&self) -> Vec<Vec<ListedLine>> {
        self.functions.iter().map(|function| listing::lines(self, function)).collect()
    }

    /// A relocatable ELF object.
    pub fn object(&self) -> Vec<u8> {
        relocatable::write(&self.image())
    }

    /// A linked code object. This fails if the code needs a hidden symbol that it does not define.
    pub fn code_object(&self) -> Result<Vec<u8>, Error> {
        let lds_bytes = self.functions.iter().map(|function| function.info.lds_bytes).max();
        link::link(self.image(), lds_bytes.unwrap_or(0)).map_err(|link::Undefined(name)| {
            Error::Unsupported(format!(
                "`{name}` must be in the same code object but is not defined here; \
                 write a `.o` and link it with the object that defines it"
            ))
        })
    }

    fn name(&self, symbol: SymbolId) -> &str {
        &self.linkage.symbols[symbol.0 as usize].name
    }

    fn is_hsa(&self) -> bool {
        self.platform.system == System::Hsa
    }

    fn target_id(&self) -> String {
        format!("{}-{}", self.platform.triple(), self.target.id())
    }

    fn kernels(&self) -> impl Iterator<Item = (&Function, &Kernel, &Resources)> {
        self.functions.iter().zip(&self.resources).filter_map(|(function, resources)| {
            let Convention::Kernel(kernel) = &function.info.convention else { return None };
            Some((function, kernel, resources))
        })
    }

    /// Each alias, with what it names and how far into that.
    fn aliases(&self) -> impl Iterator<Item = (SymbolId, SymbolId, i64)> {
        (0..).zip(&self.linkage.symbols).filter_map(|(index, alias)| match alias.kind {
            SymbolKind::Alias { symbol, offset } => Some((SymbolId(index), symbol, offset)),
            _ => None,
        })
    }

    /// The other names under which a kernel can be launched.
    fn aliases_of(&self, kernel: &Function) -> impl Iterator<Item = SymbolId> {
        self.aliases().filter(|it| (it.1, it.2) == (kernel.info.symbol, 0)).map(|it| it.0)
    }

    fn figures(&self, function: &Function, resources: &Resources) -> Figures {
        let (waves, limited_by) = resources.waves(function, &self.target);
        Figures {
            name: self.name(function.info.symbol).to_owned(),
            instructions: function.lines().count() as u32,
            bytes: function.bytes.len() as u32,
            sgprs: resources.sgprs(&self.target),
            vgprs: resources.registers.vgprs,
            agprs: resources.registers.agprs,
            scratch: resources.scratch,
            lds: function.info.lds_bytes,
            waves,
            cycles: function
                .lines()
                .map(|line| u32::from(self.target.cycles(line.inst.def())))
                .sum(),
            limited_by,
        }
    }

    fn image(&self) -> Image {
        let symbol = |symbol: &egisel_mir::info::Symbol| {
            let (size, lds_align) = match symbol.kind {
                SymbolKind::Lds { size, align } => (size.into(), Some(align)),
                _ => (0, None),
            };
            let (name, binding, visibility) =
                (symbol.name.clone(), symbol.binding, symbol.visibility);
            Symbol { name, binding, visibility, place: None, size, lds_align }
        };
        let mut image = Image {
            os_abi: self.platform.os_abi(),
            // Code object version 2 was the first, and is numbered 0.
            abi_version: if self.is_hsa() { self.linkage.code_object_version as u8 - 2 } else { 0 },
            flags: self.target.elf_flags(),
            explicit_addends: self.is_hsa(),
            sections: Contents::standard(),
            symbols: self.linkage.symbols.iter().map(symbol).collect(),
        };
        self.add_code(&mut image);
        let (section, description) = match self.platform.system {
            System::Hsa => {
                self.add_descriptors(&mut image);
                (Section::Note, metadata::note(&metadata::document(self)))
            }
            System::Pal => (Section::Note, metadata::note(&graphics::pal_document(self))),
            System::Mesa => (Section::Configuration, graphics::mesa_configuration(self)),
        };
        image.append(section, 4, &description, description.len() as u64);
        for (index, symbol) in self.linkage.symbols.iter().enumerate() {
            if let SymbolKind::Data(data) = &symbol.kind {
                let (kind, name) = self.section_of(symbol);
                let section = image.named(kind, name);
                let offset =
                    image.append(section, data.align.max(1).into(), &data.bytes, data.size);
                image.define(index, section, offset, data.size);
                image.section_mut(section).relocations.extend(data_relocations(data, offset));
            }
        }
        for (alias, symbol, offset) in self.aliases() {
            let Symbol { place, size, .. } = image.symbols[symbol.0 as usize];
            if let Some((section, start)) = place {
                image.define(
                    alias.0 as usize,
                    section,
                    start.wrapping_add_signed(offset),
                    if offset == 0 { size } else { 0 },
                );
            }
        }
        if self.target.has(Feature::DumpCode) {
            let text = listing::disassembly(self);
            image.append(Section::Disassembly, 1, text.as_bytes(), text.len() as u64);
        }
        debug::add(self, &mut image);
        image
    }

    /// The kind and the name of the section that a function or a variable goes in.
    fn section_of<'a>(&self, symbol: &'a egisel_mir::info::Symbol) -> (Section, &'a str) {
        let usual = |symbol: &egisel_mir::info::Symbol| match &symbol.kind {
            SymbolKind::Data(data) => data_section(data),
            _ => Section::Text,
        };
        let Some(name) = symbol.section.as_deref() else {
            return (usual(symbol), usual(symbol).name());
        };
        let standard = [Section::Constants, Section::Data, Section::Zeros]
            .into_iter()
            .find(|kind| kind.name() == name);
        // One variable that is written makes the whole section writable.
        let members = self.linkage.symbols.iter().filter(|other| other.section == symbol.section);
        let is_written = name.starts_with(".data.") || name.starts_with(".bss.");
        let least = if is_written { Section::Data } else { Section::Constants };
        (
            standard.unwrap_or_else(|| members.map(usual).fold(least, Ord::max).min(Section::Data)),
            name,
        )
    }

    /// The bytes in a line of the instruction cache.
    fn cache_line(&self) -> u64 {
        if self.target.has(egisel_isa::Feature::Gfx11Insts) { 128 } else { 64 }
    }

    /// The instruction that follows the code, up to a cache line and then this many times, so
    /// that the hardware may fetch ahead. Mesa adds its own.
    fn padding(&self) -> Option<(u32, u32)> {
        let opcode = if self.target.supports(op::S_CODE_END) { op::S_CODE_END } else { op::S_NOP };
        let mut bytes = Vec::new();
        Inst::immediate(opcode, 0).encode(&self.target, &mut bytes).ok()?;
        let is_needed = self.target.prefetched_words > 0 && self.platform.system != System::Mesa;
        is_needed
            .then_some((u32::from_le_bytes(bytes.try_into().ok()?), self.target.prefetched_words))
    }

    fn add_code(&self, image: &mut Image) {
        let mut nop = Vec::new();
        Inst::immediate(op::S_NOP, 0)
            .encode(&self.target, &mut nop)
            .expect("every target has s_nop");
        image.append(Section::Text, 4, &[], 0);
        for function in &self.functions {
            let (align, size) = (entry_alignment(function), function.bytes.len() as u64);
            let index = function.info.symbol.0 as usize;
            let (kind, name) = self.section_of(&self.linkage.symbols[index]);
            let section = image.named(kind, name);
            while !image.section(section).size.is_multiple_of(align) {
                image.append(section, 4, &nop, 4);
            }
            let start = image.append(section, align, &function.bytes, size);
            image.define(index, section, start, size);
            let moved = |r: &Relocation| Relocation { offset: start + r.offset, ..*r };
            image.section_mut(section).relocations.extend(function.relocations.iter().map(moved));
        }
        let Some((word, count)) = self.padding() else { return };
        for section in (0..image.sections.len()).map(SectionId) {
            let Contents { kind: Section::Text, size: unaligned, .. } = *image.section(section)
            else {
                continue;
            };
            let words =
                (unaligned.next_multiple_of(self.cache_line()) - unaligned) / 4 + u64::from(count);
            image.append(section, 4, &word.to_le_bytes().repeat(words as usize), 4 * words);
        }
    }

    fn add_descriptors(&self, image: &mut Image) {
        for (function, _, resources) in self.kernels() {
            let bytes = Descriptor::new(function, resources, &self.target).bytes();
            let size = descriptor::SIZE as u64;
            let offset = image.append(Section::Constants, size, &bytes, size);
            let symbol = function.info.symbol.0 as usize;
            image.section_mut(Section::Constants).relocations.push(Relocation {
                offset: offset + descriptor::ENTRY_OFFSET,
                kind: RelocationKind::Relative64,
                symbol,
                addend: descriptor::ENTRY_OFFSET as i64,
            });
            let code = &mut image.symbols[symbol];
            let place = Some((Section::Constants.into(), offset));
            let descriptor = Symbol { name: format!("{}.kd", code.name), place, size, ..*code };
            // The distance to the code is fixed at link time, so nothing may replace the code.
            if code.visibility == Visibility::Default {
                code.visibility = Visibility::Protected;
            }
            image.symbols.push(descriptor);
            for alias in self.aliases_of(function) {
                let code = &image.symbols[alias.0 as usize];
                image.symbols.push(Symbol {
                    name: format!("{}.kd", code.name),
                    place,
                    size,
                    ..*code
                });
            }
        }
    }
}

fn entry_alignment(function: &Function) -> u64 {
    let least =
        if matches!(function.info.convention, Convention::Callable { .. }) { 4 } else { 256 };
    function.info.align.unwrap_or(least).max(least).into()
}

/// A constant that holds addresses is written once, by the loader, so it lies with the data.
fn data_section(data: &Data) -> Section {
    match (data.writable, data.pointers.is_empty()) {
        (false, true) => Section::Constants,
        (true, true) if data.bytes.iter().all(|&byte| byte == 0) => Section::Zeros,
        _ => Section::Data,
    }
}

/// The addresses in a variable that lies at `start`.
fn data_relocations(data: &Data, start: u64) -> impl Iterator<Item = Relocation> {
    data.pointers.iter().map(move |pointer| Relocation {
        offset: start + pointer.offset,
        kind: if pointer.bytes == 8 {
            RelocationKind::Absolute64
        } else {
            RelocationKind::Absolute32
        },
        symbol: pointer.symbol.0 as usize,
        addend: pointer.addend,
    })
}
