//! A wave: its registers, its call stack, and the control flow of its lanes.

use std::collections::BTreeMap;

use egisel_llvm_ir::{
    BlockId, Callee, CallingConv, FuncId, Function, Inst, InstId, IntRange, Module, Op, Pos,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::address::KERNARG;
use crate::bytes::Byte;
use crate::cell::{Cell, Val, each_lane, low_mask};
use crate::memory::Object;
use crate::program::{Place, Prepared, Program};
use crate::pure::Pure;
use crate::state::Dispatch;
use crate::{Done, Error, Fault, resource_name};

const MAX_CALL_DEPTH: usize = 4096;
/// The most cells in one wave's registers.
const MAX_REGISTER_CELLS: usize = 1 << 25;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    Barrier(Pos),
    End,
}

/// The function that is running, and where its registers are.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub id: FuncId,
    pub function: &'a Function,
    pub plan: &'a Prepared,
    base: usize,
}

pub struct Frame<'a> {
    pub scope: Scope<'a>,
    block: BlockId,
    pub next: InstId,
    /// The lanes that are running `block`.
    pub active: u64,
    /// The other lanes that have not returned, by rank.
    waiting: BTreeMap<u32, (BlockId, u64)>,
    /// The active lanes that have yet to make the call at `next`.
    pub uncalled: u64,
    /// Each lane's number of stack objects on entry.
    stack_marks: Vec<usize>,
    /// Where the caller wants the result.
    result: Option<(Scope<'a>, Place)>,
    /// The lanes that were active when each `set.inactive` last ran.
    pub masks: FxHashMap<InstId, u64>,
}

/// An instruction, as some lanes execute it.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub scope: Scope<'a>,
    pub id: InstId,
    pub inst: &'a Inst,
    pub lanes: u64,
}

impl<'a> Step<'a> {
    pub fn new(scope: Scope<'a>, id: InstId, lanes: u64) -> Self {
        Step { scope, id, inst: scope.function.inst(id), lanes }
    }

    pub fn operands(self) -> &'a [Place] {
        &self.scope.plan.operands[self.inst.operands.range()]
    }

    pub fn result(self) -> Place {
        self.scope.plan.results[self.id.index()]
    }
}

pub struct Wave<'a> {
    pub program: &'a Program<'a>,
    pub strict: bool,
    /// The index in its group of the work-item in lane 0.
    pub first_item: u32,
    /// The lanes that hold work-items.
    pub present: u64,
    /// The lanes that may have effects. In a kernel these are all that are present.
    pub live: u64,
    /// The bit of the mode that makes conversions to 8-bit floats saturate.
    pub saturates: bool,
    /// The lanes that have registers.
    pub width: usize,
    /// The lane that is executing, for messages.
    pub lane: usize,
    /// Frames are never cleared: a definition always runs before its uses.
    pub registers: Vec<Cell>,
    pub frames: Vec<Frame<'a>>,
    /// Each lane's private memory.
    pub stacks: Vec<Vec<Object>>,
    pub cells: Vec<Cell>,
    pub bytes: Vec<Byte>,
}

impl<'a> Wave<'a> {
    /// A wave at the start of the kernel. `remaining` work-items of the group have no wave yet.
    pub fn new(
        dispatch: &mut Dispatch<'a>,
        first_item: u32,
        remaining: u32,
        registers: Vec<Cell>,
    ) -> Result<Self, Fault> {
        let (program, size) = (dispatch.program, dispatch.options.wave_size);
        let (present, strict) = (low_mask(remaining.min(size)), dispatch.options.strict);
        let width = if program.whole_wave { size } else { remaining.min(size) } as usize;
        let kernel = program.module.function(dispatch.kernel);
        let live = present
            & dispatch.launch.shader.live.filter(|_| !kernel.is_kernel()).unwrap_or(u64::MAX);
        let (frames, stacks, cells, bytes) =
            (Vec::new(), vec![Vec::new(); width], Vec::new(), Vec::new());
        let mut wave = Wave {
            saturates: false,
            program,
            strict,
            first_item,
            present,
            live,
            width,
            lane: 0,
            registers,
            frames,
            stacks,
            cells,
            bytes,
        };
        if !kernel.is_kernel() {
            let lanes = present & running_lanes(program.module, kernel, live);
            if lanes != 0 {
                let scope = wave.enter(dispatch, dispatch.kernel, lanes, None)?;
                wave.shader_arguments(dispatch, scope)?;
            }
            return Ok(wave);
        }
        let scope = wave.enter(dispatch, dispatch.kernel, present, None)?;
        for (index, (param, &place)) in
            scope.function.params.iter().zip(&scope.plan.params).enumerate()
        {
            let (address, mut cells) = (KERNARG + dispatch.offsets[index], Vec::new());
            match param.attrs.byref {
                Some(_) => cells.resize(place.len, Cell::exact(address)),
                None => wave.load_from(dispatch, (4, address), param.ty, &mut cells)?,
            }
            constrain(&mut cells, param.attrs.range);
            dispatch.mark(&mut cells, param.ty, index, 0);
            (0..width).for_each(|lane| wave.set(scope, place, lane, &cells));
        }
        Ok(wave)
    }

