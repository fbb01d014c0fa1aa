//! Reads, types and evaluates egisel's rules and instruction meanings.
//!
//! [`sexp`] turns text into trees with positions, and [`expr`] compiles and evaluates the
//! bit-vector language of `docs/expressions.md`. On top of those, [`compile`] turns the rule
//! files of `docs/rules.md` into a [`RuleSet`].

mod compile;
mod diagnostic;
pub mod expr;
mod flags;
mod ids;
pub mod known_bits;
mod operator;
mod pattern;
mod rule_set;
pub mod sexp;
mod sieve;
mod signature;
mod table;
pub mod template;

pub use compile::{CLAUSES, Compiler, Declarations, FORMS, Omissions, Override, VERSION, compile};
pub use diagnostic::{Diagnostic, Source, Span, closest};
pub use flags::Flags;
pub use ids::{MAX_ARGS, MAX_SLOTS, OpId, RuleId, TermId};
pub use operator::{Access, AccessKind, Operator, Request, Space, Trait};
pub use pattern::{Operation, Trail};
pub use rule_set::{Aligned, Kind, Modifier, Rule, RuleSet, Term};
pub use sieve::{Candidate, Outline, Sieve};
pub use signature::{Field, InstructionSet, Port, PortKind, Signature};
pub use table::Expr;
