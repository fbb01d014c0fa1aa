//! The intrinsics through which lanes see one another.

use egisel_llvm_ir::{
    Callee, FloatPredicate, InstId, IntPredicate, MatrixIntrinsic, Op, TypeId, Value,
};
use rustc_hash::FxHashSet;

use crate::cell::{Cell, Val, each_lane, low_mask};
use crate::pure::Pure;
use crate::state::Dispatch;
use crate::wave::{Step, Wave};
use crate::{Done, Fault};

/// The lane that `lane` reads under a DPP control. `Ok(None)` if that is out of range.
fn dpp_source(control: usize, lane: usize, size: usize) -> Result<Option<usize>, Fault> {
    let (row, column, amount) = (lane & !15, lane & 15, control & 15);
    Ok(match control {
        0..=0xff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
        0x101..=0x10f => (column + amount < 16).then_some(lane + amount),
        0x111..=0x11f => column.checked_sub(amount).map(|column| row + column),
        0x121..=0x12f => Some(row + (column + 16 - amount) % 16),
        0x130 => (lane + 1 < size).then_some(lane + 1),
        0x134 => Some((lane + 1) % size),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + size - 1) % size),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row + amount),
        0x160..=0x16f => Some(lane ^ amount),
        _ => return Err(Fault::Unsupported(format!("the DPP control {control:#x}"))),
    })
}

fn swizzle_source(pattern: usize, lane: usize) -> Result<usize, Fault> {
    match pattern >> 13 & 7 {
        0..4 => Ok(lane & 32 | (lane & pattern | pattern >> 5) & 31 ^ pattern >> 10 & 31),
        4 | 5 => Ok(lane & !3 | pattern >> (2 * (lane & 3)) & 3),
        _ => Err(Fault::Unsupported(format!("the swizzle pattern {pattern:#x}"))),
    }
}

impl<'a> Wave<'a> {
    /// Appends operand `index` as lane `from` has it. That of an inactive lane is undefined.
    fn fetch(&self, step: Step<'a>, index: usize, from: usize, out: &mut Vec<Cell>) {
        let active = step.lanes >> from & 1 == 1;
        let lane = if from < self.width { from } else { self.lane };
        out.extend(self.operand(step, index, lane).cells.iter().map(|cell| cell.open_if(!active)));
    }

    /// An operand that has to be the same in all lanes.
    pub fn uniform(&mut self, step: Step<'a>, index: usize) -> Result<usize, Fault> {
        self.lane = step.lanes.trailing_zeros() as usize;
        let value = self.decided(step, index, "a lane's number")?;
        if self.strict
            && each_lane(step.lanes).any(|lane| self.operand(step, index, lane).index() != value)
        {
            return Err(Fault::Undefined("an operand that must be uniform is not".into()));
        }
        Ok(value as usize)
    }

    fn broadcast(&mut self, step: Step<'a>, cells: &[Cell]) -> Done {
        self.each(step, |_, out| {
            out.extend(cells);
            Ok(())
        })
    }

    /// One bit from each active lane.
    fn ballot(
        &self,
        step: Step<'a>,
        vote: impl Fn(usize) -> Result<Cell, Fault>,
    ) -> Result<Cell, Fault> {
        let mut all = Cell::ZERO;
        for lane in each_lane(step.lanes) {
            let cell = vote(lane)?;
            all.bits |= cell.bits << lane;
            all.open |= (cell.open & 1) << lane;
            all = all.poison_if(cell.is_poison());
        }
        Ok(all)
    }

    fn compare_lanes(&self, step: Step<'a>, name: &str) -> Result<Cell, Fault> {
        let (code, types) = (self.operand(step, 2, 0).bits() as usize, &self.program.module.types);
        let ty = Some(step.operands()[0].ty).filter(|&ty| types.vector_len(ty).is_none());
        let op = match name {
            "icmp" => ty
                .and_then(|ty| types.int_bits(ty))
                .and(IntPredicate::ALL.get(code.wrapping_sub(32)))
                .map(|&p| Op::ICmp(p)),
            _ => ty
                .and_then(|ty| types.float_kind(ty))
                .and(FloatPredicate::ALL.get(code))
                .map(|&p| Op::FCmp(p)),
        };
        let Some(op) = op else { return Ok(Cell::POISON) };
        self.ballot(step, |lane| {
            let mut out = Vec::new();
            let args = [0, 1].map(|i| self.operand(step, i, lane));
            Pure { op, ty: TypeId::I1, ..self.pure(step) }
                .evaluate(&args, &mut out)
                .map(|()| out[0])
        })
    }

