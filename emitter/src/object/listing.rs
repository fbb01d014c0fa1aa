//! A module as assembly text, which `llvm-mc` turns into the same bytes as our own object.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};

use egisel_isa::abi::System;
use egisel_mir::info::{Binding, Convention, Data, SymbolId, SymbolKind, Visibility};

use super::descriptor::Descriptor;
use super::image::Section;
use super::{ListedLine, Module, Resources, debug, entry_alignment, graphics, metadata};
use crate::line::{Line, Tag};
use crate::post::Function;
use crate::relocation::{Relocation, RelocationKind};

/// Where a disassembly's comments start.
const WORDS_COLUMN: usize = 72;

/// A symbol's name, in quotes unless the assembler would read it as that name without them.
struct Name<'a>(&'a str);

/// Beginnings of the words that mean something among an instruction's operands.
const RESERVED: [&str; 12] = [
    "vcc",
    "exec",
    "scc",
    "m0",
    "src_",
    "flat_scratch",
    "xnack",
    "off",
    "null",
    "lds_direct",
    "shared_",
    "private_",
];

impl Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = self.0;
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c))
            && !["s", "v", "a", "acc", "ttmp", "tba", "tma", "abs", "neg", "lit", "sext"]
                .contains(&stem)
            && !RESERVED.iter().any(|word| name.starts_with(word));
        if is_plain {
            return f.write_str(name);
        }
        f.write_char('"')?;
        for c in name.chars() {
            match c {
                '"' | '\\' => write!(f, "\\{c}")?,
                _ => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}

pub fn write(module: &Module, out: &mut String) -> fmt::Result {
    writeln!(out, "\t.amdgcn_target \"{}\"", module.target_id())?;
    if module.is_hsa() {
        writeln!(out, "\t.amdhsa_code_object_version {}", module.linkage.code_object_version)?;
    }
    for (function, resources) in module.functions.iter().zip(&module.resources) {
        write_function(module, function, resources, out)?;
    }
    if let Some((word, count)) = module.padding() {
        let symbols =
            module.functions.iter().map(|f| &module.linkage.symbols[f.info.symbol.0 as usize]);
        let sections = symbols.map(|symbol| module.section_of(symbol));
        for section in
            sections.chain([(Section::Text, Section::Text.name())]).collect::<BTreeSet<_>>()
        {
            write_section(section, out)?;
            writeln!(
                out,
                "\t.p2alignl {}, {word:#x}\n\t.fill {count}, 4, {word:#x}",
                module.cache_line().ilog2()
            )?;
        }
    }
    for (index, symbol) in module.linkage.symbols.iter().enumerate() {
        match &symbol.kind {
            SymbolKind::Function | SymbolKind::Alias { .. } => {}
            SymbolKind::Data(data) => write_data(module, SymbolId(index as u32), data, out)?,
            SymbolKind::Lds { size, align } => {
                write_attributes(module, SymbolId(index as u32), out)?;
                writeln!(out, "\t.amdgpu_lds {}, {size}, {align}", Name(&symbol.name))?;
            }
            _ => write_attributes(module, SymbolId(index as u32), out)?,
        }
    }
    write_aliases(module, out)?;
    write_debug_sections(module, out)?;
    let (directive, document) = match module.platform.system {
        System::Hsa => ("amdgpu_metadata", metadata::document(module)),
        System::Pal => ("amdgpu_pal_metadata", graphics::pal_document(module)),
        System::Mesa => {
            let bytes = graphics::mesa_configuration(module);
            writeln!(out, "\n\t.section {},\"\",@progbits", Section::Configuration.name())?;
            return write_bytes(&bytes, 0..bytes.len() as u64, out);
        }
    };
    writeln!(out, "\n\t.{directive}")?;
    document.write_yaml(out);
    writeln!(out, "\t.end_{directive}")
}

fn write_aliases(module: &Module, out: &mut String) -> fmt::Result {
    for (alias, symbol, offset) in module.aliases() {
        let is_kernel =
            module.is_hsa() && offset == 0 && module.kernels().any(|it| it.0.info.symbol == symbol);
        for suffix in ["", ".kd"].iter().take(1 + usize::from(is_kernel)) {
            let [name, other] = [alias, symbol].map(|id| format!("{}{suffix}", module.name(id)));
            write_binding(&module.linkage.symbols[alias.0 as usize], &name, out)?;
            writeln!(
                out,
                "\t.set {}, {}",
                Name(&name),
                reference(&other, RelocationKind::Absolute64, offset)
            )?;
        }
    }
    Ok(())
}

fn write_debug_sections(module: &Module, out: &mut String) -> fmt::Result {
    if module.linkage.sources.files.is_empty() || module.functions.is_empty() {
        return Ok(());
    }
    let image = module.image();
    for section in [Section::Abbreviations, Section::Units, Section::Lines] {
        let (name, contents) = (section.name(), image.section(section));
        writeln!(out, "\n\t.section {name},\"\",@progbits\n{}:", Name(&debug::label(section)))?;
        let name = |symbol: usize| image.symbols[symbol].name.as_str();
        write_contents(&contents.bytes, contents.size, contents.relocations.clone(), name, out)?;
    }
    Ok(())
}

fn write_section((kind, name): (Section, &str), out: &mut String) -> fmt::Result {
    let flags = match kind {
        _ if name == kind.name() => return writeln!(out, "\n\t{name}"),
        Section::Text => "ax",
        Section::Data => "aw",
        _ => "a",
    };
    writeln!(out, "\n\t.section \"{name}\",\"{flags}\",@progbits")
}

fn write_attributes(module: &Module, id: SymbolId, out: &mut String) -> fmt::Result {
    write_binding(&module.linkage.symbols[id.0 as usize], module.name(id), out)
}

fn write_binding(symbol: &egisel_mir::info::Symbol, name: &str, out: &mut String) -> fmt::Result {
    let binding = match symbol.binding {
        Binding::Local => None,
        Binding::Global => Some("globl")
            .filter(|_| !matches!(symbol.kind, SymbolKind::External | SymbolKind::Patched)),
        Binding::Weak => Some("weak"),
    };
    let visibility = match symbol.visibility {
        Visibility::Default => None,
        Visibility::Hidden => Some("hidden"),
        Visibility::Protected => Some("protected"),
    };
    binding
        .into_iter()
        .chain(visibility)
        .try_for_each(|word| writeln!(out, "\t.{word} {}", Name(name)))
}

fn write_function(
    module: &Module,
    function: &Function,
    resources: &Resources,
    out: &mut String,
) -> fmt::Result {
    let id = function.info.symbol;
    let name = Name(module.name(id));
    write_section(module.section_of(&module.linkage.symbols[id.0 as usize]), out)?;
    write_attributes(module, id, out)?;
    writeln!(
        out,
        "\t.p2align {}\n\t.type {name},@function\n{name}:",
        entry_alignment(function).ilog2()
    )?;
    write_code(module, function, false, out)?;
    writeln!(out, "\t.size {name}, .-{name}")?;
    let figures = module.figures(function, resources);
    writeln!(
        out,
        "; {} instructions, {} bytes, {} SGPRs, {} VGPRs, {} bytes of scratch, {} bytes of LDS\n; Occupancy: {}",
        figures.instructions,
        figures.bytes,
        figures.sgprs,
        figures.vgprs,
        figures.scratch,
        figures.lds,
        figures.waves
    )?;
    if let (Convention::Kernel(_), true) = (&function.info.convention, module.is_hsa()) {
        writeln!(out, "\n\t.rodata\n\t.p2align 6\n\t.amdhsa_kernel {name}")?;
        Descriptor::new(function, resources, &module.target).write_directives(out);
        out.push_str("\t.end_amdhsa_kernel\n");
    }
    Ok(())
}

/// A function's labels and instructions, each with where it comes from.
pub fn lines(module: &Module, function: &Function) -> Vec<ListedLine> {
    let (mut text, sources) = (String::new(), &module.linkage.sources);
    let _ = write_code(module, function, false, &mut text);
    let mut origins = function.lines().map(|line| line.inst.origin);
    let listed = |text: &str| {
        let origin =
            text.starts_with('\t').then(|| origins.next()).flatten().filter(|origin| origin.0 != 0);
        let place = origin.and_then(|origin| sources.locate(origin));
        let source = place.map(|place| (sources.files[place.file as usize].1.clone(), place.line));
        ListedLine { text: text.to_owned(), origin: origin.map(|origin| origin.0), source }
    };
    text.lines().filter(|line| !line.starts_with(';')).map(listed).collect()
}

/// The contents of `.AMDGPU.disasm`: each instruction, with its words in a comment.
pub fn disassembly(module: &Module) -> String {
    let mut text = String::new();
    for function in &module.functions {
        let _ = writeln!(text, "{}:", Name(module.name(function.info.symbol)));
        let _ = write_code(module, function, true, &mut text);
    }
    text
}

fn write_code(
    module: &Module,
    function: &Function,
    with_words: bool,
    out: &mut String,
) -> fmt::Result {
    let mut words = function.bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
    let label = |block| format!(".LBB{}_{block}", function.info.symbol.0);
    let (sources, mut last_place) = (&module.linkage.sources, None);
    let mut named = vec![false; function.blocks.len()];
    function
        .blocks
        .iter()
        .flatten()
        .filter_map(Line::target)
        .for_each(|block| named[block as usize] = true);
    for (index, block) in function.blocks.iter().enumerate() {
        if named[index] {
            writeln!(out, "{}:", label(index as u32))?;
        }
        for Line { inst, tag } in block.iter().filter(|line| with_words || line.tag != Tag::Padding)
        {
            if let Some(place) = sources.locate(inst.origin)
                && last_place.replace(place) != Some(place)
            {
                let file = sources.files[place.file as usize].1.escape_debug();
                writeln!(out, "; {file}:{}:{}", place.line, place.column)?;
            }
            let (text, start) = (inst.display(&module.target), out.len());
            match *tag {
                Tag::Branch(block) => write!(out, "\t{}", text.with_symbol(&label(block)))?,
                Tag::Distance { block, gap } => {
                    let gap = if gap > 0 { format!("+{gap}") } else { String::new() };
                    let distance = format!("({}-.{gap})&0xffffffff", label(block));
                    write!(out, "\t{}", text.with_symbol(&distance))?;
                }
                Tag::Relocated { symbol, kind, addend } => {
                    let operand = reference(module.name(symbol), kind, addend.into());
                    write!(out, "\t{}", text.with_symbol(&operand))?;
                }
                _ => write!(out, "\t{text}")?,
            }
            if with_words {
                out.extend(std::iter::repeat_n(
                    ' ',
                    WORDS_COLUMN.saturating_sub(out.len() - start),
                ));
                out.push_str(" ;");
                let count = inst.size(&module.target).unwrap_or(0) as usize / 4;
                words.by_ref().take(count).try_for_each(|word| write!(out, " {word:08X}"))?;
            }
            out.push('\n');
        }
        if !with_words && block.last().is_some_and(|line| line.tag == Tag::Padding) {
            out.push_str(" .p2align 8\n");
        }
    }
    Ok(())
}

fn reference(name: &str, kind: RelocationKind, addend: i64) -> String {
    let specifier = match kind {
        RelocationKind::AbsoluteLow => "@abs32@lo",
        RelocationKind::AbsoluteHigh => "@abs32@hi",
        RelocationKind::SlotLow => "@gotpcrel32@lo",
        RelocationKind::SlotHigh => "@gotpcrel32@hi",
        RelocationKind::RelativeLow => "@rel32@lo",
        RelocationKind::RelativeHigh => "@rel32@hi",
        _ => "",
    };
    let name = Name(name);
    if addend == 0 { format!("{name}{specifier}") } else { format!("{name}{specifier}{addend:+}") }
}

fn write_data(module: &Module, id: SymbolId, data: &Data, out: &mut String) -> fmt::Result {
    let name = Name(module.name(id));
    let section = module.section_of(&module.linkage.symbols[id.0 as usize]);
    write_section(section, out)?;
    write_attributes(module, id, out)?;
    writeln!(out, "\t.p2align {}\n\t.type {name},@object\n{name}:", data.align.max(1).ilog2())?;
    let bytes = if section.0 == Section::Zeros { &[] } else { &data.bytes[..] };
    let relocations = super::data_relocations(data, 0).collect();
    write_contents(
        bytes,
        data.size,
        relocations,
        |symbol| module.name(SymbolId(symbol as u32)),
        out,
    )?;
    writeln!(out, "\t.size {name}, {}", data.size)
}

/// Writes bytes, some of which are the addresses of symbols.
fn write_contents<'a>(
    bytes: &[u8],
    size: u64,
    mut relocations: Vec<Relocation>,
    name: impl Fn(usize) -> &'a str,
    out: &mut String,
) -> fmt::Result {
    relocations.sort_by_key(|relocation| relocation.offset);
    let mut written = 0;
    for Relocation { offset, kind, symbol, addend } in relocations {
        write_bytes(bytes, written..offset, out)?;
        let directive = if kind.bytes() == 8 { "quad" } else { "long" };
        writeln!(out, "\t.{directive} {}", reference(name(symbol), kind, addend))?;
        written = offset + kind.bytes() as u64;
    }
    write_bytes(bytes, written..size, out)
}

/// Writes a range of a variable, which is zero past the end of `bytes`.
fn write_bytes(bytes: &[u8], range: std::ops::Range<u64>, out: &mut String) -> fmt::Result {
    let clamp = |offset: u64| offset.min(bytes.len() as u64) as usize;
    let given = &bytes[clamp(range.start)..clamp(range.end)];
    let (words, rest) = given.as_chunks::<4>();
    for row in words.chunks(8) {
        let row: Vec<_> =
            row.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word))).collect();
        writeln!(out, "\t.long {}", row.join(", "))?;
    }
    rest.iter().try_for_each(|byte| writeln!(out, "\t.byte {byte:#04x}"))?;
    match range.end - range.start - given.len() as u64 {
        0 => Ok(()),
        zeros => writeln!(out, "\t.zero {zeros}"),
    }
}
