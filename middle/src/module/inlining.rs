//! Chooses the functions whose calls are all inlined: those marked `alwaysinline`, the small ones, and
//! unoptimised local ones that are called once.

use egisel_llvm_ir::{Callee, Function, Linkage, Module, Op, Value};

use super::attributes::is_entry;
use super::usage::Usage;

/// Inlining stops at bodies nested this deep, or grown to this many instructions.
const DEEPEST: usize = 48;
const LARGEST: u64 = 1 << 18;

/// The most instructions in a function that is inlined unasked: anywhere, at its only call, and in
/// all the copies of it.
const SMALL: u64 = 400;
const CALLED_ONCE: u64 = 1 << 14;
const ALL_COPIES: u64 = 1 << 15;

/// From the leaves up, so never a function that is in a cycle of such.
pub fn choose_inlined(module: &Module, usages: &[Usage], by_size: bool) -> Vec<bool> {
    let (mut calls, mut is_barred) = (vec![0u64; usages.len()], vec![!by_size; usages.len()]);
    let is_forced = |function: &Function| function.attrs.has("alwaysinline");
    for (function, usage) in module.functions.iter().zip(usages).filter(|it| !it.1.calls.is_empty())
    {
        usage.calls.iter().for_each(|callee| calls[callee.index()] += 1);
        let (is_left_alone, is_settled) = (function.attrs.has("optnone"), is_optimised(function));
        for inst in &function.insts {
            if let Op::Call(Callee::Function(callee), site) = inst.op {
                let attrs = &module.call_attrs[function.call_site(site).attrs.index()];
                is_barred[callee.index()] |= is_left_alone
                    || attrs.has("noinline")
                    || (is_settled && is_optimised(module.function(callee)));
            }
        }
    }
    let may_be_inlined = |(i, f): (usize, &Function)| {
        let is_final = !f.is_declaration() && f.linkage != Linkage::Weak;
        let is_barred = is_barred[i] || f.attrs.has("noinline") || f.attrs.has("optnone");
        is_final && !is_entry(f) && !f.variadic && (is_forced(f) || (calls[i] > 0 && !is_barred))
    };
    let mut waiting: Vec<bool> = module.functions.iter().enumerate().map(may_be_inlined).collect();
    let mut sizes = vec![0; usages.len()];
    let mut pass = |waiting: &mut Vec<bool>| {
        for _ in 0..DEEPEST {
            let is_ready =
                |&i: &usize| waiting[i] && !usages[i].calls.iter().any(|id| waiting[id.index()]);
            let ready: Vec<usize> = (0..usages.len()).filter(is_ready).collect();
            if ready.is_empty() {
                break;
            }
            for i in ready {
                let function = &module.functions[i];
                let inner: u64 = usages[i].calls.iter().map(|id| sizes[id.index()]).sum();
                let size = weight(function) + inner;
                let limit = match calls[i] {
                    _ if is_forced(function) => LARGEST,
                    // An optimiser that had seen it, and left the call, would have removed its allocas.
                    1 if function.linkage.is_local()
                        && 4 * weight(function) < 3 * function.insts.len() as u64 =>
                    {
                        CALLED_ONCE
                    }
                    calls => SMALL.min(ALL_COPIES / calls),
                };
                (waiting[i], sizes[i]) = (false, if size <= limit { size } else { 0 });
            }
        }
    };
    pass(&mut waiting);
    // What is left is in a cycle, or leads to one. An unmarked function there stays a call.
    waiting.iter_mut().zip(&module.functions).for_each(|(waits, f)| *waits &= is_forced(f));
    pass(&mut waiting);
    sizes.iter().map(|&size| size > 0).collect()
}

/// Whether it has the attributes that LLVM's optimiser infers last. A call between two such
/// functions was left on purpose.
fn is_optimised(function: &Function) -> bool {
    function.attrs.0.iter().any(|(name, _)| name.starts_with("amdgpu-no-"))
}

/// Its instructions, less those that go when its allocas move to registers.
fn weight(function: &Function) -> u64 {
    let is_alloca = |value: &Value| matches!(*value, Value::Inst(id) if matches!(function.inst(id).op, Op::Alloca { .. }));
    let stays = function.insts.iter().filter(|inst| {
        !matches!(inst.op, Op::Alloca { .. } | Op::Br(_))
            && !function.operands(inst).iter().any(is_alloca)
    });
    (stays.count() as u64).max(function.insts.len().div_ceil(8) as u64)
}
