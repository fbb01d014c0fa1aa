//! A probe for each ALU instruction that a rule selects. The proofs rest on these meanings.

use std::fmt::Write;

use egisel_isa::{Def, Element as Format, Feature, File, Flags, Inst, Kind, Matrix, Modifiers};
use egisel_isa::{Number, Opcode, Operand, OperandDef, Reg, Slot, Target, Unit, variant};
use egisel_launch::Element;
use egisel_rule_lang::RuleSet;

use super::probe::{Input, Output, Probe, Sharing};
use super::values::Values;
use crate::cli::fuzz::reach::selected_opcodes;

pub fn probes(target: &Target, rules: &RuleSet) -> impl Iterator<Item = Probe> {
    let opcodes = selected_opcodes(rules).into_iter();
    opcodes
        .filter(|&opcode| target.supports(opcode) && is_arithmetic(opcode.def()))
        .map(|opcode| probe(target, opcode))
}

/// Whether its results depend on its registers alone.
fn is_arithmetic(def: &Def) -> bool {
    let is_plain = |it: &OperandDef| !matches!(it.kind, Kind::Literal | Kind::Fixed(Reg::M0));
    matches!(def.unit(), Unit::Salu | Unit::Valu)
        && def.variant & !variant::TIED == 0
        && !def.results.is_empty()
        && !def.sources.is_empty()
        && !def.has_side_effects()
        && !def.has(Flags::SIMM16.with(Flags::INTERPOLATES))
        && def.operands().all(is_plain)
}

fn integers(dwords: u8) -> String {
    match dwords {
        1 | 2 => format!("i{}", 32 * dwords),
        _ => format!("<{dwords} x i32>"),
    }
}

/// Small numbers, whose products and sums are exact.
fn small(format: Format) -> Values {
    match format {
        Format::F16 => Values::Among(2, &[0, 0x3c00, 0xbc00, 0x4000, 0x4200]),
        Format::Bf16 => Values::Among(2, &[0, 0x3f80, 0xbf80, 0x4000, 0x4040]),
        Format::F32 | Format::Xf32 => {
            Values::Among(4, &[0, 0x3f80_0000, 0xbf80_0000, 0x4000_0000, 0x4040_0000])
        }
        Format::F64 => Values::Among(8, &[0, 0x3ff << 52, 0xbff << 52, 0x400 << 52, 0x4008 << 48]),
        Format::I4 | Format::I8 | Format::I32 => Values::Among(1, &[0, 1, 0x23, 0x7f, 0xf1]),
        _ => Values::Among(1, &[0, 0x40, 0xc0, 0x44, 0x48]),
    }
}

fn matrix_values(matrix: &Matrix, slot: Slot) -> Values {
    match slot {
        Slot::Src0 | Slot::Src1 => {
            small(matrix.factors(&Modifiers::NONE)[usize::from(slot == Slot::Src1)])
        }
        Slot::Scale0 | Slot::Scale1 => Values::Among(1, &[126, 127, 128]),
        // Each two indices of a sparse product must ascend.
        Slot::Src2 if matrix.is_sparse() => Values::Among(1, &[0x48, 0xc9, 0xde, 0xe4, 0x9d]),
        _ => small(matrix.result),
    }
}

/// The size of the floats that an operand holds, if it holds any.
fn float_bytes(operand: &OperandDef) -> Option<usize> {
    match operand.number {
        Number::Float | Number::Mixed => Some(usize::from(operand.bits / 8)),
        Number::PackedFloat => Some(usize::from(operand.bits / 16)),
        _ => None,
    }
    .filter(|bytes| [2, 4, 8].contains(bytes))
}

/// Gives out registers, two apart at least so that every tuple is aligned.
struct Registers<'a> {
    target: &'a Target,
    def: &'a Def,
    next: [u16; 2],
}

impl Registers<'_> {
    fn take(&mut self, operand: &OperandDef) -> Operand {
        let dwords = match self.def.matrix.filter(|_| operand.bits == 0) {
            Some(matrix) => matrix.dwords(operand.slot, self.target, &Modifiers::NONE),
            None => operand.dwords(self.target),
        };
        let is_factor = matches!(operand.slot, Slot::Src0 | Slot::Src1);
        let in_agprs = operand.file == File::Agpr
            || operand.file == File::Either
                && !is_factor
                && !self.target.has(Feature::UnifiedVectorFile);
        let (bank, register): (usize, fn(u16) -> Reg) = match operand.kind {
            Kind::Scc => return Operand::SCC,
            // A lane's number in M0 leaves the constant bus to the value.
            Kind::Scalar if self.def.has(Flags::IGNORES_EXEC) && operand.slot == Slot::Src1 => {
                return Operand::Reg(Reg::M0, 1);
            }
            Kind::Fixed(register) => return Operand::Reg(register, self.target.mask_dwords()),
            Kind::Vgpr | Kind::Any => (1, if in_agprs { Reg::agpr } else { Reg::vgpr }),
            _ => (0, Reg::sgpr),
        };
        self.next[bank] += u16::from(dwords).next_multiple_of(4);
        Operand::Reg(register(self.next[bank] - u16::from(dwords).next_multiple_of(4)), dwords)
    }
}

