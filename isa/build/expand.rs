//! Expands `template`, `for` and `with` in the definition files, leaving flat forms.

use egisel_rule_lang::sexp::{Sexp, SexpKind};
use egisel_rule_lang::template::{self, For};
use std::collections::HashMap;

#[derive(Default)]
pub struct Definitions {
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

impl Definitions {
    /// `extra` holds the clauses of the enclosing `with` forms.
    pub fn expand(&mut self, form: &Sexp, extra: &[Sexp]) {
        let (head, rest) = form.form().unwrap_or_else(|| panic!("expected a form, not {form}"));
        match head {
            "template" => {
                let (name, parameters) = rest[0].form().expect("a template's name and parameters");
                self.templates.insert(name.into(), (parameters.to_vec(), rest[1..].to_vec()));
            }
            "for" => {
                let table =
                    For::read(form).ok().flatten().unwrap_or_else(|| panic!("ill-formed: {form}"));
                for row in table.rows {
                    self.instantiate(&table.names, table.values(row), table.body, extra);
                }
            }
            "with" => {
                let extra = [list(&rest[0]), extra].concat();
                rest[1..].iter().for_each(|inner| self.expand(inner, &extra));
            }
            "define" | "cycles" | "numbering" => self.forms.push(form.clone()),
            "inst" => {
                self.forms.push(Sexp {
                    span: form.span,
                    kind: SexpKind::List([list(form), extra].concat()),
                });
            }
            _ => {
                let template = self.templates.get(head).cloned();
                let (parameters, body) = template.unwrap_or_else(|| panic!("unknown form {form}"));
                let names: Vec<&str> = parameters.iter().map(atom).collect();
                self.instantiate(&names, rest, &body, extra);
            }
        }
    }

    /// Values beyond the names are further clauses for each instruction in the body.
    fn instantiate(&mut self, names: &[&str], values: &[Sexp], body: &[Sexp], extra: &[Sexp]) {
        assert!(values.len() >= names.len(), "too few values after {}", values[0]);
        let bindings: Vec<_> = names.iter().copied().zip(values).collect();
        let extra = [&values[names.len()..], extra].concat();
        for form in body {
            let filled = template::Expander::default().substitute(form, &bindings, 0);
            self.expand(&filled.expect("definitions are small"), &extra);
        }
    }
}
