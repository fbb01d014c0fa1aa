//! Images and buffers that are reached through descriptors. As elsewhere, a work-item writes only
//! its own column of an image and its own record of a buffer.

use egisel_isa::Feature;
use egisel_launch::resource::{
    Comparison, Dimension, Filter, Format, ImageShape, Role, SamplerState, Wrap,
};
use egisel_llvm_ir::FloatKind;

use super::generate::Generator;
use super::program::{Expr, F32, I1, I32, I64, MAX_ITEMS, OWN_BYTES, Resources, Ty, VOID};

const HALF: Ty = Ty::float(FloatKind::F16);
const DIMENSIONS: [(Dimension, &str); 8] = [
    (Dimension::D1, "1d"),
    (Dimension::D2, "2d"),
    (Dimension::D3, "3d"),
    (Dimension::Cube, "cube"),
    (Dimension::D1Array, "1darray"),
    (Dimension::D2Array, "2darray"),
    (Dimension::D2Msaa, "2dmsaa"),
    (Dimension::D2ArrayMsaa, "2darraymsaa"),
];
const FORMATS: &str =
    "rgba8_unorm rgba8_snorm rg16_unorm rgba16_sint r32_uint rg32_uint rgba32_uint";
/// The formats that image atomics work on.
const WHOLE_WORDS: [&str; 2] = ["r32_uint", "rg32_uint"];
const UPDATES: &str = "swap cmpswap add sub smin umin smax umax and or xor inc dec";

impl Resources {
    /// Each buffer's role and size.
    pub fn buffers(&self) -> [(Role, u32); 7] {
        let dim = self.dimension.0;
        let image = |width, format| {
            let mut size = [width, 2, 2][..dim.axes()].to_vec();
            size.extend(dim.is_layered().then_some(6));
            let shape = ImageShape { dim, format, size, levels: 2 };
            let bytes = shape.image(0).expect("a valid shape").bytes();
            (Role::Image(shape), bytes as u32)
        };
        let [format, canvas] = self.formats;
        let records = |stride, bytes| (Role::Records { stride, format: Some(format) }, bytes);
        let own = MAX_ITEMS * OWN_BYTES;
        [
            image(8, format),
            image(4, format),
            image(MAX_ITEMS, canvas),
            records(0, 4608),
            records(OWN_BYTES as u16, 100 * OWN_BYTES),
            records(0, own),
            records(OWN_BYTES as u16, own),
        ]
    }
}

fn descriptor(words: u32, name: &str) -> Expr {
    Expr::text(I32.times(words), format!("%{name}"))
}

fn amdgcn(ty: Ty, name: String, args: Vec<Expr>) -> Expr {
    Expr::call(ty, &format!("llvm.amdgcn.{name}"), args)
}

fn channels(element: Ty, count: u32) -> Ty {
    element.times(if count == 1 { 0 } else { count })
}

impl Generator {
    fn format(&mut self, names: &'static str) -> Format {
        Format::try_from(self.word(names).to_owned()).expect("a known format")
    }

    pub fn any_resources(&mut self) -> Resources {
        let sampler = SamplerState {
            filter: self.pick(&[Filter::Nearest, Filter::Linear]),
            mip: self.pick(&[None, Some(Filter::Nearest), Some(Filter::Linear)]),
            wrap: self.pick(&[Wrap::Repeat, Wrap::Mirror, Wrap::Clamp, Wrap::Border]),
            unnormalized: false,
            compare: self.pick(&[Comparison::Less, Comparison::GreaterEqual]),
        };
        let canvas = self.format("r32_uint r32_uint rg32_uint rgba8_uint rgba16_sint rgba32_uint");
        let formats = [self.format(FORMATS), canvas];
        Resources { dimension: self.pick(&DIMENSIONS), sampler, formats }
    }

    pub fn use_resource(&mut self, resources: Resources, outermost: bool) {
        let value = match self.rng.u8(..8) {
            0..4 if self.target.has(Feature::ExtendedImageInsts)
                && !resources.dimension.0.is_multisampled() =>
            {
                return self.sample(resources, outermost);
            }
            0..5 if self.target.has(Feature::ImageInsts) => self.texel_access(resources),
            5 if self.chance(25) => self.scalar_buffer_load(),
            _ => self.buffer_access(),
        };
        if value.ty == VOID { self.emit(None, value) } else { self.keep(value) }
    }

    /// The narrowest texel that the processor moves.
    fn narrow_texel(&self) -> Ty {
        if self.target.has(Feature::PackedD16) { HALF } else { F32 }
    }

