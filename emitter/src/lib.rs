//! Turns GCN machine IR into listings and code objects.

mod code;
mod finish;
mod latency;
mod module;

pub use finish::{Function, finish};
pub use module::{Context, Figures, Module, Platform, System};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    Unsupported(String),
    Internal(String),
}
