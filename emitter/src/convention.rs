//! Where values are when a function starts, calls and returns. The convention is llc's, so that
//! code from both compilers links together.

pub mod preload;

use egisel_isa::abi::Calling;
use egisel_isa::{self as isa, Feature, Modifiers, Target, op};
use egisel_mir::info::{Convention, FunctionInfo, Input, Shader};
use egisel_mir::{Kept, Operand, Reg, Slice};

use crate::code::Entry;
use crate::error::Error;
use crate::lir::{Bank, Op, Program, Step};
use crate::post::Registers;
use crate::stage::{self, PixelInputs};

/// `s[0:3]` holds the scratch descriptor, through which llc's code reaches its stack.
pub const SCRATCH_DESCRIPTOR: std::ops::Range<u16> = 0..4;
pub const RETURN_ADDRESS: u16 = 30;
/// Counts in units of [`Target::stack_scale`]. The stack grows up.
pub const STACK_POINTER: u16 = 32;
pub const FRAME_POINTER: u16 = 33;
/// Holds the three work-item ids, ten bits each. The registers below it hold arguments.
const WORK_ITEM_IDS: u16 = 31;
/// Where an HSA queue holds the high halves of the flat addresses of LDS and then of private memory.
const QUEUE_APERTURES: i32 = 64;
/// Five bits of `ttmp8` from bit 25 on, as `s_bfe_u32` takes that.
const WAVE_ID_FIELD: u32 = 5 << 16 | 25;
const RESULT_REGISTERS: usize = 40;
/// The most result words of either bank that a shader has.
const SHADER_RESULTS: usize = 96;
/// The SGPRs that a shader may use for its arguments and its scratch descriptor.
const SHADER_SGPRS: u16 = 100;

/// From gfx90a on, a function must preserve the accumulation registers after these.
pub const VOLATILE_ACCUMULATORS: u16 = 32;

/// The first SGPR in which a callable function receives an input.
fn passed_in(input: Input) -> Option<u16> {
    Some(match input {
        Input::DispatchPointer => 4,
        Input::QueuePointer => 6,
        Input::HiddenArgumentPointer => 8,
        Input::DispatchId => 10,
        Input::WorkGroupId(axis) => 12 + u16::from(axis),
        Input::LdsRow => 15,
        _ => return None,
    })
}

/// What the frame and the descriptor need to know of a function's edges.
#[derive(Debug, Default)]
pub struct Boundary {
    pub is_callable: bool,
    /// It has a caller that will read its registers again.
    pub saves_registers: bool,
    /// Of the registers that its convention preserves, those that it must.
    pub owed: Kept,
    pub calling: Calling,
    pub makes_calls: bool,
    pub grows_stack: bool,
    /// It is a shader whose results go on to the code that is put after it.
    pub falls_through: bool,
    pub incoming_words: u32,
    /// The first SGPR of the scratch descriptor. A shader's own is past its arguments.
    pub descriptor: u16,
    pub entry: Entry,
    /// A kernel's inputs, whose registers depend on which others are enabled.
    hardware: Vec<(Input, Reg)>,
}

impl Boundary {
    /// Whether the convention's fixed registers are in force.
    pub fn has_stack_pointer(&self) -> bool {
        self.is_callable || self.makes_calls || self.grows_stack
    }

    /// How many registers it takes to cover those that are named outright.
    pub(crate) fn named(&self, program: &Program) -> Registers {
        let count = |bank| {
            let vars = program.vars.iter().filter(|var| var.bank == bank);
            let ends = vars.filter_map(|var| {
                var.fixed
                    .filter(|&place| bank != Bank::Scalar || isa::Reg(place).is_sgpr())
                    .map(|place| place + u16::from(var.words))
            });
            ends.max().map_or(0, u32::from)
        };
        let [sgprs, vgprs, agprs] = [Bank::Scalar, Bank::Vector, Bank::Accumulator].map(count);
        Registers { sgprs, vgprs, agprs, ..Registers::default() }
    }

    /// Puts a kernel's inputs where [`Boundary::entry`] now says that they arrive.
    pub fn place_inputs(&self, program: &mut Program) {
        for &(input, reg) in &self.hardware {
            program[reg].fixed = self.entry.register(input);
        }
    }
}

