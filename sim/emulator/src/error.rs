//! Why a launch stopped, and where.

use std::fmt;

use egisel_isa::{DecodeError, Operand, Reg};

/// The kind of memory that an access missed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Region {
    Global,
    Lds,
    Scratch,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Fault {
    /// The launch does not suit the kernel.
    Launch(String),
    StepLimit(u64),
    /// `argument` is the buffer that lies nearest to a global address, if one is near.
    OutOfBounds {
        region: Region,
        address: u64,
        bytes: u32,
        argument: Option<usize>,
    },
    ReadOnly {
        address: u64,
    },
    /// `s_trap`, or an instruction that halts the wave.
    Trap,
    /// A register is used while a load may still write it, or an export read it.
    MissingWait {
        register: Reg,
        counter: &'static str,
    },
    /// LDS is read while another wave's write, from before a barrier, may not have landed.
    UnsettledLds {
        address: u32,
    },
    /// Global memory is read after a signal from a wave that had not waited for its store there.
    UnsettledStore {
        address: u64,
    },
    /// Global memory is read after a signal from its writer, through a cache not invalidated since.
    StaleCache {
        address: u64,
    },
    /// A register is read that a scalar load filled from memory that a vector store had changed.
    StaleScalar {
        register: Reg,
    },
    Hazard {
        description: &'static str,
        missing: u8,
    },
    /// A hazard that wait states would not end.
    Unresolved(&'static str),
    /// A load that XNACK may replay has had its sources overwritten.
    Replay,
    /// The code uses more registers than its descriptor asks for.
    RegisterCount {
        register: Reg,
        allowed: u32,
    },
    Decode(DecodeError),
    /// Control has left the code.
    BadJump {
        address: u64,
    },
    /// Something that the hardware leaves undefined, or gets wrong.
    Undefined(&'static str),
    /// Something that is not modelled.
    Unsupported(String),
}

impl Fault {
    /// Whether the emulator is what falls short, so that nothing is known against the code.
    pub fn is_inconclusive(&self) -> bool {
        matches!(self, Fault::Launch(_) | Fault::Unsupported(_) | Fault::Decode(_))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = |register: &Reg| Operand::Reg(*register, 1);
        match self {
            Fault::Launch(why) | Fault::Unsupported(why) => f.write_str(why),
            Fault::Undefined(why) => f.write_str(why),
            Fault::UnsettledStore { address } => {
                write!(
                    f,
                    "memory at {address:#x} is read after a signal from a wave that had not waited for its store there"
                )
            }
            Fault::StaleCache { address } => {
                write!(
                    f,
                    "another wave's store at {address:#x} is read through a cache that has not been invalidated"
                )
            }
            Fault::StaleScalar { register } => {
                write!(
                    f,
                    "{} comes from a scalar load of memory that a vector store has changed",
                    name(register)
                )
            }
            Fault::StepLimit(limit) => {
                write!(f, "the step limit of {limit} instructions was reached")
            }
            Fault::OutOfBounds {
                region: Region::Global,
                address,
                bytes,
                argument: Some(index),
            } => {
                let offset = address.wrapping_sub(crate::buffer_address(*index)) as i64;
                write!(
                    f,
                    "an access of {bytes} bytes at offset {offset} is outside the buffer of argument {index}"
                )
            }
            Fault::OutOfBounds { region, address, bytes, .. } => {
                let memory = match region {
                    Region::Global => "every buffer",
                    Region::Lds => "the group's LDS",
                    Region::Scratch => "the wave's scratch memory",
                };
                write!(f, "an access of {bytes} bytes at {address:#x} is outside {memory}")
            }
            Fault::ReadOnly { address } => write!(f, "a write to read-only memory at {address:#x}"),
            Fault::Trap => f.write_str("the kernel trapped"),
            Fault::MissingWait { register, counter } => {
                write!(f, "{} is used before a wait on {counter}", name(register))
            }
            Fault::UnsettledLds { address } => {
                write!(f, "LDS at {address:#x} is read while another wave's write to it is pending")
            }
            Fault::Hazard { description, missing } => {
                write!(f, "{missing} more wait state(s) are needed: {description}")
            }
            Fault::Unresolved(description) => write!(f, "a hazard: {description}"),
            Fault::Replay => f.write_str(
                "a run of memory instructions that XNACK may replay overwrites its own sources",
            ),
            Fault::RegisterCount { register, allowed } => {
                write!(
                    f,
                    "{} is past the {allowed} registers that the descriptor allows",
                    name(register)
                )
            }
            Fault::Decode(why) => why.fmt(f),
            Fault::BadJump { address } => write!(f, "a jump to {address:#x}, which is not code"),
        }
    }
}

/// The instruction at fault.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Place {
    /// The function, and the distance in bytes from its start.
    pub symbol: String,
    pub offset: u64,
    pub instruction: Option<String>,
    pub group: [u32; 3],
    pub wave: usize,
    /// The lane at fault; where the whole wave is, its first active lane.
    pub lane: usize,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Error {
    pub fault: Fault,
    pub place: Option<Box<Place>>,
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        Error { fault, place: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.fault.fmt(f)?;
        let Some(place) = &self.place else { return Ok(()) };
        if let Some(instruction) = &place.instruction {
            write!(f, ", in `{instruction}`")?;
        }
        let Place { symbol, offset, group, wave, lane, .. } = &**place;
        write!(f, " at {symbol}+{offset:#x} (group {group:?}, wave {wave}, lane {lane})")
    }
}

impl std::error::Error for Error {}

/// Why a file is not a code object that can be run.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct LoadError(pub String);

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for LoadError {}

impl From<object::Error> for LoadError {
    fn from(error: object::Error) -> LoadError {
        LoadError(format!("not a valid code object: {error}"))
    }
}
