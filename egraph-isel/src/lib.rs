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
mod roles;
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
use crate::tiling::{Breadth, Tiler};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// 0 to 3, each trying harder than the one before, or [`Options::EXHAUSTIVE`].
    pub level: u8,
    /// Whether cheap values stay in the loops that use them, where they hold no register for long.
    pub spares_registers: bool,
}

/// Chooses the machine instructions for one function, or fails with each operation that has none.
pub fn select(
    function: &ssa::Function,
    rules: &RuleSet,
    target: &Target,
    options: &Options,
) -> Result<mir::Function, Vec<Error>> {
    let environment = Environment::new(target, function.info.float_mode);
    let (selection, _) = choose(function, rules, target, &environment, options, false)?;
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

/// With `is_traced`, the graph keeps a history.
fn choose<'a>(
    function: &ssa::Function,
    rules: &'a RuleSet,
    target: &Target,
    environment: &'a Environment,
    options: &Options,
    is_traced: bool,
) -> Result<(Selection, Graph<'a>), Vec<Error>> {
    let mut breadth = options.breadth();
    loop {
        let mut graph = Graph::new(rules, environment.machine(), options.budget(function));
        graph.history = is_traced.then(Vec::new);
        let (skeleton, mut errors) = import::import(function, &mut graph);
        graph.settle();
        let mut tiler = Tiler::new(&mut graph, target, function, &skeleton, breadth);
        let demands = demand::cover_demands(function, &skeleton, &mut tiler, &mut errors);
        if !errors.is_empty() {
            // The rules that looked best may have led nowhere.
            match breadth.take() {
                Some(_) => continue,
                None => return Err(errors),
            }
        }
        let cover = tiler.cover;
        let extraction = extract::extract(&cover, &demands, options.by_level([0, 1, 2, 2, 5]));
        let placement = place::place(
            function,
            &skeleton,
            &cover,
            &demands,
            &extraction,
            options.spares_registers,
        );
        return Ok((Selection { skeleton, cover, demands, extraction, placement }, graph));
    }
}

impl Options {
    /// The level that tries every rule, on a larger graph.
    pub const EXHAUSTIVE: u8 = 4;

    pub const fn at(level: u8) -> Self {
        Options { level, spares_registers: false }
    }

    fn by_level<T: Copy>(&self, values: [T; 5]) -> T {
        values[usize::from(self.level.min(Self::EXHAUSTIVE))]
    }

    fn breadth(&self) -> Option<Breadth> {
        let (each, in_all) = (1 + u8::from(self.level > 1), 1 + u8::from(self.level > 0));
        (self.level < Self::EXHAUSTIVE).then_some(Breadth { each, in_all })
    }

    fn budget(&self, function: &ssa::Function) -> Budget {
        Budget {
            depth: self.by_level([0, 2, 3, 4, 6]),
            rounds: self.by_level([0, 0, 0, 1, 3]),
            nodes: 16 * function.nodes.len() + 1000,
            class: self.by_level([[1, 1], [2, 2], [4, 2], [4, 2], [8, 4]]),
        }
    }
}
