//! Writes the allocated program out as machine instructions, between a prologue and an epilogue.

mod frame;
mod lanes;
mod modes;
mod moves;
mod shader;

use egisel_isa::{
    Inst, Kind, Modifiers, NsaAddress, Opcode, Operand, OperandDef, Reg, Target, asm, op,
};
use egisel_mir::info::FunctionInfo;
use egisel_mir::{self as mir, Slice};

use crate::convention::{Boundary, RETURN_ADDRESS};
use crate::error::Error;
use crate::line::{Line, Lines, Tag};
use crate::lir::{self, Bank, Exit, MaskOps, Mode, Op, Program, Step, Test};
use crate::regalloc::Allocation;
use frame::Frame;
use modes::Switch;

/// The fields of [`Code`](crate::Code) that are written here.
pub struct Written {
    pub blocks: Vec<Lines>,
    pub assembly: Vec<Vec<asm::Statement>>,
    pub frame_bytes: u32,
}

pub fn run(
    program: &Program,
    allocation: &Allocation,
    boundary: &Boundary,
    info: &FunctionInfo,
    target: &Target,
) -> Result<Written, Error> {
    let frame = Frame::new(allocation, boundary, info);
    let mut writer = Writer {
        program,
        allocation,
        boundary,
        target,
        frame,
        lines: Vec::new(),
        assembly: Vec::new(),
        position: None,
        switch: Switch::default(),
        info,
    };
    writer.prologue();
    let blocks = program
        .blocks
        .iter()
        .zip(&allocation.ranges.block_starts)
        .map(|(block, &start)| writer.block(block, start));
    let blocks = blocks.collect::<Result<_, _>>()?;
    Ok(Written { blocks, assembly: writer.assembly, frame_bytes: writer.frame.reported_bytes })
}

struct Writer<'a> {
    program: &'a Program,
    allocation: &'a Allocation,
    boundary: &'a Boundary,
    target: &'a Target,
    info: &'a FunctionInfo,
    frame: Frame,
    switch: Switch,
    lines: Lines,
    assembly: Vec<Vec<asm::Statement>>,
    /// Where the step being written reads; none in the prologue and the epilogue.
    position: Option<u32>,
}

