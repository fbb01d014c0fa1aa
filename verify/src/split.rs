//! Splits a claim by the values of one node, such as a constant that must be a power of two.
//!
//! Solvers struggle with a product or a chain of shifts by a variable, and settle each constant case
//! at once. Samples suggest the cases; a last one covers every other value, so none can be missed.

use std::collections::BTreeSet;

use egisel_rule_lang::expr::{Graph, Machine, NodeId, Prim, Program, evaluate};

use crate::claim::Claim;
use crate::generate::Generator;

const SAMPLES: usize = 30_000;
const MAX_CASES: usize = 600;

/// Programs of which one is true wherever the claim is broken, if a split looks worthwhile.
pub fn by_cases(claim: &Claim) -> Option<Vec<Program>> {
    let nodes = &claim.program.nodes;
    let varies = |id: NodeId| nodes[id as usize].prim != Prim::Const;
    let mut factors = BTreeSet::new();
    let mut amounts = BTreeSet::new();
    for node in nodes
        .iter()
        .filter(|node| node.prim.arity() == 2 && node.operands().iter().all(|&it| varies(it)))
    {
        match node.prim {
            Prim::Mul | Prim::UMulH | Prim::SMulH => factors.extend(node.operands()),
            Prim::UDiv | Prim::SDiv | Prim::URem | Prim::SRem => _ = factors.insert(node.args[1]),
            Prim::Shl | Prim::LShr | Prim::AShr => _ = amounts.insert(node.args[1]),
            _ => {}
        }
    }
    // One shift alone is no trouble.
    if factors.is_empty() && amounts.len() < 2 {
        return None;
    }
    let inputs = (0..nodes.len() as NodeId).filter(|&id| nodes[id as usize].prim == Prim::Input);
    let inputs = inputs.filter(|&id| nodes[id as usize].width > 8);
    // One logarithm often gives every shift its amount.
    let logarithms = (0..nodes.len() as NodeId).filter(|&id| nodes[id as usize].prim == Prim::Clz);
    let candidates = inputs.chain(logarithms).chain(factors).chain(amounts);
    let (node, values) = sample(claim, candidates.collect()).into_iter().next()?;
    let mut cases: Vec<_> = values.iter().map(|&value| case(claim, node, Ok(value))).collect();
    cases.push(case(claim, node, Err(&values)));
    Some(cases)
}

/// Those of `candidates` that take few values under the premise, with the values.
fn sample(claim: &Claim, candidates: Vec<NodeId>) -> Vec<(NodeId, BTreeSet<u64>)> {
    let mut seen: Vec<_> = candidates.into_iter().map(|id| (id, BTreeSet::new())).collect();
    let mut generator = Generator::new(claim);
    let mut values = vec![0; claim.program.nodes.len()];
    for _ in 0..SAMPLES {
        if !seen.is_empty() && generator.next_case().is_some() {
            evaluate(&claim.program.nodes, &generator.inputs, &Machine::default(), &mut values);
            seen.retain_mut(|(id, taken)| {
                !taken.insert(values[*id as usize]) || taken.len() <= MAX_CASES
            });
        }
    }
    seen.retain(|(_, taken)| taken.len() > 1);
    seen
}

/// The claim's failure where `node` has one value, or none of several.
fn case(claim: &Claim, node: NodeId, value: Result<u64, &BTreeSet<u64>>) -> Program {
    let mut graph = Graph::default();
    let mut placed: Vec<NodeId> = Vec::new();
    let mut applies = graph.constant(1, 1);
    for (index, &(mut copy)) in claim.program.nodes.iter().enumerate() {
        copy.args[..copy.prim.arity()].iter_mut().for_each(|arg| *arg = placed[*arg as usize]);
        let mut id = graph.add(copy);
        match value {
            _ if index != usize::from(node) => {}
            Ok(value) => {
                applies = graph.op_constant(Prim::Eq, id, value);
                id = graph.constant(value, copy.width);
            }
            Err(values) => {
                for &value in values {
                    let same = graph.op_constant(Prim::Eq, id, value);
                    let other = graph.op(Prim::Not, &[same]);
                    applies = graph.op(Prim::And, &[applies, other]);
                }
            }
        }
        placed.push(id);
    }
    let broken = graph.op(Prim::And, &[applies, placed[claim.broken() as usize]]);
    // An overflowed graph is meaningless. Node 0 is `true`, from which nothing is proved.
    let broken = if graph.overflowed() { 0 } else { broken };
    graph.program(&[broken])
}
