//! What the runtime and the dispatcher do for a kernel: its arguments, its packet and the first
//! contents of each wave's registers.

use egisel_isa::{Feature, Operand, Reg, Target};
use egisel_launch::{Arg, Launch};

use crate::access::scratch_descriptor;
use crate::code::Code;
use crate::control::check_mode;
use crate::kernarg::{Host, Kernarg};
use crate::loader::Kernel;
use crate::machine::Machine;
use crate::memory::{
    DESCRIPTORS_ADDRESS, IMAGE_ADDRESS, JUNK, KERNARG_ADDRESS, PACKET_ADDRESS, PRIVATE_APERTURE,
    QUEUE_ADDRESS, SCRATCH_ADDRESS, SHARED_APERTURE, junk,
};
use crate::wave::Wave;
use crate::{CodeObject, Error, Fault, buffer_address};

/// Bytes a lane that a kernel with a dynamic stack gets beyond its fixed size.
const DYNAMIC_STACK_BYTES: u32 = 16 << 10;
/// OpenCL keeps an image's channel type and order after its descriptor; here they are zero.
const DESCRIPTOR_BYTES: usize = 64;
/// No wave's scratch offset is zero, so that code which forgets to add it fails.
pub(crate) const FIRST_WAVE_OFFSET: u64 = 1024;

fn refuse<T>(why: String) -> Result<T, Fault> {
    Err(Fault::Launch(why))
}

/// The fields of a kernel descriptor.
struct Descriptor {
    address: u64,
    lds_bytes: u32,
    private_bytes: u32,
    entry: u64,
    rsrc1: u32,
    rsrc2: u32,
    rsrc3: u32,
    /// Bits 0 to 6 enable the user SGPRs. From bit 16 on, the count and the offset, in dwords, of
    /// the arguments that are preloaded into further ones.
    properties: u32,
    wave_size: u32,
}

impl Descriptor {
    fn read(object: &CodeObject, name: &str) -> Result<Descriptor, Fault> {
        let offset =
            object.symbol(name).map(|symbol| symbol.offset).filter(|offset| offset % 64 == 0);
        let bytes = offset.and_then(|offset| object.image.get(offset as usize..)?.get(..64));
        let (Some(offset), Some(bytes)) = (offset, bytes) else {
            return refuse(format!("the descriptor `{name}` is missing or misaligned"));
        };
        let word = |at: usize| {
            u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
        };
        let address = IMAGE_ADDRESS + offset;
        let most_private = object.target().most_scratch_bytes();
        let room = most_private.saturating_sub(word(4));
        let dynamic_stack = if word(56) >> 11 & 1 != 0 { DYNAMIC_STACK_BYTES.min(room) } else { 0 };
        let descriptor = Descriptor {
            address,
            lds_bytes: word(0),
            private_bytes: word(4).saturating_add(dynamic_stack),
            entry: address.wrapping_add(u64::from(word(16)) | u64::from(word(20)) << 32),
            rsrc1: word(48),
            rsrc2: word(52),
            rsrc3: word(44),
            properties: word(56),
            wave_size: if word(56) >> 10 & 1 != 0 { 32 } else { 64 },
        };
        if descriptor.wave_size != object.target().wave_size {
            return refuse(format!(
                "the descriptor `{name}` and the metadata differ on the wave's size"
            ));
        }
        if !descriptor.entry.is_multiple_of(256) {
            return refuse(format!("the entry of `{name}` is not aligned to 256 bytes"));
        }
        if descriptor.private_bytes > most_private {
            return refuse(format!(
                "the kernel needs more than {most_private} bytes of scratch a lane"
            ));
        }
        Ok(descriptor)
    }

    fn preloads(&self) -> usize {
        self.properties as usize >> 16 & 127
    }

