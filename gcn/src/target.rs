//! Processors as data: features, numeric properties, register files and ELF flags.

use crate::Opcode;
use crate::named::named_enum;
use std::fmt;

named_enum! {
    /// Something that a processor has or does. Names are LLVM's where LLVM has one.
    Feature {
        FlatAddressSpace = "flat-address-space",
        FlatInstOffsets = "flat-inst-offsets",
        GlobalInsts = "global-insts",
        ScratchInsts = "scratch-insts",
        /// The immediate of a flat access is ignored when it reaches global memory.
        FlatSegmentOffsetBug = "flat-segment-offset-bug",
        /// A scratch access with a scalar base faults on a negative immediate.
        NegativeScratchOffsetBug = "negative-scratch-offset-bug",
        /// A scalar load takes a register offset and an immediate together.
        SmemOffsetAndSoffset = "smem-offset-and-soffset",
        ApertureRegs = "aperture-regs",
        Insts16Bit = "16-bit-insts",
        Gfx9Insts = "gfx9-insts",
        AddNoCarryInsts = "add-no-carry-insts",
        Vop3p = "vop3p",
        Sdwa = "sdwa",
        Dpp = "dpp",
        MadMacF32Insts = "mad-mac-f32-insts",
        MadMixInsts = "mad-mix-insts",
        FmaMixInsts = "fma-mix-insts",
        /// `v_fmac_f32` and `v_xnor_b32`.
        DlInsts = "dl-insts",
        DotInsts = "dot-insts",
        FastFmaF32 = "fast-fmaf",
        ImageInsts = "image-insts",
        ExportInsts = "export-insts",
        R128A16 = "r128-a16",
        UnalignedAccess = "unaligned-access-mode",
        /// `s_barrier` needs no wait before it.
        BackOffBarrier = "back-off-barrier",
        /// A trap handler is installed, and takes SGPRs from each wave.
        TrapHandler = "trap-handler",
        /// Memory instructions may be replayed: XNACK is on, or left open.
        Xnack = "xnack",
        /// A d16 load may clear the other half: SRAM ECC is on, or left open.
        SramEcc = "sramecc",
        Wave64 = "wavefrontsize64",
 /// Every sample but the plain one, and gathers.
 ExtendedImageInsts = "extended-image-insts",
 /// Accumulation registers and matrix products.
 MaiInsts = "mai-insts",
 /// With them comes one file for both kinds of vector register, and `accum_offset`.
 Gfx90aInsts = "gfx90a-insts",
 Gfx940Insts = "gfx940-insts",
 PackedFp32Ops = "packed-fp32-ops",
 /// The work-item ids are 10-bit fields of `v0`.
 PackedTid = "packed-tid",
 /// The hardware sets `flat_scratch`: a kernel gets no scratch descriptor, base or wave offset.
 ArchitectedFlatScratch = "architected-flat-scratch",
 /// A 64-bit shift's amount may not be in the last VGPR that the wave has.
 Shift64HighRegBug = "shift64-high-reg-bug",
    }
}

/// A set of [`Feature`]s.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Features(u64);

impl Features {
    pub const NONE: Features = Features(0);

    pub const fn of(features: &[Feature]) -> Features {
        Features::NONE.and(features)
    }

    const fn and(mut self, mut features: &[Feature]) -> Features {
        while let [first, rest @ ..] = features {
            self.0 |= 1 << *first as u32;
            features = rest;
        }
        self
    }

    pub const fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 != 0
    }

    const fn without(self, features: &[Feature]) -> Features {
        Features(self.0 & !Features::of(features).0)
    }

    pub const fn intersects(self, other: Features) -> bool {
        self.0 & other.0 != 0
    }

    pub const fn contains(self, other: Features) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn set(&mut self, feature: Feature, on: bool) {
        self.0 = self.0 & !(1 << feature as u32) | u64::from(on) << feature as u32;
    }

    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |&feature| self.has(feature))
    }
}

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

/// A processor with its options. It is cheap to clone.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Target {
    pub name: &'static str,
    pub features: Features,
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
    pub simds_per_cu: u32,
    pub lds_bytes: u32,
    pub lds_granule: u32,
    pub max_group_size: u32,
    machine: u8,
}

const GFX9: Features = {
    use Feature::*;
    Features::of(&[FlatAddressSpace, FlatInstOffsets, GlobalInsts, ScratchInsts, ApertureRegs])
        .and(&[
            NegativeScratchOffsetBug,
            SmemOffsetAndSoffset,
            Insts16Bit,
            Gfx9Insts,
            AddNoCarryInsts,
        ])
        .and(&[Vop3p, Sdwa, Dpp, MadMacF32Insts, ImageInsts, ExportInsts, R128A16, FastFmaF32])
        .and(&[UnalignedAccess, TrapHandler, Xnack, Wave64, ExtendedImageInsts])
};

