//! A processor with its options: features, numeric properties, register files and ELF flags.

use crate::named::named_enum;
use crate::processors::{PROCESSORS, UNSUPPORTED};
use crate::{Def, Feature, Features, Flags, Opcode};
use std::fmt;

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

/// How instructions are numbered and laid out. Only this crate looks at it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Encoding {
    Gfx8,
    Gfx9,
    Gfx10,
}

/// A processor with its options. It is cheap to clone.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Target {
    pub name: &'static str,
    pub features: Features,
    pub(crate) encoding: Encoding,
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
    /// The offset field that flat, global and scratch instructions share, its sign included.
    pub(crate) flat_offset_bits: u8,
    /// The largest values of `vmcnt` and `lgkmcnt`.
    pub(crate) most_outstanding: [u8; 2],
    /// The most VGPRs of an image's address that may be scattered.
    pub scattered_address: usize,
    /// How far past the last instruction the hardware may fetch.
    pub prefetched_words: u32,
    pub(crate) machine: u8,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum TargetError {
    UnknownProcessor(String),
    UnsupportedProcessor(String),
    UnknownFeature(String),
    /// A feature that lacks its `+` or `-`.
    NoSign(String),
    /// A feature that the processor cannot turn on or off.
    Fixed {
        feature: &'static str,
        processor: &'static str,
    },
}

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let processors = || PROCESSORS.iter().map(|p| p.name).collect::<Vec<_>>().join(", ");
        match self {
            TargetError::UnknownProcessor(name) => {
                write!(f, "unknown processor `{name}`; the known ones are {}", processors())
            }
            TargetError::UnsupportedProcessor(name) => {
                write!(f, "`{name}` is not supported yet; the supported ones are {}", processors())
            }
            TargetError::UnknownFeature(name) => {
                let known: Vec<_> = Feature::ALL.iter().map(|feature| feature.name()).collect();
                write!(f, "unknown feature `{name}`; the known ones are {}", known.join(", "))
            }
            TargetError::NoSign(name) => write!(f, "the feature `{name}` needs a `+` or a `-`"),
            TargetError::Fixed { feature, processor } => {
                write!(f, "the feature `{feature}` cannot be changed on {processor}")
            }
        }
    }
}

impl std::error::Error for TargetError {}

