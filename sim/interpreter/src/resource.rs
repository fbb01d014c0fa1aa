//! Images and buffers that are reached through descriptors.
//!
//! The layout of descriptors and the filtering of texels are the launch crate's, as in the
//! emulator. What an intrinsic's operands mean is stated here alone, with nothing packed.

use egisel_launch::resource::{
    BufferDescriptor, Format, Image, Level, Request, Sampler, half_to_texel, texel_to_half,
};
use egisel_llvm_ir::{RmwOp, TypeId};

use crate::access::{GLOBAL, Update};
use crate::bytes::Byte;
use crate::cell::{Cell, Val, low_mask};
use crate::race::Touch;
use crate::resource_name::Name;
use crate::state::Dispatch;
use crate::wave::{Step, Wave};
use crate::{Done, Fault, float};

impl Name<'_> {
    /// An atomic's change, given where its data operands start.
    fn update(self) -> Result<Update, Fault> {
        Ok(
            match self.0.split('.').skip_while(|&part| part != "atomic").nth(1).unwrap_or_default()
            {
                "cmpswap" => Update::Exchange { expected: 1, new: 0 },
                "swap" => Update::Apply(RmwOp::Xchg, 0),
                "smin" => Update::Apply(RmwOp::Min, 0),
                "smax" => Update::Apply(RmwOp::Max, 0),
                "inc" => Update::Apply(RmwOp::UIncWrap, 0),
                "dec" => Update::Apply(RmwOp::UDecWrap, 0),
                other => {
                    Update::Apply(RmwOp::from_keyword(other).ok_or_else(|| self.unsupported())?, 0)
                }
            },
        )
    }
}

/// Which operands of an image intrinsic are which.
struct Operands {
    mask: Option<usize>,
    offsets: Option<usize>,
    bias: Option<usize>,
    compare: Option<usize>,
    gradients: Option<usize>,
    axes: usize,
    coordinates: std::ops::Range<usize>,
    sample: Option<usize>,
    /// The mip, the level or the clamp.
    last: Option<usize>,
    descriptor: usize,
    sampler: Option<usize>,
}

impl Operands {
    fn of(name: Name<'_>, count: usize) -> Option<Operands> {
        let (axes, layered, multisampled) = match name.0.rsplit('.').next()? {
            "1d" => (1, false, false),
            "2d" => (2, false, false),
            "3d" => (3, false, false),
            "1darray" => (1, true, false),
            "cube" | "2darray" => (2, true, false),
            "2dmsaa" => (2, false, true),
            "2darraymsaa" => (2, true, true),
            _ => return None,
        };
        let (sampled, query) = (
            name.has("sample") || name.has("gather4") || name.has("getlod"),
            name.has("getresinfo"),
        );
        let mut next = name.data_operands();
        let mut take = |present: bool, count: usize| {
            next += usize::from(present) * count;
            present.then(|| next - count)
        };
        let (mask, offsets) = (take(!name.has("atomic"), 1), take(name.has("o"), 1));
        let (bias, compare) = (take(name.has("b"), 1), take(name.has("c"), 1));
        let gradients = take(name.has("d") || name.has("cd"), 2 * axes);
        let len = if query { 0 } else { axes + usize::from(layered) };
        let (first, sample) = (take(true, len)?, take(multisampled && !query, 1));
        let last = take(query || ["mip", "l", "cl"].iter().any(|word| name.has(word)), 1);
        let (descriptor, sampler) = (take(true, 1)?, take(sampled, 2));
        let coordinates = first..first + len;
        (next + 2 == count).then_some(Operands {
            mask,
            offsets,
            bias,
            compare,
            gradients,
            axes,
            coordinates,
            sample,
            last,
            descriptor,
            sampler,
        })
    }
}

impl<'a> Wave<'a> {
    /// The executing lane's descriptor operand.
    fn words<const N: usize>(&self, step: Step<'a>, index: usize) -> Result<[u32; N], Fault> {
        self.decided(step, index, "a descriptor")?;
        let mut bytes = Vec::new();
        self.program.encode(self.operand(step, index, self.lane), &mut bytes);
        let words = bytes
            .chunks_exact(4)
            .map(|word| u32::from_le_bytes([0, 1, 2, 3].map(|i| word[i].value)));
        let words: Vec<u32> = words.collect();
        words.try_into().map_err(|_| Fault::Unsupported("a descriptor of this size".into()))
    }

    /// Reads a texel's bytes. Sets `open` if the IR does not fix them.
    fn read_texel(
        &mut self,
        dispatch: &mut Dispatch<'_>,
        address: u64,
        into: &mut [u8],
        open: &mut bool,
    ) -> Done {
        let agent = self.agent(dispatch);
        self.read(dispatch, ((GLOBAL, address), into.len() as u64), agent, |_, _, bytes| {
            into.iter_mut().zip(bytes).for_each(|(value, byte)| *value = byte.value);
            *open |= !bytes.iter().all(|byte| byte.is_exact());
        })
    }

