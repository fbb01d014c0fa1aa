//! How many waves fit on a SIMD, and how many registers a wave may have if that many are to fit.

use crate::{Feature, Target};

/// What one wave of a kernel takes.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Usage {
    /// With [`Target::extra_sgprs`] included, as the descriptor counts them.
    pub sgprs: u32,
    pub vgprs: u32,
    /// Bytes for the whole work-group.
    pub lds: u32,
    /// The largest work-group, in work-items.
    pub group_size: u32,
}

/// Registers that the allocator may hand out, from `s0` and `v0` up.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Budget {
    pub sgprs: u32,
    pub vgprs: u32,
}

const TRAP_HANDLER_SGPRS: u32 = 16;

impl Target {
    /// SGPRs that a wave is charged for beyond the numbered ones. The special registers lie in a
    /// fixed order after those, so the count is that of the furthest one in use.
    pub fn extra_sgprs(&self, uses_vcc: bool, uses_flat_scratch: bool) -> u32 {
        match (
            uses_flat_scratch || self.has(Feature::ArchitectedFlatScratch),
            self.has(Feature::Xnack),
            uses_vcc,
        ) {
            _ if self.has(Feature::FixedSgprCount) => 2 * u32::from(uses_vcc),
            (true, ..) => 6,
            (_, true, _) => 4,
            (.., true) => 2,
            _ => 0,
        }
    }

    fn trap_sgprs(&self) -> u32 {
        if self.has(Feature::TrapHandler) { TRAP_HANDLER_SGPRS } else { 0 }
    }

    /// Waves per SIMD with this many SGPRs, extras included.
    pub fn waves_with_sgprs(&self, sgprs: u32) -> u32 {
        let taken = sgprs.max(1).next_multiple_of(self.sgpr_granule) + self.trap_sgprs();
        (self.sgprs_per_simd / taken).min(self.max_waves)
    }

    pub fn waves_with_vgprs(&self, vgprs: u32) -> u32 {
        (self.vgprs_per_lane / vgprs.max(1).next_multiple_of(self.vgpr_granule)).min(self.max_waves)
    }

    /// Waves on the fullest SIMD when a compute unit holds as many whole groups as it can.
    pub fn waves_with_groups(&self, lds: u32, group_size: u32) -> u32 {
        let waves = group_size.max(1).div_ceil(self.wave_size);
        let mut groups = self.max_waves * self.simds_per_cu / waves;
        // Each work-group of more than one wave holds a barrier.
        if waves > 1 {
            groups = groups.min(self.barriers_per_cu);
        }
        if lds > 0 {
            groups =
                groups.min(self.lds_per_cu / self.lds_granule / lds.div_ceil(self.lds_granule));
        }
        (groups * waves).div_ceil(self.simds_per_cu)
    }

    /// The fewest waves per SIMD with which a group of this size fits on a compute unit.
    pub fn least_waves(&self, group_size: u32) -> u32 {
        group_size.max(1).div_ceil(self.wave_size).div_ceil(self.simds_per_cu)
    }

    /// Waves per SIMD.
    pub fn occupancy(&self, usage: Usage) -> u32 {
        self.limits(usage).into_iter().fold(u32::MAX, |least, limit| least.min(limit.0))
    }

    /// The waves per SIMD that each resource allows, and its name.
    pub fn limits(&self, usage: Usage) -> [(u32, &'static str); 5] {
        [
            (self.max_waves, "the processor"),
            (self.waves_with_groups(0, usage.group_size), "the work-group's size"),
            (self.waves_with_groups(usage.lds, usage.group_size), "LDS"),
            (self.waves_with_vgprs(usage.vgprs), "vector registers"),
            (self.waves_with_sgprs(usage.sgprs), "scalar registers"),
        ]
    }

    /// The most numbered registers with which `waves` waves fit, given [`Target::extra_sgprs`].
    pub fn budget(&self, waves: u32, extra_sgprs: u32) -> Budget {
        let waves = waves.clamp(1, self.max_waves);
        let share = |file: u32, granule: u32| file / waves / granule * granule;
        let sgprs = share(self.sgprs_per_simd, self.sgpr_granule) - self.trap_sgprs() - extra_sgprs;
        Budget {
            // RDNA's four further SGPRs are left alone.
            sgprs: sgprs.min(crate::Reg::FLAT_SCRATCH.0.into()),
            vgprs: share(self.vgprs_per_lane, self.vgpr_granule).min(self.addressable_vgprs),
        }
    }

    /// The accumulation registers that `waves` waves can have on top of their whole budget of VGPRs.
    pub fn spare_accumulators(&self, waves: u32) -> u32 {
        let vgprs = self.budget(waves, 0).vgprs;
        match self.has(Feature::UnifiedVectorFile) {
            _ if !self.has(Feature::MaiInsts) => 0,
            true if vgprs < self.addressable_vgprs => 0,
            true => self.vgprs_per_lane / waves.max(1) - vgprs,
            false => vgprs,
        }
    }
}
