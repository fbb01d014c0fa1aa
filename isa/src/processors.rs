//! The table of processors.

use crate::Feature::{self, *};
use crate::target::{Generation, OffsetBits};
use crate::{Features, Setting, Target};

const COMMON: Features = Features::of(&[FlatAddressSpace, Insts16Bit, Sdwa, Dpp, MadMacF32Insts])
    .and(&[ImageInsts, ExtendedImageInsts, ExportInsts, UnalignedAccess, TrapHandler]);

const FROM_GFX9: Features = COMMON
    .and(&[FlatInstOffsets, GlobalInsts, ScratchInsts, ApertureRegs, SmemOffsetAndSoffset])
    .and(&[Gfx9Insts, AddNoCarryInsts, Vop3p, SdwaScalar, FastFmaF32, FlatScratchIsPointer])
    .and(&[PackedD16, MultiDwordFlatScratch, MergedShaders, LoadToLds]);

const OFFSET_BITS: OffsetBits =
    OffsetBits { flat: 13, buffer: 12, scalar: 21, scalar_buffer: 20, lds: 16 };

const fn base(
    name: &'static str,
    machine: u8,
    generation: Generation,
    features: Features,
) -> Target {
    const fn setting(supported: bool) -> Setting {
        if supported { Setting::Any } else { Setting::Unsupported }
    }
    Target {
        name,
        features,
        generation,
        wave_size: 64,
        xnack: setting(features.has(Xnack)),
        sramecc: setting(features.has(SramEcc)),
        addressable_sgprs: 102,
        addressable_vgprs: 256,
        vgpr_tuple_alignment: 1,
        sgprs_per_simd: 800,
        sgpr_granule: 16,
        vgprs_per_lane: 256,
        vgpr_granule: 4,
        max_waves: 10,
        simds_per_cu: 4,
        barriers_per_cu: 16,
        lds_per_cu: 65536,
        lds_bytes: 65536,
        lds_granule: 512,
        max_group_size: 1024,
        offset_bits: OFFSET_BITS,
        constant_bus_limit: 1,
        nsa_registers: 0,
        prefetched_words: 0,
        machine,
    }
}

const fn gfx8(name: &'static str, machine: u8) -> Target {
    let features = COMMON.and(&[Wave64, Movrel, VgprIndexMode, LdsNeedsM0, DppWaveShifts]).and(&[
        TrigReducedRange,
        TrapNeedsQueue,
        StaleVcczBug,
    ]);
    Target {
        offset_bits: OffsetBits { flat: 0, ..OFFSET_BITS },
        ..base(name, machine, Generation::Gfx8, features)
    }
}

const fn gfx9(name: &'static str, machine: u8, more: &[Feature]) -> Target {
    let own = [Wave64, Xnack, R128A16, NegativeScratchOffsetBug, VgprIndexMode, DppWaveShifts];
    let bugs = [ReadM0Hazard, StaleVcczBug, ImageGather4D16Bug];
    base(name, machine, Generation::Gfx9, FROM_GFX9.and(&own).and(&bugs).and(more))
}

const GFX908: &[Feature] = &[
    FmaMixInsts,
    DlInsts,
    DotInsts,
    DotInPlaceInsts,
    SramEcc,
    MaiInsts,
    VoidFloatAtomics,
    PkFmacInsts,
];

/// gfx90a and its successors, which have one large file of aligned registers and no graphics.
const fn unified(name: &'static str, machine: u8, more: &[Feature], less: &[Feature]) -> Target {
    let base = gfx9(name, machine, GFX908);
    let own = [Gfx90aInsts, PackedFp32Ops, PackedTid, BackOffBarrier, FullRate64Ops];
    let features = base
        .features
        .and(&own)
        .and(&[Shift64HighRegBug, UnifiedVectorFile, FloatAtomics, KernargPreload])
        .and(more);
    Target {
        features: features
            .without(&[ExportInsts, ExtendedImageInsts, ImageGather4D16Bug])
            .without(less),
        vgpr_tuple_alignment: 2,
        vgprs_per_lane: 512,
        vgpr_granule: 8,
        max_waves: 8,
        prefetched_words: 256,
        ..base
    }
}

