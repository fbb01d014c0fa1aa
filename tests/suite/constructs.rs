//! The less common parts of the input language.

use egisel::Options;

use crate::support::{
    Code, FAMILIES, Folder, compile, compile_with, launch_everywhere, llc_flags, text,
};

fn one_item(expected: &str) -> String {
    format!(
        r#"[{{"kernel": "k", "grid": [1], "workgroup": [1], "args": [{{"buffer": "u32", "len": {}, "expect": [{expected}]}}]}}]"#,
        expected.split(',').count()
    )
}

#[test]
fn constructors_run_in_the_order_of_their_priorities() {
    let ir = "@v = addrspace(1) global i32 1
        @llvm.global_ctors = appending addrspace(1) global [2 x { i32, ptr, ptr }]
          [{ i32, ptr, ptr } { i32 200, ptr @add, ptr null }, { i32, ptr, ptr } { i32 101, ptr @triple, ptr null }]
        define internal void @add() {
          %x = load i32, ptr addrspace(1) @v
          %y = add i32 %x, 4
          store i32 %y, ptr addrspace(1) @v
          ret void
        }
        define internal void @triple() {
          %x = load i32, ptr addrspace(1) @v
          %y = mul i32 %x, 3
          store i32 %y, ptr addrspace(1) @v
          ret void
        }
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
          %x = load i32, ptr addrspace(1) @v
          store i32 %x, ptr addrspace(1) %out
          ret void
        }";
    launch_everywhere(ir, 3, &one_item("7"));
    let folder = Folder::new();
    folder
        .write("k.ll", ir)
        .write("k.json", one_item("7"))
        .run("egisel run k.ll k.json --interpret");
    folder.write("k.o", compile(ir).object()).run("ld.lld-22 -shared k.o -o k.hsaco");
    folder.run("egisel run k.hsaco k.json");
}

#[test]
fn code_object_version_4_has_llcs_hidden_arguments() {
    let ir = "define amdgpu_kernel void @k(i32 %n, ptr addrspace(1) %out) {
          %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
          %x = load i64, ptr addrspace(4) %hidden
          store i64 %x, ptr addrspace(1) %out
          ret void
        }
        !llvm.module.flags = !{!0}
        !0 = !{i32 1, !\"amdhsa_code_object_version\", i32 400}";
    let folder = Folder::new();
    folder.write("k.ll", ir).write("ours.o", compile(ir).object());
    folder.run("llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=obj k.ll -o llc.o");
    let [ours, llc] = ["ours", "llc"].map(|name| {
        let notes = folder.run(&format!("llvm-readelf-22 --notes --file-header {name}.o"));
        let keys = [".offset", ".value_kind", "ABI Version", ".kernarg_segment_size"];
        let lines = notes.lines().filter(|line| keys.iter().any(|key| line.contains(key)));
        lines.map(|line| line.trim_start_matches([' ', '-']).to_owned()).collect::<Vec<_>>()
    });
    assert_eq!(ours, llc);
}

#[test]
fn a_constrained_operation_stays_between_the_changes_of_mode() {
    let ir = "define float @f(float %a, float %b) strictfp {
          call void @llvm.set.rounding(i32 0)
          %x = call float @llvm.experimental.constrained.fadd.f32(float %a, float %b, metadata !\"round.dynamic\", metadata !\"fpexcept.strict\")
          call void @llvm.set.rounding(i32 2)
          %y = call float @llvm.experimental.constrained.fadd.f32(float %a, float %b, metadata !\"round.dynamic\", metadata !\"fpexcept.strict\")
          call void @llvm.set.rounding(i32 1)
          %z = fmul float %x, %y
          ret float %z
        }";
    let code = Code::of(&compile(ir), "f");
    code.assert_order(&["s_setreg", "v_add_f32", "s_setreg", "v_add_f32", "s_setreg"]);
    assert_eq!(code.count("v_add_f32"), 2);
    let read = "define amdgpu_kernel void @k(ptr addrspace(1) %out) {
          %mode = call i32 @llvm.get.rounding()
          store i32 %mode, ptr addrspace(1) %out
          ret void
        }";
    launch_everywhere(read, 3, &one_item("1"));
}

#[test]
fn a_fetch_reports_in_a_word_that_starts_as_zero() {
    let ir = "define amdgpu_ps <2 x float> @f(<8 x i32> inreg %image, i32 %x) {
          %both = call { float, i32 } @llvm.amdgcn.image.load.1d.sl_f32i32s.i32.v8i32(i32 1, i32 %x, <8 x i32> %image, i32 1, i32 0)
          %texel = extractvalue { float, i32 } %both, 0
          %status = extractvalue { float, i32 } %both, 1
          %bits = bitcast i32 %status to float
          %low = insertelement <2 x float> poison, float %texel, i32 0
          %all = insertelement <2 x float> %low, float %bits, i32 1
          ret <2 x float> %all
        }";
    let program = compile(&format!("target triple = \"amdgcn-amd-amdpal\"\n{ir}"));
    Code::of(&program, "f").assert_order(&["v_mov_b32", ", 0", "image_load v[", "tfe"]);
}