const fn gfx9(name: &'static str, machine: u8, more: &[Feature]) -> Target {
    let features = GFX9.and(more);
    Target {
        name,
        features,
        wave_size: 64,
        xnack: Setting::Any,
        sramecc: if features.has(Feature::SramEcc) { Setting::Any } else { Setting::Unsupported },
        addressable_sgprs: 102,
        addressable_vgprs: 256,
        vgpr_tuple_alignment: 1,
        sgprs_per_simd: 800,
        sgpr_granule: 16,
        vgprs_per_lane: 256,
        vgpr_granule: 4,
        max_waves: 10,
        simds_per_cu: 4,
        lds_bytes: 65536,
        lds_granule: 512,
        max_group_size: 1024,
        machine,
    }
}

/// gfx90a and its successors, which have one large file of aligned registers and no graphics.
const fn unified(name: &'static str, machine: u8, more: &[Feature], less: &[Feature]) -> Target {
    use Feature::*;
    let base = gfx9(name, machine, &[FmaMixInsts, DlInsts, DotInsts, SramEcc, MaiInsts]);
    let features =
        base.features.and(&[Gfx90aInsts, PackedFp32Ops, PackedTid, BackOffBarrier]).and(more);
    Target {
        features: features.without(&[ExportInsts, ExtendedImageInsts]).without(less),
        vgpr_tuple_alignment: 2,
        vgprs_per_lane: 512,
        vgpr_granule: 8,
        max_waves: 8,
        ..base
    }
}

static PROCESSORS: &[Target] = {
    use Feature::*;
    &[
        gfx9("gfx900", 0x2c, &[MadMixInsts]),
        gfx9("gfx902", 0x2d, &[MadMixInsts]),
        gfx9("gfx904", 0x2e, &[FmaMixInsts]),
        gfx9("gfx906", 0x2f, &[FmaMixInsts, DlInsts, DotInsts, SramEcc]),
        gfx9("gfx909", 0x31, &[MadMixInsts]),
        gfx9("gfx90c", 0x32, &[MadMixInsts]),
    ]
};

/// Processors whose code can be decoded and run, but not yet compiled.
static EMULATED: &[Target] = {
    use Feature::*;
    &[
        gfx9("gfx908", 0x30, &[FmaMixInsts, DlInsts, DotInsts, SramEcc, MaiInsts]),
        unified("gfx90a", 0x3f, &[Shift64HighRegBug], &[]),
        unified(
            "gfx942",
            0x4c,
            &[Gfx940Insts, ArchitectedFlatScratch],
            &[MadMacF32Insts, ImageInsts, R128A16],
        ),
    ]
};

/// Real processors that cannot be compiled for yet.
const UNSUPPORTED: &str = "gfx600 gfx601 gfx602 gfx700 gfx701 gfx702 gfx703 gfx704 gfx705 gfx801 \
    gfx802 gfx803 gfx805 gfx810 \
    gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1011 gfx1012 gfx1013 gfx1030 \
    gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 \
    gfx1152 gfx1153 gfx1200 gfx1201 gfx1250 gfx1251";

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

    /// Those, and the processors that only the emulator supports.
    pub fn described() -> impl Iterator<Item = &'static Target> {
        PROCESSORS.iter().chain(EMULATED)
    }

    /// A processor that can be compiled for, by name or by target id such as `gfx906:xnack+:sramecc-`.
    pub fn by_name(id: &str) -> Result<Target, TargetError> {
        let mut parts = id.split(':');
        let name = parts.next().unwrap_or_default();
        let Some(mut target) = PROCESSORS.iter().find(|p| p.name == name).cloned() else {
            return Err(match UNSUPPORTED.split(' ').any(|known| known == name) {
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
        let mut target = Target::described().find(|p| p.machine == flags as u8)?.clone();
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
        let native = Target::described().any(|p| p.name == self.name && p.has(feature));
        let is_bug = matches!(feature, Feature::FlatSegmentOffsetBug);
        if (on && !native && !is_bug) || (!on && feature == Feature::Wave64) {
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
            Property::FlatOffsetBits | Property::BufferOffsetBits => 12,
            Property::GlobalOffsetBits | Property::ScratchOffsetBits => 13,
            Property::SmemOffsetBits => 21,
            Property::SmemBufferOffsetBits => 20,
            Property::DsOffsetBits => 16,
            Property::ConstantBusLimit => 1,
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