const fn cdna3(name: &'static str, machine: u8, more: &[Feature]) -> Target {
    let base = unified(name, machine, more, &[MadMacF32Insts, ImageInsts, R128A16]);
    let features = base
        .features
        .and(&[
            Gfx940Insts,
            ArchitectedFlatScratch,
            FmaakInsts,
            ScratchWithoutBase,
            ScratchTwoBases,
        ])
        .and(&[ScopeBits, AgentFloatAtomics, AgentScopeRemoteAtomics]);
    Target { features, ..base }
}

const fn cdna4(name: &'static str, machine: u8) -> Target {
    let own = [
        Gfx950Insts,
        LateMatrixResults,
        Fp8ConversionInsts,
        Fp8Insts,
        OcpFp8,
        Dot12Insts,
        BufferBfloatAtomics,
        Minimum3F32,
    ];
    Target {
        lds_per_cu: 160 << 10,
        lds_bytes: 160 << 10,
        lds_granule: 1280,
        ..cdna3(name, machine, &own)
    }
}

/// RDNA, in waves of 32 lanes on a work-group processor, which is two compute units.
const fn rdna(name: &'static str, machine: u8, features: Features) -> Target {
    let features = features
        .and(&[Wave32, Gfx10Insts, Vop3Literal, Vscnt, NoSdstCmpx, NoDataDepHazard, Movrel, A16])
        .and(&[KeepsHighHalf, FmaMixInsts, DlInsts, FmaakInsts, BackOffBarrier, FlatScratchHwreg])
        .and(&[
            WorkgroupProcessors,
            FixedSgprCount,
            NarrowPermute,
            UnifiedFormats,
            ImageDim,
            Dlc,
            G16,
            PkFmacInsts,
        ]);
    Target {
        wave_size: 32,
        addressable_sgprs: 106,
        // Each wave has all its SGPRs, so they never limit occupancy.
        sgprs_per_simd: 4096,
        vgprs_per_lane: 1024,
        vgpr_granule: 8,
        max_waves: 20,
        barriers_per_cu: 32,
        lds_per_cu: 131072,
        offset_bits: OffsetBits { flat: 12, ..OFFSET_BITS },
        constant_bus_limit: 2,
        // More can make the hardware of gfx10.1 go wrong.
        nsa_registers: 5,
        prefetched_words: 48,
        ..base(name, machine, Generation::Gfx10, features)
    }
}

const fn rdna1(name: &'static str, machine: u8, more: &[Feature]) -> Target {
    let bugs = [FlatSegmentOffsetBug, LdsMisalignedBug, Offset3fBug, Gfx101Hazards];
    rdna(name, machine, FROM_GFX9.and(&[Xnack]).and(&bugs).and(more))
}

const fn rdna2(name: &'static str, machine: u8, more: &[Feature]) -> Target {
    let features =
        FROM_GFX9.and(more).and(&[Gfx1030Insts, DotInsts, DotInPlaceInsts, ScratchWithoutBase]);
    let base = rdna(name, machine, features.without(&[MadMacF32Insts]));
    Target { vgpr_granule: 16, max_waves: 16, nsa_registers: crate::NsaAddress::MOST, ..base }
}

/// The larger chips have half as many VGPRs again.
const fn rdna3(name: &'static str, machine: u8, vgprs_per_lane: u32, more: &[Feature]) -> Target {
    let base = rdna2(name, machine, more);
    let features = base
        .features
        .and(&[Gfx11Insts, True16, Vopd, ArchitectedFlatScratch, PackedTid, ScratchTwoBases])
        .and(&[FloatAtomics, VoidFloatAtomics, AgentFloatAtomics, Dot12Insts])
        .without(&[Sdwa, SdwaScalar, FlatScratchHwreg, LoadToLds]);
    Target {
        features,
        generation: Generation::Gfx11,
        vgprs_per_lane,
        vgpr_granule: vgprs_per_lane / 64,
        offset_bits: OFFSET_BITS,
        nsa_registers: 5,
        prefetched_words: 96,
        ..base
    }
}

const RDNA3: &[Feature] = &[TransUseHazard, MadIntraFwdBug, TrapMayPassBug];
const FIRST_RDNA3: &[Feature] =
    &[TransUseHazard, MadIntraFwdBug, TrapMayPassBug, UserSgprInit16Bug];
