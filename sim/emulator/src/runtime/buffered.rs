//! The printf buffer, which the host reads when the kernel has ended.
//!
//! Two words give the bytes in use and the room. OpenCL's records follow as a format's number and
//! its arguments, which the metadata describes as `NUMBER:COUNT:SIZE:...:FORMAT`. HIP's are a word
//! of flags and size, the format or its hash, and the arguments; the metadata has `0:0:HASH,FORMAT`.

use super::format::{self, Sized, Words};
use super::{Runtime, number};
use crate::Fault;
use crate::memory::{Memory, PRINTF_ADDRESS};

const HEADER_BYTES: usize = 8;
const ROOM: u32 = 4 << 20;
const TO_STDERR: u64 = 1;
const HAS_HASH: u64 = 2;

pub(super) fn empty_buffer() -> Vec<u8> {
    let mut buffer = vec![0; ROOM as usize];
    buffer[4..HEADER_BYTES].copy_from_slice(&(ROOM - HEADER_BYTES as u32).to_le_bytes());
    buffer
}

impl Runtime {
    /// Prints the records in the buffer.
    pub fn drain(&mut self, memory: &mut Memory, formats: &[String]) -> Result<(), Fault> {
        let buffer = memory.allocation(PRINTF_ADDRESS);
        let Some((header, records)) = buffer.split_at_checked(HEADER_BYTES) else { return Ok(()) };
        let mut records = &records[..records.len().min(number(&header[..4]) as usize)];
        let is_hip = formats.first().is_none_or(|format| format.starts_with("0:0:"));
        while !records.is_empty() {
            let record = if is_hip { hip_record } else { opencl_record };
            let (text, to_stderr, size) = record(records, formats)
                .ok_or(Fault::Undefined("the printf buffer holds a record that no format fits"))?;
            self.printed.add(&text, to_stderr)?;
            records = &records[size..];
        }
        Ok(())
    }
}

/// The text of the first record, whether it is for `stderr`, and its size.
fn hip_record(records: &[u8], formats: &[String]) -> Option<(String, bool, usize)> {
    let control = number(records.get(..4)?);
    let size = (control >> 2) as usize;
    let mut fields = Words(records.get(4..size)?);
    let format = if control & HAS_HASH == 0 {
        fields.string()
    } else {
        let prefix = format!("0:0:{:x},", fields.word());
        formats.iter().find_map(|format| format.strip_prefix(&prefix))?.to_owned()
    };
    Some((format::expand(&format, &mut fields), control & TO_STDERR != 0, size))
}

fn opencl_record(records: &[u8], formats: &[String]) -> Option<(String, bool, usize)> {
    let prefix = format!("{}:", number(records.get(..4)?));
    let (count, mut rest) =
        formats.iter().find_map(|it| it.strip_prefix(&prefix))?.split_once(':')?;
    let (mut arguments, mut end) = (Vec::new(), 4);
    for _ in 0..count.parse::<u32>().ok()? {
        let size;
        (size, rest) = rest.split_once(':')?;
        let argument = records[end..].get(..size.parse().ok()?)?;
        arguments.push(argument);
        end += argument.len();
    }
    // LLVM spells out some characters, among them the colon, and leaves a backslash alone.
    let escapes = [
        ("\\72", ":"),
        ("\\a", "\x07"),
        ("\\b", "\x08"),
        ("\\f", "\x0c"),
        ("\\n", "\n"),
        ("\\r", "\r"),
        ("\\v", "\x0b"),
    ];
    let format = escapes.iter().fold(rest.to_owned(), |text, (from, to)| text.replace(from, to));
    Some((format::expand(&format, &mut Sized(arguments.iter())), false, end))
}