    fn reduce_lanes(&mut self, step: Step<'a>, name: &str) -> Done {
        let (ty, mut total) = (step.inst.ty, Vec::new());
        for (count, lane) in each_lane(step.lanes).enumerate() {
            let value = self.operand(step, 0, lane);
            let so_far = std::mem::take(&mut total);
            match (count, name) {
                (0, "sub") => {
                    let zero = vec![Cell::ZERO; value.cells.len()];
                    self.pure(step).named(name, &[Val { ty, cells: &zero }, value], &mut total)?;
                }
                (0, _) => total.extend(value.cells),
                _ => {
                    self.pure(step).named(name, &[Val { ty, cells: &so_far }, value], &mut total)?
                }
            }
        }
        self.broadcast(step, &total)
    }

    /// `update.dpp`, whose first operand is the old value, or `mov.dpp`, which has none.
    fn dpp(&mut self, step: Step<'a>, size: usize) -> Done {
        let source = step.operands().len() - 5;
        let [control, rows, banks, zero] =
            [1, 2, 3, 4].map(|i| self.operand(step, source + i, 0).bits() as usize);
        self.each(step, |wave, out| {
            let lane = wave.lane;
            let enabled = rows >> (lane / 16) & banks >> (lane / 4 % 4) & 1 == 1;
            match dpp_source(control, lane, size)?.filter(|&from| step.lanes >> from & 1 == 1) {
                Some(from) if enabled => wave.fetch(step, source, from, out),
                None if enabled && zero == 1 => out.resize(step.result().len, Cell::ZERO),
                _ => out.extend(
                    wave.operand(step, 0, lane).cells.iter().map(|cell| cell.open_if(source == 0)),
                ),
            }
            Ok(())
        })
    }

    /// Each lane reads the one that four bits name, in the row of 16 that `across` leads to.
    fn permute_rows(&mut self, step: Step<'a>, across: usize) -> Done {
        let count = step.operands().len();
        let selectors =
            if count == 6 { Some([self.uniform(step, 2)?, self.uniform(step, 3)?]) } else { None };
        let [reads_inactive, zero] =
            [2, 1].map(|back| self.operand(step, count - back, 0).bits() == 1);
        self.each(step, |wave, out| {
            let lane = wave.lane;
            let selector = match selectors {
                Some(selectors) => selectors[lane / 8 % 2] >> (lane % 8 * 4),
                None => wave.decided(step, 2, "a lane's number")? as usize,
            };
            let from = (lane / 16 * 16) ^ across | selector & 15;
            match step.lanes >> from & 1 == 1 || reads_inactive {
                true => wave.fetch(step, 1, from, out),
                false if zero => out.resize(step.result().len, Cell::ZERO),
                false => wave.fetch(step, 0, lane, out),
            }
            Ok(())
        })
    }

    /// The first operand's lanes that have this bit in their number change places with the second
    /// operand's lanes that lack it.
    fn swap_rows(&mut self, step: Step<'a>, bit: usize) -> Done {
        self.each(step, |wave, out| {
            let operand = usize::from(wave.lane & bit != 0);
            wave.fetch(step, operand, wave.lane & !bit, out);
            wave.fetch(step, operand, wave.lane | bit, out);
            Ok(())
        })
    }

