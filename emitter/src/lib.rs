//! Turns GCN machine IR into listings and code objects.
//!
//! A function goes through [`schedule`], [`allocate`] and [`finish`], and then joins a [`Module`].

mod allocate;
mod code;
mod convention;
mod error;
mod estimate;
mod exec;
mod line;
mod lir;
mod object;
mod platform;
mod post;
mod regalloc;
mod relocation;
mod rewrite;
mod schedule;
mod stage;

use allocate::budget;
pub use allocate::{ALLOCATION_PASSES, allocate};
pub use code::Code;
pub use error::Error;
pub use object::{Figures, ListedLine, Module};
pub use platform::{Context, Platform};
pub use post::{Function, POST_PASSES, finish};
pub use schedule::schedule;
