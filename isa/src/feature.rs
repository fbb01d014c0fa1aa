//! What a processor has or does, and sets of such features.

use crate::named::named_enum;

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
        Gfx90aInsts = "gfx90a-insts",
        Gfx940Insts = "gfx940-insts",
        /// One file holds both kinds of vector register, and matrix products may use either.
        UnifiedVectorFile = "unified-vector-file",
        /// Atomic sums of `float`s in global memory.
        FloatAtomics = "float-atomics",
        /// Those of them that give nothing back.
    VoidFloatAtomics = "atomic-fadd-no-rtn-insts",
    BufferBfloatAtomics = "atomic-buffer-pk-add-bf16-inst",
    /// They also keep denormals, and take any flat address.
        AgentFloatAtomics = "agent-float-atomics",
        /// An access's cache bits, `sc0` and `sc1`, name a scope.
        ScopeBits = "scope-bits",
        PackedFp32Ops = "packed-fp32-ops",
        /// The work-item ids are 10-bit fields of `v0`.
        PackedTid = "packed-tid",
        /// The hardware sets `flat_scratch`: a kernel gets no scratch descriptor, base or wave offset.
        ArchitectedFlatScratch = "architected-flat-scratch",
        /// A 64-bit shift's amount may not be in the last VGPR that the wave has.
        Shift64HighRegBug = "shift64-high-reg-bug",
        /// 64-bit operations and integer products are as quick as any other.
        FullRate64Ops = "full-rate-64-ops",
        /// `v_dot2c_f32_f16` and `v_dot4c_i32_i8`.
        DotInPlaceInsts = "dot-in-place-insts",
        /// `v_fmaak_f32` and `v_fmamk_f32`.
        FmaakInsts = "fmaak-insts",
        /// `v_pk_fmac_f16`.
        PkFmacInsts = "pk-fmac-f16-inst",
        /// A scratch access may have an offset and no register.
        ScratchWithoutBase = "scratch-without-base",
        /// SDWA takes scalar sources, constants and `omod`, and a comparison any result.
        SdwaScalar = "sdwa-scalar",
        /// DPP can shift the whole wave, and broadcast to the rows that follow.
        DppWaveShifts = "dpp-wave-shifts",
        /// VGPRs are indexed by `v_movrel`, or after `s_set_gpr_idx_on`.
        Movrel = "movrel",
        VgprIndexMode = "vgpr-index-mode",
        /// `m0` holds the limit of LDS addresses.
        LdsNeedsM0 = "lds-needs-m0",
        /// `flat_scratch` is an address, and not a size and an offset.
        FlatScratchIsPointer = "flat-scratch-is-pointer",
        /// It is a hardware register, which `s_setreg_b32` sets.
        FlatScratchHwreg = "flat-scratch-hwreg",
        /// 16-bit texels lie two to a register.
        PackedD16 = "packed-d16",
        /// `v_sin` and `v_cos` take at most 256 turns.
        TrigReducedRange = "trig-reduced-range",
        /// The trap handler expects the queue's address in `s[0:1]`.
        TrapNeedsQueue = "trap-needs-queue",
        /// Compute units work in pairs, with a cache each, and run waves of either size.
        WorkgroupProcessors = "work-group-processors",
        /// Every wave has all the SGPRs.
        FixedSgprCount = "fixed-sgpr-count",
        /// The LDS crossbar joins 32 lanes, whatever the size of the wave.
        NarrowPermute = "narrow-permute",
        /// One number gives a typed buffer access both its data format and its number format.
        UnifiedFormats = "unified-formats",
        /// An image instruction states its image's dimension.
        ImageDim = "image-dim",
        /// A cache bit for the cache that a shader array shares.
        Dlc = "dlc",
        Gfx10Insts = "gfx10-insts",
        Gfx1030Insts = "gfx10-3-insts",
        Wave32 = "wavefrontsize32",
        /// A work-group runs on one compute unit of a work-group processor, and not on both.
        CuMode = "cumode",
        Vop3Literal = "vop3-literal",
        /// Stores, and atomics that give nothing, have a counter of their own.
        Vscnt = "vscnt",
        /// `v_cmpx` writes only `exec`.
        NoSdstCmpx = "no-sdst-cmpx",
        /// Interpolation and `s_movrel` cannot read `m0` just after it is written.
        ReadM0Hazard = "read-m0-hazard",
        /// No instruction needs wait states.
        NoDataDepHazard = "no-data-dep-hazard",
        /// Every 16-bit result leaves the register's other half as it was.
        KeepsHighHalf = "keeps-high-half",
        /// 16-bit image addresses, and apart from them 16-bit gradients.
        A16 = "a16",
        G16 = "g16",
        /// A flat access of several words to LDS must be aligned to its size.
        LdsMisalignedBug = "lds-misaligned-bug",
        /// A branch over 63 dwords goes astray.
        Offset3fBug = "offset-3f-bug",
        /// Most of those of [`PendingHazards`](crate::PendingHazards).
        Gfx101Hazards = "gfx10-1-hazards",
        /// Writing half of `vcc` leaves `vccz` as it was.
        StaleVcczBug = "stale-vccz-bug",
        /// A 16-bit gather fills two VGPRs, but the wave must have four from the first.
        ImageGather4D16Bug = "image-gather4-d16-bug",
        /// A flat access of several words may reach private memory.
        MultiDwordFlatScratch = "multi-dword-flat-scratch",
        /// Below the system's scope, every atomic works on fine-grained memory across PCI Express.
        AgentScopeRemoteAtomics = "agent-scope-fine-grained-remote-memory-atomics",
        /// The hull and geometry stages each run the stage before them too.
        MergedShaders = "merged-shaders",
        Gfx950Insts = "gfx950-insts",
        /// A matrix product's result may come as late as it does on gfx950.
        LateMatrixResults = "late-matrix-results",
        Fp8ConversionInsts = "fp8-conversion-insts",
        /// MFMAs of 8-bit floats.
        Fp8Insts = "fp8-insts",
        /// 8-bit floats are the Open Compute Project's, and not those with one zero and one NaN.
        OcpFp8 = "ocp-fp8",
        Xf32Insts = "xf32-insts",
        Minimum3F32 = "minimum3-f32",
    /// `v_dot2_f32_bf16`.
        Dot12Insts = "dot12-insts",
        /// A kernel's first arguments can arrive in SGPRs.
        KernargPreload = "kernarg-preload",
        /// A load can send its data to LDS.
        LoadToLds = "vmem-to-lds-load-insts",
        /// A scratch access may have both a scalar and a vector address.
        ScratchTwoBases = "scratch-two-bases",
        Gfx11Insts = "gfx11-insts",
        Gfx12Insts = "gfx12-insts",
        /// Every 16-bit operand may be either half of a VGPR, which assembly writes `v0.l` or `v0.h`.
        True16 = "real-true16",
        /// Two vector instructions can issue as one, in waves of 32 lanes.
        Vopd = "vopd",
        SaluFloat = "salu-float",
        /// Every function finds the work-group's ids in `ttmp9` and `ttmp7`.
        ArchitectedSgprs = "architected-sgprs",
        /// A kernel of 32 lanes must start with at least 16 SGPRs filled.
        UserSgprInit16Bug = "user-sgpr-init16-bug",
        /// The result of `v_mad_u64_u32` or `v_mad_i64_i32` may not overlap a source.
        MadIntraFwdBug = "mad-intra-fwd-bug",
        /// `s_trap 2` may do nothing.
        TrapMayPassBug = "priv-enabled-trap2-nop-bug",
        /// A transcendental result cannot be read at once.
        TransUseHazard = "valu-trans-use-hazard",
        /// A wave must lower its priority after its exports.
        RequiredExportPriority = "required-export-priority",
        /// It stands for a family of processors, which takes version 6 of the code object.
        Generic = "requires-cov6",
        /// Objects get a `.AMDGPU.disasm` section, which Mesa shows its users.
        DumpCode = "DumpCode",
    }
}

