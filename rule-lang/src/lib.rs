//! Reads, types and evaluates egisel's rules and instruction meanings.
//!
//! [`sexp`] turns text into trees with positions, and [`expr`] compiles and evaluates the
//! bit-vector language of `docs/expressions.md`.

mod diagnostic;
pub mod expr;
pub mod sexp;

pub use diagnostic::{Diagnostic, Source, Span, closest};
