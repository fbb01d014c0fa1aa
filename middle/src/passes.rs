//! The passes of the middle end, in order.

use std::sync::Arc;

use egisel_llvm_ir::{Error, FuncId, Pos, Result};
use egisel_mir::info::Convention;
use egisel_mir::text::Dump;

use crate::analysis::{clobber, divergence, induction, provenance};
use crate::legalize::{self, Source, Waterfalls, condition_phis, inline, loops, markers};
use crate::module::Lowering;
use crate::opt::{
    broadcasts, forwarding, guards, hoisting, if_conversion, kernel_arguments, mem2reg,
    merge_accesses, offsets, packing, register_indexing, rotation, scratch_bases, store_promotion,
    strength_reduction, threading, unrolling, unused_results, wave_atomics,
};
use crate::ssa::{Function, PRIVATE_LIMIT};

/// Each round of promotion can uncover allocas whose addresses were kept in others.
const PROMOTION_ROUNDS: usize = 4;

/// Each round of threading leaves one more scope.
const THREADING_ROUNDS: usize = 6;
/// Each round of unrolling reaches one loop further out in a nest.
const UNROLLING_ROUNDS: usize = 6;

pub struct Pass {
    pub name: &'static str,
    /// Whether it only improves the code, and so does not run at `-O0`.
    is_optional: bool,
    run: Run,
}

type Run = fn(&mut Function, &mut Source) -> Result<(), Stop>;

/// Why the passes did not reach their end.
enum Stop {
    Refused(Error),
    /// At these places an operand that must be uniform is not, and has no waterfall loop.
    NeedsWaterfalls(Vec<Pos>),
}

const fn always(name: &'static str, run: Run) -> Pass {
    Pass { name, is_optional: false, run }
}

const fn optional(name: &'static str, run: Run) -> Pass {
    Pass { name, is_optional: true, run }
}

/// A pass that cannot fail.
macro_rules! total {
    (|$function:ident, $source:pat_param| $body:expr) => {
        |$function, $source| {
            $body;
            Ok(())
        }
    };
}

pub const PASSES: [Pass; 28] = [
    always("legalize", |f, source| legalize::translate(f, source).map_err(Stop::Refused)),
    always("inline", |f, source| inline::inline_calls(f, source).map_err(Stop::Refused)),
    always("simplify-cfg", total!(|f, _| f.simplify())),
    always("infer-address-spaces", total!(|f, _| provenance::trace_addresses(f))),
    optional("mem2reg", total!(|f, _| promote(f, !has_back_edge(f)))),
    optional(
        "thread-jumps",
        total!(|f, source| if source.may_optimise() {
            thread(f)
        }),
    ),
    optional(
        "rotate-loops",
        total!(|f, source| if source.may_optimise() {
            rotate(f)
        }),
    ),
    optional(
        "unroll-loops",
        total!(|f, source| if source.may_optimise() {
            unroll(f)
        }),
    ),
    optional("index-registers", total!(|f, _| promote(f, true))),
    optional(
        "merge-guards",
        total!(|f, source| if source.may_optimise() && guards::merge_guards(f) {
            f.simplify()
        }),
    ),
    always("lay-out-frame", lay_out_frame),
    always("kernel-arguments", total!(|f, _| gather_arguments(f))),
    always("loop-simplify", total!(|f, _| simplify_loops(f))),
    optional("induction", total!(|f, _| induction::bound_phis(f, &f.loops.clone()))),
    optional("expose-offsets", total!(|f, _| offsets::expose_offsets(f))),
    optional(
        "forward-memory",
        total!(|f, source| if source.may_optimise() {
            forwarding::forward_memory(f, &f.loops.clone())
        }),
    ),
    always("clobber", total!(|f, _| clobber::mark_unclobbered(f, &f.loops.clone()))),
    always("divergence", find_divergence),
    always("if-convert", convert_ifs),
    optional("drop-broadcasts", total!(|f, _| broadcasts::drop_broadcasts(f))),
    optional("index-tuples", index_tuples),
    optional("wave-atomics", combine_atomics),
    optional(
        "reduce-strength",
        total!(|f, _| strength_reduction::reduce_strength(f, &f.loops.clone())),
    ),
    optional(
        "sink-arguments",
        total!(|f, _| kernel_arguments::sink_arguments(f, &f.loops.clone())),
    ),
    always(
        "merge-accesses",
        total!(|f, source| merge_accesses::merge_accesses(f, &source.lowering.target)),
    ),
    optional("pack", total!(|f, _| packing::pack(f))),
    optional("scratch-bases", total!(|f, _| scratch_bases::bound_bases(f))),
    always("fit-results", total!(|f, _| unused_results::drop_unused_results(f))),
];

