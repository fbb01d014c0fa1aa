//! Which words of the machine IR's registers are live at the end of each block, for one lane.

use crate::{Class, Function, Operand, Reg, Slice, Terminator};

pub const VECTOR: usize = 0;
pub const SCALAR: usize = 1;

/// Register words, by bank.
pub type Pressure = [i32; 2];

pub fn bank_and_size(class: Class) -> (usize, u32) {
    match class {
        Class::Vector(words) => (VECTOR, words.into()),
        Class::Scalar(words) => (SCALAR, words.into()),
        Class::Scc => (SCALAR, 0),
    }
}

const FREE_VISITS: usize = 1 << 18;
const VISITS_PER_READ: usize = 24;

/// What is live as a block ends, with what its terminator and its successors' phis read.
#[derive(Clone, Default)]
pub struct LiveOut {
    /// The registers that the block defines or reads, with masks that share no word.
    pub named: Vec<(Reg, u32)>,
    /// The words of all others, which are far more in a large function.
    pub passing: Pressure,
}

/// A read of some words of a register, in a block or as it ends.
struct Read {
    reg: Reg,
    block: u32,
    words: u32,
    at_end: bool,
}

/// What has been found of one register in a block.
#[derive(Clone, Copy)]
struct Visit {
    reg: Reg,
    is_named: bool,
    live_in: u32,
    live_out: u32,
}

impl Visit {
    fn first(reg: Reg, is_named: bool) -> Visit {
        Visit { reg, is_named, live_in: 0, live_out: 0 }
    }
}

/// By block. It takes time in proportion to the blocks in which each register is live. That is
/// limited, since the result only guides the scheduler and reports: past the limit, registers are left out.
pub fn live_out(function: &Function) -> Vec<LiveOut> {
    let home = homes(function);
    let reads = far_reads(function, &home);
    let mut result = vec![LiveOut::default(); function.blocks.len()];
    let mut visits = vec![Visit::first(Reg(u32::MAX), false); function.blocks.len()];
    let mut work = Vec::new();
    let mut visits_left = FREE_VISITS + VISITS_PER_READ * reads.len();
    for reads in reads.chunk_by(|a, b| a.reg == b.reg) {
        let (reg, home) = (reads[0].reg, home[reads[0].reg.0 as usize]);
        let (bank, size) = bank_and_size(function.classes[reg.0 as usize]);
        let counted = ((1u64 << size) - 1) as u32;
        for block in reads.iter().map(|read| read.block).chain([home]) {
            visits[block as usize] = Visit::first(reg, true);
        }
        for &Read { block, words, at_end, .. } in reads {
            work.push((block, at_end));
            while let Some((block, at_end)) = work.pop() {
                if visits_left == 0 {
                    return result;
                }
                visits_left -= 1;
                let (visit, out) = (&mut visits[block as usize], &mut result[block as usize]);
                if visit.reg != reg {
                    *visit = Visit::first(reg, false);
                }
                let new = if at_end { words & counted & !visit.live_out } else { 0 };
                visit.live_out |= new;
                if !visit.is_named {
                    out.passing[bank] += new.count_ones() as i32;
                } else if new != 0 {
                    out.named.push((reg, new));
                }
                if block != home && words & !visit.live_in != 0 {
                    visit.live_in |= words;
                    let predecessors = &function.blocks[block as usize].predecessors;
                    predecessors.iter().for_each(|from| work.push((from.0, true)));
                }
            }
        }
    }
    result
}

/// By register: the block that defines it.
fn homes(function: &Function) -> Vec<u32> {
    let mut home = vec![0; function.classes.len()];
    for (index, block) in function.blocks.iter().enumerate() {
        let results = block.instructions.iter().flat_map(|instruction| &instruction.results);
        block
            .phis
            .iter()
            .map(|phi| &phi.result)
            .chain(results)
            .for_each(|reg| home[reg.0 as usize] = index as u32);
    }
    home
}

/// The reads that make a register live at the end of some block, sorted by register.
fn far_reads(function: &Function, home: &[u32]) -> Vec<Read> {
    let mut reads = Vec::new();
    let mut read = |operand: &Operand, block: u32, at_end: bool| {
        if let Operand::Reg(Slice { reg, first, words }) = *operand
            && (at_end || home[reg.0 as usize] != block)
        {
            reads.push(Read { reg, block, words: (u32::MAX >> (32 - words)) << first, at_end });
        }
    };
    for (index, block) in (0..).zip(&function.blocks) {
        for (operand, from) in
            block.phis.iter().flat_map(|phi| phi.operands.iter().zip(&block.predecessors))
        {
            read(operand, from.0, true);
        }
        block
            .instructions
            .iter()
            .flat_map(|i| &i.operands)
            .for_each(|operand| read(operand, index, false));
        match &block.terminator {
            Terminator::Branch { condition, .. } => read(condition, index, true),
            Terminator::Return(results) => {
                results.iter().for_each(|operand| read(operand, index, true))
            }
            Terminator::Jump(_) | Terminator::Unreachable => {}
        }
    }
    reads.sort_unstable_by_key(|read| read.reg);
    reads
}