const RDNA35: &[Feature] = &[SaluFloat, RequiredExportPriority];
const ANY_RDNA3: &[Feature] = &[
    TransUseHazard,
    MadIntraFwdBug,
    TrapMayPassBug,
    UserSgprInit16Bug,
    RequiredExportPriority,
    Generic,
];

const fn rdna4(name: &'static str, machine: u8, more: &[Feature]) -> Target {
    let base = rdna3(name, machine, 1536, more);
    let features = base
        .features
        .and(&[
            Gfx12Insts,
            SaluFloat,
            ArchitectedSgprs,
            Fp8ConversionInsts,
            OcpFp8,
            AgentScopeRemoteAtomics,
        ])
        .and(&[BufferBfloatAtomics, Minimum3F32])
        .without(&[True16, NarrowPermute, DotInPlaceInsts]);
    let offset_bits = OffsetBits { flat: 24, buffer: 23, scalar: 24, scalar_buffer: 23, lds: 16 };
    Target { features, generation: Generation::Gfx12, offset_bits, ..base }
}

pub(crate) static PROCESSORS: &[Target] = &[
    gfx9("gfx900", 0x2c, &[MadMixInsts]),
    gfx9("gfx902", 0x2d, &[MadMixInsts]),
    gfx9("gfx904", 0x2e, &[FmaMixInsts]),
    gfx9("gfx906", 0x2f, &[FmaMixInsts, DlInsts, DotInsts, SramEcc]),
    gfx9("gfx908", 0x30, GFX908),
    gfx9("gfx909", 0x31, &[MadMixInsts]),
    unified("gfx90a", 0x3f, &[], &[]),
    gfx9("gfx90c", 0x32, &[MadMixInsts]),
    cdna3("gfx942", 0x4c, &[Fp8ConversionInsts, Fp8Insts, Xf32Insts]),
    cdna4("gfx950", 0x4f),
    gfx8("gfx803", 0x2a),
    rdna1("gfx1010", 0x33, &[]),
    rdna1("gfx1011", 0x34, &[DotInsts, DotInPlaceInsts]),
    rdna1("gfx1012", 0x35, &[DotInsts, DotInPlaceInsts]),
    rdna1("gfx1013", 0x42, &[]),
    rdna2("gfx1030", 0x36, &[]),
    rdna2("gfx1031", 0x37, &[]),
    rdna2("gfx1032", 0x38, &[]),
    rdna2("gfx1033", 0x39, &[]),
    rdna2("gfx1034", 0x3e, &[]),
    rdna2("gfx1035", 0x3d, &[]),
    rdna2("gfx1036", 0x45, &[]),
    rdna3("gfx1100", 0x41, 1536, FIRST_RDNA3),
    rdna3("gfx1101", 0x46, 1536, RDNA3),
    rdna3("gfx1102", 0x47, 1024, FIRST_RDNA3),
    rdna3("gfx1103", 0x44, 1024, RDNA3),
    rdna3("gfx1150", 0x43, 1024, RDNA35),
    rdna3("gfx1151", 0x4a, 1536, RDNA35),
    rdna3("gfx1152", 0x55, 1024, RDNA35),
    rdna3("gfx1153", 0x58, 1024, RDNA35),
    rdna4("gfx1200", 0x48, &[]),
    rdna4("gfx1201", 0x4e, &[]),
    gfx9("gfx9-generic", 0x51, &[Generic]),
    cdna3("gfx9-4-generic", 0x5f, &[Generic, LateMatrixResults]),
    rdna1("gfx10-1-generic", 0x52, &[Generic]),
    rdna2("gfx10-3-generic", 0x53, &[Generic]),
    rdna3("gfx11-generic", 0x54, 1024, ANY_RDNA3),
    rdna4("gfx12-generic", 0x59, &[Generic]),
];

/// Real processors that cannot be compiled for yet.
pub(crate) const UNSUPPORTED: &str = "gfx600 gfx601 gfx602 gfx700 gfx701 gfx702 gfx703 gfx704 \
gfx705 gfx801 gfx802 gfx805 gfx810 gfx1250 gfx1251";