#[test]
fn groups_meet_at_the_global_barrier() {
    let ir = "define amdgpu_kernel void @k(i32 %groups) {
          call void @llvm.amdgcn.ds.gws.init(i32 %groups, i32 0)
          call void @llvm.amdgcn.ds.gws.barrier(i32 %groups, i32 0)
          ret void
        }";
    let code = Code::of(&compile_with(ir, &Options::new("gfx1030")), "k");
    code.assert_order(&["m0", "ds_gws_init", "s_waitcnt", "ds_gws_barrier", "s_waitcnt"]);
}

const GRAPHICS_CALLEE: &str =
    "define amdgpu_gfx i32 @mix(i32 inreg %a, i32 %b, <2 x i32> inreg %c) noinline {
      call void asm sideeffect \"s_mov_b32 s20, 0\", \"~{s20}\"()
      %high = extractelement <2 x i32> %c, i32 1
      %scaled = mul i32 %a, %b
      %sum = add i32 %scaled, %high
      ret i32 %sum
    }";
/// llc cannot see what an external callee needs, so the kernel claims registers for it.
const GRAPHICS_CALLER: &str = "declare amdgpu_gfx i32 @mix(i32 inreg, i32, <2 x i32> inreg)
    define amdgpu_kernel void @k(ptr addrspace(1) %out) {
      call void asm sideeffect \"\", \"~{s63},~{v63}\"()
      %x = call amdgpu_gfx i32 @mix(i32 inreg 3, i32 5, <2 x i32> inreg <i32 1, i32 100>)
      %y = call amdgpu_gfx i32 @mix(i32 inreg 2, i32 %x, <2 x i32> inreg <i32 1, i32 7>)
      store i32 %y, ptr addrspace(1) %out
      ret void
    }";

#[test]
fn amdgpu_gfx_functions_link_with_llcs() {
    for processor in FAMILIES {
        for (ours, theirs) in
            [(GRAPHICS_CALLEE, GRAPHICS_CALLER), (GRAPHICS_CALLER, GRAPHICS_CALLEE)]
        {
            let folder = Folder::new();
            folder
                .write("llc.ll", theirs)
                .write("ours.o", compile_with(ours, &Options::new(processor)).object());
            // llc compiles such a function only for a graphics driver.
            let (flags, system) =
                (llc_flags(processor), if theirs == GRAPHICS_CALLEE { "amdpal" } else { "amdhsa" });
            let listing =
                folder.run(&format!("llc-22 -mtriple=amdgcn-amd-{system} {flags} llc.ll -o -"));
            let code =
                listing.split(".amd_amdgpu_isa").next().unwrap().replace(".amdgcn_target", ";");
            folder.write("llc.s", code).run(&format!(
                "llvm-mc-22 -triple=amdgcn-amd-amdhsa {flags} -filetype=obj llc.s -o llc.o"
            ));
            folder.run("ld.lld-22 -shared ours.o llc.o -o k.hsaco");
            folder.write("k.json", one_item("237")).run("egisel run k.hsaco k.json");
        }
    }
}

#[test]
fn an_internal_function_saves_only_what_its_callers_keep() {
    let ir = |linkage: &str, kept: &str| {
        format!("define {linkage} void @f() noinline norecurse {{
              call void asm sideeffect \"v_mov_b32 v40, 0\\0Av_mov_b32 v42, 0\", \"~{{v40}},~{{v42}}\"()
              ret void
            }}
            define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
              %x = {kept}
              call void @f()
              call void @f()
              store i32 %x, ptr addrspace(1) %out
              ret void
            }}")
    };
    let in_vgpr = "call i32 asm sideeffect \"v_mov_b32 $0, 9\", \"=v\"()";
    let saves =
        |ir: &str| Code::of(&compile_with(ir, &Options::new("gfx942")), "f").count("scratch_store");
    assert_eq!(saves(&ir("internal", "add i32 4, 5")), 0);
    assert_eq!(saves(&ir("internal", in_vgpr)), 1);
    assert_eq!(saves(&ir("hidden", in_vgpr)), 2);
    launch_everywhere(&ir("internal", in_vgpr), 3, &one_item("9"));
}

#[test]
fn an_indirect_call_leaves_its_stack_to_the_runtime() {
    let ir = "define amdgpu_kernel void @k(ptr %method) {\n call void %method()\n ret void }";
    let listing = compile_with(ir, &Options::new("gfx942")).listing();
    assert!(listing.contains(".private_segment_fixed_size: 0\n"), "{listing}");
    assert!(listing.contains(".amdhsa_uses_dynamic_stack 1\n"), "{listing}");
}

#[test]
fn one_run_reports_every_unsupported_construct() {
    let ir = "module asm \"s_nop 0\"
        define void @f(ptr addrspace(8) %p) {
          store i32 0, ptr addrspace(8) %p
          call void @llvm.amdgcn.first.unknown()
          ret void
        }
        define x86_fp80 @g(x86_fp80 %x) {
          ret x86_fp80 %x
        }
        define void @h() {
          call void @llvm.amdgcn.second.unknown()
          ret void
        }";
    let output =
        Folder::new().write("k.ll", ir).output("egisel", &["compile", "k.ll", "--mcpu", "gfx900"]);
    let errors = text(&output.stderr);
    assert_eq!(output.status.code(), Some(1));
    for expected in ["k.ll:1:", "k.ll:3:", "first.unknown", "x86_fp80", "second.unknown"] {
        assert!(errors.contains(expected), "no {expected} in\n{errors}");
    }
}
