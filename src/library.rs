//! Device libraries, and reading a module with what it needs of them.

use std::sync::Arc;

use crate::Error;
use crate::error::contain_panics;

/// IR from which to take the functions and variables that a module only declares.
/// It is cheap to clone, and of bitcode only the functions that modules need are read.
#[derive(Clone)]
pub struct Library(pub(crate) Arc<egisel_llvm_ir::Library>);

impl Library {
    /// Reads text or bitcode.
    pub fn read(source: &[u8]) -> Result<Library, Error> {
        contain_panics(|| Ok(Library(Arc::new(egisel_llvm_ir::Library::read(source)?))))
    }
}
