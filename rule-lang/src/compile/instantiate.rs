//! Finds every set of widths at which a rule type-checks.
//!
//! An attempt walks the rule once, and asks [`Choices`] wherever several instances of an operator
//! would fit. Attempts are repeated until every sequence of answers has been tried. If none
//! succeeds, the one that came furthest explains why.

use super::syntax::{RuleSyntax, Tree, TreeKind};
use super::{Compiler, Tables};
use crate::expr::{Builder, Node, NodeId, Prim, Value};
use crate::rule_set::RuleRow;
use crate::sexp::Sexp;
use crate::table::Run;
use crate::{Diagnostic, Expr, OpId, PortKind, RuleSet, Span, Term, TermId, Trait};

const MAX_ATTEMPTS: usize = 20_000;

/// Adds every instance of `rule` to `tables`.
pub(super) fn all(
    compiler: &Compiler,
    rule: &RuleSyntax,
    copy: u32,
    tables: &mut Tables,
) -> Result<(), Vec<Diagnostic>> {
    let names: Vec<_> = rule.variables.iter().map(|variable| variable.name).collect();
    let source = compiler.sources.get(rule.span.file as usize);
    let is_users = compiler.declarations.is_own(rule.span, rule.name);
    let marks = [
        (rule.canonical, RuleRow::CANONICAL),
        (rule.trusted, RuleRow::TRUSTED),
        (is_users, RuleRow::USERS),
    ];
    let template = RuleRow {
        name: tables.name(rule.name),
        variables: tables.name(&names.join(" ")),
        file: rule.span.file,
        line: source.map_or(0, |source| source.position(rule.span.start).0 as u32),
        place: [rule.span.start, rule.span.end],
        copy,
        within: rule.within.unwrap_or(-1.0),
        flags: rule.flags.0,
        kind: marks.iter().filter(|mark| mark.0).fold(rule.kind as u8, |all, mark| all | mark.1),
        slots: names.len() as u8,
        ..RuleRow::default()
    };
    let rules_before = tables.set.rules.len();
    let mut choices = Choices::default();
    let mut furthest = ((0, 0), Vec::new());
    for _ in 0..MAX_ATTEMPTS {
        let mark = tables.set.mark();
        let mut attempt = Attempt {
            rule,
            tables,
            choices: &mut choices,
            builder: Builder::new(&compiler.library),
            widths: vec![0; names.len()],
            shared: Vec::new(),
            progress: 0,
        };
        match attempt.run(template) {
            Some(row) => {
                let conjuncts = conjuncts(tables.set.nodes(row.guard));
                tables.set.rules.to_mut().push(RuleRow { conjuncts, ..row });
            }
            None => {
                // Of equally good failures, the 32-bit one is the easiest to recognise.
                let rank =
                    (attempt.progress, attempt.widths.iter().filter(|&&it| it == 32).count());
                if rank > furthest.0 || furthest.1.is_empty() {
                    furthest = (rank, attempt.builder.errors().to_vec());
                }
                tables.set.rewind(mark);
            }
        }
        if !choices.advance() {
            return if tables.set.rules.len() > rules_before { Ok(()) } else { Err(furthest.1) };
        }
    }
    let message = format!("the rule has more than {MAX_ATTEMPTS} combinations of widths");
    Err(vec![Diagnostic::new(rule.span, message).with_help("state some, as in `zext.16.32`")])
}

/// An odometer over the decisions of an attempt.
#[derive(Default)]
pub(super) struct Choices {
    /// The answer to each decision, and how many there are.
    made: Vec<(usize, usize)>,
    next: usize,
}

impl Choices {
    pub fn pick(&mut self, options: &[OpId]) -> Option<OpId> {
        if self.next == self.made.len() {
            self.made.push((0, options.len()));
        }
        self.next += 1;
        options.get(self.made[self.next - 1].0).copied()
    }

    fn advance(&mut self) -> bool {
        self.next = 0;
        while let Some((answer, count)) = self.made.pop() {
            if answer + 1 < count {
                self.made.push((answer + 1, count));
                return true;
            }
        }
        false
    }
}

/// One walk over a rule. Methods give `None` once they have reported to `builder`.
pub(super) struct Attempt<'a> {
    pub rule: &'a RuleSyntax<'a>,
    pub tables: &'a mut Tables,
    pub choices: &'a mut Choices,
    pub builder: Builder<'a>,
    /// By slot; 0 until the variable is met.
    pub widths: Vec<u16>,
    /// The terms made so far for the right side's bindings.
    pub shared: Vec<(usize, Typed)>,
    pub progress: usize,
}

pub(super) fn bits_in_words(bits: u16) -> String {
    match bits {
        0 => "no value".to_owned(),
        1 => "1 bit".to_owned(),
        _ => format!("{bits} bits"),
    }
}

/// An explicit instance is taken only where no other fits.
pub(super) fn drop_explicit(set: &RuleSet, instances: &mut Vec<OpId>) {
    let is_usual = |op: &OpId| !set.operator(*op).is(Trait::Explicit);
    if instances.iter().any(is_usual) {
        instances.retain(is_usual);
    }
}

