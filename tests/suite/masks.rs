//! What divergent control flow costs in mask instructions, and what it must not do.

use crate::support::{Code, compile, only, read};

/// A kernel with `%id`, a word `%x` for each lane, and the place `%at` that it came from.
fn kernel(body: &str) -> Code {
    let ir = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %data, i32 %n) {{
         entry:
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %at = getelementptr i32, ptr addrspace(1) %data, i32 %id
           %x = load i32, ptr addrspace(1) %at
           {body}
         }}
         declare i32 @llvm.amdgcn.workitem.id.x()"
    );
    Code::of(&compile(&ir), "k")
}

fn mask_writes(code: &Code) -> usize {
    code.count("saveexec") + code.count("b64 exec,") + code.count("v_cmpx")
}

#[test]
fn an_early_exit_saves_and_restores_nothing() {
    let code = kernel(
        "%c = icmp ult i32 %x, %n
         br i1 %c, label %then, label %end
         then: store i32 1, ptr addrspace(1) %at
         br label %end
         end: ret void",
    );
    assert_eq!((code.count("v_cmpx"), code.count("exec")), (1, 0), "{code:#?}");
}

#[test]
fn two_sides_and_their_join_take_one_mask_write_each() {
    let code = kernel(
        "%c = icmp ult i32 %x, %n
         br i1 %c, label %then, label %else
         then: store volatile i32 1, ptr addrspace(1) %at
         br label %join
         else: store volatile i16 2, ptr addrspace(1) %at
         br label %join
         join: store volatile i8 3, ptr addrspace(1) %at
         ret void",
    );
    assert_eq!(mask_writes(&code), 3, "{code:#?}");
}

#[test]
fn a_divergent_loop_narrows_its_mask_and_collects_none() {
    let code = kernel(
        "br label %loop
         loop: %v = phi i32 [ %x, %entry ], [ %next, %loop ]
         %next = lshr i32 %v, 1
         %c = icmp ugt i32 %next, %n
         br i1 %c, label %loop, label %end
         end: store i32 %next, ptr addrspace(1) %at
         ret void",
    );
    code.assert_order(&["v_lshrrev_b32", "v_cmpx", "s_cbranch_execnz", "s_mov_b64 exec"]);
    assert_eq!(code.count("s_or_b64") + code.count("v_mov_b32"), 0, "{code:#?}");
}

#[test]
fn a_uniform_branch_leaves_the_mask_alone() {
    let code = kernel(
        "%c = icmp eq i32 %n, 7
         br i1 %c, label %then, label %end
         then: store volatile i32 %x, ptr addrspace(1) %at
         br label %end
         end: ret void",
    );
    assert_eq!((code.count("s_cbranch_scc"), mask_writes(&code)), (1, 0), "{code:#?}");
}

#[test]
fn a_trap_is_branched_over_when_no_lane_reaches_it() {
    let ir = only(&read("tests/cases/topics/occupancy.ll"), "trap_divergent");
    Code::of(&compile(&ir), "trap_divergent").assert_order(&["s_cbranch_execz", "s_trap 2"]);
}