    /// Stores the channels of operand 0 that `mask` names.
    fn write_texel(
        &mut self,
        dispatch: &mut Dispatch<'_>,
        step: Step<'a>,
        address: u64,
        format: Format,
        mask: u64,
    ) -> Done {
        let (data, mut texel, mut bytes) = (self.operand(step, 0, self.lane), [0; 4], Vec::new());
        let narrow = self.program.module.bits(self.program.module.types.scalar(data.ty)) == 16;
        for (channel, cell) in (0..4).filter(|channel| mask >> channel & 1 == 1).zip(data.cells) {
            texel[channel] =
                if narrow { half_to_texel(format, cell.bits as u16) } else { cell.bits as u32 };
        }
        let mut stored = vec![0; format.bytes()];
        format.encode(texel, &mut stored);
        self.program.encode(data, &mut bytes);
        // A format that stores the channels unchanged keeps what is known of each.
        if !bytes.iter().map(|byte| byte.value).eq(stored.iter().copied()) {
            let open = if data.cells.iter().all(|cell| cell.is_exact()) { 0 } else { 0xff };
            bytes = stored.into_iter().map(|value| Byte { open, ..Byte::exact(value) }).collect();
        }
        self.write(dispatch, (GLOBAL, address), &bytes, Touch::Write)
    }

    /// Appends the channels of `texel` that `mask` names, as the result's type has them.
    fn push_texel(
        &self,
        step: Step<'a>,
        (texel, format): ([u32; 4], Format),
        mask: u64,
        open: bool,
        out: &mut Vec<Cell>,
    ) {
        let module = self.program.module;
        let data = module
            .types
            .member(step.inst.ty, 0)
            .filter(|_| module.bits(step.inst.ty) == 0)
            .unwrap_or(step.inst.ty);
        let narrow = module.bits(module.types.scalar(data)) == 16;
        let channels =
            (0..4).filter(|channel| mask >> channel & 1 == 1).map(|channel| texel[channel]);
        let bits = channels
            .map(|bits| if narrow { texel_to_half(format, bits).into() } else { bits.into() });
        out.extend(bits.map(|bits| Cell::exact(bits).open_if(open)));
        out.resize(self.program.cells(data), Cell::UNDEF);
        // No fetch fails.
        out.push(Cell::ZERO);
    }

    fn request(
        &self,
        step: Step<'a>,
        name: Name<'_>,
        at: &Operands,
        mask: u64,
        open: &mut bool,
    ) -> Request {
        let mut real = |index: usize, lane: usize| {
            let value = self.operand(step, index, lane.min(self.width - 1));
            *open |= !value.cell().is_exact() || step.lanes >> lane & 1 == 0;
            let kind = self.program.module.types.float_kind(value.ty);
            kind.map_or(0.0, |kind| float::decode(value.bits(), kind) as f32)
        };
        let (lane, quad, body) = (self.lane, self.lane & !3, &at.coordinates);
        let mut group = |first: usize, count: usize, lane| {
            [0, 1, 2].map(|i| if i < count { real(first + i, lane) } else { 0.0 })
        };
        let coordinates = group(body.start, body.len(), lane);
        let level = match at.gradients {
            Some(first) => Some([first, first + at.axes].map(|first| group(first, at.axes, lane))),
            None if name.needs_quads() => {
                let [origin, right, below] =
                    [0, 1, 2].map(|corner| group(body.start, body.len(), quad + corner));
                Some([right, below].map(|to| [0, 1, 2].map(|axis| to[axis] - origin[axis])))
            }
            None => None,
        };
        let [last, bias, compare] =
            [at.last, at.bias, at.compare].map(|index| index.map(|index| real(index, lane)));
        let integer =
            |index: Option<usize>| index.map_or(0, |index| self.operand(step, index, lane).bits());
        Request {
            coordinates,
            level: level.map_or(Level::Explicit(last.unwrap_or(0.0)), Level::Gradients),
            bias: bias.unwrap_or(0.0),
            clamp: last.filter(|_| name.has("cl")).unwrap_or(0.0),
            offsets: integer(at.offsets) as u32,
            compare,
            gather: name.has("gather4").then(|| mask.trailing_zeros().min(3) as usize),
            unnormalized: integer(at.sampler.map(|index| index + 1)) == 1,
        }
    }

