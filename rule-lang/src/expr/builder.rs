//! Compiles expressions: names, definitions and widths.
//!
//! Widths flow up from inputs. An expression made only of numbers stays *open*, as a small tree,
//! until its use gives it a width; the same open value may then be used at several widths.

use rustc_hash::FxHashMap;

use super::{Graph, Literal, MAX_NODES, NodeId, Prim, Program, float, functions};
use crate::sexp::{Sexp, SexpKind};
use crate::{Diagnostic, Span};

/// How deep an expression may nest once its definitions are expanded.
const MAX_EXPANDED_DEPTH: usize = 200;
/// Bounds the work on definitions that expand exponentially yet fold to few nodes.
const MAX_STEPS: usize = 20 * MAX_NODES;

/// The names that expressions may use besides their inputs.
#[derive(Clone, Debug, Default)]
pub struct Library {
    /// What `(feature NAME)` may name; at most 128.
    pub features: Vec<String>,
    /// What `(target NAME)` may name.
    pub parameters: Vec<String>,
    /// Filled by [`Library::define`].
    pub definitions: FxHashMap<String, Definition>,
}

#[derive(Clone, Debug)]
pub struct Definition {
    /// Of its name.
    pub span: Span,
    pub parameters: Vec<String>,
    pub body: Sexp,
}

impl Library {
    /// The name of every built-in function and definition.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        functions::names().chain(self.definitions.keys().map(String::as_str))
    }

    /// Takes in a `(define ...)` form. Its body is checked wherever it is used.
    pub fn define(&mut self, form: &Sexp) -> Result<(), Diagnostic> {
        let malformed = || Diagnostic::new(form.span, "expected `(define (NAME ARG...) BODY)`");
        let Some(("define", [header, body])) = form.form() else { return Err(malformed()) };
        let (name, parameters) = match header.atom() {
            Some(name) => (name, &[][..]),
            None => header.form().ok_or_else(malformed)?,
        };
        let parameters = parameters.iter().map(|name| name.atom().map(str::to_owned));
        let parameters = parameters.collect::<Option<_>>().ok_or_else(malformed)?;
        let span = header.head_span();
        if functions::names().any(|built_in| built_in == name) {
            return Err(Diagnostic::new(span, format!("`{name}` is built into the language")));
        }
        if let Some(earlier) = self.definitions.get(name) {
            let error = Diagnostic::new(span, format!("`{name}` is defined twice"));
            return Err(error.with_label(earlier.span, "the first definition"));
        }
        let definition = Definition { span, parameters, body: body.clone() };
        self.definitions.insert(name.to_owned(), definition);
        Ok(())
    }
}

/// A compiled expression that may still lack a width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Node(NodeId),
    Open(usize),
    /// An error has been reported, and nothing built on this value reports another.
    Invalid,
}

#[derive(Clone, Debug)]
pub(super) enum Open {
    Literal(Literal),
    Target(u64),
    /// An operation on open operands, and on operands whose width is their own.
    Operation(Prim, Vec<Value>),
}

/// Compiles expressions over one set of inputs, and gathers their errors.
pub struct Builder<'a> {
    pub graph: Graph,
    pub(super) library: &'a Library,
    scope: Vec<(String, Value)>,
    /// Where the names of the definition being expanded start in `scope`.
    frame: usize,
    /// The uses of definitions that are being expanded, outermost first.
    calls: Vec<(&'a str, Span)>,
    open: Vec<(Open, Span, usize)>,
    closed: FxHashMap<(usize, u8), Option<NodeId>>,
    inputs: u64,
    depth: usize,
    steps: usize,
    errors: Vec<Diagnostic>,
}

impl<'a> Builder<'a> {
    pub fn new(library: &'a Library) -> Self {
        Self {
            graph: Graph::default(),
            library,
            scope: Vec::new(),
            frame: 0,
            calls: Vec::new(),
            open: Vec::new(),
            closed: FxHashMap::default(),
            inputs: 0,
            depth: 0,
            steps: 0,
            errors: Vec::new(),
        }
    }

    /// Declares the next input. Inputs are numbered from 0 in the order of these calls.
    pub fn input(&mut self, name: &str, width: u8) -> NodeId {
        let id = self.graph.leaf(Prim::Input, self.inputs, width);
        self.inputs += 1;
        self.bind(name, Value::Node(id));
        id
    }

    pub fn bind(&mut self, name: &str, value: Value) {
        self.scope.push((name.to_owned(), value));
    }

    pub fn lookup(&self, name: &str) -> Option<Value> {
        let mut visible = self.scope[self.frame..].iter().rev();
        visible.find(|(bound, _)| bound == name).map(|&(_, value)| value)
    }

