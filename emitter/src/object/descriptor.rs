//! The kernel descriptor: one table of fields gives both its bytes and its directives.

use std::fmt::Write;

use egisel_isa::abi::System;
use egisel_isa::{Feature, Target};
use egisel_mir::info::Convention;

use super::resources::Resources;
use crate::post::Function;

pub const SIZE: usize = 64;
/// Where the distance from the descriptor to the code goes.
pub const ENTRY_OFFSET: u64 = 16;

/// Positions in bits.
const RSRC3: u32 = 44 * 8;
const RSRC1: u32 = 48 * 8;
const RSRC2: u32 = 52 * 8;
const PROPERTIES: u32 = 56 * 8;

/// The descriptor counts SGPRs in eights, whatever the hardware's granule is.
const SGPR_ENCODING_GRANULE: u32 = 8;

struct Field {
    /// Without `.amdhsa_`.
    directive: &'static str,
    position: u32,
    value: u32,
    /// What the assembler assumes, so that the listing need not say it.
    default: u32,
}

pub struct Descriptor<'a> {
    fields: Vec<Field>,
    resources: &'a Resources,
    target: &'a Target,
}

impl<'a> Descriptor<'a> {
    pub fn new(function: &Function, resources: &'a Resources, target: &'a Target) -> Self {
        let (kernarg_bytes, user_sgprs) = match &function.info.convention {
            Convention::Kernel(kernel) => {
                (kernel.kernarg_bytes, function.entry.user_sgprs().into())
            }
            // The driver adds those that it fills itself.
            Convention::Shader(shader) if shader.system == System::Mesa => (0, 2),
            _ => (0, 0),
        };
        let (entry, mode) = (&function.entry, function.info.float_mode);
        let scratch = match target.has(Feature::ArchitectedFlatScratch) {
            true => "enable_private_segment",
            false => "system_sgpr_private_segment_wavefront_offset",
        };
        let table = [
            ("group_segment_fixed_size", 0, function.info.lds_bytes, 0),
            ("private_segment_fixed_size", 32, resources.scratch, 0),
            ("kernarg_size", 64, kernarg_bytes, 0),
            (
                "user_sgpr_count",
                RSRC2 + 1,
                user_sgprs,
                if entry.is_padded { 0 } else { user_sgprs },
            ),
            ("user_sgpr_private_segment_buffer", PROPERTIES, entry.scratch_descriptor.into(), 0),
            ("user_sgpr_dispatch_ptr", PROPERTIES + 1, entry.dispatch_pointer.into(), 0),
            ("user_sgpr_queue_ptr", PROPERTIES + 2, entry.queue_pointer.into(), 0),
            ("user_sgpr_kernarg_segment_ptr", PROPERTIES + 3, entry.kernarg_pointer.into(), 0),
            ("user_sgpr_dispatch_id", PROPERTIES + 4, entry.dispatch_id.into(), 0),
            ("user_sgpr_flat_scratch_init", PROPERTIES + 5, entry.scratch_base.into(), 0),
            ("uses_dynamic_stack", PROPERTIES + 11, resources.dynamic_stack.into(), 0),
            (scratch, RSRC2, entry.scratch.into(), 0),
            ("system_sgpr_workgroup_id_x", RSRC2 + 7, entry.group_ids[0].into(), 1),
            ("system_sgpr_workgroup_id_y", RSRC2 + 8, entry.group_ids[1].into(), 0),
            ("system_sgpr_workgroup_id_z", RSRC2 + 9, entry.group_ids[2].into(), 0),
            ("system_vgpr_workitem_id", RSRC2 + 11, entry.last_item_axis.into(), 0),
            ("float_denorm_mode_32", RSRC1 + 16, mode.f32.field(), 0),
            ("float_denorm_mode_16_64", RSRC1 + 18, mode.f16_f64.field(), 3),
            ("user_sgpr_kernarg_preload_length", PROPERTIES + 16, entry.preloaded.into(), 0),
        ];
        let field =
            |(directive, position, value, default)| Field { directive, position, value, default };
        let mut fields: Vec<Field> = table.map(field).into();
        if !target.has(Feature::Gfx12Insts) {
            let modes = [
                ("dx10_clamp", RSRC1 + 21, mode.dx10_clamp.into(), 1),
                ("ieee_mode", RSRC1 + 23, mode.ieee.into(), 1),
            ];
            fields.extend(modes.map(field));
        }
        if target.has(Feature::Gfx11Insts) {
            // The lines of code that are fetched before the wave starts.
            let most = if target.has(Feature::Gfx12Insts) { 255 } else { 63 };
            fields.push(field((
                "inst_pref_size",
                RSRC3 + 4,
                function.bytes.len().div_ceil(128).min(most) as u32,
                0,
            )));
        }
        if target.has(Feature::WorkgroupProcessors) {
            // The assembler's defaults for these depend on its own flags.
            let modes = [
                ("wavefront_size32", PROPERTIES + 10, target.has(Feature::Wave32).into(), u32::MAX),
                (
                    "workgroup_processor_mode",
                    RSRC1 + 29,
                    (!target.has(Feature::CuMode)).into(),
                    u32::MAX,
                ),
                ("memory_ordered", RSRC1 + 30, 1, u32::MAX),
                ("forward_progress", RSRC1 + 31, 1, u32::MAX),
            ];
            fields.extend(modes.map(field));
        }
        Descriptor { fields, resources, target }
    }

