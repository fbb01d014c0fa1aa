//! Which words of the machine IR's registers are live at the end of each block, for one lane.

use egisel_gcn::mir::{Function, Operand, Reg, Slice, Terminator};

const FREE_VISITS: usize = 1 << 18;
const VISITS_PER_READ: usize = 24;

pub struct Liveness {
    live_out: Vec<Vec<(Reg, u32)>>,
}

/// A read of some words of a register, in a block or as it ends.
struct Read {
    reg: Reg,
    block: u32,
    words: u32,
    at_end: bool,
}

impl Liveness {
    /// Takes time in proportion to the size of the result. That is limited, since it only guides
    /// the scheduler: past the limit, the remaining registers are left out.
    pub fn of_mir(function: &Function) -> Liveness {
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
        let mut live_out: Vec<Vec<(Reg, u32)>> = vec![Vec::new(); function.blocks.len()];
        // By block: the register that was last found live on entry, and which of its words.
        let mut live_in = vec![(Reg(u32::MAX), 0); function.blocks.len()];
        let mut work = Vec::new();
        let mut visits_left = FREE_VISITS + VISITS_PER_READ * reads.len();
        for Read { reg, block, words, at_end } in reads {
            work.push((block as usize, at_end));
            while let Some((block, at_end)) = work.pop() {
                if visits_left == 0 {
                    return Liveness { live_out };
                }
                visits_left -= 1;
                match live_out[block].last_mut() {
                    _ if !at_end => {}
                    Some((last, known)) if *last == reg => *known |= words,
                    _ => live_out[block].push((reg, words)),
                }
                let known = if live_in[block].0 == reg { live_in[block].1 } else { 0 };
                if home[reg.0 as usize] as usize != block && words & !known != 0 {
                    live_in[block] = (reg, known | words);
                    work.extend(
                        function.blocks[block]
                            .predecessors
                            .iter()
                            .map(|from| (from.0 as usize, true)),
                    );
                }
            }
        }
        Liveness { live_out }
    }

    /// Each register with a mask of its live words, in the order of their numbers. What the
    /// terminator and the successors' phis read is included.
    pub fn live_out(&self, block: usize) -> &[(Reg, u32)] {
        &self.live_out[block]
    }
}
