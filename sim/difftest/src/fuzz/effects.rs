//! Statements, memory and cross-lane operations. Work-items write only to their own regions, or
//! with atomics that commute, so there are no races.

use egisel_isa::Feature;
use egisel_llvm_ir::{FloatKind, RmwOp};

use super::generate::{Generator, Use};
use super::program::{
    Expr, F32, FAR_BYTES, I1, I32, I64, INPUT_BYTES, Kind, OWN_BYTES, Scalar, Ty, VOID,
};

/// Calls that change nothing that a launch can see.
const HINTS: [&str; 6] = [
    "amdgcn.s.sleep(i32 1)",
    "amdgcn.s.setprio(i16 2)",
    "amdgcn.s.nop(i16 3)",
    "amdgcn.wave.barrier()",
    "amdgcn.s.waitcnt(i32 0)",
    "amdgcn.s.dcache.inv()",
];

/// A type's loads need whole bytes to be defined, so others come from wider integers.
fn is_loadable(ty: Ty) -> bool {
    ty.width().is_multiple_of(8)
}

fn load(ty: Ty, pointer: Expr, align: u32, volatile: bool) -> Expr {
    let volatile = if volatile { "volatile " } else { "" };
    Expr::op(ty, format!("load {volatile}{ty}, #0, align {align}"), [pointer])
}

fn store(value: Expr, pointer: Expr, align: u32) -> Expr {
    Expr::op(VOID, format!("store #0, #1, align {align}"), [value, pointer])
}

pub fn amdgcn(ty: Ty, name: &str, args: impl Into<Vec<Expr>>) -> Expr {
    Expr::call(ty, &format!("llvm.amdgcn.{name}"), args)
}

impl Generator {
    fn alignment(&mut self, ty: Ty) -> u32 {
        let natural = ty.bytes().next_power_of_two().min(16);
        if self.chance(80) { natural } else { natural.min(self.pick(&[1, 2, 4, 4, 8])) }
    }

