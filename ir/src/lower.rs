//! Lowers LLVM IR to the [flat form](crate::flat).
//!
//! A [`Plan`] settles what concerns the whole module. It then lowers each function by itself, so
//! that several can be lowered at once.

mod address;
mod arguments;
mod attributes;
mod bits;
mod branches;
mod calls;
mod cfg;
mod clobber;
mod close;
mod conditions;
mod data;
mod divergence;
mod facts;
mod finish;
mod fold;
mod frame;
mod graph;
mod group;
mod induction;
mod irreducible;
mod kernel;
mod lds;
mod markers;
mod merge;
mod origin;
mod place;
mod plan;
mod polynomial;
mod promote;
mod scratch;
mod shape;
mod shared;
mod space;
mod stride;
mod translate;
mod usage;
mod users;

pub use plan::Plan;

use crate::{Error, FuncId, Pos, Result, flat};
use egisel_gcn::abi::Convention;
use graph::Graph;
use shape::Shape;
use translate::Places;

/// Each round of promotion can uncover allocas whose addresses were kept in others.
const PROMOTION_ROUNDS: usize = 4;

impl Plan<'_> {
    /// Lowers one of [`Plan::functions`].
    pub fn lower(&self, id: FuncId) -> Result<flat::Function> {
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
    fn attempt(&self, id: FuncId, looped: &Places) -> Result<Result<flat::Function, Vec<Pos>>> {
        let mut info = self.info(id)?;
        let (mut graph, places) = translate::translate(self, id, &mut info, looped)?;
        let g = &mut graph;
        g.simplify();
        origin::trace_addresses(g);
        let mut budget = promote::SPARE_ARGUMENTS;
        for _ in 0..if self.optimize { PROMOTION_ROUNDS } else { 0 } {
            if !promote::promote_allocas(g, &mut budget) {
                break;
            }
            g.simplify();
            origin::trace_addresses(g);
        }
        markers::remove_markers(g, &mut info).map_err(|bytes| {
            let limit = facts::PRIVATE_LIMIT;
            Error::new(
                places[0],
                format!("the allocas take {bytes} bytes, and a work-item has {limit}"),
            )
        })?;
        merge::split_doublewords(g);
        let mut kernarg_bytes = 0;
        if let Convention::Kernel(kernel) = &info.convention {
            arguments::gather_arguments(g, kernel);
            kernarg_bytes = kernel.kernarg_bytes;
        }
        g.simplify();
        let mut shape = Shape::impose(g);
        conditions::widen_phis(g);
        if self.optimize {
            induction::bound_phis(g, &shape);
            address::expose_offsets(g);
        }
        g.sweep();
        if self.module.function(id).is_kernel() {
            clobber::mark_unclobbered(g, &shape);
        }
        let analyse = |g: &mut Graph, shape: &Shape| {
            divergence::analyse(g, shape);
            let unmet = divergence::unmet_demands(g, &places);
            (!unmet.is_empty() && !matches!(looped, Places::All)).then_some(unmet)
        };
        let mut unmet = analyse(g, &shape);
        if unmet.is_none() && branches::remove_branches(g, &shape) {
            g.simplify();
            shape = Shape::impose(g);
            // More values may leave a loop now: the test that chose between two merged exits, and
            // whatever is used in blocks that have lost their way back.
            if shape.has_loops() {
                unmet = analyse(g, &shape);
            }
        }
        if let Some(unmet) = unmet {
            return Ok(Err(unmet));
        }
        if self.optimize {
            stride::reduce_strength(g, &shape);
        }
        merge::merge_accesses(g, &self.target, kernarg_bytes);
        if self.optimize {
            scratch::bound_bases(g);
        }
        finish::fit_results(g);
        let function = finish::finish(graph, &shape, &places, info);
        debug_assert_eq!(function.validate(), Ok(()), "in `{}`", self.module.function(id).name);
        Ok(Ok(function))
    }
}
