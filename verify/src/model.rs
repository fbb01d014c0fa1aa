//! Builds a rule's [`Claim`] from the meanings of its operators and instructions.

mod floats;
mod instruction;
mod memory;
mod poison;
mod request;

use egisel_isa::{Feature, Features, Opcode, Property, Target};
use egisel_rule_lang::expr::{Graph, MODE_BITS, Node, NodeId, Prim, float};
use egisel_rule_lang::{Diagnostic, Expr, Kind, OpId, Rule, RuleId, RuleSet, Span, Term, TermId};
use rustc_hash::FxHashMap;

use crate::claim::{Caveat, Check, Claim, Input, Role};

/// The claim on one target, if the rule can fire there, and the features on which that depends.
pub fn claim(
    set: &RuleSet,
    id: RuleId,
    target: &Target,
) -> (Result<Option<Claim>, Diagnostic>, Features) {
    let rule = set.rule(id);
    let mut graph = Graph::default();
    let truth = graph.constant(1, 1);
    let mut model = Model {
        set,
        rule,
        target,
        variables: set.variables(id).collect(),
        graph,
        features_read: Features::NONE,
        inputs: Vec::new(),
        slots: vec![None; rule.slots.into()],
        terms: FxHashMap::default(),
        results: FxHashMap::default(),
        unknowns: FxHashMap::default(),
        free_bits: FxHashMap::default(),
        premise: truth,
        checks: Vec::new(),
        memory: memory::Accesses::default(),
        request: None,
        uniform: Vec::new(),
        inexact_left: false,
        opaque: false,
        refusal: None,
    };
    let claim = model.build();
    (model.refusal.map_or(Ok(claim), Err), model.features_read)
}

/// A value of any width, as parts of at most 64 bits, lowest first.
type Wide = Vec<NodeId>;

/// Identifies an input that several places must share.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Unknown {
    Leaf(Prim, u64),
    /// What a register holds beside this value.
    Beside(NodeId, u16),
    Opaque(OpId, Vec<Wide>, u16),
    /// How far an inexact operator is from this value.
    Error(NodeId),
    Named(&'static str),
}

struct Model<'a> {
    set: &'a RuleSet,
    rule: Rule<'a>,
    target: &'a Target,
    variables: Vec<&'a str>,
    graph: Graph,
    features_read: Features,
    inputs: Vec<Input>,
    slots: Vec<Option<Wide>>,
    terms: FxHashMap<TermId, Wide>,
    /// Every result of each instruction.
    results: FxHashMap<TermId, Vec<Wide>>,
    unknowns: FxHashMap<Unknown, NodeId>,
    /// For a node of the left side, the mask of the bits that the IR leaves open.
    free_bits: FxHashMap<NodeId, NodeId>,
    premise: NodeId,
    checks: Vec<(Check, [NodeId; 3])>,
    memory: memory::Accesses,
    request: Option<request::Asked<'a>>,
    /// Values that the left side promises to be the same in every lane.
    uniform: Vec<Wide>,
    inexact_left: bool,
    opaque: bool,
    /// A fault that needs no counterexample.
    refusal: Option<Diagnostic>,
}

