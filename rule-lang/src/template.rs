//! Expands `(for (W 32 64) FORM...)`, in rule files and in instruction definitions.

use crate::Diagnostic;
use crate::sexp::{MAX_DEPTH, Sexp, SexpKind};

/// How many bytes of atoms and lists the templates of one file may make.
const MAX_EXPANSION: usize = 16 << 20;

pub fn expand(forms: Vec<Sexp>, errors: &mut Vec<Diagnostic>) -> Vec<Sexp> {
    let (mut expander, mut done) = (Expander::default(), Vec::new());
    for form in forms {
        errors.extend(expander.form(form, 0, &mut done).err());
    }
    done
}

/// The parts of a `for` form.
pub struct For<'a> {
    header: &'a Sexp,
    pub names: Vec<&'a str>,
    pub rows: &'a [Sexp],
    pub body: &'a [Sexp],
}

impl<'a> For<'a> {
    /// `None` for any other form.
    pub fn read(form: &'a Sexp) -> Result<Option<For<'a>>, Diagnostic> {
        let Some(("for", rest)) = form.form() else { return Ok(None) };
        let malformed = |span| {
            Diagnostic::new(span, "expected `(for (NAME VALUE...) FORM...)`")
                .with_help("with several names: `(for ((A B) (a1 b1) (a2 b2)) FORM...)`")
        };
        let (table, body) = rest.split_first().ok_or_else(|| malformed(form.span))?;
        let header_and_rows = table.list().and_then(<[Sexp]>::split_first);
        let (header, rows) = header_and_rows.ok_or_else(|| malformed(table.span))?;
        let names = header.list().unwrap_or(std::slice::from_ref(header)).iter().map(Sexp::atom);
        let names = names.collect::<Option<_>>().ok_or_else(|| malformed(header.span))?;
        Ok(Some(For { header, names, rows, body }))
    }

    pub fn values(&self, row: &'a Sexp) -> &'a [Sexp] {
        self.header.list().and(row.list()).unwrap_or(std::slice::from_ref(row))
    }
}

#[derive(Default)]
pub struct Expander {
    spent: usize,
}

impl Expander {
    fn form(&mut self, form: Sexp, depth: usize, done: &mut Vec<Sexp>) -> Result<(), Diagnostic> {
        let Some(table) = For::read(&form)? else {
            done.push(form);
            return Ok(());
        };
        for row in table.rows {
            let (names, values) = (&table.names, table.values(row));
            if values.len() != names.len() {
                let message = format!("expected {} values, found {}", names.len(), values.len());
                return Err(
                    Diagnostic::new(row.span, message).with_label(table.header.span, "the names")
                );
            }
            let row: Vec<_> = names.iter().copied().zip(values).collect();
            for form in table.body {
                let form = self.substitute(form, &row, depth + 1)?;
                self.form(form, depth + 1, done)?;
            }
        }
        Ok(())
    }

    /// `X` is replaced whole, `{X}` within an atom, and `@X` by the items of a list.
    pub fn substitute(
        &mut self,
        form: &Sexp,
        row: &[(&str, &Sexp)],
        depth: usize,
    ) -> Result<Sexp, Diagnostic> {
        self.spend(8 + form.atom().map_or(0, str::len), form)?;
        if depth > MAX_DEPTH {
            let message = format!("the template nests deeper than the limit of {MAX_DEPTH}");
            return Err(Diagnostic::new(form.span, message));
        }
        let kind = match &form.kind {
            SexpKind::List(items) => {
                let mut copies = Vec::new();
                for item in items {
                    let name = item.atom().and_then(|atom| atom.strip_prefix('@'));
                    let Some((_, value)) = row.iter().find(|entry| Some(entry.0) == name) else {
                        copies.push(self.substitute(item, row, depth + 1)?);
                        continue;
                    };
                    for element in value.list().unwrap_or(std::slice::from_ref(value)) {
                        copies.push(self.substitute(element, &[], depth + 1)?);
                    }
                }
                SexpKind::List(copies)
            }
            SexpKind::Atom(atom) => match row.iter().find(|(name, _)| name == atom) {
                Some((_, value)) => return self.substitute(value, &[], depth),
                None => SexpKind::Atom(self.fill_holes(atom, row, form)?),
            },
            SexpKind::Text(text) => SexpKind::Text(self.fill_holes(text, row, form)?),
        };
        Ok(Sexp { span: form.span, kind })
    }

    fn fill_holes(
        &mut self,
        atom: &str,
        row: &[(&str, &Sexp)],
        form: &Sexp,
    ) -> Result<String, Diagnostic> {
        let mut filled = atom.to_owned();
        for (name, value) in row.iter().filter(|_| atom.contains('{')) {
            let (hole, value) = (format!("{{{name}}}"), value.to_string().replace('"', ""));
            self.spend(filled.matches(&hole).count() * value.len(), form)?;
            filled = filled.replace(&hole, &value);
        }
        Ok(filled)
    }

    fn spend(&mut self, bytes: usize, form: &Sexp) -> Result<(), Diagnostic> {
        self.spent += bytes;
        if self.spent <= MAX_EXPANSION {
            return Ok(());
        }
        let limit = MAX_EXPANSION >> 20;
        Err(Diagnostic::new(form.span, format!("templates expand beyond the limit of {limit} MiB")))
    }
}
