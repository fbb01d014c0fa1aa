//! Builds a rule's [`Claim`] from the meanings of its operators and instructions.
//!
//! Some operations have several right results. The left side is read for the set that it allows,
//! and the right side as an adversary would run it: each open choice is an input of the claim.

mod approximation;
mod dpp;
mod floats;
mod image;
mod instruction;
mod memory;
mod nan;
mod operation;
mod poison;
mod rearrange;
mod request;
mod shuffle;
mod wide;

use egisel_isa::{Feature, Features, Field, Opcode, Property, Target};
use egisel_rule_lang::expr::{Graph, MODE_BITS, Node, NodeId, Prim, float};
use egisel_rule_lang::{
    Diagnostic, Expr, Kind, OpId, Rule, RuleId, RuleSet, Span, Term, TermId, Trait,
};
use rustc_hash::FxHashMap;

use crate::claim::{Assumption, Caveat, Check, Claim, Input, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    /// Does the right side keep the IR's promise, whatever the errors of its instructions?
    Promised,
    /// Is its own error what `:within` says, if its instructions have none?
    Stated,
    /// May this operator's first arguments change places?
    Commutes(OpId),
}

/// What modelling a rule has asked about a target.
#[derive(Default)]
pub struct Consulted {
    pub features: Features,
    opcodes: Vec<Opcode>,
    fields: Vec<(Opcode, Field)>,
}

impl Consulted {
    /// Whether two targets give the same answers.
    pub fn is_alike(&self, a: &Target, b: &Target) -> bool {
        self.features.iter().all(|it| a.has(it) == b.has(it))
            && self.opcodes.iter().all(|&it| a.supports(it) == b.supports(it))
            && self.fields.iter().all(|&(it, field)| field.range(it, a) == field.range(it, b))
            && Property::ALL.iter().all(|&it| a.property(it) == b.property(it))
    }
}

/// The claim on one target, if the rule can fire there. `consulted` gains what decides it.
pub fn claim(
    set: &RuleSet,
    id: RuleId,
    target: &Target,
    question: Question,
    consulted: &mut Consulted,
) -> Result<Option<Claim>, Diagnostic> {
    let rule = set.rule(id);
    let mut graph = Graph::default();
    let truth = graph.constant(1, 1);
    let mut model = Model {
        set,
        rule,
        target,
        question,
        variables: set.variables(id).collect(),
        graph,
        consulted,
        inputs: Vec::new(),
        slots: vec![None; rule.slots.into()],
        reading: Reading::Ideal,
        guesses_mode: false,
        terms: FxHashMap::default(),
        results: FxHashMap::default(),
        unknowns: FxHashMap::default(),
        nans: nan::Nans::default(),
        errors: Vec::new(),
        premise: truth,
        checks: Vec::new(),
        memory: memory::Accesses::default(),
        requests: Vec::new(),
        moves: Vec::new(),
        uniform: Vec::new(),
        named: Vec::new(),
        assumption: None,
        opaque: false,
        refusal: None,
    };
    let claim = match question {
        Question::Commutes(op) => model.commutation(op),
        _ => model.build(),
    };
    model.refusal.map_or(Ok(claim), Err)
}

/// A value of any width, as parts of at most 64 bits, lowest first.
type Wide = Vec<NodeId>;

/// Which of its right results a term gives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reading {
    /// The one that its meaning states.
    Ideal,
    /// Any.
    Actual,
    /// That of the other side, where that has the same operation, and else the ideal one.
    Shared,
}

