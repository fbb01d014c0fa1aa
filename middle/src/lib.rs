//! The middle end: from LLVM IR to an optimised [SSA form](crate::ssa), ready for selection.
//!
//! A [`Lowering`] settles what concerns the whole module. It then takes each function through the
//! [`PASSES`] by itself, so that several can be lowered at once.

mod analysis;
mod intrinsics;
mod legalize;
mod module;
mod opt;
mod passes;
mod place;
mod space;
pub mod ssa;

pub use module::Lowering;
pub use passes::PASSES;
