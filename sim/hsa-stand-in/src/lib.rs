//! Stands in for `libhsa-runtime64` in tests. It turns each packet back into a launch, and runs that
//! in the emulator. So it tests what egisel asks of a runtime, and nothing about a GPU.
//!
//! `STAND_IN_GPU` is the target id of its GPU, which it lacks without one. `STAND_IN_FAULT` is
//! `results` to spoil them, or `queue` to report an error on the queue.

#![allow(clippy::missing_safety_doc, reason = "each function has the contract of the HSA manual")]
#![allow(unsafe_op_in_unsafe_fn)]

use std::collections::BTreeMap;
use std::env;
use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;

use egisel_emulator::{CodeObject, DEFAULT_STEP_LIMIT};
use egisel_gpu::hsa::{self, Handle, Packet, Queue, QueueCallback, Status, Visitor};
use egisel_launch::{Arg, Buffer, Element, Launch};

const ERROR: Status = 0x1000;
const GPU: Handle = 2;
const DOORBELL: Handle = 1;

/// One queue and one executable at a time are enough for egisel.
struct State {
    allocations: BTreeMap<u64, Vec<u8>>,
    object: Option<CodeObject>,
    kernel: String,
    /// The ring of packets, the callback and its data.
    queue: Option<(usize, QueueCallback, usize)>,
    packets: u64,
    signal: i64,
}

static STATE: Mutex<State> = Mutex::new(State {
    allocations: BTreeMap::new(),
    object: None,
    kernel: String::new(),
    queue: None,
    packets: 0,
    signal: 0,
});

fn state() -> std::sync::MutexGuard<'static, State> {
    STATE.lock().unwrap()
}

unsafe fn give<T>(place: *mut impl Sized, value: T) -> Status {
    place.cast::<T>().write_unaligned(value);
    0
}

unsafe fn visit(handles: &[Handle], visitor: Visitor, data: *mut c_void) -> Status {
    handles.iter().map(|&handle| visitor(handle, data)).max().unwrap_or(0)
}

fn isa_name() -> String {
    format!("amdgcn-amd-amdhsa--{}", env::var("STAND_IN_GPU").unwrap_or_default())
}

impl State {
    fn execute(&mut self, packet: &Packet) -> Option<()> {
        let (object, fault) =
            (self.object.as_ref()?, env::var("STAND_IN_FAULT").unwrap_or_default());
        let (kernel, segment) =
            (object.kernel(&self.kernel).ok()?, self.allocations.get(&packet.kernarg)?);
        if packet.header & 0xffff != hsa::DISPATCH_HEADER || fault == "queue" {
            return None;
        }
        let mut launch =
            Launch::new(&self.kernel, packet.grid, packet.workgroup.map(u32::from), Vec::new());
        (launch.dims, launch.dynamic_lds) =
            (packet.header >> 16, packet.lds_bytes - kernel.lds_bytes);
        // The pointers to LDS that are given by value lie in the dynamic LDS.
        let mut addresses = Vec::new();
        for argument in &kernel.arguments {
            let bytes = segment[argument.offset as usize..][..argument.size as usize].to_vec();
            let number = bytes[..].try_into().map_or(0, u64::from_le_bytes);
            if let Some(axis) = argument.kind.strip_prefix("hidden_global_offset_") {
                launch.offset["xyz".find(axis)?] = number;
            } else if !argument.kind.starts_with("hidden_") {
                let element = Element::U8;
                launch.args.push(match self.allocations.get(&number).cloned() {
                    Some(bytes) => {
                        Arg::Buffer(Buffer { element, bytes, expect: None, role: <_>::default() })
                    }
                    None => Arg::Value { element, bytes },
                });
                addresses.push(number);
            }
        }
        let run = egisel_emulator::run(object, &launch, DEFAULT_STEP_LIMIT).ok()?;
        for (address, bytes) in addresses.iter().zip(run.buffers) {
            if let (Some(old), Some(new)) = (self.allocations.get_mut(address), bytes) {
                let is_spoilt = fault == "results" && *old != new;
                old.iter_mut()
                    .zip(new)
                    .for_each(|(old, new)| *old = if is_spoilt { !new } else { new });
            }
        }
        Some(())
    }
}

