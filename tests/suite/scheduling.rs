//! The order of instructions, and the waits between them.

use crate::support::{Code, compile};

/// A kernel that, `count` times, loads an element of `%in`, squares it and stores it to `%out`.
fn squares(count: u32, attribute: &str) -> String {
    let step = |n: u32| {
        format!(
            "%from{n} = getelementptr inbounds float, ptr addrspace(1) %source, i64 {offset}
             %x{n} = load float, ptr addrspace(1) %from{n}
             %y{n} = fmul float %x{n}, %x{n}
             %to{n} = getelementptr inbounds float, ptr addrspace(1) %result, i64 {offset}
             store float %y{n}, ptr addrspace(1) %to{n}\n",
            offset = n * 8
        )
    };
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) {attribute} %out, ptr addrspace(1) {attribute} %in) #0 {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %source = getelementptr inbounds float, ptr addrspace(1) %in, i32 %id
           %result = getelementptr inbounds float, ptr addrspace(1) %out, i32 %id
           {}
           ret void
         }}
         attributes #0 = {{ \"amdgpu-flat-work-group-size\"=\"256,256\" }}",
        (0..count).map(step).collect::<String>()
    )
}

/// The loads and stores, as a word of `L`s and `S`s.
fn accesses(code: &Code) -> String {
    let letter = |line: &String| {
        [("global_load", 'L'), ("global_store", 'S')]
            .into_iter()
            .find(|(name, _)| line.starts_with(name))
    };
    code.0.iter().filter_map(letter).map(|(_, letter)| letter).collect()
}

#[test]
fn early_loads_never_cost_a_wave() {
    let program = compile(&squares(100, "noalias"));
    assert_eq!(program.statistics()[0].waves, 10);
    assert!(accesses(&Code::of(&program, "k")).starts_with(&"L".repeat(12)));
}

#[test]
fn values_are_loaded_late_where_that_buys_waves() {
    let load = |n: u32| {
        format!(
            "%p{n} = getelementptr inbounds float, ptr addrspace(1) %base, i64 {}
             %x{n} = load float, ptr addrspace(1) %p{n}\n",
            n * 8
        )
    };
    let add = |n: u32| format!("%sum{} = fadd float %sum{n}, %x{n}\n", n + 1);
    let program = compile(&format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %in, float %sum0) #0 {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %base = getelementptr inbounds float, ptr addrspace(1) %in, i32 %id
           {}{}
           store float %sum100, ptr addrspace(1) %base
           ret void
         }}
         attributes #0 = {{ \"amdgpu-flat-work-group-size\"=\"256,256\" }}",
        (0..100).map(load).collect::<String>(),
        (0..100).map(add).collect::<String>()
    ));
    assert_eq!(program.statistics()[0].waves, 10);
}
