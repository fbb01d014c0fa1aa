//! The part of the HSA runtime's interface that a launch needs, from version 1.2 of its manual.

use std::ffi::{CStr, c_char, c_void};
use std::path::PathBuf;

use libloading::Library;

/// Agents, regions, signals and the rest are each a struct of one 64-bit number.
pub type Handle = u64;
pub type Status = u32;
pub type Visitor = unsafe extern "C" fn(Handle, *mut c_void) -> Status;
pub type QueueCallback = unsafe extern "C" fn(Status, *mut Queue, *mut c_void);

pub const LIBRARY: &str = "libhsa-runtime64.so.1";

pub const AGENT_DEVICE: u32 = 17;
pub const DEVICE_GPU: u32 = 1;
pub const AGENT_PROFILE: u32 = 4;
pub const AGENT_QUEUE_MIN_SIZE: u32 = 13;
pub const ISA_NAME_LENGTH: u32 = 0;
pub const ISA_NAME: u32 = 1;
pub const REGION_SEGMENT: u32 = 0;
pub const SEGMENT_GLOBAL: u32 = 0;
pub const REGION_FLAGS: u32 = 1;
pub const KERNARG: u32 = 1;
pub const COARSE_GRAINED: u32 = 4;
pub const SYMBOL_LDS_BYTES: u32 = 13;
pub const SYMBOL_SCRATCH_BYTES: u32 = 14;
pub const SYMBOL_DYNAMIC_STACK: u32 = 15;
pub const SYMBOL_KERNEL_OBJECT: u32 = 22;
pub const QUEUE_SINGLE: u32 = 1;
pub const LESS_THAN: u32 = 2;
/// A kernel dispatch that waits for those before it, and acquires and releases at system scope.
pub const DISPATCH_HEADER: u32 = 2 | 1 << 8 | 2 << 9 | 2 << 11;

#[repr(C)]
pub struct Queue {
    pub kind: u32,
    pub features: u32,
    pub packets: *mut Packet,
    pub doorbell: Handle,
    pub size: u32,
    pub reserved: u32,
    pub id: u64,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Packet {
    /// With the number of dimensions in its upper half.
    pub header: u32,
    pub workgroup: [u16; 3],
    pub reserved: u16,
    pub grid: [u32; 3],
    pub scratch_bytes: u32,
    pub lds_bytes: u32,
    pub kernel_object: u64,
    pub kernarg: u64,
    pub more_reserved: u64,
    pub completion: Handle,
}

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Runtime {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Runtime {
            fn find(library: &'static Library) -> Result<Runtime, libloading::Error> {
                // SAFETY: these are the manual's signatures, and the library is never unloaded.
                Ok(unsafe {
                    Runtime { $($name: *library.get(concat!("hsa_", stringify!($name)).as_bytes())?,)* }
                })
            }
        }
    };
}

functions! {
    init() -> Status;
    status_string(Status, *mut *const c_char) -> Status;
    iterate_agents(Visitor, *mut c_void) -> Status;
    agent_get_info(Handle, u32, *mut c_void) -> Status;
    agent_iterate_isas(Handle, Visitor, *mut c_void) -> Status;
    isa_get_info_alt(Handle, u32, *mut c_void) -> Status;
    agent_iterate_regions(Handle, Visitor, *mut c_void) -> Status;
    region_get_info(Handle, u32, *mut c_void) -> Status;
    memory_allocate(Handle, usize, *mut *mut u8) -> Status;
    memory_free(*mut u8) -> Status;
    memory_copy(*mut u8, *const u8, usize) -> Status;
    code_object_reader_create_from_memory(*const u8, usize, *mut Handle) -> Status;
    code_object_reader_destroy(Handle) -> Status;
    executable_create_alt(u32, u32, *const c_char, *mut Handle) -> Status;
    executable_load_agent_code_object(Handle, Handle, Handle, *const c_char, *mut Handle) -> Status;
    executable_freeze(Handle, *const c_char) -> Status;
    executable_get_symbol_by_name(Handle, *const c_char, *const Handle, *mut Handle) -> Status;
    executable_symbol_get_info(Handle, u32, *mut c_void) -> Status;
    executable_destroy(Handle) -> Status;
    queue_create(Handle, u32, u32, QueueCallback, *mut c_void, u32, u32, *mut *mut Queue) -> Status;
    queue_add_write_index_relaxed(*const Queue, u64) -> u64;
    signal_create(i64, u32, *const Handle, *mut Handle) -> Status;
    signal_store_screlease(Handle, i64);
    signal_wait_scacquire(Handle, u32, i64, u64, u32) -> i64;
}

impl Runtime {
    /// From the loader's own path, or else from ROCm's folder.
    pub fn load() -> Result<Runtime, String> {
        let rocm = PathBuf::from(std::env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into()));
        // SAFETY: the runtime's constructors have no preconditions.
        let open = |path: PathBuf| unsafe { Library::new(path) };
        let library = open(LIBRARY.into())
            .or_else(|first| open(rocm.join("lib").join(LIBRARY)).map_err(|_| first))
            .map_err(|error| format!("ROCm's runtime was not found: {error}"))?;
        Runtime::find(Box::leak(Box::new(library)))
            .map_err(|error| format!("ROCm's runtime is too old: {error}"))
    }

    /// `action` completes "cannot".
    pub fn check(&self, action: &str, status: Status) -> Result<(), String> {
        if status == 0 {
            return Ok(());
        }
        let mut text = c"an unknown error".as_ptr();
        // SAFETY: the runtime leaves the pointer alone, or points it at a static string.
        let text = unsafe {
            (self.status_string)(status, &mut text);
            CStr::from_ptr(text)
        };
        Err(format!("cannot {action}: {} (status {status:#x})", text.to_string_lossy()))
    }

    /// What a function that ends in a visitor and its data visits.
    pub fn collect(
        &self,
        action: &str,
        iterate: impl FnOnce(Visitor, *mut c_void) -> Status,
    ) -> Result<Vec<Handle>, String> {
        unsafe extern "C" fn push(handle: Handle, list: *mut c_void) -> Status {
            // SAFETY: this is the list below, which nothing else uses meanwhile.
            unsafe { &mut *list.cast::<Vec<Handle>>() }.push(handle);
            0
        }
        let mut list: Vec<Handle> = Vec::new();
        self.check(action, iterate(push, (&raw mut list).cast()))?;
        Ok(list)
    }

    /// An attribute that is a number.
    ///
    /// # Safety
    /// `get` takes `handle`, and the attribute has at most 64 bits.
    pub unsafe fn number(
        &self,
        get: unsafe extern "C" fn(Handle, u32, *mut c_void) -> Status,
        handle: Handle,
        attribute: u32,
    ) -> Result<u64, String> {
        let mut value = 0u64;
        // SAFETY: by the caller's promise.
        self.check("ask the runtime", unsafe { get(handle, attribute, (&raw mut value).cast()) })?;
        Ok(value)
    }
}