    pub fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("a running wave has a frame")
    }

    /// Pushes a frame in which `lanes` start `callee`.
    pub fn enter(
        &mut self,
        dispatch: &mut Dispatch<'a>,
        callee: FuncId,
        lanes: u64,
        result: Option<(Scope<'a>, Place)>,
    ) -> Result<Scope<'a>, Fault> {
        let (function, plan) = (self.program.module.function(callee), self.program.plan(callee)?);
        let base =
            self.frames.last().map_or(0, |f| f.scope.base + f.scope.plan.frame_cells * self.width);
        let end = base + plan.frame_cells * self.width;
        if self.frames.len() == MAX_CALL_DEPTH || end > MAX_REGISTER_CELLS {
            return Err(Fault::Unsupported(format!(
                "calls {MAX_CALL_DEPTH} deep, or {MAX_REGISTER_CELLS} values in a wave"
            )));
        }
        self.registers.resize(end.max(self.registers.len()), Cell::ZERO);
        let visited = &mut dispatch.visited[callee.index()];
        visited.resize(function.blocks.len(), false);
        visited[0] = true;
        let scope = Scope { id: callee, function, plan, base };
        self.frames.push(Frame {
            scope,
            block: BlockId::ENTRY,
            next: InstId(0),
            active: lanes,
            waiting: BTreeMap::new(),
            uncalled: 0,
            stack_marks: self.stacks.iter().map(Vec::len).collect(),
            result,
            masks: FxHashMap::default(),
        });
        Ok(scope)
    }

    /// The registers of a value that is not a constant, for all lanes.
    pub fn span(&self, scope: Scope<'_>, place: Place) -> std::ops::Range<usize> {
        let start = scope.base + place.start * self.width;
        start..start + place.len * self.width
    }

    #[inline]
    pub fn get(&self, scope: Scope<'a>, place: Place, lane: usize) -> Val<'_> {
        let cells = match place.constant {
            true => &scope.plan.constants[place.start..],
            false => &self.registers[self.span(scope, place).start + lane * place.len..],
        };
        Val { ty: place.ty, cells: &cells[..place.len] }
    }

    #[inline]
    pub fn set(&mut self, scope: Scope<'_>, place: Place, lane: usize, cells: &[Cell]) {
        let start = self.span(scope, place).start + lane * place.len;
        self.registers[start..start + place.len].copy_from_slice(cells);
    }

    pub fn operand(&self, step: Step<'a>, index: usize, lane: usize) -> Val<'_> {
        self.get(step.scope, step.operands()[index], lane)
    }

    /// A scalar operand of the executing lane, on which its behaviour depends.
    pub fn decided(&self, step: Step<'a>, index: usize, what: &'static str) -> Result<u64, Fault> {
        let value = self.operand(step, index, self.lane);
        if self.strict && !value.cells.iter().all(|cell| cell.is_exact()) {
            return Err(Fault::Open(what));
        }
        Ok(value.index())
    }

    /// Has `compute` give each lane's result.
    pub fn each(
        &mut self,
        step: Step<'a>,
        mut compute: impl FnMut(&mut Self, &mut Vec<Cell>) -> Done,
    ) -> Done {
        let mut cells = std::mem::take(&mut self.cells);
        let range = self.program.module.notes(step.inst).range;
        for lane in each_lane(step.lanes) {
            self.lane = lane;
            cells.clear();
            compute(self, &mut cells)?;
            constrain(&mut cells, range);
            cells.resize(step.result().len, Cell::UNDEF);
            self.set(step.scope, step.result(), lane, &cells);
        }
        self.cells = cells;
        Ok(())
    }

    pub fn pure(&self, step: Step<'a>) -> Pure<'a> {
        let pure = self.program.pure(step.inst.op, step.inst.ty, step.inst.flags);
        let ulps = self.program.module.notes(step.inst).fpmath.unwrap_or(0.0);
        Pure { ulps, flush: step.scope.plan.flush, strict: self.strict, ..pure }
    }

    pub fn compute(&mut self, step: Step<'a>) -> Done {
        let pure = self.pure(step);
        self.each(step, |wave, out| {
            let lane = wave.lane;
            let args: SmallVec<[_; 4]> =
                step.operands().iter().map(|&p| wave.get(step.scope, p, lane)).collect();
            Pure { lane, ..pure }.evaluate(&args, out)
        })
    }

    /// The position of a lane's work-item in its group.
    pub fn local_id(&self, dispatch: &Dispatch<'_>, lane: usize) -> [u32; 3] {
        let ([x, y, _], index) =
            (dispatch.launch.group_size(dispatch.group), self.first_item + lane as u32);
        [index % x, index / x % y, index / x / y]
    }

    /// Runs up to the next barrier or the end.
    pub fn run(&mut self, dispatch: &mut Dispatch<'a>) -> Result<Stop, Error> {
        while let Some(frame) = self.frames.last_mut() {
            let step = Step::new(frame.scope, frame.next, frame.active);
            frame.next.0 += 1;
            self.lane = step.lanes.trailing_zeros() as usize;
            match self.execute(dispatch, step) {
                Ok(None) => {}
                Ok(Some(stop)) => return Ok(stop),
                Err(fault) => {
                    let (local, launch) = (self.local_id(dispatch, self.lane), dispatch.launch);
                    let item = [0, 1, 2]
                        .map(|a| (dispatch.group[a] * launch.workgroup[a]).wrapping_add(local[a]));
                    return Err(Error {
                        fault,
                        pos: Some(step.inst.pos),
                        item: Some(item),
                        steps: dispatch.steps,
                    });
                }
            }
        }
        Ok(Stop::End)
    }

    fn execute(
        &mut self,
        dispatch: &mut Dispatch<'a>,
        step: Step<'a>,
    ) -> Result<Option<Stop>, Fault> {
        // Work on a large value counts for more, so that the limit bounds time.
        dispatch.spend(u64::from(step.lanes.count_ones()) * (1 + step.result().len as u64 / 16))?;
        dispatch.pos = step.inst.pos;
        if dispatch.explorer.is_some() {
            self.report_comparisons(dispatch, step);
        }
        match step.inst.op {
            Op::Call(callee, site) => return self.call(dispatch, step, callee, site),
            Op::Phi(_) => {}
            Op::Alloca { allocated, align } => self.alloca(step, allocated, align)?,
            Op::Load(access) => self.load(dispatch, step, access)?,
            Op::Store(access) => self.store(dispatch, step, access)?,
            Op::AtomicRmw(_, access) | Op::CmpXchg(_, access) => {
                self.atomic(dispatch, step, access)?
            }
            Op::Fence(..) => {}
            Op::VaArg => return Err(Fault::Unsupported("`va_arg`".into())),
            Op::Unreachable => return Err(Fault::Undefined("`unreachable` was reached".into())),
            Op::Br(_) | Op::CondBr(_) | Op::Switch(_) => {
                self.branch(step)?;
                self.resume(dispatch);
            }
            Op::Ret => {
                if let (Some((caller, place)), [_]) = (self.frame().result, step.operands()) {
                    for lane in each_lane(step.lanes) {
                        let cells: SmallVec<[Cell; 4]> = self.operand(step, 0, lane).cells.into();
                        self.set(caller, place, lane, &cells);
                    }
                } else if !step.operands().is_empty() {
                    self.shader_return(dispatch, step)?;
                }
                self.resume(dispatch);
            }
            _ => self.compute(step)?,
        }
        Ok(None)
    }

    fn report_comparisons(&self, dispatch: &mut Dispatch<'_>, step: Step<'a>) {
        let compares = matches!(step.inst.op, Op::ICmp(_) | Op::Switch(_))
            || matches!(self.intrinsic_name(step), Some("ucmp" | "scmp"));
        for index in (1..step.operands().len()).take_while(|_| compares) {
            let [a, b] = [0, index].map(|i| self.operand(step, i, self.lane).cells);
            a.iter().zip(b).for_each(|(&a, &b)| dispatch.compared(a, b));
        }
    }

    fn branch(&mut self, step: Step<'a>) -> Done {
        let targets = step.scope.function.targets(step.inst);
        let mut edges: SmallVec<[(BlockId, u64); 4]> = SmallVec::new();
        for lane in each_lane(step.lanes) {
            self.lane = lane;
            let index = match step.inst.op {
                Op::Br(_) => 0,
                Op::CondBr(_) => usize::from(self.decided(step, 0, "a branch's condition")? == 0),
                _ => {
                    self.decided(step, 0, "a switch's value")?;
                    let bits = |i| self.operand(step, i, lane).cells.iter().map(|cell| cell.bits);
                    (1..targets.len()).find(|&i| bits(i).eq(bits(0))).unwrap_or(0)
                }
            };
            match edges.iter_mut().find(|edge| edge.0 == targets[index]) {
                Some(edge) => edge.1 |= 1 << lane,
                None => edges.push((targets[index], 1 << lane)),
            }
        }
        let from = self.frame().block;
        for (to, lanes) in edges {
            self.copy_phis(step.scope, from, to, lanes);
            let rank = step.scope.plan.order.of_edge(from, to);
            self.frame().waiting.entry(rank).or_insert((to, 0)).1 |= lanes;
        }
        Ok(())
    }

    /// Gives the phis of `to` their values, all at once.
    fn copy_phis(&mut self, scope: Scope<'a>, from: BlockId, to: BlockId, lanes: u64) {
        let steps = || {
            let all = scope.function.block(to).inst_ids().map(|id| Step::new(scope, id, lanes));
            all.take_while(|step| matches!(step.inst.op, Op::Phi(_)))
        };
        let mut cells = std::mem::take(&mut self.cells);
        cells.clear();
        for phi in steps() {
            let index = scope.function.targets(phi.inst).iter().position(|&block| block == from);
            each_lane(lanes)
                .for_each(|lane| cells.extend(self.operand(phi, index.unwrap_or(0), lane).cells));
        }
        let mut rest = &cells[..];
        for place in steps().map(Step::result) {
            for lane in each_lane(lanes) {
                self.set(scope, place, lane, &rest[..place.len]);
                rest = &rest[place.len..];
            }
        }
        self.cells = cells;
    }

    /// Goes on with the waiting lanes of the lowest rank, or returns if there are none.
    pub fn resume(&mut self, dispatch: &mut Dispatch<'_>) {
        let frame = self.frame();
        if let Some((_, (block, lanes))) = frame.waiting.pop_first() {
            (frame.block, frame.active) = (block, lanes);
            frame.next = InstId(frame.scope.function.block(block).insts.start);
            dispatch.visited[frame.scope.id.index()][block.index()] = true;
        } else if let Some(frame) = self.frames.pop() {
            self.stacks
                .iter_mut()
                .zip(frame.stack_marks)
                .for_each(|(stack, mark)| stack.truncate(mark));
        }
    }
}

impl Dispatch<'_> {
    pub fn spend(&mut self, steps: u64) -> Done {
        self.steps = self.steps.saturating_add(steps);
        let limit = self.options.step_limit;
        if self.steps > limit { Err(Fault::StepLimit(limit)) } else { Ok(()) }
    }
}

/// A value outside its promised range is poison.
pub fn constrain(cells: &mut [Cell], range: Option<IntRange>) {
    let Some(IntRange { low, high }) = range else { return };
    for cell in cells {
        *cell = cell
            .poison_if(!cell.is_exact() || cell.bits.wrapping_sub(low) >= high.wrapping_sub(low));
    }
}

/// Every lane of each quad that has one in `lanes`.
pub fn whole_quads(lanes: u64) -> u64 {
    ((lanes | lanes >> 1 | lanes >> 2 | lanes >> 3) & 0x1111_1111_1111_1111) * 15
}

/// The lanes that run a shader in which `live` are live.
pub fn running_lanes(module: &Module, shader: &Function, live: u64) -> u64 {
    let mut called = shader.insts.iter().filter_map(|inst| match inst.op {
        Op::Call(Callee::Function(id), _) => module.function(id).intrinsic.as_deref(),
        _ => None,
    });
    let wants_quads = called.any(|name| {
        matches!(name, "amdgcn.wqm" | "amdgcn.strict.wqm") || resource_name::needs_quads(name)
    });
    if wants_quads && shader.conv == CallingConv::Ps { whole_quads(live) } else { live }
}
