//! What a rule can do on one target, whatever it matches. It is worked out when first asked for.

use egisel_isa::{Format, Kind, Opcode, OperandDef, Target, Unit};
use egisel_rule_lang::expr::{self, Machine, Prim};
use egisel_rule_lang::{Expr, OpId, RuleId, RuleSet, Term, TermId, Trait};

use crate::cost;

/// For which values a rule is worth matching.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Nowhere,
    /// Its result is in scalar registers, where a divergent value can only be as a lane mask.
    Scalar,
    Anywhere,
}

#[derive(Clone, Copy)]
pub(crate) struct Role {
    pub place: Place,
    pub is_users: bool,
    /// The kind of register that its code leaves its value in, if an instruction decides that.
    pub result: Option<Kind>,
    /// A guess at the quarters of a cycle that it saves, beside one instruction for each operator.
    pub gain: i16,
    /// If its code is one vector instruction on variables and constants.
    pub simple: Option<Simple>,
}

#[derive(Clone, Copy)]
pub(crate) struct Simple {
    /// A bit for each variable that is an operand.
    pub reads: u16,
    pub least_cost: f32,
}

pub(crate) struct Roles<'a> {
    rules: &'a RuleSet,
    target: &'a Target,
    machine: Machine<'a>,
    /// By rule, its place in `known`, counted from 1. Few rules are ever asked about.
    places: Vec<u32>,
    known: Vec<Role>,
}

impl<'a> Roles<'a> {
    pub fn new(rules: &'a RuleSet, target: &'a Target, machine: Machine<'a>) -> Self {
        Roles {
            rules,
            target,
            machine,
            places: vec![0; rules.rule_count()],
            known: Vec::with_capacity(256),
        }
    }

    #[inline]
    pub fn of(&mut self, rule: RuleId) -> &Role {
        if self.places[rule.0 as usize] == 0 {
            self.known.push(self.work_out(rule));
            self.places[rule.0 as usize] = self.known.len() as u32;
        }
        &self.known[self.places[rule.0 as usize] as usize - 1]
    }

    #[inline(never)]
    fn work_out(&self, id: RuleId) -> Role {
        let (rules, rule) = (self.rules, self.rules.rule(id));
        let deciding = deciding_result(rules, rule.result);
        let mut place = match deciding {
            _ if rule.guard.is_some_and(|guard| self.target_denies(guard)) => Place::Nowhere,
            Some((Unit::Salu | Unit::Smem, _)) => Place::Scalar,
            _ => Place::Anywhere,
        };
        // A rule with a guard is for the special case.
        let mut gain = self.weight(rule.pattern) + if rule.guard.is_some() { 0.25 } else { 0.0 };
        for term in (rule.first_result_term.0..=rule.result.0).map(TermId) {
            match rules.term(term) {
                Term::Inst { opcode: index, .. } => {
                    let opcode = Opcode::from_index(index.into());
                    let cycles =
                        rules.cost(index).unwrap_or(self.target.cycles(opcode.def()).into());
                    gain -= cost::instruction(opcode.def(), cycles, 4);
                    place = if self.target.supports(opcode) { place } else { Place::Nowhere };
                }
                Term::Modified { .. } if term == rule.result => place = Place::Nowhere,
                Term::Op { op, .. } => gain -= self.usual_cost(op),
                _ => {}
            }
        }
        Role {
            place,
            is_users: rule.is_users,
            result: deciding.map(|it| it.1.kind),
            gain: (4.0 * gain) as i16,
            simple: self.simple(rule.result).filter(|_| !rule.is_users),
        }
    }

    fn simple(&self, result: TermId) -> Option<Simple> {
        let Term::Inst { opcode: index, operands, .. } = self.rules.term(result) else {
            return None;
        };
        let (def, mut reads) = (Opcode::from_index(index.into()).def(), 0);
        for &operand in operands {
            match self.rules.term(operand) {
                Term::Var(slot) => reads |= 1 << slot,
                Term::Literal(_) | Term::Computed(_) => {}
                _ => return None,
            }
        }
        let cycles = self.rules.cost(index).unwrap_or(self.target.cycles(def).into());
        let bytes =
            if matches!(def.format_on(self.target), Format::Vop3 | Format::Vop3p) { 8 } else { 4 };
        let is_vector = def.unit() == Unit::Valu && def.results.first()?.kind == Kind::Vgpr;
        is_vector.then(|| Simple { reads, least_cost: cost::instruction(def, cycles, bytes) })
    }

    /// Whether a guard asks only about the target, and is false.
    fn target_denies(&self, guard: Expr) -> bool {
        let nodes = self.rules.nodes(guard);
        let is_fixed = |node: &expr::Node| {
            node.prim.arity() > 0 || matches!(node.prim, Prim::Const | Prim::Feature | Prim::Target)
        };
        nodes.iter().all(is_fixed) && expr::value_of(nodes, &self.machine, |_| 0) == 0
    }

    fn usual_cost(&self, op: OpId) -> f32 {
        if self.rules.operator(op).is(Trait::Free) { 0.0 } else { cost::MOVE }
    }

    /// What a pattern would cost, operator by operator. A constant that it takes in is worth a little.
    fn weight(&self, term: TermId) -> f32 {
        match self.rules.term(term) {
            Term::As(_, inner) => self.weight(inner),
            Term::Op { op, args, .. } => {
                args.iter().fold(self.usual_cost(op), |sum, &it| sum + self.weight(it))
            }
            Term::Const(_) | Term::Literal(_) => 1.0,
            _ => 0.0,
        }
    }
}

/// The result of an instruction that a right side comes down to, if it does to one.
pub(crate) fn deciding_result(
    rules: &RuleSet,
    term: TermId,
) -> Option<(Unit, &'static OperandDef)> {
    let result = |opcode: u16, index: u8| {
        let def = Opcode::from_index(opcode.into()).def();
        def.results.get(usize::from(index)).map(|result| (def.unit(), result))
    };
    match rules.term(term) {
        Term::Inst { opcode, .. } => result(opcode, 0),
        Term::Result(index, inner) => match rules.term(inner) {
            Term::Inst { opcode, .. } => result(opcode, index),
            _ => None,
        },
        Term::Word(_, inner) => deciding_result(rules, inner),
        Term::Join(parts) => {
            let results = parts.iter().filter_map(|&part| deciding_result(rules, part));
            results.max_by_key(|(_, result)| result.kind == Kind::Vgpr)
        }
        _ => None,
    }
}
