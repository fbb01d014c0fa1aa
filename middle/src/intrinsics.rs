//! What the passes need to know of intrinsics, beyond what the rule files declare.
//!
//! Names are as in the rule files: with no `llvm.` and no type suffix. An intrinsic's signature is
//! its operator's, and so is whether it has an effect.

use egisel_isa::{Def, Opcode, Unit};
use egisel_rule_lang::{self as rule_lang, RuleSet};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trait {
    /// It only tells optimisers or debuggers something.
    Hint,
    /// It depends on other lanes too, or on memory or the mode, but has no effect.
    Convergent,
    /// Waves wait for each other at it.
    Barrier,
    /// It ends the wave or calls the handler, and writes no memory of the program's.
    Trap,
    /// It takes a transcendental instruction.
    Slow,
    /// It reads integers as signed.
    Signed,
}

#[rustfmt::skip]
const TABLE: [(Trait, &[&str]); 6] = [
    (Trait::Hint, &[
        "dbg.addr", "dbg.assign", "dbg.declare", "dbg.label", "dbg.value", "assume", "donothing",
        "experimental.noalias.scope.decl", "sideeffect", "invariant.start", "invariant.end",
        "var.annotation", "codeview.annotation", "pseudoprobe", "prefetch", "fake.use", "va_end",
        "experimental.convergence.anchor", "experimental.convergence.entry",
        "experimental.convergence.loop", "amdgcn.unreachable", "amdgcn.iglp.opt",
    ]),
    (Trait::Convergent, &[
        "amdgcn.ds.swizzle", "amdgcn.ds.permute", "amdgcn.ds.bpermute",
        "amdgcn.ds.read.tr4.b64", "amdgcn.ds.read.tr6.b96", "amdgcn.ds.read.tr8.b64", "amdgcn.ds.read.tr16.b64",
        "amdgcn.global.load.tr.b64", "amdgcn.global.load.tr.b128",
        "amdgcn.interp.inreg.p10", "amdgcn.interp.inreg.p2", "amdgcn.interp.inreg.p10.f16", "amdgcn.interp.inreg.p2.f16",
    ]),
    (Trait::Barrier, &["amdgcn.s.barrier", "amdgcn.s.barrier.signal", "amdgcn.s.barrier.wait"]),
    (Trait::Trap, &["trap", "trap.with-queue", "debugtrap", "ubsantrap"]),
    (Trait::Slow, &[
        "sqrt", "exp", "exp2", "exp10", "log", "log2", "log10", "sin", "cos", "pow", "amdgcn.sqrt",
        "amdgcn.exp2", "amdgcn.log", "amdgcn.sin", "amdgcn.cos", "amdgcn.rcp", "amdgcn.rsq",
        "amdgcn.rsq.clamp",
    ]),
    (Trait::Signed, &[
        "smin", "smax", "scmp", "sadd.sat", "ssub.sat", "sshl.sat", "sadd.with.overflow",
        "ssub.with.overflow", "smul.with.overflow", "smul.fix", "smul.fix.sat", "sdiv.fix",
        "sdiv.fix.sat",
    ]),
];

impl Trait {
    pub fn holds_of(self, name: &str) -> bool {
        TABLE.iter().any(|&(row, names)| row == self && names.contains(&name))
    }
}

pub fn is_pure(rules: &RuleSet, name: &str) -> bool {
    rules.operators_named(name).any(|op| !rules.operator(op).is(rule_lang::Trait::Effect))
}

fn requested(rules: &RuleSet, name: &str, test: impl Fn(&Def) -> bool) -> bool {
    let passes =
        |mnemonic: &str| Opcode::by_name(mnemonic).is_some_and(|opcode| test(opcode.def()));
    let mut requests = rules.operators_named(name).filter_map(|op| rules.request(op));
    requests.any(|request| request.mnemonics().all(passes))
}

/// Whether it is a conversion, whose result the mode may change but which does nothing else.
pub fn is_conversion(rules: &RuleSet, name: &str) -> bool {
    requested(rules, name, |def| def.conversion.is_some())
}

/// Whether the scalar unit answers it, so that all lanes get one result.
pub fn is_uniform(rules: &RuleSet, name: &str) -> bool {
    requested(rules, name, |def| matches!(def.unit(), Unit::Salu | Unit::Smem))
}
