//! Checks what the machine IR promises to the emitter.

use egisel_cfg::Tree;
use egisel_isa::{Kind, Opcode, OperandDef, Source, Target, fit};
use smallvec::SmallVec;

use crate::text::Spelt;
use crate::{Block, BlockId, Class, Function, Instruction, Op, Operand, Reg, Special, Terminator};

type Check<T = ()> = Result<T, String>;

fn require(condition: bool, problem: &str) -> Check {
    if condition { Ok(()) } else { Err(problem.into()) }
}

impl Terminator {
    pub fn successors(&self) -> SmallVec<[BlockId; 2]> {
        match *self {
            Terminator::Jump(target) => smallvec::smallvec![target],
            Terminator::Branch { then, otherwise, .. } => smallvec::smallvec![then, otherwise],
            Terminator::Return(_) | Terminator::Unreachable => SmallVec::new(),
        }
    }
}

impl Function {
    /// Describes the first broken promise, with its block and its instruction.
    pub fn validate(&self, target: &Target) -> Result<(), String> {
        let in_block = |index: usize| move |problem| format!("b{index}: {problem}");
        let blocks = || self.blocks.iter().enumerate();
        blocks().try_for_each(|(index, block)| {
            self.check_shape(index, block).map_err(in_block(index))
        })?;
        let edges = blocks().map(|(_, block)| block.terminator.successors().len()).sum::<usize>();
        require(
            edges == blocks().map(|(_, block)| block.predecessors.len()).sum::<usize>(),
            "an edge is not among its target's predecessors",
        )?;
        let returns =
            blocks().filter(|(_, block)| matches!(block.terminator, Terminator::Return(_)));
        require(returns.count() <= 1, "several blocks return")?;
        let mut validator = Validator {
            function: self,
            target,
            dominators: Tree::of_dominators(self.blocks.len(), |block| {
                self.blocks[block.index()].predecessors.iter().copied()
            }),
            homes: vec![None; self.classes.len()],
            block: 0,
            scc: None,
        };
        blocks()
            .try_for_each(|(index, block)| validator.body(index, block).map_err(in_block(index)))?;
        blocks().try_for_each(|(index, block)| validator.phis(block).map_err(in_block(index)))
    }

    fn check_shape(&self, index: usize, block: &Block) -> Check {
        let own = BlockId(index as u32);
        let leads_here = |from: &BlockId| {
            self.blocks
                .get(from.0 as usize)
                .is_some_and(|b| b.terminator.successors().contains(&own))
        };
        require(block.predecessors.iter().all(leads_here), "a predecessor does not lead here")?;
        let successors = block.terminator.successors();
        require(
            successors.iter().all(|to| (to.0 as usize) < self.blocks.len()),
            "a branch to no block",
        )?;
        require(
            successors.len() < 2 || successors[0] != successors[1],
            "a branch with one target twice",
        )?;
        let mut forward = block.predecessors.iter().filter(|&&from| from < own);
        require(
            (index == 0) == (forward.clone().count() == 0),
            "it does not come after a predecessor",
        )?;
        let is_header = block.loop_header == Some(own);
        require(
            is_header == block.predecessors.iter().any(|&from| from >= own),
            "back edges and loop headers disagree",
        )?;
        let only_jumps =
            |from: &BlockId| matches!(self.blocks[from.0 as usize].terminator, Terminator::Jump(_));
        require(
            !is_header || (forward.next().is_some_and(only_jumps) && forward.next().is_none()),
            "a loop with no preheader",
        )
    }
}

struct Validator<'a> {
    function: &'a Function,
    target: &'a Target,
    dominators: Tree,
    /// By register: the block that defines it, once that has been seen.
    homes: Vec<Option<usize>>,
    block: usize,
    /// The register that SCC holds.
    scc: Option<Reg>,
}

