//! The linear form: a function in the order in which a wave runs it, with the exec mask explicit
//! and no phis, still on virtual registers.
//!
//! It has two control-flow graphs. A scalar follows the wave's branches. A vector follows the
//! edges that a lane takes, so values on the two sides of a divergent branch may share a register:
//! each side writes only its own lanes.

mod text;

use egisel_isa::abi::{Calling, Origin};
use egisel_isa::{self as isa, Modifiers, Opcode, Target};
use egisel_mir::info::{AccessId, SymbolId, Sync};
use egisel_mir::{Class, Operand, Reg, Slice};
use smallvec::{SmallVec, smallvec};

/// Where a variable is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Bank {
    Scalar,
    Vector,
    /// An accumulation register. Only copies, matrix products and some memory accesses can name one.
    Accumulator,
    /// A VGPR that is written with every lane on. It follows the wave's branches.
    Whole,
    /// A spilt scalar, in one lane of a VGPR or of a word of the stack frame.
    Lane,
    /// A spilt vector, in an accumulation register or the stack frame.
    Stack,
    /// A register that is never allocated, such as `exec` or SCC.
    Special,
    /// A word of the function's own stack arguments.
    Incoming,
}

impl Bank {
    /// The bank of registers whose values it holds. Values keep their identity within one.
    pub fn family(self) -> Bank {
        match self {
            Bank::Scalar | Bank::Lane | Bank::Special => Bank::Scalar,
            Bank::Whole => Bank::Whole,
            Bank::Vector | Bank::Accumulator | Bank::Stack | Bank::Incoming => Bank::Vector,
        }
    }

    /// Whether it is written only in active lanes, and so follows the lanes' edges.
    pub fn is_per_lane(self) -> bool {
        self.family() == Bank::Vector
    }

    pub fn is_allocated(self) -> bool {
        !matches!(self, Bank::Special | Bank::Incoming)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Var {
    pub bank: Bank,
    pub words: u8,
    /// The place in the bank that it must have.
    pub fixed: Option<u16>,
    /// It may have several definitions: it stands for a phi, or collects a mask.
    pub mutable: bool,
    /// It lives only next to one instruction that needs it in a register.
    pub unspillable: bool,
    /// It means something only in active lanes, even to a whole-wave computation.
    pub by_lane: bool,
    /// How much shorter the code is when this is `vcc`.
    pub vcc_gain: u16,
    /// It may not be `vcc`.
    pub shuns_vcc: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Machine(Opcode),
    /// The results, end to end, take the operands, end to end, all at once. Only this
    /// may touch a variable that is not in a register.
    Copy,
    /// Defines the variables that are in registers on entry.
    Start,
    /// Defines the private address of a callable function's allocas, and clobbers SCC.
    FrameBase,
    /// The same for its arguments on the stack.
    ArgumentBase,
    SymbolAddress(SymbolId),
    /// The first operand is the address; the other operands and the results are fixed.
    Call(egisel_mir::Call),
    Fence(Sync),
    /// Inline assembly. Its clobbers follow its results, and with `early` none overlaps an operand.
    Assembly {
        statement: u32,
        early: bool,
    },
}

/// The lanes that a step runs in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Those of its block.
    #[default]
    Normal,
    Whole,
    /// Those of its block that are not helpers.
    Live,
}

/// What a function with several modes keeps in registers that are set aside for it.
#[derive(Clone, Debug, Default)]
pub struct Modes {
    /// The block's mask, while another mode is in force.
    pub saved: Option<Reg>,
    /// The lanes that are not helpers.
    pub live: Option<Reg>,
    /// Values that must be computed in every lane.
    pub whole_roots: Vec<Operand>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub op: Op,
    pub results: SmallVec<[Reg; 2]>,
    pub operands: SmallVec<[Operand; 3]>,
    pub modifiers: Modifiers,
    pub access: Option<AccessId>,
    pub origin: Origin,
    pub mode: Mode,
}

impl Step {
    pub fn new(op: Op, results: &[Reg], operands: &[Operand]) -> Step {
        let (results, operands) = (SmallVec::from_slice(results), SmallVec::from_slice(operands));
        Step {
            op,
            results,
            operands,
            modifiers: Modifiers::NONE,
            access: None,
            origin: Origin::default(),
            mode: Mode::Normal,
        }
    }

    pub fn machine(opcode: Opcode, results: &[Reg], operands: &[Operand]) -> Step {
        Step::new(Op::Machine(opcode), results, operands)
    }

    pub fn copy(result: Reg, operand: Operand) -> Step {
        Step::new(Op::Copy, &[result], &[operand])
    }

