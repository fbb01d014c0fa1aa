//! Image instructions and formatted buffer accesses: registers in, the texture model, registers out.

use egisel_isa::meaning::{Input, Output, meaning};
use egisel_isa::{
    Access, Feature, Field, Flags, Inst, Modifiers, NsaAddress, Operand, Reg, Relation, Slot,
    Target, op,
};
use egisel_launch::resource::{
    Format, Image, Level, Request, Sampler, half_to_texel, texel_to_half,
};
use egisel_rule_lang::expr::float;

use crate::Fault;
use crate::machine::Machine;
use crate::memory::Location;
use crate::wave::{Wave, lanes};

/// The parts of one lane's address, as 32-bit values.
#[derive(Clone, Copy, Default)]
struct Address {
    offsets: u32,
    bias: u32,
    compare: Option<u32>,
    gradients: Option<[[u32; 3]; 2]>,
    /// One for each axis, then the slice.
    coordinates: [u32; 3],
    sample: u32,
    /// The mip, the level or the clamp.
    last: u32,
    dwords: u8,
}

fn descriptor<const N: usize>(wave: &Wave, inst: &Inst, slot: Slot) -> Option<[u32; N]> {
    wave.scalar_words(inst.operand(slot)).try_into().ok()
}

fn image_of(target: &Target, wave: &Wave, inst: &Inst) -> Option<Image> {
    Image::from_descriptor(crate::generation(target.features), descriptor(wave, inst, Slot::Rsrc)?)
}

/// Reads an address from consecutive registers. Under a16, two parts share a dword, but the bias,
/// each direction's gradients and the body each start a new one.
/// RDNA's gradients have a bit of their own, and its instructions say by `dim` whether there is a slice.
fn unpack(target: &Target, inst: &Inst, image: &Image, register: impl Fn(u8) -> u32) -> Address {
    let has_slice =
        inst.modifiers.is(Field::Da) || matches!(inst.modifiers.get(Field::Dim), 3..=5 | 7);
    let narrow_gradients =
        inst.modifiers.is(if target.has(Feature::R128A16) { Field::A16 } else { Field::G16 });
    let (a16, sampled) =
        (inst.modifiers.is(Field::A16), inst.operand(Slot::Sampler) != Operand::Off);
    let mut next = 0;
    let mut group = |count: usize, narrow: bool| {
        let mut parts = [0; 5];
        for (i, part) in (0..).zip(&mut parts[..count]) {
            let half = || u64::from(register(next + i / 2) >> (16 * (i % 2)) & 0xffff);
            *part = match (narrow, sampled) {
                (false, _) => register(next + i),
                (true, false) => half() as u32,
                (true, true) => (float::decode(half(), 16) as f32).to_bits(),
            };
        }
        next += if narrow { count.div_ceil(2) } else { count } as u8;
        parts
    };
    let axes = if inst.opcode == op::IMAGE_GET_RESINFO { 0 } else { image.dim.axes() };
    let mut address = Address {
        offsets: group(inst.def().has(Flags::TEXEL_OFFSETS).into(), false)[0],
        bias: group(inst.def().has(Flags::BIAS).into(), a16)[0],
        compare: inst.def().has(Flags::DEPTH_COMPARE).then(|| group(1, false)[0]),
        gradients: inst
            .def()
            .has(Flags::GRADIENTS)
            .then(|| [(); 2].map(|()| group(axes, narrow_gradients)).map(|g| [g[0], g[1], g[2]])),
        ..Address::default()
    };
    let coordinates = axes + usize::from(axes > 0 && has_slice && image.dim.is_layered());
    let samples = usize::from(axes > 0 && image.dim.is_multisampled());
    let last = usize::from(inst.def().has(Flags::LEVEL.with(Flags::LEVEL_CLAMP)));
    let body = group(coordinates + samples + last, a16);
    address.coordinates[..coordinates].copy_from_slice(&body[..coordinates]);
    (address.sample, address.last) =
        (body[coordinates] * samples as u32, body[coordinates + samples]);
    Address { dwords: next, ..address }
}

impl Wave {
    /// An image instruction with its address at full length, which only the descriptor can tell.
    pub(crate) fn with_full_address(&self, target: &Target, inst: &Inst) -> Option<Inst> {
        if inst.def().format != egisel_isa::Format::Mimg {
            return None;
        }
        let dwords = unpack(target, inst, &image_of(target, self, inst)?, |_| 0).dwords;
        let position = inst.def().operands().position(|operand| operand.slot == Slot::Addr)?;
        let mut full = *inst;
        full.operands[position] = match inst.operands[position] {
            Operand::Nsa(nsa) => {
                let numbers = nsa.numbers();
                Operand::Nsa(NsaAddress::new(numbers.get(..dwords.into()).unwrap_or(numbers)))
            }
            first => Operand::Reg(first.reg()?, dwords),
        };
        Some(full)
    }
}

