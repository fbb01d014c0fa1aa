//! Rules of the hardware that a file test cannot show. Each case's header gives the rule and its source.

use egisel::Options;

use crate::support::{Code, FAMILIES, Folder, compile_with, launch_everywhere, llc_flags, read};

fn source(case: &str) -> String {
    read(&format!("tests/filetests/finish/hardware/{case}.ll"))
}

#[test]
fn a_wide_flat_atomic_works_on_private_memory() {
    let launch = r#"[{"kernel": "own", "grid": [1], "workgroup": [1], "args": [{"buffer": "u64", "len": 1, "expect": [42]}]}]"#;
    [0, 3]
        .into_iter()
        .for_each(|level| launch_everywhere(&source("flat-atomic64-private"), level, launch));
}

/// The number after the first `start` in a line.
fn number_after(line: &str, start: &str) -> u32 {
    line.split_once(start)
        .unwrap()
        .1
        .split(|c: char| !c.is_ascii_digit())
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

#[test]
fn a_narrow_gather_owns_four_registers() {
    // A pixel shader's inputs would take as many registers by themselves.
    let ir = source("gather4-d16").replace("amdgpu_ps", "amdgpu_vs");
    for processor in ["gfx900", "gfx906", "gfx908"] {
        let program = compile_with(&ir, &Options::new(processor));
        let first = number_after(&Code::of(&program, "gather").0[0], "gather4_lz v[");
        assert!(program.statistics()[0].vgprs >= first + 4);
    }
}

#[test]
fn a_wide_shift_takes_no_amount_from_the_last_register() {
    for processor in ["gfx90a", "gfx942"] {
        let program = compile_with(&source("shift64-last-vgpr"), &Options::new(processor));
        let (listing, vgprs) = (program.listing(), program.statistics()[0].vgprs);
        let amount = number_after(listing.split_once("v_lshlrev_b64").unwrap().1, "], v");
        assert!(amount % 8 != 7 || vgprs > amount + 1);
        let pinned = r#"define i64 @f(i64 %x) {
            %n = call i32 asm "", "={v7}"()
            %wide = zext i32 %n to i64
            %shifted = shl i64 %x, %wide
            ret i64 %shifted
        }"#;
        let pinned = compile_with(pinned, &Options::new(processor));
        assert!(Code::of(&pinned, "f").count("], v7,") == 0 || pinned.statistics()[0].vgprs > 8);
    }
}

#[test]
fn a_division_scales_one_of_its_own_operands() {
    // Each operand that is uniform or constant needs a copy, and the copies must be one.
    let ir = "define double @f(double inreg %a, double inreg %b) {\n%q = fdiv double %a, %b\nret double %q\n}
              define float @g(float inreg %a, float inreg %b) {\n%q = fdiv float %a, %b\nret float %q\n}
              define float @h(float %b) {\n%q = fdiv float 3.75, %b\nret float %q\n}";
    for processor in FAMILIES {
        let listing = compile_with(ir, &Options::new(processor)).listing();
        let scales: Vec<Vec<&str>> = listing
            .lines()
            .filter(|line| line.contains("v_div_scale"))
            .map(|line| line.split(", ").collect())
            .collect();
        assert!(
            scales.len() == 6 && scales.iter().all(|scale| scale[3..].contains(&scale[2])),
            "{scales:?}"
        );
    }
}

#[test]
fn llcs_native_float_atomics_run() {
    let atomics = "target triple = \"amdgcn-amd-amdhsa\"
        define amdgpu_kernel void @k(ptr addrspace(1) %f, ptr addrspace(1) %d, ptr addrspace(1) %b) {
          %x = atomicrmw fmax ptr addrspace(1) %f, float 2.5 syncscope(\"agent\") monotonic, !amdgpu.no.fine.grained.memory !{}
          %y = atomicrmw fmin ptr addrspace(1) %d, double -2.5 syncscope(\"agent\") monotonic, !amdgpu.no.fine.grained.memory !{}
          %z = atomicrmw fadd ptr addrspace(1) %b, <2 x bfloat> <bfloat 0xR3C40, bfloat 0xR4000> seq_cst, !amdgpu.no.fine.grained.memory !{}
          ret void
        }";
    // 1 + 3/256 lies between two numbers, and goes to the even one.
    let launch = r#"[{"kernel": "k", "grid": [1], "workgroup": [1], "args": [{"buffer": "f32", "data": [1], "expect": [2.5]},
        {"buffer": "f64", "data": [1], "expect": [-2.5]}, {"buffer": "u16", "data": [16256, 16256], "expect": [16258, 16448]}]}]"#;
    for processor in FAMILIES {
        let folder = Folder::new();
        folder.write("k.ll", atomics).write("k.json", launch);
        folder.run(&format!("llc-22 {} -filetype=obj k.ll -o k.o", llc_flags(processor)));
        folder.run("egisel run k.o k.json");
    }
}