macro_rules! export {
    ($($name:ident($($parameter:tt: $type:ty),*) $(-> $result:ty)? $body:block)*) => {
        $(#[unsafe(no_mangle)] pub unsafe extern "C" fn $name($($parameter: $type),*) $(-> $result)? $body)*
    };
}

export! {
    hsa_init() -> Status { 0 }
    hsa_status_string(_: Status, text: *mut *const c_char) -> Status {
        give(text, c"the stand-in says no".as_ptr())
    }
    hsa_iterate_agents(visitor: Visitor, data: *mut c_void) -> Status {
        visit(if env::var_os("STAND_IN_GPU").is_some() { &[1, GPU] } else { &[1] }, visitor, data)
    }
    hsa_agent_get_info(agent: Handle, attribute: u32, value: *mut c_void) -> Status {
        match attribute {
            hsa::AGENT_DEVICE => give(value, u32::from(agent == GPU)),
            hsa::AGENT_PROFILE => give(value, 0u32),
            hsa::AGENT_QUEUE_MIN_SIZE => give(value, 4u32),
            _ => ERROR,
        }
    }
    hsa_agent_iterate_isas(_: Handle, visitor: Visitor, data: *mut c_void) -> Status {
        visit(&[1], visitor, data)
    }
    hsa_isa_get_info_alt(_: Handle, attribute: u32, value: *mut c_void) -> Status {
        let name = isa_name();
        if attribute == hsa::ISA_NAME_LENGTH {
            return give(value, name.len() as u32);
        }
        value.cast::<u8>().copy_from(name.as_ptr(), name.len());
        0
    }
    hsa_agent_iterate_regions(_: Handle, visitor: Visitor, data: *mut c_void) -> Status {
        visit(&[hsa::COARSE_GRAINED.into(), hsa::KERNARG.into()], visitor, data)
    }
    hsa_region_get_info(region: Handle, attribute: u32, value: *mut c_void) -> Status {
        give(value, if attribute == hsa::REGION_FLAGS { region as u32 } else { hsa::SEGMENT_GLOBAL })
    }
    hsa_memory_allocate(_: Handle, size: usize, address: *mut *mut u8) -> Status {
        let mut bytes = vec![0; size];
        give(address, bytes.as_mut_ptr());
        state().allocations.insert(bytes.as_ptr() as u64, bytes);
        0
    }
    hsa_memory_free(address: *mut u8) -> Status {
        state().allocations.remove(&(address as u64)).map_or(ERROR, |_| 0)
    }
    hsa_memory_copy(to: *mut u8, from: *const u8, size: usize) -> Status {
        to.copy_from(from, size);
        0
    }
    hsa_code_object_reader_create_from_memory(file: *const u8, size: usize, reader: *mut Handle) -> Status {
        state().object = CodeObject::load(std::slice::from_raw_parts(file, size)).ok();
        give(reader, 1u64)
    }
    hsa_code_object_reader_destroy(_: Handle) -> Status {
        state().object = None;
        0
    }
    hsa_executable_create_alt(_: u32, _: u32, _: *const c_char, executable: *mut Handle) -> Status {
        give(executable, 1u64)
    }
    hsa_executable_load_agent_code_object(_: Handle, agent: Handle, _: Handle, _: *const c_char, _: *mut Handle) -> Status {
        if agent == GPU && state().object.is_some() { 0 } else { ERROR }
    }
    hsa_executable_freeze(_: Handle, _: *const c_char) -> Status { 0 }
    hsa_executable_destroy(_: Handle) -> Status { 0 }
    hsa_executable_get_symbol_by_name(_: Handle, name: *const c_char, _: *const Handle, symbol: *mut Handle) -> Status {
        let name = CStr::from_ptr(name).to_string_lossy();
        let Some(kernel) = name.strip_suffix(".kd") else { return ERROR };
        state().kernel = kernel.into();
        give(symbol, 1u64)
    }
    hsa_executable_symbol_get_info(_: Handle, attribute: u32, value: *mut c_void) -> Status {
        let state = state();
        let kernel = state.object.as_ref().and_then(|object| object.kernel(&state.kernel).ok());
        match (kernel, attribute) {
            (Some(kernel), hsa::SYMBOL_LDS_BYTES) => give(value, kernel.lds_bytes),
            (Some(_), _) => give(value, 0u8),
            (None, _) => ERROR,
        }
    }
    hsa_queue_create(_: Handle, size: u32, kind: u32, callback: QueueCallback, data: *mut c_void, _: u32, _: u32, queue: *mut *mut Queue) -> Status {
        let packets = vec![Packet::default(); size as usize].leak().as_mut_ptr();
        let standard = Queue { kind, features: 1, packets, doorbell: DOORBELL, size, reserved: 0, id: 0 };
        #[repr(C)]
        struct WithApertures(Queue, [u64; 4]);
        let mut state = state();
        (state.queue, state.packets) = (Some((packets as usize, callback, data as usize)), 0);
        give(queue, Box::into_raw(Box::new(WithApertures(standard, [0; 4]))))
    }
    hsa_queue_add_write_index_relaxed(_: *const Queue, count: u64) -> u64 {
        let mut state = state();
        state.packets += count;
        state.packets - count
    }
    hsa_signal_create(_: i64, _: u32, _: *const Handle, signal: *mut Handle) -> Status {
        give(signal, DOORBELL + 1)
    }
    hsa_signal_store_screlease(signal: Handle, value: i64) {
        let mut state = state();
        match state.queue.filter(|_| signal == DOORBELL) {
            None => state.signal = value,
            Some((ring, callback, data)) => match state.execute(&*(ring as *const Packet).add(value as usize % 4)) {
                Some(()) => state.signal -= 1,
                None => callback(ERROR, std::ptr::null_mut(), data as *mut c_void),
            },
        }
    }
    hsa_signal_wait_scacquire(_: Handle, _: u32, _: i64, _: u64, _: u32) -> i64 { state().signal }
}