    /// The VGPRs and the accumulation registers that a wave has.
    fn vector_registers(&self, target: &Target) -> (u32, u32) {
        let count = ((self.rsrc1 & 63) + 1) * target.vgpr_encoding_granule();
        if !target.has(Feature::UnifiedVectorFile) {
            return (count, if target.has(Feature::MaiInsts) { count } else { 0 });
        }
        let vgprs = count.min(((self.rsrc3 & 63) + 1) * 4);
        (vgprs, (count - vgprs).min(target.addressable_vgprs))
    }

    fn enables(&self, bit: u32) -> bool {
        self.rsrc2 >> bit & 1 != 0
    }

    /// Scratch bytes for each wave; none unless the descriptor enables scratch.
    fn wave_scratch(&self) -> u64 {
        u64::from(self.enables(0))
            * u64::from(self.private_bytes.next_multiple_of(4))
            * u64::from(self.wave_size)
    }

    /// The user SGPRs, padded to the count that the descriptor states.
    fn user_sgprs(&self, target: &Target, arguments: &[u8]) -> Result<Vec<u32>, Fault> {
        // Where it is no pointer, it is an offset into all scratch memory, and a size.
        let flat_scratch = match target.has(Feature::FlatScratchIsPointer) {
            true => SCRATCH_ADDRESS,
            false => u64::from(self.private_bytes) << 32,
        };
        let values: [(u128, usize); 7] = [
            (scratch_descriptor(SCRATCH_ADDRESS, self.wave_size), 4),
            (PACKET_ADDRESS.into(), 2),
            (QUEUE_ADDRESS.into(), 2),
            (KERNARG_ADDRESS.into(), 2),
            (0, 2),
            (flat_scratch.into(), 2),
            (self.private_bytes.next_multiple_of(4).into(), 1),
        ];
        let enabled = (0..).zip(values).filter(|(bit, _)| self.properties >> bit & 1 != 0);
        let words = |(_, (value, count)): (u32, (u128, usize))| {
            (0..count).map(move |i| (value >> (32 * i)) as u32)
        };
        let mut sgprs: Vec<u32> = enabled.flat_map(words).collect();
        let preloaded =
            arguments.chunks_exact(4).skip(self.properties as usize >> 23).take(self.preloads());
        sgprs
            .extend(preloaded.map(|word| u32::from_le_bytes([word[0], word[1], word[2], word[3]])));
        let stated = (self.rsrc2 >> 1 & 31) as usize;
        if stated < sgprs.len() {
            return refuse(format!(
                "the descriptor enables {} user SGPRs but counts {stated}",
                sgprs.len()
            ));
        }
        sgprs.resize(stated, JUNK);
        Ok(sgprs)
    }
}

