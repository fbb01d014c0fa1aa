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
fn independent_loads_issue_together() {
    let code = Code::of(&compile(&squares(4, "noalias")), "k");
    assert_eq!(accesses(&code), "LLLLSSSS");
    assert_eq!(code.count("vmcnt"), 1, "loads that arrive together share a wait: {code:#?}");
}

#[test]
fn a_load_stays_behind_a_store_that_may_alias_it() {
    assert_eq!(accesses(&Code::of(&compile(&squares(4, "")), "k")), "LSLSLSLS");
}

#[test]
fn a_load_passes_a_store_of_an_unrelated_type() {
    let tagged = |line: &str| match line.trim_start() {
        line if line.starts_with("store") => format!("{line}, !tbaa !5\n"),
        line if line.contains("= load") => format!("{line}, !tbaa !4\n"),
        line => format!("{line}\n"),
    };
    let types = r#"!0 = !{!"Simple C/C++ TBAA"}
        !1 = !{!"omnipotent char", !0, i64 0}
        !2 = !{!"int", !1, i64 0}
        !3 = !{!"float", !1, i64 0}
        !4 = !{!2, !2, i64 0}
        !5 = !{!3, !3, i64 0}"#;
    let ir = squares(4, "").lines().map(tagged).collect::<String>() + types;
    assert_eq!(accesses(&Code::of(&compile(&ir), "k")), "LLLLSSSS");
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

#[test]
fn a_loop_does_not_wait_again_for_what_was_loaded_before_it() {
    let program = compile(
        "define amdgpu_kernel void @k(ptr addrspace(1) %p, i32 %n) {
         entry:
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %own = getelementptr float, ptr addrspace(1) %p, i32 %id
           %factor = load float, ptr addrspace(1) %own
           br label %loop
         loop:
           %i = phi i32 [0, %entry], [%next, %loop]
           %x = phi float [1.0, %entry], [%y, %loop]
           %y = fmul float %x, %factor
           %next = add i32 %i, 1
           %again = icmp ult i32 %next, %n
           br i1 %again, label %loop, label %exit
         exit:
           store float %y, ptr addrspace(1) %own
           ret void
         }",
    );
    assert_eq!(Code::of(&program, "k").between(".LBB", "s_cbranch").count("s_waitcnt"), 0);
}
