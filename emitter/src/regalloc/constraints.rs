//! Isolates each demand that an instruction makes of a register in a variable of its own, joined
//! to the real one by a copy. Every demand can then be met, and coalescing removes most copies.

use egisel_isa::{self as isa, Format, Kind, Opcode, OperandDef, Source, Target, Unit};
use egisel_mir::Operand;
use smallvec::SmallVec;

use crate::lir::{Bank, Mode, Op, Program, Step};

pub fn run(program: &mut Program, target: &Target) {
    let is_demanding = |operand: &OperandDef| {
        matches!(operand.kind, Kind::Mask | Kind::Fixed(_)) || operand.tied.is_some()
    };
    for index in 0..program.blocks.len() {
        let old = std::mem::take(&mut program.blocks[index].steps);
        let mut steps = Vec::with_capacity(old.len() + old.len() / 8);
        for mut step in old {
            match step.op {
                Op::Machine(opcode) if let Some(index) = even_source(opcode, target) => {
                    make_even(program, &mut step.operands[index], &mut steps);
                    isolate(program, target, opcode, step, &mut steps);
                }
                Op::Machine(opcode) if isa::is_narrow_gather(target, opcode, &step.modifiers) => {
                    let four = program.temporary(program[step.results[0]].bank, 4);
                    let filled = Operand::Reg(egisel_mir::Slice { reg: four, first: 0, words: 2 });
                    let result = std::mem::replace(&mut step.results[0], four);
                    let copy = Step { mode: step.mode, ..Step::copy(result, filled) };
                    steps.extend([step, copy]);
                }
                Op::Machine(opcode)
                    if opcode.def().has(isa::Flags::TRANSCENDENTAL)
                        && opcode.def().results[0].kind == Kind::Sgpr =>
                {
                    program[step.results[0]].shuns_vcc = true;
                    steps.push(step);
                }
                Op::Machine(opcode)
                    if opcode.def().results.iter().any(is_demanding)
                        || opcode.def().sources.iter().any(is_demanding) =>
                {
                    isolate(program, target, opcode, step, &mut steps);
                }
                _ => steps.push(step),
            }
        }
        program.blocks[index].steps = steps;
    }
}

/// The source that must start at an even VGPR, though it may be one word. A shift's amount then
/// cannot be in the last VGPR that the wave has.
fn even_source(opcode: Opcode, target: &Target) -> Option<usize> {
    use isa::op::{V_ASHRREV_I64, V_LSHLREV_B64, V_LSHRREV_B64};
    match opcode {
        _ if target.vgpr_tuple_alignment == 1 => None,
        V_LSHLREV_B64 | V_LSHRREV_B64 | V_ASHRREV_I64 => {
            target.has(isa::Feature::Shift64HighRegBug).then_some(0)
        }
        _ if opcode.def().format == Format::Mimg
            || opcode.def().variant & isa::variant::GDS != 0 =>
        {
            opcode.def().source_index(isa::Slot::Addr)
        }
        _ => None,
    }
}

fn make_even(program: &mut Program, operand: &mut Operand, steps: &mut Vec<Step>) {
    if let Operand::Reg(slice) = *operand
        && slice.words == 1
        && program[slice.reg].bank.family() != Bank::Scalar
    {
        let bank = program[slice.reg].bank.family();
        let reg = program.temporary(bank, 2);
        let mode = if bank == Bank::Whole { Mode::Whole } else { Mode::Normal };
        steps.push(Step {
            mode,
            ..Step::new(Op::Copy, &[reg], &[*operand, Operand::Undef { words: 1 }])
        });
        *operand = Operand::Reg(egisel_mir::Slice { reg, first: 0, words: 1 });
    }
}

