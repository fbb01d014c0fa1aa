//! Expands `template`, `for` and `with` in the definition files, leaving flat forms.

use egisel_rule_lang::sexp::{Kind, Sexp};
use std::collections::HashMap;

type Bindings<'a> = [(&'a str, Sexp)];

#[derive(Default)]
pub struct Expander {
    templates: HashMap<String, (Vec<Sexp>, Vec<Sexp>)>,
    pub forms: Vec<Sexp>,
}

pub fn atom(sexp: &Sexp) -> &str {
    sexp.atom().unwrap_or_else(|| panic!("expected an atom, not {sexp}"))
}

pub fn list(sexp: &Sexp) -> &[Sexp] {
    sexp.list().unwrap_or_else(|| panic!("expected a list, not {sexp}"))
}

/// A number, or `(+ ...)` or `(* ...)` of numbers.
pub fn number(sexp: &Sexp) -> u32 {
    match sexp.form() {
        Some(("+", terms)) => terms.iter().map(number).sum(),
        Some(("*", terms)) => terms.iter().map(number).product(),
        _ => atom(sexp).parse().unwrap_or_else(|_| panic!("expected a number, not {sexp}")),
    }
}

impl Expander {
    /// `extra` holds the clauses of the enclosing `with` forms.
    pub fn expand(&mut self, form: &Sexp, extra: &[Sexp]) {
        let (head, rest) = form.form().unwrap_or_else(|| panic!("expected a form, not {form}"));
        match head {
            "template" => {
                let (name, parameters) = rest[0].form().expect("a template's name and parameters");
                self.templates.insert(name.into(), (parameters.to_vec(), rest[1..].to_vec()));
            }
            "for" => {
                let (names, rows) = list(&rest[0]).split_first().expect("a list of names");
                for row in rows {
                    match names.list() {
                        Some(names) => self.instantiate(names, list(row), &rest[1..], extra),
                        None => self.instantiate(
                            &list(&rest[0])[..1],
                            std::slice::from_ref(row),
                            &rest[1..],
                            extra,
                        ),
                    }
                }
            }
            "with" => {
                let extra = [list(&rest[0]), extra].concat();
                rest[1..].iter().for_each(|inner| self.expand(inner, &extra));
            }
            "define" | "cycles" | "numbering" => self.forms.push(form.clone()),
            "inst" => {
                self.forms
                    .push(Sexp { span: form.span, kind: Kind::List([list(form), extra].concat()) });
            }
            _ => {
                let template = self.templates.get(head).cloned();
                let (parameters, body) = template.unwrap_or_else(|| panic!("unknown form {form}"));
                self.instantiate(&parameters, rest, &body, extra);
            }
        }
    }

    /// Values beyond the names are further clauses for each instruction in the body.
    fn instantiate(&mut self, names: &[Sexp], values: &[Sexp], body: &[Sexp], extra: &[Sexp]) {
        assert!(values.len() >= names.len(), "too few values after {}", values[0]);
        let bindings: Vec<_> = names.iter().map(atom).zip(values.iter().cloned()).collect();
        let extra = [&values[names.len()..], extra].concat();
        for form in body {
            self.expand(&substitute(form, &bindings), &extra);
        }
    }
}

/// `X` is replaced whole, `{X}` within an atom, and `@X` by the items of a list.
fn substitute(sexp: &Sexp, bindings: &Bindings) -> Sexp {
    let lookup = |name: &str| bindings.iter().find(|binding| binding.0 == name).map(|b| &b.1);
    let kind = match &sexp.kind {
        Kind::Atom(name) => match lookup(name) {
            Some(value) => value.kind.clone(),
            None if !name.contains('{') => sexp.kind.clone(),
            None => Kind::Atom(bindings.iter().fold(name.clone(), |text, (name, value)| {
                match &value.kind {
                    Kind::Atom(part) | Kind::Text(part) => {
                        text.replace(&format!("{{{name}}}"), part)
                    }
                    Kind::List(_) => text,
                }
            })),
        },
        Kind::Text(_) => sexp.kind.clone(),
        Kind::List(items) => {
            let each = |item: &Sexp| match item.atom().and_then(|a| lookup(a.strip_prefix('@')?)) {
                Some(spliced) => list(spliced).to_vec(),
                None => vec![substitute(item, bindings)],
            };
            Kind::List(items.iter().flat_map(each).collect())
        }
    };
    Sexp { span: sexp.span, kind }
}
