//! Loads, stores and atomics. A meaning gives the addresses and the values; this places them.

use egisel_isa::meaning::Output;
use egisel_isa::{
    Access, Feature, Field, Flags, Format, Inst, Memory, Operand, Reg, Slot, Space, variant,
};

use egisel_launch::resource::BufferDescriptor;

use crate::code::Compiled;
use crate::machine::Machine;
use crate::memory::{JUNK, Location, PRIVATE_APERTURE, SCRATCH_ADDRESS, SHARED_APERTURE};
use crate::wave::{Wave, lanes};
use crate::{Fault, Region};

/// The descriptor through which each lane of a wave sees its own scratch memory.
pub(crate) fn scratch_descriptor(base: u64, wave_size: u32) -> u128 {
    let by_lanes = u128::from(wave_size.ilog2() - 3) << 117;
    let (swizzle, records, add_lane) = (1 << 63, 0xffff_ffff << 64, 1 << 119);
    u128::from(base) | swizzle | records | by_lanes | add_lane
}

fn locate_in(
    buffer: BufferDescriptor,
    soffset: u64,
    index: Option<u64>,
    offset: u64,
    lane: usize,
) -> Location {
    let (base, stride) = (buffer.base() + soffset, buffer.stride());
    let record = index.unwrap_or(0) + if buffer.adds_lane() { lane as u64 } else { 0 };
    if let Some(together) = buffer.swizzle() {
        let base = base + record / together * stride * together + record % together * 4;
        // The offset wraps, which compilers rely on when they fold into a negative base.
        return Location::Swizzled { base, offset: offset & 0xffff_ffff, step: 4 * together };
    }
    Location::Clipped {
        address: base + record * stride + offset,
        valid: buffer.room(index, offset, soffset),
    }
}

/// One lane's data as bytes.
fn gather(wave: &Wave, operand: Operand, lane: usize, out: &mut [u8; 16]) {
    for (bytes, register) in out.chunks_exact_mut(4).zip(wave.vector(operand)) {
        bytes.copy_from_slice(&register[lane].to_le_bytes());
    }
}

fn word(bytes: &[u8]) -> u32 {
    u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]])
}

