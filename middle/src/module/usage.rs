//! What each function and variable refers to.

use egisel_isa::{Feature, Target};
use egisel_llvm_ir::{
    Callee, CastOp, ConstId, ConstKind, FuncId, Function, GlobalId, Module, Op, TypeId, Value,
};
use egisel_mir::info::{Input, Space};

use crate::intrinsics::Trait;
use crate::space::{is_segment, space_numbered};

/// The inputs that a caller passes on, with the `amdgcn` intrinsic that reads each.
const INPUTS: [(&str, Input); 13] = [
    ("workitem.id.x", Input::WorkItemId(0)),
    ("workitem.id.y", Input::WorkItemId(1)),
    ("workitem.id.z", Input::WorkItemId(2)),
    ("workgroup.id.x", Input::WorkGroupId(0)),
    ("workgroup.id.y", Input::WorkGroupId(1)),
    ("workgroup.id.z", Input::WorkGroupId(2)),
    ("implicitarg.ptr", Input::HiddenArgumentPointer),
    ("dispatch.ptr", Input::DispatchPointer),
    ("queue.ptr", Input::QueuePointer),
    ("dispatch.id", Input::DispatchId),
    ("is.shared", Input::SharedAperture),
    ("is.private", Input::PrivateAperture),
    ("kernarg.segment.ptr", Input::KernargPointer),
];

pub fn input_read_by(intrinsic: &str) -> Option<Input> {
    INPUTS.iter().find(|entry| entry.0 == intrinsic).map(|entry| entry.1)
}

/// A set of the inputs that callees may read.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Inputs(pub u16);

impl Inputs {
    /// Everything but the kernel's own argument pointer.
    pub const ALL: Inputs = Inputs((1 << (INPUTS.len() - 1)) - 1);

    fn insert(&mut self, input: Input) {
        let place = INPUTS.iter().position(|entry| entry.1 == input);
        self.0 |= place.map_or(0, |place| 1 << place) & Inputs::ALL.0;
    }

    pub fn iter(self) -> impl Iterator<Item = Input> {
        (0..INPUTS.len()).filter(move |i| self.0 >> i & 1 != 0).map(|i| INPUTS[i].1)
    }
}

#[derive(Clone, Default)]
pub struct Usage {
    /// One entry for each direct call.
    pub calls: Vec<FuncId>,
    pub calls_indirectly: bool,
    /// The functions whose addresses are taken.
    pub functions: Vec<FuncId>,
    pub globals: Vec<GlobalId>,
    /// The names of the constants that the loader patches in.
    pub patches: Vec<String>,
    pub inputs: Inputs,
}

pub struct Scanner<'a> {
    module: &'a Module,
    /// The scan in which each constant was last seen.
    seen: Vec<u32>,
    scans: u32,
    trap_reads_queue: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(module: &'a Module, target: &Target) -> Self {
        Scanner {
            module,
            seen: vec![0; module.consts.len()],
            scans: 0,
            trap_reads_queue: trap_reads_queue(target),
        }
    }

    pub fn function(&mut self, function: &Function) -> Usage {
        // The pool also has operands that are no longer used, such as the callees of direct calls.
        let operands = function.insts.iter().flat_map(|inst| function.operands(inst));
        let constants = operands.filter_map(|value| match value {
            Value::Const(id) => Some(*id),
            _ => None,
        });
        let mut usage = self.constants(constants.collect());
        let is_flat = |ty: TypeId| self.space(ty) == Some(Space::Flat);
        let copies_to_flat =
            |param: &egisel_llvm_ir::Param| param.attrs.byval.is_some() && is_flat(param.ty);
        if function.call_sites.iter().any(|site| site.fixed_args.is_some())
            || function.params.iter().any(copies_to_flat)
        {
            usage.inputs.insert(Input::PrivateAperture);
        }
        for inst in &function.insts {
            match inst.op {
                Op::Call(Callee::Function(id), _) => match &self.module.function(id).intrinsic {
                    Some(name) if name == "amdgcn.reloc.constant" => {
                        usage.patches.extend(
                            patch_name(self.module, function.operands(inst)).map(String::from),
                        );
                    }
                    Some(name) if name == "amdgcn.addrspacecast.nonnull" => self.cast(
                        &mut usage,
                        self.module.type_of(function, function.operands(inst)[0]),
                    ),
                    Some(name) if self.trap_reads_queue && Trait::Trap.holds_of(name) => {
                        usage.inputs.insert(Input::QueuePointer)
                    }
                    Some(name) => {
                        let input = name.strip_prefix("amdgcn.").and_then(input_read_by);
                        input.into_iter().for_each(|input| usage.inputs.insert(input));
                    }
                    None => {
                        usage.calls.push(id);
                        if self.module.function(id).variadic {
                            usage.inputs.insert(Input::PrivateAperture);
                        }
                    }
                },
                Op::AtomicRmw(_, access)
                | Op::CmpXchg(_, access)
                | Op::Load(access)
                | Op::Store(access)
                    if access.ordering != egisel_llvm_ir::Ordering::NotAtomic =>
                {
                    let types =
                        function.operands(inst).iter().map(|&v| self.module.type_of(function, v));
                    if access.align >= 8 && types.clone().any(is_flat) {
                        usage.inputs.insert(Input::PrivateAperture);
                    }
                }
                Op::Call(Callee::Indirect, _) => usage.calls_indirectly = true,
                Op::Cast(CastOp::AddrSpaceCast) => {
                    self.cast(&mut usage, self.module.type_of(function, function.operands(inst)[0]))
                }
                Op::Alloca { .. } if self.space(inst.ty) == Some(Space::Flat) => {
                    usage.inputs.insert(Input::PrivateAperture)
                }
                _ => {}
            }
        }
        usage
    }

    pub fn constants(&mut self, mut work: Vec<ConstId>) -> Usage {
        let mut usage = Usage::default();
        self.scans += 1;
        while let Some(id) = work.pop() {
            if std::mem::replace(&mut self.seen[id.index()], self.scans) == self.scans {
                continue;
            }
            match &self.module.constant(id).kind {
                &ConstKind::Global(global) => usage.globals.push(global),
                &ConstKind::Function(function) => usage.functions.push(function),
                ConstKind::Aggregate(items) => work.extend(items),
                ConstKind::Expr { op, operands, .. } => {
                    if *op == Op::Cast(CastOp::AddrSpaceCast) {
                        self.cast(&mut usage, self.module.constant(operands[0]).ty);
                    }
                    work.extend(operands);
                }
                _ => {}
            }
        }
        usage
    }

    fn space(&self, pointer: TypeId) -> Option<Space> {
        space_numbered(self.module.types.address_space(pointer)?)
    }

    fn cast(&self, usage: &mut Usage, from: TypeId) {
        if let Some(space) = self.space(from).filter(|&space| is_segment(space)) {
            usage.inputs.insert(aperture(space));
        }
    }
}

pub fn trap_reads_queue(target: &Target) -> bool {
    target.has(Feature::TrapNeedsQueue) && target.has(Feature::TrapHandler)
}

pub fn aperture(segment: Space) -> Input {
    if segment == Space::Local { Input::SharedAperture } else { Input::PrivateAperture }
}

/// The symbol that a call of `llvm.amdgcn.reloc.constant` with these operands names.
pub fn patch_name<'a>(module: &'a Module, operands: &[Value]) -> Option<&'a str> {
    let &[name] = operands else { return None };
    module.const_text(name).filter(|name| !name.is_empty() && !name.contains(['\0', '\n', '\r']))
}
