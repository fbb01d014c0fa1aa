//! Code as text, for dumps and for tests of single passes.
//!
//! It is the assembler's syntax, with blocks labelled `b0:`, `b1:` and so on, and with what an
//! instruction cannot say after a `!`. A first line of `.callable` makes it a function that is called.

use std::fmt::Write;

use egisel_isa::{Flags, Opcode, Target, asm};
use egisel_mir::info::Convention;
use egisel_mir::text::{TextError, statements};

use super::Code;
use crate::line::{Line, Tag};

const CALLABLE: &str = ".callable";

/// The tags that text can give a line.
const TAGS: [(&str, Tag); 5] = [
    ("optional", Tag::Optional),
    ("global", Tag::Global),
    ("reads-writable", Tag::ReadsWritable),
    ("call", Tag::Call(None)),
    ("return", Tag::Return),
];

impl Code {
    pub fn listing(&self, target: &Target) -> String {
        let mut text = if self.is_called() { format!("{CALLABLE}\n") } else { String::new() };
        for (index, block) in self.blocks.iter().enumerate() {
            let _ = writeln!(text, "b{index}:");
            for Line { inst, tag } in block {
                let shown = inst.display(target);
                let _ = match *tag {
                    Tag::Branch(block) => writeln!(text, "  {} b{block}", inst.opcode),
                    Tag::Jump(block) | Tag::Distance { block, .. } => {
                        writeln!(text, "  {shown} ; to b{block}")
                    }
                    Tag::Fence(sync) => writeln!(text, "  fence {sync}"),
                    Tag::Address(symbol) => {
                        writeln!(text, "  address {}, @{}", inst.operands[0], symbol.0)
                    }
                    Tag::Relocated { symbol, kind, .. } => {
                        writeln!(text, "  {shown} ; @{} {kind:?}", symbol.0)
                    }
                    Tag::Assembly(index) => self.assembly[index as usize]
                        .iter()
                        .try_for_each(|line| writeln!(text, "  {}", line.inst.display(target))),
                    Tag::Call(_) => writeln!(text, "  {shown} !call"),
                    tag => match TAGS.iter().find(|row| row.1 == tag) {
                        Some((name, _)) => writeln!(text, "  {shown} !{name}"),
                        None => writeln!(text, "  {shown}"),
                    },
                };
            }
        }
        text
    }

    /// Reads a listing of real instructions.
    pub fn parse(text: &str, target: &Target) -> Result<Code, TextError> {
        let mut code = Code::default();
        let count = statements(text).filter(|(_, line)| line.ends_with(':')).count();
        for (offset, line) in statements(text) {
            let refuse = |message: String| TextError { offset, message };
            let label = format!("b{}:", code.blocks.len());
            match code.blocks.last_mut() {
                None if line == CALLABLE => {
                    code.info.convention = Convention::Callable { parameters: 0, results: 0 }
                }
                _ if line == label => code.blocks.push(Vec::new()),
                Some(block) if !line.ends_with(':') => {
                    block.push(parse_line(line, count, target).map_err(refuse)?)
                }
                _ => return Err(refuse(format!("expected `{label}`"))),
            }
        }
        match count {
            0 => Err(TextError { offset: 0, message: "expected `b0:`".into() }),
            _ => Ok(code),
        }
    }
}

fn parse_line(text: &str, blocks: usize, target: &Target) -> Result<Line, String> {
    let (mnemonic, label) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    if let Some(opcode) = Opcode::by_name(mnemonic)
        .filter(|opcode| opcode.def().has(Flags::BRANCH) && opcode.def().results.is_empty())
    {
        let block = label.trim().strip_prefix('b').and_then(|number| number.parse().ok());
        let block = block
            .filter(|&block: &u32| (block as usize) < blocks)
            .ok_or("expected one of the blocks")?;
        return Ok(Line::branch(target, opcode, block));
    }
    let (text, tag) = match text.split_once('!') {
        Some((text, name)) => {
            (text, TAGS.iter().find(|row| row.0 == name).ok_or(format!("unknown tag `{name}`"))?.1)
        }
        None => (text, Tag::Plain),
    };
    let insts = asm::parse(target, text).map_err(|error| error.message)?;
    Ok(Line { inst: *insts.first().ok_or("expected an instruction")?, tag })
}