fn isolate(
    program: &mut Program,
    target: &Target,
    opcode: Opcode,
    mut step: Step,
    steps: &mut Vec<Step>,
) {
    let def = opcode.def();
    let needs_vcc = def.unit() == Unit::Valu && needs_vcc(program, target, opcode, &step);
    let place = |operand: &OperandDef| match operand.kind {
        Kind::Fixed(reg) if reg == isa::Reg::VCC => Some((reg.0, target.mask_dwords())),
        Kind::Fixed(reg) => Some((reg.0, operand.dwords(target))),
        Kind::Mask if needs_vcc => Some((isa::Reg::VCC.0, target.mask_dwords())),
        _ => None,
    };
    let shortens =
        |operand: &OperandDef| operand.kind == Kind::Mask && def.format_on(target) != Format::Vop3;
    for (wanted, operand) in def.sources.iter().zip(&mut step.operands) {
        let isolated = match (place(wanted), wanted.tied, *operand) {
            (.., Operand::Off) => continue,
            (Some((place, words)), ..) => program.fixed(Bank::Scalar, words, place),
            (_, Some(result), _) => {
                let result = program[step.results[usize::from(result)]];
                program.temporary(result.bank, result.words)
            }
            // Any register would do, but for the result's.
            (.., Operand::Undef { words })
                if matches!(wanted.kind, Kind::Vgpr | Kind::Any)
                    && (def.matrix.is_some() || def.results.iter().any(|it| it.early_clobber)) =>
            {
                *operand = Operand::Const { bits: 0, words };
                match wanted.slot == isa::Slot::Src2 && wanted.file == isa::File::Either {
                    true => program.temporary(program[step.results[0]].bank, words),
                    false => program.temporary(Bank::Vector, words),
                }
            }
            (.., Operand::Const { .. }) if wanted.kind == Kind::Mask => {
                program.temporary(Bank::Scalar, target.mask_dwords())
            }
            (.., Operand::Reg(slice)) if shortens(wanted) => {
                program[slice.reg].vcc_gain = program[slice.reg].vcc_gain.saturating_add(1);
                continue;
            }
            _ => continue,
        };
        let value = match *operand {
            Operand::Const { bits, .. } => Operand::Const { bits, words: program[isolated].words },
            Operand::Reg(slice) => Operand::Reg(egisel_mir::Slice {
                words: slice.words.min(program[isolated].words),
                ..slice
            }),
            other => other,
        };
        let mode = if program[isolated].bank == Bank::Whole { Mode::Whole } else { Mode::Normal };
        steps.push(Step { mode, ..Step::copy(isolated, value) });
        *operand = program.all_of(isolated);
    }
    let mut after = Step::parallel();
    for (wanted, result) in def.results.iter().zip(&mut step.results) {
        if let Some((place, words)) = place(wanted) {
            let isolated = program.fixed(Bank::Scalar, words, place);
            after.add(std::mem::replace(result, isolated), program.all_of(isolated));
        } else if shortens(wanted) {
            program[*result].vcc_gain = program[*result].vcc_gain.saturating_add(1);
        }
    }
    steps.push(step);
    after.append_to(steps);
}

fn needs_vcc(program: &Program, target: &Target, opcode: Opcode, step: &Step) -> bool {
    let def = opcode.def();
    if !def.operands().any(|operand| operand.kind == Kind::Mask) {
        return false;
    }
    let sources = def.sources.iter().zip(&step.operands).map(|(wanted, operand)| match *operand {
        Operand::Reg(slice) if program[slice.reg].bank.family() != Bank::Scalar => Source::Vgpr,
        Operand::Reg(slice) => Source::Sgpr(slice.reg.0 << 5 | u32::from(slice.first)),
        Operand::Off => Source::Off,
        _ if wanted.kind == Kind::Mask => Source::Sgpr(u32::MAX),
        Operand::Exec => Source::Sgpr(u32::MAX),
        Operand::Const { bits, .. } => Source::Const(bits),
        Operand::Undef { .. } => Source::Vgpr,
    });
    let sources: SmallVec<[Source; isa::MAX_OPERANDS]> = sources.collect();
    isa::fit(target, opcode, &sources, &step.modifiers).is_ok_and(|fit| fit.needs_vcc)
}
