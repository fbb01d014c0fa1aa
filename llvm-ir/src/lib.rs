//! LLVM IR: its types, its text and bitcode, and linking. It knows no target.

/// Declares a dense index into one of the IR's tables.
macro_rules! index_type {
    ($name:ident) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

mod bitcode;
mod constant;
mod contraction;
pub mod dominance;
mod error;
mod function;
mod ids;
mod inst;
mod layout;
mod library;
mod link;
mod linkage;
mod matrix;
mod metadata;
mod module;
mod read;
mod structors;
mod triple;
mod types;

pub use bitcode::to_text;
pub use constant::*;
pub use contraction::Contraction;
pub use error::*;
pub use function::*;
pub use ids::*;
pub use inst::*;
pub use layout::*;
pub use library::Library;
pub use linkage::*;
pub use matrix::{MatrixIntrinsic, MatrixOperand};
pub use metadata::*;
pub use module::*;
pub use read::*;
pub use structors::Structors;
pub use triple::parse_triple;
pub use types::*;
