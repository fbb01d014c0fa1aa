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
mod rule_set;
pub mod sexp;
mod sieve;
mod signature;
pub mod template;

pub use compile::{Compiler, VERSION, compile};
pub use diagnostic::{Diagnostic, Source, Span, closest};
pub use flags::Flags;
pub use ids::{MAX_ARGS, MAX_SLOTS, OpId, RuleId, TermId};
pub use rule_set::{
    Access, AccessKind, Aligned, Expr, Kind, Modifier, Operator, Request, Rule, RuleSet, Space,
    Term,
};
pub use sieve::{Glance, Sieve};
pub use signature::{Field, InstructionSet, Port, PortKind, Signature};
