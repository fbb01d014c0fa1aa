//! Everything between register allocation and a function's bytes.

mod clauses;
mod dataflow;
mod delays;
mod dual_issue;
mod exec_peephole;
mod expand;
mod export_priority;
mod gfx10_hazards;
mod hazards;
mod indexed_moves;
mod jumps;
pub mod lds_limit;
mod preload_header;
pub mod redundant_moves;
mod relax;
mod release_vgprs;
mod waits;

use egisel_isa::{Feature, Operand, Reg, Target, op};
use egisel_mir::info::{Convention, FunctionInfo, SymbolId};
use egisel_mir::text::Dump;

use crate::code::{Code, Entry};
use crate::error::Error;
use crate::line::{Line, Lines, Tag};
use crate::platform::Context;
use crate::relocation::Relocation;

/// A compiled function.
#[derive(Clone, Debug)]
pub struct Function {
    pub(crate) info: FunctionInfo,
    pub(crate) entry: Entry,
    pub(crate) frame_bytes: u32,
    pub(crate) grows_stack: bool,
    pub(crate) spills: [u32; 2],
    /// `None` stands for a call through a pointer.
    pub callees: Vec<Option<SymbolId>>,
    pub(crate) registers: Registers,
    /// What it needs its callees to keep.
    pub kept: egisel_mir::Kept,
    pub(crate) blocks: Vec<Lines>,
    pub(crate) bytes: Vec<u8>,
    /// Their offsets are from the function's start.
    pub(crate) relocations: Vec<Relocation>,
}

impl Function {
    /// Its instructions, without any padding.
    pub(crate) fn lines(&self) -> impl Iterator<Item = &Line> {
        self.blocks.iter().flatten().filter(|line| line.tag != Tag::Padding)
    }
}

/// The registers that some code names. Each count is one more than the highest number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Registers {
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub vcc: bool,
    pub flat_scratch: bool,
}

impl Registers {
    fn add(&mut self, operand: Operand) {
        let Operand::Reg(register, dwords) = operand.highest() else { return };
        let end = u32::from(register.index()) + u32::from(dwords);
        match register {
            _ if register.is_agpr() => self.agprs = self.agprs.max(end),
            _ if register.is_vgpr() => self.vgprs = self.vgprs.max(end),
            _ if register.is_sgpr() => self.sgprs = self.sgprs.max(end),
            Reg::VCC | Reg::VCC_HI => self.vcc = true,
            _ => self.flat_scratch |= operand.overlaps(Operand::Reg(Reg::FLAT_SCRATCH, 2)),
        }
    }

    pub(crate) fn of(blocks: &[Lines], target: &Target) -> Registers {
        let mut registers = Registers::default();
        for line in blocks.iter().flatten() {
            line.inst.named().iter().for_each(|&operand| registers.add(operand));
            line.inst
                .also_needs(target)
                .inspect(|&unnamed| registers.add(Operand::Reg(unnamed, 1)));
        }
        registers
    }

    pub fn union(self, other: Registers) -> Registers {
        Registers {
            sgprs: self.sgprs.max(other.sgprs),
            vgprs: self.vgprs.max(other.vgprs),
            agprs: self.agprs.max(other.agprs),
            vcc: self.vcc || other.vcc,
            flat_scratch: self.flat_scratch || other.flat_scratch,
        }
    }
}

pub type PostPass = fn(&mut Code, &Context);

/// The passes after register allocation, in order.
pub const POST_PASSES: [(&str, PostPass); 13] = [
    ("exec-peephole", |code, context| exec_peephole::run(&mut code.blocks, context.target)),
    ("expand", expand::expand),
    ("jumps", |code, _| jumps::simplify(&mut code.blocks)),
    ("release-vgprs", |code, context| release_vgprs::insert(code, context.target)),
    ("waits", |code, context| waits::insert(code, context.target)),
    ("export-priority", |code, context| export_priority::insert(code, context.target)),
    ("dual-issue", |code, context| dual_issue::pair(&mut code.blocks, context.target)),
    ("gfx10-hazards", |code, context| gfx10_hazards::insert(code, context.target)),
    ("hazards", |code, context| hazards::insert(&mut code.blocks, context.target)),
    ("clauses", |code, context| clauses::insert(&mut code.blocks, context.target)),
    ("delays", |code, context| delays::insert(&mut code.blocks, context.target)),
    ("indexed-moves", |code, context| indexed_moves::expand(code, context.target)),
    ("preload-header", |code, context| preload_header::insert(code, context.target)),
];

