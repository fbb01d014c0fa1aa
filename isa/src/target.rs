//! A processor with its options: features, numeric properties, register files and ELF flags.

use crate::named::named_enum;
use crate::{Feature, Features};

include!(concat!(env!("OUT_DIR"), "/generations.rs"));

named_enum! {
    /// A number that rules and passes may ask a target for.
    Property {
        WaveSize = "wave-size",
        /// Unsigned.
        FlatOffsetBits = "flat-offset-bits",
        /// Signed, the sign included.
        GlobalOffsetBits = "global-offset-bits",
        /// Signed.
        ScratchOffsetBits = "scratch-offset-bits",
        /// Unsigned.
        BufferOffsetBits = "buffer-offset-bits",
        /// Signed.
        SmemOffsetBits = "smem-offset-bits",
        /// Unsigned.
        SmemBufferOffsetBits = "smem-buffer-offset-bits",
        /// Unsigned.
        DsOffsetBits = "ds-offset-bits",
        /// Distinct scalar registers and literals that one vector instruction may read.
        ConstantBusLimit = "constant-bus-limit",
    }
}

/// A target feature that a code object may require on, require off, or leave open.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Setting {
    Unsupported,
    Any,
    Off,
    On,
}

/// The usable widths of offset fields. Those of `flat` and `scalar` include a sign.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct OffsetBits {
    /// Flat, global and scratch instructions share it.
    pub flat: u8,
    pub buffer: u8,
    pub scalar: u8,
    pub scalar_buffer: u8,
    pub lds: u8,
}

/// A processor with its options. It is cheap to clone.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Target {
    pub name: &'static str,
    pub features: Features,
    pub(crate) generation: Generation,
    pub wave_size: u32,
    pub xnack: Setting,
    pub sramecc: Setting,
    /// `s0` up to this count can be named.
    pub addressable_sgprs: u32,
    pub addressable_vgprs: u32,
    /// The first register of a VGPR tuple is a multiple of this.
    pub vgpr_tuple_alignment: u32,
    pub sgprs_per_simd: u32,
    pub sgpr_granule: u32,
    pub vgprs_per_lane: u32,
    pub vgpr_granule: u32,
    pub max_waves: u32,
    /// These three are of the unit that runs a work-group.
    pub simds_per_cu: u32,
    pub barriers_per_cu: u32,
    pub lds_per_cu: u32,
    /// The most that one work-group may have.
    pub lds_bytes: u32,
    pub lds_granule: u32,
    pub max_group_size: u32,
    pub(crate) offset_bits: OffsetBits,
    pub(crate) constant_bus_limit: u8,
    /// The most VGPRs of an image's address that may lie apart, as an NSA address.
    pub nsa_registers: usize,
    /// How far past the last instruction the hardware may fetch.
    pub prefetched_words: u32,
    pub(crate) machine: u8,
}

impl Target {
    /// How many bytes the stack pointer advances for each byte that a lane takes.
    pub const fn stack_scale(&self) -> u32 {
        if self.has(Feature::ArchitectedFlatScratch) { 1 } else { self.wave_size }
    }

    /// The most private memory that a lane can have: a wave's is counted in 13 bits of KiB.
    pub const fn most_scratch_bytes(&self) -> u32 {
        8191 * 1024 / 64
    }

    /// The unit in which a shader's registers count a wave's scratch memory.
    pub const fn scratch_granule(&self) -> u32 {
        if self.has(Feature::Gfx11Insts) { 256 } else { 1024 }
    }

    /// The unit in which a kernel descriptor counts VGPRs.
    pub const fn vgpr_encoding_granule(&self) -> u32 {
        if self.has(Feature::UnifiedVectorFile) || self.wave_size == 32 { 8 } else { 4 }
    }

    #[inline]
    pub const fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    pub fn property(&self, property: Property) -> i64 {
        match property {
            Property::WaveSize => self.wave_size.into(),
            Property::FlatOffsetBits if !self.has(Feature::FlatInstOffsets) => 0,
            Property::FlatOffsetBits => (self.offset_bits.flat - 1).into(),
            Property::BufferOffsetBits => self.offset_bits.buffer.into(),
            // With no scratch instructions, private memory goes through a buffer.
            Property::ScratchOffsetBits if !self.has(Feature::ScratchInsts) => {
                (self.offset_bits.buffer + 1).into()
            }
            Property::GlobalOffsetBits | Property::ScratchOffsetBits => {
                self.offset_bits.flat.max(1).into()
            }
            Property::SmemOffsetBits => self.offset_bits.scalar.into(),
            Property::SmemBufferOffsetBits => self.offset_bits.scalar_buffer.into(),
            Property::DsOffsetBits => self.offset_bits.lds.into(),
            Property::ConstantBusLimit => self.constant_bus_limit.into(),
        }
    }

    /// SGPRs in a lane mask.
    pub const fn mask_dwords(&self) -> u8 {
        (self.wave_size / 32) as u8
    }

    pub fn elf_flags(&self) -> u32 {
        u32::from(self.machine)
            | (self.xnack as u32) << 8
            | (self.sramecc as u32) << 10
            | u32::from(self.has(Feature::Generic)) << 24
    }

    /// The target id, as `amdhsa.target` ends with it: `gfx906:sramecc-:xnack+`.
    pub fn id(&self) -> String {
        let mut id = self.name.to_owned();
        for (name, setting) in [(":sramecc", self.sramecc), (":xnack", self.xnack)] {
            if let Setting::On | Setting::Off = setting {
                id.push_str(name);
                id.push(if setting == Setting::On { '+' } else { '-' });
            }
        }
        id
    }
}