/// Defines the function's inputs, and surrounds its calls and its return with copies.
pub fn apply(
    program: &mut Program,
    info: &FunctionInfo,
    inputs: &[(Input, Reg)],
    target: &Target,
) -> Result<Boundary, Error> {
    let is_call = |step: &Step| matches!(step.op, Op::Call(_));
    let calls_by = |calling| {
        program.steps().any(|step| matches!(step.op, Op::Call(call) if call.calling == calling))
    };
    let makes_calls = program.steps().any(is_call);
    program.calls = [Calling::Usual, Calling::Gfx].map(|calling| makes_calls && calls_by(calling));
    let is_callable = matches!(info.convention, Convention::Callable { .. });
    let grows_stack = program.grows_stack;
    let passed_inputs = info.inputs.iter().filter(|_| makes_calls);
    let axis = |input: &Input| if let Input::WorkItemId(axis) = input { Some(*axis) } else { None };
    let last_axis =
        inputs.iter().map(|(input, _)| input).chain(passed_inputs).filter_map(axis).max();
    let mut boundary = Boundary {
        is_callable,
        saves_registers: is_callable && !info.ends_wave,
        calling: info.calling,
        owed: if is_callable && !info.ends_wave {
            info.kept.within(Kept::by(info.calling))
        } else {
            Kept::default()
        },
        makes_calls,
        grows_stack,
        ..Boundary::default()
    };
    boundary.entry.scratch_descriptor =
        makes_calls && !is_callable && !target.has(Feature::ArchitectedFlatScratch);
    boundary.entry.has_architected_ids = target.has(Feature::ArchitectedSgprs);
    boundary.entry.is_padded = target.has(Feature::UserSgprInit16Bug)
        && target.wave_size == 32
        && matches!(info.convention, Convention::Kernel(_));
    let is_preserved_accumulator = |var: &crate::lir::Var| {
        var.bank == Bank::Accumulator
            && var.fixed.is_some_and(|first| first + u16::from(var.words) > VOLATILE_ACCUMULATORS)
    };
    if boundary.saves_registers
        && target.has(Feature::UnifiedVectorFile)
        && program.vars.iter().any(is_preserved_accumulator)
    {
        return Err(Error::Unsupported("inline assembly that names an accumulation register past `a31`, in a function that is called".into()));
    }
    if let Convention::Shader(shader) = &info.convention {
        boundary.entry.pixel_inputs = PixelInputs::new(shader, inputs.iter().map(|input| input.0));
        boundary.descriptor =
            shader_descriptor(program, shader, boundary.has_stack_pointer(), target)?;
    }
    let mut prologue = Prologue {
        program,
        target,
        last_axis: last_axis.unwrap_or(0),
        info,
        boundary,
        start: Step::new(Op::Start, &[], &[]),
        copies: [Step::parallel(), Step::parallel()],
        derived: Vec::new(),
        known: Vec::new(),
        item_ids: None,
    };
    let mut renames = [Step::parallel(), Step::parallel()];
    for &(input, reg) in inputs {
        let value = prologue.input(input)?;
        renames[usize::from(prologue.program[reg].bank.is_per_lane())].add(reg, value);
    }
    let passed = if makes_calls { prologue.passed_on()? } else { Vec::new() };
    prologue.preload(inputs);
    let return_address = is_callable.then(|| prologue.receive(Bank::Scalar, 2, RETURN_ADDRESS).1);
    let Prologue { mut boundary, start, copies, derived, .. } = prologue;
    if let Convention::Callable { parameters, .. } = info.convention {
        boundary.incoming_words = parameters.saturating_sub(info.calling.vector_arguments());
    }
    boundary.place_inputs(program);
    let mut first = Vec::new();
    [start]
        .into_iter()
        .chain(copies)
        .chain(derived)
        .chain(renames)
        .for_each(|step| step.append_to(&mut first));
    program.blocks[0].steps.splice(0..0, first);
    for index in 0..program.blocks.len() {
        if makes_calls && program.blocks[index].steps.iter().any(is_call) {
            let mut steps = Vec::new();
            for step in std::mem::take(&mut program.blocks[index].steps) {
                match is_call(&step) {
                    true => call(program, target, step, &passed, &mut steps)?,
                    false => steps.push(step),
                }
            }
            program.blocks[index].steps = steps;
        }
    }
    boundary.falls_through =
        !is_callable && program.blocks.last().is_some_and(|block| !block.exit_operands.is_empty());
    leave(program, info, return_address)?;
    Ok(boundary)
}

