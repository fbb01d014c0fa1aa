//! The machine IR as text, for dumps, tests and error messages.
//!
//! A register is `%v7`, `%s7` or `%scc7` by its class, with its size after a colon where it is
//! defined and a range of words where only a part is read.

use std::fmt::{self, Display, Formatter};

use crate::{Class, Function, Instruction, Op, Operand, Reg, Terminator};

/// A part of a function, beside the function that gives its registers their classes.
pub(super) struct In<'a, T>(pub &'a Function, pub T);

fn list<T: Display>(f: &mut Formatter, items: impl IntoIterator<Item = T>) -> fmt::Result {
    items
        .into_iter()
        .enumerate()
        .try_for_each(|(i, item)| write!(f, "{}{item}", if i == 0 { "" } else { ", " }))
}

impl Function {
    fn name(&self, reg: Reg) -> (&'static str, u8) {
        match self.classes.get(reg.0 as usize) {
            Some(&Class::Vector(words)) => ("v", words),
            Some(&Class::Scalar(words)) => ("s", words),
            Some(Class::Scc) => ("scc", 1),
            None => ("?", 1),
        }
    }
}

impl Display for In<'_, Reg> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.0.name(self.1) {
            (bank, 1) => write!(f, "%{bank}{}", self.1.0),
            (bank, words) => write!(f, "%{bank}{}:{words}", self.1.0),
        }
    }
}

impl Display for In<'_, Operand> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.1 {
            Operand::Reg(slice) => {
                let (bank, words) = self.0.name(slice.reg);
                write!(f, "%{bank}{}", slice.reg.0)?;
                match (slice.first, slice.words) {
                    (0, all) if all == words => Ok(()),
                    (first, 1) => write!(f, "[{first}]"),
                    (first, words) => {
                        write!(f, "[{first}:{}]", i32::from(first) + i32::from(words) - 1)
                    }
                }
            }
            Operand::Const { bits: bits @ ..=64, .. } => write!(f, "{bits}"),
            Operand::Const { bits, .. } => write!(f, "{bits:#x}"),
            Operand::Undef { .. } => f.write_str("undef"),
            Operand::Exec => f.write_str("exec"),
            Operand::Off => f.write_str("off"),
        }
    }
}

impl Display for In<'_, &Instruction> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let In(function, instruction) = *self;
        list(f, instruction.results.iter().map(|&reg| In(function, reg)))?;
        f.write_str(if instruction.results.is_empty() { "" } else { " = " })?;
        match instruction.op {
            Op::Machine(opcode) => write!(f, "{opcode}"),
            Op::Input(input) => write!(f, "input {input:?}"),
            Op::Special(special) => write!(f, "{special:?}"),
            Op::Copy => write!(f, "copy"),
            Op::Join => write!(f, "join"),
            Op::SymbolAddress(symbol) => write!(f, "address @{}", symbol.0),
            Op::Call(Some(symbol)) => write!(f, "call @{}", symbol.0),
            Op::Call(None) => write!(f, "call"),
            Op::Fence(sync) => write!(f, "fence {:?} {:?}", sync.ordering, sync.scope),
        }?;
        f.write_str(if instruction.operands.is_empty() { "" } else { " " })?;
        list(f, instruction.operands.iter().map(|&operand| In(function, operand)))?;
        instruction
            .modifiers
            .changed()
            .try_for_each(|(field, value)| write!(f, " {}:{value}", field.name()))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (index, block) in self.blocks.iter().enumerate() {
            match block.loop_header {
                Some(header) => writeln!(f, "b{index}: ; in the loop at b{}", header.0),
                None => writeln!(f, "b{index}:"),
            }?;
            for phi in &block.phis {
                write!(
                    f,
                    "  {} = {} ",
                    In(self, phi.result),
                    if phi.lane_mask { "mask_phi" } else { "phi" }
                )?;
                let edges = phi.operands.iter().zip(&block.predecessors);
                list(
                    f,
                    edges.map(|(&operand, from)| format!("[{}, b{}]", In(self, operand), from.0)),
                )?;
                writeln!(f)?;
            }
            block
                .instructions
                .iter()
                .try_for_each(|instruction| writeln!(f, "  {}", In(self, instruction)))?;
            match block.terminator {
                Terminator::Jump(target) => write!(f, "  jump b{}", target.0),
                Terminator::Branch { condition, uniform, then, otherwise } => {
                    let name = if uniform { "branch" } else { "split" };
                    write!(f, "  {name} {}, b{}, b{}", In(self, condition), then.0, otherwise.0)
                }
                Terminator::Return(ref results) => {
                    f.write_str(if results.is_empty() { "  return" } else { "  return " })?;
                    list(f, results.iter().map(|&operand| In(self, operand)))
                }
                Terminator::Unreachable => write!(f, "  unreachable"),
            }?;
            writeln!(f)?;
        }
        Ok(())
    }
}
