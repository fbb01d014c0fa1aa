//! Runs an instruction by evaluating its meaning: once for a scalar one, and on all lanes at once
//! for a vector one.

use egisel_isa::meaning::{Input, Output};
use egisel_isa::{DPP8, Field, Flags, Format, Inst, Kind, op};
use egisel_rule_lang::expr::{Lanes, Machine, evaluate};

use crate::code::{Compiled, Stage};
use crate::cross_lane::dpp_source;
use crate::inexact::{approximates, perturb};
use crate::wave::{LANES, Wave, lanes};

/// No meaning has more inputs than this.
const MAX_INPUTS: usize = 12;

/// Working memory for evaluation.
#[derive(Default)]
pub(crate) struct Evaluator {
    lanes: Lanes,
    values: Vec<u64>,
    is_inexact: bool,
}

/// What an input holds in one lane. `extra` stands for memory, or for an attribute's parameters.
fn input_value(wave: &Wave, inst: &Inst, input: Input, lane: usize, extra: [u64; 3]) -> u64 {
    match input {
        Input::Source { index, dword } => {
            let (wanted, operand) =
                (&inst.def().sources[usize::from(index)], inst.sources()[usize::from(index)]);
            match wanted.bits {
                1 if wanted.kind != Kind::Scc => wave.scalar(operand) >> lane,
                _ => wave.read(operand, dword, lane),
            }
        }
        Input::Previous => wave.read(inst.operands[0], 0, lane),
        Input::Exec => wave.exec(),
        Input::Pc => wave.pc,
        Input::Lane => lane as u64,
        Input::Field(field) => inst.modifiers.get(field) as u64,
        Input::Memory => extra[0],
        Input::Parameter(index) => extra[usize::from(index)],
    }
}

impl Evaluator {
    pub fn new(is_inexact: bool) -> Evaluator {
        Evaluator { is_inexact, ..Evaluator::default() }
    }

