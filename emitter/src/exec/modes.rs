//! Decides which steps run under another mask than their block's.
//!
//! What a whole-wave value is computed from runs with every lane on, and is kept in registers that
//! no ordinary value ever shares. What a shader does to memory runs without its helper lanes. The
//! switches themselves are written after allocation, so spill code always gets the block's mask.

use egisel_isa::{Access, Def, Format, Space, Unit, op};
use egisel_mir::{Operand, Reg};

use crate::lir::{Bank, Exit, Mode, Op, Program, Step};

pub fn run(program: &mut Program) {
    if !program.modes.whole_roots.is_empty() {
        mark_whole_wave(program);
    }
    if program.modes.saved.is_some() {
        // The load of an attribute writes whole quads, whatever lanes are on, and its readers take
        // it from other lanes.
        let loads = program
            .steps()
            .filter(|step| step.def().is_some_and(|def| def.format == Format::Ldsdir));
        for result in loads.map(|step| step.results[0]).collect::<Vec<_>>() {
            (program[result].bank, program[result].unspillable) = (Bank::Whole, true);
        }
    }
    if program.modes.live.is_some() {
        // The export that ends a wave of helpers has its own mask.
        let blocks = program.blocks.iter_mut().filter(|block| block.exit != Exit::Halt);
        let steps = blocks.flat_map(|block| &mut block.steps);
        steps
            .filter(|step| step.def().is_some_and(is_visible))
            .for_each(|step| step.mode = Mode::Live);
    }
}

/// Whether something other than the lane itself can see what it does.
fn is_visible(def: &Def) -> bool {
    def.unit() == Unit::Export
        || def
            .memory
            .is_some_and(|memory| memory.access != Access::Load && memory.space != Space::Scratch)
}

fn mark_whole_wave(program: &mut Program) {
    let mut definitions: Vec<Vec<(usize, usize)>> = vec![Vec::new(); program.vars.len()];
    for (at, block) in program.blocks.iter().enumerate() {
        for (index, step) in block.steps.iter().enumerate() {
            step.results.iter().for_each(|reg| definitions[reg.0 as usize].push((at, index)));
        }
    }
    let mut work = std::mem::take(&mut program.modes.whole_roots);
    while let Some(operand) = work.pop() {
        let Operand::Reg(slice) = operand else { continue };
        let (reg, var) = (slice.reg, program[slice.reg]);
        if var.by_lane || (var.fixed.is_some() && !program.is_scc(reg)) || reg == program.scc {
            continue;
        }
        for (block, index) in std::mem::take(&mut definitions[reg.0 as usize]) {
            let step = &program.blocks[block].steps[index];
            let mut widened: Vec<Reg> = vec![reg];
            match step.op {
                Op::Copy => {
                    let own = step
                        .results
                        .iter()
                        .position(|&result| result == reg)
                        .filter(|_| step.results.len() > 1);
                    let sources = own.map_or(&step.operands[..], |own| &step.operands[own..=own]);
                    // A scalar copy of a vector reads an active lane, and needs no other.
                    let is_vector = |source: &&Operand| matches!(source, Operand::Reg(s) if program[s.reg].bank != Bank::Scalar);
                    work.extend(
                        sources
                            .iter()
                            .filter(|source| var.bank != Bank::Scalar || !is_vector(source)),
                    );
                }
                Op::Machine(opcode)
                    if !opcode.def().has_side_effects() && opcode != op::V_READFIRSTLANE_B32 =>
                {
                    work.extend(&step.operands);
                    widened = step.results.to_vec();
                    if !matches!(opcode.def().unit(), Unit::Salu | Unit::Smem) {
                        program.blocks[block].steps[index].mode = Mode::Whole;
                    }
                }
                _ => continue,
            }
            for reg in widened {
                if program[reg].bank == Bank::Vector {
                    (program[reg].bank, program[reg].unspillable) = (Bank::Whole, true);
                }
            }
        }
    }
    for index in 0..program.blocks.len() {
        let steps = std::mem::take(&mut program.blocks[index].steps);
        program.blocks[index].steps =
            steps.into_iter().flat_map(|step| by_mode(program, step)).flatten().collect();
    }
}

/// Splits a copy whose results need different modes. No result of a copy is one of its operands.
fn by_mode(program: &Program, step: Step) -> [Option<Step>; 2] {
    let is_whole = |reg: &Reg| program[*reg].bank == Bank::Whole;
    if step.op != Op::Copy || !step.results.iter().any(is_whole) {
        return [Some(step), None];
    }
    if step.results.iter().all(is_whole) {
        return [Some(Step { mode: Mode::Whole, ..step }), None];
    }
    let mut parts = [Step { mode: Mode::Whole, ..Step::parallel() }, Step::parallel()];
    step.results
        .iter()
        .zip(&step.operands)
        .for_each(|(result, &operand)| parts[usize::from(!is_whole(result))].add(*result, operand));
    parts.map(Some)
}
