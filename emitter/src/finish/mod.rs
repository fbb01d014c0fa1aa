//! Everything between register allocation and a function's bytes.

mod dataflow;
mod expand;
mod hazards;
mod jumps;
mod line;
mod relax;
#[cfg(test)]
mod tests;
mod waits;

use egisel_gcn::abi::{Convention, FunctionInfo, Shader, Stage, SymbolId};
use egisel_gcn::{Operand, Reg, Target};

pub(crate) use line::{Block, Line, Tag};

use crate::Error;
use crate::code::{Code, Entry, Item};
use crate::module::{Context, Relocation, pixel_inputs};

/// A compiled function.
#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) info: FunctionInfo,
    pub(crate) entry: Entry,
    pub(crate) frame_bytes: u32,
    pub(crate) grows_stack: bool,
    /// `None` stands for a call through a pointer.
    pub(crate) callees: Vec<Option<SymbolId>>,
    pub(crate) registers: Registers,
    pub(crate) blocks: Vec<Block>,
    pub(crate) bytes: Vec<u8>,
    /// Their offsets are from the function's start.
    pub(crate) relocations: Vec<Relocation>,
}

/// The registers that some code names. Each count is one more than the highest number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Registers {
    pub sgprs: u32,
    pub vgprs: u32,
    pub vcc: bool,
    pub flat_scratch: bool,
}

impl Registers {
    fn add(&mut self, operand: Operand) {
        let Operand::Reg(register, dwords) = operand else { return };
        let end = u32::from(register.index()) + u32::from(dwords);
        match register {
            _ if register.is_vgpr() => self.vgprs = self.vgprs.max(end),
            _ if register.is_sgpr() => self.sgprs = self.sgprs.max(end),
            Reg::VCC | Reg::VCC_HI => self.vcc = true,
            _ => self.flat_scratch |= operand.overlaps(Operand::Reg(Reg::FLAT_SCRATCH, 2)),
        }
    }

    pub fn union(self, other: Registers) -> Registers {
        Registers {
            sgprs: self.sgprs.max(other.sgprs),
            vgprs: self.vgprs.max(other.vgprs),
            vcc: self.vcc || other.vcc,
            flat_scratch: self.flat_scratch || other.flat_scratch,
        }
    }
}

/// Makes allocated code safe to run, and encodes it.
pub fn finish(mut code: Code, context: &Context) -> Result<Function, Error> {
    let items = code.blocks.iter().flat_map(|block| &block.items);
    let callee = |item: &Item| if let Item::Call(_, callee) = item { Some(*callee) } else { None };
    let callees = items.filter_map(callee).collect();

    let mut blocks = expand::expand(&mut code, context);
    jumps::simplify(&mut blocks);
    waits::insert(&mut blocks);
    hazards::insert(&mut blocks, context.target);
    let Encoded { bytes, relocations } = loop {
        match encode(&blocks, context.target)? {
            Some(encoded) => break encoded,
            None => relax::add_hops(&mut blocks, context.target),
        }
    };

    let Code { info, entry, frame_bytes, grows_stack, named, .. } = code;
    let mut registers = Registers {
        sgprs: named.sgprs.max(entry.sgprs().into()),
        vgprs: named.vgprs.max(u32::from(entry.last_item_axis) + 1),
        vcc: false,
        flat_scratch: entry.scratch,
    };
    if let Convention::Shader(Shader { stage, scalar_parameters, parameters, .. }) = info.convention
    {
        let filled = if stage == Stage::Pixel { pixel_inputs(parameters).1 } else { 0 };
        let vgprs = parameters.max(filled);
        registers = registers.union(Registers { sgprs: scalar_parameters, vgprs, ..registers });
    }
    for line in blocks.iter().flatten() {
        line.inst.operands.iter().for_each(|&operand| registers.add(operand));
    }
    Ok(Function {
        info,
        entry,
        frame_bytes,
        grows_stack,
        callees,
        registers,
        blocks,
        bytes,
        relocations,
    })
}

struct Encoded {
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
}

/// `None` if a branch is out of reach.
fn encode(blocks: &[Block], target: &Target) -> Result<Option<Encoded>, Error> {
    let mut bytes = Vec::with_capacity(blocks.iter().map(|block| 8 * block.len()).sum());
    let (mut starts, mut branches, mut relocations) = (Vec::new(), Vec::new(), Vec::new());
    for block in blocks {
        starts.push(bytes.len() as i64);
        for Line { inst, tag } in block {
            inst.encode(target, &mut bytes).map_err(|why| {
                Error::Internal(format!("`{}` has no encoding: {why}", inst.display(target)))
            })?;
            let last_word = bytes.len() - 4;
            match *tag {
                Tag::Branch(destination) => branches.push((last_word, destination as usize)),
                Tag::Relocated { symbol, kind, addend } => relocations.push(Relocation {
                    offset: last_word as u64,
                    kind,
                    symbol: symbol.0 as usize,
                    addend: addend.into(),
                }),
                _ => {}
            }
        }
    }
    for (at, destination) in branches {
        let Ok(words) = i16::try_from((starts[destination] - at as i64) / 4 - 1) else {
            return Ok(None);
        };
        bytes[at..at + 2].copy_from_slice(&words.to_le_bytes());
    }
    Ok(Some(Encoded { bytes, relocations }))
}