impl Attempt<'_> {
    fn run(&mut self, template: RuleRow) -> Option<RuleRow> {
        let rule = self.rule;
        let pattern = self.pattern(&rule.pattern, None)?;
        for (variable, width) in rule.variables.iter().zip(&self.widths) {
            self.builder.input(variable.name, (*width).min(64) as u8);
        }
        rule.lets.iter().for_each(|bindings| self.builder.bindings(bindings));
        self.checkpoint()?;
        let guard = self.condition(&rule.guards)?;
        let domain = self.condition(rule.domain.as_slice())?;
        let result = self.right_side(self.tables.set.bits(pattern))?;
        let given = self.given()?;
        self.checkpoint()?;
        let given = Run::append(&mut self.tables.set.children, &given);
        Some(RuleRow { pattern, guard, domain, result, given, ..template })
    }

    pub fn checkpoint(&mut self) -> Option<()> {
        self.progress += 1;
        self.builder.errors().is_empty().then_some(())
    }

    pub fn report<T>(&mut self, error: Diagnostic) -> Option<T> {
        self.builder.report(error);
        None
    }

    pub fn mismatch<T>(&mut self, span: Span, expected: u16, found: u16) -> Option<T> {
        let (expected, found) = (bits_in_words(expected), bits_in_words(found));
        self.report(Diagnostic::new(
            span,
            format!("width mismatch: expected {expected}, found {found}"),
        ))
    }

    pub fn intern(&mut self, root: NodeId) -> Expr {
        self.tables.expression(self.builder.graph.program(&[root]).nodes)
    }

    fn condition(&mut self, guards: &[&Sexp]) -> Option<Expr> {
        let mut all = self.builder.graph.constant(1, 1);
        for guard in guards {
            let holds = self.builder.compile(guard, Some(1));
            self.checkpoint()?;
            all = self.builder.graph.op(Prim::And, &[holds, all]);
            if self.builder.graph.as_constant(all) == Some(0) {
                return self.report(Diagnostic::new(guard.span, "this guard is never true"));
            }
        }
        Some(if self.builder.graph.as_constant(all).is_some() {
            Expr::default()
        } else {
            self.intern(all)
        })
    }

    /// Compiles a constant at an exact width.
    pub fn constant_at(&mut self, value: Value, bits: u16, written: &Sexp) -> Option<NodeId> {
        if !(1..=64).contains(&bits) {
            let message =
                format!("expected {}, but a constant has 1 to 64 bits", bits_in_words(bits));
            return self.report(Diagnostic::new(written.span, message));
        }
        self.builder.at_width(value, bits as u8, written.span)
    }

    fn bind(&mut self, slot: u8, bits: u16, span: Span) -> Option<()> {
        let known = &mut self.widths[slot as usize];
        match *known {
            0 => *known = bits,
            known if known != bits => return self.mismatch(span, bits, known),
            _ => {}
        }
        Some(())
    }

    /// `want` is absent only at the root, which is an operator.
    fn pattern(&mut self, tree: &Tree, want: Option<u16>) -> Option<TermId> {
        self.progress += 1;
        let span = tree.written.span;
        let mut bits = want.unwrap_or(0);
        let term = match &tree.shape {
            &TreeKind::Var(slot) => self.bind(slot, bits, span).map(|()| Term::Var(slot))?,
            &TreeKind::Const(slot) => self.bind(slot, bits, span).map(|()| Term::Const(slot))?,
            &TreeKind::As(slot) => {
                let inner = self.pattern(&tree.children[0], want)?;
                bits = self.tables.set.bits(inner);
                if bits == 0 {
                    return self
                        .report(Diagnostic::new(span, "this operator has no value to name"));
                }
                self.bind(slot, bits, span).map(|()| Term::As(slot, inner))?
            }
            TreeKind::Expression(literal) => {
                let value = self.builder.value(literal);
                let id = self.constant_at(value, bits, literal)?;
                Term::Literal(self.builder.graph.as_constant(id)?)
            }
            TreeKind::Op(instances, flags) => {
                let set = &self.tables.set;
                let fits = |op: &OpId| want.is_none_or(|bits| set.operator(*op).bits == bits);
                let mut fitting: Vec<_> = instances.iter().copied().filter(fits).collect();
                drop_explicit(set, &mut fitting);
                let Some(op) = self.choices.pick(&fitting) else {
                    return self.mismatch(span, bits, set.operator(instances[0]).bits);
                };
                let (widths, bits) = (set.operator(op).args.to_vec(), set.operator(op).bits);
                let args = tree
                    .children
                    .iter()
                    .zip(widths)
                    .map(|(arg, bits)| self.pattern(arg, Some(bits)));
                let args = &args.collect::<Option<Vec<_>>>()?;
                return Some(self.tables.set.push_term(Term::Op { op, flags: *flags, args }, bits));
            }
            _ => unreachable!("the parser puts no code in a pattern"),
        };
        Some(self.tables.set.push_term(term, bits))
    }
}

/// A term of the right side, and what kind of thing it is.
#[derive(Clone, Copy)]
pub(super) struct Typed {
    pub id: TermId,
    pub bits: u16,
    /// The kind of register that it lives in, if it is an instruction's result.
    pub home: Option<PortKind>,
}

/// A bit for each of a condition's first nodes that must be true for it to be.
fn conjuncts(nodes: &[Node]) -> u32 {
    let mut is_needed = vec![false; nodes.len()];
    for (index, node) in nodes.iter().enumerate().rev() {
        is_needed[index] |= index + 1 == nodes.len();
        if is_needed[index] && node.prim == Prim::And {
            node.operands().iter().for_each(|&arg| is_needed[usize::from(arg)] = true);
        }
    }
    is_needed.iter().zip(0..u32::BITS).map(|(&is_needed, bit)| u32::from(is_needed) << bit).sum()
}
