//! Finds users' rules that are true, but cannot do what their author must have meant.

use std::collections::{BTreeMap, BTreeSet};

use egisel_rule_lang::expr::Prim;
use egisel_rule_lang::{
    Diagnostic, Flags, Kind, MAX_SLOTS, OpId, RuleId, RuleSet, Term, TermId, Trait,
};

/// How many missing widths a warning lists.
const MOST_LISTED: usize = 6;

pub fn warnings(built_in: &RuleSet, set: &RuleSet) -> Vec<Diagnostic> {
    let mut named: BTreeMap<&str, Vec<RuleId>> = BTreeMap::new();
    for id in set.rules().filter(|&id| set.rule(id).is_users) {
        named.entry(set.rule(id).name).or_default().push(id);
    }
    // What users' right sides make. No built-in rule makes what the IR cannot have.
    let terms = named.values().flatten().flat_map(|&id| set.subterms(set.rule(id).result));
    let made: Vec<_> =
        terms.filter_map(|term| set.operation(term).map(|it| (it.0, it.1))).collect();
    let mut warnings = Vec::new();
    for (name, instances) in named {
        let span = set.rule(instances[0]).span;
        let obstacles: Option<Vec<_>> =
            instances.iter().map(|&id| obstacle(set, id, &made)).collect();
        if let Some(obstacles) = obstacles {
            warnings.push(Diagnostic::new(
                span,
                format!("the rule `{name}` can never fire: {}", obstacles[0]),
            ));
        }
        let roots = |set: &RuleSet, ids: &[RuleId]| -> BTreeSet<String> {
            ids.iter()
                .filter_map(|&id| Some(set.spelling(set.operation(set.rule(id).pattern)?.0)))
                .collect()
        };
        let replaced: Vec<_> =
            built_in.rules().filter(|&id| built_in.rule(id).name == name).collect();
        let lost: Vec<_> = roots(built_in, &replaced)
            .difference(&roots(set, &instances))
            .map(|it| format!("`{it}`"))
            .collect();
        if !lost.is_empty() {
            let more = lost
                .len()
                .checked_sub(MOST_LISTED + 1)
                .map_or(String::new(), |rest| format!(" and {} more", rest + 1));
            let list = lost[..lost.len().min(MOST_LISTED)].join(", ");
            let warning = Diagnostic::new(
                span,
                format!(
                    "the rule `{name}` replaces a built-in one, which also covers {list}{more}"
                ),
            );
            warnings.push(warning.with_help("give it a name of its own, or cover those too"));
        }
    }
    warnings.sort_by_key(|warning| warning.span);
    warnings
}

/// Why nothing can match a rule's pattern and guard.
fn obstacle(set: &RuleSet, id: RuleId, made: &[(OpId, Flags)]) -> Option<String> {
    let rule = set.rule(id);
    let terms = set.subterms(rule.pattern);
    let is_name = |&&term: &&TermId| term != rule.pattern && matches!(set.term(term), Term::As(..));
    let named: Vec<_> = terms.iter().filter(is_name).flat_map(|&term| set.subterms(term)).collect();
    let (mut effects, root) = (Vec::new(), set.operation(rule.pattern)?);
    for &term in &terms {
        let Term::Op { op, flags, args } = set.term(term) else { continue };
        let (operator, name) = (set.operator(op), set.operator(op).name);
        let is_constant =
            |&arg: &TermId| matches!(set.term(arg), Term::Const(_) | Term::Literal(_));
        if operator.meaning.is_some()
            && operator.other_meaning.is_none()
            && args.iter().all(is_constant)
        {
            return Some(format!("`{name}` of constants is folded before any rule sees it"));
        }
        let is_made = |flags| made.iter().any(|it| it.0 == op && it.1.contains(flags));
        if operator.is(Trait::Users) && !operator.is(Trait::Declared) && !is_made(Flags::NONE) {
            return Some(format!("neither the IR nor any rule makes `{name}`"));
        }
        if let Some(flag) =
            flags.without(possible_flags(set, op)).names().next().filter(|_| !is_made(flags))
        {
            return Some(format!("`{name}` never has the flag `:{flag}`"));
        }
        let is_root = args.as_ptr() == root.2.as_ptr();
        let removes = |&other: &RuleId| {
            let simplifier = set.rule(other);
            let leaves_no_node = set.operation(simplifier.result).is_none()
                || rule.kind != Kind::Equal && simplifier.kind == Kind::Refine;
            other != id
                && (other < id || !is_root)
                && simplifier.guard.is_none()
                && leaves_no_node
                && covers(set, simplifier.pattern, term, &mut [None; MAX_SLOTS])
        };
        if let Some(other) = set
            .simplifiers_for(op)
            .rules()
            .find(removes)
            .filter(|_| operator.other_meaning.is_none())
        {
            return Some(format!("`{}` always rewrites that `{name}` first", set.rule(other).name));
        }
        if operator.is(Trait::Effect) && !named.contains(&term) {
            let writes = operator.accesses.iter().any(|access| !set.nodes(access.data).is_empty());
            effects.push((name, is_root, writes));
        }
    }
    let reads_flags = set.reads_source_flags(&rule);
    match effects[..] {
        [(name, ..), _, ..] => {
            return Some(format!("one rule does at most one effect; name the `{name}` with `as`"));
        }
        [(name, false, writes)]
            if writes || reads_flags || rule.canonical || rule.kind == Kind::Equal =>
        {
            return Some(format!(
                "this rule cannot take the place of the `{name}` beneath its root; name that with `as`"
            ));
        }
        _ => {}
    }
    let guard = rule.guard.map_or(&[][..], |guard| set.nodes(guard));
    let needs = |prim| conjuncts(guard).iter().any(|&index| guard[index].prim == prim);
    (rule.canonical
        && rule.kind == Kind::Refine
        && (needs(Prim::Uniform) || needs(Prim::SingleUse)))
    .then(|| "a `:canonical` rule runs before uniformity and uses are known".to_owned())
}