    /// Executes `llvm.amdgcn.NAME` if it is a cross-lane operation.
    pub fn cross_lane(
        &mut self,
        dispatch: &mut Dispatch<'a>,
        step: Step<'a>,
        name: &str,
    ) -> Result<bool, Fault> {
        let size = dispatch.options.wave_size as usize;
        let bits = low_mask(self.program.module.bits(step.inst.ty).min(64));
        let mask = |cell: Cell| {
            [Cell { bits: cell.bits & bits, open: cell.open & bits, ..cell }, Cell::ZERO]
        };
        let vote = |wave: &Self| wave.ballot(step, |lane| Ok(wave.operand(step, 0, lane).cell()));
        let gather = |wave: &mut Self, source: &dyn Fn(&Self) -> Result<usize, Fault>, index| {
            wave.each(step, |wave, out| {
                match source(wave)? {
                    from if step.lanes >> from & 1 == 1 => wave.fetch(step, index, from, out),
                    _ => out.resize(step.result().len, Cell::ZERO),
                }
                Ok(())
            })
        };
        let reach = if dispatch.options.narrow_permute { 32 } else { size };
        let addressed = |wave: &Self| {
            let lane = wave.decided(step, 0, "a lane's address")? as usize / 4;
            Ok(wave.lane / reach * reach + lane % reach)
        };
        match name {
            "ballot" => self.broadcast(step, &mask(vote(self)?))?,
            "icmp" | "fcmp" => self.broadcast(step, &mask(self.compare_lanes(step, name)?))?,
            "inverse.ballot" | "wqm.vote" => {
                let votes = if name == "wqm.vote" {
                    vote(self)?
                } else {
                    Cell::exact(self.uniform(step, 0)? as u64)
                };
                self.each(step, |wave, out| {
                    let seen =
                        if name == "wqm.vote" { 15 << (wave.lane & !3) } else { 1 << wave.lane };
                    out.push(
                        Cell::exact((votes.bits & seen != 0).into())
                            .open_if(votes.open & seen != 0),
                    );
                    Ok(())
                })?;
            }
            "readfirstlane" | "readlane" => {
                let first = step.lanes.trailing_zeros() as usize;
                let from = if name == "readlane" { self.uniform(step, 1)? % size } else { first };
                let mut cells = Vec::new();
                self.fetch(step, 0, from, &mut cells);
                self.broadcast(step, &cells)?;
            }
            "writelane" => {
                let (_, target) = (self.uniform(step, 0)?, self.uniform(step, 1)? % size);
                self.each(step, |wave, out| {
                    wave.fetch(step, if wave.lane == target { 0 } else { 2 }, wave.lane, out);
                    Ok(())
                })?;
            }
            "update.dpp" | "mov.dpp" => self.dpp(step, size)?,
            "permlane16" | "permlanex16" if step.operands().len() == 6 => {
                self.permute_rows(step, if name == "permlane16" { 0 } else { 16 })?
            }
            "permlane16.var" | "permlanex16.var" => {
                self.permute_rows(step, if name == "permlane16.var" { 0 } else { 16 })?
            }
            "permlane16.swap" | "permlane32.swap" => {
                self.swap_rows(step, if name == "permlane16.swap" { 16 } else { 32 })?
            }
            "permlane64" => self.each(step, |wave, out| {
                wave.fetch(step, 0, wave.lane ^ 32, out);
                Ok(())
            })?,
            "mov.dpp8" => {
                let selectors = self.operand(step, 1, 0).bits() as usize;
                gather(
                    self,
                    &|wave| Ok(wave.lane & !7 | selectors >> (3 * (wave.lane % 8)) & 7),
                    0,
                )?
            }
            _ if let Some(call) = MatrixIntrinsic::read(name) => {
                self.matrix_product(dispatch, step, &call)?
            }
            "ds.read.tr4.b64" => self.transposing_load(dispatch, step, 4)?,
            "ds.read.tr6.b96" => self.transposing_load(dispatch, step, 6)?,
            "ds.read.tr8.b64" | "global.load.tr.b64" => self.transposing_load(dispatch, step, 8)?,
            "ds.read.tr16.b64" | "global.load.tr.b128" => {
                self.transposing_load(dispatch, step, 16)?
            }
            "ds.bpermute" => gather(self, &addressed, 1)?,
            "ds.swizzle" => gather(
                self,
                &|wave| swizzle_source(wave.operand(step, 1, 0).bits() as usize, wave.lane),
                0,
            )?,
            "ds.permute" => {
                // The highest lane wins where several send to one.
                let mut received = [Cell::ZERO; 64];
                for lane in each_lane(step.lanes) {
                    self.lane = lane;
                    received[addressed(self)?] = self.operand(step, 1, lane).cell();
                }
                self.each(step, |wave, out| {
                    out.push(received[wave.lane]);
                    Ok(())
                })?;
            }
            "wwm" | "strict.wwm" => self.whole_wave(dispatch, step)?,
            "set.inactive" | "wqm" | "softwqm" | "strict.wqm" => {
                self.frame().masks.insert(step.id, step.lanes);
                self.pass_through(step)?;
            }
            _ => match name.strip_prefix("wave.reduce.") {
                Some(name) if !step.operands().is_empty() => self.reduce_lanes(step, name)?,
                _ => return Ok(false),
            },
        }
        Ok(true)
    }