impl Lowering<'_> {
    /// Takes one of [`Lowering::functions`] through the passes, and places its nodes.
    pub fn lower(&self, id: FuncId, dump: Dump) -> Result<Function> {
        let mut refusals = Vec::new();
        let function = self.lower_around(id, &[], dump, &mut refusals);
        refusals.into_iter().next().map_or(function, Err)
    }

    /// Goes on past each instruction that it refuses, and lists it. If there are any, the function
    /// serves only to find more. The optional passes that are `left_out` do not run.
    pub fn lower_around(
        &self,
        id: FuncId,
        left_out: &[&str],
        dump: Dump,
        refusals: &mut Vec<Error>,
    ) -> Result<Function> {
        // Operands that must be uniform nearly always are, so that is tried first.
        let mut waterfalls = Waterfalls::At(Vec::new());
        loop {
            let (mut function, mut source) = (self.blank(id)?, Source::new(self, id, &waterfalls)?);
            let outcome = PASSES.iter().try_for_each(|pass| {
                if self.optimize && !left_out.contains(&pass.name) || !pass.is_optional {
                    let outcome = (pass.run)(&mut function, &mut source);
                    refusals.append(&mut source.refusals);
                    outcome?;
                }
                dump.after(pass.name, || function.to_string());
                Ok(())
            });
            waterfalls = match (outcome, &waterfalls) {
                (Err(Stop::Refused(error)), _) => return Err(error),
                (Err(Stop::NeedsWaterfalls(at)), Waterfalls::At(known)) if known.is_empty() => {
                    Waterfalls::At(at)
                }
                (Err(Stop::NeedsWaterfalls(_)), _) => Waterfalls::Everywhere,
                (Ok(()), _) => {
                    function.place();
                    return Ok(function);
                }
            };
        }
    }
}

fn has_back_edge(function: &Function) -> bool {
    function.block_ids().any(|block| function[block].predecessors.iter().any(|&from| from >= block))
}

fn thread(function: &mut Function) {
    for round in 0..THREADING_ROUNDS {
        let can_thread =
            function.block_ids().any(|block| threading::is_threadable(function, block));
        if round == 0 && !can_thread {
            break;
        }
        let loops = loops::canonicalize_loops(function);
        let changed = can_thread && threading::thread_jumps(function, &loops)
            || threading::fold_repeated_tests(function, &loops.dominators);
        function.simplify();
        if !changed {
            break;
        }
    }
}

fn rotate(function: &mut Function) {
    if has_back_edge(function) {
        let mut loops = loops::canonicalize_loops(function);
        hoisting::hoist_loads(function, &loops);
        if rotation::rotate_loops(function, &loops) {
            function.simplify();
            loops = loops::canonicalize_loops(function);
            hoisting::hoist_loads(function, &loops);
            if store_promotion::promote_stores(function, &loops) {
                function.simplify();
                promote(function, false);
                loops = loops::canonicalize_loops(function);
            }
        }
        function.loops = Arc::new(loops);
    }
}

fn unroll(function: &mut Function) {
    let mut unroller = unrolling::Unroller::new(function);
    for _ in 0..UNROLLING_ROUNDS {
        if !has_back_edge(function) || !unroller.unroll_loops(function, &function.loops.clone()) {
            break;
        }
        function.simplify();
        promote(function, false);
        function.loops = Arc::new(loops::canonicalize_loops(function));
    }
}

fn promote(function: &mut Function, indexed: bool) {
    let mut budget = mem2reg::SPARE_ARGUMENTS;
    for _ in 0..PROMOTION_ROUNDS {
        if !mem2reg::promote_allocas(function, &mut budget, indexed) {
            break;
        }
        function.simplify();
        provenance::trace_addresses(function);
    }
}

fn lay_out_frame(function: &mut Function, _: &mut Source) -> Result<(), Stop> {
    markers::remove_markers(function).map_err(|bytes| {
        let message =
            format!("the allocas take {bytes} bytes, and a work-item has {PRIVATE_LIMIT}");
        Stop::Refused(Error::new(function.places[0], message))
    })
}

fn gather_arguments(function: &mut Function) {
    merge_accesses::split_doublewords(function);
    if let Convention::Kernel(kernel) = &function.info.convention {
        kernel_arguments::gather_arguments(function, &kernel.clone());
    }
    function.refresh();
}

fn simplify_loops(function: &mut Function) {
    function.simplify();
    function.loops = Arc::new(loops::canonicalize_loops(function));
    condition_phis::widen_phis(function);
}

fn find_divergence(function: &mut Function, source: &mut Source) -> Result<(), Stop> {
    divergence::analyse(function, &function.loops.clone());
    let unmet = divergence::unmet_demands(function);
    match source.waterfalls {
        Waterfalls::At(_) if !unmet.is_empty() => Err(Stop::NeedsWaterfalls(unmet)),
        _ => Ok(()),
    }
}

fn convert_ifs(function: &mut Function, source: &mut Source) -> Result<(), Stop> {
    if if_conversion::remove_branches(function, &function.loops.clone()) {
        function.simplify();
        function.loops = Arc::new(loops::canonicalize_loops(function));
        // More values may leave a loop now: the test that chose between two merged exits, and
        // whatever is used in blocks that have lost their way back.
        if function.loops.has_loops() {
            return find_divergence(function, source);
        }
    }
    Ok(())
}

fn index_tuples(function: &mut Function, source: &mut Source) -> Result<(), Stop> {
    match register_indexing::index_registers(function) {
        true => find_divergence(function, source),
        false => Ok(()),
    }
}

fn combine_atomics(function: &mut Function, source: &mut Source) -> Result<(), Stop> {
    if !source.may_optimise()
        || !wave_atomics::combine_atomics(function, source.lowering.target.wave_size as u16)
    {
        return Ok(());
    }
    function.simplify();
    function.loops = Arc::new(loops::canonicalize_loops(function));
    find_divergence(function, source)
}
