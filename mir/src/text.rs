//! The machine IR as text, for dumps, tests and error messages. [`Function::parse`] reads it back.
//!
//! A register is `%v7`, `%s7` or `%scc7` by its class, with its size after a colon where it is
//! defined and a range of words where only a part is read. Lines that start with a dot give those
//! fields of the function's [`FunctionInfo`] that differ from their defaults, in JSON.

use std::fmt::{self, Display, Formatter};

use egisel_isa::Modifiers;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::info::{Access, FunctionInfo, Sync};
use crate::{Class, Function, Instruction, Op, Operand, Reg, Terminator};

/// Is offered each pass's name and result, if anyone wants them.
#[derive(Clone, Copy, Default)]
pub struct Dump<'a>(pub Option<&'a Listener<'a>>);

/// Takes a pass's name, and what makes the text of its result.
pub type Listener<'a> = dyn Fn(&str, &dyn Fn() -> String) + 'a;

impl Dump<'_> {
    #[inline]
    pub fn after(self, pass: &str, text: impl Fn() -> String) {
        self.0.inspect(|listener| listener(pass, &text));
    }
}

/// What is wrong with some text, and the byte offset of its line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextError {
    pub offset: usize,
    pub message: String,
}

/// The lines that say something, with their offsets. A `;` starts a comment, but not in JSON.
pub fn statements(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let said = lines.map(|line| match line.split_once(';') {
        Some((before, _)) if !before.contains('"') => before.trim_end(),
        _ => line,
    });
    said.filter(|line| !line.is_empty())
        .map(|line| (line.as_ptr().addr() - text.as_ptr().addr(), line))
}

pub fn list<T: Display>(f: &mut Formatter, items: impl IntoIterator<Item = T>) -> fmt::Result {
    let mut separators = std::iter::once("").chain(std::iter::repeat(", "));
    items
        .into_iter()
        .zip(&mut separators)
        .try_for_each(|(item, separator)| write!(f, "{separator}{item}"))
}

fn json(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("these types have only plain fields")
}

/// An enumeration's member as `name` or `name(JSON)`.
pub fn spell(member: &impl Serialize) -> String {
    match json(member) {
        Value::String(name) => name,
        Value::Object(map) => map.iter().map(|(name, value)| format!("{name}({value})")).collect(),
        other => other.to_string(),
    }
}

pub(crate) fn unspell<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let json = match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        Some((name, value)) => format!("{{{name:?}:{value}}}"),
        None => format!("{text:?}"),
    };
    serde_json::from_str(&json).map_err(|_| format!("unknown word `{text}`"))
}

pub(crate) fn fields(value: &impl Serialize) -> Map<String, Value> {
    if let Value::Object(fields) = json(value) { fields } else { Map::new() }
}

/// The fields that differ from their defaults.
fn changed<T: Serialize + Default>(value: &T) -> impl Iterator<Item = (String, Value)> {
    let usual = fields(&T::default());
    fields(value).into_iter().filter(move |(name, value)| usual[name] != *value)
}

impl Display for Sync {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(
            f,
            "{} {}{}",
            spell(&self.ordering),
            spell(&self.scope),
            if self.one_space { " one_space" } else { "" }
        )
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "!{}", spell(&self.space))?;
        changed(self).filter(|(name, _)| name != "space").try_for_each(
            |(name, value)| match value {
                Value::Bool(true) => write!(f, " {name}"),
                Value::String(word) => write!(f, " {name}={word}"),
                _ => write!(f, " {name}={value}"),
            },
        )
    }
}

impl Display for FunctionInfo {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        changed(self).try_for_each(|(name, value)| writeln!(f, ".{name} {value}"))
    }
}

/// What gives registers their names.
pub trait Names: Sized {
    /// The name, and the size in words, which is 0 if the name says it.
    fn name(&self, reg: Reg) -> (String, u8);

    fn write_statement(
        &self,
        f: &mut Formatter,
        results: &[Reg],
        name: &str,
        operands: &[Operand],
        modifiers: &Modifiers,
    ) -> fmt::Result {
        list(f, results.iter().map(|&reg| Spelt(self, reg)))?;
        let (before, after) = (
            if results.is_empty() { "" } else { " = " },
            if operands.is_empty() { "" } else { " " },
        );
        write!(f, "{before}{name}{after}")?;
        list(f, operands.iter().map(|&operand| Spelt(self, operand)))?;
        modifiers.changed().try_for_each(|(field, value)| write!(f, " {}:{value}", field.name()))
    }
}

