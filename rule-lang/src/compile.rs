//! Turns rule files into a [`RuleSet`].
//!
//! Files are read and their templates expanded; definitions and operators are gathered from all
//! of them; then each rule is parsed, and instantiated at every set of widths that fits it.

mod instantiate;
mod operator;
mod right_side;
mod syntax;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::expr::{Library, Node};
use crate::rule_set::Run;
use crate::sexp::{self, Sexp};
use crate::sieve::Need;
use crate::{
    Diagnostic, Expr, InstructionSet, Kind, RuleSet, Sieve, Signature, Source, Span, Term, TermId,
};

/// The version of the rule language that this crate reads.
pub const VERSION: u32 = 1;

/// The search for errors ends at this many, since each may look through every name for a suggestion.
const MOST_ERRORS: usize = 200;

const FORMS: [&str; 8] =
    ["version", "define", "for", "operator", "equal", "refine", "select", "disable"];

/// Compiles `sources` as one set. Those from index `first_user` on are a user's, and may replace
/// or disable the rules of the others.
pub fn compile(
    sources: &[Source],
    first_user: usize,
    isa: &InstructionSet,
) -> Result<RuleSet, Vec<Diagnostic>> {
    let compiler = Compiler::new(sources, first_user, isa);
    compiler.compile(compiler.rule_forms())
}

/// The definitions and operators of some files, against which any rules can be compiled.
pub struct Compiler<'a> {
    sources: &'a [Source],
    library: Library,
    instructions: FxHashMap<&'a str, &'a Signature>,
    /// Holds the operators, and no rules.
    base: Tables,
    rule_forms: Vec<Sexp>,
    errors: Vec<Diagnostic>,
}

/// A rule set under construction.
#[derive(Clone, Default)]
struct Tables {
    set: RuleSet,
    expressions: FxHashMap<Vec<Node>, Expr>,
    names: FxHashMap<String, Run>,
}

impl Tables {
    fn expression(&mut self, nodes: Vec<Node>) -> Expr {
        let entry = self.expressions.entry(nodes);
        *entry.or_insert_with_key(|nodes| Expr(Run::append(&mut self.set.nodes, nodes)))
    }

    fn name(&mut self, name: &str) -> Run {
        *self.names.entry(name.to_owned()).or_insert_with(|| {
            let start = self.set.names.len() as u32;
            self.set.names.to_mut().push_str(name);
            Run { start, length: name.len() as u32 }
        })
    }

    fn index_by_root(&mut self) {
        let set = &mut self.set;
        // Each rule, under its root and each list that it is in: that of its kind, or `None`.
        let mut entries = Vec::new();
        for id in set.rules() {
            let rule = set.rule(id);
            let mut root = rule.pattern;
            while let Term::As(_, inner) = set.term(root) {
                root = inner;
            }
            let Term::Op { op, args, .. } = set.term(root) else {
                unreachable!("the parser requires an operator at the root")
            };
            let (sieve, is_equal) =
                (Sieve::new(id, args.iter().map(|&arg| need(set, arg))), rule.kind == Kind::Equal);
            if rule.canonical || is_equal && !matches!(set.term(rule.result), Term::Op { .. }) {
                entries.push((op, None, sieve));
            }
            if is_equal || !rule.canonical {
                entries.push((op, Some(rule.kind), sieve));
            }
        }
        entries.sort_by_key(|&(op, list, _)| (op, list));
        for group in entries.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let sieves: Vec<_> = group.iter().map(|&(_, _, sieve)| sieve).collect();
            let row = &mut set.operators.to_mut()[group[0].0.0 as usize];
            let list = group[0].1.map_or(&mut row.simplifiers, |it| &mut row.rules[it as usize]);
            *list = Run::append(&mut set.by_root, &sieves);
        }
    }
}

impl<'a> Compiler<'a> {
    /// Reads `sources`; see [`compile`]. Errors wait for [`Compiler::compile`].
    pub fn new(sources: &'a [Source], first_user: usize, isa: &'a InstructionSet) -> Self {
        let (features, parameters) = (isa.features.clone(), isa.parameters.clone());
        let mut compiler = Self {
            sources,
            library: Library { features, parameters, ..Library::default() },
            instructions: isa.instructions.iter().map(|it| (it.mnemonic.as_str(), it)).collect(),
            base: Tables::default(),
            rule_forms: Vec::new(),
            errors: Vec::new(),
        };
        let (mut operators, mut disabled) = (Vec::new(), Vec::new());
        let mut declared = FxHashSet::default();
        for (file, source) in sources.iter().enumerate() {
            let name = compiler.base.name(&source.name);
            let text = Run::append(&mut compiler.base.set.texts, source.text.as_bytes());
            compiler.base.set.files.to_mut().push([name, text]);
            let (forms, errors) = sexp::read(&source.text, file as u32);
            compiler.errors.extend(errors);
            for form in crate::template::expand(forms, &mut compiler.errors) {
                // A user's copy of a built-in file repeats its declarations, which is harmless.
                if matches!(form.form(), Some(("define" | "operator", _)))
                    && !declared.insert(form.to_string())
                    && file >= first_user
                {
                    continue;
                }
                match form.form() {
                    Some(("version", rest)) => compiler.errors.extend(version_error(&form, rest)),
                    Some(("define", _)) => {
                        compiler.errors.extend(compiler.library.define(&form).err())
                    }
                    Some(("operator", _)) => operators.push(form),
                    Some(("disable", names)) => disabled.extend_from_slice(names),
                    Some(("equal" | "refine" | "select", _)) => compiler.rule_forms.push(form),
                    _ => compiler.errors.push(unknown_form(&form)),
                }
            }
        }
        operator::compile(&operators, &compiler.library, &mut compiler.base, &mut compiler.errors);
        compiler.settle_names(first_user, &disabled);
        compiler
    }