/// Four SGPRs that no argument or result is in, and that any callee preserves.
fn shader_descriptor(
    program: &Program,
    shader: &Shader,
    has_stack_pointer: bool,
    target: &Target,
) -> Result<u16, Error> {
    let taken = stage::initial_sgprs(shader, target);
    if has_stack_pointer && shader.scalar_parameters > STACK_POINTER.into() {
        let what =
            "a shader with calls or a growing stack, and over 32 words of `inreg` parameters";
        return Err(Error::Unsupported(what.into()));
    }
    let is_safe = |&first: &u16| {
        !has_stack_pointer || (first > FRAME_POINTER && program.survives_calls(Bank::Scalar, first))
    };
    let mut quads =
        (taken.max(shader.scalar_results as u16).next_multiple_of(4)..SHADER_SGPRS).step_by(4);
    quads.find(is_safe).ok_or_else(|| too_many("`inreg` parameters or integer results"))
}

struct Prologue<'a> {
    target: &'a Target,
    /// The highest axis whose work-item id is read or passed on.
    last_axis: u8,
    program: &'a mut Program,
    info: &'a FunctionInfo,
    boundary: Boundary,
    start: Step,
    /// Out of the fixed registers: scalars, then vectors.
    copies: [Step; 2],
    derived: Vec<Step>,
    known: Vec<(Input, Operand)>,
    item_ids: Option<Operand>,
}

fn word(bits: u32) -> Operand {
    Operand::Const { bits: bits.into(), words: 1 }
}

fn part(operand: Operand, first: u8) -> Operand {
    match operand {
        Operand::Reg(slice) => {
            Operand::Reg(Slice { first: slice.first + first, words: 1, ..slice })
        }
        _ => operand,
    }
}

