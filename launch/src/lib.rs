//! Launch files: what to run, and what came of it.
