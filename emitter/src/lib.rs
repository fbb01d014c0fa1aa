//! Turns GCN machine IR into listings and code objects.
//!
//! A function goes through [`schedule`], [`allocate`] and [`finish`], and then joins a [`Module`].

mod accumulate;
mod allocate;
mod assign;
mod check;
mod code;
mod constrain;
mod convention;
mod exec;
mod finish;
mod latency;
mod lds_limit;
mod lir;
mod lower;
mod modes;
mod module;
mod repeats;
mod scatter;
mod schedule;
mod stage;
mod tidy;

use allocate::budget;
pub use allocate::{Error, Options, allocate};
pub use code::Code;
pub use finish::{Function, finish};
pub use module::{Context, Figures, Module, Platform};
pub use schedule::schedule;