    fn pass_through(&mut self, step: Step<'a>) -> Done {
        self.each(step, |wave, out| {
            wave.fetch(step, 0, wave.lane, out);
            Ok(())
        })
    }

    pub fn intrinsic_name(&self, step: Step<'a>) -> Option<&'a str> {
        let Op::Call(Callee::Function(id), _) = step.inst.op else { return None };
        self.program.module.function(id).intrinsic.as_deref()
    }

    /// The operands that must be computed in all lanes for `step` to be. `None` if `step` cannot
    /// be repeated, because it reads memory or depends on the path taken.
    fn whole_wave_inputs(&self, step: Step<'a>) -> Option<&'a [Value]> {
        let operands = step.scope.function.operands(step.inst);
        match (step.inst.op, self.intrinsic_name(step)) {
            (_, Some("amdgcn.set.inactive")) => Some(&operands[1..]),
            (_, Some(name)) if name.starts_with("amdgcn.workitem.") || name.ends_with("wwm") => {
                None
            }
            (_, Some(_)) => Some(operands),
            (
                Op::Phi(_)
                | Op::Load(_)
                | Op::Call(..)
                | Op::Alloca { .. }
                | Op::AtomicRmw(..)
                | Op::CmpXchg(..),
                _,
            ) => None,
            _ => Some(operands),
        }
    }

    /// Computes the marker's operand again with every lane on, and then restores the registers.
    fn whole_wave(&mut self, dispatch: &mut Dispatch<'a>, marker: Step<'a>) -> Done {
        let (scope, all) = (marker.scope, low_mask(self.width as u32));
        let defined = |values: &'a [Value]| {
            values.iter().filter_map(|value| match value {
                Value::Inst(id) => Some((*id, false)),
                _ => None,
            })
        };
        let mut stack: Vec<(InstId, bool)> =
            defined(scope.function.operands(marker.inst)).collect();
        let (mut seen, mut saved) = (FxHashSet::default(), Vec::new());
        while let Some((id, ready)) = stack.pop() {
            let step = Step::new(scope, id, all);
            let inputs = self.whole_wave_inputs(step);
            if !ready {
                if seen.insert(id) {
                    stack.push((id, true));
                    stack.extend(defined(inputs.unwrap_or_default()));
                }
                continue;
            }
            dispatch.spend(self.width as u64)?;
            let span = self.span(scope, step.result());
            saved.push((span.start, self.registers[span].to_vec()));
            match (inputs, self.intrinsic_name(step)) {
                (None, _) => {
                    let first =
                        self.get(scope, step.result(), marker.lanes.trailing_zeros() as usize);
                    let guess: Vec<Cell> = first.cells.iter().map(|cell| cell.opened()).collect();
                    each_lane(all & !marker.lanes)
                        .for_each(|lane| self.set(scope, step.result(), lane, &guess));
                }
                (_, Some("amdgcn.set.inactive")) => {
                    let lanes = all & !self.frame().masks.get(&id).copied().unwrap_or(marker.lanes);
                    self.each(Step { lanes, ..step }, |wave, out| {
                        wave.fetch(step, 1, wave.lane, out);
                        Ok(())
                    })?;
                }
                (_, Some(name)) => self.intrinsic(dispatch, step, name)?,
                _ => self.compute(step)?,
            }
        }
        self.pass_through(marker)?;
        for (start, cells) in saved {
            self.registers[start..start + cells.len()].copy_from_slice(&cells);
        }
        Ok(())
    }
}