    pub fn def(&self) -> Option<&'static isa::Def> {
        if let Op::Machine(opcode) = self.op { Some(opcode.def()) } else { None }
    }

    /// A copy of nothing, to [`Step::add`] to.
    pub fn parallel() -> Step {
        Step::new(Op::Copy, &[], &[])
    }

    pub fn add(&mut self, result: Reg, operand: Operand) {
        self.results.push(result);
        self.operands.push(operand);
    }

    /// Appends the step to `steps` unless it has no results.
    pub fn append_to(self, steps: &mut Vec<Step>) {
        if !self.results.is_empty() {
            steps.push(self);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Scc,
    NoLanes,
    /// The block's exit operand is not zero.
    AnySet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Jump(u32),
    Branch {
        test: Test,
        taken: u32,
        otherwise: u32,
    },
    Return,
    /// Ends the wave early.
    Halt,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub lane_predecessors: SmallVec<[u32; 2]>,
    pub wave_predecessors: SmallVec<[u32; 2]>,
    pub loop_depth: u32,
    pub steps: Vec<Step>,
    pub exit: Exit,
    pub exit_operands: Vec<Operand>,
}

impl Block {
    pub fn predecessors(&self, bank: Bank) -> &[u32] {
        if bank.is_per_lane() { &self.lane_predecessors } else { &self.wave_predecessors }
    }

    /// A guess at how often it runs.
    pub fn frequency(&self) -> u32 {
        egisel_cfg::frequency(self.loop_depth, 6)
    }
}

#[derive(Clone, Debug)]
pub struct Program {
    /// The last one returns, and no other does.
    pub blocks: Vec<Block>,
    /// By register. The machine IR's registers keep their numbers.
    pub vars: Vec<Var>,
    pub exec: Reg,
    pub scc: Reg,
    pub mask_words: u8,
    pub modes: Modes,
    /// It allocates stack memory as it runs.
    pub grows_stack: bool,
    /// Whether it makes calls by the usual convention, and by the other.
    pub calls: [bool; 2],
}

/// One word of what a copy reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Of(Reg, u8),
    Const(u32),
    Undef,
}

impl Program {
    pub fn new(classes: &[Class], target: &Target) -> Program {
        let mask_words = target.mask_dwords();
        let vars = Vec::with_capacity(classes.len() * 3 / 2 + 16);
        let mut program = Program {
            blocks: Vec::new(),
            vars,
            exec: Reg(0),
            scc: Reg(0),
            mask_words,
            modes: Modes::default(),
            grows_stack: false,
            calls: [false; 2],
        };
        for class in classes {
            match *class {
                Class::Vector(words) => program.var(Bank::Vector, words),
                Class::Scalar(words) => program.var(Bank::Scalar, words),
                Class::Scc => program.fixed(Bank::Special, 1, isa::Reg::SCC.0),
            };
        }
        program.exec = program.fixed(Bank::Special, mask_words, isa::Reg::EXEC.0);
        program.scc = program.fixed(Bank::Special, 1, isa::Reg::SCC.0);
        program
    }

    pub fn var(&mut self, bank: Bank, words: u8) -> Reg {
        self.vars.push(Var {
            bank,
            words,
            fixed: None,
            mutable: false,
            unspillable: false,
            by_lane: false,
            vcc_gain: 0,
            shuns_vcc: false,
        });
        Reg(self.vars.len() as u32 - 1)
    }

    pub fn mutable(&mut self, bank: Bank, words: u8) -> Reg {
        let reg = self.var(bank, words);
        self[reg].mutable = true;
        reg
    }

    pub fn temporary(&mut self, bank: Bank, words: u8) -> Reg {
        let reg = self.var(bank, words);
        self[reg].unspillable = true;
        reg
    }

    pub fn fixed(&mut self, bank: Bank, words: u8, place: u16) -> Reg {
        let reg = self.temporary(bank, words);
        self[reg].fixed = Some(place);
        reg
    }

    pub fn mask(&mut self) -> Reg {
        self.var(Bank::Scalar, self.mask_words)
    }

    /// All of a variable, as an operand.
    pub fn all_of(&self, reg: Reg) -> Operand {
        Operand::Reg(Slice { reg, first: 0, words: self[reg].words })
    }

    pub fn is_scc(&self, reg: Reg) -> bool {
        self[reg].bank == Bank::Special && self[reg].fixed == Some(isa::Reg::SCC.0)
    }

    pub fn words_in(&self, operand: Operand) -> u8 {
        match operand {
            Operand::Reg(Slice { words, .. })
            | Operand::Const { words, .. }
            | Operand::Undef { words } => words,
            Operand::Exec => self.mask_words,
            Operand::Off => 0,
        }
    }

