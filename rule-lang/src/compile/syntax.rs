//! Parses a rule and resolves its names: every check that does not depend on widths.

use super::Compiler;
use crate::expr::Literal;
use crate::sexp::{Sexp, SexpKind};
use crate::{Diagnostic, Field, Flags, Kind, MAX_SLOTS, OpId, Signature, Span, Trait};

pub const CLAUSES: [&str; 8] =
    [":let", ":when", ":given", ":within", ":where", ":example", ":canonical", ":trusted"];

pub(super) struct RuleSyntax<'a> {
    pub name: &'a str,
    pub span: Span,
    pub kind: Kind,
    pub canonical: bool,
    pub trusted: bool,
    /// By slot.
    pub variables: Vec<Variable<'a>>,
    pub flags: Flags,
    pub pattern: Tree<'a>,
    pub lets: Vec<&'a Sexp>,
    pub guards: Vec<&'a Sexp>,
    pub within: Option<f32>,
    pub domain: Option<&'a Sexp>,
    pub given: Vec<Tree<'a>>,
    /// The values of the right side's `let`s, which [`TreeKind::Bound`] indexes.
    pub bound: Vec<Tree<'a>>,
    pub result: Tree<'a>,
}

pub(super) struct Variable<'a> {
    pub name: &'a str,
    pub constant: bool,
}

/// A piece of either side of a rule.
pub(super) struct Tree<'a> {
    pub shape: TreeKind<'a>,
    pub children: Vec<Tree<'a>>,
    pub written: &'a Sexp,
}

pub(super) enum TreeKind<'a> {
    Var(u8),
    Const(u8),
    As(u8),
    /// A literal or a computed constant.
    Expression(&'a Sexp),
    /// The instances that the name and its width suffix allow.
    Op(Vec<OpId>, Flags),
    Inst(&'a Signature, Vec<(&'a Field, &'a Sexp)>),
    /// A `let` binding, and which of its results.
    Bound(usize, u8),
    Result(u8),
    Word(u8),
    Join,
    Modified {
        slot: u8,
        neg: bool,
        abs: bool,
    },
    Off,
    Exec,
    /// An error has been reported here.
    Invalid,
}

/// Parses `(KIND NAME PATTERN CLAUSE... RESULT)`, or adds to `errors`.
pub(super) fn parse<'a>(
    compiler: &'a Compiler,
    form: &'a Sexp,
    errors: &mut Vec<Diagnostic>,
) -> Option<RuleSyntax<'a>> {
    let parts = match form.form() {
        Some((kind, [name, pattern, clauses @ .., result])) => Kind::ALL
            .into_iter()
            .find(|it| it.name() == kind)
            .zip(name.atom())
            .map(|head| (head, pattern, clauses, result)),
        _ => None,
    };
    let Some(((kind, name), pattern, clauses, result)) = parts else {
        let message = "a rule needs a name, a pattern and a right side";
        let help = "for example: `(equal add-zero (add ?x 0) ?x)`";
        errors.push(Diagnostic::new(form.span, message).with_help(help));
        return None;
    };
    let errors_before = errors.len();
    let mut parser = Parser {
        compiler,
        kind,
        is_users: compiler.declarations.is_own(form.span, name),
        errors,
        variables: Vec::new(),
        constants: Vec::new(),
        scope: Vec::new(),
        bound: Vec::new(),
        flags: Flags::NONE,
    };
    let pattern = parser.pattern(pattern);
    parser.check_root(&pattern);
    let flags = parser.flags;
    let (mut lets, mut guards, mut within, mut domain) = (Vec::new(), Vec::new(), None, None);
    let (marks, clauses): (Vec<_>, Vec<_>) =
        clauses.iter().partition(|clause| matches!(clause.atom(), Some(":canonical" | ":trusted")));
    let mark = |name| marks.iter().find(|mark| mark.atom() == Some(name));
    let mut given = Vec::new();
    for clause in clauses.chunks(2) {
        match (clause[0].atom(), clause.get(1).copied()) {
            (Some(":let"), Some(bindings)) => {
                parser.constant_bindings(bindings);
                lets.push(bindings);
            }
            (Some(":when"), Some(guard)) => guards.push(guard),
            (Some(":within"), Some(ulps)) => within = parser.tolerance(ulps),
            (Some(":where"), Some(inputs)) if domain.is_none() => domain = Some(inputs),
            (Some(":given"), Some(term)) => given.push(parser.right(term, Place::Term)),
            (Some(":example"), Some(Sexp { kind: SexpKind::Text(_), .. })) => {}
            _ => parser.bad_clause(clause[0]),
        }
    }
    if let (Some(domain), None) = (domain, within) {
        parser.fail(domain.span, "`:where` limits a `:within` bound; for a guard, write `:when`");
    }
    if let Some(mark) = mark(":canonical").filter(|_| kind == Kind::Select || within.is_some()) {
        parser.fail(mark.span, "only an exact `equal` or `refine` rule can be `:canonical`");
    }
    if let Some(term) =
        given.first().filter(|_| kind == Kind::Equal || mark(":canonical").is_some())
    {
        parser.fail(
            term.written.span,
            "`:given` is for `select` rules, and `refine` rules that are not `:canonical`",
        );
    }
    guards.iter().chain(&domain).for_each(|guard| parser.check_bound(guard, &mut Vec::new()));
    let result = parser.right(result, if kind == Kind::Select { Place::Root } else { Place::Term });
    let Parser { variables, bound, .. } = parser;
    let span = form.span;
    (errors.len() == errors_before).then_some(RuleSyntax {
        name,
        span,
        kind,
        canonical: mark(":canonical").is_some(),
        trusted: mark(":trusted").is_some(),
        given,
        variables,
        flags,
        pattern,
        lets,
        guards,
        within,
        domain,
        bound,
        result,
    })
}

