//! Stands in for lowering and selection until they are part of the workspace.

use egisel_gcn::{Target, mir};
use egisel_ir::{Error, Pos, Result};

pub mod egisel_egraph_isel {
    use super::*;

    pub struct Options {
        pub level: u8,
    }

    pub fn select<F, R>(_: &F, _: &R, _: &Target, options: &Options) -> Result<mir::Function> {
        Err(Error::new(Pos(0), format!("this build cannot select at -O{}", options.level)))
    }
}
