//! Compiles `(operator NAME ((?a 32) ...) WIDTH MEANING)`.

use super::{MOST_ERRORS, Tables};
use crate::expr::{Builder, Library, Prim, Value, float};
use crate::rule_set::{OperatorRow, PartRow, Run};
use crate::sexp::Sexp;
use crate::{Access, AccessKind, Diagnostic, Expr, MAX_ARGS, Request, Space, Span};

/// Adds the operators to `tables`, sorted by name.
pub(super) fn compile(
    forms: &[Sexp],
    library: &Library,
    tables: &mut Tables,
    errors: &mut Vec<Diagnostic>,
) {
    let mut rows: Vec<(&str, OperatorRow, Span)> = Vec::new();
    for form in forms {
        if errors.len() >= MOST_ERRORS {
            break;
        }
        let mut reader =
            Reader { builder: Builder::new(library), tables, row: OperatorRow::default() };
        match reader.operator(form) {
            Ok(name) => rows.push((name, reader.row, form.span)),
            Err(error) => errors.push(error),
        }
        errors.extend_from_slice(reader.builder.errors());
    }
    let key = |(name, row, _): &(&str, OperatorRow, Span)| (name.to_string(), row.args, row.bits);
    rows.sort_by_cached_key(key);
    for pair in rows.windows(2).filter(|pair| key(&pair[0]) == key(&pair[1])) {
        let message = format!("`{}` is declared twice at these widths", pair[0].0);
        errors.push(Diagnostic::new(pair[1].2, message).with_label(pair[0].2, "the other one"));
    }
    if let Some(&(_, _, span)) = rows.get(usize::from(u16::MAX)) {
        errors.push(Diagnostic::new(span, format!("there are more than {} operators", u16::MAX)));
        rows.clear();
    }
    tables.set.operators = rows.into_iter().map(|(_, row, _)| row).collect();
}

struct Reader<'a> {
    builder: Builder<'a>,
    tables: &'a mut Tables,
    row: OperatorRow,
}

/// A number of bits or bytes.
fn size(number: &Sexp, least: u16) -> Result<u16, Diagnostic> {
    let parsed = number.atom().and_then(|text| text.parse().ok());
    let message = || Diagnostic::new(number.span, format!("expected a size from {least} to 1024"));
    parsed.filter(|size| (least..=1024).contains(size)).ok_or_else(message)
}