impl Writer<'_> {
    fn block(&mut self, block: &lir::Block, start: u32) -> Result<Lines, Error> {
        let mut scc_liveness = self.scc_liveness(block).into_iter();
        self.lines.reserve(block.steps.len() + block.steps.len() / 8 + 4);
        for (step, position) in block.steps.iter().zip((start..).step_by(2)) {
            self.position = Some(position);
            (self.switch.wanted, self.switch.keeps_scc) =
                (step.mode, scc_liveness.next().unwrap_or(false));
            self.step(step, position)?;
        }
        (self.position, self.switch.wanted) = (None, Mode::Normal);
        match block.exit {
            Exit::Jump(target) => self.push(Line::branch(self.target, op::S_BRANCH, target)),
            Exit::Branch { test, taken, otherwise } => {
                let opcode = match (test, &block.exit_operands[..]) {
                    (Test::AnySet, &[mir::Operand::Reg(mask)]) => self.test(self.register(mask)),
                    (Test::NoLanes, _) => op::S_CBRANCH_EXECZ,
                    _ => op::S_CBRANCH_SCC1,
                };
                self.push(Line::branch(self.target, opcode, taken));
                self.push(Line::branch(self.target, op::S_BRANCH, otherwise));
            }
            Exit::Return => self.epilogue(),
            Exit::Halt => self.emit(op::S_ENDPGM, &[], &[]),
        }
        Ok(std::mem::take(&mut self.lines))
    }

    /// The branch that is taken if the mask is not zero.
    fn test(&mut self, mask: Operand) -> Opcode {
        if mask.reg() == Some(Reg::VCC) {
            return op::S_CBRANCH_VCCNZ;
        }
        self.emit(
            MaskOps::of(self.program.mask_words).not_equal,
            &[Operand::SCC],
            &[mask, Operand::Const(0)],
        );
        op::S_CBRANCH_SCC1
    }

    fn step(&mut self, step: &Step, position: u32) -> Result<(), Error> {
        let result = |index: usize| self.whole_register(step.results[index]);
        match step.op {
            Op::Machine(opcode) => {
                let (def, mut operands) = (opcode.def(), [Operand::Off; egisel_isa::MAX_OPERANDS]);
                let (results, sources) = operands.split_at_mut(step.results.len());
                results.iter_mut().enumerate().for_each(|(index, place)| *place = result(index));
                if egisel_isa::is_narrow_gather(self.target, opcode, &step.modifiers) {
                    results[0] = self.register(Slice { reg: step.results[0], first: 0, words: 2 });
                }
                let (given, further) = step.operands.split_at(def.sources.len());
                for (place, (def, &operand)) in
                    sources.iter_mut().zip(def.sources.iter().zip(given))
                {
                    *place = self.source(def, operand);
                }
                if !further.is_empty()
                    && let Some(address) = crate::regalloc::nsa::address_of(step)
                {
                    sources[address] = self.address(given[address], further);
                }
                if opcode.def().reports_failure(&step.modifiers) {
                    // The hardware writes only the words that it has something for.
                    for register in results[0].registers() {
                        self.emit(
                            op::V_MOV_B32,
                            &[Operand::Reg(Reg(register as u16), 1)],
                            &[Operand::Const(0)],
                        );
                    }
                }
                let mut inst =
                    Inst { opcode, operands, modifiers: step.modifiers, origin: step.origin };
                if opcode.def().variant & egisel_isa::variant::PRIVATE != 0 {
                    inst = inst.through_descriptor(self.descriptor(), Operand::Const(0));
                } else if opcode.def().variant & egisel_isa::variant::HIGH != 0 {
                    inst = inst.into_high_half();
                }
                self.push(Line {
                    inst: Inst { origin: step.origin, ..inst },
                    tag: step.access.map_or(Tag::Plain, Tag::Access),
                });
            }
            Op::Copy => self.copy(step, position),
            Op::Start => {}
            Op::FrameBase => self.alloca_address(result(0)),
            Op::ArgumentBase => self.frame_address(result(0), 0, true),
            Op::SymbolAddress(symbol) => {
                let inst = Inst::new(op::S_GETPC_B64, &[result(0)], &[], Modifiers::NONE);
                self.push(Line { inst, tag: Tag::Address(symbol) });
            }
            Op::Call(described) => {
                let address = self.source(&op::S_SWAPPC_B64.def().sources[0], step.operands[0]);
                let call = Inst::new(
                    op::S_SWAPPC_B64,
                    &[Operand::sgpr(RETURN_ADDRESS, 2)],
                    &[address],
                    Modifiers::NONE,
                );
                self.push(Line {
                    inst: Inst { origin: step.origin, ..call },
                    tag: Tag::Call(described.callee),
                });
                self.after_call();
            }
            Op::Fence(sync) => self.push(Line::pseudo(Tag::Fence(sync))),
            Op::Assembly { statement, .. } => {
                self.assembly(&self.info.assembly[statement as usize], step)?
            }
        }
        Ok(())
    }

    /// An image's address from its words: a tuple if they have come out as neighbours.
    fn address(&self, first: mir::Operand, further: &[mir::Operand]) -> Operand {
        let span = |words: &mir::Operand| match *words {
            mir::Operand::Reg(slice) => self.register(slice).span(),
            _ => 0..0,
        };
        let numbers: Vec<u8> = [first]
            .iter()
            .chain(further)
            .flat_map(span)
            .map(|reg| Reg(reg as u16).index() as u8)
            .collect();
        if numbers.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1])) {
            Operand::vgpr(numbers[0].into(), numbers.len() as u8)
        } else {
            Operand::Nsa(NsaAddress::new(&numbers))
        }
    }

    fn assembly(&mut self, assembly: &mir::Assembly, step: &Step) -> Result<(), Error> {
        let results =
            step.results.iter().take(assembly.results.len()).map(|&reg| self.whole_register(reg));
        let operands = step.operands.iter().map(|&operand| match operand {
            mir::Operand::Reg(slice) => Ok(self.register(slice)),
            mir::Operand::Const { bits, .. } => Ok(Operand::Const(bits)),
            _ => Err(Error::Unsupported(
                "inline assembly whose immediate operand is not a constant".into(),
            )),
        });
        let operands = results.map(Ok).chain(operands).collect::<Result<Vec<_>, _>>()?;
        let statements = asm::substitute(&assembly.template, &operands)
            .and_then(|text| asm::parse_block(self.target, &text))
            .map_err(|error| Error::Unsupported(format!("inline assembly: {}", error.message)))?;
        self.push(Line::pseudo(Tag::Assembly(self.assembly.len() as u32)));
        self.assembly.push(statements);
        Ok(())
    }

    fn whole_register(&self, reg: mir::Reg) -> Operand {
        self.register(Slice { reg, first: 0, words: self.program[reg].words })
    }

    fn register(&self, slice: Slice) -> Operand {
        let index = self.allocation.places[slice.reg.0 as usize] as u16 + u16::from(slice.first);
        match self.program[slice.reg].bank {
            Bank::Vector | Bank::Whole => Operand::vgpr(index, slice.words),
            Bank::Accumulator => Operand::Reg(Reg::agpr(index), slice.words),
            _ => Operand::Reg(Reg(index), slice.words),
        }
    }

    fn source(&self, def: &OperandDef, operand: mir::Operand) -> Operand {
        match operand {
            mir::Operand::Reg(slice) => self.register(slice),
            mir::Operand::Const { bits, .. } => Operand::Const(bits),
            mir::Operand::Exec => self.exec(),
            mir::Operand::Off => Operand::Off,
            mir::Operand::Undef { words } => match def.kind {
                Kind::Vgpr | Kind::Any => Operand::vgpr(0, words),
                Kind::Scalar | Kind::Literal => Operand::Const(0),
                Kind::Scc => Operand::SCC,
                Kind::Mask => self.exec(),
                Kind::Sgpr | Kind::Fixed(_) => Operand::sgpr(0, words),
            },
        }
    }

    fn exec(&self) -> Operand {
        Operand::Reg(Reg::EXEC, self.program.mask_words)
    }

    fn emit(&mut self, opcode: Opcode, results: &[Operand], sources: &[Operand]) {
        self.push(Line::plain(Inst::new(opcode, results, sources, Modifiers::NONE)));
    }

    /// A scalar instruction with one result, and perhaps SCC.
    fn scalar(&mut self, opcode: Opcode, result: Operand, sources: &[Operand]) {
        self.emit(opcode, &[result, Operand::SCC][..opcode.def().results.len()], sources);
    }

    /// A register that is free during this step, after the first `skip` such.
    fn spare(&self, bank: Bank, skip: usize) -> u16 {
        let Some(position) = self.position else {
            return self.allocation.spare_pair + skip as u16;
        };
        let spare = self.allocation.spare_at(self.program, bank, position).iter().nth(skip);
        spare.expect("allocation keeps registers back")
    }
}
