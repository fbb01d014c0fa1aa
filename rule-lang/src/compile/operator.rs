//! Compiles `(operator NAME ((?a 32) ...) WIDTH MEANING)`.

use super::{MOST_ERRORS, Tables};
use crate::expr::{Builder, Library, Prim, Value, float};
use crate::operator::{OperatorRow, PartRow};
use crate::sexp::Sexp;
use crate::table::Run;
use crate::{Access, AccessKind, Diagnostic, Expr, MAX_ARGS, Request, Space, Span, Trait};

/// LLVM's intrinsics and instructions that have no dot in their names, and no built-in operator.
#[rustfmt::skip]
const UNDOTTED: [&str; 26] = [
    "acos", "asin", "atan", "atan2", "clmul", "cosh", "frem", "frexp", "llrint", "llround", "lrint", "lround",
    "modf", "nearbyint", "powi", "ptrmask", "roundeven", "scmp", "sincos", "sincospi", "sinh", "tan", "tanh",
    "ucmp", "ubsantrap", "vscale",
];

/// Adds the operators to `tables`, sorted by name. The forms of the built-in files come first.
pub(super) fn compile(
    (forms, first_user): (&[Sexp], usize),
    library: &Library,
    tables: &mut Tables,
    [errors, warnings]: [&mut Vec<Diagnostic>; 2],
) {
    let is_users = |span: Span| span.file as usize >= first_user;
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
    rows.dedup_by(|later, earlier| {
        if (later.0, later.1.args, later.1.bits) != (earlier.0, earlier.1.args, earlier.1.bits) {
            return false;
        }
        let (list, message) = match is_users(later.2) == is_users(earlier.2) {
            true => (&mut *errors, "is declared twice at these widths"),
            false => (&mut *warnings, "is built in, and keeps its built-in meaning"),
        };
        let report = Diagnostic::new(later.2, format!("`{}` {message}", later.0));
        list.push(report.with_label(earlier.2, "the other one"));
        true
    });
    // The IR reaches an operator by an intrinsic's name or a built-in one. Only rules make the rest.
    for same_name in rows.chunk_by_mut(|a, b| a.0 == b.0) {
        let name = same_name[0].0;
        let is_reached = name.contains('.')
            || UNDOTTED.contains(&name)
            || same_name.iter().any(|row| !is_users(row.2));
        for (_, row, _) in same_name.iter_mut().filter(|row| is_users(row.2)) {
            let has_value =
                row.meaning.present().is_some() || row.traits >> Trait::Joins as u32 & 1 != 0;
            row.set(Trait::Users);
            if is_reached || !has_value {
                row.set(Trait::Declared);
            }
        }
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
    let parsed = match number.form() {
        Some(("+", parts)) => {
            parts.iter().try_fold(0u16, |sum, part| sum.checked_add(size(part, 0).ok()?))
        }
        _ => number.atom().and_then(|text| text.parse().ok()),
    };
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
        self.row.place = [form.span.file, form.span.start, form.span.end];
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
        let (mut meaning, mut is_pure) = (None, false);
        let bits = self.row.bits.min(128) as u8;
        let (is_float, has_pair) =
            (float::is_float_width(bits), self.row.args[0] == self.row.args[1]);
        let mut rest = rest.iter();
        while let Some(item) = rest.next() {
            let mut value = || rest.next().ok_or_else(|| malformed(item.span));
            match item.atom() {
                Some(":commutative") if self.row.arity > 1 && has_pair => {
                    self.row.set(Trait::Commutative)
                }
                Some(":per-lane") => self.row.set(Trait::PerLane),
                Some(":explicit") => self.row.set(Trait::Explicit),
                Some(":trusted") => self.row.set(Trait::Trusted),
                Some(":pure") if bits > 0 => is_pure = true,
                Some(":inexact") if is_float => self.row.set(Trait::Inexact),
                Some(":approximate") if is_float => self.row.set(Trait::Approximate),
                Some(":quiets") if is_float => self.row.set(Trait::Quiets),
                Some(":within") if is_float => {
                    let ulps = value()?;
                    let parsed = ulps.atom().and_then(|text| text.parse().ok());
                    let unfit = || Diagnostic::new(ulps.span, "expected from 1 to 16 ulps");
                    self.row.tolerance =
                        parsed.filter(|it| (1.0..=16.0).contains(it)).ok_or_else(unfit)?;
                }
                Some(":uniform") if self.row.uniform == 0 => {
                    let variable = value()?;
                    let index = variables.iter().position(|&it| it == variable.atom());
                    let unknown = || Diagnostic::new(variable.span, "expected an argument's name");
                    self.row.uniform = index.ok_or_else(unknown)? as u8 + 1;
                }
                Some(":defined") => self.row.defined = self.expression(value()?, Some(1)),
                Some(":or") if (1..=64).contains(&bits) => {
                    self.row.other_meaning = self.expression(value()?, Some(bits));
                }
                _ if meaning.is_none() => meaning = Some(item),
                _ => return Err(malformed(item.span)),
            }
        }
        let meaning = meaning.ok_or_else(|| malformed(form.span))?;
        self.meaning(meaning)?;
        let has_value = self.row.meaning.present().is_some();
        if self.row.other_meaning.present().is_some() && !has_value {
            return Err(Diagnostic::new(
                meaning.span,
                "`:or` goes with a meaning that is an expression",
            ));
        }
        match meaning.form().map(|form| form.0) {
            _ if has_value => {}
            Some("join") => {}
            Some("request" | "opaque") if is_pure => {}
            _ => self.row.set(Trait::Effect),
        }
        Ok(name)
    }

    fn meaning(&mut self, meaning: &Sexp) -> Result<(), Diagnostic> {
        let (args, bits) = (self.row.args, self.row.bits);
        let mut mark = |which| {
            self.row.set(which);
            Ok(())
        };
        let accesses = match meaning.form() {
            Some(("opaque", [])) => return Ok(()),
            Some(("join", []))
                if args.iter().sum::<u16>() == bits || (args, bits) == ([16, 0, 0, 0], 32) =>
            {
                return mark(Trait::Joins);
            }
            Some(("ballot", [])) if args == [1, 0, 0, 0] && (1..=64).contains(&bits) => {
                return mark(Trait::Polls);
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
            if name == "dimension" {
                self.row.set(Trait::Image);
            }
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
                Diagnostic::new(
                    space.span,
                    "expected `flat`, `global`, `local`, `private` or `constant`",
                )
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