impl Reader<'_> {
    fn operator<'s>(&mut self, form: &'s Sexp) -> Result<&'s str, Diagnostic> {
        let malformed = |span| {
            Diagnostic::new(span, "expected `(operator NAME ((?a WIDTH)...) WIDTH MEANING)`")
        };
        let Some((_, [name, args, bits, rest @ ..])) = form.form() else {
            return Err(malformed(form.span));
        };
        let name = name.atom().ok_or_else(|| malformed(name.span))?;
        self.row.name = self.tables.name(name);
        self.row.bits = size(bits, 0)?;
        let mut variables = Vec::new();
        for (index, arg) in args.list().ok_or_else(|| malformed(args.span))?.iter().enumerate() {
            let Some((variable, [width])) = arg.form() else { return Err(malformed(arg.span)) };
            if index == MAX_ARGS {
                return Err(Diagnostic::new(
                    arg.span,
                    format!("an operator has at most {MAX_ARGS} arguments"),
                ));
            }
            self.row.args[index] = size(width, 1)?;
            self.row.arity += 1;
            variables.push(Some(variable));
            self.builder.input(variable, self.row.args[index].min(64) as u8);
        }
        let mut meaning = None;
        let mut rest = rest.iter();
        while let Some(item) = rest.next() {
            match item.atom() {
                Some(":commutative")
                    if self.row.arity > 1 && self.row.args[0] == self.row.args[1] =>
                {
                    self.row.traits |= OperatorRow::COMMUTES;
                }
                Some(":per-lane") => self.row.traits |= OperatorRow::PER_LANE,
                Some(":inexact") if float::is_float_width(self.row.bits.min(128) as u8) => {
                    self.row.traits |= OperatorRow::INEXACT;
                }
                Some(":uniform") if self.row.traits >> OperatorRow::UNIFORM_SHIFT == 0 => {
                    let variable = rest.next().unwrap_or(item);
                    let index = variables.iter().position(|&it| it == variable.atom());
                    let unknown = || Diagnostic::new(variable.span, "expected an argument's name");
                    let count = index.ok_or_else(unknown)? as u8 + 1;
                    self.row.traits |= count << OperatorRow::UNIFORM_SHIFT;
                }
                Some(":defined") => {
                    let condition = rest.next().ok_or_else(|| malformed(item.span))?;
                    self.row.defined = self.expression(condition, Some(1));
                }
                _ if meaning.is_none() => meaning = Some(item),
                _ => return Err(malformed(item.span)),
            }
        }
        self.meaning(meaning.ok_or_else(|| malformed(form.span))?)?;
        Ok(name)
    }

    fn meaning(&mut self, meaning: &Sexp) -> Result<(), Diagnostic> {
        let accesses = match meaning.form() {
            Some(("opaque", [])) => return Ok(()),
            Some(("join", [])) if self.row.args.iter().sum::<u16>() == self.row.bits => {
                self.row.traits |= OperatorRow::JOINS;
                return Ok(());
            }
            Some(("ballot", []))
                if self.row.args == [1, 0, 0, 0] && (1..=64).contains(&self.row.bits) =>
            {
                self.row.traits |= OperatorRow::POLLS;
                return Ok(());
            }
            Some(("request", [operation, parts @ ..])) => return self.request(operation, parts),
            Some(("both", accesses)) => accesses,
            Some(("load" | "store" | "atomic", _)) => std::slice::from_ref(meaning),
            _ if (1..=64).contains(&self.row.bits) => {
                self.row.meaning = self.expression(meaning, Some(self.row.bits as u8));
                return Ok(());
            }
            _ => return Err(Diagnostic::new(meaning.span, "an expression gives 1 to 64 bits")),
        };
        let accesses = accesses.iter().map(|it| self.access(it)).collect::<Result<Vec<_>, _>>()?;
        self.row.accesses = Run::append(&mut self.tables.set.accesses, &accesses);
        Ok(())
    }

    fn request(&mut self, operation: &Sexp, parts: &[Sexp]) -> Result<(), Diagnostic> {
        let malformed =
            |span| Diagnostic::new(span, "expected `(request MNEMONIC (NAME VALUE)...)`");
        let mnemonics = operation.list().unwrap_or(std::slice::from_ref(operation));
        let mnemonics: Option<Vec<_>> = mnemonics.iter().map(Sexp::atom).collect();
        let mnemonics =
            mnemonics.filter(|it| !it.is_empty()).ok_or_else(|| malformed(operation.span))?;
        self.row.request = self.tables.name(&mnemonics.join(Request::OR));
        let mut rows = Vec::new();
        for part in parts {
            let Some((name, [value])) = part.form() else { return Err(malformed(part.span)) };
            rows.push(PartRow {
                name: self.tables.name(name),
                value: self.expression(value, None),
            });
        }
        self.row.parts = Run::append(&mut self.tables.set.parts, &rows);
        Ok(())
    }

    fn access(&mut self, form: &Sexp) -> Result<Access, Diagnostic> {
        let malformed = || {
            let forms =
                "`(load SPACE ADDRESS BYTES [signed])`, or `store` or `atomic` with data last";
            Diagnostic::new(form.span, format!("expected {forms}"))
        };
        let Some((head, [space, address, bytes, rest @ ..])) = form.form() else {
            return Err(malformed());
        };
        let space =
            Space::ALL.into_iter().find(|it| Some(it.name()) == space.atom()).ok_or_else(|| {
                Diagnostic::new(space.span, "expected `flat`, `global`, `local` or `private`")
            })?;
        let address = self.expression(address, None);
        let bytes = size(bytes, 1)?;
        let (kind, data) = match (head, rest) {
            ("load", []) => (AccessKind::Load, Expr::default()),
            ("load", [word]) if word.atom() == Some("signed") => {
                (AccessKind::SignedLoad, Expr::default())
            }
            ("store", [data]) => (AccessKind::Store, self.expression(data, None)),
            ("atomic", [new]) if bytes <= 8 => {
                let width = bytes as u8 * 8;
                let old = self.builder.graph.leaf(Prim::Input, MAX_ARGS as u64, width);
                self.builder.bind("?old", Value::Node(old));
                (AccessKind::Atomic, self.expression(new, Some(width)))
            }
            _ => return Err(malformed()),
        };
        Ok(Access { address, data, bytes, kind, space })
    }

    fn expression(&mut self, expression: &Sexp, width: Option<u8>) -> Expr {
        let root = self.builder.compile(expression, width);
        self.tables.expression(self.builder.graph.program(&[root]).nodes)
    }
}