/// What may stand at a place on the right side.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// Only operators and values.
    Term,
    /// Machine code too.
    Code,
    /// The whole right side of a `select`.
    Root,
}

struct Parser<'a, 'e> {
    compiler: &'a Compiler<'a>,
    kind: Kind,
    is_users: bool,
    errors: &'e mut Vec<Diagnostic>,
    variables: Vec<Variable<'a>>,
    /// The names that `:let` binds.
    constants: Vec<&'a str>,
    /// The names that the right side's `let`s bind here, each with a binding and a result.
    scope: Vec<(&'a str, usize, u8)>,
    bound: Vec<Tree<'a>>,
    flags: Flags,
}

fn variable_name(written: &Sexp) -> Option<&str> {
    written.atom().filter(|name| name.len() > 1 && name.starts_with('?'))
}

fn keyword(written: &Sexp) -> Option<&str> {
    written.atom()?.strip_prefix(':')
}

fn is_literal(text: &str) -> bool {
    Literal::parse(text).is_some() || text.parse::<bool>().is_ok()
}

impl<'a> Parser<'a, '_> {
    fn report(&mut self, error: Diagnostic) -> TreeKind<'a> {
        self.errors.push(error);
        TreeKind::Invalid
    }

    fn fail(&mut self, span: Span, message: impl Into<String>) -> TreeKind<'a> {
        self.report(Diagnostic::new(span, message))
    }

    fn bad_clause(&mut self, written: &Sexp) {
        let error =
            Diagnostic::new(written.span, format!("expected a clause: {}", CLAUSES.join(", ")));
        let error = error.with_help("the right side comes last, and there is only one");
        self.report(error.suggesting(&written.to_string(), CLAUSES));
    }

    fn tolerance(&mut self, ulps: &Sexp) -> Option<f32> {
        let parsed = ulps
            .atom()
            .and_then(|text| text.parse().ok())
            .filter(|&ulps| ulps >= 0.0 && f32::is_finite(ulps));
        if self.kind == Kind::Equal {
            self.fail(ulps.span, "an `equal` rule is exact; make this a `refine` rule");
        } else if parsed.is_none() {
            self.fail(ulps.span, "expected a number of ulps");
        }
        parsed
    }

    fn constant_bindings(&mut self, bindings: &'a Sexp) {
        for (name, value) in bindings.list().unwrap_or_default().iter().filter_map(Sexp::form) {
            value.iter().for_each(|value| self.check_bound(value, &mut Vec::new()));
            self.constants.push(name);
        }
    }

    /// Reports each `?name` in an expression that nothing binds.
    fn check_bound(&mut self, expression: &'a Sexp, locals: &mut Vec<&'a str>) {
        if let Some(name) = variable_name(expression) {
            let known = locals.contains(&name) || self.constants.contains(&name);
            if !known && self.slot_of(name).is_none() {
                self.unbound(expression);
            }
        } else if let Some((head, operands)) = expression.form() {
            // A variable at the head of a list is being bound by a `let`.
            locals.push(head);
            operands.iter().for_each(|operand| self.check_bound(operand, locals));
        } else {
            expression.list().into_iter().flatten().for_each(|item| self.check_bound(item, locals));
        }
    }

    fn unbound(&mut self, written: &Sexp) -> TreeKind<'a> {
        let mut known: Vec<_> = self.variables.iter().map(|variable| variable.name).collect();
        known.extend(&self.constants);
        known.extend(self.scope.iter().map(|entry| entry.0));
        let error = Diagnostic::new(written.span, format!("`{written}` is not bound"));
        self.report(match known.as_slice() {
            [] => error,
            known => error.with_help(format!("the rule binds {}", known.join(", "))),
        })
    }

    fn slot_of(&self, name: &str) -> Option<u8> {
        self.variables.iter().position(|variable| variable.name == name).map(|slot| slot as u8)
    }

    fn declare(&mut self, written: &'a Sexp, constant: bool) -> Option<u8> {
        let Some(name) = variable_name(written) else {
            let error =
                Diagnostic::new(written.span, format!("expected a variable, found `{written}`"));
            self.report(error.with_help("a variable starts with `?`, as in `?x`"));
            return None;
        };
        if self.slot_of(name).is_none() {
            if self.variables.len() == MAX_SLOTS {
                self.fail(written.span, format!("a pattern binds at most {MAX_SLOTS} variables"));
                return None;
            }
            self.variables.push(Variable { name, constant });
        }
        let slot = self.slot_of(name)?;
        self.variables[slot as usize].constant |= constant;
        Some(slot)
    }

    fn check_root(&mut self, mut root: &Tree) {
        while let TreeKind::As(_) = root.shape {
            root = &root.children[0];
        }
        if !matches!(root.shape, TreeKind::Op(..) | TreeKind::Invalid) {
            self.fail(root.written.span, "a pattern starts with an operator");
        }
    }

    fn pattern(&mut self, written: &'a Sexp) -> Tree<'a> {
        let mut children = Vec::new();
        let shape = match written.form() {
            None if written.atom().is_some_and(is_literal) => TreeKind::Expression(written),
            None => self.declare(written, false).map_or(TreeKind::Invalid, TreeKind::Var),
            Some(("const", [value])) if value.atom().is_some_and(is_literal) => {
                TreeKind::Expression(value)
            }
            Some(("const", [name])) => {
                self.declare(name, true).map_or(TreeKind::Invalid, TreeKind::Const)
            }
            Some(("as", [name, inner])) => {
                children.push(self.pattern(inner));
                if self.slot_of(name.atom().unwrap_or_default()).is_some() {
                    self.fail(name.span, format!("`{name}` is bound already"));
                }
                let constant =
                    matches!(children[0].shape, TreeKind::Const(_) | TreeKind::Expression(_));
                self.declare(name, constant).map_or(TreeKind::Invalid, TreeKind::As)
            }
            Some((head, rest)) => {
                let (flags, args) = self.flags_and_args(rest);
                self.flags |= flags;
                children = args.into_iter().map(|arg| self.pattern(arg)).collect();
                self.operator(head, flags, children.len(), written)
                    .unwrap_or_else(|| self.unknown_head(head, written, Place::Term))
            }
        };
        Tree { shape, children, written }
    }

    fn flags_and_args(&mut self, items: &'a [Sexp]) -> (Flags, Vec<&'a Sexp>) {
        let (mut flags, mut args) = (Flags::NONE, Vec::new());
        for item in items {
            match keyword(item).map(|name| (name, Flags::from_name(name))) {
                None => args.push(item),
                Some((_, Some(_))) if self.kind == Kind::Equal => {
                    let error = Diagnostic::new(item.span, "an `equal` rule cannot use flags");
                    self.report(error.with_help("make it a `refine` rule, which applies one way"));
                }
                Some((_, Some(flag))) => flags |= flag,
                Some((name, None)) => {
                    let error = Diagnostic::new(item.span, format!("unknown flag `{item}`"));
                    self.report(error.suggesting(name, Flags::NAMES));
                }
            }
        }
        (flags, args)
    }

    /// Nothing verifies the built-in rules again, so a user's operator must not change them.
    fn sees(&self, op: OpId) -> bool {
        self.is_users || !self.compiler.base.set.operator(op).is(Trait::Users)
    }

    /// The operator's name within `head`, and the widths after it.
    fn split_widths<'h>(&self, head: &'h str) -> (&'h str, Vec<u16>) {
        let (mut name, mut widths) = (head, Vec::new());
        while !self.compiler.base.set.operators_named(name).any(|op| self.sees(op))
            && let Some((rest, suffix)) = name.rsplit_once('.')
            && let Ok(width) = suffix.parse()
        {
            widths.insert(0, width);
            name = rest;
        }
        (name, widths)
    }

    /// `None` if `head` names no operator.
    fn operator(
        &mut self,
        head: &str,
        flags: Flags,
        arity: usize,
        written: &Sexp,
    ) -> Option<TreeKind<'a>> {
        let set = &self.compiler.base.set;
        let (name, widths) = self.split_widths(head);
        let mut instances: Vec<_> = set.operators_named(name).filter(|&op| self.sees(op)).collect();
        let usual = set.operator(*instances.first()?).args.len();
        instances.retain(|&op| set.operator(op).args.len() == arity);
        if instances.is_empty() {
            let plural = if usual == 1 { "" } else { "s" };
            let message = format!("`{name}` takes {usual} argument{plural}, but has {arity}");
            return Some(self.fail(written.span, message));
        }
        let mut known: Vec<_> = instances.iter().map(|&op| set.spelling(op)).collect();
        known.dedup();
        instances.retain(|&op| {
            let operator = set.operator(op);
            match widths[..] {
                [] => true,
                [width] => operator.main_width() == width,
                [first, result] => operator.args.first() == Some(&first) && operator.bits == result,
                _ => false,
            }
        });
        if instances.is_empty() {
            let error = Diagnostic::new(written.head_span(), format!("`{name}` has no such width"));
            return Some(self.report(error.with_help(format!("there are {}", known.join(", ")))));
        }
        Some(TreeKind::Op(instances, flags))
    }

    fn unknown_head(&mut self, head: &str, written: &Sexp, place: Place) -> TreeKind<'a> {
        let Compiler { base, instructions, .. } = self.compiler;
        if instructions.contains_key(head) {
            let error = Diagnostic::new(
                written.head_span(),
                format!("the instruction `{head}` cannot stand here"),
            );
            return self.report(error.with_help(
                "instructions go on the right side of a `select` rule, and never beneath an operator",
            ));
        }
        let what =
            if place != Place::Term && head.contains('_') { "instruction" } else { "operator" };
        let stem =
            head.trim_end_matches(|c: char| what == "operator" && (c == '.' || c.is_ascii_digit()));
        let operators = base.set.operators().map(|op| base.set.operator(op).name);
        let mnemonics = instructions.keys().copied().filter(|_| place != Place::Term);
        let error = Diagnostic::new(written.head_span(), format!("unknown {what} `{head}`"));
        self.report(error.suggesting(stem, operators.chain(mnemonics)))
    }

    fn right(&mut self, written: &'a Sexp, place: Place) -> Tree<'a> {
        let code = place != Place::Term;
        let mut operands: Vec<&Sexp> = Vec::new();
        let mut inner = Place::Code;
        let shape = match written.form() {
            None => self.right_atom(written, code),
            Some(("const", [value])) => self.expression(value),
            Some(("let", [bindings, body])) => return self.right_let(bindings, body, place),
            Some(("modified", [value, rest @ ..])) if place == Place::Root => {
                self.modified(value, rest)
            }
            Some(("join", parts)) if code && !parts.is_empty() => {
                operands.extend(parts);
                TreeKind::Join
            }
            Some((head @ ("result" | "word"), [index, value])) if code => {
                operands.push(value);
                match index.atom().and_then(|index| index.parse().ok()) {
                    Some(index) if head == "word" => TreeKind::Word(index),
                    Some(index) => TreeKind::Result(index),
                    None => self.fail(index.span, "expected a small number, counted from 0"),
                }
            }
            Some((head, rest)) if code && self.compiler.instructions.contains_key(head) => {
                self.instruction(self.compiler.instructions[head], rest, &mut operands, written)
            }
            Some((head, rest)) => {
                let (flags, args) =
                    self.flags_and_args(if head.contains('_') { &[] } else { rest });
                match self.operator(head, flags, args.len(), written) {
                    Some(shape) => {
                        (operands, inner) = (args, Place::Term);
                        shape
                    }
                    None if self.compiler.library.names().any(|name| name == head) => {
                        self.expression(written)
                    }
                    None => self.unknown_head(head, written, place),
                }
            }
        };
        let children = operands.into_iter().map(|operand| self.right(operand, inner)).collect();
        Tree { shape, children, written }
    }

    fn expression(&mut self, written: &'a Sexp) -> TreeKind<'a> {
        match written
            .atom()
            .filter(|name| !self.constants.contains(name))
            .and_then(|name| self.slot_of(name))
        {
            Some(slot) if self.variables[slot as usize].constant => TreeKind::Var(slot),
            _ => {
                self.check_bound(written, &mut Vec::new());
                TreeKind::Expression(written)
            }
        }
    }

    fn right_atom(&mut self, written: &'a Sexp, code: bool) -> TreeKind<'a> {
        let Some(name) = written.atom() else {
            return self.fail(written.span, "expected a value, an operator or an instruction");
        };
        if let Some(&(_, binding, result)) = self.scope.iter().rev().find(|entry| entry.0 == name) {
            if !code && self.is_code(&self.bound[binding]) {
                return self.fail(written.span, "machine code cannot stand beneath an operator");
            }
            return TreeKind::Bound(binding, result);
        }
        match (name, self.slot_of(name)) {
            _ if self.constants.contains(&name) || is_literal(name) => {
                TreeKind::Expression(written)
            }
            (_, Some(slot)) => TreeKind::Var(slot),
            ("off", _) if code => TreeKind::Off,
            ("exec", _) if code => TreeKind::Exec,
            _ if self.compiler.library.definitions.contains_key(name) => {
                TreeKind::Expression(written)
            }
            _ => self.unbound(written),
        }
    }

    fn is_code(&self, tree: &Tree) -> bool {
        match tree.shape {
            TreeKind::Bound(binding, _) => self.is_code(&self.bound[binding]),
            TreeKind::Var(_) | TreeKind::Expression(_) | TreeKind::Op(..) | TreeKind::Invalid => {
                false
            }
            _ => true,
        }
    }

    fn right_let(&mut self, bindings: &'a Sexp, body: &'a Sexp, place: Place) -> Tree<'a> {
        let outer = self.scope.len();
        let inner = if place == Place::Root { Place::Code } else { place };
        for binding in bindings.list().unwrap_or(std::slice::from_ref(bindings)) {
            let Some([names, value]) = binding.list() else {
                self.fail(
                    binding.span,
                    "expected `(?name VALUE)` or `((?first ?second) INSTRUCTION)`",
                );
                continue;
            };
            if self.bound.len() == MAX_BINDINGS {
                self.fail(binding.span, format!("a rule has at most {MAX_BINDINGS} bindings"));
                break;
            }
            let value = self.right(value, inner);
            let names = names.list().unwrap_or(std::slice::from_ref(names));
            let results = match value.shape {
                TreeKind::Inst(signature, _) => signature.results.len().max(1),
                TreeKind::Invalid => names.len(),
                _ => 1,
            };
            if names.len() > results {
                self.fail(
                    value.written.span,
                    format!("{} results are named, but this has {results}", names.len()),
                );
            }
            for (result, name) in names.iter().enumerate() {
                self.scope.push((name.atom().unwrap_or_default(), self.bound.len(), result as u8));
            }
            self.bound.push(value);
        }
        let body = self.right(body, inner);
        self.scope.truncate(outer);
        body
    }

    fn modified(&mut self, value: &Sexp, rest: &[Sexp]) -> TreeKind<'a> {
        let Some(slot) = self.slot_of(value.atom().unwrap_or_default()) else {
            return self.unbound(value);
        };
        let (mut neg, mut abs) = (false, false);
        for pair in rest.chunks(2) {
            match (keyword(&pair[0]), pair.get(1).and_then(Sexp::atom)) {
                (Some("neg"), Some(bit @ ("0" | "1"))) => neg = bit == "1",
                (Some("abs"), Some(bit @ ("0" | "1"))) => abs = bit == "1",
                _ => return self.fail(pair[0].span, "expected `:neg 1` or `:abs 1`"),
            }
        }
        TreeKind::Modified { slot, neg, abs }
    }

    fn instruction(
        &mut self,
        signature: &'a Signature,
        rest: &'a [Sexp],
        operands: &mut Vec<&'a Sexp>,
        written: &Sexp,
    ) -> TreeKind<'a> {
        let mnemonic = &signature.mnemonic;
        let mut modifiers: Vec<(&Field, &Sexp)> = Vec::new();
        let mut rest = rest.iter();
        while let Some(item) = rest.next() {
            let Some(name) = keyword(item) else {
                operands.push(item);
                continue;
            };
            let Some(value) = rest.next() else {
                return self.fail(item.span, format!("`{item}` needs a value"));
            };
            self.check_bound(value, &mut Vec::new());
            if modifiers.iter().any(|(field, _)| field.name == name) {
                self.fail(item.span, format!("`{item}` is given twice"));
            } else if let Some(field) = signature.fields.iter().find(|field| field.name == name) {
                modifiers.push((field, value));
            } else {
                let known: Vec<_> =
                    signature.fields.iter().map(|field| field.name.as_str()).collect();
                let list = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
                let error =
                    Diagnostic::new(item.span, format!("`{mnemonic}` has no modifier `{item}`"));
                self.report(error.with_help(format!("it has {list}")).suggesting(name, known));
            }
        }
        let (wanted, given) = (signature.operands.len(), operands.len());
        if wanted != given {
            let names: Vec<_> = signature.operands.iter().map(|port| port.name.as_str()).collect();
            let plural = if wanted == 1 { "" } else { "s" };
            let message = format!("`{mnemonic}` takes {wanted} operand{plural}, but has {given}");
            let help = format!("write `({mnemonic} {})`", names.join(" "));
            return self.report(Diagnostic::new(written.span, message).with_help(help));
        }
        TreeKind::Inst(signature, modifiers)
    }
}

/// Bindings may chain, so this also bounds how deep a right side nests.
const MAX_BINDINGS: usize = 100;
