//! The other formulas that `contract`, `arcp`, `reassoc` and `:or` let stand for a term.

use egisel_rule_lang::expr::{NodeId, float};
use egisel_rule_lang::{Flags, OpId, TermId};

use super::{Model, Reading};

/// The flags that let operations combine with their neighbours.
const COMBINING: Flags = Flags::ARCP.union(Flags::CONTRACT).union(Flags::REASSOC);
/// More formulas than this for one term are left out, which can only refuse a true rule.
const MOST_FORMULAS: usize = 48;
/// The most operands of a sum or a product that are put in every order.
const MOST_OPERANDS: usize = 4;

impl Model<'_> {
    /// A right side may carry such a flag only where the left side has allowed as much.
    pub(super) fn require_flags_allowed(&mut self) {
        let set = self.set;
        let operations = |root| {
            set.subterms(root).into_iter().filter_map(|term| Some((term, set.operation(term)?)))
        };
        let root = set.operation(self.rule.pattern).map_or(Flags::NONE, |it| it.1);
        let floats = operations(self.rule.pattern)
            .filter(|(_, it)| self.computes_float(&set.operator(it.0)));
        let common = floats.fold(root, |common, (_, it)| common & it.1);
        for (term, (op, flags, _)) in operations(self.rule.result) {
            let mut allowed = if common.contains(Flags::REASSOC) { common } else { Flags::NONE };
            if term == self.rule.result || self.is_approximate() {
                allowed |= root;
            }
            if !flags.without(allowed).intersects(COMBINING) {
                continue;
            }
            let ideal =
                |model: &mut Self, term| model.read_as(Reading::Ideal, |model| model.value(term));
            for (other, (_, its_flags, _)) in
                operations(self.rule.pattern).filter(|(_, it)| it.0 == op)
            {
                if ideal(self, term) == ideal(self, other) {
                    allowed |= its_flags;
                }
            }
            if let Some(flag) = (flags.without(allowed) & COMBINING).names().next() {
                let name = set.operator(op).name;
                self.refuse(format!("its right side gives `{name}` the flag `:{flag}`, which the left side does not allow there"));
            }
        }
    }

    /// The values of a term under each formula, its own first.
    pub(super) fn rearrangements(&mut self, term: TermId) -> Vec<NodeId> {
        let mut all = vec![self.narrow_value(term)];
        let Some((op, flags, args)) = self.set.operation(term) else { return all };
        let operator = self.set.operator(op);
        if operator.meaning.is_none() {
            return all;
        }
        let mut choices: Vec<Vec<NodeId>> = vec![Vec::new()];
        for &arg in args {
            let values = self.rearrangements(arg);
            let longer = choices
                .iter()
                .flat_map(|before| values.iter().map(move |&it| [&before[..], &[it]].concat()));
            choices = longer.take(MOST_FORMULAS).collect();
        }
        let mut other = operator;
        (other.meaning, other.other_meaning) = (operator.other_meaning, None);
        for values in &choices {
            all.push(self.apply(&operator, flags, values, 0.0));
            all.extend(other.meaning.map(|_| self.apply(&other, flags, values, 0.0)));
            match operator.name {
                "fdiv" if flags.intersects(Flags::ARCP | Flags::AFN) => {
                    let width = operator.bits as u8;
                    let one = self.graph.constant(float::encode(1.0, width), width);
                    let reciprocal = self.apply(&operator, flags, &[one, values[1]], 0.0);
                    all.extend(self.sibling(op, "fmul", flags, &[values[0], reciprocal]));
                }
                "fadd" | "fsub" if flags.contains(Flags::CONTRACT) => {
                    all.extend([0, 1].into_iter().filter_map(|side| {
                        self.fused(op, flags, args[side], values[1 - side], side)
                    }));
                }
                _ => {}
            }
        }
        if flags.contains(Flags::REASSOC) {
            all.extend(self.reassociated(term, op, flags));
        }
        let mut seen = Vec::new();
        all.retain(|&it| {
            !seen.contains(&it) && {
                seen.push(it);
                true
            }
        });
        all.truncate(MOST_FORMULAS);
        all
    }

    /// The operator of this name that is as wide as `op`, applied to `args`.
    fn sibling(&mut self, op: OpId, name: &str, flags: Flags, args: &[NodeId]) -> Option<NodeId> {
        let bits = self.set.operator(op).bits;
        let sibling = self.set.find_operator(name, &vec![bits; args.len()], bits)?;
        Some(self.apply(&self.set.operator(sibling), flags, args, 0.0))
    }

    fn fused(
        &mut self,
        op: OpId,
        flags: Flags,
        product: TermId,
        addend: NodeId,
        side: usize,
    ) -> Option<NodeId> {
        let [a, b] = self.factors(product, Flags::CONTRACT)?;
        let mut operands = [a, b, addend];
        if self.set.operator(op).name == "fsub" {
            let negated = &mut operands[if side == 0 { 2 } else { 0 }];
            *negated = self.sibling(op, "fneg", Flags::NONE, &[*negated])?;
        }
        self.sibling(op, "fma", flags, &operands)
    }

    /// The factors of a product that has a flag, seen through negations and extensions.
    fn factors(&mut self, term: TermId, flag: Flags) -> Option<[NodeId; 2]> {
        let (op, flags, args) = self.set.operation(term)?;
        let operator = self.set.operator(op);
        let mut through = |inner, count: usize| {
            let mut factors = self.factors(inner, flag)?;
            factors[..count]
                .iter_mut()
                .for_each(|it| *it = self.apply(&operator, Flags::NONE, &[*it], 0.0));
            Some(factors)
        };
        match (operator.name, args) {
            ("fneg", &[inner]) => through(inner, 1),
            ("fpext", &[inner]) => through(inner, 2),
            ("fmul", &[a, b]) if flags.contains(flag) => {
                Some([self.narrow_value(a), self.narrow_value(b)])
            }
            _ => None,
        }
    }

    /// A sum or a product in every order, and with a factor taken out of a sum or into one.
    fn reassociated(&mut self, term: TermId, op: OpId, flags: Flags) -> Vec<NodeId> {
        let (name, args) =
            (self.set.operator(op).name, self.set.operation(term).map_or(&[][..], |it| it.2));
        let family: &[&str] = match name {
            "fadd" | "fsub" => &["fadd", "fsub"],
            "fmul" => &["fmul"],
            _ => return Vec::new(),
        };
        let mut operands = Vec::new();
        self.flatten(term, family, false, &mut operands);
        let mut all = if operands.len() <= MOST_OPERANDS {
            self.trees(op, family[0], flags, &operands)
        } else {
            Vec::new()
        };
        for (i, j) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            if let (true, Some(p), Some(q)) = (
                name != "fmul",
                self.factors(args[0], Flags::REASSOC),
                self.factors(args[1], Flags::REASSOC),
            ) && p[i] == q[j]
                && let Some(sum) = self.sibling(op, name, flags, &[p[1 - i], q[1 - j]])
            {
                all.extend(self.sibling(op, "fmul", flags, &[p[i], sum]));
            }
        }
        for (sum, factor) in
            [(args[0], args[1]), (args[1], args[0])].into_iter().filter(|_| name == "fmul")
        {
            let Some((inner, its_flags, &[a, b])) = self.set.operation(sum) else { continue };
            let inner = self.set.operator(inner).name;
            if matches!(inner, "fadd" | "fsub") && its_flags.contains(Flags::REASSOC) {
                let [a, b, factor] = [a, b, factor].map(|it| self.narrow_value(it));
                let products: Vec<_> = [a, b]
                    .into_iter()
                    .filter_map(|it| self.sibling(op, "fmul", flags, &[it, factor]))
                    .collect();
                all.extend(self.sibling(op, inner, flags, &products));
            }
        }
        all
    }

    /// Gathers the operands of nested operations of one family, each with whether it is subtracted.
    fn flatten(
        &mut self,
        term: TermId,
        family: &[&str],
        is_negated: bool,
        operands: &mut Vec<(NodeId, bool)>,
    ) {
        match self
            .set
            .operation(term)
            .map(|(op, flags, args)| (self.set.operator(op).name, flags, args))
        {
            Some((name, flags, &[a, b]))
                if family.contains(&name) && flags.contains(Flags::REASSOC) =>
            {
                self.flatten(a, family, is_negated, operands);
                self.flatten(b, family, is_negated != (name == "fsub"), operands);
            }
            _ => operands.push((self.narrow_value(term), is_negated)),
        }
    }

    fn trees(
        &mut self,
        op: OpId,
        name: &str,
        flags: Flags,
        operands: &[(NodeId, bool)],
    ) -> Vec<NodeId> {
        if let &[(value, is_negated)] = operands {
            return if is_negated {
                Vec::from_iter(self.sibling(op, "fneg", Flags::NONE, &[value]))
            } else {
                vec![value]
            };
        }
        let mut all = Vec::new();
        for split in 1..1usize << (operands.len() - 1) {
            let [first, second] = [0, 1].map(|side| {
                let taken =
                    operands.iter().enumerate().filter(|(index, _)| split >> index & 1 == side);
                let taken: Vec<_> = taken.map(|(_, &it)| it).collect();
                self.trees(op, name, flags, &taken)
            });
            for pair in first.iter().flat_map(|&a| second.iter().map(move |&b| [a, b])) {
                all.extend(self.sibling(op, name, flags, &pair));
            }
        }
        all
    }
}
