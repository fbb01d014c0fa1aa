//! Reads the files' top-level forms, and settles which of them are in force.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::MOST_ERRORS;
use crate::expr::{Definition, Library};
use crate::sexp::{self, Sexp, SexpKind};
use crate::{Diagnostic, InstructionSet, Source, Span};

/// The version of the rule language that this crate reads.
pub const VERSION: u32 = 1;

pub const FORMS: [&str; 9] =
    ["version", "define", "for", "operator", "equal", "refine", "select", "disable", "cost"];

/// What to read a user's files as if they lacked.
#[derive(Clone, Debug, Default)]
pub struct Omissions {
    pub rules: BTreeSet<String>,
    /// Operators, and helpers that replace built-in ones.
    pub declarations: BTreeSet<Span>,
}

/// A user's helper with the name of a built-in one.
#[derive(Clone, Debug)]
pub struct Override {
    pub name: String,
    pub span: Span,
    pub definition: Definition,
}

/// The forms of some files, with templates expanded.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    first_user: usize,
    /// Without the overrides.
    pub library: Library,
    pub overrides: Vec<Override>,
    pub operators: Vec<Sexp>,
    pub rules: Vec<Sexp>,
    /// The names under which a user's files have just the built-in rules.
    pub restated: BTreeSet<String>,
    pub(super) costs: Vec<[u16; 2]>,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

impl Declarations {
    pub fn read(
        sources: &[Source],
        first_user: usize,
        isa: &InstructionSet,
        omitted: &Omissions,
    ) -> Self {
        let (features, parameters) = (isa.features.clone(), isa.parameters.clone());
        let library = Library { features, parameters, ..Library::default() };
        let mut all = Self { first_user, library, ..Self::default() };
        let (mut disabled, mut declared) = (Vec::new(), FxHashSet::default());
        for (file, source) in sources.iter().enumerate() {
            let (forms, errors) = sexp::read(&source.text, file as u32);
            all.errors.extend(errors);
            for form in crate::template::expand(forms, &mut all.errors) {
                // A user's copy of a built-in file repeats its declarations, which is harmless.
                let is_repeat = matches!(form.form(), Some(("define" | "operator", _)))
                    && !declared.insert(form.to_string());
                let is_omitted = omitted.declarations.contains(&form.span);
                let error = match form.form() {
                    _ if file >= first_user && (is_repeat || is_omitted) => None,
                    Some(("version", rest)) => version_error(&form, rest),
                    Some(("define", _)) => all.define(&form).err(),
                    Some(("cost", rest)) => all.cost(&form, rest, isa).err(),
                    Some(("disable", names)) => {
                        disabled.extend_from_slice(names);
                        None
                    }
                    Some((head @ ("operator" | "equal" | "refine" | "select"), _)) => {
                        if head == "operator" { &mut all.operators } else { &mut all.rules }
                            .push(form);
                        None
                    }
                    _ => Some(unknown_form(&form)),
                };
                all.errors.extend(error);
            }
        }
        all.settle_names(&disabled, omitted);
        all
    }

    pub fn is_users(&self, span: Span) -> bool {
        span.file as usize >= self.first_user
    }

    /// Whether a rule is a user's, and no copy of a built-in one.
    pub(super) fn is_own(&self, span: Span, name: &str) -> bool {
        self.is_users(span) && !self.restated.contains(name)
    }

    /// The names of the rules in force that use an override, even through other helpers.
    pub fn rules_using(&self, helper: &Override) -> BTreeSet<&str> {
        let mut bodies: FxHashMap<&str, &Sexp> =
            self.library.definitions.iter().map(|(name, it)| (name.as_str(), &it.body)).collect();
        bodies.extend(self.overrides.iter().map(|it| (it.name.as_str(), &it.definition.body)));
        let mut changed = FxHashSet::from_iter([helper.name.as_str()]);
        let uses =
            |form: &Sexp, names: &FxHashSet<&str>| form.atoms().iter().any(|it| names.contains(it));
        while let Some((&name, _)) =
            bodies.iter().find(|(name, body)| !changed.contains(*name) && uses(body, &changed))
        {
            changed.insert(name);
        }
        self.rules.iter().filter(|rule| uses(rule, &changed)).filter_map(name_of).collect()
    }

