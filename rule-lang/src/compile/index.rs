//! Lists each rule under the operator at its root, for whichever stages run it.

use crate::expr::{NodeId, Prim};
use crate::sieve::Need;
use crate::{Flags, Kind, OpId, Rule, RuleId, RuleSet, Term, TermId, Trait};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum List {
    Simplifiers,
    FlagReaders,
    Selection(Kind),
}

pub(super) fn by_root(set: &mut RuleSet) {
    let (mut entries, mut absorbed, mut traits) = (Vec::new(), Vec::new(), Vec::new());
    for id in set.rules() {
        let rule = set.rule(id);
        let (op, _, args) =
            set.operation(rule.pattern).expect("the parser requires an operator at the root");
        let is_equal = rule.kind == Kind::Equal;
        if rule.canonical || is_equal && !matches!(set.term(rule.result), Term::Op { .. }) {
            entries.push((op, List::Simplifiers, id));
        }
        if is_equal || !rule.canonical {
            let list = if set.reads_source_flags(&rule) {
                List::FlagReaders
            } else {
                List::Selection(rule.kind)
            };
            entries.push((op, list, id));
        }
        let modifies = matches!(set.term(rule.result), Term::Modified { .. });
        traits.extend(modifies.then_some((op, Trait::Modifies)));
        let is_free = rule.kind == Kind::Select
            && rule.guard.is_none()
            && args.iter().all(|&arg| matches!(set.term(arg), Term::Var(_)))
            && (rule.first_result_term.0..=rule.result.0).all(|term| {
                matches!(set.term(TermId(term)), Term::Var(_) | Term::Word(..) | Term::Join(_))
            });
        traits.extend(is_free.then_some((op, Trait::Free)));
        let nested = args.iter().filter(|&&arg| set.operation(arg).is_some());
        let beneath =
            nested.flat_map(|&arg| set.subterms(arg)).filter_map(|term| set.operation(term));
        absorbed.extend(beneath.map(|it| it.0).filter(|&op| set.operator(op).is(Trait::Effect)));
    }
    // An operator that only the middle end's rules compute may still reach selection.
    let mut selected: Vec<_> =
        entries.iter().filter(|it| it.1 > List::Selection(Kind::Equal)).map(|it| it.0).collect();
    selected.dedup();
    let is_lone =
        |it: &&(_, List, RuleId)| it.1 == List::Simplifiers && set.rule(it.2).kind == Kind::Refine;
    let lone = entries.iter().filter(is_lone).filter(|it| !selected.contains(&it.0));
    entries.extend(
        lone.map(|&(op, _, id)| (op, List::Selection(Kind::Refine), id)).collect::<Vec<_>>(),
    );
    traits.extend(
        set.operators().filter(|&op| sums_products(set, op)).map(|op| (op, Trait::SumsProducts)),
    );
    for (op, which) in absorbed.into_iter().map(|op| (op, Trait::Absorbed)).chain(traits) {
        set.operators.to_mut()[op.0 as usize].set(which);
    }
    entries.sort_by_key(|&(op, list, _)| (op, list));
    for group in entries.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let sieve = set.push_sieve(&group.iter().map(|&(_, _, id)| id).collect::<Vec<_>>());
        let row = &mut set.operators.to_mut()[group[0].0.0 as usize];
        *match group[0].1 {
            List::Simplifiers => &mut row.simplifiers,
            List::FlagReaders => &mut row.flag_readers,
            List::Selection(kind) => &mut row.rules[kind as usize],
        } = sieve;
    }
}

fn sums_products(set: &RuleSet, op: OpId) -> bool {
    let nodes = set.operator(op).meaning.map_or(&[][..], |meaning| set.nodes(meaning));
    let varies = |&arg: &NodeId| nodes[usize::from(arg)].prim != Prim::Const;
    let products =
        nodes.iter().filter(|it| it.prim == Prim::Mul && it.args[..2].iter().all(varies));
    nodes.len() <= 128 && products.count() > 1
}

fn need(set: &RuleSet, index: usize, term: TermId) -> Option<Need> {
    match set.term(term) {
        Term::Op { op, .. } => Some(Need::Operator(index, op)),
        Term::Literal(0) => Some(Need::Zero(index)),
        Term::Const(_) | Term::Literal(_) => Some(Need::Constant(index)),
        Term::As(_, inner) => need(set, index, inner),
        _ => None,
    }
}

impl RuleSet {
    pub(crate) fn needs(&self, rule: RuleId) -> Vec<Need> {
        let (_, flags, args) = self.operation(self.rule(rule).pattern).expect("it has been listed");
        let slot =
            |&term: &TermId| if let Term::Var(slot) = self.term(term) { Some(slot) } else { None };
        let slots: Vec<u8> = args.iter().filter_map(slot).collect();
        let repeats = (1..slots.len()).any(|index| slots[..index].contains(&slots[index]));
        ((0..u16::BITS).filter(|bit| flags.0 >> bit & 1 != 0).map(Need::Flag))
            .chain(repeats.then_some(Need::Repeats))
            .chain(args.iter().enumerate().filter_map(|(index, &arg)| need(self, index, arg)))
            .collect()
    }

    /// Whether a pattern asks for a flag that selection's graph drops: one of [`Flags::SPENT`], or
    /// any on an operation that only moves bits.
    pub fn reads_source_flags(&self, rule: &Rule) -> bool {
        let is_dropped = |term| {
            self.operation(term).is_some_and(|(op, flags, _)| {
                !flags.is_empty() && matches!(self.operator(op).name, "select" | "fneg")
            })
        };
        rule.flags.intersects(Flags::SPENT)
            || !rule.flags.is_empty() && self.subterms(rule.pattern).into_iter().any(is_dropped)
    }
}
