//! The memory of one launch.

use std::ptr;

use egisel_emulator::{Fault, Host, buffer_address};
use egisel_launch::resource::Role;
use egisel_launch::{Arg, Buffers, Generation, Launch};

use crate::Gpu;
use crate::hsa::Handle;

/// A scalar load may run on to the next multiple of its size.
const PADDING: usize = 64;

pub struct Allocations<'a> {
    gpu: &'a Gpu,
    /// Where the buffers go.
    region: Handle,
    generation: Generation,
    queue: u64,
    all: Vec<*mut u8>,
    /// The index, the address and the size of each argument that is a buffer.
    buffers: Vec<(usize, u64, usize)>,
}

impl<'a> Allocations<'a> {
    pub fn new(gpu: &'a Gpu, fine_grained: bool, generation: Generation, queue: u64) -> Self {
        let region = if fine_grained { gpu.host_region } else { gpu.own_region };
        Allocations { gpu, region, generation, queue, all: Vec::new(), buffers: Vec::new() }
    }

    /// Gives the address of a copy.
    pub fn place(&mut self, region: Handle, bytes: &[u8]) -> Result<u64, Fault> {
        let (hsa, mut address) = (&self.gpu.runtime, ptr::null_mut());
        let check = |status| hsa.check("give the GPU its arguments", status).map_err(Fault::Launch);
        // SAFETY: the region is the runtime's, and the allocation has room for the bytes.
        unsafe {
            check((hsa.memory_allocate)(region, bytes.len() + PADDING, &mut address))?;
            self.all.push(address);
            check((hsa.memory_copy)(address, bytes.as_ptr(), bytes.len()))?;
        }
        Ok(address as u64)
    }

    /// The buffers' contents. A pointer into one reads as it would in the emulator.
    pub fn results(&self, launch: &Launch) -> Result<Buffers, String> {
        let (hsa, mut results) = (&self.gpu.runtime, vec![None; launch.args.len()]);
        for &(index, address, size) in &self.buffers {
            let mut bytes = vec![0; size];
            // SAFETY: both have this size, and the kernel has ended.
            let status =
                unsafe { (hsa.memory_copy)(bytes.as_mut_ptr(), address as *const u8, size) };
            hsa.check("fetch the results", status)?;
            for word in bytes.as_chunks_mut::<8>().0 {
                let offset = |start: u64| u64::from_le_bytes(*word).wrapping_sub(start);
                let inside = self.buffers.iter().find(|it| offset(it.1) <= it.2 as u64);
                if let Some(&(target, start, _)) = inside {
                    *word = (buffer_address(target) + offset(start)).to_le_bytes();
                }
            }
            results[index] = Some(bytes);
        }
        Ok(results)
    }
}

impl Host for Allocations<'_> {
    fn argument(
        &mut self,
        index: usize,
        argument: &Arg,
        by_pointer: bool,
    ) -> Result<Vec<u8>, Fault> {
        let buffer = match argument {
            Arg::Buffer(buffer) => buffer,
            Arg::Value { bytes, .. } => return Ok(bytes.clone()),
            Arg::Local(_) => return Ok(Vec::new()),
        };
        if !matches!(buffer.role, Role::Pointer | Role::Records { .. }) {
            return Err(Fault::Unsupported("images run only in the emulator".into()));
        }
        let address = self.place(self.region, &buffer.bytes)?;
        self.buffers.push((index, address, buffer.bytes.len()));
        Ok(match buffer.role.descriptor(self.generation, address, buffer.bytes.len()) {
            None => address.to_le_bytes().into(),
            Some(descriptor) if by_pointer => {
                self.place(self.region, &descriptor)?.to_le_bytes().into()
            }
            Some(descriptor) => descriptor,
        })
    }

    /// No host serves `printf` or `malloc`. A kernel that only might call them may run, and finds null.
    fn service(&mut self, kind: &str) -> Result<u64, Fault> {
        // AMD's queue has the apertures after the standard's fields.
        // SAFETY: the queue is the runtime's, and lives on.
        let aperture = |offset: u64| unsafe { ((self.queue + offset) as *const u32).read() }.into();
        Ok(match kind {
            "hidden_queue_ptr" => self.queue,
            "hidden_shared_base" => aperture(64),
            "hidden_private_base" => aperture(68),
            _ => 0,
        })
    }
}

impl Drop for Allocations<'_> {
    fn drop(&mut self) {
        for &address in &self.all {
            // SAFETY: the runtime gave it, and no kernel uses it now.
            unsafe { (self.gpu.runtime.memory_free)(address) };
        }
    }
}