fn address_of(target: &Target, wave: &Wave, inst: &Inst, image: &Image, lane: usize) -> Address {
    let word = |register: usize| wave.vector(Operand::Reg(Reg(register as u16), 1))[0][lane];
    unpack(target, inst, image, |i| {
        inst.operand(Slot::Addr).registers().nth(i.into()).map_or(0, word)
    })
}

fn request(target: &Target, wave: &Wave, inst: &Inst, image: &Image, lane: usize) -> Request {
    let address = address_of(target, wave, inst, image, lane);
    let floats = |bits: [u32; 3]| bits.map(f32::from_bits);
    // A quad is two rows of two pixels. Its lanes are read whether or not they are active.
    let corner =
        |i: usize| floats(address_of(target, wave, inst, image, lane & !3 | i).coordinates);
    let slope = |to: usize| [0, 1, 2].map(|axis| corner(to)[axis] - corner(0)[axis]);
    let level = match address.gradients {
        Some(gradients) => Level::Gradients(gradients.map(floats)),
        None if inst.def().has(Flags::NEEDS_QUADS) => Level::Gradients([slope(1), slope(2)]),
        None => Level::Explicit(f32::from_bits(address.last)),
    };
    Request {
        coordinates: floats(address.coordinates),
        level,
        bias: f32::from_bits(address.bias),
        clamp: if inst.def().has(Flags::LEVEL_CLAMP) { f32::from_bits(address.last) } else { 0.0 },
        offsets: address.offsets,
        compare: address.compare.map(f32::from_bits),
        gather: inst
            .def()
            .has(Flags::GATHER)
            .then(|| inst.modifiers.dmask.trailing_zeros().min(3) as usize),
        unnormalized: inst.modifiers.is(Field::Unorm),
    }
}

/// Which channels of a texel an instruction moves, and how they lie in its registers.
#[derive(Clone, Copy)]
struct Channels {
    mask: u8,
    d16: bool,
    format: Format,
}

impl Channels {
    fn read(self, wave: &Wave, data: Operand, lane: usize) -> [u32; 4] {
        let registers = wave.vector(data);
        let mut texel = [0; 4];
        for (i, channel) in lanes(self.mask.into()).enumerate() {
            texel[channel] = match self.d16 {
                true => {
                    half_to_texel(self.format, (registers[i / 2][lane] >> (16 * (i % 2))) as u16)
                }
                false => registers[i][lane],
            };
        }
        texel
    }

    /// A further register, for `tfe`, gets zero: no fetch fails.
    fn write(self, wave: &mut Wave, result: Operand, lane: usize, texel: [u32; 4]) {
        let registers = wave.vector_mut(result);
        registers.iter_mut().for_each(|register| register[lane] = 0);
        for (i, channel) in lanes(self.mask.into()).enumerate() {
            match self.d16 {
                true => {
                    registers[i / 2][lane] |=
                        u32::from(texel_to_half(self.format, texel[channel])) << (16 * (i % 2))
                }
                false => registers[i][lane] = texel[channel],
            }
        }
    }
}

