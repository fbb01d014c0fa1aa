//! The flat form as text. A `*` marks a divergent value, and constants are written where used.

use super::{Function, Op, Terminator, Value};
use std::fmt::{self, Write};

impl Function {
    fn show(&self, value: Value) -> String {
        match self.nodes[value.index()].op {
            Op::Const(number @ ..10) => number.to_string(),
            Op::Const(number) => format!("{number:#x}"),
            Op::Undef => "undef".into(),
            _ => format!("%{}", value.0),
        }
    }

    fn show_all(&self, values: &[Value]) -> String {
        values.iter().map(|&value| format!(" {}", self.show(value))).collect()
    }

    fn operator(&self, op: Op) -> String {
        let name = match op {
            Op::Input(input) => format!("{input:?}"),
            Op::Symbol(symbol) => format!("symbol({})", symbol.0),
            Op::Pure(op) => format!("{op:?}"),
            Op::Intrinsic(name) | Op::Pinned(name) => self.names[name.0 as usize].clone(),
            Op::Memory(kind, id) => format!("{kind:?}-{:?}", self.accesses[id.0 as usize].space),
            Op::Fence(sync) => format!("fence({:?} {:?})", sync.ordering, sync.scope),
            Op::Call(Some(symbol)) => format!("call({})", symbol.0),
            Op::Call(None) => "call".into(),
            _ => format!("{op:?}"),
        };
        name.to_lowercase()
    }

    fn line(&self, value: Value) -> Result<String, fmt::Error> {
        let (node, mut line) = (&self.nodes[value.index()], String::new());
        if node.bits > 0 || matches!(node.op, Op::Call(_)) {
            write!(line, "%{}{} = ", value.0, if node.divergent { "*" } else { "" })?;
        }
        line += &self.operator(node.op);
        if node.bits > 0 {
            write!(line, ".{}", node.bits)?;
        }
        node.flags.names().try_for_each(|flag| write!(line, " {flag}"))?;
        line += &self.show_all(&node.args);
        if node.bits > 0 && node.range.1.count_ones() < node.bits.min(64).into() {
            write!(line, " [{}, {}]", node.range.0, node.range.1)?;
        }
        Ok(line)
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (i, block) in self.blocks.iter().enumerate() {
            write!(f, "b{i}:")?;
            block.predecessors.iter().try_for_each(|from| write!(f, " <b{}", from.0))?;
            self.loops
                .loop_of(super::BlockId(i as u32))
                .iter()
                .try_for_each(|header| write!(f, " (loop b{})", header.0))?;
            writeln!(f)?;
            for &value in block.phis.iter().chain(&block.body) {
                writeln!(f, "  {}", self.line(value)?)?;
            }
            match &block.terminator {
                Terminator::Jump(target) => writeln!(f, "  jump b{}", target.0)?,
                Terminator::Branch { condition, then, otherwise } => {
                    writeln!(f, "  branch {} b{} b{}", self.show(*condition), then.0, otherwise.0)?
                }
                Terminator::Return(words) => writeln!(f, "  return{}", self.show_all(words))?,
                Terminator::Unreachable => writeln!(f, "  unreachable")?,
            }
        }
        Ok(())
    }
}
