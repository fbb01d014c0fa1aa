//! The passes that make a function faster.

pub mod broadcasts;
pub mod counters;
pub mod forwarding;
pub mod guards;
pub mod hoisting;
pub mod if_conversion;
pub mod kernel_arguments;
mod loop_copies;
pub mod mem2reg;
pub mod merge_accesses;
pub mod offsets;
pub mod packing;
pub mod register_indexing;
pub mod rotation;
pub mod scratch_bases;
pub mod store_promotion;
pub mod strength_reduction;
pub mod threading;
pub mod unrolling;
pub mod unused_results;
pub mod wave_atomics;