impl Model<'_> {
    fn build(&mut self) -> Option<Claim> {
        let rule = self.rule;
        let left = self.value(rule.pattern);
        for guard in [rule.guard, rule.domain].into_iter().flatten() {
            let holds = self.over_slots(guard);
            self.assume(holds);
        }
        if self.graph.as_constant(self.premise) == Some(0) || !self.target_has_instructions() {
            return None;
        }
        let left_poison = self.poison(rule.pattern);
        let left_sound = self.not(left_poison);
        if rule.kind != Kind::Equal {
            self.assume(left_sound);
        }
        // Terms have their children first, so this also puts effects in the order written.
        for term in self.right_terms() {
            self.value(term);
        }
        let right = self.value(rule.result);
        if !self.opaque {
            let right_poison = self.poison(rule.result);
            let worse = self.op(Prim::And, [right_poison, left_sound]);
            let holds = self.not(worse);
            self.require(holds, "the right side may be poison or undefined where the left is not");
            self.compare_accesses();
            self.require_request_made();
            self.compare_values(&left, &right);
        }
        if self.graph.overflowed() {
            self.refuse("it is too large to verify".to_owned());
        }
        Some(self.finish())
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
            inputs: std::mem::take(&mut self.inputs),
            program: self.graph.program(&outputs),
            checks,
            caveat: if self.opaque { Some(Caveat::Opaque) } else { approximate },
        }
    }

    fn right_terms(&self) -> impl Iterator<Item = TermId> + use<> {
        (self.rule.first_result_term.0..=self.rule.result.0).map(TermId)
    }

    fn target_has_instructions(&mut self) -> bool {
        self.right_terms().all(|term| match self.set.term(term) {
            Term::Inst { opcode, .. } => {
                let opcode = Opcode::from_index(opcode.into());
                // Turning such a feature off only stops the rule, which needs no check of its own.
                let missing = opcode.def().needs.iter().filter(|&it| !self.target.has(it));
                missing.for_each(|feature| self.features_read.set(feature, true));
                self.target.supports(opcode)
            }
            _ => true,
        })
    }

    fn compare_values(&mut self, left: &Wide, right: &Wide) {
        let bits = self.set.bits(self.rule.pattern);
        let right =
            if bits == 1 { vec![self.truth_value(right)] } else { self.widened(right, bits) };
        if bits > 64 {
            return self.require_same(left, &right, bits, "the two sides differ");
        }
        if bits > 0 {
            let (left, right) =
                (self.slice(left, 0, bits as u8), self.slice(&right, 0, bits as u8));
            let holds = self.acceptable(left, right);
            self.check(
                holds,
                "the two sides differ",
                None,
                ["left side", "right side"],
                [left, right],
            );
        }
    }

    fn require_same(&mut self, left: &Wide, right: &Wide, bits: u16, failure: &str) {
        for low in (0..bits).step_by(32) {
            let width = (bits - low).min(32) as u8;
            let pair = [self.slice(left, low, width), self.slice(right, low, width)];
            let holds = self.op(Prim::Eq, pair);
            let failure = format!("{failure} in word {}", low / 32);
            self.check(holds, &failure, None, ["left side", "right side"], pair);
        }
    }

    fn value(&mut self, term: TermId) -> Wide {
        if let Some(value) = self.terms.get(&term) {
            return value.clone();
        }
        let bits = self.set.bits(term);
        let value = match self.set.term(term) {
            Term::Var(slot) | Term::Const(slot) => self.slot(slot, bits),
            Term::Literal(value) => vec![self.graph.constant(value, bits as u8)],
            Term::Computed(expr) => vec![self.over_slots(expr)],
            Term::As(slot, inner) => {
                let value = self.value(inner);
                self.slots[slot as usize] = Some(value.clone());
                value
            }
            Term::Op { op, flags, args } => {
                let args: Vec<_> = args.iter().map(|&arg| self.value(arg)).collect();
                let value = self.operation(op, args, term);
                if term <= self.rule.pattern && value.len() == 1 {
                    self.note_freedom(op, flags, value[0]);
                }
                value
            }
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
        self.terms.insert(term, value.clone());
        value
    }

    fn slot(&mut self, slot: u8, bits: u16) -> Wide {
        if self.slots[slot as usize].is_none() {
            self.slots[slot as usize] =
                Some(self.fresh(self.variables[slot as usize], bits, Role::Variable));
        }
        self.slots[slot as usize].clone().unwrap_or_default()
    }

    fn operation(&mut self, op: OpId, args: Vec<Wide>, term: TermId) -> Wide {
        let operator = self.set.operator(op);
        if term <= self.rule.pattern {
            self.inexact_left |= operator.inexact;
            self.uniform.extend(operator.uniform.map(|index| args[index].clone()));
        }
        if let Some(meaning) = operator.meaning {
            let args: Vec<_> = args.iter().map(|arg| self.low_part(arg)).collect();
            let value = self.splice(meaning, &args);
            return vec![if operator.inexact { self.with_error(value) } else { value }];
        }
        if operator.polls {
            let condition = self.truth_value(&args[0]);
            return vec![self.ballot(condition, operator.bits as u8)];
        }
        if !operator.accesses.is_empty() {
            return self.operator_accesses(&operator, &args);
        }
        if operator.joins {
            return args.concat();
        }
        if let (Some(request), Kind::Select) = (self.set.request(op), self.rule.kind)
            && term == self.rule.pattern
        {
            return self.ask(request, &args, operator.bits);
        }
        self.opaque |=
            self.rule.kind == Kind::Select && term <= self.rule.pattern && !self.is_named(term);
        let part = |low: u16| {
            let width = (operator.bits - low).min(64) as u8;
            self.unknown(Unknown::Opaque(op, args.clone(), low), operator.name, width)
        };
        (0..operator.bits).step_by(64).map(part).collect()
    }

    /// Whether the pattern binds this term with `as`, so that the right side can use its value.
    fn is_named(&self, term: TermId) -> bool {
        term < self.rule.pattern
            && matches!(self.set.term(TermId(term.0 + 1)), Term::As(_, it) if it == term)
    }

    /// Evaluates a guard or a computed constant.
    fn over_slots(&mut self, expr: Expr) -> NodeId {
        let slots = self.slots.clone().into_iter().flatten();
        let inputs: Vec<_> = slots.map(|value| self.low_part(&value)).collect();
        self.splice(expr, &inputs)
    }

    fn splice(&mut self, expr: Expr, inputs: &[NodeId]) -> NodeId {
        let placed = self.splice_nodes(self.set.nodes(expr), |_, index| inputs[index]);
        placed[placed.len() - 1]
    }

    fn splice_nodes(
        &mut self,
        nodes: &[Node],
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
                Prim::Mode => self.mode(node.value),
                Prim::Uniform | Prim::Constant | Prim::SingleUse => {
                    let name =
                        format!("{:?} {}", node.prim, self.variables.get(index).unwrap_or(&"?"));
                    self.unknown(Unknown::Leaf(node.prim, node.value), &name.to_lowercase(), 1)
                }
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
        self.features_read.set(feature, true);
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

    fn width(&self, value: &Wide) -> u16 {
        value.iter().map(|&part| u16::from(self.graph.width(part))).sum()
    }

    /// `width` bits from bit `low` up. Those past the end are zero.
    fn slice(&mut self, value: &Wide, low: u16, width: u8) -> NodeId {
        let (mut start, end) = (0, low + u16::from(width));
        let mut joined = None;
        for &part in value {
            let part_end = start + u16::from(self.graph.width(part));
            let (from, to) = (low.max(start), end.min(part_end));
            if from < to {
                let piece = self.graph.extract(part, (from - start) as u8, (to - from) as u8);
                joined = Some(joined.map_or(piece, |below| self.graph.concat(piece, below)));
            }
            start = part_end;
        }
        let joined = joined.unwrap_or_else(|| self.graph.constant(0, width));
        self.graph.resize(joined, width)
    }

    /// As much of a value as an expression can see.
    fn low_part(&mut self, value: &Wide) -> NodeId {
        self.slice(value, 0, self.width(value).clamp(1, 64) as u8)
    }

    /// A term's value in whole registers.
    fn registers(&mut self, term: TermId) -> Wide {
        let value = self.value(term);
        self.widened(&value, self.width(&value).next_multiple_of(32))
    }

    /// Fills a value out to `bits` with whatever its register may hold.
    fn widened(&mut self, value: &Wide, bits: u16) -> Wide {
        let mut value = value.clone();
        while self.width(&value) < bits {
            let (have, top) = (self.width(&value), value.last().copied().unwrap_or(0));
            let name = format!("register above {}", self.name_of(top));
            value.push(self.unknown(Unknown::Beside(top, have), &name, (32 - have % 32) as u8));
        }
        value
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

    fn refuse(&mut self, reason: String) {
        let message = format!("the rule `{}` cannot be used: {reason}", self.rule.name);
        self.refusal.get_or_insert(Diagnostic::new(self.rule.span, message));
    }
}