/// Identifies an input that several places must share.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Unknown {
    Leaf(Prim, u64),
    /// What a register holds beside this value.
    Beside(NodeId, u16),
    Opaque(OpId, Vec<Wide>, u16),
    /// One of the choices that this value leaves open.
    Choice(NodeId, &'static str),
    Named(&'static str),
}

struct Model<'a> {
    set: &'a RuleSet,
    rule: Rule<'a>,
    target: &'a Target,
    question: Question,
    variables: Vec<&'a str>,
    graph: Graph,
    consulted: &'a mut Consulted,
    inputs: Vec<Input>,
    slots: Vec<Option<Wide>>,
    reading: Reading,
    /// Whether the mode is read as the compiler takes it to be.
    guesses_mode: bool,
    terms: FxHashMap<(TermId, Reading), Wide>,
    /// Every result of each instruction and effect, which happens once however it is read.
    results: FxHashMap<TermId, Vec<Wide>>,
    unknowns: FxHashMap<Unknown, NodeId>,
    nans: nan::Nans,
    /// Each approximated function with its argument, and the choice of its error there.
    errors: Vec<(Prim, NodeId, NodeId)>,
    premise: NodeId,
    checks: Vec<(Check, [NodeId; 3])>,
    memory: memory::Accesses,
    requests: Vec<request::Asked<'a>>,
    moves: Vec<dpp::Move>,
    /// Values that the left side promises to be the same in every lane.
    uniform: Vec<Wide>,
    /// The pattern's terms beneath a name. They are computed whatever the rule does.
    named: Vec<TermId>,
    assumption: Option<Assumption>,
    opaque: bool,
    /// A fault that needs no counterexample.
    refusal: Option<Diagnostic>,
}