/// The nodes of a guard that must each be true.
fn conjuncts(guard: &[egisel_rule_lang::expr::Node]) -> Vec<usize> {
    let (mut found, mut next) = (Vec::from_iter(guard.len().checked_sub(1)), 0);
    while let Some(&index) = found.get(next) {
        let parts = guard[index]
            .operands()
            .iter()
            .map(|&it| usize::from(it))
            .filter(|_| guard[index].prim == Prim::And);
        found.extend(parts.filter(|it| !found.contains(it)).collect::<Vec<_>>());
        next += 1;
    }
    found
}

/// The flags that the IR can give an operator.
fn possible_flags(set: &RuleSet, op: OpId) -> Flags {
    let (operator, wraps) = (set.operator(op), Flags::NSW | Flags::NUW);
    let fast_math = Flags(u16::MAX).without(Flags::POISON);
    let nodes = operator.meaning.map_or(&[][..], |meaning| set.nodes(meaning));
    match operator.name {
        "add" => wraps | Flags::INBOUNDS,
        "sub" | "mul" | "shl" | "trunc" => wraps,
        "udiv" | "sdiv" | "lshr" | "ashr" => Flags::EXACT,
        "or" => Flags::DISJOINT,
        "zext" | "uitofp" => Flags::NNEG | fast_math,
        "ctlz" | "cttz" => Flags::ZERO_POISON,
        "select" | "sitofp" => fast_math,
        _ if nodes.is_empty() || nodes.iter().any(|node| node.prim.reads_float()) => fast_math,
        _ => Flags::NONE,
    }
}

/// Whether the pattern `general` matches all that `special` does.
fn covers(
    set: &RuleSet,
    general: TermId,
    special: TermId,
    bound: &mut [Option<TermId>; MAX_SLOTS],
) -> bool {
    match (set.term(general), set.term(special)) {
        (Term::As(..), _) => false,
        (_, Term::As(_, inner)) => covers(set, general, inner, bound),
        (Term::Var(slot), _) | (Term::Const(slot), Term::Const(_) | Term::Literal(_)) => {
            let earlier = *bound[usize::from(slot)].get_or_insert(special);
            earlier == special
                || matches!((set.term(earlier), set.term(special)), (Term::Var(a), Term::Var(b)) if a == b)
        }
        (Term::Literal(a), Term::Literal(b)) => a == b,
        (Term::Op { op, flags, args }, Term::Op { op: other, flags: given, args: operands })
            if op == other =>
        {
            let is_loose = given.intersects(Flags(u16::MAX).without(Flags::POISON));
            let orders = if set.operator(op).is(Trait::Commutative) { 0..2 } else { 0..1 };
            given.contains(flags)
                && !is_loose
                && orders.into_iter().any(|swap| {
                    let mut attempt = *bound;
                    let operand =
                        |index: usize| operands[if index < 2 { index ^ swap } else { index }];
                    let fits = args
                        .iter()
                        .enumerate()
                        .all(|(index, &arg)| covers(set, arg, operand(index), &mut attempt));
                    if fits {
                        *bound = attempt;
                    }
                    fits
                })
        }
        _ => false,
    }
}
