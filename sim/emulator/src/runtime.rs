//! What ROCm's runtime does for a running kernel: printing, and memory for `malloc`.
//!
//! The layouts are those that AMD's device libraries and clang's `printf` use.

mod buffered;
mod format;
mod hostcall;

use rustc_hash::FxHashMap;

use crate::Fault;
use crate::memory::{HEAP_STATE_ADDRESS, HOSTCALL_ADDRESS, Memory, PRINTF_ADDRESS};

/// The device library starts from zeros, and asks the host for each slab.
const HEAP_STATE_BYTES: usize = 128 << 10;
const MOST_PRINTED_BYTES: usize = 16 << 20;

/// What a launch has printed.
#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct Printed {
    pub stdout: String,
    /// A failed `assert` is reported here.
    pub stderr: String,
}

impl Printed {
    fn add(&mut self, text: &str, to_stderr: bool) -> Result<(), Fault> {
        if self.stdout.len() + self.stderr.len() + text.len() > MOST_PRINTED_BYTES {
            return Err(Fault::Unsupported("the launch prints more than 16 MiB".into()));
        }
        if to_stderr { &mut self.stderr } else { &mut self.stdout }.push_str(text);
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Runtime {
    pub printed: Printed,
    /// The messages that have begun and not ended, by their numbers.
    messages: FxHashMap<u64, Vec<u8>>,
    messages_begun: u64,
}

impl Runtime {
    /// The value of a hidden argument that points to a service, which is set up on first use.
    pub fn provide(&self, kind: &str, memory: &mut Memory) -> Option<u64> {
        let (address, initial): (u64, fn() -> Vec<u8>) = match kind {
            "hidden_printf_buffer" => (PRINTF_ADDRESS, buffered::empty_buffer),
            "hidden_hostcall_buffer" => (HOSTCALL_ADDRESS, hostcall::empty_buffer),
            "hidden_heap_v1" => (HEAP_STATE_ADDRESS, || vec![0; HEAP_STATE_BYTES]),
            _ => return None,
        };
        if memory.allocation(address).is_empty() {
            memory.allocate(address, initial(), None);
        }
        Some(address)
    }
}

/// Up to eight bytes, from the lowest.
fn number(bytes: &[u8]) -> u64 {
    bytes.iter().take(8).rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
