//! Turns a recipe into a launch, filling buffers with values of the type that the kernel reads.

use std::ops::Range;

use egisel_interpreter::{Explorer, Input, Run};
use egisel_launch::resource::{Dimension, Format, ImageShape, Role, SamplerState};
use egisel_launch::{Arg, Buffer, Element, Launch};
use egisel_llvm_ir::{FloatKind, Function, Module, Param, Pos, Type, TypeId};
use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::recipe::{Mood, Recipe, Site, Trace};
use super::shapes::{LOCAL_SPACE, Shapes};

const MAX_COMPARISONS: usize = 4096;
/// The most bytes made up for one argument that is passed by value.
const MAX_VALUE_BYTES: usize = 1 << 16;

pub struct Inputs<'a> {
    module: &'a Module,
    recipe: &'a Recipe,
    pub launch: Launch,
    /// For each argument, the bytes whose first contents are settled.
    settled: Vec<Vec<bool>>,
    trace: Trace,
    seen_sites: FxHashSet<Site>,
    seen_comparisons: FxHashSet<(Input, u64)>,
}

/// An integer. `style` is the same for all of a site's values, and `rng` is this one's own.
fn integer(style: &mut Rng, rng: &mut Rng, wild: bool, index: u64, bits: u32, items: u64) -> u64 {
    let edge = |rng: &mut Rng| {
        let power = 1u64 << [0, 7, 8, 15, 16, 23, 24, 31, 32, bits - 1][rng.usize(..10)];
        let near = power.wrapping_sub(rng.u64(..2));
        if rng.u8(..4) == 0 { near.wrapping_neg() } else { near }
    };
    match if wild { style.u8(12..20) } else { style.u8(..14) } {
        0 | 1 => 0,
        2 | 3 => 1,
        4 | 5 => style.u64(2..9),
        6 => items,
        7 => 1 << style.u8(2..8),
        8 => index,
        9 => rng.u64(..2),
        10 => rng.u64(..4),
        11 => rng.u64(1..17),
        12 => rng.u64(..70),
        13 => rng.u64(..256),
        14 => rng.i64(-4..5) as u64,
        15 => u64::MAX,
        16 => edge(rng),
        17 if rng.bool() => edge(rng),
        _ => rng.u64(..),
    }
}

fn float(style: &mut Rng, rng: &mut Rng, wild: bool) -> f64 {
    const EDGES: [f64; 10] =
        [0.0, -0.0, 1.0, -1.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 1e-40, 3e38, 65504.0];
    match if wild { style.u8(4..10) } else { style.u8(..7) } {
        0 => [0.0, 0.5, 1.0, 1.0, 2.0][style.usize(..5)],
        1 | 2 => f64::from(rng.u8(1..9)) / 4.0,
        3 | 4 => f64::from(rng.i8(-8..9)) / 2.0,
        5 => rng.f64(),
        6 => (rng.f64() - 0.5) * 20.0,
        7 | 8 if rng.u8(..3) == 0 => EDGES[rng.usize(..EDGES.len())],
        _ => (rng.f64() - 0.5) * 2f64.powi(rng.i32(-20..40)),
    }
}

fn float_bits(value: f64, kind: FloatKind) -> u64 {
    match kind {
        FloatKind::F16 => half::f16::from_f32(value as f32).to_bits().into(),
        FloatKind::BF16 => half::bf16::from_f32(value as f32).to_bits().into(),
        FloatKind::F32 => (value as f32).to_bits().into(),
        FloatKind::F64 => value.to_bits(),
    }
}

