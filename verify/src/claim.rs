//! What a rule asserts, as one bit-vector program that tests and proofs share.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use egisel_isa::{Feature, Target};
use egisel_rule_lang::Span;
use egisel_rule_lang::expr::{Machine, NodeId, Prim, Program};

use crate::model::Question;

/// For all inputs on which the premise holds, every check holds.
#[derive(Clone, Debug)]
pub struct Claim {
    pub target: Target,
    pub question: Question,
    pub inputs: Vec<Input>,
    /// The outputs are the premise, whether the claim is broken, and then three for each check:
    /// whether it holds, and the two values that it compares.
    pub program: Program,
    pub checks: Vec<Check>,
    /// What may stand in the way of a proof.
    pub caveat: Option<Caveat>,
    /// What a proof of it would leave open.
    pub assumption: Option<Assumption>,
}

/// What a rule rests on that no proof covers, from the safest to the least safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assumption {
    /// The code asks a unit for the work that a built-in operator names.
    Request,
    /// The rule is an approximation that is bounded only on the inputs of its `:where`.
    Domain,
    /// A value that the rule names is no signalling NaN, though another rule may let one through.
    Quiet,
    /// A user's file says what the IR means by an operator.
    Declared,
}

impl Assumption {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Request => "it makes the right request, and the unit's work is not modelled",
            Self::Domain => {
                "the IR allows an approximation, whose error is bounded only under `:where`"
            }
            Self::Quiet => "it takes arithmetic to quiet a NaN, which other rules need not keep",
            Self::Declared => {
                "it rests on a declared meaning, which nothing can check against the IR"
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caveat {
    /// The pattern has an operator with no meaning, so only operands and fields are checked.
    Opaque,
    /// The rule states a tolerance.
    Approximate,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub width: u8,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A variable of the rule, or part of one.
    Variable,
    /// A float mode bit, inverted, so that shrinking leads to the usual mode.
    ModeOff,
    /// Anything else that the rule cannot control.
    Surroundings,
}

#[derive(Clone, Debug)]
pub struct Check {
    /// What is wrong if the check fails.
    pub failure: String,
    pub span: Option<Span>,
    /// What to call the two values; an empty name hides one.
    pub names: [&'static str; 2],
}

impl Claim {
    pub fn premise(&self) -> NodeId {
        self.program.outputs[0]
    }

    /// True where the premise holds and some check does not.
    pub fn broken(&self) -> NodeId {
        self.program.outputs[1]
    }

    /// The names and widths of the rule's variables, in order of name.
    pub fn variables(&self) -> impl Iterator<Item = (&str, u8)> {
        let variables = self.inputs.iter().filter(|input| input.role == Role::Variable);
        let sorted: BTreeSet<_> = variables.map(|it| (it.name.as_str(), it.width)).collect();
        sorted.into_iter()
    }

    pub fn is_broken_by(&self, inputs: &[u64]) -> bool {
        self.program.run(inputs, &Machine::default())[1] != 0
    }
}

/// The processor's name, and the `--mattr` that makes it this target.
pub fn describe_target(target: &Target) -> String {
    let stock = Target::all().iter().find(|stock| stock.name == target.name).unwrap_or(target);
    let changed = Feature::ALL.iter().filter(|&&it| stock.has(it) != target.has(it));
    let signed =
        changed.map(|&it| format!("{}{}", if target.has(it) { '+' } else { '-' }, it.name()));
    match signed.collect::<Vec<_>>().join(",") {
        list if list.is_empty() => target.name.to_owned(),
        list => format!("{} with {list}", target.name),
    }
}

/// A hash of what a claim says, whatever the order of its nodes and of commutative operands.
pub fn fingerprint(claim: &Claim) -> u64 {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let mut hashes: Vec<u64> = Vec::new();
    for node in &claim.program.nodes {
        let mut operands: Vec<_> = node.operands().iter().map(|&id| hashes[id as usize]).collect();
        if node.prim.is_commutative() || node.prim == Prim::Fma {
            operands[..2].sort_unstable();
        }
        hashes.push(match node.prim {
            Prim::Input => hasher.hash_one((&claim.inputs[node.value as usize].name, node.width)),
            prim => hasher.hash_one((prim, node.width, node.value, operands)),
        });
    }
    hashes[claim.broken() as usize]
}

pub(super) enum Decision {
    Proved,
    Broken(Vec<u64>),
    /// The solver ran out of time or crashed, or the claim turns on a function that it does not know.
    Undecided,
}
