//! Device libraries, and reading a module with what it needs of them.

use std::borrow::Borrow;
use std::sync::Arc;

use egisel_llvm_ir::Module;

use crate::Error;
use crate::error::contain_panics;

/// IR from which to take the functions and variables that a module only declares.
/// It is read once, and cheap to clone.
#[derive(Clone)]
pub struct Library(Arc<Module>);

impl Library {
    /// Reads text or bitcode.
    pub fn read(source: &[u8]) -> Result<Library, Error> {
        contain_panics(|| Ok(Library(Arc::new(egisel_llvm_ir::read(source)?))))
    }
}

impl Borrow<Module> for Library {
    fn borrow(&self) -> &Module {
        &self.0
    }
}