impl<'a> Inputs<'a> {
    pub fn new(module: &'a Module, kernel: &Function, shapes: &Shapes, recipe: &'a Recipe) -> Self {
        let (grid, group) = shapes.all[recipe.shape];
        let mut inputs = Inputs {
            module,
            recipe,
            launch: Launch::new(&kernel.name, grid, group, Vec::new()),
            settled: vec![Vec::new(); kernel.params.len()],
            trace: Trace::default(),
            seen_sites: FxHashSet::default(),
            seen_comparisons: FxHashSet::default(),
        };
        inputs.launch.dynamic_lds = shapes.dynamic_lds;
        let type_names =
            kernel.attachment("kernel_arg_base_type").map_or(&[][..], |node| node.items());
        for (index, param) in kernel.params.iter().enumerate() {
            let type_name =
                type_names.get(index).and_then(|name| name.as_str()).unwrap_or_default();
            let arg = inputs.argument(index, param, type_name, shapes.local_bytes);
            inputs.launch.args.push(arg);
        }
        inputs
    }

    fn argument(&mut self, index: usize, param: &Param, type_name: &str, lds_share: u32) -> Arg {
        let ty = param.attrs.byref.unwrap_or(param.ty);
        let buffer =
            |bytes, role| Arg::Buffer(Buffer { element: Element::U32, bytes, expect: None, role });
        let format = Format::try_from("rgba32_float".to_owned()).expect("a known format");
        let image = |dim, size: &[u32]| ImageShape { dim, format, size: size.into(), levels: 1 };
        let shape = match type_name {
            "image1d_t" => Some(image(Dimension::D1, &[19])),
            "image1d_array_t" => Some(image(Dimension::D1Array, &[19, 3])),
            "image2d_t" => Some(image(Dimension::D2, &[19, 17])),
            "image2d_array_t" => Some(image(Dimension::D2Array, &[9, 7, 3])),
            "image3d_t" => Some(image(Dimension::D3, &[9, 7, 3])),
            _ => None,
        };
        match (&self.module.types[ty], shape) {
            (Type::Ptr(LOCAL_SPACE), _) => Arg::Local(lds_share),
            (Type::Ptr(_), Some(shape)) => {
                let mut bytes = vec![0; 16 * shape.size.iter().product::<u32>() as usize];
                (0..bytes.len())
                    .step_by(4)
                    .for_each(|at| self.fill_value(index, TypeId::F32, at, &mut bytes));
                self.settled[index] = vec![true; bytes.len()];
                buffer(bytes, Role::Image(shape))
            }
            (Type::Ptr(_), _) if type_name == "sampler_t" => {
                self.settled[index] = vec![true; 16];
                buffer(
                    SamplerState::default().descriptor().map(u32::to_le_bytes).concat(),
                    Role::Pointer,
                )
            }
            (Type::Ptr(_), _) if self.module.bits(ty) == 64 => {
                let promised = param.attrs.dereferenceable.min(1 << 20).next_multiple_of(64);
                buffer(vec![0; promised.max(64) as usize], Role::Pointer)
            }
            _ => {
                let mut bytes =
                    vec![0; (self.module.layout(ty).size as usize).min(MAX_VALUE_BYTES)];
                self.fill_value(index, ty, 0, &mut bytes);
                let element = match (self.module.types.scalar(ty), bytes.len() % 4) {
                    (TypeId::F32, _) => Element::F32,
                    (TypeId::F64, _) => Element::F64,
                    (TypeId::I64, _) => Element::I64,
                    (_, 0) => Element::I32,
                    _ => Element::U8,
                };
                Arg::Value { element, bytes }
            }
        }
    }

    /// Makes up the part of an argument's own bytes that has type `ty` and starts at `offset`.
    fn fill_value(&mut self, argument: usize, ty: TypeId, offset: usize, bytes: &mut [u8]) {
        let module = self.module;
        if module.layout(ty).size == 0 || offset >= bytes.len() {
            return;
        }
        let mut repeat = |element, len: u64| {
            let starts = (offset..bytes.len()).step_by(module.layout(element).size.max(1) as usize);
            starts.take(len as usize).for_each(|at| self.fill_value(argument, element, at, bytes));
        };
        match &module.types[ty] {
            &Type::Vector(element, len) if module.bits(element).is_multiple_of(8) => {
                repeat(element, len.into())
            }
            &Type::Array(element, len) => repeat(element, len),
            Type::Struct { fields, .. } => {
                for (&field, &at) in fields.iter().zip(&module.layout(ty).offsets) {
                    self.fill_value(argument, field, offset + at as usize, bytes);
                }
            }
            _ => {
                let size = (module.layout(ty).store_size as usize).min(8).min(bytes.len() - offset);
                let value = self.scalar(
                    Site::Argument(argument),
                    Input { argument, offset, bytes: size },
                    ty,
                );
                bytes[offset..offset + size].copy_from_slice(&value.to_le_bytes()[..size]);
            }
        }
    }

