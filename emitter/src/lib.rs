//! Turns GCN machine IR into listings and code objects.
//!
//! A function goes through [`schedule`], [`allocate`] and [`finish`], and then joins a [`Module`].

mod allocate;
mod code;
mod convention;
mod exec;
mod latency;
mod lir;
mod object;
mod post;
mod regalloc;
mod rewrite;
mod schedule;
mod stage;

use allocate::budget;
pub use allocate::{Error, Options, allocate};
pub use code::Code;
pub use object::{Context, Figures, Module, Platform};
pub use post::{Function, finish};
pub use schedule::schedule;
