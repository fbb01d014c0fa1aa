//! The passes that make a function faster.

pub mod if_conversion;
pub mod kernel_arguments;
pub mod mem2reg;
pub mod merge_accesses;
pub mod offsets;
pub mod scratch_bases;
pub mod strength_reduction;
pub mod unused_results;
