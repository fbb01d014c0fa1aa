//! Runs a function that has no kernel descriptor as a shader: one work-group, whose arguments are
//! its first scalar and vector registers.

use crate::code::Code;
use crate::dispatch::place_argument;
use crate::loader::Symbol;
use crate::machine::Machine;
use crate::memory::{IMAGE_ADDRESS, JUNK, MAX_ARGUMENTS};
use crate::wave::{Wave, lanes};
use crate::{CodeObject, Error, Fault, buffer_address};
use egisel_gcn::{Field, Flags, Inst, Operand, export_target_name};
use egisel_launch::resource::Role;
use egisel_launch::{Arg, Launch};

/// Denormals kept and DX10 clamping on, outside IEEE mode.
const SHADER_MODE: u32 = 0x1f0;

fn word(bytes: &[u8]) -> u32 {
    let mut padded = JUNK.to_le_bytes();
    padded[..bytes.len()].copy_from_slice(bytes);
    u32::from_le_bytes(padded)
}

pub(crate) fn run_shader(
    machine: &mut Machine,
    object: &CodeObject,
    function: &Symbol,
) -> Result<(), Error> {
    let (launch, target) = (machine.launch, machine.target);
    if launch.grid != launch.workgroup || launch.args.len() > MAX_ARGUMENTS {
        return Err(Fault::Launch(
            "a shader runs as one work-group: its grid must be its workgroup".into(),
        )
        .into());
    }
    let items = launch.grid.iter().product::<u32>() as usize;
    let sgprs = target.addressable_sgprs + target.extra_sgprs(true, true);
    let mut blank = Wave::new(
        target,
        IMAGE_ADDRESS.wrapping_add(function.offset),
        sgprs,
        (target.addressable_vgprs, 0),
        SHADER_MODE,
    );
    blank.end = Some(blank.pc.wrapping_add(function.size));
    let mut scalars = Vec::new();
    let mut vectors: Vec<Vec<u32>> = Vec::new();
    for (index, argument) in launch.args.iter().enumerate() {
        let bytes = place_argument(&mut machine.memory, index, argument, false);
        match argument {
            Arg::Local(_) => {
                return Err(Fault::Launch("a shader takes no `local` argument".into()).into());
            }
            Arg::Buffer(buffer) if buffer.role == Role::Lanes => {
                let share = buffer.bytes.len() / items;
                let register = |at: usize| {
                    buffer
                        .bytes
                        .chunks(share)
                        .map(|own| word(&own[at..share.min(at + 4)]))
                        .collect()
                };
                vectors.extend((0..share).step_by(4).map(register));
            }
            Arg::Buffer(buffer) if matches!(buffer.role, Role::Export(_) | Role::Returned) => {}
            _ => scalars.extend(bytes.chunks(4).map(word)),
        }
    }
    if scalars.len() > target.addressable_sgprs as usize || vectors.len() > blank.vectors.len() {
        return Err(
            Fault::Launch("the shader's arguments do not fit in its registers".into()).into()
        );
    }
    blank.scalars[..scalars.len()].copy_from_slice(&scalars);
    let size = blank.size;
    let mut waves = vec![blank; items.div_ceil(size)];
    for (index, wave) in waves.iter_mut().enumerate() {
        let own = index * size..items.min((index + 1) * size);
        wave.index = index;
        wave.set_exec(live_lanes(launch, wave));
        for (register, values) in wave.vectors.iter_mut().zip(&vectors) {
            register[..own.len()].copy_from_slice(&values[own.clone()]);
        }
    }
    machine.memory.lds = vec![0; target.lds_bytes as usize];
    machine.run_group(&mut Code::new(object), &mut waves, [0; 3])?;

    for index in arguments_as(launch, &Role::Returned) {
        let bytes = machine.memory.allocation(buffer_address(index));
        let share = bytes.len() / items;
        for (item, own) in bytes.chunks_mut(share).enumerate() {
            let (wave, lane) = (&waves[item / size], item % size);
            if live_lanes(launch, wave) >> lane & 1 != 0 {
                let returned =
                    wave.vectors.iter().flat_map(|register| register[lane].to_le_bytes());
                own.iter_mut().zip(returned).for_each(|(byte, value)| *byte = value);
            }
        }
    }
    Ok(())
}

fn live_lanes(launch: &Launch, wave: &Wave) -> u64 {
    let present =
        (launch.grid.iter().product::<u32>() as usize - wave.index * wave.size).min(wave.size);
    u64::MAX >> (64 - present) & launch.shader.live.unwrap_or(u64::MAX)
}

fn arguments_as<'a>(launch: &'a Launch, role: &'a Role) -> impl Iterator<Item = usize> + 'a {
    (0..launch.args.len())
        .filter(move |&i| matches!(&launch.args[i], Arg::Buffer(buffer) if buffer.role == *role))
}

impl Machine<'_> {
    /// The `p10`, `p20` and `p0` that an instruction interpolates, if it does.
    pub fn attribute(&self, inst: &Inst) -> Result<[u64; 3], Fault> {
        if !inst.def().has(Flags::INTERPOLATES) {
            return Ok([0; 3]);
        }
        let index = 4 * inst.modifiers.get(Field::Attr) + inst.modifiers.get(Field::Chan);
        match self.launch.shader.attributes.get(index as usize) {
            Some(&[p0, p10, p20]) => Ok([p10, p20, p0].map(|value| value.to_bits().into())),
            None => Err(Fault::Launch(format!("the launch has no entry {index} in `attributes`"))),
        }
    }

    /// Copies each active lane's sources to the buffers that take this target's exports.
    pub fn export(&mut self, wave: &Wave, inst: &Inst) {
        let role = Role::Export(export_target_name(inst.modifiers.get(Field::Target) as u8));
        for index in arguments_as(self.launch, &role) {
            let items = self
                .memory
                .allocation(buffer_address(index))
                .chunks_mut(16)
                .skip(wave.index * wave.size);
            let mut items: Vec<_> = items.take(wave.size).collect();
            for lane in lanes(wave.exec()) {
                let Some(item) = items.get_mut(lane) else { break };
                for (bytes, &source) in
                    item.chunks_mut(4).zip(inst.sources()).filter(|(_, s)| **s != Operand::Off)
                {
                    bytes.copy_from_slice(&(wave.read(source, 0, lane) as u32).to_le_bytes());
                }
            }
        }
    }
}
