//! Chooses a processor by name, and turns its features on and off.

use std::fmt;

use crate::processors::{PROCESSORS, UNSUPPORTED};
use crate::{Feature, Setting, Target};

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
            let on = item.starts_with('+');
            if !self.is_idle(name, on) {
                self.switch(name, on)?;
            }
        }
        Ok(())
    }

    /// Whether one of LLVM's settings has nothing to change here.
    fn is_idle(&self, name: &str, on: bool) -> bool {
        const CHOICES: [&str; 8] = [
            "real-true16",
            "promote-alloca",
            "load-store-opt",
            "enable-ds128",
            "flat-for-global",
            "max-private-element-size-4",
            "max-private-element-size-8",
            "max-private-element-size-16",
        ];
        const ABILITIES: [&str; 5] =
            ["fp64", "s-memrealtime", "gws", "unaligned-buffer-access", "unaligned-scratch-access"];
        match Feature::by_name(name) {
            Some(Feature::CuMode) => !self.has(Feature::WorkgroupProcessors),
            Some(_) => false,
            // What the processor can do is known without being told.
            None => {
                CHOICES.contains(&name)
                    || (on && (ABILITIES.contains(&name) || name.contains("-inst")))
            }
        }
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
}