pub(crate) fn run_kernel(
    machine: &mut Machine,
    object: &CodeObject,
    kernel: &Kernel,
    launch: &Launch,
) -> Result<(), Error> {
    let descriptor = Descriptor::read(object, &kernel.symbol)?;
    let items: u32 = launch.workgroup.iter().product();
    let Kernarg { segment, lds_bytes } =
        kernel.arguments_for(launch, descriptor.lds_bytes, machine.target, machine)?;
    machine.memory.allocate(KERNARG_ADDRESS, segment, Some(Vec::new()));
    machine.memory.allocate(
        PACKET_ADDRESS,
        packet(launch, &descriptor, lds_bytes),
        Some(Vec::new()),
    );
    machine.memory.allocate(QUEUE_ADDRESS, queue(), Some(Vec::new()));
    let scratch = FIRST_WAVE_OFFSET
        + u64::from(items.div_ceil(descriptor.wave_size)) * descriptor.wave_scratch();
    machine.memory.allocate(SCRATCH_ADDRESS, junk(scratch as usize), None);

    let (rsrc1, mode) = (descriptor.rsrc1, initial_mode(machine.target, descriptor.rsrc1)?);
    // With preloaded arguments, the first 256 bytes are for firmware that cannot preload.
    let entry = descriptor.entry.wrapping_add(if descriptor.preloads() > 0 { 256 } else { 0 });
    let has_all = machine.target.has(Feature::FixedSgprCount);
    let sgprs = if has_all { 128 } else { ((rsrc1 >> 6 & 15) + 1) * 8 };
    let blank =
        Wave::new(machine.target, entry, sgprs, descriptor.vector_registers(machine.target), mode);
    let user_sgprs =
        descriptor.user_sgprs(machine.target, machine.memory.allocation(KERNARG_ADDRESS))?;
    let initial_sgprs = user_sgprs.len() + (7..=10).filter(|&bit| descriptor.enables(bit)).count();
    if machine.target.has(Feature::UserSgprInit16Bug)
        && descriptor.wave_size == 32
        && initial_sgprs < 16
    {
        Err(Fault::Undefined("this processor must start a wave of 32 lanes with 16 SGPRs filled"))?;
    }
    let is_split = machine.target.has(Feature::WorkgroupProcessors) && rsrc1 >> 29 & 1 != 0;
    let mut code = Code::new(object);
    for group in launch.groups() {
        machine.memory.lds = junk(lds_bytes.next_multiple_of(4) as usize);
        let size = launch.group_size(group);
        let count = size.iter().product::<u32>().div_ceil(descriptor.wave_size) as usize;
        let mut waves = vec![blank.clone(); count];
        for (index, wave) in waves.iter_mut().enumerate() {
            wave.index = index;
            start_wave(wave, machine.target, &descriptor, &user_sgprs, group, size);
        }
        machine.memory.caches.start_group(count, is_split);
        machine.run_group(&mut code, &mut waves, group)?;
    }
    Ok(())
}

/// The MODE register takes rounding and denormals from bits 19:12, and two more single bits. RDNA 4
/// lacks those: it clamps a NaN to zero, and has no IEEE mode.
pub(crate) fn initial_mode(target: &Target, rsrc1: u32) -> Result<u32, Fault> {
    let [dx10_clamp, ieee] =
        if target.has(Feature::Gfx12Insts) { [1, 0] } else { [21, 23].map(|bit| rsrc1 >> bit & 1) };
    check_mode(rsrc1 >> 12 & 0xff | dx10_clamp << 8 | ieee << 9)
}

fn start_wave(
    wave: &mut Wave,
    target: &Target,
    descriptor: &Descriptor,
    user_sgprs: &[u32],
    group: [u32; 3],
    size: [u32; 3],
) {
    let items: u32 = size.iter().product();
    let first = (wave.index * wave.size) as u32;
    let offset = FIRST_WAVE_OFFSET + wave.index as u64 * descriptor.wave_scratch();
    wave.scratch = SCRATCH_ADDRESS + offset..SCRATCH_ADDRESS + offset + descriptor.wave_scratch();
    let group_info = u32::from(first == 0) << 31 | items.div_ceil(descriptor.wave_size);
    let architected = target.has(Feature::ArchitectedFlatScratch);
    let wave_offset = if architected { JUNK } else { offset as u32 };
    if architected && !target.has(Feature::FixedSgprCount) {
        wave.set_scalar(Operand::Reg(Reg::FLAT_SCRATCH, 2), wave.scratch.start);
        wave.extra_sgprs = target.extra_sgprs(false, true);
    }
    if target.has(Feature::ArchitectedSgprs) {
        let [x, y, z] =
            [0, 1, 2].map(|axis| if descriptor.enables(7 + axis as u32) { group[axis] } else { 0 });
        wave.scalars[usize::from(Reg::TTMP7.0)..][..3].copy_from_slice(&[
            y | z << 16,
            (wave.index as u32) << 25,
            x,
        ]);
    }
    let group = if target.has(Feature::ArchitectedSgprs) { [JUNK; 3] } else { group };
    let system = [(7, group[0]), (8, group[1]), (9, group[2]), (10, group_info), (0, wave_offset)];
    let system = system.iter().filter(|(bit, _)| descriptor.enables(*bit)).map(|(_, value)| value);
    wave.scalars
        .iter_mut()
        .zip(user_sgprs.iter().chain(system))
        .for_each(|(sgpr, &value)| *sgpr = value);

    let active = (items - first).min(descriptor.wave_size);
    wave.set_exec(u64::MAX >> (64 - active));
    let axes = (descriptor.rsrc2 >> 11 & 3) as usize + 1;
    for (lane, item) in (first..first + active).enumerate() {
        let id = [item % size[0], item / size[0] % size[1], item / size[0] / size[1]];
        if target.has(Feature::PackedTid) {
            wave.vectors[0][lane] = (0..axes.min(3)).map(|axis| id[axis] << (10 * axis)).sum();
        } else {
            wave.vectors.iter_mut().zip(id).take(axes).for_each(|(vgpr, id)| vgpr[lane] = id);
        }
    }
}

