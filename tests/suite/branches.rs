//! Branches: none that is needless, and none out of reach.

use std::fmt::Write;

use egisel::Options;

use crate::listings::assert_round_trip;
use crate::support::{Code, Folder, compile, compile_with, read};

#[test]
fn no_branch_goes_to_the_next_instruction() {
    let code = Code::of(&compile(&read("examples/matmul.ll")), "matmul");
    assert!(code.count("branch") > 0);
    for pair in code.0.windows(2).filter(|pair| pair[0].contains("branch")) {
        assert_ne!(format!("{}:", pair[0].split(' ').nth(1).unwrap()), pair[1]);
    }
}

#[test]
fn branches_cross_more_code_than_they_can_reach() {
    const STEPS: u32 = 20_000;
    let constant = |step: u32| 1000 + step * 7919;
    let mut ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out, i32 %n) {
        entry:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %skip = icmp eq i32 %n, 0
          br i1 %skip, label %exit, label %loop
        loop:
          %i = phi i32 [0, %entry], [%next, %loop]\n"
        .to_owned();
    writeln!(ir, "%x0 = phi i32 [%id, %entry], [%x{STEPS}, %loop]").unwrap();
    for step in 0..STEPS {
        writeln!(ir, "%y{step} = add i32 %x{step}, {}", constant(step)).unwrap();
        writeln!(ir, "%x{} = xor i32 %y{step}, {}", step + 1, constant(step) / 3).unwrap();
    }
    ir += &format!(
        "  %next = add i32 %i, 1
           %again = icmp ult i32 %next, %n
           br i1 %again, label %loop, label %exit
         exit:
           %result = phi i32 [77, %entry], [%x{STEPS}, %loop]
           store i32 %result, ptr addrspace(1) %out
           ret void
         }}"
    );
    let round = |x: u32| {
        (0..STEPS).fold(x, |x, step| x.wrapping_add(constant(step)) ^ (constant(step) / 3))
    };
    let launch = |n: u32, result: u32| {
        format!(
            r#"{{"name": "{n}", "kernel": "k", "grid": [1,1,1], "workgroup": [1,1,1],
                 "args": [{{"buffer": "u32", "len": 1, "expect": [{result}]}}, {{"value": "u32", "data": [{n}]}}]}}"#
        )
    };
    let launches = format!("[{}, {}]", launch(0, 77), launch(2, round(round(0))));
    for processor in ["gfx900", "gfx1010"] {
        let program = compile_with(&ir, &Options { level: 0, ..Options::new(processor) });
        assert_eq!(Code::of(&program, "k").count("s_setpc_b64"), 2);
        assert_round_trip(&program, "amdgcn-amd-amdhsa", processor);
        Folder::new().launch(&program, &launches);
    }
}