impl Prologue<'_> {
    /// A fixed register that is live on entry, and a free copy of it.
    fn receive(&mut self, bank: Bank, words: u8, place: u16) -> (Reg, Operand) {
        let (fixed, free) = (self.program.fixed(bank, words, place), self.program.var(bank, words));
        self.start.results.push(fixed);
        self.copies[usize::from(bank.is_per_lane())].add(free, self.program.all_of(fixed));
        (fixed, self.program.all_of(free))
    }

    fn compute(
        &mut self,
        opcode: isa::Opcode,
        bank: Bank,
        words: u8,
        operands: &[Operand],
    ) -> Operand {
        let results = [self.program.var(bank, words), self.program.scc];
        self.derived.push(Step::machine(opcode, &results[..opcode.def().results.len()], operands));
        self.program.all_of(results[0])
    }

    fn input(&mut self, input: Input) -> Result<Operand, Error> {
        if let Some(&(_, known)) = self.known.iter().find(|known| known.0 == input) {
            return Ok(known);
        }
        let (bank, words) = match input {
            Input::WorkItemId(_) => (Bank::Vector, 1),
            Input::WorkGroupId(_) | Input::WaveId | Input::LdsRow => (Bank::Scalar, 1),
            _ => (Bank::Scalar, 2),
        };
        let value = match (input, &self.info.convention) {
            (Input::SharedAperture | Input::PrivateAperture, _)
                if !self.target.has(Feature::ApertureRegs) =>
            {
                let queue = self.input(Input::QueuePointer)?;
                let offset = QUEUE_APERTURES + if input == Input::SharedAperture { 0 } else { 4 };
                let aperture = self.program.var(Bank::Scalar, 1);
                let load = Step::machine(op::S_LOAD_DWORD, &[aperture], &[queue]);
                self.derived.push(Step { modifiers: Modifiers::offset(offset), ..load });
                self.program.all_of(aperture)
            }
            (Input::WorkItemId(axis), Convention::Kernel(_))
                if self.target.has(Feature::PackedTid) =>
            {
                match (self.packed_item_ids()?, axis) {
                    (ids, _) if self.last_axis == 0 => ids,
                    (ids, _) => self.item_id(ids, axis),
                }
            }
            (Input::SharedAperture | Input::PrivateAperture, _) => {
                let shared = input == Input::SharedAperture;
                let base = if shared { isa::Reg::SHARED_BASE } else { isa::Reg::PRIVATE_BASE };
                let base = self.program.fixed(Bank::Special, 2, base.0);
                part(self.compute(op::S_MOV_B64, Bank::Scalar, 2, &[self.program.all_of(base)]), 1)
            }
            (Input::WorkGroupId(axis), _) if self.boundary.entry.has_architected_ids => {
                self.boundary.entry.enable(input);
                let register = if axis == 0 { isa::Reg::TTMP9 } else { isa::Reg::TTMP7 };
                let ids = self.program.fixed(Bank::Special, 1, register.0);
                match (axis, self.program.all_of(ids)) {
                    (0, x) => x,
                    (1, both) => {
                        self.compute(op::S_AND_B32, Bank::Scalar, 1, &[both, word(0xffff)])
                    }
                    (_, both) => self.compute(op::S_LSHR_B32, Bank::Scalar, 1, &[both, word(16)]),
                }
            }
            (Input::WaveId, _) => {
                let place = self.program.fixed(Bank::Special, 1, isa::Reg::TTMP7.plus(1).0);
                self.compute(
                    op::S_BFE_U32,
                    Bank::Scalar,
                    1,
                    &[self.program.all_of(place), word(WAVE_ID_FIELD)],
                )
            }
            (Input::FrameBase, Convention::Kernel(_) | Convention::Shader(_)) => word(0),
            (Input::LdsRow, Convention::Kernel(_) | Convention::Shader(_)) => {
                word(self.info.lds_row)
            }
            (Input::FrameBase | Input::ArgumentBase, _) => {
                let base = self.program.var(Bank::Scalar, 1);
                let op = if input == Input::FrameBase { Op::FrameBase } else { Op::ArgumentBase };
                self.derived.push(Step::new(op, &[base], &[]));
                self.program.all_of(base)
            }
            (Input::HiddenArgumentPointer, Convention::Kernel(kernel)) => {
                let offset = kernel.hidden_offset;
                let base = self.input(Input::KernargPointer)?;
                let low =
                    self.compute(op::S_ADD_U32, Bank::Scalar, 1, &[part(base, 0), word(offset)]);
                let operands = [part(base, 1), word(0), self.program.all_of(self.program.scc)];
                let high = self.compute(op::S_ADDC_U32, Bank::Scalar, 1, &operands);
                let sum = self.program.var(Bank::Scalar, 2);
                self.derived.push(Step::new(Op::Copy, &[sum], &[low, high]));
                self.program.all_of(sum)
            }
            (_, Convention::Kernel(_)) if self.boundary.entry.register(input).is_some() => {
                let (fixed, value) = self.receive(bank, words, 0);
                self.boundary.entry.enable(input);
                self.boundary.hardware.push((input, fixed));
                value
            }
            (Input::Parameter(index), Convention::Shader(shader)) if index < 250 => {
                let vgpr = self.boundary.entry.pixel_inputs.vgpr(shader, index);
                return Ok(self.receive(Bank::Vector, 1, vgpr as u16).1);
            }
            (Input::ScalarParameter(index), Convention::Shader(_)) => {
                return Ok(self.receive(Bank::Scalar, 1, index as u16).1);
            }
            (Input::ScalarParameter(index), _) => {
                return Ok(self
                    .receive(
                        Bank::Scalar,
                        1,
                        scalar_argument(self.info.calling, self.target, index)?,
                    )
                    .1);
            }
            (_, Convention::Shader(_)) => {
                return Err(Error::Unsupported(format!("a shader that reads {input:?}")));
            }
            (Input::Parameter(index), Convention::Callable { .. }) => {
                let index = u16::try_from(index).map_err(|_| too_many("parameters"))?;
                return Ok(match index.checked_sub(self.info.calling.vector_arguments() as u16) {
                    None => self.receive(Bank::Vector, 1, index).1,
                    Some(word) => {
                        let slot = self.program.fixed(Bank::Incoming, 1, word);
                        self.program.all_of(slot)
                    }
                });
            }
            _ if self.info.calling == Calling::Gfx => {
                return Err(Error::Unsupported(format!(
                    "an `amdgpu_gfx` function that reads {input:?}"
                )));
            }
            (Input::WorkItemId(axis), _) => {
                let ids = self.packed_item_ids()?;
                self.item_id(ids, axis)
            }
            _ => {
                let place = passed_in(input);
                let place = place
                    .ok_or_else(|| Error::Internal(format!("this function has no {input:?}")))?;
                self.receive(bank, words, place).1
            }
        };
        self.known.push((input, value));
        Ok(value)
    }

    fn item_id(&mut self, ids: Operand, axis: u8) -> Operand {
        self.compute(op::V_BFE_U32, Bank::Vector, 1, &[ids, word(10 * u32::from(axis)), word(10)])
    }

    fn packed_item_ids(&mut self) -> Result<Operand, Error> {
        let is_kernel = matches!(self.info.convention, Convention::Kernel(_));
        if self.item_ids.is_none() && is_kernel && self.target.has(Feature::PackedTid) {
            self.boundary.entry.enable(Input::WorkItemId(self.last_axis));
            self.item_ids = Some(self.receive(Bank::Vector, 1, 0).1);
        }
        if self.item_ids.is_none() && self.boundary.is_callable {
            self.item_ids = Some(self.receive(Bank::Vector, 1, WORK_ITEM_IDS).1);
        }
        if let Some(ids) = self.item_ids {
            return Ok(ids);
        }
        let mut packed = self.input(Input::WorkItemId(0))?;
        for axis in [1, 2] {
            if self.info.inputs.contains(&Input::WorkItemId(axis)) {
                let (id, shift) =
                    (self.input(Input::WorkItemId(axis))?, word(10 * u32::from(axis)));
                packed = if self.target.supports(op::V_LSHL_OR_B32) {
                    self.compute(op::V_LSHL_OR_B32, Bank::Vector, 1, &[id, shift, packed])
                } else {
                    let shifted = self.compute(op::V_LSHLREV_B32, Bank::Vector, 1, &[shift, id]);
                    self.compute(op::V_OR_B32, Bank::Vector, 1, &[shifted, packed])
                };
            }
        }
        Ok(packed)
    }

    /// The inputs that callees may read, each with the register that takes it.
    fn passed_on(&mut self) -> Result<Vec<(Bank, u16, Operand)>, Error> {
        let mut passed = Vec::new();
        if let Convention::Shader(_) = self.info.convention {
            if self.boundary.entry.scratch_descriptor {
                let own = self.program.fixed(Bank::Special, 4, self.boundary.descriptor);
                passed.push((Bank::Scalar, SCRATCH_DESCRIPTOR.start, self.program.all_of(own)));
            }
            // A shader has none of the other inputs, so its callees may not read them.
            if let (true, Some(place)) =
                (self.info.inputs.contains(&Input::LdsRow), passed_in(Input::LdsRow))
            {
                passed.push((Bank::Scalar, place, self.input(Input::LdsRow)?));
            }
            return Ok(passed);
        }
        if self.info.calling == Calling::Gfx {
            return Ok(passed);
        }
        for &input in &self.info.inputs {
            let is_aperture = matches!(input, Input::SharedAperture | Input::PrivateAperture);
            let in_queue = is_aperture && !self.target.has(Feature::ApertureRegs);
            let input = if in_queue { Input::QueuePointer } else { input };
            if self.boundary.entry.has_architected_ids && matches!(input, Input::WorkGroupId(_)) {
                self.boundary.entry.enable(input);
            } else if let Some(place) =
                passed_in(input).filter(|place| passed.iter().all(|(_, other, _)| other != place))
            {
                passed.push((Bank::Scalar, place, self.input(input)?));
            }
        }
        if self.info.inputs.iter().any(|input| matches!(input, Input::WorkItemId(_))) {
            passed.push((Bank::Vector, WORK_ITEM_IDS, self.packed_item_ids()?));
        }
        Ok(passed)
    }
}