impl Feature {
    /// Whether code can do without it. The others say how a processor behaves, like it or not.
    pub fn is_optional(self) -> bool {
        use Feature::*;
        const OPTIONAL: Features = Features::of(&[FlatAddressSpace, FlatInstOffsets, GlobalInsts])
            .and(&[ScratchInsts, FlatSegmentOffsetBug, SmemOffsetAndSoffset, ApertureRegs])
            .and(&[Insts16Bit, AddNoCarryInsts, Vop3p, Sdwa, Dpp, MadMacF32Insts, MadMixInsts])
            .and(&[FmaMixInsts, DlInsts, DotInsts, DotInPlaceInsts, FastFmaF32, ImageInsts])
            .and(&[ExtendedImageInsts, ExportInsts, R128A16, A16, UnalignedAccess, BackOffBarrier])
            .and(&[TrapHandler, Xnack, SramEcc, PackedFp32Ops, FmaakInsts, Vop3Literal])
            .and(&[FullRate64Ops, FloatAtomics, G16, DumpCode, Vopd, SaluFloat, KernargPreload]);
        OPTIONAL.has(self)
    }
}

/// A set of [`Feature`]s.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Features(u128);

impl Features {
    pub const NONE: Features = Features(0);

    pub const fn of(features: &[Feature]) -> Features {
        Features::NONE.and(features)
    }

    pub(crate) const fn and(mut self, mut features: &[Feature]) -> Features {
        while let [first, rest @ ..] = features {
            self.0 |= 1 << *first as u32;
            features = rest;
        }
        self
    }

    pub const fn has(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 != 0
    }

    pub(crate) const fn without(self, features: &[Feature]) -> Features {
        Features(self.0 & !Features::of(features).0)
    }

    pub const fn intersects(self, other: Features) -> bool {
        self.0 & other.0 != 0
    }

    pub const fn contains(self, other: Features) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn set(&mut self, feature: Feature, on: bool) {
        self.0 = self.0 & !(1 << feature as u32) | u128::from(on) << feature as u32;
    }

    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |&feature| self.has(feature))
    }
}