impl Model<'_> {
    fn build(&mut self) -> Option<Claim> {
        let (set, rule) = (self.set, self.rule);
        let left_terms = set.subterms(rule.pattern);
        let is_name =
            |&&term: &&TermId| term != rule.pattern && matches!(set.term(term), Term::As(..));
        self.named =
            left_terms.iter().filter(is_name).flat_map(|&term| set.subterms(term)).collect();
        let left = self.value(rule.pattern);
        if let Some(guard) = rule.guard {
            let holds = self.over_slots(guard);
            self.assume(holds);
        }
        for &condition in rule.given {
            let holds = self.narrow_value(condition);
            self.assume(holds);
        }
        // Outside its domain a rule must still keep a promise, if the IR makes one.
        if let Some(domain) =
            rule.domain.filter(|_| self.question == Question::Stated || self.is_approximate())
        {
            let holds = self.over_slots(domain);
            self.assume(holds);
            self.assumption = self.is_approximate().then_some(Assumption::Domain);
        }
        if self.graph.as_constant(self.premise) == Some(0) || !self.target_has_instructions() {
            return None;
        }
        let left_poison = self.poison(rule.pattern);
        // An effect must happen rightly even if its data is poison, which excuses only that data.
        let has_effect =
            left_terms.iter().any(|&term| self.is_effect(term) && !self.named.contains(&term));
        let mut excuse = self.graph.constant(0, 1);
        if has_effect && !self.is_effect(rule.pattern) {
            excuse = left_poison;
        } else if !has_effect && rule.kind != Kind::Equal {
            let sound = self.not(left_poison);
            self.assume(sound);
        }
        self.start_right_side();
        let right = self.value(rule.result);
        if !self.opaque {
            let right_poison = self.poison(rule.result);
            self.require_implied(
                right_poison,
                left_poison,
                "the right side may be poison or undefined where the left is not",
            );
            self.require_flags_allowed();
            self.compare_accesses();
            self.require_requests_made();
            self.compare_values(&left, &right, excuse);
            if rule.kind == Kind::Equal && set.operation(rule.result).is_some() {
                self.require_implied(
                    left_poison,
                    right_poison,
                    "the left side may be undefined where the right is not",
                );
                self.compare_backwards();
            }
        }
        if self.graph.overflowed() {
            self.refuse("it is too large to verify".to_owned());
        }
        Some(self.finish())
    }

    fn is_left(&self, term: TermId) -> bool {
        term <= self.rule.pattern
    }

    fn is_effect(&self, term: TermId) -> bool {
        self.set.operation(term).is_some_and(|(op, ..)| self.set.operator(op).is(Trait::Effect))
    }

    fn rest_on(&mut self, assumption: Assumption) {
        self.assumption = self.assumption.max(Some(assumption));
    }

    fn read_as<T>(&mut self, reading: Reading, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.reading, reading);
        let result = read(self);
        self.reading = outer;
        result
    }

    fn finish(&mut self) -> Claim {
        let (checks, nodes): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.checks).into_iter().unzip();
        let all = self.all(nodes.iter().map(|[holds, ..]| *holds));
        let fails = self.not(all);
        let mut outputs = vec![self.premise, self.op(Prim::And, [self.premise, fails])];
        outputs.extend(nodes.concat());
        let approximate = self.rule.within.map(|_| Caveat::Approximate);
        Claim {
            target: self.target.clone(),
            question: self.question,
            inputs: std::mem::take(&mut self.inputs),
            program: self.graph.program(&outputs),
            checks,
            caveat: if self.opaque { Some(Caveat::Opaque) } else { approximate },
            assumption: self.assumption,
        }
    }

    fn target_has_instructions(&mut self) -> bool {
        self.set.subterms(self.rule.result).into_iter().all(|term| match self.set.term(term) {
            Term::Inst { opcode, .. } => {
                let opcode = Opcode::from_index(opcode.into());
                // Turning such a feature off only stops the rule, which needs no check of its own.
                let missing = opcode.def().needs.iter().filter(|&it| !self.target.has(it));
                missing.for_each(|feature| self.consulted.features.set(feature, true));
                self.consulted.opcodes.push(opcode);
                self.target.supports(opcode)
            }
            _ => true,
        })
    }

    fn compare_values(&mut self, left: &Wide, right: &Wide, excuse: NodeId) {
        let (root, bits) = (self.rule.pattern, self.set.bits(self.rule.pattern));
        let right =
            if bits == 1 { vec![self.truth_value(right)] } else { self.widened(right, bits) };
        if bits > 64 {
            let left = self.read_as(Reading::Shared, |model| model.value(root));
            return self.require_same([&left, &right], bits, excuse, "the two sides differ");
        }
        if bits > 0 {
            let pair = [left, &right].map(|side| self.slice(side, 0, bits as u8));
            let (holds, shown) = self.acceptable(root, pair[1]);
            let holds = self.op(Prim::Or, [holds, excuse]);
            self.check(
                holds,
                self.difference(),
                None,
                ["left side", "right side"],
                [pair[0], shown],
            );
        }
    }

    /// The sides of an `equal` rule share a class, so the left may also be computed for the right.
    fn compare_backwards(&mut self) {
        let (left, right) = (self.rule.pattern, self.rule.result);
        if self.set.bits(left) > 64 || !self.has_open_results() {
            return;
        }
        self.turn_round();
        let actual = self.narrow_value(left);
        let (holds, shown) = self.acceptable(right, actual);
        let ideal = self.read_as(Reading::Ideal, |model| model.narrow_value(right));
        let failure = "the left side may give a result that the right may not, so this can only be a `refine` rule";
        self.check(holds, failure, None, ["left side", "right side"], [shown, ideal]);
    }

    /// Compares word by word. The bits that the left side leaves open may differ.
    fn require_same(&mut self, sides: [&Wide; 2], bits: u16, excuse: NodeId, failure: &str) {
        let right: Wide = sides[1].iter().map(|&part| self.settled(part)).collect();
        let step = if bits <= 64 { 64 } else { 32 };
        for low in (0..bits).step_by(step.into()) {
            let width = (bits - low).min(step) as u8;
            let pair = [sides[0], &right].map(|side| self.slice(side, low, width));
            let same = self.same_but_for_open_bits(pair[0], pair[1]);
            let holds = self.op(Prim::Or, [same, excuse]);
            let place = if bits > step { format!(" in word {}", low / 32) } else { String::new() };
            self.check(
                holds,
                &format!("{failure}{place}"),
                None,
                ["left side", "right side"],
                pair,
            );
        }
    }

    fn value(&mut self, term: TermId) -> Wide {
        if let Some(value) = self.terms.get(&(term, self.reading)) {
            return value.clone();
        }
        let bits = self.set.bits(term);
        let value = match self.set.term(term) {
            Term::Var(slot) | Term::Const(slot) => self.slot(slot, bits),
            Term::Literal(value) => vec![self.graph.constant(value, bits as u8)],
            Term::Computed(expr) => vec![self.computed(expr)],
            Term::As(slot, inner) => {
                if self.slots[slot as usize].is_none() {
                    self.slots[slot as usize] =
                        Some(self.read_as(Reading::Actual, |model| model.value(inner)));
                }
                self.value(inner)
            }
            Term::Op { op, flags, args } => self.operation(term, op, flags, args),
            Term::Inst { opcode, operands, modifiers } => {
                let results =
                    self.instruction(Opcode::from_index(opcode.into()), operands, modifiers);
                self.results.entry(term).or_insert(results).first().cloned().unwrap_or_default()
            }
            Term::Result(index, instruction) => {
                self.value(instruction);
                self.results[&instruction][index as usize].clone()
            }
            Term::Join(parts) => parts.iter().flat_map(|&part| self.registers(part)).collect(),
            Term::Word(index, whole) => {
                let whole = self.registers(whole);
                vec![self.slice(&whole, 32 * u16::from(index), 32)]
            }
            Term::Modified { slot, neg, abs } => {
                let value = self.slot(slot, bits);
                let value = self.slice(&value, 0, bits as u8);
                let value = if abs { self.op(Prim::FAbs, [value]) } else { value };
                vec![if neg { self.op(Prim::FNeg, [value]) } else { value }]
            }
            Term::Off => Vec::new(),
            Term::Exec => vec![self.exec()],
        };
        self.terms.insert((term, self.reading), value.clone());
        value
    }

    fn slot(&mut self, slot: u8, bits: u16) -> Wide {
        if self.slots[slot as usize].is_none() {
            self.slots[slot as usize] =
                Some(self.fresh(self.variables[slot as usize], bits, Role::Variable));
        }
        self.slots[slot as usize].clone().unwrap_or_default()
    }

    /// Evaluates a guard.
    fn over_slots(&mut self, expr: Expr) -> NodeId {
        let slots: Wide =
            self.slots.clone().into_iter().flatten().map(|it| self.low_part(&it)).collect();
        let nodes = self.set.nodes(expr);
        let placed = self
            .splice_nodes(nodes, false, |model, index| model.operand(slots[index], nodes, index));
        placed[placed.len() - 1]
    }

    /// A computed constant. Under a dynamic mode, the compiler's idea of the mode may be wrong.
    fn computed(&mut self, expr: Expr) -> NodeId {
        if !self.set.nodes(expr).iter().any(|node| node.prim == Prim::Mode && node.value < 8) {
            return self.over_slots(expr);
        }
        self.guesses_mode = true;
        // A guard holds only if it does for every setting that the caller may make.
        if let Some(guard) = self.rule.guard {
            let holds = self.over_slots(guard);
            self.assume(holds);
        }
        let value = self.over_slots(expr);
        self.guesses_mode = false;
        value
    }

    fn splice(&mut self, expr: Expr, inputs: &[NodeId]) -> NodeId {
        let placed = self.splice_nodes(self.set.nodes(expr), false, |_, index| inputs[index]);
        placed[placed.len() - 1]
    }

    /// With `approximates`, the functions among `nodes` have the errors of the hardware's.
    fn splice_nodes(
        &mut self,
        nodes: &[Node],
        approximates: bool,
        mut input: impl FnMut(&mut Self, usize) -> NodeId,
    ) -> Vec<NodeId> {
        let mut placed: Vec<NodeId> = Vec::with_capacity(nodes.len());
        for &(mut node) in nodes {
            node.args[..node.prim.arity()].iter_mut().for_each(|arg| *arg = placed[*arg as usize]);
            let index = node.value as usize;
            let id = match node.prim {
                Prim::Input => input(self, index),
                Prim::Feature => {
                    let has = self.has(Feature::ALL[index]);
                    self.graph.constant(has.into(), 1)
                }
                Prim::Target => self
                    .graph
                    .constant(self.target.property(Property::ALL[index]) as u64, node.width),
                Prim::Mode if self.guesses_mode && node.value < 8 => {
                    let (is_dynamic, real) = (self.mode(8 + node.value / 2), self.mode(node.value));
                    let is_wrong = self.unknown(
                        Unknown::Leaf(Prim::Const, node.value),
                        "the caller sets another mode",
                        1,
                    );
                    let differs = self.op(Prim::And, [is_dynamic, is_wrong]);
                    self.op(Prim::Xor, [real, differs])
                }
                Prim::Mode => self.mode(node.value),
                Prim::Uniform | Prim::Constant | Prim::SingleUse => {
                    let name =
                        format!("{:?} {}", node.prim, self.variables.get(index).unwrap_or(&"?"));
                    self.unknown(Unknown::Leaf(node.prim, node.value), &name.to_lowercase(), 1)
                }
                _ if approximates => self.approximated(node),
                _ => self.graph.add(node),
            };
            placed.push(id);
        }
        placed
    }

    fn mode(&mut self, bit: u64) -> NodeId {
        // A function keeps or flushes denormals in its operands and results alike.
        let bit = if bit < 8 { bit & !1 } else { bit };
        let name =
            MODE_BITS.iter().find(|&&(_, it)| u64::from(it) == bit).map_or("", |(name, _)| name);
        let off = self.unknown(Unknown::Leaf(Prim::Mode, bit), name, 1);
        let index = self.graph.nodes()[off as usize].value as usize;
        if let Some(input) = self.inputs.get_mut(index) {
            input.role = Role::ModeOff;
        }
        self.not(off)
    }

    fn has(&mut self, feature: Feature) -> bool {
        self.consulted.features.set(feature, true);
        self.target.has(feature)
    }

    fn input(&mut self, name: String, width: u8, role: Role) -> NodeId {
        self.inputs.push(Input { name, width, role });
        self.graph.leaf(Prim::Input, self.inputs.len() as u64 - 1, width)
    }

    fn fresh(&mut self, name: &str, bits: u16, role: Role) -> Wide {
        if (1..=64).contains(&bits) {
            return vec![self.input(name.to_owned(), bits as u8, role)];
        }
        let word = |low: u16| {
            self.input(format!("{name}, word {}", low / 32), (bits - low).min(32) as u8, role)
        };
        (0..bits).step_by(32).map(word).collect()
    }

    fn unknown(&mut self, key: Unknown, name: &str, width: u8) -> NodeId {
        if let Some(&id) = self.unknowns.get(&key) {
            return id;
        }
        let id = self.input(name.to_owned(), width, Role::Surroundings);
        self.unknowns.insert(key, id);
        id
    }

    /// One of the choices that `value` leaves open, or `None` where this reading makes none.
    fn choice(&mut self, value: NodeId, name: &'static str, width: u8) -> Option<NodeId> {
        let key = Unknown::Choice(value, name);
        match self.reading {
            Reading::Ideal => None,
            Reading::Actual => Some(self.unknown(key, name, width)),
            Reading::Shared => {
                self.unknowns.get(&key).copied().filter(|&it| self.graph.width(it) == width)
            }
        }
    }

    fn name_of(&self, id: NodeId) -> String {
        match self.graph.nodes()[id as usize] {
            Node { prim: Prim::Input, value, .. } => self.inputs[value as usize].name.clone(),
            Node { width, .. } => format!("a {width}-bit value"),
        }
    }

    fn op<const N: usize>(&mut self, prim: Prim, operands: [NodeId; N]) -> NodeId {
        self.graph.op(prim, &operands)
    }

    fn not(&mut self, value: NodeId) -> NodeId {
        self.op(Prim::Not, [value])
    }

    fn differs(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let same = self.op(Prim::Eq, [a, b]);
        self.not(same)
    }

    fn all(&mut self, conditions: impl IntoIterator<Item = NodeId>) -> NodeId {
        let truth = self.graph.constant(1, 1);
        conditions.into_iter().fold(truth, |all, next| self.op(Prim::And, [all, next]))
    }

    fn any(&mut self, conditions: impl IntoIterator<Item = NodeId>) -> NodeId {
        let falsehood = self.graph.constant(0, 1);
        conditions.into_iter().fold(falsehood, |any, next| self.op(Prim::Or, [any, next]))
    }

    fn is_float_width(&self, id: NodeId) -> bool {
        float::is_float_width(self.graph.width(id))
    }

    fn assume(&mut self, condition: NodeId) {
        self.premise = self.op(Prim::And, [self.premise, condition]);
    }

    fn check(
        &mut self,
        holds: NodeId,
        failure: &str,
        span: Option<Span>,
        names: [&'static str; 2],
        [a, b]: [NodeId; 2],
    ) {
        if self.graph.as_constant(holds) != Some(1) {
            self.checks.push((Check { failure: failure.to_owned(), span, names }, [holds, a, b]));
        }
    }

    fn require(&mut self, holds: NodeId, failure: &str) {
        self.check(holds, failure, None, [""; 2], [holds; 2]);
    }

    fn require_implied(&mut self, cause: NodeId, consequence: NodeId, failure: &str) {
        if cause != consequence {
            let absent = self.not(cause);
            let holds = self.op(Prim::Or, [absent, consequence]);
            self.require(holds, failure);
        }
    }

    fn refuse(&mut self, reason: String) {
        let message = format!("the rule `{}` cannot be used: {reason}", self.rule.name);
        self.refusal.get_or_insert(Diagnostic::new(self.rule.span, message));
    }
}
