//! Rewrites the calls that are other spellings of an instruction: the atomic intrinsics that LLVM
//! has retired, and constrained floating point.

use crate::{
    Access, BinaryOp, Callee, CastOp, Flags, FloatPredicate, FuncId, Function, Inst, Module, Notes,
    NotesId, Op, Ordering, RmwOp, ScopeId, TypeId,
};

const CONSTRAINED: &str = "experimental.constrained.";
const LOCAL_SPACE: u32 = 3;
const PRIVATE_SPACE: u32 = 5;

#[derive(Clone, Copy)]
enum Spelling {
    Atomic(RmwOp),
    Constrained,
}

pub fn run(module: &mut Module) {
    let spellings: Vec<_> = module.functions.iter().map(spelling).collect();
    if spellings.iter().all(Option::is_none) {
        return;
    }
    for caller in module.function_ids() {
        for index in 0..module.function(caller).insts.len() {
            let inst = module.function(caller).insts[index];
            let Op::Call(Callee::Function(callee), _) = inst.op else { continue };
            let new = match spellings[callee.index()] {
                Some(Spelling::Atomic(op)) => atomic(module, caller, inst, op),
                Some(Spelling::Constrained) => constrained(module, caller, callee, inst),
                None => None,
            };
            module.functions[caller.index()].insts[index] = new.unwrap_or(inst);
        }
    }
    for function in &mut module.functions {
        let plain = function.intrinsic.as_deref().and_then(|name| name.strip_prefix(CONSTRAINED));
        if let Some(plain) = plain {
            function.intrinsic = Some(plain.into());
            function.params.retain(|param| param.ty != TypeId::METADATA);
        }
    }
}

fn spelling(function: &Function) -> Option<Spelling> {
    let name = function.intrinsic.as_deref()?;
    if name.starts_with(CONSTRAINED) {
        return Some(Spelling::Constrained);
    }
    let families = ["amdgcn.global.atomic.", "amdgcn.flat.atomic.", "amdgcn.atomic.", "amdgcn.ds."];
    Some(Spelling::Atomic(match families.iter().find_map(|family| name.strip_prefix(family))? {
        "fadd" => RmwOp::FAdd,
        "fmin" | "fmin.num" => RmwOp::FMin,
        "fmax" | "fmax.num" => RmwOp::FMax,
        "inc" => RmwOp::UIncWrap,
        "dec" => RmwOp::UDecWrap,
        "csub" => RmwOp::USubSat,
        "cond.sub.u32" => RmwOp::USubCond,
        _ => return None,
    }))
}

/// The operands are a pointer and a value, then perhaps an ordering, a scope and whether it is
/// volatile. As LLVM has it, the scope is always the agent, and the memory is coarse-grained.
fn atomic(module: &mut Module, caller: FuncId, mut inst: Inst, op: RmwOp) -> Option<Inst> {
    let function = module.function(caller);
    let &[pointer, value, ref rest @ ..] = function.operands(&inst) else { return None };
    let crate::Type::Ptr(space) = module.types[module.type_of(function, pointer)] else {
        return None;
    };
    let is_fit = match op.is_float() {
        true if op == RmwOp::FAdd && module.types.show(inst.ty) == "<2 x i16>" => true,
        true => module.types.float_kind(inst.ty).is_some(),
        false => matches!(module.types[inst.ty], crate::Type::Int(_)),
    };
    if !is_fit || module.type_of(function, value) != inst.ty {
        return None;
    }
    let number = |index: usize| rest.get(index).and_then(|&operand| module.const_int(operand));
    let ordering = match number(0) {
        Some(2) => Ordering::Monotonic,
        Some(4) => Ordering::Acquire,
        Some(5) => Ordering::Release,
        Some(6) => Ordering::AcqRel,
        _ => Ordering::SeqCst,
    };
    inst.flags = if rest.len() > 2 && number(2) != Some(0) { Flags::VOLATILE } else { Flags::NONE };
    if space != LOCAL_SPACE {
        inst.flags |= Flags::NO_FINE_GRAINED | Flags::IGNORE_DENORMAL_MODE;
    }
    module.notes.push(Notes { excluded_spaces: 1 << PRIVATE_SPACE, ..Notes::default() });
    inst.notes = NotesId(module.notes.len() as u32 - 1);
    let scopes = &mut module.scopes;
    let scope = scopes.iter().position(|name| name == "agent").unwrap_or(scopes.len());
    scopes.extend((scope == scopes.len()).then(|| "agent".into()));
    let align = module.layout(inst.ty).size as u32;
    inst.op = Op::AtomicRmw(op, Access { align, ordering, scope: ScopeId(scope as u32) });
    inst.operands.end = inst.operands.start + 2;
    Some(inst)
}

/// A call whose types suit no instruction stays a call, of an intrinsic that nothing knows.
fn constrained(module: &Module, caller: FuncId, callee: FuncId, mut inst: Inst) -> Option<Inst> {
    let (function, callee) = (module.function(caller), module.function(callee));
    let name = callee.intrinsic.as_deref()?.strip_prefix(CONSTRAINED)?;
    let operands = function.operands(&inst);
    let count = operands.iter().take_while(|&&it| module.const_text(it).is_none()).count();
    let mut words = operands[count..].iter().filter_map(|&it| module.const_text(it));
    if words.clone().any(|word| word.starts_with("round.")) {
        inst.flags |= Flags::STRICT;
    }
    inst.operands.end = inst.operands.start + count as u32;
    let types: Vec<_> = operands[..count].iter().map(|&it| module.type_of(function, it)).collect();
    let float_bits = |ty| module.types.float_kind(ty).map(|kind| kind.bits());
    let is_int = |ty| module.types.int_bits(ty).is_some();
    let (to, length) = (float_bits(inst.ty), module.types.vector_len(inst.ty));
    if types.iter().any(|&ty| module.types.vector_len(ty) != length) {
        return Some(inst);
    }
    inst.op = match (BinaryOp::from_keyword(name), CastOp::from_keyword(name), &types[..]) {
        (Some(op), _, &[a, b]) if op.is_float() && to.is_some() && [a, b] == [inst.ty; 2] => {
            Op::Binary(op)
        }
        (_, Some(op), &[from]) => {
            let fits = match op {
                CastOp::FpTrunc => to.is_some() && float_bits(from) > to,
                CastOp::FpExt => float_bits(from).is_some() && float_bits(from) < to,
                CastOp::FpToUi | CastOp::FpToSi => float_bits(from).is_some() && is_int(inst.ty),
                CastOp::UiToFp | CastOp::SiToFp => is_int(from) && to.is_some(),
                _ => false,
            };
            if fits { Op::Cast(op) } else { inst.op }
        }
        (_, _, &[a, b])
            if name.starts_with("fcmp")
                && (a == b && float_bits(a).is_some())
                && module.types.scalar(inst.ty) == TypeId::I1 =>
        {
            words.next().and_then(FloatPredicate::from_keyword).map_or(inst.op, Op::FCmp)
        }
        _ => inst.op,
    };
    Some(inst)
}
