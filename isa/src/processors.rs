//! The table of processors.

use crate::Feature::{self, *};
use crate::target::{Generation, OffsetBits};
use crate::{Features, Setting, Target};

const COMMON: Features = Features::of(&[FlatAddressSpace, Insts16Bit, Sdwa, Dpp, MadMacF32Insts])
    .and(&[ImageInsts, ExtendedImageInsts, ExportInsts, UnalignedAccess, TrapHandler]);

const FROM_GFX9: Features = COMMON
    .and(&[FlatInstOffsets, GlobalInsts, ScratchInsts, ApertureRegs, SmemOffsetAndSoffset])
    .and(&[Gfx9Insts, AddNoCarryInsts, Vop3p, SdwaScalar, FastFmaF32, FlatScratchIsPointer])
    .and(&[PackedD16, MultiDwordFlatScratch, MergedShaders]);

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

const GFX908: &[Feature] = &[FmaMixInsts, DlInsts, DotInsts, DotInPlaceInsts, SramEcc, MaiInsts];

/// gfx90a and its successors, which have one large file of aligned registers and no graphics.
const fn unified(name: &'static str, machine: u8, more: &[Feature], less: &[Feature]) -> Target {
    let base = gfx9(name, machine, GFX908);
    let own = [Gfx90aInsts, PackedFp32Ops, PackedTid, BackOffBarrier, FullRate64Ops];
    let features = base
        .features
        .and(&own)
        .and(&[UnifiedVectorFile, FloatAtomics, Shift64HighRegBug])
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

const fn rdna2(name: &'static str, machine: u8) -> Target {
    let features = FROM_GFX9.and(&[Gfx1030Insts, DotInsts, DotInPlaceInsts, ScratchWithoutBase]);
    let base = rdna(name, machine, features.without(&[MadMacF32Insts]));
    Target { vgpr_granule: 16, max_waves: 16, nsa_registers: crate::NsaAddress::MOST, ..base }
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
    unified(
        "gfx942",
        0x4c,
        &[
            Gfx940Insts,
            ArchitectedFlatScratch,
            FmaakInsts,
            ScratchWithoutBase,
            ScopeBits,
            AgentFloatAtomics,
            AgentScopeRemoteAtomics,
        ],
        &[MadMacF32Insts, ImageInsts, R128A16],
    ),
    gfx8("gfx803", 0x2a),
    rdna1("gfx1010", 0x33, &[]),
    rdna1("gfx1011", 0x34, &[DotInsts, DotInPlaceInsts]),
    rdna1("gfx1012", 0x35, &[DotInsts, DotInPlaceInsts]),
    rdna1("gfx1013", 0x42, &[]),
    rdna2("gfx1030", 0x36),
    rdna2("gfx1031", 0x37),
    rdna2("gfx1032", 0x38),
    rdna2("gfx1033", 0x39),
    rdna2("gfx1034", 0x3e),
    rdna2("gfx1035", 0x3d),
    rdna2("gfx1036", 0x45),
];

/// Real processors that cannot be compiled for yet.
pub(crate) const UNSUPPORTED: &str = "gfx600 gfx601 gfx602 gfx700 gfx701 gfx702 gfx703 gfx704 \
gfx705 gfx801 gfx802 gfx805 gfx810 gfx950 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 \
gfx1153 gfx1200 gfx1201 gfx1250 gfx1251";
