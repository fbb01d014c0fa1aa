//! Calls to the host. A wave takes a packet from the free stack, fills eight words for each active
//! lane, pushes it on the ready stack, and sleeps until the host clears the packet's flag.

use super::{Runtime, format, number};
use crate::Fault;
use crate::memory::{HEAP_ADDRESS, HOSTCALL_ADDRESS, JUNK, Memory};
use crate::wave::lanes;

/// Twice the waves of the largest group. A packet's number is in the low bits of a tagged pointer,
/// and packet 0 is not used, so that no pointer is null.
const PACKETS: usize = 64;

// The buffer starts with six words, and the rest lies where they say.
const READY_STACK: usize = 32;
const DOORBELL: usize = 64;
const HEADERS: usize = 128;
const PAYLOADS: usize = HEADERS + PACKETS * HEADER_BYTES;

// A header starts with the pointer to the next packet.
const ACTIVE_LANES: usize = 8;
const SERVICE: usize = 16;
const CONTROL: usize = 20;
const HEADER_BYTES: usize = 24;
const LANE_BYTES: usize = 64;
const PAYLOAD_BYTES: usize = 64 * LANE_BYTES;

const PRINTF: u32 = 2;
const DEVICE_MEMORY: u32 = 3;

const BEGINS: u64 = 1;
const ENDS: u64 = 2;

const MOST_HEAP_BYTES: usize = 1 << 30;
/// The device library finds a slab from an address in it, and knows a lone block by its alignment.
const SLAB_BYTES: usize = 2 << 20;
const PAGE_BYTES: usize = 4096;

fn put(buffer: &mut [u8], at: usize, word: u64) {
    buffer[at..at + 8].copy_from_slice(&word.to_le_bytes());
}

pub(super) fn empty_buffer() -> Vec<u8> {
    let mut buffer = vec![0; PAYLOADS + PACKETS * PAYLOAD_BYTES];
    let [headers, payloads, doorbell] =
        [HEADERS, PAYLOADS, DOORBELL].map(|at| HOSTCALL_ADDRESS + at as u64);
    let (free, ready, number_mask) = (1, 0, PACKETS as u64 - 1);
    for (index, word) in
        [headers, payloads, doorbell, free, ready, number_mask].into_iter().enumerate()
    {
        put(&mut buffer, 8 * index, word);
    }
    for packet in 1..PACKETS - 1 {
        put(&mut buffer, HEADERS + packet * HEADER_BYTES, packet as u64 + 1);
    }
    buffer
}

impl Runtime {
    /// Answers every packet that is ready, the oldest first.
    pub fn serve(&mut self, memory: &mut Memory) -> Result<(), Fault> {
        let mut buffer = std::mem::take(memory.allocation(HOSTCALL_ADDRESS));
        let served = if buffer.is_empty() { Ok(()) } else { self.serve_stack(&mut buffer, memory) };
        *memory.allocation(HOSTCALL_ADDRESS) = buffer;
        served
    }

    fn serve_stack(&mut self, buffer: &mut [u8], memory: &mut Memory) -> Result<(), Fault> {
        let packet_at =
            |at: usize| Some(number(&buffer[at..]) as usize % PACKETS).filter(|&it| it != 0);
        let next = |&packet: &usize| packet_at(HEADERS + packet * HEADER_BYTES);
        let ready: Vec<usize> =
            std::iter::successors(packet_at(READY_STACK), next).take(PACKETS).collect();
        put(buffer, READY_STACK, 0);
        for &packet in ready.iter().rev() {
            let header = HEADERS + packet * HEADER_BYTES;
            let service = number(&buffer[header + SERVICE..]) as u32;
            for lane in lanes(number(&buffer[header + ACTIVE_LANES..])) {
                let words = &mut buffer[PAYLOADS + packet * PAYLOAD_BYTES + lane * LANE_BYTES..]
                    [..LANE_BYTES];
                let answer = match service {
                    PRINTF => self.continue_message(words)?,
                    DEVICE_MEMORY => manage_heap(memory, number(words), number(&words[8..]))?,
                    _ => {
                        return Err(Fault::Unsupported(format!(
                            "the host's service {service} is not modelled"
                        )));
                    }
                };
                put(words, 0, answer);
            }
            buffer[header + CONTROL] &= !1;
        }
        Ok(())
    }

    /// A message comes seven words at a time, after one that has two flags, their count and its
    /// number. The answer is that word for the next part, or at the end the count of bytes printed.
    fn continue_message(&mut self, words: &[u8]) -> Result<u64, Fault> {
        let descriptor = number(words);
        let mut id = descriptor >> 8;
        if descriptor & BEGINS != 0 {
            self.messages_begun += 1;
            id = self.messages_begun;
        }
        let mut message = self.messages.remove(&id).unwrap_or_default();
        message.extend(&words[8..][..8 * (descriptor >> 5 & 7) as usize]);
        if descriptor & ENDS == 0 {
            self.messages.insert(id, message);
            return Ok(id << 8 | descriptor & 0xff & !BEGINS);
        }
        let mut fields = format::Words(&message);
        let to_stderr = fields.word() & 1 != 0;
        let text = format::expand(&fields.string(), &mut fields);
        self.printed.add(&text, to_stderr)?;
        Ok(text.len() as u64)
    }
}

/// Frees the block at `address` or, if that is null, gives a new one of `size` bytes.
fn manage_heap(memory: &mut Memory, address: u64, size: u64) -> Result<u64, Fault> {
    let (bytes, blocks) = memory.heap();
    if address != 0 {
        let block = blocks.iter().position(|block| HEAP_ADDRESS + block.start as u64 == address);
        blocks.remove(block.ok_or(Fault::Undefined("a block is freed that is not in use"))?);
        return Ok(0);
    }
    let size = size.min(MOST_HEAP_BYTES as u64 + 1) as usize;
    let alignment = if size >= SLAB_BYTES { SLAB_BYTES } else { PAGE_BYTES };
    let (mut index, mut start) = (0, 0);
    while blocks.get(index).is_some_and(|block| block.start < start + size.max(1)) {
        // A gap follows each block, so that an overrun is a fault.
        start = (blocks[index].end + 1).next_multiple_of(alignment);
        index += 1;
    }
    if start + size > MOST_HEAP_BYTES {
        return Ok(0);
    }
    blocks.insert(index, start..start + size);
    bytes.resize(bytes.len().max(start + size), JUNK as u8);
    Ok(HEAP_ADDRESS + start as u64)
}
