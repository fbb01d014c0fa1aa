//! The calling convention, within one module and between egisel's code and llc's.

use egisel::Options;

use crate::support::{FAMILIES, Folder, compile, compile_with, launch_everywhere, llc_flags};

const HEADER: &str = "target triple = \"amdgcn-amd-amdhsa\"
    declare i32 @llvm.amdgcn.workitem.id.x()
    declare i32 @llvm.amdgcn.workgroup.id.x()\n";

/// Two groups of 70 lanes, whose one buffer must end up holding `expected` of each index.
fn launches(expected: impl Fn(u32) -> u32) -> String {
    let expected: Vec<u32> = (0..140).map(expected).collect();
    format!(
        r#"[{{"name": "k", "kernel": "k", "grid": [140,1,1], "workgroup": [70,1,1],
             "args": [{{"buffer": "u32", "len": 140, "expect": {expected:?}}}]}}]"#
    )
}

/// A kernel that stores the `%result` that `body` makes from `%i`.
fn kernel(body: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
         entry:
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %group = call i32 @llvm.amdgcn.workgroup.id.x()
           %first = mul i32 %group, 70
           %i = add i32 %first, %lane
           {body}
           %at = getelementptr i32, ptr addrspace(1) %out, i32 %i
           store i32 %result, ptr addrspace(1) %at
           ret void
         }}\n"
    )
}

#[test]
fn objects_from_egisel_and_llc_call_each_other() {
    let caller = kernel(
        "%cell = alloca i32, addrspace(5)
         store i32 %i, ptr addrspace(5) %cell
         %one = insertelement <32 x i32> poison, i32 %i, i32 0
         %all = shufflevector <32 x i32> %one, <32 x i32> poison, <32 x i32> zeroinitializer
         %sum = call i32 @outer(<32 x i32> %all, ptr addrspace(5) %cell, i32 5)
         %result = add i32 %sum, %i",
    ) + "declare hidden i32 @outer(<32 x i32>, ptr addrspace(5), i32)
         define hidden i32 @inner(i32 %x) noinline {
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %group = call i32 @llvm.amdgcn.workgroup.id.x()
           %both = add i32 %lane, %group
           %sum = add i32 %both, %x
           ret i32 %sum
         }";
    let callee = "declare hidden i32 @inner(i32)
        define hidden i32 @outer(<32 x i32> %all, ptr addrspace(5) %cell, i32 %scale) {
          %own = alloca i32, addrspace(5)
          %low = extractelement <32 x i32> %all, i32 0
          %high = extractelement <32 x i32> %all, i32 31
          store volatile i32 %high, ptr addrspace(5) %own
          %inner = call i32 @inner(i32 %low)
          %kept = load volatile i32, ptr addrspace(5) %own
          %theirs = load i32, ptr addrspace(5) %cell
          %scaled = mul i32 %theirs, %scale
          %a = add i32 %inner, %kept
          %b = add i32 %a, %scaled
          ret i32 %b
        }";
    link_both_ways(&FAMILIES, &caller, callee, &launches(|i| 8 * i + i % 70 + i / 70));
}

/// Runs launches with each module compiled by egisel and the other by llc.
fn link_both_ways(processors: &[&str], caller: &str, callee: &str, launches: &str) {
    let both = |&processor| [(processor, caller, callee), (processor, callee, caller)];
    for (processor, ours, theirs) in processors.iter().flat_map(both) {
        println!("for {processor}");
        let folder = Folder::new();
        let program = compile_with(&format!("{HEADER}{ours}"), &Options::new(processor));
        folder.write("ours.o", program.object());
        folder.write("theirs.ll", format!("{HEADER}{theirs}"));
        folder.write("k.json", launches);
        folder.run(&format!("llc-22 {} -filetype=obj theirs.ll -o theirs.o", llc_flags(processor)));
        folder.run("ld.lld-22 -shared ours.o theirs.o -o k.hsaco");
        folder.run("egisel run k.hsaco k.json");
    }
}

