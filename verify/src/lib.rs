//! Verifies egisel's rules, and checks its output against the IR.

pub mod check;
pub mod fuzz;
pub mod rules;
