//! Instructions that need an image, a format or a shader's inputs, none of which a launch has yet.

use crate::Fault;
use crate::machine::Machine;
use crate::memory::Location;
use crate::wave::Wave;
use egisel_gcn::{Flags, Inst};

pub(crate) fn with_full_address(_: &Wave, _: &Inst) -> Option<Inst> {
    None
}

fn unsupported<T>(inst: &Inst) -> Result<T, Fault> {
    Err(Fault::Unsupported(format!("`{}` is not modelled", inst.def().mnemonic)))
}

impl Machine<'_> {
    pub fn image(&mut self, _: &mut Wave, inst: &Inst) -> Result<(), Fault> {
        unsupported(inst)
    }

    pub fn export(&mut self, _: &mut Wave, inst: &Inst) -> Result<(), Fault> {
        unsupported(inst)
    }

    pub fn formatted_access(
        &mut self,
        _: &mut Wave,
        inst: &Inst,
        _: Location,
        _: usize,
    ) -> Result<(), Fault> {
        unsupported(inst)
    }

    pub fn attribute(&self, inst: &Inst) -> Result<[u64; 3], Fault> {
        if inst.def().has(Flags::INTERPOLATES) { unsupported(inst) } else { Ok([0; 3]) }
    }
}