    fn scalar(&mut self, site: Site, input: Input, ty: TypeId) -> u64 {
        if self.seen_sites.insert(site) {
            self.trace.sites.push(site);
        }
        let (name, is_argument) = match site {
            Site::Argument(index) => (index as u64, true),
            Site::Access(pos) => (u64::from(pos.0) << 16, false),
        };
        let own = self.recipe.reseeded.get(&site).copied();
        let (seed, mood) = own.unwrap_or((self.recipe.seed, self.recipe.mood));
        // Each member of a struct that is passed by value has a style of its own.
        let member = if is_argument && ty != TypeId::F32 { (input.offset as u64) << 32 } else { 0 };
        let mut style = Rng::with_seed(Rng::with_seed(seed ^ name ^ member).u64(..));
        let mut rng =
            Rng::with_seed(style.u64(..) ^ input.offset as u64 ^ (input.argument as u64) << 40);
        let wild = mood == Mood::Wild || mood == Mood::Noisy && !is_argument;
        let bits = self.module.bits(ty).clamp(1, 64);
        let (index, items) = ((input.offset / input.bytes) as u64, self.launch.grid[0].into());
        let value = match (self.recipe.pinned.get(&input), self.module.types.float_kind(ty)) {
            (Some(&pinned), _) => pinned,
            (_, Some(kind)) => float_bits(float(&mut style, &mut rng, wild), kind),
            _ if let (Mood::Tiled(size), true, 32..) = (mood, is_argument, bits) => size,
            // Copies of structs move floats as integers.
            _ if bits == 32 && !is_argument && style.u8(..12) == 0 => {
                float_bits(float(&mut style, &mut rng, false), FloatKind::F32)
            }
            _ => integer(&mut style, &mut rng, wild, index, bits, items),
        };
        value & u64::MAX >> (64 - bits)
    }

    pub fn finish(self) -> (Launch, Trace) {
        (self.launch, self.trace)
    }
}

/// Gives the buffers of `launch` the sizes that they grew to in `run`.
pub fn pad(launch: &mut Launch, run: &Run) {
    for (index, arg) in launch.args.iter_mut().enumerate() {
        if let Arg::Buffer(buffer) = arg {
            buffer.bytes.resize(run.buffer(index).len(), 0);
        }
    }
}

impl Explorer for Inputs<'_> {
    fn supply(
        &mut self,
        argument: usize,
        range: Range<usize>,
        scalar: TypeId,
        pos: Pos,
        fill: &mut dyn FnMut(usize, u8),
    ) {
        let settled = &mut self.settled[argument];
        settled.resize(settled.len().max(range.end), false);
        let size = self.module.bits(scalar) as usize / 8;
        for offset in range.clone().step_by(size) {
            let part = offset..range.end.min(offset + size);
            if self.settled[argument][part.clone()].iter().all(|&settled| settled) {
                continue;
            }
            let value =
                self.scalar(Site::Access(pos), Input { argument, offset, bytes: size }, scalar);
            let Arg::Buffer(buffer) = &mut self.launch.args[argument] else { return };
            buffer.bytes.resize(buffer.bytes.len().max(range.end), 0);
            for (at, byte) in part.zip(value.to_le_bytes()) {
                if !std::mem::replace(&mut self.settled[argument][at], true) {
                    buffer.bytes[at] = byte;
                    fill(at, byte);
                }
            }
        }
    }

    fn compared(&mut self, input: Input, with: u64) {
        if self.trace.comparisons.len() < MAX_COMPARISONS
            && self.seen_comparisons.insert((input, with))
        {
            self.trace.comparisons.push((input, with));
        }
    }
}
