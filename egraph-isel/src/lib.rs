//! Instruction selection for GCN by equality saturation.
//!
//! [`select`] names the steps in order; `docs/architecture.md` gives the reasons for them.

mod build_mir;
mod constant_bus;
mod cost;
mod cover;
mod demand;
mod effects;
mod egraph;
pub mod explain;
mod extract;
mod import;
mod matcher;
mod node;
mod place;
mod saturate;
mod tiling;
mod variants;

use egisel_isa::{Environment, Target};
use egisel_llvm_ir::Error;
use egisel_middle::ssa;
use egisel_mir as mir;
use egisel_rule_lang::RuleSet;

use crate::cover::Cover;
use crate::demand::Demand;
use crate::extract::Extraction;
use crate::import::Skeleton;
use crate::place::Placement;
use crate::saturate::{Budget, Graph};
use crate::tiling::Tiler;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// 0 to 3. Each level tries harder than the one before.
    pub level: u8,
}

/// Chooses the machine instructions for one function, or fails with each operation that has none.
pub fn select(
    function: &ssa::Function,
    rules: &RuleSet,
    target: &Target,
    options: &Options,
) -> Result<mir::Function, Vec<Error>> {
    let environment = Environment::new(target, function.info.float_mode);
    let mut graph = Graph::new(rules, environment.machine(), options.budget(function));
    let selection = choose(function, target, options, &mut graph)?;
    drop(graph);
    Ok(build_mir::emit(function, target, &selection, None))
}

/// What has been decided, before it is written out.
struct Selection {
    skeleton: Skeleton,
    cover: Cover,
    demands: Vec<Demand>,
    extraction: Extraction,
    placement: Placement,
}

fn choose(
    function: &ssa::Function,
    target: &Target,
    options: &Options,
    graph: &mut Graph,
) -> Result<Selection, Vec<Error>> {
    let (skeleton, mut errors) = import::import(function, graph);
    graph.settle();
    let mut tiler = Tiler::new(graph, target, function, &skeleton);
    let demands = demand::cover_demands(function, &skeleton, &mut tiler, &mut errors);
    if !errors.is_empty() {
        return Err(errors);
    }
    let cover = tiler.cover;
    let extraction = extract::extract(&cover, &demands, options.by_level([0, 1, 2, 3]));
    let placement = place::place(function, &skeleton, &cover, &demands, &extraction);
    Ok(Selection { skeleton, cover, demands, extraction, placement })
}

impl Options {
    fn by_level(&self, values: [u32; 4]) -> u32 {
        values[usize::from(self.level.min(3))]
    }

    fn budget(&self, function: &ssa::Function) -> Budget {
        Budget {
            depth: self.by_level([0, 2, 3, 4]),
            rounds: self.by_level([0, 0, 1, 1]),
            nodes: 16 * function.nodes.len() + 1000,
        }
    }
}
