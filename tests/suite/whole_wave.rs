//! Whole-wave mode.

use egisel::Options;

use crate::support::{Folder, compile_with, only, read};

fn input(lane: usize) -> u32 {
    (lane as u32 * 37 + 11) % 101 * (lane as u32 % 3 + 1)
}

/// The input of an odd lane, or what an inactive one is set to.
fn odd(lane: usize) -> u32 {
    if input(lane) % 2 == 1 { input(lane) } else { 0 }
}

/// Runs a function of the topic file as a kernel over one wave's words, at each level.
fn run(name: &str, extra: &str, scalars: &[u32], expected: impl Fn(usize) -> u32) {
    let mut ir = only(&read("tests/cases/topics/wwm.ll"), name).replace("amdpal", "amdhsa") + extra;
    if ir.contains("define amdgpu_cs") {
        let id = "entry:\n  %id = call i32 @llvm.amdgcn.workitem.id.x()";
        ir = ir
            .replace("amdgpu_cs", "amdgpu_kernel")
            .replace("inreg %data, i32 %id", "%data")
            .replace("entry:", id);
    }
    let (data, expected): (Vec<u32>, Vec<u32>) =
        (0..64).map(|lane| (input(lane), expected(lane))).unzip();
    let scalars: String =
        scalars.iter().map(|value| format!(r#", {{"value": "u32", "data": [{value}]}}"#)).collect();
    let kernel = if extra.is_empty() { name } else { "caller" };
    let launches = format!(
        r#"[{{"name": "{name}", "kernel": "{kernel}", "grid": [64,1,1], "workgroup": [64,1,1],
             "args": [{{"buffer": "u32", "data": {data:?}, "expect": {expected:?}}}{scalars}]}}]"#
    );
    // RDNA has no DPP controls that reach from one row to the next.
    let stays_in_rows = !["i32 322", "i32 312"].iter().any(|control| ir.contains(control));
    let rdna = ["gfx1010:wavefrontsize64+", "gfx1100:wavefrontsize64+", "gfx1201:wavefrontsize64+"]
        .map(|it| (it, 3));
    let others = [("gfx900", 0), ("gfx900", 3), ("gfx803", 3), ("gfx942", 3)];
    for (processor, level) in others.into_iter().chain(rdna.into_iter().filter(|_| stays_in_rows)) {
        Folder::new()
            .launch(&compile_with(&ir, &Options { level, ..Options::new(processor) }), &launches);
    }
}

#[test]
fn reductions_under_a_branch_see_only_its_lanes() {
    let if_odd = |value: u32| move |lane| if odd(lane) > 0 { value } else { 0 };
    run("kernel_reduce_add", "", &[], if_odd((0..64).map(odd).sum()));
    run("cs_reduce_smin", "", &[], if_odd((0..64).map(odd).filter(|&x| x > 0).min().unwrap()));
}

#[test]
fn inactive_lanes_keep_their_values_across_a_scan() {
    run("kernel_scan_inclusive", "", &[], |lane| {
        if odd(lane) > 0 { (0..=lane).map(odd).sum() } else { 3 * input(lane) }
    });
    run("cs_scan_exclusive", "", &[], |lane| {
        if odd(lane) > 0 { (0..lane).map(odd).sum() } else { input(lane) }
    });
}

#[test]
fn a_scalar_condition_survives_the_region() {
    let first = (0..64).find(|&lane| odd(lane) > 0).unwrap();
    let pair: u32 = [first, first ^ 1]
        .into_iter()
        .filter(|&lane| odd(lane) > 0)
        .map(|lane| odd(lane) + 100)
        .sum();
    for (n, result) in [(3, pair), (30, 30)] {
        run(
            "kernel_scc_across_region",
            "",
            &[n, 100, 200],
            |lane| if odd(lane) > 0 { result } else { 0 },
        );
    }
}

#[test]
fn lanes_that_left_a_loop_keep_their_totals() {
    let rounds = |lane| input(lane).max(1).ilog2() + 1;
    run("cs_divergent_loop", "", &[], |lane| {
        (0..rounds(lane)).map(|n| (input(lane) >> n) + (input(lane ^ 1) >> n)).sum()
    });
}

#[test]
fn a_callee_keeps_its_callers_inactive_lanes() {
    let caller = "define amdgpu_kernel void @caller(ptr addrspace(1) %data) {
        entry:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %slot = getelementptr i32, ptr addrspace(1) %data, i32 %id
          %x = load i32, ptr addrspace(1) %slot
          %keep = mul i32 %x, 3
          %odd = trunc i32 %x to i1
          br i1 %odd, label %then, label %join
        then:
          %sum = call i32 @callee_pair_sum(i32 %x) noinline
          br label %join
        join:
          %out = phi i32 [ %sum, %then ], [ %keep, %entry ]
          store i32 %out, ptr addrspace(1) %slot
          ret void
        }";
    run("callee_pair_sum", caller, &[], |lane| {
        if odd(lane) > 0 { odd(lane) + odd(lane ^ 1) } else { 3 * input(lane) }
    });
}

#[test]
fn writing_an_inactive_lane_leaves_its_own_values_alone() {
    let caller = "define amdgpu_kernel void @caller(ptr addrspace(1) %data) {
        entry:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %slot = getelementptr i32, ptr addrspace(1) %data, i32 %id
          %x = load i32, ptr addrspace(1) %slot
          %odd = trunc i32 %id to i1
          br i1 %odd, label %then, label %join
        then:
          %even = call i32 @llvm.amdgcn.writelane.i32(i32 1000, i32 2, i32 %x)
          %both = call i32 @llvm.amdgcn.writelane.i32(i32 2000, i32 3, i32 %even)
          br label %join
        join:
          %out = phi i32 [ %both, %then ], [ %x, %entry ]
          store i32 %out, ptr addrspace(1) %slot
          ret void
        }
        declare i32 @llvm.amdgcn.writelane.i32(i32, i32, i32)";
    run("caller", caller, &[], |lane| if lane == 3 { 2000 } else { input(lane) });
}