    fn has_narrow_addresses(&self) -> bool {
        self.target.has(Feature::R128A16) || self.target.has(Feature::A16)
    }

    fn small(&mut self, mask: u32) -> Expr {
        self.operand(I32, 1).with_number("and", mask)
    }

    fn policy(&mut self) -> Expr {
        let scope =
            if self.target.has(Feature::Gfx12Insts) { self.pick(&[0, 0, 8, 16, 24]) } else { 0 };
        Expr::number(I32, self.pick(&[0, 0, 1, 2, 3]) | scope)
    }

    /// A texture that may differ between lanes.
    fn texture(&mut self) -> Expr {
        let [texture, twin] = ["texture", "twin"].map(|name| descriptor(8, name));
        if self.chance(15) { self.expr(I1, 1).select(texture, twin) } else { texture }
    }

    /// A `dmask`, and a type for the channels that it names.
    fn texel_type(&mut self) -> (Expr, Ty) {
        let mask = self.rng.u32(1..16);
        (
            Expr::number(I32, mask),
            channels(self.pick(&[F32, F32, self.narrow_texel()]), mask.count_ones()),
        )
    }

    /// Data whose every bit is fixed.
    fn data(&mut self, ty: Ty) -> Expr {
        self.operand(Ty::int(ty.width()).times(ty.len), 1).cast("bitcast", ty)
    }

    /// A multiple of 1/16 below 2, computed as `exact_in` and passed as `ty`.
    fn fraction(&mut self, [exact_in, ty]: [Ty; 2]) -> Expr {
        let step = Expr::text(exact_in, "0.0625");
        self.small(31).cast("uitofp", exact_in).with("fmul", step).cast("fpext", ty)
    }

    fn sample(&mut self, resources: Resources, outermost: bool) {
        let (dim, suffix) = resources.dimension;
        let family = self.word("sample sample sample sample sample gather4 gather4 getlod");
        let family = if dim.axes() != 2 && family == "gather4" { "sample" } else { family };
        let level = match family {
            "getlod" => "",
            "gather4" => self.word(" .cl .l .b .b.cl .lz"),
            _ if self.target.has(Feature::Gfx11Insts) => self.word(" .cl .l .b .b.cl .lz .d .d.cl"),
            _ => self.word(" .cl .l .b .b.cl .lz .d .d.cl .cd .cd.cl"),
        };
        let says = |word| level.split('.').any(|part| part == word);
        // Differences across a quad are defined only while all of it is active.
        let needs_quads = !["l", "lz", "d", "cd"].into_iter().any(says);
        if needs_quads && !outermost {
            return;
        }
        let [compares, offsets] = [(); 2].map(|()| family != "getlod" && self.chance(50));
        // RDNA 3 dropped most of the gathers with offsets.
        let offsets = offsets
            && (family != "gather4" || level == ".lz" || !self.target.has(Feature::Gfx11Insts));
        let (mut mask, mut ty) = self.texel_type();
        match family {
            "gather4" => (mask, ty) = (Expr::number(I32, 1 << self.rng.u8(..4)), ty.times(4)),
            "getlod" => ty = F32.times(ty.len),
            _ => {}
        }
        let narrow = if self.has_narrow_addresses() { HALF } else { F32 };
        let types = self.pick(&[[F32, F32], [F32, F32], [HALF, F32], [HALF, narrow]]);
        let mut args = vec![mask];
        args.extend(offsets.then(|| self.small(0x3f3f3f)));
        args.extend(says("b").then(|| self.fraction(types)));
        args.extend(compares.then(|| self.fraction([F32, F32])));
        let slopes = if says("d") || says("cd") { 2 * dim.axes() } else { 0 };
        let last = usize::from(dim.is_layered()) + usize::from(says("l") || says("cl"));
        args.extend((0..slopes + dim.axes() + last).map(|_| self.fraction(types)));
        args.push(if needs_quads { descriptor(8, "texture") } else { self.texture() });
        args.extend([descriptor(4, "sampler"), Expr::text(I1, self.chance(20))]);
        args.extend([Expr::zero(I32), self.policy()]);
        let [c, o] = [(compares, ".c"), (offsets, ".o")].map(|it| if it.0 { it.1 } else { "" });
        // Filtering may compute a NaN, whose bits must not spread.
        self.output(amdgcn(ty, format!("image.{family}{c}{level}{o}.{suffix}"), args));
    }

