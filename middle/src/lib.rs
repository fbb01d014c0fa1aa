//! Lowers LLVM IR to the [flat form](crate::ssa).
//!
//! A [`Lowering`] settles what concerns the whole module. It then lowers each function by itself, so
//! that several can be lowered at once.

mod analysis;
mod legalize;
mod linearize;
mod module;
mod opt;
mod space;
pub mod ssa;

pub use module::Lowering;

use egisel_cfg::Loops;
use egisel_llvm_ir::{Error, FuncId, Pos, Result};
use egisel_mir::info::Convention;
use legalize::Places;
use ssa::graph::Graph;

use analysis::{clobber, divergence, induction, known_bits, provenance};
use legalize::{condition_phis, markers};
use opt::{
    if_conversion, kernel_arguments, mem2reg, merge_accesses, offsets, scratch_bases,
    strength_reduction,
};

/// Each round of promotion can uncover allocas whose addresses were kept in others.
const PROMOTION_ROUNDS: usize = 4;

impl Lowering<'_> {
    /// Lowers one of [`Lowering::functions`].
    pub fn lower(&self, id: FuncId) -> Result<ssa::Function> {
        // Operands that must be uniform nearly always are, so that is tried first.
        let mut looped = Places::These(Vec::new());
        loop {
            looped = match (self.attempt(id, &looped)?, looped) {
                (Ok(function), _) => return Ok(function),
                (Err(found), Places::These(known)) if known.is_empty() => Places::These(found),
                _ => Places::All,
            };
        }
    }

    /// Gives up with the places of instructions that have to be among `looped`, but are not.
    fn attempt(&self, id: FuncId, looped: &Places) -> Result<Result<ssa::Function, Vec<Pos>>> {
        let mut info = self.info(id)?;
        let (mut graph, places) = legalize::translate(self, id, &mut info, looped)?;
        let g = &mut graph;
        g.simplify();
        provenance::trace_addresses(g);
        let mut budget = mem2reg::SPARE_ARGUMENTS;
        for _ in 0..if self.optimize { PROMOTION_ROUNDS } else { 0 } {
            if !mem2reg::promote_allocas(g, &mut budget) {
                break;
            }
            g.simplify();
            provenance::trace_addresses(g);
        }
        markers::remove_markers(g, &mut info).map_err(|bytes| {
            let limit = known_bits::PRIVATE_LIMIT;
            Error::new(
                places[0],
                format!("the allocas take {bytes} bytes, and a work-item has {limit}"),
            )
        })?;
        merge_accesses::split_doublewords(g);
        let mut kernarg_bytes = 0;
        if let Convention::Kernel(kernel) = &info.convention {
            kernel_arguments::gather_arguments(g, kernel);
            kernarg_bytes = kernel.kernarg_bytes;
        }
        g.simplify();
        let mut loops = legalize::loops::canonicalize_loops(g);
        condition_phis::widen_phis(g);
        if self.optimize {
            induction::bound_phis(g, &loops);
            offsets::expose_offsets(g);
        }
        g.sweep();
        if self.module.function(id).is_kernel() {
            clobber::mark_unclobbered(g, &loops);
        }
        let analyse = |g: &mut Graph, loops: &Loops| {
            divergence::analyse(g, loops);
            let unmet = divergence::unmet_demands(g, &places);
            (!unmet.is_empty() && !matches!(looped, Places::All)).then_some(unmet)
        };
        let mut unmet = analyse(g, &loops);
        if unmet.is_none() && if_conversion::remove_branches(g, &loops) {
            g.simplify();
            loops = legalize::loops::canonicalize_loops(g);
            // More values may leave a loop now: the test that chose between two merged exits, and
            // whatever is used in blocks that have lost their way back.
            if loops.has_loops() {
                unmet = analyse(g, &loops);
            }
        }
        if let Some(unmet) = unmet {
            return Ok(Err(unmet));
        }
        if self.optimize {
            strength_reduction::reduce_strength(g, &loops);
        }
        merge_accesses::merge_accesses(g, &self.target, kernarg_bytes);
        if self.optimize {
            scratch_bases::bound_bases(g);
        }
        linearize::fit_results(g);
        let function = linearize::finish(graph, &loops, &places, info);
        debug_assert_eq!(function.validate(), Ok(()), "in `{}`", self.module.function(id).name);
        Ok(Ok(function))
    }
}