impl Host for Machine<'_> {
    fn argument(
        &mut self,
        index: usize,
        argument: &Arg,
        by_pointer: bool,
    ) -> Result<Vec<u8>, Fault> {
        Ok(place_argument(self, index, argument, by_pointer))
    }

    /// Services that a launch does not have, such as the default queue, are null.
    fn service(&mut self, kind: &str) -> Result<u64, Fault> {
        Ok(match kind {
            "hidden_private_base" => PRIVATE_APERTURE.into(),
            "hidden_shared_base" => SHARED_APERTURE.into(),
            "hidden_queue_ptr" => QUEUE_ADDRESS,
            _ => self.runtime.provide(kind, &mut self.memory).unwrap_or(0),
        })
    }
}

/// Allocates what an argument points to, and gives the argument's own bytes. A descriptor that is
/// passed `by_pointer` goes in a table.
pub(crate) fn place_argument(
    machine: &mut Machine,
    index: usize,
    argument: &Arg,
    by_pointer: bool,
) -> Vec<u8> {
    let buffer = match argument {
        Arg::Buffer(buffer) => buffer,
        Arg::Value { bytes, .. } => return bytes.clone(),
        Arg::Local(_) => return Vec::new(),
    };
    let (address, memory) = (buffer_address(index), &mut machine.memory);
    memory.allocate(address, buffer.bytes.clone(), None);
    match buffer.role.descriptor(
        crate::generation(machine.target.features),
        address,
        buffer.bytes.len(),
    ) {
        None => address.to_le_bytes().to_vec(),
        Some(descriptor) if !by_pointer => descriptor,
        Some(mut descriptor) => {
            let table = memory.allocation(DESCRIPTORS_ADDRESS);
            descriptor.resize(DESCRIPTOR_BYTES, 0);
            table.extend(descriptor);
            (DESCRIPTORS_ADDRESS + (table.len() - DESCRIPTOR_BYTES) as u64).to_le_bytes().to_vec()
        }
    }
}

/// The HSA kernel dispatch packet.
fn packet(launch: &Launch, descriptor: &Descriptor, lds_bytes: u32) -> Vec<u8> {
    const KERNEL_DISPATCH: u32 = 2;
    let [x, y, z] = launch.workgroup;
    let words =
        [KERNEL_DISPATCH | launch.dims << 16, x | y << 16, z].into_iter().chain(launch.grid);
    let words = words.chain([descriptor.private_bytes, lds_bytes]).flat_map(u32::to_le_bytes);
    words
        .chain([descriptor.address, KERNARG_ADDRESS, 0, 0].into_iter().flat_map(u64::to_le_bytes))
        .collect()
}

/// The queue, of which compiled code reads only the two apertures.
fn queue() -> Vec<u8> {
    let mut bytes = vec![0; 256];
    bytes[64..68].copy_from_slice(&SHARED_APERTURE.to_le_bytes());
    bytes[68..72].copy_from_slice(&PRIVATE_APERTURE.to_le_bytes());
    bytes
}
