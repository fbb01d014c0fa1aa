//! Calls, and the intrinsics that ask about the launch or act on it.

use egisel_llvm_ir::{CallId, Callee, FloatKind, FuncId, InlineAsm, TypeId};

use crate::address::{DISPATCH_PACKET, KERNARG, PRIVATE};
use crate::cell::{Cell, each_lane};
use crate::convert::ConversionName;
use crate::float::{self, Real};
use crate::memory::Object;
use crate::state::Dispatch;
use crate::wave::{Step, Stop, Wave, constrain};
use crate::{Done, Fault};

/// Intrinsics, and families of them, that change nothing that a launch can see.
const NO_EFFECT: [&str; 25] = [
    "dbg.",
    "experimental.noalias.scope.decl",
    "experimental.convergence.",
    "invariant.",
    "donothing",
    "sideeffect",
    "debugtrap",
    "prefetch",
    "fake.use",
    "pseudoprobe",
    "var.annotation",
    "amdgcn.wave.barrier",
    "amdgcn.s.wait",
    "amdgcn.asyncmark",
    "amdgcn.wait.asyncmark",
    "amdgcn.s.barrier.signal",
    "amdgcn.s.sleep",
    "amdgcn.s.setprio",
    "amdgcn.s.nop",
    "amdgcn.s.incperflevel",
    "amdgcn.s.decperflevel",
    "amdgcn.sched.",
    "amdgcn.iglp.opt",
    "amdgcn.s.dcache.",
    "amdgcn.buffer.wbinvl1",
];

/// The operand of `s_setreg_b32` that names that one bit of the mode.
const FP16_OVFL: u64 = 23 << 6 | 1;

impl<'a> Wave<'a> {
    pub fn call(
        &mut self,
        dispatch: &mut Dispatch<'a>,
        step: Step<'a>,
        callee: Callee,
        site: CallId,
    ) -> Result<Option<Stop>, Fault> {
        let module = self.program.module;
        match callee {
            Callee::Asm(id) => self.empty_asm(step, &module.asms[id.index()])?,
            Callee::Indirect => self.indirect_call(dispatch, step)?,
            Callee::Function(id) => match module.function(id).intrinsic.as_deref() {
                None => self.start(dispatch, step, id)?,
                Some("amdgcn.s.barrier" | "amdgcn.s.barrier.wait")
                    if self.strict && step.lanes != self.present =>
                {
                    return Err(Fault::Undefined("only some work-items reach a barrier".into()));
                }
                Some("amdgcn.s.barrier" | "amdgcn.s.barrier.wait") => {
                    return Ok(Some(Stop::Barrier(step.inst.pos)));
                }
                Some("amdgcn.endpgm") => self.frames.clear(),
                Some(
                    name @ ("memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline"),
                ) => {
                    self.transfer(dispatch, step, name, step.scope.function.call_site(site))?;
                }
                Some(name) => self.intrinsic(dispatch, step, name)?,
            },
        }
        Ok(None)
    }