impl Validator<'_> {
    fn class(&self, reg: Reg) -> Check<Class> {
        self.function
            .classes
            .get(reg.0 as usize)
            .copied()
            .ok_or_else(|| "a register with no class".into())
    }

    fn define(&mut self, reg: Reg) -> Check {
        if self.class(reg)? == Class::Scc {
            self.scc = Some(reg);
        }
        require(
            self.homes[reg.0 as usize].replace(self.block).is_none(),
            "a register is defined twice",
        )
    }

    /// The operand's size, if it may be read here.
    fn read(&self, operand: Operand) -> Check<u8> {
        let slice = match operand {
            Operand::Reg(slice) => slice,
            Operand::Const { words, .. } | Operand::Undef { words } => return Ok(words),
            Operand::Exec => return Ok(self.target.mask_dwords()),
            Operand::Off => return Ok(0),
        };
        let class = self.class(slice.reg)?;
        require(
            slice.words > 0 && slice.first.saturating_add(slice.words) <= class.words(),
            "a slice lies outside its register",
        )?;
        let dominates = |home: usize| {
            self.dominators.dominates(BlockId(home as u32), BlockId(self.block as u32))
        };
        require(
            self.homes[slice.reg.0 as usize].is_some_and(dominates),
            "a definition does not dominate its use",
        )?;
        require(
            class != Class::Scc || self.scc == Some(slice.reg),
            "SCC no longer holds this value",
        )?;
        Ok(slice.words)
    }

    fn body(&mut self, index: usize, block: &Block) -> Check {
        (self.block, self.scc) = (index, None);
        block.phis.iter().try_for_each(|phi| self.define(phi.result))?;
        for instruction in &block.instructions {
            self.instruction(instruction)
                .map_err(|problem| format!("`{}`: {problem}", Spelt(self.function, instruction)))?;
        }
        match block.terminator {
            Terminator::Branch { condition, uniform, .. } => {
                let words = self.read(condition)?;
                let fits = match condition {
                    Operand::Reg(slice) if self.class(slice.reg)? == Class::Scc => uniform,
                    Operand::Reg(slice) => {
                        matches!(self.class(slice.reg)?, Class::Scalar(_))
                            && words == self.target.mask_dwords()
                    }
                    _ => true,
                };
                require(fits, "a condition of the wrong class")
            }
            Terminator::Return(ref results) => results.iter().try_for_each(|&result| {
                require(self.read(result)? == 1, "a result is not one word")
            }),
            Terminator::Jump(_) | Terminator::Unreachable => Ok(()),
        }
    }

    fn phis(&mut self, block: &Block) -> Check {
        for phi in &block.phis {
            let mut check = || {
                let class = self.class(phi.result)?;
                require(
                    phi.operands.len() == block.predecessors.len(),
                    "it needs one operand for each predecessor",
                )?;
                require(class != Class::Scc, "SCC does not cross blocks")?;
                require(
                    !phi.lane_mask || class == Class::Scalar(self.target.mask_dwords()),
                    "it is not a lane mask",
                )?;
                phi.operands.iter().zip(&block.predecessors).try_for_each(|(&operand, from)| {
                    (self.block, self.scc) = (from.0 as usize, None);
                    let words = self.read(operand)?;
                    require(
                        words == class.words() || !matches!(operand, Operand::Reg(_)),
                        "an operand of another size",
                    )
                })
            };
            check().map_err(|problem| {
                format!("the phi {}: {problem}", Spelt(self.function, phi.result))
            })?;
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: &Instruction) -> Check {
        let Instruction { results, operands, .. } = instruction;
        let read = operands
            .iter()
            .try_fold(0, |sum, &operand| self.read(operand).map(|words| sum + u32::from(words)))?;
        let classes =
            results.iter().map(|&reg| self.class(reg)).collect::<Check<SmallVec<[Class; 2]>>>()?;
        let reads_scc = operands.iter().any(|operand| matches!(operand, Operand::Reg(slice) if self.class(slice.reg) == Ok(Class::Scc)));
        match (instruction.op, &classes[..]) {
            (Op::Machine(opcode), _) => self.machine(opcode, instruction, &classes)?,
            (Op::Input(_), [_]) => require(self.block == 0, "an input outside the entry block")?,
            (Op::Copy, &[class]) if operands.len() == 1 && (reads_scc || class == Class::Scc) => {}
            (Op::Copy | Op::Join, &[class]) if !reads_scc => {
                require(read == u32::from(class.words()), "the sizes differ")?
            }
            (Op::Special(Special::Assembly(index)), _)
                if index as usize >= self.function.info.assembly.len() =>
            {
                return Err("there is no such statement".into());
            }
            (Op::SymbolAddress(_), [Class::Scalar(2), ..]) | (Op::Call(_) | Op::Special(_), _) => {
                self.scc = None
            }
            (Op::Fence(_), []) => {}
            _ => return Err("the results do not suit the operation".into()),
        }
        results.iter().try_for_each(|&reg| self.define(reg))
    }

    fn suits(&self, wanted: &OperandDef, class: Class, words: u8) -> bool {
        let size = match wanted.kind {
            Kind::Fixed(egisel_isa::Reg::VCC) => self.target.mask_dwords(),
            _ => wanted.dwords(self.target),
        };
        let bank = match class {
            Class::Scc => return wanted.kind == Kind::Scc,
            // A tied source is copied into the result's register.
            _ if wanted.tied.is_some() => true,
            Class::Vector(_) => matches!(wanted.kind, Kind::Vgpr | Kind::Any),
            Class::Scalar(_) => !matches!(wanted.kind, Kind::Vgpr | Kind::Scc | Kind::Literal),
        };
        bank && (size == 0 || size == words)
    }

    fn machine(&self, opcode: Opcode, instruction: &Instruction, classes: &[Class]) -> Check {
        let def = opcode.def();
        require(
            classes.len() == def.results.len() && instruction.operands.len() == def.sources.len(),
            "the wrong number of operands",
        )?;
        let unsuitable =
            |wanted: &OperandDef| format!("`{}` is of the wrong class or size", wanted.name());
        for (wanted, &class) in def.results.iter().zip(classes) {
            require(self.suits(wanted, class, class.words()), &unsuitable(wanted))?;
        }
        let mut sources: SmallVec<[Source; 6]> = SmallVec::new();
        for (wanted, &operand) in def.sources.iter().zip(&instruction.operands) {
            if let Operand::Reg(slice) = operand {
                let class = self.class(slice.reg)?;
                if !self.suits(wanted, class, slice.words) {
                    return Err(unsuitable(wanted));
                }
                require(
                    matches!(class, Class::Vector(_))
                        || slice.first % slice.words.next_power_of_two().min(4) == 0,
                    "a misaligned slice",
                )?;
            }
            sources.push(match (operand, wanted.kind) {
                (Operand::Off, _) => Source::Off,
                (_, Kind::Fixed(egisel_isa::Reg::M0)) => Source::M0,
                (_, Kind::Vgpr) if wanted.tied.is_some() => Source::Vgpr,
                (Operand::Reg(slice), _) if matches!(self.class(slice.reg)?, Class::Vector(_)) => {
                    Source::Vgpr
                }
                (Operand::Reg(slice), _) => Source::Sgpr(slice.reg.0 << 5 | u32::from(slice.first)),
                (Operand::Exec, _) | (_, Kind::Mask | Kind::Fixed(_)) => Source::Sgpr(u32::MAX),
                (Operand::Const { .. }, _) if wanted.tied.is_some() => Source::Sgpr(u32::MAX),
                (Operand::Const { bits, .. }, _) => Source::Const(bits),
                (Operand::Undef { .. }, Kind::Vgpr | Kind::Any) => Source::Vgpr,
                (Operand::Undef { .. }, Kind::Scalar | Kind::Literal) => Source::Const(0),
                (Operand::Undef { .. }, _) => Source::Sgpr(u32::MAX),
            });
        }
        fit(self.target, opcode, &sources, &instruction.modifiers)
            .map(drop)
            .map_err(|illegal| illegal.to_string())
    }
}
