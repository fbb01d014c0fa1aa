//! The linear form as text, for dumps.
//!
//! A variable is written as in the machine IR, with a letter for its bank. One that must have a
//! particular register has that register's number after an `@`.

use std::fmt::{self, Display, Formatter};

use egisel_mir::Reg;
use egisel_mir::text::{Names, Spelt, list};

use super::{Bank, Exit, Mode, Op, Program, Step, Test};

impl Names for Program {
    fn name(&self, reg: Reg) -> (String, u8) {
        let var = self[reg];
        let bank = match var.bank {
            Bank::Special => {
                let special = egisel_isa::Reg(var.fixed.unwrap_or(0));
                let name = egisel_isa::Operand::Reg(special, var.words).to_string();
                return (name.replace("src_", ""), 0);
            }
            Bank::Scalar => "s",
            Bank::Vector => "v",
            Bank::Accumulator => "a",
            Bank::Whole => "whole",
            Bank::Lane => "lane",
            Bank::Stack => "stack",
            Bank::Incoming => "incoming",
        };
        let place = var.fixed.map(|place| format!("@{place}")).unwrap_or_default();
        (format!("%{bank}{}{place}", reg.0), var.words)
    }
}

impl Program {
    fn write_step(&self, f: &mut Formatter, step: &Step) -> fmt::Result {
        let name = match step.op {
            Op::Machine(opcode) => opcode.to_string(),
            Op::Copy => "copy".into(),
            Op::Start => "start".into(),
            Op::FrameBase => "frame_base".into(),
            Op::ArgumentBase => "argument_base".into(),
            Op::SymbolAddress(symbol) => format!("address @{}", symbol.0),
            Op::Call(_) => "call".into(),
            Op::Fence(sync) => format!("fence {sync}"),
            Op::Assembly { statement, .. } => format!("assembly({statement})"),
        };
        f.write_str("  ")?;
        self.write_statement(f, &step.results, &name, &step.operands, &step.modifiers)?;
        f.write_str(match step.mode {
            Mode::Normal => "\n",
            Mode::Whole => " ; every lane\n",
            Mode::Live => " ; live lanes\n",
        })
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (index, block) in self.blocks.iter().enumerate() {
            write!(f, "b{index}:")?;
            if block.lane_predecessors != block.wave_predecessors {
                f.write_str(" ; lanes from ")?;
                list(f, block.lane_predecessors.iter().map(|from| format!("b{from}")))?;
            }
            writeln!(f)?;
            block.steps.iter().try_for_each(|step| self.write_step(f, step))?;
            match block.exit {
                Exit::Jump(target) => write!(f, "  jump b{target}"),
                Exit::Branch { test, taken, otherwise } => {
                    let test = match test {
                        Test::Scc => "scc",
                        Test::NoLanes => "no_lanes",
                        Test::AnySet => "any",
                    };
                    write!(f, "  branch_{test} b{taken}, b{otherwise}")
                }
                Exit::Return => write!(f, "  return"),
                Exit::Halt => write!(f, "  halt"),
            }?;
            block
                .exit_operands
                .iter()
                .try_for_each(|&operand| write!(f, " {}", Spelt(self, operand)))?;
            writeln!(f)?;
        }
        Ok(())
    }
}