    /// Assembly with no text is only a barrier to the optimiser. It passes tied operands through.
    fn empty_asm(&mut self, step: Step<'a>, asm: &InlineAsm) -> Done {
        if !asm.text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with(';')) {
            return Err(Fault::Unsupported("inline assembly".into()));
        }
        let mut inputs = asm.constraints.split(',').filter(|c| !c.starts_with(['=', '~']));
        let tied = inputs.position(|constraint| constraint == "0");
        let tied =
            tied.filter(|&i| step.operands().get(i).is_some_and(|place| place.ty == step.inst.ty));
        self.each(step, |wave, out| {
            out.extend(tied.into_iter().flat_map(|i| wave.operand(step, i, wave.lane).cells));
            Ok(())
        })
    }

    /// Calls one of the lanes' callees, and comes back to this instruction for the rest.
    fn indirect_call(&mut self, dispatch: &mut Dispatch<'a>, step: Step<'a>) -> Done {
        let left = Some(self.frame().uncalled).filter(|&lanes| lanes != 0).unwrap_or(step.lanes);
        let (pointer, mut lanes, mut target) = (step.operands().len() - 1, 0, None);
        for lane in each_lane(left) {
            self.lane = lane;
            let address = self.decided(step, pointer, "a callee")?;
            lanes |= u64::from(*target.get_or_insert(address) == address) << lane;
        }
        let fits = |&id: &FuncId| {
            let callee = self.program.module.function(id);
            let args = step.operands()[..pointer].iter().map(|place| place.ty);
            !callee.is_kernel()
                && callee.result == step.inst.ty
                && callee.params.iter().map(|p| p.ty).eq(args)
        };
        let callee = target.and_then(|address| self.program.function_at(address)).filter(fits);
        let callee = callee.ok_or_else(|| {
            Fault::Undefined("the callee is not a function of the call's type".into())
        })?;
        let frame = self.frame();
        frame.uncalled = left & !lanes;
        if frame.uncalled != 0 {
            frame.next = step.id;
        }
        self.start(dispatch, Step { lanes, ..step }, callee)
    }

    fn start(&mut self, dispatch: &mut Dispatch<'a>, step: Step<'a>, callee: FuncId) -> Done {
        let module = self.program.module;
        let scope = self.enter(dispatch, callee, step.lanes, Some((step.scope, step.result())))?;
        let mut cells = Vec::new();
        for (index, (param, &place)) in
            scope.function.params.iter().zip(&scope.plan.params).enumerate()
        {
            for lane in each_lane(step.lanes) {
                self.lane = lane;
                cells.clear();
                cells.extend(self.operand(step, index, lane).cells);
                constrain(&mut cells, param.attrs.range);
                if let Some(ty) = param.attrs.byval {
                    let (layout, from) = (module.layout(ty), self.pointer(step, index, 1)?);
                    let space = module.types.address_space(param.ty).unwrap_or(PRIVATE);
                    let address = self.allocate(
                        layout.size,
                        param.attrs.align.unwrap_or(layout.align as u32),
                        space,
                    )?;
                    self.copy(dispatch, (PRIVATE, address as u32 as u64), from, layout.size)?;
                    cells[0] = Cell::exact(address);
                }
                self.set(scope, place, lane, &cells);
            }
        }
        Ok(())
    }

    fn text_operand(&self, step: Step<'a>, index: usize) -> Option<&'a str> {
        self.program.module.const_text(*step.scope.function.operands(step.inst).get(index)?)
    }

    /// `llvm.fptrunc.round`
    fn narrow_towards(&mut self, step: Step<'a>) -> Done {
        let kind = |ty| self.program.module.types.float_kind(ty);
        let kinds = kind(step.operands()[0].ty).zip(kind(step.inst.ty));
        let round: Option<fn(f64) -> f64> = match self.text_operand(step, 1) {
            Some("round.tonearest") => Some(f64::round_ties_even),
            Some("round.towardzero") => Some(f64::trunc),
            Some("round.upward") => Some(f64::ceil),
            Some("round.downward") => Some(f64::floor),
            _ => None,
        };
        let (Some((from, to)), Some(round)) = (kinds, round) else {
            return Err(Fault::Unsupported("this rounding mode".into()));
        };
        let flushed =
            |x: Real, kind| match step.scope.plan.flush[usize::from(kind != FloatKind::F32)] {
                true => x.flushed(kind),
                false => x,
            };
        self.each(step, |wave, out| {
            out.extend(wave.operand(step, 0, wave.lane).cells.iter().map(|&cell| {
                let x = flushed(Real::of(cell, from), from);
                flushed(float::monotonic([x], to, |[x]| float::directed(x, to, round)), to).cell(to)
            }));
            Ok(())
        })
    }

    pub fn intrinsic(&mut self, dispatch: &mut Dispatch<'a>, step: Step<'a>, name: &str) -> Done {
        let axis = usize::from(name.ends_with('y')) + 2 * usize::from(name.ends_with('z'));
        let same = match name {
            "amdgcn.workitem.id.x" | "amdgcn.workitem.id.y" | "amdgcn.workitem.id.z" => {
                return self.each(step, |wave, out| {
                    out.push(Cell::exact(wave.local_id(dispatch, wave.lane)[axis].into()));
                    Ok(())
                });
            }
            "amdgcn.workgroup.id.x" | "amdgcn.workgroup.id.y" | "amdgcn.workgroup.id.z" => {
                Cell::exact(dispatch.group[axis].into())
            }
            "amdgcn.wave.id" => Cell::exact((self.first_item / dispatch.options.wave_size).into()),
            "experimental.memset.pattern" => return self.fill_with_pattern(dispatch, step),
            "amdgcn.wavefrontsize" => Cell::exact(dispatch.options.wave_size.into()),
            "amdgcn.dispatch.ptr" => Cell::exact(DISPATCH_PACKET),
            "amdgcn.kernarg.segment.ptr" => Cell::exact(KERNARG),
            "amdgcn.implicitarg.ptr" => Cell::exact(dispatch.hidden),
            "amdgcn.make.buffer.rsrc" => return self.make_descriptor(step),
            "readcyclecounter"
            | "readsteadycounter"
            | "amdgcn.s.memtime"
            | "amdgcn.s.memrealtime"
            | "amdgcn.s.sendmsg.rtn" => Cell::exact(dispatch.steps).opened(),
            "amdgcn.dispatch.id"
            | "amdgcn.queue.ptr"
            | "amdgcn.s.getpc"
            | "amdgcn.s.getreg"
            | "returnaddress"
            | "frameaddress"
            | "amdgcn.groupstaticsize" => Cell::UNDEF,
            "get.rounding" => Cell::exact(1),
            "allow.runtime.check" | "allow.ubsan.check" | "experimental.widenable.condition" => {
                Cell::exact(1)
            }
            "fptrunc.round" => return self.narrow_towards(step),
            "read_register" | "read_volatile_register" => {
                Cell::exact(match self.text_operand(step, 0) {
                    Some("exec") => step.lanes,
                    Some("exec_lo") => step.lanes & 0xffff_ffff,
                    Some("exec_hi") => step.lanes >> 32,
                    _ => return Err(Fault::Unsupported("reading this register".into())),
                })
            }
            "amdgcn.s.setreg" if self.operand(step, 0, 0).bits() == FP16_OVFL => {
                self.saturates = self.uniform(step, 1)? & 1 != 0;
                return Ok(());
            }
            "amdgcn.global.load.lds"
            | "amdgcn.load.to.lds"
            | "amdgcn.global.load.async.lds"
            | "amdgcn.load.async.to.lds" => {
                let offset = self.operand(step, 3, 0).bits() as i32;
                let source = |wave: &Self, _: &Dispatch| {
                    Ok((wave.pointer(step, 0, 1)?.1.wrapping_add_signed(offset.into()), u64::MAX))
                };
                return self.load_to_lds(dispatch, step, source);
            }
            "trap" | "ubsantrap" => return Err(Fault::Trap),
            "lifetime.start" | "lifetime.end" => return self.forget(dispatch, step),
            "assume" => {
                let broken =
                    each_lane(step.lanes).any(|lane| self.operand(step, 0, lane).bits() == 0);
                return match broken && self.strict {
                    true => Err(Fault::Undefined("an assumption is false".into())),
                    false => Ok(()),
                };
            }
            "stacksave" => {
                return self.each(step, |wave, out| {
                    out.push(Cell::exact(wave.stacks[wave.lane].last().map_or(0, Object::end)));
                    Ok(())
                });
            }
            "stackrestore" => {
                return self.each(step, |wave, _| {
                    let end = wave.decided(step, 0, "a saved stack pointer")?;
                    wave.stacks[wave.lane].retain(|object| object.base <= end);
                    Ok(())
                });
            }
            _ if (step.inst.ty == TypeId::VOID
                || step.inst.ty == TypeId::TOKEN
                || name == "invariant.start")
                && NO_EFFECT.iter().any(|prefix| name.starts_with(prefix)) =>
            {
                Cell::UNDEF
            }
            _ => {
                let Some(name) = name.strip_prefix("amdgcn.") else { return self.compute(step) };
                if let Some(name) = name
                    .strip_prefix("cvt.")
                    .and_then(|name| ConversionName::read(name, dispatch.options))
                {
                    return self.convert(step, &name);
                }
                if name.starts_with("image.") {
                    return self.image(dispatch, step, name);
                }
                if name.contains(".buffer.") || name.contains(".tbuffer.") {
                    return self.buffer(dispatch, step, name);
                }
                let handled = self.cross_lane(dispatch, step, name)?
                    || self.shader_intrinsic(dispatch, step, name)?;
                return if handled { Ok(()) } else { self.compute(step) };
            }
        };
        self.each(step, |_, out| {
            out.push(same);
            Ok(())
        })
    }
}