impl Target {
    /// Every processor that can be compiled for, with its default options.
    pub fn all() -> &'static [Target] {
        PROCESSORS
    }

    /// The names of the real processors that cannot be compiled for yet.
    pub fn unsupported() -> impl Iterator<Item = &'static str> {
        UNSUPPORTED.split(' ')
    }

    /// A processor that can be compiled for, by name or by target id such as `gfx906:xnack+:sramecc-`.
    pub fn by_name(id: &str) -> Result<Target, TargetError> {
        let mut parts = id.split(':');
        let name = parts.next().unwrap_or_default();
        let Some(mut target) = PROCESSORS.iter().find(|p| p.name == name).cloned() else {
            return Err(match Target::unsupported().any(|known| known == name) {
                true => TargetError::UnsupportedProcessor(name.into()),
                false => TargetError::UnknownProcessor(name.into()),
            });
        };
        for part in parts {
            let feature = part.strip_suffix(['+', '-']).ok_or(TargetError::NoSign(part.into()))?;
            target.switch(feature, part.ends_with('+'))?;
        }
        Ok(target)
    }

    /// The target that a code object's `e_flags` name.
    pub fn from_elf_flags(flags: u32) -> Option<Target> {
        let mut target = PROCESSORS.iter().find(|p| p.machine == flags as u8)?.clone();
        for (feature, shift) in [(Feature::Xnack, 8), (Feature::SramEcc, 10)] {
            if let setting @ (2 | 3) = flags >> shift & 3 {
                target.set_feature(feature, setting == 3).ok()?;
            }
        }
        Some(target)
    }

    /// Applies a list such as `+xnack,-trap-handler`.
    pub fn apply_attributes(&mut self, list: &str) -> Result<(), TargetError> {
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let name = item.strip_prefix(['+', '-']).ok_or(TargetError::NoSign(item.into()))?;
            self.switch(name, item.starts_with('+'))?;
        }
        Ok(())
    }

    fn switch(&mut self, name: &str, on: bool) -> Result<(), TargetError> {
        let feature = Feature::by_name(name).ok_or(TargetError::UnknownFeature(name.into()))?;
        self.set_feature(feature, on)
    }

    /// Turns a feature off, or on again. A processor cannot gain instructions that it lacks.
    pub fn set_feature(&mut self, feature: Feature, on: bool) -> Result<(), TargetError> {
        let native = PROCESSORS.iter().any(|p| p.name == self.name && p.has(feature));
        let suits_all = matches!(feature, Feature::FlatSegmentOffsetBug | Feature::DumpCode);
        let has_modes = self.has(Feature::WorkgroupProcessors);
        // An architected scratch base leaves no descriptor for buffer instructions to use instead.
        let is_needed = !feature.is_optional()
            || (feature == Feature::ScratchInsts && self.has(Feature::ArchitectedFlatScratch));
        if has_modes && matches!(feature, Feature::Wave32 | Feature::Wave64) {
            self.set_wave_size(if on == (feature == Feature::Wave32) { 32 } else { 64 });
            return Ok(());
        } else if has_modes && feature == Feature::CuMode {
            self.set_cu_mode(on);
            return Ok(());
        } else if (on && !native && !suits_all) || (!on && native && is_needed) {
            return Err(TargetError::Fixed { feature: feature.name(), processor: self.name });
        }
        let setting = if on { Setting::On } else { Setting::Off };
        match feature {
            Feature::Xnack if native => self.xnack = setting,
            Feature::SramEcc if native => self.sramecc = setting,
            _ => {}
        }
        self.features.set(feature, on);
        Ok(())
    }

    /// A wave of half the size takes half the room for each register.
    fn set_wave_size(&mut self, lanes: u32) {
        self.vgprs_per_lane = self.vgprs_per_lane * self.wave_size / lanes;
        self.vgpr_granule = self.vgpr_granule * self.wave_size / lanes;
        self.wave_size = lanes;
        self.features.set(Feature::Wave32, lanes == 32);
        self.features.set(Feature::Wave64, lanes == 64);
    }

    fn set_cu_mode(&mut self, on: bool) {
        if self.has(Feature::CuMode) != on {
            for count in [&mut self.simds_per_cu, &mut self.barriers_per_cu, &mut self.lds_per_cu] {
                *count = if on { *count / 2 } else { *count * 2 };
            }
        }
        self.features.set(Feature::CuMode, on);
    }

    /// The cycles that an instruction takes to issue.
    #[inline]
    pub fn cycles(&self, def: &Def) -> u8 {
        let is_wide_or_a_product = || {
            let is_wide = def.operands().any(|operand| operand.bits == 64);
            !def.has(Flags::MATRIX.with(Flags::TRANSCENDENTAL))
                && (is_wide || def.name.starts_with("v_mul_"))
        };
        match def.cycles {
            8..=32 if self.has(Feature::FullRate64Ops) && is_wide_or_a_product() => 4,
            cycles
                if self.has(Feature::Gfx940Insts)
                    && def
                        .matrix()
                        .is_some_and(|shape| shape.blocks == 1 && shape.source_bits < 32) =>
            {
                cycles / 2
            }
            4 if !self.has(Feature::FastFmaF32) && def.name == "v_fma_f32" => 16,
            cycles => cycles,
        }
    }

    /// How many bytes the stack pointer advances for each byte that a lane takes.
    pub const fn stack_scale(&self) -> u32 {
        if self.has(Feature::ArchitectedFlatScratch) { 1 } else { self.wave_size }
    }

    /// The most private memory that a lane can have: a wave's is counted in 13 bits of KiB.
    pub const fn most_scratch_bytes(&self) -> u32 {
        8191 * 1024 / 64
    }

    /// The unit in which a kernel descriptor counts VGPRs.
    pub const fn vgpr_encoding_granule(&self) -> u32 {
        if self.has(Feature::UnifiedVectorFile) || self.wave_size == 32 { 8 } else { 4 }
    }

    #[inline]
    pub const fn has(&self, feature: Feature) -> bool {
        self.features.has(feature)
    }

    pub fn supports(&self, opcode: Opcode) -> bool {
        self.features.contains(opcode.def().needs) && !self.features.intersects(opcode.def().lacks)
    }

    pub fn property(&self, property: Property) -> i64 {
        match property {
            Property::WaveSize => self.wave_size.into(),
            Property::FlatOffsetBits if !self.has(Feature::FlatInstOffsets) => 0,
            Property::FlatOffsetBits => (self.flat_offset_bits - 1).into(),
            Property::BufferOffsetBits => 12,
            // With no scratch instructions, private memory goes through a buffer.
            Property::ScratchOffsetBits if !self.has(Feature::ScratchInsts) => 13,
            Property::GlobalOffsetBits | Property::ScratchOffsetBits => {
                self.flat_offset_bits.max(1).into()
            }
            Property::SmemOffsetBits => 21,
            Property::SmemBufferOffsetBits => 20,
            Property::DsOffsetBits => 16,
            Property::ConstantBusLimit => 1 + i64::from(self.has(Feature::Gfx10Insts)),
        }
    }

    /// SGPRs in a lane mask.
    pub const fn mask_dwords(&self) -> u8 {
        (self.wave_size / 32) as u8
    }

    pub fn elf_flags(&self) -> u32 {
        u32::from(self.machine) | (self.xnack as u32) << 8 | (self.sramecc as u32) << 10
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
