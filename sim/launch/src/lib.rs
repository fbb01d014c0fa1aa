//! Launch files: what to run, and what came of it.
//!
//! A runner (the emulator or the IR interpreter) takes a [`Launch`] and gives back [`Buffers`].

mod element;
mod launch;
pub mod matrix;
mod number;
mod outcome;
pub mod resource;

pub use element::Element;
pub use launch::{Arg, Buffer, Error, Expect, Launch, parse, to_json};
pub use number::{Conversion, Number};
pub use outcome::{Buffers, Outcome};

/// The families of processors whose descriptors, and whose matrices in registers, differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    /// And CDNA.
    #[default]
    Gcn,
    /// RDNA 1 and 2.
    Rdna,
    Rdna3,
    Rdna4,
}

/// The largest launch file, in bytes.
pub const MAX_FILE_BYTES: usize = 256 << 20;
/// The most bytes in all the arguments of one file's launches together.
pub const MAX_ARGUMENT_BYTES: u64 = 1 << 30;
/// The most work-items in a launch.
pub const MAX_WORK_ITEMS: u64 = 1 << 26;
/// The most work-items in a work-group.
pub const MAX_WORKGROUP_SIZE: u32 = 1024;
/// The most LDS that one argument may ask for, in bytes.
pub const MAX_LOCAL_BYTES: u32 = 160 << 10;