    /// The outputs of `stage` for one lane.
    pub fn one_lane<'a>(
        &'a mut self,
        (wave, inst, compiled): (&Wave, &Inst, &Compiled),
        stage: &'a Stage,
        lane: usize,
        memory: u64,
    ) -> impl Iterator<Item = (Output, u64)> + use<'a> {
        let mut inputs = [0; MAX_INPUTS];
        for (value, &(input, _)) in inputs.iter_mut().zip(&compiled.inputs) {
            *value = input_value(wave, inst, input, lane, [memory; 3]);
        }
        let nodes = &stage.program.nodes;
        self.values.resize(self.values.len().max(nodes.len()), 0);
        evaluate(nodes, &inputs, &Machine::default(), &mut self.values);
        let values = stage.program.outputs.iter().map(|&node| self.values[usize::from(node)]);
        stage.outputs.iter().copied().zip(values)
    }

    /// Evaluates `stage` in every lane up to the last one of `mask`. See [`Evaluator::output`].
    pub fn all_lanes(
        &mut self,
        (wave, inst, compiled): (&Wave, &Inst, &Compiled),
        stage: &Stage,
        mask: u64,
        parameters: [u64; 3],
    ) {
        let count = LANES - mask.leading_zeros() as usize;
        self.lanes.evaluate(&stage.program.nodes, count, &Machine::default(), |index, out| {
            let (input, width) = compiled.inputs[index];
            let Input::Source { index, dword: 0 } = input else {
                return (0..count)
                    .for_each(|lane| out[lane] = input_value(wave, inst, input, lane, parameters));
            };
            let operand = inst.sources()[usize::from(index)];
            match (wave.vector(operand), inst.modifiers.dpp_ctrl) {
                ([only], _) if let Some(corner) = interpolated_lane(inst, index) => {
                    (0..count).for_each(|lane| out[lane] = only[lane & !3 | corner].into())
                }
                ([], _) if width == 1 => {
                    (0..count).for_each(|lane| out[lane] = wave.scalar(operand) >> lane)
                }
                ([], _) => out.fill(wave.scalar(operand)),
                ([only], Some(_)) if index == 0 => {
                    let moved = |lane| {
                        dpp_source(&inst.modifiers, lane, wave.exec()).map_or(0, |from| only[from])
                    };
                    (0..count).for_each(|lane| out[lane] = moved(lane).into());
                }
                ([only], _) => {
                    out.iter_mut().zip(only).for_each(|(out, &value)| *out = value.into())
                }
                ([low, high, ..], _) => {
                    (0..count).for_each(|i| out[i] = u64::from(low[i]) | u64::from(high[i]) << 32)
                }
            }
        });
    }

    /// Each lane's value of an output, after [`Evaluator::all_lanes`].
    pub fn output(&self, stage: &Stage, output: Output) -> Option<&[u64; LANES]> {
        let position = stage.outputs.iter().position(|&own| own == output)?;
        Some(self.lanes.value(stage.program.outputs[position]))
    }

    /// Runs a scalar instruction. `wave.pc` is already past it.
    pub fn scalar(&mut self, wave: &mut Wave, inst: &Inst, compiled: &Compiled) {
        for (output, value) in self.one_lane((wave, inst, compiled), &compiled.values, 0, 0) {
            match output {
                Output::Result(index) => wave.set_scalar(inst.operands[usize::from(index)], value),
                Output::Exec => wave.set_exec(value),
                Output::Pc => wave.pc = value,
                Output::Taken if value != 0 => {
                    wave.pc = wave.pc.wrapping_add_signed(4 * i64::from(inst.modifiers.offset))
                }
                _ => {}
            }
        }
    }

    pub fn vector(
        &mut self,
        wave: &mut Wave,
        inst: &Inst,
        compiled: &Compiled,
        parameters: [u64; 3],
    ) {
        let def = inst.def();
        let mask = if def.has(Flags::IGNORES_EXEC) {
            u64::MAX >> (LANES - wave.size)
        } else {
            written_lanes(wave, inst)
        };
        self.all_lanes((wave, inst, compiled), &compiled.values, mask, parameters);
        for (index, (wanted, &operand)) in (0..).zip(def.results.iter().zip(inst.results())) {
            let values = self
                .output(&compiled.values, Output::Result(index))
                .expect("a meaning gives each result");
            let perturbed = (self.is_inexact && approximates(inst.opcode)).then(|| {
                let source = |lane| wave.read(inst.sources()[0], 0, lane);
                std::array::from_fn(|lane| perturb(inst.opcode, source(lane), values[lane]))
            });
            let values = perturbed.as_ref().unwrap_or(values);
            if wanted.kind == Kind::Sgpr {
                wave.set_scalar(operand, values[0]);
            } else if wanted.kind == Kind::Mask {
                let bits = lanes(mask).fold(0, |bits, lane| bits | values[lane] << lane);
                wave.set_scalar(operand, bits);
                if def.writes_exec() {
                    wave.set_exec(bits);
                }
            }
            for (register, shift) in wave.vector_mut(operand).iter_mut().zip([0, 32]) {
                match mask {
                    u64::MAX => register
                        .iter_mut()
                        .zip(values)
                        .for_each(|(r, value)| *r = (value >> shift) as u32),
                    _ => {
                        lanes(mask).for_each(|lane| register[lane] = (values[lane] >> shift) as u32)
                    }
                }
            }
        }
    }
}

/// The active lanes, less those that DPP's masks or a missing source lane leave alone.
fn written_lanes(wave: &Wave, inst: &Inst) -> u64 {
    let (exec, m) = (wave.exec(), &inst.modifiers);
    if inst.def().format == Format::Ldsdir {
        return lanes(exec).fold(0, |quads, lane| quads | 15 << (lane & !3));
    } else if matches!(m.dpp_ctrl, None | Some(DPP8)) {
        return exec;
    }
    let enabled = |&lane: &usize| {
        let unmasked = m.row_mask >> (lane / 16) & m.bank_mask >> (lane / 4 % 4) & 1 != 0;
        unmasked && (m.is(Field::BoundCtrl) || dpp_source(m, lane, exec).is_some())
    };
    lanes(exec).filter(enabled).map(|lane| 1 << lane).sum()
}

/// The lane of each quad that an interpolation reads this source from, if not its own.
fn interpolated_lane(inst: &Inst, source: u8) -> Option<usize> {
    match (inst.opcode, source) {
        (op::V_INTERP_INREG_P10_F32 | op::V_INTERP_INREG_P10_F16_F32, 0) => Some(1),
        (op::V_INTERP_INREG_P10_F32 | op::V_INTERP_INREG_P10_F16_F32, 2) => Some(0),
        (op::V_INTERP_INREG_P2_F32 | op::V_INTERP_INREG_P2_F16_F32, 0) => Some(2),
        _ => None,
    }
}
