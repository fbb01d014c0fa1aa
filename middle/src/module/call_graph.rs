//! The call graph: what is inlined, what must be compiled, and what each function needs passed.

use egisel_isa::Target;
use egisel_llvm_ir::{Block, Callee, FuncId, Function, GlobalId, Linkage, Module, Op};

use super::usage::{Inputs, Scanner, Usage};

pub struct CallGraph {
    pub usages: Vec<Usage>,
    pub inlined: Vec<bool>,
    /// Whether the object defines the function, or refers to it.
    pub needed: Vec<bool>,
    pub needed_globals: Vec<bool>,
    pub address_taken: Vec<FuncId>,
    /// What each function and everything that it calls may read.
    pub inputs: Vec<Inputs>,
    /// Whether every call of the function is the last thing that a kernel does.
    pub ends_wave: Vec<bool>,
}

impl CallGraph {
    pub fn new(module: &Module, target: &Target, optimize: bool) -> Self {
        let mut scanner = Scanner::new(module, target);
        let usages: Vec<Usage> =
            module.functions.iter().map(|function| scanner.function(function)).collect();
        let mut graph = CallGraph {
            inlined: super::inlining::choose_inlined(module, &usages, optimize),
            inputs: spread_inputs(module, &usages),
            needed: vec![false; usages.len()],
            needed_globals: vec![false; module.globals.len()],
            address_taken: Vec::new(),
            ends_wave: module
                .functions
                .iter()
                .map(|function| function.linkage.is_local())
                .collect(),
            usages,
        };
        graph.find_needed(module, &mut scanner);
        graph.address_taken.iter().for_each(|id| graph.ends_wave[id.index()] = false);
        for (function, usage) in module.functions.iter().zip(&graph.usages) {
            let mut last = final_callee(function);
            for &callee in &usage.calls {
                graph.ends_wave[callee.index()] &= last.take_if(|last| *last == callee).is_some();
            }
        }
        graph
    }

    fn find_needed(&mut self, module: &Module, scanner: &mut Scanner) {
        let is_exported =
            |linkage: Linkage| !linkage.is_local() && linkage != Linkage::AvailableExternally;
        let mut functions: Vec<FuncId> = module.function_ids().collect();
        functions.retain(|&id| !module.function(id).is_declaration());
        functions.retain(|&id| {
            is_exported(module.function(id).linkage) || module.function(id).is_kernel()
        });
        functions.iter().for_each(|id| self.needed[id.index()] = true);
        let mut globals: Vec<GlobalId> = (0..module.globals.len() as u32).map(GlobalId).collect();
        globals.retain(|&id| {
            module.global(id).init.is_some() && is_exported(module.global(id).linkage)
        });
        let exported = module.aliases.iter().filter(|alias| is_exported(alias.linkage));
        let mut aliased = Some(scanner.constants(exported.map(|alias| alias.target).collect()));
        let mut visited = vec![false; self.usages.len()];
        loop {
            let initialiser;
            let usage = if let Some(aliased) = aliased.take() {
                initialiser = aliased;
                &initialiser
            } else if let Some(id) = functions.pop() {
                let is_compiled = module.function(id).linkage != Linkage::AvailableExternally;
                if std::mem::replace(&mut visited[id.index()], true)
                    || !(is_compiled || self.inlined[id.index()])
                {
                    continue;
                }
                &self.usages[id.index()]
            } else if let Some(id) = globals.pop() {
                if std::mem::replace(&mut self.needed_globals[id.index()], true) {
                    continue;
                }
                initialiser = scanner.constants(module.global(id).init.into_iter().collect());
                &initialiser
            } else {
                break;
            };
            usage.calls.iter().for_each(|id| self.needed[id.index()] |= !self.inlined[id.index()]);
            usage.functions.iter().for_each(|id| self.needed[id.index()] = true);
            self.address_taken.extend(&usage.functions);
            functions.extend(usage.calls.iter().chain(&usage.functions));
            globals.extend(&usage.globals);
        }
        self.address_taken.sort_unstable();
        self.address_taken.dedup();
        self.address_taken.retain(|&id| !module.function(id).is_kernel());
    }

    /// By function: the longest chain of calls that stay, to it from one that is not `is_private`.
    /// That is 0 for one that a cycle reaches.
    pub fn depths(&self, is_private: impl Fn(FuncId) -> bool) -> Vec<usize> {
        let (mut depths, mut callers) = (vec![0; self.usages.len()], vec![0u32; self.usages.len()]);
        let callees =
            |caller: usize| self.usages[caller].calls.iter().copied().filter(|&id| is_private(id));
        (0..depths.len()).flat_map(callees).for_each(|id| callers[id.index()] += 1);
        let mut work: Vec<usize> = (0..depths.len()).filter(|&index| callers[index] == 0).collect();
        while let Some(caller) = work.pop() {
            for callee in callees(caller).map(FuncId::index) {
                let is_compiled = self.needed[callee];
                depths[callee] = depths[callee].max(depths[caller] + usize::from(is_compiled));
                callers[callee] -= 1;
                work.extend((callers[callee] == 0).then_some(callee));
            }
        }
        depths.iter().zip(callers).map(|(&depth, left)| if left == 0 { depth } else { 0 }).collect()
    }

    /// Visits each function that `root` may run, telling whether it is behind a call that stays.
    pub fn walk(&self, root: FuncId, mut visit: impl FnMut(FuncId, bool)) {
        let (mut seen, mut work) = (rustc_hash::FxHashSet::default(), vec![(root, false)]);
        while let Some((id, is_called)) = work.pop() {
            if seen.insert((id, is_called)) {
                visit(id, is_called);
                let usage = &self.usages[id.index()];
                work.extend(
                    usage
                        .calls
                        .iter()
                        .map(|&callee| (callee, is_called || !self.inlined[callee.index()])),
                );
                if usage.calls_indirectly {
                    work.extend(self.address_taken.iter().map(|&callee| (callee, true)));
                }
            }
        }
    }
}

/// What a kernel calls just before its only exit.
fn final_callee(function: &Function) -> Option<FuncId> {
    let is_exit =
        |block: &&Block| matches!(function.inst(block.terminator()).op, Op::Ret | Op::Unreachable);
    let mut exits = function.blocks.iter().filter(is_exit);
    let only = exits.next().filter(|_| function.is_kernel() && exits.next().is_none())?;
    match function.inst(only.inst_ids().nth_back(1)?).op {
        Op::Call(Callee::Function(callee), _) => Some(callee),
        _ => None,
    }
}

fn spread_inputs(module: &Module, usages: &[Usage]) -> Vec<Inputs> {
    let mut callers = vec![Vec::new(); usages.len()];
    let mut inputs = Vec::new();
    for (i, (usage, function)) in usages.iter().zip(&module.functions).enumerate() {
        usage.calls.iter().for_each(|callee| callers[callee.index()].push(i));
        let is_unknown = function.is_declaration()
            || matches!(function.linkage, Linkage::Weak | Linkage::AvailableExternally);
        inputs.push(if is_unknown || usage.calls_indirectly { Inputs::ALL } else { usage.inputs });
    }
    let mut work: Vec<usize> = (0..usages.len()).collect();
    while let Some(callee) = work.pop() {
        for &caller in &callers[callee] {
            let both = Inputs(inputs[caller].0 | inputs[callee].0);
            if std::mem::replace(&mut inputs[caller], both) != both {
                work.push(caller);
            }
        }
    }
    inputs
}