    /// Binds each name of `((name value) ...)` in turn.
    pub fn bindings(&mut self, bindings: &Sexp) {
        let expected = "expected bindings, as in `((name value) ...)`";
        let Some(items) = bindings.list() else {
            self.fail(bindings.span, expected);
            return;
        };
        for item in items {
            if let Some((name, [value])) = item.form() {
                let value = self.value(value);
                self.bind(name, value);
            } else {
                self.fail(item.span, expected);
            }
        }
    }

    /// Compiles `expression`, at `width` if one is given. Errors wait for [`Builder::finish`].
    pub fn compile(&mut self, expression: &Sexp, width: Option<u8>) -> NodeId {
        let value = self.value(expression);
        let id = match width {
            Some(width) => self.at_width(value, width, expression.span),
            None => self.settle(value, expression.span),
        };
        id.unwrap_or_else(|| self.graph.constant(0, width.unwrap_or(64)))
    }

    /// The program that computes `outputs`, or every error met so far.
    pub fn finish(&self, outputs: &[NodeId]) -> Result<Program, Vec<Diagnostic>> {
        if self.errors.is_empty() {
            Ok(self.graph.program(outputs))
        } else {
            Err(self.errors.clone())
        }
    }

    pub fn errors(&self) -> &[Diagnostic] {
        &self.errors
    }

    pub fn report(&mut self, mut error: Diagnostic) -> Value {
        if let Some(&(name, span)) = self.calls.first() {
            // The use is what the author can see and change, so it leads.
            error.labels.push((error.span, format!("inside the definition of `{name}`")));
            error.span = span;
        }
        if !self.errors.contains(&error) {
            self.errors.push(error);
        }
        Value::Invalid
    }

    pub(super) fn fail(&mut self, span: Span, message: impl Into<String>) -> Value {
        self.report(Diagnostic::new(span, message))
    }

    /// Compiles `expression` without forcing a width on it.
    pub fn value(&mut self, expression: &Sexp) -> Value {
        if self.steps > MAX_STEPS {
            return Value::Invalid;
        }
        self.steps += 1;
        self.depth += 1;
        let value = match &expression.kind {
            _ if self.depth > MAX_EXPANDED_DEPTH => self.too_large(expression.span),
            SexpKind::Atom(name) => self.name(name, expression.span),
            SexpKind::Text(_) => self.fail(expression.span, "expected a value, found text"),
            SexpKind::List(_) => self.list(expression),
        };
        self.depth -= 1;
        if self.steps == MAX_STEPS || (self.steps < MAX_STEPS && self.graph.overflowed()) {
            return self.too_large(expression.span);
        }
        value
    }

    fn too_large(&mut self, span: Span) -> Value {
        self.steps = MAX_STEPS + 1;
        let limits = format!("{MAX_NODES} operations, {MAX_EXPANDED_DEPTH} deep");
        self.fail(span, format!("the expression expands beyond the limit of {limits}"))
    }