impl Machine<'_> {
    pub fn buffer(&self, wave: &Wave, inst: &Inst) -> BufferDescriptor {
        BufferDescriptor::of_words(
            crate::generation(self.target.features),
            wave.scalar_words(inst.operand(Slot::Rsrc)),
        )
    }

    fn private(&self, wave: &Wave, offset: u64, lane: usize) -> Location {
        let registers = wave.scalar(Operand::Reg(Reg::FLAT_SCRATCH, 2));
        let base = match wave.scratch_base.map(u64::from) {
            _ if self.target.has(Feature::ArchitectedFlatScratch) => wave.scratch.start,
            [low, high] if self.target.has(Feature::FlatScratchHwreg) => high << 32 | low,
            _ if self.target.has(Feature::FlatScratchIsPointer) => registers,
            // The high register counts 256 bytes from the start of all scratch memory.
            _ => SCRATCH_ADDRESS + ((registers >> 32) << 8),
        };
        Location::Swizzled {
            base: base.wrapping_add(4 * lane as u64),
            offset,
            step: 4 * wave.size as u64,
        }
    }

    /// The limits on an LDS access that only some processors have.
    fn check_lds(&self, wave: &Wave, inst: &Inst, address: u32, bytes: u32) -> Result<(), Fault> {
        let limit = Some(wave.scalar(Operand::M0)).filter(|&m0| m0 != u64::from(JUNK)).unwrap_or(0);
        let is_flat = inst.def().format == Format::Flat;
        let needs_alignment =
            self.target.has(Feature::LdsMisalignedBug) && !self.target.has(Feature::CuMode);
        let why = if self.target.has(Feature::LdsNeedsM0) && !is_flat && limit <= u64::from(address)
        {
            "an LDS address is past the limit in `m0`"
        } else if needs_alignment && bytes > 4 && !address.is_multiple_of(bytes.next_power_of_two())
        {
            "an LDS access of several words is not aligned to its size"
        } else {
            return Ok(());
        };
        Err(Fault::Undefined(why))
    }

    /// What the way to private memory, or the bus to the host's, does not carry.
    fn check_route(&self, inst: &Inst, memory: Memory, location: Location) -> Result<(), Fault> {
        let is_atomic = memory.access == Access::Atomic;
        let crosses_bus = || {
            let stays = self.target.has(Feature::AgentScopeRemoteAtomics)
                && !inst.modifiers.is(Field::Sc1)
                && inst.modifiers.scope < 3;
            stays || inst.def().has(Flags::CROSSES_BUS)
        };
        Err(Fault::Undefined(match location {
            Location::Swizzled { .. } if memory.space != Space::Flat => return Ok(()),
            Location::Swizzled { .. } if is_atomic && memory.bytes > 4 => {
                "a 64-bit flat atomic reaches private memory"
            }
            Location::Swizzled { .. }
                if memory.bytes > 4 && !self.target.has(Feature::MultiDwordFlatScratch) =>
            {
                "a flat access of several words reaches private memory"
            }
            Location::Global(_) | Location::Clipped { .. }
                if is_atomic && self.launch.fine_grained && !crosses_bus() =>
            {
                "the bus to the host's memory has no such atomic"
            }
            _ => return Ok(()),
        }))
    }

    pub fn scalar_load(
        &mut self,
        wave: &mut Wave,
        inst: &Inst,
        compiled: &Compiled,
        memory: Memory,
    ) -> Result<(), Fault> {
        let mut addresses =
            self.evaluator.one_lane((wave, inst, compiled), &compiled.addresses, 0, 0);
        let mut address = addresses.next().expect("a load has an address").1;
        drop(addresses);
        let bytes = &mut [0; 64][..memory.bytes.into()];
        if memory.space == Space::Buffer {
            let descriptor = self.buffer(wave, inst);
            let valid = descriptor.scalar_room(address);
            address += descriptor.base() & !3;
            self.memory.read(Location::Clipped { address, valid }, bytes)?;
        } else if inst.def().variant & variant::SADDR != 0
            && wave.scalar(inst.operand(Slot::Soffset)) as i64 + i64::from(inst.modifiers.offset)
                < 0
        {
            return Err(Fault::Undefined("a scalar load's two offsets have a negative sum"));
        } else {
            self.memory.read_scalar(address, bytes)?;
        }
        for (register, bytes) in inst.operands[0].span().zip(bytes.chunks(4)) {
            let held = bytes.iter().rfold(0, |all, &byte| all << 8 | u64::from(byte));
            let extended = (bytes.len() < 4).then(|| {
                self.evaluator.one_lane((wave, inst, compiled), &compiled.values, 0, held).next()
            });
            wave.scalars[register] = extended.flatten().map_or(held, |output| output.1) as u32;
            // Compilers widen these loads, so the fault is to use such a word.
            let passes_cache = if self.target.has(Feature::Gfx12Insts) {
                inst.modifiers.scope > 0
            } else {
                inst.modifiers.glc
            };
            let is_stale = !passes_cache && self.memory.caches.is_stale_as_scalar(address);
            wave.stale |= u128::from(is_stale) << register;
            address = address.wrapping_add(4);
        }
        Ok(())
    }

    pub fn vector_access(
        &mut self,
        wave: &mut Wave,
        inst: &Inst,
        compiled: &Compiled,
        memory: Memory,
    ) -> Result<(), Fault> {
        let (def, exec) = (inst.def(), wave.exec());
        let scalar_base = def.format == Format::Scratch && def.variant & variant::SADDR != 0;
        if scalar_base
            && inst.modifiers.offset < 0
            && self.target.has(Feature::NegativeScratchOffsetBug)
        {
            return Err(Fault::Undefined(
                "a scratch access with a scalar base faults on a negative offset",
            ));
        }
        self.evaluator.all_lanes((wave, inst, compiled), &compiled.addresses, exec, [0; 3]);
        let output = |output| self.evaluator.output(&compiled.addresses, output).copied();
        let first = output(Output::Address).expect("an access has an address");
        let (second, indices) = (output(Output::Address1), output(Output::Index));
        let [result, data, data1] =
            [Slot::Dst, Slot::Data, Slot::Data1].map(|slot| inst.operand(slot));
        let size = usize::from(memory.bytes);
        wave.reached_lds = false;
        for lane in lanes(exec) {
            wave.lane = Some(lane);
            let location =
                self.locate(wave, inst, memory.space, first[lane], indices.map(|i| i[lane]), lane)?;
            if size == 0 {
                self.formatted_access(wave, inst, location, lane)?;
                continue;
            }
            self.check_route(inst, memory, location)?;
            if let Location::Lds(address) = location {
                wave.reached_lds = true;
                self.check_lds(wave, inst, address, size as u32)?;
            }
            let other = second.map(|addresses| Location::Lds(addresses[lane] as u32));
            let (mut read, mut written) = ([0; 16], [0; 16]);
            if memory.access != Access::Store {
                for (location, bytes) in
                    [Some(location), other].into_iter().flatten().zip(read.chunks_mut(size))
                {
                    self.check_settled(wave, location, size)?;
                    self.memory.read(location, bytes)?;
                }
            }
            if def.has(Flags::FILLS_LDS) {
                self.fill_lds(wave, inst, lane, &read[..size.max(4)])?;
                continue;
            }
            gather(wave, data, lane, &mut written);
            let mut given = if other.is_some() { 2 * size } else { size };
            if !compiled.values.outputs.is_empty() {
                let held = u128::from_le_bytes(read) as u64;
                for (output, value) in
                    self.evaluator.one_lane((wave, inst, compiled), &compiled.values, lane, held)
                {
                    let bytes = if output == Output::Stored { &mut written } else { &mut read };
                    *bytes = u128::from(value).to_le_bytes();
                }
                given = given.max(4);
            }
            if memory.access != Access::Load {
                self.store(wave, inst, location, &written[..size])?;
                if let Some(other) = other {
                    gather(wave, data1, lane, &mut written);
                    self.store(wave, inst, other, &written[..size])?;
                }
            }
            for (register, bytes) in
                wave.vector_mut(result).iter_mut().zip(read[..given].chunks_exact(4))
            {
                register[lane] = word(bytes);
            }
        }
        wave.lane = None;
        if def.has(Flags::TRANSPOSES) && exec != 0 {
            if exec.count_ones() as usize != wave.size {
                return Err(Fault::Undefined("a transposing load needs every lane"));
            }
            crate::matrix::transpose(self.target, wave, inst);
        }
        Ok(())
    }

    fn fill_lds(
        &mut self,
        wave: &mut Wave,
        inst: &Inst,
        lane: usize,
        bytes: &[u8],
    ) -> Result<(), Fault> {
        let start = (wave.scalar(Operand::M0) as u32).wrapping_add_signed(inst.modifiers.offset);
        let address = start.wrapping_add((lane * bytes.len().next_power_of_two()) as u32);
        self.memory.write(Location::Lds(address), bytes)?;
        let (number, complete) = wave.counters.fill_progress();
        wave.lds_fills.retain(|fill| fill.0 > complete);
        note(&mut wave.lds_fills, number, address..address + bytes.len() as u32);
        Ok(())
    }

    fn store(
        &mut self,
        wave: &mut Wave,
        inst: &Inst,
        location: Location,
        bytes: &[u8],
    ) -> Result<(), Fault> {
        self.memory.write(location, bytes)?;
        if let (Location::Lds(address), Format::Ds) = (location, inst.def().format) {
            note(
                &mut wave.lds_writes,
                wave.counters.lds_progress().0,
                address..address + bytes.len() as u32,
            );
        }
        Ok(())
    }

    fn check_settled(&self, wave: &Wave, location: Location, bytes: usize) -> Result<(), Fault> {
        let Location::Lds(address) = location else { return Ok(()) };
        let overlaps = |range: &std::ops::Range<u32>| {
            address < range.end && range.start < address.saturating_add(bytes as u32)
        };
        if wave
            .lds_fills
            .iter()
            .any(|(number, range)| *number > wave.counters.fill_progress().1 && overlaps(range))
        {
            return Err(Fault::Undefined("LDS is read before a wait for the load that fills it"));
        }
        match self
            .unsettled_lds
            .iter()
            .any(|(writer, range)| *writer != wave.index && overlaps(range))
        {
            true => Err(Fault::UnsettledLds { address }),
            false => Ok(()),
        }
    }

    fn locate(
        &self,
        wave: &Wave,
        inst: &Inst,
        space: Space,
        address: u64,
        index: Option<u64>,
        lane: usize,
    ) -> Result<Location, Fault> {
        Ok(match space {
            Space::Lds => Location::Lds(address as u32),
            Space::Scratch => self.private(wave, address, lane),
            Space::Buffer => {
                let soffset = wave.scalar(inst.operand(Slot::Soffset));
                locate_in(self.buffer(wave, inst), soffset, index, address, lane)
            }
            // The aperture is chosen before the offset is added.
            Space::Flat => {
                let base = wave.read(inst.operand(Slot::Addr), 0, lane);
                let within = address.wrapping_sub(base & !0xffff_ffff);
                match (base >> 32) as u32 {
                    SHARED_APERTURE => {
                        Location::Lds(u32::try_from(within).map_err(|_| Fault::OutOfBounds {
                            region: Region::Lds,
                            address: within,
                            bytes: inst.def().memory.map_or(0, |memory| memory.bytes.into()),
                            argument: None,
                        })?)
                    }
                    PRIVATE_APERTURE => self.private(wave, within, lane),
                    _ if self.target.has(Feature::FlatSegmentOffsetBug) => Location::Global(base),
                    _ => Location::Global(address),
                }
            }
            Space::Global | Space::Constant | Space::Image => Location::Global(address),
        })
    }
}

/// Adds to a wave's list of the writes to LDS that may be outstanding.
fn note(writes: &mut Vec<(u64, std::ops::Range<u32>)>, number: u64, range: std::ops::Range<u32>) {
    /// Enough to hold every write that the counter can tell apart.
    const KEPT: usize = 4096;
    if writes.len() == KEPT {
        writes.drain(..KEPT / 2);
    }
    match writes.last_mut() {
        Some((last, earlier)) if *last == number && earlier.end == range.start => {
            earlier.end = range.end
        }
        _ => writes.push((number, range)),
    }
}