    fn texel_access(&mut self, resources: Resources) -> Expr {
        let ((dim, suffix), canvas) = (resources.dimension, resources.formats[1]);
        let (mask, texel) = self.texel_type();
        let mip = if !dim.is_multisampled() && self.chance(40) { ".mip" } else { "" };
        let (operation, ty, mut args, is_own) = match self.rng.u8(..8) {
            0 => ("getresinfo".to_owned(), F32.times(texel.len), vec![mask], false),
            1 | 2 => (format!("load{mip}"), texel, vec![mask], self.chance(40)),
            3..7 if WHOLE_WORDS.contains(&&*String::from(canvas)) => {
                let (update, ty) = (self.word(UPDATES), Ty::int(8 * canvas.bytes() as u32));
                let data =
                    (0..=u8::from(update == "cmpswap")).map(|_| self.operand(ty, 1)).collect();
                (format!("atomic.{update}"), ty, data, true)
            }
            _ => (format!("store{mip}"), VOID, vec![self.data(texel), mask], true),
        };
        let rest = usize::from(dim.is_layered())
            + usize::from(dim.is_multisampled() || operation.ends_with("mip"));
        let count = if operation == "getresinfo" { 1 } else { dim.axes() + rest };
        let index =
            self.pick(&[I32, I32, Ty::int(if self.has_narrow_addresses() { 16 } else { 32 })]);
        let first = if is_own { self.global_id.clone() } else { self.small(7) };
        args.push(first.cast("trunc", index));
        args.extend((1..count).map(|_| self.small(1).cast("trunc", index)));
        args.push(if is_own { descriptor(8, "canvas") } else { self.texture() });
        let policy = if operation.starts_with("atomic") { Expr::zero(I32) } else { self.policy() };
        args.extend([Expr::zero(I32), policy]);
        amdgcn(ty, format!("image.{operation}.{suffix}"), args)
    }

    fn scalar_buffer_load(&mut self) -> Expr {
        let ty = channels(I32, self.pick(&[1, 1, 2, 3, 4, 8, 16]));
        self.uniform = self.chance(80);
        let offset = self.small(0xffc);
        self.uniform = false;
        amdgcn(ty, "s.buffer.load".into(), vec![descriptor(4, "raw"), offset, Expr::zero(I32)])
    }

    fn buffer_access(&mut self) -> Expr {
        let (mode, verb) = (self.word("raw struct"), self.word("load load store store atomic"));
        let formatted = channels(self.pick(&[F32, self.narrow_texel()]), self.rng.u32(1..=4));
        let plain = [Ty::int(8), Ty::int(16), I32, I64, I32.times(3), I32.times(4)];
        let (operation, ty) = match self.rng.u8(..3) {
            _ if verb == "atomic" => {
                (format!("buffer.atomic.{}", self.word(UPDATES)), self.pick(&[I32, I64]))
            }
            0 => (format!("buffer.{verb}"), self.pick(&plain)),
            1 => (format!("buffer.{verb}.format"), formatted),
            _ => (format!("tbuffer.{verb}"), formatted),
        };
        let data = u8::from(verb != "load") + u8::from(operation.ends_with("cmpswap"));
        let mut args: Vec<Expr> = (0..data).map(|_| self.data(ty)).collect();
        let is_own = verb != "load" || self.chance(30);
        args.push(descriptor(4, &format!("{mode}{}", if is_own { ".own" } else { "" })));

        // The three parts of the offset stay within a record.
        let mut offset = if self.chance(50) { self.small(16) } else { Expr::zero(I32) };
        let mut scalar = Expr::number(I32, self.pick(&[0, 0, 16]));
        let record = if is_own { self.global_id.clone() } else { self.small(127) };
        match mode {
            "struct" => args.push(record),
            _ if is_own && self.chance(10) => {
                scalar = record.with_number("mul", OWN_BYTES).with("add", scalar)
            }
            _ if !is_own && self.chance(20) => {
                offset = Expr::number(I32, self.pick(&[0, 4080, 4096]))
            }
            _ => offset = record.with_number("mul", OWN_BYTES).with("add", offset),
        }
        // The scalar offset is not part of the range check, so it cannot go with a stray record.
        let scalar = if is_own { scalar } else { Expr::zero(I32) };
        args.extend([offset.with_number("add", self.pick(&[0, 16])), scalar]);
        if operation.starts_with("tbuffer") {
            let format = self.format(FORMATS);
            args.push(Expr::number(I32, format.operand(egisel_emulator::generation(self.target))));
        }
        args.push(if verb == "atomic" { Expr::zero(I32) } else { self.policy() });
        amdgcn(if verb == "store" { VOID } else { ty }, format!("{mode}.{operation}"), args)
    }
}