fn scalar_argument(calling: Calling, target: &Target, index: u32) -> Result<u16, Error> {
    calling.argument_sgprs(target).nth(index as usize).ok_or_else(|| too_many("`inreg` parameters"))
}

fn too_many(what: &str) -> Error {
    Error::Unsupported(format!("a function with more {what} than the calling convention holds"))
}

fn call(
    program: &mut Program,
    target: &Target,
    step: Step,
    passed: &[(Bank, u16, Operand)],
    steps: &mut Vec<Step>,
) -> Result<(), Error> {
    let Op::Call(described) = step.op else { unreachable!("only calls come here") };
    let address = program.temporary(Bank::Scalar, 2);
    let mut call = Step::new(step.op, &[], &[program.all_of(address)]);
    let [mut vectors, mut scalars, mut results] = std::array::from_fn(|_| Step::parallel());
    let mut arguments = step.operands.iter().copied();
    if described.callee.is_none() {
        scalars.add(address, arguments.next().unwrap_or(Operand::Undef { words: 2 }));
    }
    let mut in_registers = passed.to_vec();
    if described.calling == Calling::Gfx {
        in_registers.retain(|&(bank, place, _)| {
            bank == Bank::Scalar && SCRATCH_DESCRIPTOR.contains(&place)
        });
    }
    for (index, argument) in (0..described.scalars.into()).zip(&mut arguments) {
        in_registers.push((
            Bank::Scalar,
            scalar_argument(described.calling, target, index)?,
            argument,
        ));
    }
    in_registers
        .extend((0..).zip(arguments).map(|(index, argument)| (Bank::Vector, index, argument)));
    for (bank, place, value) in in_registers {
        let fixed = program.fixed(bank, program.words_in(value), place);
        if bank.is_per_lane() { &mut vectors } else { &mut scalars }.add(fixed, value);
        call.operands.push(program.all_of(fixed));
    }
    let returned = step.results.iter().copied().filter(|&result| !program.is_scc(result));
    for (index, result) in returned.collect::<Vec<_>>().into_iter().enumerate() {
        if index >= RESULT_REGISTERS {
            return Err(too_many("results"));
        }
        let fixed = program.fixed(Bank::Vector, 1, index as u16);
        call.results.push(fixed);
        results.add(result, program.all_of(fixed));
    }
    [vectors, scalars].into_iter().for_each(|copy| copy.append_to(steps));
    if let Some(symbol) = described.callee {
        steps.push(Step::new(Op::SymbolAddress(symbol), &[address], &[]));
    }
    steps.push(call);
    results.append_to(steps);
    Ok(())
}