    fn words(&self) -> [u32; SIZE / 4] {
        let blocks = |count: u32, granule: u32| count.max(1).div_ceil(granule) - 1;
        let (resources, target) = (self.resources, self.target);
        let sgprs = if target.has(Feature::FixedSgprCount) { 0 } else { resources.sgprs(target) };
        let first_agpr =
            if target.has(Feature::UnifiedVectorFile) { resources.first_agpr() } else { 0 };
        let registers = [
            (RSRC1, blocks(resources.vgprs(target), target.vgpr_encoding_granule())),
            (RSRC1 + 6, blocks(sgprs, SGPR_ENCODING_GRANULE)),
            (RSRC3, blocks(first_agpr, 4)),
        ];
        let mut words = [0u32; SIZE / 4];
        for (position, value) in self.fields.iter().map(|f| (f.position, f.value)).chain(registers)
        {
            words[position as usize / 32] |= value << (position % 32);
        }
        words
    }

    /// `RSRC1` and `RSRC2`.
    pub fn resource_words(&self) -> [u32; 2] {
        [RSRC1, RSRC2].map(|position| self.words()[position as usize / 32])
    }

    pub fn bytes(&self) -> [u8; SIZE] {
        let words = self.words();
        std::array::from_fn(|index| words[index / 4].to_le_bytes()[index % 4])
    }

    /// Appends what stands between `.amdhsa_kernel` and its end.
    pub fn write_directives(&self, out: &mut String) {
        let registers = &self.resources.registers;
        let has = |feature| self.target.has(feature);
        let counts = [
            Some(("next_free_vgpr", self.resources.vgprs(self.target))),
            Some(("next_free_sgpr", registers.sgprs)),
            has(Feature::UnifiedVectorFile).then(|| ("accum_offset", self.resources.first_agpr())),
            Some(("reserve_vcc", registers.vcc.into())),
            (!has(Feature::ArchitectedFlatScratch))
                .then_some(("reserve_flat_scratch", registers.flat_scratch.into())),
        ];
        let counts = counts.into_iter().flatten();
        let stated = self.fields.iter().filter(|field| field.value != field.default);
        for (directive, value) in stated.map(|field| (field.directive, field.value)).chain(counts) {
            writeln!(out, "\t\t.amdhsa_{directive} {value}").unwrap();
        }
    }
}
