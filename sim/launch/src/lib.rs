//! Launch files: what to run, and what came of it.
//!
//! A runner (the emulator or the IR interpreter) takes a [`Launch`] and gives back [`Buffers`].

mod element;
mod launch;
mod outcome;
pub mod resource;

pub use element::Element;
pub use launch::{Arg, Buffer, Error, Expect, Launch, parse, to_json};
pub use outcome::{Buffers, Outcome};

/// The largest launch file, in bytes.
pub const MAX_FILE_BYTES: usize = 256 << 20;
/// The most bytes in all the arguments of one file's launches together.
pub const MAX_ARGUMENT_BYTES: u64 = 1 << 30;
/// The most work-items in a launch.
pub const MAX_WORK_ITEMS: u64 = 1 << 26;
/// The most work-items in a work-group.
pub const MAX_WORKGROUP_SIZE: u32 = 1024;
/// The most LDS that one argument may ask for, in bytes.
pub const MAX_LOCAL_BYTES: u32 = 64 << 10;
