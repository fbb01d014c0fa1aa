//! The SSA form as text. A `*` marks a divergent value, and constants are written where used. A
//! node that still floats is written before its first use.

use std::fmt::{self, Write};

use egisel_cfg::BlockId;
use egisel_rule_lang::known_bits::described_width;

use super::function::Function;
use super::node::{Op, Terminator, Value, mask};

impl Function {
    fn show(&self, value: Value) -> String {
        match self[value].op {
            Op::Const(number @ ..10) => number.to_string(),
            Op::Const(number) => format!("{number:#x}"),
            Op::Undef => "undef".into(),
            _ => format!("%{}", value.0),
        }
    }

    fn show_all(&self, values: &[Value]) -> String {
        values.iter().map(|&value| format!(" {}", self.show(value))).collect()
    }

    fn write_node(&self, f: &mut impl Write, value: Value) -> fmt::Result {
        let node = &self[value];
        write!(f, "  ")?;
        if node.bits > 0 || matches!(node.op, Op::Call(_) | Op::Inline) {
            write!(f, "%{}{} = ", value.0, if node.divergent { "*" } else { "" })?;
        }
        let name = match node.op {
            Op::Input(input) => format!("{input:?}"),
            Op::Symbol(symbol) => format!("symbol({})", symbol.0),
            Op::Fence(sync) => format!("fence({:?} {:?})", sync.ordering, sync.scope),
            Op::Call(egisel_mir::Call { callee: Some(symbol), .. }) => {
                format!("call({})", symbol.0)
            }
            Op::Call(_) => "call".into(),
            op => self.operator_name(node).map_or_else(|| format!("{op:?}"), Into::into),
        };
        write!(f, "{}", name.to_lowercase())?;
        if node.bits > 0 {
            write!(f, ".{}", node.bits)?;
        }
        node.flags.names().try_for_each(|flag| write!(f, " {flag}"))?;
        write!(f, "{}", self.show_all(&node.args))?;
        let (least, most) = node.known.unsigned;
        let is_leaf = !matches!(node.op, Op::Pure(_) | Op::Intrinsic(_));
        if is_leaf && (least > 0 || most <= mask(described_width(node.bits)) / 2) {
            write!(f, " [{least}, {most}]")?;
        }
        writeln!(f)
    }

    /// Writes those of `values` and their arguments that float and are not yet `written`.
    fn write_floating(
        &self,
        f: &mut impl Write,
        values: &[Value],
        written: &mut [bool],
    ) -> fmt::Result {
        let mut stack: Vec<_> = values.iter().rev().map(|&value| (value, false)).collect();
        while let Some((value, is_ready)) = stack.pop() {
            let op = self[value].op;
            if is_ready {
                self.write_node(f, value)?;
            } else if op.floats()
                && !matches!(op, Op::Const(_) | Op::Undef)
                && !std::mem::replace(&mut written[value.index()], true)
            {
                stack.push((value, true));
                stack.extend(self[value].args.iter().rev().map(|&arg| (arg, false)));
            }
        }
        Ok(())
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut written = vec![false; self.nodes.len()];
        let has_loops = self.loops.has_loops();
        for (id, block) in BlockId::all(self.blocks.len()).zip(&self.blocks) {
            write!(f, "b{}:", id.0)?;
            block.predecessors.iter().try_for_each(|from| write!(f, " <b{}", from.0))?;
            if let Some(header) = has_loops.then(|| self.loops.loop_of(id)).flatten() {
                write!(f, " (loop b{})", header.0)?;
            }
            writeln!(f)?;
            block.phis.iter().try_for_each(|&phi| self.write_node(f, phi))?;
            for &value in &block.body {
                self.write_floating(f, &self[value].args, &mut written)?;
                written[value.index()] = true;
                self.write_node(f, value)?;
            }
            let mut leaving = block.terminator.values().to_vec();
            for next in block.terminator.successors().map(|next| &self[next]) {
                let edge = next.predecessors.iter().position(|&from| from == id);
                leaving.extend(next.phis.iter().filter_map(|&phi| self[phi].args.get(edge?)));
            }
            self.write_floating(f, &leaving, &mut written)?;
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