/// Makes allocated code safe to run, and encodes it.
pub fn finish(mut code: Code, context: &Context, dump: Dump) -> Result<Function, Error> {
    let target = context.target;
    let callee = |line: &Line| if let Tag::Call(callee) = line.tag { Some(callee) } else { None };
    let callees = code.blocks.iter().flatten().filter_map(callee).collect();
    for (name, pass) in POST_PASSES {
        pass(&mut code, context);
        dump.after(name, || code.listing(target));
    }
    let Encoded { bytes, relocations } = loop {
        match encode(&mut code.blocks, target)? {
            Ok(encoded) => break encoded,
            Err(Unreachable::Far(branches)) => {
                relax::lengthen(&mut code.blocks, &branches, code.spare_pair, target);
                gfx10_hazards::insert(&mut code, target);
            }
            Err(Unreachable::Astray(branches)) => {
                for (block, position) in branches.into_iter().rev() {
                    code.blocks[block].insert(position + 1, Line::nop(1));
                }
            }
        }
    };

    dump.after("finish", || code.listing(target));

    let Code { info, blocks, entry, frame_bytes, grows_stack, spills, named, kept, .. } = code;
    let mut registers = Registers {
        sgprs: named.sgprs.max(entry.sgprs().into()),
        vgprs: named.vgprs.max(if target.has(Feature::PackedTid) {
            1
        } else {
            u32::from(entry.last_item_axis) + 1
        }),
        agprs: named.agprs,
        vcc: false,
        flat_scratch: entry.scratch,
    };
    if let Convention::Shader(shader) = &info.convention {
        let initial = crate::stage::initial_sgprs(shader, target).into();
        registers.sgprs =
            named.sgprs.max(if entry.scratch { initial } else { shader.scalar_parameters });
        registers.vgprs = registers.vgprs.max(entry.pixel_inputs.vgprs(shader));
    }
    let registers = registers.union(Registers::of(&blocks, target));
    Ok(Function {
        info,
        entry,
        frame_bytes,
        grows_stack,
        spills,
        callees,
        registers,
        kept,
        blocks,
        bytes,
        relocations,
    })
}

struct Encoded {
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
}

/// Why some branches cannot stay as they are.
enum Unreachable {
    /// Some of these, which are all the branches, are out of reach.
    Far(Vec<relax::BranchSpan>),
    /// Those at these blocks and positions have a distance that the processor gets wrong.
    Astray(Vec<(usize, usize)>),
}

fn encode(blocks: &mut [Lines], target: &Target) -> Result<Result<Encoded, Unreachable>, Error> {
    let mut bytes = Vec::with_capacity(blocks.iter().map(|block| 8 * block.len()).sum());
    let (mut starts, mut branches, mut relocations) = (Vec::new(), Vec::new(), Vec::new());
    // Relative addresses count from the end of the last `s_getpc_b64`.
    let (mut distances, mut pc) = (Vec::new(), 0);
    for (index, block) in blocks.iter_mut().enumerate() {
        starts.push(bytes.len() as i64);
        for (position, Line { inst, tag }) in block.iter_mut().enumerate() {
            inst.encode(target, &mut bytes).map_err(|why| {
                Error::Internal(format!("`{}` has no encoding: {why}", inst.display(target)))
            })?;
            let last_word = bytes.len() - 4;
            match tag {
                Tag::Branch(destination) => {
                    branches.push((last_word, *destination as usize, (index, position)))
                }
                Tag::Distance { block, gap } => {
                    *gap = (last_word - 4 - pc) as u8;
                    distances.push((last_word, pc, *block as usize));
                }
                Tag::Relocated { symbol, kind, addend } => {
                    *addend = if kind.is_relative() { (last_word - pc) as i32 } else { 0 };
                    relocations.push(Relocation {
                        offset: last_word as u64,
                        kind: *kind,
                        symbol: symbol.0 as usize,
                        addend: (*addend).into(),
                    });
                }
                _ if inst.opcode == op::S_GETPC_B64 => pc = bytes.len(),
                _ => {}
            }
        }
    }
    let spans = branches.iter().map(|&(at, destination, place)| relax::BranchSpan {
        place,
        bytes: starts[destination] - (at as i64 + 4),
    });
    if spans.clone().any(|span| !(-relax::REACH..relax::REACH).contains(&span.bytes)) {
        return Ok(Err(Unreachable::Far(spans.collect())));
    }
    for (at, pc, destination) in distances {
        let distance = (starts[destination] - pc as i64) as i32;
        bytes[at..at + 4].copy_from_slice(&distance.to_le_bytes());
    }
    let mut astray = Vec::new();
    for (relax::BranchSpan { place, bytes: distance }, &(at, ..)) in spans.zip(&branches) {
        let words = (distance / 4) as i16;
        astray.extend((words == 0x3f && target.has(Feature::Offset3fBug)).then_some(place));
        bytes[at..at + 2].copy_from_slice(&words.to_le_bytes());
    }
    Ok(if astray.is_empty() {
        Ok(Encoded { bytes, relocations })
    } else {
        Err(Unreachable::Astray(astray))
    })
}
