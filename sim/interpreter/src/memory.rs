//! Memory: objects with wide gaps between them, so that a stray access lands in none.

use crate::Fault;
use crate::address::ARGUMENT_SHIFT;
use crate::bytes::{Byte, Tag};
use crate::race::{Agent, History, Touch};

// These three match the emulator, so that pointers that a kernel stores compare equal.
#[derive(Clone, Copy)]
struct Shadow {
    byte: Byte,
    history: History,
    stored: bool,
}

const PAGE: usize = 128;

#[derive(Clone, Default)]
pub struct Object {
    pub base: u64,
    pub bytes: Vec<u8>,
    /// What a strict run knows of each byte. A page is made when it is first touched.
    pages: Vec<Option<Box<[Shadow]>>>,
    /// Whether untouched bytes are undefined.
    pub uninitialised: bool,
    pub read_only: bool,
    /// The argument that this memory is.
    pub argument: Option<usize>,
}

impl Object {
    pub fn new(base: u64, bytes: Vec<u8>) -> Self {
        Object { base, bytes, ..Object::default() }
    }

    pub fn uninitialised(base: u64, size: u64) -> Self {
        Object { uninitialised: true, ..Object::new(base, vec![0; size as usize]) }
    }

    pub fn end(&self) -> u64 {
        self.base + self.bytes.len() as u64
    }

    /// Makes the contents undefined again.
    pub fn forget(&mut self) {
        self.pages.clear();
    }

    pub fn byte(&self, at: usize) -> Byte {
        match self.pages.get(at / PAGE) {
            Some(Some(page)) => page[at % PAGE].byte,
            _ => Byte {
                open: if self.uninitialised { 0xff } else { 0 },
                ..Byte::exact(self.bytes[at])
            },
        }
    }

    fn shadow(&mut self, at: usize) -> &mut Shadow {
        if self.pages.len() <= at / PAGE {
            self.pages.resize(at / PAGE + 1, None);
        }
        let (bytes, open) = (&self.bytes, if self.uninitialised { 0xff } else { 0 });
        let fresh = |at: usize| Shadow {
            byte: Byte { open, ..Byte::exact(bytes.get(at).copied().unwrap_or(0)) },
            history: History::default(),
            stored: false,
        };
        // An argument may yet grow.
        let end = if self.argument.is_some() { usize::MAX } else { bytes.len() };
        let make = || (at - at % PAGE..end).take(PAGE).map(fresh).collect();
        &mut self.pages[at / PAGE].get_or_insert_with(make)[at % PAGE]
    }

    pub fn checkable_bytes(&self) -> usize {
        let checkable = |byte: Byte| matches!(byte.tag, Tag::Near(..)) || byte.is_exact();
        self.pages.iter().flatten().flatten().filter(|s| s.stored && checkable(s.byte)).count()
    }

    /// Appends `len` bytes to `out`. With an `agent`, the read is checked for races.
    pub fn read(
        &mut self,
        at: usize,
        len: usize,
        agent: Option<Agent>,
        out: &mut Vec<Byte>,
    ) -> Result<(), Fault> {
        match agent.filter(|_| !self.read_only) {
            None => out.extend((at..at + len).map(|at| self.byte(at))),
            Some(agent) => {
                for at in at..at + len {
                    let shadow = self.shadow(at);
                    shadow.history.record(Touch::Read, agent)?;
                    out.push(shadow.byte);
                }
            }
        }
        Ok(())
    }

    /// Without an `agent`, only the bytes' values are kept.
    pub fn write(
        &mut self,
        start: usize,
        bytes: &[Byte],
        touch: Touch,
        agent: Option<Agent>,
    ) -> Result<(), Fault> {
        if self.read_only {
            return Err(Fault::Undefined("a store to constant memory".into()));
        }
        for (at, &byte) in (start..).zip(bytes) {
            if let Some(agent) = agent {
                let shadow = self.shadow(at);
                let same = touch == Touch::Write && shadow.byte == byte;
                shadow.history.record(if same { Touch::Rewrite } else { touch }, agent)?;
                (shadow.byte, shadow.stored) = (byte, true);
            }
            self.bytes[at] = byte.value;
        }
        Ok(())
    }

    /// Sets first contents, which nobody races with.
    pub fn initialise(&mut self, start: usize, bytes: &[Byte], strict: bool) {
        for (at, &byte) in (start..).zip(bytes) {
            self.bytes[at] = byte.value;
            if strict && (!byte.is_exact() || matches!(self.pages.get(at / PAGE), Some(Some(_)))) {
                self.shadow(at).byte = byte;
            }
        }
    }
}

/// The object that holds `len` bytes at `address`, among `objects` in rising order, and the offset.
pub fn find(objects: &mut [Object], address: u64, len: u64) -> Result<(&mut Object, usize), Fault> {
    let stray = || {
        Fault::Undefined(format!(
            "an access of {len} bytes at {address:#x} is outside every object"
        ))
    };
    let index = objects.partition_point(|object| object.base <= address).checked_sub(1);
    let object = &mut objects[index.ok_or_else(stray)?];
    let offset = address - object.base;
    let needed = offset.saturating_add(len);
    match object.argument {
        _ if needed <= object.bytes.len() as u64 => Ok((object, offset as usize)),
        Some(argument) if needed < 1 << (ARGUMENT_SHIFT - 1) => {
            Err(Fault::PastArgument { argument, needed })
        }
        _ => Err(stray()),
    }
}