impl Names for Function {
    fn name(&self, reg: Reg) -> (String, u8) {
        let (bank, words) = match self.classes.get(reg.index()) {
            Some(&Class::Vector(words)) => ("v", words),
            Some(&Class::Scalar(words)) => ("s", words),
            Some(Class::Scc) => ("scc", 1),
            None => ("?", 1),
        };
        (format!("%{bank}{}", reg.0), words)
    }
}

/// A part of a function, beside what names its registers.
pub struct Spelt<'a, N, T>(pub &'a N, pub T);

fn sized(f: &mut Formatter, text: impl Display, words: u8) -> fmt::Result {
    if words > 1 { write!(f, "{text}:{words}") } else { write!(f, "{text}") }
}

impl<N: Names> Display for Spelt<'_, N, Reg> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (name, words) = self.0.name(self.1);
        sized(f, name, words)
    }
}

impl<N: Names> Display for Spelt<'_, N, Operand> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.1 {
            Operand::Reg(slice) => match (self.0.name(slice.reg), slice.first, slice.words) {
                ((name, words), 0, all) if all == words || words == 0 => f.write_str(&name),
                ((name, _), first, 1) => write!(f, "{name}[{first}]"),
                ((name, _), first, words) => {
                    write!(f, "{name}[{first}:{}]", i32::from(first) + i32::from(words) - 1)
                }
            },
            Operand::Const { bits: bits @ ..=64, words } => sized(f, bits, words),
            Operand::Const { bits, words } => sized(f, format_args!("{bits:#x}"), words),
            Operand::Undef { words } => sized(f, "undef", words),
            Operand::Exec => f.write_str("exec"),
            Operand::Off => f.write_str("off"),
        }
    }
}

impl Display for Spelt<'_, Function, &Instruction> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Spelt(function, Instruction { op, results, operands, modifiers, access, .. }) = *self;
        let name = match op {
            Op::Machine(opcode) => opcode.to_string(),
            Op::Input(input) => format!("input {}", spell(input)),
            Op::Special(special) => spell(special),
            Op::Copy => "copy".into(),
            Op::Join => "join".into(),
            Op::SymbolAddress(symbol) => format!("address @{}", symbol.0),
            Op::Call(call) => {
                let callee = call.callee.map(|symbol| format!(" @{}", symbol.0));
                let scalars = (call.scalars > 0).then(|| format!(" inreg={}", call.scalars));
                let calling =
                    (call.calling == egisel_isa::abi::Calling::Gfx).then(|| " gfx".into());
                [callee, scalars, calling]
                    .into_iter()
                    .flatten()
                    .fold("call".into(), |text: String, part| text + &part)
            }
            Op::Fence(sync) => format!("fence {sync}"),
        };
        function.write_statement(f, results, &name, operands, modifiers)?;
        access.iter().try_for_each(|id| write!(f, " {}", function.accesses[id.0 as usize]))
    }
}

impl Function {
    /// All of it, where [`Display`] gives only the blocks.
    pub fn text(&self) -> String {
        format!("{}{self}", self.info)
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for (index, block) in self.blocks.iter().enumerate() {
            write!(f, "b{index}:")?;
            if !block.predecessors.is_sorted() {
                f.write_str(" from ")?;
                list(f, block.predecessors.iter().map(|from| format!("b{}", from.0)))?;
            }
            block
                .loop_header
                .iter()
                .try_for_each(|header| write!(f, " ; in the loop at b{}", header.0))?;
            writeln!(f)?;
            for phi in &block.phis {
                let name = if phi.lane_mask { "mask_phi" } else { "phi" };
                write!(f, "  {} = {name} ", Spelt(self, phi.result))?;
                let edges = phi.operands.iter().zip(&block.predecessors);
                list(
                    f,
                    edges
                        .map(|(&operand, from)| format!("[{}, b{}]", Spelt(self, operand), from.0)),
                )?;
                writeln!(f)?;
            }
            block
                .instructions
                .iter()
                .try_for_each(|instruction| writeln!(f, "  {}", Spelt(self, instruction)))?;
            match block.terminator {
                Terminator::Jump(target) => write!(f, "  jump b{}", target.0),
                Terminator::Branch { condition, uniform, then, otherwise } => {
                    let name = if uniform { "branch" } else { "split" };
                    write!(f, "  {name} {}, b{}, b{}", Spelt(self, condition), then.0, otherwise.0)
                }
                Terminator::Return(ref results) => {
                    f.write_str("  ")?;
                    self.write_statement(f, &[], "return", results, &Modifiers::NONE)
                }
                Terminator::Unreachable => write!(f, "  unreachable"),
            }?;
            writeln!(f)?;
        }
        Ok(())
    }
}
