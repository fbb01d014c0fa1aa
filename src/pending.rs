//! Stands in for lowering and selection until they are part of the workspace.

use egisel_gcn::{Target, abi::Linkage, mir};
use egisel_ir::{Error, FuncId, Module, Pos, Result};

pub struct Plan(Linkage);

impl Plan {
    pub fn new(_: &Module, _: &Target, _: bool) -> Result<Plan> {
        Err(Error::new(Pos(0), "this build cannot lower IR"))
    }

    pub fn linkage(&self) -> &Linkage {
        &self.0
    }

    pub fn functions(&self) -> &[FuncId] {
        &[]
    }

    pub fn lower(&self, _: FuncId) -> Result<String> {
        Err(Error::new(Pos(0), "this build cannot lower IR"))
    }
}

pub mod egisel_egraph_isel {
    use super::*;

    pub struct Options {
        pub level: u8,
    }

    pub fn select<F, R>(_: &F, _: &R, _: &Target, options: &Options) -> Result<mir::Function> {
        Err(Error::new(Pos(0), format!("this build cannot select at -O{}", options.level)))
    }
}
