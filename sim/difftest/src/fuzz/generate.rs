//! The generator's state, whole functions, and the expressions that any type can have.
//!
//! Each program turns on only some features, so that rare combinations are not drowned out and a
//! fault in one feature does not hide the rest.

use std::rc::Rc;

use egisel_isa::Feature;
use egisel_llvm_ir::FloatKind;
use egisel_rule_lang::RuleSet;
use fastrand::Rng;

use super::program::{
    Block, Exit, Expr, F32, FURTHEST_REGION, Function, I1, I32, I64, KERNEL_PARAMS, Kind,
    MAX_GROUP, MAX_ITEMS, OWN_BYTES, PARAMS, Program, Resources, Scalar, Statement, Ty, VOID,
};

#[derive(Clone, Copy)]
pub struct Features {
    pub loops: bool,
    pub switches: bool,
    /// `break`, `continue` and early returns.
    pub exits: bool,
    /// Jumps anywhere, which make irreducible graphs.
    pub gotos: bool,
    /// Little but control flow, whose blocks are short enough to be merged or become selects.
    pub lean: bool,
    /// Lean, and with more live variables than registers.
    pub tangled: bool,
    pub atomics: bool,
    /// Variables are allocas, branches go by way of a variable, and helpers may be inlined.
    pub unoptimised: bool,
    /// Barriers and cross-lane operations. Their meaning needs structured control flow.
    pub convergent: bool,
    pub whole_wave: bool,
    /// Matrix products and what feeds them. Every wave of the launch is full.
    pub matrices: bool,
    pub target_intrinsics: bool,
    /// Expressions in the shape of rules.
    pub patterns: bool,
    /// The launch has one work-item, whose regions are at uniform addresses.
    pub alone: bool,
    /// How far the regions are from the start of their objects.
    pub region_offset: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// Given values that are the same in all lanes.
    Uniform,
    Varying,
    /// Set by the generator's own scaffolding, and only read by the rest.
    Fixed,
}

#[derive(Clone)]
pub struct Signature {
    pub name: String,
    pub result: Ty,
    pub params: Vec<Ty>,
}

pub struct Generator {
    pub rng: Rng,
    pub rules: Rc<RuleSet>,
    pub features: Features,
    /// What the processor has.
    pub target: egisel_isa::Features,
    /// The types that this program's variables have.
    pub palette: Vec<Ty>,
    /// The address spaces in which a work-item has a region of its own.
    pub spaces: Vec<u32>,
    pub callees: Vec<Signature>,
    pub output_bytes: u32,
    pub resources: Option<Resources>,
    // The rest is about the function being made.
    pub in_kernel: bool,
    pub variables: Vec<(Ty, Use)>,
    pub blocks: Vec<Block>,
    pub current: usize,
    /// While set, expressions use nothing that differs between lanes.
    pub uniform: bool,
    /// The work-item's position in the grid and in its group.
    pub global_id: Expr,
    pub local_id: Expr,
    pub input: Expr,
    pub output: Expr,
    /// The start of the work-item's region in each of `spaces`.
    pub regions: Vec<Expr>,
}

