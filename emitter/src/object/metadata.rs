//! The note that tells the runtime how to launch each kernel.

use egisel_isa::Feature;
use egisel_mir::info::{Kernel, KernelArgument};

use super::document::Value;
use super::{Module, Resources};
use crate::post::Function;

const NOTE_NAME: &[u8; 8] = b"AMDGPU\0\0";
const NOTE_NAME_SIZE: u32 = 7;
const NT_AMDGPU_METADATA: u32 = 32;

/// An ELF note that holds the document.
pub fn note(document: &Value) -> Vec<u8> {
    let packed = document.to_message_pack();
    let header = [NOTE_NAME_SIZE, packed.len() as u32, NT_AMDGPU_METADATA].map(u32::to_le_bytes);
    let mut note = [header.as_flattened(), NOTE_NAME, &packed].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

pub fn document(module: &Module) -> Value {
    let formats: Vec<Value> =
        module.linkage.printf_formats.iter().map(|text| text.as_str().into()).collect();
    let kernels = module.kernels().flat_map(|(function, kernel, totals)| {
        let names = std::iter::once(function.info.symbol).chain(module.aliases_of(function));
        names.map(move |name| describe(module, module.name(name), function, kernel, totals))
    });
    let minor = if module.linkage.code_object_version < 5 { 1 } else { 2 };
    Value::map([
        ("amdhsa.version", Some([1, minor].into())),
        ("amdhsa.target", Some(module.target_id().as_str().into())),
        ("amdhsa.printf", (!formats.is_empty()).then_some(Value::List(formats))),
        ("amdhsa.kernels", Some(Value::List(kernels.collect()))),
    ])
}

fn describe(
    module: &Module,
    name: &str,
    function: &Function,
    kernel: &Kernel,
    resources: &Resources,
) -> Value {
    let is_new = module.linkage.code_object_version >= 5;
    let arguments = Value::List(kernel.arguments.iter().map(argument).collect());
    let language = kernel.language.as_ref();
    let has = |feature| module.target.has(feature);
    Value::map([
        (".name", Some(name.into())),
        (".symbol", Some(Value::Text(format!("{name}.kd").into()))),
        (".args", Some(arguments)),
        (".kernarg_segment_size", Some(kernel.kernarg_bytes.into())),
        (".kernarg_segment_align", Some(kernel.kernarg_align.max(4).into())),
        (".group_segment_fixed_size", Some(function.info.lds_bytes.into())),
        (".private_segment_fixed_size", Some(resources.scratch.into())),
        (".uses_dynamic_stack", is_new.then(|| resources.dynamic_stack.into())),
        (".wavefront_size", Some(module.target.wave_size.into())),
        (".sgpr_count", Some(resources.sgprs(&module.target).into())),
        (".vgpr_count", Some(resources.vgprs(&module.target).into())),
        (".agpr_count", has(Feature::MaiInsts).then(|| resources.registers.agprs.into())),
        (
            ".workgroup_processor_mode",
            (is_new && has(Feature::WorkgroupProcessors))
                .then(|| u32::from(!has(Feature::CuMode)).into()),
        ),
        (".max_flat_workgroup_size", Some(function.info.group_size.1.into())),
        (".reqd_workgroup_size", kernel.required_group_size.map(Value::from)),
        (".max_num_workgroups_x", kernel.most_groups[0].map(Value::from)),
        (".max_num_workgroups_y", kernel.most_groups[1].map(Value::from)),
        (".max_num_workgroups_z", kernel.most_groups[2].map(Value::from)),
        (".kind", kernel.kind.map(Value::from)),
        (
            ".uniform_work_group_size",
            (is_new && kernel.uniform_group_size).then_some(Value::Number(1)),
        ),
        (".language", language.map(|(name, _)| name.as_str().into())),
        (".language_version", language.map(|&(_, version)| version.into())),
    ])
}

fn argument(argument: &KernelArgument) -> Value {
    let flag = |set: bool| set.then_some(Value::Bool(true));
    Value::map([
        (".name", argument.name.as_deref().map(Value::from)),
        (".type_name", argument.type_name.as_deref().map(Value::from)),
        (".offset", Some(argument.offset.into())),
        (".size", Some(argument.size.into())),
        (".value_kind", Some(argument.value_kind.into())),
        (".address_space", argument.address_space.map(Value::from)),
        (".access", argument.access.map(Value::from)),
        (".actual_access", argument.actual_access.map(Value::from)),
        (".pointee_align", argument.pointee_align.map(Value::from)),
        (".is_const", flag(argument.is_const)),
        (".is_restrict", flag(argument.is_restrict)),
        (".is_volatile", flag(argument.is_volatile)),
        (".is_pipe", flag(argument.is_pipe)),
    ])
}
