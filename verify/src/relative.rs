//! The claim that one rule is right wherever another is.
//!
//! A mutant shares nearly all of its formula with its original, so this is often easy when neither
//! can be proved alone. Samples suggest which nodes of the two are equal, and the solver confirms each
//! pair from the inputs upward. What is built on a merged pair then becomes one node too.

use std::hash::{Hash, Hasher};
use std::io;

use egisel_rule_lang::expr::{Graph, Machine, Node, NodeId, Prim, Program, evaluate};
use rustc_hash::{FxHashMap, FxHasher};

use crate::claim::Claim;
use crate::generate::Generator;

const SAMPLES: usize = 4000;
/// What merging may waste on pairs that it cannot confirm. A refusal costs 1.
const PATIENCE: u32 = 24;
const TIME_OUT_COST: u32 = 12;

pub struct Relative {
    /// It is broken where the first claim is, and the known one is not.
    pub claim: Claim,
    /// The nodes before this are those of the known claim.
    first_own: usize,
}

impl Relative {
    /// The known claim holds for all inputs, so any pairing of inputs is sound. This one is by name.
    pub fn new(claim: &Claim, known: &Claim) -> Option<Self> {
        let mut inputs = claim.inputs.clone();
        let mut places: Vec<usize> = Vec::new();
        for input in &known.inputs {
            let is_twin = |&at: &usize| {
                inputs[at].name == input.name
                    && inputs[at].width == input.width
                    && !places.contains(&at)
            };
            let place = (0..inputs.len()).find(is_twin).unwrap_or(inputs.len());
            if place == inputs.len() {
                inputs.push(input.clone());
            }
            places.push(place);
        }
        let mut graph = Graph::default();
        let failure = known.program.only(&[known.broken()]);
        let placed = graph.splice(&failure.nodes, |graph, node| {
            (node.prim == Prim::Input)
                .then(|| graph.leaf(Prim::Input, places[node.value as usize] as u64, node.width))
        });
        let holds = graph.op(Prim::Not, &[placed[failure.outputs[0] as usize]]);
        let first_own = graph.nodes().len();
        let own = claim.program.only(&[claim.premise(), claim.broken()]);
        let placed = graph.splice(&own.nodes, |_, _| None);
        let [premise, broken] = [0, 1].map(|at| placed[own.outputs[at] as usize]);
        let outputs = vec![premise, graph.op(Prim::And, &[broken, holds])];
        let program = Program { nodes: graph.nodes().to_vec(), outputs };
        let claim = Claim { inputs, program, checks: Vec::new(), ..claim.clone() };
        (!graph.overflowed()).then_some(Self { claim, first_own })
    }

    /// A program that is true just where the claim is broken, with equal nodes merged.
    /// `can_be_true` asks a solver about a program, and gives `None` for a time-out.
    pub fn merged(
        &self,
        mut can_be_true: impl FnMut(&Program) -> io::Result<Option<bool>>,
    ) -> io::Result<Program> {
        let nodes = &self.claim.program.nodes;
        let prints = self.prints();
        let mut twins = FxHashMap::default();
        for (id, print) in prints[..self.first_own].iter().enumerate().rev() {
            twins.extend(print.map(|print| (print, id as NodeId)));
        }
        // Pairs need only be equal under the premise, so it keeps its own nodes as they were.
        let mut graph = Graph::default();
        let mut placed = graph.splice(nodes, |_, _| None);
        let premise = placed[self.claim.premise() as usize];
        let mut wasted = 0;
        for (index, &(mut node)) in nodes.iter().enumerate().skip(self.first_own) {
            node.args[..node.prim.arity()].iter_mut().for_each(|arg| *arg = placed[*arg as usize]);
            let own = graph.add(node);
            placed[index] = own;
            let twin = prints[index].and_then(|print| twins.get(&print));
            let (Some(&twin), true) = (twin, usize::from(own) >= self.first_own) else { continue };
            let same = graph.op(Prim::Eq, &[own, twin]);
            let differ = graph.op(Prim::Not, &[same]);
            let matters = graph.op(Prim::And, &[premise, differ]);
            for question in [difference(&graph, own, twin), graph.program(&[matters])] {
                if wasted < PATIENCE && placed[index] != twin {
                    match can_be_true(&question)? {
                        Some(false) => placed[index] = twin,
                        Some(true) => wasted += 1,
                        None => wasted += TIME_OUT_COST,
                    }
                }
            }
        }
        let broken = graph.op(Prim::And, &[premise, placed[self.claim.broken() as usize]]);
        Ok(if graph.overflowed() {
            self.claim.program.only(&[self.claim.broken()])
        } else {
            graph.program(&[broken])
        })
    }

    /// For each node that varies under the premise, a hash of its width and its sampled values.
    fn prints(&self) -> Vec<Option<u64>> {
        let nodes = &self.claim.program.nodes;
        let mut generator = Generator::new(&self.claim);
        let mut values = vec![0; nodes.len()];
        let mut seen = vec![(FxHasher::default(), u64::MAX, 0); nodes.len()];
        for _ in 0..SAMPLES {
            if generator.next_case().is_some() {
                evaluate(nodes, &generator.inputs, &Machine::default(), &mut values);
                for ((hasher, least, most), &value) in seen.iter_mut().zip(&values) {
                    (value, value >> 32).hash(hasher);
                    (*least, *most) = (value.min(*least), value.max(*most));
                }
            }
        }
        let print = |((hasher, least, most), node): (&(FxHasher, u64, u64), &Node)| {
            (least < most).then(|| hasher.finish() << 8 | u64::from(node.width))
        };
        seen.iter().zip(nodes).map(print).collect()
    }
}

/// Whether two nodes differ, with an unknown in place of each node on which both depend.
fn difference(graph: &Graph, a: NodeId, b: NodeId) -> Program {
    let nodes = &graph.nodes()[..=usize::from(a.max(b))];
    let mut readers = vec![0u8; nodes.len()];
    readers[a as usize] |= 1;
    readers[b as usize] |= 2;
    for (index, node) in nodes.iter().enumerate().rev() {
        node.operands().iter().for_each(|&id| readers[id as usize] |= readers[index]);
    }
    let mut cut = Graph::default();
    let mut placed: Vec<NodeId> = Vec::new();
    for (index, &(mut node)) in nodes.iter().enumerate() {
        node.args[..node.prim.arity()].iter_mut().for_each(|arg| *arg = placed[*arg as usize]);
        let is_unknown =
            node.prim == Prim::Input || (readers[index] == 3 && node.prim != Prim::Const);
        placed.push(if is_unknown {
            cut.leaf(Prim::Input, index as u64, node.width)
        } else {
            cut.add(node)
        });
    }
    let same = cut.op(Prim::Eq, &[placed[a as usize], placed[b as usize]]);
    let differ = cut.op(Prim::Not, &[same]);
    cut.program(&[differ])
}