pub fn program(seed: u64, target: egisel_isa::Features, rules: &RuleSet, tangled: bool) -> Program {
    let mut rng = Rng::with_seed(Rng::with_seed(seed).u64(..));
    let mut chance = |percent| rng.u8(..100) < percent;
    let tangled = chance(3) || tangled;
    let (convergent, lean) = (chance(20) && !tangled, chance(20) || tangled);
    let (exits, gotos) = (lean || chance(50), chance(25));
    let mut features = Features {
        loops: lean || chance(65),
        switches: chance(35),
        exits: exits && !convergent,
        gotos: gotos && !convergent,
        lean: lean && !convergent,
        tangled,
        atomics: chance(25),
        unoptimised: Rng::with_seed(seed).u8(..4) == 0,
        convergent,
        whole_wave: convergent && chance(40),
        matrices: false,
        target_intrinsics: chance(30),
        patterns: chance(25),
        alone: chance(6),
        region_offset: [0, 2016, FURTHEST_REGION]
            [usize::from(chance(20)) + usize::from(chance(20))],
    };
    let multiplies = target.has(Feature::MaiInsts) || target.has(Feature::Gfx11Insts);
    features.matrices = multiplies && convergent && !features.alone && chance(60);
    let spaces =
        [(1, 60), (3, 35), (5, 35), (0, 20)].into_iter().filter(|&(_, percent)| chance(percent));
    let mut generator = Generator {
        features,
        target,
        spaces: spaces.map(|(space, _)| space).collect(),
        rng,
        rules: Rc::new(rules.clone()),
        palette: vec![I32, I1],
        callees: Vec::new(),
        output_bytes: 0,
        resources: None,
        in_kernel: false,
        variables: Vec::new(),
        blocks: Vec::new(),
        current: 0,
        uniform: false,
        global_id: Expr::zero(I32),
        local_id: Expr::zero(I32),
        input: Expr::text(Ty::ptr(1), "%in"),
        output: Expr::zero(Ty::ptr(1)),
        regions: Vec::new(),
    };
    for _ in 0..generator.rng.u8(..5) {
        let ty = generator.any_type();
        generator.palette.push(ty);
    }
    generator.resources = generator.chance(12).then(|| generator.any_resources());
    let callees = if generator.chance(if features.unoptimised { 50 } else { 20 }) {
        generator.rng.u8(1..4)
    } else {
        0
    };
    let mut functions: Vec<Function> = (0..callees).map(|_| generator.callee()).collect();
    functions.push(generator.kernel());
    if generator.chance(10) {
        let types = generator.pick(&["-f32", "-f32", ""]);
        let flush = format!(r#""denormal-fp-math{types}"="preserve-sign,preserve-sign""#);
        functions.iter_mut().for_each(|function| function.attributes.push(flush.clone()));
    }
    let group_size = generator.pick(&[3, 8, 16, 33, 64, 64, 70, MAX_GROUP]);
    let group_size = if features.matrices { 64 } else { group_size };
    let groups = generator.pick(&[1, 1, MAX_ITEMS / MAX_GROUP]);
    let (groups, group_size) = if features.alone { (1, 1) } else { (groups, group_size) };
    Program {
        functions,
        groups,
        group_size,
        output_stride: generator.output_bytes,
        input_seed: seed,
        resources: generator.resources,
    }
}

impl Generator {
    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// One of the words of `choices`.
    pub fn word(&mut self, choices: &'static str) -> &'static str {
        self.pick(&choices.split(' ').collect::<Vec<_>>())
    }

    fn any_type(&mut self) -> Ty {
        use FloatKind::*;
        let scalar = match self.rng.u8(..20) {
            0..10 => Ty::int(self.pick(&[1, 8, 8, 16, 16, 32, 64, 64, 64])),
            10 => Ty::int(self.pick(&[2, 4, 7, 13, 24, 31, 33, 48, 63, 65, 96, 128, 128, 200])),
            _ => Ty::float(self.pick(&[F32, F32, F32, F32, F32, F64, F64, F16, F16, F16, BF16])),
        };
        let len = if self.chance(25) { self.pick(&[1, 2, 2, 2, 3, 4, 4, 5, 8, 16]) } else { 0 };
        scalar.times(len.min(OWN_BYTES * 8 / scalar.width()))
    }

    /// A type of the palette that passes `test`, or else `otherwise`.
    pub fn palette_type(&mut self, test: impl Fn(Ty) -> bool, otherwise: Ty) -> Ty {
        let fitting: Vec<Ty> = self.palette.iter().copied().filter(|&ty| test(ty)).collect();
        self.rng.choice(fitting).unwrap_or(otherwise)
    }

    pub fn declare(&mut self, value: Expr, usage: Use) -> Expr {
        let (ty, index) = (value.ty, self.variables.len());
        self.variables.push((ty, usage));
        self.emit(Some(index), value);
        Expr { ty, kind: Kind::Var(index) }
    }

    pub fn emit(&mut self, target: Option<usize>, value: Expr) {
        self.blocks[self.current].statements.push(Statement { target, value });
    }

    fn begin(&mut self, in_kernel: bool) {
        (self.in_kernel, self.current) = (in_kernel, 0);
        self.variables.clear();
        self.regions.clear();
        self.new_block();
    }

    fn finish(&mut self, name: String, header: String, attributes: Vec<String>) -> Function {
        let variables = self.variables.iter().map(|variable| variable.0).collect();
        let (blocks, is_unoptimised) =
            (std::mem::take(&mut self.blocks), self.features.unoptimised);
        Function { name, header, attributes, variables, blocks, is_unoptimised }
    }

    /// Declares `count` variables, which start as loads so that little folds away.
    fn declare_variables(&mut self, count: usize) {
        let uniform_share = self.pick(&[0, 30, 30, 80]);
        for _ in 0..count {
            let ty = self.palette_type(|_| true, I32);
            self.uniform = self.chance(uniform_share);
            let value = if self.chance(85) { self.input_load(ty, 0) } else { self.expr(ty, 1) };
            self.declare(value, if self.uniform { Use::Uniform } else { Use::Varying });
        }
        self.uniform = false;
        for region in self.regions.clone() {
            if self.chance(40) {
                self.declare(region, Use::Varying);
            }
        }
    }

    fn callee(&mut self) -> Function {
        let name = format!("f{}", self.callees.len());
        let signature = match self.callees.last().cloned() {
            Some(twin) if self.chance(50) => Signature { name: name.clone(), ..twin },
            _ => {
                let count = self.pick(&[0, 1, 2, 3, 5, 36]);
                let params = (0..count).map(|_| self.palette_type(|_| true, I32)).collect();
                Signature { name: name.clone(), result: self.palette_type(|_| true, I32), params }
            }
        };
        self.begin(false);
        (self.global_id, self.local_id) = (Expr::text(I32, "%id"), Expr::text(I32, "%id"));
        let mut params =
            vec!["ptr addrspace(1) %in".to_owned(), "i32 %id".to_owned(), "i32 %depth".to_owned()];
        for (index, &ty) in signature.params.iter().enumerate() {
            params.push(format!("{ty} %x{index}"));
            self.declare(Expr::text(ty, format!("%x{index}")), Use::Varying);
        }
        if self.spaces.contains(&5) {
            self.open_region(5);
        }
        let count = self.pick(&[1, 3, 3, 30]);
        self.declare_variables(count);
        if self.chance(25) {
            self.recursion(&signature);
        }
        let size = self.rng.u32(1..10);
        self.body(size);
        let result = self.digest(signature.result);
        self.blocks[self.current].exit = Exit::Return(Some(result));
        let header = format!("define internal {} @{name}({})", signature.result, params.join(", "));
        self.callees.push(signature);
        let attributes = if self.chance(if self.features.unoptimised { 20 } else { 70 }) {
            vec!["noinline".to_owned()]
        } else {
            Vec::new()
        };
        self.finish(name, header, attributes)
    }

    /// A value of type `ty` that depends on every variable of that type.
    fn digest(&mut self, ty: Ty) -> Expr {
        let same = self.variables.iter().enumerate().filter(|(_, variable)| variable.0 == ty);
        let same: Vec<Expr> = same.map(|(index, _)| Expr { ty, kind: Kind::Var(index) }).collect();
        same.into_iter().fold(self.expr(ty, 2), |all, one| {
            all.with(if ty.is_int() { "xor" } else { "fadd" }, one)
        })
    }

    fn kernel(&mut self) -> Function {
        self.begin(true);
        self.local_id = self.declare(Expr::call(I32, "llvm.amdgcn.workitem.id.x", []), Use::Fixed);
        let before =
            Expr::call(I32, "llvm.amdgcn.workgroup.id.x", []).with("mul", Expr::text(I32, "%size"));
        self.global_id = self.declare(before.with("add", self.local_id.clone()), Use::Fixed);
        self.output = self.declare(Expr::zero(Ty::ptr(1)), Use::Fixed);
        let output_statement = self.blocks[0].statements.len() - 1;
        self.spaces.clone().into_iter().for_each(|space| self.open_region(space));
        let pressure = self.features.tangled || (!self.features.lean && self.chance(14));
        let count = if pressure { self.rng.usize(20..130) } else { self.rng.usize(2..10) };
        self.declare_variables(count);
        let size = if self.features.tangled { 60 } else { self.pick(&[2, 5, 5, 10, 10, 20, 40]) };
        self.body(size);
        self.store_results();

        self.output_bytes = self.output_bytes.next_multiple_of(16);
        let start = self.global_id.clone().with_number("mul", self.output_bytes).cast("zext", I64);
        self.blocks[0].statements[output_statement].value =
            Expr::text(Ty::ptr(1), "%out").offset("inbounds ", start);
        let mut attributes = Vec::new();
        if self.chance(70) {
            attributes.push(format!(
                r#""amdgpu-flat-work-group-size"="1,{}""#,
                self.pick(&[MAX_GROUP, 256])
            ));
        }
        if self.chance(if pressure { 70 } else { 10 }) && self.callees.is_empty() {
            attributes.push(self.word(r#""amdgpu-waves-per-eu"="10" "amdgpu-waves-per-eu"="8" "amdgpu-num-vgpr"="32" "amdgpu-num-sgpr"="48""#).into());
        }
        let further = if self.resources.is_some() { PARAMS } else { "" };
        self.finish(
            "fuzz".into(),
            format!("define amdgpu_kernel void @fuzz({KERNEL_PARAMS}{further})"),
            attributes,
        )
    }

    /// Calls one of the functions made so far, perhaps through a pointer.
    fn call(&mut self, ty: Ty, depth: u32) -> Option<Expr> {
        let callees: Vec<Signature> =
            self.callees.iter().filter(|callee| callee.result == ty).cloned().collect();
        let callee = self.rng.choice(&callees)?;
        let levels = self.expr(I32, 0).with_number("and", 3);
        let mut args = vec![self.input.clone(), self.global_id.clone(), levels];
        args.extend(callee.params.iter().map(|&ty| self.expr(ty, depth.min(1))));
        let twin =
            callees.iter().find(|other| other.params == callee.params && other.name != callee.name);
        let Some(twin) = twin.filter(|_| self.chance(50)) else {
            return Some(Expr::call(ty, &callee.name, args));
        };
        let list: Vec<String> = (0..args.len()).map(|i| format!("#{i}")).collect();
        let template = format!(
            "$f = select #{}, ptr @{}, ptr @{}; call {ty} $f({})",
            args.len(),
            callee.name,
            twin.name,
            list.join(", ")
        );
        args.push(self.expr(I1, depth));
        Some(Expr::op(ty, template, args))
    }

    pub fn constant(&mut self, ty: Ty) -> Expr {
        if ty.len == 0 {
            let text =
                if ty.is_float() { self.float_constant(ty) } else { self.int_constant(ty.width()) };
            return Expr::text(ty, text);
        }
        let element = |generator: &mut Self| match generator.constant(ty.element()).kind {
            Kind::Text(text) => format!("{} {text}", ty.element()),
            _ => unreachable!("a constant is text"),
        };
        match self.chance(50) {
            true => Expr::text(ty, format!("splat ({})", element(self))),
            false => Expr::text(
                ty,
                format!("<{}>", (0..ty.len).map(|_| element(self)).collect::<Vec<_>>().join(", ")),
            ),
        }
    }

    /// A variable of type `ty` that may be read here, if there is one.
    pub fn variable(&mut self, ty: Ty) -> Option<Expr> {
        let readable = |&(_, &(own, usage)): &(usize, &(Ty, Use))| {
            own == ty && (!self.uniform || usage == Use::Uniform)
        };
        let choices: Vec<usize> =
            self.variables.iter().enumerate().filter(readable).map(|(index, _)| index).collect();
        self.rng.choice(choices).map(|index| Expr { ty, kind: Kind::Var(index) })
    }

    pub fn settable_variable(&mut self) -> Option<usize> {
        let settable: Vec<usize> =
            (0..self.variables.len()).filter(|&i| self.variables[i].1 != Use::Fixed).collect();
        self.rng.choice(settable)
    }

    fn leaf(&mut self, ty: Ty) -> Expr {
        let params =
            [(I32, "%a"), (Ty::int(8), "%b"), (I64, "%c"), (Ty::int(16), "%d"), (F32, "%e")];
        match (self.rng.u8(..10), params.iter().find(|param| param.0 == ty)) {
            (0, Some(&(_, name))) if self.in_kernel => Expr::text(ty, name),
            (1, _) if ty != I1 => self.constant(ty),
            _ => self.variable(ty).unwrap_or_else(|| self.input_load(ty, 0)),
        }
    }

    /// A constant as often as not, as second operands are.
    pub fn operand(&mut self, ty: Ty, depth: u32) -> Expr {
        if self.chance(35) { self.constant(ty) } else { self.expr(ty, depth) }
    }

    /// An expression whose value the IR fixes, but for the bits of a NaN.
    pub fn expr(&mut self, ty: Ty, depth: u32) -> Expr {
        if let Scalar::Ptr(space) = ty.scalar {
            return self.region(space, depth);
        }
        if depth == 0 || self.chance(12) {
            return self.leaf(ty);
        }
        let depth = depth - 1;
        let special = match self.rng.u8(..32) {
            0 | 1 => {
                let condition = if self.chance(70) { I1.times(ty.len) } else { I1 };
                Some(
                    self.expr(condition, depth)
                        .select(self.operand(ty, depth), self.operand(ty, depth)),
                )
            }
            2 => Some(self.input_load(ty, depth)),
            3 if !self.uniform => self.own_load(ty, depth),
            4..7 if !self.uniform => self.call(ty, depth),
            7 | 8 => self.extract(ty, depth),
            9..15 if ty.len > 0 => Some(self.shuffle(ty, depth)),
            15 => self.reinterpret(ty, depth),
            16 if self.chance(30) => Some(self.through_aggregate(ty, depth)),
            17 if self.chance(30) => Some(Expr::op(ty, "freeze #0", [self.expr(ty, depth)])),
            _ => None,
        };
        special.unwrap_or_else(|| match ty.scalar {
            Scalar::Int(1) if self.chance(90) => self.condition(ty, depth),
            Scalar::Int(_) => self.integer(ty, depth),
            _ => self.float(ty, depth),
        })
    }

    fn element_index(&mut self, len: u32, depth: u32) -> Expr {
        match self.chance(60) {
            true => Expr::number(I32, self.rng.u32(..len)),
            false => self.expr(I32, depth).with_number("urem", len),
        }
    }

    fn extract(&mut self, ty: Ty, depth: u32) -> Option<Expr> {
        let from = Some(self.palette_type(|other| other.len > 0 && other.element() == ty, VOID))
            .filter(|&from| from != VOID)?;
        let vector = self.expr(from, depth);
        if ty.is_int() && self.chance(20) {
            let name = self.word("add mul and or xor smax smin umax umin");
            return Some(Expr::call(ty, &format!("llvm.vector.reduce.{name}"), [vector]));
        }
        Some(Expr::op(ty, "extractelement #0, #1", [vector, self.element_index(from.len, depth)]))
    }

    fn shuffle(&mut self, ty: Ty, depth: u32) -> Expr {
        if self.chance(50) {
            let args = [
                self.expr(ty, depth),
                self.expr(ty.element(), depth),
                self.element_index(ty.len, depth),
            ];
            return Expr::op(ty, "insertelement #0, #1, #2", args);
        }
        if self.chance(10) {
            let args = [
                self.expr(ty, depth),
                self.expr(ty, depth),
                Expr::number(I32, self.rng.u32(..ty.len)),
            ];
            let name = self.word("reverse splice.left splice.right");
            let count = if name == "reverse" { 1 } else { 3 };
            return Expr::call(ty, &format!("llvm.vector.{name}"), &args[..count]);
        }
        let from = self.palette_type(|other| other.len > 0 && other.scalar == ty.scalar, ty);
        let mask: Vec<String> =
            (0..ty.len).map(|_| format!("i32 {}", self.rng.u32(..2 * from.len))).collect();
        let template = format!("shufflevector #0, #1, {} <{}>", I32.times(ty.len), mask.join(", "));
        Expr::op(ty, template, [self.expr(from, depth), self.operand(from, depth)])
    }

    /// A bit cast from integers, since a NaN's bits are not fixed.
    fn reinterpret(&mut self, ty: Ty, depth: u32) -> Option<Expr> {
        let width = self.pick(&[8, 16, 32, 32, 64]);
        let from = match (ty.bits() % width, ty.bits() / width) {
            (0, len @ 2..=16) => Ty::int(width).times(len),
            _ => Some(Ty::int(ty.bits())).filter(|whole| whole.bits() <= 128)?,
        };
        Some(self.expr(from, depth).cast("bitcast", ty))
    }

    fn through_aggregate(&mut self, ty: Ty, depth: u32) -> Expr {
        let (all, slot) = (format!("{{ i8, [2 x {ty}], i64 }}"), self.rng.u8(..2));
        let template = format!(
            "$a = insertvalue {all} zeroinitializer, #0, 1, {slot}; $b = insertvalue {all} $a, #1, 1, 1; \
             $c = select #2, {all} $a, {all} $b; extractvalue {all} $c, 1, {}",
            self.rng.u8(..2)
        );
        Expr::op(ty, template, [self.expr(ty, depth), self.expr(ty, depth), self.expr(I1, depth)])
    }
}