fn probe(target: &Target, opcode: Opcode) -> Probe {
    /// SCC comes from and goes to these.
    const CONDITIONS: [Operand; 2] = [Operand::sgpr(60, 1), Operand::sgpr(61, 1)];
    let def = opcode.def();
    let mut registers = Registers { target, def, next: [20, 8] };
    let results: Vec<_> = def.results.iter().map(|result| registers.take(result)).collect();
    let mut sources: Vec<_> = (def.sources.iter())
        .map(|source| {
            source.tied.map_or_else(|| registers.take(source), |to| results[usize::from(to)])
        })
        .collect();
    if def.has(Flags::REPEATS_SOURCE) {
        sources[0] = sources[1];
    }
    let mut text =
        Inst::new(opcode, &results, &sources, Modifiers::NONE).display(target).to_string();
    if sources.contains(&Operand::SCC) {
        text = format!("s_bitcmp1_b32 {}, 0\\0A{text}", CONDITIONS[0]);
    }
    if results.contains(&Operand::SCC) {
        text += &format!("\\0As_cselect_b32 {}, 1, 0", CONDITIONS[1]);
    }

    let (mut inputs, mut outputs, mut constraints) = (Vec::new(), Vec::new(), Vec::new());
    for (result, &register) in def.results.iter().zip(&results) {
        let register = if register == Operand::SCC { CONDITIONS[1] } else { register };
        let element = match float_bytes(result) {
            Some(2) => Element::F16,
            Some(4) => Element::F32,
            Some(_) => Element::F64,
            None => Element::U32,
        };
        let dwords = register.span().len();
        outputs.push(Output { llvm_type: integers(dwords as u8), bytes: 4 * dwords, element });
        constraints.push(format!("=&{{{register}}}"));
    }
    // What a 16-bit result does to the other half of its register is a belief too.
    let half =
        def.results.iter().zip(&results).filter(|(it, _)| it.bits == 16 && it.kind == Kind::Vgpr);
    let mut filled = Vec::new();
    for (source, &register) in def.sources.iter().zip(&sources).chain(half) {
        let register = if register == Operand::SCC { CONDITIONS[0] } else { register };
        if filled.contains(&register) {
            continue;
        }
        filled.push(register);
        let (bytes, is_factor) =
            (4 * register.span().len(), matches!(source.slot, Slot::Src0 | Slot::Src1));
        let values = match (def.matrix, float_bytes(source)) {
            (Some(matrix), _) => matrix_values(matrix, source.slot),
            (None, Some(size)) => Values::Floats(size),
            (None, None) => Values::Integers(bytes.min(if bytes == 8 { 8 } else { 4 })),
        };
        let repeats = def.matrix.is_some_and(Matrix::is_rdna) && !target.has(Feature::Gfx12Insts);
        let sharing = match source.kind {
            Kind::Vgpr | Kind::Any if repeats && is_factor => Sharing::Rows,
            Kind::Vgpr | Kind::Any => Sharing::None,
            _ => Sharing::Group,
        };
        inputs.push(Input { llvm_type: integers(bytes as u8 / 4), bytes, values, sharing });
        let result = results.iter().position(|&result| result == register);
        constraints.push(result.map_or_else(|| format!("{{{register}}}"), |at| at.to_string()));
    }
    constraints.push("~{scc}".into());

    let body = call(&text, &constraints, &inputs, &outputs);
    let (group, groups) = match def.unit() {
        Unit::Salu => (1, 64),
        _ if def.matrix.is_some() => (target.wave_size, 2),
        _ => (target.wave_size, 512 / target.wave_size),
    };
    // The manuals allow an ulp from the exact value, and 2^29 in an f64. The emulator rounds the exact one.
    let ulp = match def.results[0].bits {
        _ if !def.has(Flags::TRANSCENDENTAL) => 0.0,
        64 => f64::from(1 << 29),
        _ => 1.0,
    };
    let (name, [definitions, attributes]) = (def.name.to_owned(), <_>::default());
    Probe { name, inputs, outputs, body, definitions, attributes, group, groups, ulp, abs: 0.0 }
}

fn call(text: &str, constraints: &[String], inputs: &[Input], outputs: &[Output]) -> String {
    let arguments =
        inputs.iter().enumerate().map(|(n, input)| format!("{} %in{n}", input.llvm_type));
    let (arguments, constraints) =
        (arguments.collect::<Vec<_>>().join(", "), constraints.join(","));
    let asm = format!("asm sideeffect \"{text}\", \"{constraints}\"({arguments})");
    let types = outputs.iter().map(|output| &output.llvm_type[..]).collect::<Vec<_>>().join(", ");
    if outputs.len() == 1 {
        return format!("  %out0 = call {types} {asm}\n");
    }
    let mut body = format!("  %all = call {{{types}}} {asm}\n");
    for n in 0..outputs.len() {
        let _ = writeln!(body, "  %out{n} = extractvalue {{{types}}} %all, {n}");
    }
    body
}
