//! Runs a function that has no kernel descriptor as a shader: one work-group, whose arguments are
//! its first scalar and vector registers.

use egisel_isa::abi::{PIXEL_INPUTS, System};
use egisel_isa::{Feature, Field, Flags, Inst, Operand, export_target_name};
use egisel_launch::resource::Role;
use egisel_launch::{Arg, Launch};

use crate::code::Code;
use crate::dispatch::{FIRST_WAVE_OFFSET, initial_mode, place_argument};
use crate::loader::Symbol;
use crate::machine::Machine;
use crate::memory::{IMAGE_ADDRESS, JUNK, MAX_ARGUMENTS, SCRATCH_ADDRESS, TABLE_ADDRESS, junk};
use crate::stage::ShaderStage;
use crate::wave::{Wave, lanes};
use crate::{CodeObject, Error, Fault, buffer_address};

/// Where the object leaves it to the driver: denormals kept and DX10 clamping on, outside IEEE mode.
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
    let stage = object.stages.get(&function.name).cloned().unwrap_or_default();
    let mut blank = Wave::new(
        target,
        IMAGE_ADDRESS.wrapping_add(function.offset),
        sgprs,
        (target.addressable_vgprs, 0),
        stage.rsrc1.map_or(Ok(SHADER_MODE), |rsrc1| initial_mode(target, rsrc1))?,
    );
    blank.end = Some(blank.pc.wrapping_add(function.size));
    let mut scalars = Vec::new();
    if object.system == Some(System::Mesa) {
        // A compute shader gets the start of its scratch descriptor, and any other a pointer to it.
        let own = if stage.name == ".cs" { scratch_descriptor() as u64 } else { TABLE_ADDRESS };
        let pointer = arguments_as(launch, &Role::Implicit).next().map_or(own, buffer_address);
        scalars.extend([pointer as u32, (pointer >> 32) as u32]);
    }
    let mut pixel_inputs = (0..PIXEL_INPUTS).filter_map(|bit| {
        stage
            .pixel_inputs
            .map(|(enabled, placed)| (enabled >> bit & 1 != 0, placed >> bit & 1 != 0))
    });
    let mut vectors: Vec<Vec<u32>> = Vec::new();
    for (index, argument) in launch.args.iter().enumerate() {
        let bytes = place_argument(machine, index, argument, false);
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
                match pixel_inputs.next() {
                    Some((_, false)) => {}
                    Some((false, _)) => {
                        vectors.extend((0..share).step_by(4).map(|_| vec![JUNK; items]))
                    }
                    _ => vectors.extend((0..share).step_by(4).map(register)),
                }
            }
            Arg::Buffer(buffer)
                if matches!(buffer.role, Role::Export(_) | Role::Returned | Role::Implicit) => {}
            _ => scalars.extend(bytes.chunks(4).map(word)),
        }
    }
    if let Some((_, placed)) = stage.pixel_inputs
        && placed & placed.wrapping_add(1) != 0
        && placed.ilog2() as usize >= arguments_as(launch, &Role::Lanes).count()
    {
        let why = "this pixel shader skips inputs, so each needs a `lanes` buffer of its own";
        return Err(Fault::Launch(why.into()).into());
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
    give_scratch(machine, object, &stage, &mut waves, scalars.len())?;
    machine.memory.lds = junk(target.lds_bytes as usize);
    machine.memory.caches.start_group(waves.len(), false);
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

/// Drivers describe scratch memory for waves of 64 lanes.
fn scratch_descriptor() -> u128 {
    crate::access::scratch_descriptor(SCRATCH_ADDRESS, 64)
}

/// A wave's offset follows the arguments' SGPRs, unless its stage is two merged into one.
fn give_scratch(
    machine: &mut Machine,
    object: &CodeObject,
    stage: &ShaderStage,
    waves: &mut [Wave],
    sgprs: usize,
) -> Result<(), Fault> {
    let target = machine.target;
    if stage.lane_scratch > target.most_scratch_bytes() {
        return Err(Fault::Launch(format!(
            "the shader needs more than {} bytes of scratch a lane",
            target.most_scratch_bytes()
        )));
    }
    let bytes = u64::from(stage.wave_scratch + stage.lane_scratch * target.wave_size);
    if bytes == 0 {
        return Ok(());
    }
    let is_merged = target.has(Feature::MergedShaders) && matches!(stage.name, ".hs" | ".gs");
    let memory = &mut machine.memory;
    memory.allocate(
        SCRATCH_ADDRESS,
        junk((FIRST_WAVE_OFFSET + bytes * waves.len() as u64) as usize),
        None,
    );
    memory.allocate(TABLE_ADDRESS, scratch_descriptor().to_le_bytes().repeat(2), Some(Vec::new()));
    for wave in waves {
        let offset = FIRST_WAVE_OFFSET + wave.index as u64 * bytes;
        wave.scratch = SCRATCH_ADDRESS + offset..SCRATCH_ADDRESS + offset + bytes;
        if !target.has(Feature::ArchitectedFlatScratch) {
            wave.scalars[if is_merged { 5 } else { sgprs }] = offset as u32;
        }
        memory.table_low = (object.system == Some(System::Pal))
            .then(|| wave.scalars[if is_merged { 8 } else { 0 }]);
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
