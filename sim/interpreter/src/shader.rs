//! Shaders: their input registers, helper lanes, interpolation and exports.
//!
//! A pixel shader that needs derivatives runs whole quads throughout. Lanes that are not live
//! compute as the others do, but write nothing.

use egisel_launch::resource::Role;
use egisel_launch::{Arg, Buffer};
use egisel_llvm_ir::FloatKind::F32;
use egisel_llvm_ir::{Type, TypeId};

use crate::access::GLOBAL;
use crate::address::ARGUMENT_SHIFT;
use crate::bytes::Byte;
use crate::cell::{Cell, Val, each_lane};
use crate::float::{Real, fused, monotonic};
use crate::race::Touch;
use crate::state::Dispatch;
use crate::wave::{Scope, Step, Wave, whole_quads};
use crate::{Done, Fault};

fn export_target(number: u64) -> String {
    match number {
        0..8 => format!("mrt{number}"),
        8 => "mrtz".into(),
        12..16 => format!("pos{}", number - 12),
        32..64 => format!("param{}", number - 32),
        _ => "null".into(),
    }
}

impl<'a> Wave<'a> {
    /// `step` without its helper lanes.
    pub fn live_part(&self, step: Step<'a>) -> Step<'a> {
        Step { lanes: step.lanes & self.live, ..step }
    }

    /// Fills `inreg` parameters from the launch's values and pointers, and the others from its
    /// `lanes` buffers, each in order and in whole dwords.
    pub fn shader_arguments(&mut self, dispatch: &Dispatch<'a>, scope: Scope<'a>) -> Done {
        let items = dispatch.launch.grid.iter().product::<u32>() as usize;
        for lane in each_lane(self.present) {
            let (item, mut inputs) =
                (self.first_item as usize + lane, [Vec::new(), dispatch.scalar_inputs.clone()]);
            for arg in &dispatch.launch.args {
                if let Arg::Buffer(Buffer { role: Role::Lanes, bytes, .. }) = arg {
                    inputs[0].extend(&bytes[item * (bytes.len() / items)..][..bytes.len() / items]);
                    inputs[0].resize(inputs[0].len().next_multiple_of(4), 0);
                }
            }
            let mut inputs = inputs.map(|bytes| {
                bytes.into_iter().map(Byte::exact).chain(std::iter::repeat(Byte::UNDEF))
            });
            for (param, &place) in scope.function.params.iter().zip(&scope.plan.params) {
                let size =
                    self.program.module.layout(param.ty).store_size.next_multiple_of(4) as usize;
                let bytes: Vec<Byte> =
                    inputs[usize::from(param.attrs.inreg)].by_ref().take(size).collect();
                let mut cells = Vec::new();
                self.program.decode(param.ty, &bytes, &mut cells);
                self.set(scope, place, lane, &cells);
            }
        }
        Ok(())
    }

    /// Writes into the executing work-item's share of each buffer that has `role`.
    fn deliver(
        &mut self,
        dispatch: &mut Dispatch<'_>,
        role: &Role,
        offset: usize,
        bytes: &[Byte],
    ) -> Done {
        let (launch, item) = (dispatch.launch, self.first_item as usize + self.lane);
        for (index, arg) in launch.args.iter().enumerate() {
            let Arg::Buffer(buffer) = arg else { continue };
            let share = buffer.bytes.len() / launch.grid.iter().product::<u32>() as usize;
            if buffer.role == *role {
                let address =
                    ((index as u64 + 1) << ARGUMENT_SHIFT) + (item * share + offset) as u64;
                self.write(
                    dispatch,
                    (GLOBAL, address),
                    &bytes[..bytes.len().min(share - offset)],
                    Touch::Write,
                )?;
            }
        }
        Ok(())
    }

    /// Appends the parts of a returned value that go in vector registers: all but the integers.
    fn vector_results(&self, value: Val<'_>, out: &mut Vec<Byte>) {
        let (types, mut rest) = (&self.program.module.types, value.cells);
        if let Type::Struct { .. } | Type::Array(..) = types[value.ty] {
            for ty in (0..).map_while(|index| types.member(value.ty, index)) {
                let (cells, after) = rest.split_at(self.program.cells(ty));
                self.vector_results(Val { ty, cells }, out);
                rest = after;
            }
        } else if types.float_kind(value.ty).is_some() {
            let mut bytes = Vec::new();
            self.program.encode(value, &mut bytes);
            out.extend(bytes);
            out.resize(out.len().next_multiple_of(4), Byte::UNDEF);
        }
    }

    pub fn shader_return(&mut self, dispatch: &mut Dispatch<'_>, step: Step<'a>) -> Done {
        self.each(self.live_part(step), |wave, _| {
            let mut bytes = Vec::new();
            wave.vector_results(wave.operand(step, 0, wave.lane), &mut bytes);
            wave.deliver(dispatch, &Role::Returned, 0, &bytes)
        })
    }

    fn export(&mut self, dispatch: &mut Dispatch<'_>, step: Step<'a>) -> Done {
        let [target, enabled] = [0, 1].map(|index| self.operand(step, index, 0).bits());
        let (role, sources) = (Role::Export(export_target(target)), step.operands().len() - 4);
        // A compressed source holds two channels, and has two bits of the mask.
        let wanted = |&source: &usize| {
            if sources == 2 { enabled >> (2 * source) & 3 != 0 } else { enabled >> source & 1 != 0 }
        };
        let mut bytes = Vec::new();
        self.each(self.live_part(step), |wave, _| {
            (0..sources).filter(wanted).try_for_each(|source| {
                wave.program.encode(wave.operand(step, 2 + source, wave.lane), &mut bytes);
                wave.deliver(dispatch, &role, 4 * source, &bytes)
            })
        })
    }

    fn interpolate(&mut self, dispatch: &Dispatch<'_>, step: Step<'a>, name: &str) -> Done {
        let last = step.operands().len() - 1;
        let [channel, attribute] = [2, 1].map(|back| self.operand(step, last - back, 0).bits());
        let entry = (4 * attribute + channel) as usize;
        let values = dispatch.launch.shader.attributes.get(entry);
        let values = values.ok_or_else(|| {
            Fault::Launch(format!("the launch has no entry {entry} in `attributes`"))
        })?;
        let [p0, p10, p20] = values.map(|value| Real::exact(value.into()));
        if name == "lds.param.load" {
            return self.each(
                Step {
                    lanes: whole_quads(step.lanes) & crate::cell::low_mask(self.width as u32),
                    ..step
                },
                |wave, out| {
                    out.extend([p0, p10, p20].get(wave.lane % 4).map(|value| value.cell(F32)));
                    Ok(())
                },
            );
        }
        self.each(step, |wave, out| {
            let operand = |index| Real::of(wave.operand(step, index, wave.lane).cell(), F32);
            let along = |args| {
                monotonic(args, F32, |[slope, weight, start]| fused(slope, weight, start, F32))
            };
            let result = match name {
                "interp.p1" => along([p10, operand(0), p0]),
                "interp.p2" => along([p20, operand(1), operand(0)]),
                _ => [p10, p20, p0][(wave.operand(step, 0, 0).bits() as usize).min(2)],
            };
            out.push(result.cell(F32));
            Ok(())
        })
    }

    /// Executes `llvm.amdgcn.NAME` if it is one of the shaders' own.
    pub fn shader_intrinsic(
        &mut self,
        dispatch: &mut Dispatch<'_>,
        step: Step<'a>,
        name: &str,
    ) -> Result<bool, Fault> {
        match name {
            "exp" | "exp.compr" => self.export(dispatch, step)?,
            "interp.inreg.p10" | "interp.inreg.p2" => self.each(step, |wave, out| {
                let corner = |corner: usize| (wave.lane & !3 | corner).min(wave.width - 1);
                let lanes = if name == "interp.inreg.p10" {
                    [corner(1), wave.lane, corner(0)]
                } else {
                    [corner(2), wave.lane, wave.lane]
                };
                let args = [0, 1, 2]
                    .map(|index| Real::of(wave.operand(step, index, lanes[index]).cell(), F32));
                out.push(
                    monotonic(args, F32, |[slope, weight, start]| fused(slope, weight, start, F32))
                        .cell(F32),
                );
                Ok(())
            })?,
            "interp.p1" | "interp.p2" | "interp.mov" | "lds.param.load"
                if step.inst.ty == TypeId::F32 =>
            {
                self.interpolate(dispatch, step, name)?
            }
            "ps.live" | "live.mask" => self.each(step, |wave, out| {
                out.push(Cell::exact(wave.live >> wave.lane & 1));
                Ok(())
            })?,
            "kill" | "wqm.demote" => {
                let mut dropped = 0;
                for lane in each_lane(step.lanes) {
                    self.lane = lane;
                    dropped |= u64::from(self.decided(step, 0, "a condition")? == 0) << lane;
                }
                self.live &= !dropped;
                let helpers = if name == "kill" { 0 } else { whole_quads(self.live) };
                self.frame().active &= !dropped | helpers;
                if self.frame().active == 0 {
                    self.resume(dispatch);
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