    /// `llvm.amdgcn.image.*`
    pub fn image(&mut self, dispatch: &mut Dispatch<'_>, step: Step<'a>, name: &str) -> Done {
        let name = Name(name);
        let at = Operands::of(name, step.operands().len()).ok_or_else(|| name.unsupported())?;
        let step = if name.data_operands() > 0 { self.live_part(step) } else { step };
        self.each(step, |wave, out| {
            let image = Image::from_descriptor(
                dispatch.options.generation,
                wave.words(step, at.descriptor)?,
            );
            let image =
                image.ok_or_else(|| Fault::Unsupported("this kind of image descriptor".into()))?;
            let number = |index: Option<usize>| {
                index.map_or(Ok(0), |i| wave.decided(step, i, "a texel's position"))
            };
            let (mut mask, mut open) = (number(at.mask)?, false);
            let texel = if let Some(index) = at.sampler {
                let (sampler, request) = (
                    Sampler(wave.words(step, index)?, dispatch.options.generation),
                    wave.request(step, name, &at, mask, &mut open),
                );
                mask = if request.gather.is_some() { 15 } else { mask };
                let [used, wanted] = sampler.levels(&image, &request);
                match name.has("getlod") {
                    true => [used.to_bits(), wanted.to_bits(), 0, 0],
                    false => sampler.sample(&image, &request, &mut |address, into| {
                        wave.read_texel(dispatch, address, into, &mut open)
                    })?,
                }
            } else {
                let [x, y, z] = [0, 1, 2]
                    .map(|axis| number(at.coordinates.clone().nth(axis)).map(|n| n as u32));
                let place = if at.axes == 1 { [x?, 0, y?] } else { [x?, y?, z?] };
                let level = number(at.last)? as u32;
                match (
                    image.texel_address(place, number(at.sample)? as u32, level),
                    name.data_operands(),
                ) {
                    _ if name.has("getresinfo") => image.info(level),
                    (address, 0) => image.load(address, &mut |address, into| {
                        wave.read_texel(dispatch, address, into, &mut open)
                    })?,
                    (None, _) => return Ok(()),
                    (Some(address), _) if name.has("store") => {
                        return wave.write_texel(dispatch, step, address, image.format, mask);
                    }
                    (Some(address), _) => {
                        return wave.update(dispatch, step, (GLOBAL, address), name.update()?, out);
                    }
                }
            };
            wave.push_texel(step, (texel, image.format), mask, open, out);
            Ok(())
        })
    }

    /// `llvm.amdgcn.make.buffer.rsrc`
    pub fn make_descriptor(&mut self, step: Step<'a>) -> Done {
        if step.operands().len() != 4 || step.result().len != 2 {
            return Err(Name("make.buffer.rsrc").unsupported());
        }
        self.each(step, |wave, out| {
            let [base, stride, records, flags] =
                [0, 1, 2, 3].map(|i| wave.operand(step, i, wave.lane).cell());
            out.push(
                Cell::exact(base.bits & low_mask(48) | stride.bits << 48)
                    .tainted_by([&base, &stride]),
            );
            out.push(
                Cell::exact(records.bits & low_mask(32) | flags.bits << 32)
                    .tainted_by([&records, &flags]),
            );
            Ok(())
        })
    }

    /// `llvm.amdgcn.{raw,struct}[.ptr].[t]buffer.*` and `llvm.amdgcn.s.buffer.load`. Out of range,
    /// a dword reads as zero and is not written.
    pub fn buffer(&mut self, dispatch: &mut Dispatch<'_>, step: Step<'a>, name: &str) -> Done {
        let name = Name(name);
        let (first, indexed, scalar) = (name.data_operands(), name.has("struct"), name.has("s"));
        let typed = name.has("tbuffer");
        let count = first + 4 + usize::from(indexed) + usize::from(typed) - usize::from(scalar);
        if name.has("lds") {
            return self.buffer_to_lds(dispatch, step, indexed);
        } else if step.operands().len() != count {
            return Err(name.unsupported());
        }
        let step = if first > 0 { self.live_part(step) } else { step };
        let ty = if first > 0 { step.operands()[0].ty } else { step.inst.ty };
        self.each(step, |wave, out| {
            let buffer = wave.buffer_descriptor(dispatch, step, first)?;
            let number = |present: bool, i| {
                if present { wave.decided(step, first + i, "a buffer offset") } else { Ok(0) }
            };
            let (index, offset) = (number(indexed, 1)?, number(true, 1 + usize::from(indexed))?);
            let soffset = number(!scalar, 2 + usize::from(indexed))?;
            let address = buffer.base() + index * buffer.stride() + offset + soffset;
            let room = if scalar {
                buffer.scalar_room(offset)
            } else {
                buffer.room(indexed.then_some(index), offset, soffset)
            };
            if name.has("format") || typed {
                // A typed access has a format of its own, and takes the channels in their order.
                let (format, selects) = match number(typed, count - first - 2)? as u8 {
                    own if typed => (Format::of_operand(own & 127, buffer.generation), 0o7654),
                    _ => (buffer.format(), buffer.selects()),
                };
                let format = format.ok_or_else(|| name.unsupported())?;
                let (mut bytes, mut open, mask) = (
                    vec![0; format.bytes()],
                    false,
                    low_mask(wave.program.cells(ty).min(4) as u32),
                );
                match (room >= bytes.len() as u64, first) {
                    (true, 0) => {
                        dispatch.supply((GLOBAL, address), bytes.len() as u64, ty)?;
                        wave.read_texel(dispatch, address, &mut bytes, &mut open)?
                    }
                    (true, _) => wave.write_texel(dispatch, step, address, format, mask)?,
                    _ => {}
                }
                wave.push_texel(
                    step,
                    (format.select(selects, format.decode(&bytes)), format),
                    mask,
                    open,
                    out,
                );
                return Ok(());
            }
            wave.plain_buffer(dispatch, step, name, (address, room, ty), out)
        })
    }

