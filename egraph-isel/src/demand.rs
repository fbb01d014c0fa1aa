//! What the skeleton asks of the cover: its effects, and the operands of its phis, calls and
//! terminators.

use egisel_llvm_ir::Error;
use egisel_middle::ssa::{BlockId, Function, Op, Terminator, Value};
use egisel_mir::{Class, Constraint, Special};

use crate::cover::Cover;
use crate::import::Skeleton;
use crate::tiling::Tiler;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    /// It happens here, once, in whichever bank suits it.
    Effect,
    /// In the bank of the phi that is this item. `repeats` for an operand on a back edge.
    Phi {
        item: u32,
        repeats: bool,
    },
    /// A value for a vector register, into which a scalar or a constant can be moved as it is.
    Word,
    Scalar,
    Condition {
        divergent: bool,
    },
}

pub(crate) struct Demand {
    pub item: u32,
    pub need: Need,
    pub block: BlockId,
}

impl Demand {
    /// Whether it needs no register: a constant that can be named, or an effect that happens only for its readers.
    pub fn is_idle(&self, cover: &Cover) -> bool {
        let item = &cover.items[self.item as usize];
        match self.need {
            Need::Phi { .. } | Need::Word => item.constant.is_some(),
            Need::Effect => item.is_optional,
            _ => false,
        }
    }
}

/// Covers everything that the skeleton needs, or adds to `errors`.
pub(crate) fn cover_demands(
    function: &Function,
    skeleton: &Skeleton,
    tiler: &mut Tiler,
    errors: &mut Vec<Error>,
) -> Vec<Demand> {
    let mut wanted: Vec<(Value, Need, BlockId)> = Vec::new();
    for (index, block) in function.blocks.iter().enumerate() {
        let here = BlockId(index as u32);
        for &phi in &block.phis {
            let item = tiler.item(skeleton.class(phi));
            wanted.push((phi, Need::Effect, here));
            for (&arg, &from) in function.nodes[phi.index()].args.iter().zip(&block.predecessors) {
                if function.nodes[arg.index()].op != Op::Undef {
                    wanted.push((arg, Need::Phi { item, repeats: from >= here }, from));
                }
            }
        }
        for &value in &block.body {
            let node = &function.nodes[value.index()];
            match node.op {
                Op::Memory(..) | Op::Pinned(_) | Op::CallResult(_) => {
                    wanted.push((value, Need::Effect, here));
                }
                Op::Call(call) => {
                    wanted.extend(node.args.iter().enumerate().map(|(place, &arg)| {
                        (
                            arg,
                            if place == 0 && call.callee.is_none() {
                                Need::Scalar
                            } else {
                                Need::Word
                            },
                            here,
                        )
                    }))
                }
                Op::Special(special) => {
                    let constraints = match special {
                        Special::Assembly(index) => {
                            &function.info.assembly[index as usize].operands[..]
                        }
                        _ => &[],
                    };
                    for (place, &arg) in node.args.iter().enumerate() {
                        let is_scalar = matches!(
                            constraints.get(place),
                            Some(Constraint::Register { class: Class::Scalar(_), .. })
                        );
                        let is_tuple = function[arg].bits > 32 && !function[arg].divergent;
                        wanted.push((
                            arg,
                            if is_scalar && is_tuple { Need::Scalar } else { Need::Word },
                            here,
                        ));
                    }
                    wanted.extend((node.bits != 0).then_some((value, Need::Effect, here)));
                }
                _ => {}
            }
        }
        match &block.terminator {
            &Terminator::Branch { condition, .. } => {
                let divergent = function.nodes[condition.0 as usize].divergent;
                wanted.push((condition, Need::Condition { divergent }, here));
            }
            Terminator::Return(words) => {
                wanted.extend(words.iter().map(|&w| (w, Need::Word, here)))
            }
            Terminator::Jump(_) | Terminator::Unreachable => {}
        }
    }
    // Tiling adds to the graph, so each root gets its item before any of that.
    let demand =
        |&(value, need, block)| Demand { item: tiler.item(skeleton.class(value)), need, block };
    let demands: Vec<Demand> = wanted.iter().map(demand).collect();
    for (demand, &(value, ..)) in demands.iter().zip(&wanted) {
        if !tiler.walk(demand.item) {
            let born = tiler.stuck.map(|item| tiler.cover.items[item as usize].born);
            let culprit = born.and_then(|born| skeleton.value_at(function, born)).unwrap_or(value);
            let node = &function.nodes[culprit.index()];
            let (name, target) =
                (function.operator_name(node).unwrap_or_default(), tiler.target.name);
            if errors.iter().all(|error| error.pos != function.pos(node)) {
                errors.push(Error::new(
                    function.pos(node),
                    format!("no rule selects this `{name}` for {target}"),
                ));
            }
        }
    }
    demands
}
