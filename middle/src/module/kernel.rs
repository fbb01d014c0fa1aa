//! A kernel's argument segment, and how the runtime is told about it.

use egisel_isa::{Feature, Target};
use egisel_llvm_ir::{Error, Function, Metadata, Module, Result, Type};
use egisel_mir::info::{Kernel, KernelArgument, Space};

use super::attributes;
use crate::space::{space_name, space_numbered};

const HIDDEN_BYTES: u32 = 256;
const LARGEST_SEGMENT: u64 = 1 << 24;

enum Listed {
    Always,
    WithPrintf,
    WithDynamicLds,
    WithoutApertureRegisters,
    /// Unless the function has this attribute.
    Unless(&'static str),
}

#[rustfmt::skip]
const HIDDEN: [(u32, u32, &str, Listed); 23] = [
    (0, 4, "hidden_block_count_x", Listed::Always),
    (4, 4, "hidden_block_count_y", Listed::Always),
    (8, 4, "hidden_block_count_z", Listed::Always),
    (12, 2, "hidden_group_size_x", Listed::Always),
    (14, 2, "hidden_group_size_y", Listed::Always),
    (16, 2, "hidden_group_size_z", Listed::Always),
    (18, 2, "hidden_remainder_x", Listed::Always),
    (20, 2, "hidden_remainder_y", Listed::Always),
    (22, 2, "hidden_remainder_z", Listed::Always),
    (40, 8, "hidden_global_offset_x", Listed::Always),
    (48, 8, "hidden_global_offset_y", Listed::Always),
    (56, 8, "hidden_global_offset_z", Listed::Always),
    (64, 2, "hidden_grid_dims", Listed::Always),
    (72, 8, "hidden_printf_buffer", Listed::WithPrintf),
    (80, 8, "hidden_hostcall_buffer", Listed::Unless("amdgpu-no-hostcall-ptr")),
    (88, 8, "hidden_multigrid_sync_arg", Listed::Unless("amdgpu-no-multigrid-sync-arg")),
    (96, 8, "hidden_heap_v1", Listed::Unless("amdgpu-no-heap-ptr")),
    (104, 8, "hidden_default_queue", Listed::Unless("amdgpu-no-default-queue")),
    (112, 8, "hidden_completion_action", Listed::Unless("amdgpu-no-completion-action")),
    (120, 4, "hidden_dynamic_lds_size", Listed::WithDynamicLds),
    (192, 4, "hidden_private_base", Listed::WithoutApertureRegisters),
    (196, 4, "hidden_shared_base", Listed::WithoutApertureRegisters),
    (200, 8, "hidden_queue_ptr", Listed::Unless("amdgpu-no-queue-ptr")),
];

/// Code object version 4 has these. The printf buffer and the hostcall buffer share a place, and a
/// place that is not used is listed as such.
#[rustfmt::skip]
const HIDDEN_4: [(u32, u32, &str, Listed); 8] = [
    (0, 8, "hidden_global_offset_x", Listed::Always),
    (8, 8, "hidden_global_offset_y", Listed::Always),
    (16, 8, "hidden_global_offset_z", Listed::Always),
    (24, 8, "hidden_printf_buffer", Listed::WithPrintf),
    (24, 8, "hidden_hostcall_buffer", Listed::Unless("amdgpu-no-hostcall-ptr")),
    (32, 8, "hidden_default_queue", Listed::Unless("amdgpu-no-default-queue")),
    (40, 8, "hidden_completion_action", Listed::Unless("amdgpu-no-completion-action")),
    (48, 8, "hidden_multigrid_sync_arg", Listed::Unless("amdgpu-no-multigrid-sync-arg")),
];
const HIDDEN_BYTES_4: u32 = 56;

pub fn describe(
    target: &Target,
    module: &Module,
    function: &Function,
    reads_hidden: bool,
    mut dynamic_lds: bool,
    object_version: u32,
) -> Result<Kernel> {
    let version = |node: &Metadata| match node.items() {
        [major, minor, ..] => Some([major.as_int()? as u32, minor.as_int()? as u32]),
        _ => None,
    };
    const GROUPS: &str = "amdgpu-max-num-workgroups";
    let most_groups = match attributes::numbers(function, GROUPS, 3)?.as_deref() {
        None => [None; 3],
        Some(&[x, y, z]) => {
            [x, y, z].map(|most| Some(most).filter(|_| !matches!(most, 0 | u32::MAX)))
        }
        Some(_) => return Err(attributes::malformed(function, GROUPS)),
    };
    let kinds = [("device-init", "init"), ("device-fini", "fini")];
    let mut kernel = Kernel {
        most_groups,
        kind: kinds.iter().find(|kind| function.attrs.has(kind.0)).map(|kind| kind.1),
        kernarg_align: 4,
        required_group_size: function.required_workgroup_size(),
        uniform_group_size: function.attrs.get("uniform-work-group-size") == Some("true"),
        language: module
            .named("opencl.ocl.version")
            .first()
            .and_then(version)
            .map(|v| ("OpenCL C".into(), v)),
        ..Kernel::default()
    };
    let (mut end, mut is_preloaded) = (0u64, target.has(Feature::KernargPreload));
    for (index, param) in function.params.iter().enumerate() {
        let layout = module.layout(param.attrs.byref.unwrap_or(param.ty));
        let align = param.attrs.byref.and(param.attrs.align).map_or(layout.align, u64::from);
        let offset = end.next_multiple_of(align);
        end = offset + layout.size;
        if end.max(align) > LARGEST_SEGMENT {
            return Err(Error::new(
                function.pos,
                format!("the arguments of `{}` are too large", function.name),
            ));
        }
        let argument = KernelArgument {
            offset: offset as u32,
            size: layout.size as u32,
            ..explicit(module, function, index)
        };
        is_preloaded &= param.attrs.inreg && param.attrs.byref.is_none();
        if is_preloaded {
            kernel.preloaded_words = end.div_ceil(4) as u32;
        }
        dynamic_lds |= argument.pointee_align.is_some();
        kernel.kernarg_align = kernel.kernarg_align.max(align as u32);
        kernel.arguments.push(argument);
    }
    kernel.kernarg_bytes = (end as u32).next_multiple_of(4);
    kernel.hidden_offset = (end as u32).next_multiple_of(8);
    let stated = attributes::number(function, "amdgpu-implicitarg-num-bytes")?;
    let (table, usual) = if object_version < 5 {
        (&HIDDEN_4[..], HIDDEN_BYTES_4)
    } else {
        (&HIDDEN[..], HIDDEN_BYTES)
    };
    let hidden_bytes = stated.unwrap_or(usual).min(LARGEST_SEGMENT as u32);
    if hidden_bytes > 0 && (reads_hidden || !function.attrs.has("amdgpu-no-implicitarg-ptr")) {
        let start = kernel.hidden_offset;
        let is_listed = |entry: &&(u32, u32, &str, Listed)| match entry.3 {
            Listed::Always => true,
            Listed::WithPrintf => !module.named("llvm.printf.fmts").is_empty(),
            Listed::WithDynamicLds => dynamic_lds,
            Listed::WithoutApertureRegisters => !target.has(Feature::ApertureRegs),
            Listed::Unless(attribute) => !function.attrs.has(attribute),
        };
        for choices in
            table.chunk_by(|a, b| a.0 == b.0).filter(|it| it[0].0 + it[0].1 <= hidden_bytes)
        {
            let kind = choices.iter().find(is_listed).map(|entry| entry.2);
            let (offset, size) = (start + choices[0].0, choices[0].1);
            let listed = kind.or((object_version < 5).then_some("hidden_none"));
            kernel.arguments.extend(listed.map(|value_kind| KernelArgument {
                offset,
                size,
                value_kind,
                ..KernelArgument::default()
            }));
        }
        kernel.kernarg_bytes = start + hidden_bytes.next_multiple_of(4);
        kernel.kernarg_align = kernel.kernarg_align.max(8);
    }
    Ok(kernel)
}

fn explicit(module: &Module, function: &Function, index: usize) -> KernelArgument {
    let param = &function.params[index];
    let text = |list: &str| {
        let item = function.attachment(list).and_then(|node| node.items().get(index));
        item.and_then(Metadata::as_str).filter(|text| !text.is_empty())
    };
    let is = |word| {
        text("kernel_arg_type_qual").is_some_and(|all| all.split(' ').any(|each| each == word))
    };
    let space = match module.types[param.attrs.byref.unwrap_or(param.ty)] {
        Type::Ptr(number) => Some(number),
        _ => None,
    };
    let is_local = space.and_then(space_numbered) == Some(Space::Local);
    let value_kind = match text("kernel_arg_base_type").unwrap_or_default() {
        _ if is("pipe") => "pipe",
        "sampler_t" => "sampler",
        "queue_t" => "queue",
        name if name.ends_with("_t")
            && ["image1d", "image2d", "image3d"].iter().any(|s| name.starts_with(s)) =>
        {
            "image"
        }
        _ if is_local => "dynamic_shared_pointer",
        _ if space.is_some() => "global_buffer",
        _ => "by_value",
    };
    let is_buffer = matches!(value_kind, "global_buffer" | "dynamic_shared_pointer");
    let (attrs, accesses) = (param.attrs, ["read_only", "write_only", "read_write"]);
    let actual = [attrs.readonly, attrs.writeonly].iter().position(|&has| has && attrs.noalias);
    KernelArgument {
        name: text("kernel_arg_name")
            .or(Some(&param.name[..]))
            .filter(|name| !name.is_empty())
            .map(String::from),
        type_name: text("kernel_arg_type").map(String::from),
        value_kind,
        address_space: space.filter(|_| is_buffer).and_then(space_name),
        access: accesses.into_iter().find(|&access| Some(access) == text("kernel_arg_access_qual")),
        actual_access: actual.map(|i| accesses[i]),
        pointee_align: is_local.then_some(attrs.align.unwrap_or(1)),
        is_const: is("const"),
        is_restrict: is("restrict"),
        is_volatile: is("volatile"),
        is_pipe: is("pipe"),
        ..KernelArgument::default()
    }
}