    /// Each word that a copy writes, beside the word that it takes.
    pub fn moves<'a>(&'a self, copy: &'a Step) -> impl Iterator<Item = ((Reg, u8), Word)> + 'a {
        let written =
            copy.results.iter().flat_map(|&reg| (0..self[reg].words).map(move |word| (reg, word)));
        let read = copy.operands.iter().flat_map(move |&operand| {
            (0..self.words_in(operand)).map(move |word| match operand {
                Operand::Reg(slice) => Word::Of(slice.reg, slice.first + word),
                Operand::Const { bits, .. } => {
                    Word::Const(bits.checked_shr(32 * u32::from(word)).unwrap_or(0) as u32)
                }
                Operand::Exec => Word::Of(self.exec, word),
                Operand::Undef { .. } | Operand::Off => Word::Undef,
            })
        });
        written.zip(read)
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.blocks.iter().flat_map(|block| &block.steps)
    }

    pub fn uses(&self, bank: Bank) -> bool {
        self.vars.iter().any(|var| var.bank == bank)
    }

    /// Whether every call leaves this register as it was.
    pub fn survives_calls(&self, bank: Bank, index: u16) -> bool {
        let mut made =
            [Calling::Usual, Calling::Gfx].into_iter().filter(|&it| self.calls[it as usize]);
        match bank {
            Bank::Vector | Bank::Whole => isa::abi::preserves_vgpr(index),
            Bank::Accumulator => false,
            _ => made.all(|calling| calling.preserves_sgpr(index)),
        }
    }

    /// Fills in the wave's predecessors from the blocks' exits.
    pub fn link(&mut self) {
        for index in 0..self.blocks.len() {
            let targets: SmallVec<[u32; 2]> = match self.blocks[index].exit {
                Exit::Jump(target) => smallvec![target],
                Exit::Branch { taken, otherwise, .. } => smallvec![taken, otherwise],
                Exit::Return | Exit::Halt => smallvec![],
            };
            for target in targets {
                self.blocks[target as usize].wave_predecessors.push(index as u32);
            }
        }
    }
}

impl std::ops::Index<Reg> for Program {
    type Output = Var;

    fn index(&self, reg: Reg) -> &Var {
        &self.vars[reg.0 as usize]
    }
}

impl std::ops::IndexMut<Reg> for Program {
    fn index_mut(&mut self, reg: Reg) -> &mut Var {
        &mut self.vars[reg.0 as usize]
    }
}

/// The scalar instructions that work on a whole lane mask.
#[derive(Clone, Copy, Debug)]
pub struct MaskOps {
    pub mov: Opcode,
    pub and: Opcode,
    /// The first source, less the second.
    pub and_not: Opcode,
    pub or: Opcode,
    pub xor: Opcode,
    pub select: Opcode,
    pub not_equal: Opcode,
    pub whole_quads: Opcode,
    /// A run of lanes, by its length and its first.
    pub field: Opcode,
    /// Each saves `exec`, and then keeps the lanes of its source, drops them, or adds them.
    pub save_and: Opcode,
    pub save_and_not: Opcode,
    pub save_or: Opcode,
}

impl MaskOps {
    pub fn of(words: u8) -> MaskOps {
        use isa::op::*;
        let [mov, and, and_not, or, xor, select, not_equal] = match words {
            1 => [
                S_MOV_B32,
                S_AND_B32,
                S_ANDN2_B32,
                S_OR_B32,
                S_XOR_B32,
                S_CSELECT_B32,
                S_CMP_LG_U32,
            ],
            _ => [
                S_MOV_B64,
                S_AND_B64,
                S_ANDN2_B64,
                S_OR_B64,
                S_XOR_B64,
                S_CSELECT_B64,
                S_CMP_LG_U64,
            ],
        };
        let [whole_quads, save_and, save_and_not, save_or] = match words {
            1 => [S_WQM_B32, S_AND_SAVEEXEC_B32, S_ANDN1_SAVEEXEC_B32, S_OR_SAVEEXEC_B32],
            _ => [S_WQM_B64, S_AND_SAVEEXEC_B64, S_ANDN1_SAVEEXEC_B64, S_OR_SAVEEXEC_B64],
        };
        MaskOps {
            mov,
            and,
            and_not,
            or,
            xor,
            select,
            not_equal,
            whole_quads,
            field: if words == 1 { S_BFM_B32 } else { S_BFM_B64 },
            save_and,
            save_and_not,
            save_or,
        }
    }
}
