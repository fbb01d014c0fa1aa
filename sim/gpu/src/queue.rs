//! A queue of the runtime's, on which one packet runs at a time.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use crate::Gpu;
use crate::hsa::{self, Handle, Packet, Runtime, Status};

/// After this a launch is taken to have hung.
const PATIENCE: Duration = Duration::from_secs(60);
/// In the runtime's ticks, of which ROCm counts 10^9 a second.
const WAIT_TICKS: u64 = 10_000_000;

/// It is never destroyed: one that has hung would hang its destructor too.
pub struct Queue {
    queue: *mut hsa::Queue,
    done: Handle,
    /// What the runtime has reported, from a thread of its own.
    error: &'static AtomicU32,
}

// SAFETY: the runtime's queues belong to no thread.
unsafe impl Send for Queue {}

impl Queue {
    pub fn new(gpu: &Gpu) -> Result<Queue, String> {
        unsafe extern "C" fn report(status: Status, _: *mut hsa::Queue, error: *mut c_void) {
            // SAFETY: this is the number below, which is never freed.
            unsafe { &*error.cast::<AtomicU32>() }.store(status, Ordering::Relaxed);
        }
        let (hsa, error) = (&gpu.runtime, &*Box::leak(Box::new(AtomicU32::new(0))));
        let (mut queue, mut done, unknown) = (ptr::null_mut(), 0, u32::MAX);
        // SAFETY: the agent is the runtime's, and each result has its place.
        unsafe {
            let size = hsa.number(hsa.agent_get_info, gpu.agent, hsa::AGENT_QUEUE_MIN_SIZE)? as u32;
            let (create, data) = (hsa.queue_create, error.as_ptr().cast());
            let status = create(
                gpu.agent,
                size,
                hsa::QUEUE_SINGLE,
                report,
                data,
                unknown,
                unknown,
                &mut queue,
            );
            hsa.check("make a queue", status)?;
            hsa.check("make a signal", (hsa.signal_create)(0, 0, ptr::null(), &mut done))?;
        }
        Ok(Queue { queue, done, error })
    }

    pub fn address(&self) -> u64 {
        self.queue as u64
    }

    /// After an error, the queue is of no more use.
    pub fn execute(&mut self, hsa: &Runtime, packet: Packet) -> Result<(), String> {
        const INVALID: u32 = 1;
        // SAFETY: every earlier packet has ended, so the slot is free. The GPU reads no more of it
        // than its header until that is valid.
        unsafe {
            (hsa.signal_store_screlease)(self.done, 1);
            let index = (hsa.queue_add_write_index_relaxed)(self.queue, 1);
            let slot = (*self.queue).packets.add((index % u64::from((*self.queue).size)) as usize);
            slot.write(Packet { header: INVALID, completion: self.done, ..packet });
            AtomicU32::from_ptr(slot.cast()).store(packet.header, Ordering::Release);
            (hsa.signal_store_screlease)((*self.queue).doorbell, index as i64);
        }
        let start = Instant::now();
        // SAFETY: the signal is the runtime's.
        while unsafe { (hsa.signal_wait_scacquire)(self.done, hsa::LESS_THAN, 1, WAIT_TICKS, 0) }
            > 0
        {
            hsa.check("run the kernel", self.error.load(Ordering::Relaxed))?;
            if start.elapsed() > PATIENCE {
                return Err(format!(
                    "the kernel had not ended after {} seconds",
                    PATIENCE.as_secs()
                ));
            }
        }
        Ok(())
    }
}