#[test]
fn lanes_recurse_to_different_depths() {
    let ir = kernel("%n = and i32 %i, 7\n %result = call i32 @fibonacci(i32 %n)")
        + "define internal i32 @fibonacci(i32 %n) {
           entry:
             %small = icmp ult i32 %n, 2
             br i1 %small, label %done, label %recurse
           recurse:
             %a = sub i32 %n, 1
             %b = sub i32 %n, 2
             %x = call i32 @fibonacci(i32 %a)
             %y = call i32 @fibonacci(i32 %b)
             %sum = add i32 %x, %y
             ret i32 %sum
           done:
             ret i32 %n
           }";
    let expected = launches(|i| [0, 1, 1, 2, 3, 5, 8, 13][i as usize % 8]);
    launch_everywhere(&format!("{HEADER}{ir}"), 3, &expected);
}

#[test]
fn lanes_call_different_functions_through_one_pointer() {
    let ir = kernel(
        "%odd = trunc i32 %i to i1
         %callee = select i1 %odd, ptr @triple, ptr @square
         %result = call i32 %callee(i32 %i)",
    ) + "define internal i32 @triple(i32 %x) { %y = mul i32 %x, 3\n ret i32 %y }
         define internal i32 @square(i32 %x) { %y = mul i32 %x, %x\n ret i32 %y }";
    let expected = launches(|i| i * if i % 2 == 1 { 3 } else { i });
    launch_everywhere(&format!("{HEADER}{ir}"), 3, &expected);
}

#[test]
fn a_dynamic_alloca_survives_a_call_that_makes_another() {
    let fill = |then: &str| {
        format!(
            "%last = and i32 %i, 3
             %count = add i32 %last, 1
             %cells = alloca i32, i32 %count, align 32, addrspace(5)
             %cell = getelementptr i32, ptr addrspace(5) %cells, i32 %last
             store volatile i32 %i, ptr addrspace(5) %cell
             %more = {then}
             %kept = load volatile i32, ptr addrspace(5) %cell
             %result = add i32 %kept, %more"
        )
    };
    let ir = format!(
        "{HEADER}{} define internal i32 @nested(i32 %i) noinline {{ {}\n ret i32 %result }}",
        kernel(&fill("call i32 @nested(i32 %lane)")),
        fill("add i32 %i, 1000"),
    );
    launch_everywhere(&ir, 3, &launches(|i| i + 2 * (i % 70) + 1000));
}

#[test]
fn inline_assembly_gets_tied_fixed_and_clobbered_registers() {
    let ir = kernel(
        r#"%tied = call i32 asm "v_add_u32 $0, $2, $0", "=v,0,s"(i32 %i, i32 %group)
           %fixed = call i32 asm "v_mov_b32 v0, $2\0Av_add_u32 $0, v0, v7", "=&v,{v7},n,~{v0}"(i32 %tied, i32 9)
           %result = add i32 %fixed, %lane"#,
    );
    Folder::new()
        .launch(&compile(&format!("{HEADER}{ir}")), &launches(|i| i + i / 70 + 9 + i % 70));
}

#[test]
fn copies_and_scalar_words_pass_between_egisel_and_llc() {
    let signature =
        "i32 inreg %a, ptr addrspace(5) byval([3 x i32]) align 4 %copy, <4 x i32> inreg %b, i32 %x";
    let caller = kernel(
        "%own = alloca [3 x i32], align 4, addrspace(5)
         %last = getelementptr i32, ptr addrspace(5) %own, i32 2
         store i32 %i, ptr addrspace(5) %last
         %sum = call i32 @take(i32 inreg %group, ptr addrspace(5) byval([3 x i32]) align 4 %own, <4 x i32> inreg <i32 1, i32 2, i32 3, i32 4>, i32 %lane)
         %after = load volatile i32, ptr addrspace(5) %last
         %result = add i32 %sum, %after",
    ) + &format!("declare hidden i32 @take({signature})");
    let callee = format!(
        "define hidden i32 @take({signature}) {{
           %last = getelementptr i32, ptr addrspace(5) %copy, i32 2
           %held = load volatile i32, ptr addrspace(5) %last
           store volatile i32 0, ptr addrspace(5) %last
           %fourth = extractelement <4 x i32> %b, i32 3
           %scaled = mul i32 %held, %fourth
           %some = add i32 %scaled, %a
           %all = add i32 %some, %x
           ret i32 %all
         }}"
    );
    let launches = launches(|i| 5 * i + i % 70 + i / 70);
    // Elsewhere llc's callers and callees disagree about `inreg` between themselves.
    link_both_ways(&["gfx942"], &caller, &callee, &launches);
    link_both_ways(
        &FAMILIES,
        &caller.replace(" inreg", ""),
        &callee.replace(" inreg", ""),
        &launches,
    );
}
