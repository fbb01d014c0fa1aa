//! Turns rule files into a [`RuleSet`].
//!
//! Files are read and their templates expanded; definitions and operators are gathered from all
//! of them; then each rule is parsed, and instantiated at every set of widths that fits it.

mod declarations;
mod index;
mod instantiate;
mod operator;
mod right_side;
mod syntax;

use rustc_hash::FxHashMap;

pub use self::declarations::{Declarations, FORMS, Omissions, Override, VERSION};
pub use self::syntax::CLAUSES;
use crate::expr::{Library, Node};
use crate::sexp::Sexp;
use crate::table::Run;
use crate::{Diagnostic, Expr, InstructionSet, RuleSet, Signature, Source};

/// The search for errors ends at this many, since each may look through every name for a suggestion.
const MOST_ERRORS: usize = 200;

/// Compiles `sources` as one set. Those from index `first_user` on are a user's, and may replace
/// or disable the rules of the others.
pub fn compile(
    sources: &[Source],
    first_user: usize,
    isa: &InstructionSet,
) -> Result<RuleSet, Vec<Diagnostic>> {
    let compiler = Compiler::new(sources, first_user, isa, &Omissions::default());
    compiler.compile(compiler.rule_forms())
}

/// The definitions and operators of some files, against which any rules can be compiled.
pub struct Compiler<'a> {
    sources: &'a [Source],
    pub declarations: Declarations,
    /// The helpers that rules see, some of which a user's may have replaced.
    pub library: Library,
    instructions: FxHashMap<&'a str, &'a Signature>,
    /// Holds the operators, and no rules.
    base: Tables,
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
}

impl<'a> Compiler<'a> {
    /// Reads `sources`; see [`compile`]. Errors wait for [`Compiler::compile`].
    pub fn new(
        sources: &'a [Source],
        first_user: usize,
        isa: &'a InstructionSet,
        omitted: &Omissions,
    ) -> Self {
        let mut declarations = Declarations::read(sources, first_user, isa, omitted);
        let mut base = Tables::default();
        for source in sources {
            let name = base.name(&source.name);
            let text = Run::append(&mut base.set.texts, source.text.as_bytes());
            base.set.files.to_mut().push([name, text]);
        }
        base.set.costs = declarations.costs.clone().into();
        // An operator's meaning is the IR's, so it keeps the built-in helpers.
        let Declarations { operators, library, errors, warnings, .. } = &mut declarations;
        operator::compile((operators, first_user), library, &mut base, [errors, warnings]);
        let mut library = declarations.library.clone();
        let overrides =
            declarations.overrides.iter().map(|it| (it.name.clone(), it.definition.clone()));
        library.definitions.extend(overrides);
        let instructions = isa.instructions.iter().map(|it| (it.mnemonic.as_str(), it)).collect();
        Self { sources, declarations, library, instructions, base }
    }

    /// The rules in force, with templates expanded.
    pub fn rule_forms(&self) -> &[Sexp] {
        &self.declarations.rules
    }

    /// A set of the operators and these rules, or the errors in them and in the files.
    pub fn compile(&self, forms: &[Sexp]) -> Result<RuleSet, Vec<Diagnostic>> {
        let mut tables = self.base.clone();
        let mut errors = self.declarations.errors.clone();
        let mut copies: FxHashMap<_, u32> = FxHashMap::default();
        for form in forms {
            let name = form.list().and_then(|items| items.get(1)?.atom());
            let copy =
                *copies.entry((form.span, name)).and_modify(|count| *count += 1).or_default();
            if errors.len() >= MOST_ERRORS {
                break;
            }
            if let Some(rule) = syntax::parse(self, form, &mut errors) {
                errors.extend(
                    instantiate::all(self, &rule, copy, &mut tables).err().unwrap_or_default(),
                );
            }
        }
        if errors.is_empty() {
            index::by_root(&mut tables.set);
            tables.set.compile_patterns();
            return Ok(tables.set);
        }
        // A template repeats its mistakes, and one report of each is enough.
        errors.sort_by_key(|error| error.span);
        errors.dedup_by_key(|error| error.span);
        Err(errors)
    }
}