    /// The rules in force, with templates expanded.
    pub fn rule_forms(&self) -> &[Sexp] {
        &self.rule_forms
    }

    /// A set of the operators and these rules, or the errors in them and in the files.
    pub fn compile(&self, forms: &[Sexp]) -> Result<RuleSet, Vec<Diagnostic>> {
        let mut tables = self.base.clone();
        let mut errors = self.errors.clone();
        for form in forms {
            if errors.len() >= MOST_ERRORS {
                break;
            }
            if let Some(rule) = syntax::parse(self, form, &mut errors) {
                errors.extend(instantiate::all(self, &rule, &mut tables).err().unwrap_or_default());
            }
        }
        if errors.is_empty() {
            tables.index_by_root();
            return Ok(tables.set);
        }
        // A template repeats its mistakes, and one report of each is enough.
        errors.sort_by_key(|error| error.span);
        errors.dedup_by_key(|error| error.span);
        Err(errors)
    }

    /// Drops the rules that are disabled or that a user's replace, and refuses other repeats.
    fn settle_names(&mut self, first_user: usize, disabled: &[Sexp]) {
        let is_users = |span: Span| span.file as usize >= first_user;
        let mut owners: FxHashMap<String, Span> = FxHashMap::default();
        for (form, name) in self.rule_forms.iter().filter_map(|form| Some((form, name_of(form)?))) {
            let earlier = owners.insert(name.to_string(), form.span).unwrap_or(form.span);
            if earlier != form.span && is_users(earlier) == is_users(form.span) {
                let error = Diagnostic::new(name.span, format!("two rules are named `{name}`"));
                self.errors.push(
                    error.with_label(Span { end: earlier.start + 1, ..earlier }, "the other one"),
                );
            }
        }
        let unknown = disabled.iter().filter(|name| !owners.contains_key(&name.to_string()));
        for name in unknown.take(MOST_ERRORS) {
            let error = Diagnostic::new(name.span, format!("there is no rule `{name}` to disable"));
            self.errors
                .push(error.suggesting(&name.to_string(), owners.keys().map(String::as_str)));
        }
        let disabled: FxHashSet<&str> = disabled.iter().filter_map(Sexp::atom).collect();
        self.rule_forms.retain(|form| {
            name_of(form).is_none_or(|name| {
                is_users(owners[&name.to_string()]) == is_users(form.span)
                    && name.atom().is_none_or(|name| !disabled.contains(name))
            })
        });
    }
}

fn need(set: &RuleSet, term: TermId) -> Option<Need> {
    match set.term(term) {
        Term::Op { op, .. } => Some(Need::Operator(op)),
        Term::Literal(0) => Some(Need::Zero),
        Term::Const(_) | Term::Literal(_) => Some(Need::Constant),
        Term::As(_, inner) => need(set, inner),
        _ => None,
    }
}

fn name_of(rule: &Sexp) -> Option<&Sexp> {
    rule.list()?.get(1).filter(|name| name.atom().is_some())
}

fn kind_named(name: &str) -> Option<Kind> {
    Kind::ALL.into_iter().find(|kind| kind.name() == name)
}

fn version_error(form: &Sexp, rest: &[Sexp]) -> Option<Diagnostic> {
    let known = matches!(rest, [number] if number.to_string() == VERSION.to_string());
    let message = format!("this egisel reads version {VERSION} of the rule language");
    (!known).then(|| Diagnostic::new(form.span, message))
}

fn unknown_form(form: &Sexp) -> Diagnostic {
    let head = form.form().map_or_else(|| form.to_string(), |(head, _)| head.to_owned());
    Diagnostic::new(form.head_span(), format!("expected a rule or a declaration, found `{head}`"))
        .with_help(format!("a file is made of these forms: {}", FORMS.join(", ")))
        .suggesting(&head, FORMS)
}