fn leave(
    program: &mut Program,
    info: &FunctionInfo,
    address: Option<Operand>,
) -> Result<(), Error> {
    let last = program.blocks.len() - 1;
    let results = std::mem::take(&mut program.blocks[last].exit_operands);
    let (scalar_results, room) = match &info.convention {
        Convention::Shader(shader) => {
            (results.len().min(shader.scalar_results as usize), SHADER_RESULTS)
        }
        _ => (0, RESULT_REGISTERS),
    };
    let (mut scalars, mut vectors) = (Step::parallel(), Step::parallel());
    let (in_scalars, in_vectors) = results.split_at(scalar_results);
    for (bank, copy, results) in
        [(Bank::Scalar, &mut scalars, in_scalars), (Bank::Vector, &mut vectors, in_vectors)]
    {
        if results.len() > room {
            return Err(too_many("results"));
        }
        (0..)
            .zip(results)
            .for_each(|(place, &result)| copy.add(program.fixed(bank, 1, place), result));
    }
    if let Some(address) = address {
        scalars.add(program.fixed(Bank::Scalar, 2, RETURN_ADDRESS), address);
    }
    let held =
        vectors.results.iter().chain(&scalars.results).map(|&reg| program.all_of(reg)).collect();
    let live = program.modes.live.filter(|_| !results.is_empty()).map(|live| program.all_of(live));
    let block = &mut program.blocks[last];
    block.exit_operands = held;
    [vectors, scalars].into_iter().for_each(|copy| copy.append_to(&mut block.steps));
    block.steps.extend(live.map(|live| Step::copy(program.exec, live)));
    Ok(())
}