impl Machine<'_> {
    pub fn image(&mut self, wave: &mut Wave, inst: &Inst) -> Result<(), Fault> {
        let def = inst.def();
        let image = image_of(self.target, wave, inst).ok_or_else(|| {
            Fault::Unsupported("the descriptor is not of an image that is modelled".into())
        })?;
        let mask = if def.has(Flags::GATHER) { 15 } else { inst.modifiers.dmask };
        let channels = Channels { mask, d16: inst.modifiers.is(Field::D16), format: image.format };
        let sampler = descriptor(wave, inst, Slot::Sampler)
            .map(|words| Sampler(words, crate::generation(self.target.features)));
        // A result may overwrite the address, which other lanes of the quad have yet to read.
        let mut results = Vec::new();
        for lane in lanes(wave.exec()) {
            wave.lane = Some(lane);
            let address = address_of(self.target, wave, inst, &image, lane);
            let [x, y, z] = address.coordinates;
            let place = if image.dim.axes() == 1 { [x, 0, y] } else { [x, y, z] };
            let texel = image.texel_address(place, address.sample, address.last);
            let read =
                &mut |address, bytes: &mut [u8]| self.memory.read(Location::Global(address), bytes);
            let data = || channels.read(wave, inst.operand(Slot::Data), lane);
            let value = match (def.memory.map(|memory| memory.access), sampler, texel) {
                (_, Some(sampler), _) if inst.opcode == op::IMAGE_GET_LOD => {
                    let [used, wanted] =
                        sampler.levels(&image, &request(self.target, wave, inst, &image, lane));
                    [used.to_bits(), wanted.to_bits(), 0, 0]
                }
                (_, Some(sampler), _) => {
                    sampler.sample(&image, &request(self.target, wave, inst, &image, lane), read)?
                }
                _ if inst.opcode == op::IMAGE_GET_RESINFO => image.info(address.last),
                (Some(Access::Load), ..) => image.load(texel, read)?,
                (Some(Access::Store), _, Some(texel)) => {
                    self.store_texel(Location::Global(texel), image.format, data())?
                }
                (.., Some(texel)) => self.image_atomic(inst, Location::Global(texel), data())?,
                _ => [0; 4],
            };
            results.push((lane, value));
        }
        wave.lane = None;
        for (lane, value) in results.into_iter().filter(|_| !def.results.is_empty()) {
            channels.write(wave, inst.operands[0], lane, value);
        }
        Ok(())
    }

    fn store_texel(
        &mut self,
        location: Location,
        format: Format,
        texel: [u32; 4],
    ) -> Result<[u32; 4], Fault> {
        let bytes = &mut [0; 16][..format.bytes()];
        format.encode(texel, bytes);
        self.memory.write(location, bytes).map(|()| texel)
    }

    /// Takes its meaning from the global atomic of the same name.
    fn image_atomic(
        &mut self,
        inst: &Inst,
        location: Location,
        data: [u32; 4],
    ) -> Result<[u32; 4], Fault> {
        let wide =
            inst.modifiers.dmask == if inst.def().has(Flags::COMPARES_AND_SWAPS) { 15 } else { 3 };
        let global =
            inst.opcode.related(if wide { Relation::WideUpdate } else { Relation::NarrowUpdate });
        let meaning = global.and_then(|opcode| meaning(opcode, &Modifiers::NONE));
        let meaning = meaning.expect("each image atomic has a global one");
        let (mut held, size) = ([0; 8], if wide { 8 } else { 4 });
        self.memory.read(location, &mut held[..size])?;
        let held = u64::from_le_bytes(held);
        let value = |&(input, _): &(Input, u8)| match input {
            Input::Source { dword, .. } => {
                u64::from(data[usize::from(dword)]) | u64::from(data[usize::from(dword) + 1]) << 32
            }
            _ => held,
        };
        let inputs: Vec<u64> = meaning.inputs.iter().map(value).collect();
        let stored = meaning
            .specialised(&[Output::Stored], self.target, 0)
            .run(&inputs, &Default::default())[0];
        self.memory.write(location, &stored.to_le_bytes()[..size])?;
        Ok([held as u32, (held >> 32) as u32, 0, 0])
    }

    /// One lane of a `buffer_*_format_*` or `tbuffer_*` instruction.
    pub fn formatted_access(
        &mut self,
        wave: &mut Wave,
        inst: &Inst,
        location: Location,
        lane: usize,
    ) -> Result<(), Fault> {
        let (def, buffer) = (inst.def(), self.buffer(wave, inst));
        let typed = def.format == egisel_isa::Format::Mtbuf;
        let format = match typed {
            true => Format::of_operand(inst.modifiers.offset0, buffer.generation),
            false => buffer.format(),
        };
        let format = format
            .ok_or_else(|| Fault::Unsupported("the buffer's format is not modelled".into()))?;
        let count = def.mnemonic.rsplit('_').next().map_or(0, str::len);
        let channels = Channels { mask: (1 << count) - 1, d16: inst.def().has(Flags::D16), format };
        // An element is wholly in range or wholly out.
        let location = match location {
            Location::Clipped { address, valid } if valid < format.bytes() as u64 => {
                Location::Clipped { address, valid: 0 }
            }
            other => other,
        };
        if def.results.is_empty() {
            return self
                .store_texel(location, format, channels.read(wave, inst.operand(Slot::Data), lane))
                .map(drop);
        }
        let bytes = &mut [0; 16][..format.bytes()];
        self.memory.read(location, bytes)?;
        let texel = format.decode(bytes);
        let texel = if typed { texel } else { format.select(buffer.selects(), texel) };
        channels.write(wave, inst.operands[0], lane, texel);
        Ok(())
    }
}
