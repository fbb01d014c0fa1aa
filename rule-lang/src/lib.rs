//! Reads, types and evaluates egisel's rules and instruction semantics.