    /// Each rule's name with the text and the place of each of its examples.
    pub fn examples(&self) -> BTreeSet<(&str, Span, &str)> {
        let mut found = BTreeSet::new();
        for (rule, name) in
            self.rules.iter().filter_map(|rule| Some((rule.list()?, name_of(rule)?)))
        {
            for pair in rule.windows(2) {
                if let (Some(":example"), SexpKind::Text(text)) = (pair[0].atom(), &pair[1].kind) {
                    found.insert((name, pair[1].span, text.as_str()));
                }
            }
        }
        found
    }

    fn define(&mut self, form: &Sexp) -> Result<(), Diagnostic> {
        let mut alone = Library::default();
        alone.define(form)?;
        let (name, definition) = alone.definitions.into_iter().next().expect("it has been defined");
        let replaces =
            self.library.definitions.get(&name).is_some_and(|it| !self.is_users(it.span))
                && self.is_users(form.span)
                && self.overrides.iter().all(|it| it.name != name);
        if !replaces {
            return self.library.define(form);
        }
        self.overrides.push(Override { name, span: form.span, definition });
        Ok(())
    }

    fn cost(&mut self, form: &Sexp, rest: &[Sexp], isa: &InstructionSet) -> Result<(), Diagnostic> {
        let [mnemonic, cycles] = rest else {
            return Err(Diagnostic::new(form.span, "expected `(cost MNEMONIC CYCLES)`"));
        };
        let name = mnemonic.to_string();
        let signature =
            isa.instructions.iter().find(|it| it.mnemonic == name).ok_or_else(|| {
                let error = Diagnostic::new(mnemonic.span, format!("unknown instruction `{name}`"));
                error.suggesting(&name, isa.instructions.iter().map(|it| it.mnemonic.as_str()))
            })?;
        let number = cycles.atom().and_then(|text| text.parse().ok());
        let unfit =
            || Diagnostic::new(cycles.span, "expected a whole number of cycles, up to 65535");
        self.costs.push([signature.opcode, number.ok_or_else(unfit)?]);
        Ok(())
    }

    /// Drops the rules that are disabled or that a user's replace, and refuses other repeats.
    fn settle_names(&mut self, disabled: &[Sexp], omitted: &Omissions) {
        // By name, the built-in forms and the user's.
        let mut named: FxHashMap<&str, [Vec<&Sexp>; 2]> = FxHashMap::default();
        let mut errors = Vec::new();
        for (form, name) in self.rules.iter().filter_map(|form| Some((form, name_of(form)?))) {
            let forms = &mut named.entry(name).or_default()[usize::from(self.is_users(form.span))];
            if let Some(&&Sexp { span: earlier, .. }) =
                forms.last().filter(|it| it.span != form.span)
            {
                let place = form.list().map_or(form.span, |items| items[1].span);
                let error = Diagnostic::new(place, format!("two rules are named `{name}`"));
                errors.push(
                    error.with_label(Span { end: earlier.start + 1, ..earlier }, "the other one"),
                );
            }
            forms.push(form);
        }
        let unknown = disabled.iter().filter(|name| !named.contains_key(name.to_string().as_str()));
        for name in unknown.take(MOST_ERRORS) {
            let error = Diagnostic::new(name.span, format!("there is no rule `{name}` to disable"));
            errors.push(error.suggesting(&name.to_string(), named.keys().copied()));
        }
        named.retain(|&name, [_, own]| !own.is_empty() && !omitted.rules.contains(name));
        let texts = |forms: &[&Sexp]| forms.iter().map(|it| it.to_string()).collect::<Vec<_>>();
        let restated = named.iter().filter(|(_, [built_in, own])| texts(built_in) == texts(own));
        self.restated = restated.map(|(name, _)| name.to_string()).collect();
        let users: FxHashSet<String> = named.keys().map(|name| name.to_string()).collect();
        let disabled: FxHashSet<&str> = disabled.iter().filter_map(Sexp::atom).collect();
        let first_user = self.first_user as u32;
        self.rules.retain(|form| {
            name_of(form).is_none_or(|name| {
                users.contains(name) == (form.span.file >= first_user) && !disabled.contains(name)
            })
        });
        self.errors.extend(errors);
    }
}

fn name_of(rule: &Sexp) -> Option<&str> {
    rule.list()?.get(1)?.atom()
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