    fn name(&mut self, name: &str, span: Span) -> Value {
        if let Some(value) = self.lookup(name) {
            return value;
        }
        if let Some(literal) = Literal::parse(name) {
            return self.open(Open::Literal(literal), span);
        }
        if let Ok(truth) = name.parse::<bool>() {
            return Value::Node(self.graph.constant(truth.into(), 1));
        }
        if let Some((name, definition)) = self.library.definitions.get_key_value(name) {
            return self.call(name, definition, &[], span);
        }
        if name.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()) {
            return self.fail(span, format!("`{name}` is not a number"));
        }
        let visible = self.scope[self.frame..].iter().map(|(bound, _)| bound.as_str());
        let known = visible.chain(self.library.definitions.keys().map(String::as_str));
        self.report(Diagnostic::new(span, format!("`{name}` is not bound")).suggesting(name, known))
    }

    fn list(&mut self, expression: &Sexp) -> Value {
        let Some((head, operands)) = expression.form() else {
            return self.fail(expression.span, "expected an operator after `(`");
        };
        if let ("let", [bindings, body]) = (head, operands) {
            let outer = self.scope.len();
            self.bindings(bindings);
            let value = self.value(body);
            self.scope.truncate(outer);
            return value;
        }
        if let Some((name, definition)) = self.library.definitions.get_key_value(head) {
            return self.call(name, definition, operands, expression.span);
        }
        self.built_in(head, operands, expression.span).unwrap_or_else(|| {
            let known =
                functions::names().chain(self.library.definitions.keys().map(String::as_str));
            let error =
                Diagnostic::new(expression.head_span(), format!("unknown function `{head}`"));
            self.report(error.suggesting(head, known))
        })
    }

    fn call(&mut self, name: &'a str, callee: &Definition, operands: &[Sexp], span: Span) -> Value {
        let wanted = callee.parameters.len();
        if operands.len() != wanted {
            return self.wrong_count(name, &wanted.to_string(), operands.len(), span);
        }
        if self.calls.iter().any(|&(active, _)| active == name) {
            return self.fail(span, format!("`{name}` is defined in terms of itself"));
        }
        let values: Vec<_> = operands.iter().map(|operand| self.value(operand)).collect();
        let outer_frame = std::mem::replace(&mut self.frame, self.scope.len());
        self.scope.extend(callee.parameters.iter().cloned().zip(values));
        self.calls.push((name, span));
        let value = self.value(&callee.body);
        self.calls.pop();
        self.scope.truncate(self.frame);
        self.frame = outer_frame;
        value
    }

    pub(super) fn wrong_count(
        &mut self,
        name: &str,
        wanted: &str,
        given: usize,
        span: Span,
    ) -> Value {
        let plural = if wanted == "1" { "" } else { "s" };
        self.fail(span, format!("`{name}` takes {wanted} operand{plural}, but has {given}"))
    }

    pub(super) fn open(&mut self, open: Open, span: Span) -> Value {
        let depth_of =
            |value: &Value| if let Value::Open(at) = value { self.open[*at].2 } else { 0 };
        let depth = match &open {
            Open::Operation(_, operands) => 1 + operands.iter().map(depth_of).max().unwrap_or(0),
            _ => 0,
        };
        if depth > MAX_EXPANDED_DEPTH {
            return self.too_large(span);
        }
        self.open.push((open, span, depth));
        Value::Open(self.open.len() - 1)
    }

    pub fn width_of(&self, value: Value) -> Option<u8> {
        if let Value::Node(id) = value { Some(self.graph.width(id)) } else { None }
    }

    /// Gives `value` a width, or checks the one that it has.
    pub fn at_width(&mut self, value: Value, width: u8, span: Span) -> Option<NodeId> {
        match value {
            Value::Invalid => None,
            Value::Open(index) => self.close(index, width),
            Value::Node(id) if self.graph.width(id) == width => Some(id),
            Value::Node(id) => {
                let found = self.graph.width(id);
                let (message, help) = match width {
                    1 => ("a truth value".to_owned(), "compare it, as in `(!= x 0)`".to_owned()),
                    _ if found < width => (
                        format!("{width} bits"),
                        format!("widen it with `(zext {width} x)` or `sext`"),
                    ),
                    _ => (format!("{width} bits"), format!("narrow it with `(trunc {width} x)`")),
                };
                let message = format!("width mismatch: expected {message}, found {found} bits");
                self.report(Diagnostic::new(span, message).with_help(help));
                None
            }
        }
    }

    /// `value` at its own width, or at 64 bits if it is an integer with none.
    pub fn settle(&mut self, value: Value, span: Span) -> Option<NodeId> {
        if let Value::Open(index) = value
            && let Open::Literal(Literal::Float(_)) = self.open[index].0
        {
            let error = Diagnostic::new(span, "nothing here gives this float a width");
            self.report(error.with_help("state one, as in `(as 32 1.0)`"));
            return None;
        }
        self.at_width(value, self.width_of(value).unwrap_or(64), span)
    }

    fn close(&mut self, index: usize, width: u8) -> Option<NodeId> {
        if let Some(&id) = self.closed.get(&(index, width)) {
            return id;
        }
        let (open, span, _) = self.open[index].clone();
        let id = match open {
            Open::Target(parameter) => Some(self.graph.leaf(Prim::Target, parameter, width)),
            Open::Literal(literal) => match literal.bits(width) {
                Ok(bits) => Some(self.graph.constant(bits, width)),
                Err(message) => {
                    self.fail(span, message);
                    None
                }
            },
            Open::Operation(prim, _) if prim.reads_float() && !float::is_float_width(width) => {
                self.fail(span, format!("a float has 16, 32 or 64 bits, not {width}"));
                None
            }
            Open::Operation(prim, operands) => {
                let close = |operand| match operand {
                    Value::Open(index) => self.close(index, width),
                    Value::Node(id) => Some(id),
                    Value::Invalid => None,
                };
                let operands = operands.into_iter().map(close).collect::<Option<Vec<_>>>();
                operands.map(|operands| self.graph.op(prim, &operands))
            }
        };
        self.closed.insert((index, width), id);
        id
    }
}