    fn buffer_descriptor(
        &self,
        dispatch: &Dispatch<'_>,
        step: Step<'a>,
        index: usize,
    ) -> Result<BufferDescriptor, Fault> {
        let buffer =
            BufferDescriptor::of_words(dispatch.options.generation, &self.words::<4>(step, index)?);
        let is_plain = buffer.swizzle().is_none() && !buffer.adds_lane();
        is_plain.then_some(buffer).ok_or_else(|| Fault::Unsupported("swizzled buffers".into()))
    }

    fn buffer_to_lds(
        &mut self,
        dispatch: &mut Dispatch<'_>,
        step: Step<'a>,
        indexed: bool,
    ) -> Done {
        self.load_to_lds(dispatch, step, |wave, dispatch| {
            let buffer = wave.buffer_descriptor(dispatch, step, 0)?;
            let number = |i| wave.decided(step, i, "a buffer offset");
            let (index, at) = (indexed.then(|| number(3)).transpose()?, 3 + usize::from(indexed));
            let (offset, soffset) = (number(at)? + number(at + 2)?, number(at + 1)?);
            let address = buffer.base() + index.unwrap_or(0) * buffer.stride() + offset + soffset;
            Ok((address, buffer.room(index, offset, soffset)))
        })
    }

    /// Each lane's data goes to its own place in a run of LDS. `source` gives the lane's address,
    /// and how many bytes from there are within range.
    pub fn load_to_lds(
        &mut self,
        dispatch: &mut Dispatch<'_>,
        step: Step<'a>,
        source: impl Fn(&Self, &Dispatch<'_>) -> Result<(u64, u64), Fault>,
    ) -> Done {
        let [size, offset] =
            [2, step.operands().len() - 2].map(|index| self.operand(step, index, 0).bits());
        if !matches!(size, 1 | 2 | 4 | 12 | 16) {
            return Err(Fault::Unsupported("a load to LDS of this size".into()));
        }
        let start = (self.uniform(step, 1)? as u64 + offset) & low_mask(32);
        self.each(step, |wave, _| {
            let ((address, room), mut bytes) = (source(wave, dispatch)?, Vec::new());
            let (pointer, len) =
                ((GLOBAL, address), if room >= size { size } else { room - room % 4 });
            if len > 0 {
                dispatch.supply(pointer, len, TypeId::I32)?;
                wave.read(dispatch, (pointer, len), wave.agent(dispatch), |_, _, read| {
                    bytes.extend(read)
                })?;
            }
            bytes.resize(size.max(4) as usize, Byte::exact(0));
            let place = start + (wave.lane * bytes.len().next_power_of_two()) as u64;
            wave.write(dispatch, (crate::address::LOCAL, place), &bytes, Touch::Write)
        })
    }

    fn plain_buffer(
        &mut self,
        dispatch: &mut Dispatch<'_>,
        step: Step<'a>,
        name: Name<'_>,
        (address, room, ty): (u64, u64, TypeId),
        out: &mut Vec<Cell>,
    ) -> Done {
        let (program, pointer) = (self.program, (GLOBAL, address));
        let size = program.module.layout(ty).store_size;
        let len = if room >= size { size } else { room - room % 4 };
        let mut bytes = Vec::new();
        if name.has("atomic") {
            out.resize(if len == size { 0 } else { program.cells(ty) }, Cell::ZERO);
            return if len == size {
                self.update(dispatch, step, pointer, name.update()?, out)
            } else {
                Ok(())
            };
        }
        if name.has("store") {
            program.encode(Val { ty, cells: self.operand(step, 0, self.lane).cells }, &mut bytes);
            return self.write(dispatch, pointer, &bytes[..len as usize], Touch::Write);
        }
        if len > 0 {
            dispatch.supply(pointer, len, ty)?;
            self.read(dispatch, (pointer, len), self.agent(dispatch), |_, _, read| {
                bytes.extend(read)
            })?;
        }
        bytes.resize(size as usize, Byte::exact(0));
        program.decode(ty, &bytes, out);
        Ok(())
    }
}
