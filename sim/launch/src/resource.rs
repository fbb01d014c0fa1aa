//! What a buffer argument stands for when it is more than memory, and a model of the texture unit.
//!
//! The model takes coordinates as plain numbers. The emulator unpacks them from registers and the
//! interpreter takes them from an intrinsic's operands, so a wrong packing gives a wrong texel.

mod buffer;
mod format;
mod image;
mod sampler;

pub use buffer::BufferDescriptor;
pub use format::{Format, half_to_texel, texel_to_half};
pub use image::{Dimension, Image, ImageShape};
pub use sampler::{Comparison, Filter, Level, Request, Sampler, SamplerState, Wrap};

use serde::{Deserialize, Serialize};

use crate::Generation;

/// How a kernel or a shader receives a buffer argument.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Role {
    /// As a pointer.
    #[default]
    Pointer,
    /// As an image descriptor.
    Image(ImageShape),
    /// As a buffer descriptor.
    Records {
        /// With 0, the range is counted in bytes.
        #[serde(default)]
        stride: u16,
        format: Option<Format>,
    },
    /// A shader's input in vector registers: an equal share of the bytes for each work-item.
    Lanes,
    /// Not an input: four dwords a work-item, from the shader's exports to this target.
    Export(String),
    /// Not an input: an equal share for each work-item of what the shader returns in `v0` on.
    Returned,
    /// No argument: what `llvm.amdgcn.implicit.buffer.ptr` points to.
    Implicit,
}

impl Role {
    pub fn is_pointer(&self) -> bool {
        *self == Role::Pointer
    }

    /// Whether a buffer of `bytes` bytes can play this role in a launch of `items` work-items.
    pub fn check(&self, bytes: usize, items: u64) -> Result<(), String> {
        let bytes = bytes as u64;
        match self {
            Role::Image(shape) => match shape.image(0)?.bytes() {
                wanted if wanted == bytes => Ok(()),
                wanted => {
                    Err(format!("the image takes {wanted} bytes, and the buffer has {bytes}"))
                }
            },
            Role::Records { stride: 0x4000.., .. } => Err("a stride must be below 16384".into()),
            Role::Lanes | Role::Returned if bytes == 0 || !bytes.is_multiple_of(items) => {
                Err(format!("{bytes} bytes cannot be shared equally among {items} work-items"))
            }
            Role::Export(_) if bytes != 16 * items => {
                Err("an export takes 16 bytes a work-item".into())
            }
            _ => Ok(()),
        }
    }

    /// The descriptor of a buffer of `bytes` bytes at `address`, if this role has one. A kernel
    /// whose parameter is a pointer gets a pointer to it.
    pub fn descriptor(
        &self,
        generation: Generation,
        address: u64,
        bytes: usize,
    ) -> Option<Vec<u8>> {
        match self {
            Role::Image(shape) => Some(
                shape.image(address).ok()?.descriptor(generation).map(u32::to_le_bytes).concat(),
            ),
            Role::Records { stride, format } => {
                let records = (bytes / usize::from(*stride).max(1)) as u32;
                let format = format.unwrap_or(Format::R32_UINT);
                Some(
                    BufferDescriptor::new(generation, address, *stride, records, format)
                        .bits
                        .to_le_bytes()
                        .into(),
                )
            }
            _ => None,
        }
    }
}

/// What a shader's launch has beyond a kernel's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shader {
    /// The lanes of each wave that start active; by default, all that have a work-item.
    pub live: Option<u64>,
    /// The lanes of a wave, for an object that does not say: Mesa's do not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wave_size: Option<u32>,
    /// For channel `c` of attribute `a`, entry `4a + c`: the value at the first vertex, and what
    /// the barycentrics `i` and `j` are multiplied by.
    pub attributes: Vec<[f32; 3]>,
}
