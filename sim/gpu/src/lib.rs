//! Runs launches on a GPU, through ROCm's runtime, which is loaded when it is first needed.

pub mod hsa;
mod memory;
mod queue;

use std::ffi::CString;
use std::ptr;
use std::sync::Mutex;

use egisel_emulator::{CodeObject, Fault, Kernarg};
use egisel_launch::{Buffers, Launch};

use hsa::{Handle, Packet, Runtime};
use memory::Allocations;
use queue::Queue;

/// Bytes a lane that a kernel with a dynamic stack gets beyond its fixed size, as in the emulator.
const DYNAMIC_STACK_BYTES: u32 = 16 << 10;

/// The first GPU that the runtime shows. `ROCR_VISIBLE_DEVICES` chooses among several.
pub struct Gpu {
    runtime: Runtime,
    agent: Handle,
    /// The host's memory, in which arguments may lie; and the GPU's own.
    host_region: Handle,
    own_region: Handle,
    processor: String,
    /// Made when it is first needed, and again after a launch has broken it.
    queue: Mutex<Option<Queue>>,
}

/// Why a launch has no results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// It was never started, so nothing is known against the code.
    Refused(String),
    /// The runtime did not load the code, or the GPU did not finish it.
    Failed(String),
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (Error::Refused(why) | Error::Failed(why)) = self;
        f.write_str(why)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        Error::Refused(fault.to_string())
    }
}

impl std::fmt::Debug for Gpu {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.processor)
    }
}

impl Gpu {
    /// The runtime stays up until the process ends.
    pub fn open() -> Result<&'static Gpu, String> {
        let hsa = Runtime::load()?;
        // SAFETY: each handle is one that the runtime gave, and each attribute fits its place.
        unsafe {
            hsa.check("start ROCm's runtime", (hsa.init)())
                .map_err(|why| format!("no GPU was found: {why}"))?;
            let agents =
                hsa.collect("list the devices", |f, list| (hsa.iterate_agents)(f, list))?;
            let is_gpu = |&agent: &Handle| {
                hsa.number(hsa.agent_get_info, agent, hsa::AGENT_DEVICE)
                    == Ok(hsa::DEVICE_GPU.into())
            };
            let agent = agents
                .into_iter()
                .find(is_gpu)
                .ok_or("no GPU was found: ROCm's runtime lists none")?;

            let isas =
                hsa.collect("name the GPU", |f, list| (hsa.agent_iterate_isas)(agent, f, list))?;
            let isa = *isas.first().ok_or("the GPU has no instruction set")?;
            let length = hsa.number(hsa.isa_get_info_alt, isa, hsa::ISA_NAME_LENGTH)?;
            let mut name = vec![0u8; length as usize + 1];
            let status = (hsa.isa_get_info_alt)(isa, hsa::ISA_NAME, name.as_mut_ptr().cast());
            hsa.check("name the GPU", status)?;
            let name = String::from_utf8_lossy(&name);
            let processor = name.rsplit("--").next().unwrap_or_default().trim_end_matches('\0');

            let regions = hsa.collect("list the memories", |f, list| {
                (hsa.agent_iterate_regions)(agent, f, list)
            })?;
            let region = |flag: u32| {
                regions.iter().copied().find(|&region| {
                    let ask = |attribute| hsa.number(hsa.region_get_info, region, attribute);
                    ask(hsa::REGION_SEGMENT) == Ok(hsa::SEGMENT_GLOBAL.into())
                        && ask(hsa::REGION_FLAGS).is_ok_and(|flags| flags & u64::from(flag) != 0)
                })
            };
            let host_region = region(hsa::KERNARG).ok_or("the GPU has no memory for arguments")?;
            let own_region = region(hsa::COARSE_GRAINED).unwrap_or(host_region);
            let (processor, queue) = (processor.to_owned(), Mutex::new(None));
            Ok(Box::leak(Box::new(Gpu {
                runtime: hsa,
                agent,
                host_region,
                own_region,
                processor,
                queue,
            })))
        }
    }

    /// Its target id, such as `gfx942:sramecc+:xnack-`.
    pub fn processor(&self) -> &str {
        &self.processor
    }

    /// Loads the code object afresh, and runs one launch. Launches take turns.
    pub fn run(&self, object: &CodeObject, launch: &Launch) -> Result<Buffers, Error> {
        let mut queue = self.queue.lock().expect("no launch panics");
        let executable = Executable::load(self, object)?;
        let mut run = |launch: &Launch| executable.run(launch, &mut queue);
        let result = object.constructors(launch).iter().try_for_each(|it| run(it).map(drop));
        let result = result.and_then(|()| run(launch));
        if let Err(Error::Failed(_)) = result {
            // The GPU may still be running it.
            std::mem::forget(executable);
        }
        result
    }
}

