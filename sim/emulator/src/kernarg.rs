//! Lays out a launch's arguments as a kernel's metadata asks, for the emulator or for a GPU.

use egisel_isa::Target;
use egisel_launch::{Arg, Launch};

use crate::Fault;
use crate::loader::{Argument, Kernel};
use crate::memory::{JUNK, MAX_ARGUMENTS};

const MAX_KERNARG_BYTES: u32 = 1 << 20;

/// The memory and the runtime that a kernel is launched with.
pub trait Host {
    /// Allocates what an argument points to, and gives the argument's own bytes. `by_pointer` says
    /// how a descriptor is passed.
    fn argument(
        &mut self,
        index: usize,
        argument: &Arg,
        by_pointer: bool,
    ) -> Result<Vec<u8>, Fault>;

    /// A hidden argument that the launch does not decide.
    fn service(&mut self, kind: &str) -> Result<u64, Fault>;
}

pub struct Kernarg {
    pub segment: Vec<u8>,
    /// What a group needs in all.
    pub lds_bytes: u32,
}

fn refuse<T>(why: String) -> Result<T, Fault> {
    Err(Fault::Launch(why))
}

impl Kernel {
    /// Refuses a launch that does not suit the kernel.
    pub fn arguments_for(
        &self,
        launch: &Launch,
        static_lds: u32,
        target: &Target,
        host: &mut impl Host,
    ) -> Result<Kernarg, Fault> {
        let (hidden, explicit): (Vec<_>, Vec<_>) =
            self.arguments.iter().partition(|a| a.kind.starts_with("hidden_"));
        self.check(launch, explicit.len())?;
        // The runtime pads the segment, and fills in only what the metadata lists.
        let mut segment = vec![JUNK as u8; self.kernarg_bytes.next_multiple_of(64) as usize];
        let mut lds = u64::from(static_lds) + u64::from(launch.dynamic_lds);
        for (index, (wanted, given)) in explicit.iter().zip(&launch.args).enumerate() {
            let bytes = match given {
                Arg::Local(bytes) if wanted.kind == "dynamic_shared_pointer" => {
                    let start =
                        lds.next_multiple_of(wanted.pointee_align.unwrap_or(1).max(16).into());
                    lds = start + u64::from(*bytes);
                    (start as u32).to_le_bytes().to_vec()
                }
                Arg::Local(_) => {
                    return refuse(format!("argument {index} is not a pointer to LDS"));
                }
                _ => host.argument(index, given, wanted.size == 8)?,
            };
            if bytes.len() != wanted.size as usize {
                let (size, given) = (wanted.size, bytes.len());
                return refuse(format!(
                    "argument {index} has {size} bytes, and the launch gives {given}"
                ));
            }
            segment[wanted.offset as usize..][..bytes.len()].copy_from_slice(&bytes);
        }
        for wanted in hidden {
            let value = match hidden_argument(&wanted.kind, launch, lds - u64::from(static_lds)) {
                Some(value) => value,
                None => host.service(&wanted.kind)?,
            };
            let place = segment[wanted.offset as usize..][..wanted.size as usize].iter_mut();
            place.zip(value.to_le_bytes()).for_each(|(byte, value)| *byte = value);
        }
        if lds > target.lds_bytes.into() {
            let most = target.lds_bytes;
            return refuse(format!("the launch needs {lds} bytes of LDS, and there are {most}"));
        }
        Ok(Kernarg { segment, lds_bytes: lds as u32 })
    }

    fn check(&self, launch: &Launch, explicit: usize) -> Result<(), Fault> {
        let (items, most) = (launch.workgroup.iter().product::<u32>(), self.max_group_size);
        if items > most {
            return refuse(format!(
                "the work-group has {items} work-items, and the kernel allows {most}"
            ));
        }
        if let Some(required) = self.required_group_size.filter(|&it| it != launch.workgroup) {
            return refuse(format!("the kernel requires a work-group of {required:?}"));
        }
        if explicit != launch.args.len() {
            let given = launch.args.len();
            return refuse(format!(
                "the kernel takes {explicit} arguments, and the launch gives {given}"
            ));
        }
        let overruns = |a: &Argument| a.offset.saturating_add(a.size) > self.kernarg_bytes;
        if explicit > MAX_ARGUMENTS
            || self.kernarg_bytes > MAX_KERNARG_BYTES
            || self.arguments.iter().any(overruns)
        {
            return refuse("the kernel's arguments do not fit its kernarg segment".into());
        }
        Ok(())
    }
}

fn hidden_argument(kind: &str, launch: &Launch, dynamic_lds: u64) -> Option<u64> {
    let axis = ["_x", "_y", "_z"].iter().position(|suffix| kind.ends_with(suffix));
    let (name, axis) = axis.map_or((kind, 0), |axis| (&kind[..kind.len() - 2], axis));
    Some(match name {
        "hidden_block_count" => (launch.grid[axis] / launch.workgroup[axis]).into(),
        "hidden_group_size" => launch.workgroup[axis].into(),
        "hidden_remainder" => (launch.grid[axis] % launch.workgroup[axis]).into(),
        "hidden_global_offset" => launch.offset[axis],
        "hidden_grid_dims" => launch.dims.into(),
        "hidden_dynamic_lds_size" => dynamic_lds,
        _ => return None,
    })
}
