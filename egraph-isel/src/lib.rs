//! Instruction selection for GCN by equality saturation.
//!
//! [`select`] names the steps in order; `docs/architecture.md` gives the reasons for them.

mod cost;
mod cover;
mod demand;
mod emit;
mod encode;
mod extract;
mod facts;
mod graph;
mod import;
mod matcher;
mod node;
mod operators;
mod place;
mod saturate;
mod tiling;

use egisel_gcn::{Target, mir};
use egisel_ir::{Error, flat};
use egisel_rule_lang::RuleSet;

use crate::saturate::{Budget, Graph};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// 0 to 3. Each level tries harder than the one before.
    pub level: u8,
}

/// Chooses the machine instructions for one function.
pub fn select(
    function: &flat::Function,
    rules: &RuleSet,
    target: &Target,
    options: &Options,
) -> Result<mir::Function, Error> {
    let level = usize::from(options.level.min(3));
    let budget = Budget {
        depth: [0, 2, 4, 6][level],
        rounds: [0, 0, 1, 2][level],
        nodes: 16 * function.nodes.len() + 1000,
    };
    let environment = egisel_gcn::Environment::new(target, function.info.float_mode);
    let mut graph = Graph::new(rules, environment.machine(), budget);
    let skeleton = import::import(function, &mut graph)?;
    graph.settle();
    let mut tiler = tiling::Tiler::new(&mut graph, target, function, &skeleton);
    let demands = demand::cover_demands(function, &skeleton, &mut tiler)?;
    let cover = tiler.cover;
    drop(graph);
    let extraction = extract::extract(&cover, &demands, [0, 1, 2, 3][level]);
    let placed = place::place(function, &skeleton, &cover, &demands, &extraction);
    let (skeleton, cover, demands, extraction) = (&skeleton, &cover, &demands, &extraction);
    Ok(emit::emit(emit::Plan { function, target, skeleton, cover, demands, extraction }, &placed, None))
}