struct Executable<'a> {
    gpu: &'a Gpu,
    object: &'a CodeObject,
    reader: Handle,
    handle: Handle,
}

impl<'a> Executable<'a> {
    fn load(gpu: &'a Gpu, object: &'a CodeObject) -> Result<Self, Error> {
        let (hsa, file, none) = (&gpu.runtime, object.file(), ptr::null());
        let (name, own) =
            (object.target().name, gpu.processor.split(':').next().unwrap_or_default());
        if name != own && !name.ends_with("generic") {
            return Err(Error::Refused(format!("the code is for {name}, and the GPU is a {own}")));
        }
        let check = |status| hsa.check("load the code object", status).map_err(Error::Failed);
        let mut this = Executable { gpu, object, reader: 0, handle: 0 };
        // SAFETY: the file outlives the reader, and each handle is one that the runtime gave.
        unsafe {
            let profile = hsa.number(hsa.agent_get_info, gpu.agent, hsa::AGENT_PROFILE);
            let profile = profile.map_err(Error::Refused)? as u32;
            check((hsa.code_object_reader_create_from_memory)(
                file.as_ptr(),
                file.len(),
                &mut this.reader,
            ))?;
            check((hsa.executable_create_alt)(profile, 0, none, &mut this.handle))?;
            let load = hsa.executable_load_agent_code_object;
            check(load(this.handle, gpu.agent, this.reader, none, ptr::null_mut()))?;
            check((hsa.executable_freeze)(this.handle, none))?;
        }
        Ok(this)
    }

    /// The packet that the runtime's own account of the kernel asks for.
    fn packet(&self, symbol: &str, launch: &Launch) -> Result<Packet, String> {
        let (hsa, mut found) = (&self.gpu.runtime, 0);
        let name = CString::new(symbol).map_err(|error| error.to_string())?;
        // SAFETY: the executable is frozen, and each attribute fits its place.
        let ask = unsafe {
            let find = hsa.executable_get_symbol_by_name;
            hsa.check(
                "find the kernel",
                find(self.handle, name.as_ptr(), &self.gpu.agent, &mut found),
            )?;
            |attribute| hsa.number(hsa.executable_symbol_get_info, found, attribute)
        };
        let stack = if ask(hsa::SYMBOL_DYNAMIC_STACK)? != 0 { DYNAMIC_STACK_BYTES } else { 0 };
        Ok(Packet {
            header: hsa::DISPATCH_HEADER | launch.dims << 16,
            workgroup: launch.workgroup.map(|size| size as u16),
            grid: launch.grid,
            scratch_bytes: ask(hsa::SYMBOL_SCRATCH_BYTES)? as u32 + stack,
            lds_bytes: ask(hsa::SYMBOL_LDS_BYTES)? as u32,
            kernel_object: ask(hsa::SYMBOL_KERNEL_OBJECT)?,
            ..Packet::default()
        })
    }

    fn run(&self, launch: &Launch, idle: &mut Option<Queue>) -> Result<Buffers, Error> {
        let (kernel, target) = (self.object.kernel(&launch.kernel)?, self.object.target());
        let mut packet = self.packet(&kernel.symbol, launch).map_err(Error::Failed)?;
        let queue = match idle {
            Some(queue) => queue,
            None => idle.insert(Queue::new(self.gpu).map_err(Error::Refused)?),
        };
        let generation = egisel_emulator::generation(target.features);
        let mut memory =
            Allocations::new(self.gpu, launch.fine_grained, generation, queue.address());
        let Kernarg { segment, lds_bytes } =
            kernel.arguments_for(launch, packet.lds_bytes, target, &mut memory)?;
        packet.lds_bytes = lds_bytes;
        packet.kernarg = memory.place(self.gpu.host_region, &segment)?;
        if let Err(why) = queue.execute(&self.gpu.runtime, packet) {
            *idle = None;
            std::mem::forget(memory);
            return Err(Error::Failed(why));
        }
        memory.results(launch).map_err(Error::Failed)
    }
}

impl Drop for Executable<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing runs its code, and the runtime refuses a handle of 0.
        unsafe {
            (self.gpu.runtime.executable_destroy)(self.handle);
            (self.gpu.runtime.code_object_reader_destroy)(self.reader);
        }
    }
}