    fn gep_flags(&mut self) -> &'static str {
        self.pick(&["", "inbounds ", "inbounds "])
    }

    /// Adds `index` times `stride` bytes to `base`, in one of the ways that front ends do.
    fn indexed(&mut self, base: Expr, index: Expr, stride: u32) -> Expr {
        let (flags, extension) = (self.gep_flags(), self.word("zext sext"));
        let wide = if base.ty.width() == 64 && self.chance(80) { I64 } else { I32 };
        match self.chance(50) {
            true => base.offset(flags, index.with_number("mul", stride).cast(extension, wide)),
            false => Expr::op(
                base.ty,
                format!("getelementptr {flags}[{stride} x i8], #0, #1"),
                [base, index.cast(extension, wide)],
            ),
        }
    }

    fn displaced(&mut self, base: Expr, bytes: i32) -> Expr {
        let ty = Ty::int(base.ty.width());
        if bytes == 0 { base } else { base.offset(self.gep_flags(), Expr::number(ty, bytes)) }
    }

    /// A load from read-only memory, at offsets around the limits of the instructions' fields.
    pub fn input_load(&mut self, ty: Ty, depth: u32) -> Expr {
        if !is_loadable(ty) {
            let wider = Ty::int(ty.width().next_multiple_of(8)).times(ty.len);
            return self.input_load(wider, depth).cast("trunc", ty);
        }
        let align = self.alignment(ty);
        let index = match (depth, self.uniform) {
            (0, true) => None,
            (0, false) => Some(self.global_id.clone()),
            _ => Some(self.expr(I32, depth).with_number("and", 127)),
        };
        if let Some(index) = index.clone().filter(|_| ty.bytes() <= 16 && self.chance(8)) {
            let table =
                self.indexed(Expr::text(Ty::ptr(4), "@table"), index.with_number("and", 7), align);
            return load(ty, table, align, false);
        }
        let space = self.pick(&[1, 1, 1, 1, 4, 0]);
        let mut pointer = self.input.clone().cast(
            "addrspacecast",
            Ty::ptr(if space == 0 && !self.spaces.contains(&0) { 1 } else { space }),
        );
        let limit = self.pick(&[0, 0, 0, 64, 256, 2048, 4096, 8192]);
        let mut displacement = (limit + self.rng.i32(-2..3) * align as i32).abs();
        if self.chance(25) {
            // A second index hides the middle from the compiler, so that the offset stays negative.
            let middle = self
                .global_id
                .clone()
                .with_number("lshr", 20)
                .with_number("or", INPUT_BYTES / 2 / 16);
            pointer = if self.uniform {
                self.displaced(pointer, INPUT_BYTES as i32 / 2)
            } else {
                self.indexed(pointer, middle, 16)
            };
            displacement = -displacement;
        }
        if let Some(index) = index {
            pointer = self.indexed(pointer, index, align);
        }
        load(ty, self.displaced(pointer, displacement), align, false)
    }

    /// Sets up the work-item's own region in `space`, with defined contents.
    pub fn open_region(&mut self, space: u32) {
        let start = match space {
            0 if !self.regions.is_empty() && self.chance(50) => {
                let other = self.pick(&self.regions.clone());
                other.cast("addrspacecast", Ty::ptr(0))
            }
            0 | 1 | 3 => {
                let (mut base, id) = match space {
                    3 => (Expr::text(Ty::ptr(3), "@lds"), self.local_id.clone()),
                    _ => (Expr::text(Ty::ptr(1), "%own"), self.global_id.clone()),
                };
                if !self.features.alone {
                    base = self.indexed(base, id, OWN_BYTES);
                }
                let mut base = base.cast("addrspacecast", Ty::ptr(space));
                if space == 0 && self.chance(70) {
                    // The compiler cannot tell which memory this is.
                    let other = Expr::text(Ty::ptr(3), "@lds").cast("addrspacecast", base.ty);
                    let is_launched = Expr::text(I32, "%size").compare("icmp ne", Expr::zero(I32));
                    base = is_launched.select(base, other);
                }
                self.displaced(base, self.features.region_offset as i32)
            }
            _ => Expr::op(
                Ty::ptr(5),
                format!("alloca [{} x i32], align 16, addrspace(5)", OWN_BYTES / 4),
                [],
            ),
        };
        let start = self.declare(start, Use::Fixed);
        if space > 1 {
            let source = self.indexed(self.input.clone(), self.global_id.clone(), 16);
            let template = format!(
                "call void @llvm.memcpy({} align 16 $0, {} align 16 $1, i32 {OWN_BYTES}, i1 false)",
                start.ty, source.ty
            );
            self.emit(None, Expr::op(VOID, template, [start.clone(), source]));
        }
        self.regions.push(start);
    }

    /// The start of one of the work-item's regions, as a pointer into `space`.
    pub fn region(&mut self, space: u32, depth: u32) -> Expr {
        let ty = Ty::ptr(space);
        if depth > 0 && self.chance(if space == 0 { 60 } else { 10 }) {
            return self
                .expr(I1, depth - 1)
                .select(self.region(space, depth - 1), self.region(space, depth - 1));
        }
        let varying =
            (0..self.variables.len()).find(|&index| self.variables[index] == (ty, Use::Varying));
        let fitting: Vec<Expr> =
            self.regions.iter().filter(|region| space == 0 || region.ty == ty).cloned().collect();
        match varying.filter(|_| self.chance(60)) {
            Some(index) => Expr { ty, kind: Kind::Var(index) },
            None => self.pick(&fitting).cast("addrspacecast", ty),
        }
    }

    /// A place for `bytes` bytes in one of the work-item's regions.
    fn own_place(&mut self, bytes: u32, align: u32, depth: u32) -> Option<Expr> {
        let Scalar::Ptr(space) = self.rng.choice(&self.regions)?.ty.scalar else { return None };
        let mut room = OWN_BYTES.checked_sub(bytes)? / align;
        let mut pointer = self.region(space, depth.min(1));
        if room > 0 && self.chance(40) {
            let mask = (1 << self.rng.u32(1..=(room + 1).ilog2())) - 1;
            let index = self.expr(I32, depth).with_number("and", mask);
            (pointer, room) = (self.indexed(pointer, index, align), room - mask);
        }
        let displacement = self.rng.u32(..=room) * align;
        Some(self.displaced(pointer, displacement as i32))
    }

    /// Only integers are stored in regions, so that the open bits of a NaN do not spread.
    pub fn own_load(&mut self, ty: Ty, depth: u32) -> Option<Expr> {
        let align = self.alignment(ty);
        let pointer = self.own_place(ty.bytes(), align, depth).filter(|_| is_loadable(ty))?;
        Some(load(ty, pointer, align, self.chance(5)))
    }

    /// Stores `value` in a place of its own in `%out`.
    pub fn output(&mut self, value: Expr) {
        let align = self.alignment(value.ty);
        let offset = self.output_bytes.next_multiple_of(align);
        self.output_bytes = offset + value.ty.bytes();
        let pointer = self.displaced(self.output.clone(), offset as i32);
        self.emit(None, store(value, pointer, align));
    }

    pub fn store_results(&mut self) {
        for (index, (ty, _)) in self.variables.clone().into_iter().enumerate() {
            if ty.is_data() && (self.variables[index].1 != Use::Fixed || self.chance(20)) {
                let value = Expr { ty, kind: Kind::Var(index) };
                let whole = Ty::int(ty.width().next_multiple_of(8)).times(ty.len);
                self.output(if is_loadable(ty) { value } else { value.cast("zext", whole) });
            }
        }
        for region in self.regions.clone().into_iter().filter(|region| region.ty.width() == 32) {
            self.output(load(I32.times(OWN_BYTES / 4), region, 16, false));
        }
    }

    /// Gives `value` to a variable of its type, or else just computes it.
    pub fn keep(&mut self, value: Expr) {
        let fitting: Vec<usize> = (0..self.variables.len())
            .filter(|&i| self.variables[i] == (value.ty, Use::Varying))
            .collect();
        match self.rng.choice(fitting) {
            None if self.in_kernel => self.output(value),
            target => self.emit(target, value),
        }
    }

    /// `outermost` is set where every work-item passes exactly once.
    pub fn statement(&mut self, outermost: bool) {
        let (features, kernel) = (self.features, self.in_kernel);
        if let Some(resources) = self.resources.filter(|_| kernel && self.chance(60)) {
            return self.use_resource(resources, outermost);
        }
        if features.matrices && kernel && outermost && self.chance(60) {
            return self.multiply();
        }
        if features.patterns && kernel && self.chance(60) && self.pattern().is_some() {
            return;
        }
        let done = match self.rng.u8(..24) {
            0..4 => self.own_store(),
            4 => self.transfer(),
            5 | 6 if kernel => {
                let ty = self.palette_type(Ty::is_float, I32);
                let value = if ty.is_float() { self.approximate(ty) } else { self.expr(ty, 3) };
                self.output(value);
                Some(())
            }
            7 if kernel && self.chance(40) => self.far_store(),
            7 if features.target_intrinsics && self.chance(25) => {
                let (ty, call) =
                    self.pick(&[(I64, "readcyclecounter()"), (I32, "amdgcn.s.getreg(i32 2049)")]);
                self.emit(None, Expr::op(ty, format!("call {ty} @llvm.{call}"), []));
                Some(())
            }
            7 if features.target_intrinsics => {
                // RDNA 4 has none of the last two.
                let hint =
                    self.pick(&HINTS[..if self.target.has(Feature::Gfx12Insts) { 4 } else { 6 }]);
                self.emit(None, Expr::op(VOID, format!("call void @llvm.{hint}"), []));
                Some(())
            }
            8..12 if features.atomics => self.atomic(),
            12 | 13 if kernel && features.convergent && outermost => self.exchange(),
            14..19 if kernel && features.convergent => {
                let value = if features.whole_wave && self.chance(50) {
                    self.whole_wave()
                } else {
                    self.cross_lane()
                };
                self.keep(value);
                Some(())
            }
            _ => None,
        };
        if let (None, Some(target)) = (done, self.settable_variable()) {
            let ((ty, usage), depth) = (self.variables[target], self.rng.u32(..4));
            self.uniform = usage == Use::Uniform;
            let value = self.expr(ty, depth);
            self.uniform = false;
            self.emit(Some(target), value);
        }
    }

    pub fn own_store(&mut self) -> Option<()> {
        let ty = self.palette_type(|ty| ty.is_int() && is_loadable(ty), I32);
        let (align, count) = (self.alignment(ty), self.pick(&[1, 1, 1, 2, 4]));
        // Neighbouring stores invite merging.
        let stride = ty.bytes().next_multiple_of(align);
        let start = self.own_place(stride * count, align, 1)?;
        let start = if count > 1 { self.declare(start, Use::Fixed) } else { start };
        for index in 0..count {
            let (value, pointer) =
                (self.operand(ty, 2), self.displaced(start.clone(), (index * stride) as i32));
            self.emit(None, store(value, pointer, align));
        }
        Some(())
    }

    fn far_store(&mut self) -> Option<()> {
        let (ty, space) = (self.palette_type(|ty| ty.bytes() <= 16, I32), self.pick(&[1, 1, 0]));
        let middle = self.global_id.clone().with_number("add", FAR_BYTES / 2 / 16);
        let own = self.indexed(
            Expr::text(Ty::ptr(1), "%far").cast("addrspacecast", Ty::ptr(space)),
            middle,
            16,
        );
        // These are further apart than the work-items' parts reach.
        let area = self.pick(&[-12304, -8192, -4112, 0, 4080, 8192, 12288]);
        let displacement = area + if ty.bytes() <= 4 { 12 } else { 0 };
        let (value, pointer) = (self.expr(ty, 1), self.displaced(own, displacement));
        self.emit(None, store(value, pointer, 4));
        Some(())
    }

    fn transfer(&mut self) -> Option<()> {
        let (most, align) = (self.rng.u32(1..48), self.pick(&[1, 2, 4, 4, 8, 16]));
        let len = if self.chance(70) {
            Expr::number(I32, most)
        } else {
            self.expr(I32, 1).with_number("urem", most + 1)
        };
        let to = self.own_place(most, align, 1)?;
        let (name, from) = match self.rng.u8(..3) {
            0 => ("memset", self.operand(Ty::int(8), 1)),
            1 => ("memcpy", self.indexed(self.input.clone(), self.global_id.clone(), align)),
            _ => ("memmove", self.own_place(most, align, 1)?),
        };
        let second = if name == "memset" {
            "#1".to_owned()
        } else {
            format!("{} align {align} $1", from.ty)
        };
        let template =
            format!("call void @llvm.{name}({} align {align} $0, {second}, #2, i1 false)", to.ty);
        self.emit(None, Expr::op(VOID, template, [to, from, len]));
        Some(())
    }

    fn atomic(&mut self) -> Option<()> {
        let ty = self.palette_type(
            |ty| ty.len == 0 && ty.is_int() && matches!(ty.width(), 8 | 16 | 32 | 64),
            I32,
        );
        let scope = self.pick(&[
            "",
            r#"syncscope("agent") "#,
            r#"syncscope("workgroup") "#,
            r#"syncscope("agent-one-as") "#,
        ]);
        let ordering =
            format!("{scope}{}", self.word("monotonic monotonic acquire release seq_cst"));
        if self.in_kernel && ty.width() >= 32 && self.chance(30) {
            // Each place only ever meets one operation at one width.
            let operations = ["add", "and", "or", "xor", "max", "min", "umax", "umin"];
            let slot = self.rng.usize(..operations.len());
            let pointer = self.displaced(
                Expr::text(Ty::ptr(1), "%shared"),
                (slot as u32 * 16 + ty.bytes()) as i32,
            );
            let template = format!("atomicrmw {} #0, #1 {ordering}", operations[slot]);
            let value = self.expr(ty, 1);
            self.emit(None, Expr::op(ty, template, [pointer, value]));
            return Some(());
        }
        let (pointer, value) = (self.own_place(ty.bytes(), ty.bytes(), 1)?, self.operand(ty, 1));
        let result = match self.rng.u8(..8) {
            0 | 1 => {
                let template = format!(
                    "$a = load {ty}, #0; $b = select #2, {ty} $a, #1; $c = cmpxchg #0, {ty} $b, #3 {ordering} monotonic; \
                     $d = extractvalue {{ {ty}, i1 }} $c, 0; $e = extractvalue {{ {ty}, i1 }} $c, 1; select i1 $e, #1, {ty} $d"
                );
                Expr::op(ty, template, [pointer, value, self.expr(I1, 1), self.expr(ty, 1)])
            }
            2 => {
                let align = ty.bytes();
                let template = format!(
                    "store atomic #1, #0 {scope}release, align {align}; fence {scope}seq_cst; load atomic {ty}, #0 {scope}acquire, align {align}"
                );
                Expr::op(ty, template, [pointer, value])
            }
            3 | 4 if ty.width() >= 32 => {
                let float = if ty == I32 { F32 } else { Ty::float(FloatKind::F64) };
                let [first, second] = [value, self.expr(ty, 1)]
                    .map(|n| n.with_number("or", 1).with_number("ashr", 8).cast("sitofp", float));
                let op = self.word("fadd fadd fadd fsub fmax fmin");
                let promises =
                    ", !amdgpu.no.fine.grained.memory !{}, !amdgpu.ignore.denormal.mode !{}";
                let promises = if self.chance(70) { promises } else { "" };
                let template = format!(
                    "store #1, #0; $a = atomicrmw {op} #0, #2 {ordering}{promises}; $b = fptosi {float} $a to {ty}; \
                     $c = load {float}, #0; $d = fptosi {float} $c to {ty}; store {ty} $d, #0; xor {ty} $b, $d"
                );
                Expr::op(ty, template, [pointer, first, second])
            }
            _ => {
                let op = self.pick(&RmwOp::ALL[..RmwOp::FAdd as usize]).keyword();
                Expr::op(ty, format!("atomicrmw {op} #0, #1 {ordering}"), [pointer, value])
            }
        };
        if self.chance(70) {
            self.keep(result)
        } else {
            self.emit(None, result)
        }
        Some(())
    }

    /// Passes values between the work-items of a group, through LDS.
    fn exchange(&mut self) -> Option<()> {
        let ty = self.palette_type(|ty| ty.bytes() <= 8 && is_loadable(ty), I32);
        let other = self.expr(I32, 1).with("urem", Expr::text(I32, "%size"));
        let [own, other] = [self.local_id.clone(), other]
            .map(|id| self.indexed(Expr::text(Ty::ptr(3), "@mail"), id, 8));
        let barrier = r#"fence syncscope("workgroup") release; call void @llvm.amdgcn.s.barrier(); fence syncscope("workgroup") acquire"#;
        let template = format!(
            "store #0, #1, align 8; {barrier}; $a = load {ty}, #2, align 8; {barrier}; select i1 true, {ty} $a, {ty} $a"
        );
        let value = self.expr(ty, 1);
        self.keep(Expr::op(ty, template, [value, own, other]));
        Some(())
    }

    fn dpp_controls(&mut self) -> String {
        let (quad, shift) = (self.rng.u32(..256), self.rng.u32(1..16));
        let control = self.pick(&[quad, 0x100 + shift, 0x110 + shift, 0x120 + shift, 0x140, 0x141]);
        let [rows, banks] = [(); 2].map(|()| if self.chance(70) { 15 } else { self.rng.u8(..16) });
        format!("i32 {control}, i32 {rows}, i32 {banks}, i1 {}", self.chance(50))
    }

    /// Sometimes a lane's number. Its use straight after a branch is a hazard that crosses blocks.
    pub fn chosen_lane(&mut self) -> Option<Expr> {
        (self.in_kernel && self.features.convergent && self.chance(30)).then(|| {
            let any = self.expr(I32, 1).with("xor", self.local_id.clone()).with_number("and", 31);
            self.declare(amdgcn(I32, "readfirstlane", [any]), Use::Fixed)
        })
    }

    pub fn write_lane(&mut self, lane: Expr) {
        self.keep(amdgcn(I32, "writelane", [Expr::number(I32, 7), lane, self.local_id.clone()]));
    }

    fn cross_lane(&mut self) -> Expr {
        let value = self.expr(I32, 2);
        match self.rng.u8(..10) {
            7 => {
                let (name, ty) =
                    (self.word("s.quadmask s.wqm s.bitreplicate"), self.pick(&[I32, I64]));
                let name = if self.target.has(Feature::Gfx9Insts) { name } else { "s.wqm" };
                let (from, to) = if name == "s.bitreplicate" { (I32, I64) } else { (ty, ty) };
                let mask = amdgcn(from, "readfirstlane", [self.expr(from, 1)]);
                amdgcn(to, name, [mask])
                    .with_number("lshr", self.pick(&[0, 8, 24]))
                    .cast("trunc", I32)
            }
            8 => {
                let [new, lane] =
                    [(); 2].map(|()| amdgcn(I32, "readfirstlane", [self.expr(I32, 1)]));
                amdgcn(I32, "writelane", [new, lane.with_number("and", 31), value])
            }
            9 => {
                let name = format!("wave.reduce.{}", self.word("add and or xor min max umin umax"));
                amdgcn(I32, &name, [value, Expr::zero(I32)])
            }
            0 | 1 => {
                let halves = "$a = lshr #0, 32; $b = xor i64 $a, $0; trunc i64 $b to i32";
                Expr::op(I32, halves, [amdgcn(I64, "ballot", [self.expr(I1, 2)])])
            }
            2 => {
                let ty =
                    self.palette_type(|ty| ty.len == 0 && matches!(ty.width(), 16 | 32 | 64), I32);
                amdgcn(ty, "readfirstlane", [self.expr(ty, 2)])
            }
            3 => {
                let first = amdgcn(I32, "readfirstlane", [self.local_id.clone()]);
                amdgcn(
                    I32,
                    "readlane",
                    [value, first.with("urem", amdgcn(I32, "wavefrontsize", []))],
                )
            }
            4 if self.chance(30) => {
                let partner = self.local_id.clone().with_number("xor", self.rng.u8(..32));
                amdgcn(I32, "ds.permute", [partner.with_number("shl", 2), value])
            }
            6 if self.target.has(Feature::Gfx10Insts) && self.chance(30) => {
                amdgcn(I32, "mov.dpp8", [value, Expr::number(I32, self.rng.u32(..1 << 24))])
            }
            5 if self.target.has(Feature::Gfx10Insts) && self.chance(60) => {
                let [low, high] = [(); 2].map(|()| Expr::number(I32, self.rng.i32(..)));
                let [fetch, zero] = [false, self.chance(50)].map(|flag| Expr::text(I1, flag));
                let old = self.operand(I32, 1);
                amdgcn(
                    I32,
                    self.word("permlane16 permlanex16"),
                    [old, value, low, high, fetch, zero],
                )
            }
            4 if self.chance(50) => {
                let number = |value: i32| Expr::number(I32, value);
                let low = amdgcn(I32, "mbcnt.lo", [number(-1), number(0)]);
                let lane = amdgcn(I32, "mbcnt.hi", [number(-1), low]);
                let partner = lane.with_number("xor", self.rng.u8(..32));
                amdgcn(I32, "ds.bpermute", [partner.with_number("shl", 2), value])
            }
            4 => amdgcn(I32, "ds.bpermute", [self.expr(I32, 1).with_number("and", 0x7c), value]),
            5 => amdgcn(I32, "ds.swizzle", [value, Expr::number(I32, self.rng.u32(..0x8100))]),
            _ => Expr::op(
                I32,
                format!("call i32 @llvm.amdgcn.update.dpp(#0, #1, {})", self.dpp_controls()),
                [self.operand(I32, 1), value],
            ),
        }
    }

    /// A reduction in whole-wave mode. It is one piece, so that shrinking keeps it well formed.
    fn whole_wave(&mut self) -> Expr {
        let (op, idle) = (self.word("add xor or"), self.pick(&[0, 0, 7]));
        let mut template = format!("$a = call i32 @llvm.amdgcn.set.inactive(#0, i32 {idle})");
        let mut last = b'a';
        for _ in 0..self.rng.u8(..5) {
            let [old, moved, new] = [last, last + 1, last + 2].map(char::from);
            let controls = self.dpp_controls();
            template += &format!(
                "; ${moved} = call i32 @llvm.amdgcn.update.dpp(i32 {idle}, i32 ${old}, {controls}); ${new} = {op} i32 ${old}, ${moved}"
            );
            last += 2;
        }
        let mut last = char::from(last);
        if self.chance(50) {
            template += &format!(
                "; $z = call i32 @llvm.amdgcn.readlane(i32 ${last}, i32 {})",
                self.rng.u8(..32)
            );
            last = 'z';
        }
        Expr::op(
            I32,
            format!("{template}; call i32 @llvm.amdgcn.strict.wwm(i32 ${last})"),
            [self.expr(I32, 2)],
        )
    }
}
