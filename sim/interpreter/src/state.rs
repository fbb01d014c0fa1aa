//! What all the waves of one launch share.

use std::ops::Range;

use egisel_launch::Launch;
use egisel_llvm_ir::{FuncId, Pos, TypeId};

use crate::Options;
use crate::memory::Object;
use crate::program::Program;

/// What the waves of a launch share.
pub struct Dispatch<'a> {
    pub program: &'a Program<'a>,
    pub launch: &'a Launch,
    pub options: &'a Options,
    pub kernel: FuncId,
    pub global: Vec<Object>,
    pub lds: Vec<Object>,
    /// Where each argument is in the kernel argument segment.
    pub offsets: Vec<u64>,
    pub hidden: u64,
    /// What a shader's scalar registers start with.
    pub scalar_inputs: Vec<u8>,
    pub group: [u32; 3],
    /// The work-items in earlier groups.
    pub items_before: u32,
    /// See [`Agent`](crate::race::Agent).
    pub epoch: u32,
    pub group_epoch: u32,
    pub steps: u64,
    /// The instruction that is executing.
    pub pos: Pos,
    pub explorer: Option<&'a mut dyn Explorer>,
    /// The inputs that cells name as their origin, counted from 1.
    pub origins: Vec<Input>,
    pub visited: Vec<Vec<bool>>,
}

/// A scalar in an argument's buffer, or in the argument itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Input {
    pub argument: usize,
    pub offset: usize,
    pub bytes: usize,
}

/// Supplies the contents of buffers, and hears what the kernel compares them with.
pub trait Explorer {
    /// These bytes of a buffer are about to be accessed by the instruction at `pos`, as values of
    /// the `scalar` type. `fill` sets the first contents at an offset.
    fn supply(
        &mut self,
        argument: usize,
        range: Range<usize>,
        scalar: TypeId,
        pos: Pos,
        fill: &mut dyn FnMut(usize, u8),
    );

    /// The kernel compared `input`, unchanged, with another value.
    fn compared(&mut self, input: Input, with: u64);
}
