//! Rules of the hardware that no result shows. Each case's header gives the rule and its source.

use egisel::{Options, Program};

use crate::support::{Code, FAMILIES, Folder, compile_with, launch_everywhere, llc_flags, read};

fn source(case: &str) -> String {
    read(&format!("tests/cases/hardware/{case}.ll"))
}

fn program(case: &str, processor: &str) -> Program {
    compile_with(&source(case), &Options::new(processor))
}

/// The code of a case's first function.
fn code(case: &str, processor: &str) -> Code {
    let program = program(case, processor);
    Code::of(&program, &program.statistics()[0].name)
}

#[test]
fn an_atomic_that_may_cross_the_bus_is_a_loop() {
    for processor in FAMILIES {
        let code = code("agent-atomic-remote", processor);
        let native = usize::from(processor == "gfx942");
        assert_eq!(
            (code.count("atomic_or"), code.count("atomic_cmpswap")),
            (native, 1 - native),
            "{processor}"
        );
    }
    let near = source("agent-atomic-remote")
        .replace("monotonic", "monotonic, !amdgpu.no.remote.memory !{}");
    assert_eq!(
        Code::of(&compile_with(&near, &Options::new("gfx900")), "mark").count("atomic_or"),
        1
    );
}

#[test]
fn an_f64_product_hides_no_write_from_a_memory_instruction() {
    let code = code("dgemm-between", "gfx90a");
    let between = code.between("v_add_u32", "ds_write");
    assert!(between.count("v_mfma") == 1 && between.wait_states() >= 2, "{code:#?}");
}

#[test]
fn an_f64_fma_waits_after_an_f64_product() {
    for processor in ["gfx90a", "gfx942"] {
        assert!(code("dgemm-then-fma", processor).between("v_mfma", "v_fma").wait_states() >= 2);
    }
}

#[test]
fn a_reload_of_exec_is_five_wait_states_before_memory() {
    for processor in ["gfx900", "gfx90a", "gfx942"] {
        let code = code("exec-reload-then-store", processor);
        assert!(
            code.between("v_readlane_b32 exec_hi", "global_store").wait_states() >= 5,
            "{code:#?}"
        );
    }
}

#[test]
fn a_wide_flat_atomic_works_on_private_memory() {
    let launch = r#"[{"kernel": "own", "grid": [1], "workgroup": [1], "args": [{"buffer": "u64", "len": 1, "expect": [42]}]}]"#;
    [0, 3]
        .into_iter()
        .for_each(|level| launch_everywhere(&source("flat-atomic64-private"), level, launch));
    let elsewhere = source("flat-atomic64-private")
        .replace("monotonic", "monotonic, !noalias.addrspace !{i32 5, i32 6}");
    assert_eq!(
        Code::of(&compile_with(&elsewhere, &Options::new("gfx900")), "bump").count("private_base"),
        0
    );
}

#[test]
fn a_flat_access_is_vector_memory_before_a_branch_to_lds() {
    code("flat-branch-lds", "gfx1010").assert_order(&[
        "flat_store",
        "s_cbranch",
        "s_waitcnt_vscnt",
        "ds_write",
    ]);
}

#[test]
fn gfx803_moves_flat_words_one_at_a_time() {
    assert_eq!(code("flat-wide-private", "gfx803").count("flat_load_dword "), 4);
    assert_eq!(code("flat-wide-private", "gfx900").count("flat_load_dwordx4"), 1);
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
fn inreg_words_start_at_s0_where_no_descriptor_is() {
    assert_eq!(code("inreg-gfx942", "gfx942").count("v0, s0"), 1);
    assert_eq!(code("inreg-gfx942", "gfx90a").count("v0, s16"), 1);
}

#[test]
fn an_invalidation_reads_exec() {
    let code = code("invalidate-then-exec", "gfx1010");
    assert_eq!(code.between("buffer_gl0_inv", "exec_lo").count("s_waitcnt_depctr"), 1, "{code:#?}");
}

#[test]
fn loads_return_before_an_invalidation() {
    for processor in ["gfx1010", "gfx1030"] {
        let code = code("invalidate-with-load-pending", processor);
        assert_eq!(code.between("global_load", "buffer_gl0_inv").count("vmcnt(0)"), 1, "{code:#?}");
    }
}

#[test]
fn products_of_different_lengths_do_not_chain() {
    assert!(code("mfma-mixed-chain", "gfx942").between("16x16x16", "16x16x4").wait_states() >= 5);
}

#[test]
fn a_wide_shift_takes_no_amount_from_the_last_register() {
    for processor in ["gfx90a", "gfx942"] {
        let code = code("shift64-last-vgpr", processor);
        let amount = number_after(
            code.0.iter().find(|line| line.contains("v_lshlrev_b64")).unwrap(),
            "], v",
        );
        assert!(
            amount % 8 != 7
                || program("shift64-last-vgpr", processor).statistics()[0].vgprs > amount + 1
        );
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
fn vccz_is_refreshed_after_a_reload() {
    for processor in ["gfx803", "gfx900", "gfx90a", "gfx942"] {
        let code = code("vccz-after-reload", processor);
        assert_eq!(
            code.between("v_readlane_b32 vcc_hi", "s_cbranch_vcc").count("_b64 vcc,"),
            1,
            "{code:#?}"
        );
    }
}

#[test]
fn a_volatile_buffer_load_passes_the_caches() {
    for (processor, bits) in
        [("gfx803", " glc"), ("gfx900", " glc"), ("gfx942", " sc0 sc1"), ("gfx1030", " glc dlc")]
    {
        let code = code("volatile-buffer", processor);
        assert!(
            code.0.iter().any(|line| line.starts_with("buffer_load") && line.ends_with(bits)),
            "{code:#?}"
        );
    }
}

#[test]
fn a_wide_store_keeps_its_data_for_a_wait_state() {
    assert!(
        code("wide-buffer-store", "gfx942")
            .between("buffer_store", "v_pk_mul_f32 v[0:1]")
            .wait_states()
            >= 1
    );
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
